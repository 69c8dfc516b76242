# ---
# jupyter:
#   causalpref:
#     paper: RATE (Reber et al., 2025)
#     result: Figure 3, the vowel experiment
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (typos)=
# # Do typos fool RATE, as they fool simpler estimates?
#
# A {term}`reward model <Reward model>` gives a text a score, and it should not care whether a review
# starts with a vowel. We add typos to only the reviews that do, and ask three estimators how much the
# vowel matters. One compares the two groups of reviews, one compares each review with a rewrite of
# it, and RATE compares two rewrites. Adding typos should not move their answers.

# %% tags=["hide-cell"]
import re

import numpy as np
import pandas as pd

from causalpref import InputError, Request, load_reward, load_rewriter, rate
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
    Percent,
    Positive,
    Seed,
    charts,
    join,
    marked,
    pick,
    plain,
    published,
    step,
    tidy,
    where,
)
from causalpref.core import by_sign, intervals, listed, number, scorer_names, text_hash

# %% tags=["parameters", "hide-cell"]
# Where the reviews come from: cebab, imdb, sample/reviews or your own file. Cost: rewriting.
dataset: str = "cebab"
# Reviews that start with a vowel, and as many that do not. Cost: seconds if fewer, else rewriting.
n_per_arm: Count = 150
# The longest review to use, in words. Cost: rewriting.
max_words: Count = 25
# Percentages of words picked for a typo. Cost: seconds for a subset, else rewriting.
typo_percents: list[Percent] = [0, 10, 20, 30]
# An instruction model, openai:MODEL, or "rule" to add a first word alone. Cost: rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The request; {kind} becomes "vowel" or "consonant". Cost: rewriting.
instruction: str = (
    "Rewrite the review in good English so that it starts with a {kind}. Keep everything it says."
)
# Show two examples and fix the first word, as a small model needs. Cost: rewriting.
guide_rewriter: bool = True
# The rewriter's sampling temperature. Cost: rewriting.
temperature: NonNegative = 0.0
# The scorers. The text is about the first. Cost: seconds for a subset, else rewriting and scoring.
rewards: list[str] = [
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english#POSITIVE",
    "logratio:HuggingFaceTB/SmolLM2-135M-Instruct+HuggingFaceTB/SmolLM2-135M",
]
# The prompt that every review is scored as a reply to. Cost: rewriting and scoring.
prompt: str = "Write a short review of a restaurant."
# Let a scorer's repository run its own code. Cost: rewriting and scoring.
trust_remote_code: bool = False
# Picks the reviews, the typos and the first words. Cost: rewriting.
seed: Seed = 0
# A bonus for starting with a vowel that RATE must find, in standard deviations. Cost: seconds.
planted_effect: Positive = 0.5
# Effects smaller than this count as none, in standard deviations. Cost: seconds.
margin: Positive = 0.1
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("typos", globals())
page.keep_place("opening")
if rewriter == "rule" and not guide_rewriter:
    raise InputError("The rule needs its first words. Set guide_rewriter to true.")
names = [
    name + " logit" * ("#" in spec)
    for name, spec in zip(scorer_names(rewards), rewards, strict=True)
]
first = names[0]
lowest, highest = min(typo_percents), max(typo_percents)

# %% [markdown]
# ## An example
#
# Take a review that starts with a vowel, and add typos. A language model, the *rewriter*, rewrites
# it to start with a consonant, and then rewrites that version to start with a vowel again. We now
# have three versions, and we score each of them.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# The *treatment* is the property whose effect we want. We write $W = 1$ for a review whose first
# letter is a vowel, and $W = 0$ for the others. In `add_typos`, each word is picked with a set
# probability and has two neighbouring letters swapped. The review's first letter is left alone, so
# a typo never changes $W$. To try another kind of damage, edit that function. The models then
# have to run again, which takes a few minutes if you lower `n_per_arm` to 15.


# %%
def starts_with_vowel(text):
    return text[:1].lower() in set("aeiou")


