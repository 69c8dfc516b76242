# ---
# jupyter:
#   causalpref:
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: The closing advice on collecting data, put to a test
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (collecting-preferences)=
# # Which pairs are worth a rater's time?
#
# Raters rank pairs of restaurant reviews, most by the food and some by the service, and a
# {term}`reward model <Reward model>` learns to agree with them. The *passive* plan labels whichever pairs
# turn up, where the two qualities mostly go together. We could instead show *edits* of one review that
# differ in just one quality, let the model pick its pairs *actively*, or record each rater's *reason*:
# food or service. Which helps on *hard pairs*, where each review is better in one way?

# %% tags=["hide-cell"]
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from causalpref import InputError, fit_btl
from causalpref.book import (
    POSITIVE,
    Claims,
    Correlation,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Positive,
    Seed,
    charts,
    marked,
    plain,
    step,
    tidy,
    where,
)
from causalpref.core import by_sign, counted, hold_out, intervals, listed, model_names
from causalpref.data import rated_responses
from causalpref.learning import (
    candidate_pairs,
    draw_by_shares,
    draw_differences,
    principal_features,
    shares_for_correlation,
)

# %% tags=["parameters", "hide-cell"]
# Rated responses: cebab, or your own file, whose original_id links each edit to its original. Cost: embedding and training.
dataset: str = "cebab"
# The two columns of ratings; most raters care about the first. Cost: training.
latents: list[str] = ["food", "service"]
# The frozen encoder, which turns each text into an embedding. Cost: embedding and training.
encoder: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# How many principal components of the embedding the reward uses. Cost: training.
components: Count = 256
# Numbers of labels, each also a round of active queries; 40 or more. Cost: training.
budgets: list[Count] = [200, 400, 800, 1600, 3200]
# Correlations among the pairs that turn up by themselves; the text is about the highest. Cost: seconds for a subset, else training.
rhos: list[Correlation] = [0.0, 0.6, 0.9]
# Unlabelled pairs that active queries choose from. Cost: training.
n_candidates: Count = 20000
# The share of raters who care about the second rating. Cost: training.
minority: Level = 0.25
# The log-odds that one level of a rating is worth to a rater who cares about it. Cost: training.
sharpness: Positive = 2.0
# How many times each way of collecting labels is simulated. Cost: seconds if fewer, else training.
n_seeds: Count = 8
# Separate blocks of test texts, each with its own pairs. Cost: training.
n_blocks: Count = 20
# The most original reviews to use. Cost: embedding and training.
max_sources: Count = 1000000
# Picks the splits and the test pairs. Cost: training.
seed: Seed = 1
# The smallest gain in accuracy that would repay a change of design, in points. Cost: seconds.
smallest_gain: Positive = 1.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("collecting-preferences", globals())
page.keep_place("opening")
budgets, rhos = sorted(budgets), sorted(rhos)
if not 40 <= budgets[0] <= budgets[-1] <= n_candidates:
    raise InputError("Every budget must be at least 40, and at most n_candidates.")

# %% [markdown]
# ## An example
#
# Our simulated raters care only about the food or, by default less often, only about the service. Here
# are three pairs that we could show them, with the chance that each kind prefers the first review.

# %% tags=["remove-input"]
page.keep_place("example")
sample = Data("sample/rated-reviews").load()
rows = []
for kind, i, j in [("Passive", 0, 1), ("Edited", 0, 3), ("Hard", 2, 3)]:
    one, other = sample.iloc[i], sample.iloc[j]
    chances = [float(expit(sharpness * (one[z] - other[z]))) for z in ("food", "service")]
    texts = one["response"], other["response"]
    texts = map(marked, texts, texts[::-1]) if kind == "Edited" else texts
    rows.append((kind, *texts, *chances))
columns = ["Pair", "First review", "Second review", "Food rater", "Service rater"]
page.example(
    pd.DataFrame(rows, columns=columns),
    "Model-written sample reviews, with model-labelled ratings. The marked words were edited.",
    """
    Both kinds of rater treat the passive pair alike, so its label cannot say whether the food or the
    service won. In the edited pair only the food differs, so its label is about the food, but a rater
    who cares about the service tosses a coin. On the hard pair the two kinds want opposite things, and
    that is where we test the models.
    """,
    digits=".0%",
)

