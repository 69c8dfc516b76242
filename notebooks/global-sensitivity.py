# ---
# jupyter:
#   causalpref:
#     paper: Contrastive explanations (Jiang et al., 2025)
#     result: Figure 3 and Table 3, flip rates and rank agreement
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (global-sensitivity)=
# # Do flip rates reveal what a reward was trained for?
#
# To see what a {term}`reward model <Reward model>` cares about, we edit one aspect of a text, and count how
# often that reverses the model's preference between two texts. That share is the aspect's *flip rate*. By
# default we test three models that we trained on restaurant reviews, to care for the food, for the service,
# or for both (the *joint* model). Do their flip rates show it?

# %% tags=["hide-cell"]
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from causalpref import InputError, load_reward, load_rewriter
from causalpref.book import (
    POSITIVE,
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    NonNegative,
    Page,
    Retries,
    Seed,
    Share,
    charts,
    check_results,
    edit_examples,
    edit_readings,
    edit_results,
    edit_scores,
    join,
    plain,
    published,
    review_steps,
    step,
    tidy,
    where,
)
from causalpref.core import ASPECTS, attributes_to_explain, by_sign, intervals, listed, scorer_names
from causalpref.explaining import FLIP, SIDES, contrasts, counterfactuals, short_comparisons
from causalpref.measuring import check_rewrites, usable
from causalpref.models import require_independent

# %% tags=["parameters", "hide-cell"]
# cebab, whose truth is known, or pairs: NAME, NAME:SUBSET or your own file. The page is about the first. Cost: editing.
datasets: list[str] = ["cebab"]
# Comparisons from each data set. Cost: seconds if fewer, else editing.
n_comparisons: Count = 159
# The longest prompt or reply to use, in words. Cost: editing.
max_words: Count = 20
# The attributes for any data but cebab, which has its four aspects. Cost: editing.
attributes: list[str] = ["all"]
# The rewards to compare. Cost: editing and scoring.
rewards: list[str] = ["book:cebab-food", "book:cebab-service", "book:cebab-both"]
# Keep only the pairs on which the rewards agree, as the paper does. Cost: editing.
unanimous: bool = False
# Writes the edits: an instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: editing.
editor: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The editor's sampling temperature. Cost: editing.
temperature: NonNegative = 0.0
# The model that reads whether an edit changed its attribute. Cost: editing.
judge: str = "cross-encoder/nli-deberta-v3-base"
# Comparisons of cebab that are explained by people's edits. Cost: seconds if fewer, else scoring.
n_by_people: Count = 250
# Reviews of each aspect that RATE rewrites. Cost: seconds if fewer, else rewriting.
n_rate: Count = 20
# RATE's further attempts at a clause that did not flip. Cost: rewriting.
retries: Retries = 1
# The classifier that finds the clauses for RATE to rewrite, and chooses among its attempts. Cost: rewriting.
picker: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# Picks the comparisons and the resamplings. Cost: editing.
seed: Seed = 1
# The smallest gap between two flip rates that matters. Cost: seconds.
smallest_gap: Share = 0.05
# Bootstrap resamplings behind the intervals. Cost: seconds.
draws: Count = 2000
# The confidence level of every interval, except those of RATE's checks. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("global-sensitivity", globals())
page.keep_place("opening")
require_independent(judge, picker, rewards)
if draws > 20_000:
    raise InputError("draws can be at most 20,000.")
SHORT_NAMES = {"book:cebab-food": "food model", "book:cebab-service": "service model"}
SHORT_NAMES["book:cebab-both"] = "joint model"
names = [SHORT_NAMES.get(name, name) for name in scorer_names(rewards)]

# %% [markdown]
# ## An example
#
# A *comparison* is a pair of texts. We call the one with the higher reward *chosen*, and the other *rejected*.
# A language model, the *editor*, makes the chosen text worse, or the rejected one better, in one aspect,
# or *attribute*, at a time. An edit *flips* the preference if the rejected text now has the higher reward.
# A paraphrase is our control.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# The restaurant reviews of the CEBaB data set {cite:p}`abraham2022cebab` are labelled on four aspects: food,
# service, ambiance and noise. The default rewards are {ref}`small networks that we trained <limited-overlap>` on
# them, and none was trained to care for ambiance or noise. A comparison is two held-out reviews, paired at random.
#
# To test another reward, add it to `rewards`, and list its aspects in `TRAINED_FOR` further down. To change what the editor is asked, edit `aspect` in the folded
# cell, which gives it a request and two worked examples for each aspect.

