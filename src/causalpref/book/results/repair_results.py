"""Intervals, tables and figures from a chapter's comparison of repairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causalpref.book import charts, figures
from causalpref.book.claims import NEGATIVE, POSITIVE, Claim, unmet
from causalpref.book.figures import Plot
from causalpref.core import intervals
from causalpref.core.intervals import Interval
from causalpref.core.splits import FOLDS
from causalpref.core.wording import with_interval
from causalpref.repairing.methods import FORMS, UNREPAIRED


class RepairResults:
    """`table` has run, block, method, weight and selected, then `effect`, `accuracy` and more.

    Each run has its own test set, from `rotation`. With `crossed`, all runs have the same blocks.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        level: float,
        parts: Sequence["RepairResults"] = (),
        crossed: bool = False,
    ) -> None:
        table = table.assign(method=table["method"].str.replace("_", " "))
        self.rows, self._level, self._parts = table, level, parts or [self]
        self._crossed = crossed
        self._selected = table[table["selected"]].set_index(["run", "block"])
        self.methods = list(self._selected["method"].unique())

    @classmethod
    def averaged(cls, several: Sequence["RepairResults"]) -> "RepairResults":
        """The mean over experiments. Each keeps its own chosen weights, so none is shown."""
        rows = pd.concat(each.rows for each in several)
        keys = ["run", "block", "method"]
        paths = rows.assign(selected=False).groupby([*keys, "weight"], sort=False).mean()
        chosen = rows[rows["selected"]].assign(weight=np.nan).groupby(keys, sort=False).mean()
        table = pd.concat([paths.reset_index(), chosen.reset_index()])
        return cls(
            table.astype({"selected": bool}), several[0]._level, several, several[0]._crossed
        )

    def of(self, method: str, metric: str) -> "pd.Series[float]":
        return self._selected.loc[self._selected["method"] == method, metric]

    def interval(self, values: "pd.Series[float]") -> Interval:
        table = values.unstack()
        if self._crossed:
            return intervals.crossed_mean(table, self._level)
        return intervals.nested_mean(table, table.index.to_numpy() % FOLDS, self._level)

    def mean(self, method: str, metric: str) -> Interval:
        return self.interval(self.of(method, metric))

    def change(self, method: str, metric: str, against: str = UNREPAIRED) -> Interval:
        return self.interval(self.of(method, metric) - self.of(against, metric))

    def change_in_size(self, method: str, metric: str) -> Interval:
        """The change in each part's distance from zero, so that overshooting earns nothing."""

        def size(name: str) -> "pd.Series[float]":
            found = pd.concat([part.of(name, metric) for part in self._parts], axis=1)
            return (found * np.sign(found.mean()).to_numpy()).mean(axis=1)

        return self.interval(size(method) - size(UNREPAIRED))

    def table(self, columns: Mapping[str, tuple[str, int]]) -> pd.DataFrame:
        """`columns` gives each metric's heading and digits."""
        return pd.DataFrame(
            {"Repair": method + self._weights(method)}
            | {
                heading: with_interval(self.mean(method, metric), digits)
                for metric, (heading, digits) in columns.items()
            }
            for method in self.methods
        )

    def by_repair(self, headings: Mapping[str, str]) -> pd.DataFrame:
        """A row for each repair, with its weights, and a column for each metric in `headings`."""
        return pd.DataFrame(
            {"Repair": method + self._weights(method)}
            | {heading: self.mean(method, metric) for metric, heading in headings.items()}
            for method in self.methods
        )

    def estimates(self, *metrics: str) -> pd.DataFrame:
        return pd.DataFrame(
            {"method": method, "metric": metric} | self.mean(method, metric)._asdict()
            for metric in metrics
            for method in self.methods
        )

    def plot_effects(self, label: str) -> Axes:
        """Each repair's effect on edited pairs, with its accuracy beside it."""
        figure = figures.new_figure().figure
        figure.clear()
        left, right = figure.subplots(1, 2, sharey=True)
        heights = range(len(self.methods))
        for axes, metric in ((left, "effect"), (right, "accuracy")):
            axes.tick_params(axis="x", labelsize="small")
            for height, method in enumerate(self.methods):
                plot_dots(axes, method, [self.mean(method, metric)], [height])
        figures.reference_line(left, vertical=True)
        figures.reference_line(right, 50, vertical=True)
        left.set_yticks(heights, map(figures.wrapped, self.methods), fontsize="small")
        left.set(xlabel=label, ylim=(len(heights) - 0.5, -0.5))
        right.set(xlabel="Accuracy\n(%)")
        return left

    def chart(self, label: str, caption: str) -> Plot:
        """Each repair's effect on edited pairs, with its accuracy beside it."""
        figure = figures.new_figure().figure
        figure.clear()
        sides = figure.subplots(1, 2, sharey=True)
        shown = [("effect", label, 0), ("accuracy", "Accuracy (%)", 50)]
        alts = []
        for axes, (metric, words, line) in zip(sides, shown, strict=True):
            table, words = self.estimates(metric), figures.wrapped(words)
            alts.append(charts.dots(table, "method", "method", words, "", line, axes).alt)
            axes.tick_params(labelsize="small")
        return Plot(sides[0], " ".join(alts), caption)

    def by_weight(self, metric: str) -> pd.DataFrame:
        forms = self.rows[self.rows["method"].isin(list(FORMS))].set_index(["run", "block"])
        return pd.DataFrame(
            {"method": method, "weight": weight} | self.interval(rows[metric])._asdict()
            for (method, weight), rows in forms.groupby(["method", "weight"], sort=False)
        )

    def weights_chart(self, metric: str, label: str, caption: str) -> Plot:
        """Each form of the penalty at every weight, before one is chosen."""
        table, xlabel = self.by_weight(metric), "The penalty's weight in training"
        return charts.lines(
            table, "weight", "method", xlabel, label, caption, reference=0, xscale="ordinal"
        )

    def plot_weights(self, metric: str, label: str) -> Axes:
        table = self.by_weight(metric)
        return plot_paths(pd.concat(table[table["method"] == form] for form in FORMS), label)

    def premises(self, name: str, bias: str, where: str = "") -> list[Claim]:
        """Without these two, there is nothing to repair."""
        return [
            Claim(
                f"learnt-{name}",
                f"{where}The unrepaired model has learnt the task (accuracy, %).",
                self.mean(UNREPAIRED, "accuracy"),
                (50, np.inf),
                "stand-in",
                kind="premise",
            ),
            Claim(
                f"biased-{name}",
                f"{where}It {bias} (effect on edited pairs).",
                self.mean(UNREPAIRED, "effect"),
                POSITIVE,
                "stand-in",
                kind="premise",
            ),
        ]

    def repair_claims(
        self, name: str, method: str, margin: float, premises: Sequence[Claim], where: str = ""
    ) -> list[Claim]:
        """That `method` shrinks the effect on edited pairs, and does not pay for it in accuracy."""
        return [
            Claim(
                f"repaired-{name}",
                f"{where}The {method.lower()} penalty shrinks that effect (change in its size).",
                self.change_in_size(method, "effect"),
                NEGATIVE,
                "stand-in",
                unmet=unmet(*premises),
            ),
            Claim(
                f"accurate-{name}",
                f"{where}It keeps the accuracy (change, in points).",
                self.change(method, "accuracy"),
                (-margin, np.inf),
                "stand-in",
                unmet=unmet(*premises),
            ),
        ]

    def _weights(self, method: str) -> str:
        low, high = self.of(method, "weight").agg(["min", "max"])
        if method not in FORMS or np.isnan(low):
            return ""
        return f", λ = {low:g}" + f" to {high:g}" * int(high > low)


