"""Judges, which read whether a text has an attribute."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from causalpref.core.attributes import Attribute
from causalpref.core.errors import InputError
from causalpref.core.prompts import read_prompts
from causalpref.core.text_measures import word_count
from causalpref.models import specs
from causalpref.models.checkpoints import locate
from causalpref.models.protocols import Judge, Request, Rewriter, beneath
from causalpref.models.rewriters.loading import load_rewriter
from causalpref.models.thoughts import without_thoughts

if TYPE_CHECKING:
    from causalpref.models.rewards.classifier import LabelProbability

QUESTION = read_prompts("round_trips")["judge"]
_LONG_ANSWER = 1024  # tokens
_VERDICT = r"\W*(?:(?:the )?(?:final )?answer(?: is)?\W*)?(?:boxed\W*)?(?:(yes|true)|no|false)\b"


def load_judge(spec: Any, **server: Any) -> Judge:
    """An entailment model, ``NAME#LABEL``, an instruction model, ``openai:MODEL`` or a function.

    An instruction model may be loaded already. `server` holds the options of `load_rewriter`, for
    ``openai:MODEL``.
    """
    spec = os.fspath(spec) if isinstance(spec, os.PathLike) else spec
    if isinstance(spec, Judge):
        return spec
    if isinstance(spec, Rewriter):
        return AskingJudge(spec)
    if isinstance(spec, str) and spec.startswith(specs.PYTHON):
        spec = specs.load_function(spec)
    if callable(spec):
        return FunctionJudge(spec)
    if not isinstance(spec, str):
        raise InputError(
            f"A judge is a name, a function or a loaded rewriter, not a {type(spec).__name__}. "
            "Name a classifier as NAME#LABEL."
        )
    if spec.startswith(specs.OPENAI):
        return AskingJudge(load_rewriter(spec, **server))
    name, label = specs.split_label(spec)
    checkpoint = locate(name)

    from causalpref.models.networks.network import Network
    from causalpref.models.rewards.classifier import LabelProbability

    network = Network(checkpoint)
    if label:
        return LabelJudge(LabelProbability(network, label, None, None))
    if "entailment" in map(str.lower, network.config.id2label.values()):
        return EntailmentJudge(LabelProbability(network, "entailment", "pair", None))
    if not network.tokenizer.chat_template:
        raise InputError(
            f"{name} is neither an entailment model nor an instruction model. If it classifies "
            f"the attribute itself, name the label that means yes, as in {name}#LABEL."
        )
    return AskingJudge(load_rewriter(name))


def require_independent(judge: Any, picker: Any, rewards: Sequence[Any]) -> None:
    """A judge would pass what it had picked, and a reward would vouch for its own effect."""

    def models(model: Any) -> set[Any]:
        if not isinstance(model, str | os.PathLike):
            settings = getattr(model, "settings", {})
            return {id(model), settings.get("model"), *settings.get("models", [])} - {None}
        spec = os.fspath(model)
        found = specs.fingerprints(spec)
        return set(found if spec.startswith(specs.PYTHON) else (f.split("#")[0] for f in found))

    for role, model in [("picker", picker), *(("reward", each) for each in rewards)]:
        if model and models(model) & models(judge):
            name = judge if isinstance(judge, str) else "One model"
            raise InputError(f"{name} cannot be both the judge and the {role}. Change one.")


def support_for(
    attribute: Attribute, judge: Judge | None, prompts: Sequence[str], texts: Sequence[str]
) -> NDArray[np.float64]:
    """By the attribute's exact rule where it has one, and else by the judge."""
    if not len(texts):
        return np.empty((0, 2))
    if attribute.rule:
        return _either([attribute.holds(text) for text in texts])
    if judge is None:
        raise InputError(f"{attribute.name!r} has no exact rule, so it needs a judge.")
    shown = list(prompts) if attribute.needs_prompt else [""] * len(texts)
    return judge.support(attribute, shown, list(texts))


def amounts(
    attribute: Attribute, judge: Judge | None, prompts: Sequence[str], texts: Sequence[str]
) -> NDArray[np.float64]:
    """How much of the attribute each text has: doublings of length, or else from -0.5 to 0.5."""
    if attribute.rule == "length":
        return np.log2([word_count(text) for text in texts])
    # Graded, since a text that is silent on the matter would else flip at random.
    return support_for(attribute, judge, prompts, texts) @ [-0.5, 0.5]


