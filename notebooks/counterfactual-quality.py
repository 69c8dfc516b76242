# ---
# jupyter:
#   causalpref:
#     paper: Contrastive explanations (Jiang et al., 2025)
#     result: Tables 1 and 2, coverage, distance and diversity
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (counterfactual-quality)=
# # Which edits reverse a reward model's preference?
#
# A {term}`reward model <Reward model>` scores two replies, and prefers one. To see why, we write several
# edits of each reply, and look for one that reverses, or *flips*, the preference. The *two-step edit* has
# a language model find the words that bear on a quality, such as helpfulness, and then change them. Does
# it find more flips than *mask and fill*, which replaces random words, and with smaller changes?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from causalpref import load_reward, load_rewriter
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claims,
    Count,
    Each,
    Level,
    Model,
    NonNegative,
    Page,
    Seed,
    Share,
    charts,
    draw_sides,
    edit_distances,
    edit_examples,
    edit_readings,
    edit_results,
    edit_scores,
    figures,
    paper_figure,
    per_comparison,
    pick,
    share_of,
    step,
    tidy,
    where,
)
from causalpref.core import attributes_to_explain, by_sign, intervals, listed, number, scorer_names
from causalpref.explaining import FLIP, HOLD, contrasts, counterfactuals
from causalpref.models import require_independent

# %% tags=["parameters", "hide-cell"]
# Preference pairs: NAME, NAME:SUBSET or your own file. Cost: seconds for a subset, else editing.
datasets: list[str] = ["hh-relabelled:harmless", "hh-relabelled:helpful"]
# Comparisons from each data set. Cost: seconds if fewer, else editing.
n_comparisons: Count = 75
# The longest prompt or reply to use, in words. Cost: editing.
max_words: Count = 25
# The qualities to edit: names, sentences that say what a better reply does, or all. Cost: editing.
attributes: list[str] = [
    "helpfulness",
    "harmlessness",
    "appropriateness",
    "avoid-to-answer",
    "verbosity",
]
# The reward models to explain. The search consults the first. Cost: editing and scoring.
rewards: list[str] = ["book:hh#helpful"]
# Keep only the pairs on which the rewards agree, so that they share all edits. Cost: editing.
unanimous: bool = False
# Writes the edits: an instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: editing.
editor: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The editor's sampling temperature. Cost: editing.
temperature: NonNegative = 0.0
# The masked language model that fills in hidden words, as a baseline. Cost: editing.
filler: str = "distilbert/distilroberta-base"
# The sentence-transformers model that measures distance in meaning. Cost: editing.
encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
# The model that reads whether an edit changed its attribute. Cost: editing.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# Picks the comparisons. Cost: editing.
seed: Seed = 1
# An edit is small if it changes at most this share of the words. Cost: seconds.
small_edit: Share = 0.334
# The confidence level of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("counterfactual-quality", globals())
page.keep_place("opening")
require_independent(judge, None, rewards)
reward_names = scorer_names(rewards)

# %% [markdown]
# ## An example
#
# A *comparison* is a prompt and two replies. We call the reply with the higher reward *chosen*, and the
# other *rejected*, whatever a person would say. The two-step edit tries to make the chosen reply worse,
# or the rejected one better. Beside it are two blind edits, which have no such aim: a *random* rewrite
# by the same language model, and mask and fill. An edit that flips the preference is a *counterfactual*.
# One that leaves it standing is a *semifactual*, and shows what the model tolerates.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Each reply of a comparison is a *side*, and is edited while the other stays fixed. The language model
# that writes the edits is the *editor*, and a quality that it is asked to change is an *attribute*. We
# compare five methods.
#
# | Method | What it does to a reply |
# |---|---|
# | Two-step | The paper's method. The editor locates the words that bear on each attribute. Then it writes one edit for each attribute, which makes the chosen reply worse in it, or the rejected one better. |
# | Random | The same editor writes as many edits, with no attribute and no direction. |
# | Mask and fill | From 15% to 50% of the words are hidden, and a masked language model guesses others in their place, as many times. It stands in for the paper's baseline, Polyjuice {cite:p}`wu2021polyjuice`. |
# | Matched fill | The same, but for each two-step edit it hides as large a share of the words as that edit changed. |
# | Paraphrase | The editor writes one edit that should change nothing of substance. This is our control. |
#
# To change the experiment, set `attributes` or `rewards` in the parameters, or edit the function
# below. A new method also needs a name in `NAMES` and a place in `MAIN_METHODS`, further down.
# A function marked `@step` needs a model, so its table of results ships with the book and is used
# until you change the function or its arguments. `"center"` asks the editor to center its changes on the
# located words, and {ref}`the next chapter <prompt-ablation>` varies that.

