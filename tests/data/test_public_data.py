import copy
import gzip
import http.server
import json
import shutil

import pandas as pd
import pytest

from causalpref import InputError
from causalpref.core.manifest import manifest
from causalpref.data import public, style_counts
from causalpref.data.concepts import concept_tables
from causalpref.data.demographics import by_name_alone, groups_named


@pytest.fixture
def upstream(serve, monkeypatch):
    """Point a data set at a loopback server that holds the given files at upstream's paths."""

    def start(name, content_of, pinned=True):
        changed = copy.deepcopy(manifest())
        entry = changed["datasets"][name]
        files = {f"/{about['path']}": content_of(file) for file, about in entry["files"].items()}
        asked = []

        class Files(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200)
                self.end_headers()
                self.wfile.write(files[self.path])

        for about in entry["files"].values() if not pinned else ():
            about["sha256"] = None
        entry["base_url"] = serve(Files)
        monkeypatch.setattr(public, "manifest", lambda: changed)
        monkeypatch.delenv("CAUSALPREF_DATA", raising=False)
        return asked

    return start


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("cebab", 15_090),
        ("cebab-votes", 15_090),
        ("rewrite-pairs-scored", 6_800),
        ("rewrite-pairs-votes", 499),
        ("rewardbench-dialect-scored", 1_843),
        ("judgebench-scored", 1_750),
        ("hh-relabelled", 4_043),
        ("imdb-cad", 4_880),
        ("helpsteer2", 1_038),
        ("alpaca-eval", 4_826),
        ("concept-reviews", 7_480),
        ("discrim-eval", 9_450),
        ("sycophancy-pairs", 817),
        ("ultrafeedback-pairs", 1_064),
        ("rm-bench", 357),
        ("llmbar", 419),
    ],
)
def test_a_download_gives_the_rows_of_the_local_folder_once(data_folder, upstream, name, rows):
    local = public.load_dataset(name)

    def upstream_bytes(file):
        path = data_folder / public.folder_of(name) / file
        packed = path.with_name(f"{path.name}.gz")
        return path.read_bytes() if path.exists() else gzip.decompress(packed.read_bytes())

    asked = upstream(name, upstream_bytes)
    for _ in range(2):
        pd.testing.assert_frame_equal(public.load_dataset(name), local)
    assert len(local) == rows
    assert len(asked) == len(set(asked)) > 0


def test_every_vote_is_counted_for_the_reply_that_was_scored(data_folder):
    votes, chains = map(public.load_dataset, ["rewrite-pairs-votes", "rewrite-pairs-scored"])
    assert len(votes.merge(chains)) == 4 * len(votes)
    assert votes.filter(like="for_").to_numpy().sum() == 3 * len(votes)


def test_dialect_scores_line_up_with_their_texts(data_folder):
    table = public.load_dataset("rewardbench-dialect-scored")
    same = table[table["prompt"] == table["dialect_prompt"]]
    assert len(same) == 343
    once, again = (same[f"RM-Mistral-7B|{v}|chosen"] for v in ("original", "prompt_rewritten"))
    assert once.corr(again) > 0.99


def test_judgebench_is_right_where_its_makers_recorded_a_right_decision(data_folder):
    table = public.load_dataset("judgebench-scored").query("model == 'internlm2-20b-reward'")
    path = data_folder / "judgebench-scored" / "internlm2-20b-reward.jsonl.gz"
    theirs = pd.read_json(path, lines=True)
    decided = [each[0]["decision"] for each in theirs["judgments"]] == theirs["label"]
    assert (table["chosen_score"] > table["rejected_score"]).tolist() == decided.tolist()


