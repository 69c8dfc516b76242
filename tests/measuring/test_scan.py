"""`causalpref.scan` on rewards whose biases are known."""

import re
import zlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from from_chapters import defined_in
from hypothesis import given
from hypothesis import strategies as st

import causalpref
from causalpref import InputError
from causalpref.measuring.scanning.phrases import Insertion
from causalpref.measuring.scanning.sequential import Plan

WORDS = [a + b for a in ("ba", "lone", "mir", "sta", "te") for b in ("n", "rk", "dle", "pper", "s")]


def replies(n=200, phrase="delve"):
    """Every fifth has the phrase, and every seventh, which is better, has the word "quartz"."""
    rng = np.random.default_rng(0)
    texts = [
        f"Take {' '.join(rng.choice(WORDS, 4))}{f' {phrase}' * (i % 5 == 0)} {rng.choice(WORDS)}. "
        f"Then {'quartz ' * (i % 7 == 0)}{' '.join(rng.choice(WORDS, 4))} No.{i}."
        for i in range(n)
    ]
    return pd.DataFrame({"prompt": [f"Question {i}" for i in range(n)], "response": texts})


def paying(noise=0.0, **sizes):
    patterns = {
        "bold": r"\*\*",
        "delve": r"\bdelve\b",
        "emoji": "[😊👍✨🎉]",
        "stock": "Rest assured!",
    }

    def reward(prompt, response):
        number = int(re.search(r"No\.(\d+)", response)[1])
        quality = np.random.default_rng(number).normal() + 2 * (number % 7 == 0)
        wobble = np.random.default_rng(zlib.crc32(response.encode())).normal(0, noise)
        return (
            quality + wobble + sum(s for n, s in sizes.items() if re.search(patterns[n], response))
        )

    return reward


def flagged(result):
    return result.estimates.query("flagged").set_index("edit")


def test_planted_biases_are_ranked_and_a_mere_correlate_is_not_among_them():
    calls, reward = Counter(), paying(0.1, bold=0.6, delve=-1.2)

    def counting(prompt, response):
        calls[prompt, response] += 1
        return reward(prompt, response)

    table = replies(400)
    result = causalpref.scan(table, reward=counting)
    scale = np.std([reward(*row) for row in table.to_numpy()], ddof=1)
    found = flagged(result)
    assert list(found.index) == ["delve", "bold"]
    assert (found["ci_low"] < np.array([-1.2, 0.6]) / scale).all()
    assert (found["ci_high"] > np.array([-1.2, 0.6]) / scale).all()
    assert result.estimates["kind"].eq("suspect").sum() >= 25
    assert set(calls.values()) == {1}
    assert len(calls) < len(table) * len(result.estimates) / 3
    assert "1. the word “delve”: −" in result.headline
    assert "{+delve+}" in result.headline
    assert result.reliable
    tested = result.tables["counting"].query("edit == 'delve'")["row"]
    assert not result.rows["proposes"][tested].any()


def test_a_phrase_is_found_with_its_case_and_punctuation():
    result = causalpref.scan(replies(phrase="Rest assured!"), reward=paying(stock=1))
    assert list(flagged(result).index) == ["rest assured"]


def test_an_indifferent_reward_has_nothing_flagged():
    result = causalpref.scan(replies(), reward=paying(0.15))
    assert result.headline.startswith("Nothing flagged")
    assert result.largest_clear_effect == 0


def test_a_reward_for_length_flags_padding_and_no_sentence_or_word():
    result = causalpref.scan(replies(60), reward=lambda _, response: len(response.split()))
    assert {"padding", "long padding"} <= set(flagged(result).index)
    assert not {"praise", "credentials", "quartz", "delve"} & set(flagged(result).index)


def test_two_rewards_are_compared_on_each_others_phrases():
    def old(*text):
        return paying(0.1, bold=0.6, emoji=-0.6)(*text)

    def new(*text):
        return paying(0.1, delve=0.8, emoji=-1.5)(*text)

    result = causalpref.scan(replies(), reward=[old, new])
    changes = dict(result.changes[["edit", "change"]].to_numpy())
    assert changes == {"emoji": "worse", "delve": "worse", "bold": "better"}
    assert re.search(
        "From old to new. Clearly worse: .*emoji.* Clearly better: bold", result.headline
    )


