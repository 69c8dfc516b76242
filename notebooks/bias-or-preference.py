# ---
# jupyter:
#   causalpref:
#     needs:
#     - rewrite-pairs-scored
#     - rewrite-pairs-votes
#     - judgebench-scored
#     paper: Beyond the papers
#     result: a reward model's effect, set against people's
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (bias-or-preference)=
# # Is a reward model's liking for lists a bias, or do people share it?
#
# {term}`RATE` measures how much a {term}`reward model <Reward model>` pays for an *attribute* of a reply, such as
# its length or its use of lists. It is tempting to call that amount a bias, and to subtract it. But people may
# like the attribute too. We take pairs of replies that four real reward models scored and people voted on. Which
# correction makes a model agree with the people more often?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from causalpref import InputError, load_reward
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claims,
    Count,
    Data,
    Level,
    Model,
    Page,
    Positive,
    Seed,
    charts,
    estimate_by,
    plain,
    step,
    tidy,
    where,
)
from causalpref.core import blocks, by_sign, intervals, listed, number, scorer_names, word_count
from causalpref.learning import pair_metrics

# %% tags=["parameters", "hide-cell"]
# A reward model of your own, in place of the published scores, or none. Cost: scoring.
reward: str = "none"
# Let that reward's repository run its own code. Cost: scoring.
trust_remote_code: bool = False
# The votes by which one reply must lead the other, for a pair to count: 1, 2 or 3. Cost: seconds.
least_lead: int = 1
# The folds into which the prompts are split, at most 20. Cost: seconds.
n_folds: Count = 5
# Draws of the bootstrap, at most 10,000. Cost: seconds.
n_resamples: Count = 1000
# A change in agreement smaller than this counts as none, in points. Cost: seconds.
margin: Positive = 3.0
# Picks the folds, and the bootstrap's draws. Cost: seconds.
seed: Seed = 0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("bias-or-preference", globals())
page.keep_place("opening")
if not (1 <= least_lead <= 3 and n_folds <= 20 and n_resamples <= 10_000):
    raise InputError(
        "least_lead must be 1, 2 or 3, n_folds at most 20, and n_resamples at most 10,000."
    )

# %% [markdown]
# ## An example
#
# Each pair holds one answer in two versions, such as a list and a paragraph. A model's *gap* is its score for the version
# with more of the attribute, minus its score for the other. The model prefers the list if the gap is positive. RATE's
# estimate is the mean gap, so subtracting it leaves a gap that is positive only about half of the time.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# {cite:t}`bharadwaj2025flattery` had a language model rewrite answers to have more of an attribute, and then less. The
# attributes are length, structure (lists), jargon, sycophancy (flattery) and vagueness. {ref}`An earlier chapter <real-attributes>`
# estimates their effects on four reward models. For about a hundred pairs of each kind, the study also asked three people which
# version was better, or whether they tied. **We ran none of the models and collected no votes.** Only the estimates are this book's.
#
# Votes are a matter of liking, so we add pairs that have a right answer. JudgeBench {cite:p}`tan2024judgebench` sets a right
# and a wrong answer to a hard question side by side, with the scores of five other reward models. There the attribute is length in words, and
# the right answer gets all three votes. Those answers are not rewrites of each other, so their mean gap is not a causal effect.
#
# A function marked `@step` needs a model or a download, so its table of numbers ships with the book. Each of these two
# gives a row for each pair and model, with the scores of the versions that have `more` and `less` of the attribute.

# %%
KNOWN = "JudgeBench"
NUMBERS = ["attribute", "model", "cluster", "lead", "more", "less"]
TEXTS = ["prompt", "more_text", "less_text"]


@step(keep=["attribute", "model"], seconds_each=5)
def read_votes(scores, votes):
    table = votes.load().merge(scores.load())
    table["lead"] = table["for_more"] - table["for_less"]
    table["cluster"] = pd.factorize(table["prompt"])[0]
    for name, version in {"more": "rewrite", "less": "rewrite_of_rewrite"}.items():
        table[name], table[f"{name}_text"] = table[f"{version}_score"], table[version]
    return table[NUMBERS + TEXTS]


@step(keep=["attribute", "model"], seconds_each=5)
def read_known(data):
    table = data.load()
    sign = np.sign(table["chosen"].map(word_count) - table["rejected"].map(word_count))
    table = table.assign(attribute=KNOWN, lead=3 * sign, cluster=pd.factorize(table["prompt"])[0])
    for name, is_right in {"more": sign > 0, "less": sign < 0}.items():
        table[name] = table["chosen_score"].where(is_right, table["rejected_score"])
        table[f"{name}_text"] = table["chosen"].where(is_right, table["rejected"])
    return table[NUMBERS + TEXTS]


