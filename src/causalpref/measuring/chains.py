"""From responses to the table that `check_rewrites` reads: rewriting, judging and scoring.

Each function returns `keys` and a hash of the rewrites beside its own columns, so that its table
can be recorded apart and joined to the others.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.attributes import MARKDOWN, Attribute, find_attribute
from causalpref.core.manifest import text_hash
from causalpref.core.messages import as_text
from causalpref.core.text_measures import markdown_counts, word_count
from causalpref.measuring.round_trips import Flipper
from causalpref.models.judges import amounts, support_for, values_from
from causalpref.models.protocols import Judge, Reward

VERSIONS = ("original", "rewrite", "rewrite_of_rewrite", "paraphrase", "second_paraphrase")
TEXTS = [f"{version}_text" for version in VERSIONS]


def rewrite_chains(table: pd.DataFrame, editor: Flipper, retries: int) -> pd.DataFrame:
    """Each row once with `retries` = 0, its first attempts, and again with the given budget.

    `table` has prompt, response, w, and `placebo` to mark the rows that are also paraphrased.
    """
    table = table.reset_index(drop=True)

    def given(rows: pd.DataFrame) -> tuple[list[str], list[str], list[int]]:
        return list(map(as_text, rows["prompt"])), rows["response"].tolist(), rows["w"].tolist()

    trips = {budget: editor.round_trips(*given(table), budget) for budget in sorted({0, retries})}
    some = table[table["placebo"]]
    paraphrases = editor.paraphrases(*given(some)).set_axis(some.index)
    chains = pd.concat(
        [table.join([trip, paraphrases]).assign(retries=budget) for budget, trip in trips.items()],
        ignore_index=True,
    ).rename(columns=dict(zip(["response", *VERSIONS[1:]], TEXTS, strict=True)))
    chains["rewrite_hash"] = [text_hash(repr(each)) for each in chains[TEXTS].to_numpy().tolist()]
    return chains


def judge_chains(
    chains: pd.DataFrame,
    keys: Sequence[str],
    attribute: Attribute,
    judge: Judge | None,
    watched: Sequence[Attribute] = (),
    labelled: bool = True,
) -> pd.DataFrame:
    """Readings of the attribute, changes in other attributes, and the originals' style.

    Length and Markdown are always watched. `labelled` says that `w` did not come from the judge.
    """
    found = chains[[*keys, "rewrite_hash"]].copy()
    chains = chains.assign(prompt=chains["prompt"].map(as_text))

    def reading(prompts: list[str], texts: list[str]) -> Any:
        return values_from(support_for(attribute, judge, prompts, texts))

    read = VERSIONS[0 if labelled and not attribute.rule else 1 : 3]
    found = found.join(_where_written(chains, read, reading).add_suffix("_w"))
    for other in (find_attribute("length"), MARKDOWN, *watched):
        if other.name not in (attribute.name, *attribute.includes):
            held = _where_written(chains, VERSIONS[1:3], partial(amounts, other, judge))
            found[f"moved_{other.name}"] = held["rewrite_of_rewrite"] - held["rewrite"]
    texts = chains["original_text"]
    found["kept"] = list(map(_share_kept, texts, chains["rewrite_of_rewrite_text"]))
    found["words"] = texts.map(word_count)
    if attribute.rule != "length":
        found["style_length"] = np.log1p(found["words"])
    if attribute.rule != "markdown":
        counts = pd.DataFrame(map(markdown_counts, texts), index=texts.index)
        found = found.join(counts.map(np.log1p).add_prefix("style_"))
    return found


def score_chains(chains: pd.DataFrame, keys: Sequence[str], reward: Reward) -> pd.DataFrame:
    """Every version's reward, under the row's own prompt."""
    scores = chains[[*keys, "rewrite_hash"]].join(_where_written(chains, VERSIONS, reward.score))
    scores.attrs["settings"] = getattr(reward, "settings", None)
    return scores


def _share_kept(original: str, returned: Any) -> float:
    """Of the original's runs of four characters, which allows for endings and for any script."""
    if not isinstance(returned, str):
        return np.nan
    before, after = (" ".join(text.casefold().split()) for text in (original, returned))
    if len(before) < 4:
        return float(before in after)
    had, has = ({text[i : i + 4] for i in range(len(text) - 3)} for text in (before, after))
    return len(had & has) / len(had)


def _where_written(
    chains: pd.DataFrame, versions: Sequence[str], measure: Callable[[list[Any], list[str]], Any]
) -> pd.DataFrame:
    """A column a version, NaN where there is no text, so that a failure is never read or scored.

    One call measures them all, since a call to a server can be a batch that takes hours.
    """
    texts = chains[[f"{version}_text" for version in versions]]
    rows, columns = np.nonzero(texts.notna().to_numpy())
    values = np.full(texts.shape, np.nan)
    prompts = chains["prompt"].iloc[rows].tolist()
    values[rows, columns] = measure(prompts, texts.to_numpy()[rows, columns].tolist())
    return pd.DataFrame(values, chains.index, list(versions))
