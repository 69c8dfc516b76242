"""From a table of preferences to a trained reward."""

import os
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from causalpref.errors import InputError
from causalpref.labels import as_labels
from causalpref.methods import intervals
from causalpref.methods.splits import preference_clusters, split
from causalpref.models.encoders import load_encoder
from causalpref.models.head_reward import HeadReward
from causalpref.models.head_training import train_head
from causalpref.models.heads import parameter_count

SHARES = {"training": 0.7, "validation": 0.15, "test": 0.15}
MAX_OBJECTIVES = 50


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
) -> HeadReward:
    """Train a reward head on a frozen encoder, and measure it on held-out pairs.

    The result has ``score``, ``accuracy`` and ``save(folder)``, and `load_reward` reads the folder.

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
    pooling
        ``mean``, ``first`` or ``last`` token. By default the last for a decoder, else the mean.
    input_format, max_length, device, dtype, trust_remote_code
        As for `load_reward`. Pairs with a text that is too long are left out, with a warning.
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
    embeddings = model.embed(prompts * 2, [*preferences["chosen"], *preferences["rejected"]])
    fits = np.logical_and(*np.isfinite(embeddings[:, 0]).reshape(2, -1))
    if not fits.all():
        warnings.warn(
            f"{(~fits).sum()} of {len(fits)} pairs are too long, and left out.", stacklevel=2
        )
    training, validation, test = (pairs[fits & (pairs["part"] == part)] for part in SHARES)
    if test.empty or training["objective"].nunique() < len(objectives):
        raise InputError("There are too few pairs to train on every objective and to test.")
    head = train_head(
        embeddings,
        training,
        validation,
        architecture=architecture,
        hidden=hidden,
        adversary_weight=adversary_weight,
        learning_rate=learning_rate,
        epochs=epochs,
        batch_size=batch_size,
        seed=seed,
        device=device,
    ).head
    accuracy = intervals.mean(head.correct(embeddings, test), test["cluster"])
    about = f"Trained on {len(training):,} pairs, and tested on {len(test):,} others."
    return HeadReward(model, head, objectives, accuracy, about)


def _objectives(preferences: pd.DataFrame, column: str | None) -> tuple[np.ndarray, list[str]]:
    if column is None:
        return np.zeros(len(preferences), dtype=int), []
    codes, names = pd.factorize(as_labels(preferences[column]), sort=True)
    if (codes < 0).any():
        raise InputError(f"{column} is empty in {(codes < 0).sum()} rows. Fill or drop them.")
    if len(names) > MAX_OBJECTIVES:
        raise InputError(f"{column} has {len(names)} values. The limit is {MAX_OBJECTIVES}.")
    return codes, list(names)
