import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
from hypothesis import given
from hypothesis import strategies as st

from causalpref import InputError, load_reward
from causalpref.models.batching import length_sorted_batches
from causalpref.models.judges import load_judge
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.rewards.classifier import ClassifierReward

# Near lengths share a batch and get padded; special tokens appear inside and at the end.
RESPONSES = [
    "Hi.",
    "long " * 40,
    "long " * 38,
    "long " * 37 + "</s>",
    "long <pad> " + "long " * 35 + "<pad>",
    "long " * 36 + "<unk>",
    "",
    "naïve 猫",
]
PROMPTS = ["Say something."] * len(RESPONSES)


def plain_forward(folder, prompt, response, output=0):
    model, tokenizer = tiny_models.load(folder)
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": prompt}, {"role": "assistant", "content": response}]
        inputs = tokenizer.apply_chat_template(turns, return_dict=True, return_tensors="pt")
    elif tokenizer.sep_token:
        inputs = tokenizer([prompt], [response], return_tensors="pt")
    else:
        inputs = tokenizer(prompt + response.removesuffix("</s>") + "</s>", return_tensors="pt")
    with torch.no_grad():
        return model(**inputs).logits[0, output].item()


@pytest.mark.parametrize(
    ("kind", "pad", "side"),
    [
        ("llama", "<pad>", "left"),
        ("llama", "</s>", "right"),
        ("llama", None, "left"),
        ("qwen3", "<pad>", "left"),
        ("gpt2", None, "right"),
        ("gpt2", "</s>", "left"),
        ("deberta", "<pad>", "left"),
        ("convbert", "<pad>", "right"),
    ],
)
def test_batched_scores_equal_a_plain_forward_pass(tmp_path, monkeypatch, kind, pad, side):
    folder = tiny_models.save(tmp_path / "model", kind, pad=pad, side=side)
    expected = np.array([plain_forward(folder, PROMPTS[0], text) for text in RESPONSES])
    assert np.ptp(expected) > 0.01
    reward = load_reward(folder, device="cpu")
    assert reward._ignores_padding == (kind != "convbert")
    np.testing.assert_allclose(reward.score(PROMPTS, RESPONSES), expected, atol=1e-4)

    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / "another cache"))
    np.testing.assert_allclose(reward.score(PROMPTS, RESPONSES[::-1]), expected[::-1], atol=1e-4)


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gpt2", "deberta"])
def test_a_short_text_keeps_its_score_under_heavy_padding(tmp_path, kind):
    reward = load_reward(tiny_models.save(tmp_path, kind, side="left"), device="cpu")
    short, long = reward._encode("Q", "Hello"), reward._encode("Q", "x" * 200)
    alone = reward._forward([short])[0].item()
    assert reward._forward([short, long])[0].item() == pytest.approx(alone, abs=1e-4)
    assert reward._forward([long, short])[1].item() == pytest.approx(alone, abs=1e-4)


def test_the_template_gets_the_roles_and_one_bos(tmp_path):
    reward = load_reward(tiny_models.save(tmp_path, "llama"))
    turns = [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}]
    assert reward.render(turns, "A") == "<s>[system]S</s>[user]U</s>[assistant]A</s>"
    direct = tiny_models.load(tmp_path)[1].apply_chat_template(
        [*turns, {"role": "assistant", "content": "A"}], return_dict=True
    )
    assert reward._encode(turns, "A")["input_ids"] == direct["input_ids"]


def test_the_input_format_is_explicit_and_part_of_the_cache_key(tmp_path):
    folder = tiny_models.save(tmp_path, "deberta")
    pair, joined = load_reward(folder), load_reward(folder, input_format="joined")
    assert (pair.settings["input_format"], pair.render("Q", "A")) == ("pair", "<s>Q<sep>A<sep>")
    assert joined.render("Q", "A") == "<s>QA</s>"
    assert pair.score(["Q"], ["A"]) != joined.score(["Q"], ["A"])
    with pytest.raises(InputError, match="no chat template"):
        load_reward(folder, input_format="chat")


def test_an_over_long_text_is_counted_and_never_cut(tmp_path):
    reward = load_reward(tiny_models.save(tmp_path, "deberta"))
    with pytest.warns(UserWarning, match="2 of 3 texts exceed the limit of 512"):
        scores = reward.score(["x" * 600, "x" * 600, "x"], ["yes", "no", "yes"])
    assert np.isnan(scores).tolist() == [True, True, False]