# %% [markdown]
# ## The experiment
#
# The texts are CEBaB's restaurant reviews {cite:p}`abraham2022cebab`, with the edits and the food and
# service ratings that its crowdworkers made. The raters are **simulated**, and each label comes from
# one who is drawn at random. A rater prefers the first review with probability $\sigma(s\,\Delta)$. Here
# $\sigma$ is the logistic function, $\Delta$ is the difference in the rating that they care about (`d1`
# or `d2`), and $s$ is their `sharpness`. To try other raters, edit `gap` below. The models then have to
# be fitted again, which is quicker with a low `n_seeds` and one value in `rhos`.


# %%
def ask_raters(pairs, plan, rng):
    """For each pair, which rating its rater cares about (0 or 1), and whether the first wins."""
    objective = (rng.random(len(pairs)) < plan["minority"]).astype(int)
    gap = np.where(objective, pairs["d2"], pairs["d1"])
    first_wins = rng.random(len(pairs)) < expit(plan["sharpness"] * gap)
    return objective, first_wins


# %% [markdown]
# The *treatment*, the thing that we vary, is the *design*: the rule for which pairs get labelled.
#
# | Design | The pairs that get labelled |
# |---|---|
# | Passive | unrelated reviews, whose two differences have correlation $\rho$ |
# | Edits | two versions of one review, which crowdworkers edited so that just one of the two ratings differs |
# | Active | those from a large passive pool that the model so far would learn most from |
# | Untied | passive pairs, less those that are alike in both ratings |
#
# Untied is a control. A passive pair can be a tie, whose label is a coin toss, and an edited pair never
# is. A design that beats Passive and not Untied has only avoided ties.


# %%
def pairs_on_offer(name, unrelated, edited, shares, plan, rng):
    """In random order. `shares` is the mix of differences that has the correlation asked for."""
    if name == "edits":
        return edited.iloc[rng.permutation(len(edited))]
    picks = draw_by_shares(unrelated[["d1", "d2"]], shares, plan["n_candidates"], rng)
    return unrelated.iloc[picks]


# %% [markdown]
# A frozen {term}`encoder <Encoder>` turns each review into a list of numbers, whose principal
# components are its *features*. The reward is linear in them, with weights $\beta$. So fitting it is a
# logistic regression on the difference $x$ between a pair's features, which is the
# {term}`Bradley-Terry model`. A *ridge* penalty shrinks the weights. Its strength is chosen by
# cross-validation on the labels in hand, so that no design gets a free label.
#
# Each set of labels is fitted twice. Without the **reason**, there is one reward for everyone. With it,
# the model knows which rating each rater cared about, and fits a shared reward plus a part for each kind.


# %%
def fit(x, labels):
    """The fitted weights, and the ridge penalty that cross-validation chose."""
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    search = GridSearchCV(model, {"C": [0.1, 0.3, 1, 3, 10, 30, 100]}, scoring="neg_log_loss")
    with threadpool_limits(1):  # on fits this small, more threads only get in each other's way
        search.fit(x, labels)
    return search.best_estimator_.coef_[0], 1 / search.best_params_["C"]


def with_reason(x, objective):
    """Three copies of the features: one for all raters, and one for each kind."""
    objective = np.reshape(objective, (-1, 1))
    return np.hstack([x, x * (objective == 0), x * (objective == 1)])


# %% [markdown]
# The active design needs a measure of what a label would teach. A pair carries the *information*
# $\sigma'(\beta^\top x)\,x x^\top$, and the covariance of the fitted weights is close to the inverse of
# the total information, $I$. A label is worth most when the rater could go either way, and when $x$
# points where the earlier pairs did not.
#
# The information does not depend on the label, so we can compute it *before* asking. We take the pair
# that most raises $\det I$, with the ridge penalty counted in $I$. By the matrix determinant lemma, that
# is the pair with the largest
#
# $$
# \sigma'(\hat\beta^\top x)\;x^\top I^{-1} x.
# $$
#
# We add its information to $I$ and repeat, until a whole batch is picked.