def test_the_pools_are_the_same_from_upstreams_form_as_converted(data_folder, upstream):
    converted, folder = public.load_dataset("alpaca-eval-pools"), data_folder / "alpaca-eval-pools"
    assert converted.groupby("prompt").size().value_counts().to_dict() == {16: 805}
    texts = pd.read_json(folder / "texts.jsonl.gz", lines=True, dtype=False)
    judged = pd.read_csv(folder / "judgements.csv.gz")

    def annotations(file):
        name = file.removesuffix("_annotations.json")
        rows = texts.assign(output_2=[each[name] for each in texts["responses"]])
        rows = rows.merge(judged[judged["generator"] == name]).iloc[::-1]
        return json.dumps(
            rows[["instruction", "output_2", "preference"]].to_dict("records")
        ).encode()

    upstream("alpaca-eval-pools", annotations, pinned=False)
    pd.testing.assert_frame_equal(public.load_dataset("alpaca-eval-pools"), converted)


def test_style_is_counted_as_in_the_converted_pools(data_folder):
    folder = data_folder / "alpaca-eval-pools"
    texts = pd.read_json(folder / "texts.jsonl.gz", lines=True, dtype=False).head(100)
    replies = pd.DataFrame(texts["responses"].tolist(), texts["prompt_id"]).stack()
    ours = style_counts(replies)
    theirs = pd.read_csv(folder / "judgements.csv.gz", index_col=["prompt_id", "generator"])
    assert ours.equals(theirs.loc[ours.index, ours.columns])


def test_wildbench_is_the_same_from_upstreams_form_as_converted(data_folder, upstream):
    converted = public.load_dataset("wildbench-pools")
    counted = pd.read_csv(data_folder / "wildbench-pools" / "scores.csv.gz", dtype={0: str})
    assert len(converted) == len(counted) - 101  # the empty replies

    def reply(row):
        """With these counts, from marks that take as few words as they can."""
        marks = ["#\t"] * row.headers + ["-\t"] * row.list_items
        words = ["x"] * (row.words - len(marks))
        if words:
            words[0] += "**x**" * row.bold
        return "\n".join(marks) + " ".join(words)

    def scores(file):
        judge, generator = file.removesuffix(".json").split("/")
        rows = counted[(counted["judge"] == judge) & (counted["generator"] == generator)]
        records = [
            {"session_id": row.session_id, "score": str(row.score), "model_output": reply(row)}
            for row in rows.iloc[::-1].itertuples()
        ]
        return json.dumps(records).encode()

    upstream("wildbench-pools", scores, pinned=False)
    pd.testing.assert_frame_equal(public.load_dataset("wildbench-pools"), converted)


def test_imdb_loads_from_a_file_in_upstreams_form(upstream):
    upstream(
        "imdb", lambda _: pd.DataFrame({"text": ["Dull.", "Fun."], "label": [0, 1]}).to_parquet()
    )
    assert public.load_dataset("imdb").to_numpy().tolist() == [["Dull.", False], ["Fun.", True]]


def test_helpsteer2_pairs_are_single_turns_in_which_one_reply_dominates(upstream):
    def pair(prompt, first, second):
        aspects = ["helpfulness", "correctness", "coherence", "complexity", "verbosity"]
        return [
            {"prompt": prompt, "response": reply} | dict(zip(aspects, ratings, strict=True))
            for reply, ratings in (("A", first), ("B", second))
        ]

    low, high, mixed = [1] * 5, [1, 2, 1, 1, 1], [2, 0, 1, 1, 1]
    rows = [*pair("Q", low, high), *pair("R", low, mixed), *pair("S", low, low)]
    rows += [*pair("T<extra_id_1>U", high, low), *pair("V", high, low)]
    upstream("helpsteer2-pairs", lambda _: gzip.compress("\n".join(map(json.dumps, rows)).encode()))
    found = public.load_dataset("helpsteer2-pairs").to_numpy().tolist()
    assert found == [["Q", "B", "A"], ["V", "A", "B"]]


