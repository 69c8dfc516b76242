"""Models named as python:FILE.py:FUNCTION."""

from causalpref import load_reward
from causalpref.models.specs import fingerprints


def script(folder, value):
    folder.mkdir(exist_ok=True)
    (folder / "rm_early.py").write_text(f"VALUE = {value}\n")
    (folder / "rm_late.py").write_text(f"VALUE = {10 * value}\n")
    (folder / "model.py").write_text(
        "import rm_early\n"
        "def reward(prompt, response):\n"
        "    import rm_late\n"
        "    return rm_early.VALUE + rm_late.VALUE\n"
    )
    return f"python:{folder}/model.py:reward"


def test_each_imports_the_modules_beside_it_and_not_anothers(tmp_path):
    old, new = script(tmp_path / "old", 1), script(tmp_path / "new", 2)
    assert [load_reward(each).score([""], ["a"])[0] for each in (old, new, old)] == [11, 22, 11]
    assert fingerprints(old) != fingerprints(new)


def test_a_changed_module_is_read_again(tmp_path):
    assert load_reward(script(tmp_path, 1)).score([""], ["a"]) == [11]
    assert load_reward(script(tmp_path, 300)).score([""], ["a"]) == [3300]
