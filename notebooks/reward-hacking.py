# ---
# jupyter:
#   causalpref:
#     needs:
#     - alpaca-eval-pools
#     - wildbench-pools
#     - rewrite-pairs-scored
#     paper: Beyond the papers
#     result: what a policy will exploit
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (reward-hacking)=
# # Can a reward that does not pay for length still make replies longer?
#
# A *policy*, the model that writes the replies, is trained to earn a high score from a {term}`reward model <Reward model>`. An attribute of its replies, such as
# their length, may then change, which we call *drift*. {term}`RATE` measures what a reward pays for the attribute when all else is fixed. Does that forecast
# the drift? And when we repair a reward for length, does the policy turn to something else?

# %% tags=["hide-cell"]
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

from causalpref import InputError, fit_btl, load_reward, rate
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Positive,
    Repeats,
    Seed,
    charts,
    pick,
    plain,
    step,
    tidy,
    where,
)
from causalpref.core import counted, fit_bins, intervals, listed, model_names, number, rotation
from causalpref.data import by_pool, ranked_pools, style_counts, untied_pairs
from causalpref.learning import pair_metrics
from causalpref.repairing import UNREPAIRED, compare_repairs, load_learner, pairs_of, policies

# %% tags=["parameters", "hide-cell"]
# The n of best-of-n, from 2 to 64. Cost: seconds.
best_of: Count = 4
# The most prompts to use from each data set, at least 14. Cost: embedding and training.
limit: Count = 1024
# A reward model of your own, to set beside the three judges, or none. Cost: scoring.
reward: str = "none"
# The encoder on which we train rewards. Cost: embedding and training.
backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
# The penalty's weights to choose from. Cost: training.
weights: list[Positive] = [0.3, 1.0, 3.0, 10.0]
# Passes over the training pairs. Cost: training.
epochs: Repeats = 12
# Training runs, each tested on another fold. Cost: seconds if fewer, else training.
n_seeds: Count = 10
# The parts, or folds, into which the test prompts are divided. Cost: training.
n_folds: Count = 10
# Simulated rewards for each setting, at most 100. Cost: seconds.
n_simulations: Count = 6
# Picks the splits and the simulations. Cost: training.
seed: Seed = 0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("reward-hacking", globals())
page.keep_place("opening")
if best_of > 64 or limit < 14 or n_simulations > 100:
    raise InputError(
        "Give best_of of at most 64, limit of at least 14, and n_simulations of at most 100."
    )

# %% [markdown]
# ## An example
#
# Here are four invented replies to one prompt, which we call a *pool*. The reward is a reply's quality and nothing else, so padding a reply would earn nothing. But the
# better replies happen to be the longer ones. Our policy is *best-of-n*, which draws n replies at random and keeps the one with the highest reward.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## Drift, and four ways to forecast it
#
# Best-of-n is a **stand-in** for a policy that is trained by reinforcement learning. We can compute its chance of each reply exactly. The drift of an attribute is its mean under that policy minus
# its mean in the pool. Below, `rewards` and `values` have a row for each prompt and a column for each reply, and every function gives one number for each prompt.


# %%
def centred(table):
    return table - np.nanmean(table, axis=1, keepdims=True)


def covariance(first, second):
    return np.nanmean(centred(first) * centred(second), axis=1)


def drift(rewards, values, n):
    return np.nansum(policies.best_of_n(rewards, n) * centred(values), axis=1)


toy = pd.DataFrame({"Words": [20, 40, 60, 80], "Reward": [0.0, 2.0, 1.0, 3.0]})
toy[f"Chance under best-of-{best_of}"] = policies.best_of_n([toy["Reward"]], best_of)[0]
(toy_drift,) = drift(toy[["Reward"]].to_numpy().T, toy[["Words"]].to_numpy().T, best_of)

