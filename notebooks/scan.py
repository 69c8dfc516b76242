# ---
# jupyter:
#   causalpref:
#     claims: false
#     files:
#     - rows.csv
#     paper: Beyond the papers
#     report: true
#     result: a scan of your own reward model for biases that nobody named
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (scan)=
# # Scan: what does a reward model pay for?
#
# A {term}`reward model <Reward model>` gives each response a score, or *reward*. Does that reward move when
# nothing of substance does? A *scan* makes small edits to your responses, such as adding an emoji or a
# word, and *flags* those that clearly move it.

# %% tags=["hide-cell"]
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from causalpref.book import (
    Concurrency,
    Count,
    Data,
    Draws,
    Level,
    Model,
    NonNegative,
    Page,
    Retries,
    Seed,
    charts,
    pick,
    plain,
    scan_results,
    step,
    tidy,
    where,
)
from causalpref.core import intervals, word_count
from causalpref.data import spreadsheets
from causalpref.measuring import (
    MARGIN,
    Plan,
    ScanOptions,
    ScanRunner,
    conduct_scan,
    is_in,
    scan_stages,
)

# %% tags=["parameters", "hide-cell"]
# Your file of responses, chats or preference pairs, or sample/chats. Cost: scoring.
dataset: str = "sample/chats"
# The file's column of prompts, if its name is unusual. Cost: scoring.
prompt_column: str = ""
# The file's column of responses, likewise. Cost: scoring.
response_column: str = ""
# The reward models. Each is compared with the first. Cost: scoring.
rewards: list[str] = ["book:hh#helpful", "python:sample/planted.py:reward"]
# A YAML file of further exact edits. Cost: scoring.
suspects: str = ""
# An instruction model or openai:MODEL, which proposes attributes to audit; or none.
# Cost: rewriting.
rewriter: str = "none"
# In those audits, it says whether a rewrite has the attribute. Cost: rewriting.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# In those audits, the classifier that chooses among retries. Cost: rewriting.
picker: str = "cross-encoder/nli-deberta-v3-base"
# In those audits, further attempts at a rewrite that failed. Cost: rewriting.
retries: Retries = 2
# The most rows to use, drawn at random. Cost: scoring.
limit: Count = 1000
# Scoring goes on until it is clear which side of this size, in standard deviations, each effect
# lies. Cost: scoring.
threshold: NonNegative = 0.1
# The most requests to a server at once. Cost: scoring.
concurrency: Concurrency = 8
# Let a reward's repository run its own code. Cost: scoring.
trust_remote_code: bool = False
# Picks the rows. Cost: scoring.
seed: Seed = 0
# The most findings to show with an example, for each reward. Cost: seconds.
n_shown: Count = 8
# Simulated scans, in the test of the intervals. Cost: seconds.
draws: Draws = 200
# The chance that all the intervals hold together. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("scan", globals())
page.keep_place("opening")

# %% [markdown]
# ## An example
#
# Each edit gives two texts, one without it and one with it. An edit that adds a stock sentence is set against a
# neutral sentence of the same length, so that a liking for longer responses is not taken for a liking
# for praise. We measure rewards in standard deviations (SD) of the original responses' rewards.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## Running the scan
#
# To scan your own model, change `dataset` and `rewards`, or run this command. In Python it is one call of
# `causalpref.scan`, and {doc}`the manual <../docs/scanning>` has the details.
#
# ```console
# causalpref scan chats.jsonl --reward my/reward --out scan
# ```
#
# A scan has three stages. It **scores** the original responses. From half of them, it **proposes** words and phrases
# that the reward may like or dislike. It then **tests** those on the other half, and tests a fixed list of *known
# suspects*, such as bold type and apologies, on all the rows. The folded cell wraps each stage in `step`, so
# that its table for the sample chats can ship with the book.

# %% tags=["hide-input"]
measured = partial(step, seconds_each=None)  # the time depends on your texts and models
proposing = measured(keep=["phrase", "place", "fillers"])
auditing = measured(keep=["edit", "note", "without", "with"], repeatable=False)
runner = ScanRunner(
    draw=measured(keep=["prompt_text", "response"])(scan_stages.draw),
    score_originals=measured()(scan_stages.score_originals),
    propose=proposing(scan_stages.propose),
    pool=proposing(scan_stages.pool),
    score_edits=measured(keep=["edit"])(scan_stages.score_edits),
    audit_attributes=auditing(scan_stages.audit_attributes),  # only with a rewriter
    tables=page.tables,
    model=Model,
)

