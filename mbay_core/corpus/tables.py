"""A table of text cells, whatever format it came in, and the row that names its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from statistics import median

import pandas as pd
import pyarrow as pa

from mbay_core.corpus import limits
from mbay_core.corpus.cells import (
    column_language,
    filled,
    hinted_role,
    holds_dates,
    holds_numbers,
    is_number,
    name_words,
    named_role,
    word_count,
)
from mbay_core.corpus.corpus import Layout, Log, Question, Tally
from mbay_core.corpus.dates import looks_like_date
from mbay_core.errors import MBayError, quoted

Record = tuple[int, list[str]]  # the number of a line or row, from 1, and its cells

SAMPLE_ROWS = 300
_RULE = re.compile(r"(?=.*[-=]{3})[-=:+ ]+")  # as under the header of a Markdown table

Rows = Sequence[Sequence[str]]

_DEEPEST_HEADER = 30


@dataclass
class Chunk:
    cells: pd.DataFrame  # of str, "" where empty, with a RangeIndex
    faults: dict[int, str] = field(default_factory=dict)  # why a row cannot be trusted
    overflowing: list[int] = field(default_factory=list)  # rows whose extra cells were added to the last one


@dataclass
class Table:
    layout: Layout
    chunks: Callable[[], Iterator[Chunk]]  # starts from the top at each call


def text_frame(columns: dict[str, Iterable[str]]) -> pd.DataFrame:
    return pd.DataFrame({name: _text_column(cells) for name, cells in columns.items()})


def _text_column(cells: Iterable[str]) -> pd.Series:
    try:
        array = pa.array(cells, pa.large_string())
    except UnicodeEncodeError:  # half an emoji, as programs leave that cut text by UTF-16 units
        array = pa.array([cell.encode(errors="replace") for cell in cells], pa.large_string())
    return pd.Series(array, dtype="str")


def top_rows(records: Iterable[Record]) -> list[Record]:
    """The first rows that are not empty: enough to tell the layout, and never a burden on memory."""
    top, size = [], 0
    for record in islice((record for record in records if filled(record[1])), SAMPLE_ROWS):
        top.append(record)
        size += sum(map(len, record[1])) + len(record[1])
        if size > limits.DOCUMENT_CHARACTERS:
            break
    return top


def grid_table(
    records: Callable[[], Iterator[Record]], layout: Layout, header_row: int | None, log: Log
) -> Table:
    """A table from rows of cells that may have a title above the header, or no header."""
    top = top_rows(records())
    if not top:
        raise MBayError("It is empty. Export or copy it again.")
    limits.check_width(max(len(cells) for _, cells in top))
    rows = [cells for _, cells in top]
    place = _given_header(top, header_row) if header_row is not None else find_header(rows)
    header = [] if place is None else rows[place]
    width = len(header) or Counter(map(len, rows)).most_common(1)[0][0]
    layout.header_row = 0 if place is None else top[place][0]
    layout.columns = column_names(header, width)
    if header_row is None:
        _tell_header(rows, place, layout.source, log)
    return Table(layout, lambda: _chunks(records(), layout, header, log))


def _given_header(top: list[Record], header_row: int) -> int | None:
    numbers = [number for number, _ in top]
    if header_row and header_row not in numbers:
        raise Question(f"Row {header_row} is empty. Set another header row (--header-row).", "header_row")
    return numbers.index(header_row) if header_row else None


def _tell_header(rows: list[list[str]], place: int | None, source: str, log: Log) -> None:
    def shown(row: list[str]) -> str:
        return quoted(", ".join(filled(row)))

    way_out = "If that is wrong, set the header row (--header-row)."
    if place is None:
        log.warn(
            source, f"No header was found, so the first row, {shown(rows[0])}, counts as data. {way_out}"
        )
    elif place:
        above = "One row above it was" if place == 1 else f"{place} rows above it were"
        log.warn(source, f"The header is {shown(rows[place])}. {above} skipped: {shown(rows[0])}. {way_out}")
    elif known_names(names := filled(rows[0])) < 1 and (len(names) == 1 or max(map(word_count, names)) > 8):
        log.warn(source, f"The first row, {shown(rows[0])}, was taken for the header. {way_out}")


def _chunks(records: Iterator[Record], layout: Layout, header: list[str], log: Log) -> Iterator[Chunk]:
    width, first = len(layout.columns), layout.header_row or 0
    tally = Tally("line" if layout.delimiter else "row")
    rows: list[list[str]] = []
    faults: dict[int, str] = {}
    size = 0
    for number, cells in records:
        content = "".join(cells)
        if number <= first or not content or content.isspace():
            continue
        if content[0] in "-=:+ " and width > 1 and _RULE.fullmatch(content[:2000]):
            continue
        if content[0] == "`" and content.strip() == "```" and layout.delimiter:
            tally.add("The end of a Markdown code block was skipped", number)
            continue
        if width > 1 and (cells == header or (number <= first + 2 and continues_header(cells, header))):
            tally.add("A further header row was skipped", number)
            continue
        if len(cells) < width:
            tally.add("Cells are missing, perhaps because of a line break in a text without quotes", number)
            cells = cells + [""] * (width - len(cells))
        elif len(cells) > width:
            if filled(cells[width:]):
                tally.add(f"There are more than {width} cells; a text may lack its quotes", number)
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
    tally.tell(log, layout.source)


def _chunk(rows: list[list[str]], names: list[str], faults: dict[int, str]) -> Chunk:
    return Chunk(text_frame(dict(zip(names, zip(*rows, strict=True), strict=True))), faults, list(faults))


def find_header(rows: Rows) -> int | None:
    """The header's place among the first rows of a table, none of them empty; None if there is no header."""
    blank = [place for place, row in enumerate(rows) if not row[0]]
    if len(blank) == 1 and blank[0] < min(4, len(rows) - 1):  # pandas gives its index no name
        rows = [[row[0] or "index", *row[1:]] for row in rows]
    usual = median(len(filled(row)) for row in rows)
    first_full = next(place for place, row in enumerate(rows) if len(filled(row)) >= min(usual, 2))
    best, best_score = None, 0.0
    for place, row in enumerate(rows[:_DEEPEST_HEADER]):
        names = known_names(row)
        if not names or len(filled(row)) < usual / 2:
            continue
        if best is not None and not _displaces(rows, place, best):
            continue
        # One known word is little proof: "comment" may be a label, and "Date" start a line of a preamble.
        if names < 2 and not _tops_the_table(rows, place, usual):
            continue
        score = names + len(filled(row)) / (1 + len(row)) / 10
        # In a single column, a title such as "Comments" may stand above the header.
        if score > best_score or (score == best_score and len(row) == 1 and place == 1):
            best, best_score = place, score
    if best is not None:
        return best
    start = next(place for place, row in enumerate(rows) if len(filled(row)) >= usual)
    return next((place for place in (start, first_full) if _likeness(rows, place) > 0), None)