def values_from(support: NDArray[np.float64]) -> NDArray[np.float64]:
    """0, 1, or one half for a tie. NaN stays NaN."""
    return np.asarray((np.sign(support[:, 1] - support[:, 0]) + 1) / 2)


class _StatementJudge:
    def support(
        self, attribute: Attribute, prompts: Sequence[str], texts: Sequence[str]
    ) -> NDArray[np.float64]:
        lacks, has = attribute.statements
        if not lacks:
            return _either(self._holds(has, prompts, texts))
        return np.column_stack([self._holds(each, prompts, texts) for each in (lacks, has)])

    def _holds(self, statement: str, prompts: Sequence[str], texts: Sequence[str]) -> Any:
        raise NotImplementedError


class EntailmentJudge(_StatementJudge):
    def __init__(self, entailment: "LabelProbability") -> None:
        self._entailment = entailment

    def fits(self, attribute: Attribute, prompt: str, text: str) -> bool:
        premise = beneath(prompt, text)
        return all(self._entailment.fits(premise, each) for each in attribute.statements if each)

    def _holds(self, statement: str, prompts: Sequence[str], texts: Sequence[str]) -> Any:
        return self._entailment.score(map(beneath, prompts, texts), [statement] * len(texts))


class AskingJudge(_StatementJudge):
    def __init__(self, model: Rewriter) -> None:
        self._model = model

    def _holds(self, statement: str, prompts: Sequence[str], texts: Sequence[str]) -> Any:
        question = QUESTION.format(statement=statement)
        requests = [
            Request(text, question, max_tokens=16, prompt=prompt)
            for prompt, text in zip(prompts, texts, strict=True)
        ]
        replies = self._model.rewrite(requests)
        # Dropping a judge's longer answers would drop the texts that it finds hard.
        cut = [row for row, reply in enumerate(replies) if reply.outcome == "cut_off"]
        if cut:
            longer = [replace(requests[row], max_tokens=_LONG_ANSWER) for row in cut]
            for row, reply in zip(cut, self._model.rewrite(longer), strict=True):
                replies[row] = reply
        return [_yes(reply.text) for reply in replies]


class FunctionJudge(_StatementJudge):
    """``function(statement, prompt, response)`` gives true or false, or a probability."""

    def __init__(self, function: Callable[[str, str, str], Any]) -> None:
        self._function = function

    def _holds(self, statement: str, prompts: Sequence[str], texts: Sequence[str]) -> Any:
        pairs = list(zip(prompts, texts, strict=True))
        known = {pair: self._function(statement, *pair) for pair in dict.fromkeys(pairs)}
        answers = [known[pair] for pair in pairs]
        for answer in answers:
            if answer is not None and not (np.isreal(answer) and 0 <= answer <= 1):
                raise InputError(f"A judge must return true, false or 0 to 1, not {answer!r}.")
        return np.array(answers, dtype=float)


class LabelJudge:
    """A classifier that was trained for the attribute, and so reads no statement."""

    def __init__(self, probability: "LabelProbability") -> None:
        self._probability = probability

    def fits(self, attribute: Attribute, prompt: str, text: str) -> bool:
        return self._probability.fits(prompt, text)

    def support(
        self, attribute: Attribute, prompts: Sequence[str], texts: Sequence[str]
    ) -> NDArray[np.float64]:
        return _either(self._probability.score(prompts, texts))


def _either(chances: Any) -> NDArray[np.float64]:
    has = np.asarray(chances, dtype=float)
    return np.column_stack([1 - has, has])


def _yes(reply: str | None) -> float:
    """The verdict that has the last line to itself, or else the one that opens the reply."""
    answer = without_thoughts(reply or "").strip().lower()
    found = re.fullmatch(rf"{_VERDICT}\W*", answer.rpartition("\n")[2]) or re.match(
        rf"{_VERDICT}(?! (?:idea|doubt|one|way to|(?:and|or) (?:no|false))\b)", answer
    )
    return float(bool(found[1])) if found else np.nan
