"""Drawing comparisons with a set latent correlation, or a set share of consistent items."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize

from causalpref.core.errors import InputError

MAX_LEVELS = 41
_STRONGEST_TILT = 12.0


def random_pairs(pools: ArrayLike, draws: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Up to `draws` distinct pairs of positions, each within one pool and in random order."""
    _, codes, sizes = np.unique(np.asarray(pools), return_inverse=True, return_counts=True)
    members, starts = np.argsort(codes, kind="stable"), np.cumsum(sizes) - sizes
    first = rng.integers(len(codes), size=draws)
    second = members[starts[codes[first]] + rng.integers(sizes[codes[first]])]
    pairs = np.column_stack([first, second])[first != second]
    _, once = np.unique(pairs.min(axis=1) * len(codes) + pairs.max(axis=1), return_index=True)
    return pairs[np.sort(once)]


def candidate_pairs(
    rated: pd.DataFrame, draws: int, rng: np.random.Generator, edits: bool = False
) -> pd.DataFrame:
    """Index labels `first` and `second` of two responses to one prompt, and their d1 and d2.

    They are two versions of one source if `edits` is set, and else never are, unless the source
    is the prompt itself.
    """
    first, second = random_pairs(rated["source" if edits else "asked"], draws, rng).T
    z, source = rated[["z1", "z2"]].to_numpy(), pd.factorize(rated["source"])[0]
    # Rounded, or 0.8 - 0.6 and 0.2 - 0 would count as two levels.
    pairs = pd.DataFrame((z[first] - z[second]).round(9), columns=["d1", "d2"])
    pairs = pairs.assign(first=rated.index[first], second=rated.index[second])
    if not edits and rated["source"].nunique() > rated["asked"].nunique():
        pairs = pairs[source[first] != source[second]]
    return pairs.reset_index(drop=True)


def ranked(pairs: pd.DataFrame, first_wins: ArrayLike) -> pd.DataFrame:
    """The same pairs, with `first` and `second` sorted into `chosen` and `rejected`."""
    return pairs.assign(
        chosen=np.where(first_wins, pairs["first"], pairs["second"]),
        rejected=np.where(first_wins, pairs["second"], pairs["first"]),
    )


def shares_for_correlation(differences: ArrayLike, correlation: float) -> "pd.Series[float]":
    """The share of pairs to take at each value of two latent differences.

    Of all mixes with this correlation that leave each difference's own distribution as it is,
    this is the closest to the candidates' in Kullback-Leibler divergence. So a sweep changes how
    the latents move together, and nothing else about them.
    """
    counts = pd.crosstab(*np.asarray(differences, dtype=float).T)
    if not all(2 <= levels <= MAX_LEVELS for levels in counts.shape):
        raise InputError(
            f"Each latent difference must take from 2 to {MAX_LEVELS} values, not "
            f"{counts.shape[0]} and {counts.shape[1]}. Round the ratings to a few levels."
        )
    natural = counts.to_numpy() / counts.to_numpy().sum()
    rows, columns = natural.sum(axis=1), natural.sum(axis=0)
    products = np.outer(_standard(counts.index, rows), _standard(counts.columns, columns))

    def tilted(strength: float) -> NDArray[np.float64]:
        exponent = strength * products
        shares = natural * np.exp(np.maximum(exponent - exponent.max(axis=1, keepdims=True), -600))
        for _ in range(2000):  # iterative proportional fitting
            shares *= columns / shares.sum(axis=0)
            error = np.abs(shares.sum(axis=1) - rows).max()
            shares *= (rows / shares.sum(axis=1))[:, None]
            if error < 1e-9:
                break
        return np.asarray(shares)

    def reached(strength: float) -> float:
        return float((tilted(strength) * products).sum())

    low, high = reached(-_STRONGEST_TILT), reached(_STRONGEST_TILT)
    if not low < correlation < high:
        raise InputError(
            f"These pairs allow correlations from {low:.2f} to {high:.2f}, not {correlation:g}."
        )
    strength = optimize.brentq(
        lambda s: reached(s) - correlation, -_STRONGEST_TILT, _STRONGEST_TILT, xtol=1e-7
    )
    cells = pd.MultiIndex.from_product([counts.index, counts.columns])
    return pd.Series(tilted(strength).ravel(), cells)


def draw_by_shares(
    differences: ArrayLike, shares: "pd.Series[float]", size: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Positions of `size` candidates, stratified by their differences.

    A pair repeats only once its stratum is used up. A stratum with no candidate is passed over.
    """
    columns = list(np.asarray(differences, dtype=float).T)
    cell = shares.index.get_indexer(pd.MultiIndex.from_arrays(columns))
    present = shares.to_numpy() * np.isin(np.arange(len(shares)), cell)
    if not present.sum():
        raise InputError("There are no candidate pairs to draw from.")
    drawn = [
        np.resize(rng.permutation(np.flatnonzero(cell == index)), count)
        for index, count in enumerate(_whole(present / present.sum(), size))
    ]
    return rng.permutation(np.concatenate(drawn))


def draw_to_share(
    objective: ArrayLike, consistent: ArrayLike, share: float, size: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Positions of `size` distinct items, even over objectives, of which `share` are consistent."""
    objective, consistent = np.asarray(objective), np.asarray(consistent, dtype=bool)
    cells = [(each, flag) for each in np.unique(objective) for flag in (True, False)]
    wanted = np.array([share if flag else 1 - share for _, flag in cells]) * 2 / len(cells)
    drawn = []
    for (each, flag), count in zip(cells, _whole(wanted, size), strict=True):
        members = np.flatnonzero((objective == each) & (consistent == flag))
        if len(members) < count:
            raise InputError(
                f"{size:,} items at a share of {share:g} need {count:,} "
                f"{'' if flag else 'in'}consistent ones for objective {each}, and there are "
                f"{len(members):,}. Ask for fewer."
            )
        drawn.append(rng.permutation(members)[:count])
    return rng.permutation(np.concatenate(drawn))


def _standard(values: pd.Index, shares: NDArray[np.float64]) -> NDArray[np.float64]:
    centred = values.to_numpy() - shares @ values.to_numpy()
    return np.asarray(centred / np.sqrt(shares @ centred**2))


def _whole(shares: NDArray[np.float64], size: int) -> NDArray[np.int64]:
    """Counts that add up to `size`, by largest remainder."""
    counts = np.floor(shares * size + 1e-9).astype(np.int64)
    counts[np.argsort(counts - shares * size, kind="stable")[: size - counts.sum()]] += 1
    return counts
