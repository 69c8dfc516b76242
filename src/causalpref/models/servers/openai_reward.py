"""A language model on a server as a reward: it reads a rubric, and answers with a score."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.manifest import text_hash
from causalpref.core.messages import Message, Prompt
from causalpref.models.protocols import Request, Rewrite, checked_pairs
from causalpref.models.rubrics import RUBRIC, score_in, score_request
from causalpref.models.servers.openai_replies import Quirk, Reading, dig
from causalpref.models.servers.openai_rewriter import OpenAIRewriter

_PROBABILITIES = {"logprobs": True, "top_logprobs": 5}  # the most that some servers allow


class OpenAIReward:
    def __init__(
        self, model: str, rubric: str | None, base_url: str | None, concurrency: int | None
    ) -> None:
        self._rubric = (RUBRIC if rubric is None else rubric).strip()
        if not self._rubric:
            raise InputError("The rubric is empty. Say what to rate, and on what scale.")
        self._judge = _Scorer(model, 0.0, base_url, concurrency, False, None)
        self._judge.settings |= _PROBABILITIES  # which also sets its answers apart in the cache
        self.settings = {"model": model, "rubric": text_hash(self._rubric)}

    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        requests = [score_request(*p, self._rubric) for p in checked_pairs(prompts, responses)]
        answers = self._judge.rewrite(requests)
        faults = Counter(
            "answered with no clear score" if text else outcome.replace("_", " ")
            for text, outcome in answers
            if text in (None, "nan")
        )
        if faults:
            causes = ", ".join(f"{count} {cause}" for cause, count in faults.items())
            warnings.warn(
                f"{faults.total()} of {len(answers)} texts score NaN under "
                f"openai:{self.settings['model']} ({causes}).",
                stacklevel=2,
            )
        return np.array([float(text or "nan") for text, _ in answers])


class _Scorer(OpenAIRewriter):
    """Its "rewrite" of a text is the score, so it shares a rewriter's pacing, quirks and cache."""

    _work = "Scoring"

    def _body(self, messages: list[Message], cap: int | None, quirks: Set[Quirk]) -> dict[str, Any]:
        refused = _PROBABILITIES if "logprobs" in quirks else {}
        return {k: v for k, v in super()._body(messages, cap, quirks).items() if k not in refused}

    def _read(self, status: int, body: Any, cap: int | None, request: Request | None) -> Reading:
        reading = super()._read(status, body, cap, request)
        if status != 200 and not reading.retry and re.search("(?i)log_?probs", reading.quote):
            return reading._replace(quirk="logprobs", fatal=True)
        if reading.rewrite.text is None or request is None:
            return reading
        tokens = dig(body, "choices", 0, "logprobs", "content")
        score = score_in(reading.rewrite.text, tokens, request.instruction)
        return reading._replace(rewrite=Rewrite(repr(score), "ok"))
