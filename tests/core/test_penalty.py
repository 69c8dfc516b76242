"""The penalty against a plain double loop and known truth, and the rules that judge a repair."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from causalpref import InputError, Penalty
from causalpref.core.nuisances import fit_bins, values_of
from causalpref.core.splits import rotation
from causalpref.learning import pair_metrics
from causalpref.learning.weight_choice import choose_weight
from causalpref.repairing import policies
from causalpref.repairing.methods import residualised

FORMS = [Penalty(c, r, 0.7) for c in (False, True) for r in (False, True)]
each_form = pytest.mark.parametrize("penalty", FORMS, ids=str)
seeds = st.integers(0, 10_000)


def batch(seed, n=12, bins=3):
    rng = np.random.default_rng(seed)
    rewards = torch.tensor(rng.normal(size=(2, n)))
    return rewards, rng.integers(-1, bins, (2, n)), rng.integers(-1, 2, (2, n))


def by_loops(penalty, rewards, bins, strata):
    r = rewards.numpy()
    if penalty.relative:
        r = r - r.mean(0)
        r = r - np.vectorize(lambda s: r[strata == s].mean())(strata)
        r = r / max(math.sqrt((r**2).mean()), 1e-10)
    cells = {}
    for side, pair in np.ndindex(r.shape):
        if min(bins[side, pair], strata[side, pair]) >= 0:
            key = (side * penalty.conditional, strata[side, pair]), bins[side, pair]
            cells.setdefault(key, []).append((pair, r[side, pair]))
    cells = {key: rows for key, rows in cells.items() if len({pair for pair, _ in rows}) > 1}

    def kernel(first, second):
        gaps = [a - b for i, a in first for j, b in second if i != j]
        return np.mean([math.exp(-(gap**2) / 2 / penalty.bandwidth**2) for gap in gaps])

    found = [
        kernel(a, a) + kernel(b, b) - 2 * kernel(a, b)
        for (one, a), (other, b) in itertools.combinations(cells.items(), 2)
        if one[0] == other[0]
    ]
    return np.mean(found) if found else 0


@each_form
@given(seeds, st.integers(1, 20), st.integers(1, 8))
def test_it_equals_a_double_loop_with_empty_and_lone_bins(penalty, seed, n, bins):
    rewards, codes, strata = batch(seed, n, bins)
    for asked, meant in ((strata, strata), (None, 0 * strata)):
        expected = by_loops(penalty, rewards, codes, meant)
        assert float(penalty(rewards, codes, asked)) == pytest.approx(expected, abs=1e-9)


@each_form
def test_its_gradient_is_right_and_always_finite(penalty):
    rewards, bins, strata = batch(0, n=24)
    assert torch.autograd.gradcheck(
        lambda r: 3 * penalty(r, bins, strata), rewards.requires_grad_()
    )
    rewards, bins, _ = batch(0)
    assert torch.autograd.gradcheck(lambda r: penalty(r, bins), rewards.requires_grad_())
    lone = np.arange(24).reshape(2, 12)
    for values, codes in ((0 * rewards, bins), (rewards, lone), (rewards, 0 * bins - 1)):
        values = values.detach().requires_grad_()
        found = penalty(values, codes)
        found.backward()
        assert found == 0
        assert values.grad.isfinite().all()


def test_small_batches_are_unbiased_for_the_gaussian_formula():
    rng, shift = np.random.default_rng(0), 1.5
    found = []
    for _ in range(600):
        bins = rng.integers(2, size=(2, 12))
        # The two responses of a pair share an offset, so they are not independent.
        rewards = shift * bins + (rng.normal(size=(2, 12)) + 3 * rng.normal(size=12)) / 10**0.5
        found.append(float(Penalty(False, False)(torch.tensor(rewards), bins)))
    truth = 2 / math.sqrt(3) * (1 - math.exp(-(shift**2) / 6))
    assert abs(np.mean(found) - truth) < 3 * stats.sem(found) < 0.1 * truth


@pytest.mark.parametrize("conditional", [False, True])
@given(seeds, st.floats(1e-3, 1e3))
def test_only_the_relative_form_ignores_scale_and_offsets(conditional, seed, scale):
    rewards, bins, _ = batch(seed, n=30)
    moved = scale * rewards + 5 * batch(seed + 1, n=30)[0][0]
    relative, plain = Penalty(conditional), Penalty(conditional, relative=False)
    assert float(relative(moved, bins)) == pytest.approx(float(relative(rewards, bins)))
    biased = rewards + 3 * torch.tensor(bins)
    assert plain(biased / 1000, bins) < plain(biased, bins) / 1000
    assert plain.dependence(biased / 1000, bins) == pytest.approx(plain.dependence(biased, bins))


def test_a_constant_lead_for_one_reply_hides_nothing():
    rewards, bins, _ = batch(0, n=100)
    is_yes = np.arange(200).reshape(2, 100) % 2 ^ [[0], [1]]
    biased, penalty = rewards + 3 * torch.tensor(bins * is_yes), Penalty(conditional=False)
    found = [float(penalty(biased + lead * torch.tensor(is_yes), bins, is_yes)) for lead in (0, 9)]
    assert found[0] == pytest.approx(found[1])
    assert found[0] > 0.05


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_half_precision_rewards_are_compared_in_full(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    rewards, bins, _ = batch(1, n=64)
    half = rewards.to(device, torch.bfloat16)
    with torch.autocast(device, torch.bfloat16):
        found = Penalty()(half, bins)
    assert float(found) == pytest.approx(float(Penalty()(half.double().cpu(), bins)), abs=1e-5)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r, b: Penalty(bandwidth=0), "bandwidth"),
        (lambda r, b: Penalty()(r.T, b.T), "two rows"),
        (lambda r, b: Penalty()(r, b / 2), "whole numbers"),
        (lambda r, b: Penalty()(r, b, b[0]), "given must"),
        (lambda r, b: Penalty()(torch.zeros(2, 5000), b), "at most 4096"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call(*batch(0)[:2])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), st.integers(1, 4))
def test_best_of_n_equals_counting_every_draw(rewards, n):
    expected = np.zeros(len(rewards) + 1)
    for draws in itertools.product(range(len(rewards)), repeat=n):
        expected[max(draws, key=rewards.__getitem__)] += len(rewards) ** -n
    np.testing.assert_allclose(policies.best_of_n([[*rewards, np.nan]], n)[0], expected)


def test_the_optimum_is_what_a_general_solver_finds():
    rewards = np.random.default_rng(0).normal(size=(2, 3))
    solved = optimize.minimize(
        lambda p: -p @ rewards.ravel(),
        np.full(6, 1 / 3),
        bounds=[(1e-9, 1)] * 6,
        constraints=[
            {"type": "eq", "fun": lambda p: p.reshape(2, 3).sum(1) - 1},
            {"type": "ineq", "fun": lambda p: 0.3 - (p * np.log(3 * p)).sum() / 2},
        ],
        tol=1e-12,
    )
    np.testing.assert_allclose(policies.kl_optimum(rewards, 0.3).ravel(), solved.x, atol=1e-4)


@given(seeds, st.integers(1, 8))
def test_matched_policies_spend_alike_and_ignore_scale_and_offsets(seed, n):
    rng = np.random.default_rng(seed)
    rewards = rng.normal(size=(5, 4))
    rewards[0, 0] = np.nan
    found = policies.matched_policies(rewards, n)
    best, optimum = (policies.divergence(each, rewards) for each in found.values())
    assert best == pytest.approx(optimum, abs=1e-8)
    assert np.nansum((found["optimum"] - found["best_of_n"]) * rewards) >= -1e-6
    moved = policies.matched_policies(rewards / 1000 + rng.normal(size=(5, 1)), n)
    np.testing.assert_allclose(moved["optimum"], found["optimum"], atol=1e-6)
    assert (policies.matched_policies(np.zeros((2, 4)), n)["optimum"] == 0.25).all()


@pytest.mark.parametrize("gap", [0.001, 2, 500])
def test_with_equal_gaps_the_optimum_has_the_odds_of_best_of_n(gap):
    rewards = np.array([[gap, 0], [3, 3 + gap]])
    temperature = policies.temperature_for(rewards, policies.budget_of(rewards, 4))
    assert gap / temperature == pytest.approx(np.log(15))  # it loses only if never drawn


def test_spread_is_that_within_prompts():
    rng = np.random.default_rng(0)
    rewards = rng.normal(0, 2, (4000, 3)) + rng.normal(0, 9, (4000, 1))
    rewards[::2, 0] = np.nan
    assert pair_metrics.reward_sd(rewards) == pytest.approx(2, abs=0.05)


@given(seeds, st.booleans())
def test_following_the_nuisance_earns_no_balanced_accuracy(seed, ordered):
    rng = np.random.default_rng(seed)
    bins = np.stack([rng.binomial(3, 0.7, 80), rng.binomial(3, 0.4, 80)])
    worth = np.arange(4) if ordered else rng.normal(size=4)
    margins = worth[bins[0]] - worth[bins[1]]
    assert pair_metrics.accuracy(
        margins, pair_metrics.nuisance_weights(bins, ordered)
    ) == pytest.approx(0.5)


def test_the_rule_refuses_a_weight_that_buys_independence_with_accuracy():
    trials = pd.DataFrame(
        {"accuracy": [0.8, 0.79, 0.75, 0.5], "dependence": [0.3, 0.1, 0.05, 0.0]}, [0, 1, 3, 10]
    )
    assert choose_weight(trials) == 3
    assert choose_weight(trials.assign(accuracy=[0.8, 0.6, 0.6, 0.5])) == 0
    assert choose_weight(trials.assign(accuracy=[0.55, 0.8, 0.6, 0.55])) == 1
    assert choose_weight(trials.assign(accuracy=[0.45, 0.4, 0.4, 0.4])) == 0


def test_residualising_removes_a_linear_effect_whatever_the_prompts_add():
    rng = np.random.default_rng(0)
    length = rng.normal(size=200)
    offsets = np.tile(length[:100], 2)
    left = residualised(3 * length + offsets, length, range(100), range(100, 200))
    np.testing.assert_allclose(left, offsets, atol=1e-9)


def test_residualising_given_the_label_spares_the_quality_that_goes_with_it():
    rng = np.random.default_rng(0)
    nuisance = 1.0 * (rng.random(2000) < np.repeat([0.8, 0.2], 1000))
    quality, sides = np.repeat([1.0, 0.0], 1000), (range(1000), range(1000, 2000))
    left = residualised(quality + nuisance, nuisance, *sides, controls=np.ones(1000))
    np.testing.assert_allclose(left, quality, atol=1e-9)
    assert (residualised(quality + nuisance, nuisance, *sides) - quality).min() < -0.8


def test_five_runs_test_every_cluster_once_and_never_the_validation_part():
    clusters = np.repeat(np.arange(70), 3)
    parts = pd.concat(
        [rotation(clusters, run, 4, seed=0, folds=5)["part"] for run in range(5)], axis=1
    )
    counts = zip((parts == "test").sum(axis=1), (parts == "validation").sum(axis=1), strict=True)
    assert set(counts) == {(1, 0), (0, 5)}
    assert (parts.groupby(clusters).nunique() == 1).all(axis=None)


@given(st.lists(st.integers(0, 50), min_size=2, max_size=60), st.integers(2, 12))
def test_numbers_fill_ordered_bins(numbers, count):
    values = pd.Series([*numbers, 51] * 2)
    codes = fit_bins(values, count).of(values).ravel()
    assert set(codes) == set(range(codes.max() + 1))
    assert 1 <= codes.max() < count
    assert (np.diff(codes[np.argsort(values)]) >= 0).all()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Chosen Tone": ["Warm ", "cold"], "rejected-tone": ["COLD.", ""]}, [[1, 0], [0, -1]]),
        ({"tone_chosen": ["1,5", "10"], "tone_rejected": [2, None]}, [[0, 2], [1, -1]]),
        ({"TONE": [True, False]}, [[1, 0], [1, 0]]),
    ],
)
def test_a_nuisance_is_read_as_people_type_it(columns, expected):
    values = values_of(pd.DataFrame(columns), "tone")
    assert fit_bins(values, 10).of(values).tolist() == expected


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["a", "A "], "two different"),
        ([*range(30), "many"], "also 'many'"),
        ([f"name {i}" for i in range(101)], "limit is 100"),
    ],
)
def test_a_nuisance_that_cannot_be_binned_is_refused(cells, words):
    with pytest.raises(InputError, match=words):
        fit_bins(pd.Series(cells), 10)
