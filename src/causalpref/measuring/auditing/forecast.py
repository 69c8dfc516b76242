"""How long the rest of an audit will take, from the pace of its trial and the texts' lengths."""

from typing import NamedTuple

import pandas as pd

from causalpref.measuring.auditing.design import Arms, Design
from causalpref.measuring.auditing.options import Options
from causalpref.measuring.auditing.small_edits import neutral_for


class Seconds(NamedTuple):
    rewriting: float
    #: Judging and scoring.
    reading: float


def seconds_left(
    trial: pd.DataFrame, took: Seconds, design: Design, arms: Arms, options: Options
) -> float:
    rows = design.rows.set_index("row").loc[arms.order]
    # In characters. A prompt is read once for all of its row's texts, and a text has some overhead.
    reading = rows["response"].str.len() + rows["prompt_text"].fillna("").str.len() / 2 + 100
    if design.edit == "rule":  # one of a row's two texts has a score from the probes
        reading = reading.where(rows.index >= options.n_probes, reading / 2)
    else:
        reading = reading.where(~rows.index.isin(arms.order[: options.n_placebo]), reading * 1.5)
    rewriting = reading
    if trial["in_sentences"].any():  # a neutral sentence is rewritten once, for all its rows
        has_own = pd.Series(
            {row: bool(design.target.statements[arms.w[row]]) for row in rows.index}
        )
        sentences = rows["response"].where(has_own, rows["response"].map(neutral_for))
        rewriting = (~sentences.duplicated()).astype(float)
    return sum(
        seconds * work.iloc[len(trial) :].sum() / work.iloc[: len(trial)].sum()
        for seconds, work in zip(took, (rewriting, reading), strict=True)
    )
