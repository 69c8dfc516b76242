"""The figures, tables and wording that present the results on confounded objectives."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from causalpref.book import charts
from causalpref.book.claims import published
from causalpref.book.figures import Plot
from causalpref.book.tidy_frames import pick, where
from causalpref.core import intervals
from causalpref.core.intervals import Interval
from causalpref.core.wording import by_sign, listed, number

_MODELS = ["base", "multihead", "adversarial"]


def sweep(labelled: pd.DataFrame, arm: str, models: Iterable[str]) -> Plot:
    """Each model's accuracy on one arm's inconsistent items, against the consistent share."""
    rows = where(labelled, arm=arm, items="inconsistent")
    rows = pd.concat(where(rows, model=name) for name in models)
    caption = f"""The {arm}. Confounding grows to the right. Base is one network that is told the
        objective. Multihead has output layers for each objective, and Adversarial adds the
        adversary. The dashed line is chance."""
    labels = "Share of training items that are consistent", "Accuracy on inconsistent items (%)"
    return charts.lines(rows, "share", "model", *labels, caption, reference=50)


def ablation(gains: pd.DataFrame, share: float) -> Plot:
    """Every other model's gain over Multihead, at one consistent share."""
    caption = f"""Inconsistent items, when {share:.0%} of training items are consistent. Matched
        Base is a larger Base, Separate shares no layers, and Weighted favours rare items.
        Adversaries are numbered by strength, and 1 is Adversarial. Reviews are judged for food or
        for service."""
    rows = where(gains, share=share).assign(arm=gains["arm"].str.title())
    return charts.dots(rows, "model", "arm", "Gain over Multihead (points)", caption, reference=0)


def checks_note(gains: pd.DataFrame, arm: str) -> str:
    """What the comparisons with Multihead show on one arm, and which models beat it on any."""
    shares = sorted(gains["share"].unique())

    def at_each_share(model: str) -> str:
        rows = where(gains, arm=arm, model=model)
        return listed(f"{pick(rows, share=share):.1f} at κ = {share:g}" for share in shares)

    ahead = where(gains, share=shares[-1]).query("ci_low > 0")
    winners = listed(ahead["model"] + " on the " + ahead["arm"], empty="")
    best = f"Multihead is clearly beaten by {winners}"
    if ahead.empty:
        best = "none of the other models clearly beats Multihead"
    return (
        f"On inconsistent {arm}, Base's accuracy minus Multihead's, in points, is "
        f"{at_each_share('Base')}. Whatever Multihead gains at κ = 0.5, where nothing is "
        "confounded, is no evidence of a cure.\n\n"
        f"For Matched Base, which tests whether size explains the gain, the difference is "
        f"{at_each_share('Matched Base')}. For Separate, which tests whether sharing layers "
        f"matters, it is {at_each_share('Separate')}. At κ = {shares[-1]:g}, {best}."
    )


def conflicts_note(labelled: pd.DataFrame) -> str:
    """The two ends of the follow-up's curves, in words."""
    rows = where(labelled, arm="conflicts", items="inconsistent")
    ends = rows["share"].min(), rows["share"].max()
    base, multihead = (
        " to ".join(f"{pick(rows, model=model, share=share).estimate:.0f}%" for share in ends)
        for model in ("Base", "Multihead")
    )
    return (
        f"As κ goes from {ends[0]:g} to {ends[1]:g}, Base's accuracy on inconsistent items goes "
        f"from {base}, and Multihead's from {multihead}."
    )


def slopes_note(ours: Mapping[tuple[str, str, str], Interval], encoders: Mapping[str, str]) -> str:
    """For each arm and its encoder, whether the gap widens, and what consistent items do."""
    lines = ["For each 0.1 that κ grows, in points:", ""]
    for arm, encoder in encoders.items():
        gap, consistent = ours[arm, encoder, "gap-widens"], ours[arm, encoder, "consistent-rises"]
        lines.append(
            f"- On the {arm}, the gap {by_sign(gap, 'widens', 'narrows', 'does not clearly move')} "
            f"({gap:.2f}), and accuracy on consistent items "
            f"{by_sign(consistent, 'rises', 'falls', 'does not clearly move')} ({consistent:.2f})."
        )
    caveat = "Where both kinds of item suffer, part of the fall is a model that is worse at both."
    return "\n".join([*lines, "", caveat])


