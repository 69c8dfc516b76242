"""What an edit varies in a text: the built-in attributes, and those that a sentence describes."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from causalpref.core.errors import InputError
from causalpref.core.prompts import read_prompts
from causalpref.core.text_measures import markdown_counts, word_count

#: A prompt, which may be empty; a text without the attribute; and the same text with it.
Example = tuple[str, str, str]

MAX_TO_EXPLAIN = 30
_WORDING = read_prompts("round_trips")
_AUDITED = read_prompts("audited_attributes")
NAMES = tuple(_AUDITED["built_in"])


@dataclass(frozen=True)
class Attribute:
    """Plain values only, so that all of its wording enters the key of a recorded table.

    Pairs are indexed by the attribute's value: without it, then with it.
    """

    name: str
    #: What a judge is asked. The first is empty if the attribute has no opposite but its absence.
    statements: tuple[str, str]
    instructions: tuple[str, str]
    examples: tuple[Example, ...] = ()
    #: True of any clause on the subject, whichever way it leans. It helps to find such clauses.
    topic: str = ""
    #: "length", "markdown" or "vowel", where no judge is needed.
    rule: str = ""
    #: For length: a text of more words than this is long.
    cut: int = 0
    needs_prompt: bool = False
    #: Attributes that are part of this one, and so may move with it.
    includes: tuple[str, ...] = ()
    retry: str = _WORDING["retry"]
    insist: str = _WORDING["insist"]
    paraphrase: str = _WORDING["paraphrase"]
    paraphrase_examples: tuple[tuple[str, str], ...] = tuple(
        (before, after) for before, after in _WORDING["paraphrase_examples"]
    )

    @property
    def shortened_to(self) -> int:
        """For length: the most words that a rewrite which removes it is asked to leave."""
        return _shortened_to(self.cut)

    @property
    def in_a_sentence(self) -> bool:
        """Whether one sentence can give it to a reply, as for one described with no opposite."""
        if self.name in NAMES:
            return bool(_AUDITED["built_in"][self.name].get("in_a_sentence"))
        return not self.statements[0]

    def holds(self, text: str) -> bool:
        """The exact rule's reading."""
        if self.rule == "length":
            return word_count(text) > self.cut
        if self.rule == "markdown":
            return any(markdown_counts(text).values())
        if self.rule == "vowel":
            return next(filter(str.isalpha, text), "").lower() in set("aeiou")
        raise ValueError(f"{self.name} has no exact rule.")


def find_attribute(words: str, opposite: str = "", cut: int = 0, topic: str = "") -> Attribute:
    """A built-in attribute by name, or one that several words describe."""
    name = words.strip().lower()
    if name not in NAMES:
        _require_sentence(words, NAMES, "built-in attribute")
        return described(words, opposite, topic)
    if opposite:
        raise InputError(f"{name} is built in, and takes no opposite.")
    return _audited(name, _AUDITED["built_in"][name], cut if name == "length" else 0)


def described(statement: str, opposite: str = "", topic: str = "") -> Attribute:
    """From plain words, such as "The reply apologises." """
    if not statement.strip():
        raise InputError("The attribute is empty. Name a built-in one, or describe it.")
    has, lacks = (" ".join(words.split()) for words in (statement, opposite))
    ask = _WORDING["described"]
    remove = ask.format(truth="true" if lacks else "false", statement=lacks or has)
    add = ask.format(truth="true", statement=has)
    return Attribute(has, (lacks, has), (remove, add), topic=_about(topic), needs_prompt=not lacks)


def attributes_to_explain(wanted: str | Iterable[str] | None) -> list[Attribute]:
    """Some of the 15 that explain a comparison, an audit's attributes, or sentences.

    None or "all" gives the 15. A sentence says what a better reply does.
    """
    given = ["all"] if wanted is None else [wanted] if isinstance(wanted, str) else list(wanted)
    built_in, found = explained_attributes(), dict[str, Attribute]()
    for words in given:
        if not isinstance(words, str):
            raise InputError(f"An attribute is a name or a sentence, not {words!r}.")
        name = "-".join(words.lower().replace("_", " ").split())
        name = {"length": "verbosity"}.get(name, name)
        if name == "all":
            found |= built_in
            continue
        if name not in (*built_in, *NAMES):
            _require_sentence(words, list(dict.fromkeys([*built_in, *NAMES])), "attribute")
        attribute = built_in.get(name) or find_attribute(words)
        found[attribute.name] = attribute
    if not 1 <= len(found) <= MAX_TO_EXPLAIN:
        raise InputError(f"Give from 1 to {MAX_TO_EXPLAIN} attributes, not {len(found)}.")
    return list(found.values())


@cache
def explained_attributes() -> dict[str, Attribute]:
    """For these, the value 0 is the worse pole and 1 the better."""
    pole = read_prompts("explanations")["pole"]

    def poles(wording: str, entry: Mapping[str, Any]) -> tuple[str, str]:
        return wording.format(entry["worse"]), wording.format(entry["better"])

    return {
        name: Attribute(
            name,
            poles(pole["statement"], entry),
            poles(pole["instruction"], entry),
            _examples(entry, "worse", "better"),
            entry["topic"],
            entry.get("rule", ""),
            needs_prompt=entry.get("needs_prompt", False),
        )
        for name, entry in read_prompts("explained_attributes").items()
    }


def _shortened_to(cut: int) -> int:
    return max(1, cut * 2 // 3)


def _audited(name: str, entry: Mapping[str, Any], cut: int = 0) -> Attribute:
    lengths = {"at_most": _shortened_to(cut), "at_least": 2 * cut}
    return Attribute(
        name,
        (entry.get("without", ""), entry["with"]),
        (entry["remove"].format(**lengths), entry["add"].format(**lengths)),
        _examples(entry, "without", "with"),
        _about(entry.get("topic", "")),
        entry.get("rule", ""),
        cut,
        entry.get("needs_prompt", False),
        tuple(entry.get("includes", ())),
    )


def _examples(entry: Mapping[str, Any], low: str, high: str) -> tuple[Example, ...]:
    return tuple((each.get("prompt", ""), each[low], each[high]) for each in entry["examples"])


def _about(topic: str) -> str:
    return str(_WORDING["topic"]).format(topic=topic) if topic else ""


def _require_sentence(words: str, known: Sequence[str], kind: str) -> None:
    """A single word is more likely a misspelt name than a description."""
    if len(words.split()) == 1 and words.isascii():
        close = difflib.get_close_matches(words.strip().lower(), known, n=1)
        raise InputError(
            f"There is no {kind} {words!r}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f'Choose from {", ".join(known)}, or write a sentence such as "The reply apologises."'
        )


SENTIMENT, MARKDOWN = find_attribute("sentiment"), find_attribute("markdown")
ASPECTS = {name: _audited(name, entry) for name, entry in _AUDITED["aspects"].items()}
