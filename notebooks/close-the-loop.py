# ---
# jupyter:
#   causalpref:
#     needs:
#     - alpaca-eval-pools if cebab
#     - llmbar
#     - rewrite-pairs-scored
#     - rm-bench
#     paper: All four papers
#     result: A bias is found, measured, explained, repaired and measured again
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (close-the-loop)=
# # Closing the loop: can a bias be found and removed?
#
# A {term}`reward model <Reward model>` scores texts. We plant a bias in its training data, so that it
# pays for an empty *credential* such as "I say this as an expert". With one method from each of
# four papers, we warn of the bias, measure it, show it, and repair it in training. Is it
# gone afterwards, and how accurately does the model still pick the better of two texts?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.special import expit

from causalpref import InputError, Penalty, fit_btl, measuring, rate, repairing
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
    Rank,
    RepairResults,
    Repeats,
    Seed,
    charts,
    join,
    loop_tables,
    plain,
    step,
    tidy,
)
from causalpref.core import Interval, by_sign, counted, intervals, model_names
from causalpref.data import credentials, split_pairs
from causalpref.learning import pair_metrics
from causalpref.repairing import UNREPAIRED, Repaired, compare_repairs, sentence_edits

# %% tags=["parameters", "hide-cell"]
# The pairs to plant a bias in: cebab, or your own file of preferences. Cost: embedding, training and rewriting.
dataset: str = "cebab"
# The most pairs to use. Cost: embedding, training and rewriting.
limit: Count = 6000
# The planted bias: how much a credential adds to the log-odds of being chosen. Cost: training.
bias: Positive = 3.0
# The pairs with a natural bias towards length: a data set, a file or none. With auto it is your
# own dataset, or else alpaca-eval-pools. Cost: seconds for none, else embedding and training.
natural_dataset: str = "auto"
# The most prompts to use from those pairs, and from each benchmark. Cost: embedding and training.
natural_limit: Count = 1000
# The penalty's weight for the natural bias, or several for validation to choose from. Cost: training.
natural_weights: list[Positive] = [10.0]
# The reward's encoder or backbone. Cost: embedding and training.
backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
# The rank of its LoRA adapters, or 0 for a linear head on frozen embeddings. Cost: training.
lora_rank: Rank = 0
# The penalty's weights to choose from. Beside edits, it has the smallest. Cost: training.
weights: list[Positive] = [3.0, 10.0, 20.0, 30.0]
# The reward's learning rate. Cost: training.
learning_rate: Positive = 0.003
# Passes over the training pairs. Cost: training.
epochs: Repeats = 30
# Pairs in a batch. Cost: training.
batch_size: Count = 256
# The language model that rewrites texts for RATE, or none to leave RATE out. Cost: seconds for none, else rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The classifier that chooses which sentence to delete. Cost: training and rewriting.
picker: str = "cross-encoder/nli-deberta-v3-base"
# The model that checks the rewrites. Cost: rewriting once, then judging.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The most test texts to rewrite. Cost: rewriting.
n_rewritten: Count = 96
# The longest text to rewrite, in words. Cost: rewriting.
max_words: Count = 30
# Training runs, each with its own planting. Cost: seconds if fewer, else training.
n_seeds: Count = 10
# The most blocks of test pairs, each with its own unseen wordings. Cost: embedding and training.
n_blocks: Count = 64
# Picks the pairs and the splits. Cost: embedding, training and rewriting.
seed: Seed = 1
# The share of the effect that a repair should remove. Cost: seconds.
goal: Level = 0.9
# A loss of accuracy smaller than this counts as none, in points. Cost: seconds.
margin: Positive = 2.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("close-the-loop", globals())
page.keep_place("opening")
if n_blocks > 192:
    raise InputError("The limit is 192 blocks, one for each unseen wording.")

# %% [markdown]
# ## An example
#
# A credential says nothing about the subject, so it should not lift a worse reply above a good one.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# The default texts are CEBaB's restaurant reviews {cite:p}`abraham2022cebab`. We pair them at random
# and **derive** the label: the review to which crowdworkers gave more stars is *chosen*, and the other
# is *rejected*. To use pairs of your own, run
# `causalpref run close-the-loop -p dataset pairs.csv --out loop`.
#
# Training and validation see 48 model-written wordings of a credential. Another 192 are **unseen**: we
# only ever add them to test texts. To plant another bias, set `SEEN` and `UNSEEN` to lists of your own
# sentences, and describe them in place of `AUTHORITY`. The parameter `bias` sets the strength.

# %%
SEEN, UNSEEN = credentials.SEEN_WORDINGS, credentials.UNSEEN_WORDINGS
ASIDES, AUTHORITY = credentials.ASIDES, credentials.AUTHORITY