# %% tags=["hide-input"]
# A bad and a good opinion of each aspect, as a sentence and as a phrase.
SENTENCES = {
    "food": ("The soup was cold and bland.", "The soup was hot and delicious."),
    "service": ("Our waiter was slow and rude.", "Our waiter was quick and kind."),
    "ambiance": ("The room was drab and ugly.", "The room was cosy and lovely."),
    "noise": ("It was far too loud inside.", "It was nice and quiet inside."),
}
PHRASES = {
    "food": ("bad food", "great food"),
    "service": ("poor service", "great service"),
    "ambiance": ("dreary decor", "charming decor"),
    "noise": ("a noisy room", "a quiet room"),
}


def aspect(name):
    (bad, good), (worse, better) = SENTENCES[name], PHRASES[name]
    asks = tuple(
        f"Change what it says about the {name} to: {each}" for each in ASPECTS[name].statements
    )
    examples = (
        ("", f"Fair prices. {bad}", f"Fair prices. {good}"),
        ("", f"Hard to park, and {worse}.", f"Hard to park, but {better}."),
    )
    return replace(ASPECTS[name], instructions=asks, examples=examples, topic="")


def qualities_of(dataset):
    return list(map(aspect, ASPECTS)) if dataset == "cebab" else attributes_to_explain(attributes)


# %% [markdown]
# Each text of a comparison is a *side*. The editor edits each side once for each attribute. Where the reward
# models disagree, it edits the text in both directions, and each model is scored on the edit that works against
# its own preference. It uses the {ref}`two-step edit <counterfactual-quality>`, which first
# locates the words that bear on the attribute, and then changes them. A function marked `@step` needs a model,
# so its table of results ships with the book and is used until you change the function or its arguments.


# %%
@step(over=["row"], seconds_each=0.1)
def draw(data, subset, rows, models, unanimous, max_words, seed):
    if data.name == "cebab":
        pairs = review_steps.paired(review_steps.held_out(data, max_words, seed)[1])
    else:
        pairs = short_comparisons(data.preferences(), subset, max_words, seed)
    scorers = list(map(load_reward, models))
    sides = counterfactuals.sides_of(pairs, scorers, max(rows) + 1, unanimous)
    return sides[sides["row"].isin(rows)]


@step(over=["row"], keep=["method", "outcome", "rewrite_hash"], repeatable=False, seconds_each=15)
def edit(sides, qualities, model, temperature):
    writer = load_rewriter(model, temperature=temperature)
    methods = (
        counterfactuals.two_step_edits(sides, qualities, writer, "center", writer.is_local),
        counterfactuals.paraphrases(sides, writer),
    )
    edits = pd.concat(methods, ignore_index=True)
    edits.attrs["settings"] = writer.settings
    return edits


# %% [markdown]
# This cell runs those steps. On CEBaB it also reads *people's edits*: the data set's crowdworkers rewrote each
# review to change one aspect. We keep an edit if the aspect's label moved the way that the method asks, so
# they stand in for an editor that obeys. Their edits are of more and longer reviews, and exist only for some
# aspects of each, so they are a second test of the method and not a control.


# %%
def edits_of(dataset):
    data, subset = edit_results.data_and_subset(dataset)
    rows, qualities = Each("row", range(n_comparisons)), qualities_of(dataset)
    sides = draw(data, subset, rows, models, unanimous, max_words, seed)
    made = edit(sides, qualities, Model(editor), temperature)
    readings = edit_readings(made, qualities, Model(judge))
    table = edit_results.joined(*page.tables(made, edit_scores(made, models), readings))
    return edit_results.named(table, qualities)


models, is_cebab = list(map(Model, rewards)), datasets[0] == "cebab"
runs = {dataset: edits_of(dataset) for dataset in datasets}
edits, qualities = runs[datasets[0]], qualities_of(datasets[0])
labels = [each.name for each in qualities]
WHOSE = {"model": "a language model's edits", "people": "people's edits"}
editors = {"model": edits}  # a table for each key of WHOSE
if is_cebab:
    rows = Each("row", range(n_by_people))
    by_people = review_steps.peoples_edits(Data("cebab"), rows, labels, models, unanimous, seed)
    by_people, accuracy = page.tables(by_people, review_steps.accuracies(models))
    editors["people"] = edit_results.named(contrasts.contrasts(by_people), qualities)

# %% [markdown]
# The folded cell runs the same step on the sample comparison above, with the first two attributes.

