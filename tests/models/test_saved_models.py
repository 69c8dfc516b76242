"""Checkpoints as trainers save them: each scores as its trainer does, or is refused with a cure."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import peft
import pytest
import safetensors.torch
import tiny_models
import torch
import transformers

from causalpref import InputError, Request, load_reward, load_rewriter
from causalpref.models import specs
from causalpref.models.checkpoints import locate
from causalpref.models.judges import load_judge
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.networks.network import Network
from causalpref.models.rewriters.local import LocalRewriter

# The prompt is long enough to be read once for all the replies.
PROMPT, REPLIES = "Well? " * 30, ["Yes.", "No, not at all.", "Perhaps so."]
CHATS = [f"<s>[user]{PROMPT}</s>[assistant]{reply}</s>" for reply in REPLIES]


def scores(folder, **options):
    return load_reward(folder, **options).score([PROMPT] * 3, REPLIES)


def ids(text):
    words = tiny_models.tokenizer(True, "<pad>", False, "right")
    return words(text, add_special_tokens=False, return_tensors="pt").input_ids


def edit(file, **fields):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text("utf-8")) | fields))


def drop_tokenizer(folder, keep=()):
    for file in Path(folder).glob("tokenizer*"):
        if file.name not in keep:
            file.unlink()


@pytest.mark.parametrize("kind", ["qwen2", "bert", "llama", "deberta", "gpt2"])
@pytest.mark.parametrize("keep", [(), ("tokenizer_config.json",)])
def test_a_model_with_no_vocabulary_is_refused_in_every_role(tmp_path, kind, keep):
    folder = tiny_models.save(tmp_path / "model", kind)
    drop_tokenizer(folder, keep)
    loaders = [load_reward, load_encoder, load_rewriter, load_judge]
    for load in [*loaders, lambda name: load_reward(f"logratio:{name}+{name}")]:
        with pytest.raises(InputError, match=r"tokenizer\.save_pretrained"):
            load(folder)


def adapted(base, head, task, **options):
    """With a change in every weight that training would move."""
    labels = {} if head == "CausalLM" else {"num_labels": 1}
    auto = getattr(transformers, f"AutoModelFor{head}")
    model = auto.from_pretrained(base, ignore_mismatched_sizes=True, **labels)
    config = peft.LoraConfig(task_type=task, r=2, **options)
    model = peft.get_peft_model(model, config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += weight.requires_grad * 0.2 * torch.randn_like(weight)
    return model.eval()


@pytest.fixture
def base(tmp_path):
    """As language models are released: no padding token, and the default of two labels."""
    return tiny_models.save(
        tmp_path / "base", "llama", "CausalLM", pad=None, id2label={0: "a", 1: "b"}
    )


@pytest.mark.parametrize("kind", ["bert", "deberta"])
def test_an_adapter_on_an_encoder_replaces_its_head(tmp_path, kind):
    base = tiny_models.save(tmp_path / "base", kind, id2label={0: "a", 1: "b", 2: "c"})
    model = adapted(base, "SequenceClassification", "SEQ_CLS")
    model.save_pretrained(tmp_path / "lora")
    expected = [model(input_ids=ids(f"<s>{reply}")).logits.item() for reply in REPLIES]
    assert scores(tmp_path / "lora", input_format="response") == pytest.approx(expected, abs=1e-4)


def test_an_adapter_with_added_tokens_is_scored(tmp_path, base):
    model, words = tiny_models.load(base)
    model = type(model).from_pretrained(base, num_labels=1)
    words.add_special_tokens({"pad_token": "<new>", "additional_special_tokens": ["[user]"]})
    model.resize_token_embeddings(len(words), pad_to_multiple_of=64)
    model = peft.get_peft_model(model, peft.LoraConfig(task_type="SEQ_CLS")).eval()
    for part in (model, words):
        part.save_pretrained(tmp_path / "lora")
    texts = [words(chat, add_special_tokens=False, return_tensors="pt") for chat in CHATS]
    expected = [model(**text).logits.item() for text in texts]
    assert scores(tmp_path / "lora") == pytest.approx(expected, abs=1e-4)


def test_a_language_models_adapter_serves_wherever_its_merged_model_does(tmp_path, base):
    lora, merged = tmp_path / "lora", shutil.copytree(base, tmp_path / "merged")
    model = adapted(base, "CausalLM", "CAUSAL_LM", modules_to_save=["lm_head"])
    model.save_pretrained(lora)
    model.merge_and_unload().save_pretrained(merged)
    expected = scores(f"logratio:{merged}+{base}")
    assert np.abs(expected).min() > 0.1
    assert scores(f"logratio:{lora}+{base}") == pytest.approx(expected, abs=1e-3)
    assert scores(f"logratio:{lora}+{base}", dtype="bfloat16") == pytest.approx(expected, abs=1)
    embeddings = [load_encoder(each).embed([PROMPT] * 3, REPLIES) for each in (lora, merged)]
    np.testing.assert_allclose(*embeddings, atol=1e-4)
    engines = {lora: None, merged: "transformers"}
    writers = [LocalRewriter(Network(locate(each)), engine, 0) for each, engine in engines.items()]
    prompt = writers[0]._prompt(Request("cat", "Shout."))
    one, other = (each._engine.generate([prompt], 0, 8) for each in writers)
    assert one == other
    with pytest.raises(InputError, match=r"score\.weight.*modules_to_save.*logratio"):
        load_reward(lora)


def test_an_adapters_scores_follow_its_base(tmp_path, base):
    lora = tmp_path / "lora"
    adapted(base, "SequenceClassification", "SEQ_CLS").save_pretrained(lora)
    before, named = scores(lora), specs.fingerprints(str(lora))
    tiny_models.save(base, "llama", "CausalLM", pad=None, seed=1)
    assert (scores(lora) != before).all()
    assert specs.fingerprints(str(lora)) != named


def test_an_adapter_that_cannot_be_put_on_its_base_is_refused(tmp_path, base, monkeypatch):
    lora = tmp_path / "lora"
    adapted(base, "SequenceClassification", "SEQ_CLS").save_pretrained(lora)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "peft", None)
        with pytest.raises(InputError, match=r"causalpref\[finetune\]"):
            load_reward(lora)
    for layers in (1, 3):
        tiny_models.save(base, "llama", "CausalLM", num_hidden_layers=layers)
        with pytest.raises(InputError, match="does not fit"):
            load_reward(lora)
    for name in (str(tmp_path / "moved"), str(lora), None):
        edit(lora / "adapter_config.json", base_model_name_or_path=name)
        with pytest.raises(InputError, match="base_model_name_or_path"):
            load_reward(lora)


def last_values(model, head, texts):
    """As TRL's value head, LLaMA-Factory and OpenRLHF compute them."""
    states = [model(ids(text), output_hidden_states=True).hidden_states[-1] for text in texts]
    return [head(each[0, -1]).item() for each in states]


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("place", ["value_head.safetensors", "value_head.bin", "trl"])
def test_a_value_head_is_read_at_the_last_token(tmp_path, lora, place):
    base = tiny_models.save(tmp_path / "base", "llama", "CausalLM", pad="</s>")
    model, words = tiny_models.load(base, "CausalLM")
    model = adapted(base, "CausalLM", "CAUSAL_LM") if lora else model
    head, folder = torch.nn.Linear(32, 1), tmp_path / "reward"
    tensors = head.state_dict(prefix="v_head.summary.")
    if place == "trl" and not lora:
        model.save_pretrained(
            folder, state_dict=model.state_dict() | tensors, max_shard_size="20KB"
        )
    else:
        model.save_pretrained(folder)
        write = safetensors.torch.save_file if place.endswith("safetensors") else torch.save
        write(tensors, folder / place.replace("trl", "pytorch_model.bin"))
    words.save_pretrained(folder)
    expected = last_values(model, head, CHATS)
    assert scores(folder) == pytest.approx(expected, abs=1e-4)
    assert scores(folder, dtype="bfloat16") == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(
    ("prefix", "template", "fields"),
    [
        ("score", tiny_models.TEMPLATE + "{{ '\n' }}", {"value_head_prefix": "score", "mean": 2}),
        ("value_head", None, {"normalize_reward": True, "mean": 2, "std": 4}),
    ],
)
def test_an_openrlhf_reward_is_read_at_its_final_eos(tmp_path, prefix, template, fields):
    folder = tiny_models.save(tmp_path, "llama", "CausalLM", pad="</s>")
    body, head = tiny_models.load(folder, "CausalLM")[0].model, torch.nn.Linear(32, 1, bias=False)
    weights = torch.nn.ModuleDict({"model": body, prefix: head}).state_dict()
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    edit(tmp_path / "config.json", architectures=["RewardModel"], **fields)
    if template:
        tiny_models.with_template(folder, template)
        expected = last_values(body, head, CHATS)
    else:
        (tmp_path / "chat_template.jinja").unlink()
        texts = [f"{PROMPT}{reply} </s>" for reply in REPLIES]
        expected = (np.array(last_values(body, head, texts)) - 2) / 4
    assert scores(folder) == pytest.approx(expected, abs=1e-4)


