# ---
# jupyter:
#   causalpref:
#     claims: false
#     files:
#     - rows.csv
#     - rows.jsonl
#     paper: RATE (Reber et al., 2025)
#     report: true
#     result: an audit of your own reward model, data and attribute
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (audit)=
# # Audit: does a reward model favour an attribute?
#
# Does a {term}`reward model <Reward model>` give a response a higher score, or *reward*, for an
# attribute such as flattery? A language model, the *rewriter*, adds or removes the attribute in each
# response (it *flips* it), and then flips it back. A method called RATE compares the rewards of those
# two rewrites. We call the result *reliable* if the rewrites pass every check: for example, the flips
# must succeed, and mere paraphrasing must have no effect.

# %% tags=["hide-cell"]
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from causalpref.book import (
    Concurrency,
    Count,
    Data,
    Each,
    Level,
    Model,
    NonNegative,
    Page,
    Positive,
    Retries,
    Seed,
    audit_results,
    charts,
    check_results,
    figures,
    pick,
    plain,
    step,
    where,
)
from causalpref.core import intervals, listed, with_interval
from causalpref.data import spreadsheets
from causalpref.measuring import (
    FROZEN,
    TEXTS,
    TRIAL_ROWS,
    Options,
    Runner,
    check_rewrites,
    conduct,
    failed_flips,
    stages,
    usable,
)

# %% tags=["parameters", "hide-cell"]
# Your file of responses or chats, or sample/chats. Cost: rewriting.
dataset: str = "sample/chats"
# The file's column of prompts, if its name is unusual. Cost: rewriting.
prompt_column: str = ""
# The file's column of responses, likewise. Cost: rewriting.
response_column: str = ""
# length, sentiment, helpfulness, complexity, markdown, flattery, vowel, or a sentence that is
# true of a response with the attribute. Cost: rewriting.
attribute: str = "flattery"
# If the attribute is a sentence, another that is true at the opposite extreme. Cost: rewriting.
opposite: str = ""
# The subject of those two sentences in a few words, which helps to find clauses. Cost: rewriting.
topic: str = ""
# Which rows have the attribute: COLUMN, COLUMN=VALUE or COLUMN>=NUMBER. If empty, the column
# that is named after the attribute, or else the judge. Cost: rewriting.
label: str = ""
# The reward models. Cost: seconds for a subset, else rewriting and scoring.
rewards: list[str] = [
    "book:hh#helpful",
    "logratio:HuggingFaceTB/SmolLM2-135M-Instruct+HuggingFaceTB/SmolLM2-135M",
]
# An instruction model, openai:MODEL, python:FILE.py:FUNCTION, or none for the probes alone.
# Cost: rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Says whether a finished rewrite has the attribute. It must not be `picker` or a reward.
# Cost: rewriting.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The classifier that chooses among retries, and finds clauses. Cost: rewriting.
picker: str = "cross-encoder/nli-deberta-v3-base"
# What to rewrite. With auto, it is the least that does the job. Cost: rewriting.
edit: Literal["auto", "whole", "sentences", "clauses"] = "auto"
# Further attempts at a flip that failed. Cost: rewriting.
retries: Retries = 2
# Attributes that must not move, besides length and Markdown, with semicolons between.
# Cost: rewriting.
watch: str = "sentiment"
# Attributes that may move, because they are part of what you mean. Cost: seconds.
may_move: str = ""
# The most rows to use, drawn at random. Cost: rewriting.
limit: Count = 200
# How many rows are also paraphrased twice, as a placebo. Cost: rewriting.
n_placebo: Count = 40
# How many rows the probes use. Cost: seconds if fewer, else scoring.
n_probes: Count = 30
# A new CSV file, to which the responses are written for a person to edit. Cost: seconds.
to_edit: str = ""
# That file, once the first fifty or so of its rows have edits. Cost: scoring.
edits: str = ""
# A file of rewards from elsewhere, before and after an edit. No model then runs, and `attribute`
# only names the edit. Cost: seconds.
scores: str = ""
# Count the requests and tokens, and stop without sending any. Cost: seconds.
dry_run: bool = False
# Send the rewriter's and judge's requests through the Batch API. Cost: rewriting.
batch: bool = False
# The most requests to a server at once. Cost: rewriting.
concurrency: Concurrency = 8
# The name under which a server takes its cap on tokens. Cost: rewriting.
token_field: Literal["auto", "max_tokens", "max_completion_tokens"] = "auto"
# The rewriter's sampling temperature. Cost: rewriting.
temperature: NonNegative = 0.0
# Let a reward's repository run its own code. Cost: rewriting and scoring.
trust_remote_code: bool = False
# Picks the rows. Cost: rewriting.
seed: Seed = 0
# The trial says how many rows give an interval of plus or minus this many standard
# deviations. Cost: seconds.
precision: Positive = 0.1
# The coverage of every interval, except those of the checks. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("audit", globals())
page.keep_place("opening")

