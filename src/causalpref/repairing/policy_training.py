"""Tuning a language model with TRL, against a reward by RLOO or on pairs by DPO, and reading it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from transformers import AutoModelForCausalLM

from causalpref.core.errors import InputError
from causalpref.core.penalty import Penalty
from causalpref.models.networks.layers import multiply_with_onednn
from causalpref.repairing.frozen_layers import FrozenLayers
from causalpref.repairing.protocols import Score
from causalpref.repairing.tuning import network_to_tune, tuned
from causalpref.trainers import CausalDPOTrainer, datasets, peft, trl

_BATCH = 16


class Policy:
    """A language model that is first taught to write like `replies`, and is then the reference.

    `options` has lora_rank, lora_layers (how many of the last ones), batch_size, warm_up_steps,
    steps, learning_rate and kl_weight, which is DPO's beta. DPO also needs dpo_learning_rate,
    and sampling max_tokens.
    """

    def __init__(
        self,
        model: str,
        prompts: Sequence[str],
        replies: Sequence[str],
        options: dict[str, Any],
        seed: int,
    ) -> None:
        self._network = network_to_tune(model)
        self._options, self._frozen = options, FrozenLayers()
        self._tokenizer = self._network.tokenizer
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        rows = {"prompt": list(map(_framed, prompts)), "completion": [f" {r}" for r in replies]}
        settings = {"max_steps": options["warm_up_steps"]}
        self.reference = self._trained(
            trl.SFTTrainer, trl.SFTConfig, self._pretrained, rows, settings, seed
        )

    def optimised(self, prompts: Sequence[str], score: Score, seed: int) -> Any:
        """The reference after RLOO against this reward."""

        def reward(completions: list[str], question: list[str], **_: Any) -> list[float]:
            scores = score(question, [each.strip() for each in completions])
            if not np.isfinite(scores).all():
                raise InputError("The reward model gave no score for a sampled reply.")
            return list(map(float, scores))

        return self._further_trained(
            trl.RLOOTrainer,
            trl.RLOOConfig,
            {"prompt": list(map(_framed, prompts)), "question": list(prompts)},
            {"num_generations": 4, "max_completion_length": self._options["max_tokens"]},
            seed,
            reward_funcs=reward,
        )

    def preferring(self, pairs: pd.DataFrame, penalty: Penalty, weight: float, seed: int) -> Any:
        """The reference after DPO on prompt, chosen and rejected, with chosen_z and rejected_z."""
        rows = {name: pairs[name].tolist() for name in ("chosen_z", "rejected_z")}
        rows["prompt"] = list(map(_framed, pairs["prompt"]))
        rows |= {side: [f" {reply}" for reply in pairs[side]] for side in ("chosen", "rejected")}
        more = {"nuisance": "z", "penalty": penalty, "penalty_weight": weight}
        settings = {"learning_rate": self._options["dpo_learning_rate"]}
        return self._further_trained(CausalDPOTrainer, trl.DPOConfig, rows, settings, seed, **more)

    def log_chances(
        self, model: Any, prompts: Sequence[str], replies: Sequence[str], whole: bool = True
    ) -> NDArray[np.float64]:
        """Of writing each reply and stopping, or unless `whole` of opening with it."""
        written = self._tokenizer([f" {r}" for r in replies], add_special_tokens=False)["input_ids"]
        end = [self._tokenizer.eos_token_id] * whole
        return self._log_chances(model, self._ids(prompts), [each + end for each in written])

    def sample(self, model: Any, prompts: Sequence[str], opening: str, seed: int) -> pd.DataFrame:
        """For each prompt: a reply, its log-ratio to the reference, and the chance of `opening`."""
        tokenizer, asked, replies = self._tokenizer, self._ids(prompts), []
        torch.manual_seed(seed)
        for first in range(0, len(asked), _BATCH):
            some = asked[first : first + _BATCH]
            inputs = self._network.padded(some, tokenizer.pad_token_id, left=True)
            written = model.generate(
                inputs,
                attention_mask=self._network.mask(some, left=True),
                do_sample=True,
                temperature=1.0,
                top_k=0,
                top_p=1.0,
                max_new_tokens=self._options["max_tokens"],
                eos_token_id=tokenizer.eos_token_id,
                pad_token_id=tokenizer.pad_token_id,
                use_cache=True,
            )
            for reply in written[:, inputs.shape[1] :].tolist():
                stops = tokenizer.eos_token_id in reply
                replies.append(reply[: reply.index(tokenizer.eos_token_id) + 1] if stops else reply)
        own, base = (self._log_chances(each, asked, replies) for each in (model, self.reference))
        opens = self.log_chances(model, prompts, [opening] * len(prompts), whole=False)
        texts = [tokenizer.decode(reply, skip_special_tokens=True).strip() for reply in replies]
        columns = {"reply": texts, "log_ratio": own - base, "opening_chance": np.exp(opens)}
        return pd.DataFrame(columns)

    def _ids(self, prompts: Sequence[str]) -> list[list[int]]:
        return list(self._tokenizer(list(map(_framed, prompts)))["input_ids"])

    def _log_chances(
        self, model: Any, prompts: list[list[int]], replies: list[list[int]]
    ) -> NDArray[np.float64]:
        found = []
        for first in range(0, len(prompts), _BATCH):
            pairs = list(zip(prompts, replies, strict=True))[first : first + _BATCH]
            # Padded on the right, which a causal model does not see from the tokens before.
            ids = self._network.padded([p + r for p, r in pairs], self._tokenizer.pad_token_id)
            skipped = min(len(prompt) for prompt, _ in pairs) - 1
            with torch.no_grad():
                logits = model(ids, use_cache=False, logits_to_keep=ids.shape[1] - skipped).logits
            for own, (prompt, reply) in zip(logits, pairs, strict=True):
                chances = own[len(prompt) - 1 - skipped :][: len(reply)].float().log_softmax(1)
                found.append(float(chances[range(len(reply)), reply].sum()))
        return np.array(found)

    def _pretrained(self) -> Any:
        model = self._network.load(AutoModelForCausalLM)
        multiply_with_onednn(model)  # most passes of RLOO need no gradient
        frozen = model.config.num_hidden_layers - self._options["lora_layers"]
        return self._frozen.share_with(model, frozen)

    def _further_trained(
        self,
        trainer_class: Any,
        config_class: Any,
        rows: dict[str, list[Any]],
        settings: dict[str, Any],
        seed: int,
        **more: Any,
    ) -> Any:
        def copy_of_reference() -> Any:
            # Not a deep copy: TRL has replaced `forward`, and a copy's would run the reference.
            model = self._pretrained()
            model.load_state_dict(self.reference.state_dict())
            return model

        settings |= {"max_steps": self._options["steps"], "beta": self._options["kl_weight"]}
        return self._trained(
            trainer_class, config_class, copy_of_reference, rows, settings, seed, **more
        )

    def _trained(
        self,
        trainer_class: Any,
        config_class: Any,
        load: Callable[[], Any],
        rows: dict[str, list[Any]],
        settings: dict[str, Any],
        seed: int,
        **more: Any,
    ) -> Any:
        options = self._options

        def build(arguments: dict[str, Any]) -> Any:
            model = load()
            layers, parts = model.config.num_hidden_layers, model.base_model.named_modules()
            linear = [name for name, part in parts if isinstance(part, torch.nn.Linear)]
            usual = {"learning_rate": options["learning_rate"], "pad_to_multiple_of": None}
            config = config_class(**usual | arguments | settings)
            return trainer_class(
                model,
                args=config,
                train_dataset=datasets.Dataset.from_dict(rows),
                processing_class=self._tokenizer,
                peft_config=peft.LoraConfig(
                    task_type="CAUSAL_LM",
                    r=options["lora_rank"],
                    lora_alpha=2 * options["lora_rank"],
                    target_modules=sorted({name.rpartition(".")[2] for name in linear}),
                    layers_to_transform=list(range(layers))[-options["lora_layers"] :],
                ),
                **more,
            )

        penalised = issubclass(trainer_class, CausalDPOTrainer)
        return tuned(build, options["batch_size"], seed, penalised).merge_and_unload().eval()


def _framed(prompt: str) -> str:
    """Plain text, which suits base and chat models alike, and is half as long as a template."""
    return f"User: {prompt}\nAssistant:"