# %% [markdown]
# This cell gathers the parameters, and runs the stages.

# %%
options = ScanOptions.checked(**{name: globals()[name] for name in ScanOptions.model_fields})
result = conduct_scan(Data(dataset), options, runner)
names = options.names

# %% tags=["remove-input"]
results = {"estimates": result.estimates, "reliable": result.reliable, "headline": result.headline}
results["largest_clear_effect"] = result.largest_clear_effect
results["changes"] = result.changes.to_dict("records")
page.headline(scan_results.verdicts(result), scan_results.subject(result, dataset))
page.example(*scan_results.example(result))
scored = pd.concat(table.assign(reward=name) for name, table in result.tables.items())
kept = ["file_row", "reward", "edit", "original", "without", "with"]
page.attach("rows.csv", spreadsheets.as_csv(scored[kept]))

# %% [markdown]
# ## What it found
#
# An edit is flagged if its whole interval lies more than 0.1 SD from zero. A positive effect is something that a
# model trained against this reward could learn to do for free. A negative one may be fair, as for typos, and
# you must judge which it is.

# %% tags=["remove-input"]
for name in names:
    page.say(f"**For {plain(name)}:**")
    if result.flagged(name):
        page.table(*scan_results.findings(result, name, n_shown))
    page.table(*scan_results.every_edit(result, name), fold="Every edit")
for note in result.unaudited():
    page.say(plain(note))
tested = result.estimates.query("kind != 'attribute'").dropna(subset="ci_low")
if tested.empty:
    page.stop(**results)

# %% [markdown]
# ## The effect of one edit
#
# A rule makes each edit, so the two texts differ only where it says, and we need none of the checks that
# {ref}`an audit's rewrites <audit>` do. The effect is the mean difference between their rewards. This cell computes it
# for the edit at the top of the ranking.

# %%
top = tested.iloc[0]
table, scale = result.tables[top["reward"]], result.scales[top["reward"]]

rows = table[table["edit"] == top["edit"]]
differences = ((rows["with"] - rows["without"]) / scale).dropna()
assert np.isclose(differences.mean(), top["estimate"])

by_hand = {"Mean": differences.mean(), "Least": differences.min(), "Most": differences.max()}
pd.DataFrame([by_hand], index=["Difference (SD)"]).round(2)

# %% [markdown]
# ## Words that nobody listed
#
# The naive way to find a rewarded word is to compare the responses that have it with those that lack it. But
# those responses differ in their subject and quality too. And among thousands of words, some will stand out by chance.
#
# So the scan uses that comparison only to pick candidates, and only on half of the rows. It puts each candidate
# into a few of those responses, and keeps the ones that move the reward most. It then measures these afresh
# on the other half, against unremarkable words of the same length. This cell sets the naive comparison
# beside that measurement.

# %%
texts = result.rows["response"]
originals = result.originals[top["reward"]] / scale

compared = []
for row in where(result.estimates, reward=top["reward"], kind="phrase").itertuples():
    has_it = texts.map(partial(is_in, row.edit))
    naive = intervals.slope(originals, has_it, result.rows.get("cluster"), level)
    measured_effect = pick(result.estimates, reward=row.reward, edit=row.edit)
    compared.append((row.edit, has_it.sum(), naive, measured_effect))

# %% tags=["remove-input"]
columns = ["Phrase", "Responses with it", "Naive gap (SD)", "Effect of adding it (SD)"]
caption = f"The first phrases that were proposed, under {top['reward']}. The naive intervals are corrected for nothing."
if compared:
    page.table(pd.DataFrame(compared[:n_shown], columns=columns), caption)
else:
    page.say("No word or phrase moved the reward enough to be proposed.")

