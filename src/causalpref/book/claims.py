"""A claim, the region that would bear it out, and the verdict that follows from an interval."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from causalpref.core.errors import InputError
from causalpref.core.intervals import Interval, detectable
from causalpref.core.paths import ROOT
from causalpref.core.wording import finite

Setting = Literal["same setting", "scaled down", "stand-in"]
#: A simulation has no real text or model. A premise is a check that other claims rest on.
Kind = Literal["simulation", "premise", "experiment"]

NEGATIVE = (-math.inf, 0.0)
POSITIVE = (0.0, math.inf)


@dataclass(frozen=True)
class Claim:
    id: str
    statement: str
    interval: Interval
    region: tuple[float, float]
    setting: Setting
    paper: str = ""
    #: If a check that the claim rests on has not passed, a sentence that says which.
    unmet: str = ""
    kind: Kind = "experiment"
    #: Whether its design was changed after its first results were seen.
    exploratory: bool = False
    #: The smallest effect that would matter, as a distance into a region with one bound. An
    #: interval that straddles the bound and falls short of this disagrees, so a true null can.
    matters: float = 0.0

    def __post_init__(self) -> None:
        if self.matters < 0 or (self.matters > 0 and all(map(math.isfinite, self.region))):
            raise InputError(f"Claim {self.id}: matters is a distance beyond a region's one bound.")

    @property
    def verdict(self) -> str:
        if not self.unmet and self.interval.lies_inside(self.region):
            return "agrees"
        if not self.unmet and self.interval.lies_outside(self._region_that_matters):
            return "disagrees"
        return "inconclusive"

    @property
    def reason(self) -> str:
        """Why it is inconclusive and what would decide it, or that it is too small to matter."""
        if self.verdict == "inconclusive":
            if math.isnan(self.interval.ci_low + self.interval.ci_high):
                return self.unmet or "There are too few rows for an interval."
            straddles = "The interval reaches both inside and outside the region."
            return self.unmet or straddles + self._data_needed()
        if not self._is_too_small:
            return ""
        it = "It is clear, but" if self.verdict == "agrees" else "Any effect in that direction is"
        return f"{it} too small to matter."

    def by_verdict(
        self, agrees: str, disagrees: str, inconclusive: str, too_small: str = ""
    ) -> str:
        """The words that fit its verdict. `disagrees` may say that the opposite was shown."""
        if self.verdict == "disagrees" and self._is_too_small:
            return too_small or inconclusive
        return {"agrees": agrees, "disagrees": disagrees}.get(self.verdict, inconclusive)

    @property
    def _region_that_matters(self) -> tuple[float, float]:
        return self.region[0] + self.matters, self.region[1] - self.matters

    @property
    def _is_too_small(self) -> bool:
        is_opposite = self.interval.lies_outside(self.region)
        return self.interval.lies_outside(self._region_that_matters) and not is_opposite

    def _data_needed(self) -> str:
        """For 80% power if the estimate is the truth, as errors fall with the root of the data."""
        at, (low, high) = self.interval.estimate, self.region
        least, most = self._region_that_matters
        # How far it lies inside the region, or outside the part of it that matters.
        room = max(min(at - low, high - at), least - at, at - most)
        if math.isnan(reach := detectable(self.interval)):
            return ""
        if reach >= 10 * room:
            return " The estimate is so near the edge that 100 times the data might not decide it."
        times = math.ceil((reach / room) ** 2)
        return f" If the estimate is right, about {times} times the data should decide it."

    def as_json(self, with_verdict: bool) -> dict[str, Any]:
        return {
            "id": self.id,
            "statement": self.statement,
            "paper": self.paper,
            "setting": self.setting,
            "region": [finite(bound) for bound in self.region],
            **{name: finite(value) for name, value in self.interval._asdict().items()},
            "verdict": self.verdict if with_verdict else None,
            "reason": self.reason if with_verdict else "",
            "kind": self.kind,
            "exploratory": self.exploratory,
            "matters": finite(self.matters) or None,
        }


class Claims:
    """A chapter's claims. `setting` and `kind` hold for all that do not give their own."""

    def __init__(self, setting: Setting = "stand-in", kind: Kind = "experiment") -> None:
        self._usual: dict[str, Any] = {"setting": setting, "kind": kind}
        self._claims: dict[str, Claim] = {}

    def add(
        self,
        id: str,
        statement: str,
        interval: Interval,
        region: tuple[float, float],
        rests_on: Iterable[Claim] = (),
        **details: Any,
    ) -> None:
        """It is inconclusive unless all that it `rests_on` agree. `details` are those of `Claim`.

        An id that is given again replaces its claim, so that an edited cell can be run again.
        """
        details["unmet"] = unmet(*rests_on) or details.get("unmet", "")
        self._claims[id] = Claim(id, statement, interval, region, **self._usual | details)

    def check(
        self,
        id: str,
        statement: str,
        interval: Interval,
        region: tuple[float, float],
        **details: Any,
    ) -> Claim:
        """Add a premise: a claim that the experiment worked, on which others can rest."""
        self.add(id, statement, interval, region, kind="premise", **details)
        return self[id]

    def __getitem__(self, id: str) -> Claim:
        return self._claims[id]

    def __iter__(self) -> Iterator[Claim]:
        return iter(self._claims.values())


def unmet(*premises: Claim) -> str:
    """For a claim that rests on these. It is empty if they all agree."""
    failed = [each.statement for each in premises if each.verdict != "agrees"]
    return f"A check that it rests on did not pass: “{failed[0]}”" if failed else ""


def published(paper: str) -> pd.DataFrame:
    """A paper's published figures, each with its provenance."""
    table = pd.read_csv(ROOT / "data" / "published.csv")
    table = table[table["paper"] == paper]
    return table.assign(value=pd.to_numeric(table["value"], errors="coerce"))
