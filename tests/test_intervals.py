"""Intervals over seeds and test blocks together, and their power."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from causalpref.methods import intervals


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