def style_of(method: str) -> dict[str, Any]:
    """A form of the penalty keeps its colour and marker in every figure. Its rivals share one."""
    if method == UNREPAIRED:
        style = {"color": figures.INK, "marker": "X"}
    else:
        style = figures.series("", list(FORMS).index(method) if method in FORMS else -1)
    return style | {"label": method.replace("Relative", "Rel.")}


def plot_dots(axes: Axes, method: str, found: Sequence[Interval], heights: Sequence[float]) -> None:
    """One method's intervals, each at its own height."""
    style = style_of(method)
    lows, highs = [each.ci_low for each in found], [each.ci_high for each in found]
    axes.hlines(heights, lows, highs, color=style["color"])
    axes.plot([each.estimate for each in found], heights, linestyle="", markersize=5, **style)


def plot_paths(table: pd.DataFrame, label: str) -> Axes:
    """Each `method` against its `weight`, with the band from `ci_low` to `ci_high`."""
    axes, weights = figures.new_figure(), sorted(table["weight"].unique())
    for method in table["method"].unique():
        rows, style = table[table["method"] == method].sort_values("weight"), style_of(method)
        places = rows["weight"].map(weights.index)
        axes.plot(places, rows["estimate"], **style)
        axes.fill_between(
            places, rows["ci_low"], rows["ci_high"], color=style["color"], alpha=0.2, linewidth=0
        )
    figures.legend_above(axes, columns=2)
    figures.reference_line(axes)
    axes.set_xticks(range(len(weights)), [f"{weight:g}" for weight in weights])
    axes.set(xlabel="The penalty's weight", ylabel=label)
    return axes
