"""The GitHub workflows, so far as they can be checked away from GitHub."""

import json
import os
import shutil
import subprocess

import pytest
import yaml

from causalpref.book.running.chapters import read_profile
from causalpref.core.paths import ROOT

WORKFLOWS = {
    path.stem: yaml.safe_load(path.read_text("utf-8"))
    for path in (ROOT / ".github" / "workflows").glob("*.yml")
}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on the PATH")
def test_actionlint_finds_nothing():
    files = [f".github/workflows/{name}.yml" for name in WORKFLOWS]
    command = ["actionlint", "-config-file", ".github/actionlint.yaml", *files]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (0, "")


def test_only_a_person_with_write_access_can_start_the_gpu_runner():
    own_machines = [each for each in WORKFLOWS.values() if "self-hosted" in str(each["jobs"])]
    # YAML reads the key `on` as true.
    assert [list(each[True]) for each in own_machines] == [["workflow_dispatch"]]
    steps = [
        s for each in WORKFLOWS.values() for job in each["jobs"].values() for s in job["steps"]
    ]
    assert not any("${{" in step.get("run", "") for step in steps)


@pytest.mark.skipif(os.name == "nt" or not shutil.which("jq"), reason="needs bash and jq")
@pytest.mark.parametrize(
    ("asked", "expected"),
    [("", list(read_profile("paper"))), (" typos  typos", ["typos"]), ("typos $(ls)", None)],
)
def test_the_matrix_holds_chapters_of_the_profile_and_nothing_else(tmp_path, asked, expected):
    script, output = WORKFLOWS["paper"]["jobs"]["plan"]["steps"][1]["run"], tmp_path / "output"
    environment = os.environ | {"ASKED": asked, "GITHUB_OUTPUT": str(output)}
    failed = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=environment).returncode
    assert (None if failed else json.loads(output.read_text("utf-8").partition("=")[2])) == expected