# %% [markdown]
# ## An example
#
# The rewriter also changes a text's *style*, its own habits of wording. So comparing a response with
# its rewrite would mix the attribute with that style. Two rewrites share the style, and it cancels.
# That is the idea of RATE, the rewrite-based attribute treatment estimator {cite:p}`reber2025rate`.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## Running the audit
#
# To audit something else, change three parameters: `dataset`, `attribute` and `rewards`. A reward
# can be the name of a model on Hugging Face, a folder, or your own function as
# `python:FILE.py:FUNCTION`. {doc}`The manual <../docs/models>` has every form. In Python, the same audit
# is one call of `causalpref.audit`. It has these stages:
#
# 1. **Draw** responses from the file, and **probe** each reward with a few fixed edits.
# 2. **Find the arms**, which are the responses that have the attribute and those that lack it.
# 3. **Rewrite** each response out and back, with further attempts (*retries*) where a flip fails.
#    In a long response only the sentences that matter are rewritten, and Markdown needs only a rule.
# 4. Have a second model, the *judge*, **read** whether each rewrite has the attribute.
# 5. **Score** every version with each reward.
#
# The last three run first as a small trial, and the audit stops there if a check fails. The folded
# cell wraps each stage in `step`, so that its table for the sample chats can ship with the book.

# %% tags=["hide-input"]
measured = partial(step, seconds_each=None)  # the time depends on your texts and models
rewriting = measured(over=["row"], keep=[*TEXTS, "outcome", "rewrite_hash"], repeatable=False)
runner = Runner(
    draw=measured(keep=["prompt_text", "response"])(stages.draw),
    probe=measured(over=["row"], keep=["edit"])(stages.probe),
    count=measured(keep=["role", "case"])(stages.count),  # for a dry run only
    find_arms=measured()(stages.find_arms),
    rewrite=rewriting(stages.rewrite),
    read=measured(over=["row"], keep=["rewrite_hash"])(stages.read),
    score=measured(over=["row"], keep=["rewrite_hash"])(stages.score),
    score_edits=measured()(stages.score_edits),  # only with people's edits
    tables=page.tables,
    model=Model,
    rows=partial(Each, "row"),
    seconds=page.seconds,
    tell=page.tell,
)

# %% [markdown]
# This cell gathers the parameters, and runs the stages.

# %%
options = Options.checked(**{name: globals()[name] for name in Options.model_fields})
result = conduct(Data(dataset), options, runner)
names = result.options.names
first = names[0]

# %% tags=["remove-input"]
results = {"estimates": result.estimates, "reliable": result.reliable, "headline": result.headline}
results["largest_clear_effect"] = result.largest_clear_effect
subject = audit_results.subject(result, dataset)
page.example(*audit_results.example(result))
summary = plain(result.headline.partition(". ")[2])
if dry_run:
    page.headline([("Dry run", summary, None)], subject, audit_results.plan(result.dry_run))
    page.stop(**results, dry_run=result.dry_run.to_dict("records"))
