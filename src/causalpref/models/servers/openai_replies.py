"""What a chat reply means, whether it came directly or in a batch."""

import json
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from causalpref.models.protocols import Outcome, Request, Rewrite
from causalpref.models.refusals import is_refusal, without_announcement
from causalpref.models.thoughts import without_thoughts

TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")

#: How a model differs from the usual: it knows the token cap's other name, rejects the temperature,
#: a system turn or a request for its tokens' probabilities, or reasons before it answers.
Quirk = Literal["field", "temperature", "system", "logprobs", "reasons"]
Retry = Literal["error", "crowded", "limited"]

_ENDED = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_RAN_OUT = ("length", "model_length", "max_tokens")
_SET_FIELD = f"Set token_field to the name that it knows: {' or '.join(TOKEN_FIELDS)}."

# Gemini uses OpenAI's words for a spent quota of a limit by the minute, and says when to retry.
_NO_QUOTA = re.compile(
    r"insufficient_quota|billing_hard_limit|exceeded your current quota(?!.*retry in)", re.I | re.S
)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|max(imum)?.model.len|(prompt|input) is too long|"
    r"tokens'? is too large|max_new_tokens` must be",
    re.I,
)
_BLAMES_CAP = re.compile(r"max_\w*tokens|(in|for) the completion|output tokens", re.I)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecogni[sz]ed|unknown|unexpected|not (permitted|allowed)", re.I
)
_NO_TEMPERATURE = re.compile(
    r"invalid temperature|temperature\W+is deprecated|greedy sampling", re.I
)


class Reading(NamedTuple):
    """`cause` is what to tell the user, and `quote` the server's words without secrets."""

    rewrite: Rewrite
    cause: str = ""
    quote: str = ""
    #: Every other request would fail too.
    fatal: bool = False
    #: Why the same request may do better later, and after how many seconds if the server said.
    retry: Retry | None = None
    wait: float = 0.0
    quirk: Quirk | None = None
    #: The token cap ended the reply, or was itself too large for the server.
    blames_cap: bool = False
    body: Any = None

    @property
    def message(self) -> str:
        return f"{self.cause} It said: {self.quote}" if self.quote else self.cause


def failure(cause: str, outcome: Outcome = "failed", **fields: Any) -> Reading:
    return Reading(Rewrite(None, outcome), cause, **fields)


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


def count(body: Any, *path: str) -> int:
    """One of a reply's counts of tokens, or 0."""
    found = dig(body, "usage", *path)
    return found if isinstance(found, int) else 0


def token_cap(request: Request) -> int:
    return request.max_tokens or len(request.text.encode(errors="replace")) // 2 + 64


def vetted(rewrite: Rewrite, request: Request) -> Rewrite:
    """A reply, fresh or from the cache, as an answer to its request."""
    text, outcome = rewrite.cleaned(request)
    if text is None:
        return Rewrite(None, outcome)
    text = without_announcement(text, request.text)
    if is_refusal(text, request):
        return Rewrite(None, "refused")
    # Room for reasoning is not for the answer. A word is a token at least.
    if len(text.split()) > token_cap(request):
        return Rewrite(None, "cut_off")
    return Rewrite.finished(text)


def read_reply(
    status: int, body: Any, cap: int | None, request: Request | None, quote: Callable[[str], str]
) -> Reading:
    """`cap` is what was sent. A resumed batch may lack the `request`, and is vetted when used."""
    if status != 200 or dig(body, "error"):
        return read_error(status, body, quote)
    message = dig(body, "choices", 0, "message")
    reason = str(dig(body, "choices", 0, "finish_reason") or "").lower()
    if reason.startswith("content_filter"):
        return failure("", "filtered")
    text = _text(dig(message, "content") or "")
    if not isinstance(message, dict) or text is None:
        cause = "The server's reply is not a chat completion. Check the base URL."
        return failure(cause, retry="error")
    if message.get("refusal") or reason == "refusal":
        return failure("", "refused")

    used = count(body, "completion_tokens") or len(text.split())
    ran_out = reason in _RAN_OUT or (not reason and cap is not None and used == cap)
    own = (request.text, request.prompt) if request else ()
    # Some models show no sign of reasoning but the tokens that it takes.
    spent = ran_out and not text.strip()
    if spent or _reasoned(body) or without_thoughts(text, *own) != text:
        quirk: Quirk | None = "reasons"
    elif cap and used > cap + 1:  # the end token may be counted on top
        cause = "The server ignored the token cap, and replies over it count as cut_off."
        return failure(f"{cause} {_SET_FIELD}", "cut_off", quirk="field")
    else:
        quirk = None
    if ran_out:
        cause = "The model ran out of tokens while reasoning, and such replies count as cut_off."
        return failure(cause if quirk else "", "cut_off", quirk=quirk, blames_cap=True)
    if reason not in _ENDED:
        return failure("The server ended a reply early.", quote=quote(reason), retry="error")
    rewrite = Rewrite.finished(text)
    return Reading(vetted(rewrite, request) if request else rewrite, quirk=quirk)