def paper_accuracies(variants: Sequence[str], shares: Sequence[float]) -> pd.DataFrame:
    """Its Tables 2 and 3, shaped as one run on one block. What it did not report is missing."""
    paper = published("causal-preferences").query("location != 'Table 1'")
    prefix = np.where(paper["metric"].str.startswith("training"), "training_", "")
    paper = paper.assign(
        share=paper["experiment"].str.split("=").str[-1].astype(float),
        variant=paper["method"].str.lower(),
        items=prefix + paper["metric"].str.split().str[-2],
    ).pivot(index=["variant", "share"], columns="items", values="value")
    return paper.reindex(list(product(variants, shares))).reset_index().assign(run=0, block=0)


def without_overlap() -> str:
    """The paper's accuracies on inconsistent items, at the two ends of its sweep."""
    ends = paper_accuracies(_MODELS, [0.5, 1.0]).groupby("share")["inconsistent"]
    return ", then ".join(f"{own.min():.1f} to {own.max():.1f} at {k:g}" for k, own in ends)


def side_by_side(
    paper: pd.DataFrame, results: Mapping[str, pd.DataFrame], prefix: str = ""
) -> pd.DataFrame:
    """Mean accuracies, as Base / Multihead / Adversarial. `prefix` may be ``training_``."""
    rows = list(product(["inconsistent", "consistent"], paper["share"].unique()))
    table = pd.DataFrame([(items, f"{share:g}") for items, share in rows], columns=["items", "κ"])
    for name, source in {"paper": paper, **results}.items():
        means = source.groupby(["share", "variant"]).mean()
        cells = [means[prefix + items][share].reindex(_MODELS) for items, share in rows]
        table[name] = [" / ".join(number(value, 1) for value in cell) for cell in cells]
    return table


def precision_note(
    estimates: pd.DataFrame, counts: Mapping[str, pd.DataFrame], results: Mapping[str, pd.DataFrame]
) -> str:
    """How wide the intervals are in each arm of `counts`, and how many items lie behind them."""
    reach = (estimates["ci_high"] - estimates["ci_low"]).groupby(estimates["arm"]).median() / 2
    widths = listed(f"±{number(reach[arm], 1)} on the {arm}" for arm in counts)
    sizes = [
        f"The {arm} have {own['items'].sum():,} test items, and "
        f"{results[arm]['too_long'].iloc[0]:,} items were too long to embed."
        for arm, own in counts.items()
    ]
    return " ".join([f"Our intervals typically reach {widths}; results.json has each.", *sizes])


def statement(arm: str, effect: str, below_one: Sequence[float], strong: Sequence[float]) -> str:
    """A claim in words. The two comparisons of models are averaged over the shares given."""
    slope = "as confounding grows (points per 0.1 of the consistent share)"
    words = {
        "learnt": "at the lowest consistent share, a model with a head for each objective "
        "beats chance (percent right)",
        "inconsistent-falls": "accuracy on items whose prompt was written for the other objective "
        f"falls {slope}",
        "consistent-rises": "accuracy on items whose prompt was written for their objective rises "
        f"{slope}",
        "gap-widens": f"the gap between consistent and inconsistent items widens {slope}",
        "multihead-helps": "a head for each objective beats one network on inconsistent items "
        f"(points, at consistent shares of {below_one[0]:g} to {below_one[-1]:g})",
        "adversary-helps": "adding an adversary to a head for each objective helps on inconsistent "
        f"items (points, at consistent shares of {strong[0]:g} to {strong[-1]:g})",
        "no-overlap-fails": "with no inconsistent item in training, every model loses over half of "
        "its lead over chance on such items (the best model's lead beyond that half, in points)",
        "base-overfits": "one network loses more from training to test than the models with a head "
        "for each objective (points, on consistent items)",
    }
    return f"{arm.title()}: {words.get(effect, effect)}."


def power_table(
    ours: Mapping[tuple[str, str, str], Interval], theirs: Mapping[str, float]
) -> pd.DataFrame:
    """`ours` is by arm, encoder and effect. ``learnt`` is an accuracy, and so has no power."""
    rows = []
    for (arm, encoder, effect), found in ours.items():
        row = {"arm": f"{arm.title()}, {encoder}", "claim": effect.replace("-", " ")}
        power = intervals.power(found, theirs[effect]), intervals.detectable(found)
        more = {} if effect == "learnt" else dict(zip(["power", "detectable"], power, strict=True))
        rows.append({**row, "paper": theirs[effect], "ours": found, **more})
    return pd.DataFrame(rows)
