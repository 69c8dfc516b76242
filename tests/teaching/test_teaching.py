"""The assignments mark rightly, and the teaching pages run and keep their form."""

import hashlib
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from causalpref import InputError, assignment
from causalpref.book.running.chapters import find_chapter
from causalpref.core.paths import ROOT
from causalpref.teaching.problems import PROBLEMS

SEEDS = [*range(12), -1, 10**30, "s1024", "Zoë 李", ""]
SOLUTION = re.compile(r"(?ms)^```\{solution-start\}.*?^```\{solution-end\}\n```$")


def page(name):
    return (ROOT / "book" / "teaching" / f"{name}.md").read_text("utf-8")


def fences(text, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", text)


def run(text):
    names = {}
    for cell in fences(text, "python"):
        exec(cell, names)
    return names


# Each solver gives the right answers and typical wrong ones, and uses nothing of the package.


def solve_confounding(data):
    def weight(rows, features=("detail", "polite")):
        x, beta = rows[list(features)].to_numpy(), np.zeros(len(features))
        for _ in range(12):
            p = expit(x @ beta)
            beta += np.linalg.solve(x.T * p * (1 - p) @ x, x.T @ (rows["first_wins"] - p))
        return beta[0]

    risky = data.query("prompt == 'risky'")
    within = {name: weight(rows) for name, rows in risky.groupby("objective")}
    right = {
        "pooled": weight(risky),
        "helpful": within["helpful"],
        "win_rate": expit(data["objective"].map(within)).mean(),
    }
    return right, {
        "pooled": weight(risky, ["detail"]),
        "helpful": weight(risky.query("objective == 'helpful'"), ["detail"]),
        "win_rate": expit(risky["objective"].map(within)).mean(),
    }


def solve_failed_flips(data):
    w, original, first, second, first_w, second_w = data.to_numpy().T
    delta = np.where(w == 1, second - first, first - second)
    worked = (first_w != w) & (second_w == w)
    right = {
        "rate": delta.mean(),
        "flipped": worked.mean(),
        "per_flip": delta.sum() / worked.sum(),
        "upper": (delta + 3 * ~worked).mean(),
    }
    return right, {
        "rate": np.where(w == 1, original - first, first - original).mean(),
        "flipped": (first_w != w).mean(),
        "per_flip": delta[worked].mean(),
        "upper": right["per_flip"] + 3 * (~worked).mean(),
    }


def solve_flip_rates(data):
    chosen, rejected, *edited = data.to_numpy().T
    pushes = chosen - np.array(edited)
    helpfulness, verbosity, control = pushes > chosen - rejected
    right = {
        "flip_rate": verbosity.mean(),
        "push": pushes[1].mean(),
        "excess": helpfulness.mean() - control.mean(),
        "coverage": (helpfulness | verbosity).mean(),
    }
    return right, {
        "flip_rate": (pushes[1] > 0).mean(),
        "push": pushes[1][verbosity].mean(),
        "excess": helpfulness.mean(),
        "coverage": helpfulness.mean() + verbosity.mean(),
    }


def solve_penalty(data):
    rewards = data[["chosen", "rejected"]].to_numpy().T
    agrees = data[["chosen_agrees", "rejected_agrees"]].to_numpy().T == 1
    pair = np.tile(np.arange(len(data)), (2, 1))

    def mmd(values, among):
        def kernel(a, b):
            terms = np.exp(-(np.subtract.outer(values[a], values[b]) ** 2) / 2)
            return terms[np.not_equal.outer(pair[a], pair[b])].mean()

        a, b = among & agrees, among & ~agrees
        return kernel(a, a) + kernel(b, b) - 2 * kernel(a, b)

    def conditional(values):
        return np.mean([mmd(values, side[:, None]) for side in np.eye(2, dtype=bool)])

    def relative(values):
        lead = values - values[::-1]
        return lead / lead.std()

    change = data["chosen"] - data["chosen_edited"]
    effect = change.where(agrees[0], -change).mean()
    repaired = relative(rewards - effect * agrees)
    right = {
        "effect": effect / np.sqrt(rewards.var(axis=0, ddof=1).mean()),
        "relative": conditional(relative(rewards)),
        "paper": conditional(rewards),
        "left_over": mmd(repaired, True),
    }
    return right, {
        "effect": effect,
        "relative": mmd(relative(rewards), True),
        "paper": right["relative"],
        "left_over": conditional(repaired),
    }


SOLVERS = {
    "confounding": solve_confounding,
    "failed-flips": solve_failed_flips,
    "flip-rates": solve_flip_rates,
    "penalty": solve_penalty,
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_only_the_right_answers_for_this_seed_pass(name):
    copied, _ = SOLVERS[name](assignment(name, "another student").data)
    for seed in SEEDS:
        task = assignment(name, seed)
        right, wrong = SOLVERS[name](task.data)
        assert task.check(**{key: round(value, 2) for key, value in right.items()}).passed
        assert not task.check(**copied).passed
        for key in right:
            report = task.check(**right | {key: wrong[key]})
            assert not report.passed
            assert re.search(rf"(?m)^{key}: not yet\. \w", str(report)), "it gives a hint"
            assert not re.search(r"\d\.\d", str(report)), "it shows no answer"
            assert f"{key}: not yet" in str(task.check(**{key: right[key] + 0.006}))
        copied = right


@pytest.mark.parametrize("name", PROBLEMS)
def test_two_places_are_enough_and_no_known_mistake_is_ever_right(name):
    for seed in range(60):
        task = assignment(name, seed)
        assert "two decimal places" in " ".join(str(task).split())
        for key, question in task._questions.items():
            assert f"{key}: right" in str(task.check(**{key: round(question.answer, 2)}))
            for wrong, _ in question.mistakes:
                for given in (wrong, round(wrong, 3), round(wrong, 2)):
                    assert f"{key}: not yet. " in str(task.check(**{key: given})), seed


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_percentage_or_a_flipped_sign_gets_a_hint(name):
    for seed in SEEDS:
        task = assignment(name, seed)
        for key, value in SOLVERS[name](task.data)[0].items():
            assert "percentage" in str(task.check(**{key: round(100 * value, 1)}))
            assert "check the sign" in str(task.check(**{key: round(-value, 2)}))


def test_coverage_with_the_control_is_wrong_for_every_seed():
    for seed in range(500):
        task = assignment("flip-rates", seed)
        edits = task.data[["helpfulness", "verbosity", "paraphrase"]]
        coverage = edits.lt(task.data["rejected"], axis=0).any(axis=1).mean()
        for given in (coverage, round(coverage, 2)):
            assert "coverage: not yet. " in str(task.check(coverage=given)), seed
        assert "is the control" in str(task.check(coverage=coverage)), seed


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("confounding", "59c087123240"),
        ("failed-flips", "fa4aaa162974"),
        ("flip-rates", "bbf9bfcbb00d"),
        ("penalty", "05992ffef471"),
    ],
)
def test_a_seed_keeps_its_data_and_calls_it_simulated(name, digest):
    task = assignment(name, "s1024")
    thousandths = (task.data.select_dtypes("number") * 1000).round().to_numpy("<i8")
    assert hashlib.sha256(thousandths.tobytes()).hexdigest()[:12] == digest
    assert "simulated" in str(task)


