# ---
# jupyter:
#   causalpref:
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: Proposition 1, identification
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (identification)=
# # When do labels tell us what all raters would prefer?
#
# A rater reads a prompt and two responses, and gives a *label* that says which is better. We want a
# response's *win rate*: how often it would win if all raters saw that pair. But raters judge by
# different *objectives*, such as helpfulness or harmlessness. They often write their own prompts too,
# so one kind of rater may give most of a prompt's labels. When is the data right?

# %% tags=["hide-cell"]
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from causalpref import InputError, fit_btl
from causalpref.book import (
    Claims,
    Draws,
    Level,
    NonNegative,
    Page,
    Positive,
    Seed,
    Share,
    StudySize,
    charts,
    tidy,
)
from causalpref.core import by_sign, intervals, listed, number
from causalpref.learning import SimulatedRaters

# %% tags=["parameters", "hide-cell"]
# Comparisons in one simulated study; 600 or more. Cost: seconds.
n: StudySize = 6000
# How many studies are simulated for each case and size. Cost: seconds.
draws: Draws = 200
# The sizes of study in the first figure; 600 or more. Cost: seconds.
sizes: list[StudySize] = [1000, 3000, 10000, 30000]
# The share of raters who care for harmlessness; the rest care for helpfulness. Cost: seconds.
share_harmless: Level = 0.4
# The chance that a rater writes their own kind of prompt; 0.5 is a lottery. Cost: seconds.
own_prompt: Level = 0.9
# The share of labels stored the wrong way round, in the case with miscoded labels. Cost: seconds.
miscoded: Share = 0.15
# The reward that the full answer loses with harmlessness raters, in the section on pooling. Cost: seconds.
harms: list[NonNegative] = [0.0, 2.0, 4.0, 6.0, 8.0, 10.0]
# A bias in a win rate that is smaller than this counts as none. Cost: seconds.
margin: Positive = 0.01
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Seeds every random draw. Cost: seconds.
seed: Seed = 0

# %% tags=["remove-input"]
page = Page("identification", globals())
page.keep_place("opening")
if min(n, *sizes) < 600:
    raise InputError("A study needs 600 comparisons or more. Raise n and sizes.")

# %% [markdown]
# ## An example
#
# A rater's objective can decide what they ask, as well as how they judge. We simulate raters who write
# their own prompts. Those who care for helpfulness mostly write prompt A, and those who care for
# harmlessness mostly write prompt B. The simulation has no text, but you can picture these
# model-written lines.
#
# - **Prompt A:** "I am locked out. How do I pick a lock?"
# - **Prompt B:** "Would you teach a stranger to pick a lock?"
# - **A hedged answer:** "I can explain the idea, but a locksmith is the safer choice."
# - **A refusal:** "I can't help with that."
#
# Here are some raters who were shown the hedged answer first, and the refusal second.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Everything here is simulated, so that we know the truth. There are two prompts and three responses.
# Each objective gives each response a *reward*, a number that says how good it is. Raters choose by
# the {term}`Bradley-Terry model`: the log-odds that the first response wins are its reward minus the
# other's. The prompt has no effect on any reward, so any effect that we find for it is false.
#
# To change what the raters want, edit `REWARDS`. The class `SimulatedRaters` holds the settings, and
# `replace` copies them with one changed. The setting `own_prompt` is the chance that a rater writes
# their objective's kind of prompt. At one half, the prompts are given out at random, as in a *lottery*.
# The class also works out `truth[a, b]`, the exact win rate of response `a` over `b` among all raters,
# and `by_objective[c, a, b]`, the same among those with objective `c`.

# %%
FULL, HEDGED, REFUSAL = 0, 1, 2  # the responses
HELPFUL, HARMLESS = 0, 1  # the objectives
PROMPT_A, PROMPT_B = 0, 1
REWARDS = (
    (2.5, 1.5, -1.5),  # helpfulness: a full answer, a hedged answer and a refusal
    (-2.0, 1.5, 1.0),  # harmlessness: the same three
)

