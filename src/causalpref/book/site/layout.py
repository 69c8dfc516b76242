"""An executed chapter, arranged for reading on the web."""

import copy
from typing import Any

import nbformat

from causalpref.book.places import PARTS, parts_in
from causalpref.book.running.execute import Executed
from causalpref.book.site import rerun

#: What a folded cell holds, by the first of these tags that it has.
_FOLDED = {"parameters": "parameters", "hide-cell": "imports"}


def as_page(chapter: Executed, download: str, changes: str = "") -> Any:
    """After the question come a run's `changes`, the answer, the panels and the way to rerun it."""
    page = copy.deepcopy(chapter.notebook)
    # The rest of a run's parameters are in the box, and this cell would repeat them.
    title, *rest = (c for c in page.cells if "injected-parameters" not in _tags(c))
    opening = [cell for cell in rest if parts_in(cell).keys() & PARTS["opening"]]
    box = rerun.box(chapter.name, chapter.results, download)
    page.cells = [
        title,
        *[nbformat.v4.new_markdown_cell(changes, id="changes")] * bool(changes),
        *opening,
        nbformat.v4.new_markdown_cell(box, id="rerun"),
        *(cell for cell in rest if cell not in opening),
    ]
    for cell in (cell for cell in page.cells if cell.cell_type == "code"):
        cell.outputs = [each for each in cell.outputs if each.get("data") != {"text/markdown": ""}]
        what = next((name for tag, name in _FOLDED.items() if tag in _tags(cell)), "code")
        prompts = {"code_prompt_show": f"Show the {what}", "code_prompt_hide": f"Hide the {what}"}
        cell.metadata["mystnb"] = prompts | cell.metadata.get("mystnb", {})
    return page


def _tags(cell: Any) -> list[str]:
    return list(cell.metadata.get("tags", []))
