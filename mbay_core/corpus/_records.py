"""Lines to rows of cells. Quotes are judged row by row, so that a stray one cannot swallow later rows."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from mbay_core._errors import MBayError
from mbay_core.corpus import _limits
from mbay_core.corpus._log import Tally
from mbay_core.corpus._tables import Record

csv.field_size_limit(max(csv.field_size_limit(), 2 * _limits.DOCUMENT_CHARACTERS))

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
        if self.size > _limits.DOCUMENT_CHARACTERS:
            raise csv.Error("no closing quote within the size of a document")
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
