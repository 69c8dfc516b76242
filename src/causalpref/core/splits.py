"""Splits in which rows that share a prompt or a source stay together."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from causalpref.core.errors import InputError
from causalpref.core.labels import as_labels
from causalpref.core.messages import Prompt, as_messages


def linked(keys: Iterable[Iterable[Any]]) -> NDArray[np.int64]:
    """A cluster for each row, given its keys. Rows with a common key share one, at any remove."""
    keys = [list(own) for own in keys]
    rows = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
    codes, distinct = pd.factorize(pd.Series([key for own in keys for key in own], dtype=object))
    size = len(keys) + len(distinct)
    known = codes >= 0  # a missing key links nothing
    edges = (np.ones(known.sum()), (rows[known], len(keys) + codes[known]))
    _, labels = connected_components(coo_array(edges, shape=(size, size)), directed=False)
    return pd.factorize(labels[: len(keys)])[0].astype(np.int64)


def preference_clusters(preferences: pd.DataFrame, column: str | None = None) -> NDArray[np.int64]:
    """Pairs stay together if they open with the same user turn, or have one value in `column`.

    Where a prompt is empty or all prompts are one, the responses link pairs in its place.
    """
    prompts = preferences["prompt"].map(_opening)
    varied = prompts.nunique() > 1
    given = as_labels(preferences[column]) if column else pd.Series(None, preferences.index)
    rows = zip(prompts, preferences["chosen"], preferences["rejected"], given, strict=True)
    return linked(
        [
            *([("prompt", prompt)] if prompt and varied else [("text", a), ("text", b)]),
            *([] if pd.isna(value) else [("given", value)]),
        ]
        for prompt, a, b, value in rows
    )


def blocks(clusters: ArrayLike, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Deal whole clusters at random into `count` blocks, numbered from 0."""
    place, total = _shuffled(clusters, rng)
    if total < count:
        raise InputError(f"{total} independent groups of rows are too few for {count} blocks.")
    return place % count


def split(
    clusters: ArrayLike, shares: Mapping[str, float], rng: np.random.Generator
) -> NDArray[np.str_]:
    """The name of each row's part. The shares are of clusters, and add up to 1."""
    place, total = _shuffled(clusters, rng)
    ends = np.round(np.cumsum(list(shares.values())) * total)
    if (np.diff(ends, prepend=0) < 1).any():
        raise InputError(
            f"{total} independent groups of rows are too few to fill {', '.join(shares)}."
        )
    return np.array(list(shares))[np.searchsorted(ends, place, side="right")]


def hold_out(
    rated: pd.DataFrame, test_blocks: int, max_sources: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Rows of at most `max_sources` sources, each given a `part`, and in the test part a `block`.

    The test part is every source with a `held_out` row, or a random quarter if none is marked.
    """
    rated = rated[_shuffled(rated["source"], rng)[0] < max_sources].reset_index(drop=True)
    source = rated["source"]
    test = rated["held_out"].groupby(source).transform("any").to_numpy()
    if test.all() or not test.any():
        test = split(source, {"training": 0.75, "test": 0.25}, rng) == "test"
    rated = rated.assign(part="test", block=-1)
    rated.loc[~test, "part"] = split(source[~test], {"training": 0.85, "validation": 0.15}, rng)
    rated.loc[test, "block"] = blocks(source[test], test_blocks, rng)
    return rated


def rotation(
    clusters: ArrayLike, run: int, test_blocks: int, seed: int, folds: int
) -> pd.DataFrame:
    """Each row's `part` and test `block` in one run. Runs test on each of the `folds` in turn.

    The validation part is the same in every run, and so is never tested on.
    """
    shares = {"validation": 1 / 7} | {str(fold): 6 / (7 * folds) for fold in range(folds)}
    if (total := len(np.unique(np.asarray(clusters)))) < 7 * folds * test_blocks / 6:
        raise InputError(
            f"{total} independent groups of rows are too few for {folds} folds of {test_blocks} "
            "blocks. Give more rows, or lower n_folds or n_blocks."
        )
    fold = split(clusters, shares, np.random.default_rng(seed))
    part = np.select([fold == "validation", fold == str(run % folds)], [fold, "test"], "training")
    block = np.full(len(part), -1)
    tested = np.asarray(clusters)[part == "test"]
    block[part == "test"] = blocks(tested, test_blocks, np.random.default_rng([seed, run]))
    return pd.DataFrame({"part": part, "block": block})


def _opening(prompt: Prompt) -> str:
    """A conversation is judged turn after turn, so its pairs share their first user turn."""
    asked = [turn["content"] for turn in as_messages(prompt) if turn["role"] == "user"]
    return " ".join("".join(asked[:1]).split())


def _shuffled(clusters: ArrayLike, rng: np.random.Generator) -> tuple[NDArray[np.int64], int]:
    distinct, codes = np.unique(np.asarray(clusters), return_inverse=True)
    return rng.permutation(len(distinct))[codes], len(distinct)
