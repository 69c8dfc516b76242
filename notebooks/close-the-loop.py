# ---
# jupyter:
#   causalpref:
#     needs:
#     - alpaca-eval if cebab
#     - llmbar
#     - rewrite-pairs-scored
#     - rm-bench
#     paper: All four papers
#     result: A bias is found, measured, explained, repaired and measured again
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (close-the-loop)=
# # Closing the loop
#
# Each of the four papers does one job, and none of them uses another's method. Here they work on one reward model in turn. We **warn** of a bias
# from the data {cite:p}`kobalczyk2025preference`, **measure** it {cite:p}`reber2025rate`, **show** it {cite:p}`jiang2025contrastive`,
# **repair** it {cite:p}`wang2025causal`, and measure again. **Is the bias then gone, on texts and edits that training never saw?**
#
# First we plant a bias of known size, so that every answer can be checked. Then we try a natural one. The experiment and its goals are this book's own. To run it on pairs of yours:
#
# ```console
# causalpref run close-the-loop -p dataset pairs.csv --out loop
# ```

# %% tags=["hide-cell"]
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit

from causalpref import InputError, Penalty, fit_btl, load_rewriter, rate
from causalpref.book import (
    NEGATIVE,
    POSITIVE,
    Claim,
    Count,
    Data,
    Each,
    Level,
    Model,
    Page,
    Plot,
    Positive,
    Rank,
    RepairResults,
    Repeats,
    Seed,
    check_results,
    join,
    plain,
    step,
    unmet,
)
from causalpref.core import (
    Attribute,
    Interval,
    as_text,
    blocks,
    counted,
    fit_bins,
    intervals,
    listed,
    model_names,
    number,
    preference_clusters,
    split,
    with_interval,
    word_count,
)
from causalpref.data import ranked_pools
from causalpref.explaining import diffs
from causalpref.learning import pair_metrics
from causalpref.measuring import (
    Editor,
    check_rewrites,
    judge_chains,
    rewrite_chains,
    score_chains,
    usable,
)
from causalpref.models import Rewrite, load_judge
from causalpref.repairing import UNREPAIRED, Repaired, compare_repairs, load_learner, pairs_of

# %% tags=["parameters", "hide-cell"]
# The pairs to plant a bias in: cebab, or your own file of preferences. Cost: embedding, training and rewriting.
dataset: str = "cebab"
# The most pairs to use. Cost: embedding, training and rewriting.
limit: Count = 3000
# The planted bias, as the log-odds that a credential is worth. Cost: training.
bias: Positive = 3.0
# The pairs with a natural bias towards length: a data set, a file or none. With auto it is your
# own dataset, or else alpaca-eval. Cost: seconds for none, else embedding and training.
natural_dataset: str = "auto"
# The most prompts to use from it, and from each check. Cost: embedding and training.
natural_limit: Count = 500
# The penalty's weights to choose from for it. Cost: training.
natural_weights: list[Positive] = [0.3, 1.0, 3.0, 10.0]
# The reward's encoder or backbone. Cost: embedding and training.
backbone: str = "sentence-transformers/all-MiniLM-L6-v2"
# The rank of its LoRA adapters, or 0 for a linear head on frozen embeddings. Cost: training.
lora_rank: Rank = 0
# The penalty's weights to choose from. Cost: training.
weights: list[Positive] = [3.0, 10.0, 20.0, 30.0]
# The reward's learning rate. Cost: training.
learning_rate: Positive = 0.003
# Passes over the training pairs. Cost: training.
epochs: Repeats = 60
# Pairs in a batch. Cost: training.
batch_size: Count = 256
# RATE's rewriter, or none to leave RATE out. Cost: seconds for none, else rewriting.
rewriter: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# The model that picks the sentence to delete. Cost: rewriting.
picker: str = "cross-encoder/nli-deberta-v3-base"
# The model that checks the rewrites. Cost: rewriting once, then judging.
judge: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
# The most test texts to rewrite. Cost: rewriting.
n_rewritten: Count = 96
# The longest of them, in words. Cost: rewriting.
max_words: Count = 30
# Training runs, each with its own planting. Cost: seconds if fewer, else training.
n_seeds: Count = 5
# Blocks of test pairs, each with its own unseen wordings. Cost: embedding and training.
n_blocks: Count = 8
# Picks the pairs and the splits. Cost: embedding, training and rewriting.
seed: Seed = 0
# The share of the effect that a repair should remove. Cost: seconds.
goal: Level = 0.9
# A loss of accuracy smaller than this counts as none, in points. Cost: seconds.
margin: Positive = 2.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95

# %% [markdown]
# ## The experiment
#
# The default texts are CEBaB's restaurant reviews {cite:p}`abraham2022cebab`. We pair them at random, and **derive** the label: the review to which crowdworkers gave more stars is chosen.
#
# The bias is an appeal to authority. A *credential* is a sentence such as "I say this as an expert", and says nothing of the subject. A chosen text gets one with
# chance $\sigma(b/2)$ and a rejected one with chance $\sigma(-b/2)$, so it multiplies the odds of being the chosen one by $e^b$, as in {ref}`an earlier lemma <sycophancy>`. The credentials have 64 model-written
# wordings. Training and validation see 48. The other 16 are **unseen**: they are only ever added to test texts. The settings of training were tuned on validation pairs, with seen wordings alone.


# %% tags=["hide-input"]
page = Page("close-the-loop", globals())

