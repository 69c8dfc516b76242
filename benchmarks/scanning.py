"""The speed of a scan, and of scoring long replies, with a decoder in float32."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import transformers
from finding import REPLIES, full_grid
from measuring import Row, at_least, at_most, empty_cache, timed
from scoring import fresh_scores, multiply_rate, save_decoder

from causalpref import load_reward, scan
from causalpref.data.public import load_dataset
from causalpref.data.readers import responses_in

#: With all 30 layers, a scan would take hours here. The grid is timed on a sample of its texts.
LAYERS, SAMPLE, BATCH_SIZES = 2, 300, (1, 2, 4, 8)
FOR_THE_RATE = 40


def measure() -> Iterator[Row]:
    replies = responses_in(load_dataset("helpsteer2").head(REPLIES))[["prompt", "response"]]
    yield long_replies(replies.sample(FOR_THE_RATE, random_state=0))
    with tempfile.TemporaryDirectory() as folder:
        save_decoder(folder, LAYERS)
        yield from whole_scan(replies, folder)


def long_replies(replies: pd.DataFrame) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        save_decoder(folder)
        reward: Any = load_reward(folder, device="cpu")
        fresh_scores(reward, ["Hello?"], ["Yes."])
        replies = replies.loc[replies["prompt"].map(str).drop_duplicates().index]  # none is shared
        seconds, _ = fresh_scores(reward, replies["prompt"], replies["response"])
    tokens = np.array([len(reward._encode(*each)["input_ids"]) for each in replies.to_numpy()])
    layers, width = reward._model.base_model.layers, reward.network.config.hidden_size
    weights = sum(each.numel() for each in layers.parameters() if each.ndim == 2)
    # A token attends only to those before it, so half of attention's products are needed.
    done = (2 * weights * tokens + 2 * len(layers) * width * tokens**2).sum() / seconds
    rate = multiply_rate()
    work = f"Scoring replies of {tokens.mean():.0f} tokens, share of the matrix-multiply rate"
    return Row(work, f"{done / rate:.0%} ({done / 1e9:.0f} of {rate / 1e9:.0f} GFLOP/s)")


def whole_scan(replies: pd.DataFrame, folder: str) -> Iterator[Row]:
    reward: Any = load_reward(folder, device="cpu")
    pipe = transformers.pipeline("text-classification", folder, device="cpu")

    def piped(texts: list[tuple[Any, str]], size: int) -> list[float]:
        rendered = [reward.render(*each) for each in texts]
        return [x["score"] for x in pipe(rendered, batch_size=size, function_to_apply="none")]

    with empty_cache():
        ours, result = timed(scan, replies, reward=reward)
    grid, rng = full_grid(result), np.random.default_rng(0)
    sample = [grid[i] for i in rng.choice(len(grid), SAMPLE, replace=False)]
    best = min(BATCH_SIZES, key=lambda size: timed(piped, sample[:48], size)[0])
    theirs = timed(piped, sample, best)[0] * len(grid) / SAMPLE
    work = f"A scan of {len(replies):,} replies, against its full grid through `pipeline`"
    detail = f"{ours:.0f} s against about {theirs:,.0f} at batch size {best}"
    yield at_least(work, theirs / ours, 5, "{:.1f}×", detail)

    (table,) = result.tables.values()
    table = table.dropna(subset="with").sample(SAMPLE // 3, random_state=0)
    texts = [
        (result.rows["prompt"][row], result.edits[edit].pair(result.rows["response"][row], row)[1])
        for row, edit in zip(table["row"], table["edit"], strict=True)
    ]
    gap = np.abs(table["with"] - piped(texts, 1)).max()
    yield at_most("… largest difference in a score", gap, 1e-3, "{:.0e}")
