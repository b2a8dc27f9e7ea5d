"""CSV, TSV and their kin: which character separates the cells, and whether quotes mean anything.

Quotes are judged row by row, so that a stray one cannot swallow later rows.
"""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.corpus import Layout, Log, Question, Tally
from mbay_core.io.options import DELIMITERS, ReadOptions
from mbay_core.io.tables.cells import filled, named_role, word_count
from mbay_core.io.tables.grid import Record, Table, grid_table, top_rows
from mbay_core.io.tables.header import find_header, known_names
from mbay_core.io.text_file import TextFile

_SAMPLE = 300_000
_EXCEL_HINT = re.compile(r'(?i)"?sep=(.)"?\1*(?:\r\n?|\n)')
_QUOTED_CELL = re.compile(r'(?<![^\t])"(?:[^"]+|"")*+(?:"(?![^\t])|$)')


csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.BUNDLE_CHARACTERS))


_SWALLOWED = (
    "A quoted cell spans lines that each look like a row. "
    "If they are rows, take quotes as text (--quotes text)"
)

_KEPT_APART = (
    "A quotation may span lines, but each was read as a row. "
    "If they are one, let quotes wrap cells (--quotes wrap)"
)

_UNPAIRED = "Quotation marks do not pair up and were kept as text"


@dataclass(frozen=True)
class Dialect:
    delimiter: str  # a line end for a single column
    width: int = 0  # 0 while it is not known
    start: int = 1  # the line from which rows have that width
    row_names: bool = False  # R writes a first column that has no cell in the header
    # "wrap": as in CSV. "text": never special. Between them, for TSV, a quoted cell spans lines
    # only if these are no rows by themselves; "rare" also leaves the quotes of a single full line alone.
    quotes: Literal["wrap", "either", "rare", "text"] = "wrap"


