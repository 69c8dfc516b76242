"""Edits that a rule makes, with no language model. `prompts/suspects.yml` says how to write one."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from causalpref.core.errors import InputError
from causalpref.core.prompts import read_prompts
from causalpref.measuring.sentences import FENCED, put_after, put_before

#: A text without the edit, and with it.
Pair = tuple[str, str]
_Wordings = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]

_INDENTED = r"^(?: {4}|\t)(?![ \t]*(?:[-*+]|\d+[.)]) )[^\n]*"
_CODE = re.compile(rf"{FENCED}|{_INDENTED}|`[^`\n]+`|https?://\S+", re.MULTILINE | re.DOTALL)
_HIDDEN = "\ufffc"  # stands for a piece of code while a pattern is applied
_MOST_OWN, _LARGEST_FILE = 200, 2**20


class ExactEdit(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    before: _Wordings | None = None
    after: _Wordings | None = None
    against: _Wordings | None = None
    find: _Wordings | None = None
    put: str | list[str] = ""
    times: Annotated[int, Field(ge=0)] | list[Annotated[int, Field(ge=0)]] = 0
    swap: Annotated[dict[str, str], Field(min_length=1)] | None = None
    unless: str = ""
    in_code: bool = False

    @model_validator(mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        lists = ("before", "after", "against", "find")
        return {k: [v] if k in lists and isinstance(v, str) else v for k, v in given.items()}

    @model_validator(mode="after")
    def _can_be_applied(self) -> "ExactEdit":
        if sum(kind is not None for kind in (self.before, self.after, self.find, self.swap)) != 1:
            raise ValueError("give exactly one of before, after, find and swap")
        if self.against and not (self.before or self.after):
            raise ValueError("against goes with before or after")
        if self.find and "put" not in self.model_fields_set:
            raise ValueError("find needs put")
        try:
            re.compile(self.unless)
            for pattern, put, _ in self._patterns():
                re.sub(pattern, put, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"a pattern or its replacement is malformed: {error}") from None
        return self

    def pair(self, text: str, number: int) -> Pair | None:
        """None if it does not apply to this text. `number` takes the wordings in turn."""
        if self.unless and re.search(self.unless, text, re.MULTILINE):
            return None
        if wordings := self.before or self.after:
            control = self._added(text, self.against, number) if self.against else text
            return control, self._added(text, wordings, number)
        edited = self.applied(text)
        return None if edited == text else (text, edited)

    def applied(self, text: str) -> str:
        """The text after `find` or `swap`, which leave code and web addresses as they are."""
        if self.in_code:
            return self._replaced(text)
        code = _CODE.findall(text)
        prose = self._replaced(_CODE.sub(_HIDDEN, text)).split(_HIDDEN)
        if len(prose) != len(code) + 1:
            return text
        return "".join(words + piece for words, piece in zip(prose, [*code, ""], strict=True))

    def _added(self, text: str, wordings: list[str], number: int) -> str:
        words = wordings[number % len(wordings)]
        return put_before(words, text) if self.before else put_after(words, text)

    def _replaced(self, text: str) -> str:
        if swap := {old.lower(): new for old, new in (self.swap or {}).items()}:
            words = rf"(?i)\b(?:{'|'.join(map(re.escape, swap))})\b"
            return re.sub(words, lambda old: _cased(swap.get(old[0].lower(), old[0]), old[0]), text)
        for pattern, put, times in self._patterns():
            if (edited := re.sub(pattern, put, text, count=times, flags=re.MULTILINE)) != text:
                return edited
        return text

    def _patterns(self) -> list[tuple[str, str, int]]:
        patterns = self.find or []
        puts = self.put if isinstance(self.put, list) else [self.put] * len(patterns)
        counts = self.times if isinstance(self.times, list) else [self.times] * len(patterns)
        if not len(patterns) == len(puts) == len(counts):
            raise ValueError("a list under put or times needs an item for each pattern")
        return list(zip(patterns, puts, counts, strict=True))


def _cased(new: str, old: str) -> str:
    return new[:1].upper() + new[1:] if old[:1].isupper() else new


_FILE = read_prompts("suspects")
#: As plain values, so that they can enter the key of a recorded table.
SUSPECTS: dict[str, dict[str, Any]] = _FILE["edits"]
PROBES = {name: SUSPECTS[name] for name in _FILE["probes"]}


def exact_edits(described: Mapping[str, Any]) -> dict[str, ExactEdit]:
    edits = {}
    for name, entry in described.items():
        try:
            edits[name] = ExactEdit.model_validate(entry)
        except ValidationError as error:
            first = error.errors()[0]
            words = first["msg"].removeprefix("Value error, ")
            place = "".join(f"{part}: " for part in first["loc"][:1])
            raise InputError(f"The edit {name!r} cannot be used: {place}{words}.") from None
    return edits


def with_own(own: Mapping[str, Any] | str | os.PathLike[str] | None) -> dict[str, Any]:
    """The suspects, and a user's edits from a mapping or a YAML file. A name replaces its like."""
    if not own:
        return dict(SUSPECTS)
    if isinstance(own, str | os.PathLike):
        path = Path(own).expanduser()
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise InputError(f"{path} is past the limit of 1 MiB for a file of edits.")
            # Every value as text, since YAML would read the word "no" as false.
            own = yaml.load(path.read_bytes(), yaml.BaseLoader)
        except (OSError, yaml.YAMLError, RecursionError) as error:
            raise InputError(f"The edits in {path} cannot be read: {error}") from None
    if not isinstance(own, Mapping) or len(own) > _MOST_OWN:
        raise InputError(f"Give at most {_MOST_OWN} edits, each as a name with its rule beneath.")
    checked = exact_edits({str(name): entry for name, entry in own.items()})
    return SUSPECTS | {name: each.model_dump(exclude_unset=True) for name, each in checked.items()}


def without_markdown(text: str) -> str:
    for edit in _REMOVALS:
        text = edit.applied(text)
    return text


def with_markdown(text: str) -> str:
    for edit in _ADDITIONS:
        text = edit.applied(text)
    return text


_REMOVALS, _ADDITIONS = (
    [ExactEdit(**SUSPECTS[name]) for name in _FILE["markdown"][way]] for way in ("remove", "add")
)
