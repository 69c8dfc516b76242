"""What edits say about a reward's preferences: flips, coverage, and rankings of attributes.

An edit's *push* is how far it moves the reward towards a reversal: down for the chosen reply, and
up for the rejected one. It flips the preference if its push exceeds the original margin.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causalpref.core.intervals import Interval, percentile, resampled

SIDES = ("chosen", "rejected")
FLIP, HOLD = "counterfactual", "semifactual"
KINDS = (FLIP, HOLD, "tie", "unchanged", "refused", "failed")
#: Rewards this close are tied, since one text's score can vary by as much with its batch.
TIE = 1e-4


def kinds(outcome: ArrayLike, push: ArrayLike, margin: ArrayLike) -> NDArray[np.str_]:
    """An edit that was cut off, or too long to score, has failed."""
    outcome, excess = np.asarray(outcome), np.asarray(push, float) - np.asarray(margin, float)
    cases = {
        "unchanged": outcome == "unchanged",
        "refused": np.isin(outcome, ["refused", "filtered"]),
        "failed": (outcome != "ok") | ~np.isfinite(excess),
        FLIP: excess > TIE,
        HOLD: excess < -TIE,
    }
    return np.select(list(cases.values()), list(cases), "tie")


def contrasts(edits: pd.DataFrame) -> pd.DataFrame:
    """For each model, the edits that were asked to go against its own preference.

    `edits` has target (1 for better) and outcome, and for each model M the rewards own_M of the
    reply, other_M of its rival and edited_M. The result adds model, side, margin, push and kind.
    """
    tables = []
    for model in range(edits.filter(regex=r"^own_\d+$").shape[1]):
        own, other, edited = (edits[f"{name}_{model}"] for name in ("own", "other", "edited"))
        towards = 2 * edits["target"] - 1
        table = edits.assign(
            model=model,
            side=np.take(SIDES, edits["target"]),
            margin=towards * (other - own),
            push=(towards * (edited - own)).mask(edits["outcome"] == "unchanged", 0.0),
        )
        tables.append(table[table["margin"] > TIE])
    found = pd.concat(tables, ignore_index=True)
    return found.assign(kind=kinds(found["outcome"], found["push"], found["margin"]))


def covered(edits: pd.DataFrame, hits: "pd.Series[bool]") -> pd.DataFrame:
    """For each comparison: the share of models with a hit on the chosen, rejected and both sides.

    A limit on calls or on distance belongs in `hits`, so that no comparison drops out.
    """
    found = hits.groupby([edits["row"], edits["model"], edits["side"]]).any().unstack()
    return found.assign(both=found.all(axis=1)).astype(float).groupby("row").mean()


def by_attribute(edits: pd.DataFrame, values: "pd.Series[Any]") -> pd.DataFrame:
    """A row a comparison and a column an attribute, averaged over whatever else varies."""
    return values.astype(float).groupby([edits["row"], edits["attribute"]]).mean().unstack()


def tau_b(first: ArrayLike, second: ArrayLike) -> Any:
    """Kendall's tau-b along the last axis, without missing values. NaN if either is constant.

    SciPy's takes one pair at a time, and a bootstrap needs thousands.
    """
    x, y = (np.asarray(each, dtype=float) for each in (first, second))
    # Rounded, since equal rates that were summed in another order must stay tied.
    a, b = (np.sign((each[..., None] - each[..., None, :]).round(12)) for each in (x, y))
    a, b = (np.where(np.isnan(a * b), 0, each) for each in (a, b))
    with np.errstate(invalid="ignore"):
        return (a * b).sum((-2, -1)) / np.sqrt((a * a).sum((-2, -1)) * (b * b).sum((-2, -1)))


def resampled_means(table: ArrayLike, draws: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """The column means, and under them those of `draws` resamplings of the rows."""
    values = np.asarray(table, dtype=float)
    counts = resampled(np.arange(len(values)), draws, rng)
    with np.errstate(invalid="ignore"):
        return np.asarray(counts @ np.nan_to_num(values) / (counts @ ~np.isnan(values)))


def tau_interval(taus: ArrayLike, n: int, level: float) -> Interval:
    """The same for tau, where a resampling with no ranking counts as no agreement."""
    values = np.asarray(taus)
    return percentile([values[0], *np.nan_to_num(values[1:])], n, level)


def rank_agreement(
    first: pd.DataFrame, second: pd.DataFrame, level: float = 0.95, draws: int = 2000, seed: int = 0
) -> Interval:
    """Tau-b between two tables' column means. Their comparisons are resampled together."""
    first, second = first.align(second)
    both = resampled_means(np.hstack([first, second]), draws, np.random.default_rng(seed))
    return tau_interval(tau_b(*np.hsplit(both, 2)), len(first), level)


def representativeness(
    edits: pd.DataFrame,
    leave_out: bool = False,
    shuffle: Callable[[NDArray[np.float64]], NDArray[np.float64]] | None = None,
) -> "pd.Series[float]":
    """For each comparison, tau-b between its pushes and the flip rates, summed over both sides.

    With several models in `edits` their sums are added, each against its own flip rates. A side
    with no ranking adds zero. With `leave_out`, the rates are those of the other comparisons.
    """
    total = pd.Series(0.0, sorted(set(edits["row"])))
    for _, own in edits.groupby(["model", "side"]):
        flips, pushes = by_attribute(own, own["kind"] == FLIP), by_attribute(own, own["push"])
        counts = flips.sum().to_numpy() - leave_out * flips.to_numpy()
        local = shuffle(pushes.to_numpy()) if shuffle else pushes
        total[pushes.index] += np.nan_to_num(tau_b(local, counts))
    return total


def mutual_agreement(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Tau-b between two comparisons' pushes, summed over both sides, under one model.

    It has a row for each comparison of `first`, and a column for each of `second`. A side with no
    ranking adds zero.
    """
    total = pd.DataFrame(0.0, sorted(set(first["row"])), sorted(set(second["row"])))
    for side in SIDES:
        tables = (each[each["side"] == side] for each in (first, second))
        one, other = (by_attribute(each, each["push"]) for each in tables)
        one, other = one.align(other, axis=1)
        taus = tau_b(one.to_numpy()[:, None], other.to_numpy()[None])
        total.loc[one.index, other.index] += np.nan_to_num(taus)
    return total


def expected_coverage(hits: ArrayLike, tried: int, budgets: Sequence[int]) -> NDArray[np.float64]:
    """The chance that k edits, drawn from `tried` of which `hits` flip, hold a flip; by k."""
    misses = tried - np.asarray(hits, dtype=float)[:, None] - np.arange(tried)
    none = np.cumprod(misses.clip(0) / (tried - np.arange(tried)), axis=1)
    return np.asarray(1 - none[:, np.asarray(budgets) - 1])