class _Lines:
    """Lines that can be taken on trial and put back."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.fresh = lines
        self.waiting: list[str] = []  # the next one last
        self.taken: list[str] = []
        self.size = 0
        self.retried = 0

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        if self.size > limits.BUNDLE_CHARACTERS:
            raise csv.Error("no closing quote within the limit")
        line = self.waiting.pop() if self.waiting else next(self.fresh)
        self.taken.append(line)
        self.size += len(line)
        return line

    def put_back(self) -> None:
        """All but the first of the lines on trial."""
        self.retried += len(self.taken) - 1
        self.waiting += reversed(self.taken[1:])
        del self.taken[1:]


def split_records(lines: Iterator[str], dialect: Dialect, tally: Tally) -> Iterator[Record]:
    delimiter = dialect.delimiter
    source = _Lines(lines)
    splitter = _QuoteSplitter(source, dialect, tally)
    literal, waiting = dialect.quotes == "text", source.waiting
    number = 0
    while (line := waiting.pop() if waiting else next(lines, None)) is not None:
        number += 1
        if literal or '"' not in line:
            yield number, line.rstrip("\r\n").split(delimiter)
        else:
            yield number, splitter.split(line, number)
            number += len(source.taken) - 1


class _QuoteSplitter:
    """Splits a row that starts on a line with a quotation mark, and takes the further lines that it needs."""

    def __init__(self, lines: _Lines, dialect: Dialect, tally: Tally) -> None:
        self.lines, self.dialect, self.tally = lines, dialect, tally
        # A single column is parsed with a delimiter that no text has.
        delimiter = "\uffff" if dialect.delimiter == "\n" else dialect.delimiter
        spaced = delimiter not in "\t "
        self.doubled = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=spaced)
        self.escaped = csv.reader(lines, delimiter=delimiter, strict=True, escapechar="\\", doublequote=False)
        mark = re.escape(delimiter)
        self.opens_cell = re.compile(f'(?:^|{mark}) *"')
        self.loose_cell = re.compile(f' *"(.*?)" *(?:{mark}|$)|([^{mark}]*){mark}?', re.DOTALL)

    def split(self, line: str, number: int) -> list[str]:
        dialect, lines = self.dialect, self.lines
        width = dialect.width if number >= dialect.start else 0
        bare = line.rstrip("\r\n").split(dialect.delimiter)
        lines.taken = [line]
        if not self.opens_cell.search(line):
            return bare
        cells = self._try(self.doubled, line)
        if (cells is None or width not in (0, len(cells))) and '\\"' in line:
            lines.put_back()
            cells = self._try(self.escaped, line)
        if cells is not None and self._accepts(cells, len(bare), width, number):
            return cells
        lines.put_back()
        if lines.retried > 2_000_000 + 100 * number:
            raise MBayError("Its quotation marks do not pair up. Take quotes as text (--quotes text).")
        if dialect.quotes in ("rare", "either") and len(bare) == width:
            return bare
        self.tally.add(_UNPAIRED, number)
        return self._split_loosely(line.rstrip("\r\n"), bare, width)

    def _try(self, reader: Iterator[list[str]], line: str) -> list[str] | None:
        self.lines.waiting.append(line)
        self.lines.taken, self.lines.size = [], 0
        try:
            return next(reader)
        except csv.Error:
            return None

    def _accepts(self, cells: list[str], bare_width: int, width: int, number: int) -> bool:
        dialect, taken = self.dialect, self.lines.taken
        if bare_width != width:
            return True
        if len(cells) < width or any(cells[width:]):
            return False
        if len(taken) == 1:
            return dialect.quotes != "rare"
        if any(line.count(dialect.delimiter) != width - 1 for line in taken if line.strip()) or width == 1:
            return not (width == 1 and dialect.quotes == "rare")
        if dialect.quotes != "rare":
            self.tally.add(_SWALLOWED if dialect.quotes == "wrap" else _KEPT_APART, number)
        return dialect.quotes == "wrap"

    def _split_loosely(self, line: str, bare: list[str], width: int) -> list[str]:
        """For cells that are wrapped in quotes and hold more, not doubled: "She said "no", twice"."""
        if len(line) > 100_000:
            return bare
        cells = [
            found[2] if found[1] is None else found[1].replace('""', '"')
            for found in self.loose_cell.finditer(line)
        ]
        if not line.endswith(self.dialect.delimiter):
            cells.pop()
        return cells if len(cells) == width or len(bare) != width else bare


def delimited_table(file: TextFile, options: ReadOptions, log: Log) -> Table:
    sample = file.read(_SAMPLE)
    if re.match(r"(?i)\s*<(!doctype html|html)", sample):
        raise MBayError("It is a web page, not a table. Download it again, or open it and save it as xlsx.")
    hint = _EXCEL_HINT.match(sample)
    lines = _sample_lines("\n" + sample[hint.end() :] if hint else sample)
    delimiter = _given(options.delimiter) or (hint[1] if hint else _find_delimiter(lines, file.source.suffix))
    dialect = _find_dialect(file, lines, delimiter, options)
    layout = log.begin(Layout(file.source.name, "delimited", file.encoding, delimiter))

    def records() -> Iterator[Record]:
        tally = Tally("line")
        for record in split_records(file.lines(cut=True), dialect, tally):
            if dialect.row_names and record[0] == dialect.start:
                yield record[0], ["", *record[1]]
            elif not (hint and record[0] == 1):
                yield record
        tally.tell(log, layout.source)

    return grid_table(records, layout, options.header_row, log)


def is_table(file: TextFile) -> bool:
    """Whether a .txt file is a table, as Excel's "Unicode Text" is."""
    sample = file.read(_SAMPLE)
    lines = _sample_lines(sample)
    delimiter = _find_delimiter(lines, "")
    rows = _rows(lines, Dialect(delimiter))
    if _EXCEL_HINT.match(sample):
        return True
    if delimiter == "\n" or len(rows) < 2:
        return False
    place = find_header(rows)
    if place is not None and known_names(rows[place]) >= 1 and _agreement(rows, len(rows[place])) > 0.8:
        return True
    return (
        delimiter == "\t"
        and all(len(filled(row)) > 1 for row in rows)
        and _agreement(rows, len(rows[0])) == 1
    )


def _given(delimiter: str | None) -> str | None:
    character = DELIMITERS.get(delimiter or "", "\t" if delimiter == "\\t" else delimiter)
    if character and (len(character) != 1 or character in '"\r\\'):
        raise Question(
            f"The delimiter must be one character, 'tab' or 'none', not {delimiter!r}.", "delimiter"
        )
    return character


