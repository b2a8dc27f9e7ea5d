"""Topics in a folder of their own, and the formats that releases stored. Never make a fixture again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.history import last_edit
from mbay_core import Corpus, MBayError, Model, Topics, train
from mbay_core.io.storage import Store
from mbay_core.topics import Tidying, refit, upgrade_topics
from mbay_core.topics.upgrade import _spans
from tests.topics.stored import opened

FIXTURES = Path(__file__).parent / "fixtures"


def upgraded(name):
    store = Store(FIXTURES / name, "topics", 1)
    manifest = store.read_manifest()
    corpus = Corpus.from_table(pd.DataFrame(manifest["documents"]))
    old = (store.get_bundle(manifest[part]) for part in ("topics", "topic-material"))
    return manifest, upgrade_topics(*old, corpus.table["text"]), corpus


@pytest.fixture(scope="module")
def small_model():
    return Model.load(FIXTURES / "topics_v1" / "model")


def test_saved_topics_come_back_with_their_edits_and_undo(topics, toy_model, toy_world, table, tmp_path):
    tidied = refit(
        topics.rename(1, "Mine"), tidying=Tidying(ignore=tuple(toy_world.words("sports", "en")[:2]))
    )
    edited = tidied.merge(2, 3).seed(toy_world.words("sports", "fr")[:3])
    topics.save(tmp_path)
    edited.save(tmp_path)

    loaded = Topics.load(tmp_path, toy_model)
    others = Corpus.from_table(toy_world.documents(3, "fr", seed=2))
    for ask in (Topics.documents, Topics.summary, Topics.mentions, lambda own: own.assign(others)):
        pd.testing.assert_frame_equal(ask(loaded), ask(edited))
    pd.testing.assert_frame_equal(loaded.undo().undo().undo().documents(), topics.documents())
    assert np.array_equal(loaded.split(5).assignment, edited.split(5).assignment)


def test_saved_topics_outlive_a_retrained_model(topics, toy_world, tmp_path):
    topics.merge(1, 2).rename(3, "Mine").save(tmp_path)
    other = train(toy_world.parallel(600, seed=1), dim=6, epochs=4, device="cpu")
    with pytest.warns(UserWarning, match="another model"):
        loaded = Topics.load(tmp_path, other)
    assert np.array_equal(loaded.assignment, topics.merge(1, 2).assignment)
    assert loaded.names()[3] == "Mine"


def test_a_folder_that_holds_no_whole_topics_is_refused_by_cause(
    topics, toy_model, toy_model_folder, tmp_path
):
    with pytest.raises(MBayError, match="no such folder"):
        Topics.load(tmp_path / "absent", toy_model)
    with pytest.raises(MBayError, match="Choose another folder"):
        topics.save(toy_model_folder)
    topics.save(tmp_path)
    next(tmp_path.glob("spaces.*")).write_bytes(b"cut")
    with pytest.raises(MBayError, match="damaged"):
        Topics.load(tmp_path, toy_model)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"version": 99}))
    with pytest.raises(MBayError, match="Upgrade mbay"):
        Topics.load(tmp_path, toy_model)


def test_format_1_opens_and_gains_themes(small_model):
    """Its steps are a clustering, a merge, a split, a seeded topic and a new name; every tidying is on."""
    manifest, parts, corpus = upgraded("topics_v1")
    topics = opened(parts, small_model, corpus)
    assert topics.assignment.tolist() == manifest["assignment"]
    assert topics.names()[1] == "Mine"
    assert topics.undo().undo().undo().undo().numbers == (1, 2, 3)
    assert topics.documents()["theme"].isna().tolist() == (topics.assignment <= 0).tolist()

    parts["topics"].meta["version"] = 99
    with pytest.raises(MBayError, match="Upgrade mbay"):
        opened(parts, small_model, corpus)


def test_format_2_opens(small_model):
    """Its steps are of every kind, in a fitted space and a plain one."""
    manifest, parts, corpus = upgraded("topics_v2")
    assert_every_state(opened(parts, small_model, corpus), manifest["after_each_undo"], corpus)


def test_format_3_opens(small_model):
    """It holds the topics of the fixture of format 2, found again around those that were shaped."""
    manifest, _, corpus = upgraded("topics_v2")
    last = json.loads((FIXTURES / "topics_v3.json").read_text())
    topics = Topics.load(FIXTURES / "topics_v3", small_model)
    assert_every_state(topics, [last, *manifest["after_each_undo"]], corpus)


def assert_every_state(topics, after_each_undo, corpus):
    assert topics.names()[1] == "Mine" and topics.themes()["name"][0] == "Ours"
    assert topics.assign(corpus)["topic"].tolist() == topics.assignment.tolist()
    for topic, theme in after_each_undo:
        assert topics.documents()[["topic", "theme"]].T.to_numpy().tolist() == [topic, theme]
        topics = topics.undo() if last_edit(topics) else None
    assert topics is None


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
def test_an_old_document_keeps_its_number_of_units_however_it_is_cut_today(count):
    text = "Clean, but small. Late. Loud at night."
    spans = _spans(text, count, paragraphs=False)
    assert len(spans) == count and spans == sorted(spans)
    assert "".join(text[start:end] for start, end in spans).replace(" ", "") == text.replace(" ", "")
