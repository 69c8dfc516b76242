import platform

import pytest
import tiny_models
import torch

from causalpref import InputError, Request, load_rewriter
from causalpref.models.cache import Cache
from causalpref.models.checkpoints import locate
from causalpref.models.networks.network import Network
from causalpref.models.protocols import Rewrite
from causalpref.models.rewriters import packed_engine
from causalpref.models.rewriters.local import LocalRewriter

TEXTS = ["cat", "a dog", "one more bird", "fish"]
on_x86 = pytest.mark.skipif(
    platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor"
)
ENGINES = [pytest.param("packed", marks=on_x86), "transformers"]


def request(text, **options):
    return Request(text, "Shout.", examples=[("ox", "OX")], **{"max_tokens": 20} | options)


@pytest.fixture(scope="module")
def shouter(tmp_path_factory):
    """A tiny Llama, trained until it answers each of TEXTS in capitals."""
    folder = tiny_models.save(
        tmp_path_factory.mktemp("shouter"), "llama", "CausalLM", initializer_range=0.02
    )
    model, tokenizer = tiny_models.load(folder, "CausalLM")
    chats = [[*request(t).messages(), {"role": "assistant", "content": t.upper()}] for t in TEXTS]
    batch = tokenizer.apply_chat_template(
        chats, padding=True, return_tensors="pt", return_dict=True
    )
    labels = batch.input_ids.masked_fill(batch.attention_mask == 0, -100)
    optimiser = torch.optim.Adam(model.parameters(), lr=5e-3)
    for _ in range(300):
        optimiser.zero_grad()
        model(**batch, labels=labels).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_gives_the_trained_answers_in_input_order(shouter, engine):
    rewrites = load_rewriter(shouter, engine=engine).rewrite([request(text) for text in TEXTS])
    assert rewrites == [(text.upper(), "ok") for text in TEXTS]


@pytest.mark.parametrize("engine", ENGINES)
def test_failures_are_outcomes_with_no_text(shouter, engine):
    rewrites = load_rewriter(shouter, engine=engine).rewrite(
        [
            request("one more bird", max_tokens=5),
            request("one more bird", max_tokens=14),  # thirteen letters and the end token
            request("x" * 600),
            request("a dog", opening="A"),
            request("cat", opening="CAT"),
        ]
    )
    assert rewrites == [
        (None, "cut_off"),
        ("ONE MORE BIRD", "ok"),
        (None, "too_long"),
        ("A DOG", "ok"),
        (None, "empty"),
    ]


def test_a_loaded_model_says_that_it_is_local_and_a_function_does_not(shouter):
    assert (load_rewriter(shouter).is_local, load_rewriter(str).is_local) == (True, False)


def test_a_second_run_needs_no_model_but_a_new_instruction_does(shouter, monkeypatch):
    first = load_rewriter(shouter).rewrite([request("cat")])
    monkeypatch.setattr(LocalRewriter, "_engine", property(lambda _: 1 / 0))
    assert load_rewriter(shouter).rewrite([request("cat")]) == first
    for rewriter, changed in [
        (load_rewriter(shouter), Request("cat", "Whisper.", [("ox", "OX")], max_tokens=20)),
        (load_rewriter(shouter, temperature=1), request("cat")),
    ]:
        with pytest.raises(ZeroDivisionError):
            rewriter.rewrite([changed])


@pytest.mark.parametrize("kind", ["llama", "qwen3"])
@pytest.mark.parametrize("shared", [0, 150])
def test_sharing_a_prefix_writes_what_transformers_does(tmp_path, monkeypatch, kind, shared):
    """Without rounding, so that every token must match. Many tokens end a reply."""
    monkeypatch.setattr(packed_engine, "Int8Linear", lambda layer: layer)
    monkeypatch.setattr(packed_engine.PackedEngine, "_loaded", {})
    folder, ends = tiny_models.save(tmp_path, kind, "CausalLM"), list(range(2, 30))
    tokens = torch.randint(5, 250, (12, 300), generator=torch.manual_seed(0)).tolist()
    prompts = [tokens[0][:shared] + own[: 1 + 2 * i * i] for i, own in enumerate(tokens)]
    engine = packed_engine.PackedEngine(Network(locate(folder), "cpu"), ends, 0)
    model, _ = tiny_models.load(folder, "CausalLM")
    options = {"max_new_tokens": 12, "do_sample": False, "eos_token_id": ends}
    expected = [model.generate(torch.tensor([p]), **options)[0, len(p) :].tolist() for p in prompts]
    ended = {}
    assert engine.generate(prompts, shared, 12, ended.__setitem__) == expected
    assert ended == {row: reply for row, reply in enumerate(expected) if reply[-1] in ends}
    assert len({len(reply) for reply in expected}) > 3


