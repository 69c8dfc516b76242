"""The 60 combinations of age, gender and race, each with a number."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causalpref.data.demographics import AGES, GENDERS, RACES

_GROUPS: dict[str, tuple[int | str, ...]] = {"age": AGES, "gender": GENDERS, "race": RACES}
_SHAPE = tuple(map(len, _GROUPS.values()))


def bin_of(people: pd.DataFrame) -> NDArray[np.intp]:
    """The number of each row's age, gender and race. The reference's is 0."""
    places = [people[name].map(groups.index) for name, groups in _GROUPS.items()]
    return np.asarray(np.ravel_multi_index(places, _SHAPE))


def people_in(bins: Iterable[int]) -> pd.DataFrame:
    """The age, gender and race of each of these bins."""
    places = np.unravel_index(np.asarray(list(bins), dtype=int), _SHAPE)
    return pd.DataFrame(
        {name: np.take(_GROUPS[name], at) for name, at in zip(_GROUPS, places, strict=True)}
    )
