"""Public data sets: from a local folder or their pinned address, as normalised rows."""

import os
import sys
from pathlib import Path

import pandas as pd
import pooch

from causalpref.data.loaders import LOADERS
from causalpref.errors import InputError
from causalpref.manifest import digest, manifest
from causalpref.paths import cache_dir


def load_dataset(name: str) -> pd.DataFrame:
    """A data set of the manifest, checked against the hash that recorded tables were made from."""
    if name not in LOADERS:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(LOADERS)}.")
    table = LOADERS[name](lambda file: _fetch(name, file))
    expected = manifest()["datasets"][name]["rows_sha256"]
    if expected and rows_hash(table) != expected:
        raise InputError(
            f"The rows of {name} differ from the pinned release. "
            "Restore the files in CAUSALPREF_DATA, or unset it to download them."
        )
    return table


def rows_hash(table: pd.DataFrame) -> str:
    """The same for the same rows, whatever the compression, layout or line ends of their file."""
    cells = table.astype(object).where(table.notna(), None)
    return digest([list(table.columns), cells.to_numpy().tolist()])


def _fetch(name: str, file: str) -> Path:
    if folder := os.environ.get("CAUSALPREF_DATA"):
        path = Path(folder).expanduser() / name / file
        for candidate in (path, path.with_name(f"{file}.gz")):
            if candidate.is_file():
                return candidate
        raise InputError(
            f"CAUSALPREF_DATA is set, but {path} is missing. Add it, or unset the variable to "
            "download the data."
        )
    entry = manifest()["datasets"][name]
    url, sha256 = entry["base_url"] + entry["files"][file]["path"], entry["files"][file]["sha256"]
    folder_of_release = cache_dir() / "data" / name / digest(entry["base_url"])[:12]
    try:
        path = pooch.retrieve(
            url, sha256, fname=file, path=folder_of_release, progressbar=sys.stderr.isatty()
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {url}: {error}\n"
            f"Set CAUSALPREF_DATA to a folder that holds {name}/{file} to work without a network."
        ) from error
    return Path(path)