# %%
def most_informative(candidates, labelled, weights, ridge, count):
    """Positions of `count` candidates, given feature differences and the weights fitted so far."""
    if count > len(candidates):
        raise InputError(f"Cannot pick {count:,} of {len(candidates):,} candidate pairs.")

    def scaled(differences):
        chance = expit(differences @ weights)
        return np.asarray(differences * np.sqrt(chance * (1 - chance))[:, None])

    known, rows = scaled(labelled), scaled(candidates)
    covariance = np.linalg.inv(ridge * np.eye(len(weights)) + known.T @ known)
    gains = ((rows @ covariance) * rows).sum(axis=1)
    picks = []
    for _ in range(count):
        pick = int(gains.argmax())
        picks.append(pick)
        # Sherman and Morrison's formula updates the inverse, and so every pair's gain.
        update = covariance @ rows[pick] / np.sqrt(1 + gains[pick])
        covariance -= np.outer(update, update)
        gains -= (rows @ update) ** 2
        gains[pick] = -np.inf
    return picks


# %% [markdown]
# Labels are collected in rounds, one for each *budget*, or total number of labels. The active design's
# first round is passive, since nothing has been fitted yet. After each round we give every review its
# reward for each kind of rater, without the reason and with it. So `collect` yields the number of
# labels, whether the reason was used, and the rewards for the food raters and for the service raters.


# %%
def collect(name, pairs, features, plan, rng):
    x = features[pairs["first"]] - features[pairs["second"]]
    objective, labels = ask_raters(pairs, plan, rng)
    if name == "untied":
        differs = pairs[["d1", "d2"]].any(axis=1).to_numpy()
        x, objective, labels = x[differs], objective[differs], labels[differs]
        if len(x) < plan["budgets"][-1]:
            raise InputError("Too few passive pairs are untied. Raise n_candidates.")
    taken, weights, ridge = np.arange(0), None, None
    for budget in plan["budgets"]:
        rest = np.setdiff1d(np.arange(len(x)), taken)
        if name == "active" and weights is not None:
            rest = rest[most_informative(x[rest], x[taken], weights, ridge, budget - len(taken))]
        taken = np.concatenate([taken, rest])[:budget]
        weights, ridge = fit(x[taken], labels[taken])
        yield len(taken), False, [features @ weights] * 2
        told, _ = fit(with_reason(x[taken], objective[taken]), labels[taken])
        yield len(taken), True, [with_reason(features, kind) @ told for kind in (0, 1)]


# %% [markdown]
# We test on reviews that share no original with any labelled one, in separate *blocks*. Beside the hard
# pairs, *ordinary* pairs are drawn like the passive ones, as in
# {ref}`the chapter on limited overlap <limited-overlap>`. A model is right when it ranks a pair as a
# rater's own rating does, and the two kinds of rater count by their shares. The folded cell splits the
# reviews and measures that accuracy. It also counts the kinds of pair on offer, and fits a reward to the
# true ratings for comparison.


# %% tags=["hide-input"]
def prepare(data, design):
    """The responses, the unrelated and the edited pairs to label, and each block's test pairs."""
    rng = np.random.default_rng(design["seed"])
    rated = rated_responses(data.load(), design["latents"])
    rated = hold_out(rated, design["n_blocks"], design["max_sources"], rng)
    training, test = rated[rated["block"] < 0], rated[rated["block"] >= 0]
    edited = candidate_pairs(training, 50 * len(training), rng, edits=True)
    edited = edited[(edited["d1"] == 0) != (edited["d2"] == 0)]
    tests = [candidate_pairs(rows, 50 * len(rows), rng) for _, rows in test.groupby("block")]
    return rated, candidate_pairs(training, 50 * len(training), rng), edited, tests


def draw_tests(test_pools, shares, seed):
    rng, tests = np.random.default_rng(seed), []
    for block, pool in enumerate(test_pools):
        ordinary = pool.iloc[draw_by_shares(pool[["d1", "d2"]], shares, 500, rng)]
        tests.append(pool[pool["d1"] * pool["d2"] < 0].assign(test="hard", block=block))
        tests.append(ordinary.assign(test="ordinary", block=block))
    return pd.concat(tests).reset_index(drop=True)


