"""Notebooks to take away."""

import json
import os
from typing import Any

import jupytext
import nbformat

from causalpref.book.plain_markdown import plain_markdown, with_markdown_changed

# Never a bare name: anyone could publish a package under it.
_INSTALL = """\
# Installs causalpref where it is missing, as on Colab. Restart the kernel after that.
import importlib.util
import subprocess
import sys

source = {source}  # git+ and the address of its repository, or a wheel or a folder
if importlib.util.find_spec("causalpref") is None:
    if not source:
        raise RuntimeError("causalpref is not installed here. Fill in `source` above.")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", source], check=True)"""
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def standalone(notebook: Any, name: str) -> Any:
    """The same cells and outputs, with nothing that only the book can show."""
    alone = with_markdown_changed(notebook, lambda text: plain_markdown(text, name))
    for cell in alone.cells:
        if "remove-input" in cell.metadata.get("tags", []):
            cell.metadata["jupyter"] = {"source_hidden": True}
    source = json.dumps(os.environ.get("CAUSALPREF_SOURCE", ""), ensure_ascii=False)
    alone.cells.insert(1, nbformat.v4.new_code_cell(_INSTALL.format(source=source), id="install"))
    alone.metadata["kernelspec"] = _KERNEL
    return alone


def from_page(text: str, name: str) -> Any:
    """A Markdown page as a notebook, with a cell for each block of Python."""
    notebook = jupytext.reads(plain_markdown(text, name), fmt="md")
    notebook.metadata.pop("jupytext", None)
    return standalone(notebook, name)
