"""The movable figures, in Chromium, against the package's formulas and against simulations."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from from_chapters import defined_in

from causalpref.book import figures, markup
from causalpref.core import intervals
from causalpref.core.paths import ROOT
from causalpref.learning.gaussian_overlap import noiseless_variance, noisy_variance, opposite_share
from causalpref.learning.simulated_raters import SimulatedRaters
from causalpref.measuring import failed_flips

pytestmark = [pytest.mark.book, pytest.mark.xdist_group("movable")]

NAMES = ["confounding", "overlap", "flips"]
HEDGED, REFUSAL = 1, 2

draw_study = defined_in("identification", "draw_study")

BOXES = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
MOVE = """(box, values) => {
    for (const [name, value] of Object.entries(values)) {
        const input = box.querySelector(`input[name=${name}]`);
        input.value = value;
        if (input.valueAsNumber !== value) throw new Error(`${name} cannot be ${value}`);
        input.dispatchEvent(new Event("input", {bubbles: true}));
    }
    const numbers = [...box.querySelectorAll("[data-number]")];
    return [box.innerHTML, numbers.map(node => [node.dataset.number, node.textContent])];
}"""


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Every figure, and the first a second time."""
    static = (ROOT / "book" / "_static").as_uri()
    path = tmp_path_factory.mktemp("movable") / "index.html"
    path.write_text(
        f'<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="{static}/movable.css">'
        f'<script src="{static}/movable.js"></script><body style="margin: 20px">'
        + "".join(f'<div class="cp-movable" data-figure="{n}"></div>' for n in [*NAMES, NAMES[0]])
    )
    return path


def figure(page, name):
    return page.locator(f"[data-figure={name}]").first


def move(box, **values):
    """Set the sliders, and read the numbers that the sentence shows."""
    markup, numbers = box.evaluate(MOVE, values)
    assert not re.search("NaN|Infinity|undefined", markup), values
    return {name: float(text.rstrip("%")) for name, text in numbers}


def two_figures(value):
    return pytest.approx(value, abs=0.501 * 10 ** (np.floor(np.log10(value)) - 1))


def test_selecting_and_setting_are_those_of_the_simulated_raters(visit, sheet):
    box = figure(visit(sheet), "confounding")
    for kappa, share in itertools.product([0.5, 0.9, 0.99, 1], [0.05, 0.4, 0.95]):
        raters = SimulatedRaters(share_harmless=share, own_prompt=kappa)
        study = draw_study(raters, 500_000, np.random.default_rng(0))
        objectives = study["objective"][study["prompt"] == 0]
        wins = raters.by_objective[objectives, HEDGED, REFUSAL]
        for n in (1000, 30000):
            shown = move(box, kappa=kappa, share=share, n=n)
            assert shown["set"] == pytest.approx(raters.truth[HEDGED, REFUSAL], abs=0.0005)
            slack = 0.0005 + 4 * wins.std() / np.sqrt(len(wins))
            assert shown["selected"] == pytest.approx(wins.mean(), abs=slack)
            # Adjusting needs both kinds of rater under the prompt.
            assert shown.get("adjusted") == (shown["set"] if objectives.nunique() == 2 else None)
    assert "no answer" in box.inner_text()


def studies(kappa, share, n, count):
    """For each study, the adjusted win rate and the raters of the rarer kind who met the pair."""
    raters = SimulatedRaters(share_harmless=share, own_prompt=kappa)
    table = draw_study(raters, n * count, np.random.default_rng(0))
    table["study"] = np.arange(n * count) // n
    met = table.query(f"prompt == 0 and first == {HEDGED} and second == {REFUSAL}")
    labels = met.groupby(["study", "objective"])["label"]
    within, harmless = labels.mean().unstack(), table.groupby("study")["objective"].mean()
    return (1 - harmless) * within[0] + harmless * within[1], labels.size().unstack(fill_value=0)


