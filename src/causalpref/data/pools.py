"""The replies to each prompt, with a number that ranks them."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causalpref.data.layouts import prompt_of

#: Those of the converted pools, which hold counts and no texts. Code blocks are counted too.
_STYLES = {
    "words": re.compile(r"\S+"),
    "headers": re.compile(r"^#{1,6}[ \t]", re.MULTILINE),
    "list_items": re.compile(r"^[ \t]*(?:[-*+]|\d+\.)[ \t]", re.MULTILINE),
    "bold": re.compile(r"\*\*[^*\n]+\*\*"),
}


def style_counts(replies: "pd.Series[str]") -> pd.DataFrame:
    counts = [[len(each.findall(reply)) for each in _STYLES.values()] for reply in replies]
    return pd.DataFrame(counts, replies.index, list(_STYLES))


def ranked_pools(table: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Columns prompt, response, quality and pool, for the first `limit` prompts.

    `table` holds preferences, or replies with a quality or a helpfulness. Among preferences a
    reply's quality is the share of its pairs that it won.
    """
    if "chosen" in table:
        sides = {"chosen": 1.0, "rejected": 0.0}
        table = pd.concat(table.assign(response=table[s], quality=q) for s, q in sides.items())
    elif "helpfulness" in table:
        table = table.assign(prompt=table["prompt"].map(prompt_of), quality=table["helpfulness"])
    table = table.assign(pool=pd.factorize(table["prompt"].map(str))[0])
    replies = table[table["pool"] < limit].groupby(["pool", "response"], as_index=False)
    return replies.agg(prompt=("prompt", "first"), quality=("quality", "mean"))


def untied_pairs(replies: pd.DataFrame) -> pd.DataFrame:
    """Every pair of one pool's replies whose quality differs, by the labels of their rows.

    Beside `chosen` and `rejected`, a pair has the other columns of its chosen reply.
    """
    losers = replies[["pool", "quality"]].reset_index(names="rejected")
    pairs = replies.reset_index(names="chosen").merge(losers, on="pool", suffixes=("", "_lost"))
    return pairs.query("quality > quality_lost").reset_index(drop=True)


def by_pool(values: ArrayLike, pool: "pd.Series[float]") -> NDArray[np.float64]:
    """The values with a row for each pool, in its order, and NaN where a pool has no more.

    Values with no pool are left out.
    """
    known = pool.notna().to_numpy()
    row, pools = pd.factorize(pool[known], sort=True)
    place = pool[known].groupby(row).cumcount().to_numpy()
    table = np.full((len(pools), place.max() + 1), np.nan)
    table[row, place] = np.asarray(values, dtype=float)[known]
    return table
