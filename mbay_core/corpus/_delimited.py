"""CSV, TSV and their kin: which character separates the cells, and whether quotes mean anything."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from mbay_core._errors import MBayError
from mbay_core.corpus._content import filled, word_count
from mbay_core.corpus._encodings import TextFile
from mbay_core.corpus._header import find_header, known_names
from mbay_core.corpus._log import Layout, Log, Question, Tally
from mbay_core.corpus._names import named_role
from mbay_core.corpus._options import DELIMITERS, ReadOptions
from mbay_core.corpus._records import Dialect, split_records
from mbay_core.corpus._tables import Record, Table, grid_table, top_rows

_SAMPLE = 300_000
_EXCEL_HINT = re.compile(r'(?i)"?sep=(.)"?\1*(?:\r\n?|\n)')
_QUOTED_CELL = re.compile(r'(?<![^\t])"(?:[^"]+|"")*+(?:"(?![^\t])|$)')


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
        for record in split_records(file.lines(), dialect, tally):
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
    bare = _has_bare_quotes(islice(file.lines(), dialect.start - 1, None))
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
