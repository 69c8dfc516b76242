"""Steps: the parts of a chapter that need a model or a download, and whose tables are recorded."""

import functools
import inspect
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from causalpref.book.step_source import sources_of
from causalpref.core.errors import InputError
from causalpref.core.manifest import digest, manifest
from causalpref.core.paths import ROOT
from causalpref.data.public import load_dataset, rows_hash
from causalpref.models.checkpoints import file_hash
from causalpref.models.specs import fingerprints


@dataclass(frozen=True)
class Data:
    """A step's data: a public data set's name, ``sample/NAME``, or a user's file."""

    name: str

    @property
    def is_sample(self) -> bool:
        return self.name.startswith("sample/") and self._sample_path.is_file()

    def load(self, **columns: str | None) -> pd.DataFrame:
        """`columns` are those of `read_responses`."""
        from causalpref.data.readers import read_responses

        if self.name in manifest()["datasets"]:
            return load_dataset(self.name)
        return read_responses(self._sample_path if self.is_sample else self.name, **columns)

    def preferences(self, **columns: str | None) -> pd.DataFrame:
        """The same, for pairs. `columns` are those of `read_preferences`."""
        from causalpref.data.readers import read_preferences

        if self.name not in manifest()["datasets"]:
            return read_preferences(self._sample_path if self.is_sample else self.name, **columns)
        table = load_dataset(self.name)
        if "chosen" not in table:
            raise InputError(f"The data set {self.name} holds no preference pairs.")
        return table

    def either(self) -> pd.DataFrame:
        """A public data set as it is, or a user's file of pairs."""
        return self.load() if self.name in manifest()["datasets"] else self.preferences()

    def identity(self) -> Any:
        if entry := manifest()["datasets"].get(self.name):
            return [self.name, entry["rows_sha256"] or entry["base_url"]]
        if self.is_sample:
            paired = self.name == "sample/comparisons"
            return [self.name, rows_hash(self.preferences() if paired else self.load())]
        if not Path(self.name).expanduser().is_file():
            raise InputError(
                f"{self.name!r} is neither a file nor one of the data sets "
                f"{', '.join(manifest()['datasets'])}."
            )
        return ["file", file_hash(Path(self.name).expanduser())]

    @property
    def _sample_path(self) -> Path:
        return ROOT / "data" / f"{self.name}.jsonl"


@dataclass(frozen=True)
class Model:
    """A step's reward, rewriter or encoder. The step gets `spec`, and its key the revision."""

    spec: str


@dataclass(frozen=True)
class Each:
    """Values of one column of a step's table. The step gets them as a list."""

    column: str
    values: Iterable[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", list(self.values))


@dataclass(frozen=True, eq=False)
class Call:
    """A step with its arguments. Nothing runs until `Page.tables` asks for it."""

    function: Callable[..., pd.DataFrame]
    arguments: dict[str, Any]
    over: tuple[str, ...]
    keep: tuple[str, ...]
    repeatable: bool
    seconds_each: float | None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def reads(self) -> list["Call"]:
        return [value for value in self.arguments.values() if isinstance(value, Call)]

    def lineage(self) -> list["Call"]:
        """This call and all that it depends on, each after those it reads."""
        return list(dict.fromkeys([*(c for read in self.reads for c in read.lineage()), self]))

    @property
    def is_repeatable(self) -> bool:
        return all(call.repeatable for call in self.lineage())

    @property
    def selection(self) -> dict[str, list[Any]]:
        """The rows that were asked for, in the columns along which the table can be cut."""
        return {column: values for column, values in self._units().items() if column in self.over}

    @property
    def seconds(self) -> float | None:
        if self.seconds_each is None:
            return None
        return self.seconds_each * math.prod(map(len, self._units().values()))

    def inputs(self) -> dict[str, Any]:
        """All that decides the table, other than its code and its selection."""
        described = {name: _describe(value) for name, value in self.arguments.items()}
        whole = {c: values for c, values in self._units().items() if c not in self.over}
        try:
            return dict(json.loads(json.dumps({"arguments": described, "whole": whole})))
        except TypeError as error:
            raise InputError(
                f"Step {self.name} takes plain values, Data, Model, Each and other steps: {error}"
            ) from None

    @functools.cached_property
    def key(self) -> str:
        return digest([self.name, self.inputs(), self.over, self.keep, self.repeatable])

    def code(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for call in self.lineage():
            found |= sources_of(call.function, _dataclasses(list(call.arguments.values())))
        return found

    def narrowed(self, choose: Callable[[list[Any]], list[Any]]) -> "Call":
        """The same call on fewer rows, with the same key."""
        fixed = {c for call in self.lineage() for c in call._units() if c not in call.over}

        def narrow(value: Any) -> Any:
            if isinstance(value, Each) and value.column not in fixed:
                return Each(value.column, choose(list(value.values)))
            if isinstance(value, Call):
                return replace(value, arguments={k: narrow(v) for k, v in value.arguments.items()})
            return value

        return narrow(self)

    def _units(self) -> dict[str, list[Any]]:
        own = [{v.column: list(v.values)} for v in self.arguments.values() if isinstance(v, Each)]
        units: dict[str, list[Any]] = {}
        for given in own + [read.selection for read in self.reads]:
            for column, values in given.items():
                if units.setdefault(column, values) != values:
                    raise InputError(f"Step {self.name} was given two selections of {column!r}.")
        return units


def step(
    over: Iterable[str] = (),
    keep: Iterable[str] = (),
    repeatable: bool = True,
    seconds_each: float | None = 0.0,
) -> Callable[[Callable[..., pd.DataFrame]], Callable[..., Call]]:
    """Mark a function that returns a table as a step.

    Parameters
    ----------
    over
        Columns along which the table can be cut: the rows for one value must not depend on
        which other values were asked for. The first names the independent units.
    keep
        Columns of strings to record. All others count as text, and only later steps see them.
    repeatable
        False for generation and training, which give another table on another machine.
    seconds_each
        Rough time on two cores for each combination of `Each` values. None, if it depends too much
        on the reader's texts and models to be told beforehand.
    """

    def decorate(function: Callable[..., pd.DataFrame]) -> Callable[..., Call]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Call:
            bound = inspect.signature(function).bind(*args, **kwargs)
            bound.apply_defaults()
            arguments = dict(bound.arguments)
            return Call(function, arguments, tuple(over), tuple(keep), repeatable, seconds_each)

        return call

    return decorate


def join(left: pd.DataFrame, right: pd.DataFrame, on: list[str]) -> pd.DataFrame:
    """Join two steps' tables row for row, refusing rows that come from different rewrites."""
    hashes = [name for name in left if name in right and str(name).endswith("_hash")]
    joined = left.merge(right, on=[*on, *hashes], validate="1:1")
    if not len(joined) == len(left) == len(right):
        raise InputError(
            "These tables hold different rows or different generations of rewrites. "
            "Ask for them in one call of page.tables."
        )
    return joined


def _dataclasses(value: Any) -> list[type]:
    """The key holds their fields, and not their methods."""
    if isinstance(value, list):
        return [kind for item in value for kind in _dataclasses(item)]
    return [type(value)] if is_dataclass(value) else []


def _describe(value: Any) -> Any:
    if isinstance(value, Call):
        return {"step": value.key}
    if isinstance(value, Data):
        return {"data": value.identity()}
    if isinstance(value, Model):
        return {"model": fingerprints(value.spec)}
    if isinstance(value, Each):
        return {"each": value.column}
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, list):
        return [_describe(item) for item in value]
    if isinstance(value, dict):  # as pairs, since order can matter and keys need not be strings
        return {"dict": list(value.items())}
    return value
