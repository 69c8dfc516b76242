# ---
# jupyter:
#   causalpref:
#     paper: Causal rewards (Wang et al., 2025)
#     result: the argument for the penalty, and where it fails
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (invariance)=
# # When does a penalty remove a reward's bias?
#
# We want a {term}`reward model <Reward model>` to ignore a *nuisance*, such as length, that the winners
# of comparisons tend to have. The *causal penalty* trains it to score replies with the nuisance, as a
# group, like those without. It compares either all replies, or winners with winners and losers with
# losers. We try the paper's version and this book's. When does it remove the bias?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from causalpref import InputError, Penalty
from causalpref.book import (
    NEGATIVE,
    Claims,
    Count,
    Draws,
    Each,
    Level,
    Page,
    Positive,
    Repeats,
    Seed,
    charts,
    estimate_by,
    pick,
    step,
    tidy,
    where,
)
from causalpref.core import intervals, listed, number
from causalpref.learning import reward_sd, right
from causalpref.repairing import FORMS, UNREPAIRED

# %% tags=["parameters", "hide-cell"]
# The penalty's weights; the text is about the largest. Cost: training.
weights: list[Positive] = [1.0, 10.0, 100.0]
# How much a biased rater likes the nuisance, in log-odds. Cost: training.
rater_bias: Positive = 2.0
# Steps of training, each on 64 new pairs. Cost: training.
steps: Repeats = 300
# Training runs for each setting. Cost: seconds if fewer, else training.
n_seeds: Count = 30
# Simulated tests of independence for each reward. Cost: seconds.
draws: Draws = 600
# An effect smaller than this counts as none, in standard deviations of reward. Cost: seconds.
margin: Positive = 0.1
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Seeds every draw. Cost: training.
seed: Seed = 1

# %% tags=["remove-input"]
page = Page("invariance", globals())
page.keep_place("opening")
if steps < 10:
    raise InputError("Training needs 10 steps or more.")

# %% [markdown]
# ## An example
#
# Everything in this chapter is **simulated**, and the four chapters after it use text. A reply is just
# two numbers: its quality, and whether it has the nuisance. Think of the nuisance as being long. Here
# are six pairs of replies, judged by a noisy rater who likes quality but also likes the nuisance.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# We write $W = 1$ if a reply has the nuisance, and $Z$ for all that the nuisance does not affect, which
# here is quality. The *label* $L$ says whether the reply won (was *chosen*) or was rejected. In each of
# three settings, chosen replies have the nuisance more often, but for a different reason. The right
# reward is the same in all three: it reads $Z$ and ignores $W$.
#
# | Setting | What causes what | For example |
# |---|---|---|
# | Raters like it | $Z \to L \leftarrow W$ | raters prefer long replies whatever their quality |
# | It follows the label | $Z \to L \to W$ | a sentence was added to the winners afterwards |
# | It goes with quality | $W \leftarrow Z \to L$ | good answers tend to be long |
#
# `draw` makes the pairs. To change how the nuisance arises, edit that function. It also gives each
# prompt a random feature on which no label depends, which we {ref}`need later <loopholes>`.

# %%
SETTINGS = ["Raters like it", "It follows the label", "It goes with quality"]
LIKED, FOLLOWS_LABEL, WITH_QUALITY = SETTINGS


def draw(setting, n, rater_bias, rng):
    """The axes are: chosen or rejected; the pair; and quality, nuisance or the prompt's feature."""
    quality, chance = rng.normal(size=(2, n)), rng.random((2, n))
    nuisance = chance < (expit(2 * quality) if setting == WITH_QUALITY else 0.5)
    appeal = 2 * quality
    if setting == LIKED:
        appeal = appeal + rater_bias * nuisance
    # With Gumbel noise, a reply wins with probability sigmoid(its appeal minus the other's).
    winner_first = np.argsort(-appeal - rng.gumbel(size=(2, n)), axis=0)
    quality = np.take_along_axis(quality, winner_first, 0)
    nuisance = np.take_along_axis(nuisance, winner_first, 0)
    if setting == FOLLOWS_LABEL:
        nuisance = chance < [[0.8], [0.2]]
    prompt_feature = np.tile(rng.normal(size=n), (2, 1))
    return torch.tensor(np.stack([quality, nuisance, prompt_feature], -1))


# %% tags=["remove-input"]
six, shown = draw(LIKED, 6, rater_bias, np.random.default_rng(seed)).numpy(), {}
for side, replies in zip(("Winner", "Loser"), six, strict=True):
    shown[f"{side}'s quality"] = replies[:, 0]
    shown[f"{side} has the nuisance"] = np.where(replies[:, 1], "yes", "no")
