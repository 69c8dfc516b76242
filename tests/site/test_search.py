"""The search finds the chapter on a subject, and quotes its prose."""

import http.server
import re

import pytest
from playwright.sync_api import expect

from causalpref.book.site.search import passages

SUBJECTS = {
    "flip rate": {"global-sensitivity"},
    "overlap": {"limited-overlap", "overlap-geometry"},
    "typos": {"typos"},
    "length bias": {"length-bias"},
}
NOT_PROSE = re.compile(r"\\[a-z(\[]|\bimport \w|base64|[\w+/]{60}|Show the code")


def test_only_prose_is_read():
    html = r"""<section id="a"><h2>Title<a class="headerlink">#</a></h2>
        <p>Let <span class="math">\(\rho\)</span> be <code>rho</code>.<img src="data:;base64,A"></p>
        <div class="math">\[x\]</div><pre>import numpy</pre>
        <ul><li>Outer<p>Inner</p></li></ul><table><tr><td><p>One</p></td><td>Two</td></tr></table>
        <dl><dt id="term">Term</dt><dd><p>Meaning</p></dd></dl>
        <section id="solution-content"><p>Answer</p></section></section>"""
    assert passages(html) == [
        ("heading", "a", "Title"),
        ("text", "a", "Let … be rho."),
        ("text", "a", "Outer"),
        ("text", "a", "Inner"),
        ("row", "a", "One Two"),
        ("text", "term", "Term"),
        ("text", "term", "Meaning"),
        ("text", "a", "Answer"),
    ]


def search(page, words):
    field = page.locator(".bd-search-container input[name=q]")
    field.fill(words)
    with page.expect_navigation():
        field.press("Enter")
    expect(page.locator(".search-summary")).not_to_be_empty()
    return page.locator("ul.search > li")


@pytest.mark.book
@pytest.mark.xdist_group("pages")
class TestTheBuiltBook:
    @pytest.fixture(params=["from disk", "served"])
    def page(self, request, book, visit, browser, serve):
        if request.param == "from disk":
            yield visit(book / "search.html")
            return

        class Files(http.server.SimpleHTTPRequestHandler):
            def __init__(self, *arguments):
                super().__init__(*arguments, directory=book)

        with browser.new_page() as page:
            page.goto(f"{serve(Files)}search.html")
            yield page

    def test_a_subjects_chapters_are_in_the_first_three_with_prose(self, page):
        for words, chapters in SUBJECTS.items():
            results = search(page, words)
            links = [results.nth(i).locator("a").get_attribute("href") for i in range(3)]
            assert chapters <= set(re.findall(r"notebooks/([\w-]+)", " ".join(links))), links
            snippets = results.locator(".context").all_inner_texts()
            assert len(snippets) > 3
            assert [each for each in snippets if NOT_PROSE.search(each)] == []
            expect(results.locator(".context .highlighted").first).to_be_visible()

    def test_code_and_formulas_are_not_found_but_python_names_are(self, page):
        for words in ("mathbb", "default_rng"):
            expect(search(page, words)).to_have_count(0)
        expect(search(page, "fit_btl").first.locator("a")).to_contain_text("fit_btl")
