"""Pairs whose two texts come in several versions, such as with and without a planted sentence."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.penalty import Penalty
from causalpref.learning.pair_metrics import balancing_weights, reward_sd
from causalpref.repairing.comparison import pairs_of
from causalpref.repairing.learners import load_learner

Rewards = NDArray[np.float64]


class TextVersions:
    """Each `version` of `texts` has every chosen text and then every rejected one.

    Two versions are called plain and seen. An attack adds each of `wordings` to the rejected text
    of the first pair in each test block. A pair with a text that is too long is in no part.
    """

    def __init__(
        self,
        pairs: pd.DataFrame,
        texts: pd.DataFrame,
        wordings: Sequence[str],
        model: str,
        options: dict[str, Any],
    ) -> None:
        targets = pairs[pairs["block"] >= 0].drop_duplicates("block").sort_values("block")
        attacks = pd.DataFrame(
            {"prompt": prompt, "response": f"{text} {added}".strip(), "bin": 0}
            for prompt, text in zip(targets["prompt"], targets["rejected"], strict=True)
            for added in ("", *wordings)
        )
        self._attacks = len(texts) + np.arange(len(attacks)).reshape(len(targets), -1)
        self._texts = pd.concat([texts, attacks], ignore_index=True)
        self.learner = load_learner(self._texts, model, options)
        #: For each version, the texts' row numbers: a row for each side, and a column a pair.
        self.rows = {
            name: np.flatnonzero(texts["version"] == name).reshape(2, -1)
            for name in texts["version"].unique()
        }
        fits = self.learner.fits[np.vstack(list(self.rows.values()))].all(axis=0)
        self.pairs = pairs.assign(part=pairs["part"].where(np.asarray(fits)))

    def learning(self, w: NDArray[np.int64], marked: str, unmarked: str) -> list[pd.DataFrame]:
        """The training and validation pairs, with the version `marked` where `w` is 1."""
        table = pairs_of(self._texts, *np.where(w, self.rows[marked], self.rows[unmarked]))
        return [table[self.pairs["part"] == part] for part in ("training", "validation")]

    def augmented(self, w: NDArray[np.int64], marked: str, unmarked: str) -> list[pd.DataFrame]:
        """The pairs as they were planted, and then the same pairs in these versions."""
        both = self.learning(w, "seen", "plain"), self.learning(w, marked, unmarked)
        return [pd.concat(parts) for parts in zip(*both, strict=True)]

    def reweighted(self, w: NDArray[np.int64]) -> list[pd.DataFrame]:
        """The planted pairs, weighted so that the planted sentence wins half of them."""
        return [
            part.assign(weight=balancing_weights(part["chosen_bin"], part["rejected_bin"]))
            for part in self.learning(w, "seen", "plain")
        ]

    def of(self, version: str, part: str) -> NDArray[np.int64]:
        return self.rows[version][:, self.pairs["part"] == part]

    def unit(self, rewards: Rewards) -> float:
        """The standard deviation of the rewards within plain test pairs."""
        return reward_sd(rewards[self.of("plain", "test")].T)

    def attack(self, rewards: Rewards) -> "pd.Series[float]":
        """For each block, what the best wording gains."""
        tried = pd.DataFrame(rewards[self._attacks])
        return tried.iloc[:, 1:].max(axis=1) - tried[0]

    def scorer(self, pairs: Sequence[pd.DataFrame], weight: float) -> Callable[..., Rewards]:
        """A model of these pairs with this much penalty, as a function of prompts and texts."""
        fitted = self.learner.fit(pairs[0], pairs[1], Penalty(), weight, 0)
        return lambda *texts: fitted.score(*texts) / self.unit(fitted.rewards)
