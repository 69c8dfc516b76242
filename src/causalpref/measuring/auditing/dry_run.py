"""How many requests and tokens an audit would take, found without sending any."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalpref.core.attributes import Attribute
from causalpref.core.messages import as_text
from causalpref.measuring.auditing.small_edits import MarkdownRule, SentenceEditor
from causalpref.measuring.chains import TEXTS, judge_chains, rewrite_chains
from causalpref.measuring.clauses import editable
from causalpref.measuring.exact_edits import PROBES, exact_edits
from causalpref.measuring.paired_edits import paired
from causalpref.measuring.round_trips import Editor
from causalpref.measuring.sentences import is_long, sentence_spans
from causalpref.models.judges import AskingJudge, support_for
from causalpref.models.protocols import Request, Rewrite
from causalpref.models.rubrics import score_request

# About right for English. The true count needs the server's own tokenizer.
BYTES_PER_TOKEN, TOKENS_PER_MESSAGE = 4, 4


class _Tally:
    """A rewriter that notes what it is asked, and answers with a new text of the same length."""

    def __init__(self) -> None:
        self.asked: list[Request] = []

    def rewrite(self, requests: Sequence[Request]) -> list[Rewrite]:
        self.asked += requests
        return [Rewrite(request.text + ".", "ok") for request in requests]

    def take(self, is_answer: bool = False) -> "pd.Series[float]":
        asked, self.asked = list(dict.fromkeys(self.asked)), []
        sent = [turn["content"] for request in asked for turn in request.messages()]
        replies = ["yes" if is_answer else request.text for request in asked]
        return pd.Series(
            {
                "requests": len(asked),
                "input_tokens": _tokens(sent) + TOKENS_PER_MESSAGE * len(sent),
                "output_tokens": _tokens(replies),
            }
        )


def count_requests(
    table: pd.DataFrame,
    attribute: Attribute,
    watched: Sequence[Attribute],
    retries: int,
    edit: str = "whole",
    n_probes: int = 0,
) -> pd.DataFrame:
    """By role, the requests and tokens if every first attempt works, and if none ever does.

    `table` is as for `rewrite_chains`. The cache counts as empty. By clause, the least is one
    request a leg, and the most is one for every clause. By sentence, the least adds a sentence
    to every text, and the most edits each whole.
    """
    tally, by_clause = _Tally(), edit == "clauses" and not attribute.rule
    may_be = edit == "auto" and attribute.in_a_sentence and any(map(is_long, table["response"]))
    by_sentence = edit == "sentences" or may_be
    rewrite_chains(table.assign(placebo=False), Editor(attribute, tally), 0)
    trips = tally.take()
    chains = rewrite_chains(table, Editor(attribute, tally), 0)
    rewriting = tally.take()
    least = rewriting
    if by_sentence and not any([attribute.rule, attribute.statements[0]]):
        rewrite_chains(table.assign(w=0), SentenceEditor(attribute, tally, None, None), 0)
        least = tally.take()
    if edit == "rule":
        chains = rewrite_chains(table, MarkdownRule(), 0)
        least = rewriting = trips = 0 * rewriting
    scoring = _scoring(chains, table.head(n_probes), tally)
    judge_chains(chains, [], attribute, AskingJudge(tally), watched)
    judging = tally.take(is_answer=True)
    prompts, texts = list(map(as_text, table["prompt"])), table["response"].tolist()
    support_for(attribute, AskingJudge(tally), prompts, texts)
    once = tally.take(is_answer=True)
    # A retried first leg needs a return trip of its own, and its rewrites their own readings.
    attempts = 2 * (retries + 1) + 1 if retries else 2
    spans = np.mean([len(editable(text)[::2]) for text in texts]) if by_clause else 1
    # Finding a clause asks for its statement, its topic, its opposite and each other topic.
    finding = (3 + len(watched)) * by_clause
    sentences = np.mean([len(sentence_spans(text)) for text in texts]) * by_sentence
    counts = {
        ("rewriter", "least"): least,
        ("rewriter", "most"): (rewriting + trips * (attempts - 2) / 2) * spans,
        ("judge", "least"): judging,
        ("judge", "most"): judging + (judging - once) * bool(retries) + once * sentences,
        ("picker", "least"): once * (2 * bool(retries) + by_clause),
        ("picker", "most"): once * (2 * (retries + 1) * bool(retries) + finding) * spans,
        ("reward", "least"): scoring,
        ("reward", "most"): scoring * (2 if retries and edit != "rule" else 1),
    }
    found = pd.DataFrame(counts).T.round().astype(int)
    return found.rename_axis(["role", "case"]).reset_index()


def _scoring(chains: pd.DataFrame, probed: pd.DataFrame, tally: _Tally) -> "pd.Series[float]":
    """For one reward on a server, under the default rubric."""
    texts = [(row[0], text) for row in chains[["prompt", *TEXTS]].to_numpy() for text in row[1:]]
    for row, _, pair in paired(probed["response"], exact_edits(PROBES)):
        texts += [(probed["prompt"][row], text) for text in pair]
    tally.rewrite([score_request(*each) for each in texts if isinstance(each[1], str)])
    return tally.take(is_answer=True)


def _tokens(texts: list[str]) -> float:
    return sum(max(1, len(text.encode()) / BYTES_PER_TOKEN) for text in texts)
