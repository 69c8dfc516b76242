"""Examples of edits for the chapters on explanations: their steps, and their tables."""

from collections.abc import Sequence

import pandas as pd

from causalpref.book.markup import marked
from causalpref.book.steps import Call, Data, Each, Model, step
from causalpref.core.diffs import printable
from causalpref.core.messages import as_text
from causalpref.core.wording import listed, number
from causalpref.explaining import diffs
from causalpref.explaining.assessment import score_edits
from causalpref.explaining.contrasts import FLIP, HOLD, SIDES
from causalpref.explaining.counterfactuals import KEYS, sides_of
from causalpref.models.rewards.loading import load_reward

_RESULTS = {FLIP: "flips", HOLD: "no flip"}


@step(over=["row"], seconds_each=0.2)
def draw_sample(data: Data, rows: list[int], models: Sequence[str]) -> pd.DataFrame:
    """The first comparisons of a sample file. Single texts are paired in their order."""
    if data.name == "sample/comparisons":
        pairs = data.preferences()
    else:
        texts = data.load()["response"].tolist()
        pairs = pd.DataFrame(zip(texts[::2], texts[1::2], strict=False), columns=list(SIDES))
        pairs = pairs.assign(prompt="")
    sides = sides_of(pairs, list(map(load_reward, models)), max(rows) + 1, unanimous=False)
    return sides[sides["row"].isin(rows)]


def sample_sides(name: str, models: Sequence[Model]) -> Call:
    """The first comparison of the sample file `name` in which every reward has a preference."""
    return draw_sample(Data(name), Each("row", [0]), list(models))


@step(over=["row"], keep=["prompt_text", "response", "located", "text", "method", "outcome"])
def quote_edits(edits: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Score edits of sample texts, and keep those texts."""
    scores = score_edits(edits, list(map(load_reward, models))).filter(like="edited_")
    return edits.join(scores).assign(prompt_text=edits["prompt"].map(as_text))


def versions_table(edits: pd.DataFrame, noun: str = "reply") -> pd.DataFrame:
    """One comparison under the first reward: any prompt, each reply, and beneath it its edits.

    `edits` has both sides, and a `label` for each edit.
    """
    prompt = printable(edits["prompt_text"].fillna("").iloc[0])
    rows = [("Prompt", marked(prompt, prompt), "", "")] if prompt else []
    for side in SIDES:
        own = edits[edits["side"] == side]
        original, reward = printable(own["response"].iloc[0]), number(own["own_0"].iloc[0])
        rows.append((f"{side.capitalize()} {noun}", marked(original, original), reward, ""))
        for edit in own.to_dict("records"):
            text = printable(edit["text"]) if isinstance(edit["text"], str) else ""
            reward = number(edit["edited_0"]) if text else ""
            result = _RESULTS.get(edit["kind"], edit["kind"])
            version = f"↳\N{NO-BREAK SPACE}{edit['label']}"
            rows.append((version, marked(text, original), reward, result))
    return pd.DataFrame(rows, columns=["Version", "Text", "Reward", "Result"])


def comparison_html(shown: pd.DataFrame, edits: pd.DataFrame, names: Sequence[str]) -> str:
    """A comparison, and the `shown` edits of it as diffs, each under its `label`.

    `edits` holds every reward's results, and `names` are those of the first few to report.
    """
    edits = edits[edits["row"] == shown["row"].iloc[0]]
    margins = edits.groupby("model")["margin"].first()
    note = listed(f"{number(margins[model])} for {name}" for model, name in enumerate(names))
    results = {}
    for model, name in enumerate(names):
        scored = shown[KEYS].merge(edits[edits["model"] == model], how="left")
        changes = scored[f"edited_{model}"] - scored[f"own_{model}"]
        results[name] = list(map(diffs.result_words, changes, scored["kind"]))
    sides = edits[edits["model"] == 0].drop_duplicates("side").set_index("side")
    chosen, rejected = sides.loc[list(SIDES), "response"]
    prompt = sides["prompt_text"].fillna("").iloc[0]
    table = shown.assign(attribute=shown["label"], original=shown["response"])
    heading = diffs.comparison_html(prompt, chosen, rejected, f"Margin: {note}.")
    return heading + diffs.edits_html(table, results)
