"""Parquet as a table of text."""

import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log
from mbay_core.io.sources import Source
from mbay_core.io.tables.grid import Chunk, Table, column_names
from mbay_core.io.tables.records import cell_text


def parquet_table(source: Source, log: Log) -> Table:
    def chunks() -> Iterator[Chunk]:
        return (_chunk(table, source.name, log) for table in _batches(source) if table.num_columns)

    return Table(log.begin(Layout(source.name, "parquet")), chunks)


def _batches(source: Source) -> Iterator[pa.Table]:
    with source.open() as stream:
        # Seeking backward in something packed unpacks it again from the start.
        seekable = stream if isinstance(stream, io.BufferedReader) else io.BytesIO(source.whole())
        try:
            file = pq.ParquetFile(seekable, buffer_size=limits.MEGABYTE, pre_buffer=False)
            limits.check_width(file.metadata.num_columns)
            size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            rows = 1 + limits.CHUNK_CHARACTERS * file.metadata.num_rows // max(size, 1)
            for batch in file.iter_batches(min(rows, limits.CHUNK_ROWS)):
                yield pa.Table.from_batches([batch])
        except pa.ArrowMemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            message = "It is not a Parquet file, or it is damaged or cut short. Get a new copy."
            raise MBayError(message) from error


def _chunk(table: pa.Table, source: str, log: Log) -> Chunk:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    columns, lists = {}, {}
    for name, column in zip(column_names(table.column_names, table.num_columns), table.columns, strict=True):
        if (text := _as_text(column)) is None:
            log.warn(source, f"The column {quoted(name)} holds binary data or vectors and was left out.")
            continue
        columns[name] = pd.Series(pc.fill_null(text, ""), dtype="str")
        if pa.types.is_nested(column.type):
            lists[name] = dict(enumerate(column.to_pylist()))
    return Chunk(pd.DataFrame(columns, index=range(table.num_rows)), lists=lists)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if pa.types.is_nested(column.type):
        if pa.types.is_floating(getattr(column.type, "value_type", pa.null())):
            return None
        return pa.chunked_array([[cell_text(value) for value in column.to_pylist()]], pa.large_string())
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        text = column.cast(pa.large_string())
        text.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return text
