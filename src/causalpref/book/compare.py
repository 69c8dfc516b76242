"""Does a recomputed table agree with the recorded one?"""

import numpy as np
import pandas as pd

from causalpref.book.steps import Call
from causalpref.methods import intervals

# Float32 sums differ by about this much between processors.
TOLERANCE = 1e-3
FALSE_ALARM_RATE = 0.01


def differences(call: Call, recorded: pd.DataFrame, live: pd.DataFrame) -> list[str]:
    """Row by row where every step behind the table is repeatable, else by each column's mean."""
    if list(recorded) != list(live) or len(recorded) != len(live):
        return ["the rows or columns are not the same"]
    numeric = list(recorded.select_dtypes(["number", "bool"]))
    old, new = recorded[numeric].astype(float), live[numeric].astype(float)
    if all(each.repeatable for each in call.lineage()):
        changed = [
            n for n in numeric if not np.allclose(old[n], new[n], 0, TOLERANCE, equal_nan=True)
        ]
        changed += [name for name in call.keep if not recorded[name].equals(live[name])]
        return [f"{name} differs" for name in changed]

    gaps = {str(name): new[name] - old[name] for name in numeric}
    for name in numeric:
        gaps[f"missing {name}"] = new[name].isna().astype(float) - old[name].isna()
    units = recorded[call.over[0]] if call.over else None
    found = []
    for name, gap in gaps.items():
        shift = intervals.mean(gap, units, level=1 - FALSE_ALARM_RATE / len(gaps))
        if shift.ci_low > TOLERANCE or shift.ci_high < -TOLERANCE:
            found.append(f"the mean of {name} moved by {shift.estimate:.3g}")
    return found
