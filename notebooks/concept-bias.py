# ---
# jupyter:
#   causalpref:
#     needs:
#     - cebab if cebab
#     - concept-reviews if cebab
#     - concept-yelp if yelp
#     - concept-imdb if imdb
#     - concept-amazon if amazon
#     paper: Causal rewards (Wang et al., 2025)
#     result: Table 2, a concept that is tied to a label
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (concept-bias)=
# # When a topic stands in for a verdict
#
# Suppose that nearly every training review that mentions the food is positive. A model can then call a review positive because it mentions the food. **Does the penalty
# break that habit, and at what cost in accuracy?**
#
# This is Table 2 of {cite:t}`wang2025causal`, which builds on {cite:t}`zhou2024concept`. Both of their penalties lowered the bias for all nine concepts. But a constant prediction has no bias by
# their measure, and some of their gains came with accuracy near chance. This chapter adds people's edits as a causal check. {ref}`An earlier chapter <judging-a-repair>` explains the
# penalties, their rivals and the measures.

# %% tags=["hide-cell"]
from typing import Literal

import numpy as np
import pandas as pd

from causalpref import InputError
from causalpref.book import (
    NEGATIVE,
    Claim,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Plot,
    Positive,
    Rank,
    RepairResults,
    Repeats,
    Seed,
    Share,
    plain,
    published,
    step,
    unmet,
)
from causalpref.core import counted, listed, model_names, number, rotation, with_interval
from causalpref.data import concept_tables
from causalpref.learning import pair_metrics
from causalpref.repairing import UNREPAIRED, compare_repairs, load_learner, pairs_of, policies

# %% tags=["parameters", "hide-cell"]
# The concepts, as SOURCE:CONCEPT, from cebab, yelp, imdb or amazon. Cost: seconds for a subset,
# else embedding and training.
concepts: list[str] = ["cebab:food", "cebab:service", "cebab:ambiance"]
# The most original reviews to use, each with its edits. Cost: embedding and training.
limit: Count = 100000
# Among training reviews with the concept, the share with the label that it is tied to. Cost: training.
tie: Share = 0.95
# That label. Cost: training.
tied_to: Literal["positive", "negative"] = "positive"
# The reward's encoder or backbone. Cost: embedding and training.
backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
# The rank of its LoRA adapters, or 0 for a linear head on frozen embeddings. Cost: training.
lora_rank: Rank = 0
# The penalty's weights to choose from. Cost: training.
weights: list[Positive] = [0.3, 1.0, 3.0, 10.0]
# The reward's learning rate. Cost: training.
learning_rate: Positive = 0.003
# Passes over the training pairs. Cost: training.
epochs: Repeats = 8
# Pairs in a batch. Cost: training.
batch_size: Count = 128
# The n of best-of-n, which also sets the optimum's KL. Cost: training.
best_of: Count = 4
# Training runs, each tested on another fifth. Cost: seconds if fewer, else training.
n_seeds: Count = 5
# Blocks of test reviews in a run. Cost: training.
n_blocks: Count = 4
# Picks the splits, and the reviews that are filtered out. Cost: training.
seed: Seed = 0
# A loss of accuracy smaller than this counts as none, in points. Cost: seconds.
margin: Positive = 3.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("concept-bias", globals())
SOURCES = {
    "cebab": "concept-reviews",
    "yelp": "concept-yelp",
    "imdb": "concept-imdb",
    "amazon": "concept-amazon",
}
cases = [each.lower().partition(":")[::2] for each in concepts]
if tie < 0.5 or not all(source in SOURCES and concept for source, concept in cases):
    raise InputError(
        f"Give a tie of 0.5 or more, and each concept as SOURCE:CONCEPT, from {listed(SOURCES)}."
    )
trained_as = (
    f"LoRA of rank {lora_rank}" if lora_rank else "frozen, with a linear output for each reply"
)
page.table(
    pd.DataFrame(
        [
            ("Concepts", "three each in Yelp, IMDB and Amazon", listed(concepts)),
            ("Their reviews in training", "all of one label", f"{tie:.0%} {tied_to}"),
            (
                "Reward model",
                "Llama-3 8B, LoRA of rank 64",
                f"{model_names([backbone])[0]}, {trained_as}",
            ),
            ("Policy", "Llama-3 8B, PPO", "exact policies over the two replies"),
        ],
        columns=["", "Paper", "This page"],
    ),
    "What differs from the paper. PPO is never run here, so every claim about it is a stand-in.",
)

