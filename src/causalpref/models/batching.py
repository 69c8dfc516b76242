"""Length-sorted batches under a token budget, which shrinks if memory runs out."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from causalpref.core.errors import InputError
from causalpref.core.progress import tell
from causalpref.models.devices import unless_out_of_memory

Result = TypeVar("Result")


def length_sorted_batches(
    lengths: Sequence[int], token_budget: int, max_padding: float
) -> Iterator[list[int]]:
    """Positions of each batch, longest first so that a lack of memory shows at once.

    A padded batch holds at most `token_budget` tokens, unless it is a single text, and none of
    its rows is more than `max_padding` padding.
    """
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if batch:
            width = lengths[batch[0]]
            full = width * (len(batch) + 1) > token_budget
            if full or width - lengths[position] > max_padding * width:
                yield batch
                batch = []
        batch.append(position)
    if batch:
        yield batch


class Batcher:
    """A budget that is lowered stays so, since the memory will not grow back."""

    def __init__(self, token_budget: int) -> None:
        self.token_budget = token_budget

    def run(
        self, lengths: Sequence[int], work: Callable[[list[int]], Result], max_padding: float
    ) -> Iterator[tuple[list[int], Result]]:
        """Each batch's positions, with what `work` made of them."""
        left = list(range(len(lengths)))
        while left:
            order, left = sorted(left, key=lambda i: -lengths[i]), []
            sizes = [lengths[i] for i in order]
            for places in length_sorted_batches(sizes, self.token_budget, max_padding):
                batch = [order[place] for place in places]
                if (result := unless_out_of_memory(work, batch)) is None:
                    self._shrink(len(batch), sizes[places[0]])
                    left = order[places[0] :]
                    break
                yield batch, result

    def _shrink(self, rows: int, width: int) -> None:
        if rows == 1:
            raise InputError(
                "The GPU has too little memory for even one text. Use a smaller model or shorter "
                "texts, or set CAUSALPREF_DEVICE to cpu. The cache keeps what was finished."
            )
        self.token_budget = rows * width // 2
        tell(f"Out of memory. Going on with batches of {self.token_budget:,} tokens.")
