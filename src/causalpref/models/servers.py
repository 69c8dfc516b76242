"""What clients of a model server share."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

CONCURRENT_REQUESTS = 8


def answers(send: Callable[[Any], Any], bodies: list[Any]) -> Iterator[dict[int, Any]]:
    """Each answer by its position, as it arrives. An error cancels the requests not yet sent."""
    pool = ThreadPoolExecutor(CONCURRENT_REQUESTS)
    try:
        positions = {pool.submit(send, body): i for i, body in enumerate(bodies)}
        for future in as_completed(positions):
            yield {positions[future]: future.result()}
    finally:
        pool.shutdown(cancel_futures=True)
