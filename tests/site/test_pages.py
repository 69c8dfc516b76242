"""The rendered book, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from causalpref.book.running.chapters import all_chapters, find_chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import execute
from causalpref.book.site.output import Output
from causalpref.book.site.render import render_chapter

# One worker takes them all, so that the book is built once.
pytestmark = [pytest.mark.book, pytest.mark.xdist_group("pages")]

CHAPTERS = [chapter.name for chapter in all_chapters()]
SCHEMES = ["light", pytest.param("dark", marks=pytest.mark.slow)]
BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"


def overflows(page, selector):
    script = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth + 1).map(n => n.innerText)"
    return page.locator(selector).evaluate_all(script)


def test_the_book_gives_verdicts_from_replayed_tables(book):
    for name in CHAPTERS:
        results = json.loads((book / "results" / f"{name}.json").read_text("utf-8"))
        assert {"parameters", "estimates", "claims", "provenance"} <= results.keys()
        assert bool(results["claims"]) == find_chapter(name).about.get("claims", True)
        assert all(claim["verdict"] for claim in results["claims"])
        assert all(step["source"] == "replayed" for step in results["provenance"]["steps"])


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", CHAPTERS)
def test_panels_stand_side_by_side_on_a_desktop(visit, book, name, scheme):
    page = visit(book / "notebooks" / f"{name}.html", 1440, scheme)
    assert page.locator(".cp-panel-title").all_inner_texts() == ["Estimate", "Ablation", "Proof"]
    left, middle, right = page.locator(".cp-panel").evaluate_all(BOXES)
    assert left["top"] == middle["top"] == right["top"] < 700
    answer = page.locator(".cp-answer, .cp-headline").last.bounding_box()
    box = page.locator(".cp-rerun").bounding_box()
    assert answer["y"] < left["top"] < left["bottom"] < box["y"]
    assert page.locator(".cp-rerun li").count() == len(find_chapter(name).parameters)
    assert "is filled in once" not in page.locator("article").inner_text()
    assert left["right"] < middle["left"] < middle["right"] < right["left"] < right["right"] <= 1440
    assert min(box["width"] for box in (left, middle, right)) >= 340
    assert overflows(page, ".cp-panel, .cp-panel div.math, .cp-table") == []

    page.locator(".cp-fold").evaluate_all("folds => folds.forEach(fold => fold.open = true)")
    shown = page.locator(".cp-figure img:visible")
    assert shown.count() == page.locator(".cp-figure").count() >= 2
    for image in shown.all():
        assert image.get_attribute("class") == f"cp-{scheme}"
        assert len(image.get_attribute("alt")) > 40
        assert image.evaluate("image => image.naturalWidth") > 0


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", CHAPTERS)
def test_panels_stack_on_a_phone(visit, book, name, scheme):
    page = visit(book / "notebooks" / f"{name}.html", 390, scheme)
    top, middle, bottom = page.locator(".cp-panel").evaluate_all(BOXES)
    assert top["left"] == middle["left"] == bottom["left"]
    assert top["bottom"] < middle["top"] < middle["bottom"] < bottom["top"]
    assert top["width"] >= 320
    assert bottom["right"] <= 390
    assert overflows(page, ".cp-panel, .cp-table") == []
    this_chapter = page.locator(".bd-sidebar-primary a.current")
    expect(this_chapter).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    this_chapter.scroll_into_view_if_needed()
    expect(this_chapter).to_be_in_viewport()


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_formula_is_rendered_once(visit, book, name):
    page = visit(book / "notebooks" / f"{name}.html")
    assert page.locator(".katex").count() > 0
    assert page.locator(".math").count() == page.locator(".math .katex").count()
    assert page.locator(".katex-error").count() == 0
    # Such as the value of a cell's last line, which nobody meant to show.
    assert page.locator(".output.text_plain:not(.solution *)").all_inner_texts() == []
    assert "$" not in "".join(page.locator("article :is(p, li, td, th)").all_inner_texts())
    # Without its stylesheet, KaTeX shows the copy meant for screen readers too.
    assert max(box["width"] for box in page.locator(".katex-mathml").evaluate_all(BOXES)) <= 1
    loaded = "[...document.fonts].filter(f => f.status == 'loaded').map(f => f.family)"
    assert "KaTeX_Math" in page.evaluate(loaded)


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1440])
def test_no_page_scrolls_sideways(visit, book, width):
    pages = [
        path for part in ("book", "docs", "notebooks") for path in book.glob(f"{part}/**/*.html")
    ]
    assert len(pages) > len(CHAPTERS)
    for path in pages:
        page = visit(path, width)
        assert overflows(page, "html, .bd-article-container") == [], path.name
        page.close()


def test_users_text_stays_text(browser, visit, tmp_path):
    hostile = "<b id=injected>$x$ \\(y\\) **z** {ref}`a` {prf:ref}`e` [b](c) &amp;\n\n# d"
    folder = tmp_path / "models"
    folder.mkdir()
    (folder / "own.py").write_text(
        f"def rewrite(request): return request.opening + {hostile!r} + request.text\n"
        "def length(prompt, response): return len(response)\n"
    )
    changes = {
        "prompt": hostile,
        "rewriter": f"python:{folder / 'own.py'}:rewrite",
        "rewards": [f"python:{folder / 'own.py'}:length"],
    }
    chapter = find_chapter("typos")
    executed = execute(chapter, chapter.values("smoke", changes), RunContext("smoke"))
    render_chapter(executed, Output(tmp_path / "out", []))
    page = visit(tmp_path / "out" / "index.html")
    assert page.locator("#injected").count() == 0
    for place in ("p .cp-text", ".cp-table td"):
        texts = page.locator(place).all_inner_texts()
        assert any(" ".join(hostile.split()) in text for text in texts)
