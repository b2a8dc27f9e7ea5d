"""A table of text cells, whatever format it came in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from mbay_core.errors import MBayError, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log, Oddities, Question
from mbay_core.io.tables.cells import filled, word_count
from mbay_core.io.tables.header import find_header, known_names, survey_header

Record = tuple[int, list[str]]  # the number of a line or row, from 1, and its cells

_TOP_ROWS = 300
_RULE = re.compile(r"(?=[-=:+ ]*[-=]{3})[-=:+ ]+")  # as under the header of a Markdown table


@dataclass
class Chunk:
    cells: pd.DataFrame  # of str, "" where empty, with a RangeIndex
    faults: dict[int, str] = field(default_factory=dict)  # why a row cannot be trusted
    lists: dict[str, dict[int, Any]] = field(default_factory=dict)  # by column and row, cells that were lists


@dataclass
class Table:
    layout: Layout
    chunks: Callable[[], Iterator[Chunk]]  # starts from the top at each call
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those that its format settles


def text_frame(columns: Mapping[str, Iterable[str]]) -> pd.DataFrame:
    return pd.DataFrame(
        {name.encode(errors="replace").decode(): _text_column(cells) for name, cells in columns.items()}
    )


def _text_column(cells: Iterable[str]) -> pd.Series:
    try:
        array = pa.array(cells, pa.large_string())
    except UnicodeEncodeError:  # half an emoji, as programs leave that cut text by UTF-16 units
        array = pa.array([cell.encode(errors="replace") for cell in cells], pa.large_string())
    return pd.Series(array, dtype="str")


def top_rows(records: Iterable[Record]) -> list[Record]:
    """Return the first rows that are not empty: enough to see the layout, and no burden on memory."""
    top, size = [], 0
    for record in islice((record for record in records if filled(record[1])), _TOP_ROWS):
        top.append(record)
        size += sum(map(len, record[1])) + len(record[1])
        if size > limits.DOCUMENT_CHARACTERS:
            break
    return top


def grid_table(
    records: Callable[[], Iterator[Record]], layout: Layout, header_row: int | None, log: Log
) -> Table:
    """Make a table from rows of cells that may have a title above the header, or no header."""
    top = top_rows(records())
    if not top:
        raise MBayError("It is empty. Export or copy it again.")
    limits.check_width(max(len(cells) for _, cells in top))
    rows = [cells for _, cells in top]
    numbers = [number for number, _ in top]
    if header_row is None:
        index = find_header(rows)
        _warn_of_header(rows, index, layout.source, log)
    elif header_row and header_row not in numbers:
        raise Question(f"Row {header_row} is empty. Set another header row (--header-row).", "header_row")
    else:
        index = numbers.index(header_row) if header_row else None
    header, last = ([], 0) if index is None else (rows[index], numbers[index])
    layout.header_row = last
    layout.columns = column_names(header, len(header) or Counter(map(len, rows)).most_common(1)[0][0])
    if index is not None and (survey := survey_header(rows[index:])):
        names, height = survey
        rename_columns(layout, names)
        last = numbers[index + height - 1]
    return Table(layout, lambda: _chunks(records(), layout, header, last, log))


def rename_columns(layout: Layout, names: Sequence[str]) -> None:
    """Give the columns new names, and keep the former ones as their aliases."""
    former, layout.columns = layout.columns, column_names(names, len(layout.columns))
    layout.aliases = {old: new for old, new in zip(former, layout.columns, strict=True) if old != new}


def _warn_of_header(rows: list[list[str]], index: int | None, source: str, log: Log) -> None:
    def shown(row: list[str]) -> str:
        return quoted(", ".join(filled(row)))

    way_out = "If that is wrong, set the header row (--header-row)."
    if index is None:
        log.warn(
            source, f"No header was found, so the first row, {shown(rows[0])}, counts as data. {way_out}"
        )
    elif index:
        above = "One row above it was" if index == 1 else f"{index} rows above it were"
        log.warn(source, f"The header is {shown(rows[index])}. {above} skipped: {shown(rows[0])}. {way_out}")
    elif known_names(names := filled(rows[0])) < 1 and (len(names) == 1 or max(map(word_count, names)) > 8):
        log.warn(source, f"The first row, {shown(rows[0])}, was taken for the header. {way_out}")


def _chunks(
    records: Iterator[Record], layout: Layout, header: list[str], last: int, log: Log
) -> Iterator[Chunk]:
    """Yield the rows under the one numbered `last`. Cells that are too many are added to the last column."""
    width = len(layout.columns)
    oddities = Oddities("line" if layout.delimiter else "row")
    rows: list[list[str]] = []
    faults: dict[int, str] = {}
    size = 0
    for number, cells in records:
        content = "".join(cells)
        if number <= last or not content or content.isspace():
            continue
        if content == "```" or (width > 1 and (cells == header or _RULE.fullmatch(content))):
            oddities.add("A further header row, or a line of Markdown, was skipped", number)
            continue
        if len(cells) < width:
            oddities.add(
                "Cells are missing, perhaps because of a line break in a text without quotes", number
            )
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width:
            if filled(cells[width:]):
                oddities.add(f"There are more than {width} cells; a text may lack its quotes", number)
                faults[len(rows)] = f"line {number} has {len(cells)} cells, but the table {width} columns"
                cells[width - 1] = layout.delimiter.join(cells[width - 1 :])
            cells = cells[:width]
        rows.append(cells)
        size += len(content) + 8 * width
        if len(rows) == limits.CHUNK_ROWS or size > limits.CHUNK_CHARACTERS:
            yield _chunk(rows, layout.columns, faults)
            rows, faults, size = [], {}, 0
    if rows:
        yield _chunk(rows, layout.columns, faults)
    oddities.report(log, layout.source)


def _chunk(rows: list[list[str]], names: list[str], faults: dict[int, str]) -> Chunk:
    return Chunk(text_frame(dict(zip(names, zip(*rows, strict=True), strict=True))), faults)


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Return distinct names. A column without one is called by its number."""
    names: list[str] = []
    for index in range(width):
        name = " ".join(header[index].split()) if index < len(header) else ""
        names.append(free_name(name or unnamed(index), names))
    return names


def unnamed(index: int) -> str:
    return f"column {index + 1}"


def free_name(name: str, taken: Sequence[str]) -> str:
    candidates = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)