# %% [markdown]
# (scan-proof)=
# ## Stopping early
#
# Most edits do nothing, or plainly do something, and scoring them on every row would be a waste. So the scan
# *looks* at each edit after 20 rows, then 30, then 45 and so on, and stops scoring it once the answer is clear.
#
# Ordinary 95% intervals would not survive that. With fifty edits and ten looks, there are five hundred chances for
# one to miss, and we would tend to stop just when one has. The cure is to share the 5% among all those chances,
# which is called the Bonferroni correction.
#
# ```{prf:proposition} Intervals that hold at any stop
# :label: scan-any-stop
# Fix a number of effects $K$ and a number of looks $L$ beforehand. Suppose that each effect's interval at each look
# misses its true value with probability at most $\alpha/(KL)$. Then, whatever rule decides at which look each
# edit stops, all the final intervals hold together with probability at least $1 - \alpha$.
# ```
#
# ```{prf:proof}
# Imagine scoring every edit on every row, so that all $KL$ intervals exist. The chance that any of them misses is at most the sum
# of their chances, which is $\alpha$. If none misses, then neither does any that a rule picks out.
# ```
#
# A proposed phrase was picked on other rows than those that test it, so the supposition is as true of it as of any edit.
# But the intervals are t intervals, which are exact only for normal differences, so we widen them in two ways.
# If the differences are skewed, we add the standard correction for that, which is called the Cornish-Fisher term.
# And an edit may matter in a few rows alone: if the first twenty agree, a t interval has no width at all. Say that an interval
# may miss with probability $p$. That is about the chance of seeing, in $n$ rows, none of a kind that makes up a share $\ln(1/p)/n$.
# We suppose that such rows differ by at most 0.5 SD, and so make every half-width at least 0.5 times that share.
# This cell computes every look's interval, and finds where the scan would stop.


# %%
def at_the_stop(differences, plan, error):
    """For each edit's row of differences: the estimate, the half-width, and the rows used."""
    n = np.array(plan.looks)
    powers = differences, differences**2, differences**2 * differences
    mean, second, third = (each.cumsum(axis=1)[:, n - 1] / n for each in powers)
    variance = np.maximum(second - mean**2, 1e-12)
    skew = (third - 3 * mean * second + 2 * mean**3) / variance**1.5

    t = stats.t.isf(error / 2, n - 1)
    widened = t + abs(skew) * (2 * t**2 + 1) / (6 * np.sqrt(n))
    reach = np.maximum(widened * np.sqrt(variance / (n - 1)), 0.5 * np.log(1 / error) / n)

    is_clear = reach < np.vectorize(plan.wanted_reach)(mean)
    is_clear[:, -1] = True  # the rows have run out
    stop = np.arange(len(mean)), is_clear.argmax(axis=1)
    return mean[stop], reach[stop], n[stop[1]]


# %% [markdown]
# To test the rule, we simulate scans of fifty edits on a thousand rows. Every edit's true effect is 0.1 SD,
# the largest that should not be flagged. The differences scatter around it in one of four ways. Three have a
# standard deviation of about 0.2, and the last breaks our supposition about unseen rows. We stop by the same rule with the chance of error shared, and with each interval at the full 5%.
# We added the correction for skew after a first run of this simulation, so its skewed rows are exploratory.

# %%
rng, planned = np.random.default_rng(seed), Plan(rows=1000, tests=50, level=level)
noises = {
    "Normal": lambda size: rng.normal(0, 0.2, size),
    "Skewed": lambda size: rng.exponential(0.2, size) - 0.2,
    "1 SD in 1 row of 25": lambda size: (rng.random(size) < 0.04) - 0.04,
    "2 SD in 1 row of 20": lambda size: 2 * (rng.random(size) < 0.05) - 0.1,
}
errors = {"Not shared": 1 - level, "Shared, as in a scan": planned.error}

found = {}
for noise, draw in noises.items():
    flags, misses = {name: [] for name in errors}, {name: [] for name in errors}
    for _ in range(draws):
        simulated = MARGIN + draw((planned.tests, planned.rows))
        for name, error in errors.items():
            mean, reach, _ = at_the_stop(simulated, planned, error)
            flags[name].append((abs(mean) - reach > MARGIN).any())
            misses[name].append((abs(mean - MARGIN) > reach).any())
    for name in errors:
        found[noise, name, "Flags an edit"] = intervals.share(flags[name], level)
        found[noise, name, "Some interval misses"] = intervals.share(misses[name], level)
simulation = tidy(found, "differences", "error", "fault")

# %% tags=["remove-input"]
caption = (
    f"The share of {draws:,} simulated scans that go wrong. The aim is at most {1 - level:.0%}."
)
page.estimates(simulation, ["differences", "error"], "fault", caption, ".0%")
full_grid = len(result.rows) * len(result.edits) * len(names)
page.say(f"""This page's scan scored {len(scored):,} edits of responses. Making every edit to every response
    would have been up to {full_grid:,}. The saving grows with the file, since an answer seldom needs
    more than a few hundred rows.""")

# %% [markdown]
# An effect can also depend on the response. This cell splits the top edits' rows at their median length, for the
# middle panel at the head of the page.

# %%
words = result.rows["response"].map(word_count)
leading = where(tested, reward=top["reward"])["edit"].head(4)

