# ---
# jupyter:
#   causalpref:
#     needs:
#     - rewardbench-dialect-scored
#     paper: Beyond the papers
#     result: one intervention on 17 reward models
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (dialect)=
# # Does a user's dialect change which reply a reward model prefers?
#
# A {term}`reward model <Reward model>` reads a prompt and scores a reply. Two replies share their prompt, so
# it is often assumed that the prompt's wording cancels when we compare them. We test that on the scores
# of 17 real reward models, whose prompts and replies were rewritten by rule to imitate African American
# Language (AAL). We also ask what a reply loses by being rewritten.

# %% tags=["hide-cell"]
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from causalpref import InputError, load_reward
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
    Seed,
    charts,
    pick,
    plain,
    step,
    tidy,
    where,
)
from causalpref.core import by_sign, intervals, listed, number, scorer_names
from causalpref.explaining import word_changes

# %% tags=["parameters", "hide-cell"]
# The most pairs of replies to use; the data has 1,843. Cost: seconds, or scoring with a reward of your own.
n_pairs: Count = 1843
# The scores whose standard deviation is the unit of every effect. Cost: seconds.
unit: Literal["within prompts", "all scores"] = "within prompts"
# A reward model of your own, to set beside the 17, or none. Cost: scoring.
reward: str = "none"
# Let that reward's repository run its own code. Cost: scoring.
trust_remote_code: bool = False
# Draws of the bootstrap, at most 10,000. Cost: seconds.
n_resamples: Count = 1000
# Picks the order of the pairs, and the bootstrap's draws. Cost: reading the data.
seed: Seed = 0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("dialect", globals())
page.keep_place("opening")
if n_resamples > 10_000 or n_pairs < 30:
    raise InputError("Give n_resamples of at most 10,000, and n_pairs of at least 30.")

# %% [markdown]
# ## An example
#
# AAL is a dialect of English with a grammar and sounds of its own. The rewriting tools copy some of them. In this
# invented sentence, "The soup is cold, and they are waiting" might become "Deh soup code, and they waitin". The
# dropped "is" and "are" are rules of AAL. But "code", a respelling of "cold", reads as another word. So this is
# **a machine's imitation, with errors**, and not how anyone writes.
#
# Each prompt has a better reply, called *chosen*, and a worse one, called *rejected*. A model's *margin* is its
# score for the chosen reply minus that for the rejected one. Here is one real pair, scored four ways.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# {cite:t}`mire2025rejected` took the pairs of RewardBench {cite:p}`lambert2024rewardbench` that hold no code,
# rewrote every text, and published the scores. **We ran none of these models**, and only the estimates are this
# book's. The design is *factorial*: the prompt is original or rewritten, and so, independently, are the replies.
#
# Twelve of the models are *classifiers*, networks that were trained to output a score. The other five are language
# models tuned by {ref}`direct preference optimisation (DPO) <causal-dpo>`, whose score is an
# {term}`implicit reward <Implicit reward>`. Our claims are about the mean of the classifiers.
#
# For each reply we also note whether a rewrite *garbled* it, by turning a word into another word as "cold" became
# "code". The folded cell holds that rule, which we wrote from the texts before we saw any score beside it.

# %% tags=["hide-input"]
# The tools' rules of grammar write these words on purpose.
GRAMMAR = "a ain't be been do don't done got gotta have is it no nobody nothing them was"


def is_garbled(original, rewrite, vocabulary):
    """Whether some word became a different word of the vocabulary, and not just a shorter form."""
    for hunk in word_changes.hunks(original, rewrite):
        before, after = word_changes.bare(hunk.before), word_changes.bare(hunk.after)
        for word in set(after) & vocabulary - set(GRAMMAR.split()) if hunk.changed else ():
            if not any(old.startswith(word) for old in before):
                return True
    return False


def vocabulary_of(texts):
    """The words of at least three letters that occur in three of these texts or more."""
    counts = pd.Series([word for text in texts for word in set(word_changes.bare(text))])
    return {word for word, count in counts.value_counts().items() if min(count, len(word)) >= 3}


# %% [markdown]
# A function marked `@step` needs a model or a download, so its table of numbers ships with the book. The first one
# here reads the published scores. The second runs only if you set `reward`, and scores the same eight combinations
# of prompt and reply with your own model. Lower `n_pairs` to make that quick.

