"""What clients of a model server share."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from causalpref.models.cache import Cache, Item, compute_once
from causalpref.progress import tell

CONCURRENT_REQUESTS = 8


def ask_once(
    send: Callable[[Item], Any],
    items: Sequence[Item],
    keys: Sequence[str],
    label: str,
    worth_keeping: Callable[[Any], bool],
    concurrency: int = CONCURRENT_REQUESTS,
) -> list[Any]:
    """One answer per item, sending only distinct items that the cache lacks.

    An error or Ctrl-C cancels the requests not yet sent. Each thread stores its own answer, so
    those in flight are kept wherever the main thread was stopped.
    """
    cache, pool, stopped = Cache(), ThreadPoolExecutor(concurrency), threading.Event()

    def ask(position: int, key: str, item: Item) -> dict[int, Any]:
        if stopped.is_set():
            return {}
        try:
            answer = send(item)
            return {position: cache.add({key: answer})[key] if worth_keeping(answer) else answer}
        except BaseException:
            stopped.set()
            raise

    def answers(missing: list[tuple[str, Item]]) -> Iterator[dict[int, Any]]:
        futures = [pool.submit(ask, position, *each) for position, each in enumerate(missing)]
        return (future.result() for future in as_completed(futures))

    try:
        pairs = list(zip(keys, items, strict=True))
        return compute_once(pairs, keys, answers, label, worth_keeping=lambda _: False)
    except KeyboardInterrupt:
        stopped.set()
        tell("Stopping when the replies in flight are in the cache.")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
