"""A changed input is never answered from an old table."""

import json
import runpy

import pandas as pd
import pytest

from causalpref import InputError
from causalpref.book.recorded import Store
from causalpref.book.resolve import Resolver
from causalpref.book.steps import join
from causalpref.manifest import manifest

PINNED = "HuggingFaceTB/SmolLM2-135M"
CHAPTER = """
import os
import pandas as pd
from causalpref.book.steps import Data, Each, Model, step
from causalpref.manifest import text_hash

SUFFIX = "!"

def emphasise(text):
    return text.upper() + SUFFIX

@step(over=["row"])
def draw(data, rows):
    return pd.DataFrame({"row": rows, "text": data.load()["response"].iloc[rows].tolist()})

@step(over=["row"], keep=["text_hash"], repeatable=False, seconds_each=60)
def rewrite(table, model, instruction):
    table["text"] = table["text"].map(emphasise) + os.environ.get("LUCK", "")
    return table.assign(text_hash=table["text"].map(text_hash))

@step(over=["row"], keep=["text_hash"])
def score(table, weight):
    return table.assign(score=weight * table["text"].str.len() / 3)[["row", "text_hash", "score"]]

@step(over=["row"])
def measure(table):
    drift = int(os.environ.get("DRIFT", 0))
    return table.assign(size=table["text"].str.len() + drift)[["row", "size"]]

@step()
def total(table):
    return pd.DataFrame({"total": [table["size"].sum()]})

def calls(file, model, rows=range(6), instruction="Shout.", weight=1):
    drawn = draw(Data(file), Each("row", rows))
    rewritten = rewrite(drawn, Model(model), instruction)
    sizes = measure(drawn)
    return [rewritten, score(rewritten, weight), score(rewritten, -1), sizes, total(sizes)]
"""
ALL = ["draw", "measure", "rewrite", "score", "score", "total"]
FROM_REWRITE = ["draw", "rewrite", "score", "score"]


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "recorded")
        self.data = folder / "data.csv"
        self.data.write_text("response\n" + "".join(f"secret words {'x' * i}\n" for i in range(9)))
        self.runs = 0

    def run(self, mode="replay", edit=("", ""), **arguments):
        """Returns the tables. `ran` then names the steps that were computed."""
        assert edit[0] in CHAPTER
        self.runs += 1
        notebook = self.folder / f"chapter{self.runs}.py"
        notebook.write_text(CHAPTER.replace(*edit))
        calls = runpy.run_path(str(notebook))["calls"](
            str(self.data), **{"model": PINNED} | arguments
        )
        resolver = Resolver(self.store, mode)
        tables = resolver.tables(calls)
        self.ran = sorted(e["step"] for e in resolver.log.values() if e["source"] == "computed")
        return tables

    def files(self):
        return {path.name: path.read_text() for path in self.store.folder.iterdir()}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.recorded = project.run("record")
    assert project.ran == ALL
    return project


def test_a_replay_is_exact_and_runs_nothing(project):
    for replayed, live in zip(project.run(), project.recorded, strict=True):
        pd.testing.assert_frame_equal(replayed, live, check_exact=True)
    assert project.ran == []


def test_texts_are_never_recorded(project):
    assert not any("secret" in text.lower() for text in project.files().values())
    with pytest.raises(InputError, match="keeps 'text', which holds text"):
        project.run("record", edit=('["row"])\ndef draw', '["row"], keep=["text"])\ndef draw'))


def test_fewer_rows_replay_a_subset_but_a_sum_over_them_is_redone(project):
    tables = project.run(rows=[4, 1])
    assert project.ran == ["total"]
    for replayed, live in zip(tables, project.run("fresh", rows=[4, 1]), strict=True):
        pd.testing.assert_frame_equal(replayed, live)
    assert tables[0]["row"].tolist() == [1, 4]


