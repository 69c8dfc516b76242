"""Means, differences and slopes with robust intervals, and their power."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.proportion import proportion_confint

from causalpref.core.jackknife import clustered_errors
from causalpref.core.wording import with_interval


class Interval(NamedTuple):
    estimate: float
    std_error: float
    ci_low: float
    ci_high: float
    n: int

    @classmethod
    def of(cls, row: Any) -> "Interval":
        """From a row of a summary table."""
        return cls._make(row[name] for name in cls._fields)._replace(n=int(row["n"]))

    def __format__(self, spec: str) -> str:
        """``f"{interval:.2f}"`` gives ``0.12 [0.08, 0.16]``, and ``.0%`` gives percentages."""
        return with_interval(self, spec or ".2f")

    def lies_inside(self, region: tuple[float, float]) -> bool:
        return region[0] < self.ci_low and self.ci_high < region[1]

    def lies_outside(self, region: tuple[float, float]) -> bool:
        return self.ci_high < region[0] or region[1] < self.ci_low


def mean(values: ArrayLike, cluster: ArrayLike | None = None, level: float = 0.95) -> Interval:
    """The mean of `values`. Given paired differences, this is the paired t interval."""
    return _last_coefficient(values, np.ones((np.size(values), 1)), cluster, level)


def slope(
    values: ArrayLike, x: ArrayLike, cluster: ArrayLike | None = None, level: float = 0.95
) -> Interval:
    """The least-squares slope on `x`. For a 0/1 `x`, this is the difference in means."""
    design = np.column_stack([np.ones(np.size(x)), np.asarray(x, dtype=float)])
    return _last_coefficient(values, design, cluster, level)


def adjusted_slope(
    values: ArrayLike,
    x: ArrayLike,
    controls: pd.DataFrame,
    cluster: ArrayLike | None = None,
    level: float = 0.95,
) -> Interval:
    """The same, holding `controls` fixed. There is none if they determine `x`."""
    design = np.ones((np.size(x), 1))
    for column in [*controls.to_numpy(float).T, np.asarray(x, dtype=float)]:
        wider = np.column_stack([design, column])
        if is_new := np.linalg.matrix_rank(wider) == wider.shape[1]:
            design = wider
    if not is_new:
        return Interval(np.nan, np.nan, np.nan, np.nan, np.size(x))
    # Each row as its own cluster, since HC2 fails on a feature that only one row has.
    groups = np.arange(np.size(x)) if cluster is None else cluster
    return _last_coefficient(values, design, groups, level)


def weighted_means(
    values: ArrayLike, cell: ArrayLike, weight: ArrayLike, level: float = 0.95
) -> Interval:
    """The sum over independent cells of weight times mean, with Welch's interval.

    Each row carries its cell's weight.
    """
    rows = pd.DataFrame({"value": np.asarray(values), "weight": np.asarray(weight)})
    cells = rows.groupby(np.asarray(cell))
    weights, sizes = cells["weight"].first(), cells.size()
    estimate = float((weights * cells["value"].mean()).sum())
    parts = weights**2 * cells["value"].var() / sizes
    error, reach = float(np.sqrt(parts.sum(skipna=False))), 0.0
    if error != 0:
        freedom = error**4 / (parts**2 / (sizes - 1)).sum()
        reach = error * float(stats.t.isf((1 - level) / 2, freedom))
    return Interval(estimate, error, estimate - reach, estimate + reach, len(rows))


def share(flags: ArrayLike, level: float = 0.95, weights: ArrayLike | None = None) -> Interval:
    """A proportion with Wilson's interval. Unequal weights count as fewer rows (Kish)."""
    hits = np.asarray(flags, dtype=float)
    if not hits.size:
        return Interval(np.nan, np.nan, np.nan, np.nan, 0)
    weight = np.ones(hits.size) if weights is None else np.asarray(weights, dtype=float)
    estimate, rows = float(np.average(hits, weights=weight)), weight.sum() ** 2 / (weight**2).sum()
    low, high = proportion_confint(estimate * rows, rows, alpha=1 - level, method="wilson")
    error = float(np.sqrt(estimate * (1 - estimate) / rows))
    return Interval(estimate, error, float(low), float(high), hits.size)


