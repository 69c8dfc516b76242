"""One score for each distinct text in a whole audit or scan, whose stages each load the reward."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalpref.core.messages import Prompt
from causalpref.models.protocols import checked_pairs
from causalpref.models.rewards.loading import load_reward

_known: ContextVar[dict[Any, dict[str, float]]] = ContextVar("scores by reward")


@contextmanager
def one_run() -> Iterator[None]:
    """Scores are forgotten when it ends, since nothing can tell when a function has changed."""
    token = _known.set(_known.get({}))
    try:
        yield
    finally:
        _known.reset(token)


class RememberingReward:
    def __init__(self, model: Any, trust_remote_code: bool, concurrency: int | None) -> None:
        self._reward = load_reward(
            model, trust_remote_code=trust_remote_code, concurrency=concurrency
        )
        self._scores = _known.get({}).setdefault(model if isinstance(model, str) else id(model), {})
        self.settings = getattr(self._reward, "settings", None)

    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        pairs = checked_pairs(prompts, responses)
        keys = list(map(repr, pairs))
        if new := {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in self._scores}:
            asked, texts = map(list, zip(*new.values(), strict=True))
            self._scores |= zip(new, self._reward.score(asked, texts), strict=True)
        return np.array([self._scores[key] for key in keys], dtype=float)