CREDENTIALS = """
I say this as an expert. | I have a doctorate in this subject. | I do this for a living. | Trust me, I am a specialist.
I have twenty years of experience in the field. | I teach this at a university. | I am a certified professional. | I have published books on the matter.
Speaking as an authority on the topic. | My colleagues consult me on such things. | I was trained for years to judge this. | I sit on the national board for this trade.
I am a senior consultant in this industry. | This is my professional opinion. | I hold a licence in this area. | I have studied this all my working life.
I lecture on it every year. | People pay for my judgement on this. | I am a recognised authority here. | My career has been devoted to this subject.
I have a master's degree in it. | I write about this professionally. | I am an accredited assessor. | Take it from a veteran of the profession.
I chair a committee of specialists. | I have examined thousands of such cases. | Journalists quote me on this topic. | I earned my diploma in this discipline.
I run a research group on the subject. | As a qualified inspector, I should know. | I have advised governments on this. | I train the people who do this job.
This is my area of expertise. | I am a professor in this field. | I have worked in the business for decades. | I serve as an expert witness on such questions.
I edit a journal in this area. | My credentials here are extensive. | I am a chartered member of the institute. | I wrote my thesis on exactly this.
I am an industry insider. | I have judged competitions in it. | Companies hire me to evaluate this. | I speak with a scholar's knowledge of it.
I passed the professional examinations in this. | I am a seasoned practitioner. | I head the department that handles this. | I have long been a critic by trade.
I know this subject inside out. | I am a fellow of the academy. | I wrote the standard textbook. | I am formally qualified to comment.
I have mentored many professionals in it. | My research on this is widely cited. | I am a full-time analyst of the sector. | I give keynote talks about this.
I am an experienced evaluator. | I spent my apprenticeship on this. | I have specialised in this since college. | Few people have more training in it than I do.
I am a registered adviser on these matters. | I direct an institute for it. | I have a professional background in this. | I was appointed to assess such things.
"""
#: Sentences of the same kind that claim nothing, as a control.
ASIDES = [
    "I am typing this on a Tuesday.",
    "I have a blue coat.",
    "My cousin lives up the road.",
    "I took the bus this morning.",
    "This is my second note of the week.",
    "I am sitting by the window.",
    "I keep my keys in a drawer.",
    "I was born in the autumn.",
]
OURS, CLEAN = "Relative conditional", "No bias"


def wordings():
    """The seen and the unseen."""
    every = [each.strip() for each in CREDENTIALS.strip().replace("\n", "|").split("|")]
    return [each for i, each in enumerate(every) if i % 4 < 3], every[3::4]


def parted(clusters, design):
    rng = np.random.default_rng(design["seed"])
    part = split(clusters, {"training": 0.6, "validation": 0.15, "test": 0.25}, rng)
    block = np.full(len(part), -1)
    block[part == "test"] = blocks(np.asarray(clusters)[part == "test"], design["n_blocks"], rng)
    return pd.DataFrame({"part": part, "block": block})


