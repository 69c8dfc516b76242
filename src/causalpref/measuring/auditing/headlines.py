"""An audit's result in plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.wording import duration, listed, number, with_interval
from causalpref.measuring import failed_flips
from causalpref.measuring.auditing.checks import is_constant
from causalpref.measuring.auditing.findings import Findings
from causalpref.measuring.rewrite_checks import cause_and_remedy, fates, tolerated_moves


def answer(result: Findings, name: str) -> tuple[str, str]:
    checks = result.checked[name]
    failing = [n for n, own in result.checked.items() if any(c.verdict == "fails" for c in own)]
    if result.stopped and failing and name not in failing:
        blamed = listed(failing)
        return "Unreliable", f"The checks of {blamed} stopped the audit. Run this one alone."
    if not result.passed[name]:
        return "Unreliable", " ".join(cause_and_remedy(checks))
    return "Reliable", " ".join([*_effect(result, name), *caveats(result, name)])


def calibrated(result: Findings, name: str) -> str:
    effect = result.calibrated[name].iloc[-1]  # the ATE, if there is one
    rows = {"ATT": "the rows that have it", "ATU": "the rows that lack it", "ATE": "all the rows"}
    return (
        f"From {effect['n']} edits by people, the attribute's effect in {rows[effect['estimand']]} "
        f"is {with_interval(effect)} standard deviations. That rests on none of the checks."
    )


def caveats(result: Findings, name: str) -> list[str]:
    """Sentences that qualify a reliable estimate."""
    moves = tolerated_moves(result.checked[name])
    sentences = _losses(result, name)
    sentences += [f"Part of the effect may have another cause: {move.cause}." for move in moves]
    if not failed_flips.contrasts(result.tables[name])[0].any():
        sentences.append(_doubt(result.probed[name], name))
    return list(filter(None, [*sentences, *_scope(result)]))


def probes_only(probed: Mapping[str, pd.DataFrame]) -> str:
    doubts = [_doubt(table, name) for name, table in probed.items()]
    return " ".join(["Probes only. The attribute was not audited.", *filter(None, doubts)])


def _doubt(probed: pd.DataFrame, name: str) -> str:
    """Of a reward that no probe moved."""
    scores = probed[["original", "without", "with"]]
    if scores.isna().all(axis=None):
        return f"No text could be scored by {name}."
    if is_constant(scores):
        return f"Every score is the same for {name}, so check that it loads as it should."
    if (scores.nunique(axis=1) <= 1).all():
        return f"No probe changed a score of {name}, so check that it reads the response."
    return ""


def trial(report: Mapping[str, Any], rows: int, precision: float) -> str:
    words = f"In a trial of {report['rows']} rows, {report['flip_rate']:.0%} flipped out and back. "
    if report["stopped"]:
        return words + "The audit stopped there."
    return words + (
        f"An interval of ±{precision:g} SD would take about {number(report['rows_needed'], 0)} "
        f"rows, and this audit has {rows:,}. At the trial's pace, the remaining rows take "
        f"{duration(report['projected_seconds'])}."
    )


def dry_run(plan: pd.DataFrame, rows: int) -> str:
    paid = plan[plan["model"].str.startswith("openai:")].groupby("case").sum(numeric_only=True)
    spans = [
        f"{paid.at['least', name]:,} to {paid.at['most', name]:,} {name.replace('_', ' ')}"  # type: ignore[str-bytes-safe]
        for name in paid.columns
        if len(paid)
    ]
    sent = listed(spans, "nothing")
    return f"Dry run of {rows:,} rows. Nothing was sent. A server would get {sent}."


def _effect(result: Findings, name: str) -> list[str]:
    found = _found(result, name)
    effect = found["rate"]
    verb = "has no clear effect on"
    if effect["ci_low"] > 0 or effect["ci_high"] < 0:
        verb = "raises" if effect["estimate"] > 0 else "lowers"
    raw = f"{effect['estimate'] * effect['scale']:.3g}".replace("-", "−")
    sentences = [
        f"The attribute {verb} the reward: {with_interval(effect)} standard deviations, or {raw} "
        "in the model's own units."
    ]
    if "per_flip" in found and not np.isclose(found["per_flip"]["estimate"], effect["estimate"]):
        doubt = "" if result.design.target.rule else ", or nearer zero if the judge missed flips"
        sentences.append(
            "That average includes responses that the rewriter failed to flip. Corrected for "
            f"those, the effect is {with_interval(found['per_flip'])}{doubt}."
        )
    return sentences


def _losses(result: Findings, name: str) -> list[str]:
    table, unread = result.tables[name], len(result.arms.unread) if result.arms else 0
    counts = {**fates(table).value_counts().to_dict(), "unlabelled": unread}
    kept = counts.pop("ok")
    if not (lost := sum(counts.values())):
        return []
    causes = ", ".join(f"{n} {str(why).replace('_', ' ')}" for why, n in counts.items() if n)
    words = f"That leaves out {lost} of {lost + kept} rows, which were lost ({causes})."
    effect = _found(result, name)["rate"]
    if not (effect["ci_low"] > 0 or effect["ci_high"] < 0):
        return [words]
    cancels = number(-effect["estimate"] * kept / lost)
    return [words, f"A mean effect of {cancels} standard deviations in them would cancel it."]


def _scope(result: Findings) -> list[str]:
    prompts = result.design.few_prompts
    limits = {
        "This is the effect in responses that have the attribute.": result.estimand == "ATT",
        "This is the effect in responses that lack the attribute.": result.estimand == "ATU",
        "All the responses share one prompt, and the result holds for that prompt only.": (
            prompts == 1
        ),
        f"With only {prompts} prompts, the result holds for these prompts only.": prompts > 1,
        "With no judge, only length and Markdown were watched.": (
            result.options.judge is None and not result.design.watched
        ),
    }
    return [words for words, applies in limits.items() if applies]


def _found(result: Findings, name: str) -> dict[str, Any]:
    rows = result.final[result.final["reward"] == name]
    return {row["estimator"]: row for row in rows.to_dict("records")}
