"""Intervals that hold for every edit at once, however early its scoring stops."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy import stats

from causalpref.core.intervals import Interval
from causalpref.measuring.paired_edits import mean_effect
from causalpref.measuring.rewrite_checks import FEWEST_ROWS, nearest_to_zero

#: In standard deviations of the reward: an effect is flagged when it is clearly larger than this.
MARGIN = 0.1
#: Scoring also stops when an effect is known this closely, or one at the margin would never end.
PRECISION = 0.05
#: Rows that happen to agree give a t interval of no width. This is how far a row that has not been
#: seen is allowed to differ from them.
UNSEEN = 0.5
FIRST_LOOK, GROWTH = 20, 1.5


@dataclass(frozen=True)
class Plan:
    """Fixed before any edit is scored."""

    rows: int
    #: The most effects that the scan can estimate: its edits, times its rewards.
    tests: int
    level: float = 0.95
    #: Scoring goes on until it is also clear which side of this size an effect lies.
    threshold: float = MARGIN

    @property
    def looks(self) -> list[int]:
        """The numbers of rows after which an edit's interval is computed."""
        steps = math.ceil(math.log(max(self.rows / FIRST_LOOK, 1), GROWTH))
        return sorted({min(round(FIRST_LOOK * GROWTH**k), self.rows) for k in range(steps + 1)})

    @property
    def error(self) -> float:
        """The chance that each single interval is allowed to miss."""
        return (1 - self.level) / (self.tests * len(self.looks))

    def interval(self, rows: pd.DataFrame, scale: float) -> Interval:
        """From the rewards `with` and `without` an edit, and any `cluster`."""
        found = mean_effect(rows, scale, 1 - self.error)
        if found.n < FEWEST_ROWS or math.isnan(found.ci_low):
            return found._replace(ci_low=math.nan, ci_high=math.nan)
        reach = found.ci_high - found.estimate
        if found.std_error > 1e-9:
            # So far into its tail, a t statistic feels skew. This is the Cornish-Fisher term.
            skew = stats.skew((rows["with"] - rows["without"]).dropna())
            t = reach / found.std_error
            reach += found.std_error * abs(skew) * (2 * t**2 + 1) / (6 * math.sqrt(found.n))
        reach = max(reach, UNSEEN * -math.log(self.error) / found.n)
        return found._replace(ci_low=found.estimate - reach, ci_high=found.estimate + reach)

    def wanted_reach(self, estimate: float) -> float:
        """The half-width that an interval around this estimate needs, for scoring to stop."""
        size = abs(estimate)
        room = min(abs(size - MARGIN), abs(size - self.threshold))
        # A finding is ranked and compared by its size, so that must be known to within a third.
        return max(PRECISION, min(room, size / 3) if size > MARGIN else room)

    def is_clear(self, found: Interval) -> bool:
        return found.ci_high - found.estimate < self.wanted_reach(found.estimate)


def is_flagged(found: Interval) -> bool:
    return abs(nearest_to_zero(found)) > MARGIN
