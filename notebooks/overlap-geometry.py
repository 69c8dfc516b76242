# ---
# jupyter:
#   causalpref:
#     paper: Causal preferences (Kobalczyk and van der Schaar, 2025)
#     result: Appendix D.1, the Gaussian analysis
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# (overlap-geometry)=
# # What does a correlation between two qualities cost?
#
# Raters like responses that are both detailed and correct, and we fit a model to learn how much
# *weight* they give to each. The telling comparisons are the *hard pairs*, in which one response is
# more detailed and the other more correct. What happens when a correlation makes those pairs rare, and
# would testing the model warn us?

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from causalpref import InputError, fit_btl
from causalpref.book import (
    POSITIVE,
    Claims,
    Correlation,
    Draws,
    Level,
    Page,
    Plot,
    Positive,
    Seed,
    StudySize,
    charts,
    estimate_by,
    figures,
    pick,
    tidy,
    where,
)
from causalpref.core import intervals, number
from causalpref.learning import (
    disagreement,
    draw_differences,
    midpoint_weight,
    noiseless_variance,
    noisy_variance,
    opposite_share,
)

# %% tags=["parameters", "hide-cell"]
# The raters' true weight on detail; correctness gets the rest. Cost: seconds.
alpha: Level = 0.25
# The correlations of the two qualities in the training pairs; two or more. Cost: seconds.
rhos: list[Correlation] = [0.0, 0.3, 0.6, 0.9, 0.97]
# Their correlation in the shifted test set. Cost: seconds.
test_rho: Correlation = -0.8
# Comparisons in one simulated study; 50 or more. Cost: seconds.
n: StudySize = 1000
# How many studies with noiseless labels are simulated at each correlation. Cost: seconds.
draws: Draws = 3000
# How many studies with noisy labels are simulated at each correlation. Cost: seconds.
noisy_draws: Draws = 300
# The log-odds that one unit of reward is worth to a noisy rater. Cost: seconds.
sharpness: Positive = 3.0
# The coverage of every interval. Cost: seconds.
level: Level = 0.95
# Seeds every random draw. Cost: seconds.
seed: Seed = 0

# %% tags=["remove-input"]
page = Page("overlap-geometry", globals())
page.keep_place("opening")
if len(rhos) < 2 or n < 50:
    raise InputError("Give two values of rhos or more, and an n of 50 or more.")

# %% [markdown]
# ## An example
#
# We describe a pair of responses by two *differences*: how much more detailed the first is than the
# second, and how much more correct. A simulated rater takes a weighted average of the two, and prefers
# the first response if that average is positive. The weights add up to one, so we need to learn only
# the weight on detail. What does each label tell us about it?

# %% tags=["remove-input"]
page.keep_place("example")

# %% [markdown]
# ## The experiment
#
# Everything here is simulated, so that we know the truth. We give symbols to the parts of the example.
#
# - $\Delta_1$ and $\Delta_2$ are a pair's differences in detail and in correctness. The package's
#   `draw_differences` makes them Gaussian, with mean $0$ and variance $1$.
# - $\rho$ is their correlation. When it is high, the two qualities rarely come apart, and we say that
#   {term}`overlap <Overlap>` is limited. If hard pairs can occur at all, which is called
#   {term}`positivity <Positivity>`, unlimited data reveals the weight. We ask how much data it takes.
# - $\alpha$ is the weight on detail, which we want to learn.
# - $U = \alpha\Delta_1 + (1-\alpha)\Delta_2$ is the weighted average. It is the first response's
#   *reward* minus the second's.
#
# We try two kinds of label. With **noiseless** labels, as in the paper, the first response wins
# whenever $U > 0$. With **noisy** labels it wins with log-odds $sU$, as in the
# {term}`Bradley-Terry model`. The *sharpness* $s$ says how reliable the rater is. To try other raters,
# such as ones who sometimes click at random, edit `noisy_labels`.


# %%
def reward_difference(pairs, weight=alpha):
    detail, correctness = pairs.T
    return weight * detail + (1 - weight) * correctness


