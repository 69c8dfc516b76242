"""From a table of preferences to a trained reward."""

import os
import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from causalpref.core import intervals
from causalpref.core.errors import InputError
from causalpref.core.labels import as_labels
from causalpref.core.nuisances import Nuisance, fit_bins, values_of
from causalpref.core.penalty import MAX_PAIRS, Penalty
from causalpref.core.splits import preference_clusters, split
from causalpref.learning.head_training import bin_codes, pair_rewards, train_head
from causalpref.learning.pair_metrics import nuisance_weights
from causalpref.learning.weight_choice import choose_weight, trials
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.rewards.head_reward import HeadReward
from causalpref.models.rewards.heads import parameter_count

SHARES = {"training": 0.7, "validation": 0.15, "test": 0.15}
MAX_OBJECTIVES = 50
#: Shares of an encoder's depth. The last layer comes first, and so wins a tie.
DEPTHS = (1, 2 / 3, 1 / 2)
PENALTY_WEIGHTS = (0.3, 1.0, 3.0, 10.0)
_NO_WEIGHT = (
    "No weight lowered the dependence while keeping the accuracy, so this model has no penalty. "
    "Give one number as penalty_weight to insist on it."
)


def train_reward(
    preferences: pd.DataFrame,
    encoder: str | os.PathLike[str],
    *,
    architecture: str = "base",
    objective: str | None = None,
    cluster: str | None = None,
    hidden: Sequence[int] = (128, 128),
    adversary_weight: float = 1.0,
    learning_rate: float = 1e-3,
    epochs: int = 10,
    batch_size: int = 64,
    seed: int = 0,
    pooling: str | None = None,
    input_format: str | None = None,
    max_length: int | None = None,
    device: str | None = None,
    dtype: str | None = None,
    trust_remote_code: bool = False,
    nuisance: Nuisance | None = None,
    bins: int = 10,
    given: Nuisance | None = None,
    penalty: Penalty | None = None,
    penalty_weight: float | Sequence[float] | None = None,
    layer: int | None = None,
) -> HeadReward:
    """Train a reward head on a frozen encoder, and measure it on held-out pairs.

    The head is a small network that turns the encoder's embedding of a text into a reward. With a
    `nuisance`, it is trained with the causal penalty.

    Parameters
    ----------
    preferences
        Columns prompt, chosen and rejected, as `read_preferences` gives them.
    encoder
        A Hugging Face encoder or decoder, by name or folder.
    architecture
        ``base``, ``multihead`` or ``adversarial``. The last two need `objective`.
    objective
        The column that says what each pair was judged for.
    cluster
        A column whose equal values stay in one split, as equal prompts always do.
    hidden
        The sizes of the hidden layers; none gives the linear Bradley-Terry model.
    adversary_weight
        For ``adversarial``, how hard the shared network is trained to hide the objective.
    learning_rate, epochs, batch_size
        The usual settings of training. The epoch with the best validation accuracy is kept.
    seed
        Fixes the split of the pairs, and the training run.
    pooling
        ``mean``, ``first`` or ``last`` token. By default the last for a decoder, else the mean.
    input_format, max_length, device, dtype, trust_remote_code
        As for `load_reward`. Pairs with a text that is too long are left out, with a warning.
    nuisance
        What the reward should ignore: ``length``, ``markdown``, a function of a prompt and a
        response, or NAME for the columns chosen_NAME and rejected_NAME, or for one column NAME.
    bins
        How many quantile bins to cut a numeric nuisance into.
    given
        Named in the same way. The penalty compares only responses with one value of it.
    penalty
        Its form, by default ``Penalty()``.
    penalty_weight
        One weight, or a list to choose from on the validation pairs; by default 0.3, 1, 3 and 10.
    layer
        The encoder's layer to read, from 1 up, or -1 for the last. By default the validation pairs
        choose among those at a half, two thirds and all of its depth.
    """
    for name in filter(None, ["prompt", "chosen", "rejected", objective, cluster]):
        if name not in preferences:
            raise InputError(
                f"There is no column {name!r}, only {', '.join(map(str, preferences))}."
            )
    codes, objectives = _objectives(preferences, objective)
    parameter_count(architecture, 1, len(objectives), hidden)  # refuses before any embedding
    clusters = preference_clusters(preferences, cluster)
    rows = np.arange(len(preferences))
    pairs = pd.DataFrame({"chosen": rows, "rejected": rows + len(rows), "objective": codes})
    pairs = pairs.assign(
        cluster=clusters, part=split(clusters, SHARES, np.random.default_rng(seed))
    )

    if nuisance is None and any(each is not None for each in (given, penalty, penalty_weight)):
        raise InputError("given, penalty and penalty_weight need a nuisance.")
    weights, ordered = _penalty_weights(penalty_weight), False
    for name, source in (("given", given), ("bin", nuisance)):
        if source is not None:
            values = values_of(preferences, source)
            binning = fit_bins(values[np.tile(pairs["part"] == "training", 2)], bins)
            pairs[f"chosen_{name}"], pairs[f"rejected_{name}"] = binning.of(values)
            ordered = binning.ordered
    if nuisance is not None and not 4 <= batch_size <= MAX_PAIRS:
        raise InputError(f"The penalty needs a batch_size from 4 to {MAX_PAIRS}.")

    prompts = list(preferences["prompt"])
    model = load_encoder(
        encoder,
        pooling=pooling,
        input_format=input_format or (None if any(prompts) else "response"),
        max_length=max_length,
        device=device,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )
    layers = list(dict.fromkeys(map(model.layer_at, DEPTHS))) if layer is None else [layer]
    responses = [*preferences["chosen"], *preferences["rejected"]]
    side_by_side = model.reading(layers).embed(prompts * 2, responses)
    by_layer = dict(zip(layers, np.hsplit(side_by_side, len(layers)), strict=True))
    fits = np.logical_and(*np.isfinite(side_by_side[:, 0]).reshape(2, -1))
    if not fits.all():
        warnings.warn(
            f"{(~fits).sum()} of {len(fits)} pairs have a text that gave NaN, and are left out.",
            stacklevel=2,
        )
    training, validation, test = (pairs[fits & (pairs["part"] == part)] for part in SHARES)
    if test.empty or training["objective"].nunique() < len(objectives):
        raise InputError("There are too few pairs to train on every objective and to test.")
    train = partial(
        train_head,
        training=training,
        validation=validation,
        architecture=architecture,
        hidden=hidden,
        adversary_weight=adversary_weight,
        learning_rate=learning_rate,
        epochs=epochs,
        batch_size=batch_size,
        seed=seed,
        device=device,
    )
    # A layer is to earn nothing for showing the nuisance, so with one the pairs are balanced.
    balance = np.ones(len(validation))
    if nuisance is not None and (even := nuisance_weights(bin_codes(validation)[0], ordered)).any():
        balance = even
    plain = {each: train(features).head for each, features in by_layer.items()}
    layer = max(plain, key=lambda each: plain[each].correct(by_layer[each], validation) @ balance)
    model, embeddings, head = model.reading([layer]), by_layer[layer], plain[layer]
    about = f"Trained on {len(training):,} pairs, and tested on {len(test):,} others."
    about += "".join(f" It reads layer {each} of {model.depth}." for each in model.layers)
    if nuisance is not None:
        form = penalty or Penalty()
        heads = {
            w: train(embeddings, penalty=form, penalty_weight=w).head
            for w in sorted({0.0, *weights})
        }
        checked, tested = (
            {w: pair_rewards(each, embeddings, part) for w, each in heads.items()}
            for part in (validation, test)
        )
        weight = weights[0]
        if len(weights) > 1:
            weight = choose_weight(trials(checked, validation, form, ordered))
            if not weight:
                warnings.warn(_NO_WEIGHT, stacklevel=2)
        head, found = heads[weight], trials(tested, test, form, ordered)
        about += f" {form} has the weight {weight:g}. Against no penalty, " + " and ".join(
            f"{words} went from {found[name][0.0]:.3f} to {found[name][weight]:.3f}"
            for name, words in (("dependence", "dependence"), ("accuracy", "balanced accuracy"))
        )
        about += " on the test pairs."
    accuracy = intervals.mean(head.correct(embeddings, test), test["cluster"])
    return HeadReward(model, head, objectives, accuracy, about)


def _penalty_weights(given: float | Sequence[float] | None) -> list[float]:
    weights = np.ravel(PENALTY_WEIGHTS if given is None else given)
    if not (len(weights) and weights.dtype.kind in "if" and np.all(np.isfinite(weights))):
        raise InputError(f"penalty_weight must be a number or a list of numbers, not {given!r}.")
    if weights.min() < 0:
        raise InputError(f"penalty_weight must be 0 or more, not {weights.min()}.")
    return [float(weight) for weight in weights]


def _objectives(preferences: pd.DataFrame, column: str | None) -> tuple[np.ndarray, list[str]]:
    if column is None:
        return np.zeros(len(preferences), dtype=int), []
    codes, names = pd.factorize(as_labels(preferences[column]), sort=True)
    if (codes < 0).any():
        raise InputError(f"{column} is empty in {(codes < 0).sum()} rows. Fill or drop them.")
    if len(names) > MAX_OBJECTIVES:
        raise InputError(f"{column} has {len(names)} values. The limit is {MAX_OBJECTIVES}.")
    return codes, list(names)
