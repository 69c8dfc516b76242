"""Generation on an x86 processor, for many requests that share their instruction and examples.

The model is transformers' own, with two parts replaced. Its linear layers hold int8 weights that
are packed once for oneDNN. Its attention keeps one copy of the shared prefix for the whole batch,
and sees no padding and no finished reply.
"""

import copy
import math
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from scipy.linalg import hadamard
from transformers import AttentionInterface, AutoModelForCausalLM

from causalpref.models.networks.network import Network

#: Columns of a batch that are read at once, which bounds the attention's scores.
_CHUNK = 128
#: Inputs are rotated in blocks of this many.
_BLOCK = 64
#: The stride, padding, dilation and groups of a convolution that is a matrix product.
_POINTWISE = [1, 1], [0, 0], [1, 1], 1


class Int8Linear(torch.nn.Module):
    """Weights have 7 bits, since processors without VNNI add pairs of products in 16 bits.

    A few inputs are tens of times the rest, and would leave those no precision. So inputs and
    weights are first turned by one rotation, which spreads them and leaves their product alone.
    """

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        width = layer.in_features
        block = math.gcd(width, _BLOCK)
        self._rotation = torch.tensor(hadamard(block) / block**0.5, dtype=torch.float32)
        weight = self._rotated(layer.weight.detach().float())
        self._scale = weight.abs().amax(1).clamp(min=1e-8) / 63
        self._zero = torch.zeros(len(weight), dtype=torch.long)
        rounded = weight.div(self._scale[:, None]).round_().to(torch.int8)
        # Without AVX-512, oneDNN repacks a matrix at every call, but not a convolution's kernel.
        self._convolves = torch.backends.cpu.get_cpu_capability() != "AVX512"
        if self._convolves:
            self._packed = torch.ops.onednn.qconv_prepack(
                rounded[..., None, None], self._scale, 1.0, 128, *_POINTWISE, [1, width, 1, 32]
            )
        else:
            self._packed = torch.ops.onednn.qlinear_prepack(rounded, [32, width])
        self._bias = None if layer.bias is None else layer.bias.detach().float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        # A scale for each token, since a few have activations a thousand times the others'.
        rows = self._rotated(inputs.flatten(0, -2))
        scale = rows.abs().amax(1, keepdim=True).clamp_(min=1e-8) / 127
        rounded = rows.div_(scale).add_(128.5).to(torch.uint8)
        outputs = self._product(rounded).mul_(scale)
        outputs = outputs if self._bias is None else outputs + self._bias
        return outputs.unflatten(0, inputs.shape[:-1])

    def _product(self, rows: torch.Tensor) -> torch.Tensor:
        given = 1.0, 128, self._packed, self._scale, self._zero, None
        as_floats: tuple[Any, ...] = 1.0, 0, torch.float32, "none", [], ""
        if not self._convolves:
            return torch.as_tensor(torch.ops.onednn.qlinear_pointwise(rows, *given, *as_floats))
        image = rows[None, None].permute(0, 3, 1, 2)
        outputs = torch.ops.onednn.qconv2d_pointwise(image, *given, *_POINTWISE, *as_floats)
        return torch.as_tensor(outputs)[0, :, 0].T

    def _rotated(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


class Memory:
    """Keys and values: the prefix's once, and each row's own, aligned at the right.

    `rows` and `columns` say where each token of the present call belongs.
    """

    def __init__(self, starts: torch.Tensor, width: int, prefix: "Memory | None") -> None:
        self.starts, self.width, self.prefix = starts, width, prefix
        self.layers: dict[int, torch.Tensor] = {}
        self.rows = self.columns = torch.empty(0)

    def keep(self, rows: torch.Tensor) -> None:
        self.starts = self.starts[rows]
        for layer, stored in self.layers.items():
            self.layers[layer] = stored[:, rows]

    def attend(self, layer: int, query: Any, key: Any, value: Any) -> torch.Tensor:
        """Each is tokens by heads by size, and so is the result. The query is already scaled."""
        (_, shared_heads, size), batch, heads = key.shape, len(self.starts), query.shape[1]
        if layer not in self.layers:
            self.layers[layer] = torch.zeros(2, batch, shared_heads, self.width, size)
        first, end = int(self.columns[0]), int(self.columns[-1]) + 1
        keys, values = self.layers[layer][..., :end, :]
        keys[self.rows, :, self.columns], values[self.rows, :, self.columns] = key, value
        queries = torch.zeros(batch, heads, end - first, size)
        queries[self.rows, :, self.columns - first] = query
        queries = queries.view(batch, shared_heads, -1, size)

        places = torch.arange(end)
        hidden = (places > places[first:, None]) | (places < self.starts[:, None, None])
        hidden = hidden.repeat(1, heads // shared_heads, 1)[:, None]
        scores = (queries @ keys.mT).masked_fill_(hidden, -1e30)
        if self.prefix is None:
            outputs = scores.softmax(-1) @ values
        else:
            keys_before, values_before = self.prefix.layers[layer][:, 0]
            before = torch.einsum("bhqd,hpd->bhqp", queries, keys_before)
            weights = torch.cat([scores, before], -1).softmax(-1)
            outputs = weights[..., :end] @ values
            outputs += torch.einsum("bhqp,hpd->bhqd", weights[..., end:], values_before)
        return outputs.view(batch, heads, -1, size)[self.rows, :, self.columns - first]


def _attention(
    module: Any, query: Any, key: Any, value: Any, _: Any, scaling: float, memory: Memory, **__: Any
) -> tuple[torch.Tensor, None]:
    parts = (each[0].transpose(0, 1) for each in (query * scaling, key, value))
    return memory.attend(module.layer_idx, *parts)[None], None


class PackedEngine:
    token_budget: ClassVar[int] = 6144
    shares_prefix = True
    #: The last model used, since each step of a chapter loads its rewriter anew.
    _loaded: ClassVar[dict[str, Any]] = {}

    def __init__(self, network: Network, end_tokens: list[int], temperature: float) -> None:
        name = network.checkpoint.fingerprint
        if name not in self._loaded:
            self._loaded.clear()
            self._loaded[name] = _packed(network)
        self._model, self._ends, self._temperature = self._loaded[name], end_tokens, temperature
        self._prefix: tuple[list[int], Memory | None] = [], None

    @staticmethod
    def precision(network: Network) -> str:
        return "int8, rotated 7-bit weights"

    @torch.inference_mode()
    def generate(
        self,
        prompts: list[list[int]],
        shared: int,
        max_tokens: int,
        ended: Callable[[int, list[int]], None] = lambda row, reply: None,
    ) -> list[list[int]]:
        if (prefix := prompts[0][:shared]) != self._prefix[0]:
            self._prefix = prefix, self._read([prefix], 0, None)[0] if prefix else None
        own = [prompt[shared:] for prompt in prompts]
        memory, states = self._read(own, max_tokens, self._prefix[1])
        replies: list[list[int]] = [[] for _ in prompts]
        asked = rows = torch.arange(len(prompts))
        for column in range(memory.width - max_tokens, memory.width):
            tokens = self._next(states)
            for row, token in zip(asked[rows].tolist(), tokens.tolist(), strict=True):
                replies[row].append(token)
                if token in self._ends:
                    ended(row, replies[row])
            going = ~torch.isin(tokens, torch.tensor(self._ends))
            rows, tokens = rows[going], tokens[going]
            if not len(rows) or column == memory.width - 1:
                break
            if len(rows) <= len(asked) / 2:  # a copy, so not at every step
                memory.keep(rows)
                asked, rows = asked[rows], torch.arange(len(rows))
            states = self._forward(memory, tokens, rows, torch.full_like(rows, column))
        return replies

    def _read(
        self, prompts: list[list[int]], room: int, prefix: Memory | None
    ) -> tuple[Memory, torch.Tensor]:
        """Their keys and values, with room for more, and the state at each one's last token."""
        width = max(map(len, prompts))
        tokens = torch.tensor([[-1] * (width - len(each)) + each for each in prompts])
        memory = Memory((tokens < 0).sum(1), width + room, prefix)
        for first in range(0, width, _CHUNK):
            columns, rows = (tokens[:, first : first + _CHUNK].T >= 0).nonzero().T
            states = self._forward(memory, tokens[rows, first + columns], rows, first + columns)
        return memory, states[-len(prompts) :]

    def _forward(self, memory: Memory, tokens: Any, rows: Any, columns: Any) -> torch.Tensor:
        """Tokens come in the order of their columns."""
        memory.rows, memory.columns = rows, columns
        positions = columns - memory.starts[rows] + (memory.prefix.width if memory.prefix else 0)
        output = self._model.base_model(
            tokens[None], position_ids=positions[None], use_cache=False, memory=memory
        )
        return torch.as_tensor(output[0][0])

    def _next(self, states: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self._model.lm_head(states)
        if self._temperature:
            return (logits / self._temperature).softmax(1).multinomial(1)[:, 0]
        return logits.argmax(1)


def _packed(network: Network) -> Any:
    # In the precision of its files, since float32 would take twice the memory only to be rounded.
    stored = copy.copy(network)
    stored.dtype = "bfloat16" if network.config.dtype == torch.bfloat16 else "float32"
    model = stored.load(AutoModelForCausalLM)
    for parent in [each for each in model.modules() if list(each.children())]:
        for name, layer in list(parent.named_children()):
            if isinstance(layer, torch.nn.Linear):
                setattr(parent, name, Int8Linear(layer))
    AttentionInterface.register("shared_prefix", _attention)
    model.set_attn_implementation("shared_prefix")
    return model.float()
