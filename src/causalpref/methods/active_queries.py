"""Choosing the comparisons whose labels would teach a linear reward the most."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from causalpref.errors import InputError


def most_informative(
    candidates: NDArray[np.float64],
    labelled: NDArray[np.float64],
    weights: NDArray[np.float64],
    ridge: float,
    count: int,
) -> list[int]:
    """Positions of `count` candidates, given feature differences and the weights fitted so far.

    Each pick is the one that most raises the determinant of the Fisher information. The
    information does not depend on the label, so a whole batch is picked before any is labelled.
    """
    if count > len(candidates):
        raise InputError(f"Cannot pick {count:,} of {len(candidates):,} candidate pairs.")

    def scaled(differences: NDArray[np.float64]) -> NDArray[np.float64]:
        chance = expit(differences @ weights)
        return np.asarray(differences * np.sqrt(chance * (1 - chance))[:, None])

    known, rows = scaled(labelled), scaled(candidates)
    covariance = np.linalg.inv(ridge * np.eye(len(weights)) + known.T @ known)
    gains = ((rows @ covariance) * rows).sum(axis=1)
    picks = []
    for _ in range(count):
        picks.append(pick := int(gains.argmax()))
        update = covariance @ rows[pick] / np.sqrt(1 + gains[pick])  # Sherman and Morrison
        covariance -= np.outer(update, update)
        gains -= (rows @ update) ** 2
        gains[pick] = -np.inf
    return picks
