"""Numbers, lists and models' names as plain words."""

import math
import re
from collections.abc import Iterable
from typing import Any


def finite(value: float) -> float | None:
    """As JSON can hold it."""
    return value if math.isfinite(value) else None


def number(value: float | None, digits: int | str = 2) -> str:
    """With so many `digits` after the point, or in a format such as ``.0%``."""
    if value is None or math.isnan(value):
        return "n/a"
    spec = f".{digits}f" if isinstance(digits, int) else digits.removeprefix(",")
    return f"{value:z,{spec}}".replace("-", "−")


def with_interval(row: Any, digits: int | str = 2) -> str:
    """``0.12 [0.08, 0.16]``, from an `Interval`, a summary row or a claim."""
    fields = row._asdict() if hasattr(row, "_asdict") else row
    value, low, high = (number(fields[name], digits) for name in ("estimate", "ci_low", "ci_high"))
    return f"{value} [{low},\N{NO-BREAK SPACE}{high}]"


def by_sign(interval: Any, above: str, below: str, unclear: str, than: float = 0) -> str:
    """The words that fit an interval: wholly above `than`, wholly below it, or neither."""
    return above if interval.ci_low > than else below if interval.ci_high < than else unclear


def model_names(specs: Iterable[str]) -> list[str]:
    """The last part of each model's name, cut to fit a figure, and numbered if two are alike."""
    ends = [re.split(r"[/\\]", spec.rstrip("/\\"))[-1].removeprefix("all-") for spec in specs]
    names = [re.sub(r"-base-.*?(-sst-2)?(-english)?$", r"\1", end)[:24] for end in ends]
    return _numbered_if_alike(names)


def scorer_names(specs: Iterable[str]) -> list[str]:
    """The same for rewards, with the label or kind that tells them apart."""
    names = []
    for spec in specs:
        first = re.split(r"[+#]", spec)[0]
        name = re.split(r"[/\\]", first.rstrip("/\\"))[-1].partition("-base-")[0][:28]
        label = " " + re.split(r"[#/\\]", spec)[-1].lower() if "#" in spec else ""
        names.append(name + (" log-ratio" if spec.startswith("logratio:") else label))
    return _numbered_if_alike(names)


def _numbered_if_alike(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        return [f"{position}. {name}" for position, name in enumerate(names, start=1)]
    return names


def duration(seconds: float) -> str:
    if seconds < 45:
        return "seconds"
    return f"about {seconds / 60:.0f} min" if seconds < 7200 else f"about {seconds / 3600:.0f} h"


def listed(items: Iterable[str], empty: str = "none") -> str:
    *rest, last = list(items) or [empty]
    return f"{', '.join(rest)} and {last}" if rest else last