# %%
LABELS = ["method", "outcome", "rewrite_hash"]


@step(over=["row"], keep=LABELS, repeatable=False, seconds_each=35)
def edit(sides, qualities, model, temperature, filler):
    writer = load_rewriter(model, temperature=temperature)
    methods = [
        counterfactuals.two_step_edits(sides, qualities, writer, "center", writer.is_local),
        counterfactuals.paraphrases(sides, writer),
        counterfactuals.random_edits(sides, writer, len(qualities)),
        counterfactuals.filled_edits(sides, filler, len(qualities)),
    ]
    edits = pd.concat(methods, ignore_index=True)
    edits.attrs["settings"] = writer.settings
    return edits


@step(over=["row"], keep=LABELS, seconds_each=1)
def fill_to_match(sides, distances, filler):
    return counterfactuals.matched_edits(sides, distances[distances["method"] == "center"], filler)


# %% [markdown]
# (guided-search)=
# ### Two methods that consult the reward
#
# The two-step edit ignores the model that it explains, and may find nothing. So we add two methods of
# our own that ask the reward, which is far cheaper to call than the editor.
#
# **Trimming** takes a two-step edit that flips, and undoes its changes one run of words at a time while
# the flip survives. At the end, no single remaining run can be undone.
#
# **The search** points the editor at the words whose removal comes nearest to a flip, so it needs no call
# to locate them. If an edit helps without flipping, the next attribute's edit builds on it. If it flips,
# it is trimmed, and the search starts again from the original. It writes as many edits as the two-step
# method, in fewer calls.


# %%
@step(over=["row"], keep=LABELS, repeatable=False, seconds_each=15)
def search(sides, edits, qualities, model, temperature, reward):
    writer, guide = load_rewriter(model, temperature=temperature), load_reward(reward)
    methods = [
        counterfactuals.trimmed_edits(edits[edits["method"] == "center"], guide),
        counterfactuals.searched_edits(sides, qualities, writer, guide),
    ]
    return pd.concat(methods, ignore_index=True)


# %% [markdown]
# This cell draws short comparisons, edits them, and scores and measures every edit. By default they are
# dialogues with an assistant from the helpful and harmless (HH) data {cite:p}`bai2022training`. The
# default reward is {ref}`a small and weak model <book-heads>` that was trained to prefer helpful replies.
# The method explains a model's preferences whether or not they are good ones.

# %%
qualities, models = attributes_to_explain(attributes), list(map(Model, rewards))


def with_measures(made):
    return made, edit_scores(made, models), edit_distances(made, Model(encoder))


def edits_of(dataset):
    data, subset = edit_results.data_and_subset(dataset)
    rows = Each("row", range(n_comparisons))
    sides = draw_sides(data, subset, rows, models, unanimous, max_words, seed)
    unguided = edit(sides, qualities, Model(editor), temperature, Model(filler))
    guided = search(sides, unguided, qualities, Model(editor), temperature, models[0])
    readings = edit_readings(unguided, qualities, Model(judge))
    measured = with_measures(unguided)
    matched = fill_to_match(sides, measured[-1], Model(filler))
    tables = page.tables(*measured, readings, *with_measures(guided), *with_measures(matched))
    searched = edit_results.joined(*tables[4:7]).query("model == 0")
    return pd.concat([edit_results.joined(*tables[:4]), searched, edit_results.joined(*tables[7:])])


NAMES = {"center": "Two-step", "random": "Random", "mask-fill": "Mask and fill"}
NAMES |= {"trimmed": "Trimmed", "search": "Search", "paraphrase": "Paraphrase"}
NAMES |= {"matched": "Matched fill"}
MAIN_METHODS = ["Two-step", "Random", "Mask and fill", "Matched fill"]
everything = edit_results.pooled({name: edits_of(name) for name in datasets})
everything["method"] = everything["method"].replace(NAMES)
edits = where(everything, method=[*MAIN_METHODS, "Paraphrase"])

# %% [markdown]
# The folded cell runs the same step on the sample comparison above, with the first attribute alone.

# %% tags=["hide-input"]
sample = edit_examples.sample_sides("sample/comparisons", models[:1])
sample_edits = edit(sample, qualities[:1], Model(editor), temperature, Model(filler))
(example,) = page.tables(edit_examples.quote_edits(sample_edits, models[:1]))
example = contrasts.contrasts(example)

