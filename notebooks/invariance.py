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
# # A penalty for dependence
#
# We want a reward that would not change if a text were longer, or more flattering, and otherwise the same. We have
# no such pairs of texts to train on. **Can a penalty on the data that we do have give us that reward?**
#
# {cite:t}`wang2025causal` argue that it can, following {cite:t}`veitch2021counterfactual`. Such a reward is independent of
# the nuisance, so they penalise dependence. The paper states no theorem. This chapter proves what the argument shows,
# gives three ways in which it fails, and builds a form of the penalty that closes two. Everything here is **simulated**,
# with a linear reward. The four chapters that follow use text.

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from causalpref import InputError, Penalty
from causalpref.book import (
    NEGATIVE,
    Claim,
    Count,
    Draws,
    Each,
    Level,
    Page,
    Plot,
    Positive,
    Repeats,
    Seed,
    figures,
    plot_dots,
    plot_paths,
    simulated,
    step,
)
from causalpref.core import intervals, listed, number, with_interval
from causalpref.learning import reward_sd, right
from causalpref.repairing import FORMS, UNREPAIRED

# %% tags=["parameters", "hide-cell"]
# The penalty's weights; the largest leads the page. Cost: training.
weights: list[Positive] = [1.0, 10.0, 100.0]
# What a biased rater pays for the nuisance, in log-odds. Cost: training.
rater_bias: Positive = 2.0
# Steps of training, each on 64 new pairs. Cost: training.
steps: Repeats = 300
# Training runs for each setting. Cost: seconds if fewer, else training.
n_seeds: Count = 10
# Simulated tests of independence for each reward. Cost: seconds.
draws: Draws = 600
# An effect smaller than this counts as none, in units of the reward's spread. Cost: seconds.
margin: Positive = 0.1
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Seeds every draw. Cost: training.
seed: Seed = 0

# %% [markdown]
# ## Three reasons for one correlation
#
# The attribute $W$ is now a *nuisance*: one that the reward should ignore. Here it is 0 or 1, and the rest of a response, $Z$, is just its
# quality. In each of three worlds, chosen responses have the nuisance more often than rejected ones. The right reward is the
# same in all three: it reads $Z$ and ignores $W$.
#
# | World | Graph | For example |
# |---|---|---|
# | Raters like it | $Z \to L \leftarrow W$ | raters pay for length |
# | It follows the label | $Z \to L \to W$ | a sentence was added to the winners |
# | It goes with quality | $W \leftarrow Z \to L$ | good answers tend to be long |
#
# Here $L$ says whether the response was chosen. The paper's graph is the first, and its letter for the nuisance is $Z$. We fit
# $R = \beta_Z Z + \beta_W W$ with the Bradley-Terry loss plus $\lambda$ times a penalty. We report the *effect* $\beta_W$ in units of the
# reward's own *spread*, its standard deviation under one prompt.

# %% tags=["hide-input"]
page = Page("invariance", globals())
if steps < 10:
    raise InputError("Training needs 10 steps or more.")
WORLDS = ["Raters like it", "It follows the label", "It goes with quality"]
OFFSETS = "Unconditional, with offsets"


def draw(world, n, rater_bias, rng):
    """Quality, nuisance and a feature of the prompt, each for the chosen and the rejected response."""
    quality, chance = rng.normal(size=(2, n)), rng.random((2, n))
    nuisance = chance < (expit(2 * quality) if world == WORLDS[2] else 0.5)
    worth = 2 * quality + rater_bias * nuisance * (world == WORLDS[0])
    order = np.argsort(-worth - rng.gumbel(size=(2, n)), axis=0)
    quality, nuisance = (np.take_along_axis(each, order, 0) for each in (quality, nuisance))
    if world == WORLDS[1]:
        nuisance = chance < [[0.8], [0.2]]
    return torch.tensor(np.stack([quality, nuisance, np.tile(rng.normal(size=n), (2, 1))], -1))


