"""Filling the {{ inserts }} of pages that run no code, from the executed chapters."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from causalpref.book.places import parts_in
from causalpref.book.running.execute import Executed
from causalpref.book.site import scoreboard
from causalpref.core.wording import with_interval


def filled(text: str, chapters: Mapping[str, Executed], rows: pd.DataFrame) -> str:
    """`rows` is the scoreboard. docs/contributing.md lists the inserts."""

    def find(chapter: str, claim: str) -> Mapping[str, Any] | None:
        return next((c for c in chapters[chapter].results["claims"] if c["id"] == claim), None)

    def result(chapter: str, claim: str, form: str = ".2f") -> str:
        found = find(chapter, claim)
        return with_interval(found, form) if found else "(not run)"

    def verdict(chapter: str, claim: str, agrees: str, disagrees: str, otherwise: str) -> str:
        found = find(chapter, claim) or {"verdict": None}
        if found["verdict"] == "disagrees" and _reaches_inside(found):
            return otherwise  # the effect is too small to matter, and the opposite was not shown
        return {"agrees": agrees, "disagrees": disagrees}.get(found["verdict"], otherwise)

    def estimate(chapter: str, *conditions: str) -> str:
        wanted = dict(each.split(" ", 1) for each in conditions).items()
        found = [row for row in chapters[chapter].results["estimates"] if row.items() >= wanted]
        return with_interval(found[0]) if len(found) == 1 else "(not run)"

    def goal(chapter: str, *claims: str) -> str:
        found = [each for each in chapters[chapter].results["claims"] if each["id"] in claims]
        if all(each["verdict"] == "agrees" for each in found):
            return "met"
        return "not shown to be met" if all(map(_estimate_is_inside, found)) else "missed"

    inserts: dict[str, Callable[..., str]] = {
        "figure": lambda chapter, panel: _figure(chapters[chapter], panel),
        "example": lambda chapter: _part(chapters[chapter], "example"),
        "result": result,
        "verdict": verdict,
        "estimate": estimate,
        "findings": lambda: scoreboard.findings_markdown(rows),
        "tally": lambda: scoreboard.tally_html(rows),
        "kinds": lambda: scoreboard.kinds_html(rows),
        "goal": goal,
        "scoreboard": lambda *paper: scoreboard.table_html(rows, " ".join(paper)),
    }

    def fill(found: re.Match[str]) -> str:
        call, *wordings = (" ".join(each.split()) for each in found[1].split("|"))
        name, *arguments = call.split()
        return inserts[name](*arguments, *wordings)

    return re.sub(r"\{\{\s(\w[^{}]*)\s\}\}", fill, text)


def _estimate_is_inside(claim: Mapping[str, Any]) -> bool:
    low, high = claim["region"]
    if (estimate := claim["estimate"]) is None:
        return False
    return bool((low is None or low < estimate) and (high is None or estimate < high))


def _reaches_inside(claim: Mapping[str, Any]) -> bool:
    low, high = claim["region"]
    return bool(
        (low is None or low <= claim["ci_high"]) and (high is None or claim["ci_low"] <= high)
    )


def _part(chapter: Executed, part: str) -> str:
    return "".join(parts_in(cell).get(part, "") for cell in chapter.notebook.cells)


def _figure(chapter: Executed, panel: str) -> str:
    pattern = rf'(?s)cp-panel-title">{panel.capitalize()}</p>\n\n(.*?)\n\n(.*?)\n\n</div>'
    figure, caption = re.findall(pattern, _part(chapter, "panels"))[0]
    source = f"From {{ref}}`{chapter.name} <{chapter.name}>`."
    return f'<div class="cp-insert">{figure}<div>\n\n{caption} {source}\n\n</div></div>'
