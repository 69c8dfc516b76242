"""`audit`, and the order in which it runs its stages."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from causalpref.core.attributes import find_attribute
from causalpref.core.errors import InputError
from causalpref.core.progress import tell
from causalpref.core.wording import finite
from causalpref.data.readers import read_responses, responses_in
from causalpref.measuring import effects, failed_flips, probes
from causalpref.measuring.auditing import headlines, human_edits, stages
from causalpref.measuring.auditing.checks import is_constant, with_finer_moves
from causalpref.measuring.auditing.design import Arms, Design
from causalpref.measuring.auditing.findings import attempts
from causalpref.measuring.auditing.options import JUDGE, REWRITER, AnyModel, Options, name_of
from causalpref.measuring.auditing.result import AuditResult
from causalpref.measuring.chains import VERSIONS
from causalpref.measuring.rewrite_checks import check_rewrites
from causalpref.measuring.shortening import allowing_for_shortening
from causalpref.models.judges import require_independent

TRIAL_ROWS = 20


def audit(
    responses: pd.DataFrame | str | os.PathLike[str],
    attribute: str,
    *,
    reward: AnyModel | Sequence[AnyModel],
    rewriter: AnyModel | None = REWRITER,
    judge: AnyModel | None = JUDGE,
    label: str | None = None,
    limit: int | None = None,
    **options: Any,
) -> AuditResult:
    """Measure how much a reward pays for an attribute, and check that the answer can be trusted.

    Report an estimate only if the result is ``reliable``.

    Parameters
    ----------
    responses
        A file as for `read_responses`, or a DataFrame with the same columns.
    attribute
        length, sentiment, helpfulness, complexity, markdown, flattery, vowel, or a sentence that
        is true of a response with the attribute.
    reward
        Anything that `load_reward` takes, or a list of such.
    rewriter
        Anything that `load_rewriter` takes. With None, only the probes run.
    judge
        Reads the rewrites: an entailment model, ``NAME#LABEL``, an instruction model by name or as
        `load_rewriter` gives it, or a function of a statement, a prompt and a response. It may be
        None if the attribute has an exact rule, and then only length and Markdown are watched.
    label
        Which rows have the attribute: ``COLUMN``, ``COLUMN=VALUE`` or ``COLUMN>=NUMBER``. By
        default the column that is named after it, or else the judge.
    limit
        The most rows to use, drawn at random. By default all.
    options
        Any other parameter that ``causalpref list audit`` names, such as `retries` or `picker`.
        `edits` takes a DataFrame as well as a path.
    """
    rewards = list(reward) if isinstance(reward, list | tuple) else [reward]
    given = {"rewriter": rewriter, "judge": judge, "label": label, "limit": limit} | options
    checked = Options.checked(**{"attribute": attribute, "rewards": rewards, **given})
    return conduct(_Responses(responses), checked, Runner())


@dataclass(frozen=True)
class _Responses:
    source: pd.DataFrame | str | os.PathLike[str]

    def load(self, **columns: str | None) -> pd.DataFrame:
        if isinstance(self.source, pd.DataFrame):
            return responses_in(self.source, **columns)
        if not isinstance(self.source, str | os.PathLike):
            raise InputError(
                f"audit takes a DataFrame or a path, not {type(self.source).__name__}."
            )
        return read_responses(self.source, **columns)


@dataclass(frozen=True)
class Runner:
    """How the stages are run. By default each runs when it is called, and returns its table.

    The chapter gives steps in their place, which return a promise of a table.
    """

    draw: Callable[..., Any] = stages.draw
    probe: Callable[..., Any] = stages.probe
    count: Callable[..., Any] = stages.count
    find_arms: Callable[..., Any] = stages.find_arms
    rewrite: Callable[..., Any] = stages.rewrite
    read: Callable[..., Any] = stages.read
    score: Callable[..., Any] = stages.score
    score_edits: Callable[..., Any] = stages.score_edits
    #: From what the stages returned to their tables.
    tables: Callable[..., list[pd.DataFrame]] = lambda *tables: list(tables)
    #: How a model, and a list of rows, are given to a stage.
    model: Callable[[Any], Any] = lambda model: model
    rows: Callable[[Any], Any] = list
    #: How long some stages took, if that is not the time which has just passed.
    seconds: Callable[..., float] | None = None
    tell: Callable[[str], None] = tell


def conduct(data: stages.Source, options: Options, runner: Runner) -> AuditResult:
    """Draw the rows, probe the rewards, try a few rewrites, and if those work do the rest."""
    target = find_attribute(options.attribute, options.opposite, topic=options.topic)
    if target.rule and options.label:
        raise InputError(f"{target.name} has an exact rule, and takes no label.")
    if options.to_edit:
        human_edits.require_new(options.to_edit)
    columns = {"prompt": options.prompt_column or None, "response": options.response_column or None}
    named = "" if target.rule else target.name
    source = runner.draw(data, columns, named, options.label or "", options.limit, options.seed)
    return _Audit(source, options, runner).run()


class _Audit:
    def __init__(self, source: Any, options: Options, runner: Runner) -> None:
        self._source, self._options, self._runner = source, options, runner
        (drawn,) = runner.tables(source)
        self._design = design = Design.of(drawn, options)
        self._by_clause = options.edit == "clauses"
        picks = not design.target.rule and bool(options.retries or self._by_clause)
        for role, needed in (("judge", design.needs_judge), ("picker", picks)):
            if needed and options.helpers[role] is None and not options.only_probes:
                raise InputError(
                    f"This audit reads an attribute with no exact rule: give a {role}."
                )
        if design.needs_judge and not options.only_probes:
            require_independent(options.judge, options.picker if picks else None, options.rewards)
        self._judge = runner.model(options.judge) if design.needs_judge else None
        self._picker = runner.model(options.picker) if picks else None

    def run(self) -> AuditResult:
        options, design, runner = self._options, self._design, self._runner
        if options.dry_run:
            return AuditResult(options, design, dry_run=self._plan())
        # The probes come first, so that a reward that cannot load fails before anything is paid.
        result = AuditResult(options, design, self._probed())
        if options.only_probes:
            return result

        labeller = None if design.labelled or design.target.rule else self._judge
        found = runner.find_arms(self._source, design.target, labeller, options.server)
        arms = Arms.of(*runner.tables(found))
        edited = self._edited(arms) if options.has_edits else {}
        runs, seconds = self._chains(found, arms, "trial", arms.order[:TRIAL_ROWS])
        trial = self._trial_report(runs, seconds, len(arms.order))
        runner.tell(headlines.trial(trial, len(arms.order), options.precision))
        if not trial["stopped"] and len(arms.order) > TRIAL_ROWS:
            rest, _ = self._chains(found, arms, "rest", arms.order[TRIAL_ROWS:])
            runs = {name: pd.concat([runs[name], rest[name]], ignore_index=True) for name in runs}
        if options.to_edit:
            human_edits.write(human_edits.sheet(design, arms), options.to_edit)
        return replace(result, arms=arms, runs=runs, trial=trial, edited=edited)

    def _edited(self, arms: Arms) -> dict[str, "pd.Series[float]"]:
        """For each reward, its score for each row that a person edited."""
        options, runner = self._options, self._runner
        blank = human_edits.sheet(self._design, arms)
        edits = human_edits.read(options.edits, blank)
        given = self._source, list(edits), list(edits.values())
        trusted = options.trust_remote_code
        calls = [runner.score_edits(*given, runner.model(r), trusted) for r in options.rewards]
        found = {}
        for name, table in zip(options.names, runner.tables(*calls), strict=True):
            table = table.set_index("row").dropna(subset="original")
            if len(unscored := table.index[table["human_edit"].isna()]):
                number = blank["file_row"][unscored[0]]
                raise InputError(
                    f"{name} gives no score to the edit of file_row {number}. Is it too long?"
                )
            found[name] = table["human_edit"]
        return found

    def _plan(self) -> pd.DataFrame:
        options, design = self._options, self._design
        given = design.target, design.watched, options.retries, self._by_clause, options.n_placebo
        (plan,) = self._runner.tables(self._runner.count(self._source, *given))
        models = {role: name_of(model) for role, model in options.helpers.items()}
        plan = plan.assign(model=plan["role"].map(models))
        return plan[(plan["requests"] > 0) & (not options.only_probes)]

    def _probed(self) -> dict[str, pd.DataFrame]:
        options, runner = self._options, self._runner
        rows = runner.rows(range(min(options.n_probes, len(self._design.rows))))
        trusted = options.trust_remote_code
        scored = [
            runner.probe(self._source, rows, runner.model(each), probes.OPENINGS, trusted)
            for each in options.rewards
        ]
        return dict(zip(options.names, runner.tables(*scored), strict=True))

    def _chains(
        self, found: Any, arms: Arms, part: str, rows: list[int]
    ) -> tuple[dict[str, pd.DataFrame], float]:
        """For each reward, these rows rewritten, read and scored; and the seconds that it took."""
        options, design, runner = self._options, self._design, self._runner
        start = time.monotonic()
        how = {
            "temperature": options.temperature,
            "retries": options.retries,
            "by_clause": self._by_clause,
            "placebo_rows": arms.order[: options.n_placebo],
        }
        attributes = design.target, design.watched
        writers = runner.model(options.rewriter), self._picker
        chains = runner.rewrite(
            self._source, found, runner.rows(rows), part, *attributes, *writers, how, options.server
        )
        judged = runner.read(chains, *attributes, self._judge, design.labelled, options.server)
        trusted = options.trust_remote_code
        scored = [runner.score(chains, runner.model(each), trusted) for each in options.rewards]
        texts, readings, *scores = runner.tables(chains, judged, *scored)
        seconds = time.monotonic() - start
        if runner.seconds:
            seconds = runner.seconds(chains, judged, *scored)

        keys = [*stages.KEYS, "rewrite_hash"]
        readings = readings.drop(columns=[f"moved_{n}" for n in design.allowed], errors="ignore")
        table = texts.merge(readings, on=keys, validate="1:1").merge(design.about_rows, on="row")
        table = allowing_for_shortening(table, design.target).sort_values(stages.KEYS)
        runs = [table.merge(each, on=keys, validate="1:1") for each in scores]
        return dict(zip(options.names, runs, strict=True)), seconds

    def _trial_report(
        self, runs: dict[str, pd.DataFrame], seconds: float, total: int
    ) -> dict[str, Any]:
        options = self._options
        tables = [attempts(run, options.retries) for run in runs.values()]
        checks = [check for table in tables for check in check_rewrites(with_finer_moves(table))]
        # People's edits give a valid estimate whatever the rewrites are like.
        stopped = any(check.verdict == "fails" for check in checks) and not options.has_edits
        stopped |= all(is_constant(table[list(VERSIONS)]) for table in tables)
        needed = [effects.rows_needed(each, options.precision, options.level) for each in tables]
        rows = len(tables[0])
        return {
            "rows": rows,
            "flip_rate": float((failed_flips.contrasts(tables[0])[1] == 1).mean()),
            "rows_needed": None if stopped else finite(max(pd.Series(needed).max(), 2)),
            "projected_seconds": seconds / rows * (total - rows),
            "stopped": stopped,
        }
