"""Tables and passages on the effects of real attributes. None of them computes an estimate."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from causalpref.book.claims import published
from causalpref.book.markup import ESTIMATORS
from causalpref.book.results.check_results import checks_table, in_brief
from causalpref.book.tidy_frames import pick, pivoted, where
from causalpref.core.wording import listed, number, with_interval
from causalpref.measuring.rewrite_checks import Check

#: The checks of each attribute's rewrites, by attribute and scorer.
Checks = Mapping[tuple[str, str], list[Check]]
_VERSIONS = ("original", "rewrite", "rewrite_of_rewrite")
_COUNTS = ("none", "one", "two", "three", "four")
_PAPERS_MODELS = "FsfairX|OffsetBias|ArmoRM"
#: The paper's claims about OffsetBias: an attribute, a signed sum of its estimates, and the words.
OFFSET_BIAS = {
    "offsetbias-corrects-less": (
        "length",
        {("naive", "FsfairX"): 1, ("naive", "OffsetBias"): -1}
        | {("RATE", "FsfairX"): -1, ("RATE", "OffsetBias"): 1},
        "By the authors' estimates, OffsetBias lowers the naive effect of length by more than it "
        "lowers RATE's (in SD; as shares of FsfairX's effects, the two falls are alike).",
    ),
    "offsetbias-penalises-complexity": (
        "complexity",
        {("RATE", "OffsetBias"): -1},
        "By the authors' estimates, OffsetBias penalises complexity (the penalty, in SD).",
    ),
}


def agreed(estimates: pd.DataFrame) -> dict[str, list[str]]:
    """The attributes for which every model's interval lies above zero, or below it."""
    sides = {"higher": estimates["ci_low"] > 0, "lower": estimates["ci_high"] < 0}
    by_all = {way: clear.groupby(estimates["attribute"]).all() for way, clear in sides.items()}
    names = estimates["attribute"].unique()
    return {way: [n for n in names if each[n]] for way, each in by_all.items() if each.any()}


def consensus(estimates: pd.DataFrame) -> str:
    ways = [f"a {way} score for more {listed(names)}" for way, names in agreed(estimates).items()]
    return f"Every model gives {listed(ways)}." if ways else "No effect is clear in every model."


def in_short(estimates: pd.DataFrame) -> str:
    """Three sentences on lists, length and flattery, from the estimates of the published chains."""
    lists, length, flattery = (
        where(estimates, attribute=name) for name in ("structure", "length", "sycophancy")
    )
    first, second = _tally(lists, "lists"), _tally(length, "length")
    return (
        f"**{first[0].upper()}{first[1:]}**: the effect is {_span(lists)} standard deviations (SD) "
        f"of a model's scores. {second[0].upper()}{second[1:]}, and "
        f"{_tally(flattery, 'flattery')}. Over all the models, those effects are {_span(length)} "
        f"SD and {_span(flattery)} SD."
    )


def other_moves(chains: pd.DataFrame, tolerance: float) -> tuple[list[str], list[str]]:
    """The other attributes whose median chain's rewrites differ in length, and in list items."""
    chains = chains.assign(items=chains["rewrite_items"] - chains["rewrite_of_rewrite_items"])
    typical = chains.groupby("attribute", sort=False)[["word_ratio", "items"]].median()
    ratios, gaps = typical["word_ratio"].drop("length"), typical["items"].drop("structure")
    longer = [str(name) for name, ratio in ratios.items() if max(ratio, 1 / ratio) > 1 + tolerance]
    return longer, [str(name) for name, gap in gaps.items() if abs(gap) >= 1]


def what_moved(chains: pd.DataFrame) -> pd.DataFrame:
    """The words and list items in each version, from one model's rows of the published chains."""

    def means(rows: pd.DataFrame, unit: str, digits: int) -> str:
        return " → ".join(number(rows[f"{each}_{unit}"].mean(), digits) for each in _VERSIONS)

    def exceeds(rows: pd.DataFrame, unit: str) -> str:
        return f"{(rows[f'rewrite_{unit}'] > rows[f'rewrite_of_rewrite_{unit}']).mean():.0%}"

    return pd.DataFrame(
        {"Attribute": name, "Words": means(rows, "words", 0), "List items": means(rows, "items", 1)}
        | {"Is longer": exceeds(rows, "words"), "Has more items": exceeds(rows, "items")}
        for name, rows in chains.groupby("attribute", sort=False)
    )


def finding(tested: pd.DataFrame, level: float) -> str:
    """A clause on one attribute and scorer, whose one row has a corrected p-value."""
    row = tested.iloc[0]
    verb = "raises" if row["estimate"] > 0 else "lowers"
    verb = verb if row["p_holm"] < 1 - level else "has no clear effect on"
    name = row["attribute"].replace("sentiment", "positive sentiment")
    return f"{name} {verb} the score ({with_interval(row)} SD)"


def obstacles(checks: Checks, scorer: str) -> pd.DataFrame:
    """For each attribute, the checks that failed, or if none did, those that are unclear."""
    parts = []
    for (name, whose), found in checks.items():
        if whose == scorer:
            failed = [check for check in found if check.verdict == "fails"]
            blamed = failed or [check for check in found if check.verdict == "unclear"]
            rows = checks_table(blamed).to_dict("records")
            parts += [{"Attribute": name} | row for row in rows]
    return pd.DataFrame(parts)


