"""Responses that are rated on two latent features, from a data set or a user's file."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from causalpref.data.rows import folded
from causalpref.errors import InputError

#: CEBaB's labels. Its "unknown" means that a review does not speak of the aspect.
_SENTIMENT = {"positive": 1, "unknown": 0, "negative": -1}


def as_ratings(column: "pd.Series[Any]") -> "pd.Series[float]":
    """Numbers as they are, and sentiment labels as 1, 0 and -1. Anything else is missing."""
    words = column.astype(str).str.strip().str.lower()
    return words.map(_SENTIMENT).fillna(pd.to_numeric(column, errors="coerce")).astype(float)


def rated_responses(table: pd.DataFrame, latents: Sequence[str]) -> pd.DataFrame:
    """Columns prompt, response, z1, z2, asked, source and held_out, for rows with both ratings.

    `asked` numbers the prompts. `source` is what a split must keep together: the prompt if there
    are several, else the original review, else the text. `held_out` marks the data set's own
    test and development rows.
    """
    names = {folded(str(name)): name for name in table}
    if len(latents) != 2 or not all(folded(latent) in names for latent in latents):
        raise InputError(
            f"Name two columns as latents, not {', '.join(latents)}. "
            f"The data has {', '.join(map(str, table))}."
        )
    prompts = table.get("prompt", pd.Series("", table.index))
    rated = pd.DataFrame({"prompt": prompts, "response": table["response"]})
    for position, latent in enumerate(latents, start=1):
        rated[f"z{position}"] = as_ratings(table[names[folded(latent)]])
    rated["asked"] = pd.factorize(prompts.map(str))[0]
    originals = table[names.get("original_id", "response")].astype(str).fillna(table["response"])
    rated["source"] = rated["asked"] if rated["asked"].any() else originals
    parts = table.get(names.get("split"), pd.Series("", table.index)).astype(str).str.lower()
    rated["held_out"] = parts.str.strip().isin(["dev", "test"])
    rated = rated.drop_duplicates(["asked", "response"]).dropna(subset=["z1", "z2"])
    if rated.empty:
        raise InputError(f"No row has a rating for both {' and '.join(latents)}.")
    return rated.reset_index(drop=True)
