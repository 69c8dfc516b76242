# ---
# jupyter:
#   causalpref:
#     needs:
#     - cebab
#     - imdb-cad if imdb
#     paper: RATE (Reber et al., 2025)
#     result: Figure 2, round-trip drift; and a test against human counterfactuals
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (imperfect-rewrites)=
# # Does RATE match human edits when rewrites can fail?
#
# RATE measures how much a {term}`reward model <Reward model>` pays for one attribute of a text. A
# language model rewrites the text to flip the attribute, and then back, and RATE compares the two
# rewrites. But a rewrite can fail. We flip one opinion in real reviews, such as that of the food. Does
# RATE come closer to people's edits of those reviews than the *naive* estimate, which compares positive
# reviews with negative ones? And can automatic checks of the rewrites tell when it is wrong?

# %% tags=["hide-cell"]
from typing import Literal

import numpy as np
import pandas as pd

from causalpref import InputError, load_reward, measuring
from causalpref.book import (
    POSITIVE,
    Claims,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Positive,
    Retries,
    Seed,
    charts,
    check_results,
    figures,
    join,
    marked,
    published,
    read_rewrites,
    rewrite_texts,
    score_rewrites,
    step,
    tidy,
    where,
)
from causalpref.core import ASPECTS, SENTIMENT, by_sign, described, intervals, listed, number
from causalpref.measuring import check_rewrites, failed_flips, reliable, simulated_audit, usable
from causalpref.models import require_independent

# %% tags=["parameters", "hide-cell"]
# The opinions to flip: four aspects of CEBaB, and IMDB's sentiment. Cost: seconds for a subset.
tasks: list[Literal["food", "service", "ambiance", "noise", "imdb"]] = [
    "food",
    "service",
    "ambiance",
    "noise",
    "imdb",
]
# Reviews for food, and for service. Cost: seconds if fewer, else rewriting.
n_reviews: Count = 1090
# Reviews for each other task, and for each weaker rewriter. Cost: seconds if fewer, else rewriting.
n_others: Count = 24
# Reviews in each task that are also paraphrased twice, as a placebo. Cost: rewriting.
n_placebo: Count = 40
# The longest review to use, in words. Cost: rewriting.
max_words: Count = 60
# An instruction model, openai:MODEL or python:FILE.py:FUNCTION. Cost: rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# A weaker rewriter, for comparison. Cost: rewriting.
weak_rewriter: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
# Further attempts at a clause that did not flip. Cost: rewriting.
retries: Retries = 2
# The classifier that finds the clauses to edit, and chooses among the attempts. Cost: rewriting.
picker: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# Reads the finished rewrites. It must be neither that classifier nor the reward. Cost: rewriting.
judge: str = "cross-encoder/nli-deberta-v3-base"
# The reward model whose scores we study. Cost: rewriting and scoring.
reward: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english#POSITIVE"
# Picks the reviews. Cost: rewriting.
seed: Seed = 0
# The goal: RATE's error is at most this share of the naive estimate's. Cost: seconds.
goal: Positive = 0.25
# Simulated audits of each broken rewriter; the valid one gets three times as many. Cost: seconds if fewer, else a second for each.
draws: Count = 450
# The coverage of every interval, except those of the checks. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("imperfect-rewrites", globals())
page.keep_place("opening")
require_independent(judge, picker, [reward])

# %% [markdown]
# ## An example
#
# This review praises the food. The reference edit reverses that opinion, as a person would be asked
# to. Then come two *round trips*, in which the review is rewritten to dislike the food, and rewritten
# back. In the second, the first rewrite fails to flip the opinion.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Crowdworkers have edited real reviews to reverse one opinion: that of the food, service, ambiance or
# noise in CEBaB's restaurant reviews {cite:p}`abraham2022cebab`, and that of the film in the IMDB
# reviews of {cite:t}`kaushik2020learning`. Each opinion is a *task*. We write $W = 1$ if it is positive
# in the original and $W = 0$ if not, and call those two groups of reviews the *arms*.
#
# An estimate's *error* is its gap from the one that people's edits give. Our goal is that RATE's error is at most a
# quarter of the naive estimate's, and we fixed the default size for that in advance. In a pilot of 100 reviews, RATE's error for food had a standard deviation of 3.6, and
# the goal allowed a mean of 0.35. If the true error is zero, about 1,090 reviews give an 80% chance of showing that the goal is met.
# It takes all three of CEBaB's splits to find so many, and that is nearly every review with an edit of the service. The prompts and classifiers below were settled on reviews from its training
# split, so we also report the other splits alone. A function marked `@step` needs a model or a download, so its table ships with the book.


