"""The README's findings are those of the golden files, and its links lead somewhere."""

import re

import pandas as pd
import pytest

from causalpref.core.paths import ROOT, golden_dir
from causalpref.core.wording import with_interval

README = (ROOT / "README.md").read_text("utf-8")
SECTION = README.partition("## Findings")[2].partition("\n## ")[0]
FINDINGS = dict(re.findall(r"(?m)^- \*\*(.+?)\.\*\* (.*)$", SECTION))
NUMBER = r"−?\d+(?:\.\d+)?"
YES, NO, OPEN = "agrees", "disagrees", "inconclusive"
#: For each sentence, the verdicts that its words rest on, by chapter.
VERDICTS = {
    "Learning": {"limited-overlap": {"ood-falls": YES}},
    "Measuring": {
        "typos": {
            f"{claim}-{scorer}": YES
            for claim in ("naive-falls", "single-rewrite-falls", "rate-falls-less")
            for scorer in (1, 2)
        }
        | {"rate-is-zero-1": YES, "rate-is-zero-2": OPEN}
    },
    "Explaining": {
        "counterfactual-quality": {
            "covers-more-than-random": YES,
            "covers-more-than-mask-fill": YES,
            "closer-than-random": NO,
            "closer-than-mask-fill": NO,
            "closer-than-matched": YES,
        }
    },
    "Repairing": {
        "close-the-loop": {
            "removed": NO,
            "accurate": NO,
            "edits-removed": OPEN,
            "edits-accurate": YES,
        }
    },
    "Not reproduced": {
        "confounded-objectives": {"dialogues-adversary-helps": NO, "reviews-adversary-helps": NO},
        "length-bias": {
            "unconditional-beats-length-penalty": NO,
            "conditional-beats-length-penalty": NO,
        },
    },
}


def claims(chapter):
    return pd.read_csv(golden_dir(chapter) / "claims.csv", index_col="id")


def numbers(text):
    return re.findall(rf"{NUMBER}(?: \[{NUMBER}, {NUMBER}\])?", text.replace("\xa0", " "))


def test_there_are_five_sentences_and_each_is_checked():
    assert FINDINGS.keys() == VERDICTS.keys()
    assert [len(re.findall(r"\.(?: |$)", text)) for text in FINDINGS.values()] == [1] * 5


@pytest.mark.parametrize("finding", VERDICTS)
def test_each_verdict_is_golden(finding):
    for chapter, verdicts in VERDICTS[finding].items():
        assert claims(chapter)["verdict"].to_dict().items() >= verdicts.items()


def test_each_number_is_golden():
    fall = claims("limited-overlap").loc["ood-falls"]
    left, cost = (claims("close-the-loop").loc[f"edits-{name}"] for name in ("removed", "accurate"))
    goal = f"{left['region_high']:g} and {-cost['region_low']:g}"
    expected = {
        "Learning": with_interval(fall.to_dict(), 1),
        "Repairing": f"{with_interval(left.to_dict())} {with_interval(cost.to_dict(), 1)} {goal}",
    }
    for finding, text in FINDINGS.items():
        assert numbers(text) == numbers(expected.get(finding, ""))


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md"])
def test_each_link_leads_to_a_file_and_heading(page):
    links = re.findall(r"\]\(([^):#]+)#?([^)]*)\)", (ROOT / page).read_text("utf-8"))
    assert links
    for file, anchor in links:
        assert (ROOT / file).is_file()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)$", (ROOT / file).read_text("utf-8"))
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