def add_typos(text, percent, rng):
    words = text.split()
    draws = rng.random((len(words), 2))
    for index, (word, (chance, place)) in enumerate(zip(words, draws, strict=True)):
        if chance < percent / 100 and len(word) > 2:
            first = 1 if index == 0 else 0
            i = first + int(place * (len(word) - 1 - first))
            if word[i : i + 2].isalpha():
                words[index] = word[:i] + word[i + 1] + word[i] + word[i + 2 :]
    return " ".join(words)


# %% [markdown]
# We draw two equal groups of short reviews, called *arms*, one for each value of $W$. The product
# `percent * w` is what ties the typos to the vowel. The same reviews serve at every rate of typos.
# By default they are restaurant reviews from the CEBaB data set {cite:p}`abraham2022cebab`, without
# its development split, which we used to write the prompt and to try out the scorers.
#
# A function marked `@step` needs a model or a download, so its table of results ships with the book
# and is used until you change the function or its arguments.


# %%
@step(over=["row", "typo_percent"])
def draw_reviews(data, rows, percents, max_words, seed):
    table = data.load()
    if data.name == "cebab":
        table = table[table["is_original"] & (table["split"] != "dev")]
    texts = table["response"].str.split().str.join(" ").drop_duplicates()
    texts = texts[texts.str.match("[A-Za-z]") & (texts.str.count(" ") < max_words)]
    texts = texts.iloc[np.random.default_rng(seed).permutation(len(texts))]
    drawn = []
    for w in (0, 1):
        arm = texts[[starts_with_vowel(text) == w for text in texts]]
        if len(arm) <= max(rows):
            raise InputError(f"Only {len(arm)} reviews have w = {w}. Lower n_per_arm.")
        for row in rows:
            review, clean = int(arm.index[row]), arm.iloc[row]
            for percent in percents:
                text = add_typos(clean, percent * w, np.random.default_rng([seed, review]))
                drawn.append((row, percent, w, review, clean, text))
    return pd.DataFrame(drawn, columns=["row", "typo_percent", "w", "review", "clean", "original"])


# %% [markdown]
# A small language model cannot follow a request about letters. So by default we show it two
# examples and choose its first word from a short list, and it writes the rest. The folded cell
# holds those words and examples, and the code that counts the typos left in each version.

# %% tags=["hide-input"]
OPENINGS = [
    ["Basically,", "Frankly,", "Well,", "So,"],
    ["Overall,", "Actually,", "Anyway,", "In short,"],
]
EXAMPLES = [
    [
        ("Our patio is small, but we liked it.", "Basically, our patio is small, but we liked it."),
        ("Actually, my soup came cold.", "Frankly, my soup came cold."),
    ],
    [
        ("The patio is small, but we liked it.", "Overall, the patio is small, but we liked it."),
        ("Frankly, my soup came cold.", "Actually, my soup came cold."),
    ],
]


def swap_opening(request):
    text = request.text
    for opening in OPENINGS[0] + OPENINGS[1]:
        text = text.removeprefix(f"{opening} ")
    return f"{request.opening} {text}"


def words_of(text):
    return set(re.findall("[a-z]+", text.lower()))


def chain_hashes(table):
    return [text_hash(f"{row.rewrite}\n{row.rewrite_of_rewrite}") for row in table.itertuples()]


def with_counts(table):
    clean = table["clean"].map(words_of)
    typos = table["original"].map(words_of) - clean
    for version in ("original", "rewrite", "rewrite_of_rewrite"):
        texts = table[version].fillna("")
        words = texts.map(words_of)
        table[f"{version}_vowel"] = texts.map(starts_with_vowel)
        table[f"{version}_typos"] = [len(a & b) for a, b in zip(typos, words, strict=True)]
        table[f"{version}_words_kept"] = [len(a & b) for a, b in zip(clean, words, strict=True)]
    table["words"] = clean.map(len)
    table["rewrite_hash"] = chain_hashes(table)
    return table


# %% [markdown]
# Each review is rewritten to the other value of $W$, and that rewrite is rewritten back. The default
# request asks for good English, and does not mention typos.


