"""The effect of people's edits, from a random few of them and the rewrites of every row.

This is prediction-powered inference (Angelopoulos et al., 2023), with each edited row predicted
by a regression that did not see it. The chapter `calibrated-rate` proves that it has no bias.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import special

from causalpref.core import intervals
from causalpref.core.intervals import Interval

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

#: The weight of the prior that a predictor is useless, in rows. Fixed, so that it cannot bias.
RIDGE = 8.0


def predictors(w: Flags, original: Floats, rewrite: Floats, round_trip: Floats) -> Floats:
    """The original's reward, and the contrasts of the single rewrite and of RATE.

    A lost rewrite counts as no contrast, since dropping its row would let the rewriter choose rows.
    """
    columns = np.column_stack([original, original - rewrite, round_trip - rewrite])
    return np.where(w[:, None], 1, -1) * np.nan_to_num(columns)


def predictions(human: Floats, x: Floats, w: Flags) -> Floats:
    """Of each row's `human` contrast, which is NaN where no person made an edit.

    An edited row gets the slopes fitted without it, and the others their arm's mean of those.
    Every arm that has rows needs two edits.
    """
    edited = ~np.isnan(human)
    x = _centred(x, w, np.ones(len(w), bool))
    spread = x.std(axis=0)
    x = np.where(spread > 1e-9 * spread.max(), x, 0) / np.where(spread > 0, spread, 1)
    known, outcome = (_centred(each, w, edited)[edited] for each in (x, human))
    influence = np.linalg.solve(known.T @ known + RIDGE * np.eye(x.shape[1]), known.T).T
    slopes, arm = outcome @ influence, w[edited]
    leverage = (influence * known).sum(1) + 1 / np.where(arm, arm.sum(), (~arm).sum())
    without = slopes - influence * ((outcome - known @ slopes) / (1 - leverage))[:, None]
    found = np.empty(len(w))
    for value in np.unique(arm):
        found[w == value] = x[w == value] @ without[arm == value].mean(0)
    found[edited] = (x[edited] * without).sum(1)
    return found


def calibrated(
    human: Floats, x: Floats, w: Flags, cluster: np.ndarray | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """By estimand, the mean `human` contrast if every row had been edited. `n` counts the edits.

    An arm with fewer than two edits has no estimate, and then there is no ATE.
    """
    arms = {"ATT": w, "ATU": ~w}
    arms = {name: arm for name, arm in arms.items() if (arm & ~np.isnan(human)).sum() > 1}
    if not arms:
        return {}
    rows = np.logical_or.reduce(list(arms.values()))
    predicted = np.full(len(w), np.nan)
    predicted[rows] = predictions(human[rows], x[rows], w[rows])
    parts = {name: [arm] for name, arm in arms.items()}
    if len(arms) == 2:
        parts["ATE"] = list(arms.values())
    return {name: _corrected(human, predicted, own, cluster, level) for name, own in parts.items()}


def _corrected(
    human: Floats,
    predicted: Floats,
    arms: Sequence[Flags],
    cluster: np.ndarray | None,
    level: float,
) -> Interval:
    """The mean prediction plus each arm's mean error, as a mean of one value for each row."""
    values, variances, freedoms, edits = predicted.copy(), [], [], 0
    for arm in arms:
        edited = arm & ~np.isnan(human)
        errors, n = (human - predicted)[edited], int(edited.sum())
        # Scaled so that the values' variance holds that of the mean error.
        spread = (errors - errors.mean()) * arm.sum() / np.sqrt(n * (n - 1))
        values[arm] += errors.mean()
        values[edited] += spread
        variances.append(spread @ spread)
        freedoms.append((n if cluster is None else len(set(cluster[edited]))) - 1)
        edits += n
    rows = np.logical_or.reduce(list(arms))
    estimate = float(values[rows].mean())
    if not min(freedoms):
        return Interval(estimate, np.nan, np.nan, np.nan, edits)
    # Welch's degrees of freedom, since the few edits and not the many rows carry the variance.
    shares = np.array(variances) / sum(variances) if sum(variances) else np.ones(len(arms))
    multiple = special.stdtrit(1 / (shares**2 / freedoms).sum(), (1 + level) / 2)
    if cluster is None:
        error, least = float(values[rows].std(ddof=1) / np.sqrt(rows.sum())), 0.0
    else:
        clustered = intervals.mean(values[rows], cluster[rows], level)
        error, least = clustered.std_error, clustered.ci_high - clustered.estimate
    reach = max(float(multiple) * error, least)
    return Interval(estimate, error, estimate - reach, estimate + reach, edits)


def _centred(values: Floats, w: Flags, among: Flags) -> Floats:
    found = values.astype(float)
    for arm in (w, ~w):
        if arm.any():
            found[arm] -= values[arm & among].mean(axis=0)
    return found
