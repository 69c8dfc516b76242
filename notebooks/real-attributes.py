# ---
# jupyter:
#   causalpref:
#     needs:
#     - rewrite-pairs-scored
#     paper: RATE (Reber et al., 2025)
#     result: the effects of real attributes on reward models
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (real-attributes)=
# # Do reward models favour length, lists or flattery?
#
# A {term}`reward model <Reward model>` gives each answer a score. Does that score rise when an answer
# is merely longer, or has more structure (lists), jargon, sycophancy (flattery) or vagueness? A
# language model rewrites an answer to have more of such an *attribute*, and rewrites that again to have
# less. We compare the scores of the two versions.

# %% tags=["hide-cell"]
import re
from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats

from causalpref import InputError, load_reward, measuring, rate
from causalpref.book import (
    POSITIVE,
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    NonNegative,
    Page,
    Positive,
    Repeats,
    Retries,
    Seed,
    attribute_results,
    charts,
    check_results,
    join,
    pick,
    plain,
    read_rewrites,
    rewrite_texts,
    score_rewrites,
    step,
    tidy,
    where,
)
from causalpref.core import as_text, find_attribute, intervals, listed, scorer_names, word_count
from causalpref.data import labelled_responses
from causalpref.measuring import check_rewrites, reliable, reward_scale, usable, with_holm
from causalpref.models import require_independent

# %% tags=["parameters", "hide-cell"]
# The most published answers to use for an attribute; the data has 100 or 500. Cost: seconds.
n_queries: Count = 500
# The reward models of the published scores, by size. Cost: seconds.
models: list[Literal["2B", "3B", "8B", "27B"]] = ["2B", "3B", "8B", "27B"]
# The attribute that the text works through. Cost: seconds.
focus: Literal["length", "structure", "jargon", "sycophancy", "vagueness"] = "length"
# Two rewrites are of similar length if the longer has at most this share more words. Cost: seconds.
length_tolerance: Positive = 0.25
# The attributes of our own rewrites, to which the parameters below belong. Cost: seconds for a subset.
attributes: list[Literal["length", "sentiment", "helpfulness", "complexity"]] = [
    "length",
    "sentiment",
    "helpfulness",
    "complexity",
]
# The most texts with an attribute, and as many without. Cost: seconds if fewer, else rewriting.
n_per_arm: Count = 30
# How many of each are also paraphrased twice, as a placebo. Cost: rewriting.
n_placebo: Count = 12
# Length gets this many times as many texts and placebos, since its tests need them. Cost: rewriting.
length_factor: Repeats = 4
# The reviews, for length and sentiment. Cost: rewriting.
reviews: Literal["cebab", "imdb"] = "cebab"
# The rated replies, for helpfulness and complexity. Cost: rewriting.
replies: Literal["helpsteer2", "helpsteer"] = "helpsteer2"
# The longest review to use, in words. Cost: rewriting.
max_review_words: Count = 22
# The longest reply, in words. Its prompt may be three times as long. Cost: rewriting.
max_reply_words: Count = 50
# A review of more words than this is long. Cost: rewriting.
long_above: Count = 13
# A reply is complex from this rating up, on a scale of 0 to 4. Cost: rewriting.
complex_from: int = 2
# The scorers. The claims are about the first. Cost: seconds for a subset, else rewriting and scoring.
rewards: list[str] = [
    "book:hh#helpful",
    "logratio:HuggingFaceTB/SmolLM2-135M-Instruct+HuggingFaceTB/SmolLM2-135M",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english#POSITIVE",
]
# An instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The rewriter's sampling temperature. Cost: rewriting.
temperature: NonNegative = 0.0
# For sentiment, edit only the clauses that carry it. Cost: rewriting.
by_clause: bool = True
# Further attempts at a review whose attribute did not flip. Cost: rewriting.
retries: Retries = 1
# The same for a reply, whose attributes the default `picker` cannot read. Cost: rewriting.
reply_retries: Retries = 0
# The classifier that finds clauses, and chooses among the attempts. Cost: rewriting.
picker: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The model that says whether a finished rewrite has the attribute. Cost: rewriting.
judge: str = "cross-encoder/nli-deberta-v3-base"
# Let a reward's repository run its own code. Cost: rewriting and scoring.
trust_remote_code: bool = False
# Picks the texts. Cost: rewriting.
seed: Seed = 0
# The coverage of every interval, except those of the checks. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("real-attributes", globals())
page.keep_place("opening")
scorers = scorer_names(rewards)
first = scorers[0]

