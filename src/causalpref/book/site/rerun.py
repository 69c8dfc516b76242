"""The box that says how to run a chapter again."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from causalpref.book.markup import escaped
from causalpref.book.running.chapters import DEFAULT_PROFILE, find_chapter

#: Colab opens a notebook only from a repository, so pages.yml puts the downloads on this branch.
NOTEBOOK_BRANCH = "colab-notebooks"
_GITHUB = re.compile(r"git\+https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?(?:@([\w./-]+))?")


def command(
    name: str, results: Mapping[str, Any], sweep: tuple[str, list[Any]] | None = None
) -> str:
    """For a POSIX shell. `sweep` is a parameter with its values."""
    profile = results["provenance"]["profile"]
    usual, words = find_chapter(name).values(profile), ["causalpref", "run", name]
    words += ["--profile", profile] * (profile != DEFAULT_PROFILE)
    for key, value in results["parameters"].items():
        if sweep and key == sweep[0]:
            words += ["--sweep", key, json.dumps(sweep[1], separators=(",", ":"))]
        elif value != usual[key]:
            words += ["-p", key, value if isinstance(value, str) else json.dumps(value)]
    return shlex.join([*words, "--out", name])


def to_copy(text: str) -> str:
    """The theme gives this block a button that copies it."""
    return f'<div class="highlight"><pre>{escaped(text)}</pre></div>'


def launch_links(name: str) -> dict[str, str]:
    """Where the book was built from a repository on GitHub."""
    found = _GITHUB.fullmatch(os.environ.get("CAUSALPREF_SOURCE", ""))
    if not found:
        return {}
    repository, revision = found[1], quote(found[2] or "HEAD", safe="")
    colab = f"https://colab.research.google.com/github/{repository}/blob/{NOTEBOOK_BRANCH}"
    binder = f"https://mybinder.org/v2/gh/{repository}/{revision}"
    return {
        "Open in Colab": f"{colab}/{name}.ipynb",
        "Open in Binder": f"{binder}?labpath=notebooks%2F{name}.ipynb",
    }


def box(name: str, results: Mapping[str, Any], download: str) -> str:
    """One line of HTML, since a value may hold any text and a blank line would end the block."""
    declared = find_chapter(name).parameters
    entries = "".join(
        f'<li title="{escaped(declared[key].meaning)}">'
        f"<code><b>{key}</b> = {escaped(as_typed(value))}</code>"
        f"<small>Cost: {escaped(declared[key].cost)}</small></li>"
        for key, value in results["parameters"].items()
    )
    links = [f'<a href="{download}" download>Download the notebook</a>']
    links += [f'<a href="{address}">{words}</a>' for words, address in launch_links(name).items()]
    return (
        '<div class="cp-text cp-rerun" role="group" aria-label="Run it again">'
        "<p><strong>Run it again.</strong> To change a parameter, add <code>-p NAME VALUE</code> "
        f"to this command, or edit it in the notebook. {' · '.join(links)}</p>"
        f"{to_copy(command(name, results))}"
        "<p>Beneath each parameter is the cost of changing it. That is either a few seconds, or "
        "the work that a model must do again. "
        "“Show the parameters”, below, says what each one means.</p>"
        f"<ul>{entries}</ul></div>"
    )


def as_typed(value: Any) -> str:
    """A parameter's value, for reading."""
    if isinstance(value, list):
        return ", ".join(map(as_typed, value))
    return value if isinstance(value, str) and value else json.dumps(value)
