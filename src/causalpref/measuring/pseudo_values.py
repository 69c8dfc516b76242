"""A value for each row, whose mean is an estimate and whose variance gives its standard error.

They let an estimator that is no plain mean be paired, row by row, with another.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd


def of_ratio(numerator: "pd.Series[float]", denominator: "pd.Series[float]") -> "pd.Series[float]":
    """For a ratio of two means, by the delta method. NaN unless the denominator's is positive."""
    estimate = numerator.mean() / denominator.mean() if denominator.mean() > 1e-12 else np.nan
    return estimate + (numerator - estimate * denominator) / denominator.mean()


def of_regression(table: pd.DataFrame, controls: Iterable[str]) -> "pd.Series[float]":
    """For the coefficient of `w` in a regression of `original` on it and on these columns."""
    design = np.column_stack([np.ones(len(table)), *(table[name] for name in controls)])
    w, reward = (
        table[name] - design @ np.linalg.lstsq(design, table[name])[0] for name in ("w", "original")
    )
    return of_ratio(w * reward, w * w)
