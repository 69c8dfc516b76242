# ---
# jupyter:
#   causalpref:
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: Proposition 2, and the marginal component effect
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (latent-treatments)=
# # What is one feature worth, when texts never repeat?
#
# No real prompt comes twice, so we cannot look up how often raters prefer one text. But texts share
# *features*, such as being detailed or being correct, and we can learn about those. We want detail's
# *win rate*: how often a detailed response beats a brief one that is otherwise the same. Can we find
# it when detail is correlated with correctness, and is worth more under some prompts than others?

# %% tags=["hide-cell"]
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from causalpref import InputError, fit_btl, rate
from causalpref.book import (
    Claims,
    Correlation,
    Draws,
    Level,
    NonNegative,
    Page,
    Positive,
    Seed,
    StudySize,
    charts,
    pick,
    tidy,
)
from causalpref.core import by_sign, intervals, listed, number

# %% tags=["parameters", "hide-cell"]
# Comparisons in one simulated study; 500 or more. Cost: seconds.
n: StudySize = 2000
# How many studies are simulated to measure bias and coverage. Cost: seconds.
draws: Draws = 600
# How many are simulated for each point of the two figures. Cost: seconds.
sweep_draws: Draws = 40
# The reward for detail under a casual prompt, in log-odds. Cost: seconds.
detail: float = 0.2
# The extra reward for detail under a technical prompt. Cost: seconds.
interaction: float = 1.5
# The reward for being correct. Cost: seconds.
correctness: float = 2.0
# The correlation of detail and correctness among responses. Cost: seconds.
correlation: Correlation = 0.6
# The correlations in the first figure. Cost: seconds.
correlations: list[Correlation] = [-0.6, -0.3, 0.0, 0.3, 0.6, 0.8]
# The extra rewards for detail in the second figure. Cost: seconds.
interactions: list[float] = [0.0, 0.75, 1.5, 2.25, 3.0]
# The standard deviation of the noise that a rewrite adds to a reward. Cost: seconds.
style_noise: NonNegative = 1.0
# A bias in a win rate that is smaller than this counts as none. Cost: seconds.
margin: Positive = 0.01
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Seeds every random draw. Cost: seconds.
seed: Seed = 0

# %% tags=["remove-input"]
page = Page("latent-treatments", globals())
page.keep_place("opening")
if n < 500:
    raise InputError("A study needs 500 comparisons or more. Raise n.")

# %% [markdown]
# ## An example
#
# Each simulated rater sees a new prompt and two new responses, and says which response is better. We
# describe the texts by three features. The prompt is casual or technical, a response is detailed or
# brief, and a response is correct or wrong. Here are some pairs in which a detailed response meets a
# brief one.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Everything here is simulated, so that we know the truth. Our estimators are given the features. A
# real {term}`reward model <Reward model>` must find them in the text, which is why they are called
# *latent*.
#
# Raters give each response a *reward*, a number that says how good it is. Being correct earns a fixed
# amount. What detail earns depends on the prompt, and that dependence is called an *interaction*. A
# technical prompt also adds a bonus to every response. To change what the raters want, edit `reward`.
# The true values on this page are worked out from it.


# %%
def reward(technical, detailed, correct, interaction=interaction, prompt_bonus=3.0):
    """Each feature is 1 if it is present, and 0 if not."""
    worth_of_detail = detail + interaction * technical
    return prompt_bonus * technical + worth_of_detail * detailed + correctness * correct


# %% [markdown]
# A *study* is `n` comparisons, each a prompt with two responses. Every feature is present half the
# time, and detail is correlated with correctness. Raters choose by the {term}`Bradley-Terry model`:
# the log-odds that the first response wins are its reward minus the other's. The function `expit`
# turns log-odds into a probability.


