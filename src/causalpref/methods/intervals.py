"""Means, differences and slopes with robust intervals, from statsmodels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from statsmodels.regression.linear_model import OLS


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


def mean(values: ArrayLike, cluster: ArrayLike | None = None, level: float = 0.95) -> Interval:
    """The mean of `values`. Given paired differences, this is the paired t interval."""
    return _last_coefficient(values, np.ones((np.size(values), 1)), cluster, level)


def slope(
    values: ArrayLike, x: ArrayLike, cluster: ArrayLike | None = None, level: float = 0.95
) -> Interval:
    """The least-squares slope on `x`. For a 0/1 `x`, this is the difference in means."""
    design = np.column_stack([np.ones(np.size(x)), np.asarray(x, dtype=float)])
    return _last_coefficient(values, design, cluster, level)


def _last_coefficient(
    values: ArrayLike, design: np.ndarray, cluster: ArrayLike | None, level: float
) -> Interval:
    """Rows with a missing value are left out. Too few rows or clusters give no interval."""
    outcome = np.asarray(values, dtype=float)
    present = ~np.isnan(outcome)
    outcome, design = outcome[present], design[present]
    n, terms = design.shape
    distinct, value_index = np.unique(design[:, -1], return_inverse=True)
    if len(distinct) < terms:
        return Interval(np.nan, np.nan, np.nan, np.nan, n)
    groups = np.arange(n)
    if cluster is not None:
        groups = np.unique(np.asarray(cluster)[present], return_inverse=True)[1]
    model = OLS(outcome, design, hasconst=True)
    # The spread of a mean, or of each of two means, needs two independent units behind it.
    parts = [groups[value_index == i] for i in range(terms)] if len(distinct) == terms else [groups]
    if n <= terms or any(part.min() == part.max() for part in parts):
        return Interval(float(model.fit().params[-1]), np.nan, np.nan, np.nan, n)
    if cluster is None:
        # HC2 equals sd / sqrt(n) for a mean, and Welch's error for a difference.
        fit = model.fit(cov_type="HC2", use_t=True)
    else:
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    low, high = fit.conf_int(alpha=1 - level)[-1]
    return Interval(float(fit.params[-1]), float(fit.bse[-1]), float(low), float(high), n)
