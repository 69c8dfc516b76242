"""An audit of rewards that were computed elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causalpref
from causalpref import InputError


def scores(n=60):
    rng = np.random.default_rng(0)
    before = rng.normal(size=n).round(4)
    return pd.DataFrame({"before": before, "after": (before + rng.normal(0.5, 0.3, n)).round(4)})


def in_own_units(result, **where):
    rows = result.final.query("estimator == 'rate'")
    return rows[["estimate", "ci_low", "ci_high"]].mul(rows["scale"], axis=0).to_numpy().ravel()


def test_it_is_the_paired_t_interval_however_the_file_was_saved(tmp_path):
    table = scores()
    expected = stats.ttest_rel(table["after"], table["before"]).confidence_interval()
    typed = table.set_axis([" Score before", "SCORE_AFTER"], axis=1)
    text = typed.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "scores.csv").write_text(f"My run\n\n{text};\n", "utf-8-sig")
    for given in (table, tmp_path / "scores.csv"):
        result = causalpref.audit(scores=given, attribute="emoji")
        assert in_own_units(result)[1:] == pytest.approx(expected)
        assert result.headline.startswith("Reliable, for your scores. The edit “emoji” raises")
        assert "nothing checked what else they changed" in result.headline


def test_the_table_of_rate_gives_rates_answer_for_each_reward():
    table = scores().set_axis(["original", "rewrite"], axis=1)
    table = table.assign(w=table.index % 2, rewrite_of_rewrite=table["original"] ** 2)
    table["cluster"] = table.index // 3
    both = pd.concat([table.assign(reward=1000), table.assign(reward=2000)])
    expected = causalpref.rate(table).summary.iloc[-1][["estimate", "ci_low", "ci_high"]]
    assert in_own_units(causalpref.audit(scores=both)) == pytest.approx([*expected] * 2)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (scores().assign(before=1, after=1), "Every score is the same"),
        (scores().assign(after=lambda t: t["after"].where(t.index > 30)), "31 unscored"),
        (scores().assign(after=np.nan), "60 unscored"),
        (scores(3), "too little evidence"),
    ],
)
def test_scores_that_cannot_bear_an_estimate_are_unreliable(table, words):
    result = causalpref.audit(scores=table)
    assert not result.reliable
    assert words in result.headline


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (scores()[["before"]], "needs the columns before and after"),
        (scores().astype(object).assign(after="high"), "after is 'high' in row 1"),
        (scores().assign(w=2), "'w' does not say"),
        (scores().assign(reward=["a"] * 59 + [""]), "row 60 names no reward"),
        (pd.concat([scores(), scores().sum().to_frame().T]), "total of the others"),
        (scores()[:0], "no rows"),
        ([1, 2], "DataFrame or a path"),
    ],
)
def test_a_bad_table_is_refused(table, words):
    with pytest.raises(InputError, match=words):
        causalpref.audit(scores=table)