def known_names(row: Sequence[str]) -> float:
    """How many of a row's cells are well-known names of columns; a name with more words to it counts less."""
    cells = set(filled(row))
    if _names_languages(cells):
        return len(cells)
    return sum(1 if named_role(cell) else 0.4 * (len(row) > 1 and bool(hinted_role(cell))) for cell in cells)


def _names_languages(cells: set[str]) -> bool:
    """Whether this is the header of parallel text."""
    if not all(len(cell) <= 25 and not any(map(str.isdigit, cell)) for cell in cells) or len(cells) < 2:
        return False
    others = [cell for cell in cells if not named_role(cell)]
    return len(others) > 1 and sum(column_language(cell) is not None for cell in others) >= max(
        2, len(others) - 1
    )


def continues_header(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is one of those that survey tools put under the header: longer names, or codes."""
    echoes = sum(
        len(name) < 60 and len(cell) < 60 and () != name_words(name) == name_words(cell)
        for name, cell in zip(header, row, strict=False)
    )
    return echoes >= 2 or row[0].startswith('{"ImportId"')


def column_names(header: Sequence[str], width: int) -> list[str]:
    """Distinct names; a column without one is called by its number."""
    names: list[str] = []
    for position in range(width):
        name = " ".join(header[position].split()) if position < len(header) else ""
        names.append(free_name(name or unnamed(position), names))
    return names


def unnamed(position: int) -> str:
    return f"column {position + 1}"


def free_name(name: str, taken: Sequence[str]) -> str:
    candidates = (name if number == 1 else f"{name} ({number})" for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


def _displaces(rows: Rows, place: int, earlier: int) -> bool:
    """Whether a later row may be the header in place of an earlier one that has known names too."""
    row = rows[place]
    thinner = known_names(row) < 2 and len(filled(row)) < len(filled(rows[earlier]))
    return not thinner and not continues_header(row, rows[earlier]) and _likeness(rows, place) > 0


def _tops_the_table(rows: Rows, place: int, usual: float) -> bool:
    likeness = _likeness(rows, place)
    if likeness < 0 or (place and likeness == 0):
        return False
    above = [len(filled(row)) for row in rows[:place]]
    narrower = all(count < len(filled(rows[place])) for count in above)
    wide_enough = len(filled(rows[place])) >= min(usual, 3)
    return wide_enough and (narrower or (place <= 3 and any(map(named_role, rows[place]))))


def _likeness(rows: Rows, place: int) -> float:
    """Above 0 if the row stands out from those below it as a header does, below 0 if it is one of them."""
    row = rows[place]
    below = [other for other in rows[place + 1 : place + 200] if other != row]
    if place and not below:
        return 0
    votes = 0.0
    for position, cell in enumerate(cell.strip() for cell in row):
        column = filled([other[position] for other in below if position < len(other)])
        if cell:
            votes += _vote(cell, column)
    return votes


def _vote(cell: str, column: list[str]) -> float:
    if is_number(cell) or looks_like_date(cell):
        return -2
    if not column:
        return 0.5 if word_count(cell) <= 3 else -0.5 if cell[-1] not in ".。" else -3
    if holds_numbers(column) or holds_dates(column):
        return 2
    counts = Counter(column)
    if cell in counts:
        return -2
    if min(counts.values()) >= 3 and len(counts) <= len(column) / 5:
        return 1
    if all(any(map(str.isdigit, other[:40])) and word_count(other) <= 1 for other in column):
        return -1 if any(map(str.isdigit, cell)) else 1
    usual_words = median(map(word_count, column[:40]))
    if word_count(cell) <= min(3, usual_words / 2.5) and cell[-1] not in ".!。！":
        return 1
    if cell[-1] in "?？:" and sum(other[-1] == cell[-1] for other in column) < len(column) / 10:
        return 1  # a survey's question above its answers
    return -0.5 if word_count(cell) > 3 else 0
