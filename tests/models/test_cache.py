import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from causalpref import InputError
from causalpref.core.manifest import digest
from causalpref.models.cache import Cache, compute_once

WORKER = """
import os, sys
from causalpref.models.cache import compute_once

def compute(items):
    for position, item in enumerate(items):
        if item == int(sys.argv[1]):
            os._exit(9)
        yield {position: os.getpid()}

print(compute_once(range(200), [str(i) for i in range(200)], compute, "Working"))
"""


def worker(dies_at):
    command = [sys.executable, "-c", WORKER, str(dies_at)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_a_killed_run_resumes_with_nothing_lost():
    with worker(dies_at=120) as killed:
        assert killed.wait() == 9
    values = compute_once(
        range(200),
        [str(i) for i in range(200)],
        lambda items: [dict.fromkeys(range(len(items)), "resumed")],
        "Working",
    )
    assert "resumed" not in values[:120]
    assert values[120:] == ["resumed"] * 80


def test_two_runs_at_once_end_with_the_same_values():
    with worker(dies_at=-1) as first, worker(dies_at=-1) as second:
        outputs = [each.communicate()[0] for each in (first, second)]
    assert first.returncode == second.returncode == 0
    assert outputs[0] == outputs[1]


def test_a_version_1_cache_opens(empty_cache):
    key = "88d29ac8c0b7fc4bd4dfb0e2a8a0e5b1"
    with closing(sqlite3.connect(empty_cache / "results.sqlite")) as database, database:
        database.execute("CREATE TABLE results (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        database.execute("INSERT INTO results VALUES (?, ?)", (key, '["text", "ok"]'))
        database.execute("PRAGMA user_version = 1")
    assert Cache().get([key]) == {key: ["text", "ok"]}


def test_keys_keep_their_encoding():
    """Every stored cache and table is found through this hash."""
    assert digest({"b": [1, 0.5], "a": "é"}).startswith("4e13b0ea3305389f")


def test_a_newer_or_damaged_cache_is_refused_and_left_alone(empty_cache):
    path = empty_cache / "results.sqlite"
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer causalpref"):
        Cache()
    path.write_text("not a database, at some length " * 10)
    with pytest.raises(InputError, match="Move it aside"):
        Cache()
    assert path.read_text("utf-8").startswith("not a database")


def test_a_file_in_place_of_the_cache_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match=r"A file is in its place.*CAUSALPREF_CACHE"):
        Cache()
