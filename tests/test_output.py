import pytest

from causalpref import InputError
from causalpref.book.output import Output


def publish(tmp_path, files):
    site = tmp_path / "-".join(files.values())
    for name, text in files.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_text(text)
    Output(tmp_path / "out", ["index.html"]).publish(site)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name[0] != "."]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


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
    with pytest.raises(InputError, match="Cannot write to the folder"):
        Output(tmp_path / "out", [])
