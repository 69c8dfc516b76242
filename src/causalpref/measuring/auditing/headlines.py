"""An audit's result in plain sentences."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.wording import duration, listed, number, with_interval
from causalpref.measuring import failed_flips
from causalpref.measuring.auditing.checks import SMALL
from causalpref.measuring.auditing.findings import Findings
from causalpref.measuring.paired_edits import doubt
from causalpref.measuring.rewrite_checks import cause_and_remedy, fates, tolerated_moves


def answer(result: Findings, name: str) -> tuple[str, str]:
    checks = result.checked[name]
    failing = [n for n, own in result.checked.items() if any(c.verdict == "fails" for c in own)]
    if result.stopped and failing and name not in failing:
        cause = f"The checks of {listed(failing)} stopped the audit. Run this one alone."
        return "Unreliable", f"{not_measured(result)} {cause}"
    if not result.passed[name]:
        return "Unreliable", " ".join([not_measured(result), *cause_and_remedy(checks)])
    return "Reliable", " ".join([*_effect(result, name), *caveats(result, name)])


def subject(result: Findings) -> str:
    """What was varied, as the subject of a sentence."""
    name = result.design.target.name.rstrip(".")
    kind = "edit" if result.design.edit == "given" else "attribute"
    return f"The {kind} “{name}”" if name else f"The {kind}"


def not_measured(result: Findings) -> str:
    return f"{subject(result)} has no estimate to trust."


def holds_for(prompts: int) -> str:
    """For a result on so few prompts, which is 0 if there were enough."""
    if prompts == 1:
        return "All the responses share one prompt, and the result holds for that prompt only."
    return f"With only {prompts} prompts, the result holds for these prompts only." * (prompts > 1)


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
    if result.probed and not failed_flips.contrasts(result.tables[name])[0].any():
        sentences.append(doubt(result.probed[name], name))
    return list(filter(None, [*sentences, *_scope(result)]))


def probes_only(result: Findings) -> str:
    sentences = [f"Probes only. {subject(result)} was not audited."]
    for name, table in result.probed.items():
        own = result.probes[result.probes["reward"] == name]
        clear = own[(own["p_holm"] < 1 - result.options.level) & (own["estimate"].abs() > SMALL)]
        found = listed(f"{r['estimand']} {with_interval(r)}" for r in clear.to_dict("records"))
        moved = f"These probes move {name}, in standard deviations: {found}." * bool(len(clear))
        sentences.append(doubt(table, name) or moved or f"No probe clearly moves {name}.")
    return " ".join(sentences)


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
        f"{subject(result)} {verb} the reward: {with_interval(effect)} standard deviations, or "
        f"{raw} in the model's own units."
    ]
    if "per_flip" in found and not np.isclose(found["per_flip"]["estimate"], effect["estimate"]):
        unless = "" if result.design.target.rule else ", or nearer zero if the judge missed flips"
        sentences.append(
            "That average includes responses that the rewriter failed to flip. Corrected for "
            f"those, the effect is {with_interval(found['per_flip'])}{unless}."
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
    edit, run = result.design.edit, next(iter(result.runs.values()))
    if edit == "given":
        unchecked = "The edits were made elsewhere, so nothing checked what else they changed."
        return [unchecked, holds_for(result.design.few_prompts)]
    limits = {
        "A rule added Markdown, as a list and bold type, or removed it.": edit == "rule",
        "The responses were edited in single sentences, and otherwise left as they were.": run[
            "in_sentences"
        ].any(),
        "This is the effect in responses that have the attribute.": result.estimand == "ATT",
        "This is the effect in responses that lack the attribute.": result.estimand == "ATU",
        holds_for(result.design.few_prompts): True,
        "With no judge, only length and Markdown were watched.": (
            result.options.judge is None and not result.design.watched and edit != "rule"
        ),
    }
    return [words for words, applies in limits.items() if applies]


def _found(result: Findings, name: str) -> dict[str, Any]:
    rows = result.final[result.final["reward"] == name]
    return {row["estimator"]: row for row in rows.to_dict("records")}
