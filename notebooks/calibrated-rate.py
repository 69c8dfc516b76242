# ---
# jupyter:
#   causalpref:
#     needs:
#     - cebab
#     paper: Beyond the papers
#     result: RATE, corrected with a few edits by people
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (calibrated-rate)=
# # Can a few human edits make RATE right, whatever the rewriter does?
#
# {term}`RATE` measures how much a {term}`reward model <Reward model>` pays for an attribute of a text, by having a language
# model rewrite the text. If that *rewriter* is poor, RATE is wrong, and its confidence interval does not show it. People can make the
# edits, but only a few. We correct the many rewrites with a random few human edits. Is the interval then
# right, and is it narrower than those edits give alone?

# %% tags=["hide-cell"]
import warnings
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from causalpref import InputError, load_reward, rate
from causalpref.book import (
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Positive,
    Seed,
    charts,
    pick,
    plain,
    rewrite_texts,
    score_rewrites,
    step,
    tidy,
    where,
)
from causalpref.core import ASPECTS, intervals, number, scorer_names
from causalpref.measuring import calibration

# %% tags=["parameters", "hide-cell"]
# The opinion to flip in each restaurant review. Cost: rewriting.
aspect: Literal["food", "service", "ambiance", "noise"] = "food"
# The reviews to rewrite, at least 30. Cost: simulating if fewer, else rewriting.
n_reviews: Count = 300
# The longest review to use, in words. Cost: rewriting.
max_words: Count = 30
# An instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The classifier that finds the clauses to edit. Cost: rewriting.
picker: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The reward model whose scores we study. Cost: rewriting and scoring.
reward: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english#POSITIVE"
# The rows of each simulated study, at most 10,000. Cost: simulating.
n_rows: Count = 1000
# How many of them a person edits, at least 10. Cost: simulating.
n_edits: Count = 50
# Simulated studies for each rewriter, at most 20,000. Cost: simulating.
n_studies: Count = 20000
# The goal: the interval is at most this many times as wide as the edits give alone. Cost: seconds.
goal: Positive = 0.9
# How far its coverage may fall below the stated level. Cost: seconds.
shortfall: Positive = 0.015
# Picks the reviews and the studies. Cost: rewriting.
seed: Seed = 0
# The coverage of every interval. Cost: simulating.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("calibrated-rate", globals())
page.keep_place("opening")
if not (10 <= n_edits <= n_rows <= 10_000 and n_studies <= 20_000 and n_reviews >= 30):
    raise InputError(
        "Give n_edits from 10 to n_rows, n_rows of at most 10,000, n_studies of at most 20,000, "
        "and n_reviews of at least 30."
    )

# %% [markdown]
# ## An example
#
# Take this invented review: "The soup was delicious, and we were seated at once." A person who is asked to reverse its opinion of the food
# might write "The soup was bland, and we were seated at once." The review's *human contrast* is the reward of its positive version minus
# that of its negative one. We want the mean of this over all reviews, which we call the *human effect*.
#
# Suppose that a rewriter's contrasts average 3 over a thousand reviews. On fifty of those, drawn at random, people's contrasts are larger
# than the rewriter's by 1 on average. Then 3 + 1 = 4 estimates the human effect, and we needed no trust in the rewriter. Here is one such study on real
# reviews, with a working rewriter and with one that only copies its input.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# In CEBaB {cite:p}`abraham2022cebab`, crowdworkers edited real restaurant reviews to reverse one opinion. So we know every review's human
# contrast, and can hide all but a few. We write $W = 1$ if the opinion is positive in the original and $W = 0$ if not, and call those two groups
# the *arms*. By default a reward is a sentiment classifier's log-odds, the logarithm of its odds that the review is positive. That is a **stand-in** for a large
# reward model.
#
# We designed the estimator on reviews from CEBaB's development and test splits, so here we draw from
# its training split. A function marked `@step` needs a model or a download, so its table of numbers ships with the book.


