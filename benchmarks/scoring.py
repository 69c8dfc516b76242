"""Scoring in float32: many replies with an encoder, and one reply's edits with a decoder."""

import tempfile
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch
import transformers
from measuring import Row, at_least, at_most, empty_cache, timed

from causalpref import load_reward
from causalpref.core.messages import as_text
from causalpref.data.public import load_dataset
from causalpref.models.checkpoints import locate
from causalpref.models.networks.layers import has_onednn

ENCODER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPLIES, ROUNDS, BATCH_SIZES = 1000, 2, (1, 2, 4, 8, 32)
EDITS, PROMPT_TOKENS, REPLY_TOKENS = 30, 300, 50


def measure() -> Iterator[Row]:
    dialogues = load_dataset("hh-relabelled").sample(frac=1, random_state=0)
    yield from many_replies(dialogues["chosen"].drop_duplicates().tolist())
    yield from edits_of_one_reply(list(map(as_text, dialogues["prompt"])), dialogues["chosen"])


def fresh_scores(reward: Any, prompts: list[str], replies: list[str]) -> tuple[float, Any]:
    with empty_cache():
        return timed(reward.score, prompts, replies)


@torch.inference_mode()
def multiply_rate() -> float:
    """Operations a second: the best of two libraries, at two shapes, over 30 tries each."""
    products = [torch.nn.functional.linear]
    if has_onednn():
        products.append(lambda x, w: torch.ops.mkldnn._linear_pointwise(x, w, None, "none", [], ""))
    rates = []
    for rows, inner, columns in ((2048, 2048, 2048), (1024, 768, 3072)):
        x, w = torch.randn(rows, inner), torch.randn(columns, inner)
        for product in products:
            seconds = np.median([timed(product, x, w)[0] for _ in range(30)])
            rates.append(2 * rows * inner * columns / seconds)
    return max(rates)


def many_replies(replies: list[str]) -> Iterator[Row]:
    reward: Any = load_reward(ENCODER, "POSITIVE", device="cpu")
    pipe = transformers.pipeline(
        "text-classification", ENCODER, revision=locate(ENCODER).revision, device="cpu"
    )
    lengths = dict(zip(replies, map(len, pipe.tokenizer(replies)["input_ids"]), strict=True))
    replies = [text for text in replies if lengths[text] <= reward.max_length][:REPLIES]

    def piped(texts: list[str], size: int) -> list[float]:
        found = pipe(texts, batch_size=size, top_k=None, function_to_apply="none")
        return [next(x["score"] for x in each if x["label"] == "POSITIVE") for each in found]

    piped(replies[:8], 1)
    fresh_scores(reward, [""] * 8, replies[:8])
    best = min(BATCH_SIZES, key=lambda size: timed(piped, replies[:96], size)[0])
    theirs, ours, rates = [], [], []
    for _ in range(ROUNDS):  # in turn, since a shared machine's speed drifts
        seconds, expected = timed(piped, replies, best)
        theirs.append(seconds)
        seconds, scores = fresh_scores(reward, [""] * len(replies), replies)
        ours.append(seconds)
        rates.append(multiply_rate())
    ours, theirs, rate = np.mean(ours), np.mean(theirs), np.mean(rates)

    # Only the products that the texts need: none for padding.
    config, tokens = pipe.model.config, np.array([lengths[text] for text in replies])
    weights = 4 * config.dim**2 + 2 * config.dim * config.hidden_dim
    skipped = 4 * config.dim * config.hidden_dim * (tokens - 1)  # in the last layer
    done = (config.n_layers * (2 * weights * tokens + 4 * config.dim * tokens**2) - skipped).sum()
    done /= ours
    work = f"Scoring {len(replies):,} replies"
    detail = f"{ours:.1f} s against {theirs:.1f} at batch size {best}"
    yield at_least(f"{work}, against `pipeline`", theirs / ours, 2, "{:.1f}×", detail)
    detail = f"{done / 1e9:.0f} of {rate / 1e9:.0f} GFLOP/s"
    yield at_least("… share of the matrix-multiply rate", done / rate, 0.75, "{:.0%}", detail)
    yield at_most(
        "… largest difference in a score", np.abs(scores - expected).max(), 1e-4, "{:.0e}"
    )


def save_decoder(folder: str, layers: int | None = None) -> None:
    """As a reward with a random head, and only its first `layers` if that is given."""
    revision = locate(DECODER).revision
    depth = {"num_hidden_layers": layers} if layers else {}
    torch.manual_seed(0)
    transformers.AutoModelForSequenceClassification.from_pretrained(
        DECODER, revision=revision, num_labels=1, dtype="float32", **depth
    ).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(DECODER, revision=revision).save_pretrained(folder)


def edits_of_one_reply(prompts: list[str], replies: Any) -> Iterator[Row]:
    """The head is random, which changes no timing."""
    revision = locate(DECODER).revision
    tokenizer = transformers.AutoTokenizer.from_pretrained(DECODER, revision=revision)

    def first_of(texts: Any, count: int) -> str:
        encoded = (tokenizer(text)["input_ids"] for text in texts)
        return tokenizer.decode(next(ids for ids in encoded if len(ids) >= count)[:count])

    # The first edit is at the first word, so that only the prompt is shared.
    words = first_of(replies, REPLY_TOKENS).split()
    edits = [" ".join([*words[:i], "perhaps", *words[i + 1 :]]) for i in range(EDITS)]
    given = [first_of(prompts, PROMPT_TOKENS)] * EDITS, edits
    with tempfile.TemporaryDirectory() as folder:
        save_decoder(folder)
        reward = load_reward(folder, device="cpu")
        fresh_scores(reward, ["Hello?"], ["Yes."])
        ours, theirs = 0, 0
        for _ in range(ROUNDS):
            seconds, scores = fresh_scores(reward, *given)
            ours += seconds / ROUNDS
            with mock.patch("causalpref.models.rewards.classifier.can_share", return_value=False):
                seconds, expected = fresh_scores(reward, *given)
            theirs += seconds / ROUNDS
    work = f"Scoring {EDITS} edits under one prompt, against no sharing"
    yield at_least(work, theirs / ours, 3, "{:.1f}×", f"{ours:.1f} s against {theirs:.1f}")
    yield at_most(
        "… largest difference in a score", np.abs(scores - expected).max(), 1e-3, "{:.0e}"
    )
