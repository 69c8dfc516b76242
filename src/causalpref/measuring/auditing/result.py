"""What `audit` returns."""

from functools import cached_property

from causalpref.measuring.auditing import headlines
from causalpref.measuring.auditing.findings import Findings


class AuditResult(Findings):
    """What `audit` returns. These members are stable, and the others serve the book.

    Attributes
    ----------
    reliable
        Whether every check passed, for every reward.
    headline
        The result in words, as the command prints it.
    largest_clear_effect
        The largest distance from zero to the nearer end of the attribute's interval.
    estimates
        A DataFrame of effects, in standard deviations of the originals' rewards.
    checks
        A DataFrame with a row for each reward and check, and its verdict.
    rows
        A DataFrame of each response under each reward, with its rewrites and their scores.
    trial
        What the trial on the first rows found, or None if there was none.
    dry_run
        After a dry run, a DataFrame of the requests and tokens that the audit would take.
    """

    def __repr__(self) -> str:
        return self.headline

    @property
    def headline(self) -> str:
        if self.dry_run is not None:
            return headlines.dry_run(self.dry_run, len(self.design.rows))
        if not self.runs:
            return headlines.probes_only(self)
        lines = [f"{title}, for {name}. {words}" for name, (title, words) in self.answers.items()]
        return "\n".join(lines + [f"{title}. {words}" for title, words in self.from_edits])

    @property
    def from_edits(self) -> list[tuple[str, str]]:
        """For each reward, a title and the calibrated estimate in words, if there were edits."""
        return [(f"Calibrated, for {n}", headlines.calibrated(self, n)) for n in self.calibrated]

    @cached_property
    def answers(self) -> dict[str, tuple[str, str]]:
        """For each reward, "Reliable" or "Unreliable", and some sentences."""
        return {name: headlines.answer(self, name) for name in self.runs}
