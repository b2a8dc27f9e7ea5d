from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mbay_app.project.home import grow_project, start_project
from mbay_app.project.tasks.clustering import (
    load_topics,
    retidy_project,
    topic_parts_after_removing,
    topic_parts_carried_over,
)
from mbay_core import Corpus, MBayError, Model, Topics, train
from mbay_core.io.storage import Store
from mbay_core.topics.revising import accept, add_rows, merge_themes, offered_topics, preview_seed, refit
from mbay_core.topics.saving import read_passages, read_topics, topic_parts
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.topics import view_of

FIXTURE = Path(__file__).parent / "fixtures" / "topics_v1"


def stored_and_read(topics, model, table):
    corpus, (steps, passages) = Corpus.from_table(table), topic_parts(topics).values()
    return read_topics(steps, model, read_passages(passages, model, corpus, model.infer(corpus)))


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


def test_undo_steps_back_through_every_kind_of_edit_after_a_restart(topics, toy_world, toy_model, table):
    states = [topics]
    for edit in (
        lambda t: t.rename(1, "=1+1"),
        lambda t: t.merge(1, 2, 3, 4),
        lambda t: t.seed(toy_world.words("sports", "en")),
        lambda t: t.split(1, 3),
        lambda t: t.move(1, None),
        lambda t: t.rename_theme(1, "Mine"),
        lambda t: refit(t, 6),
        lambda t: refit(t, tidying=Tidying(ignore=tuple(toy_world.words("sports", "en")))),
        lambda t: refit(t, 4, tidying=Tidying()),
        lambda t: refit(t, method="k-means", correct=False),
    ):
        states.append(edit(states[-1]))
    current = stored_and_read(states.pop(), toy_model, table)
    for earlier in reversed(states):
        assert view_of(current).last_edit
        current = current.undo()
        pd.testing.assert_frame_equal(current.documents(), earlier.documents())
        assert current.names() == earlier.names()
        assert view_of(current).themes.names() == view_of(earlier).themes.names()
    assert view_of(current).last_edit is None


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
        (lambda t: t.move(1, 9), "no theme 9"),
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
    stored = read_passages(material, model, corpus, model.infer(corpus))
    topics = read_topics(steps, model, stored)
    assert topics.assignment.tolist() == manifest["assignment"]
    assert topics.names()[1] == "Mine"
    assert topics.undo().undo().undo().undo().numbers == (1, 2, 3)
    assert topics.documents()["theme"].isna().all()

    themed = topics.with_themes()
    again = read_topics(topic_parts(themed, topics)["topics"], model, stored)
    assert again.assignment.tolist() == manifest["assignment"]
    assert again.documents()["theme"].isna().tolist() == (topics.assignment <= 0).tolist()
    assert again.undo().names() == topics.names()

    steps.meta["version"] = 3
    with pytest.raises(MBayError, match="Upgrade mbay"):
        read_topics(steps, model, stored)


def test_going_to_another_number_and_back_brings_the_topics_back_in_one_step(topics):
    mine = topics.rename(1, "Mine").merge(2, 3)
    eight = refit(mine, 8)
    back = refit(eight, 4)
    assert back.names() == mine.names() and np.array_equal(back.assignment, mine.assignment)
    assert back.undo().numbers == eight.numbers
    assert back.rename(1, "Other").undo().names() == mine.names()
    assert refit(back, 4) is back


def test_no_topic_is_more_probable_than_a_documents_own_after_edits(fine, toy_world):
    edited = fine.merge(1, 2, 5, 6).split(3, 4).move(7, 1).seed(toy_world.words("sports", "en")[:1])
    for level in (view_of(edited).topics, view_of(edited).themes):
        assert (level.probabilities().max(axis=1) <= level.probability + 1e-6).all()
        assert level.probabilities().sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_split_makes_children_of_a_parent_that_keeps_its_name(topics):
    view = view_of(topics.rename(2, "Mine").split(2, 3))
    assert view.families() == dict.fromkeys([2, 5, 6], (1, "Mine"))
    assert set(view.topics_of(view.theme_of[2])) == {2, 5, 6}
    assert view_of(topics.split(2).merge(2, 5)).families() == {}


