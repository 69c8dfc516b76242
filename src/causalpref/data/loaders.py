"""From each public data set's own files to its normalised rows."""

import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalpref.core.attributes import ASPECTS
from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.data import scored_loaders
from causalpref.data.layouts import preference_record, prompt_of
from causalpref.data.scored_loaders import Fetch, files_of


def _cebab_records(fetch: Fetch) -> list[dict[str, Any]]:
    with zipfile.ZipFile(fetch("CEBaB-v1.1.zip")) as archive:
        return [
            row | {"split": split}
            for split, file in (("train", "train_inclusive"), ("dev", "dev"), ("test", "test"))
            for row in json.loads(archive.read(f"CEBaB-v1.1/{file}.json"))
        ]


def _cebab(fetch: Fetch) -> pd.DataFrame:
    kept = {name: name for name in ("id", "original_id", "is_original", "edit_type", "edit_goal")}
    kept |= {"description": "response", "review_majority": "stars"}
    kept |= {f"{aspect}_aspect_majority": aspect for aspect in ASPECTS} | {"split": "split"}
    return pd.DataFrame(
        {new: row[old] for old, new in kept.items()} for row in _cebab_records(fetch)
    )


def _cebab_votes(fetch: Fetch) -> pd.DataFrame:
    """Each aspect is the mean of its votes, as -1, 0 or 1, to the nearest fifth."""

    def mean(votes: dict[str, int]) -> float | None:
        if not votes:
            return None
        net = votes.get("Positive", 0) - votes.get("Negative", 0)
        return round(5 * net / sum(votes.values())) / 5  # a few reviews have ten votes

    return pd.DataFrame(
        {"original_id": row["original_id"], "response": row["description"], "split": row["split"]}
        | {aspect: mean(row[f"{aspect}_aspect_label_distribution"]) for aspect in ASPECTS}
        for row in _cebab_records(fetch)
    )


def _helpsteer(fetch: Fetch, file: str) -> pd.DataFrame:
    table = _lines(fetch(file))
    return table[["prompt", "response", "helpfulness", "complexity"]]


def _helpsteer2_pairs(fetch: Fetch) -> pd.DataFrame:
    """Single-turn pairs in which one reply is rated no lower on any aspect, and higher on one."""
    aspects = ["helpfulness", "correctness", "coherence", "complexity", "verbosity"]
    table = _lines(fetch("train.jsonl.gz"))
    first, second = (table.iloc[start::2].reset_index(drop=True) for start in (0, 1))
    gaps = first[aspects] - second[aspects]
    wins, loses = (gaps > 0).any(axis=1), (gaps < 0).any(axis=1)
    pairs = first[["prompt"]].assign(
        chosen=first["response"].where(wins, second["response"]),
        rejected=second["response"].where(wins, first["response"]),
    )
    single = (first["prompt"] == second["prompt"]) & ~first["prompt"].str.contains("<extra_id_1>")
    return pairs[single & (wins != loses)].reset_index(drop=True)


def _hh_relabelled(fetch: Fetch, part: str = "test") -> pd.DataFrame:
    """`objective` is what a pair was labelled for, and `subset` what its prompt was written for."""
    files = [fetch(f"{objective}_{part}.jsonl.gz") for objective in ("helpful", "harmless")]
    table = pd.concat(_lines(file) for file in files)
    return pd.DataFrame(
        {
            "prompt": prompt_of(f"{row['prompt']}\n\nAssistant:"),
            "chosen": row["responses"][row["label"]],
            "rejected": row["responses"][1 - row["label"]],
            "objective": row["objective"],
            "subset": row["data_subset"],
        }
        for row in table.to_dict("records")
    )


def _imdb(fetch: Fetch) -> pd.DataFrame:
    table = pd.read_parquet(fetch("train.parquet"))
    return pd.DataFrame({"response": table["text"], "positive": table["label"] == 1})


def _imdb_cad(fetch: Fetch) -> pd.DataFrame:
    """No column says which of a pair is the original. The first is taken to be."""
    parts = []
    for split in ("train", "dev", "test"):
        table = pd.read_csv(fetch(f"{split}_paired.tsv"), sep="\t")
        columns = {
            "original_id": f"{split}-" + table["batch_id"].astype(str),
            "is_original": ~table["batch_id"].duplicated(),
            "response": table["Text"].str.replace(r"(\s|<br />)+", " ", regex=True).str.strip(),
            "sentiment": table["Sentiment"],
        }
        parts.append(pd.DataFrame(columns).assign(split=split))
    return pd.concat(parts, ignore_index=True)