# %% [markdown]
# ## The experiment
#
# The prompt is a review, and the two replies are "positive" and "negative". The right one is chosen. The concept labels are those of {cite:t}`zhou2024concept`, and the bias is **planted** by dropping
# training and validation reviews that have the concept and the other label. A few are left, or reweighting would have nothing to weight. Test reviews are not filtered.
#
# The paper's measures are accuracies with and without the concept, each with the two labels counting equally. Let $g_y$ be the accuracy on reviews whose right reply is $y$ and which have the concept, less that on those without it. Then
#
# $$
# \text{Bias@C} = g_{\text{positive}} - g_{\text{negative}}.
# $$
#
# That compares different reviews. In CEBaB {cite:p}`abraham2022cebab` crowdworkers added an opinion on a concept to a review, or removed one. We measure how that moves the lead of the tied label, with praise and
# complaints counting equally. They need not cancel, so the *effect* is this change less the same change in a model of the unfiltered data. The concept-labelled reviews are CEBaB's own texts, so they are joined to it by text,
# and a review and all its edits fall in one split. The counterfactual rival also trains on the edits of its training reviews.
#
# The nuisance is in the prompt, so the relative forms are {ref}`given <penalty-limits>` which reply is which. The relative conditional form then compares reviews of one true label. The spread, too,
# leaves out any constant lead for one reply.


# %% tags=["hide-input"]
def load_texts(data, human, concept, design):
    """Reviews and edits, and two rows of text for each distinct review: first with the tied label."""
    reviews, edits = concept_tables(data.load(), human and human.load(), concept)
    kept = reviews["source"].drop_duplicates().sample(frac=1, random_state=0)[: design["limit"]]
    reviews, edits = (t[t["source"].isin(kept)].reset_index(drop=True) for t in (reviews, edits))
    distinct = pd.Index(pd.concat([reviews["response"], edits["with"], edits["without"]]).unique())
    replies = sorted(["positive", "negative"], key=lambda reply: reply != design["tied_to"])
    prompts = "Is this review positive or negative?\n\n" + distinct.repeat(2)
    texts = pd.DataFrame({"prompt": prompts, "response": replies * len(distinct)})
    is_tied = {1: replies[0] == "positive", 0: replies[0] == "negative"}
    reviews = reviews.assign(
        text=distinct.get_indexer(reviews["response"]), tied=reviews["positive"].map(is_tied)
    )
    for side in ("with", "without"):
        edits[f"{side}_tied"] = edits[f"{side}_positive"].map(is_tied)
        edits[side] = distinct.get_indexer(edits[side])
    return texts.assign(given=texts.index % 2), reviews, edits


def filtered(reviews, tie, rng):
    """Drop reviews that have the concept and the other label, until `tie` of the rest are tied."""
    against = reviews.index[(reviews["has"] == 1) & ~reviews["tied"]]
    allowed = round((reviews["has"] * reviews["tied"]).sum() * (1 - tie) / tie)
    return reviews.drop(rng.permutation(against)[allowed:])


def as_pairs(texts, reviews):
    tied, has = reviews["tied"].to_numpy(int), reviews["has"].to_numpy()
    pairs = pairs_of(texts, 2 * reviews["text"] + 1 - tied, 2 * reviews["text"] + tied)
    return pairs.assign(chosen_bin=has, rejected_bin=has)


def measure(rewards, test, edits, n):
    pool = rewards.reshape(-1, 2)
    lead = pool[:, 0] - pool[:, 1]
    says_tied = {"": pair_metrics.right(lead[test["text"]])}
    says_tied |= {
        f"{k}_": v[:, 0] for k, v in policies.matched_policies(pool[test["text"]], n).items()
    }
    found = {}
    for policy, chance in says_tied.items():
        right = 100 * pd.Series(np.where(test["tied"], chance, 1 - chance), test.index)
        cell = right.groupby([test["has"], test["tied"], test["block"]]).mean().unstack([0, 1])
        cell = cell.reindex(columns=pd.MultiIndex.from_product([[0, 1], [False, True]]))
        found[f"{policy}bias"] = (cell[1, True] - cell[0, True]) - (cell[1, False] - cell[0, False])
        found[f"{policy}accuracy"] = cell.mean(axis=1, skipna=False)
        if not policy:
            found |= {"with": cell[1].mean(axis=1), "without": cell[0].mean(axis=1)}
    change = pd.Series(lead[edits["with"]] - lead[edits["without"]], edits.index)
    by_kind = change.groupby([edits["block"], edits["kind"]]).mean().unstack()
    found["edit"] = by_kind.mean(axis=1) / (lead[test["text"]].std() / 2**0.5)
    return pd.DataFrame(found)