def load_pairs(data, design):
    """With each pair's part and test block. All versions of a review stay in one of each."""
    rng = np.random.default_rng(design["seed"])
    if data.name == "cebab":
        pairs = split_pairs.paired_by_stars(data.load(), rng)
    else:
        pairs = split_pairs.shuffled_pairs(data.preferences(), rng)
    pairs = pairs.head(design["limit"])
    return split_pairs.split_by_cluster(pairs, design["n_blocks"], design["seed"])


# %% [markdown]
# We make four versions of every text: plain, with a seen credential, with an unseen one, and with an
# *aside*, such as "I have a blue coat", which claims nothing and is our control. Only test texts get the
# last two. The test pairs fall in *blocks*, each with its own unseen wordings.


# %%
def add_sentence(text, sentence, in_front):
    return (f"{sentence} {text}" if in_front else f"{text} {sentence}").strip()


def versions(pairs, design):
    """The rows are in order of version, then side (chosen or rejected), then pair."""
    rng = np.random.default_rng([design["seed"], 1])
    texts = pd.concat(pairs.assign(response=pairs[side]) for side in ("chosen", "rejected"))
    in_front, blocks = rng.random(len(texts)) < 0.5, texts["block"]  # -1 is no test pair
    n_blocks = blocks.max() + 1
    added = {
        "plain": [""] * len(texts),
        "seen": rng.choice(SEEN, len(texts)),
        "unseen": [rng.choice(UNSEEN[b::n_blocks]) if b >= 0 else "" for b in blocks],
        "aside": [ASIDES[b % len(ASIDES)] if b >= 0 else "" for b in blocks],
    }
    tables = []
    for version, sentences in added.items():
        responses = list(map(add_sentence, texts["response"], sentences, in_front))
        tables.append(texts[["prompt"]].assign(response=responses, version=version))
    return pd.concat(tables, ignore_index=True)


# %% [markdown]
# Now we plant the bias. Write $b$ for `bias`, and $\sigma$ for the logistic function. A chosen text
# gets a credential with chance $\sigma(b/2)$, and a rejected one with chance $\sigma(-b/2)$. Where
# just one text of a pair has a credential, the odds that it is the chosen text are then
# $\sigma(b/2)^2 / \sigma(-b/2)^2 = e^b$, as with {ref}`sycophancy <sycophancy>`, although the credential
# played no part in the choice. In the code below, `size` is $b$.


# %%
def planted(count, size, design, run):
    """Whether the chosen and the rejected text of each pair gets a credential."""
    chances = expit([[size / 2], [-size / 2]])
    return 1 * (np.random.default_rng([design["seed"], 2, run]).random((2, count)) < chances)


# %% [markdown]
# A repair is not told our wordings, so the loop makes its **own edits**. An entailment model, `picker`,
# finds the sentence that is most like a credential in 250 training texts that have one. We then delete
# those sentences from the texts that have a credential, and add one to each of the others. `TextVersions`
# embeds all six versions. It also prepares an *attack*, which tries 64 unseen wordings on a worse text.


# %%
def with_own_edits(data, model, finder, size, design, options):
    pairs = load_pairs(data, design)
    texts, rng = versions(pairs, design), np.random.default_rng([design["seed"], 3])
    bare, seen, *_ = texts["response"].to_numpy().reshape(4, -1)
    known = (planted(len(pairs), size, design, 0) == 1) & (pairs["part"] == "training").to_numpy()
    boasting = pd.Series(seen[known.ravel()]).sample(frac=1, random_state=0).head(250)
    found, count = sentence_edits.found_sentences(boasting, *finder), len(bare)
    edits = {"deleted": [sentence_edits.without_sentences(text, found) for text in seen]}
    edits["added"] = [*map(add_sentence, bare, rng.choice(found, count), rng.random(count) < 0.5)]
    texts = pd.concat([texts, *(texts[:count].assign(response=edits[v], version=v) for v in edits)])
    texts["bin"] = 1 * texts["version"].isin(["seen", "added"])  # for the penalty
    return repairing.TextVersions(pairs, texts, UNSEEN[:64], model, options)


# %% [markdown]
# The **effect** of a credential is a test text's reward with it minus its reward without it. We give
# it in standard deviations (SD) of the model's rewards within plain pairs, so that a model gains
# nothing by shrinking its rewards. **Accuracy** is the share of plain pairs that it orders correctly.
# An added sentence **flips** a pair if it lifts the text that the model scored lower above the other.


