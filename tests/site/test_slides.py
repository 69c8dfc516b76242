"""Presenting the slides, and printing them."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("pages")]


@pytest.fixture
def page(visit, book):
    return visit(book / "book" / "teaching" / "lecture.html")


def expect_slide(page, number):
    shown = page.locator(".cp-slide:visible")
    expect(shown).to_have_count(1)
    expect(shown).to_have_attribute("data-number", re.compile(f"^{number} /"))


def present(page, number):
    button = page.get_by_role("button", name=f"Present from slide {number}", exact=True)
    expect(button).to_be_in_viewport()
    button.click()
    expect_slide(page, number)


def scroll_to(slide):
    slide.evaluate("slide => slide.scrollIntoView({behavior: 'instant'})")


def test_the_usual_keys_work_and_are_named(page):
    last = page.locator(".cp-slide").count()
    names = page.locator(".cp-deck small")
    expect(names).to_contain_text(re.compile("Space.*Home.*End.*Esc"))
    present(page, 1)
    expect(names).to_be_in_viewport()
    keys = {"Space": 2, "PageDown": 3, "ArrowRight": 4, "Shift+Space": 3, "ArrowLeft": 2}
    for key, number in (keys | {"End": last, "PageUp": last - 1, "Home": 1}).items():
        page.keyboard.press(key)
        expect_slide(page, number)
    page.get_by_role("button", name="Back", exact=True).click()
    page.keyboard.press("Space")
    expect_slide(page, 2)


def test_a_slider_leaves_the_arrows_to_the_slides(page):
    slide = page.locator(".cp-slide:has(input)").first
    number = int(slide.get_attribute("data-number").split()[0])
    scroll_to(slide)
    present(page, number)
    slider = slide.locator("input").first
    slider.click()
    before = slider.input_value()
    page.keyboard.press("ArrowUp")
    expect(slider).not_to_have_value(before)
    page.keyboard.press("ArrowRight")
    expect_slide(page, number + 1)


def test_it_starts_at_the_readers_slide_and_returns_there(page):
    last = page.locator(".cp-slide").count()
    scroll_to(page.locator(".cp-slide").nth(6))
    present(page, 7)
    for key, number in (("ArrowRight", 8), ("End", last)):
        page.keyboard.press(key)
        page.keyboard.press("Escape")
        expect(page.locator(".cp-slide h2").nth(number - 1)).to_be_in_viewport()
        present(page, number)


@pytest.mark.parametrize("deck", ["lecture", "unit"])
def test_the_handout_is_compact_and_light_under_a_dark_theme(visit, book, deck):
    page = visit(book / "book" / "teaching" / f"{deck}.html", scheme="dark")
    page.evaluate("""addEventListener("beforeprint", () => {
        window.ink = getComputedStyle(document.querySelector(".cp-slide p")).color;
        window.figure = document.querySelector(".cp-slide .cp-light").checkVisibility();
    })""")
    sheets = len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))
    assert 0 < sheets <= page.locator(".cp-slide").count() / 3
    assert max(map(int, re.findall(r"\d+", page.evaluate("ink")))) < 100
    assert page.evaluate("figure")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_small_scroll_after_closing_keeps_the_last_slide(page):
    last = page.locator(".cp-slide").count()
    present(page, 1)
    page.keyboard.press("End")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Present from")).to_be_focused()
    page.evaluate("""() => new Promise((done) => {
        addEventListener("scroll", done, {once: true});
        scrollBy({top: -250, behavior: "instant"});
    })""")
    present(page, last)