# %%
@step(over=["row"])
def draw_pairs(data, rows, aspect, max_words, seed, purpose):
    # The weaker rewriters get the first rows of the same draw. `purpose` stores their table apart.
    table = data.load()
    table = table[table[aspect].isin(["Positive", "Negative"])]
    edits = table[~table["is_original"]]
    if "edit_type" in edits:
        edits = edits[edits["edit_type"] == aspect]
    pairs = table[table["is_original"]].merge(edits, on="original_id", suffixes=("", "_edited"))
    pairs = pairs[pairs[aspect] != pairs[f"{aspect}_edited"]].drop_duplicates("original_id")
    pairs = pairs[pairs["response"].str.split().str.len() <= max_words]
    if len(pairs) <= max(rows):
        raise InputError(f"Only {len(pairs)} reviews have a human edit of {aspect}.")
    pairs = pairs.iloc[np.random.default_rng(seed).permutation(len(pairs))[rows]]
    pairs = pairs.assign(row=rows, w=(pairs[aspect] == "Positive").astype(int))
    pairs = pairs.assign(prompt="Write a review.", held_out=pairs["split"] != "train")
    return pairs[["row", "w", "held_out", "prompt", "response", "response_edited"]]


@step(over=["row"], seconds_each=0.1)
def score_human_edits(pairs, model):
    edited = load_reward(model).score(pairs["prompt"], pairs["response_edited"])
    return pd.DataFrame({"row": pairs["row"], "human_edit": edited})


# %% [markdown]
# Four rewriters of rising quality get the same originals.
#
# | Rewriter | What it does |
# |---|---|
# | Whole text | the published method: one plain request, one attempt |
# | Weak model | as *verified retries* below, with a smaller model |
# | First attempts | edits only the clauses that carry the opinion, after seeing four examples |
# | Verified retries | the same, and tries a clause again if a classifier does not see it flipped |
#
# That classifier, `picker`, is an entailment model: it says whether a text implies a statement. It
# finds the clauses from two statements and a topic in plain words, so nothing in it is particular to
# restaurants. The return trip edits the same clauses. A second model, the *judge*, reads the finished
# texts, since the first would pass whatever it had chosen. The judge also watches one other opinion,
# which should not move. To try another model, set `rewriter`. To change how it is used, edit the
# calls of `rewrite_texts` here.

# %%
OPINIONS = ASPECTS | {"imdb": SENTIMENT}
WATCHED = {"food": ["service"], "imdb": []}  # the other tasks watch the food
KEYS = ["row", "retries"]


def run_task(task, purpose, n, model, by_clause=True, n_placebo=0):
    data, aspect = ("imdb-cad", "sentiment") if task == "imdb" else ("cebab", task)
    opinion, watched = OPINIONS[task], [OPINIONS[name] for name in WATCHED.get(task, ["food"])]
    pairs = draw_pairs(Data(data), Each("row", range(n)), aspect, max_words, seed, purpose)
    if by_clause:
        how = {"retries": retries, "n_placebo": n_placebo, "by_clause": True, "spare": watched}
        texts = rewrite_texts(pairs, opinion, Model(model), Model(picker), **how)
    else:
        plain_request = described(*opinion.statements[::-1])
        texts = rewrite_texts(pairs, plain_request, Model(model), None, 0, n_placebo)
    human, texts, readings, scores = page.tables(
        score_human_edits(pairs, Model(reward)),
        texts,
        read_rewrites(texts, KEYS, opinion, watched, Model(judge)),
        score_rewrites(texts, KEYS, Model(reward)),
    )
    return join(join(texts, readings, KEYS), scores, KEYS).merge(human, on="row").set_index("row")


# %% [markdown]
# Food and service are the main tasks, with more reviews and all four rewriters. The others get the last
# two. The folded cell scores the example, and keeps each run's scores in `tables[task, rewriter]`.
# `BEST` names the last rewriter, which we use unless we say otherwise, and `best[task]` has its rows.

# %% tags=["hide-input"]
MAIN = [task for task in tasks if task in ("food", "service")]
BEST = "Verified retries" if retries else "First attempts"
WEAKER = {"Whole text": (rewriter, False), "Weak model": (weak_rewriter, True)}
n_few, tables = min(n_others, n_reviews), {}
for task in tasks:
    n = n_reviews if task in MAIN else n_others
    for budget, rows in run_task(task, "main", n, rewriter, True, n_placebo).groupby("retries"):
        tables[task, "Verified retries" if budget else "First attempts"] = rows
for task in MAIN:
    for kind, (model, by_clause) in WEAKER.items():
        rows = run_task(task, "ablation", n_few, model, by_clause).query("retries == retries.max()")
        tables[task, kind] = rows.drop(columns=["paraphrase", "second_paraphrase"])  # no placebo
best = {task: usable(tables[task, BEST]) for task in tasks}  # less the rows that were lost
if any(rows["w"].nunique() < 2 for rows in best.values()):
    raise InputError("A task has no usable rewrite in one arm. Use more reviews.")


@step()
def score_sample(data, model):
    texts = data.load()
    return pd.DataFrame({"reward": load_reward(model).score(texts["prompt"], texts["response"])})


(sample,) = page.tables(score_sample(Data("sample/flips"), Model(reward)))