# %%
@step(over=["row"])
def draw_reviews(data, rows, aspect, max_words, seed):
    table = data.load().query("split == 'train'")
    table = table[table[aspect].isin(["Positive", "Negative"])]
    edits = table[~table["is_original"] & (table["edit_type"] == aspect)]
    pairs = table[table["is_original"]].merge(edits, on="original_id", suffixes=("", "_edited"))
    pairs = pairs[pairs[aspect] != pairs[f"{aspect}_edited"]].drop_duplicates("original_id")
    pairs = pairs[pairs["response"].str.split().str.len() <= max_words]
    if len(pairs) <= max(rows):
        raise InputError(f"Only {len(pairs)} reviews have a human edit of {aspect}.")
    pairs = pairs.iloc[np.random.default_rng(seed).permutation(len(pairs))[rows]]
    pairs = pairs.assign(row=rows, w=1 * (pairs[aspect] == "Positive"), prompt="Write a review.")
    return pairs[["row", "w", "prompt", "response", "response_edited"]]


@step(over=["row"], seconds_each=0.1)
def score_edits(pairs, model):
    edited = load_reward(model).score(pairs["prompt"], pairs["response_edited"])
    return pd.DataFrame({"row": pairs["row"], "w": pairs["w"], "edited": edited})


# %% [markdown]
# The rewriter edits the clauses that carry the opinion, and then edits them back, with one attempt at each. We run none of
# {ref}`the checks <rewrite-checks>` on its rewrites, since the method must not need them. The result is a table with a row for each review, and the
# rewards of its original, of its two rewrites, and of the human edit.

# %%
SCORES = ["original", "rewrite", "rewrite_of_rewrite"]


def joined(scores, edits):
    table = edits.merge(scores).dropna(subset=["original", "edited"], ignore_index=True)
    return table[["w", *SCORES, "edited"]]


def contrast(table, same_arm, other_arm):
    return ((2 * table["w"] - 1) * (table[same_arm] - table[other_arm])).to_numpy()


pairs = draw_reviews(Data("cebab"), Each("row", range(n_reviews)), aspect, max_words, seed)
spare = [ASPECTS["service" if aspect == "food" else "food"]]
texts = rewrite_texts(
    pairs, ASPECTS[aspect], Model(rewriter), Model(picker), 0, 0, by_clause=True, spare=spare
)
scored = score_rewrites(texts, ["row"], Model(reward)), score_edits(pairs, Model(reward))
reviews = joined(*page.tables(*scored))
w, human = reviews["w"].to_numpy() == 1, contrast(reviews, "original", "edited")
if min(w.sum(), (~w).sum()) < 5 or not human.std():
    raise InputError("Each arm needs five scored reviews, and the edits must change some rewards.")

# %% [markdown]
# We also **simulate** four broken rewriters, by changing the recorded rewards. To add a fault of your own, add a table here.


# %%
def with_faults(table, seed):
    original, rewrite = table["original"], table["rewrite"]
    moved = contrast(table, "original", "rewrite")
    unrelated = table[SCORES[1:]].sample(frac=1, random_state=np.random.default_rng(seed))
    return {
        "Working": table,
        "Copies its input": table.assign(rewrite=original, rewrite_of_rewrite=original),
        "Never flips back": table.assign(rewrite_of_rewrite=rewrite),
        "Ignores its input": table.assign(**unrelated.set_axis(table.index)),
        "Refuses large effects": table.assign(rewrite=rewrite.where(moved < np.nanmedian(moved))),
    }


rewriters = with_faults(reviews, seed)
BROKEN = list(rewriters)[1:]

# %% [markdown]
# ## The method: predict, then correct
#
# Let $Y_i$ be review $i$'s human contrast, and $f_i$ a prediction of it that needs no person. Of $N$ reviews, people edit a random set $L$ of $n$.
# The *calibrated* estimate is the mean prediction plus the mean error of the predictions that we can check:
#
# $$
# \hat\theta = \frac1N \sum_{i=1}^N f_i + \frac1n \sum_{i \in L} (Y_i - f_i).
# $$
#
# This is *prediction-powered inference* {cite:p}`angelopoulos2023prediction`, which survey statisticians know as the difference estimator. It was
# made for a model's predictions of labels, and we found no earlier use of it for rewrites. We take it within each arm, and then weight the arms by
# their sizes.
#
# RATE rewrites a review to flip the opinion, and then flips it back. Its *contrast* is the reward of the positive rewrite minus that of the negative one, and could serve as $f_i$. But a bad rewriter would then add noise. So we predict $Y_i$ by a regression on three numbers: the original's reward,
# its gap to the first rewrite, and the gap between the two rewrites. Each is multiplied by $2W - 1$, and a lost rewrite counts as no gap. It is a *ridge* regression, which pulls
# the slopes toward zero, so useless rewrites get little weight.
#
# A regression fits its own rows too well, which would hide its errors. So each edited review is predicted by the slopes that were fitted *without* it, and
# the other reviews by the mean of those slopes. This cell computes the estimate by hand for one study.


