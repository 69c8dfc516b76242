"""The simulators, and the formulas that the first chapters rest on, against known truth."""

import numpy as np
import pandas as pd
import pytest
from from_chapters import defined_in
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from causalpref import InputError, fit_btl
from causalpref.learning import gaussian_overlap as gaussian
from causalpref.learning.simulated_raters import SimulatedRaters

most_informative = defined_in("collecting-preferences", "most_informative")
matched_amce = defined_in("latent-treatments", "matched_amce")
draw_raters = defined_in("identification", "draw_study")
draw_features = defined_in("latent-treatments", "draw_study")

weights, correlations = st.floats(0, 1), st.floats(-0.99, 0.99)


def test_raters_label_as_their_truth_says():
    raters = SimulatedRaters(rewards=((1, 0, 0), (-2, 0, 1)), share_harmless=0.25, own_prompt=0.8)
    assert raters.truth[0, 1] == pytest.approx(0.75 * expit(1) + 0.25 * expit(-2))
    study = draw_raters(raters, 200_000, np.random.default_rng(0))
    assert (study["prompt"] == study["objective"]).mean() == pytest.approx(0.8, abs=0.005)
    for pair, rate in study.groupby(["first", "second"])["label"].mean().items():
        assert rate == pytest.approx(raters.truth[pair], abs=0.01)


def test_broken_raters_flip_labels_and_hide_a_pair():
    raters = SimulatedRaters(rewards=((50, 0, -50),) * 2, miscoded=0.2, never_shown=(2, 0))
    study = draw_raters(raters, 50_000, np.random.default_rng(0))
    assert (study["label"] != (study["first"] < study["second"])).mean() == pytest.approx(
        0.2, abs=0.01
    )
    assert set((study["first"] - study["second"]).abs()) == {1}


#: Forty rows drawn with seed 0, as one digit for each row.
INTACT_ROWS = {
    "objective": "1100000000001000000000000010100101010011",
    "prompt": "1100000100011100011000000011101000100100",
    "first": "2110000002121122111202201210222002010011",
    "second": "1222211120212210222120010121001211121200",
    "label": "0111111010110100111010011001100000110111",
}
BROKEN_ROWS = {
    "objective": "1100000000001000000000000010100101010011",
    "prompt": "1100000100011100011000000011101000100100",
    "first": "2111100002121121111212101210212002010111",
    "second": "1220011111212212222101210121121111121000",
    "label": "0111110010011101101100011001110001110011",
}


@pytest.mark.parametrize(
    ("broken", "digits"),
    [({}, INTACT_ROWS), ({"miscoded": 0.2, "never_shown": (2, 0)}, BROKEN_ROWS)],
)
def test_a_seed_draws_the_same_raters(broken, digits):
    raters = SimulatedRaters(share_harmless=0.25, own_prompt=0.8, **broken)
    study = draw_raters(raters, 40, np.random.default_rng(0))
    expected = pd.DataFrame({name: list(map(int, column)) for name, column in digits.items()})
    pd.testing.assert_frame_equal(study, expected)


def test_a_study_of_features_has_its_weights_correlation_and_amce():
    def reward(technical, detailed, correct):
        return 3 * technical + (2 * technical - 0.5) * detailed + correct

    study = draw_features(reward, 0.4, 100_000, np.random.default_rng(0))
    assert study["first_detailed"].corr(study["first_correct"]) == pytest.approx(0.4, abs=0.01)
    d1 = study["first_detailed"] - study["second_detailed"]
    d2 = study["first_correct"] - study["second_correct"]
    fit = fit_btl(np.column_stack([d1, d2, d1 * study["technical"]]), study["label"])
    np.testing.assert_allclose(fit.summary["estimate"], [-0.5, 1, 2], atol=0.06)
    rows = study[(d1 == 1) & (d2 == 0)]
    found = matched_amce(rows["label"], rows["technical"], {0: 1, 1: 1}, level=0.999)
    assert found.ci_low < (expit(-0.5) + expit(1.5)) / 2 < found.ci_high < found.ci_low + 0.04


