"""Running a chapter again: its box, the account of what changed, and sweeps."""

import json
import shlex

import nbformat
import pandas as pd
import pytest

from causalpref.book.parameters import swept_values
from causalpref.book.running.chapters import find_chapter
from causalpref.book.site import changes, rerun, sweep
from causalpref.cli import _parser, main
from causalpref.core.paths import ROOT, golden_dir

TYPOS = find_chapter("typos")
HOSTILE = "<b id=injected>$x$ **z** {ref}`a`\n\n# d"


def claim(name, estimate, verdict="agrees", statement=None):
    numbers = {"estimate": estimate, "ci_low": estimate - 1, "ci_high": estimate + 1}
    words = {"statement": statement or f"Claim {name}.", "verdict": verdict, "reason": ""}
    rest = {"region": [0, None], "setting": "stand-in", "kind": "experiment", "exploratory": False}
    return {"id": name, "std_error": 0.5, "n": 9} | numbers | words | rest


def results(claims=(), estimates=(), **parameters):
    return {
        "chapter": "typos",
        "parameters": TYPOS.values("small", parameters),
        "claims": list(claims),
        "estimates": list(estimates),
        "provenance": {"profile": "small"},
    }


@pytest.mark.parametrize(
    ("source", "binder"),
    [
        ("git+https://github.com/org/book@abc123", "org/book/abc123"),
        ("git+https://github.com/org/book.git@topic/one", "org/book/topic%2Fone"),
        ("git+https://github.com/org/book", "org/book/HEAD"),
        ("git+https://secret@github.com/org/book", None),
        ("dist/causalpref.whl", None),
    ],
)
def test_colab_and_binder_are_offered_for_a_repository_on_github(source, binder, monkeypatch):
    monkeypatch.setenv("CAUSALPREF_SOURCE", source)
    box = rerun.box("typos", results(), "typos.ipynb")
    assert ("Colab" in box) == ("Binder" in box) == bool(binder)
    if binder:
        assert f"/v2/gh/{binder}?labpath=notebooks%2Ftypos.ipynb" in box
        assert f"/github/org/book/blob/{rerun.NOTEBOOK_BRANCH}/typos.ipynb" in box
        workflow = (ROOT / ".github" / "workflows" / "pages.yml").read_text("utf-8")
        assert f'REPOSITORY" {rerun.NOTEBOOK_BRANCH}\n' in workflow


def test_new_verdicts_come_first_and_what_stayed_is_left_out():
    old = results([claim("same", 2), claim("moved", 2), claim("gone", 2), claim("flips", 2)])
    now = [
        claim("same", 2 + 1e-9),
        claim("new", 2),
        claim("moved", 3),
        claim("flips", 2, "disagrees"),
    ]
    moved = changes.moved_claims(results(now), old)
    assert [(a or b)["id"] for a, b in moved] == ["flips", "moved", "new", "gone"]
    shown = changes.changes_html(results(now, margin=0.25), old)
    assert shown.index(">0.1<") < shown.index(">0.25<") < shown.index("One verdict changed")
    assert shown.count("<mark>changed</mark>") == 1
    assert changes.changes_html(old, None) == ""


def test_estimates_are_matched_by_what_names_them_and_not_by_other_results():
    def rows(values, scale):
        return [
            {"estimator": "rate", "scale": scale, "percent": percent}
            | {"estimate": value, "ci_low": None, "ci_high": None}
            for percent, value in values.items()
        ]

    old, new = rows({0: 1, 10: 2, 20: 3}, scale=5.0), rows({20: 4, 0: 1, 30: 9}, scale=6.0)
    moved = changes.moved_estimates(results(estimates=new), results(estimates=old))
    assert moved[["estimator", "percent"]].to_numpy().tolist() == [["rate", "20"]]
    assert (moved["Before"][0][:5], moved["Now"][0][:5]) == ("3.000", "4.000")


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("margin", "0.1, 0.2", [0.1, 0.2]),
        ("guide_rewriter", "true,false", [True, False]),
        ("typo_percents", "0,30", [[0], [30]]),
        ("typo_percents", "[[0, 10], [0, 30]]", [[0, 10], [0, 30]]),
        ("prompt", '["Yes, please.", "No"]', ["Yes, please.", "No"]),
    ],
)
def test_swept_values_survive_the_command_that_the_page_shows(name, given, expected):
    assert swept_values(TYPOS.parameters, name, given) == expected
    shown = rerun.command("typos", results(), sweep=(name, expected))
    assert (
        swept_values(TYPOS.parameters, *_parser().parse_args(shlex.split(shown)[1:]).sweep[0])
        == expected
    )


