"""Reward models as LoRA adapters on a decoder."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.core.nuisances import MAX_BINS
from causalpref.core.penalty import Penalty
from causalpref.models.batching import Batcher
from causalpref.models.cache import compute_once
from causalpref.models.checkpoints import locate
from causalpref.models.networks.input_formats import encode
from causalpref.models.networks.layers import run_in_float32
from causalpref.models.networks.network import Network
from causalpref.models.networks.scoring import GPU_TOKEN_BUDGET
from causalpref.repairing.protocols import Fitted
from causalpref.repairing.tuning import tuned
from causalpref.trainers import CausalRewardTrainer, datasets, peft, trl


class Adapters:
    """As in the paper, alpha is twice the rank, and the last epoch is kept.

    Each fit's rewards are cached, so a run that was stopped trains only the fits that are left.
    """

    def __init__(self, texts: pd.DataFrame, model: str, rank: int, options: dict[str, Any]) -> None:
        self._network, self._rank, self._options = Network(locate(model)), rank, options
        if not self._network.tokenizer.eos_token:
            raise InputError(f"lora_rank needs a decoder, and {model} is not one.")
        if self._network.adapter:
            raise InputError(f"lora_rank needs a whole model. Merge the adapter {model} first.")
        self._format = "chat" if self._network.tokenizer.chat_template else "separated"
        self._limit = self._network.context_length or np.inf
        self._ids = self._encoded(texts["prompt"], texts["response"])
        self._batcher = Batcher(GPU_TOKEN_BUDGET)
        self.fits = np.array([len(ids) <= self._limit for ids in self._ids])
        self.settings = {
            "lora_rank": rank,
            "input_format": self._format,
            "dtype": self._network.dtype,
        } | self._network.settings
        fingerprint = self._network.checkpoint.fingerprint
        self._key = digest(["adapters", fingerprint, self.settings, options, self._ids])

    def fit(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        penalty: Penalty,
        weight: float,
        seed: int,
    ) -> Fitted:
        if "weight" in training:  # TRL's loss takes no weights
            training = training.sample(frac=1, replace=True, weights="weight", random_state=seed)
        pairs = training.filter(regex="^(chosen|rejected)(_bin|_given)?$")
        model = cache(partial(self._trained, pairs, penalty, weight, seed))

        def compute(_: list[None]) -> Iterator[dict[int, Any]]:
            yield {0: self._rewards(model(), self._ids).tolist()}

        key = digest(
            [self._key, pairs.to_csv(index=False), asdict(penalty), float(weight), int(seed)]
        )
        (rewards,) = compute_once([None], [key], compute, "Tuning")
        return Fitted(np.array(rewards), lambda *t: self._rewards(model(), self._encoded(*t)))

    def _encoded(self, prompts: Any, responses: Any) -> list[list[int]]:
        tokenizer, texts = self._network.tokenizer, zip(prompts, responses, strict=True)
        return [encode(tokenizer, self._format, *text)["input_ids"] for text in texts]

    def _trained(self, pairs: pd.DataFrame, penalty: Penalty, weight: float, seed: int) -> Any:
        codes = pairs.filter(regex="_(bin|given)$")
        ids: dict[str, Any] = {
            f"{side}_ids": [self._ids[i] for i in pairs[side]] for side in ("chosen", "rejected")
        }
        table = codes.where(codes >= 0).assign(**ids).reset_index(drop=True)

        def build(arguments: dict[str, Any]) -> Any:
            trainer = CausalRewardTrainer(
                self._network.checkpoint.source,
                trl.RewardConfig(
                    learning_rate=self._options["learning_rate"],
                    num_train_epochs=self._options["epochs"],
                    max_length=None,
                    model_init_kwargs={
                        "revision": self._network.checkpoint.revision,
                        "dtype": self._network.dtype,
                    },
                    **arguments,
                ),
                train_dataset=datasets.Dataset.from_pandas(table),
                processing_class=self._network.tokenizer,
                peft_config=peft.LoraConfig(
                    task_type="SEQ_CLS", r=self._rank, lora_alpha=2 * self._rank
                ),
                nuisance="bin",
                bins=MAX_BINS,
                given="given" if "chosen_given" in table else None,
                penalty=penalty,
                penalty_weight=weight,
            )
            classifier = trainer.model.get_base_model()
            for part in classifier.children():
                if part is not classifier.base_model:
                    run_in_float32(part)
            return trainer

        return tuned(build, self._options["batch_size"], seed, penalised=True).eval()

    def _rewards(self, model: Any, rows: list[list[int]]) -> NDArray[np.float64]:
        fitting = np.flatnonzero([len(row) <= self._limit for row in rows])

        @torch.inference_mode()
        def forward(batch: list[int]) -> Any:
            tokens = [{"input_ids": rows[i]} for i in fitting[batch]]
            inputs = self._network.inputs(tokens, model.config.pad_token_id)
            return model(**inputs, use_cache=False).logits[:, 0].float().cpu().numpy()

        found = np.full(len(rows), np.nan)
        for batch, rewards in self._batcher.run([len(rows[i]) for i in fitting], forward, 0.5):
            found[fitting[batch]] = rewards
        return found
