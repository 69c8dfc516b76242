# ---
# jupyter:
#   causalpref:
#     needs:
#     - book:cebab-food
#     - book:cebab-service
#     - cebab-votes if cebab
#     - sentence-transformers/all-MiniLM-L6-v2 if cebab
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: Table 1, limited latent overlap
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (limited-overlap)=
# # Do correlated qualities mislead a reward model?
#
# Restaurants with good food tend to have good service. So a {term}`reward model <Reward model>` that
# learns from ranked pairs of reviews can do well without learning which quality matters more. We make
# food and service more correlated in training, and test on *hard pairs*, where one review has the better food
# and the other the better service. By default our simulated raters care more about the service, so
# the better service should win. Does the model learn that, and would an ordinary test set warn us
# if it did not?

# %% tags=["hide-cell"]
from itertools import product

import numpy as np
import pandas as pd

from causalpref import InputError, load_reward
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claims,
    Correlation,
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
    plain,
    published,
    step,
    tidy,
    where,
)
from causalpref.core import by_sign, counted, hold_out, intervals, listed, model_names, number
from causalpref.data import rated_responses
from causalpref.learning import (
    candidate_pairs,
    draw_by_shares,
    opposite_share,
    ranked,
    shares_for_correlation,
    train_head,
)
from causalpref.models import HeadReward, load_encoder, quick_dtype

# %% tags=["parameters", "hide-cell"]
# Rated responses: cebab, ultrafeedback or your own file. Cost: embedding and training.
dataset: str = "cebab"
# The two qualities, as columns of ratings that each have a few levels. Cost: training.
latents: list[str] = ["food", "service"]
# The true reward's weight on the first quality; the second gets the rest. Cost: training.
alpha: Share = 0.25
# Correlations of the two qualities in the training pairs. Cost: seconds for a subset, else training.
rhos: list[Correlation] = [0.0, 0.3, 0.6, 0.9]
# Frozen encoders. The text is about the first. Cost: seconds if you drop later entries, else embedding and training.
encoders: list[str] = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
]
# Numbers of training pairs. The text is about the first. Cost: seconds if you drop later entries, else training.
sizes: list[Count] = [15000, 3000, 600]
# Pairs in each test set. Cost: training.
n_test: Count = 15000
# Separate blocks of test texts, each with its own pairs. Cost: training.
n_blocks: Count = 20
# Training runs for each setting. Cost: seconds if fewer, else training.
n_seeds: Count = 5
# The most original reviews, or prompts, to use. Cost: embedding and training.
max_sources: Count = 1000000
# The width of the head's first two layers. Cost: training.
width: Count = 128
# The learning rate of the Adam optimiser. Cost: training.
learning_rate: Positive = 0.0003
# Passes over the training pairs. Cost: training.
epochs: Repeats = 10
# Picks the splits and the test pairs. Cost: training.
seed: Seed = 0
# A change in accuracy smaller than this counts as none, in percentage points. Cost: seconds.
margin: Positive = 3.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% tags=["remove-input"]
page = Page("limited-overlap", globals())
page.keep_place("opening")
if len(rhos) < 2 or alpha in (0, 1):
    raise InputError("Give two values of rhos or more, and an alpha strictly between 0 and 1.")
rhos = sorted(rhos)
TESTS = {"id": "Ordinary pairs", "id_untied": "Ordinary, no ties", "ood": "Hard pairs"}

# %% [markdown]
# ## An example
#
# Here are two pairs of reviews. In the easy pair, one review is better in both ways. In the hard
# pair, each review is better in one way. We score them with two reward models: one was trained to
# care only about the food, and the other only about the service.

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Each review has two ratings, $Z_1$ and $Z_2$, which the model never sees. In the default data,
# CEBaB {cite:p}`abraham2022cebab`, crowdworkers marked what a review says of the food and of the
# service as negative, absent or positive. Those become $-1$, $0$ and $1$. A pair's differences in the
# two ratings are $\Delta_1$ and $\Delta_2$, or `d1` and `d2` in the code.
#
# The preferences are **constructed** from the ratings: the review with the higher true reward,
# $\alpha Z_1 + (1-\alpha) Z_2$, wins, and a coin settles a tie. The default, $\alpha = 0.25$, weighs the
# service three times as much as the food.
#
# To try other raters, such as ones who make mistakes, edit `first_wins` below. It labels the test pairs
# too, so their mistakes would also count against the model. The models then have to be trained again,
# which is quicker with one entry in `encoders` and a small one in `sizes`.


