"""Splits, and pairs drawn to a set correlation or share."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalpref import InputError
from causalpref.core.splits import blocks, hold_out, linked, preference_clusters, split
from causalpref.data.public import load_dataset
from causalpref.data.ratings import rated_responses
from causalpref.learning.objective_items import require_enough
from causalpref.learning.pair_sampling import (
    candidate_pairs,
    draw_by_shares,
    draw_to_share,
    shares_for_correlation,
)


def rated(prompts=1, n=600):
    rng = np.random.default_rng(0)
    food = rng.integers(3, size=n)
    service = np.where(rng.random(n) < 0.4, food, rng.integers(3, size=n))
    table = pd.DataFrame({"food": food, "service": service, "original_id": np.arange(n) // 3})
    table = table.assign(response=[f"r{i}" for i in range(n)])
    table = table.assign(prompt=[f"p{i % prompts}" for i in range(n)])
    return rated_responses(table, ["food", "service"])


CANDIDATES = candidate_pairs(rated(), 20_000, np.random.default_rng(0))[["d1", "d2"]]


@pytest.mark.parametrize("rho", [-0.8, 0, 0.3, 0.9])
def test_a_draw_has_the_correlation_and_keeps_each_margin(rho):
    shares = shares_for_correlation(CANDIDATES, rho)
    drawn = CANDIDATES.iloc[draw_by_shares(CANDIDATES, shares, 5000, np.random.default_rng(1))]
    assert len(drawn) == 5000
    assert drawn["d1"].corr(drawn["d2"]) == pytest.approx(rho, abs=0.005)
    for name in drawn:
        gap = drawn[name].value_counts(normalize=True) - CANDIDATES[name].value_counts(
            normalize=True
        )
        assert gap.abs().max() < 0.002


def test_a_correlation_out_of_reach_and_continuous_ratings_are_refused():
    with pytest.raises(InputError, match="allow correlations from"):
        shares_for_correlation(CANDIDATES.query("d1 * d2 >= 0"), -0.5)
    with pytest.raises(InputError, match="Round the ratings"):
        shares_for_correlation(np.random.default_rng(0).normal(size=(100, 2)), 0)


@given(st.floats(0, 1), st.integers(1, 200))
def test_a_draw_to_a_share_is_even_over_objectives_and_never_repeats(share, size):
    objective, consistent = np.arange(400) % 2, np.arange(400) % 4 < 2
    drawn = draw_to_share(objective, consistent, share, size, np.random.default_rng(0))
    assert len(set(drawn)) == len(drawn) == size
    assert abs(consistent[drawn].sum() - share * size) < 2
    assert abs(objective[drawn].sum() - size / 2) < 2


def test_too_few_items_for_a_share_are_refused():
    with pytest.raises(
        InputError, match="need 4 inconsistent ones for objective 0, and there are 0"
    ):
        draw_to_share([0, 1] * 10, [True] * 20, 0.5, 16, np.random.default_rng(0))


@pytest.mark.parametrize(("prompts", "edits"), [(1, False), (1, True), (50, False)])
def test_pairs_share_a_prompt_and_are_edits_only_on_request(prompts, edits):
    table = rated(prompts)
    pairs = candidate_pairs(table, 5000, np.random.default_rng(0), edits)
    first, second = (table.loc[pairs[side]].reset_index() for side in ("first", "second"))
    assert len({frozenset(p) for p in zip(pairs["first"], pairs["second"], strict=True)}) == len(
        pairs
    )
    assert (first["prompt"] == second["prompt"]).all()
    assert set(first["source"] == second["source"]) == {edits or prompts > 1}
    assert (pairs["d2"] == first["z2"] - second["z2"]).all()


@given(st.lists(st.lists(st.integers(0, 30), max_size=2), min_size=1, max_size=40))
def test_clusters_equal_a_plain_merging_of_keys(keys):
    groups = []
    for row, own in enumerate(keys):
        touching = [g for g in groups if any(set(own) & set(keys[other]) for other in g)]
        groups = [g for g in groups if g not in touching] + [{row}.union(*touching)]
    found = linked(keys)
    assert {frozenset(np.flatnonzero(found == c)) for c in found} == set(map(frozenset, groups))


@given(st.lists(st.integers(0, 25), min_size=8, unique=True), st.integers(0, 99))
def test_no_cluster_is_split_and_no_part_is_empty(values, seed):
    clusters, rng = np.tile(values, 3), np.random.default_rng(seed)
    for parts in (split(clusters, {"a": 0.5, "b": 0.25, "c": 0.25}, rng), blocks(clusters, 3, rng)):
        assert len(set(parts)) == 3
        assert (pd.Series(parts).groupby(clusters).nunique() == 1).all()


def test_turns_of_one_conversation_and_named_values_stay_together():
    turns = [("user", "Hi  there"), ("assistant", "Yes?"), ("user", "Why?")]
    later = [{"role": role, "content": content} for role, content in turns]
    table = pd.DataFrame(
        {"prompt": ["Hi there", later, "Other", "Third"], "chosen": "No.", "rejected": "Yes."}
    ).assign(source=[None, "", "Book A", " book a"])
    assert preference_clusters(table).tolist() == [0, 0, 1, 2]
    assert preference_clusters(table, "source").tolist() == [0, 0, 1, 1]
    unprompted = pd.DataFrame({"prompt": "", "chosen": list("abd"), "rejected": list("bce")})
    assert preference_clusters(unprompted).tolist() == [0, 0, 1]


def test_prompts_are_held_out_whole():
    table = hold_out(rated(prompts=100), 4, 80, np.random.default_rng(0))
    assert table["prompt"].nunique() == 80
    assert set(table["part"]) == {"training", "validation", "test"}
    assert (table.groupby("prompt")[["part", "block"]].nunique() == 1).all(axis=None)


def test_no_cebab_review_or_text_is_in_two_splits(data_folder):
    reviews = load_dataset("cebab")
    table = rated_responses(reviews, ["food", "service"])
    table = hold_out(table, 20, 10**6, np.random.default_rng(0))
    for key in ("source", "response"):
        assert (table.groupby(key)[["part", "block"]].nunique() == 1).all(axis=None)
    official = set(reviews.loc[reviews["split"] != "train", "original_id"])
    assert set(table.loc[table["part"] == "test", "source"]) <= official
    assert not official & set(table.loc[table["part"] != "test", "source"])


def test_ratings_are_read_as_people_type_them():
    table = pd.DataFrame(
        {
            "response": list("abcd"),
            "Food Quality": ["Positive", " negative", "no majority", "3"],
            "service": ["unknown", 2, 1, -1],
        }
    )
    found = rated_responses(table, ["food_quality", "Service"])
    assert found[["response", "z1", "z2"]].to_numpy().tolist() == [
        ["a", 1, 0],
        ["b", -1, 2],
        ["d", 3, -1],
    ]
    with pytest.raises(InputError, match="The data has response, Food Quality, service"):
        rated_responses(table, ["food", "service"])


def test_a_fold_that_is_short_of_dialogues_is_found_from_their_counts():
    cells = pd.MultiIndex.from_product([range(4), [0, 1], [False, True]])
    counts = cells.to_frame(False, ["block", "objective", "consistent"]).assign(items=10)
    require_enough(counts, {"n_folds": 2, "size": 40}, [0.5, 1])
    counts.loc[len(counts) - 1, "items"] = 9
    require_enough(counts, {"n_folds": 2, "size": 40}, [0.5, 0.9])
    with pytest.raises(
        InputError, match="need 20 consistent ones for objective 1, and there are 19"
    ):
        require_enough(counts, {"n_folds": 2, "size": 40}, [0.5, 1])


def test_ratings_in_tenths_are_drawn_as_whole_ones_are():
    whole = np.random.default_rng(0).integers(11, size=(400, 2))
    found = []
    for ratings in (whole, whole / 10):
        rated = pd.DataFrame(ratings, columns=["z1", "z2"]).assign(asked=0, source=range(400))
        pairs = candidate_pairs(rated, 20_000, np.random.default_rng(0))
        found.append(shares_for_correlation(pairs[["d1", "d2"]], 0.6).to_numpy())
    assert len(found[1]) == 21**2
    assert found[1] == pytest.approx(found[0], abs=1e-6)