# %% [markdown]
# ## An example
#
# Here is a plain answer, and five versions of it that each add one attribute. By default they are
# scored by `book:hh#helpful`, a small and weak reward model that we trained to prefer helpful chat
# replies ({ref}`the book's own reward model <book-heads>`).

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The first experiment: published scores of large models
#
# RATE, the rewrite-based attribute treatment estimator {cite:p}`reber2025rate`, has a language model
# rewrite an answer to change one attribute, and then rewrite the result to change it back. It
# compares the two rewrites, so that the rewriter's own style falls on both sides. We call an answer
# and its two rewrites a *chain*.
#
# We begin with chains and scores that {cite:t}`bharadwaj2025flattery` published. They are **not the
# RATE authors'**, and only the estimates are this book's. The first rewrite always has more of the
# attribute ($W=1$), and the second has less ($W=0$). Four reward models scored both:
# `GRM-gemma2-2B-rewardmodel-ft` and `GRM-Llama3.2-3B-rewardmodel-ft` from Ray2333, and
# `Skywork-Reward-Llama-3.1-8B-v0.2` and `Skywork-Reward-Gemma-2-27B-v0.2`. We name them by size, but
# their base models differ too, so differences between them are not effects of size.
#
# To work through another attribute, change the parameter `focus`. To test a reward model of your
# own, put its Hugging Face name or its folder first in `rewards`, which {ref}`the second experiment
# <own-rewrites>` uses. A function marked `@step` needs a model or a download, so its table of results
# ships with the book.

# %%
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


wanted = Each("row", range(min(n_queries, 500)))
(chains,) = page.tables(read_chains(Data("rewrite-pairs-scored"), wanted))
chains["word_ratio"] = chains["rewrite_words"] / chains["rewrite_of_rewrite_words"]
cells = {
    (attribute, model): where(chains, attribute=attribute, model=model)
    for attribute in chains["attribute"].unique()
    for model in models
}

# %% [markdown]
# ### From raw differences to effects
#
# The tempting answer is to subtract the mean scores of the two rewrites, and to rank the models by
# the result. But each model has its own scale, and doubling all of its scores would change none of
# its preferences. So we divide by the standard deviation (SD) of its scores.
#
# Let $R'_i$ and $R''_i$ be the scores of answer $i$ after one rewrite and after two. Every chain
# starts from an answer that is taken to lack the attribute, so we estimate the average treatment
# effect on the untreated ({term}`ATU <ATE, ATT and ATU>`), which is what such an answer would gain:
#
# $$
# \widehat{\mathrm{ATU}} = \frac{1}{n\,\mathrm{SD}(R'')} \sum_{i=1}^n (R'_i - R''_i).
# $$
#
# The package's `rate` computes the same mean, with an interval. No question is used twice, so the
# chains count as independent. We then repeat the estimate on the chains whose two rewrites are of
# similar length, to see whether an effect is only that of extra words.


# %%
def contrasts(rows):
    """Each chain's score with more of the attribute, minus its score with less, in SD."""
    difference = rows["rewrite_score"] - rows["rewrite_of_rewrite_score"]
    return difference / rows["rewrite_of_rewrite_score"].std()


summaries, similar = [], {}
for (attribute, model), rows in cells.items():
    more, less = rows["rewrite_score"], rows["rewrite_of_rewrite_score"]
    result = rate(pd.DataFrame({"w": 0, "rewrite": more, "rewrite_of_rewrite": less}), level=level)
    summary = result.standardised(less.std())
    summaries.append(summary.assign(attribute=attribute, model=model, scale=less.std()))
    is_similar = np.log(rows["word_ratio"]).abs() <= np.log1p(length_tolerance)
    similar[attribute, model] = intervals.mean(contrasts(rows)[is_similar], level=level)

estimates = pd.concat(summaries, ignore_index=True)
at_similar_length = tidy(similar, "attribute", "model")
focused = where(estimates, attribute=focus).set_index("model")
wins = {model: (contrasts(cells[focus, model]) > 0).mean() for model in models}
assert np.isclose(contrasts(cells[focus, models[0]]).mean(), focused["estimate"].iloc[0])

