"""Stock text from the file to the topics, in the library and the commands."""

import numpy as np
import pandas as pd
import pytest

from mbay_core import Corpus, Model, Topics, read_corpus
from mbay_core.assets import assets_folder
from mbay_core.io import NO_ANSWER, iter_corpus
from mbay_core.topics import masked_texts

BANNER = "NOTICE: this was sent from outside the organisation. Check who wrote it before you follow any link."
DISCLAIMER = "The contents are meant for the named reader alone, and must be destroyed by anybody else."
PLACEHOLDERS = ["[deleted]", "[removed]", "N/A", "Not provided", "#NAME?", "-99", "keine Angabe"] * 10


@pytest.fixture(scope="module")
def clean():
    return pd.read_csv(assets_folder() / "demo-feedback.csv")[["text"]]


@pytest.fixture(scope="module")
def stocked(clean):
    texts = clean["text"].mask(clean.index % 3 == 0, f"{BANNER}\n\n" + clean["text"] + f"\n\n{DISCLAIMER}")
    return pd.DataFrame({"text": [*texts, *PLACEHOLDERS]})


@pytest.fixture
def file(stocked, tmp_path):
    stocked.rename_axis("id").to_csv(path := tmp_path / "tickets.csv")
    return path


@pytest.fixture(scope="module")
def starter():
    return Model.load(assets_folder() / "starter")


@pytest.fixture(scope="module")
def topics(starter, stocked):
    return Topics.fit(starter, Corpus.from_table(stocked))


def test_the_demo_gives_the_same_themes_and_languages_with_stock_text(starter, clean, stocked, topics):
    plain = Topics.fit(starter, Corpus.from_table(clean))
    pd.testing.assert_frame_equal(topics.themes(), plain.themes())
    pd.testing.assert_frame_equal(topics.summary(), plain.summary())
    pd.testing.assert_frame_equal(topics.documents()[: len(clean)], plain.documents())
    assert set(topics.documents()["note"][len(clean) :]) == {NO_ANSWER}

    def passages(found, table):
        return [table["text"][row][start:end] for row, start, end, _ in found.mentions().to_numpy()]

    assert passages(topics, stocked) == passages(plain, clean)


def test_a_list_is_embedded_as_a_corpus_is(starter, stocked):
    texts = stocked["text"].tolist()
    for drop in (True, False):
        of_list, of_corpus = (
            starter.infer(own, drop_footers=drop) for own in (texts, Corpus.from_table(stocked))
        )
        np.testing.assert_array_equal(of_list.mean, of_corpus.mean)
        assert of_list.note.tolist() == of_corpus.note.tolist()
        assert (set(of_list.language[:420:3]) == {"en"}) != drop


def test_saved_topics_know_the_stock_in_a_single_later_text(starter, topics, tmp_path):
    topics.save(tmp_path / "topics")
    text = "Das Frühstück war kalt."
    loaded = Topics.load(tmp_path / "topics", starter)
    pd.testing.assert_frame_equal(loaded.assign([f"{BANNER}\n{text}\n{DISCLAIMER}"]), topics.assign([text]))
    pd.testing.assert_frame_equal(loaded.mentions(), topics.mentions())


def test_every_document_keeps_its_text_and_the_user_is_told(file, clean, stocked):
    corpus = read_corpus(file)
    assert corpus.table["text"].tolist() == stocked["text"].tolist()
    assert corpus.own_texts.tolist() == clean["text"].tolist() + [""] * 70
    assert corpus.stock["documents"].tolist() == [142] * 3 + [10] * 7
    assert corpus.metadata_columns == []
    (warning,) = corpus.warnings
    assert "'NOTICE: this was sent from outside the organisation.' (142)" in warning


def test_it_can_be_taken_back(file, stocked):
    some = read_corpus(file, take_back=["named READER", "[removed]"])
    assert some.own_texts[0].endswith(DISCLAIMER) and "NOTICE" not in some.own_texts[0]
    assert (some.table["note"] == NO_ANSWER).sum() == 60
    assert "No stock text has 'a typo'" in read_corpus(file, take_back="a typo").warnings[0]
    assert Corpus.from_table(some.table).table.equals(some.table)
    for corpus in (read_corpus(file, drop_footers=False), some.take_back()):
        assert corpus.own_texts.tolist() == stocked["text"].tolist() and set(corpus.table["note"]) == {""}


def test_many_small_files_read_in_chunks_share_their_stock(stocked, clean, tmp_path):
    for number in range(12):
        stocked[2 * number : 2 * number + 2].to_csv(tmp_path / f"{number:02}.csv", index=False)
    texts = [text for chunk in iter_corpus([tmp_path], chunk_rows=5) for text in chunk.own_texts]
    assert texts == clean["text"][:24].tolist()


def test_a_signature_that_is_set_aside_still_masks_its_name():
    text = "The booking is for Maria Rossi and it was lost.\n\nKind regards,\nMaria Rossi"
    corpus = Corpus.from_table(pd.DataFrame({"text": [f"Dear Tom,\n{text}"]}))
    assert masked_texts(corpus, [0]) == ["The booking is for [name] and it was lost."]


def test_it_keeps_that_name_out_of_the_topics_names_too(starter, clean):
    things = ["shoes", "lamp", "coat", "desk", "phone", "kettle", "bike", "sofa"] * 2
    mail = [
        f"Priyanka Nair here, the refund for my {own} is late.\nRegards,\nPriyanka Nair" for own in things
    ]
    names = " ".join(Topics.fit(starter, [*clean["text"], *mail]).names().values())
    assert "refund" in names.lower() and "Nair" not in names


def test_a_column_called_note_is_the_users_own():
    table = pd.DataFrame({"text": ["Late again", ""], "note": ["call back", ""], "stock text": ["a", "b"]})
    corpus = Corpus.from_table(table)
    assert corpus.table["note"].tolist() == ["", "no text"]
    assert corpus.table[corpus.metadata_columns].iloc[0].to_dict() == {
        "note (2)": "call back",
        "stock text (2)": "a",
    }