def noiseless_labels(pairs, rng):
    return reward_difference(pairs) > 0


def noisy_labels(pairs, rng):
    return rng.random(len(pairs)) < expit(sharpness * reward_difference(pairs))


def is_hard(pairs):
    detail, correctness = pairs.T
    return detail * correctness < 0


# %% [markdown]
# ### Fitting the weight
#
# A noiseless label on a hard pair gives a bound. There is one weight at which the two responses would
# tie. If the more detailed response won, the true weight lies above that one, and otherwise below it.
# The labels together leave an interval of possible weights, and we take its middle. We do this by hand
# for the example, and check it against the package's `midpoint_weight`.

# %%
lowest, highest = min(rhos), max(rhos)  # the correlations that we compare
rng = np.random.default_rng([seed, 2])
few_pairs = draw_differences(lowest, 8, rng)  # a row of two differences for each of 8 pairs
first_wins = noiseless_labels(few_pairs, rng)

detail, correctness = few_pairs.T
tie = correctness / (correctness - detail)  # the weight at which the reward difference is zero
detail_won = first_wins == (detail > 0)
at_least = np.max(tie[is_hard(few_pairs) & detail_won], initial=0)
at_most = np.min(tie[is_hard(few_pairs) & ~detail_won], initial=1)
assert np.isclose((at_least + at_most) / 2, midpoint_weight(few_pairs, first_wins))

# %% tags=["remove-input"]
lessons = [
    f"{'Above' if won else 'Below'} {number(bound)}" if hard else "Anything"
    for hard, won, bound in zip(is_hard(few_pairs), detail_won, tie, strict=True)
]
shown = {
    "Difference in detail": detail,
    "Difference in correctness": correctness,
    "Hard pair": np.where(is_hard(few_pairs), "Yes", "No"),
    "The rater prefers": np.where(first_wins, "First", "Second"),
    "So the weight on detail is": lessons,
}
page.example(
    pd.DataFrame(shown),
    f"Simulated pairs, with a correlation of {number(lowest, 'g')} between the two differences.",
    f"""
    A response that is better in both ways wins whatever the weight is, so its label tells us nothing.
    Only a hard pair, whose differences have opposite signs, forces the rater to choose. This table has
    {is_hard(few_pairs).sum()} of them, and its labels leave the weight between {number(at_least)} and
    {number(at_most)}. The true weight is {alpha:g}.
    """,
)

# %% [markdown]
# Noisy labels can contradict one another, so they give no such bounds. For them we fit a weight for
# each quality, and take detail's share of the sum. The package's `fit_btl` fits the Bradley-Terry
# model, which is logistic regression on the differences with no intercept.


# %%
def logistic_weight(pairs, first_wins):
    try:
        on_detail, on_correctness = fit_btl(pairs, first_wins).summary["estimate"]
    except InputError:  # a line separates the labels perfectly, so no finite fit exists
        return np.nan
    return on_detail / (on_detail + on_correctness)


# %% [markdown]
# A *study* draws `n` pairs, labels them and fits the weight. We simulate many studies at each
# correlation, with each kind of label. Each study keeps its fitted weight and its share of hard pairs.


# %%
def simulate(label, fit, count, stream):
    """A row for each study. Each stream has its own random numbers."""
    rows = []
    for position, rho in enumerate(sorted(rhos)):
        rng = np.random.default_rng([seed, stream, position])
        for _ in range(count):
            pairs = draw_differences(rho, n, rng)
            rows.append((rho, fit(pairs, label(pairs, rng)), is_hard(pairs).mean()))
    studies = pd.DataFrame(rows, columns=["rho", "fitted", "hard_share"])
    return studies.assign(squared_error=(studies["fitted"] - alpha) ** 2)


def mean_of(column):
    return lambda rows: intervals.mean(rows[column], level=level)


noiseless = simulate(noiseless_labels, midpoint_weight, draws, stream=0)
noisy = simulate(noisy_labels, logistic_weight, noisy_draws, stream=1)
hard_shares = estimate_by(noiseless, "rho", mean_of("hard_share"))  # a mean for each rho