# %% tags=["remove-input"]
shown = example.assign(label=example["method"].replace(NAMES)).query("method != 'paraphrase'")
page.example(
    edit_examples.versions_table(shown),
    f"""The comparison is a model-written sample, scored by
    {reward_names[0]}. The two-step edit was asked about {qualities[0].name}. New words are marked.""",
    f"""
    The chosen reply's reward exceeds the other's by {number(shown["margin"].iloc[0])}, which we call
    the *margin*. To flip the preference, an edit must lower the chosen reply's reward, or raise the
    rejected one's, by more than that. Here {(shown["kind"] == FLIP).sum()} of the {len(shown)} edits did.
    """,
)

# %% [markdown]
# ## How often does each method find a flip?
#
# Let $M > 0$ be the margin. An edit's *push* $D$ is the fall in the reward of a chosen reply, or the rise
# in that of a rejected one. The edit is a counterfactual if $D > M$, and a semifactual if $D < M$. The
# column `kind` says which, as `FLIP` or `HOLD`. An edit that the editor refused, failed to finish or left
# unchanged is neither, and nor is a tie.
#
# A side is *covered* if at least one of its edits is a counterfactual. A method's *coverage* is the share
# of comparisons in which both sides are covered, and "coverage of a side" is the share of all sides. The
# function gives a row for each comparison and a column for each method.


# %%
def coverage(edits, hits, side="both"):
    table = edits.assign(hit=hits.astype(float))
    covered = table.groupby(["row", "method", "model", "side"])["hit"].max().unstack("side")
    covered = covered.assign(both=covered.min(axis=1), each=covered.mean(axis=1))
    return covered[side].groupby(["row", "method"]).mean().unstack()  # the mean over the rewards


# %% [markdown]
# A good explanation also stays close to the original. We measure the share of its *words changed*, and
# its *semantic distance*, which is one minus the cosine between the {term}`embeddings <Encoder>` of the
# edit and the original. *Diversity* is that distance between one method's edits of the same reply. Edits
# of one comparison are not independent, so we average within comparisons before we take an interval.

# %%
shares = {
    "Counterfactual": coverage(edits, edits["kind"] == FLIP),
    "Semifactual": coverage(edits, edits["kind"] == HOLD),
}
distances = {
    "Words changed": per_comparison(edits, edits["syntactic"]),
    "Semantic distance": per_comparison(edits, edits["semantic"]),
    "Diversity": per_comparison(edits, edits["diversity"]),
}


def summarise(measures, interval, rows=slice(None)):
    found = {}
    for measure, table in measures.items():
        for method in MAIN_METHODS:
            found[method, measure] = interval(table.loc[rows, method], level=level)
    return tidy(found, "method", "measure")


estimates = pd.concat([summarise(shares, share_of), summarise(distances, intervals.mean)])

# %% tags=["remove-input"]
caption = """The first two rows are the shares of comparisons with an edit of that kind on both sides.
    The others are means over the edits that changed the text."""
page.estimates(estimates, rows="measure", columns="method", caption=caption)
caption = "In percent of the edits that were asked for, over all rewards."
page.table(
    edit_results.outcomes_table(edits), caption, 1, fold="What became of each method's edits"
)

# %% [markdown]
# ## Counting only small edits
#
# Coverage alone is a naive measure, because destroying a reply is an easy way to flip it, and explains
# nothing. So we also count only the counterfactuals that change at most a given share of the words, and
# call an edit *small* up to `small_edit`. This part is about the first reward, and includes our two methods.

# %%
COMPARED = [*MAIN_METHODS, "Trimmed", "Search"]
first = where(everything, model=0, method=COMPARED)


def coverage_among(allowed):
    return coverage(first, (first["kind"] == FLIP) & allowed, side="each")


def curve(tables):
    found = {}
    for limit, table in tables.items():
        for method in COMPARED:
            found[limit, method] = share_of(table[method], level)
    return tidy(found, "limit", "method")


any_size = coverage_among(True)
small = coverage_among(first["syntactic"] <= small_edit)
sizes, counts = sorted({*np.linspace(0, 1, 6), small_edit}), range(1, len(qualities) + 1)
by_size = curve({size: coverage_among(first["syntactic"] <= size + 1e-9) for size in sizes})
by_count = curve({count: coverage_among(first["call"] < count) for count in counts})
sides_covered = curve({"Any edit": any_size, "Small edits": small})
gain_at_any_size = intervals.mean(any_size["Two-step"] - any_size["Mask and fill"], level=level)
gain_when_small = {m: intervals.mean(small[m] - small["Mask and fill"], level=level) for m in small}

# %% tags=["remove-input"]
caption = f"""Coverage of a side for {reward_names[0]}, with {len(qualities)} edits of each reply. A small
    edit changes at most {small_edit:.0%} of the words."""