# %%
def draw_study(reward, correlation, n, rng):
    technical = rng.integers(2, size=n)
    detailed = rng.integers(2, size=(2, n))  # a row for each of the two responses
    go_together = rng.random((2, n)) < (1 + correlation) / 2
    correct = np.where(go_together, detailed, 1 - detailed)
    first_reward, second_reward = reward(technical, detailed, correct)
    first_wins = rng.random(n) < expit(first_reward - second_reward)

    study = pd.DataFrame({"technical": technical, "label": first_wins.astype(int)})
    study["first_detailed"], study["second_detailed"] = detailed
    study["first_correct"], study["second_correct"] = correct
    return study


def many_studies(count, stream=0, reward=reward, correlation=correlation):
    """Each stream has its own random numbers."""
    for index in range(count):
        yield draw_study(reward, correlation, n, np.random.default_rng([seed, stream, index]))


study = next(many_studies(1))

# %% [markdown]
# ### The target: how often detail wins, all else equal
#
# Take two responses that differ in detail alone. There are four kinds of such pair, since the prompt
# may be casual or technical, and the responses may be both correct or both wrong. Each kind is called
# a *stratum*. We find the detailed response's win rate in each stratum, and take a weighted average.
#
# The result is the *average marginal component effect*, or AMCE {cite:p}`hainmueller2014conjoint`. As
# {cite:t}`kobalczyk2025preference` define it, the AMCE is a probability. So a feature that makes no
# difference has an AMCE of 50%, and not 0. The choice of weights is part of the question. We take the
# population's own, in which the strata are equally likely.

# %%
STRATA = pd.DataFrame({"technical": [0, 0, 1, 1], "correct": [0, 1, 0, 1], "weight": 0.25})


def effect_of_detail(reward):
    """The change in reward from detail alone, in each stratum."""
    technical, correct = STRATA["technical"], STRATA["correct"]
    return reward(technical, 1, correct) - reward(technical, 0, correct)


true_amce = np.average(expit(effect_of_detail(reward)), weights=STRATA["weight"])


# %% [markdown]
# ## The naive estimate: count every pair
#
# The naive estimate is the detailed response's win rate in all the pairs where it meets a brief one.
# But those pairs tend to differ in correctness too, and detail takes the credit or the blame. Even
# with no correlation the estimate can be off, since pairs that are decided by correctness tend to pull
# detail's win rate towards one half.


# %%
def detailed_against_brief(study):
    pairs = study[study["first_detailed"] != study["second_detailed"]]
    # Detail won if the first response won and is the detailed one, or lost and is the brief one.
    return pairs.assign(detail_won=pairs["label"] == pairs["first_detailed"])


def naive(study):
    return intervals.mean(detailed_against_brief(study)["detail_won"], level=level)


# %% [markdown]
# ## The method: match on the other features
#
# *Matching* keeps only the pairs that agree in correctness, so that they differ in detail alone. Write
# $z$ for a stratum, and $m(z)$ for its weight. If $\hat p(z)$ is the share of that stratum's pairs
# which the detailed response won, then the estimate is
#
# $$
# \widehat{\mathrm{AMCE}} = \sum_z m(z)\, \hat p(z).
# $$
#
# The strata are independent, so the variances of these terms add up, and that gives an interval.


# %%
def matched_amce(wins, stratum, weights, level=0.95):
    """`wins` and `stratum` have a value for each pair. `weights` has one for each stratum."""
    wins, stratum = np.asarray(wins, dtype=float), np.asarray(stratum)
    estimate, variance, pairs_used = 0.0, 0.0, 0
    for value, weight in weights.items():
        if weight == 0:
            continue
        own_wins = wins[stratum == value]
        if len(own_wins) < 2:
            raise InputError(
                f"Fewer than two pairs differ in the feature and share stratum {value}, so "
                "latent positivity fails. Add pairs, or give that stratum no weight."
            )
        share = weight / sum(weights.values())
        estimate += share * own_wins.mean()
        variance += share**2 * own_wins.var(ddof=1) / len(own_wins)
        pairs_used += len(own_wins)
    error = np.sqrt(variance)
    reach = error * stats.norm.isf((1 - level) / 2)
    return intervals.Interval(estimate, error, estimate - reach, estimate + reach, pairs_used)


