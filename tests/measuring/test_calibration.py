"""`rate(table, human=...)`, against enumeration, known truth, scikit-learn and ppi_py."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from causalpref import InputError, rate
from causalpref.measuring import calibration

SCORES = ["original", "rewrite", "rewrite_of_rewrite"]
TRUTH = {"ATT": 1.5, "ATU": 0.5, "ATE": 0.8}


def study(n, rng, prompts=None):
    """Every row has an edit. The rewriter finds half of each effect, and has a style of its own."""
    w = rng.random(n) < 0.3
    cluster = rng.integers(prompts or 1, size=n)
    shared = rng.normal(0, 0.7, prompts)[cluster] if prompts else 0
    sign, effect, original = 2 * w - 1, 0.5 + w + shared + rng.normal(size=n), rng.normal(size=n)
    table = pd.DataFrame({"w": w, "original": original, "edited": original - sign * effect})
    table["rewrite"] = original - sign * effect / 2 + rng.normal(1, 0.2, n)
    table["rewrite_of_rewrite"] = original + rng.normal(1, 0.2, n)
    return table.assign(cluster=cluster) if prompts else table


def keeping(table, rows):
    return table.assign(edited=table["edited"].where(table.index.isin(rows)))


def arrays(table):
    w = table["w"].to_numpy()
    human = (2 * w - 1) * (table["original"] - table["edited"]).to_numpy()
    return human, calibration.predictors(w, *table[SCORES].to_numpy().T), w


def summary(table):
    found = rate(table, human="edited").summary
    return found[found["estimator"] == "calibrated"].set_index("estimand").drop(columns="estimator")


@given(st.integers(0, 10_000))
def test_over_every_choice_of_rows_it_averages_to_the_effect_in_the_table(seed):
    rng = np.random.default_rng(seed)
    w, human, x = np.arange(9) < 4, rng.normal(size=9), rng.standard_cauchy((9, 3))
    found = []
    for ones, zeros in product(combinations(range(4), 2), combinations(range(4, 9), 3)):
        seen = np.where(np.isin(range(9), ones + zeros), human, np.nan)
        found.append([each.estimate for each in calibration.calibrated(seen, x, w).values()])
    assert np.mean(found, 0) == pytest.approx([human[w].mean(), human[~w].mean(), human.mean()])


def test_each_edit_is_predicted_by_a_ridge_regression_without_it():
    human, x, w = arrays(keeping(study(80, np.random.default_rng(0)), range(25)))
    z = x - pd.DataFrame(x).groupby(w).transform("mean").to_numpy()
    z /= z.std(0)
    # Scaled up, the arm is in effect free of the penalty.
    design, found = np.column_stack([z, 1e5 * w]), calibration.predictions(human, x, w)
    for row in range(25):
        others = np.delete(np.arange(25), row)
        slopes = Ridge(calibration.RIDGE).fit(design[others], human[others]).coef_[:3]
        assert found[row] == pytest.approx(z[row] @ slopes, abs=1e-6)


def test_it_is_ppi_with_those_predictions():
    from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

    table = keeping(study(2000, np.random.default_rng(1)).assign(w=True), range(300))
    human, x, w = arrays(table)
    predicted = calibration.predictions(human, x, w)
    given = human[:300], predicted[:300], predicted[300:]
    ours, weight = summary(table).loc["ATT"], 1 - 300 / 2000
    assert ours["estimate"] == pytest.approx(ppi_mean_pointestimate(*given, lam=weight).item())
    low, high = np.ravel(ppi_mean_ci(*given, alpha=0.05, lam=weight))
    assert ours["ci_high"] - ours["ci_low"] == pytest.approx(high - low, rel=0.05)


BROKEN = {
    "sound": lambda x, rng: x,
    "copies": lambda x, rng: x * [1, 0, 0],
    "wild": lambda x, rng: rng.standard_cauchy(x.shape),
    "works once in fifty": lambda x, rng: x * (rng.random((len(x), 1)) < 0.02),
}


@pytest.mark.parametrize("rewriter", BROKEN)
@pytest.mark.parametrize("equal_arms", [False, True])
def test_it_covers_the_truth_whatever_the_rewriter(rewriter, equal_arms):
    rng, covered, draws = np.random.default_rng(2), np.zeros(3), 600
    everyone = arrays(study(draws * 300, rng))
    for human, x, w in zip(*(np.split(each, draws) for each in everyone), strict=True):
        turn = np.where(w, w.cumsum(), (~w).cumsum())
        seen = np.where(turn <= 20 if equal_arms else np.arange(300) < 40, human, np.nan)
        found = calibration.calibrated(seen, BROKEN[rewriter](x, rng), w)
        covered += [found[name].ci_low < TRUTH[name] < found[name].ci_high for name in TRUTH]
    assert covered / draws == pytest.approx([0.95] * 3, abs=4 * np.sqrt(0.95 * 0.05 / draws))


def test_it_covers_the_truth_when_rows_share_few_prompts():
    rng, covered = np.random.default_rng(3), []
    for _ in range(300):
        table = keeping(study(200, rng, prompts=8), range(50))
        found = calibration.calibrated(*arrays(table), table["cluster"].to_numpy())["ATE"]
        covered.append(found.ci_low < TRUTH["ATE"] < found.ci_high)
    assert 0.92 < np.mean(covered) < 0.99


def test_good_rewrites_narrow_it_and_it_mends_rates_bias():
    table = keeping(study(4000, np.random.default_rng(4)), range(200))
    found, alone = summary(table).loc["ATE"], summary(table[["w", "original", "edited"]]).loc["ATE"]
    assert found["std_error"] < 0.5 * alone["std_error"]
    assert found["estimate"] == pytest.approx(TRUTH["ATE"], abs=0.08)
    assert found["n"] == 200
    assert rate(table).summary["estimate"].iloc[-1] < 0.5


@given(st.integers(0, 10_000), st.floats(0.01, 100), st.floats(-100, 100))
def test_it_follows_the_rewards_unit_and_ignores_the_rows_order(seed, unit, zero):
    rng = np.random.default_rng(seed)
    table = keeping(study(60, rng), range(30))
    moved = table.assign(**{name: table[name] * unit + zero for name in [*SCORES, "edited"]})
    before, after = (summary(t).iloc[:, :4] for t in (table, moved.iloc[rng.permutation(60)]))
    assert after.to_numpy() == pytest.approx(unit * before.to_numpy(), rel=1e-6, abs=1e-8)


def test_with_every_row_edited_it_is_their_mean_even_if_rewrites_were_lost():
    table = study(40, np.random.default_rng(5))
    table["rewrite"] = table["rewrite"].where(arrays(table)[0] < 1)
    with pytest.warns(UserWarning, match="'rewrite' is missing"):
        found = summary(table).loc["ATE"]
    assert (found["estimate"], found["n"]) == pytest.approx((arrays(table)[0].mean(), 40))


def test_edits_of_one_arm_say_nothing_of_the_other():
    table = study(60, np.random.default_rng(6))
    assert summary(keeping(table, table.index[table["w"]])).index.tolist() == ["ATT"]


def test_a_blank_cell_is_no_edit():
    table = keeping(study(60, np.random.default_rng(7)), range(20))
    typed = table.assign(edited=[repr(v) if v == v else " " for v in table["edited"]])
    pd.testing.assert_frame_equal(summary(typed), summary(table))


@pytest.mark.parametrize(
    ("change", "human", "words"),
    [
        ({}, "edit", "'edit' does not"),
        ({}, "rewrite", "own column"),
        ({"edited": np.nan}, "edited", "needs two rows"),
        ({"original": np.nan}, "edited", "needs two rows"),
        ({"edited": "The soup was cold."}, "edited", "must be a number"),
        ({"edited": np.inf}, "edited", "finite"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(change, human, words):
    with pytest.raises(InputError, match=words):
        rate(study(20, np.random.default_rng(8)).assign(**change), human=human)