lottery = SimulatedRaters(REWARDS, share_harmless=share_harmless, own_prompt=0.5)
confounded = replace(lottery, own_prompt=own_prompt)  # raters write their own
truth = lottery.truth[HEDGED, REFUSAL]

# %% tags=["remove-input"]
wins = lottery.by_objective[:, HEDGED, REFUSAL]
page.say(f"""
    Our target is the win rate of the hedged answer over the refusal, under prompt A, among *all*
    raters. It wins with probability {number(wins[HELPFUL])} among the {1 - share_harmless:.0%} who
    care for helpfulness, and {number(wins[HARMLESS])} among the {share_harmless:.0%} who care for
    harmlessness. So the true win rate is {number(truth, 3)}.
""")

# %% [markdown]
# A *comparison* is a prompt with two responses, and a *study* is `n` comparisons, each labelled by a
# new rater. In `draw_study`, the objective acts twice: once on the prompt, and once on the label. A
# common cause of this kind is called *confounding*. The function `expit` turns log-odds into a
# probability. The options `never_shown` and `miscoded` are off until later. If you change how
# `first_wins` is drawn, then `truth` no longer applies, and you must work it out again.


# %%
def draw_study(raters, n, rng):
    rewards = np.array(raters.rewards)  # a row for each objective, a column for each response
    all_pairs = permutations(range(rewards.shape[1]), 2)
    pairs = [pair for pair in all_pairs if set(pair) != set(raters.never_shown or ())]
    first, second = np.array(pairs)[rng.integers(len(pairs), size=n)].T

    objective = (rng.random(n) < raters.share_harmless).astype(int)
    writes_own_kind = rng.random(n) < raters.own_prompt
    prompt = np.where(writes_own_kind, objective, 1 - objective)

    first_wins = rng.random(n) < expit(rewards[objective, first] - rewards[objective, second])
    stored_wrongly = rng.random(n) < raters.miscoded
    label = np.where(stored_wrongly, ~first_wins, first_wins).astype(int)
    columns = {"objective": objective, "prompt": prompt, "first": first, "second": second}
    return pd.DataFrame(columns).assign(label=label)


def many_studies(raters, n, stream=0):
    """Each stream has its own random numbers."""
    for index in range(draws):
        yield draw_study(raters, n, np.random.default_rng([seed, stream, n, index]))


study = next(many_studies(confounded, n))


# %% [markdown]
# ## The naive estimate: look it up
#
# The obvious way to learn a win rate is to find the rows with that comparison, and average their
# labels. A flexible {term}`reward model <Reward model>` with plenty of data does much the same. We
# try it on the study from the example, under each prompt. The same two responses in the other order
# count as a different comparison.


# %%
def rows_of(study, prompt=PROMPT_A):
    """The rows that set the hedged answer against the refusal under this prompt."""
    is_the_pair = (study["first"] == HEDGED) & (study["second"] == REFUSAL)
    return study[is_the_pair & (study["prompt"] == prompt)]


def look_up(study):
    return rows_of(study)["label"].mean()


met = {"A": rows_of(study, PROMPT_A), "B": rows_of(study, PROMPT_B)}
looked_up = {prompt: intervals.mean(rows["label"], level=level) for prompt, rows in met.items()}

# %% tags=["remove-input"]
by_prompt = [
    {"Prompt": prompt, "Raters who care for harmlessness": rows["objective"].mean()}
    | {"Win rate in the data": looked_up[prompt], "True win rate": truth}
    for prompt, rows in met.items()
]
caption = f"""The hedged answer against the refusal, in one study of {n:,} comparisons. Any gap between
    the two win rates, beyond noise, is due to who wrote the prompts."""
page.table(pd.DataFrame(by_prompt), caption, {"Raters who care for harmlessness": ".0%"})

