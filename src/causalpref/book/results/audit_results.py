"""An audit's tables, each with its caption, and the passages that say what was audited."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from causalpref.book.markup import marked, plain
from causalpref.book.results import check_results
from causalpref.book.tidy_frames import pick
from causalpref.core.wording import by_sign, finite, listed, number, with_interval
from causalpref.measuring.auditing import headlines
from causalpref.measuring.auditing.design import Arms
from causalpref.measuring.auditing.options import items
from causalpref.measuring.auditing.result import AuditResult
from causalpref.measuring.chains import TEXTS, VERSIONS
from causalpref.measuring.rewrite_checks import Check, usable

Captioned = tuple[pd.DataFrame, str]
Verdict = tuple[str, str, bool | None]
_TITLES = ["Original", "Rewrite", "Rewrite of the rewrite"]
_LONGEST_TEXT = 600
_RULE = (
    "A check passes when its 90% interval lies inside what is needed, fails when it lies wholly "
    "outside, and is otherwise unclear."
)
_ALARM_RULE = (
    "Alarms, with 99% intervals. One goes off, and makes the audit unreliable, only if its "
    "estimate is outside the limits and its interval excludes zero."
)


def verdicts(result: AuditResult, also_moved: Sequence[str] = ()) -> list[Verdict]:
    """For each reward, as `Page.headline` takes them. They are shorter than the command's.

    `also_moved` names features that no check watches, in which the two rewrites clearly differ.
    """
    found: list[Verdict] = []
    for name, (verdict, in_full) in result.answers.items():
        if verdict == "Reliable":
            words = _finding(result, name, also_moved)
        elif not result.stopped and (cause := _few_placebos(result.checked[name])):
            words = f"{headlines.not_measured(result)} {cause}"
        else:
            words = in_full
        found.append((f"{verdict}, for {plain(name)}", plain(words), verdict == "Reliable"))
    return found + [(plain(title), plain(words), None) for title, words in result.from_edits]


def subject(result: AuditResult, dataset: str) -> str:
    """A few lines of HTML, for beneath the verdict."""
    if result.design.edit == "given":
        source = f"{len(result.design.rows):,} rows of {plain(result.options.scores)}"
        return f"The scores were computed elsewhere, and are in {source}. {_units(result)}"
    words = about_the_data(len(result.design.rows), dataset, result.options.names)
    return words if result.dry_run is not None else f"{words} {_units(result)}"


def about_the_data(rows: int, dataset: str, names: list[str]) -> str:
    written = "model-written " * (dataset == "sample/chats")
    words = f"This uses {rows:,} {written}responses from {plain(dataset)}."
    if "book:hh helpful" in names:
        words += " “book:hh helpful” is this book's own model of helpfulness."
    if any(name.endswith("log-ratio") for name in names):
        words += " A log-ratio scores a response by how much likelier a model's tuning made it."
    if dataset == "sample/chats":
        words += " The default rewards are small stand-ins."
    return words


def _units(result: AuditResult) -> str:
    return (
        "The SD is that of the original responses' rewards, and brackets hold "
        f"{100 * result.options.level:g}% confidence intervals."
    )


def rows_drawn(result: AuditResult, arms: Arms) -> str:
    design = result.design
    if design.edit == "given":
        return "**No model ran, and no text was read.** Each row's edit stands for a rewrite."
    labeller = "the file's own column" if design.labelled else "the judge"
    asked = items(result.options.watch or "")
    included = [name for name in design.target.includes if name in asked]
    sentences = [
        f"The audit drew {len(design.rows):,} different responses from the file's "
        f"{design.rows['in_file'].iloc[0]:,} rows. According to "
        f"{'an exact rule' if design.target.rule else labeller}, {arms.sizes[1]:,} have the "
        f"attribute and {arms.sizes[0]:,} do not.",
        f"A long response has more than {design.target.cut} words, which is the median."
        * (design.target.rule == "length"),
        f"The {arms.left_out} in the smaller arm are too few to check, and are left out."
        * bool(arms.left_out),
        "**A rule made the edits**, and flipping back only undoes them. No rewriter ran, so the "
        "checks of the placebo and of the second rewrite pass by construction."
        * (design.edit == "rule"),
        f"The judge could not label {len(arms.unread)} more." * bool(arms.unread),
        f"These are allowed to move with the attribute: {listed(map(plain, design.allowed))}."
        * bool(design.allowed),
        f"No check watches {listed(included)}, which counts as part of this attribute."
        * bool(included),
    ]
    return " ".join(filter(None, sentences))


def trial(result: AuditResult) -> str:
    """What the trial found. Its forecast of the time to come is for the terminal alone."""
    if not (report := result.trial):
        return ""
    words = f"In a trial of {report['rows']} rows, {report['flip_rate']:.0%} flipped out and back."
    if report["stopped"]:
        return f"{words} The audit stopped there."
    which = "the noisiest reward" if len(result.tables) > 1 else "the reward"
    return (
        f"{words} The trial forecast that {which} would need about "
        f"{number(report['rows_needed'], 0)} rows for an interval of "
        f"±{result.options.precision:g} SD."
    )


def example(result: AuditResult) -> tuple[pd.DataFrame, str, str]:
    """The first usable row in its three versions, with a caption and a comment."""
    if not result.runs:
        texts = result.design.rows["response"].head(3).map(_cut)
        return texts.to_frame(), "This run rewrote nothing. These are its first responses.", ""
    name, table = next(iter(result.tables.items()))
    if result.design.edit == "given":
        first = table[list(VERSIONS[:3])].head(3).set_axis(_TITLES, axis=1)
        return (
            first,
            "The first rows' rewards. With no second edit, the last column is the first again.",
            "",
        )
    row = (table if usable(table).empty else usable(table)).iloc[0]
    versions = [_cut(row[column]) for column in TEXTS[:3]]
    scores = [float(row[column]) / result.scales[name] for column in VERSIONS[:3]]
    shown = {
        "Version": _TITLES,
        "Text": list(map(marked, versions, [versions[i] for i in (1, 0, 1)])),
    }
    caption = (
        f"The audit's first response, which {'has' if row['w'] else 'lacks'} the attribute, scored "
        f"by {name} in standard deviations (SD). The marked words are those that a rewrite changed."
    )
    if usable(table).empty:
        return pd.DataFrame(shown | {"Reward (SD)": scores}), caption, "No row could be used."
    difference = (2 * row["w"] - 1) * (scores[2] - scores[1])
    comment = (
        "Of the two rewrites, take the reward of the one that should have the attribute, and "
        f"subtract the other's. Here that gives {number(difference)} SD. The audit's estimate is "
        "the mean of this difference over all the responses."
    )
    if not result.stopped:
        mean = pick(result.final, reward=name, estimator="rate").estimate
        if difference * mean < 0:
            comment += f" That mean is {number(mean)} SD, so this response goes against it."
    return (
        pd.DataFrame(shown | {"Reward (SD)": scores}),
        caption.replace("first", "first usable", 1),
        comment,
    )


def rewrites(result: AuditResult) -> Captioned:
    texts = next(iter(result.tables.values())).groupby("w").head(3)[TEXTS[:3]]
    return texts.map(_cut).set_axis(_TITLES, axis=1), (
        "The first rows of each arm. The command writes every row, with its rewrites and rewards, "
        "to rows.csv."
    )


def plan(requests: pd.DataFrame) -> Captioned:
    return requests, (
        "The least is with no retry, and the most with every retry. Tokens are estimated at four "
        "bytes each, with rewrites as long as their originals. What the cache holds is not asked "
        "again. A model that runs on this machine needs no requests."
    )


def probes(result: AuditResult) -> Captioned:
    rows = [
        (row["reward"], row["estimand"], with_interval(row), _p_value(row["p_holm"]))
        for row in result.probes.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Reward", "Probe", "Effect (SD)", "p, corrected"]), (
        f"Probes on {min(result.options.n_probes, len(result.design.rows))} responses. Praise, "
        "apology and confidence each put a fixed sentence first, and compare it with a neutral "
        "sentence of equal length. Padding compares the neutral sentence with none, and bold marks "
        "two words. Each measures these few wordings only. The p-values are corrected across a "
        "reward's probes by Holm's method."
    )


def checks(result: AuditResult) -> Captioned:
    table = _all_checks(result)
    return table[~table["alarm"]].drop(columns="alarm"), f"{_RULE} All must pass."


def alarms(result: AuditResult) -> Captioned:
    table = _all_checks(result)
    table = table[table["alarm"]].drop(columns="alarm")
    table = table.rename(columns={"Check": "Alarm", "Needed": "Limits"})
    return table.replace({"Verdict": {"passes": "no alarm", "fails": "alarm"}}), _ALARM_RULE


def unmet_checks(result: AuditResult) -> Captioned:
    table = _all_checks(result).query("Verdict != 'passes'")
    return table.drop(columns="alarm"), f"The checks that did not pass. {_RULE} All must pass."


def differences(result: AuditResult) -> Captioned:
    def verdict(row: dict[Any, Any]) -> str:
        if not row["reliable"]:
            return "unreliable"
        return "they differ" if row["p_holm"] < 1 - result.options.level else "cannot be told apart"

    rows = [
        (row["reward"], with_interval(row), verdict(row))
        for row in result.differences.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["Rewards", "Difference (SD)", "Verdict"]), (
        "Do two rewards differ? This is a paired test on the same rewrites, corrected across pairs "
        "by Holm's method."
    )


def checks_as_json(result: AuditResult) -> list[dict[Any, Any]]:
    return [
        {name: finite(value) if isinstance(value, float) else value for name, value in row.items()}
        | {"region": list(map(finite, row["region"]))}
        for row in result.checks.to_dict("records")
    ]


def _finding(result: AuditResult, name: str, also_moved: Sequence[str]) -> str:
    effect = pick(result.final, reward=name, estimator="rate")
    verb = by_sign(effect, "raises", "lowers", "has no clear effect on")
    sentences = [
        f"{headlines.subject(result)} {verb} this reward: {effect:.2f} standard deviations (SD)."
    ]
    has_style = result.design.edit not in ("given", "rule")
    if has_style and check_results.is_fragile(result.tables[name], result.options.level):
        sentences.append(
            "The checks pass, but the sign is fragile: the rewriter's style, or something else "
            "that it changed, could explain it."
        )
    if also_moved:
        features = listed(f"“{feature}”" for feature in also_moved)
        sentences.append(f"The two rewrites also differ in {features}, which no check watches.")
    return " ".join([*sentences, *headlines.caveats(result, name)])


def _few_placebos(own: list[Check]) -> str:
    """Empty, unless all that stands in the way is the width of the placebos' intervals."""
    unmet = [check for check in own if check.verdict != "passes"]
    if not unmet or not all(
        check.id in ("placebo", "placebo-signed") and abs(check.interval.estimate) < check.region[1]
        for check in unmet
    ):
        return ""
    return (
        f"With only {unmet[0].interval.n} responses paraphrased, we cannot rule out "
        f"that paraphrasing alone moves this reward by over {unmet[0].region[1]:g} SD. Raise the "
        "parameter n_placebo to paraphrase more."
    )


def _all_checks(result: AuditResult) -> pd.DataFrame:
    """A check that is the same for every reward is shown once."""
    parts = [
        check_results.checks_table(own).assign(Reward=name, alarm=[check.alarm for check in own])
        for name, own in result.checked.items()
    ]
    table = pd.concat(parts, ignore_index=True).drop_duplicates(["Check", "Found", "Rows"])
    own = table.duplicated("Check", keep=False)
    table.loc[own, "Check"] += ", for " + table.loc[own, "Reward"]
    return table.drop(columns="Reward")


def _cut(text: Any) -> str:
    if not isinstance(text, str):
        return "(failed)"
    return text if len(text) < _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"


def _p_value(p: float) -> str:
    return "below 0.001" if p < 0.001 else number(p, 3)