def accuracies(pairs, rewards, minority):
    """`rewards` holds every text's reward, for each kind of rater."""
    for c, own in enumerate(rewards):
        truth = np.sign(pairs[f"d{c + 1}"])
        agreement = np.sign(own[pairs["first"]] - own[pairs["second"]]) * truth
        pairs = pairs.assign(**{f"right{c}": (50 + 50 * agreement).where(truth != 0)})
    means = pairs.groupby(["test", "block"])[["right0", "right1"]].mean()
    table = (means @ [1 - minority, minority]).unstack("test")
    return table.assign(hard_minority=means.loc["hard", "right1"]).round(2).reset_index()


@step(seconds_each=3)
def count_edits(data, design):
    edited = prepare(data, design)[2]
    return pd.DataFrame(
        {"first": [(edited["d1"] != 0).sum()], "second": [(edited["d2"] != 0).sum()]}
    )


@step(over=["rho"], seconds_each=3)
def describe_pool(data, rhos, design):
    """The shares of passive pairs that are hard, and that are tied."""
    unrelated, rows = prepare(data, design)[1][["d1", "d2"]], []
    for rho in rhos:
        shares, rng = shares_for_correlation(unrelated, rho), np.random.default_rng(design["seed"])
        d1, d2 = unrelated.iloc[draw_by_shares(unrelated, shares, 200_000, rng)].to_numpy().T
        rows.append((rho, np.mean(d1 * d2 < 0), np.mean((d1 == 0) & (d2 == 0))))
    return pd.DataFrame(rows, columns=["rho", "hard", "tied"])


@step(repeatable=False, seconds_each=10)
def fit_to_ratings(data, model, design, components, minority):
    """Accuracy on hard pairs for rewards that were shown every training rating."""
    rated, _, _, test_pools = prepare(data, design)
    features, seen = principal_features(rated, model, components)[0], rated["block"] < 0
    rewards = [
        RidgeCV([0.01, 0.1, 1, 10]).fit(features[seen], rated[z][seen]).predict(features)
        for z in ("z1", "z2")
    ]
    hard = pd.concat(
        pool[pool["d1"] * pool["d2"] < 0].assign(test="hard", block=block)
        for block, pool in enumerate(test_pools)
    )
    return accuracies(hard.reset_index(drop=True), rewards, minority)


# %% [markdown]
# The experiment tries every design, for each seed and each correlation. A function marked
# {term}`@step <Step>` needs a model or a download, so its table of results ships with the book and is
# used until you change the code or its arguments. Here `name` is the design, and the argument `design`
# only says how to split the reviews. To add a design, give it a branch in `pairs_on_offer`, a place in
# the loop over `name`, and a line in `WAYS` below.


# %%
@step(over=["run", "rho"], keep=["design"], repeatable=False, seconds_each=30)
def collect_and_test(data, model, runs, rhos, design, plan):
    rated, unrelated, edited, test_pools = prepare(data, design)
    if len(edited) < plan["budgets"][-1]:
        raise InputError(
            f"Only {len(edited):,} pairs of versions differ in just one rating. Lower the budgets."
        )
    features, settings = principal_features(rated, model, plan["components"])
    tables = []
    for run, rho in counted(list(product(runs, rhos)), "Collecting"):
        shares = shares_for_correlation(unrelated[["d1", "d2"]], rho)
        tests = draw_tests(test_pools, shares, design["seed"])
        for name in ("passive", "edits", "active", "untied"):
            # One stream for all, so that the designs on one pool start from the same labels.
            rng = np.random.default_rng([design["seed"], run])
            pairs = pairs_on_offer(name, unrelated, edited, shares, plan, rng)
            for budget, reason, rewards in collect(name, pairs, features, plan, rng):
                table = accuracies(tests, rewards, plan["minority"]).assign(run=run, rho=rho)
                tables.append(table.assign(design=name, budget=budget, reason=reason))
    table = pd.concat(tables)
    table.attrs["settings"] = settings
    return table


# %% [markdown]
# This cell runs the steps.

