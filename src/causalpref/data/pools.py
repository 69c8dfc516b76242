"""The replies to each prompt, with a number that ranks them."""

import pandas as pd

from causalpref.data.layouts import prompt_of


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
