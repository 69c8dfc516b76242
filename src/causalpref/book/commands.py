"""`causalpref book` and `causalpref run`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from causalpref.book.chapters import DEFAULT_PROFILE, Chapter, all_chapters
from causalpref.book.context import RunContext
from causalpref.book.execute import Executed, execute
from causalpref.book.output import Output
from causalpref.book.site import render_book, render_chapter
from causalpref.errors import ChapterError


def build_book(profile: str, fresh: bool, folder: Path) -> None:
    chapters = {chapter: chapter.values(profile) for chapter in all_chapters()}
    out = Output(folder, ["index.html"])
    render_book([_run(c, values, profile, fresh) for c, values in chapters.items()], out)


def run_chapter(
    chapter: Chapter, changes: Mapping[str, str], profile: str, fresh: bool, folder: Path
) -> None:
    values = chapter.values(profile, changes)
    out = Output(folder, ["index.html", "results.json", f"{chapter.name}.ipynb"])
    render_chapter(_run(chapter, values, profile, fresh), out)


def _run(chapter: Chapter, values: dict[str, Any], profile: str, fresh: bool) -> Executed:
    if chapter.pair_differs():
        _tell(f"{chapter.name}.ipynb differs from {chapter.name}.py; running the .py, its source.")
    baseline = None
    usual = chapter.values(DEFAULT_PROFILE)
    if profile != "smoke" and (fresh or values != usual):
        _tell(f"Replaying {chapter.name} as recorded, to show its claims beside the new ones")
        try:
            baseline = execute(chapter, usual, RunContext(mode="recorded-only")).results
        except ChapterError as error:
            _tell(f"The recorded run is left out: {str(error).splitlines()[-1]}")
    _tell(f"Running {chapter.name}")
    return execute(chapter, values, RunContext(profile, "fresh" if fresh else "replay"), baseline)


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
