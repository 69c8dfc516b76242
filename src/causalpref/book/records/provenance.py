"""What a run ran on. None of it is part of a table's key."""

import os
import platform
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from causalpref.core.wording import listed

_LIBRARIES = ("causalpref", "numpy", "pandas", "statsmodels", "torch", "transformers")


def environment() -> dict[str, Any]:
    hardware = f"{os.cpu_count()} {platform.machine()} cores"
    torch = sys.modules.get("torch")  # not imported for this alone: it takes seconds
    if torch and torch.cuda.is_available():
        hardware += f" and {torch.cuda.get_device_name()}"
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "hardware": hardware,
        "system": platform.system(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
    }


def arithmetic(step: Mapping[str, Any]) -> dict[str, set[str]]:
    """The engines and precisions that a step's models ran with, as far as it noted them."""
    settings = step.get("settings")
    models = [
        each
        for each in (step, *(settings if isinstance(settings, list) else [settings]))
        if isinstance(each, Mapping)
    ]

    def noted(*names: str) -> set[str]:
        found = [model[name] for model in models for name in names if model.get(name)]
        return {str(v) for each in found for v in (each if isinstance(each, list) else [each])}

    return {"engine": noted("engine"), "precision": noted("precision", "dtype")}


def arithmetic_changes(
    recorded: Iterable[Mapping[str, Any]], steps: Iterable[Mapping[str, Any]]
) -> list[str]:
    """A sentence for each live step whose models ran in another way than in the recorded run."""
    before = _by_step(recorded)
    sentences = []
    for name, now in _by_step(step for step in steps if step["source"] == "computed").items():
        if (then := before.get(name)) is None:
            continue
        if now["engine"] and not then["engine"]:
            kind, old = "engine", "did not note its own"
        elif changed := [kind for kind in now if then[kind] and now[kind] - then[kind]]:
            kind = changed[0]  # another engine implies another precision
            old = f"used {listed(sorted(then[kind]))}"
        else:
            continue
        new = listed(sorted(now[kind]))
        sentences.append(f"Step {name} ran with the {kind} {new}, and the recorded run {old}.")
    return sentences


def _by_step(steps: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, set[str]]]:
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for step in steps:
        for kind, values in arithmetic(step).items():
            found[step["step"]][kind] |= values
    return found
