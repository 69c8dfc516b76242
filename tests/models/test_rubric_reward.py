"""A language model on a loopback server, as a reward."""

import math

import numpy as np
import pytest
from fake_openai import FakeOpenAI, completion, error, text_of

from causalpref import InputError, load_reward
from causalpref.models.rubrics import RUBRIC, score_in
from causalpref.models.specs import fingerprints


def token(text, others=None):
    chances = [{"token": t, "logprob": math.log(p)} for t, p in (others or {text: 1}).items()]
    return {"token": text, "logprob": 0, "top_logprobs": chances}


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ("7", 7),
        ("**7.5**", 7.5),
        ("-2", -2),
        ("8/10", 8),
        ("[[6]]", 6),
        ('{"score": 4, "why": "It has 2 errors."}', 4),
        ("It lists 3 points.\nRating: 8 out of 10", 8),
        ("The score is 5.", 5),
        ("6\nIt has 2 errors.", 6),
        ("It has 2 errors.\n\n6", 6),
        ("Reasons for my score:\n1. It is right.\n2. It is clear.\n\n9", 9),
        ("8\nIt notes that a good credit score is 700.", 8),
        ("Score: 8\n- 2 small errors", 8),
        ("**Score (0-9):** 7", 7),
        ("8\nIt says credit score: 700", None),
        ("Rating:\n1. Helpful: 9\nOverall: 9", None),
        ("It has 2 errors.", None),
        ("Score: 6-7", None),
        ("Score: 6 or 7", None),
        ("Score: 7,5", None),
        ("Score: 3\nScore: 8", None),
        ("3\nor perhaps\n8", None),
        ("1. Clear\n2. Right", None),
        ("Excellent", None),
    ],
)
def test_a_score_is_read_and_never_guessed(answer, score):
    found = score_in(answer, None, RUBRIC)
    assert math.isnan(found) if score is None else found == score


@pytest.mark.parametrize(
    ("tokens", "rubric", "score"),
    [
        ([token("7", {"7": 0.6, " 8": 0.2, "The": 0.2})], RUBRIC, 7.25),
        ([token("7 points. Score:"), token(" 7", {" 7": 0.5, " 3": 0.5})], RUBRIC, 5),
        ([token("9", {"9": 0.6, "10": 0.4})], "From 1 to 10.", 9.4),
        ([token("9", {"9": 0.6, "1": 0.4})], "From 1 to 10.", 9),  # that 1 may begin 10
        ([token("1", {"1": 0.6, "9": 0.4}), token("0")], "From 1 to 10.", 10),
        ([token("7", {"7": 0.5, "8": 0.5})], "From 0 to 9, in under 100 words.", 7.5),
        ([{"token": "7", "top_logprobs": None}], RUBRIC, 7),
    ],
)
def test_probabilities_weight_the_scores_that_are_whole_tokens(tokens, rubric, score):
    answer = "".join(each["token"] for each in tokens)
    assert score_in(answer, tokens, rubric) == pytest.approx(score)


def test_it_is_cached_and_counts_what_it_cannot_read():
    def reply(body):
        status, answer = completion({"a": "7", "b": "Splendid."}[text_of(body)[-1]])
        answer["choices"][0]["logprobs"] = {"content": [token("7", {"7": 0.5, "8": 0.5})]}
        return status, answer

    with FakeOpenAI(reply) as server:
        for _ in range(2):
            reward = load_reward("openai:judge", base_url=server.url)
            with pytest.warns(UserWarning, match="1 of 3 texts .* no clear score"):
                scores = reward.score(["Why?"] * 3, ["a", "b", "a"])
            np.testing.assert_array_equal(scores, [7.5, np.nan, 7.5])
    assert sorted(server.texts) == ["Prompt: Why?\nReply: a", "Prompt: Why?\nReply: b"]
    assert all(body["logprobs"] for body in server.bodies)


@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_gives_no_probabilities_is_asked_without(status):
    def reply(body):
        return error(status, "logprobs are not supported") if "logprobs" in body else "Score: 4"

    with FakeOpenAI(reply) as server:
        reward = load_reward("openai:judge", base_url=server.url, concurrency=1)
        assert reward.score([""] * 3, ["a", "b", "c"]).tolist() == [4, 4, 4]
    assert len(server.bodies) == 4


def test_another_rubric_is_another_reward(tmp_path):
    file, seen = tmp_path / "rubric.txt", set()
    with FakeOpenAI(lambda body: body["messages"][0]["content"][-1]) as server:
        for digit in "12":
            file.write_text(f"Answer {digit}\n")
            reward = load_reward(f"openai:judge#{file}", base_url=server.url)
            assert reward.score([""], ["a"]) == [int(digit)]
            seen.update(fingerprints(f"openai:judge#{file}"))
        assert load_reward("openai:j", base_url=server.url, rubric="Say 3").score([""], ["a"]) == [
            3
        ]
        with pytest.raises(InputError, match="rubric is empty"):
            load_reward("openai:judge", base_url=server.url, rubric=" ")
    assert len(seen) == 2
    with pytest.raises(InputError, match="must be a text file"):
        load_reward(f"openai:judge#{tmp_path}/none.txt")
