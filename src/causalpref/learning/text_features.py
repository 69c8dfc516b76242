"""A few features for each text, in which a linear reward can be fitted from few labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from causalpref.core.errors import InputError
from causalpref.models.networks.encoders import load_encoder
from causalpref.models.networks.network import quick_dtype


def principal_features(
    rated: pd.DataFrame, model: str, components: int
) -> tuple[NDArray[np.float64], Any]:
    """The embeddings' principal components, of total variance 1, and the encoder's settings.

    `rated` is from `hold_out`. The components are fitted to the rows outside the test blocks.
    """
    input_format = None if rated["asked"].any() else "response"
    encoder = load_encoder(model, input_format=input_format, dtype=quick_dtype())
    embeddings = encoder.embed(rated["prompt"], rated["response"])
    if too_long := np.isnan(embeddings[:, 0]).sum():
        raise InputError(
            f"{too_long} texts are too long for the encoder. Drop them, or choose another."
        )
    seen = embeddings[rated["block"] < 0]
    reduced = PCA(min(components, *seen.shape), svd_solver="full").fit(seen)
    scale = np.sqrt(reduced.explained_variance_.sum())
    return reduced.transform(embeddings).astype(float) / scale, encoder.settings
