"""Dates as people type them and as other tools export them. All forms here were typed by hand."""

import json
from datetime import datetime

import pandas as pd
import pytest

from mbay_core import Corpus, read_corpus
from mbay_core.errors import MBayError
from mbay_core.io import iter_corpus
from tests.io.samples import TEXTS, delimited, put, read, warned

AFTERNOON = """2025/03/13 2:31:07 午後 GMT+9|2025/03/13 2:31:07 p. m. GMT-5|2025/03/13 2:31:07 PM EST
2025. 3. 13 오후 2:31:07|2025/03/13 2:31:07 下午 GMT+8|2025/3/13 下午 2:31:07|2025/03/13 2:31:07 ÖS GMT+3
2025/03/13 2:31:07 CH GMT+7|2025/03/13 2:31:07 da tarde GMT-3|2025/03/13 2:31:07 nachm. MEZ
13.3.2025 klo 14.31.07|Donnerstag, 13. März 2025 um 14:31:07 Mitteleuropäische Normalzeit
13/03/2025 14.31.07|20250313T143107Z|Thu Mar 13 2025 14:31:07 GMT+0100 (Central European Standard Time)
13/Mar/2025:14:31:07 +0000|13MAR2025:14:31:07|13-MAR-25 02.31.07.000000 PM|2025年3月13日(木) 14時31分07秒
2025년 3월 13일 오후 2시 31분 7초|2:31:07 PM · Mar 13, 2025|١٣/٣/٢٠٢٥ ٢:٣١:٠٧ م|13/3/2568 14:31:07
۱۴۰۳/۱۲/۲۳ ۱۴:۳۱:۰۷|2025-03-13T14:31:07+01:00[Europe/Berlin]|2025/03/13 2:31:07 PM GMT+5:30
3/13/2025, 2:31:07 PM|2025-03-13 14:31:07 -0500|2025-03-13 02:31:07 pm|2025/03/13 2:31:07 م غرينتش+3"""
DAYS = """Reviewed in the United Arab Emirates on March 13, 2025
Rezension aus Deutschland vom 13. März 2025|Commenté en France le 13 mars 2025
2025年3月13日に日本でレビュー済み|Date of experience: March 13, 2025|13 MART 2025|13 Marz 2025
13 ožujka 2025.|१३ मार्च २०२५|১৩ মার্চ, ২০২৫|ngày 13 tháng 3 năm 2025|13 thg 3, 2025|13 آذار 2025
13 มีนาคม 2568|13 มี.ค. 68|๑๓/๐๓/๒๕๖๘|2568-03-13|1403/12/23|1403-12-23|۲۳ اسفند ۱۴۰۳|١٣ رمضان ١٤٤٦ هـ
1446/09/13|令和7年3月13日|R7.3.13|民國114年3月13日|114/03/13|２０２５／０３／１３|the 13th of March 2025
Do., 13.03.2025|45729|jeu. 13 mars 2025|13 Mrz 25|2025. március 13.|Thu 13/03/2025|March 13th, 2025
13.03.2025 г.|14031223|25년 3월 13일"""


def dated(folder, cells, name="date", **options):
    rows = [[f"{TEXTS[row % 4]} {row}", cell] for row, cell in enumerate(cells)]
    return read(folder, "a.csv", delimited([["text", name], *rows]), **options)


def times(corpus):
    return (
        corpus.table["date"]
        .dt.strftime("%Y-%m-%d %H:%M:%S")
        .fillna("")
        .str.removesuffix(" 00:00:00")
        .tolist()
    )


@pytest.mark.parametrize("cell", AFTERNOON.replace("\n", "|").split("|"))
def test_a_time_is_read_as_written(tmp_path, cell):
    assert times(dated(tmp_path, [cell])) == ["2025-03-13 14:31:07"]


@pytest.mark.parametrize("cell", DAYS.replace("\n", "|").split("|"))
def test_a_day_is_read_in_any_spelling_or_calendar(tmp_path, cell):
    assert times(dated(tmp_path, [cell])) == ["2025-03-13"]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("2025/03/13 12:05:00 午前", "00:05:00"),
        ("2025/03/13 12:05:00 p. m.", "12:05:00"),
        ("13 de marzo de 2025, 12:05", "12:05:00"),
        ("13 mars 2025 à 9h05", "09:05:00"),
        ("March 13, 2025 at 3pm", "15:00:00"),
        ("13. März 2025, 9.05 Uhr", "09:05:00"),
        ("13 March 2025 9:05 in Leeds", "09:05:00"),
        ("2025.03.13. du. 2:05", "14:05:00"),
        ("3/13/25 2:05p", "14:05:00"),
        ("2025年3月13日星期四下午2:05", "14:05:00"),
        ("2025/03/13 2:05:00 หลังเที่ยง", "14:05:00"),
        ("45729,75", "18:00:00"),
    ],
)
def test_noon_midnight_and_short_times(tmp_path, cell, time):
    assert times(dated(tmp_path, [cell])) == [f"2025-03-13 {time}"]