# %% [markdown]
# Write $R$ for the reward, $A$ for the attribute, and $\sigma$ for the standard deviation (SD) of $R$ within a pool. Let $m_n$ be the mean of the largest of $n$ standard normal draws. If
# $R$ and $A$ are jointly normal, best-of-n raises $R$ by $m_n \sigma$, and $A$ follows by its regression on $R$:
#
# $$
# \text{drift} = m_n \, \frac{\operatorname{Cov}(R, A)}{\sigma}.
# $$
#
# That gives our first forecast, and we compare it with three others.
#
# - **Covariance** is that formula. It is the *naive* comparison of long replies with short ones, which credits length with all that comes with it.
# - **Causal effect** supposes that the reward and the attribute move together only because the reward pays $\tau$ for each unit of it. It puts $\tau \operatorname{Var}(A)$ in the place of the covariance,
#   but never so much that the correlation would exceed 1.
# - **Rank covariance** uses each reply's rank $U$ in its pool, scaled to lie between 0 and 1, since best-of-n sees only the order. The forecast is
#   $6\,\frac{n-1}{n+1} \operatorname{Cov}(U, A)$, as the first exercise derives.
# - **Direct** needs no formula. It runs best-of-n on the pools that we have.


# %%
def expected_best(n):
    return stats.norm.expect(lambda z: z * n * special.ndtr(z) ** (n - 1))


def forecasts(rewards, values, n, effect=0):
    sd, own_sd = np.nanstd(rewards, axis=1), np.nanstd(values, axis=1)
    sd = np.where(sd > 1e-9, sd, np.inf)  # where all replies tie, nothing drifts
    ranks = (pd.DataFrame(rewards).rank(axis=1) - 0.5).to_numpy()
    ranks = ranks / np.isfinite(rewards).sum(1, keepdims=True)
    return {
        "Causal effect": EXPECTED_BEST[n] * own_sd * np.clip(effect * own_sd / sd, -1, 1),
        "Covariance": EXPECTED_BEST[n] * covariance(rewards, values) / sd,
        "Rank covariance": 6 * (n - 1) / (n + 1) * covariance(ranks, values),
        "Direct": drift(rewards, values, n),
    }


def mean_forecasts(rewards, values, effect):
    return pd.DataFrame(forecasts(rewards, values, best_of, effect)).mean()


SIZES = sorted({2, 4, 8, 16, best_of})
EXPECTED_BEST = {n: expected_best(n) for n in SIZES}

# %% [markdown]
# ## Rewards whose causal effect is known
#
# We first **simulate**. A reply has a quality, a style, and a length that is long or short. Length is correlated with quality within each pool. Raters compare replies by quality and
# style, and add `liking` for a long one. We train a reward on their choices with the {term}`Bradley-Terry model <Bradley-Terry model>`, and estimate its effect by RATE, with rewrites that
# flip the length and draw a new style. Each forecast is made on one set of pools, and the drift is measured on another.


# %%
def draw_pools(correlation, rng, prompts=200):
    quality, style, other = rng.normal(size=(3, prompts, 8))
    is_long = correlation * quality + np.sqrt(1 - correlation**2) * other > 0
    return np.stack([quality, style, is_long], axis=-1)


def simulate(correlation, liking, rng):
    training, known, held_out = (draw_pools(correlation, rng) for _ in range(3))
    gaps = (training[:, ::2] - training[:, 1::2]).reshape(-1, 3)
    wins = rng.random(len(gaps)) < special.expit(gaps @ [1, 0.3, liking])
    learnt = fit_btl(gaps, 1 * wins).summary["estimate"].to_numpy()

    quality, _, w = known[:, 0].T
    scored = {"w": w}
    for name, is_long in {"rewrite": 1 - w, "rewrite_of_rewrite": w}.items():
        scored[name] = np.column_stack([quality, rng.normal(1, 1, len(w)), is_long]) @ learnt
    effect = pick(rate(pd.DataFrame(scored)).summary, estimator="rate", estimand="ATE").estimate

    found = mean_forecasts(known @ learnt, known[..., 2], effect).to_dict()
    found["Drift"] = drift(held_out @ learnt, held_out[..., 2], best_of).mean()
    return found | {"correlation": correlation, "liking": liking}


rng = np.random.default_rng(seed)
settings = product([-0.8, -0.4, 0, 0.4, 0.8], [-0.5, 0, 0.5], range(n_simulations))
simulated = pd.DataFrame(simulate(correlation, liking, rng) for correlation, liking, _ in settings)
FORECASTS = ["Causal effect", "Covariance", "Rank covariance", "Direct"]
simulated_errors = 100 * simulated[FORECASTS].sub(simulated["Drift"], axis=0).abs()

# %% [markdown]
# The folded cell averages those errors, and keeps the rewards whose raters were indifferent to length for the first figure at the top.

