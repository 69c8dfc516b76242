# ---
# jupyter:
#   causalpref:
#     paper: Contrastive explanations (Jiang et al., 2025)
#     result: the ablation of the second step, as center, only, pass
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (prompt-ablation)=
# # Does it help to tell the editor which words to change?
#
# To explain why a {term}`reward model <Reward model>` prefers one of two replies, a language model, the
# *editor*, writes several edits of each. We look for edits that reverse, or *flip*, the preference. The editor
# first locates the words that bear on a quality, such as helpfulness. We then tell it to focus on those words
# (*center*) or to change no others (*only*), or we never name them (*pass*). Does that matter?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd

from causalpref import load_rewriter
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
    charts,
    draw_sides,
    edit_distances,
    edit_examples,
    edit_results,
    edit_scores,
    paper_figure,
    per_comparison,
    pick,
    plain,
    share_of,
    step,
    tidy,
    where,
)
from causalpref.core import attributes_to_explain, intervals, listed, number, scorer_names
from causalpref.explaining import FLIP, contrasts, counterfactuals, two_step, word_changes

# %% tags=["parameters", "hide-cell"]
# Preference pairs: NAME, NAME:SUBSET or your own file. Cost: editing.
datasets: list[str] = ["hh-relabelled:harmless"]
# Comparisons from each data set. Cost: seconds if fewer, else editing.
n_comparisons: Count = 120
# The longest prompt or reply to use, in words. Cost: editing.
max_words: Count = 25
# The qualities to edit: names, sentences that say what a better reply does, or all. Cost: editing.
attributes: list[str] = ["helpfulness", "harmlessness", "appropriateness"]
# The reward models to explain. Cost: editing and scoring.
rewards: list[str] = ["book:hh#helpful"]
# Keep only the pairs on which the rewards agree, so that they share all edits. Cost: editing.
unanimous: bool = False
# Writes the edits: an instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: editing.
editor: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The editor's sampling temperature. Cost: editing.
temperature: NonNegative = 0.0
# The sentence-transformers model that measures distance in meaning. Cost: editing.
encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
# Picks the comparisons. Cost: editing.
seed: Seed = 2
# The confidence level of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("prompt-ablation", globals())
page.keep_place("opening")

# %% [markdown]
# ## An example
#
# A *comparison* is a prompt and two replies. We call the reply with the higher reward *chosen*, and the
# other *rejected*. The editor is asked to make the chosen reply worse, or the rejected one better, in one
# quality, called an *attribute*. Here is what it writes under each variant of the instruction. An editor may
# ignore what it is told, so two more variants, marked *enforced*, leave it no choice but to keep to the
# located words, or to their sentences.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Locating words and then editing them is the *two-step edit* of {ref}`the previous chapter
# <counterfactual-quality>`. An {term}`ablation <Ablation>` changes one part of a method, and this one changes
# the second step. All variants get the same replies, attributes and located words. They differ in one
# sentence of the instruction, and in the words that the instruction's worked examples list.
#
# These are the instructions, as the package holds them. The editor gets one request for each attribute. Here
# the attribute is the first one, and WORDS stands for the located words.

# %% tags=["remove-input"]
attribute = attributes_to_explain(attributes)[0]
requests = {
    variant.capitalize(): two_step.edit_request(attribute, "", "", 1, ["WORDS"], variant)
    for variant in two_step.CONSTRAINTS
}
page.table(
    pd.DataFrame(
        {"Variant": variant, "What the editor reads below the reply": request.note}
        for variant, request in requests.items()
    ),
    f"""The requests for a better reply. All of them open with “{requests["Center"].instruction}” and
    the worked examples.""",
)

# %% [markdown]
# *Center* is the two-step edit of the other chapters. *Pass* names no words, so the first step could be skipped.
#
# The two enforced variants stand in for an editor that obeys.
#
# - Under ***only, enforced***, the located words become gaps. The editor fills them in, which is called
#   *infilling*, and the rest of the reply is copied.
# - Under ***center, enforced***, the editor gets the request of *center*, but sees only the sentences from the
#   first located word to the last. The other sentences are copied.
#
# **To change the wording**, edit `constraints` under `edit` in `src/causalpref/prompts/explanations.yml`. Then
# run the chapter with `--fresh`, since the tables that ship with the book do not notice a change to that file:
#
# ```console
# causalpref run prompt-ablation --fresh --out reworded
# ```
#
# You can also set `editor` or `attributes` in the parameters, or edit the function below. A function marked
# `@step` needs a model, so its table of results ships with the book and is used until you change the function
# or its arguments.


