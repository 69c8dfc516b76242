"""The shape that lets a reader follow and edit a chapter. docs/contributing.md describes it."""

import re
from itertools import pairwise

import pytest

from causalpref.book.running.chapters import all_chapters
from causalpref.book.site.student import notebook_without_solutions
from causalpref.core.paths import ROOT

each_chapter = pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
OUT_OF_SIGHT = {"remove-input", "hide-input", "hide-cell"}
ESTIMATING = re.compile(
    r"@step|page\.tables\(|\bintervals\.\w+\(|\bestimate_by\(|\bClaims?\(|claims\.(add|check)\("
    r"|(?<![\w.])(rate|fit_btl|share_of)\("
)
#: Words that once had a private meaning here. A parameter's name, in backticks, may keep one.
COINED = re.compile(
    r"(?i)(?<![`\w-])(spreads|worlds?|rivals?|pickers?|triples?|tastes? for)(?![`\w-])"
)


def tags(cell):
    return set(cell.metadata.get("tags", []))


def is_visible(cell):
    return cell.cell_type == "code" and not tags(cell) & OUT_OF_SIGHT


def size(cell):
    return sum(bool(line.strip()) for line in cell.source.splitlines())


def first_lines(cells):
    return [cell.source.strip().partition("\n")[0] for cell in cells]


@each_chapter
def test_the_science_is_visible_in_short_cells_that_prose_introduces(chapter):
    cells = notebook_without_solutions(chapter.notebook()).cells
    visible = list(filter(is_visible, cells))
    assert sum(map(size, visible)) >= 60
    assert first_lines(cell for cell in visible if size(cell) > 28) == []
    bare = [b for a, b in pairwise(cells) if is_visible(b) and a.cell_type != "markdown"]
    assert first_lines(bare) == []
    assert first_lines(c for c in visible if re.search(r"page\.(?!tables|seconds)", c.source)) == []


@each_chapter
def test_presentation_is_short_and_estimates_nothing(chapter):
    hidden = [cell for cell in chapter.notebook().cells if "remove-input" in tags(cell)]
    assert first_lines(cell for cell in hidden if size(cell) > 28) == []
    assert first_lines(cell for cell in hidden if ESTIMATING.search(cell.source)) == []


@each_chapter
def test_an_example_comes_before_any_formula_and_three_points_close_it(chapter):
    cells = chapter.notebook().cells
    (example,) = [i for i, cell in enumerate(cells) if 'keep_place("example")' in cell.source]
    assert not any("$" in cell.source for cell in cells[:example] if cell.cell_type == "markdown")
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    closing = prose.partition("## What to remember")[2].partition("## Exercises")[0]
    assert re.findall(r"(?m)^(\d)\. ", closing) == ["1", "2", "3"]


@each_chapter
def test_its_prose_coins_no_words_and_links_only_to_terms_that_the_glossary_has(chapter):
    prose = "\n".join(c.source for c in chapter.notebook().cells if c.cell_type == "markdown")
    assert COINED.findall(prose) == []
    glossary = (ROOT / "book" / "glossary.md").read_text("utf-8").lower().splitlines()
    terms = re.findall(r"\{term\}`(?:[^`<]*<)?([^`>]+)>?`", chapter.path.read_text("utf-8"))
    assert [term for term in terms if term.lower() not in glossary] == []