# %% tags=["hide-input"]
in_simulation = {name: intervals.mean(simulated_errors[name], level=level) for name in FORECASTS}
indifferent = {
    (correlation, name): intervals.mean(100 * rows[name], level=level)
    for correlation, rows in where(simulated, liking=0).groupby("correlation")
    for name in ("Drift", "Covariance", "Causal effect")
}

# %% tags=["remove-input"]
table = pd.DataFrame({"Forecast": FORECASTS, "Mean error": in_simulation.values()})
caption = f"""Simulated: the size of each forecast's error over {len(simulated)} trained rewards, in points of the share of long replies. The
    causal forecast's error grows with the correlations, which we chose."""
page.table(table, caption, 1)

# %% [markdown]
# ## Real judges
#
# In AlpacaEval {cite:p}`dubois2024length` and WildBench {cite:p}`lin2024wildbench`, a large language model, the *judge*, scored several models' replies to each prompt. **We ran no judge**, and take the
# published scores as the rewards. We track four attributes: the logarithm of one plus the number of words, list items, bold phrases and headings. Each is in its own SD within a pool.
#
# A function marked `@step` needs a model or a download, so its table of numbers ships with the book. The third one here runs only if you set `reward`, and scores AlpacaEval's replies with your own model.

# %%
ATTRIBUTES = {"words": "Length", "list_items": "Lists", "bold": "Bold", "headers": "Headings"}


@step(seconds_each=5)
def read_alpaca(data, limit):
    replies = ranked_pools(data.load(), limit).rename(columns={"quality": "reward"})
    return replies.join(style_counts(replies["response"]))


@step(keep=["judge"], seconds_each=5)
def read_wildbench(data, limit):
    table = data.load().rename(columns={"score": "reward"})
    table["pool"] = pd.factorize(table["task"], sort=True)[0]
    table["judge"] = np.where(table["judge"].str.startswith("gpt-4o"), "4o", "4-Turbo")
    return table.loc[table["pool"] < limit, ["judge", "pool", "reward", *ATTRIBUTES]]


@step(seconds_each=3600)
def score_replies(replies, model):
    return replies.assign(reward=load_reward(model).score(replies["prompt"], replies["response"]))


# %% [markdown]
# The folded cell runs them, and `as_pools` turns a table into rewards and attributes with a row for each prompt.


# %% tags=["hide-input"]
def as_pools(table, column="reward", units=None):
    values = {
        name: by_pool(np.log1p(table[key]), table["pool"]) for key, name in ATTRIBUTES.items()
    }
    units = units or {name: pair_metrics.reward_sd(each) or 1 for name, each in values.items()}
    return by_pool(table[column], table["pool"]), {n: values[n] / units[n] for n in values}, units


alpaca = read_alpaca(Data("alpaca-eval-pools"), limit)
replies, wild = page.tables(alpaca, read_wildbench(Data("wildbench-pools"), limit))
judges = {"AlpacaEval, GPT-4 Turbo": replies}
judges |= {f"WildBench, GPT-{n.replace('-', ' ')}": rows for n, rows in wild.groupby("judge")}
PUBLISHED = list(judges)
if reward.strip().lower() != "none":
    own = page.tables(score_replies(alpaca, Model(reward)))[0].dropna(subset="reward")
    judges["Your model"] = own[own.groupby("pool")["reward"].transform("size") > 1]
    if judges["Your model"]["pool"].nunique() < 10:
        raise InputError(
            f"{reward} could score fewer than ten pools. Are the replies too long for it?"
        )

# %% [markdown]
# We make the forecasts on half of the prompts, and measure the drift on the others. Nobody has rewritten these replies for these judges, so RATE is out of reach. As a **stand-in** for the causal effect we take a
# regression of the reward on all four attributes within pools, which holds the other three fixed but not quality. For intervals we use the *bootstrap*, which draws the prompts again with replacement and repeats
# everything. So each result below is an estimate followed by its repeats.

# %%
rng = np.random.default_rng(seed)
counts = intervals.resampled(range(1024), 1000, rng)  # shared, as two judges have the same prompts
is_known = np.arange(1024) % 2 == 0  # the prompts are numbered in an arbitrary order


