"""Frozen embeddings from any Hugging Face encoder or decoder."""

import base64
import copy
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from causalpref.core.errors import InputError
from causalpref.core.messages import Prompt
from causalpref.models.checkpoints import locate
from causalpref.models.networks.input_formats import Tokens, choose_format
from causalpref.models.networks.layers import multiply_with_onednn
from causalpref.models.networks.network import Network, is_decoder
from causalpref.models.networks.scoring import NetworkReader
from causalpref.models.networks.shared_prefixes import NOTHING_SHARED, SharedPrefix, can_share

POOLINGS = ("mean", "first", "last")


def load_encoder(
    name_or_folder: str | os.PathLike[str],
    *,
    pooling: str | None = None,
    input_format: str | None = None,
    max_length: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
) -> "Encoder":
    """By default a decoder is read at its last token, and an encoder as the mean of all."""
    network = Network(locate(name_or_folder), device, dtype, trust_remote_code)
    return Encoder(network, pooling, input_format, max_length)


class Encoder(NetworkReader):
    #: The layers whose embeddings stand side by side, counted from 1. With none, it is the last.
    layers: tuple[int, ...] = ()

    def __init__(
        self,
        network: Network,
        pooling: str | None,
        input_format: str | None,
        max_length: int | None,
    ) -> None:
        if pooling is not None and pooling not in POOLINGS:
            raise InputError(f"pooling must be one of {', '.join(POOLINGS)}, not {pooling!r}.")
        super().__init__([network], max_length)
        self.pooling = pooling or ("last" if is_decoder(network.config) else "mean")
        self.input_format = choose_format(self._tokenizer, 1, input_format, plain="separated")
        model = network.load(AutoModel, unused=("pooler.", "decoder."))
        self._model = model.get_encoder() if network.config.is_encoder_decoder else model
        multiply_with_onednn(self._model)

    @property
    def settings(self) -> dict[str, Any]:
        layers = {"layers": list(self.layers)} if self.layers else {}
        return super().settings | {"pooling": self.pooling} | layers

    @cached_property
    def depth(self) -> int:
        """How many layers can be read. A model that does not show its inner ones has one."""
        inputs = self.network.inputs([self._encode("a", "b")], 0)
        with torch.inference_mode():
            output = self._model(**inputs, output_hidden_states=True)
        return max(len(getattr(output, "hidden_states", None) or ()) - 1, 1)

    def layer_at(self, share: float) -> int:
        """The layer at this share of the depth."""
        return max(round(share * self.depth), 1)

    def reading(self, layers: Sequence[int]) -> "Encoder":
        """The same model, read at these layers in one pass. -1 is the last."""
        for layer in layers:
            if not isinstance(layer, int | np.integer) or not 1 <= abs(layer) <= self.depth:
                raise InputError(f"layer must be from 1 to {self.depth}, or -1, not {layer!r}.")
        counted = tuple(int(layer) % (self.depth + 1) for layer in layers)
        other = copy.copy(self)
        other.layers = () if counted == (self.depth,) else counted
        return other

    def embed(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float32]:
        """One row a response, in input order. A text that cannot be read gets a row of NaN."""
        fits, found = self._outputs(prompts, responses, "embedding", "Embedding")
        rows = [np.frombuffer(base64.b64decode(text), "<f4") for text in found]
        config = self.network.config.get_text_config()
        width = len(rows[0]) if rows else config.hidden_size * max(len(self.layers), 1)
        embeddings = np.full((len(fits), width), np.nan, dtype=np.float32)
        embeddings[fits] = np.reshape(rows, (-1, width))
        return embeddings

    def _unread_outputs(self, tokens: Tokens) -> int:
        shares = self.pooling == "last" and can_share(self._model)
        return len(tokens["input_ids"]) - 1 if shares else 0

    def _forward(self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED) -> torch.Tensor:
        inputs = self.network.inputs(batch, self._tokenizer.pad_token_id or 0)
        inner = {"output_hidden_states": True} if self.layers else {}
        output = self._model(**prefix.skipped(self._model, inputs), **inner)
        states = [output[0] if n == self.depth else output.hidden_states[n] for n in self.layers]
        mask = inputs["attention_mask"][:, prefix.length :]
        return torch.cat([self._pooled(each.float(), mask) for each in states or [output[0]]], 1)

    def _pooled(self, states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        if self.pooling == "mean":
            return states.masked_fill(mask[..., None] == 0, 0).sum(1) / mask.sum(1, keepdim=True)
        return states[range(len(mask)), 0 if self.pooling == "first" else mask.sum(1) - 1]

    def _as_stored(self, outputs: torch.Tensor) -> list[Any]:
        rows = outputs.cpu().numpy().astype("<f4")
        return [base64.b64encode(row.tobytes()).decode() for row in rows]
