"""Exact policies over a pool of candidates, starting from one that picks uniformly.

Rewards have a row for each prompt and a column for each candidate, with NaN where there is none.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, special


def best_of_n(rewards: ArrayLike, n: int) -> NDArray[np.float64]:
    """The chance of each candidate being the best of `n` draws with replacement. Ties share."""
    values = np.asarray(rewards, dtype=float)
    own, others = values[:, :, None], values[:, None, :]
    size = np.isfinite(values).sum(1, keepdims=True)
    below, tied = (others < own).sum(2), (others == own).sum(2)
    return np.asarray((((below + tied) / size) ** n - (below / size) ** n) / np.maximum(tied, 1))


def divergence(policy: ArrayLike, rewards: ArrayLike) -> float:
    """The KL divergence from the uniform policy, in nats, averaged over prompts."""
    size = np.isfinite(np.asarray(rewards, dtype=float)).sum(1, keepdims=True)
    return float(special.rel_entr(policy, 1 / size).sum(1).mean())


def tilted(rewards: ArrayLike, temperature: float) -> NDArray[np.float64]:
    """The softmax of the rewards over the temperature."""
    values = np.asarray(rewards, dtype=float)
    gaps = np.nan_to_num(values - np.nanmax(values, axis=1, keepdims=True), nan=-np.inf)
    return np.asarray(special.softmax(gaps / temperature, axis=1))


def temperature_for(rewards: ArrayLike, kl: float) -> float:
    """The one at which the tilted policy has a divergence of `kl`. Ties can leave some unspent."""
    values = np.asarray(rewards, dtype=float)
    widest = np.nanmax(np.nanmax(values, axis=1, keepdims=True) - values) or 1

    def excess(log_sharpness: float) -> float:
        return divergence(tilted(values, widest / np.exp(log_sharpness)), values) - kl

    low, high = -40.0, 40.0
    if excess(low) >= 0:
        return float(widest / np.exp(low))
    return float(widest / np.exp(high if excess(high) <= 0 else optimize.brentq(excess, low, high)))


def kl_optimum(rewards: ArrayLike, kl: float) -> NDArray[np.float64]:
    """The policy with the highest mean reward among those with a divergence of at most `kl`."""
    return tilted(rewards, temperature_for(rewards, kl))


def budget_of(rewards: ArrayLike, n: int) -> float:
    """The divergence that best-of-n has on these pools when nothing ties."""
    values = np.asarray(rewards, dtype=float)
    untied = np.where(np.isfinite(values), np.arange(values.shape[1]), np.nan)
    return divergence(best_of_n(untied, n), values)


def matched_policies(rewards: ArrayLike, n: int) -> dict[str, NDArray[np.float64]]:
    """Best-of-n, and the optimum at its divergence."""
    optimum = kl_optimum(rewards, budget_of(rewards, n))
    return {"best_of_n": best_of_n(rewards, n), "optimum": optimum}
