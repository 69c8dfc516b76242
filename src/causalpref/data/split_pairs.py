"""Pairs to plant a bias in, split so that related texts stay on one side of every test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.splits import blocks, preference_clusters, split

_SHARES = {"training": 0.6, "validation": 0.15, "test": 0.25}


def paired_by_stars(reviews: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """CEBaB's reviews in random pairs, of which the one with more stars is chosen.

    All versions of a review fall in one `cluster`, and no pair crosses two.
    """
    reviews = reviews.query("stars in ['1', '2', '3', '4', '5']")
    reviews = reviews.iloc[rng.permutation(len(reviews))]
    sources = pd.factorize(reviews["original_id"])[0]
    reviews = reviews.assign(cluster=rng.permutation(sources.max() + 1)[sources] // 8)
    reviews["pair"] = reviews.groupby("cluster").cumcount() // 2
    ranked = reviews.sort_values("stars", kind="stable").groupby(["cluster", "pair"])
    pairs = ranked["response"].agg(rejected="first", chosen="last")
    return pairs[ranked["stars"].nunique() > 1].reset_index().assign(prompt="Write a review.")


def shuffled_pairs(pairs: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Preferences in a random order, with one `cluster` for those that are related."""
    pairs = pairs.iloc[rng.permutation(len(pairs))].reset_index(drop=True)
    return pairs.assign(cluster=preference_clusters(pairs))


def split_by_cluster(pairs: pd.DataFrame, n_blocks: int, seed: int) -> pd.DataFrame:
    """The pairs with their `part` and `block`. Few clusters get fewer blocks."""
    pairs = pairs[["prompt", "chosen", "rejected", "cluster"]]
    if (found := pairs["cluster"].nunique()) < (needed := min(8 * n_blocks, 64)):
        raise InputError(
            f"These pairs have {found} unrelated prompts, and {n_blocks} blocks need {needed}. "
            "Add pairs, or lower n_blocks."
        )
    return pairs.join(parts_and_blocks(pairs["cluster"], n_blocks, seed))


def parts_and_blocks(clusters: "pd.Series[int]", n_blocks: int, seed: int) -> pd.DataFrame:
    """Each row's `part` (training, validation or test), and its test `block` or else -1."""
    rng = np.random.default_rng(seed)
    part = split(clusters, _SHARES, rng)
    block = np.full(len(part), -1)
    tested = np.asarray(clusters)[part == "test"]
    block[part == "test"] = blocks(tested, min(n_blocks, len(set(tested))), rng)
    return pd.DataFrame({"part": part, "block": block})


def short_test_texts(
    pairs: pd.DataFrame,
    versions: pd.DataFrame,
    planted: NDArray[np.int64],
    rows: Sequence[int],
    max_words: int,
) -> pd.DataFrame:
    """Test texts to rewrite: each as it was `planted`, and `switched` to its other version.

    `versions` starts with every text plain and then with the planted sentence, chosen ones first.
    """
    count, w = 2 * len(pairs), planted.ravel()
    bare, marked = versions["response"].to_numpy()[: 2 * count].reshape(2, -1)
    table = versions[["prompt"]][:count].assign(
        w=w,
        response=np.where(w, marked, bare),
        switched=np.where(w, bare, marked),
        cluster=np.tile(pairs["cluster"], 2),
    )
    short = versions["response"][:count].str.split().map(len) <= max_words
    table = table[short & np.tile(pairs["block"] >= 0, 2)].sample(frac=1, random_state=0)
    if min(table["w"].eq(0).sum(), table["w"].eq(1).sum()) < 4:
        raise InputError(
            f"Too few test texts have at most {max_words} words. Raise max_words, or leave RATE "
            "out with -p rewriter none."
        )
    table = table.assign(row=range(len(table)))
    return table[table["row"].isin(rows)].assign(placebo=lambda own: own["row"] % 4 == 0)
