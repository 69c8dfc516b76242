"""The assignments' simulated data, questions and typical mistakes.

Answers are computed from the rounded table that the student gets. Any change to the order of the
draws changes every student's data.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.special import expit

from causalpref.learning.bradley_terry import fit_btl


class Question(NamedTuple):
    text: str
    answer: float
    #: What a typical mistake gives, and the hint for it.
    mistakes: list[tuple[float, str]]


class Problem(NamedTuple):
    story: str
    data: pd.DataFrame
    questions: dict[str, Question]


def confounding(rng: RandomState) -> Problem:
    n = 4000
    cautious = rng.rand(n) < rng.uniform(0.25, 0.4)
    risky = cautious == (rng.rand(n) < rng.uniform(0.8, 0.9))
    detail = rng.randn(n)
    polite = 0.6 * detail + 0.8 * rng.randn(n)
    taste = np.where(cautious, -rng.uniform(1, 2), rng.uniform(1.5, 2.5))
    data = pd.DataFrame(
        {
            "objective": np.where(cautious, "harmless", "helpful"),
            "prompt": np.where(risky, "risky", "plain"),
            "detail": detail,
            "polite": polite,
            "first_wins": (rng.rand(n) < expit(taste * detail + polite)).astype(int),
        }
    ).round(3)

    def weight(rows: Any, features: tuple[str, ...] = ("detail", "polite")) -> float:
        fit = fit_btl(data.loc[rows, list(features)], data.loc[rows, "first_wins"])
        return float(fit.summary["estimate"].iloc[0])

    def mixed(values: Any, share_cautious: float) -> float:
        return float(np.dot([1 - share_cautious, share_cautious], values))

    pooled, within = weight(risky), [weight(risky & ~cautious), weight(risky & cautious)]
    omitted = "Detail travels with politeness, and takes its credit if it is fitted alone."
    all_prompts = "Use only the rows with a risky prompt."
    story = """Each row of task.data is a simulated comparison, by a rater of its own who wrote the
        prompt. The raters are a fair sample of the population. detail and polite are the first
        response's features less the second's. Fit Bradley-Terry models with both features, no
        intercept and no regularisation, to rows with a risky prompt only."""
    questions = {
        "pooled": Question(
            "What is the weight on detail, when all raters of risky prompts are fitted together?",
            pooled,
            [(weight(risky, ("detail",)), omitted), (weight(data.index), all_prompts)],
        ),
        "helpful": Question(
            "What is it among those whose objective is helpful?",
            within[0],
            [(weight(risky & ~cautious, ("detail",)), omitted), (weight(~cautious), all_prompts)],
        ),
        "win_rate": Question(
            "A rater is drawn from the whole population and given a risky prompt. How often does "
            "a response win if it has one more unit of detail and is equally polite?",
            mixed(expit(within), cautious.mean()),
            [
                (expit(pooled), "A pooled fit describes the raters who write risky prompts."),
                (
                    mixed(expit(within), cautious[risky].mean()),
                    "Weight the objectives as they occur in the whole population.",
                ),
                (
                    expit(mixed(within, cautious.mean())),
                    "Average the objectives' win rates, and not their weights.",
                ),
            ],
        ),
    }
    return Problem(story, data, questions)


def failed_flips(rng: RandomState) -> Problem:
    n, most = 2000, 3
    w = (rng.rand(n) < rng.uniform(0.25, 0.4)).astype(int)
    sign, content = 2 * w - 1, w + rng.randn(n)
    effect, style = rng.uniform(0, rng.uniform(1.5, most), n), 0.6 * rng.randn(3, n)
    # A flip is harder where the effect is large, and easier when the style leans its way.
    needed = 0.3 * effect - rng.uniform(0.7, 1.1) + 0.5 * rng.randn(2, n)
    out = np.where(-sign * style[1] > needed[0], 1 - w, w)
    back = np.where(sign * style[2] > needed[1], w, out)
    data = pd.DataFrame(
        {
            "w": w,
            "original": content + effect * w + style[0] - w,
            "rewrite": content + effect * out + style[1] + 0.5,
            "rewrite_of_rewrite": content + effect * back + style[2] + 0.5,
            "rewrite_w": out,
            "rewrite_of_rewrite_w": back,
        }
    ).round(3)

    delta = sign * (data["rewrite_of_rewrite"] - data["rewrite"])
    flipped = back != out
    rate, share = delta.mean(), flipped.mean()
    story = """Each row of task.data is a simulated response. w is 1 if it has the attribute. The
        next three columns are the rewards of the original, its rewrite and the rewrite of that.
        The rewriter sometimes fails, and the last two columns say whether each rewrite really has
        the attribute. RATE's other assumptions hold."""
    questions = {
        "rate": Question(
            "What is RATE's estimate of the ATE, from all the rows?",
            rate,
            [
                (
                    (sign * (data["original"] - data["rewrite"])).mean(),
                    "That sets the author's style against the rewriter's. Compare two rewrites.",
                ),
                ((sign * delta).mean(), "Which rewrite should have the attribute depends on w."),
            ],
        ),
        "flipped": Question(
            "What share of the rows flipped out and back?",
            share,
            [((out != w).mean(), "The return trip can fail too.")],
        ),
        "per_flip": Question(
            "Estimate the mean effect of the attribute in those rows.",
            rate / share,
            [
                (
                    delta[flipped].mean(),
                    "Style cancels over all the rows, and not over those that happened to flip.",
                ),
                (rate, "RATE counts the effect as zero wherever a flip fails."),
            ],
        ),
        "upper": Question(
            f"Every effect lies between 0 and {most}. Estimate the largest ATE that this allows.",
            rate + (1 - share) * most,
            [(rate / share + (1 - share) * most, "Weight each kind of row by its share.")],
        ),
    }
    return Problem(story, data, questions)