def crossed_mean(table: ArrayLike, level: float = 0.95) -> Interval:
    """The mean of a table with a row for each seed and a column for each block of test data.

    Seeds and blocks are both random, so the interval covers another training run and another
    test set. It is that of a two-way analysis of variance, with Satterthwaite's degrees of
    freedom. A variance component whose estimate is negative counts as zero.
    """
    values = np.asarray(table, dtype=float)
    (seeds, blocks), centre = values.shape, float(values.mean())
    if min(seeds, blocks) < 2 or np.isnan(centre):
        return Interval(centre, np.nan, np.nan, np.nan, values.size)
    by_seed, by_block = values.mean(axis=1) - centre, values.mean(axis=0) - centre
    residuals = values - centre - by_seed[:, None] - by_block
    freedoms = np.array([seeds - 1, blocks - 1, (seeds - 1) * (blocks - 1)])
    sums = [blocks * (by_seed**2).sum(), seeds * (by_block**2).sum(), (residuals**2).sum()]
    squares = sums / freedoms
    counted = squares[:2] > squares[2]
    terms = squares * [*counted, 1 - counted.sum()]
    error, reach = float(np.sqrt(terms.sum() / values.size)), 0.0
    if error > 0:
        freedom = terms.sum() ** 2 / (terms**2 / freedoms).sum()
        reach = error * float(stats.t.isf((1 - level) / 2, max(freedom, 1)))
    return Interval(centre, error, centre - reach, centre + reach, values.size)


def nested_mean(table: ArrayLike, test_set: ArrayLike, level: float = 0.95) -> Interval:
    """The mean of a table with a row for each run, whose columns are blocks of its own test set.

    This is the t interval of the runs' means. Runs with one `test_set` count as one cluster.
    """
    values = np.asarray(table, dtype=float)
    if np.isnan(values).any():
        return Interval(np.nan, np.nan, np.nan, np.nan, values.size)
    return mean(values.mean(axis=1), test_set, level)._replace(n=values.size)


def row_slopes(table: pd.DataFrame) -> "pd.Series[float]":
    """Each row's least-squares slope on the column labels, which are numbers."""
    centred = table.columns.to_numpy(float) - table.columns.to_numpy(float).mean()
    return pd.Series(table.to_numpy() @ centred / (centred @ centred), table.index)


def power(interval: Interval, effect: float) -> float:
    """The chance that an interval like this one lies on the right side of zero, given `effect`."""
    reach = (interval.ci_high - interval.ci_low) / 2
    return float(stats.norm.cdf((abs(effect) - reach) / max(interval.std_error, 1e-12)))


def detectable(interval: Interval) -> float:
    """The smallest effect for which that power is 80%."""
    reach = (interval.ci_high - interval.ci_low) / 2
    return reach + float(stats.norm.ppf(0.8)) * interval.std_error


def _last_coefficient(
    values: ArrayLike, design: np.ndarray, cluster: ArrayLike | None, level: float
) -> Interval:
    """Rows with a missing value are left out. Too few rows or clusters give no interval."""
    outcome = np.asarray(values, dtype=float)
    present = ~np.isnan(outcome)
    outcome, design = outcome[present], design[present]
    n, terms = design.shape
    value_index, distinct = pd.factorize(design[:, -1])
    if len(distinct) < min(terms, 2):
        return Interval(np.nan, np.nan, np.nan, np.nan, n)
    groups = np.arange(n)
    if cluster is not None:
        groups = pd.factorize(np.asarray(cluster)[present], use_na_sentinel=False)[0]
    model = OLS(outcome, design, hasconst=True)
    # The spread of a mean, or of each of two means, needs two independent units behind it.
    of_means = len(distinct) == min(terms, 2)
    parts = [groups[value_index == i] for i in range(len(distinct))] if of_means else [groups]
    if n <= terms or any(part.min() == part.max() for part in parts):
        return Interval(float(model.fit().params[-1]), np.nan, np.nan, np.nan, n)
    if cluster is None:
        # HC2 equals sd / sqrt(n) for a mean, and Welch's error for a difference.
        fit = model.fit(cov_type="HC2")
        error, freedom = float(fit.bse[-1]), float(fit.df_resid)
    else:
        fit = model.fit()
        errors = clustered_errors(design, fit.resid, groups)
        error, freedom = float(np.sqrt(errors.covariance[-1, -1])), float(errors.freedom[-1])
    estimate, reach = float(fit.params[-1]), error * float(stats.t.isf((1 - level) / 2, freedom))
    return Interval(estimate, error, estimate - reach, estimate + reach, n)


def resampled(cluster: ArrayLike, draws: int, rng: np.random.Generator) -> np.ndarray:
    """How often each row counts: once, and then in each draw of as many clusters with replacement.

    A statistic with each of these rows as its weights is what `percentile` takes.
    """
    names, codes = np.unique(np.asarray(cluster), return_inverse=True)
    counts = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), draws)
    return np.vstack([np.ones(len(codes)), counts[:, codes]])


def percentile(values: ArrayLike, n: int, level: float) -> Interval:
    """From an estimate followed by its resamplings, less those in which it is not defined."""
    estimate, draws = float(np.asarray(values)[0]), np.asarray(values)[1:]
    draws = draws[~np.isnan(draws)]
    if np.isnan(estimate) or len(draws) < 2:
        return Interval(estimate, np.nan, np.nan, np.nan, n)
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return Interval(estimate, float(draws.std(ddof=1)), float(low), float(high), n)
