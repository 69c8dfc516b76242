"""A batch that is too large for memory, read a few rows at a time with the same gradient."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint


@contextmanager
def in_passes(model: Any, rows: int) -> Iterator[None]:
    """Within it, the model keeps only its outputs, and reads each pass again for the gradient.

    So a loss can compare all the rows of a batch, which accumulating gradients does not allow.
    This is what is called gradient caching.
    """
    whole, is_own = model.forward, "forward" in vars(model)

    def forward(**inputs: Any) -> Any:
        outputs = []
        for first in range(0, len(inputs["input_ids"]), rows):
            part = {k: v[first : first + rows] if _has_rows(v) else v for k, v in inputs.items()}
            # As positional arguments, the tensors tell it on which device to replay any dropout.
            tensors = filter(torch.is_tensor, part.values())
            outputs.append(checkpoint(partial(_call, whole, part), *tensors, use_reentrant=False))
        joined = {}
        for name in (name for name, value in outputs[0].items() if torch.is_tensor(value)):
            values = [each[name] for each in outputs]
            joined[name] = torch.cat(values) if _has_rows(values[0]) else torch.stack(values).mean()
        return type(outputs[0])(**joined)

    model.forward = forward
    try:
        yield
    finally:
        if is_own:
            model.forward = whole
        else:
            del model.forward


def _call(forward: Any, inputs: dict[str, Any], *_: torch.Tensor) -> Any:
    return forward(**inputs)


def _has_rows(value: Any) -> bool:
    return torch.is_tensor(value) and value.ndim > 0
