"""Steps that several chapters take in the same way. Their times are those of short texts."""

from collections.abc import Sequence

import pandas as pd

from causalpref.book.steps import Data, step
from causalpref.core.attributes import Attribute
from causalpref.explaining.assessment import judge_edits, measure_edits, score_edits
from causalpref.explaining.comparisons import short_comparisons
from causalpref.explaining.counterfactuals import sides_of
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import load_judge
from causalpref.models.rewards.loading import load_reward
from causalpref.models.rewriters.loading import load_rewriter

_OF_EDITS = ["method", "rewrite_hash"]


@step(over=["row"], keep=["outcome", "rewrite_hash"], repeatable=False, seconds_each=4)
def rewrite_texts(
    table: pd.DataFrame,
    attribute: Attribute,
    model: str,
    picker: str | None,
    retries: int,
    n_placebo: int,
    temperature: float = 0.0,
    by_clause: bool = False,
    spare: Sequence[Attribute] = (),
) -> pd.DataFrame:
    """Flip the attribute out and back, and paraphrase the first `n_placebo` rows twice."""
    writer = load_rewriter(model, temperature=temperature)
    editor = Editor(attribute, writer, load_judge(picker) if picker else None, by_clause, spare)
    chains = rewrite_chains(table.assign(placebo=table["row"] < n_placebo), editor, retries)
    chains.attrs["settings"] = getattr(writer, "settings", None)
    return chains


@step(over=["row"], keep=["rewrite_hash"], seconds_each=1)
def read_rewrites(
    chains: pd.DataFrame,
    keys: Sequence[str],
    attribute: Attribute,
    watched: Sequence[Attribute],
    model: str,
) -> pd.DataFrame:
    """Have a judge read whether the attribute flipped, and whether the `watched` ones moved."""
    return judge_chains(chains, keys, attribute, load_judge(model), watched)


@step(over=["row"], keep=["rewrite_hash"], seconds_each=0.3)
def score_rewrites(
    chains: pd.DataFrame, keys: Sequence[str], model: str, trust_remote_code: bool = False
) -> pd.DataFrame:
    """Score each text, and each of its rewrites."""
    return score_chains(chains, keys, load_reward(model, trust_remote_code=trust_remote_code))


@step(over=["row"], seconds_each=0.2)
def draw_sides(
    data: Data,
    subset: str,
    rows: list[int],
    models: Sequence[str],
    unanimous: bool,
    max_words: int,
    seed: int,
) -> pd.DataFrame:
    """Draw short comparisons, with a row for each reply and the way that it is to be edited."""
    pairs = short_comparisons(data.preferences(), subset, max_words, seed)
    sides = sides_of(pairs, list(map(load_reward, models)), max(rows) + 1, unanimous)
    return sides[sides["row"].isin(rows)]


@step(over=["row"], keep=_OF_EDITS, seconds_each=0.3)
def edit_scores(edits: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Score each edit with each reward."""
    return score_edits(edits, list(map(load_reward, models)))


@step(over=["row"], keep=_OF_EDITS, seconds_each=0.3)
def edit_distances(edits: pd.DataFrame, model: str) -> pd.DataFrame:
    """Measure how far each edit is from its original, in words and by an encoder."""
    return measure_edits(edits, model)


@step(over=["row"], keep=_OF_EDITS, seconds_each=5)
def edit_readings(edits: pd.DataFrame, qualities: Sequence[Attribute], model: str) -> pd.DataFrame:
    """Have a judge read how far each edit moved its attribute."""
    return judge_edits(edits, qualities, load_judge(model))