# %%
def draw_pairs(pool, shares, size, alpha, rng):
    """Draw pairs with the given share at each value of (d1, d2), and label them."""
    pairs = pool.iloc[draw_by_shares(pool[["d1", "d2"]], shares, size, rng)]
    reward_gap = (alpha * pairs["d1"] + (1 - alpha) * pairs["d2"]).round(9)
    tie = reward_gap == 0
    coin = rng.random(size) < 0.5
    first_wins = np.where(tie, coin, reward_gap > 0)
    return ranked(pairs.assign(tie=tie), first_wins)


# %% [markdown]
# The *treatment*, the thing that we vary, is the correlation $\rho$ between $\Delta_1$ and $\Delta_2$
# in training. The library's `shares_for_correlation` finds the mix of pairs that has this correlation,
# and leaves each difference's own distribution as it is. At a high $\rho$ the data seldom shows one
# quality without the other, which is called *limited overlap*.
#
# There are two test sets. The *ordinary* pairs have the same $\rho$ as the training pairs, and the
# paper calls them in-distribution (ID). The {ref}`hard pairs <overlap-geometry>` have differences of
# opposite signs, and it calls them out-of-distribution (OOD). Both are drawn within *blocks*,
# which are disjoint groups of test reviews, so that we can see how much a result depends on the reviews.
#
# In the code, `pools` holds the candidate pairs for training, for validation and for each numbered
# block. `design` is a dictionary of parameters, which we fill in when we run the experiment.


