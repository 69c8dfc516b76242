"""`causalpref book` and `causalpref run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from causalpref.book.baseline import recorded_results, remember
from causalpref.book.chapters import DEFAULT_PROFILE, Chapter, all_chapters
from causalpref.book.context import RunContext
from causalpref.book.execute import Executed, execute
from causalpref.book.output import Output
from causalpref.book.site import render_book, render_chapter
from causalpref.progress import tell


def build_book(profile: str, fresh: bool, folder: Path) -> None:
    chapters = {chapter: chapter.values(profile) for chapter in all_chapters()}
    out = Output(folder, ["index.html"])
    render_book([_run(c, values, profile, fresh) for c, values in chapters.items()], out)


def run_chapter(
    chapter: Chapter, changes: Mapping[str, Any], profile: str, fresh: bool, folder: Path
) -> dict[str, Any]:
    """Returns the chapter's results."""
    values = chapter.values(profile, changes)
    out = Output(folder, ["index.html", "results.json", f"{chapter.name}.ipynb", *chapter.files])
    executed = _run(chapter, values, profile, fresh)
    render_chapter(executed, out)
    return executed.results


def _run(chapter: Chapter, values: dict[str, Any], profile: str, fresh: bool) -> Executed:
    if chapter.pair_differs():
        tell(f"{chapter.name}.ipynb differs from {chapter.name}.py; running the .py, its source.")
    context = RunContext(profile, "fresh" if fresh else "replay")
    as_recorded = context == RunContext() and values == chapter.values(DEFAULT_PROFILE)
    compared = not as_recorded and profile != "smoke" and chapter.about.get("claims", True)
    baseline = recorded_results(chapter) if compared else None
    tell(f"Running {chapter.name}")
    executed = execute(chapter, values, context, baseline)
    if as_recorded:
        remember(chapter, executed.results)
    return executed
