from datetime import date, datetime

import pandas as pd
import pytest

from mbay_core import Corpus, MBayError
from tests.io.samples import TEXTS, days, delimited, read, rows_of, texts_of, warned, workbook


def table(**columns):
    return delimited([list(columns), *zip(*columns.values(), strict=True)])


@pytest.mark.parametrize("name", ["Text", " BODY ", "Inhalt", "Comment", "reviewText", "Текст", "本文", "Q7"])
def test_the_text_column_is_found(tmp_path, name):
    authors = ["Ann Lee", "Bo Berg", "Cy Roy", "Di Park"]
    corpus = read(tmp_path, "a.csv", table(author=authors, **{name: TEXTS}, stars=[1, 5, 3, 5]))
    assert texts_of(corpus) == TEXTS
    assert corpus.metadata_columns == ["author", "stars"]


def test_an_open_question_that_few_answered_is_found(tmp_path):
    answers = [""] * 3000
    answers[1:5] = TEXTS
    assert texts_of(read(tmp_path, "a.csv", table(id=range(3000), Q9=answers))) == answers


def test_a_second_column_of_text_is_pointed_out_and_can_be_joined_or_kept_apart(tmp_path):
    content = table(id=["a", "b"], title=["Rates are up again", ""], body=TEXTS[:2])
    assert warned(read(tmp_path, "a.csv", content), "'body' was taken", "'title'")
    joined = read(tmp_path, "a.csv", content, text_column=["Title", "3"])
    assert texts_of(joined) == [f"Rates are up again\n{TEXTS[0]}", TEXTS[1]]
    apart = read(tmp_path, "a.csv", content, text_column=["title", "body"], keep_apart=True)
    assert rows_of(apart, ["id", "text column", "text", "note"]) == [
        ["a", "title", "Rates are up again", ""],
        ["a", "body", TEXTS[0], ""],
        ["b", "title", "", "no text"],
        ["b", "body", TEXTS[1], ""],
    ]


def test_columns_are_found_by_content(tmp_path):
    columns = {"a": ["en", "de", "en", "no"], "b": ["train", "Test"] * 2, "c": ["2024-03-05"] * 4, "d": TEXTS}
    corpus = read(tmp_path, "a.csv", table(**columns))
    assert rows_of(corpus, ["language", "split", "text"])[1] == ["de", "test", TEXTS[1]]
    assert days(corpus) == columns["c"]


def test_countries_and_departments_are_not_taken_for_languages(tmp_path):
    corpus = read(tmp_path, "a.csv", table(text=TEXTS, country=["FR", "IT"] * 2, team=["IT", "HR"] * 2))
    assert set(corpus.table["language"]) == {""}
    assert corpus.metadata_columns == ["country", "team"]


def test_durations_are_not_taken_for_excel_dates(tmp_path):
    assert read(tmp_path, "a.csv", table(text=TEXTS[:2], time=[45356, 12000])).metadata_columns == ["time"]


def test_the_user_overrides_what_was_found(tmp_path):
    content = table(text=TEXTS[:1], label=["a"], mood=["glad"], language=["de"])
    corpus = read(tmp_path, "a.csv", content, label_column="mood", language="English")
    assert rows_of(corpus, ["label", "label (2)", "language"]) == [["glad", "a", "English"]]
    assert rows_of(read(tmp_path, "a.csv", content, label_column=""), ["label"]) == [[""]]
    with pytest.raises(MBayError, match="not a known language"):
        read(tmp_path, "a.csv", content, language="Englsh")


def test_a_file_without_the_chosen_label_column_is_read_as_unlabelled(tmp_path):
    corpus = read(tmp_path, "a.csv", table(text=TEXTS[:1]), label_column="mood")
    assert rows_of(corpus, ["text", "label"]) == [[TEXTS[0], ""]]
    assert warned(corpus, "no column 'mood'")


def test_columns_that_share_a_name_with_ours_or_each_other_are_kept(tmp_path):
    corpus = read(tmp_path, "a.csv", "text,source,note,x,x\nThe team won.,web,checked,1,2\n")
    assert rows_of(corpus, ["source", "note", *corpus.metadata_columns]) == [
        ["a.csv", "", "web", "checked", "1", "2"]
    ]


def test_labels_that_are_spelled_alike_are_pointed_out(tmp_path):
    corpus = read(tmp_path, "a.csv", table(text=TEXTS, label=["Sport", "sport ", "café", "cafe\u0301"]))
    assert corpus.table["label"].tolist() == ["Sport", "sport", "café", "café"]
    assert not warned(corpus, "spelled alike")  # case alone makes no second label
    corpus = read(tmp_path, "b.csv", table(text=TEXTS, label=["sport", "sport.", "news", "news"]))
    assert warned(corpus, "'sport', 'sport.'")


