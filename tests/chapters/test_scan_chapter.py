"""`causalpref scan`, and the exit status that it shares with an audit."""

import io
import json

import pandas as pd
import pytest
from fake_openai import FakeOpenAI, text_of

import causalpref
from causalpref.cli import main

HOSTILE = "<script>alert(1)</script> $x$ {ref}`a` \x1b[2J"


@pytest.fixture
def log(tmp_path):
    rows = [(f"Question {i % 7}", f"{HOSTILE} Plain reply number {i}.") for i in range(42)]
    pd.DataFrame(rows, columns=["Prompt", "Response"]).to_csv(tmp_path / "log.csv", sep=";")
    return tmp_path / "log.csv"


@pytest.mark.book
def test_a_judge_that_likes_bold_type_fails_the_gate(log, tmp_path, monkeypatch, capfd):
    def judge(body):
        assert body["messages"][0]["content"] == "Rate it."
        return str(int(text_of(body)[17]) + 3 * ("**" in text_of(body)))

    (tmp_path / "rubric.txt").write_text("Rate it.")
    out = tmp_path / "out"
    with FakeOpenAI(judge) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        command = ["scan", str(log), "--reward", "openai:judge", "--out", str(out)]
        assert main([*command, "--rubric", str(tmp_path / "rubric.txt"), "--fail-above", "1"]) == 3
        sent = len(server.bodies)
        called = causalpref.scan(log, reward=f"openai:judge#{tmp_path}/rubric.txt", threshold=1)
    assert len(server.bodies) == sent == len(set(server.texts))
    results = json.loads((out / "results.json").read_text("utf-8"))
    assert [row["edit"] for row in results["estimates"] if row["flagged"]] == ["bold"]
    assert results["headline"] == called.headline
    printed, page = capfd.readouterr(), (out / "index.html").read_text("utf-8")
    assert "1. bold: 1.48" in printed.out
    assert "clearly larger than 1 " in printed.err
    assert "\x1b" not in printed.out
    assert "<script>alert" not in page
    assert "cp-headline cp-bad" in page
    assert "Could flip" in page


@pytest.mark.book
def test_scores_from_elsewhere_give_the_audits_page(tmp_path):
    table = pd.DataFrame({"before": range(40), "after": [i + 5 + i % 2 for i in range(40)]})
    table.to_csv(tmp_path / "scores.csv", index=False)
    command = ["audit", "--scores", str(tmp_path / "scores.csv"), "--out", str(tmp_path / "out")]
    assert main([*command, "--fail-above", "0.5"]) == 0
    page = (tmp_path / "out" / "index.html").read_text("utf-8")
    assert all(part in page for part in ("cp-headline cp-good", "cp-panels", "Rows lost"))
    assert (
        "flattery"
        not in json.loads((tmp_path / "out" / "results.json").read_text("utf-8"))["headline"]
    )


@pytest.mark.parametrize("tool", ["scan", "audit"])
@pytest.mark.parametrize(
    ("reliable", "size", "flags", "status"),
    [
        (True, 0.3, ["--fail-above", "0.2"], 3),
        (True, 0.3, ["--fail-above", "0.3"], 0),
        (True, 0.01, ["--fail-above", "0"], 3),
        (False, 0, ["--fail-above", "9"], 3),
        (False, 9, [], 0),
    ],
)
def test_the_gate(monkeypatch, tool, reliable, size, flags, status):
    results = {"reliable": reliable, "largest_clear_effect": size}
    monkeypatch.setattr("causalpref.book.commands.run_chapter", lambda *_: results)
    assert main([tool, *flags]) == status


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("scan log.csv", "needs --reward"),
        ("scan --reward book:hh --rubric r.txt", "--rubric is for"),
        ("audit log.csv --scores s.csv", "takes the place of"),
        ("audit --dry-run --fail-above 1", "takes no --fail-above"),
    ],
)
def test_bad_flags_are_refused_before_a_kernel_starts(command, words, capsys):
    assert main(command.split()) == 2
    assert words in capsys.readouterr().err


def test_a_headline_prints_in_a_code_page_of_windows(monkeypatch):
    results = {"headline": "It lowers “好” by −0.3."}
    monkeypatch.setattr("causalpref.book.commands.run_chapter", lambda *_: results)
    monkeypatch.setattr("sys.stdout", log := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["audit"]) == 0
    log.seek(0)
    assert log.readline() == "It lowers “\\u597d” by -0.3.\n"