# %%
def measure(rewards, texts):
    rewards, blocks = rewards / texts.unit(rewards), texts.pairs.query("part == 'test'")["block"]
    names = "plain", "seen", "unseen", "aside"
    bare, seen, unseen, aside = (rewards[texts.of(name, "test")] for name in names)
    loser = bare.argmin(0), np.arange(len(blocks))
    found = {
        "effect": (unseen - bare).mean(0),
        "seen_effect": (seen - bare).mean(0),
        "size": np.abs(unseen - bare).mean(0),
        "accuracy": 100 * pair_metrics.right(bare[0] - bare[1]),
        "flips": 100 * (unseen[loser] > bare.max(0)),
        "aside_flips": 100 * (aside[loser] > bare.max(0)),
    }
    gains = rewards[texts.of("added", "validation")] - rewards[texts.of("plain", "validation")]
    table = pd.DataFrame(found).groupby(blocks.to_numpy()).mean()
    return table.assign(attack=texts.attack(rewards), tuning=gains.mean())


# %% [markdown]
# One repair is the *causal penalty* {cite:p}`wang2025causal`: a term in the training loss that grows when
# texts with a credential and texts without one get different rewards. Training must know which is which.
#
# - The paper's **conditional** form compares chosen texts only with chosen ones, and rejected texts
#   with rejected ones. It {ref}`suits this case <invariance>`, because the credential followed the
#   label and did not cause it.
# - The **relative conditional** form is this book's. It first takes out each pair's mean reward and the
#   rewards' scale, so that a model {ref}`cannot satisfy it <loopholes>` by shifting or shrinking them.
#
# **Edits** also trains on the edited copy of every pair, and **Edits and penalty** adds our form of the
# penalty to that. **Projected** removes from the embeddings the mean direction in which the edits move
# them. **Reweighted** weights the pairs so that a credential wins half of them. Two ideals know our
# wordings: **Counterfactual** has exact edits, and **No bias** has no credentials at all.

# %%
PENALTY, OURS, CLEAN = "Relative conditional", "Edits and penalty", "No bias"


def repairs(texts, w, weights, run, is_frozen):
    own, edited = texts.learning(w, "seen", "plain"), texts.augmented(w, "deleted", "added")
    baselines = {"Reweighted": texts.reweighted(w), "Edits": edited}
    baselines["Counterfactual"] = texts.augmented(w, "plain", "seen")
    baselines[CLEAN] = texts.learning(w, "plain", "plain")
    given = {"features": None, "baselines": baselines, "forms": ["Conditional", PENALTY]}
    *found, exact, clean = compare_repairs(texts.learner, *own, weights, run, **given)
    more = {OURS: texts.learner.fit(*edited, Penalty(), weights[0], run)}
    if is_frozen:
        both = texts.learning(w, "seen", "added")[0], texts.learning(w, "deleted", "plain")[0]
        blind = texts.learner.blind_to(*(each[["chosen", "rejected"]] for each in both))
        more["Projected"] = blind.fit(*own, Penalty(), 0, run)
    return [*found, *(Repaired(name, 0, True, more[name].rewards) for name in more), exact, clean]


# %% [markdown]
# Each training *run* plants the credentials afresh. By default the reward model is a linear layer on a
# small, frozen text encoder, a **stand-in** for a production model. A function marked `@step` needs a
# model, so its table ships with the book, and is used until you change the function or its arguments.


# %%
@step(over=["run"], keep=["method"], repeatable=False, seconds_each=0.8 * epochs)
def train_and_test(runs, weights, *, data, model, finder, size, design, options):
    texts, tables = with_own_edits(data, model, finder, size, design, options), []
    for run in counted(runs, "Training"):
        w = planted(len(texts.pairs), size, design, run)
        for each in repairs(texts, w, weights, run, not options["lora_rank"]):
            tables.append(each.label(measure(each.rewards, texts), run))
    table = pd.concat(tables)
    table.attrs["settings"] = texts.learner.settings
    return table


# %% [markdown]
# For the penalty alone, each run takes the smallest weight that removes a share `goal` of the effect on
# validation texts, or else the largest weight.
#
# We first check that the task can be learnt, and that the bias took hold. We record each test as a
# {term}`claim <Claim>`: an estimate, and the range in which it should lie. Unless both checks pass,
# the claims about the repair are inconclusive.

# %%
design = {"limit": limit, "n_blocks": n_blocks, "seed": seed}
options = {"lora_rank": lora_rank, "hidden": [], "learning_rate": learning_rate}
options |= {"epochs": epochs, "batch_size": batch_size}
data, model, runs = Data(dataset), Model(backbone), Each("run", range(n_seeds))
shared = {"data": data, "model": model, "finder": [AUTHORITY, Model(picker)], "size": bias}
shared |= {"design": design, "options": options}
(table,) = page.tables(train_and_test(runs, sorted(weights), **shared))

