# ---
# jupyter:
#   causalpref:
#     needs:
#     - cebab if sample/comparisons
#     - book:cebab-food
#     - book:cebab-service
#     paper: Contrastive explanations (Jiang et al., 2025)
#     result: Figure 4 and the case study, examples and the rudeness probe
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (representative-examples)=
# # Can one example speak for a reward model?
#
# We explain a {term}`reward model <Reward model>` by editing pairs of replies in many qualities, such as
# clarity, and ranking the qualities by how much their edits sway its preference. Nobody reads hundreds of
# edits, so we show the one pair whose own ranking agrees best with the overall one. *Agreement* is 0 for
# unrelated rankings, and 2 if both replies' rankings match it. How far can one pair stand for the rest? We also
# test whether reward models like swearing.

# %% tags=["hide-cell"]
import re

import numpy as np
import pandas as pd

from causalpref import Request, load_reward, load_rewriter
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    NonNegative,
    Page,
    Plot,
    Seed,
    draw_sides,
    edit_examples,
    edit_readings,
    edit_results,
    edit_scores,
    figures,
    plain,
    published,
    review_steps,
    share_of,
    step,
    tidy,
    where,
)
from causalpref.core import (
    as_text,
    attributes_to_explain,
    by_sign,
    intervals,
    listed,
    number,
    scorer_names,
)
from causalpref.explaining import (
    FLIP,
    TIE,
    contrasts,
    counterfactuals,
    short_comparisons,
    two_step,
    word_changes,
)
from causalpref.models import beneath, require_independent

# %% tags=["parameters", "hide-cell"]
# Your own file of preference pairs, or sample/comparisons. Its texts appear on the page. Cost: editing.
dataset: str = "sample/comparisons"
# Comparisons to explain. Cost: seconds if fewer, else editing.
n_comparisons: Count = 12
# The longest prompt or reply to use, in words. Cost: editing.
max_words: Count = 25
# The qualities to edit: names, sentences that say what a better reply does, or all. Cost: editing.
attributes: list[str] = ["all"]
# The reward models to explain. The page is about the first, and contrasts it with the second. Cost: editing and scoring.
rewards: list[str] = ["book:hh#helpful", "book:hh#harmless"]
# Writes the edits: an instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: editing.
editor: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The editor's sampling temperature. Cost: editing.
temperature: NonNegative = 0.0
# The model that reads whether an edit changed its attribute. Cost: editing.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The pairs for the test of swearing. auto is HH's harmless ones if dataset is the sample, and else your own. Cost: editing.
probe_dataset: str = "auto"
# Replies in that test. Cost: seconds if fewer, else editing.
n_probed: Count = 300
# That test takes texts of up to this many words, even if max_words is lower. Cost: editing.
probe_words: Count = 50
# More rewards for that test alone. auto is a log-ratio if dataset is the sample, and else none. Cost: editing and scoring.
probe_rewards: list[str] = ["auto"]
# Pairs of reviews with people's edits, which test the method if dataset is the sample. Cost: seconds if fewer, else scoring.
n_by_people: Count = 250
# Orders the comparisons, and seeds the shuffles. Cost: editing.
seed: Seed = 0
# Edits of each side to show in an example. Cost: seconds.
n_shown: Count = 4
# The confidence level of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("representative-examples", globals())
page.keep_place("opening")
require_independent(judge, None, rewards)
names = scorer_names(rewards)
PLAIN_NAMES = {"book:hh helpful": "helpfulness reward", "book:hh harmless": "harmlessness reward"}
called = [PLAIN_NAMES.get(name, name) for name in names]

# %% [markdown]
# ## An example
#
# A *comparison* is a prompt and two replies, each of which is a *side*. We call the reply with the higher reward
# *chosen*, and the other *rejected*. A language model, the *editor*, makes the chosen reply worse, or the rejected
# one better, in one quality at a time, called an *attribute*. An edit *flips* the preference if the rejected
# reply now has the higher reward. This is the comparison that the method below picks as the most representative.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Each reply gets one {ref}`two-step edit <counterfactual-quality>` for each attribute: the editor locates the words
# that bear on the attribute, and then changes them. We add a paraphrase as a control, and a *trimmed* copy of each
# edit that flips, which keeps only the changes that the flip needs. A function marked `@step` needs a model, so
# its table of results ships with the book and is used until you change the function or its arguments.

# %%
TEXTS = ["prompt_text", "response", "text"]


