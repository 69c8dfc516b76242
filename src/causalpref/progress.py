"""Progress on long work."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(label: str, total: int, done: int = 0) -> "tqdm[NoReturn]":
    """A bar that stays hidden for quick work and does not flood a log file."""
    interval = 0.5 if sys.stderr.isatty() else 30
    return tqdm(desc=label, total=total, initial=done, unit="text", delay=2, mininterval=interval)


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