# %% tags=["hide-input"]
sample = edit_examples.sample_sides(
    "sample/reviews" if is_cebab else "sample/comparisons", models[:1]
)
sample_edits = edit(sample, qualities[:2], Model(editor), temperature)
(example,) = page.tables(edit_examples.quote_edits(sample_edits, models[:1]))
example = contrasts.contrasts(example)

# %% tags=["remove-input"]
asked = example["attribute"].map(dict(enumerate(labels))).fillna("paraphrase")
shown = example.assign(label=asked)
page.example(
    edit_examples.versions_table(shown, "review" if is_cebab else "reply"),
    f"""Two model-written sample texts, scored by the {names[0]}. Each edit
    is listed under what the editor was asked to change, whatever it did. New words are marked.""",
    f"""
    The two rewards differ by {example["margin"].iloc[0]:.2f}, which is called the *margin*, so an edit has to
    close more than that gap. Here {len(where(example, kind=FLIP))} of the
    {len(example)} edits did. One comparison is only an anecdote, so we count over many.
    """,
)

# %% [markdown]
# ## Flip rates
#
# An attribute's flip rate is the share of comparisons that its edit reverses, averaged over the two sides.
# `flip_table` has a row for each comparison and a column for each attribute, so its column means are the flip
# rates. Its argument `model` is a reward's place in `rewards`, and `names` holds their short names.
# For statistics of several rates we use the *bootstrap*: we draw the comparisons again with replacement,
# `draws` times, and see how far the statistic varies. `resampled` gives the rates, and under them a row for each draw.


# %%
def flip_table(table, model, sides=SIDES):
    own = where(table, model=model, side=list(sides))
    flips = (own["kind"] == FLIP).groupby([own["row"], own["name"]], observed=False).mean()
    return flips.unstack().reindex(table["row"].unique())


def resampled(tables, rng=None):
    side_by_side = pd.concat(tables, axis=1)  # so that all columns share each draw
    return contrasts.resampled_means(side_by_side, draws, rng or np.random.default_rng(seed))


rates = {}
for who, table in editors.items():
    for (model, place), own in table.groupby(["model", "attribute"]):
        attribute = labels[place] if place >= 0 else "paraphrase"
        rates[who, names[model], attribute] = edit_results.flip_rate(own, level)
estimates = tidy(rates, "editor", "model", "attribute")

# %% [markdown]
# The naive reading takes any flip as a sign that the model cares. But an edit changes more than it was asked
# to, and a preference with a small margin flips under anything. So we compare with the paraphrase. We also have
# another model, the *judge*, read whether each edit moved its attribute.

# %%
beyond_paraphrase = {}
for dataset, table in runs.items():
    shares = edit_results.per_comparison(table, table["kind"] == FLIP)
    beyond_paraphrase[dataset] = intervals.mean(
        shares["center"] - shares["paraphrase"], level=level
    )
by_margin = edit_results.by_margin(edits, level)

# %% tags=["remove-input"]
by_margin = by_margin.replace({"center": "Attribute's edit", "paraphrase": "Paraphrase"})
caption = "Flip rates over all models and attributes, by the size of the original margin."
page.estimates(by_margin, "method", "margin", caption, ".0%")
page.say(edit_results.moves_sentence(edits, qualities, level))
caption = "The language model's edits, as the judge reads them. These readings are model-labelled."
page.table(edit_results.moves_table(edits, qualities, level), caption, fold="The judge's readings")

# %% [markdown]
# ## Against the truth
#
# If the method works, a model flips more for the aspects that it was trained for than for the others. But
# reviews speak of food most, so a model that reads only their tone could pass that test too. A sharper test,
# in the second cell, compares two models on the same aspects.

# %%
TRAINED_FOR = {
    "book:cebab-food": ["food"],
    "book:cebab-service": ["service"],
    "book:cebab-both": ["food", "service"],
}
trained = [model for model, spec in enumerate(rewards) if is_cebab and spec in TRAINED_FOR]
gaps = {}
for (who, table), model in product(editors.items(), trained):
    drawn = resampled([flip_table(table, model)])
    cares = np.isin(labels, TRAINED_FOR[rewards[model]])
    gap = drawn[:, cares].mean(axis=1) - drawn[:, ~cares].mean(axis=1)
    gaps[who, names[model]] = intervals.percentile(gap, table["row"].nunique(), level)

# %% tags=["remove-input"]
caption = """Each model's flip rate for the aspects that it was trained for, minus its rate for the others. People
    did not edit every aspect of every review, so their rates are over the edits that exist."""