# %% [markdown]
# (arcsine-proof)=
# ## How rare the hard pairs become
#
# In the picture below, each dot is a pair. On the line, the two responses have equal rewards, and
# changing the weight turns that line about the origin. It can only ever cross the shaded quarters,
# where the hard pairs lie. A positive correlation squeezes the dots out of those quarters.

# %% tags=["remove-input"]
cloud = figures.new_figure(height=4.0)
for colour, rho in ((1, lowest), (0, highest)):
    dots = draw_differences(rho, 250, np.random.default_rng([seed, 2]))
    style = {"linestyle": "", "markersize": 3, "alpha": 0.8} | figures.series(colour)
    cloud.plot(*dots.T, label=f"ρ = {rho:g}", **style)
for left, right, bottom, top in ((-3, 0, 0, 3), (0, 3, -3, 0)):
    cloud.fill_between([left, right], bottom, top, color="grey", alpha=0.18, linewidth=0)
cloud.axline((0, 0), (1 - alpha, -alpha), color=figures.INK, linewidth=1, label="Equal reward")
cloud.set(xlim=(-3, 3), ylim=(-3, 3), aspect="equal")
cloud.set(xlabel="Difference in detail", ylabel="Difference in correctness")
figures.legend_above(cloud)
alt = """Two clouds of pairs in the plane of their two differences. The line of equal reward runs
    through the two quarters where the signs are opposite."""
page.figure(Plot(cloud, alt, "250 pairs at each of two correlations."))

# %% [markdown]
# The share of hard pairs has an exact formula, called the *arcsine law*. We prove it for any two
# Gaussian variables, since we will use it again for two rewards.
#
# ```{prf:lemma} When two Gaussians disagree
# :label: arcsine
# Let $A$ and $B$ be jointly Gaussian with mean zero, positive variances and correlation $r$. Then
# their signs differ with probability $P(AB < 0) = \arccos(r)/\pi$.
#
# In particular, a pair is hard with probability $q(\rho) = 1/2 - \arcsin(\rho)/\pi$. Any two values of
# $\alpha$ in $[0, 1]$ can disagree only on hard pairs, and so with probability at most $q(\rho)$.
# ```
#
# ```{prf:proof}
# Scaling does not change a sign, so let both variances be $1$. Let $G$ be a standard Gaussian vector
# in the plane, and let $a$ and $b$ be unit vectors at the angle $\theta = \arccos r$. Then
# $(a^\top G, b^\top G)$ has the same mean and covariance as $(A, B)$. Both are jointly Gaussian, and so
# they have the same distribution.
#
# Each of $a^\top G$ and $b^\top G$ is positive on a half-plane, and one half-plane is the other turned
# by $\theta$. So exactly one of them is positive on two wedges of angle $\theta$. The direction of $G$
# is uniform, so these wedges have probability $2\theta/(2\pi)$.
#
# The formula for $q$ follows from $\arccos\rho = \pi/2 - \arcsin\rho$. Lastly, a weighted average of two
# numbers with one sign has that sign.
# ```
#
# Move the correlation in the figure below, and watch the hard pairs and the error of the weight.
#
# <div class="cp-movable" data-figure="overlap"></div>
#
# ## The naive check: accuracy on more of the same
#
# The usual way to check a fitted reward is to count the test pairs that it ranks wrongly. We try two
# test sets. One is *like the training pairs*. The other is *shifted*: its correlation is `test_rho`,
# which by default makes most of its pairs hard.
#
# A pair is ranked wrongly when the true and the fitted reward differences have opposite signs. The
# lemma gives the chance of that exactly, so we need not draw the test sets. The package's
# `disagreement` applies it to two weights and a correlation.

# %%
noiseless["same"] = [disagreement(alpha, row.fitted, row.rho) for row in noiseless.itertuples()]
noiseless["shifted"] = [disagreement(alpha, fitted, test_rho) for fitted in noiseless["fitted"]]