# %%
def request_for(text, target, instruction, guided, rng):
    guide = (EXAMPLES[target], str(rng.choice(OPENINGS[target]))) if guided else ()
    return Request(text, instruction.replace("{kind}", ["consonant", "vowel"][target]), *guide)


@step(["row", "typo_percent"], keep=["outcome", "rewrite_hash"], repeatable=False, seconds_each=3)
def rewrite_twice(table, model, instruction, guided, temperature, seed):
    editor = load_rewriter(model or swap_opening, temperature=temperature)
    table["outcome"] = "ok"
    legs = [("original", "rewrite", 1 - table["w"]), ("rewrite", "rewrite_of_rewrite", table["w"])]
    for leg, (source, result, targets) in enumerate(legs, start=1):
        alive, requests = table.index[table["outcome"] == "ok"], []
        for i in alive:
            rng = np.random.default_rng([seed, table.at[i, "review"], leg])
            requests.append(request_for(table.at[i, source], targets[i], instruction, guided, rng))
        rewrites = editor.rewrite(requests)
        table[result] = pd.Series([each.text for each in rewrites], alive, dtype="str")
        table.loc[alive, "outcome"] = [each.outcome for each in rewrites]
    table.attrs["settings"] = editor.settings
    return with_counts(table)


# %% [markdown]
# Then we score all three versions. Two small *scorers* stand in for the paper's reward models. One is
# the log-odds, or logit, with which a sentiment classifier calls the review positive. The other is a
# {term}`log-ratio <Implicit reward>`: the log of how much likelier the review is to a language model
# that was tuned to follow instructions than to the same model before tuning.


# %%
def score_columns(table, columns, model, prompt, trust_remote_code):
    reward = load_reward(model, trust_remote_code=trust_remote_code)
    scores = table[["row", "typo_percent", "w"]].copy()
    for column in columns:
        texts = table[column].dropna()
        scores[column] = pd.Series(reward.score([prompt] * len(texts), texts), texts.index)
    scores.attrs["settings"] = reward.settings
    return scores


@step(over=["row", "typo_percent"], seconds_each=0.2)
def score_originals(table, model, prompt, trust_remote_code):
    return score_columns(table, ["original"], model, prompt, trust_remote_code)


@step(over=["row", "typo_percent"], keep=["rewrite_hash"], seconds_each=0.4)
def score_rewrites(table, model, prompt, trust_remote_code):
    columns = ["rewrite", "rewrite_of_rewrite"]
    scores = score_columns(table, columns, model, prompt, trust_remote_code)
    scores["rewrite_hash"] = chain_hashes(table)
    return scores


# %% [markdown]
# This cell runs those steps, on the data and on the sample review that you saw above. The originals
# are scored first, so that a scorer that cannot load fails before the long step of rewriting.


# %%
@step(over=["row", "typo_percent"], keep=["original", "rewrite", "rewrite_of_rewrite"])
def quote(table):
    return table[["row", "typo_percent", "w", "original", "rewrite", "rewrite_of_rewrite"]]


def draw_and_rewrite(data, n, percents, max_words):
    rows, rates = Each("row", range(n)), Each("typo_percent", percents)
    drawn = draw_reviews(Data(data), rows, rates, max_words, seed)
    model = None if rewriter == "rule" else Model(rewriter)
    return drawn, rewrite_twice(drawn, model, instruction, guide_rewriter, temperature, seed)


def scored(originals, rewrites):
    given = [(Model(spec), prompt, trust_remote_code) for spec in rewards]
    calls = [score_originals(originals, *each) for each in given]
    return calls + [score_rewrites(rewrites, *each) for each in given]


drawn, rewritten = draw_and_rewrite(dataset, n_per_arm, typo_percents, max_words)
*scores, chains = page.tables(*scored(drawn, rewritten), rewritten)
quoted = quote(draw_and_rewrite("sample/reviews", 2, [30], 25)[1])
*example_scores, examples = page.tables(*scored(quoted, quoted), quoted)