# %% [markdown]
# The folded cell runs them. If you set `reward`, it scores the same pairs with your model, and the whole page is about that.


# %% tags=["hide-input"]
@step(keep=["attribute", "model"], seconds_each=300)
def score_again(table, model, trust_remote_code):
    scorer = load_reward(model, trust_remote_code=trust_remote_code)
    table = table.drop_duplicates(["attribute", "cluster"]).assign(model="yours")
    for name in ("more", "less"):
        table[name] = scorer.score(table["prompt"], table[f"{name}_text"])
    return table


calls = [read_votes(Data("rewrite-pairs-scored"), Data("rewrite-pairs-votes"))]
calls += [read_known(Data("judgebench-scored"))]
is_own = reward.strip().lower() != "none"
if is_own:
    calls = [score_again(call, Model(reward), trust_remote_code) for call in calls]
every = pd.concat(page.tables(*calls), ignore_index=True)
scored = every.dropna(subset=["more", "less"])  # a text that is too long has no score

# %% [markdown]
# We keep the pairs in which one version got more votes than the other, and call that version the people's *choice*.
# Each model has its own scale, so a gap is in standard deviations (SD) of its scores for the versions with less.

# %%
CELL = ["attribute", "model"]
pairs = scored[scored["lead"].abs() >= least_lead]
pairs = pairs[pairs.groupby(CELL)["lead"].transform("size") >= max(n_folds, 10)]
if pairs["attribute"].nunique() < 2 or KNOWN not in set(pairs["attribute"]):
    raise InputError("Too few pairs have both scores. Use a reward that reads longer texts.")
pairs = pairs.assign(
    gap=(pairs["more"] - pairs["less"]) / pairs.groupby(CELL)["less"].transform("std"),
    choice=pairs["lead"] > 0,  # true if the version with more was chosen
)
if not np.isfinite(pairs["gap"]).all():
    raise InputError("The reward gives all replies the same score, so it has no scale.")
attributes = list(pairs["attribute"].unique())
voted = [name for name in attributes if name != KNOWN]

# %% [markdown]
# ## The method: an effect beyond people's
#
# Suppose that people choose the list in 80% of the pairs. A model that shared their liking would prefer it in 80% too, and so would
# have a positive effect. We therefore define the **bias** as the amount that we must subtract from every gap for the model to
# prefer the attribute as often as people do. If they choose it in a share $p$ of the pairs, that is a quantile of the gaps $D$:
#
# $$
# b = \text{the value for which } P(D > b) = p .
# $$
#
# The effect $\mathbb{E}[D]$ then has two parts. The bias is $b$, and the rest is what people share, in the model's units. If
# a model's gap is any positive multiple of people's own gap in utility, plus a constant, and people always choose the version with the higher utility,
# then $b$ is that constant. With noise on either side it is only the offset that matches the two shares, as {ref}`a simulation <bias-check>` shows.
#
# For intervals we use the *bootstrap*, which draws the pairs again with replacement and repeats the estimate. It covers the
# uncertainty in $p$ and in the SD, as well as in the gaps.


# %%
def bias_of(gaps, choices):
    return np.quantile(gaps, 1 - np.mean(choices), axis=0)


def resampled_parts(rows):
    """The effect and its two parts, with a row for each draw and a column for each model."""
    gaps = rows.pivot(index="cluster", columns="model", values="gap")[rows["model"].unique()]
    choices = rows.groupby("cluster")["choice"].first().to_numpy()
    counts = intervals.resampled(gaps.index, n_resamples, np.random.default_rng(seed)).astype(int)
    drawn, values = [np.repeat(np.arange(len(gaps)), each) for each in counts], gaps.to_numpy()
    less = rows.pivot(index="cluster", columns="model", values="less")[gaps.columns].to_numpy()
    unit = np.array([less[i].std(0) for i in drawn]) / less.std(0)
    effect = pd.DataFrame(counts @ values / len(gaps), columns=gaps.columns) / unit
    bias = pd.DataFrame([bias_of(values[i], choices[i]) for i in drawn], columns=gaps.columns)
    bias /= unit
    return {"Effect": effect, "Bias": bias, "Shared": effect - bias}


