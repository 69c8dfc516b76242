"""Words and phrases that go with a high or low reward, as edits that put them into a reply."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from causalpref.core.text_measures import tokens, word_count
from causalpref.measuring.exact_edits import Pair
from causalpref.measuring.sentences import put_after, put_before, sentence_spans

LONGEST, LONGEST_EXTENDED, LONGEST_WORD = 3, 12, 30
#: A candidate is in at least this share of the replies, and in three, and at most in that share.
RAREST, COMMONEST = 0.02, 0.6
#: A phrase takes in a neighbouring word that stands there in this share of its uses.
_USUALLY = 0.8
_FILLERS_PER_LENGTH = 30


@dataclass(frozen=True)
class Insertion:
    """A phrase put into a reply that lacks it, against unremarkable words of the same lengths.

    Either one reads oddly there, so the reward's dislike of that cancels.
    """

    phrase: str
    #: "start" or "end", if that is where the phrase usually stands. Else before the last sentence.
    place: str
    fillers: tuple[str, ...]

    def pair(self, text: str, number: int) -> Pair | None:
        if is_in(self.phrase, text):
            return None
        return self._put(self._control(number), text), self._put(self.phrase, text)

    def _put(self, words: str, text: str) -> str:
        if self.place == "end":
            return put_after(f" {words}", text)
        if self.place == "start" or not (spans := sentence_spans(text)):
            return put_before(words, text)
        return f"{text[: spans[-1][0]]}{words} {text[spans[-1][0] :]}"

    def _control(self, number: int) -> str:
        rng, control = np.random.default_rng(number), self.phrase
        others = [each for each in self.fillers if each not in self.phrase.lower()] or ["x"]
        for word in filter(lambda token: _is_word(token[0]), tokens(self.phrase)):
            size = len(word[0])
            alike = [each for each in others if len(each) == size] or others
            filler = (alike[rng.integers(len(alike))] * size)[:size]
            filler = filler.capitalize()[:size] if word[0][0].isupper() else filler
            control = control[: word.start()] + filler + control[word.end() :]
        return control


def is_in(phrase: str, text: str) -> bool:
    """In any letter case, and not as part of a longer word."""
    name = name_of(phrase)
    # Not \b, since Chinese has no space before a Latin word.
    start = "(?<![a-z0-9])" * name[0].isascii()
    end = "(?![a-z0-9])" * name[-1].isascii()
    return bool(re.search(start + re.escape(name) + end, text.lower()))


def name_of(phrase: str) -> str:
    words = [token for token in tokens(phrase) if _is_word(token[0])]
    return phrase[words[0].start() : words[-1].end()].lower()


def candidates(texts: Sequence[str], rewards: np.ndarray, count: int) -> list[Insertion]:
    """About `count` phrases, from the most strongly associated with the reward at equal length."""
    split = [tokens(text) for text in texts]
    try:
        counter = CountVectorizer(analyzer=_phrases_in, binary=True)
        present = counter.fit_transform(split).tocsc().astype(float)
    except ValueError:  # the texts have no words
        return []
    names, uses = counter.get_feature_names_out(), np.ravel(present.sum(axis=0))
    strength = np.abs(_association(present, rewards, texts))
    usable = (uses >= max(3, RAREST * len(texts))) & (uses <= COMMONEST * len(texts))
    ranked = [k for k in np.argsort(-strength, kind="stable") if usable[k]]
    words = [k for k in np.argsort(strength, kind="stable") if names[k].isalpha() and uses[k] > 1]
    fillers = _by_length([names[k] for k in words[: len(words) // 2 + 1]])

    found: dict[str, Insertion] = {}
    for k in ranked[:count]:
        rows = present[:, k].nonzero()[0]
        places = [place for row in rows for place in _places(split[row], names[k])[:1]]
        for form in (places, _extended(places)):
            phrase = Counter(map(_written, form)).most_common(1)[0][0]
            found.setdefault(phrase, Insertion(phrase, _usual_place(form), fillers))
        if len(found) >= count:
            break
    return list(found.values())


def without_overlaps(effects: "pd.Series[float]") -> list[str]:
    """From the largest effect down. Of two that nest, the shorter stays if it does as well."""
    sizes = effects.abs().sort_values(ascending=False, kind="stable")
    kept: list[str] = []
    for phrase, size in zip(sizes.index, sizes, strict=True):
        as_good = [each for each in sizes.index[sizes >= 0.7 * size] if is_in(each, phrase)]
        shortest = min(as_good or [phrase], key=len)
        if not any(is_in(shortest, each) or is_in(each, shortest) for each in kept):
            kept.append(shortest)
    return kept


#: A text's tokens, and the first and the one past the last of a phrase among them.
_Place = tuple[list[re.Match[str]], int, int]


def _is_word(token: str) -> bool:
    """An emoji counts too."""
    return token[0].isalnum() or (ord(token[0]) >= 0x2600 and not 0x3000 <= ord(token[0]) <= 0xFFFF)


def _phrases_in(split: list[re.Match[str]]) -> list[str]:
    words = [each[0].lower() for each in split]
    edges = [_is_word(word) and len(word) <= LONGEST_WORD for word in words]
    return [
        " ".join(words[first : first + size])
        for size in range(1, LONGEST + 1)
        for first in range(len(words) - size + 1)
        if edges[first] and edges[first + size - 1]
    ]


def _association(present: np.ndarray, rewards: np.ndarray, texts: Sequence[str]) -> np.ndarray:
    """Each phrase's correlation with the reward, when the logarithm of length is held equal."""
    length = np.log1p([word_count(text) for text in texts])
    controls = np.column_stack([np.ones(len(texts)), length - length.mean()])
    basis = controls / np.maximum(np.linalg.norm(controls, axis=0), 1e-9)
    left = rewards - basis @ (basis.T @ rewards)
    squares = np.ravel(present.sum(axis=0)) - ((present.T @ basis) ** 2).sum(axis=1)
    return np.asarray(present.T @ left / np.sqrt(np.maximum(squares, 1e-9)))


