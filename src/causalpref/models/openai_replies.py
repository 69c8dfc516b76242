"""What a chat reply means, whether it came directly or in a batch."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from causalpref.models.rewriters import REFUSAL, Outcome, Request, Rewrite, opens_with_refusal

TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")

_THOUGHTS = re.compile(r"\s*<think>.*?(</think>|\Z)", re.DOTALL)
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|exceeded your current quota", re.I)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|max.model.len", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecogni[sz]ed|unknown|unexpected|not (permitted|allowed)", re.I
)


class Expected(NamedTuple):
    """All that reading a reply needs of its request. It is saved with a batch."""

    cap: int
    text_refuses: bool
    text_thinks: bool

    @classmethod
    def of(cls, request: Request, cap: int) -> "Expected":
        refuses = any(REFUSAL.search(text) for text in (request.text, request.opening))
        return cls(cap, refuses, "<think>" in request.text)


class Reading(NamedTuple):
    """`cause` is what to tell the user, and `quote` the server's words without secrets.

    `fatal` means that every other request would fail too, and `wrong_field` that the token
    cap's other name may do better.
    """

    rewrite: Rewrite
    cause: str = ""
    quote: str = ""
    fatal: bool = False
    wrong_field: bool = False

    @property
    def message(self) -> str:
        return f"{self.cause} It said: {self.quote}" if self.quote else self.cause


def failure(cause: str, outcome: Outcome = "failed") -> Reading:
    return Reading(Rewrite(None, outcome), cause)


def parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None


def dig(value: Any, *path: str | int) -> Any:
    """A part of a JSON value, or None if the value has another shape."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def read_reply(status: int, body: Any, expected: Expected, quote: Callable[[str], str]) -> Reading:
    if status != 200 or dig(body, "error"):
        return read_error(status, body, quote)
    message, reason = (dig(body, "choices", 0, part) for part in ("message", "finish_reason"))
    if reason == "content_filter":
        return failure("", "filtered")
    text = dig(message, "content") or ""
    if not (isinstance(message, dict) and isinstance(text, str)):
        return failure("The server's reply is not a chat completion. Check the base URL.")
    if message.get("refusal"):
        return failure("", "refused")

    used = dig(body, "usage", "completion_tokens")
    used = used if isinstance(used, int) else len(text.split())  # a word is a token at least
    if used > expected.cap + 1:  # the end token may be counted on top
        cause = (
            "The server ignored the token cap, and replies over it count as cut_off. "
            f"Set token_field to the name that it knows: {' or '.join(TOKEN_FIELDS)}."
        )
        return failure(cause, "cut_off")._replace(wrong_field=True)

    thoughts = None if expected.text_thinks else _THOUGHTS.match(text)
    text = text[thoughts.end() :] if thoughts else text
    if reason == "length" or (reason is None and used >= expected.cap):
        reasoned = dig(body, "usage", "completion_tokens_details", "reasoning_tokens")
        if thoughts or reasoned or message.get("reasoning_content") or message.get("reasoning"):
            cause = (
                "The model spent its token cap on reasoning, and such replies count as cut_off. "
                "Use a model that does not reason, or raise max_tokens by some thousands."
            )
            return failure(cause, "cut_off")
        return failure("", "cut_off")
    if reason not in ("stop", "eos", "eos_token", None):
        return failure("The server ended a reply early.")._replace(quote=quote(str(reason)))
    if not expected.text_refuses and opens_with_refusal(text):
        return failure("", "refused")
    return Reading(Rewrite.finished(text))


def read_error(status: int, body: Any, quote: Callable[[str], str]) -> Reading:
    """An error from any route. A status of 200 means that it came with none of its own."""
    error = dig(body, "error") or dig(body, "detail") or body
    said = str(dig(error, "message") or error or "")
    clues = f"{dig(error, 'code')} {dig(error, 'type')} {said}"
    cause = "The server gave an error." if status == 200 else f"The server answered {status}."

    def reading(advice: str = "", outcome: Outcome = "failed", **flags: bool) -> Reading:
        # A 401's message is about the key, and may quote it in a form that is not recognised.
        words = "" if status == 401 else quote(said)
        return Reading(Rewrite(None, outcome), f"{cause} {advice}".strip(), words, **flags)

    if status == 402 or _NO_QUOTA.search(clues):
        return reading("The account is out of quota: add credit and run again.", fatal=True)
    if _TOO_LONG.search(clues):
        return reading("A text is too long for the model.", "too_long")
    if _FILTERED.search(clues):
        return reading("A text was filtered.", "filtered")
    # `transformers serve` answers a wrong model's name with 400.
    if status in (401, 403, 404, 405) or "Server is pinned to" in said:
        return reading("Check the model's name, the base URL and OPENAI_API_KEY.", fatal=True)
    if status == 429:
        return reading("Lower the concurrency.")
    if _UNSUPPORTED.search(clues) and any(field in said for field in TOKEN_FIELDS):
        advice = f"Set token_field to the name that it knows: {' or '.join(TOKEN_FIELDS)}."
        return reading(advice, fatal=True, wrong_field=True)
    if _UNSUPPORTED.search(clues) and "temperature" in said:
        advice = (
            "The model rejects the temperature, as reasoning models do. "
            "Use a model that does not reason, or a temperature of 1."
        )
        return reading(advice, fatal=True)
    return reading()
