"""Running chapters, from the command line down to the kernel."""

import json
import os
import sys

import jupytext
import nbformat
import pytest

from causalpref.book.running.chapters import Chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import execute
from causalpref.cli import main
from causalpref.core.errors import ChapterError, InputError

pytestmark = pytest.mark.book

NOTEBOOK = """# ---
# jupyter:
#   kernelspec:
#     display_name: Gone
#     language: python
#     name: py39_new
# ---

# %% tags=["parameters"]
# Anything. Cost: seconds.
text: str = ""

# %%
import json, os, sys
from causalpref.book.running.context import RunContext

with open(RunContext.from_environment().results_path, "w") as file:
    json.dump({"python": sys.executable, "text": text}, file)

# %%
{last}
"""


def run(tmp_path, last="pass", text=""):
    (tmp_path / "tiny.py").write_text(NOTEBOOK.replace("{last}", last))
    return execute(Chapter(tmp_path / "tiny.py"), {"text": text}, RunContext())


def test_a_chapter_runs_in_this_interpreter_and_text_stays_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "json.py").write_text("raise SystemExit('shadowed')")
    text = '"; raise SystemExit  # {x} \\ \n é'
    assert run(tmp_path, text=text).results == {"python": sys.executable, "text": text}


@pytest.mark.parametrize(
    ("last", "cause"),
    [("1 / 0", "ZeroDivisionError: division by zero"), ("os._exit(1)", "Python was killed")],
)
def test_a_failure_names_its_cell_and_cause(tmp_path, last, cause):
    with pytest.raises(ChapterError) as error:
        run(tmp_path, last, text="changed")
    assert str(error.value).startswith(f"tiny failed in cell 3 (tiny.py, line 21: {last})\n{cause}")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (
            "import causalpref\nclass Mine(causalpref.InputError): ...\nraise Mine('Empty')",
            "Empty",
        ),
        ("raise OSError(28, 'No room', 'model.bin')", "Cannot use model.bin: No room."),
        (
            "raise RuntimeError(f'While saving: {os.strerror(28)} (os error 28)')",
            f"Cannot write to the cache or a temporary folder: {os.strerror(28)}.",
        ),
    ],
)
def test_a_refusal_in_the_kernel_is_its_cause_alone(tmp_path, last, message):
    with pytest.raises(InputError) as error:
        run(tmp_path, last)
    assert str(error.value) == message


def test_a_refused_file_ends_in_one_line_and_the_status_for_a_refusal(tmp_path, capsys):
    (tmp_path / "pairs.csv").write_text("colour,size\nred,1\n")
    command = ["run", "check-preferences", "-p", "dataset", str(tmp_path / "pairs.csv")]
    assert main([*command, "--out", str(tmp_path / "out")]) == 2
    running, cause = capsys.readouterr().err.splitlines()[-2:]
    assert running == "Running check-preferences"
    assert cause.startswith("causalpref: ")
    assert "colour" in cause


def test_a_run_names_the_readers_modules_however_it_found_them(tmp_path):
    (tmp_path / "mine.py").touch()
    last = f"""
sys.path.append({str(tmp_path)!r})
__import__("mine")
import pandas as pd
from causalpref.book.running.chapters import find_chapter
from causalpref.book.page import Page
Page("rate-theorem", find_chapter("rate-theorem").values("small")).finish(pd.DataFrame())
"""
    assert run(tmp_path, last).results["provenance"]["own_modules"] == ["mine"]


def test_a_pair_is_compared_by_content(tmp_path):
    chapter = Chapter(tmp_path / "tiny.py")
    chapter.path.write_text(NOTEBOOK)
    jupytext.write(chapter.notebook(), tmp_path / "tiny.ipynb")
    chapter.path.touch()
    assert not chapter.pair_differs()
    chapter.path.write_text(NOTEBOOK.replace("Anything", "Something"))
    (tmp_path / "tiny.ipynb").touch()
    assert chapter.pair_differs()


def test_a_changed_run_shows_both_results_and_a_failed_one_leaves_it_whole(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("CAUSALPREF_DATA", str(tmp_path / "no data"))
    out = tmp_path / "a folder {with} spaces"
    command = ["run", "real-attributes", "-p", "n_queries", "40", "--out", str(out)]
    assert main(command) == 0
    results = json.loads((out / "results.json").read_text("utf-8"))
    assert results["parameters"]["n_queries"] == 40
    assert results["estimates"][0]["n"] == results["claims"][0]["n"] == 40
    assert {step["source"] for step in results["provenance"]["steps"]} == {"replayed"}
    page = (out / "index.html").read_text("utf-8")
    assert ">Recorded run</th>" in page
    assert ">This run</th>" in page
    notebook = nbformat.read(out / "real-attributes.ipynb", as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.id for cell in code if not cell.execution_count] == ["install"]

    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert main([*command, "--profile", "smoke"]) == 2
    error = capsys.readouterr().err
    assert "failed in cell" not in error
    assert "CAUSALPREF_DATA is set, but" in error
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before
