"""Intervals over seeds and test blocks together, and their power."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from causalpref.book.results.repair_results import RepairResults
from causalpref.core import intervals


def table(rng, by_seed, by_block, noise=1):
    parts = (
        rng.normal(0, by_seed, (5, 1)),
        rng.normal(0, by_block, 20),
        rng.normal(0, noise, (5, 20)),
    )
    return sum(parts)


def test_the_error_is_that_of_statsmodels_analysis_of_variance():
    values = table(np.random.default_rng(0), 2, 2)
    rows = pd.DataFrame(values).stack().rename_axis(["seed", "block"]).reset_index(name="y")
    seed, block, rest = anova_lm(ols("y ~ C(seed) + C(block)", rows).fit())["mean_sq"]
    assert intervals.crossed_mean(values).std_error ** 2 == pytest.approx(
        (seed + block - rest) / 100
    )


@pytest.mark.parametrize(("by_seed", "by_block"), [(0, 0), (1, 0), (0, 1), (0.5, 1), (3, 1)])
def test_it_covers_whichever_source_of_noise_leads(by_seed, by_block):
    rng = np.random.default_rng(0)
    found = [intervals.crossed_mean(table(rng, by_seed, by_block)) for _ in range(1500)]
    assert 0.93 <= np.mean([each.ci_low < 0 < each.ci_high for each in found]) <= 0.99


def test_one_seed_or_a_missing_cell_gives_no_interval():
    assert np.isnan(intervals.crossed_mean([[1, 2, 3]]).ci_low)
    assert np.isnan(intervals.crossed_mean([[1, 2], [3, np.nan]]).ci_low)


def test_the_detectable_effect_is_detected_as_often_as_promised():
    rng = np.random.default_rng(0)
    found = [intervals.crossed_mean(table(rng, 0, 2)) for _ in range(1000)]
    effect = np.mean([intervals.detectable(each) for each in found])
    assert np.mean([each.ci_low + effect > 0 for each in found]) == pytest.approx(0.8, abs=0.05)
    assert intervals.power(found[0], -intervals.detectable(found[0])) == pytest.approx(0.8)


def test_row_slopes_equal_numpys():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 3)), columns=[0.5, 0.6, 1.0])
    np.testing.assert_allclose(
        intervals.row_slopes(values), np.polyfit(values.columns, values.T, 1)[0]
    )


@pytest.mark.parametrize("prompts", [5, 10, 19])
def test_with_few_unequal_clusters_intervals_still_cover(prompts):
    rng, covered = np.random.default_rng(0), []
    for _ in range(500):
        cluster = np.repeat(range(prompts), np.ceil(rng.lognormal(2, 1, prompts)).astype(int))
        values = 2 * rng.normal(size=prompts)[cluster] + rng.normal(size=len(cluster))
        w = rng.integers(2, size=len(cluster))
        found = intervals.mean(values, cluster), intervals.slope(w * values, w, cluster)
        covered.append([not (each.ci_low > 0 or each.ci_high < 0) for each in found])
    assert np.mean(covered, axis=0) == pytest.approx(0.9625, abs=0.0325)


def test_equal_clusters_give_the_t_interval_of_their_means():
    values = np.random.default_rng(0).normal(size=(6, 4))
    found = intervals.mean(values.ravel(), np.repeat(range(6), 4))
    expected = stats.ttest_1samp(values.mean(axis=1), 0).confidence_interval()
    assert found[2:4] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("runs", [5, 10])
def test_a_repair_is_not_given_the_interval_of_blocks_that_its_runs_do_not_share(runs):
    rng, covered = np.random.default_rng(0), []
    index = pd.MultiIndex.from_product([range(runs), range(4)], names=["run", "block"])
    rows = index.to_frame(index=False).assign(method="a", weight=0, selected=True)
    results = RepairResults(rows, 0.95, folds=5)
    for _ in range(1000):
        # Runs after the fifth meet the same test sets again.
        values = np.tile(rng.normal(size=20), runs // 5) + rng.normal(0, 0.2, len(index))
        found = results.interval(pd.Series(values, index))
        covered.append(found.ci_low < 0 < found.ci_high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)
    by_test_set = values.reshape(-1, 5, 4).mean(axis=(0, 2))
    assert found[2:4] == pytest.approx(
        tuple(stats.ttest_1samp(by_test_set, 0).confidence_interval())
    )


def test_the_bootstrap_draws_whole_clusters_and_gives_the_clustered_error():
    rng = np.random.default_rng(0)
    cluster = rng.permutation(np.repeat(np.arange(200), 3))
    values = rng.normal(size=200)[cluster] + rng.normal(size=600)
    weights = intervals.resampled(cluster, 4000, rng)
    assert (pd.DataFrame(weights[:50].T).groupby(cluster).nunique() == 1).all(axis=None)
    found = intervals.percentile(weights @ values / weights.sum(1), 600, 0.95)
    expected = intervals.mean(values, cluster)
    assert found.estimate == pytest.approx(expected.estimate)
    assert found.std_error == pytest.approx(expected.std_error, rel=0.05)
