import doctest
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from causalpref import InputError, rate
from causalpref.core import intervals
from causalpref.measuring import estimators
from causalpref.measuring.simulated_rewrites import SimulatedRewrites

SCORES = ["original", "rewrite", "rewrite_of_rewrite"]
SEEDS = st.integers(0, 10_000)


def study(n=60, seed=0, **world):
    return SimulatedRewrites(**world).draw(n, np.random.default_rng(seed))


def summary(table, **options):
    return rate(table, **options).summary.set_index(["estimator", "estimand"])


def test_a_table_worked_by_hand():
    table = pd.DataFrame(
        [(1, 5, 2, 4), (1, 7, 3, 7), (0, 1, 3, 2), (0, 2, 3, 2), (0, 3, 6, 2)],
        columns=["w", *SCORES],
    )
    result = rate(table)
    columns = ["estimator", "estimand", "estimate", "std_error", "ci_low", "ci_high", "n"]
    assert list(result.summary) == columns
    assert result.summary["estimate"].tolist() == pytest.approx([4, 4, 4, 3.5, 2, 2.6, 3, 2, 2.4])
    assert result.summary["n"].tolist() == [5, 5, 5, 2, 3, 5, 2, 3, 5]
    assert result.scale == pytest.approx((4 / 3) ** 0.5)
    for name in columns[2:6]:
        np.testing.assert_allclose(result.standardised()[name], result.summary[name] / result.scale)


@given(SEEDS)
def test_intervals_equal_scipys_paired_and_welch_ones(seed):
    table = study(seed=seed)
    found = summary(table, level=0.9)
    for estimator, same_arm in [("rate", "rewrite_of_rewrite"), ("single_rewrite", "original")]:
        for estimand, rows in [
            ("ATT", table[table.w == 1]),
            ("ATU", table[table.w == 0]),
            ("ATE", table),
        ]:
            having = rows[same_arm].where(rows.w == 1, rows.rewrite)
            lacking = rows[same_arm].where(rows.w == 0, rows.rewrite)
            expected = stats.ttest_rel(having, lacking).confidence_interval(0.9)
            assert found.loc[
                (estimator, estimand), ["ci_low", "ci_high"]
            ].tolist() == pytest.approx(expected)
    welch = stats.ttest_ind(*(table.original[table.w == w] for w in (1, 0)), equal_var=False)
    naive = found.loc[("naive", "ATE")]
    assert naive.estimate / naive.std_error == pytest.approx(welch.statistic)


@given(SEEDS)
def test_clustered_errors_equal_those_of_leaving_each_cluster_out(seed):
    table = study(seed=seed, n=62, cluster_size=4)
    table["cluster"] = [[{"role": "user", "content": f"prompt {c}"}] for c in table.cluster]
    groups, count = np.arange(62) // 4, 16
    found = summary(table)

    estimators = {
        "rate": lambda t: ((2 * t.w - 1) * (t.rewrite_of_rewrite - t.rewrite)).mean(),
        "naive": lambda t: t.groupby("w").original.mean().diff().iloc[-1],
    }
    for name, estimate in estimators.items():
        shifts = [estimate(table[groups != g]) - estimate(table) for g in range(count)]
        error = np.sqrt((count - 1) / count * np.sum(np.square(shifts)))
        assert found.loc[(name, "ATE")].std_error == pytest.approx(error, rel=1e-3)


def test_rate_finds_the_truth_where_the_baselines_do_not():
    found = summary(study(n=200_000))
    for estimand, truth in {"ATT": 1.0, "ATU": 0.5, "ATE": 0.7}.items():
        assert SimulatedRewrites().truth[estimand] == pytest.approx(truth)
        assert found.estimate["rate", estimand] == pytest.approx(truth, abs=0.01)
    assert found.estimate["naive", "ATE"] == pytest.approx(1.5, abs=0.03)
    assert found.estimate["single_rewrite", "ATE"] == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize(
    ("change", "bias"),
    [
        ("failed_flips", -0.35),
        ("content_leak", 0.9),
        ("direction_bias", 0.5),
        ("second_pass_bias", -0.1),
        ("interaction", 0.45),
    ],
)
def test_each_broken_assumption_gives_its_derived_bias(change, bias):
    world = replace(SimulatedRewrites(), **{change: 0.5})
    estimate = summary(world.draw(200_000, np.random.default_rng(0))).estimate["rate", "ATE"]
    assert estimate - world.truth["ATE"] == pytest.approx(bias, abs=0.015)


@given(SEEDS, st.floats(0.1, 100), st.floats(-100, 100))
def test_row_order_and_reward_units_do_not_matter(seed, factor, shift):
    table = study(seed=seed, cluster_size=3)
    changed = table.sample(frac=1, random_state=seed)
    changed[SCORES] = factor * changed[SCORES] + shift
    pd.testing.assert_frame_equal(rate(changed).standardised(), rate(table).standardised())


@given(SEEDS)
def test_relabelling_the_attribute_swaps_the_arms_and_the_sign(seed):
    table = study(seed=seed)
    before, after = summary(table).estimate, summary(table.assign(w=table.w == 0)).estimate
    for estimand, swapped in [("ATT", "ATU"), ("ATU", "ATT"), ("ATE", "ATE")]:
        assert after["rate", swapped] == pytest.approx(-before["rate", estimand])


@pytest.mark.parametrize(("w", "estimand"), [(1, "ATT"), (0, "ATU")])
def test_one_arm_gives_only_what_it_identifies(w, estimand):
    arm = study().query("w == @w")
    assert list(summary(arm).index) == [("single_rewrite", estimand), ("rate", estimand)]
    for unscored in (arm.drop(columns="original"), arm.assign(original=None)):
        assert list(summary(unscored).index) == [("rate", estimand)]
        with pytest.raises(InputError, match="pass a positive scale"):
            rate(unscored).standardised()


def test_missing_rewards_are_counted_per_arm():
    table = study()
    table.loc[table.index[table.w == 1][:3], "rewrite"] = np.nan
    with pytest.warns(UserWarning, match=r"missing in 3 of \d+ rows with w = 1 and 0 of"):
        found = summary(table)
    assert found.n["naive", "ATE"] == 60
    pd.testing.assert_frame_equal(found.loc["rate"], summary(table.dropna()).loc["rate"])


def test_a_single_row_or_cluster_gives_no_interval():
    assert summary(study().assign(cluster="one")).std_error.isna().all()
    table = study()
    lone = summary(pd.concat([table[table.w == 0], table[table.w == 1].head(1)]))
    assert lone.std_error.isna().tolist() == [True] * 3 + [True, False, False] * 2


def test_a_slope_equals_scipys():
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    assert intervals.slope(y, x).estimate == pytest.approx(stats.linregress(x, y).slope)
    assert np.isnan(intervals.slope(y, np.ones(50)).estimate)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="w"), "needs one column each"),
        (lambda t: t.assign(w=2), "'w' must be 0 or 1, but row 0 has '2'"),
        (lambda t: t.assign(w=np.nan), "'w' must be 0 or 1"),
        (lambda t: t.assign(rewrite="some text"), "'rewrite' must be a number"),
        (lambda t: t.assign(original=np.inf), "finite"),
        (lambda t: t.assign(cluster=None), "'cluster' must be a label"),
        (lambda t: t[["w", "rewrite"]], "identifies no effect"),
        (lambda t: t.head(0), "identifies no effect"),
    ],
)
def test_a_bad_table_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        rate(change(study()))


def test_the_docstrings_example():
    assert doctest.testmod(estimators) == (0, 2)
