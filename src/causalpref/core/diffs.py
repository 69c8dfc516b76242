"""Users' text made safe to print, and the place where two texts differ."""

import re

from rapidfuzz.distance import Indel

# Control codes can drive a terminal, and marks of direction can reorder the words around them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIECE = re.compile(r"[A-Za-z]+|.", re.DOTALL)
_CONTEXT, _LONGEST_CHANGE, _SHORTEST_GAP = 30, 90, 24


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def first_change(original: str, edited: str) -> tuple[str, str, str, str]:
    """Some text before it, what was removed, what was added, and some text after it.

    Each is on one line. A change of spacing alone is made visible.
    """
    old, new = _PIECE.findall(original), _PIECE.findall(edited)
    steps = [step for step in Indel.opcodes(old, new) if step.tag != "equal"]
    if not steps:
        return "", "", "", _start(original, _CONTEXT)
    first = last = steps[0]
    for step in steps[1:]:
        if len("".join(old[last.src_end : step.src_start])) > _SHORTEST_GAP:
            break
        last = step
    before, after = "".join(old[: first.src_start]), "".join(old[last.src_end :])
    changed = (
        "".join(old[first.src_start : last.src_end]),
        "".join(new[first.dest_start : last.dest_end]),
    )
    if changed[0].split() == changed[1].split():
        changed = changed[0].replace(" ", "␣"), changed[1].replace(" ", "␣")
    removed, added = (_start(each, _LONGEST_CHANGE) for each in changed)
    return _start(before[::-1], _CONTEXT)[::-1], removed, added, _start(after, _CONTEXT)


def excerpt_diff(original: str, edited: str) -> str:
    """In the style of `git diff --word-diff`."""
    before, removed, added, after = first_change(original, edited)
    return printable(before + (removed and f"[-{removed}-]") + (added and f"{{+{added}+}}") + after)


def _start(text: str, size: int) -> str:
    if len(text) > size:
        text = re.sub(r"(?<= )[A-Za-z]+$", "", text[:size]) + "…"
    return text.replace("\r", "").replace("\n", "↵")
