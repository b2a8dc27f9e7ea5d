import numpy as np
import pytest

from mbay_core import MBayError
from mbay_core.topics.words import inflections


def test_words_are_the_planted_ones_also_in_a_language_that_the_corpus_lacks(topics, toy_world, number_of):
    words = topics.words().groupby(["topic", "language"])["word"].agg(set)
    for subject, number in number_of.items():
        for code in ("en", "de", "fr"):
            assert len(words[number, code]) == 10
            assert words[number, code] <= set(toy_world.words(subject, code))


def test_relevance_zero_is_the_papers_ranking(topics, toy_model):
    part = toy_model.lexicon["de"]
    best = (np.stack([topic.centroid for topic in topics.codebook.topics.values()]) @ part.rows.T).argmax(
        axis=1
    )
    assert topics.words("de", top=1, relevance=0)["word"].tolist() == [part.vocabulary.words[w] for w in best]
    assert (
        topics.words("de", relevance=1)["word"].tolist() != topics.words("de", relevance=0)["word"].tolist()
    )


def test_names_follow_the_language(topics, toy_world, number_of):
    assert set(topics.names("French")[number_of["health"]].lower().split(" et ")) <= set(
        toy_world.words("health", "fr")
    )
    with pytest.raises(MBayError, match="lacks Finnish"):
        topics.names("fi")


@pytest.mark.parametrize(
    "first, second, same",
    [
        ("party", "parties", True),
        ("win", "winning", True),
        ("Nutzer", "Nutzern", True),
        ("команда", "команды", True),
        ("比赛", "赛", True),
        ("المرضى", "مرضى", True),
        ("Iran", "Iraq", False),
        ("Bundesliga", "Bundestag", False),
        ("team", "league", False),
    ],
)
def test_inflections(first, second, same):
    assert inflections(first.lower(), second.lower(), 1, first.istitle()) == same


def test_words_that_only_look_alike_are_both_kept():
    assert not inflections("police", "policy", 0)
    assert not inflections("police", "policy", None)
    assert inflections("nutzer", "nutzern", None)


def test_themes_have_words_through_each_languages_rows(fine, table, toy_world):
    words = fine.words("fr", level="theme").groupby("theme")["word"].agg(set)
    for subject, number in dict(zip(table["label"], fine.documents()["theme"], strict=True)).items():
        assert words[number] <= set(toy_world.words(subject, "fr"))
