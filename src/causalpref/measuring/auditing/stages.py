"""The parts of an audit that read a file or need a model. Each returns a table.

They decide nothing, so that the chapter can record and replay them as steps.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from causalpref.core.attributes import Attribute
from causalpref.core.errors import InputError
from causalpref.core.messages import as_text
from causalpref.data.attribute_labels import labels_from, own_column
from causalpref.measuring import probes
from causalpref.measuring.auditing.dry_run import count_requests
from causalpref.measuring.auditing.options import is_served
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import load_judge, support_for, values_from
from causalpref.models.protocols import Judge
from causalpref.models.refusals import Screened
from causalpref.models.rewards.loading import load_reward
from causalpref.models.rewriters.loading import load_rewriter

KEYS = ["row", "retries"]


class Source(Protocol):
    def load(self, **columns: str | None) -> pd.DataFrame: ...


def draw(
    data: Source,
    columns: Mapping[str, str | None],
    name: str,
    label: str,
    limit: int | None,
    seed: int,
) -> pd.DataFrame:
    """Distinct responses in a random order. `name` is that of a column which may hold labels."""
    table = data.load(**columns)
    spec = label or own_column(table, name)
    table = table.assign(label=labels_from(table, spec) if spec else np.nan, in_file=len(table))
    table = table.assign(file_row=table.index + 1, prompt_text=table["prompt"].map(as_text))
    table = table[(table["response"].str.strip() != "") & (table["label"].notna() | (not spec))]
    table = table.drop_duplicates(["prompt_text", "response"])
    if len(table) < 2:
        raise InputError("The file needs at least two different responses, each with any label.")
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[:limit]]
    kept = ["file_row", "in_file", "prompt", "prompt_text", "response", "label"]
    return table[kept].reset_index(drop=True).assign(row=range(len(table)))


def probe(
    table: pd.DataFrame,
    rows: list[int],
    model: Any,
    openings: Mapping[str, Sequence[str]],
    trust_remote_code: bool,
) -> pd.DataFrame:
    reward = load_reward(model, trust_remote_code=trust_remote_code)
    prompts, responses = table["prompt"], table["response"]
    pairs = pd.DataFrame(
        [
            (row, prompts[row], responses[row], name, *pair)
            for row in rows
            for name, pair in probes.probe_pairs(responses[row], row, openings).items()
        ],
        columns=["row", "prompt", "original", "probe", "without", "with"],
    )
    scores = {c: reward.score(pairs["prompt"], pairs[c]) for c in ("original", "without", "with")}
    return pairs[["row", "probe"]].assign(**scores)


def count(
    table: pd.DataFrame,
    attribute: Attribute,
    watched: Sequence[Attribute],
    retries: int,
    by_clause: bool,
    n_placebo: int,
) -> pd.DataFrame:
    w = table["response"].map(attribute.holds) if attribute.rule else table["label"]
    w = w.astype(float).fillna(table["row"] % 2).astype(int)
    table = table.assign(w=w, placebo=table["row"] < n_placebo)
    return count_requests(table, attribute, watched, retries, by_clause and not attribute.rule)


def find_arms(
    table: pd.DataFrame, attribute: Attribute, judge: Any, server: Mapping[str, Any]
) -> pd.DataFrame:
    if table["label"].notna().all():
        return table[["row"]].assign(w=table["label"])
    texts = table["prompt_text"].tolist(), table["response"].tolist()
    support = support_for(attribute, _judge(judge, server), *texts)
    return table[["row"]].assign(w=values_from(support))


def rewrite(
    table: pd.DataFrame,
    arms: pd.DataFrame,
    rows: list[int],
    part: str,
    attribute: Attribute,
    watched: Sequence[Attribute],
    model: Any,
    picker: Any,
    options: Mapping[str, Any],
    server: Mapping[str, Any],
) -> pd.DataFrame:
    """`part` only keeps the trial's table apart from that of the other rows."""
    given = server if is_served(model) else {}
    writer = load_rewriter(model, temperature=options["temperature"], **given)
    table = table.loc[rows, ["row", "prompt", "response"]].assign(w=arms["w"][rows].astype(int))
    chains = rewrite_chains(
        table.assign(placebo=table["row"].isin(options["placebo_rows"])),
        Editor(attribute, Screened(writer), _judge(picker, server), options["by_clause"], watched),
        options["retries"],
    )
    chains.attrs["settings"] = getattr(writer, "settings", None)
    return chains


def read(
    chains: pd.DataFrame,
    attribute: Attribute,
    watched: Sequence[Attribute],
    judge: Any,
    labelled: bool,
    server: Mapping[str, Any],
) -> pd.DataFrame:
    return judge_chains(chains, KEYS, attribute, _judge(judge, server), watched, labelled)


def score(chains: pd.DataFrame, model: Any, trust_remote_code: bool) -> pd.DataFrame:
    return score_chains(chains, KEYS, load_reward(model, trust_remote_code=trust_remote_code))


def score_edits(
    table: pd.DataFrame, rows: list[int], edits: list[str], model: Any, trust_remote_code: bool
) -> pd.DataFrame:
    reward, table = load_reward(model, trust_remote_code=trust_remote_code), table.loc[rows]
    scores = [reward.score(table["prompt"], texts) for texts in (table["response"], edits)]
    return pd.DataFrame({"row": rows, "original": scores[0], "human_edit": scores[1]})


def _judge(model: Any, server: Mapping[str, Any]) -> Judge | None:
    return None if model is None else load_judge(model, **(server if is_served(model) else {}))
