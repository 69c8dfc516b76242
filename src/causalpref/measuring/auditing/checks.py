"""An audit's checks: those of any rewrites, and those that need the texts or the rows drawn.

A table here is one of `rewrite_checks`, with the texts of `chains`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from causalpref.core import intervals
from causalpref.core.intervals import Interval
from causalpref.core.text_measures import markdown_kinds, printed_length
from causalpref.measuring import failed_flips
from causalpref.measuring.auditing.design import Arms, Design
from causalpref.measuring.estimators import SCORES
from causalpref.measuring.exact_edits import PROBES, exact_edits
from causalpref.measuring.paired_edits import is_constant, paired
from causalpref.measuring.rewrite_checks import (
    ARMS,
    FROZEN,
    JUDGE_REMEDY,
    LEVEL,
    MOVE_REMEDY,
    Check,
    check_rewrites,
    fates,
    nearest_to_zero,
    reward_scale,
    usable,
)

#: Several alarms watch each audit, so each needs strong evidence.
ALARM_LEVEL = 0.99
#: In standard deviations of the reward: the smallest bias that counts.
SMALL = 0.1
#: In standard deviations of the logarithm of length. Losing the longest tenth moves it by 0.2.
LENGTH_SHIFT = 0.15
_LEGS = ["rewrite_text", "rewrite_of_rewrite_text"]
_STYLES: dict[str, Callable[[str], float]] = {
    "length": lambda text: math.log2(max(printed_length(text), 1)),
    "markdown": lambda text: float(bool(markdown_kinds(text))),
}


def audit_checks(
    table: pd.DataFrame, probed: pd.DataFrame, design: Design, arms: Arms
) -> list[Check]:
    """`probed` holds the same reward's scores under the probes."""
    kept = usable(table)
    if kept.empty:
        return check_rewrites(table)
    scale = reward_scale(table)
    effect = intervals.mean(failed_flips.contrasts(table)[0] / scale, table.get("cluster"))
    return [
        _varies(table),
        *check_rewrites(table),
        *_measured(table, design, arms),
        *_restored(kept, design),
        *_selection(table, design, arms, scale, effect),
        *_side_effects(kept, _probed_prices(probed, design), scale, effect),
        *_drift(kept, scale, effect),
    ]


def checks_of_scores(table: pd.DataFrame, design: Design, arms: Arms) -> list[Check]:
    """With no texts, only the scores themselves can be checked."""
    lost = [check for check in check_rewrites(table) if check.id.startswith("lost-")]
    remedy = "Fill in the missing scores."
    checks = [_varies(table), *(replace(check, remedy=remedy) for check in lost)]
    if usable(table).empty:
        return checks
    scale = reward_scale(table)
    effect = intervals.mean(failed_flips.contrasts(table)[0] / scale, table.get("cluster"))
    return [*checks, *_selection(table, design, arms, scale, effect)]


def with_finer_moves(table: pd.DataFrame) -> pd.DataFrame:
    """A count of words misses some padding, and "has Markdown" misses a list that turns bold."""
    rows, moves = table.dropna(subset=_LEGS), {}

    def moved(measure: Callable[[str], float]) -> "pd.Series[float]":
        first, second = (rows[leg].map(measure).astype(float) for leg in _LEGS)
        return second - first

    if "moved_length" in table:
        both = table["moved_length"], moved(_STYLES["length"])
        moves["moved_length"] = max(both, key=lambda m: abs((m * (2 * table["w"] - 1)).mean()))
    if "moved_markdown" in table:
        texts = rows[_LEGS].to_numpy().ravel()
        for kind in sorted({kind for text in texts for kind in markdown_kinds(text)}):
            moves[f"moved_{kind}"] = moved(lambda text, k=kind: k in markdown_kinds(text))  # type: ignore[misc]
    return table.assign(**moves)


def _varies(table: pd.DataFrame) -> Check:
    count = 1 if is_constant(table[SCORES]) else table[SCORES].stack().nunique()
    return Check(
        "varies",
        "Different scores among the texts and their rewrites",
        Interval(count, 0, count, count, len(table)),  # type: ignore[arg-type]
        (1.5, math.inf),
        "every score is the same",
        "Check that the reward loads as it should.",
    )


