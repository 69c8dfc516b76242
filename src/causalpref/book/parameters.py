"""A chapter's typed parameters: reading their cell, and converting what the user gave."""

import ast
import difflib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from causalpref.core.errors import InputError

Count = Annotated[int, Field(ge=2, le=1_000_000)]
#: How many studies a simulation draws, and the rows in each. `workload` multiplies them.
Draws = StudySize = Count
Concurrency = Annotated[int, Field(ge=1, le=1000)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]
Seed = Annotated[int, Field(ge=0)]
Rank = Annotated[int, Field(ge=0, le=1024)]
Retries = Annotated[int, Field(ge=0, le=10)]
Level = Annotated[float, Field(gt=0, lt=1)]
Percent = Annotated[int, Field(ge=0, le=100)]
Share = Annotated[float, Field(ge=0, le=1)]
Correlation = Annotated[float, Field(gt=-1, lt=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]

_LONGEST_LIST = 100
_COUNT = "a whole number from 2 to 1,000,000"
_TYPES: dict[str, tuple[Any, str]] = {
    "bool": (bool, "true or false"),
    "float": (float, "a number"),
    "int": (int, "a whole number"),
    "str": (str, "text"),
    "Concurrency": (Concurrency, "a whole number from 1 to 1,000"),
    "Correlation": (Correlation, "a number strictly between -1 and 1"),
    "Count": (Count, _COUNT),
    "Draws": (Draws, _COUNT),
    "Level": (Level, "a number strictly between 0 and 1"),
    "NonNegative": (NonNegative, "a number of 0 or more"),
    "Percent": (Percent, "a whole number from 0 to 100"),
    "Positive": (Positive, "a number above 0"),
    "Rank": (Rank, "a whole number from 0 to 1,024"),
    "Repeats": (Repeats, "a whole number from 1 to 10,000"),
    "Retries": (Retries, "a whole number from 0 to 10"),
    "Seed": (Seed, "a whole number of 0 or more"),
    "Share": (Share, "a number from 0 to 1"),
    "StudySize": (StudySize, _COUNT),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    meaning: str
    cost: str

    @property
    def takes(self) -> str:
        item = self._item_type()[1]
        return f"up to {_LONGEST_LIST} different values, each {item}" if self.is_list else item

    def convert(self, value: Any) -> Any:
        adapter = TypeAdapter(self._item_type()[0], config=ConfigDict(allow_inf_nan=False))
        with suppress(ValidationError):
            if not self.is_list:
                return adapter.validate_python(value)
            given = _split(value) if isinstance(value, str) else value
            items = [adapter.validate_python(item) for item in given]
            if 0 < len(items) == len(set(items)) <= _LONGEST_LIST:
                return items
        raise InputError(f"{self.name} cannot be {value!r}. It takes {self.takes}.")

    @property
    def is_list(self) -> bool:
        return self.annotation.startswith("list[")

    def _item_type(self) -> tuple[Any, str]:
        name = self.annotation[len("list[") : -1] if self.is_list else self.annotation
        if name.startswith("Literal["):
            choices = tuple(ast.literal_eval(name.removeprefix("Literal")))
            return Literal[choices], f"one of {', '.join(choices)}"
        if name not in _TYPES:
            raise unknown_name("parameter type", name, [*_TYPES, "Literal[...]"])
        return _TYPES[name]


def parse_parameters(cell: str) -> dict[str, Parameter]:
    """Read lines of ``name: type = default``, each under ``# Meaning. Cost: what it takes.``"""
    lines, parameters, previous_end = cell.splitlines(), {}, 0
    for node in ast.parse(cell).body:
        above = lines[previous_end : node.lineno - 1]
        meaning, _, cost = " ".join(line.lstrip("# ") for line in above).partition("Cost:")
        if not (isinstance(node, ast.AnnAssign) and node.value and meaning.strip() and cost):
            raise InputError(
                f"{lines[node.lineno - 1]!r} in the parameters cell needs a type, a default, and "
                "above it a comment of the form '# Meaning. Cost: seconds.'"
            )
        name = ast.unparse(node.target)
        parameters[name] = Parameter(
            name,
            ast.unparse(node.annotation),
            ast.literal_eval(node.value),
            meaning.strip(),
            cost.strip().rstrip("."),
        )
        previous_end = node.end_lineno or node.lineno
    return parameters


def convert_all(parameters: Mapping[str, Parameter], given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter's value: the given one in its declared type, else the default."""
    for name in given:
        if name not in parameters:
            raise unknown_name("parameter", name, list(parameters))
    return {name: each.convert(given.get(name, each.default)) for name, each in parameters.items()}


def swept_values(parameters: Mapping[str, Parameter], name: str, given: str) -> list[Any]:
    """Values between commas, or in JSON. For a list, each is one item or a JSON list of them."""
    if name not in parameters:
        raise unknown_name("parameter", name, list(parameters))
    parameter, items = parameters[name], _split(given)
    if parameter.is_list:
        items = [item if isinstance(item, list) else [item] for item in items]
    values = [parameter.convert(item) for item in items[: _LONGEST_LIST + 1]]
    if not 2 <= len(values) == len(set(map(repr, values))) <= _LONGEST_LIST:
        raise InputError(
            f"A sweep of {name} takes from 2 to {_LONGEST_LIST} different values, such as 1,2,3."
        )
    return values


def unknown_name(kind: str, name: str, valid: list[str]) -> InputError:
    close = difflib.get_close_matches(name.lower(), valid, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return InputError(f"There is no {kind} {name!r}.{hint} Valid names: {', '.join(valid)}.")


def _split(text: str) -> Any:
    """A JSON list, or items between commas."""
    try:
        parsed = json.loads(text)
    except ValueError:
        parsed = None
    if isinstance(parsed, list):
        return parsed
    return [item.strip(" '\"") for item in text.strip("[] ").split(",") if item.strip()]
