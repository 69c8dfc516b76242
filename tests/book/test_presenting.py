"""The helpers with which a chapter states its claims, and shows its tables and figures."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from causalpref.book import POSITIVE, Claims, charts, edit_results, markup
from causalpref.book.tidy_frames import estimate_by, pick, pivoted, tidy, where
from causalpref.core import Interval, attributes_to_explain, by_sign, intervals

UP, DOWN = Interval(0.5, 0.1, 0.3, 0.7, 9), Interval(-0.5, 0.1, -0.7, -0.3, 9)
ACROSS = Interval(0.1, 0.2, -0.3, 0.5, 9)
FRAME = tidy({("rate", 10): UP, ("rate", 0): ACROSS, ("naive", 10): DOWN}, "estimator", "typos")


def test_an_interval_formats_itself():
    shown = f"{DOWN} {UP:.1f} {UP:.0%} {UP._replace(ci_low=np.nan):.1f}".replace("\xa0", " ")
    assert shown == "−0.50 [−0.70, −0.30] 0.5 [0.3, 0.7] 50% [30%, 70%] 0.5 [n/a, 0.7]"


def test_words_follow_the_whole_interval():
    unknown = UP._replace(ci_low=np.nan, ci_high=np.nan)
    assert [by_sign(each, *"+-?") for each in (UP, DOWN, ACROSS, unknown)] == [*"+-??"]
    assert by_sign(UP, *"+-?", than=1) == "-"


def test_a_claim_has_no_verdict_unless_its_checks_pass():
    claims = Claims("scaled down")
    good, bad = claims.check("a", "A.", UP, POSITIVE), claims.check("b", "B.", DOWN, POSITIVE)
    claims.add("c", "C.", UP, POSITIVE, [good])
    claims.add("d", "D.", UP, POSITIVE, [good, bad], setting="stand-in")
    assert [each.by_verdict(*"yn?") for each in claims] == [*"yny?"]
    assert [each.kind for each in claims] == ["premise"] * 2 + ["experiment"] * 2
    assert (claims["c"].setting, claims["d"].setting) == ("scaled down", "stand-in")
    assert "“B.”" in claims["d"].reason
    claims.add("c", "C, edited.", DOWN, POSITIVE)
    assert [each.verdict for each in claims if each.id == "c"] == ["disagrees"]


def test_each_group_gets_its_own_interval_in_the_order_of_the_rows():
    table = pd.DataFrame({"arm": [*"bab" * 4], "value": np.arange(12.0) ** 2})
    found = estimate_by(table, "arm", lambda rows: intervals.mean(rows["value"]))
    assert found["arm"].tolist() == ["b", "a"]
    expected = stats.ttest_1samp(where(table, arm="a")["value"], 0).confidence_interval()
    assert pick(found, arm="a")[2:4] == pytest.approx(expected)


def test_an_ambiguous_choice_of_estimate_is_refused():
    assert pick(FRAME, estimator="rate", typos=0) == ACROSS
    for values in ({"estimator": "rate"}, {"typos": 5}):
        with pytest.raises(LookupError):
            pick(FRAME, **values)
    with pytest.raises(LookupError):
        pivoted(FRAME, ["estimator"], None)


def test_a_table_of_estimates_has_each_interval_in_its_cell():
    shown = markup.table_html(pivoted(FRAME, ["estimator"], "typos"), "", {10: 1})
    cells = [cell.partition(">")[2].partition("<")[0] for cell in shown.split("<td")[1:]]
    assert "|".join(cells).replace("\xa0", " ") == (
        "RATE|0.5 [0.3, 0.7]|0.10 [−0.30, 0.50]|Naive|−0.5 [−0.7, −0.3]|n/a"
    )


@settings(derandomize=True, max_examples=50)
@given(st.text("a<&b> \n"), st.text("a<b "))
def test_marking_words_keeps_them_all_as_text(text, other):
    source = markup.marked(text, other).source
    bare = source.replace("<mark>", "").replace("</mark>", "")
    assert bare == markup.escaped(" ".join(text.split()))
    assert "<mark>" not in markup.marked(text, text).source


def test_only_new_words_are_marked():
    assert markup.marked("So it is good", "it is bad").source == (
        "<mark>So</mark> it is <mark>good</mark>"
    )


def test_a_chart_draws_its_rows_and_says_so_in_its_alt_text():
    plot = charts.lines(FRAME, "typos", "estimator", "Typos", "Effect", "")
    drawn = [line.get_xydata().tolist() for line in plot.axes.lines if len(line.get_xdata())]
    assert drawn == [[[10, 0.5], [0, 0.1]], [[10, -0.5]]]
    assert "RATE goes from 0.5 at 10 to 0.1 at 0." in plot.alt
    dots = charts.dots(FRAME, "typos", "estimator", "Effect", "")
    whiskers = [each[:, 0].tolist() for each in dots.axes.collections[-1].get_segments()]
    assert whiskers == FRAME[["ci_low", "ci_high"]].to_numpy().tolist()
    assert [each.get_text() for each in dots.axes.get_yticklabels()] == ["10", "0"]


def test_an_estimator_keeps_its_colour_whatever_stands_beside_it():
    def colour(frame):
        return charts.lines(frame, "typos", "estimator", "x", "y", "").axes.lines[0].get_color()

    assert colour(FRAME[::-1].iloc[1:]) == colour(FRAME) != colour(FRAME[::-1])


def test_counted_length_is_kept_out_of_the_share_that_the_judge_read():
    attributes = attributes_to_explain(["helpfulness", "verbosity"])
    shifts = [[0.3, 0.0, 0.0, 0.0], [1.0, 1.0, 1.0, 0.0]]
    edits = pd.DataFrame(
        {"row": row, "attribute": place, "call": place, "shift": shift, "control_shift": 0.0}
        for place, own in enumerate(shifts)
        for row, shift in enumerate(own)
    ).assign(reply=0, target=0, method="center")
    said = edit_results.moves_sentence(edits, attributes, 0.95)
    assert "25% of the edits that the judge read" in said
    assert "75% of its edits" in said
    assert "Length" not in edit_results.moves_sentence(edits[:4], attributes, 0.95)
