"""The book's MyST as the plain Markdown that Jupyter and Colab can show."""

import copy
import re
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Any

from pybtex.database import parse_file
from pybtex.richtext import Text

from causalpref.book import myst
from causalpref.core.paths import ROOT

#: Markdown is read as HTML until a blank line, so each of these ends in one.
FOLD, END_OF_FOLD = "<details><summary>{}</summary>\n", "\n</details>\n"


def plain_markdown(text: str, page: str) -> str:
    """`page` is the name of the chapter or page that holds the text."""
    labels: list[tuple[myst.Span, list[str]]] = [
        (h.lines, []) for h in myst.labelled_headings(text)
    ]
    blocks = [(each.lines, [_as_paragraph(each)]) for each in myst.directives(text)]
    text = myst.with_lines_replaced(text, labels + blocks)
    text = myst.with_roles_replaced(text, lambda role, target: _as_words(role, target, page))
    text = re.sub(r'<img class="cp-dark"[^>]*>', "", text)
    text = re.sub(r'<p class="cp-panel-title">(\w+)</p>', r"<h3>\1</h3>", text)
    return re.sub(r'<div class="cp-movable".*?</div>', "*The figure is on the web page.*", text)


def with_markdown_changed(notebook: Any, change: Callable[[str], str]) -> Any:
    """A copy. Code and HTML, which may hold a user's text as it was typed, stay as they are."""
    changed = copy.deepcopy(notebook)
    for cell in changed.cells:
        if cell.cell_type == "markdown":
            cell.source = change(cell.source)
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "text/markdown" in data:
                data["text/markdown"] = change(data["text/markdown"])
    return changed


def without_outside_proofs(text: str, page: str) -> str:
    """For a chapter alone, where sphinx-proof would warn of a label in another chapter."""

    def outside(role: str, target: str) -> str | None:
        label = target.rpartition("<")[2].removesuffix(">")
        is_outside = role == "prf:ref" and _named()[label][0] != page
        return _as_words(role, target, page) if is_outside else None

    return myst.with_roles_replaced(text, outside)


def _as_paragraph(directive: myst.Directive) -> str:
    kind, title, label, body, _ = directive
    if kind.startswith("solution"):
        return FOLD.format("Solution") if kind == "solution-start" else END_OF_FOLD
    if kind == "dropdown":
        inner = [(each.lines, [_as_paragraph(each)]) for each in myst.directives(body)]
        body = myst.with_lines_replaced(body, inner)
        return f"{FOLD.format(title)}\n{body}\n{END_OF_FOLD}"
    if kind == "prf:proof":
        return f"**Proof.** {body}\n\n∎"
    name = _named()[label][1] if label in _named() else _kind_name(directive)
    return f"**{name}{title and f' ({title})'}.** {body}"


def _as_words(role: str, target: str, page: str) -> str | None:
    if role in ("cite:p", "cite:t"):
        cited = [_cited()[key.strip()] for key in target.split(",")]
        if role == "cite:t":
            return "; ".join(f"{who} ({year})" for who, year in cited)
        return f"({'; '.join(f'{who}, {year}' for who, year in cited)})"
    if role not in ("ref", "prf:ref", "doc", "term"):
        return None
    if "<" in target or role in ("doc", "term"):
        return target.partition("<")[0].strip().removeprefix("../")
    home, name = _named()[target]
    return f"“{name}”" if role == "ref" else name + f" of `{home}`" * (home != page)


def _kind_name(directive: myst.Directive) -> str:
    return directive.kind.removeprefix("prf:").capitalize()


@cache
def _named() -> dict[str, tuple[str, str]]:
    """Each label's page, with its heading or its number there."""
    names: dict[str, tuple[str, str]] = {}
    pages = ("notebooks/*.py", "book/**/*.md", "docs/*.md")
    for path in (path for pattern in pages for path in ROOT.glob(pattern)):
        text, counts = path.read_text("utf-8"), Counter[str]()
        if path.suffix == ".py":  # a chapter's prose is in its comments
            text = "\n".join(line[2:] * line.startswith("#") for line in text.split("\n"))
        names |= {each.label: (path.stem, each.title) for each in myst.labelled_headings(text)}
        for directive in myst.directives(text):
            counts[kind := _kind_name(directive)] += 1
            if directive.label:
                names[directive.label] = path.stem, f"{kind} {counts[kind]}"
    return names


@cache
def _cited() -> dict[str, tuple[str, str]]:
    cited = {}
    for key, entry in parse_file(ROOT / "book" / "references.bib").entries.items():
        names = [
            str(Text.from_latex(" ".join(each.prelast_names + each.last_names)))
            for each in entry.persons["author"]
        ]
        many = len(names) > 2 or names[-1] == "others"
        cited[key] = f"{names[0]} et al." if many else " and ".join(names), entry.fields["year"]
    return cited
