"""JSON, JSON Lines and Parquet as tables of text. Nested objects give columns such as `user.name`."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mbay_core.corpus import limits
from mbay_core.corpus.cells import named_role
from mbay_core.corpus.corpus import Layout, Log, Tally
from mbay_core.corpus.sources import Source
from mbay_core.corpus.tables import Chunk, Table, column_names, grid_table, text_frame
from mbay_core.corpus.text_file import TextFile
from mbay_core.errors import MBayError, quoted

# Numbers stay as they were typed: a long id would not survive as a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,]*")

_BATCH_ROWS = 250


class _Broken(str):
    """In place of a record, why it could not be read."""


def json_table(file: TextFile, header_row: int | None, log: Log) -> Table:
    layout = log.begin(Layout(file.source.name, "json", file.encoding))
    whole = None if _has_a_record_a_line(file) else _records_in(_whole_value(file), layout.source, log)

    def records() -> Iterator[Any]:
        return _line_records(file, log) if whole is None else iter(whole)

    if not isinstance(next(records(), None), list):
        return Table(layout, lambda: _json_chunks(records()))
    return grid_table(lambda: enumerate(map(_cells, records()), 1), layout, header_row, log)


def _cells(record: Any) -> list[str]:
    cells = record if isinstance(record, list) else [record]
    return [cell_text(cell).encode(errors="replace").decode() for cell in cells]


def _json_chunks(records: Iterable[Any]) -> Iterator[Chunk]:
    rows: list[dict[str, str]] = []
    names: dict[str, str] = {}
    faults: dict[int, str] = {}
    size = 0
    for record in records:
        row: dict[str, str] = {}
        if isinstance(record, _Broken):
            faults[len(rows)] = str(record)
        else:
            _flatten(record if isinstance(record, dict) else {"text": record}, "", row)
        rows.append(row)
        names.update(row)
        limits.check_width(len(names))
        size += sum(map(len, row.values())) + 8 * len(names)
        if len(rows) == limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield _chunk(rows, names, faults)
            rows, faults, size = [], {}, 0
    if rows:
        yield _chunk(rows, names, faults)


def _chunk(rows: list[dict[str, str]], names: Iterable[str], faults: dict[int, str]) -> Chunk:
    columns: dict[str, Iterable[str]] = {
        name.encode(errors="replace").decode(): [row.get(name, "") for row in rows]
        for name in list(names) or ["text"]
    }
    return Chunk(text_frame(columns), faults)


def _flatten(record: dict[str, Any], prefix: str, row: dict[str, str], depth: int = 1) -> None:
    for key, value in record.items():
        if type(value) is str:
            row[prefix + key] = value
        elif isinstance(value, dict) and depth < limits.JSON_DEPTH:
            _flatten(value, f"{prefix}{key}.", row, depth + 1)
        else:
            row[prefix + key] = cell_text(value, depth)


def cell_text(value: Any, depth: int = 1) -> str:
    """A list gives its items, a line each if they are long; an object inside one gives its values."""
    if isinstance(value, dict | list | tuple):
        if depth >= limits.JSON_DEPTH:
            raise _too_deep()
        items = [
            cell_text(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)
        ]
        return ("\n" if any(len(item) > 30 for item in items) else ", ").join(filter(None, items))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _too_deep() -> MBayError:
    return MBayError(
        f"It is nested deeper than the limit of {limits.JSON_DEPTH} levels. Export flat records."
    )


def _decode_line(line: str) -> Any:
    try:
        return _DECODER.decode(line.strip().rstrip(","))
    except RecursionError as error:
        raise _too_deep() from error


def _has_a_record_a_line(file: TextFile) -> bool:
    start = file.read(limits.MEGABYTE).lstrip()
    lines = [line for line in islice(start.split("\n" if "\n" in start else "\r"), 50) if line.strip()]
    if len(lines) < 2 or (start.startswith("[") and not lines[0].rstrip().endswith("]")):
        return False
    # The first line may be a comment or be broken, if the others are records.
    for line in lines[:1] if lines[0].strip() == "{" or file.source.suffix == ".json" else lines[:5]:
        with suppress(ValueError):
            _decode_line(line)
            return True
    return False


def _line_records(file: TextFile, log: Log) -> Iterator[Any]:
    tally = Tally("line")
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        try:
            yield _decode_line(line)
        except json.JSONDecodeError as error:
            if line.lstrip().startswith(("#", "//", "```")):
                tally.add("A comment was skipped", number)
            else:
                tally.add("Not valid JSON; the row is kept with a note", number)
                yield _Broken(f"line {number} is not valid JSON: {error.msg} at character {error.colno}")
    tally.tell(log, file.source.name)


def _whole_value(file: TextFile) -> Any:
    text = file.source.whole().decode(file.encoding, file.errors).lstrip("\ufeff")
    values, position = [], 0
    try:
        # Some programs write several values end to end.
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            value, position = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except RecursionError as error:
        raise _too_deep() from error
    except json.JSONDecodeError as error:
        raise MBayError(
            f"It is not valid JSON at line {error.lineno}, character {error.colno}: {error.msg}. "
            "Mend it there, or export it again."
        ) from error
    return values[0] if len(values) == 1 else values


def _records_in(value: Any, source: str, log: Log) -> list[Any]:
    """The records of a file, however an API or pandas has wrapped them."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [cell_text(name) for name in value["columns"]]
        return [
            dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]
        ]
    parts = list(value.values())
    named = {role[0]: value[key] for key in value if (role := named_role(key)) and key != "data"}
    if isinstance(named.get("text"), str) and not any(map(_is_record_list, parts)):
        return [value]
    if named and all(_is_column(part, parts[0]) for part in parts):
        keys = parts[0] if isinstance(parts[0], dict) else range(len(parts[0]))
        return [{name: column[key] for name, column in value.items()} for key in keys]
    if lists := [key for key, part in value.items() if isinstance(part, list) and part]:
        key = max(lists, key=lambda key: (_is_record_list(value[key]), len(value[key])))
        if sum(len(part) for part in parts if isinstance(part, str)) > len(str(value[key][:100])):
            return [value]  # one record, with a list such as its tags
        if (
            len(lists) > 1
            and len(lists) == len(parts)
            and len({_is_record_list(part) for part in parts}) == 1
        ):
            return [_keyed("group", group, item) for group, items in value.items() for item in items]
        if len(lists) > 1:
            log.warn(source, f"It holds several lists, and only {quoted(key)} was read.")
        return list(value[key])
    inner = [part for part in parts if isinstance(part, dict)]
    wrappers = [part for part in inner if any(map(_is_record_list, part.values()))]
    if len(wrappers) == 1 and len(parts) < 10:
        return _records_in(wrappers[0], source, log)
    return [_keyed("key", key, part) for key, part in value.items()]


def _is_column(part: Any, first: Any) -> bool:
    if isinstance(part, dict) and isinstance(first, dict):
        return part.keys() == first.keys() and not any(map(_is_record_list, part.values()))
    return (
        isinstance(part, list)
        and isinstance(first, list)
        and len(part) == len(first)
        and not _is_record_list(part)
    )


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _keyed(name: str, key: str, item: Any) -> dict[str, Any]:
    return {name: key, **(item if isinstance(item, dict) else {"text": item})}


def parquet_table(source: Source, log: Log) -> Table:
    return Table(log.begin(Layout(source.name, "parquet")), lambda: _parquet_chunks(source, log))


def _parquet_chunks(source: Source, log: Log) -> Iterator[Chunk]:
    with _opened(source) as file:
        limits.check_width(file.metadata.num_columns)
        for table in _pieces(file):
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
