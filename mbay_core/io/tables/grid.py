"""A table of text cells, from rows of cells or from records with named fields, whatever their format."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Question, free_name
from mbay_core.io.tables.cells import filled, name_words, names_text, word_count
from mbay_core.io.tables.header import find_header, find_trailer, known_names, survey_header
from mbay_core.io.tables.labels import annotated_labels

Record = tuple[int, list[str]]  # the number of a line or row, from 1, and its cells

_TOP_ROWS = 300
_TRAILER_ROWS = 50
_RULE = re.compile(r"(?=[-=:+ ]*[-=]{3})[-=:+ ]+")  # as under the header of a Markdown table


@dataclass
class Chunk:
    cells: pd.DataFrame  # of str, "" where empty, with a RangeIndex
    faults: Sequence[str]  # for each row, why it cannot be trusted, or ""
    lists: Sequence[dict[str, Any]] = ()  # for each row, the cells that were lists, if there can be any


@dataclass
class Table:
    layout: Layout
    chunks: Callable[[], Iterator[Chunk]]  # starts from the top at each call
    roles: dict[str, tuple[str, ...]] = field(default_factory=dict)  # those that its format settles
    records: Callable[[], Iterator[Record]] = lambda: iter(())  # a grid's rows as they stand in the file


class Broken(str):
    """It stands for a record that could not be read, and says why."""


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
    top = islice((record for record in records if filled(record[1])), _TOP_ROWS)
    return next(limits.batches(top, lambda record: sum(map(len, record[1])) + 8 * len(record[1])), [])


def grid_table(records: Callable[[], Iterator[Record]], layout: Layout, header_row: int | None) -> Table:
    """Make a table from rows of cells that may have a title above the header, or no header."""
    top = top_rows(records())
    if not top:
        raise MBayError("It is empty. Export or copy it again.")
    limits.check_width(max(len(cells) for _, cells in top))
    rows = [cells for _, cells in top]
    numbers = [number for number, _ in top]
    if header_row is None:
        index = find_header(rows)
        _warn_of_header(rows, index, layout)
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
    sample = [cells for number, cells in top if number > last]

    def chunks() -> Iterator[Chunk]:
        below = (record for record in records() if record[0] > last)
        body = _fitted_rows(_without_trailer(below, sample, layout), layout, header)
        for batch in limits.batches(body, lambda row: sum(map(len, row)) + 8 * len(row)):
            *columns, faults = zip(*batch, strict=True)
            yield Chunk(text_frame(dict(zip(layout.columns, columns, strict=True))), faults)

    return Table(layout, chunks, records=records)


def rename_columns(layout: Layout, names: Sequence[str]) -> None:
    """Give the columns new names, and keep the former ones as their aliases."""
    former, layout.columns = layout.columns, column_names(names, len(layout.columns))
    layout.aliases = {old: new for old, new in zip(former, layout.columns, strict=True) if old != new}


def _warn_of_header(rows: list[list[str]], index: int | None, layout: Layout) -> None:
    def shown(row: list[str]) -> str:
        return quoted(", ".join(filled(row)))

    way_out = "If that is wrong, set the header row (--header-row)."
    if index is None:
        layout.warn(f"No header was found, so the first row, {shown(rows[0])}, counts as data. {way_out}")
    elif index:
        above = "One row above it was" if index == 1 else f"{index} rows above it were"
        layout.warn(f"The header is {shown(rows[index])}. {above} skipped: {shown(rows[0])}. {way_out}")
    elif known_names(names := filled(rows[0])) < 1 and (len(names) == 1 or max(map(word_count, names)) > 8):
        layout.warn(f"The first row, {shown(rows[0])}, was taken for the header. {way_out}")


def _without_trailer(records: Iterator[Record], sample: list[list[str]], layout: Layout) -> Iterator[Record]:
    """Pass the rows on, but for the totals and notices under a report."""
    held: deque[Record] = deque()
    for record in records:
        held.append(record)
        if len(held) > _TRAILER_ROWS:
            yield held.popleft()
    rows = [cells for _, cells in held]
    start = find_trailer(rows, sample)
    if trailer := [quoted(", ".join(filled(row))) for row in rows[start:] if filled(row)]:
        layout.warn(f"What stands below the table was left out: {listing(trailer, 8)}.")
    yield from islice(held, start)


def _fitted_rows(records: Iterator[Record], layout: Layout, header: list[str]) -> Iterator[list[str]]:
    """Yield a cell for each column, and then the row's fault or "". Extra cells join the last one."""
    width = len(layout.columns)
    odd = partial(layout.log.odd, layout.source, unit="line" if layout.delimiter else "row")
    for number, cells in records:
        content, fault = "".join(cells), ""
        if not content or content.isspace():
            continue
        if content == "```" or (width > 1 and (cells == header or _RULE.fullmatch(content))):
            odd("A further header row, or a line of Markdown, was skipped", number)
            continue
        if len(cells) < width:
            odd("Cells are missing, perhaps because of a line break in a text without quotes", number)
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width and filled(cells[width:]):
            odd(f"There are more than {width} cells; a text may lack its quotes", number)
            fault = f"line {number} has {len(cells)} cells, but the table {width} columns"
            cells[width - 1] = layout.delimiter.join(cells[width - 1 :])
        yield [*cells[:width], fault]


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Return distinct names. A column without one is called by its number."""
    names: list[str] = []
    for index in range(width):
        name = " ".join(header[index].split()) if index < len(header) else ""
        names.append(free_name(name or unnamed(index), names))
    return names


def unnamed(index: int) -> str:
    return f"column {index + 1}"


def record_chunks(records: Iterable[Any]) -> Iterator[Chunk]:
    """Yield the records in chunks. Each has the columns of all records so far."""
    names: dict[str, str] = {}
    flat = (({}, {}, record) if isinstance(record, Broken) else (*flatten(record), "") for record in records)
    for batch in limits.batches(flat, lambda each: sum(map(len, each[0].values())) + 8 * len(each[0])):
        rows, lists, faults = zip(*batch, strict=True)
        names |= dict.fromkeys(chain.from_iterable(rows), "")
        limits.check_width(len(names))
        columns = {name: [row.get(name, "") for row in rows] for name in list(names) or ["text"]}
        yield Chunk(text_frame(columns), faults, lists)


def flatten(record: Any, prefix: str = "") -> tuple[dict[str, str], dict[str, Any]]:
    """Return a record's cells, with names such as `user.name`, and those of its fields that were lists."""
    row: dict[str, str] = {}
    lists: dict[str, Any] = {}
    for key, value in record.items() if isinstance(record, dict) else [("text", record)]:
        if key in ("annotations", "completions") and (answers := annotated_labels(value)) is not None:
            key, value = "annotations", answers
        if type(value) is str:
            row[prefix + key] = value
        elif isinstance(value, dict):
            inner_row, inner_lists = flatten(value, f"{prefix}{key}.")
            row |= inner_row
            lists |= inner_lists
        elif key != "text_entities":  # Telegram's second copy of the text
            row[prefix + key] = cell_text(value, key)
            if isinstance(value, list) and not is_rich_text(key, value):
                lists[prefix + key] = value
    return row, lists


def cell_text(value: Any, key: str = "") -> str:
    """Turn a value into text. A list gives its items, and an object its text or else its values."""
    if not isinstance(value, dict | list | tuple):
        return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
    if isinstance(value, dict):
        names = [name for name in value if names_text(name)] or ([] if is_rich_text(key, [value]) else value)
        items = [cell_text(value[name], name) for name in names]
    else:
        items = [cell_text(item, key) for item in value]
        if is_rich_text(key, value):
            are_blocks = any(isinstance(item, dict) and "content" in item for item in value)
            return ("\n" if are_blocks else "").join(items)
    return ("\n" if any(len(item) > 30 for item in items) else ", ").join(filter(None, items))


def is_rich_text(key: str, value: Any) -> bool:
    """Return whether a list is one text in formatted pieces: `["so ", {"type": "bold", "text": "good"}]`."""
    if name_words(key)[-1:] not in (("text",), ("content",), ("body",)):
        return False
    pieces = [item for item in value if not isinstance(item, str)]
    return bool(pieces) and all(
        isinstance(piece, dict) and "type" in piece and not piece.keys() & {"id", "date"} for piece in pieces
    )