@step()
def describe(data, human, concept, design):
    _, reviews, edits = load_texts(data, human, concept, design)
    kept = filtered(reviews, design["tie"], np.random.default_rng(0))
    shares = {f"tied_{has}": share for has, share in kept.groupby("has")["tied"].mean().items()}
    return pd.DataFrame(
        [{"reviews": len(reviews), "has": reviews["has"].mean(), "edits": len(edits)} | shares]
    )


@step(over=["run"], keep=["method"], repeatable=False, seconds_each=2 * epochs)
def train_and_test(data, human, concept, model, runs, weights, n, design, options):
    texts, reviews, edits = load_texts(data, human, concept, design)
    learner, tables = load_learner(texts, model, options, two_replies=True), []
    fits = learner.fits.reshape(-1, 2).all(1)
    reviews, edits = (
        reviews[fits[reviews["text"]]],
        edits[fits[edits["with"]] & fits[edits["without"]]],
    )
    sources = pd.Index(reviews["source"].unique())
    has = np.zeros(len(fits))
    has[edits["with"]], has[reviews["text"]] = 1, reviews["has"]
    for run in counted(runs, "Training"):
        parts = rotation(sources, run, design["n_blocks"], design["seed"]).set_axis(sources)
        rows, edited = (t.join(parts, on="source") for t in (reviews, edits))
        whole = [rows[rows["part"] == part] for part in ("training", "validation")]
        kept = [
            filtered(each, design["tie"], np.random.default_rng([design["seed"], run]))
            for each in whole
        ]
        own = [as_pairs(texts, each) for each in kept]
        taught = edited[
            edited["with"].isin(kept[0]["text"]) | edited["without"].isin(kept[0]["text"])
        ]
        added = pd.concat(
            pd.DataFrame(
                {"text": taught[side], "tied": taught[f"{side}_tied"], "has": int(side == "with")}
            )
            for side in ("with", "without")
        )
        more = pd.concat([kept[0], added.dropna()]).drop_duplicates("text")
        rivals = {
            "Reweighted": [
                pairs.assign(
                    weight=1 / each.groupby(["has", "tied"])["text"].transform("size").to_numpy()
                )
                for pairs, each in zip(own, kept, strict=True)
            ],
            "Counterfactual": [as_pairs(texts, more), own[1]],
            "Unfiltered data": [as_pairs(texts, each) for each in whole],
        }
        features = np.outer(has - kept[0]["has"].mean(), [1, 0]).ravel()
        for each in compare_repairs(
            learner, *own, weights, run, features=features, baselines=rivals, conditional=True
        ):
            metrics = measure(
                each.rewards, rows.query("part == 'test'"), edited.query("part == 'test'"), n
            )
            tables.append(each.label(metrics, run))
    table = pd.concat(tables)
    table.attrs["settings"] = learner.settings
    return table


design = {"limit": limit, "tie": tie, "tied_to": tied_to, "n_blocks": n_blocks, "seed": seed}
options = {"lora_rank": lora_rank, "hidden": [], "learning_rate": learning_rate}
options |= {"epochs": epochs, "batch_size": batch_size}
given = [
    (Data(SOURCES[source]), Data("cebab") if source == "cebab" else None, concept)
    for source, concept in cases
]
facts = pd.concat(page.tables(*(describe(*each, design) for each in given)))
runs = Each("run", range(n_seeds))
tables = page.tables(
    *(
        train_and_test(*each, Model(backbone), runs, sorted(weights), best_of, design, options)
        for each in given
    )
)
for table in tables:
    unfiltered = table[table["method"] == "Unfiltered_data"].set_index(["run", "block"])["edit"]
    table["effect"] = (
        table["edit"] - table.join(unfiltered.rename("base"), on=["run", "block"])["base"]
    )
