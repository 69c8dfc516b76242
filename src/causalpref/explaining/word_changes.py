"""An edit as changes to words: how large it is, where it falls, and parts of it."""

import re
import string
from collections.abc import Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

# Chinese and Japanese are written without spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")
MARKS = string.punctuation + "“”‘’…"


class Hunk(NamedTuple):
    """A run of words that an edit kept or changed, with the space that goes before each."""

    before: str
    after: str
    changed: bool


def spaced_words(text: str) -> list[str]:
    """Joined, they give the text again, less any space at its end."""
    return _WORD.findall(text.rstrip())


def words(text: str) -> list[str]:
    return [word.strip() for word in spaced_words(text)]


def bare(text: str) -> list[str]:
    """Its words without their case or the punctuation around them."""
    return list(filter(None, (word.strip(MARKS).casefold() for word in words(text))))


def distance(original: str, edited: str) -> float:
    """Levenshtein's distance in words, over the longer text's count, so from 0 to 1."""
    return Levenshtein.normalized_distance(words(original), words(edited))


def hunks(original: str, edited: str) -> list[Hunk]:
    # Each first word gets a space too, as it need not stay first in a mixture of the two texts.
    old, new = (spaced_words(" " + text.strip()) for text in (original, edited))
    found = []
    steps = Indel.opcodes(words(original), words(edited))
    for changed, group in groupby(steps, lambda step: step.tag != "equal"):
        run = list(group)
        before = old[run[0].src_start : run[-1].src_end]
        after = new[run[0].dest_start : run[-1].dest_end]
        found.append(Hunk("".join(before), "".join(after), changed))
    return found


def with_only(parts: Iterable[Hunk], applied: Collection[int]) -> str:
    """The original, with just the hunks at these places applied."""
    return "".join(h.after if i in applied else h.before for i, h in enumerate(parts)).strip()


def changed_words(original: str, edited: str) -> list[str]:
    """The original's words that the edit touched. An insertion touches the word beside it."""
    parts, touched = hunks(original, edited), []
    for place, part in enumerate(parts):
        touched += _touched(parts, place) if part.changed else []
    return list(dict.fromkeys(touched))


def _touched(parts: list[Hunk], place: int) -> list[str]:
    if own := bare(parts[place].before):
        return own
    if place:
        return bare(parts[place - 1].before)[-1:]
    return bare("".join(part.before for part in parts))[:1]
