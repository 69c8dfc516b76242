"""Rewards saved as a decoder with a linear head, which transformers has no class for.

As a sequence classifier such a model would lose its bias, or be read at another token.
"""

from dataclasses import dataclass
from typing import Any

import torch
from transformers import AutoModel

from causalpref.core.errors import InputError
from causalpref.core.messages import Prompt, as_text
from causalpref.models.checkpoints import WHOLE_MODEL, loading
from causalpref.models.networks.input_formats import Tokens, chat_text, choose_format, template_ids
from causalpref.models.networks.layers import multiply_with_onednn
from causalpref.models.networks.network import Network, is_decoder
from causalpref.models.networks.saved_weights import ADAPTER, saved_tensors
from causalpref.models.networks.scoring import NetworkReward
from causalpref.models.networks.shared_prefixes import NOTHING_SHARED, SharedPrefix, can_share

_OWN_FILE = ("value_head.safetensors", "value_head.bin")  # LLaMA-Factory's
_TRL_HEAD = "v_head.summary"
_OPENRLHF_CLASSES = ("RewardModel", "CriticModel", "LLMForSequenceRegression")


@dataclass(frozen=True)
class ValueHead:
    weight: torch.Tensor
    bias: torch.Tensor
    from_openrlhf: bool


def find_value_head(network: Network) -> ValueHead | None:
    """None for a sequence classifier, and for a model with no head at all."""
    config, adapter, source = network.config, network.adapter, network.checkpoint.source
    name = (config.architectures or [""])[0]
    task = adapter.task if adapter else None
    has_own_code = "AutoModelForSequenceClassification" in getattr(config, "auto_map", {})
    if has_own_code or task == "SEQ_CLS" or name.endswith("ForSequenceClassification"):
        return None
    openrlhf = name in _OPENRLHF_CLASSES or hasattr(config, "value_head_prefix")
    per_token = name.endswith("ForTokenClassification") or task == "TOKEN_CLS"  # as verl saves
    layers = [_TRL_HEAD]
    if openrlhf or per_token:
        layers += [getattr(config, "value_head_prefix", "value_head"), "score", "classifier"]

    def in_head(key: str) -> bool:
        return key.rpartition(".")[0] in layers

    checkpoint = network.checkpoint
    with loading(checkpoint):
        tensors = (
            saved_tensors(checkpoint, _OWN_FILE, lambda _: True)
            or saved_tensors(checkpoint, WHOLE_MODEL, in_head)
            or (saved_tensors(checkpoint, ADAPTER, in_head) if adapter else {})
        )
    if not (tensors or openrlhf or per_token):
        return None
    layer = next((each for each in layers if f"{each}.weight" in tensors), None)
    if layer is None:
        raise InputError(
            f"{source} was trained with a value head, but holds no weights named "
            f"{' or '.join(layers)}. Save the whole model with its head; an adapter keeps the "
            "head only if modules_to_save names it."
        )
    weight = tensors[f"{layer}.weight"].float()
    if not is_decoder(config) or weight.shape != (1, config.get_text_config().hidden_size):
        raise InputError(
            f"{source} labels each token, or its head is of another model. A reward needs a "
            "sequence classifier, or a decoder with one value for each token."
        )
    bias = tensors.get(f"{layer}.bias", torch.zeros(1)).float()
    if getattr(config, "normalize_reward", False):
        mean, spread = getattr(config, "mean", 0), getattr(config, "std", 1)
        weight, bias = weight / spread, (bias - mean) / spread
    return ValueHead(weight, bias, openrlhf)


class ValueHeadReward(NetworkReward):
    """The value of the last token, even if that token also serves as padding."""

    def __init__(
        self, network: Network, head: ValueHead, input_format: str | None, max_length: int | None
    ) -> None:
        super().__init__([network], max_length)
        self._head = head
        self._model = network.load(AutoModel)
        self.input_format = choose_format(self._tokenizer, 1, input_format)
        multiply_with_onednn(self._model)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"label": "value"}

    def _encode(self, prompt: Prompt, response: str) -> Tokens:
        tokenizer = self._tokenizer
        if not (self._head.from_openrlhf and self.input_format in ("chat", "joined")):
            return super()._encode(prompt, response)
        chat = self.input_format == "chat"
        text = chat_text(tokenizer, prompt, response) if chat else as_text(prompt) + response
        # OpenRLHF ends every text on EOS, and adds no BOS.
        text, end = text.rstrip("\n"), tokenizer.eos_token
        return {
            "input_ids": template_ids(tokenizer, text if text.endswith(end) else f"{text} {end}")
        }

    def _unread_outputs(self, tokens: Tokens) -> int:
        return len(tokens["input_ids"]) - 1 if can_share(self._model) else 0

    def _forward(self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED) -> torch.Tensor:
        inputs = self.network.inputs(batch, self._tokenizer.pad_token_id or 0)
        states = self._model(**prefix.skipped(self._model, inputs))[0]
        last = states[range(len(batch)), inputs["attention_mask"][:, prefix.length :].sum(1) - 1]
        values = torch.nn.functional.linear(last.float().cpu(), self._head.weight, self._head.bias)
        return values[:, 0]
