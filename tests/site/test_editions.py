"""What the book is turned into: the student edition, notebooks to download, and slides."""

import json
import re
import shlex
import subprocess
import sys

import jupytext
import nbformat
import pytest
from playwright.sync_api import expect

from causalpref.book.plain_markdown import plain_markdown
from causalpref.book.running.chapters import all_chapters, find_chapter
from causalpref.book.running.execute import _kernel_here
from causalpref.book.site import downloads, rerun
from causalpref.book.site.student import notebook_without_solutions, text_without_solutions
from causalpref.cli import _parser

each_chapter = pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
MYST = re.compile(r"\{[a-z:-]+\}`|```\{|^\(\S+\)=$|^:(label|class):|cp-dark|cp-movable", re.M)
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
START, END = "```{solution-start} a\n:class: dropdown\n```", "```{solution-end}\n```"


def test_only_solutions_are_cut():
    v4 = nbformat.v4
    cells = [v4.new_markdown_cell(f"Q1\n{START}\nA1"), v4.new_code_cell("A2")]
    cells += [
        v4.new_markdown_cell("A3"),
        v4.new_markdown_cell(f"A4\n{END}\nQ2\n{START}\nA5\n{END}"),
    ]
    cells += [v4.new_code_cell("Q3")]
    notebook = v4.new_notebook(cells=cells)
    kept = [cell.source.split() for cell in notebook_without_solutions(notebook).cells]
    assert kept == [["Q1"], ["Q2"], ["Q3"]]
    assert len(notebook.cells) == 5
    assert text_without_solutions(f"Q\n{START}\n```python\nA\n```\n{END}\nR").split() == ["Q", "R"]


@each_chapter
def test_a_chapter_has_both_kinds_of_exercise_and_needs_nothing_from_their_solutions(chapter):
    source = chapter.path.read_text("utf-8")
    assert {"Derivation", "Experiment"} <= set(re.findall(r"\{exercise\} (\w+)", source))
    assert source.count("{exercise}") == source.count("{solution-start}")
    edition = jupytext.writes(notebook_without_solutions(chapter.notebook()), fmt="py:percent")
    assert edition.count("{exercise}") == source.count("{exercise}")
    assert "{solution" not in edition
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    found = subprocess.run(command, input=edition, capture_output=True, encoding="utf-8")
    assert found.returncode == 0, found.stdout


def test_myst_becomes_words():
    text = (
        "(a)=\n# Title\n{cite:t}`reber2025rate` {cite:p}`bradley1952rank`, {ref}`primer` and "
        "{ref}`this\none <primer>`.\n```{prf:proof}\nSo $x_{i}$.\n```"
    )
    assert plain_markdown(text, "a") == (
        "# Title\nReber et al. (2025) (Bradley and Terry, 1952), “A primer” and this one.\n"
        "**Proof.** So $x_{i}$.\n\n∎"
    )


def test_a_proof_in_a_fold_and_a_link_across_the_lines_of_a_list_become_plain():
    fold = "````{dropdown} Why\n```{prf:proof}\nSo.\n```\n````"
    assert "**Proof.** So." in plain_markdown(fold, "a")
    assert plain_markdown("- See {ref}`this\n  <primer>` too.", "a") == "- See this too."


def test_myst_that_is_quoted_as_code_stays_as_it_is():
    text = f"Write `` {{ref}}`primer` ``, or\n\n````\n{START}\n{{ref}}`a`\n{END}\n````\n"
    assert plain_markdown(text, "a") == text_without_solutions(text) == text


def test_the_command_shown_gives_the_same_parameters():
    chapter = find_chapter("typos")
    values = chapter.values("smoke", {"prompt": "it's $(x)\n\n<b>", "typo_percents": [5, 7]})
    results = {"parameters": values, "provenance": {"profile": "smoke"}}
    shown = rerun.command("typos", results)
    parsed = _parser().parse_args(shlex.split(shown)[1:])
    assert chapter.values(parsed.profile, dict(parsed.changes)) == values
    assert not re.search("<b>(<|$)|\n", rerun.box("typos", results, "a.ipynb"))