shown["The better reply won"] = np.where(six[0, :, 0] > six[1, :, 0], "yes", "no")
page.example(
    pd.DataFrame(shown),
    "Six simulated pairs. The winner is the reply that the rater preferred.",
    f"""The nuisance is in {six[0, :, 1].sum():.0f} of these winners and {six[1, :, 1].sum():.0f} of the
    losers. Over many such pairs it predicts who wins, so a reward model learns to pay for it. We want
    a model that pays for quality alone.""",
)

# %% [markdown]
# ### The penalty
#
# We fit the reward $R = \beta_Z Z + \beta_W W$. The usual {term}`Bradley-Terry <Bradley-Terry model>`
# loss asks that the chosen reply get the higher reward. The causal penalty sorts the replies into
# *bins* by their nuisance, and adds a weight $\lambda$ times a distance between the rewards in one bin
# and those in the other. That distance is the maximum mean discrepancy (MMD), which we define below.
# The penalty has four forms, and `FORMS` holds the arguments `conditional` and `relative` of each:
#
# - The paper's **unconditional** form compares all replies.
# - The paper's **conditional** form compares chosen replies only with chosen ones, and rejected replies
#   with rejected ones.
# - Each has a **relative** form, which is this book's. It replaces a reward by $d / \sqrt{\mathbb{E}\,d^2}$,
#   where $d = (R - R_\text{other})/2$ is half of its margin over the other reply in its pair. Shifting
#   or shrinking the rewards then cannot lower the penalty.


