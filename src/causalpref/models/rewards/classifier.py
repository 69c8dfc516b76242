"""A Hugging Face sequence classifier's logit as a reward."""

from itertools import count
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from causalpref.core.errors import InputError
from causalpref.models.checkpoints import OPEN_ASSISTANT
from causalpref.models.networks.input_formats import REWARD_FORMAT, Tokens, choose_format
from causalpref.models.networks.layers import (
    multiply_with_onednn,
    run_in_float32,
    skip_unread_tokens,
)
from causalpref.models.networks.network import Network
from causalpref.models.networks.scoring import NetworkReward
from causalpref.models.networks.shared_prefixes import NOTHING_SHARED, SharedPrefix, can_share

_ARMO = "LlamaForRewardModelWithGating"


class ClassifierReward(NetworkReward):
    def __init__(
        self, network: Network, label: str | None, input_format: str | None, max_length: int | None
    ) -> None:
        super().__init__([network], max_length)
        hint = "For a language model, use logratio:TUNED+REFERENCE."
        if network.adapter:
            hint = f"An adapter keeps its head only if modules_to_save names it. {hint}"
        self._model = network.load(_model_class(network), hint)
        if network.config.model_type == OPEN_ASSISTANT:
            network.config, input_format = self._model.config, input_format or "oasst"
        self._output = _output_index(network, label)
        input_format = input_format or network.noted(REWARD_FORMAT)
        self.input_format = choose_format(self._tokenizer, network.config.num_labels, input_format)
        self._config = self._model.config.get_text_config()
        self._pad_id = self._config.pad_token_id
        for part in self._model.children():
            if part is not self._model.base_model:
                run_in_float32(part)
        multiply_with_onednn(self._model)
        skip_unread_tokens(self._model)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"label": self.network.config.id2label[self._output]}

    def _forward(self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED) -> torch.Tensor:
        return self._logits(batch, prefix)[:, self._output]

    def _unread_outputs(self, tokens: Tokens) -> int:
        if not can_share(self._model):
            return 0
        # The reward is read at the last token that is not padding, which a final EOS may be.
        ids = tokens["input_ids"]
        return next((i for i in reversed(range(len(ids))) if ids[i] != self._pad_id), 0)

    def _logits(self, batch: list[Tokens], prefix: SharedPrefix) -> torch.Tensor:
        rows = [tokens["input_ids"] for tokens in batch]
        pad_id = self._pad_id
        if pad_id is None or pad_id < 0:
            # A decoder reads the last token that is not padding. Padding with EOS, the usual
            # fix, would move that position in every text that ends with EOS.
            last_tokens = {row[-1] for row in rows}
            pad_id = next(token for token in count() if token not in last_tokens)
            self._config.pad_token_id = pad_id
        output = self._model(**prefix.skipped(self._model, self.network.inputs(batch, pad_id)))
        logits: torch.Tensor = output["score"] if "score" in output else output["logits"]
        return logits.reshape(len(batch), -1).float()


class LabelProbability(ClassifierReward):
    """The probability of the label in place of its logit, for a judge."""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"output": "probability"}

    def _own_limit(self, network: Network) -> int | None:
        """A judge's verdict is trusted only on texts as short as those that it was trained on."""
        return network.context_length

    def _forward(self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED) -> torch.Tensor:
        logits = self._logits(batch, prefix)
        alone = logits.shape[1] == 1 or self._config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if alone else logits.softmax(dim=1))[:, self._output]


def _model_class(network: Network) -> Any:
    if network.config.architectures != [_ARMO]:
        return AutoModelForSequenceClassification
    from causalpref.models.rewards.armo import Armo  # here, as it takes seconds

    network.config.id2label = {0: "reward"}
    return Armo


def _output_index(network: Network, label: str | None) -> int:
    names: dict[int, str] = network.config.id2label
    if label is None and len(names) == 1:
        return 0
    matches = [i for i, name in names.items() if name == label] or [
        i for i, name in names.items() if name.lower() == str(label).lower()
    ]
    if label is None or len(matches) != 1:
        problem = "has several outputs" if label is None else f"has no output named {label!r}"
        raise InputError(
            f"{network.checkpoint.source} {problem}. "
            f"Give the label that is the reward: {', '.join(names.values())}."
        )
    return matches[0]