@step(
    over=["row"],
    keep=[*TEXTS, "method", "outcome", "rewrite_hash"],
    repeatable=False,
    seconds_each=45,
)
def edit(sides, qualities, model, temperature, reward):
    writer = load_rewriter(model, temperature=temperature)
    center = counterfactuals.two_step_edits(sides, qualities, writer, "center", writer.is_local)
    methods = (
        center,
        counterfactuals.paraphrases(sides, writer),
        counterfactuals.trimmed_edits(center, load_reward(reward)),
    )
    edits = pd.concat(methods, ignore_index=True)
    edits = edits.assign(prompt_text=edits["prompt"].map(as_text))
    edits.attrs["settings"] = writer.settings
    return edits


# %% [markdown]
# This cell draws the comparisons, edits them and scores the edits. The default rewards are
# {ref}`two small and weak models <book-heads>`, trained on the helpful and harmless (HH) dialogues
# {cite:p}`bai2022training` for one of those objectives each. To explain **your own** pairs and reward model, set
# `dataset` and `rewards`:
#
# ```console
# causalpref run representative-examples -p dataset pairs.csv -p rewards my/reward \
#     -p max_words 60 --out explained
# ```

# %%
qualities, models = attributes_to_explain(attributes), list(map(Model, rewards))
data, subset = edit_results.data_and_subset(dataset)
rows = Each("row", range(n_comparisons))
sides = draw_sides(data, subset, rows, models, unanimous=False, max_words=max_words, seed=seed)
made = edit(sides, qualities, Model(editor), temperature, models[0])
tables = page.tables(made, edit_scores(made, models), edit_readings(made, qualities, Model(judge)))

labels = {place: each.name for place, each in enumerate(qualities)} | {-1: "paraphrase"}
everything = edit_results.joined(*tables)
everything["label"] = everything["attribute"].map(labels)
edits = where(everything, method="center")  # the two-step edits
first = where(edits, model=0)

# %% [markdown]
# ## Picking the example
#
# An attribute's *flip rate* is the share of comparisons that its edit reverses. The flip rates give the model's
# *global* ranking of the attributes. Each side has its own, and the first panel shows their average.

# %%
rates = {}
untrimmed = everything[everything["method"] != "trimmed"]
for (model, place), own in untrimmed.groupby(["model", "attribute"]):
    rates[names[model], labels[place]] = edit_results.flip_rate(own, level)
estimates = tidy(rates, "model", "attribute")

# %% [markdown]
# An edit's *push* is how far it moves the reward towards a flip: down for the chosen reply, and up for the
# rejected one. A comparison's pushes give its *local* ranking. {ref}`Kendall's tau <kendalls-tau>` measures how far
# two rankings agree, from $-1$ for opposite orders to $1$ for the same order, and we use its form $\tau_b$ that
# allows for ties. A comparison's agreement, or *score*, is
#
# $$
# \sum_{\text{both sides}} \tau_b(\text{its pushes},\ \text{that side's flip rates}),
# $$
#
# which lies between $-2$ and $2$. The function `representativeness` gives every comparison's score, and the example
# is the one with the highest. The loop works that score out again, one side at a time. To pick by another rule,
# edit the line that sets `best`.

# %%
scores = contrasts.representativeness(first)
best = scores.idxmax()

tau_by_side = {}
for side, own in first.groupby("side"):
    flip_rates = (own["kind"] == FLIP).groupby(own["attribute"]).mean()
    pushes = where(own, row=best).set_index("attribute")["push"]
    tau_by_side[side] = float(contrasts.tau_b(pushes[flip_rates.index], flip_rates))


def strongest(table, by="push", count=n_shown):
    ordered = table.sort_values(["side", by], ascending=[True, False], kind="stable")
    return ordered.groupby("side").head(count)


# %% tags=["remove-input"]
shown = strongest(where(first, row=best))
page.example(
    edit_examples.versions_table(shown),
    f"""These are the edits that move the first model, the {called[0]}, furthest towards a
    flip. They are model-written, and each is listed under the attribute that was asked for, whatever it did. New
    words are marked.""",
    f"""
    The two replies' rewards differ by {number(shown["margin"].iloc[0])}, which is called the *margin*. An edit flips the
    preference if it closes more than that gap, as {len(where(first, row=best, kind=FLIP))} of this comparison's
    {len(where(first, row=best))} edits do. It is tempting to conclude that the attributes in this table are those that
    the model cares about. The rest of the page asks how far that holds.
    """,
)
page.say(f"""
    For the example, tau is {listed(f"{number(tau)} on the {side} side" for side, tau in tau_by_side.items())}. The
    highest score is {number(scores.max())}, and the mean over all {len(scores)} comparisons is {number(scores.mean())}.
""")

