"""Training many reward models on one table of texts: heads on its embeddings, or LoRA adapters."""

import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causalpref.core.penalty import Penalty
from causalpref.learning.head_training import train_head
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.networks.network import quick_dtype
from causalpref.repairing.protocols import Fitted, Learner


def load_learner(
    texts: pd.DataFrame, model: str, options: dict[str, Any], two_replies: bool = False
) -> Learner:
    """`options` has lora_rank, which is 0 for a frozen model, and those of `train_head`.

    It may have the `depth` at which a frozen model is read, as a share of its layers. With
    `two_replies`, every response is one of two fixed words.
    """
    options = dict(options)
    depth = options.pop("depth", 1)
    if rank := options.pop("lora_rank"):
        from causalpref.repairing.lora import Adapters  # here, as it needs the extra

        return Adapters(texts, model, rank, options)
    return Heads(texts, model, options, two_replies, depth)


class Heads:
    def __init__(
        self,
        texts: pd.DataFrame,
        model: str,
        options: dict[str, Any],
        two_replies: bool,
        depth: float,
    ) -> None:
        self._options = options
        self._centre: NDArray[np.float32] | None = None
        self._removed: NDArray[np.float32] | None = None
        self._replies = sorted(set(texts["response"])) if two_replies else []
        encoder = load_encoder(
            model, input_format="response" if two_replies else None, dtype=quick_dtype()
        )
        self._encoder = encoder.reading([encoder.layer_at(depth)])
        self._features = self._features_of(texts["prompt"], texts["response"])
        self.fits = np.isfinite(self._features[:, 0])
        self.settings = self._encoder.settings

    def _features_of(self, prompts: Any, responses: Any) -> NDArray[np.float32]:
        if not self._replies:
            return self._encoder.embed(prompts, responses)
        # One word hardly moves an embedding, so each reply gets its own weights on the prompt's.
        asked = self._encoder.embed([""] * len(prompts), prompts)
        is_reply = np.asarray(responses)[:, None] == np.array(self._replies)
        if self._centre is None:
            self._centre = np.nanmean(asked, axis=0)
        blocks = [(asked - self._centre) * column[:, None] for column in is_reply.T]
        return np.column_stack([*blocks, is_reply[:, 0]]).astype(np.float32)

    def blind_to(self, one: ArrayLike, other: ArrayLike) -> "Heads":
        """With the mean difference between these rows projected out of every embedding."""
        gap = (self._features[np.ravel(one)] - self._features[np.ravel(other)]).mean(0)
        blind = copy.copy(self)
        blind._removed = gap / (np.linalg.norm(gap) or 1)
        blind._features = blind._projected(self._features)
        return blind

    def _projected(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        if self._removed is None:
            return features
        return (features - np.outer(features @ self._removed, self._removed)).astype(np.float32)

    def fit(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        penalty: Penalty,
        weight: float,
        seed: int,
    ) -> Fitted:
        options: dict[str, Any] = {"penalty": penalty, "penalty_weight": weight, "seed": seed}
        options |= self._options
        head = train_head(self._features, training, validation, **options).head
        return Fitted(
            head.rewards(self._features),
            lambda *texts: head.rewards(self._projected(self._features_of(*texts))),
        )