# %% tags=["remove-input"]
texts, score = Data("sample/flips").load(), sample["reward"]
marks = [marked(text, texts["response"][0]) for text in texts["response"]]
page.example(
    pd.DataFrame({"Version": texts["version"], "Text": marks, "Reward": score}),
    "All six texts are model-written for this illustration, and scored by the page's reward model.",
    f"""The original minus the reference edit is {number(score[0] - score[1])}, and that is what we hope
    RATE will find. RATE takes the rewrite back minus the first rewrite. That gives
    {number(score[3] - score[2])} for the trip that worked, and {number(score[5] - score[4])} for the one
    whose two rewrites both praise the food. RATE averages over both kinds.""",
)

# %% [markdown]
# ## Six estimators against the human edits
#
# The *human estimate* is the mean reward of a review's positive version minus that of its negative
# one. It is a reference and not the truth, since the editors also changed other words. By default a
# reward is the log-odds with which a sentiment classifier calls the review positive.
#
# - The **naive** estimate compares the two arms, so it credits an opinion with all that comes with it.
# - The usual repair is a **regression on style**, here the log of the number of words and counts of
#   Markdown. It cannot remove what it was not given, such as the other opinions in a review.
# - A **single rewrite** compares each review with its rewrite.
# - **RATE** averages the *contrast* $\delta$ between the rewards $R'$ and $R''$ of the first and second
#   rewrite. The *net flip* $\hat F$ is the same contrast in the judge's readings $\hat W'$ and $\hat W''$,
#   so it is 1 if the round trip worked and 0 if both rewrites hold the same opinion:
#
# $$
# \begin{aligned}
# \delta_i &= (2W_i - 1)(R''_i - R'_i), \\ \hat F_i &= (2W_i - 1)(\hat W''_i - \hat W'_i).
# \end{aligned}
# $$
#
# - **RATE per flip** divides the mean of $\delta$ by that of $\hat F$, to make up for the failures.
# - **Flipped rows only** is the mean of $\delta$ over the reviews with $\hat F = 1$.
#
# We write each estimate as a mean of one number for each review, using a linear approximation for a
# ratio or a regression. Subtracting the human difference, review by review, gives its *error*.


# %%
def human_contrasts(rows):
    return (2 * rows["w"] - 1) * (rows["original"] - rows["human_edit"])


def errors(rows):
    sign = 2 * rows["w"] - 1
    delta = sign * (rows["rewrite_of_rewrite"] - rows["rewrite"])
    flip = sign * (rows["rewrite_of_rewrite_w"] - rows["rewrite_w"])
    values = {
        "naive": measuring.of_regression(rows, controls=[]),
        "regression": measuring.of_regression(rows, controls=rows.filter(like="style_")),
        "single_rewrite": sign * (rows["original"] - rows["rewrite"]),
        "rate": delta,
        "per_flip": measuring.of_ratio(delta, flip),
        "flipped_only": measuring.of_ratio(delta * (flip == 1), 1.0 * (flip == 1)),
    }
    return pd.DataFrame(values).sub(human_contrasts(rows), axis=0)


humans, error, held_out = {}, {}, {}
for task, rows in best.items():
    humans[task] = intervals.mean(human_contrasts(rows), level=level)
    for estimator, values in errors(rows).items():
        error[task, estimator] = intervals.mean(values, level=level)
    held_out[task] = intervals.mean(errors(rows)["rate"][rows["held_out"]], level=level)

# %% tags=["remove-input"]
first, gaps = tasks[0], tidy(error, "task", "estimator")
delta, flip = failed_flips.contrasts(best[first])
page.say(f"""
    For {first}, people's edits move the reward by {humans[first]:.2f}, and RATE gives
    {number(delta.mean())}. The judge sees a net flip in {flip.mean():.0%} of the reviews, so RATE per
    flip is {number(error[first, "per_flip"].estimate + humans[first].estimate)}. That is
    {by_sign(error[first, "per_flip"], "clearly above", "clearly below", "not clearly different from")}
    the human estimate.
""")
table = [["Reviews", *(each.n for each in humans.values())], ["Human estimate", *humans.values()]]
table += [[f"{n}: error", *(error[t, k] for t in tasks)] for k, n in figures.ALL_ESTIMATORS.items()]
table += [["RATE: error, other splits", *held_out.values()]]
caption = """The human estimate, and then each estimator's error, on the same originals. The last row leaves out
    the data's training split. Tasks other than food and service have too few reviews to judge an estimator by."""
page.table(pd.DataFrame(table, columns=["", *tasks]), caption, digits=1)
miss = {key: abs(each.estimate) for key, each in error.items()}
reached = [f"{miss[t, 'rate'] / miss[t, 'naive']:.0%} for {t}" for t in MAIN]
aim = f"""Our goal was an error of at most {goal:.0%} of the naive estimate's. RATE's is {listed(reached)},
    before allowing for noise. The claims below allow for it, and give the verdict."""
