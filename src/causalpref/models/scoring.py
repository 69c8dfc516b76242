"""What neural rewards and encoders share: the length limit, the cache and the batches."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from causalpref.errors import InputError
from causalpref.manifest import digest
from causalpref.messages import Prompt
from causalpref.models.batching import length_sorted_batches
from causalpref.models.cache import compute_once
from causalpref.models.input_formats import Tokens
from causalpref.models.networks import Network
from causalpref.models.rewards import checked_pairs

# On a CPU, larger batches fall out of the processor's cache and run slower.
CPU_TOKEN_BUDGET = 1024
GPU_TOKEN_BUDGET = 8192


class NetworkReader(ABC):
    input_format: str

    def __init__(self, networks: list[Network], max_length: int | None) -> None:
        if max_length is not None and max_length < 1:
            raise InputError(f"max_length must be at least 1, not {max_length}.")
        self._networks = networks
        self._tokenizer = networks[0].tokenizer
        limits = [network.context_length for network in networks]
        self.max_length = max_length or min(filter(None, limits), default=None)
        on_cpu = networks[0].device.type == "cpu"
        self._token_budget = CPU_TOKEN_BUDGET if on_cpu else GPU_TOKEN_BUDGET

    @property
    def settings(self) -> dict[str, Any]:
        """Everything but the tokens that an output depends on."""
        return {
            "models": [network.checkpoint.fingerprint for network in self._networks],
            "dtype": [network.dtype for network in self._networks],
            "input_format": self.input_format,
        }

    def render(self, prompt: Prompt, response: str) -> str:
        """The text that the model sees, special tokens included."""
        return str(self._tokenizer.decode(self._encode(prompt, response)["input_ids"]))

    def _outputs(
        self, prompts: Iterable[Prompt], responses: Iterable[str], kind: str, label: str
    ) -> tuple[NDArray[np.bool_], list[Any]]:
        """Which texts fit the limit, and the cached output of each that does."""
        encoded = [self._encode(*pair) for pair in checked_pairs(prompts, responses)]
        lengths = np.array([len(tokens["input_ids"]) for tokens in encoded], dtype=int)
        if (lengths == 0).any():
            raise InputError(f"The text at position {lengths.argmin()} has no tokens to score.")
        fits = lengths <= (self.max_length or np.inf)
        if not fits.all():
            warnings.warn(
                f"{(~fits).sum()} of {len(fits)} texts exceed the limit of {self.max_length} "
                f"tokens (the longest has {lengths.max()}). They were not cut, and give NaN.",
                stacklevel=3,
            )
        todo = [tokens for tokens, fit in zip(encoded, fits, strict=True) if fit]
        model = digest([kind, self.settings])
        keys = [digest([model, tokens]) for tokens in todo]
        return fits, compute_once(todo, keys, self._batches, label)

    def _batches(self, encoded: list[Tokens]) -> Iterator[dict[int, Any]]:
        lengths = [len(tokens["input_ids"]) for tokens in encoded]
        for batch in length_sorted_batches(lengths, self._token_budget, self._max_padding()):
            with torch.inference_mode():
                outputs = self._forward([encoded[position] for position in batch])
            if not torch.isfinite(outputs).all():
                raise InputError("The model returned NaN or infinity. Try dtype='float32'.")
            yield dict(zip(batch, self._as_stored(outputs), strict=True))

    def _as_stored(self, outputs: torch.Tensor) -> list[Any]:
        return outputs.tolist()

    def _max_padding(self) -> float:
        """Some architectures mix padding into their output; those get equal-length batches."""
        return 0.15 if self._ignores_padding else 0

    @cached_property
    def _ignores_padding(self) -> bool:
        short, long = self._encode("a", "b"), self._encode("a", "b c d e f g h i j")
        with torch.inference_mode():
            alone, padded = self._forward([short])[0], self._forward([short, long])[0]
        tolerance = 1e-5 if self._networks[0].dtype == "float32" else 2e-2
        return bool((alone - padded).abs().max() <= tolerance * (1 + alone.abs().max()))

    @abstractmethod
    def _encode(self, prompt: Prompt, response: str) -> Tokens: ...

    @abstractmethod
    def _forward(self, batch: list[Tokens]) -> torch.Tensor: ...


class NetworkReward(NetworkReader):
    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        fits, found = self._outputs(prompts, responses, "score", "Scoring")
        scores = np.full(len(fits), np.nan)
        scores[fits] = found
        return scores
