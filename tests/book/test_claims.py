import math

import numpy as np
import pytest

from causalpref import InputError
from causalpref.book import markup
from causalpref.book.claims import NEGATIVE, POSITIVE, Claim, unmet
from causalpref.core import intervals
from causalpref.core.intervals import Interval


def claim(low, high, region=(-1, 1), **options):
    interval = Interval((low + high) / 2, 0.1, low, high, 10)
    return Claim("id", "Statement.", interval, region, "stand-in", **options)


@pytest.mark.parametrize(
    ("made", "verdict"),
    [
        (claim(-0.5, 0.5), "agrees"),
        (claim(0.5, 1.5), "inconclusive"),
        (claim(-2, 2), "inconclusive"),
        (claim(1.1, 2), "disagrees"),
        (claim(-3, -2), "disagrees"),
        (claim(-3, -2, NEGATIVE), "agrees"),
        (claim(0, 0, NEGATIVE), "inconclusive"),
        (claim(math.nan, math.nan), "inconclusive"),
        (claim(-0.5, 0.5, unmet="It failed."), "inconclusive"),
    ],
)
def test_the_verdict_follows_from_the_interval(made, verdict):
    assert made.verdict == verdict


def test_an_older_result_keeps_its_own_region():
    runs = {
        "Recorded run": [claim(-0.5, 0.5).as_json(with_verdict=True)],
        "This run": [claim(-0.5, 0.5, (-0.1, 0.1)).as_json(with_verdict=True)],
    }
    html = markup.claims_html(runs)
    assert html.index("agrees") < html.index("region: −1 to 1") < html.index("inconclusive")


def test_an_inconclusive_claim_says_why_and_an_exploratory_one_says_so():
    check = Claim("check", "It has <learnt>.", claim(0, 2).interval, (-1, 1), "stand-in")
    resting = claim(-0.5, 0.5, unmet=unmet(claim(0, 0), check), exploratory=True)
    assert resting.verdict == "inconclusive"
    html = markup.claims_html({"This run": [resting.as_json(with_verdict=True)]})
    assert "did not pass: “It has &lt;learnt&gt;.”" in html
    assert "stand-in, exploratory" in html
    assert "both inside and outside" in check.reason
    assert "too few rows" in claim(math.nan, math.nan).reason
    assert claim(0, 0, unmet=unmet(claim(0, 0))).reason == ""


@pytest.mark.parametrize(("region", "sign"), [(POSITIVE, 1), (NEGATIVE, -1)])
@pytest.mark.parametrize(
    ("bounds", "words", "reason"),
    [
        ((-0.5, 0.5), "no better", "Any effect in that direction is too small to matter."),
        ((-0.5, 1.5), "unclear", "The interval reaches"),
        ((0.2, 0.5), "better", "It is clear, but too small to matter"),
        ((0.2, 1.5), "better", ""),
        ((-2, -1), "worse", ""),
    ],
)
def test_a_null_disagrees_once_it_rules_out_what_matters(region, sign, bounds, words, reason):
    made = claim(*sorted(sign * each for each in bounds), region, matters=1)
    assert made.by_verdict("better", "worse", "unclear", "no better") == words
    assert made.verdict == {"better": "agrees", "unclear": "inconclusive"}.get(words, "disagrees")
    assert made.reason.startswith(reason)
    assert bool(made.reason) == bool(reason)
    assert "matters: 1<" in markup.claims_html({"This run": [made.as_json(with_verdict=True)]})


def test_what_matters_needs_a_region_with_one_bound_and_a_check_that_passed():
    with pytest.raises(InputError, match="one bound"):
        claim(0, 1, (-1, 1), matters=0.5)
    assert claim(-0.5, 0.5, POSITIVE, matters=1, unmet="It failed.").verdict == "inconclusive"


@pytest.mark.parametrize(("truth", "matters"), [(0.1, 0), (-0.1, 0), (0, 0.1)])
def test_the_data_that_an_open_claim_asks_for_decides_it_four_times_in_five(truth, matters):
    rng = np.random.default_rng(0)

    def tested(values):
        return Claim("id", "S.", intervals.mean(values), POSITIVE, "stand-in", matters=matters)

    noise = rng.normal(size=50)
    pilot = tested(truth + (noise - noise.mean()) / noise.std(ddof=1))
    times = int(pilot.reason.partition("about ")[2].split()[0])
    verdicts = [tested(rng.normal(truth, size=50 * times)).verdict for _ in range(300)]
    assert 0.75 < 1 - verdicts.count("inconclusive") / 300 < 0.9


@pytest.mark.parametrize("reach", [0.0, 1.0])
def test_an_estimate_on_the_edge_asks_for_no_amount_of_data(reach):
    on_edge = Claim("id", "S.", Interval(0.0, reach / 2, -reach, reach, 10), POSITIVE, "stand-in")
    assert "100 times the data might not" in on_edge.reason
