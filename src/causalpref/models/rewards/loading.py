"""The one function that loads any reward."""

import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.core.messages import Prompt
from causalpref.core.progress import mapped
from causalpref.models import specs
from causalpref.models.cache import compute_once
from causalpref.models.checkpoints import locate
from causalpref.models.protocols import Reward, checked_pairs


def load_reward(
    name_or_folder: str | os.PathLike[str] | Callable[[Any, str], float] | Reward,
    label: str | None = None,
    *,
    input_format: str | None = None,
    max_length: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
    cache_as: str | None = None,
    rubric: str | None = None,
    base_url: str | None = None,
    concurrency: int | None = None,
) -> Reward:
    """Load a reward model, whose ``score(prompts, responses)`` gives a float array.

    Parameters
    ----------
    name_or_folder
        A Hugging Face sequence classifier or a decoder with a value head, whole or as an adapter
        (``NAME``, ``NAME@REVISION`` or a folder); the folder of a saved head, or ``book:NAME``
        for one that the book trained;
        ``logratio:TUNED+REFERENCE``; ``vllm:MODEL@URL``; ``openai:MODEL``, a language model
        that is asked for a score; ``python:FILE.py:FUNCTION``; or a function of one prompt and
        one response.
    label
        The output whose logit is the reward, for a classifier with several, or a head's
        objective. In a string, ``NAME#LABEL`` says the same.
    input_format
        ``chat``, ``pair``, ``joined``, ``separated``, ``response`` or ``oasst``. By default the
        model's own.
    max_length
        Texts of more tokens score NaN, with a warning that counts them. They are never cut.
        The default is the model's own limit, or 2,048 if its positions are relative.
    device, dtype
        By default a GPU if there is one, and float32 unless the weights were released in half
        precision and run on CUDA. The head always runs in float32.
    trust_remote_code
        Allow the model's repository to run its own code.
    cache_as
        A name under which to keep a function's scores. Change it when the function changes.
    rubric
        For ``openai:MODEL``, the instruction by which it scores, in place of the default. In a
        string, ``openai:MODEL#FILE`` reads it from a file.
    base_url, concurrency
        For ``openai:MODEL``, as in `load_rewriter`.
    """
    source = name_or_folder
    if isinstance(source, str) and source.startswith(specs.OPENAI):
        from causalpref.models.servers.openai_reward import OpenAIReward

        if label or input_format:
            raise InputError("label and input_format apply only to a local sequence classifier.")
        model, in_file = specs.model_and_rubric(source)
        return OpenAIReward(model, in_file if rubric is None else rubric, base_url, concurrency)
    if rubric is not None or base_url:
        raise InputError(f"rubric and base_url are only for a reward named {specs.OPENAI}MODEL.")
    if isinstance(source, str) and source.startswith(specs.PYTHON):
        source = specs.load_function(source)
    if isinstance(source, str):
        source, named_label = specs.split_label(source)
        label = label or named_label
    if isinstance(source, str | os.PathLike) and (folder := specs.head_folder(source)):
        from causalpref.models.rewards.head_reward import load_head

        if input_format:
            raise InputError("A saved head keeps the input format that it was trained on.")
        head = load_head(folder, label, max_length, device, dtype, trust_remote_code)
        head.score([], [])  # fails now, not at the first text, if an objective must be chosen
        return head
    is_ratio = isinstance(source, str) and source.startswith(specs.LOG_RATIO)
    is_served = isinstance(source, str) and source.startswith(specs.VLLM)
    is_classifier = isinstance(source, str | os.PathLike) and not (is_ratio or is_served)
    if (label or input_format) and not is_classifier:
        raise InputError("label and input_format apply only to a local sequence classifier.")
    if is_served:
        from causalpref.models.servers.vllm_reward import VllmReward

        return VllmReward(*specs.model_and_url(str(source)))
    if isinstance(source, Reward):
        return source
    if callable(source):
        return FunctionReward(source, cache_as)
    names = specs.log_ratio_names(str(source)) if is_ratio else (source,)
    checkpoints = [locate(name) for name in names]

    # Imported late: torch takes seconds, and a function needs none of it.
    from causalpref.models.networks.network import Network
    from causalpref.models.rewards.classifier import ClassifierReward
    from causalpref.models.rewards.log_ratio import LogRatioReward
    from causalpref.models.rewards.value_heads import ValueHeadReward, find_value_head

    networks = [Network(each, device, dtype, trust_remote_code) for each in checkpoints]
    if is_ratio:
        return LogRatioReward(networks[0], networks[1], max_length)
    if value_head := find_value_head(networks[0]):
        if label:
            raise InputError(f"{source} has one output, its value, so it takes no label.")
        return ValueHeadReward(networks[0], value_head, input_format, max_length)
    return ClassifierReward(networks[0], label, input_format, max_length)


class FunctionReward:
    def __init__(self, function: Callable[[Any, str], float], cache_as: str | None) -> None:
        self._function = function
        self._cache_as = cache_as
        try:
            with suppress(ValueError):  # some built-in functions have no signature
                inspect.signature(function).bind("prompt", "response")
        except TypeError:
            raise InputError("A reward function must take a prompt and a response.") from None
        self.settings = {"function": getattr(function, "__name__", type(function).__name__)}

    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        pairs = checked_pairs(prompts, responses)
        if self._cache_as is None:
            distinct = {repr(pair): pair for pair in pairs}
            scores = mapped(lambda pair: self._score_one(*pair), [*distinct.values()], "Scoring")
            found = dict(zip(distinct, scores, strict=True))
            return np.array([found[repr(pair)] for pair in pairs], dtype=float)
        scores = compute_once(
            pairs,
            [digest(["function reward", self._cache_as, *pair]) for pair in pairs],
            lambda todo: ({i: self._score_one(*pair)} for i, pair in enumerate(todo)),
            "Scoring",
            worth_keeping=lambda score: bool(np.isfinite(score)),
        )
        return np.array(scores, dtype=float)

    def _score_one(self, prompt: Prompt, response: str) -> float:
        score = self._function(prompt, response)
        try:
            return float(score) if np.isfinite(float(score)) else np.nan
        except (TypeError, ValueError):
            raise InputError(f"A reward function must return a number, not {score!r}.") from None
