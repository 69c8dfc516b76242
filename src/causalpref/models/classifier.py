"""A Hugging Face sequence classifier's logit as a reward."""

from itertools import count
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from causalpref.errors import InputError
from causalpref.messages import Prompt
from causalpref.models.input_formats import Tokens, choose_format, encode
from causalpref.models.networks import OPEN_ASSISTANT, Network, run_in_float32
from causalpref.models.scoring import NetworkReward


class ClassifierReward(NetworkReward):
    def __init__(
        self, network: Network, label: str | None, input_format: str | None, max_length: int | None
    ) -> None:
        super().__init__([network], max_length)
        self._network = network
        self._model = network.load(
            AutoModelForSequenceClassification,
            hint="For a language model, use logratio:TUNED+REFERENCE.",
        )
        if network.config.model_type == OPEN_ASSISTANT:
            network.config, input_format = self._model.config, input_format or "oasst"
        self._output = _output_index(network, label)
        input_format = input_format or getattr(network.config, "causalpref_input_format", None)
        self.input_format = choose_format(self._tokenizer, network.config.num_labels, input_format)
        self._config = self._model.config.get_text_config()
        self._pad_id = self._config.pad_token_id
        for part in self._model.children():
            if part is not self._model.base_model:
                run_in_float32(part)

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"label": self._network.config.id2label[self._output]}

    def _encode(self, prompt: Prompt, response: str) -> Tokens:
        return encode(self._tokenizer, self.input_format, prompt, response)

    def _forward(self, batch: list[Tokens]) -> torch.Tensor:
        return self._logits(batch)[:, self._output]

    def _logits(self, batch: list[Tokens]) -> torch.Tensor:
        rows = [tokens["input_ids"] for tokens in batch]
        pad_id = self._pad_id
        if pad_id is None or pad_id < 0:
            # A decoder reads the last token that is not padding. Padding with EOS, the usual
            # fix, would move that position in every text that ends with EOS.
            last_tokens = {row[-1] for row in rows}
            pad_id = next(token for token in count() if token not in last_tokens)
            self._config.pad_token_id = pad_id
        output = self._model(**self._network.inputs(batch, pad_id))
        logits: torch.Tensor = output["score"] if "score" in output else output["logits"]
        return logits.reshape(len(batch), -1).float()


class LabelProbability(ClassifierReward):
    """The probability of the label in place of its logit, for a judge."""

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"output": "probability"}

    def _forward(self, batch: list[Tokens]) -> torch.Tensor:
        logits = self._logits(batch)
        alone = logits.shape[1] == 1 or self._config.problem_type == "multi_label_classification"
        return (logits.sigmoid() if alone else logits.softmax(dim=1))[:, self._output]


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
