import pandas as pd
import pytest

from mbay_app.project.changes import compare
from mbay_core import Corpus, read_corpus
from mbay_core.io import Log, ReadOptions, iter_corpus, read_all
from mbay_core.text.detection import other_languages

ROWS = [
    ("EN", "The lift has been out of order for weeks", "EN"),
    ("EN", "Das Zimmer war laut und schlecht geputzt", "de"),
    ("DE", "Nobody at the desk could help us", "en"),
    ("DE", "Super", "DE"),
    ("DE", "Wo finde ich das Buch The Way of the World?", "DE"),
    ("ms", "Pengirimannya cepat dan barangnya bisa dipakai", "ms"),
    ("hi", "room bahut ganda tha aur staff ne madad nahi ki", ""),
    ("en", "Номер был грязный", "ru"),
]


@pytest.fixture
def survey(tmp_path):
    pd.DataFrame([row[:2] for row in ROWS], columns=["language", "text"]).to_csv(
        tmp_path / "a.csv", index=False
    )
    return tmp_path / "a.csv"


def test_what_is_plainly_written_wins_and_the_columns_value_is_kept(survey):
    corpus = read_corpus(survey)
    assert corpus.table["language"].tolist() == [row[2] for row in ROWS]
    assert corpus.table["language as given"].tolist() == ["", "EN", "DE", "", "", "", "hi", "en"]
    assert ["overruled for 4 texts" in warning for warning in corpus.warnings] == [True]
    pd.testing.assert_frame_equal(next(iter_corpus(survey)).table, corpus.table)


def test_a_language_that_the_user_gives_wins(survey):
    by_file = read_all(survey, {"a.csv": ReadOptions(language="en")}, Log())
    for corpus in (read_corpus(survey, language="en"), by_file):
        assert (set(corpus.table["language"]), corpus.warnings) == ({"en"}, ())


def test_every_row_is_checked_on_the_customers_own_words(tmp_path):
    banner = (
        "Caution: this message comes from outside the company. Do not open links unless you trust the sender."
    )
    texts = [f"{banner}\n\nMeine Rechnung {number} ist leider schon wieder falsch" for number in range(5000)]
    texts[4321] = f"{banner}\n\nLa factura llegó con un importe equivocado"
    pd.DataFrame({"language": "de", "text": texts}).to_csv(tmp_path / "a.csv", index=False)
    languages = read_corpus(tmp_path / "a.csv").table["language"]
    assert languages[languages != "de"].to_dict() == {4321: "es"}


def test_a_language_without_a_vocabulary_overrules_only_a_column_that_mostly_holds(toy_world):
    somali = "Baytariga taleefanku si dhakhso ah ayuu u dhammaadaa, mana jecli"
    assert other_languages([somali, ROWS[0][1], ROWS[2][1]], ["en"] * 3) == ["so", "", ""]
    invented = toy_world.documents(10, "en")["text"].tolist()
    assert not any(other_languages(invented, ["en"] * len(invented)))


def test_rows_that_were_stored_with_the_forms_language_are_known_when_they_come_again(survey):
    stored = Corpus.from_table(pd.read_csv(survey).assign(source="a.csv"))
    assert compare(stored, read_corpus(survey)).new == 0
