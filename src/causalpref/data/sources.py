"""Where an audit or a scan gets its responses."""

import os
from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from causalpref.core.errors import InputError
from causalpref.data import readers


class Source(Protocol):
    def load(self, **columns: str | None) -> pd.DataFrame: ...

    def preferences(self, **columns: str | None) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Given:
    """What a user passed to a function."""

    source: pd.DataFrame | str | os.PathLike[str]

    def __post_init__(self) -> None:
        if not isinstance(self.source, pd.DataFrame | str | os.PathLike):
            kind = type(self.source).__name__
            raise InputError(f"The responses must be a DataFrame or a path, not {kind}.")

    def load(self, **columns: str | None) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return readers.responses_in(self.source, **columns)
        return readers.read_responses(self.source, **columns)

    def preferences(self, **columns: str | None) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return readers.preferences_in(self.source, **columns)
        return readers.read_preferences(self.source, **columns)


def responses_or_pairs(data: Source, prompt: str | None, response: str | None) -> pd.DataFrame:
    """Prompts and responses. Both replies of a preference file's row have its number as `pair`."""
    try:
        table = data.load(prompt=prompt, response=response)
    except InputError as error:
        try:
            table = data.preferences(prompt=prompt)
        except InputError:
            if "read_preferences" in str(error):
                raise
            raise error from None
        if response:
            raise
    if "response" in table and (response or "chosen" not in table or "rejected" not in table):
        return table[["prompt", "response"]]
    sides = [table[["prompt"]].assign(response=table[side]) for side in ("chosen", "rejected")]
    return pd.concat(sides).sort_index(kind="stable").reset_index(names="pair")