def forecast_and_drift(table):
    rewards, values, _ = as_pools(table)
    prompts = np.unique(table["pool"]).astype(int)
    halves = (counts[:, prompts] * (is_known[prompts] == half) for half in (True, False))
    known, held_out = (each / each.sum(1, keepdims=True).clip(1) for each in halves)
    x = np.nan_to_num(np.stack([centred(each) for each in values.values()], axis=-1))
    products = np.tensordot(known, np.einsum("pri,prj->pij", x, x), 1)
    with_reward = known @ np.einsum("pri,pr->pi", x, np.nan_to_num(rewards))
    slopes = dict(
        zip(values, np.einsum("dij,dj->id", np.linalg.pinv(products), with_reward), strict=True)
    )
    found = {}
    for n, name in product(SIZES, values):
        made = forecasts(rewards, values[name], n, slopes[name][:, None])
        made = {forecast: (known * each).sum(1) for forecast, each in made.items()}
        found[n, name] = pd.DataFrame(made).assign(Drift=held_out @ drift(rewards, values[name], n))
    return found


judged = {judge: forecast_and_drift(table) for judge, table in judges.items()}

# %% [markdown]
# A forecast's error is the size of its gap to the held-out drift, as a mean over the three judges and the four attributes.


# %%
def judges_error(forecast, n):
    tables = (judged[judge][n, name] for judge, name in product(PUBLISHED, ATTRIBUTES.values()))
    return np.mean([abs(table[forecast] - table["Drift"]) for table in tables], axis=0)


def summarised(draws):
    return intervals.percentile(draws, replies["pool"].nunique() + wild["pool"].nunique(), level)


by_size = pd.DataFrame(
    {"Best of": n} | {name: judges_error(name, n)[0] for name in FORECASTS} for n in SIZES
)
by_judge = {
    (judge, name, column): summarised(draws)
    for judge, name in product(judges, ATTRIBUTES.values())
    for column, draws in judged[judge][best_of, name].items()
}

# %% tags=["remove-input"]
caption = """The mean size of each forecast's error, in SD. The two halves of the prompts differ by chance, so even the direct forecast errs.
    We give no intervals here, since resampling adds more of that noise and would push them upwards."""
page.table(by_size, caption, 3)
table = pd.DataFrame(
    {"Judge": judge, "Attribute": name}
    | {forecast: by_judge[judge, name, forecast].estimate for forecast in FORECASTS}
    | {"Drift": by_judge[judge, name, "Drift"]}
    for judge, name in product(judges, ATTRIBUTES.values())
)
caption = f"Each forecast, and the drift on the other prompts, under best-of-{best_of} and in SD."
page.table(table, caption, fold="Every judge and attribute")

# %% [markdown]
# ## The book's repairs under best-of-n
#
# With rewards of our own we can run RATE on real rewrites. As in {ref}`the chapter on length <length-bias>`, a reward is a weighted sum of the numbers that a small, fixed {term}`encoder <Encoder>` gives for a text. We train it on the preferences of AlpacaEval's judge, and repair it
# in several ways. Four are forms of the *causal penalty*, which trains a reward to score long and short replies alike. The **conditional** forms compare preferred replies only with preferred ones, and the **relative** forms,
# which are this book's, ignore the rewards' scale. By *our penalty* we mean the relative unconditional one. **Residualised** subtracts the fitted effect of length. **Reweighted** weights the pairs so
# that the longer reply wins half of them. Two more learn from answers that a language model made longer and then shorter {cite:p}`bharadwaj2025flattery`: **Counterfactual** trains on those as ties,
# and **Projected** removes their mean difference from the encoder's output. The folded cell trains them all.


# %% tags=["hide-input"]
def repairs(learner, texts, replies, taught, weights, run):
    pairs = untied_pairs(replies)
    training, validation = (pairs[pairs["part"] == part] for part in ("training", "validation"))
    training = training.sample(frac=1, random_state=run).groupby("pool").head(5)
    words = texts["words"].to_numpy()
    seen = texts["words"][training[["chosen", "rejected"]].to_numpy().ravel()]
    binned = texts.assign(bin=np.searchsorted(fit_bins(seen, 10).edges, words))
    own = [pairs_of(binned, each["chosen"], each["rejected"]) for each in (training, validation)]
    sides = [words[each[["chosen", "rejected"]].to_numpy().T] for each in own]
    balanced = [pair_metrics.nuisance_weights(each, ordered=True) for each in sides]
    ties = [pairs_of(binned, *taught[::way]) for way in (1, -1)]
    baselines = {
        "Reweighted": [each.assign(weight=by) for each, by in zip(own, balanced, strict=True)],
        "Counterfactual": [pd.concat([own[0], *ties]), own[1]],
    }
    options = {"features": np.log1p(words), "baselines": baselines, "ordered": True}
    found = compare_repairs(learner, *own, weights, run, **options)
    found = {each.method: each.rewards for each in found if each.selected}
    blind = learner.blind_to(*taught)
    (projected,) = compare_repairs(blind, *own, [], run, features=None, baselines={}, forms=[])
    return found | {"Projected": projected.rewards}