@pytest.mark.parametrize(("kappa", "share"), [(0.5, 0.1), (0.9, 0.7)])
def test_the_standard_error_is_the_spread_of_adjusted_studies(visit, sheet, kappa, share):
    shown = move(figure(visit(sheet), "confounding"), kappa=kappa, share=share, n=2000)
    adjusted, _ = studies(kappa, share, 2000, 1000)
    assert shown["error"] == pytest.approx(adjusted.std(), rel=0.1)
    assert shown["adjusted"] == pytest.approx(adjusted.mean(), abs=0.01)


def test_with_few_raters_their_number_replaces_the_standard_error(visit, sheet):
    shown = move(figure(visit(sheet), "confounding"), kappa=0.97, share=0.4, n=1000)
    _, counts = studies(0.97, 0.4, 1000, 1000)
    assert "error" not in shown
    assert shown["rarer"] == pytest.approx(counts.mean().min(), rel=0.1)


def test_overlap_shows_the_chapters_formulas(visit, sheet):
    box = figure(visit(sheet), "overlap")
    for rho, alpha, n in itertools.product([0, 0.6, 0.99, 1], [0.05, 0.5, 0.95], [100, 2000]):
        expected = {"q": pytest.approx(100 * opposite_share(rho), abs=0.05)}
        if rho < 1:
            expected["noisy"] = two_figures(np.sqrt(noisy_variance(alpha, rho, 3, n)))
            expected["noiseless"] = two_figures(np.sqrt(noiseless_variance(alpha, rho, n)))
        assert move(box, rho=rho, alpha=alpha, n=n) == expected


def test_the_cloud_is_fixed_and_has_the_correlation(visit, sheet):
    def dots(box, rho):
        move(box, rho=rho)
        script = "dots => dots.map(d => [d.cx, d.cy, d.r].map(length => length.baseVal.value))"
        return np.array(box.locator("circle").evaluate_all(script))

    box, other = (figure(visit(sheet), "overlap") for _ in range(2))
    assert np.array_equal(dots(box, 0.3), dots(other, 0.3))
    for rho in (0, 0.6, 0.9, 1):
        across, down, radius = dots(box, rho).T
        slack = 3 * (1 - rho**2) / np.sqrt(len(across)) + 1e-3
        assert np.corrcoef(across, -down)[0, 1] == pytest.approx(rho, abs=slack)
        q, marked = opposite_share(rho), np.mean(radius > radius.min())
        assert marked == pytest.approx(q, abs=3 * np.sqrt(q * (1 - q) / len(across)))


def rewritten(failed, tilt, misread, n=100_000):
    """Rows as book/movable.md describes them. A flip fails on the way out or on the way back."""
    rng = np.random.default_rng(0)
    w, effect, kappa = rng.integers(2, size=n), rng.uniform(0, 2, n), 1 - failed
    flips = rng.random(n) < kappa - tilt * kappa * (1 - kappa) * (effect - 1)
    first = np.where(flips | (rng.random(n) < 0.5), 1 - w, w)
    table = pd.DataFrame({"w": w, "outcome": "ok", "original": effect * w})
    for version, value in (("rewrite", first), ("rewrite_of_rewrite", np.where(flips, w, first))):
        table[version] = effect * value + rng.normal(0, 0.1, n)
        table[f"{version}_w"] = np.where(rng.random(n) < misread, 1 - value, value)
    return table


def test_flips_show_what_the_estimators_find(visit, sheet):
    box = figure(visit(sheet), "flips")
    for failed, tilt, misread in itertools.product([0, 0.3, 0.8, 1], [-1, 1], [0, 0.15]):
        table = rewritten(failed, tilt, misread)
        lower, upper = failed_flips.bounds(table, 0, 2)
        found = {
            "rate": intervals.mean(failed_flips.contrasts(table)[0]),
            "per_flip": failed_flips.per_flip(table),
            "lower": lower,
            "upper": upper,
        }
        assert move(box, failed=failed, tilt=tilt, misread=misread) == {
            name: pytest.approx(each.estimate, abs=0.005 + 4 * each.std_error)
            for name, each in found.items()
            if not np.isnan(each.estimate)
        }


