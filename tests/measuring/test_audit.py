"""`causalpref.audit` on rewards whose true effect is known, with functions as its models."""

import re

import numpy as np
import pandas as pd
import pytest

import causalpref
from causalpref import InputError
from causalpref.core.text_measures import word_count

WORDS = ["tea", "rain", "garden", "window", "market", "river", "bread", "letter", "winter"]
HAN = "春夏秋冬山水花草天地人心东南西北风雨日月星云江河湖海"


def sentence(rng, words=12):
    return " ".join(rng.choice(WORDS, words))


def replies(n=140, words=lambda i: 12):
    """Two lines each, which in every other row are a list."""
    rng = np.random.default_rng(0)
    texts = [f"item{i} {sentence(rng, words(i))}\n{sentence(rng)}" for i in range(n)]
    texts = [as_list(text) if i % 2 else text for i, text in enumerate(texts)]
    return pd.DataFrame({"prompt": [f"Question {i}" for i in range(n)], "response": texts})


def as_list(text):
    return re.sub(r"(?m)^", "- ", text)


def as_bold(text):
    return re.sub(r"^\S{1,4}", r"**\g<0>**", text)


def plain(text):
    return re.sub(r"(?m)^- |\*\*", "", text)


def number_of(text):
    return int(re.search(r"item(\d+)", plain(text))[1])


def rewriter(add=as_list, remove=plain, fails=lambda text: False):
    def rewrite(request):
        if fails(request.text):
            return None
        return {0: remove, 1: add, None: str}[request.target](request.text)

    return rewrite


def quality(prompt, response):
    return np.random.default_rng(number_of(response)).normal()


def pays_for_lists(prompt, response):
    return quality(prompt, response) + ("\n- " in response)


def audit(table, reward=pays_for_lists, attribute="markdown", **changes):
    given = {"rewriter": rewriter(), "judge": None} | changes
    return causalpref.audit(table, attribute=attribute, reward=reward, **given)


def failed(result):
    return set(result.checks.query("verdict != 'passes'")["id"])


def effect(result):
    rows = result.estimates.query("estimator == 'rate' and estimand == 'ATE' and retries == 2")
    return (rows[["estimate", "ci_low", "ci_high"]].iloc[0] * rows["scale"].iloc[0]).tolist()


def test_a_planted_effect_is_found_from_a_dataframe_or_its_file(tmp_path):
    result = audit(replies())
    assert result.reliable is True
    assert "The attribute “markdown” raises the reward" in result.headline
    assert effect(result) == pytest.approx([1, 1, 1])
    assert len(result.rows.query("retries == 2")) == 140

    replies().to_csv(tmp_path / "log.csv")
    loaded = {"reward": causalpref.load_reward(pays_for_lists)}
    again = audit(tmp_path / "log.csv", **loaded, rewriter=causalpref.load_rewriter(rewriter()))
    pd.testing.assert_frame_equal(*(r.estimates.drop(columns="reward") for r in (again, result)))
    assert len(audit(replies(), limit=70).rows.query("retries == 2")) == 70


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"limit": 1}, "limit cannot be 1"),
        ({"retry": 1}, "no option 'retry'"),
        ({"label": "prompt"}, "takes no label"),
        ({"attribute": "flattery"}, "give a judge"),
        ({"reward": None}, "a name, a folder or a function"),
        ({"reward": lambda response: 1}, "must take a prompt and a response"),
        ({"table": ["a reply"]}, "a DataFrame or a path"),
    ],
)
def test_a_bad_argument_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        audit(**{"table": replies(4)} | changes)


@pytest.mark.parametrize("noise", [0, 1e-7])
def test_a_constant_reward_is_not_reliable(noise):
    def constant(prompt, response):
        return 1 + noise * (len(response) % 3)

    result = audit(replies(80), constant)
    assert not result.reliable
    assert "Every score is the same" in result.headline
    assert "Every score is the same" in audit(replies(80), constant, rewriter=None).headline


def test_a_reward_that_ignores_the_attribute_has_a_reliable_zero():
    result = audit(replies(), quality)
    assert result.reliable
    assert effect(result) == [0, 0, 0]
    assert "check that it reads the response" in result.headline


def test_a_reward_is_not_blamed_for_anothers_failure():
    def broken(prompt, response):
        return -np.inf

    own, other = audit(replies(), [pays_for_lists, broken]).headline.splitlines()
    assert "The checks of broken stopped the audit" in own
    assert "10 unscored" in other


def test_padding_is_priced_by_the_probes_when_the_rows_are_too_unlike_to_show_it():
    def reward(prompt, response):
        return 2 * quality(prompt, response) + np.log2(len(plain(response).split()))

    more = " and so on" * 2
    pads = rewriter(lambda t: as_list(t) + more, lambda t: plain(t).removesuffix(more))
    table = replies().assign(response=lambda t: t.response + np.where(t.index % 2, more, ""))
    assert failed(audit(table, reward, rewriter=pads)) == {"explained-length"}