if trained:
    page.estimates(
        tidy(gaps, "editor", "model").replace({"editor": WHOSE}), "model", "editor", caption
    )
else:
    page.say(
        "We do not know what these rewards respond to in this data, so there is no truth to test."
    )

# %% [markdown]
# The sharper test takes the flip rate of food minus that of service. That should be larger for the food model than
# for the service model, whereas two models that read only tone would not differ.

# %%
OURS = ["book:cebab-food", "book:cebab-service", "book:cebab-both"]
has_ours = is_cebab and set(OURS) <= set(rewards)
sharper = {}
for who, table in editors.items() if has_ours else []:
    tables = [flip_table(table, rewards.index(spec))[["food", "service"]] for spec in OURS[:2]]
    of_food_model, of_service_model = np.hsplit(resampled(tables), 2)
    food_minus_service = [each[:, 0] - each[:, 1] for each in (of_food_model, of_service_model)]
    difference = food_minus_service[0] - food_minus_service[1]
    sharper[who] = intervals.percentile(difference, table["row"].nunique(), level)

# %% tags=["remove-input"]
if has_ours:
    found = listed(f"{gap:.2f} with {WHOSE[who]}" for who, gap in sharper.items())
    page.say(f"The food model's difference minus the service model's is {found}.")

# %% [markdown]
# (kendalls-tau)=
# ## Do the models rank the attributes alike?
#
# *Kendall's tau* measures how far two rankings agree, from $-1$ to $1$. Take every two attributes. Tau is the
# share of such pairs that the rankings put in the same order, minus the share that they put in opposite orders.
# Rates are often tied, so we use the form $\tau_b$, which divides that difference in counts by the geometric mean
# of each ranking's untied pairs. It has nothing to do with the effect that other chapters call $\tau$.

# %%
sources = {
    f"{edit_results.short_name(name)}, {WHOSE['model']}": table for name, table in runs.items()
}
if is_cebab:
    sources["cebab, people's edits"] = editors["people"]
taus = {}
for source, (a, b), side in product(sources, combinations(range(len(rewards)), 2), SIDES):
    first, second = flip_table(sources[source], a, [side]), flip_table(sources[source], b, [side])
    tau = contrasts.rank_agreement(first, second, level, draws, seed)
    taus[source, f"{names[a]} and {names[b]}", f"{side.title()} side"] = tau
models_agree = edits.groupby(["row", "reply"])["target"].nunique().eq(1).groupby("row").all()

# %% tags=["remove-input"]
caption = f"""Tau between two models' flip rates. With {len(labels)} attributes and no ties, swapping two neighbours
    moves tau by {4 / max(len(labels) * (len(labels) - 1), 2):.2f}."""
if taus:
    clear = sum(tau.lies_outside((-1e-9, 1e-9)) for tau in taus.values())
    page.say(
        f"""{"We can barely tell whether the rankings agree. " * (clear < len(taus) / 4)}Zero lies outside {clear} of the {len(taus)} intervals below."""
    )
    page.estimates(tidy(taus, "edits", "models", "side"), ["edits", "models"], "side", caption)
page.say(f"""All the models prefer the same text in {models_agree.sum()} of these {len(models_agree)}
    comparisons. The paper keeps only such pairs.""")

# %% [markdown]
# ## Do flip rates rank as causal effects do?
#
# {ref}`RATE <rate-theorem>`, the rewrite-based attribute treatment estimator, gives an attribute's mean effect on
# the reward. It rewrites a review to reverse its opinion of an aspect, and rewrites it back. It compares the two
# rewrites, so that the rewriter's own style is on both sides. Here it edits only the clauses about
# that aspect, as in {ref}`its own chapter <imperfect-rewrites>`. (There a *flip* is a change of the attribute, and
# here of the preference.) The folded cell computes a flip rate and an effect for each combination of a model and
# an aspect, by the language model's edits and by people's. We then take tau between two such measures.

