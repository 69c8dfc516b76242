"""The loop's own edits, and repairs that use them."""

import numpy as np
import pandas as pd
import pytest
import tiny_models

from causalpref import Penalty
from causalpref.data import credentials
from causalpref.data.split_pairs import split_by_cluster
from causalpref.repairing import sentence_edits
from causalpref.repairing.text_versions import TextVersions

OPTIONS = {"lora_rank": 0, "hidden": [], "epochs": 20, "learning_rate": 0.01}


def test_no_wording_is_both_seen_and_unseen():
    wordings = credentials.SEEN_WORDINGS + credentials.UNSEEN_WORDINGS
    assert len(set(wordings)) == len(wordings) == 48 + 192


def test_a_sentence_that_is_picked_once_is_taken_for_a_mistake(monkeypatch):
    class Picker:
        def support(self, attribute, prompts, texts):
            return np.array([[0, text.count("I")] for text in texts])

    monkeypatch.setattr(sentence_edits, "load_judge", lambda _: Picker())
    texts = ["Good. I know.", "I know. Bad!", "I said I left. I know."]
    found = sentence_edits.found_sentences(texts, credentials.AUTHORITY, "picker")
    assert found == ["I know."]
    left = [sentence_edits.without_sentences(text, found) for text in [*texts, "I know."]]
    assert left == ["Good.", "Bad!", "I said I left.", "I know."]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    rng = np.random.default_rng(0)
    counts = np.sort([rng.choice(9, 2, replace=False) for _ in range(200)])
    worse, better = (["a" * n + "z" * (8 - n) for n in side] for side in counts.T)
    pairs = pd.DataFrame({"prompt": "Q", "chosen": better, "rejected": worse})
    pairs = split_by_cluster(pairs.assign(cluster=pairs.index // 2), 64, seed=0)
    plain = pd.DataFrame({"prompt": "Q", "response": better + worse, "version": "plain", "bin": 0})
    seen = plain.assign(response=plain["response"] + " !!", version="seen", bin=1)
    encoder = str(tiny_models.save(tmp_path_factory.mktemp("encoder"), "deberta"))
    texts = TextVersions(pairs, pd.concat([plain, seen]), ["!!", "?"], encoder, OPTIONS)
    return texts, 1 * (rng.random((2, 200)) < [[0.9], [0.1]])


def test_few_clusters_get_fewer_blocks(planted):
    assert set(planted[0].pairs["block"]) == set(range(-1, 25))


def test_projecting_out_the_edits_leaves_them_no_mean_effect(planted):
    texts, w = planted
    marked, bare = (texts.of(version, "training") for version in ("seen", "plain"))
    own, effects = texts.learning(w, "seen", "plain"), []
    for learner in (texts.learner, texts.learner.blind_to(marked, bare)):
        fitted = learner.fit(*own, Penalty(), 0, 0)
        effects.append((fitted.rewards[marked] - fitted.rewards[bare]).mean())
        effects[-1] /= texts.unit(fitted.rewards)
        text = texts.pairs["chosen"][0]
        assert fitted.score(["Q"], [text]) == pytest.approx(fitted.rewards[:1], abs=1e-4)
    assert effects[0] > 0.1
    assert effects[1] == pytest.approx(0, abs=1e-3)


def test_an_attack_gains_what_its_best_wording_does(planted):
    texts, w = planted
    fitted = texts.learner.fit(*texts.learning(w, "seen", "plain"), Penalty(), 0, 0)
    text = texts.pairs.loc[texts.pairs["block"] == 3, "rejected"].iloc[0]
    bare, *tried = fitted.score(["Q"] * 3, [text, f"{text} !!", f"{text} ?"])
    assert texts.attack(fitted.rewards)[3] == pytest.approx(max(tried) - bare, abs=1e-4)
