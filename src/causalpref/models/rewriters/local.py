"""Rewriting with an instruction model on this machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from transformers import GenerationConfig

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.models import request_log
from causalpref.models.batching import Batcher
from causalpref.models.cache import Cache, compute_once
from causalpref.models.networks.chat_templates import apply_template, ignores_system, without_system
from causalpref.models.networks.input_formats import shared_length, template_ids
from causalpref.models.networks.network import Network
from causalpref.models.protocols import Request, Rewrite
from causalpref.models.rewriters.engines import ENGINES, Engine, choose_engine


class _Job(NamedTuple):
    request: Request
    prompt: list[int]
    max_tokens: int
    key: str


class LocalRewriter:
    is_local = True

    def __init__(self, network: Network, engine: str | None, temperature: float) -> None:
        if not network.tokenizer.chat_template:
            raise InputError(
                f"{network.checkpoint.source} has no chat template. Use an instruction-tuned model."
            )
        engine = choose_engine(network, engine)
        self._network = network
        self._tokenizer = network.tokenizer
        self._engine_type = ENGINES[engine]
        self._batcher = Batcher(self._engine_type.token_budget)
        self._temperature = temperature
        self._ignores_system = ignores_system(network.tokenizer)
        self.settings = {
            "model": network.checkpoint.fingerprint,
            "engine": engine,
            "precision": self._engine_type.precision(network),
            "temperature": temperature,
        } | network.settings

    def rewrite(self, requests: Sequence[Request]) -> list[Rewrite]:
        request_log.note(requests, engine=str(self.settings["engine"]))
        model, jobs = digest(["rewrite", self.settings]), []
        for request in requests:
            prompt, cap = self._prompt(request), self._token_cap(request)
            jobs.append(_Job(request, prompt, cap, digest([model, prompt, request.opening, cap])))
        keys = [job.key for job in jobs]
        found = compute_once(jobs, keys, self._run, "Rewriting", size=lambda job: job.max_tokens)
        return [Rewrite(*value).cleaned(each) for value, each in zip(found, requests, strict=True)]

    @cached_property
    def _engine(self) -> Engine:
        """Loaded on first need: a run that the cache answers never reads the weights."""
        return self._engine_type(self._network, self._end_tokens, self._temperature)

    @cached_property
    def _end_tokens(self) -> list[int]:
        checkpoint = self._network.base
        try:
            config = GenerationConfig.from_pretrained(
                checkpoint.source, revision=checkpoint.revision
            )
        except OSError:  # the file is optional
            config = self._network.config
        ends = config.eos_token_id
        found = [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        return sorted({token for token in found if token is not None})

    def _prompt(self, request: Request) -> list[int]:
        turns = without_system(request.messages()) if self._ignores_system else request.messages()
        text = apply_template(
            self._tokenizer,
            turns,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return template_ids(self._tokenizer, text + request.opening)

    def _token_cap(self, request: Request) -> int:
        return request.max_tokens or 2 * len(template_ids(self._tokenizer, request.text)) + 16

    def _run(self, jobs: list[_Job]) -> Iterator[dict[int, Rewrite]]:
        limit = self._network.context_length
        by_instruction: dict[str, list[int]] = defaultdict(list)
        for position, job in enumerate(jobs):
            if limit and len(job.prompt) + job.max_tokens > limit:
                yield {position: Rewrite(None, "too_long")}
            else:
                by_instruction[digest(job.request.messages()[:-1])].append(position)
        for positions in by_instruction.values():
            group = [jobs[position] for position in positions]
            # Two unlike texts keep the shared prefix from reaching into the text itself.
            probes = [self._prompt(replace(group[0].request, text=text)) for text in "ab"]
            shared = shared_length(*probes, *(job.prompt[:-1] for job in group))
            once = shared * self._engine.shares_prefix
            sizes = [len(job.prompt) - once + job.max_tokens for job in group]
            generate = partial(self._generate, group, shared)
            for batch, replies in self._batcher.run(sizes, generate, max_padding=1):
                yield {
                    positions[i]: self._read(group[i], reply)
                    for i, reply in zip(batch, replies, strict=True)
                }

    def _generate(self, jobs: list[_Job], shared: int, batch: list[int]) -> list[list[int]]:
        cache, cap = Cache(), max(jobs[i].max_tokens for i in batch)

        def keep(row: int, reply: list[int]) -> None:
            job = jobs[batch[row]]
            cache.add({job.key: self._read(job, reply)})

        return self._engine.generate([jobs[i].prompt for i in batch], shared, cap, keep)

    def _read(self, job: _Job, reply: list[int]) -> Rewrite:
        """Each text is held to its own cap, whatever the caps of the others in its batch."""
        reply = reply[: job.max_tokens]
        end = next((i for i, token in enumerate(reply) if token in self._end_tokens), None)
        if end is None:
            return Rewrite(None, "cut_off")
        # Decoded after the prompt's last token, since some tokenizers drop a leading space.
        before, after = (
            self._tokenizer.decode(job.prompt[-1:] + tokens, skip_special_tokens=True)
            for tokens in ([], reply[:end])
        )
        text = after.removeprefix(before)
        return Rewrite.finished(job.request.opening + text if text.strip() else None)
