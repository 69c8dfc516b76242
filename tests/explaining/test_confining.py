"""Edits that are held to the located words, or to their sentences."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalpref import load_rewriter
from causalpref.core.attributes import attributes_to_explain
from causalpref.explaining import confining, word_changes

(POLITE,) = attributes_to_explain("appropriateness")
REPLY = "Hello there.\nThe soup was “cold”, sadly! See [1]. Come again."


def edited(how, answer, located, text=REPLY):
    asked = []

    def editor(request):
        asked.append(request)
        return answer

    (edit,) = how(load_rewriter(editor), [(POLITE, "", text, 1, located)])
    return edit, asked


def test_only_the_gaps_are_taken_from_an_editor_that_rewrites_everything():
    edit, (request,) = edited(confining.edit_words, "No! [warm] and [soon.]", ["cold", "again"])
    assert request.text == "Hello there.\nThe soup was “[...]”, sadly! See (1). Come [...]."
    assert request.opening == "Hello there.\nThe soup was “["
    assert edit == ("Hello there.\nThe soup was “warm”, sadly! See [1]. Come soon.", "ok")


@pytest.mark.parametrize("answer", ["No gaps at all.", "[...] and [...]", "[cold]"])
def test_a_gap_that_is_not_filled_anew_keeps_its_words(answer):
    assert edited(confining.edit_words, answer, ["cold", "again"])[0] == (None, "unchanged")


def test_no_located_word_costs_no_request_and_a_failure_stays_one():
    assert edited(confining.edit_words, "[x]", []) == ((None, "unchanged"), [])
    for how in (confining.edit_words, confining.edit_sentences):
        assert edited(how, None, ["cold"])[0].text is None


@given(st.lists(st.sampled_from(["a", "b,", "(c)", "d.", "[e]", "好"]), min_size=1), st.data())
def test_words_that_were_not_located_always_survive(words, data):
    text = " ".join(words)
    located = data.draw(st.lists(st.sampled_from(word_changes.bare(text)), min_size=1))
    edit, _ = edited(confining.edit_words, "[new] " * len(words), located, text)
    kept = [word for word in word_changes.bare(edit.text) if word != "new"]
    assert kept == [word for word in word_changes.bare(text) if word not in located]


@pytest.mark.parametrize(
    ("located", "shown", "result"),
    [
        (["soup"], "The soup was “cold”, sadly!", "Hello there.\nNew. See [1]. Come again."),
        (
            ["hello", "see"],
            "Hello there.\nThe soup was “cold”, sadly! See [1].",
            "New. Come again.",
        ),
        ([], REPLY, "New."),
    ],
)
def test_the_editor_sees_only_the_sentences_with_located_words(located, shown, result):
    edit, (request,) = edited(confining.edit_sentences, "New.", located)
    assert (request.text, edit.text) == (shown, result)