def _sample_lines(sample: str) -> list[str]:
    lines = io.StringIO(sample, newline="").readlines()
    return lines[:-1] if len(sample) > _SAMPLE - 20 and len(lines) > 1 else lines


def _rows(lines: list[str], dialect: Dialect) -> list[list[str]]:
    with suppress(MBayError):
        return [cells for _, cells in top_rows(split_records(iter(lines), dialect, Tally("line")))]
    return []


def _agreement(rows: list[list[str]], width: int) -> float:
    """The share of rows with so many cells, not counting a title or preamble."""
    start = next((place for place, row in enumerate(rows[:10]) if len(row) == width), 0)
    return sum(len(row) == width for row in rows) / (len(rows) - 0.8 * start)


def _find_delimiter(lines: list[str], suffix: str) -> str:
    """The character that gives rows of equal length and well-known names; a line end for a single column."""
    expected = "\t" if suffix in (".tsv", ".tab") else ","
    scores = {"\n": _single_column_score(lines)}
    for delimiter in "\t;|,":
        rows = _rows(lines, Dialect(delimiter)) if any(delimiter in line for line in lines) else []
        wide = [row for row in rows if len(row) > 1]
        if not wide:
            continue
        headers = [row for row in wide[:30] if max(map(word_count, row)) <= 8 or row is rows[0]]
        header = max(headers, key=known_names, default=[])
        names = known_names(header)
        width = Counter(map(len, wide)).most_common(1)[0][0]
        score = _agreement(rows, width)
        if names >= 1:
            score = max(score, _agreement(rows, len(header))) + 0.5 * min(names, 3)
        elif delimiter in ",;" and sum(row[1].startswith(" ") for row in wide) > 0.7 * len(wide):
            # In prose a space follows each comma, so only a very regular table counts.
            score = 0.9 if _is_regular(rows) else 0
        scores[delimiter] = score + 0.05 * (delimiter == expected) + 0.1 * (delimiter == "\t")
    return max(scores, key=lambda delimiter: scores[delimiter])


def _single_column_score(lines: list[str]) -> float:
    """High if the first line is just a well-known name, unless an empty line sets it apart as a title."""
    first, second, *_ = (*(line.strip(' \r\n"') for line in lines[:2]), "", "")
    if not (named_role(first) and re.fullmatch(r"[\w ]+", first)):
        return 0.6
    return 1.45 if second else 0.85


def _is_regular(rows: list[list[str]]) -> bool:
    starts_with_key = len(rows) >= 3 and all(" " not in row[0] and row[0].isascii() for row in rows)
    return len({len(row) for row in rows}) == 1 and (len(rows) >= 8 or starts_with_key)


def _find_dialect(file: TextFile, lines: list[str], delimiter: str, options: ReadOptions) -> Dialect:
    dialect = Dialect(delimiter)
    top = top_rows(split_records(iter(lines), dialect, Tally("line")))
    if not top:
        return dialect
    rows = [cells for _, cells in top]
    numbers = [number for number, _ in top]
    place = numbers.index(options.header_row) if options.header_row in numbers else find_header(rows)
    width = Counter(map(len, rows)).most_common(1)[0][0] if place is None else len(rows[place])
    dialect = replace(dialect, width=width, start=1 if place is None else numbers[place])
    if options.quotes != "auto":
        return replace(dialect, quotes=options.quotes)
    header_is_quoted = place is not None and lines[numbers[place] - 1].startswith('"')
    if header_is_quoted and all(len(row) == width + 1 and row[-1] for row in rows[1:]):
        return replace(dialect, width=width + 1, row_names=True)
    if delimiter != "\t" or header_is_quoted:
        return dialect
    bare = _has_bare_quotes(islice(file.lines(cut=True), dialect.start - 1, None))
    return replace(dialect, quotes="rare" if bare else "either")


def _has_bare_quotes(lines: Iterable[str]) -> bool:
    """A program that quotes cells would have quoted every cell with a quotation mark in it."""
    inside = False
    for line in lines:
        if '"' in line:
            line = '"' * inside + line.rstrip("\r\n")
            if '"' in _QUOTED_CELL.sub("", line):
                return True
            inside = line.count('"') % 2 == 1
    return False
