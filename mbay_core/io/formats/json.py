"""JSON and JSON Lines: their values, and among those the records."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log, Tally
from mbay_core.io.formats.nesting import find_records, unwrapped
from mbay_core.io.options import ReadOptions
from mbay_core.io.tables.grid import Table, grid_table
from mbay_core.io.tables.records import Broken, cell_text, record_chunks
from mbay_core.io.text_file import TextFile

# Numbers stay as they were typed: a long id would not survive as a float.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
_BETWEEN_VALUES = re.compile(r"[\s,;]*")
_ASSIGNMENT = re.compile(r"\s*window\.[\w.]+ ?= ?")  # how an archive of X begins its files


def json_table(file: TextFile, options: ReadOptions, log: Log) -> Table:
    layout = log.begin(Layout(file.source.name, "json", file.encoding))
    whole = None if _has_a_record_a_line(file) else unwrapped(_whole_value(file))

    def values() -> Iterator[Any]:
        return _line_records(file, log) if whole is None else iter(whole)

    records = find_records(values, options.text_columns, layout, log)
    if not isinstance(next(records(), None), list):
        return Table(layout, lambda: record_chunks(records()))
    return grid_table(lambda: enumerate(map(_cells, records()), 1), layout, options.header_row, log)


def _cells(record: Any) -> list[str]:
    cells = record if isinstance(record, list) else [record]
    return [cell_text(cell).encode(errors="replace").decode() for cell in cells]


def _decode_line(line: str) -> Any:
    try:
        return _DECODER.decode(line.strip().rstrip(","))
    except RecursionError as error:
        raise limits.too_deep() from error


def _has_a_record_a_line(file: TextFile) -> bool:
    start = file.read(limits.MEGABYTE).lstrip()
    lines = [line for line in islice(start.split("\n" if "\n" in start else "\r"), 50) if line.strip()]
    if (
        len(lines) < 2
        or _ASSIGNMENT.match(start)
        or (start.startswith("[") and not lines[0].rstrip().endswith("]"))
    ):
        return False
    # The first line may be a comment or be broken, if the others are records.
    for line in lines[:1] if lines[0].strip() == "{" or file.source.suffix == ".json" else lines[:5]:
        with suppress(ValueError):
            _decode_line(line)
            return True
    return False


def _line_records(file: TextFile, log: Log) -> Iterator[Any]:
    tally = Tally("line")
    for number, line in enumerate(file.lines(cut=True), 1):
        if not line.strip():
            continue
        try:
            yield _decode_line(line)
        except json.JSONDecodeError as error:
            if line.lstrip().startswith(("#", "//", "```")):
                tally.add("A comment was skipped", number)
            elif limits.CUT_MARK in line:
                yield {"text": line}
            else:
                tally.add("Not valid JSON; the row is kept with a note", number)
                yield Broken(f"line {number} is not valid JSON: {error.msg} at character {error.colno}")
    tally.tell(log, file.source.name)


def _whole_value(file: TextFile) -> Any:
    text = file.source.whole().decode(file.encoding, file.errors).lstrip("\ufeff")
    assignment = _ASSIGNMENT.match(text)
    values, position = [], assignment.end() if assignment else 0
    try:
        # Some programs write several values end to end.
        while (gap := _BETWEEN_VALUES.match(text, position)) and gap.end() < len(text):
            value, position = _DECODER.raw_decode(text, gap.end())
            values.append(value)
    except RecursionError as error:
        raise limits.too_deep() from error
    except json.JSONDecodeError as error:
        raise MBayError(
            f"It is not valid JSON at line {error.lineno}, character {error.colno}: {error.msg}. "
            "Mend it there, or export it again."
        ) from error
    return values[0] if len(values) == 1 else values