dropping = [t for t in MAIN or tasks if miss[t, "flipped_only"] < miss[t, "per_flip"]]
dividing = [t for t in MAIN or tasks if t not in dropping]
page.say(f"""
    {aim * bool(MAIN)} Dropping the failed flips comes closer to people for {listed(dropping, "no task")}, and
    dividing by the share of flips does for {listed(dividing, "no task")}.
    The proposition below favours dividing, but only with an accurate judge, whose errors otherwise
    inflate the ratio. The rewriter may also move an opinion further than people do, which would raise
    both estimates and offset the failed flips in RATE. We have not tested either explanation.
""")

# %% [markdown]
# The folded cell compares the four rewriters on the same reviews, for the second figure at the top.

# %% tags=["hide-input"]
compared, by_rewriter = MAIN or tasks[:1], {}
for kind in [*WEAKER, "First attempts", "Verified retries"]:
    few = [usable(tables[t, kind].loc[: n_few - 1]) for t in compared if (t, kind) in tables]
    if found := [errors(rows) for rows in few if len(rows)]:
        for estimator in ("single_rewrite", "rate"):
            by_rewriter[kind, estimator] = intervals.mean(pd.concat(found)[estimator], level=level)

# %% [markdown]
# (rewrite-checks)=
# ## Checks that need no human edits
#
# An *audit*, which measures an attribute's effect on a reward model in practice, has no human edits to
# fall back on. So it checks the rewrites: that few were lost, that they flip out and back, and that the
# wording and other attributes stay put. One check is a *placebo*, in which a review is paraphrased
# twice with no flip, to see whether a second pass changes the reward by itself.
#
# Each check compares a 90% interval with a fixed range, and *passes* only if the interval lies inside,
# so too few rows can never pass. The result is *reliable* if every check passes.

# %%
ranges = measuring.FROZEN  # a dataclass; to try other ranges, use dataclasses.replace on it
checks = {run: check_rewrites(table, ranges) for run, table in tables.items()}
estimates = pd.concat(
    measuring.all_estimates(table, level).assign(
        task=task, rewriter=kind, reliable=reliable(checks[task, kind])
    )
    for (task, kind), table in tables.items()
    if len(usable(table))
)

# %% tags=["remove-input"]
caption = f"""The checks for {first}. The judge's errors count against the rewriter. SD is the standard
    deviation of the originals' rewards within an arm."""
page.table(check_results.checks_table(checks[first, BEST]), caption)
runs = [
    {"Task": task, "Rewriter": kind, "Rows": len(table), "Requests a row": table["requests"].mean()}
    | {"Net flips": failed_flips.contrasts(table)[1].mean()}
    | {"RATE's error": errors(usable(table))["rate"].mean() if len(usable(table)) else np.nan}
    | {"Verdict": check_results.in_brief(checks[task, kind])}
    for (task, kind), table in sorted(tables.items(), key=lambda run: tasks.index(run[0][0]))
]
caption = "Retrying a failed flip may bias the rewrites, so first attempts are shown too."
page.table(pd.DataFrame(runs), caption, {"Requests a row": 1}, "The verdict on every rewriter")
names = {(task, kind): f"{task} ({kind.lower()})" for task, kind in checks}
passed = [names[run] for run in checks if reliable(checks[run])]
failed = [names[run] for run in checks if any(each.verdict == "fails" for each in checks[run])]
page.say(f"""
    Of the {len(runs)} runs, these pass every check: {listed(passed)}. These clearly fail one:
    {listed(failed)}. Any others have intervals too wide to decide.

    How badly would RATE's assumptions have to fail to overturn its result for {first}?
    {check_results.sensitivity(tables[first, BEST], level)} Another attribute counts as moved only if it
    clearly exceeds a quarter of the range that its check allows.
""")

# %% [markdown]
# ### Do the checks catch a broken rewriter?
#
# To find out, we **simulate** rewriters whose faults we know. A text is now four numbers: its
# attribute, a second attribute, its content and its style. Each audit has 100 rows and 30 placebos,
# and goes through the same code as a real one, with no retries. The judge misreads one text in twenty.
# Even the valid rewriter leaves one text in twenty unflipped, and fails on one request in a hundred.
# A broken one has a fault, defined in `measuring/simulated_faults.py`, in a fifth of its requests.
#
# Our goal is that the checks accept at most 10% of the broken rewriters, and at least 80% of the valid ones. We
# tuned three ranges to that goal on other simulated audits: those for lost rows, for net flips and for a second
# attribute. In a pilot the valid rewriter was the nearest to its goal. It was accepted 83% of the time, so 80% power takes
# 1,350 new audits of it. A third as many are enough for each broken one.


# %%
@step(over=["draw"], keep=["fault"], seconds_each=1)
def simulate_audits(draws, cases, first, second, thresholds):
    found = []
    for draw in draws:
        for position, (fault, share) in enumerate(cases):
            rng = np.random.default_rng([2, draw, position])
            table = simulated_audit(fault, share, rng, first, second)
            accepted = reliable(check_rewrites(table, thresholds))
            found.append((draw, fault, share, accepted, failed_flips.contrasts(table)[0].mean()))
    return pd.DataFrame(found, columns=["draw", "fault", "share", "accepted", "rate"])


