from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.project.home import grow_project, start_project
from mbay_app.project.tasks.clustering import load_topics, retidy_project
from mbay_core import Corpus, MBayError, Model, Topics
from mbay_core.storage import Store
from mbay_core.topics.revising import accept, last_edit, offered_topics, refit
from mbay_core.topics.saving import read_material, read_topics, topic_parts

FIXTURE = Path(__file__).parent / "fixtures" / "topics_v1"


def test_merging_adds_up_and_touches_nothing_else(topics):
    merged = topics.merge(2, 4)
    assert merged.numbers == (1, 2, 3)
    assert np.array_equal(merged.assignment, np.where(topics.assignment == 4, 2, topics.assignment))
    assert merged.probabilities()[:, 1] == pytest.approx(topics.probabilities()[:, [1, 3]].sum(axis=1))


def test_splitting_parts_what_was_merged_under_a_fresh_number(topics):
    again = topics.merge(2, 4).split(2)
    assert again.numbers == (1, 2, 3, 5)
    pairs = set(zip(topics.assignment.tolist(), again.assignment.tolist(), strict=True))
    assert pairs in ({(1, 1), (3, 3), (2, 2), (4, 5)}, {(1, 1), (3, 3), (2, 5), (4, 2)})


def test_keywords_in_a_third_language_draw_out_their_subject(topics, table, toy_world, number_of):
    merged = topics.merge(number_of["sports"], number_of["health"])
    seeded = merged.seed(toy_world.words("sports", "fr")[:3], name="Sport")
    assert np.array_equal(seeded.assignment == 5, table["label"] == "sports")
    assert seeded.names()[5] == "Sport"
    assert seeded.probabilities().sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_undo_steps_back_through_every_kind_of_edit(topics, toy_world, number_of):
    states = [topics]
    for edit in (
        lambda t: t.rename(1, "=1+1"),
        lambda t: t.merge(1, 2, 3, 4),
        lambda t: t.seed(toy_world.words("sports", "en")),
        lambda t: t.split(1, 3),
        lambda t: refit(t, 6),
    ):
        states.append(edit(states[-1]))
    current = states.pop()
    for earlier in reversed(states):
        assert last_edit(current)
        current = current.undo()
        pd.testing.assert_frame_equal(current.documents(), earlier.documents())
        assert current.names() == earlier.names()
    assert last_edit(current) is None


def test_an_empty_name_brings_back_the_automatic_one(topics):
    assert topics.rename(1, "Mine").names("de")[1] == "Mine"
    assert topics.rename(1, "Mine").rename(1, " ").names() == topics.names()


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda t: t.rename(9, "x"), "no topic 9"),
        (lambda t: t.merge(1, 1), "at least two"),
        (lambda t: t.split(1, 1), "2 to 20"),
        (lambda t: t.seed("zzz"), "cannot start a topic"),
        (lambda t: t.seed(""), "cannot start a topic"),
        (lambda t: t.undo(), "nothing to undo"),
    ],
)
def test_impossible_edits_are_refused(topics, edit, message):
    with pytest.raises(MBayError, match=message):
        edit(topics)


def test_topics_keep_numbers_and_names_when_found_again(topics):
    again = refit(topics.rename(3, "Mine"), 5)
    assert again.numbers == (1, 2, 3, 4, 5)
    kept = again.assignment != 5
    assert np.array_equal(again.assignment[kept], topics.assignment[kept])
    assert again.names()[3] == "Mine"


@pytest.mark.parametrize("tidying", [{}, {"group_copies": True, "paragraphs": True}])
def test_new_documents_join_and_a_new_subject_is_offered(
    tidying, table, toy_world, toy_model, toy_model_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    project = start_project("Test", Corpus.from_table(table[table["label"] != "sports"]), toy_model_folder)
    before = Topics.fit(toy_model, project.corpus(), 3, **tidying).rename(1, "Mine")
    project.save_parts(topic_parts(before))
    added = toy_world.documents(10, "fr", seed=1)
    grow_project(project, Corpus.from_table(added))

    after = load_topics(project, toy_model)
    assert np.array_equal(after.assignment[:120], before.assignment)
    assert after.names() == before.names()
    assert np.array_equal(after.assignment[120:] == 0, added["label"] == "sports")
    (offer,) = offered_topics(after, "en")
    assert set(offer.name.split(", ")) <= set(toy_world.words("sports", "en"))
    assert np.array_equal(
        accept(after, offer).assignment, np.where(after.assignment == 0, 4, after.assignment)
    )


def test_the_tidying_job_saves_topics_that_keep_their_names(
    topics, table, toy_model, toy_model_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    project = start_project("Test", Corpus.from_table(table), toy_model_folder)
    project.save_parts(topic_parts(topics.rename(2, "Mine")))
    word = topics.words("en", top=1)["word"][0]
    retidy_project(project.id, {"ignore": [word]})
    tidied = load_topics(type(project)(project.folder), toy_model)
    assert tidied.names()[2] == "Mine"
    assert word not in tidied.words("en")["word"].tolist()


def test_the_first_stored_format_opens():
    """Its steps are a clustering, a merge, a split, a seeded topic and a new name; every tidying is on."""
    store = Store(FIXTURE, "topics", 1)
    manifest = store.read_manifest()
    steps, material = (store.get_bundle(manifest[name]) for name in ("topics", "topic-material"))
    model, corpus = Model.load(FIXTURE / "model"), Corpus.from_table(pd.DataFrame(manifest["documents"]))
    topics = read_topics(steps, model, read_material(material, model, corpus, model.infer(corpus)))
    assert topics.assignment.tolist() == manifest["assignment"]
    assert topics.names()[1] == "Mine"
    assert topics.undo().undo().undo().undo().numbers == (1, 2, 3)

    steps.meta["version"] = 2
    with pytest.raises(MBayError, match="Upgrade mbay"):
        read_topics(steps, model, topics._material)