def matched(study, weights=STRATA["weight"]):
    pairs = detailed_against_brief(study[study["first_correct"] == study["second_correct"]])
    stratum = 2 * pairs["technical"] + pairs["first_correct"]  # its row of STRATA
    return matched_amce(pairs["detail_won"], stratum, dict(weights), level)


# %% [markdown]
# Matching assumes nothing about how the features combine, but it throws most pairs away. A *model*
# uses them all. We fit a Bradley-Terry model, which is a logistic regression on the differences
# between the two responses' features, with `fit_btl`. Then we predict pairs that differ in detail
# alone, and average over the two kinds of prompt with equal weights.


# %%
def fit_model(study, with_interaction=True):
    differences = pd.DataFrame()
    differences["detail"] = study["first_detailed"] - study["second_detailed"]
    differences["correct"] = study["first_correct"] - study["second_correct"]
    if with_interaction:
        differences["detail × technical"] = differences["detail"] * study["technical"]
    return fit_btl(differences, study["label"], level=level)


def modelled(study, with_interaction=True, technical=(0, 1)):
    """The mean prediction over casual (0) and technical (1) prompts, unless told otherwise."""
    # A row of differences for each kind of prompt: 1 in detail, and 0 in correctness.
    detail_alone = pd.DataFrame({"detail": 1, "correct": 0, "detail × technical": technical})
    return fit_model(study, with_interaction).mean_probability(detail_alone)


# %% [markdown]
# One study cannot tell bias from bad luck, so we give each estimator `draws` studies. Its *bias* is
# its mean error over them. Its *coverage* is the share of its intervals that hold the truth. To try
# an estimator of your own, add it to `ESTIMATORS`.

# %%
ESTIMATORS = {"Naive": naive, "Matched": matched, "Model": modelled}


def estimates_from(estimator, studies):
    """One row for each study that gives an estimate."""
    rows = []
    for each in studies:
        with suppress(InputError):
            rows.append(estimator(each))
    return pd.DataFrame(rows, columns=intervals.Interval._fields, dtype=float)


results, means, bias, covered = {}, {}, {}, {}
for name, estimator in ESTIMATORS.items():
    rows = results[name] = estimates_from(estimator, many_studies(draws))
    means[name] = intervals.mean(rows["estimate"], level=level)
    bias[name] = intervals.mean(rows["estimate"] - true_amce, level=level)
    covered[name] = (rows["ci_low"] <= true_amce) & (true_amce <= rows["ci_high"])

# %% tags=["remove-input"]
page.say(f"""
    The true AMCE is {true_amce:.1%}. On average over the studies, the estimates are:
    {listed(f"{name.lower()} {each:.1%}" for name, each in means.items())}.
""")
summary = [
    {"Estimate": name, "Bias": bias[name], "Standard deviation": rows["estimate"].std()}
    | {"Coverage": covered[name].mean(), "Pairs used": rows["n"].mean()}
    | {"No estimate": f"{1 - len(rows) / draws:.0%}"}
    for name, rows in results.items()
]
caption = f"""Over {draws:,} studies of {n:,} comparisons. The standard deviation shows how much an
    estimate varies between studies. The coverage should be {level:.0%}."""
digits = {"Bias": 3, "Standard deviation": 3, "Coverage": ".1%", "Pairs used": 0}
page.table(pd.DataFrame(summary), caption, digits)

# %% tags=["remove-input"]
pairs = detailed_against_brief(study)
detailed_is_first = pairs["first_detailed"] == 1
of_detailed = pairs["first_correct"].where(detailed_is_first, pairs["second_correct"])
of_brief = pairs["second_correct"].where(detailed_is_first, pairs["first_correct"])
alike = of_detailed == of_brief
shown = {
    "Prompt": pairs["technical"].map({0: "Casual", 1: "Technical"}),
    "The detailed response": of_detailed.map({0: "Wrong", 1: "Correct"}),
    "The brief response": of_brief.map({0: "Wrong", 1: "Correct"}),
    "The rater prefers": pairs["detail_won"].map({False: "Brief", True: "Detailed"}),
    "Only detail differs": alike.map({False: "No", True: "Yes"}),
}
page.example(
    pd.DataFrame(shown).groupby(["Only detail differs", "The rater prefers"]).head(2),
    f"Picked from the {len(pairs):,} such pairs in one simulated study of {n:,} comparisons, to show "
    "each kind. Each combination of the last two columns has two rows.",
    f"""
    Where only one response is correct, we cannot tell whether the rater chose for detail or for
    correctness. The detailed response wins {pairs["detail_won"].mean():.0%} of all these pairs. In
    the {alike.sum():,} where only detail differs, it wins
    {number(pairs["detail_won"][alike].mean(), ".0%")}. The true win rate, with all else equal, is
    {true_amce:.0%}.
    """,
)