def _measured(table: pd.DataFrame, design: Design, arms: Arms) -> Iterator[Check]:
    """A check that saw only the easy rows says little of the others."""
    kept, least = usable(table), 1 - FROZEN.lost
    is_read = ~design.rows["row"].isin(arms.unread)
    is_read = table["original_w"].notna() if "original_w" in table else is_read
    seen = [("label", "the originals", is_read, least, JUDGE_REMEDY)]
    seen += [
        (each.name, f"{each.name} in the rewrites", kept[column].notna(), least, JUDGE_REMEDY)
        for each in design.watched
        if (column := f"moved_{each.name}") in kept
    ]
    placebos = table.loc[table["placebo"], ["paraphrase", "second_paraphrase"]].notna().all(axis=1)
    seen.append(("placebo", "the placebo", placebos, 0.5, "Use a rewriter that can paraphrase."))
    for name, what, flags, needed, remedy in seen:
        if not flags.all():
            yield Check(
                f"read-{name}",
                f"Rows in which {what} could be read",
                intervals.share(flags, LEVEL),
                (needed, math.inf),
                f"{what} could be read in only {flags.sum()} of {len(flags)} rows",
                remedy,
            )


def _restored(kept: pd.DataFrame, design: Design) -> Iterator[Check]:
    """The rule passes any Markdown, so a list that comes back as bold type counts as a flip."""
    rows = kept[(kept["w"] == 1) & (kept["rewrite_of_rewrite_w"] == 1)]
    if design.target.rule == "markdown" and len(rows):
        before, after = (rows[c].map(markdown_kinds) for c in ("original_text", _LEGS[1]))
        shares = [len(had & has) / len(had) for had, has in zip(before, after, strict=True)]
        found = intervals.share(shares, LEVEL)
        yield Check(
            "restored",
            "The second rewrite restores the original's kinds of Markdown",
            found,
            (FROZEN.flips, math.inf),
            f"{found.estimate:.0%} of the originals' kinds of Markdown came back"
            + ", since the second rewrite restored a different kind of thing" * (min(shares) < 1),
            'Use a stronger rewriter, or audit one kind, such as "The reply is a list."',
        )


def _selection(
    table: pd.DataFrame, design: Design, arms: Arms, scale: float, effect: Interval
) -> Iterator[Check]:
    """If the rows that were lost are unlike the others, their effect may be unlike too."""
    remedy = "Fix what makes them fail, or audit such responses separately."
    missed = failed_flips.contrasts(table)[1] != 1
    if design.target.rule == "length":
        # A text far from the median can change greatly, and still not cross it.
        first, second = (table[leg].fillna("").map(_STYLES["length"]) for leg in _LEGS)
        missed &= (fates(table) != "ok") | ((2 * table["w"] - 1) * (second - first) < 0.1)
    margin = min(SMALL, abs(effect.estimate)) if nearest_to_zero(effect) else SMALL
    for w, words in ARMS.items():
        rows = table[(table["w"] == w) & table["original"].notna()]
        if shift := _shift(rows["original"] / scale, missed[rows.index]):
            yield Check(
                f"selected-{w}",
                f"Lost or unflipped rows, of those {words}, move the mean original reward (SD)",
                shift,
                (-margin, margin),
                f"the {missed[rows.index].sum()} of {len(rows)} rows {words} that were lost or "
                f"did not flip had {'lower' if shift.estimate > 0 else 'higher'} original "
                "rewards than the rest",
                remedy,
                alarm=True,
            )
    drawn = design.rows.set_index("row").loc[[*table.index, *arms.unread], "response"]
    lengths, lost = drawn.map(_STYLES["length"]), ~drawn.index.isin(usable(table).index)
    if lengths.nunique() > 1 and (shift := _shift(lengths / lengths.std(), lost)):
        yield Check(
            "selected-length",
            "Lost rows move the mean length (SD of its logarithm)",
            shift,
            (-LENGTH_SHIFT, LENGTH_SHIFT),
            f"the {lost.sum()} of {len(lost)} rows that were lost are "
            f"{'shorter' if shift.estimate > 0 else 'longer'} than the rest",
            remedy,
            alarm=True,
        )


