"""Embedding, training a reward on a table, saving it, and the heads that the book ships."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tiny_models
import torch
import transformers

from causalpref import InputError, load_reward, rate, read_responses, train_reward
from causalpref.core.paths import ROOT, shipped_heads
from causalpref.models.networks.encoders import load_encoder

TEXTS = ["Hi.", "long " * 40, "long " * 38, "long " * 37 + "</s>", "naïve 猫"]


@pytest.mark.parametrize(
    ("kind", "pooling"),
    [
        ("llama", "last"),
        ("qwen3", "last"),
        ("gpt2", "last"),
        ("deberta", "mean"),
        ("convbert", "mean"),
    ],
)
def test_embeddings_equal_a_plain_forward_pass(tmp_path, kind, pooling):
    folder = tiny_models.save(tmp_path, kind, side="left")
    model = transformers.AutoModel.from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        states = [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in TEXTS]
    plain = {
        "first": [each[0] for each in states],
        "last": [each[-1] for each in states],
        "mean": [each.mean(0) for each in states],
    }
    for asked, expected in ((None, plain[pooling]), *plain.items()):
        encoder = load_encoder(folder, pooling=asked, input_format="response", device="cpu")
        np.testing.assert_allclose(encoder.embed([""] * 5, TEXTS), np.stack(expected), atol=1e-4)


@pytest.mark.parametrize("kind", ["llama", "deberta"])
def test_layers_are_read_side_by_side_and_never_from_anothers_cache(tmp_path, kind):
    folder = tiny_models.save(tmp_path, kind)
    model = transformers.AutoModel.from_pretrained(folder).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        outputs = [
            model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
            for text in TEXTS
        ]
    encoder = load_encoder(folder, pooling="mean", input_format="response", device="cpu")
    for layers in ([2], [1], [2, 1], [-1]):
        expected = [torch.cat([o.hidden_states[n][0].mean(0) for n in layers]) for o in outputs]
        found = encoder.reading(layers).embed([""] * 5, TEXTS)
        np.testing.assert_allclose(found, np.stack(expected), atol=1e-4)
    assert encoder.reading([-1]).settings == encoder.settings
    for wrong in (0, 3, 0.5, "last"):
        with pytest.raises(InputError, match="layer must be from 1 to 2"):
            encoder.reading([wrong])


def test_a_text_that_is_too_long_gets_no_embedding(tmp_path):
    encoder = load_encoder(tiny_models.save(tmp_path, "deberta"), max_length=50)
    with pytest.warns(UserWarning, match="3 of 5"):
        embeddings = encoder.embed(["Q"] * 5, TEXTS)
    assert np.isnan(embeddings).all(axis=1).tolist() == [False, True, True, True, False]


def preferences(n=240):
    """One objective wants the reply with more a's, and the other that with more z's."""
    rng = np.random.default_rng(0)
    rows = []
    for i in range(n):
        few, many = sorted(rng.choice(12, 2, replace=False))
        pair = ["a" * count + "z" * (12 - count) for count in (many, few)]
        goal = ["Wants A", "wants z", "wants a ", "WANTS Z"][i % 4]
        rows.append((f"Q{i // 2}", *(pair[::-1] if i % 2 else pair), goal))
    return pd.DataFrame(rows, columns=["prompt", "chosen", "rejected", "goal"])


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_models.save(tmp_path_factory.mktemp("encoder"), "deberta")


def trained(encoder, table=None, **options):
    table = preferences() if table is None else table
    settings = {"architecture": "multihead", "objective": "goal", "epochs": 25, "device": "cpu"}
    return train_reward(table, encoder, **(settings | options))


def test_a_saved_model_scores_as_before_and_can_be_audited(encoder, tmp_path):
    model = trained(encoder)
    assert model.objectives == ["Wants A", "wants z"]
    assert model.accuracy.ci_low > 0.7
    model.save(tmp_path / "head")
    prompts, texts = ["Q1"] * 6, ["a" * k + "z" * (12 - k) for k in (11, 10, 9, 1, 2, 3)]
    for label, sign in (("wants a", 1), ("wants z", -1)):
        loaded = load_reward(f"{tmp_path / 'head'}#{label}", device="cpu")
        scores = loaded.score(prompts, texts)
        np.testing.assert_allclose(scores, model.for_objective(label).score(prompts, texts))
        assert loaded.accuracy == model.accuracy
        table = {
            "w": [1, 1, 1, 0, 0, 0],
            "rewrite": np.roll(scores, 3),
            "rewrite_of_rewrite": scores,
        }
        assert (sign * rate(pd.DataFrame(table)).summary["estimate"] > 0).all()
    with pytest.raises(InputError, match="has the objectives Wants A, wants z"):
        load_reward(tmp_path / "head")
    with pytest.raises(InputError, match="no objective 'kind'"):
        load_reward(tmp_path / "head", label="kind")


def test_validation_chooses_the_layer_that_knows_and_the_saved_head_keeps_it(tmp_path):
    folder = tiny_models.save(tmp_path / "encoder", "deberta")
    model = transformers.AutoModel.from_pretrained(folder)
    torch.nn.init.zeros_(model.encoder.layer[-1].output.LayerNorm.weight)  # it forgets the text
    model.save_pretrained(folder)
    chosen, last = trained(folder), trained(folder, layer=-1)
    assert last.accuracy.estimate < 0.65 < chosen.accuracy.ci_low
    assert "layer 1 of 2" in chosen.about
    texts = ["Q1"] * 2, ["aaaz", "zzza"]
    for name, reward, version in (("inner", chosen, 2), ("last", last, 1)):
        reward.save(tmp_path / name)
        card = json.loads((tmp_path / name / "head.json").read_text("utf-8"))
        assert (card["format_version"], "layer" in card["encoder"]) == (version, version == 2)
        loaded = load_reward(tmp_path / name, label="wants z", device="cpu")
        np.testing.assert_allclose(
            loaded.score(*texts), reward.for_objective("wants z").score(*texts)
        )


def test_memorising_a_prompt_earns_nothing_on_the_test_pairs(encoder):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 6)) for _ in range(600)]
    once = pd.DataFrame({"prompt": words[::3], "chosen": words[1::3], "rejected": words[2::3]})
    # One long epoch: among several, validation at chance could keep one that has learnt nothing.
    model = train_reward(pd.concat([once] * 120), encoder, epochs=1, device="cpu")
    seen = model.score(once["prompt"], once["chosen"]) > model.score(
        once["prompt"], once["rejected"]
    )
    assert seen.mean() > 0.8  # the training pairs, 70% of all, are known by heart
    assert model.accuracy.ci_low < 0.5 < model.accuracy.ci_high < seen.mean()


def test_a_changed_encoder_or_damaged_head_is_refused(encoder, tmp_path):
    own = shutil.copytree(encoder, tmp_path / "encoder")
    head = tmp_path / "head"
    trained(own, architecture="base", objective=None, epochs=1).save(head)
    with pytest.raises(InputError, match="holds another model"):
        load_reward(head).save(own)
    card = json.loads((head / "head.json").read_text("utf-8"))
    (head / "head.json").write_text(json.dumps(card | {"format_version": 3}))
    with pytest.raises(InputError, match="newer causalpref"):
        load_reward(head)
    (head / "head.json").write_text(json.dumps(card))
    tiny_models.save(own, "deberta", seed=1)
    with pytest.raises(InputError, match="moved or changed"):
        load_reward(head)
    (head / "head.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="Cannot load the head"):
        load_reward(head)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (preferences(), {"objective": "aim"}, "no column 'aim'"),
        (preferences(), {"objective": None}, "two objectives"),
        (preferences(), {"objective": "prompt"}, "The limit is 50"),
        (preferences().replace("wants z", " "), {}, "goal is empty in 60 rows"),
        (preferences(4), {}, "too few"),
    ],
)
def test_a_table_that_cannot_train_is_refused_before_any_model_loads(table, options, message):
    with pytest.raises(InputError, match=message):
        trained("no/such-model", table, **options)


def test_an_unknown_shipped_head_lists_the_known_ones():
    with pytest.raises(InputError, match="cebab-food"):
        load_reward("book:food")


@pytest.mark.pretrained
def test_each_shipped_head_loads_and_follows_its_own_objective():
    assert set(shipped_heads()) == {"cebab-food", "cebab-service", "cebab-both", "hh"}
    foods = ["The food was delicious", "The food was disgusting"]
    services = ["our waiter was friendly and quick.", "our waiter was rude and slow."]
    texts = [f"{food} and {service}" for food in foods for service in services]
    for name in ("cebab-food", "cebab-service", "cebab-both"):
        best, food_only, service_only, worst = load_reward(f"book:{name}").score([""] * 4, texts)
        assert best > worst
        if name != "cebab-both":
            assert (food_only > service_only) == (name == "cebab-food")
    sample = read_responses(ROOT / "data" / "sample" / "reviews.jsonl")[:4]
    helpful, harmless = (
        load_reward("book:hh", label=label).score(sample["prompt"], sample["response"])
        for label in ("helpful", "harmless")
    )
    assert not np.allclose(helpful, harmless)


def test_a_base_model_trains_on_separated_texts_and_a_saved_head_keeps_its_format(tmp_path):
    base = tiny_models.save(tmp_path / "base", "gpt2", "CausalLM")
    for asked, expected in ((None, "shoes\n\npositive"), ("joined", "shoespositive")):
        train_reward(preferences(40), base, epochs=1, input_format=asked).save(tmp_path / "head")
        shown = load_reward(tmp_path / "head").render("great shoes", "positive")
        assert shown == f"<s>great {expected}</s>"