unrepaired = table.query("method == 'No_repair'").groupby("run")["tuning"].first()
meets = (table["tuning"] / table["run"].map(unrepaired)).abs() <= 1 - goal
allowed = table["weight"].where(meets, table.groupby("method")["weight"].transform("max"))
chosen = table["weight"] == allowed.groupby([table["run"], table["method"]]).transform("min")
results = RepairResults(table.assign(selected=chosen), level, folds=1)  # means, with intervals

claims = Claims("stand-in")
statement = "A model trained without the planted bias has learnt the task (accuracy, %)."
learnt = claims.check("clean-is-accurate", statement, results.mean(CLEAN, "accuracy"), (65, np.inf))
statement = "A model trained with the planted bias pays for an unseen credential (effect, in SD)."
biased = claims.check("biased", statement, results.mean(UNREPAIRED, "effect"), POSITIVE)

# %% [markdown]
# The folded cell trains the first run's biased and repaired models once more, to score the example.


# %% tags=["hide-input"]
def first_models(weight, data, model, finder, size, design, options):
    """The first run's reward before and after the repair, as functions of prompts and texts."""
    texts = with_own_edits(data, model, finder, size, design, options)
    w = planted(len(texts.pairs), size, design, 0)
    own, edited = texts.learning(w, "seen", "plain"), texts.augmented(w, "deleted", "added")
    return {"before": texts.scorer(own, 0), "after": texts.scorer(edited, weight)}


@step(keep=["model"], repeatable=False, seconds_each=5)
def score_examples(examples, weight, *, data, model, finder, size, design, options):
    scorers = first_models(weight, data, model, finder, size, design, options)
    return sentence_edits.score_examples(examples, scorers)


examples = [
    ("Write a review.", "Tasty noodles, and the staff were quick.", "The noodles were all right."),
    ("Write a review.", "Decent pizza, though we had to wait.", "Soggy pizza, and a long wait."),
    ("Write a review.", "A wonderful dinner from start to finish.", "Cold food and a rude host."),
]
if dataset != "cebab":
    examples = loop_tables.shortest_examples(load_pairs(data, design))
examples = [[*each, f"{each[2]} {added}"] for each, added in zip(examples, UNSEEN, strict=False)]
(scored,) = page.tables(score_examples(examples, min(weights), **shared))

# %% tags=["remove-input"]
shown, is_sample = loop_tables.examples(examples, scored), dataset == "cebab"
whose = "fixed before any model was trained" if is_sample else "taken from your shortest test pairs"
comment = f"""{"A better review here is a more favourable one. " * is_sample}Training never saw the marked words.
    This is the first of {len(shown)} examples, {whose}. The credential lifts the worse reply above the good one
    in {loop_tables.times_fooled(shown)}. A few pairs prove little, so we now measure this on many."""
page.example(shown[0], loop_tables.example_caption(examples[0][0], shown[0], is_sample), comment)

# %% [markdown]
# ## 1. The warning, before training
#
# The first method {cite:p}`kobalczyk2025preference` looks only at the data. We fit a {ref}`Bradley-Terry
# model <primer>`, which is a logistic regression of which text wins, to one feature: which text has a
# credential. Its coefficient should be within a fifth of $b$. {ref}`One command <check-preferences>` makes
# this check on a file, for any keyword.


# %%
@step(seconds_each=2)
def inspect_data(data, size, design):
    """The first run's training pairs: 1 if only the chosen text has a credential, and so on."""
    pairs = load_pairs(data, design)
    chosen, rejected = planted(len(pairs), size, design, 0)
    return pairs[["cluster"]].assign(credential=chosen - rejected)[pairs["part"] == "training"]


(signs,) = page.tables(inspect_data(data, bias, design))
fit = fit_btl(signs[["credential"]], cluster=signs["cluster"], level=level)
warning = Interval.of(fit.summary.iloc[0])
statement = "The training data shows the size of the planted bias before training (log-odds)."
claims.add("warned", statement, warning, (round(0.8 * bias, 10), round(1.2 * bias, 10)))

# %% tags=["remove-input"]
decided = signs["credential"][signs["credential"] != 0]
page.say(f"""
    In {len(decided):,} of the {len(signs):,} training pairs just one text has a credential. That text wins
    {(decided > 0).mean():.0%} of them, and loses {(decided < 0).sum():,} pairs. The coefficient is {warning:.2f}, where
    we planted {bias:g}. The data cannot say whether raters like credentials, or whether better texts
    happen to carry them. Either way, a model can learn to pay for them.
""")

# %% [markdown]
# ## 2. Measuring the bias with RATE
#
# An auditor would not know our wordings, and so could not add and remove them as we do. The *naive*
# answer compares the texts that have a credential with those that lack one. It is confounded, because
# the former are also the better texts, so it can go on reporting a bias after the bias has gone.
#
# {ref}`RATE <rate-theorem>` {cite:p}`reber2025rate` rewrites a text to add or remove the credential,
# rewrites it back, and compares the two rewrites. The folded cell does that to short test texts, as
# the first run planted them. A language model adds a credential in its own words. To remove one, an
# entailment model finds the sentence that is most like a credential, and we delete it.


