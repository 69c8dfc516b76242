"""The reader's own modules, which unlike the package and its libraries can change at any time."""

import ast
import runpy
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from causalpref.core.manifest import digest

#: The folder of the script that was run last, which stays at the end of the path for its functions.
_script_folder: list[str] = []


def run_script(file: Path) -> dict[str, Any]:
    """Its names. As under `python FILE`, it can import the modules beside it.

    Those of the script before are forgotten, since they may have changed or have the same names.
    """
    for folder in _script_folder:
        if folder in sys.path:
            sys.path.remove(folder)
        for name in [name for name in list(sys.modules) if _is_beside(name, folder)]:
            del sys.modules[name]
    folder = str(file.resolve().parent)
    # A folder that the user put on the path keeps its modules, and with them their state.
    is_new = folder not in (str(Path(each).resolve()) for each in sys.path)
    _script_folder[:] = [folder] * is_new
    sys.path.insert(0, folder)
    try:
        return runpy.run_path(str(file))
    finally:
        sys.path.remove(folder)
        sys.path += _script_folder


def own_files(module: str, beside: Path | None = None) -> list[Path]:
    """The source of a module, or of the whole package that it is in. A library has none."""
    name = module.partition(".")[0]
    if name in ("causalpref", "__main__", *sys.stdlib_module_names):
        return []
    spec = PathFinder.find_spec(name, [str(beside.parent)]) if beside else None
    spec = spec or getattr(sys.modules.get(name), "__spec__", None) or PathFinder.find_spec(name)
    if spec is None:
        return []
    places = map(Path, filter(None, spec.submodule_search_locations or [spec.origin]))
    own = [place for place in places if not _is_installed(place)]
    files = [file for place in own for file in (place, *place.rglob("*.py"))]
    return sorted(file for file in files if file.suffix == ".py" and file.is_file())


def own_hashes(source: str, beside: Path | None = None) -> dict[str, str]:
    """By name, a hash of each of the reader's modules that `source` imports, at any remove.

    They are sought first `beside` a script.
    """
    found: dict[str, str] = {}
    waiting = list(_imports(source))
    while waiting:
        if (name := waiting.pop()) not in found and (files := own_files(name, beside)):
            texts = [file.read_text("utf-8", errors="replace") for file in files]
            found[name] = digest(texts)
            waiting += [imported for text in texts for imported in _imports(text)]
    return dict(sorted(found.items()))


def own_modules() -> list[str]:
    """Those that this process has imported, by whatever route."""
    names = {name.partition(".")[0] for name in list(sys.modules)}
    return sorted(filter(own_files, names))


def _is_beside(module: str, folder: str) -> bool:
    file = vars(sys.modules[module]).get("__file__") if sys.modules[module] else None
    top = Path(folder, module.partition(".")[0])
    return isinstance(file, str) and (file == f"{top}.py" or Path(file).is_relative_to(top))


def _is_installed(place: Path) -> bool:
    in_packages = bool({"site-packages", "dist-packages"} & set(place.parts))
    return in_packages or place.is_relative_to(sysconfig.get_path("stdlib"))


def _imports(source: str) -> Iterator[str]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # it imports nothing, and fails when it is run
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
