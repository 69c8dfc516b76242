"""Rewrites and scores on disk, named by their content."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from causalpref.core.errors import InputError
from causalpref.core.paths import CACHE_REMEDY, cache_dir
from causalpref.core.progress import progress

FORMAT_VERSION = 1
_KEYS_PER_QUERY = 900

Item = TypeVar("Item")


class Cache:
    """A SQLite store of JSON values that several processes can use at once."""

    def __init__(self) -> None:
        self.path = cache_dir() / "results.sqlite"
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} has cache format {version}, from a newer causalpref. "
                    "Upgrade, or set CAUSALPREF_CACHE to another folder."
                )
            if version == 0:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS results"
                    " (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID"
                )
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        found, keys = {}, sorted(keys)  # in the table's order, each page is read once
        with self._transaction() as database:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(some))})"
                found.update({key: json.loads(text) for key, text in database.execute(query, some)})
        return found

    def add(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Store new values and return what the cache now holds for their keys.

        The first writer wins, so two runs that sample the same request go on with one rewrite.
        """
        with self._transaction() as database:
            database.executemany(
                "INSERT OR IGNORE INTO results VALUES (?, ?)",
                [(key, json.dumps(value)) for key, value in values.items()],
            )
        return self.get(list(values))

    def put(self, key: str, value: Any) -> None:
        """Store a record of work in progress, which unlike a result may change."""
        with self._transaction() as database:
            database.execute("REPLACE INTO results VALUES (?, ?)", (key, json.dumps(value)))

    def starting_with(self, prefix: str) -> dict[str, Any]:
        query = "SELECT key, value FROM results WHERE key BETWEEN ? AND ?"
        with self._transaction() as database:
            rows = database.execute(query, (prefix, prefix + "\U0010ffff"))
            return {key: json.loads(text) for key, text in rows}

    def remove(self, key: str) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM results WHERE key = ?", (key,))

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            # A full or read-only disk leaves the file sound, and it may hold paid rewrites.
            is_sound = isinstance(error, sqlite3.OperationalError)
            remedy = CACHE_REMEDY if is_sound else "Move it aside, and a new one is started."
            raise InputError(f"The cache {self.path} cannot be used: {error}. {remedy}") from error


def compute_once(
    items: Sequence[Item],
    keys: Sequence[str],
    compute: Callable[[list[Item]], Iterable[Mapping[int, Any]]],
    label: str,
    worth_keeping: Callable[[Any], bool] = lambda _: True,
    size: Callable[[Item], float] = lambda _: 1,
) -> list[Any]:
    """One value per item, computing only distinct items that the cache lacks.

    `compute` yields ``{position: value}`` batch by batch. Each batch is committed as it
    arrives, so a killed run repeats only the batch that was in flight. `size` is an item's cost.
    """
    cache = Cache()
    distinct = dict(zip(keys, items, strict=True))
    values = cache.get(list(distinct))
    missing = [key for key in distinct if key not in values]
    if missing:
        todo = [distinct[key] for key in missing]
        with progress(label, list(map(size, todo)), done=len(values)) as advance:
            for batch in compute(todo):
                new = {missing[position]: value for position, value in batch.items()}
                values |= new
                values |= cache.add({k: value for k, value in new.items() if worth_keeping(value)})
                for position in batch:
                    advance(position)
    return [values[key] for key in keys]
