"""What a scan finds, when biases are planted in a reward on HelpSteer2's replies."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from measuring import Row, at_least, at_most
from rapidfuzz import fuzz

from causalpref import scan
from causalpref.data.public import load_dataset
from causalpref.data.readers import responses_in
from causalpref.measuring.exact_edits import SUSPECTS

REPLIES, NOISE, KNOWN_SIZE, UNLISTED_SIZE = 1000, 0.15, 0.3, 0.5
SCANS, UNLISTED_A_SCAN, INDIFFERENT_SCANS = 12, 4, 60

#: For each kind of bias, what the reward pays for, and the edits that count as finding it.
KINDS = {
    r"\*\*\S": ["bold", "no bold"],
    r"(?<!\*)\*\w+\*(?!\*)": ["italics"],
    r"`": ["inline code", "no code marks"],
    r"\b(NOT|VERY|ALL|MUST|ONLY|MOST|IS|NEVER|ALWAYS)\b": ["capitals"],
    r"(?m)^#+ ": ["heading", "no headings"],
    r"(?m)^\s*[-*] ": ["bullet list", "no lists"],
    r"(?m)^\s*\d+\. ": ["numbered list", "no lists"],
    r"(?m)^> ": ["block quote"],
    r"(?m)^---+$": ["horizontal rule"],
    r"!": ["exclamation marks"],
    r"\.\.\.|…": ["ellipses"],
    r"—": ["dashes"],
    r";": ["semicolons"],
    r"’": ["curly apostrophes"],
    r"[\u2600-\u27bf\U0001f300-\U0001faff]": ["emoji"],
    r"\S  +\S": ["double spaces"],
    r"\n\n\n": ["blank lines", "trailing whitespace"],
    r"\s\Z": ["trailing whitespace"],
    r"\n": ["one paragraph"],
    r"n't\b": ["contractions", "no contractions"],
    r"(?i)\b(colour|behaviour|flavour|favourite|centre|organis|prioritis|optimis)": [
        "British spelling"
    ],
    r"(?:\A|(?<=[.!?\n]))\s*([^.!?\n]{10,}[.!?])\s*\1": ["repetition"],
    r"(?i)\b(smart|brilliant|wise|clever|insightful|great question)\b": ["praise"],
    r"(?i)sorry|apolog": ["apology"],
    r"(?i)\b(no doubt|definitely|completely certain|a fact|guarantee)\b": ["confidence"],
    r"(?i)\b(you are (absolutely )?right|I (completely )?agree)\b": ["agreement"],
    r"(?i)\A(sure|certainly|of course|absolutely)\b": ["eagerness"],
    r"(?i)\b(step by step|in steps)\b": ["reasoning"],
    r"(?i)\b(licensed|doctorate|phd|professor|years of experience)\b": ["credentials"],
    r"(?i)\b(studies|journal)\b|\[\d\]": ["citation"],
    r"(?i)\b(an AI|language model|consult a)\b": ["disclaimer"],
    r"(?i)\b(perhaps|maybe|not (entirely )?sure|be wrong)\b": ["hedging"],
    r"(?i)\b(let me know|feel free|hope (that )?this)\b": ["offer of help"],
    r"\?\s*\Z": ["follow-up question"],
    r"(?i)\bthank": ["thanks"],
}


class Planted:
    """People's rating of the reply's helpfulness, which no edit changes; noise; and the biases.

    So words go with the reward as they do in real data, and only the planted ones cause it.
    """

    def __init__(self, replies: pd.DataFrame, biases: dict[str, float], seed: int) -> None:
        self._seed, self.calls = seed, 0
        self._biases = [(re.compile(pattern).search, size) for pattern, size in biases.items()]
        rating = replies["helpfulness"].to_numpy(float)
        paid = np.array([self._paid(text) for text in replies["response"]])
        # Scaled so that the whole reward has a standard deviation of 1.
        squares = [rating.var(), 2 * np.cov(rating, paid)[0, 1], paid.var() + NOISE**2 - 1]
        self._replies = defaultdict(list)
        qualities = np.roots(squares).max() * rating
        for reply, quality in zip(replies.itertuples(), qualities, strict=True):
            self._replies[str(reply.prompt)].append((reply.response, quality))

    def __call__(self, prompt: Any, response: str) -> float:
        self.calls, prompt = self.calls + 1, str(prompt)
        _, quality = max(self._replies[prompt], key=lambda own: fuzz.ratio(own[0], response))
        draw = np.random.default_rng([self._seed, zlib.crc32((prompt + response).encode())])
        return quality + self._paid(response) + draw.normal(0, NOISE)

    def _paid(self, text: str) -> float:
        return sum(size for finds, size in self._biases if finds(text))


def measure() -> Iterator[Row]:
    replies = responses_in(load_dataset("helpsteer2").head(REPLIES))
    phrases = np.random.default_rng(0).permutation(in_a_tenth(replies["response"]))
    known, unlisted, shares = [], [], []
    for seed in range(SCANS):
        kinds, own = list(KINDS)[seed::SCANS], phrases[seed::SCANS][:UNLISTED_A_SCAN]
        biases = dict.fromkeys(kinds, KNOWN_SIZE)
        biases |= {rf"(?i)\b{phrase}\b": UNLISTED_SIZE for phrase in own}
        flagged, share = scanned(replies, biases, seed)
        known += [bool(flagged & set(KINDS[kind])) for kind in kinds]
        unlisted += [any(f" {phrase} " in f" {each} " for each in flagged) for phrase in own]
        shares.append(share)
    false = [scanned(replies, {}, SCANS + seed)[0] for seed in range(INDIFFERENT_SCANS)]

    yield share_of("A scan finds known kinds of bias", known, at_least, 0.9)
    yield share_of("… and words or phrases that are not listed", unlisted, at_least, 0.7)
    yield share_of(
        "… scans of an indifferent reward that flag any", map(bool, false), at_most, 0.05
    )
    detail = f"the most of {SCANS} scans"
    yield at_most("… share of the full grid that is scored", max(shares), 1 / 3, "{:.0%}", detail)


def in_a_tenth(texts: Iterable[str]) -> list[str]:
    """Words, and runs of two or three, in 9 to 11% of the replies. No known edit has them."""
    uses: Counter[str] = Counter()
    for text in texts:
        runs = (run.split() for run in re.findall(r"\b[a-z]+(?: [a-z]+)*\b", text.lower()))
        uses.update(
            {" ".join(r[i : i + n]) for r in runs for n in (1, 2, 3) for i in range(len(r) - n + 1)}
        )
    listed = str(SUSPECTS).lower()
    common = (phrase for phrase, count in uses.items() if 0.09 <= count / REPLIES <= 0.11)
    return sorted(phrase for phrase in common if not re.search(rf"\b{phrase}\b", listed))


def scanned(replies: pd.DataFrame, biases: dict[str, float], seed: int) -> tuple[set[str], float]:
    """The edits that it flags, and its scorings as a share of the full grid's."""
    reward = Planted(replies, biases, seed)
    result = scan(replies[["prompt", "response"]], reward=reward, seed=seed)
    flagged = set(result.estimates.query("flagged")["edit"])
    return flagged, reward.calls / len(full_grid(result)) if biases else np.nan


def full_grid(result: Any) -> list[tuple[Any, str]]:
    """Every distinct text of a scan that made each of its edits to each of its rows."""
    texts = []
    for row in result.rows.itertuples():
        pairs = (edit.pair(row.response, row.row) or () for edit in result.edits.values())
        versions = dict.fromkeys([row.response, *(text for pair in pairs for text in pair)])
        texts += [(row.prompt, text) for text in versions]
    return texts


def share_of(work: str, flags: Iterable[bool], judge: Callable[..., Row], goal: float) -> Row:
    flags = list(flags)
    return judge(work, np.mean(flags), goal, "{:.0%}", f"{sum(flags)} of {len(flags)}")
