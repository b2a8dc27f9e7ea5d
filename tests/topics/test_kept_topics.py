"""What the user has shaped stays when topics are found again, and when documents come and go."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from mbay_app.project.tasks.clustering import topic_parts
from mbay_core import Corpus, MBayError, Model, Topics
from mbay_core.assets import assets_folder
from mbay_core.topics import Tidying, merge_themes, refit, with_documents, with_model
from tests.topics.stored import opened


@pytest.fixture(scope="module")
def hotels():
    return pd.read_csv(assets_folder() / "demo-feedback.csv", dtype=str)[["text", "language"]]


@pytest.fixture(scope="module")
def found(hotels):
    """Real reviews, as made-up subjects fall apart so cleanly that any method would keep them."""
    return Topics.fit(Model.load(), Corpus.from_table(hotels[:300]), 24)


@pytest.fixture(scope="module")
def shaped(found):
    first = [own[0] for own in found.codebook.groups("theme").values()]
    edited = found.merge(*first[:2]).rename(first[2], "Mine").split(first[3]).seed("towel", "en")
    return merge_themes(edited.rename_theme(5, "Ours").move(first[5], 7), 8, 9)


def contents(topics, groups, later):
    """For each group: its name if given, its documents, those that mention it, and the later ones it gets."""
    mentions, assigned = topics.mentions(), topics.assign(later)
    return {
        (level, number): (
            topics.codebook.given_names(level).get(number),
            np.flatnonzero(topics.assigned[level] == number).tolist(),
            set(mentions["row"][topics.codebook.group_of(mentions["topic"].to_numpy(), level) == number])
            | set(np.flatnonzero(topics.assigned[level] == number)),
            np.flatnonzero(assigned[level].fillna(0) == number).tolist(),
        )
        for level, number in groups
    }


def grown(topics, table):
    return Topics(topics.model, Corpus.from_table(table), None, topics.steps, dict(topics.spaces))


def without(topics, rows):
    kept = ~np.isin(np.arange(len(topics.corpus)), rows)
    corpus = Corpus(topics.corpus.table[kept].reset_index(drop=True))
    return with_documents(topics, topics.model, corpus, topics.model.infer(corpus), kept)


@pytest.mark.parametrize(
    "change",
    [
        partial(refit, count=15),
        partial(refit, count=40, method="k-means", correct=False),
        partial(refit, tidying=Tidying(ignore=("hotel",), clauses=True)),
        partial(refit, count=0, tidying=Tidying()),
    ],
)
def test_shaped_groups_keep_their_documents_mentions_and_rule(shaped, hotels, change):
    groups, later = shaped.codebook.shaped_groups, Corpus.from_table(hotels[300:])
    assert len(groups) == 9
    again = opened(topic_parts(change(shaped)), shaped.model, shaped.corpus)
    assert again.codebook.shaped_groups == groups
    assert contents(again, groups, later) == contents(shaped, groups, later)
    assert again.codebook.parents.keys() == shaped.codebook.parents.keys()
    assert not np.array_equal(again.assignment, shaped.assignment)
    assert len(again.numbers) == (change.keywords.get("count", len(shaped.numbers)) or len(again.numbers))
    pd.testing.assert_frame_equal(again.undo().documents(), shaped.documents())


def test_a_name_given_under_another_number_stays_on_the_way_back(found):
    twenty = refit(found, 20)
    (wifi,) = (number for number, name in twenty.names().items() if name.lower().startswith("wi-fi"))
    back = refit(twenty.rename(wifi, "Internet"), 24)
    assert len(back.numbers) == 24 and back.names()[wifi] == "Internet"
    assert np.array_equal(back.assignment == wifi, twenty.assignment == wifi)


def test_kept_topics_are_edited_and_kept_again_for_longer_than_undo_reaches(fine, toy_world, monkeypatch):
    monkeypatch.setattr("mbay_core.topics.revising._CLUSTERINGS_KEPT", 2)
    first = refit(fine.merge(1, 9).rename(2, "Mine"), 10)
    free = [number for number in first.numbers if number not in first.codebook.shaped("topic")]
    (merged,) = set(first.codebook.shaped("topic")) - {2}
    mine = first.merge(2, free[0]).split(merged)
    again = mine
    for word in toy_world.words("health", "en")[:3]:
        again = refit(again, tidying=Tidying(ignore=(word,)))
    again = opened(topic_parts(without(again, [0])), fine.model, Corpus.from_table(fine.corpus.table[1:]))
    for number in mine.codebook.shaped("topic"):
        assert np.array_equal(again.assignment == number, mine.assignment[1:] == number)
    assert len(again.spaces) == 3  # two for undo, and the one in which the topics were shaped


def test_another_model_takes_every_edit_as_it_was_made(shaped):
    """The same model stands in for another, so that all that is lost is lost by the rebuilding."""
    before = refit(shaped, 20).rename(1, "Later")
    after = with_model(before, before.model, None)
    assert after.codebook.shaped_groups == before.codebook.shaped_groups
    assert after.codebook.given_names("topic") == before.codebook.given_names("topic")
    assert (after.assignment == before.assignment).mean() > 0.9
    assert after.undo().codebook.given_names("topic") == before.undo().codebook.given_names("topic")


def test_another_model_says_which_shaped_topic_has_no_text(topics):
    edited = topics.split(1).rename(5, "Gone").move(5, 2).merge(1, 2).rename(3, "Here")
    emptied = without(edited, np.flatnonzero(topics.assignment == 1))
    with pytest.warns(UserWarning, match=r"no text of .*topic 5 \(Gone\)"):
        after = with_model(emptied, topics.model, None)
    assert np.array_equal(after.assignment, emptied.assignment) and after.names()[3] == "Here"


def test_a_released_topic_loses_its_name_and_nothing_else_does(topics):
    again = refit(topics.rename(1, "One").rename(2, "Two"), release=[("topic", 1)])
    assert again.codebook.given_names("topic") == {2: "Two"}


def test_what_cannot_be_kept_is_named_and_nothing_changes(topics):
    emptied = without(topics.rename(1, "Gone").rename(2, "Here"), np.flatnonzero(topics.assignment == 1))
    with pytest.raises(MBayError, match=r"because topic 1 \(Gone\) cannot be carried over"):
        refit(emptied, 5)
    assert refit(emptied, 5, release=[("topic", 1)]).names()[2] == "Here"
    with pytest.raises(MBayError, match="Ask for at least 3, or keep fewer"):
        refit(topics.rename(1, "One").rename(2, "Two"), 2)


def test_a_new_subject_is_found_beside_topics_that_are_all_named(toy_model, table):
    table = table.sort_values("label", key=lambda labels: labels == "sports", kind="stable")
    named = (
        Topics.fit(toy_model, Corpus.from_table(table[:120]), 3).rename(1, "A").rename(2, "B").rename(3, "C")
    )
    again = refit(grown(named, table), 4)
    assert np.array_equal(again.assignment, [*named.assignment, *[4] * 40])


def test_documents_that_come_or_go_change_no_other_mention(shaped, hotels):
    before, more = shaped.mentions(), grown(shaped, hotels)
    pd.testing.assert_frame_equal(more.mentions().query("row < 300"), before)
    expected = before[before["row"] < 150].reset_index(drop=True)
    pd.testing.assert_frame_equal(without(more, range(150, 300)).mentions().query("row < 150"), expected)


def test_names_come_from_the_documents_that_remain(found, hotels):
    left = without(grown(found, hotels), range(300))
    summary = left.summary().query("documents >= 5")
    assert len(summary) > 5 and not summary["name"].str.match(r"Topic \d").any()
    assert summary["name"].str.contains("Breakfast").any()
    assert len(refit(without(found, [0]), 24).steps) == 2  # the same settings now give other topics
