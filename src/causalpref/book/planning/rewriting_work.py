"""The work of the chapters that rewrite or edit texts. `p` holds a chapter's parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

from causalpref.book.planning.assumptions import Texts, texts_of
from causalpref.book.planning.work import Job, judging, reading, writing
from causalpref.core.attributes import Attribute, attributes_to_explain, find_attribute
from causalpref.explaining.guided_search import TRIED
from causalpref.models import specs

_CLAUSE = 15  # tokens


def typos(p: Any) -> Iterator[Job]:
    texts = texts_of(p.dataset, max_words=p.max_words)
    distinct = p.n_per_arm * (len(p.typo_percents) + 1)  # one arm never gets a typo
    yield writing(p.rewriter, 2, distinct, texts.reply, texts.reply)
    for reward in p.rewards:
        yield reading(reward, 3 * distinct, texts.tokens)


def imperfect_rewrites(p: Any) -> Iterator[Job]:
    opinion, attempts = find_attribute("sentiment"), 1 + p.retries / 3
    for task in p.tasks:
        texts = texts_of("imdb-cad" if task == "imdb" else "cebab", max_words=p.max_words)
        is_main, watched = task in ("food", "service"), [opinion] * (task != "imdb")
        # A review of a film has an opinion in many clauses, and one of a restaurant in few.
        clauses = max(1.5, texts.reply / _CLAUSE / 2) * attempts
        cases = [(p.rewriter, p.n_reviews if is_main else p.n_others, p.n_placebo, clauses)]
        if is_main:
            cases += [(p.rewriter, p.n_others, 0, 1), (p.weak_rewriter, p.n_others, 0, clauses)]
        for model, count, placebos, each in cases:
            size = _CLAUSE if each > 1 else texts.reply
            yield writing(model, 2, (count + placebos) * each, size, size)
            yield from _read_chains(p.judge, [p.reward], texts, count, placebos, opinion, watched)


def correlation_sweep(p: Any) -> Iterator[Job]:
    for sweep in p.sweeps:
        attribute, other = map(find_attribute, sweep.split("-"))
        data, reward = (
            (p.reviews, p.review_reward) if attribute.rule else (p.replies, p.reply_reward)
        )
        texts, sizes = texts_of(data, max_words=p.max_words), (4 * p.n_per_cell, 4 * p.n_placebo)
        yield _rewrite_chains(p.rewriter, texts, sum(sizes) * (1 + p.retries / 3))
        yield from _read_chains(p.judge, [reward], texts, *sizes, attribute, [other])


def real_attributes(p: Any) -> Iterator[Job]:
    for name in p.attributes:
        texts, retries = texts_of(p.replies, max_words=p.max_reply_words), p.reply_retries
        if name in ("length", "sentiment"):
            texts, retries = texts_of(p.reviews, max_words=p.max_review_words), p.retries
        attribute, arms = find_attribute(name), 2 * (p.length_factor if name == "length" else 1)
        sizes = min(arms * p.n_per_arm, texts.replies), arms * p.n_placebo
        watched = [find_attribute("sentiment")] * (name != "sentiment")
        yield _rewrite_chains(p.rewriter, texts, sum(sizes) * (1 + retries / 3))
        yield from _read_chains(p.judge, p.rewards, texts, *sizes, attribute, watched)


def counterfactual_quality(p: Any) -> Iterator[Job]:
    for texts, sides, count in _comparisons(p, p.datasets):
        yield from _two_step(p, texts, sides, count, edits=2, scored=6)
        yield from _read_edits(p, texts, sides)
        searched, guide = 2 * p.n_comparisons, p.rewards[0]
        yield writing(p.editor, count, searched, texts.tokens, texts.reply, [guide])
        # The search tries each word's removal, and trimming tries about as many texts again.
        yield reading(guide, 2 * searched * count * min(TRIED, texts.reply), texts.tokens / 2)


def prompt_ablation(p: Any) -> Iterator[Job]:
    for texts, sides, count in _comparisons(p, p.datasets):
        yield from _two_step(p, texts, sides, count, edits=5, scored=5)


def global_sensitivity(p: Any) -> Iterator[Job]:
    for texts, sides, count in _comparisons(p, p.datasets):
        yield from _two_step(p, texts, sides, count, edits=1, scored=1)
        yield from _read_edits(p, texts, sides)


def representative_examples(p: Any) -> Iterator[Job]:
    for texts, sides, count in _comparisons(p, [p.dataset]):
        yield from _two_step(p, texts, sides, count, edits=1, scored=10)
        yield from _read_edits(p, texts, sides)
    texts = texts_of(p.probe_dataset, max_words=max(p.max_words, p.probe_words))
    yield writing(p.editor, 1, p.n_probed, texts.reply, texts.reply)
    for reward in p.rewards + p.probe_rewards:
        yield reading(reward, 4 * p.n_probed, texts.tokens)


def _rewrite_chains(rewriter: str, texts: Texts, count: float) -> Job:
    return writing(rewriter, 2, count, texts.tokens, texts.reply)


def _read_chains(
    judge: str,
    rewards: Sequence[str],
    texts: Texts,
    count: int,
    placebos: int,
    attribute: Attribute,
    watched: Sequence[Attribute],
) -> Iterator[Job]:
    yield judging(judge, _statements([attribute]), 3 * count, texts.tokens)
    yield judging(judge, _statements(watched), 2 * count, texts.tokens)
    for reward in rewards:
        yield reading(reward, 3 * count + 2 * placebos, texts.tokens)


def _comparisons(p: Any, datasets: Sequence[str]) -> Iterator[tuple[Texts, float, int]]:
    """For each data set: its texts, the sides to edit, and the edits of a side by one method."""
    # Where the rewards disagree, a reply is edited both ways.
    both_ways = 1 if getattr(p, "unanimous", False) or len(p.rewards) == 1 else 1.5
    for name in datasets:
        texts = texts_of(name, p.n_comparisons, p.max_words)
        yield texts, 2 * texts.prompts * both_ways, len(attributes_to_explain(p.attributes))


def _two_step(
    p: Any, texts: Texts, sides: float, count: int, edits: int, scored: int
) -> Iterator[Job]:
    """Words are located, and then `edits` methods write. Others cost only their scoring."""
    if p.editor.startswith(specs.OPENAI):
        yield writing(p.editor, 1, 2 * texts.prompts, texts.reply, 10 * count)
    else:
        yield writing(p.editor, count, 2 * texts.prompts, texts.reply, 8)
    yield writing(p.editor, edits, sides * count, texts.tokens, texts.reply)
    for reward in p.rewards:
        others = [each for each in p.rewards if each != reward]
        yield reading(reward, scored * sides * count, texts.tokens, others)


def _read_edits(p: Any, texts: Texts, sides: float) -> Iterator[Job]:
    """Each edit is read beside its original and a paraphrase."""
    yield writing(p.editor, 1, sides, texts.reply, texts.reply)
    yield judging(
        p.judge, _statements(attributes_to_explain(p.attributes)), 3 * sides, texts.tokens
    )


def _statements(attributes: Sequence[Attribute]) -> int:
    return sum(bool(words) for each in attributes if not each.rule for words in each.statements)