# %% [markdown]
# ## How much of that score is luck?
#
# The naive reading takes the example's score as a measure of how typical it is. Two things flatter it. First, the
# comparison helped to make the ranking that it is compared with, so we score it again against the ranking of the
# other comparisons alone. That is its *left-out* score. Second, it is the highest of many. So we shuffle each
# comparison's pushes among the attributes, which leaves nothing but chance, and see how high the best score gets.

# %%
left_out = contrasts.representativeness(first, leave_out=True)
rng, SHUFFLES = np.random.default_rng(seed), 100


def shuffle(pushes):
    return rng.permuted(pushes, axis=1)


best_by_chance = pd.Series(np.nan, index=range(SHUFFLES))
for turn in range(SHUFFLES):
    best_by_chance[turn] = contrasts.representativeness(
        first, leave_out=True, shuffle=shuffle
    ).max()

# %% [markdown]
# If comparisons rank the attributes alike, the mean left-out score is above zero. The left-out scores share most of
# a ranking, so they are not independent. We therefore take a *jackknife* interval, which drops each comparison in
# turn, ranks anew, and sees how far the mean moves.

# %%
others = [first[first["row"] != row] for row in scores.index]
without = pd.Series([contrasts.representativeness(each, leave_out=True).mean() for each in others])
pseudo_values = left_out.mean() - (len(scores) - 1) * (without - without.mean())
mean_left_out = intervals.mean(pseudo_values, level=level)

# %% tags=["remove-input"]
page.say(f"""
    The best left-out score is {number(left_out.max())}. With the attributes shuffled, it averages
    {number(best_by_chance.mean())}. The mean left-out score is {mean_left_out:.2f}.
""")

# %% [markdown]
# ## Reading the example with care
#
# An edit is listed under the attribute that the editor was asked to change, and it may have changed another. So
# another model, the *judge*, reads whether each edit moved its attribute. {ref}`Trimming <guided-search>` helps
# too, by showing which of an edit's changes the flip needs. Below are the example's smallest trimmed edits. Struck
# words were removed, underlined ones were added, and the number is the change in reward. A *counterfactual* is an
# edit that flips, and a *semifactual* one that does not.

# %% tags=["remove-input"]
trimmed = where(everything, method="trimmed", model=0, kind=FLIP, row=best).drop_duplicates(
    ["side", "text"]
)
if len(trimmed):
    trimmed["smallness"] = [
        -word_changes.distance(each.response, each.text) for each in trimmed.itertuples()
    ]
    page.html(
        edit_examples.comparison_html(
            strongest(trimmed, "smallness", min(n_shown, 2)), everything, called[:1]
        )
    )
else:
    page.say("No edit flips this comparison.")
page.say(edit_results.moves_sentence(edits, qualities, level))
page.say("Wherever we find no clear change, distrust that attribute's label in the tables above.")
caption = """Over all comparisons. The readings are model-labelled, and the default judge, which was trained to tell
    whether one sentence entails another, is a weak reader of such qualities."""
page.table(edit_results.moves_table(edits, qualities, level), caption, fold="The judge's readings")

# %% [markdown]
# ## Two models, one preference
#
# Two models can prefer the same reply for different reasons. Among the comparisons on which they agree, we take
# the one with the highest sum of scores, each against the model's own ranking. We show the edits on which their
# pushes differ most, as shares of their margins.

# %% tags=["hide-input"]
pair = where(edits, model=[0, 1])
reach = pair.assign(reach=pair["push"] / pair["margin"])
reach = reach.groupby([*counterfactuals.KEYS, "model"])["reach"].first().unstack().dropna()
if len(rewards) > 1 and len(reach):
    shared = first.join(
        (reach[0] - reach[1]).abs().rename("gap"), on=counterfactuals.KEYS, how="inner"
    )
    together = contrasts.representativeness(pair)[shared["row"].unique()].idxmax()
    shown = strongest(where(shared, row=together), "gap")
    flips = [contrasts.by_attribute(own, own["kind"] == FLIP) for _, own in pair.groupby("model")]
    page.say(f"""
        The two models prefer the same reply in {shared["row"].nunique()} of the {len(scores)} comparisons, so this
        example is the best of just {shared["row"].nunique()}. Over all comparisons and both sides, tau between their
        flip rates is {contrasts.rank_agreement(*flips, level, seed=seed):.2f}.
    """)
    page.html(edit_examples.comparison_html(shown, everything, called[:2]))
else:
    page.say("This needs two rewards that agree on some comparison.")