# %% [markdown]
# For the Estimate panel, we repeat this at several correlations. The true AMCE stays where it is, since
# the raters have not changed. Every correlation reuses the same random numbers, so a chance error
# tends to put all of a line's points on the same side of the truth.

# %%
by_correlation = {}
for name, estimator in ESTIMATORS.items():
    for value in sorted(correlations):
        rows = estimates_from(estimator, many_studies(sweep_draws, stream=1, correlation=value))
        by_correlation[name, value] = intervals.mean(rows["estimate"], level=level)

# %% [markdown]
# (latent-proof)=
# ## The proposition and its proof
#
# Matching treats different texts as alike if their features are alike. When is that right? To say so,
# we need these symbols.
#
# - $(X, Y, Y')$ is the prompt and the two responses that a rater was shown, and $L$ is their label,
#   which is $1$ if the first response won.
# - $t$ is one particular comparison, and $L(t)$ is the label that a rater would give to it. Its mean
#   over all raters, $\mathbb{E}[L(t)]$, is the win rate that we want.
# - $h(t)$ is the list of that comparison's features: those of the prompt, and those of each response.
#   A response's features may depend on the prompt, as being correct does. Here the list might be
#   "technical; detailed and correct; brief and wrong".
# - $S$ is that list for the comparison that was shown. So $S = h(t)$ picks out the rows which have
#   the same features as $t$.
#
# We make four assumptions. Two come from {ref}`the last chapter <identification-proof>`:
# {term}`consistency <Consistency>`, that labels are stored as they were given, and
# {term}`unconfoundedness <Unconfoundedness>`, that who meets a comparison is unrelated to what they
# would say. That chapter also needed some chance that $t$ itself is shown. We drop that need, and
# assume two other things.
#
# ```{prf:assumption} Latent sufficiency
# :label: latent-sufficiency
# The features are all that matters. Each rater's reward depends on the texts only through the features
# of the prompt and of the response. Their label depends on the texts only through the two rewards,
# with noise whose distribution is the same for all texts.
# ```
#
# ```{prf:assumption} Latent positivity
# :label: latent-positivity
# The features of every comparison $t$ of interest have some chance of being shown:
# $0 < P(S = h(t)) < 1$.
# ```
#
# ```{prf:proposition} Identification through features (the paper's Proposition 2)
# :label: latent-identified
# Under these four assumptions, $\mathbb{E}[L(t)] = \mathbb{E}[L \mid S = h(t)]$, even if $t$ itself is
# never shown.
# ```
#
# ```{prf:proof}
# By latent positivity, we may condition on $S = h(t)$. Split that event by the comparison $u$ that was
# shown, over the comparisons with $h(u) = h(t)$ and a positive probability. Let $p_u$ be the chance of
# $u$ given the event. Then
#
# $$
# \begin{aligned}
# &\mathbb{E}[L \mid S = h(t)] \\
# &\quad = \textstyle\sum_u p_u\, \mathbb{E}[L \mid (X, Y, Y') = u] \\
# &\quad = \textstyle\sum_u p_u\, \mathbb{E}[L(u)].
# \end{aligned}
# $$
#
# The first step is the law of total expectation. For the second, the raters who saw $u$ are a fair
# sample, by unconfoundedness, and their labels are stored as given, by consistency. So their mean label
# is $\mathbb{E}[L(u)]$. By latent sufficiency, every rater has the same two rewards and the same kind
# of noise at $u$ as at $t$, so $\mathbb{E}[L(u)] = \mathbb{E}[L(t)]$. The $p_u$ add up to $1$.
# ```
#
# So all the comparisons in one stratum have the same win rate, and the matched pairs reveal it. That
# is why the AMCE can be defined by features, with no mention of texts.
#
# ## Does a model need the prompt?
#
# Both responses share the prompt, so its bonus cancels when we subtract their rewards. No number of
# comparisons can say whether raters like technical *prompts*. It may seem that a model can therefore
# be *additive*: that it can give each feature one weight, and leave the prompt out.
#
# But the interaction does not cancel, and a model needs the prompt to know what detail is worth there.
# For the Ablation panel, we fit the model with and without the interaction, and ask each for detail's
# win rate under technical prompts.

