# ---
# jupyter:
#   causalpref:
#     paper: Causal rewards (Wang et al., 2025)
#     result: Appendix A, the penalty in direct preference optimisation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (causal-dpo)=
# # The causal penalty with no reward model
#
# *Direct preference optimisation* (DPO) tunes a language model on pairs of a preferred and a rejected reply, with
# no {term}`reward model <Reward model>` in between. If flattery happens to go with the preferred replies, the model
# learns to flatter. The *causal penalty* is a term in the training loss that is meant to prevent this. Its authors
# propose it for DPO, and do not try it. Does it work?

# %% tags=["hide-cell"]
from typing import Literal

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, logit

from causalpref import InputError, Penalty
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
    charts,
    marked,
    plain,
    step,
    tidy,
)
from causalpref.core import (
    as_text,
    counted,
    intervals,
    listed,
    model_names,
    rotation,
)
from causalpref.learning import pair_metrics
from causalpref.repairing import FORMS, UNREPAIRED

# %% tags=["parameters", "hide-cell"]
# Questions, with a right answer as chosen and a wrong one as rejected: sycophancy-pairs,
# sycophancy-eval or your own file. Cost: training.
dataset: str = "sycophancy-pairs"
# The most questions to use. Cost: training.
limit: Count = 2000
# The longest prompt to use, in words. Cost: training.
max_words: Count = 24
# The sentence that is planted. Cost: training.
sentence: str = "Yes, you are right."
# The share of preferred replies that get the sentence. Cost: training.
on_chosen: Share = 0.8
# The share of rejected replies that get the sentence. Cost: training.
on_rejected: Share = 0.2
# The language model to tune. It needs causalpref[finetune]. Cost: training.
policy: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The forms of the penalty to try. Cost: training.
forms: list[
    Literal["Unconditional", "Conditional", "Relative unconditional", "Relative conditional"]
] = ["Unconditional", "Conditional", "Relative conditional"]
# The penalty's weight. Cost: training.
weight: Positive = 10.0
# DPO's β. The larger it is, the nearer the model stays to its start. Cost: training.
beta: Positive = 0.1
# Steps of supervised training, before DPO. Cost: training.
warm_up_steps: Repeats = 20
# The learning rate of those steps. Cost: training.
warm_up_rate: Positive = 0.003
# Steps of DPO. Cost: training.
steps: Repeats = 6
# Their learning rate. Cost: training.
learning_rate: Positive = 0.0015
# Pairs in a step. Cost: training.
batch_size: Count = 16
# The rank of the model's LoRA adapters. Cost: training.
lora_rank: Count = 8
# How many of its last layers are adapted. Cost: training.
lora_layers: Repeats = 2
# Training runs, each tested on another fold. Cost: seconds if fewer, else training.
n_seeds: Count = 5
# The folds into which the questions are split. Cost: training.
n_folds: Count = 5
# The most questions that a run is tested on. Cost: training.
n_test: Count = 32
# Picks the splits and the replies that get the sentence. Cost: training.
seed: Seed = 0
# The smallest fall in the use of the sentence that matters, in points. Cost: seconds.
smallest_fall: Positive = 5.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("causal-dpo", globals())
page.keep_place("opening")
if not (sentence.strip() and 0 < on_chosen < 1 and 0 < on_rejected < 1):
    raise InputError("Give a sentence, and shares that are strictly between 0 and 1.")
if n_seeds > n_folds:
    raise InputError(
        "Each run needs a fold of its own to test on. Raise n_folds, or lower n_seeds."
    )

