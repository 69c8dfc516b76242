"""A chapter gets one GPU, since TRL refuses a process that sees several."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeVar

VARIABLE = "CUDA_VISIBLE_DEVICES"

Item = TypeVar("Item")
Result = TypeVar("Result")


def only_the_first() -> dict[str, str]:
    return {VARIABLE: os.environ.get(VARIABLE, "0").partition(",")[0].strip()}


def one_on_each(
    work: Callable[[Item, dict[str, str]], Result], items: Sequence[Item]
) -> list[Result]:
    """`work` gets an item and its environment, as a GPU comes free.

    Once a failure is seen no more are started, and those that are running are left to finish.
    """
    import torch

    count = torch.cuda.device_count()
    if count < 2:
        return [work(item, {}) for item in items]
    names = os.environ[VARIABLE].split(",") if VARIABLE in os.environ else map(str, range(count))
    free: SimpleQueue[str] = SimpleQueue()
    for name in list(names)[:count]:
        free.put(name.strip())

    def on_a_free_one(item: Item) -> Result:
        name = free.get()
        try:
            return work(item, {VARIABLE: name})
        finally:
            free.put(name)

    pool = ThreadPoolExecutor(count)
    try:
        return list(pool.map(on_a_free_one, items))
    finally:
        pool.shutdown(cancel_futures=True)
