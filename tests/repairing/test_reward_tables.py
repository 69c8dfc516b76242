"""Pools of replies, their recorded rewards, and results at equal weights."""

import numpy as np
import pandas as pd
import pytest

from causalpref import InputError
from causalpref.book.results.repair_results import RepairResults
from causalpref.core.splits import rotation
from causalpref.data.pools import by_pool, untied_pairs
from causalpref.repairing.comparison import Repaired
from causalpref.repairing.reward_tables import measure_each, with_rewards

REPLIES = pd.DataFrame({"pool": [7, 3, 7, 7, None], "quality": [1, 5, 2, 1, 9]}, [4, 5, 6, 8, 9])


def test_pools_become_padded_rows_and_untied_pairs():
    np.testing.assert_array_equal(
        by_pool(REPLIES["quality"], REPLIES["pool"]), [[5, np.nan, np.nan], [1, 2, 1]]
    )
    assert untied_pairs(REPLIES)[["chosen", "rejected"]].to_numpy().tolist() == [[6, 4], [6, 8]]


def results():
    """A reward of quality, times 1e-6 at a weight of 0.3 and reversed at 3. Runs choose apart."""
    quality, tables = np.arange(10.0), []
    for run, chosen in enumerate([0, 0.3, 3]):
        found = [Repaired("No repair", 0, True, quality)] + [
            Repaired("Conditional", weight, weight == chosen, scale * quality)
            for weight, scale in {0: 1, 0.3: 1e-6, 3: -1}.items()
        ]
        tables.append(with_rewards(REPLIES, found).assign(run=run, block=0))
    table = pd.concat(tables, ignore_index=True)

    def measure(rewards):
        gaps = table.assign(reward=rewards).groupby(["run", "block"])["reward"]
        return gaps.agg(lambda own: own.iloc[2] - own.iloc[0]).to_frame("gap")

    return RepairResults(measure_each(table, measure), 0.95, folds=3)


def test_recorded_rewards_are_in_sd_and_keep_each_runs_choice():
    found = results()
    assert found.of("Conditional", "weight").tolist() == [0, 0.3, 3]
    # The one pool of three has the rewards 4, 6 and 8, whose SD is 2.
    assert found.of("Conditional", "gap").tolist() == pytest.approx([1, 1, -1], abs=0.002)
    assert found.mean("No repair", "gap").estimate == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize(("weights", "gap"), [([3], -1), ([0.3, 3], 0)])
def test_equal_weights_override_the_choice_in_every_part(weights, gap):
    found = RepairResults.averaged([results(), results()]).at_weights(weights)
    assert found.of("Conditional", "gap").tolist() == pytest.approx([gap] * 3, abs=0.002)
    assert found.change_in_size("Conditional", "gap").estimate == pytest.approx(
        abs(gap) - 1, abs=0.002
    )


@pytest.mark.parametrize("folds", [2, 5, 20])
def test_the_folds_test_each_cluster_once_and_too_few_are_refused(folds):
    clusters = np.arange(70).repeat(2)
    parts = pd.concat(
        [rotation(clusters, run, 1, 0, folds)["part"] for run in range(folds)], axis=1
    )
    assert ((parts == "test").sum(axis=1) == (parts.iloc[:, 0] != "validation")).all()
    with pytest.raises(InputError, match="lower n_folds"):
        rotation(np.arange(folds), 0, 1, 0, folds)
