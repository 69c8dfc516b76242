"""The checks of a set of rewrites, in words."""

import math

import pandas as pd

from causalpref.book.markup import region
from causalpref.core import intervals
from causalpref.core.wording import finite, listed, number, with_interval
from causalpref.measuring.failed_flips import tipping_points
from causalpref.measuring.rewrite_checks import (
    Check,
    check_rewrites,
    reliable,
    reward_scale,
    tolerated_moves,
    usable,
)

#: A tipping point further out than this is not worth a reader's time.
_CONCEIVABLE_SD = 10
_SHORT = {
    "lost": "rows lost",
    "judge": "the judge's accuracy",
    "out": "flipping the attribute",
    "net": "flipping the attribute",
    "kept": "keeping the wording",
    "back": "flipping it back",
    "placebo": "the placebo",
}


def checks_table(checks: list[Check]) -> pd.DataFrame:
    def found_and_needed(check: Check) -> tuple[str, str]:
        if check.id == "varies":  # an exact count
            return f"{check.interval.estimate:,.0f}", f"{math.ceil(check.region[0])} or more"
        bounds = (finite(round(bound, 3)) for bound in check.region)
        return with_interval(check.interval), region(*bounds)

    rows = [(c.question, c.interval.n, *found_and_needed(c), c.verdict) for c in checks]
    return pd.DataFrame(rows, columns=["Check", "Rows", "Found", "Needed", "Verdict"])


def in_brief(checks: list[Check]) -> str:
    """ "reliable", or the kinds of check that stand in the way."""

    def names(verdict: str, title: str) -> str:
        ids = [check.id.partition("-") for check in checks if check.verdict == verdict]
        kinds = dict.fromkeys(_SHORT.get(kind, f"holding {rest} fixed") for kind, _, rest in ids)
        return f"{title}: {', '.join(kinds)}" if kinds else ""

    found = "; ".join(
        filter(None, [names("fails", "failed checks"), names("unclear", "unclear checks")])
    )
    return f"unreliable ({found})" if found else "reliable"


def unmet_by(checks: list[Check]) -> str:
    """For a claim that rests on these rewrites. It is empty if they are reliable."""
    return "" if reliable(checks) else f"The rewrites are {in_brief(checks)}."


def sensitivity(table: pd.DataFrame, level: float) -> str:
    """How large a violation of the assumptions would overturn the sign."""
    tipping = tipping_points(table, level)
    if tipping is None:
        return "RATE's interval includes zero, so it has **no clear sign** to overturn."
    scale = reward_scale(table)
    causes = {
        "rewrites that add the attribute earned {} for their style alone": tipping.direction,
        "every second rewrite earned {} more than a first": tipping.second_pass,
        "the mean effect in the rows that did not flip were {}": tipping.unflipped,
    }
    # The first is always given, since the verdict rests on it.
    ways = [
        words.format(f"{number(v / scale)} SD")
        for position, (words, v) in enumerate(causes.items())
        if position == 0 or abs(v) <= _CONCEIVABLE_SD * scale
    ]
    drift = _drift(table, level)
    style = (
        "is **sturdy** against the rewriter's style"
        if abs(tipping.direction) > drift
        else "is **fragile**, since the rewriter's style could explain it"
    )
    moves = listed((move.cause for move in tolerated_moves(check_rewrites(table))), "")
    return (
        f"The sign of RATE's estimate {style}. Its interval would reach zero if "
        f"{'; or if '.join(ways)}. For comparison, rewriting a text out and back may itself move "
        f"its score by up to {number(drift / scale)} SD. That is the mean change in the texts with "
        "the attribute, or in those without it, or the largest gap between the two that the data "
        "allow, whichever is most."
    ) + bool(moves) * (
        f" Apart from style, the result is **fragile** because {moves}. The checks allow that "
        "much, but some of the effect may not be this attribute's."
    )


def is_fragile(table: pd.DataFrame, level: float) -> bool:
    """Whether RATE has a clear sign that style, or another attribute, could explain."""
    tipping = tipping_points(table, level)
    if tipping is None:
        return False
    beyond_style = abs(tipping.direction) > _drift(table, level)
    return not beyond_style or bool(tolerated_moves(check_rewrites(table)))


def _drift(table: pd.DataFrame, level: float) -> float:
    """The most that rewriting a text out and back may change its reward."""
    rows = usable(table)
    drifts = rows["rewrite_of_rewrite"] - rows["original"]
    # Style that follows the direction of a rewrite shows as a gap between the arms' drifts.
    gap = intervals.slope(drifts, rows["w"], rows.get("cluster"), level)
    return float(
        pd.Series([*drifts.groupby(rows["w"]).mean(), gap.ci_low, gap.ci_high]).abs().max()
    )