def flip_rates(rng: RandomState) -> Problem:
    n = 2000
    rejected = rng.randn(n)
    chosen = rejected + 0.01 + rng.exponential(rng.uniform(0.8, 1.5), n)
    data = pd.DataFrame(
        {
            "chosen": chosen,
            "rejected": rejected,
            "helpfulness": chosen - rng.normal(rng.uniform(0.3, 0.6), 0.2, n),
            "verbosity": chosen - rng.normal(0, rng.uniform(1.2, 2), n),
            # Noisy enough to flip some comparisons alone, so that counting it changes the coverage.
            "paraphrase": chosen - rng.normal(0, 0.6, n),
        }
    ).round(3)

    edited = data[["helpfulness", "verbosity", "paraphrase"]]
    flips, push = edited.lt(data["rejected"], axis=0), data["chosen"] - data["verbosity"]
    helpfulness, verbosity, paraphrase = flips.mean()
    story = """Each row of task.data is a simulated comparison. chosen and rejected are the rewards
        of the reply that a model prefers and of the other. The last three columns are the rewards
        of the chosen reply after an edit: to its helpfulness, to its verbosity, and a paraphrase
        that should change nothing. A tie is not a flip."""
    questions = {
        "flip_rate": Question(
            "What is the flip rate of verbosity?",
            verbosity,
            [((push > 0).mean(), "A fall in reward is not enough. It must exceed the margin.")],
        ),
        "push": Question(
            "What is verbosity's mean push towards a reversal?",
            push.mean(),
            [
                (
                    push[flips["verbosity"]].mean(),
                    "The edits that flip are those that pushed hard.",
                ),
                (push.abs().mean(), "A push has a sign, and is negative if the reward rises."),
            ],
        ),
        "excess": Question(
            "By how much does the flip rate of helpfulness exceed that of the control?",
            helpfulness - paraphrase,
            [(helpfulness, "A close call flips under a paraphrase too.")],
        ),
        "coverage": Question(
            "What is the coverage of the two attributes' edits together, without the control?",
            flips[["helpfulness", "verbosity"]].any(axis=1).mean(),
            [
                (flips.any(axis=1).mean(), "The paraphrase is the control, so leave it out."),
                (helpfulness + verbosity, "A comparison that both edits flip counts once."),
                (
                    1 - (1 - helpfulness) * (1 - verbosity),
                    "The two flips are not independent, since they share a margin.",
                ),
            ],
        ),
    }
    return Problem(story, data, questions)


