"""An audit's tables, each with its caption, and the passages that say what was audited."""

from typing import Any

import pandas as pd

from causalpref.book.markup import marked, plain
from causalpref.book.results import check_results
from causalpref.core.wording import finite, listed, number, with_interval
from causalpref.measuring.auditing.design import Arms
from causalpref.measuring.auditing.result import AuditResult
from causalpref.measuring.chains import TEXTS, VERSIONS
from causalpref.measuring.rewrite_checks import usable

Captioned = tuple[pd.DataFrame, str]
_TITLES = ["Original", "Rewrite", "Rewrite of the rewrite"]
_LONGEST_TEXT = 600


def subject(result: AuditResult, dataset: str) -> str:
    """One line of HTML, for beneath the verdict."""
    words = (
        f"The attribute is <strong>{plain(result.design.target.name.rstrip('.'))}</strong>, in "
        f"{len(result.design.rows):,} responses from {plain(dataset)}."
    )
    if dataset == "sample/chats":
        words += " These chats are model-written, and the default rewards are small stand-ins."
    if result.dry_run is None:
        words += (
            " SD is the standard deviation of the original responses' rewards, and brackets hold "
            "confidence intervals."
        )
    return words


def rows_drawn(result: AuditResult, arms: Arms) -> str:
    design = result.design
    labeller = "the file's own column" if design.labelled else "the judge"
    sentences = [
        f"The audit drew {len(design.rows):,} different responses from the file's "
        f"{design.rows['in_file'].iloc[0]:,} rows. According to "
        f"{'an exact rule' if design.target.rule else labeller}, {arms.sizes[1]:,} have the "
        f"attribute and {arms.sizes[0]:,} do not.",
        f"A long response has more than {design.target.cut} words, which is the median."
        * (design.target.rule == "length"),
        f"The {arms.left_out} in the smaller arm are too few to check, and are left out."
        * bool(arms.left_out),
        f"The judge could not label {len(arms.unread)} more." * bool(arms.unread),
        f"These are allowed to move with the attribute: {listed(map(plain, design.allowed))}."
        * bool(design.allowed),
    ]
    return " ".join(filter(None, sentences))


def example(result: AuditResult) -> tuple[pd.DataFrame, str, str]:
    """The first usable row in its three versions, with a caption and a comment."""
    if not result.runs:
        texts = result.design.rows["response"].head(3).map(_cut)
        return texts.to_frame(), "This run rewrote nothing. These are its first responses.", ""
    name, table = next(iter(result.tables.items()))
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
        "again. A judge or classifier that runs on this machine needs no requests."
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


def checks(result: AuditResult, only_unmet: bool = False) -> Captioned:
    """A check that is the same for every reward is shown once."""
    parts = [check_results.checks_table(own).assign(Reward=n) for n, own in result.checked.items()]
    table = pd.concat(parts).drop_duplicates(["Check", "Found", "Rows"])
    own = table.duplicated("Check", keep=False)
    table.loc[own, "Check"] += ", for " + table.loc[own, "Reward"]
    caption = (
        "A check passes when its 90% interval lies inside what is needed, fails when it lies "
        "wholly outside, and is otherwise unclear. All must pass."
    )
    if only_unmet:
        table = table[table["Verdict"] != "passes"]
        return table.drop(columns="Reward"), f"The checks that did not pass. {caption}"
    return table.drop(columns="Reward"), (
        f"{caption} The last ones, on what moves or changes the reward or the mean length, are "
        "alarms: each fails only if its estimate is outside what is needed and its 99% interval "
        "excludes zero."
    )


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


def _cut(text: Any) -> str:
    if not isinstance(text, str):
        return "(failed)"
    return text if len(text) < _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"


def _p_value(p: float) -> str:
    return "below 0.001" if p < 0.001 else number(p, 3)