@pytest.mark.parametrize("name", NAMES)
def test_markers_stand_at_the_numbers_shown(visit, sheet, name):
    """At every corner of the sliders' ranges, and in the middle, read off the drawn axes."""
    box = figure(visit(sheet), name)
    stops = box.locator("input").evaluate_all(
        "inputs => inputs.map(i => [i.name, [+i.min, i.valueAsNumber, +i.max]])"
    )
    read = """svg => [
        ...[[".cp-across", "x"], [".cp-up", "y"]].map(([ticks, axis]) =>
            [...svg.querySelectorAll(ticks)].map(t => [+t.getAttribute(axis), +t.textContent])),
        [...svg.querySelectorAll("[data-mark]")].map(mark => {
            const {e, f} = mark.transform.baseVal[0].matrix;
            return [mark.dataset.mark, e, f];
        })]"""
    warp = np.log if name == "overlap" else np.asarray
    checked = 0
    for values in itertools.product(*dict(stops).values()):
        shown = move(box, **dict(zip(dict(stops), values, strict=True)))
        across, up, marks = box.locator("svg[role=img]").last.evaluate(read)
        (xs, x_values), (ys, y_values) = np.array(across).T, np.array(up).T
        for mark, x, y in marks:
            assert np.polyval(np.polyfit(xs, x_values, 1), x) == pytest.approx(values[0], abs=1e-4)
            height = np.polyval(np.polyfit(ys, warp(y_values), 1), y)
            assert height == pytest.approx(warp(shown[mark]), abs=0.05 if warp is np.log else 0.006)
            checked += 1
    assert checked >= 36


def test_rate_and_the_naive_estimate_keep_their_colours(visit, sheet):
    page = visit(sheet)
    for mark, estimator in (("rate", "rate"), ("selected", "naive")):
        fill = page.locator(f"[data-mark={mark}]").first.get_attribute("fill")
        assert fill == figures.COLOURS[list(markup.ESTIMATORS).index(estimator)]


def test_the_keyboard_moves_one_figure_and_not_the_page(visit, sheet):
    page = visit(sheet)
    page.evaluate("window.keys = []; addEventListener('keydown', event => keys.push(event.key))")
    says = page.locator("[data-figure=confounding] [aria-live]")
    before = says.all_inner_texts()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    moved, twin = says.all_inner_texts()
    assert moved != before[0] == twin
    assert page.evaluate("keys") == ["Tab"]
    box = figure(page, "confounding")
    assert "91%" in box.locator("label").first.inner_text()
    assert box.get_by_role("slider", name="matches their objective").input_value() == "0.91"


@pytest.mark.parametrize("width", [390, 1440])
def test_every_figure_is_labelled_and_fits(visit, sheet, width):
    page = visit(sheet, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for box in page.locator(".cp-movable").all():
        assert box.bounding_box()["width"] <= 48 * 16
        assert box.get_by_role("slider", name=re.compile(r"\w")).count() == 3
        assert "from a formula, not from data" in box.locator("[aria-live]").inner_text()
        assert "$" not in box.inner_text()
        plots = box.get_by_role("img").all()
        assert plots
        for plot in plots:
            assert len(plot.get_attribute("aria-label")) > 40
            frame = plot.bounding_box()
            for text in plot.locator("text").evaluate_all(BOXES):
                assert min(text["height"], text["width"] * 2) >= 12
                for start, size in (("x", "width"), ("y", "height")):
                    assert -1 <= text[start] - frame[start] <= frame[size] - text[size] + 1


def test_pages_ask_only_for_figures_that_exist():
    sources = [*ROOT.glob("book/**/*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.py")]
    pattern = r'class="cp-movable" data-figure="([^"]*)"'
    asked = {name for path in sources for name in re.findall(pattern, path.read_text("utf-8"))}
    assert asked == set(NAMES)
