"""CSV and TSV as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd

from causalpref.data.rows import Row, folded
from causalpref.errors import InputError

_DELIMITERS = ",\t;|"
_LINES_ABOVE_HEADER = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
# No leading zeros: 00123 is an id.
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d{0,17})(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def delimited_rows(text: str, known_names: Collection[str]) -> list[Row]:
    """Every cell as text, so that a response reading NA, null or 007 stays what it is."""
    if "\0" in text:
        raise InputError("it is not UTF-8 text. Save the file as UTF-8")
    if not text.strip():
        return []
    lines = io.StringIO(text, newline=None).readlines()
    start, dialect = _find_header(lines, known_names)
    records = _records(lines, start, dialect)
    header = [name.strip() for name in next(records)[1]]
    named = [folded(name) for name in header if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise InputError(f"the header on line {start + 1} has two columns named {twice!r}")
    while not header[-1]:
        header.pop()
    rows = []
    for place, cells in records:
        if not any(map(str.strip, cells)) or _repeats(header, cells):
            continue
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{place} has {len(cells)} cells, but the header has {len(header)}. Put double "
                f"quotes around any text that contains {dialect['delimiter']!r}"
            )
        named_cells = enumerate(zip(header, cells, strict=False), start=1)
        values = {name or f"column_{i}": cell for i, (name, cell) in named_cells if name or cell}
        rows.append(Row(place, values))
    return rows


def typed(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Numbers or truth values if the whole column reads as such, else the text as it is."""
    text = cells.fillna("").astype(str).str.strip().str.lower()
    present = text[~text.isin(_MISSING)]
    if present.empty:
        return cells
    if present.isin(["true", "false"]).all():
        return (present == "true").reindex(cells.index)
    if not present.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}|[^,]*").all():
        present = present.str.replace(",", ".")  # a decimal comma; 1,234 alone could be either
    if present.str.fullmatch(_NUMBER).all():
        whole = present.str.fullmatch(r"[+-]?\d+").all()
        return present.map(int if whole else float).reindex(cells.index)
    return cells


def _find_header(lines: list[str], known_names: Collection[str]) -> tuple[int, dict[str, Any]]:
    """The first line, under any delimiter, with the most known names and then the most cells."""
    csv.field_size_limit(2**31 - 1)
    best, best_rank = None, (0, False)
    for index, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = {folded(cell) for cell in cells} - {""}
            known = len(names & set(known_names))
            # A lone "Response" above a wider header is a title.
            rank = (known, len(names) > 1)
            if known and rank > best_rank:
                spaced = f"{delimiter} " in line
                best = index, {"delimiter": delimiter, "skipinitialspace": spaced}
                best_rank = rank
        if best_rank >= (2, True):
            break
    if best is None:
        first = next(line for line in lines if line.strip()).strip()[:200]
        raise InputError(
            f"no header names any of {', '.join(known_names)}. The first line is {first!r}. "
            "Add a header, or name the columns when you read the file"
        )
    return best


def _records(
    lines: list[str], start: int, dialect: dict[str, Any]
) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(lines[start:], strict=True, **dialect)
    row = start
    while True:
        row, line = row + 1, start + reader.line_num + 1
        place = f"row {row}" if row == line else f"row {row} (line {line})"
        try:
            yield place, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            raise InputError(
                f"{place} has a stray or unclosed quote ({error}). Put double quotes around such "
                "a text, and double those inside it"
            ) from None


def _repeats(header: list[str], cells: list[str]) -> bool:
    """Joined files repeat their header. With one column, that could be a response."""
    if len(header) < 2 or len(cells) < len(header):
        return False
    return all(cell.strip("\ufeff ") == name for name, cell in zip(header, cells, strict=False))
