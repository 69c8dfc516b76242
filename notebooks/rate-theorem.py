# ---
# jupyter:
#   causalpref:
#     paper: RATE (Reber et al., 2025)
#     result: Theorem 4.1, unbiasedness and consistency
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (rate-theorem)=
# # Rewriting twice cancels the rewriter's style
#
# How much more does a {term}`reward model <Reward model>` pay for one attribute of a response, such
# as politeness? A language model can rewrite the response to flip the attribute, but it changes the
# style too. RATE, the rewrite-based attribute treatment estimator, therefore rewrites it back as well,
# and compares the two rewrites. We prove when that gives the right answer, and test it in a simulation.

# %% tags=["hide-cell"]
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from causalpref import InputError, rate
from causalpref.book import Claims, Draws, Level, Page, Positive, Seed, StudySize, charts, tidy
from causalpref.core import by_sign, intervals, listed, number

# %% tags=["parameters", "hide-cell"]
# Responses in one simulated study. Cost: seconds.
n: StudySize = 400
# Studies simulated to measure the bias, and to test the intervals. Cost: seconds for every thousand.
draws: Draws = 2000
# Studies for each sample size, and for each broken assumption. Cost: seconds.
sweep_draws: Draws = 300
# The sample sizes at which the error is measured. Cost: seconds.
sizes: list[StudySize] = [50, 100, 200, 400, 800, 1600, 3200]
# The attribute's effect on a response whose content is zero. Cost: seconds.
effect: float = 0.5
# The share of responses that have the attribute. Cost: seconds.
share_treated: Level = 0.4
# How much better the content is in responses that have it. Cost: seconds.
confounding: float = 1.0
# How much better their style is; negative for typos. Cost: seconds.
style_gap: float = -1.0
# How badly each assumption is broken; also the share of failed flips. Cost: seconds.
violation: Level = 0.3
# A bias smaller than this counts as none, in reward units. Cost: seconds.
margin: Positive = 0.02
# The coverage that the intervals aim at. Cost: seconds.
level: Level = 0.95
# Seeds every random draw. Cost: seconds.
seed: Seed = 0

# %% tags=["remove-input"]
page = Page("rate-theorem", globals())
page.keep_place("opening")
if min(n, *sizes) * min(share_treated, 1 - share_treated) < 5:
    raise InputError("A study needs about five responses in each arm. Raise n and sizes.")

# %% [markdown]
# ## An example
#
# Everything on this page is **simulated**, so that we know the truth, and no language model runs.
# Each row below stands for one response. We score the original, a rewrite in which the attribute is
# flipped, and a rewrite of that rewrite in which it is flipped back. RATE's *contrast* is the score
# of the rewrite that has the attribute, minus the score of the rewrite that lacks it.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# We describe a response by three numbers. The *attribute* $W$ is 1 or 0, and splits the responses
# into two groups, called the treated and the untreated *arm*. The *content* $Z$ is all that a rewrite
# keeps. The *style* $\xi$ is all that it changes without being asked, such as spelling or tone.
# Content or style is "better" when its number is higher, so that the reward model pays more for it.
#
# By default the treated responses have better content and worse style than the others, and the
# rewriter's style is better than both. To change the experiment, edit a default here or the function
# `reward`. The first four fields are parameters of the page, and the last six switch on faults.


# %%
@dataclass(frozen=True)
class Simulation:
    effect: float  # of the attribute, where the content is zero
    share_treated: float
    confounding: float  # the mean content of treated responses; that of the others is zero
    style_gap: float  # the same for their style
    heterogeneity: float = 0.5  # how fast the effect grows with the content
    content_weight: float = 1.5  # how much the reward pays for content
    polish: float = 0.5  # the mean style of a rewrite
    style_sd: float = 0.5

    failed_flips: float = 0.0  # the share of first rewrites that leave W as it was
    content_leak: float = 0.0  # how far the content moves along with W
    direction_bias: float = 0.0  # extra style in the rewrites that aim at W = 1
    second_pass_bias: float = 0.0  # extra style in the second rewrite
    interaction: float = 0.0  # how much more the style counts where W = 1
    per_prompt: int = 1  # responses to one prompt, which share their content


def reward(sim, w, content, style):
    gain = sim.effect + sim.heterogeneity * content + sim.interaction * style
    return gain * w + sim.content_weight * content + style


