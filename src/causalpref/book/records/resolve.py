"""Deciding which steps replay and which run, and then doing so."""

import time
from collections.abc import Sequence
from typing import Any

import pandas as pd

from causalpref.book.records.carry import Carrier
from causalpref.book.records.compare import ROUNDING, table_differences
from causalpref.book.records.provenance import environment
from causalpref.book.records.store import Record, Store, numbers_only
from causalpref.book.running.context import Mode, NotRecordedError
from causalpref.book.steps import Call, Each, Model
from causalpref.core.errors import InputError
from causalpref.core.progress import tell
from causalpref.core.wording import duration
from causalpref.models.request_log import logging_requests


class Resolver:
    def __init__(self, store: Store, mode: Mode, carrier: Carrier | None = None) -> None:
        self._store = store
        self._mode = mode
        self._carrier = carrier
        #: Where each table came from, by key.
        self.log: dict[str, dict[str, Any]] = {}

    def tables(self, wanted: Sequence[Call]) -> list[pd.DataFrame]:
        calls = list(dict.fromkeys(each for call in wanted for each in call.lineage()))
        if self._carrier:
            for call in calls:
                self._carrier.carry(call)
        live = self._plan(calls)
        if live and self._mode in ("recorded-only", "any-source", "spot-check"):
            call, reason = next(iter(live.items()))
            raise NotRecordedError(
                f"Step {call.name} cannot be replayed: {reason}. See `make record`."
            )
        if self._mode in ("record", "record-fresh"):
            for call in live:
                call.code()  # code that cannot be recorded is refused before a long run
        _announce([(call, live[call]) for call in calls if call in live])
        full: dict[Call, pd.DataFrame] = {}
        for call in calls:
            full[call] = self._run_and_log(call, full) if call in live else self._replay(call)
            if self._mode == "spot-check":
                self._spot_check(call)
        return [numbers_only(call, full[call]) for call in wanted]

    def _plan(self, calls: Sequence[Call]) -> dict[Call, str]:
        """The steps that must run, each with the reason."""
        if self._mode in ("fresh", "record-fresh", "verify"):
            return dict.fromkeys(calls, "recorded tables are skipped")
        lenient = self._mode == "any-source"
        live = {call: reason for call in calls if (reason := self._store.objection(call, lenient))}
        settled = False
        while not settled:
            before = len(live)
            for call in calls:
                if call in live:
                    for read in call.reads:
                        if read not in live and self._record(read).about["withheld"]:
                            live[read] = f"{call.name} needs its texts, which are never recorded"
                elif source := next(
                    (c for c in call.lineage() if c in live and not c.repeatable), None
                ):
                    live[call] = f"{source.name} will give new rows"
            settled = len(live) == before
        return live

    def _record(self, call: Call) -> Record:
        record = self._store.find(call)
        assert record is not None, "the plan replays only steps that are recorded"
        return record

    def _replay(self, call: Call) -> pd.DataFrame:
        record = self._record(call)
        table = record.rows(call)
        self._note(call, "replayed", len(table), record.about["provenance"])
        return table

    def _run_and_log(self, call: Call, full: dict[Call, pd.DataFrame]) -> pd.DataFrame:
        tell(f"Step {call.name}")
        start = time.monotonic()
        with logging_requests() as requests:
            table = _run(call, full)
        provenance = environment() | {
            "seconds": round(time.monotonic() - start, 1),
            "settings": table.attrs.get("settings"),
            **requests.summary(),
        }
        # What is not repeatable, and has no rewriter to blame, trains or samples.
        inherited = any(self.log[read.key].get("trained") for read in call.reads)
        if inherited or not (call.repeatable or requests.asked):
            provenance["trained"] = True
        if self._mode == "record-fresh" or (self._mode == "record" and self._is_new(call, table)):
            self._store.write(call, table, provenance)
        elif self._mode == "verify" and call.is_repeatable and self._store.find(call):
            self._compare(call, table)
        self._note(call, "computed", len(table), provenance)
        return table

    def _is_new(self, call: Call, table: pd.DataFrame) -> bool:
        """Not so if it ran only for its texts. Its last digits would outdate all that read it."""
        if not call.is_repeatable or self._store.objection(call):
            return True
        return bool(self._differences(call, table))

    def _spot_check(self, call: Call) -> None:
        if call.is_repeatable:
            few = call.narrowed(lambda values: list(dict.fromkeys(values[:2] + values[-1:])))
            full: dict[Call, pd.DataFrame] = {}
            for each in few.lineage():
                full[each] = _run(each, full)
            self._compare(few, full[few])
            self.log[call.key]["rows_recomputed"] = len(full[few])

    def _compare(self, call: Call, table: pd.DataFrame) -> None:
        if found := self._differences(call, table):
            raise InputError(f"Step {call.name} no longer gives its table: {'; '.join(found)}.")

    def _differences(self, call: Call, table: pd.DataFrame) -> list[str]:
        return table_differences(self._record(call).rows(call), numbers_only(call, table), ROUNDING)

    def _note(self, call: Call, source: str, rows: int, provenance: dict[str, Any]) -> None:
        given = call.inputs()["arguments"].values()
        items = [
            each for value in given for each in (value if isinstance(value, list) else [value])
        ]
        described = [each for each in items if isinstance(each, dict)]
        models = [name for value in described for name in value.get("model", [])]
        self.log[call.key] = {
            "step": call.name,
            "key": call.key,
            "source": source,
            "rows": rows,
            "models": models,
            "data": [value["data"][0] for value in described if "data" in value],
            **provenance,
        }


def _run(call: Call, full: dict[Call, pd.DataFrame]) -> pd.DataFrame:
    def given(value: Any) -> Any:
        if isinstance(value, Call):
            table = full[value].copy()
            table.attrs = {}
            return table
        if isinstance(value, Each):
            return list(value.values)
        if isinstance(value, list):
            return list(map(given, value))
        return value.spec if isinstance(value, Model) else value

    table = call.function(**{name: given(value) for name, value in call.arguments.items()})
    needed = {*call.over, *call.keep}
    if not isinstance(table, pd.DataFrame) or not needed <= set(table):
        raise InputError(f"Step {call.name} must return a DataFrame with columns {sorted(needed)}.")
    return table


def _announce(live: list[tuple[Call, str]]) -> None:
    if any(call.seconds is None for call, _ in live):
        return  # its progress gives a time that is measured
    if live:
        lines = [f"  {c.name} ({duration(c.seconds or 0)}): {reason}" for c, reason in live]
        total = duration(sum(call.seconds or 0 for call, _ in live))
        tell(
            f"These steps will run, in {total} on two cores with the default models, less "
            "whatever the cache holds:\n" + "\n".join(lines)
        )