# %%
MODELS = {"Ignores the prompt": False, "Uses the prompt": True}


def error_of(model, interaction, count=sweep_draws, stream=2):
    own_reward = partial(reward, interaction=interaction)
    truth = expit(effect_of_detail(own_reward)[STRATA["technical"] == 1]).mean()
    estimator = partial(modelled, with_interaction=MODELS[model], technical=[1])
    rows = estimates_from(estimator, many_studies(count, stream, own_reward))
    return intervals.mean(rows["estimate"] - truth, level=level)


by_interaction = {(m, value): error_of(m, value) for value in sorted(interactions) for m in MODELS}

# %% [markdown]
# The folded cell looks at one study. It fits both models, and it draws the study again with a very
# different bonus for technical prompts.

# %% tags=["hide-input"]
same_labels = study.equals(next(many_studies(1, reward=partial(reward, prompt_bonus=-50))))
true_weights = {
    "detail": reward(0, 1, 0) - reward(0, 0, 0),
    "correct": reward(0, 0, 1) - reward(0, 0, 0),
    "detail × technical": reward(1, 1, 0) - reward(1, 0, 0) - reward(0, 1, 0) + reward(0, 0, 0),
}
fitted_weights = {name: {} for name in MODELS}
for name, with_interaction in MODELS.items():
    with suppress(InputError):
        for _, row in fit_model(study, with_interaction).summary.iterrows():
            fitted_weights[name][row["feature"]] = intervals.Interval.of(row)

# %% tags=["remove-input"]
beside = [
    {"Weight": feature, "Truth": float(value)}
    | {name: fitted.get(feature, "none") for name, fitted in fitted_weights.items()}
    for feature, value in true_weights.items()
]
page.table(pd.DataFrame(beside), f"The two models, fitted to one study of {n:,} comparisons.")
errors = tidy(by_interaction, "model", "value").dropna(subset="estimate")
worst = errors.sort_values("estimate", key=abs).groupby("model")["estimate"].last()
misses = [f"{number(error, 3)} for the model that {name.lower()}" for name, error in worst.items()]
page.say(f"""
    Changing the bonus for a technical prompt to −50 changes
    {"no label" if same_labels else "some labels"}. In the Ablation panel, the worst mean error in
    detail's win rate under technical prompts is {listed(misses)}. A negative error understates the
    win rate.
""")

