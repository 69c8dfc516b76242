"""RATE (Reber et al., 2025, arXiv 2410.11348) and its two baselines."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causalpref.core import intervals
from causalpref.core.errors import InputError
from causalpref.measuring import calibration

SCORES = ["original", "rewrite", "rewrite_of_rewrite"]
#: The columns of a summary, and those of them that a change of unit divides.
COLUMNS = ["estimator", "estimand", *intervals.Interval._fields]
IN_REWARD_UNITS = ["estimate", "std_error", "ci_low", "ci_high"]


@dataclass(frozen=True)
class RateResult:
    """What `rate` returns."""

    #: One row per estimator and estimand that the table identifies, in reward units.
    summary: pd.DataFrame
    #: The pooled within-arm standard deviation of the original rewards; NaN without them.
    scale: float

    def standardised(self, scale: float | None = None) -> pd.DataFrame:
        """`summary` in units of `scale`, which the intervals treat as known."""
        scale = self.scale if scale is None else scale
        if not 0 < scale < np.inf:
            raise InputError(
                f"Cannot standardise by {scale}. The original rewards are missing or constant; "
                "pass a positive scale."
            )
        return self.summary.assign(**{name: self.summary[name] / scale for name in IN_REWARD_UNITS})


def rate(table: pd.DataFrame, *, level: float = 0.95, human: str | None = None) -> RateResult:
    r"""Estimate the effect of a binary attribute on a reward, from scored rewrites.

    With :math:`r'` the reward of the rewrite and :math:`r''` that of its rewrite back, RATE
    averages :math:`\delta = (2w - 1)(r'' - r')` over the rows with :math:`w = 1` (ATT),
    :math:`w = 0` (ATU) or all rows (ATE). The single-rewrite estimator puts the original's
    reward in place of :math:`r''`. The naive one is the difference between the arms' original
    rewards, and is the same number for all three estimands.

    Parameters
    ----------
    table
        One row per response, with columns ``w`` (0 or 1), the rewards ``original``, ``rewrite``
        and ``rewrite_of_rewrite``, and optionally ``cluster`` (rows that share a prompt). An
        estimator that needs an absent column or arm is left out. One that meets a missing reward
        skips that row, with a warning; ``n`` counts the rows that it used.
    level
        The coverage of the intervals, which are paired and robust to the clusters.
    human
        A column with the reward of a person's edit to the other value of ``w``, for rows drawn at
        random from each arm, and blank elsewhere. It adds the estimator ``calibrated``: the effect
        of such edits over all the rows, however poor the rewrites. Its ``n`` counts the edits.

    Examples
    --------
    >>> table = pd.DataFrame({"w": [1, 1], "rewrite": [0, 1], "rewrite_of_rewrite": [1, 3]})
    >>> rate(table).summary[["estimator", "estimand", "estimate", "std_error"]].round(3)
      estimator estimand  estimate  std_error
    0      rate      ATT       1.5        0.5
    """
    if not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, not {level}.")
    w, scores, cluster = _columns(table)
    original, rewrite, round_trip = (scores[name] for name in SCORES)
    rows = []
    naive = intervals.slope(original, w, cluster, level)
    if not np.isnan(naive.estimate):
        rows += [("naive", estimand, *naive) for estimand in ("ATT", "ATU", "ATE")]
    for estimator, same_arm in (("single_rewrite", original), ("rate", round_trip)):
        delta = np.where(w, same_arm - rewrite, rewrite - same_arm)
        usable = ~np.isnan(delta)
        arms = {"ATT": usable & w, "ATU": usable & ~w}
        if all(arm.any() for arm in arms.values()):
            arms["ATE"] = usable
        for estimand, arm in arms.items():
            if arm.any():
                groups = None if cluster is None else cluster[arm]
                rows.append((estimator, estimand, *intervals.mean(delta[arm], groups, level)))
    if human is not None:
        found = _calibrated(table, human, w, scores, cluster, level)
        rows += [("calibrated", estimand, *interval) for estimand, interval in found.items()]
    if not rows:
        raise InputError(
            "This table identifies no effect. It needs 'original' in both arms, or 'rewrite' "
            "beside 'original' or 'rewrite_of_rewrite'."
        )
    return RateResult(pd.DataFrame(rows, columns=COLUMNS), pooled_deviation(original, w))


def pooled_deviation(rewards: np.ndarray, w: np.ndarray) -> float:
    arms = [rewards[(w == arm) & ~np.isnan(rewards)] for arm in (0, 1)]
    arms = [arm for arm in arms if len(arm) > 1]
    if not arms:
        return np.nan
    squares = sum(len(arm) * arm.var() for arm in arms)
    return float(np.sqrt(squares / sum(len(arm) - 1 for arm in arms)))


def _calibrated(
    table: pd.DataFrame,
    human: str,
    w: np.ndarray,
    scores: dict[str, np.ndarray],
    cluster: np.ndarray | None,
    level: float,
) -> dict[str, intervals.Interval]:
    if not isinstance(human, str) or human not in table or human in ("w", "cluster", *SCORES):
        raise InputError(
            f"human must name the table's own column of edits' rewards, and {human!r} does not. "
            f"It has: {', '.join(map(str, table.columns))}."
        )
    is_blank = table[human].map(lambda cell: isinstance(cell, str) and not cell.strip())
    edited = _numbers(table[[human]].mask(is_blank.to_numpy(bool)[:, None]), human)
    _refuse(table, human, np.isinf(edited), "a finite number")
    rows = ~np.isnan(scores["original"])
    contrast = np.where(w, 1, -1) * (scores["original"] - edited)
    x = calibration.predictors(w, *(scores[name] for name in SCORES))
    groups = None if cluster is None else cluster[rows]
    found = calibration.calibrated(contrast[rows], x[rows], w[rows], groups, level)
    if not found:
        raise InputError(f"An arm needs two rows that have both {human!r} and 'original'.")
    return found


def _columns(table: pd.DataFrame) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray | None]:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"rate takes a DataFrame, not {type(table).__name__}.")
    if "w" not in table or not table.columns.is_unique:
        raise InputError(
            f"The table needs one column each of w, {', '.join(SCORES)}. "
            f"It has: {', '.join(map(str, table.columns))}."
        )
    w = _numbers(table, "w")
    _refuse(table, "w", (w != 0) & (w != 1), "0 or 1")
    scores = {name: np.full(len(table), np.nan) for name in SCORES}
    for name in filter(table.__contains__, SCORES):
        scores[name] = _numbers(table, name)
        _refuse(table, name, np.isinf(scores[name]), "a finite number")
        missing = np.isnan(scores[name])
        if missing.any() and not missing.all():
            warnings.warn(
                f"{name!r} is missing in {missing[w == 1].sum()} of {(w == 1).sum()} rows with "
                f"w = 1 and {missing[w == 0].sum()} of {(w == 0).sum()} with w = 0. Estimates "
                "that need it describe the remaining rows only.",
                stacklevel=3,
            )
    cluster = None
    if "cluster" in table:
        labels = table["cluster"]
        _refuse(table, "cluster", labels.isna().to_numpy(), "a label")
        # Prompts that are lists of messages cannot be hashed as they are.
        cluster = pd.factorize(labels.map(repr) if labels.dtype == object else labels)[0]
    return w == 1, scores, cluster


def _numbers(table: pd.DataFrame, name: str) -> np.ndarray:
    column = table[name]
    if not pd.api.types.is_numeric_dtype(column):
        numbers = pd.to_numeric(column, errors="coerce")
        _refuse(table, name, (numbers.isna() & column.notna()).to_numpy(), "a number")
        column = numbers
    return column.to_numpy(dtype=float, na_value=np.nan)


def _refuse(table: pd.DataFrame, name: str, wrong: np.ndarray, expected: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        found = str(table[name].iloc[row])[:40]
        raise InputError(f"{name!r} must be {expected}, but row {table.index[row]} has {found!r}.")