simulation = Simulation(effect, share_treated, confounding, style_gap)

# %% [markdown]
# A *study* draws some responses, and scores each in its three versions. Every rewrite gets a fresh
# style, drawn around the rewriter's own.


# %%
def draw_study(sim, n, rng):
    prompt = np.arange(n) // sim.per_prompt
    w = (rng.random(n) < sim.share_treated).astype(int)
    content = sim.confounding * w + rng.normal(size=n)[prompt]
    noise = rng.normal(scale=sim.style_sd, size=(3, n))
    style = sim.style_gap * w + noise[0]

    first_w = np.where(rng.random(n) < sim.failed_flips, w, 1 - w)
    first_content = content + sim.content_leak * (first_w - w)
    first_style = sim.polish + sim.direction_bias * (1 - w) + noise[1]
    second_style = sim.polish + sim.direction_bias * w + sim.second_pass_bias + noise[2]
    return {
        "prompt": prompt,
        "w": w,
        "true_effect": reward(sim, 1, content, style) - reward(sim, 0, content, style),
        "original": reward(sim, w, content, style),
        "rewrite": reward(sim, first_w, first_content, first_style),
        "rewrite_of_rewrite": reward(sim, w, content, second_style),
    }


# %% [markdown]
# We repeat the study many times. The folded cell gives each repetition its own seed, and draws again
# in the rare case that an arm has fewer than two responses.


# %% tags=["hide-input"]
def studies(sim, n, count, stream):
    """`stream` is any whole number. Two experiments are independent if their streams differ."""
    for index in range(count):
        rng = np.random.default_rng([seed, stream, n, index])
        study = draw_study(sim, n, rng)
        while not 2 <= study["w"].sum() <= n - 2:
            study = draw_study(sim, n, rng)
        yield study


# %% [markdown]
# ## What we want to know
#
# Let $X$ be a prompt, $Y = Y(W, Z, \xi)$ a response and $R(X, Y)$ its reward. The effect of the
# attribute on this one response is the change in reward when $W$ alone is switched:
#
# $$
# \tau = R\big(X, Y(1, Z, \xi)\big) - R\big(X, Y(0, Z, \xi)\big).
# $$
#
# Its mean over all responses is the *average treatment effect*, $\mathrm{ATE} = \mathbb{E}[\tau]$.
# Its means over the treated and the untreated arm are $\mathrm{ATT} = \mathbb{E}[\tau \mid W=1]$ and
# $\mathrm{ATU} = \mathbb{E}[\tau \mid W=0]$. With $\pi = P(W=1)$, the ATE is
# $\pi\,\mathrm{ATT} + (1-\pi)\,\mathrm{ATU}$.
#
# With real texts we can score whatever we like, but nobody can write $Y(1-W, Z, \xi)$, the same
# response with only the attribute changed. In a simulation we can, so we compute the true effects
# by averaging over a fine grid of contents and styles. The effect grows with the content, so with no
# fault the ATE is `effect` plus `heterogeneity` times the mean content, in the reward's units.


# %%
def true_effects(sim):
    grid = stats.norm.ppf((np.arange(200) + 0.5) / 200)  # evenly spaced quantiles
    found = {}
    for estimand, w in [("ATT", 1), ("ATU", 0)]:
        content = sim.confounding * w + grid[:, None]  # a column, so that it meets every style
        style = sim.style_gap * w + sim.style_sd * grid
        found[estimand] = np.mean(reward(sim, 1, content, style) - reward(sim, 0, content, style))
    found["ATE"] = sim.share_treated * found["ATT"] + (1 - sim.share_treated) * found["ATU"]
    return pd.Series(found)


truth = true_effects(simulation)

# %% [markdown]
# ## Three estimators
#
# - The **naive** estimate compares the two arms. It credits the attribute with all their differences
#   in content and style.
# - The **single-rewrite** estimate compares each response with its own rewrite. That holds the content
#   fixed, but sets the author's style against the rewriter's.
# - **RATE** compares two texts that are both in the rewriter's style.
#
# Let $Y'$ be the rewrite and $Y''$ the rewrite of the rewrite, with rewards $R'$ and $R''$. The factor
# $2W - 1$ is $1$ or $-1$, and makes the contrast of response $i$ read "with minus without":
#
# $$
# \delta_i = (2W_i - 1)\,(R''_i - R'_i).
# $$
#
# RATE averages $\delta_i$ over all rows for the ATE, and over one arm for the ATT or the ATU. Its
# standard error is that of any mean. We compute it by hand on one study, and check it against the
# package's `rate`, which also gives intervals.


