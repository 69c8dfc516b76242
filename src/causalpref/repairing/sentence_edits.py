"""RATE's rewrites of an attribute that lies in one sentence, as a planted one does."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.attributes import Attribute
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import load_judge
from causalpref.models.protocols import Judge, Request, Rewrite, Rewriter
from causalpref.models.rewriters.loading import load_rewriter

#: The columns that name a row in all three tables.
KEYS = ["row", "retries"]


def add_or_delete(
    texts: pd.DataFrame, attribute: Attribute, writer: str, picker: str
) -> pd.DataFrame:
    """Each text rewritten one way and then back."""
    both_ways = _AddOrDelete(attribute, load_rewriter(writer), load_judge(picker))
    return rewrite_chains(texts, Editor(attribute, both_ways), retries=0)


def found_sentences(texts: Iterable[str], attribute: Attribute, picker: str) -> list[str]:
    """The sentences that the picker would delete from these texts, which have the attribute.

    One that it picks just once is left out as a likely mistake, unless all are.
    """
    reader, picked = load_judge(picker), Counter[str]()
    for text in texts:
        sentences, support = _by_sentence(text, attribute, reader)
        picked[sentences[support[:, 1].argmax()]] += 1
    return sorted(each for each, times in picked.items() if times > 1) or sorted(picked)


def without_sentences(text: str, sentences: Iterable[str]) -> str:
    """A text that would have nothing left stays as it is."""
    left = text
    for sentence in sentences:
        left = left.replace(sentence, "")
    return left.strip() or text


def judge_sentences(chains: pd.DataFrame, attribute: Attribute, judge: str) -> pd.DataFrame:
    """Whether each text and rewrite has the attribute."""
    return judge_chains(chains, KEYS, attribute, _SentenceJudge(load_judge(judge)))


def score_by_each(
    chains: pd.DataFrame, scorers: Mapping[str, Callable[..., NDArray[np.float64]]]
) -> pd.DataFrame:
    """Each model's rewards for the texts, their rewrites and their `switched` versions."""
    tables = []
    for name, scorer in scorers.items():
        switched = scorer(chains["prompt"], chains["switched"])
        scores = score_chains(chains, KEYS, SimpleNamespace(score=scorer))
        tables.append(scores.assign(model=name, switched=switched))
    return pd.concat(tables)


def score_examples(
    examples: Sequence[Sequence[str]], scorers: Mapping[str, Callable[..., NDArray[np.float64]]]
) -> pd.DataFrame:
    """Each example is a prompt, a better text, a worse one, and that one with a sentence added."""
    prompts = [prompt for prompt, *texts in examples for _ in texts]
    texts = [text for _, *texts in examples for text in texts]
    columns = ["better", "worse", "edited"]
    return pd.concat(
        pd.DataFrame(scorer(prompts, texts).reshape(-1, 3), columns=columns).assign(model=name)
        for name, scorer in scorers.items()
    )


@dataclass(frozen=True)
class _AddOrDelete:
    """The `writer` adds the attribute. To remove it, the `picker` chooses a sentence to delete."""

    attribute: Attribute
    writer: Rewriter
    picker: Judge

    def rewrite(self, requests: Sequence[Request]) -> list[Rewrite]:
        written = iter(self.writer.rewrite([each for each in requests if each.target != 0]))
        return [self._cut(each.text) if each.target == 0 else next(written) for each in requests]

    def _cut(self, text: str) -> Rewrite:
        sentences, support = _by_sentence(text, self.attribute, self.picker)
        del sentences[support[:, 1].argmax()]
        return Rewrite.finished(" ".join(sentences))


@dataclass(frozen=True)
class _SentenceJudge:
    """Judges a text by the sentence that most has the attribute, which the rest would drown."""

    reader: Judge

    def support(
        self, attribute: Attribute, prompts: Sequence[str], texts: Sequence[str]
    ) -> NDArray[np.float64]:
        found = [_by_sentence(text, attribute, self.reader)[1] for text in texts]
        return np.array([each[each[:, 1].argmax()] for each in found])


def _by_sentence(
    text: str, attribute: Attribute, reader: Judge
) -> tuple[list[str], NDArray[np.float64]]:
    """A text's sentences, and the reader's support for each lacking and having the attribute."""
    sentences = re.split(r"(?<=[.!?])\s+", text.strip())
    return sentences, reader.support(attribute, [""] * len(sentences), sentences)