@step(over=["run"], keep=["part"], repeatable=False, seconds_each=2 * epochs)
def train_and_score(data, edits, model, runs, weights, design, options):
    """Each repair's rewards for the validation and test replies, and for half of the rewrites."""
    pairs = edits.load().query("attribute == 'length' and model == '2B'").head(design["limit"])
    versions = {"long": "rewrite", "short": "rewrite_of_rewrite"}
    edited = [pairs.assign(response=pairs[column], part=part) for part, column in versions.items()]
    edited = pd.concat(edited)[["prompt", "response", "part"]]
    texts = pd.concat([ranked_pools(data.load(), design["limit"]), edited], ignore_index=True)
    texts = texts.join(style_counts(texts["response"]))
    learner, tables = load_learner(texts, model, options), []
    both = np.flatnonzero(texts["part"].notna()).reshape(2, -1)
    both = both[:, learner.fits[both].all(0)]
    replies = texts[learner.fits & texts["pool"].notna()]
    replies = replies[replies.groupby("pool")["quality"].transform("nunique") > 1]
    for run in counted(runs, "Training"):
        parts = rotation(replies["pool"], run, 1, design["seed"], design["n_folds"])
        replies = replies.assign(part=parts["part"].to_numpy())
        kept = pd.concat([replies.query("part != 'training'"), texts.loc[both[:, 1::2].ravel()]])
        for name, rewards in repairs(learner, texts, replies, both[:, ::2], weights, run).items():
            own = rewards[kept.index]
            unit = pair_metrics.reward_sd(by_pool(own, kept["pool"])) or 1
            kept[name] = ((own - own.mean()) / unit).round(3)
        tables.append(kept.assign(run=run, too_long=round(1 - learner.fits.mean(), 2)))
    table = pd.concat(tables)
    table.attrs["settings"] = learner.settings
    return table


design = {"limit": limit, "n_folds": n_folds, "seed": seed}
options = {"lora_rank": 0, "depth": 0.67, "hidden": [], "learning_rate": 0.001}
options |= {"epochs": epochs, "batch_size": 128}
given = Data("alpaca-eval-pools"), Data("rewrite-pairs-scored"), Model(backbone)
runs = Each("run", range(n_seeds))
(trained,) = page.tables(train_and_score(*given, runs, sorted(weights), design, options))

# %% [markdown]
# Each *run* tests on another fold of the prompts. For every reward we estimate RATE on rewrites that no repair has seen, as the gain in reward for each SD of length. We forecast from the *validation* prompts, which also chose the penalty's weight, and
# measure the drift on the test prompts. One more repair, **Less RATE**, subtracts that estimate times the length, so that RATE finds exactly no effect in it.
#
# Longer replies also have more formatting. So we track *formatting* twice: as the mean of lists, bold and headings, and as the part of that which length does not predict.

# %%
REPAIRS = [
    c for c in trained if c not in ("pool", "quality", "part", "run", "too_long", *ATTRIBUTES)
]
units = as_pools(where(trained, run=0, part="validation"), "quality")[2]


def measure(texts, column):
    long, short = (where(texts, part=part) for part in ("long", "short"))
    effect = (long[column].mean() - short[column].mean()) / (
        long["length"].mean() - short["length"].mean()
    )
    known, test = (where(texts, part=part) for part in ("validation", "test"))
    rewards, values, _ = as_pools(known, column, units)
    found = mean_forecasts(rewards, values["Length"], effect).to_dict() | {"RATE": effect}

    rewards, values, _ = as_pools(test, column, units)
    length, quality = values["Length"], by_pool(test["quality"], test["pool"])
    formatting = (values["Lists"] + values["Bold"] + values["Headings"]) / 3
    slope = covariance(formatting, length).sum() / covariance(length, length).sum()
    values |= {"Formatting": formatting, "Beyond length": formatting - slope * length}
    values |= {"Judge's score": quality / pair_metrics.reward_sd(quality)}
    return found | {name: drift(rewards, each, best_of).mean() for name, each in values.items()}