def test_a_notebook_installs_from_the_books_own_source_or_asks_for_one(monkeypatch):
    def cell():
        return downloads.standalone(find_chapter("typos").notebook(), "typos").cells[1].source

    asked = []
    monkeypatch.setattr(subprocess, "run", lambda command, check: asked.append(command[-1]))
    monkeypatch.delenv("CAUSALPREF_SOURCE", raising=False)
    unset = cell()
    monkeypatch.setenv("CAUSALPREF_SOURCE", 'a "folder"\\')
    code = cell()
    exec(code)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    exec(code)
    with pytest.raises(RuntimeError, match="Fill in"):
        exec(unset)
    assert asked == ['a "folder"\\']


def shown_markdown(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    return "\n".join(
        texts + [output.get("data", {}).get("text/markdown", "") for output in outputs]
    )


@pytest.mark.book
@pytest.mark.xdist_group("pages")
class TestTheBuiltBook:
    @each_chapter
    def test_a_chapter_offers_a_plain_notebook_and_its_command(self, book, chapter):
        page = (book / "notebooks" / f"{chapter.name}.html").read_text("utf-8")
        assert f'href="../downloads/{chapter.name}.ipynb"' in page
        assert f"causalpref run {chapter.name} --out" in page
        notebook = nbformat.read(book / "downloads" / f"{chapter.name}.ipynb", 4)
        nbformat.validate(notebook)
        assert MYST.findall(shown_markdown(notebook)) == []
        assert "<h3>Proof</h3>" in shown_markdown(notebook)

    @pytest.mark.parametrize("name", ["typos", "close-the-loop", "labs", "assignments"])
    def test_a_download_runs_by_itself(self, book, tmp_path, monkeypatch, name):
        from nbclient import NotebookClient

        monkeypatch.delenv("CAUSALPREF_DATA", raising=False)
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.chdir(tmp_path)
        notebook = nbformat.read(book / "downloads" / f"{name}.ipynb", 4)
        NotebookClient(notebook, kernel_manager_class=_kernel_here(ONE_THREAD)).execute()
        assert sum(bool(cell.get("outputs")) for cell in notebook.cells) > 3
        assert MYST.findall(shown_markdown(notebook)) == []

    def test_every_insert_is_filled_and_every_local_link_leads_somewhere(self, book):
        for path in (book / "book").rglob("*.html"):
            page = path.read_text("utf-8")
            assert "{{ " not in page, path.name
            for address in set(re.findall(r'href="(\.[^"#?]*)', page)):
                assert (path.parent / address).exists(), (path.name, address)
        front = (book / "book" / "introduction.html").read_text("utf-8")
        claims = json.loads((book / "results" / "close-the-loop.json").read_text("utf-8"))["claims"]
        (left,) = [claim["ci_high"] for claim in claims if claim["id"] == "removed"]
        assert f"{abs(left):.0%}]" in front
        assert "(not run)" not in front

    @pytest.mark.parametrize("deck", ["lecture", "unit"])
    def test_slides_show_one_at_a_time_and_each_fits_a_projector(self, visit, book, deck):
        page = visit(book / "book" / "teaching" / f"{deck}.html")
        page.set_viewport_size({"width": 1280, "height": 720})
        count = page.locator(".cp-slide").count()
        assert count > 10
        assert page.locator(".cp-slide .cp-light").count() > 4
        page.get_by_role("button", name="Present").click()
        for number in range(1, count + 1):
            slide = page.locator(".cp-slide:visible")
            expect(slide).to_have_attribute("data-number", f"{number} / {count}")
            assert slide.bounding_box()["height"] <= 720, slide.inner_text()
            page.keyboard.press("ArrowRight")
        page.keyboard.press("Escape")
        expect(page.locator(".cp-slide:visible")).to_have_count(count)