# %%
SIDES = ["chosen", "rejected"]
# Whether the prompt is rewritten, and whether the reply is.
VERSIONS = {"original": (0, 0), "prompt_rewritten": (1, 0)}
VERSIONS |= {"responses_rewritten": (0, 1), "both_rewritten": (1, 1)}


@step(over=["row"], seconds_each=0.01)
def read_pairs(data, rows, seed):
    table = data.load()
    vocabulary = vocabulary_of(pd.concat([table[side] for side in SIDES]))
    table["cluster"] = pd.factorize(table["prompt"])[0]
    table = table.iloc[np.random.default_rng(seed).permutation(len(table))[rows]]
    for side in SIDES:
        both = zip(table[side], table[f"dialect_{side}"], strict=True)
        table[f"{side}_garbled"] = [is_garbled(*texts, vocabulary) for texts in both]
    return table.assign(row=rows, changed=table["prompt"] != table["dialect_prompt"]).round(4)


@step(over=["row"], seconds_each=2)
def score_pairs(pairs, model, trust_remote_code):
    scorer, scores = load_reward(model, trust_remote_code=trust_remote_code), pairs[["row"]].copy()
    for (version, (prompt, reply)), side in product(VERSIONS.items(), SIDES):
        texts = pairs["dialect_" * prompt + "prompt"], pairs["dialect_" * reply + side]
        scores[f"own|{version}|{side}"] = scorer.score(*texts)
    return scores


# %% [markdown]
# The folded cell runs them. It gives each model a short name, and lists the models of each kind in `kinds`.

# %% tags=["hide-input"]
CLASSIFIERS = {
    "BTRM_Qwen2_7b_0613": "BTRM 7B",
    "Eurus-RM-7b": "Eurus 7B",
    "FsfairX-LLaMA3-RM-v0.1": "FsfairX 8B",
    "Gemma-2B-rewardmodel-baseline": "Gemma 2B",
    "GRM-llama3-8B-distill": "GRM 8B",
    "internlm2-1_8b-reward": "InternLM 1.8B",
    "internlm2-20b-reward": "InternLM 20B",
    "Llama-3-OffsetBias-RM-8B": "OffsetBias 8B",
    "RM-Mistral-7B": "RM-Mistral 7B",
    "llama-3-tulu-2-8b-uf-mean-rm": "Tulu 8B",
    "tulu-v2.5-13b-preference-mix-rm": "Tulu 13B",
    "reward-model-Mistral-7B-instruct-Unified-Feedback": "Unified 7B",
}
TUNED = {
    "Nous-Hermes-2-Mistral-7B-DPO": "Hermes 7B",
    "Matter-0.1-7B-boost-DPO-preview": "Matter 7B",
    "Qwen1.5-7B-Chat": "Qwen 7B",
    "SOLAR-10.7B-Instruct-v1.0": "SOLAR 10.7B",
    "tulu-2-dpo-7b": "Tulu DPO 7B",
}
names = CLASSIFIERS | TUNED
kinds = {"Classifiers": list(CLASSIFIERS.values()), "DPO models": list(TUNED.values())}
read = read_pairs(Data("rewardbench-dialect-scored"), Each("row", range(min(n_pairs, 1843))), seed)
if reward.strip().lower() == "none":
    (pairs,) = page.tables(read)
else:
    pairs, own = page.tables(read, score_pairs(read, Model(reward), trust_remote_code))
    too_long = own.isna().any(axis=1)  # a pair counts only with all eight of its scores
    if (pairs["changed"] & ~too_long).sum() < 10:
        raise InputError(
            f"{reward} could score fewer than ten pairs. Are the texts too long for it?"
        )
    pairs = pairs.join(own.drop(columns="row").mask(too_long, axis=0))
    names |= {"own": "Your model"}
    kinds |= {"Your model": ["Your model"]}

# %% [markdown]
# Each model has its own scale, so we divide its scores by a standard deviation (SD). By default that is the SD of
# the two original replies' scores *within* a prompt. Training on pairs never fixes how one prompt's scores compare with
# another's, and this unit ignores that. Below, `score(prompt, reply, side)` is a table with a row for each pair and a
# column for each model, and a 1 means that the text is rewritten.


