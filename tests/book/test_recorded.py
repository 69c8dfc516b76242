"""A changed input is never answered from an old table."""

import importlib
import json
import sys

import pandas as pd
import pytest
from fake_openai import FakeOpenAI
from toy_chapter import PINNED, Project

from causalpref import InputError
from causalpref.book.page import Page
from causalpref.book.records.provenance import arithmetic_changes
from causalpref.book.running.chapters import find_chapter
from causalpref.book.running.context import VARIABLE, RunContext
from causalpref.book.steps import join, step
from causalpref.core import intervals
from causalpref.core.manifest import manifest
from causalpref.models import request_log
from causalpref.models.specs import fingerprints

ALL = ["draw", "measure", "rewrite", "score", "score", "total"]
FROM_REWRITE = ["draw", "rewrite", "score", "score"]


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
    project.data.write_text(project.data.read_text("utf-8").replace("words", "word"))
    project.run()
    assert project.ran == ALL


def test_a_table_from_one_server_does_not_answer_for_another(tmp_path, monkeypatch):
    def ran(mode, address):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        project.run(mode, ("lambda request:", "model)  #"), model="openai:any")
        return project.ran

    project = Project(tmp_path)
    with FakeOpenAI(lambda _: "One.") as one, FakeOpenAI(lambda _: "Two.") as two:
        assert ran("record", one.url) == ALL
        assert ran("replay", one.url) == ran("replay", "") == []
        assert ran("replay", two.url) == FROM_REWRITE
        assert two.bodies


def test_a_served_rewards_table_replays_whatever_openai_base_url_is(project, monkeypatch):
    for record in project.store.records():
        record.about["provenance"]["server"] = "another"
        project.store.save(record.about, record.csv())
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    project.run("recorded-only")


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


@pytest.mark.parametrize(("noise", "is_kept"), [("1e-9", True), ("1", False)])
def test_a_step_that_runs_only_for_its_texts_keeps_its_table(tmp_path, monkeypatch, noise, is_kept):
    noisy = '{"row": rows, ', '{"row": rows, "score": 1 + float(os.environ.get("NOISE", 0)), '
    project = Project(tmp_path)
    project.run("record", noisy)
    monkeypatch.setenv("NOISE", noise)
    project.run("record", noisy, instruction="Shout!")
    assert project.ran == FROM_REWRITE
    project.run("replay", noisy, instruction="Shout!")
    assert project.ran == ([] if is_kept else ["draw", "measure"])


def test_pruning_drops_unused_and_half_written_tables(project):
    folder = project.store.folder
    wanted = next(folder.glob("rewrite-*.json"))
    next(folder.glob("total-*.json")).unlink()
    (folder / "draw-0.partial").touch()
    project.store.prune({json.loads(wanted.read_text("utf-8"))["key"]})
    assert set(folder.iterdir()) == {wanted, wanted.with_suffix(".csv")}


def test_a_module_that_moves_within_the_package_still_replays(project, monkeypatch):
    monkeypatch.setattr(intervals, "__name__", "causalpref.core.intervals")
    project.run("recorded-only")


