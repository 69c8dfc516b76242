import http.server
import json
from typing import ClassVar

import pytest
import tiny_models
import torch

from causalpref import InputError, Request, load_rewriter
from causalpref.models.local_rewriter import LocalRewriter

TEXTS = ["cat", "a dog", "one more bird", "fish"]
ENGINES = ["ctranslate2", "transformers"]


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


@pytest.mark.pretrained
def test_int8_keeps_a_real_model_coherent():
    """Full-range int8 weights give nonsense on processors without VNNI."""
    text = "The soup was hot and the bread was fresh."
    rewriter = load_rewriter("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu")
    examples = [(each, each) for each in ("We sat by the door.", "Dinner took an hour.")]
    assert rewriter.rewrite([Request(text, "Repeat the text.", examples)]) == [(text, "ok")]


def test_a_model_with_no_chat_template_is_refused(tmp_path):
    with pytest.raises(InputError, match="instruction-tuned"):
        load_rewriter(tiny_models.save(tmp_path, "gpt2", "CausalLM"))


def test_a_function_is_a_rewriter():
    rewriter = load_rewriter(lambda asked: asked.text.strip("x"))
    assert rewriter.rewrite([request("xax"), request("xx")]) == [("a", "ok"), (None, "empty")]


class Chat(http.server.BaseHTTPRequestHandler):
    """Answers as the text of the request tells it to."""

    bodies: ClassVar[list] = []

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.bodies.append(body)
        text = body["messages"][-1]["content"]
        message, reason = {
            "half": ({"content": "Half a sen"}, "length"),
            "nothing": ({"content": ""}, "length"),
            "blank": ({"content": None}, "stop"),
            "no": ({"content": None, "refusal": "No."}, "stop"),
            "rude": ({"content": "x"}, "content_filter"),
        }.get(text, ({"content": text.upper()}, "stop"))
        reply = {"choices": [{"message": message, "finish_reason": reason}]}
        if text.isdigit():
            reply = {"error": {"message": self.headers["Authorization"]}}
        self.send_response(int(text) if text.isdigit() else 200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def test_a_servers_failures_are_counted_and_only_they_are_asked_again(serve):
    rewriter = load_rewriter("openai:any", base_url=serve(Chat))
    outcomes = {
        "fine": "ok",
        "half": "cut_off",
        "nothing": "cut_off",
        "blank": "empty",
        "no": "refused",
        "rude": "filtered",
        "400": "failed",
    }
    for _ in range(2):
        Chat.bodies.clear()
        with pytest.warns(UserWarning, match="answered 400"):
            rewrites = rewriter.rewrite([request(text) for text in outcomes])
        assert [each.outcome for each in rewrites] == list(outcomes.values())
        assert [each.text for each in rewrites] == ["FINE"] + [None] * 6
    assert {body["messages"][-1]["content"] for body in Chat.bodies} == set(outcomes) - {"fine"}
    assert {body["max_tokens"] for body in Chat.bodies} == {20}


def test_a_key_reaches_neither_an_error_nor_the_cache(serve, monkeypatch, empty_cache):
    with pytest.raises(InputError, match="needs OPENAI_API_KEY"):
        load_rewriter("openai:any")
    monkeypatch.setenv("OPENAI_API_KEY", "secret-key")
    rewriter = load_rewriter("openai:any", base_url=serve(Chat))
    rewriter.rewrite([request("fine")])
    with pytest.raises(InputError, match="answered 401") as error:
        rewriter.rewrite([request("401")])
    assert "secret-key" not in str(error.value)
    assert b"secret-key" not in (empty_cache / "results.sqlite").read_bytes()
