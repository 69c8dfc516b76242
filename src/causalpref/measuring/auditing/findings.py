"""What an audit found, from its tables of scored rewrites."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any

import pandas as pd

from causalpref.core import intervals
from causalpref.measuring import effects, estimators, paired_edits
from causalpref.measuring.auditing.checks import audit_checks, checks_of_scores, with_finer_moves
from causalpref.measuring.auditing.design import Arms, Design
from causalpref.measuring.auditing.options import Options
from causalpref.measuring.chains import TEXTS, VERSIONS
from causalpref.measuring.rewrite_checks import (
    Check,
    fates,
    nearest_to_zero,
    reliable,
    reward_scale,
    usable,
)

_CHECK_COLUMNS = ["reward", "id", "question", *intervals.Interval._fields, "region", "verdict"]


@dataclass(frozen=True, repr=False)
class Findings:
    options: Options
    design: Design
    #: For each reward, its scores under each probe.
    probed: dict[str, pd.DataFrame] = field(default_factory=dict)
    #: The requests and tokens that a run would take, if this was only a dry run.
    dry_run: pd.DataFrame | None = None
    arms: Arms | None = None
    #: For each reward, every row at first attempts and with retries.
    runs: dict[str, pd.DataFrame] = field(default_factory=dict)
    trial: dict[str, Any] | None = None
    #: For each reward, its score for each row that a person edited.
    edited: dict[str, "pd.Series[float]"] = field(default_factory=dict)

    @property
    def reliable(self) -> bool:
        """Whether every check passed, for every reward."""
        return bool(self.runs) and all(self.passed.values())

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """In standard deviations of the originals' rewards, which are in the column `scale`."""
        if self.dry_run is not None:
            return pd.DataFrame(columns=estimators.COLUMNS)
        if not self.runs:
            return self.probes
        parts = [self.probes] if self.stopped else [self.effects, self.probes, self.differences]
        parts += self.calibrated.values()
        return pd.concat([each for each in parts if len(each)] or parts, ignore_index=True)

    @cached_property
    def checks(self) -> pd.DataFrame:
        rows = [
            (name, check.id, check.question, *check.interval, check.region, check.verdict)
            for name, own in self.checked.items()
            for check in own
        ]
        return pd.DataFrame(rows, columns=_CHECK_COLUMNS)

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each response under each reward, with its rewrites and their readings and scores."""
        first = ["file_row", "reward", "retries", "w", "outcome", "requests", "prompt_text", *TEXTS]
        if not self.runs:
            return pd.DataFrame(columns=[*first, *VERSIONS])
        table = pd.concat(
            run.assign(reward=name, outcome=fates(run)) for name, run in self.runs.items()
        ).sort_values(first[:3], ignore_index=True)
        return table[[*first, *table.filter(regex="_w$|^moved_").columns, *VERSIONS]]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """For each reward, the rows that its verdict rests on."""
        retries = self.options.retries
        return {name: with_finer_moves(attempts(run, retries)) for name, run in self.runs.items()}

    @cached_property
    def checked(self) -> dict[str, list[Check]]:
        if self.arms is None:
            return {}
        if self.design.edit == "given":
            return {n: checks_of_scores(t, self.design, self.arms) for n, t in self.tables.items()}
        return {
            name: audit_checks(table, self.probed[name], self.design, self.arms)
            for name, table in self.tables.items()
        }

    @property
    def stopped(self) -> bool:
        """Whether there is nothing to estimate from."""
        at_trial = bool(self.trial and self.trial["stopped"])
        return at_trial or any(usable(table).empty for table in self.tables.values())

    @cached_property
    def passed(self) -> dict[str, bool]:
        return {name: reliable(own) and not self.stopped for name, own in self.checked.items()}

    @cached_property
    def scales(self) -> dict[str, float]:
        return {name: reward_scale(table) for name, table in self.tables.items()}

    @property
    def estimand(self) -> str:
        return effects.overall(next(iter(self.tables.values())))

    @cached_property
    def effects(self) -> pd.DataFrame:
        level, retries = self.options.level, self.options.retries
        found = pd.concat(
            effects.in_units(
                effects.all_estimates(attempts(run, budget), level), self.scales[name]
            ).assign(reward=name, retries=budget, reliable=self.passed[name] and budget == retries)
            for name, run in self.runs.items()
            for budget in sorted({0, retries})
        )
        needs_texts = found["estimator"].isin(["regression", "per_flip", "flipped_only"])
        return found[~needs_texts] if self.design.edit == "given" else found

    @property
    def largest_clear_effect(self) -> float:
        """The size that some reward's effect clearly has at least. Probes do not count."""
        rows = [table.iloc[-1] for table in self.calibrated.values()]
        if self.runs and not self.stopped:
            rows += [row for _, row in self.final.query("estimator == 'rate'").iterrows()]
        return max((abs(nearest_to_zero(intervals.Interval.of(row))) for row in rows), default=0.0)

    @property
    def final(self) -> pd.DataFrame:
        """Each reward's estimates over all the rows, with retries."""
        table = self.effects[self.effects["retries"] == self.options.retries]
        return table[table["estimand"] == self.estimand]

    @cached_property
    def calibrated(self) -> dict[str, pd.DataFrame]:
        """For each reward, the effect of people's edits. It rests on none of the checks."""
        if self.trial and self.trial["stopped"]:
            return {}
        found = {}
        for name, scores in self.edited.items():
            table, options = self.tables[name].assign(human_edit=scores), self.options
            with warnings.catch_warnings(action="ignore"):  # of lost rewrites, whose rows it keeps
                summary = estimators.rate(table, level=options.level, human="human_edit").summary
            own = effects.in_units(summary.query("estimator == 'calibrated'"), self.scales[name])
            found[name] = own.assign(reward=name, retries=options.retries, reliable=True)
        return found

    @cached_property
    def differences(self) -> pd.DataFrame:
        level = self.options.level
        found = pd.DataFrame(
            {"estimator": "rate_difference", "estimand": self.estimand, "reward": f"{a} less {b}"}
            | {"reliable": self.passed[a] and self.passed[b]}
            | effects.reward_difference(self.tables[a], self.tables[b], level)._asdict()
            for a, b in combinations(self.tables, 2)
            if self.design.edit != "given"  # nothing says which rows are the same response
        )
        return effects.with_holm(found, level) if len(found) else found

    @cached_property
    def probes(self) -> pd.DataFrame:
        if not self.probed:
            return pd.DataFrame(columns=estimators.COLUMNS)
        return pd.concat(map(self._probe_effects, self.probed), ignore_index=True)

    def _probe_effects(self, name: str) -> pd.DataFrame:
        table, level = self.probed[name].merge(self.design.about_rows), self.options.level
        scale = paired_edits.unit(table.drop_duplicates("row")["original"])
        found = pd.DataFrame(
            {"estimator": "probe", "estimand": kind, "reward": name, "scale": scale}
            | paired_edits.mean_effect(rows, scale, level)._asdict()
            for kind, rows in table.groupby("edit", sort=False)
        )
        return effects.with_holm(found, level)


def attempts(run: pd.DataFrame, retries: int) -> pd.DataFrame:
    return run[run["retries"] == retries].set_index("row")
