"""Building the book: what is kept between builds, and the paper profile's check and column."""

import errno
import json
import shutil
from pathlib import Path

import nbformat
import pytest

from causalpref import InputError
from causalpref.book import commands
from causalpref.book.markup import claims_html
from causalpref.book.records.store import Store
from causalpref.book.running import chapters, kept, preflight, replays
from causalpref.book.running.chapters import PAPER_BACKBONE, Chapter, all_chapters, find_chapter
from causalpref.book.running.execute import Executed
from causalpref.book.site import render
from causalpref.book.site.staging import staged_book
from causalpref.cli import main
from causalpref.core.paths import ROOT
from causalpref.models import checkpoints

NOTEBOOK = """# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     name: python3
# ---

# %% [markdown]
# Some prose.

# %% tags=["parameters"]
# Anything. Cost: seconds.
n: int = 1

# %%
"""


def test_a_chapter_is_replayed_again_only_if_its_code_or_tables_change(tmp_path, monkeypatch):
    runs, chapter, tables = [], tmp_path / "tiny.py", tmp_path / "tables"

    def count(chapter, values, context, environment):
        runs.append(context.mode)
        results = {"run": len(runs), "provenance": {"steps": []}}
        return Executed("tiny", chapter.notebook(), results, {"rows.csv": b"\xff"})

    def replayed(source):
        chapter.write_text(source)
        run = replays.replay(Chapter(chapter), "small")
        assert run.files == {"rows.csv": b"\xff"}
        return run.results["run"], run.notebook.cells[0].source

    monkeypatch.setattr(replays, "execute", count)
    monkeypatch.setattr(kept, "recorded_dir", lambda *_: tables)
    assert replayed(NOTEBOOK) == replayed(NOTEBOOK) == (1, "Some prose.")
    assert replayed(NOTEBOOK.replace("Some", "Other")) == (1, "Other prose.")
    assert replayed(NOTEBOOK + "n += 1\n")[0] == 2
    tables.mkdir()
    (tables / "step.csv").write_text("row\n")
    assert replayed(NOTEBOOK + "n += 1\n")[0] == 3
    (kept.build_dir() / "small" / "tiny.json").write_text("{ cut off")
    assert replayed(NOTEBOOK + "n += 1\n")[0] == 4
    assert set(runs) == {"recorded-only"}


@pytest.fixture
def paper_build(tmp_path, monkeypatch):
    """Builds one chapter on the reader's own files, and says whether it ran."""
    (tmp_path / "data.csv").write_text("response\nA.\n")
    (tmp_path / "reward.py").write_text("def pays(prompts, responses): ...\n")
    own = {"dataset": str(tmp_path / "data.csv"), "rewards": [f"python:{tmp_path}/reward.py:pays"]}
    monkeypatch.setattr(chapters, "read_profile", lambda _: {"typos": own})
    monkeypatch.setattr(commands, "all_chapters", lambda: [find_chapter("typos")])
    monkeypatch.setattr(commands, "recorded_dir", lambda *_: tmp_path / "none")
    monkeypatch.setattr(commands, "replay_all", lambda *_: {})
    monkeypatch.setattr(commands, "render_book", lambda *_: None)
    monkeypatch.setattr(preflight, "require", lambda _: None)

    def build(*flags, unfinished=0, own_modules=()):
        ran = []

        def run(chapter, *_):
            ran.append(chapter)
            provenance = {"steps": [{"unfinished": unfinished}], "own_modules": own_modules}
            return Executed("typos", chapter.notebook(), {"provenance": provenance}, {})

        monkeypatch.setattr(commands, "_run", run)
        assert main(["book", "--profile", "paper", *flags, "--out", str(tmp_path / "out")]) == 0
        return bool(ran)

    return build


def test_a_paper_run_is_kept_until_its_server_data_or_model_changes(
    paper_build, tmp_path, monkeypatch, empty_cache
):
    assert (paper_build(), paper_build()) == (True, False)
    for address in ("http://me:secret@127.0.0.1:1/v1", "http://127.0.0.1:2/v1"):
        monkeypatch.setenv("OPENAI_BASE_URL", address)
        assert (paper_build(), paper_build()) == (True, False)
        assert not any(b"secret@" in path.read_bytes() for path in empty_cache.rglob("*.json"))
    for name in ("data.csv", "reward.py"):
        with (tmp_path / name).open("a") as file:
            file.write("0\n")
        assert (paper_build(), paper_build()) == (True, False)


def test_fresh_reuses_no_run_and_a_later_build_resumes_from_its_own(paper_build):
    assert (paper_build("--fresh"), paper_build("--fresh"), paper_build()) == (True, True, False)


@pytest.mark.parametrize("flaw", [{"unfinished": 3}, {"own_modules": ["mine"]}])
def test_a_run_with_gaps_or_with_the_readers_code_is_not_kept(paper_build, flaw):
    assert (paper_build(**flaw), paper_build(), paper_build()) == (True, True, False)