# %%
def contrasts(study):
    return (2 * study["w"] - 1) * (study["rewrite_of_rewrite"] - study["rewrite"])


def estimate_ate(study):
    w, original = study["w"], study["original"]
    return {
        "naive": original[w == 1].mean() - original[w == 0].mean(),
        "single_rewrite": np.mean((2 * w - 1) * (original - study["rewrite"])),
        "rate": contrasts(study).mean(),
    }


study = pd.DataFrame(next(studies(simulation, n, count=1, stream=0)))
summary = rate(study, level=level).summary
ate = intervals.Interval.of(summary.set_index(["estimator", "estimand"]).loc["rate", "ATE"])
delta = contrasts(study)
assert np.allclose([delta.mean(), delta.std() / np.sqrt(n)], [ate.estimate, ate.std_error])

# %% tags=["remove-input"]
true_values = listed(f"{number(value)} for the {name}" for name, value in truth.items())
caption = f"One study of {n:,} responses. The truth is {true_values}."
page.estimates(summary, rows="estimator", columns="estimand", caption=caption)
page.say(f"""
    In this study, RATE says that the attribute {by_sign(ate, "raises", "lowers", "has no clear effect on")}
    the reward. Its estimate is {number(ate.estimate)}, with a standard error of {number(ate.std_error, 3)}.
""")
rows = study.assign(contrast=delta).groupby("w").head(2).sort_values("w", ascending=False)
shown = rows[["original", "rewrite", "rewrite_of_rewrite", "contrast", "true_effect"]]
shown.insert(0, "Has the attribute", rows["w"].map({1: "yes", 0: "no"}))
page.example(
    shown,
    "The first two simulated responses with the attribute, and the first two without it.",
    f"""The first row's contrast is {number(rows["contrast"].iloc[0])} and its true effect is
    {number(rows["true_effect"].iloc[0])}. Any one contrast is noisy, because each rewrite has a style
    of its own. Over all {n:,} responses the contrasts average {number(ate.estimate)}, and the true
    effects {number(study["true_effect"].mean())}.""",
)

# %% [markdown]
# One study can be lucky. An estimator's *bias* is its mean error over many studies. We measure that,
# and then how the error shrinks as a study grows. If the error is proportional to a power of
# the sample size $n$, that power is the slope of $\log |\text{error}|$ on $\log n$.


# %%
def errors(sim, n, count, stream):
    found = pd.DataFrame(estimate_ate(each) for each in studies(sim, n, count, stream))
    return found - true_effects(sim)["ATE"]


main_errors = errors(simulation, n, draws, stream=0)
bias = {name: intervals.mean(column, level=level) for name, column in main_errors.items()}

by_size = pd.concat(errors(simulation, m, sweep_draws, stream=1).assign(n=m) for m in sorted(sizes))
exponent = intervals.slope(np.log(by_size["rate"].abs()), np.log(by_size["n"]), level=level)
squared_error = {
    (name, size): intervals.mean(rows[name] ** 2, level=level)
    for name in bias
    for size, rows in by_size.groupby("n")
}

# %% tags=["remove-input"]
grows = f"Its error goes as $n$ to the power {exponent:.2f}, where the theorem below says $-1/2$."
page.say(f"RATE's bias is {bias['rate']:.3f}. " + grows * (len(set(sizes)) > 1))

