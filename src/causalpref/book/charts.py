"""The standard figures, drawn from a tidy frame of estimates. Each writes its own alt text."""

from itertools import cycle
from typing import Any, Literal

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from causalpref.book import figures
from causalpref.book.figures import COLOURS, INK, MARKERS, Plot
from causalpref.book.markup import ESTIMATORS
from causalpref.core.wording import number
from causalpref.repairing.methods import FORMS, UNREPAIRED

#: "ordinal" spaces the values evenly, as weights of 0, 0.3, 1 and 10 need.
Scale = Literal["linear", "log", "ordinal"]
#: An estimator, or a form of the penalty, keeps its colour and marker in every figure.
_KEPT = {name: place for names in (ESTIMATORS.values(), FORMS) for place, name in enumerate(names)}
#: About so many letters of a legend fit across a panel, counting six for each marker.
_LEGEND_LETTERS = 50


def lines(
    table: pd.DataFrame,
    x: str,
    by: str | None,
    xlabel: str,
    ylabel: str,
    caption: str,
    y: str = "estimate",
    reference: float | None = None,
    xscale: Scale = "linear",
    yscale: Scale = "linear",
) -> Plot:
    """A line through the rows, in their order, for each value of `by`. Intervals become bands."""
    axes, table = figures.new_figure(), _with_series(table, by)
    values = sorted(table[x].unique())
    table["place"] = table[x].map(values.index) if xscale == "ordinal" else table[x]
    style = _style(table)
    options = {"dashes": False, "estimator": None, "sort": False, "markeredgewidth": 0}
    sns.lineplot(table, x="place", y=y, ax=axes, **style, **options)
    summaries = []
    for name in table["series"].unique():
        rows = table[table["series"] == name]
        if y == "estimate" and "ci_low" in rows:
            band = rows["place"], rows["ci_low"], rows["ci_high"]
            axes.fill_between(*band, color=style["palette"][name], alpha=0.2, linewidth=0)
        ends = (f"{_short(row[y])} at {_short(row[x])}" for row in (rows.iloc[0], rows.iloc[-1]))
        summaries.append(f"{name or 'It'} goes from {' to '.join(ends)}.")
    figures.log_axes(axes, x=xscale == "log", y=yscale == "log")
    if xscale == "ordinal":
        axes.set_xticks(range(len(values)), map(_short, values))
    if reference is not None:
        figures.reference_line(axes, reference)
    _finish(axes, by, xlabel, ylabel)
    return Plot(axes, f"A line chart of {ylabel} against {xlabel}. {' '.join(summaries)}", caption)


def dots(
    table: pd.DataFrame,
    y: str,
    by: str | None,
    xlabel: str,
    caption: str,
    reference: float | None = None,
    axes: Axes | None = None,
) -> Plot:
    """A row for each value of `y`, with a dot and its interval for each value of `by`.

    Where `by` is `y`, each row has its own colour.
    """
    axes, table = axes or figures.new_figure(), _with_series(table, by)
    labels, names = list(table[y].unique()), list(table["series"].unique())
    shift = 0.7 * ((table["series"].map(names.index) + 0.5) / len(names) - 0.5)
    table["place"] = table[y].map(labels.index) + shift * (by != y)
    style = _style(table)
    sns.scatterplot(table, x="estimate", y="place", ax=axes, linewidth=0, s=40, **style)
    colours = table["series"].map(style["palette"]).tolist()
    axes.hlines(table["place"], table["ci_low"], table["ci_high"], colors=colours)
    axes.set_yticks(range(len(labels)), [figures.wrapped(_short(each)) for each in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    if reference is not None:
        figures.reference_line(axes, reference, vertical=True)
    _finish(axes, None if by == y else by, xlabel, "")
    found = (
        f"{_short(row[y])}{', ' + row['series'] if by not in (y, None) else ''}: "
        f"{_short(row['estimate'])}"
        for row in table.to_dict("records")
    )
    return Plot(axes, f"Estimates of {xlabel}, with their intervals. {'; '.join(found)}.", caption)


def _with_series(table: pd.DataFrame, by: str | None) -> pd.DataFrame:
    return table.reset_index(drop=True).assign(series=list(map(_short, table[by])) if by else "")


def _style(table: pd.DataFrame) -> dict[str, Any]:
    """Seaborn's arguments. Other series take the colours that are left, from the far end."""
    names = list(table["series"].unique())
    places = {name: _KEPT[name] for name in names if name in _KEPT}
    free = [place for place in range(len(COLOURS)) if place not in places.values()]
    free = free[::-1] if places else free
    others = [name for name in names if name not in places and name != UNREPAIRED]
    places |= {name: free[turn % len(free)] for turn, name in enumerate(others)}
    markers = {name: MARKERS[at] for name, at in places.items()}
    markers |= dict(zip(others[len(free) :], cycle("<>*ph")))  # these share a colour
    return {
        "hue": "series",
        "style": "series",
        "palette": {name: COLOURS[at] for name, at in places.items()} | {UNREPAIRED: INK},
        "markers": markers | {UNREPAIRED: "X"},
    }


def _finish(axes: Axes, by: str | None, xlabel: str, ylabel: str) -> None:
    axes.set(xlabel=xlabel, ylabel=ylabel)
    if legend := axes.get_legend():
        legend.remove()
    if by and (names := axes.get_legend_handles_labels()[1]):
        fit = [n for n in (1, 2, 3, 4) if _legend_width(names, n) <= _LEGEND_LETTERS]
        figures.legend_above(axes, max(fit, default=1))


def _legend_width(names: list[str], columns: int) -> int:
    widths = np.array_split(list(map(len, names)), columns)
    return sum(6 + int(each.max()) for each in widths if each.size)


def _short(value: Any) -> str:
    if isinstance(value, float):
        return number(value, ".3g" if abs(value) < 1000 else 0)
    return ESTIMATORS.get(str(value), str(value))
