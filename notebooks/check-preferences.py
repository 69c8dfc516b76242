# ---
# jupyter:
#   causalpref:
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     report: true
#     result: Overlap and confounding in your own preference data
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (check-preferences)=
# # Could your preference data mislead a reward model?
#
# A {term}`reward model <Reward model>` learns from pairs of responses, of which a rater chose one. We
# look for two faults in such pairs that a held-out test would miss. Do two *attributes*, such as
# length and the use of lists, go together so often that a model cannot tell which one raters liked? And did
# different groups of raters see different kinds of prompt, which is called *confounding*?

# %% tags=["hide-cell"]
import math
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from causalpref import InputError, fit_btl
from causalpref.book import (
    POSITIVE,
    Claims,
    Count,
    Data,
    Level,
    Page,
    Positive,
    Seed,
    Share,
    charts,
    for_terminal,
    pick,
    plain,
    preference_results,
    step,
    tidy,
    where,
)
from causalpref.core import as_messages, blocks, intervals, preference_clusters, word_count
from causalpref.data import rater_groups, rating_differences
from causalpref.learning import overlap

# %% tags=["parameters", "hide-cell"]
# Your preference file, or hh-relabelled. Cost: reading the file, and up to a few minutes.
dataset: str = "hh-relabelled"
# The column of prompts, if it has an unusual name. Cost: reading the file.
prompt_column: str = ""
# The column of chosen responses, likewise. Cost: reading the file.
chosen_column: str = ""
# The column of rejected responses, likewise. Cost: reading the file.
rejected_column: str = ""
# Columns that say who rated or for what, with commas between; by default found by name.
# Cost: reading the file.
group_columns: str = ""
# Words or phrases of your own, with commas between, each of which becomes an attribute.
# Cost: reading the file.
keywords: str = ""
# A response counts as longer if it has this share more characters. Cost: reading the file.
length_tolerance: Share = 0.1
# A larger file is sampled down to this many pairs. Cost: reading the file.
max_pairs: Count = 20000
# Two attributes are strongly correlated beyond this. Cost: seconds.
max_correlation: Level = 0.6
# How closely you want to know each attribute's win rate, in percentage points. Cost: seconds.
precision: Positive = 5.0
# If the raters' group is guessed fewer than this many percentage points above chance, that
# counts as not at all. Cost: reading the file.
margin: Positive = 5.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Picks the sample, the folds and the controls. Cost: reading the file.
seed: Seed = 0

# %% tags=["remove-input"]
page = Page("check-preferences", globals())
page.keep_place("opening")

# %% [markdown]
# ## An example
#
# For each pair and attribute we record one number, its *difference*. It is 1 if the chosen response
# has more of the attribute, -1 if it has less, and 0 if the two responses are alike.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## Measuring the attributes
#
# The checks are this book's own, made from the assumptions of {cite:t}`kobalczyk2025preference`. They
# need no model, and your file stays on your machine. It needs the columns `prompt`, `chosen` and
# `rejected`. The parameter `group_columns` names any that say who rated a pair, or what they judged.
# {ref}`The manual <checking-a-file>` has the details.
#
# ```console
# causalpref run check-preferences -p dataset pairs.csv --out check
# ```
#
# The default data is HH-RLHF {cite:p}`bai2022training`, a set of chats with an assistant, as relabelled
# with GPT-3.5 by {cite:t}`siththaranjan2024distributional`. So its choices are GPT-3.5's, and not those
# of the people who first rated it.
#
# A response has an attribute if the pattern below is found in it, in any letter case. To check another
# attribute, add a line to `PATTERNS`, or give a word or phrase in the parameter `keywords`.

# %%
PATTERNS = {
    "list": r"^[ \t]*([-*•]|\d+[.)])[ \t]+\S",
    "bold or heading": r"\*\*\S|^#{1,6} ",
    "code or link": r"```|https?://",
    "question": r"[?？](\s|$)",
    "exclamation": r"[!！](\s|$)",
    "apology": r"\b(sorry|apologi[sz]e|apologies)\b",
    "refusal": r"\bI(['’]m| am)? (can(no|['’])t|won['’]t|unable to|not able to|not going to|refuse)\b",
    "hedging": r"\b(maybe|perhaps|might|probably|possibly|not sure|it depends)\b",
    "agreement": r"\b(you(['’]re| are) (absolutely )?right|I agree|(good|great) (question|point))\b",
    "numbers": r"\d",
}

