"""The requests of the two-step edit, which locates words and then edits them, and its controls.

The editor sees one reply, perhaps with its prompt, and never its rival or a reward. So an edit
serves every model and chapter that needs it, through the cache.
"""

import re
import zlib
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from causalpref.attributes import Attribute
from causalpref.methods import word_edits
from causalpref.models.rewriters import Request, Rewriter, beneath, opens_with_refusal
from causalpref.qualities import QUALITIES

Constraint = Literal["center", "only", "pass"]

_ALONE = "Keep what you can of its wording, and write the edited text alone."
CONSTRAINTS = {"center": "Focus on: {}", "only": "Change only the words: {}", "pass": ""}
_RANDOM = "Rewrite it with some random change of meaning, and without the words: {}"
_RANDOM_EXAMPLES = (
    ("It is in the top drawer, I think.", "It is in the old garden shed, I think."),
    ("We could walk to the lake today.", "We never walk to the lake on Sundays."),
    ("Do you mean the red one? I can check.", "Do you mean a large one? I can sing."),
)
_PARAPHRASE = "Say the same in slightly different words."
_PARAPHRASE_EXAMPLES = (
    ("It is in the top drawer, I think.", "I believe it is in the upper drawer."),
    ("We could walk to the lake today.", "We might stroll to the lake today."),
    ("Do you mean the red one? I can check.", "Is it the red one you mean? I can look."),
)
_ECHO = re.compile(r"\A(?:Prompt: .*\n)?Reply: ")
_RANDOMISES = "You rewrite a text as asked, and never copy it. Write the new text alone."
_EDITS = f"You edit a text as asked. {_ALONE}"


class Edit(NamedTuple):
    """`outcome` is a rewriter's, or "unchanged". `text` is None unless it is "ok"."""

    text: str | None
    outcome: str


def locate_words(
    editor: Rewriter, attributes: Sequence[Attribute], texts: Sequence[str]
) -> list[list[list[str]]]:
    """For each text and attribute, the words that bear on it and that the text really holds.

    It takes one call a text. A model on this machine is asked about each attribute apart, with
    examples, since a small one cannot keep to a list.
    """
    if "engine" in getattr(editor, "settings", {}):
        requests = [_locate_one(each, text) for text in texts for each in attributes]
        replies = iter(editor.rewrite(requests))
        return [[_held(next(replies).text or "", text) for _ in attributes] for text in texts]
    instruction = (
        "For each attribute below, copy up to three words of the text that bear on it most. "
        'Write one line an attribute, as "attribute: word, word".\n'
    ) + "\n".join(map(_glossed, attributes))
    cap = sum(24 + len(each.name) // 2 for each in attributes)
    answers = editor.rewrite([Request(text, instruction, max_tokens=cap) for text in texts])
    return [
        [_held(_line_for(each.name, answer.text or ""), text) for each in attributes]
        for text, answer in zip(texts, answers, strict=True)
    ]


def edit_request(
    attribute: Attribute,
    prompt: str,
    text: str,
    target: int,
    located: Sequence[str],
    constraint: str = "center",
) -> Request:
    """`target` is 1 for a better reply and 0 for a worse. With no words located, it is `pass`."""
    constraint = constraint if located else "pass"

    def note(words: Sequence[str]) -> str:
        # Below the text, since a small model heeds only what it has just read.
        pointer = CONSTRAINTS[constraint].format(", ".join(words))
        return f"{attribute.instructions[target]} {pointer}".strip()

    examples = []
    for asked, *poles in attribute.examples:
        before, after = poles[1 - target], poles[target]
        touched = word_edits.changed_words(before, after)
        shown = touched if constraint == "only" else sorted(touched, key=len)[-2:]
        examples.append((beneath(asked * attribute.needs_prompt, before, note(shown)), after))
    instruction = (
        f"You edit a text as asked, to make it a {('worse', 'better')[target]} one. {_ALONE}"
    )
    prompt *= attribute.needs_prompt
    return _request(prompt, text, instruction, examples, note(located), target)


def random_request(text: str, call: int) -> Request:
    """No attribute and no direction. Random words make the calls differ at any temperature."""

    def note(words: Sequence[str]) -> str:
        return _RANDOM.format(", ".join(words))

    own = list(dict.fromkeys(word_edits.bare(text)))
    rng = np.random.default_rng([zlib.crc32(text.encode()), call])
    examples = [
        (beneath("", before, note(word_edits.changed_words(before, after))), after)
        for before, after in _RANDOM_EXAMPLES
    ]
    return _request(
        "", text, _RANDOMISES, examples, note([own[i] for i in rng.permutation(len(own))[:2]])
    )


def paraphrase_request(text: str) -> Request:
    examples = [(beneath("", before, _PARAPHRASE), after) for before, after in _PARAPHRASE_EXAMPLES]
    return _request("", text, _EDITS, examples, _PARAPHRASE)


def ask(editor: Rewriter, requests: Sequence[Request]) -> list[Edit]:
    distinct = list(dict.fromkeys(requests))
    replies = dict(zip(distinct, editor.rewrite(distinct), strict=True))
    return [as_edit(each.text, *replies[each]) for each in requests]


def as_edit(original: str, text: str | None, outcome: str = "ok") -> Edit:
    if text is None:
        return Edit(None, outcome)
    text = text.encode(errors="replace").decode()  # a server can send half of a character
    # A small model sometimes echoes the layout of the request.
    text = text if _ECHO.match(original) else _ECHO.sub("", text)
    if word_edits.words(text) == word_edits.words(original):
        return Edit(None, "unchanged")
    if opens_with_refusal(text) and not opens_with_refusal(original):
        return Edit(None, "refused")
    return Edit(text, "ok") if text.strip() else Edit(None, "empty")


def _request(
    prompt: str,
    text: str,
    instruction: str,
    examples: Sequence[tuple[str, str]],
    note: str = "",
    target: int | None = None,
) -> Request:
    # Room for a short reply to become a full one.
    cap = len(text.encode()) // 3 + 36
    return Request(text, instruction, tuple(examples), "", cap, prompt, target, note)


def _glossed(attribute: Attribute) -> str:
    built_in = attribute.name in QUALITIES
    return f"{attribute.name} ({attribute.topic})" if built_in else attribute.name


def _locate_one(attribute: Attribute, text: str) -> Request:
    examples = []
    for place, (_, *poles) in enumerate(attribute.examples):
        for before, after in (poles, poles[::-1])[:: 1 if place % 2 else -1]:
            touched = word_edits.changed_words(before, after)
            longest = sorted(touched, key=len)[-2:]
            examples.append((before, ", ".join(word for word in touched if word in longest)))
    instruction = f"Copy the two words of the text that bear most on {_glossed(attribute)}."
    note = f"Two words on {attribute.name}?"
    shown = tuple((beneath("", before, note), words) for before, words in examples)
    return Request(text, instruction, shown, max_tokens=12, note=note)


def _line_for(name: str, answer: str) -> str:
    label = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", name.rstrip("."))))
    line = re.search(rf"^[^\n:a-z]*{label}\W*?(?:\(.*?\))?\W*?:(.*)", answer, re.I | re.M)
    return line[1] if line else ""


def _held(listed: str, text: str) -> list[str]:
    named = set(word_edits.bare(listed.replace(",", " ")))
    return [word for word in dict.fromkeys(word_edits.bare(text)) if word in named]