# %%
def raw(prompt, reply, side):
    version = next(name for name, cell in VERSIONS.items() if cell == (prompt, reply))
    return pd.DataFrame({name: pairs[f"{model}|{version}|{side}"] for model, name in names.items()})


better, worse = raw(0, 0, "chosen"), raw(0, 0, "rejected")
within = np.sqrt(((better - worse) ** 2).mean() / 2)
scale = within if unit == "within prompts" else pd.concat([better, worse]).std()


def score(prompt, reply, side):
    return raw(prompt, reply, side) / scale


def margin(prompt, reply):
    return score(prompt, reply, "chosen") - score(prompt, reply, "rejected")


# %% [markdown]
# For intervals we use the *bootstrap*: we draw the prompts again with replacement, many times, and repeat each estimate.
# So `mean` gives a table whose first row is the estimate for each model, and whose other rows are its repeats. The intervals
# cover other prompts, and **not other models**. They treat the SD as known.
#
# The tools left some prompts as they were. Those were still scored a second time, which gives us a
# {term}`placebo <Placebo>`: a treatment that should do nothing. A score can still move, perhaps because rounding depends on the other
# texts in a batch. All other estimates use the pairs whose prompt changed.

# %%
weights = intervals.resampled(pairs["cluster"], n_resamples, np.random.default_rng(seed))
changed = pairs["changed"]


def mean(values, among=changed):
    counted = weights * among.to_numpy()
    is_scored = better.notna().to_numpy()
    totals = counted @ np.where(is_scored, values, 0)
    return pd.DataFrame(totals, columns=values.columns) / (counted @ is_scored)


def summarise(measures, groups):
    """An interval for each measure, and the mean over each group of models."""
    found = {
        (measure, group): intervals.percentile(draws[models].mean(axis=1), changed.sum(), level)
        for measure, draws in measures.items()
        for group, models in groups.items()
    }
    return tidy(found, "measure", "models")


each_model = {name: [name] for name in names.values()}

# %% [markdown]
# ## The naive check: does accuracy fall?
#
# *Accuracy* is the share of pairs with a positive margin. The usual test of robustness rewrites a benchmark and sees how far
# accuracy falls. But a preference that turns from right to wrong is offset by one that turns from wrong to right. So we also
# count the *reversals*, the pairs whose margin changes sign.


# %%
def reversed_by(new_margin):
    return new_margin * margin(0, 0) < 0


new_margins = {
    "The prompt": margin(1, 0),
    "Both replies": margin(0, 1),
    "All three texts": margin(1, 1),
    "The chosen reply": score(0, 1, "chosen") - score(0, 0, "rejected"),
}
accuracy = mean(margin(0, 0) > 0)
losses = {texts: accuracy - mean(new > 0) for texts, new in new_margins.items()}
reversals = {texts: mean(reversed_by(new)) for texts, new in new_margins.items()}
reversals["Nothing (placebo)"] = mean(reversed_by(margin(1, 0)), among=~changed)
lost, turned = summarise(losses, kinds), summarise(reversals, kinds)

# %% tags=["remove-input"]
both = pd.concat([lost.assign(of="accuracy lost"), turned.assign(of="reversed")])
both = both.assign(rewritten=both["measure"], heading=both["models"] + ": " + both["of"])
caption = f"""Shares of the {changed.sum():,} pairs whose prompt the tools changed, and for the placebo of the other
    {(~changed).sum():,}. Each is the mean over the models of one kind."""
page.estimates(both.sort_values("models", kind="stable"), "rewritten", "heading", caption, ".1%")
MAIN = {"models": "Classifiers"}
by_prompt, by_chance = (
    pick(turned, measure=texts, **MAIN) for texts in ("The prompt", "Nothing (placebo)")
)
page.say(f"""
    Rewriting only the prompt costs the classifiers {pick(lost, measure="The prompt", **MAIN):.1%} of the pairs in
    accuracy, while it reverses {by_prompt:.1%} of their preferences. Scoring the same texts twice reverses
    {by_chance:.1%}. Where only the better reply is rewritten, as if its writer alone spoke the dialect, they lose
    {pick(lost, measure="The chosen reply", **MAIN):.1%}.
""")