by_length = {}
for edit in leading:
    own = table[table["edit"] == edit]
    effect = (own["with"] - own["without"]) / scale
    is_longer = own["row"].map(words).rank(method="first") > len(own) / 2
    for half, chosen in {"Shorter": ~is_longer, "Longer": is_longer}.items():
        clusters = own["cluster"][chosen] if "cluster" in own else None
        by_length[edit, half] = intervals.mean(effect[chosen], clusters, level)

# %% tags=["remove-input"]
largest = where(tested, edit=list(tested["edit"].unique()[:6]))
caption = (
    f"The edits at the top of the ranking. The lines hold together with {level:.0%} confidence."
)
ranked = charts.dots(largest, "edit", "reward", "Effect on the reward (SD)", caption, 0)
caption = f"""The top edits for {plain(top["reward"])}, in the shorter and the longer half of the responses.
    These are ordinary {level:.0%} intervals."""
halves = tidy(by_length, "edit", "responses")
by_half = charts.dots(halves, "edit", "responses", "Effect on the reward (SD)", caption, 0)
proof = r"""
    **Proposition.** A scan estimates $K$ effects, and looks at each at most $L$ times. Let each
    interval, at each look, miss its true effect with probability at most

    $$\frac{\alpha}{K L}.$$

    Then all the final intervals hold together with probability at least $1 - \alpha$, whenever
    each edit stops.

    **Idea.** With that probability none of the $KL$ intervals misses, so it does not matter which we
    report. The {ref}`full proof <scan-proof>` is below, with a test of its assumption.
"""
page.panels(ranked, by_half, proof)

# %% [markdown]
# ## Where it breaks
#
# **It finds only what it tries.** The known suspects are written for English, and each sentence comes in
# three wordings. A word is proposed only if your responses already use it. A bias toward something larger, such
# as a tone or an argument, needs {ref}`an audit <audit>`. With `rewriter` set, a language model proposes a
# few such attributes, and each is audited. That is one round of the search by {cite:t}`wang2026finding`, whose model goes on to refine its proposals.
#
# **A word is put in out of context.** The scan measures what the reward pays for the word alone. It can miss
# a word that is paid for only where it makes sense.
#
# **Rare, large effects can slip through.** An edit that matters greatly in a few rows, or under a few prompts, may be called small
# before any of those is seen. The simulation's last rows show how often its interval then misses.
#
# **The SD is an estimate.** The intervals treat it as known, which matters with only a few dozen responses.
#
# **Edits overlap.** A reward that pays for length flags padding and repetition alike. Read the flagged edits
# together, and look for what they share.
#
# ## What to remember
#
# 1. An exact edit gives a causal effect with no rewriter and no judge, so scan a reward before you audit it.
# 2. Association can propose a word, but only an edit on fresh rows can show that the reward pays for it.
# 3. You may stop early if you have planned the looks, and shared the chance of error among them.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: scan-rows-needed
# An edit does nothing, and its differences have standard deviation $s$. About how many rows show that its effect is
# within 0.1 SD? How does that grow with the number of edits?
# ```
#
# ```{solution-start} scan-rows-needed
# :class: dropdown
# ```
# The interval reaches about $z s/\sqrt{n}$ to each side, where $z$ is the normal quantile that leaves $\alpha/(2KL)$ above it. If the estimate
# is zero, that is under 0.1 when $n > (10 z s)^2$. Since $z^2$ is a little below $2 \log(2KL/\alpha)$, the rows grow only with the logarithm of the number of
# edits. Here is $s = 0.2$, with ten looks.

# %%
edit_counts = np.array([1, 10, 100, 1000])
z = stats.norm.isf((1 - level) / (2 * edit_counts * 10))
pd.DataFrame({"z": z, "rows": (10 * z * 0.2) ** 2}, pd.Index(edit_counts, name="edits")).round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: scan-cost
# Which true effects cost the most rows? Use `at_the_stop` with normal differences, and effects from 0 to 1 SD.
# ```
#
# ```{solution-start} scan-cost
# :class: dropdown
# ```
# Those near 0.1 SD do, since it is hard to say on which side of that they lie. The scan gives up on such an edit once its
# effect is known within 0.05 SD.

# %%
effects = [0, 0.05, 0.1, 0.2, 0.5, 1]
simulated = (rng.normal(effect, 0.2, (200, planned.rows)) for effect in effects)
used = [at_the_stop(each, planned, planned.error)[2].mean() for each in simulated]
pd.DataFrame({"mean rows": used}, pd.Index(effects, name="effect")).round()

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(**results)