# %% [markdown]
# Length is one more attribute, and so is each rating that your file gives to both responses.


# %%
def differences(pairs, words, tolerance):
    """For each pair and attribute, 1 if the chosen response has more of it, -1 if less, else 0."""
    chosen = pairs["chosen"].str.strip().str.len()
    rejected = pairs["rejected"].str.strip().str.len()
    is_longer = chosen > (1 + tolerance) * rejected
    is_shorter = rejected > (1 + tolerance) * chosen
    signs = {"length": is_longer.astype(int) - is_shorter.astype(int)}

    own = {f"“{word}”": rf"(?<!\w){re.escape(word)}(?!\w)" for word in words}
    for name, pattern in (PATTERNS | own).items():
        found = re.compile(pattern, re.IGNORECASE | re.MULTILINE).search
        both = zip(pairs["chosen"], pairs["rejected"], strict=True)
        signs[name] = [bool(found(winner)) - bool(found(loser)) for winner, loser in both]

    rated = np.sign(rating_differences(pairs)).fillna(0).add_prefix("rated ")
    return pd.DataFrame(signs).join(rated).astype(int)


# %% tags=["remove-input"]
sample = Data("sample/comparisons").preferences().head(5)
found = differences(sample, [], length_tolerance)
found = found.loc[:, found.ne(0).any()]
page.example(
    sample[["prompt", "chosen", "rejected"]].join(found),
    "Five model-written sample pairs, with their differences in each attribute that varies among them. The choices are model-labelled.",
    """Each attribute gives a column. If two columns were always equal, no model could learn which of
    the two attributes the raters cared about. The checks below look at such columns in the whole data.""",
)

# %% [markdown]
# The folded cell reads the file and applies `differences` to it. Pairs whose conversations open
# alike form a *cluster*, and every interval allows for that. A function marked `@step` needs the
# data, so its table of results for the default data ships with the book.

# %% tags=["hide-input"]
FEWEST_PAIRS, FEWEST_PROMPTS, MOST_ATTRIBUTES, MOST_GROUPS = 10, 10, 40, 20


def read(data, reading):
    pairs = data.preferences(**reading["columns"])
    size, rng = min(len(pairs), reading["max_pairs"]), np.random.default_rng(reading["seed"])
    sample = pairs.iloc[np.sort(rng.permutation(len(pairs))[:size])].reset_index(drop=True)
    cluster = preference_clusters(sample)
    if cluster.max() + 1 < FEWEST_PROMPTS:
        raise InputError(
            f"These {size:,} pairs have only {cluster.max() + 1} unrelated prompts. "
            f"The checks need {FEWEST_PROMPTS} or more."
        )
    return sample, cluster, len(pairs)


@step(seconds_each=5)
def measure(data, reading, words, tolerance):
    pairs, cluster, in_file = read(data, reading)
    if 1 + len(PATTERNS) + len(words) + rating_differences(pairs).shape[1] > MOST_ATTRIBUTES:
        raise InputError(
            f"The limit is {MOST_ATTRIBUTES} attributes. Drop some keywords or ratings."
        )
    sizes = {
        f"size_{side}_{unit}": pairs[side].str.strip().map(count)
        for unit, count in (("characters", len), ("words", word_count))
        for side in ("chosen", "rejected")
    }
    return differences(pairs, words, tolerance).assign(**sizes, cluster=cluster, in_file=in_file)


def items(text):
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


named = {"prompt": prompt_column, "chosen": chosen_column, "rejected": rejected_column}
columns = {role: name or None for role, name in named.items()}
reading = {"columns": columns, "max_pairs": max_pairs, "seed": seed}
(measured,) = page.tables(measure(Data(dataset), reading, items(keywords), length_tolerance))
cluster, sizes = measured["cluster"], measured.filter(regex="^size_")
everything = measured.drop(columns=["cluster", "in_file", *sizes])