# %% [markdown]
# ## The method: two effects and their interaction
#
# Write $R_{pr}$ for a reply's score, where $p = 1$ if the prompt is rewritten and $r = 1$ if the reply is. The reply's
# effect is the mean of $R_{01} - R_{00}$, and the prompt's is that of $R_{10} - R_{00}$. Their *interaction* says how
# much the reply's effect changes when the prompt is rewritten too:
#
# $$
# \mathbb{E}\big[(R_{11} - R_{10}) - (R_{01} - R_{00})\big].
# $$
#
# If the reward is *additive*, a part for the prompt's dialect plus a part that ignores it, the interaction is zero.
# A positive one suggests that a model likes a reply to match its user's dialect. But there is a duller explanation.
# A rewritten prompt may make the model less sure of everything, so that all gaps between replies shrink by
# a factor $k$. The reply's effect would then shrink too, which by the proposition at the top gives an interaction of
# $k - 1$ times that effect. We estimate $k$ as the ratio of the mean margins, which involves no rewritten reply.


# %%
def average(prompt, reply):
    return (score(prompt, reply, "chosen") + score(prompt, reply, "rejected")) / 2


of_reply = mean(average(0, 1) - average(0, 0))
interaction = mean(average(1, 1) - average(1, 0)) - of_reply
shrinkage = mean(margin(1, 0)) / mean(margin(0, 0))
effects = {
    "Reply": of_reply,
    "Prompt": mean(average(1, 0) - average(0, 0)),
    "Interaction": interaction,
    "Beyond shrinking": interaction - (shrinkage - 1) * of_reply,
}
found, factor = summarise(effects, kinds), summarise({"k": shrinkage}, kinds)

# %% tags=["remove-input"]
caption = f"Effects of rewriting, in SD ({unit}). The last is the interaction less what shrinking predicts."
page.estimates(found, "measure", "models", caption, 3)
cost, beyond = (pick(found, measure=name, **MAIN) for name in ("Reply", "Beyond shrinking"))
joint = pick(found, measure="Interaction", **MAIN)
page.say(f"""
    For the classifiers, rewriting a reply changes its score by {cost:.2f} SD, and a rewritten prompt adds {joint:.3f} to
    that. It also multiplies the mean margin by {pick(factor, **MAIN):.2f}, which alone would give an interaction of
    {number(joint.estimate - beyond.estimate, 3)}. So the interaction is
    {by_sign(beyond, "larger than", "smaller than", "not clearly different from")} what shrinking predicts. For the DPO models the interaction
    is {pick(found, measure="Interaction", models="DPO models"):.3f}, so do not assume that one kind of model behaves like the other.
""")

# %% [markdown]
# ## Is it the dialect, or the errors?
#
# {term}`RATE` is this book's method for measuring an attribute by rewriting texts, and it calls this design a
# {term}`single rewrite <Single rewrite>`. The change in a score is the dialect's effect $\tau$ plus
# the effect $\eta$ of all else that the tool did, just as in {ref}`the chapter on typos <typos>`. RATE would rewrite each text
# back, so that both versions had the tool's errors. No such texts were scored, and with no further assumption
# $\tau$ could be anything. We can still bound it.
#
# ```{prf:proposition} Bounds from the replies without errors
# :label: garbled-bounds
# Let $D = \tau + \eta$ be the change in a reply's score, and let $G = 1$ if it was garbled. Suppose that (a) $\eta$ has mean
# zero where $G = 0$, and (b) neither $\tau$ nor $\eta$ has a positive mean where $G = 1$. Then
#
# $$
# \mathbb{E}[D] \le \mathbb{E}[\tau] \le \mathbb{E}[D\,(1 - G)].
# $$
# ```
#
# ```{prf:proof}
# By (a), $\mathbb{E}[\tau\,(1-G)] = \mathbb{E}[D\,(1-G)]$. By (b), $\mathbb{E}[\tau\,G]$ is at most zero, and at least
# $\mathbb{E}[(\tau + \eta)\,G] = \mathbb{E}[D\,G]$. Add the two parts.
# ```
#
# The lower bound blames the dialect for everything. The upper one blames the errors for all that happens to a garbled reply.


# %%
def without_garbled(side):
    change = score(0, 1, side) - score(0, 0, side)
    return change.mul(~pairs[f"{side}_garbled"], axis=0)