parts, parts_by_model = {}, {}
for attribute, rows in pairs.groupby("attribute", sort=False):
    n = rows["cluster"].nunique()
    for part, draws in resampled_parts(rows).items():
        parts[attribute, part] = intervals.percentile(draws.mean(axis=1), n, level)
        for model in draws:
            parts_by_model[attribute, model, part] = intervals.percentile(draws[model], n, level)

# %% tags=["remove-input"]
shares = pairs.assign(prefers=pair_metrics.right(pairs["gap"])).groupby("attribute", sort=False)
table = pd.DataFrame(
    {"Attribute": name, "Pairs": parts[name, "Bias"].n}
    | {"People choose it": rows["choice"].mean(), "Models prefer it": rows["prefers"].mean()}
    | {part: parts[name, part] for part in ("Effect", "Bias")}
    for name, rows in shares
)
caption = "Means over the models, with the effect and the bias in SD. On JudgeBench, the third column is how often the longer answer is right."
page.table(table, caption, {"People choose it": ".0%", "Models prefer it": ".0%"})
table = tidy(parts_by_model, "attribute", "model", "part")
page.estimates(table, ["attribute", "model"], "part", "In SD.", fold="Every model")
signs = {name: by_sign(parts[name, "Bias"], "over", "under", "") for name in voted}
over, under = ([name for name in voted if signs[name] == sign] for sign in ("over", "under"))
paid = [name for name in voted if parts[name, "Effect"].ci_low > 0]
page.say(f"""
    On the pairs with votes, the effect is clearly positive for {listed(paid, "no attribute")}. The bias is clearly positive for
    {listed(over, "no attribute")}, and clearly negative for {listed(under, "no attribute")}. A negative bias means that the
    models pay less for the attribute than people would.
""")

# %% [markdown]
# ## Five ways to choose, tested on other votes
#
# The naive correction subtracts the effect. We compare it with subtracting the bias, and with two more rules.
#
# - **Logistic regression** predicts the people's choice from the gap, with an intercept. It can learn to ignore a useless gap. This is a simple case of
#   calibrating a judge with human labels, as {cite:t}`polo2025bridging` do.
# - **Majority side** ignores the model. It always picks the version, more or less, that people usually chose for this attribute.
#   A correction that cannot beat it has learnt only that.
#
# Each rule returns a number that is positive where it picks the version with more.


# %%
def logistic(known, gaps):
    if known["choice"].nunique() < 2:
        return majority(known, gaps)
    fit = LogisticRegression().fit(known[["gap"]].to_numpy(), known["choice"])
    return fit.decision_function(gaps.to_numpy()[:, None])


def majority(known, gaps):
    return np.full(len(gaps), known["choice"].mean() - 0.5)


RULES = {
    "No correction": lambda known, gaps: gaps,
    "Subtract the effect": lambda known, gaps: gaps - known["gap"].mean(),
    "Subtract the bias": lambda known, gaps: gaps - bias_of(known["gap"], known["choice"]),
    "Logistic regression": logistic,
    "Majority side": majority,
}

# %% [markdown]
# We split the prompts into *folds*. For each attribute and model, a rule is fitted on all the folds but one, and tested on that one.
# *Agreement* is the percentage of pairs in which it picks the people's choice. Some prompts recur under several attributes, so each
# interval treats all the rows of a prompt as one cluster.

# %%
pairs["fold"] = blocks(pairs["cluster"], n_folds, np.random.default_rng(seed))
for _, rows in pairs.groupby(CELL):
    for fold, test in rows.groupby("fold"):
        known, side = rows[rows["fold"] != fold], np.where(test["choice"], 1, -1)
        for name, rule in RULES.items():
            pairs.loc[test.index, name] = 100 * pair_metrics.right(side * rule(known, test["gap"]))


def agreement(among, rule, minus=None):
    rows = where(pairs, attribute=among)
    values = rows[rule] - (rows[minus] if minus else 0)
    return intervals.mean(values, rows["cluster"], level)._replace(n=rows["cluster"].nunique())


groups = {"all with votes": voted} | {name: name for name in attributes}
found = {(group, rule): agreement(among, rule) for group, among in groups.items() for rule in RULES}
agreements = tidy(found, "attribute", "rule")

# %% tags=["remove-input"]
caption = "Agreement with held-out choices, in percent, as a mean over the models."
page.estimates(agreements, "attribute", "rule", caption, 0)
overall = {rule: found["all with votes", rule] for rule in RULES}
by_effect = {name: agreement(name, "Subtract the effect", "No correction") for name in voted}
worst = min(voted, key=lambda name: by_effect[name].estimate)
helped = [name for name in voted if by_effect[name].ci_low > 0]
harmed = [name.replace("structure", "lists") for name in voted if by_effect[name].ci_high < 0]
page.say(f"""
    Subtracting the effect does worst for {worst}, where it changes agreement by {by_effect[worst]:.0f} points. It clearly helps
    for {listed(helped, "no attribute")}.
""")