def test_a_full_cache_is_reported_and_loses_no_kept_run(paper_build, monkeypatch, capsys):
    def fill(path, text, encoding):
        path.write_bytes(text[:9].encode())
        raise OSError(errno.ENOSPC, "No room")

    paper_build()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", fill)
        assert main(["book", "--profile", "paper", "--fresh", "--out", str(kept.build_dir())]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert ": No room. Mend that, or set CAUSALPREF_CACHE" in line
    assert not paper_build()


def test_a_build_is_reused_unless_it_failed_or_could_hold_pages_of_another():
    def reused(page, name="a.md", edition="full", fail=False):
        with staged_book({name: page}, edition) as source:
            assert (source / name).read_bytes() == page
            found = (source / "output").exists()
            (source / "output").touch()
            if fail:
                raise InputError
        return found

    assert not reused(b"Words.")
    assert reused(b"Other words.")
    assert not reused(b"Words.", edition="student")
    assert not reused(b"Words.", "b.md", "student")
    with pytest.raises(InputError):
        reused(b"Words.", "b.md", "student", fail=True)
    assert not reused(b"Words.", "b.md", "student")
    styles = b"p {}", b"p {}", b"a {}"
    assert [reused(each, "book/_static/a.css") for each in styles] == [False, True, False]


def test_the_quick_readers_of_a_chapter_agree_with_jupytext():
    for chapter in all_chapters():
        notebook = chapter.notebook()
        assert chapter.about == notebook.metadata["causalpref"]
        (cell,) = [c for c in notebook.cells if "parameters" in c.metadata.get("tags", [])]
        assert len(chapter.parameters) == cell.source.count("Cost:")


def test_one_backbone_replaces_the_papers_in_every_chapter():
    def named(backbone):
        return json.dumps([each.values("paper", backbone=backbone) for each in all_chapters()])

    assert named(None).count(PAPER_BACKBONE) > 5
    assert named("my/model") == named(None).replace(PAPER_BACKBONE, "my/model")
    with pytest.raises(InputError, match="needs --profile paper"):
        find_chapter("sycophancy").values("small", backbone="my/model")


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "no models"))
    monkeypatch.setenv("CAUSALPREF_DATA", str(tmp_path / "no data"))
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("causalpref.book.commands.recorded_dir", lambda *_: tmp_path / "none")


def test_all_that_is_missing_is_reported_at_once_and_nothing_runs(bare_machine, tmp_path, capsys):
    assert main(["book", "--profile", "paper", "--out", str(tmp_path / "out")]) == 2
    report = capsys.readouterr().err
    for line in (
        "- device CUDA:",
        "- key OPENAI_API_KEY:",
        f"- model {PAPER_BACKBONE}:",
        "- model RLHFlow/ArmoRM-Llama3-8B-v0.1:",
        "- model distilbert/distilroberta-base:",
        "- data imdb:",
        "- data concept-yelp:",
        "For limited-overlap.",
    ):
        assert line in report
    assert "Running" not in report
    assert "Replaying" not in report
    assert list((tmp_path / "out").iterdir()) == []


def test_with_all_in_place_nothing_is_reported(bare_machine, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("{}")
    chapter = find_chapter("typos")
    values = chapter.values("paper", {"dataset": "sample/reviews", "rewards": [str(tmp_path)]})
    with pytest.raises(InputError, match=r"missing:\n- key [^\n]*\n  For typos\.$"):
        preflight.require({chapter: values})
    monkeypatch.setenv("OPENAI_API_KEY", "a key")
    preflight.require({chapter: values})


def test_recorded_tables_pin_models_that_the_manifest_lacks(bare_machine, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_pinned", {})
    inputs = {"arguments": {"a": {"model": [f"org/large@{'a' * 40}#good", "openai:any"]}}}
    (tmp_path / "step.json").write_text(json.dumps({"inputs": inputs}))
    with pytest.raises(InputError, match="can be reached"):
        checkpoints.locate("org/large")
    checkpoints.pin(Store(tmp_path).revisions())
    assert checkpoints.locate("org/large").revision == "a" * 40


def claimed(*names, estimate):
    numbers = {"estimate": estimate, "ci_low": 0.1, "ci_high": 0.9, "region": [0, None]}
    words = {"paper": "", "setting": "stand-in", "verdict": "agrees"}
    claims = [{"id": name, "statement": f"Claim {name}."} | numbers | words for name in names]
    shown = nbformat.v4.new_output(
        "display_data", {"text/html": claims_html({"This run": claims})}, metadata={"claims": True}
    )
    cells = [
        nbformat.v4.new_markdown_cell("# Tiny"),
        nbformat.v4.new_code_cell("page.claims([])", outputs=[shown]),
    ]
    results = {"chapter": "typos", "claims": claims, "parameters": {}}
    results["provenance"] = {"profile": "small"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    return Executed("typos", notebook, results, {})


@pytest.mark.book
def test_a_paper_run_stands_beside_the_small_one_or_is_not_yet_run(tmp_path, monkeypatch):
    root = tmp_path / "root"
    shutil.copytree(ROOT / "book" / "_static", root / "book" / "_static")
    for name in ("_config.yml", "book/references.bib"):
        shutil.copyfile(ROOT / name, root / name)
    (root / "_toc.yml").write_text("format: jb-article\nroot: notebooks/typos\n")
    monkeypatch.setattr(render, "ROOT", root)
    small, paper = claimed("a", "b", estimate=0.25), claimed("a", "c", estimate=0.75)

    def page(run):
        render.render_book([small], render.Output(tmp_path / "out", []), {"typos": run})
        return (tmp_path / "out" / "notebooks" / "typos.html").read_text("utf-8")

    both = page(paper)
    assert (both.count("0.250"), both.count("0.750"), both.count(">not run<")) == (2, 2, 2)
    assert 'href="../paper/typos/index.html"' in both
    assert "0.750" in (tmp_path / "out" / "paper" / "typos" / "index.html").read_text("utf-8")
    assert "not yet run" in page(None)
    assert not (tmp_path / "out" / "paper" / "typos" / "index.html").exists()