@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        ({"rows": range(7)}, ALL),
        ({"instruction": "Shout!"}, FROM_REWRITE),
        ({"model": f"{PINNED}-Instruct"}, FROM_REWRITE),
        # Scoring needs the texts; new texts then outdate the other scorer's table too.
        ({"weight": 2}, FROM_REWRITE),
        ({"edit": ("text.upper()", "text.lower()")}, FROM_REWRITE),
        ({"edit": ('SUFFIX = "!"', 'SUFFIX = "?"')}, FROM_REWRITE),
        ({"edit": (".iloc[rows]", ".iloc[::-1].iloc[rows]")}, ALL),
        ({"edit": ("size=table", "size=1 + table")}, ["draw", "measure", "total"]),
        ({"edit": (".sum()", ".max()")}, ["total"]),
        ({"edit": ("def emphasise(text):", 'def emphasise( text ):  # loud\n    "Loud."')}, []),
        ({"edit": ("seconds_each=60", "seconds_each=5")}, []),
    ],
)
def test_a_change_reruns_exactly_the_steps_that_depend_on_it(project, change, reruns):
    before = project.files()
    tables = project.run(**change)
    assert project.ran == reruns
    assert project.files() == before
    for found, truth in zip(tables, project.run("fresh", **change), strict=True):
        pd.testing.assert_frame_equal(found, truth)


def test_changed_data_or_a_moved_revision_reruns(project, monkeypatch):
    monkeypatch.setitem(manifest()["models"], PINNED, "0" * 40)
    project.run()
    assert project.ran == FROM_REWRITE
    project.data.write_text(project.data.read_text().replace("words", "word"))
    project.run()
    assert project.ran == ALL


def test_a_live_run_is_announced_with_its_reason_and_time(project, capsys):
    project.run(weight=2)
    assert "rewrite (about 6 min): score needs its texts" in capsys.readouterr().err


def test_scores_of_different_generations_are_never_joined(project, monkeypatch):
    monkeypatch.setenv("LUCK", " again")
    rewritten, scores, *_ = project.run("fresh")
    assert len(join(rewritten, scores, on=["row"])) == 6
    with pytest.raises(InputError, match="different generations"):
        join(rewritten, project.recorded[1], on=["row"])


def test_a_recording_cut_short_leaves_no_stale_scores_in_use(project, monkeypatch):
    monkeypatch.setenv("LUCK", " again")
    with pytest.raises(ZeroDivisionError):
        project.run("record-fresh", edit=("/ 3", "/ (1 // 0)"))
    project.run()
    assert project.ran == FROM_REWRITE


def test_pruning_drops_unused_and_half_written_tables(project):
    folder = project.store.folder
    wanted = next(folder.glob("rewrite-*.json"))
    next(folder.glob("total-*.json")).unlink()
    (folder / "draw-0.partial").touch()
    project.store.prune({json.loads(wanted.read_text())["key"]})
    assert set(folder.iterdir()) == {wanted, wanted.with_suffix(".csv")}


def test_changed_source_fails_until_it_is_verified_and_accepted(project):
    harmless, harmful = ("text.upper()", "str.upper(text)"), ("+ SUFFIX", "+ SUFFIX * 9")
    before = project.files()
    with pytest.raises(InputError, match="the mean of score moved"):
        project.run("restamp", edit=harmful)
    project.run("verify", edit=harmless)
    assert project.files() == before
    with pytest.raises(InputError, match="rewrite cannot be replayed: its code"):
        project.run("recorded-only", edit=harmless)
    project.run("restamp", edit=harmless)
    project.run("recorded-only", edit=harmless)


def test_a_spot_check_notices_drift_outside_the_notebook(project, monkeypatch):
    project.run("spot-check")
    monkeypatch.setenv("DRIFT", "1")
    with pytest.raises(InputError, match="measure no longer gives its table: size differs"):
        project.run("spot-check")


def test_an_edited_or_newer_table_is_refused(project):
    (table,) = project.store.folder.glob("total-*.csv")
    table.write_text("total\n1\n")
    with pytest.raises(InputError, match="changed after it was recorded"):
        project.run()
    about = table.with_suffix(".json")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="newer causalpref"):
        project.run()


def test_a_step_cannot_read_what_its_key_cannot_describe(project):
    with pytest.raises(InputError, match="uses SUFFIX, a Series"):
        project.run(edit=('SUFFIX = "!"', 'SUFFIX = pd.Series(["!"])'))


def test_a_step_may_call_a_scipy_function_but_not_read_an_unknown_object(tmp_path):
    project = Project(tmp_path)
    edit = "def emphasise(text):\n    return text.upper() + SUFFIX"
    scipy = "from scipy.special import expit\ndef emphasise(text): return text + str(expit(0))"
    project.run("record", (edit, scipy))
    project.run("replay", (edit, scipy))
    assert project.ran == []

    unknown = "box = object()\ndef emphasise(text): raise RuntimeError(box)"
    with pytest.raises(InputError, match="uses box"):
        project.run("record-fresh", (edit, unknown))