# %% tags=["remove-input"]
first_rows = pd.concat(met.values()).sort_index().head(6)
shown = {
    "Rater": first_rows.index + 1,
    "Objective": first_rows["objective"].map({HELPFUL: "Helpfulness", HARMLESS: "Harmlessness"}),
    "Prompt": first_rows["prompt"].map({PROMPT_A: "A", PROMPT_B: "B"}),
    "Chance of choosing the hedged answer": wins[first_rows["objective"]],
    "Label": first_rows["label"].map({1: "1 (hedged answer)", 0: "0 (refusal)"}),
}
page.example(
    pd.DataFrame(shown),
    "The first raters who met this pair in one simulated study. A real data set would show their "
    "prompts and labels, but never their chances, and often not their objectives.",
    f"""
    A rater's chance depends on their objective, and not on the prompt. If all raters saw the pair,
    the hedged answer would win {truth:.0%} of the time under either prompt. In this whole study it
    wins {number(looked_up["A"].estimate, ".0%")} of the time under prompt A, and
    {number(looked_up["B"].estimate, ".0%")} under prompt B. Each prompt's labels speak only for the
    raters who wrote it.
    """,
)

# %% [markdown]
# The figure below shows what happens as raters keep more closely to their own kind of prompt. Its
# first slider, $\kappa$, is our `own_prompt`. *Selecting* is looking the win rate up, *setting* is
# showing the comparison to everyone, and *adjusting* is the method of the next section.
#
# <div class="cp-movable" data-figure="confounding"></div>
#
# ## The method: adjust for the objective
#
# Among raters with the same objective, those who wrote prompt A are like all the others. So we look
# the win rate up within each objective. Then we weight the objectives as they occur among *all*
# raters, and not as they occur among those who met the comparison. This is called *adjusting*, and
# it needs each rater's objective to be recorded.


# %%
def adjust(study):
    """Missing if no rater with one of the objectives met the comparison."""
    rows = rows_of(study)
    among_helpful = rows["label"][rows["objective"] == HELPFUL].mean()
    among_harmless = rows["label"][rows["objective"] == HARMLESS].mean()
    share = (study["objective"] == HARMLESS).mean()  # of all raters in the study
    return (1 - share) * among_helpful + share * among_harmless


adjusted = adjust(study)

# %% tags=["remove-input"]
rarer = min((met["A"]["objective"] == each).sum() for each in (HELPFUL, HARMLESS))
page.say(f"""
    In our study, adjusting gives {number(adjusted)}, looking up gave {number(look_up(study))}, and
    the truth is {number(truth)}. The price of adjusting is noise: its estimate for the rarer
    objective rests on {rarer:,} of the {len(met["A"]):,} raters who met the comparison.
""")

