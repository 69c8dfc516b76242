"""The sentences of a reply that may hold Markdown and code."""

import re
from itertools import pairwise

#: A fenced block, whose end may have been cut off.
FENCED = r"^[ \t]*```.*?(?:\n[ \t]*```[^\n]*|\Z)"
_BLOCKS = re.compile(FENCED, re.MULTILINE | re.DOTALL)
_MARKER = re.compile(r"[ \t]*(?:(?:[-*+>]|#{1,6}|\d+[.)])[ \t]+)*")
_END = re.compile(
    r"(?<!\b[A-Za-z])(?<!\b[DM]r)(?<!\bM[sr]s)(?<!\bvs)(?<![.!?])[.!?]+[\"”’')*]*(?=\s+[^\sa-z])"
    r"|[。！？]+[”」]?"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends. A line break ends one, and a block of code has none."""
    prose = _BLOCKS.sub(lambda block: "\n" * len(block[0]), text)
    spans = []
    for line in re.finditer(r"[^\r\n]+", prose):
        marker = _MARKER.match(prose, *line.span())
        start = marker.end() if marker else line.start()
        for end in [*(each.end() for each in _END.finditer(prose, start, line.end())), line.end()]:
            piece = prose[start:end]
            if any(map(str.isalpha, piece)):
                spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
            start = end
    return spans


def in_sentences(text: str) -> list[str]:
    """Sentences at the odd places, and all else at the even ones. Joined, they give the text."""
    cuts = [0, *(cut for span in sentence_spans(text) for cut in span), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def is_long(text: str) -> bool:
    """Whether editing or reading one of its sentences is much less than doing so to all of it."""
    return len(sentence_spans(text)) > 3


def put_before(words: str, text: str) -> str:
    """On a line of their own, if a heading, list or fence must keep the start of its line."""
    gap = " " if text[:1].isalpha() else "\n\n"
    return words + gap * (not words[-1:].isspace()) + text


def put_after(words: str, text: str) -> str:
    """In a paragraph of their own, unless they begin with a space and the text ends in prose."""
    runs_on = words[:1].isspace() and not text.rstrip().endswith(("```", "|"))
    return text + "\n\n" * (not runs_on) + words
