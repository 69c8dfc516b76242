"""A prompt is a string or a list of messages."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from causalpref.errors import InputError

Message: TypeAlias = dict[str, str]
Prompt: TypeAlias = str | Sequence[Mapping[str, str]]

_ROLES = {
    "human": "user",
    "prompter": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "ai": "assistant",
    "bot": "assistant",
    "model": "assistant",
}


def as_messages(prompt: Any) -> list[Message]:
    """Role and content messages from a string, an OpenAI-style list or a ShareGPT list."""
    if isinstance(prompt, str):
        return [{"role": "user", "content": prompt}]
    if isinstance(prompt, Mapping) or not hasattr(prompt, "__iter__"):
        raise InputError(f"expected text or a list of messages, found {type(prompt).__name__}")
    return [_message(turn, number) for number, turn in enumerate(prompt, start=1)]


def as_text(prompt: Prompt) -> str:
    """The prompt for a model that has no chat template."""
    messages = as_messages(prompt)
    if [message["role"] for message in messages] == ["user"]:
        return messages[0]["content"]
    return "\n\n".join(f"{turn['role'].capitalize()}: {turn['content']}" for turn in messages)


def _message(turn: Any, number: int) -> Message:
    if isinstance(turn, Mapping):
        fields = {str(name).lower(): value for name, value in turn.items()}
        role = fields.get("role") or fields.get("from")
        content = fields["value"] if "value" in fields else fields.get("content")
        if content is None and fields.get("tool_calls"):
            content = ""
        if isinstance(role, str) and content is not None:
            role = role.strip().lower()
            return {"role": _ROLES.get(role, role), "content": _content(content, number)}
    raise InputError(f"message {number} needs 'role' and 'content', or 'from' and 'value'")


def _content(content: Any, number: int) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(
        isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in content
    ):
        return "".join(part["text"] for part in content)
    raise InputError(f"message {number} holds something other than text")
