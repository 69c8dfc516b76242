"""How well a set of comparisons tells attributes apart.

Each function takes `signs`, with a row for each pair and a column for each attribute: 1 if the
chosen response has more of it, -1 if it has less, and 0 if the two are alike.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from causalpref.core.intervals import Interval, percentile, resampled
from causalpref.learning.bradley_terry import fit_btl


def correlations(signs: pd.DataFrame) -> pd.DataFrame:
    """Correlations about zero, so that it does not matter which response is listed first."""
    return pd.DataFrame(_cosines(signs.to_numpy(float)), signs.columns, signs.columns)


def attribute_pairs(signs: pd.DataFrame) -> pd.DataFrame:
    """For each two attributes, most correlated first: shares of the pairs where either differs.

    They go `together` (the usual way round), `against` that way, or one differs `alone`.
    """
    matrix, rows = correlations(signs).to_numpy(), []
    for (i, first), (j, second) in combinations(enumerate(signs), 2):
        either = signs[(signs[first] != 0) | (signs[second] != 0)]
        usual = either[first] * either[second] * (1 if matrix[i, j] >= 0 else -1)
        shares = (usual > 0).mean(), (usual < 0).mean(), (usual == 0).mean()
        rows.append((first, second, matrix[i, j], len(either), *shares))
    names = ["first", "second", "correlation", "pairs", "together", "against", "alone"]
    table = pd.DataFrame(rows, columns=names)
    return table.sort_values("correlation", key=abs, ascending=False, kind="stable")


def effective_pairs(signs: pd.DataFrame) -> "pd.Series[float]":
    """How many pairs that differ in one attribute alone would say as much about its weight."""
    x, left = signs.to_numpy(float), []
    for column in range(x.shape[1]):
        others = np.delete(x, column, axis=1)
        left.append(((x[:, column] - others @ np.linalg.lstsq(others, x[:, column])[0]) ** 2).sum())
    return pd.Series(left, signs.columns, dtype=float)


def largest_correlation(
    signs: pd.DataFrame, cluster: ArrayLike, level: float, rng: np.random.Generator
) -> Interval:
    """The largest absolute correlation, with a percentile bootstrap over clusters."""
    x = signs.to_numpy(float)

    def largest(rows: NDArray[np.float64]) -> float:
        return float(np.abs(np.triu(_cosines(rows), 1)).max())

    found = [largest(x * np.sqrt(counts)[:, None]) for counts in resampled(cluster, 400, rng)]
    return percentile(found, len(x), level)


def length_terms(sizes: ArrayLike) -> NDArray[np.float64]:
    """Columns with which a fit can follow any smooth taste for length, or "the longer one wins".

    `sizes` is indexed by pair, by unit such as characters or words, and by chosen or rejected.
    """
    terms = []
    for logs in np.log1p(np.asarray(sizes, dtype=float)).swapaxes(0, 1):
        knots = np.quantile(logs, [0, 0.2, 0.4, 0.6, 0.8, 0.95])
        terms += [np.maximum(logs - knot, 0) @ [1, -1] for knot in knots]
        terms.append(np.sign(logs @ [1, -1]))
    return np.column_stack(terms)


def win_rates(
    signs: pd.DataFrame, cluster: ArrayLike, level: float, controls: ArrayLike | None = None
) -> pd.DataFrame:
    """How often more of each attribute wins when the others are equal, by a Bradley-Terry fit.

    One tie is added for each attribute and control, which keeps a weight finite when it never
    loses. The columns `weight` and `weight_error` are in log-odds. `undecided` counts the pairs
    that differ in the attribute, each by how open the other columns leave its label.
    """
    codes, own = np.unique(np.asarray(cluster), return_inverse=True)[1], signs.to_numpy(float)
    x = own if controls is None else np.column_stack([own, np.asarray(controls)])
    differs, count = x.any(axis=1), x.shape[1]
    fit = fit_btl(
        np.vstack([x[differs], np.eye(count)]),
        np.concatenate([np.ones(differs.sum()), np.full(count, 0.5)]),
        cluster=np.concatenate([codes[differs], codes.max() + 1 + np.arange(count)]),
        level=level,
    )
    table = fit.summary.head(signs.shape[1]).set_index(signs.columns)
    log_odds = x @ fit.summary["estimate"].to_numpy()
    by_others = expit(log_odds[:, None] - own * table["estimate"].to_numpy())
    rates = {name: expit(table[name]) for name in ("estimate", "ci_low", "ci_high")}
    return pd.DataFrame(rates).assign(
        std_error=rates["estimate"] * (1 - rates["estimate"]) * table["std_error"],
        n=signs.ne(0).sum(),
        undecided=(4 * by_others * (1 - by_others) * own**2).sum(axis=0),
        weight=table["estimate"],
        weight_error=table["std_error"],
    )


def _cosines(x: NDArray[np.float64]) -> NDArray[np.float64]:
    products = x.T @ x
    lengths = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), 1))
    return np.asarray(products / np.outer(lengths, lengths))
