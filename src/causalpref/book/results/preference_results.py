"""What the checks of a preference file found, in words and as a figure."""

import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from scipy import stats

from causalpref.book import figures
from causalpref.book.claims import Claim
from causalpref.book.figures import Plot
from causalpref.book.markup import plain
from causalpref.core.intervals import Interval
from causalpref.core.wording import listed, number

_MOST_PAIRS_NAMED, _MOST_IN_HEATMAP, _LONGEST_LABEL = 5, 8, 16
_MOST_WINNERS = 3
#: Length gets advice of its own when its win rate is this far from one half.
_LENGTH_LEAD = 0.1
#: Chance puts an estimate this many standard errors out about once in a hundred times.
_SURPRISING_ERRORS = 2.6


def clear_winners(alone: pd.DataFrame, level: float) -> pd.DataFrame:
    """The win rates that are clearly not one half, corrected for their number; clearest first."""
    errors = (alone["weight"] / alone["weight_error"]).abs()
    is_clear = errors > stats.norm.isf((1 - level) / 2 / len(alone))
    return alone.loc[errors[is_clear].sort_values(ascending=False).index]


def winners_verdict(winners: pd.DataFrame, joint: pd.DataFrame) -> str:
    """What the raters favour. `joint` holds the win rates with the other attributes equal."""
    if winners.empty:
        return "**No measured attribute clearly wins or loses.**"
    name, rate = winners.index[0], Interval.of(winners.iloc[0])
    who = "The longer response" if name == "length" else f"The response with more {plain(name)}"
    rest = winners.index[1:]
    others = joint.loc[rest].query("ci_low > 0.5 or ci_high < 0.5").head(_MOST_WINNERS)
    also = listed(f"{plain(n)} ({each:.0%})" for n, each in others["estimate"].items())
    words = f"**{who} wins {rate:.0%} of the pairs that differ in that way.**"
    return words + f" Other clear win rates, with all else equal: {also}." * bool(len(others))


def length_advice(winners: pd.DataFrame) -> Iterator[str]:
    if "length" in winners.index and abs(winners["estimate"]["length"] - 0.5) >= _LENGTH_LEAD:
        rate = float(winners["estimate"]["length"])
        wins, loses = ("longer", "shorter")[:: 1 if rate > 0.5 else -1]
        yield (
            f"**Length predicts the choice: the {wins} response wins {max(rate, 1 - rate):.0%} of "
            f"the time.** A reward model will learn to pay for that. If you do not want it to, "
            f"collect pairs of equal length, and pairs in which the {loses} response is the better."
        )


def overlap_verdict(together: pd.DataFrame, claim: Claim) -> str:
    """`together` is from `attribute_pairs`, and `claim` says that no correlation is too large."""
    if together.empty:
        return "**Only one attribute varies enough to check**, so correlation was not tested."
    top, limit = together.iloc[0], claim.region[1]
    verdict = claim.by_verdict(
        "No two measured attributes are strongly correlated",
        "Some attributes are strongly correlated",
        "It is not clear whether any attributes are strongly correlated",
    )
    return (
        f"**{verdict}**: the largest correlation, between {plain(top['first'])} and "
        f"{plain(top['second'])}, is {claim.interval:.2f} in size, "
        f"and our own threshold is {limit:g}."
    )


def group_verdict(claims: Mapping[str, Claim], counts: Mapping[str, int]) -> str:
    """On the column that the prompt predicts best. `counts` holds the numbers of groups."""
    if not claims:
        return "**Confounding could not be checked**, since no usable column groups the raters."
    ranked = sorted(claims, key=lambda column: -claims[column].interval.ci_low)
    worst = next((column for column in ranked if claims[column].verdict != "agrees"), ranked[0])
    words = _guessed(worst, claims[worst], counts[worst])
    if _gives_away(claims[worst]):
        words += " This is confounding if the column records the raters, or what they judged."
    return words


def relabelled_verdict(original: Claim, relabelled: Claim) -> str:
    """On HH-RLHF, whose pairs were judged for one of two objectives, and later for one again."""
    if _gives_away(original):
        before = "This data's original labels were confounded"
    elif original.verdict == "agrees":
        before = "The original labels show no confounding"
    else:
        before = "It is not clear whether the original labels were confounded"
    after = "show no such fault" if relabelled.verdict == "agrees" else "may have that fault"
    return (
        f"**{before}**: from the prompt alone, we can guess whether its rater judged helpfulness "
        f"or harmlessness {_accuracy(original, 2)} of the time, where chance is 50%. The new "
        f"labels from GPT-3.5, which this page uses, {after}: {_accuracy(relabelled, 2)}."
    )


def shuffle_warning(column: str, gain: Interval, level: float) -> str:
    """For a shuffled control whose interval misses zero."""
    errors = abs(gain.estimate) / gain.std_error if gain.std_error else math.inf
    meaning = f"About {1 - level:.0%} of shuffles miss by chance."
    if errors > _SURPRISING_ERRORS:
        meaning = (
            "That is more than chance explains well, so the intervals may be too narrow. Treat a "
            f"gain of {number(abs(gain.estimate), 1)} points or less as noise."
        )
    return (
        f"**The shuffled control for {plain(column)} misses zero**, by {number(errors, 1)} "
        f"standard errors. {meaning} Another `seed` gives another shuffle."
    )


