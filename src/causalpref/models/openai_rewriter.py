"""Rewriting through OpenAI's chat route, or a server that is compatible with it."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import openai

from causalpref.errors import InputError
from causalpref.manifest import digest
from causalpref.models.cache import compute_once
from causalpref.models.rewriters import Request, Rewrite
from causalpref.models.servers import answers


class OpenAIRewriter:
    def __init__(self, model: str, temperature: float, base_url: str | None) -> None:
        self._base_url = base_url or os.environ.get("OPENAI_BASE_URL")
        key = os.environ.get("OPENAI_API_KEY") or ("unused" if self._base_url else None)
        if key is None:
            raise InputError(f"openai:{model} needs OPENAI_API_KEY, or a server's base URL.")
        self._client = openai.OpenAI(api_key=key, base_url=self._base_url)
        self.settings = {"model": model, "temperature": temperature}

    def rewrite(self, requests: Sequence[Request]) -> list[Rewrite]:
        bodies = [self._body(request) for request in requests]
        keys = [digest(["openai rewrite", str(self._client.base_url), body]) for body in bodies]
        values = compute_once(
            bodies,
            keys,
            partial(answers, self._send),
            "Rewriting",
            worth_keeping=lambda value: value[1] == "ok",
        )
        return [Rewrite(*value) for value in values]

    def _body(self, request: Request) -> dict[str, Any]:
        messages = request.messages()
        if request.opening:
            messages[0]["content"] += f"\nBegin the last rewrite with: {request.opening}"
        # OpenAI's newer models reject max_tokens; some local servers ignore its replacement.
        cap_field = "max_tokens" if self._base_url else "max_completion_tokens"
        cap = request.max_tokens or len(request.text.encode()) // 2 + 64
        return {**self.settings, "messages": messages, cap_field: cap}

    def _send(self, body: dict[str, Any]) -> Rewrite:
        try:
            choice = self._client.chat.completions.create(**body).choices[0]
        except openai.APITimeoutError:
            return Rewrite(None, "failed")
        except openai.APIConnectionError:
            raise InputError(f"Cannot reach the server at {self._client.base_url.host}.") from None
        except openai.APIStatusError as error:
            if error.status_code in (401, 403, 404):
                # The server's own message is left out: it can quote the key.
                raise InputError(
                    f"The server answered {error.status_code} for model {body['model']!r}. "
                    "Check the model's name, the base URL and OPENAI_API_KEY."
                ) from None
            warnings.warn(f"The server answered {error.status_code} ({error.code}).", stacklevel=1)
            return Rewrite(None, "failed")
        if choice.message.refusal:
            return Rewrite(None, "refused")
        if choice.finish_reason == "length":
            return Rewrite(None, "cut_off")
        if choice.finish_reason == "content_filter":
            return Rewrite(None, "filtered")
        return Rewrite.finished(choice.message.content)
