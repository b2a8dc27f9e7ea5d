"""Parquet as a table of text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager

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

_BATCH_ROWS = 250


def parquet_table(source: Source, log: Log) -> Table:
    return Table(log.begin(Layout(source.name, "parquet")), lambda: _parquet_chunks(source, log))


def _parquet_chunks(source: Source, log: Log) -> Iterator[Chunk]:
    with _opened(source) as file:
        limits.check_width(file.metadata.num_columns)
        for table in _pieces(file):
            while any(pa.types.is_struct(field.type) for field in table.schema):
                table = table.flatten()
            columns, lists = {}, {}
            for name, column in zip(
                column_names(table.column_names, table.num_columns), table.columns, strict=True
            ):
                if (text := _as_text(column)) is None:
                    log.warn(
                        source.name,
                        f"The column {quoted(name)} holds binary data or vectors and was left out.",
                    )
                else:
                    columns[name] = pd.Series(pc.fill_null(text, ""), dtype="str")
                    if pa.types.is_nested(column.type):
                        lists[name] = dict(enumerate(column.to_pylist()))
            if columns and table.num_rows:
                yield Chunk(pd.DataFrame(columns), lists=lists)


def _pieces(file: pq.ParquetFile) -> Iterator[pa.Table]:
    """Gathered from small batches, as the file does not tell how large its rows are once decoded."""
    batches, rows, size = [], 0, 0
    for batch in file.iter_batches(_BATCH_ROWS):
        batches.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield pa.Table.from_batches(batches).combine_chunks()
            batches, rows, size = [], 0, 0
    if batches:
        yield pa.Table.from_batches(batches).combine_chunks()


@contextmanager
def _opened(source: Source) -> Iterator[pq.ParquetFile]:
    with source.open() as stream:
        # Seeking backward in something packed unpacks it again from the start.
        on_disk = isinstance(getattr(stream, "raw", None), io.FileIO) or isinstance(stream, io.BytesIO)
        try:
            yield pq.ParquetFile(
                stream if on_disk else io.BytesIO(source.whole()),
                buffer_size=limits.MEGABYTE,
                pre_buffer=False,
            )
        except pa.ArrowMemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise MBayError(
                "It is not a Parquet file, or it is damaged or cut short. Get a new copy."
            ) from error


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