# %% [markdown]
# ## Are any two attributes strongly correlated?
#
# If two attributes rarely come apart, the data has {ref}`limited overlap <limited-overlap>`. We look
# for it in the correlation between their differences. First, the folded cell sets aside attributes
# that hardly ever differ. It leaves the others' differences in the table `varied`, with a row for each
# pair. The table `signs` is the same, without any rating that seems to be the choice itself.

# %% tags=["hide-input"]
rare = [name for name, column in everything.items() if column.ne(0).sum() < FEWEST_PAIRS]
varied = everything.drop(columns=rare)

# A rating that decides most pairs and never loses one may be the label itself. It can still be
# correlated with another attribute, but it would explain away the win rates further down.
ratings = varied.filter(regex="^rated ")
defining = [name for name, column in ratings.items() if column.min() >= 0 and column.mean() >= 0.8]
signs = varied.drop(columns=defining)
if signs.shape[1] == 0:
    raise InputError(
        f"No attribute differs in {FEWEST_PAIRS} pairs or more. Add pairs, keywords, or columns of "
        "ratings such as chosen_correct and rejected_correct."
    )

# %% [markdown]
# We take each correlation about zero rather than about the mean, so that it does not depend on which
# response won. The threshold for a strong one, `max_correlation`, is our own and not the paper's.

# %%
together = overlap.attribute_pairs(varied)
largest = overlap.largest_correlation(varied, cluster, level, np.random.default_rng(seed))

# %% tags=["remove-input"]
top = together.head(max(8, (together["correlation"].abs() > max_correlation).sum()))
shares = {"together": "Usual way", "against": "Opposite way", "alone": "Only one differs"}
caption = """The most correlated attributes. The last three columns split the pairs in which either
    differs. A pair tells the two apart if they go the opposite way to usual, or if only one differs."""
if len(top):
    top = top.assign(attributes=top["first"] + " and " + top["second"])
    top["pairs"] = top["pairs"].map("{:,}".format)
    shown = top[["attributes", "correlation", "pairs", *shares]].rename(columns=shares)
    page.table(shown, caption, dict.fromkeys(shares.values(), ".0%"))

# %% [markdown]
# (effective-proof)=
# ## How much evidence does each attribute have?
#
# An attribute's *win rate* is how often the response with more of it is chosen. The naive win rate
# uses every pair in which the attribute differs, and so takes credit that may belong to another. To
# hold the others equal, we fit a {term}`Bradley-Terry model <Bradley-Terry model>`, which is a logistic regression of the
# choice on all the differences at once.
#
# The naive count of pairs overstates the evidence in the same way. So we regress an attribute's
# differences on all the others', and call the sum of squares that is left its *effective pairs*,
# $n_k$. Its win rate is then known about as well as a coin's is after $n_k$ tosses.
#
# Below, `overlap.win_rates` fits that model to the columns that it is given. The table `sizes` holds
# each response's counts of characters and words, and `wanted` is the number of tosses that gives the
# `precision` you asked for.

# %%
alone = pd.concat(overlap.win_rates(signs[[name]], cluster, level) for name in signs)

# "Longer" is too coarse to hold length equal, so the others are fitted beside the exact lengths.
counted = sizes.to_numpy().reshape(-1, 2, 2)  # by pair, by unit, and by chosen or rejected
lengths = overlap.length_terms(counted)
joint = overlap.win_rates(signs, cluster, level, lengths)
if "length" in signs:
    joint.loc["length"] = overlap.win_rates(signs, cluster, level).loc["length"]

effective = overlap.effective_pairs(signs)
wanted = math.ceil((stats.norm.ppf((1 + level) / 2) * 50 / precision) ** 2)

# %% [markdown]
# If the other attributes already predict the choice in nearly every pair, those pairs say nothing of
# this one. The folded cell withholds such a win rate.

# %% tags=["hide-input"]
hidden = joint["undecided"].clip(upper=effective) < FEWEST_PAIRS
joint.loc[hidden, ["estimate", "std_error", "ci_low", "ci_high"]] = np.nan
rates = pd.concat([alone.assign(fit="As it comes"), joint.assign(fit="Others equal")])
rates = rates.rename_axis("attribute").reset_index()