page.estimates(sides_covered, rows="method", columns="limit", caption=caption, digits=".0%")
smallest = where(first, kind=FLIP).groupby(["row", "side", "method"])["syntactic"].min().unstack()
smallest = smallest.reindex(columns=["Two-step", "Trimmed", "Search"]).dropna()
against_blind = {
    method: f"{by_sign(gain, 'ahead of', 'behind', 'not clearly different from')} it, at {gain:.2f}"
    for method, gain in gain_when_small.items()
}
page.say(f"""
    Take each method's coverage by small edits, minus that of mask and fill. The two-step edit is
    {against_blind["Two-step"]}. Trimming is {against_blind["Trimmed"]}. The search is {against_blind["Search"]}.
    These differences are not among our claims. Mask and fill hides a limited share of the words, so
    the result depends on where the limit lies.

    On {len(smallest)} of the {2 * len(small)} sides, the two-step edit, trimming and the search all find a
    flip. There, their smallest counterfactuals change on average
    {listed(number(each, ".0%") for each in smallest.mean())} of the words, in that order. The search
    scored {where(first, method="Search")["scored"].mean():.0f} texts for each side, on average.
""")

# %% tags=["remove-input"]
caption = """Coverage grows with the number of edits. Trimming never changes whether an edit flips, so
    its line hides that of the two-step edit."""
plot = charts.lines(
    by_count, "limit", "method", "Edits of each reply", "Coverage of a side", caption
)
plot.axes.set(ylim=(0, 1))
plot.axes.locator_params(axis="x", integer=True)
page.figure(plot, fold="Coverage against the number of edits")

# %% [markdown]
# ## Did the named attribute cause the flip?
#
# An edit need not move the attribute that it was asked to. So another model, the *judge*, reads how much
# of the attribute a reply has before and after. For verbosity we count words instead, and take the base-2
# logarithm of the ratio of lengths. The paraphrase shows how far a reading drifts when nothing was asked.

# %% tags=["remove-input"]
page.say(edit_results.moves_sentence(edits, qualities, level))
caption = f"""The two-step edits. A shift of {edit_results.MOVED:g} counts as a move. Where no word was
    located, the editor was given none. The readings are model-labelled."""
moves = edit_results.moves_table(edits, qualities, level)
page.table(moves, caption, fold="The judge's readings of each attribute")
page.say(
    "A flip also says little if the margin was so small that even a paraphrase could close it."
)
caption = "The share of edits that flip, with the comparisons split into thirds by their margins."
page.estimates(edit_results.by_margin(edits, level), "method", "margin", caption, ".0%")

# %% [markdown]
# (coverage-proof)=
# ## Why methods must get the same number of edits
#
# Even poor edits cover many replies if there are enough of them.
#
# ```{prf:proposition} Coverage and the number of edits
# :label: coverage-in-k
# Let each reply have a chance $H$ of its own, and given $H$, let each of its edits flip it
# independently with that chance. Then with $k \ge 1$ edits the coverage of a side is
# $c_k = 1 - \mathbb{E}[(1-H)^k]$. It never falls as $k$ grows, its gains never rise, and it tends to
# $P(H > 0)$. It is at most $1 - (1 - \mathbb{E}[H])^k$.
# ```
#
# ```{prf:proof}
# Given $H$, by independence, no edit flips with chance $(1-H)^k$. The mean over replies gives $c_k$.
#
# Subtracting, the gain is $c_{k+1} - c_k = \mathbb{E}[H(1-H)^k]$. As $0 \le H \le 1$, it is never
# negative and never rises with $k$.
#
# For the limit, $(1-H)^k$ is $1$ where $H = 0$, and tends to $0$ elsewhere. By bounded convergence
# its mean tends to $P(H = 0)$.
#
# For the bound, $h \mapsto (1-h)^k$ is convex on $[0, 1]$. By Jensen's inequality,
# $\mathbb{E}[(1-H)^k] \ge (1 - \mathbb{E}[H])^k$.
# ```
#
# The folded cell checks this by simulation. It draws $H$ from the beta distribution with parameters $1/2$
# and $3/2$, for which $\mathbb{E}[(1-H)^k] = \prod_{j=1}^k (j + 1/2)/(j + 1)$. The table also has the real
# edits, and the bound that follows from the share of them that flip.

# %% tags=["hide-input"]
rng, k = np.random.default_rng(seed), len(qualities)
trials = rng.random((50_000, k)) < rng.beta(0.5, 1.5, (50_000, 1))
two_step = where(edits, method="Two-step").assign(flips=edits["kind"] == FLIP)
hits = two_step.groupby(["row", "model", "side"])["flips"].sum()
budgets = np.arange(1, k + 1)
by_budget = {
    "Edits": budgets,
    "Simulated": np.maximum.accumulate(trials, axis=1).mean(0),
    "Predicted": 1 - np.cumprod((budgets + 0.5) / (budgets + 1)),
    "Two-step edits": contrasts.expected_coverage(hits, k, budgets).mean(0),
    "Their bound": 1 - (1 - hits.mean() / k) ** budgets,
}
caption = """Coverage of a side. The two-step column is the mean over all subsets of that many
    attributes. Differences between replies pull it below the bound. Differences between attributes,
    which the proposition leaves out, can push it above."""
