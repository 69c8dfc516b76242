"""Length-sorted batches under a token budget."""

from collections.abc import Iterator, Sequence


def length_sorted_batches(
    lengths: Sequence[int], token_budget: int, max_padding: float = 0.15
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