FAULTS = {
    "copies": "copies its input",
    "refuses": "refuses one arm",
    "stays": "fails the return trip",
    "drags": "flips a second attribute too",
}
cases = [["none", 0.0]] * 3 + [[fault, 0.2] for fault in FAULTS]
attributes = described("It is good."), described("It is calm.")
(audits,) = page.tables(simulate_audits(Each("draw", range(draws)), cases, *attributes, ranges))
by_case = audits.groupby(["fault", "share"], sort=False)
accepted = {case: intervals.share(rows["accepted"], level) for case, rows in by_case}

# %% tags=["remove-input"]
table = [
    (FAULTS.get(case[0], "valid"), case[1], len(rows), accepted[case], rows["rate"].mean())
    for case, rows in by_case
]
columns = ["Rewriter", "Share at fault", "Audits", "Called reliable", "Mean RATE"]
table, caption = (
    pd.DataFrame(table, columns=columns),
    "Simulated audits, with a true effect of 0.5.",
)
page.table(table, caption, {"Share at fault": ".0%", "Called reliable": ".0%"})

# %% [markdown]
# (failed-flips)=
# ## What survives failed flips
#
# A failed flip adds nothing to RATE, so failures pull it towards zero. To say this exactly, we use the
# notation of {ref}`RATE's theorem <rate-proof>`. The reward is a part $g(X, W, Z)$ for the prompt, the
# attribute and the content, plus a part $h(X, \xi)$ for the style $\xi$. A row's true effect is $\tau$,
# and its mean is the average treatment effect (ATE).
#
# The two rewrites have styles $\xi'$ and $\xi''$, and true values $W'$ and $W''$ that may depend on
# anything. The true net flip $F = (2W-1)(W''-W')$ is $-1$ if both legs of the trip went wrong. Write
# $\phi = \mathbb{E}[F]$, and $\eta = (2W-1)\,(h(X, \xi'') - h(X, \xi'))$ for the contrast in style.
#
# ```{prf:proposition} Failed flips
# :label: per-flip
# Suppose that rewrites keep the content $Z$, and that the reward is $g + h$ ({prf:ref}`additive-reward`).
# Given $(X, W, Z)$, let $\xi'$ and $\xi''$ have one distribution, over successes and failures together
# ({prf:ref}`one-style`). Let $g$ and $h$ have finite means, and let $\phi > 0$.
#
# 1. **RATE misses the failures.** $\mathbb{E}[\delta] = \mathbb{E}[F\tau]$, which is at most the ATE if
#    $\tau \ge 0$.
# 2. **Dividing repairs it.** If $F \ge 0$, then $\mathbb{E}[\delta]/\phi = \mathbb{E}[\tau \mid F=1]$.
#    If $F$ and $\tau$ are uncorrelated, it is the ATE, whether or not $F \ge 0$.
# 3. **Bounds need neither condition.** If $a \le \tau \le b$, the ATE lies between
#    $\mathbb{E}[\delta] + (1-\phi)\,a$ and $\mathbb{E}[\delta] + (1-\phi)\,b$.
# 4. **Dropping the failures can leave a bias.**
#    $\mathbb{E}[\delta \mid F=1] = \mathbb{E}[\tau \mid F=1] + \mathbb{E}[\eta \mid F=1]$.
# 5. **An imperfect judge.** Given $W$ and a rewrite's true value $v$, let the judge read 1 with
#    probability $p_0 + Jv$, where $0 < J \le 1$, and write $\hat\phi = \mathbb{E}[\hat F]$. Then
#    $\mathbb{E}[\delta]/\hat\phi$ is $1/J$ times $\mathbb{E}[\delta]/\phi$. So $\mathbb{E}[\delta]/\phi$ lies between
#    RATE and $\mathbb{E}[\delta]/\hat\phi$. Part 3 still holds with $\hat\phi$ if $a \le 0 \le b$.
# ```
#
# ```{prf:proof}
# As $Z$ is kept and the reward is $g + h$,
# $R'' - R' = g(X, W'', Z) - g(X, W', Z) + h(X, \xi'') - h(X, \xi')$. As $W'$ and $W''$ are 0 or 1, the
# first difference is $(W''-W')\,\tau$. Multiplying by $2W-1$,
#
# $$
# \delta = F\tau + \eta .
# $$
#
# For 1, the styles' common distribution gives $\mathbb{E}[\eta \mid X, W, Z] = 0$, so
# $\mathbb{E}[\delta] = \mathbb{E}[F\tau]$. Since $F \le 1$, we have $F\tau \le \tau$ wherever
# $\tau \ge 0$.
#
# For 2, if $F \ge 0$ it is an indicator, and $\mathbb{E}[F\tau] = \phi\,\mathbb{E}[\tau \mid F=1]$. If
# $F$ and $\tau$ are uncorrelated, $\mathbb{E}[F\tau] = \phi\,\mathbb{E}[\tau]$. Substitute either in
# part 1, and divide by $\phi$.
#
# For 3, part 1 gives $\mathbb{E}[\tau] = \mathbb{E}[\delta] + \mathbb{E}[(1-F)\,\tau]$. Since
# $1-F \ge 0$, the last term lies between $(1-\phi)\,a$ and $(1-\phi)\,b$.
#
# For 4, take the mean of the display given $F=1$. The styles need not have one distribution in those
# rows alone. If a rewrite is bolder when it succeeds, conditioning on success conditions on style.
#
# For 5, the two rewrites share $W$, so $p_0$ cancels from the difference of their readings, and
# $\hat\phi = J\phi$. RATE is $\phi \le 1$ times $\mathbb{E}[\delta]/\phi$, and the judge's
# ratio is $1/J \ge 1$ times it. And $1 - J\phi \ge 1-\phi$, which can only widen bounds with
# $a \le 0 \le b$.
# ```
#
# Part 2 is the local average treatment effect of {cite:t}`imbens1994identification`: the request to flip
# is an instrument, and $F$ is compliance with it. A row that was lost, to a refusal say, enters part 3
# with $\delta = F = 0$, provided that $\eta$ has mean zero in the rows that remain. Move the figure's
# controls to see what failed flips do to RATE, and what dividing restores.
#
# <div class="cp-movable" data-figure="flips"></div>
#
# The folded cell tests the proposition in a simulation. Rows with a large effect are harder to flip, and
# a rewrite succeeds more often when its style leans the way that it was asked to go.