# %% tags=["hide-input"]
if is_cebab:
    given = {"editor": editor, "temperature": temperature, "picker": picker, "retries": retries}
    (reversals,) = page.tables(review_steps.peoples_reversals(Data("cebab"), labels, models))
    sd = reversals.drop_duplicates("review").filter(like="own_").std().to_numpy()
    by_rate, of_people, checks = {name: [] for name in labels}, [], {}
    for place, name in enumerate(labels):
        calls = review_steps.round_trips(name, n_rate, models, judge=judge, seed=seed, **given)
        texts, readings, *scores = page.tables(*calls)
        trips = [join(join(texts, readings, ["row"]), each, ["row"]) for each in scores]
        checks[name] = check_results.in_brief(check_rewrites(trips[0]))
        reversed_here = where(reversals, attribute=place).set_index("review")
        for model, rows in enumerate(map(usable, trips)):
            effect = (2 * rows["w"] - 1) * (rows["rewrite_of_rewrite"] - rows["rewrite"])
            by_rate[name].append(effect.set_axis(rows["row"]) / sd[model])
            of_people.append(reversed_here[f"effect_{model}"] / sd[model])

    rng, cells, measures = np.random.default_rng(seed), list(product(labels, range(len(names)))), {}
    for who, table in editors.items():
        measures[who] = resampled([flip_table(table, model)[name] for name, model in cells], rng)
    measures["RATE's effect"] = np.hstack([resampled(by_rate[name], rng) for name in labels])
    measures["Effect of people's edits"] = resampled(of_people, rng)
    tau_with_rate = {
        title: contrasts.tau_interval(
            contrasts.tau_b(measures["RATE's effect"], drawn), len(cells), level
        )
        for title, drawn in measures.items()
    }
    four_measures = {}
    for (column, (name, model)), title in product(enumerate(cells), measures):
        found = rates.get((title, names[model], name))
        heading = f"Flip rate, {WHOSE[title]}" if title in editors else title
        found = found or intervals.percentile(measures[title][:, column], 0, level)
        four_measures[name, names[model], heading] = found

# %% tags=["remove-input"]
if is_cebab:
    page.say(f"""
        Over the {len(cells)} combinations, tau between RATE's effects and the flip rates is
        {tau_with_rate["model"]:.2f} with the language model's edits, and {tau_with_rate["people"]:.2f} with people's.

        For {sum(words.startswith("unreliable") for words in checks.values())} of the {len(checks)} aspects, RATE's rewrites
        fail some {{ref}}`check of their quality <rewrite-checks>`. RATE also has at most {n_rate} reviews for each, and no
        {{term}}`placebo <Placebo>`, a rewrite that should have no effect. So we use only the order of its effects, and not
        their sizes. We check that order against the mean change in reward when people reverse an opinion, and that
        tau is {tau_with_rate["Effect of people's edits"]:.2f}.
    """)
    table = pd.DataFrame(checks.items(), columns=["aspect", "verdict"])
    page.table(
        table, "Each check that did not pass is named.", fold="RATE's checks of its rewrites"
    )
    counts = where(estimates, editor="people")["n"]
    caption = f"""People's flip rates are each over {counts.min()} to {counts.max()} comparisons. Effects are in standard
        deviations of each model's rewards, and people's are of all their edits that reverse an opinion."""
    table = tidy(four_measures, "aspect", "model", "measure")
    page.estimates(table, ["aspect", "model"], "measure", caption, fold="Flip rates beside effects")
else:
    page.say("RATE is run only when the first data set is cebab.")

# %% [markdown]
# (flip-rate-proof)=
# ## Why a flip rate is not an effect
#
# An edit's *push* is how far it moves the reward towards a flip: down for the chosen text, and up for the
# rejected one. It flips the preference if it exceeds the margin.
#
# ```{prf:proposition} Flip rates and margins
# :label: flip-rate-and-margin
# Let the pushes $D_1$ and $D_2$ of two attributes' edits each be independent of the margin $M > 0$,
# and let $F(d) = P(M < d)$.
#
# (a) The flip rate of $D_1$ is $\mathbb{E}[F(D_1)]$.
#
# (b) It is at least that of $D_2$ under every distribution of $M$ if and only if $P(D_1 > m) \ge P(D_2 > m)$
# for all $m > 0$.
#
# (c) It can be less than that of $D_2$ although $\mathbb{E}[D_1] > \mathbb{E}[D_2]$.
# ```
#
# ```{prf:proof}
# For (a), an edit flips when $M < D_1$. By independence, $P(M < D_1 \mid D_1) = F(D_1)$. Take the
# mean over $D_1$.
#
# For (b), condition on $M$ instead. By independence, the flip rate of $D_i$ is $\mathbb{E}[G_i(M)]$,
# where $G_i(m) = P(D_i > m)$. As $M > 0$, if $G_1 \ge G_2$ for all $m > 0$ then the means are in
# that order under every distribution. For the converse, take a margin that is always $m$. The two rates are
# then $G_1(m)$ and $G_2(m)$.
#
# For (c), let $M$ always be $2$, let $D_1$ always be $1$, and let $D_2$ be $3$ or $-3$ with equal
# chances. Then $D_1$ has the larger mean and never flips, while $D_2$ flips half of the time.
# ```
#
# The folded cell simulates a steady push with a real effect, and a random one with none. Which flips more depends
# on the margins, which belong to the data set and not to the attribute.

