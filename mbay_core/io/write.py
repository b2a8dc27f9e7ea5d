"""Tables to files in which text stays text."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

from mbay_core.errors import MBayError
from mbay_core.io.storage import check_can_write, replacing

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
EXCEL_ROWS = 1_048_576
EXCEL_CELL = 32_767
_FIRST_EXCEL_MONTH = (1900, 3)  # it has no dates before 1900, and takes that year for a leap year

# What a spreadsheet would run. A plain signed number is harmless and stays as it is.
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_SIGNED_NUMBER = r"[+-]?\d*(?:[.,]\d+)?"


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write a table, so that a crash leaves the old file or the new one.

    Args:
        table: It is written without its index.
        path: Its suffix names the format: .csv, .tsv, .xlsx, .parquet or .jsonl.
    """
    write_chunks([table], path)


def write_chunks(chunks: Iterable[pd.DataFrame], path: str | Path) -> None:
    """Do as `write_table` does, for a table that comes in pieces with the same columns."""
    path = Path(path)
    check_table_path(path)
    suffix = path.suffix.lower()
    with replacing(path) as stream:
        if suffix == ".xlsx":
            stream.write(xlsx_bytes(pd.concat(chunks)))
        elif suffix == ".parquet":
            _write_parquet(iter(chunks), stream)
        elif suffix == ".jsonl":
            for chunk in filter(len, chunks):
                lines = chunk.to_json(orient="records", lines=True, force_ascii=False, date_format="iso")
                stream.write(lines.encode())
        else:
            delimiter = "\t" if suffix == ".tsv" else ","
            for number, chunk in enumerate(chunks):
                stream.write(csv_bytes(chunk, header=not number, delimiter=delimiter, bom=not number))


def check_table_path(path: Path) -> None:
    """Refuse a path that cannot take a table, before any work is spent."""
    if path.is_dir():
        raise MBayError(f"{path} is a folder. Give a file name, such as {path / 'result.csv'}.")
    if path.suffix.lower() not in SUFFIXES:
        raise MBayError(f"The format of {path} is not known. End its name with one of {', '.join(SUFFIXES)}.")
    check_can_write(path.parent)


def csv_bytes(table: pd.DataFrame, *, header: bool = True, delimiter: str = ",", bom: bool = True) -> bytes:
    """Return a table as UTF-8 CSV. Text that would run as a formula gets a leading apostrophe.

    Excel needs the byte-order mark, `bom`, to see that a file is UTF-8.
    """
    safe = table.set_axis(_defuse(pd.Series(table.columns)), axis="columns")
    for index, kind in enumerate(table.dtypes):
        if pd.api.types.is_string_dtype(kind) or isinstance(kind, pd.CategoricalDtype):
            safe.isetitem(index, _defuse(table.iloc[:, index]))
    text = safe.to_csv(sep=delimiter, header=header, index=False, lineterminator="\r\n")
    return text.encode("utf-8-sig" if bom else "utf-8")


def xlsx_bytes(tables: pd.DataFrame | dict[str, pd.DataFrame]) -> bytes:
    """Return a workbook of one table, or of several by sheet name. Text is never a formula or a link."""
    content = io.BytesIO()
    settings = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}
    with xlsxwriter.Workbook(content, settings) as book:
        bold = book.add_format({"bold": True})
        for name, table in (tables if isinstance(tables, dict) else {"Table": tables}).items():
            if len(table) >= EXCEL_ROWS:
                raise MBayError(
                    f"A sheet holds {EXCEL_ROWS - 1:,} rows, and this table has {len(table):,}. "
                    "Choose CSV or Parquet."
                )
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for index, (title, column) in enumerate(table.items()):
                sheet.write_string(0, index, str(title), bold)
                sheet.set_column(index, index, 60 if title == "text" else 17)
                for row, (value, missing) in enumerate(zip(column.tolist(), column.isna(), strict=True), 1):
                    if not missing:
                        write_cell(sheet, row, index, value)
    return content.getvalue()


def write_cell(sheet: Any, row: int, column: int, value: Any, *looks: Any) -> None:
    """Write to a sheet of XlsxWriter, with a format or none. Text stays text."""
    if isinstance(value, pd.Timestamp) and (value.year, value.month) < _FIRST_EXCEL_MONTH:
        sheet.write_string(row, column, value.isoformat(" ", "minutes"), *looks)
    elif isinstance(value, bool | pd.Timestamp) or (isinstance(value, int | float) and abs(value) < 1e15):
        sheet.write(row, column, value, *looks)
    elif text := str(value):
        mark = " [cut: too long for a cell]"
        units = text.encode("utf-16-le", errors="replace")  # Excel counts an emoji as two characters
        if len(units) > 2 * EXCEL_CELL:
            text = units[: 2 * (EXCEL_CELL - len(mark))].decode("utf-16-le", errors="ignore") + mark
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for rich text of its own and copy it into the XML unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *looks)
        else:
            sheet.write_string(row, column, text, *looks)


def without_defusing(column: pd.Series) -> pd.Series:
    """Take off the apostrophes that `csv_bytes` has put before formulas."""
    return column.mask(_defuse(column.str[1:]) == column, column.str[1:]).mask(column == "", "")


def _defuse(column: pd.Series) -> pd.Series:
    text = column.astype("str").fillna("")
    risky = text.str.lstrip().str.startswith(_FORMULA_SIGNS) & ~text.str.fullmatch(_SIGNED_NUMBER)
    return text.mask(risky, "'" + text)


def _write_parquet(chunks: Iterator[pd.DataFrame], stream: BinaryIO) -> None:
    first = next(chunks)
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for chunk in chain([first], chunks):
            writer.write_table(pa.Table.from_pandas(chunk, schema, preserve_index=False))