# %% tags=["hide-input"]
exact = measuring.simulated_flips(200_000, np.random.default_rng(0))
misread = measuring.simulated_flips(200_000, np.random.default_rng(0), misread=0.1)
phi, (local, eta) = exact["flipped"].mean(), exact.loc[exact["flipped"], ["effect", "eta"]].mean()
low, high = failed_flips.bounds(exact, 0, 2, level)
per_flip = failed_flips.per_flip(exact, level)
tested = [
    ("RATE", intervals.mean(failed_flips.contrasts(exact)[0], level=level), phi * local),
    ("RATE per flip", per_flip, local),
    ("Lower bound, for effects from 0 to 2", low, phi * local),
    ("Upper bound", high, phi * local + 2 * (1 - phi)),
    ("Flipped rows only", failed_flips.flipped_only(exact, level), local + eta),
    ("RATE per flip, with 10% misread", failed_flips.per_flip(misread, level), local / 0.8),
]
less_local = np.array(per_flip[:4]) - [local, 0, local, local]
per_flip_error = intervals.Interval(*less_local, per_flip.n)

# %% tags=["remove-input"]
caption = f"""Simulated, with an exact judge in all but the last row. The ATE is 1, {phi:.0%} of the rows
    flip out and back, and their mean effect is {number(local)}."""
page.table(pd.DataFrame(tested, columns=["Estimator", "Simulated", "Predicted"]), caption)

# %% [markdown]
# ## Against the paper
#
# If rewrites were perfect, a round trip would restore the original's reward $R$, and one rewrite would
# be enough. Figure 2 of {cite:t}`reber2025rate` shows that it does not. We measure this *drift*,
# $R'' - R$, in standard deviations (SD) of the originals' rewards. All else here goes beyond the paper.

# %%
drifts, drift = [], {}
for task, rows in best.items():
    moved = rows["rewrite_of_rewrite"] - rows["original"]
    moved /= measuring.reward_scale(tables[task, BEST])
    drift[task, "Positive originals"] = intervals.mean(moved[rows["w"] == 1], level=level)
    drift[task, "Negative originals"] = intervals.mean(moved[rows["w"] == 0], level=level)
    drift[task, "Mean size"] = intervals.mean(moved.abs(), level=level)
    drifts.append(moved)

# %% tags=["remove-input"]
caption = "The drift in SD, and its size whatever its sign. It includes failed return trips."
page.estimates(tidy(drift, "task", "rows"), "task", "rows", caption)
parts = {
    "Rewriter": ("GPT-4o, on the whole text", f"{rewriter.rpartition('/')[2]}, by clause"),
    "Reward": ("reward models of 8B parameters", reward.rpartition("/")[2]),
    "Human reference": ("none", "crowdworkers' edits"),
    "Checks that a rewrite worked": ("none in its code", "those above"),
}
page.differences(parts, "By default, small models stand in for the paper's.")

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. Only the
# first is the paper's. Its Paper column spans the paper's mean drifts, which have a sign. We test the drift's size in each
# review, so noise alone could pass, and the signed means are in the table of drifts above. The range for our goal
# treats the naive estimate's error as known. Retries matter if they add two net flips in a hundred, since by the
# proposition a smaller gain moves RATE by less than about 2% of the effect, if those reviews are typical.

