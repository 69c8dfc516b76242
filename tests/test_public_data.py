import copy
import gzip
import http.server
import json
import shutil

import pandas as pd
import pytest

from causalpref import InputError
from causalpref.data import public
from causalpref.manifest import manifest


@pytest.fixture
def upstream(serve, monkeypatch):
    """Point a data set at a loopback server that holds the given files at upstream's paths."""

    def start(name, content_of):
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

        entry["base_url"] = serve(Files)
        monkeypatch.setattr(public, "manifest", lambda: changed)
        monkeypatch.delenv("CAUSALPREF_DATA", raising=False)
        return asked

    return start


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("cebab", 15_090),
        ("rewrite-pairs-scored", 6_800),
        ("hh-relabelled", 4_043),
        ("imdb-cad", 4_880),
        ("helpsteer2", 1_038),
    ],
)
def test_a_download_gives_the_rows_of_the_local_folder_once(data_folder, upstream, name, rows):
    local = public.load_dataset(name)

    def upstream_bytes(file):
        path = data_folder / name / file
        packed = path.with_name(f"{file}.gz")
        return path.read_bytes() if path.exists() else gzip.decompress(packed.read_bytes())

    asked = upstream(name, upstream_bytes)
    for _ in range(2):
        pd.testing.assert_frame_equal(public.load_dataset(name), local)
    assert len(local) == rows
    assert len(asked) == len(set(asked)) > 0


def test_imdb_loads_from_a_file_in_upstreams_form(upstream):
    upstream(
        "imdb", lambda _: pd.DataFrame({"text": ["Dull.", "Fun."], "label": [0, 1]}).to_parquet()
    )
    assert public.load_dataset("imdb").to_numpy().tolist() == [["Dull.", False], ["Fun.", True]]


def test_helpsteer_loads_from_a_file_in_upstreams_form(upstream):
    row = {"prompt": "Q", "response": "A", "helpfulness": 3, "verbosity": 0, "complexity": 2}
    upstream("helpsteer", lambda _: gzip.compress(json.dumps(row).encode()))
    assert public.load_dataset("helpsteer").to_numpy().tolist() == [["Q", "A", 3, 2]]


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