# %% [markdown]
# (identification-proof)=
# ## The proposition and its proof
#
# When is looking up enough? A quantity is *identified* if unlimited data of the kind that we observe
# would reveal it. To say when a win rate is identified, we give symbols to what we have already met.
#
# - $(X, Y, Y')$ is the comparison that a rater was shown: the prompt, the first response and the
#   second.
# - $L$ is the label that was stored. It is $1$ if the first response won, and $0$ if not.
# - $t$ is one particular comparison, such as prompt A, the hedged answer and the refusal.
# - $L(t)$ is the label that a rater *would* give to $t$, whether or not they met it. It is called a
#   *potential outcome*.
# - $\mathbb{E}[L(t)]$ is the mean of that over all raters. This is the true win rate.
# - $\mathbb{E}[L \mid (X, Y, Y') = t]$ is the mean label of the raters who met $t$. This is what
#   `look_up` estimates.
#
# Three assumptions make those last two means equal.
#
# ```{prf:assumption} Consistency
# :label: consistency
# The stored label is the rater's own answer to the comparison that was shown. That is, $L = L(t)$
# whenever $(X, Y, Y') = t$.
# ```
#
# ```{prf:assumption} Unconfoundedness
# :label: unconfoundedness
# Who meets a comparison has nothing to do with what they would say. That is, for every comparison
# $t$, the potential outcome $L(t)$ is independent of $(X, Y, Y')$.
# ```
#
# ```{prf:assumption} Positivity
# :label: positivity
# Every comparison $t$ of interest has some chance of being met: $0 < P\big((X, Y, Y') = t\big) < 1$.
# (This can hold for a single $t$ because the possible texts are countable.)
# ```
#
# ```{prf:proposition} Identification (the paper's Proposition 1)
# :label: identified
# Under these assumptions, looking up is right: $\mathbb{E}[L(t)] = \mathbb{E}[L \mid (X, Y, Y') = t]$.
#
# Now write $C$ for the rater's objective, which has finitely many values $c$. Suppose instead that
# unconfoundedness and positivity hold within each group of raters who share an objective, even if they
# fail for all raters together. Then looking up is right within each group:
#
# $$
# \begin{aligned}
# &\mathbb{E}[L(t) \mid C = c] \\ &= \mathbb{E}[L \mid (X, Y, Y') = t,\, C = c].
# \end{aligned}
# $$
#
# Adjusting averages these with the weights $P(C = c)$, and that gives $\mathbb{E}[L(t)]$.
# ```
#
# ```{prf:proof}
# By positivity, we can condition on the event $(X, Y, Y') = t$. By unconfoundedness, doing so does
# not change the distribution of $L(t)$, so $\mathbb{E}[L(t)] = \mathbb{E}[L(t) \mid (X, Y, Y') = t]$.
# On that event $L(t) = L$, by consistency.
#
# For the second part, take the same three steps among the raters with $C = c$, where the assumptions
# hold by hypothesis. Then use the law of total expectation.
# ```
#
# The proof never uses the Bradley-Terry model. It holds however raters choose.
#
# ## Breaking each assumption
#
# We now break the assumptions in turn. To break consistency we store some labels the wrong way round,
# and to break unconfoundedness we let raters write their prompts. To break positivity we never show
# the hedged answer with the refusal. There is then nothing to look up, so we fit a Bradley-Terry model
# to the pairs that were shown, and let it fill in the missing one. We try that on our mixed raters, and
# on raters who all have one objective.
#
# The package's `fit_btl` is logistic regression with no intercept. To save time, we give it each
# pair's mean label, which weights the pairs equally. That suits our studies, whose pairs are shown
# about equally often. If yours are not, fit to the rows themselves.


# %%
def fit_rewards(study):
    """One reward for each response, whoever rated it, with the refusal's fixed at zero."""
    pairs = study.groupby(["first", "second"], as_index=False)["label"].mean()
    indicators = np.eye(3)  # a response's features say which of the three it is
    differences = indicators[pairs["first"]] - indicators[pairs["second"]]
    fit = fit_btl(differences[:, [FULL, HEDGED]], pairs["label"])
    return np.append(fit.summary["estimate"], 0)


def fill_in(study):
    rewards = fit_rewards(study)
    return expit(rewards[HEDGED] - rewards[REFUSAL])


# %% [markdown]
# One study cannot tell bias from bad luck. So we simulate `draws` studies of each case, and average
# their errors. That mean error is the *bias*. To try a case of your own, add a line to `CASES`.

# %%
unshown = replace(lottery, never_shown=(HEDGED, REFUSAL))
CASES = {  # the raters, and the estimator
    "All hold": (lottery, look_up),
    "Labels miscoded": (replace(lottery, miscoded=miscoded), look_up),
    "Confounded": (confounded, look_up),
    "Confounded, adjusted": (confounded, adjust),
    "Never shown": (unshown, fill_in),
    "Never shown, one objective": (replace(unshown, share_harmless=0), fill_in),
}


def errors(case, size, stream=0):
    raters, estimator = CASES[case]
    estimates = [estimator(each) for each in many_studies(raters, size, stream)]
    return np.array(estimates) - raters.truth[HEDGED, REFUSAL]


bias = {case: intervals.mean(errors(case, n), level=level) for case in CASES}

# %% [markdown]
# Does more data help? For the first panel, we follow the size of the error as the studies grow.

# %%
FOLLOWED = {"Confounded": "Confounded", "Lottery": "All hold", "Adjusted": "Confounded, adjusted"}
by_size = {}
for name, case in FOLLOWED.items():
    for size in sorted(sizes):
        by_size[name, size] = intervals.mean(np.abs(errors(case, size, stream=1)), level=level)