mistakes = {}  # in every 1,000 test pairs
for rho, rows in noiseless.groupby("rho"):
    for test in ("same", "shifted"):
        mistakes[rho, test] = intervals.mean(1000 * rows[test], level=level)

# %% tags=["remove-input"]
by_test = [
    {"Correlation in training": number(row.rho, "g"), "Hard pairs": f"{row.estimate:.1%}"}
    | {"Test like the training pairs": mistakes[row.rho, "same"]}
    | {f"Shifted test, at {number(test_rho, 'g')}": mistakes[row.rho, "shifted"]}
    for row in hard_shares.itertuples()
]
caption = f"Wrong rankings in every 1,000 test pairs, after training on {n:,} noiseless labels."
page.table(pd.DataFrame(by_test), caption)
rates = tidy(mistakes, "rho", "test").pivot(index="rho", columns="test", values="estimate")
factor = rates.loc[highest] / rates.loc[lowest]
page.say(f"""
    From the lowest correlation to the highest, the mistakes on pairs like the training pairs are
    multiplied by {number(factor["same"], 1)}. On the shifted pairs they are multiplied by
    {number(factor["shifted"], 1)}.
""")

# %% [markdown]
# ## The method: measure the error of the weight itself
#
# To explain those two columns, we derive how far the fitted weight $\hat\alpha$ falls from the true
# one. We need one more symbol, the variance of the reward difference:
#
# $$
# \begin{aligned}
# v &= \operatorname{Var}(U) \\ &= \alpha^2 + (1-\alpha)^2 + 2\rho\,\alpha(1-\alpha).
# \end{aligned}
# $$
#
# Two factors below change with the correlation. One is $v$, which for $\rho \ge 0$ lies between $1/2$
# and $1$, and so can at most double. The other is $1/(1-\rho^2)$, which grows without limit as $\rho$
# nears $1$. It is the *variance inflation* that correlated features cause in ordinary regression.
#
# ```{prf:proposition} The variance of the fitted weight
# :label: weight-variance
# Let $0 < \alpha < 1$, $|\rho| < 1$ and $s > 0$. Let the $n$ pairs be independent, and let
# $n \to \infty$. Limits are in distribution.
#
# (a) With noiseless labels, $n(\hat\alpha - \alpha)$ has a limit with variance
#
# $$
# \frac{\pi^2 v^2}{2\,(1-\rho^2)}.
# $$
#
# But on test pairs like the training pairs, $n$ times the share that is ranked wrongly has a limiting
# distribution with mean $1/2$, *whatever $\rho$ is*.
#
# (b) With noisy labels, $\sqrt n\,(\hat\alpha - \alpha)$ has a normal limit with variance
#
# $$
# \frac{v}{s^2\,\mathbb{E}[\sigma'(sU)]\,(1-\rho^2)},
# $$
#
# where $\sigma'$ is the slope of the logistic function.
# ```
#
# In words, a weight fitted to noiseless labels ranks about one such test pair in $2n$ wrongly, at any
# correlation. That predicts the table's column for a test like the training pairs. The weight's own
# error falls as $1/n$ in (a), and as $1/\sqrt n$ in (b). So a variance inflation of 16 costs 4 times as
# many noiseless labels, or 16 times as many noisy ones.
#
# ````{dropdown} The proof
# ```{prf:proof}
# Changing the weight by $\varepsilon$ changes the reward difference by $\varepsilon H$, with
# $H = \Delta_1 - \Delta_2$. Write $H = cU + V$, where $V$ is uncorrelated with $U$. The two are jointly
# Gaussian, and so independent. The linear map from $\Delta = (\Delta_1, \Delta_2)$ to $(U, H)$ has
# determinant $-1$, and so has that to $(U, V)$. So the covariance of $(U, V)$ has the same determinant
# as that of $\Delta$, which is $1 - \rho^2$, and $\operatorname{Var}(V) = (1-\rho^2)/v$.
#
# For (a), a pair rules out the weight $\alpha + \varepsilon$ when $U$ and
# $U + \varepsilon H = (1 + c\varepsilon)\,U + \varepsilon V$ have opposite signs. The angle whose cosine
# is their correlation has the tangent $|\varepsilon|\sqrt{1-\rho^2}\,/\,\big(v(1 + c\varepsilon)\big)$.
# So by {prf:ref}`arcsine` that has probability $f|\varepsilon| + O(\varepsilon^2)$, where
#
# $$
# f = \frac{\sqrt{1-\rho^2}}{\pi v}.
# $$
#
# Since $U + \varepsilon H$ is linear in $\varepsilon$, a pair that rules out a weight rules out all
# beyond it, and none on the other side of $\alpha$. Since $0 < \alpha < 1$, the ends of $[0, 1]$ play no
# part once $n$ is large. The pairs are independent, so the possible weights reach further than $a/n$
# above $\alpha$ and $b/n$ below it with probability
# $\big(1 - f\,(a+b)/n + O(n^{-2})\big)^n \to e^{-fa}e^{-fb}$. The two reaches, times $nf$, therefore tend
# to independent standard exponentials $E_1$ and $E_2$. For the midpoint,
#
# $$
# n(\hat\alpha - \alpha) \Rightarrow \frac{E_1 - E_2}{2f},
# $$
#
# which has variance $1/(2f^2)$. A test pair is ranked wrongly just when it would rule $\hat\alpha$ out,
# so the error rate is $f\,|\hat\alpha - \alpha|$ to first order. Times $n$, it tends to $|E_1 - E_2|/2$.
# That has mean $1/2$, as $|E_1 - E_2|$ is again a standard exponential.
#
# For (b), write the fitted log-odds as $\gamma_1 U + \gamma_2 V$, so that the truth is
# $\gamma = (s, 0)$. The model is right, so the maximum-likelihood fit is asymptotically normal, with the
# inverse of the Fisher information as its covariance. A pair's information is the mean of
# $\sigma'(sU)$ times the outer product of $(U, V)$. It is diagonal, since $V$ has mean zero and is
# independent of $U$. Its second entry is $\mathbb{E}[\sigma'(sU)]\operatorname{Var}(V)$, whose inverse is
# the limiting variance of $\sqrt n\,\hat\gamma_2$. The log-odds are also
# $(\gamma_1 - c\gamma_2)\,U + \gamma_2 H$, and the two weights add up to $1$ in $U$ and to $0$ in $H$. So
# $\hat\alpha - \alpha = \hat\gamma_2/(\hat\gamma_1 - c\,\hat\gamma_2)$. The denominator tends to $s$, and
# Slutsky's theorem gives the limit.
# ```
# ````
#
# Part (a) shows one way in which a test set can give no warning. The pairs that would correct a wrong
# weight in training are the same pairs that would expose it in a test. When they grow rare, the weight
# gets worse and the test gets more forgiving, and to first order the two cancel.
#
# That is proved only for labels with no noise, and for a model that is given the two Gaussian features.
# With noisy labels, or features that must be read from text, the test error can move with the
# correlation. {ref}`The next chapter <limited-overlap>` measures whether it does on real reviews.
#
# The package has both formulas, and we set them beside the mean squared error of our studies.