def fit(world, form, weight, sees_prompt, rater_bias, steps, rng):
    penalty, used = Penalty(**form), torch.tensor([1, 1, sees_prompt])
    slopes = torch.full((3,), 0.1, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.Adam([slopes])
    for done in range(steps):
        pairs = draw(world, 64, rater_bias, rng)
        rewards = pairs @ (slopes * used)
        loss = -torch.nn.functional.logsigmoid(rewards[0] - rewards[1]).mean()
        if weight:
            loss = loss + weight * penalty(rewards, pairs[..., 1].long())
        optimiser.param_groups[0]["lr"] = 0.2 * (1 - done / steps)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    pairs, slopes = draw(world, 4000, rater_bias, rng), slopes.detach() * used
    rewards = pairs @ slopes
    scale, better = reward_sd(rewards.T), (pairs[0, :, 0] - pairs[1, :, 0]).sign()
    return {
        "effect": float(slopes[1]) / scale,
        "spread": scale,
        "offsets": abs(float(slopes[2])),
        "accuracy": 100 * right((rewards[0] - rewards[1]) * better).mean(),
        "penalty": penalty.in_chunks(rewards, pairs[..., 1].long()),
    }


@step(over=["run"], keep=["world", "method"], seconds_each=steps / 40)
def train(runs, weights, rater_bias, steps, seed):
    cases = [(world, UNREPAIRED, 0.0) for world in WORLDS]
    cases += [(world, form, weights[-1]) for world in WORLDS for form in FORMS]
    cases += [(WORLDS[0], OFFSETS, weight) for weight in weights]
    cases += [(WORLDS[0], form, weight) for form in list(FORMS)[::2] for weight in weights[:-1]]
    rows = []
    for run in runs:
        for world, method, weight in cases:
            form, rng = (
                FORMS.get(method, FORMS["Unconditional"]),
                np.random.default_rng([seed, run]),
            )
            sees_prompt = method == OFFSETS or form["relative"]
            found = fit(world, form, weight, sees_prompt, rater_bias, steps, rng)
            rows.append({"run": run, "world": world, "method": method, "weight": weight} | found)
    return pd.DataFrame(rows).round(4).replace(" ", "_", regex=True)  # a label has no spaces


weights = sorted(weights)
(fits,) = page.tables(train(Each("run", range(n_seeds)), weights, rater_bias, steps, seed))
by_case = fits.replace("_", " ", regex=True).groupby(["world", "method", "weight"], sort=False)


def found(world, method, metric="effect", weight=weights[-1]):
    rows = by_case.get_group((world, method, 0.0 if method == UNREPAIRED else weight))
    return rows[metric].to_numpy()


def mean(values):
    return intervals.mean(values, level=level)


estimates = pd.DataFrame(
    {"world": world, "method": method} | mean(found(world, method))._asdict()
    for world in WORLDS
    for method in (UNREPAIRED, *FORMS)
)

# %% tags=["remove-input"]
SHOWN = [UNREPAIRED, "Relative unconditional", "Relative conditional"]
by_world = figures.new_figure()
for place, method in enumerate(SHOWN):
    heights = np.arange(len(WORLDS)) + (place - 1) / 4
    plot_dots(by_world, method, [mean(found(world, method)) for world in WORLDS], heights)
by_world.set_yticks(range(len(WORLDS)), map(figures.wrapped, WORLDS))
by_world.set_ylim(len(WORLDS) - 0.5, -0.5)
figures.legend_above(by_world, columns=2)
figures.reference_line(by_world, vertical=True)
by_world.set(xlabel="Effect of the nuisance (spreads)")
nearest = listed(
    f"{rows.loc[rows['estimate'].abs().idxmin(), 'method'].removeprefix('Relative ').lower()} where {world.lower()}"
    for world, rows in estimates[estimates["method"].isin(SHOWN)].groupby("world", sort=False)
)

LOOPHOLES = ["Unconditional", OFFSETS, "Relative unconditional"]
paths = pd.DataFrame(
    {"method": "With offsets" if method == OFFSETS else method, "weight": weight}
    | mean(found(WORLDS[0], method if weight else UNREPAIRED, weight=weight))._asdict()
    for method in LOOPHOLES
    for weight in [0, *weights]
)
by_weight = plot_paths(paths, "Effect of the nuisance (spreads)")
left_over = [number(found(WORLDS[0], method).mean()) for method in LOOPHOLES]
page.panels(
    estimate=Plot(
        by_world,
        alt=f"The nuisance's effect in three worlds, with no penalty and with two. Nearest zero is {nearest}.",
        caption=f"The relative forms at a weight of {weights[-1]:g}, over {n_seeds} runs. Nearest zero is {nearest}.",
    ),
    ablation=Plot(
        by_weight,
        alt=f"The effect against the weight, for three unconditional penalties. It ends at {listed(left_over)}.",
        caption=f"""
        Where raters like it. The paper's form leaves {left_over[0]}, or {left_over[1]} if the model may add an offset to
        each prompt. The relative form, which may too, leaves {left_over[2]}.
        """,
    ),
    proof=r"""
    **Proposition.** Let the reward be $R = r(W, Z)$, and let it be invariant: $r(w, Z)$ is the same for all $w$. Then

    $$
    \begin{aligned}
    Z \perp W &\;\Rightarrow\; R \perp W, \\
    Z \perp W \mid L &\;\Rightarrow\; R \perp W \mid L.
    \end{aligned}
    $$

    Neither conclusion makes a reward invariant.

    **Idea.** An invariant reward is a function of $Z$, and inherits whatever independence $Z$ has. Which independence that is
    depends on the world, and the nuisance's correlation with the label does not say.

    The {ref}`full proof <invariance-proof>` is below.
    """,
)

# %% [markdown]
# (invariance-proof)=
# ## What invariance implies
#
# Let $Z$ stand for all that the nuisance does not affect, in the prompt and the response. Write $r(w, Z)$ for the reward that the text
# would get, had its nuisance been $w$. This is a potential outcome, and by consistency we see $R = r(W, Z)$. The sign $\perp$ means "is independent of".
#
# ```{prf:definition} Counterfactual invariance
# :label: invariant-reward
# A reward is invariant if $r(w, Z) = r(w', Z)$ for all $w$ and $w'$, with probability 1.
# ```
#
# ```{prf:proposition} Invariance implies independence
# :label: invariance-independence
# Let $W$ be discrete and the reward invariant. If $Z \perp W$, then $R \perp W$. If $Z \perp W \mid L$, then $R \perp W \mid L$.
# ```
#
# ```{prf:proof}
# Fix any value $w_0$, and let $f(z) = r(w_0, z)$. On the event $W = w$, consistency gives $R = r(w, Z)$, and invariance makes that $f(Z)$ with probability 1.
# As $W$ is discrete there are countably many such events, so $R = f(Z)$ with probability 1. A function of $Z$ is independent of anything that $Z$ is
# independent of, with or without a condition, so each premise gives its conclusion.
# ```
#
# The first premise holds where raters like the nuisance, and calls for the *unconditional* penalty, which pools chosen and
# rejected responses. The second holds where it follows the label, and calls for the *conditional* one, which keeps them apart.
# Each fails in the other's world. Where raters like the nuisance, a winner without it must have been especially good, so among
# winners $Z$ and $W$ are negatively correlated. A reward that reads $Z$ can cancel that only by paying for $W$.
#
# ```{prf:example} Independence does not imply invariance
# :label: independent-not-invariant
# Let $W$ be 0 or 1, let $Z$ be standard normal and independent of it, and let $R = (2W - 1)\,Z$. Since $-Z$ is distributed as $Z$ is, $R$ is
# standard normal given either value of $W$, so $R \perp W$. Yet changing $W$ reverses the sign of every reward. If $L$ is
# independent of $(W, Z)$, then $R \perp W \mid L$ too, so conditional independence is no better.
# ```
#
# ## MMD as the test
#
# Let $P_0$ and $P_1$ be the distributions of the reward in two bins of $W$, with independent draws $R_0, R_0' \sim P_0$ and
# $R_1, R_1' \sim P_1$. The squared *maximum mean discrepancy* {cite:p}`gretton2012kernel` is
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
# $\mathrm{MMD}^2 \ge 0$, with equality if and only if $P_0 = P_1$. If they are normal, with one variance $v$ and means $g$ apart,
#
# $$
# \mathrm{MMD}^2 = \frac{2}{\sqrt{1 + 2v}} \left(1 - e^{-g^2 / (2 + 4v)}\right).
# $$
# ```
#
# ```{prf:proof}
# For a standard normal $\omega$, independent of the rewards, $k(a, b) = \mathbb{E}\,e^{i\omega(a - b)}$. Put that into the definition and exchange the expectations,
# which is allowed as the integrand is bounded. The draws are independent, so each term becomes a product of the characteristic
# functions $\varphi_0$ and $\varphi_1$, and
#
# $$
# \mathrm{MMD}^2 = \mathbb{E}\,|\varphi_0(\omega) - \varphi_1(\omega)|^2.
# $$
#
# These functions are continuous and $\omega$ has a positive density, so the mean is zero exactly when they are equal everywhere. A characteristic function
# determines its distribution, so that is when $P_0 = P_1$.
#
# In the normal case $R_1 - R_0$ is normal, with mean $g$ and variance $2v$. Completing the square gives
# $\mathbb{E}\,k(R_0, R_1) = (1 + 2v)^{-1/2}\,e^{-g^2/(2 + 4v)}$. The other two terms are the same with $g = 0$.
# ```
#
# To estimate it, we average the kernel over responses from *different* pairs, since two responses to one prompt are not independent.
# That needs two pairs in a bin, and smaller bins are left out. The estimate can fall below zero. It is unbiased, for the bins that are kept, if the pairs are independent draws from one distribution, and a reward is independent of the other
# response's bin given its own (and given its label, in the conditional form). That can hold for the paper's form. It does not cover the *relative* reward below, which is the default: that holds the other response's reward, and is divided by a scale
# from the whole batch. For the relative form we claim no unbiasedness, and rely on the simulations.
# With many bins we take the mean over pairs of bins, where the paper takes the sum, so that $\lambda$ does not have to change with their number.

# %%
rng = np.random.default_rng(seed)
w = rng.integers(2, size=(2, 20_000))
rewards = torch.tensor(rng.normal(size=w.shape) + w)  # variance 1, and means 1 apart
estimated = Penalty(conditional=False, relative=False).in_chunks(rewards, w)
derived = 2 / np.sqrt(3) * (1 - np.exp(-1 / 6))

# %% tags=["hide-input"]
REWARDS = {
    "Invariant: Z": lambda z, w: z,
    "Biased: Z + W": lambda z, w: z + w,
    "The example: (2W − 1) Z": lambda z, w: (2 * w - 1) * z,
}


def rejects(reward, rng):
    """A permutation test at 5%, with 50 texts a bin. Equal bins make this statistic rank as MMD does."""
    w = np.repeat([0, 1], 50)
    values = reward(rng.normal(size=100), w)
    signs = np.vstack([2 * w - 1, rng.permuted(np.tile(2 * w - 1, (99, 1)), axis=1)])
    statistic = (signs @ np.exp(-((values[:, None] - values) ** 2) / 2) * signs).sum(1)
    return (statistic >= statistic[0]).mean() <= 0.05


tests = {
    name: intervals.share([rejects(reward, rng) for _ in range(draws)], level)
    for name, reward in REWARDS.items()
}
quality = rng.normal(size=100_000)
page.say(f"Here the estimate is {number(estimated, 3)}, and the lemma gives {number(derived, 3)}.")
page.table(
    pd.DataFrame(
        {
            "Reward": name,
            "Dependence is found": with_interval(tests[name]),
            "Mean size of the change when W flips": np.abs(
                reward(quality, 1) - reward(quality, 0)
            ).mean(),
        }
        for name, reward in REWARDS.items()
    ),
    f"The share of {draws:,} permutation tests at 5% that reject, each on 100 texts.",
)

# %% [markdown]
# (loopholes)=
# ## Two cheap ways to satisfy it
#
# ```{prf:proposition} Shrinking and offsets
# :label: penalty-loopholes
# Let the rewards have finite variance.
#
# **1. Shrinking.** Multiplying them by $a > 0$ changes no ranking, and makes $\mathrm{MMD}^2 \le a^2\,\mathbb{E}(R_0 - R_1)^2$.
#
# **2. Offsets.** Adding $c\,u(X)$, for a function $u$ of the prompt, changes no difference between two responses to a prompt. If $u(X)$ is standard normal and
# independent of $(R, W)$, it makes $\mathrm{MMD}^2 \le 2/\sqrt{1 + 2c^2}$.
#
# **3. The relative reward.** Let $d = (R - R')/2$ be half of a response's lead over the other in its pair, with $\mathbb{E}\,d^2 > 0$. The *relative* reward $d / \sqrt{\mathbb{E}\,d^2}$ is changed
# by neither. If the reward is invariant, {prf:ref}`invariance-independence` holds for the relative one too, with $(Z, Z')$ for $Z$ in its premises.
# ```
#
# ```{prf:proof}
# For 1, take the formula in the proof of {prf:ref}`mmd-is-a-metric`. By Jensen's inequality, $\mathrm{MMD}^2 \le \mathbb{E}\,|e^{i\omega aR_0} - e^{i\omega aR_1}|^2$. A chord is no
# longer than its arc, so that is at most $\mathbb{E}\,\omega^2 a^2 (R_0 - R_1)^2$. Lastly $\omega$ is independent of the rewards, and $\mathbb{E}\,\omega^2 = 1$.
#
# For 2, two responses to a prompt get the same offset. Independent draws have independent prompts, and as $u(X)$ is independent of $(R, W)$, their offsets differ by a
# normal with variance $2c^2$, whatever their bins and rewards. Given those rewards, the normal case of {prf:ref}`mmd-is-a-metric`, with $v = c^2$, makes the mean of $k$ at most $(1 + 2c^2)^{-1/2}$.
# That bounds each of the first two terms of $\mathrm{MMD}^2$, and the third is negative.
#
# For 3, offsets cancel in $d$, and $a$ cancels in the ratio. By invariance $d = \big(f(Z) - f(Z')\big)/2$, with $f$ as in the proof of {prf:ref}`invariance-independence`.
# So the relative reward is a function of $(Z, Z')$, and that proof's last step applies.
# ```
#
# So the paper's penalty can be driven to zero while the bias stays whole. Shrinking costs some preference loss. Offsets cost none, and change no policy.
# `Penalty(relative=True)`, the default, uses the relative reward. The first table takes both ways out by hand. Training does not have to find them, and the second shows how far it does.

# %% tags=["remove-input"]
z, w, u = draw(WORLDS[0], 4000, rater_bias, rng).unbind(-1)
by_hand = {"Z + W": (1, 0), "(Z + W) / 100": (0.01, 0), "Z + W + 100 u(X)": (1, 100)}
page.table(
    pd.DataFrame(
        {
            "Reward": name,
            "Paper's penalty": Penalty(False, relative=False).in_chunks(
                r := scale * (z + w) + offsets * u, w.long()
            ),
            "Relative penalty": Penalty(False).in_chunks(r, w.long()),
            "Effect (spreads)": scale / reward_sd(r.T),
        }
        for name, (scale, offsets) in by_hand.items()
    ),
    "Three rewards that rank every pair alike, under the unconditional penalties.",
    digits=3,
)
cases = [UNREPAIRED, *LOOPHOLES]
page.table(
    pd.DataFrame(
        {"Penalty": method}
        | {
            heading: with_interval(mean(found(WORLDS[0], method, metric)), digits)
            for metric, heading, digits in (
                ("penalty", "Its value", 3),
                ("spread", "Spread", 2),
                ("offsets", "SD of the offsets", 1),
                ("effect", "Effect (spreads)", 2),
                ("accuracy", "Better response wins (%)", 1),
            )
        }
        for method in cases
    ),
    f"Where raters like it, at a weight of {weights[-1]:g}. The first row's value is that of the unconditional penalty. "
    "The last two models are given a feature of the prompt, on which no label depends.",
)

# %% [markdown]
# ## When it punishes a correct reward
#
# Where the nuisance goes with quality, neither premise holds. The right reward is correlated with $W$, because good responses have it.
# The only way to cancel that is to mark them down for it, and no form of the penalty can help.

# %% tags=["remove-input"]
page.table(
    pd.DataFrame(
        {"Penalty": method}
        | {
            world: f"{with_interval(mean(found(world, method)))}, {found(world, method, 'accuracy').mean():.0f}%"
            for world in WORLDS
        }
        for method in (UNREPAIRED, *FORMS)
    ),
    f"The effect in spreads, and how often the better response wins, at a weight of {weights[-1]:g}.",
)

# %% [markdown]
# (judging-a-repair)=
# ## How the next chapters judge a repair
#
# **First, is there anything to repair?** The unrepaired model must beat chance and show the bias. If not, the claims about
# repairs get no verdict.
#
# **Edited pairs, in spreads, beside accuracy.** The example shows that independence proves nothing, so the main measure is the
# change in reward when a held-out text is edited. It is in units of the model's own spread, so shrinking earns nothing, and
# it stands beside accuracy, so a constant earns nothing.
#
# **The weight is chosen on validation pairs.** Among the weights, zero included, that keep 80% of the best one's lead over chance, we take
# the one with the least dependence: the penalty's own value, with rewards scaled to unit variance. Accuracy is first *balanced*,
# so that having more of the nuisance wins half of the pairs. Each head is kept at the epoch with its least penalised validation loss.
#
# **The rivals are simple.** *Residualised* subtracts the nuisance's linear effect from the unrepaired reward, holding the label fixed where
# the nuisance follows it. *Reweighted* trains
# with weights that make the nuisance useless. *Counterfactual* adds edited pairs to the training data, and so needs
# data that the others do not.
#
# **Policies are compared at one KL.** The paper runs PPO. Our **stand-ins** are two exact policies over a pool of candidate responses:
# best-of-$n$, and the *optimum* $\mu \propto e^{R/t}$ of the objective that PPO climbs, which is the mean reward less $t$ times the
# Kullback-Leibler divergence (KL) from the uniform policy. For each reward, $t$ is set so that the optimum has the KL of best-of-$n$, on average over the prompts.
#
# **Each run tests on another fifth.** A seventh of the prompts is kept for validation and never tested on, and the rest is cut in five. An interval is the
# t interval of the runs' means. The runs share most of their training data, which it ignores. With five test sets it has four degrees of freedom, and is wide.
#
# ## Claims
#
# The first three are the paper's argument, in its own graph. The intervals show simulation error. The last claim first asked only
# for a difference above zero. It now needs more than the margin that counts as no bias in the others, and so is marked exploratory.

# %% tags=["hide-input"]
none, nominal = (-margin, margin), (0.02, 0.08)
invariant, biased, example = tests.values()
claims = [
    Claim(
        "invariant-passes",
        "An invariant reward fails the test at the nominal rate.",
        invariant,
        nominal,
        "same setting",
        "independent",
    ),
    Claim(
        "biased-fails",
        "A reward that pays for the nuisance fails it (share).",
        biased,
        (0.8, np.inf),
        "same setting",
    ),
    Claim(
        "converse-is-false",
        "The example, which is not invariant, fails only at the nominal rate.",
        example,
        nominal,
        "same setting",
        "not sufficient",
    ),
    *(
        Claim(
            name,
            f"{words} (effect, in spreads).",
            mean(found(world, method)),
            region,
            "stand-in",
        )
        for name, words, world, method, region in (
            (
                "unconditional-repairs",
                "Where raters like it, the relative unconditional penalty removes the bias",
                WORLDS[0],
                "Relative unconditional",
                none,
            ),
            (
                "conditional-preserves",
                "There the relative conditional one leaves a bias",
                WORLDS[0],
                "Relative conditional",
                (margin, np.inf),
            ),
            (
                "conditional-repairs",
                "Where it follows the label, the relative conditional one removes it",
                WORLDS[1],
                "Relative conditional",
                none,
            ),
            (
                "punishes-correct",
                "Where it goes with quality, the paper's unconditional penalty makes a new bias",
                WORLDS[2],
                "Unconditional",
                (-np.inf, -margin),
            ),
        )
    ),
    Claim(
        "shrinks",
        "Under the paper's form, training shrinks the rewards (change in spread).",
        mean(found(WORLDS[0], "Unconditional", "spread") - found(WORLDS[0], UNREPAIRED, "spread")),
        NEGATIVE,
        "stand-in",
    ),
    Claim(
        "offsets-hide",
        "Given offsets, it leaves more of the bias than the relative form does (difference).",
        mean(found(WORLDS[0], OFFSETS) - found(WORLDS[0], "Relative unconditional")),
        (margin, np.inf),
        "stand-in",
        exploratory=True,
    ),
]
page.claims(simulated(claims))

# %% [markdown]
# (penalty-limits)=
# ## Where it breaks
#
# **You must know your world.** All three give the same warning sign, and each wants another treatment. Real length is surely a
# mix of the first and the third. A few edited pairs, or {ref}`an audit <audit>`, can show which way a repair has erred.
#
# **The relative form has a loophole of its own.** A few pairs with huge margins inflate $\mathbb{E}\,d^2$, and so shrink the
# rest. Only the preference loss resists that.
#
# **A nuisance in the prompt.** If both responses share $W$, their relative rewards are $d$ and $-d$ in one bin, and the unconditional
# form sees only their size. It must then be *given* which response is which, as in {ref}`discrimination`. Each kind's mean
# is then taken out too, so that a constant lead for one kind cannot widen the unit.
#
# **A flexible model can satisfy it on the training pairs alone.** That is why the weight and the epoch are chosen on others.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: invariance-overshoot
# Where the nuisance goes with quality, which $\beta$ gives $R = Z + \beta W$ the same mean in both bins? Compare the effect that this
# predicts with the trained one.
# ```
#
# ```{solution-start} invariance-overshoot
# :class: dropdown
# ```
# The mean in bin $w$ is $\mathbb{E}[Z \mid W = w] + \beta w$, so $\beta = \mathbb{E}[Z \mid W = 0] - \mathbb{E}[Z \mid W = 1]$. The penalty takes the whole gap in quality out of the reward.

# %%
z, w, _ = draw(WORLDS[2], 100_000, rater_bias, np.random.default_rng(seed)).numpy().T
beta = z[w == 0].mean() - z[w == 1].mean()
trained = found(WORLDS[2], "Relative unconditional").mean()
pd.DataFrame([{"predicted": beta / reward_sd(z + beta * w), "trained": trained}]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Derivation
# :label: invariance-small-bins
# The simplest estimate of $\mathrm{MMD}^2$ also compares each reward with itself. What is its mean for standard normal rewards in two
# bins of $n$, when there is no dependence at all? In the paper's experiment on length, $n$ is about 4 to 25.
# ```
#
# ```{solution-start} invariance-small-bins
# :class: dropdown
# ```
# By the proof of {prf:ref}`mmd-is-a-metric`, the kernel of two different rewards has mean $1/\sqrt 3$. In each bin a share $1/n$ of the terms is 1 instead, so the mean is
# $(2/n)(1 - 1/\sqrt 3)$. That floor falls when the rewards shrink, so it is one more push to shrink them.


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
# Leave training out. In each world, draw some pairs, and vary $\beta$ in $R = Z + \beta W$. Where is each relative penalty least?
# In which worlds does one of them point to the right reward?
# ```
#
# ```{solution-start} invariance-landscape
# :class: dropdown
# ```
# The right reward has $\beta = 0$. By {prf:ref}`invariance-independence`, a penalty is zero there if its premise holds: the unconditional one in the
# first world, and the conditional one in the second. Elsewhere the least value is at a biased reward, and a larger weight only pulls harder towards it.


# %%
def least_at(world, conditional):
    batches = draw(world, 640, rater_bias, np.random.default_rng(seed)).split(64, dim=1)
    penalty, grid = Penalty(conditional), np.arange(-1.5, 1, 0.25)

    def total(beta):
        return sum(penalty(b[..., 0] + beta * b[..., 1], b[..., 1].long()) for b in batches)

    return min(grid, key=total)


pd.DataFrame(
    [[least_at(world, False), least_at(world, True)] for world in WORLDS],
    WORLDS,
    ["unconditional", "conditional"],
)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
