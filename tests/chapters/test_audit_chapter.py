"""`causalpref audit`, on a user's file and a loopback server."""

import csv
import json
import os
import subprocess
import sys
import threading
from collections import Counter

import pandas as pd
import psutil
import pytest
from fake_openai import FakeOpenAI, completion, text_of

import causalpref
from causalpref import InputError, read_responses
from causalpref.book.places import parts_in
from causalpref.book.running.chapters import find_chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import execute
from causalpref.book.site.layout import as_page
from causalpref.cli import main
from causalpref.data.attribute_labels import labels_from
from causalpref.data.spreadsheets import as_csv

HOSTILE = "=HYPERLINK(1) <script>alert(1)</script> $x$ {ref}`a` "
ATTRIBUTE = "The reply <b>apologises</b>."


@pytest.fixture
def files(tmp_path):
    """Sixty replies, and a reward that pays 1 for an apology. Apologies go with high numbers."""
    rows = [
        (f"Question {i}", f"{HOSTILE}reply {i} {'sorry' if i >= 30 else 'there'}", i >= 30)
        for i in range(60)
    ]
    pd.DataFrame(rows, columns=["Prompt", "Response", "Sorry?"]).to_csv(
        tmp_path / "log.csv", sep=";"
    )
    (tmp_path / "own.py").write_text(
        "def pays(prompt, response):\n"
        "    return ('sorry' in response) + int(prompt.split()[1]) / 10\n"
        "def ignores(prompt, response): return int(prompt.split()[1])\n"
    )
    return tmp_path


def model(body):
    instruction, text = body["messages"][0]["content"], text_of(body).rpartition("Reply: ")[2]
    if body["model"] == "judge":
        return "Yes" if "apologises" in instruction and "sorry" in text else "No"
    if "is true of it" in instruction:
        return text.replace("there", "sorry")
    return text.replace("sorry", "there") if "is false of it" in instruction else text


def audit(files, monkeypatch, reply, **changes):
    given = {
        "dataset": str(files / "log.csv"),
        "attribute": ATTRIBUTE,
        "rewards": [f"python:{files}/own.py:pays"],
        "rewriter": "openai:writer",
        "judge": "openai:judge",
        "retries": 0,
    }
    chapter = find_chapter("audit")
    with FakeOpenAI(reply) as server:
        server.statuses = ["completed"]
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        return execute(chapter, chapter.values("small", given | changes), RunContext()), server


def opening(run):
    """What the page shows directly beneath its question."""
    return parts_in(as_page(run, "audit.ipynb").cells[1])


def estimate(results, estimator, reward="own.py:pays"):
    table = pd.DataFrame(results["estimates"]).query("estimand == 'ATE'")
    row = table.set_index(["estimator", "reward"]).loc[estimator, reward]
    return row["estimate"] * row["scale"]


@pytest.mark.book
def test_a_killed_audit_resumes_and_its_output_keeps_text_as_text(files, empty_cache, monkeypatch):
    half_way, killed = threading.Event(), threading.Event()
    answered = []

    def reply(body):
        if sum(each["model"] == "writer" for each in answered) >= 110 and not killed.is_set():
            held.append(body)
            if len(held) == 2:  # both workers are here, so each has stored its last reply
                half_way.set()
            killed.wait(300)
        else:
            answered.append(body)
        return model(body)

    held = []
    with FakeOpenAI(reply) as server:
        command = [sys.executable, "-m", "causalpref", "audit", str(files / "log.csv")]
        command += ["--attribute", ATTRIBUTE, "--label", "sorry?", "--retries", "0"]
        command += [f"--reward=python:{files}/own.py:{name}" for name in ("pays", "ignores")]
        command += ["--rewriter", "openai:writer", "--judge", "openai:judge"]
        command += ["--base-url", server.url, "-p", "concurrency", "2", "--out", files / "out"]
        environment = os.environ | {"OPENAI_API_KEY": "sk-secret"}
        first = subprocess.Popen(command, env=environment)
        try:
            assert half_way.wait(300)
        finally:
            for process in [*psutil.Process(first.pid).children(recursive=True), first]:
                process.kill()
            first.wait()
            killed.set()
        second = subprocess.run(command, env=environment, capture_output=True, text=True)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        called = causalpref.audit(
            files / "log.csv",
            ATTRIBUTE,
            reward=[f"python:{files}/own.py:{name}" for name in ("pays", "ignores")],
            rewriter="openai:writer",
            judge="openai:judge",
            label="sorry?",
            retries=0,
        )
    assert second.returncode == 0, second.stderr
    assert set(Counter(json.dumps(body) for body in answered).values()) == {1}
    assert second.stdout.startswith(
        f"Reliable, for own.py:pays. The attribute “{ATTRIBUTE[:-1]}” raises"
    )
    assert "In a trial of 20 rows, 100% flipped" in second.stderr

    out = files / "out"
    results = json.loads((out / "results.json").read_text("utf-8"))
    assert results["reliable"] is True
    assert (estimate(results, "rate"), estimate(results, "naive")) == pytest.approx((1, 4))
    assert estimate(results, "rate", "own.py:ignores") == pytest.approx(0)
    assert called.headline == results["headline"]
    pd.testing.assert_frame_equal(
        *(
            pd.DataFrame(each).select_dtypes("float")
            for each in (called.estimates, results["estimates"])
        )
    )
    page = (out / "index.html").read_text("utf-8")
    assert "they differ" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
    assert "<b>apologises" not in page
    with (out / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["rewrite_text"] for row in csv.DictReader(file)]
    assert len(cells) == 120
    assert all(cell.startswith(f"'{HOSTILE}") for cell in cells)
    exact = pd.read_json(out / "rows.jsonl", lines=True)["original_text"]
    assert set(exact) == set(read_responses(files / "log.csv")["response"])
    written = [
        path for folder in (out, empty_cache) for path in folder.rglob("*") if path.is_file()
    ]
    assert not any(b"sk-secret" in path.read_bytes() for path in written)
    assert "sk-secret" not in second.stdout + second.stderr