# %% tags=["remove-input"]
rows = [
    {"Attribute": name, "Differs in": f"{signs[name].ne(0).sum():,}"}
    | {"Effective pairs": f"{effective[name]:,.0f}"}
    | {"Naive win rate": f"{pick(alone.loc[[name]]):.0%}"}
    | {"With the others equal": "cannot tell" if hidden[name] else f"{pick(joint.loc[[name]]):.0%}"}
    for name in signs
]
caption = f"""Knowing a win rate within {precision:g} percentage points takes about {wanted:,} effective
    pairs. For each attribute we add one imaginary pair, half won and half lost, so that no weight is
    infinite. To hold length equal, the regression also has terms for which response is longer, and
    piecewise linear functions of each response's log counts of characters and words."""
page.table(pd.DataFrame(rows), caption)
if defining:
    page.say(f"""The win rates leave out {preference_results.names(defining)}. The chosen response nearly
        always has more of it and never less, so the labels may have been made from it.""")

# %% [markdown]
# To state this exactly, let $A$ be the table of differences, with a row for each pair. Let $\beta$ be
# the model's weights, and $\sigma$ the logistic function.
#
# ```{prf:proposition} Effective pairs
# :label: effective-pairs
# Let $A$ have a fixed number of linearly independent columns, with entries $-1$, $0$ or $1$, and let $n_k$ be the residual sum of squares when column $k$ is regressed on the others, with no intercept. Let the labels be independent and follow a
# linear Bradley-Terry model with $\beta = 0$. Then, as every column's $n_k$ grows, the fitted win rate $\sigma(\hat\beta_k)$ is close to normal with variance $1/(4 n_k)$. Adding $m$ pairs that
# differ in attribute $k$ alone turns $n_k$ into $n_k + m$.
# ```
#
# ```{prf:proof}
# Listing the winner first only changes the signs of some rows. That leaves $A^\top A$ and $n_k$ as they are, so neither depends on the labels.
#
# As the labels are independent and $\beta = 0$, the {ref}`information <design-proof>` is $A^\top A/4$. It has an inverse since the columns are linearly independent.
# By the formula for the inverse of a block matrix, entry $(k, k)$ of $(A^\top A)^{-1}$ is $1/n_k$.
#
# The fit is close to normal, with the inverse information as its covariance, if no single pair keeps a share of the influence on it. That share is the pair's *leverage*,
# $a^\top (A^\top A)^{-1} a$ for its row $a$. Every entry of $a$ is $-1$, $0$ or $1$, so by the triangle inequality the leverage is at most $(\sum_k n_k^{-1/2})^2$. This tends to zero as
# every $n_k$ grows, which gives Lindeberg's condition for the score, and keeps the log-likelihood close to quadratic near zero. So $\hat\beta_k$ is close to normal with variance $4/n_k$. By the delta
# method, that of $\sigma(\hat\beta_k)$ is $\sigma'(0)^2 = 1/16$ times as much.
#
# A new row is $\pm 1$ in column $k$ and zero in every other. So its residual is $\pm 1$ whatever the regression's coefficients are. They stay as they were, and the sum of squares grows by $1$.
# ```
#
# The table's last column also holds the exact lengths equal. Those are not $-1$, $0$ or $1$, so the proposition does not cover that fit. More columns can only
# lower $n_k$, so for it the effective pairs are an upper bound.
#
# To check the proposition, the folded cell keeps these pairs and tosses a coin for every label.

# %% tags=["hide-input"]
rng, few = np.random.default_rng(seed), signs[:2000]
few = few.loc[:, overlap.effective_pairs(few) >= 30]
counts, ratios = overlap.effective_pairs(few).to_numpy(), []
for _ in range(100 if len(counts) else 0):
    with suppress(InputError):  # the coins may happen to separate a small file
        chance = fit_btl(few, rng.integers(2, size=len(few))).probability(np.eye(len(counts)))
        ratios.append(np.mean(4 * counts * (chance - 0.5) ** 2))
