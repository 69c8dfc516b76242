# ---
# jupyter:
#   causalpref:
#     paper: RATE (Reber et al., 2025)
#     result: the effects of real attributes on reward models
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (real-attributes)=
# # What large reward models respond to
#
# **Does a reward model pay for length, lists, jargon, flattery or vagueness?** The RATE paper
# {cite:p}`reber2025rate` asks this of length, complexity, helpfulness and sentiment. It finds that the
# naive comparison overstates the reward for length, and that reward models disagree about complexity.
#
# The rewrites and scores on this page are **not the RATE authors'**, and no model was run for it. They
# were published by {cite:t}`bharadwaj2025flattery`, who used
# the same double rewrite. The estimates and intervals are this book's. They are a stand-in for the
# paper's experiment, which differs in these ways:
#
# | | RATE paper | This page |
# |---|---|---|
# | Responses | film reviews, forum answers, chat replies | a language model's answers |
# | Rewriter | GPT-4o | GPT-4o, going by the defaults in the study's scripts |
# | Reward models | three of 8B parameters | four others, of 2B to 27B |
# | Chains | start from both values of the attribute | all add it and then remove it |
# | Originals | scored | not scored |

# %% tags=["hide-cell"]
import re
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import statsmodels.api as sm

from causalpref import rate
from causalpref.book import figures
from causalpref.book.claims import POSITIVE, Claim, published
from causalpref.book.markup import listed, number, with_interval
from causalpref.book.page import Page, Plot
from causalpref.book.parameters import Count, Level, Positive
from causalpref.book.steps import Data, Each, step
from causalpref.methods import intervals
from causalpref.methods.rate_simulation import RewriteWorld

# %% tags=["parameters", "hide-cell"]
# The most queries to use for an attribute; the data has 100 or 500. Cost: seconds.
n_queries: Count = 500
# The reward models to show, by size. Cost: seconds.
models: list[Literal["2B", "3B", "8B", "27B"]] = ["2B", "3B", "8B", "27B"]
# The attribute of the worked example. Cost: seconds.
focus: Literal["length", "structure", "jargon", "sycophancy", "vagueness"] = "length"
# Two rewrites are of like length if the longer has at most this share more words. Cost: seconds.
length_tolerance: Positive = 0.25
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% [markdown]
# ## The data
#
# Each chain starts from an answer to a query. The first rewrite has more of an attribute ($W=1$), and
# the rewrite of that has less ($W=0$). Four reward models scored both: `GRM-gemma2-2B-rewardmodel-ft`
# and `GRM-Llama3.2-3B-rewardmodel-ft` from Ray2333, and `Skywork-Reward-Llama-3.1-8B-v0.2` and
# `Skywork-Reward-Gemma-2-27B-v0.2`. This page names them by size. They also differ in their base
# models, so differences between them are not effects of size.

# %% tags=["hide-input"]
page = Page("real-attributes", globals())
LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s", re.MULTILINE)


@step(over=["row"], keep=["attribute", "model"])
def read_chains(data, rows):
    table = data.load()
    table["row"] = table.groupby(["attribute", "model"]).cumcount()
    table = table[table["row"].isin(rows)]
    for version in ("original", "rewrite", "rewrite_of_rewrite"):
        table[f"{version}_words"] = [len(text.split()) for text in table[version]]
        table[f"{version}_items"] = [len(LIST_ITEM.findall(text)) for text in table[version]]
    return table


(chains,) = page.tables(
    read_chains(Data("rewrite-pairs-scored"), Each("row", range(min(n_queries, 500))))
)
ATTRIBUTES = list(chains["attribute"].unique())
chains["word_ratio"] = chains["rewrite_words"] / chains["rewrite_of_rewrite_words"]
chains["like_length"] = np.abs(np.log(chains["word_ratio"])) <= np.log1p(length_tolerance)
cells = {
    (a, m): chains.query("attribute == @a and model == @m") for a in ATTRIBUTES for m in models
}
scales = {cell: rows["rewrite_of_rewrite_score"].std() for cell, rows in cells.items()}


def as_table(rows):
    """Every chain starts without the attribute. No query is used twice, so there are no clusters."""
    scores = {version: rows[f"{version}_score"] for version in ("rewrite", "rewrite_of_rewrite")}
    return pd.DataFrame({"w": 0, **scores})


def effects(choose=lambda rows: rows, level=level):
    found = [
        rate(as_table(choose(rows)), level=level)
        .standardised(scales[attribute, model])
        .assign(attribute=attribute, model=model, scale=scales[attribute, model])
        for (attribute, model), rows in cells.items()
        if len(choose(rows))
    ]
    return pd.concat(found, ignore_index=True) if found else estimates.iloc[:0]


