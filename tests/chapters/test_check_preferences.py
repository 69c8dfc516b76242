"""The checks of a preference file, and their chapter on files with planted faults."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from from_chapters import defined_in
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score

from causalpref import InputError
from causalpref.book.running.chapters import find_chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import execute
from causalpref.data.pair_columns import rater_groups, rating_differences
from causalpref.learning import overlap

guessed_right = defined_in("check-preferences", "guessed_right")
gain_over_chance = defined_in("check-preferences", "gain_over_chance")


def random_signs(seed, n=60):
    return pd.DataFrame(np.random.default_rng(seed).integers(-1, 2, (n, 3)), columns=list("abc"))


@given(st.integers(0, 1000), st.integers(1, 50))
def test_effective_pairs_invert_the_information_and_grow_by_one_an_edit(seed, edits):
    signs = random_signs(seed)
    before = overlap.effective_pairs(signs)
    np.testing.assert_allclose(before, 1 / np.diag(np.linalg.inv(signs.T @ signs)))
    more = pd.concat([signs, pd.DataFrame({"a": [1] * edits, "b": 0, "c": 0})])
    assert overlap.effective_pairs(more)["a"] == pytest.approx(before["a"] + edits)


@given(st.integers(0, 1000))
def test_correlations_are_those_of_the_pairs_in_both_orders(seed):
    signs = random_signs(seed).clip(lower=[0, -1, 0], axis=1)
    np.testing.assert_allclose(
        overlap.correlations(signs), pd.concat([signs, -signs]).corr(), atol=1e-12
    )


def test_pairs_are_counted_by_whether_they_tell_attributes_apart():
    signs = pd.DataFrame({"a": [1, -1, 1, 1, 0, 0], "b": [-1, 1, -1, 1, 1, 0]})
    row = overlap.attribute_pairs(signs).iloc[0]
    assert row[["pairs", "together", "against", "alone"]].tolist() == [5, 0.6, 0.2, 0.2]
    copied = overlap.effective_pairs(signs.assign(c=-signs["a"]))
    assert copied[["a", "c"]].max() < 1e-9 < copied["b"]


def test_a_borrowed_win_rate_is_given_back():
    rng = np.random.default_rng(0)
    real = rng.choice([-1, 1], 5000)
    signs = pd.DataFrame({"real": real, "follower": real * rng.choice([1, -1], 5000, p=[0.9, 0.1])})
    signs = signs.mul(np.where(rng.random(5000) < expit(1.5 * real), 1, -1), axis=0)
    assert overlap.win_rates(signs[["follower"]], signs.index, 0.95)["ci_low"].item() > 0.7
    rates = overlap.win_rates(signs, signs.index, 0.99)
    assert (rates["ci_low"].lt([expit(1.5), 0.5]) & rates["ci_high"].gt([expit(1.5), 0.5])).all()
    largest = overlap.largest_correlation(signs, signs.index, 0.99, rng)
    assert 0.75 < largest.ci_low < 0.8 < largest.ci_high < 0.85


def test_an_attribute_that_never_loses_gets_a_finite_rate():
    rates = overlap.win_rates(pd.DataFrame({"a": [1] * 19}), np.arange(19), 0.95)
    assert rates["estimate"].item() == pytest.approx(19.5 / 20)


def decided_by_length(rule, seed, n=3000):
    """Long texts are likelier to hold a list or a number, and neither matters to the raters."""
    rng = np.random.default_rng(seed)
    words = np.ceil(rng.lognormal(4, 0.6, (n, 2)))
    has = rng.random((2, n, 2)) < expit(3 * (np.log(words) - 4.2))
    flip = np.where(rng.random(n) < rule(*words.T), 1, -1)
    longer = np.sign(np.round(np.log(words) @ [1, -1] / 0.2))
    signs = pd.DataFrame({"length": longer, "list": has[0] @ [1, -1], "number": has[1] @ [1, -1]})
    ordered = np.where(flip[:, None] > 0, words, words[:, ::-1])
    return signs.mul(flip, axis=0), overlap.length_terms(ordered[:, None])


@pytest.mark.parametrize(
    "rule", [lambda a, b: a**3 / (a**3 + b**3), lambda a, b: expit((a - b) / 25)]
)
def test_where_only_length_matters_nothing_else_wins(rule):
    def misses(signs, controls):
        rates = overlap.win_rates(signs, signs.index, 0.95, controls).drop("length")
        return (rates["ci_low"] > 0.5) | (rates["ci_high"] < 0.5)

    files = [decided_by_length(rule, seed) for seed in range(10)]
    assert np.mean([misses(*each) for each in files]) <= 0.15
    assert misses(files[0][0], None).all()


def test_labels_that_length_separates_leave_no_pair_undecided():
    signs, controls = decided_by_length(lambda a, b: a >= b, 0)
    signs, controls = signs[controls[:, -1] != 0], controls[controls[:, -1] != 0]
    assert overlap.win_rates(signs, signs.index, 0.95, controls)["undecided"].max() < 10


def test_the_gain_is_balanced_accuracy_less_chance():
    rng = np.random.default_rng(0)
    groups, guesses = rng.choice(3, (2, 200), p=[0.7, 0.2, 0.1])
    gain = gain_over_chance(groups == guesses, groups, np.arange(200))
    assert gain.estimate == pytest.approx(100 * (balanced_accuracy_score(groups, guesses) - 1 / 3))


def test_guessing_unrelated_groups_raises_few_false_alarms():
    rng, folds, scores = np.random.default_rng(0), np.arange(200) % 3, []
    texts = [" ".join(f"w{word}" for word in rng.integers(40, size=5)) for _ in range(200)]
    for _ in range(150):
        groups = rng.random(200) < 0.3
        tested = folds > 0
        gain = gain_over_chance(
            guessed_right(texts, groups, folds), groups[tested], np.flatnonzero(tested)
        )
        scores.append(gain.estimate / gain.std_error)
    assert abs(np.mean(scores)) < 0.25
    assert 0.8 < np.std(scores) < 1.18


def test_rating_and_group_columns_are_found_by_name():
    pairs = pd.DataFrame(
        {
            "prompt": "",
            "chosen": "a",
            "rejected": "b",
            "Chosen Tone": ["positive", "", "unknown"],
            "rejected-tone": "Negative",
            "score_chosen": [3, 2, 1],
            "score_rejected": 2,
            "chosen_model": "x",
            "rejected_model": "y",
            "Annotator ID": [7, 7.0, None],
            "Team": ["Red", " red", "Blue"],
        }
    )
    assert rating_differences(pairs).fillna(9).to_dict("list") == {
        "tone": [2, 9, 1],
        "score": [1, 0, -1],
    }
    assert rater_groups(pairs, []).fillna("").to_dict("list") == {"annotator_id": ["7", "7", ""]}
    assert rater_groups(pairs, ["team"])["team"].tolist() == ["Red", "Red", "Blue"]
    with pytest.raises(InputError, match="no column 'crew' of groups"):
        rater_groups(pairs, ["crew"])


def test_ratings_are_read_as_typed_or_refused_by_name():
    def gaps(*cells):
        return rating_differences(pd.DataFrame({"chosen_x": cells, "rejected_x": 0}))["x"]

    typed = gaps("\uff13", " 2.5 ", "\u22121", True, "No", "N/A", "", None, "-")
    assert typed.fillna(9).tolist() == [3, 2.5, -1, 1, 0, 9, 9, 9, 9]
    for cell in ("about 3", "#DIV/0!", "3,5", np.inf):
        with pytest.raises(InputError, match=f"'chosen_x' holds '{cell}'"):
            gaps(1, 2, cell)
    teams = pd.DataFrame({"prompt": "", "chosen": "", "rejected": "", "group": ["é", "e\u0301"]})
    assert rater_groups(teams, [])["group"].nunique() == 1


def check(table, path, **changes):
    table.to_csv(path, index=False, sep=";")
    chapter = find_chapter("check-preferences")
    run = execute(chapter, chapter.values("small", {"dataset": str(path), **changes}), RunContext())
    outputs = [out for cell in run.notebook.cells for out in cell.get("outputs", [])]
    assert not [out["text"] for out in outputs if out.get("name") == "stderr"]
    passages = [out["data"].get("text/markdown", "") for out in outputs]
    opening, steps = passages[0], next(each for each in passages if each.startswith("- "))
    advice = re.sub("</?span[^>]*>", "", opening + steps)
    assert "**" not in run.results["headline"]
    assert run.results["headline"][:20] in html.unescape(advice)
    return {claim["id"]: claim["verdict"] for claim in run.results["claims"]}, advice


@pytest.mark.book
def test_planted_faults_are_found_and_named(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for i in range(400):
        team = rng.choice(["Cooks", "Coders"])
        replies = ["- <b>Sorry</b> one\n- and then two", "Just this."]
        if rng.random() < (0.1 if team == "Cooks" else 0.9):
            replies.reverse()
        topic = "soup" if team == "Cooks" else "python"
        rows.append((f"Question {i} on {topic}", *replies, team, f"r{i}", 2, 1))
    columns = ["Ask", "Chosen", "Rejected", "Group", "rater", "score_chosen", "score_rejected"]
    verdicts, advice = check(
        pd.DataFrame(rows, columns=columns), tmp_path / "a.csv", prompt_column="ask", keywords="<b>"
    )
    assert verdicts["overlap"] == verdicts["unconfounded-group"] == "disagrees"
    for words in (
        "Some attributes are strongly correlated",
        "prompt gives away",
        "groups differ",
        "could not be checked",
    ):
        assert words in advice
    assert "<b>" not in advice


@pytest.mark.book
def test_a_rating_that_never_loses_is_still_checked_for_overlap(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for i in range(200):
        correct = int(rng.random() < 0.9)
        rows.append((f"Question {i}", "Yes it is." + " Truly so." * correct, "No it not.", correct))
    table = pd.DataFrame(rows, columns=["prompt", "chosen", "rejected", "chosen_correct"])
    verdicts, advice = check(table.assign(rejected_correct=0), tmp_path / "c.csv")
    assert verdicts == {"overlap": "disagrees"}
    assert "length and rated correct are strongly correlated" in advice


@pytest.mark.book
def test_a_small_plain_file_is_told_what_could_not_be_checked(tmp_path):
    pairs = [(f"Question {i}", f"A longer reply, {i}", f"No {i}") for i in range(12)]
    table = pd.DataFrame(pairs, columns=["prompt", "chosen", "rejected"])
    verdicts, advice = check(table, tmp_path / "b.csv")
    assert verdicts == {"overlap": "inconclusive"}
    assert "Only one attribute varies" in advice
    assert "Confounding could not be checked" in advice


@pytest.mark.book
def test_a_file_in_which_the_longer_reply_always_wins_says_so(tmp_path):
    rng = np.random.default_rng(0)
    lines = ["It rains.", "We all went home early.", "So it goes on."] * 3 + ["- a point", "Yes!"]
    rows = []
    while len(rows) < 600:
        pair = ["\n".join(rng.choice(lines, rng.integers(3, 12))) for _ in range(2)]
        if len(pair[0]) > len(pair[1]):
            rows.append((f"Question {len(rows)}", *pair))
    table = pd.DataFrame(rows, columns=["prompt", "chosen", "rejected"])
    _, advice = check(table, tmp_path / "d.csv")
    assert re.search(r"The longer response wins (99|100)%", advice[:100])
    assert "pairs in which the shorter response is the better" in advice
    assert "already decide nearly every pair that differs in list and exclamation" in advice
