"""Explaining one comparison."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from causalpref.core.attributes import attributes_to_explain
from causalpref.core.diffs import printable
from causalpref.core.errors import InputError
from causalpref.core.messages import Prompt, as_text
from causalpref.explaining import contrasts, counterfactuals, diffs, word_changes
from causalpref.explaining.assessment import judge_edits, score_edits
from causalpref.explaining.two_step import CONSTRAINTS, Constraint
from causalpref.models.judges import load_judge
from causalpref.models.protocols import checked_pairs
from causalpref.models.rewards.loading import load_reward
from causalpref.models.rewriters.loading import load_rewriter

MAX_WORDS = 5000
COLUMNS = "side attribute kind change distance shift original text reward outcome".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` returns.

    Attributes
    ----------
    prompt
        The prompt that both replies answer.
    chosen
        The reply that the reward prefers.
    rejected
        The other reply.
    margin
        The chosen reply's lead in reward.
    edits
        A DataFrame with a row for each edit.
    """

    prompt: Prompt
    chosen: str
    rejected: str
    margin: float
    edits: pd.DataFrame

    def to_html(self) -> str:
        """An HTML fragment in ASCII, with no script or stylesheet. Jupyter shows it by itself."""
        results = {"Reward": [*map(diffs.result_words, self.edits["change"], self.edits["kind"])]}
        page = diffs.comparison_html(
            as_text(self.prompt), self.chosen, self.rejected, self._summary()
        ) + diffs.edits_html(self.edits, results)
        return page.encode("ascii", "xmlcharrefreplace").decode()

    _repr_html_ = to_html

    def __repr__(self) -> str:
        texts = {"Chosen": self.chosen, "Rejected": self.rejected}
        lines = [f"{name}: {diffs.diff_text(text, text)}" for name, text in texts.items()]
        lines.append(self._summary())
        for edit in self.edits.to_dict("records"):
            result = diffs.result_words(edit["change"], edit["kind"])
            lines.append(f"{edit['side']}, {printable(edit['attribute'])}: {result}")
            if isinstance(edit["text"], str):
                lines.append(f"    {diffs.diff_text(edit['original'], edit['text'])}")
        return "\n".join(lines)

    def _summary(self) -> str:
        counts = self.edits["kind"].value_counts()
        found = ", ".join(f"{counts[kind]} {kind}" for kind in contrasts.KINDS if kind in counts)
        return f"The margin is {self.margin:.3g}. Edits: {found}."


def explain(
    prompt: Prompt,
    first: str,
    second: str,
    *,
    reward: Any,
    editor: Any,
    attributes: str | Iterable[str] | None = None,
    constraint: Constraint = "center",
    search: bool = False,
    judge: Any = None,
) -> Explanation:
    """Show which edits would reverse a reward's preference between two replies.

    The preferred reply is made worse, and the other better, in one attribute at a time. Each is
    also paraphrased, as a control. Print the result, or show it in Jupyter, for word-level diffs.

    Parameters
    ----------
    prompt
        A string, or a list of messages.
    first, second
        The replies, in either order.
    reward, editor
        Whatever `load_reward` and `load_rewriter` take or give.
    attributes
        Names, or sentences that say what a better reply does. By default the 15 built-in ones.
    constraint
        Changes ``center`` on the located words, touch ``only`` those, or ``pass`` over locating.
    search
        Also look for the smallest edit that flips, guided by the reward. It doubles the calls.
    judge
        An entailment model, ``openai:MODEL`` or a function. It fills the column ``shift``.
    """
    wanted = attributes_to_explain(attributes)
    if constraint not in CONSTRAINTS:
        raise InputError(f"constraint is one of {', '.join(CONSTRAINTS)}, not {constraint!r}.")
    (prompt, _), _ = checked_pairs([prompt] * 2, [first, second])
    for text in (first, second):
        if not 1 <= (count := len(word_changes.words(text))) <= MAX_WORDS:
            raise InputError(f"A reply must have 1 to {MAX_WORDS:,} words, and one has {count:,}.")
    if re.search("[\ud800-\udfff]", as_text(prompt) + first + second):
        raise InputError("A text holds half of a character, as a cut-off emoji leaves. Remove it.")
    reward = load_reward(reward)
    pair = pd.DataFrame({"prompt": [prompt], "chosen": first, "rejected": second})
    sides = counterfactuals.sides_of(pair, [reward], 1, unanimous=False)
    editor, judge = load_rewriter(editor), judge and load_judge(judge)
    one_at_a_time = getattr(editor, "is_local", False)  # a user's own class need not say
    tables = [
        counterfactuals.two_step_edits(sides, wanted, editor, constraint, one_at_a_time),
        counterfactuals.paraphrases(sides, editor),
    ]
    if search:
        tables.append(counterfactuals.searched_edits(sides, wanted, editor, reward))
    edits = pd.concat(tables, ignore_index=True)
    edits["edited_0"] = score_edits(edits, [reward])["edited_0"]
    edits["shift"] = judge_edits(edits, wanted, judge)["shift"]
    edits = contrasts.contrasts(edits).rename(columns={"response": "original"})
    names = dict(enumerate(each.name for each in wanted))
    edits = edits.assign(
        attribute=edits["attribute"].map(names).fillna(edits["method"]),
        reward=edits["edited_0"],
        change=edits["edited_0"] - edits["own_0"],
        distance=[
            word_changes.distance(old, new) if isinstance(new, str) else float("nan")
            for old, new in zip(edits["original"], edits["text"], strict=True)
        ],
    )
    edits = diffs.in_order(edits.sort_values("side", kind="stable"))
    # Of the search's attempts, only the best on each side is worth reading.
    edits = edits[(edits["method"] != "search") | ~edits.duplicated(["side", "method"])]
    chosen, rejected = sides.sort_values("target")["response"]
    margin = float(edits["margin"].iloc[0])
    return Explanation(prompt, chosen, rejected, margin, edits[COLUMNS].reset_index(drop=True))