# %% [markdown]
# (rate-proof)=
# ## The theorem and its proof
#
# This is our version of Theorem 4.1 of {cite:t}`reber2025rate`. We took its statement from second-hand
# notes on the paper and from its authors' code, and the proof is this book's own. The paper names the
# first two assumptions. The other two are part of its set-up, and we state them because they can fail
# as well. A hat, as in $\widehat{\mathrm{ATE}}$, marks RATE's estimate.
#
# ```{prf:assumption} One rewriting style
# :label: one-style
# Given $(X, W, Z)$, the styles $\xi'$ and $\xi''$ of the two rewrites have the same distribution,
# whichever way the rewrite goes.
# ```
#
# ```{prf:assumption} An additive reward
# :label: additive-reward
# $R\big(X, Y(w, z, \xi)\big) = g(X, w, z) + h(X, \xi)$ for some functions $g$ and $h$.
# ```
#
# ```{prf:assumption} Rewrites flip the attribute and keep the content
# :label: faithful-rewrites
# $Y' = Y(1-W, Z, \xi')$ and $Y'' = Y(W, Z, \xi'')$.
# ```
#
# ```{prf:assumption} Sampling
# :label: independent-rows
# The $n$ rows, with their rewrites, are independent and identically distributed, $0 < \pi < 1$, and
# $g$ and $h$ have finite variance at the original and at both rewrites.
# ```
#
# ```{prf:theorem} RATE is unbiased and converges at rate $\sqrt{n}$
# :label: rate-unbiased
# Under these assumptions $\widehat{\mathrm{ATE}}$ is unbiased, and so are $\widehat{\mathrm{ATT}}$
# and $\widehat{\mathrm{ATU}}$ given that their arm is not empty. Each has mean squared error
# $O(1/n)$ and is asymptotically normal.
# ```
#
# ````{prf:proof}
# *The effect does not involve style.* By {prf:ref}`additive-reward` the term $h(X, \xi)$ cancels from
# $\tau$, which leaves $\tau = g(X, 1, Z) - g(X, 0, Z)$.
#
# *The contrast is the effect plus noise.* Write $\varepsilon' = h(X, \xi')$ and
# $\varepsilon'' = h(X, \xi'')$. By {prf:ref}`faithful-rewrites` and {prf:ref}`additive-reward`,
#
# $$
# \begin{aligned}
# R'' - R' = {}& g(X, W, Z) \\ &- g(X, 1-W, Z) \\ &+ \varepsilon'' - \varepsilon'.
# \end{aligned}
# $$
#
# The difference in $g$ is $\tau$ if $W=1$ and $-\tau$ if $W=0$. Multiplying by $2W-1$,
#
# $$
# \delta = \tau + (2W-1)(\varepsilon'' - \varepsilon').
# $$
#
# *The noise has mean zero.* By {prf:ref}`one-style`, $\varepsilon'$ and $\varepsilon''$ have the same
# mean given $(X, W, Z)$. They need not be independent of each other. So
# $\mathbb{E}[\delta \mid X, W, Z] = \tau$, and averaging gives $\mathbb{E}[\delta \mid W=1] =
# \mathrm{ATT}$, $\mathbb{E}[\delta \mid W=0] = \mathrm{ATU}$ and $\mathbb{E}[\delta] = \mathrm{ATE}$.
#
# *The ATE.* By {prf:ref}`independent-rows`, $\widehat{\mathrm{ATE}}$ is the mean of $n$ independent
# copies of $\delta$, which has a finite variance $v$. It is therefore unbiased with mean squared
# error $v/n$, and the central limit theorem gives
# $\sqrt{n}\,(\widehat{\mathrm{ATE}} - \mathrm{ATE}) \Rightarrow N(0, v)$.
#
# *The ATT.* The number of treated rows, $n_1$, is random. Condition on $W_1, \dots, W_n$ with
# $n_1 \ge 1$. By {prf:ref}`independent-rows` the treated $\delta_i$ are still independent, with mean
# $\mathrm{ATT}$ and variance $v_1 = \operatorname{Var}(\delta \mid W=1)$, so their average is unbiased
# with variance $v_1/n_1$. Now $1/n_1 \le 2/(n_1+1)$, and a binomial count has
# $\mathbb{E}[1/(n_1+1)] \le 1/((n+1)\pi)$. Hence the mean squared error given $n_1 \ge 1$ is at most
#
# $$
# \frac{2v_1}{(n+1)\,\pi\,\big(1 - (1-\pi)^n\big)} = O(1/n).
# $$
#
# For normality, write
#
# $$
# \begin{aligned}
# &\sqrt{n}\,(\widehat{\mathrm{ATT}} - \mathrm{ATT}) \\
# &\quad = \frac{\frac{1}{\sqrt n}\sum_i W_i(\delta_i - \mathrm{ATT})}{n_1/n}.
# \end{aligned}
# $$
#
# The numerator tends to $N(0, \pi v_1)$ by the central limit theorem, and the denominator to $\pi > 0$
# by the law of large numbers. So by Slutsky's theorem the ratio tends to $N(0, v_1/\pi)$. The ATU is
# the same with $1-W$ and $1-\pi$.
# ````
#
# (baseline-bias)=
# ## Why the other two estimators are biased
#
# Let $\mu_w = \mathbb{E}[h(X, \xi) \mid W=w]$ be the mean reward for style in the originals of arm
# $w$, and $\nu_w = \mathbb{E}[\varepsilon' \mid W=w]$ that in their rewrites. Let
# $\gamma_w = \mathbb{E}[g(X, 0, Z) \mid W=w]$ be the mean reward for their content.
#
# ```{prf:proposition} The bias of the baselines
# :label: baselines-biased
# Under the four assumptions, and given that neither arm is empty for the naive estimate,
#
# $$
# \begin{aligned}
# \mathbb{E}[\text{naive}] = {}& \mathrm{ATT} + (\gamma_1 - \gamma_0) \\ &+ (\mu_1 - \mu_0), \\
# \mathbb{E}[\text{single}] = {}& \mathrm{ATE} + \pi(\mu_1 - \nu_1) \\ &+ (1-\pi)(\nu_0 - \mu_0).
# \end{aligned}
# $$
#
# So a change that lowers $\mu_1$ by $c$ and leaves all else alone, as typos do if the rewriter mends
# them, moves the first by $-c$, the second by $-\pi c$, and RATE not at all.
# ```
#
# ```{prf:proof}
# By {prf:ref}`additive-reward` a treated original has reward $g(X, 0, Z) + \tau + h(X, \xi)$, with mean
# $\gamma_1 + \mathrm{ATT} + \mu_1$. An untreated one has mean $\gamma_0 + \mu_0$. By
# {prf:ref}`independent-rows` each arm's average has its arm's mean, and subtracting gives the first line.
#
# By {prf:ref}`faithful-rewrites` the single-rewrite contrast is $\delta$ with the original's style in
# place of $\xi''$, that is $\tau + (2W-1)\big(h(X, \xi) - \varepsilon'\big)$. Its mean is
# $\mathrm{ATT} + \mu_1 - \nu_1$ in the treated arm and $\mathrm{ATU} + \nu_0 - \mu_0$ in the other;
# weighting by $\pi$ and $1-\pi$ gives the second line. RATE's mean is the ATE by
# {prf:ref}`rate-unbiased`, and that does not involve $\mu_1$.
# ```
#
# In our simulation $\mu_0 = \gamma_0 = 0$, $\mu_1$ is `style_gap`, and both $\nu_w$ are `polish`. So
# we can set the formulas beside the biases that we measured.

