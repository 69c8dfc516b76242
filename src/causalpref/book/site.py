"""From executed chapters to HTML, through Jupyter Book."""

import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat

from causalpref.book.execute import Executed
from causalpref.book.output import Output
from causalpref.errors import ChapterError
from causalpref.paths import ROOT
from causalpref.progress import tell


def render_book(chapters: Sequence[Executed], out: Output) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = _stage(Path(scratch), ["_toc.yml", "book", "docs"])
        (source / "notebooks").mkdir()
        for chapter in chapters:
            nbformat.write(_as_page(chapter), source / "notebooks" / f"{chapter.name}.ipynb")
        site = _build(source, [f"notebooks/{chapter.name}.html" for chapter in chapters])
        (site / "results").mkdir()
        for chapter in chapters:
            _write_results(chapter, site / "results" / f"{chapter.name}.json")
        out.publish(site)


def render_chapter(chapter: Executed, out: Output) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source = _stage(Path(scratch), ["book/_static", "book/references.bib"])
        (source / "_toc.yml").write_text("format: jb-article\nroot: index\n", "utf-8")
        page = _as_page(chapter)
        # In the book, citations lead to a page of their own.
        page.cells.append(nbformat.v4.new_markdown_cell("```{bibliography}\n```"))
        nbformat.write(page, source / "index.ipynb")
        site = _build(source, ["index.html"])
        nbformat.write(chapter.notebook, site / f"{chapter.name}.ipynb")
        _write_results(chapter, site / "results.json")
        for name, content in chapter.files.items():
            (site / name).write_bytes(content)
        out.publish(site)


def _as_page(chapter: Executed) -> Any:
    """The notebook, with a name on each folded cell."""
    page = copy.deepcopy(chapter.notebook)
    for cell in page.cells:
        if cell.cell_type == "code":
            tags = cell.metadata.get("tags", [])
            what = (
                "parameters"
                if "parameters" in tags
                else "imports"
                if "hide-cell" in tags
                else "code"
            )
            prompts = {
                "code_prompt_show": f"Show the {what}",
                "code_prompt_hide": f"Hide the {what}",
            }
            cell.metadata["mystnb"] = prompts | cell.metadata.get("mystnb", {})
    return page


def _stage(scratch: Path, names: list[str]) -> Path:
    """Copy the contents only: an installed book is read-only, and Sphinx writes beside it."""
    source = scratch / "source"
    for name in ["_config.yml", *names]:
        for file in (ROOT / name).rglob("*") if (ROOT / name).is_dir() else [ROOT / name]:
            if file.is_file():
                target = source / file.relative_to(ROOT)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    return source


def _build(source: Path, expected: list[str]) -> Path:
    tell("Rendering")
    jupyter_book = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    build = subprocess.run(
        [*jupyter_book, "build", str(source), "--warningiserror", "--keep-going", "--quiet"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env={**os.environ, "PYTHONUTF8": "1"},
    )
    site = source / "_build" / "html"
    if build.returncode or not all((site / page).is_file() for page in expected):
        raise ChapterError(f"Jupyter Book could not render the pages:\n{build.stdout}")
    return site


def _write_results(chapter: Executed, path: Path) -> None:
    path.write_text(json.dumps(chapter.results, indent=1) + "\n", "utf-8")
