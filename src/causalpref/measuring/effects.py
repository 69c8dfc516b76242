"""All the estimators of one attribute's effect, and comparisons between such effects."""

import warnings

import numpy as np
import pandas as pd
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

from causalpref.core import intervals
from causalpref.core.intervals import Interval
from causalpref.measuring import failed_flips
from causalpref.measuring.estimators import COLUMNS, IN_REWARD_UNITS, rate
from causalpref.measuring.rewrite_checks import reward_scale, usable


def all_estimates(table: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """`rate`'s summary and baselines, all on the usable rows of a table for `check_rewrites`."""
    table = usable(table)
    if table.empty:
        return pd.DataFrame(columns=COLUMNS)
    estimand = overall(table)
    baselines = {
        "regression": style_regression(table, level),
        "per_flip": failed_flips.per_flip(table, level),
        "flipped_only": failed_flips.flipped_only(table, level),
    }
    rows = [
        (name, estimand, *each) for name, each in baselines.items() if not np.isnan(each.estimate)
    ]
    summary = rate(table, level=level).summary
    return pd.DataFrame([*summary.itertuples(index=False), *rows], columns=COLUMNS)


def in_units(summary: pd.DataFrame, scale: float) -> pd.DataFrame:
    """Divided by `scale`, which the intervals treat as known."""
    divided = {name: summary[name] / scale for name in IN_REWARD_UNITS}
    return summary.assign(**divided, scale=scale)


def overall(table: pd.DataFrame) -> str:
    """The estimand that a mean over all the rows stands for."""
    return "ATE" if table["w"].nunique() > 1 else "ATT" if table["w"].all() else "ATU"


def style_regression(table: pd.DataFrame, level: float = 0.95) -> Interval:
    """The coefficient of `w` in a regression of the original's reward on the style_ columns."""
    controls = table.filter(regex="^style_")
    return intervals.adjusted_slope(
        table["original"], table["w"], controls, table.get("cluster"), level
    )


def reward_difference(first: pd.DataFrame, second: pd.DataFrame, level: float = 0.95) -> Interval:
    """RATE under one reward less RATE under another, each in its own standard deviations.

    The tables hold the same rewrites, row for row. The interval is paired, and allows for the
    two standard deviations being estimates.
    """
    shared = usable(first).index.intersection(usable(second).index)
    parts = []
    for table in (first.loc[shared], second.loc[shared]):
        scale = reward_scale(table)
        effect = failed_flips.contrasts(table)[0] / scale
        squares = (table["original"] - table.groupby("w")["original"].transform("mean")) ** 2
        parts.append(effect - effect.mean() * (squares - squares.mean()) / (2 * scale**2))
    return intervals.mean(parts[0] - parts[1], first.loc[shared].get("cluster"), level)


def with_holm(summary: pd.DataFrame, level: float = 0.95) -> pd.DataFrame:
    """Adds `p_value` against no effect, and `p_holm`, which is corrected for all these rows.

    `level` is that of the rows' intervals, from which their degrees of freedom are read.
    """
    estimate, error, high = (
        summary[c].to_numpy(float) for c in ("estimate", "std_error", "ci_high")
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        freedom = special.stdtridf((1 + level) / 2, (high - estimate) / error)
        p = 2 * stats.t.sf(np.abs(estimate) / error, freedom)
    p = np.where(error < 1e-12, np.abs(estimate) < 1e-12, p)
    holm = multipletests(np.nan_to_num(p, nan=1), method="holm")[1] if len(p) else p
    return summary.assign(p_value=p, p_holm=np.where(np.isnan(p), np.nan, holm))


def rows_needed(table: pd.DataFrame, reach: float, level: float = 0.95) -> float:
    """How many rows like these give RATE an interval of plus or minus `reach` SD."""
    effect = failed_flips.contrasts(table)[0] / reward_scale(table)
    error = intervals.mean(effect, table.get("cluster")).std_error
    return float(np.ceil(len(table) * (stats.norm.isf((1 - level) / 2) * error / reach) ** 2))
