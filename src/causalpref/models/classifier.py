"""A Hugging Face sequence classifier's logit as a reward."""

from functools import cached_property
from itertools import count
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from causalpref.errors import InputError
from causalpref.messages import Prompt
from causalpref.models.input_formats import Tokens, choose_format, encode
from causalpref.models.networks import Network, run_in_float32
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
        self._output = _output_index(network, label)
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
        rows = [tokens["input_ids"] for tokens in batch]
        pad_id = self._pad_id
        if pad_id is None or pad_id < 0:
            # A decoder reads the last token that is not padding. Padding with EOS, the usual
            # fix, would move that position in every text that ends with EOS.
            last_tokens = {row[-1] for row in rows}
            pad_id = next(token for token in count() if token not in last_tokens)
            self._config.pad_token_id = pad_id
        inputs = {
            "input_ids": self._network.padded(rows, pad_id),
            "attention_mask": self._network.mask(rows),
        }
        if "token_type_ids" in batch[0]:
            types = [tokens["token_type_ids"] for tokens in batch]
            inputs["token_type_ids"] = self._network.padded(types, 0)
        output = self._model(**inputs)
        logits: torch.Tensor = output["score"] if "score" in output else output["logits"]
        return logits.reshape(len(batch), -1)[:, self._output].float()

    def _max_padding(self) -> float:
        return super()._max_padding() if self._ignores_padding else 0

    @cached_property
    def _ignores_padding(self) -> bool:
        """Some architectures mix padding into their output; those get equal-length batches."""
        short, long = self._encode("a", "b"), self._encode("a", "b c d e f g h i j")
        with torch.inference_mode():
            alone, padded = self._forward([short])[0], self._forward([short, long])[0]
        tolerance = 1e-5 if self._network.dtype == "float32" else 2e-2
        return bool(torch.isclose(alone, padded, rtol=tolerance, atol=tolerance))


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
