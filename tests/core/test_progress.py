import io
import threading

import pytest

from causalpref.core import progress


class Log(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def flush(self):
        self.written.set()


def test_a_log_gets_whole_lines_before_anything_has_finished(monkeypatch):
    monkeypatch.setattr(progress, "QUIET", 0)
    monkeypatch.setattr("sys.stderr", log := Log())
    with progress.progress("Scoring", [5, 1], done=3) as advance:
        assert log.written.wait(60)
        advance(0)
    lines = log.getvalue().split("\n")
    assert lines[0].startswith("Scoring: 3 of 5")
    assert lines[-2].startswith("Scoring: 4 of 5")
    assert "\r" not in log.getvalue()


def test_an_error_leaves_no_thread_writing():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError) as held:
        progress.mapped(lambda x: 1 / x, [1, 0], "Scoring")
    assert held.traceback
    assert threading.active_count() <= before
