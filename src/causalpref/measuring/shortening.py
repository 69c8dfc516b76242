"""How the check on wording treats length, whose rewrites must lose words."""

import pandas as pd

from causalpref.core.attributes import Attribute


def allowing_for_shortening(table: pd.DataFrame, attribute: Attribute) -> pd.DataFrame:
    """For length, `kept` becomes a share of the wording that the shortened text has room for.

    Every round trip has a leg that shortens, and no rewriter can bring back what it was told to
    cut. The table needs `words`, the length of each original.
    """
    if attribute.rule != "length":
        return table
    room = (attribute.shortened_to / table["words"]).clip(upper=1)
    return table.assign(kept=(table["kept"] / room).clip(upper=1))