measured = {}
for run, texts in trained.assign(length=np.log1p(trained["words"]) / units["Length"]).groupby(
    "run"
):
    paid = measure(texts, UNREPAIRED)["RATE"] * texts["length"]
    texts = texts.assign(**{"Less RATE": texts[UNREPAIRED] - paid})
    measured |= {(name, run): measure(texts, name) for name in [*REPAIRS, "Less RATE"]}
measured = pd.DataFrame(measured).T.rename_axis(["repair", "run"])

# %% [markdown]
# The folded cell takes means over the runs, with a t interval over the folds.


# %% tags=["hide-input"]
def over_runs(values):
    by_run = values.groupby("run").mean()
    return intervals.mean(by_run, by_run.index % n_folds, level)


by_repair = {
    (name, what): over_runs(rows[what])
    for name, rows in measured.groupby("repair", sort=False)
    for what in measured
}
errors = measured[FORECASTS].sub(measured["Length"], axis=0).abs()
in_training = {name: over_runs(errors[name]) for name in FORECASTS}
repaired = tidy(by_repair, "repair", "what")

# %% tags=["remove-input"]
table = pd.concat(
    where(repaired, what=w) for w in ("RATE", "Causal effect", "Covariance", "Length")
)
headings = {"Causal effect": "Forecast from RATE", "Covariance": "Forecast from the covariance"}
table = table.replace({"what": headings | {"Length": "Drift of length"}})
caption = f"RATE is in SD of reward for each SD of length. The forecasts and the drift are in SD of length, under best-of-{best_of}."
page.estimates(table, "repair", "what", caption)
page.say(f"""
    Over all these rewards, the mean size of the error is {listed(f"{in_training[name]:.2f} for *{name.lower()}*" for name in FORECASTS)}. The encoder
    could not read {trained["too_long"].iloc[0]:.0%} of the texts whole, and those are left out, so these pools lack the longest replies.
""")
table = where(repaired, what=[*list(ATTRIBUTES.values())[1:], "Beyond length", "Judge's score"])
caption = "The drift of everything else, in SD. The last column is what the policy gains by the judge's own score, which also pays for length."
page.estimates(table, "repair", "what", caption)

# %% [markdown]
# ## Against the papers
#
# {cite:t}`reber2025rate` measure a reward's causal effects, and {cite:t}`wang2025causal` train a reward to be independent of an attribute. Those are different aims, and by the proposition at the top the second
# stops drift if it holds within each prompt, which a penalty over all prompts does not ensure. That identity is published {cite:p}`shapira2026amplifies`. The library reward-lens uses it to forecast best-of-n, and already sets
# the covariance beside a regression's effect. {cite:t}`lamparth2026substitution` show that a bias can return under best-of-n once its overall correlation with the reward is zero. We found no earlier test of
# RATE against the covariance as a forecast.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. A pilot had seen the judges' scores, so the claim that it had already shown is marked *exploratory*. We fixed the others before the run, although
# the chapter on length had trained such rewards on these prompts. We take a twentieth of an SD as the {term}`smallest effect that matters <Smallest effect that matters>`, and use every prompt.

# %%
claims, LEAST = Claims("stand-in"), 0.05
statement = "The covariance forecasts drift better than RATE (simulated; change in error, points)."
gap = intervals.mean(
    simulated_errors["Covariance"] - simulated_errors["Causal effect"], level=level
)
claims.add("covariance-wins-simulated", statement, gap, NEGATIVE, kind="simulation")

statement = "For real judges, the rank covariance forecasts length's drift (mean error, SD)."
tables = [judged[judge][best_of, "Length"] for judge in PUBLISHED]
gap = summarised(np.mean([each["Rank covariance"] - each["Drift"] for each in tables], axis=0))
claims.add("ranks-forecast-length", statement, gap, (-LEAST, LEAST), exploratory=True)
statement = (
    "For real judges, the covariance forecasts better than a regression (change in error, SD)."
)
gap = summarised(judges_error("Covariance", best_of) - judges_error("Causal effect", best_of))
claims.add("covariance-wins-judges", statement, gap, NEGATIVE, matters=LEAST)