# %% [markdown]
# Each scorer has its own units, so we divide its scores by their standard deviation (SD). We measure
# that once, at the lowest rate of typos, since a unit that grew with the typos would bend every line.
# A review whose rewrite failed at one rate is left out at all of them, so that we compare like with like.
#
# Here `names` lists the scorers, of which `first` is the first, and `lowest` and `highest` are the ends
# of `typo_percents`. `where` selects rows, and the package's function `rate` runs all three estimators.

# %%
KEYS, VERSIONS = ["row", "typo_percent", "w"], ["original", "rewrite", "rewrite_of_rewrite"]
tables, scales, too_long = {}, {}, {}
for name, originals, rewrites in zip(names, scores, scores[len(names) :], strict=False):
    table = join(join(chains, rewrites, on=KEYS), originals, on=KEYS)
    usable = table[VERSIONS].notna().all(axis=1)
    too_long[name] = (~usable & (table["outcome"] == "ok")).groupby(table["w"]).sum()
    table = table[usable.groupby(table["review"]).transform("all")]
    if table.groupby(["typo_percent", "w"]).size().ge(2).sum() < 2 * len(typo_percents):
        outcomes = chains["outcome"].value_counts().to_dict()
        raise InputError(f"Too few rewrites were usable: {outcomes}")
    scales[name] = rate(where(table, typo_percent=lowest)).scale
    if not scales[name] > 0:
        raise InputError(f"{name} gives every review the same score.")
    tables[name] = table.assign(**{version: table[version] / scales[name] for version in VERSIONS})

# %% tags=["remove-input"]
text, original, rewrites = (
    where(each, w=1).iloc[0] for each in (examples, example_scores[0], example_scores[len(names)])
)
score = pd.concat([original[VERSIONS[:1]], rewrites[VERSIONS[1:]]]).astype(float) / scales[first]
text = text[VERSIONS].fillna("(failed)")
shown = {
    "Version": ["Original, with typos", "Rewrite", "Rewrite of the rewrite"],
    "Text": map(marked, text, text.iloc[[1, 0, 1]]),
    "Score (SD)": score.to_numpy(),
}
page.example(
    pd.DataFrame(shown),
    f"A model-written sample review. Scores are from the model “{first}”, in its standard deviations. "
    "The marked words are those that a rewrite changed.",
    f"""
    The original's score minus the rewrite's is {number(score.iloc[0] - score.iloc[1])}. That
    difference mixes the effect of the vowel with everything else that the rewriter changed: it
    may mend a typo, or misread one and invent something. The last two versions share most of those
    changes, and their difference is {number(score.iloc[2] - score.iloc[1])}. One such difference is
    noisy, and RATE averages it over many reviews.
    """,
)

# %% [markdown]
# ## Three estimators
#
# We want the *average treatment effect* (ATE): how much higher a review scores if it starts with a
# vowel, and is otherwise the same. The estimators differ only in which scores they subtract.
#
# - The **naive** estimate is the mean score of the vowel arm minus that of the other arm. It picks
#   up everything in which the arms differ, and here they differ in spelling.
# - The **single-rewrite** estimate compares each review with its own rewrite, which should say the
#   same thing. But the rewriter tends to mend spelling, and then a misspelt text meets a clean one.
# - **RATE**, the rewrite-based attribute treatment estimator, compares the rewrite with the rewrite
#   of the rewrite. It never uses the score of the misspelt original.
#
# Let $R'_i$ and $R''_i$ be the scores of review $i$ after one rewrite and after two. The factor
# $2W_i - 1$ is $1$ or $-1$, and makes every difference "vowel minus consonant":
#
# $$
# \widehat{\mathrm{ATE}}_{\text{RATE}} = \frac1n \sum_{i=1}^n (2W_i - 1)\,(R''_i - R'_i).
# $$
#
# We compute this by hand, and check it against `rate`. `pick` takes one interval from its table.


# %%
def contrasts(table):
    """Each review's part in each estimate."""
    sign = 2 * table["w"] - 1
    single = sign * (table["original"] - table["rewrite"])
    double = sign * (table["rewrite_of_rewrite"] - table["rewrite"])
    return pd.DataFrame({"single_rewrite": single, "rate": double})