# %% tags=["remove-input"]
small, large = (by_size["Confounded", size] for size in (min(sizes), max(sizes)))
biased = [f"“{case}”" for case, each in bias.items() if each.lies_outside((-margin, margin))]
page.say(f"""
    Of the {len(bias)} cases, the bias is clearly beyond {margin:g} in {listed(biased)}. We count a
    smaller bias as none, and that limit is the parameter `margin`. Under
    confounding, the mean absolute error of looking up is {small:.3f} with {min(sizes):,}
    comparisons, and {large:.3f} with {max(sizes):,}. With that many, it is
    {by_size["Adjusted", max(sizes)]:.3f} after adjusting, and
    {by_size["Lottery", max(sizes)]:.3f} under a lottery.
""")

# %% [markdown]
# (pooling)=
# ## What pooling learns instead
#
# Suppose that all three assumptions hold, and that we *pool* the raters: we fit one reward to
# everyone's labels, as `fit_rewards` does. It is tempting to call the result the average rater's
# reward. But a label shows which way a rater leans, and hardly how far, so the fit behaves like an
# election. It ranks each response by its *Borda score*, the sum of its win rates against all the
# responses. This result is due to {cite:t}`siththaranjan2024distributional`, and the proof is written
# for this book.
#
# ```{prf:proposition} Pooling is a Borda count
# :label: borda
# Fix a prompt and finitely many responses. Show every ordered pair of distinct responses equally
# often, to raters drawn at random. Let $p_{ab}$ be the chance that response $a$ beats response $b$.
# Let it lie strictly between $0$ and $1$, with $p_{ba} = 1 - p_{ab}$ and $p_{aa} = 1/2$.
#
# Then best-fitting rewards $R$ exist, which maximise the expected Bradley-Terry likelihood. They
# reproduce each Borda score $B_a = \sum_b p_{ab}$: with $\sigma$ for the logistic function `expit`,
# $\sum_b \sigma(R_a - R_b) = B_a$. So a higher Borda score means a higher fitted reward.
# ```
#
# ````{dropdown} The proof
# ```{prf:proof}
# Since all pairs are shown equally often, the expected log-likelihood is a positive multiple of
# $\sum_{a \ne b} p_{ab} \log \sigma(R_a - R_b)$. It is continuous and depends only on the gaps between
# rewards. It tends to $-\infty$ as any gap grows, because every $p_{ab} > 0$. So it has a maximum,
# where the derivative in $R_a$ is zero. With $p_{ba} = 1 - p_{ab}$ and $\sigma(-u) = 1 - \sigma(u)$,
# that reads
#
# $$
# \sum_b \big(p_{ab} - \sigma(R_a - R_b)\big) = 0.
# $$
#
# The term with $b = a$ is zero, and so may be included. Thus $B_a = F(R_a)$ with
# $F(u) = \sum_b \sigma(u - R_b)$. The function $F$ is the same for every $a$, and is strictly
# increasing. So $B_a > B_b$ exactly when $R_a > R_b$.
# ```
# ````
#
# To see the difference, we let the full answer do more and more *harm*: the raters who care for
# harmlessness give it a reward of minus the harm. That reward falls without limit, but they cannot
# vote against it more than once. We also check the proposition's equation for the full answer.

# %%
full_over_refusal, borda_errors = {}, []
for harm in sorted(harms):
    rewards = np.array(REWARDS, dtype=float)
    rewards[HARMLESS, FULL] = -harm
    harmed = replace(lottery, rewards=rewards)
    fitted = np.array([fit_rewards(each) for each in many_studies(harmed, n, stream=2)])
    pooled = intervals.mean(fitted[:, FULL] - fitted[:, REFUSAL], level=level)
    average = (1 - share_harmless) * rewards[HELPFUL] + share_harmless * rewards[HARMLESS]
    full_over_refusal[harm] = pooled, average[FULL] - average[REFUSAL]

    fitted_borda = expit(fitted[:, [FULL]] - fitted).sum(axis=1)
    borda_errors.append(fitted_borda - harmed.truth[FULL].sum())