# %%
pi, polish = share_treated, simulation.polish
content_gap = simulation.content_weight * confounding
predicted = {
    "naive": truth["ATT"] + content_gap + style_gap - truth["ATE"],
    "single_rewrite": pi * (style_gap - polish) + (1 - pi) * polish,
    "rate": 0.0,
}

# %% tags=["remove-input"]
table = pd.DataFrame([(name, predicted[name], bias[name]) for name in bias])
caption = f"""Bias in the ATE over {draws:,} studies of {n:,} responses. The formulas assume the linear
    reward above, with no assumption broken."""
page.table(table.set_axis(["Estimator", "By the formula", "Simulated"], axis=1), caption, 3)

# %% [markdown]
# ## Can the intervals be trusted?
#
# An interval's *coverage* is the share of studies in which it holds the truth. The rewards $R'$ and
# $R''$ belong to two versions of one response, so they move together, and
#
# $$
# \begin{aligned}
# \operatorname{Var}(R'' - R') = {}& \operatorname{Var} R'' + \operatorname{Var} R' \\
# &- 2\operatorname{Cov}(R'', R').
# \end{aligned}
# $$
#
# The *paired* interval, which `rate` gives, uses the variance of the differences. The authors'
# published code uses the *unpaired* form, which drops the covariance. Where that is positive, an arm's
# interval is too wide and can hide a real effect. For the ATE we combine the arms' unpaired variances
# with fixed weights.


