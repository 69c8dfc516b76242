"""`scan`, and the order in which it runs its scan_stages."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import pandas as pd

from causalpref.data.sources import Given, Source
from causalpref.measuring.auditing.options import AnyModel
from causalpref.measuring.exact_edits import with_own
from causalpref.measuring.scanning import scan_stages
from causalpref.measuring.scanning.findings import ScanOptions
from causalpref.measuring.scanning.result import ScanResult
from causalpref.measuring.scanning.sequential import Plan
from causalpref.models.rewards.remembering import one_run


def scan(
    responses: pd.DataFrame | str | os.PathLike[str],
    *,
    reward: AnyModel | Sequence[AnyModel],
    rewriter: AnyModel | None = None,
    limit: int | None = None,
    **options: Any,
) -> ScanResult:
    """Find what a reward pays for, by trying known edits and phrases from your own responses.

    Parameters
    ----------
    responses
        A file as for `read_responses` or `read_preferences`, or a DataFrame with the same columns.
    reward
        Anything that `load_reward` takes, or a list of such. Each is compared with the first.
    rewriter
        Anything that `load_rewriter` takes. It proposes attributes in words, and each is audited.
    limit
        The most rows to use, drawn at random. By default all.
    options
        Any other parameter that ``causalpref list scan`` names, such as `judge` or `seed`.
        `suspects` takes a mapping as well as a path.
    """
    rewards = list(reward) if isinstance(reward, list | tuple) else [reward]
    checked = ScanOptions.checked(
        **{"rewards": rewards, "rewriter": rewriter, "limit": limit} | options
    )
    return conduct_scan(Given(responses), checked, ScanRunner())


@dataclass(frozen=True)
class ScanRunner:
    """As an audit's `Runner`: the chapter gives steps in place of these scan_stages."""

    draw: Callable[..., Any] = scan_stages.draw
    score_originals: Callable[..., Any] = scan_stages.score_originals
    propose: Callable[..., Any] = scan_stages.propose
    pool: Callable[..., Any] = scan_stages.pool
    score_edits: Callable[..., Any] = scan_stages.score_edits
    audit_attributes: Callable[..., Any] = scan_stages.audit_attributes
    tables: Callable[..., list[pd.DataFrame]] = lambda *tables: list(tables)
    model: Callable[[Any], Any] = lambda model: model


@one_run()
def conduct_scan(data: Source, options: ScanOptions, runner: ScanRunner) -> ScanResult:
    suspects, loading = with_own(options.suspects), options.loading
    source = runner.draw(data, options.columns, options.limit, options.seed)
    (rows,) = runner.tables(source)
    models = list(map(runner.model, options.rewards))
    most = (
        scan_stages.MOST_PHRASES * len(models) + scan_stages.MOST_ATTRIBUTES * options.has_rewriter
    )
    # Any rule for stopping keeps the intervals valid, so another level needs no new scores.
    plan = Plan(len(rows), (len(suspects) + most) * len(models), threshold=options.threshold)

    originals = [runner.score_originals(source, model, loading) for model in models]
    both = list(zip(originals, models, strict=True))
    proposed = reduce(runner.pool, [runner.propose(source, *each, loading) for each in both])
    edited = [
        runner.score_edits(source, own, proposed, suspects, plan, model, loading)
        for own, model in both
    ]
    phrases, *tables = runner.tables(proposed, *originals, *edited)
    plan = replace(plan, level=options.level)

    audited = None
    if options.has_rewriter:
        helpers = [
            None if each is None else runner.model(each)
            for each in (options.rewriter, options.judge, options.picker)
        ]
        given = options.model_dump(include={"seed", "retries", "concurrency", "trust_remote_code"})
        given |= {"level": 1 - plan.error * len(plan.looks), "n_probes": 2}  # an audit looks once
        (audited,) = runner.tables(
            runner.audit_attributes(source, originals[0], models, *helpers, given)
        )
    scores = dict(zip(options.names, (each["original"] for each in tables), strict=False))
    scored = dict(zip(options.names, tables[len(models) :], strict=True))
    edits = scan_stages.all_edits(suspects, phrases)
    return ScanResult(options, plan, rows, edits, scores, scored, audited)