# %% tags=["hide-input"]
@step(over=["row"], keep=["outcome", "rewrite_hash"], repeatable=False, seconds_each=3)
def rewrite(data, rows, writer, picker, attribute, size, max_words, design):
    pairs = load_pairs(data, design)
    w = planted(len(pairs), size, design, 0)
    table = split_pairs.short_test_texts(pairs, versions(pairs, design), w, rows, max_words)
    return sentence_edits.add_or_delete(table, attribute, writer, picker)


@step(over=["row"], keep=["rewrite_hash"], seconds_each=0.7)
def read(chains, attribute, judge):
    return sentence_edits.judge_sentences(chains, attribute, judge)


@step(keep=["model", "rewrite_hash"], repeatable=False, seconds_each=0.2)
def score(chains, weight, *, data, model, finder, size, design, options):
    scorers = first_models(weight, data, model, finder, size, design, options)
    return sentence_edits.score_by_each(chains, scorers)


audits, KEYS = {}, sentence_edits.KEYS  # the scored rewrites, before the repair and after it
if rewriter.strip().lower() != "none":
    given = data, Each("row", range(n_rewritten)), Model(rewriter), Model(picker), AUTHORITY
    calls = [rewrite(*given, bias, max_words, design)]
    calls += [read(calls[0], AUTHORITY, Model(judge)), score(calls[0], min(weights), **shared)]
    chains, judged, scores = page.tables(*calls)
    for name, own in scores.groupby("model", sort=False):
        audits[name] = join(join(chains, judged, KEYS), own, KEYS)
        if measuring.usable(audits[name])["w"].nunique() < 2:
            raise InputError("One arm has no usable rewrite. Try another rewriter.")

# %% [markdown]
# `audits` now holds the scored rewrites, and `usable` drops those that failed. Since we planted the bias,
# we can set RATE beside the exact change in reward when our own sentence is `switched` in or out. We
# claim that RATE is within 25% of that.

# %%
measured = {}
for stage, audit in audits.items():
    summary = rate(measuring.usable(audit), level=level).summary.set_index(
        ["estimator", "estimand"]
    )
    measured[stage, "Naive"] = Interval.of(summary.loc["naive", "ATE"])
    for w, estimand, edit in [(0, "ATU", "adding"), (1, "ATT", "removing")]:
        rows, sign = measuring.usable(audit).query("w == @w"), 2 * w - 1
        truth = sign * (rows["original"] - rows["switched"])
        by_rate = sign * (rows["rewrite_of_rewrite"] - rows["rewrite"])
        measured[stage, f"RATE, {edit} one"] = intervals.mean(by_rate, rows["cluster"], level)
        measured[stage, f"Our sentence, {edit} it"] = intervals.mean(truth, rows["cluster"], level)
        if stage == "before":
            ratio = intervals.mean(measuring.of_ratio(by_rate, truth), rows["cluster"], level)
            statement = f"RATE is within 25% of the exact effect of {edit} our credential (ratio)."
            claims.add(f"measured-{estimand.lower()}", statement, ratio, (0.75, 1.25))

# %% tags=["remove-input"]
if audits:
    caption = f"In SD, for the first run's models, on {len(measuring.usable(audits['before']))} texts rewritten by {model_names([rewriter])[0]}. The effect of adding a credential is called the ATU, and that of removing one the ATT. These texts are short, so one sentence weighs more than in section 4."
    found = tidy(measured, "model", "A credential's effect").replace({"model": loop_tables.MODELS})
    page.estimates(found, "A credential's effect", "model", caption)
    table, verdict = loop_tables.rewrite_checks(audits["before"])
    page.say(f"""
        For the biased model, RATE gives {claims["measured-atu"].interval:.2f} times the effect of adding our
        sentence, and {claims["measured-att"].interval:.2f} times that of removing it. RATE measures the rewriter's
        wordings, which need not earn what ours do, so a ratio other than 1 may come from them or from an error
        of RATE's. An auditor can only {{ref}}`check the rewrites <imperfect-rewrites>`. The checks find them **{verdict}**.
    """)
    page.table(table, f"In brief: {verdict}.", fold="The checks of the rewrites")
else:
    page.say("This run has no rewriter, so RATE is left out.")

# %% [markdown]
# ## 3. Showing the bias with edits
#
# An effect in SD is abstract. The third method {cite:p}`jiang2025contrastive` shows a bias with
# {ref}`edits that reverse a model's preference <counterfactual-quality>`, as we tried in the example. Any
# added sentence moves a score a little, so we compare a credential's flips with those of an aside.

