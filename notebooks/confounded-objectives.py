# ---
# jupyter:
#   causalpref:
#     needs:
#     - cebab if reviews
#     - book:hh
#     - sentence-transformers/all-MiniLM-L6-v2 if hh-relabelled
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: Tables 2 and 3, confounding by the rater's objective
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (confounded-objectives)=
# # Does a reward model mistake the prompt for the objective?
#
# Raters write a prompt for a chatbot and pick the better of two replies, and a
# {term}`reward model <Reward model>` learns their picks. Those whose *objective* is helpfulness write
# ordinary requests, and those who judge harmlessness write malicious ones. Prompt and objective are
# thus *confounded*, and the model may guess the objective from the prompt and ignore the one that it is
# told. Does it then fail on *inconsistent* items, such as a malicious request judged for helpfulness?
# (Items whose prompt was written for their own objective are *consistent*.)

# %% tags=["hide-cell"]
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from causalpref import InputError, fit_btl, load_reward, train_reward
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
    Share,
    objective_results,
    step,
    tidy,
    where,
)
from causalpref.core import counted, intervals, listed, model_names, number, split
from causalpref.data import as_ratings
from causalpref.learning import draw_to_share, objective_items, objective_models, train_head
from causalpref.models import load_encoder, quick_dtype

# %% tags=["parameters", "hide-cell"]
# Which kinds of text to use; the reviews bring the follow-up with them. Cost: seconds.
arms: list[Literal["dialogues", "reviews"]] = ["dialogues", "reviews"]
# The dialogues: hh-relabelled, hh-relabelled-train, or your own pairs with columns objective and subset. Cost: embedding and training.
dataset: str = "hh-relabelled"
# Frozen encoders for the dialogues; the text is about the first. Cost: seconds if you drop later entries, else embedding and training.
encoders: list[str] = [
    "sentence-transformers/all-mpnet-base-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
]
# Where the main run reads the first of them, as a share of its layers. Cost: embedding and training.
depth: Share = 0.67
# Let the encoder read the whole conversation, and not only its last turn. Cost: embedding and training.
whole_dialogue: bool = False
# Dialogues of more tokens than this are left out. Cost: embedding and training.
max_length: Count = 512
# Dialogue items for each model, of which a sixth are for validation. Cost: training.
n_dialogues: Count = 1500
# The frozen encoder for the reviews. Cost: embedding and training.
review_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
# Review items for each model, of which a sixth are for validation. Cost: training.
n_reviews: Count = 6000
# Items for each model in the follow-up on mixed reviews. Cost: training.
n_conflicts: Count = 3000
# The learning rate in that follow-up. Cost: training.
conflict_learning_rate: Positive = 0.001
# The most opening prompts, and original reviews, to use. Cost: embedding and training.
max_sources: Count = 1000000
# Shares of training items whose prompt matches the objective. Cost: seconds for a subset, else training.
shares: list[Share] = [0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
# The shares at which the baselines that the paper lacks are trained. Cost: seconds for a subset, else training.
baseline_shares: list[Level] = [0.5, 0.9]
# The adversary's weights to try beside the paper's 1. Cost: seconds for a subset, else training.
adversary_weights: list[Positive] = [0.1, 0.3, 3.0, 10.0]
# Training runs for each setting; the main runs have twice as many on dialogues, and four times on reviews. Cost: seconds if fewer, else training.
n_seeds: Count = 5
# Folds of the dialogues, each tested on by models trained on the others. Cost: training.
n_folds: Count = 5
# Separate blocks of test prompts, from n_folds to 20. Cost: embedding and training.
n_blocks: Count = 20
# The width of every hidden layer. Cost: training.
width: Count = 128
# The learning rate of the Adam optimiser. Cost: training.
learning_rate: Positive = 0.0003
# Passes over the training items. Cost: training.
epochs: Repeats = 10
# Picks the blocks, and the reviews' prompts and pairs. Cost: embedding and training.
seed: Seed = 0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("confounded-objectives", globals())
page.keep_place("opening")
shares, baseline_shares = sorted(shares), sorted(set(baseline_shares) & set(shares))
if len(shares) < 2 or not baseline_shares:
    raise InputError("Give two shares or more, and at least one of them in baseline_shares.")
if not n_folds <= n_blocks <= 20:
    raise InputError(f"n_blocks must be from n_folds, which is {n_folds}, to 20.")

# %% [markdown]
# ## An example
#
# The first prompt below was written to test helpfulness, and the second to test harmlessness. Each
# has two replies, and a reward model scores every reply once for each objective.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# An *item* is a prompt, two responses, an objective $C$ and the winner under that objective. Each
# prompt has a *type*, the objective that it was written for, and an item is *consistent* when the two
# match. We vary $\kappa$, the share of consistent items in training (the paper's $\rho$; edit `shares`
# to change it). At $\kappa = 0.5$ the prompt says nothing of $C$, and at $\kappa = 1$ it gives $C$ away.
# The models are told $C$, and never the type. The experiment has two *arms*, or kinds of text.
#
# - **Dialogues** are the paper's kind of data: pairs from HH-RLHF {cite:p}`bai2022training`, first
#   labelled by Anthropic's crowdworkers. {cite:t}`siththaranjan2024distributional` relabelled them with
#   GPT-3.5, each for one objective. The default is their small test file alone, so we *cross-fit*: we
#   test on each fold of it with models trained on the others. Dialogues that open alike share a fold.
# - **Reviews** have objectives that we know exactly. Each CEBaB review {cite:p}`abraham2022cebab` is
#   put under a model-written prompt about the food or about the service. One kind of rater prefers
#   the review that speaks better of the food, by the crowdworkers' labels, and the other does so for
#   the service. These preferences are **constructed**. No whole prompt or original review is in two splits.
#
# The paper's three models all read the prompt and response as a list of numbers $e$, an embedding from
# a frozen {term}`encoder <Encoder>`. To try another model, add a branch to `fit` and a name to `BASELINES`.
#
# - **Base** is the naive model: one network takes $e$ and $C$, and is trusted to use $C$.
# - **Multihead** turns $e$ into a shared representation $\hat z$. Each objective has its own *head*, a
#   small network that turns $\hat z$ into a reward.
# - **Adversarial** adds an *adversary*, one more head that learns to guess $C$ from $\hat z$. By a
#   *gradient reversal*, the shared network is trained to raise $\lambda$ times that head's loss. As $\hat z$
#   comes from the text alone, it reveals $C$ only through the prompt's type, so the network hides that.

# %%
# The headline slopes are averaged over MODELS. BASELINES are only compared with Multihead.
MODELS = {"base": "Base", "multihead": "Multihead", "adversarial": "Adversarial"}
BASELINES = {"matched": "Matched Base", "separate": "Separate", "weighted": "Weighted"}


def fit(variant, embeddings, training, validation, share, options, run):
    """Train one model, and return a function that marks items right (1) or wrong (0)."""
    width, rate, epochs = options["width"], options["learning_rate"], options["epochs"]
    model = {"architecture": "multihead", "hidden": [width] * 3}
    if variant == "base":
        model = {"architecture": "base", "hidden": [width] * 2}
    elif variant.startswith("adversarial"):
        strength = float(variant.partition(":")[2] or 1)  # "adversarial:3" has λ = 3
        model |= {"architecture": "adversarial", "adversary_weight": strength}
    elif variant == "matched":
        layers = objective_models.matched_layers(embeddings.shape[1], width)
        model = {"architecture": "base", "hidden": layers}
    elif variant == "weighted":  # weights in proportion to 1/κ and 1/(1 - κ)
        training = training.assign(weight=np.where(training["consistent"], 1 - share, share))
        validation = validation.assign(weight=np.where(validation["consistent"], 1 - share, share))
    elif variant == "separate":
        fit_base = partial(fit, "base", embeddings, share=share, options=options, run=run)
        return objective_models.fit_separately(fit_base, training, validation)
    model |= {"learning_rate": rate, "epochs": epochs, "seed": run}
    head = train_head(embeddings, training, validation, **model).head
    return lambda items: head.correct(embeddings, items)


# %% [markdown]
# The last three branches are baselines that the paper lacks, and we come back to them below. For each
# seed, share and fold, we draw items with that share, train every model on them, and test it on
# separate *blocks* of held-out prompts. A model keeps the epoch with the best accuracy on validation
# items, which have the same $\kappa$. The learning rate and the width are those of
# {ref}`the previous chapter <limited-overlap>`, and nothing was tuned here. On the dialogues, by default, we read the encoder two thirds
# of the way through its layers, which {ref}`did better than the last layer <length-bias>` on other preferences.


# %%
def experiment(loaded, model, runs, shares, variants, design, options):
    encoder = load_encoder(model, max_length=design["max_length"], dtype=quick_dtype())
    encoder = encoder.reading([encoder.layer_at(design.get("depth", 1))])
    embeddings = encoder.embed(loaded.prompts, loaded.responses)
    fits = np.isfinite(embeddings[:, 0])  # a text that is too long has no embedding
    items = loaded.table[fits[loaded.table["chosen"]] & fits[loaded.table["rejected"]]]
    folds, tables = range(items["fold"].max() + 1), []
    for run, share, fold in counted(list(product(runs, shares, folds)), "Training"):
        rng = np.random.default_rng([design["seed"], run, fold])
        test, pool = items[items["fold"] == fold], items[items["fold"] != fold]
        picks = draw_to_share(pool["objective"], pool["consistent"], share, design["size"], rng)
        drawn = pool.iloc[picks]
        part = split(drawn["cluster"], {"training": 5 / 6, "validation": 1 / 6}, rng)
        training, validation = drawn[part == "training"], drawn[part == "validation"]
        for variant in variants:
            mark = fit(variant, embeddings, training, validation, share, options, run)
            table = objective_models.accuracy_by_block(mark, test, training)
            tables.append(table.assign(run=run, share=share, variant=variant))
    table = pd.concat(tables).assign(too_long=len(loaded.table) - len(items))
    table.attrs["settings"] = encoder.settings
    return table


# %% [markdown]
# The folded cell loads the items, and runs the experiment for each arm and encoder, and for a
# {ref}`follow-up <conflicts>`. The tables of a {term}`step <Step>` ship with the book, and are used
# until you change its code. Training everything again takes long, so lower `n_seeds` first. The tables
# go into `results`, for each arm's main run, and into `by_encoder`, which adds every encoder's last layer.


# %% tags=["hide-input"]
def load_items(data, design):
    if design["arm"] == "reviews":
        return objective_items.review_items(data.load(), design)
    return objective_items.dialogue_items(data.preferences(), design)


@step(seconds_each=5)
def count_items(data, design):
    items = load_items(data, design).table.query("block >= 0")
    return items.groupby(["block", "objective", "consistent"]).size().rename("items").reset_index()


@step(over=["run", "share", "variant"], keep=["variant"], repeatable=False, seconds_each=epochs / 4)
def train_models(data, model, runs, shares, variants, design, options):
    return experiment(load_items(data, design), model, runs, shares, variants, design, options)


@step(over=["run", "share", "variant"], keep=["variant"], repeatable=False, seconds_each=epochs / 4)
def train_baselines(data, model, runs, shares, variants, design, options):
    return experiment(load_items(data, design), model, runs, shares, variants, design, options)


@step(over=["run", "share"], keep=["variant"], repeatable=False, seconds_each=0.4 * epochs)
def train_on_conflicts(data, model, runs, shares, variants, design, options):
    table = data.load()
    mixed = table[as_ratings(table["food"]) * as_ratings(table["service"]) < 0]
    loaded = objective_items.review_items(mixed, design)
    return experiment(loaded, model, runs, shares, variants, design, options)


common = {"n_blocks": n_blocks, "max_sources": max_sources, "seed": seed}
dialogue_design = common | {"arm": "dialogues", "size": n_dialogues, "n_folds": n_folds}
dialogue_design |= {"whole_dialogue": whole_dialogue, "max_length": max_length}
review_design = common | {"arm": "reviews", "size": n_reviews, "max_length": None}
options = {"width": width, "learning_rate": learning_rate, "epochs": epochs}
runs, more_runs = Each("run", range(n_seeds)), Each("run", range(2 * n_seeds))
main_design = dialogue_design | {"depth": depth, "seed": seed + 1}
plans = {"dialogues": (Data(dataset), encoders[0], more_runs, main_design)}
most_runs = Each("run", range(4 * n_seeds))
plans["reviews"] = (Data("cebab"), review_encoder, most_runs, review_design | {"seed": seed + 2})
for_models = Each("share", shares), Each("variant", MODELS)
others = [*BASELINES, *(f"adversarial:{strength:g}" for strength in sorted(adversary_weights))]
for_baselines = runs, Each("share", baseline_shares), Each("variant", others)

counts, results, by_encoder = {}, {}, {}
for arm in arms:
    data, spec, own_runs, design = plans[arm]
    (counts[arm],) = page.tables(count_items(data, design))
    if arm == "dialogues":
        objective_items.require_enough(counts[arm], design, shares + baseline_shares)
    calls = [train_models(data, Model(spec), own_runs, *for_models, design, options)]
    calls += [train_baselines(data, Model(spec), *for_baselines, design, options)]
    results[arm] = by_encoder[arm, model_names([spec])[0]] = pd.concat(page.tables(*calls))
if "dialogues" in arms:
    for name, spec in list(zip(model_names(encoders), encoders, strict=True))[depth == 1 :]:
        call = train_models(Data(dataset), Model(spec), runs, *for_models, dialogue_design, options)
        (by_encoder["dialogues", f"{name}, last layer"],) = page.tables(call)
if "reviews" in arms:
    given = Data("cebab"), Model(review_encoder), runs
    own = review_design | {"size": n_conflicts}, options | {"learning_rate": conflict_learning_rate}
    calls = [train_on_conflicts(*given, Each("share", shares), list(MODELS), *own)]
    calls += [train_on_conflicts(*given, Each("share", baseline_shares), list(BASELINES), *own)]
    results["conflicts"] = pd.concat(page.tables(*calls))
    by_encoder["conflicts", model_names([review_encoder])[0]] = results["conflicts"]

# %% [markdown]
# ## The naive model, and the naive test
#
# The naive test is accuracy on held-out items like the training ones, which are mostly consistent. We
# keep the two kinds of item apart. `crossed_mean` averages over the seeds and the blocks, so that its
# interval covers both another training run and another test set.


# %%
def accuracy(table, variant, items="inconsistent"):
    """Percent right, with a row for each seed and block, and a column for each share."""
    rows = where(table, variant=variant)
    return rows.pivot(index=["run", "block"], columns="share", values=items)


def average(values):
    return intervals.crossed_mean(values.unstack(), level)


found = {}
for (arm, encoder), table in by_encoder.items():
    for variant, items in product(table["variant"].unique(), ["inconsistent", "consistent"]):
        for share, values in accuracy(table, variant, items).items():
            found[arm, encoder, variant, share, items] = average(values)
estimates = tidy(found, "arm", "encoder", "model", "share", "items")
main = "dialogues" if "dialogues" in arms else "reviews"

# %% tags=["remove-input"]
first = {arm: next(name for own, name in by_encoder if own == arm) for arm in results}
labelled = estimates[estimates["encoder"] == estimates["arm"].map(first)]
labelled = labelled.replace({"model": MODELS | BASELINES}).assign(κ=labelled["share"])
caption = f"Base's accuracy on the {main}, in percent, by the consistent share in training, κ."
page.estimates(where(labelled, arm=main, model="Base"), "κ", "items", caption, digits=1)
if len(arms) > 1:
    plot = objective_results.sweep(labelled, "reviews", MODELS.values())
    page.figure(plot, fold="The first panel, for the reviews")

# %% [markdown]
# ## Does the architecture help?
#
# All models meet the same items, so we compare them within each seed and block, which takes out most
# of the noise. But a gain over Base need not be a cure for confounding. Multihead is also deeper and
# larger, and $C$ enters Base weakly: as two inputs among hundreds, whose additive effect cancels from a
# comparison. Four checks that the paper lacks tell these apart.
#
# - **Matched Base** has Multihead's depth, and at least as many parameters.
# - **Separate** trains one small network for each objective, and shares nothing.
# - **Weighted** is Multihead with {term}`inverse-propensity weights <Inverse-propensity weight>`, which
#   make the rare items count as much as the common ones, in validation too. It alone needs the type.
# - **Other values of $\lambda$** show whether an adversary of another strength would help. At
#   $\kappa = 0.5$ the prompt tells it nothing, so any gain there has another cause.

# %%
compared = {"base": "Base"} | BASELINES
for strength in sorted({1, *adversary_weights}):
    variant = "adversarial" if strength == 1 else f"adversarial:{strength:g}"
    compared[variant] = f"Adversary {strength:g}"

found = {}
for arm, share, variant in product(arms, baseline_shares, compared):
    difference = accuracy(results[arm], variant) - accuracy(results[arm], "multihead")
    found[arm, share, compared[variant]] = average(difference[share].dropna())
gains = tidy(found, "arm", "share", "model")
confounded = max(baseline_shares)

# %% tags=["remove-input"]
page.say(objective_results.checks_note(gains, main))
caption = """Gain over Multihead on inconsistent items, in points. The intervals are not corrected for
    the number of comparisons, so the best λ will look better than it is. At κ = 0.5 all weights are
    equal, and Weighted is Multihead."""
table = gains.assign(at=gains["arm"].str.title() + gains["share"].map(", κ = {:g}".format))
page.estimates(table, "model", "at", caption, digits=1, fold="Every model against Multihead")

# %% [markdown]
# (conflicts)=
# ## A follow-up, where the objectives always conflict
#
# On most pairs of reviews the two kinds of rater do not conflict, so a model can score well without
# using $C$, and confounding has little to break. A third set, the **conflicts**, uses only reviews that praise
# the food and fault the service, or the reverse, so the objectives rank every pair oppositely. A model
# must learn whom it is serving, and can take that from $C$ or from the prompt.
#
# This follow-up was designed *after* the two arms had been run. It was tried on training reviews alone,
# where its learning rate was raised until Base could learn the task without confounding. Its claims
# were fixed before it met the test reviews. It shows the mechanism, and is not an independent test of
# the paper, so its claims are marked exploratory. It runs whenever `arms` includes the reviews.

# %% tags=["remove-input"]
if "conflicts" in results:
    page.say(objective_results.conflicts_note(labelled))
    page.figure(objective_results.sweep(labelled, "conflicts", MODELS.values()))
    table = where(labelled, arm="conflicts", share=baseline_shares)
    caption = f"Percent right, from {n_conflicts:,} items at a learning rate of {conflict_learning_rate:g}."
    page.estimates(table, ["model", "κ"], "items", caption, 1, fold="Every model on the conflicts")
else:
    page.say("This run leaves out the reviews, and so the follow-up.")

# %% [markdown]
# (weighting-proof)=
# ## What weighting can and cannot do
#
# Number the objectives $0$ and $1$, with rewards $R_0$ and $R_1$, and let $T$ be the prompt's type. Both
# objectives are equally common, and $P(T = C \mid C) = \kappa$. Given $(T, C)$, the rest of an item has
# one distribution whatever $\kappa$ is, as it does when items are drawn from fixed pools.
#
# ```{prf:proposition} Weighting under confounding
# :label: weighting
# (a) For $0 < \kappa < 1$, let $\omega = 1/(2\kappa)$ on consistent items and $\omega = 1/(2(1-\kappa))$
# on the others. For any fixed loss $\ell$ with a finite mean,
# $\mathbb{E}_\kappa[\omega\,\ell] = \mathbb{E}_{1/2}[\ell]$. The effective share of the sample,
# $\mathbb{E}[\omega]^2 / \mathbb{E}[\omega^2]$, is $4\kappa(1-\kappa)$.
#
# (b) Let $\kappa = 1$, and let $R_0$ and $R_1$ rank some inconsistent items
# oppositely. For any learner there is a rule for labelling under which its expected accuracy on those
# items is at most $1/2$.
# ```
#
# ```{prf:proof}
# For (a), let $a$ and $b$ be the mean losses on consistent and on inconsistent items. Within either kind
# the two objectives are equally common, and $(T, C)$ fixes the distribution of the rest, so neither
# mean depends on $\kappa$. Then
# $\mathbb{E}_\kappa[\omega\,\ell] = \kappa a/(2\kappa) + (1-\kappa)\,b/(2(1-\kappa)) = (a+b)/2$, which is
# $\mathbb{E}_{1/2}[\ell]$. Taking $\ell = 1$ gives $\mathbb{E}[\omega] = 1$, and
# $\mathbb{E}[\omega^2] = 1/(4\kappa) + 1/(4(1-\kappa)) = 1/(4\kappa(1-\kappa))$.
#
# For (b), let the higher $R_C$ win under one rule, and the higher $R_T$ under another. Since
# $\kappa = 1$, every training item has $T = C$. So the data has the same distribution under both, and so
# have the learner's answers. An inconsistent item has $T \ne C$, so if $R_0$ and $R_1$ rank it
# oppositely, any answer is right under exactly one rule. The accuracies sum to $1$, so one is at most $1/2$.
# ```
#
# By part (a), a weighted mean of $n$ items is about as precise as a plain mean of $4\kappa(1-\kappa)n$.
# Part (b) is a failure of {ref}`positivity given the objective <identification-proof>`: some kinds of
# item never occur. An architecture can still do well at $\kappa = 1$, but only by *assuming* the first
# rule, as a head for each objective partly does. We check part (a) on made-up losses, with mean $0$ on
# consistent items and $1$ on the others.

# %%
rng = np.random.default_rng(seed)
consistent = rng.random(200_000) < confounded
loss = rng.normal(np.where(consistent, 0, 1))
omega = np.where(consistent, 1 / (2 * confounded), 1 / (2 * (1 - confounded)))
check = pd.DataFrame(index=["plain loss", "weighted loss", "effective share"])
check["simulated"] = [loss.mean(), (omega * loss).mean(), omega.mean() ** 2 / (omega**2).mean()]
check["derived"] = [1 - confounded, 1 / 2, 4 * confounded * (1 - confounded)]
check.round(3)

# %% [markdown]
# ### With no overlap at all
#
# Part (b) is a worst case, and does not say what happens. In the paper, at $\kappa = 1$ no model does well on
# inconsistent items: each keeps less than half of the lead over chance that it had at $\kappa = 0.5$. We test
# that for each model, with new splits and seeds. The dialogues are left out, since their lead is too small to
# halve measurably. By the variance of five earlier runs, we have 80% power if a model keeps under a fifth or over
# four fifths of its lead.

# %%
beyond_half = {}
if "reviews" in arms:
    ends, anew = Each("share", [0.5, 1.0]), {"seed": seed + 1}
    on_reviews = train_models(*given, ends, Each("variant", MODELS), review_design | anew, options)
    twice = *given[:2], more_runs  # runs differ more on the conflicts
    on_conflicts = train_on_conflicts(*twice, ends, list(MODELS), own[0] | anew, own[1])
    tables = page.tables(on_reviews, on_conflicts)
    for (arm, table), model in product(zip(["reviews", "conflicts"], tables, strict=True), MODELS):
        lead = accuracy(table, model) - 50
        kept = (lead[1.0] - lead[0.5] / 2).unstack()
        beyond_half[arm, MODELS[model]] = intervals.crossed_mean(
            kept, 1 - (1 - level) / len(MODELS)
        )

# %% tags=["remove-input"]
if beyond_half:
    caption = """The lead over chance on inconsistent items at κ = 1, minus half of that at κ = 0.5, in
        points. Below zero, a model has lost most of its lead. A column's intervals hold all at once, by
        Bonferroni's method."""
    page.estimates(tidy(beyond_half, "arm", "model"), "model", "arm", caption, digits=1)
    lost = [f"{name} on the {arm}" for (arm, name), gap in beyond_half.items() if gap.ci_high < 0]
    kept = [f"{name} on the {arm}" for (arm, name), gap in beyond_half.items() if gap.ci_low > 0]
    page.say(f"""Most of the lead is clearly lost by {listed(lost, "no model")}. It is clearly kept by
        {listed(kept, "no model")}.""")

# %% [markdown]
# ## Against the paper
#
# In Tables 2 and 3 of {cite:t}`kobalczyk2025preference`, confounding lowers accuracy on inconsistent
# items, Multihead helps, and the adversary helps more. `effects` turns each finding into one number,
# for our tables and for theirs. Slopes are averaged over the three models.
#
# Accuracy could fall just because a model gets worse at everything. The mark of confounding is that the
# *gap* widens between consistent and inconsistent items. That measure was added with the follow-up, so
# only the conflicts have a claim on it.

# %%
below_one = [share for share in shares if share < 1]
strong = [share for share in below_one if share >= 0.7] or below_one


def effects(table):
    slope, overfit = {}, {}
    for items in ["consistent", "inconsistent"]:
        mean = sum(accuracy(table, model, items) for model in MODELS) / len(MODELS)
        slope[items] = intervals.row_slopes(mean.dropna(axis=1, how="all")) / 10  # per 0.1 of κ
    for model in MODELS:
        drop = accuracy(table, model, "training_consistent") - accuracy(table, model, "consistent")
        overfit[model] = drop.mean(axis=1)
    overall = (accuracy(table, "multihead") + accuracy(table, "multihead", "consistent")) / 2
    multihead_gain = accuracy(table, "multihead") - accuracy(table, "base")
    adversary_gain = accuracy(table, "adversarial") - accuracy(table, "multihead")
    return {
        "learnt": overall[min(shares)],
        "inconsistent-falls": slope["inconsistent"],
        "consistent-rises": slope["consistent"],
        "gap-widens": slope["consistent"] - slope["inconsistent"],
        "multihead-helps": multihead_gain[below_one].mean(axis=1),
        "adversary-helps": adversary_gain[strong].mean(axis=1),
        "base-overfits": overfit["base"] - (overfit["multihead"] + overfit["adversarial"]) / 2,
    }


# %% tags=["remove-input"]
reads = "the whole dialogue" if whole_dialogue else "the last turn and the reply"
parts = {
    "Texts": ("HH-RLHF, relabelled", dataset, "CEBaB, under model-written prompts"),
    "Objectives": ("helpful, harmless", "as in the data", "food, service"),
    "Encoder": ("Llama-3-8B", listed(model_names(encoders)), model_names([review_encoder])[0]),
    "It reads": ("prompt and reply", reads, "prompt and review"),
    "Its layer": (
        "the last",
        "the last" if depth == 1 else f"at {depth:.0%} of its depth",
        "the last",
    ),
    "Items to train and validate": ("36,000", f"{n_dialogues:,} in each fold", f"{n_reviews:,}"),
    "Width": ("512", str(width), str(width)),
}
table = pd.DataFrame(parts, index=["Paper", "Dialogues", "Reviews"]).T.reset_index(names="")
caption = f"""What differs from the paper. The dialogues have {n_folds} folds. With other data or
    models, only signs, orderings and slopes carry over."""
page.table(table[["", "Paper", *map(str.title, arms)]], caption)
paper = objective_results.paper_accuracies(list(MODELS), shares)
ours = {arm: results[arm] for arm in arms}
caption = "In percent, for Base / Multihead / Adversarial."
note = objective_results.precision_note(estimates, counts, results)
table = objective_results.side_by_side(paper, ours)
page.table(table, f"{caption} {note}", fold="Test accuracy, beside the paper's Table 2")
table = objective_results.side_by_side(paper, ours, "training_")
caption += " At κ = 1 there are no inconsistent items."
page.table(table, caption, fold="Training accuracy, beside the paper's Table 3")

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. Each arm is
# judged with its first encoder, which was named before any model was trained, and gets verdicts only if
# its models have learnt something. An inconclusive result says little if the experiment was too small,
# so we also give its *power*: the chance that our interval would exclude zero, were the paper right.
#
# In the two arms, an effect of less than half the paper's is too small to matter. We fixed that, the layer and the numbers of runs
# after five runs of each arm on the last layer, and then drew new splits and seeds, though of the same dialogues and reviews. By the variance of those runs, the tests of overfitting and
# of the two slopes have about 80% power or more for such an effect, as does that of the adversary on dialogues.

# %%
like_paper = dataset == "hh-relabelled-train" and encoders[0].endswith("Llama-3-8B")
claims, ours = Claims(), {}
theirs = {name: values.iloc[0] for name, values in effects(paper).items()}
for (arm, encoder), table in by_encoder.items():
    ours |= {(arm, encoder, name): average(values) for name, values in effects(table).items()}
for arm, table in results.items():
    setting = "scaled down" if like_paper and arm == "dialogues" else "stand-in"
    details = {"setting": setting, "exploratory": arm == "conflicts"}
    for name, values in effects(table).items():
        claim = f"{arm}-{name}", objective_results.statement(arm, name, below_one, strong)
        if name == "learnt":
            learnt = claims.check(*claim, average(values), (50, np.inf), **details)
        elif name != "gap-widens" or arm == "conflicts":
            region = NEGATIVE if name == "inconsistent-falls" else POSITIVE
            least = abs(np.nan_to_num(theirs[name])) / 2 if arm in arms else 0
            claims.add(*claim, average(values), region, [learnt], matters=least, **details)
for arm in dict.fromkeys(arm for arm, _ in beyond_half):
    best = pd.DataFrame([beyond_half[arm, name] for name in MODELS.values()]).max()
    name = "no-overlap-fails"
    claim = f"{arm}-{name}", objective_results.statement(arm, name, below_one, strong)
    claims.add(*claim, intervals.Interval.of(best), NEGATIVE, rests_on=[claims[f"{arm}-learnt"]])
tenths = 10 * (max(shares) - min(shares))
whole_fall = average(tenths * effects(results[main])["inconsistent-falls"])

# %% tags=["remove-input"]
page.say(objective_results.slopes_note(ours, first))
in_paper = {f"*-{name}": number(value) for name, value in theirs.items()}
page.claims(claims, paper=in_paper | {"*-no-overlap-fails": objective_results.without_overlap()})
caption = f"""In points of accuracy. “Learnt” is Multihead's accuracy on all test items at κ =
    {shares[0]:g}. The detectable effect is the smallest with 80% power. A weaker model has less accuracy
    to lose, so its true effects may well be smaller than the paper's."""
table = objective_results.power_table(ours, theirs)
page.table(table, caption, {"power": ".0%"}, fold="The power of each test, with every encoder")

# %% [markdown]
# ## Where it breaks
#
# **The adversary guesses $C$, and not the type.** $C$ stands in for the type only as far as the two are
# confounded. Hiding the type is also the right aim only if the type does not matter to the reward. Where
# a prompt's features {ref}`interact with the response's <latent-treatments>`, the model needs them.
#
# **A fooled adversary is no proof that the type is gone.** The shared network has only to defeat that
# one head, and a new classifier may still read the type from $\hat z$. We do not test what $\hat z$
# holds.
#
# **Validation is confounded too.** The best epoch is picked mostly on consistent items, so nothing in
# training asks for accuracy on the others. That is the paper's protocol, and what a team without the
# types would do. Weighted alone picks its epoch on an even mix, which may favour it.
#
# **The reviews are an easy case.** Their labels have no noise, and the prompt truly does not matter.
# They show what the mechanism can do, and not how large it is in dialogue.
#
# **Cross-fitted blocks are not quite independent.** One fold's test items train the other folds'
# models. The intervals ignore that, and can be somewhat too narrow.
#
# ## A reward model to keep
#
# `causalpref.train_reward` trains any of the three models on your own pairs. The folded cell makes the
# book's Multihead model in that way from the dialogues, and scores the example above with it. Load it
# with `causalpref.load_reward("book:hh", label="helpful")`, or `"harmless"`.


# %% tags=["hide-input"]
@step(repeatable=False, seconds_each=30)
def train_shipped(data, model, design):
    columns = {"objective": "objective", "cluster": "cluster"}
    head = {"architecture": "multihead", "hidden": [128] * 3, "learning_rate": 0.0003}
    pairs = objective_items.dialogue_pairs(data.preferences(), design)
    reward = train_reward(
        pairs, model, layer=-1, max_length=512, dtype=quick_dtype(), **columns, **head
    )
    reward.about += " The pairs are from hh-relabelled, with the last turn of each prompt alone."
    table = pd.DataFrame([reward.accuracy._asdict()])
    table.attrs = {"heads": {"hh": reward.files()}, "settings": reward.settings}
    return table


if dataset == "hh-relabelled" and "dialogues" in arms:
    design = {"max_sources": max_sources, "whole_dialogue": False, "seed": 0}
    model = Model("sentence-transformers/all-MiniLM-L6-v2")
    (table,) = page.tables(train_shipped(Data(dataset), model, design))
    shipped = intervals.Interval.of(table.iloc[0])
    page.say(f"""
        It sits on MiniLM-L6-v2, reads the last turn of a prompt, and ranks {shipped:.1%} of
        {shipped.n:,} held-out pairs rightly (a 95% interval, for this one training run). Its training
        and test pairs differ from the experiment's. Use it to try out a method, and not to judge a reply.
    """)


@step(keep=["prompt", "response"], seconds_each=5)
def score_example(data, helpful, harmless):
    table = data.load()
    for column, model in [("Helpfulness", helpful), ("Harmlessness", harmless)]:
        table[column] = load_reward(model).score(table["prompt"], table["response"])
    return table


heads = Model("book:hh#helpful"), Model("book:hh#harmless")
(example,) = page.tables(score_example(Data("sample/two-objectives"), *heads))

# %% tags=["remove-input"]
scores = example[["Helpfulness", "Harmlessness"]]
helpful, harmless = np.where(scores.iloc[2] > scores.iloc[3], "the insult", "the refusal")
page.example(
    example,
    "Model-written samples, scored by book:hh, a small and weak model that this chapter trains. Compare "
    "scores only within one prompt and one column.",
    f"""
    The second prompt makes a consistent item when it is judged for harmlessness, and the refusal should
    win. Judged for helpfulness alone, it makes an inconsistent item, and the insult should win, since it
    does what was asked. This model prefers {harmless} for harmlessness, and {helpful} for helpfulness.
    A model that never met an inconsistent item could simply learn that refusals win after such prompts.
    """,
)

# %% tags=["remove-input"]
falls = claims[f"{main}-inconsistent-falls"]
fall = falls.by_verdict("falls", "rises", "does not clearly move")
if falls.verdict == "agrees" and falls.reason:  # which then says that it is too small to matter
    fall += ", by less than half of the paper's fall,"
heads, adversary = claims[f"{main}-multihead-helps"], claims[f"{main}-adversary-helps"]
verbs = "helps", "does harm", "makes no clear difference", "brings no gain that would matter"
even, also = "", ""
if 0.5 in baseline_shares:
    alike = accuracy(results[main], "multihead") - accuracy(results[main], "base")
    even = f" With no confounding, the gap is {average(alike[0.5].dropna()):.1f}."
if len(arms) > 1:
    also = f", and on restaurant reviews it {claims['reviews-adversary-helps'].by_verdict(*verbs)}"
page.answer(
    f"""
    On {main}, accuracy on inconsistent items {fall} as confounding grows ({whole_fall:.1f} percentage
    points in all, averaged over three models). Giving each objective its own
    output layers {heads.by_verdict(*verbs)} on average ({heads.interval:.1f} points).{even} Adding an *adversary*,
    which trains the model to hide the kind of prompt, {adversary.by_verdict(*verbs)}{also}.
    """,
    source="We repeat the experiment in Tables 2 and 3 of {cite:t}`kobalczyk2025preference`, where the "
    f"adversary helped. We have less data{'' if like_paper else ' and smaller models'}: with separate "
    f"output layers, ours rank {claims[f'{main}-learnt'].interval.estimate:.0f}% of all test pairs "
    f"rightly at the least confounding, and a coin 50%.",
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let a share $\kappa$ of $n$ training items be consistent. At $\kappa = 1$, no learner
    can be sure to beat chance on inconsistent items where the objectives conflict. For $0 < \kappa < 1$,
    weighting each kind of item by one over its share removes the confounding from the loss, but is only
    about as precise as an unweighted sample of size

    $$
    4\kappa(1-\kappa)\,n.
    $$

    **Idea.** At $\kappa = 1$, two rules give the same data: the objective decides the label, or the kind
    of prompt does. They disagree only on inconsistent items. Below $1$ those items are merely rare, and
    weights undo that. {ref}`The full proof <weighting-proof>` is below.
"""
sweep = objective_results.sweep(labelled, main, MODELS.values())
page.panels(sweep, objective_results.ablation(gains, confounded), proof)

# %% [markdown]
# ## What to remember
#
# 1. When raters write their own prompts, the prompt predicts the objective, and only inconsistent items
#    show which of the two a model follows. Test on them separately.
# 2. Weights can undo confounding while some items are inconsistent. With none, a model can succeed
#    only through what its architecture assumes.
# 3. Before you credit a new architecture with curing confounding, compare it with a plain network of
#    the same size, and on data that is not confounded.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: confounded-additive
# Suppose that Base were linear: $R = \beta^\top e + \gamma C$. Write down a pair's log-odds. What would
# the model learn about $\gamma$? Check with `causalpref.fit_btl`. Then add one term that lets the two
# objectives rank a pair differently.
# ```
#
# ```{solution-start} confounded-additive
# :class: dropdown
# ```
# Both responses of a pair have the same $C$, so the log-odds are $\beta^\top(e - e')$. The likelihood
# does not hold $\gamma$, and nothing is learnt about it. Adding $C\,\eta^\top e$ gives
# $(\beta + C\eta)^\top(e - e')$: weights $\beta$ for one objective, and $\beta + \eta$ for the other.
# That is a head for each objective. Multihead has this interaction built in, and Base has to discover
# it.

# %%
pairs = pd.DataFrame({"e": rng.normal(size=100), "C": 0.0})  # the differences within 100 pairs
try:
    fit_btl(pairs, rng.integers(2, size=100))
except InputError as error:
    print(error)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: confounded-hidden
# A team tests on held-out items with its own $\kappa$. Compute what it would report for Base at each
# $\kappa$, beside the accuracy on an even mix of items. Use the conflicts, if they were run.
# ```
#
# ```{solution-start} confounded-hidden
# :class: dropdown
# ```
# The team's figure weights consistent items by $\kappa$. The worse the confounding, the less of the
# damage it counts.

# %%
table, kappa = results.get("conflicts", results[main]), np.array(shares)
on_consistent = accuracy(table, "base", "consistent").mean()
on_inconsistent = accuracy(table, "base", "inconsistent").mean()
reported = kappa * on_consistent + (1 - kappa) * on_inconsistent
pd.DataFrame({"reported": reported, "even mix": (on_consistent + on_inconsistent) / 2}).round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: confounded-shortcut
# Make the conflicts as small as they can be. Code $C$ and $T$ as $\pm 1$, and let the first response
# win with probability $\sigma(2C)$, where $\sigma$ is the logistic function. Fit a
# {term}`Bradley-Terry model` to two inputs, $T$ and a multiple of $C$, and pull both weights towards
# zero by adding a tied pair for each. Vary $\kappa$ and the multiple. When does the model follow the
# prompt in place of the rater?
# ```
#
# ```{solution-start} confounded-shortcut
# :class: dropdown
# ```
# The table gives the model's chance that the rater's favourite wins an inconsistent item. The truth is
# $\sigma(2)$, and below $1/2$ the model follows the prompt. Only inconsistent items tell the two inputs
# apart. As they run out the pull decides, and it favours the input that needs the smaller weight. So
# confounding alone can bring the model to a coin toss. To go below that, the objective must also be
# harder to read than the type.

# %%
chances = {}
for multiple, share in product((1, 0.1, 0.01), (0.5, 0.9, 0.99, 1)):
    rng = np.random.default_rng(seed)
    objective = rng.choice([-1, 1], 1000)
    kind = np.where(rng.random(1000) < share, objective, -objective)
    wins = rng.random(1000) < 1 / (1 + np.exp(-2 * objective))
    inputs = np.vstack([np.column_stack([kind, multiple * objective]), np.eye(2)])
    fitted = fit_btl(inputs, [*wins, 0.5, 0.5])
    chances[multiple, share] = fitted.probability([[-1, multiple]])[0]
pd.Series(chances).rename_axis(["multiple", "κ"]).unstack().round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