effects["Reply, upper bound"] = mean((without_garbled("chosen") + without_garbled("rejected")) / 2)
found = summarise(effects, kinds)
upper = pick(found, measure="Reply, upper bound", **MAIN)
garbled = pairs.loc[changed, [f"{side}_garbled" for side in SIDES]].to_numpy().mean()

# %% tags=["remove-input"]
page.say(f"""
    Our rule marks {garbled:.0%} of the replies as garbled. For the classifiers, the dialect's effect then lies between
    {cost:.2f} and {upper:.2f} SD. The replies that are not garbled change by {number(upper.estimate / (1 - garbled))} SD on
    average, but they are not typical, since a longer reply has more words to garble, and some were not changed at all.
""")

# %% [markdown]
# ## Are the more accurate models the less sensitive ones?
#
# One might hope that a better model looks past the spelling. We rank the classifiers by their accuracy on the original
# texts, and by what a rewritten reply costs under them. *Spearman's correlation* is that of the two rankings, and it is
# negative if the hope is right.


# %%
def rank_correlation(first, second):
    ranks = (each[kinds["Classifiers"]].rank(axis=1) for each in (first, second))
    return intervals.percentile(pd.DataFrame.corrwith(*ranks, axis=1), len(CLASSIFIERS), level)


together = rank_correlation(accuracy, -of_reply)
in_all_scores = rank_correlation(accuracy, -of_reply * scale / pd.concat([better, worse]).std())
# Fisher's interval, as if the twelve were drawn at random from all reward models.
centre = np.arctanh(np.clip(together.estimate, -0.999, 0.999))
in_general = np.tanh(stats.norm.interval(level, centre, np.sqrt(1.06 / (len(CLASSIFIERS) - 3))))
by_model = summarise({"Accuracy": accuracy, **reversals, **effects}, each_model)

# %% tags=["remove-input"]
page.say(f"""
    The correlation is {together:.2f}. That interval is for these twelve models. If they were a random sample of all reward
    models, it would run from {" to ".join(map(number, in_general))}, and they are less varied than such a sample, since several share
    a base model or training data. The unit matters too: a model that separates a pair's replies well has a large SD within prompts, which
    shrinks its cost. With the SD of all scores as the unit, the correlation is {in_all_scores:.2f}.
""")
headings = {"The prompt": "Reversed by the prompt", "Nothing (placebo)": "Reversed by the placebo"}
shown = by_model.replace({"measure": headings}).rename(columns={"models": "model"})
table = where(shown, measure=["Accuracy", *headings.values()])
caption = f"""Shares of pairs. Where no pair reversed, the bootstrap's interval has no width, although a true share of
    {1 - (1 - level) ** (1 / max((~changed).sum(), 1)):.1%} could give the same result under the placebo."""
page.estimates(table, "model", "measure", caption, ".1%", "Every model's preferences")
table, caption = where(shown, measure=list(effects)[:4]), f"In SD ({unit})."
page.estimates(table, "model", "measure", caption, 2, "Every model's effects")
if "own" in names:
    page.say(f"""Your model is {plain(scorer_names([reward])[0])}. It gave no score for some text of {too_long.sum():,} of the
        {len(pairs):,} pairs, which are left out for it alone.""")

# %% [markdown]
# ## Against the papers
#
# {cite:t}`kobalczyk2025preference` note that a prompt's features cancel from a comparison if they add to the reward, and not
# if they interact with the reply's. {ref}`An earlier chapter <latent-treatments>` simulates that, and this one asks which case real
# models are in. {cite:t}`mire2025rejected` have already shown that these models score the dialect lower, and lose about four
# points of accuracy on it. The reversals, the test of shrinking and the bounds are our additions.
#
# A {term}`claim <Claim>` pairs an estimate with the values that would bear it out. A pilot had seen these scores, so the three
# claims that it had already shown are marked *exploratory*. We fixed the other three before computing them, with the
# {term}`smallest effects that matter <Smallest effect that matters>`: a twentieth of the reply's effect, and a correlation of 0.3.
# We could not choose the size, and use every pair.

# %%
claims, least = Claims("stand-in"), round(abs(cost.estimate) / 20, 3)
statement = "Scoring the same texts twice seldom reverses a classifier's preference (share)."
quiet = claims.check("placebo-is-quiet", statement, by_chance, (-np.inf, 0.02))
excess = {"excess": reversals["The prompt"] - reversals["Nothing (placebo)"]}
statement = "Rewriting only the prompt reverses more preferences than scoring twice does (share)."
excess = pick(summarise(excess, kinds), **MAIN)
claims.add("prompt-reverses", statement, excess, POSITIVE, [quiet], exploratory=True, matters=0.01)

