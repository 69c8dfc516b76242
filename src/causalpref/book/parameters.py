"""A chapter's typed parameters: reading their cell, and converting what the user gave."""

import ast
import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_origin

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from causalpref.errors import InputError

Count = Annotated[int, Field(ge=2, le=1_000_000)]
Seed = Annotated[int, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Level = Annotated[float, Field(gt=0, lt=1)]
Percent = Annotated[int, Field(ge=0, le=100)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]

_TYPE_NAMES = {
    "Count": Count,
    "Level": Level,
    "Literal": Literal,
    "NonNegative": NonNegative,
    "Percent": Percent,
    "Positive": Positive,
    "Seed": Seed,
    "Share": Share,
}


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str
    default: Any
    meaning: str
    cost: str

    def convert(self, value: Any) -> Any:
        declared = eval(self.annotation, dict(_TYPE_NAMES))  # the chapter's own source, never input
        adapter = TypeAdapter(declared, config=ConfigDict(allow_inf_nan=False))
        is_list = get_origin(declared) is list
        try:
            converted = adapter.validate_python(
                _split(value) if is_list and isinstance(value, str) else value
            )
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
        else:
            if not is_list or (converted and len(set(converted)) == len(converted)):
                return converted
            reason = "A list needs at least one item, and no item twice"
        raise InputError(f"{self.name} is a {self.annotation} and cannot be {value!r}. {reason}.")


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
