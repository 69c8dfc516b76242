"""Every repair's rewards as one table, so that a new metric or policy needs no training."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.data.pools import by_pool
from causalpref.learning.pair_metrics import reward_sd
from causalpref.repairing.comparison import Repaired

_CHOSEN = "weight chosen for "


def with_rewards(texts: pd.DataFrame, found: Iterable[Repaired]) -> pd.DataFrame:
    """`texts`, whose index picks the rewards, with a column ``METHOD at WEIGHT`` for each repair.

    Rewards are in standard deviations within a `pool` of these texts, so a small scale survives
    the rounding. Further columns hold the weights that validation chose.
    """
    columns: dict[str, NDArray[np.float64] | float] = {}
    for each in found:
        rewards = each.rewards[texts.index]
        unit = reward_sd(by_pool(rewards, texts["pool"])) or 1
        columns[f"{each.method} at {each.weight:g}"] = ((rewards - rewards.mean()) / unit).round(3)
        if each.selected and each.weight:
            columns[_CHOSEN + each.method] = each.weight
    return texts.assign(**columns)


def measure_each(
    table: pd.DataFrame, measure: Callable[[NDArray[np.float64]], pd.DataFrame]
) -> pd.DataFrame:
    """The rows of `RepairResults`. `measure` gives a row for each run and block of `table`."""
    measured = []
    for column in table.filter(like=" at "):
        method, _, weight = str(column).rpartition(" at ")
        chosen = table.reindex(columns=[_CHOSEN + method]).iloc[:, 0].groupby(table["run"]).max()
        rows = measure(table[column].to_numpy()).reset_index()
        is_chosen = np.isclose(rows["run"].map(chosen).fillna(0), float(weight), rtol=1e-5, atol=0)
        measured.append(rows.assign(method=method, weight=float(weight), selected=is_chosen))
    return pd.concat(measured, ignore_index=True)
