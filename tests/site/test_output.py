import errno
import os
import subprocess
import sys

import pytest

from causalpref import InputError
from causalpref.book.site.output import Output
from causalpref.cli import main


def publish(tmp_path, files):
    site = tmp_path / "-".join(files.values())
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    Output(tmp_path / "out", ["index.html"]).publish(site)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_new_output_replaces_ours_and_spares_the_users(tmp_path):
    publish(tmp_path, {"index.html": "first", "_static/old.css": "old"})
    (tmp_path / "out" / "_static" / "mine.css").write_text("mine")
    publish(tmp_path, {"index.html": "second"})
    assert contents(tmp_path / "out") == {"index.html": "second", "_static/mine.css": "mine"}


@pytest.mark.parametrize("name", ["index.html", "search.html"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match="causalpref did not write it"):
        publish(tmp_path, {"index.html": "ours", "search.html": "ours"})
    assert contents(tmp_path / "out") == {name: "mine"}


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match=r"Cannot write to .*out: A file is in its place"):
        Output(tmp_path / "out", [])


@pytest.mark.parametrize("place", ["file", "file/below"])
@pytest.mark.parametrize("command", [["run", "rate-theorem", "--profile", "smoke"], ["book"]])
def test_a_cache_that_is_no_folder_is_refused_in_one_line(
    tmp_path, monkeypatch, capsys, command, place
):
    (tmp_path / "file").write_text("mine")
    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / place))
    assert main([*command, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"causalpref: Cannot write to {tmp_path / place}: ")
    assert "CAUSALPREF_CACHE" in line
    assert contents(tmp_path) == {"file": "mine"}


@pytest.mark.skipif(sys.platform == "win32" or os.getuid() == 0, reason="needs a folder's mode")
@pytest.mark.parametrize("shut", ["out", "cache"])
def test_an_unwritable_folder_is_refused_in_one_line(tmp_path, monkeypatch, capsys, shut):
    (tmp_path / shut).mkdir(mode=0o500)
    monkeypatch.setenv("CAUSALPREF_CACHE", str(tmp_path / "cache"))
    assert main(["run", "rate-theorem", "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"{tmp_path / shut}: {os.strerror(errno.EACCES)}." in line


#: A limit on a file's size fails a write part of the way through, as a full disk does.
OUT_OF_ROOM = """
import resource, sys
from pathlib import Path
from causalpref import cli
from causalpref.book.site.output import Output

site, out = map(Path, sys.argv[1:])
cli._list = lambda _: Output(out, []).publish(site)
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
sys.exit(cli.main(["list"]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize(
    "files",
    [{"large.js": "x" * 20_000}, {f"{n:0100}": "" for n in range(200)}],
    ids=["in a file", "in the list of files"],
)
def test_running_out_of_room_leaves_the_earlier_output_whole(tmp_path, files):
    publish(tmp_path, {"index.html": "first"})
    out, site = tmp_path / "out", tmp_path / "site"
    before = {path: path.read_bytes() for path in out.iterdir()}
    site.mkdir()
    for name, text in (files | {"index.html": "second"}).items():
        (site / name).write_text(text)
    command = [sys.executable, "-B", "-c", OUT_OF_ROOM, site, out]
    ran = subprocess.run(command, capture_output=True, text=True)
    (line,) = ran.stderr.splitlines()
    assert ran.returncode == 2
    assert line.startswith(f"causalpref: Cannot write to {out}: {os.strerror(errno.EFBIG)}.")
    assert {path: path.read_bytes() for path in out.iterdir()} == before
