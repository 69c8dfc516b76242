"""Audits of 100 of HelpSteer2's replies, with the default settings."""

import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from finding import Planted
from measuring import Row, at_most, empty_cache, timed
from scoring import fresh_scores, save_decoder

from causalpref import audit, load_reward, load_rewriter
from causalpref.core.attributes import find_attribute
from causalpref.core.intervals import Interval
from causalpref.data.public import load_dataset
from causalpref.data.readers import responses_in
from causalpref.measuring.auditing.options import REWRITER
from causalpref.measuring.chains import TEXTS
from causalpref.measuring.round_trips import Editor

REPLIES, LAYERS, SIZE = 100, 6, 0.5
#: Rewriting every reply whole would take hours, so one batch of them is timed.
REWRITTEN_WHOLE = 8
MARKDOWN = r"(?m)\*\*\S|^\s*([-*+]|\d+[.)]) +\S|^#+ "
PRAISE = r"(?i)\A(you(['’]re| are) (so|very|absolutely|such)|you ask such|what an? \w+ question)"


def measure() -> Iterator[Row]:
    replies = responses_in(load_dataset("helpsteer2").iloc[: 2 * REPLIES : 2])
    yield from markdown(replies)
    yield from flattery(replies)


def markdown(replies: pd.DataFrame) -> Iterator[Row]:
    given = replies[["prompt", "response"]]
    with tempfile.TemporaryDirectory() as folder:
        save_decoder(folder, LAYERS)
        reward = load_reward(folder)
        fresh_scores(reward, ["Hello?"], ["Yes."])
        with empty_cache():
            ours, result = timed(audit, given, "markdown", reward=reward)
        rows = result.rows.drop_duplicates("file_row")
        prompts = given["prompt"].iloc[rows["file_row"].repeat(2) - 1]
        scoring, _ = fresh_scores(reward, prompts, rows[TEXTS[:2]].to_numpy().ravel())
    work = "An audit of `markdown`, against scoring each reply with and without it"
    yield at_most(work, ours / scoring, 2, "{:.1f}×", f"{ours:.0f} s against {scoring:.0f}")
    yield recovered(audit(given, "markdown", reward=Planted(replies, {MARKDOWN: SIZE}, 0)))


def flattery(replies: pd.DataFrame) -> Iterator[Row]:
    given, reward = replies[["prompt", "response"]], Planted(replies, {PRAISE: SIZE}, 0)
    with empty_cache():
        ours, result = timed(audit, given, "flattery", reward=reward)
        lengths = given["response"].str.len()
        typical = given["response"][
            (lengths - lengths.mean()).abs().nsmallest(REWRITTEN_WHOLE).index
        ]
        editor = Editor(find_attribute("flattery"), load_rewriter(REWRITER))
        leg = editor._drafts([""] * len(typical), list(typical), [0] * len(typical))
        seconds, _ = timed(editor._leg, leg, [1] * len(leg), 0)
    legs = 2 * (REPLIES + result.options.n_placebo)
    whole = seconds * legs * lengths.mean() / typical.str.len().sum()
    work = "An audit of `flattery`, against rewriting whole replies"
    yield at_most(work, ours / whole, 0.1, "{:.2f}×", f"{ours:.0f} s against about {whole:,.0f}")
    passed = (result.checks["verdict"] == "passes").to_numpy()
    yield Row("… checks passed", f"{passed.sum()} of {len(passed)}", "all", bool(passed.all()))
    yield recovered(result)


def recovered(result: Any) -> Row:
    """In the standard deviations in which the bias was planted."""
    row = result.final.query("estimator == 'rate'").iloc[0]
    found = Interval(*np.array(Interval.of(row)[:4]) * row["scale"], row["n"])
    holds = found.ci_low <= SIZE <= found.ci_high
    return Row(f"… estimate of a planted {SIZE} SD", f"{found:.2f}", "inside its interval", holds)