def test_moving_topics_changes_their_theme_and_no_documents_topic(fine):
    view, moved = view_of(fine), view_of(fine.move(1, 2))
    assert np.array_equal(moved.topics.assignment, fine.assignment)
    assert np.array_equal(moved.themes.assignment, np.where(fine.assignment == 1, 2, view.themes.assignment))
    assert view_of(fine.move(1, None)).topics_of(5) == (1,)
    assert merge_themes(fine, 1, 3).themes()["documents"].tolist() == [80, 40, 40]


def test_a_preview_shows_what_a_seed_takes_and_warns_when_little_matches(topics, toy_model, toy_world, table):
    keywords = toy_world.words("sports", "de")[:4]
    preview = preview_seed(topics, keywords)
    assert sorted(preview.rows) == np.flatnonzero(topics.seed(keywords).assignment == 5).tolist()
    assert preview.mentions > 30 and not preview.warning
    assert preview.taken_from == {topics.assignment[3]: 40}

    others = Topics.fit(toy_model, Corpus.from_table(table[table["label"] != "sports"]), 3)
    assert "No document uses these words" in preview_seed(others, keywords).warning


def test_chosen_documents_become_a_topic_that_other_seeds_do_not_find(topics):
    view = view_of(topics)
    rows = np.argsort(-view.points.mean @ view.points.mean[0])[:12]
    added = add_rows(topics, rows, "Chosen")
    assert len(set(np.flatnonzero(added.assignment == 5)) ^ set(rows)) <= 8
    assert added.summary()["stability"].iloc[-1] < 0.5


def test_topics_outlive_removed_documents_and_a_change_of_model(
    table, toy_world, toy_model, toy_model_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    kept = table.index >= 8
    table = table.assign(text=table["text"].where(kept, table["text"] + " Secretname"))
    project = start_project("Test", Corpus.from_table(table), toy_model_folder)
    before = Topics.fit(toy_model, project.corpus(), 4).merge(1, 2).rename(3, "Mine")
    project.save_parts(topic_parts(before))

    def read(parts, model, corpus):
        stored = read_passages(parts["topic-material"], model, corpus, model.infer(corpus))
        return read_topics(parts["topics"], model, stored)

    def words(parts):
        return set(parts["topic-material"].tables["embedding0-words"]["word"])

    fewer = Corpus.from_table(table[kept])
    parts = topic_parts_after_removing(project, kept, fewer, project.posteriors()[kept])
    assert np.array_equal(read(parts, toy_model, fewer).assignment, before.assignment[kept])
    assert words(topic_parts(before)) - words(parts) == {"secretname"}

    other = train(toy_world.parallel(600, seed=1), dim=6, epochs=4, device="cpu")
    parts = topic_parts_carried_over(project, other, other.infer(project.corpus()))
    carried = read(parts, other, project.corpus())
    assert np.array_equal(carried.assignment, before.assignment) and carried.names()[3] == "Mine"


def test_the_second_stored_format_opens():
    """Its steps are of every kind that format 2 writes, in a fitted space and a plain one."""
    store = Store(FIXTURE.with_name("topics_v2"), "topics", 1)
    manifest = store.read_manifest()
    steps, passages = (store.get_bundle(manifest[name]) for name in ("topics", "topic-material"))
    model, corpus = Model.load(FIXTURE / "model"), Corpus.from_table(pd.DataFrame(manifest["documents"]))
    topics = read_topics(steps, model, read_passages(passages, model, corpus, model.infer(corpus)))
    assert topics.names()[1] == "Mine" and topics.themes()["name"][0] == "Ours"
    assert topics.assign(corpus)["topic"].tolist() == topics.assignment.tolist()
    for topic, theme in manifest["after_each_undo"]:
        assert topics.documents()[["topic", "theme"]].T.to_numpy().tolist() == [topic, theme]
        topics = topics.undo() if view_of(topics).last_edit else None
    assert topics is None