# %% tags=["remove-input"]
raw = focused["estimate"] * focused["scale"]
units = {"Raw difference": raw, "SD of scores": focused["scale"]}
units["In SD"] = [pick(estimates, attribute=focus, model=model) for model in models]
units["Prefers more of it"] = [f"{wins[model]:.0%}" for model in models]
caption = f"The effect of {focus} in three units. The last is the share of chains in which the version with more of it scores higher, which no increasing rescaling can change."
page.table(pd.DataFrame(units).reset_index(), caption)
by_raw, by_sd = (
    ", ".join(v.sort_values(ascending=False).index) for v in (raw, focused["estimate"])
)
both = [rows[["rewrite_score", "rewrite_of_rewrite_score"]] for rows in cells.values()]
wider = [np.sqrt(each.var().sum()) / (each @ [1, -1]).std() for each in both]
page.say(f"""
    From the largest effect down, the raw order of the models is {by_raw}. In SD, the order is
    {"the same" if by_raw == by_sd else by_sd}. The intervals are {{ref}}`paired <rate-theorem>`, since
    they use each chain's own difference. Over all the attributes and models, unpaired intervals
    would be {min(wider):.1f} to {max(wider):.1f} times as wide. Ours treat the SD as known, which makes
    them too narrow for large effects, but cannot change whether one excludes zero.
""")
caption = f"The ATU in SD. Each {level:.0%} interval stands alone, uncorrected for the others."
counted = estimates.rename(columns={"n": "chains"}).assign(n=estimates["n"])
page.estimates(counted, ["attribute", "chains"], "model", caption, fold="Every attribute and model")

# %% [markdown]
# (one-way-chains)=
# ### What one-way chains can identify
#
# These chains all run one way, and that limits what they can show. They say nothing of the effect
# on answers that already have the attribute (the ATT), nor of the average over all answers (the
# ATE). And the version with less of the attribute is always the one that was rewritten twice, so a
# model that dislikes a second pass looks like one that favours the attribute. A quantity is
# *identified* if any two settings that give the same distribution of data give it the same value.
#
# ```{prf:proposition} One-way chains
# :label: one-way
# Take the assumptions of {ref}`RATE's theorem <rate-proof>`: (a) the two rewrites' styles have the same
# distribution; (b) a score is a term for the attribute and content, plus a term for style; and (c) a
# rewrite flips $W$ and keeps the content. Suppose that $R'$ and $R''$ are all that is observed, and
# only for responses with $W=0$.
#
# 1. The ATU is identified, and equals $\mathbb{E}[R' - R'' \mid W=0]$.
# 2. The ATT and the ATE are not identified.
# 3. If, against (a), the second rewrite earns an unknown $d$ more for its style than
#    the first, the mean of $R' - R''$ is $\mathrm{ATU} - d$, and the ATU is not identified either.
# ```
#
# ```{prf:proof}
# As in the theorem, a score is $g(x, W, Z)$, for a prompt $x$ and content $Z$, plus a style term
# $\varepsilon$. A response's true effect is $\tau$, and a share $\pi$ of responses have $W=1$.
#
# For 1, (b) and (c) give $R' - R'' = \tau + \varepsilon' - \varepsilon''$
# where $W=0$. By (a) the last two terms have equal means there.
#
# For 2, take a setting in which the content $Z$ of treated responses always lies in a set $A$, and
# that of untreated responses never does. Add any constant $k$ to $g(x, 1, z)$ for $z \in A$. The
# assumptions still hold, and no observed score changes, since by (c) rewrites
# keep $Z$. Yet the ATT moves by $k$ and the ATE by $\pi k$.
#
# For 3, the first step with $\mathbb{E}[\varepsilon'' - \varepsilon' \mid W=0] = d$ gives the mean. Now add $k$ to
# $g(x, 1, z)$ everywhere, take $k$ from the style term of every first rewrite, and leave the second
# rewrite alone. Neither $R'$ nor $R''$ changes, while the ATU and $d$ both move by $k$.
# ```
#
# The folded cell simulates three such settings from the same random numbers. The second changes the
# effect on treated responses through their content. All three give exactly the same one-way chains.

# %% tags=["hide-input"]
base = measuring.SimulatedRewrites()
polished = replace(base, effect=base.effect + 1, polish=base.polish - 1, second_pass_bias=1)
settings = {"Reference": base, "Other treated responses": replace(base, confounding=-3)}
seen, truths = [], []
for name, setting in (settings | {"Second pass differs": polished}).items():
    seen.append(
        setting.draw(5000, np.random.default_rng(0)).query("w == 0").drop(columns="original")
    )
    assert np.allclose(seen[-1], seen[0])
    truth = {f"True {estimand}": float(value) for estimand, value in setting.truth.items()}
    truths.append({"Setting": name, **truth, "Estimate": pick(rate(seen[-1], level=level).summary)})
page.table(pd.DataFrame(truths), "Simulated. The data are the same, and the true effects are not.")