# %%
noiseless["derived"] = noiseless["rho"].map({r: noiseless_variance(alpha, r, n) for r in rhos})
noisy["derived"] = noisy["rho"].map({r: noisy_variance(alpha, r, sharpness, n) for r in rhos})
studies = pd.concat([noiseless.assign(labels="Noiseless"), noisy.assign(labels="Noisy")])
squared_errors = estimate_by(studies, ["labels", "rho", "derived"], mean_of("squared_error"))

# %% tags=["remove-input"]
squares = squared_errors[["derived", "estimate", "ci_low", "ci_high"]]
roots = squared_errors.assign(**np.sqrt(squares.where(squares > 0)))
ends = roots.pivot(index="rho", columns="labels", values="estimate")
growth = ends.loc[highest] / ends.loc[lowest]
from_inflation = np.sqrt((1 - lowest**2) / (1 - highest**2))
from_both = np.sqrt(noiseless_variance(alpha, highest, n) / noiseless_variance(alpha, lowest, n))
page.say(f"""
    From a correlation of {number(lowest, "g")} to {number(highest, "g")}, the root mean squared error
    of the weight goes from {number(ends.at[lowest, "Noiseless"], 4)} to
    {number(ends.at[highest, "Noiseless"], 4)} with noiseless labels. With noisy labels it goes from
    {number(ends.at[lowest, "Noisy"], 3)} to {number(ends.at[highest, "Noisy"], 3)}. The Ablation panel
    at the top of the page shows these errors beside the formulas. By part (a), the variance inflation
    multiplies the noiseless error by {number(from_inflation, 1)}, and the change in $v$ by a further
    {number(from_both / from_inflation, 1)}.
""")

