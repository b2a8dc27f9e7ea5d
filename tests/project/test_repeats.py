import numpy as np
import pandas as pd
import pytest

from mbay_app.project.changes import compare
from mbay_core import Corpus
from mbay_core.io.corpus import completed, concatenate

IDS = {"week.csv"}


def file(texts, source="week.csv", **columns):
    return completed(pd.DataFrame({"text": texts, "source": source, **columns}))


def answers(numbers):
    return [f"Answer number {n}, at some length." if n % 3 else "Good" for n in numbers]


def prose(number):
    letters = np.random.default_rng(number).choice(list("abcdefghijklmnop  "), 60)
    return "".join(letters).strip()


def tickets(numbers, **columns):
    numbers = list(numbers)
    days = [pd.Timestamp("2024-03-01 09:15:42") + pd.Timedelta(hours=7 * n) for n in numbers]
    own = {"id": [f"{500 + n}" for n in numbers], "date": days, "status": "open"}
    return file([prose(n) if n % 3 else "Good" for n in numbers], **own | columns)


def changing(corpus, rows, **cells):
    table = corpus.table.copy()
    for name, value in cells.items():
        table.loc[rows, name] = value
    return Corpus(table)


def summary(found):
    return found.new, found.unchanged, found.changes.sum().to_dict()


def partners(found):
    return found.known.reindex(range(found.size, len(found.both)), fill_value=-1).tolist()


@pytest.mark.parametrize("order", [range(140), [*range(120, 140), *range(120)], range(139, -1, -1)])
def test_an_export_of_old_and_new_rows_adds_only_the_new(order):
    old = file(answers(range(120)))
    added = compare(old, file(answers(order), "renamed.csv")).intake().corpus
    assert sorted(added.table["text"]) == sorted(answers(range(120, 140)))
    assert concatenate([old, added]).table["id"].is_unique


def test_short_answers_of_new_respondents_stay():
    old = file(answers(range(120)))
    assert summary(compare(old, file(answers(range(120, 140))))) == (20, 0, {})
    assert summary(compare(file(["Good", "Good", ""]), file(["Good", "Good", ""]))) == (0, 3, {})
    assert partners(compare(old, file(answers(range(100, 140))))) == [*range(100, 120), *[-1] * 20]


@pytest.mark.parametrize("with_ids", [IDS, ()])
@pytest.mark.parametrize("dated", [{}, {"date": pd.NaT}])
def test_a_changed_status_is_a_change_of_the_known_document(with_ids, dated):
    new = changing(tickets(range(40), **dated), [3, 4, 20], status="closed")
    found = compare(tickets(range(30), **dated), new, with_ids)
    assert summary(found) == (10, 27, {"status": 3})
    assert found.examples()[["id", "before", "after"]].to_numpy().tolist()[0] == ["503", "open", "closed"]
    intake = found.intake()
    assert (intake.rows, intake.added, intake.rewords) == ([3, 4, 20], 10, False)
    assert intake.corpus.table["status"].tolist() == ["closed"] * 3 + ["open"] * 10
    assert [(found.intake(way).rows, found.intake(way).added) for way in ("keep", "add")] == [
        ([], 10),
        ([], 13),
    ]
    assert found.intake("add", repeats=True).added == 40


@pytest.mark.parametrize("column", ["id", "Column 1"])
@pytest.mark.parametrize("dated", [{}, {"date": pd.NaT}])
def test_a_row_number_that_restarts_does_not_hide_known_documents(column, dated):
    old, new = (
        tickets(own, **dated, **{column: list(map(str, range(30)))}) for own in (range(30), range(20, 50))
    )
    found = compare(old, new, IDS if column == "id" else ())
    assert partners(found) == [*range(20, 30), *[-1] * 20]
    assert summary(found) == (20, 0, {column: 10}) and not len(found.doubtful)


def test_row_numbers_that_slip_after_a_deleted_row_move_no_text_to_another_document():
    rows = [*range(25), *range(26, 31)]
    old, new = (tickets(own, id=list(map(str, range(30))), date=pd.NaT) for own in (range(30), rows))
    assert partners(compare(old, new, IDS)) == [*rows[:-1], -1]


@pytest.mark.parametrize("dated", [{}, {"date": pd.NaT}])
def test_edited_texts_under_the_same_ids_are_changes(dated):
    old = tickets(range(30), **dated)
    new = changing(old, [1, 3, 5], text=[prose(1) + " Thanks", "Bad", "Something else altogether"])
    found = compare(old, new, IDS)
    assert summary(found) == (0, 27, {"text": 3}) and found.intake().rewords
    every = changing(old, old.table.index, text=old.table["text"].str.capitalize() + " (edited)")
    assert summary(compare(old, every, IDS)) == (0, 0, {"text": 30})


def test_an_edit_is_recognised_without_ids_between_known_rows_and_a_replaced_row_is_not():
    old = file([prose(n) for n in range(9)])
    new = changing(old, [2, 6], text=[prose(2) + " Thanks", prose(99)])
    assert partners(compare(old, new)) == [0, 1, 2, 3, 4, 5, -1, 7, 8]


def test_a_date_of_the_last_update_changes_with_its_ticket():
    old = tickets(range(30))
    new = changing(changing(old, range(20), date=pd.Timestamp("2025-01-01")), [1], text=prose(1) + " Thanks")
    assert summary(compare(old, new, IDS)) == (0, 10, {"text": 1, "date": 20})