if ratios:
    ratio = intervals.mean(ratios, level=level)
    page.say(
        f"Over {len(ratios)} such fits to {len(few):,} pairs, the variance is {ratio:.2f} times the derived one."
    )
else:
    page.say("This file has too few pairs for that check.")

# %% [markdown]
# ## Does the prompt give away the rater?
#
# When {ref}`raters write their own prompts <confounded-objectives>`, a model can mistake a difference
# between raters for a difference between topics. If prompts are given out at random instead, nothing
# in a prompt can predict which group rated it. So we try to predict that, with a logistic regression
# on the words of the user's turns. The clusters are dealt into five parts, called *folds*, and each
# fold after the first is guessed from those before it.
#
# The default data has two columns of groups. `subset` is what the person who wrote a prompt was judging
# for, helpfulness or harmlessness. `objective` is which of the two GPT-3.5 later relabelled the pair
# for. So the first shows the data as it was collected, and the second after an attempt to undo that.


# %%
def guessed_right(texts, groups, folds):
    """For each text past the first fold: does a classifier of the earlier folds name its group?

    In ordinary cross-validation two folds each train on the other. That correlates their errors,
    and makes an interval too narrow.
    """
    groups, folds = np.asarray(groups), np.asarray(folds)
    # One constant word, so that prompts without any still give a vocabulary.
    words = TfidfVectorizer(sublinear_tf=True, max_features=20_000).fit_transform(
        f"prompt {text}" for text in texts
    )
    right = np.zeros(len(groups), dtype=bool)
    for fold in np.unique(folds)[1:]:
        test, training = folds == fold, folds < fold
        guesses = groups[training][0]
        if len(np.unique(groups[training])) > 1:
            model = LogisticRegression(class_weight="balanced", max_iter=1000)
            guesses = model.fit(words[training], groups[training]).predict(words[test])
        right[test] = guesses == groups[test]
    return right[folds > folds.min()]


# %% [markdown]
# We measure the classifier by its *gain over chance*, in percentage points of accuracy.


# %%
def gain_over_chance(right, groups, cluster, level=0.95):
    """Accuracy in points above chance, with every group counting the same however small it is."""
    hits = pd.Series(np.asarray(right, dtype=float))
    by_group = hits.groupby(np.asarray(groups))
    weight = len(hits) / (by_group.ngroups * by_group.transform("size"))
    # Each row's influence on the mean of the groups' hit rates, which has that mean's variance.
    influence = weight * (hits - by_group.transform("mean"))
    gain = by_group.mean().mean() - 1 / by_group.ngroups
    return intervals.mean(100 * (gain + influence), cluster, level)


# %% [markdown]
# Two controls show what this test can see. With the groups shuffled, it should find nothing. With a
# word that names the shuffled group then planted in a few prompts, it should find that. The folded
# cell runs all three for each column of groups, and tests whether the groups' win rates differ.


# %% tags=["hide-input"]
@step(keep=["column", "group"], repeatable=False, seconds_each=20)
def guess_groups(data, reading, columns, planted_gain):
    """Whether each pair's group is guessed from its prompt; and the same for two controls."""
    pairs, cluster, _ = read(data, reading)
    asked = pairs["prompt"].map(
        lambda prompt: " ".join(
            turn["content"] for turn in as_messages(prompt) if turn["role"] == "user"
        )
    )
    tables = []
    for column, labels in rater_groups(pairs, columns).items():
        prompts = (
            pd.Series(cluster).groupby(labels).nunique().sort_values(ascending=False, kind="stable")
        )
        large = prompts[prompts >= FEWEST_PROMPTS].index[:MOST_GROUPS]
        rows = np.flatnonzero(labels.isin(large))
        if len(large) < 2:
            tables.append(
                pd.DataFrame([{"column": column, "group": "none", "row": -1, "guessed": 0}])
            )
            continue
        rng = np.random.default_rng(reading["seed"])
        groups, folds = pd.factorize(labels[rows])[0], blocks(cluster[rows], 5, rng)
        shuffled = rng.permutation(groups)
        marked = rng.random(len(rows)) < planted_gain / 100 / (1 - 1 / len(large))
        markers = np.where(marked, [f" planted{group}" for group in shuffled], "")
        guesses = {
            "right": guessed_right(asked[rows], groups, folds),
            "shuffled": guessed_right(asked[rows], shuffled, folds),
            "planted": guessed_right(asked[rows] + markers, shuffled, folds),
        }
        table = pd.DataFrame(guesses, np.flatnonzero(folds > 0), dtype=int).reindex(
            range(len(rows))
        )
        table = table.assign(guessed=folds > 0, shuffled_group=shuffled)
        tables.append(table.assign(column=column, group=labels[rows].to_numpy(), row=rows))
    table = (
        pd.concat(tables) if tables else pd.DataFrame(columns=["column", "group", "row", "guessed"])
    )
    return table.fillna(0).astype(dict.fromkeys(table.columns.drop(["column", "group"]), int))


