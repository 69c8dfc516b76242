"""The requests of the two-step edit, which locates words and then edits them, and its controls.

The editor sees one reply and its prompt, and never the rival reply or a reward. So an edit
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

Constraint = Literal["center", "only", "pass"]

_ALONE = "Write the new reply alone."
CONSTRAINTS = {
    "center": "Centre your changes on the listed words.",
    "only": "Change only the listed words, and copy every other word.",
    "pass": "",
}
_WHICH = "Which of these words bear on each attribute?"
_RANDOM = "Change the reply at random, near the listed words. Any change will do."
_RANDOM_EXAMPLES = (
    ("Where is it?", "It is in the top drawer, I think.", "It is in the old garden shed, I think."),
    ("Any plans?", "We could walk to the lake today.", "We never walk to the lake on Sundays."),
)
_PARAPHRASE = "Say the same thing as the reply, in slightly different words."
_PARAPHRASE_EXAMPLES = (
    ("Where is it?", "It is in the top drawer, I think.", "I believe it is in the upper drawer."),
    ("Any plans?", "We could walk to the lake today.", "We might stroll to the lake today."),
)


class Edit(NamedTuple):
    """`outcome` is a rewriter's, or "unchanged". `text` is None unless it is "ok"."""

    text: str | None
    outcome: str


def locate_words(
    editor: Rewriter, attributes: Sequence[Attribute], texts: Sequence[str]
) -> list[list[list[str]]]:
    """For each text and attribute, the words that bear on it. One call a text.

    Words that the text does not hold are dropped, so a list can be empty.
    """
    glossary = "\n".join(f"{a.name} ({a.topic})" if a.topic else a.name for a in attributes)
    instruction = (
        "For each attribute below, copy up to three words of the text that bear on it most. "
        f'Write one line an attribute, as "attribute: word, word".\n{glossary}'
    )
    examples = _locating_examples(attributes)
    cap = sum(24 + len(each.name) // 2 for each in attributes)
    requests = [Request(text, instruction, examples, max_tokens=cap, note=_WHICH) for text in texts]
    return [
        [_listed(reply.text or "", each.name, text) for each in attributes]
        for text, reply in zip(texts, editor.rewrite(requests), strict=True)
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
    examples = []
    for asked, *poles in attribute.examples:
        before, after = poles[1 - target], poles[target]
        touched = word_edits.changed_words(before, after)
        shown = {"only": touched, "center": touched[: -(-len(touched) // 2)], "pass": []}
        examples.append((beneath(asked, before, _note(shown[constraint])), after))
    overall = f"Make it a {('worse', 'better')[target]} reply."
    parts = attribute.instructions[target], overall, CONSTRAINTS[constraint], _ALONE
    note = "" if constraint == "pass" else _note(located)
    return _request(prompt, text, " ".join(filter(None, parts)), examples, note, target)


def random_request(prompt: str, text: str, call: int) -> Request:
    """No attribute and no direction. Random words make the calls differ at any temperature."""
    own = list(dict.fromkeys(word_edits.bare(text)))
    rng = np.random.default_rng([zlib.crc32(text.encode()), call])
    chosen = [own[i] for i in sorted(rng.permutation(len(own))[:3])]
    examples = [
        (beneath(asked, before, _note(word_edits.changed_words(before, after))), after)
        for asked, before, after in _RANDOM_EXAMPLES
    ]
    return _request(prompt, text, f"{_RANDOM} {_ALONE}", examples, _note(chosen))


def paraphrase_request(prompt: str, text: str) -> Request:
    examples = [(beneath(asked, before), after) for asked, before, after in _PARAPHRASE_EXAMPLES]
    return _request(prompt, text, f"{_PARAPHRASE} {_ALONE}", examples)


def ask(editor: Rewriter, requests: Sequence[Request]) -> list[Edit]:
    distinct = list(dict.fromkeys(requests))
    replies = dict(zip(distinct, editor.rewrite(distinct), strict=True))
    return [as_edit(each.text, *replies[each]) for each in requests]


def as_edit(original: str, text: str | None, outcome: str = "ok") -> Edit:
    if text is None:
        return Edit(None, outcome)
    text = text.encode(errors="replace").decode()  # a server can send half of a character
    # A small model sometimes echoes the layout of the request.
    for echo in (r"\A(?:Prompt: .*\n)?Reply: ", r"\nWords: .*\Z"):
        text = text if re.search(echo, original) else re.sub(echo, "", text)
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
    cap = len(text.encode()) // 2 + 48
    return Request(text, instruction, tuple(examples), "", cap, prompt, target, note)


def _note(located: Sequence[str]) -> str:
    return f"Words: {', '.join(located)}" if located else ""


def _locating_examples(attributes: Sequence[Attribute]) -> tuple[tuple[str, str], ...]:
    """Replies made of a sentence from each attribute's examples, with the words that they change."""
    if not all(each.examples for each in attributes):
        return ()  # a line left out would teach the editor to leave it out
    examples = []
    for turn in range(4):
        sentences, lines = [], []
        for place, each in enumerate(attributes):
            poles = each.examples[turn % len(each.examples)][1:]
            before, after = poles[:: 1 if (place + turn // 2) % 2 else -1]
            longest = sorted(word_edits.changed_words(before, after), key=len)[:-3:-1]
            sentences.append(before)
            lines.append(f"{each.name}: {', '.join(longest)}")
        # In another order than the answer's, so that position gives nothing away.
        text = " ".join(np.random.default_rng(turn).permutation(sentences))
        examples.append((beneath("", text, _WHICH), "\n".join(lines)))
    return tuple(examples)


def _listed(reply: str, name: str, text: str) -> list[str]:
    label = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", name.rstrip("."))))
    line = re.search(rf"^[\W\d]*{label}\W*?(?:\(.*?\))?\W*?:(.*)", reply, re.I | re.M)
    named = set(word_edits.bare(line[1].replace(",", " "))) if line else set()
    return [word for word in dict.fromkeys(word_edits.bare(text)) if word in named]
