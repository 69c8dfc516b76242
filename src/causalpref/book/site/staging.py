"""The folder that Sphinx builds the book in, kept so that it redoes only the changed pages."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock

from causalpref.book.running.kept import build_dir
from causalpref.core.errors import writing_to
from causalpref.core.manifest import digest
from causalpref.core.paths import CACHE_REMEDY


@contextmanager
def staged_book(files: Mapping[str, bytes], edition: Any) -> Iterator[Path]:
    """A copy, since an installed book is read-only. Sphinx decides what in it is out of date.

    It never removes what it wrote, and misses a change to static files alone. So another `edition`,
    list of files or static file gets a new folder.
    """
    static = {name: sha256(files[name]).hexdigest() for name in files if "_static/" in name}
    source = build_dir() / "source" / digest([edition, sorted(files), static])[:12]
    with writing_to(build_dir(), CACHE_REMEDY), FileLock(build_dir() / "lock"):
        if not source.is_dir():
            shutil.rmtree(source.parent, ignore_errors=True)
        try:
            write_changed(source, files)
            yield source
        except BaseException:
            shutil.rmtree(source, ignore_errors=True)  # Sphinx would not repeat its warnings
            raise


def write_changed(folder: Path, files: Mapping[str, bytes]) -> None:
    """Sphinx goes by the time at which a file was written."""
    for name, content in files.items():
        path = folder / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