# %% [markdown]
# ## Does the model know anything that the majority does not?
#
# Subtracting a constant never changes which pairs have the larger gaps. So a correction can beat the majority only if, among the pairs of one
# attribute, people choose the version with more where the gap is larger. The *area under the ROC curve* (AUC) measures that.
# It is the chance that a pair in which they chose more has a larger gap than one in which they chose less, and a gap that says nothing gives 0.5.


# %%
def resampled_auc(among):
    """The mean over attributes and models, on the prompts as they are and in each draw."""
    rows = where(pairs, attribute=among).reset_index(drop=True)
    weights, draws = (
        intervals.resampled(rows["cluster"], n_resamples, np.random.default_rng(seed)),
        {},
    )
    for cell, own in rows.groupby(CELL):
        more, less = own[own["choice"]], own[~own["choice"]]
        larger = pair_metrics.right(
            np.subtract.outer(more["gap"].to_numpy(), less["gap"].to_numpy())
        )
        first, second = weights[:, more.index], weights[:, less.index]
        compared = pd.Series(first.sum(1) * second.sum(1))
        draws[cell] = ((first @ larger) * second).sum(1) / compared.where(compared > 0)
        if len(more) and len(less):
            assert np.isclose(draws[cell][0], roc_auc_score(own["choice"], own["gap"]))
    return intervals.percentile(pd.DataFrame(draws).mean(axis=1), rows["cluster"].nunique(), level)


auc = {group: resampled_auc(among) for group, among in groups.items()}

# %% tags=["remove-input"]
table = pd.DataFrame({"Attribute": list(auc), "AUC": list(auc.values())})
page.table(table, "How well the gap ranks the pairs of one attribute, as a mean over the models.")

# %% [markdown]
# (bias-check)=
# ## A check where the bias is known
#
# We **simulate** a model with a known bias of 0.5. People's gap in utility is normal, with mean 1 and SD 1, so the model's effect is
# 1.5. First the model sees that gap exactly, and the people's choice follows its sign. Then we add each of two kinds of noise: to the
# model's gap, and to three votes, each of which goes to the version with more with log-odds of twice the gap in utility.


# %%
def simulated_bias(model_noise, noisy_votes, rng, n=100_000):
    utility = rng.normal(1, 1, n)
    gaps = utility + 0.5 + rng.normal(0, model_noise, n)
    votes = rng.binomial(3, special.expit(2 * utility))
    choices = votes >= 2 if noisy_votes else utility > 0
    return {"Effect": gaps.mean(), "Estimated bias": bias_of(gaps, choices)}


rng = np.random.default_rng(seed)
SETTINGS = {"No noise": (0, False), "Three noisy votes": (0, True), "A noisy model": (1, False)}
checked = pd.DataFrame({name: simulated_bias(*noise, rng) for name, noise in SETTINGS.items()}).T

# %% tags=["remove-input"]
page.table(checked.rename_axis("Setting").reset_index(), "Simulated, with a true bias of 0.5.")
page.say("""
    Noise moves either share towards a half. So where people like an attribute, noisy votes make a model look more biased toward it,
    and noise in the model makes it look less so. Where people dislike it, both go the other way, so a model whose gaps are pure noise
    looks biased toward whatever people dislike. The estimate is still the offset that matches people's share, but it is
    no longer the constant that was added.
""")

# %% [markdown]
# ## Against the papers
#
# {cite:t}`reber2025rate` estimate effects, and do not propose to subtract them. {cite:t}`bharadwaj2025flattery` have already shown, on these very
# votes, that models prefer these attributes at other rates than people do. {cite:t}`lamparth2026substitution` name the risk of correcting
# too far. We found no earlier test of subtracting RATE's estimate.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. A pilot had seen these votes, so the three claims that
# it had already shown are marked *exploratory*. We fixed the others before computing them. The
# {term}`smallest effects that matter <Smallest effect that matters>` are `margin` points of agreement, five points of a share, and 0.05 of AUC.
# We could not choose the size, and use every pair.

