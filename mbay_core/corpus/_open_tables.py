"""The tables in a file of any tabular format."""

from collections.abc import Iterator

from mbay_core.corpus._delimited import delimited_table
from mbay_core.corpus._encodings import open_text
from mbay_core.corpus._json import json_table
from mbay_core.corpus._log import Log
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._parquet import parquet_table
from mbay_core.corpus._sources import Source
from mbay_core.corpus._tables import Table
from mbay_core.corpus._workbooks import workbook_tables

TABLE_FORMATS = ("delimited", "json", "workbook", "parquet")


def open_tables(source: Source, format: str, options: ReadOptions, log: Log) -> Iterator[Table]:
    if format == "workbook":
        yield from workbook_tables(source, options, log)
    elif format == "parquet":
        yield parquet_table(source, log)
    elif format == "json":
        yield json_table(open_text(source, options.encoding, log), options.header_row, log)
    else:
        yield delimited_table(open_text(source, options.encoding, log), options, log)