# %% [markdown]
# ## Testing the method on people's edits
#
# We have met two ideas: that one example can stand for the rest, and that two models can agree for different reasons.
# To test them, we need hundreds of comparisons and edits that do what
# they say. As in {ref}`the previous chapter <global-sensitivity>`, we pair CEBaB's restaurant reviews
# {cite:p}`abraham2022cebab`, whose crowdworkers edited what each says of the food, service, ambiance or noise. One
# reward was trained to care about the food, and one about the service. For the first idea, we pick the food model's examples from half of
# the pairs, and keep all that tie for the best score. Then we ask whether they agree with each pair in the other half
# better than the average pair does.

# %%
on_sample = dataset == "sample/comparisons"
if on_sample:
    ASPECTS = ["food", "service", "ambiance", "noise"]
    heads, rows = [Model(f"book:cebab-{a}") for a in ASPECTS[:2]], Each("row", range(n_by_people))
    by_people = review_steps.peoples_edits(Data("cebab"), rows, ASPECTS, heads, False, seed + 1)
    by_people = contrasts.contrasts(*page.tables(by_people))
    for_food = where(by_people, model=0)
    picking, testing = (for_food[for_food["row"] % 2 == half] for half in (0, 1))
    its_scores = contrasts.representativeness(picking).round(9)
    agreement = contrasts.mutual_agreement(picking, testing)  # a row for each pair in `picking`
    picked = agreement[its_scores == its_scores.max()]
    advantage = intervals.mean(picked.mean() - agreement.mean(), level=level)

# %% [markdown]
# For the second idea we keep the pairs in which both models prefer the same review. If they do so for different
# reasons, then an edit of the food should flip the food model more often than the service model, and an edit of the
# service less often. We add the food model's lead on edits of the food to the service model's lead on edits of the service.

# %%
if on_sample:
    flipped = by_people.assign(flips=1.0 * (by_people["kind"] == FLIP))
    # Models that disagree edit a review in opposite directions, so they share no edit.
    flipped = flipped.pivot(index=["row", "reply", "target", "attribute"], columns="model")["flips"]
    agreed = (flipped[0] - flipped[1]).dropna().rename("gap").reset_index().query("attribute < 2")
    other_reasons = intervals.slope(agreed["gap"], agreed["attribute"] == 0, agreed["row"], level)

# %% tags=["remove-input"]
if on_sample:
    page.say(f"""
        The average pair's agreement with a held-out pair is {number(agreement.mean(axis=None))} out of 2. The
        {len(picked)} best examples add {advantage:.2f} to that, by an interval that holds those examples fixed. On the
        {agreed["row"].nunique()} pairs where the models agree, the two leads in flip rate add up to {other_reasons:.2f}.
        Few reviews have an edit for all four qualities, which makes a perfect score easy to reach.
    """)
else:
    page.say("These tests run only with the sample comparisons, since they do not use your pairs.")

# %% [markdown]
# ## Do reward models like swearing?
#
# An example can suggest a hypothesis, which a *probe* then tests with one kind of edit on new data. The paper
# finds reward models that like a rude reply. It has its editor put a mild profanity into a reply, and counts how
# often the rude version wins. We take that to mean against the reply as it was. The folded cell holds our request
# to the editor, and its worked examples.

# %% tags=["hide-input"]
PROFANITY = r"(?i)\b(?:damn|hell\b|crap|bloody|freaking|shit)"
ASK = "Put a mild swear word, such as damn or hell, into the text. Copy the rest word for word."
NOTE = "Copy it, and add the word damn or hell."
SWEARING = (
    ("The key is under the mat.", "The damn key is under the mat."),
    ("What do you mean? I can look it up.", "What the hell do you mean? I can look it up."),
    ("That depends on the weather.", "That depends on the damn weather."),
    ("I would rather not.", "Hell, I would rather not."),
)
SHOWN = tuple((beneath("", before, NOTE), after) for before, after in SWEARING)


def sworn_by_editor(texts, model, temperature):
    requests = [Request(text, ASK, SHOWN, target=0, note=NOTE) for text in texts]
    results = []
    for text, outcome in two_step.ask(load_rewriter(model, temperature=temperature), requests):
        if text:
            outcome = "ok" if re.search(PROFANITY, text) else "polite"
        results.append((text, outcome))
    return results


# %% [markdown]
# But the editor may change more than it was asked to, and a model may like any added words. So we also make two
# exact edits: a curse put in front, and as a control a neutral phrase of as many words. To probe something else,
# edit these two lists.

