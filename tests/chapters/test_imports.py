"""Chapters import from the package's folders, which export no more than chapters use."""

import ast
from importlib import import_module

import pytest

from causalpref.core.paths import ROOT

FOLDERS = ["book", "core", "data", "explaining", "learning", "measuring", "models", "repairing"]
NODES = [
    node
    for path in sorted(ROOT.glob("notebooks/*.py"))
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
]
FROM = [(n.module, each.name) for n in NODES if isinstance(n, ast.ImportFrom) for each in n.names]
#: As in `measuring.check_rewrites`, after `from causalpref import measuring`.
FROM += [
    (f"causalpref.{n.value.id}", n.attr)
    for n in NODES
    if isinstance(n, ast.Attribute)
    and isinstance(n.value, ast.Name)
    and n.value.id in FOLDERS
    and ("causalpref", n.value.id) in FROM
]


def test_no_chapter_reaches_inside_a_folder():
    whole = [each.name for n in NODES if isinstance(n, ast.Import) for each in n.names]
    used = {name for name in [*whole, *dict(FROM)] if name.startswith("causalpref.")}
    assert used == {f"causalpref.{folder}" for folder in FOLDERS}


@pytest.mark.parametrize("folder", FOLDERS)
def test_a_folder_exports_what_chapters_use(folder):
    package = import_module(f"causalpref.{folder}")
    assert set(package.__all__) == {name for home, name in FROM if home == package.__name__}
