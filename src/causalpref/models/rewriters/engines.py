"""Token ids in, token ids out: in int8 on an x86 processor, and elsewhere with transformers."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol

import torch
from transformers import AutoModelForCausalLM, GenerationConfig, StoppingCriteriaList

from causalpref.core.errors import InputError
from causalpref.models.networks.layers import has_onednn
from causalpref.models.networks.network import Network
from causalpref.models.rewriters.packed_engine import PackedEngine


class Engine(Protocol):
    #: Prompt and reply tokens in one batch, which bounds the attention cache.
    token_budget: ClassVar[int]
    #: Whether that cache holds the shared tokens once, and not once for each prompt.
    shares_prefix: bool

    def __init__(self, network: Network, end_tokens: list[int], temperature: float) -> None: ...

    @staticmethod
    def precision(network: Network) -> str: ...

    def generate(
        self,
        prompts: list[list[int]],
        shared: int,
        max_tokens: int,
        ended: Callable[[int, list[int]], None] = lambda row, reply: None,
    ) -> list[list[int]]:
        """Continue prompts whose first `shared` tokens are equal. Replies keep their end token.

        `ended` gets each reply as soon as it ends, since a batch of long ones takes minutes.
        """
        ...


class TransformersEngine:
    token_budget: ClassVar[int] = 16384
    shares_prefix = False

    def __init__(self, network: Network, end_tokens: list[int], temperature: float) -> None:
        self._network = network
        self._ends, self._pad_id = end_tokens, end_tokens[0]
        self._model = network.load(AutoModelForCausalLM)
        sampling = {"do_sample": True, "temperature": temperature, "top_k": 0}
        # Replaces the checkpoint's own sampling defaults, which the other engine never sees.
        self._model.generation_config = GenerationConfig(
            eos_token_id=end_tokens, pad_token_id=self._pad_id, **(sampling if temperature else {})
        )

    @staticmethod
    def precision(network: Network) -> str:
        return network.dtype

    def generate(
        self,
        prompts: list[list[int]],
        shared: int,
        max_tokens: int,
        ended: Callable[[int, list[int]], None] = lambda row, reply: None,
    ) -> list[list[int]]:
        ids = self._network.padded(prompts, self._pad_id, left=True)
        mask = self._network.mask(prompts, left=True)
        going = set(range(len(prompts)))

        def watch(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            last = tokens[:, -1].tolist()
            for row in [row for row in going if last[row] in self._ends]:
                going.remove(row)
                ended(row, tokens[row, ids.shape[1] :].tolist())
            return torch.zeros(len(tokens), dtype=torch.bool, device=tokens.device)

        with torch.inference_mode():
            output = self._model.generate(
                ids,
                attention_mask=mask,
                max_new_tokens=max_tokens,
                stopping_criteria=StoppingCriteriaList([watch]),
            )
        return list(output[:, ids.shape[1] :].tolist())


ENGINES: dict[str, type[Engine]] = {
    "packed": PackedEngine,
    "transformers": TransformersEngine,
}


def choose_engine(network: Network, asked: str | None) -> str:
    """By default the fastest that can run this model here."""
    can_pack = (
        network.device.type == "cpu"
        and has_onednn()
        and network.config.model_type in ("llama", "qwen2", "qwen3")
        and not getattr(network.config, "use_sliding_window", False)
    )
    if asked and asked not in ENGINES:
        raise InputError(f"engine must be one of {', '.join(ENGINES)}, not {asked!r}.")
    if network.adapter:
        if asked not in (None, "transformers"):
            raise InputError(f"The {asked} engine needs a whole model. Merge the adapter first.")
        return "transformers"
    if asked == "packed" and not can_pack:
        raise InputError("The packed engine runs Llama and Qwen architectures on x86 processors.")
    return asked or ("packed" if can_pack else "transformers")