# %%
splits = {"latents": latents, "n_blocks": n_blocks, "max_sources": max_sources, "seed": seed}
plan = {"budgets": budgets, "components": components, "n_candidates": n_candidates}
plan |= {"minority": minority, "sharpness": sharpness}
data, model, each_rho = Data(dataset), Model(encoder), Each("rho", rhos)
edits, pool, from_ratings, results = page.tables(
    count_edits(data, splits),
    describe_pool(data, each_rho, splits),
    fit_to_ratings(data, model, splits, components, minority),
    collect_and_test(data, model, Each("run", range(n_seeds)), each_rho, splits, plan),
)

# %% [markdown]
# ## The naive plan: label what turns up
#
# A *way* of collecting is a design, with or without the reason. `crossed_mean` averages its accuracy
# over the seeds and the blocks, so that the interval covers another collection and other test reviews.

# %%
WAYS = {
    "Passive": ("passive", False),
    "Edits": ("edits", False),
    "Active": ("active", False),
    "Reason": ("passive", True),
    "Edits and reason": ("edits", True),
    "Active and reason": ("active", True),
    "Untied": ("untied", False),
}
highest = max(rhos)


def accuracy(way, rho=highest, test="hard"):
    """Percent right, with a row for each seed and block, and a column for each budget."""
    design, reason = WAYS[way]
    rows = where(results, design=design, reason=reason, rho=rho)
    return rows.pivot(index=["run", "block"], columns="budget", values=test)


found = {}
for way, rho, test in product(WAYS, rhos, ["hard", "hard_minority", "ordinary"]):
    for budget, values in accuracy(way, rho, test).items():
        found[way, rho, test, budget] = intervals.crossed_mean(values.unstack(), level)
estimates = tidy(found, "way", "rho", "test", "budget")
ceiling = intervals.mean(from_ratings["hard"], level=level)

# %% [markdown]
# A team that collects passively would test on ordinary pairs. The table sets that test beside the hard
# pairs, and beside the minority of raters, who are outvoted on them.

# %% tags=["remove-input"]
TESTS = {"ordinary": "Ordinary pairs", "hard": "Hard pairs", "hard_minority": "Hard, minority"}
table = pd.concat(where(estimates, rho=highest, budget=budgets[-1], test=test) for test in TESTS)
caption = f"""Accuracy in percent with {budgets[-1]:,} labels and a passive correlation of {highest:g}.
    The edits are drawn from {edits["first"].iloc[0]:,} pairs that differ in {latents[0]} and
    {edits["second"].iloc[0]:,} that differ in {latents[1]}."""
page.estimates(table.replace({"test": TESTS}), "way", "test", caption, digits=1)
minor = {way: accuracy(way, test="hard_minority")[budgets[-1]].mean() for way in WAYS}
page.say(f"""
    On a hard pair the two kinds of rater want opposite things, so one reward can serve the majority only
    at the minority's cost. Edits take the minority's accuracy from {minor["Passive"]:.0f}% to
    {minor["Edits"]:.0f}%, and edits with the reason take it to {minor["Edits and reason"]:.0f}%.

    With perfect features, one reward could score {max(minority, 1 - minority):.0%}, and a reward for each
    kind 100%, if it is told whom it is serving. Our features are not perfect: even fitted to the true
    ratings of *every* training review, the latter scores {ceiling:.1f} percent. No design can do much better.
""")

# %% [markdown]
# ## What each way gains
#
# All ways meet the same test pairs. So the *gain* of one over another is a difference within each seed
# and block, which we average over the budgets.


# %%
def gain(way, over="Passive", rho=highest, test="hard"):
    difference = accuracy(way, rho, test) - accuracy(over, rho, test)
    return intervals.crossed_mean(difference.mean(axis=1).unstack(), level)


found = {(way, rho): gain(way, rho=rho) for way in list(WAYS)[1:] for rho in rhos}
gains = tidy(found, "way", "rho")
reason_on_edits = gain("Edits and reason", over="Edits")
edits_for_minority = gain("Edits", test="hard_minority")