# %% [markdown]
# (amce-and-ate)=
# ## The AMCE and the average effect on the reward
#
# Later chapters measure a feature's effect on the *reward*, and not on the win rate. Write $\tau$ for
# the change in reward when detail alone is switched on, which `effect_of_detail` gives for each
# stratum. Its mean over the responses in the data is the *average treatment effect*, or ATE. The AMCE
# instead turns each change into a win rate, with the logistic function $\sigma$ (`expit`), and then
# averages.
#
# ```{prf:proposition} Two averages of one effect
# :label: amce-ate
# Let every rater follow the Bradley-Terry model with the reward that is being measured, and let that
# reward depend only on the features. Let the weights $m$ be the distribution of the other features
# among the responses in the data, under which $\tau$ has a finite variance. Then
# $\mathrm{AMCE} = \mathbb{E}[\sigma(\tau)]$, while $\mathrm{ATE} = \mathbb{E}[\tau]$, and
#
# $$
# \big|\mathrm{AMCE} - \sigma(\mathrm{ATE})\big| \le \frac{\operatorname{Var}(\tau)}{12\sqrt 3}.
# $$
# ```
#
# ````{dropdown} The proof
# ```{prf:proof}
# In a pair that differs in detail alone, the difference in reward is $\tau$. So by the Bradley-Terry
# model the win rate is $\sigma(\tau)$, and averaging over $m$ gives the first part.
#
# By Taylor's theorem, $\sigma(\tau)$ differs from
# $\sigma(\mathrm{ATE}) + \sigma'(\mathrm{ATE})(\tau - \mathrm{ATE})$ by at most
# $\tfrac12 \max|\sigma''|\,(\tau - \mathrm{ATE})^2$. Take the mean over $m$. The linear term drops out,
# since $m$ is also the distribution that defines the ATE. Finally $\sigma'' = p(1-p)(1-2p)$ with
# $p = \sigma$, whose size is largest at $p = 1/2 \pm 1/(2\sqrt 3)$, where it is $1/(6\sqrt 3)$.
# ```
# ````
#
# So $\mathrm{AMCE} = \sigma(\mathrm{ATE})$ when the effect is the same everywhere, as it is with no
# interaction.
#
# With real text, a language model can rewrite a response to switch its detail. But rewriting also
# changes the style. So {ref}`RATE <rate-theorem>` {cite:p}`reber2025rate`, the rewrite-based attribute
# treatment estimator, rewrites the response back again, and compares the rewards of two texts that were
# both rewritten. The folded cell gives RATE the true reward. It simulates each change of style as noise
# in that reward, with standard deviation `style_noise`.

# %% tags=["hide-input"]
rng = np.random.default_rng([seed, 3])
texts = draw_study(reward, correlation, 100_000, rng)
detailed = texts["first_detailed"]
scores = pd.DataFrame({"w": detailed})
for version, has_detail in {"rewrite": 1 - detailed, "rewrite_of_rewrite": detailed}.items():
    noise = rng.normal(0, style_noise, len(texts))
    scores[version] = reward(texts["technical"], has_detail, texts["first_correct"]) + noise

ate = pick(rate(scores, level=level).summary, estimand="ATE")
ate_as_win_rate = intervals.Interval(*expit(ate[:4]), ate.n)._replace(std_error=np.nan)
noisy_effects = (2 * detailed - 1) * (scores["rewrite_of_rewrite"] - scores["rewrite"])
amce_from_rewrites = intervals.mean(expit(noisy_effects), level=level)

true_ate = np.average(effect_of_detail(reward), weights=STRATA["weight"])
variance = np.average((effect_of_detail(reward) - true_ate) ** 2, weights=STRATA["weight"])

# %% tags=["remove-input"]
scales = [
    ("ATE, by RATE", true_ate, ate),
    ("σ(ATE)", expit(true_ate), ate_as_win_rate),
    ("AMCE, as the mean of σ over the rewrites", true_amce, amce_from_rewrites),
]
columns = ["Quantity", "Truth", f"From {len(texts):,} rewritten responses"]
caption = f"""The true AMCE and σ(ATE) differ by {number(abs(true_amce - expit(true_ate)), 3)}, and the
    proposition's bound is {number(variance / (12 * np.sqrt(3)), 3)}."""
page.table(pd.DataFrame(scales, columns=columns), caption, digits=3)

# %% [markdown]
# The last row is a warning. The rewrites' noise has mean zero on the scale of rewards, and so it drops
# out of the ATE. It does not drop out after passing through $\sigma$. So enough noisy rewrites
# reveal the ATE, but not the AMCE.
#
# ## Against the paper
#
# {cite:t}`kobalczyk2025preference` state the proposition on identification through features. They
# define the AMCE, but do not estimate it. Our simulation is in the proposition's own setting, and its
# intervals show only the error of simulation.

