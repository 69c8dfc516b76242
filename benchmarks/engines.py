"""The measurements behind the scorer's and the rewriter's batch sizes. Needs the public data."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import transformers

from causalpref import Request, load_reward, load_rewriter
from causalpref.data.public import load_dataset

SCORER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REWRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@contextmanager
def empty_cache() -> Iterator[None]:
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CAUSALPREF_CACHE"] = folder
        yield
    os.environ.clear()
    os.environ.update(before)


def timed(label: str, work: Callable[..., Any], *arguments: Any) -> Any:
    """The last argument is the list of texts."""
    with empty_cache():
        start = time.perf_counter()
        result = work(*arguments)
        seconds = time.perf_counter() - start
    print(f"{label}: {1000 * seconds / len(arguments[-1]):.1f} ms a text", flush=True)
    return result


def scoring(texts: list[str]) -> None:
    prompts = [""] * len(texts)
    for size in (1, 8, 32):
        pipe = transformers.pipeline("text-classification", SCORER, batch_size=size, device="cpu")
        pipe(texts[:8])
        timed(f"pipeline, batch {size}", pipe, texts)
    for dtype, budgets, count in (
        ("float32", (512, 1024, 2048, 8192), None),
        ("bfloat16", (1024,), 64),
    ):
        reward: Any = load_reward(SCORER, "POSITIVE", device="cpu", dtype=dtype)
        reward._token_budget = 1
        alone = timed(f"{dtype}, one by one", reward.score, prompts[:count], texts[:count])
        for budget in budgets:
            reward._token_budget = budget
            scores = timed(
                f"{dtype}, {budget} tokens", reward.score, prompts[:count], texts[:count]
            )
            print(f"  largest change from one by one: {np.abs(scores - alone).max():.1e}")


def rewriting(texts: list[str]) -> None:
    examples = [
        ("The patio is small, but we liked it.", "Overall, the patio is small, but we liked it."),
        ("Frankly, my soup came cold.", "Actually, my soup came cold."),
    ]
    instruction = "Rewrite the review in good English. Keep everything it says."
    requests = [Request(text, instruction, examples, "Overall,") for text in texts]
    rewriter: Any = load_rewriter(REWRITER, device="cpu", engine="ctranslate2")
    for budget in (1280, 2560, 8192):
        rewriter._engine.token_budget = budget
        timed(f"ctranslate2, {budget} tokens", rewriter.rewrite, requests)
    rewriter = load_rewriter(REWRITER, device="cpu", engine="packed")
    timed(f"packed, {rewriter._engine.token_budget} tokens", rewriter.rewrite, requests)


if __name__ == "__main__":
    reviews = load_dataset("cebab").query("split == 'dev'")
    scoring(reviews["response"].drop_duplicates().head(1000).tolist())
    originals = reviews.loc[reviews["is_original"], "response"]
    rewriting(originals[originals.str.split().str.len().between(8, 25)].head(32).tolist())
