"""Parquet as a table of text."""

import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.sources import Source
from mbay_core.io.tables.grid import Chunk, Table, cell_text, column_names


def parquet_table(source: Source) -> Table:
    return Table(source.begin("parquet"), lambda: _chunks(source))


def _chunks(source: Source) -> Iterator[Chunk]:
    with source.open() as stream:
        # Seeking backward in something packed unpacks it again from the start.
        seekable = (
            stream if isinstance(stream, io.BufferedReader | io.BytesIO) else io.BytesIO(source.whole())
        )
        try:
            file = pq.ParquetFile(seekable, buffer_size=limits.MEGABYTE, pre_buffer=False)
            limits.check_width(file.metadata.num_columns)
            size = sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            rows = 1 + limits.CHUNK_CHARACTERS * file.metadata.num_rows // max(size, 1)
            for batch in file.iter_batches(min(rows, limits.CHUNK_ROWS)):
                if batch.num_columns:
                    yield _chunk(pa.Table.from_batches([batch]), source)
        except pa.ArrowMemoryError:
            raise
        except (pa.ArrowException, OSError, UnicodeError) as error:
            message = "It is not a Parquet file, or it is damaged or cut short. Get a new copy."
            raise MBayError(message) from error


def _chunk(table: pa.Table, source: Source) -> Chunk:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    table, columns = table.rename_columns(column_names(table.column_names, table.num_columns)), {}
    for name in table.column_names:
        if (text := _as_text(table[name])) is None:
            source.warn(f"The column {quoted(name)} holds binary data or vectors and was left out.")
        else:
            columns[name] = pd.Series(pc.fill_null(text, ""), dtype="str")
    lists = table.select([name for name in columns if pa.types.is_nested(table[name].type)]).to_pylist()
    return Chunk(pd.DataFrame(columns, index=range(table.num_rows)), [""] * table.num_rows, lists)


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
