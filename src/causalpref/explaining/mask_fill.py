"""A perturber that masks some words and has a masked language model fill them in.

It stands in for Polyjuice. It knows nothing of attributes, rewards or the prompt.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.explaining import word_changes
from causalpref.models.cache import compute_once
from causalpref.models.checkpoints import locate
from causalpref.models.networks.network import Network

#: The range of the share of words that is masked, and how many likely tokens a fill is drawn from.
SHARES, CHOICES = (0.15, 0.5), 10
_Job = tuple[tuple[float, float], str, int]


class MaskFiller:
    def __init__(self, name_or_folder: str) -> None:
        self._network = Network(locate(name_or_folder))
        self._tokenizer = self._network.tokenizer
        if not self._tokenizer.mask_token:
            raise InputError(f"{name_or_folder} has no mask token. Use a model such as RoBERTa.")

    def fill(
        self, texts: Sequence[str], calls: Sequence[int], shares: Sequence[float] | None = None
    ) -> list[str | None]:
        """The same for the same text and call. None for a text that is empty or too long.

        `shares` fixes how much of each text is masked, which is otherwise drawn at random.
        """
        ranges = [SHARES] * len(texts) if shares is None else [(each, each) for each in shares]
        jobs: list[_Job] = list(zip(ranges, texts, map(int, calls), strict=True))
        model = self._network.checkpoint.fingerprint
        keys = [digest(["mask and fill", model, job[0], CHOICES, *job[1:]]) for job in jobs]
        return compute_once(jobs, keys, self._run, "Filling")

    @cached_property
    def _model(self) -> Any:
        return self._network.load(AutoModelForMaskedLM)

    def _run(self, jobs: list[_Job]) -> Iterator[dict[int, str | None]]:
        for position, job in enumerate(jobs):
            yield {position: self._filled(*job)}

    def _filled(self, shares: tuple[float, float], text: str, call: int) -> str | None:
        rng = np.random.default_rng([zlib.crc32(text.encode()), call])
        spaced, mask = word_changes.spaced_words(text), self._tokenizer.mask_token
        count = int(np.ceil(rng.uniform(*shares) * len(spaced)))
        places = sorted(rng.permutation(len(spaced))[:count])
        masked = "".join(f" {mask}" if i in places else word for i, word in enumerate(spaced))
        ids = self._tokenizer(masked.strip(), verbose=False)["input_ids"]
        slots = np.flatnonzero(np.equal(ids, self._tokenizer.mask_token_id))
        if not count or len(slots) != count or len(ids) > (self._network.context_length or np.inf):
            return None
        with torch.inference_mode():
            logits = self._model(self._network.padded([ids], 0)).logits[0, slots].float().cpu()
            logits[:, self._tokenizer.all_special_ids] = -torch.inf
        for place, values, tokens in zip(places, *logits.topk(CHOICES), strict=True):
            options = [self._tokenizer.decode(token).strip() for token in tokens]
            old = spaced[place].strip()
            is_new = [
                word_changes.bare(each) not in ([], word_changes.bare(old)) for each in options
            ]
            if any(is_new):
                chances = values.softmax(0).double().numpy() * is_new
                new = options[rng.choice(CHOICES, p=chances / chances.sum())]
                spaced[place] = spaced[place].replace(old, new)
        return "".join(spaced)
