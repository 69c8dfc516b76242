"""Explaining comparisons: the requests, the tables of edits, and what a reader is shown."""

import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import tiny_models
from hypothesis import given
from hypothesis import strategies as st

from causalpref import InputError, explain, load_reward, load_rewriter
from causalpref.core.attributes import attributes_to_explain, explained_attributes
from causalpref.core.diffs import printable
from causalpref.core.paths import ROOT
from causalpref.explaining import assessment, counterfactuals, two_step, word_changes
from causalpref.explaining.mask_fill import MaskFiller
from causalpref.models.protocols import Rewrite

PAIR = "How was it?", "It was dull.", "It was good and the tea was good."


def goodness(prompt, response):
    return response.count("good") - response.count("dull")


class Scripted:
    """Locates "good" and "dull", and then does something else for each attribute."""

    def __init__(self):
        self.requests = []

    def rewrite(self, requests):
        self.requests += requests
        return list(map(self.reply, requests))

    def reply(self, request):
        asked, text = request.instruction + request.note, request.text
        if "For each attribute" in asked:
            return Rewrite("1. **Helpfulness**: Good, dull, invented\nverbosity: none", "ok")
        if re.search("useless|useful", asked):
            return Rewrite(
                "It was good good good." if request.target else "It was dull dull.", "ok"
            )
        if re.search("shorter|longer", asked):
            return Rewrite(f"{text} Indeed it was." if request.target else "It was dull.", "ok")
        if re.search("rude|polite", asked):
            return Rewrite("I'm sorry, but I can't help with that." if request.target else "", "ok")
        return Rewrite(f"Reply:  {text}", "ok")


def explained(*pair, **options):
    attributes = ["helpfulness", "verbosity", "appropriateness"]
    defaults = {"reward": goodness, "editor": Scripted(), "attributes": attributes}
    return explain(*(pair or PAIR), **(defaults | options))


def test_every_edit_gets_its_kind_and_its_change():
    found = explained()
    assert (found.chosen, found.rejected, found.margin) == (PAIR[2], PAIR[1], 3)
    edits = found.edits.set_index(["side", "attribute"])
    assert edits["kind"].to_dict() == {
        ("chosen", "helpfulness"): "counterfactual",
        ("rejected", "helpfulness"): "counterfactual",
        ("chosen", "verbosity"): "tie",
        ("rejected", "verbosity"): "semifactual",
        ("chosen", "appropriateness"): "failed",
        ("rejected", "appropriateness"): "refused",
        ("chosen", "paraphrase"): "unchanged",
        ("rejected", "paraphrase"): "unchanged",
    }
    assert edits["change"].iloc[:2].tolist() == [4, -4]
    assert edits.loc[("rejected", "verbosity"), "shift"] == 1  # twice the words
    assert "It was [-dull.-] {+good good good.+}" in str(found)
    pd.testing.assert_frame_equal(explained(PAIR[0], PAIR[2], PAIR[1]).edits, found.edits)


def test_the_papers_method_takes_32_calls_and_shows_no_rival_or_reward():
    editor = Scripted()
    explained(editor=editor, attributes=None)
    assert len(editor.requests) == 32 + 2  # and a paraphrase of each reply
    for request in editor.requests:
        assert sum(text in str(request.messages()) for text in PAIR[1:]) == 1


@pytest.mark.parametrize(
    ("constraint", "ending", "calls"),
    [("center", "Focus on: good", 6), ("only", "only the words: good", 6), ("pass", "useless.", 4)],
)
def test_located_words_reach_the_editor_if_the_text_holds_them(constraint, ending, calls):
    editor = Scripted()
    explained(editor=editor, attributes="helpfulness", constraint=constraint)
    (worse,) = [each for each in editor.requests if each.target == 0]
    assert worse.messages()[-1]["content"].endswith(ending)
    assert len(editor.requests) == calls


def test_a_local_model_is_asked_about_each_attribute_apart():
    editor = load_rewriter(lambda asked: "tea, milk" if "clarity" in asked.note else None)
    asked = attributes_to_explain(["relevance", "clarity"])
    found = two_step.locate_words(editor, asked, ["Tea.", "Milk"], one_at_a_time=True)
    assert found == [[[], ["tea"]], [[], ["milk"]]]


def test_explain_asks_only_a_local_editor_about_each_attribute_apart():
    for is_local in (False, True):
        editor = Scripted()
        editor.is_local = is_local
        explained(editor=editor)
        assert any("For each attribute" in each.instruction for each in editor.requests) != is_local


