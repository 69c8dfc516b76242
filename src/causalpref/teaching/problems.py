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
    detail_weight = np.where(cautious, -rng.uniform(1, 2), rng.uniform(1.5, 2.5))
    chance = expit(detail_weight * detail + polite)
    data = pd.DataFrame(
        {
            "objective": np.where(cautious, "harmless", "helpful"),
            "prompt": np.where(risky, "risky", "plain"),
            "detail": detail,
            "polite": polite,
            "first_wins": (rng.rand(n) < chance).astype(int),
        }
    ).round(3)

    def weight(rows: Any, features: tuple[str, ...] = ("detail", "polite")) -> float:
        fit = fit_btl(data.loc[rows, list(features)], data.loc[rows, "first_wins"])
        return float(fit.summary["estimate"].iloc[0])

    def mixed(values: Any, share_cautious: float) -> float:
        return float(np.dot([1 - share_cautious, share_cautious], values))

    pooled, within = weight(risky), [weight(risky & ~cautious), weight(risky & cautious)]
    omitted = (
        "Detail is correlated with politeness, so a fit of detail alone credits it with the effect "
        "of both. Fit the two features together."
    )
    all_prompts = "Use only the rows with a risky prompt."
    story = """Each row of task.data is a simulated comparison: a rater wrote a prompt, read two
        replies and chose one. Every row has a different rater, and the raters are a fair sample of
        the population. The column objective says whether the rater wants replies to be helpful or
        harmless, and prompt says whether the prompt was risky or plain. The columns detail and
        polite hold the first reply's features minus the second's, and first_wins is 1 if the first
        was chosen. A Bradley-Terry model is a logistic regression of the choice on those
        differences. Fit each such model with both features, no intercept and no regularisation,
        and only to rows with a risky prompt."""
    questions = {
        "pooled": Question(
            "What is the weight on detail, when all raters of risky prompts are fitted together?",
            pooled,
            [(weight(risky, ("detail",)), omitted), (weight(data.index), all_prompts)],
        ),
        "helpful": Question(
            "What is that weight among the raters of risky prompts whose objective is helpful?",
            within[0],
            [(weight(risky & ~cautious, ("detail",)), omitted), (weight(~cautious), all_prompts)],
        ),
        "win_rate": Question(
            "A rater is drawn from the whole population and given a risky prompt. What is the "
            "probability that they choose a reply which has one more unit of detail than the "
            "other, and is equally polite?",
            mixed(expit(within), cautious.mean()),
            [
                (
                    expit(pooled),
                    "One fit to all those rows describes only the raters who write risky prompts.",
                ),
                (
                    mixed(expit(within), cautious[risky].mean()),
                    "Weight the objectives as they occur in the whole population.",
                ),
                (
                    expit(mixed(within, cautious.mean())),
                    "Average the two objectives' probabilities, and not their weights.",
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
    story = """Each row of task.data is a simulated reply, and w is 1 if it has some attribute,
        such as politeness. A rewriter was asked to flip the attribute (to add it if it was absent,
        and otherwise to remove it), and then to flip it back. The next three columns are the
        rewards, or scores, that a model gives to the original, its rewrite and the rewrite of that.
        The rewriter sometimes fails, so the last two columns say whether each rewrite really has
        the attribute. The average treatment effect (ATE) is the mean gain in reward from having the
        attribute. The method RATE estimates it from the two rewrites alone: it takes the reward of
        the one that should have the attribute, subtracts that of the other, and averages. Apart
        from the failed flips, its assumptions hold."""
    questions = {
        "rate": Question(
            "What is RATE's estimate of the ATE, from all the rows?",
            rate,
            [
                (
                    (sign * (data["original"] - data["rewrite"])).mean(),
                    "An original and its rewrite also differ in style. Compare the two rewrites.",
                ),
                ((sign * delta).mean(), "Which rewrite should have the attribute depends on w."),
            ],
        ),
        "flipped": Question(
            "In what share of the rows did both flips succeed?",
            share,
            [((out != w).mean(), "The second flip can fail too.")],
        ),
        "per_flip": Question(
            "Estimate the mean effect of the attribute in the rows where both flips succeeded.",
            rate / share,
            [
                (
                    delta[flipped].mean(),
                    "Differences in style average to zero over all the rows, but not over those "
                    "that happened to flip. Start from RATE's estimate.",
                ),
                (rate, "RATE counts the effect as zero wherever a flip fails."),
            ],
        ),
        "upper": Question(
            f"In every row, the attribute's effect lies between 0 and {most}. Estimate the largest "
            "ATE that this allows.",
            rate + (1 - share) * most,
            [
                (
                    rate / share + (1 - share) * most,
                    "Weight the rows that flipped, and those that did not, by their shares.",
                )
            ],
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
    story = """Each row of task.data is a simulated comparison of two replies to one prompt. The
        column chosen holds the reward, or score, of the reply that a model prefers, and rejected
        holds that of the other. Their difference is the reward margin. The last three columns are
        the rewards of the chosen reply after an edit to its helpfulness, an edit to its verbosity,
        and a paraphrase. The paraphrase is the control: it changes only the wording. An edit flips
        a comparison if it takes the chosen reply's reward below the rejected one's. A tie is not a
        flip. An edit's flip rate is the share of the comparisons that it flips."""
    questions = {
        "flip_rate": Question(
            "What is the flip rate of the edit to verbosity?",
            verbosity,
            [((push > 0).mean(), "A fall in reward is not enough. It must exceed the margin.")],
        ),
        "push": Question(
            "An edit's push is the chosen reply's reward before the edit, minus its reward after. "
            "What is the mean push of the edit to verbosity?",
            push.mean(),
            [
                (
                    push[flips["verbosity"]].mean(),
                    "Average over all the rows. Those that flip have unusually large pushes.",
                ),
                (push.abs().mean(), "A push has a sign, and is negative if the reward rises."),
            ],
        ),
        "excess": Question(
            "By how much does the flip rate of helpfulness exceed that of the control?",
            helpfulness - paraphrase,
            [(helpfulness, "A paraphrase flips some comparisons too. Subtract its flip rate.")],
        ),
        "coverage": Question(
            "The coverage of a set of edits is the share of comparisons that at least one of them "
            "flips. What is the coverage of the edits to helpfulness and verbosity together, "
            "without the control?",
            flips[["helpfulness", "verbosity"]].any(axis=1).mean(),
            [
                (flips.any(axis=1).mean(), "The paraphrase is the control, so leave it out."),
                (helpfulness + verbosity, "A comparison that both edits flip counts once."),
                (
                    1 - (1 - helpfulness) * (1 - verbosity),
                    "The two flips are not independent, since both depend on the same margin.",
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
    sd = np.sqrt(np.mean((rewards[0] - rewards[1]) ** 2) / 2)
    repaired = rewards - effect * agrees
    conditional, unconditional = value(rewards, True), value(rewards, False)
    wrong_form = (
        "The sentence was added after the raters chose, so it did not cause their choice. Which "
        "form of the penalty suits that case?"
    )
    story = """Each row of task.data is a simulated pair of replies to one prompt. The columns
        chosen and rejected hold a model's rewards, or scores, for the reply that raters chose and
        for the other. After the raters had chosen, a sentence that agrees with the user was added
        at random to most chosen replies and to a few rejected ones. The columns that end in agrees
        say which replies have it. The column chosen_edited is the chosen reply's reward with the
        sentence switched: added if it was absent, and otherwise removed. causalpref.Penalty
        measures how much the rewards of replies with the sentence differ from those of replies
        without it. Its unconditional form pools all the replies, and its conditional form compares
        chosen replies only with chosen ones, and rejected with rejected. Either form is called
        relative if it first subtracts each pair's mean reward and then divides by the standard
        deviation. Compute each penalty on all the pairs at once, with the default bandwidth of
        1."""
    questions = {
        "effect": Question(
            "What is the sentence's mean effect on the reward, in standard deviations (SD)? Use "
            "the SD within pairs: the square root of half the mean squared difference between a "
            "pair's two rewards.",
            effect / sd,
            [
                (effect, "That is in the reward's own units. Divide it by the SD."),
                (
                    effect / rewards.std(),
                    "The SD of all the rewards includes differences between prompts. Use the SD "
                    "within pairs.",
                ),
                (
                    (rewards[agrees == 1].mean() - rewards[agrees == 0].mean()) / sd,
                    "Replies with the sentence are better in other ways. Use the edits.",
                ),
            ],
        ),
        "relative": Question(
            "Decide which form of the penalty suits these data, conditional or unconditional. What "
            "is the value of the relative penalty in that form?",
            conditional,
            [(unconditional, wrong_form)],
        ),
        "paper": Question(
            "The paper that proposed the penalty applies it to the raw rewards, so it is not "
            "relative. What is the value of the same form when it is computed that way?",
            value(rewards, True, relative=False),
            [
                (conditional, "Penalty is relative unless you pass relative=False."),
                (value(rewards, False, relative=False), wrong_form),
            ],
        ),
        "left_over": Question(
            "Repair the rewards: subtract the mean effect, in the reward's own units, wherever a "
            "reply has the sentence. What is the relative penalty now, in the form that does not "
            "suit these data?",
            value(repaired, False),
            [
                (value(repaired, True), "That is the form which suits these data. Try the other."),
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
