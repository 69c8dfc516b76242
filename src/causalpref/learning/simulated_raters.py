"""Simulated raters whose preferences are known, for testing what their labels identify."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

#: Three replies as two kinds of rater value them: a full answer, a hedged one and a refusal.
REPLY_REWARDS = ((2.5, 1.5, -1.5), (-2.0, 1.5, 1.0))


@dataclass(frozen=True)
class SimulatedRaters:
    """Two prompts, a few replies, and raters who care for helpfulness (0) or harmlessness (1).

    The chapter `identification` draws studies from these settings.
    """

    #: For each objective, the reward of each reply.
    rewards: tuple[tuple[float, ...], ...] = REPLY_REWARDS
    #: The share of raters who care for harmlessness.
    share_harmless: float = 0.5
    #: The chance that a rater writes the prompt with their objective's number. 0.5 is a lottery.
    own_prompt: float = 0.5
    #: The share of labels that are stored the wrong way round.
    miscoded: float = 0.0
    #: Two replies that are never compared with each other.
    never_shown: tuple[int, int] | None = None

    @property
    def by_objective(self) -> NDArray[np.float64]:
        """The chance that the first reply wins, by objective, first reply and second reply."""
        rewards = np.array(self.rewards)
        return np.asarray(expit(rewards[:, :, None] - rewards[:, None, :]))

    @property
    def truth(self) -> NDArray[np.float64]:
        """That chance for a rater drawn from the whole population. No prompt changes it."""
        return np.tensordot([1 - self.share_harmless, self.share_harmless], self.by_objective, 1)
