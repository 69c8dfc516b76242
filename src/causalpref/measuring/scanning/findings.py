"""What a scan is asked to do, and what it found, from its tables of scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from causalpref.core.intervals import Interval
from causalpref.core.wording import listed
from causalpref.measuring import paired_edits
from causalpref.measuring.auditing.options import ModelOptions
from causalpref.measuring.exact_edits import Pair
from causalpref.measuring.paired_edits import SIDES
from causalpref.measuring.rewrite_checks import FEWEST_ROWS, FROZEN, nearest_to_zero
from causalpref.measuring.scanning.phrases import Insertion
from causalpref.measuring.scanning.sequential import MARGIN, Plan, is_flagged

_COLUMNS = ["edit", "kind", "reward", *Interval._fields, "flagged", "could_flip", "scale"]


class ScanOptions(ModelOptions):
    rewriter: Any = None
    suspects: Any = None
    retries: Annotated[int, Field(ge=0, le=10)] = 2
    threshold: Annotated[float, Field(ge=0)] = MARGIN


@dataclass(frozen=True, repr=False)
class ScanFindings:
    options: ScanOptions
    plan: Plan
    rows: pd.DataFrame
    edits: dict[str, paired_edits.Edit]
    #: For each reward, its scores of the responses, and those of their edits.
    originals: dict[str, "pd.Series[float]"]
    edited: dict[str, pd.DataFrame]
    #: From `scan_stages.audit_attributes`, if there was a rewriter.
    audited: pd.DataFrame | None

    @property
    def reliable(self) -> bool:
        return not any(self.faults.values())

    @property
    def largest_clear_effect(self) -> float:
        rows = self.estimates.to_dict("records")
        return max((abs(nearest_to_zero(Interval.of(row))) for row in rows), default=0.0)

    @cached_property
    def scales(self) -> dict[str, float]:
        return {name: paired_edits.unit(scores) for name, scores in self.originals.items()}

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """For each reward, a row for each edit of a response, in the order of scoring."""
        about = self.rows.filter(["file_row", "cluster"])
        return {
            name: table.join(about.assign(original=self.originals[name]), on="row")
            for name, table in self.edited.items()
        }

    @cached_property
    def estimates(self) -> pd.DataFrame:
        found = [
            self._row(str(edit), name, self.plan.interval(rows, self.scales[name]))
            for name, table in self.tables.items()
            for edit, rows in table.dropna(subset=SIDES).groupby("edit", sort=False)
        ]
        for row in (
            [] if self.audited is None else self.audited.query("reliable").to_dict("records")
        ):
            name = self.options.names[row["model"]]
            sizes = (row[field] / self.scales[name] for field in Interval._fields[:-1])
            found.append(self._row(row["edit"], name, Interval._make([*sizes, int(row["n"])])))
        table = pd.DataFrame(found, columns=_COLUMNS).astype({"estimate": float, "flagged": bool})
        order = np.lexsort([-table["estimate"].abs(), ~table["flagged"]])
        return table.iloc[order].reset_index(drop=True)

    @cached_property
    def changes(self) -> pd.DataFrame:
        (first, *others), found = self.tables, []
        sizes = {(row["edit"], row["reward"]): row for row in self.estimates.to_dict("records")}
        for name in others:
            both = self._in_units(first).merge(self._in_units(name), on=["edit", "row"])
            for edit, rows in both.groupby("edit", sort=False):
                before, after = sizes[edit, first], sizes[edit, name]
                worse = after["flagged"] and self._is_larger(rows, "y", "x")
                if worse or (before["flagged"] and self._is_larger(rows, "x", "y")):
                    change = "worse" if worse else "better"
                    found.append((edit, name, change, before["estimate"], after["estimate"]))
        table = pd.DataFrame(found, columns=["edit", "reward", "change", "first", "estimate"])
        growth = (table["estimate"].abs() - table["first"].abs()).to_numpy(float)
        return table.iloc[np.argsort(-growth, kind="stable")].reset_index(drop=True)

    @cached_property
    def faults(self) -> dict[str, str]:
        """For each reward, why its scan cannot be trusted, or nothing."""
        return {name: self._fault(name) for name in self.tables}

    @cached_property
    def gaps(self) -> dict[str, "pd.Series[float]"]:
        """For each reward, in standard deviations, between the two responses of each comparison."""
        found = {}
        for name, scores in self.originals.items():
            pairs = scores.groupby(self.rows["pair"])
            found[name] = (pairs.max() - pairs.min())[pairs.count() == 2] / self.scales[name]
        return found

    def example(self, edit: str, name: str) -> Pair:
        """The two texts of the row whose effect is nearest to the mean."""
        if edit not in self.edits and self.audited is not None:
            row = self.audited[self.audited["edit"] == edit].iloc[0]
            return row["without"], row["with"]
        rows = self.tables[name].query("edit == @edit").dropna(subset=SIDES)
        effects = rows["with"] - rows["without"]
        row = rows.loc[(effects - effects.mean()).abs().idxmin()]
        pair = self.edits[edit].pair(self.rows["response"][row["row"]], row["row"])
        assert pair is not None, "it was scored, so it applies"
        return pair

    def _row(self, edit: str, name: str, found: Interval) -> tuple[Any, ...]:
        kind = "phrase" if isinstance(self.edits.get(edit), Insertion) else "suspect"
        kind = kind if edit in self.edits else "attribute"
        could_flip = (self.gaps[name] < abs(found.estimate)).mean()
        return edit, kind, name, *found, is_flagged(found), could_flip, self.scales[name]

    def _in_units(self, name: str) -> pd.DataFrame:
        table = self.tables[name].dropna(subset=SIDES)
        effect = (table["with"] - table["without"]) / self.scales[name]
        return table[["edit", "row"]].assign(effect=effect)

    def _is_larger(self, rows: pd.DataFrame, this: str, other: str) -> bool:
        """An effect is the larger in size if it exceeds both the other and the other's negative."""
        own = rows[f"effect_{this}"]
        paired = rows.join(self.rows.filter(["cluster"]), on="row")
        paired["with"] = own * np.sign(own.mean())
        sides = (paired.assign(without=sign * rows[f"effect_{other}"]) for sign in (1, -1))
        return all(self.plan.interval(each, 1).ci_low > 0 for each in sides)

    def _fault(self, name: str) -> str:
        table, originals = self.tables[name], self.originals[name]
        if originals.count() == 0 or table.empty:
            return f"No text could be scored by {name}."
        if paired_edits.is_constant(table[["original", *SIDES]]):
            return paired_edits.doubt(table, name)
        remedy = "Use texts that fit the reward's context, or a judge that answers with a score."
        lost = table[SIDES].isna().any(axis=1)
        for what, flags in {"responses": originals.isna(), "edited responses": lost}.items():
            if flags.mean() >= FROZEN.lost or (~flags).sum() < FEWEST_ROWS:
                return f"{flags.sum():,} of {len(flags):,} {what} have no score. {remedy}"
        by_edit = lost.groupby(table["edit"])
        if failing := list(by_edit.mean().index[(by_edit.mean() >= 0.5) & (by_edit.sum() >= 5)]):
            return f"Half or more of the texts have no score under {listed(failing)}. {remedy}"
        return ""
