"""The folder named by --out, in which only causalpref's own files are ever replaced."""

import json
import shutil
import tempfile
from pathlib import Path

from causalpref.errors import InputError

FORMAT_VERSION = 1
_LISTING = ".causalpref.json"


class Output:
    def __init__(self, folder: Path, expected: list[str]) -> None:
        """Refuses now what would fail after a long run. `expected` are files that it will get."""
        self.folder = folder.expanduser()
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
        self._refuse_to_overwrite(expected)

    def publish(self, site: Path) -> None:
        """Replace the earlier output with `site`, leaving the user's other files alone."""
        new = sorted(p.relative_to(site).as_posix() for p in site.rglob("*") if p.is_file())
        self._refuse_to_overwrite(new)
        old = self._ours()
        # Copied beside its target first, so that a full disk cannot leave half a page.
        with tempfile.TemporaryDirectory(dir=self.folder, prefix=".incoming") as incoming:
            shutil.copytree(site, incoming, dirs_exist_ok=True)
            self._list(old | set(new))
            for name in new:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                Path(incoming, name).replace(self.folder / name)
        for name in old - set(new):
            (self.folder / name).unlink(missing_ok=True)
        self._list(set(new))

    def _refuse_to_overwrite(self, names: list[str]) -> None:
        ours = self._ours()
        for name in names:
            if name not in ours and (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} exists, and causalpref did not write it. "
                    "Move it, or choose another --out."
                )

    def _ours(self) -> set[str]:
        listing = self.folder / _LISTING
        if not listing.is_file():
            return set()
        try:
            names = json.loads(listing.read_text("utf-8"))["files"]
        except (ValueError, KeyError):
            raise InputError(f"{listing} is damaged. Choose another --out.") from None
        inside = self.folder.resolve()
        return {name for name in names if (inside / name).resolve().is_relative_to(inside)}

    def _list(self, names: set[str]) -> None:
        listing = {"format_version": FORMAT_VERSION, "files": sorted(names)}
        (self.folder / _LISTING).write_text(json.dumps(listing), "utf-8")