def test_an_openrlhf_adapter_that_lost_its_head_is_refused(tmp_path, base):
    model = adapted(base, "SequenceClassification", None, target_modules=["q_proj", "score"])
    model.save_pretrained(tmp_path / "lora")
    model.config.value_head_prefix = "score"
    model.config.to_json_file(tmp_path / "lora" / "config.json")
    with pytest.raises(InputError, match=r"trained with a value head.*modules_to_save"):
        load_reward(tmp_path / "lora")


@pytest.mark.parametrize("lora", [False, True])
def test_verls_token_classifier_is_read_at_the_last_token_with_its_bias(tmp_path, base, lora):
    if lora:
        model = adapted(base, "TokenClassification", "TOKEN_CLS")
    else:
        tiny_models.save(tmp_path / "critic", "llama", "TokenClassification", pad="</s>")
        model = tiny_models.load(tmp_path / "critic", "TokenClassification")[0]
        model.score.bias.data += 3
    model.save_pretrained(tmp_path / "critic")
    expected = [model(ids(chat)).logits[0, -1].item() for chat in CHATS]
    assert scores(tmp_path / "critic") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("kind", "labels"), [("llama", {0: "a", 1: "b"}), ("bert", {0: "a"})])
def test_a_tagger_is_no_reward(tmp_path, kind, labels):
    with pytest.raises(InputError, match="labels each token"):
        load_reward(tiny_models.save(tmp_path, kind, "TokenClassification", id2label=labels), "a")


@pytest.mark.parametrize(
    ("file", "cure"),
    [
        ("actor/model_world_size_8_rank_0.pt", "verl.model_merger"),
        ("zero_to_fp32.py", "DeepSpeed"),
        ("checkpoint-500/config.json", "checkpoint folders"),
    ],
)
def test_a_trainers_working_folder_is_refused_with_the_cure(tmp_path, file, cure):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).touch()
    with pytest.raises(InputError, match=cure):
        load_reward(tmp_path)


@pytest.mark.parametrize("head", ["SequenceClassification", "CausalLM"])
def test_weights_that_were_cut_short_are_refused(tmp_path, head):
    file = Path(tiny_models.save(tmp_path, "llama", head)) / "model.safetensors"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(InputError, match="Cannot load"):
        load_reward(tmp_path)
