"""The examples in the README, the introduction and the manual, run as they stand on the page."""

import ast
import inspect
import json
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
import tiny_models
from fake_openai import FakeOpenAI, text_of

import causalpref
from causalpref import cli
from causalpref.book import commands
from causalpref.book.running.chapters import all_chapters, find_chapter
from causalpref.book.running.execute import execute
from causalpref.core.paths import ROOT

DOCS = sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))
PAGES = ["README.md", "book/introduction.md", *DOCS]

#: Placeholders for a reader's own models. Each is a tiny random one, in a folder of that name.
OWN_REWARDS = ["my/reward", "my/other", "path/to/my-model"]
#: What a page says, and what runs in its place. {server} is a mock of OpenAI.
STAND_INS = {
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "python:sample/rules.py:edit",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "tiny/chat",
    "answerdotai/ModernBERT-base": "sentence-transformers/all-MiniLM-L6-v2",
    "http://127.0.0.1:8000/v1": "{server}",
    '"my-chapter", globals()': f'"invariance", {find_chapter("invariance").values("small")}',
}


class Block(NamedTuple):
    not_run: str
    language: str
    text: str


def blocks(page):
    pattern = r"(?ms)^(?:<!-- not run: ([^\n]+) -->\n)?```([^\n]*)\n(.*?)^```$"
    return list(map(Block._make, re.findall(pattern, (ROOT / page).read_text("utf-8"))))


def program(page):
    return "\n".join(b.text for b in blocks(page) if b.language == "python" and not b.not_run)


def lines(text):
    """The words of each command."""
    joined = text.replace("\\\n", " ").replace(".venv/bin/", "")
    return list(filter(None, (shlex.split(line, comments=True) for line in joined.splitlines())))


def runnable(page):
    """`causalpref book` is left to .ci/run."""
    texts = [b.text for b in blocks(page) if b.language == "console" and not b.not_run]
    found = [words for text in texts for words in lines(text) if words[0] == "causalpref"]
    return [words for words in found if words[1] != "book"]


def readme_first(page):
    return pytest.param(page, marks=[] if page == "README.md" else pytest.mark.slow)


def stood_in(text, server):
    pattern = "|".join(map(re.escape, STAND_INS))
    text = re.sub(pattern, lambda found: STAND_INS[found[0]], text)
    assert not re.findall(r"https?://\S+", text), "an address needs a stand-in"
    return text.replace("{server}", server.url)


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(ROOT / "data" / "sample", folder / "data" / "sample")
    shutil.copy(ROOT / "data" / "sample" / "chats.jsonl", folder)
    chats = causalpref.read_responses(folder / "chats.jsonl")
    chats.to_csv(folder / "replies.csv", index=False)
    # In words that the smoke profile's judge knows.
    reviews = [f"Dish {row} was {['good', 'bad'][row % 2]}." for row in range(24)]
    pd.DataFrame({"response": reviews}).to_csv(folder / "reviews.csv", index=False)
    log = chats.rename(columns={"prompt": "User text", "response": "Bot"})
    log.to_csv(folder / "log.csv", index=False)
    pairs = pd.DataFrame({"prompt": chats["prompt"], "chosen": chats["response"]})
    pairs["rejected"] = list(chats["response"])[::-1]
    pairs["team"] = [["red", "blue"][row % 2] for row in pairs.index]
    pairs.to_csv(folder / "pairs.csv", index=False)
    pairs.to_json(folder / "pairs.jsonl", orient="records", lines=True)
    for seed, name in enumerate(OWN_REWARDS):
        tiny_models.save(folder / name, "llama", seed=seed)
    tiny_models.save(folder / "tiny/chat", "llama", "CausalLM")
    return folder


@pytest.fixture
def scratch(readers_files, tmp_path, monkeypatch):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "datasets"))


def answer(body):
    instruction = body["messages"][0]["content"]
    words = text_of(body).rpartition("Reply: ")[2].partition("\n")[0].split()
    if "yes or no" in instruction:
        return ["yes", "no"][len(words) % 2]
    if "For each attribute" in instruction:
        return "\n".join(f"{line}: {words[0]}" for line in instruction.splitlines()[1:])
    return " ".join([["Well,", "Sadly,"][len(instruction) % 2], *words[1:]])


@pytest.fixture
def server(monkeypatch):
    with FakeOpenAI(answer) as fake:
        monkeypatch.setenv("OPENAI_BASE_URL", fake.url)
        yield fake


@pytest.mark.book
@pytest.mark.pretrained
@pytest.mark.parametrize("page", [page for page in PAGES if program(page)])
def test_its_python_runs(page, scratch, server):
    Path("examples.py").write_text(stood_in(program(page), server), "utf-8")
    ran = subprocess.run([sys.executable, "-X", "utf8", "examples.py"], stderr=subprocess.PIPE)
    assert ran.returncode == 0, ran.stderr.decode()
    assert bool(server.bodies) == ("openai:" in program(page))