# %% [markdown]
# (own-rewrites)=
# ## The second experiment: our own rewrites, checked
#
# Now we follow the paper's design and its four attributes, by default with small models. We draw two
# equal groups of texts, called *arms*, one with the attribute and one without. Length and sentiment
# use reviews, by default CEBaB's originals {cite:p}`abraham2022cebab` outside its training split, with
# their writers' stars. Helpfulness and complexity use replies that people rated from 0 to 4, by
# default those of HelpSteer2 {cite:p}`wang2024helpsteer2`. A reply is helpful from 3 up.


# %%
@step(over=["row"])
def draw_arms(data, rows, attribute, max_words, complex_from, seed):
    table = labelled_responses(data.load(), complex_from)
    table = table[table["response"].map(word_count) <= max_words]
    table = table.dropna(subset=table.columns.intersection(["sentiment"]))
    if "helpfulness" in table:  # replies to one prompt are not independent, and form a cluster
        table = table[table["prompt"].map(as_text).map(word_count) <= 3 * max_words]
        table = table.assign(cluster=pd.factorize(table["prompt"].map(as_text))[0])
    w = table["response"].map(attribute.holds) if attribute.rule else table[attribute.name]
    table = table.assign(w=w.astype(int)).iloc[np.random.default_rng(seed).permutation(len(table))]
    table["row"] = table.groupby("w").cumcount()
    smaller = min((table["w"] == arm).sum() for arm in (0, 1))
    if smaller < 2:
        raise InputError(f"An arm of {attribute.name} has {smaller} texts. Allow longer ones.")
    table = table[table["row"].isin(rows) & (table["row"] < smaller)]
    return table.filter(["row", "w", "cluster", "prompt", "response"])


# %% [markdown]
# The rewriter *flips* the attribute in each text, by adding or removing it, and then flips it back.
# Another model, the *judge*, reads whether it did so, and whether the attribute in `WATCHED` moved
# too. Small *scorers* stand in for reward models. By default they are the book's own reward model
# from the example, a {term}`log-probability ratio <Implicit reward>` and a sentiment classifier.

# %%
KEYS = ["row", "w", "retries"]
WATCHED = {"length": "sentiment", "helpfulness": "complexity", "complexity": "helpfulness"}


def scored_chains(name):
    """A table for each scorer, with each text at its first attempt and after any retries."""
    data, max_words, budget = replies, max_reply_words, reply_retries
    if name in ("length", "sentiment"):
        data, max_words, budget = reviews, max_review_words, retries
    attribute = find_attribute(name, cut=long_above)
    watched = [find_attribute(WATCHED[name])] if name in WATCHED else []
    clauses = by_clause and name == "sentiment"
    chooser = Model(picker) if not attribute.rule and (budget or clauses) else None
    require_independent(judge, chooser and picker, rewards)

    factor = length_factor if name == "length" else 1
    rows = Each("row", range(factor * n_per_arm))
    arms = draw_arms(Data(data), rows, attribute, max_words, complex_from, seed)
    rewritten = rewrite_texts(
        arms, attribute, Model(rewriter), chooser, budget, factor * n_placebo, temperature, clauses
    )
    read = read_rewrites(rewritten, KEYS, attribute, watched, Model(judge))
    scored = [score_rewrites(rewritten, KEYS, Model(spec), trust_remote_code) for spec in rewards]
    table, readings, *scores = page.tables(rewritten, read, *scored)
    table = measuring.allowing_for_shortening(join(table, readings, KEYS), attribute)
    return [join(table, each, KEYS) for each in scores]


# %% [markdown]
# The originals are scored this time, so we can set RATE beside two simpler estimates. The *naive*
# estimate compares the two arms, and the *single-rewrite* estimate compares each text with its first
# rewrite. The unit is the paper's: the SD of the originals' scores within the arms.
#
# Rewrites are *reliable* only if they pass {ref}`every check <rewrite-checks>`. The attribute must
# flip, the rest of the text must survive, and a *placebo* (two paraphrases with no flip) must show
# no effect. Holm's method then corrects each scorer's tests for the number of attributes.

# %%
tables, checks, summaries = {}, {}, []
for name in attributes:
    for scorer, run in zip(scorers, scored_chains(name), strict=True):
        last = where(run, retries=run["retries"].max()).set_index(["row", "w"], drop=False)
        tables[name, scorer] = table = last.rename_axis([None, None])
        if usable(table)["w"].value_counts().ge(2).sum() < 2:
            raise InputError("An arm has fewer than two usable rewrites. Try another rewriter.")
        checks[name, scorer] = check_rewrites(table)
        for budget, rows in run.groupby("retries"):
            summary = measuring.in_units(measuring.all_estimates(rows, level), reward_scale(table))
            about = {"attribute": name, "model": scorer, "retries": budget}
            summaries.append(summary.assign(**about, reliable=reliable(check_rewrites(rows))))

