"""What every chapter of the book must do."""

import json
import os
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from causalpref.book.records import goldens
from causalpref.book.records.store import Store
from causalpref.book.running.chapters import all_chapters, find_chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import execute
from causalpref.core.paths import recorded_dir

each_chapter = pytest.mark.parametrize("chapter", all_chapters(), ids=lambda chapter: chapter.name)
RECORDED = [chapter for chapter in all_chapters() if recorded_dir("small", chapter.name).is_dir()]

#: Under smoke these need no public data.
ON_SAMPLES = ["typos", "scan", "audit", "prompt-ablation"]
ON_SAMPLES += ["counterfactual-quality", "representative-examples"]

#: For each chapter, changes that `causalpref list` says cost seconds.
QUICK_CHANGES = {
    "identification": {"draws": 3, "sizes": [600], "share_harmless": 0.9, "harms": [1]},
    "latent-treatments": {"draws": 3, "sweep_draws": 2, "correlation": -0.99, "interaction": 0},
    "overlap-geometry": {"draws": 5, "noisy_draws": 3, "rhos": [0.99, -0.5], "n": 50},
    "limited-overlap": {"rhos": [0.6, 0.3], "n_seeds": 2, "sizes": [15000], "margin": 10},
    "confounded-objectives": {"arms": ["dialogues"], "shares": [0.9, 1], "n_seeds": 2},
    "collecting-preferences": {"rhos": [0], "n_seeds": 2, "level": 0.8},
    "check-preferences": {"max_correlation": 0.1, "precision": 20},
    "rate-theorem": {"draws": 20, "sweep_draws": 5, "sizes": [100], "effect": -1, "n": 20},
    "typos": {
        "n_per_arm": 10,
        "typo_percents": [20],
        "rewards": find_chapter("typos").parameters["rewards"].default[1:],
        "planted_effect": 2,
        "level": 0.8,
    },
    "imperfect-rewrites": {"tasks": ["service"], "n_reviews": 20, "goal": 0.5, "draws": 5},
    "correlation-sweep": {"n_per_cell": 10, "agreements": [0.2, 0.9], "margin": 1},
    "counterfactual-quality": {
        "datasets": ["hh-relabelled:helpful"],
        "n_comparisons": 2,
        "small_edit": 0,
    },
    "prompt-ablation": {"n_comparisons": 2, "level": 0.8},
    "global-sensitivity": {"n_comparisons": 2, "n_by_people": 2, "n_rate": 2, "draws": 20},
    "representative-examples": {"n_comparisons": 2, "n_probed": 2, "n_shown": 15, "n_by_people": 2},
    "invariance": {"n_seeds": 3, "draws": 20, "margin": 0.2},
    "sycophancy": {"n_seeds": 2, "policy": "none", "level": 0.8},
    "causal-dpo": {"n_seeds": 2, "smallest_fall": 20, "level": 0.8},
    "length-bias": {"datasets": ["alpaca-eval"], "bins": [10], "n_seeds": 2, "best_of": 2},
    "concept-bias": {"concepts": ["cebab:service"], "n_seeds": 2},
    "discrimination": {"cues": ["names"], "n_seeds": 3},
    "dialect": {"n_pairs": 30, "unit": "all scores", "n_resamples": 50},
    "bias-or-preference": {"least_lead": 3, "n_folds": 2, "seed": 1, "n_resamples": 50},
    "calibrated-rate": {"goal": 0.8, "shortfall": 0.03},
    "reward-hacking": {"best_of": 3, "n_seeds": 2, "n_simulations": 2},
    "close-the-loop": {"n_seeds": 2, "rewriter": "none", "natural_dataset": "none", "goal": 0.5},
    "scan": {"n_shown": 2, "draws": 5, "level": 0.8},
    "audit": {"rewards": ["book:hh#helpful"], "may_move": "length", "level": 0.8, "n_probes": 5},
    "real-attributes": {
        "n_queries": 2,
        "models": ["8B"],
        "focus": "jargon",
        "attributes": ["sentiment", "complexity"],
        "n_per_arm": 12,
    },
}