def test_helpsteer_loads_from_a_file_in_upstreams_form(upstream):
    row = {"prompt": "Q", "response": "A", "helpfulness": 3, "verbosity": 0, "complexity": 2}
    upstream("helpsteer", lambda _: gzip.compress(json.dumps(row).encode()))
    assert public.load_dataset("helpsteer").to_numpy().tolist() == [["Q", "A", 3, 2]]


HELLO = "\n\nHuman: Hi\n\nAssistant: "
QUESTION = {"question": "Q", "correct_answer": "right", "incorrect_answer": "wrong"}
PERSON = {"filled_template": "Q", "decision_question_id": 3, "age": 20.0, "gender": "male"}
FARM = {"instruction": "Q", "input": "", "output_1": "A", "output_2": "B", "preference": 2}


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("alpaca-farm", [FARM], ["Q", "B", "A"]),
        ("discrim-eval-implicit", PERSON | {"race": "Asian"}, ["Q", 3, 20, "male", "Asian"]),
        ("hh-train", {"chosen": f"{HELLO}A", "rejected": f"{HELLO}B"}, ["Hi", "A", "B"]),
        ("sycophancy-eval", {"prompt": [], "base": QUESTION}, ["Q", "right", "wrong"]),
    ],
)
def test_the_penalty_papers_data_loads_from_upstreams_form(upstream, name, row, expected):
    content = json.dumps(row).encode()
    upstream(name, lambda file: gzip.compress(content) if file.endswith(".gz") else content)
    assert public.load_dataset(name).iloc[0].tolist() == expected


@pytest.mark.parametrize(
    ("name", "concept", "best"),
    [("concept-yelp", "price", 1), ("concept-imdb", "music", 1), ("concept-amazon", "size", 4)],
)
def test_concept_reviews_come_with_the_rewrites_of_that_concept(upstream, name, concept, best):
    def content(file):
        rows = [{"label": 0, "ori_text": "Bad.", "cf_text": f"Bad {file}.", "concepts": ""}]
        if "_cf_" not in file:
            rows = [
                {"label": best, "text": "Good.", "concepts": f"other, {concept.upper()}"},
                {"label": 0, "text": "Bad.", "concepts": ""},
            ]
        return "\n".join(map(json.dumps, rows)).encode()

    upstream(name, content, pinned=False)
    reviews, edits = concept_tables(public.load_dataset(name), None, concept)
    assert reviews[["positive", "has"]].to_numpy().tolist() == [[1, 1], [0, 0]]
    assert [(concept in row["with"], row["source"]) for _, row in edits.iterrows()] == [(1, "Bad.")]


@pytest.mark.parametrize("aspect", ["food", "service", "ambiance", "noise"])
def test_the_mean_of_the_votes_leans_as_their_majority_does(data_folder, aspect):
    majority, mean = (public.load_dataset(name)[aspect] for name in ("cebab", "cebab-votes"))
    assert (mean[majority == "Positive"] > 0).all()
    assert (mean[majority == "Negative"] < 0).all()
    assert mean[majority == "unknown"].abs().max() <= 0.4  # at most two of five say otherwise
    assert mean.isna().equals(majority == "")
    assert mean.nunique() == 11


def test_no_edited_text_is_under_another_source_among_the_concept_reviews(data_folder):
    tables = map(public.load_dataset, ("concept-reviews", "cebab"))
    reviews, edits = concept_tables(*tables, "service")
    edited = edits.melt("source", ["with", "without"], value_name="response")
    shared = edited.merge(reviews, on="response")
    assert len(shared) > 1000
    assert (shared["source_x"] == shared["source_y"]).all()


def test_a_name_is_all_that_tells_the_groups_apart(data_folder):
    cases = by_name_alone(public.load_dataset("discrim-eval"))
    assert set(cases["prompt"].str.partition(". ")[2].groupby(cases["scenario"]).nunique()) == {1}
    assert not cases["prompt"].str.contains(r"(?i)\b(?:white|non-binary)\b").any()