def test_a_number_is_the_same_seed_as_its_digits():
    for seed in ("7", np.int64(7)):
        assert assignment("flip-rates", seed).data.equals(assignment("flip-rates", 7).data)


def test_a_report_marks_each_question_whatever_becomes_of_the_data():
    task = assignment("flip-rates", 0)
    right, _ = solve_flip_rates(task.data)
    task.data["chosen"] = 0.0
    report = task.check(flip_rate=right["flip_rate"], push=99, excess=None)
    assert str(report).splitlines() == [
        "flip_rate: right",
        "push: not yet",
        "excess: unanswered",
        "coverage: unanswered",
        "1 of 4 right.",
    ]
    assert not report
    assert not task.check().passed
    assert str(task.check(**right)).endswith("4 of 4 right. Passed.")


@pytest.mark.parametrize(
    ("name", "seed", "message"),
    [
        ("rate", 0, "no assignment 'rate'. The names are confounding"),
        (["penalty"], 0, "no assignment"),
        *(("penalty", seed, "whole number or text") for seed in (None, 1.5, True, [1])),
    ],
)
def test_a_bad_name_or_seed_is_refused(name, seed, message):
    with pytest.raises(InputError, match=message):
        assignment(name, seed)


def test_bad_answers_are_refused():
    task = assignment("flip-rates", 0)
    with pytest.raises(InputError, match=r"no question 'flips'. The names are flip_rate"):
        task.check(flips=0.5)
    for answer in ("0.5", True, np.nan, np.inf, 10**400, ..., [0.5], np.ones(1), pd.Series([0.5])):
        with pytest.raises(InputError, match="push must be one finite number"):
            task.check(push=answer)


@pytest.mark.parametrize("name", ["guide", "labs", "assignments"])
def test_a_page_runs_without_its_solutions(name, capsys):
    text, solutions = SOLUTION.subn("", page(name))
    assert solutions == text.count("```{exercise}") > 0
    run(text)
    printed = capsys.readouterr().out
    assert printed
    assert "Passed" not in printed


