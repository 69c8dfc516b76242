"""The flags of `causalpref audit`, each of which sets a parameter of the audit chapter."""

import argparse
from pathlib import Path
from typing import Any

from causalpref.builtin_attributes import NAMES, find_attribute
from causalpref.errors import InputError

_FLAGS: dict[str, dict[str, Any]] = {
    "--attribute": {"metavar": "A", "help": f"{', '.join(NAMES)}, or a sentence in plain words"},
    "--reward": {
        "metavar": "R",
        "dest": "rewards",
        "action": "append",
        "help": "the reward model; give it again to compare several",
    },
    "--rewriter": {
        "metavar": "W",
        "help": "an instruction model, openai:MODEL, or none for probes",
    },
    "--judge": {"metavar": "J", "help": "an entailment or instruction model, or openai:MODEL"},
    "--label": {"metavar": "L", "help": "COLUMN, COLUMN=VALUE or COLUMN>=NUMBER; else the judge"},
    "--limit": {"metavar": "N", "help": "the most rows to use (200)"},
    "--retries": {"metavar": "N", "help": "further attempts at a failed flip (2)"},
    "--batch": {"action": "store_const", "const": True, "help": "use the Batch API"},
    "--dry-run": {"action": "store_const", "const": True, "help": "count requests, and send none"},
}


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", nargs="?", metavar="FILE", help="responses, or a chat log")
    for flag, options in _FLAGS.items():
        parser.add_argument(flag, **options)
    parser.add_argument("--base-url", metavar="URL", help="the server of every openai:MODEL")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("_build/audit"),
        metavar="DIR",
        help="default: _build/audit",
    )


def as_parameters(arguments: argparse.Namespace) -> list[tuple[str, Any]]:
    """Refuses now what needs no kernel to see."""
    if arguments.dataset and not (arguments.attribute and arguments.rewards):
        raise InputError("An audit of your own file needs --attribute and --reward.")
    if arguments.attribute is not None:
        find_attribute(arguments.attribute)
    if arguments.dataset:
        from causalpref.book.steps import Data

        Data(arguments.dataset).identity()
    names = [options.get("dest", flag[2:].replace("-", "_")) for flag, options in _FLAGS.items()]
    given = [(name, getattr(arguments, name)) for name in ("dataset", *names)]
    return [(name, value) for name, value in given if value is not None]