@pytest.mark.book
@pytest.mark.pretrained
@pytest.mark.parametrize("page", [readme_first(page) for page in PAGES if runnable(page)])
def test_its_commands_run(page, scratch, readers_files, server, monkeypatch, capsys):
    def from_tables(chapter, values, context, *more):
        return execute(chapter, values, replace(context, mode="recorded-only"), *more)

    def unrendered(run, out, *_):
        (out.folder / "results.json").write_text(json.dumps(run.results), "utf-8")

    in_full = page == "README.md"
    for words in runnable(page):
        argv = [stood_in(word, server) for word in words[1:]]
        if argv[0] == "list":
            assert cli.main(argv) == 0, words
            assert capsys.readouterr().out
            continue
        chapter = find_chapter(argv[1] if argv[0] == "run" else argv[0])
        names = [name for word in argv for name in word.split(",")]
        with monkeypatch.context() as patch:
            # A command that names nothing of the reader's own is promised to be quick.
            if not any((readers_files / name).exists() for name in names):
                patch.setattr(commands, "execute", from_tables)
            elif {"rewriter", "editor"} & chapter.parameters.keys():
                argv += ["--profile", "smoke"]
            # Sphinx, and the recorded run that a page sets beside its own, take most of the time.
            if not in_full:
                patch.setattr(commands, "render_chapter", unrendered)
                patch.setattr(commands, "recorded_results", lambda chapter: None)
            assert cli.main(argv) == 0, words
        index = Path(capsys.readouterr().out.rpartition("The page is at ")[2].strip())
        results = json.loads(index.with_name("results.json").read_text("utf-8"))
        assert results["estimates"] or results["dry_run"]
        assert index.is_file() == in_full
        in_full = False


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_even_what_is_not_run_is_well_formed(page, scratch, monkeypatch, capsys):
    def check_book(profile, fresh, out, backbone, **_):
        return [chapter.values(profile, backbone=backbone) for chapter in all_chapters()]

    def check_chapter(chapter, changes, profile, fresh, out, backbone, student):
        return chapter.values(profile, changes, backbone)

    def check_sweep(chapter, changes, parameter, given, profile, *_):
        return [chapter.values(profile, changes | {parameter: each}) for each in given.split(",")]

    monkeypatch.setattr(commands, "build_book", check_book)
    monkeypatch.setattr(commands, "sweep_chapter", check_sweep)
    monkeypatch.setattr(commands, "run_chapter", check_chapter)
    monkeypatch.setenv("OPENAI_BASE_URL", "")  # so that one set by --base-url is undone
    for block in blocks(page):
        assert re.fullmatch(r"python|console|text|\{.*", block.language), "it would not be run"
        if block.language == "python":
            ast.parse(block.text)
        for name, *arguments in lines(block.text) if block.language == "console" else []:
            if name == "causalpref":
                assert cli.main(arguments) == 0, capsys.readouterr().err
            elif name == "make":
                check_make(arguments)
            elif name == "pip":
                check_pip(arguments)
            else:
                assert block.not_run, f"nothing here runs {name}, so mark its block"


def check_make(arguments):
    makefile = (ROOT / "Makefile").read_text("utf-8")
    for name, is_variable, value in (argument.partition("=") for argument in arguments):
        assert (f"$({name})" if is_variable else f"\n{name}:") in makefile
        if name == "CHAPTERS":
            assert set(value.split()) <= {chapter.name for chapter in all_chapters()}


def check_pip(arguments):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert arguments[0] == "install"
    extras = re.findall(r"\[(\w+)\]", " ".join(arguments))
    assert set(extras) <= project["optional-dependencies"].keys()


def test_the_interface_page_asks_for_every_name():
    """Autodoc fills the page, but is told the names, and the signatures of the trainers."""
    from causalpref import Penalty, trainers

    def written(name):
        parameters = inspect.signature(getattr(trainers, name)).parameters.values()
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
        return f"trainers.{name}{bare}".replace(repr(Penalty()), "Penalty()")

    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    asked = re.findall(r"(?m)^\.\. auto\w+:: causalpref\.(\w+|trainers\..+)$", text)
    assert sorted(asked) == sorted([*causalpref.__all__, *map(written, trainers.__all__)])


def test_the_files_that_contributors_are_sent_to_exist():
    text = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    paths = re.findall(r"`([a-z]+/[a-z_/-]*(?:\.py|\.yml|\.md)?)`", text)
    homes = [ROOT, ROOT / "tests", *(path.parent for path in ROOT.glob("src/**/__init__.py"))]
    missing = {path for path in paths if not any((home / path).exists() for home in homes)}
    assert missing == {"builds/"}  # which is in the cache