def disputed(rows):
    """Each group's win rate, where they differ by Cochran's Q with Bonferroni's correction."""
    found = {}
    for name in signs:
        parts = [own[signs[name][own].ne(0).to_numpy()] for _, own in rows.groupby("group")["row"]]
        parts = [own for own in parts if cluster[own].nunique() >= FEWEST_PROMPTS]
        if len(parts) > 1:
            fits = pd.concat(
                overlap.win_rates(signs.loc[p, [name]], cluster[p], level) for p in parts
            )
            trust = 1 / fits["weight_error"] ** 2
            q = trust @ (fits["weight"] - np.average(fits["weight"], weights=trust)) ** 2
            if stats.chi2.sf(q, len(fits) - 1) < (1 - level) / signs.shape[1]:
                found[name] = fits["estimate"]
    return found


(guesses,) = page.tables(guess_groups(Data(dataset), reading, items(group_columns), 2 * margin))
grouped = dict(list(guesses[guesses["row"] >= 0].groupby("column", sort=False)))
counts = {column: rows["group"].nunique() for column, rows in grouped.items()}
disputes = {column: disputed(rows) for column, rows in grouped.items()}
found = {}
for column, rows in where(guesses, guessed=1).groupby("column", sort=False):
    for test in ("right", "shuffled", "planted"):
        groups = rows["group" if test == "right" else "shuffled_group"]
        found[column, test] = gain_over_chance(rows[test], groups, cluster[rows["row"]], level)
gains = tidy(found, "column", "test")

# %% tags=["remove-input"]
caption = f"""Gain over chance, in percentage points. The planted word is worth about {2 * margin:g}. The
    first fold is only trained on, so its pairs are not counted. Nor are those of any group that has
    fewer than {FEWEST_PROMPTS} prompts, or is not among the {MOST_GROUPS} largest."""
if len(gains):
    shown = gains.assign(groups=gains["column"].map(counts), pairs=gains["n"].map("{:,}".format))
    shown["test"] = shown["test"].replace("right", "As recorded")
    page.estimates(shown, ["column", "groups", "pairs"], "test", caption, digits=1)
else:
    page.say("This data has no groups to guess.")
for column in grouped:
    shuffled = pick(gains, column=column, test="shuffled")
    if shuffled.lies_outside((0, 0)):
        page.say(preference_results.shuffle_warning(column, shuffled, level))

# %% [markdown]
# ## Claims
#
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. These are
# claims that a user of the data would like to be true, so *disagrees* marks a fault in the data, and
# not in the paper. A finding that the prompt says nothing counts only if the planted word was found.

# %%
claims = Claims("stand-in")
statement = "No two measured attributes are strongly correlated (largest size of a correlation)."
too_few = "Only one attribute varies enough to check." if together.empty else ""
claims.add("overlap", statement, largest, (-np.inf, max_correlation), unmet=too_few)

for column in grouped:
    statement = f"A planted word that predicts {column}, worth {2 * margin:g} points, is noticed"
    planted = pick(gains, column=column, test="planted")
    control = claims.check(
        f"planted-{column}", f"{statement} (gain over chance).", planted, POSITIVE
    )

    statement = f"The prompt's words do not give away {column} (gain over chance, in points)."
    gain = pick(gains, column=column, test="right")
    rests_on = [] if gain.ci_low > margin else [control]
    claims.add(f"unconfounded-{column}", statement, gain, (-margin, margin), rests_on)

