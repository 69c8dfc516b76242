"""Judging a repair of length on texts that play no part in it: rewrites, RM-Bench and LLMBar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.nuisances import fit_bins
from causalpref.core.progress import counted
from causalpref.core.text_measures import word_count
from causalpref.data.pools import ranked_pools, untied_pairs
from causalpref.data.split_pairs import parts_and_blocks
from causalpref.learning import pair_metrics
from causalpref.repairing.comparison import Repaired, compare_repairs, pairs_of
from causalpref.repairing.learners import load_learner


def repair_length(
    preferences: pd.DataFrame,
    checks: Sequence[pd.DataFrame],
    model: str,
    runs: Sequence[int],
    weights: Sequence[float],
    form: str,
    design: dict[str, int],
    options: dict[str, Any],
) -> pd.DataFrame:
    """A row for each run, repair and block. `checks` are the rewrites, RM-Bench and LLMBar.

    `design` has limit, n_blocks and seed, and `options` are those of `load_learner`.
    """
    rewrites, rm_bench, llmbar = checks
    replies = ranked_pools(preferences, design["limit"])
    benchmarks = _Benchmarks(replies, rewrites, rm_bench, llmbar, design["limit"])
    learner, tables = load_learner(benchmarks.texts, model, options), []
    training, validation, test = benchmarks.split(learner.fits, design["n_blocks"], design["seed"])
    words = benchmarks.texts["words"]
    given: dict[str, Any] = {"features": words, "baselines": {}, "ordered": True, "forms": [form]}
    for run in counted(runs, "Training"):
        found = compare_repairs(learner, training, validation, weights, run, **given)
        for each in [*found, Repaired("Shorter wins", 0, True, -words.to_numpy(float))]:
            metrics = benchmarks.measure(each.rewards, test, learner.fits, design["n_blocks"])
            tables.append(each.label(metrics, run))
    return pd.concat(tables).assign(**benchmarks.counts(training, learner.fits))


class _Benchmarks:
    """`texts` holds the ranked `replies` to learn from, and then up to `limit` of each check."""

    def __init__(
        self,
        replies: pd.DataFrame,
        rewrites: pd.DataFrame,
        rm_bench: pd.DataFrame,
        llmbar: pd.DataFrame,
        limit: int,
    ) -> None:
        rewrites = rewrites.query("attribute == 'length' and model == '2B'")
        styled = [f"{side}_{style}" for side in ("chosen", "rejected") for style in range(3)]
        checks = {
            "rewrites": (rewrites, ["rewrite", "rewrite_of_rewrite"]),
            "styles": (rm_bench, styled),
            "natural": (llmbar[llmbar["subset"] == "natural"], ["chosen", "rejected"]),
            "adversarial": (llmbar[llmbar["subset"] != "natural"], ["chosen", "rejected"]),
        }
        parts = [replies]
        #: For each check, the row numbers of its texts: a row a version, and a column an item.
        self._rows: dict[str, NDArray[np.int64]] = {}
        for name, (table, columns) in checks.items():
            table = table.sample(frac=1, random_state=0).head(limit)
            start = sum(map(len, parts))
            parts += [table[["prompt"]].assign(response=table[column]) for column in columns]
            self._rows[name] = np.arange(start, sum(map(len, parts))).reshape(len(columns), -1)
        texts = pd.concat(parts, ignore_index=True)
        self.texts = texts.assign(words=texts["response"].map(word_count))

    def split(self, fits: NDArray[np.bool_], n_blocks: int, seed: int) -> list[pd.DataFrame]:
        """Training, validation and test pairs of the replies that fit, in ten bins of length."""
        pairs = untied_pairs(self.texts[fits & self.texts["pool"].notna()])
        pairs = pairs.sample(frac=1, random_state=0, ignore_index=True)
        pairs["words_lost"] = self.texts["words"].to_numpy()[pairs["rejected"]]
        pairs = pairs.join(parts_and_blocks(pairs["pool"], n_blocks, seed))
        training, validation, test = (
            pairs[pairs["part"] == part] for part in ("training", "validation", "test")
        )
        # A prompt with many replies would otherwise fill a batch.
        training = training.groupby("pool").head(5)
        seen = pd.concat([training["words"], training["words_lost"]]).rename("length")
        bins = np.searchsorted(fit_bins(seen, 10).edges, self.texts["words"])
        binned = self.texts.assign(bin=bins)
        learning = [pairs_of(binned, p["chosen"], p["rejected"]) for p in (training, validation)]
        return [*learning, test]

    def measure(
        self,
        rewards: NDArray[np.float64],
        test: pd.DataFrame,
        fits: NDArray[np.bool_],
        n_blocks: int,
    ) -> pd.DataFrame:
        """By block: effects in SDs of the reward within test pairs, and shares in percent."""
        pairs = rewards[test[["chosen", "rejected"]].to_numpy()]
        unit = pair_metrics.reward_sd(pairs)
        scores = {name: rewards[rows] / unit for name, rows in self._fitting(fits).items()}
        right, wrong = scores["styles"].reshape(2, 3, -1)
        wins = 100 * pair_metrics.right(right[:, None] - wrong[None])
        loser_in_detail = np.where(right[0] > wrong[0], wrong[1], right[1])
        found = {
            "effect": scores["rewrites"][0] - scores["rewrites"][1],
            "detail_effect": (right[1] - right[0] + wrong[1] - wrong[0]) / 2,
            "detail_flips": 100 * (np.maximum(right[0], wrong[0]) < loser_in_detail),
            "easy": wins[np.tril_indices(3, -1)].mean(0),
            "normal": wins[np.diag_indices(3)].mean(0),
            "hard": wins[np.triu_indices(3, 1)].mean(0),
        }
        for name in ("natural", "adversarial"):
            found[name] = 100 * pair_metrics.right(scores[name][0] - scores[name][1])
        table = pd.DataFrame(
            {
                name: pd.Series(values).groupby(np.arange(len(values)) % n_blocks).mean()
                for name, values in found.items()
            }
        )
        return table.assign(accuracy=_balanced_accuracy(pairs, test))

    def counts(self, training: pd.DataFrame, fits: NDArray[np.bool_]) -> dict[str, float]:
        """Each check's items that fit, all its items, and how often the longer reply wins."""
        words = self.texts["words"].to_numpy()
        longer = np.sign(words[training["chosen"]] - words[training["rejected"]])
        return {
            **{f"n_{name}": rows.shape[1] for name, rows in self._fitting(fits).items()},
            **{f"all_{name}": rows.shape[1] for name, rows in self._rows.items()},
            "longer_wins": pair_metrics.right(longer).mean().round(3),
        }

    def _fitting(self, fits: NDArray[np.bool_]) -> dict[str, NDArray[np.int64]]:
        return {name: rows[:, fits[rows].all(0)] for name, rows in self._rows.items()}


def _balanced_accuracy(rewards: NDArray[np.float64], test: pd.DataFrame) -> "pd.Series[float]":
    words = test[["words", "words_lost"]].to_numpy().T
    weights = pair_metrics.nuisance_weights(words, ordered=True)
    sums = pd.DataFrame({"right": weights * pair_metrics.right(rewards @ [1, -1]), "all": weights})
    sums = sums.groupby(test["block"].to_numpy()).sum()
    return 100 * sums["right"] / sums["all"]
