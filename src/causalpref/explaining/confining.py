"""Edits that keep to the located words, or to their sentences, whatever the editor does.

For words, the editor fills gaps in the reply, and only what it writes in the gaps is used. For
sentences, it is shown no others.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from causalpref.core.attributes import Attribute
from causalpref.core.prompts import read_prompts
from causalpref.explaining import two_step, word_changes
from causalpref.explaining.two_step import Edit
from causalpref.explaining.word_changes import MARKS, Hunk
from causalpref.models.protocols import Request, Rewriter, beneath

_WORDING = read_prompts("explanations")["infill"]
_GAP = "..."
_BRACKETED = re.compile(r"\[([^\[\]]*)\]")
_ROUND = str.maketrans("[]", "()")
_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?])(?=\s)|(?<=[\u3002\uff01\uff1f])")

#: An attribute, a prompt, its reply, 1 for a better reply or 0 for a worse, and the located words.
Job = tuple[Attribute, str, str, int, Sequence[str]]


def edit_sentences(editor: Rewriter, jobs: Sequence[Job]) -> list[Edit]:
    """From the first sentence with a located word to the last. With none, the whole reply."""
    spans = [_around(text, located) for _, _, text, _, located in jobs]
    requests = [
        two_step.edit_request(attribute, prompt, middle, target, located)
        for (attribute, prompt, _, target, located), (_, middle, _) in zip(jobs, spans, strict=True)
    ]
    return [
        edit if edit.text is None else Edit(before + edit.text + after, "ok")
        for (before, _, after), edit in zip(spans, two_step.ask(editor, requests), strict=True)
    ]


def edit_words(editor: Rewriter, jobs: Sequence[Job]) -> list[Edit]:
    """A reply in which no word was located stays unchanged, and costs no request."""
    runs = [_runs(text, located) for _, _, text, _, located in jobs]
    asked = [place for place, own in enumerate(runs) if any(run.changed for run in own)]
    answers = editor.rewrite([_gap_request(*jobs[place][:4], runs[place]) for place in asked])
    edits = [Edit(None, "unchanged")] * len(jobs)
    for place, (answer, outcome) in zip(asked, answers, strict=True):
        text = None if answer is None else _filled(runs[place], _BRACKETED.findall(answer))
        edits[place] = two_step.as_edit(jobs[place][2], text, outcome)
    return edits


def _holds(text: str, located: Collection[str]) -> bool:
    return any(word in located for word in word_changes.bare(text))


def _around(text: str, located: Collection[str]) -> tuple[str, str, str]:
    """What comes before the sentences to edit, those sentences, and what comes after."""
    sentences = _AFTER_A_SENTENCE.split(text)
    places = [place for place, each in enumerate(sentences) if _holds(each, located)]
    if not places:
        return "", text, ""
    span = "".join(sentences[places[0] : places[-1] + 1]).lstrip()
    after = "".join(sentences[places[-1] + 1 :])
    return text.removesuffix(span + after), span, after


def _runs(text: str, located: Collection[str]) -> list[Hunk]:
    """The text in runs, of which the gaps are marked. Punctuation around a gap stays outside it."""
    runs = []
    for is_gap, words in groupby(word_changes.spaced_words(text), lambda w: _holds(w, located)):
        run = "".join(words)
        before, gap, after = run.partition(run.strip().strip(MARKS)) if is_gap else (run, "", "")
        runs += [Hunk(before, "", False), Hunk(gap, _GAP, is_gap), Hunk(after, "", False)]
    return runs


def _bracketed(runs: Sequence[Hunk]) -> str:
    """The text's own square brackets become round, so that they are not taken for gaps."""
    parts = []
    for run in runs:
        space = " " * (run.before or run.after).startswith(" ")
        parts.append(
            f"{space}[{run.after.strip()}]" if run.changed else run.before.translate(_ROUND)
        )
    return "".join(parts).strip()


def _gap_request(
    attribute: Attribute, prompt: str, text: str, target: int, runs: Sequence[Hunk]
) -> Request:
    note = f"{attribute.instructions[target]} {_WORDING['note']}"
    examples = []
    for asked, *poles in attribute.examples:
        parts = word_changes.hunks(poles[1 - target], poles[target])
        gaps = _bracketed([part._replace(after=f" {_GAP}") for part in parts])
        examples.append((beneath(asked * attribute.needs_prompt, gaps, note), _bracketed(parts)))
    with_gaps = _bracketed(runs)
    return replace(
        two_step.edit_request(attribute, prompt, text, target, []),
        text=with_gaps,
        instruction=_WORDING["instruction"].format(("worse", "better")[target]),
        examples=tuple(examples),
        opening=with_gaps[: with_gaps.index("[") + 1],
        note=note,
    )


def _filled(runs: Sequence[Hunk], fills: Sequence[str]) -> str:
    """Gaps take the fills in order. One that is left over, or left as dots, keeps its words."""
    left, parts = iter(fills), []
    for run in runs:
        fill = next(left, _GAP).strip() if run.changed else _GAP
        parts.append(run.before if fill == _GAP else fill.rstrip(".,!?"))
    return "".join(parts).strip()
