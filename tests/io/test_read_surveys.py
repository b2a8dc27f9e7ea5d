import pytest

from mbay_core import read_corpus
from tests.io.samples import (
    TEXTS,
    days,
    delimited,
    put,
    read,
    rows_of,
    statistics,
    texts_of,
    warned,
    workbook,
)

SAVE = {"a.csv": delimited, "a.xlsx": lambda rows: workbook(Sheet=rows)}


@pytest.mark.parametrize("name", SAVE)
@pytest.mark.parametrize("first", ["Respondent ID", "respondent_id"])
def test_surveymonkeys_two_header_rows_name_the_columns(tmp_path, name, first):
    rows = [
        [first, "Collector ID", "Start Date", "Where did you buy?", "", "Why?", "Anything else?"],
        ["", "", "", "Response", "Other (please specify)", "Open-Ended Response", "Open-Ended Response"],
        *(
            [f"1140{n}", "41", "03/25/2024 09:10:00 AM", "Online", "", text, f"Not for {n} weeks"]
            for n, text in enumerate(TEXTS)
        ),
    ]
    corpus = read(tmp_path, name, SAVE[name](rows))
    assert rows_of(corpus, ["id", "text"]) == [[f"1140{n}", text] for n, text in enumerate(TEXTS)]
    assert corpus.metadata_columns[1:3] == [
        "Where did you buy?",
        "Where did you buy? - Other (please specify)",
    ]
    assert warned(corpus, "'Why?' was taken", "'Anything else?'")


def test_surveymonkey_in_another_language(tmp_path):
    rows = [["Befragten-ID", "Collector-ID", "Beginn", "IP", "Warum?"], ["", "", "", "", "Freie Antwort"]]
    rows += [[f"1140{n}", "41", "25.03.2024", "", text] for n, text in enumerate(TEXTS)]
    assert texts_of(read(tmp_path, "a.csv", delimited(rows))) == TEXTS


@pytest.mark.parametrize("name", SAVE)
def test_qualtrics_questions_name_the_columns_in_any_language_and_their_codes_still_work(tmp_path, name):
    codes = ["StartDate", "Progress", "ResponseId", "UserLanguage", "Q1", "Q2"]
    rows = [codes, ["Date de début", "Progrès", "ID de réponse", "Langue", "Votre note ?", "Pourquoi ?"]]
    rows += [[f'{{"ImportId":"{code}"}}' for code in codes]] * (name == "a.csv")
    languages = ["EN", "DE", "EN-GB", "ZH-S"]
    rows += [["2024-03-05", "100", f"R_{n}", languages[n], "4", text] for n, text in enumerate(TEXTS)]
    corpus = read_corpus(path := put(tmp_path, name, SAVE[name](rows)))
    assert texts_of(corpus) == texts_of(read_corpus(path, text_column="Q2")) == TEXTS
    assert rows_of(corpus, ["id", "language as given", "Votre note ?"])[3] == ["R_3", "ZH", "4"]
    assert days(corpus) == ["2024-03-05"] * 4


def test_surveymonkey_with_its_own_columns_deleted(tmp_path):
    assert (
        texts_of(
            read(
                tmp_path,
                "a.csv",
                delimited(
                    [["Why?", "Age"], ["Open-Ended Response", "Response"], *((text, "40") for text in TEXTS)]
                ),
            )
        )
        == TEXTS
    )


def test_a_first_respondent_who_skipped_questions_is_no_header(tmp_path):
    rows = [["Q1", "Q2", "Q3", "Q4"], ["", "", "", TEXTS[0]], *(["1", "2", "3", text] for text in TEXTS[1:])]
    assert texts_of(read(tmp_path, "a.csv", delimited(rows))) == TEXTS


def test_a_language_column_that_the_answers_belie_is_overruled(tmp_path):
    rows = [["language", "text"], *(["en", text] for text in TEXTS[:3]), ["en", "Super"]]
    assert warned(read(tmp_path, "a.csv", delimited(rows)), "German though marked en (1)")
    rows[2][0] = "de."
    corpus = read(tmp_path, "a.csv", delimited(rows))
    assert (corpus.table["language"][1], corpus.warnings) == ("de", ())


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_spss_and_stata_give_value_labels_and_questions(tmp_path, suffix):
    content = statistics(
        suffix,
        {"id": [1, 2, 3, 4], "region": [1, 2, 9, None], "Q2": [5.0] * 4, "Q3": TEXTS},
        column_labels=["Case", "Where do you live?", "Your mark?", "Why?"],
        variable_value_labels={"region": {1: "North", 2: "Süd"}},
    )
    corpus = read(tmp_path, f"a.{suffix}", content, text_column="Q3", label_column="region")
    assert rows_of(corpus, ["id", "text", "label", "Your mark?"]) == [
        [str(n + 1), TEXTS[n], region, "5"] for n, region in enumerate(["North", "Süd", "9", ""])
    ]