def test_polish_and_croatian_months_are_told_apart(tmp_path):
    assert times(dated(tmp_path, ["5 listopada 2024"]))[0] == "2024-11-05"
    assert times(dated(tmp_path, ["5. listopada 2024."]))[0] == "2024-10-05"


def test_dates_in_shared_words_are_found_and_are_not_the_text(tmp_path):
    places = ["Canada", "the United Kingdom", "India"] * 2
    rows = [
        [f"Rated in {place} on May {day}, 2024", f"Too slow {day}"] for day, place in enumerate(places, 1)
    ]
    corpus = read(tmp_path, "a.csv", delimited([["a", "b"], *rows]))
    assert (times(corpus)[1], corpus.table["text"][1]) == ("2024-05-02", "Too slow 2")


def test_texts_that_mention_a_day_stay_texts(tmp_path):
    texts = [f"On {day} May 2024 {text}" for day, text in enumerate(TEXTS, 1)]
    corpus = read(tmp_path, "a.csv", delimited([["a", "b"], *zip(texts, texts[::-1], strict=True)]))
    assert (corpus.table["text"].tolist(), times(corpus)) == (texts, [""] * 4)


@pytest.mark.parametrize(
    "name", ["Submitted", "Start time", "Eingangsdatum", "Fecha de envío", "タイムスタンプ"]
)
def test_serials_under_a_name_that_says_when(tmp_path, name):
    assert times(dated(tmp_path, ["45729.5", "45730"], name)) == ["2025-03-13 12:00:00", "2025-03-14"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, ["45729", "45730.43"]) for name in ["price", "zip", "Created by", "date id", "Amount sent"]),
        ("Completed", ["2010", "12000"]),
        ("invoice", ["INV-2024-03-05", "INV-2024-03-06"]),
        ("file", ["2024-03-05.pdf", "2024-03-06.pdf"]),
        ("app", ["Version 10.2.24", "Version 11.2.24"]),
        ("product", ["Tablet Pro 13 2020", "Phone Pro 2021"]),
        ("product", ["Pro 13", "Gen 3"]),
        ("version", ["2024.3.1", "2024.3.2"]),
        ("sku", ["1403-01-13", "1403-01-14"]),
        ("Date of birth", ["13/03/1985", "14/03/1990"]),
        ("Start time", ["09:30", "10:45"]),
        ("phone", ["12-34-5678", "555-12-3456"]),
    ],
)
def test_other_numbers_are_no_dates(tmp_path, name, cells):
    corpus = dated(tmp_path, cells, name)
    assert times(corpus) == ["", ""]
    assert not warned(corpus, "dates")


@pytest.mark.parametrize("name", ["a", "date", "Published"])
@pytest.mark.parametrize(
    "cell", ["3 weeks ago", "vor einem Monat", "13 March", "2081-11-29", "13/3/68", "2025-W11"]
)
def test_a_column_that_cannot_be_read_is_named_once(tmp_path, name, cell):
    corpus = dated(tmp_path, [cell] * 2, name)
    assert times(corpus) == ["", ""]
    assert warned(corpus, f"'{name}'", cell, "needs its full year")
    assert len(corpus.warnings) == 1


@pytest.mark.parametrize("cells", [["2 days ago", "3 days ago"] * 3, ["13/14/2025", "14/14/2025"]])
def test_unread_dates_are_neither_labels_nor_ids(tmp_path, cells):
    rows = [[cell, f"{TEXTS[0]} {row}"] for row, cell in enumerate(cells)]
    corpus = read(tmp_path, "a.csv", delimited([["Eingang", "text"], *rows]))
    assert corpus.metadata_columns == ["Eingang"]
    assert warned(corpus, "'Eingang' was not used as dates")
    assert set(corpus.table["label"]) == {""}


def test_the_few_dates_of_a_column_named_so_are_read(tmp_path):
    corpus = dated(tmp_path, ["2 days ago", "a week ago", "13 March 2025"])
    assert times(corpus) == ["", "", "2025-03-13"]
    assert len(corpus.warnings) == 1


def test_another_calendar_is_told_and_history_is_left_alone(tmp_path):
    assert warned(corpus := dated(tmp_path, ["29/02/2567"]), "Buddhist")
    assert times(corpus) == ["2024-02-29"]
    assert times(dated(tmp_path, ["2567"], "Year")) == ["2024-01-01"]
    assert times(dated(tmp_path, ["1403-07-21", "1588-08-08"])) == ["", "1588-08-08"]
    assert times(dated(tmp_path, ["21 July 1403"])) == ["1403-07-21"]