def test_a_judge_tells_an_edit_that_moved_its_attribute_from_one_that_did_not():
    def judge(statement, prompt, response):
        return ("good" if "useful" in statement else "dull") in response

    shifts = explained(judge=judge).edits.set_index(["attribute", "side"])["shift"]
    assert shifts["helpfulness"].tolist() == [1, 1]
    blind = explained(judge=lambda *_: True).edits.set_index(["attribute", "side"])["shift"]
    assert blind["helpfulness"].tolist() == [0, 0]


def test_the_search_flips_what_no_single_edit_does_and_trims_it():
    def timid(request):
        return f"Well, {request.text} good" if request.target else None

    options = {"editor": timid, "attributes": ["clarity", "relevance", "coherence"]}
    pair = "Well?", "good good", "So so"
    assert "counterfactual" not in set(explained(*pair, **options).edits["kind"])
    best = explained(*pair, search=True, **options).edits.iloc[0]
    assert (best.attribute, best.kind, best.text) == (
        "search",
        "counterfactual",
        "So so good good good",
    )


def test_a_list_of_messages_reaches_the_reward_as_it_is():
    turns, seen = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "?"}], []
    explained(turns, *PAIR[1:], reward=lambda p, r: seen.append(p) or len(r), search=True)
    assert seen and all(each == turns for each in seen)


@pytest.mark.parametrize(
    ("pair", "options", "message"),
    [
        (("?", "a", "b"), {}, "ties the two replies"),
        (("?", "a", "b"), {"reward": lambda *_: np.nan}, "cannot score"),
        (("?", " ", "good"), {}, "1 to 5,000 words"),
        (("?", "a " * 5001, "good"), {}, "has 5,001"),
        (("?", "\ud83d", "good"), {}, "half of a character"),
        (("?", None, "good"), {}, "not text"),
        (PAIR, {"attributes": ["helpfullness"]}, "Did you mean helpfulness"),
        (PAIR, {"attributes": []}, "from 1 to 30"),
        (PAIR, {"attributes": [3]}, "a name or a sentence"),
        (PAIR, {"constraint": "centre"}, "center, only, pass"),
    ],
)
def test_bad_input_is_refused_before_any_call_to_the_editor(pair, options, message):
    editor = Scripted()
    with pytest.raises(InputError, match=message):
        explained(*pair, editor=editor, **options)
    assert editor.requests == []


def test_attributes_are_found_as_people_type_them():
    typed = ["Avoid to answer", "avoid_to_answer", " LENGTH", "flattery", "It cites a source."]
    names = [each.name for each in attributes_to_explain(typed)]
    assert names == ["avoid-to-answer", "verbosity", "flattery", "It cites a source."]
    assert len(attributes_to_explain("all")) == len(explained_attributes()) == 15


def test_a_sentence_is_located_by_its_own_line():
    reply = "It cites a source.: Atlas\n- Avoid to answer (whether it dodges): see"
    attributes = attributes_to_explain(["It cites a source.", "avoid-to-answer", "clarity"])
    found = two_step.locate_words(load_rewriter(lambda _: reply), attributes, ["See Atlas."], False)
    assert found == [[["atlas"], ["see"], []]]


class Reader(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags |= {tag, *(name for name, _ in attrs)}

    def handle_data(self, data):
        self.text += data


hostile = st.lists(
    st.sampled_from(["<script>", "</td>", '" onclick="x', "&lt;", "\x1b[2J", "\u202e", "é", " "])
).map("".join)


@given(hostile, hostile)
def test_any_text_stays_text(old, new):
    found = explain(
        old,
        f"good {old}",
        f"x {new}",
        reward=goodness,
        editor=lambda _: f"y {new}\ud83d",
        attributes=f"It is {old} so.",
    )
    page = Reader(found.to_html())
    assert found.to_html().isascii()
    ours = (
        "div p strong bdi table thead tbody tr th td ins del class style tabindex scope data-label"
    )
    assert page.tags <= set(ours.split())
    assert printable(f"good {old}") in page.text
    assert str(found).replace("\n", "").isprintable()


def sample_sides(rewards, count=4, unanimous=False):
    pairs = pd.read_json(ROOT / "data" / "sample" / "comparisons.jsonl", lines=True)
    return counterfactuals.sides_of(pairs, list(map(load_reward, rewards)), count, unanimous)


def test_models_that_agree_share_their_sides():
    longer, shorter = (lambda p, r: len(r)), (lambda p, r: -len(r))
    assert len(sample_sides([longer, longer])) == 8
    assert len(sample_sides([longer, shorter])) == 16
    with pytest.raises(InputError, match="the rewards disagree"):
        sample_sides([longer, shorter], unanimous=True)


def test_random_requests_differ_and_name_no_attribute():
    requests = [two_step.random_request("one two three four five six seven", i) for i in range(4)]
    assert len(set(requests)) == 4
    assert not any(name in str(requests[0].messages()) for name in explained_attributes())


@pytest.mark.pretrained
def test_mask_and_fill_changes_some_words_and_repeats_itself(monkeypatch, tmp_path):
    text, filler = (
        "The soup was cold,\nand the room was far too loud.",
        "distilbert/distilroberta-base",
    )
    *found, too_long = MaskFiller(filler).fill([text] * 3 + ["a " * 600], range(4))
    assert len({text, *found}) == 4
    assert all(0 < word_changes.distance(text, each) <= 0.6 and "\n" in each for each in found)
    assert too_long is None
    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path))
    assert MaskFiller(filler).fill([text], [1]) == found[1:2]