@pytest.mark.parametrize("size", [1, 4, 60])
def test_the_same_short_answers_under_restarted_ids_on_other_dates_are_new(size):
    texts = (["Good", "Too expensive", "Good", "Friendly staff"] * size)[:size]
    old, new = (file(texts, id=range(size), date=day) for day in ("2024-03-01", "2024-09-01"))
    assert compare(old, new, IDS).intake().added == size
    assert summary(compare(concatenate([old, new]), new, IDS)) == (0, size, {})


def test_a_whole_file_on_other_dates_is_added_and_only_the_updated_tickets_are_not():
    old = tickets(range(30))
    later = changing(old, old.table.index, date=old.table["date"] + pd.Timedelta(days=90))
    assert (compare(old, later, IDS).suggested, compare(old, later, IDS).intake().added) == ("add", 30)
    some = Corpus(later.table[4::4].reset_index(drop=True))
    assert compare(old, some, IDS).intake().rows == list(range(4, 30, 4))


def test_a_further_wave_without_dates_is_new_however_many_came_before():
    def wave(number):
        good = np.random.default_rng(number).random(60) < 0.7
        return file(["Good" if good[n] else prose(100 * number + n) for n in range(60)], id=range(60))

    old, batches = concatenate([wave(number) for number in range(8)]), np.repeat(range(8), 60)
    assert summary(compare(old, wave(8), IDS, batches)) == (60, 0, {})
    assert partners(compare(old, wave(5), IDS, batches)) == list(range(300, 360))


def test_other_texts_under_the_same_ids_are_added_unless_the_user_says_that_they_are_the_same():
    old = tickets(range(10))
    new = changing(old, old.table.index, text=[prose(100 + n) for n in range(10)])  # a survey's next question
    assert (compare(old, new, IDS).new, len(compare(old, new, IDS).doubtful)) == (10, 10)
    assert summary(compare(old, new, IDS, trusting=True)) == (0, 0, {"text": 10})


def test_a_long_text_that_another_customer_wrote_too_is_new():
    for rows in (range(30, 50), range(20, 50)):
        new = changing(tickets(rows), [len(rows) - 1], text=prose(1))
        assert summary(compare(tickets(range(30)), new, IDS)) == (20, len(rows) - 20, {})


def test_an_id_that_a_file_has_twice_names_two_documents():
    old = tickets(range(12), id=[str(n // 2) for n in range(12)], date=pd.NaT)
    new = changing(old, [5], status="closed")
    assert partners(compare(old, Corpus(new.table[::-1].reset_index(drop=True)), IDS)) == list(
        range(11, -1, -1)
    )
    assert compare(old, new, IDS).intake().rows == [5]


def test_a_new_column_is_filled_in_and_a_dropped_one_is_kept():
    new = Corpus(tickets(range(6), owner=["Ana", ""] * 3).table.drop(columns="status"))
    found = compare(tickets(range(6)), new, IDS)
    assert summary(found) == (0, 3, {"owner": 3})
    assert found.intake().corpus.table[["status", "owner"]].to_numpy().tolist() == [["open", "Ana"]] * 3


@pytest.mark.parametrize("unit", ["min", "D"])
def test_what_excel_does_to_dates_and_ids_is_no_change(unit):
    old = tickets(range(9), id=[f"00{n}" for n in range(9)])
    new = changing(old, old.table.index, date=old.table["date"].dt.floor(unit), id=list("012345678"))
    assert summary(compare(old, new, IDS)) == (0, 9, {})


def test_ids_that_excel_has_rounded_replace_no_id():
    assert summary(compare(tickets(range(9)), tickets(range(9), id="1.23457E+17"), IDS)) == (0, 9, {})


def test_translations_with_the_same_ids_are_other_documents():
    texts = [prose(n) for n in range(9)]
    old, new = file(texts, language="hr"), file([text + "a" for text in texts], language="bs")
    assert compare(old, new, IDS).new == 9


def test_overlapping_files_of_one_upload_give_each_document_once():
    later = changing(tickets(range(20, 40), source="b.csv"), [0], status="closed")
    found = compare(None, concatenate([tickets(range(30), source="a.csv"), later]), {"a.csv", "b.csv"})
    assert summary(found) == (40, 9, {"status": 1})
    for choice, status in (("update", "closed"), ("keep", "open")):
        table = found.intake(choice).corpus.table
        assert (table["id"].tolist(), table["status"][20]) == ([str(500 + n) for n in range(40)], status)


def test_whole_files_are_known_in_a_renamed_folder_and_when_edited_or_mended():
    def folder(texts, **columns):
        return file(list(texts.values()), list(texts), id=list(texts), **columns)

    old = folder({"x/1.txt": prose(1), "x/2.txt": prose(2), "x/3.pdf": ""}, note=["", "", "It is damaged."])
    renamed = folder({"y/2.txt": prose(2), "y/4.txt": prose(4), "y/1.txt": prose(1), "y/5.txt": prose(4)})
    assert partners(compare(old, renamed)) == [1, -1, 0, 4] and summary(compare(old, old)) == (0, 3, {})
    later = folder(
        {"x/1.txt": prose(1) + " More.", "x/2.txt": "", "x/3.pdf": prose(3)}, note=["", "Locked.", ""]
    )
    intake = compare(old, later).intake()
    assert (intake.rows, intake.added, intake.corpus.table["note"].tolist()) == ([0, 2], 0, ["", ""])