def test_a_short_year_that_may_come_first_is_asked_about(tmp_path):
    with pytest.raises(MBayError, match="day and year"):
        dated(tmp_path, ["25/03/13", "25/03/14", "25/03/20"])
    assert times(dated(tmp_path, ["13/03/25", "14/03/25"])) == ["2025-03-13", "2025-03-14"]


@pytest.mark.parametrize(
    "cell", ["0001-01-01T00:00:00", "1970-01-01 01:00", "31.12.9999", "0000-00-00", "1/1/1900"]
)
def test_a_stand_in_for_no_date_is_none(tmp_path, cell):
    corpus = dated(tmp_path, [cell, cell, "2025-03-13"])
    assert times(corpus) == ["", "", "2025-03-13"]
    assert corpus.table["date as typed"][0] == cell
    assert warned(corpus, cell, "no date")


def test_the_same_day_is_meant_among_its_neighbours(tmp_path):
    assert times(dated(tmp_path, ["1970-01-01", "1970-06-01"])) == ["1970-01-01", "1970-06-01"]
    assert times(dated(tmp_path, ["1980", "2020"], "Year")) == ["1980-01-01", "2020-01-01"]


def test_one_date_on_every_row_is_no_time_line(tmp_path):
    assert times(dated(tmp_path, ["1980-01-01 00:00:00"] * 9, "submitdate")) == [""] * 9
    assert times(wave := dated(tmp_path, ["2025-03-13"] * 9)) == ["2025-03-13"] * 9
    assert warned(wave, "2025-03-13", "no time line")


ONE_INSTANT = ["2024-06-01T22:15:00-04:00", "2024-06-02T02:15:00Z", "2024-06-02T07:45:00+05:30"]
SEASONS = ["2024-01-15T23:30:00+01:00", "2024-07-15T00:30:00+02:00", "2024-12-15T00:30:00+01:00"]


@pytest.mark.parametrize(
    "cells",
    [
        ONE_INSTANT,
        ["June 1, 2024 7:15 PM Pacific Daylight Time", "2024-06-02 04:15 Europe/Berlin", "2024-06-02 02:15Z"],
        ["June 1, 2024 10:15 PM EDT", "2 Jun 2024 04:15 CEST", "2024/06/02 11:15:00 午前 GMT+9"],
        ["2024-06-02 03:15+01:00", "2024-06-02 04:15+02:00", "Sun Jun 02 02:15:00 +0000 2024"],
    ],
)
def test_several_zones_are_put_on_utc(tmp_path, cells):
    assert times(corpus := dated(tmp_path, cells)) == ["2024-06-02 02:15:00"] * 3
    assert warned(corpus, "UTC")


def test_an_export_on_utc_is_not_moved_again(tmp_path):
    table = dated(tmp_path, ONE_INSTANT).table[["text", "date", "hours from UTC"]]
    assert times(read(tmp_path, "b.csv", table.to_csv(index=False))) == ["2024-06-02 02:15:00"] * 3


def test_summer_and_winter_of_one_place_stay_as_written(tmp_path):
    corpus = dated(tmp_path, SEASONS)
    assert times(corpus) == [cell[:19].replace("T", " ") for cell in SEASONS]
    assert (corpus.metadata_columns, corpus.warnings) == ([], ())


def test_mail_json_and_parquet_share_one_clock(tmp_path):
    put(tmp_path, "a.eml", "From: a@example.org\nDate: Sat, 1 Jun 2024 22:15:00 -0400\n\nIt came late.\n")
    put(tmp_path, "b.json", json.dumps([{"text": TEXTS[0], "date": ONE_INSTANT[2]}]))
    when = pd.Timestamp("2024-06-02 11:15", tz="Asia/Tokyo")
    pd.DataFrame({"text": TEXTS[:1], "date": [when]}).to_parquet(tmp_path / "c.parquet")
    corpus = read_corpus(tmp_path)
    assert times(corpus) == ["2024-06-02 02:15:00"] * 3
    assert corpus.table["hours from UTC"].tolist() == ["-4", "5.5", "9"]


def test_chunks_stay_on_utc_once_zones_differ(tmp_path):
    cells = ONE_INSTANT + ONE_INSTANT[:1] * 20_100
    path = put(tmp_path, "a.csv", delimited([["text", "date"], *(["It came late", cell] for cell in cells)]))
    assert {time for chunk in iter_corpus(path) for time in times(chunk)} == {"2024-06-02 02:15:00"}


@pytest.mark.parametrize("kind", [str, datetime.fromisoformat])
def test_a_table_gets_the_same_clock(kind):
    def table(cells):
        return Corpus.from_table(pd.DataFrame({"text": "a", "date": [*map(kind, cells), None]}))

    assert times(table(ONE_INSTANT)) == ["2024-06-02 02:15:00"] * 3 + [""]
    assert times(table(SEASONS))[1] == "2024-07-15 00:30:00"