@pytest.mark.parametrize(
    "helper",
    [
        "from mine import emphasise",
        "import mine\ndef emphasise(text): return mine.emphasise(text)",
        "def emphasise(text):\n    import mine\n    return mine.emphasise(text)",
    ],
)
@pytest.mark.parametrize("edited", ["mine", "deeper"])
def test_an_edit_to_the_readers_own_module_reruns(tmp_path, monkeypatch, helper, edited):
    def run(mode):
        for name in ("mine", "deeper"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        project.run(mode, ("def emphasise(text):\n    return text.upper() + SUFFIX", helper))
        return project.ran

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text("import deeper\ndef emphasise(t): return t + deeper.MARK\n")
    (tmp_path / "deeper.py").write_text("MARK = '!'\n")
    project = Project(tmp_path)
    assert (run("record"), run("replay")) == (ALL, [])
    with (tmp_path / f"{edited}.py").open("a") as file:
        file.write("MARK = '?'\n")
    assert run("replay") == FROM_REWRITE


def test_an_edit_to_the_class_of_a_steps_argument_changes_its_code(tmp_path, monkeypatch):
    @step()
    def shout(style):
        return style.apply("text")

    monkeypatch.syspath_prepend(tmp_path)
    module = tmp_path / "styles.py"
    module.write_text("import dataclasses\n@dataclasses.dataclass\nclass Style:\n    n: int = 1\n")
    styles = importlib.import_module("styles")
    del sys.modules["styles"]
    before = shout([styles.Style()]).code()
    module.write_text(module.read_text("utf-8") + "    def apply(self, text): return text\n")
    assert shout([styles.Style()]).code() != before


def test_a_function_named_as_a_model_is_known_by_its_helpers_too(tmp_path):
    (tmp_path / "reward.py").write_text("from weights import BONUS\ndef pays(p, r): return BONUS\n")
    found = set()
    for bonus in (1, 2):
        (tmp_path / "weights.py").write_text(f"BONUS = {bonus}\n")
        found.update(fingerprints(f"python:{tmp_path / 'reward.py'}:pays"))
    assert len(found) == 2


def test_an_outdated_table_runs_until_it_is_recorded_again(project):
    project.store.outdate({"measure"})
    project.run()
    assert project.ran == ["draw", "measure"]
    project.run("record")
    project.run("recorded-only")


def test_verifying_compares_repeatable_rows_and_writes_nothing(project, monkeypatch):
    before = project.files()
    project.run("verify", edit=("text.upper()", "str.upper(text)"))
    assert (project.ran, project.files()) == (ALL, before)
    monkeypatch.setenv("DRIFT", "1")
    with pytest.raises(InputError, match="measure no longer gives its table: size differs"):
        project.run("verify")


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
    about.write_text(json.dumps(json.loads(about.read_text("utf-8")) | {"format_version": 3}))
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


RECORDED = [
    {"step": "rewrite", "settings": {"engine": "ctranslate2", "precision": "int8"}},
    {"step": "score", "settings": [None, {"dtype": ["float32", "float32"]}]},
    {"step": "old", "settings": None},
]


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"step": "rewrite", "engine": "packed"}, "engine packed, and the recorded run used ctr"),
        ({"step": "rewrite", "settings": {"engine": "packed"}}, "engine packed, and"),
        ({"step": "rewrite", "settings": {"precision": "float16"}}, "precision float16, and"),
        ({"step": "score", "settings": {"dtype": ["bfloat16"]}}, "recorded run used float32."),
        ({"step": "old", "engine": "packed"}, "the recorded run did not note its own"),
        ({"step": "rewrite", "engine": "ctranslate2"}, None),
        ({"step": "rewrite", "engine": "packed", "source": "replayed"}, None),
        ({"step": "score", "settings": {"dtype": "float32"}}, None),
        ({"step": "new", "engine": "packed"}, None),
    ],
)
def test_a_live_step_with_another_engine_or_precision_is_named(step, said):
    found = arithmetic_changes(RECORDED, [{"source": "computed"} | step])
    assert [said in each for each in found] == [True] if said else found == []


def test_the_page_tells_of_another_engine_and_of_unfinished_requests(tmp_path, monkeypatch):
    @step(repeatable=False)
    def rewrite():
        request_log.note([], engine="packed", unfinished=3)
        return pd.DataFrame({"row": [0]})

    baseline, shown = tmp_path / "baseline.json", []
    baseline.write_text(json.dumps({"claims": [], "provenance": {"steps": RECORDED}}))
    monkeypatch.setenv(VARIABLE, RunContext(baseline_path=str(baseline)).as_environment()[VARIABLE])
    monkeypatch.setattr("causalpref.book.page.display", lambda data, **_: shown.append(data))
    page = Page("rate-theorem", find_chapter("rate-theorem").values("small"))
    page.tables(rewrite())
    page.claims([])
    assert "the engine packed" in str(shown[-1])
    page.finish(pd.DataFrame())
    assert "3 of the requests failed" in str(shown[-1])