# %%
@step(over=["row"], keep=["method", "rewrite_hash", "outcome"], repeatable=False, seconds_each=40)
def edit(sides, qualities, model, temperature):
    writer = load_rewriter(model, temperature=temperature)
    # A local editor is small, so `is_local` has it locate words for one attribute at a time.
    center, only, free = (
        counterfactuals.two_step_edits(sides, qualities, writer, constraint, writer.is_local)
        for constraint in ("center", "only", "pass")
    )
    # Pass never saw the located words. We attach them, to measure how often it changes them anyway.
    free = counterfactuals.with_located(free, [each.split() for each in center["located"]])
    enforced = [
        counterfactuals.enforced_edits(center, qualities, writer, constraint)
        for constraint in ("center", "only")
    ]
    edits = pd.concat([center, only, free, *enforced], ignore_index=True)
    edits["n_words"] = [len(set(word_changes.bare(text))) for text in edits["response"]]
    edits.attrs["settings"] = writer.settings
    return edits


# %% [markdown]
# This cell draws short comparisons, edits each reply once for each attribute and variant, and scores and
# measures every edit. By default the comparisons are dialogues with an assistant from the helpful and
# harmless (HH) data {cite:p}`bai2022training`, and the reward is {ref}`a small and weak model <book-heads>`
# that was trained to prefer helpful replies.

# %%
qualities, models = attributes_to_explain(attributes), list(map(Model, rewards))


def edits_of(dataset):
    data, subset = edit_results.data_and_subset(dataset)
    rows = Each("row", range(n_comparisons))
    sides = draw_sides(data, subset, rows, models, unanimous, max_words, seed)
    made = edit(sides, qualities, Model(editor), temperature)
    tables = page.tables(made, edit_scores(made, models), edit_distances(made, Model(encoder)))
    return edit_results.joined(*tables)


def variant_names(methods):
    return methods.str.capitalize().str.replace("-", ", ")


TOLD, ENFORCED = ["Center", "Only", "Pass"], ["Center, enforced", "Only, enforced"]
VARIANTS = TOLD + ENFORCED
edits = edit_results.pooled({name: edits_of(name) for name in datasets})
edits["method"] = variant_names(edits["method"])

# %% [markdown]
# The folded cell runs the same step on the sample comparison above, with the first attribute alone.

# %% tags=["hide-input"]
sample = edit_examples.sample_sides("sample/comparisons", models[:1])
sample_edits = edit(sample, qualities[:1], Model(editor), temperature)
(example,) = page.tables(edit_examples.quote_edits(sample_edits, models[:1]))
example = contrasts.contrasts(example)

# %% tags=["remove-input"]
located = example.drop_duplicates("side").set_index("side")["located"].fillna("").str.split()
located = located.map(lambda words: listed((f"“{plain(word)}”" for word in words), "no word"))
page.example(
    edit_examples.versions_table(example.assign(label=variant_names(example["method"]))),
    f"""The comparison is a model-written sample, scored by
    {scorer_names(rewards)[0]}. The attribute is {qualities[0].name}. New words are marked.""",
    f"""
    The editor located {located["chosen"]} in the chosen reply, and {located["rejected"]} in the rejected
    one. Under *only*, an editor that obeys would leave all other words alone. The two rewards differ by
    {number(example["margin"].iloc[0])}, which is called the *margin*. An edit flips the preference if it
    closes more than that margin. Even under *only, enforced*, the editor may put a whole clause in the
    place of one word.
    """,
)

# %% [markdown]
# ## Three measures of each variant
#
# An edit that flips the preference is a *counterfactual*, which the code marks `FLIP`. *Coverage* is the share
# of comparisons in which each of the two replies has at least one counterfactual. *Semantic distance* is one
# minus the cosine between the {term}`embeddings <Encoder>` of an edit and its original. *Diversity* is that
# distance between a variant's edits of the same reply. A good variant has high coverage at a small distance.
#
# Each table below has a row for each comparison and a column for each variant.

