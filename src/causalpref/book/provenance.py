"""What a run ran on. None of it is part of a table's key."""

import os
import platform
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

_LIBRARIES = (
    "causalpref",
    "ctranslate2",
    "numpy",
    "pandas",
    "statsmodels",
    "torch",
    "transformers",
)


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
