"""What a run changed: its parameters, and then the verdicts and estimates that moved."""

import math
from typing import Any

import pandas as pd

from causalpref.book import markup
from causalpref.book.markup import Json
from causalpref.book.records.goldens import FINDINGS_TOLERANCE
from causalpref.book.running.chapters import find_chapter
from causalpref.book.site.rerun import as_typed
from causalpref.core.intervals import Interval
from causalpref.core.wording import with_interval

#: Every new verdict is in sight. So are other claims that moved, up to this many rows in all.
_ROWS_IN_SIGHT = 6
_INTERVAL = ("estimate", "ci_low", "ci_high")


def changes_html(results: Json, baseline: Json | None) -> str:
    """Against the recorded run, or with none, against the profile. Empty if there is no change."""
    chapter = find_chapter(results["chapter"])
    usual = baseline["parameters"] if baseline else chapter.values(results["provenance"]["profile"])
    parameters = [
        (name, as_typed(usual[name]), as_typed(value))
        for name, value in results["parameters"].items()
        if value != usual[name]
    ]
    if not (parameters or baseline):
        return ""
    parts = []
    if parameters:
        table = pd.DataFrame(parameters, columns=["Parameter", "Before", "Now"])
        parts.append(markup.table_html(table, ""))
    else:
        parts.append("<p>The parameters are those of the book's recorded run.</p>")
    if baseline:
        parts += [*_claims_html(results, baseline), _estimates_html(results, baseline)]
    body = "".join(parts)
    # A report on the reader's own data or model opens with its own findings.
    if chapter.about.get("report"):
        return f"<div>{markup.folded('What changed from the example in the book', body)}</div>"
    return f'<div class="cp-changes"><p class="cp-panel-title">What changed</p>{body}</div>'


def moved_claims(results: Json, baseline: Json) -> list[tuple[Any, Any]]:
    """Each claim before and now, with None where a run lacks it. New verdicts come first."""
    old, new = ({each["id"]: each for each in run["claims"]} for run in (baseline, results))
    pairs = [(old.get(name), new.get(name)) for name in new | old]
    moved = [(a, b) for a, b in pairs if _has_new_verdict(a, b) or _has_moved(a, b)]
    return sorted(moved, key=lambda pair: (not _has_new_verdict(*pair), None in pair))


def moved_estimates(results: Json, baseline: Json) -> pd.DataFrame:
    """The estimates that both runs have, named by their own columns, where they differ."""
    old, new = (pd.DataFrame(run["estimates"]) for run in (baseline, results))
    keys = _naming_columns(old, new)
    if not keys:
        return pd.DataFrame()
    before = {_key(row, keys): row for row in baseline["estimates"]}
    return pd.DataFrame(
        dict(zip(keys, _key(row, keys), strict=True))
        | {"Before": with_interval(was, 3), "Now": with_interval(row, 3)}
        for row in results["estimates"]
        if (was := before.get(_key(row, keys))) and _has_moved(was, row)
    )


def _claims_html(results: Json, baseline: Json) -> list[str]:
    def table(pairs: list[tuple[Any, Any]]) -> str:
        rows = [
            (
                (new or old)["statement"],
                markup.Html(markup.result_html(old, new or old)),
                markup.Html(markup.result_html(new, new or old, before=old)),
            )
            for old, new in pairs
        ]
        return markup.table_html(pd.DataFrame(rows, columns=["Claim", "Before", "Now"]), "")

    moved = moved_claims(results, baseline)
    if not moved:
        return ["<p>No claim's estimate or verdict moved from the book's recorded run.</p>"]
    verdicts = sum(_has_new_verdict(*pair) for pair in moved)
    count = {0: "No verdict", 1: "One verdict"}.get(verdicts, f"{verdicts} verdicts")
    summary = f"<p><strong>{count} changed</strong> from the book's recorded run.</p>"
    shown = max(verdicts, _ROWS_IN_SIGHT)
    rest = moved[shown:]
    more = markup.folded(f"Other claims that moved: {len(rest)}", table(rest)) if rest else ""
    return [summary, table(moved[:shown]), more]


def _estimates_html(results: Json, baseline: Json) -> str:
    moved = moved_estimates(results, baseline)
    if moved.empty:
        return ""
    caption = "The rows of results.json that both runs have, where they differ."
    return markup.folded(f"Estimates that moved: {len(moved)}", markup.table_html(moved, caption))


def _has_new_verdict(old: Any, new: Any) -> bool:
    return bool(old and new and old["verdict"] != new["verdict"])


def _has_moved(old: Any, new: Any) -> bool:
    if not (old and new):
        return True

    def same(a: float | None, b: float | None) -> bool:
        return a is b if a is None or b is None else math.isclose(a, b, rel_tol=FINDINGS_TOLERANCE)

    return not all(same(old[name], new[name]) for name in _INTERVAL)


def _naming_columns(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Every column of words, and those of numbers that it takes to tell the rows apart.

    The others, such as a scale or a p-value, are results. There are none if no set will do.
    """
    shared = [str(name) for name in old if name in new and name not in Interval._fields]
    keys = [name for name in shared if any(isinstance(value, str) for value in old[name])]

    def repeats(columns: list[str]) -> int:
        return sum(int(t.duplicated(columns).sum()) if columns else len(t) for t in (old, new))

    for name in shared:
        if name not in keys and repeats([*keys, name]) < repeats(keys):
            keys.append(name)
    return [] if repeats(keys) else keys


def _key(row: Json, keys: list[str]) -> tuple[str, ...]:
    values = (row[name] for name in keys)
    return tuple(f"{v:g}" if type(v) in (int, float) else "" if v is None else v for v in values)