# %% [markdown]
# ## Against the paper
#
# Appendix D.1 of {cite:t}`kobalczyk2025preference` counts the hard pairs, and argues that the fitted
# weight grows noisy as they grow rare. Our simulation is in the paper's own setting, and its intervals
# show only the error of simulation.

# %% tags=["remove-input"]
page.differences(
    {
        "Labels": ("noiseless", "noiseless, and also noisy"),
        "The weight's variance": ("argued to grow", "derived for this book, and simulated"),
    }
)

# %% [markdown]
# A {term}`claim <Claim>` pairs an estimate with the range of values that would bear it out. The first
# three claims check the formulas against the simulation. The helper `where` keeps the rows with the
# given values, and `opposite_share` is the arcsine law.

# %%
claims = Claims("same setting", kind="simulation")

missed_by = where(noiseless, rho=highest)["hard_share"] - opposite_share(highest)
statement = (
    "The arcsine law gives the share of pairs in which two qualities disagree, at a correlation of "
    f"{highest:g} (error)."
)
claims.add("arcsine", statement, intervals.mean(missed_by, level=level), (-0.002, 0.002))

for labels, rows in {"noiseless": noiseless, "noisy": noisy}.items():
    ratio = intervals.mean(rows["squared_error"] / rows["derived"], level=level)
    statement = f"With {labels} labels, a fitted weight's mean squared error is as derived (ratio)."
    claims.add(f"{labels}-formula", statement, ratio, (0.8, 1.25))

# %% [markdown]
# The others compare the highest correlation with the lowest, with noiseless labels. Each is a
# difference, and not a ratio, and `POSITIVE` is the range above zero. They count mistakes in every $2n$
# test pairs, and not in every 1,000, because part (a) predicts one mistake in that many. An unchanged test
# error misleads only if the model really got worse, so the last claim counts only if the
# shifted test's error grows.

# %%
at_ends = where(noiseless, rho=[lowest, highest])
span = f"as two qualities' correlation in training goes from {lowest:g} to {highest:g}"


def change_in(values):
    """The mean at the highest correlation, minus that at the lowest."""
    # The slope on a variable that is 0 or 1 is the difference between the two groups' means.
    return intervals.slope(values, at_ends["rho"] == highest, level=level)


log_error = np.log(at_ends["squared_error"].where(at_ends["squared_error"] > 0))
statement = f"A fitted weight grows noisier {span} (rise in the natural log of its squared error)."
claims.add("variance-grows", statement, change_in(log_error), POSITIVE)

unit = f"(extra mistakes per {2 * n:,} pairs)"
statement = f"The error rate on a shifted test set grows {span} {unit}."
claims.add("shifted-error-grows", statement, change_in(2 * n * at_ends["shifted"]), POSITIVE)

statement = (
    f"With noiseless labels, errors on a test like the training set stay level {span} {unit}."
)
change = change_in(2 * n * at_ends["same"])
needed = [claims["shifted-error-grows"]]
claims.add("same-error-is-flat", statement, change, (-0.2, 0.2), rests_on=needed)

# %% tags=["remove-input"]
page.claims(claims, paper={"arcsine": "0, by Appendix D.1", "*-grows": "argued; no number given"})
page.say(f"""
    In the earlier table's unit, mistakes per 1,000 pairs, the shifted test's change is
    {number(rates.at[highest, "shifted"] - rates.at[lowest, "shifted"])}.
""")

