"""The checks, and the estimators that allow for failed flips, against known truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.sandbox.regression.gmm import IV2SLS

from causalpref.book.results import check_results
from causalpref.core import intervals
from causalpref.core.attributes import find_attribute
from causalpref.measuring import effects, failed_flips
from causalpref.measuring.rewrite_checks import (
    cause_and_remedy,
    check_rewrites,
    reliable,
    reward_scale,
)
from causalpref.measuring.shortening import allowing_for_shortening


def audit_table(seed=0, n=200, out=0.95, back=0.95, effect=0.5, noise=0.2, treated=0.5):
    rng = np.random.default_rng(seed)
    w, content = (rng.random(n) < treated).astype(int), rng.normal(size=n)
    first = np.where(rng.random(n) < out, 1 - w, w)
    second = np.where(rng.random(n) < back, w, first)
    versions = {"original": w, "rewrite": first, "rewrite_of_rewrite": second}
    table = pd.DataFrame({"w": w, "outcome": "ok", "kept": 0.8, "moved_length": 0.0})
    for name, value in (versions | {"paraphrase": w, "second_paraphrase": w}).items():
        table[name] = effect * value + content + rng.normal(0, noise, n)
    return table.assign(**{f"{name}_w": value for name, value in versions.items()})


def sign(table):
    return 2 * table["w"] - 1


def not_passing(table):
    return {check.id for check in check_rewrites(table) if check.verdict != "passes"}


def going_wrong_both_ways(table):
    wrong = table.index % 100 < 29
    return table.assign(
        rewrite_w=table["w"].where(wrong, 1 - table["w"]),
        rewrite_of_rewrite_w=table["w"].where(table.index % 100 >= 50, 1 - table["w"]),
    )


@pytest.mark.parametrize(
    ("fault", "blamed"),
    [
        (lambda t: t, set()),
        (lambda t: t.assign(rewrite_w=t.w, rewrite_of_rewrite_w=t.w), {"out-1", "out-0", "net"}),
        (lambda t: t.assign(rewrite_of_rewrite_w=t.rewrite_w), {"back-1", "back-0", "net"}),
        (
            lambda t: t.assign(outcome=t.outcome.mask((t.w == 1) & (t.index < 99), "refused")),
            {"lost-1"},
        ),
        (lambda t: t.assign(rewrite=t.rewrite.mask((t.w == 0) & (t.index < 99))), {"lost-0"}),
        (lambda t: t.assign(original_w=0), {"judge"}),
        (lambda t: t.assign(moved_tone=sign(t) * 0.5), {"moved-tone"}),
        (lambda t: t.assign(moved_length=sign(t) * 1.0), {"moved-length"}),
        (lambda t: t.assign(kept=0.05), {"kept"}),
        (lambda t: t.assign(second_paraphrase=t.paraphrase + 0.5), {"placebo"}),
        (lambda t: t.assign(second_paraphrase=t.paraphrase + sign(t) / 2), {"placebo-signed"}),
        (lambda t: t.assign(second_paraphrase=t.paraphrase[:3]), {"placebo", "placebo-signed"}),
    ],
)
def test_each_fault_is_blamed_on_its_own_check(fault, blamed):
    assert not_passing(fault(audit_table())) == blamed


@pytest.mark.parametrize(
    ("fault", "blamed"),
    [
        (lambda t, hit: t.assign(outcome=t.outcome.mask(hit & (t.w == 1), "refused")), "lost-1"),
        (
            lambda t, hit: t.assign(
                rewrite_of_rewrite_w=t.rewrite_of_rewrite_w.mask(hit, t.rewrite_w)
            ),
            "net",
        ),
        # A dragged attribute already has the wanted value in about half of the rows.
        (lambda t, hit: t.assign(moved_tone=sign(t) * hit * (t.index % 9 < 5)), "moved-tone"),
    ],
)
def test_more_rows_do_not_let_a_fault_in_a_fifth_of_the_requests_pass(fault, blamed):
    table = audit_table(n=2000, out=0.88, back=0.88)
    assert not_passing(table) == set()
    assert not_passing(fault(table, table.index % 5 == 0)) == {blamed}


def test_legs_that_both_go_wrong_cancel_the_flips():
    assert not_passing(going_wrong_both_ways(audit_table(n=2000))) == {"net"}


def test_a_judge_that_always_says_no_fails_on_a_rare_attribute():
    assert "judge" in not_passing(audit_table(n=400, treated=0.1).assign(original_w=0))


def test_too_few_rows_are_unclear_and_the_remedy_is_more():
    checks = check_rewrites(audit_table(n=8, out=1, back=1))
    assert not reliable(checks)
    assert "fails" not in {check.verdict for check in checks}
    assert cause_and_remedy(checks)[1].startswith("Use more rows")


def test_a_table_with_no_rewrite_names_the_cause():
    lost = audit_table().assign(outcome="refused", rewrite=np.nan, rewrite_of_rewrite=np.nan)
    cause, remedy = cause_and_remedy(check_rewrites(lost))
    assert "refused" in cause
    assert remedy == "Use a rewriter that accepts these texts."
    assert effects.all_estimates(lost).empty


def test_a_reward_that_is_the_attribute_still_has_a_unit():
    table = audit_table().assign(original=lambda t: t.w * 1.0)
    assert reward_scale(table) > 0.1


def test_per_flip_is_the_instrumental_variable_estimate():
    table = audit_table(out=0.7, back=0.8)
    reward, flip = failed_flips.contrasts(table)
    fit = IV2SLS(reward.to_numpy(), flip.to_numpy()[:, None], np.ones((len(table), 1))).fit()
    assert failed_flips.per_flip(table)[:2] == pytest.approx((fit.params[0], fit.bse[0]))


def test_per_flip_covers_the_effect_where_rate_does_not():
    tables = [audit_table(seed, out=0.7, back=0.8) for seed in range(200)]
    covers = [
        [each.ci_low < 0.5 < each.ci_high for each in (failed_flips.per_flip(t), plain_rate(t))]
        for t in tables
    ]
    adjusted, plain = np.mean(covers, axis=0)
    assert 0.91 < adjusted < 0.99
    assert plain == 0


def plain_rate(table):
    return intervals.mean(failed_flips.contrasts(table)[0])


def test_there_is_no_estimate_per_flip_without_flips():
    assert np.isnan(failed_flips.per_flip(audit_table(out=0)).estimate)


@given(st.lists(st.tuples(*[st.booleans()] * 4, st.floats(-1, 2)), min_size=2, max_size=30))
def test_the_bounds_hold_the_effect_whichever_rows_fail(rows):
    w, first, second, lost, effect = np.array(rows).T
    table = pd.DataFrame(
        {"w": w, "rewrite_w": first, "rewrite_of_rewrite_w": second, "original": 0}
    )
    table = table.assign(rewrite=effect * first, rewrite_of_rewrite=effect * second)
    low, high = failed_flips.bounds(table.assign(outcome=np.where(lost, "failed", "ok")), -1, 2)
    assert low.estimate - 1e-9 <= effect.mean() <= high.estimate + 1e-9


@pytest.mark.parametrize("effect", [0.5, -0.5])
def test_a_violation_of_the_tipping_size_brings_the_interval_to_zero(effect):
    table = audit_table(effect=effect, out=0.7, treated=0.7)
    tipping, found = failed_flips.tipping_points(table), plain_rate(table)
    nearest = found.ci_low if effect > 0 else found.ci_high
    for style in (sign(table) * tipping.direction, tipping.second_pass):
        without = table.assign(rewrite_of_rewrite=table["rewrite_of_rewrite"] - style)
        assert plain_rate(without).estimate == pytest.approx(found.estimate - nearest)
    whole = failed_flips.bounds(table, tipping.unflipped, tipping.unflipped)[0]
    assert whole.estimate == pytest.approx(found.estimate - nearest)
    assert failed_flips.tipping_points(audit_table(effect=0)) is None


def test_a_sign_that_style_or_length_could_explain_is_fragile():
    table = audit_table(out=1, back=1, effect=0)
    styled = table.assign(
        rewrite=table["rewrite"] - sign(table) / 4,
        rewrite_of_rewrite=table["rewrite_of_rewrite"] + sign(table) / 4,
    )
    real = audit_table(out=1, back=1)
    assert "**fragile**" not in check_results.sensitivity(real, 0.95)
    assert "**fragile**" in check_results.sensitivity(styled, 0.95)
    padded = check_results.sensitivity(real.assign(moved_length=sign(real) * 0.4), 0.95)
    of_style, _, of_others = padded.partition("**fragile** because")
    assert "**sturdy** against" in of_style
    assert "length" in of_others


def test_a_tipping_point_that_is_out_of_reach_is_not_listed():
    table = audit_table(n=400, out=1, back=1).sort_values("w", kind="stable")
    arms = [rows.head(150 + w) for w, rows in table.groupby("w")]  # second passes nearly cancel
    assert "second rewrite" not in check_results.sensitivity(pd.concat(arms), 0.95)
    assert "second rewrite" in check_results.sensitivity(arms[1], 0.95)


def test_the_regression_removes_a_measured_confounder_as_statsmodels_does():
    table = audit_table(n=2000).assign(style_none=0.0)
    table["style_length"] = table["w"] + np.random.default_rng(1).normal(size=len(table))
    table["original"] += 2 * table["style_length"]
    fit = smf.ols("original ~ w + style_length", table).fit(cov_type="HC3")
    found = effects.style_regression(table)
    assert found[:2] == pytest.approx((fit.params["w"], fit.bse["w"]), rel=3e-4)
    assert found.ci_low < 0.5 < found.ci_high
    assert np.isnan(effects.style_regression(table.assign(style_same=table["w"])).estimate)


def test_the_paired_test_has_its_size_and_ignores_the_rewards_units():
    def differ(seed, second_effect):
        first = audit_table(seed, effect=2, out=1, back=1)
        rng, second = np.random.default_rng([seed, 1]), first.copy()
        content = rng.normal(size=len(first))
        for v in ("original", "rewrite", "rewrite_of_rewrite"):
            second[v] = 50 * (second_effect * first[f"{v}_w"] + content + rng.normal(0, 0.2, 200))
        found = effects.reward_difference(first, second)
        return not found.ci_low < 0 < found.ci_high

    assert 0.01 < np.mean([differ(seed, 2) for seed in range(150)]) < 0.1
    assert all(differ(seed, 1) for seed in range(5))


def test_holm_corrects_the_t_tests():
    samples = np.random.default_rng(0).normal([[0.2], [1.5], [0.8]], size=(3, 12))
    found = effects.with_holm(pd.DataFrame([intervals.mean(each) for each in samples]))
    p = stats.ttest_1samp(samples, 0, axis=1).pvalue
    assert found["p_value"].tolist() == pytest.approx(p, rel=1e-4)
    assert np.sort(found["p_holm"]) == pytest.approx(np.sort(p) * [3, 2, 1], rel=1e-4)


def test_the_rows_needed_give_the_precision_asked_for():
    needed = effects.rows_needed(audit_table(), reach=0.02)
    table = audit_table(1, int(needed))
    found = plain_rate(table)
    assert (found.ci_high - found.estimate) / reward_scale(table) == pytest.approx(0.02, rel=0.15)


def test_shares_and_weighted_means_match_scipy():
    wilson = stats.binomtest(7, 20).proportion_ci(method="wilson")
    assert intervals.share(np.arange(20) < 7)[2:4] == pytest.approx(tuple(wilson))
    values, cell = np.random.default_rng(0).exponential(size=25), np.arange(25) < 9
    welch = stats.ttest_ind(values[cell], values[~cell], equal_var=False).confidence_interval()
    assert intervals.weighted_means(values, cell, 2 * cell - 1)[2:4] == pytest.approx(tuple(welch))


def test_for_length_the_wording_is_a_share_of_what_shortening_has_room_for():
    table = pd.DataFrame({"words": [4, 16, 80, 80], "kept": [0.5, 0.25, 0.02, 0.5]})
    allowed = allowing_for_shortening(table, find_attribute("length", cut=12))  # down to 8 words
    np.testing.assert_allclose(allowed["kept"], [0.5, 0.5, 0.2, 1])
    assert allowing_for_shortening(table, find_attribute("sentiment", cut=12)).equals(table)
