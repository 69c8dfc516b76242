import json
from fnmatch import fnmatchcase

import pandas as pd
import pytest

from causalpref.book.running.chapters import all_chapters
from causalpref.book.site import scoreboard

ENTRY = {"location": "Table 1", "source": "paper", "chapter": "one"}


def results(profile="small", **verdicts):
    numbers = {"estimate": 1.0, "ci_low": 0.5, "ci_high": 1.5, "region": [0, None]}
    words = {"statement": "<i>", "paper": "", "setting": "stand-in"}
    claims = [{"id": name, "verdict": each} | numbers | words for name, each in verdicts.items()]
    return {"chapter": "one", "claims": claims, "provenance": {"profile": profile}}


def test_every_test_and_every_claim_gets_a_row_and_an_outcome(monkeypatch):
    entries = [ENTRY | {"claim": name, "ids": [f"{name}*"], "headline": name} for name in "abcde"]
    entries[2]["explanation"] = "Too small."
    entries += [ENTRY | {"claim": "f", "untested": "Too large.", "figure": 7}]
    monkeypatch.setattr(scoreboard, "register", lambda paper: entries * (paper == "rate"))
    no, maybe = "disagrees", "inconclusive"
    small = results(a="agrees", b1="agrees", b2=no, c1=no, c2=maybe, d=maybe, own=no)
    rows = scoreboard.scoreboard([small, results("paper", a="agrees")])
    assert len(rows) == 10
    assert rows.loc[rows["paper"] == scoreboard.OWN, "id"].tolist() == ["own"]
    expected = ["held in an experiment", "held in part", "not reproduced with a stand-in"]
    assert scoreboard.outcomes(rows).tolist() == [*expected, "left open", *["not tested"] * 2]
    findings = scoreboard.findings_markdown(rows)
    assert "**Not reproduced with a stand-in**\n  - That {ref}`c <one>`. Too small." in findings
    assert rows.set_index("id").at["c1", "reason"] == "Not reproduced with a stand-in. Too small."
    exact = scoreboard.outcomes(rows.assign(kind="simulation", setting="same setting")).tolist()
    assert exact[:3] == ["held in a simulation", "held in part", "did not hold"]
    table = scoreboard.table_html(rows, "rate")
    assert all(words in table for words in ("Too large.", ">7<", "paper profile", "&lt;i&gt;"))


@pytest.mark.parametrize("paper", scoreboard.PAPERS)
def test_the_register_is_well_formed(paper):
    entries, chapters = scoreboard.register(paper), {each.name for each in all_chapters()}
    assert len({entry["claim"] for entry in entries}) == len(entries) > 5
    for entry in entries:
        assert entry["source"] in scoreboard.SOURCES
        assert isinstance(entry["location"], str)
        assert "ids" in entry or "untested" in entry
        assert entry.get("chapter", "ids" in entry) in {*chapters, False}
        assert entry.get("also", {}).keys() <= chapters - {entry.get("chapter")}


@pytest.mark.book
@pytest.mark.xdist_group("pages")
def test_the_download_holds_each_claim_of_each_chapter_once(book):
    rows = pd.read_csv(book / "downloads" / "scoreboard.csv").query("profile == 'small'")
    runs = [json.loads(path.read_text("utf-8")) for path in (book / "results").glob("*.json")]
    verdicts = {(run["chapter"], c["id"]): c["verdict"] for run in runs for c in run["claims"]}
    assert rows.set_index(["chapter", "id"])["verdict"].to_dict() == verdicts
    assert len(rows) == len(verdicts)
    assert set(rows["kind"]) == {"simulation", "premise", "experiment"}
    assert rows.loc[rows["verdict"] == "inconclusive", "reason"].notna().all()
    assert rows.loc[rows["verdict"] == "agrees", "reason"].dropna().str.contains("too small").all()
    every = pd.read_csv(book / "downloads" / "scoreboard.csv")
    outcomes = scoreboard.outcomes(every)
    for _, claim in outcomes[outcomes.isin(["left open", scoreboard.UNTESTED])].index:
        assert every.loc[every["claim"] == claim, "reason"].str.contains("To decide it").all(), (
            claim
        )
    front = (book / "book" / "introduction.html").read_text("utf-8")
    assert "Our goal for a repair was missed" in front
    assert "Did not hold" not in front
    for entry in (entry for paper in scoreboard.PAPERS for entry in scoreboard.register(paper)):
        own = rows.loc[rows["claim"] == entry["claim"], "id"]
        elsewhere = [pattern for ids in entry.get("also", {}).values() for pattern in ids]
        for pattern in () if "untested" in entry else entry["ids"] + elsewhere:
            assert any(fnmatchcase(name, pattern) for name in own), (entry["claim"], pattern)
    for chapter in {chapter for chapter, _ in verdicts}:
        assert 'id="claims-table"' in (book / "notebooks" / f"{chapter}.html").read_text("utf-8")