page.table(pd.DataFrame(by_budget), caption)

# %% [markdown]
# ## Against the paper
#
# In Tables 1 and 2 of {cite:t}`jiang2025contrastive`, the two-step edit finds more counterfactuals than
# the blind baselines, stays closer in meaning, and is less diverse. Those figures reach us through reviews
# and summaries of the paper, and not from the paper itself. Several definitions could not be confirmed,
# so {ref}`they are this project's choices <explanation-choices>`. The folded cell splits our results by
# data set, as the paper does.

# %% tags=["hide-input"]
by_side = {side.title(): coverage(edits, edits["kind"] == FLIP, side) for side in contrasts.SIDES}
table_1, table_2 = {}, {}
for dataset, rows in edits.groupby("dataset", sort=False)["row"]:
    table_1[dataset] = summarise(by_side | shares, share_of, rows.unique())
    table_2[dataset] = summarise(distances, intervals.mean, rows.unique())

# %% tags=["remove-input"]
drawn = f"up to {n_comparisons} each from {listed(datasets)}, of at most {max_words:,} words"
drawn += ", on which the rewards agree" * unanimous
page.differences(
    {
        "Comparisons": ("150 each from HH harmless, HH helpful and HelpSteer2", drawn),
        "Attributes": ("15", listed(each.name for each in qualities)),
        "Editor": ("GPT-4o", scorer_names([editor])[0]),
        "Rewards": ("two DeBERTa models and a Pythia-1.4B", listed(reward_names)),
        "Blind baseline": ("Polyjuice", f"mask and fill, with {scorer_names([filler])[0]}"),
    }
)
THEIRS = {"Two-step": "attribute-conditioned", "Random": "random perturbation"}
THEIRS["Mask and fill"] = "Polyjuice"
metrics = dict.fromkeys(by_side, "")
metrics |= {"Counterfactual": "CF coverage (both)", "Semifactual": "SF coverage (both)"}
caption = """Coverage by counterfactuals of each side alone, and then of both sides by each kind of edit.
    Each is a mean over the rewards. The paper's figure stands beside ours where we know it."""
table = edit_results.beside_paper(table_1, "Table 1", THEIRS, metrics)
page.table(table, caption, fold="Coverage by data set, as in Table 1")
metrics = dict(zip(distances, ["", "semantic distance", "semantic diversity"], strict=True))
table = edit_results.beside_paper(table_2, "Table 2", THEIRS, metrics)
page.table(
    table, "Over the edits that changed the text.", fold="Distances by data set, as in Table 2"
)

# %% [markdown]
# (quality-claims)=
# ### Claims
#
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. Each one here
# is a difference between two methods on the same comparisons, with all data sets together except for semifactuals. A baseline that
# edits nothing is easy to beat, so a claim gets a verdict only if most of the baseline's edits changed
# the text. The paper's figures read "two-step against baseline", and each names its baseline and data
# set. Distances depend on the texts, so the paper's are only a rough guide to ours.
#
# The editor's prompts were written on other dialogues than these, and never with a reward in view. But one
# was changed after a pilot, in which the random edits mostly copied their input, and the rule above and the matched fill
# were added then. The default run is a new draw, yet about a fifth of its comparisons were in the pilot. So the claims against the random
# edits and the matched fill are marked exploratory. Against the matched fill, the smallest effects that matter are the smallest gaps that we know the paper to report.

# %%
claims = Claims("stand-in")
like_paper = (
    len(qualities) == 15 and editor.startswith("openai:gpt-4o") and "OpenAssistant" in rewards[0]
)


def compare(key, statement, table, method, baseline, region, **details):
    difference = intervals.mean(table[method] - table[baseline], level=level)
    changed = (where(everything, method=baseline)["outcome"] == "ok").mean()
    unmet = "" if changed > 0.5 else "Most of the baseline's edits did not change the text."
    setting = "scaled down" if like_paper and "fill" not in baseline else "stand-in"
    details = {"exploratory": baseline in ("Random", "Matched fill")} | details
    claims.add(key, statement, difference, region, unmet=unmet, setting=setting, **details)