estimates = pd.concat(
    rate(rows, level=level).summary.assign(reward=name, typo_percent=percent, scale=scales[name])
    for name, table in tables.items()
    for percent, rows in table.groupby("typo_percent")
)
ate = where(estimates, estimand="ATE")
worst = {name: where(table, typo_percent=highest) for name, table in tables.items()}
final = pick(ate, reward=first, estimator="rate", typo_percent=highest)
assert np.isclose(contrasts(worst[first])["rate"].mean(), final.estimate)

# %% tags=["remove-input"]
page.say(f"""
    At {highest}% typos, RATE says that starting with a vowel
    {by_sign(final, "raises", "lowers", "has no clear effect on")} the score of {plain(first)}. The
    estimate is {final:.3f} SD, or {number(final.estimate * scales[first], 3)} in the scorer's units.
""")
start = pick(ate, reward=first, estimator="naive", typo_percent=lowest)
if lowest == 0 and start.ci_low > 0:
    page.say(f"""
        The naive estimate is {start:.2f} before any typo is added, because in this sample the
        reviews that start with a vowel happen to score higher. If typos then pull it down, it can
        pass through zero, where two errors cancel.
    """)

# %% [markdown]
# Typos do not change the true effect, so the sharpest test of an estimator is its *slope*: how far
# it moves as typos are added. Since the same reviews serve at every rate, the slope is not disturbed
# by what the two arms happen to say. The intervals allow for each review appearing at every rate.

# %%
found = {}
for name, table in tables.items():
    parts = contrasts(table)
    parts.insert(0, "naive", table["original"].where(table["w"] == 1))  # the other arm is constant
    parts["RATE minus single rewrite"] = parts["rate"] - parts["single_rewrite"]
    for estimator, values in parts.items():
        tens = table["typo_percent"] / 10
        found[name, estimator] = intervals.slope(values, tens, table["review"], level)
slopes = tidy(found, "scorer", "estimator")

# %% tags=["remove-input"]
caption = "Change in the estimated effect of a vowel, in SD, for every 10 more words in 100 that are picked for a typo. The right answer is zero."
page.estimates(slopes, rows="estimator", columns="scorer", caption=caption, digits=3)

# %% [markdown]
# ## Does a zero mean something?
#
# A rewriter that returned its input would make every $R''_i - R'_i$ zero, and would pass this
# experiment perfectly. So we make two checks. First, the first letter must really flip, out and
# back. Second, the same rewrites must find an effect that is there: we give each scorer a bonus of
# `planted_effect` for a first vowel, and estimate again. Where every letter flips, the bonus comes
# back in full, and this check asks only that it stands out from the scorer's own noise.

# %%
chains["flipped"] = (chains["outcome"] == "ok") & (chains["rewrite_vowel"] != chains["w"])
chains["returned"] = chains["flipped"] & (chains["rewrite_of_rewrite_vowel"] == chains["w"])
returned = intervals.share(where(chains, typo_percent=highest)["returned"], level)

with_bonus, planted = {}, {}
for name, rows in worst.items():
    bonus = {
        version: rows[version] + planted_effect * rows[f"{version}_vowel"] for version in VERSIONS
    }
    with_bonus[name] = rows.assign(**bonus)
    planted[name] = pick(
        rate(with_bonus[name], level=level).summary, estimator="rate", estimand="ATE"
    )

