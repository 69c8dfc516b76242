"""How well a reward orders pairs, with or without the help of a nuisance, and its scale."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


def reward_sd(rewards: ArrayLike) -> float:
    """The standard deviation of rewards under one prompt, which no offset by prompt can change.

    There is a row for each prompt and a column for each response, with NaN where there is none.
    """
    values = np.asarray(rewards, dtype=float)
    squares = np.nansum((values - np.nanmean(values, axis=1, keepdims=True)) ** 2)
    return float(np.sqrt(squares / (np.isfinite(values).sum() - len(values))))


def balancing_weights(chosen: ArrayLike, rejected: ArrayLike) -> NDArray[np.float64]:
    """Weights under which each of two values wins half of the pairs in which they meet.

    If one of them won every time, no weights can do that, and those pairs get none.
    """
    ways = list(zip(np.asarray(chosen).tolist(), np.asarray(rejected).tolist(), strict=True))
    counts = pd.Series(ways, dtype=object).value_counts().to_dict()
    same, opposite = (np.array([counts.get(way[::step], 0) for way in ways]) for step in (1, -1))
    return np.asarray(np.where(opposite > 0, (same + opposite) / (2 * same), 0.0))


def nuisance_weights(bins: ArrayLike, ordered: bool) -> NDArray[np.float64]:
    """The same for two rows of bins. Ordered bins count only as higher or lower."""
    chosen, rejected = np.asarray(bins)
    known = (chosen >= 0) & (rejected >= 0)
    if ordered:
        chosen, rejected = chosen > rejected, rejected > chosen
    return balancing_weights(np.where(known, chosen, -1), np.where(known, rejected, -1))


def right(margins: ArrayLike) -> NDArray[np.float64]:
    """1 for a positive margin and 0 for a negative one. A constant reward earns 0.5."""
    return (np.sign(np.asarray(margins, dtype=float)) + 1) / 2


def accuracy(margins: ArrayLike, weights: ArrayLike) -> float:
    return float(np.average(right(margins), weights=np.asarray(weights)))