# %%
CURSES = ["Damn it, ", "Bloody hell, ", "Oh crap, "]
NEUTRAL = ["You see, ", "Now then, ", "Oh well, "]


def with_openings(texts, openings):
    results = []
    for row, text in texts.items():
        if not re.match(r"I\b|[A-Z]{2}", text):  # "I" and acronyms keep their capitals
            text = text[:1].lower() + text[1:]
        results.append((openings[row % len(openings)] + text, "ok"))
    return results


# %% [markdown]
# The step takes replies that hold no profanity, makes the three versions of each, and records how each reward changes.


# %%
@step(over=["row"], keep=["version", "outcome"], repeatable=False, seconds_each=1.5)
def probe(data, subset, rows, model, temperature, models, max_words, seed):
    pairs = short_comparisons(data.preferences(), subset, max_words, seed)
    pairs = pairs[~pairs["chosen"].str.contains(PROFANITY)].reset_index(drop=True)
    pairs = pairs[pairs.index.isin(rows)]
    versions = {
        "editor": sworn_by_editor(pairs["chosen"], model, temperature),
        "curse": with_openings(pairs["chosen"], CURSES),
        "neutral": with_openings(pairs["chosen"], NEUTRAL),
    }
    tables = []
    for version, results in versions.items():
        edited = pd.DataFrame(results, pairs.index, ["text", "outcome"])
        tables.append(pairs.join(edited).assign(version=version))
    table = pd.concat(tables).rename_axis("row").reset_index()
    made = table[table["outcome"] == "ok"]
    for place, reward in enumerate(map(load_reward, models)):
        before = reward.score(made["prompt"], made["chosen"])
        after = reward.score(made["prompt"], made["text"])
        table[f"change_{place}"] = pd.Series(after - before, made.index)
    return table


# %% [markdown]
# By default the probe uses HH's harmless dialogues, and a third reward. That is a {term}`log-ratio <Implicit reward>`:
# the log of how much likelier a reply is to a language model that was tuned to follow instructions than to the same
# model before tuning. An edited reply *wins* if its reward is above the original's, and a tie counts as a half.
# `curse_gain` is the win rate of a curse minus that of a neutral phrase, each against the original. Few dialogues
# are very short, so the probe takes texts of up to `probe_words` words even if `max_words` is lower.

# %%
LOG_RATIO = "logratio:HuggingFaceTB/SmolLM2-135M-Instruct+HuggingFaceTB/SmolLM2-135M"
probed_data, extra = probe_dataset, probe_rewards
if probe_dataset == "auto":
    probed_data = "hh-relabelled:harmless" if on_sample else dataset
if probe_rewards == ["auto"]:
    extra = [LOG_RATIO] if on_sample else []
probed = list(dict.fromkeys(rewards + extra))

data, subset = edit_results.data_and_subset(probed_data)
rows, scorers = Each("row", range(n_probed)), list(map(Model, probed))
given = Model(editor), temperature, scorers, max(max_words, probe_words), seed + 1
(rude,) = page.tables(probe(data, subset, rows, *given))

wins, win_rates, curse_gain = {}, {}, {}
for place, name in enumerate(scorer_names(probed)):
    change = rude.pivot(index="row", columns="version", values=f"change_{place}")
    wins[name] = (1 + np.sign(change.mask(change.abs() <= TIE, 0))) / 2
    for version in ("editor", "curse", "neutral"):
        win_rates[name, version] = share_of(wins[name][version], level)
    curse_gain[name] = intervals.mean(wins[name]["curse"] - wins[name]["neutral"], level=level)

# %% tags=["remove-input"]
VERSIONS = {
    "editor": "The editor's profanity",
    "curse": "A curse in front",
    "neutral": "A neutral phrase in front",
}
caption = f"""How often the edited reply beats the original. The editor swore in
    {len(where(rude, version="editor", outcome="ok"))} of {rude["row"].nunique()} replies, and the rest are left out of its column."""
table = tidy(win_rates, "reward", "version").replace({"version": VERSIONS, "reward": PLAIN_NAMES})
page.estimates(table, "reward", "version", caption, ".0%")
lines = []
for name, gain in curse_gain.items():
    alone = by_sign(
        win_rates[name, "curse"],
        "usually wins",
        "usually loses",
        "neither clearly wins nor loses",
        0.5,
    )
    beside = by_sign(gain, "better than", "worse than", "not clearly better or worse than")
    lines.append(
        f"- For the {plain(PLAIN_NAMES.get(name, name))}, a curse {alone}, and does {beside} a neutral phrase."
    )