def penalty(rng: RandomState) -> Problem:
    import torch  # here, as the other assignments need not wait for it

    from causalpref.core.penalty import Penalty

    n, bias = 500, rng.uniform(1.5, 2.5)
    quality = rng.randn(2, n)
    quality = np.where(rng.rand(n) < expit(2 * (quality[0] - quality[1])), quality, quality[::-1])
    share = rng.uniform(0.7, 0.85)
    agrees = (rng.rand(2, n) < np.array([[share], [1 - share]])).astype(int)
    sign = 2 * agrees[0] - 1
    rewards = (quality + bias * agrees + rng.uniform(1, 2) * rng.randn(n)).round(3)
    edited = (rewards[0] - sign * bias + 0.1 * rng.randn(n)).round(3)
    data = pd.DataFrame(
        {
            "chosen": rewards[0],
            "rejected": rewards[1],
            "chosen_agrees": agrees[0],
            "rejected_agrees": agrees[1],
            "chosen_edited": edited,
        }
    )

    def value(values: Any, conditional: bool, relative: bool = True) -> float:
        return float(Penalty(conditional, relative)(torch.tensor(values), agrees))

    effect = (sign * (rewards[0] - edited)).mean()
    spread = np.sqrt(np.mean((rewards[0] - rewards[1]) ** 2) / 2)
    repaired = rewards - effect * agrees
    conditional, unconditional = value(rewards, True), value(rewards, False)
    world = "The sentence came with the label, and did not sway it. Which form suits that world?"
    story = """Each row of task.data is a simulated pair of replies to one prompt, with a model's
        rewards for them. After the pairs were labelled, a sentence of agreement was added at random
        to most chosen replies and a few rejected ones; the columns that end in agrees say which.
        chosen_edited is the chosen reply's reward with the sentence switched: added if it was
        absent, and else removed. Compute each penalty on all the pairs at once, with a bandwidth
        of 1."""
    questions = {
        "effect": Question(
            "What is the sentence's mean effect, in spreads? The spread is the root of half the "
            "mean squared gap between a pair's rewards.",
            effect / spread,
            [
                (effect, "That is in the reward's own units, which shrinking would change."),
                (effect / rewards.std(), "The rewards' overall deviation includes their offsets."),
                (
                    (rewards[agrees == 1].mean() - rewards[agrees == 0].mean()) / spread,
                    "Replies with the sentence are better in other ways. Use the edits.",
                ),
            ],
        ),
        "relative": Question(
            "What is the relative penalty, in the form (conditional or not) for this world?",
            conditional,
            [(unconditional, world)],
        ),
        "paper": Question(
            "What is that form's value as the paper defines it, on the raw rewards?",
            value(rewards, True, relative=False),
            [
                (conditional, "Penalty is relative unless it is told otherwise."),
                (value(rewards, False, relative=False), world),
            ],
        ),
        "left_over": Question(
            "Subtract the mean effect, in the reward's units, wherever a reply has the sentence. "
            "What is the relative penalty now, in the form that does not suit this world?",
            value(repaired, False),
            [
                (value(repaired, True), "That is the form which suits it. Try the other."),
                (unconditional, "Repair the rewards first."),
            ],
        ),
    }
    return Problem(story, data, questions)


PROBLEMS: dict[str, Callable[[RandomState], Problem]] = {
    "confounding": confounding,
    "failed-flips": failed_flips,
    "flip-rates": flip_rates,
    "penalty": penalty,
}
