import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.history import last_edit
from mbay_app.project.home import grow_project, start_project
from mbay_app.project.tasks.clustering import (
    load_topics,
    retidy_project,
    topic_parts,
    topic_parts_for_documents,
    topic_parts_for_model,
)
from mbay_core import Corpus, MBayError, Topics, train
from mbay_core.topics import (
    Tidying,
    merge_themes,
    name_documents,
    offer_for_documents,
    offer_for_keywords,
    offers_for_misfits,
    refit,
)
from tests.topics.stored import opened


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
        lambda t: refit(t, 6, release=[("topic", 5)]),
        lambda t: refit(t, tidying=Tidying(ignore=tuple(toy_world.words("sports", "en")))),
        lambda t: refit(t, 5, tidying=Tidying()),
        lambda t: refit(t, method="k-means", correct=False),
    ):
        states.append(edit(states[-1]))
    current = opened(topic_parts(states.pop()), toy_model, Corpus.from_table(table))
    for earlier in reversed(states):
        assert last_edit(current)
        current = current.undo()
        pd.testing.assert_frame_equal(current.documents(), earlier.documents())
        assert current.names() == earlier.names()
        assert current.names(level="theme") == earlier.names(level="theme")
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
        (lambda t: t.move(1, 9), "no theme 9"),
        (lambda t: t.names(level="themes"), "must be"),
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
    (offer,) = offers_for_misfits(after)
    assert set(name_documents(after, [offer.rows], "en")[0].lower().split(" and ")) <= set(
        toy_world.words("sports", "en")
    )
    assert np.array_equal(offer.topics.assignment, np.where(after.assignment == 0, 4, after.assignment))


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


def test_going_to_another_number_and_back_brings_the_topics_back_in_one_step(topics):
    eight = refit(topics, 8)
    back = refit(eight, 4)
    assert back.names() == topics.names() and np.array_equal(back.assignment, topics.assignment)
    assert back.undo().numbers == eight.numbers
    assert refit(back, 4) is back


def test_no_topic_is_more_probable_than_a_documents_own_after_edits(fine, toy_world):
    edited = fine.merge(1, 2, 5, 6).split(3, 4).move(7, 1).seed(toy_world.words("sports", "en")[:1])
    for level in ("topic", "theme"):
        shares = edited.probabilities(level=level)
        own = np.searchsorted(list(edited.codebook.groups(level)), edited.assigned[level])
        assert (shares.max(axis=1) <= shares[np.arange(len(own)), own] + 1e-6).all()
        assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert edited.probability == pytest.approx(edited.probabilities().max(axis=1))


def test_a_split_makes_children_of_a_parent_that_keeps_its_name(topics):
    codebook = topics.rename(2, "Mine").split(2, 3).codebook
    assert {child: parent.name for child, parent in codebook.parents.items()} == dict.fromkeys(
        [2, 5, 6], "Mine"
    )
    assert set(codebook.groups("theme")[codebook.theme_of[2]]) == {2, 5, 6}
    assert topics.split(2).merge(2, 5).codebook.parents == {}


def test_moving_topics_changes_their_theme_and_no_documents_topic(fine):
    moved = fine.move(1, 2)
    assert np.array_equal(moved.assignment, fine.assignment)
    assert np.array_equal(moved.assigned["theme"], np.where(fine.assignment == 1, 2, fine.assigned["theme"]))
    assert fine.move(1, None).codebook.groups("theme")[5] == (1,)
    assert merge_themes(fine, 1, 3).themes()["documents"].tolist() == [80, 40, 40]
    assert "Mine" in merge_themes(fine.rename_theme(3, "Mine"), 1, 3).names(level="theme").values()


def test_an_offer_shows_what_a_seed_takes_and_how_much_of_it_matches(topics, toy_model, toy_world, table):
    keywords = toy_world.words("sports", "de")[:4]
    offer, share = offer_for_keywords(topics, keywords)
    assert sorted(offer.rows) == np.flatnonzero(topics.seed(keywords).assignment == 5).tolist()
    assert share > 0.75
    assert topics.assignment[offer.rows].tolist() == [topics.assignment[3]] * 40

    others = Topics.fit(toy_model, Corpus.from_table(table[table["label"] != "sports"]), 3)
    assert offer_for_keywords(others, keywords)[1] == 0


def test_chosen_documents_become_a_topic_that_other_seeds_do_not_find(topics):
    rows = np.argsort(-topics.units.projected @ topics.units.projected[0])[:12]
    added = offer_for_documents(topics, rows).topics
    assert len(set(np.flatnonzero(added.assignment == 5)) ^ set(rows)) <= 8
    assert added.summary()["stability"].iloc[-1] < 0.5


def test_topics_outlive_removed_documents_and_a_change_of_model(
    table, toy_world, toy_model, toy_model_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("MBAY_HOME", str(tmp_path))
    kept = table.index >= 8
    table = table.assign(text=table["text"].where(kept, table["text"] + " Secretname"))
    project = start_project("Test", Corpus.from_table(table), toy_model_folder)
    before = refit(Topics.fit(toy_model, project.corpus(), 4), correct=False).merge(1, 2).rename(3, "Mine")
    project.save_parts(topic_parts(before))

    def words(parts):
        return set(parts["topic-material"].tables["0-words"]["word"])

    fewer = Corpus.from_table(table[kept])
    parts = topic_parts_for_documents(project, fewer, project.posteriors()[kept], kept)
    after = opened(parts, toy_model, fewer)
    assert np.array_equal(after.assignment, before.assignment[kept])
    assert np.array_equal(after.undo().undo().undo().assignment, before.undo().undo().undo().assignment[kept])
    assert words(topic_parts(before)) - words(parts) == {"secretname"}

    other = train(toy_world.parallel(600, seed=1), dim=6, epochs=4, device="cpu")
    parts = topic_parts_for_model(project, other, other.infer(project.corpus()))
    carried = opened(parts, other, project.corpus())
    assert np.array_equal(carried.assignment, before.assignment) and carried.names()[3] == "Mine"