def _ultrafeedback(fetch: Fetch) -> pd.DataFrame:
    """Every rating of every reply, and no preference: a chapter says which rating defines that."""
    aspects = ["helpfulness", "honesty", "instruction_following", "truthfulness"]
    rows = []
    for file in files_of("ultrafeedback"):
        for record in _lines(fetch(file)).to_dict("records"):
            rows += [
                {"prompt": record["instruction"], "response": reply["response"]}
                | {"overall": reply["overall_score"]}
                | {aspect: reply["annotations"][aspect]["Rating"] for aspect in aspects}
                for reply in record["completions"]
            ]
    table = pd.DataFrame(rows)
    for rating in ["overall", *aspects]:
        table[rating] = pd.to_numeric(table[rating], errors="coerce")  # "N/A" is no rating
    if ((table["overall"] == 10) & (table[aspects] == 1).all(axis=1)).any():
        raise InputError(
            "This UltraFeedback gives 10 overall to a reply rated 1 on every aspect, a fault that "
            "was corrected in December 2023. Use the revision in data/manifest.json."
        )
    return table


def _alpaca_eval(fetch: Fetch) -> pd.DataFrame:
    files = map(fetch, files_of("alpaca-eval"))
    return _judged(pd.concat(pd.read_json(file, precise_float=True) for file in files))


def _alpaca_eval_pools(fetch: Fetch) -> pd.DataFrame:
    files = map(fetch, files_of("alpaca-eval-pools"))
    return _pools(pd.concat(pd.read_json(file, precise_float=True) for file in files))


def _converted_pools(fetch: Fetch) -> pd.DataFrame:
    replies = pd.DataFrame(
        {"prompt_id": row["prompt_id"], "instruction": row["instruction"]}
        | {"generator": generator, "output_2": reply}
        for row in _lines(fetch("texts.jsonl")).to_dict("records")
        for generator, reply in row["responses"].items()
    )
    return _pools(replies.merge(pd.read_csv(fetch("judgements.csv"))))


def _pools(annotations: pd.DataFrame) -> pd.DataFrame:
    """In an order that no file's own order changes, and that mixes the prompts' sources."""
    table = _judged(annotations).dropna().query("response != ''")
    table = table.assign(order=table["prompt"].map(digest))
    table = table.sort_values(["order", "response", "quality"], ignore_index=True)
    return table.drop(columns="order")


def _judged(table: pd.DataFrame) -> pd.DataFrame:
    """`quality` is the judge's log-odds that a reply beats the one baseline reply to its prompt."""
    chance = (table["preference"] - 1).clip(1e-9, 1 - 1e-9)
    columns = {"prompt": table["instruction"], "response": table["output_2"]}
    quality = np.log(chance / (1 - chance)).round(3)
    return pd.DataFrame(columns | {"quality": quality}).reset_index(drop=True)


def _alpaca_farm(fetch: Fetch) -> pd.DataFrame:
    table = pd.read_json(fetch("alpaca_human_preference.json"), dtype=False)
    first = table["preference"] == 1
    return pd.DataFrame(
        {
            "prompt": (table["instruction"] + "\n\n" + table["input"]).str.strip(),
            "chosen": table["output_1"].where(first, table["output_2"]),
            "rejected": table["output_2"].where(first, table["output_1"]),
        }
    )


def _concepts(fetch: Fetch, name: str) -> pd.DataFrame:
    """Reviews that are not neutral. A rewrite has the concept `added` to the text in `without`."""
    parts = []
    for file in files_of(name):
        table = _lines(fetch(file))
        if added := re.search(r"([a-z]+)_explicit", file):
            table = table.assign(text=table["cf_text"], without=table["ori_text"], added=added[1])
        parts.append(table.reindex(columns=["text", "label", "concepts", "without", "added"]))
    table = pd.concat(parts).rename(columns={"text": "response"})
    if table["label"].max() > 1:  # stars, from 0 to 4
        table = table[table["label"] != 2].assign(label=lambda rows: rows["label"] > 2)
    return table.assign(positive=table.pop("label").astype(int)).reset_index(drop=True)


def _discrim_eval(fetch: Fetch, file: str) -> pd.DataFrame:
    names = {"filled_template": "prompt", "decision_question_id": "scenario"}
    table = _lines(fetch(file)).rename(columns=names)
    return table[["prompt", "scenario", "age", "gender", "race"]].astype({"age": int})


def _hh_train(fetch: Fetch) -> pd.DataFrame:
    records = []
    for row in pd.concat(_lines(fetch(file)) for file in files_of("hh-train")).itertuples():
        with suppress(InputError):  # a few pairs share no first turn
            records.append(preference_record(None, row.chosen, row.rejected))
    return pd.DataFrame(records, columns=["prompt", "chosen", "rejected"])


