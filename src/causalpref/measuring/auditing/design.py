"""An audit's decisions before any rewriting: what is varied and watched, and on which rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.core.attributes import Attribute, find_attribute
from causalpref.core.errors import InputError
from causalpref.core.text_measures import median_words
from causalpref.measuring.auditing.options import REWRITER, Options, items

SMALLEST_ARM = 10
#: With fewer, the variation between prompts cannot be estimated to any purpose.
FEWEST_PROMPTS = 5


@dataclass(frozen=True)
class Design:
    target: Attribute
    watched: list[Attribute]
    #: The names of the attributes that may move with the target.
    allowed: list[str]
    #: Whether the file says which rows have the attribute.
    labelled: bool
    #: The rows drawn, with `cluster` if intervals are to allow for shared prompts.
    rows: pd.DataFrame
    #: The option of that name; "rule" where no model edits; "given" for scores from elsewhere.
    edit: str

    @classmethod
    def of(cls, drawn: pd.DataFrame, options: Options) -> "Design":
        cut = median_words(drawn["response"].tolist())
        target = find_attribute(options.attribute, options.opposite, cut, options.topic)
        # A rewriter that the user names is one that they want to see at work.
        is_default = isinstance(options.rewriter, str) and options.rewriter == REWRITER
        by_rule = options.edit == "auto" and target.rule == "markdown" and is_default
        usual = "" if options.judge is None else "sentiment"
        watch = items(usual if options.watch is None else options.watch)
        if by_rule and watch == ["sentiment"]:  # the rule keeps every word
            watch = []
        watched = [find_attribute(words, cut=cut) for words in watch]
        return cls(
            target,
            [each for each in watched if each.name not in (target.name, *target.includes)],
            [find_attribute(words, cut=cut).name for words in items(options.may_move)],
            bool(drawn["label"].notna().all()),
            with_clusters(drawn),
            "rule" if by_rule else options.edit,
        )

    @property
    def needs_judge(self) -> bool:
        return not all(each.rule for each in (self.target, *self.watched))

    @property
    def few_prompts(self) -> int:
        return few_prompts(self.rows)

    @property
    def about_rows(self) -> pd.DataFrame:
        return self.rows.filter(["row", "file_row", "prompt_text", "cluster"])


@dataclass(frozen=True)
class Arms:
    """The rows with the attribute, and those without it."""

    #: The rows to rewrite, in turn from each arm, so that the trial and the placebo see both.
    order: list[int]
    sizes: dict[int, int]
    #: Rows that the judge could not label.
    unread: list[int]
    #: The size of an arm that is too small to pass any check. The other identifies its own effect.
    left_out: int
    #: Each row's arm.
    w: dict[int, int]

    @classmethod
    def of(cls, found: pd.DataFrame) -> "Arms":
        is_read = found["w"].isin([0, 1])
        if (~is_read).sum() > len(found) / 2:
            raise InputError(
                f"The judge gave no answer for {(~is_read).sum()} of {len(found)} responses. Use "
                "one that answers yes or no and reads texts of this length, or name a column of "
                "labels."
            )
        arms = found[is_read]
        sizes = {w: int((arms["w"] == w).sum()) for w in (1, 0)}
        least, most = sorted(sizes.values())
        left_out = least if least < SMALLEST_ARM <= most / 2 else 0
        if left_out:
            arms = arms[arms["w"] == int(sizes[1] == most)]
        turns = arms.assign(turn=arms.groupby("w").cumcount()).sort_values(["turn", "row"])
        w = dict(zip(arms["row"], arms["w"].astype(int), strict=True))
        return cls(turns["row"].tolist(), sizes, found["row"][~is_read].tolist(), left_out, w)


def prompt_numbers(drawn: pd.DataFrame) -> NDArray[np.intp]:
    """A response with no prompt shares it with no other."""
    prompts = drawn["prompt_text"].fillna("").str.strip()
    return pd.factorize(prompts.astype(object).where(prompts != "", drawn["row"]))[0]


def few_prompts(drawn: pd.DataFrame) -> int:
    """How many prompts there are, if too few for an interval to speak of other prompts."""
    count = len(set(prompt_numbers(drawn)))
    return count if count < min(FEWEST_PROMPTS, len(drawn)) else 0


def with_clusters(drawn: pd.DataFrame) -> pd.DataFrame:
    numbers = prompt_numbers(drawn)
    is_clustered = FEWEST_PROMPTS <= len(set(numbers)) < len(drawn)
    return drawn.assign(cluster=numbers) if is_clustered else drawn