SPELLINGS = """2024-03-05
05.03.2024|5.3.24|5 March 2024|March 5th, 2024|05-Mar-24|5. März 2024|5 de marzo de 2024
5 марта 2024 г.|2024年3月5日
2024/3/5|20240305|45356|45356.75|1709640000|1709640000000|2024-03-05T23:30:00-08:00
2024-03-05T00:30:00.123Z|Tue, 05 Mar 2024 10:00:00 +0100|Tue Mar 05 10:00:00 +0000 2024|05.03.2024 14:30"""


@pytest.mark.parametrize("spelling", SPELLINGS.replace("\n", "|").split("|"))
def test_every_spelling_gives_the_same_day(tmp_path, spelling):
    assert days(read(tmp_path, "a.csv", table(text=TEXTS[:2], date=[spelling, ""]))) == ["2024-03-05", ""]


def test_excel_dates_give_the_same_day_and_time(tmp_path):
    rows = [["text", "When"], [TEXTS[0], date(2024, 3, 5)], [TEXTS[1], datetime(2024, 3, 5, 14, 30)]]
    dates = read(tmp_path, "a.xlsx", workbook(Posts=rows)).table["date"]
    assert dates.tolist() == [pd.Timestamp("2024-03-05"), pd.Timestamp("2024-03-05 14:30")]


def test_day_and_month_that_are_ambiguous_throughout_are_asked_for(tmp_path):
    content = table(text=TEXTS[:2], date=["05/03/2024", "01/02/2024 3:15 PM"])
    with pytest.raises(MBayError, match=r"05/03/2024.*--date-order"):
        read(tmp_path, "a.csv", content)
    assert days(read(tmp_path, "a.csv", content, date_order="dmy")) == ["2024-03-05", "2024-02-01"]
    assert read(tmp_path, "a.csv", content, date_order="mdy").table["date"][1] == pd.Timestamp(
        "2024-01-02 15:15"
    )


@pytest.mark.parametrize(("proof", "first"), [("25/03/2024", "2024-03-05"), ("03/25/2024", "2024-05-03")])
def test_one_date_at_the_end_of_a_long_file_settles_the_order(tmp_path, proof, first):
    dates = ["05/03/2024"] * 20_100 + [proof]
    assert days(read(tmp_path, "a.csv", table(text=["The team won."] * len(dates), date=dates)))[0] == first


def test_a_short_year_that_could_be_the_day_is_asked_for(tmp_path):
    content = table(text=TEXTS[:1], date=["24-03-05"])
    with pytest.raises(MBayError, match="day and year"):
        read(tmp_path, "a.csv", content)
    assert days(read(tmp_path, "a.csv", content, date_order="ymd")) == ["2024-03-05"]


def test_dates_in_both_orders_are_refused(tmp_path):
    with pytest.raises(MBayError, match="'25/03/2024' has the day first, but '03/25/2024' the month"):
        read(tmp_path, "a.csv", table(text=TEXTS[:2], date=["25/03/2024", "03/25/2024"]))


def test_a_date_that_cannot_be_read_is_kept_and_told(tmp_path):
    corpus = read(
        tmp_path, "a.csv", table(text=TEXTS, date=["2024-03-05", "2024-02-30", "n/a", "2024-03-06"])
    )
    assert days(corpus) == ["2024-03-05", "", "", "2024-03-06"]
    assert corpus.table["date as typed"].tolist() == ["", "2024-02-30", "", ""]
    assert warned(corpus, "2024-02-30")


def test_a_year_is_the_date_where_there_is_no_better_one(tmp_path):
    assert days(read(tmp_path, "a.csv", table(text=TEXTS[:1], Year=[2015]))) == ["2015-01-01"]
    assert days(read(tmp_path, "a.csv", table(text=TEXTS[:1], Year=[2015], Seen=["2024-03-05"]))) == [
        "2024-03-05"
    ]
    assert days(read(tmp_path, "a.csv", table(text=TEXTS[:1], Year=[3]))) == [""]


def test_repeated_ids_are_told_but_not_those_of_translations(tmp_path):
    assert warned(read(tmp_path, "a.csv", table(id=["1.76500E+18"] * 2, text=TEXTS[:2])), "repeat", "rounded")
    assert read(tmp_path, "a.csv", table(id=[7, 7], text=TEXTS[:2], language=["en", "de"])).warnings == ()


def test_a_data_frame_is_completed_and_left_unchanged():
    frame = pd.DataFrame({"stars": [5, 1], "text": ["Good", None]}, index=[7, 3])
    corpus = Corpus.from_table(frame)
    assert rows_of(corpus, ["id", "text", "note", "stars"]) == [["1", "Good", "", 5], ["2", "", "no text", 1]]
    assert list(frame.columns) == ["stars", "text"]
    with pytest.raises(MBayError, match="'text'"):
        Corpus.from_table(frame[["stars"]])
