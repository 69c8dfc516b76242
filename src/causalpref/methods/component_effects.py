"""The average marginal component effect: how often one feature wins when all else is equal."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from causalpref.errors import InputError
from causalpref.methods.intervals import Interval


def matched_amce(
    wins: ArrayLike, stratum: ArrayLike, density: Mapping[int, float], level: float = 0.95
) -> Interval:
    """From independent pairs that differ in the feature and agree in the others.

    `wins` is 1 where the response with the feature won, and `stratum` numbers the values of the
    others. The win rates of the strata are averaged with the weights in `density`.
    """
    wins, stratum = np.asarray(wins, dtype=float), np.asarray(stratum)
    total, estimate, variance, n = sum(density.values()), 0.0, 0.0, 0
    for value, weight in density.items():
        if weight > 0:
            own = wins[stratum == value]
            if len(own) < 2:
                raise InputError(
                    f"Fewer than two pairs differ in the feature and share stratum {value}, so "
                    "latent positivity fails. Add pairs, or give that stratum no weight."
                )
            estimate += weight / total * own.mean()
            variance += (weight / total) ** 2 * own.var(ddof=1) / len(own)
            n += len(own)
    error = float(np.sqrt(variance))
    reach = error * float(stats.norm.isf((1 - level) / 2))
    return Interval(float(estimate), error, float(estimate - reach), float(estimate + reach), n)