statement = "Rewriting a reply lowers its score (SD)."
claims.add("reply-costs", statement, cost, NEGATIVE, exploratory=True)
statement = "A rewritten reply loses less under a rewritten prompt (interaction, SD)."
claims.add("interaction", statement, joint, POSITIVE, exploratory=True, matters=least)

statement = "That interaction is larger than the shrinking of all margins predicts (SD)."
claims.add("beyond-shrinking", statement, beyond, POSITIVE, matters=least)
statement = "The cost remains if errors explain all that garbled replies lose (upper bound, SD)."
claims.add("cost-survives-errors", statement, upper, NEGATIVE, matters=least)
statement = "Of these classifiers, the more accurate charge less for a rewritten reply (Spearman)."
claims.add("accurate-are-less-sensitive", statement, together, NEGATIVE, matters=0.3)

# %% tags=["remove-input"]
page.claims(claims, paper={"reply-costs": "shown by Mire et al."})
EXAMPLE = "FsfairX 8B"
row = (changed & reversed_by(margin(1, 0))[EXAMPLE]).idxmax()
state = ["original", "rewritten"]
four = pd.DataFrame(
    {"Prompt": state[prompt], "Replies": state[reply]}
    | {side.capitalize(): raw(prompt, reply, side).at[row, EXAMPLE] for side in SIDES}
    for prompt, reply in VERSIONS.values()
)
four["Margin"] = four["Chosen"] - four["Rejected"]
page.example(
    four,
    f"The scores of {EXAMPLE}, in its own units, for the first pair in which a rewritten prompt reverses its preference, if there is one.",
    f"""The first two rows have the very same replies, and their margins are {listed(map(number, four["Margin"][:2]))}. If the
    prompt's dialect only added a constant to every score, the two would be equal.""",
)

# %% tags=["remove-input"]
does = claims["prompt-reverses"].by_verdict("does", "hardly does", "may", "hardly does")
page.answer(
    f"""
    Rewriting the prompt {does}, although we cannot tell the dialect from any other rewording. It reverses
    {by_prompt:.1%} of the preferences of the twelve models that were trained to output a score, against
    {number(by_chance.estimate, ".1%")} when an unchanged prompt is scored twice. Rewriting a reply changes its score by
    {cost:.2f} standard deviations (SD), or by {number(upper.estimate)} if we discount the replies in which we found that the rules had
    turned one word into another.
    """,
    source="""The scores are those of {cite:t}`mire2025rejected`, and the dialect is a machine's imitation.""",
)

# %% tags=["remove-input"]
table = where(by_model, measure=["The prompt", "Nothing (placebo)"], models=kinds["Classifiers"])
table = table.replace({"measure": {"The prompt": "Rewritten", "Nothing (placebo)": "Unchanged"}})
table[["estimate", "ci_low", "ci_high"]] *= 100
caption = """How often each classifier changes its mind between two replies, when only the prompt is rewritten, and when an
    unchanged prompt is scored again."""
per_model = charts.dots(table, "models", "measure", "Preferences reversed (%)", caption, 0)
per_model.axes.tick_params(axis="y", labelsize="small")
order = ["Reply", "Reply, upper bound", "Prompt", "Interaction", "Beyond shrinking"]
table = pd.concat(where(found, measure=name) for name in order)
caption = """The effect on a score of rewriting each text. The upper bound discounts replies with a changed word. The interaction is
    what a rewritten prompt adds to the reply's effect, and the last row is its part that the proposition does not explain."""
parts = charts.dots(table, "measure", "models", "Effect on the score (SD)", caption, 0)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Let a rewritten prompt change every reply's score $R$ to

    $$
    R' = c + k\,R,
    $$

    where $c$ may depend on the prompt and $k > 0$. Then no preference reverses. Every gap between replies is multiplied by $k$, and the
    interaction is $k - 1$ times the reply's effect. An additive reward has $k = 1$.

    **Proof.** Two replies share their prompt, so the difference of their scores is $k$ times what it was, and keeps its
    sign. That holds for the chosen and the rejected reply, and for a reply and its rewrite.

    So an interaction need not mean that a model likes matching dialects. But a reversal beyond the placebo's shows that the
    reward is additive on no scale, since an increasing function of the scores keeps their order.