# %% [markdown]
# ## Where it breaks
#
# **With noisy labels, the other pairs count too.** A response that is better in both ways then wins
# only *most* of the time, and how often depends on the weights. So with noisy labels, every pair
# tells us something. Part (b) shows that the variance inflation remains.
#
# **The formulas are for large samples.** They need many hard pairs, so $n\,q(\rho)$ must be well above
# $1$. With few, the noiseless estimate is held between $0$ and $1$, and does better than its formula.
# The noisy one is a ratio, and can do far worse.
#
# **Real features are neither Gaussian nor known.** Ratings come on a few levels, where the share of
# hard pairs can be far below $q(\rho)$. And a model that must also learn to read the features has many
# more weights to get wrong.

# %% tags=["remove-input"]
if failed := noisy["fitted"].isna().sum():
    page.say(f"""
        **{failed:,} noisy studies gave no estimate**, because a line separated their labels
        perfectly. They are left out above.
    """)

# %% tags=["remove-input"]
common, rare = (pick(hard_shares, rho=rho).estimate for rho in (lowest, highest))
worse = claims["variance-grows"].by_verdict("gets worse", "gets better", "does not clearly change")
warns = claims["same-error-is-flat"].by_verdict(
    "gives no warning", "does register the change", "may or may not register the change"
)
at_first = f"against {number(mistakes[lowest, 'same'].estimate)} before"
before = claims["same-error-is-flat"].by_verdict(
    "about the same at both correlations", at_first, at_first
)
page.answer(
    f"""
    The learnt weight {worse}: from a correlation of {number(lowest, "g")} to
    {number(highest, "g")}, its error is multiplied by {number(growth["Noiseless"], 1)} when raters
    never err. With those raters, a test set like the training data {warns}: the model misranks
    {mistakes[highest, "same"]:.2f} pairs in 1,000, {before}. On a test set
    with {opposite_share(test_rho):.0%} hard pairs, its mistakes go from
    {number(mistakes[lowest, "shifted"].estimate)} to {mistakes[highest, "shifted"]:.2f} in 1,000.
    """,
    source="This is Appendix D.1 of {cite:t}`kobalczyk2025preference`, simulated with two known "
    "Gaussian qualities.",
)

# %% tags=["remove-input"]
law = figures.new_figure()
grid = np.linspace(-1, 1, 201)
law.plot(grid, list(map(opposite_share, grid)), color=figures.INK, linewidth=1, label="Formula")
style = {"linestyle": "", "label": "Simulated"} | figures.series(0)
law.plot(hard_shares["rho"], hard_shares["estimate"], **style)
law.set(xlabel="Correlation of the two qualities", ylabel="Share of hard pairs")
law.set(xlim=(min(lowest, 0) - 0.05, 1.02), ylim=(0, opposite_share(min(lowest, 0)) + 0.05))
figures.legend_above(law)
rarity = Plot(
    law,
    alt=f"The share of hard pairs against the correlation. It goes from {common:.0%} to {rare:.0%}.",
    caption=f"""The share of pairs in which one response is more detailed and the other more correct.
        Each dot is from {draws * n:,} simulated pairs, and the line is the exact formula.""",
)

# %% tags=["remove-input"]
noise = charts.lines(
    roots,
    x="rho",
    by="labels",
    xlabel="Correlation of the two qualities",
    ylabel="Root mean squared error of the weight",
    caption=f"""The error of the weight that is learnt from {n:,} labels, on a logarithmic scale.
        Noiseless raters always choose the better response, and noisy ones only tend to. The dashed
        lines are this chapter's formulas.""",
    yscale="log",
)
for _, rows in roots.groupby("labels"):
    noise.axes.plot(rows["rho"], rows["derived"], color=figures.INK, linewidth=0.8, linestyle="--")
noise.axes.lines[-1].set_label("Formula")
noise.axes.figure.legends.clear()
figures.legend_above(noise.axes)