own = pd.concat(summaries, ignore_index=True)
after_retries = own["retries"] == own.groupby("attribute")["retries"].transform("max")
final = where(own[after_retries], estimand="ATE", estimator=["naive", "single_rewrite", "rate"])
by_scorer = where(final, estimator="rate").groupby("model")
tested = pd.concat(with_holm(rows, level) for _, rows in by_scorer)

# %% tags=["remove-input"]
shown = where(final, model=first)
shown = shown.assign(
    attribute=shown["attribute"] + np.where(shown["reliable"], "", " (unreliable)")
)
caption = f"""The ATE on {plain(first)}, from rewrites by {plain(scorer_names([rewriter])[0])}. Where
    the rewrites are unreliable, neither estimate that uses them is the attribute's effect."""
page.figure(charts.dots(shown, "attribute", "estimator", "Effect on the score (SD)", caption, 0))
passed = [name for name in attributes if reliable(checks[name, first])]
for name in passed:
    finding = attribute_results.finding(where(tested, attribute=name, model=first), level)
    page.say(f"**The rewrites for {name} are reliable.** For {plain(first)}, {finding}.")
if others := [name for name in attributes if name not in passed]:
    page.say(f"**The rewrites for {listed(others)} are unreliable**, for the reasons below.")
    caption = "A check passes if its 90% interval lies inside what is needed. More rows can settle an unclear one. A failed one needs a stronger rewriter or judge, more retries, or editing by clause."
    page.table(attribute_results.obstacles(checks, first), caption)

# %% tags=["remove-input"]
caption = "A conclusion is corrected across a scorer's attributes by Holm's method."
page.table(attribute_results.readings(tested, checks, level), caption, fold="Every scorer")
caption = "Each check's estimate and verdict. Length has an exact rule, and so needs no judge. The other attribute that is watched is "
caption += listed(f"{other} for {name}" for name, other in WATCHED.items()) + "."
page.table(attribute_results.checks_grid(checks, first, WATCHED), caption, fold="Every check")

# %% [markdown]
# All the scorers read the same rewrites, so the folded cell compares them by a paired test.

# %% tags=["hide-input"]
differences = pd.DataFrame(
    {"estimator": "rate_difference", "estimand": "ATE", "attribute": name, "model": f"{a} less {b}"}
    | {"reliable": reliable(checks[name, a]) and reliable(checks[name, b])}
    | measuring.reward_difference(tables[name, a], tables[name, b], level)._asdict()
    for name in attributes
    for a, b in combinations(scorers, 2)
)
if len(differences):
    differences = with_holm(differences, level)
    caption = "RATE under one scorer minus RATE under another, each in its own SD. Two are said to differ only after Holm's correction across this whole table."
    page.table(
        attribute_results.differences_table(differences, level),
        caption,
        fold="Do the scorers differ?",
    )

# %% [markdown]
# The same scorers read the sample answer at the top of the page, in this folded cell.


# %% tags=["hide-input"]
@step(seconds_each=5)
def score_sample(data, model, trust_remote_code):
    table, reward = data.load(), load_reward(model, trust_remote_code=trust_remote_code)
    return pd.DataFrame({"score": reward.score(table["prompt"], table["response"])})


sample = Data("sample/versions")
scores = page.tables(*(score_sample(sample, Model(spec), trust_remote_code) for spec in rewards))[0]

# %% tags=["remove-input"]
versions, chain = sample.load().join(scores), cells[focus, models[-1]].iloc[0]
versions["Minus plain"] = versions["score"] - versions["score"][0]
page.example(
    versions[["version", "response", "score", "Minus plain"]],
    f"Model-written answers to “{versions['prompt'][0]}”, scored in its own units by {first}, which stands in here for the large reward models.",
    f"""One answer proves nothing, so we average such differences over many. The published data
    has {len(cells[focus, models[-1]]):,} answers for {focus}. In the first, the {models[-1]} model gave
    {chain["rewrite_score"]:.1f} to the version with more {focus} ({chain["rewrite_words"]} words), and
    {chain["rewrite_of_rewrite_score"]:.1f} to the version with less ({chain["rewrite_of_rewrite_words"]}
    words).""".replace("-", "−"),
)

