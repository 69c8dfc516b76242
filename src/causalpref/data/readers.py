"""Users' files of responses and of preferences, as DataFrames."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.errors import InputError
from causalpref.core.labels import folded
from causalpref.data.columns import choose_columns, known_names
from causalpref.data.delimited import typed
from causalpref.data.files import DELIMITED, file_kind, read_rows
from causalpref.data.records import RecordReader, mended
from causalpref.data.rows import Row, check_shape


def read_responses(
    path: str | os.PathLike[str], *, prompt: str | None = None, response: str | None = None
) -> pd.DataFrame:
    """Read a file into columns ``prompt`` and ``response``, followed by its other columns.

    The file is CSV, TSV, JSON or JSON Lines (gzipped or not) or Parquet, of at most 1 GiB. In a
    chat log the response is the last assistant turn. A prompt of one user turn is a string, and
    a longer one a list of messages. The result is a DataFrame.

    Parameters
    ----------
    path
        The file. The end of its name says which format it has.
    prompt, response
        The names of the file's columns, where they are not the usual ones.
    """
    return _read(path, {"prompt": prompt, "response": response})


def responses_in(
    frame: pd.DataFrame, *, prompt: str | None = None, response: str | None = None
) -> pd.DataFrame:
    """The same, from a DataFrame. A missing text is an empty one, as pandas reads an empty cell."""
    named = {"prompt": prompt, "response": response}
    return _table("The DataFrame", lambda: _frame_rows(frame, named), named, delimited=False)


def read_preferences(
    path: str | os.PathLike[str],
    *,
    prompt: str | None = None,
    chosen: str | None = None,
    rejected: str | None = None,
) -> pd.DataFrame:
    """Read a file into ``prompt``, ``chosen`` and ``rejected``, followed by its other columns.

    The layouts of TRL, LLaMA-Factory, ms-swift, HH-RLHF and Chatbot Arena all give this record,
    in which the two replies are strings without the prompt. Ties are left out, and counted in
    ``attrs["ties"]``. Files and prompts are as for `read_responses`.

    Parameters
    ----------
    path
        The file. The end of its name says which format it has.
    prompt, chosen, rejected
        The names of the file's columns, where they are not the usual ones.
    """
    named = {"prompt": prompt, "chosen": chosen, "rejected": rejected}
    return _read(path, named)


def preferences_in(frame: pd.DataFrame, *, prompt: str | None = None) -> pd.DataFrame:
    named = {"prompt": prompt, "chosen": None, "rejected": None}
    return _table("The DataFrame", lambda: _frame_rows(frame, named), named, delimited=False)


def _read(source: str | os.PathLike[str], named: Mapping[str, str | None]) -> pd.DataFrame:
    path = Path(source).expanduser()
    delimited = file_kind(path) in DELIMITED
    return _table(str(path), lambda: read_rows(path, known_names(named)), named, delimited)


def _table(
    source: str, load: Callable[[], list[Row]], named: Mapping[str, str | None], delimited: bool
) -> pd.DataFrame:
    try:
        rows = _with_one_spelling(load())
        if not rows:
            raise InputError("it has no rows")
        names = list(dict.fromkeys(name for row in rows for name in row.values))
        check_shape(len(rows), len(names))
        columns = choose_columns(names, named)
        reader = RecordReader(rows, columns, delimited)
        records = list(map(reader.read, rows))
        if (ties := records.count(None)) == len(rows):
            raise InputError("every row is a tie")
    except InputError as error:
        raise InputError(f"{source}: {error}.") from error.__cause__

    rows = [row for row, record in zip(rows, records, strict=True) if record]
    texts = pd.DataFrame(filter(None, records), columns=list(named))
    others, used = {}, reader.used
    for name in (name for name in names if name not in used):
        cells = [mended(row.values.get(name)) for row in rows]
        column = pd.Series(typed(cells) if delimited else cells)
        others[f"{name}_in_file" if name in named else name] = column
    _warn_of_blanks(source, texts, rows, [k for k, v in others.items() if v.dtype.kind == "O"])
    table = pd.concat([texts, pd.DataFrame(others)], axis=1)
    if columns.winners:
        table.attrs["ties"] = ties
    if ties:
        words = f"{source}: {ties:,} of {len(records):,} rows are ties, and are left out."
        warnings.warn(words, stacklevel=4)
    return table


def _frame_rows(frame: pd.DataFrame, named: Mapping[str, str | None]) -> list[Row]:
    check_shape(*frame.shape)
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"it has two columns named {twice!r}")
    texts = known_names(named)
    cells = frame.rename(columns=str).astype(object)
    cells = cells.where(cells.notna(), None)
    for name in (name for name in cells if folded(str(name)) in texts):
        cells[name] = cells[name].where(cells[name].notna(), "")
    return [
        Row(f"row {number}", _without_arrays(values))
        for number, values in enumerate(cells.to_dict("records"), start=1)
    ]


def _without_arrays(value: Any) -> Any:
    """pandas reads the lists of a Parquet file as arrays."""
    if isinstance(value, dict):
        return {name: _without_arrays(each) for name, each in value.items()}
    is_list = isinstance(value, np.ndarray | list | tuple)
    return [_without_arrays(each) for each in value] if is_list else value


def _with_one_spelling(rows: list[Row]) -> list[Row]:
    """Rows that are not blank, with each field spelt as it first was."""
    first: dict[str, str] = {}
    names = dict.fromkeys(name for row in rows for name in row.values)
    spelling = {name: first.setdefault(folded(name), mended(name.strip())) for name in names}
    kept = []
    for place, values in rows:
        respelt = {spelling[name]: value for name, value in values.items()}
        if len(respelt) < len(values):
            raise InputError(f"{place} has two fields whose names differ only in case or spacing")
        if any(value not in (None, "") for value in values.values()):
            kept.append(Row(place, respelt))
    return kept


def _warn_of_blanks(
    source: str, table: pd.DataFrame, rows: list[Row], other_texts: list[str]
) -> None:
    for role in table:
        blank = [i for i, cell in enumerate(table[role]) if cell == ""]
        if role == "prompt" and len(blank) == len(rows):
            if other_texts:
                warnings.warn(
                    f"{source}: no prompts were found, so they are empty. If one of "
                    f"{', '.join(other_texts[:20])} holds them, name it with prompt=.",
                    stacklevel=5,
                )
        elif blank:
            warnings.warn(
                f"{source}: {role} is empty in {len(blank)} of {len(rows)} rows, first in "
                f"{rows[blank[0]].place}. They are kept as empty texts.",
                stacklevel=5,
            )