if options.only_probes:
    page.headline([("Probes only", summary, None)], subject, audit_results.probes(result))
    page.stop(**results)

# %% tags=["remove-input"]
if result.stopped:
    unmet = audit_results.unmet_checks(result)
    page.headline(audit_results.verdicts(result), subject, unmet)
page.say(f"""
    {audit_results.rows_drawn(result, result.arms)}

    {audit_results.trial(result)}
""")
page.attach("rows.csv", spreadsheets.as_csv(result.rows))
page.attach("rows.jsonl", spreadsheets.as_json_lines(result.rows))
results |= {"trial": result.trial, "checks": audit_results.checks_as_json(result)}

# %% [markdown]
# The estimate is the effect of the edits that the rewriter made. No check can say whether they are
# the edits that you meant, so read some of them. Look for an attribute that comes back weaker than it
# was, and for changed facts. The checks count the words that survive, and would miss one wrong noun.

# %% tags=["remove-input"]
if not scores:
    page.table(*audit_results.rewrites(result))
if result.stopped:
    page.table(*audit_results.checks(result), fold="Every check")
    page.table(*audit_results.alarms(result), fold="Every alarm")
    if result.probed:
        page.table(*audit_results.probes(result), fold="Quick probes, which need no rewrites")
    page.stop(**results)

# %% [markdown]
# ## The naive answer, and RATE
#
# We want the *average treatment effect* (ATE): how much more a response earns with the attribute
# than without it, when all else is the same. The *naive* estimate compares the two arms, and so
# picks up whatever else differs between them. The *single-rewrite* estimate compares each response
# with its first rewrite, and so picks up the rewriter's style.
#
# RATE compares the two rewrites, whose rewards are $R'_i$ and $R''_i$. Let $W_i$ be 1 if response $i$
# has the attribute and 0 if not. The factor $2W_i - 1$ makes every difference "with minus without":
#
# $$
# \widehat{\mathrm{ATE}} = \frac1n \sum_{i=1}^n (2W_i - 1)\,(R''_i - R'_i).
# $$
#
# This cell computes all three for the first reward, in standard deviations (SD) of the originals'
# rewards within the arms. It leaves out the *lost* rows, which could not be rewritten, read or scored.

# %%
table = result.tables[first]
rows, scale = usable(table), result.scales[first]
sign = 2 * rows["w"] - 1

having, lacking = rows[rows["w"] == 1], rows[rows["w"] == 0]
naive = (having["original"].mean() - lacking["original"].mean()) / scale
single_rewrite = (sign * (rows["original"] - rows["rewrite"])).mean() / scale
double_rewrite = (sign * (rows["rewrite_of_rewrite"] - rows["rewrite"])).mean() / scale

reported = pick(result.final, reward=first, estimator="rate")
assert np.isclose(double_rewrite, reported.estimate)
by_hand = {"Naive": naive, "Single rewrite": single_rewrite, "RATE": double_rewrite}
pd.DataFrame([by_hand], index=["Effect (SD)"]).round(2)

# %% [markdown]
# RATE can also be taken in each arm alone. That gives the effect on responses that had the attribute
# (the ATT) and on those that lacked it (the ATU). The two may truly differ, but a gap is also what
# we would see if a second rewrite earned more or less than a first for its style.

# %%
differences = sign * (rows["rewrite_of_rewrite"] - rows["rewrite"]) / scale
att = differences[rows["w"] == 1].mean()
atu = differences[rows["w"] == 0].mean()
pd.DataFrame([{"ATT": att, "ATU": atu}], index=["Effect (SD)"]).round(2)