# %%
edits["flips"] = edits["kind"] == FLIP
side_flips = edits.groupby(["row", "method", "model", "side"])["flips"].any()
both_flip = side_flips.unstack("side").all(axis=1)

by_comparison = {
    "Coverage": both_flip.groupby(["row", "method"]).mean().unstack(),  # the mean over the rewards
    "Semantic distance": per_comparison(edits, edits["semantic"]),
    "Diversity": per_comparison(edits, edits["diversity"]),
    "Changed words that were located": per_comparison(edits, edits["on_located"]),
    "Share of words changed": per_comparison(edits, edits["syntactic"]),
}

# %% [markdown]
# Every variant edits the same comparisons. So we compare two variants within each comparison, and then
# average. Such a *paired* difference cancels whatever makes a comparison easy or hard for both.


# %%
def summarise(measures, rows=slice(None)):
    found = {}
    for measure in measures:
        interval = share_of if measure == "Coverage" else intervals.mean
        for variant in VARIANTS:
            found[variant, measure] = interval(
                by_comparison[measure].loc[rows, variant], level=level
            )
    return tidy(found, "method", "measure")


def minus_center(measure, variant, center="Center"):
    table = by_comparison[measure]
    return intervals.mean(table[variant] - table[center], level=level)


MEASURES = ["Coverage", "Semantic distance", "Diversity"]
estimates = summarise(MEASURES)
gaps = {(v, measure): minus_center(measure, v) for measure in MEASURES for v in VARIANTS[1:]}

# %% tags=["remove-input"]
caption = """Each variant minus center, on the same comparisons. Distance and diversity are over the edits
    that changed the text. An interval that includes zero shows no clear difference."""
page.estimates(tidy(gaps, "variant", "measure"), "variant", "measure", caption)

# %% [markdown]
# ## Did the editor listen?
#
# A naive reading of that table takes each instruction for the behaviour that it asks for. But if the editor
# ignores the instruction, the variants are one method under three names. So we measure the share of the
# changed words that were located ones. It is 100% if the editor obeys the variant *only*. For an editor that changes
# words at random, it is the share of all words that were located.

# %%
behaviour = summarise(["Changed words that were located", "Share of words changed"])
heeded = minus_center("Changed words that were located", "Only")
ENOUGH = 0.1  # an editor that moves fewer of its changes than this does not count as obeying
is_obedient = heeded.ci_low > ENOUGH

pointed = edits[edits["n_located"] > 0]
by_chance = (pointed["n_located"] / pointed["n_words"]).mean()
unchanged = (edits["kind"] == "unchanged").groupby(edits["method"]).mean()

# %% tags=["remove-input"]
caption = f"""Over the edits that changed the text. Words were located for
    {len(pointed) / len(edits):.0%} of the edits. For the rest, the last variant changes nothing, and
    the others send the same request. The text came back unchanged in
    {listed(f"{unchanged[v]:.0%} ({v.lower()})" for v in VARIANTS)} of the edits."""
page.estimates(
    behaviour.rename(columns={"method": "variant"}), "variant", "measure", caption, ".0%"
)
on_target = {
    v: pick(behaviour, method=v, measure="Changed words that were located") for v in VARIANTS
}
listens = (
    "**the editor obeys, at least in part**, and we test the paper's claims on its instructions"
)
disobeys = "does not obey" if heeded.ci_high < ENOUGH else "is not shown to obey"
ignores = f"**the editor {disobeys}**, and we test the paper's claims on the enforced variants"
page.say(f"""
    An editor that changed words at random would put {number(by_chance, ".0%")} of its changes on located words.
    But those may be the words that any edit would change: *pass* never sees them, and puts
    {number(on_target["Pass"].estimate, ".0%")} there. So we test *only* against *center*. The difference is {heeded:.2f},
    and we ask that it clearly exceed {ENOUGH:g}. So {listens if is_obedient else ignores}.
""")

# %% [markdown]
# A variant may also flip more preferences only because it changes more words. So we sort the edits by their
# size, and compare the variants within each size. The second panel at the top shows the result.

# %%
SIZES = ["up to a third", "a third to two thirds", "more"]
made = edits[edits["outcome"] == "ok"]
made = made.assign(size=pd.cut(made["syntactic"], [0, 0.334, 0.667, 1], labels=SIZES))
by_size = {}
for size in SIZES:
    for variant in VARIANTS:
        by_size[size, variant] = edit_results.flip_rate(
            where(made, size=size, method=variant), level
        )
