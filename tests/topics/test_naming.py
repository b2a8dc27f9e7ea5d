"""Names, quotes and filler, with the starter model on made-up messages."""

import itertools

import numpy as np
import pandas as pd
import pytest

from mbay_app.analysis.breakdown import Breakdown
from mbay_core import Corpus, Model, Topics
from mbay_core.text.tokens import tokenize
from mbay_core.topics import quotes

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
    assert "top up" in names[number_of["credit"]].split(", ")
    assert "exchange rate" in names[number_of["money"]].split(", ")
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
    own = terms[terms["topic"] == number_of["credit"]]
    assert own["suggested_from"][own.index.str.contains("grenz")].tolist() == ["limit"]
    assert set(terms["language"]) == {"en"}


def test_mere_praise_is_marked_and_listed_last(topics, number_of):
    assert topics.summary().query("filler")["topic"].tolist() == [number_of["praise"]]
    everyone = np.ones(len(topics.corpus), bool)
    assert Breakdown(topics.corpus, topics, "topic", "en", everyone).shares.index[-1] == number_of["praise"]


def test_quotes_are_whole_sentences_with_glosses_for_another_reader(topics, number_of):
    (quote,) = quotes(topics, "topic", number_of["parcel"], "en", top=1)
    assert quote.text.startswith("The parcel was late") and not quote.glosses
    (quote,) = quotes(topics, "topic", number_of["money"], "de", top=1)
    assert quote.glosses and all(word in quote.text and gloss != word for word, gloss in quote.glosses)
    assert (
        quotes(topics, "topic", number_of["money"], "en", 2, among=np.zeros(len(topics.assignment), bool))
        == []
    )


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