def overlap_advice(together: pd.DataFrame, claim: Claim) -> Iterator[str]:
    limit = claim.region[1]
    close = together[together["correlation"].abs() > limit]
    for row in close.head(_MOST_PAIRS_NAMED).to_dict("records"):
        way = "more of one and less of the other" if row["correlation"] > 0 else "more of both"
        yield (
            f"**{plain(row['first'])} and {plain(row['second'])} are strongly correlated** "
            f"({number(row['correlation'])}). Only {1 - row['together']:.0%} of the "
            f"{row['pairs']:,} pairs that differ in either tell them apart. Collect pairs in which "
            f"a response has {way}, or edit one while keeping the other. Hold some out as a test "
            "set."
        )
    if (more := len(close) - _MOST_PAIRS_NAMED) > 0:
        yield f"The table of correlations has {more} more beyond the limit."
    if together.empty:
        yield "**Only one attribute varies enough to check.** Add keywords or ratings."
    elif close.empty:
        doubt = " With so few pairs, the true figure may still be past that limit."
        words = f"**No two measured attributes have a correlation beyond {limit:g}.**"
        yield words if claim.interval.ci_high < limit else words + doubt


def evidence_advice(
    lacking: "pd.Series[float]", decided: list[str], rare: list[str], precision: float, fewest: int
) -> Iterator[str]:
    """`lacking` holds the effective pairs that each attribute still needs."""
    if len(short := lacking[lacking > 0].sort_values()):
        needs = listed(f"{math.ceil(n):,} for {plain(name)}" for name, n in short.items())
        yield (
            "**Some attributes have too little evidence of their own.** To know each win rate "
            f"within {precision:g} percentage points, add about this many pairs that differ in "
            f"that attribute alone: {needs}."
        )
    if decided:
        yield (
            "**Length or other attributes already decide nearly every pair that differs in "
            f"{names(decided)}.** So these labels cannot say what raters think of "
            f"{'it' if len(decided) == 1 else 'them'}. Collect pairs of similar length that differ "
            "in one way alone."
        )
    if rare:
        yield (
            f"**The pairs say almost nothing about {names(rare)}**: fewer than {fewest} differ in "
            "that way. Whatever a model makes of it will be an accident. Add pairs if that "
            "matters to you."
        )


def group_advice(
    column: str, claim: Claim, count: int, disputed: Mapping[str, "pd.Series[float]"]
) -> str:
    """`disputed` holds each group's win rate, for the attributes on which they clearly differ."""
    split = [f"{plain(n)} ({each.min():.0%} to {each.max():.0%})" for n, each in disputed.items()]
    rates = "The groups do not clearly differ in any measured attribute's win rate."
    if split:
        rates = f"The groups differ in the win rate of {listed(split)}."
    if _gives_away(claim):
        remedy = (
            "If this column says who rated, or what for, have each group rate a random share of "
            "the others' prompts, and give the column to the model. If it only sorts the prompts, "
            "this is to be expected."
        )
    elif claim.verdict == "agrees":
        remedy = "Keep giving out prompts as you do."
    else:
        remedy = "More pairs would tell, and giving out prompts at random would settle it."
    return f"{_guessed(column, claim, count)} {rates} {remedy}"


def unchecked_advice(unusable: list[str], any_column: bool, fewest: int) -> Iterator[str]:
    if unusable:
        yield (
            f"**{names(unusable)} could not be checked**: that needs two groups with {fewest} "
            "prompts each."
        )
    if not any_column:
        yield (
            "**Confounding could not be checked**, since no column says who rated each pair or "
            "for what. Name one with `group_columns`, or start to record it."
        )


def heatmap(matrix: pd.DataFrame) -> Plot:
    """Of the attributes that are most correlated with some other."""
    closest = (matrix.abs() - np.eye(len(matrix))).max().nlargest(_MOST_IN_HEATMAP).index
    shown = [name for name in matrix.columns if name in closest]
    part, labels = matrix.loc[shown, shown], list(map(cut, shown))
    axes = figures.new_figure(height=4.0)
    sns.heatmap(
        part,
        ax=axes,
        annot=part.map(lambda value: number(value, 1)),
        fmt="",
        annot_kws={"size": 8},
        cmap="vlag",
        vmin=-1,
        vmax=1,
        cbar=False,
        mask=np.triu(np.ones(part.shape, dtype=bool), 1),
        xticklabels=labels,
        yticklabels=labels,
    )
    axes.tick_params(axis="y", rotation=0)
    largest = np.abs(np.triu(part.to_numpy(), 1)).max()
    return Plot(
        axes,
        f"A grid of correlations between attributes. The largest has size {number(largest)}.",
        f"The {len(shown)} most correlated of the {len(matrix)} attributes that differ often "
        "enough to check. Near 1 or −1, the response with more of one nearly always has more, or "
        "less, of the other, and the pairs cannot tell the two apart.",
    )


def names(attributes: Iterable[str]) -> str:
    return listed(map(plain, attributes))


def _gives_away(claim: Claim) -> bool:
    return claim.interval.ci_low > claim.region[1]


def _guessed(column: str, claim: Claim, count: int) -> str:
    if _gives_away(claim):
        verdict = "The prompt gives away"
    elif claim.verdict == "agrees":
        verdict = "The prompt's words say little about"
    else:
        verdict = "It is not clear whether the prompt gives away"
    return (
        f"**{verdict} the column “{plain(column)}”**: a classifier guesses it right "
        f"{_accuracy(claim, count)} of the time, where chance is {100 / count:.0f}%."
    )


def _accuracy(claim: Claim, count: int) -> str:
    gain, chance = claim.interval, 100 / count
    low, high = (number(chance + each, 0) for each in (gain.ci_low, gain.ci_high))
    return f"{chance + gain.estimate:.0f}% [{low}%,\N{NO-BREAK SPACE}{high}%]"


def cut(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