# %%
def fit(setting, penalty, weight, sees_prompt, rater_bias, steps, rng):
    """The reward's slopes on quality, on the nuisance and on the prompt's feature."""
    used = torch.tensor([1, 1, sees_prompt])
    slopes = torch.full((3,), 0.1, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([slopes])
    for done in range(steps):
        pairs = draw(setting, 64, rater_bias, rng)
        rewards, bins = pairs @ (slopes * used), pairs[..., 1].long()
        loss = -torch.nn.functional.logsigmoid(rewards[0] - rewards[1]).mean()
        if weight:
            loss = loss + weight * penalty(rewards, bins)
        optimiser.param_groups[0]["lr"] = 0.2 * (1 - done / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return slopes.detach() * used


# %% [markdown]
# We test each model on new pairs. The **effect** of the nuisance is $\beta_W$, divided by the standard
# deviation (SD) of the model's rewards for one prompt. The right effect is zero. **Accuracy** is how
# often the reply of higher quality gets the higher reward.


# %%
def measure(slopes, pairs, penalty):
    rewards, quality, bins = pairs @ slopes, pairs[..., 0], pairs[..., 1].long()
    scale, better = reward_sd(rewards.T), (quality[0] - quality[1]).sign()
    return {
        "effect": float(slopes[1]) / scale,
        "reward_sd": scale,
        "offsets": abs(float(slopes[2])),
        "accuracy": 100 * right((rewards[0] - rewards[1]) * better).mean(),
        "penalty": penalty.in_chunks(rewards, bins),  # its value, a batch at a time
    }


# %% [markdown]
# We train every form in every setting at the largest weight. Where raters like the nuisance, we also
# try smaller weights, and a model *with offsets*, which may use the prompt's feature to move both of a
# prompt's rewards together. The relative models may use offsets too. A function marked `@step` is slow,
# so its table ships with the book and is used until you change the function or its arguments.

# %%
OFFSETS = "Unconditional, with offsets"


@step(over=["run"], keep=["setting", "method"], seconds_each=steps / 40)
def train(runs, weights, rater_bias, steps, seed):
    cases = [(setting, UNREPAIRED, 0.0) for setting in SETTINGS]
    cases += [(setting, form, weights[-1]) for setting in SETTINGS for form in FORMS]
    cases += [(LIKED, OFFSETS, weight) for weight in weights]
    for form in ("Unconditional", "Relative unconditional"):
        cases += [(LIKED, form, weight) for weight in weights[:-1]]
    rows = []
    for run in runs:
        for setting, method, weight in cases:
            rng = np.random.default_rng([seed, run])
            penalty = Penalty(**FORMS.get(method, FORMS["Unconditional"]))
            sees_prompt = method == OFFSETS or penalty.relative
            slopes = fit(setting, penalty, weight, sees_prompt, rater_bias, steps, rng)
            case = {"run": run, "setting": setting, "method": method, "weight": weight}
            rows.append(case | measure(slopes, draw(setting, 4000, rater_bias, rng), penalty))
    return pd.DataFrame(rows).round(4).replace(" ", "_", regex=True)  # stored without spaces


# %% [markdown]
# Each estimate is a mean over the training runs, and its confidence interval shows the simulation's error.

# %%
(fits,) = page.tables(train(Each("run", range(n_seeds)), sorted(weights), rater_bias, steps, seed))
fits, case = fits.replace("_", " ", regex=True), ["setting", "method", "weight"]
estimates = estimate_by(
    fits.melt(["run", *case], var_name="metric"),
    by=[*case, "metric"],
    estimator=lambda runs: intervals.mean(runs["value"], level=level),
)
at_largest = where(estimates, weight=[0, max(weights)])


def effect(setting, method):
    return pick(at_largest, setting=setting, method=method, metric="effect")


# %% tags=["remove-input"]
main = where(at_largest, method=[UNREPAIRED, *FORMS])
caption = f"The effect of the nuisance, in SD, at a weight of {max(weights):g}. Zero is right."
page.estimates(where(main, metric="effect"), "method", "setting", caption)
caption = "How often the better reply gets the higher reward, in percent."
page.estimates(where(main, metric="accuracy"), "method", "setting", caption, 1, "The accuracies")

# %% [markdown]
# (invariance-proof)=
# ## Which form suits which setting
#
# {cite:t}`wang2025causal` argue for the penalty in the manner of {cite:t}`veitch2021counterfactual`: a
# reward that ignores the nuisance is independent of it, so we should penalise dependence. The paper
# states no theorem, so here we prove what that argument shows.
#
# Write $r(w, Z)$ for the reward that a reply {term}`would get <Potential outcome>`, had its nuisance been $w$.
# With text, $Z$ covers the prompt too. We see the reward for the actual nuisance, $R = r(W, Z)$, which is
# called {term}`consistency <Consistency>`. The sign $\perp$ means "is independent of".
#
# ```{prf:definition} Counterfactual invariance
# :label: invariant-reward
# A reward is invariant if $r(w, Z) = r(w', Z)$ for all $w$ and $w'$, with probability 1.
# ```
#
# ```{prf:proposition} Invariance implies independence
# :label: invariance-independence
# Let $W$ be discrete and the reward invariant. If $Z \perp W$, then $R \perp W$. If $Z \perp W \mid L$,
# then $R \perp W \mid L$.
# ```
#
# ```{prf:proof}
# Fix any value $w_0$, and let $f(z) = r(w_0, z)$. On the event $W = w$, consistency gives $R = r(w, Z)$,
# and invariance makes that $f(Z)$ with probability 1. As $W$ is discrete there are countably many such
# events, so $R = f(Z)$ with probability 1. A function of $Z$ is independent of anything that $Z$ is
# independent of, with or without a condition, so each premise gives its conclusion.
# ```
#
# The first premise holds where raters like the nuisance, and calls for the unconditional form. The second
# holds where the nuisance follows the label, and calls for the conditional form. Each premise fails in
# the other's setting. For instance, where raters like the nuisance, a winner without it must have been
# especially good, so among winners $Z$ and $W$ are negatively correlated. A reward that reads $Z$ can
# cancel that only by paying for $W$. Where the nuisance goes with quality, neither premise holds.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. We make one for each
# of these predictions, and count an effect smaller than `margin` as none.

# %%
claims = Claims("stand-in", kind="simulation")
none, pays, punishes = (-margin, margin), (margin, np.inf), (-np.inf, -margin)

statement = "If raters like a nuisance, the relative unconditional penalty removes its effect (SD)."
claims.add("unconditional-repairs", statement, effect(LIKED, "Relative unconditional"), none)
statement = "If raters like a nuisance, the relative conditional penalty leaves an effect (SD)."
claims.add("conditional-preserves", statement, effect(LIKED, "Relative conditional"), pays)
statement = "If a nuisance follows the label, the relative conditional penalty removes its effect."
claims.add("conditional-repairs", statement, effect(FOLLOWS_LABEL, "Relative conditional"), none)
statement = "If a nuisance goes with quality, the paper's unconditional penalty punishes it (SD)."
claims.add("punishes-correct", statement, effect(WITH_QUALITY, "Unconditional"), punishes)

# %% [markdown]
# ## Measuring dependence
#
# Let $P_0$ and $P_1$ be the distributions of the reward in two bins of $W$, with independent draws
# $R_0, R_0' \sim P_0$ and $R_1, R_1' \sim P_1$. A *kernel* $k$ says how alike two rewards are. The squared
# MMD {cite:p}`gretton2012kernel` asks whether rewards are more alike within a bin than between bins:
#
# $$
# \begin{aligned}
# \mathrm{MMD}^2 = {}& \mathbb{E}\,k(R_0, R_0') + \mathbb{E}\,k(R_1, R_1') \\ &- 2\,\mathbb{E}\,k(R_0, R_1).
# \end{aligned}
# $$
#
# The paper leaves the kernel open. We take $k(a, b) = e^{-(a-b)^2/2}$.
#
# ```{prf:lemma} MMD sees any difference
# :label: mmd-is-a-metric
# $\mathrm{MMD}^2 \ge 0$, with equality if and only if $P_0 = P_1$. If they are normal, with one variance
# $v$ and means $g$ apart,
#
# $$
# \mathrm{MMD}^2 = \frac{2 - 2e^{-g^2 / (2 + 4v)}}{\sqrt{1 + 2v}}.
# $$
# ```
#
# ```{prf:proof}
# For a standard normal $\omega$, independent of the rewards, $k(a, b) = \mathbb{E}\,e^{i\omega(a - b)}$.
# Put that into the definition and exchange the expectations, which is allowed as the integrand is bounded.
# The draws are independent, so each term becomes a product of the characteristic functions $\varphi_0$
# and $\varphi_1$, and
#
# $$
# \mathrm{MMD}^2 = \mathbb{E}\,|\varphi_0(\omega) - \varphi_1(\omega)|^2.
# $$
#
# These functions are continuous and $\omega$ has a positive density, so the mean is zero exactly when they
# are equal everywhere. A characteristic function determines its distribution, so that is when $P_0 = P_1$.
#
# In the normal case $R_1 - R_0$ is normal, with mean $g$ and variance $2v$. Completing the square gives
# $\mathbb{E}\,k(R_0, R_1) = (1 + 2v)^{-1/2}\,e^{-g^2/(2 + 4v)}$. The other two terms are the same with $g = 0$.
# ```
#
# ```{dropdown} How the penalty estimates MMD
# We average the kernel over replies from *different* pairs, since two replies to one prompt are not
# independent. That needs two pairs in a bin, and smaller bins are left out. The estimate can fall below
# zero. With many bins we take the mean over pairs of bins, where the paper takes the sum, so that
# $\lambda$ does not have to change with their number.
#
# For the bins that are kept, the estimate is unbiased under two conditions. The pairs must be independent
# draws from one distribution. And a reward must be independent of the other reply's bin, given its own bin
# (and given its label, in the conditional form). That can hold for the paper's forms. It does not cover
# the relative forms, which are the default: a relative reward contains the other reply's reward, and is
# divided by a scale from the whole batch. For those we claim no unbiasedness, and rely on the simulations.
# ```
#
# We check the penalty's estimate against the lemma.

# %%
rng = np.random.default_rng(seed)
w = rng.integers(2, size=(2, 20_000))
rewards = torch.tensor(rng.normal(size=w.shape) + w)  # variance 1, and means 1 apart
estimated = Penalty(conditional=False, relative=False).in_chunks(rewards, w)
derived = 2 / np.sqrt(3) * (1 - np.exp(-1 / 6))

# %% tags=["remove-input"]
page.say(f"The estimate is {number(estimated, 3)}, and the lemma gives {number(derived, 3)}.")

# %% [markdown]
# So MMD can detect any dependence. But the proposition runs only one way, and a reward can be independent
# of the nuisance without ignoring it.
#
# ```{prf:example} Independence does not imply invariance
# :label: independent-not-invariant
# Let $W$ be 0 or 1, let $Z$ be standard normal and independent of it, and let $R = (2W - 1)\,Z$. Since $-Z$
# is distributed as $Z$ is, $R$ is standard normal given either value of $W$, so $R \perp W$. Yet changing
# $W$ reverses the sign of every reward. If $L$ is independent of $(W, Z)$, then $R \perp W \mid L$ too, so
# conditional independence is no better.
# ```
#
# We put three rewards to a permutation test, which compares their MMD with that of shuffled bins. It
# should find dependence in 5% of samples when there is none.

# %%
REWARDS = {
    "Invariant: Z": lambda z, w: z,
    "Biased: Z + W": lambda z, w: z + w,
    "Reversing: (2W − 1) Z": lambda z, w: (2 * w - 1) * z,
}


def finds_dependence(reward):
    w = np.repeat([0, 1], 50)
    values = reward(rng.normal(size=100), w)
    kernel = np.exp(-((values[:, None] - values) ** 2) / 2)
    shuffled = rng.permuted(np.tile(2 * w - 1, (99, 1)), axis=1)
    signs = np.vstack([2 * w - 1, shuffled])  # the true bins come first
    statistic = (signs @ kernel * signs).sum(1)  # with equal bins, this ranks as MMD does
    return (statistic >= statistic[0]).mean() <= 0.05


tests = [
    intervals.share([finds_dependence(reward) for _ in range(draws)], level)
    for reward in REWARDS.values()
]
z = rng.normal(size=100_000)
changes = [np.abs(reward(z, 1) - reward(z, 0)).mean() for reward in REWARDS.values()]

# %% tags=["remove-input"]
columns = {"Dependence is found": tests, "Mean size of the change when W flips": changes}
caption = f"The share of {draws:,} permutation tests at 5% that reject, each on 100 replies."
page.table(pd.DataFrame({"Reward": list(REWARDS)} | columns), caption)

# %% [markdown]
# The first two claims are the paper's argument, in the setting that it assumes. The third is its limit.

# %%
invariant, biased, reversing = tests
by_chance, same = (0.02, 0.08), {"setting": "same setting"}
statement = "A reward that ignores a nuisance is found dependent on it only by chance (share)."
claims.add("invariant-passes", statement, invariant, by_chance, **same)
statement = "A reward that pays for a nuisance is found dependent on it (share of tests)."
claims.add("biased-fails", statement, biased, (0.8, np.inf), **same)
statement = "A reward that a nuisance reverses is found dependent on it only by chance (share)."
claims.add("converse-is-false", statement, reversing, by_chance, **same)

# %% [markdown]
# (loopholes)=
# ## Two cheap ways to satisfy the penalty
#
# A model can drive the paper's penalty to zero and keep all of its bias. It can *shrink* its rewards until
# the kernel cannot tell them apart, which costs some Bradley-Terry loss. Or it can hide the bias under a
# large *offset* for each prompt, which costs nothing and changes no choice between two replies. The
# relative form, `Penalty(relative=True)`, closes both loopholes and is the package's default.
#
# ```{prf:proposition} Shrinking and offsets
# :label: penalty-loopholes
# Let the rewards have finite variance.
#
# **1. Shrinking.** Multiplying them by $a > 0$ changes no ranking, and makes
# $\mathrm{MMD}^2 \le a^2\,\mathbb{E}(R_0 - R_1)^2$.
#
# **2. Offsets.** Adding $c\,u(X)$, for a function $u$ of the prompt $X$, changes no difference between two
# replies to a prompt. If $u(X)$ is standard normal and independent of $(R, W)$, it makes
# $\mathrm{MMD}^2 \le 2/\sqrt{1 + 2c^2}$.
#
# **3. The relative reward.** If $\mathbb{E}\,d^2 > 0$, neither changes $d / \sqrt{\mathbb{E}\,d^2}$. If the
# reward is invariant, {prf:ref}`invariance-independence` holds for the relative one too, with the pair's
# $(Z, Z_\text{other})$ for $Z$ in its premises.
# ```
#
# ```{prf:proof}
# For 1, take the formula in the proof of {prf:ref}`mmd-is-a-metric`. By Jensen's inequality,
# $\mathrm{MMD}^2 \le \mathbb{E}\,|e^{i\omega aR_0} - e^{i\omega aR_1}|^2$. A chord is no longer than its arc,
# so that is at most $\mathbb{E}\,\omega^2 a^2 (R_0 - R_1)^2$. Lastly $\omega$ is independent of the rewards,
# and $\mathbb{E}\,\omega^2 = 1$.
#
# For 2, two replies to a prompt get the same offset. Independent draws have independent prompts, and as
# $u(X)$ is independent of $(R, W)$, their offsets differ by a normal with variance $2c^2$, whatever their
# bins and rewards. Given those rewards, the normal case of {prf:ref}`mmd-is-a-metric`, with $v = c^2$, makes
# the mean of $k$ at most $(1 + 2c^2)^{-1/2}$. That bounds each of the first two terms of $\mathrm{MMD}^2$,
# and the third is negative.
#
# For 3, offsets cancel in $d$, and $a$ cancels in the ratio. By invariance $d = \big(f(Z) - f(Z_\text{other})\big)/2$,
# with $f$ as in the proof of {prf:ref}`invariance-independence`. So the relative reward is a function of
# $(Z, Z_\text{other})$, and that proof's last step applies.
# ```
#
# We first apply both loopholes ourselves, to a reward that pays as much for the nuisance as for a unit
# of quality.

# %%
z, w, u = draw(LIKED, 4000, rater_bias, rng).unbind(-1)
disguises = {"Z + W": (1, 0), "(Z + W) / 100": (0.01, 0), "Z + W + 100 u(X)": (1, 100)}
disguised = []
for name, (scale, offsets) in disguises.items():
    rewards, row = scale * (z + w) + offsets * u, {"Reward": name}
    for form in ("Unconditional", "Relative unconditional"):
        row[f"{form} penalty"] = Penalty(**FORMS[form]).in_chunks(rewards, w.long())
    disguised.append(row | {"Effect (SD)": scale / reward_sd(rewards.T)})

# %% tags=["remove-input"]
page.table(pd.DataFrame(disguised), "Three rewards that rank every pair alike.", digits=3)

# %% [markdown]
# Training does not have to find either loophole. So we test, at the largest weight, whether it shrinks
# the rewards, and whether offsets hide more than `margin` SD of bias. A shrinkage of less than `margin`
# would not matter. We fixed both tests after a pilot with other seeds, by whose variance 30 runs have
# 80% power for a shrinkage of 0.18, and for a hidden bias that is 0.04 from its threshold.

# %%
liked = where(fits, setting=LIKED, weight=[0, max(weights)]).set_index("run")
sds, effects = (liked.pivot(columns="method", values=each) for each in ("reward_sd", "effect"))

statement = "Under the paper's unconditional penalty, training shrinks the rewards (change in SD)."
shrinkage = intervals.mean(sds["Unconditional"] - sds[UNREPAIRED], level=level)
claims.add("shrinks", statement, shrinkage, NEGATIVE, matters=margin)
statement = "Given offsets, the paper's penalty leaves more bias than the relative one (SD)."
hidden = intervals.mean(effects[OFFSETS] - effects["Relative unconditional"], level=level)
claims.add("offsets-hide", statement, hidden, (margin, np.inf))

# %% tags=["remove-input"]
paths = where(estimates, setting=LIKED, metric="effect")
means = paths.pivot(index="weight", columns="method", values="estimate")
gaps = (means[OFFSETS] - means["Relative unconditional"]).dropna()
page.say(f"""
    Under the paper's form, the SD of the rewards goes from {number(sds[UNREPAIRED].mean())} to
    {number(sds["Unconditional"].mean())}, so training
    {claims["shrinks"].by_verdict("does", "does not", "is not shown to", "does not")} shrink them. Offsets
    {claims["offsets-hide"].by_verdict("do", "do not", "are not shown to")} hide more than {margin:g} SD
    at weight {max(weights):g}: they leave {hidden:.2f} SD more bias than the relative form does. That gap depends on the weight, and
    is {listed(f"{number(gap)} at {weight:g}" for weight, gap in gaps.items())}.
""")
LOOPHOLES = ["Unconditional", OFFSETS, "Relative unconditional"]
HEADINGS = {"penalty": "Penalty's value", "reward_sd": "SD of rewards", "offsets": "SD of offsets"}
HEADINGS |= {"effect": "Effect (SD)", "accuracy": "Accuracy (%)"}
rows = pd.concat(where(at_largest, setting=LIKED, method=each) for each in (UNREPAIRED, *LOOPHOLES))
page.estimates(
    rows.assign(metric=rows["metric"].map(HEADINGS)),
    "method",
    "metric",
    f"Raters like the nuisance, and the weight is {max(weights):g}. The first row has the value of the "
    "unconditional penalty. The last two models are given the prompt's feature.",
    {"Penalty's value": 3, "SD of offsets": 1, "Accuracy (%)": 1},
    fold="The trained models",
)

# %% [markdown]
# (judging-a-repair)=
# ## How the next chapters judge a repair
#
# **We first check that there is something to repair.** The unrepaired model must beat chance and show the
# bias. If it does not, the claims about repairs are inconclusive.
#
# **We edit texts, and read the effect beside accuracy.** Independence does not prove invariance, so the
# main measure is the change in reward when a held-out text is edited. It is in SDs of the model's own
# rewards, so shrinking earns nothing. It stands beside accuracy, so a constant reward earns nothing.
#
# **Validation pairs choose $\lambda$.** We *balance* their accuracy, by weighting them so that the reply
# with more of the nuisance wins half. We keep each $\lambda$, even zero, whose accuracy above 50% is at least
# 80% of the best one's. Of those we take the least dependent, by the penalty's own value with the rewards
# scaled to unit variance. Each model is kept at the epoch with its least penalised validation loss.
#
# **The baselines are simple.** *Residualised* subtracts the nuisance's linear effect from the unrepaired
# reward, holding the label fixed where the nuisance follows it. *Reweighted* trains with weights that make
# the nuisance useless. *Counterfactual* adds edited pairs to the training data, and so needs data that the
# others do not.
#
# **Policies are compared at the same distance from their start.** A *policy* is the model that writes the
# replies, and the paper trains one by reinforcement learning (PPO). Our **stand-ins** are two exact policies
# over a pool of replies. *Best-of-$n$* draws $n$ replies and keeps the best. The *optimum*
# $\mu \propto e^{R/t}$ maximises PPO's objective, which is the mean reward minus $t$ times the
# Kullback-Leibler divergence (KL) from a random choice. For each reward, we set $t$ so that the optimum has
# the KL of best-of-$n$, on average over the prompts.
#
# **Each run tests on another fifth.** A seventh of the prompts is kept for validation and never tested on,
# and the rest is cut in five. An interval is the t interval of the runs' means, which ignores that the runs
# share most of their training data. With five test sets it has four degrees of freedom, and is wide.
#
# ## Against the paper

# %% tags=["remove-input"]
page.differences(
    {
        "Settings": ("raters like the nuisance", "that setting, and two others"),
        "Letter for the nuisance": ("Z", "W"),
        "Reward model": ("a language model", "linear, on simulated replies"),
        "Forms of the penalty": ("unconditional and conditional", "those, and relative forms"),
    }
)
in_paper = {"invariant-passes": "independent", "converse-is-false": "not sufficient"}
page.claims(claims, paper=in_paper)

# %% tags=["remove-input"]
suited = [effect(LIKED, form) for form in ("Unconditional", "Relative unconditional")]
suited += [effect(FOLLOWS_LABEL, form) for form in ("Conditional", "Relative conditional")]
removes = "removes" if all(each.lies_inside(none) for each in suited) else "is not shown to remove"
harms = all(effect(WITH_QUALITY, form).lies_inside(punishes) for form in FORMS)
creates = "creates" if harms else "is not shown to create"
page.answer(
    f"""
    It depends on why winners have the nuisance. If raters like it, or it is added to winners afterwards,
    the comparison that suits the case {removes} the bias in both versions, leaving at most
    {max(abs(each.estimate) for each in suited):.2f} standard deviations (SD) of reward. If it just goes
    with quality, the penalty {creates} a bias against it in every form: comparing all replies, the paper's
    gives {effect(WITH_QUALITY, "Unconditional"):.2f} SD and this book's
    {effect(WITH_QUALITY, "Relative unconditional"):.2f}.
    """,
    source="This tests the argument of {cite:t}`wang2025causal` in a simulation with a linear reward.",
)

# %% tags=["remove-input"]
shown = where(main, metric="effect").replace({FOLLOWS_LABEL: "It is added to winners"})
caption = """Each band is one reason why winners have the nuisance, and zero is right in all three.
    Unconditional forms compare all replies, and conditional forms compare winners with winners and
    losers with losers. The relative forms are this book's."""
by_setting = charts.dots(shown, "setting", "method", "Effect of the nuisance (SD)", caption, 0)
by_setting.axes.axhspan(0.5, 1.5, color="grey", alpha=0.15, linewidth=0, zorder=0)
paths = pd.concat(where(paths, method=[UNREPAIRED, each]).assign(method=each) for each in LOOPHOLES)
paths = paths.sort_values("weight", kind="stable")
labels = "The penalty's weight in training", "Effect of the nuisance (SD)"
caption = """Here raters like the nuisance. The first two lines are the paper's form. In the second,
    the model may add an offset to each prompt's rewards, which can hide a bias from that form. The
    relative form ignores such offsets."""
by_weight = charts.lines(paths, "weight", "method", *labels, caption, reference=0, xscale="ordinal")

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let $W$ be a reply's nuisance, $Z$ all that the nuisance does not affect, and $L$
    whether it won. Write $\perp$ for "is independent of". If the reward $R$ would stay the same when $W$
    alone changed, then

    $$
    \begin{aligned}
    Z \perp W &\;\Rightarrow\; R \perp W, \\
    Z \perp W \mid L &\;\Rightarrow\; R \perp W \mid L.
    \end{aligned}
    $$

    The unconditional penalty aims for the first conclusion, and the conditional penalty for the second.
    The converse is false: a reward can be independent of $W$ and still use it.

    **Idea.** A reward that ignores $W$ is a function of $Z$, and inherits its independence. Which premise
    holds depends on how the data arose, and the correlation of $W$ with $L$ cannot tell you. The
    {ref}`full proof <invariance-proof>` is below.
"""
page.panels(by_setting, by_weight, proof)

# %% [markdown]
# (penalty-limits)=
# ## Where it breaks
#
# **The penalty can punish a correct reward.** Where the nuisance goes with quality, the right reward is
# correlated with $W$, because good replies have it. The only way to cancel that is to mark them down for
# it, and no form of the penalty avoids this.
#
# **You must know which setting you are in.** In all three, winners have the nuisance more often, yet each
# needs a different treatment. Real length is surely a mix of the first and the third. A few edited pairs,
# or {ref}`an audit <audit>`, can show which way a repair has erred.
#
# **The relative form has a loophole of its own.** A few pairs with huge reward margins inflate
# $\mathbb{E}\,d^2$, and so shrink the rest. Only the Bradley-Terry loss resists that.
#
# **A nuisance in the prompt needs more care.** If both replies share $W$, their relative rewards are $d$
# and $-d$ in one bin, and the unconditional form sees only their size. If replies are of two kinds, such as
# "yes" and "no", pass each one's kind as `given=`, as {ref}`a later chapter <discrimination>` does. The penalty
# then compares like with like, less each kind's mean, so a constant preference cannot inflate the scale.
#
# **A flexible model can satisfy the penalty on the training pairs alone.** That is why the weight and the
# epoch are chosen on other pairs.
#
# ## What to remember
#
# 1. The penalty asks that rewards be independent of the nuisance. That is weaker than ignoring it, so
#    check a repair on edited texts.
# 2. Use the unconditional form if raters like the nuisance, and the conditional form if it follows the
#    label. If it goes with quality, both push the reward away from the right one.
# 3. Shrinking or offsetting the rewards can satisfy the paper's penalty with the bias intact. The relative
#    form is unchanged by both.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: invariance-overshoot
# Where the nuisance goes with quality, which $\beta$ gives $R = Z + \beta W$ the same mean in both bins?
# Compare the effect that this predicts with the trained one.
# ```
#
# ```{solution-start} invariance-overshoot
# :class: dropdown
# ```
# The mean in bin $w$ is $\mathbb{E}[Z \mid W = w] + \beta w$, so
# $\beta = \mathbb{E}[Z \mid W = 0] - \mathbb{E}[Z \mid W = 1]$. The penalty takes the whole gap in quality
# out of the reward.

# %%
z, w, _ = draw(WITH_QUALITY, 100_000, rater_bias, np.random.default_rng(seed)).numpy().T
beta = z[w == 0].mean() - z[w == 1].mean()
trained = effect(WITH_QUALITY, "Relative unconditional").estimate
pd.DataFrame([{"predicted": beta / reward_sd(z + beta * w), "trained": trained}]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Derivation
# :label: invariance-small-bins
# The simplest estimate of $\mathrm{MMD}^2$ also compares each reward with itself. What is its mean for
# standard normal rewards in two bins of $n$, when there is no dependence at all? In the paper's experiment
# on length, $n$ is about 4 to 25.
# ```
#
# ```{solution-start} invariance-small-bins
# :class: dropdown
# ```
# By the proof of {prf:ref}`mmd-is-a-metric`, the kernel of two different rewards has mean $1/\sqrt 3$. In
# each bin a share $1/n$ of the terms is 1 instead, so the mean is $(2/n)(1 - 1/\sqrt 3)$. That floor falls
# when the rewards shrink, so it gives the model one more reason to shrink them.


# %%
def simplest(n):
    values, signs = rng.normal(size=(2000, 2 * n, 1)), np.repeat([1, -1], n) / n
    return (np.exp(-((values - values.mT) ** 2) / 2) @ signs @ signs).mean()


pd.DataFrame(
    {"n": n, "simulated": simplest(n), "derived": 2 / n * (1 - 3**-0.5)} for n in (4, 12, 25)
).round(3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: invariance-landscape
# Leave training out. In each setting, draw some pairs, and vary $\beta$ in $R = Z + \beta W$. Where is each
# relative penalty least? In which settings does one of them point to the right reward?
# ```
#
# ```{solution-start} invariance-landscape
# :class: dropdown
# ```
# The right reward has $\beta = 0$. By {prf:ref}`invariance-independence`, a penalty is zero there if its
# premise holds: the unconditional one in the first setting, and the conditional one in the second. Elsewhere
# the least value is at a biased reward, and a larger weight only pulls harder towards it.


# %%
def least_at(setting, conditional):
    batches = draw(setting, 640, rater_bias, np.random.default_rng(seed)).split(64, dim=1)
    penalty, grid = Penalty(conditional), np.arange(-1.5, 1, 0.25)

    def total(beta):
        return sum(penalty(b[..., 0] + beta * b[..., 1], b[..., 1].long()) for b in batches)

    return min(grid, key=total)


least = [[least_at(setting, False), least_at(setting, True)] for setting in SETTINGS]
pd.DataFrame(least, SETTINGS, ["unconditional", "conditional"])

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
found = {(each, form): effect(each, form) for each in SETTINGS for form in (UNREPAIRED, *FORMS)}
page.finish(tidy(found, "world", "method"))