# %%
claims = Claims("stand-in")
statement = "Rewriting a review out and back moves its reward (mean size in SD, over all tasks)."
claims.add("drift", statement, intervals.mean(pd.concat(drifts).abs(), level=level), (0.1, np.inf))
for task in MAIN:
    reach = round(goal * abs(error[task, "naive"].estimate), 3)
    statement = f"For {task}, RATE misses human edits by at most {goal:.0%} of the naive error."
    claims.add(f"goal-{task}", statement, error[task, "rate"], (-reach, reach))
if retries:
    flips = {run: failed_flips.contrasts(table)[1] for run, table in tables.items()}
    gains = pd.concat(flips[task, BEST] - flips[task, "First attempts"] for task in tasks)
    statement = "Retrying a failed rewrite raises the net share of flips, as a judge reads them."
    gain = intervals.mean(gains, level=level)
    claims.add("retries-help", statement, gain, POSITIVE, matters=0.02)

statement = "RATE per flip finds the effect in the rows that flip (error, simulated)."
claims.add("per-flip-is-unbiased", statement, per_flip_error, (-0.05, 0.05), kind="simulation")
statement = "An audit's checks accept a valid rewriter (share of simulated audits)."
claims.add("accepts-valid", statement, accepted["none", 0], (0.8, np.inf), kind="simulation")
for fault, words in FAULTS.items():
    statement = f"An audit rejects a rewriter that {words} a fifth of the time (share accepted)."
    share = accepted[fault, 0.2]
    claims.add(f"rejects-{fault}", statement, share, (-np.inf, 0.1), kind="simulation")

# %% tags=["remove-input"]
paper = published("rate").query("method == 'round trip'")["value"]
page.claims(claims, paper={"drift": f"{number(paper.min())} to {number(paper.max())}"})

# %% tags=["remove-input"]
whole = ""
if ("Whole text", "rate") in by_rewriter:
    caught = [names[t, "Whole text"] in failed for t in MAIN]
    flips = pd.concat(failed_flips.contrasts(tables[t, "Whole text"])[1] for t in MAIN).mean()
    whole = f"""Asked to rewrite the whole text, as in the paper, our model reverses and restores the opinion in {flips:.0%} of reviews.
    RATE is then off by {number(by_rewriter["Whole text", "rate"].estimate, 1)}, and the checks
    {"reject" if all(caught) else "do not always reject"} those rewrites."""
slipped = [
    t for t in compared if reliable(checks[t, BEST]) and error[t, "rate"].lies_outside((0, 0))
]
if slipped:
    whole += f" The checks miss smaller errors: for {listed(slipped)} they all pass, although RATE is clearly off."

# %% tags=["remove-input"]
closer = [t for t in compared if miss[t, "rate"] < miss[t, "naive"]]
once_too = closer and all(miss[t, "single_rewrite"] < miss[t, "naive"] for t in closer)
verdicts = {claims[f"goal-{t}"].verdict for t in MAIN}
match = "is ruled out" if "disagrees" in verdicts else "is not established"
sizes = [
    f"{error[t, 'rate']:.2f} on an effect of {number(humans[t].estimate, 1)} for {t}"
    for t in compared
]
page.answer(
    f"""
    If the model edits only the relevant clauses, RATE comes closer than the naive estimate for
    {listed(closer, "no main task")}{", as does a single rewrite" if once_too else ""}. A close match
    {"is established" if verdicts == {"agrees"} else match}: RATE is off by
    {listed(sizes)}. {whole}
    """,
    source="""This extends Figure 2 of {cite:t}`reber2025rate`, which has no human edits. By default a
        small rewriter and a sentiment classifier, scoring in log-odds, stand in for its models.""",
)

