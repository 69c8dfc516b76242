"""Training many reward models on one table of texts: heads on its embeddings, or LoRA adapters."""

import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from causalpref.errors import InputError
from causalpref.methods.penalty import Penalty
from causalpref.models.checkpoints import locate
from causalpref.models.encoders import load_encoder
from causalpref.models.head_training import train_head
from causalpref.models.input_formats import encode
from causalpref.models.networks import Network, quick_dtype
from causalpref.nuisances import MAX_BINS

Score = Callable[[Any, Any], NDArray[np.float64]]


class Fitted(NamedTuple):
    #: One for each of the learner's texts, NaN where it was too long.
    rewards: NDArray[np.float64]
    score: Score


class Learner(Protocol):
    fits: NDArray[np.bool_]
    settings: dict[str, Any]

    def fit(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        penalty: Penalty,
        weight: float,
        seed: int,
    ) -> Fitted:
        """The pairs are as for `train_head`."""
        ...


def load_learner(
    texts: pd.DataFrame, model: str, options: dict[str, Any], two_replies: bool = False
) -> Learner:
    """`options` has lora_rank, which is 0 for a frozen model, and those of `train_head`.

    With `two_replies`, every response is one of two fixed words.
    """
    options = dict(options)
    if rank := options.pop("lora_rank"):
        return Adapters(texts, model, rank, options)
    return Heads(texts, model, options, two_replies)


class Heads:
    def __init__(
        self, texts: pd.DataFrame, model: str, options: dict[str, Any], two_replies: bool
    ) -> None:
        self._options = options
        self._centre: NDArray[np.float32] | None = None
        self._replies = sorted(set(texts["response"])) if two_replies else []
        self._encoder = load_encoder(
            model, input_format="response" if two_replies else None, dtype=quick_dtype()
        )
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
        return Fitted(head.rewards(self._features), lambda *t: head.rewards(self._features_of(*t)))


class Adapters:
    """As in the paper, alpha is twice the rank, and the last epoch is kept."""

    def __init__(self, texts: pd.DataFrame, model: str, rank: int, options: dict[str, Any]) -> None:
        self._network, self._rank, self._options = Network(locate(model)), rank, options
        if not self._network.tokenizer.eos_token:
            raise InputError(f"lora_rank needs a decoder, and {model} is not one.")
        self._format = "chat" if self._network.tokenizer.chat_template else "joined"
        self._limit = self._network.context_length or np.inf
        self._ids = self._encoded(texts["prompt"], texts["response"])
        self.fits = np.array([len(ids) <= self._limit for ids in self._ids])
        self.settings = {"lora_rank": rank, "input_format": self._format}

    def _encoded(self, prompts: Any, responses: Any) -> list[list[int]]:
        tokenizer, texts = self._network.tokenizer, zip(prompts, responses, strict=True)
        return [encode(tokenizer, self._format, *text)["input_ids"] for text in texts]

    def fit(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        penalty: Penalty,
        weight: float,
        seed: int,
    ) -> Fitted:
        from causalpref import trainers

        if "weight" in training:  # TRL's loss takes no weights
            training = training.sample(frac=1, replace=True, weights="weight", random_state=seed)
        codes = training.filter(regex="_(bin|given)$")
        ids: dict[str, Any] = {
            f"{side}_ids": [self._ids[i] for i in training[side]] for side in ("chosen", "rejected")
        }
        table = codes.where(codes >= 0).assign(**ids).reset_index(drop=True)
        with tempfile.TemporaryDirectory() as folder:
            trainer = trainers.CausalRewardTrainer(
                self._network.checkpoint.source,
                trainers.trl.RewardConfig(
                    learning_rate=self._options["learning_rate"],
                    num_train_epochs=self._options["epochs"],
                    per_device_train_batch_size=self._options["batch_size"],
                    max_length=None,
                    model_init_kwargs={
                        "revision": self._network.checkpoint.revision,
                        "dtype": self._network.dtype,
                    },
                    **quiet_training(folder, seed),
                ),
                train_dataset=trainers.datasets.Dataset.from_pandas(table),
                processing_class=self._network.tokenizer,
                peft_config=trainers.peft.LoraConfig(
                    task_type="SEQ_CLS", r=self._rank, lora_alpha=2 * self._rank
                ),
                nuisance="bin",
                bins=MAX_BINS,
                given="given" if "chosen_given" in table else None,
                penalty=penalty,
                penalty_weight=weight,
            )
            train_quietly(trainer)
        model = trainer.model.eval()

        def rewards(rows: list[list[int]]) -> NDArray[np.float64]:
            found = np.full(len(rows), np.nan)
            order = [i for i in np.argsort(list(map(len, rows))) if len(rows[i]) <= self._limit]
            for start in range(0, len(order), 16):
                batch = order[start : start + 16]
                tokens = [{"input_ids": rows[i]} for i in batch]
                inputs = self._network.inputs(tokens, model.config.pad_token_id)
                with torch.inference_mode():
                    found[batch] = model(**inputs).logits[:, 0].float().cpu().numpy()
            return found

        return Fitted(rewards(self._ids), lambda *texts: rewards(self._encoded(*texts)))


def quiet_training(folder: str, seed: int) -> dict[str, Any]:
    """Arguments for any of TRL's trainers, for a run that keeps and reports nothing."""
    on_gpu = torch.cuda.is_available()
    return {
        "output_dir": folder,
        "seed": seed,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "bf16": on_gpu,
        "gradient_checkpointing": on_gpu,
        "dataloader_pin_memory": on_gpu,
    }


def train_quietly(trainer: Any) -> None:
    """The logs would otherwise be printed into the page."""
    from transformers import PrinterCallback

    trainer.remove_callback(PrinterCallback)
    trainer.train()
