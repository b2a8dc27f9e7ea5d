"""Names, quotes and filler, with the starter model on made-up messages."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.breakdown import Breakdown
from mbay_core import Corpus, Model, Topics, read_corpus
from mbay_core.assets import assets_folder
from mbay_core.text.tokens import tokenize
from mbay_core.topics import description, quotes
from mbay_core.topics.glossing import gloss
from mbay_core.topics.phrases import grow_phrase
from mbay_core.topics.translation import Source, translate
from mbay_core.topics.usage import english_rows

SUBJECTS = {
    "credit": ["How do I top up?", "My top-up failed at the kiosk", "Is there a limit when I top up"],
    "money": ["The exchange rate for euros is wrong", "Which exchange rate applies to dollars?"],
    "parcel": ["The parcel was late and the courier rude", "parcel!!!!! courier.....parcel"],
    "praise": ["Excellent product, thanks", "Great, really good", "Perfect and wonderful"],
}
ENDINGS = ["", " today", " again", " this week", " for me", " since Monday", " as before", " now"]


@pytest.fixture(scope="module")
def table():
    rows = [
        (text + ending, subject)
        for subject, texts in SUBJECTS.items()
        for text, ending in itertools.product(texts, ENDINGS * 2)
    ]
    return pd.DataFrame(rows, columns=["text", "label"]).assign(language="en")


@pytest.fixture(scope="module")
def topics(table):
    return Topics.fit(Model.load(), Corpus.from_table(table), 4)


@pytest.fixture(scope="module")
def number_of(topics, table):
    return {subject: int(np.median(topics.assignment[table["label"] == subject])) for subject in SUBJECTS}


def test_names_have_the_phrases_that_the_documents_use_and_true_counts(topics, table, number_of):
    names = topics.names()
    assert "top-up" in names[number_of["credit"]].lower()
    assert names[number_of["money"]] == "Exchange rate" and names[number_of["praise"]] == "General comments"
    assert topics.names("de")[number_of["money"]] == "Wechselkurs"
    for row in topics.terms().itertuples():
        texts = [f" {' '.join(tokenize(text))} " for text in table["text"][topics.assignment == row.topic]]
        assert row.among == len(texts) and not row.suggested_from
        assert (
            row.documents
            == sum(f" {' '.join(tokenize(row.term))} " in text for text in texts)
            >= row.among / 10
        )


def test_terms_are_carried_over_to_a_language_without_documents_and_marked(topics, number_of):
    terms = topics.terms("de").set_index("term")
    assert terms.loc["top up", "suggested_from"] == ""  # an idiom, which word by word would be nonsense
    own = terms[terms["topic"] == number_of["parcel"]]
    assert own["suggested_from"][own.index.str.contains("spät")].tolist() == ["parcel was late"]
    assert set(terms["language"]) == {"en"}


def test_mere_praise_is_marked_and_listed_last(topics, number_of):
    assert topics.summary().query("filler")["topic"].tolist() == [number_of["praise"]]
    everyone = np.ones(len(topics.corpus), bool)
    assert Breakdown(topics.corpus, topics, "topic", "en", everyone).shares.index[-1] == number_of["praise"]


def test_quotes_are_whole_sentences_with_glosses_for_another_reader(topics, number_of):
    (quote,) = quotes(topics, "topic", number_of["parcel"], "en", top=1)
    assert quote.text.startswith("The parcel was late") and not quote.gloss
    (quote,) = quotes(topics, "topic", number_of["money"], "de", top=1)
    assert "exchange rate" in quote.text and re.search("Euro|Dollar", quote.gloss)
    assert (
        quotes(topics, "topic", number_of["money"], "en", 2, among=np.zeros(len(topics.assignment), bool))
        == []
    )


def fitted(model, groups, language="en", count=None):
    """Return the topics of some lists of sentences, and the number of each list's."""
    endings = ENDINGS if language == "en" else [""] * 4
    texts = [[text + ending for text in own for ending in endings] for own in groups]
    table = pd.DataFrame({"text": [*itertools.chain(*texts)], "language": language})
    found = Topics.fit(model, table, count or len(groups), clauses=False)
    return found, found.assignment[np.cumsum([0, *map(len, texts[:-1])])].tolist()


def test_an_adverb_is_no_name_even_where_it_is_sometimes_a_noun(topics):
    again = ["We will come back", "I am never going back", "We will return", "Not returning, never back"]
    seats = ["Our table was in the back", "The tables wobble", "A dirty table at the back"]
    found, _ = fitted(topics.model, [again, seats, SUBJECTS["money"]])
    names = found.names().values()
    assert "Returning" in names and not any("back" in name.lower() for name in names)