# %%
def predictors_of(table):
    return calibration.predictors(table["w"].to_numpy() == 1, *table[SCORES].to_numpy().T)


def study(table, rng):
    """Rows drawn with replacement, of which only the first few keep their human edit."""
    rows = table.sample(n_rows, replace=True, random_state=rng, ignore_index=True)
    return rows.assign(edited=rows["edited"].where(rows.index < n_edits))


one = study(reviews, np.random.default_rng(seed))
is_positive = one["w"].to_numpy() == 1
known = (2 * one["w"] - 1) * (one["original"] - one["edited"])
if known.groupby(is_positive).count().reindex([False, True], fill_value=0).min() < 2:
    raise InputError("An arm has fewer than two edits. Raise n_edits.")
predicted = calibration.predictions(known.to_numpy(), predictors_of(one), is_positive)
mean_error = (known - predicted).groupby(is_positive).transform("mean")
by_hand = (predicted + mean_error).mean()

# %% [markdown]
# The folded cell checks that against `causalpref.rate(table, human="edited")`, and makes the example at the top.

# %% tags=["hide-input"]
ESTIMATORS, examples = {"rate": "RATE", "calibrated": "Calibrated"}, {}
for name in ("Working", "Copies its input"):
    rows = study(rewriters[name], np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore"):  # of any lost rewrites
        summary = rate(rows, level=level, human="edited").summary
    for key, title in ESTIMATORS.items():
        examples[name, title] = pick(summary, estimator=key, estimand="ATE")
    examples[name, "Edits alone"] = intervals.mean(known, level=level)
assert np.isclose(by_hand, examples["Working", "Calibrated"].estimate)

# %% [markdown]
# ```{prf:proposition} No bias, whatever the rewriter
# :label: calibrated-unbiased
# Fix the $N$ reviews of one arm, with their contrasts $Y_i$ and their predictors $x_i$. Draw $L$ uniformly among the sets of $n < N$ reviews.
# For $i \in L$ let $g_i$ be any function that is fitted without $Y_i$: it may depend on the set $L \setminus \{i\}$, on its contrasts, and on all the
# predictors. Put $f_i = g_i(x_i)$ for $i \in L$, and $f_j = \frac1n \sum_{i \in L} g_i(x_j)$ for $j \notin L$. Then
#
# $$
# \mathbb{E}[\hat\theta] = \frac1N \sum_{i=1}^N Y_i .
# $$
# ```
#
# ```{prf:proof}
# Write $\bar g_i$ for the mean of $g_i(x_j)$ over the $N - n$ reviews outside $L$. Collecting the terms of each edited review,
#
# $$
# \hat\theta = \frac1n \sum_{i \in L} \Big[ Y_i + \Big(1 - \frac nN\Big)\big(\bar g_i - g_i(x_i)\big) \Big].
# $$
#
# Draw $L$ in order, and hold fixed all its members but $i$. That fixes $g_i$, and $i$ is equally likely to be any of the $N - n + 1$ reviews that remain.
# Both $g_i(x_i)$ and $\bar g_i$ then have, as their expectation, the mean of $g_i$ over those reviews. So their difference has mean zero. What is left is the
# mean of $Y$ over a random sample.
# ```
#
# The proof never asks where $x_i$ came from. It also allows $g_i$ to use the other arm's edits, as ours does. For the interval, let $R^2$ be the share of the
# variance $\sigma^2$ of $Y$ that the predictions explain. With fixed predictions that are uncorrelated with their errors, the variance of $\hat\theta$ about the effect in a whole population of reviews is
#
# $$
# \sigma^2 \Big( \frac{1 - R^2}{n} + \frac{R^2}{N} \Big),
# $$
#
# against $\sigma^2 / n$ for the edits alone. We estimate it from the errors $Y_i - f_i$ and the predictions, and use a t interval. That interval, unlike the
# proposition, is an approximation, so we now test it.
#
# ## How often is the interval right?
#
# We treat our reviews as a population, whose human effect we know. Each simulated *study* draws `n_rows` of them with replacement, and sees the human edits of
# `n_edits`. An interval's *coverage* is the share of studies in which it holds the human effect.


# %%
def studies(table, columns, edits, design):
    """Each estimator's coverage and mean width. Every call draws the same rows."""
    rng, size, level = np.random.default_rng([design["seed"], 1]), design["n_rows"], design["level"]
    multiples = stats.t.isf((1 - level) / 2, np.arange(-1, size))  # by the number of values

    def t_interval(values):
        values = values[~np.isnan(values)]
        reach = multiples[len(values)] * values.std(ddof=1) / np.sqrt(len(values))
        return values.mean() - reach, values.mean() + reach

    x, arms, ends = predictors_of(table)[:, columns], table["w"].to_numpy() == 1, []
    people = contrast(table, "original", "edited")
    rewrites = contrast(table, "rewrite_of_rewrite", "rewrite")
    for _ in range(design["n_studies"]):
        rows = rng.integers(len(table), size=size)
        seen = np.where(np.arange(size) < edits, people[rows], np.nan)
        # With fewer than two edits in an arm there is no estimate, and that counts as a miss.
        found = calibration.calibrated(seen, x[rows], arms[rows], level=level).get("ATE")
        calibrated = (found.ci_low, found.ci_high) if found else (np.nan, np.nan)
        ends.append([t_interval(rewrites[rows]), t_interval(seen), calibrated])
    low, high = np.transpose(ends)
    held = ((low < people.mean()) & (people.mean() < high)).sum(1)
    width = np.nanmean(high - low, axis=1)
    return pd.DataFrame({"estimator": range(3), "held": held, "width": width / width[1]})


# %% [markdown]
# We run the studies with each rewriter, and then with fewer predictors or other numbers of edits. Beside the coverage we note the mean width of the intervals, as a multiple of
# the width that the edits give alone. This is a step only because it takes a few minutes.


# %%
@step(seconds_each=0.5)
def simulate(scores, edits, cases, design):
    tables = with_faults(joined(scores, edits), design["seed"])
    return pd.concat(
        studies(tables[name], columns, count, design).assign(case=place)
        for place, (name, columns, count) in enumerate(cases)
    )


ALL = [0, 1, 2]
SETS = {"The original's reward": [0], "RATE's contrast": [2], "All three": ALL}
SIZES = sorted({min(size, n_rows) for size in (10, 20, n_edits, 200)})
cases = [[name, ALL, n_edits] for name in rewriters]
cases += [["Working", columns, n_edits] for columns in SETS.values() if columns != ALL]
cases += [["Working", ALL, size] for size in SIZES if size != n_edits]
design = {"n_rows": n_rows, "n_studies": n_studies, "level": level, "seed": seed}
(simulated,) = page.tables(simulate(*scored, cases, design))

# %% [markdown]
# The folded cell looks up one case, and gives each coverage an interval.


# %% tags=["hide-input"]
NAMES = ["RATE", "Edits alone", "Calibrated"]


def outcome(name="Working", columns=ALL, edits=n_edits, estimator="Calibrated"):
    """The coverage, and the relative width."""
    rows = where(simulated, case=cases.index([name, columns, edits]))
    held, width = rows[["held", "width"]].iloc[NAMES.index(estimator)]
    return intervals.share(np.arange(n_studies) < held, level), width


coverage = {(name, each): outcome(name, estimator=each)[0] for name in rewriters for each in NAMES}
truth = human.mean()
error = intervals.mean(contrast(reviews, "rewrite_of_rewrite", "rewrite") - human, level=level)

# %% tags=["remove-input"]
covered = tidy(coverage, "rewriter", "estimator")
caption = f"""The coverage of {level:.0%} intervals, in {n_studies:,} simulated studies of {n_rows:,} reviews and {n_edits} human edits. The
    brackets allow for the noise of the simulation, on these {len(reviews)} reviews."""
page.estimates(covered, "rewriter", "estimator", caption, ".1%")
page.say(f"""
    The human effect in these reviews is {number(truth)}, and with the working rewriter RATE misses it by {error:.2f}. That is
    {"a clear bias, which RATE's interval never allows for" if error.lies_outside((0, 0)) else "not clearly a bias"}. Do not read too much into the working
    rewriter's exact coverage under RATE. Every study draws from the same rewrites, so any chance gap in them acts as a bias too.
""")

# %% [markdown]
# ## How much do the rewrites save?
#
# The gain depends on $R^2$, which we know only from our sample of reviews. So we *bootstrap*: we draw the reviews again with replacement, many times,
# and scale the simulated width as the formula for the variance says that each draw's $R^2$ would.
#
# One predictor, the original's reward, needs no rewriter at all. A glowing review has further to fall than a lukewarm one. To see what the rewrites themselves add, we
# also calibrate with that predictor alone, and with RATE's contrast alone.

# %%
weights = intervals.resampled(reviews.index, 1000, np.random.default_rng(seed))


def explained(x):
    """R squared with the arm as a further predictor, on the reviews and on each draw of them."""
    design, found = np.column_stack([w, ~w, x]), []
    for root in np.sqrt(weights):
        slopes = np.linalg.lstsq(root[:, None] * design, root * human)[0]
        errors, spread = human - design @ slopes, human - np.average(human, weights=root**2)
        found.append(1 - root**2 @ errors**2 / (root**2 @ spread**2))
    return np.array(found)


def resampled_width(simulated, x):
    by_formula = np.sqrt(1 - explained(x) * (1 - n_edits / n_rows))
    return simulated * by_formula / by_formula[0]


x = predictors_of(reviews)
by_predictors = {
    name: resampled_width(outcome(columns=columns)[1], x[:, columns])
    for name, columns in SETS.items()
}
by_rewriter = {n: resampled_width(outcome(n)[1], predictors_of(t)) for n, t in rewriters.items()}

# %% [markdown]
# The folded cell turns those draws into intervals.


# %% tags=["hide-input"]
def summarised(draws):
    return intervals.percentile(draws, len(reviews), level)


width = {name: summarised(draws) for name, draws in by_rewriter.items()}
shares = {name: summarised(explained(x[:, columns])) for name, columns in SETS.items()}
added = summarised(by_predictors["All three"] - by_predictors["The original's reward"])
by_size = [(size, *outcome(edits=size)) for size in SIZES]

# %% tags=["remove-input"]
table = pd.DataFrame(
    {"Predictors": name, "Variance explained": shares[name], "Width": summarised(draws)}
    for name, draws in by_predictors.items()
)
caption = "With the working rewriter. Every row also knows the arm. Widths are multiples of the width that the edits give alone."
page.table(table, caption)
worth = {name: n_edits / draws[0] ** 2 for name, draws in by_predictors.items()}
page.say(f"""
    Adding the rewrites to the original's reward changes the width by {added:.2f}. Widths fall with the root of the number of edits, so
    with all three predictors our {n_edits} edits are as good as about {worth["All three"]:.0f} alone, and with no rewrites as good as
    {worth["The original's reward"]:.0f}. Set the difference between those two against the cost of {2 * n_rows:,} rewrites.
""")
caption = """The calibrated interval with the working rewriter. A study with fewer than two edits in an arm gives no interval, which counts as a
    miss, so very few edits do worse than they would alone."""
table = pd.DataFrame(by_size, columns=["Human edits", "Coverage", "Width"])
page.table(table, caption, {"Coverage": ".1%"})

# %% [markdown]
# ## Against the paper
#
# {cite:t}`reber2025rate` prove that RATE is right under assumptions about the rewriter and the reward, and use no human edits. This chapter drops those
# assumptions, and pays with the edits. The nearest work that we know corrects a model's scores of texts with people's scores
# {cite:p}`modarressi2025causal`.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. We fixed these before rewriting the reviews. Our goals were a
# coverage at most 1.5 points below the stated level, and with a working rewriter at most 0.9 of the width. A first run of 3,000 studies
# left the tests of coverage undecided. We then drew the present, larger set of new studies, so we mark them *exploratory*. The number of reviews was set by cost, and gives the test of width about 80% power if the truth is 0.81, as on the
# earlier reviews of food.

# %%
claims, least = Claims("stand-in"), round(level - shortfall, 3)
for name in rewriters:
    which = "the rewriter works" if name == "Working" else f"the rewriter {name.lower()}"
    statement = f"The calibrated interval holds the human effect when {which} (coverage)."
    key = name.split()[0].lower()
    claims.add(
        f"covers-{key}", statement, coverage[name, "Calibrated"], (least, np.inf), exploratory=True
    )

statement = f"With a working rewriter, it is at most {goal:g} as wide as the edits give alone."
claims.add("narrower", statement, width["Working"], (-np.inf, goal))
statement = "The rewrites narrow it beyond what the originals' rewards do (change in width)."
claims.add("rewrites-add", statement, added, (-np.inf, 0), matters=0.02)
statement = (
    "With a broken rewriter, it is at most 1.05 as wide as the edits give alone (the worst)."
)
worst = summarised(np.max([by_rewriter[name] for name in BROKEN], axis=0))
claims.add("broken-costs-little", statement, worst, (-np.inf, 1.05))

# %% tags=["remove-input"]
page.claims(claims)
table = pd.DataFrame(
    {"Rewriter": name}
    | {each: examples[name, each] for each in ("RATE", "Edits alone", "Calibrated")}
    for name in ("Working", "Copies its input")
)
page.example(
    table,
    f"Estimates from {n_rows:,} draws of our {len(reviews)} reviews, of which {n_edits} have a human edit. The reward is {scorer_names([reward])[0]}.",
    f"""The human effect is {number(truth)}. When the rewriter copies, RATE finds no effect and has no doubt of it. The calibrated estimate
    then rests on the edits and the originals' rewards.""",
)
ours = where(covered, estimator="Calibrated")["estimate"]
span = f"{ours.min():.1%} to {ours.max():.1%}"
at_best = where(covered, estimator="RATE", rewriter=BROKEN)["estimate"].max()
verdicts = {claim.verdict for claim in claims if claim.id.startswith("covers-")}
holds = "They can" if verdicts == {"agrees"} else "That is not fully shown"
meets = claims["narrower"].by_verdict("meets", "misses", "is not shown to meet")
page.answer(
    f"""
    {holds}. With {n_edits} human edits, the corrected interval holds the effect of people's edits in {span} of our simulated
    studies, over one working rewriter and four broken ones. Under those four, RATE's best is {number(at_best, ".1%")}. With the working rewriter, the corrected interval is
    {width["Working"]:.2f} times as wide as the edits give alone, which {meets} our goal of {goal:g}.
    """,
    source=f"""The edits are crowdworkers' {{cite:p}}`abraham2022cebab`, and the rewriter is {plain(scorer_names([rewriter])[0])}.""",
)

# %% tags=["remove-input"]
table = where(covered, estimator=["RATE", "Calibrated"]).copy()
table[["estimate", "ci_low", "ci_high"]] *= 100
caption = f"""How often each interval holds the effect of people's edits. The calibrated one is RATE's rewrites corrected with {n_edits} such edits.
    The four faults are simulated."""
right = charts.dots(table, "rewriter", "estimator", "Coverage (%)", caption, 100 * level)
caption = """The width of the calibrated interval, where 1 is that from the human edits alone. A broken rewriter can still help, since
    the originals' rewards also predict an edit's effect."""
narrow = charts.dots(tidy(width, "rewriter"), "rewriter", None, "Relative width", caption, 1)
proof = r"""
    **Proposition.** Let $Y_i$ be the effect of a person's edit of text $i$, and let $f_i$ be any prediction of it from the rewrites. If people
    edit a random set $L$ of the texts, then

    $$
    \operatorname*{mean}_{\text{all}} f_i + \operatorname*{mean}_{L} (Y_i - f_i)
    $$

    has the mean of all the $Y_i$ as its expectation.

    **Idea.** A mean over a random set has the mean over all as its expectation, so the $f_i$ cancel, however wrong they are. Good predictions
    only make the second term less noisy. {prf:ref}`calibrated-unbiased` extends this to predictions that are fitted to the edits.
"""
page.panels(right, narrow, proof)

# %% [markdown]
# ## Where it breaks
#
# **The edited rows must be random.** If an editor skips the reviews that are hard to flip, the estimate describes the easy ones, and no interval shows it.
# CEBaB itself is such a selection: we use the reviews whose edit other crowdworkers read as reversing the opinion. In your own study, {ref}`an audit can draw the rows <human-edits>`.
#
# **People's edits are a reference, and not the truth.** They change other words too, and other editors would give another effect. The method replaces RATE's
# assumptions about a rewriter with the same assumption about the editors, which is that they change only the attribute.
#
# **The gain is bounded by what can be predicted.** A rewriter cannot know how strong a word the person will choose. More rewrites never shrink the first term of the
# variance, so only more edits make the interval much narrower.
#
# **A t interval can fail on few or skewed edits.** If the reward ignores most edits and leaps at a rare one, fifty edits may hold no leap. The estimate is then still unbiased, but the interval
# is too narrow, and so is that of the edits alone.
#
# **Our population is small.** A study draws each review several times, which flatters a regression a little. The rewriter's prompts were also settled on reviews from this split.
#
# ## What to remember
#
# 1. RATE's interval covers the noise of sampling, and not the rewriter's faults. More rewrites make it narrower, and so more often wrong.
# 2. A random few human edits remove the rewriter's bias, whatever it is. The rewrites then serve only to reduce noise.
# 3. The width falls by about $\sqrt{1 - R^2}$, so a modest prediction gives a modest gain. Count on the edits for most of your precision.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: calibrated-budget
# A human edit costs $c$ times as much as a pair of rewrites. With the variance above and a fixed budget $N + c\,n$, how many reviews should you rewrite for
# each one that a person edits? When is it better to rewrite none?
# ```
#
# ```{solution-start} calibrated-budget
# :class: dropdown
# ```
# At the best split, a further unit of budget lowers either term equally: $(1 - R^2)/(c\,n^2) = R^2/N^2$. So $N/n = \sqrt{c\,R^2/(1 - R^2)}$. For a budget $B$ the variance is
# then $\sigma^2 \big(\sqrt{c\,(1 - R^2)} + R\big)^2 / B$, against $\sigma^2 c / B$ with edits alone. Rewriting pays if $\sqrt{1 - R^2} + R/\sqrt{c} < 1$.
# The originals' rewards cost nearly nothing, so the $R^2$ that matters is the share of the remaining variance that the rewrites explain. We also need $N \ge n$.

# %%
free, every = (shares[name].estimate for name in ("The original's reward", "All three"))
r2, costs = np.clip((every - free) / max(1 - free, 1e-9), 0, 0.999), np.array([10, 100, 1000])
ratio = np.sqrt(costs * r2 / (1 - r2)).clip(1)
best = {"N / n": ratio, "width": np.sqrt((1 - r2 + r2 / ratio) * (1 + ratio / costs))}
pd.DataFrame(best, pd.Index(costs, name="c")).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: calibrated-skipping
# Let the editor skip every review whose human contrast is in the lowest quarter, as a person might who finds no clear opinion to reverse. What happens to the coverage?
# Would more edits help?
# ```
#
# ```{solution-start} calibrated-skipping
# :class: dropdown
# ```
# The edited reviews no longer stand for the rest, and the regression corrects only for what its predictors can see. More edits narrow the interval around the wrong value, so
# the coverage falls further.

# %%
rng, is_easy, skipping = np.random.default_rng(seed), human >= np.quantile(human, 0.25), {}
for edits in (25, 50, 100):
    holds = []
    for _ in range(min(n_studies, 200)):
        rows = rng.integers(len(reviews), size=n_rows)
        seen = np.where(is_easy[rows] & (is_easy[rows].cumsum() <= edits), human[rows], np.nan)
        found = calibration.calibrated(seen, x[rows], w[rows], level=level).get("ATE")
        holds.append(bool(found and found.ci_low < truth < found.ci_high))
    skipping[edits] = np.mean(holds)
pd.Series(skipping, name="coverage").rename_axis("edits").to_frame().round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
widths_table = tidy(width, "rewriter").assign(estimator="Calibrated", measure="width")
page.finish(pd.concat([covered.assign(measure="coverage"), widths_table]))
