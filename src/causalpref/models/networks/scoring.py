"""What neural rewards and encoders share: the length limit, the cache and the batches."""

import warnings
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.core.messages import Prompt
from causalpref.models.batching import Batcher
from causalpref.models.cache import compute_once
from causalpref.models.networks.input_formats import Tokens, encode
from causalpref.models.networks.network import Network
from causalpref.models.networks.shared_prefixes import (
    CACHED_TOKENS_PER_TOKEN,
    NOTHING_SHARED,
    SharedPrefix,
    prefix_groups,
)
from causalpref.models.protocols import checked_pairs

# On a CPU, larger batches fall out of the processor's cache and run slower.
CPU_TOKEN_BUDGET = 1024
GPU_TOKEN_BUDGET = 8192
#: For a model with relative positions, which has no limit but its attention's memory.
RELATIVE_LIMIT = 2048


class NetworkReader(ABC):
    input_format: str

    def __init__(self, networks: list[Network], max_length: int | None) -> None:
        if max_length is not None and max_length < 1:
            raise InputError(f"max_length must be at least 1, not {max_length}.")
        self._networks = networks
        #: The one whose tokenizer and device are used. Only a log-ratio has a second.
        self.network = networks[0]
        self._tokenizer = self.network.tokenizer
        limits = [max_length or self._own_limit(network) for network in networks]
        limits += [network.position_count for network in networks]
        self.max_length = min(filter(None, limits), default=None)
        on_cpu = self.network.device.type == "cpu"
        self._batcher = Batcher(CPU_TOKEN_BUDGET if on_cpu else GPU_TOKEN_BUDGET)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything but the tokens that an output depends on."""
        return {
            "models": [network.checkpoint.fingerprint for network in self._networks],
            "dtype": [network.dtype for network in self._networks],
            "input_format": self.input_format,
        } | self.network.settings

    def render(self, prompt: Prompt, response: str) -> str:
        """The text that the model sees, special tokens included."""
        return str(self._tokenizer.decode(self._encode(prompt, response)["input_ids"]))

    def fits(self, prompt: Prompt, response: str) -> bool:
        return len(self._encode(prompt, response)["input_ids"]) <= (self.max_length or np.inf)

    def _own_limit(self, network: Network) -> int | None:
        if network.has_relative_positions:
            return max(RELATIVE_LIMIT, network.context_length or 0)
        return network.context_length

    def _outputs(
        self, prompts: Iterable[Prompt], responses: Iterable[str], kind: str, label: str
    ) -> tuple[NDArray[np.bool_], list[Any]]:
        """Which texts have an output, and the cached output of each that does."""
        pairs = checked_pairs(prompts, responses)
        encoded = []
        for position, pair in enumerate(pairs):
            try:
                encoded.append(self._encode(*pair))
            except InputError as error:
                raise InputError(f"The text at position {position}: {error}") from error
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
        todo = [(pairs[i][0], encoded[i]) for i in np.flatnonzero(fits)]
        model = digest([kind, self.settings])
        keys = [digest([model, tokens]) for _, tokens in todo]
        found = compute_once(
            todo,
            keys,
            self._batches,
            label,
            worth_keeping=lambda each: each is not None,
            size=lambda text: len(text[1]["input_ids"]),
        )
        if failed := [
            i for i, each in zip(np.flatnonzero(fits), found, strict=True) if each is None
        ]:
            fits[failed] = False
            halved = any(network.dtype != "float32" for network in self._networks)
            warnings.warn(
                f"The model returned NaN or infinity for {len(failed)} of {len(fits)} texts, first "
                f"at position {failed[0]}. They give NaN." + " Try dtype='float32'." * halved,
                stacklevel=3,
            )
        return fits, [each for each in found if each is not None]

    def _batches(self, texts: list[tuple[Prompt, Tokens]]) -> Iterator[dict[int, Any]]:
        for positions, prefix in self._groups(texts):
            for batch, outputs in self._read([texts[i][1] for i in positions], prefix):
                finite = outputs.isfinite().reshape(len(batch), -1).all(1).tolist()
                rows = zip(batch, self._as_stored(outputs), finite, strict=True)
                yield {positions[i]: value if is_finite else None for i, value, is_finite in rows}

    def _groups(
        self, texts: list[tuple[Prompt, Tokens]]
    ) -> Iterator[tuple[list[int], SharedPrefix]]:
        """Positions, and the leading tokens that are read once for them all."""
        by_prompt, rest = defaultdict(list), []
        for position, (prompt, _) in enumerate(texts):
            by_prompt[repr(prompt)].append(position)
        for positions in by_prompt.values():
            encoded = (texts[i][1] for i in positions)
            skippable = [each["input_ids"][: self._unread_outputs(each)] for each in encoded]
            for places, prefix in prefix_groups(skippable, self._batcher.token_budget / 4):
                if prefix.length:
                    yield [positions[place] for place in places], prefix
                else:
                    rest += [positions[place] for place in sorted(places)]
        yield rest, NOTHING_SHARED

    def _read(
        self, encoded: list[Tokens], prefix: SharedPrefix
    ) -> Iterator[tuple[list[int], torch.Tensor]]:
        @torch.inference_mode()
        def forward(batch: list[int]) -> torch.Tensor:
            return self._forward([encoded[i] for i in batch], prefix)

        saved = prefix.length - prefix.length // CACHED_TOKENS_PER_TOKEN
        lengths = [len(tokens["input_ids"]) - saved for tokens in encoded]
        return self._batcher.run(lengths, forward, self._max_padding())

    def _encode(self, prompt: Prompt, response: str) -> Tokens:
        return encode(self._tokenizer, self.input_format, prompt, response)

    def _unread_outputs(self, tokens: Tokens) -> int:
        """How many leading tokens matter only through a decoder's cache."""
        return 0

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
        tolerance = 1e-5 if self.network.dtype == "float32" else 2e-2
        return bool((alone - padded).abs().max() <= tolerance * (1 + alone.abs().max()))

    @abstractmethod
    def _forward(
        self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED
    ) -> torch.Tensor: ...


class NetworkReward(NetworkReader):
    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        fits, found = self._outputs(prompts, responses, "score", "Scoring")
        scores = np.full(len(fits), np.nan)
        scores[fits] = found
        return scores
