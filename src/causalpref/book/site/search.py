"""A Sphinx extension that has the search read only prose.

Sphinx indexes code and formulas, and fetches each page for its snippet, which a book opened from
disk may not do. Here the prose is both indexed and saved as a script, for _static/search.js.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.util.docutils import new_document

_SCRIPT, _PREFIX = "search-prose.js", "const PROSE = "
_NOT_PROSE = (
    "pre, script, style, svg, div.math, .headerlink, .cell_input, details.hide > summary,"
    " table.dataframe, dt.sig, .cp-rerun, .cp-again, .toctree-wrapper"
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (*_HEADINGS, "p", "li", "dt", "dd", "tr", "summary", "figcaption")


class Passage(NamedTuple):
    #: "heading", "text", or "row" for a row of a table.
    kind: str
    anchor: str
    text: str


def passages(html: str) -> list[Passage]:
    """The prose of a page's body, with an ellipsis for each formula in a sentence."""
    page = BeautifulSoup(html, "html.parser")
    for tag in page.select(_NOT_PROSE):
        tag.extract()
    for tag in page.select("span.math"):
        tag.replace_with("…")
    for tag in page.select("td, th, br, small"):
        tag.insert_before(" ")
    found = []
    for block in reversed(page.find_all(_BLOCKS)):  # inner blocks first, so each is read once
        if block.find_parent("tr"):
            continue
        if text := " ".join(block.get_text().split()):
            kind = "heading" if block.name in _HEADINGS else "row" if block.name == "tr" else "text"
            found.append(Passage(kind, _anchor(block), text))
        block.clear()
    return found[::-1]


def _anchor(block: Tag) -> str:
    """That of the glossary's term, or else of the section."""
    entry = block.find_parent("dd")
    term = entry.find_previous_sibling("dt") if entry else block
    home = term if term and term.get("id") else block.find_parent("section", class_=False, id=True)
    # Every exercise and proof has a section of the same id.
    while home and str(home["id"]).endswith("-content"):
        home = home.find_parent("section", id=True)
    return str(home["id"]) if home else ""


class ProseBuilder(StandaloneHTMLBuilder):
    allow_parallel = False  # the prose is gathered as the pages are written

    def prepare_writing(self, docnames: set[str]) -> None:
        super().prepare_writing(docnames)
        self._script = Path(self.outdir, "_static", _SCRIPT)
        self._prose: dict[str, Any] = {}
        if self._script.is_file():  # only the pages that changed are written again
            self._prose = json.loads(self._script.read_text("utf-8").removeprefix(_PREFIX))

    def index_page(self, pagename: str, doctree: nodes.document, title: str) -> None:
        self._title = title  # the page is indexed once it is HTML, as much of it is raw HTML now

    def write_doc(self, docname: str, doctree: nodes.document) -> None:
        super().write_doc(docname, doctree)
        self._prose[docname] = found = passages(self.docwriter.parts["fragment"])
        # Without headings, each of which Sphinx would list as a result of its own.
        words = new_document(docname)
        words += nodes.Text(" ".join([Path(docname).name, *(each.text for each in found)]))
        super().index_page(docname, words, self._title)

    def finish(self) -> None:
        prose = json.dumps(self._prose, ensure_ascii=False, sort_keys=True)
        self._script.write_text(_PREFIX + prose, "utf-8")
        super().finish()


def _add_scripts(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    if page == "search":
        for script in (_SCRIPT, "search.js"):
            app.add_js_file(script, loading_method="defer")  # so after Sphinx's own


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_builder(ProseBuilder, override=True)
    app.connect("html-page-context", _add_scripts)
    return {"parallel_read_safe": True}