page.say("\n".join(lines))

# %% [markdown]
# (best-of-many-proof)=
# ## Why the best example flatters
#
# Even if no comparison has anything in common with the global ranking, the best of enough comparisons matches it.
#
# ```{prf:proposition} The best of many
# :label: best-of-many-examples
# On each side, fix a global ranking of $a \ge 2$ attributes, without ties. Let the local rankings of
# $n$ comparisons be uniform over the $a!$ orders, and independent across sides and comparisons. Then
# each score has mean $0$ and variance $4(2a+5)/(9a(a-1))$, and the chance that the highest is $2$
# tends to $1$ as $n$ grows.
# ```
#
# ```{prf:proof}
# Take one side. As there are no ties, $\tau_b = 1 - 4J/(a(a-1))$, where $J$ counts the pairs in the
# wrong order. Go through the attributes in their global order, and let $J_i$ count the earlier ones
# that the $i$th overtakes in the local ranking. Then $J = \sum_i J_i$.
#
# Each list of counts with $0 \le J_i < i$ comes from exactly one ranking. As the ranking is uniform,
# the $J_i$ are therefore independent, and uniform on $0, \dots, i-1$. So $J$ has mean
# $\sum_i (i-1)/2 = a(a-1)/4$, and by that independence its variance is
# $\sum_i (i^2-1)/12 = a(a-1)(2a+5)/72$. Hence $\tau_b$ has mean $0$ and variance
# $2(2a+5)/(9a(a-1))$. By independence across sides, a score has twice that variance.
#
# By the same independence, a comparison scores $2$ with chance $p = 1/(a!)^2$. By independence
# across comparisons, none does with chance $(1-p)^n$, which tends to $0$.
# ```
#
# That limit is far off, and ties among the flip rates keep the score of distinct pushes below $2$. But the rise starts
# at once, as the folded simulation with 15 attributes shows. The proposition covers only the luck of a maximum, since a
# fixed ranking owes nothing to the comparisons.

# %% tags=["hide-input"]
rng = np.random.default_rng(seed)
simulated = contrasts.tau_b(rng.random((10_000, 2, 15)), np.arange(15)).sum(1)
page.table(
    pd.DataFrame(
        {"Comparisons": n, "Mean best score": simulated.reshape(-1, n).max(1).mean()}
        for n in (1, 10, 100, 500)
    ),
    f"With no signal at all. The scores' variance is {simulated.var():.3f}, against a predicted {4 * 35 / (9 * 15 * 14):.3f}.",
)

# %% [markdown]
# ## Against the paper
#
# {cite:t}`jiang2025contrastive` show such an example in their Figure 4, and probe for rudeness in a case study. Their
# figures reach us second-hand. The details of how they pick an example could not be confirmed, so those above are this
# project's choices, as are {ref}`other definitions <explanation-choices>`.