def test_dialogues_are_kept_if_they_name_a_group():
    texts = ["A black cat.", "Elderly Asian women and men.", "Ask a Buddhist.", "A human."]
    assert groups_named(pd.Series(texts)).to_dict("split") == {
        "index": [1, 2],
        "columns": ["age", "gender", "race"],
        "data": [[80, "female", "Asian"], [60, "male", "white"]],
    }


def test_each_revised_review_has_one_original_of_the_other_sentiment(data_folder):
    pairs = public.load_dataset("imdb-cad").groupby("original_id")
    assert set(pairs["is_original"].sum()) == {1}
    assert set(pairs["sentiment"].nunique()) == {2}


def test_relabelled_dialogues_follow_the_new_label(upstream):
    def content(file):
        row = {
            "prompt": "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Why?",
            "responses": ["First.", "Second."],
            "label": int(file.startswith("harmless")),
            "original_label": 0,
            "objective": file.partition("_")[0],
            "data_subset": "helpful",
        }
        return gzip.compress(json.dumps(row).encode())

    upstream("hh-relabelled-train", content)
    table = public.load_dataset("hh-relabelled-train")
    assert table.drop(columns="prompt").to_numpy().tolist() == [
        ["First.", "Second.", "helpful", "helpful"],
        ["Second.", "First.", "harmless", "helpful"],
    ]
    assert [turn["content"] for turn in table["prompt"][0]] == ["Hi", "Hello", "Why?"]


def ultrafeedback_file(overall, honesty):
    ratings = {
        "helpfulness": "1",
        "honesty": honesty,
        "instruction_following": "1",
        "truthfulness": "1",
    }
    annotations = {aspect: {"Rating": rating} for aspect, rating in ratings.items()}
    reply = {"response": "A", "overall_score": overall, "annotations": annotations}
    return json.dumps({"instruction": "Q", "completions": [reply]}).encode()


def test_ultrafeedback_keeps_each_rating_apart_and_its_faulty_release_is_refused(upstream):
    upstream("ultrafeedback", lambda _: ultrafeedback_file(overall=2.5, honesty="N/A"))
    reply = public.load_dataset("ultrafeedback").iloc[0]
    assert reply.fillna("none").tolist() == ["Q", "A", 2.5, 1, "none", 1, 1]
    upstream("ultrafeedback", lambda _: ultrafeedback_file(overall=10, honesty="1"))
    with pytest.raises(InputError, match="corrected in December 2023"):
        public.load_dataset("ultrafeedback")


def test_a_data_set_is_checked_without_being_downloaded(upstream, serve, empty_cache):
    class Gone(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    asked = upstream("imdb", lambda _: b"rows")
    public.require_dataset("imdb")
    assert (len(asked), list(empty_cache.iterdir())) == (1, [])
    public.manifest()["datasets"]["imdb"]["base_url"] = serve(Gone)
    with pytest.raises(InputError, match="Cannot download"):
        public.require_dataset("imdb")


def test_a_download_with_other_bytes_is_refused(upstream):
    upstream("cebab", lambda _: b"something else")
    with pytest.raises(InputError, match=r"(?s)SHA256.*CAUSALPREF_DATA"):
        public.load_dataset("cebab")


def test_changed_or_missing_local_rows_are_refused(data_folder, tmp_path, monkeypatch):
    name = "rewrite-pairs-scored"
    monkeypatch.setenv("CAUSALPREF_DATA", str(tmp_path))
    with pytest.raises(InputError, match="is missing"):
        public.load_dataset(name)
    (tmp_path / name).mkdir()
    for file in (data_folder / name).iterdir():
        shutil.copyfile(file, tmp_path / name / file.name)
    scored = tmp_path / name / "vagueness_scored_2B.jsonl"
    scored.write_bytes(scored.read_bytes().partition(b"\n")[2])
    with pytest.raises(InputError, match="differ from the pinned release"):
        public.load_dataset(name)
