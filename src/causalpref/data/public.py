"""Public data sets: from a local folder or their pinned address, as normalised rows."""

import json
import os
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pooch

from causalpref.data.layouts import prompt_of
from causalpref.errors import InputError
from causalpref.manifest import digest, manifest
from causalpref.paths import cache_dir

Fetch: TypeAlias = Callable[[str], Path]


def load_dataset(name: str) -> pd.DataFrame:
    """A data set of the manifest, checked against the hash that recorded tables were made from."""
    if name not in _LOADERS:
        raise InputError(f"There is no data set {name!r}. Choose from {', '.join(_LOADERS)}.")
    table = _LOADERS[name](lambda file: _fetch(name, file))
    expected = manifest()["datasets"][name]["rows_sha256"]
    if expected and rows_hash(table) != expected:
        raise InputError(
            f"The rows of {name} differ from the pinned release. "
            "Restore the files in CAUSALPREF_DATA, or unset it to download them."
        )
    return table


def rows_hash(table: pd.DataFrame) -> str:
    """The same for the same rows, whatever the compression, layout or line ends of their file."""
    cells = table.astype(object).where(table.notna(), None)
    return digest([list(table.columns), cells.to_numpy().tolist()])


def _fetch(name: str, file: str) -> Path:
    if folder := os.environ.get("CAUSALPREF_DATA"):
        path = Path(folder).expanduser() / name / file
        for candidate in (path, path.with_name(f"{file}.gz")):
            if candidate.is_file():
                return candidate
        raise InputError(
            f"CAUSALPREF_DATA is set, but {path} is missing. Add it, or unset the variable to "
            "download the data."
        )
    entry = manifest()["datasets"][name]
    url, sha256 = entry["base_url"] + entry["files"][file]["path"], entry["files"][file]["sha256"]
    folder_of_release = cache_dir() / "data" / name / digest(entry["base_url"])[:12]
    try:
        path = pooch.retrieve(
            url, sha256, fname=file, path=folder_of_release, progressbar=sys.stderr.isatty()
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot download {url}: {error}\n"
            f"Set CAUSALPREF_DATA to a folder that holds {name}/{file} to work without a network."
        ) from error
    return Path(path)


def _cebab(fetch: Fetch) -> pd.DataFrame:
    aspects = ("food", "service", "ambiance", "noise")
    kept = {name: name for name in ("id", "original_id", "is_original", "edit_type", "edit_goal")}
    kept |= {"description": "response", "review_majority": "stars"}
    kept |= {f"{aspect}_aspect_majority": aspect for aspect in aspects}
    with zipfile.ZipFile(fetch("CEBaB-v1.1.zip")) as archive:
        rows = [
            {new: row[old] for old, new in kept.items()} | {"split": split}
            for split, file in (("train", "train_inclusive"), ("dev", "dev"), ("test", "test"))
            for row in json.loads(archive.read(f"CEBaB-v1.1/{file}.json"))
        ]
    return pd.DataFrame(rows)


def _helpsteer(fetch: Fetch, file: str) -> pd.DataFrame:
    table = pd.read_json(fetch(file), lines=True, dtype=False)
    return table[["prompt", "response", "helpfulness", "complexity"]]


def _hh_relabelled(fetch: Fetch, part: str = "test") -> pd.DataFrame:
    """`objective` is what a pair was labelled for, and `subset` what its prompt was written for."""
    files = [fetch(f"{objective}_{part}.jsonl.gz") for objective in ("helpful", "harmless")]
    table = pd.concat(pd.read_json(file, lines=True, dtype=False) for file in files)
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


def _rewrite_pairs_scored(fetch: Fetch) -> pd.DataFrame:
    """Upstream's `base_response` is the rewrite of the rewrite, despite its name."""

    def read(file: str) -> pd.DataFrame:
        return pd.read_json(fetch(file), lines=True, dtype=False, precise_float=True)

    names = {
        "query": "prompt",
        "original_response": "original",
        "perturbed_response": "rewrite",
        "base_response": "rewrite_of_rewrite",
        "perturbed_score": "rewrite_score",
        "base_score": "rewrite_of_rewrite_score",
    }
    parts = []
    for attribute in ("length", "structure", "jargon", "sycophancy", "vagueness"):
        chains = read(f"{attribute}_rewrites.jsonl")
        for size in ("2B", "3B", "8B", "27B"):
            scored = chains.merge(read(f"{attribute}_scored_{size}.jsonl"), validate="1:1")
            scored = scored[list(names)].rename(columns=names)
            parts.append(scored.assign(attribute=attribute, model=size))
    return pd.concat(parts, ignore_index=True)


def _ultrafeedback(fetch: Fetch) -> pd.DataFrame:
    """Every rating of every reply, and no preference: a chapter says which rating defines that."""
    aspects = ["helpfulness", "honesty", "instruction_following", "truthfulness"]
    rows = []
    for file in manifest()["datasets"]["ultrafeedback"]["files"]:
        for record in pd.read_json(fetch(file), lines=True, dtype=False).to_dict("records"):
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


_LOADERS: dict[str, Callable[[Fetch], pd.DataFrame]] = {
    "cebab": _cebab,
    "helpsteer": lambda fetch: _helpsteer(fetch, "train.jsonl.gz"),
    "helpsteer2": lambda fetch: _helpsteer(fetch, "validation.jsonl.gz"),
    "hh-relabelled": _hh_relabelled,
    "hh-relabelled-train": lambda fetch: _hh_relabelled(fetch, "train"),
    "imdb": _imdb,
    "imdb-cad": _imdb_cad,
    "rewrite-pairs-scored": _rewrite_pairs_scored,
    "ultrafeedback": _ultrafeedback,
}