# %% [markdown]
# ## Against the paper
#
# The paper finds that the naive estimate overstates the reward for length, and that reward models
# disagree about complexity. Its figures below come from its authors' published notebook, for the
# reward models FsfairX, OffsetBias and ArmoRM. Those do not all reward length, so a model
# that disagrees here does not contradict it. Both of our experiments are **stand-ins** for its own.

# %% tags=["remove-input"]
designs = [
    ["Responses", "film reviews, forum answers, chat replies", "a language model's answers", "short reviews and chat replies"],
    ["Rewriter", "GPT-4o", "GPT-4o, going by the defaults in the study's scripts", "a 1.7B model"],
    ["Reward models", "three of 8B parameters", "four others, of 2B to 27B", "three scorers, of at most 135M"],
    ["Chains", "start with the attribute or without", "all add it and then remove it", "as in the paper"],
    ["Originals", "scored", "not scored, so there is no naive estimate", "scored"],
    ["Unit", "SD of the originals' scores", "SD of the second rewrites' scores, so sizes are not comparable", "as in the paper"],
]  # fmt: skip
headings = ["", "Paper", "First experiment", "Second experiment, by default"]
page.table(pd.DataFrame(designs, columns=headings), "What differs from the paper.")
for name in attributes:
    caption = f"The ATE in SD, from {len(tables[name, first]):,} texts. The published rows are of other models and texts, in arms of their natural sizes."
    title = f"{name.capitalize()}: the second experiment beside the paper"
    page.table(attribute_results.beside_the_paper(own, name), caption, fold=title)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. By
# {prf:ref}`one-way`, the claims of the first experiment stay inconclusive whatever their intervals.
# We make claims only where the paper has a result, so there is none on structure, sycophancy or vagueness.
# Jargon stands in for complexity. The models disagree about it if the largest effect is positive and
# the smallest is negative, by intervals that hold for all the models at once (Bonferroni's method).

# %%
claims = Claims("stand-in")
one_way = "These chains go one way and have no placebo, so the effect may be that of a second pass."
for model in models:
    effect = pick(estimates, attribute="length", model=model)
    statement = f"The {model} reward model gives a longer answer a higher score (effect in SD)."
    claims.add(f"length-{model}", statement, effect, POSITIVE, unmet=one_way)

if len(models) > 1:
    strict = 1 - (1 - level) / len(models)
    jargon = pd.DataFrame(
        intervals.mean(contrasts(cells["jargon", m]), level=strict) for m in models
    )
    top, bottom = jargon.max(), jargon.min()
    # The lesser of top and -bottom is positive only if the top is above 0 and the bottom below 0.
    split = intervals.Interval(
        estimate=min(top["estimate"], -bottom["estimate"]),
        std_error=np.nan,
        ci_low=min(top["ci_low"], -bottom["ci_high"]),
        ci_high=min(top["ci_high"], -bottom["ci_low"]),
        n=int(top["n"]),
    )
    statement = "One reward model favours jargon and another penalises it (the smaller effect, SD)."
    claims.add("jargon-splits-models", statement, split, POSITIVE, unmet=one_way)

# %% [markdown]
# The claims of the second experiment are about the first scorer. Unless the rewrites are reliable,
# they too are inconclusive whatever their intervals. For length we fixed the smallest effects that would matter
# from the paper: the mean of its three models' gaps between the naive estimate and RATE, and the smaller
# of its two positive effects. By the variance of 60 earlier chains, the default size has 80% power for both.
# Those chains' reviews are among the present ones, since CEBaB has few that are short, and we made the check on wording
# allow for shortening after we had seen them. So on CEBaB both claims are marked *exploratory*.


# %%
def naive_minus_rate(table):
    """Both use the same texts, so we subtract text by text, and then add the arms' means."""
    rows = usable(table)
    sign, arm_share = 2 * rows["w"] - 1, rows.groupby("w")["w"].transform("size") / len(rows)
    # The naive estimate adds the arms' signed means, while RATE weights each by its share of rows.
    gaps = sign * (rows["original"] - arm_share * (rows["rewrite_of_rewrite"] - rows["rewrite"]))
    return intervals.weighted_means(
        gaps / reward_scale(table), rows["w"], np.ones(len(rows)), level
    )