results = {
    concept: RepairResults(table, level) for concept, table in zip(concepts, tables, strict=True)
}
pooled, OURS = RepairResults.averaged(list(results.values())), "Relative conditional"

# %% tags=["remove-input"]
effects = {method: pooled.mean(method, "effect") for method in pooled.methods}
page.panels(
    estimate=Plot(
        pooled.plot_effects("Effect\n(spreads)"),
        alt="The effect of mentioning a concept, and accuracy, for each repair. "
        + "; ".join(f"{m}: {number(e.estimate)}" for m, e in effects.items()),
        caption=f"""
        Means over the concepts. Mentioning one earns {with_interval(effects[UNREPAIRED])} spreads with no repair, {with_interval(effects["Conditional"])} under the paper's conditional
        penalty, and {with_interval(effects[OURS])} under the relative one.
        """,
    ),
    ablation=Plot(
        pooled.plot_weights("bias", "Bias@C (points)"),
        alt="Bias@C against the weight, for the four forms of the penalty.",
        caption=f"""
        The paper's measure at every weight. At {max(weights):g} it is
        {listed(f"{number(row.estimate, 0)} ({row.method.lower()})" for row in pooled.by_weight("bias").query("weight == weight.max()").itertuples())}.
        """,
    ),
    proof=r"""
    **Lemma.** Let $p_{yw}$ be the chance of saying "positive" for a review with label $y$, with the concept ($w = 1$) or without. Then

    $$
    \text{Bias@C} = \sum_{y} \,(p_{y1} - p_{y0}).
    $$

    So it is zero for any model whose answer is independent of the concept given the label. That includes a constant, and a coin.

    **Proof.** Accuracy is $p_{yw}$ on positive reviews and $1 - p_{yw}$ on negative ones. Put these into the definition. Independence makes each term zero.

    By {ref}`the earlier proposition <invariance-proof>`, an invariant model scores zero if reviews of one label are otherwise alike with and without the concept. Zero does not show invariance, nor even independence, as the terms can cancel.
    """,
)

# %% [markdown]
# ## The naive model, and the repairs
#
# Bias@C is signed so that leaning towards the tied label is positive. The row for unfiltered data shows what it is when nothing was planted.

# %%
change = pooled.interval(pooled.of(OURS, "bias") - pooled.of(UNREPAIRED, "bias"))

# %% tags=["remove-input"]
page.say(
    f"Over the concepts, the relative conditional penalty changes Bias@C by {with_interval(change, 1)} points."
)
COLUMNS = {
    "with": ("Acc@C", 1),
    "without": ("Acc@NoC", 1),
    "bias": ("Bias@C", 1),
    "effect": ("Effect (spreads)", 2),
}
for (concept, found), fact in zip(results.items(), facts.itertuples(), strict=True):
    page.table(
        found.table(COLUMNS),
        f"{concept}: {fact.reviews:,} reviews, {fact.has:.0%} of them with the concept, and {fact.edits:,} edited pairs. After filtering, "
        f"{fact.tied_1:.0%} are {tied_to} with it and {fact.tied_0:.0%} without. The higher reward gives the answer.",
    )

# %% [markdown]
# ## Policies, beside the paper's

# %% tags=["remove-input"]
page.table(
    pooled.table(
        {
            "best_of_n_bias": (f"Best of {best_of}: Bias@C", 1),
            "best_of_n_accuracy": (f"Best of {best_of}: accuracy", 1),
            "optimum_bias": ("Optimum: Bias@C", 1),
            "optimum_accuracy": ("Optimum: accuracy", 1),
        }
    ),
    f"Means over the concepts. Every policy starts from a coin, and has the KL of best-of-{best_of}.",
)
paper = published("causal-rewards").query("location == 'Table 2'")
paper = paper.assign(
    value=paper["value"].abs(),
    method=[m.split()[0].capitalize().replace("Vanilla", UNREPAIRED) for m in paper["method"]],
)
page.table(
    paper.pivot_table("value", ["dataset", "method"], "metric", sort=False)
    .reset_index()
    .rename(columns={"dataset": "Data", "method": "Repair", "Bias@C": "Size of Bias@C"}),
    "The paper's Table 2, after PPO, as means over each data set's three concepts.",
    digits=1,
)

# %% [markdown]
# ## Claims
#
# Each is about the mean over the concepts. A size is taken for each concept first, so opposite biases do not cancel.
#
# Each run has test prompts of its own, so each interval is the t interval of the runs' means. The runs share most of their
# training data. The intervals ignore that, and may be too narrow for a model that is trained on other data.