def run(chapter, profile, mode, changes=None):
    return quietly(execute(chapter, chapter.values(profile, changes), RunContext(profile, mode)))


def quietly(executed):
    outputs = [output for cell in executed.notebook.cells for output in cell.get("outputs", [])]
    assert [output["text"] for output in outputs if output.get("name") == "stderr"] == []
    return executed.results


@each_chapter
def test_the_pair_agrees_and_holds_no_output(chapter):
    assert not chapter.pair_differs(), "run `make sync`"
    notebook = nbformat.read(chapter.path.with_suffix(".ipynb"), as_version=4)
    assert notebook.metadata.kernelspec.name == "python3"
    assert not any(cell.get("outputs") for cell in notebook.cells)


@pytest.mark.book
@pytest.mark.pretrained
@each_chapter
def test_it_runs_live_under_smoke_and_gives_its_golden_tables(chapter, request, tmp_path):
    if chapter in RECORDED and chapter.name not in ON_SAMPLES:
        request.getfixturevalue("data_folder")
    results = quietly(goldens.run_smoke(chapter, Store(tmp_path)))
    assert goldens.smoke_differences(goldens.golden_steps(chapter.name), Store(tmp_path)) == []
    assert {step["source"] for step in results["provenance"]["steps"]} <= {"computed"}
    assert pd.DataFrame(results["estimates"])["estimate"].notna().all()
    verdicts = {claim["verdict"] for claim in results["claims"]}
    assert verdicts == ({None} if chapter.about.get("claims", True) else set())


@each_chapter
def test_every_recorded_step_has_a_golden_table(chapter):
    stores = Store(recorded_dir("small", chapter.name)), goldens.golden_steps(chapter.name)
    recorded, golden = ({each.about["step"] for each in store.records()} for store in stores)
    assert recorded <= golden


@each_chapter
def test_its_replay_gives_its_golden_findings(chapter):
    if built := os.environ.get("BUILT_BOOK"):
        results = json.loads(Path(built, "results", f"{chapter.name}.json").read_text("utf-8"))
    else:
        results = run(chapter, "small", "recorded-only")
    assert goldens.findings_differences(results) == []
    in_use = {f"{step['step']}-{step['key'][:12]}" for step in results["provenance"]["steps"]}
    assert {path.stem for path in recorded_dir("small", chapter.name).glob("*.*")} == in_use


@pytest.mark.slow
@pytest.mark.book
@pytest.mark.pretrained
@pytest.mark.parametrize("chapter", RECORDED, ids=lambda chapter: chapter.name)
def test_a_few_recorded_rows_are_recomputed(chapter, data_folder):
    steps = run(chapter, "small", "spot-check")["provenance"]["steps"]
    assert any(step.get("rows_recomputed") for step in steps)


@pytest.mark.slow
@pytest.mark.book
@each_chapter
def test_quick_changes_need_no_model_or_data(chapter):
    changes = QUICK_CHANGES[chapter.name]
    assert len(changes) >= 2
    assert all(chapter.parameters[name].cost.startswith("seconds") for name in changes)
    assert run(chapter, "small", "recorded-only", changes)["parameters"].items() >= changes.items()


@pytest.mark.book
def test_a_rewriter_that_does_nothing_cannot_pass_for_a_zero(tmp_path):
    own = tmp_path / "own.py"
    own.write_text(
        "def copy(request): return request.text\n"
        "def length(prompt, response): return len(response)\n"
    )
    changes = {"rewriter": f"python:{own}:copy", "rewards": [f"python:{own}:length"]}
    chapter = find_chapter("typos")
    results = execute(chapter, chapter.values("smoke", changes), RunContext()).results
    claims = {claim["id"]: (claim["estimate"], claim["verdict"]) for claim in results["claims"]}
    assert claims["flips"] == claims["planted-1"] == (0, "disagrees")
    assert claims["rate-is-zero-1"] == (0, "inconclusive")