def test_the_amce_weights_strata_by_the_density_and_needs_each():
    wins, stratum = [1, 1, 1, 0, 0, 1], [0, 0, 0, 0, 1, 1]
    found = matched_amce(wins, stratum, {0: 1, 1: 3, 2: 0})
    assert found.estimate == pytest.approx(0.25 * 0.75 + 0.75 * 0.5)
    assert found.std_error == pytest.approx(np.hypot(0.25 * 0.25, 0.75 * 0.5))
    with pytest.raises(InputError, match="latent positivity fails"):
        matched_amce(wins, stratum, {0: 1, 2: 1})


@given(st.lists(st.floats(-8, 8), min_size=1, max_size=6))
def test_the_amce_is_within_its_bound_of_the_squashed_ate(effects):
    gap = abs(expit(effects).mean() - expit(np.mean(effects)))
    assert gap <= np.var(effects) / (12 * np.sqrt(3)) + 1e-12


@given(correlations)
def test_the_arcsine_law_equals_scipys_orthant_probability(rho):
    both_negative = stats.multivariate_normal(cov=[[1, rho], [rho, 1]], seed=0).cdf([0, 0])
    assert gaussian.opposite_share(rho) == pytest.approx(1 - 2 * both_negative, abs=1e-4)
    assert gaussian.disagreement(0, 1, rho) == pytest.approx(gaussian.opposite_share(rho))


@given(weights, weights, correlations)
def test_two_weights_disagree_as_often_as_derived(alpha, other, rho):
    pairs = gaussian.draw_differences(rho, 40_000, np.random.default_rng(0))
    seen = np.mean((pairs @ gaussian.weights(alpha)) * (pairs @ gaussian.weights(other)) < 0)
    assert gaussian.disagreement(alpha, other, rho) == pytest.approx(seen, abs=0.01)


@given(weights, correlations, st.integers(1, 200))
def test_the_midpoint_weight_agrees_with_every_label(alpha, rho, n):
    pairs = gaussian.draw_differences(rho, n, np.random.default_rng(n))
    labels = pairs @ gaussian.weights(alpha) > 0
    fitted = gaussian.midpoint_weight(pairs, labels)
    assert ((pairs @ gaussian.weights(fitted) > 0) == labels).all()


@pytest.mark.parametrize(("alpha", "rho"), [(0.5, -0.5), (0.2, 0.9)])
def test_the_variances_of_the_weight_are_as_derived(alpha, rho):
    rng, truth = np.random.default_rng(0), gaussian.weights(alpha)
    studies = [gaussian.draw_differences(rho, 500, rng) for _ in range(3000)]
    errors = [gaussian.midpoint_weight(x, x @ truth > 0) - alpha for x in studies]
    assert np.var(errors) == pytest.approx(gaussian.noiseless_variance(alpha, rho, 500), rel=0.12)

    x = np.vstack(studies[:200])
    fit = fit_btl(x, rng.random(len(x)) < expit(2 * x @ truth))
    gradient = np.array([1 - alpha, -alpha]) / 2
    derived = gaussian.noisy_variance(alpha, rho, 2, len(x))
    assert gradient @ fit.covariance @ gradient == pytest.approx(derived, rel=0.03)


@given(st.integers(0, 1000))
def test_active_picks_equal_a_plain_search_of_determinants(seed):
    rng = np.random.default_rng(seed)
    candidates, labelled, beta = (
        rng.normal(size=(15, 3)),
        rng.normal(size=(4, 3)),
        rng.normal(size=3),
    )

    def determinant(rows):
        x = np.vstack([labelled, candidates[rows]])
        chance = expit(x @ beta)
        return np.linalg.det(0.5 * np.eye(3) + (x.T * chance * (1 - chance)) @ x)

    picks = []
    for _ in range(6):
        picks.append(max(set(range(15)) - set(picks), key=lambda i: determinant([*picks, i])))
    assert most_informative(candidates, labelled, beta, 0.5, 6) == picks
