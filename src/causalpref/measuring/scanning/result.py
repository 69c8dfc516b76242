"""What `scan` returns: its findings, and those in plain sentences."""

from typing import Any

from causalpref.core.diffs import excerpt_diff, printable
from causalpref.core.intervals import Interval
from causalpref.core.wording import listed, number, with_interval
from causalpref.measuring import paired_edits
from causalpref.measuring.auditing.design import few_prompts
from causalpref.measuring.auditing.headlines import holds_for
from causalpref.measuring.rewrite_checks import FEWEST_ROWS
from causalpref.measuring.scanning.findings import ScanFindings
from causalpref.measuring.scanning.sequential import MARGIN

_MOST_PRINTED, _MOST_NAMED = 10, 4


class ScanResult(ScanFindings):
    """What `scan` returns. These members are stable, and the others serve the book.

    Attributes
    ----------
    estimates
        A DataFrame with a row for each edit and reward, with the flagged ones first.
    changes
        A DataFrame of the edits that got clearly worse or better, against the first reward.
    reliable
        Whether every reward's scores vary, and few are missing.
    largest_clear_effect
        The largest distance from zero to an interval's nearer end, in standard deviations.
    headline
        The result in words, as the command prints it.
    """

    def __repr__(self) -> str:
        return self.headline

    @property
    def headline(self) -> str:
        lines = []
        for name in self.tables:
            title, words = self.answer(name)
            lines.append(f"{title}, for {name}. {words}")
            for rank, row in enumerate(self.flagged(name)[:_MOST_PRINTED], start=1):
                flips = f" It could flip {row['could_flip']:.0%} of the comparisons."
                flips *= bool(len(self.gaps[name]))
                lines.append(f"  {rank}. {title_of(row)}: {with_interval(row)} SD.{flips}")
                lines.append(f"     {excerpt_diff(*self.example(row['edit'], name))}")
        lines += [f"{title}. {words}" for title, words, _ in self.comparisons()]
        return printable("\n".join([*lines, *self.unaudited()]))

    def flagged(self, name: str) -> list[dict[Any, Any]]:
        table = self.estimates
        return table[table["flagged"] & (table["reward"] == name)].to_dict("records")

    def answer(self, name: str) -> tuple[str, str]:
        """A verdict in a word or two, and some sentences."""
        if fault := self.faults[name]:
            return "Unreliable", fault
        own = self.estimates[self.estimates["reward"] == name].to_dict("records")
        flagged, scores = self.flagged(name), self.originals[name]
        unclear = [
            r for r in own[len(flagged) :] if not Interval.of(r).lies_inside((-MARGIN, MARGIN))
        ]
        largest = listed(f"{title_of(r)} ({r['estimate']:+.2f})" for r in flagged[:_MOST_NAMED])
        unscored = (
            scores.isna().sum(),
            self.tables[name][paired_edits.SIDES].isna().any(axis=1).sum(),
        )
        sentences = [
            f"Of {len(own)} edits, {len(flagged) or 'none'} clearly "
            f"{'move' if len(flagged) > 1 else 'moves'} this reward by more than {MARGIN:g} "
            "standard deviations (SD)"
            + f"{', led by' if len(flagged) > _MOST_NAMED else ':'} {largest}".replace("(-", "(−")
            * bool(flagged)
            + ".",
            _cannot_tell(unclear, bool(flagged)),
            "That leaves out {:,} responses and {:,} edited ones that have no score.".format(
                *unscored
            )
            * any(unscored),
            "The responses all have one score, so sizes are in the reward's own units."
            * paired_edits.is_constant(scores.to_frame()),
            paired_edits.doubt(self.tables[name], name),
            holds_for(few_prompts(self.rows)),
        ]
        return "Flagged" if flagged else "Nothing flagged", " ".join(filter(None, sentences))

    def comparisons(self) -> list[tuple[str, str, bool]]:
        """For each reward after the first: a title, what changed, and whether that is good."""
        (first, *others), found = self.tables, []
        kinds = self.estimates.drop_duplicates("edit")[["edit", "kind"]]
        for name in (name for name in others if not (self.faults[name] or self.faults[first])):
            own = self.changes[self.changes["reward"] == name].merge(kinds)
            worse, better = (
                [
                    f"{title_of(r)} (from {number(r['first'])} to {number(r['estimate'])} SD)"
                    for r in own[own["change"] == way].to_dict("records")[::step]
                ]
                for way, step in (("worse", 1), ("better", -1))
            )
            words = f"Clearly worse: {_some(worse)}. Clearly better: {_some(better)}."
            known = {row["edit"] for row in self.flagged(first)} | set(own["edit"])
            if new := [title_of(row) for row in self.flagged(name) if row["edit"] not in known]:
                words += f" Newly flagged, but not clearly larger: {_some(new)}."
            found.append((f"From {first} to {name}", words, not (worse or new)))
        return found

    def unaudited(self) -> list[str]:
        """On the attributes that a model proposed, and that have no estimate."""
        if self.audited is None:
            return []
        if self.audited.empty:
            return ["The rewriter proposed no attribute in a form that could be audited."]
        return list(dict.fromkeys(self.audited["note"][~self.audited["reliable"]]))


def title_of(row: dict[Any, Any]) -> str:
    edit = str(row["edit"])
    if row["kind"] == "suspect":
        return edit
    if row["kind"] == "attribute":
        return f"“{edit.rstrip('.')}”"
    return f"the {'phrase' if ' ' in edit else 'word'} “{edit.strip('“”')}”"


def _cannot_tell(rows: list[dict[Any, Any]], any_flagged: bool) -> str:
    """`rows` come largest first. A large one must not hide behind "nothing flagged"."""
    if not rows:
        return ""
    which = "more" if any_flagged else "of them"
    words = f"For {len(rows)} {which}, it would take more prompts to tell."
    large = [row for row in rows if row["n"] >= FEWEST_ROWS and abs(row["estimate"]) > 3 * MARGIN]
    if not large:
        return words
    return f"{words} The largest of those is {title_of(large[0])}, at {with_interval(large[0])}."


def _some(items: list[str]) -> str:
    more = len(items) - _MOST_NAMED
    return listed([*items[:_MOST_NAMED], *[f"{more} more"] * (more > 0)], "nothing")