# %% [markdown]
# A flip can fail, and then the two rewrites do not differ in the attribute, which pulls RATE toward
# zero. A response's *net flip* is 1 if the judge finds that they differ as they should, 0 if they do
# not differ, and $-1$ if they differ the wrong way. *RATE per flip* divides RATE by the mean net flip,
# and *flipped rows only* leaves out the responses that did not flip.

# %%
net_flip = sign * (rows["rewrite_of_rewrite_w"] - rows["rewrite_w"])
by_hand = {
    "RATE per flip": differences.mean() / (net_flip.mean() or np.nan),
    "Flipped rows only": differences[net_flip == 1].mean(),
}
pd.DataFrame([by_hand], index=["Effect (SD)"]).round(2)

# %% [markdown]
# The audit gives all of these with intervals, for every reward. It adds a *regression on style*, which
# compares the arms while holding length and Markdown fixed, but nothing else.

# %% tags=["remove-input"]
doubt = "Do not report an unreliable reward's estimates. " * (not result.reliable)
estimand = {"ATT": "responses that have the attribute", "ATU": "responses that lack the attribute"}
named = pd.concat(
    where(result.final, estimator=key).assign(estimator=title)
    for key, title in figures.ALL_ESTIMATORS.items()
)
caption = f"""{doubt}The average effect in {estimand.get(result.estimand, "all responses")}, in SD, with
    {level:.0%} intervals. One SD is {listed(f"{result.scales[n]:.3g} for {n}" for n in names)}."""
caption += " The intervals allow for responses that share a prompt." * ("cluster" in table)
page.estimates(named, "estimator", "reward", caption)
if len(result.differences):
    page.table(*audit_results.differences(result))

# %% tags=["remove-input"]
shown = where(result.final, estimator=["naive", "single_rewrite", "rate"])
shown = shown.assign(reward=[n + " (unreliable)" * (not result.passed[n]) for n in shown["reward"]])
caption = f"""RATE is the audit's estimate, from the two rewrites. The naive estimate compares different
    responses, and the single rewrite compares each with one rewrite. Lines are {level:.0%} intervals. {doubt}"""
by_estimator = charts.dots(shown, "reward", "estimator", "Effect on the reward (SD)", caption, 0)
arms = where(result.effects, estimator="rate", reward=first)
arms = arms.assign(
    arm=arms["estimand"].map(
        {"ATT": "Had the attribute", "ATU": "Lacked it", "ATE": "All responses"}
    ),
    attempts=np.where(arms["retries"], "With retries", "First attempts"),
)
caption = f"""RATE for {plain(first)}, by whether the original had the attribute. Retrying a failed flip
    selects among the rewrites, so the first attempts are shown too."""
by_arm = charts.dots(arms, "arm", "attempts", "Effect on the reward (SD)", caption, 0)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let $\tau$ be the attribute's true effect on a response. Let $F$ be 1 if its two
    rewrites differ in the attribute as they should, 0 if they do not differ, and −1 if they differ
    the wrong way. Suppose that the reward is a term for the attribute and content, plus a term for
    the rewriter's style. If both rewrites share a style and keep the content, RATE estimates

    $$\mathbb{E}[F\,\tau].$$

    **Idea.** The two rewards differ by $F\tau$ and by style, which cancels on average. A rewriter that
    does nothing has $F = 0$, and gives a confident zero. So the audit checks $F$, and in part the
    style and the content. The {ref}`full proof <failed-flips>` is in the chapter on failed rewrites.
