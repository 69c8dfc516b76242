"""The page and the table of a sweep: every claim of a chapter against one of its parameters."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causalpref.book import figures, markup
from causalpref.book.site import rerun
from causalpref.core.wording import listed, with_interval

COLUMNS = (
    *("parameter", "value", "id", "statement", "estimate", "std_error", "ci_low", "ci_high", "n"),
    *("region_low", "region_high", "verdict", "reason", "setting", "kind", "exploratory"),
    "matters",
    "run",
)
#: Each verdict's place among the book's colours and markers.
_STYLES = {"agrees": 2, "disagrees": 0, "inconclusive": 1, "no verdict": 5}
#: Values that span more than this factor get a logarithmic axis.
_LOG_SPAN = 30
_HOW_TO_READ = """\
Each point is a claim's estimate, with its confidence interval. The shaded band is the claim's
*region*, the values that would bear it out. A claim agrees if its interval lies inside the region,
and disagrees if it lies wholly outside. Otherwise, or if a check that it rests on failed, it is
inconclusive."""


def sweep_table(parameter: str, runs: Sequence[markup.Json]) -> pd.DataFrame:
    """A row for each value and claim. `run` counts the values from 1."""
    return _rows(parameter, runs).drop(columns="region")


def _rows(parameter: str, runs: Sequence[markup.Json]) -> pd.DataFrame:
    rows = []
    for position, run in enumerate(runs, start=1):
        value = run["parameters"][parameter]
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        about = {"parameter": parameter, "run": position}
        about["value"] = value if type(value) in (int, float) else rerun.as_typed(value)
        for claim in run["claims"]:
            bounds = dict(zip(("region_low", "region_high"), claim["region"], strict=True))
            rows.append(claim | about | bounds)
    numbers = ["estimate", "std_error", "ci_low", "ci_high", "region_low", "region_high"]
    return pd.DataFrame(rows, columns=[*COLUMNS, "region"]).astype(dict.fromkeys(numbers, float))


def sweep_page(parameter: str, runs: Sequence[markup.Json]) -> str:
    """MyST. Claims whose verdict depends on the parameter come first."""
    name, table = runs[0]["chapter"], _rows(parameter, runs)
    table["verdict"] = table["verdict"].fillna("no verdict")
    claims = [rows for _, rows in table.groupby("id", sort=False)]
    claims.sort(key=lambda rows: rows["verdict"].nunique() == 1)
    changing = sum(rows["verdict"].nunique() > 1 for rows in claims)
    values = [run["parameters"][parameter] for run in runs]
    command = rerun.command(name, runs[0], sweep=(parameter, values))
    shown = listed(markup.plain(rerun.as_typed(value)) for value in values)
    order = " Those come first." if 0 < changing < len(claims) else ""
    return "\n\n".join(
        [
            f"# The claims of `{name}` as `{parameter}` changes",
            f"The chapter ran once for each of these values of `{parameter}`: {shown}. "
            f"**The verdict changes for {changing} of its {len(claims)} claims.**{order}",
            _HOW_TO_READ,
            f'<div class="cp-panels">{"".join(_card(parameter, rows) for rows in claims)}</div>',
            '<div class="cp-text cp-rerun"><p><a href="sweep.csv" download>Download sweep.csv</a>, '
            f"or run this sweep again:</p>{rerun.to_copy(command)}</div>",
        ]
    )


def _card(parameter: str, rows: pd.DataFrame) -> str:
    records: list[Any] = rows.to_dict("records")
    first = records[0]
    title = first["statement"]
    if rows["statement"].nunique() > 1:
        title += f" (As worded for {rerun.as_typed(first['value'])}.)"
    results = [markup.Html(markup.result_html(each, first)) for each in records]
    shown = {"Value": [rerun.as_typed(each["value"]) for each in records], "Result": results}
    alt = f"{title} " + "; ".join(
        f"{with_interval(each, 3)}, {each['verdict']}, at {each['value']}" for each in records
    )
    marks = [first["id"], first["setting"], *["exploratory"] * bool(first["exploratory"])]
    return (
        f'<div class="cp-panel cp-text"><p>{markup.escaped(title)}</p>'
        f'<p class="cp-caption">{markup.escaped(", ".join(marks))}</p>'
        f"{figures.as_html(_plot(parameter, rows), alt)}"
        f"{markup.folded('The numbers', markup.table_html(pd.DataFrame(shown), ''))}</div>"
    )


def _plot(parameter: str, rows: pd.DataFrame) -> Any:
    axes = figures.new_figure(height=2.8)
    if pd.api.types.is_numeric_dtype(rows["value"]):
        rows = rows.assign(x=rows["value"]).sort_values("x")
        axes.plot(rows["x"], rows["estimate"], color=figures.INK, linewidth=0.6)
        if 0 < _LOG_SPAN * rows["x"].min() < rows["x"].max():
            figures.log_axes(axes, y=False)
    else:
        rows = rows.assign(x=rows["run"])
        labels = [textwrap.fill(str(v)[-30:], 36 // len(rows) + 3) for v in rows["value"]]
        axes.set_xticks(rows["x"], labels, fontsize="small")
        axes.set_xlim(rows["x"].min() - 0.5, rows["x"].max() + 0.5)
    for verdict, place in _STYLES.items():
        if not (own := rows[rows["verdict"] == verdict]).empty:
            style: dict[str, Any] = {
                "color": figures.COLOURS[place],
                "marker": figures.MARKERS[place],
            }
            axes.vlines(own["x"], own["ci_low"], own["ci_high"], color=style["color"])
            axes.plot(own["x"], own["estimate"], linestyle="", label=verdict, **style)
    _shade_region(axes, rows)
    axes.set(xlabel=parameter, ylabel="Estimate")
    figures.legend_above(axes)
    return axes


def _shade_region(axes: Any, rows: pd.DataFrame) -> None:
    """Around each value, as far as the next. A region with no bound reaches the figure's edge."""
    bounds = rows[["region_low", "region_high"]].to_numpy().ravel()
    axes.update_datalim([(rows["x"].iloc[0], bound) for bound in bounds[~np.isnan(bounds)]])
    axes.autoscale_view()
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    x = rows["x"].to_numpy(float)
    edges = [left, *(x[1:] + x[:-1]) / 2, right]
    low, high = rows["region_low"].fillna(bottom), rows["region_high"].fillna(top)
    axes.stairs(high, edges, baseline=low, fill=True, color=figures.COLOURS[2], alpha=0.13, lw=0)
    axes.set(xlim=(left, right), ylim=(bottom, top))
