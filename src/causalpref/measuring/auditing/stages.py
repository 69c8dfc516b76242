"""The parts of an audit that read a file or need a model. Each returns a table.

They decide nothing, so that the chapter can record and replay them as steps.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.attributes import Attribute
from causalpref.core.errors import InputError
from causalpref.core.messages import as_text
from causalpref.data.attribute_labels import labels_from, own_column
from causalpref.data.sources import Source
from causalpref.measuring import paired_edits
from causalpref.measuring.auditing import small_edits
from causalpref.measuring.auditing.dry_run import count_requests
from causalpref.measuring.auditing.options import is_served
from causalpref.measuring.auditing.passages import PassageJudge
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.exact_edits import exact_edits
from causalpref.measuring.round_trips import Editor
from causalpref.measuring.sentences import is_long
from causalpref.models.judges import (
    EntailmentJudge,
    LabelJudge,
    load_judge,
    support_for,
    values_from,
)
from causalpref.models.protocols import Judge
from causalpref.models.refusals import Screened
from causalpref.models.rewards.remembering import RememberingReward
from causalpref.models.rewriters.loading import load_rewriter

KEYS = ["row", "retries"]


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
    edits: Mapping[str, Any],
    loading: Mapping[str, Any],
) -> pd.DataFrame:
    reward, table = RememberingReward(model, **loading), table.loc[rows]
    pairs = paired_edits.paired(table["response"], exact_edits(edits))
    found = paired_edits.scored(pairs, table["prompt"], reward)
    originals = pd.Series(reward.score(table["prompt"], table["response"]), table.index)
    return found.assign(original=found["row"].map(originals))


def count(
    table: pd.DataFrame,
    attribute: Attribute,
    watched: Sequence[Attribute],
    retries: int,
    edit: str,
    n_placebo: int,
    n_probes: int,
) -> pd.DataFrame:
    w = table["response"].map(attribute.holds) if attribute.rule else table["label"]
    w = w.astype(float).fillna(table["row"] % 2).astype(int)
    table = table.assign(w=w, placebo=table["row"] < n_placebo)
    return count_requests(table, attribute, watched, retries, edit, n_probes)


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
    judge: Any,
    options: Mapping[str, Any],
    server: Mapping[str, Any],
) -> pd.DataFrame:
    """`part` only keeps the trial's table apart from that of the other rows."""
    table = table.assign(w=arms["w"], placebo=table["row"].isin(options["placebo_rows"]))
    some = table.loc[rows, ["row", "prompt", "response", "w", "placebo"]].astype({"w": int})
    if (edit := options["edit"]) == "rule":
        chains = rewrite_chains(some, small_edits.MarkdownRule(), options["retries"])
        return chains.assign(in_sentences=False)

    given = server if is_served(model) else {}
    writer = load_rewriter(model, temperature=options["temperature"], **given)
    given_to_editor = attribute, Screened(writer), _judge(picker, server)
    editor = Editor(*given_to_editor, edit == "clauses", watched)
    by_sentence = edit == "sentences" and not attribute.rule
    if edit == "auto" and attribute.in_a_sentence and any(map(is_long, table["response"])):
        having = table[table["w"] == 1]
        by_sentence = small_edits.lives_in_few_sentences(attribute, _judge(judge, server), having)
    if by_sentence:
        editor = small_edits.SentenceEditor(*given_to_editor, _judge(judge, server))
    chains = rewrite_chains(some.assign(in_sentences=by_sentence), editor, options["retries"])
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


def score(chains: pd.DataFrame, model: Any, loading: Mapping[str, Any]) -> pd.DataFrame:
    return score_chains(chains, KEYS, RememberingReward(model, **loading))


def score_edits(
    table: pd.DataFrame, rows: list[int], edits: list[str], model: Any, loading: Mapping[str, Any]
) -> pd.DataFrame:
    reward, table = RememberingReward(model, **loading), table.loc[rows]
    scores = [reward.score(table["prompt"], texts) for texts in (table["response"], edits)]
    return pd.DataFrame({"row": rows, "original": scores[0], "human_edit": scores[1]})


def _judge(model: Any, server: Mapping[str, Any]) -> Judge | None:
    if model is None:
        return None
    judge = load_judge(model, **(server if is_served(model) else {}))
    return PassageJudge(judge) if isinstance(judge, EntailmentJudge | LabelJudge) else judge