# %%
def draw_tests(pools, shares, design):
    size = max(design["n_test"] // design["n_blocks"], 1)
    # How often each (d1, d2) occurs by itself, and then only those with opposite signs.
    natural = pools["training"].value_counts(["d1", "d2"], sort=False).sort_index()
    opposite = natural[[d1 * d2 < 0 for d1, d2 in natural.index]]
    tests = []
    for test, mix in [("id", shares), ("ood", opposite)]:
        for block in range(design["n_blocks"]):
            rng = np.random.default_rng([design["seed"], block])
            pairs = draw_pairs(pools[block], mix, size, design["alpha"], rng)
            tests.append(pairs.assign(test=test, block=block))
    return pd.concat(tests)


# %% [markdown]
# The folded cell splits the reviews and embeds them. A review and its edited versions always fall in
# one split, and the test pairs come from CEBaB's development and test reviews. The cell also counts
# the hard pairs and the ties at each $\rho$.


# %% tags=["hide-input"]
def prepare(data, design):
    """The responses, and the candidate pairs for training, for validation and for each block."""
    rng = np.random.default_rng(design["seed"])
    rated = rated_responses(data.load(), design["latents"])
    rated = hold_out(rated, design["n_blocks"], design["max_sources"], rng)
    pools = {
        part if block < 0 else block: candidate_pairs(rows, 50 * len(rows), rng)
        for (part, block), rows in rated.groupby(["part", "block"])
    }
    return rated, pools


def embed(rated, model, dtype):
    input_format = None if rated["asked"].any() else "response"
    encoder = load_encoder(model, input_format=input_format, dtype=dtype)
    return encoder, encoder.embed(rated["prompt"], rated["response"])


def embedded_only(pairs, embeddings):
    """Without the pairs in which a text was too long to embed."""
    fits = np.isfinite(embeddings[:, 0])
    return pairs[fits[pairs["first"]] & fits[pairs["second"]]]


@step(over=["rho"], seconds_each=1)
def describe_pairs(data, rhos, design):
    _, pools = prepare(data, design)
    rows = []
    for rho in rhos:
        shares = shares_for_correlation(pools["training"][["d1", "d2"]], rho)
        pairs = draw_tests(pools, shares, design).query("test == 'id'")
        hard = pairs["d1"] * pairs["d2"] < 0
        rows.append((rho, pairs["d1"].corr(pairs["d2"]), hard.mean(), pairs["tie"].mean()))
    return pd.DataFrame(rows, columns=["rho", "reached", "opposite", "ties"])


# %% [markdown]
# The reward model has two parts. An *encoder* is a pretrained network that turns a text into a list
# of numbers, its embedding, and we leave it frozen. A *head* is a small network that we train to turn
# the embedding into a reward, with the {term}`Bradley-Terry <Bradley-Terry model>` loss, which is that of
# logistic regression on the difference of two rewards. Its learning
# rate and width were chosen on validation pairs from the training reviews.
#
# Accuracy is the percentage of pairs in which the model scores the winner higher. No model can
# predict a coin, so a tie counts as half right.


# %%
def fit(embeddings, pools, shares, size, design, options, run):
    rng = np.random.default_rng([design["seed"], run, size])
    n_validation = max(size * 2 // 15, 10)
    training = draw_pairs(pools["training"], shares, size, design["alpha"], rng)
    validation = draw_pairs(pools["validation"], shares, n_validation, design["alpha"], rng)
    training = embedded_only(training, embeddings)
    validation = embedded_only(validation, embeddings)
    return train_head(embeddings, training, validation, seed=run, **options).head


def accuracy_by_block(head, embeddings, tests):
    right = np.where(tests["tie"], 50, 100 * head.correct(embeddings, tests))
    tests = tests.assign(right=right)
    table = tests.pivot_table("right", index="block", columns="test")
    untied = tests.query("test == 'id' and not tie")
    table["id_untied"] = untied.groupby("block")["right"].mean()
    return table.reset_index()


# %% [markdown]
# The experiment trains a head for each correlation and each *seed*, which draws other training pairs
# and other starting weights. A function marked {term}`@step <Step>` needs a model or a download, so
# its table of results ships with the book and is used until you change the code or its arguments.


# %%
@step(over=["run", "rho"], repeatable=False, seconds_each=0.6 * epochs)
def train_and_test(data, model, runs, rhos, size, design, options):
    rated, pools = prepare(data, design)
    encoder, embeddings = embed(rated, model, quick_dtype())
    tables = []
    for rho in counted(rhos, "Training"):
        shares = shares_for_correlation(pools["training"][["d1", "d2"]], rho)
        drawn = draw_tests(pools, shares, design)
        tests = embedded_only(drawn, embeddings)
        for run in runs:
            head = fit(embeddings, pools, shares, size, design, options, run)
            table = accuracy_by_block(head, embeddings, tests)
            tables.append(table.assign(run=run, rho=rho, lost=1 - len(tests) / len(drawn)))
    table = pd.concat(tables).round(4)
    table.attrs["settings"] = encoder.settings
    return table


# %% [markdown]
# We run it with every encoder, and then with the first encoder and fewer training pairs.

# %%
design = {
    "latents": latents,
    "alpha": alpha,
    "n_test": n_test,
    "n_blocks": n_blocks,
    "max_sources": max_sources,
    "seed": seed,
}
options = {"hidden": [width, width, 64], "learning_rate": learning_rate, "epochs": epochs}
data, each_run, each_rho = Data(dataset), Each("run", range(n_seeds)), Each("rho", rhos)

names = model_names(encoders)  # short names, for tables and figures
main = (names[0], sizes[0])
cases = [(name, sizes[0]) for name in names] + [(names[0], size) for size in sizes[1:]]
calls = []
for name, size in cases:
    model = Model(encoders[names.index(name)])
    calls.append(train_and_test(data, model, each_run, each_rho, size, design, options))
mixes, *tables = page.tables(describe_pairs(data, each_rho, design), *calls)
results = dict(zip(cases, tables, strict=True))

# %% [markdown]
# ## The naive check: an ordinary test set
#
# We now have an accuracy for each seed and each block. `crossed_mean` averages them, and treats both
# as random, so its interval covers another training run and another test set.


# %%
def accuracy(test, case=main):
    """A row for each seed and block, and a column for each correlation."""
    return results[case].pivot(index=["run", "block"], columns="rho", values=test)


def average(values):
    return intervals.crossed_mean(values.unstack(), level)


found = {}
for case, test, rho in product(results, ["id", "id_untied", "ood"], rhos):
    found[*case, test, rho] = average(accuracy(test, case)[rho])
estimates = tidy(found, "encoder", "size", "test", "rho")

# %% [markdown]
# The usual way to judge a reward model is to hold out some of its own data, which gives the first
# row below. Choose a training set by that row alone, and then read the row of hard pairs.

# %% tags=["remove-input"]
ours = where(estimates, encoder=names[0], size=sizes[0])
ours = ours.assign(pairs=ours["test"].map(TESTS), at=ours["rho"].map("ρ = {:g}".format))
caption = f"""Accuracy in percent, with {names[0]} and {sizes[0]:,} training pairs. Of our test pairs,
    {results[main]["lost"].mean():.1%} were too long to embed."""
page.estimates(ours, rows="pairs", columns="at", caption=caption, digits=1)
best = {test: accuracy(test).mean().nlargest(2).index for test in TESTS}
page.say(f"""
    The ordinary pairs score highest at correlations of {listed(map("{:g}".format, best["id"]))}, and
    the hard pairs at {listed(map("{:g}".format, best["ood"]))}.
""")

# %% [markdown]
# ## The method: test where the qualities disagree
#
# If some held-out pairs have ratings, the better check is to keep those with $\Delta_1 \Delta_2 < 0$
# and measure there. Every model meets the same hard pairs. So we take the change from the lowest
# correlation to the highest within each seed and block, which removes the noise that the two share.

# %%
lowest, highest = min(rhos), max(rhos)


def change(test, case=main):
    table = accuracy(test, case)
    return table[highest] - table[lowest]


changes = {}
for case, test in product(results, ["id", "id_untied", "ood"]):
    changes[*case, test] = average(change(test, case))
on_hard, on_ordinary = changes[*main, "ood"], changes[*main, "id"]
by_seed = change("ood").groupby("run").mean()

# %% tags=["remove-input"]
page.say(f"""
    Training at a correlation of {highest:g} in place of {lowest:g} changes accuracy on hard pairs by
    {on_hard:.1f} percentage points. The seeds' own means run from {number(by_seed.min(), 1)} to
    {number(by_seed.max(), 1)}.
""")
table = tidy(changes, "encoder", "size", "test").replace({"test": TESTS})
table["training_pairs"] = table["size"].map("{:,}".format)
caption = f"Change in accuracy, in points, from a correlation of {lowest:g} to {highest:g}."
page.estimates(table, ["encoder", "training_pairs"], "test", caption, digits=1)

# %% [markdown]
# ## What else moves with the correlation
#
# The ordinary test set is not the same test at each $\rho$. It loses its hard pairs, which raises
# accuracy. Since ratings come on a few levels, it also gains ties: when $\Delta_1 = 0$, a high
# correlation tends to make $\Delta_2 = 0$ too. No model beats a coin on those, which lowers accuracy.
# The two changes can cancel, which is why we also report the ordinary pairs without their ties.

# %% tags=["remove-input"]
shown = {
    "Correlation asked for": mixes["rho"],
    "Reached": mixes["reached"],
    "Hard pairs": mixes["opposite"].map("{:.1%}".format),
    "Ties": mixes["ties"].map("{:.1%}".format),
    "Best possible accuracy": (1 - mixes["ties"] / 2).map("{:.1%}".format),
}
caption = "The ordinary test pairs. Training pairs are drawn in the same shares."
page.table(pd.DataFrame(shown), caption)
page.say(f"""
    At a correlation of {highest:g}, Gaussian differences, as in the lemma at the top of the page, would
    make {opposite_share(highest):.0%} of the pairs hard. Here {mixes["opposite"].iloc[-1]:.1%} are.
    With ratings on a few levels, a high correlation can leave next to no hard pairs. Every other pair
    has the same winner whichever quality matters more, so the labels then say next to nothing about α.
""")

# %% [markdown]
# ### With finer ratings
#
# Is the change on ordinary pairs just an accident of three-level ratings? Five crowdworkers voted on each of CEBaB's
# ratings. The mean of their votes has eleven levels, so some hard pairs survive a high correlation. We repeat the experiment
# on those means, with the first encoder and new splits. We fixed its two tests before we ran it. By the variance of the default runs
# above, it has over 80% power to show that a truly flat accuracy is within the default `margin`.

# %%
finer = {}
if dataset == "cebab":
    votes, anew = Data("cebab-votes"), design | {"seed": seed + 1}
    call = train_and_test(votes, Model(encoders[0]), each_run, each_rho, sizes[0], anew, options)
    finer_mixes, table = page.tables(describe_pairs(votes, each_rho, anew), call)
    for test in TESTS:
        by_rho = table.pivot(index=["run", "block"], columns="rho", values=test)
        finer |= {(test, f"ρ = {rho:g}"): average(by_rho[rho]) for rho in rhos}
        finer[test, "Change"] = average(by_rho[highest] - by_rho[lowest])

# %% tags=["remove-input"]
if finer:
    caption = "Accuracy in percent with the mean of the votes, and its change from the lowest correlation to the highest."
    page.estimates(tidy(finer, "pairs", "at").replace({"pairs": TESTS}), "pairs", "at", caption, 1)
    remains = finer["id", "Change"].lies_outside((0, 0))
    page.say(f"""
        {"A clear change remains with finer ratings." if remains else "With finer ratings we see no clear change."}
        At a correlation of {highest:g}, {finer_mixes["opposite"].iloc[-1]:.1%} of the ordinary pairs are now hard, against
        {opposite_share(highest):.0%} for Gaussian differences. Accuracy on hard
        pairs {by_sign(finer["ood", "Change"], "rises", "falls", "does not clearly move")} as the correlation grows, and that on
        ordinary pairs {by_sign(finer["id", "Change"], "rises", "falls", "does not clearly move")}. The finer levels also record how far the
        voters disagreed, which a model may find harder to read from a text than their majority.
    """)
else:
    page.say("This part runs only on CEBaB.")

# %% [markdown]
# ## Against the paper
#
# This is the first experiment of {cite:t}`kobalczyk2025preference`. In their Table 1, accuracy on
# hard pairs falls as the correlation rises, while accuracy on ordinary pairs hardly moves. Those are
# two claims, and we test them apart.

# %% tags=["remove-input"]
rows = {
    "Texts": ("UltraFeedback's replies", dataset),
    "Qualities": ("truthfulness and instruction following", listed(latents)),
    "Encoder": ("Llama-3-8B", listed(names)),
    "Head": ("layers of 512, 512 and 64", f"layers of {width}, {width} and 64"),
    "Training pairs": ("15,000", listed(f"{size:,}" for size in sizes)),
    "Intervals": ("not defined; three seeds", f"over {n_seeds} seeds and the test texts"),
}
page.differences(rows, "With other data or models, only signs and slopes carry over.")
paper = published("causal-preferences").query("location == 'Table 1'")
paper = paper.assign(
    rho=paper["experiment"].str.split("=").str[-1].astype(float),
    test=paper["metric"].str.split().str[0].str.lower(),
).pivot(index="test", columns="rho", values="value")
table = paper.rename(index=TESTS, columns="ρ = {:g}".format).reset_index(names="pairs")
caption = "The paper's accuracy, in percent. It does not say how many of its pairs are ties."
page.table(table, caption, digits=1, fold="The paper's Table 1")

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. "Hardly
# changes" means by less than `margin` points. Such a claim needs a test that could have seen a
# change, so it gets a verdict only if the same runs show the fall on hard pairs.

# %%
like_paper = dataset == "ultrafeedback" and encoders[0].endswith("Llama-3-8B")
claims = Claims("scaled down" if like_paper else "stand-in")
rising = f"as two qualities' correlation in training goes from {lowest:g} to {highest:g} (points)"

statement = f"Accuracy on pairs where the qualities disagree (OOD) falls {rising}."
claims.add("ood-falls", statement, on_hard, NEGATIVE)
flat, rests_on = (-margin, margin), [claims["ood-falls"]]
statement = f"Accuracy on pairs like the training pairs (ID) hardly changes {rising}."
claims.add("id-is-flat", statement, on_ordinary, flat, rests_on)
statement = f"With tied pairs left out, ID accuracy hardly changes {rising}."
claims.add("id-is-flat-without-ties", statement, changes[*main, "id_untied"], flat, rests_on)
statement = f"The gap between ID and OOD accuracy widens {rising}."
claims.add("gap-widens", statement, average(change("id") - change("ood")), POSITIVE)
if finer:
    statement = f"With finer ratings, OOD accuracy falls {rising}."
    claims.add("ood-falls-finer", statement, finer["ood", "Change"], NEGATIVE)
    statement = f"With finer ratings, ID accuracy hardly changes {rising}."
    rests_on = [claims["ood-falls-finer"]]
    claims.add("id-is-flat-finer", statement, finer["id", "Change"], flat, rests_on)

for name, size in list(results)[1:]:
    statement = f"With {name} and {size:,} training pairs, OOD accuracy falls with the correlation."
    fall = changes[name, size, "ood"]
    claims.add(f"ood-falls-{name}-{size}", statement, fall, NEGATIVE, setting="stand-in")

# %% tags=["remove-input"]
rows = {"ood-falls": paper.loc["ood"], "id-is-flat": paper.loc["id"]}
rows["gap-widens"] = paper.loc["id"] - paper.loc["ood"]
in_paper = {key: f"{row[0.0]:.1f} at 0, {row[0.9]:.1f} at 0.9" for key, row in rows.items()}
page.claims(claims, paper=in_paper)
page.say(f"""
    The paper's accuracy on ordinary pairs hardly moves, and ours
    {by_sign(on_ordinary, "rises", "falls", "does not clearly move")}. That accuracy depends on how many
    hard pairs and ties a test set has, so it need not carry over to other data.
""")

# %% [markdown]
# ## Where it breaks
#
# **Hard pairs are harder anyway.** Their gaps in true reward are small, since the two differences
# pull against each other. So accuracy can be lower on them even at $\rho = 0$. The evidence about
# overlap is how that accuracy *changes*, and not how far it lies below the ordinary one.
#
# **Ratings on three levels do not identify $\alpha$.** With ratings of $-1$, $0$ and $1$, every $\alpha$
# strictly between $0$ and $1/3$ gives the same labels. On CEBaB the default asks the model to put
# service first and to use food to break ties.
#
# **The model must also infer the ratings from the text.** The lemma is about a model that knows $Z_1$
# and $Z_2$ and must only weigh them. When they are correlated, any sign of good food is also a sign of
# good service. The model may rely on such signs, which works only while the two stay correlated.
#
# **Pairs are not texts.** By default there are more training pairs than training reviews, so each
# review appears several times. The intervals hold the pool of training reviews fixed.
#
# ## Reward models to keep
#
# The book ships three heads that are trained in this way on CEBaB, with uncorrelated differences.
# We know what each was trained to reward, which makes them good subjects for an {term}`audit <Audit>`.
# Load one with `causalpref.load_reward("book:cebab-food")`, or name it as the reward in another
# chapter. The folded cell trains them, and uses two of them to score the example above.


# %% tags=["hide-input"]
@step(keep=["name"], repeatable=False, seconds_each=120)
def train_shipped(data, model, size, design, options):
    rated, pools = prepare(data, design)
    encoder, embeddings = embed(rated, model, "float32")
    shares = shares_for_correlation(pools["training"][["d1", "d2"]], 0)
    tables, heads = [], {}
    for name, alpha in {"cebab-food": 1, "cebab-service": 0, "cebab-both": 0.5}.items():
        own = design | {"alpha": alpha}
        head = fit(embeddings, pools, shares, size, own, options, run=0)
        tests = draw_tests(pools, shares, own).query("test == 'id' and not tie")
        right = pd.Series(head.correct(embeddings, tests)).groupby(tests["block"].to_numpy()).mean()
        about = (
            f"The reward of a CEBaB review is {alpha:g} times its food label and {1 - alpha:g} times its "
            f"service label. Trained on {size:,} pairs from the training split, and tested on "
            f"{len(tests):,} untied pairs from the development and test splits, in {len(right)} blocks."
        )
        heads[name] = HeadReward(encoder, head, [], intervals.mean(right), about).files()
        columns = {"name": name, "alpha": float(alpha), "block": right.index, "right": right}
        tables.append(pd.DataFrame(columns))
    table = pd.concat(tables)
    table.attrs = {"heads": heads, "settings": encoder.settings}
    return table


held_out = {}
if dataset == "cebab":
    fixed = {"latents": ["food", "service"], "n_test": 15000, "n_blocks": n_blocks}
    fixed |= {"max_sources": max_sources, "seed": 0}
    fixed_options = {"hidden": [128, 128, 64], "learning_rate": 0.0003, "epochs": 10}
    model, size = Model("sentence-transformers/all-MiniLM-L6-v2"), min(15000, 10 * max_sources)
    (shipped,) = page.tables(train_shipped(data, model, size, fixed, fixed_options))
    for (name, weight), rows in shipped.groupby(["name", "alpha"], sort=False):
        held_out[f"book:{name}", weight] = intervals.mean(100 * rows["right"], level=level)


@step(keep=["response"], seconds_each=5)
def score_example(data, food_model, service_model):
    table = data.load()
    for column, model in [("by_food", food_model), ("by_service", service_model)]:
        table[column] = load_reward(model).score(table["prompt"], table["response"])
    return table


heads = Model("book:cebab-food"), Model("book:cebab-service")
(example,) = page.tables(score_example(Data("sample/rated-reviews"), *heads))

# %% tags=["remove-input"]
if held_out:
    rows = [(name, f"{weight:g}", right) for (name, weight), right in held_out.items()]
    table = pd.DataFrame(rows, columns=["Name", "Weight on food", "Held-out accuracy (%)"])
    caption = """Heads on MiniLM-L6-v2, tested on pairs that are not tied. Each is one training run,
        so its interval covers the test reviews alone."""
    page.table(table, caption, digits=1)

# %% tags=["remove-input"]
shown = {
    "Pair": ["Easy", "Easy", "Hard", "Hard"],
    "Review": example["response"],
    "Food": np.where(example["food"] > 0, "good", "bad"),
    "Service": np.where(example["service"] > 0, "good", "bad"),
    "Food model": example["by_food"],
    "Service model": example["by_service"],
}
scores = example[["by_food", "by_service"]].to_numpy()
first_wins = scores[::2] > scores[1::2]
easy, hard = ("the same review" if a == b else "different reviews" for a, b in first_wins)
page.example(
    pd.DataFrame(shown),
    "Model-written and model-labelled sample reviews, scored by the book's models book:cebab-food and "
    "book:cebab-service. Each has its own units, and prefers the review with the higher score.",
    f"""
    The two models prefer {easy} in the easy pair, and {hard} in the hard pair. A rater who cares
    about the food and one who cares about the service give an easy pair the same label. So a training
    set of easy pairs cannot say which model is the right one, and neither can a test set of them.
    """,
)

# %% tags=["remove-input"]
unwarned = on_hard.ci_high < 0 and on_ordinary.ci_low > -margin
hard, ordinary = accuracy("ood").mean(), accuracy("id").mean()
page.answer(
    f"""
    Accuracy on hard pairs {by_sign(on_hard, "rises", "falls", "does not clearly move")} as the
    correlation grows{", and an ordinary test set gives no warning" * int(unwarned)}. Between correlations
    of {lowest:g} and {highest:g}, our main model goes from {hard[lowest]:.0f}% to {hard[highest]:.0f}% on
    hard pairs ({on_hard:.1f} points), where a coin gets 50%. On ordinary pairs, which are drawn like the
    training pairs, it goes from {ordinary[lowest]:.0f}% to {ordinary[highest]:.0f}% ({on_ordinary:.1f}).
    """,
    source="We repeat the experiment in Table 1 of {cite:t}`kobalczyk2025preference`"
    f"{'' if like_paper else ', with other texts and smaller models'}. Their accuracy fell on hard "
    "pairs, and hardly moved on ordinary ones.",
)

# %% tags=["remove-input"]
sweep = charts.lines(
    ours,
    x="rho",
    by="pairs",
    xlabel="Correlation in training",
    ylabel="Pairs ranked correctly (%)",
    caption=f"""Accuracy after {sizes[0]:,} training pairs, with the text encoder {plain(names[0])}.
        The hard pairs are the same at every correlation. A tie is an ordinary pair whose reviews are
        rated equally good, and counts as half right. The dashed line is a coin toss.""",
    reference=50,
)
sweep.axes.set_xticks(rhos)
rows = tidy(changes, "encoder", "size", "test").replace({"test": TESTS})
rows["case"] = [
    row.encoder if row.size == sizes[0] else f"{row.size:,} pairs" for row in rows.itertuples()
]
n_falls = sum(changes[*case, "ood"].ci_high < 0 for case in results)
ablation = charts.dots(
    rows,
    y="case",
    by="test",
    xlabel="Change in accuracy (points)",
    caption=f"""The change from a correlation of {lowest:g} to {highest:g}, for each text encoder, and
        for the first with other numbers of training pairs. Accuracy on hard pairs clearly falls in
        {n_falls} of the {len(results)} rows.""",
    reference=0,
)

# %% tags=["remove-input"]
proof = r"""
    **Lemma.** Two rewards that rise with both qualities, and depend on nothing else, can disagree
    only on a hard pair. Let a pair's two differences in quality be jointly Gaussian, with mean zero
    and correlation $\rho$. The share of hard pairs is then

    $$
    q = \frac12 - \frac{\arcsin \rho}{\pi}.
    $$

    So an error rate of $\varepsilon$ on them costs only $q\,\varepsilon$ on an ordinary test set. Our
    ratings are not Gaussian, so our shares differ.

    **Idea.** A review that is better in both ways wins under any weights. Correlation makes hard
    pairs rare, so the model has fewer chances to learn the trade-off, and the test has fewer chances
    to notice. {ref}`The full proof <arcsine-proof>` is in
    {ref}`the chapter on what a correlation costs <overlap-geometry>`.
"""
page.panels(sweep, ablation, proof)

# %% [markdown]
# ## What to remember
#
# 1. Only pairs in which two qualities come apart can show how raters weigh them, and a correlation
#    makes such pairs rare.
# 2. A test set that is drawn like the training set lacks the same pairs, so a high accuracy on it
#    does not show that the model has learnt the trade-off.
# 3. To check a reward model, keep a fixed set of pairs in which the qualities disagree, and measure
#    accuracy there.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: overlap-ties
# Let a share $u$ of the ordinary pairs be ties, and let the accuracy on the others be $a > 1/2$.
# Derive the accuracy on all ordinary pairs, and check it against the recorded rows. If $a$ rises to
# $a^*$, what share of ties would hide the rise?
# ```
#
# ```{solution-start} overlap-ties
# :class: dropdown
# ```
# A tie is right half the time, so the accuracy is $(1-u)\,a + u/2 = 1/2 + (1-u)(a - 1/2)$. It stays
# the same if the share of ties rises to $1 - (1-u)(a - 1/2)/(a^* - 1/2)$.

# %%
ties = mixes.set_index("rho")["ties"]
derived = (1 - ties) * accuracy("id_untied").mean() + 50 * ties
pd.DataFrame({"derived": derived, "recorded": accuracy("id").mean()}).round(1)

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: overlap-errors
# A common error bar is the binomial one, $\sqrt{a(1-a)/n}$ for an accuracy $a$ on $n$ test pairs.
# Vary how many of the recorded seeds and blocks you use, and compare it with this chapter's standard
# error for accuracy on hard pairs. What does each assume? Would you buy more seeds or more test texts?
# ```
#
# ```{solution-start} overlap-errors
# :class: dropdown
# ```
# The binomial formula takes the pairs to be independent and the trained model to be fixed. But the
# pairs share a far smaller number of texts, and another seed gives another model. Buy whichever
# lowers the last column more. Each row averages over random subsets, since one small subset gives a
# noisy error.

# %%
grid, rng = accuracy("ood")[highest].unstack().to_numpy(), np.random.default_rng(seed)
trials = []
for seeds in sorted({min(2, n_seeds), n_seeds}):
    for count in sorted({min(5, n_blocks), min(10, n_blocks), n_blocks}):
        subsets = [
            rng.permutation(rng.permutation(grid), axis=1)[:seeds, :count] for _ in range(100)
        ]
        crossed = np.mean([intervals.crossed_mean(each).std_error ** 2 for each in subsets]) ** 0.5
        binomial = np.sqrt(grid.mean() * (100 - grid.mean()) / (n_test * count / n_blocks))
        trials.append((seeds, count, binomial, crossed))
pd.DataFrame(trials, columns=["seeds", "blocks", "binomial", "seeds and blocks"]).round(2)

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(estimates)