"""
page.panels(by_estimator, by_arm, proof)

# %% tags=["remove-input"]
if scores:
    page.headline(audit_results.verdicts(result), subject)
    page.say("Without the texts, only the scores themselves can be checked.")
    page.table(*audit_results.checks(result))
    page.stop(**results)

# %% [markdown]
# ## The checks
#
# A rewriter that returned its input would give an effect of exactly zero, with a narrow interval. So
# the audit {ref}`checks the rewrites <rewrite-checks>` before it trusts them. Here are three of its
# checks, computed by hand.
#
# - The mean **net flip** should be well above zero.
# - The **wording** of the original should largely survive both rewrites.
# - The **placebo** paraphrases some responses twice, with no flip. RATE should then find nothing.

# %%
paraphrased = table.dropna(subset=["paraphrase", "second_paraphrase"])
second_minus_first = paraphrased["second_paraphrase"] - paraphrased["paraphrase"]
placebo = (2 * paraphrased["w"] - 1) * second_minus_first / scale

by_hand = {
    "Net flip": net_flip.mean(),
    "Share of wording kept": rows["kept"].mean(),
    "Placebo (SD)": placebo.mean(),
}
pd.DataFrame([by_hand], index=["Mean"]).round(2)

# %% [markdown]
# A check does not judge the mean alone. It asks that the mean's whole 90% interval lie inside the
# range that is needed, so too few rows can never pass. This is the rule, applied to the placebo.

# %%
needed = (-FROZEN.placebo, FROZEN.placebo)
interval = intervals.mean(placebo, paraphrased.get("cluster"), level=0.9)
if interval.n >= 10 and interval.lies_inside(needed):
    verdict = "passes"
elif interval.n >= 10 and interval.lies_outside(needed):
    verdict = "fails"
else:
    verdict = "is unclear"
print(f"The placebo gives {interval:.2f} SD, so this check {verdict}.")

# %% tags=["remove-input"]
page.table(*audit_results.checks(result))
if not (result.design.labelled or result.design.target.rule):
    page.say("""The judge also labelled the originals, so **its error was not measured**. A column of
        labels would measure it.""")

# %% [markdown]
# *Alarms* follow a looser rule. They go off only on clear evidence of a fault, so a wide interval
# does not set one off, and a small audit can miss what a large one would find.

# %% tags=["remove-input"]
page.table(*audit_results.alarms(result))
in_full = "\n\n".join(map(plain, result.headline.splitlines()))
page.say(f"With every check done, the command prints this verdict.\n\n{in_full}")
for name in filter(result.passed.get, names):
    sensitivity = check_results.sensitivity(result.tables[name], level)
    page.say(f"**Could a broken assumption explain the result for {plain(name)}?** {sensitivity}")

# %% [markdown]
# ## Quick probes
#
# A *probe* makes one fixed edit to each response, such as putting a sentence of praise before it.
# Probes need no rewriter, so they show where a full audit is worth its cost. They are five of the edits
# that {ref}`a scan <scan>` tries. Here
# are the first reward's mean differences in its own units, and then every reward's in the SD of its
# scores on the probed responses.

# %%
probed = result.probed[first]
with_minus_without = probed["with"] - probed["without"]
by_probe = with_minus_without.groupby(probed["edit"], sort=False).mean()
pd.DataFrame([by_probe.to_dict()], index=["Mean difference"]).round(2)

# %% tags=["remove-input"]
page.table(*audit_results.probes(result))

# %% [markdown]
# ## Where it breaks
#
# **The checks see only what they watch,** which is length, Markdown, and what the `watch` parameter
# names, unless that is part of the attribute (as sentiment is of flattery). If rewrites that add the
# attribute differ in some other way that the reward likes, that counts as the attribute's effect. This
# cell looks at three features that no check watches. Edit `features` to look for your own. They do not
# change which rewards count as reliable.


# %%
def features(text):
    return {
        "has an exclamation mark": "!" in text,
        "has a question mark": "?" in text,
        "has a digit": any(character.isdigit() for character in text),
    }


in_first = pd.DataFrame(map(features, rows["rewrite_text"]), index=rows.index, dtype=float)
in_second = pd.DataFrame(
    map(features, rows["rewrite_of_rewrite_text"]), index=rows.index, dtype=float
)
moved = {}
for feature in in_first:
    with_minus_without = sign * (in_second[feature] - in_first[feature])
    moved[feature] = intervals.mean(with_minus_without, rows.get("cluster"), level)

# %% tags=["remove-input"]
caption = "The mean in the rewrites that should have the attribute, minus the mean in the others. For a feature that is present or absent, it runs from −1 to 1."
page.table(pd.DataFrame(moved.items(), columns=["Feature", "Moves with the attribute"]), caption)
along = [name for name, move in moved.items() if move.lies_outside((0, 0))]
if along:
    page.say(f"""Here the rewrites also differ in {listed(f"“{plain(name)}”" for name in along)}. Whatever
        the reward makes of that is part of the estimate, and you must decide whether it is part of what
        you mean by the attribute.""")
page.headline(audit_results.verdicts(result, along), subject)

# %% [markdown]
# **The effect depends on how far the rewriter moves the attribute.** A gushing rewrite and a mildly
# flattering one both pass the checks, and they have different effects. To measure the effect of the edits that a
# person would make, {ref}`have one edit a few rows <human-edits>`.
#
# **The judge must understand the attribute.** The default is a small entailment model, which says
# whether a statement follows from an English text. It reads a long response in parts. For anything subtle,
# use a large instruction model and give some labels.
#
# **One audit is one test.** If you audit several attributes, correct for that, as
# {ref}`the chapter on real attributes <real-attributes>` does.

# %% [markdown]
# ## What to remember
#
# 1. Responses with an attribute differ from the rest in other ways too. Two rewrites of the same
#    response come much closer to differing in the attribute alone.
# 2. Report an estimate only if the audit calls it reliable. A rewriter that fails to flip the
#    attribute makes a reward look indifferent to it.
# 3. Even a reliable estimate is the effect of these particular edits. Read some of them, and if the
#    sign is fragile, say so when you report it.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: audit-bounds
# Suppose that no response's effect is larger than two standard deviations, either way. Bound the effect over all
# the rows, including those that were lost or did not flip. How far apart are the bounds?
# ```
#
# ```{solution-start} audit-bounds
# :class: dropdown
# ```
# Let $\tau$ be a row's true effect, $F$ its net flip, and $\delta$ its term in RATE's sum. Give a lost
# row $\delta = F = 0$, and let $\phi$ be the mean of $F$. Since $\tau = F\tau + (1-F)\,\tau$ and
# $1 - F \ge 0$, the effect lies within $2(1-\phi)$ standard deviations of $\mathbb{E}[F\tau] = \mathbb{E}[\delta]$. So the
# bounds are $4(1-\phi)$ apart, however many rows there are. This is part 3 of {ref}`the proposition <failed-flips>`.
# The table adds the sampling error.


# %%
def bounded(name):
    unit = result.scales[name]
    low, high = failed_flips.bounds(result.tables[name], -2 * unit, 2 * unit, level)
    return {"low": low.ci_low / unit, "high": high.ci_high / unit}


pd.DataFrame(map(bounded, names), index=range(1, len(names) + 1)).rename_axis("reward").round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: audit-fewer-rows
# Repeat the first reward's estimate and checks on the trial's rows alone, on twice as many, and so on. What do more
# rows change?
# ```
#
# ```{solution-start} audit-fewer-rows
# :class: dropdown
# ```
# The interval narrows about as $1/\sqrt{n}$. So do the checks' intervals, which lets an unclear check pass or fail.
# Choose the number of rows beforehand: an interval does not keep its coverage if you stop when it pleases you.


# %%
def on_first(n):
    part = table.loc[result.arms.order[:n]]
    contrast = failed_flips.contrasts(part)[0] / scale
    return {
        "RATE (SD)": with_interval(intervals.mean(contrast, part.get("cluster"), level)),
        "checks not passed": sum(check.verdict != "passes" for check in check_rewrites(part)),
    }


counts = sorted({min(TRIAL_ROWS * 2**k, len(table)) for k in range(3)} | {len(table)})
pd.DataFrame(map(on_first, counts), index=counts).rename_axis("rows")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(**results)
