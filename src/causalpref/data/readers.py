"""Users' files of responses and of preferences, as DataFrames."""

import ast
import json
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from causalpref.data import layouts
from causalpref.data.delimited import typed
from causalpref.data.files import DELIMITED, file_kind, read_rows
from causalpref.data.rows import Row, folded
from causalpref.errors import InputError
from causalpref.messages import as_messages

_CHAT_NAMES = ("messages", "conversations", "conversation")
_OTHER_NAMES = {
    "prompt": ("question", "instruction", "query", "input"),
    "response": ("completion", "answer", "reply", "output", "text"),
    "chosen": ("chosen_response", "response_chosen", "preferred"),
    "rejected": ("rejected_response", "response_rejected", "dispreferred"),
}


def read_responses(
    path: str | os.PathLike[str], *, prompt: str | None = None, response: str | None = None
) -> pd.DataFrame:
    """Read a file into columns ``prompt`` and ``response``, followed by its other columns.

    The file is CSV, TSV, JSON or JSON Lines (gzipped or not) or Parquet, of at most 1 GiB. In a
    chat log the response is the last assistant turn. A prompt of one user turn is a string, and
    a longer one a list of messages. `prompt` and `response` name the file's columns, where they
    are not the usual ones.
    """
    return _read(path, {"prompt": prompt, "response": response}, layouts.response_record)


def read_preferences(
    path: str | os.PathLike[str],
    *,
    prompt: str | None = None,
    chosen: str | None = None,
    rejected: str | None = None,
) -> pd.DataFrame:
    """Read a file into ``prompt``, ``chosen`` and ``rejected``, followed by its other columns.

    TRL's four layouts and HH-RLHF transcripts all give this record, in which the two replies
    are strings without the prompt. Files, prompts and names are as for `read_responses`.
    """
    named = {"prompt": prompt, "chosen": chosen, "rejected": rejected}
    return _read(path, named, layouts.preference_record)


def _read(
    source: str | os.PathLike[str],
    named: Mapping[str, str | None],
    to_record: Callable[..., tuple[Any, ...]],
) -> pd.DataFrame:
    path = Path(source).expanduser()
    delimited = file_kind(path) in DELIMITED
    known = [folded(name) for name in named.values() if name]
    known += [name for role in named for name in (role, *_OTHER_NAMES[role])] + list(_CHAT_NAMES)
    try:
        rows = _with_one_spelling(read_rows(path, list(dict.fromkeys(known))))
        if not rows:
            raise InputError("it has no rows")
        names = list(dict.fromkeys(name for row in rows for name in row.values))
        columns = _choose_columns(names, named)
        records = [_record(row, columns, to_record, delimited) for row in rows]
    except InputError as error:
        raise InputError(f"{path}: {error}.") from error.__cause__

    table = pd.DataFrame(records, columns=list(named))
    others = {}
    for name in (name for name in names if name not in columns.values()):
        column = pd.Series([row.values.get(name) for row in rows])
        others[f"{name}_in_file" if name in named else name] = (
            typed(column) if delimited else column
        )
    _warn_of_blanks(path, table, rows, [k for k, v in others.items() if v.dtype == "str"])
    return pd.concat([table, pd.DataFrame(others)], axis=1)


def _with_one_spelling(rows: list[Row]) -> list[Row]:
    """Rows that are not blank, with each field spelt as it first was."""
    first: dict[str, str] = {}
    names = dict.fromkeys(name for row in rows for name in row.values)
    spelling = {name: first.setdefault(folded(name), name.strip()) for name in names}
    kept = []
    for place, values in rows:
        respelt = {spelling[name]: value for name, value in values.items()}
        if len(respelt) < len(values):
            raise InputError(f"{place} has two fields whose names differ only in case or spacing")
        if any(value not in (None, "") for value in values.values()):
            kept.append(Row(place, respelt))
    return kept


def _choose_columns(names: list[str], named: Mapping[str, str | None]) -> dict[str, str | None]:
    free = {folded(name): name for name in names}
    listing = f"Its columns are {', '.join(names)}"
    columns: dict[str, str | None] = dict.fromkeys(named)
    for role, name in named.items():
        if name is not None:
            if folded(name) not in free:
                raise InputError(f"it has no column {name!r} for the {role}. {listing}")
            columns[role] = free.pop(folded(name))
    # Replies first: a chat log is the prompt only when something else is the response.
    for role in reversed([role for role, name in named.items() if name is None]):
        chat = _CHAT_NAMES if "response" in named else ()
        tiers = ([role], _OTHER_NAMES[role], chat)
        found = next(filter(None, ([n for n in tier if n in free] for tier in tiers)), [])
        if len(found) > 1:
            raise InputError(f"the {role} could be {' or '.join(found)}. Say which with {role}=")
        if found:
            columns[role] = free.pop(found[0])
        elif role != "prompt":
            hint = "read_preferences" if "chosen" in free else f"{role}= to name the column"
            raise InputError(f"it has no {role} column. {listing}. Use {hint}")
    return columns


def _record(
    row: Row,
    columns: Mapping[str, str | None],
    to_record: Callable[..., tuple[Any, ...]],
    delimited: bool,
) -> tuple[Any, ...]:
    try:
        cells = []
        for role, name in columns.items():
            cell = row.values.get(name) if name else None
            if name and cell is None:
                raise InputError(f"{name!r} is missing")
            is_chat = name is not None and folded(name) in _CHAT_NAMES
            if isinstance(cell, str) and (is_chat or (delimited and role != "response")):
                cell = _messages_in(cell)
            if is_chat and role == "response" and isinstance(cell, str):
                earlier, reply = layouts.last_reply(cell)
                cell = [*earlier, {"role": "assistant", "content": reply}]
            cells.append(cell)
        if delimited and not any(cells[1:]):
            # In a spreadsheet this may as well be a total or a note as an empty reply.
            raise InputError("it has no reply. Fill it in, or delete the row")
        return to_record(*cells)
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from None


def _messages_in(cell: str) -> Any:
    """A spreadsheet holds a conversation as JSON, or as Python's rendering of it."""
    if cell.lstrip("[ \n").startswith("{") and cell.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return as_messages(parse(cell))
    return cell


def _warn_of_blanks(
    path: Path, table: pd.DataFrame, rows: list[Row], other_texts: list[str]
) -> None:
    for role in table:
        blank = [i for i, cell in enumerate(table[role]) if cell == ""]
        if role == "prompt" and len(blank) == len(rows):
            if other_texts:
                warnings.warn(
                    f"{path}: no prompts were found, so they are empty. If one of "
                    f"{', '.join(other_texts)} holds them, name it with prompt=.",
                    stacklevel=4,
                )
        elif blank:
            warnings.warn(
                f"{path}: {role} is empty in {len(blank)} of {len(rows)} rows, first in "
                f"{rows[blank[0]].place}. They are kept as empty texts.",
                stacklevel=4,
            )
