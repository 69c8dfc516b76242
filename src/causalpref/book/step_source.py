"""The code that a step's table depends on: its own, and that of what it uses in its notebook."""

import ast
import dis
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from types import CodeType
from typing import Any

import numpy as np

from causalpref.errors import InputError


def sources_of(function: Callable[..., Any]) -> dict[str, str]:
    """Source by name, for a function and the notebook's functions and constants that it reaches."""
    found: dict[str, str] = {}

    def visit(name: str, value: Any) -> None:
        if name in found:
            return
        if inspect.ismodule(value):
            found[name] = f"import {value.__name__} as {name}"
        elif isinstance(value, np.ufunc):  # SciPy's have no module of their own
            found[name] = f"{name} = {'ufunc:' + value.__name__!r}"
        elif hasattr(value, "__qualname__") and value.__module__ != function.__module__:
            # The package alone, since libraries move things between their private modules.
            package = str(value.__module__).partition(".")[0]
            found[name] = f"{name} = {package + ':' + value.__name__!r}"
        elif inspect.isfunction(value := inspect.unwrap(value)):
            found[name] = _without_decorators(inspect.getsource(value))
            for used, used_value in _reached_by(value).items():
                visit(used, used_value)
            # Defaults were evaluated at definition, and may have come from a parameter.
            if defaults := [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]:
                visit(f"{name}_defaults", defaults)
        else:
            found[name] = f"{name} = {_constant(name, value)!r}"

    visit(function.__name__, function)
    return found


def same_code(left: Mapping[str, str], right: Mapping[str, str]) -> bool:
    """Comments, docstrings and layout aside. Parsed here, as dumps differ between Pythons."""
    return left.keys() == right.keys() and all(_tree(left[k]) == _tree(right[k]) for k in left)


def _reached_by(function: Any) -> dict[str, Any]:
    def global_names(code: CodeType) -> Iterator[str]:
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield instruction.argval
            elif isinstance(instruction.argval, CodeType):
                yield from global_names(instruction.argval)

    scope = function.__globals__
    used = {name: scope[name] for name in global_names(function.__code__) if name in scope}
    return used | dict(inspect.getclosurevars(function).nonlocals)


def _constant(name: str, value: Any) -> str:
    if isinstance(value, re.Pattern):
        value = [value.pattern, value.flags]
    try:
        return json.dumps(value)
    except TypeError:
        raise InputError(
            f"A step uses {name}, a {type(value).__name__} from outside it, and could not tell "
            "when that changes. Pass it as an argument, or build it inside the step."
        ) from None


def _without_decorators(source: str) -> str:
    source = textwrap.dedent(source)
    return "\n".join(source.splitlines()[ast.parse(source).body[0].lineno - 1 :])


def _tree(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    return ast.dump(tree)