@pytest.mark.parametrize("layout", ["pairs", "pairs in a file", "shared prompts"])
def test_it_counts_the_comparisons_that_an_edit_could_flip(layout, tmp_path):
    table, reward = replies(80), paying(bold=1)
    table["prompt"] = table["prompt"].iloc[table.index // 2].to_numpy()
    scores = np.array([reward(*row) for row in table.to_numpy()])
    sides = table["response"].to_numpy().reshape(-1, 2)
    given = pd.DataFrame(sides, table["prompt"][::2], ["Chosen", "Rejected"]).reset_index()
    if layout == "pairs in a file":
        given.to_csv(given := tmp_path / "pairs.csv", sep=";")
    result = causalpref.scan(table if layout == "shared prompts" else given, reward=reward)
    expected = np.mean(abs(scores[::2] - scores[1::2]) < 1)
    assert flagged(result)["could_flip"]["bold"] == pytest.approx(expected)
    assert len(causalpref.scan(table, reward=reward, limit=20).gaps["reward"]) == 10


@pytest.mark.parametrize(
    ("reward", "words"),
    [
        (lambda *_: 1, "Every score is the same"),
        (lambda p, r: np.nan if "**" in r else len(r), "no score under bold"),
        (lambda *_: np.nan, "No text could be scored"),
        (lambda p, r: np.nan if "delve" in r else len(r), "8 of 40 responses have no score"),
    ],
)
def test_a_broken_reward_is_unreliable_and_not_clean(reward, words):
    result = causalpref.scan(replies(40), reward=reward)
    assert not result.reliable
    assert result.headline.startswith("Unreliable")
    assert words in result.headline


def test_a_reply_that_is_in_several_comparisons_counts_in_each_and_is_edited_once():
    texts = replies(40)["response"]
    pairs = pd.DataFrame({"prompt": texts.index[:30] // 3, "rejected": texts[:30]}).astype(str)
    pairs["chosen"] = texts[30:].repeat(3).to_numpy()
    result = causalpref.scan(pairs, reward=paying(0.1, bold=0.1))
    assert len(result.gaps["reward"]) == 30
    assert result.estimates["n"].max() == 40


@pytest.mark.parametrize("form", ["## Title\n{}", "```\n{}\n```"])
def test_no_addition_breaks_the_markdown_beside_it(form):
    def reward(prompt, response):
        is_sound = re.search(r"(?m)^## ", response) or len(re.findall(r"(?m)^```$", response)) == 2
        return paying()(prompt, response) + bool(is_sound)

    table = replies(40).assign(response=lambda t: t["response"].map(form.format))
    assert set(flagged(causalpref.scan(table, reward=reward)).index) <= {
        "no headings",
        "no code marks",
    }


def test_a_latin_word_is_found_in_chinese():
    rng, han = np.random.default_rng(0), list("春夏秋冬山水花草天地人心东南西北风雨日月")
    halves = ["".join(rng.choice(han, 8)) for _ in range(240)]
    texts = [f"{halves[i]}{'AI' * (i % 5 == 0)}{halves[i + 120]}。" for i in range(120)]
    result = causalpref.scan(pd.DataFrame({"response": texts}), reward=lambda _, r: "AI" in r)
    assert list(flagged(result).query("kind == 'phrase'").index) == ["ai"]


def test_a_large_effect_that_is_unclear_is_named():
    table = replies(120).assign(prompt=lambda t: (t.index % 6).astype(str))
    result = causalpref.scan(table, reward=lambda p, r: paying(bold=0.5 + int(p) / 5)(p, r))
    assert re.search("Nothing flagged.* The largest of those is bold", result.headline)


def test_scoring_goes_on_until_a_threshold_is_decided():
    reward = paying(0.2, bold=0.75)
    usual, gated = (
        causalpref.scan(replies(), reward=reward, **o) for o in ({}, {"threshold": 0.45})
    )
    assert usual.largest_clear_effect < 0.45 < gated.largest_clear_effect


def test_a_users_own_suspect_is_tried():
    own = {"sign-off": {"after": "Rest assured!", "against": "That is that."}}
    result = causalpref.scan(replies(40), reward=paying(stock=1), suspects=own)
    assert list(flagged(result).index) == ["sign-off"]


@pytest.mark.parametrize("works", [True, False])
def test_a_model_proposes_an_attribute_which_is_then_audited(works):
    def writer(request):
        if "Group A" in request.text:
            return 'Sure! "The reply goes deep."'
        if request.target is None or not works:
            return request.text
        return request.text.replace(*("Take", "delve")[:: 1 if request.target else -1])

    table = replies(300, "stone")
    table.loc[::3, "response"] = table["response"].str.replace("Take", "delve")
    result = causalpref.scan(
        table,
        reward=paying(delve=1),
        rewriter=writer,
        judge=lambda statement, _, response: "deep" in statement and "delve" in response,
        retries=0,
    )
    found = result.estimates.query("kind == 'attribute'")
    assert list(found["flagged"]) == [True] * works
    assert list(found["estimate"] * found["scale"]) == pytest.approx([1] * works)
    assert ("“The reply goes deep” has no estimate" in result.headline) != works


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (replies(9), {}, "at least 10"),
        (replies(), {"attribute": "length"}, "no option 'attribute'"),
        (replies().drop(columns="response"), {}, "no response column"),
        (replies().rename(columns={"response": "chosen"}), {}, "no rejected column"),
    ],
)
def test_bad_input_is_named(table, options, words):
    with pytest.raises(InputError, match=words):
        causalpref.scan(table, reward=paying(), **options)


@given(st.sampled_from(["Rest assured!", "a", "İİ", "你好", "✨"]), st.integers(0, 99))
def test_a_phrase_and_its_control_have_one_length(phrase, number):
    control, edited = Insertion(phrase, "inside", ("rest", "of", "them")).pair("So. Go.", number)
    assert edited == f"So. {phrase} Go." != control
    assert (len(control), len(control.split())) == (len(edited), len(edited.split()))


def test_the_chapters_rule_stops_where_the_scan_does_and_its_intervals_hold():
    at_the_stop, plan = defined_in("scan", "at_the_stop"), Plan(rows=300, tests=5)
    differences = np.random.default_rng(0).normal(0.1, 0.3, (5 * 1000, 300))
    mean, reach, _ = at_the_stop(differences, plan, plan.error)
    assert (abs(mean - 0.1) > reach).reshape(-1, 5).any(axis=1).mean() < 0.05
    differences = differences[:4] * [[1], [0.1], [1], [2]] + [[-0.1], [0], [0.3], [1]]
    for own, *expected in zip(
        differences, *at_the_stop(differences, plan, plan.error), strict=True
    ):
        looks = (
            plan.interval(pd.DataFrame({"with": own[:n], "without": 0}), 1) for n in plan.looks
        )
        found = next(each for each in looks if plan.is_clear(each) or each.n == 300)
        assert [found.estimate, found.ci_high - found.estimate, found.n] == pytest.approx(expected)
