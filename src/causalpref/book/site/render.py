"""From executed chapters to HTML, through Jupyter Book."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat

from causalpref.book import markup
from causalpref.book.plain_markdown import with_markdown_changed, without_outside_proofs
from causalpref.book.running.execute import Executed
from causalpref.book.site import downloads, sweep
from causalpref.book.site.inserts import filled
from causalpref.book.site.layout import as_page
from causalpref.book.site.output import Output
from causalpref.book.site.scoreboard import scoreboard
from causalpref.book.site.staging import staged_book, write_changed
from causalpref.book.site.student import notebook_without_solutions, text_without_solutions
from causalpref.core.errors import ChapterError, InputError, lack_of_room
from causalpref.core.paths import ROOT
from causalpref.core.progress import tell
from causalpref.data.spreadsheets import as_csv

#: Pages that are also offered as notebooks.
WORKSHEETS = ("book/teaching/labs.md", "book/teaching/assignments.md")


def render_book(
    chapters: Sequence[Executed],
    out: Output,
    paper: Mapping[str, Executed | None] | None = None,
    student: bool = False,
) -> None:
    """`paper` has, for each chapter that the paper profile changes, its run if there is one."""
    paper = paper or {}
    runs = {chapter.name: _edition(chapter, student) for chapter in chapters}
    full_size = {name: _edition(run, student) for name, run in paper.items() if run}
    rows = scoreboard([run.results for run in (*runs.values(), *full_size.values())])
    files = _sources(["_toc.yml", "book", "docs"])
    extras = {"downloads/scoreboard.csv": as_csv(rows)}
    for name in [name for name in files if name.startswith("book/") and name.endswith(".md")]:
        text = files[name].decode().replace("\r\n", "\n")
        text = text_without_solutions(text) if student else text
        if name in WORKSHEETS:
            stem = Path(name).stem
            extras[f"downloads/{stem}.ipynb"] = _saved(downloads.from_page(text, stem))
            link = f'<a href="../../downloads/{stem}.ipynb" download>Download as a notebook</a>'
            text = text.replace("\n\n", f'\n\n<p class="cp-again">{link}</p>\n\n', 1)
        files[name] = filled(text, runs, rows).encode()
    for name, run in runs.items():
        page = as_page(run, f"../downloads/{name}.ipynb")
        if name in paper:
            _set_beside(page, run, paper[name])
        files[f"notebooks/{name}.ipynb"] = _saved(page)
        extras[f"downloads/{name}.ipynb"] = _saved(downloads.standalone(run.notebook, name))
        extras[f"results/{name}.json"] = _results(run)
    with staged_book(files, [student, sorted(full_size)]) as source:
        site = _build(source, [f"notebooks/{name}.html" for name in runs])
        write_changed(site, extras)
        for name, run in full_size.items():
            rendered = site / "paper" / name / f"{name}.ipynb"
            wanted = _saved(downloads.standalone(run.notebook, name))
            if not rendered.is_file() or rendered.read_bytes() != wanted:
                with _single_page(run) as alone:
                    shutil.copytree(alone, rendered.parent, dirs_exist_ok=True)
        out.publish(site)


def render_chapter(
    chapter: Executed, out: Output, changes: str = "", student: bool = False
) -> None:
    """`changes` is the HTML with which the page opens."""
    with _single_page(_edition(chapter, student), changes) as site:
        out.publish(site)


def render_sweep(parameter: str, runs: Sequence[Executed], out: Output) -> None:
    results = [run.results for run in runs]
    extras = {f"results/{n}.json": _results(run) for n, run in enumerate(runs, start=1)}
    extras["sweep.csv"] = as_csv(sweep.sweep_table(parameter, results))
    with _article({"index.md": sweep.sweep_page(parameter, results).encode()}, extras) as site:
        out.publish(site)


def _edition(run: Executed, student: bool) -> Executed:
    return replace(run, notebook=notebook_without_solutions(run.notebook)) if student else run


def _single_page(chapter: Executed, changes: str = "") -> AbstractContextManager[Path]:
    notebook = f"{chapter.name}.ipynb"
    alone = with_markdown_changed(
        chapter.notebook, lambda text: without_outside_proofs(text, chapter.name)
    )
    page = as_page(replace(chapter, notebook=alone), notebook, changes)
    # In the book, citations lead to a page of their own.
    page.cells.append(nbformat.v4.new_markdown_cell("```{bibliography}\n```"))
    extras = {notebook: _saved(downloads.standalone(chapter.notebook, chapter.name))}
    extras |= {"results.json": _results(chapter)} | chapter.files
    return _article({"index.ipynb": _saved(page)}, extras)


@contextmanager
def _article(page: Mapping[str, bytes], extras: Mapping[str, bytes]) -> Iterator[Path]:
    """A site of one page, with these other files beside it."""
    files = _sources(["book/_static", "book/references.bib"])
    files["_toc.yml"] = b"format: jb-article\nroot: index\n"
    with tempfile.TemporaryDirectory() as scratch:
        write_changed(Path(scratch), {**files, **page})
        site = _build(Path(scratch), ["index.html"])
        write_changed(site, extras)
        yield site


def _set_beside(page: Any, small: Executed, paper: Executed | None) -> None:
    """Put the paper profile's claims beside the page's own, or say that there are none yet."""
    for output in (output for cell in page.cells for output in cell.get("outputs", [])):
        if output.get("metadata", {}).get("claims"):
            note = "We have <strong>not yet run</strong> this chapter at the paper's size"
            if paper:
                runs = {
                    "Small profile": small.results["claims"],
                    "Paper profile": paper.results["claims"],
                }
                output.data["text/html"] = markup.claims_html(runs, every_claim=True)
                address = f"../paper/{small.name}/index.html"
                note = f'The run at full size has <a href="{address}">a page</a>'
            output.data["text/html"] += f"<p>{note}.</p>"


def _sources(names: list[str]) -> dict[str, bytes]:
    paths = [ROOT / name for name in ["_config.yml", *names]]
    found = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    return {file.relative_to(ROOT).as_posix(): file.read_bytes() for file in found}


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
        if cause := lack_of_room(build.stdout):
            raise InputError(f"Cannot render the pages in {source}: {cause}.")
        raise ChapterError(f"Jupyter Book could not render the pages:\n{build.stdout}")
    return site


def _saved(notebook: Any) -> bytes:
    return str(nbformat.writes(notebook)).encode()


def _results(chapter: Executed) -> bytes:
    return (json.dumps(chapter.results, indent=1) + "\n").encode()