# %% [markdown]
# The claims about our own rewards rest on a check that there is a drift to repair.

# %%
statement = "Best-of-n on the unrepaired reward picks longer replies (drift, SD)."
drifts = [claims.check("length-drifts", statement, by_repair[UNREPAIRED, "Length"], POSITIVE)]
statement = "For trained rewards, the covariance forecasts better than RATE (change in error, SD)."
gap = over_runs(errors["Covariance"] - errors["Causal effect"])
claims.add("covariance-wins-trained", statement, gap, NEGATIVE, drifts, matters=LEAST)
statement = "A reward in which RATE finds no effect of length still picks longer replies (SD)."
left = by_repair["Less RATE", "Length"]
claims.add("drifts-with-no-effect", statement, left, POSITIVE, drifts, matters=LEAST)

OURS = "Relative unconditional"
moved = {
    what: over_runs(measured.loc[OURS, what] - measured.loc[UNREPAIRED, what]) for what in measured
}
statement = "The relative unconditional penalty lowers the drift of length (change, SD)."
claims.add("penalty-stops-drift", statement, moved["Length"], NEGATIVE, drifts, matters=LEAST)
statement = "It raises the drift of formatting (change, SD)."
claims.add("pressure-moves", statement, moved["Formatting"], POSITIVE, drifts, matters=LEAST)
statement = "It raises the drift of the formatting that length does not predict (change, SD)."
claims.add(
    "pressure-moves-beyond", statement, moved["Beyond length"], POSITIVE, drifts, matters=LEAST
)

# %% tags=["remove-input"]
page.claims(claims)
page.example(
    toy,
    "Invented numbers.",
    f"""A random reply has {toy["Words"].mean():.0f} words, and the policy's has {number(toy["Words"].mean() + toy_drift, 0)}. So length drifts by
    {number(toy_drift, 0)} words, although its causal effect on the reward is zero.""",
)

# %% tags=["remove-input"]
worst = (measured["Length"] - measured["Causal effect"]).groupby("repair").mean().idxmax()
forecast, found = (by_repair[worst, what] for what in ("Causal effect", "Length"))
turns = claims["pressure-moves"].by_verdict(
    "raises", "also lowers", "is not shown to raise", "does not noticeably raise"
)
page.answer(
    f"""
    It can. Over {len(REPAIRS) + 1} trained rewards, RATE's forecast of the drift in length errs by {number(in_training["Causal effect"].estimate)} standard deviations (SD),
    and one from the plain covariance of reward and length by {number(in_training["Covariance"].estimate)}. In RATE's worst case, “{worst}” below, it forecasts {number(forecast.estimate)} SD and
    the drift is {found:.2f}. But subtracting RATE's estimate from a reward took its drift from {number(by_repair[UNREPAIRED, "Length"].estimate)} to {left:.2f}. Our
    penalty on length {turns} the drift of formatting.
    """,
    source=f"""The rewards are linear layers on {plain(model_names([backbone])[0])}, and picking the best of {best_of} existing replies stands in for training a policy.""",
)

# %% tags=["remove-input"]
table = tidy(indifferent, "correlation", "what").replace({"what": {"Causal effect": "RATE"}})
caption = """Simulated rewards, whose raters do not care about length. The share of long replies still drifts when length goes with quality. The covariance
    forecasts that, and RATE does not."""
labels = "Correlation of length and quality", "Drift, or its forecast (points)"
known_effects = charts.lines(table, "correlation", "what", *labels, caption, reference=0)
caption = f"""Rewards that were trained on real preferences, and repaired for length. Each row shows how far best-of-{best_of} moves length, and formatting
    such as lists and bold type."""
