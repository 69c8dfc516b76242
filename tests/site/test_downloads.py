"""A downloaded notebook folds and numbers what its page does."""

import re

import nbformat
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from causalpref.book.running.chapters import all_chapters
from causalpref.book.site import downloads

START, END = "```{solution-start} a\n:class: dropdown\n```", "```{solution-end}\n```"
PAGES = [
    *(f"notebooks/{chapter.name}" for chapter in all_chapters()),
    *("book/teaching/labs", "book/teaching/assignments"),
]


def rendered(notebook):
    """Each Markdown cell by itself, as Jupyter shows it."""
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert all(cell.count("<details") == cell.count("</details>") for cell in cells)
    return BeautifulSoup("".join(map(MarkdownIt().render, cells)), "html.parser")


def in_sight(notebook):
    page = rendered(notebook)
    for fold in page("details"):
        fold.extract()
    return page.get_text().split()


def test_every_cell_of_a_chapters_solution_is_folded():
    cells = [new_markdown_cell(f"Q1\n{START}\nA1"), new_code_cell("A2"), new_markdown_cell("A3")]
    cells += [new_code_cell("A4"), new_markdown_cell(f"{END}\nQ2\n{START}\nA5\n{END}\n*Q3*")]
    cells += [new_code_cell("Q4")]
    alone = downloads.standalone(new_notebook(cells=cells), "a")
    assert in_sight(alone) == ["Q1", "Q2", "Q3"]
    assert [fold.p.text for fold in rendered(alone)("details")] == ["A1", "A3", "A5"]
    hidden = {"source_hidden": True, "outputs_hidden": True}
    folded = [cell.source[-2:] for cell in alone.cells if cell.metadata.get("jupyter") == hidden]
    assert folded == ["A2", "A4"]


def test_running_a_worksheet_runs_no_solution():
    text = f"Q1\n\n{START}\nA1\n\n```python\nA2\n```\n\nA3\n{END}\n\n```python\nQ2\n```\n"
    notebook = downloads.from_page(text, "a")
    assert in_sight(notebook) == ["Q1"]
    assert rendered(notebook).details.get_text().split() == ["Solution", "A1", "A2", "A3"]
    assert [cell.source for cell in notebook.cells[2:] if cell.cell_type == "code"] == ["Q2"]


@pytest.mark.book
@pytest.mark.xdist_group("pages")
@pytest.mark.parametrize("name", PAGES)
def test_a_download_has_its_pages_numbers_folds_and_headings(book, name):
    page = BeautifulSoup((book / f"{name}.html").read_text("utf-8"), "html.parser").article
    notebook = nbformat.read(book / "downloads" / f"{name.split('/')[-1]}.ipynb", 4)
    nbformat.validate(notebook)
    shown = rendered(notebook)
    numbers = [each.text.strip() for each in page.select(".admonition-title .caption-number")]
    titles = (re.match(r"[A-Z]\w+ \d+(?=\.$| \()", each.text) for each in shown("strong"))
    assert [each[0] for each in titles if each and not each[0].startswith("Step")] == numbers
    assert len(shown("summary", string="Solution")) == len(page.select(".solution")) > 0
    assert len(shown("h2")) <= len(page("h2"))


@pytest.mark.book
@pytest.mark.xdist_group("pages")
def test_a_link_to_another_chapters_theorem_names_the_chapter(book):
    page = BeautifulSoup(
        (book / "notebooks" / "imperfect-rewrites.html").read_text("utf-8"), "html.parser"
    )
    link = page.select_one('a[href="rate-theorem.html#one-style"]')
    assert re.fullmatch(r"Assumption \d of rate-theorem", link.text)