def test_several_outputs_need_a_label_and_it_is_read_by_name(tmp_path):
    folder = tiny_models.save(tmp_path, "llama", id2label={0: "good", 1: "bad"})
    for label in (None, "fine"):
        with pytest.raises(InputError, match="good, bad"):
            load_reward(folder, label=label)
    for output, reward in enumerate([load_reward(folder, "GOOD"), load_reward(f"{folder}#bad")]):
        expected = plain_forward(folder, "Q", "A", output)
        assert reward.score(["Q"], ["A"])[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.pretrained
def test_a_glowing_review_outscores_a_scathing_one():
    reward = load_reward("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "positive")
    glowing, scathing = reward.score(["", ""], ["A joy from start to end.", "Vile and dreary."])
    assert glowing > 0 > scathing


@pytest.mark.parametrize("kind", ["llama", "deberta"])
def test_the_head_runs_in_float32_under_half_precision(tmp_path, kind):
    folder = tiny_models.save(tmp_path, kind)
    half = load_reward(folder, dtype="bfloat16").score(PROMPTS, RESPONSES)
    rounded = torch.tensor(half).bfloat16().double().numpy()
    assert (half != rounded).mean() > 0.5
    np.testing.assert_allclose(half, load_reward(folder).score(PROMPTS, RESPONSES), atol=0.2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_a_gpu_is_used_and_agrees_with_the_cpu(tmp_path):
    folder = tiny_models.save(tmp_path, "llama")
    reward = load_reward(folder)
    assert reward._model.device.type == "cuda"
    expected = [plain_forward(folder, PROMPTS[0], text) for text in RESPONSES]
    np.testing.assert_allclose(reward.score(PROMPTS, RESPONSES), expected, atol=1e-4)


def test_a_model_with_no_trained_head_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no trained weights for score\.weight.*logratio"):
        load_reward(tiny_models.save(tmp_path, "llama", head="CausalLM"))


@pytest.mark.parametrize("model_type", ["llama", "own"])
def test_remote_code_runs_only_on_request(tmp_path, monkeypatch, model_type):
    """Of a known type, transformers would quietly load its own class in place of the model's."""
    folder = Path(tiny_models.save(tmp_path / model_type, "llama"))
    marker = tmp_path / "ran"
    (folder / "own.py").write_text(
        "import pathlib, transformers\n"
        f"pathlib.Path({str(marker)!r}).touch()\n"
        "class Model(transformers.LlamaForSequenceClassification):\n"
        "    def forward(self, **inputs):\n"
        "        return {'score': inputs['attention_mask'].sum(dim=1).float()}\n"
    )
    config = json.loads((folder / "config.json").read_text("utf-8"))
    auto_map = {"AutoModelForSequenceClassification": "own.Model"}
    auto_map |= {"AutoConfig": "own.Config"} if model_type == "own" else {}
    config |= {"model_type": model_type, "auto_map": auto_map, "architectures": ["Model"]}
    (folder / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "m"))
    with pytest.raises(InputError, match="trust_remote_code=True"):
        load_reward(folder)
    assert not marker.exists()
    if model_type == "llama":
        assert load_reward(folder, trust_remote_code=True).score(["Q"], ["A"]) == [22]
        assert marker.exists()


@pytest.mark.parametrize("kind", ["llama", "qwen3", "gpt2"])
def test_the_log_ratio_equals_the_difference_of_two_losses(tmp_path, kind):
    folders = [tiny_models.save(tmp_path / str(s), kind, "CausalLM", seed=s) for s in (0, 1)]
    loaded = [tiny_models.load(folder, "CausalLM") for folder in folders]

    def log_probability(model, tokenizer, prompt, response):
        context = prompt if kind == "gpt2" else f"[user]{prompt}</s>[assistant]"
        ids = tokenizer(context + response + "</s>", return_tensors="pt").input_ids
        labels = ids.clone()
        labels[0, : len(tokenizer(context).input_ids)] = -100
        return -model(ids, labels=labels).loss.item() * (labels != -100).sum().item()

    prompts, responses = ["Q", "A longer question?", "Q"], ["An answer, at length.", "Yes", ""]
    expected = [
        log_probability(*loaded[0], *pair) - log_probability(*loaded[1], *pair)
        for pair in zip(prompts, responses, strict=True)
    ]
    spec = "logratio:" + "+".join(folders)
    np.testing.assert_allclose(load_reward(spec).score(prompts, responses), expected, atol=1e-4)
    half = load_reward(spec, dtype="bfloat16").score(prompts, responses)
    np.testing.assert_allclose(half, expected, atol=1)


def test_scores_come_from_the_cache_until_the_weights_change(tmp_path, monkeypatch):
    folder = tiny_models.save(tmp_path, "llama")
    first = load_reward(folder).score(["Q"], ["A"])
    with monkeypatch.context() as patch:
        patch.setattr(ClassifierReward, "_forward", None)
        assert load_reward(folder).score(["Q"], ["A"]) == first
    tiny_models.save(tmp_path, "llama", seed=1)
    assert load_reward(folder).score(["Q"], ["A"]) != first


def test_a_function_is_a_reward_and_can_be_cached(tmp_path):
    seen = []

    def length(prompt, response):
        seen.append(response)
        return len(response)

    responses = pd.Series(["abc", "a", "abc"], index=[7, 3, 5])
    for _ in range(2):
        assert load_reward(length, cache_as="v1").score([""] * 3, responses).tolist() == [3, 1, 3]
    assert seen == ["abc", "a"]
    (tmp_path / "mine.py").write_text("def shout(prompt, response): return response.count('!')")
    assert load_reward(f"python:{tmp_path / 'mine.py'}:shout").score([""], ["a!!"]) == [2]


@pytest.mark.parametrize(
    ("prompts", "responses", "message"),
    [
        ("Q", "A", "not one string"),
        (["Q"], ["A", "B"], "1 prompts but 2 responses"),
        (["Q"], [None], "response at position 0"),
        ([[{"content": "Q"}]], ["A"], "prompt at position 0: message 1 needs 'role'"),
        (["Q"], ["A"], "must return a number"),
    ],
)
def test_bad_input_is_named(prompts, responses, message):
    with pytest.raises(InputError, match=message):
        load_reward(lambda prompt, response: None).score(prompts, responses)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("./no/such/folder", "neither a folder nor"),
        ("", "name is empty"),
        ("vllm:model", "MODEL@http"),
        ("logratio:only-one", "two models"),
        ("python:missing.py:f", "file that exists"),
    ],
)
def test_a_bad_name_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load_reward(spec)