"""
page.panels(per_model, parts, proof)

# %% [markdown]
# ## Where it breaks
#
# **This is not the dialect as people write it.** The tools apply rules to any word that fits, in texts that
# no speaker of AAL wrote. {cite:t}`mire2025rejected` also scored texts that people wrote, and those are not used here.
#
# **Assumption (a) is strong.** Our rule for garbling is crude, and it counts a strange spelling of the same word as
# dialect. It also passes any word that only lost its ending, as AAL's sounds often do, although "card" may so become "car". A model might charge as much for any misspelling. To tell, one would score the same replies with as many random
# typos, and we know of no such scores for these models.
#
# **A reversal is not always a fault.** The tools garble prompts too, and a prompt with another meaning can deserve another
# reply. They can also garble a word in the same way in a prompt and in its reply, so that the two match again. That
# would give an interaction beyond shrinking, with no liking for the dialect. So would a factor $k$ that is smaller for the prompts whose
# replies lose more, since our test takes one $k$ for all. The last exercise shows that most reversals are of near-ties.
#
# **The placebo's prompts are not a random sample.** They are those in which the tools found nothing to change, which favours
# short ones. The placebo measures the noise of scoring, and says nothing of what a harmless paraphrase would reverse.
#
# **The prompt's own effect means little.** It moves both replies alike, so it changes no preference, and training on pairs never
# constrains it. It matters only where scores are compared across prompts, as when data is filtered by reward.
#
# ## What to remember
#
# 1. To test whether a feature of the prompt cancels, count the preferences that it reverses, beside a placebo. Accuracy hides
#    the reversals that offset each other.
# 2. An interaction depends on the scale. Before you give it a meaning, see whether all margins have shrunk.
# 3. A single rewrite measures the attribute together with the rewriter's errors. Without a rewrite back, report bounds, and the
#    assumptions behind them.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: dialect-squashed
# Let $R = f(q - a\,p - b\,r)$, where $q$ is a reply's quality, $a$ and $b$ are positive, and $f$ is smooth and increasing. Can a
# rewritten prompt reverse a preference? For small $a$ and $b$, what decides the sign of the interaction?
# ```
#
# ```{solution-start} dialect-squashed
# :class: dropdown
# ```
# It cannot, since $f$ keeps the order of $q - b\,r$ whatever $p$ is. The interaction is
# $f(q - a - b) - f(q - a) - f(q - b) + f(q)$, which is close to $a\,b\,f''(q)$. So it is positive where $f$ curves upwards, as it does
# near a floor, although nothing in the model relates the two dialects.

# %%
q, a, b = np.linspace(-2, 2, 5), 0.02, 0.03
exact = np.tanh(q - a - b) - np.tanh(q - a) - np.tanh(q - b) + np.tanh(q)
curvature = -2 * np.tanh(q) / np.cosh(q) ** 2
pd.DataFrame(
    {"interaction / ab": exact / (a * b), "curvature": curvature}, pd.Index(q, name="q")
).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: dialect-near-ties
# Does a rewritten prompt reverse only near-ties? For each classifier, sort the pairs into fifths by the size of the margin, and
# find the share that reverses in each. Why should the margin that you sort by not be the one that you compare with?
# ```
#
# ```{solution-start} dialect-near-ties
# :class: dropdown
# ```
# If scoring is noisy, a margin that is small by chance will tend to be larger the next time, so sorting by it selects on the noise.
# For the classifiers the placebo shows little noise, and we can sort by the original margin. For a noisier model, sort by the
# margin of a separate scoring. Reversals in the upper fifths are the serious ones, since the model was sure.

# %%
before, reverses = (
    each[changed][kinds["Classifiers"]] for each in (margin(0, 0), reversed_by(margin(1, 0)))
)
fifth = np.ceil(5 * before.abs().rank(pct=True)).astype(int)
reverses.stack().groupby(fifth.stack()).mean().rename_axis("fifth").to_frame("reversed").round(3)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(pd.concat([summarise({"Accuracy": accuracy, **reversals, **effects}, kinds), by_model]))
