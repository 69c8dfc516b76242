"""The implicit reward of a tuned model: log p_tuned(response) - log p_reference(response)."""

import inspect
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from causalpref.core.errors import InputError
from causalpref.core.messages import Prompt, as_messages, as_text
from causalpref.models.networks.chat_templates import apply_template
from causalpref.models.networks.input_formats import DPO_FORMAT, Tokens, shared_length, template_ids
from causalpref.models.networks.layers import multiply_with_onednn, run_in_float32
from causalpref.models.networks.network import Network
from causalpref.models.networks.scoring import NetworkReward
from causalpref.models.networks.shared_prefixes import NOTHING_SHARED, SharedPrefix, can_share


class LogRatioReward(NetworkReward):
    """Both models read the same tokens, in the tuned model's format, as in DPO."""

    def __init__(self, tuned: Network, reference: Network, max_length: int | None) -> None:
        if tuned.tokenizer.get_vocab() != reference.tokenizer.get_vocab():
            raise InputError(
                f"{tuned.checkpoint.source} and {reference.checkpoint.source} have different "
                "vocabularies, so their log-probabilities cannot be compared."
            )
        super().__init__([tuned, reference], max_length)
        usual = "chat" if self._tokenizer.chat_template else "joined"
        self.input_format = tuned.noted(DPO_FORMAT) or usual
        self._tuned, self._reference = _language_model(tuned), _language_model(reference)

    def _encode(self, prompt: Prompt, response: str) -> Tokens:
        tokenizer = self._tokenizer
        ids = super()._encode(prompt, response)["input_ids"]
        if self.input_format == "chat":
            text = apply_template(
                tokenizer, as_messages(prompt), tokenize=False, add_generation_prompt=True
            )
            context = template_ids(tokenizer, text)
        else:
            context = tokenizer(as_text(prompt), verbose=False)["input_ids"]
        # A token that spans the boundary belongs to the response. The first token of all has
        # nothing to be predicted from.
        return {"input_ids": ids, "start": [max(shared_length(ids, context), 1)]}

    def _unread_outputs(self, tokens: Tokens) -> int:
        shares = can_share(self._tuned) and can_share(self._reference)
        return tokens["start"][0] - 1 if shares else 0

    def _forward(self, batch: list[Tokens], prefix: SharedPrefix = NOTHING_SHARED) -> torch.Tensor:
        inputs = self.network.inputs(batch, 0)
        ids, mask = inputs["input_ids"], inputs["attention_mask"]
        starts = torch.tensor([tokens["start"] for tokens in batch], device=ids.device)
        first, width = int(starts.min()), ids.shape[1]
        in_response = (torch.arange(width, device=ids.device) >= starts) & mask.bool()

        def log_probabilities(model: Any) -> torch.Tensor:
            kept = width - first + 1  # the prompt's logits are most of the work and are not used
            can_skip = "logits_to_keep" in inspect.signature(model.forward).parameters
            options = {"logits_to_keep": kept} if can_skip else {}
            logits = model(**prefix.skipped(model, inputs), use_cache=False, **options).logits
            chosen = logits[:, -kept:-1].log_softmax(-1).gather(-1, ids[:, first:, None])
            return chosen[..., 0]

        ratios = log_probabilities(self._tuned) - log_probabilities(self._reference)
        return ratios.masked_fill(~in_response[:, first:], 0).cpu().double().sum(dim=1)


def _language_model(network: Network) -> Any:
    model = network.load(AutoModelForCausalLM)
    if network.dtype != "float32":
        head = model.get_output_embeddings()
        for layer in head.modules():  # several, under an adapter
            if isinstance(layer, torch.nn.Linear):  # untie it from the input side
                layer.weight = torch.nn.Parameter(layer.weight.detach().float())
        run_in_float32(head)
    multiply_with_onednn(model)
    return model