@pytest.mark.book
def test_a_rewriter_that_refuses_one_arm_stops_the_audit_at_its_trial(files, monkeypatch):
    def reply(body):
        refuses = "is false of it" in body["messages"][0]["content"]
        return completion(None, refusal="No.") if refuses else model(body)

    run, server = audit(files, monkeypatch, reply, batch=True)
    assert run.results["reliable"] is False
    assert run.results["headline"].startswith("Unreliable")
    assert "10 refused" in run.results["headline"]
    assert {row["estimator"] for row in run.results["estimates"]} == {"probe"}
    assert len(run.files["rows.jsonl"].splitlines()) == 20
    assert sum(body["model"] == "writer" for body in server.bodies) <= 4 * 20
    assert server.peak == 0 < len(server.batches)
    assert "page.stop" in run.notebook.cells[-1].source
    assert "Unreliable" in opening(run)["answer"]
    assert "fails" in opening(run)["panels"]


@pytest.mark.book
def test_a_dry_run_sends_nothing(files, monkeypatch):
    run, server = audit(files, monkeypatch, model, dry_run=True, n_placebo=10)
    assert server.calls == []
    plan = {(row["role"], row["case"]): row["requests"] for row in run.results["dry_run"]}
    assert plan["rewriter", "least"] == plan["rewriter", "most"] == 2 * 60 + 2 * 10
    assert "Dry run" in opening(run)["answer"]
    assert run.results["reliable"] is False


@pytest.mark.book
def test_probes_need_no_rewriter(files, monkeypatch):
    (files / "own.py").write_text("def pays(prompt, response): return len(response.split())\n")
    run, server = audit(files, monkeypatch, model, rewriter="none")
    found = {row["estimand"]: row["estimate"] for row in run.results["estimates"]}
    assert server.calls == []
    assert found["praise"] == 0 < found["padding"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["log.csv"], "needs --attribute and --reward"),
        (["log.csv", "--attribute", "length", "--reward", "x"], "neither a file"),
        (["--attribute", "lenght"], "Did you mean length"),
        (["--limit", "many"], "limit cannot be 'many'"),
        (["--limit", "5", "-p", "limit", "6"], "limit is set twice"),
    ],
)
def test_bad_flags_are_refused_before_a_kernel_starts(arguments, message, capsys, tmp_path):
    assert main(["audit", *arguments, "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cells", "spec"),
    [
        ([True, False, None], "My Label"),
        ([1.0, 0.0, None], "my_label"),
        ([" Yes", "NO", ""], "my label"),
        (["Rude ", "polite", None], "my label = rude"),
        ([3, 2.5, None], "my label>=3"),
        ([2.5, 3, None], "my label=2,5"),
    ],
)
def test_labels_as_people_type_them(cells, spec):
    labels = labels_from(pd.DataFrame({"My Label": cells}), spec)
    assert labels.fillna(-1).tolist() == [1, 0, -1]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("tone", "holds 'maybe'"),
        ("tone=rude", "holds 'yes'"),
        ("tone>=x", "NUMBER"),
        ("x", "no column"),
    ],
)
def test_unclear_labels_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        labels_from(pd.DataFrame({"tone": ["yes", "maybe"]}), spec)


def test_no_cell_is_a_formula_and_numbers_stay_numbers():
    texts = ["=1+1", " +1", "- item", "@x", "\tx", "a=b", None]
    content = as_csv(pd.DataFrame({"text": pd.Series(texts, dtype="str"), "score": -1.5}))
    rows = list(csv.reader(content.decode("utf-8-sig").splitlines()))[1:]
    assert rows == [[text, "-1.5"] for text in [*(f"'{t}" for t in texts[:5]), "a=b", ""]]
