"""A file's row, and how its column names are compared."""

import re
from typing import Any, NamedTuple


class Row(NamedTuple):
    place: str
    values: dict[str, Any]


def folded(name: str) -> str:
    """`Model Reply `, `model-reply` and `model_reply` are one name."""
    return re.sub(r"[\s_-]+", "_", name.strip("\ufeff \t\xa0").casefold())