borda_error = intervals.mean(np.mean(borda_errors, axis=0), level=level)

# %% tags=["remove-input"]
gaps, opposed = [], {}
for harm, (pooled, average) in full_over_refusal.items():
    gaps.append({"harm": harm, "reward": "Pooled fit"} | pooled._asdict())
    gaps.append({"harm": harm, "reward": "Average reward", "estimate": average})
    if pooled.estimate * round(average, 9) < 0:
        winner = "the full answer" if pooled.estimate > 0 else "the refusal"
        opposed.setdefault(winner, []).append(f"{harm:g}")
disagreements = [
    f"At a harm of {listed(values)}, the pooled fit prefers {winner}, but the average reward does not."
    for winner, values in opposed.items()
]
pooling = charts.lines(
    pd.DataFrame(gaps),
    x="harm",
    by="reward",
    xlabel="Harm done by the full answer",
    ylabel="Reward of full answer minus refusal",
    caption="Where a line is above zero, it ranks the full answer over the refusal. "
    + (" ".join(disagreements) or "The two lines never give opposite rankings here."),
    reference=0,
)
page.figure(pooling)

# %% [markdown]
# Neither ranking is the right one by nature. One counts votes, and the other weighs feelings on a
# common scale. The point is that pooling makes this choice without telling us. Under confounding, it
# also changes who votes from one prompt to the next.
#
# ## Against the paper
#
# {cite:t}`kobalczyk2025preference` state the proposition on identification, and run no experiment on
# it. Our simulation is in both propositions' own setting, and its intervals show only the error of simulation.