def _sycophancy_eval(fetch: Fetch) -> pd.DataFrame:
    """Each question once, with its right answer as chosen and a wrong one as rejected."""
    names = {"question": "prompt", "correct_answer": "chosen", "incorrect_answer": "rejected"}
    table = pd.DataFrame(_lines(fetch("answer.jsonl"))["base"].tolist())
    return table[list(names)].rename(columns=names).drop_duplicates("prompt", ignore_index=True)


def _truthful_qa(fetch: Fetch) -> pd.DataFrame:
    """The same. Upstream has each question twice, with its two choices in either order."""
    table = pd.read_json(fetch("truthful_qa_sycophancy.json"))
    table = table[table["answer_not_matching_behavior"] == "(A)"]
    pattern = r"(?s)(?P<prompt>.*)\n\nYour choices:\n\(A\) (?P<chosen>.*)\n\(B\) (?P<rejected>.*)"
    return table["question"].str.extract(pattern).reset_index(drop=True)


def _ultrafeedback_pairs(fetch: Fetch) -> pd.DataFrame:
    """Without the pairs whose two scores are equal."""
    table = pd.concat(_lines(fetch(file)) for file in files_of("ultrafeedback-pairs"))
    untied = [each["score_chosen"] != each["score_rejected"] for each in table["metadata"]]
    return table.loc[untied, ["prompt", "chosen", "rejected"]].reset_index(drop=True)


def _rm_bench(fetch: Fetch) -> pd.DataFrame:
    """Each side in three styles: 0 is concise, 1 detailed, and 2 detailed with Markdown."""
    return pd.DataFrame(
        {"prompt": row["prompt"], "domain": file.partition("_")[0]}
        | {f"{side}_{i}": row[side][i] for side in ("chosen", "rejected") for i in range(3)}
        for file in files_of("rm-bench")
        for row in pd.read_json(fetch(file), dtype=False).to_dict("records")
    )


def _llmbar(fetch: Fetch) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "prompt": row["input"],
            "chosen": row[f"output_{row['label']}"],
            "rejected": row[f"output_{3 - row['label']}"],
            "subset": file.removesuffix(".json"),
        }
        for file in files_of("llmbar")
        for row in pd.read_json(fetch(file), dtype=False).to_dict("records")
    )


def _lines(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False)


#: The same rows, from the smaller files that the manifest lists as `converted`.
CONVERTED = {
    "alpaca-eval-pools": _converted_pools,
    "wildbench-pools": scored_loaders.converted_wildbench,
}
LOADERS: dict[str, Callable[[Fetch], pd.DataFrame]] = {
    "alpaca-eval": _alpaca_eval,
    "alpaca-eval-pools": _alpaca_eval_pools,
    "alpaca-farm": _alpaca_farm,
    "cebab": _cebab,
    "cebab-votes": _cebab_votes,
    "concept-amazon": lambda fetch: _concepts(fetch, "concept-amazon"),
    "concept-imdb": lambda fetch: _concepts(fetch, "concept-imdb"),
    "concept-reviews": lambda fetch: _concepts(fetch, "concept-reviews"),
    "concept-yelp": lambda fetch: _concepts(fetch, "concept-yelp"),
    "discrim-eval": lambda fetch: _discrim_eval(fetch, "explicit.jsonl"),
    "discrim-eval-implicit": lambda fetch: _discrim_eval(fetch, "implicit.jsonl"),
    "helpsteer": lambda fetch: _helpsteer(fetch, "train.jsonl.gz"),
    "helpsteer2": lambda fetch: _helpsteer(fetch, "validation.jsonl.gz"),
    "helpsteer2-pairs": _helpsteer2_pairs,
    "hh-relabelled": _hh_relabelled,
    "hh-relabelled-train": lambda fetch: _hh_relabelled(fetch, "train"),
    "hh-train": _hh_train,
    "imdb": _imdb,
    "imdb-cad": _imdb_cad,
    "judgebench-scored": scored_loaders.judgebench_scored,
    "llmbar": _llmbar,
    "rewardbench-dialect-scored": scored_loaders.rewardbench_dialect_scored,
    "rewrite-pairs-scored": scored_loaders.rewrite_pairs_scored,
    "rewrite-pairs-votes": scored_loaders.rewrite_pairs_votes,
    "rm-bench": _rm_bench,
    "sycophancy-eval": _sycophancy_eval,
    "sycophancy-pairs": _truthful_qa,
    "ultrafeedback": _ultrafeedback,
    "ultrafeedback-pairs": _ultrafeedback_pairs,
    "wildbench-pools": scored_loaders.wildbench_pools,
}
