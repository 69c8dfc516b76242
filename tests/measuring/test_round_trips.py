"""Attributes, judges, and rewriting out and back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tiny_models
from hypothesis import given
from hypothesis import strategies as st

from causalpref import InputError, load_reward, load_rewriter
from causalpref.core.attributes import SENTIMENT, described, find_attribute
from causalpref.measuring import clauses
from causalpref.measuring.auditing.dry_run import count_requests
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import AskingJudge, load_judge, require_independent, values_from

TEA, CAKE = (
    replace(
        SENTIMENT, name=n, statements=(f"{n} bad", f"{n} good"), topic=f"This text is about {n}."
    )
    for n in ("tea", "cake")
)


def has_its_words(statement, prompt, response):
    words = statement.removeprefix("This text is about ").rstrip(".").split()
    return all(word in response.lower() for word in words)


def swap(request):
    old, new = ("bad", "good") if request.target else ("good", "bad")
    return request.text if request.target is None else request.text.replace(old, new)


def rows(texts, w, placebo=False):
    table = {"prompt": "Well?", "response": texts, "w": w, "placebo": placebo}
    return pd.DataFrame(table).assign(row=range(len(texts)))


def editor(function, attribute=TEA, **options):
    return Editor(attribute, load_rewriter(function), load_judge(has_its_words), **options)


@given(st.text(" .,;!-&\nandbut1X", max_size=40))
def test_clauses_join_to_the_text_and_keep_their_places(text):
    assert "".join(clauses.split_clauses(text)) == text
    assert len(clauses.editable(text)) % 2 == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The tea and cake were both fine", ["The tea was fine", "cake was fine"]),
        ("Fine tea and cake", ["Fine tea", "fine cake"]),
        ("Tea was hot and strong, but it cost 2.50", ["Tea was hot and strong", "it cost 2.50"]),
        ("We sat down; nobody came", ["We sat down", "nobody came"]),
    ],
)
def test_each_clause_stands_alone(text, expected):
    assert clauses.editable(text)[::2] == expected


def test_only_the_clauses_that_carry_the_attribute_change():
    asked = []
    edit = editor(lambda r: asked.append(r.text) or swap(r), by_clause=True, spare=[CAKE])
    [trip] = edit.round_trips(
        [""], ["The tea and cake were good. A good day."], [1], 2
    ).itertuples()
    assert trip.rewrite == "The tea was bad but cake was good. A good day."
    assert trip.rewrite_of_rewrite == "The tea was good and cake was good. A good day."
    assert asked == ["The tea was good", "The tea was bad"]


def test_a_clause_on_the_topic_is_edited_if_it_leans_the_same_way_and_is_not_anothers():
    support = {  # for: tea good, tea bad, about tea, about cake
        "Tea was lovely": (0.9, 0, 1, 0),
        "the pot stayed hot": (0.05, 0, 0.9, 0),
        "the cups were chipped": (0.01, 0.1, 0.9, 0),
        "the tea cake rose well": (0.05, 0, 0.9, 1),
        "we parked easily": (0.05, 0, 0.1, 0),
    }
    statements = ["tea good", "tea bad", TEA.topic, CAKE.topic]
    picker = load_judge(lambda statement, _, text: support[text][statements.index(statement)])
    edit = Editor(TEA, load_rewriter(lambda r: "x"), picker, by_clause=True, spare=[CAKE])
    [rewrite] = edit.round_trips([""], ["; ".join(support)], [1], 0)["rewrite"]
    assert rewrite.split("; ") == ["X", "x", *list(support)[2:]]


def test_retries_keep_to_their_budget_and_first_attempts_are_kept():
    def stubborn(request):
        ready = "easy" in request.text or (
            "third" in request.text and "try 3" in request.instruction
        )
        return swap(request) if ready else request.text

    table = rows(["easy tea good", "third tea good", "never tea good"], 1)
    chains = rewrite_chains(table, editor(stubborn), retries=2).set_index("retries")
    assert chains.loc[0, "rewrite_text"].str[-3:].tolist() == ["bad", "ood", "ood"]
    assert chains.loc[2, "rewrite_text"].str[-3:].tolist() == ["bad", "bad", "ood"]
    assert chains["requests"].tolist() == [2, 2, 2, 2, 6, 6]


def test_a_failure_is_asked_for_once_and_is_never_read_or_scored():
    asked = []

    def refusing(request):
        asked.append(request)
        return None if "rude" in request.text else swap(request)

    chains = rewrite_chains(rows(["tea good", "rude tea good"], 1), editor(refusing), retries=1)
    assert len(asked) == len(set(asked)) == 4
    assert chains["outcome"].tolist() == ["ok", "empty"] * 2
    scores = score_chains(chains, ["row"], load_reward(lambda _, text: len(text)))
    judged = judge_chains(chains, ["row"], TEA, load_judge(has_its_words))
    assert scores["rewrite"].fillna(-1).tolist() == [7, -1] * 2
    assert judged["rewrite_w"].fillna(-1).tolist() == [0, -1] * 2


def test_what_else_moved_is_measured():
    def dragging(request):
        return (
            "tea good cake good, **very** very very very" if request.target else "tea bad cake bad"
        )

    chains = rewrite_chains(rows(["a pot of tea: good"], 1), editor(dragging), 0)
    [row] = judge_chains(chains, [], TEA, load_judge(has_its_words), [CAKE]).itertuples()
    assert (row.moved_cake, row.moved_markdown, row.moved_length) == (1, 1, 1)
    assert row.kept == 2 / 15


@pytest.mark.parametrize(
    ("attribute", "sees"), [(find_attribute("helpfulness"), True), (SENTIMENT, False)]
)
def test_the_rewriter_sees_the_prompt_only_where_it_is_needed(attribute, sees):
    shown = []
    edit = editor(lambda request: shown.append(request.messages()[-1]["content"]) or "x", attribute)
    edit.round_trips(["Why?"], ["Because."], [1], 0)
    assert {"Why?" in each for each in shown} == {sees}


@pytest.mark.parametrize(
    ("name", "with_it", "without"),
    [
        ("length", ["a b c d"], ["a b c"]),
        (
            "Markdown",
            ["# Title", "a\n- b", "1. a", "a **b**", "`x`"],
            ["2 * 3 - 1", "#1 fan", "3.5"],
        ),
        ("vowel", ['"Ah"', "1 egg"], ["Yes", "42"]),
    ],
)
def test_exact_rules(name, with_it, without):
    holds = find_attribute(name, cut=3).holds
    assert all(map(holds, with_it))
    assert not any(map(holds, without))


def test_a_mistyped_attribute_is_not_taken_for_a_description():
    with pytest.raises(InputError, match="Did you mean flattery"):
        find_attribute("flatery")
    assert "{It} jokes." in find_attribute("{It}  jokes.").instructions[1]


def test_a_model_that_answers_neither_yes_nor_no_has_not_judged():
    replies = ["Yes.", "**no**", "Nobody knows", "", "TRUE"]
    judge = AskingJudge(load_rewriter(lambda request: request.text))
    found = values_from(judge.support(described("It is so."), [""] * 5, replies))
    np.testing.assert_array_equal(found, [1, 0, np.nan, np.nan, 1])


def test_a_classifier_judges_by_its_probability(tmp_path):
    folder = tiny_models.save(tmp_path, "convbert", id2label={0: "LABEL_0", 1: "LABEL_1"})
    with pytest.raises(InputError, match="name the label"):
        load_judge(str(folder))
    logits = [load_reward(folder, f"LABEL_{i}").score([""], ["cat"])[0] for i in (0, 1)]
    support = load_judge(f"{folder}#LABEL_1").support(SENTIMENT, [""], ["cat"])
    assert support[0] == pytest.approx(np.exp(logits) / np.exp(logits).sum(), abs=1e-5)


def test_an_entailment_model_reads_the_text_and_then_the_statement(tmp_path):
    labels = {0: "neutral", 1: "ENTAILMENT"}
    folder = tiny_models.save(tmp_path, "convbert", id2label=labels)
    scorers = [load_reward(folder, name, input_format="pair") for name in labels.values()]
    no, yes = (each.score(["cat"] * 2, TEA.statements) for each in scorers)
    support = load_judge(str(folder)).support(TEA, [""], ["cat"])
    assert support[0] == pytest.approx(1 / (1 + np.exp(no - yes)), abs=1e-5)


def test_the_judge_is_neither_the_picker_nor_the_reward():
    model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    require_independent("openai:a", "openai:b", [model])
    with pytest.raises(InputError, match="the judge and the picker"):
        require_independent("openai:a", "openai:a", [])
    with pytest.raises(InputError, match="the judge and the reward"):
        require_independent(f"{model}#NEGATIVE", None, [f"{model}#POSITIVE"])


@pytest.mark.parametrize("case", ["least", "most"])
def test_a_dry_run_counts_the_requests_of_the_best_and_the_worst_run(case):
    asked = []

    def answer(request):
        asked.append(request)
        # In the worst run nothing passes, and the last attempt is the picker's favourite.
        return f"{request.text} {len(asked)}"

    def picker(statement, prompt, response):
        number = int(response.split()[-1])
        is_target = statement == TEA.statements[asked[number - 1].target]
        return is_target * (1 if case == "least" else number / 1000)

    table = rows(["tea good", "more tea good", "tea bad"], [1, 1, 0], [True, False, False])
    rewrite_chains(table, Editor(TEA, load_rewriter(answer), load_judge(picker)), 2)
    plan = count_requests(table, TEA, [], 2).set_index(["role", "case"])
    assert plan.at[("rewriter", case), "requests"] == len(asked)


def test_a_dry_run_by_clause_allows_for_every_clause():
    asked, table = [], rows(["tea good; more tea good; tea still good"], 1)
    rewrite_chains(table, editor(lambda r: asked.append(r) or swap(r), by_clause=True), 0)
    plan = count_requests(table, TEA, [], 0, "clauses").query("role == 'rewriter'")
    assert plan["requests"].tolist() == [2, len(asked)]
