"""A text's length and its Markdown, by exact rules."""

import re
from collections.abc import Sequence
from statistics import median

_MARKS = {
    "bold type": r"\*\*[^*\s][^*\n]*\*\*",
    "code": r"`[^`\n]+`|^```",
    "tables": r"^\|.*\|$",
    "links": r"\]\(http",
}
_MARKDOWN = {
    "headings": re.compile(r"^ {0,3}#{1,6} +\S", re.MULTILINE),
    "items": re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) +\S", re.MULTILINE),
    "marks": re.compile("|".join(_MARKS.values()), re.MULTILINE),
}
_KINDS = {"headings": _MARKDOWN["headings"], "lists": _MARKDOWN["items"]} | {
    name: re.compile(pattern, re.MULTILINE) for name, pattern in _MARKS.items()
}
_SIGNS = re.compile(r"^[ \t]*(?:[-+#]+|\d+[.)]) |[*`|\s]", re.MULTILINE)
#: Scripts with no spaces between words. A Chinese or Japanese character counts as a word, and so
#: do four letters of Thai, Lao, Tibetan, Burmese or Khmer.
_CHARACTERS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_LETTERS = "\u0e00-\u109f\u1780-\u17ff"
_UNSPACED = re.compile(f"[{_CHARACTERS}{_LETTERS}]")
_WORD = re.compile(rf"[{_CHARACTERS}]|[{_LETTERS}]{{1,4}}|[^\W{_CHARACTERS}{_LETTERS}]+")
_TOKEN = re.compile(rf"{_WORD.pattern}|\S")


def word_count(text: str) -> int:
    if text.isascii():
        return len(text.split())
    return sum(len(_WORD.findall(each)) if _UNSPACED.search(each) else 1 for each in text.split())


def tokens(text: str) -> list[re.Match[str]]:
    """Its words, and every other sign that is not a space."""
    return list(_TOKEN.finditer(text))


def printed_length(text: str) -> int:
    """In characters, without spaces and the signs of Markdown."""
    return len(_SIGNS.sub("", text))


def markdown_kinds(text: str) -> set[str]:
    return {name for name, pattern in _KINDS.items() if pattern.search(text)}


def markdown_counts(text: str) -> dict[str, int]:
    return {name: len(pattern.findall(text)) for name, pattern in _MARKDOWN.items()}


def median_words(texts: Sequence[str]) -> int:
    return int(median(map(word_count, texts)))
