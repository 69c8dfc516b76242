"""Tables and passages that the chapters on explanations share."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from causalpref.book import charts, figures
from causalpref.book.claims import published
from causalpref.book.markup import plain
from causalpref.book.steps import Data, join
from causalpref.book.tidy_frames import estimate_by
from causalpref.core import intervals
from causalpref.core.attributes import Attribute
from causalpref.core.manifest import manifest
from causalpref.core.wording import listed, number, with_interval
from causalpref.explaining import contrasts
from causalpref.explaining.contrasts import FLIP, KINDS
from causalpref.explaining.counterfactuals import KEYS

#: An attribute has moved if its shift reaches this: a tenth of the judge's scale, or 7% in length.
MOVED = 0.1
IN_PAPER = {"harmless": "HH-RLHF harmless", "helpful": "HH-RLHF helpful"}


def data_and_subset(spec: str) -> tuple[Data, str]:
    """``NAME:SUBSET`` names a part of a public data set. A file's path is never split."""
    name, _, subset = spec.partition(":")
    return (Data(name), subset) if name in manifest()["datasets"] else (Data(spec), "")


def short_name(spec: str) -> str:
    data, subset = data_and_subset(spec)
    return subset or data.name.replace("\\", "/").rpartition("/")[2]


def joined(edits: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """Each model's contrasts, from a table of edits and those that score, measure or judge it."""
    for other in others:
        edits = join(edits, other, KEYS)
    return contrasts.contrasts(edits)


def pooled(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Several data sets as one, with their comparisons numbered apart."""
    return pd.concat(
        [
            table.assign(dataset=name, row=table["row"] * len(tables) + place)
            for place, (name, table) in enumerate(tables.items())
        ],
        ignore_index=True,
    )


def named(edits: pd.DataFrame, attributes: Sequence[Attribute]) -> pd.DataFrame:
    """With the attribute's `name`, as a category. An edit of no attribute has none."""
    names = [each.name for each in attributes]
    return edits.assign(name=pd.Categorical.from_codes(edits["attribute"], pd.Index(names)))


def per_comparison(edits: pd.DataFrame, values: "pd.Series[float]") -> pd.DataFrame:
    """A row a comparison and a column a method."""
    return values.astype(float).groupby([edits["row"], edits["method"]]).mean().unstack()


def share_of(values: "pd.Series[float]", level: float) -> intervals.Interval:
    """For a mean of values from 0 to 1. Wilson's interval, which is wide if they are not 0 or 1."""
    return intervals.share(values.dropna(), level)


def outcomes_table(edits: pd.DataFrame) -> pd.DataFrame:
    """What became of each method's edits, in percent."""
    counts = pd.crosstab(edits["method"], edits["kind"]).reindex(
        index=edits["method"].unique(), columns=list(KINDS), fill_value=0
    )
    shares = (100 * counts.div(counts.sum(axis=1), axis=0)).rename(columns=str.capitalize)
    return shares.rename_axis("Edits").reset_index()


def moves(edits: pd.DataFrame, level: float) -> dict[int, intervals.Interval]:
    """How much further each attribute's edits shift it than a paraphrase does."""
    return {
        int(str(place)): intervals.mean(own["shift"] - own["control_shift"], own["row"], level)
        for place, own in _of_attributes(edits).groupby("attribute")
    }


def moves_table(edits: pd.DataFrame, attributes: Sequence[Attribute], level: float) -> pd.DataFrame:
    beyond = moves(edits, level)
    return pd.DataFrame(
        {
            "Attribute": attributes[place].name,
            "Words located (%)": number(100 * (own["n_located"] > 0).mean(), 0),
            "Unchanged, refused, failed (%)": ", ".join(
                number(100 * (own["kind"] == kind).mean(), 0) for kind in KINDS[3:]
            ),
            "As asked (%)": number(100 * (own["shift"] >= MOVED).mean(), 0),
            "The other way (%)": number(100 * (own["shift"] <= -MOVED).mean(), 0),
            "Shift beyond a paraphrase": with_interval(beyond[place]),
        }
        for place in beyond
        for own in [_of_attributes(edits).query("attribute == @place")]
    )


def moves_sentence(edits: pd.DataFrame, attributes: Sequence[Attribute], level: float) -> str:
    stuck = [plain(attributes[i].name) for i, f in moves(edits, level).items() if not f.ci_low > 0]
    sentences = [
        f"**For {listed(stuck)}, we find no clear change** beyond that of a paraphrase. "
        "Either the editor fails or our measure cannot see the change, so flips under such an "
        "edit say nothing about the attribute."
        if stuck
        else "On average, each attribute's edits change it more than a paraphrase does."
    ]
    own = _of_attributes(edits)
    has_moved = own["shift"] >= MOVED
    is_counted = own["attribute"].map(lambda place: attributes[place].rule == "length")
    if not is_counted.all():
        sentences.append(
            f"In {has_moved[~is_counted].mean():.0%} of the edits that the judge read, the "
            f"attribute moved as asked by at least {MOVED:g}, on a scale from {number(-0.5, 1)} "
            "to 0.5."
        )
    if is_counted.any():
        sentences.append(
            f"Length is counted and not judged: {has_moved[is_counted].mean():.0%} of its edits "
            f"changed it as asked, by at least {2**MOVED - 1:.0%}."
        )
    return " ".join(sentences)


def by_margin(edits: pd.DataFrame, level: float) -> pd.DataFrame:
    """Each method's flip rate in the smallest, middle and largest third of each model's margins."""
    margins = edits.groupby(["model", "row"])["margin"].first()
    ranks = margins.groupby("model").transform(lambda own: (own.rank() - 0.5) / len(own))
    thirds = np.floor(3 * ranks).astype(int).rename("third")
    table = edits.join(thirds, on=["model", "row"]).sort_values("third", kind="stable")
    sizes = ["Smallest margins", "Middle margins", "Largest margins"]
    table["margin"] = np.take(sizes, table["third"])
    return estimate_by(table, ["margin", "method"], lambda own: flip_rate(own, level))


def flip_rate(edits: pd.DataFrame, level: float) -> intervals.Interval:
    """Over comparisons, each of which counts once."""
    return share_of((edits["kind"] == FLIP).astype(float).groupby(edits["row"]).mean(), level)


def rates_plot(rates: pd.DataFrame, caption: str) -> figures.Plot:
    """Flip rates by `attribute` and `model`, in a figure that grows with the attributes."""
    names = rates["attribute"].unique()
    axes = figures.new_figure(max(3.7, (0.13 + 0.07 * rates["model"].nunique()) * len(names)))
    plot = charts.dots(rates, "attribute", "model", "Flip rate", caption, axes=axes)
    axes.set_yticks(range(len(names)), [each[:16] for each in names])
    axes.set_xlim(left=0)
    return plot


def paper_figure(location: str, method: str, dataset: str, metric: str) -> float:
    """NaN where none is known. `dataset` is a short name."""
    table = published("contrastive-explanations")
    name = "HelpSteer2" if dataset.startswith("helpsteer2") else IN_PAPER.get(dataset, "")
    found = table[table[["location", "method", "dataset"]].eq([location, method, name]).all(axis=1)]
    return float(found.loc[found["metric"] == metric, "value"].mean())


def beside_paper(
    estimates: Mapping[str, pd.DataFrame],
    location: str,
    methods: Mapping[str, str],
    metrics: Mapping[str, str],
) -> pd.DataFrame:
    """Each data set's tidy estimates as one table, with the paper's figure where it is known.

    `methods` and `metrics` give the paper's names. Only the measures in `metrics` are shown.
    """
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for dataset, table in estimates.items():
        name = short_name(dataset)
        for each in table[table["measure"].isin(list(metrics))].to_dict("records"):
            method, measure = each["method"], each["measure"]
            figure = paper_figure(location, methods.get(method, ""), name, metrics[measure])
            row = rows.setdefault((dataset, method), {"Data": name, "Method": method})
            row[measure] = with_interval(each) + f"; paper {figure:.2f}" * (not np.isnan(figure))
    return pd.DataFrame(rows.values())


def _of_attributes(edits: pd.DataFrame) -> pd.DataFrame:
    """Each edit of an attribute once, however many models it was scored by."""
    return edits[edits["attribute"] >= 0].drop_duplicates(KEYS)