estimates = effects()
at_like_length = effects(lambda rows: rows[rows["like_length"]])

# %% tags=["remove-input"]
# Fewer chains than this give intervals too wide to share an axis with the rest.
FEWEST_CHAINS = 10
shown = at_like_length[at_like_length["n"] >= FEWEST_CHAINS]


def forest(table):
    axes = figures.new_figure(height=4.1)
    figures.plot_intervals(axes, table, y="attribute", by="model", columns=4, labels=ATTRIBUTES)
    figures.reference_line(axes, vertical=True)
    axes.set(xlabel="Effect on the reward (SD)")
    return axes


def consensus(table):
    """The attributes whose interval excludes zero, on one side, for every model."""
    sides = {"rewards": table["ci_low"] > 0, "penalises": table["ci_high"] < 0}
    found = []
    for verb, clear in sides.items():
        if agreed := [a for a in ATTRIBUTES if clear[table["attribute"] == a].sum() == len(models)]:
            found.append(f"{verb} {listed(agreed)}")
    return f"Every model {listed(found)}." if found else "No effect is clear in every model."


def described(table):
    return "; ".join(f"{r.attribute}, {r.model}: {number(r.estimate)}" for r in table.itertuples())


left, right = forest(estimates), forest(shown)
limits = [*left.get_xlim(), *right.get_xlim()]
for axes in (left, right):
    axes.set_xlim(min(limits), max(limits))
kept = chains[chains["model"] == models[0]].groupby("attribute", sort=False)["like_length"].sum()
lost = kept.index[kept < FEWEST_CHAINS]
too_few = f"Fewer than {FEWEST_CHAINS} chains remain for {listed(lost)}." if len(lost) else ""
page.panels(
    estimate=Plot(
        left,
        alt=f"The effect of each attribute on each reward model. {described(estimates)}.",
        caption=f"""
        The effect of adding each attribute, with {level:.0%} intervals. {consensus(estimates)} The unit is the spread
        of a model's scores for the rewrites without the attribute, so it differs from row to row.
        """,
    ),
    ablation=Plot(
        right,
        alt=f"The same effects in chains whose rewrites are of like length. {described(shown)}.",
        caption=f"""
        Only the chains whose two rewrites are within {length_tolerance:.0%} in length.
        {consensus(shown)} {too_few}
        """,
    ),
    proof=r"""
    **Proposition.** Under RATE's assumptions, chains that all start at $W=0$ identify the ATU:

    $$
    \mathbb{E}[R' - R''] = \mathrm{ATU}.
    $$

    They say nothing about the ATT, and so nothing about the ATE. If the second pass earns $d$ more for
    its style, they give $\mathrm{ATU} - d$ and cannot reveal $d$.

    **Idea.** No response with $W=1$ is ever seen, so the effect on such responses can be changed at will
    without changing the data. And the text without the attribute is always the twice-rewritten one, so
    the two cannot be told apart.

    The {ref}`full proof <one-way-chains>` is below.
    """,
)

# %% [markdown]
# ## The naive reading
#
# The naive estimator of the other chapters cannot even be formed here, since no original was scored. The
# tempting mistake with these files is another: to subtract the mean scores and rank the models by the
# result. But each model has its own scale, and doubling all of its scores would change none of its
# preferences.

# %% tags=["hide-input"]
focused = estimates[estimates["attribute"] == focus].set_index("model")
raw = focused["estimate"] * focused["scale"]
wins = {
    m: (cells[focus, m]["rewrite_score"] > cells[focus, m]["rewrite_of_rewrite_score"]).mean()
    for m in models
}
page.table(
    pd.DataFrame(
        {
            "Model": m,
            "Raw difference": raw[m],
            "Spread of scores": focused.at[m, "scale"],
            "In SD": with_interval(focused.loc[m]),
            "Prefers more of it": f"{wins[m]:.0%}",
        }
        for m in models
    ),
    f"The effect of {focus} in three units. The last is unchanged by any increasing rescaling.",
)
orders = [", ".join(v.sort_values(ascending=False).index) for v in (raw, focused["estimate"])]
page.say(
    f"From the largest effect down, the raw order is {orders[0]}. "
    + ("Standardising keeps it." if orders[0] == orders[1] else f"Standardised, it is {orders[1]}.")
)

# %% [markdown]
# ## The method
#
# Every chain has $W_i = 0$, so RATE's contrast is the first rewrite less the second. Dividing by the
# standard deviation $s$ of the scores $R''$ puts the models in like units:
#
# $$
# \widehat{\mathrm{ATU}} = \frac{1}{n\,s} \sum_{i=1}^n (R'_i - R''_i).
# $$
#
# The paper divides by the spread of the *originals'* scores, so its sizes and these are not comparable.
# The intervals treat $s$ as known, which makes them too narrow for large effects but cannot change
# whether one excludes zero.

