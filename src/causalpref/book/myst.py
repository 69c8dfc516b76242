"""Finding and replacing the directives, labels and roles of MyST, the book's Markdown."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise, takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.myst_blocks import myst_block_plugin
from mdit_py_plugins.myst_role.index import myst_role

Span = tuple[int, int]


class Directive(NamedTuple):
    kind: str
    title: str
    label: str
    body: str
    lines: Span


class Heading(NamedTuple):
    label: str
    title: str
    #: Those of its label.
    lines: Span


def directives(text: str) -> list[Directive]:
    found = []
    for token in _BLOCKS.parse(text):
        if token.type == "fence" and token.info.startswith("{"):
            kind, _, title = token.info[1:].partition("}")
            lines = token.content.split("\n")
            options = list(takewhile(lambda line: line.startswith(":"), lines))
            label = dict(line[1:].partition(":")[::2] for line in options).get("label", "")
            body = "\n".join(lines[len(options) :])
            found.append(Directive(kind, title.strip(), label.strip(), body.strip(), _span(token)))
    return found


def ends_in_solution(text: str, starts_in_one: bool) -> bool:
    """A solution with code opens in one Markdown cell and ends in a later one."""
    marks = [each.kind for each in directives(text) if each.kind.startswith("solution-")]
    return marks[-1] == "solution-start" if marks else starts_in_one


def labelled_headings(text: str) -> list[Heading]:
    tokens = [each for each in _BLOCKS.parse(text) if each.type != "heading_open"]
    return [
        Heading(label.content, title.content, _span(label))
        for label, title in pairwise(tokens)
        if label.type == "myst_target" and title.type == "inline"
    ]


def with_lines_replaced(text: str, changes: Iterable[tuple[Span, list[str]]]) -> str:
    lines = text.split("\n")
    for (start, end), new in sorted(changes, reverse=True):
        lines[start:end] = new
    return "\n".join(lines)


def with_roles_replaced(text: str, replace: Callable[[str, str], str | None]) -> str:
    """`replace` gets a role's name and content, and returns None to leave it as it is."""
    bodies = [each.body for each in directives(text)]
    for part in (text, *bodies):
        for token in (child for block in _INLINE.parse(part) for child in block.children or ()):
            if token.type == "myst_role" and (new := replace(token.meta["name"], token.content)):
                # The parser drops the indentation of a list item's later lines.
                source = r"\n[ \t]*".join(map(re.escape, token.markup.split("\n")))
                text = new.join(re.split(source, text))
    return text


def _span(token: Token) -> Span:
    start, end = token.map or (0, 0)
    return start, end


def _role_with_source(state: StateInline, silent: bool) -> bool:
    start = state.pos
    found = myst_role(state, silent)
    if found and not silent:
        state.tokens[-1].markup = state.src[start : state.pos]
    return found


_BLOCKS = MarkdownIt().use(myst_block_plugin).disable("inline")
_INLINE = MarkdownIt().use(myst_block_plugin)
_INLINE.inline.ruler.before("backticks", "myst_role", _role_with_source)