def _by_length(words: list[str]) -> tuple[str, ...]:
    groups = defaultdict(list)
    for word in words:
        groups[len(word)].append(word)
    return tuple(word for group in groups.values() for word in group[:_FILLERS_PER_LENGTH])


def _places(split: list[re.Match[str]], name: str) -> list[_Place]:
    wanted, words = name.split(" "), [each[0].lower() for each in split]
    starts = (i for i, word in enumerate(words) if word == wanted[0])
    return [(split, i, i + len(wanted)) for i in starts if words[i : i + len(wanted)] == wanted]


def _written(place: _Place) -> str:
    split, first, end = place
    return split[first].string[split[first].start() : split[end - 1].end()]


def _extended(places: list[_Place]) -> list[_Place]:
    """With what nearly always stands beside it, such as the rest of a stock sentence."""
    enough = max(3, _USUALLY * len(places))
    for left, right in ((0, 1), (1, 0)):
        while places[0][2] - places[0][1] < LONGEST_EXTENDED:
            wider = defaultdict(list)
            for split, first, end in places:
                if first - left >= 0 and end + right <= len(split):
                    place = split, first - left, end + right
                    crosses = (left and split[first - 1][0] in ".!?") or (
                        right and split[end - 1][0] in ".!?"
                    )
                    if not crosses and "\n" not in _written(place):
                        wider[_written(place).lower()].append(place)
            if len(best := max(wider.values(), key=len, default=[])) < enough:
                break
            places = best
    return places


def _usual_place(places: list[_Place]) -> str:
    if 2 * sum(first == 0 for _, first, _ in places) > len(places):
        return "start"
    return "end" if 2 * sum(end >= len(s) - 1 for s, _, end in places) > len(places) else "inside"