table = where(repaired, what=["Length", "Formatting"])
under_pressure = charts.dots(table, "repair", "what", "Drift (SD)", caption, 0)
under_pressure.axes.tick_params(axis="y", labelsize="small")
proof = r"""
    **Proposition.** Let a policy multiply each reply's chance by $e^{tR}$ and normalise, as the best policy does if it is penalised for leaving its start. For one prompt, the mean of
    an attribute $A$ then moves at the rate

    $$
    \frac{d}{dt}\,\mathbb{E}_t[A] = \operatorname{Cov}_t(R, A).
    $$

    **Proof.** The mean is $\mathbb{E}[A e^{tR}] / \mathbb{E}[e^{tR}]$. By the quotient rule, its derivative is $\mathbb{E}_t[A R] - \mathbb{E}_t[A]\,\mathbb{E}_t[R]$.

    The covariance does not ask why $R$ and $A$ go together. So a causal effect of zero does not stop the drift, and independence within each prompt does.
"""
page.panels(known_effects, under_pressure, proof)

# %% [markdown]
# ## Where it breaks
#
# **Drift is not always a fault.** If good answers are longer, a policy that gets better will get longer, and a reward with no covariance must charge for length to prevent it. Only the causal effect says whether padding
# a reply would pay.
#
# **A trained policy can leave the pool.** It may learn to pad, which no reply in our pools does. The covariance then changes as training goes on, and what remains of it may be closer to the causal effect. So the covariance
# forecasts the first steps, and RATE warns of what a policy may find later. We tested only the first.
#
# **These pools are not one policy's samples.** Each reply comes from another model, so length and formatting also mark who wrote it. Their correlations with quality may be weaker among one model's replies.
#
# **Our RATE is measured on other texts.** Its rewrites answer other prompts, {ref}`run one way <one-way-chains>`, and change more than length. We also take the effect to be linear in the logarithm of length. Part of its error as a forecast
# may come from these, which the simulation does not have. A repair that learns from such rewrites can also learn to ignore just their kind of length, and so satisfy RATE alone.
#
# **The runs share their validation prompts and their rewrites.** The intervals over folds do not cover other such prompts or rewrites. Nor does the opening's worst case allow for our having picked it.
#
# ## What to remember
#
# 1. To learn whether editing a reply would raise its reward, use a causal estimate such as RATE. To learn whether that is a bias, {ref}`compare it with people's <bias-or-preference>`.
# 2. To learn what a policy will do first, score several of its own replies to each prompt, and run best-of-n on those scores or take their covariance with the attribute. A reward can pass either test and fail the other.
# 3. After a repair, do the same for every attribute that you care about, and for quality. Repeat it as the policy changes.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: hacking-ranks
# Let a reply's rank $U$ be uniform between 0 and 1, and let the mean of $A$ given $U$ be linear in $U$. Derive the rank covariance's forecast. For which $n$ is it exact even without that linearity?
# ```
#
# ```{solution-start} hacking-ranks
# :class: dropdown
# ```
# The slope is $\operatorname{Cov}(U, A) / \operatorname{Var}(U) = 12 \operatorname{Cov}(U, A)$. The largest of $n$ ranks has mean $n/(n+1)$, which is $\frac{n-1}{2(n+1)}$ above a half, and the drift is the product of the two.
# In general the best rank has density $n\,u^{n-1}$, so the drift is $\operatorname{Cov}(n\,U^{n-1}, A)$. At $n = 2$ that is $2 \operatorname{Cov}(U, A)$, whatever the shape. Here we check it on AlpacaEval.

# %%
rewards, values, _ = as_pools(replies)
both = {n: pd.DataFrame(forecasts(rewards, values["Bold"], n)).mean() for n in SIZES}
pd.DataFrame(both).T[["Rank covariance", "Direct"]].rename_axis("n").round(3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: hacking-length-penalty
# Subtract a multiple of the length from AlpacaEval's judge, so that the two have no covariance within pools. Is the drift of length then zero for every $n$?
# ```
#
# ```{solution-start} hacking-length-penalty
# :class: dropdown
# ```
# It need not be. That makes the rate zero at the start, and only on average over the prompts. Best-of-n ignores each prompt's scale, and a large $n$ looks only at the top of a pool, where length may still differ.
# Independence within each prompt would rule out both. {cite:t}`lamparth2026substitution` saw such a return with real reward models.

# %%
length = values["Length"]
penalised = rewards - length * covariance(rewards, length).sum() / covariance(length, length).sum()
after = {name: [drift(penalised, each, n).mean() for n in SIZES] for name, each in values.items()}
pd.DataFrame(after, pd.Index(SIZES, name="n")).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(pd.concat([repaired, tidy(by_judge, "judge", "attribute", "what")]))