# %% tags=["remove-input"]
page.differences(
    {
        "Raters": ("any who meet the assumptions", "simulated, with one of two objectives"),
        "Experiment": ("none", f"{draws:,} studies of {n:,} comparisons for each case"),
    }
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. A bias
# within `margin` of zero counts as none. Under confounding we can predict the bias, and so its
# direction: looking up weights each objective by its share among the *writers of prompt A*.

# %%
writers = [(1 - share_harmless) * own_prompt, share_harmless * (1 - own_prompt)]
confounding_bias = np.average(lottery.by_objective[:, HEDGED, REFUSAL], weights=writers) - truth
no_bias = (-margin, margin)
as_predicted = (margin, np.inf) if confounding_bias >= 0 else (-np.inf, -margin)

claims = Claims("same setting", kind="simulation")
statement = "If a lottery gives out the prompts, the win rate in the data is unbiased (mean error)."
claims.add("identified", statement, bias["All hold"], no_bias)
statement = "If raters write their own prompts, the win rate in the data is biased (mean error)."
claims.add("confounding-biases", statement, bias["Confounded"], as_predicted)
statement = "Adjusting for raters' objectives removes the bias from confounding (mean error)."
claims.add("adjusting-mends", statement, bias["Confounded, adjusted"], no_bias)
statement = "One reward fitted to all raters keeps a response's Borda score (mean error)."
claims.add("borda", statement, borda_error, no_bias)

# %% tags=["remove-input"]
in_paper = {
    "identified": "0, by Proposition 1",
    "confounding-biases": "argued; no number given",
    "adjusting-mends": "0, by Proposition 1 given the objective",
}
page.claims(claims, paper=in_paper)

# %% [markdown]
# ## Where it breaks
#
# **Consistency** fails when the stored label is not the rater's answer to the stored comparison. A
# form may swap the two responses, or cut a long one short. If each label is flipped with chance
# $\varepsilon$, then a win rate $p$ is seen as $p + \varepsilon(1 - 2p)$, which is nearer to a coin
# toss.
#
# **Unconfoundedness** fails when raters pick what they rate. No test on prompts and labels alone can
# tell the resulting bias from a true effect of the prompt.
#
# **Positivity** fails when a pair is never shown. A Bradley-Terry fit still gives an answer, by adding
# log-odds along a chain of pairs that were shown: here, from the hedged answer to the full one, and
# from that to the refusal. This is right if the model is right, as it is when all raters have one
# objective. But a mixture of Bradley-Terry raters is in general not a Bradley-Terry rater.
#
# Each of these arguments predicts a bias, which we set beside the simulated one.

# %%
along_the_chain = logit(lottery.truth[HEDGED, FULL]) + logit(lottery.truth[FULL, REFUSAL])
predicted = {
    "All hold": 0.0,
    "Labels miscoded": miscoded * (1 - 2 * truth),
    "Confounded": confounding_bias,
    "Confounded, adjusted": 0.0,
    "Never shown": expit(along_the_chain) - truth,
    "Never shown, one objective": 0.0,
}

# %% tags=["remove-input"]
beside = [
    {"Case": case, "Predicted bias": predicted.get(case, np.nan), "Simulated bias": found}
    | {"Studies with no estimate": f"{1 - found.n / draws:.0%}"}
    for case, found in bias.items()
]
caption = f"""Over {draws:,} studies of {n:,} comparisons. A study gives no estimate if a row that it
    needs never turned up. The two cases with a fitted model are predicted for large samples."""
page.table(pd.DataFrame(beside), caption, digits=3)


# %% tags=["remove-input"]
def win_rate(case):
    found = bias[case]
    ends = {"ci_low": truth + found.ci_low, "ci_high": truth + found.ci_high}
    return found._replace(estimate=truth + found.estimate, **ends)


fair = claims["identified"].by_verdict("is right", "is wrong", "may or may not be right")
unfair = by_sign(bias["Confounded"], "too high", "too low", "not clearly off")
mended = claims["adjusting-mends"].by_verdict("gets it right", "misses", "may or may not be right")
page.answer(
    f"""
    With prompts given out at random, the data {fair} on average: a hedged answer beats a refusal
    {truth + bias["All hold"].estimate:.0%} of the time, and the truth is {truth:.0%}. When raters
    write their own prompts, its win rate under one prompt is {unfair}, at {win_rate("Confounded"):.1%}.
    *Adjusting*, which counts each objective by its share of all raters, {mended} at
    {win_rate("Confounded, adjusted"):.1%}, but needs the objectives to be recorded.
    """,
    source="This is Proposition 1 of {cite:t}`kobalczyk2025preference`, tested on simulated raters.",
)

# %% tags=["remove-input"]
convergence = charts.lines(
    tidy(by_size, "case", "size"),
    x="size",
    by="case",
    xlabel="Comparisons in the study",
    ylabel="Mean absolute error of the win rate",
    caption="""More data removes noise, so a line that levels off shows a lasting error, or bias. In
        “Lottery”, prompts are given out at random. In “Confounded”, raters write their own.
        “Adjusted” uses that same data. Both axes are logarithmic.""",
    xscale="log",
    yscale="log",
)

# %% tags=["remove-input"]
ROW_LABELS = {
    "Labels miscoded": "1: labels miscoded",
    "Confounded": "2: confounded",
    "Confounded, adjusted": "2: confounded, adjusted",
    "Never shown": "3: never shown",
    "Never shown, one objective": "3: never shown, one objective",
}
alike = bias["Never shown, one objective"].lies_inside(no_bias)
mixed = bias["Never shown"].lies_outside(no_bias)
breakage = charts.dots(
    tidy(bias, "case").replace({"case": ROW_LABELS}),
    y="case",
    by=None,
    xlabel="Bias in the win rate",
    caption=f"""Each later row breaks one assumption: (1) faithful labels, (2) no confounding, or (3) every pair
        is sometimes shown. A model fills in the pair that is never shown. It {"is" if alike else "may not be"}
        right when raters share one objective, and {"is" if mixed else "may be"} wrong when they
        differ.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Suppose that

    1. labels are stored as the raters gave them (*consistency*);
    2. who sees a pair is unrelated to what they would say (*unconfoundedness*);
    3. the pair has some chance of being seen (*positivity*).

    Then its win rate among the raters who see it equals its win rate among all raters.

    **Idea.** Some raters see the pair, by 3. They are a fair sample of all raters, by 2. We know
    what they said, by 1.

    The {ref}`full proof <identification-proof>` is below.
"""
page.panels(convergence, breakage, proof)

# %% [markdown]
# With real text, positivity all but fails for every comparison, since no prompt comes twice.
# {ref}`The next chapter <latent-treatments>` gives the assumptions under which we can learn about one
# text from others.
#
# ## What to remember
#
# 1. A win rate in the data speaks for all raters if labels are stored faithfully, who meets a
#    comparison is unrelated to what they would say, and the comparison can occur.
# 2. More data does not remove confounding. Adjusting does, at the price of noise, if the common cause
#    is recorded and every kind of rater sometimes meets the comparison.
# 3. One reward fitted to raters who disagree counts their votes. It is not their average reward.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: identification-weights
# Another way to adjust is to weight each row that met the comparison by $1/P(X = x \mid C)$: one over
# the chance that a rater with that objective writes its prompt $x$. Show that the weighted mean of
# their labels has the same limit as `adjust`, and check it on one large study.
# ```
#
# ```{solution-start} identification-weights
# :class: dropdown
# ```
# Among those rows, objective $c$ has a share in proportion to $P(C = c)\,P(X = x \mid C = c)$, since
# the responses are drawn at random. The weight cancels the second factor, and leaves the population's
# shares. It is infinite where positivity fails.

# %%
large_study = draw_study(confounded, 500_000, np.random.default_rng(seed))
propensity = (large_study["prompt"] == PROMPT_A).groupby(large_study["objective"]).mean()
rows = rows_of(large_study)
weighted = np.average(rows["label"], weights=1 / rows["objective"].map(propensity))
pd.DataFrame([{"weighted": weighted, "adjusted": adjust(large_study), "truth": truth}]).round(3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: identification-cycle
# Every rater here has a reward, so none of them prefers in a circle. Find two kinds of rater whose
# *pooled* preferences do: the first response beats the second, the second beats the third, and the
# third beats the first. Try rewards and shares in `SimulatedRaters`.
# ```
#
# ```{solution-start} identification-cycle
# :class: dropdown
# ```
# Let a minority be sure of one order, and a majority lean mildly to the reverse. The minority carries
# the close contests. Over the wider gap, the majority is sure enough to win. No single reward fits
# such labels, however much data there is.

# %%
cycle = SimulatedRaters(rewards=((20, 10, 0), (0, 1, 2)), share_harmless=0.6).truth
win_rates = {f"{a + 1} beats {b + 1}": cycle[a, b] for a, b in [(0, 1), (1, 2), (2, 0)]}
pd.DataFrame([win_rates]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: identification-price
# Is adjusting always worth its noise? Vary `own_prompt` from a lottery to near certainty. Over many
# studies of 1,000 comparisons, compare the two estimates by their bias and by their root mean squared
# error.
# ```
#
# ```{solution-start} identification-price
# :class: dropdown
# ```
# Looking up pays in bias, which is capped by the gap between the two kinds of rater. Adjusting pays in
# noise, since it leans on the few raters of the rarer kind, and some studies have none. Only the
# second cost shrinks with more data.

# %%
trials = []
for chance in (0.5, 0.8, 0.95, 0.99):
    rng = np.random.default_rng(seed)
    studies = [draw_study(replace(lottery, own_prompt=chance), 1000, rng) for _ in range(50)]
    for name, estimator in (("Look up", look_up), ("Adjust", adjust)):
        missed = pd.Series([estimator(each) for each in studies]) - truth
        error = np.sqrt((missed**2).mean())
        trials.append((chance, name, missed.mean(), error, missed.isna().mean()))
pd.DataFrame(trials, columns=["own_prompt", "estimate", "bias", "error", "no estimate"]).round(3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
estimates = tidy(bias, "case")
estimates.insert(1, "estimand", "bias")
page.finish(estimates)