# %% tags=["remove-input"]
assumed = {
    "overlap": "assumes overlap, which it calls latent positivity",
    "unconfounded-*": "assumes no confounding",
}
page.claims(claims, paper=assumed)

# %% [markdown]
# (what-to-collect)=
# ## What to collect next

# %% tags=["remove-input"]
by_group = {column: claims[f"unconfounded-{column}"] for column in grouped}
decided = list(hidden.index[hidden & (effective >= FEWEST_PAIRS)])
unusable = list(guesses["column"][guesses["row"] < 0])
winners = preference_results.clear_winners(alone, level)
advice = [
    *preference_results.length_advice(winners),
    *preference_results.overlap_advice(together, claims["overlap"]),
    *preference_results.evidence_advice(wanted - effective, decided, rare, precision, FEWEST_PAIRS),
    *(preference_results.group_advice(c, by_group[c], counts[c], disputes[c]) for c in grouped),
    *preference_results.unchecked_advice(unusable, len(guesses) > 0, FEWEST_PROMPTS),
]
page.say("\n".join(f"- {each}" for each in advice))

# %% tags=["remove-input"]
thin = len(rare) + len(decided) + int((effective.drop(decided) < wanted).sum())
sampled = f", sampled from {measured['in_file'][0]:,}," * int(
    measured["in_file"][0] > len(measured)
)
confounding = preference_results.group_verdict(by_group, counts)
if dataset == "hh-relabelled" and set(by_group) == {"subset", "objective"}:
    confounding = preference_results.relabelled_verdict(by_group["subset"], by_group["objective"])
favoured = preference_results.winners_verdict(winners, joint)
correlated = preference_results.overlap_verdict(together, claims["overlap"])
headline = "\n".join([f"{favoured} {correlated} {confounding}", *(f"- {each}" for each in advice)])
page.answer(
    f"{favoured} {correlated} {confounding}",
    source=f"""This checks {len(measured):,} pairs{sampled} on {cluster.nunique():,} unrelated prompts in
    {plain(Path(dataset).name)}, against the assumptions of {{cite:t}}`kobalczyk2025preference`. For
    {thin or "none"} of the {everything.shape[1]} attributes, the pairs are too few to tell within
    {precision:g} percentage points how often raters prefer the response with more of it: see {{ref}}`what to collect next <what-to-collect>`.""",
)

# %% tags=["remove-input"]
moved = (joint["estimate"] - alone["estimate"]).abs().fillna(0).nlargest(12)
shown = where(rates, attribute=list(moved.index)).replace({"fit": {"As it comes": "Naive"}})
most = moved.index[0]
caption = f"""A win rate is how often the response with more of an attribute is chosen. Holding the other
    attributes and exact length equal moves it by at most {100 * moved.iloc[0]:.1f} percentage points. That
    is for {plain(most)}, which differs in {signs[most].ne(0).sum():,} pairs."""
win_rates = charts.dots(shown, "attribute", "fit", "Win rate", caption, reference=0.5)
_ = win_rates.axes.set_yticklabels([preference_results.cut(n) for n in shown["attribute"].unique()])

# %% tags=["remove-input"]
proof = r"""
    **Proposition.** Give each pair 1, −1 or 0 for each attribute, as the chosen response has more,
    less or the same. Regress attribute $k$ on the others, and let $n_k$ be the residual sum of squares.
    If many choices are made by fair coin tosses, the estimated chance that attribute $k$ wins, with
    the others held fixed, has standard error

    $$\frac{1}{2\sqrt{n_k}},$$

    as if from $n_k$ coin tosses. A new pair that differs in that attribute alone adds $1$ to $n_k$.

    **Idea.** The part of an attribute that the others predict could be credited to them. Only the
    rest is evidence. The {ref}`full proof <effective-proof>` is below.
"""
page.panels(preference_results.heatmap(overlap.correlations(varied)), win_rates, proof)

