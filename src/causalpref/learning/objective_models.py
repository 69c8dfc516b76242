"""Baselines and scoring for models that are told which of two objectives to judge by."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.models.rewards.heads import parameter_count

#: A trained model. It gives 1 for each item that it ranks rightly, and 0 for each that it does not.
Mark = Callable[[pd.DataFrame], NDArray[np.float64]]


def matched_layers(inputs: int, width: int) -> list[int]:
    """Layers that give Base the depth of Multihead, and at least as many parameters."""
    target = parameter_count("multihead", inputs, 2, [width] * 3)
    while parameter_count("base", inputs, 2, [width] * 4) < target:
        width += 1
    return [width] * 4


def fit_separately(
    fit: Callable[[pd.DataFrame, pd.DataFrame], Mark],
    training: pd.DataFrame,
    validation: pd.DataFrame,
) -> Mark:
    """One model for each objective, which is shown only that objective's items."""

    def own(items: pd.DataFrame, objective: int) -> pd.DataFrame:
        return items[items["objective"] == objective].drop(columns="objective")

    marks = [fit(own(training, each), own(validation, each)) for each in (0, 1)]
    return lambda items: np.choose(items["objective"], [mark(items) for mark in marks])


def accuracy_by_block(mark: Mark, test: pd.DataFrame, training: pd.DataFrame) -> pd.DataFrame:
    """Percent right on each block's inconsistent and consistent items, and on the training ones."""
    table = test.assign(right=100 * mark(test)).pivot_table("right", "block", "consistent")
    table = table.reindex(columns=[False, True]).set_axis(["inconsistent", "consistent"], axis=1)
    seen = training.assign(right=100 * mark(training)).groupby("consistent")["right"].mean()
    table["training_inconsistent"], table["training_consistent"] = seen.reindex([False, True])
    return table.round(3).reset_index()