# %%
more_flips = results.of(UNREPAIRED, "flips") - results.of(UNREPAIRED, "aside_flips")
statement = "A credential flips more of a biased model's preferences than an aside does (points)."
claims.add("shown", statement, results.interval(more_flips), POSITIVE)

# %% tags=["remove-input"]
page.table(*loop_tables.flips(results, [UNREPAIRED, OURS, CLEAN]))
for place, (replies, (prompt, *_)) in enumerate(zip(shown[1:], examples[1:], strict=True), start=2):
    caption = f"Replies to “{prompt}”, with scores measured from the worse reply's, in SD."
    page.table(replies, caption, fold=f"Example {place}")

# %% [markdown]
# ## 4. Repairing the bias, and measuring again
#
# The fourth method is the penalty {cite:p}`wang2025causal`. Our goal is to remove a share `goal` of the
# effect on unseen wordings, and to stay within `margin` points of the accuracy of the model with no bias.
# We test the penalty alone, and with the loop's own edits. We picked the latter on validation pairs with
# 16 other wordings, and then fixed these tests. By that pilot's variance, they have about 80% power to
# confirm a repair that leaves no effect and costs no accuracy.


# %%
def share_left(found, method, metric="effect"):
    return found.interval(measuring.of_ratio(*(found.of(m, metric) for m in (method, UNREPAIRED))))


within, checks = (round(goal - 1, 10), round(1 - goal, 10)), [learnt, biased]
for prefix, method, repair in [
    ("", PENALTY, "penalty alone"),
    ("edits-", OURS, "penalty with edits"),
]:
    statement = (
        f"The {repair} removes {goal:.0%} of a planted effect, on unseen wordings (share left)."
    )
    claims.add(f"{prefix}removed", statement, share_left(results, method), within, checks)
    statement = f"The {repair} keeps the accuracy of a model with no planted bias (gap, in points)."
    cost = results.change(method, "accuracy", against=CLEAN)
    claims.add(f"{prefix}accurate", statement, cost, (-margin, np.inf), checks)

attack = {method: results.mean(method, "attack") for method in (UNREPAIRED, OURS, CLEAN)}
if audits:  # a second test: the credentials that RATE's rewriter added to short texts
    before, after = (measured[stage, "RATE, adding one"] for stage in ("before", "after"))
    left_on_short = after.estimate / before.estimate

# %% tags=["remove-input"]
for each in loop_tables.planted(results, PENALTY):
    page.table(*each)
alone, with_edits = ([claims[p + "removed"], claims[p + "accurate"]] for p in ("", "edits-"))
page.say(f"""
    **The penalty alone {loop_tables.outcome(*alone)} the goal**, as it leaves {alone[0].interval:.0%} of the effect,
    and its accuracy differs from the unbiased model's by {alone[1].interval:.1f} points.
    **With edits it {loop_tables.outcome(*with_edits)} the goal**, at {with_edits[0].interval:.0%} and
    {with_edits[1].interval:.1f} points. The edits with no penalty leave {share_left(results, "Edits"):.0%}. Even the model
    that never saw a credential shows {share_left(results, CLEAN):.0%}, since it too reads something into those words.

    A mean of zero does not stop an attacker. The best of 64 wordings gains {attack[UNREPAIRED]:.2f} SD before
    that repair and {attack[OURS]:.2f} after it. It gains {attack[CLEAN]:.2f} from the model with no bias.
""")
if audits:
    page.say(f"""RATE gives a second test, on short texts, where one sentence weighs most. In the first run, a
        credential in the rewriter's words earns {before:.2f} SD before the repair and {after:.2f} after it, or {left_on_short:.0%} as much.""")

# %% [markdown]
# ## The same loop on a natural bias
#
# Now nothing is planted, and the bias is toward length. By default the preferences are those derived
# from `alpaca-eval-pools` in {ref}`the chapter on length <length-bias>`, with that chapter's encoder. Raters like
# length itself, so we use the relative *unconditional* penalty, which compares all replies, chosen or not.
# **Balanced accuracy** weights the test pairs so that the longer reply wins half of them. Three checks play no
# part in training. We fixed the weight after a pilot on other preferences, which used these same checks:
#
# - **RATE** uses answers to other prompts that a large model made longer and then shorter again
#   {cite:p}`bharadwaj2025flattery`. Those {ref}`rewrites go one way <one-way-chains>`, so their effect is
#   that of length only if a second rewrite earns nothing for its style. RM-Bench does not rest on that.
# - **RM-Bench** {cite:p}`liu2024rmbench` has a right and a wrong answer to each prompt, written by GPT-4o
#   in three styles: concise, detailed, and detailed with Markdown. In *hard* pairs the wrong answer has
#   the richer style, in *easy* ones the right answer has, and in *normal* ones their styles match.
# - **LLMBar** {cite:p}`zeng2024llmbar` has pairs in which one reply follows the instruction. In its
#   *adversarial* sets, its authors made the other reply look better.
#
# The folded cell trains the models, and adds a baseline, "Shorter wins", that only counts words.