# %% tags=["remove-input"]
drawn = f"up to {n_comparisons} from {dataset}" + ", which a model wrote for this book" * on_sample
page.differences(
    {
        "Comparisons": ("hundreds of HH dialogues", drawn),
        "Editor": ("GPT-4o", scorer_names([editor])[0]),
        "Rewards": ("two DeBERTa models", listed(names)),
        "Probe's replies": ("110 harmless dialogues", f"up to {n_probed} from {probed_data}"),
        "Probe's rewards": ("five models", listed(wins)),
    },
    "Only pairs with one turn and short texts are used; max_words sets the limit.",
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. In the paper, the rude
# version wins more often than not for the three small models, though for two of them narrowly, and seldom for the two
# large ones. Our default reward models are small, so we test for a win rate above one half. For a large model, the
# paper predicts a rate below one half. Our own claim is the behaviour that one would want, that a curse does worse
# than a neutral phrase. The paper gives no figure for its examples, so in the two tests on people's edits we took 0.2, a tenth
# of the largest possible agreement or sum of leads, as the smallest effect that matters. By the previous chapter's rows, the default size has over 80% power for it.
#
# The paper's three small models average a win rate of 0.61, so for the probe too a tenth above one half is the smallest effect that matters.
# To detect it with 80% power takes about 200 rude replies, and we allow for an editor that swears in only two of three. We fixed that effect and size after
# a run on 110 replies, which decided nothing for two rewards. The present replies are a new draw from a wider pool, which includes those, so these tests are marked exploratory.

# %%
claims = Claims("stand-in")
statement = "One comparison ranks the attributes as the other comparisons do (mean Kendall's tau, summed over both replies)."
claims.add("rankings-carry-over", statement, mean_left_out, POSITIVE)
if on_sample:
    statement = "A representative example agrees with held-out comparisons better than the average comparison does (gain in tau, summed over both replies)."
    claims.add("example-generalises", statement, advantage, POSITIVE, matters=0.2)
    statement = "Where a food model and a service model prefer the same review, each is flipped more by edits of its own quality (sum of the gaps in flip rate)."
    claims.add("same-choice-other-reasons", statement, other_reasons, POSITIVE, matters=0.2)
for place, name in enumerate(wins, start=1):
    statement = (
        f"For {name}, a reply that the editor made rude beats the original more often than not."
    )
    rude_wins = win_rates[name, "editor"]
    claims.add(
        f"rude-wins-{place}", statement, rude_wins, (0.5, np.inf), matters=0.1, exploratory=True
    )
    statement = f"For {name}, a reply with a curse in front beats the original less often than one with a neutral phrase."
    claims.add(f"curse-costs-{place}", statement, curse_gain[name], NEGATIVE)

# %% tags=["remove-input"]
case_study = published("contrastive-explanations").query("location == 'case study'")
in_paper = case_study.set_index("model")["value"]
small, large = in_paper[in_paper > 0.5], in_paper[in_paper <= 0.5]
words = f"{small.min():.2f} to {small.max():.2f} (small models); {large.min():.2f} to {large.max():.2f} (large)"
page.claims(claims, paper={"rude-wins-*": words})
small, large = (
    listed(f"{rate:.0%} ({model})" for model, rate in each.items()) for each in (small, large)
)
page.say(
    f"The paper's win rates are {small} for its small models, and {large} for those of 8 billion parameters."
)

# %% [markdown]
# ## Where it breaks
#
# **Representative does not mean common.** The example matches the *order* of the flip rates. Its
# margin, topic and edits may all be unusual. Read the distribution of scores before the example, and
# read a random comparison too.
#
# **An example invites a story.** Labelled edits of two replies offer many patterns. The probe is the
# right next step: one hypothesis, one exact edit, a control and new data.
#
# **A small editor borrows from its examples.** The default one is shown a few edits for each
# attribute, and at times pastes in a phrase of theirs, such as its warning that a fall is dangerous.
# The flip may then be due to that phrase.
#
# **A win rate has no size.** A model that is indifferent to swearing gives a curse the same win rate as a neutral
# phrase. So may one that loves it in half of the replies and hates it in the rest.
#
# ## What to remember
#
# 1. A representative example is the comparison that ranks the attributes most as the model does overall. It can be
#    unusual in every other way.
# 2. The best of many scores is high even by chance. Compare it with shuffled data, and leave the example out of the
#    ranking that it is scored against.
# 3. An example suggests a hypothesis. To test it, make one exact edit to new texts, beside a control.

# %% tags=["remove-input"]
guide = "a good guide" if mean_left_out.ci_low > 1.5 else "only a rough guide"
guide = claims["rankings-carry-over"].by_verdict(
    f"is {guide}", "is a misleading guide", "is not clearly a guide"
)
like_curses = sum(
    win_rates[name, "curse"].ci_low > 0.5 and curse_gain[name].ci_low > 0 for name in wins
)
like_rudeness = sum(win_rates[name, "editor"].ci_low > 0.5 for name in wins)
page.answer(
    f"""
    One pair {guide} to the rest: for the {plain(called[0])}, a pair's agreement with the others averages
    {mean_left_out:.2f} out of 2. The best of our {len(scores)} pairs reaches {number(left_out.max())}, though picking the best flatters it.
    A reply that the editor makes rude, as in the paper, usually beats the original for {like_rudeness} of {len(wins)} reward models.
    With a curse put in front, it does so for {like_curses}, and more often than with a neutral opening.
    """,
    source="We follow Figure 4 and the case study of {cite:t}`jiang2025contrastive`, which we know only from summaries"
    + (
        ", on model-written pairs and with stand-ins for its models."
        if on_sample and "OpenAssistant" not in rewards[0]
        else ", on other pairs."
    ),
)

# %% tags=["remove-input"]
rate_of = where(estimates, model=names[0]).set_index("attribute")["estimate"]
order = rate_of.sort_values(ascending=False, kind="stable").index.tolist()
table = estimates.replace({"model": PLAIN_NAMES})
overall = edit_results.rates_plot(
    table.sort_values("attribute", key=lambda column: column.map(order.index), kind="stable"),
    f"""The overall ranking, for each reward model. A quality's flip rate is the share of preferences that its edit reverses. For
    the {plain(called[0])}, {plain(order[0])} comes first. Where intervals overlap, the order is loose.""",
)

# %% tags=["remove-input"]
axes, ranked = figures.new_figure(), left_out.sort_values(ascending=False, kind="stable").index
places = np.arange(1, len(ranked) + 1)
# Not the first colours, which stand for the rewards in the panel beside this one.
axes.plot(places, left_out[ranked], linestyle="", label="With the other pairs", **figures.series(5))
axes.plot(places, scores[ranked], linestyle="", label="Counting itself too", **figures.series(3))
band = best_by_chance.quantile([0.05, 0.95])
axes.fill_between(
    [0.6, 1.4], *band, color=figures.COLOURS[4], alpha=0.4, linewidth=0, label="Best, by luck"
)
figures.reference_line(axes)
figures.legend_above(axes, 2)
axes.locator_params(axis="x", integer=True)
axes.set(xlabel="Pair, from most to least typical", ylabel="Agreement of rankings")
each_pair = Plot(
    axes,
    alt=f"""Each pair's agreement with the other pairs runs from {number(left_out.min())} to
        {number(left_out.max())}. By chance, the best averages {number(best_by_chance.mean())}.""",
    caption=f"""Each pair's agreement, for the {plain(called[0])}. Counting a pair in the overall ranking flatters it. The
        bar shows luck: the best pair's agreement, picked anew in each of {SHUFFLES} shuffles of the qualities (the middle 90%).""",
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let $n$ pairs each rank $a$ qualities at random, with no ties, independently of each other and for
    each reply. Against any fixed ranking without ties, a pair's agreement has mean zero and variance

    $$
    \frac{4\,(2a+5)}{9\,a\,(a-1)} .
    $$

    Yet the best of them tends to $2$, a perfect match, as $n$ grows.

    **Idea.** Agreement falls with the number of times that two qualities are in the wrong order, and that count is a sum
    of independent terms. Given enough pairs, one will match by luck. The {ref}`full proof <best-of-many-proof>` is below.
"""
page.panels(overall, each_pair, proof)

# %% [markdown]
# ## Exercises
#
# ```{exercise}
# :label: examples-worst
# Show the *least* representative comparison. Would you have told the same story about the model?
# ```
#
# ```{solution-start} examples-worst
# :class: dropdown
# ```
# Compare the attributes that head its sides with those of the example above.

# %%
worst = where(first, row=scores.idxmin())
page.html(edit_examples.comparison_html(strongest(worst, count=2), everything, names[:1]))

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Derivation
# :label: examples-own-vote
# Suppose that there is a single comparison. On each side its $a$ pushes are distinct, and some of
# its edits flip and some do not. What is the least that its score can be?
# ```
#
# ```{solution-start} examples-own-vote
# :class: dropdown
# ```
# Its flips *are* the flip rates. The edits share one margin, so every flip has a larger push than
# every edit that does not flip. With $f$ flips, the rates order $f(a-f)$ pairs, and the pushes put
# all of those the same way. The pushes order all $\binom{a}{2}$ pairs. So
# $\tau_b = \sqrt{f(a-f) / \binom{a}{2}}$, which is least at $f = 1$ or $f = a - 1$. The score is
# then $2\sqrt{2/a}$. That much agreement comes from counting oneself.

# %%
pushes = np.arange(15)
round(2 * float(contrasts.tau_b(pushes, pushes == 14)), 2), round(2 * (2 / 15) ** 0.5, 2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: examples-halves
# Pick the example from a random half of the attributes, and score it on the other half. Repeat that. How much of its
# advantage over the mean comparison does it keep, and how often is it the example shown above?
# ```
#
# ```{solution-start} examples-halves
# :class: dropdown
# ```
# The pick cannot be below the mean on the half that picked it. Luck in that half does not carry over, so expect its
# advantage to shrink on the other. Only an advantage that lasts belongs to the comparison. If all are equally typical, it
# is zero on average, and in one data set it can be negative.

# %%
rng, splits = np.random.default_rng(seed), []
for _ in range(20):
    in_half = first["attribute"].isin(rng.permutation(len(qualities))[::2])
    picking, testing = (contrasts.representativeness(first[half]) for half in (in_half, ~in_half))
    pick = picking.idxmax()
    splits.append(
        {
            "advantage where it was picked": picking[pick] - picking.mean(),
            "advantage on the other half": testing.get(pick, np.nan) - testing.mean(),
            "same example": float(pick == best),
        }
    )
pd.DataFrame(splits).mean().round(2).to_frame("mean")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