# %% tags=["remove-input"]
proof = r"""
    **The arcsine law.** Let a pair's differences in the two qualities be jointly Gaussian, with mean
    zero and correlation $\rho$. The pair is hard, with differences of opposite signs, with probability

    $$
    \frac12 - \frac{\arcsin \rho}{\pi}.
    $$

    Only these pairs can be ranked differently by two scores that rise with both qualities.

    **Idea.** Each difference is the projection of one round Gaussian cloud on a direction. The two
    directions are at the angle $\arccos\rho$. The signs differ in two wedges of that angle, and a
    random point is as likely to lie in one direction as in another.

    The {ref}`full proof <arcsine-proof>` is below.
"""
page.panels(rarity, noise, proof)

# %% [markdown]
# ## What to remember
#
# 1. Raters show how they trade two qualities off mainly in the pairs where those qualities disagree. A
#    positive correlation makes such pairs rare.
# 2. The variance of the fitted weight carries the factor $1/(1-\rho^2)$, with noisy labels or without,
#    so a strong correlation must be paid for with many more labels.
# 3. A test set that is drawn like the training set lacks the same hard pairs, so it can miss a wrong
#    weight. Test on pairs in which the qualities disagree.
#
# ## Exercises
#
# ```{exercise} Derivation
# :label: geometry-budget
# How many noisy labels at a correlation of $\rho$ pin the weight down as well as one at a correlation
# of $0$? Derive the ratio for a very noisy rater, $s \to 0$, and for a very sharp one, $s \to \infty$.
# Compare it with the variance inflation at $\rho = 0.9$.
# ```
#
# ```{solution-start} geometry-budget
# :class: dropdown
# ```
# Take the ratio of the variances in part (b), and let $k$ be the ratio of $v$ at $\rho$ to $v$ at $0$. As
# $s \to 0$, $\sigma'(sU) \to 1/4$, and the ratio is $k/(1-\rho^2)$.
#
# As $s \to \infty$, $s\,\sigma'(su)$ is a density that closes in on $u = 0$. So
# $s\,\mathbb{E}[\sigma'(sU)]$ tends to the density of $U$ there, $1/\sqrt{2\pi v}$, and the ratio is
# $k^{3/2}/(1-\rho^2)$. For $\rho > 0$ both exceed the inflation. Correlation also widens the gaps in
# reward, which makes more labels foregone conclusions.

# %%
inflation = 1 / (1 - 0.9**2)
k = 1 + 2 * 0.9 * alpha * (1 - alpha) / (alpha**2 + (1 - alpha) ** 2)
for s, power in ((0.01, 1), (100, 1.5)):
    ratio = noisy_variance(alpha, 0.9, s, n) / noisy_variance(alpha, 0, s, n)
    print(f"s = {s:g}: {ratio:.2f} by part (b), {k**power * inflation:.2f} in the limit")
print(f"The inflation alone: {inflation:.2f}")

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise} Experiment
# :label: geometry-shortcut
# The true weight on detail is $0.25$, and a model ignores correctness altogether. Simulate its accuracy
# as the correlation varies, and on the shifted pairs too. Above what correlation does it rank 90% of
# pairs rightly?
# ```
#
# ```{solution-start} geometry-shortcut
# :class: dropdown
# ```
# Its weight on detail is $1$. Use {prf:ref}`arcsine` with $A = U$ and $B = \Delta_1$, and solve for
# $\rho$. A shortcut can look very good.

# %%
enough = brentq(lambda rho: disagreement(0.25, 1, rho) - 0.1, -0.999, 0.999)
rng = np.random.default_rng(seed)
for rho in sorted({test_rho, 0, 0.5, enough, 0.99}):
    pairs = draw_differences(rho, 200_000, rng)
    right = np.mean((reward_difference(pairs, 0.25) > 0) == (reward_difference(pairs, 1) > 0))
    print(f"At a correlation of {rho:.2f}: {right:.1%} right")

# %% [markdown]
# ```{solution-end}
# ```
#
# ## How this page was made

# %% tags=["remove-input"]
page.finish(squared_errors.assign(estimand="mean squared error of alpha"))