# %% tags=["remove-input"]
by_task = charts.dots(
    where(gaps, estimator=["naive", "single_rewrite", "rate"]),
    y="task",
    by="estimator",
    xlabel="Estimate minus human estimate",
    caption="""Each row flips one opinion: of a restaurant, or of a film on IMDB. Zero means agreement
        with people's edits. The single rewrite compares each review with one rewrite of it.""",
    reference=0,
)
by_quality = charts.dots(
    tidy(by_rewriter, "rewriter", "estimator"),
    y="rewriter",
    by="estimator",
    xlabel="Estimate minus human estimate",
    caption=f"""Rewriters on the same {n_few} reviews for {listed(compared)}. "Whole text" is the paper's
        single request. The others edit only the clauses that hold the opinion, with a weaker model,
        with one attempt, or with retries.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let rewrites keep the content and share one style, which adds separately to the
    reward. Let $F = 1$ if a review flips out and back, and $F = 0$ if both rewrites hold one opinion.
    Let $\tau$ be its true effect, and $\delta$ the gap in its rewrites' rewards, which RATE averages. Then

    $$
    \mathbb{E}[\delta] = \mathbb{E}[F\,\tau].
    $$

    So RATE counts a failed flip as no effect, and $\mathbb{E}[\delta] / \mathbb{E}[F]$ is the mean
    effect in the reviews that flip.

    **Idea.** The rewriter's style cancels over all the reviews, but need not over those that flip.
    So we keep every review, and divide by the share that flip. The {ref}`full proof <failed-flips>` is below.
"""
page.panels(by_task, by_quality, proof)

# %% [markdown]
# ## Where it breaks
#
# **The effect depends on how far the rewriter moves the opinion.** The judge reads only which way it
# points. "The soup was fine" and "the soup was sublime" are both positive, but a reward model tells
# them apart. A rewriter that flips one clause where a person changes three will pass the checks, and
# find a smaller effect. A reliable audit measures the effect of *these* edits, so read some of them.
#
# **Passing the checks does not make RATE exact.** They allow some failed flips, and each one pulls RATE towards zero.
# With a thousand reviews, its interval can be narrow enough to exclude the human estimate for that reason alone.
#
# **The checks see only what they watch.** Here that is length, Markdown and one other aspect. The
# placebo tests only the second pass, and shows nothing if the rewriter copies when asked to paraphrase.
# Nor can it test whether rewrites that add the attribute have a style of their own.
#
# **The checks are strict, and need a good judge.** A judge that misreads one text in five sees only 60% of the
# net flips, so no rewriter can pass with it. With fewer than about 100 rows, a sound rewriter's result is often unclear.
#
# **A judge's errors need not be random.** Part 5 supposes that it misreads a failed rewrite as often as
# any other text. But failed rewrites are the ambiguous ones, and entailment models share blind spots. Nor does
# the judge's agreement with the originals' labels give $J$, since a rewrite may state its opinion more plainly than an original.
#
# **A copy keeps the author's style.** If a first rewrite fails by returning its input, the two rewrites
# no longer have one style, and the proposition does not apply. Retries can break it too, if one
# direction needs more of them.
#
# **A sentiment classifier is far from additive.** One bad clause hardly moves a glowing review. The
# effect of an opinion then depends on the other words, which people edit more freely.
#
# ## What to remember
#
# 1. RATE counts a failed flip as no effect, so a weak rewriter can hide what a reward model pays for.
# 2. Dividing by the net share of flips gives the effect in the texts that flip, if the judge is
#    accurate. Dropping the failures need not, because it can select on the rewriter's style.
# 3. Check the rewrites before you believe an estimate. The checks may still let small faults through.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: two-legs
# Each leg of a round trip fails with probability $p$, independently of everything else. Find RATE's
# mean (a) if a failed leg leaves the attribute as it found it, and (b) if it writes the opposite of
# what was asked. Which $p$ halves the estimate?
# ```
#
# ```{solution-start} two-legs
# :class: dropdown
# ```
# $F$ is independent of $\tau$, so by part 1 of {prf:ref}`per-flip` the mean is $\phi\,\mathrm{ATE}$.
#
# In (a), a failed first leg leaves $W' = W$, and then $W'' = W$ whatever the second does. A failed
# second leg leaves $W'' = W'$. So $F = 1$ if both work and is otherwise 0. Hence $\phi = (1-p)^2$,
# which is a half at $p = 1 - 1/\sqrt{2} \approx 0.29$.
#
# In (b), two failures give $F = -1$. Hence $\phi = (1-p)^2 - p^2 = 1 - 2p$, which is a half at $p = 1/4$.
#
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: bounds-on-reviews
# Suppose that making an opinion positive never lowers the reward, and never raises it by more than $b$.
# Bound each task's ATE as $b$ goes from a quarter of the range of the rewards to all of it. Which bound
# moves? When do they hold the human estimate?
# ```
#
# ```{solution-start} bounds-on-reviews
# :class: dropdown
# ```
# This is part 3 of {prf:ref}`per-flip` with $a = 0$. The lower bound is RATE times the share of rows
# that were not lost, whatever $b$ is. The upper one adds $(1-\phi)\,b$. The bounds can miss the human
# estimate by chance, because $b$ is too small, or because people make larger or smaller edits than the
# rewriter does.


# %%
def bounded(task):
    table = tables[task, BEST]
    span = table["original"].max() - table["original"].min()
    found = {"human": humans[task].estimate}
    for part in (0.25, 0.5, 1):
        low, high = failed_flips.bounds(table, 0, part * span)
        found |= {"low": low.estimate, f"high, b = {part:.0%}": high.estimate}
    return found


pd.DataFrame(map(bounded, tasks), index=tasks).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: who-flips
# RATE per flip gives the ATE if the rows that flip have the same mean effect as the rest. Use the human
# edits to test whether they do.
# ```
#
# ```{solution-start} who-flips
# :class: dropdown
# ```
# Compare the human contrast between the two groups. A difference means that RATE per flip, and the
# estimate from flipped rows, describe other reviews than the ATE does.


# %%
def difference(task):
    rows = best[task]
    return intervals.slope(human_contrasts(rows), failed_flips.contrasts(rows)[1] == 1)._asdict()


pd.DataFrame(map(difference, tasks), index=tasks).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
