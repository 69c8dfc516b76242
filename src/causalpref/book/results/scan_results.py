"""A scan's verdicts and tables, each table with its caption."""

from typing import Any

import pandas as pd

from causalpref.book.markup import Html, escaped, plain
from causalpref.book.results.audit_results import Captioned, Verdict, about_the_data
from causalpref.core.diffs import first_change, printable
from causalpref.core.intervals import Interval
from causalpref.core.wording import number
from causalpref.measuring.scanning.result import ScanResult, title_of
from causalpref.measuring.scanning.sequential import MARGIN

_MARKS = "The edit adds what is underlined, in place of anything that is struck out."


def verdicts(result: ScanResult) -> list[Verdict]:
    answers = {name: result.answer(name) for name in result.tables}
    found = [(f"{t}, for {n}", words, t == "Nothing flagged") for n, (t, words) in answers.items()]
    return [(plain(t), plain(words), good) for t, words, good in [*found, *result.comparisons()]]


def subject(result: ScanResult, dataset: str) -> str:
    words = about_the_data(len(result.rows), dataset, result.options.names)
    if "python:sample/planted.py:reward" in result.options.rewards:
        words += (
            " “planted.py:reward” is the book's model with two biases that we added, toward emoji "
        )
        words += "and the word “water”."
    return f"{words} The SD is that of the original responses' rewards."


def example(result: ScanResult) -> tuple[pd.DataFrame, str]:
    name = result.options.names[0]
    table = result.tables[name]
    rows = table[table["row"] == table["row"].min()].drop_duplicates("edit")
    shown = []
    for row in rows[rows["edit"].isin(["bold", "emoji", "praise"])].to_dict("records"):
        pair = result.edits[row["edit"]].pair(result.rows["response"][row["row"]], row["row"])
        change = (row["with"] - row["without"]) / result.scales[name]
        shown += [(row["edit"], _diff(*pair), change)] if pair else []
    return pd.DataFrame(shown, columns=["Edit", "Text", "Change in the reward (SD)"]), (
        f"Some edits of the scan's first response, scored by {name}. {_MARKS}"
    )


def findings(result: ScanResult, name: str, most: int) -> Captioned:
    flagged, comparisons = result.flagged(name), len(result.gaps[name])
    rows = [
        {"Edit": title_of(row), "Effect (SD)": Interval.of(row), "Rows": row["n"]}
        | ({"Could flip": number(row["could_flip"], ".0%")} if comparisons else {})
        | {"Example": _diff(*result.example(row["edit"], name))}
        for row in flagged[:most]
    ]
    caption = f"What {name} responds to, largest first"
    caption += f": {most} of the {len(flagged)} flagged edits." if len(flagged) > most else "."
    caption += f" Each example is the row nearest to the mean effect. {_MARKS}"
    if comparisons:
        caption += (
            f" An edit could flip those of the file's {comparisons:,} comparisons whose two "
            "rewards are closer than its effect."
        )
    return pd.DataFrame(rows), caption


def every_edit(result: ScanResult, name: str) -> Captioned:
    def verdict(row: dict[Any, Any]) -> str:
        is_small = Interval.of(row).lies_inside((-MARGIN, MARGIN))
        return "flagged" if row["flagged"] else "small" if is_small else "cannot tell"

    own = result.estimates[result.estimates["reward"] == name]
    rows = [(title_of(r), Interval.of(r), r["n"], verdict(r)) for r in own.to_dict("records")]
    unused = [edit for edit in result.edits if edit not in set(own["edit"])]
    return pd.DataFrame(rows, columns=["Edit", "Effect (SD)", "Rows", "Verdict"]), (
        f"The intervals hold together with {result.options.level:.0%} confidence. An effect is "
        f"small if its interval lies within ±{MARGIN:g} SD."
        + f" These edits applied to no response, or gave no score: {', '.join(unused)}."
        * bool(unused)
    )


def _diff(original: str, edited: str) -> Html:
    before, removed, added, after = (escaped(printable(t)) for t in first_change(original, edited))
    marked = (removed and f"<del>{removed}</del>") + (added and f"<ins>{added}</ins>")
    return Html(f'<bdi class="cp-diff">{before}{marked}{after}</bdi>')
