import csv
import io
import zipfile

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from mbay_core import MBayError, read_corpus
from mbay_core.io.write import SUFFIXES, csv_bytes, write_chunks, write_table, xlsx_bytes
from tests.io.samples import HEADER, ROWS, rows_of

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@name", "\t=1+1", "＝1+1", '=HYPERLINK("https://example.org")']


def cells(workbook):
    return CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_index(0).to_python()


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_csv_marks_formulas_as_text_and_leaves_numbers_alone(dtype):
    table = pd.DataFrame({"=name": pd.Series([*FORMULAS, "-3", "a\rb"], dtype=dtype), "score": -0.5})
    rows = list(csv.reader(io.StringIO(csv_bytes(table).decode("utf-8-sig"), newline="")))
    assert [row[0] for row in rows] == ["'=name", *(f"'{formula}" for formula in FORMULAS), "-3", "a\rb"]
    assert rows[1][1] == "-0.5"
    assert table.iloc[0, 0] == FORMULAS[0]


def test_a_workbook_holds_text_as_text():
    texts = [*FORMULAS, "{=1+1}", "007", "https://example.org", "<r>&<t>x</t></r>", "<script>"]
    content = xlsx_bytes(pd.DataFrame({"=name": texts, "score": 0.5, "topic": pd.NA}))
    assert cells(content) == [["=name", "score", "topic"], *([text, 0.5, ""] for text in texts)]
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet


def test_text_too_long_for_a_cell_says_that_it_was_cut():
    (_, [text]) = cells(xlsx_bytes(pd.DataFrame({"text": ["word " * 10_000]})))
    assert len(text) == 32_767
    assert text.endswith("[cut: too long for a cell]")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_is_written_in_chunks_reads_back(tmp_path, suffix):
    table = pd.DataFrame(ROWS, columns=HEADER)
    write_chunks([table[:2], table[2:]], path := tmp_path / "new" / f"a{suffix}")
    assert rows_of(read_corpus(path)) == ROWS


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_a_file_for_spreadsheets_has_one_byte_order_mark(tmp_path, suffix):
    table = pd.DataFrame(ROWS, columns=HEADER)
    write_chunks([table[:2], table[2:]], path := tmp_path / f"a{suffix}")
    assert path.read_text("utf-8").rfind("\ufeff") == 0


def test_a_failure_halfway_leaves_the_old_file(tmp_path):
    def chunks():
        yield pd.DataFrame({"text": ["new"]})
        raise MBayError("stopped")

    write_table(pd.DataFrame({"text": ["old"]}), path := tmp_path / "a.csv")
    with pytest.raises(MBayError, match="stopped"):
        write_chunks(chunks(), path)
    assert (path.read_text("utf-8-sig").split(), list(tmp_path.iterdir())) == (["text", "old"], [path])


def test_a_path_that_cannot_take_a_table_is_refused(tmp_path):
    for path, cause in ((tmp_path, "is a folder"), (tmp_path / "a.doc", "End its name with")):
        with pytest.raises(MBayError, match=cause):
            write_table(pd.DataFrame({"text": ["a"]}), path)