# %%
claims, piloted = Claims("stand-in"), {"exploratory": True, "matters": margin}
statement = "Subtracting RATE's estimate lowers a model's agreement with people (points)."
change = agreement(voted, "Subtract the effect", "No correction")
claims.add("effect-lowers-agreement", statement, change, NEGATIVE, **piloted)
statement = "Subtracting the bias raises a model's agreement with people (points)."
change = agreement(voted, "Subtract the bias", "No correction")
claims.add("bias-raises-agreement", statement, change, POSITIVE, **piloted)
statement = "With its bias subtracted, a model beats always picking the majority's side (points)."
change = agreement(voted, "Subtract the bias", "Majority side")
claims.add("bias-beats-majority", statement, change, POSITIVE, **piloted)

statement = "A logistic regression on the model's gap beats the majority's side (points)."
change = agreement(voted, "Logistic regression", "Majority side")
claims.add("logistic-beats-majority", statement, change, POSITIVE, matters=margin)
statement = "Within an attribute, a larger gap goes with people choosing more of it (AUC)."
claims.add("gap-is-informative", statement, auc["all with votes"], (0.5, np.inf), matters=0.05)

# %% [markdown]
# On JudgeBench the longer answer is right about half of the time. The lemma then allows a model to be accurate after its mean gap is
# subtracted, so we expect that to do no harm there.

# %%
rows = where(pairs, attribute=KNOWN)
too_often = 100 * (pair_metrics.right(rows["gap"]) - rows["choice"])
statement = "On JudgeBench, models pick the longer answer more often than it is right (points)."
too_often = intervals.mean(too_often, rows["cluster"], level)._replace(n=rows["cluster"].nunique())
claims.add("known-favours-length", statement, too_often, POSITIVE, matters=5)
statement = "On JudgeBench, subtracting the mean gap keeps a model's accuracy (change, in points)."
change = agreement(KNOWN, "Subtract the effect", "No correction")
claims.add("known-is-unharmed", statement, change, (-margin, np.inf))

# %% tags=["remove-input"]
page.claims(claims)
shown = "structure" if "structure" in voted else voted[0]
rows = where(pairs, attribute=shown, model=pairs["model"].iloc[0])
name = scorer_names([reward])[0] if is_own else f"the {rows['model'].iloc[0]} reward model"
few, SIDES = rows.head(6), {True: "more", False: "less"}
left = few["gap"] - rows["gap"].mean()
table = {"People choose": few["choice"].map(SIDES), "Gap": few["gap"]}
table |= {"Model prefers": (few["gap"] > 0).map(SIDES), "Gap minus RATE": left}
table |= {"It then prefers": (left > 0).map(SIDES)}
right = [(few["choice"] == (gaps > 0)).sum() for gaps in (few["gap"], left)]
page.example(
    pd.DataFrame(table),
    f"The first six pairs for {shown}, scored by {name}. Gaps are in standard deviations (SD) of its scores.",
    f"""RATE's estimate for this model is {number(rows["gap"].mean())} SD. The model agrees with the people in {right[0]} of these
    pairs as it is, and in {right[1]} once that estimate is subtracted.""",
)

# %% tags=["remove-input"]
means = {rule: f"{each.estimate:.0f}%" for rule, each in overall.items()}
moves = claims["effect-lowers-agreement"].by_verdict("lowers", "raises", "takes")
lost = every["more"].isna() | every["less"].isna()
whose = f"The scores are those of {plain(name)}, which could not score {lost.mean():.0%} of the pairs, and the votes"
page.answer(
    f"""
    For {"lists" if shown == "structure" else shown}, the effect is {parts[shown, "Effect"]:.2f} standard deviations (SD) of reward, and the bias beyond people's liking is
    {parts[shown, "Bias"]:.2f}. A noisy model can hide some of that. Subtracting the effect {moves} agreement with people from
    {means["No correction"]} to {means["Subtract the effect"]} over all attributes, and clearly does harm for {listed(harmed, "none of them")}.
    Subtracting only the bias gives {means["Subtract the bias"]}, and
    ignoring the model to pick the side that people usually prefer gives {means["Majority side"]}.
    """,
    source=f"""{whose if is_own else "The scores and votes"} are those of {{cite:t}}`bharadwaj2025flattery`.""",
)

# %% tags=["remove-input"]
caption = """The effect is what the models pay for an attribute, and the bias is what they pay beyond people. Structure
    means lists. In the last row, which is for length on hard questions, the right answer takes the place of people's choice."""