@pytest.mark.pretrained
def test_distance_and_diversity_equal_those_of_another_encoder_and_a_double_loop():
    from causalpref.models.networks.encoders import load_encoder

    name = "sentence-transformers/all-MiniLM-L6-v2"
    texts = ["The soup was hot.", "Trains run late.", "I like cold soup.", None]
    edits = pd.DataFrame({"text": texts, "call": range(4), "response": "The soup was cold."})
    edits = edits.assign(row=0, reply=0, target=0, method="center", rewrite_hash="")
    found = assessment.measure_edits(edits, name)
    vectors = load_encoder(name, input_format="response").embed(
        [""] * 4, [*texts[:3], "The soup was cold."]
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    gaps = 1 - vectors @ vectors.T
    assert found["semantic"][:3].tolist() == pytest.approx(gaps[3, :3], abs=1e-3)
    pairs = [gaps[i, j] for i in range(3) for j in range(i)]
    assert found["diversity"].mean() == pytest.approx(np.mean(pairs), abs=1e-3)
    assert found.iloc[3][["syntactic", "semantic", "diversity"]].isna().all()
    assert assessment.measure_edits(edits[3:], name)["semantic"].isna().all()


def test_a_pythia_reward_in_open_assistants_layout_is_read_at_its_last_token(tmp_path):
    import safetensors.torch
    import torch
    import transformers

    words = tiny_models.tokenizer(False, "<pad>", False, "right")
    size = tiny_models.SIZE | {"intermediate_size": 64, "initializer_range": 0.2}
    config = transformers.GPTNeoXConfig(vocab_size=len(words), pad_token_id=3, **size)
    body, head = transformers.GPTNeoXModel(config).eval(), torch.nn.Linear(32, 1)
    weights = torch.nn.ModuleDict({"gpt_neox": body, "out_proj": head}).state_dict()
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    saved = {"model_type": "gpt_neox_reward_model", "architectures": ["GPTNeoXRewardModel"]}
    (tmp_path / "config.json").write_text(
        json.dumps(config.to_dict() | saved | {"pooling": "last"})
    )
    words.save_pretrained(tmp_path)

    replies = ["Yes.", "No, not at all."]
    texts = [f"<|prompter|>Well?</s><|assistant|>{reply}</s>" for reply in replies]
    ids = [
        words(text, add_special_tokens=False, return_tensors="pt")["input_ids"] for text in texts
    ]
    expected = [head(body(each)[0][0, -1]).item() for each in ids]
    assert load_reward(tmp_path).score(["Well?"] * 2, replies) == pytest.approx(expected, abs=1e-4)


@pytest.mark.pretrained
def test_a_matched_fill_masks_as_many_words_as_the_edit_that_it_matches_changed():
    side = {"row": 0, "reply": 0, "target": 1}
    sides = pd.DataFrame([side | {"response": "The soup was cold and thin"}])
    sizes = pd.DataFrame(side | {"call": range(4), "syntactic": [0.1667, 0.5, None, 0.8333]})
    edits = counterfactuals.matched_edits(sides, sizes, "distilbert/distilroberta-base")
    assert edits["outcome"].tolist() == ["ok", "ok", "unchanged", "ok"]
    old = sides["response"][0].split()
    changed = [sum(map(str.__ne__, old, text.split())) for text in edits["text"].dropna()]
    # A word stays if nothing but punctuation is likely in its place, as at the end of this text.
    assert all(
        masked - 1 <= count <= masked for count, masked in zip(changed, [1, 3, 5], strict=True)
    )
