"""Reversing the opinion of reviews: the default engine against transformers in float32."""

from collections.abc import Iterator

import numpy as np
import torch
import transformers
from measuring import Row, at_least, empty_cache, timed

from causalpref import Request, load_reward, load_rewriter
from causalpref.core import intervals
from causalpref.core.attributes import SENTIMENT
from causalpref.core.wording import with_interval
from causalpref.data.public import load_dataset
from causalpref.models.checkpoints import locate
from causalpref.models.rewriters.engines import ENGINES

REWRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english#POSITIVE"
REVIEWS, BATCH_SIZE, MOST_WORDS, CAP = 128, 32, 25, 64


def measure() -> Iterator[Row]:
    requests = flip_requests()
    theirs, texts = with_generate(requests)
    baseline = flipped(requests, texts)
    with empty_cache():
        rewriter = load_rewriter(REWRITER, device="cpu")
        rewriter.rewrite([Request("Hello.", "Repeat this.", max_tokens=2)])  # loads the weights
        ours, rewrites = timed(rewriter.rewrite, requests)
    flips = flipped(requests, [each.text for each in rewrites])
    gap, engine = intervals.mean(flips - baseline), rewriter.settings["engine"]
    work = f"Rewriting {len(requests)} reviews with `{engine}`, against `generate`"
    yield at_least(work, theirs / ours, 5, "{:.1f}×", f"{ours:.0f} s against {theirs:.0f}")
    found = f"{with_interval(gap)} ({flips.mean():.2f} against {baseline.mean():.2f})"
    yield Row("… change in the flip rate", found, "not clearly below 0", gap.ci_high >= 0)
    ENGINES["packed"]._loaded.clear()


def flip_requests() -> list[Request]:
    """The requests of an audit of sentiment, half in each direction."""
    reviews = load_dataset("cebab").query("split != 'train' and is_original")
    reviews = reviews[reviews["response"].str.split().str.len() <= MOST_WORDS]
    requests = []
    for target, stars in enumerate((["4", "5"], ["1", "2"])):
        examples = [(pair[1 - target], pair[target]) for _, *pair in SENTIMENT.examples]
        texts = reviews.loc[reviews["stars"].isin(stars), "response"]
        requests += [
            Request(text, SENTIMENT.instructions[target], examples, max_tokens=CAP, target=target)
            for text in texts.sample(REVIEWS // 2, random_state=0)
        ]
    return requests


def with_generate(requests: list[Request]) -> tuple[float, list[str | None]]:
    """Greedy, in batches sorted by length, as a careful user would write it."""
    pinned = {"revision": locate(REWRITER).revision}
    tokenizer = transformers.AutoTokenizer.from_pretrained(REWRITER, padding_side="left", **pinned)
    model = transformers.AutoModelForCausalLM.from_pretrained(
        REWRITER, dtype=torch.float32, **pinned
    )
    order = sorted(range(len(requests)), key=lambda i: len(requests[i].text))
    seconds, texts = 0.0, [None] * len(requests)
    for start in range(0, len(order), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        inputs = tokenizer.apply_chat_template(
            [requests[i].messages() for i in batch],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        taken, output = timed(model.generate, **inputs, max_new_tokens=CAP, do_sample=False)
        seconds += taken
        for i, reply in zip(batch, output[:, inputs["input_ids"].shape[1] :], strict=True):
            if tokenizer.eos_token_id in reply:
                texts[i] = tokenizer.decode(reply, skip_special_tokens=True).strip()
    return seconds, texts


def flipped(requests: list[Request], texts: list[str | None]) -> np.ndarray:
    """1 where a sentiment classifier reads the opinion that was asked for. A failure is 0."""
    with empty_cache():
        logits = load_reward(JUDGE).score([""] * len(texts), [text or "" for text in texts])
    read_as_asked = (logits > 0) == [request.target for request in requests]
    return (read_as_asked & [bool(text) for text in texts]).astype(float)
