import numpy as np
import pytest

from mbay_core import MBayError
from mbay_core.model.card import Hyperparameters
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.topics.words import _same_word, name_topics


def vocabulary(spellings):
    return Vocabulary([word.lower() for word in spellings], spellings)


def language(spellings, rows):
    return LanguageModel.of(vocabulary(spellings), np.full(len(spellings), -9.0), rows)


def test_words_are_the_planted_ones_also_in_a_language_that_the_corpus_lacks(topics, toy_world, number_of):
    words = topics.words().groupby(["topic", "language"])["word"].agg(set)
    for subject, number in number_of.items():
        for code in ("en", "de", "fr"):
            assert len(words[number, code]) == 10
            assert words[number, code] <= set(toy_world.words(subject, code))


def test_relevance_zero_is_the_papers_ranking(topics, toy_model):
    part = toy_model.lexicon["de"]
    best = (topics._layout.centres @ part.rows.T).argmax(axis=1)
    assert topics.words("de", top=1, relevance=0)["word"].tolist() == [part.vocabulary.words[w] for w in best]
    assert (
        topics.words("de", relevance=1)["word"].tolist() != topics.words("de", relevance=0)["word"].tolist()
    )


def test_names_follow_the_language(topics, toy_world, number_of):
    assert set(topics.names("French")[number_of["health"]].split(", ")) <= set(
        toy_world.words("health", "fr")
    )
    with pytest.raises(MBayError, match="lacks Finnish"):
        topics.names("fi")


def test_no_two_topics_share_a_name():
    ranking = [(word, 1.0) for word in "abcd"]
    assert name_topics({1: ranking, 2: ranking, 3: []}) == {1: "a, b, c", 2: "a, b, c, d", 3: "Topic 3"}


def test_function_words_are_found_through_english():
    english = language(["because", "football", "3rd", "x", "5G", "fire"], np.eye(6))
    german = language(["Fußball", "weil", "三", "Feuer"], np.eye(6)[[1, 0, 4, 5]])
    model = MBay(Hyperparameters(6, 1.0), {"en": english, "de": german})
    assert model.lexicon.function_words("en").among(np.arange(6)).tolist() == [
        True,
        False,
        True,
        True,
        False,
        False,
    ]
    assert model.lexicon.function_words("de").among(np.arange(4)).tolist() == [False, True, True, False]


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
    assert _same_word(vocabulary([first, second]), np.ones((2, 2)), 0, 1) == same


def test_words_that_only_look_alike_are_both_kept():
    assert not _same_word(vocabulary(["police", "policy"]), np.eye(2), 0, 1)
    assert not _same_word(vocabulary(["police", "policy"]), None, 0, 1)
    assert _same_word(vocabulary(["Nutzer", "Nutzern"]), None, 0, 1)
