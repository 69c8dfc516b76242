"""Seeded assignments: handing one out, and marking the answers to it."""

import hashlib
import math
import textwrap
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from causalpref.core.errors import InputError
from causalpref.teaching.problems import PROBLEMS, Problem, Question

#: Just wide enough for an answer that was rounded to two decimal places, either way at a tie.
TOLERANCE = 0.005 + 1e-9
#: The least gap between a mistake and its answer. Another value would give some seeds other data.
_LEAST_GAP = 0.006
_HOW_TO_ANSWER = (
    "Answer with task.check(NAME=NUMBER, ...). Give at least two decimal places, and round only at "
    "the end: an answer is right if it is within 0.005. Write a share as 0.25, not as 25."
)


class Report:
    """How each answer fared. `passed` is true when all are right."""

    def __init__(self, marks: dict[str, str]) -> None:
        self._marks = marks

    @property
    def passed(self) -> bool:
        return all(mark == "right" for mark in self._marks.values())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        right = sum(mark == "right" for mark in self._marks.values())
        total = f"{right} of {len(self._marks)} right.{' Passed.' if self.passed else ''}"
        return "\n".join([*(_item(*each) for each in self._marks.items()), total])


class Task:
    """What `assignment` returns. Print it for the questions, which are about its ``data``."""

    def __init__(self, title: str, problem: Problem) -> None:
        self.data = problem.data
        self._title, self._story, self._questions = title, problem.story, problem.questions

    def check(self, /, **answers: float | None) -> Report:
        """Mark the answers, and return a report whose ``passed`` is true if all are right.

        An answer is right if it is within 0.005, so two decimal places are enough. One that is
        left out, or None, is unanswered.
        """
        for name in answers:
            if name not in self._questions:
                raise InputError(
                    f"There is no question {name!r}. The names are {', '.join(self._questions)}."
                )
        return Report(
            {name: _mark(name, each, answers.get(name)) for name, each in self._questions.items()}
        )

    def __repr__(self) -> str:
        return "\n\n".join(
            [
                self._title,
                textwrap.fill(" ".join(self._story.split()), 80),
                *(_item(name, each.text) for name, each in self._questions.items()),
                textwrap.fill(_HOW_TO_ANSWER, 80),
            ]
        )


def assignment(name: str, seed: int | str) -> Task:
    """An assignment on simulated data, which checks its own answers.

    Parameters
    ----------
    name
        ``confounding``, ``failed-flips``, ``flip-rates`` or ``penalty``.
    seed
        A whole number or any text, such as a student's id. One seed gives the same data on every
        machine, and 7 is the same seed as "7".
    """
    if not isinstance(name, str) or name not in PROBLEMS:
        raise InputError(f"There is no assignment {name!r}. The names are {', '.join(PROBLEMS)}.")
    if isinstance(seed, bool) or not isinstance(seed, Integral | str):
        raise InputError(f"seed must be a whole number or text, not {seed!r}.")
    digest = hashlib.sha256(f"{name}:{seed}".encode(errors="surrogatepass")).digest()
    # NumPy keeps RandomState's draws the same in every version, and not those of a Generator.
    rng = np.random.RandomState(np.frombuffer(digest, "<u4"))
    while True:  # until no typical mistake lands near a right answer by luck
        problem = PROBLEMS[name](rng)
        if all(map(_tells_mistakes_apart, problem.questions.values())):
            return Task(f"Assignment {name}, for the seed {str(seed)!r}", problem)


def _tells_mistakes_apart(question: Question) -> bool:
    """Whether every known mistake is marked wrong, even when it is rounded to two places."""
    return all(
        abs(wrong - question.answer) > _LEAST_GAP
        and all(abs(round(wrong + tie, 2) - question.answer) > TOLERANCE for tie in (-1e-9, 1e-9))
        for wrong in (-question.answer, *(value for value, _ in question.mistakes))
    )


def _mark(name: str, question: Question, given: Any) -> str:
    if given is None:
        return "unanswered"
    number = _number(name, given)
    if abs(number - question.answer) <= TOLERANCE:
        return "right"
    gaps = [(abs(number - wrong), hint) for wrong, hint in question.mistakes]
    gaps += [
        (abs(number + question.answer), "The size is right, but check the sign."),
        (abs(number / 100 - question.answer), "That looks like a percentage. Divide it by 100."),
    ]
    gap, hint = min(gaps)
    return f"not yet. {hint}" if gap <= TOLERANCE else "not yet"


def _number(name: str, given: Any) -> float:
    if not isinstance(given, str | bytes | bool | np.bool_) and getattr(given, "ndim", 0) == 0:
        with suppress(TypeError, ValueError, OverflowError):
            if math.isfinite(number := float(given)):
                return number
    shown = type(given).__name__ if getattr(given, "ndim", 0) else f"{given!r:.40}"
    raise InputError(f"{name} must be one finite number, or None if unanswered. It is: {shown}.")


def _item(name: str, text: str) -> str:
    return textwrap.fill(f"{name}: {text}", 80, subsequent_indent="    ", break_on_hyphens=False)