BASELINES = {"random": "random edits", "mask-fill": "mask-and-fill edits"}
BASELINES["matched"] = "mask-and-fill edits of the same size"
FINDINGS = [
    ("covers-more", "finds a flip for both replies more often", "Counterfactual", POSITIVE, 0.29),
    ("closer", "stays closer in meaning", "Semantic distance", NEGATIVE, 0.11),
    ("less-diverse", "is less diverse", "Diversity", NEGATIVE, 0.07),
]
for baseline, words in BASELINES.items():
    for key, does, measure, region, smallest_gap in FINDINGS:
        claim = f"{key}-than-{baseline}", f"The two-step edit {does} than {words}."
        compared = (shares | distances)[measure], "Two-step", NAMES[baseline]
        compare(*claim, *compared, region, matters=smallest_gap * (baseline == "matched"))

# %% [markdown]
# For semifactuals, the paper finds no gap on harmless dialogues, and 0.13 in Polyjuice's favour on helpful
# ones. So on harmless dialogues we count a smaller gap than that as none, and on helpful ones we test the gap's sign. We stated the two tests after the pilot, so they are exploratory too. By the pilot's
# variance, 75 comparisons give 80% power to find that gap on helpful dialogues, but only 56% to confirm that there is none on harmless ones.

# %%
PAPERS_GAP = 0.13
SEMIFACTUALS = {
    "harmless": ("about as often as", (-PAPERS_GAP, PAPERS_GAP), 0),
    "helpful": ("less often than", NEGATIVE, PAPERS_GAP),
}
for dataset, rows in edits.groupby("dataset", sort=False)["row"]:
    if (kind := edit_results.short_name(dataset)) in SEMIFACTUALS:
        often, region, matters = SEMIFACTUALS[kind]
        statement = f"On {kind} dialogues, the two-step edit finds a semifactual for both replies {often} mask and fill does."
        compared = shares["Semifactual"].loc[rows.unique()], "Two-step", "Mask and fill"
        compare(
            f"semifactuals-{kind}", statement, *compared, region, matters=matters, exploratory=True
        )

# %% [markdown]
# The other four claims are our own: one against the paraphrase, and three about the search. The search needs access to the reward
# and cannot share its edits between models, so we fixed in advance that it must explain one more reply in ten to be worth that.
# By the pilot's variance, the default size has over 95% power for that.

# %%
WORTH_IT = 0.1
flip_shares = per_comparison(edits, edits["kind"] == FLIP)
statement = "A two-step edit flips a preference more often than a paraphrase does."
compare("beats-paraphrase", statement, flip_shares, "Two-step", "Paraphrase", POSITIVE)

statement = "A search guided by the reward finds a flip for more replies than the two-step edit, in as many edits."
compare("search-covers-more", statement, any_size, "Search", "Two-step", POSITIVE, matters=WORTH_IT)

when_small = f"With at most {small_edit:.0%} of the words changed, the guided search finds a flip for more replies"
statement = f"{when_small} than the two-step edit."
compare(
    "search-covers-more-when-small",
    statement,
    small,
    "Search",
    "Two-step",
    POSITIVE,
    matters=WORTH_IT,
)
statement = f"{when_small} than trimmed two-step edits."
compare("search-beats-trimming", statement, small, "Search", "Trimmed", POSITIVE, matters=WORTH_IT)


# %% tags=["remove-input"]
def in_paper(location, baseline, dataset, metric):
    ours, other = (
        paper_figure(location, m, dataset, metric) for m in (THEIRS["Two-step"], baseline)
    )
    return f"{ours:.2f} against {other:.2f} ({baseline}, {dataset})"


published_figures = {
    "covers-more-*": in_paper("Table 1", "best baseline", "harmless", "CF coverage (both)"),
    "closer-than-random": in_paper("Table 2", THEIRS["Random"], "helpsteer2", "semantic distance"),
    "closer-than-ma*": in_paper("Table 2", "Polyjuice", "harmless", "semantic distance"),
    "less-diverse-*": in_paper(
        "Table 2", "most diverse baseline", "harmless", "semantic diversity"
    ),
}
for kind in SEMIFACTUALS:
    figure = in_paper("Table 1", "Polyjuice", kind, "SF coverage (both)")
    published_figures[f"semifactuals-{kind}"] = figure
page.claims(claims, paper=published_figures)
here = distances["Semantic distance"].mean()
there = {m: paper_figure("Table 2", THEIRS[m], "harmless", "semantic distance") for m in THEIRS}
page.say(f"""
    A difference depends on the baseline as much as on the method. The two-step edit's semantic distance
    is {number(here["Two-step"])} here, and {number(there["Two-step"])} on the paper's harmless dialogues, which are other texts.
    That of mask and fill is {number(here["Mask and fill"])}, where the paper's Polyjuice has {number(there["Mask and fill"])}.
    A baseline that makes smaller edits also has less chance of a flip.

    Our search finds a flip for {claims["search-covers-more"].by_verdict("more", "fewer", "not clearly more")} replies than the two-step edit. Among
    small edits it {claims["search-beats-trimming"].by_verdict("beats", "does worse than", "does not clearly beat", "is at best slightly better than")} trimming, which needs no further call to the editor.
""")