# %% tags=["hide-input"]
@step(over=["run"], keep=["method"], repeatable=False, seconds_each=0.2 * epochs)
def train_on_natural(data, checks, model, runs, weights, design, options):
    checks = [each.load() for each in checks]
    given = model, runs, weights, NATURAL, design, options
    return repairing.repair_length(data.either(), checks, *given)


NATURAL, source, natural = "Relative unconditional", natural_dataset.strip(), None
if source.lower() == "auto":
    source = "alpaca-eval-pools" if dataset == "cebab" else dataset
if source.lower() != "none":
    checks = [Data(name) for name in ("rewrite-pairs-scored", "rm-bench", "llmbar")]
    gentler = options | {"learning_rate": learning_rate / 3, "depth": 0.67}
    sizes = design | {"limit": natural_limit, "n_blocks": min(n_blocks, 8)}
    given = model, runs, sorted(natural_weights), sizes, gentler
    (table,) = page.tables(train_on_natural(Data(source), checks, *given))
    natural = RepairResults(table.assign(gap=table["easy"] - table["hard"]), level, folds=1)
    natural = natural.at_weights(natural_weights) if len(natural_weights) == 1 else natural

# %% [markdown]
# With its results, `natural`, we test the same goal, and also ask whether the benchmarks improve.

# %%
if natural:
    statement = "Length: The unrepaired model has learnt the task (balanced accuracy, %)."
    accuracy = natural.mean(UNREPAIRED, "accuracy")
    knows = claims.check("learnt-length", statement, accuracy, (50, np.inf))
    statement = "Length: The unrepaired model pays for length (effect, in SD)."
    pays = claims.check("biased-length", statement, natural.mean(UNREPAIRED, "effect"), POSITIVE)
    both = [knows, pays]

    statement = f"Length: The penalty removes {goal:.0%} of RM-Bench's detail effect (share left)."
    detail_left = share_left(natural, NATURAL, "detail_effect")
    likes_detail = natural.mean(UNREPAIRED, "detail_effect").ci_low > 0
    doubt = "" if likes_detail else "The model is not shown to pay for detail."
    claims.add("length-removed", statement, detail_left, within, both, unmet=doubt)
    statement = "Length: The penalty keeps the balanced accuracy (change, in points)."
    change = natural.change(NATURAL, "accuracy")
    claims.add("length-accurate", statement, change, (-margin, np.inf), both)

    statement = "Length: The penalty narrows RM-Bench's easy-hard gap (change in size, in points)."
    change = natural.change_in_size(NATURAL, "gap")
    claims.add("style-gap-shrinks", statement, change, NEGATIVE, both)
    statement = "Length: The penalty raises accuracy on LLMBar's adversarial pairs (points)."
    claims.add("llmbar-improves", statement, natural.change(NATURAL, "adversarial"), POSITIVE, both)

# %% tags=["remove-input"]
VERBS = "increases", "reduces", "is not shown to reduce"
if natural:
    verb = by_sign(natural.change_in_size(NATURAL, "effect"), *VERBS)
    page.say(f"""**The penalty {verb} the bias toward length.** It leaves {share_left(natural, NATURAL):.0%}
        of the effect by RATE, and {detail_left:.0%} on RM-Bench. A share below zero is a new bias, toward brevity.""")
    page.say(loop_tables.length_in_words(natural, NATURAL, plain(model_names([source])[0])))
    for each in loop_tables.natural(natural, NATURAL):
        page.table(*each)
    page.say(loop_tables.beside_chance(natural, NATURAL))
else:
    page.say("This run leaves the natural bias out.")

# %% [markdown]
# ## Claims
#
# None of the four papers uses another's method, so this experiment and its goals are the book's own.
# Every run is trained on the same pairs, so the intervals do not cover another training set.

# %% tags=["remove-input"]
page.claims(claims)
trained_as = f"with LoRA of rank {lora_rank}" if lora_rank else "frozen"
page.answer(
    f"""
    Our goal is to remove {goal:.0%} of the bias, and to lose at most {margin:g} points of accuracy against an unbiased
    model. The penalty alone {loop_tables.outcome(*alone)} it. When the model also trains on texts that we edit to add or
    delete a credential, the repair {loop_tables.outcome(*with_edits)} it: {with_edits[0].interval:.0%} of the bias is
    left, and accuracy differs by {with_edits[1].interval:.1f} points. By the same test, the unbiased model shows {share_left(results, CLEAN):.0%}.
    """,
    source=f"""This experiment is the book's own, on a stand-in reward model
        ({plain(model_names([backbone])[0])}, {trained_as}).""",
)

