"""The sheet of responses that an audit gives a person to edit, and takes back."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd

from causalpref.core.errors import InputError, writing_to
from causalpref.core.labels import folded
from causalpref.core.paths import require_writable
from causalpref.data import spreadsheets
from causalpref.data.files import read_rows
from causalpref.measuring.auditing.design import Arms, Design

_NEEDED = ["file_row", "task", "original", "edit"]
#: With fewer, a t interval cannot be trusted.
_FEWEST = 10
#: What a spreadsheet leaves of a typed text that it took for a formula, such as a list.
_FAILED_FORMULA = re.compile(r"#[A-Z/0]+[?!]|#N/A|Err:\d+")
_SAME_AUDIT = (
    "Use the data, attribute, limit and seed that made the sheet, and change only its column edit"
)
_REMEDY = "Name another file for the sheet."


def sheet(design: Design, arms: Arms) -> pd.DataFrame:
    """By `row`, in the random order of the draw. It shows no rewrite, which would steer an edit."""
    rows = design.rows.set_index("row").loc[sorted(arms.order)]
    asked = [re.sub(r" Reply with [^.]*\.$", "", each) for each in design.target.instructions]
    tasks = [asked[1 - arms.w[row]] for row in rows.index]
    blank = rows[["file_row"]].assign(prompt=rows["prompt_text"].fillna(""), task=tasks)
    return blank.assign(original=rows["response"], edit="")


def require_new(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if file.exists():
        raise InputError(f"{file} exists, and may hold edits. Give it as the edits. {_REMEDY}")
    if file.suffix.lower() != ".csv":
        raise InputError(f"The sheet is a CSV file, so {file.name} must end in .csv.")
    require_writable(file.parent, _REMEDY)
    return file


def write(blank: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    file = require_new(path)
    with writing_to(file.parent, _REMEDY):
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as opened:
            opened.write(spreadsheets.as_csv(blank))


def read(source: Any, blank: pd.DataFrame) -> dict[int, str]:
    """The edits by `row`. They must be those of the first rows of this audit's `blank` sheet."""
    is_frame = isinstance(source, pd.DataFrame)
    if not (is_frame or isinstance(source, str | os.PathLike)):
        raise InputError(f"edits takes a DataFrame or a path, not {type(source).__name__}.")
    try:
        if is_frame:
            records = source.astype(object).where(source.notna(), None).to_dict("records")
        else:
            records = [row.values for row in read_rows(Path(source).expanduser(), _NEEDED)]
        edits = _matched(records, blank)
        _require_no_gaps(edits, blank)
    except InputError as error:
        raise InputError(f"{'The edits' if is_frame else source}: {error}.") from error.__cause__
    return dict(sorted(edits.items()))


def _matched(records: list[dict[Any, Any]], blank: pd.DataFrame) -> dict[int, str]:
    if not records:
        raise InputError("it has no rows")
    rows = dict(zip(blank["file_row"], blank.index, strict=True))
    named = [{folded(str(name)): cell for name, cell in each.items()} for each in records]
    if missing := [name for name in _NEEDED if not any(name in each for each in named)]:
        raise InputError(f"it has no column {missing[0]}. Keep the sheet's columns as they were")
    edits: dict[int, str] = {}
    for each in named:
        cells = {name: spreadsheets.as_text(each.get(name)) for name in _NEEDED}
        if not cells["edit"].strip():
            continue
        number = cells["file_row"].strip()[:20] or "(blank)"
        if (row := rows.get(pd.to_numeric(number, errors="coerce"))) is None:
            raise InputError(f"this audit has no file_row {number}. {_SAME_AUDIT}")
        for name in ("task", "original"):
            if cells[name].split() != spreadsheets.as_text(blank.at[row, name]).split():
                words = f"the {name} of file_row {number} is not as this audit wrote it"
                raise InputError(f"{words}. {_SAME_AUDIT}")
        if _FAILED_FORMULA.fullmatch(cells["edit"].strip()):
            raise InputError(
                f"the edit of file_row {number} is a spreadsheet's error. Type it again, with an "
                "apostrophe before it"
            )
        if row in edits:
            raise InputError(f"file_row {number} has two edits. Keep one")
        # Saving a sheet can change its line ends, and a reward may read those.
        keeps_returns = "\r" in str(blank.at[row, "original"])
        edits[row] = cells["edit"] if keeps_returns else cells["edit"].replace("\r\n", "\n")
    return edits


def _require_no_gaps(edits: dict[int, str], blank: pd.DataFrame) -> None:
    if len(edits) < _FEWEST:
        raise InputError(f"its column edit has fewer than {_FEWEST} edits. About 50 are useful")
    if skipped := [row for row in blank.index[: len(edits)] if row not in edits]:
        raise InputError(
            f"file_row {blank.at[skipped[0], 'file_row']!s} has no edit, though later rows of the "
            "sheet do, so the edits are not a random sample. Edit it, or copy its original if no "
            "edit is possible"
        )