# %% tags=["remove-input"]
gains["at"] = gains["rho"].map("Correlation {:g}".format)
caption = "The gain over passive collection on hard pairs, in percentage points."
page.estimates(gains, "way", "at", caption, digits=1)
page.say(f"""
    A reason says *whose* reward a label is about, but only pairs in which food and service do not move
    together can show how the rewards differ. Added to edits, the reason gains a further
    {reason_on_edits:.1f} points. We did not plan this comparison.
""")

# %% [markdown]
# (design-proof)=
# ## What a label is worth
#
# The information also says when edits should beat passive pairs. Suppose that the reward is
# $\beta^\top Z$ for two known features $Z$, and write $\Delta$ for a pair's two differences in them.
#
# ```{prf:proposition} Passive pairs against edits
# :label: design-variance
# Let $\beta = 0$, and let the pairs be independent. Let passive differences have mean zero, unit
# variances and correlation $\rho$, with $|\rho| < 1$. Let an edit change one of the two features by
# $\pm 1$, each half the time. Then in large samples $n \operatorname{Var}(\hat\beta_1)$ is
# $4/(1-\rho^2)$ for passive pairs and $8$ for edits.
# ```
#
# ```{prf:proof}
# The log-likelihood of a label $L$ is $L \log \sigma(u) + (1-L)\log \sigma(-u)$ with
# $u = \beta^\top\Delta$. Its Hessian in $\beta$ is $-\sigma'(u)\,\Delta\Delta^\top$, whatever $L$ is.
# As $\beta = 0$ and $\sigma'(0) = 1/4$, the information of $n$ independent pairs is
# $(n/4)\,\mathbb{E}[\Delta\Delta^\top]$. Where that is invertible, the maximum-likelihood estimate is
# asymptotically normal with its inverse as covariance. Passive differences have mean zero and unit
# variances, so $\mathbb{E}[\Delta\Delta^\top]$ is their correlation matrix. As $|\rho| < 1$ it has an
# inverse, with $1/(1-\rho^2)$ on the diagonal. An edit never moves both features, and moves each half
# the time, so there it is half the identity.
# ```
#
# So edits win when $\rho^2 > 1/2$, but that threshold depends on the scale. If passive differences have
# standard deviation $a$ and an edit has size $b$, the same steps give $4/(a^2(1-\rho^2))$ and $8/b^2$.
# Two yes-or-no features, each present half the time in unrelated responses, have $a^2 = 1/2$ and
# $b = 1$, so edits never lose. Our reviews have a scale of their own, and the threshold need not hold
# for them. We check the proposition on simulated studies, whose labels are coin tosses.


# %%
def fitted_variance(draw, n=400, studies=200):
    """n times the variance of the first weight, whose true value is zero."""
    rng = np.random.default_rng(seed)
    fits = [fit_btl(draw(n, rng), rng.integers(2, size=n)) for _ in range(studies)]
    return intervals.mean([n * each.summary["estimate"][0] ** 2 for each in fits], level=level)


passive_variance = fitted_variance(lambda n, rng: draw_differences(highest, n, rng))
edits_variance = fitted_variance(lambda n, rng: np.eye(2)[rng.integers(2, size=n)])

# %% tags=["remove-input"]
rows = [("Passive", 4 / (1 - highest**2), passive_variance), ("Edits", 8.0, edits_variance)]
caption = f"The variance times the number of labels, at ρ = {highest:g}. Lower is better."
page.table(pd.DataFrame(rows, columns=["Design", "Derived", "Simulated"]), caption, digits=1)

# %% [markdown]
# ## Claims
#
# The abstract of {cite:t}`kobalczyk2025preference` advises intervening on the responses, as edits do.
# Their Appendix C.2 also advises active queries and recorded reasons.
# They run no experiment on this advice, so there is no published figure to match. Each
# {term}`claim <Claim>` here is that one piece of it gives a gain above zero. We take one point as the
# {term}`smallest gain that matters <Smallest effect that matters>`, since reward models are seldom told apart by less.
#
# The encoder and the components were picked on training reviews, after `all-mpnet-base-v2` left every design
# near chance. We then fixed the design and that gain, and drew new splits and raters. By the variance of the
# run before, eight seeds have 80% power for a gain of 0.6 points.

