"""Words on the pages that run no code follow the chapters' results."""

from types import SimpleNamespace

import pandas as pd
import pytest

from causalpref.book.claims import NEGATIVE, Claim
from causalpref.book.site.inserts import filled
from causalpref.core.intervals import Interval


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(-9, -1, "lowers"), (1, 9, "raises"), (-9, 9, "may not lower"), (-1, 1, "may not lower")],
)
def test_an_effect_that_is_too_small_to_matter_is_not_called_the_opposite(low, high, words):
    interval = Interval((low + high) / 2, (high - low) / 4, low, high, 10)
    claim = Claim("falls", "It falls.", interval, NEGATIVE, "stand-in", matters=5)
    chapters = {"one": SimpleNamespace(results={"claims": [claim.as_json(with_verdict=True)]})}
    text = "{{ verdict one falls | lowers | raises | may not lower }}"
    assert filled(text, chapters, pd.DataFrame()) == words