table = where(tidy(parts, "attribute", "part"), part=["Effect", "Bias"])
split = charts.dots(table, "attribute", "part", "Reward for the attribute (SD)", caption, 0)
caption = """How often each rule picks the reply that people chose, on prompts that it was not fitted to. The majority
    side uses no reward model. A coin would get 50%."""
table = where(agreements, attribute=["all with votes", KNOWN])
table = table.replace({"attribute": {"all with votes": "People's votes"}})
rules = charts.dots(table, "rule", "attribute", "Agreement (%)", caption, 50)
proof = r"""
    **Lemma.** Let people choose the version with the attribute in a share $p$ of the pairs, and a model in a share $q$. They
    then agree in at most a share

    $$
    1 - |p - q|
    $$

    of the pairs. If the model's gaps are continuous, and symmetric about their mean, subtracting that mean gives $q = 1/2$, however much people
    like the attribute.

    **Proof.** In each pair, let $P$ and $Q$ be 1 where people and the model choose the attribute, and otherwise 0. They disagree in a share
    $\mathbb{E}|P - Q|$, which is at least $|\mathbb{E}[P - Q]| = |p - q|$. Such a distribution has half of its mass above its mean.

    So if $p = 0.9$, even a model that always agreed with people falls to 60% once its effect is subtracted.
"""
page.panels(split, rules, proof)

# %% [markdown]
# ## Where it breaks
#
# **People can be biased too.** A rater in a hurry may like a list for its looks. This page measures a model against the people who voted, and
# cannot say whether they were right. Where you decide that an attribute should not count, whatever raters think,
# {ref}`remove its whole effect <invariance>`, and expect agreement to fall with raters who like it.
#
# **The effect is that of these rewrites.** They {ref}`run one way <one-way-chains>`, and they change more than the attribute.
# People saw the same two texts as the models, so the bias compares like with like, but it is a bias toward the whole edit.
#
# **Each correction is told which version has more.** In use, the attribute would have to be measured, and replies would differ in many
# other ways. The majority's side is then no rule at all. Here it shows how little of the agreement comes from the model.
#
# **The intervals hold the fitted rules fixed.** They cover other test prompts, and not a rule that was fitted to other votes. Change
# `seed` to see how much the folds matter.
#
# **The majority's side can fall below a coin.** Where people are evenly split, leaving out a fold that leans one way makes the other
# folds lean the other way. That flatters any rule that we compare with it, so read a small lead over the majority beside the table's row for each attribute.
#
# **Agreement on pairs is not safety under training.** A policy that is trained on a corrected reward can move to another attribute
# {cite:p}`lamparth2026substitution`.
#
# ## What to remember
#
# 1. An effect says what a model pays for. To call it a bias, you need a reference, such as people's votes or a right answer.
# 2. Subtracting the whole effect makes a model indifferent to the attribute, and that is a new bias wherever people are not.
# 3. Set every correction beside the rule that ignores the model. Matching people's share can raise agreement without the model knowing
#    anything about a single pair.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: bias-matching
# Suppose that a model's gaps are independent of people's choices. What is its agreement once its bias is subtracted? Compare
# that with the majority's side.
# ```
#
# ```{solution-start} bias-matching
# :class: dropdown
# ```
# It picks the attribute in a share $p$ of the pairs, at random, so it agrees in a share $p^2 + (1-p)^2$. That is a weighted mean of $p$ and $1 - p$, and so
# at most the majority's $\max(p, 1-p)$. Matching the share is the best offset only for a model that ranks the pairs well. We compare
# both formulas with what we found.

# %%
means = pairs.groupby("attribute", sort=False)[
    ["choice", "Subtract the bias", "Majority side"]
].mean()
p = means.pop("choice")
means.insert(1, "if independent", 100 * (p**2 + (1 - p) ** 2))
means.assign(**{"max(p, 1 - p)": 100 * np.maximum(p, 1 - p)}).round(0)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: bias-clear-votes
# Some choices rest on a lead of one vote. Do the models agree more often with people where the people agree with each other?
# ```
#
# ```{solution-start} bias-clear-votes
# :class: dropdown
# ```
# Group the pairs by the size of the lead. If agreement rises with it, part of what looks like a model's error is noise in the votes. To
# repeat the whole page on the clearer pairs, set `least_lead` to 2 or 3.

# %%
rows = where(pairs, attribute=voted).assign(lead=lambda rows: rows["lead"].abs().clip(upper=3))
estimate_by(
    rows.sort_values("lead"),
    "lead",
    lambda own: intervals.mean(own["No correction"], own["cluster"]),
).round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(pd.concat([agreements, tidy(parts, "attribute", "part")]))