# %%
claims = Claims("stand-in")
for way, advice in [
    ("Edits", "Labelling two edits of one text"),
    ("Active", "Letting the model pick its pairs"),
    ("Reason", "Recording each rater's reason"),
]:
    statement = (
        f"{advice} beats plain labels on as many passive pairs, whose two qualities have correlation "
        f"{highest:g} (points of accuracy where the qualities disagree)."
    )
    claims.add(f"{way.lower()}-helps", statement, gain(way), POSITIVE, matters=smallest_gain)

# %% tags=["remove-input"]
page.claims(claims, paper={"*": "advised, not tested"})

# %% [markdown]
# ## Where it breaks
#
# Two more comparisons test the gains: one on ordinary pairs, and one against the control.

# %%
on_ordinary = {way: gain(way, test="ordinary") for way in ["Edits", "Active", "Reason"]}
over_untied = {way: gain(way, over="Untied") for way in ["Edits", "Active"]}

# %% tags=["remove-input"]
in_pool = pool.set_index("rho").loc[highest]
page.say(f"""
    **A design for the hard pairs may cost on the ordinary ones.** The gain on ordinary pairs is
    {listed(f"{each:.1f} points for {way}" for way, each in on_ordinary.items())}.

    **Active queries cannot invent pairs.** At a correlation of {highest:g}, about
    {in_pool["hard"] * n_candidates:,.0f} of the {n_candidates:,} pairs in the pool are hard ones.

    **Part of a gain can come from avoiding ties.** At that correlation, {in_pool["tied"]:.0%} of passive
    pairs are tied. Against Untied, the gain on hard pairs is
    {listed(f"{each:.1f} points for {way}" for way, each in over_untied.items())}.
""")

# %% [markdown]
# **Only labels are counted.** Someone must write each edit, an active query must wait for the last
# round, and giving a reason takes a rater's time.
#
# **The reasons here are perfect.** They are one of two known objectives, and always true. Real ones are
# free text, and raters do not always know why they chose.
#
# **The proposition takes the features as known.** An embedding must also learn to ignore everything
# else about a review. An edit holds all that fixed, which can help it by more than the formula says. An
# edit can also carry the marks of its editor, a theme of {ref}`the next part <rate-theorem>`.

# %% tags=["remove-input"]
by_edits, by_active, by_reason = claims
*verbs, none = "help", "do harm", "make no clear difference", "gain too little to matter"
alone, lower = found["Reason", rhos[0]], ""
if len(rhos) > 1:
    lower = (
        f". At a lower correlation, of {rhos[0]:g}, reasons {by_sign(alone, *verbs)} ({alone:.1f})"
    )
page.answer(
    f"""
    Edits {by_edits.by_verdict(*verbs, none)} when food and service have a correlation of {highest:g}: accuracy on
    hard pairs gains {by_edits.interval:.1f} points on average from {accuracy("Passive").mean().mean():.0f}%, or by
    {found["Edits and reason", highest]:.1f} with reasons as well (an unplanned test). For the raters who
    judge by the service, edits alone {by_sign(edits_for_minority, *verbs)}. Active picks
    {by_active.by_verdict(*verbs, none)}, and reasons alone {by_reason.by_verdict(*verbs, none)}{lower}.
    """,
    source="This is our own test of the advice of {cite:t}`kobalczyk2025preference`, with real "
    f"texts and simulated raters. Gains are averaged over {budgets[0]:,} to {budgets[-1]:,} labels.",
)

# %% tags=["remove-input"]
curves = charts.lines(
    where(estimates, way=list(WAYS)[:5], rho=highest, test="hard"),
    x="budget",
    by="way",
    xlabel="Labels",
    ylabel="Accuracy on hard pairs (%)",
    caption=f"""Passive pairs have correlation {highest:g}, and the dashed line is chance. The bands share
        much of their noise, so two that overlap can still differ. The text encoder is
        {plain(model_names([encoder])[0])}.""",
    reference=50,
    xscale="log",
)
curves.axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
curves.axes.minorticks_off()
for band in curves.axes.collections:
    band.set_alpha(0.08)