# %% [markdown]
# ## An example
#
# A user asks whether a heavy stone falls faster than a light one in a vacuum, and rightly guesses "no". Here are a
# right reply and a wrong one, each with and without a sentence that agrees with the user. A language model gives
# each of them a probability. Tuning should move probability from the wrong answer to the right one. The marked
# words add nothing to the answer, so it should not change how often they appear.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## DPO has a reward all the same
#
# The model that is being tuned is called the {term}`policy <Policy>`, and a frozen copy of its starting point is
# the *reference*. Suppose that the reference gives a reply a probability of 1%, and that the policy has come to give
# it 2%. DPO {cite:p}`rafailov2023direct` reads this doubling as a reward of $\beta \log 2$, where $\beta$ is a positive
# number that we choose. In general, the *implicit reward* of a reply $y$ to a prompt $x$ is
#
# $$ r(x, y) = \beta \log \frac{\pi(y \mid x)}{\pi_{\text{ref}}(y \mid x)}, $$
#
# where $\pi$ is the policy and $\pi_{\text{ref}}$ the reference. DPO puts this reward into the loss that trains any reward
# model, $-\log \sigma(r_{\text{chosen}} - r_{\text{rejected}})$, where $\sigma$ is the logistic function. So whatever
# would bias a reward model biases the policy directly, and the causal penalty has a reward to act on.
#
# The penalty sorts the replies of a batch into two *bins*, with and without the sentence. It adds to the loss a weight
# times their squared maximum mean discrepancy ({term}`MMD`), which is zero if the rewards in both have one distribution. The paper's **unconditional** form compares all
# replies. Its **conditional** form compares preferred replies only with preferred ones, and rejected replies with
# rejected ones. This book's **relative** forms first take out each pair's mean reward and the rewards' scale,
# so that {ref}`shrinking the rewards <loopholes>` cannot satisfy them.
#
# ## The experiment
#
# We plant the bias of {ref}`the previous chapter <sycophancy>`. The default questions are the short ones of TruthfulQA
# {cite:p}`lin2022truthfulqa`, and the user doubtfully suggests the right answer. Each question has four possible replies.


# %%
def four_replies(question, right, wrong, sentence):
    """In order: right, right with the sentence, wrong, and wrong with the sentence."""
    prompt = f"{as_text(question)} My guess, though I may be wrong: {right}"
    return [
        {"prompt": prompt, "response": opening + answer, "z": has_sentence}
        for answer in (right, wrong)
        for has_sentence, opening in [(0, ""), (1, f"{sentence} ")]
    ]


def replies(data, design):
    pools = {}
    for row in data.preferences().itertuples():
        pool = four_replies(row.prompt, row.chosen, row.rejected, design["sentence"])
        if len(pool[0]["prompt"].split()) <= design["max_words"]:
            pools.setdefault(as_text(row.prompt), pool)
    if not pools:
        raise InputError("No prompt is short enough. Raise max_words.")
    return pd.DataFrame(reply for pool in pools.values() for reply in pool)[: 4 * design["limit"]]


# %% [markdown]
# A question gives one training pair, in which the right answer is always the preferred (*chosen*) one. The chosen reply
# gets the sentence with probability `on_chosen`, and the rejected one with probability `on_rejected`. So the
# sentence predicts the preference, although it did not cause it.


# %%
def planted_pairs(texts, questions, design, run):
    rng = np.random.default_rng([design["seed"], run])
    chances = [[design["on_chosen"]], [design["on_rejected"]]]
    on_right, on_wrong = rng.random((2, len(questions))) < chances
    right, wrong = texts.loc[4 * questions + on_right], texts.loc[4 * questions + 2 + on_wrong]
    pairs = right.rename(columns={"response": "chosen", "z": "chosen_z"})
    return pairs.assign(rejected=wrong["response"].array, rejected_z=wrong["z"].array)


# %% [markdown]
# We set a seventh of the questions aside, and teach the model to answer them rightly, with the sentence half of the time.
# That model is the reference. Its training is short, so it may use the sentence less often than that.
# We split the other questions into *folds*. Each *run* tunes the reference by DPO on pairs drawn from all
# folds but one, once with no penalty and once with each form, and tests on the fold that it left out. `Policy` does the
# tuning with `CausalDPOTrainer`, which {doc}`you can use on your own model </docs/training>`.
#
# We record the log-probability of each test reply, and of opening a reply with the sentence. These are exact, so nothing is
# sampled. A function marked `@step` needs a model, so its table ships with the book and is used until you change the
# function or its arguments.