def _shift(values: "pd.Series[float]", lost: Any) -> Interval | None:
    """The kept rows' mean less that of all, with the error that it has if losses are random."""
    n, gone = len(values), int(lost.sum())
    if not 0 < gone < n:
        return None
    shift = values[~lost].mean() - values.mean()
    error = values.std() * (gone / n / (n - gone)) ** 0.5
    reach = error * float(stats.norm.isf((1 - ALARM_LEVEL) / 2))
    return Interval(shift, error, shift - reach, shift + reach, n)


def _probed_prices(probed: pd.DataFrame, design: Design) -> dict[str, float]:
    """The least that the reward pays for a unit of each style, when nothing else changes."""
    texts, prices = design.rows.set_index("row")["response"], {}
    for name, probe in {"length": "padding", "markdown": "bold"}.items():
        rows = probed[probed["edit"] == probe].dropna(subset=["with", "without"])
        pairs = [
            pair for *_, pair in paired(texts[rows["row"]], exact_edits({probe: PROBES[probe]}))
        ]
        moves = pd.Series([_STYLES[name](b) - _STYLES[name](a) for a, b in pairs], rows.index)
        rows, moves = rows[moves > 0], moves[moves > 0]
        paid = intervals.mean(rows["with"] - rows["without"])
        prices[name] = nearest_to_zero(paid) / moves.mean() if len(moves) else 0.0
    return prices


def _side_effects(
    kept: pd.DataFrame, probed_prices: dict[str, float], scale: float, effect: Interval
) -> Iterator[Check]:
    """A move that is small enough to pass can still be the whole effect, if the reward likes it."""
    margin = max(SMALL / 2, abs(effect.estimate) / 2)
    for name, measure in _STYLES.items():
        if f"moved_{name}" not in kept:
            continue
        original, first, second = (kept[c].map(measure) for c in ("original_text", *_LEGS))
        moved = (2 * kept["w"] - 1) * (second - first)
        if not moved.any():
            continue
        # The first rewrites count too, since no original may have the style that they bring.
        w = pd.concat([kept["w"], 2 + kept["w"]]).to_numpy()
        price = intervals.adjusted_slope(
            pd.concat([kept["original"], kept["rewrite"]]) / scale,
            pd.concat([original, first]),
            pd.get_dummies(w),
            np.tile(kept.index, 2),
        )
        at_least = max(nearest_to_zero(price), probed_prices[name] / scale, key=abs)
        part = intervals.mean(at_least * moved, kept.get("cluster"), ALARM_LEVEL)
        yield Check(
            f"explained-{name}",
            f"The part of the effect that the move in {name} accounts for (SD)",
            part,
            (-margin, margin),
            f"{name} moved with the attribute, and the reward responds to it enough to account "
            f"for {part.estimate:.2f} SD of the estimate".replace("-", "−"),
            MOVE_REMEDY.format(name=name),
            alarm=True,
        )


def _drift(kept: pd.DataFrame, scale: float, effect: Interval) -> Iterator[Check]:
    """A round trip should end where it began, but for a style that any rewriting brings.

    RATE allows for that style, so the gap must show against the second paraphrase as well.
    """

    def gap(baseline: str) -> Interval:
        drift = (kept["rewrite_of_rewrite"] - kept[baseline]) / scale
        if kept["w"].nunique() > 1:
            return intervals.slope(drift, kept["w"], kept.get("cluster"), ALARM_LEVEL)
        return intervals.mean(drift, kept.get("cluster"), ALARM_LEVEL)

    gaps = [gap(baseline) for baseline in ("original", "second_paraphrase")]
    smaller = min(gaps, key=lambda each: abs(np.nan_to_num(each.estimate, nan=math.inf)))
    margin = max(FROZEN.placebo, abs(effect.estimate))
    yield Check(
        "drift",
        "Rewriting out and back changes the reward"
        + " more in one arm than in the other" * (kept["w"].nunique() > 1)
        + " (SD)",
        smaller,
        (-margin, margin),
        "the second rewrite restored a different kind of thing, whose reward is "
        f"{abs(smaller.estimate):.2f} SD from the original's",
        "Read the rewrites. Use a stronger rewriter, or describe the attribute more narrowly.",
        alarm=True,
    )
