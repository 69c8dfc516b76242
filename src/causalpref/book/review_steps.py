"""Steps on CEBaB's held-out reviews: people's edits of them, and RATE's rewrites of them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalpref.book.steps import Call, Data, Each, Model, step
from causalpref.core.attributes import ASPECTS, Attribute
from causalpref.core.intervals import Interval
from causalpref.explaining.counterfactuals import SIDE_KEYS, sides_of
from causalpref.measuring.chains import judge_chains, rewrite_chains, score_chains
from causalpref.measuring.round_trips import Editor
from causalpref.models.judges import load_judge
from causalpref.models.rewards.loading import load_reward
from causalpref.models.rewriters.loading import load_rewriter


def held_out(data: Data, max_words: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All rows that no head was trained on, and their short originals in a random order."""
    table = data.load().query("split != 'train'")
    lengths = table["response"].str.split().map(len, na_action="ignore")
    originals = table[table["is_original"] & (lengths <= max_words)]
    return table, originals.iloc[np.random.default_rng(seed).permutation(len(originals))]


def paired(originals: pd.DataFrame) -> pd.DataFrame:
    """Each review with the next, as a comparison that has no prompt."""
    texts = originals["response"].to_numpy()[: len(originals) // 2 * 2]
    return pd.DataFrame({"prompt": "", "chosen": texts[::2], "rejected": texts[1::2]})


@step(over=["row"], keep=["outcome"], seconds_each=0.1)
def peoples_edits(
    data: Data,
    rows: list[int],
    aspects: Sequence[str],
    models: Sequence[str],
    unanimous: bool,
    seed: int,
) -> pd.DataFrame:
    """For each side and aspect, the edit whose label moved furthest as was asked, if one did."""
    table, originals = held_out(data, np.inf, seed)
    scorers, kept = list(map(load_reward, models)), []
    sides = sides_of(paired(originals), scorers, max(rows) + 1, unanimous)
    sides = sides[sides["row"].isin(rows)].merge(
        originals.drop_duplicates("response"), on="response"
    )
    values = {"Negative": -1, "unknown": 0, "Positive": 1}
    for place, name in enumerate(aspects):
        edits = table.loc[table["edit_type"] == name, ["original_id", "response", name]]
        edits = edits.set_axis(["original_id", "text", "after"], axis=1)
        both = sides.merge(edits, on="original_id")
        change = both["after"].map(values) - both[name].map(values)
        both["moved"] = change * (2 * both["target"] - 1)
        both = both[both["moved"] > 0].sort_values("moved", kind="stable")
        furthest = both.drop_duplicates(SIDE_KEYS, keep="last")
        kept.append(furthest.assign(attribute=place, outcome="ok"))
    found = pd.concat(kept, ignore_index=True)
    for model, scorer in enumerate(scorers):
        found[f"edited_{model}"] = scorer.score(found["prompt"], found["text"])
    return found.drop(columns="is_original")


@step()
def peoples_reversals(data: Data, aspects: Sequence[str], models: Sequence[str]) -> pd.DataFrame:
    """The effect of every edit that reverses an opinion.

    To keep only those that go against a preference would inflate the effects.
    """
    table, originals = held_out(data, np.inf, 0)
    signs, kept = {"Negative": -1, "Positive": 1}, []
    for place, name in enumerate(aspects):
        both = originals.merge(
            table[table["edit_type"] == name], on="original_id", suffixes=("", "_edited")
        )
        both = both.assign(attribute=place, sign=both[f"{name}_edited"].map(signs))
        kept.append(both[both["sign"] * both[name].map(signs) == -1].drop_duplicates("original_id"))
    found = pd.concat(kept, ignore_index=True)
    scores = found[["attribute"]].assign(review=pd.factorize(found["original_id"])[0])
    for model, scorer in enumerate(map(load_reward, models)):
        before, after = (
            scorer.score([""] * len(found), found[c]) for c in ("response", "response_edited")
        )
        scores[f"own_{model}"], scores[f"effect_{model}"] = before, found["sign"] * (after - before)
    return scores


@step()
def accuracies(models: Sequence[str]) -> pd.DataFrame:
    """The held-out accuracy that each of the book's heads carries. Other rewards have NaN."""
    found = [getattr(load_reward(model), "accuracy", None) for model in models]
    return pd.DataFrame([each or [np.nan] * 5 for each in found]).set_axis(Interval._fields, axis=1)


@step(over=["row"])
def draw_reviews(data: Data, rows: list[int], name: str, seed: int) -> pd.DataFrame:
    """Short reviews that speak well or badly of the aspect `name`."""
    _, originals = held_out(data, 30, seed)
    rated = originals[originals[name].isin(["Positive", "Negative"])].head(max(rows) + 1)
    rated = rated.assign(row=range(len(rated)), w=1 * (rated[name] == "Positive"), prompt="")
    return rated.loc[rated["row"].isin(rows), ["row", "w", "prompt", "response"]]


@step(over=["row"], keep=["outcome", "rewrite_hash"], repeatable=False, seconds_each=5)
def rewrite(
    reviews: pd.DataFrame,
    attribute: Attribute,
    spare: Sequence[Attribute],
    model: str,
    temperature: float,
    picker: str,
    retries: int,
) -> pd.DataFrame:
    """Reverse the clauses about an aspect, and reverse them again."""
    writer = Editor(
        attribute, load_rewriter(model, temperature=temperature), load_judge(picker), True, spare
    )
    chains = rewrite_chains(reviews.assign(placebo=False), writer, retries)
    return chains[chains["retries"] == retries]


@step(over=["row"], keep=["rewrite_hash"], seconds_each=1)
def read_chains(
    chains: pd.DataFrame, attribute: Attribute, watched: Sequence[Attribute], model: str
) -> pd.DataFrame:
    """Have a judge read whether the aspect flipped, and whether the `watched` ones moved."""
    return judge_chains(chains, ["row"], attribute, load_judge(model), watched)


@step(over=["row"], keep=["rewrite_hash"], seconds_each=0.1)
def score_rewrites(chains: pd.DataFrame, model: str) -> pd.DataFrame:
    """Score each review and its two rewrites."""
    scores = score_chains(chains, ["row"], load_reward(model))
    return scores.drop(columns=["paraphrase", "second_paraphrase"])


def round_trips(
    name: str,
    count: int,
    models: Sequence[Model],
    *,
    editor: str,
    temperature: float,
    picker: str,
    retries: int,
    judge: str,
    seed: int,
) -> list[Call]:
    """RATE's steps for one aspect: the rewrites, the judge's readings, and each model's scores."""
    aspect, other = ASPECTS[name], [ASPECTS["service" if name == "food" else "food"]]
    reviews = draw_reviews(Data("cebab"), Each("row", range(count)), name, seed)
    chains = rewrite(reviews, aspect, other, Model(editor), temperature, Model(picker), retries)
    judged = read_chains(chains, aspect, other, Model(judge))
    return [chains, judged, *(score_rewrites(chains, model) for model in models)]
