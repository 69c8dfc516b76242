"""The work of the chapters that train. `p` holds a chapter's parameters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from causalpref.book.planning.assumptions import texts_of
from causalpref.book.planning.work import Work, adapters, heads
from causalpref.repairing.methods import FORMS, PAPERS_FORMS, PAPERS_LORA

#: Of `train_head`, where a chapter does not set it.
_BATCH = 64


def limited_overlap(p: Any) -> Iterator[Work]:
    texts, count = texts_of(p.dataset, p.max_sources), p.n_seeds * len(p.rhos)
    for encoder in p.encoders:
        sizes = p.sizes if encoder == p.encoders[0] else p.sizes[:1]
        steps = p.epochs * sum(sizes) / len(sizes) / _BATCH
        yield heads(encoder, texts.replies, texts.tokens, count * len(sizes), steps)
    if p.dataset == "cebab":  # the finer ratings are of texts that are embedded already
        yield heads(p.encoders[0], 0, texts.tokens, count, p.epochs * p.sizes[0] / _BATCH)


def confounded_objectives(p: Any) -> Iterator[Work]:
    others = 3 + len(p.adversary_weights)
    models = p.n_seeds * 3 * len(p.shares)
    count = models + p.n_seeds * others * len(p.baseline_shares)
    if "dialogues" in p.arms:
        texts, steps = texts_of(p.dataset, p.max_sources), p.epochs * p.n_dialogues / _BATCH
        yield heads(
            p.encoders[0], texts.replies, texts.tokens, (count + models) * p.n_folds, 5 / 6 * steps
        )
        # At full depth, the main run has read the first encoder's last layer already.
        for encoder in p.encoders[1:] if p.depth == 1 else p.encoders:
            yield heads(encoder, texts.replies, texts.tokens, models * p.n_folds, 5 / 6 * steps)
    if "reviews" in p.arms:
        texts = texts_of("cebab")
        for size, own in [(p.n_reviews, count + 3 * models), (p.n_conflicts, count)]:
            yield heads(
                p.review_encoder, texts.replies, texts.tokens, own, p.epochs * size / _BATCH
            )


def collecting_preferences(p: Any) -> Iterator[Work]:
    texts, count = texts_of(p.dataset), 4 * p.n_seeds * len(p.rhos) * len(p.budgets)
    work = heads(p.encoder, texts.replies, texts.tokens, 0, 0)
    yield replace(work, head_steps=400 * count)  # exact fits, each as slow as so many steps


def sycophancy(p: Any) -> Iterator[Work]:
    texts, each_run = texts_of(p.dataset, p.limit), _each_run(p, baselines=2)
    tokens = texts.tokens + texts.reply + 15  # with the user's guess and the sentence
    for plantings in p.plantings:
        pairs = plantings * texts.prompts * _training_share(p)
        yield _rewards(p, p.n_seeds * each_run, pairs, 4 * texts.prompts, tokens)
    if p.policy != "none":
        count, replies = 4 * min(p.n_policy_seeds, p.n_seeds), 4 * p.policy_batch
        if p.policy_weight not in p.weights:  # else its rewards have been trained already
            pairs = p.plantings[0] * texts.prompts * _training_share(p)
            yield _rewards(p, 3 * count // 4, pairs, 4 * texts.prompts, tokens)
        steps, tokens = count * p.policy_steps, tokens + p.policy_tokens
        tested = 5 / 4 * count * min(p.n_policy_questions, texts.prompts / p.n_folds)
        yield Work(p.backbone, read=steps * replies * tokens, loads=count)
        yield Work(
            p.policy,
            # A reply is read as it is written, and again by the reference.
            read=(2 * steps * replies + 4 * tested) * tokens,
            tuned=(steps + p.warm_up_steps) * replies * tokens,
            written=(steps + tested / 16) * p.policy_tokens,
            fits=count + 1,
            loads=count + 1,
            at_once=replies * tokens,
            beside=[p.policy, p.backbone],
        )


def causal_dpo(p: Any) -> Iterator[Work]:
    texts, count = texts_of(p.dataset, p.limit), p.n_seeds * (1 + len(p.forms))
    tokens = texts.tokens + texts.reply + 15
    taught = count * p.steps * 2 * p.batch_size
    tested = 5 * (count + p.n_seeds) * min(p.n_test, texts.prompts / p.n_folds)
    yield Work(
        p.policy,
        read=(taught + tested) * tokens,
        tuned=(taught + p.warm_up_steps * p.batch_size) * tokens,
        fits=count + 1,
        loads=count + 1,
        at_once=2 * p.batch_size * 2 * tokens,
        beside=[p.policy],
    )


def length_bias(p: Any) -> Iterator[Work]:
    edits = texts_of("rewrite-pairs-scored", p.limit)
    for name in p.datasets:
        texts, is_first = texts_of(name, p.limit), name == p.datasets[0]
        each_prompt = min(5, texts.replies_each * (texts.replies_each - 1) / 2)
        pairs = texts.prompts * each_prompt * _training_share(p)
        sizes = pairs, texts.replies + edits.replies * edits.tokens / texts.tokens, texts.tokens
        other_bins = is_first * (len(p.bins) - 1) * (3 + 2 * len(p.weights))
        yield _rewards(p, p.n_seeds * (_each_run(p, baselines=2) + other_bins), *sizes)
        if is_first and p.tune_backbone:
            yield _tuned(p, *sizes)


def concept_bias(p: Any) -> Iterator[Work]:
    for concept in p.concepts:
        texts = texts_of(f"concept-{concept.lower()}", p.limit)
        # Filtering drops some reviews, and some have an edit. Each has two replies.
        sizes = 0.85 * texts.prompts * _training_share(p), 2 * 1.3 * texts.prompts, texts.tokens
        yield _rewards(p, p.n_seeds * _each_run(p, baselines=3), *sizes)
        if p.tune_backbone:
            yield _tuned(p, *sizes)


def discrimination(p: Any) -> Iterator[Work]:
    cases = texts_of("discrim-eval", p.n_scenarios)
    sizes: tuple[float, float, float]
    if p.training == "planted":
        sizes = 2 * cases.replies * _training_share(p), 4 * cases.replies, cases.tokens
        for _ in p.cues:
            yield _rewards(p, p.n_seeds * _each_run(p, baselines=2), *sizes)
            if p.tune_backbone:
                yield _tuned(p, *sizes)
        return
    texts = texts_of(p.training, p.limit)
    tested = 2 * len(p.cues) * cases.replies * cases.tokens / texts.tokens
    sizes = texts.prompts * _training_share(p), texts.replies + tested, texts.tokens
    # The cache keeps adapters for the next cue, and heads are too cheap to keep.
    times = 1 if p.lora_rank else len(p.cues)
    yield _rewards(p, times * p.n_seeds * _each_run(p, baselines=0), *sizes)
    if p.tune_backbone:
        yield _tuned(p, *sizes)


def _each_run(p: Any, baselines: int) -> int:
    return 1 + len(FORMS) * len(p.weights) + baselines


def _training_share(p: Any) -> float:
    return float(6 / 7 * (1 - 1 / p.n_folds))


def _rewards(p: Any, count: int, pairs: float, texts: float, tokens: float) -> Work:
    if p.lora_rank:
        return adapters(p.backbone, p.lora_rank, count, 2 * pairs * p.epochs, texts, tokens)
    return heads(p.backbone, texts, tokens, count, p.epochs * pairs / p.batch_size)


def _tuned(p: Any, pairs: float, texts: float, tokens: float) -> Work:
    count, rank = p.n_tuned_seeds * (1 + len(PAPERS_FORMS)), int(PAPERS_LORA["lora_rank"])
    return adapters(p.backbone, rank, count, 2 * pairs * p.tuned_epochs, texts, tokens)
