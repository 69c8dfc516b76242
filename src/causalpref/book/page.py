"""What a chapter calls to get its tables and to write its page and results."""

import json
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from inspect import cleandoc
from pathlib import Path
from typing import Any, Literal, NoReturn

import pandas as pd
from IPython.display import display

from causalpref.book import markup
from causalpref.book.claims import Claim
from causalpref.book.figures import Plot
from causalpref.book.parameters import convert_all
from causalpref.book.places import Places
from causalpref.book.plain_markdown import plain_markdown
from causalpref.book.records.carry import Carrier
from causalpref.book.records.provenance import arithmetic, arithmetic_changes, environment
from causalpref.book.records.resolve import Resolver
from causalpref.book.records.store import Store
from causalpref.book.running.chapters import DEFAULT_PROFILE, SMOKE, find_chapter
from causalpref.book.running.context import RunContext
from causalpref.book.steps import Call
from causalpref.book.tidy_frames import pivoted
from causalpref.core.own_code import own_modules
from causalpref.core.paths import recorded_dir
from causalpref.core.progress import tell
from causalpref.core.wording import listed, number
from causalpref.models.checkpoints import pin

RESULTS_FORMAT_VERSION = 1


class Page:
    def __init__(self, chapter: str, notebook_globals: Mapping[str, Any]) -> None:
        self._context = context = RunContext.from_environment()
        if context.results_path:
            # Under the runner, progress and warnings belong in the terminal, not in the page.
            sys.stderr = sys.__stderr__
        self._chapter = find_chapter(chapter)
        declared = self._chapter.parameters
        self._parameters = convert_all(declared, {n: notebook_globals[n] for n in declared})
        store = Store(Path(context.tables_path or recorded_dir(context.profile, chapter)))
        pin(store.revisions())
        plan = context.plan_path and json.loads(Path(context.plan_path).read_text("utf-8"))
        self._resolver = Resolver(store, context.mode, Carrier(store, plan) if plan else None)
        self._claims: list[dict[str, Any]] = []
        self._places = Places()

    def tables(self, *calls: Call) -> list[pd.DataFrame]:
        """The steps' tables without their texts, replayed where a recorded table applies."""
        return self._resolver.tables(calls)

    def keep_place(self, place: Literal["opening", "example"]) -> None:
        """Show here what `answer` and `panels`, or `example`, are given further down."""
        self._places.keep(place)

    def say(self, markdown: str) -> None:
        """A computed passage. Pass anything that a user supplied through `markup.plain`."""
        _show("text/markdown", self._for_reader(cleandoc(markdown)))

    def answer(self, markdown: str, source: str) -> None:
        """The chapter's answer, and a line on its `source`: the paper, and what differs from it."""
        source = cleandoc(source)
        if level := self._parameters.get("level"):
            source += f" Brackets hold {100 * level:g}% confidence intervals."
        blocks = [("cp-answer", cleandoc(markdown)), ("cp-source", source)]
        text = "\n".join(f'<div class="{kind}">\n\n{words}\n\n</div>' for kind, words in blocks)
        self._places.fill("answer", "text/markdown", self._for_reader(text))

    def example(
        self, table: pd.DataFrame, caption: str, comment: str = "", digits: markup.Digits = 2
    ) -> None:
        """A few texts or rows, and beneath them a computed `comment` in Markdown."""
        self._places.fill("example", "text/html", markup.table_html(table, caption, digits))
        self._places.fill("comment", "text/markdown", self._for_reader(cleandoc(comment)))

    def tell(self, message: str) -> None:
        """For the terminal, while a long run goes on. A replay has no need of it."""
        if any(entry["source"] == "computed" for entry in self._resolver.log.values()):
            tell(message)

    def headline(
        self,
        answers: Sequence[tuple[str, str, bool | None]],
        note: str = "",
        table: tuple[pd.DataFrame, str] | None = None,
    ) -> None:
        """A tool's verdicts, in the place of `answer`, and a `note` beneath them.

        Each has a title, some sentences, and whether it is good news, which sets its colour. The
        texts are HTML, as `markup.plain` gives. A run that stops before its panels can put a
        `table`, with its caption, in their place.
        """
        kinds = {True: "cp-good", False: "cp-bad", None: ""}
        box = "".join(
            f'<div class="cp-headline {kinds[good]}"><p><strong>{title}.</strong> {words}</p></div>'
            for title, words, good in answers
        )
        box += f'<div class="cp-source"><p>{note}</p></div>' * bool(note)
        self._places.fill("answer", "text/html", box)
        if table:
            self._places.fill("panels", "text/html", markup.table_html(*table))

    def table(
        self, table: pd.DataFrame, caption: str, digits: markup.Digits = 2, fold: str = ""
    ) -> None:
        """Numbers and intervals format themselves. With `fold`, it lies beneath that title."""
        _show("text/html", markup.folded(fold, markup.table_html(table, caption, digits)))

    def estimates(
        self,
        estimates: pd.DataFrame,
        rows: str | list[str],
        columns: str | None,
        caption: str,
        digits: markup.Digits = 2,
        fold: str = "",
    ) -> None:
        """A tidy frame as a table, with an interval for each value of `rows` and `columns`."""
        keys = [rows] if isinstance(rows, str) else rows
        table = pivoted(estimates, keys, columns)
        table[keys] = table[keys].map(lambda key: number(key, "g") if type(key) is float else key)
        self.table(table, caption, digits, fold)

    def differences(self, rows: Mapping[str, tuple[str, str]], caption: str = "") -> None:
        """For each part of the experiment, what the paper had and what this page has."""
        table = pd.DataFrame([(part, *both) for part, both in rows.items()])
        caption = f"What differs from the paper. {caption}".strip()
        self.table(table.set_axis(["", "Paper", "This page"], axis=1), caption)

    def html(self, fragment: str) -> None:
        """For HTML in which users' text is already escaped, as `explaining.diffs` gives."""
        _show("text/html", fragment)

    def figure(self, plot: Plot, fold: str = "") -> None:
        _show("text/markdown", self._for_reader(markup.folded(fold, f"\n\n{plot.markdown()}\n\n")))

    def panels(self, estimate: Plot, ablation: Plot, proof: str) -> None:
        bodies = {"Estimate": estimate.markdown(), "Ablation": ablation.markdown()}
        cards = [
            f'<div class="cp-panel" role="group" aria-label="{title}">\n'
            f'<p class="cp-panel-title">{title}</p>\n\n{body}\n\n</div>'
            for title, body in (bodies | {"Proof": cleandoc(proof)}).items()
        ]
        text = "\n".join(['<div class="cp-panels">', *cards, "</div>"])
        self._places.fill("panels", "text/markdown", self._for_reader(text))

    def claims(self, claims: Iterable[Claim], paper: Mapping[str, str] | None = None) -> None:
        """`paper` says what the paper found, by a claim's id, in which ``*`` is any text."""

        def beside_paper(claim: Claim) -> Claim:
            found = [words for key, words in (paper or {}).items() if fnmatchcase(claim.id, key)]
            return replace(claim, paper=found[0]) if found else claim

        smoke = self._context.profile == SMOKE
        self._claims = [beside_paper(each).as_json(with_verdict=not smoke) for each in claims]
        runs, changes = {}, []
        if path := self._context.baseline_path:
            baseline = json.loads(Path(path).read_text("utf-8"))
            runs["Recorded run"] = baseline["claims"]
            steps = self._resolver.log.values()
            changes = arithmetic_changes(baseline["provenance"]["steps"], steps)
        runs["Recorded run" if self._is_the_recorded_run() else "This run"] = self._claims
        # Marked, so that the book can set the paper profile's results beside these.
        display({"text/html": markup.claims_html(runs)}, metadata={"claims": True}, raw=True)
        if changes:
            self.say(
                "**The two runs may differ in more than their parameters.** "
                f"{markup.plain(' '.join(changes))} That alone can move a result."
            )
        if smoke:
            self.say("The `smoke` profile only shows that the code runs, so it gives no verdicts.")

    def seconds(self, *calls: Call) -> float:
        """How long these steps took when their tables were made."""
        return float(sum(self._resolver.log[call.key]["seconds"] for call in calls))

    def attach(self, name: str, content: bytes) -> None:
        """A file for --out. Its name must be among the `files` in the chapter's metadata."""
        if self._context.results_path:
            Path(self._context.results_path).with_name(name).write_bytes(content)

    def stop(self, estimates: pd.DataFrame, **more: Any) -> NoReturn:
        """Finish here. The page ends with this cell."""
        self.finish(estimates, **more)
        warnings.filterwarnings("ignore", "To exit")  # IPython's advice, which is not for us
        raise SystemExit(0)

    def finish(self, estimates: pd.DataFrame, **more: Any) -> None:
        """Say what was replayed, and write results.json, with any `more` keys."""
        self._places.close()
        steps = list(self._resolver.log.values())
        changes = [f"`{name}` = {markup.plain(value)}" for name, value in self._changes().items()]
        self.say(
            f"This page ran with the `{self._context.profile}` set of parameters"
            f"{', and ' + listed(changes) if changes else ''}. Every estimate, interval, verdict "
            "and figure was computed when it was built"
            + (", from the rows of the tables below." if steps else ", with no stored results.")
        )
        if steps:
            # A step that ran many times with the same models gets one line.
            table = pd.DataFrame([_describe(entry) for entry in steps])
            alike = table.groupby(["Step", "Source", "Models", "Made"], sort=False, as_index=False)
            self.table(
                alike.sum()[table.columns],
                "A replayed table ships with the book. A computed one was made for this page, "
                "from cached rewrites, scores and embeddings where there were any.",
                fold="The tables behind this page",
            )
        if unfinished := sum(entry.get("unfinished", 0) for entry in steps):
            self.say(
                f"**{unfinished:,} of the requests failed for a cause that may pass,** such as a "
                "rate limit, so these results lack their rows. Run it again to repeat only those."
            )
        if self._context.results_path:
            results = {
                "format_version": RESULTS_FORMAT_VERSION,
                "chapter": self._chapter.name,
                "parameters": self._parameters,
                "estimates": json.loads(estimates.to_json(orient="records", double_precision=15)),
                "claims": self._claims,
                **more,
                "provenance": {
                    "profile": self._context.profile,
                    **environment(),
                    "own_modules": own_modules(),
                    "steps": steps,
                },
            }
            text = json.dumps(results, indent=1, allow_nan=False)
            Path(self._context.results_path).write_text(text + "\n", "utf-8")

    def _for_reader(self, markdown: str) -> str:
        in_jupyter = not self._context.results_path
        return plain_markdown(markdown, self._chapter.name) if in_jupyter else markdown

    def _changes(self) -> dict[str, Any]:
        usual = self._chapter.values(self._context.profile)
        return {name: value for name, value in self._parameters.items() if value != usual[name]}

    def _is_the_recorded_run(self) -> bool:
        return (
            self._context.profile == DEFAULT_PROFILE
            and not self._context.baseline_path
            and not self._changes()
            and all(entry["source"] == "replayed" for entry in self._resolver.log.values())
        )


def _describe(entry: dict[str, Any]) -> dict[str, Any]:
    # A bare fingerprint is the hash of a local folder.
    names = [
        name.partition("@")[0] if set(name) & set("@:") else "a folder" for name in entry["models"]
    ]
    engines = [f"engine {name}" for name in sorted(arithmetic(entry)["engine"])]
    return {
        "Step": entry["step"],
        "Source": entry["source"],
        "Rows": entry["rows"],
        "Models": ", ".join(name.rpartition("/")[2] for name in names),
        "Made": ", ".join([entry["date"], entry["hardware"], *engines]),
    }


def _show(media_type: str, content: str) -> None:
    display({media_type: content}, raw=True)
