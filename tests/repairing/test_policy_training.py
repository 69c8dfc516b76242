"""Tuning a language model by RLOO and DPO, and reading its probabilities."""

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch

from causalpref import Penalty
from causalpref.repairing.frozen_layers import FrozenLayers
from causalpref.repairing.policy_training import Policy

PROMPTS = list("abcd")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_models.save(
        tmp_path_factory.mktemp("policy"), "llama", "CausalLM", num_hidden_layers=3
    )


@pytest.fixture(scope="module")
def start(folder):
    options = {"lora_rank": 8, "lora_layers": 2, "batch_size": 16, "max_tokens": 2}
    options |= {"warm_up_steps": 30, "steps": 15, "learning_rate": 0.02, "kl_weight": 0.01}
    options["dpo_learning_rate"] = 0.02
    return Policy(folder, PROMPTS * 4, ["y"] * 8 + ["n"] * 8, options, seed=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_policy_follows_its_reward_and_leaves_its_reference_alone(start, sign):
    before = start.sample(start.reference, PROMPTS, "y", 0)
    tuned = start.optimised(PROMPTS, lambda _, replies: [sign * ("y" in r) for r in replies], 0)
    after = start.sample(tuned, PROMPTS, "y", 0)
    assert sign * np.log(after["opening_chance"].mean() / before["opening_chance"].mean()) > 0.2
    assert (after["log_ratio"] != 0).all()
    pd.testing.assert_frame_equal(start.sample(start.reference, PROMPTS, "y", 0), before)


def test_dpo_learns_what_goes_with_the_preference_unless_it_is_penalised(start):
    says_yes = np.arange(16) < 12
    pairs = pd.DataFrame(
        {"prompt": PROMPTS * 4, "chosen_z": 1 * says_yes, "rejected_z": 1 - says_yes}
    )
    pairs[["chosen", "rejected"]] = np.where(pairs[["chosen_z", "rejected_z"]], "y", "n")

    def log_odds(model):
        yes, no = (start.log_chances(model, PROMPTS, [reply] * 4) for reply in "yn")
        return (yes - no).mean()

    plain, penalised = (
        log_odds(start.preferring(pairs, Penalty(relative=False), weight, 0))
        - log_odds(start.reference)
        for weight in (0, 1000)
    )
    assert plain > 1
    assert abs(penalised) < plain / 3


def test_log_chances_are_the_models_own_loss_whatever_else_is_in_the_batch(start, folder):
    prompts, replies = ["a", "b c d e", "f g"], ["y n y", "n", "y y"]
    found = start.log_chances(start.reference, prompts, replies)
    tokenizer = tiny_models.transformers.AutoTokenizer.from_pretrained(folder)
    for prompt, reply, chance in zip(prompts, replies, found, strict=True):
        asked = tokenizer(f"User: {prompt}\nAssistant:")["input_ids"]
        written = [
            *tokenizer(f" {reply}", add_special_tokens=False)["input_ids"],
            tokenizer.eos_token_id,
        ]
        ids, labels = ([first + written] for first in (asked, [-100] * len(asked)))
        loss = start.reference(torch.tensor(ids), labels=torch.tensor(labels)).loss
        assert chance == pytest.approx(-loss.item() * len(written), abs=1e-3)


@torch.no_grad()
def test_shared_layers_run_once_for_a_batch_and_change_no_output(folder):
    load, shared, calls = (
        tiny_models.transformers.AutoModelForCausalLM.from_pretrained,
        FrozenLayers(),
        [],
    )
    plain, one, other = (
        load(folder),
        shared.share_with(load(folder), 2),
        shared.share_with(load(folder), 2),
    )
    for model in (plain, other):
        model.model.layers[2].mlp.up_proj.weight.mul_(2)
    other.model.layers[0].mlp.register_forward_hook(lambda *_: calls.append(1))
    ids, hidden = torch.tensor([[5, 6, 7]]), torch.tensor([[0, 1, 1]])
    one(ids, use_cache=False)
    for more, total in [({}, 0), ({"attention_mask": hidden}, 1), ({"use_cache": True}, 2)]:
        given = {"use_cache": False} | more
        torch.testing.assert_close(other(ids, **given).logits, plain(ids, **given).logits)
        assert len(calls) == total