def test_a_name_is_put_together_as_the_texts_do_and_never_says_their_opposite(topics):
    expected = {
        "Pending transfers": [
            "My transfer is still pending",
            "Why is a transfer pending",
            "Are transfers pending",
        ],
        "Declined transfers": ["A transfer was declined", "Why was my transfer declined"],
        "Printer not working": ["The printer is not working", "My printer isn't working"],
        "Showers and toilets": [
            "The showers were closed",
            "Where are the toilets",
            "I found no showers",
            "Toilets smell",
        ],
    }
    groups = list(expected.values())
    found, numbers = fitted(topics.model, [*groups[:3], groups[3][::2], groups[3][1::2]])
    names = found.merge(*numbers[3:]).names()
    assert [names[number] for number in numbers[:3]] == list(expected)[:3]
    assert {"Showers and toilets", "Toilets and showers"} & set(names.values())


def test_a_theme_can_have_a_broader_word_that_no_document_uses_in_any_language(topics):
    news = Topics.fit(topics.model, read_corpus(assets_folder() / "demo.csv"))
    assert {"Sport", "Weather"} <= set(news.names("en", level="theme").values())
    assert {"Sport", "Wetter"} <= set(news.names("de", level="theme").values())
    for number, name in news.names(level="theme").items():
        heard = [quote.language for quote in quotes(news, "theme", number, "en", 2)]
        shares = pd.Series(news.units.document_languages[news.assigned["theme"] == number]).value_counts(True)
        assert heard[0] == "en" and set(shares.index[shares >= 0.1]) <= set(heard), name


def test_a_translation_has_the_sense_of_the_topic(topics):
    def in_german(context):
        rows = english_rows(topics.model, context.split())
        source = Source("charge", "en", (np.ones(len(rows)), rows))
        return translate(description.usage_of(topics, "topic"), [source], "de")[0].text.lower()

    assert "lade" in in_german("battery cable socket") and "gebühr" in in_german("invoice tax bank")


def test_a_word_is_not_translated_in_a_sense_that_the_topic_does_not_have(topics):
    money = ["My balance lacks the deposit", "The balance ignores my cheque", "Wrong balance after a payment"]
    found, _ = fitted(topics.model, [money, SUBJECTS["parcel"]])
    assert "balance" in found.terms("en")["term"].tolist()
    assert "gleichgewicht" not in " ".join([*found.terms("de")["term"], *found.names("de").values()]).lower()


def test_a_gloss_has_all_content_words_in_order_with_negations_numbers_and_masks(topics):
    sentences = [
        ("Der Akku hält nicht 2,5 Stunden. Gruß [name]", "de"),
        ("孩子吃饭的时候被骨头卡住了喉咙，我们去了医院", "zh"),
        ("Zorblax Quuxx", "de"),
    ]
    usage = description.usage_of(topics, "topic")
    german, chinese, unknown = gloss(usage, 0, sentences, "en")
    assert re.fullmatch(r"battery \w+ not 2,5 hours, \w+ \[name\]", german)
    assert re.search("(child|kid).* bone.* throat, .*hospital", chinese) and not unknown
    assert gloss(usage, 0, [("I won't pay", "en")], "de")[0].split()[0] == "nicht"


def test_a_chinese_phrase_does_not_begin_inside_a_name(topics):
    texts = [f"新浪体育讯 {text}" for text in ("球队赢了比赛", "教练很满意", "球迷很高兴")]
    found, (number, _) = fitted(topics.model, [texts, ["股票上涨", "银行加息"]], "zh")
    own = description.usage_of(found, "topic").languages["zh"]
    phrase = grow_phrase(own, number - 1, own.tokens.words.get_loc("浪"), set(), 3, 0.1)
    assert phrase.text.startswith("新浪")


def test_names_differ_without_numbers_though_more_topics_are_asked_for_than_there_are(toy_model, toy_world):
    fine = Topics.fit(toy_model, toy_world.documents(40, "en"), 15)
    for language in ("en", "fr"):
        names = list(fine.names(language).values())
        assert len({frozenset(name.lower().split()) for name in names}) == len(names) == 15
        assert not any(re.search(r"\d", name) for name in names)


@pytest.mark.parametrize(
    "texts",
    [
        ["Very good. Thanks a lot."] * 60,
        ["Der Akku ist leer", "the", "battery", "Zorblax 5G", "電池"] * 9,
        ["fine weather"],
    ],
    ids=["all alike", "a few short ones in several languages", "one"],
)
def test_odd_corpora_get_names_and_quotes(topics, texts):
    languages = ["de" if "Akku" in text else "en" if text.isascii() else "ja" for text in texts]
    corpus = Corpus.from_table(pd.DataFrame({"text": texts, "language": languages}))
    found = Topics.fit(topics.model, corpus)
    assert found.summary("de").notna().all(axis=None) and found.themes()["name"].str.len().all()
    assert all(quotes(found, "topic", number, "de", 2) for number in found.numbers)


def test_one_hyphen_makes_no_phrase_wherever_its_document_stands():
    texts = ["The wine is over-priced"] + [
        f"The {dish} is over priced" for dish in ("soup", "fish", "tea") * 2
    ]

    def terms(texts):
        corpus = Corpus.from_table(pd.DataFrame({"text": texts + SUBJECTS["money"] * 4, "language": "en"}))
        return sorted(Topics.fit(Model.load(), corpus, 2).summary()["terms"])

    assert terms(texts) == terms(texts[::-1])