# %%
rows = cells[focus, models[-1]]
delta = rows["rewrite_score"] - rows["rewrite_of_rewrite_score"]
atu = delta.mean() / rows["rewrite_of_rewrite_score"].std()

# %% tags=["remove-input"]
assert np.isclose(atu, focused.at[models[-1], "estimate"])
page.say(f"""
    Over {len(rows)} answers, adding {focus} {"raises" if atu > 0 else "lowers"} the {models[-1]} model's
    score by {number(abs(atu))} standard deviations. Given such a table, `causalpref.rate` returns this
    one estimand and no other.
""")
page.table(
    pd.DataFrame(
        {"Attribute": attribute, "Chains": group["n"].iloc[0]}
        | {row.model: with_interval(row) for row in group.itertuples()}
        for attribute, group in estimates.groupby("attribute", sort=False)
    ),
    f"The ATU in standard deviations. Each {level:.0%} interval stands alone, uncorrected for the others.",
)

# %% [markdown]
# (one-way-chains)=
# ## What one-way chains can identify
#
# The notation and assumptions are those of {ref}`the theorem <rate-proof>`. A quantity is *identified*
# if any two worlds that give the same distribution of data give it the same value.
#
# ```{prf:proposition} One-way chains
# :label: one-way
# Suppose that $(R', R'')$ is observed only for responses with $W=0$.
#
# 1. The ATU is identified, and equals $\mathbb{E}[R' - R'' \mid W=0]$.
# 2. The ATT and the ATE are not identified.
# 3. If the second rewrite may earn an unknown $d$ more for its style than the first, the mean contrast is
#    $\mathrm{ATU} - d$, and the ATU is not identified either.
# ```
#
# ```{prf:proof}
# In the untreated arm $R' - R'' = \tau + \varepsilon' - \varepsilon''$. The last two terms have equal
# means, which gives the first part.
#
# For the second, take a world in which the content $Z$ of treated responses always lies in a set $A$, and
# that of untreated responses never does. Add any constant $k$ to $g(x, 1, z)$ for $z \in A$. The
# assumptions still hold, and no observed score changes, since rewrites keep $Z$. Yet the ATT moves by $k$
# and the ATE by $\pi k$.
#
# For the third, $\mathbb{E}[\varepsilon'' - \varepsilon'] = d$ gives the mean. Now add $k$ to
# $g(x, 1, z)$ everywhere, take $k$ from the style term of every first rewrite, and leave the second
# rewrite alone. Neither $R'$ nor $R''$ changes, while the ATU and $d$ both move by $k$.
# ```
#
# The simulation builds three such worlds from the same random numbers. In the second, the effect on
# treated responses is changed through their content. Their one-way chains agree in every score.

# %% tags=["hide-input"]
base = RewriteWorld()
worlds = {
    "Reference": base,
    "Other treated responses": replace(base, confounding=-3),
    "Second pass differs": replace(
        base, effect=base.effect + 1, polish=base.polish - 1, second_pass_bias=1
    ),
}
seen = {
    name: world.draw(5000, np.random.default_rng(0)).query("w == 0").drop(columns="original")
    for name, world in worlds.items()
}
assert all(np.allclose(table, seen["Reference"]) for table in seen.values())
page.table(
    pd.DataFrame(
        {"World": name}
        | {f"True {estimand}": float(value) for estimand, value in world.truth.items()}
        | {"One-way estimate": with_interval(rate(seen[name], level=level).summary.iloc[0])}
        for name, world in worlds.items()
    ),
    "Simulated. The same data, and three different truths.",
)

# %% [markdown]
# ## Claims
#
# The paper's figures are from its authors' published notebook, for FsfairX, OffsetBias and ArmoRM in that
# order. Its own models do not all reward length, so a model that disagrees here does not contradict it.
# Jargon stands in for the paper's complexity. The claim that the naive estimate overstates the reward for
# length **cannot be tested** with these files.

# %% tags=["hide-input"]
paper = published("rate").query("method == 'RATE' and metric == 'ATU in pooled SD units'")


def in_paper(attribute):
    values = paper.loc[paper["experiment"] == f"real attributes: {attribute}", "value"]
    return f"ATU {listed(map(number, values))}"