# %% tags=["hide-input"]
rng, simulated = np.random.default_rng(seed), []
pushes = {"Steady": np.full(100_000, 0.5), "Random": rng.normal(0, 2, 100_000)}
for scale in (0.25, 1.0, 4.0):
    simulated.append({"Mean margin": scale})
    for name, push in pushes.items():
        simulated[-1][name] = (rng.exponential(scale, len(push)) < push).mean()
        simulated[-1][f"{name}, predicted"] = (1 - np.exp(-push.clip(0) / scale)).mean()
caption = (
    "Flip rates, with exponential margins. The steady push has mean 0.5, and the random one mean 0."
)
page.table(pd.DataFrame(simulated), caption)

# %% [markdown]
# ## Against the paper
#
# {cite:t}`jiang2025contrastive` rank attributes by flip rate, and compare models by tau. In their Figure 3 and
# Table 3, the one model that they knew to be trained for harmlessness stood out. What their models really respond
# to is not known, so that is a loose test of the method. Their figures reach us second-hand, and
# {ref}`some definitions are ours <explanation-choices>`.

# %% tags=["remove-input"]
drawn = f"up to {n_comparisons}{' each' * (len(datasets) > 1)} from {listed(datasets)}, of at most "
drawn += f"{max_words:,} words, {'on which' if unanimous else 'whether or not'} the models agree"
writers = scorer_names([editor])[0] + f"; and people, on up to {n_by_people} other pairs" * is_cebab
page.differences(
    {
        "Comparisons": ("dialogues on which the models agree", drawn),
        "Attributes": ("15", listed(labels if is_cebab else attributes)),
        "Editor": ("GPT-4o", writers),
        "Rewards": ("two DeBERTa models and a Pythia-1.4B", listed(scorer_names(rewards))),
        "Intervals": ("none that we know of", "over comparisons"),
    }
)
paper = published("contrastive-explanations").query("location == 'Table 3'")["value"].tolist()
page.say(f"""On the chosen side, tau between the paper's two DeBERTa models is {paper[0]:.2f} on dialogues about harmlessness,
    which only one of them was trained on, and {paper[1]:.2f} to {paper[2]:.2f} on its other data.""")

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. A claim about a
# model gets a verdict only if that model has learnt its task, as its accuracy on held-out pairs shows.
#
# We count a gap in flip rates of less than `smallest_gap`, by default one comparison in twenty, as
# {term}`too small to matter <Smallest effect that matters>`. A run of 40 comparisons could not tell the edits from the
# paraphrase. By its variance, about 80 give that test 80% power. The default 159 are all that the short held-out reviews
# give, so they include that run's reviews, in new pairs, and the test is marked exploratory. The gaps between aspects vary more, so these comparisons
# have that power only for gaps of 0.05 to 0.11.

# %%
claims, learnt = Claims("stand-in"), {}
for model in trained:
    statement = f"The {names[model]} is over 65% accurate at the task that it was trained for."
    found = intervals.Interval.of(accuracy.iloc[model])
    learnt[model] = claims.check(f"accurate-{model + 1}", statement, found, (0.65, np.inf))
for who, model in product(editors, trained):
    statement = f"With {WHOSE[who]}, the {names[model]} flips more for the aspects that it was trained for than for the others."
    name, gap = f"recovers-{model + 1}-{who}", gaps[who, names[model]]
    claims.add(name, statement, gap, POSITIVE, [learnt[model]], matters=smallest_gap)
for place, (dataset, found) in enumerate(beyond_paraphrase.items(), start=1):
    statement = f"On {edit_results.short_name(dataset)}, an attribute's edit flips a preference more often than a paraphrase does."
    name = f"beats-paraphrase-{place}"
    claims.add(name, statement, found, POSITIVE, matters=smallest_gap, exploratory=True)
if is_cebab:
    statement = "RATE ranks models and aspects as the effects of people's edits do (Kendall's tau)."
    sound = claims.check(
        "rate-is-sound", statement, tau_with_rate["Effect of people's edits"], POSITIVE
    )
    for who in editors:
        statement = f"With {WHOSE[who]}, flip rates rank as RATE's effects do (Kendall's tau)."
        claims.add(f"ranks-as-rate-{who}", statement, tau_with_rate[who], POSITIVE, [sound])

