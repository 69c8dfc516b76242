"""Golden files: what each chapter finds, and what each of its steps gives under `smoke`."""

import os
import platform
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from causalpref.book.records.compare import table_differences
from causalpref.book.records.store import Record, Store
from causalpref.book.running.chapters import SMOKE, Chapter
from causalpref.book.running.context import RunContext
from causalpref.book.running.execute import Executed, execute
from causalpref.book.step_source import same_code
from causalpref.core.paths import cache_dir, golden_dir

#: Findings are computed from the same rows, in double precision or by a short simulation.
FINDINGS_TOLERANCE = 1e-5
#: Training magnifies the rounding of one processor against another's.
TRAINING_TOLERANCE = 0.02
#: Wording is no finding, and may change freely.
_WORDING = ["statement", "paper", "question", "reason"]


def findings_differences(results: Mapping[str, Any]) -> list[str]:
    found = []
    for name, table in _findings(results).items():
        path = golden_dir(results["chapter"]) / f"{name}.csv"
        golden = _read(path) if path.is_file() else pd.DataFrame()
        if name == "claims" and "id" in golden and "id" in table:  # their order is no finding
            golden, table = golden.sort_values("id"), table.sort_values("id")
        found += [
            f"{name}: {each}" for each in table_differences(golden, table, FINDINGS_TOLERANCE)
        ]
    return found


def write_findings(results: Mapping[str, Any]) -> None:
    folder = golden_dir(results["chapter"])
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in _findings(results).items():
        path = folder / f"{name}.csv"
        if table.empty:
            path.unlink(missing_ok=True)
        else:
            table.to_csv(path, index=False, float_format="%.8g", lineterminator="\n")


def run_smoke(chapter: Chapter, into: Store) -> Executed:
    """Run every step from an empty cache, in a way that other machines can repeat."""
    with tempfile.TemporaryDirectory() as cache:
        with suppress(OSError):  # without the link, public data is downloaded again
            (cache_dir() / "data").mkdir(parents=True, exist_ok=True)
            Path(cache, "data").symlink_to(cache_dir() / "data", target_is_directory=True)
        environment = {"CAUSALPREF_CACHE": cache, "CUDA_VISIBLE_DEVICES": ""}
        if platform.machine() in ("x86_64", "AMD64"):
            # Newer processors would embed in bfloat16.
            environment["ATEN_CPU_CAPABILITY"] = os.environ.get("ATEN_CPU_CAPABILITY", "avx2")
        context = RunContext(SMOKE, "record-fresh", tables_path=str(into.folder))
        return execute(chapter, chapter.values(SMOKE), context, environment=environment)


def golden_steps(chapter: str) -> Store:
    return Store(golden_dir(chapter) / SMOKE)


def step_differences(golden: Record, live: Record) -> list[str]:
    found = table_differences(golden.table(), live.table(), golden.tolerance)
    return found + ["its requests to the rewriter differ"] * (golden.requests != live.requests)


def changed_steps(golden: Store, live: Store) -> dict[str, list[str]]:
    """By name, the steps that give something else for the inputs that their goldens had."""
    changed: dict[str, list[str]] = {}
    for new in live.records():
        if (old := _twin(golden, new)) and (found := step_differences(old, new)):
            changed.setdefault(new.about["step"], []).extend(found)
    return {name: list(dict.fromkeys(found)) for name, found in changed.items()}


def smoke_differences(golden: Store, live: Store) -> list[str]:
    found = [f"step {n}: {', '.join(how)}" for n, how in changed_steps(golden, live).items()]
    for words, one, other in (("has no golden", live, golden), ("no longer runs", golden, live)):
        alone = [each for each in one.records() if not _twin(other, each)]
        found += [f"{each.path.stem} {words} with these inputs" for each in alone]
    return found


def write_smoke(golden: Store, live: Store, only_twins: bool = False) -> None:
    """A table that is within its tolerance keeps its golden rows, so that no diff is noise."""
    for new in live.records():
        old = _twin(golden, new)
        same_rows = old is not None and not step_differences(old, new)
        if old and same_rows and same_code(old.about["code"], new.about["code"]):
            continue
        if old or not only_twins:
            source = old if old and same_rows else new
            about: dict[str, Any] = source.about | {"code": new.about["code"], "heads": []}
            about["provenance"] = {"requests": new.requests}
            if new.about["provenance"].get("trained"):
                about["tolerance"] = TRAINING_TOLERANCE
            golden.save(about, source.csv())
    if not only_twins:
        golden.prune({each.about["key"] for each in live.records()})


def _twin(store: Store, record: Record) -> Record | None:
    """The table with the same inputs and rows asked for."""
    found = store.named(record.about["step"], record.about["key"])
    return found if found and found.about["selection"] == record.about["selection"] else None


def _findings(results: Mapping[str, Any]) -> dict[str, pd.DataFrame]:
    tables = {}
    for name in ("estimates", "claims", "checks"):
        table = pd.DataFrame(results.get(name, [])).drop(columns=_WORDING, errors="ignore")
        if "region" in table:
            table[["region_low", "region_high"]] = table.pop("region").tolist()
        if "matters" in table and table["matters"].isna().all():
            table = table.drop(columns="matters")
        # Missing values as a file gives them back.
        tables[name] = table.mask(table.isna() | (table == "")).infer_objects()
    return tables


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""])
