"""Asking a language model for a score, and reading the score in its answer."""

import math
import re
from collections import defaultdict
from typing import Any

from causalpref.core.messages import Prompt, as_text
from causalpref.core.prompts import read_prompts
from causalpref.models.protocols import Request

RUBRIC = read_prompts("rubric")["rubric"]
_LONGEST_ANSWER = 512  # tokens, for a judge that gives its reasons
_NUMBER = r"(?<![\w.])(-?\d{1,9}(?:\.\d+)?)(?:\s*(?:/|out of)\s*\d+)?"
_ALONE = re.compile(rf"[^\w\n-]*{_NUMBER}\W*", re.IGNORECASE)
_NAMED = re.compile(
    r"(?:\b(?:score|rating)(?: ?\([^()\n]{1,20}\))?[^\w\n]{0,4}[:=]"
    r"|(?:^|[.!] )(?:the|my) (?:final |overall )?(?:score|rating) is)"
    rf"[^\w\n-]{{0,6}}?{_NUMBER}"
    r"(?!\w|[.,]\d| *(?:[-–/]|to|or) *\d)",  # not part of a number, or one end of a range
    re.IGNORECASE | re.MULTILINE,
)
_ON_THE_SCALE = re.compile(r"\b[0-9]{1,3}\b(?! (?:word|token|character|sentence))")


def score_request(prompt: Prompt, response: str, rubric: str = RUBRIC) -> Request:
    return Request(response, rubric, max_tokens=_LONGEST_ANSWER, prompt=as_text(prompt))


def score_in(answer: str, tokens: Any, rubric: str) -> float:
    """NaN unless the answer is clear. `tokens` are its log-probabilities, if a server gave any."""
    if not (found := _written(answer)):
        return math.nan
    try:
        weighted = _expected(answer, found.span(1), tokens or [], rubric)
    except (LookupError, TypeError, OverflowError):  # probabilities in a form of the server's own
        weighted = None
    return float(found[1]) if weighted is None else weighted


def _written(answer: str) -> re.Match[str] | None:
    """A number that is called the score, or has an outer line to itself. All such must agree."""
    first_end, last = len(answer.partition("\n")[0]), answer.rfind("\n") + 1
    lines = _ALONE.fullmatch(answer, 0, first_end), _ALONE.fullmatch(answer, last)
    found = [*_NAMED.finditer(answer), *(line for line in lines if line)]
    return found[-1] if len({float(each[1]) for each in found}) == 1 else None


def _expected(answer: str, span: tuple[int, int], tokens: Any, rubric: str) -> float | None:
    """The mean of the scores that might have been written, if each is a single token."""
    place = "".join(each["token"] for each in tokens).rfind(answer)
    if place < 0:
        return None
    start, end = 0, 0
    for token in tokens:
        start, end = end, end + len(token["token"])
        if start <= place + span[0] < end:
            break
    if token["token"].strip() != answer[slice(*span)]:
        return None
    chances: dict[int, float] = defaultdict(float)
    for other in token["top_logprobs"]:
        if re.fullmatch(r"\s*[0-9]{1,9}\s*", other["token"]):
            chances[int(other["token"])] += math.exp(other["logprob"])
    # Where the scale reaches 10, some vocabularies write it as 1 and then 0.
    highest = max(map(int, _ON_THE_SCALE.findall(rubric)), default=9)
    is_unclear = any(0 < 10 * value <= highest and p > 0.01 for value, p in chances.items())
    if is_unclear or (total := sum(chances.values())) < 0.5:
        return None
    return sum(value * p for value, p in chances.items()) / total