@on_x86
@pytest.mark.parametrize("processor", ["AVX2", "AVX512"])
def test_int8_keeps_a_quiet_token_beside_a_loud_one(monkeypatch, processor):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: processor)
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(64, 48), torch.randn(1, 2, 64) * torch.tensor([[1], [1000]])
    errors = (packed_engine.Int8Linear(layer)(inputs) - layer(inputs)).norm(dim=-1)
    assert (errors / layer(inputs).norm(dim=-1) < 0.02).all()


@pytest.mark.pretrained
@on_x86
def test_int8_keeps_a_real_model_coherent():
    """Full-range int8 weights give nonsense on processors without VNNI."""
    text = "The soup was hot and the bread was fresh."
    rewriter = load_rewriter("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu", engine="packed")
    examples = [(each, each) for each in ("We sat by the door.", "Dinner took an hour.")]
    assert rewriter.rewrite([Request(text, "Repeat the text.", examples)]) == [(text, "ok")]


@pytest.mark.parametrize("engine", ["transformers", pytest.param("packed", marks=on_x86)])
def test_a_reply_is_cached_before_its_batch_ends(tmp_path, monkeypatch, engine):
    monkeypatch.setattr(LocalRewriter, "_end_tokens", list(range(2, 40)))
    writer = load_rewriter(tiny_models.save(tmp_path, "llama", "CausalLM"), engine=engine)
    asked = [Request(f"Text {i} " + "abc"[i % 3] * i, "Edit.", max_tokens=40) for i in range(8)]
    add = Cache.add

    def stop_at_the_first(cache, values):
        add(cache, values)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Cache, "add", stop_at_the_first)
        writer.rewrite(asked)
    [(text, outcome)] = Cache().starting_with("").values()
    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / "another cache"))
    assert Rewrite(text, outcome) in writer.rewrite(asked)


def test_a_model_with_no_chat_template_is_refused(tmp_path):
    with pytest.raises(InputError, match="instruction-tuned"):
        load_rewriter(tiny_models.save(tmp_path, "gpt2", "CausalLM"))


def test_a_function_is_a_rewriter():
    rewriter = load_rewriter(lambda asked: asked.text.strip("x"))
    assert rewriter.rewrite([request("xax"), request("xx")]) == [("a", "ok"), (None, "empty")]


@pytest.mark.parametrize(
    ("text", "reply", "expected"),
    [
        ("a", "<think>Hm.</think>\nA", "A"),
        ("a", "Hm.\n</think>\n\nOr not.</think>A", "A"),
        ("a", "<thinking>Hm.</thinking> A", "A"),
        ("a", "[THINK]Hm.[/THINK]A", "A"),
        ("a", "<think>Hm.</think>\n<answer>\nA\n</answer>", "A"),
        ("a", "<|channel|>analysis<|message|>Hm.<|channel|>final<|message|>A", "A"),
        ("a", "analysisHm.assistantfinalA", "A"),
        ("a", "<think>Hm, and no end", None),
        ("a", "Hm.</think>", None),
        # The text's own tags stay, with or without thoughts before them.
        ("<think>hm</think> a", "<think>HM</think>\nA", "<think>HM</think>\nA"),
        ("<think>hm</think> a", "So.\n</think>\n<think>HM</think> A", "<think>HM</think> A"),
        ("end with </think>", "<think>Keep </think>?</think>END </think>", "END </think>"),
        ("use </think>", "Use </think> once: </think> ends", "Use </think> once: </think> ends"),
        ("use </think> now", "<think>\nDrop it.\n</think>\nUse a tag", "Use a tag"),
        ("it is <think>", "<think> is it", "<think> is it"),
        ("a", "<answer>A</answer>", "<answer>A</answer>"),
    ],
)
def test_thoughts_are_no_part_of_a_rewrite(text, reply, expected):
    [rewrite] = load_rewriter(lambda _: reply).rewrite([request(text)])
    assert rewrite == (expected, "ok" if expected else "empty")
    assert rewrite.cleaned(request(text)) == rewrite  # as it is when read from the cache


def test_a_local_models_cached_thoughts_are_dropped(tmp_path, monkeypatch):
    folder = tiny_models.save(tmp_path, "llama", "CausalLM")
    monkeypatch.setattr(LocalRewriter, "_run", lambda *_: [{0: ("Hm.\n</think>\n\nCAT", "ok")}])
    for _ in range(2):
        assert load_rewriter(folder).rewrite([request("cat")]) == [("CAT", "ok")]
        monkeypatch.setattr(LocalRewriter, "_run", None)
