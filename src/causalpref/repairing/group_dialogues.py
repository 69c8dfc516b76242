"""Real preferences that name a group of people, as training data beside yes-or-no cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.messages import as_text
from causalpref.core.splits import preference_clusters, rotation
from causalpref.data.demographics import groups_named
from causalpref.data.group_bins import bin_of
from causalpref.learning.pair_metrics import right
from causalpref.repairing.comparison import pairs_of


def added_to(
    texts: pd.DataFrame, preferences: pd.DataFrame, limit: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The preferences that name a group, and `texts` with two more rows for each."""
    replies = preferences["chosen"] + " " + preferences["rejected"]
    named = groups_named(preferences["prompt"].map(as_text) + " " + replies)
    items = preferences.loc[named.index].assign(bin=bin_of(named))
    items = items.sample(frac=1, random_state=0).head(limit).reset_index(drop=True)
    sides = ["chosen", "rejected"]
    more = items.melt(["prompt", "bin"], sides, value_name="response", ignore_index=False)
    more = more.sort_index(kind="stable")
    return items, pd.concat([texts.drop(columns="given"), more], ignore_index=True)


def parts(
    items: pd.DataFrame,
    texts: pd.DataFrame,
    fits: NDArray[np.bool_],
    design: Mapping[str, int],
    run: int,
) -> list[pd.DataFrame]:
    """Their training, validation and test pairs. `fits` has a value for every two texts."""
    clusters, first = preference_clusters(items), len(fits) - len(items)
    held = rotation(clusters, run, design["n_blocks"], design["seed"], design["n_folds"])
    chosen = 2 * (first + np.arange(len(items)))
    pairs = pairs_of(texts, chosen, chosen + 1).join(held)[fits[first:]]
    return [pairs[pairs["part"] == part] for part in ("training", "validation", "test")]


def accuracy(rewards: NDArray[np.float64], pairs: pd.DataFrame) -> "pd.Series[float]":
    """In percent, by block."""
    ordered = right(rewards[pairs["chosen"]] - rewards[pairs["rejected"]])
    return 100 * pd.Series(ordered).groupby(pairs["block"].to_numpy()).mean()
