"""One figure style for the whole book, legible on a light and on a dark page."""

import base64
import html
import io
import textwrap
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import matplotlib as mpl
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causalpref.book.markup import ESTIMATORS

# Okabe and Ito's colours, which readers with colour-vision deficiencies can tell apart. Each
# comes with its own marker, so that no figure depends on colour alone.
COLOURS = ("#D55E00", "#56B4E9", "#009E73", "#CC79A7", "#E69F00", "#0072B2")
MARKERS = ("s", "^", "o", "D", "v", "P")
INK = "#222833"
_INK_ON_DARK = "#ced6dd"

ALL_ESTIMATORS = {
    "naive": "Naive",
    "regression": "Regression on style",
    **ESTIMATORS,
    "per_flip": "RATE per flip",
    "flipped_only": "Flipped rows only",
}

_STYLE = {
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK
    ),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so it is the same everywhere
    "legend.frameon": False,
    "svg.hashsalt": "causalpref",
    "text.parse_math": False,  # a dollar sign in a user's label stays one
}


@dataclass(frozen=True)
class Plot:
    axes: Axes
    alt: str
    #: Markdown.
    caption: str

    def markdown(self) -> str:
        return f"{as_html(self.axes, self.alt)}\n\n{cleandoc(self.caption)}"


def new_figure(height: float = 3.7) -> Axes:
    """Axes sized for a panel."""
    sns.set_theme(context="notebook", style="ticks", palette=COLOURS, font_scale=0.88, rc=_STYLE)
    figure = Figure(figsize=(3.7, height), layout="constrained")
    return figure.add_subplot()


def series(index: int) -> dict[str, Any]:
    """A colour and a marker, so that a figure can be read without colour."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def wrapped(label: str) -> str:
    """A line may also end at a hyphen before a digit, as models' names need."""
    lines = textwrap.wrap(label.replace("-", "- "), width=14, break_long_words=False)
    return "\n".join(lines).replace("- ", "-")


def reference_line(axes: Axes, value: float = 0, vertical: bool = False) -> None:
    draw = axes.axvline if vertical else axes.axhline
    draw(value, color=INK, linewidth=0.8, linestyle="--", zorder=0)


def log_axes(axes: Axes, x: bool = True, y: bool = True) -> None:
    """Logarithmic scales with plain numbers at the ticks."""
    for name, axis, wanted in (("xscale", axes.xaxis, x), ("yscale", axes.yaxis, y)):
        if wanted:
            axes.set(**{name: "log"})
            axis.set_major_locator(ticker.LogLocator(subs=(1, 3)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(ticker.NullFormatter())


def legend_above(axes: Axes, columns: int = 3) -> None:
    axes.figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside upper center",
        ncols=columns,
        columnspacing=0.9,
        handlelength=1.3,
        handletextpad=0.4,
    )


def as_html(axes: Axes, alt: str) -> str:
    """The figure twice, in dark and in light ink. The theme shows the one that fits."""
    if not alt.strip():
        raise ValueError("A figure needs alt text.")
    buffer = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    with mpl.rc_context({"svg.fonttype": "path"}):
        figure.savefig(buffer, format="svg", transparent=True, metadata={"Date": None})
    description = html.escape(" ".join(alt.split()))
    tags = []
    # Hidden inline too, since Jupyter has none of the book's stylesheets.
    for ink, attributes in ((INK, 'class="cp-light"'), (_INK_ON_DARK, 'class="cp-dark" hidden')):
        data = base64.b64encode(buffer.getvalue().replace(INK, ink).encode()).decode()
        tags.append(
            f'<img {attributes} alt="{description}" src="data:image/svg+xml;base64,{data}">'
        )
    return f'<div class="cp-figure">{"".join(tags)}</div>'