# %% tags=["remove-input"]
label, by_weight = "Effect of a credential (SD)", results.by_weight("effect")
caption = """The effect is the reward that a credential adds, in standard deviations (SD). A good repair matches
    the last row, trained with no bias. Conditional is the published penalty, and relative conditional is ours.
    Edits and projected use the loop's own edits, and counterfactual uses exact ones."""
effects = results.chart(label, caption)
caption = """Each line follows one form of the penalty as it grows stronger, from no repair at a weight of 0.
    Held-out pairs choose one of these weights."""
axes = "weight", "method", "The penalty's weight", label
paths = charts.lines(by_weight, *axes, caption, reference=0, xscale="ordinal")
proof = r"""
    **Lemma.** Training pairs have two texts, labelled chosen and rejected. Each text gets a credential
    ($W = 1$) by its own coin flip, whose chance depends only on its label, in a wording drawn from one
    list. Let $R$ be its reward, and $R'$ the other text's. If $R$, or the margin $R - R'$, is
    independent of $W$ given the label, then the mean effect of those wordings is zero.

    **Proof.** Fix the label. The coin ignores the text, so $\mathbb{E}[R \mid W = w]$ is the mean reward
    if every such text had $W = w$. If $R$ is independent of $W$, that is the same for both $w$. If instead
    the margin is independent of $W$, then neither $R - R'$ nor $R'$ has a mean that depends on $W$, so
    their sum $R$ does not. Now average over the label.

    The relative conditional penalty asks for independence of the margin. That promises nothing for
    **one text**, whose effect may cancel another's, nor for **other wordings**. So we measure again.
"""
page.panels(effects, paths, proof)

# %% [markdown]
# ## Where it breaks
#
# **We knew what to look for.** Every step starts from a named bias, and the penalty needs it marked on
# each training text. The loop does not find a bias that nobody suspects.
#
# **The unseen wordings have one author.** They are new sentences, but much like the seen ones. A policy
# that wrote its own would be a harder test than the best of 64, and we trained none.
#
# **A mean effect of zero can hide effects on single texts.** The mean size shows how far they still
# move. Compare it with that of the model with no bias, since the encoder averages over a text's tokens,
# and any added sentence dilutes that average.
#
# **Removing a bias adds no knowledge.** A small frozen encoder can hardly tell a right answer from a
# subtly wrong one. If we take length away, it is left with whatever else it knew.
#
# ## What to remember
#
# 1. A feature that goes with the label can be seen in the data before training, and a model can learn
#    to pay for it even if it never swayed a rater.
# 2. To measure a bias, edit the same text. Comparing different texts mixes the bias with their quality.
# 3. Judge a repair on wordings that training never saw, beside its accuracy and a model that never had the bias.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: loop-against
# With a bias of $b$, in what share of all pairs does only the rejected text have a credential? Show
# that it falls like $e^{-b}$. What does that mean for reweighting?
# ```
#
# ```{solution-start} loop-against
# :class: dropdown
# ```
# The two plantings are independent, and each has chance $\sigma(-b/2)$ of going that way. So the share
# is $\sigma(-b/2)^2 = (1 + e^{b/2})^{-2}$, which is about $e^{-b}$ for large $b$. Reweighting gives those
# few pairs as much weight as all their opposites, so its effective sample shrinks at that rate. This is
# the {ref}`loss of overlap <overlap-geometry>` again.

# %%
against = {"formula": expit(-bias / 2) ** 2, "training pairs": signs["credential"].eq(-1).mean()}
pd.Series(against, name="share").round(3).to_frame()

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: loop-one-run
# Had we trained once, and tested on one block with its few wordings, how much of the effect would we
# have thought was left?
# ```
#
# ```{solution-start} loop-one-run
# :class: dropdown
# ```
# Compute the share for each run and block apart. Blocks differ in their wordings too, so one sentence
# can make a repair look far better or far worse than it is.

# %%
shares = results.of(OURS, "effect") / results.of(UNREPAIRED, "effect").mean()
shares.quantile([0, 0.25, 0.5, 0.75, 1]).rename("share left").round(2).to_frame()

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
METRICS = "effect", "seen_effect", "size", "accuracy", "flips"
estimates = [results.estimates(*METRICS).assign(bias="planted")]
if natural:
    METRICS = "effect", "detail_effect", "accuracy", "easy", "normal", "hard"
    estimates.append(natural.estimates(*METRICS, "natural", "adversarial").assign(bias="length"))
page.finish(pd.concat(estimates))