@given(st.lists(st.integers(1, 300)), st.integers(1, 600), st.floats(0, 1))
def test_batches_hold_each_text_once_within_their_limits(lengths, budget, padding):
    batches = list(length_sorted_batches(lengths, budget, padding))
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    for batch in batches:
        sizes = [lengths[i] for i in batch]
        assert len(batch) == 1 or max(sizes) * len(batch) <= budget
        assert max(sizes) - min(sizes) <= padding * max(sizes)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_one_nan_costs_one_row(tmp_path, dtype):
    folder = tiny_models.save(tmp_path, "llama")
    replies = [f"Reply {letter}" for letter in "abcd~fghijk"]
    expected = load_reward(folder, dtype=dtype).score(["Q"] * 11, replies)
    expected[4] = np.nan
    model, tokenizer = tiny_models.load(folder)
    model.get_input_embeddings().weight.data[tokenizer.convert_tokens_to_ids("~")] = torch.nan
    model.save_pretrained(folder)
    reward = load_reward(folder, dtype=dtype)
    for _ in range(2):  # the second time, the others come from the cache
        with pytest.warns(UserWarning, match="1 of 11 texts, first at position 4") as caught:
            np.testing.assert_array_equal(reward.score(["Q"] * 11, replies), expected)
        assert ("float32" in str(caught[-1].message)) == (dtype != "float32")
    with pytest.warns(UserWarning, match="1 of 11"):
        embeddings = load_encoder(folder, dtype=dtype).embed(["Q"] * 11, replies)
    assert np.flatnonzero(np.isnan(embeddings).any(axis=1)).tolist() == [4]


def test_relative_positions_let_a_reward_read_past_its_saved_limit(tmp_path):
    folder = tiny_models.save(tmp_path, "deberta", position_biased_input=False)
    tokenizer = tiny_models.load(folder)[1]
    tokenizer.model_max_length = 512
    tokenizer.save_pretrained(folder)
    replies = ["long " * 140, "long " * 420]
    with pytest.warns(UserWarning, match="1 of 2 texts exceed the limit of 2048"):
        found = load_reward(folder).score(["Q"] * 2, replies)
    assert found[0] == pytest.approx(plain_forward(folder, "Q", replies[0]), abs=1e-4)
    assert load_judge(f"{folder}#reward")._probability.max_length == 512


@pytest.mark.parametrize(
    ("kind", "max_length", "limit"), [("bert", 600, 64), ("gpt2", 600, 64), ("roberta", None, 62)]
)
def test_no_text_runs_off_a_table_of_positions(tmp_path, kind, max_length, limit):
    folder = tiny_models.save(tmp_path, kind, pad="<s>", max_position_embeddings=64)
    reward = load_reward(folder, input_format="response", max_length=max_length)
    with pytest.warns(UserWarning, match=f"1 of 2 texts exceed the limit of {limit}"):
        found = reward.score(["", ""], ["x" * (limit - 1), "x" * limit])
    assert np.isnan(found).tolist() == [False, True]