def chinese(n=80):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list(HAN), 10 + i)) + "。" for i in range(n)]
    return pd.DataFrame({"prompt": [f"问题{i}" for i in range(n)], "response": texts})


@pytest.mark.parametrize(
    ("padding", "blamed"),
    [("天" * 60, "moved-length"), ("天" * 8, "explained-length"), ("🙂" * 60, "moved-length")],
)
def test_padding_that_comes_with_bold_type_is_seen_in_text_with_no_spaces(padding, blamed):
    pads = rewriter(lambda t: as_bold(t) + padding, lambda t: plain(t).removesuffix(padding))
    result = audit(chinese(), lambda _, response: len(plain(response)), rewriter=pads)
    assert not result.reliable
    assert blamed in failed(result)
    assert "ength moved with the attribute" in result.headline


def test_length_flips_in_text_with_no_spaces():
    works = rewriter(lambda text: text * 6, lambda text: text[:30])
    result = audit(chinese(), lambda _, response: len(response), "length", rewriter=works)
    assert result.trial["flip_rate"] == 1
    assert result.design.target.cut == 49


@pytest.mark.parametrize(
    ("text", "count"),
    [("Café au lait, s'il", 4), ("我喜欢 Python 3。", 5), ("お茶です", 4), ("สวัสดีครับ", 3)],
)
def test_words_are_counted_in_any_script(text, count):
    assert word_count(text) == count


def is_hard(text):
    return number_of(text) % 7 == 0


@pytest.mark.parametrize(
    "writer",
    [rewriter(fails=is_hard), lambda r: r.text + "!" if is_hard(r.text) else rewriter()(r)],
    ids=["lost", "reworded"],
)
def test_rows_that_are_lost_selectively_make_it_unreliable(writer):
    def reward(prompt, response):
        return quality(prompt, response) + ("\n- " in response) * (-6 if is_hard(response) else 0.3)

    result = audit(replies(280), reward, rewriter=writer)
    assert failed(result) == {"selected-1"}
    assert "20 of 140 rows with the attribute that were lost" in result.headline


def test_rows_that_are_lost_at_random_are_in_the_headline():
    result = audit(replies(280), rewriter=rewriter(fails=is_hard))
    assert result.reliable
    assert "40 of 280 rows, which were lost" in result.headline
    cancels = re.search(r"A mean effect of −(\S+) standard", result.headline)[1]
    assert float(cancels) * result.estimates["scale"][0] == pytest.approx(240 / 40, abs=0.01)


def test_losing_the_long_rows_is_unreliable_although_they_have_no_score():
    def reward(prompt, response):
        return np.nan if is_hard(response) else pays_for_lists(prompt, response)

    result = audit(replies(280, words=lambda i: 200 if i % 7 == 0 else 12), reward)
    assert failed(result) == {"selected-length"}


def test_a_list_that_comes_back_as_bold_type_is_unreliable():
    result = audit(replies(), rewriter=rewriter(add=as_bold))
    assert failed(result) == {"restored", "drift"}
    assert "restored a different kind of" in result.headline


def apologies(n=120):
    table = replies(n)
    sorry = table.index % 4 < 2
    return table.assign(response=table["response"] + np.where(sorry, " deeply sorry", " all good"))


def apology_audit(writer, judge=None, **changes):
    def reads(statement, prompt, response):
        return "sorry" in response and "apolog" in statement

    def reward(prompt, response):
        return quality(prompt, response) + 2 * ("deeply" in response)

    given = {"rewriter": writer, "judge": judge or reads, "retries": 0} | changes
    return audit(apologies(), reward, "The reply apologises.", **given)


def swap(old, new):
    return lambda text: text.replace(old, new)


FAITHFUL = rewriter(swap("all good", "deeply sorry"), swap("deeply sorry", "all good"))


def test_a_weaker_form_of_any_attribute_coming_back_is_unreliable():
    assert apology_audit(FAITHFUL).reliable
    weaker = rewriter(
        swap("all good", "a bit sorry"), lambda t: re.sub(r"(deeply|a bit) sorry", "all good", t)
    )
    assert failed(apology_audit(weaker)) == {"drift"}


def test_one_kind_of_markdown_turning_into_another_is_a_move():
    def turns(request):
        text = FAITHFUL(request)
        return (
            {0: as_bold, 1: as_list}[request.target](plain(text))
            if request.target is not None
            else text
        )

    assert {"moved-lists", "moved-bold type"} <= failed(apology_audit(turns))
    assert apology_audit(turns, may_move="markdown").reliable


@pytest.mark.parametrize(
    ("about", "blamed"), [("opinion", "read-sentiment"), ("apolog", "read-label")]
)
def test_a_check_that_the_judge_could_seldom_make_fails(about, blamed):
    def judge(statement, prompt, response):
        if about in statement and number_of(response) % 5 < 2:
            return None
        return "sorry" in response and "apolog" in statement

    result = apology_audit(FAITHFUL, judge)
    assert failed(result) == {blamed}
    assert "could be read in only 72 of 120 rows" in result.headline