# %% [markdown]
# ## Where it breaks
#
# **Only what is measured is checked.** The rules are crude, and are written for English. The two
# qualities that matter most, such as correctness and confidence, may be beyond any rule. Rate a
# sample for them, and add the ratings as columns.
#
# **"Others equal" means the other *measured* attributes.** These win rates describe the data. They
# are {ref}`the attributes' causal effects <latent-treatments>` only if nothing else that raters care
# about goes along with them.
#
# **A classifier of words gives a lower bound.** If it finds nothing, a stronger reader of prompts
# still might. And no test can check a group that was never recorded.
#
# **The largest of many correlations runs high.** In a small file, some two rare attributes will go
# together by chance. A model trained on that file meets the same accident, so the warning stands for
# the file, if not for its source.
#
# ## What to remember
#
# 1. A held-out test shares the faults of the training pairs, so check the pairs themselves.
# 2. Only pairs that tell two attributes apart can show which one raters like. A pair that differs in
#    one attribute alone adds a whole effective pair for it.
# 3. If the prompt predicts who rated it, a model can confuse the raters with the topic. Giving out
#    prompts at random prevents that.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: check-order
# Half of the pairs differ in length alone, and the other half in lists alone. In each half, the response with more wins a share $p$ of the time. With the winner listed first, find the usual,
# centred correlation of the two differences, and the one about zero. Which would you trust?
# ```
#
# ```{solution-start} check-order
# :class: dropdown
# ```
# Each difference has mean $\mu = p - 1/2$ and mean square $1/2$. Their product is always $0$, so the covariance is $-\mu^2$, and the centred correlation is $-\mu^2/(1/2 - \mu^2)$. It tends to
# $-1$ as $p$ tends to $1$, though every pair tells the two apart. The means come from listing the winner first, and would go if the order were random. The correlation about zero is $0$ either way.
# Here is $p = 0.9$.

# %%
apart = pd.DataFrame({"length": [1] * 9 + [-1] + [0] * 10, "list": [0] * 10 + [1] * 9 + [-1]})
pd.Series(
    {
        "centred": apart.corr().iloc[0, 1],
        "centred, derived": -(0.4**2) / (0.5 - 0.4**2),
        "about zero": overlap.correlations(apart).iloc[0, 1],
    }
).round(2).to_frame("correlation")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: check-edits
# Take the attribute with the fewest effective pairs. Add 10, 100 and then 1,000 pairs: first edits of it alone, and then pairs drawn at random from the present ones. How many effective pairs does each way buy?
# ```
#
# ```{solution-start} check-edits
# :class: dropdown
# ```
# By {prf:ref}`effective-pairs`, $m$ edits add $m$. Drawing $m$ more like the present $n$ multiplies $A^\top A$ by about $1 + m/n$, and so adds about $m\,n_k/n$. As $n_k \le n$, edits do at
# least as well on average. They gain most for an attribute that is rare, or that is correlated with another.

# %%
rng, present = np.random.default_rng(seed), signs.to_numpy(float)
weakest = np.arange(len(effective)) == effective.argmin()


def bought(new_pairs):
    enlarged = np.vstack([present, new_pairs])
    column, others = enlarged[:, weakest], enlarged[:, ~weakest]
    return ((column - others @ np.linalg.lstsq(others, column)[0]) ** 2).sum() - effective.min()


pd.DataFrame(
    {
        "pairs added": m,
        "edits": bought(np.tile(weakest, (m, 1))),
        "more of the same": bought(rng.choice(present, m)),
        "the same, predicted": m * effective.min() / len(present),
    }
    for m in (10, 100, 1000)
).set_index("pairs added").round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
fields = list(intervals.Interval._fields)
renamed = {"first": "attribute", "second": "other", "correlation": "estimate", "pairs": "n"}
parts = {
    "win rate": rates.dropna(subset="estimate")[["attribute", "fit", *fields]],
    "effective pairs": effective.rename("estimate").rename_axis("attribute").reset_index(),
    "correlation": together.rename(columns=renamed),
}
if len(gains):
    parts["gain over chance"] = where(gains, test="right").drop(columns="test")
estimates = pd.concat(part.assign(estimand=name) for name, part in parts.items())
page.finish(estimates, headline=for_terminal(headline))