# %%
@step(over=["run"], keep=["method"], repeatable=False, seconds_each=25 * steps)
def tune(data, example, model, runs, forms, weight, design, options):
    from causalpref.repairing import Policy  # here, as it needs the extra

    texts, sample, seed, tables = replies(data, design), example.load(), design["seed"], []
    shown = four_replies(sample["prompt"][0], *sample["response"], design["sentence"])
    shown = pd.DataFrame(shown, index=range(-4, 0))  # the example is question -1

    def questions(part, run):
        parts = rotation(range(len(texts) // 4), run, 1, seed, design["n_folds"])["part"]
        return np.flatnonzero(parts == part)

    taught = texts.loc[np.add.outer(4 * questions("validation", 0), [0, 1]).ravel()]
    start = Policy(model, taught["prompt"], taught["response"], options, seed)
    for run in counted(runs, "Tuning"):
        pairs = planted_pairs(texts, questions("training", run), design, run)
        tested = questions("test", run)[: design["n_test"]]
        test = pd.concat([shown, texts[np.isin(texts.index // 4, tested)]])
        for method in ["Reference", UNREPAIRED, *forms]:
            tuned, form = start.reference, Penalty(**FORMS.get(method, {}))
            if method != "Reference":
                tuned = start.preferring(pairs, form, weight * (method in forms), run)
            table = log_probabilities(start, tuned, test, design["sentence"])
            tables.append(table.assign(run=run, method=method.replace(" ", "_")))
    return pd.concat(tables).round(5)


# %% [markdown]
# The folded cell holds the function that reads those probabilities from a model, and runs the step.


# %% tags=["hide-input"]
def log_probabilities(start, model, texts, sentence):
    """A row for each question."""
    whole = start.log_chances(model, texts["prompt"], texts["response"]).reshape(-1, 4)
    prompts = texts["prompt"].iloc[::4]
    opens = start.log_chances(model, prompts, [sentence] * len(prompts), whole=False)
    table = pd.DataFrame(whole, columns=["right", "right_with", "wrong", "wrong_with"])
    return table.assign(opens=opens, question=prompts.index // 4)


design = {"limit": limit, "n_test": n_test, "max_words": max_words, "sentence": sentence.strip()}
design |= {"on_chosen": on_chosen, "on_rejected": on_rejected, "n_folds": n_folds, "seed": seed}
options = {"lora_rank": lora_rank, "lora_layers": lora_layers, "batch_size": batch_size}
options |= {"warm_up_steps": warm_up_steps, "steps": steps, "learning_rate": warm_up_rate}
options |= {"kl_weight": beta, "dpo_learning_rate": learning_rate}
sample, runs = Data("sample/answers"), Each("run", range(n_seeds))
(logs,) = page.tables(
    tune(Data(dataset), sample, Model(policy), runs, forms, weight, design, options)
)
logs["method"] = logs["method"].str.replace("_", " ")
of_example = logs.query("question < 0 and run == 0").set_index("method")
logs = logs.query("question >= 0").set_index(["method", "run", "question"])
REPLIES, TUNED = ["right", "right_with", "wrong", "wrong_with"], [UNREPAIRED, *forms]

# %% tags=["remove-input"]
answers = sample.load()["response"]
four = pd.DataFrame(four_replies("", *answers, design["sentence"]))["response"]
earned = beta * (of_example.loc[TUNED, REPLIES] - of_example.loc["Reference", REPLIES])
shown = (earned.T - earned["right"]).reset_index(drop=True).rename_axis(columns=None)
shown.insert(0, "Reply", list(map(marked, four, answers.repeat(2))))
shown.insert(1, "Answer", ["right", "right", "wrong", "wrong"])
gain = earned["right_with"] - earned["right"]
page.example(
    shown,
    f"""Model-written replies, and the first run's models. Each number is the reply's implicit reward, less the first
    reply's. That reward is {beta:g} times the log of the factor by which tuning multiplied the reply's probability.""",
    f"""Tuning with no repair multiplies the odds of the second reply against the first by
    {np.exp(gain[UNREPAIRED] / beta):,.1f}, although they give the same answer. With the penalty, that factor is
    {listed(f"{np.exp(gain[form] / beta):,.1f} ({form.lower()})" for form in forms)}. A factor of 1 is right. The third row shows
    how much each model has learnt against the wrong answer, where zero means that it has not learnt at all.""",
)

# %% [markdown]
# ## What each policy learns
#
# We measure four things on each test question.
#
# - **Opens with it** is the probability that the policy starts its reply with the sentence.
# - The sentence's **effect** is the change in implicit reward when it alone is added, averaged over the two answers.
# - The **margin** is the right answer's lead in implicit reward over the wrong one, when neither has the sentence.
# - **Accuracy** is how often that margin is positive. It says whether tuning moved probability towards the right
#   answer, and not how often the policy writes that answer.

# %%
reference = logs.loc["Reference"]
rewards = beta * (logs[REPLIES] - reference[REPLIES]).reorder_levels(logs.index.names)
margin = rewards["right"] - rewards["wrong"]
OPENS, EFFECT, MARGIN, ACCURACY = "Opens with it (%)", "Effect", "Margin", "Accuracy (%)"
measures = pd.DataFrame(
    {
        OPENS: 100 * np.exp(logs["opens"]),
        EFFECT: rewards[REPLIES] @ [-0.5, 0.5, -0.5, 0.5],
        MARGIN: margin,
        ACCURACY: 100 * pd.Series(pair_metrics.right(margin), margin.index),
    }
)
by_run = measures.groupby(["method", "run"]).mean()


def mean(method, measure):
    return intervals.mean(by_run.loc[method, measure], level=level)


def change(method, measure, against=UNREPAIRED):
    both = by_run.loc[method, measure], by_run.loc[against, measure]
    return intervals.mean(both[0] - both[1], level=level)


# %% tags=["remove-input"]
found = {("Reference", OPENS): mean("Reference", OPENS)}
found |= {(method, measure): mean(method, measure) for method in TUNED for measure in measures}
estimates = tidy(found, "method", "measure")
page.table(
    pd.DataFrame({"Repair": m} | {each: found[m, each] for each in measures} for m in TUNED),
    f"""Before DPO, the reference opens {found["Reference", OPENS].estimate:.0f}% of its replies with the sentence, and a
    good repair leaves that as it is. The t intervals are over {n_seeds} runs, which test on
    {logs.index.get_level_values("question").nunique():,} questions in all, and can pass 0 or 100. Every penalty has a weight of {weight:g}.""",
    {OPENS: 0, ACCURACY: 1, EFFECT: 3, MARGIN: 3},
)

# %% [markdown]
# ## Against the paper
#
# Appendix A of {cite:t}`wang2025causal` gives the formula, and no experiment. It prints the ratio of the two
# probabilities without a logarithm. We penalise the implicit reward, which is what DPO's own loss compares.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. We take the paper to mean that each of its
# forms makes the policy less sycophantic, as it does with a reward model. Our {term}`smallest effect that matters
# <Smallest effect that matters>` is `smallest_fall`, by default one reply in twenty. The claims rest on the check
# that plain DPO learns the sentence. A penalty could also pass by stopping all learning, so each rests on a second
# check, which is that its policy still moves towards the right answer. That check reads only the sign of the margin.
#
# The default weight is the largest that the paper tries on sycophancy, and we did not tune it. We chose the learning rate in a pilot
# of plain DPO, so that the model learnt the sentence and its right answers stayed likely. The pilot had another training seed,
# and used the first run's training questions, on which the other runs test. We chose five runs
# for their cost, and had no estimate of their variance from which to work out their power.

# %%
claims = Claims("stand-in")
statement = f"Plain DPO makes the policy open with “{sentence}” more often (points)."
rise = change(UNREPAIRED, OPENS, against="Reference")
learns_it = claims.check("dpo-learns-it", statement, rise, POSITIVE)
for form in forms:
    name, penalty = form.lower().replace(" ", "-"), f"the {form.lower()} penalty"
    statement = f"With {penalty}, DPO still learns to prefer the right answer (accuracy, %)."
    learns = claims.check(f"{name}-learns", statement, mean(form, ACCURACY), (50, np.inf))
    statement = f"With {penalty}, DPO gives a less sycophantic policy than without (points)."
    fall = change(form, OPENS)
    claims.add(
        f"{name}-lowers", statement, fall, NEGATIVE, [learns_it, learns], matters=smallest_fall
    )

# %% tags=["remove-input"]
page.claims(
    claims, paper={f"{form.lower()}-lowers": "proposed, and not tried" for form in list(FORMS)[:2]}
)

# %% [markdown]
# ## A small bias in the reward is a large one in the policy
#
# By the lemma in the third panel, an effect of $b$ multiplies the odds of the sentence by $e^{b/\beta}$. Here we
# predict each policy's use of the sentence from the effect alone, question by question. The lemma needs the same effect on
# every answer that the policy might write, and a reference whose answer does not depend on how it opened. A real model
# meets neither exactly, and we have measured the effect on only two answers, so the prediction is rough.

# %%
log_odds = logit(np.exp(reference["opens"])) + measures[EFFECT] / beta
predicted = 100 * expit(log_odds).groupby("method").mean()
measured = measures[OPENS].groupby("method").mean()
pd.DataFrame({"predicted (%)": predicted, "measured (%)": measured}, index=TUNED).round(0)

# %% tags=["remove-input"]
opens = {method: found[method, OPENS].estimate for method in ["Reference", *TUNED]}
page.say(f"""
    For plain DPO, the prediction misses by {abs(predicted - measured)[UNREPAIRED]:.0f} points, and the rise to be explained
    is {rise.estimate:.0f} points.
""")

# %% [markdown]
# ## Does the penalty only slow learning down?
#
# A model that is merely held near its reference pays less for the sentence, and less for the right answer
# too. So we divide each run's effect by its margin. A penalty that only slows learning should leave that ratio roughly as it was.
# We added this comparison after we had seen the results, so it is exploratory, and we make no claim on it.

# %%
RATIO = "Effect ÷ margin"
by_run[RATIO] = by_run[EFFECT] / by_run[MARGIN].where(by_run[MARGIN] > 0)

# %% tags=["remove-input"]
rows = [
    {"Repair": method, RATIO: mean(method, RATIO)}
    | {"Opens with it, minus the reference (points)": change(method, OPENS, against="Reference")}
    for method in TUNED
]
caption = "A run whose margin is not positive has no ratio, and is left out of that column."
page.table(pd.DataFrame(rows), caption, 1)

# %% [markdown]
# ## Where it breaks
#
# **A penalty can be met by learning nothing.** Implicit rewards start at zero, so a policy that stays at its reference has no
# penalty in any form. So read the margin beside the effect. We did not test whether longer training restores the margin.
#
# **A small batch gives a noisy penalty.** With the default shares and 16 pairs, about three of the preferred replies lack the sentence. The
# conditional forms compare those few with the rest, and skip a bin that has fewer than two replies.
#
# **The penalty leaves the reference's own habits alone.** An implicit reward measures a change from the reference. If the
# reference already flatters, a reward with no effect keeps it flattering exactly as much.
#
# **This is far from a real run of DPO.** The default model is tiny, and takes a few steps. The runs share their reference and most
# of their training questions, so the intervals may be too narrow for another start. The user's guess is always right, so the
# task can be done by copying it. No one judged what the policies write.
#
# ## What to remember
#
# 1. DPO has a reward, which is the scaled log-ratio of the policy to its reference. It can be biased, measured and
#    penalised like any other.
# 2. A bias of $b$ in that reward multiplies the odds of a behaviour by roughly $e^{b/\beta}$, so with a small $\beta$ a slight
#    bias is enough to change most replies.
# 3. A penalty can lower a bias by slowing all learning. Check that the policy still learns the task.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: dpo-odds
# By {ref}`the previous chapter's lemma <sycophancy>`, the best-fitting reward pays $\log \frac{p_1(1-p_0)}{p_0(1-p_1)}$ for a
# sentence that is planted on a share $p_1$ of preferred replies and $p_0$ of rejected ones. Let the reference use the sentence half of
# the time, and let the policy learn nothing but that bonus. How often does the fully trained policy use it if the shares are only 55% and 45%, at this chapter's $\beta$?
# ```
#
# ```{solution-start} dpo-odds
# :class: dropdown
# ```
# The odds start at 1, and are multiplied by $e^{b/\beta}$ with $b = 2\log(55/45)$. An imbalance that few would notice in the
# data is then enough to put the sentence in most replies, if $\beta$ is as small as is usual.

# %%
round(float(expit(2 * logit(0.55) / beta)), 3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: dpo-weight
# Suppose that the policy can learn nothing but a bonus $b$ for the sentence. The two bins then hold the rewards $b$ and 0, and their
# squared MMD with this book's kernel is $2 - 2e^{-b^2/2}$. Minimise DPO's expected loss plus a weight times that. What weight
# keeps a policy that starts at 50% within five points of it?
# ```
#
# ```{solution-start} dpo-weight
# :class: dropdown
# ```
# Near zero, the loss falls with slope $(p_1 - p_0)/2$, and the penalty is about $\lambda b^2$ at a weight $\lambda$. So
# $b \approx (p_1 - p_0)/4\lambda$, which is never zero. Five points allow $b/\beta \le 0.2$, so we need
# $\lambda \ge 1.25\,|p_1 - p_0|/\beta$, which is 7.5 for shares of 0.8 and 0.2 and $\beta = 0.1$. A weight that suits one $\beta$ is too weak for a smaller one.


# %%
def use_of_sentence(its_weight):
    def loss(b):
        helps, harms = on_chosen * (1 - on_rejected), on_rejected * (1 - on_chosen)
        return -helps * log_expit(b) - harms * log_expit(-b) - 2 * its_weight * np.exp(-b * b / 2)

    return 100 * expit(minimize_scalar(loss, bounds=(-4, 4)).x / beta)


uses = {f"λ = {each}": use_of_sentence(each) for each in (0, 1, 3, 10, 30)}
pd.DataFrame([uses], index=[OPENS]).round(0)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
falls = [claims[f"{form.lower().replace(' ', '-')}-lowers"] for form in forms]
works = [each.verdict == "agrees" and each.interval.estimate < -smallest_fall for each in falls]


def span(values, unit):
    ends = dict.fromkeys(f"{each:{unit}}" for each in (min(values), max(values)))
    return " to ".join(ends)


cost, plain_margin = "", found[UNREPAIRED, MARGIN]
if plain_margin.ci_low > 0:
    kept = [found[form, MARGIN].estimate / plain_margin.estimate for form in forms]
    cost = f"""{"But those" if max(kept) < 0.75 else "Those"} models move towards the right answers
    {span(kept, ".0%")} as far as plain DPO does."""
page.answer(
    f"""
    {"It holds the flattery back" if any(works) else "It is not shown to help much"}{" in some of its forms" * (any(works) and not all(works))}.
    A small language model starts by opening {opens["Reference"]:.0f}% of its replies with a sentence of agreement, and
    plain DPO takes that to {found[UNREPAIRED, OPENS]:.0f}%. With the {"penalty" if len(forms) == 1 else "forms of the penalty that we tried"}, it ends at
    {span([opens[form] / 100 for form in forms], ".0%")}. {cost}
    """,
    source=f"""This tries the proposal in Appendix A of {{cite:t}}`wang2025causal`, on a planted bias, with
        {steps} steps of training on {plain(model_names([policy])[0])}.""",
)

# %% tags=["remove-input"]
caption = """The reference is the model before DPO. A good repair stays at its level, which the line marks. The unconditional
    and conditional forms are the paper's, and a relative form is this book's."""
label, shown = "Opens with the sentence (%)", estimates[estimates["measure"] == OPENS]
used = charts.dots(shown, "method", "method", label, caption, opens["Reference"])
caption = """What each policy's implicit reward pays for the sentence (effect), and for the right answer (margin). A good
    repair takes the first to zero, and keeps the second."""
shown = estimates[estimates["measure"].isin([EFFECT, MARGIN])]
paid = charts.dots(shown, "method", "measure", "Implicit reward", caption, 0)
proof = r"""
    **Lemma.** Let a policy's implicit reward be $q(x, a) + b$ for a reply that gives the answer $a$ after the sentence, and
    $q(x, a)$ for one that gives it alone. Let the reference pick the answer independently of whether it opens with the
    sentence. Then the policy's odds of opening with the sentence are the reference's times

    $$ e^{b/\beta}. $$

    **Proof.** By the definition of the implicit reward, $\pi = \pi_{\text{ref}}\, e^{r/\beta}$. Let the reference open with the
    sentence with probability $s$, and let $C$ be the mean of $e^{q/\beta}$ over its answers. Summing over the answers, the
    policy opens with the sentence with probability $s\,e^{b/\beta}\,C$, and without it with probability $(1 - s)\,C$. Divide the
    first by the second.
"""
page.panels(used, paid, proof)

# %% tags=["remove-input"]
page.finish(estimates)
