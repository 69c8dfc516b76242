"""Having a language model say what the best-rewarded replies have in common."""

import re
from collections import Counter

import pandas as pd

from causalpref.core.prompts import read_prompts
from causalpref.models.protocols import Request, Rewriter

_WORDING = read_prompts("proposals")
_REQUESTS, _REPLIES_A_GROUP, _CHARACTERS = 6, 4, 400


def proposed_attributes(
    texts: "pd.Series[str]", rewards: "pd.Series[float]", model: Rewriter
) -> list[str]:
    """Distinct sentences, the most often proposed first. Half ask what the worst have in common."""
    ranked = texts[rewards.dropna().sort_values(kind="stable").index].tolist()
    size, turns = min(_REPLIES_A_GROUP, len(ranked) // 2), _REQUESTS // 2
    example = _WORDING["example"]
    shown = [(_groups(example["a"], example["b"]), example["answer"])]
    requests = []
    for turn in range(turns):
        best, worst = (each[turn::turns][:size] for each in (ranked[::-1], ranked))
        for groups in (_groups(best, worst), _groups(worst, best)):
            requests.append(
                Request(groups, _WORDING["instruction"], shown, _WORDING["opening"], 48)
            )
    # Sentences of any other form are more likely chatter than an attribute.
    found = [
        re.search(r"The reply [^\n.]{3,150}", text or "") for text, _ in model.rewrite(requests)
    ]
    sentences = Counter(each[0].strip('"* ') + "." for each in found if each)
    return [sentence for sentence, _ in sentences.most_common()]


def _groups(a: list[str], b: list[str]) -> str:
    return "\n\n".join(
        "\n".join([f"Group {name}:", *(f"- {_excerpt(text)}" for text in group)])
        for name, group in (("A", a), ("B", b))
    )


def _excerpt(text: str) -> str:
    """Its start and its end, where stock phrases mostly stand."""
    text, half = " ".join(text.split()), _CHARACTERS // 2
    return text if len(text) <= _CHARACTERS else f"{text[:half]} … {text[-half:]}"