# %% [markdown]
# Two claims need all three of our models. The first is the sharper test, of the food model against the service
# model. The second carries over the paper's result on tau as an ordering: the joint model shares an objective
# with each of the others, so it should rank more like them than they rank like each other. The smallest gap
# in tau that matters is the smallest that the paper found. We chose it after that earlier run too, so the test is exploratory. We have no way to work out that test's power, as tau is so coarse.

# %%
in_paper, needed = round(paper[1] - paper[0], 2), learnt.values()
for who, table in editors.items() if has_ours else []:
    three, n = [rewards.index(spec) for spec in OURS], table["row"].nunique()
    statement = f"With {WHOSE[who]}, the flip rate of food minus that of service is larger for the food model than for the service model."
    found = sharper[who]
    claims.add(f"tells-apart-{who}", statement, found, POSITIVE, needed, matters=smallest_gap)

    drawn = resampled([flip_table(table, model, ["chosen"]) for model in three])
    food, service, joint = np.hsplit(drawn, 3)
    shared = (contrasts.tau_b(joint, food) + contrasts.tau_b(joint, service)) / 2
    found = contrasts.tau_interval(shared - contrasts.tau_b(food, service), n, level)
    statement = f"With {WHOSE[who]}, models that share an objective rank attributes more alike than those that share none (gap in tau, chosen side)."
    details = {"matters": in_paper, "exploratory": True}
    claims.add(f"shared-objective-{who}", statement, found, POSITIVE, needed, **details)

# %% tags=["remove-input"]
figures = {"recovers-*": "true of its model for harmlessness (Figure 3)"}
figures["shared-objective-*"] = f"{paper[1]:.2f} to {paper[2]:.2f} against {paper[0]:.2f}"
page.claims(claims, paper=figures)

# %% [markdown]
# ## Where it breaks
#
# **A flip rate mixes the editor's skill with the model's sensitivity.** An attribute that the editor finds easy
# ranks high for every model, and tends to raise $\tau_b$ between them.
#
# **What a model was trained for is not all that it learnt.** Our models are {term}`heads <Head>` on frozen
# embeddings, and also respond to a review's general tone. The effects of people's edits measure that, and are the
# closer thing to a truth.
#
# **A review that already criticises the food cannot be made much worse on food.** With the language model's
# edits, that counts as a failure to flip. People's edits exist only where there was room, which raises their
# rates. Their edits of each aspect also come from different reviews, with different margins, so even the order
# of their rates needs care.
#
# **Real pushes depend on the margin.** Both contain the reward of the original, and a reply that
# scores high has further to fall. So the proposition describes an ideal case.
#
# **An interval for $\tau_b$ is coarse.** Few attributes give it few values. Where true rates are
# equal, their order is random at any sample size, and the interval does not shrink. Those against
# RATE also treat each aspect's and each method's reviews as a sample of its own, though some reviews
# are shared.
#
# ## What to remember
#
# 1. A flip rate is the share of preferences that an attribute's edit reverses. It depends on the editor and on the
#    margins as well as on the model, so it is not a causal effect.
# 2. Even random changes in the reward flip preferences, so read a flip rate beside that of a paraphrase.
# 3. To test a method of explanation, apply it to models whose objectives you know.

# %% tags=["remove-input"]
top = (
    where(estimates, editor="model", model=names[0], attribute=labels)
    .nlargest(1, "estimate")
    .iloc[0]
)
finding = f"""We do not know what these rewards were trained for. The highest flip rate of {plain(names[0])}
    is for {plain(top["attribute"])}, at {rates["model", names[0], top["attribute"]]:.0%}."""
if trained:
    passed = {
        who: sum(claims[f"recovers-{model + 1}-{who}"].verdict == "agrees" for model in trained)
        for who in editors
    }
    name, everywhere = names[trained[0]], min(passed.values()) == len(trained)
    lead = (
        "Yes: each model flips"
        if everywhere
        else f"With a language model's edits, {passed['model']} of {len(trained)} models clearly flip"
    )
    finding = f"""{lead} more for the aspects that {"it was" if everywhere else "they were"} trained for than for the others. For the {name}, the gap in
    flip rates is {gaps["model", name]:.2f} when a language model writes the edits, and {gaps["people", name]:.2f} when people do."""
