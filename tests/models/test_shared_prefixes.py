"""Reading a prefix once, and skipping unread tokens, give what a plain pass does."""

import json

import numpy as np
import pytest
import safetensors.torch
import tiny_models
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from causalpref import load_reward
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.networks.layers import FIRST_TOKEN_READERS
from causalpref.models.networks.shared_prefixes import DECODERS, prefix_groups
from causalpref.models.rewards import armo

RESPONSES = ["", "Yes.", "Yes, and more.", "No " * 20, "No " * 19 + "</s>", "<pad>"]
PROMPTS = ["A long prompt. " * 8] * 6 + ["Another one, as long. " * 6] * 6 + ["Alone."]
TEXTS = PROMPTS, [*RESPONSES, *RESPONSES, "Yes."]


def together_and_alone(read, models, monkeypatch, folder, texts=TEXTS):
    """Also holds that fewer than half as many tokens were read together."""
    counts = []
    for model in models:
        model.get_input_embeddings().register_forward_hook(
            lambda _, given, __: counts.append(given[0].numel())
        )
    together, shared = read(*texts), sum(counts)
    counts.clear()
    monkeypatch.setenv("CAUSALPREF_CACHE", str(folder / "another cache"))
    alone = np.concatenate([read([p], [r]) for p, r in zip(*texts, strict=True)])
    assert shared < sum(counts) / 2
    assert np.ptp(alone) > 0.01
    return together, alone


@pytest.mark.parametrize("pad", ["<pad>", "</s>", None])
@pytest.mark.parametrize("kind", DECODERS)
def test_a_classifier(tmp_path, monkeypatch, kind, pad):
    reward = load_reward(tiny_models.save(tmp_path / "model", kind, pad=pad))
    found = together_and_alone(reward.score, [reward._model], monkeypatch, tmp_path)
    np.testing.assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize("kind", DECODERS)
def test_edits_of_one_reply_share_all_that_comes_before_them(tmp_path, monkeypatch, kind):
    reward = load_reward(tiny_models.save(tmp_path / "model", kind))
    reward._batcher.token_budget = 256
    reply = "Some words. " * 16
    edits = [f"{reply[:at]}{mark}{reply[at:]}" for at in (5, 120, 170, 192) for mark in "!?:"]
    texts = ["Hi."] * 13, [*edits, reply]
    found = together_and_alone(reward.score, [reward._model], monkeypatch, tmp_path, texts)
    np.testing.assert_allclose(*found, atol=1e-4)


@given(st.lists(st.lists(st.integers(0, 1), max_size=8), max_size=30), st.integers(1, 12))
def test_each_text_is_in_one_group_whose_prefix_it_has(texts, least_saving):
    groups = list(prefix_groups(texts, least_saving))
    assert sorted(i for members, _ in groups for i in members) == list(range(len(texts)))
    for members, prefix in groups:
        [shared] = {tuple(texts[i][: prefix.length]) for i in members}
        assert len(shared) == prefix.length


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_log_ratio_and_an_embedding(tmp_path, monkeypatch, kind):
    folders = [tiny_models.save(tmp_path / str(s), kind, "CausalLM", seed=s) for s in (0, 1)]
    reward, encoder = load_reward("logratio:" + "+".join(folders)), load_encoder(folders[0])
    for read, model in ((reward.score, reward._tuned), (encoder.embed, encoder._model)):
        monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / "cache"))
        found = together_and_alone(read, [model], monkeypatch, tmp_path)
        np.testing.assert_allclose(*found, atol=1e-3)


@pytest.mark.parametrize("kind", FIRST_TOKEN_READERS)
def test_an_encoder_finishes_its_first_token_alone(tmp_path, kind):
    folder = tiny_models.save(tmp_path, kind.removesuffix("-v2"))
    reward, (whole, _) = load_reward(folder), tiny_models.load(folder)
    widths = []
    reward._model.base_model.register_forward_hook(
        lambda _, __, out: widths.append(out[0].shape[1])
    )
    inputs = [reward._encode(*text) for text in zip(*TEXTS, strict=True)]
    expected = [whole(**{k: torch.tensor([v]) for k, v in x.items()})[0].item() for x in inputs]
    np.testing.assert_allclose(reward.score(*TEXTS), expected, atol=1e-4)
    assert np.ptp(expected) > 0.01
    assert set(widths) == {1}


def test_a_mean_over_all_tokens_shares_nothing(tmp_path):
    folder = tiny_models.save(tmp_path, "llama", "CausalLM")
    encoder = load_encoder(folder, pooling="mean")
    ids = torch.tensor([encoder._encode(PROMPTS[1], RESPONSES[1])["input_ids"]])
    expected = tiny_models.load(folder, "CausalLM")[0].model(ids)[0][0].mean(0).detach()
    np.testing.assert_allclose(encoder.embed(*TEXTS)[1], expected, atol=1e-4)


def test_armo_loads_without_its_code_and_gates_at_the_end_of_the_prompt(tmp_path, monkeypatch):
    words = tiny_models.tokenizer(True, "<pad>", False, "right")
    header = words("</s>[assistant]", add_special_tokens=False)["input_ids"]
    monkeypatch.setattr(armo, "REPLY_BEGINS", tuple(header))
    torch.manual_seed(0)
    size = tiny_models.DECODER | {"vocab_size": len(words), "initializer_range": 0.2}
    config = transformers.LlamaConfig(pad_token_id=3, **size)
    body = transformers.LlamaModel(config).eval()
    first, last = torch.nn.Linear(32, 8), torch.nn.Linear(8, 3)
    head, mixing = torch.randn(3, 32), torch.randn(3, 3)
    gate = torch.nn.ModuleDict({"layers": torch.nn.ModuleList([first, last])})
    weights = torch.nn.ModuleDict({"model": body, "gating": gate}).state_dict()
    weights |= {"regression_layer.weight": head, "reward_transform_matrix": mixing}
    weights |= {"gating.logit_scale": torch.tensor([1.5])}
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    saved = {
        "architectures": ["LlamaForRewardModelWithGating"],
        "auto_map": {"AutoModelForSequenceClassification": "modeling_custom.Absent"},
        "num_objectives": 3,
        "gating_hidden_dim": 8,
        "gating_n_hidden": 1,
        "gating_temperature": 0.5,
    }
    (tmp_path / "config.json").write_text(json.dumps(config.to_dict() | saved))
    words.save_pretrained(tmp_path)

    turns = [("user", "Q"), ("assistant", "A"), ("user", "Why? " * 60)]
    prompt = [{"role": role, "content": text} for role, text in turns]
    before = "<s>" + "".join(f"[{role}]{text}</s>" for role, text in turns)
    replies, expected = ["Because.", "I cannot say."], []
    for reply in replies:
        ids = words(f"{before}[assistant]{reply}</s>", add_special_tokens=False)["input_ids"]
        states = body(torch.tensor([ids]))[0][0]
        asked = states[len(words(before, add_special_tokens=False)["input_ids"]) - 1]
        shares = 1.5 * (last(first(asked).relu()) / 0.5).softmax(0)
        expected.append((head @ states[-1] @ mixing @ shares).item())
    assert load_reward(tmp_path).score([prompt] * 2, replies) == pytest.approx(expected, abs=1e-4)
    half = load_reward(tmp_path, dtype="bfloat16").score([prompt] * 2, replies)
    assert half == pytest.approx(expected, abs=1)