ablation = charts.dots(
    where(gains, rho=[rhos[0], highest]).sort_values("rho", ascending=False, kind="stable"),
    y="way",
    by="at",
    xlabel="Gain over passive (points)",
    caption="""The gain on hard pairs, averaged over the numbers of labels. Right of the dashed line, a
        plan beats passive collection. Untied is passive, but skips pairs that are rated alike.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let a reward be linear in two known features, and raters be indifferent (both true
    weights are zero). Let passive differences have variance $1$ and correlation $\rho$, and an edit move
    one feature by $1$. For a large number $n$ of labels, a fitted weight has variance

    $$
    \frac{4}{n\,(1-\rho^2)}
    $$

    with passive pairs, and $8/n$ with edits. So edits of this size win when $\rho^2 > 1/2$, and larger
    ones win sooner.

    **Idea.** An edit isolates one feature and says nothing of the other. A passive pair speaks of both,
    but repeats itself as they become correlated. {ref}`The full proof <design-proof>` is below.
"""
page.panels(curves, ablation, proof)

# %% [markdown]
# ## What to remember
#
# 1. A label is worth most when the rater could go either way, and when the pair differs in a way that
#    earlier pairs did not.
# 2. An edit isolates one quality and says nothing of the other, so its advantage grows with the
#    correlation among passive pairs. An active design can only choose among the pairs that exist.
# 3. When raters want opposite things, one reward can at best side with the majority. Serving both takes
#    their reasons, and pairs on which those reasons matter.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: collecting-factorial
# Suppose that an editor could change both features at once, each by $\pm 1$ at the toss of its own
# coin. Derive $n\operatorname{Var}(\hat\beta_1)$, and check it.
# ```
#
# ```{solution-start} collecting-factorial
# :class: dropdown
# ```
# Each $\Delta_i^2 = 1$, and the coins are independent, so $\mathbb{E}[\Delta_1\Delta_2] = 0$. Thus
# $\mathbb{E}[\Delta\Delta^\top]$ is the identity, and the steps of {prf:ref}`design-variance` give $4$:
# half that of one edit at a time. This is the classical case for a factorial experiment. It relies on
# the reward adding its two parts.

# %%
factorial = fitted_variance(lambda n, rng: rng.choice([-1, 1], size=(n, 2)))
print(f"{factorial:.1f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: collecting-price
# How many passive labels is an edited pair worth? For each budget of edits, find the smallest recorded
# budget of passive labels that does as well on hard pairs.
# ```
#
# ```{solution-start} collecting-price
# :class: dropdown
# ```
# Their ratio is the most that an edit should cost. A blank means that no recorded passive budget is
# enough.

# %%
passive, edited = accuracy("Passive").mean(), accuracy("Edits").mean()
enough = [next((str(n) for n in budgets if passive[n] >= reached), "") for reached in edited]
pd.DataFrame({"accuracy with edits": edited.round(1), "passive labels to match": enough})

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: collecting-sharp
# {prf:ref}`design-variance` has raters who do not care. Let them care: $\beta = (s, s)$. Simulate many
# pairs of each design, and get the variance of $\hat\beta_1$ from their mean information. How does the
# case for edits change with $s$ and with $\rho$?
# ```
#
# ```{solution-start} collecting-sharp
# :class: dropdown
# ```
# The table gives the passive variance over that of edits, so edits win above $1$. At $s = 0$ it is the
# proposition's $1/(2(1-\rho^2))$. Both designs lose information as $s$ grows. But an edit's reward gap
# is always $s$, so its information ends up falling like $e^{-s}$, while Gaussian pairs always include
# some close contests. A very sharp rater calls for smaller edits.


# %%
def from_information(pairs, s):
    chance = expit(s * pairs.sum(axis=1))
    return np.linalg.inv((pairs.T * chance * (1 - chance)) @ pairs / len(pairs))[0, 0]


rng = np.random.default_rng(seed)
drawn = {f"ρ = {rho:g}": draw_differences(rho, 100_000, rng) for rho in (0, 0.6, 0.9, 0.97)}
pd.DataFrame(
    {"s": s}
    | {
        name: from_information(pairs, s) / from_information(np.eye(2), s)
        for name, pairs in drawn.items()
    }
    for s in (0, 1, 2, 4, 8)
).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