def test_a_list_may_begin_with_a_negative_number():
    words = ["run", "a", "-p", "rhos", "-0.5,0", "--sweep", "effect", "-1,1", "--out", "b"]
    parsed = _parser().parse_args(words)
    assert (parsed.changes, parsed.sweep) == ([["rhos", "-0.5,0"]], [["effect", "-1,1"]])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("typos --sweep margn 1,2", "Did you mean margin?"),
        ("typos --sweep margin 1", "from 2 to 100 different values"),
        ("typos --sweep margin 1,1.0", "from 2 to 100 different values"),
        (f"typos --sweep seed {','.join(map(str, range(101)))}", "from 2 to 100"),
        ("typos --sweep margin 1,-2", "margin cannot be '-2'"),
        ("typos --sweep margin 1,2 -p margin 3", "both set with -p and swept"),
        ("typos --sweep margin 1,2 --sweep level 0.8,0.9", "one parameter"),
        ("audit --sweep level 0.8,0.9", "makes no claims"),
        ("rate-theorem --sweep draws 20,1000000 -p n 1000000", "the limit is"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(words, message, tmp_path, capsys):
    assert main(["run", *words.split(), "--out", str(tmp_path / "out")]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "Running" not in error


def test_users_text_stays_text_in_a_sweep_and_in_what_changed():
    runs = [results([claim("a", 2, statement=text)], prompt=text) for text in (HOSTILE, "=1+1")]
    for shown in (sweep.sweep_page("prompt", runs), changes.changes_html(*runs)):
        assert "<b id" not in shown
        assert "\n# d" not in shown


@pytest.mark.book
def test_a_sweep_has_each_runs_own_claims_and_a_figure_for_each(tmp_path, visit):
    out = tmp_path / "out"
    assert main(["run", "typos", "--sweep", "margin", "0.1,0.001", "--out", str(out)]) == 0
    table = pd.read_csv(out / "sweep.csv").set_index(["value", "id"])
    golden = pd.read_csv(golden_dir("typos") / "claims.csv", index_col="id")
    assert len(table) == 2 * len(golden)
    assert table.loc[0.1, "verdict"].to_dict() == golden["verdict"].to_dict()
    assert table.loc[0.1, "estimate"].to_dict() == pytest.approx(golden["estimate"].to_dict())
    narrow = table.loc[0.001, "rate-is-zero-1"]
    assert (narrow["region_high"], narrow["verdict"], narrow["run"]) == (0.001, "inconclusive", 2)
    assert (
        json.loads((out / "results" / "2.json").read_text("utf-8"))["parameters"]["margin"] == 0.001
    )
    page = visit(out / "index.html")
    assert page.locator(".cp-panel .cp-figure").count() == len(golden)
    assert "rate-is-zero-" in page.locator(".cp-panel").first.inner_text()


@pytest.mark.book
def test_a_changed_verdict_is_on_the_first_screen_of_a_students_run(tmp_path, visit):
    out = tmp_path / "out"
    assert main(["run", "typos", "-p", "margin", "0.001", "--student", "--out", str(out)]) == 0
    page = visit(out / "index.html")
    assert page.locator(".cp-changes mark").first.bounding_box()["y"] < 700
    assert page.locator(".cp-changes td").all_inner_texts()[:3] == ["margin", "0.1", "0.001"]
    assert (page.locator(".exercise").count(), page.locator(".solution").count()) == (2, 0)
    sources = [cell.source for cell in nbformat.read(out / "typos.ipynb", 4).cells]
    assert not any("lazy.assign" in source for source in sources)
