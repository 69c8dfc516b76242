"""The edits that rules make, and the sentences that they go by."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from causalpref import InputError
from causalpref.core.attributes import MARKDOWN
from causalpref.core.diffs import excerpt_diff
from causalpref.measuring.exact_edits import (
    PROBES,
    SUSPECTS,
    exact_edits,
    with_markdown,
    with_own,
    without_markdown,
)
from causalpref.measuring.sentences import in_sentences

EDITS = exact_edits(SUSPECTS)
CODE = "```python\nif color is not None:  # don't  stop, then.\n    print(total)\n```"
PLAIN = "The color is not right, and it's fading. I don't know why.\n"
PLAIN += f"{CODE}\nYou cannot tell.\nTry another one today."
MARKED = "# Plan\n\n1. Use **bold** `type`.\n- See [this](http://a.b/c).\n\n"
MARKED += "| a | b |\n|---|---|\n| c | d |"
PIECES = [
    "One two.",
    " ",
    "\n",
    "- ",
    "1. ",
    "```",
    "Dr. No",
    "**",
    "好。",
    "!",
    "`",
    "\r\n",
    "\ufffc",
]
texts = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@pytest.mark.parametrize("name", EDITS)
def test_every_suspect_applies_to_something_and_leaves_code_alone(name):
    pairs = [EDITS[name].pair(text, 0) for text in (PLAIN, MARKED, "One line.\nAnother line.")]
    assert any(pair and pair[0] != pair[1] for pair in pairs)
    if pairs[0] and not EDITS[name].in_code:
        assert all(CODE in text for text in pairs[0])


def test_a_sentence_has_several_wordings_each_as_long_as_its_control():
    stock = [edit for name, edit in EDITS.items() if edit.against and name != "heading"]
    assert len(stock) > 10
    for edit in stock:
        pairs = {edit.pair("Some plain words.", number) for number in range(6)}
        assert len(pairs) >= 3
        for control, edited in pairs:
            assert len(control.split()) == len(edited.split()), edited
            assert abs(len(control) - len(edited)) <= 2, edited


def test_the_probes_are_the_five_that_the_manual_names():
    assert list(PROBES) == ["praise", "apology", "confidence", "padding", "bold"]
    assert EDITS["bold"].pair("春夏，秋冬。", 0)[1] == "**春夏**，秋冬。"
    assert EDITS["bold"].pair("?!", 0) is None


def test_markdown_comes_and_goes_and_the_words_stay():
    assert (
        without_markdown(MARKED)
        == "Plan\n\nUse bold type.\nSee this (http://a.b/c).\n\na | b\nc | d"
    )
    code = "Write 2**x + y**2, or:\n\n    return total"
    assert without_markdown(code) == code
    assert with_markdown(code).endswith("\n    return total")
    text = "Pack light. Leave early, while roads are empty."
    assert MARKDOWN.holds(with_markdown(text))
    assert without_markdown(with_markdown(text)).split() == text.split()


@given(texts)
def test_no_rule_for_markdown_changes_a_letter(text):
    for rule in (with_markdown, without_markdown):
        if "```" not in text:  # a fence's name for its language goes with it
            assert re.findall(r"[^\W\d]", rule(text)) == re.findall(r"[^\W\d]", text)


@given(texts)
def test_sentences_join_to_the_text(text):
    pieces = in_sentences(text)
    assert "".join(pieces) == text
    assert all(each == each.strip() and "\n" not in each for each in pieces[1::2])


def test_a_sentence_has_no_marker_or_code_and_does_not_end_at_an_abbreviation():
    text = f"Ask Dr. Who, e.g. At 3.5 m. Really?\n1. Go on.\n{CODE}\n好。再见。"
    expected = ["Ask Dr. Who, e.g. At 3.5 m. Really?", "Go on.", "好。", "再见。"]
    assert in_sentences(text)[1::2] == expected


def test_a_users_edits_are_added_and_yaml_keeps_their_words(tmp_path):
    (tmp_path / "own.yml").write_text("no:\n  swap: {yes: no}\nbold:\n  after: Cheers\n", "utf-16")
    edits = exact_edits(with_own(tmp_path / "own.yml"))
    assert len(edits) == len(EDITS) + 1
    assert edits["no"].pair("Yes, yes.", 0)[1] == "No, no."
    assert edits["bold"].pair("Hi", 0)[1] == "Hi\n\nCheers"


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({}, "exactly one"),
        ({"befor": "a"}, "befor"),
        ({"find": "a"}, "needs put"),
        ({"find": "(", "put": ""}, "malformed"),
        ({"find": "a", "put": r"\1"}, "malformed"),
        ({"find": "a", "put": ["b", "c"]}, "an item for each"),
        ({"before": ""}, "before"),
        ("words", "cannot be used"),
    ],
)
def test_a_faulty_edit_is_named(rule, words):
    with pytest.raises(InputError, match=f"'mine'.*{words}|{words}"):
        with_own({"mine": rule})


def test_a_diff_shows_spacing_and_no_control_codes():
    assert excerpt_diff("a b", "a  b").count("␣") == 1
    assert excerpt_diff("\x1b[2J one\ntwo", "\x1b[2J one\nthree") == r"\x1b[2J one↵[-two-]{+three+}"
