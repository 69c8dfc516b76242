"""Reading once, in a decoder, the tokens with which several texts begin.

That is their prompt, and for edits of one reply, all that comes before each edit.
"""

import copy
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from causalpref.models.networks.input_formats import shared_length

#: Architectures whose cache is known to give the outputs of a plain pass. Each has a test.
DECODERS = ("gemma", "gemma2", "gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3")
#: A token in the cache costs about this much less memory than one that is being read.
CACHED_TOKENS_PER_TOKEN = 16


def can_share(model: Any) -> bool:
    # A repository's own class may read the prompt's tokens or states, as a gate does.
    native = type(model).__module__.startswith("transformers.")
    # These change every position's angle once a text passes some length.
    rope = str(getattr(model.config, "rope_parameters", ""))
    steady = "dynamic" not in rope and "longrope" not in rope
    return native and steady and model.config.model_type in DECODERS


class SharedPrefix:
    """The first `length` tokens of some texts, which are equal and go on from `shorter`."""

    def __init__(self, length: int = 0, shorter: "SharedPrefix | None" = None) -> None:
        self.length, self._shorter = length, shorter
        self._caches: dict[int, Any] = {}

    def skipped(self, model: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        """A batch's inputs, with the model's keys and values in place of those tokens."""
        if not self.length:
            return inputs
        ids = inputs["input_ids"]
        if id(model) not in self._caches:
            # From the longest that has been read, so that a chain of prefixes is no recursion.
            read = self._shorter
            while read and id(model) not in read._caches:
                read = read._shorter
            given = (read or NOTHING_SHARED).skipped(model, {"input_ids": ids[:1, : self.length]})
            self._caches[id(model)] = model.base_model(**given, use_cache=True)["cache"]
        cache = copy.deepcopy(self._caches[id(model)])  # a pass appends to it
        cache.batch_repeat_interleave(len(ids))
        return inputs | {"input_ids": ids[:, self.length :], "cache": cache}


NOTHING_SHARED = SharedPrefix()


def prefix_groups(
    texts: Sequence[list[int]], least_saving: float
) -> Iterator[tuple[list[int], SharedPrefix]]:
    """The positions of the texts in groups, each with its prefix. Shorter prefixes come first.

    A group's batches are less full than the others', so it must save `least_saving` tokens.
    """
    order = sorted(range(len(texts)), key=lambda i: texts[i])
    common = np.array([shared_length(texts[a], texts[b]) for a, b in pairwise(order)], dtype=int)
    waiting = [(0, len(order), NOTHING_SHARED)]
    while waiting:
        first, end, prefix = waiting.pop()
        members, runs = [], [(first, end)]
        while runs:
            low, high = runs.pop()
            if high - low < 2:
                members += order[low:high]
                continue
            length = int(common[low : high - 1].min())
            if (length - prefix.length) * (high - low - 1) >= least_saving:
                waiting.append((low, high, SharedPrefix(length, prefix)))
            else:
                cuts = low + 1 + np.flatnonzero(common[low : high - 1] == length)
                runs += pairwise([low, *cuts.tolist(), high])
        if members:
            yield members, prefix