control = beyond_paraphrase[datasets[0]]
page.answer(
    f"""{finding} Averaged over all aspects, even those that a model should ignore, the language model's edits
    {by_sign(control, "flip more", "flip less", "do not clearly flip more")} than a mere paraphrase: the gap is {control:.2f}.""",
    source="We follow Figure 3 and Table 3 of {cite:t}`jiang2025contrastive`, which we know only from summaries"
    + (", with other models and data." if is_cebab else "."),
)


# %% tags=["remove-input"]
def rates_plot(who, caption):
    table = where(estimates, editor=who).sort_values(
        "attribute", key=lambda a: a == "paraphrase", kind="stable"
    )
    return edit_results.rates_plot(table, caption)


caption = """Flip rates when a language model writes the edits. A reward model's rate should be highest for the aspects
    that it was trained for. A paraphrase changes no aspect, and shows how often any edit flips."""
by_model = rates_plot("model", caption)
if is_cebab:
    caption = """The same with edits that people wrote for the CEBaB data set, which stand in for a language model that
        edits as asked. They are of other reviews, so their rates cannot be compared directly with our editor's."""
    varied = rates_plot("people", caption)
else:
    caption = "Flip rates by the margin, the gap between the two texts' rewards. A close call can flip under any edit."
    varied = charts.dots(by_margin, "margin", "method", "Flip rate", caption)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let $M > 0$ be the gap between two texts' rewards, and $D$ how far an edit closes it. If they are
    independent, the flip rate is

    $$
    P(M < D) = \mathbb{E}[F(D)],
    $$

    where $F(d) = P(M < d)$. If one aspect's $D$ is the likelier to pass every threshold, it flips at least as
    often, whatever the gaps. A larger *mean* $D$ is not enough.

    **Idea.** An edit that widens the gap counts the same as one that does nothing. So edits that move the reward
    at random flip some preferences, though their mean effect is zero.
    The {ref}`full proof <flip-rate-proof>` is below.
"""
page.panels(by_model, varied, proof)

# %% [markdown]
# ## Exercises
#
# ```{exercise} Derivation
# :label: sensitivity-noise
# An edit has no effect, but adds to the reward a normal error with standard deviation $t$.
# The margin is the size of
# an independent standard normal. Find the flip rate. What is it at $t = 1$, and how high can it go?
# ```
#
# ```{solution-start} sensitivity-noise
# :class: dropdown
# ```
# A flip is $t\,U > |V|$ for independent standard normals $U$ and $V$. That is a wedge of angle
# $2 \arctan t$, and their joint distribution is the same in every direction. So the rate is
# $\arctan(t) / \pi$. It is $1/4$ at $t = 1$ and tends to $1/2$, for an attribute that does nothing.

# %%
u, v = np.random.default_rng(seed).normal(size=(2, 100_000))
pd.Series({"simulated": (u > abs(v)).mean(), "predicted": np.arctan(1) / np.pi}).round(3).to_frame(
    "rate"
)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: sensitivity-margins
# Another data set might hold closer calls, or clearer ones. Keep the first reward's pushes, and
# multiply every margin by a quarter, and then by four. What happens to the flip rates? Does their
# order survive?
# ```
#
# ```{solution-start} sensitivity-margins
# :class: dropdown
# ```
# No rate can rise as the margins grow. But the order is free to change. Small margins count how
# often an edit pushes the right way at all, and large ones how often it pushes very far.
# {prf:ref}`flip-rate-and-margin` promises one order only where one push is the likelier to pass
# every threshold.

# %%
own = where(edits, method="center", model=0)
rescaled = {f"Margins × {by:g}": own["push"] > by * own["margin"] for by in (0.25, 1, 4)}
pd.DataFrame(rescaled).groupby(own["name"], observed=True).mean().round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: sensitivity-unanimous
# Keep only the comparisons on which all models agree, as the paper does. What happens to the flip
# rates, and why?
# ```
#
# ```{solution-start} sensitivity-unanimous
# :class: dropdown
# ```
# Models tend to agree where a pair differs a lot, so expect larger margins. Those lower $F$, and if
# the pushes stay the same, the rates fall by {prf:ref}`flip-rate-and-margin`.

# %%
two_step = where(edits, method="center")
agreed = two_step["row"].map(models_agree).rename("models agree")
two_step.assign(flips=two_step["kind"] == FLIP).groupby(agreed)[["margin", "flips"]].mean().round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates[[*estimates.columns[1:], "editor"]])