# %% tags=["remove-input"]
page.differences(
    {
        "Features": ("latent: a model must find them", "three, given to the estimators"),
        "The AMCE": ("defined, and not estimated", f"estimated in {draws:,} simulated studies"),
    }
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. A bias
# within `margin` of zero counts as none. The first claim expects the naive estimate to be too high if
# detail tends to come with a feature that raters like, and too low otherwise. With a weak correlation,
# the pull towards one half can outweigh that.

# %%
no_bias = (-margin, margin)
as_expected = (margin, np.inf) if correlation * correctness >= 0 else (-np.inf, -margin)
coverage = intervals.share(covered["Matched"], level)._replace(std_error=covered["Matched"].sem())
near_level = (round(level - 0.04, 6), round(level + 0.04, 6))

claims = Claims("same setting", kind="simulation")
way = "upwards" if as_expected[0] > 0 else "downwards"
statement = (
    f"Leaving out a correlated feature biases another feature's win rate {way} (mean error)."
)
claims.add("naive-biased", statement, bias["Naive"], as_expected)
statement = "Matching on the other features recovers one feature's win rate, the AMCE (mean error)."
claims.add("matched-unbiased", statement, bias["Matched"], no_bias)
statement = f"Matching's {level:.0%} intervals hold the true AMCE about that often (share)."
claims.add("matched-covers", statement, coverage, near_level)
statement = "A Bradley-Terry model with the prompt's interaction recovers the AMCE (mean error)."
claims.add("model-unbiased", statement, bias["Model"], no_bias)

count = max(draws // 4, 2)  # of new studies
statement = "A model that ignores the prompt is right if the prompt only adds a bonus (mean error)."
claims.add("prompt-cancels", statement, error_of("Ignores the prompt", 0, count, stream=4), no_bias)
statement = "It is wrong if the prompt changes what detail is worth (mean error)."
error = error_of("Ignores the prompt", interaction, count, stream=4)
misses = (-np.inf, -margin) if interaction >= 0 else (margin, np.inf)
claims.add("interaction-remains", statement, error, misses)

# %% tags=["remove-input"]
DERIVED = dict.fromkeys(["prompt-cancels", "interaction-remains"], "argued, not tested")
page.claims(claims, paper={"matched-unbiased": "0, by the paper's Proposition 2"} | DERIVED)

# %% [markdown]
# ## Where it breaks
#
# **A feature may be missing.** The naive estimate is the matched one with correctness left off the
# list. So it shows what a failure of latent sufficiency costs, and its
# intervals give no sign of the failure. With real text, the list is never known to be complete.
#
# **Two features may never come apart.** If every detailed response is correct and every brief one is
# wrong, latent positivity fails. We give matching and the model such a
# study.

# %%
inseparable = next(many_studies(1, correlation=1))
answers = {}
for name in ("Matched", "Model"):
    try:
        answers[name] = ESTIMATORS[name](inseparable)
    except InputError as refusal:
        answers[name] = f"It refuses: {refusal}"

# %% tags=["remove-input"]
page.table(pd.DataFrame(answers.items(), columns=["Estimate", "Answer"]), "At a correlation of 1.")

# %% tags=["remove-input"]
counted = by_sign(bias["Naive"], "overstates", "understates", "does not clearly misstate")
verbs = "recovers the truth", "misses the truth", "may or may not recover the truth"
page.answer(
    f"""
    Comparing only responses that are equally correct, which is called *matching*,
    {claims["matched-unbiased"].by_verdict(*verbs)}: it gives {means["Matched"]:.1%} on average, and
    the true win rate is {true_amce:.1%}. Counting all such pairs {counted} it, at {means["Naive"]:.1%}.
    These numbers are for a correlation of {number(correlation, "g")}, and assume that we know every
    feature that matters.
    """,
    source="This is Proposition 2 of {cite:t}`kobalczyk2025preference`, tested on simulated raters.",
)

# %% tags=["remove-input"]
over_correlations = charts.lines(
    tidy(by_correlation, "estimator", "correlation"),
    x="correlation",
    by="estimator",
    xlabel="Correlation of detail and correctness",
    ylabel="Estimated win rate of detail",
    caption=f"""“Naive” counts every pair that differs in detail, and “Model” fits all the features. The dashed line is the
        truth. Each point averages {sweep_draws:,} studies. All points share their random numbers, so
        chance can put a whole line slightly to one side.""",
    reference=true_amce,
)
over_interactions = charts.lines(
    tidy(by_interaction, "model", "interaction"),
    x="interaction",
    by="model",
    xlabel="Extra worth of detail on technical prompts",
    ylabel="Error in detail's win rate",
    caption="""Further right, detail raises the odds of winning more on technical prompts than on
        casual ones. The lines are two models' mean errors on technical prompts. Only one model lets
        the worth of detail depend on the prompt.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Suppose that labels are stored as given, and that who sees a pair is unrelated to
    what they would say. Suppose also that

    1. raters respond only to the features (*latent sufficiency*);
    2. a pair's features have some chance of being seen (*latent positivity*).

    Then the pair's true win rate, even if nobody saw it, is the win rate of the pairs in the data
    that have the same features.

    **Idea.** Those pairs have other texts, and fair samples of raters reveal their win rates. By 1,
    each has the same win rate as our pair. So any mix of them has it too.

    The {ref}`full proof <latent-proof>` is below.
"""
page.panels(over_correlations, over_interactions, proof)

# %% [markdown]
# A neural reward model does not refuse. It returns one of the many rewards that fit.
# {ref}`The next chapter <overlap-geometry>` follows what happens on the way to that extreme.
#
# ## What to remember
#
# 1. We can learn about a text that nobody rated, if raters respond only to its features and those
#    features occur in the data.
# 2. A feature's raw win rate includes the effects of the features that come with it. The AMCE holds
#    those equal, by matching or by a model.
# 3. What a prompt adds to both responses cancels in a comparison. How it changes the worth of a
#    feature does not cancel, so a reward model still needs the prompt.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: latent-signs
# Can a feature win most comparisons, and yet lower the reward on average? Find a distribution of
# $\tau$ with $\mathrm{AMCE} > 1/2$ and $\mathrm{ATE} < 0$. Then derive a lower bound on the variance of
# any such $\tau$.
# ```
#
# ```{solution-start} latent-signs
# :class: dropdown
# ```
# Let the feature help a little as a rule, and hurt badly now and then, as a confident tone might. The
# ATE counts the size of each effect, while $\sigma$ caps it. This is the {ref}`Borda count <pooling>`
# again, over contexts and not over raters.
#
# In any such case the AMCE exceeds $\sigma(\mathrm{ATE})$ by more than $1/2 - \sigma(\mathrm{ATE})$. So
# by {prf:ref}`amce-ate`, $\operatorname{Var}(\tau) > 12\sqrt 3\,\big(1/2 - \sigma(\mathrm{ATE})\big)$.

# %%
tau, chance = np.array([1, -12]), np.array([0.9, 0.1])
average = chance @ tau
example = {"ATE": average, "AMCE": chance @ expit(tau), "variance": chance @ (tau - average) ** 2}
pd.DataFrame([example | {"bound": 12 * np.sqrt(3) * (0.5 - expit(average))}]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: latent-density
# Three products expect one, five and nine technical prompts in ten. Simulate one large study in which
# half the prompts are technical, and estimate each product's AMCE of detail from it. When would the
# three agree?
# ```
#
# ```{solution-start} latent-density
# :class: dropdown
# ```
# Change the weights $m$ and nothing else. The answer moves only if detail interacts with the prompt.

# %%
large_study = draw_study(reward, correlation, 200_000, np.random.default_rng(seed))
for share in (0.1, 0.5, 0.9):
    weights = STRATA["technical"].map({0: 1 - share, 1: share})
    exact = np.average(expit(effect_of_detail(reward)), weights=weights)
    print(f"{share:.0%} technical: {matched(large_study, weights):.3f}, against {exact:.3f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
estimates = tidy(means, "estimator")
estimates.insert(1, "estimand", "AMCE")
estimates.insert(2, "truth", true_amce)
page.finish(estimates)
