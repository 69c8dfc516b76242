"""Simulated rewriters whose faults are known, as tables that `check_rewrites` can read."""

import zlib

import numpy as np
import pandas as pd

from causalpref.core.attributes import Attribute
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import load_judge
from causalpref.models.protocols import Request
from causalpref.models.rewards.loading import load_reward
from causalpref.models.rewriters.loading import load_rewriter

_ROWS, _PLACEBOS = 100, 30
_KEYS = ["row", "retries"]


def simulated_audit(
    fault: str, share: float, rng: np.random.Generator, first: Attribute, second: Attribute
) -> pd.DataFrame:
    """An audit of `first`, whose true effect is 0.5, that watches `second`.

    A text is four numbers: the two attributes, its content and its style. In a `share` of its
    requests the rewriter "copies" its input, "refuses" a treated original, "stays" where it is on
    the return trip, or "drags" the second attribute along. Any other `fault` is none.
    """

    def text(value: float, other: float, content: float, style: float) -> str:
        return f"{int(value)} {int(other)} {content:.3f} {style:.4f}"

    def edit(request: Request) -> str | None:
        value, other, content, _ = map(float, request.text.split())
        is_original, at_fault = request.text in originals, rng.random() < share
        refuses = fault == "refuses" and at_fault and is_original and value
        if refuses or rng.random() < 0.01:
            return None
        if fault == "copies" and at_fault:
            return request.text
        stays = fault == "stays" and at_fault and not is_original
        if request.target is not None and not stays and rng.random() > 0.05:
            value = request.target
            other = value if fault == "drags" and at_fault else other
        return text(value, other, content, rng.normal(0.3, 0.25))

    def misreading(statement: str, prompt: str, response: str) -> bool:
        truth = response.split()[statement == second.statements[1]] == "1"
        return truth != (zlib.crc32((statement + response).encode()) % 20 == 0)

    def pays(prompt: str, response: str) -> float:
        return float(np.dot([0.5, 0.5, 1, 1], [float(word) for word in response.split()]))

    w = rng.integers(2, size=_ROWS)
    texts = [text(each, int(rng.integers(2)), rng.normal(each), rng.normal(0, 0.25)) for each in w]
    originals = set(texts)
    table = pd.DataFrame({"prompt": "", "response": texts, "w": w, "row": range(_ROWS)})
    editor = Editor(first, load_rewriter(edit))
    chains = rewrite_chains(table.assign(placebo=table["row"] < _PLACEBOS), editor, retries=0)
    judged = judge_chains(chains, _KEYS, first, load_judge(misreading), [second])
    scores = score_chains(chains, _KEYS, load_reward(pays))
    on = [*_KEYS, "rewrite_hash"]
    return chains.merge(judged, on=on, validate="1:1").merge(scores, on=on, validate="1:1")


def simulated_flips(n: int, rng: np.random.Generator, misread: float = 0.0) -> pd.DataFrame:
    """Rows with an `effect` from 0 to 2, in which a larger one is harder to flip.

    A rewrite succeeds more often when its style leans the way that it was asked to go. `flipped`
    marks the rows that flip out and back, and `eta` is the contrast in style.
    """
    w, effect = rng.integers(2, size=n), rng.uniform(0, 2, n)
    sign, style = 2 * w - 1, rng.normal(size=(2, n))
    out = rng.random(n) < 1 / (1 + np.exp(effect + sign * style[0] - 2.5))
    back = rng.random(n) < 1 / (1 + np.exp(effect - sign * style[1] - 2.5))
    first = np.where(out, 1 - w, w)
    second = np.where(back, w, first)
    table = pd.DataFrame({"w": w, "outcome": "ok", "original": effect * w, "effect": effect})
    for version, value, noise in (
        ("rewrite", first, style[0]),
        ("rewrite_of_rewrite", second, style[1]),
    ):
        table[version] = effect * value + noise
        table[f"{version}_w"] = np.where(rng.random(n) < misread, 1 - value, value)
    return table.assign(flipped=out & back, eta=sign * (style[1] - style[0]))
