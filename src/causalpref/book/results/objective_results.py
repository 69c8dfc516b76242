"""The tables and wording that set the results on confounded objectives beside the paper's."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from causalpref.book.claims import published
from causalpref.core import intervals
from causalpref.core.intervals import Interval
from causalpref.core.wording import listed, number

_MODELS = ["base", "multihead", "adversarial"]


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
