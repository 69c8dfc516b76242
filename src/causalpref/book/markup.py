"""Users' text and tables as they appear on a page."""

import html
import re
import string
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import pandas as pd

from causalpref.core.diffs import printable
from causalpref.core.intervals import Interval
from causalpref.core.wording import number, with_interval

#: Digits after the point, or a format such as ".0%": for the whole table, or by column.
Digits = int | str | Mapping[Any, int | str]
Json = Mapping[str, Any]
ESTIMATORS = {"naive": "Naive", "single_rewrite": "Single rewrite", "rate": "RATE"}


def plain(text: object) -> str:
    """Any text, safe inside Markdown: it cannot become markup, a link, a formula or a script."""
    words = " ".join(str(text).split())
    escaped = "".join(f"&#{ord(c)};" if c in string.punctuation else c for c in words)
    return f'<span class="cp-text">{escaped}</span>'


def for_terminal(markdown: str) -> str:
    """A computed passage whose only markup is bold type and what `plain` gave, as plain text."""
    return printable(html.unescape(re.sub(r"\*\*|</?span[^>]*>|`", "", markdown)))


def escaped(text: str) -> str:
    """For HTML inside Markdown, where a blank line would end the block."""
    return html.escape(text).replace("\n", "&#10;").replace("\r", "&#13;")


@dataclass(frozen=True)
class Html:
    """A table's cell whose text is escaped already."""

    source: str


def marked(text: object, against: object) -> Html:
    """For a table: `text`, with the words marked in which it differs from `against`."""
    words, marks = str(text).split(), []
    matcher = SequenceMatcher(a=str(against).split(), b=words, autojunk=False)
    for change, _, _, start, end in matcher.get_opcodes():
        if part := html.escape(" ".join(words[start:end])):
            marks.append(part if change == "equal" else f"<mark>{part}</mark>")
    return Html(" ".join(marks))


def label(name: object) -> str:
    """A column's name as a heading. One that has a capital or a space is a heading already."""
    text = f"{name:g}" if isinstance(name, float) else str(name)
    if text in ESTIMATORS or not re.fullmatch(r"[a-z][a-z_]+", text):
        return ESTIMATORS.get(text, text)
    return text.replace("_", " ").capitalize()


def table_html(table: pd.DataFrame, caption: str, digits: Digits = 2) -> str:
    def cell(value: Any, column: Any) -> str:
        own = digits.get(column, 2) if isinstance(digits, Mapping) else digits
        if isinstance(value, Html):
            return value.source
        if isinstance(value, Interval):
            return with_interval(value, own)
        if isinstance(value, float):
            return number(value, own)
        return escaped(ESTIMATORS.get(str(value), str(value)))

    rows = [list(map(cell, row, table.columns)) for row in table.itertuples(index=False)]
    return _table([escaped(label(name)) for name in table.columns], rows, caption)


def folded(title: str, body: str) -> str:
    """Out of sight until its title is clicked. An empty title leaves it open."""
    summary = f'<summary class="cp-text">{escaped(title)}</summary>'
    return f'<details class="cp-fold">{summary}{body}</details>' if title else body


def result_html(claim: Json | None, current: Json, before: Json | None = None) -> str:
    """A claim's verdict and interval, with a mark if the verdict is not the one from `before`."""
    if claim is None:
        return "not run"
    text = with_interval(claim, digits=3)
    if verdict := claim["verdict"]:
        text = f'<strong class="cp-{verdict}">{verdict}</strong> {text}'
        if before and before["verdict"] != verdict:
            text += " <mark>changed</mark>"
    # A changed parameter can change the claim itself; the older result keeps its own.
    if claim["statement"] != current["statement"]:
        text += f"<br><small>for: {escaped(claim['statement'])}</small>"
    if claim["region"] != current["region"]:
        text += f"<br><small>region: {region(*claim['region'])}</small>"
    text += f"<br><small>{claim['setting']}{', exploratory' * claim.get('exploratory', False)}"
    reason = escaped(claim.get("reason", ""))
    return text + f". {reason}" * bool(reason) + "</small>"


def claims_html(runs: Mapping[str, list[dict[str, Any]]], every_claim: bool = False) -> str:
    """The claims of the last run in `runs`, or of any, with a column of results for every run."""

    by_id = [{claim["id"]: claim for claim in claims} for claims in runs.values()]
    shown = ChainMap(*by_id) if every_claim else by_id[-1]
    rows = [
        [html.escape(claim["statement"]), html.escape(claim["paper"] or "not in the paper")]
        + [region(*claim["region"]) + what_matters(claim.get("matters"))]
        + [result_html(run.get(name), claim, by_id[0].get(name)) for run in by_id]
        for name, claim in shown.items()
    ]
    caption = (
        "A claim's region is the range of values that would bear it out. A result agrees when its "
        "confidence interval lies inside the region, disagrees when it lies wholly outside, and is "
        "otherwise inconclusive. It is also inconclusive if a check that it rests on did not pass."
    )
    if any(claim.get("matters") for claim in shown.values()):
        caption += " A result also disagrees if it shows no effect, and rules out any that matters."
    if any(claim["setting"] == "stand-in" for claim in shown.values()):
        caption += " A stand-in is a test with other models or data than the paper's."
    if any(claim.get("exploratory") for claim in shown.values()):
        caption += " An exploratory test's design was changed after its first results were seen."
    table = _table(["Claim", "Paper", "Region", *runs], rows, caption, "cp-claims")
    return f'<div id="claims-table">{table}</div>'


def region(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        words = f"below {high:g}" if low is None else f"above {low:g}"
    else:
        words = f"{low:g} to {high:g}"
    return words.replace("-", "−")


def what_matters(size: float | None) -> str:
    return f"<br><small>smallest size that matters: {size:.3g}</small>" if size else ""


def _table(header: list[str], rows: list[list[str]], caption: str, kind: str = "") -> str:
    head = "".join(f'<th scope="col">{name}</th>' for name in header)
    # The label lets a phone show a row as a list.
    cells = [
        [f'<td data-label="{n}">{c}</td>' for n, c in zip(header, row, strict=True)] for row in rows
    ]
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in cells)
    words = f'<p class="cp-caption">{escaped(caption)}</p>' if caption else ""
    return (
        f'<div class="cp-text"><div class="cp-table {kind}" tabindex="0"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>{words}</div>"
    )
