"""Computing a language model's frozen first layers once for each batch."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

#: In bytes. Past this, everything is forgotten.
_CAPACITY = 2**30


class FrozenLayers:
    """What the layers beneath the adapters gave, shared by models that differ only above them.

    A policy and its reference read the same batch, and so do policies that train with one seed.
    """

    def __init__(self) -> None:
        self._outputs: dict[str, torch.Tensor] = {}
        self._batch: str | None = None

    def share_with(self, model: Any, count: int) -> Any:
        """From now on the model's first `count` layers run only for a batch that is new."""
        body, depth = model.base_model, model.config.num_hidden_layers
        lists = (each for each in body.modules() if isinstance(each, torch.nn.ModuleList))
        layers = next(each for each in lists if len(each) == depth)
        body.register_forward_pre_hook(self._note_batch, with_kwargs=True)
        for place in range(count):
            layers[place].forward = partial(self._run, layers[place].forward, place == count - 1)
        return model

    def _note_batch(self, _: Any, args: tuple[Any, ...], given: dict[str, Any]) -> None:
        # Generation needs every layer's keys and values, so it skips none.
        tensors = {k: v for k, v in (given | dict(enumerate(args))).items() if torch.is_tensor(v)}
        is_whole = given.get("use_cache") is False
        self._batch = repr({k: v.tolist() for k, v in tensors.items()}) if is_whole else None

    def _run(
        self, forward: Callable[..., Any], is_last: bool, states: Any, *more: Any, **given: Any
    ) -> Any:
        # Under activation checkpointing the states have a gradient, and a layer is run twice.
        if self._batch is None or states.requires_grad:
            return forward(states, *more, **given)
        if self._batch in self._outputs:
            return self._outputs[self._batch]
        output = forward(states, *more, **given)
        if is_last and torch.is_tensor(output):
            if sum(each.nbytes for each in self._outputs.values()) > _CAPACITY:
                self._outputs.clear()
            self._outputs[self._batch] = output
        return output