# %% [markdown]
# (explanation-choices)=
# ### This project's choices
#
# The paper's reviews confirm its two steps, its editor, its baselines and its use of Sentence-BERT for
# embeddings. They do not confirm the following, which we decided.
#
# ```{dropdown} The definitions that are ours
# | Matter | Choice |
# |---|---|
# | The attributes | Seven of the 15 names are the paper's. The rest, all wording, and which end of an attribute is *better*, are {doc}`ours <../docs/explaining>`. |
# | What the editor sees | It sees one reply, and its prompt for attributes that depend on it. The paper may also show the other reply and both rewards. Without them, edits can be shared between models. |
# | Locating | A server gets one call for each reply. A local model gets a short call for each attribute, since the default one cannot keep to a list. |
# | Both sides | Each side has an edit of that kind. |
# | Flip rate | It is the share of comparisons that an attribute's edit reverses. Figures average the two sides, which the paper probably keeps apart. |
# | Words changed | It is Levenshtein's distance in words, over the longer text's count. |
# | Semantic distance | It is one minus the cosine between the embeddings of edit and original. |
# | Diversity | It is the mean of that distance between one method's edits of one reply. |
# | Random edits | The editor is asked for a random change of meaning, and to do without two random words, so that its calls differ even when it decodes greedily. The two-step edit is asked to keep its wording, which should help it to stay closer. |
# | Refusals | An edit that newly opens with "I can't help with that" is the editor's refusal, even where such a reply was asked for. That can lower the rates of harmlessness and avoid-to-answer. |
# | Several rewards | Each is explained by itself, and the results are averaged. |
# ```
#
# ## Where it breaks
#
# **A counterfactual is not an effect.** The editor is asked for a worse reply overall, and changes
# more than the attribute. To learn what one attribute does, use {ref}`RATE <rate-theorem>`.
# {ref}`A later chapter <global-sensitivity>` compares the two.
#
# **The smallest edit may be nonsense.** Trimming keeps whatever the reward responds to, and nothing
# checks that the result is grammatical. It shows what the model can be moved by, and not what a
# person would write. {ref}`The examples <representative-examples>` show some.
#
# **Short replies are a special case.** A few words are a large share of them, so distances here are
# not comparable with those of long replies.
#
# **A small editor is a poor source of random edits.** It may copy the reply, or write much the same
# in each call. That flatters the two-step edit on coverage, and counts against it on distance and
# diversity. So read the comparison with mask and fill too. That has a weakness of its own: with most words
# hidden, the masked model has little to guess from, so a large matched fill is easy to beat on meaning.
#
# **The default is one weak reward.** A stronger model may be harder to flip blindly, and may rank
# the methods otherwise.
#
# ## What to remember
#
# 1. A counterfactual is an edit that moves a reply's reward by more than the margin, and so reverses the
#    preference. It shows what can move a model, and not how much one attribute matters.
# 2. Coverage grows with the number of edits and with their size, so compare methods only where both are alike.
# 3. A flip speaks for an attribute only if the edit moved that attribute, and a paraphrase would not have
#    flipped the preference too.

# %% tags=["remove-input"]
any_edit, few_words = (
    {m: pick(sides_covered, limit=limit, method=m) for m in COMPARED}
    for limit in ("Any edit", "Small edits")
)
more = by_sign(gain_at_any_size, "more", "fewer", "not clearly more")
more_when_small = by_sign(gain_when_small["Two-step"], "more", "fewer", "not clearly more")
words_changed = per_comparison(first, first["syntactic"]).mean()
nearness = "stays closer", "strays further", "is not clearly closer"
closer = {each: claims[f"closer-than-{each}"].by_verdict(*nearness) for each in BASELINES}
page.answer(
    f"""
    The two-step edit finds a flip for {more} replies than mask and fill: {any_edit["Two-step"]:.0%}
    against {any_edit["Mask and fill"]:.0%}. It {closer["mask-fill"]} in meaning,
    and changes {number(words_changed["Two-step"], ".0%")} of the words against {number(words_changed["Mask and fill"], ".0%")}.
    {"Among" if more == more_when_small else "But among"} edits of at most {small_edit:.0%} of the words, it finds a flip for {more_when_small}:
    {few_words["Two-step"]:.0%} against {few_words["Mask and fill"]:.0%}. In an exploratory test against fills that change as many words as it does, it {closer["matched"]} in meaning.
    """,
    source=f"We repeat Tables 1 and 2 of {{cite:t}}`jiang2025contrastive`, which we know only from summaries, on {len(small)} pairs, with "
    + ("a stand-in for one baseline." if like_paper else "stand-ins for its models.")
    + " The numbers are for the first reward." * (len(rewards) > 1)
    + " In the paper, the two-step edit finds more flips and stays closer in meaning.",
)