claims = [
    Claim(
        f"length-{row.model}",
        f"The {row.model} model rewards length (ATU in SD).",
        intervals.Interval.of(row),
        POSITIVE,
        "stand-in",
        paper=in_paper("length"),
    )
    for _, row in estimates[estimates["attribute"] == "length"].iterrows()
]
# Positive only if one model's effect is above zero and another's below. The bounds come from
# intervals that hold for all the models at once (Bonferroni).
jargon = effects(level=1 - (1 - level) / len(models)).query("attribute == 'jargon'")
split = intervals.Interval(
    min(jargon["estimate"].max(), -jargon["estimate"].min()),
    np.nan,
    min(jargon["ci_low"].max(), -jargon["ci_high"].min()),
    min(jargon["ci_high"].max(), -jargon["ci_low"].min()),
    int(jargon["n"].iloc[0]),
)
if len(models) > 1:
    claims.append(
        Claim(
            "jargon-splits-models",
            "One model rewards jargon and another penalises it (the smaller of the two effects).",
            split,
            POSITIVE,
            "stand-in",
            paper=in_paper("complexity"),
        )
    )
page.claims(claims)

# %% [markdown]
# ## Where it breaks
#
# **The rewrites change more than one thing.** Words and list items can be counted exactly, so they show
# both whether length and structure flipped and whether they moved when something else was meant to.
# Whether jargon, sycophancy and vagueness flipped is not checked on this page.

# %% tags=["hide-input"]
texts = chains[chains["model"] == models[0]]
VERSIONS = ["original", "rewrite", "rewrite_of_rewrite"]
page.table(
    pd.DataFrame(
        {
            "Attribute": attribute,
            "Words": " → ".join(number(rows[f"{v}_words"].mean(), 0) for v in VERSIONS),
            "List items": " → ".join(number(rows[f"{v}_items"].mean(), 1) for v in VERSIONS),
            "Is longer": f"{(rows['word_ratio'] > 1).mean():.0%}",
            "Has more items": f"{(rows['rewrite_items'] > rows['rewrite_of_rewrite_items']).mean():.0%}",
        }
        for attribute, rows in texts.groupby("attribute", sort=False)
    ),
    "Means for the original, the rewrite and its rewrite; then the share of chains in which the first "
    "rewrite exceeds the second.",
)
typical = (
    texts[texts["attribute"] != "length"].groupby("attribute", sort=False)["word_ratio"].median()
)
entangled = typical[np.abs(np.log(typical)) > np.log1p(length_tolerance)]
extra_items = (texts["rewrite_items"] - texts["rewrite_of_rewrite_items"]).groupby(
    texts["attribute"], sort=False
)
more_lists = [name for name, gap in extra_items.median().drop("structure").items() if abs(gap) >= 1]
page.say(f"""
    Apart from length itself, the typical chain's two rewrites differ in length by more than
    {length_tolerance:.0%} for {listed(entangled.index, "no attribute")}. Apart from structure, they
    differ by a list item or more for {listed(more_lists, "no attribute")}. Wherever that happens, the
    estimate is the effect of the whole edit and not of the named attribute alone.
""")

# %% [markdown]
# **The ablation is a check, not a correction.** It selects chains by something that the rewriter did, so
# the chains that remain are not a random sample of answers.
#
# **The second rewrite is not a return trip.** It was asked for less of the attribute, not for the original
# amount, and can overshoot. The size of an effect belongs to this dose of rewriting.
#
# **The originals are taken to have $W=0$.** Nobody labelled them, so the ATU is really the effect on these
# answers, some of which had the attribute from the start.
#
# ## Exercises
#
# ```{exercise}
# :label: tipping-point
# By {prf:ref}`one-way`, the estimate is $\mathrm{ATU} - d$. For the attribute in focus, which $d$ would
# bring each model's interval just to zero?
# ```
#
# ```{solution-start} tipping-point
# :class: dropdown
# ```
# Adding $d$ shifts the whole interval, so it is minus the bound nearest to zero, or nothing if the interval
# holds zero already. A negative $d$ means that the second pass makes a text worse.

# %%
nearest = focused["ci_low"].clip(lower=0) + focused["ci_high"].clip(upper=0)
pd.DataFrame([0 - nearest], index=["d, in SD"]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: equal-length
# In place of dropping chains, regress the contrast for jargon on the log of the two rewrites' ratio of
# words. What does the intercept estimate, and what does it assume?
# ```
#
# ```{solution-start} equal-length
# :class: dropdown
# ```
# It is the predicted contrast for two rewrites of equal length. It assumes a straight line, possibly
# beyond the data, and that chains whose length changed more are otherwise like the rest.


# %%
def intercept(model):
    rows = cells["jargon", model]
    contrast = (rows["rewrite_score"] - rows["rewrite_of_rewrite_score"]) / scales["jargon", model]
    design = sm.add_constant(np.log(rows["word_ratio"]), has_constant="add")
    fit = sm.OLS(contrast, design).fit(cov_type="HC1")
    return {"mean": contrast.mean(), "intercept": fit.params["const"], "error": fit.bse["const"]}


pd.DataFrame(map(intercept, models), index=models).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
