"""Progress on long work, in a terminal or in a log."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from causalpref.core.wording import duration

T = TypeVar("T")
U = TypeVar("U")

#: Seconds before the first line, so that quick work shows none, and between the lines of a log.
QUIET, LOG_INTERVAL = 2.0, 15.0


@contextmanager
def progress(label: str, sizes: Sequence[float], done: int = 0) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the position of each item that is finished.

    The time left goes by `sizes`, since the longest texts come first. `done` more were cached. A
    thread writes the lines, so that a batch which takes minutes does not look like a hang.
    """
    stream, start, total = sys.stderr, time.monotonic(), sum(sizes)
    in_terminal, ended = stream.isatty(), threading.Event()
    count, work, finish = done, 0.0, 0.0

    def advance(position: int) -> None:
        nonlocal count, work, finish
        count, work = count + 1, work + sizes[position]
        finish = start + (time.monotonic() - start) * total / work if work else 0.0

    def show(end: str) -> None:
        now = time.monotonic()
        words = f"{label}: {count:,} of {done + len(sizes):,} after {now - start:,.0f} s"
        if finish > now and not ended.is_set():
            words += f", {duration(finish - now)} to go"
        print(f"\r{words:<78}" if in_terminal else words, end=end, file=stream, flush=True)

    def report() -> None:
        if not ended.wait(QUIET):
            while not ended.is_set():
                show("" if in_terminal else "\n")
                ended.wait(0.5 if in_terminal else LOG_INTERVAL)
            show("\n")

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield advance
    finally:
        ended.set()
        reporter.join()


def counted(items: Sequence[T], label: str) -> Iterator[T]:
    with progress(label, [1] * len(items)) as advance:
        for position, item in enumerate(items):
            yield item
            advance(position)


def mapped(function: Callable[[T], U], items: Sequence[T], label: str) -> list[U]:
    """Not `counted` in a comprehension, where an error would leave the lines running."""
    found = []
    for item in counted(items, label):
        found.append(function(item))
    return found


def tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