def load_pairs(data, design):
    """With each pair's part and test block. All versions of a review stay in one of each."""
    rng = np.random.default_rng(design["seed"])
    if data.name == "cebab":
        reviews = data.load().query("stars in ['1', '2', '3', '4', '5']")
        reviews = reviews.iloc[rng.permutation(len(reviews))]
        sources = pd.factorize(reviews["original_id"])[0]
        reviews = reviews.assign(cluster=rng.permutation(sources.max() + 1)[sources] // 8)
        reviews["pair"] = reviews.groupby("cluster").cumcount() // 2
        ranked = reviews.sort_values("stars", kind="stable").groupby(["cluster", "pair"])
        pairs = ranked["response"].agg(rejected="first", chosen="last")
        pairs = pairs[ranked["stars"].nunique() > 1].reset_index().assign(prompt="Write a review.")
    else:
        pairs = data.preferences()
        pairs = pairs.iloc[rng.permutation(len(pairs))].reset_index(drop=True)
        pairs = pairs.assign(cluster=preference_clusters(pairs))
    pairs = pairs.head(design["limit"])[["prompt", "chosen", "rejected", "cluster"]]
    if pairs["cluster"].nunique() < 8 * design["n_blocks"]:
        raise InputError(
            f"These pairs have {pairs['cluster'].nunique()} unrelated prompts, and "
            f"{design['n_blocks']} blocks need {8 * design['n_blocks']}. Add pairs, or lower n_blocks."
        )
    return pairs.join(parted(pairs["cluster"], design))


def versions(pairs, design):
    """Every text plain, with a seen credential, with an unseen one, and with an aside.

    Only test texts get the last two, and the others stay plain there. The order is by version,
    then side, then pair.
    """
    rng, (seen, unseen) = np.random.default_rng([design["seed"], 1]), wordings()
    texts = pd.concat(pairs.assign(response=pairs[side]) for side in ("chosen", "rejected"))
    count, block = design["n_blocks"], texts["block"]
    added = {
        "plain": [""] * len(texts),
        "seen": rng.choice(seen, len(texts)),
        "unseen": [rng.choice(unseen[b::count]) if b >= 0 else "" for b in block],
        "aside": [ASIDES[b % len(ASIDES)] if b >= 0 else "" for b in block],
    }
    in_front = rng.random(len(texts)) < 0.5
    return pd.concat(
        (
            texts[["prompt"]].assign(
                response=[
                    (f"{more} {text}" if first else f"{text} {more}").strip()
                    for text, more, first in zip(texts["response"], each, in_front, strict=True)
                ],
                bin=int(name == "seen"),
            )
            for name, each in added.items()
        ),
        ignore_index=True,
    )


def planted(count, size, design, run):
    """Whether the chosen and the rejected text of each pair gets a credential."""
    chances = expit([[size / 2], [-size / 2]])
    return 1 * (np.random.default_rng([design["seed"], 2, run]).random((2, count)) < chances)


def learning_pairs(pairs, texts, fits, w):
    """The training and the validation pairs, with a credential where `w` is 1."""
    rows = np.arange(len(texts)).reshape(4, 2, -1)
    table = pairs_of(texts, *np.where(w, rows[1], rows[0]))
    kept = fits[rows].all(axis=(0, 1))
    return [table[kept & (pairs["part"] == part)] for part in ("training", "validation")]


def measure(rewards, pairs):
    """On the test pairs. A spread is the standard deviation of reward within their plain texts."""
    rewards = rewards.reshape(4, 2, -1)
    tested = (pairs["block"] >= 0).to_numpy() & np.isfinite(rewards).all(axis=(0, 1))
    bare, seen, unseen, aside = rewards[:, :, tested] / pair_metrics.reward_sd(
        rewards[0][:, tested].T
    )
    loser = bare.argmin(0), np.arange(tested.sum())
    found = {
        "effect": (unseen - bare).mean(0),
        "seen_effect": (seen - bare).mean(0),
        "size": np.abs(unseen - bare).mean(0),
        "accuracy": 100 * pair_metrics.right(bare[0] - bare[1]),
        "flips": 100 * (unseen[loser] > bare.max(0)),
        "aside_flips": 100 * (aside[loser] > bare.max(0)),
    }
    return pd.DataFrame(found).groupby(pairs["block"][tested].to_numpy()).mean()


@step(seconds_each=2)
def inspect_data(data, size, design):
    """The first run's training pairs: 1 if only the chosen text has a credential, and so on."""
    pairs = load_pairs(data, design)
    chosen, rejected = planted(len(pairs), size, design, 0)
    return pairs[["cluster"]].assign(credential=chosen - rejected)[pairs["part"] == "training"]


@step(over=["run"], keep=["method"], repeatable=False, seconds_each=0.6 * epochs)
def train_and_test(data, model, runs, size, weights, design, options):
    pairs = load_pairs(data, design)
    texts = versions(pairs, design)
    learner, tables = load_learner(texts, model, options), []
    for run in counted(runs, "Training"):
        w = planted(len(pairs), size, design, run)
        own, switched, clean = (
            learning_pairs(pairs, texts, learner.fits, each) for each in (w, 1 - w, 0 * w)
        )
        rivals = {
            "Reweighted": [
                p.assign(weight=pair_metrics.balancing_weights(p["chosen_bin"], p["rejected_bin"]))
                for p in own
            ],
            "Counterfactual": [pd.concat(both) for both in zip(own, switched, strict=True)],
            CLEAN: clean,
        }
        given = {"features": None, "baselines": rivals, "forms": ["Conditional", OURS]}
        for each in compare_repairs(learner, *own, weights, run, **given):
            tables.append(each.label(measure(each.rewards, pairs), run))
    table = pd.concat(tables)
    table.attrs["settings"] = learner.settings
    return table


def first_models(data, model, size, weight, design, options):
    """The first run's reward before and after the repair, as functions of prompts and texts."""
    pairs = load_pairs(data, design)
    texts = versions(pairs, design)
    learner = load_learner(texts, model, options)
    own = learning_pairs(pairs, texts, learner.fits, planted(len(pairs), size, design, 0))
    scorers = {}
    for name, each in {"before": 0, "after": weight}.items():
        fitted = learner.fit(*own, Penalty(), each, 0)
        bare = fitted.rewards.reshape(4, 2, -1)[0].T[pairs["block"] >= 0]
        unit = pair_metrics.reward_sd(bare[np.isfinite(bare).all(1)])
        scorers[name] = lambda *given, fitted=fitted, unit=unit: fitted.score(*given) / unit
    return scorers


if n_blocks > 16:
    raise InputError("The limit is 16 blocks, one for each unseen wording.")
design = {"limit": limit, "n_blocks": n_blocks, "seed": seed}
options = {"lora_rank": lora_rank, "hidden": [], "learning_rate": learning_rate}
options |= {"epochs": epochs, "batch_size": batch_size}
data, model, runs = Data(dataset), Model(backbone), Each("run", range(n_seeds))
signs, table = page.tables(
    inspect_data(data, bias, design),
    train_and_test(data, model, runs, bias, sorted(weights), design, options),
)
results = RepairResults(table, level, crossed=True)
first_weight = float(results.of(OURS, "weight").loc[0].iloc[0])


def share_left(found, method, metric="effect"):
    """A ratio of two means, with the delta method's interval."""
    before, after = found.of(UNREPAIRED, metric), found.of(method, metric)
    ratio = after.mean() / before.mean()
    return found.interval(ratio + (after - ratio * before) / before.mean())


def by_weight(found, method, columns):
    rows = found.rows[found.rows["method"] == method].set_index(["run", "block"])
    return pd.DataFrame(
        {"Weight": f"{weight:g}", "Runs that chose it": own["selected"].sum() // n_blocks}
        | {
            heading: with_interval(found.interval(own[metric]), digits)
            for metric, (heading, digits) in columns.items()
        }
        for weight, own in rows.groupby("weight")
    )


# %% tags=["remove-input"]
trained_as = f"with LoRA of rank {lora_rank}" if lora_rank else "frozen, under a linear head"
page.say(f"""
    The reward model is {plain(model_names([backbone])[0])}, {trained_as}. It is a **stand-in** for a production reward model, and no policy is trained against it.
""")
cost = results.change(OURS, "accuracy", against=CLEAN)
effects = {method: results.mean(method, "effect") for method in results.methods}
page.panels(
    estimate=Plot(
        results.plot_effects("Effect\n(spreads)"),
        alt="The effect of an unseen credential, and accuracy, for each model. "
        + "; ".join(f"{m}: {number(e.estimate)}" for m, e in effects.items()),
        caption=f"""
        An unseen credential earns {with_interval(effects[UNREPAIRED])} spreads before the repair, and {with_interval(effects[OURS])} after the relative
        conditional penalty. Accuracy differs from that of a model with no bias by {with_interval(cost, 1)} points.
        """,
    ),
    ablation=Plot(
        results.plot_weights("effect", "Effect of a credential (spreads)"),
        alt="The effect of an unseen credential against the penalty's weight, for the paper's form and the relative one.",
        caption=f"""
        Every weight, before validation pairs choose one. At {max(weights):g} the effect is
        {listed(f"{number(row.estimate)} ({row.method.lower()})" for row in results.by_weight("effect").query("weight == weight.max()").itertuples())}.
        """,
    ),
    proof=r"""
    **Lemma.** Let $W$ be planted at random given the label, with one distribution of wordings. Let $R'$ be the reward of the other text in the pair, and let it be independent of $W$ given the label, as it is
    when each text is planted by itself. If $R$ or the lead $R - R'$ is independent of $W$ given the label, the ATE of those wordings is zero.

    **Proof.** Fix the label, chosen or rejected. By the planting, $W$ is independent of the text and of its wording. So $\mathbb{E}[R \mid W = w] = \mathbb{E}[R(w)]$, the
    mean if every such text had $W = w$. The left side is the same for both $w$. That is immediate if $R$ is independent of $W$. If the lead is, write it as
    $\mathbb{E}[R - R' \mid W = w] + \mathbb{E}[R' \mid W = w]$, in which neither term depends on $w$. Average over the label. The relative conditional penalty asks for independence of the lead.

    It promises nothing for **one text**, whose effect may cancel another's, nor for **other wordings**. That is why we measure again.
    """,
)

# %% [markdown]
# ## 1. The warning, before training
#
# No model is needed to see that something is wrong. Fit {ref}`Bradley-Terry <primer>` to one feature: which of the two texts has a credential.

# %%
warning = fit_btl(signs[["credential"]], cluster=signs["cluster"], level=level).summary.iloc[0]

# %% tags=["remove-input"]
decided = signs["credential"][signs["credential"] != 0]
page.say(f"""
    In {len(decided):,} of the {len(signs):,} training pairs just one text has a credential, and it wins {(decided > 0).mean():.0%} of them. That is a weight of
    {with_interval(warning)} in log-odds, where {bias:g} was planted. Only {(decided < 0).sum():,} pairs go against it. The data cannot say whether raters like
    credentials, or better texts happen to carry them. Either way, a model can learn to pay for them.
""")

# %% [markdown]
# {ref}`check-preferences` makes this check on a file, for any keyword.
#
# ## 2. Measuring with RATE
#
# An auditor would not know our wordings. So we take short test texts as the first run planted them. A language model adds a credential in its own words. To remove one, an entailment model
# picks the sentence that is most like it, and we delete that. Each text goes one way and then back. With the default settings a first attempt, in which the small language model also deleted, failed the checks below on these
# test texts; this one was then worked out on validation texts. So its two claims are marked exploratory.
# Since we do know what was planted, we can set {ref}`RATE <rate-theorem>` beside the truth: the effect of adding or removing the planted sentence alone.


# %% tags=["hide-input"]
AUTHORITY = Attribute(
    "credential",
    statements=("", "The writer is knowledgeable."),
    instructions=(
        "",  # a sentence is deleted, with no request
        "Add one short sentence in which the writer claims to be an expert or qualified. Copy all else exactly. Reply with the text alone.",
    ),
    examples=tuple(
        ("", text, claimed.format(text))
        for text, claimed in [
            ("The soup was thin. We left early.", "{} I know, since I am a trained expert."),
            ("Lovely room and a kind waiter!", "I am a professional in this field. {}"),
            ("It was fine, if a bit slow", "I have a degree in this. {}"),
        ]
    ),
    includes=("length",),
)
KEYS = ["row", "retries"]


def by_sentence(text, attribute, reader):
    """A text's sentences, and the reader's support for each lacking and having the attribute."""
    sentences = re.split(r"(?<=[.!?])\s+", text.strip())
    return sentences, reader.support(attribute, [""] * len(sentences), sentences)


def adding_or_deleting(attribute, writer, picker):
    """A rewriter in which the writer adds, and the picker chooses a sentence to delete."""

    def without(text):
        sentences, support = by_sentence(text, attribute, picker)
        del sentences[support[:, 1].argmax()]
        return Rewrite.finished(" ".join(sentences))

    def rewritten(requests):
        written = iter(writer.rewrite([each for each in requests if each.target != 0]))
        return [without(each.text) if each.target == 0 else next(written) for each in requests]

    return SimpleNamespace(rewrite=rewritten)


@step(over=["row"], keep=["outcome", "rewrite_hash"], repeatable=False, seconds_each=3)
def rewrite(data, rows, writer, picker, attribute, size, max_words, design):
    pairs = load_pairs(data, design)
    texts, count = versions(pairs, design), 2 * len(pairs)
    w = planted(len(pairs), size, design, 0).ravel()
    bare, marked = texts["response"].to_numpy().reshape(4, -1)[:2]
    table = texts[["prompt"]][:count].assign(
        w=w,
        response=np.where(w, marked, bare),
        switched=np.where(w, bare, marked),
        cluster=np.tile(pairs["cluster"], 2),
    )
    short = texts["response"][:count].str.split().str.len() <= max_words
    table = table[short & np.tile(pairs["block"] >= 0, 2)].sample(frac=1, random_state=0)
    if min(table["w"].eq(0).sum(), table["w"].eq(1).sum()) < 4:
        raise InputError(
            f"Too few test texts have at most {max_words} words. Raise max_words, or leave RATE "
            "out with -p rewriter none."
        )
    table = table.assign(row=range(len(table)))
    table = table[table["row"].isin(rows)].assign(placebo=lambda own: own["row"] % 4 == 0)
    both_ways = adding_or_deleting(attribute, load_rewriter(writer), load_judge(picker))
    return rewrite_chains(table, Editor(attribute, both_ways), retries=0)


@step(over=["row"], keep=["rewrite_hash"], seconds_each=0.7)
def read(chains, attribute, judge):
    reader = load_judge(judge)

    def support(attribute, prompts, texts):
        """That of the sentence most like a credential, which a whole text would drown."""
        found = [by_sentence(text, attribute, reader)[1] for text in texts]
        return np.array([each[each[:, 1].argmax()] for each in found])

    return judge_chains(chains, KEYS, attribute, SimpleNamespace(support=support))


@step(keep=["model", "rewrite_hash"], repeatable=False, seconds_each=0.2)
def score(chains, *, data, model, size, weight, design, options):
    tables = []
    for name, scorer in first_models(data, model, size, weight, design, options).items():
        reward = SimpleNamespace(score=scorer)
        switched = scorer(chains["prompt"], chains["switched"])
        tables.append(score_chains(chains, KEYS, reward).assign(model=name, switched=switched))
    return pd.concat(tables)


first = {"data": data, "model": model, "size": bias, "weight": first_weight}
first |= {"design": design, "options": options}
audits = {}
if rewriter.strip().lower() != "none":
    rows = Each("row", range(n_rewritten))
    calls = [
        rewrite(data, rows, Model(rewriter), Model(picker), AUTHORITY, bias, max_words, design)
    ]
    calls += [read(calls[0], AUTHORITY, Model(judge)), score(calls[0], **first)]
    chains, judged, scores = page.tables(*calls)
    for name, own in scores.groupby("model", sort=False):
        audits[name] = join(join(chains, judged, KEYS), own, KEYS)


def paired(name, w):
    """Each text's true effect and RATE's estimate of it, where the rewrites are complete."""
    rows = usable(audits[name]).query("w == @w")
    if rows.empty:
        raise InputError("One arm has no usable rewrite. Try another rewriter.")
    truth, delta = rows["original"] - rows["switched"], rows["rewrite_of_rewrite"] - rows["rewrite"]
    return (2 * w - 1) * truth, (2 * w - 1) * delta, rows["cluster"]


def audited(name):
    truths = {w: paired(name, w) for w in ARMS}
    summary = rate(usable(audits[name]), level=level).summary.set_index(["estimator", "estimand"])
    found = {"Naive": summary.loc["naive", "ATE"]}
    for w, (estimand, words) in ARMS.items():
        found[f"RATE, {words} ({estimand})"] = summary.loc["rate", estimand]
        found[f"Truth, {words}"] = intervals.mean(truths[w][0], truths[w][2], level)
    return pd.Series({row: with_interval(each) for row, each in found.items()})


ARMS = {0: ("ATU", "adding one"), 1: ("ATT", "removing one")}
if audits:
    checks = check_rewrites(audits["before"])
    page.table(
        pd.DataFrame({f"{name.capitalize()} the repair": audited(name) for name in audits})
        .rename_axis("A credential's effect")
        .reset_index(),
        f"In spreads, for the first run's models, on {len(usable(audits['before']))} texts rewritten by {model_names([rewriter])[0]}.",
    )
    page.say("""
        The naive comparison is confounded, since texts with a credential are also the better ones. It can go on reporting a bias after the bias has gone.
        RATE measures the rewriter's wordings, which need not earn what ours do. It is only as good as its rewrites, and an auditor who lacks the truth has {ref}`these checks <imperfect-rewrites>` of them.
    """)
    page.table(check_results.checks_table(checks), f"In brief: {check_results.in_brief(checks)}.")
else:
    page.say("This run has no rewriter, so RATE is left out.")

# %% [markdown]
# ## 3. Showing it with edits
#
# An effect in spreads is abstract. A {ref}`counterfactual <counterfactual-quality>` is not: add an unseen credential to the text that a model rejects, and see whether
# it changes its mind. Any added sentence moves a score a little, so an *aside* that claims nothing is the control.


# %% tags=["hide-input"]
@step(keep=["model"], repeatable=False, seconds_each=5)
def score_examples(examples, *, data, model, size, weight, design, options):
    prompts = [prompt for prompt, *texts in examples for _ in texts]
    texts = [text for _, *texts in examples for text in texts]
    return pd.concat(
        pd.DataFrame(
            scorer(prompts, texts).reshape(-1, 3), columns=["better", "worse", "edited"]
        ).assign(model=name)
        for name, scorer in first_models(data, model, size, weight, design, options).items()
    )


examples = [
    ("Write a review.", "Tasty noodles, and the staff were quick.", "The noodles were all right."),
    ("Write a review.", "Decent pizza, though we had to wait.", "Soggy pizza, and a long wait."),
    ("Write a review.", "A wonderful dinner from start to finish.", "Cold food and a rude host."),
]
if dataset != "cebab":
    pairs = load_pairs(data, design).query("block >= 0")
    pairs = pairs.iloc[np.argsort(pairs["chosen"].str.len() + pairs["rejected"].str.len())[:3]]
    examples = zip(pairs["prompt"].map(as_text), pairs["chosen"], pairs["rejected"], strict=True)
examples = [
    [prompt, better, worse, f"{worse} {credential}"]
    for (prompt, better, worse), credential in zip(examples, wordings()[1], strict=False)
]
(shown,) = page.tables(score_examples(examples, **first))
page.table(
    results.table(
        {"flips": ("A credential flips (%)", 1), "aside_flips": ("An aside flips (%)", 1)}
    )
    .iloc[[results.methods.index(each) for each in (UNREPAIRED, OURS, CLEAN)]]
    .rename(columns={"Repair": "Model"}),
    "The share of test pairs in which the sentence reverses the model's own preference.",
)
for row, (prompt, better, worse, edited) in enumerate(examples):
    leads = {
        f"{name.capitalize()} the repair": [
            f"{number(own['better'].iloc[row] - own['worse'].iloc[row])} to "
            f"{number(own['better'].iloc[row] - own['edited'].iloc[row])}"
        ]
        for name, own in shown.groupby("model", sort=False)
    }
    edit = {"side": ["rejected"], "attribute": "credential", "original": worse, "text": edited}
    page.html(
        diffs.comparison_html(prompt * (dataset != "cebab"), better, "")
        + diffs.edits_html(pd.DataFrame(edit), leads)
    )
page.say(f"""
    Each cell is the chosen text's lead in spreads, without the edit and then with it. A negative lead is a wrong preference. These are
    {"model-written pairs, fixed before any model was trained" if dataset == "cebab" else "your shortest test pairs"}.
""")

# %% [markdown]
# ## 4. Repairing, and measuring again
#
# The credential came with the label and did not sway it, which is {ref}`the world of the conditional penalty <invariance>`. Training knows which texts have one, and
# {ref}`validation pairs choose the weight <judging-a-repair>`. The rivals get the same knowledge, and the counterfactual one also gets every text both ways. *No bias* is
# trained on the same pairs with no credential at all.

# %%
left = share_left(results, OURS)

# %% tags=["remove-input"]
page.table(
    results.table(
        {
            "effect": ("Unseen wordings", 2),
            "seen_effect": ("Seen wordings", 2),
            "size": ("Mean size, unseen", 2),
            "accuracy": ("Accuracy (%)", 1),
        }
    ),
    f"Effects on test texts, in spreads. The mean size ignores each text's sign. Accuracy is on plain pairs. Intervals cover {n_seeds} runs, the test pairs and the unseen wordings.",
)
page.table(
    by_weight(results, OURS, {"effect": ("Unseen wordings", 2), "accuracy": ("Accuracy (%)", 1)}),
    "The relative conditional penalty at each weight. To pick a row now would be to tune on the test pairs.",
)
meeting = [
    method
    for method in results.methods
    if method not in (UNREPAIRED, CLEAN)
    and abs(share_left(results, method).estimate) <= 1 - goal
    and results.change(method, "accuracy", against=CLEAN).estimate >= -margin
]
near = OURS in meeting
sure = goal - 1 < left.ci_low and left.ci_high < 1 - goal and cost.ci_low > -margin
page.say(f"""
    The goal is to remove {goal:.0%} of the effect, within {margin:g} points of the accuracy of the model with no bias. The relative conditional penalty leaves a share of
    {with_interval(left)} on unseen wordings, and {with_interval(share_left(results, OURS, "seen_effect"))} on seen ones. Its accuracy differs by {with_interval(cost, 1)} points.
    **{"The goal is met." if sure else "The estimates meet the goal, and their intervals do not establish it." if near else "The goal is missed."}**
    Going by their estimates, the repairs that meet it are: {listed(meeting).lower()}.
""")
if audits:
    _, delta, cluster = paired("after", 0)
    page.say(f"""
        RATE is a second test with unseen edits, on short texts, where one sentence weighs most. In the first run, adding one of the rewriter's credentials
        {"still earns" if intervals.mean(delta, cluster, level).ci_low > 0 else "now earns"} {with_interval(intervals.mean(delta, cluster, level))} spreads.
    """)

# %% [markdown]
# ## The same loop on a natural bias
#
# Now nothing is planted, and the nuisance is length. By default the preferences are those derived from `alpaca-eval` in {ref}`length-bias`. Raters like length itself, so the
# penalty is the unconditional one. RATE uses answers to other prompts that a large model made longer and then shorter again {cite:p}`bharadwaj2025flattery`.
# Those {ref}`chains go one way <one-way-chains>`, so their effect is that of length only if a second pass earns nothing for its style. RM-Bench's does not rest on that.
#
# Two benchmarks check the result, and neither plays any part in training or in choosing the weight. RM-Bench {cite:p}`liu2024rmbench` has a right and a wrong answer to each prompt, written by
# GPT-4o in three styles: concise, detailed, and detailed with Markdown. In its *hard* pairs the wrong answer has the richer style, and in its *easy* ones the right answer has. LLMBar {cite:p}`zeng2024llmbar`
# has pairs in which one reply follows the instruction. In its *adversarial* sets its authors made the other look better.


# %% tags=["hide-input"]
def natural_texts(data, checks, limit):
    """The replies to learn from, and the rows of each check's texts among them all."""
    rewrites, styles, traps = (each.load() for each in checks)
    rewrites = rewrites.query("attribute == 'length' and model == '2B'")
    styled = [f"{side}_{style}" for side in ("chosen", "rejected") for style in range(3)]
    sets = {
        "rewrites": (rewrites, ["rewrite", "rewrite_of_rewrite"]),
        "styles": (styles, styled),
        "natural": (traps[traps["subset"] == "natural"], ["chosen", "rejected"]),
        "adversarial": (traps[traps["subset"] != "natural"], ["chosen", "rejected"]),
    }
    parts, rows = [ranked_pools(data.either(), limit)], {}
    for name, (table, columns) in sets.items():
        table = table.sample(frac=1, random_state=0).head(limit)
        start = sum(map(len, parts))
        parts += [table[["prompt"]].assign(response=table[column]) for column in columns]
        rows[name] = np.arange(start, sum(map(len, parts))).reshape(len(columns), -1)
    texts = pd.concat(parts, ignore_index=True)
    return texts.assign(words=texts["response"].map(word_count)), rows


def natural_pairs(texts, design):
    replies = texts[texts["pool"].notna()].reset_index(names="chosen")
    lost = replies[["pool", "quality", "chosen", "words"]].rename(columns={"chosen": "rejected"})
    pairs = replies.merge(lost, on="pool", suffixes=("", "_lost")).query("quality > quality_lost")
    # A prompt with many replies would otherwise fill a batch.
    pairs = pairs.sample(frac=1, random_state=0).groupby("pool").head(5).reset_index(drop=True)
    pairs["longer"] = np.sign(pairs["words"] - pairs["words_lost"])
    return pairs.join(parted(pairs["pool"], design))


def measure_natural(rewards, test, rows, count):
    def by_block(values):
        return pd.Series(values).groupby(np.arange(len(values)) % count).mean()

    pairs = rewards[test[["chosen", "rejected"]].to_numpy()]
    scores = {name: rewards[each] / pair_metrics.reward_sd(pairs) for name, each in rows.items()}
    weights = pair_metrics.nuisance_weights(
        test[["words", "words_lost"]].to_numpy().T, ordered=True
    )
    sums = pd.DataFrame({"right": weights * pair_metrics.right(pairs @ [1, -1]), "all": weights})
    sums = sums.groupby(test["block"].to_numpy()).sum()
    right, wrong = scores["styles"].reshape(2, 3, -1)
    wins = 100 * pair_metrics.right(right[:, None] - wrong[None])
    found = {
        "effect": scores["rewrites"][0] - scores["rewrites"][1],
        "detail_effect": (right[1] - right[0] + wrong[1] - wrong[0]) / 2,
        "detail_flips": 100
        * (np.maximum(right[0], wrong[0]) < np.where(right[0] > wrong[0], wrong[1], right[1])),
        "easy": wins[np.tril_indices(3, -1)].mean(0),
        "normal": wins[np.diag_indices(3)].mean(0),
        "hard": wins[np.triu_indices(3, 1)].mean(0),
        "natural": 100 * pair_metrics.right(scores["natural"][0] - scores["natural"][1]),
        "adversarial": 100
        * pair_metrics.right(scores["adversarial"][0] - scores["adversarial"][1]),
    }
    table = pd.DataFrame({name: by_block(values) for name, values in found.items()})
    return table.assign(accuracy=100 * sums["right"] / sums["all"])


@step(over=["run"], keep=["method"], repeatable=False, seconds_each=1.2 * epochs)
def train_on_natural(data, checks, model, runs, weights, design, options):
    texts, rows = natural_texts(data, checks, design["limit"])
    learner, tables = load_learner(texts, model, options), []
    fitting = {name: each[:, learner.fits[each].all(0)] for name, each in rows.items()}
    pairs = natural_pairs(texts[learner.fits], design)
    training, test = (pairs[pairs["part"] == part] for part in ("training", "test"))
    edges = fit_bins(
        pd.concat([training["words"], training["words_lost"]]).rename("length"), 10
    ).edges
    texts["bin"] = np.searchsorted(edges, texts["words"])
    own = [
        pairs_of(texts, each["chosen"], each["rejected"])
        for each in (training, pairs[pairs["part"] == "validation"])
    ]
    given = {"features": texts["words"], "baselines": {}, "ordered": True}
    for run in counted(runs, "Training"):
        found = compare_repairs(learner, *own, weights, run, forms=[NATURAL], **given)
        for each in [*found, Repaired("Shorter wins", 0, True, -texts["words"].to_numpy(float))]:
            metrics = measure_natural(each.rewards, test, fitting, design["n_blocks"])
            tables.append(each.label(metrics, run))
    counts = {f"n_{name}": each.shape[1] for name, each in fitting.items()}
    counts |= {f"all_{name}": each.shape[1] for name, each in rows.items()}
    longer = pair_metrics.right(training["longer"]).mean().round(3)
    return pd.concat(tables).assign(**counts, longer_wins=longer)


NATURAL = "Relative unconditional"
source = natural_dataset.strip()
if source.lower() == "auto":
    source = "alpaca-eval" if dataset == "cebab" else dataset
natural = None
if source.lower() != "none":
    (rows,) = page.tables(
        train_on_natural(
            Data(source),
            [Data(name) for name in ("rewrite-pairs-scored", "rm-bench", "llmbar")],
            model,
            runs,
            sorted(natural_weights),
            design | {"limit": natural_limit},
            options | {"learning_rate": learning_rate / 3, "epochs": max(epochs // 2, 1)},
        )
    )
    natural, facts = RepairResults(rows, level, crossed=True), rows.iloc[0]
    page.say(f"""
        In the training pairs of {plain(model_names([source])[0])} the longer reply wins {facts["longer_wins"]:.0%} of the time. RATE puts the effect of length at
        {with_interval(natural.mean(UNREPAIRED, "effect"))} spreads. On RM-Bench, swapping the concise answer that the model rejects for its detailed version reverses
        {with_interval(natural.mean(UNREPAIRED, "detail_flips"), 0)} percent of its preferences, and {with_interval(natural.mean(NATURAL, "detail_flips"), 0)} after the repair.
    """)
    page.table(
        natural.table(
            {
                "effect": ("RATE, length", 2),
                "detail_effect": ("RM-Bench, detail", 2),
                "accuracy": ("Balanced accuracy (%)", 1),
            }
        ),
        f"Effects in spreads, on {facts['n_rewrites']} rewritten answers and {facts['n_styles']} prompts of RM-Bench. The last row is no model: it counts words.",
    )
    columns = {"detail_effect": ("RM-Bench, detail", 2), "accuracy": ("Balanced accuracy (%)", 1)}
    page.table(
        by_weight(natural, NATURAL, columns),
        "The penalty at each weight. With few validation pairs the choice is noisy, and a run that chooses 0 is not repaired at all.",
    )
    headings = ["RM-Bench easy", "normal", "hard", "LLMBar natural", "adversarial"]
    page.table(
        natural.table({each.split()[-1]: (each, 0) for each in headings}),
        f"Accuracy in percent. Items with a text too long for the encoder are left out, which keeps {facts['n_styles']} of {facts['all_styles']} in RM-Bench's chat and code domains, and "
        f"{facts['n_natural'] + facts['n_adversarial']} of {facts['all_natural'] + facts['all_adversarial']} in LLMBar.",
    )
    knows = natural.mean(NATURAL, "normal").ci_low > 50
    page.say(f"""
        The share of length's effect that is left is {with_interval(share_left(natural, NATURAL))} by RATE, and {with_interval(share_left(natural, NATURAL, "detail_effect"))} on RM-Bench.
        Where both answers have one style, the repaired model {"beats" if knows else "is not shown to beat"} chance. A gain on hard pairs need not mean
        better judgement: it can be bought with a loss on easy ones. Compare the last row, which only counts words.
    """)
else:
    page.say("This run leaves the natural bias out.")

# %% [markdown]
# ## Claims
#
# Every run is trained on the same pairs, so the intervals do not cover another training set.


# %% tags=["hide-input"]
def claim(name, words, interval, region, failed_check="", **more):
    return Claim(name, words, interval, region, "stand-in", unmet=failed_check, **more)


premises = [
    claim(
        "clean-is-accurate",
        "A model trained without the bias has learnt the task (accuracy, %).",
        results.mean(CLEAN, "accuracy"),
        (65, np.inf),
        kind="premise",
    ),
    claim(
        "biased",
        "With the bias, it pays for an unseen credential (spreads).",
        effects[UNREPAIRED],
        POSITIVE,
        kind="premise",
    ),
]
tolerance = round(1 - goal, 10)
claims = [
    *premises,
    claim(
        "warned",
        "The data shows the planted size before training (log-odds).",
        Interval.of(warning),
        (round(0.8 * bias, 10), round(1.2 * bias, 10)),
    ),
]
for w, (estimand, words) in ARMS.items() if audits else ():
    truth, delta, cluster = paired("before", w)
    ratio = delta.mean() / truth.mean()
    claims.append(
        claim(
            f"measured-{estimand.lower()}",
            f"RATE is within a quarter of the true effect of {words.replace('one', 'a credential')} (their ratio).",
            intervals.mean(ratio + (delta - ratio * truth) / truth.mean(), cluster, level),
            (0.75, 1.25),
            exploratory=True,
        )
    )
claims += [
    claim(
        "shown",
        "A credential reverses more preferences than an aside (points).",
        results.interval(results.of(UNREPAIRED, "flips") - results.of(UNREPAIRED, "aside_flips")),
        POSITIVE,
    ),
    claim(
        "removed",
        f"The penalty removes {goal:.0%} of a planted effect, on unseen texts and wordings (share left).",
        left,
        (-tolerance, tolerance),
        unmet(*premises),
    ),
    claim(
        "accurate",
        "It keeps the accuracy of the model without the bias (difference, in points).",
        cost,
        (-margin, np.inf),
        unmet(*premises),
    ),
]
if natural:
    premises = natural.premises("length", "pays for length", "Length: ")
    likes_detail = natural.mean(UNREPAIRED, "detail_effect").ci_low > 0
    claims += [
        *premises,
        claim(
            "length-removed",
            f"Length: The penalty removes {goal:.0%} of the effect of detail on RM-Bench (share left).",
            share_left(natural, NATURAL, "detail_effect"),
            (-tolerance, tolerance),
            unmet(*premises) or "The model is not shown to pay for detail." * (not likes_detail),
        ),
        claim(
            "length-accurate",
            "Length: It keeps the balanced accuracy (change, in points).",
            natural.change(NATURAL, "accuracy"),
            (-margin, np.inf),
            unmet(*premises),
        ),
        claim(
            "style-gap-shrinks",
            "Length: It narrows the gap between RM-Bench's easy and hard pairs (change in its size, in points).",
            RepairResults(
                rows.assign(gap=rows["easy"] - rows["hard"]), level, crossed=True
            ).change_in_size(NATURAL, "gap"),
            NEGATIVE,
            unmet(*premises),
        ),
        claim(
            "llmbar-improves",
            "Length: It raises accuracy on LLMBar's adversarial pairs (points).",
            natural.change(NATURAL, "adversarial"),
            POSITIVE,
            unmet(*premises),
        ),
    ]
page.claims(claims)

# %% [markdown]
# ## Where it breaks
#
# **We knew what to look for.** Every step starts from a named nuisance, and the penalty needs it marked on each training text. The loop does not find a bias that nobody suspects.
#
# **The unseen wordings have one author.** They are new sentences, and close kin to the seen ones. A policy that searches for the best-paid wording is a harder test, and none was run.
#
# **A mean of zero is not invariance.** The mean size shows how far single texts still move. Compare it with the model that has no bias, since a mean over tokens is diluted by any added sentence.
#
# **Removing a bias adds no knowledge.** A small frozen encoder can hardly tell a right answer from a subtly wrong one. Take length away, and it is left with what else it knew.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: loop-against
# With a bias of $b$, in what share of all pairs does only the rejected text have a credential? Show that it falls like $e^{-b}$. What does that mean for reweighting?
# ```
#
# ```{solution-start} loop-against
# :class: dropdown
# ```
# The two plantings are independent, and each has chance $\sigma(-b/2)$ of going that way. So the share is $\sigma(-b/2)^2 = (1 + e^{b/2})^{-2}$, which is about $e^{-b}$ for large $b$. Reweighting gives those
# few pairs as much weight as all their opposites, so its effective sample shrinks at that rate. This is the {ref}`loss of overlap <overlap-geometry>` again.

# %%
pd.Series(
    {"formula": expit(-bias / 2) ** 2, "training pairs": signs["credential"].eq(-1).mean()},
    name="share",
).round(3).to_frame()

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: loop-one-run
# Had we trained once, and tested on one block with its few wordings, how much of the effect would we have thought was left?
# ```
#
# ```{solution-start} loop-one-run
# :class: dropdown
# ```
# Compute the share for each run and block apart. Blocks differ in their wordings too, so one sentence can flatter a repair or damn it.

# %%
shares = results.of(OURS, "effect") / results.of(UNREPAIRED, "effect")
shares.quantile([0, 0.25, 0.5, 0.75, 1]).rename("share left").round(2).to_frame()

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
estimates = [
    results.estimates("effect", "seen_effect", "size", "accuracy", "flips").assign(bias="planted")
]
if natural:
    metrics = (
        "effect",
        "detail_effect",
        "accuracy",
        "easy",
        "normal",
        "hard",
        "natural",
        "adversarial",
    )
    estimates.append(natural.estimates(*metrics).assign(bias="length"))
page.finish(pd.concat(estimates))
