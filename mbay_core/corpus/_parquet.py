"""Parquet as a table of text."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._header import column_names
from mbay_core.corpus._json import cell_text
from mbay_core.corpus._log import Layout, Log, quoted
from mbay_core.corpus._sources import Source
from mbay_core.corpus._tables import Chunk, Table


def parquet_table(source: Source, log: Log) -> Table:
    return Table(log.begin(Layout(source.name, "parquet")), lambda: _chunks(source, log))


def _chunks(source: Source, log: Log) -> Iterator[Chunk]:
    with _opened(source) as file:
        _limits.check_width(file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
        rows = min(_limits.CHUNK_ROWS, 1 + _limits.CHUNK_CHARACTERS // (1 + row_bytes))
        for batch in file.iter_batches(rows):
            table = pa.Table.from_batches([batch])
            while any(pa.types.is_struct(field.type) for field in table.schema):
                table = table.flatten()
            columns = {}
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
            if columns and table.num_rows:
                yield Chunk(pd.DataFrame(columns))


@contextmanager
def _opened(source: Source) -> Iterator[pq.ParquetFile]:
    with source.open() as stream:
        # Seeking backward in something packed unpacks it again from the start.
        on_disk = isinstance(getattr(stream, "raw", None), io.FileIO) or isinstance(stream, io.BytesIO)
        try:
            yield pq.ParquetFile(
                stream if on_disk else io.BytesIO(source.whole()),
                buffer_size=_limits.MEGABYTE,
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