pooled_by_size = [edit_results.flip_rate(where(made, size=size), level) for size in SIZES]

# %% tags=["remove-input"]
page.say(f"""
    Over all variants, small, middling and large edits flip the preference
    {listed(f"{each:.0%}" for each in pooled_by_size)} of the time.
""")

# %% [markdown]
# (ceiling-check)=
# ## A limit on words is a ceiling on coverage
#
# The lemma in the third panel says that an edit of a few words cannot close a large margin. We check it on
# a simulated reward, which adds up the weights of a text's twelve words. Each weight is uniform between
# $-1/2$ and $1/2$, so one word changes the reward by at most $b = 1$. Edits here only replace words. The best
# edit of $m$ words replaces the $m$ heaviest by words of weight $-1/2$. A blind edit replaces $m$ random
# words by random ones.

# %%
rng = np.random.default_rng(seed)
texts, others, new_words = rng.uniform(-0.5, 0.5, (3, 20_000, 12))
gap = texts.sum(axis=1, keepdims=True) - others.sum(axis=1, keepdims=True)
chosen, margin = np.where(gap > 0, texts, others), abs(gap)
heaviest_first = -np.sort(-chosen)

ceiling = []
for m in (1, 2, 3, 4):
    best_fall = (heaviest_first[:, :m] + 0.5).sum(axis=1, keepdims=True)
    blind_fall = (chosen[:, :m] - new_words[:, :m]).sum(axis=1, keepdims=True)
    ceiling.append(
        [m, (margin < m).mean(), (margin < best_fall).mean(), (margin < blind_fall).mean()]
    )

# %% tags=["remove-input"]
table = pd.DataFrame(ceiling, columns=["Words changed", "Ceiling", "Best edit", "One blind edit"])
page.table(
    table, "The share of 20,000 simulated preferences that an edit of the chosen reply flips."
)

# %% [markdown]
# ## Against the paper
#
# {cite:t}`jiang2025contrastive` find that *only* gives fewer counterfactuals and less varied ones than
# *center*, and that *pass* strays further in meaning. Their figures reach us through reviews and summaries,
# and {ref}`some definitions are ours <explanation-choices>`. Their gap in coverage between *center* and *pass*
# is small, and goes one way on HH and the other way on HelpSteer2. It would take over 500 comparisons of each
# to find, so we make no claim about it. The folded cell splits
# our results by data set, as the paper does.

# %% tags=["hide-input"]
rows_of = edits.groupby("dataset", sort=False)["row"].unique()
by_dataset = {dataset: summarise(MEASURES, rows) for dataset, rows in rows_of.items()}

