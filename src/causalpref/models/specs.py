"""The strings that name a reward or a rewriter in a parameter or on the command line."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from causalpref.core.errors import InputError
from causalpref.core.manifest import digest
from causalpref.core.own_code import own_hashes, run_script
from causalpref.core.paths import ROOT, shipped_heads
from causalpref.models.checkpoints import file_hash, locate

BOOK = "book:"
LOG_RATIO = "logratio:"
OPENAI = "openai:"
PYTHON = "python:"
VLLM = "vllm:"

HEAD_CARD = "head.json"
HEAD_WEIGHTS = "head.safetensors"


def is_download(spec: str) -> bool:
    """Whether it names one model on Hugging Face."""
    prefixed = spec.startswith((BOOK, LOG_RATIO, OPENAI, PYTHON, VLLM))
    return not prefixed and not Path(spec).expanduser().is_dir()


def split_label(spec: str) -> tuple[str, str | None]:
    """``NAME#LABEL`` names one output of a classifier."""
    name, mark, label = spec.rpartition("#")
    return (name, label) if mark and not Path(spec).expanduser().is_dir() else (spec, None)


def head_folder(name: str | os.PathLike[str]) -> Path | None:
    """The folder of a saved head or of ``book:NAME``, and None for any other model."""
    if isinstance(name, str) and name.startswith(BOOK):
        heads = shipped_heads()
        if name.removeprefix(BOOK) not in heads:
            raise InputError(f"There is no {name}. The book ships {', '.join(heads)}.")
        return heads[name.removeprefix(BOOK)]
    folder = Path(name).expanduser()
    return folder if (folder / HEAD_CARD).is_file() else None


def log_ratio_names(spec: str) -> tuple[str, str]:
    names = [name.strip() for name in spec.removeprefix(LOG_RATIO).split("+")]
    if len(names) != 2:
        raise InputError(f"Write {LOG_RATIO}TUNED+REFERENCE with two models, not {spec!r}.")
    return names[0], names[1]


def model_and_url(spec: str) -> tuple[str, str]:
    model, _, url = spec.removeprefix(VLLM).partition("@")
    if not (model and url.startswith(("http://", "https://"))) or set("@?") & set(url):
        raise InputError(f"Write {VLLM}MODEL@http://HOST:PORT, with any key in VLLM_API_KEY.")
    return model, url


def model_and_rubric(spec: str) -> tuple[str, str | None]:
    """From ``openai:MODEL``, or ``openai:MODEL#FILE`` with a judge's rubric in that file."""
    model, _, file = spec.removeprefix(OPENAI).partition("#")
    try:
        return model, Path(file).expanduser().read_text("utf-8-sig") if file else None
    except (OSError, UnicodeError) as error:
        raise InputError(f"The rubric {file} must be a text file in UTF-8: {error}") from None


def load_function(spec: str) -> Callable[..., Any]:
    file, name = _function_address(spec)
    function = run_script(file).get(name)
    if not callable(function):
        raise InputError(f"{file} defines no function named {name!r}.")
    return function


def fingerprints(spec: str) -> list[str]:
    """What identifies each model that a spec names."""
    if spec.startswith(LOG_RATIO):
        return [locate(name).fingerprint for name in log_ratio_names(spec)]
    if spec.startswith(PYTHON):
        file, name = _function_address(spec)
        helpers = own_hashes(file.read_text("utf-8", errors="replace"), beside=file)
        content = digest([file_hash(file), helpers]) if helpers else file_hash(file)
        return [f"{PYTHON}{name}@{content}"]
    if spec.startswith(OPENAI):
        model, rubric = model_and_rubric(spec)
        return [OPENAI + model + (f"#{digest(rubric)}" if rubric else "")]
    if spec.startswith(VLLM):
        return [VLLM + "@".join(model_and_url(spec))]
    name, label = split_label(spec)
    if folder := head_folder(name):
        files = digest([file_hash(file) for file in sorted(folder.glob("head.*"))])
        fingerprint = f"{name}@{files}" if name.startswith(BOOK) else files
    else:
        fingerprint = locate(name).fingerprint
    return [fingerprint + (f"#{label}" if label else "")]


def _function_address(spec: str) -> tuple[Path, str]:
    file, _, name = spec.removeprefix(PYTHON).rpartition(":")
    if file.startswith("sample/") and (ROOT / "data" / file).is_file():
        return ROOT / "data" / file, name
    if not Path(file).expanduser().is_file():
        raise InputError(f"Write {PYTHON}FILE.py:FUNCTION with a file that exists, not {spec!r}.")
    return Path(file).expanduser(), name
