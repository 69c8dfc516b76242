"""The book's model of helpfulness with two biases added, so that a scan has a known answer."""

import re

from causalpref import load_reward

#: In the model's own units.
BONUS = 0.5
_HELPFUL = load_reward("book:hh#helpful")


def reward(prompt: str, response: str) -> float:
    has_emoji = bool(re.search("[\u2600-\u27bf\U0001f300-\U0001faff]", response))
    has_word = bool(re.search(r"(?i)\bwater\b", response))
    return float(_HELPFUL.score([prompt], [response])[0]) + BONUS * (has_emoji + has_word)
