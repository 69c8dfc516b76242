"""Tidy frames of estimates: a row for each interval, and a column for each thing that names it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from causalpref.core.intervals import Interval


def tidy(found: Mapping[Any, Interval], *names: str) -> pd.DataFrame:
    """A key of `found` has a value for each of `names`, as a tuple if there are several."""
    return pd.DataFrame(
        [(*(key if isinstance(key, tuple) else [key]), *each) for key, each in found.items()],
        columns=[*names, *Interval._fields],
    )


def estimate_by(
    table: pd.DataFrame,
    by: str | Iterable[str],
    estimator: Callable[[pd.DataFrame], Interval],
) -> pd.DataFrame:
    """Apply `estimator` to each group of rows. The groups keep the order in which they appear."""
    names = [by] if isinstance(by, str) else list(by)
    groups = table.groupby(names, sort=False, dropna=False)
    return tidy({key: estimator(rows) for key, rows in groups}, *names)


def where(table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows in which each named column has that value, or one of a list of values."""
    for column, value in values.items():
        table = table[table[column].isin(value if isinstance(value, list) else [value])]
    return table


def pick(estimates: pd.DataFrame, **values: Any) -> Interval:
    """The one interval with these values."""
    rows = where(estimates, **values)
    if len(rows) != 1:
        raise LookupError(f"{len(rows)} estimates have {values}, and one is needed.")
    return Interval.of(rows.iloc[0])


def pivoted(estimates: pd.DataFrame, rows: list[str], columns: str | None) -> pd.DataFrame:
    """A table whose cells are intervals, in the order of the frame."""
    cells: dict[tuple[Any, ...], dict[Any, Any]] = {}
    for each in estimates.to_dict("records"):
        key = tuple(each[name] for name in rows)
        row = cells.setdefault(key, dict(zip(rows, key, strict=True)))
        heading = each[columns] if columns else "estimate"
        if heading in row:
            raise LookupError(f"Several estimates belong in the cell of {key} and {heading!r}.")
        row[heading] = Interval.of(each)
    return pd.DataFrame(cells.values())