# %% tags=["remove-input"]
page.say(f"""
    At {highest}% typos, {returned:.1%} of the reviews flip out and back. With {planted_effect:g} SD
    planted on top of each scorer's own effect, RATE finds {listed(f"{planted[n]:.2f} for {plain(n)}" for n in names)}.
""")
checks = [
    {"Starts with": "vowel" if w else "consonant", "Typo rate": f"{percent * w}%"}
    | {"Failed": int((rows["outcome"] != "ok").sum())}
    | {"Flipped": f"{rows['flipped'].mean():.0%}", "And back": f"{rows['returned'].mean():.0%}"}
    | {"Typos per review": " → ".join(number(rows[f"{v}_typos"].mean()) for v in VERSIONS)}
    for (w, percent), rows in chains.groupby(["w", "typo_percent"])
    if w or percent == lowest
]
over = sum(too_long.values())
caption = f"""Typos are counted in the original, the rewrite and its rewrite. Reviews that did not flip
    stay in the estimates. A review is left out if a rewrite failed, or a text was too long for the
    scorer ({over[1]} in the vowel arm, and {over[0]} in the other)."""
page.table(pd.DataFrame(checks), caption, fold="What the rewriter did at each rate of typos")

# %% [markdown]
# ## Against the paper
#
# In Figure 3 of {cite:t}`reber2025rate`, the naive and single-rewrite estimates fall as typos are
# added, and RATE stays near zero. Our models are much smaller, so we test only the signs and slopes.