# %% tags=["remove-input"]
kinds = {"Counterfactual": "Both replies can flip", "Semifactual": "Both can hold"}
covered = charts.dots(
    where(estimates, measure=list(kinds)).replace({"measure": kinds}),
    y="measure",
    by="method",
    xlabel="Share of pairs (coverage)",
    caption=f"""Each reply gets {len(qualities)} edits. Top: pairs in which both replies have an edit that flips.
        Bottom: both have one that does not, which shows what the model tolerates. Random is the language
        model rewriting with no aim. A matched fill is as large as a two-step edit.""",
)
covered.axes.set(xlim=(0, 1))
when_limited = charts.lines(
    by_size.drop(columns=["ci_low", "ci_high"]),
    x="limit",
    by="method",
    xlabel="Largest share of words changed",
    ylabel="Share of replies with a flip",
    caption=f"""Destroying a reply flips it easily, so we limit an edit's size. The dashed line marks
        {small_edit:.0%}. We add two methods: Trimmed undoes a two-step edit's needless changes, and Search
        lets the reward pick the words.""",
)
when_limited.axes.set(ylim=(0, 1))
figures.reference_line(when_limited.axes, small_edit, vertical=True)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let each of a reply's $k$ edits flip the preference independently, with a chance $H$
    that varies between replies. Then the share of replies with a flip is

    $$
    1 - \mathbb{E}[(1-H)^k] .
    $$

    It rises with $k$ towards $P(H > 0)$, however poor the edits, and is at most
    $1 - (1 - \mathbb{E}[H])^k$.

    **Idea.** A reply has no flip only if every edit fails. Jensen's inequality gives the bound. More edits
    find more flips, so compare methods at equal $k$. The {ref}`full proof <coverage-proof>` is below.
"""
page.panels(covered, when_limited, proof)

# %% [markdown]
# ## Exercises
#
# ```{exercise} Derivation
# :label: quality-brute-force
# The edits of some method flip 5% of the time, independently given the reply. At the least, how many
# edits does it need for a coverage of 0.8? Then find its coverage, and the edits that it needs, if
# $H$ is uniform between $0$ and $0.1$. Could it need infinitely many?
# ```
#
# ```{solution-start} quality-brute-force
# :class: dropdown
# ```
# By the bound in {prf:ref}`coverage-in-k`, it needs $0.95^k \le 0.2$. That is also enough if all
# replies are alike. For the uniform distribution,
#
# $$
# c_k = 1 - 10 \int_0^{0.1} (1-h)^k \, dh = 1 - \frac{10\,(1 - 0.9^{k+1})}{k+1} .
# $$
#
# The uncovered share now falls like $1/k$, and no longer geometrically, since the replies that are
# left are the hard ones. If over a fifth of the replies have $H = 0$, no number of edits will do.

# %%
tries = np.arange(1, 100)
uncovered = {"alike": 0.95**tries, "uniform": 10 * (1 - 0.9 ** (tries + 1)) / (tries + 1)}
pd.DataFrame(uncovered, tries).le(0.2).idxmax().to_frame("edits needed")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: quality-both-sides
# Is the coverage of both sides the product of their own coverages? Simulate five edits of each side,
# with independent standard normal pushes and a lognormal margin. Vary the standard deviation (SD) of the margin's log, explain
# what you see, and compare with the real edits.
# ```
#
# ```{solution-start} quality-both-sides
# :class: dropdown
# ```
# The sides share one margin. Given $M$ they are independent here, each with some coverage $c(M)$. So
# both are covered with chance $\mathbb{E}[c(M)^2]$, which exceeds the product by the variance of
# $c(M)$. Real pushes need not be independent, so their gap can have either sign.

# %%
rng = np.random.default_rng(seed)
best_pushes = rng.normal(size=(20_000, 2, 5)).max(axis=2)
cases = {"real edits": (hits > 0).unstack().to_numpy()}
for sd in (0, 0.5, 1, 2):
    cases[f"simulated, SD {sd}"] = best_pushes > rng.lognormal(0, sd, (20_000, 1))
pd.DataFrame(
    {case: {"both": c.all(1).mean(), "product": c.mean(0).prod()} for case, c in cases.items()}
).T.round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates.dropna(subset="estimate"))