def _text(content: Any) -> str | None:
    """Mistral's reasoning models give a list of chunks, some of them thoughts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    texts = [
        dig(chunk, "text") if dig(chunk, "type") == "text" else None
        for chunk in content
        if dig(chunk, "type") not in ("thinking", "reference")
    ]
    return "".join(map(str, texts)) if all(isinstance(each, str) for each in texts) else None


def _reasoned(body: Any) -> bool:
    message = dig(body, "choices", 0, "message")
    shown = count(body, "prompt_tokens"), count(body, "completion_tokens")
    return bool(
        any(str(message.get(name) or "").strip() for name in ("reasoning_content", "reasoning"))
        or dig(message, "content", 0, "type") == "thinking"
        or count(body, "completion_tokens_details", "reasoning_tokens")
        or (all(shown) and count(body, "total_tokens") > sum(shown))
    )


def read_error(status: int, body: Any, quote: Callable[[str], str]) -> Reading:
    """An error from any route. A status of 200 means that it came with none of its own."""
    error = dig(body, "error") or dig(body, 0, "error") or dig(body, "detail") or body
    said, code = str(dig(error, "message") or error or ""), dig(error, "code")
    clues = f"{code} {dig(error, 'type')} {said}"
    status = code if status == 200 and code in range(400, 600) else status
    cause = "The server gave an error." if status == 200 else f"The server answered {status}."

    def reading(advice: str = "", outcome: Outcome = "failed", **fields: Any) -> Reading:
        # A 401's message is about the key, and may quote it in a form that is not recognised.
        words = "" if status == 401 else quote(said)
        return failure(f"{cause} {advice}".strip(), outcome, quote=words, **fields)

    if status == 402 or _NO_QUOTA.search(clues):
        return reading("The account is out of quota: add credit and run again.", fatal=True)
    # llama.cpp's slots share one context, and all of them fail when it is full.
    if "Context size has been exceeded" in said and "exceed_context_size_error" not in clues:
        return reading("Its context is full: raise its size.", retry="crowded")
    blames_cap = bool(_BLAMES_CAP.search(said))
    if status == 413 or "Request too large" in said:
        advice = "A text is too long for the server, or for the account's limit on tokens."
        return reading(advice, "too_long", blames_cap=blames_cap)
    if status in (429, 503, 529):
        return reading("It is busy or at a rate limit.", retry="limited")
    if _TOO_LONG.search(clues):
        return reading("A text is too long for the model.", "too_long", blames_cap=blames_cap)
    if _FILTERED.search(clues):
        return reading("A text was filtered.", "filtered")
    # `transformers serve` and Mistral answer a wrong model's name with 400.
    if status in (401, 403, 404, 405) or re.search("Server is pinned to|invalid_model", clues):
        return reading("Check the model's name, the base URL and OPENAI_API_KEY.", fatal=True)
    if "model output limit was reached" in said:
        advice = "The model ran out of tokens while reasoning."
        return reading(advice, "cut_off", quirk="reasons", blames_cap=True)
    unsupported = _UNSUPPORTED.search(clues)
    if unsupported and any(field in said for field in TOKEN_FIELDS):
        return reading(_SET_FIELD, fatal=True, quirk="field")
    if (unsupported and "temperature" in said) or _NO_TEMPERATURE.search(said):
        advice = "The model rejects the temperature, as reasoning models do. Do not set one."
        return reading(advice, fatal=True, quirk="temperature")
    if unsupported and re.search(r"'system'|system (role|message|prompt)", said, re.I):
        return reading(fatal=True, quirk="system")
    return reading(retry="error" if status in (200, 408, 409) or status >= 500 else None)