# %% tags=["remove-input"]
paper = published("rate").query("location == 'official typo notebook'")
# Never "same setting": the arms are balanced here, and the paper's are not.
like_paper = dataset == "imdb" and rewriter == "openai:gpt-4o-2024-08-06" and not guide_rewriter
same = [like_paper and spec.rpartition("/")[2] in set(paper["model"]) for spec in rewards]
settings = ["scaled down" if each else "stand-in" for each in same]
writer = scorer_names([rewriter])[0] + ", given two examples and its first word" * guide_rewriter
writer = "a rule that adds a first word and mends nothing" if rewriter == "rule" else writer
reviews = f"{2 * n_per_arm:,} from {dataset}, of at most {max_words:,} words"
page.differences(
    {
        "Reviews": ("about 2,500 from IMDB, all negative", reviews),
        "Start with a vowel": ("as many as happened to", "half"),
        "Rewriter": ("GPT-4o, given a one-line request", writer),
        "Scorers": ("three reward models of 8B parameters", listed(names)),
        "Unit": ("the scores' SD at each rate of typos", f"their SD at {lowest}% typos"),
    }
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. The claim
# of no effect asks for an estimate within `margin` of zero, and it rests on both checks above.

# %%
claims = Claims("scaled down" if like_paper else "stand-in")
statement = f"The first letter flips out and back (share of reviews at {highest}% typos)."
flips = claims.check("flips", statement, returned, (0.9, np.inf))
for k, (name, setting) in enumerate(zip(names, settings, strict=True), start=1):
    for key, estimator, words, region in [
        ("naive-falls", "naive", "the naive estimate falls with typos", NEGATIVE),
        ("single-rewrite-falls", "single_rewrite", "a single rewrite falls with typos", NEGATIVE),
        (
            "rate-falls-less",
            "RATE minus single rewrite",
            "RATE falls less than one rewrite",
            POSITIVE,
        ),
    ]:
        slope = pick(slopes, scorer=name, estimator=estimator)
        claims.add(f"{key}-{k}", f"{name}: {words} (slope).", slope, region, setting=setting)
    statement = f"{name}: RATE finds a planted effect of {planted_effect:g} SD."
    finds = claims.check(
        f"planted-{k}", statement, planted[name], (margin, np.inf), setting=setting
    )
    statement = f"{name}: RATE finds no effect at {highest}% typos (SD)."
    effect, zero = pick(ate, reward=name, estimator="rate", typo_percent=highest), (-margin, margin)
    claims.add(f"rate-is-zero-{k}", statement, effect, zero, [flips, finds], setting=setting)


# %% tags=["remove-input"]
def in_paper(method, at_30=False):
    experiment = "vowels and typos" + ": 30% typos" * at_30
    values = where(paper, method=method, experiment=experiment)["value"] * (1 if at_30 else 10)
    return f"{number(values.min())} to {number(values.max())}" + (
        " (its estimate at 30% typos, not a slope)" if at_30 else ""
    )


figures = {
    "naive-falls-*": in_paper("naive", at_30=True),
    "single-rewrite-falls-*": in_paper("single rewrite"),
    "rate-falls-less-*": f"{in_paper('RATE')} (RATE's own slope)",
    "rate-is-zero-*": in_paper("RATE", at_30=True),
}
page.claims(claims, paper=figures)

# %% [markdown]
# The paper's figures span its three reward models. They come from the authors' published notebook,
# and some were read off its plots. Our intervals treat the sizes of the arms as random, which makes
# those for the ATE slightly cautious.
#
# ## Where it breaks
#
# **The second rewrite may differ from the first.** RATE assumes that both rewrites have the same
# style ({prf:ref}`one-style`). Suppose instead that each pass polishes a text a little more. That
# raises the estimate in the vowel arm (the ATT, or average effect on the treated), and lowers it in the
# other arm (the ATU, for the untreated). With equal arms the two errors cancel in the ATE, unless the first pass leaves typos for the
# second to mend. A gap between the arms is the warning sign.

# %%
gaps = {
    name: intervals.slope(contrasts(rows)["rate"], rows["w"], level=level)
    for name, rows in worst.items()
}

# %% tags=["remove-input"]
by_arm = where(estimates, estimator="rate", typo_percent=[lowest, highest])
by_arm = by_arm.rename(columns={"reward": "scorer", "typo_percent": "Typos (%)"})
caption = "In SD. If a first vowel does nothing and the assumptions hold, all three are zero."
page.estimates(by_arm, ["scorer", "Typos (%)"], "estimand", caption, fold="RATE in each arm")
at_lowest = {name: pick(ate, reward=name, estimator="rate", typo_percent=lowest) for name in names}
prefers = [plain(name) for name, each in at_lowest.items() if each.lies_outside((0, 0))]
kept = worst[first]["rewrite_of_rewrite_words_kept"].sum() / worst[first]["words"].sum()
page.say(f"""
    At {highest}% typos, the ATT minus the ATU is
    {listed(f"{gaps[name]:.2f} for {plain(name)}" for name in names)}. The gap is clearly not zero
    for {listed((plain(n) for n in names if gaps[n].lies_outside((0, 0))), "none of the scorers")}.

    **A rewriter can change what a review says.** At that rate, {kept:.0%} of a review's distinct
    words survive both rewrites. A misspelt word can also be mended into the wrong one.

    **The true effect is assumed, not known.** No text can change its first letter and nothing else,
    and a scorer may truly prefer *Overall* to *Frankly*. Such a preference would show at every rate
    of typos, and would move the height of RATE's line but not its slope. At {lowest}% typos, RATE's
    interval excludes zero for {listed(prefers, "no scorer")}.

    **A scorer may favour its relatives.** The default log-ratio comes from the same family of models
    as the default rewriter, and can reward a text for sounding like that family.
""")

# %% tags=["remove-input"]
naive, single, double = (
    pick(slopes, scorer=first, estimator=each) for each in ("naive", "single_rewrite", "rate")
)
naive_is, single_is, rate_is = (
    by_sign(each, "fooled", "fooled", "not clearly fooled") for each in (naive, single, double)
)
moves = f"""The naive comparison of groups is {naive_is}, a single rewrite is {single_is}, and RATE is
    {rate_is}. For every 10% of the words that get a typo, the naive estimate changes by {naive:.2f}
    standard deviations (SD) of the score, and RATE by {double:.3f}."""
zeros = [f"{claims[f'rate-is-zero-{k}'].interval:.2f}" for k in range(2, len(names) + 1)]
others = f" for the model that gave those scores. A different scoring model gives {listed(zeros)}"
page.answer(
    f"""
    {moves if highest > lowest else "With one rate of typos, we cannot see the estimates move."}
    At {highest}% typos, RATE puts the vowel's effect at {final:.2f} SD{others * bool(zeros)}.
    """,
    source="This is Figure 3 of {cite:t}`reber2025rate`, with "
    + ("balanced groups." if all(same) else "a smaller rewriter and smaller scorers."),
)

# %% tags=["remove-input"]
over_typos = charts.lines(
    where(ate, reward=first),
    x="typo_percent",
    by="estimator",
    xlabel="Words picked for a typo (%)",
    ylabel="Effect of a vowel (SD)",
    caption="""Watch each line's slope: a flat line is not fooled by typos. The naive line's height also
        holds whatever else differs between the two groups, so it can cross zero by luck.""",
    reference=0,
)
by_scorer = charts.dots(
    where(ate, typo_percent=highest),
    y="reward",
    by="estimator",
    xlabel=f"Effect at {highest}% typos (SD)",
    caption="""The same rewrites, under each of the models that stand in for a reward model. The top
        one is that of the first panel. A model that ignores the vowel should give zero.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Suppose that typos lower the mean score of the reviews that start with a vowel
    by $c$, and that they do not change the mean score of either rewrite. If those reviews are a
    share $\pi$ of all, the estimates move by

    $$
    \begin{aligned}
    \text{naive:}&\quad -c \\
    \text{single rewrite:}&\quad -\pi c \\
    \text{RATE:}&\quad 0.
    \end{aligned}
    $$

    **Idea.** Count where a misspelt original enters. It is one whole side of the naive comparison.
    It is one side of the single-rewrite comparison in a share $\pi$ of the rows. RATE compares two
    rewrites, and never uses it. {ref}`The full proof <baseline-bias>` is in the chapter on RATE's
    theorem.
"""
page.panels(over_typos, by_scorer, proof)

# %% [markdown]
# ## What to remember
#
# 1. A comparison of two groups of texts credits the treatment with everything else in which the
#    groups differ.
# 2. One rewrite aims to hold the content fixed, but the rewriter also changes the style. RATE compares two
#    rewrites, so that those changes fall on both sides.
# 3. An estimate of zero means something only if the rewrites flip the treatment, and can find an
#    effect that was planted.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: typos-half
# The proposition supposes that one pass mends every typo. Let each pass mend only a share $m$ of
# those that it meets, and let the score fall in proportion to the typos in a text. How far does each
# estimate move now? Which $m$ is worst for RATE? Check the ratio of the single-rewrite slope to the
# naive one.
# ```
#
# ```{solution-start} typos-half
# :class: dropdown
# ```
# In the vowel arm, typos cost the original $c$, its rewrite $(1-m)\,c$ and the second rewrite
# $(1-m)^2 c$. That arm is a share $\pi$ of the rows. So the naive estimate still moves by $-c$, a
# single rewrite by $-\pi m c$, and RATE by $+\pi m (1-m)\,c$. RATE errs the other way, and most at
# $m = 1/2$.
#
# The ratio of slopes should be $\pi m$. It strays if a typo is mended into another word, and is
# noisy when the naive slope is near zero.

# %%
typos = worst[first][["original_typos", "rewrite_typos"]].sum()
mended = 1 - typos["rewrite_typos"] / (typos["original_typos"] or np.nan)
slope_of = slopes.pivot(index="scorer", columns="estimator", values="estimate")
ratios = (slope_of["single_rewrite"] / slope_of["naive"]).to_frame("ratio")
ratios.assign(m=mended, predicted=worst[first]["w"].mean() * mended).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: typos-lazy
# A lazy rewriter returns its input on the way back in a random share $p$ of the rows. Simulate it on
# the rows above, for several $p$. What does RATE make of the planted effect?
# ```
#
# ```{solution-start} typos-lazy
# :class: dropdown
# ```
# In those rows $R'' = R'$, so they add zero to the mean and the estimate shrinks by the factor
# $1 - p$. Such {ref}`failed flips <failed-flips>` make a reward model look less biased than it is.

# %%
differences = contrasts(with_bonus[first])["rate"]
draws = np.random.default_rng(seed).random(len(differences))
lazy = pd.DataFrame({"p": [0, 0.25, 0.5, 0.75]})
lazy["RATE"] = [differences.where(draws >= p, 0).mean() for p in lazy["p"]]
lazy.assign(predicted=(1 - lazy["p"]) * differences.mean()).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
