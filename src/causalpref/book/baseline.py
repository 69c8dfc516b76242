"""A chapter's results as recorded, to show beside those of a changed run."""

from pathlib import Path
from typing import Any

import causalpref
from causalpref.book.chapters import DEFAULT_PROFILE, Chapter
from causalpref.book.context import RunContext
from causalpref.book.execute import execute
from causalpref.book.provenance import environment
from causalpref.errors import ChapterError
from causalpref.manifest import digest
from causalpref.models.cache import Cache
from causalpref.models.checkpoints import file_hash
from causalpref.paths import ROOT
from causalpref.progress import tell


def recorded_results(chapter: Chapter) -> dict[str, Any] | None:
    """Computed from the recorded rows, once for each state of the code and data."""
    key = _key(chapter)
    if found := Cache().get([key]):
        return dict(found[key])
    tell(f"Replaying {chapter.name} as recorded, to show its claims beside the new ones")
    try:
        run = execute(chapter, chapter.values(DEFAULT_PROFILE), RunContext(mode="recorded-only"))
    except ChapterError as error:
        tell(f"The recorded run is left out: {str(error).splitlines()[-1]}")
        return None
    remember(chapter, run.results)
    return run.results


def remember(chapter: Chapter, results: dict[str, Any]) -> None:
    if all(step["source"] == "replayed" for step in results["provenance"]["steps"]):
        Cache().add({_key(chapter): results})


def _key(chapter: Chapter) -> str:
    files = [
        chapter.path,
        ROOT / "profiles" / f"{DEFAULT_PROFILE}.yml",
        *sorted(Path(causalpref.__file__).parent.rglob("*.py")),
        *sorted(path for path in (ROOT / "data").rglob("*") if path.is_file()),
    ]
    return digest(["baseline", environment()["versions"], [file_hash(path) for path in files]])
