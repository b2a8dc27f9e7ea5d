import numpy as np
import pytest

from mbay_core.model.card import Hyperparameters, describe_model
from mbay_core.model.language import LanguageModel
from mbay_core.model.language_guess import query_language
from mbay_core.model.mbay import MBay
from mbay_core.text.vocabulary import Vocabulary
from mbay_core.text.word_lists import has_word_lists, is_function_word, is_obscene


def language(words, rows=None):
    spellings = words.split()
    vocabulary = Vocabulary([word.lower() for word in spellings], spellings)
    rows = np.eye(len(spellings), 4) if rows is None else rows
    return LanguageModel.of(vocabulary, np.full(len(spellings), -8.0), rows)


def test_every_language_of_the_starter_has_lists():
    assert [code for code in describe_model().languages if not has_word_lists(code)] == []


@pytest.mark.parametrize(
    ("code", "function_words", "subjects"),
    [
        ("en", "The whether 3rd x", "work system help world call amount 5G"),
        ("it", "hai dell Perché", "squadra lavoro governo"),
        ("nl", "jullie het", "team been"),
        ("ru", "HTTP её Ещё with", "матч время"),
        ("sr", "koji који", "utakmica утакмица"),
        ("el", "ΤΟΥΣ της", "ομάδα"),
        ("th", "ทำให้ ของ", "ฟุตบอล"),
        ("fr", "aux", "but or"),
        ("yo", "https 12", "ati"),
    ],
)
def test_plain_words_need_no_model(code, function_words, subjects):
    words = f"{function_words} {subjects}".split()
    assert [word for word in words if is_function_word(word, code)] == function_words.split()


def test_obscenities_are_those_of_the_language_and_a_few_english_ones():
    words = ["Cazzo", "cazzata", "fucking", "slut", "calcio"]
    assert [word for word in words if is_obscene(word, "it")] == words[:3]
    assert is_obscene("slut", "en")
    assert not is_obscene("slut", "sv")  # "the end"


def test_a_language_without_lists_goes_by_the_nearest_english_words():
    parts = {"en": language("because football shit fire"), "so": language("aa bb cc dd", np.eye(4)[::-1])}
    lexicon = MBay(Hyperparameters(4, 1.0), parts).lexicon
    assert lexicon.function_words("so").among(np.arange(4)).tolist() == [False, False, False, True]
    assert lexicon.obscenities("so").tolist() == [False, True, False, False]


def test_a_few_words_are_read_in_the_language_where_they_are_commonest():
    parts = {"en": language("bank gift"), "de": language("Gift Bank Wahl"), "sv": language("gift val")}
    model = MBay(Hyperparameters(4, 1.0), parts)
    assert query_language(model, "gift") == "en"
    assert query_language(model, "gift", "de") == "de"
    assert query_language(model, "gift", likely=["sv"]) == "sv"
    assert query_language(model, "bank, Wahl", likely=["en", "sv"]) == "de"
    assert query_language(model, "xyzzy", "fi") in model.languages
    assert (
        query_language(model, "Hallitus päätti eilen uusista veroista pitkän keskustelun jälkeen illalla")
        == "fi"
    )