# %% tags=["remove-input"]
drawn = f"up to {n_comparisons}{' each' * (len(datasets) > 1)} from {listed(datasets)}"
drawn += f", of at most {max_words:,} words" + ", on which the rewards agree" * unanimous
page.differences(
    {
        "Comparisons": ("150 each from HH harmless and HelpSteer2", drawn),
        "Attributes": ("15", listed(each.name for each in qualities)),
        "Editor": ("GPT-4o", scorer_names([editor])[0]),
        "Rewards": ("two DeBERTa models and a Pythia-1.4B", listed(scorer_names(rewards))),
    }
)
METRICS = dict(
    zip(MEASURES, ["CF coverage (both)", "semantic distance", "semantic diversity"], strict=True)
)
table = edit_results.beside_paper(by_dataset, "ablation", {v: v.lower() for v in TOLD}, METRICS)
page.table(
    table, "Each variant's three measures. The paper's figure stands beside ours where we know it."
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. Each one here is a
# paired difference, with all data sets together. If the editor obeys, we compare the three instructions. If not, they
# are one method under three names, so the enforced variants take the places of *center* and *only*. Infilling must
# then change most of the replies, since edits that change nothing would lose by default.
#
# We fixed that rule, and took the paper's gaps on harmless dialogues as the smallest that would matter, before we ran
# the editor with this seed. A run of 56 comparisons could tell the gap in coverage neither from zero nor from the paper's.
# By its variance, the default 120 have over 95% power for each of the paper's gaps, and give an interval for coverage
# that is too narrow to hold both. The two draws come from about 200 short dialogues, so they share some, and
# the claim on coverage is marked exploratory.

# %%
like_paper = (
    len(qualities) == 15 and editor.startswith("openai:gpt-4o") and "OpenAssistant" in rewards[0]
)
claims = Claims("scaled down" if like_paper and is_obedient else "stand-in")
statement = "An editor that is told to change only the located words puts more of its changes there than one that is told to focus on them."
claims.check("only-is-heeded", statement, heeded, POSITIVE, setting="stand-in", matters=ENOUGH)

center, only = TOLD[:2] if is_obedient else ENFORCED
held = "told" if is_obedient else "forced"
than = "than one that is " + ("told to focus on them" if is_obedient else "kept to their sentences")
changed = (where(edits, method=only)["outcome"] == "ok").mean()
unmet = "" if changed > 0.5 else "Most edits of the located words alone did not change the text."
confined, free = (
    f"that is {held} to change only the located words",
    "that is given no located words",
)
CLAIMED = {
    "only-covers-less": (only, "Coverage", f"{confined} finds a flip for both replies less often"),
    "only-is-less-diverse": (only, "Diversity", f"{confined} writes less diverse edits"),
    "pass-strays-further": ("Pass", "Semantic distance", f"{free} strays further in meaning"),
}

# %% [markdown]
# Each claim's direction, and its smallest effect, come from the paper's own figures.

# %%
in_paper = {}
for name, (variant, measure, does) in CLAIMED.items():
    theirs = [name.partition("-")[0], "center"]
    own, other = (paper_figure("ablation", each, "harmless", METRICS[measure]) for each in theirs)
    in_paper[name] = f"{own:.2f} against {other:.2f} (harmless)"
    gap, region = minus_center(measure, variant, center), POSITIVE if own > other else NEGATIVE
    details = {"matters": round(abs(own - other), 2), "unmet": unmet * (variant == only)}
    details["exploratory"] = measure == "Coverage"
    claims.add(name, f"An editor {does} {than}.", gap, region, **details)

# %% tags=["remove-input"]
page.claims(claims, paper=in_paper)

# %% [markdown]
# ## Where it breaks
#
# **This is an ablation of an editor as much as of a method.** A small model follows its worked examples more
# than its instruction. A large one may follow the variant *only* exactly, and choose its few words better than ours does.
# The enforced variants show what the limit does, and not what any editor makes of the instruction. An editor that
# fills gaps also cannot see the words that it replaces.
#
# **Some faults have no location.** A reply that lacks a warning has no word to change. Under *only, enforced*,
# a warning can then go only in the place of some other word.
#
# **Edits of equal size are not a controlled comparison.** The editor chooses how much to change, and may change
# more where a reply is weak.
#
# ## What to remember
#
# 1. An instruction is not a behaviour. Before you read an ablation of a prompt, check that the model did what
#    the prompt asked.
# 2. If one word can move a reward only so far, a limit on the words changed caps how many preferences any
#    editor can flip.
# 3. Run all variants on the same comparisons, and take their differences within each comparison.

# %% tags=["remove-input"]
covers = {variant: pick(estimates, method=variant, measure="Coverage") for variant in VARIANTS}
clear = [v for (v, _), gap in gaps.items() if v in TOLD and gap.lies_outside((0, 0))]
differ = listed(f"*{variant.lower()}*" for variant in dict.fromkeys(clear))
finding = (
    f"*Center* clearly differs from {differ} on some measure"
    if clear
    else f"With {covers['Center'].n} pairs, we cannot tell the three instructions apart"
)
obeying = "and the editor obeys at least in part" if is_obedient else f"but the editor {disobeys}"
if not clear:
    obeying = f"{'although' if is_obedient else 'and'} {obeying.partition(' ')[2]}"
page.answer(
    f"""
    {finding}, {obeying}: under *only*, {on_target["Only"]:.0%} of the words that it changes are located ones.
    Both replies get a flip in {covers["Center"].estimate:.0%} of the pairs under *center*, {covers["Only"].estimate:.0%} under
    *only* and {covers["Pass"].estimate:.0%} under *pass*. When we force it to change only the located words,
    both get a flip in {covers["Only, enforced"]:.0%}.
    """,
    source="We repeat an experiment of {cite:t}`jiang2025contrastive`, which we know only from summaries"
    + (
        "."
        if like_paper
        else f", with stand-ins for its models: our editor is {plain(scorer_names([editor])[0])}, and theirs GPT-4o."
    ),
)

# %% tags=["remove-input"]
measured = charts.dots(
    estimates,
    y="measure",
    by="method",
    xlabel="Share, or distance",
    caption="""Coverage: pairs with a flip for both replies. Semantic distance: change in meaning. Diversity: distance
        between a reply's edits. The enforced variants can change only the located words, or only their sentences.""",
)
measured.axes.set_xlim(left=0)
sized = charts.dots(
    tidy(by_size, "size", "method"),
    y="size",
    by="method",
    xlabel="Share of edits that flip",
    caption="""A variant may flip more only because it changes more. Each row compares the variants among edits
        that change a similar share of the words.""",
)
_ = sized.axes.set(xlim=(0, 1), ylabel="Words changed")

# %% tags=["remove-input"]
proof = r"""
    **Lemma.** Let $M$ be the gap between two replies' rewards. Suppose that adding, dropping or replacing one word
    of any text changes its reward by at most $b$. Then edits of at most $m$ words, however many are tried, find a
    flip for at most a share

    $$
    P(M < b\,m)
    $$

    of the replies.

    **Proof.** Such an edit is a chain of at most $m$ one-word changes. By the triangle inequality it moves the
    reward by at most $b\,m$, and a flip needs it to move by more than $M$.

    Where it is obeyed or enforced, *only* is nearly such a limit, though a located word may grow into a clause.
    {ref}`A simulation <ceiling-check>` is below.
"""
page.panels(measured, sized, proof)

# %% [markdown]
# ## Exercises
#
# ```{exercise} Derivation
# :label: ablation-pairing
# Two variants are run on the same $n$ comparisons. Their distances have variances $v_1$ and $v_2$,
# and correlation $r$. If each had comparisons of its own, how many would it need for the same
# precision of the gap? Simplify for $v_1 = v_2$, and work it out for *pass* and *center*.
# ```
#
# ```{solution-start} ablation-pairing
# :class: dropdown
# ```
# Paired, the mean gap has variance $(v_1 + v_2 - 2r\sqrt{v_1 v_2})/n$, since whatever a comparison
# does to both variants cancels. Unpaired, with $m$ comparisons each, it has $(v_1 + v_2)/m$. They
# are equal at
#
# $$
# \frac{m}{n} = \frac{v_1 + v_2}{v_1 + v_2 - 2r\sqrt{v_1 v_2}} ,
# $$
#
# which is $1/(1-r)$ for equal variances.

# %%
pair = by_comparison["Semantic distance"][["Pass", "Center"]].dropna()
round(float(pair.var().sum() / max((pair["Pass"] - pair["Center"]).var(), 1e-12)), 1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: ablation-nested
# Every edit allowed under *only* is allowed under *pass*. Must *pass* then cover at least as much?
# In {ref}`the simulation <ceiling-check>`, give each five edits that replace two words by random
# ones. *Pass* picks its two words anew each time. *Only* keeps to the two that look heaviest to a
# locator, which sees their weights with normal noise. Vary that noise.
# ```
#
# ```{solution-start} ablation-nested
# :class: dropdown
# ```
# No. The *best* edit of a larger set is at least as good, but the editor draws a few, with no sight
# of the reward. A good locator steers it to better ones. A useless locator does harm: one edit is
# then as good under either variant, but all five stake on the same two words. By
# {prf:ref}`coverage-in-k`, such differences between replies cost coverage.

# %%
rng = np.random.default_rng(seed)
put_in = rng.uniform(-0.5, 0.5, (len(chosen), 5, 2)).sum(2)
any_two = rng.permuted(np.repeat(chosen[:, None], 5, axis=1), axis=2)[:, :, :2].sum(2)
by_noise = {}
for noise in (0, 0.3, 1, 100):
    located = np.argsort(chosen + rng.normal(0, noise, chosen.shape))[:, -2:]
    those_two = np.take_along_axis(chosen, located, axis=1).sum(1, keepdims=True)
    by_noise[noise] = {
        "only": (those_two - put_in > margin).any(1).mean(),
        "pass": (any_two - put_in > margin).any(1).mean(),
    }
pd.DataFrame(by_noise).T.rename_axis("noise").round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates.dropna(subset="estimate"))
