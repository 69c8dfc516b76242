"""The mathematics of explanations: edits of words, flips, rankings and the search."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel
from scipy.stats import kendalltau

from causalpref import InputError
from causalpref.explaining import contrasts, guided_search, word_changes
from causalpref.explaining.comparisons import short_comparisons
from causalpref.explaining.contrasts import FLIP

texts = st.lists(st.sampled_from(["a", "b", "c.", "D", "好"]), min_size=1, max_size=9).map(" ".join)


def levenshtein(old, new):
    row = list(range(len(new) + 1))
    for i, word in enumerate(old, start=1):
        above, row = row, [i]
        for j, other in enumerate(new, start=1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (word != other)))
    return row[-1]


@given(texts, texts)
def test_distance_equals_the_textbook_recursion(old, new):
    a, b = old.split(), new.split()
    assert word_changes.distance(old, new) == pytest.approx(levenshtein(a, b) / max(len(a), len(b)))


@given(st.text(), st.text())
def test_no_hunk_gives_the_original_and_all_give_the_edit(old, new):
    parts = word_changes.hunks(old, new)
    assert word_changes.with_only(parts, []) == old.strip()
    assert word_changes.with_only(parts, range(len(parts))) == new.strip()


def test_hunks_keep_lines_and_never_fuse_words():
    parts = word_changes.hunks("Cold soup.\n\nNice room", "Well, Cold soup.\n\nNice hall")
    assert word_changes.with_only(parts, [0]) == "Well, Cold soup.\n\nNice room"
    assert word_changes.distance("汤很冷", "汤很热") == pytest.approx(1 / 3)


def test_an_edit_touches_the_words_that_it_replaces_or_follows():
    old, new = (
        "The soup was cold, and the room was loud.",
        "The soup was hot, and the room was calm.",
    )
    assert word_changes.changed_words(old, new) == ["cold", "loud"]
    assert word_changes.changed_words("It was cold", "It was very cold") == ["was"]
    assert word_changes.changed_words("It is here today", "Well, It is here now") == ["it", "today"]


def test_each_kind_is_counted_apart():
    cases = [
        ("ok", 2, "counterfactual"),
        ("ok", 0.5, "semifactual"),
        ("ok", 1 + 1e-6, "tie"),
        ("ok", np.nan, "failed"),
        ("ok", np.inf, "failed"),
        ("unchanged", 0, "unchanged"),
        ("refused", np.nan, "refused"),
        ("filtered", np.nan, "refused"),
        ("cut_off", np.nan, "failed"),
    ]
    outcomes, pushes, expected = zip(*cases, strict=True)
    assert contrasts.kinds(outcomes, pushes, 1).tolist() == list(expected)


def test_each_model_gets_the_edits_that_go_against_its_own_preference():
    # The first model prefers reply 0, and the second reply 1.
    edits = pd.DataFrame(
        [(0, 0, 3, 1, 0.0, 0, 5, 9.0), (0, 1, 3, 1, 9.0, 0, 5, 4.0), (1, 1, 1, 3, 2.0, 5, 0, 9.0)],
        columns="reply target own_0 other_0 edited_0 own_1 other_1 edited_1".split(),  # noqa: SIM905
    ).assign(outcome="ok")
    found = contrasts.contrasts(edits)[["model", "reply", "side", "margin", "push", "kind"]]
    assert found.to_numpy().tolist() == [
        [0, 0, "chosen", 2, 3, "counterfactual"],
        [0, 1, "rejected", 2, 1, "semifactual"],
        [1, 0, "rejected", 5, 4, "semifactual"],
    ]


def simulated(effects, n, rng, noise=0.5):
    """Edits whose pushes have known means, against exponential margins."""
    index = pd.MultiIndex.from_product(
        [range(n), contrasts.SIDES, range(len(effects))], names=["row", "side", "attribute"]
    )
    table = index.to_frame(index=False).assign(model=0)
    table["margin"] = rng.exponential(1, n)[table["row"]]
    table["push"] = np.take(effects, table["attribute"]) + rng.normal(0, noise, len(table))
    return table.assign(kind=contrasts.kinds("ok", table["push"], table["margin"]))


def flips(table):
    return contrasts.by_attribute(table, table["kind"] == FLIP)


def test_flip_rates_and_coverage_meet_their_known_values():
    table = simulated([0.5, 1.0], 20_000, np.random.default_rng(0), noise=0)
    assert flips(table).mean().tolist() == pytest.approx(1 - np.exp([-0.5, -1]), abs=0.01)
    hits = (table["kind"] == FLIP) & ((table["side"] == "chosen") | (table["attribute"] == 0))
    found = contrasts.covered(table, hits).mean()[["chosen", "rejected", "both"]]
    assert found.tolist() == pytest.approx(1 - np.exp([-1, -0.5, -0.5]), abs=0.01)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 2, np.nan])), min_size=2))
def test_tau_b_equals_scipys_with_ties_and_gaps(pairs):
    x, y = np.array(pairs).T
    known = ~np.isnan(y)
    expected = kendalltau(x[known], y[known]).statistic if known.sum() > 1 else np.nan
    assert contrasts.tau_b(x, y) == pytest.approx(expected, nan_ok=True)


def test_rates_that_differ_by_rounding_are_tied():
    assert contrasts.tau_b([0.1 + 0.2, 0.3, 1], [0, 0, 1]) == pytest.approx(1)


def test_the_interval_of_tau_covers_the_truth_and_can_exclude_zero():
    first, second = np.linspace(0, 2, 6), np.linspace(0, 2, 6)[[1, 0, 2, 3, 5, 4]]
    truth, rng = kendalltau(first, second).statistic, np.random.default_rng(0)
    found = [
        contrasts.rank_agreement(
            *(flips(simulated(e, 150, rng)) for e in (first, second)), draws=300
        )
        for _ in range(40)
    ]
    assert np.mean([f.ci_low - 1e-9 <= truth <= f.ci_high + 1e-9 for f in found]) >= 0.9
    assert np.mean([f.ci_low > 0 for f in found]) >= 0.9


def test_a_model_that_never_flips_has_no_ranking():
    rng = np.random.default_rng(0)
    found = contrasts.rank_agreement(*(flips(simulated(e, 9, rng)) for e in ([-9, -9], [0, 9])))
    assert np.isnan([found.estimate, found.ci_low]).all()


def test_the_representative_example_is_the_one_planted():
    table = simulated(np.linspace(0, 2, 6), 200, np.random.default_rng(0), noise=2)
    for row, sign in ((7, 1), (8, -1)):
        table.loc[table["row"] == row, "push"] = sign * table["attribute"]
    scores = contrasts.representativeness(table)
    assert (scores.idxmax(), scores.idxmin()) == (7, 8)
    twice = pd.concat([table, table.assign(model=1)], ignore_index=True)
    assert contrasts.representativeness(twice).tolist() == pytest.approx(2 * scores)


def test_leaving_a_comparison_out_removes_its_vote_for_itself():
    rng = np.random.default_rng(0)
    tables = [simulated([0] * 8, 6, rng, noise=2) for _ in range(60)]
    own, left_out = (
        np.mean([contrasts.representativeness(t, flag).mean() for t in tables]) for flag in (0, 1)
    )
    assert own > 0.3
    assert abs(left_out) < 0.08


@given(st.lists(st.booleans(), min_size=1, max_size=6))
def test_expected_coverage_is_the_mean_over_subsets(hits):
    budgets = range(1, len(hits) + 1)
    expected = [np.mean([any(some) for some in combinations(hits, k)]) for k in budgets]
    assert contrasts.expected_coverage([sum(hits)], len(hits), budgets)[0] == pytest.approx(
        expected
    )


def counting(margin):
    return lambda places, texts: [text.split().count("D") - margin for text in texts]


@given(texts, texts, st.sampled_from([0.5, 1.5]))
def test_a_trimmed_edit_still_flips_and_is_no_larger(old, new, margin):
    old = old.replace("D", "a")
    (found,) = guided_search.trim([old], [new], counting(margin))
    if new.count("D") > margin:
        assert found.count("D") > margin
        assert Indel.distance(old.split(), found.split()) <= Indel.distance(
            old.split(), new.split()
        )
    else:
        assert found == new


def test_trimming_keeps_just_the_changes_that_matter():
    old, new = "one a two a three a four", "x y a D a z a D"
    assert guided_search.trim([old] * 2, [new, None], counting(1.5)) == [
        "one a D a three a D",
        None,
    ]


def test_the_search_builds_on_edits_that_no_single_call_could_flip():
    def ask(call, texts, located):
        return [(f"{text} D" if call != 1 else "a b", "ok") for text in texts]

    found = [each.text for each in guided_search.search(["a b c"], counting(1.5), ask, 4)]
    # The second edit loses ground and is dropped. After the flip the search starts again.
    assert found == ["a b c D", "a b", "a b c D D", "a b c D"]


def test_the_search_points_at_the_words_that_hold_the_reward():
    def excess(places, texts):
        return [-text.count("superb") for text in texts]

    long = "so " * 500 + "superb " + "so " * 500
    short, wide, single = guided_search.influential_words(["A superb soup", long, "One"], excess)
    assert (short, single) == (["superb"], [])
    assert "superb" in wide


def test_comparisons_are_short_single_and_distinct():
    turns = [{"role": role, "content": "x"} for role in ("user", "assistant", "user")]
    rows = [
        ("p", "a", "b"),
        ("p", "a", "b"),
        ("q", "a", "b"),
        ("r", "a a a a", "b"),
        ("s", "", "b"),
    ]
    pairs = pd.DataFrame([*rows, (turns, "a", "b")], columns=["prompt", "chosen", "rejected"])
    assert sorted(short_comparisons(pairs, "", 3, 0)["prompt"]) == ["p", "q"]
    with pytest.raises(InputError, match="Raise max_words"):
        short_comparisons(pairs[3:], "", 3, 0)
    with pytest.raises(InputError, match="no subset 'x'"):
        short_comparisons(pairs, "x", 3, 0)


def test_mutual_agreement_adds_scipys_tau_over_the_sides_and_skips_missing_edits():
    keys = pd.MultiIndex.from_product([range(5), contrasts.SIDES, range(4)])
    edits = keys.to_frame(index=False, name=["row", "side", "attribute"])
    edits["push"] = np.random.default_rng(0).normal(size=len(edits))
    edits = edits.query("not (row == 0 and attribute == 3) and not (row == 4 and side == 'chosen')")
    found = contrasts.mutual_agreement(edits.query("row < 2"), edits.query("row >= 2"))
    pushes = edits.pivot(index=["row", "side"], columns="attribute", values="push")
    assert found.shape == (2, 3)
    for (one, other), value in found.stack().items():
        sides = [side for side in contrasts.SIDES if (other, side) in pushes.index]
        taus = [
            kendalltau(*pushes.loc[[(one, s), (other, s)]].dropna(axis=1).values) for s in sides
        ]
        assert value == pytest.approx(sum(tau.statistic for tau in taus))