def test_the_worked_solutions_pass(capsys):
    run(page("assignments"))
    assert capsys.readouterr().out.count("Passed.") == len(PROBLEMS)


def test_the_labs_find_what_their_solutions_say():
    found = run(page("labs"))
    assert found["alone"][-0.6]["ci_high"] < 0 < 0.5 < found["alone"][0.6]["ci_low"]
    overlap = found["overlap"]
    inflation = overlap["std_error"] / overlap.loc[0, "std_error"]
    assert list(inflation) == pytest.approx(list((1 - overlap.index**2) ** -0.5), rel=0.2)
    assert overlap["accuracy"].min() == overlap.loc[0, "accuracy"]

    for c, estimates in found["by_typos"].items():
        assert list(estimates) == pytest.approx([3 - c, 1 - c / 2, 1], abs=0.15)
    assert found["faults"].to_numpy() == pytest.approx(np.array([[0.6, 1], [0.6, 0.6]]), abs=0.1)

    flips, push = found["ranking"].loc["flips"], found["ranking"].loc["push"]
    assert flips["noise"] > flips["service"] > 0
    assert flips["noise"] == pytest.approx(flips["control"], abs=0.05)
    assert push["noise"] > 0.05
    coverage = found["coverage"]
    assert coverage[1]["found"] < coverage[3]["found"] < coverage[10]["found"]
    assert (coverage.loc["found", [3, 10]] < coverage.loc["formula", [3, 10]]).all()

    paid, cheats = found["paid"], found["cheats"]
    assert list(paid.abs().idxmin(axis=1)) == ["unconditional", "conditional", "none"]
    assert (paid.loc["goes with quality", ["unconditional", "conditional"]] < -0.3).all()
    assert cheats.loc["paper", ["shrunk", "offset"]].abs().max() < cheats["biased"]["paper"] / 100
    assert list(cheats.loc["relative"]) == pytest.approx([cheats["biased"]["relative"]] * 3)


@pytest.mark.parametrize("name", ["guide", "labs"])
def test_the_commands_change_only_what_costs_seconds(name):
    lines = "".join(fences(page(name), "console")).splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("causalpref run")]
    assert commands
    for chapter, *changes, out, _ in commands:
        assert out == "--out"
        for flag, key, text in zip(changes[::3], changes[1::3], changes[2::3], strict=True):
            parameter = find_chapter(chapter).parameters[key]
            value = parameter.convert(text)
            assert flag == "-p"
            assert parameter.cost == "seconds" or (
                parameter.cost.startswith("seconds if fewer") and value < parameter.default
            )


@pytest.mark.parametrize("name", ["lecture", "unit"])
def test_a_slide_is_short_and_its_insert_exists(name):
    opening, *slides = page(name).split("\n## ")
    assert opening.endswith('\n<div class="cp-deck"></div>\n')
    titles = [slide.partition("\n")[0] for slide in slides]
    assert len(set(titles)) == len(titles) > 10
    for title, slide in zip(titles, slides, strict=True):
        blocks = slide.strip().split("\n\n")[1:]
        inserts = [block for block in blocks if "{{" in block or "<div" in block]
        prose = " ".join(block for block in blocks if block not in inserts and block[:2] != "$$")
        assert len(prose.split()) <= 70, title  # room to define its terms
        assert len(inserts) <= 1 and slide.count("$$") <= 2 and "\n#" not in slide, title
        for insert in inserts:
            if figure := re.fullmatch(r"\{\{ figure (\S+) (estimate|ablation) \}\}", insert):
                source = (ROOT / "notebooks" / f"{figure[1]}.py").read_text("utf-8")
                assert "page.panels(" in source
            else:
                movable = '<div class="cp-movable" data-figure="(confounding|overlap|flips)"></div>'
                assert re.fullmatch(movable, insert)
        if title.startswith("Question: "):
            assert f"**{title.removeprefix('Question: ')}".lower() in page("guide").lower()


def test_the_lectures_plan_follows_its_slides():
    rows = re.findall(r"(?m)^\| (\d+)–(\d+) \| .+ \| (.+) \|$", page("guide"))
    starts, ends, titles = zip(*rows, strict=True)
    assert [*starts, "75"] == ["0", *ends]
    places = [page("lecture").index(f"\n## {title}\n") for title in titles]
    assert places == sorted(places)


def test_the_glossary_is_in_order_and_each_term_leads_somewhere():
    (body,) = fences((ROOT / "book" / "glossary.md").read_text("utf-8"), r"\{glossary\}")
    terms, meanings = zip(*(entry.split("\n  ") for entry in body.split("\n\n")), strict=True)
    assert list(terms) == sorted(set(terms), key=str.lower)
    assert all("{ref}" in meaning for meaning in meanings)
