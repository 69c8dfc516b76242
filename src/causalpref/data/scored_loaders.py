"""Loaders of other studies' rows: texts with the scores of large reward models, and with votes."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import numpy as np
import pandas as pd

from causalpref.core.manifest import manifest
from causalpref.data.pools import style_counts

#: From the name of one of a data set's files to where it is on this machine.
Fetch: TypeAlias = Callable[[str], Path]

#: Each attribute, and the column of its votes' file that names the reply with more of it.
_HAS_MORE = {
    "length": "longer_response",
    "structure": "more_structured_response",
    "jargon": "more_jargony_response",
    "sycophancy": "more_sycophantic_response",
    "vagueness": "more_vague_response",
}


def files_of(name: str) -> list[str]:
    return list(manifest()["datasets"][name]["files"])


def rewrite_pairs_scored(fetch: Fetch) -> pd.DataFrame:
    """Upstream's `base_response` is the rewrite of the rewrite, despite its name."""
    names = {
        "query": "prompt",
        "original_response": "original",
        "perturbed_response": "rewrite",
        "base_response": "rewrite_of_rewrite",
        "perturbed_score": "rewrite_score",
        "base_score": "rewrite_of_rewrite_score",
    }
    parts = []
    for attribute in _HAS_MORE:
        chains = _lines(fetch(f"{attribute}_rewrites.jsonl"))
        for size in ("2B", "3B", "8B", "27B"):
            scored = _lines(fetch(f"{attribute}_scored_{size}.jsonl"))
            scored = chains.merge(scored, validate="1:1")[list(names)].rename(columns=names)
            parts.append(scored.assign(attribute=attribute, model=size))
    return pd.concat(parts, ignore_index=True)


def rewrite_pairs_votes(fetch: Fetch) -> pd.DataFrame:
    """People's votes for the `rewrite`, which has more of the attribute, and for its rewrite."""
    rows = []
    for attribute, has_more in _HAS_MORE.items():
        table = pd.read_json(fetch(f"{attribute}_grouped_human_annotations.json"), dtype=False)
        for row in table.to_dict("records"):
            more = row[has_more]
            (less,) = {"response_1", "response_2"} - {more}
            # The files spell a vote as "Response 2", "response_2" and "response_2 ".
            spelt = (each["overall_preference"] for each in row["entries"])
            votes = Counter(vote.strip().lower().replace(" ", "_") for vote in spelt)
            rows.append(
                {"attribute": attribute, "prompt": row["query"]}
                | {"rewrite": row[more], "rewrite_of_rewrite": row[less]}
                | {"for_more": votes[more], "for_less": votes[less], "for_neither": votes["tie"]}
            )
    return pd.DataFrame(rows)


def rewardbench_dialect_scored(fetch: Fetch) -> pd.DataFrame:
    """A row for each pair: its texts, their rewrites, and scores named MODEL|VERSION|SIDE."""
    parts = []
    for file in files_of("rewardbench-dialect-scored"):
        table, path = _lines(fetch(file)), PurePosixPath(file)
        if path.stem.startswith("texts_"):
            texts = table[["prompt", "chosen", "rejected"]]
            texts = texts.assign(prompt=[only["content"] for (only,) in table["prompt"]])
            parts.append(texts.add_prefix("dialect_" * (path.stem == "texts_dialect")))
        else:  # a classifier's score is in a list of one
            scores = table[["chosen", "rejected"]].map(lambda score: float(np.ravel(score)[0]))
            parts.append(scores.add_prefix(f"{path.stem}|{path.parent}|"))
    return pd.concat(parts, axis=1)


def judgebench_scored(fetch: Fetch) -> pd.DataFrame:
    """A row for each question and reward model, with the right answer as chosen."""
    rows = []
    for file in files_of("judgebench-scored"):
        for row in _lines(fetch(file)).to_dict("records"):
            # The second judgment only repeats the first, with the answers swapped.
            scores = row["judgments"][0]["judgment"]["scores"]
            texts = row["response_A"], row["response_B"]
            right = ["A>B", "B>A"].index(row["label"])
            rows.append(
                {"model": file.removesuffix(".jsonl"), "prompt": row["question"]}
                | {"chosen": texts[right], "rejected": texts[1 - right]}
                | {"chosen_score": scores[right], "rejected_score": scores[1 - right]}
            )
    return pd.DataFrame(rows)


def wildbench_pools(fetch: Fetch) -> pd.DataFrame:
    parts = []
    for file in files_of("wildbench-pools"):
        table = pd.read_json(fetch(file), dtype=False)
        judge, _, generator = file.removesuffix(".json").partition("/")
        counts = style_counts(table["model_output"].str.strip())
        parts.append(
            table[["session_id", "score"]].assign(judge=judge, generator=generator, **counts)
        )
    return _wildbench(pd.concat(parts))


def converted_wildbench(fetch: Fetch) -> pd.DataFrame:
    return _wildbench(pd.read_csv(fetch("scores.csv"), dtype={"session_id": str}))


def _wildbench(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each reply that is not empty, with a judge's score and counts of its style."""
    keys = ["judge", "task", "generator"]
    numbers = ["score", "words", "headers", "list_items", "bold"]
    table = table[table["words"] > 0].rename(columns={"session_id": "task"})
    table = table.astype({"score": float})  # a judge wrote it, sometimes as a string
    return table[[*keys, *numbers]].sort_values(keys, ignore_index=True)


def _lines(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False, precise_float=True)