# %%
def paired(study, by_prompt=False):
    delta, w, found = contrasts(study), study["w"], {}
    for estimand, arm in {"ATT": w == 1, "ATU": w == 0, "ATE": w >= 0}.items():
        each = intervals.mean(delta[arm], study["prompt"][arm] if by_prompt else None, level)
        found[estimand] = (each.ci_low, each.ci_high)
    return found


def unpaired(study):
    delta, w = contrasts(study), study["w"]
    means, variances = {"ATE": delta.mean()}, {"ATE": 0}
    for estimand, arm in {"ATT": w == 1, "ATU": w == 0}.items():
        first, second = study["rewrite"][arm], study["rewrite_of_rewrite"][arm]
        means[estimand] = delta[arm].mean()
        variances[estimand] = (first.var(ddof=1) + second.var(ddof=1)) / arm.sum()
        variances["ATE"] += arm.mean() ** 2 * variances[estimand]
    reach = {name: z * np.sqrt(variance) for name, variance in variances.items()}
    return {name: (means[name] - reach[name], means[name] + reach[name]) for name in means}


z = stats.norm.ppf((1 + level) / 2)

# %% [markdown]
# The opposite mistake is to treat several responses to one prompt as independent, against
# {prf:ref}`independent-rows`. The cure is to *cluster* the interval by prompt, as `rate` does when its
# table has a `cluster` column. We measure the coverage of all four intervals.


# %%
def coverage(interval_of, sim, count, stream):
    """A row for each study: whether each interval holds the truth, and the width of the ATE's."""
    true, rows = true_effects(sim), []
    for each in studies(sim, n, count, stream):
        found = interval_of(each)
        hits = {name: found[name][0] <= value <= found[name][1] for name, value in true.items()}
        rows.append(hits | {"width": np.ptp(found["ATE"])})
    return pd.DataFrame(rows)


def clustered(study):
    return paired(study, by_prompt=True)