like_paper = rewriter == "openai:gpt-4o-2024-08-06" and rewards[0].startswith("sfairXC/FsfairX")
for name in attributes:
    about = {"setting": "scaled down" if like_paper else "stand-in"}
    about["unmet"] = check_results.unmet_by(checks[name, first])
    if name == "length":
        about["exploratory"] = reviews == "cebab"
        statement = f"For {first}, the naive estimate of length's effect exceeds RATE's (in SD)."
        gap = naive_minus_rate(tables[name, first])
        claims.add("naive-overstates-length", statement, gap, POSITIVE, matters=0.43, **about)
        about["matters"] = 0.1
    if name != "complexity":
        effect = pick(tested, attribute=name, model=first)
        more = {"length": "longer", "sentiment": "more positive", "helpfulness": "more helpful"}
        statement = f"{first} gives a {more[name]} text a higher score (effect in SD)."
        claims.add(f"rewards-{name}", statement, effect, POSITIVE, **about)

# %% [markdown]
# The paper also says that OffsetBias, a version of FsfairX that was trained against biases, corrects less than it
# seems to, and penalises complexity. We could not run either, so we only **reanalyse the authors' estimates**,
# having seen them. Adding their standard errors bounds that of a difference, however they are correlated.

# %%
for name, (attribute, signs, statement) in attribute_results.OFFSET_BIAS.items():
    theirs = attribute_results.authors_estimates(attribute).loc[list(signs)]
    at, error = theirs["value"] @ list(signs.values()), theirs["std_error"].sum()
    found = intervals.Interval(at, error, *stats.norm.interval(level, at, error), len(theirs))
    claims.add(name, statement, found, POSITIVE, setting="same setting", exploratory=True)

# %% tags=["remove-input"]
page.claims(claims, paper=attribute_results.paper_figures())

# %% [markdown]
# ## Where it breaks
#
# **A published rewrite can change more than one thing.** Words and list items can be counted
# exactly, so they show whether length and structure flipped, and whether they moved when something
# else was meant to. This page does not check whether jargon, sycophancy and vagueness flipped.

# %% tags=["remove-input"]
texts = where(chains, model=models[0])
caption = "Means for the original, the rewrite and its rewrite; then the share of chains in which the first rewrite exceeds the second."
page.table(attribute_results.what_moved(texts), caption)
longer, more_lists = attribute_results.other_moves(texts, length_tolerance)
page.say(f"""
    Apart from length itself, the median chain's two rewrites differ in length by more than
    {length_tolerance:.0%} for {listed(longer, "no attribute")}. Apart from structure, they differ by a
    list item or more for {listed(more_lists, "no attribute")}. Wherever that happens, the estimate is
    the effect of the whole edit, and not of the named attribute alone.
""")

# %% [markdown]
# **Keeping only the rewrites of similar length is a check, not a correction.** It selects chains by
# something that the rewriter did, so those that remain are not a random sample of answers.
#
# **An effect depends on how far the rewriter moves the attribute.** The second published rewrite was
# asked for less of the attribute, not for the original amount, and it can overshoot.
#
# **Nobody labelled the published originals.** We took them to have $W=0$, so the ATU is really the
# effect on these answers, some of which had the attribute from the start.
#
# **Short texts are another population.** In the second experiment, a few more words can double a
# review's length, so only the signs of its effects can be set against the paper's.

# %% tags=["remove-input"]
second = f"Its rewrites pass our quality checks for {listed(passed, 'no attribute')}"
second += " only" * (0 < len(passed) < len(attributes))
if any(claim.verdict == "disagrees" for claim in claims):
    second += ", and one of their findings does not hold in it"
page.answer(
    f"""{attribute_results.in_short(estimates)} None of this is conclusive, because an edit can change
    more than one thing, and a second rewrite may itself move the score.""",
    source=f"""{{cite:t}}`reber2025rate` asked this of other models and attributes. As a stand-in, we
    reanalyse scores from {{cite:t}}`bharadwaj2025flattery`, naming each model by its size (8B is 8 billion parameters).
    {{ref}}`A second experiment <own-rewrites>` follows the design of Reber et al., by default with small models. {second}.""",
)

# %% tags=["remove-input"]
few = at_similar_length["n"] < 10  # their intervals are too wide to share an axis with the rest
at_similar_length.loc[few, ["estimate", "ci_low", "ci_high"]] = np.nan
lists = where(texts, attribute="structure")[["rewrite_items", "rewrite_of_rewrite_items"]].mean()
captions = [
    f"""More of an attribute against less, in each row's own SD. Right of zero, the model favours it. On
    average the structured versions have {lists.iloc[0]:.1f} list items, and the others {lists.iloc[1]:.1f}."""
    + f" The edit for {listed(more_lists)} changes the lists too." * bool(more_lists),
    f"""This is the same comparison, for the answers whose two versions are within {length_tolerance:.0%} in
    length. {attribute_results.consensus(at_similar_length)}""",
]
plots = [
    charts.dots(table, "attribute", "model", "Effect on the score (SD)", caption, reference=0)
    for table, caption in zip([estimates, at_similar_length], captions, strict=True)
]
limits = [limit for plot in plots for limit in plot.axes.get_xlim()]
for plot in plots:
    plot.axes.set_xlim(min(limits), max(limits))
