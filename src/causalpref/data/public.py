"""Public data sets: from a local folder or their pinned address, as normalised rows."""

import os
import sys
from pathlib import Path

import pandas as pd
import pooch
import requests

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest, manifest
from causalpref.core.paths import cache_dir
from causalpref.data.loaders import CONVERTED, LOADERS


def load_dataset(name: str) -> pd.DataFrame:
    """A data set of the manifest, checked against the hash that recorded tables were made from."""
    if name not in LOADERS:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(LOADERS)}.")
    loaders = CONVERTED if _is_converted(name) else LOADERS
    table = loaders[name](lambda file: _fetch(name, file))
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


def folder_of(name: str) -> str:
    """Where its files are beneath CAUSALPREF_DATA. Two data sets of one study may share it."""
    return str(manifest()["datasets"][name].get("folder", name))


def require_dataset(name: str) -> None:
    """Raises if a file is neither here nor at its address. Nothing is downloaded."""
    for file in manifest()["datasets"][name]["converted" if _is_converted(name) else "files"]:
        if not _local(name, file) and not (_downloads(name) / file).is_file():
            try:
                with requests.get(_address(name, file), stream=True, timeout=20) as reply:
                    reply.raise_for_status()
            except OSError as error:
                raise _unreachable(name, file, type(error).__name__) from error


def _fetch(name: str, file: str) -> Path:
    if path := _local(name, file):
        return path
    try:
        found = pooch.retrieve(
            _address(name, file),
            manifest()["datasets"][name]["files"][file]["sha256"],
            fname=file,
            path=_downloads(name),
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        raise _unreachable(name, file, error) from error
    return Path(found)


def _is_converted(name: str) -> bool:
    """Whether the local folder holds the converted files, in place of the published ones."""
    folder = os.environ.get("CAUSALPREF_DATA")
    files = manifest()["datasets"][name].get("converted", [])
    return any(folder and any(Path(folder, name).expanduser().glob(f"{f}*")) for f in files)


def _local(name: str, file: str) -> Path | None:
    if not (folder := os.environ.get("CAUSALPREF_DATA")):
        return None
    path = Path(folder).expanduser() / folder_of(name) / file
    for candidate in (path, path.with_name(f"{path.name}.gz")):
        if candidate.is_file():
            return candidate
    raise InputError(
        f"CAUSALPREF_DATA is set, but {path} is missing. Add it, or unset the variable to "
        "download the data."
    )


def _address(name: str, file: str) -> str:
    entry = manifest()["datasets"][name]
    return str(entry["base_url"] + entry["files"][file]["path"])


def _downloads(name: str) -> Path:
    return cache_dir() / "data" / name / digest(manifest()["datasets"][name]["base_url"])[:12]


def _unreachable(name: str, file: str, cause: object) -> InputError:
    return InputError(
        f"Cannot download {_address(name, file)}: {cause}\n"
        f"Set CAUSALPREF_DATA to a folder that holds {folder_of(name)}/{file} to work "
        "without a network."
    )
