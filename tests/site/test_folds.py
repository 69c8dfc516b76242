"""Folded parts of a page open when clicked, and are still open when the reader comes back."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("pages")]
OPEN = ".solution:not(.toggle-hidden)"


@pytest.mark.parametrize("name", ["notebooks/typos", "book/teaching/labs"])
def test_a_click_anywhere_on_a_bar_opens_that_solution_alone(visit, book, name):
    page = visit(book / f"{name}.html")
    bars = page.locator(".solution > .admonition-title")
    expect(bars.locator("a")).to_have_count(0)
    bars.first.click()
    bar = bars.last
    bar.evaluate("bar => bar.insertAdjacentHTML('afterbegin', '<code>a title with code</code>')")
    width = bar.bounding_box()["width"]
    for x in (5, 70, 200, width / 2, width - 20):
        for count in (2, 1):
            bar.click(position={"x": x, "y": 15})
            expect(page.locator(OPEN)).to_have_count(count)
    assert "#" not in page.url


def test_the_scoreboard_keeps_its_place_on_going_back(visit, book):
    page = visit(book / "book" / "scoreboard.html")
    page.locator(".bd-article summary").last.click()
    link = page.locator("details .cp-scoreboard a").nth(40)
    link.evaluate("link => link.scrollIntoView({block: 'center', behavior: 'instant'})")
    place = link.bounding_box()["y"]
    link.click()
    page.wait_for_url(re.compile("notebooks/"))
    page.go_back()
    expect(link).to_be_in_viewport()
    page.wait_for_function(
        "([link, y]) => Math.abs(link.getBoundingClientRect().y - y) < 5",
        arg=[link.element_handle(), place],
    )


def test_a_solution_stays_open_on_going_back_but_not_on_a_new_visit(visit, book):
    labs = book / "book" / "teaching" / "labs.html"
    page = visit(labs)
    page.locator(".solution > .admonition-title").nth(2).click()
    page.goto((book / "book" / "glossary.html").as_uri())
    page.go_back()
    expect(page.locator(OPEN)).to_have_count(1)
    page.goto((book / "book" / "glossary.html").as_uri())
    page.goto(labs.as_uri())
    expect(page.locator(OPEN)).to_have_count(0)