shared = replace(simulation, per_prompt=max(2, min(8, n // 10)))
covered = {
    "Paired": coverage(paired, simulation, draws, stream=0),
    "Unpaired": coverage(unpaired, simulation, draws, stream=0),
    "Paired, shared prompts ignored": coverage(paired, shared, sweep_draws, stream=3),
    "Paired, clustered by prompt": coverage(clustered, shared, sweep_draws, stream=3),
}
band = (round(level - 0.015, 6), round(level + 0.015, 6))  # what we accept as the stated coverage

# %% tags=["remove-input"]
means = pd.DataFrame({name: hits.mean() for name, hits in covered.items()}).T
table = means.rename(columns={"width": "Width (ATE)"}).reset_index(names="Interval")
table.insert(1, "Studies", [f"{len(hits):,}" for hits in covered.values()])
caption = f"""How often a {level:.0%} interval holds the truth. In the last two rows, each prompt has
    {shared.per_prompt} responses."""
page.table(table, caption, dict.fromkeys(truth.index, ".1%"))
rates = means.loc["Paired", truth.index]
page.say(f"""
    The paired intervals hold the truth in {rates.min():.1%} to {rates.max():.1%} of the studies, give
    or take a simulation error of {z * np.sqrt(level * (1 - level) / draws):.1%}. The claim below accepts
    {band[0]:.1%} to {band[1]:.1%}. The unpaired interval for the ATE is
    {number(means.at["Unpaired", "width"] / means.at["Paired", "width"], 1)} times as wide. That ratio
    is set by how much of the simulated reward the two rewrites share.
    {{ref}}`The chapter on real attributes <real-attributes>` gives it for real reward models.
""")

# %% [markdown]
# ## Against the paper

# %% tags=["remove-input"]
parts = {
    "The reward": ("bounded", "of finite variance"),
    "Distribution of a rewrite's style": ("the same for all responses", "may vary by response"),
    "Intervals": ("unpaired, in the authors' code", "paired"),
}
page.differences(parts)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. The
# setting is the theorem's own, since the simulation meets its assumptions by construction. The
# intervals here show only the error of simulating a finite number of studies.

# %%
claims = Claims("same setting", kind="simulation")
statement = f"RATE recovers a true effect of {number(truth['ATE'])} without bias (mean error)."
claims.add("unbiased", statement, bias["rate"], (-margin, margin))

statement = "RATE's error shrinks as one over the root of the sample size (exponent)."
claims.add("root-n", statement, exponent, (-0.6, -0.4))

hits = covered["Paired"]["ATE"]
share = intervals.share(hits, level)._replace(std_error=hits.sem())
statement = f"RATE's paired {level:.0%} intervals hold the truth as often as they say (share)."
claims.add("coverage", statement, share, band)

# %% tags=["remove-input"]
page.claims(claims, paper={"unbiased": "0, by Theorem 4.1", "root-n": "−0.5, by Theorem 4.1"})

# %% [markdown]
# ## Where it breaks
#
# We now switch on five faults in turn, each of size `violation`. The first two break
# {prf:ref}`faithful-rewrites`, the next two {prf:ref}`one-style`, and the last
# {prf:ref}`additive-reward`. The sixth fault, shared prompts, affects only the intervals, as above.

# %%
broken = {
    "All hold": simulation,
    "Some flips fail": replace(simulation, failed_flips=violation),
    "Content changes": replace(simulation, content_leak=violation),
    "Style depends on direction": replace(simulation, direction_bias=violation),
    "Second rewrite differs": replace(simulation, second_pass_bias=violation),
    "Effect depends on style": replace(simulation, interaction=violation),
}
broken_bias = {
    case: intervals.mean(errors(sim, n, sweep_draws, stream=2)["rate"], level=level)
    for case, sim in broken.items()
}

# %% [markdown]
# Each bias can be predicted from the second step of the proof, by keeping the term that no longer
# vanishes. The folded cell holds those predictions, for the linear reward above.

# %% tags=["hide-input"]
content_pays = simulation.content_weight + (1 - pi) * simulation.heterogeneity
predictions = {
    "Some flips fail": ("Some first rewrites keep W.", -violation * truth["ATE"]),
    "Content changes": ("Z moves along with W.", violation * content_pays),
    "Style depends on direction": ("Rewrites to W = 1 have a better style.", violation),
    "Second rewrite differs": ("The second rewrite has a better style.", (2 * pi - 1) * violation),
    "Effect depends on style": (
        "Style counts more when W = 1.",
        violation * (polish - pi * style_gap),
    ),
}

# %% tags=["remove-input"]
rows = [(case, *predictions[case], broken_bias[case]) for case in predictions]
table = pd.DataFrame(rows, columns=["Case", "What happens", "Predicted bias", "Simulated"])
page.table(table, f"RATE's bias in the ATE, over {sweep_draws:,} studies for each case.", digits=3)
worst = max(abs(broken_bias[case].estimate) for case in predictions)
finds = claims["unbiased"].by_verdict(
    "recovers the true effect", "misses the true effect", "is not shown to recover the true effect"
)
page.answer(
    f"""
    With sound rewrites, RATE {finds} of {number(truth["ATE"])}: its mean error, or *bias*, is
    {bias["rate"]:.3f}. Comparing existing responses with and without the attribute (the *naive*
    estimate) is off by {number(bias["naive"].estimate)}, and rewriting only once by
    {number(bias["single_rewrite"].estimate)}. With faults such as rewrites that change the content,
    RATE is off by up to {number(worst)}.
    """,
    source="This is our version of Theorem 4.1 of {cite:t}`reber2025rate`. All data are simulated.",
)

# %% tags=["remove-input"]
rmse, bounds = tidy(squared_error, "estimator", "size"), ["estimate", "ci_low", "ci_high"]
rmse[bounds] = np.sqrt(rmse[bounds].where(rmse[bounds] > 0))
convergence = charts.lines(
    rmse,
    x="size",
    by="estimator",
    xlabel="Responses in the study",
    ylabel="Root mean squared error",
    caption="""The typical error in the effect as a simulated study grows. An unbiased estimator's
        line keeps falling, and a biased one levels off at its bias.""",
    xscale="log",
    yscale="log",
)
breakage = charts.dots(
    tidy(broken_bias, "case").assign(estimator="rate"),
    y="case",
    by="estimator",
    xlabel="Bias",
    caption=f"""RATE's bias when its assumptions hold, and under five faults that break them. With no
        fault the true effect is {number(truth["ATE"])}. More data would not remove a bias.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Theorem.** Suppose that (1) each response's two rewrites have the same distribution of style;
    (2) the reward is one term for style plus one for all else; and (3) rewrites flip the attribute and
    keep the content. Then RATE is unbiased. If (4) the $n$ responses are independent, with
    rewards of finite variance, its error shrinks like $1/\sqrt{n}$.

    **Idea.** Let $\varepsilon'$ and $\varepsilon''$ be the rewards for style in a response's two
    rewrites. The difference between those rewrites is

    $$
    \text{true effect} \pm (\varepsilon'' - \varepsilon').
    $$

    Both styles are the rewriter's, so their difference has mean zero. The
    {ref}`full proof <rate-proof>` is below.
"""
page.panels(convergence, breakage, proof)

# %% [markdown]
# The intervals give no warning: where there is a bias, they narrow around the wrong value. Failed
# flips and some changes of content can be seen by {ref}`checking the rewrites <rewrite-checks>`.
#
# When the reward is not additive, RATE still measures something real. It is the effect of $W$ on text
# in the *rewriter's* style, which need not be its effect on the responses that you began with.
#
# ## What to remember
#
# 1. RATE compares two rewrites of one response. They share their content, and the rewriter's style
#    falls on both sides, so on average only the attribute's effect remains.
# 2. That needs rewrites that flip the attribute, keep the content and have one style, and a reward in
#    which style is a separate term. More data does not make up for a broken assumption.
# 3. The two rewrites are a pair, so compute the interval from their differences. Cluster it if
#    responses share a prompt.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: second-pass
# Suppose that the second rewrite earns $d$ more for its style than the first. Find RATE's bias for the
# ATT, the ATU and the ATE. Which average of the first two is free of it, and what does that estimate?
# ```
#
# ```{solution-start} second-pass
# :class: dropdown
# ```
# Now $\mathbb{E}[\varepsilon'' - \varepsilon'] = d$, so the biases are $+d$, $-d$ and $(2\pi - 1)d$. The
# unweighted average cancels $d$. It estimates $(\mathrm{ATT} + \mathrm{ATU})/2$, which is the ATE only if
# the arms are equal in size or in effect.


# %%
def large_study_bias(sim, estimator):
    large = pd.DataFrame(draw_study(sim, 200_000, np.random.default_rng(seed)))
    found = rate(large).summary.set_index(["estimator", "estimand"])["estimate"]
    return found[estimator] - true_effects(sim)


gap = large_study_bias(replace(simulation, second_pass_bias=violation), "rate")
gap["unweighted average"] = gap[["ATT", "ATU"]].mean()
pd.DataFrame([gap], index=["bias"]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Derivation
# :label: lucky-single
# Use {prf:ref}`baselines-biased` to find the rewriter's mean style $\nu = \nu_0 = \nu_1$ at which a
# single rewrite gets the ATE right, when $\mu_0 = 0$, $\mu_1 = -1$ and $\pi = 1/4$. Does it get the ATT
# right too?
# ```
#
# ```{solution-start} lucky-single
# :class: dropdown
# ```
# Solving $\pi(\mu_1 - \nu) + (1-\pi)(\nu - \mu_0) = 0$ gives $\nu = 1/2$. The ATT is still off by
# $\mu_1 - \nu = -3/2$: two errors have cancelled, and neither has gone.

# %%
lucky = replace(simulation, share_treated=0.25, style_gap=-1, polish=0.5)
pd.DataFrame([large_study_bias(lucky, "single_rewrite")], index=["bias"]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: pairing-pays
# Make the reward care more and more for content, through the simulation's `content_weight`. What
# happens to the widths of the paired and the unpaired interval for the ATE, and why?
# ```
#
# ```{solution-start} pairing-pays
# :class: dropdown
# ```
# Both rewrites have the same content, so its term cancels from $\delta$ and the paired interval does not
# change. The unpaired one counts that term's variance twice, and grows without limit. Pairing gains most
# where responses differ most from each other.


# %%
def widths(content_weight):
    sample = next(studies(replace(simulation, content_weight=content_weight), n, 1, stream=0))
    return {"paired": np.ptp(paired(sample)["ATE"]), "unpaired": np.ptp(unpaired(sample)["ATE"])}


content_weights = pd.Index([0, 1, 3, 10], name="content weight")
pd.DataFrame(map(widths, content_weights), index=content_weights).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(summary.assign(truth=summary["estimand"].map(truth)))
