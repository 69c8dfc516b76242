"""Edits as word-level diffs, in which any text stays text."""

import html

import pandas as pd

from causalpref.core.diffs import printable
from causalpref.explaining import word_changes
from causalpref.explaining.contrasts import FLIP, KINDS

# Inline, since Jupyter has none of the book's stylesheets. Both tints suit light and dark pages.
_STYLES = {
    "del": "background:rgb(213 94 0 / 22%);text-decoration:line-through",
    "ins": "background:rgb(0 158 115 / 22%);text-decoration:underline",
}
_TEXT = "text-align:left;white-space:pre-wrap;overflow-wrap:anywhere"
#: The classes that stop KaTeX and MathJax from reading a dollar sign as a formula.
_NO_MATH = "cp-text tex2jax_ignore mathjax_ignore"


def escaped(text: str) -> str:
    return html.escape(printable(text))


def diff_html(original: str, edited: str) -> str:
    def marked(tag: str, words: str) -> str:
        return words and f' <{tag} style="{_STYLES[tag]}">{escaped(words.strip())}</{tag}>'

    return "".join(
        marked("del", part.before) + marked("ins", part.after)
        if part.changed
        else escaped(part.after)
        for part in word_changes.hunks(original, edited)
    ).strip()


def diff_text(original: str, edited: str) -> str:
    """In the style of `git diff --word-diff`, on one line."""
    parts = [
        (part.before and f" [-{part.before.strip()}-]")
        + (part.after and f" {{+{part.after.strip()}+}}")
        if part.changed
        else part.after
        for part in word_changes.hunks(original, edited)
    ]
    return " ".join(printable("".join(parts)).split())


def in_order(edits: pd.DataFrame) -> pd.DataFrame:
    """Counterfactuals first, smallest first. Then the rest, from the nearest to a flip."""
    rank = edits["distance"].where(edits["kind"] == FLIP, -edits["push"])
    keyed = edits.assign(order=edits["kind"].map(KINDS.index), rank=rank)
    return keyed.sort_values(["order", "rank"], kind="stable")[edits.columns]


def comparison_html(prompt: str, chosen: str, rejected: str, note: str = "") -> str:
    texts = {"Prompt": prompt, "Chosen": chosen, "Rejected": rejected, "": note}
    lines = [
        f'<p style="{_TEXT};margin:0.3rem 0"><strong>{name and name + ". "}</strong>'
        f"<bdi>{escaped(text)}</bdi></p>"
        for name, text in texts.items()
        if text
    ]
    return f'<div class="{_NO_MATH}">{"".join(lines)}</div>'


def edits_html(edits: pd.DataFrame, results: dict[str, list[str]]) -> str:
    """`edits` has side, attribute, original and text. `results` holds more columns, in words."""
    header = ["Edit", "Text", *map(escaped, results)]
    rows = []
    for edit, *found in zip(edits.to_dict("records"), *results.values(), strict=True):
        made = isinstance(edit["text"], str)
        text = diff_html(edit["original"], edit["text"]) if made else "no edit"
        cells = [escaped(f"{edit['side']}, {edit['attribute']}"), f"<bdi>{text}</bdi>"]
        rows.append(
            "".join(
                f'<td data-label="{name}" style="{_TEXT if name == "Text" else "text-align:left"}">'
                f"{cell}</td>"
                for name, cell in zip(header, [*cells, *map(escaped, found)], strict=True)
            )
        )
    head = "".join(f'<th scope="col" style="text-align:left">{name}</th>' for name in header)
    return (
        f'<div class="{_NO_MATH}"><div class="cp-table" tabindex="0"><table><thead><tr>{head}</tr>'
        f"</thead><tbody>{''.join(f'<tr>{row}</tr>' for row in rows)}</tbody></table></div></div>"
    )


def result_words(change: float, kind: str) -> str:
    return kind if pd.isna(change) or kind == "unchanged" else f"{change:+.3g}, {kind}"
