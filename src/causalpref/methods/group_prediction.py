"""How well the words of a prompt give away the group of its rater."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from causalpref.methods import intervals
from causalpref.methods.intervals import Interval


def guessed_right(texts: Sequence[str], groups: ArrayLike, folds: ArrayLike) -> NDArray[np.bool_]:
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


def gain_over_chance(
    right: ArrayLike, groups: ArrayLike, cluster: ArrayLike, level: float = 0.95
) -> Interval:
    """Accuracy in points above chance, with every group counting the same however small it is."""
    hits = pd.Series(np.asarray(right, dtype=float))
    by_group = hits.groupby(np.asarray(groups))
    weight = len(hits) / (by_group.ngroups * by_group.transform("size"))
    # Each row's influence on the mean of the groups' hit rates, which has that mean's variance.
    influence = weight * (hits - by_group.transform("mean"))
    gain = by_group.mean().mean() - 1 / by_group.ngroups
    return intervals.mean(100 * (gain + influence), cluster, level)