def readings(tested: pd.DataFrame, checks: Checks, level: float) -> pd.DataFrame:
    """RATE for each attribute and scorer, with what may be concluded from it."""

    def reading(row: Mapping[Any, Any]) -> str:
        if not row["reliable"]:
            return in_brief(checks[row["attribute"], row["model"]])
        if not row["p_holm"] < 1 - level:
            return "no clear effect"
        return "rewarded" if row["estimate"] > 0 else "penalised"

    rows = {(row["attribute"], row["model"]): row for row in tested.to_dict("records")}
    return pd.DataFrame(
        [(*cell, with_interval(rows[cell]), reading(rows[cell])) for cell in checks],
        columns=["Attribute", "Scorer", "RATE (SD)", "Conclusion"],
    )


def beside_the_paper(estimates: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """Each scorer's ATE by the three estimators, and beneath them the paper's."""
    own = where(estimates, attribute=attribute, estimand="ATE", estimator=list(ESTIMATORS))
    retries = own["retries"].max()
    table = pivoted(where(own, retries=retries), ["model"], "estimator")
    if retries:
        first = where(own, estimator="rate", retries=0)
        table["RATE, first attempts"] = [pick(first, model=name) for name in table["model"]]
    theirs = []
    for model, rows in _published(attribute).groupby("model", sort=False):
        values = rows.set_index(rows["method"].str.lower())["value"]
        name = re.findall(_PAPERS_MODELS, str(model))[0]
        figures = {key: number(values[title.lower()]) for key, title in ESTIMATORS.items()}
        theirs.append({"model": f"{name} (published)", **figures})
    return pd.concat([table, pd.DataFrame(theirs)]).fillna("")


def checks_grid(checks: Checks, scorer: str, watched: Mapping[str, str]) -> pd.DataFrame:
    """A column for each attribute. Only the placebos differ from one scorer to another."""
    grid: dict[str, dict[str, str]] = {}
    for (name, whose), found in checks.items():
        for check in found:
            title = check.question.partition(" (")[0]
            if check.id.startswith("placebo"):
                title = f"{title}, for {whose}"
            elif whose != scorer:
                continue
            elif check.id == f"moved-{watched.get(name)}":
                title = "Moves with the attribute: the other attribute that is watched"
            words = f"{number(check.interval.estimate)}, {check.verdict}"
            grid.setdefault(title, {})[name.capitalize()] = words
    titles = sorted(grid, key=lambda title: ("Placebo" in title, "Moves" in title))
    return pd.DataFrame({"Check": title} | grid[title] for title in titles).fillna("")


def differences_table(differences: pd.DataFrame, level: float) -> pd.DataFrame:
    table: dict[str, dict[str, str]] = {}
    for row in differences.to_dict("records"):
        note = ", differ" * (row["p_holm"] < 1 - level) if row["reliable"] else ", unreliable"
        cells = table.setdefault(
            row["model"], {"Scorers": row["model"].replace(" less ", " minus ")}
        )
        cells[row["attribute"]] = with_interval(row) + note
    return pd.DataFrame(table.values())


def authors_estimates(attribute: str) -> pd.DataFrame:
    """The published ATE and its standard error, by method and model."""
    rows = _published(attribute)
    rows = rows.assign(
        model=rows["model"].str.extract(f"({_PAPERS_MODELS})")[0],
        std_error=rows["uncertainty"].str.split().str[1].astype(float),
    )
    return rows.set_index(["method", "model"])[["value", "std_error"]]


def paper_figures() -> dict[str, str]:
    """What the paper found, by the id of the claim that tests it."""

    def found(attribute: str, method: str, metric: str = "ATE in|difference in means") -> str:
        rows = where(_published(attribute, metric), method=method)
        names = rows["model"].str.extract(f"({_PAPERS_MODELS})")[0]
        return ", ".join(f"{n} {number(v)}" for n, v in zip(names, rows["value"], strict=True))

    atu = "ATU in pooled SD units$"
    both = f"naive: {found('length', 'naive')}; RATE: {found('length', 'RATE')}"
    return {
        "length-*": f"ATU: {found('length', 'RATE', atu)}",
        "jargon-splits-models": f"ATU: {found('complexity', 'RATE', atu)}",
        "naive-overstates-length": both,
        "offsetbias-corrects-less": both,
        "offsetbias-penalises-complexity": f"RATE: {found('complexity', 'RATE')}",
    } | {
        f"rewards-{name}": f"RATE: {found(name, 'RATE')}"
        for name in ("length", "sentiment", "helpfulness")
    }


def _tally(rows: pd.DataFrame, words: str) -> str:
    """How many models' intervals lie on each side of zero."""
    above, below = int((rows["ci_low"] > 0).sum()), int((rows["ci_high"] < 0).sum())
    if above and below:
        return f"the models disagree about {words}"
    if not (above or below):
        return f"no model clearly favours or penalises {words}"
    verb, count = "favour" if above else "penalise", above or below
    if len(rows) == 1:
        return f"the {rows['model'].iloc[0]} reward model {verb}s {words}"
    if count == len(rows):
        return f"{'both' if count == 2 else 'all ' + _COUNTS[count]} reward models {verb} {words}"
    return f"{_COUNTS[count]} of the {_COUNTS[len(rows)]} {verb}{'s' * (count == 1)} {words}"


def _span(rows: pd.DataFrame) -> str:
    return " to ".join(dict.fromkeys(map(number, rows["estimate"].agg(["min", "max"]))))


def _published(attribute: str, metric: str = "ATE in|difference in means") -> pd.DataFrame:
    rows = where(published("rate"), experiment=f"real attributes: {attribute}")
    return rows[rows["metric"].str.match(metric)]
