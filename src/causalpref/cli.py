"""The command line. Imports are late, so that help and refusals come quickly."""

import argparse
import json
import os
import re
import sys
import textwrap
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from causalpref.core.attributes import NAMES, find_attribute
from causalpref.core.errors import ChapterError, InputError, refusal

#: Each sets a parameter of the audit chapter.
_AUDIT_FLAGS: dict[str, dict[str, Any]] = {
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
    "--to-edit": {"metavar": "FILE", "help": "write a CSV sheet of responses for a person to edit"},
    "--edits": {
        "metavar": "FILE",
        "help": "that sheet, filled in, to correct the estimate",
    },
    "--batch": {"action": "store_const", "const": True, "help": "use the Batch API"},
    "--dry-run": {"action": "store_const", "const": True, "help": "count requests, and send none"},
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.command(arguments)
    except ChapterError as error:
        print(f"causalpref: {error}", file=sys.stderr)
        return 1
    except (InputError, OSError) as error:
        print(f"causalpref: {refusal(error) or error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("causalpref: stopped. Run it again to resume from the cache.", file=sys.stderr)
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="causalpref",
        description="Build and re-run an executable book on causal preference learning.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=version("causalpref"))
    commands = parser.add_subparsers(required=True, metavar="{book,list,run,audit}")

    running = argparse.ArgumentParser(add_help=False)
    running.add_argument(
        "--profile", default="small", metavar="P", help="smoke, small (the default) or paper"
    )
    running.add_argument(
        "--fresh",
        action="store_true",
        help="skip the recorded tables and kept runs; cached rewrites and scores are still used",
    )
    running.add_argument(
        "--backbone", metavar="MODEL", help="with --profile paper, a model in place of Llama-3-8B"
    )

    # No abbreviations: a flag added later would make them ambiguous and break scripts.
    book = commands.add_parser(
        "book", parents=[running], help="render the whole book", allow_abbrev=False
    )
    book.add_argument(
        "--out", type=Path, default=Path("_build/html"), metavar="DIR", help="default: _build/html"
    )
    book.add_argument(
        "--check", action="store_true", help="only report what a live run would find missing"
    )
    book.add_argument("--student", action="store_true", help="leave out the solutions")
    book.set_defaults(command=_book)

    listing = commands.add_parser("list", help="list the chapters, or one chapter's parameters")
    listing.add_argument("chapter", nargs="?", metavar="CHAPTER")
    listing.set_defaults(command=_list)

    changing = argparse.ArgumentParser(add_help=False, parents=[running])
    changing.add_argument(
        "-p",
        dest="changes",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; write a list as 0,10,20",
    )

    run = commands.add_parser(
        "run", parents=[changing], help="run one chapter and render its page", allow_abbrev=False
    )
    run.add_argument("chapter", metavar="CHAPTER")
    run.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets index.html, the executed notebook and results.json; or a sweep's sweep.csv",
    )
    run.add_argument(
        "--sweep",
        nargs=2,
        action="append",
        metavar=("NAME", "V1,V2,..."),
        help="run it for each value, and plot every claim against that parameter",
    )
    run.add_argument("--student", action="store_true", help="leave out the solutions")
    run.set_defaults(command=_run)

    audit = commands.add_parser(
        "audit",
        parents=[changing],
        help="measure an attribute's effect on your reward model",
        description="With no arguments, it replays an audit of flattery in a sample chat log. "
        "`causalpref list audit` names the further parameters that -p sets.",
        allow_abbrev=False,
    )
    audit.add_argument("dataset", nargs="?", metavar="FILE", help="responses, or a chat log")
    for flag, options in _AUDIT_FLAGS.items():
        audit.add_argument(flag, **options)
    audit.add_argument("--base-url", metavar="URL", help="the server of every openai:MODEL")
    audit.add_argument(
        "--out",
        type=Path,
        default=Path("_build/audit"),
        metavar="DIR",
        help="default: _build/audit",
    )
    audit.set_defaults(command=_audit)
    for each in (run, audit):  # else a list such as -0.5,0 is taken for a flag, until Python 3.14
        each._negative_number_matcher = re.compile(r"-\.?\d")
    return parser


def _book(arguments: argparse.Namespace) -> None:
    from causalpref.book.commands import build_book

    options = {name: getattr(arguments, name) for name in ("backbone", "check", "student")}
    build_book(arguments.profile, arguments.fresh, arguments.out, **options)
    print(
        "Nothing is missing."
        if arguments.check
        else f"The book is at {arguments.out / 'index.html'}"
    )


def _run(arguments: argparse.Namespace) -> None:
    if not arguments.sweep:
        _run_chapter(arguments.chapter, arguments.changes, arguments, arguments.student)
        return
    if len(arguments.sweep) > 1:
        raise InputError("A sweep varies one parameter. Set the others with -p.")
    chapter, changes = _chapter_and_changes(arguments.chapter, arguments.changes)

    from causalpref.book.commands import sweep_chapter

    options = arguments.profile, arguments.fresh, arguments.out, arguments.backbone
    parameter, values = arguments.sweep[0]
    sweep_chapter(chapter, changes, parameter, values, *options)
    print(f"The page is at {arguments.out / 'index.html'}")


def _audit(arguments: argparse.Namespace) -> None:
    changes = [*_audit_parameters(arguments), *arguments.changes]
    if arguments.base_url:
        # Not a parameter, since an address can hold a password and parameters are published.
        os.environ["OPENAI_BASE_URL"] = arguments.base_url
    _run_chapter("audit", changes, arguments)


def _audit_parameters(arguments: argparse.Namespace) -> list[tuple[str, Any]]:
    """Refuses now what needs no kernel to see."""
    if arguments.dataset and not (arguments.attribute and arguments.rewards):
        raise InputError("An audit of your own file needs --attribute and --reward.")
    if arguments.attribute is not None:
        find_attribute(arguments.attribute)
    if arguments.dataset:
        from causalpref.book.steps import Data

        Data(arguments.dataset).identity()
    names = [
        options.get("dest", flag[2:].replace("-", "_")) for flag, options in _AUDIT_FLAGS.items()
    ]
    given = [(name, getattr(arguments, name)) for name in ("dataset", *names)]
    return [(name, value) for name, value in given if value is not None]


def _chapter_and_changes(name: str, pairs: list[Any]) -> tuple[Any, dict[str, Any]]:
    from causalpref.book.running.chapters import find_chapter

    chapter, changes = find_chapter(name), dict(pairs)
    if len(changes) < len(pairs):
        names = [each for each, _ in pairs]
        raise InputError(f"{max(names, key=names.count)} is set twice. Write a list as 0,10,20.")
    return chapter, changes


def _run_chapter(
    name: str, pairs: list[Any], arguments: argparse.Namespace, student: bool = False
) -> None:
    chapter, changes = _chapter_and_changes(name, pairs)

    from causalpref.book.commands import run_chapter

    options = arguments.profile, arguments.fresh, arguments.out, arguments.backbone
    results = run_chapter(chapter, changes, *options, student)
    if "headline" in results:
        print(results["headline"])
    print(f"The page is at {arguments.out / 'index.html'}")


def _list(arguments: argparse.Namespace) -> None:
    from causalpref.book.running.chapters import all_chapters, find_chapter

    if arguments.chapter is None:
        chapters = all_chapters()
        width = max(len(chapter.name) for chapter in chapters)
        for chapter in chapters:
            print(f"{chapter.name:{width}}  {chapter.about['paper']}: {chapter.about['result']}")
        return
    for each in find_chapter(arguments.chapter).parameters.values():
        print(f"{each.name} = {json.dumps(each.default)}")
        for line in (each.meaning, f"Takes {each.takes}.", f"Changing it costs {each.cost}."):
            print(textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="    "))