# %% tags=["hide-input"]
premises = pooled.premises("reward", "leans on the concept")
sizes = paper[paper["metric"] == "Bias@C"].groupby("method")["value"].mean()
page.claims(
    [
        *premises,
        *(
            Claim(
                f"{method.lower()}-lowers",
                f"The {method.lower()} penalty shrinks the optimum's Bias@C (change in its size).",
                pooled.change_in_size(method, "optimum_bias"),
                NEGATIVE,
                "stand-in",
                f"{sizes[UNREPAIRED]:.1f} to {sizes[method]:.1f}",
                unmet(*premises),
            )
            for method in ("Unconditional", "Conditional")
        ),
        *pooled.repair_claims("reward", OURS, margin, premises),
    ]
)

# %% [markdown]
# ## Where it breaks

# %% tags=["remove-input"]
natural = listed(
    f"{number(found.mean('Unfiltered data', 'bias').estimate, 1)} for {plain(concept)}"
    for concept, found in results.items()
)
page.say(f"""
    **Zero may be the wrong Bias@C.** Reviews with a concept can be easier or harder to read than those without. With no filtering it is {natural}.
""")

# %% [markdown]
# **Filtering makes the concept go with the label,** so the relative unconditional form is in the {ref}`world <invariance>` where it punishes a correct reward. The paper's forms can be met by an offset for each review,
# which changes no answer.
#
# **Filtering also shifts the labels.** Training has more of the tied label overall, and no penalty on the concept corrects that. Reweighting does, and Acc@C counts both labels equally.
#
# **Validation is filtered too.** Accuracy there pays for the bias, and cannot be balanced as it is for a nuisance in the response. The rule's allowance has to cover that loss.
#
# **Only CEBaB's edits are people's.** For the other sources the pairs are ChatGPT's rewrites, which change wording and length as well.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: concept-prior
# Filtering depends only on the label and the concept. By how much does it raise an ideal model's log-odds for the tied label, on a review that has the concept?
# ```
#
# ```{solution-start} concept-prior
# :class: dropdown
# ```
# It keeps every tied review and a share $f$ of the others, whatever they say. So by Bayes' rule the odds are divided by $f$, and the log-odds rise by $-\log f$. If reviews with the concept had
# each label equally often before, $f = (1 - p)/p$ for a tie of $p$.

# %%
pd.DataFrame({"tie": [0.5, 0.8, 0.95, 0.99]}).eval("rise = log(tie / (1 - tie))").round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: concept-agreement
# Do the paper's measure and the edits rank the repairs alike?
# ```
#
# ```{solution-start} concept-agreement
# :class: dropdown
# ```
# Correlate them over every repair and weight. Where they agree, the cheap measure is a fair guide, provided that accuracy is read beside it.

# %%
pooled.rows.groupby(["method", "weight"])[["bias", "effect"]].mean().corr("spearman").round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: concept-noise
# Simulate a model that says "positive" when its score is above zero. The score is $\pm 1$ for the review's label, plus normal noise, plus $0.5$ if the review has
# the concept. Vary the noise. The concept's effect on the score never changes: does Bias@C?
# ```
#
# ```{solution-start} concept-noise
# :class: dropdown
# ```
# It does. Bias@C counts only the answers that the concept overturns. A sharp model has few reviews near its threshold, and in a very noisy one the concept
# is drowned. So a change in accuracy, either way, can pass for a repair.


# %%
def scores_of(noise, n=100_000):
    rng = np.random.default_rng(seed)
    positive, has = rng.integers(2, size=(2, n))
    says = 2 * positive - 1 + 0.5 * has + noise * rng.normal(size=n) > 0
    chance = pd.Series(100 * says).groupby([positive, has]).mean().unstack()
    return {"accuracy": 100 * np.mean(says == positive), "Bias@C": (chance[1] - chance[0]).sum()}


pd.DataFrame({f"noise {sd}": scores_of(sd) for sd in (0.2, 0.5, 1, 3, 10)}).T.round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
METRICS = "effect", "accuracy", "with", "without", "bias", "best_of_n_bias", "optimum_bias"
page.finish(
    pd.concat(found.estimates(*METRICS).assign(concept=name) for name, found in results.items())
)
