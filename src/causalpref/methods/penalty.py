"""The penalty of causal reward modelling: how far rewards depend on a binned nuisance."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from causalpref.errors import InputError

#: The bin, or stratum, of a response whose nuisance is not known. It takes no part.
NO_BIN = -1
#: The kernel has a cell for every two responses, so larger tables go through `in_chunks`.
MAX_PAIRS = 4096


@dataclass(frozen=True)
class Penalty:
    """The squared MMD between the rewards in two bins, averaged over all pairs of bins.

    Parameters
    ----------
    conditional
        Compare chosen responses only with chosen ones, and rejected with rejected.
    relative
        Measure each reward from the mean of its pair, in units of the batch's root mean square.
        Shrinking the rewards, or adding a function of the prompt, then changes nothing. The paper's
        form is ``relative=False``.
    bandwidth
        That of the Gaussian kernel, in the same units.
    """

    conditional: bool = True
    relative: bool = True
    bandwidth: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.bandwidth < math.inf:
            raise InputError(f"bandwidth must be a positive number, not {self.bandwidth!r}.")

    def __call__(self, rewards: torch.Tensor, bins: Any, given: Any = None) -> torch.Tensor:
        """All three have two rows, chosen and then rejected, and a column for each pair.

        `bins` and `given` are whole numbers, with -1 for unknown. Only responses with one value of
        `given` are compared. The value can be a little below zero.
        """
        if rewards.ndim != 2 or len(rewards) != 2 or rewards.shape[1] > MAX_PAIRS:
            raise InputError(
                f"rewards must have two rows and at most {MAX_PAIRS} columns, "
                f"not the shape {tuple(rewards.shape)}."
            )
        values = rewards.to(torch.promote_types(rewards.dtype, torch.float32))
        bins = _codes(bins, "bins", values)
        strata = torch.zeros_like(bins) if given is None else _codes(given, "given", values)
        bins = bins.masked_fill(strata < 0, NO_BIN)
        if self.relative:
            values = values - values.mean(0)
            # Or a constant lead for one kind of reply would widen the unit, and hide the rest.
            values = _unit_spread(values if given is None else _centred_within(values, strata))
        if self.conditional:
            strata = 2 * strata + torch.arange(2, device=values.device)[:, None]
        pair = torch.arange(values.shape[1], device=values.device).repeat(2)
        return mmd(values.flatten() / self.bandwidth, bins.flatten(), strata.flatten(), pair)

    def in_chunks(self, rewards: torch.Tensor, bins: Any, given: Any = None) -> float:
        """The penalty of a table of any size, as the mean over equal parts of it."""
        count = math.ceil(rewards.shape[1] / 512)
        cuts = [(slice(None), slice(i, None, count)) for i in range(count)]
        parts = [self(rewards[c], bins[c], None if given is None else given[c]) for c in cuts]
        return float(torch.stack(parts).mean())

    def dependence(self, rewards: torch.Tensor, bins: Any, given: Any = None) -> float:
        """The same at unit spread, which makes models of different scales comparable."""
        return self.in_chunks(_unit_spread(rewards - rewards.mean()), bins, given)


def mmd(
    values: torch.Tensor, bins: torch.Tensor, strata: torch.Tensor, units: torch.Tensor
) -> torch.Tensor:
    """The mean squared MMD over pairs of bins in one stratum, for a Gaussian kernel of width 1.

    Values of one unit are not independent, so they are never compared. A bin with fewer than
    two units is left out, and with no pair of bins left the result is zero.
    """
    known = bins >= 0
    values, bins, strata, units = values[known], bins[known], strata[known], units[known]
    if not len(values):
        return values.sum()
    width = bins.max() + 1
    cells, cell = (strata * width + bins).unique(return_inverse=True)
    apart = (units[:, None] != units).to(values.dtype)
    kernel = torch.exp(-0.5 * (values[:, None] - values).square()) * apart

    def by_cells(matrix: torch.Tensor) -> torch.Tensor:
        rows = matrix.new_zeros(len(cells), len(values)).index_add(0, cell, matrix)
        return matrix.new_zeros(len(cells), len(cells)).index_add(0, cell, rows.T.contiguous())

    counts = by_cells(apart)
    means = by_cells(kernel) / counts.clamp(min=1)
    squared = means.diagonal()[:, None] + means.diagonal() - 2 * means
    filled, stratum = counts.diagonal() > 0, cells // width
    compared = (filled[:, None] & filled & (stratum[:, None] == stratum)).triu(1)
    return (squared * compared).sum() / compared.sum().clamp(min=1)


def _centred_within(values: torch.Tensor, strata: torch.Tensor) -> torch.Tensor:
    _, place, sizes = strata.unique(return_inverse=True, return_counts=True)
    sums = values.new_zeros(len(sizes)).index_add(0, place.flatten(), values.flatten())
    return values - (sums / sizes)[place]


def _unit_spread(centred: torch.Tensor) -> torch.Tensor:
    # The floor keeps a constant reward, and its gradient, finite.
    return centred / centred.square().mean().clamp(min=1e-20).sqrt()


def _codes(given: Any, name: str, like: torch.Tensor) -> torch.Tensor:
    codes = torch.as_tensor(given, device=like.device)
    if codes.shape != like.shape or codes.is_floating_point():
        raise InputError(
            f"{name} must hold whole numbers in the shape of the rewards, {tuple(like.shape)}, "
            f"not {codes.dtype} in {tuple(codes.shape)}."
        )
    return codes.long()
