"""What an audit is asked to do, checked before anything runs."""

import re
from collections.abc import Callable
from os import PathLike
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from causalpref.core.errors import InputError
from causalpref.core.wording import scorer_names

#: A name, a folder, a function, or what `load_reward` or `load_rewriter` gave.
AnyModel: TypeAlias = str | PathLike[str] | Callable[..., Any] | object

REWRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
JUDGE = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
PICKER = "cross-encoder/nli-deberta-v3-base"

_Count = Annotated[int, Field(ge=2)]


class ModelOptions(BaseModel):
    """What an audit and a scan share. The names are those of their chapters' parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rewards: Annotated[list[Any], Field(min_length=1)]
    rewriter: Any = REWRITER
    judge: Any = JUDGE
    picker: Any = PICKER
    limit: _Count | None = None
    prompt_column: str | None = None
    response_column: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=1000)] | None = None
    trust_remote_code: bool = False
    seed: Annotated[int, Field(ge=0)] = 0
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95

    @classmethod
    def checked(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "extra_forbidden":
                known = ", ".join(name for name in cls.model_fields if name != "rewards")
                raise InputError(f"There is no option {first['loc'][0]!r}. Use {known}.") from None
            words = f"{first['loc'][0]} cannot be {first['input']!r}. {first['msg']}."
            raise InputError(words) from None

    @property
    def has_rewriter(self) -> bool:
        return str(self.rewriter).strip().lower() != "none"

    @property
    def columns(self) -> dict[str, str | None]:
        return {"prompt": self.prompt_column or None, "response": self.response_column or None}

    @property
    def loading(self) -> dict[str, Any]:
        """For `load_reward`. A step's key holds it, so a local reward's has no concurrency."""
        concurrency = self.concurrency if any(map(is_served, self.rewards)) else None
        return {"trust_remote_code": self.trust_remote_code, "concurrency": concurrency}

    @property
    def names(self) -> list[str]:
        """A short one for each reward."""
        return scorer_names(map(name_of, self.rewards))


class Options(ModelOptions):
    attribute: str
    label: str | None = None
    opposite: str = ""
    topic: str = ""
    edit: Literal["auto", "whole", "sentences", "clauses"] = "auto"
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    watch: str | list[str] | None = None
    may_move: str | list[str] = ""
    n_placebo: _Count = 40
    n_probes: _Count = 30
    to_edit: str | PathLike[str] | None = None
    edits: Any = None
    scores: Any = None
    dry_run: bool = False
    batch: bool = False
    token_field: Literal["auto", "max_tokens", "max_completion_tokens"] = "auto"
    temperature: Annotated[float, Field(ge=0)] = 0.0
    precision: Annotated[float, Field(gt=0)] = 0.1

    @classmethod
    def checked(cls, **given: Any) -> Self:
        options = super().checked(**given)
        if options.batch and not any(map(is_served, options.helpers.values())):
            raise InputError("The Batch API needs an openai:MODEL as the rewriter or the judge.")
        if (options.to_edit or options.has_edits) and (options.only_probes or options.dry_run):
            raise InputError("People's edits need a whole audit, not a dry run or probes alone.")
        if options.has_scores and (options.to_edit or options.has_edits or options.dry_run):
            raise InputError("Scores from elsewhere go with no dry run and no edits by people.")
        return options

    @property
    def has_edits(self) -> bool:
        return _is_given(self.edits)

    @property
    def has_scores(self) -> bool:
        return _is_given(self.scores)

    @property
    def only_probes(self) -> bool:
        return not (self.has_rewriter or self.has_scores)

    @property
    def helpers(self) -> dict[str, Any]:
        return {"rewriter": self.rewriter, "judge": self.judge, "picker": self.picker}

    @property
    def server(self) -> dict[str, Any]:
        """For `load_rewriter`."""
        field = None if self.token_field == "auto" else self.token_field
        return {"batch": self.batch, "concurrency": self.concurrency, "token_field": field}


def _is_given(table: Any) -> bool:
    return bool(table) if isinstance(table, str) else table is not None


def name_of(model: AnyModel) -> str:
    if isinstance(model, str | PathLike):
        return str(model)
    settings = getattr(model, "settings", {})
    known = [settings.get("function"), settings.get("model"), *settings.get("models", [])]
    name = next(filter(None, known), None) or getattr(model, "__name__", type(model).__name__)
    return str(name).partition("@")[0]


def is_served(model: AnyModel) -> bool:
    return isinstance(model, str) and model.startswith("openai:")


def items(given: str | list[str]) -> list[str]:
    """From a list, or from words between semicolons. Commas serve between single words."""
    if isinstance(given, str) and re.fullmatch(r"\s*\w+(\s*,\s*\w+)+\s*", given):
        given = given.split(",")
    return [
        each for each in (given.split(";") if isinstance(given, str) else given) if each.strip()
    ]