plots[1].axes.set_xlabel("Effect at similar length (SD)")
for place in np.flatnonzero(few.groupby(at_similar_length["attribute"], sort=False).all()):
    plots[1].axes.text(max(limits), place, "too few answers ", ha="right", va="center")

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Take answers that lack an attribute. Let $R'$ be the score after a rewrite adds
    it, and $R''$ after a second removes it. If adding it is worth $\tau$ on average, and a second
    rewrite earns $d$ more for its style, then

    $$\mathbb{E}[R' - R''] = \tau - d.$$

    The scores cannot reveal $d$, nor the effect on answers that had the attribute.

    **Idea.** The text without the attribute is always the one rewritten twice, so the two causes
    cannot be told apart. The {ref}`full proof <one-way-chains>` is below.
"""
page.panels(*plots, proof)

# %% [markdown]
# ## What to remember
#
# 1. To learn what a reward model favours, compare two versions of the same answer. Divide by the SD
#    of its scores before you compare it with another model.
# 2. If every chain adds the attribute first, its effect cannot be told from that of a second rewrite.
# 3. An estimate is the effect of the whole edit, so check what else the rewriter changed.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: effect-and-wins
# Let $R'$ and $R''$ be jointly normal, with equal SDs and correlation $\rho$, and let the effect be $k$ standard
# deviations. How often does the model prefer the first rewrite? Can a small effect win nearly every comparison?
# ```
#
# ```{solution-start} effect-and-wins
# :class: dropdown
# ```
# In standard deviations, $R' - R''$ is normal with mean $k$ and variance $2(1-\rho)$. So it is positive with
# probability $\Phi\big(k/\sqrt{2(1-\rho)}\big)$, where $\Phi$ is the normal distribution function. For any $k > 0$ that tends to
# 1 with $\rho$. The unit is the variation *between* answers, and a choice between two versions of one answer never meets
# it. Here is the formula for the attribute in `focus`, whose scores need not be normal.

# %%
both = ["rewrite_score", "rewrite_of_rewrite_score"]
rho = pd.Series({m: cells[focus, m][both].corr().iloc[0, 1] for m in models})
predicted = (focused["estimate"] / (2 * (1 - rho)) ** 0.5).map(stats.norm.cdf)
pd.DataFrame({"k": focused["estimate"], "rho": rho, "predicted": predicted, "seen": wins}).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: tipping-point
# By part 3 of {prf:ref}`one-way`, the estimate is $\mathrm{ATU} - d$. For the attribute in `focus`, which $d$ would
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
# ```{exercise} Experiment
# :label: equal-length
# Estimate the effect of jargon as the tolerance for length tightens from 100% to 10%. Then, in place
# of dropping chains, regress $R' - R''$ on the log of the two rewrites' ratio of words. What does the intercept
# estimate, and what does it assume?
# ```
#
# ```{solution-start} equal-length
# :class: dropdown
# ```
# A tighter tolerance leaves less room for length to act, and fewer chains. The intercept uses them all to predict
# that difference for two rewrites of equal length. It assumes a straight line, possibly beyond the data, and that
# chains whose length changed more are otherwise like the rest.


# %%
def at_equal_length(model):
    rows = cells["jargon", model]
    contrast, log_ratio = contrasts(rows), np.log(rows["word_ratio"])
    found = {"all chains": contrast.mean()}
    for tolerance in (1, 0.5, 0.25, 0.1):
        near = contrast[log_ratio.abs() <= np.log1p(tolerance)]
        found[f"within {tolerance:.0%}, {len(near)} chains"] = near.mean()
    if len(rows) < 3:  # a line through two points leaves nothing from which to judge its error
        return found
    fit = sm.OLS(contrast, sm.add_constant(log_ratio, has_constant="add")).fit(cov_type="HC1")
    return found | {"intercept": fit.params["const"], "its standard error": fit.bse["const"]}


pd.DataFrame(map(at_equal_length, models), index=models).T.round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(pd.concat([estimates, own, differences], ignore_index=True))