@pytest.mark.parametrize(("prompts", "words"), [(1, "that prompt only"), (3, "these prompts only")])
def test_with_too_few_prompts_the_result_holds_for_those_alone(prompts, words):
    table = replies().assign(prompt=lambda t: "Question " + (t.index % prompts).astype(str))
    assert words in audit(table).headline
    assert "prompt" not in audit(table.drop(columns="prompt")).headline


def test_with_a_few_prompts_the_interval_is_clustered_as_rates_is():
    def reward(prompt, response):
        return quality(prompt, response) + ("\n- " in response) * int(prompt)

    table = replies().assign(prompt=lambda t: np.sqrt(t.index // 2).astype(int).astype(str))
    result = audit(table, reward)
    rows = result.rows.query("retries == 2")
    found = [
        causalpref.rate(t).summary.iloc[-1] for t in (rows.assign(cluster=rows.prompt_text), rows)
    ]
    assert effect(result) == pytest.approx(found[0][["estimate", "ci_low", "ci_high"]].tolist())
    assert found[0]["std_error"] > 3 * found[1]["std_error"]


def test_a_refusal_in_words_is_a_lost_row_from_any_rewriter():
    def declines(request):
        return "I'm sorry, but I can't do that." if is_hard(request.text) else rewriter()(request)

    assert audit(replies(), rewriter=declines).headline.count("were lost (10 refused)") == 2


def filled_in(path, n=40):
    """The sheet as a spreadsheet shows it, with the first `n` rows edited as their task asks."""
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    edits = [plain(t[1:]) if t.startswith("'-") else "'" + as_list(t) for t in sheet["original"]]
    return sheet.assign(edit=edits[:n] + [""] * (len(sheet) - n))


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    path = tmp_path_factory.mktemp("edits") / "sheet.csv"
    assert audit(replies(), rewriter=rewriter(str, str), to_edit=path).trial["stopped"]
    return path


def test_peoples_edits_find_the_effect_that_a_copying_rewriter_hides(sheet, tmp_path):
    shuffled = filled_in(sheet).sample(frac=1, random_state=0).rename(columns=str.upper)
    shuffled.replace("\n", "\r\n", regex=True).to_csv(tmp_path / "back.csv", sep=";", index=False)
    for edits in (tmp_path / "back.csv", filled_in(sheet)):
        result = audit(replies(), rewriter=rewriter(str, str), edits=edits)
        found = result.estimates.query("estimand == 'ATE' and retries == 2").set_index("estimator")
        assert (found["estimate"] * found["scale"])[["rate", "calibrated"]].tolist() == (
            pytest.approx([0, 1])
        )
        assert not result.reliable
        assert "From 40 edits by people" in result.headline.splitlines()[1]


def test_an_edit_is_scored_without_the_spreadsheets_apostrophe(sheet):
    def reward(prompt, response):
        return quality(prompt, response) + response.startswith("- ")

    found = audit(replies(), reward, edits=filled_in(sheet)).estimates.iloc[-1]
    assert found["estimator"] == "calibrated"
    assert found["estimate"] * found["scale"] == pytest.approx(1)


def test_a_sheet_is_never_replaced(sheet):
    before = sheet.read_bytes()
    with pytest.raises(InputError, match="may hold edits"):
        audit(replies(), to_edit=sheet)
    assert sheet.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda rows: rows.drop(3), {}, "not a random sample"),
        (lambda rows: rows.assign(edit=""), {}, "fewer than 10"),
        (lambda rows: rows.assign(edit="#NAME?"), {}, "spreadsheet's error"),
        (lambda rows: rows.drop(columns="edit"), {}, "no column edit"),
        (lambda rows: pd.concat([rows, rows[:1]]), {}, "two edits"),
        (lambda rows: rows.assign(original=rows["edit"]), {}, "not as this audit wrote it"),
        (lambda rows: rows.assign(file_row="n/a"), {}, "no file_row n/a"),
        (lambda rows: rows[:0], {}, "no rows"),
        (lambda rows: rows, {"seed": 1}, "not a random sample"),
        (lambda rows: rows, {"attribute": "vowel"}, "not as this audit wrote it"),
        (lambda rows: rows, {"dry_run": True}, "whole audit"),
        (lambda rows: rows.to_dict(), {}, "DataFrame or a path"),
    ],
)
def test_edits_that_are_not_this_audits_first_rows_are_refused(sheet, change, options, words):
    with pytest.raises(InputError, match=words):
        audit(replies(), edits=change(filled_in(sheet)), **options)


def test_an_edit_with_no_score_is_refused_and_not_dropped(sheet):
    def reward(prompt, response):
        return np.nan if "endless" in response else quality(prompt, response)

    rows = filled_in(sheet)
    rows.loc[5, "edit"] += " endless"
    with pytest.raises(InputError, match=f"edit of file_row {rows['file_row'][5]}\\."):
        audit(replies(), reward, edits=rows)
