"""Training a reward head with the Bradley-Terry loss."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch.nn import functional

from causalpref.core.errors import InputError
from causalpref.core.penalty import Penalty
from causalpref.models.devices import best_device
from causalpref.models.rewards.heads import Head


@dataclass(frozen=True)
class Trained:
    #: As it stood after `best_epoch`.
    head: Head
    validation_accuracy: list[float]
    best_epoch: int


def train_head(
    embeddings: NDArray[np.float32],
    training: pd.DataFrame,
    validation: pd.DataFrame,
    *,
    architecture: str = "base",
    hidden: Sequence[int] = (128, 128),
    adversary_weight: float = 1.0,
    penalty: Penalty | None = None,
    penalty_weight: float = 0.0,
    learning_rate: float = 1e-3,
    epochs: int = 10,
    batch_size: int = 64,
    seed: int = 0,
    device: str | None = None,
) -> Trained:
    """Train with Adam. Embeddings are standardised by the training texts.

    A table of pairs has row numbers of `embeddings` in ``chosen`` and ``rejected``. It may have
    an ``objective``, numbered from 0, and a ``weight``. A penalty needs the columns of `bin_codes`.

    The first epoch with the best validation accuracy is kept. That would undo a penalty, so with
    one, even of weight 0, it is the epoch with the least penalised validation loss.
    """
    if not (min(epochs, batch_size) >= 1 and learning_rate > 0 and adversary_weight >= 0):
        raise InputError(
            "epochs, batch_size and learning_rate must be positive, and adversary_weight 0 or more."
        )
    if training.empty or validation.empty:
        raise InputError("Training needs both training and validation pairs.")
    used, sides = np.unique(training[["chosen", "rejected"]].to_numpy().T, return_inverse=True)
    checked = validation[["chosen", "rejected"]].to_numpy()
    if not np.isfinite(embeddings[np.union1d(used, checked)]).all():
        raise InputError("Some pairs have no embedding. Leave out the texts that gave NaN.")
    device = device or ("cuda" if best_device() == "cuda" else "cpu")
    texts = torch.tensor(embeddings[used], dtype=torch.float32, device=device)
    rows = torch.tensor(sides.reshape(2, -1), device=device)
    objective = torch.tensor(_column(training, "objective", 0), dtype=torch.long, device=device)
    weight = torch.tensor(_column(training, "weight", 1), dtype=torch.float32, device=device)
    weight /= weight.mean()
    codes = [each.to(device) for each in bin_codes(training)] if penalty else []

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        head = Head(architecture, texts.shape[1], int(objective.max()) + 1, hidden).to(device)
    head.centre, head.spread = texts.mean(0), texts.std(0)
    head.spread[head.spread < 1e-6] = 1  # a constant dimension stays near zero
    optimiser = torch.optim.Adam(head.parameters(), learning_rate, fused=True)
    order = np.random.default_rng(seed)
    history: list[float] = []
    merits: list[float] = []
    for _ in range(epochs):
        shuffled = torch.tensor(order.permutation(len(training)), device=device)
        for batch in shuffled.split(batch_size):
            losses, rewards = pair_losses(
                head, texts[rows[:, batch]], objective[batch], adversary_weight
            )
            loss = (weight[batch] * losses).mean()
            if penalty and penalty_weight:
                loss = loss + penalty_weight * penalty(rewards, *(c[:, batch] for c in codes))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        correct = head.correct(embeddings, validation)
        if np.isnan(correct).any():
            raise InputError("Training diverged. Lower the learning rate.")
        history.append(float(np.average(correct, weights=_column(validation, "weight", 1))))
        merits.append(
            -_validation_loss(head, embeddings, validation, penalty, penalty_weight)
            if penalty
            else history[-1]
        )
        if merits[-1] > max(merits[:-1], default=-np.inf):
            best = copy.deepcopy(head.state_dict())
    head.load_state_dict(best)
    return Trained(head, history, int(np.argmax(merits)) + 1)


def pair_losses(
    head: Head, pairs: torch.Tensor, objective: torch.Tensor, adversary_weight: float
) -> tuple[torch.Tensor, torch.Tensor]:
    """One loss a pair and the rewards, given the chosen embeddings stacked on the rejected ones.

    The adversary's cross-entropy is summed over both responses. Descending on the total trains
    the adversary, while the reversal makes the shared layers work against it.
    """
    twice = objective.repeat(2)
    rewards, guesses = head(pairs.flatten(0, 1), twice, adversary_weight)
    chosen, rejected = rewards.view(2, -1)
    losses = -functional.logsigmoid(chosen - rejected)
    if guesses is None:
        return losses, rewards.view(2, -1)
    guessing = functional.cross_entropy(guesses, twice, reduction="none").view(2, -1).sum(0)
    return losses + guessing, rewards.view(2, -1)


def bin_codes(pairs: pd.DataFrame) -> list[torch.Tensor]:
    """A penalty's arguments, from chosen_bin and rejected_bin, and likewise any ``given``."""
    names = [name for name in ("bin", "given") if f"chosen_{name}" in pairs]
    return [torch.tensor(pairs[[f"chosen_{n}", f"rejected_{n}"]].to_numpy(int).T) for n in names]


def pair_rewards(head: Head, embeddings: NDArray[np.float32], pairs: pd.DataFrame) -> torch.Tensor:
    """Two rows, chosen and rejected."""
    objective = _column(pairs, "objective", 0)
    sides = [head.rewards(embeddings[pairs[side]], objective) for side in ("chosen", "rejected")]
    return torch.tensor(np.stack(sides), dtype=torch.float32)


def _validation_loss(
    head: Head,
    embeddings: NDArray[np.float32],
    pairs: pd.DataFrame,
    penalty: Penalty,
    weight: float,
) -> float:
    rewards = pair_rewards(head, embeddings, pairs)
    losses = -functional.logsigmoid(rewards[0] - rewards[1])
    loss = float(np.average(losses.numpy(), weights=_column(pairs, "weight", 1)))
    return loss + (weight and weight * penalty.in_chunks(rewards, *bin_codes(pairs)))


def _column(pairs: pd.DataFrame, name: str, default: int) -> NDArray[np.float64]:
    return np.array(pairs[name] if name in pairs else np.full(len(pairs), default), dtype=float)
