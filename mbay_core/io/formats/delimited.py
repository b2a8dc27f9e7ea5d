"""CSV, TSV and their kin: which character separates the cells, and whether quotes mean anything.

The csv module splits the rows, one at a time, so that a stray quote cannot swallow the rows after it.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice, tee

from mbay_core.errors import MBayError
from mbay_core.io import limits
from mbay_core.io.corpus import Question
from mbay_core.io.options import DELIMITERS, Quotes
from mbay_core.io.sources import Source
from mbay_core.io.tables.cells import filled, mostly, named_role
from mbay_core.io.tables.grid import Record, Table, grid_table, top_rows
from mbay_core.io.tables.header import find_header, known_names

_SAMPLE_CHARACTERS = 300_000
_MOST_LINES_AGAIN = 2_000_000  # that are read again after stray quotes, before the file is refused
_EXCEL_HINT = re.compile(r'(?i)"?sep=(.)"?\1*\n')
_QUOTED_CELL = re.compile(r'(?<![^\t])"(?:[^"]+|"")*+(?:"(?![^\t])|$)')
_DIGITS = re.compile(r"\d+")
_NUMBER_IN_PROSE = re.compile(r"\d+[,;][\d ]")
_READ_AS_ONE = "A quoted cell may span rows. If they are several, take quotes as text (--quotes text)"
_READ_AS_ROWS = "A quotation may span rows. If they are one, let quotes wrap cells (--quotes wrap)"

csv.field_size_limit(max(csv.field_size_limit(), limits.BUNDLE_CHARACTERS))


def delimited_table(source: Source) -> Table:
    options, sample = source.options, source.start(_SAMPLE_CHARACTERS)
    if re.match(r"(?i)\s*<(!doctype html|html)", sample):
        raise MBayError("It is a web page, not a table. Download it again, or open it and save it as xlsx.")
    hint = _EXCEL_HINT.match(sample)
    delimiter = _given(options.delimiter) or (hint[1] if hint else _find_delimiter(sample))
    is_unquoted_tsv = options.quotes == "auto" and delimiter == "\t" and _has_bare_quotes(source.lines())
    quotes = "text" if is_unquoted_tsv else options.quotes
    # R gives the column of row names no cell in the header.
    top = _sample_rows(sample, delimiter)
    header, *rows = top or [[]]
    has_row_names = sample.startswith('"') and {len(row) for row in rows if row[-1]} == {len(header) + 1}
    width = len(top[find_header(top) or 0]) + has_row_names if top else 0
    is_row = _row_test(top[1:], delimiter, width) if quotes == "auto" else None
    layout = source.begin("delimited", source.encoding, delimiter)

    def records() -> Iterator[Record]:
        odd = partial(source.log.odd, source.name)
        for number, cells in _split_rows(source.lines(), delimiter, quotes, odd, width, is_row):
            if number > 1 or not hint:
                yield number, ["", *cells] if has_row_names and number == 1 else cells

    return grid_table(records, layout, options.header_row)


def is_table(source: Source) -> bool:
    """Return whether a .txt file is a table, as Excel's "Unicode Text" is."""
    sample = source.start(_SAMPLE_CHARACTERS)
    delimiter = _find_delimiter(sample)
    rows = _sample_rows(sample, delimiter)
    has_names = any(known_names(row) >= 1 for row in rows[:5])
    is_tabbed = delimiter == "\t" and all(len(filled(row)) > 1 for row in rows)
    return len(rows) > 1 and _regularity(rows) > 0.8 and (has_names or is_tabbed)


def _given(delimiter: str | None) -> str | None:
    character = DELIMITERS.get(delimiter or "", "\t" if delimiter == "\\t" else delimiter)
    if character and (len(character) != 1 or character in '"\r\\'):
        raise Question(
            f"The delimiter must be one character, 'tab' or 'none', not {delimiter!r}.", "delimiter"
        )
    return character


def _find_delimiter(sample: str) -> str:
    """Return the character that gives equal rows and well-known names, or a line end for a single column."""
    first, second, *_ = *sample.split("\n", 2), ""
    is_headed = second.strip() and re.fullmatch(r'[\w "]+', first) and named_role(first)
    scores = {"\n": 1.45 if is_headed else 0.6}
    for delimiter in "\t;|,":
        rows = _sample_rows(sample, delimiter)
        wide = [row for row in rows if len(row) > 1]
        names = max(map(known_names, wide[:10]), default=0)
        scores[delimiter] = _regularity(rows)
        if names >= 1:
            scores[delimiter] += 0.5 * min(names, 3)
        elif delimiter in ",;" and sum(row[1].startswith(" ") for row in wide) > 0.7 * len(wide):
            # In prose a space follows each comma, so only a long and wholly regular table counts.
            scores[delimiter] = 0.9 * (scores[delimiter] == 1 and len(rows) >= 8)
    return max(scores, key=lambda delimiter: scores[delimiter])


def _sample_rows(sample: str, delimiter: str) -> list[list[str]]:
    whole_lines = sample.rpartition("\n")[0] if len(sample) > _SAMPLE_CHARACTERS - 10 else sample
    lines = (line + "\n" for line in (whole_lines or sample).split("\n"))
    return [cells for _, cells in top_rows(_split_rows(lines, delimiter, "wrap", lambda *_: None))]


def _regularity(rows: list[list[str]]) -> float:
    """Return the share of rows that have the commonest number of cells above one. A title counts little."""
    widths = [len(row) for row in rows]
    for width, count in Counter(width for width in widths if width > 1).most_common(1):
        title_rows = widths.index(width) if width in widths[:10] else 0
        return count / (len(rows) - 0.8 * title_rows)
    return 0


def _row_test(rows: list[list[str]], delimiter: str, width: int) -> Callable[[str], bool]:
    """Return whether a line is like these rows in the columns that have a pattern: ids, dates, categories."""
    whole = [row for row in rows if len(row) == width and "\n" not in "".join(row)]
    columns = ({_DIGITS.sub("0", cell) for cell in filled(column)} for column in zip(*whole, strict=True))
    patterns = {index: seen for index, seen in enumerate(columns) if 0 < 2 * len(seen) <= len(whole)}

    def is_row(line: str) -> bool:
        # In a text, "2,5 kg" or "1, a lamp" would pass for an id and an answer.
        if line.count(delimiter) < max(width - 1, 1) or (width == 2 and _NUMBER_IN_PROSE.match(line)):
            return False
        cells = _split_loosely(line.strip("\r\n"), delimiter)
        found = (_DIGITS.sub("0", cells[index].strip()) in seen for index, seen in patterns.items())
        return len(cells) >= width and 2 * sum(found) > len(patterns)

    return is_row


def _has_bare_quotes(lines: Iterable[str]) -> bool:
    """Look for a quotation mark outside quoted cells, which a program that quotes cells never writes."""
    inside = False
    for line in lines:
        if '"' in line:
            line = '"' * inside + line.rstrip("\r\n")
            if '"' in _QUOTED_CELL.sub("", line):
                return True
            inside = line.count('"') % 2 == 1
    return False


def _split_rows(
    lines: Iterator[str],
    delimiter: str,
    quotes: Quotes,
    odd: Callable[[str, int], None],
    width: int = 0,
    is_row: Callable[[str], bool] | None = None,
) -> Iterator[Record]:
    """Yield each row's cells. If its quotes do not pair up, a row is one line, and the next is read anew."""
    (lines,) = tee(lines, 1)  # so that a quoted cell's lines can be looked at before they are taken
    numbered, read_again = enumerate(lines, 1), 0
    for number, line in numbered:
        if quotes == "text" or '"' not in line:
            yield number, line.rstrip("\r\n").split(delimiter)
            continue
        cells, taken = _quoted_row(line, lines, delimiter, backslashes=False)
        if '\\"' in line and not 0 < len(cells) <= (width or len(cells)):
            cells, taken = _quoted_row(line, lines, delimiter, backslashes=True)
        widths = [each.count(delimiter) + 1 for each in taken] if len(taken) > 1 else []
        if widths and widths[0] == widths[-1] == width != len(cells):
            cells = []  # both ends are whole rows, and joined they are none
        if not cells:
            odd("Quotation marks do not pair up and were kept as text", number)
        elif widths and is_row and is_row(taken[-1]) and is_row(line) and mostly(is_row, taken, 0.5):
            cells = []  # a stray quote, which one in a later row seems to close
            odd(_READ_AS_ROWS, number)
        elif set(widths) == {len(cells)} != {1}:
            # These lines may be rows. CSV is nearly always quoted, and TSV often is not.
            cells = [] if delimiter == "\t" and quotes == "auto" else cells
            odd(_READ_AS_ONE if cells else _READ_AS_ROWS, number)
        yield number, cells or _split_loosely(line.rstrip("\r\n"), delimiter)
        if cells:
            for _ in taken[1:]:
                next(numbered)
        elif (read_again := read_again + len(taken) - 1) > _MOST_LINES_AGAIN:
            raise MBayError("Its quotation marks do not pair up. Take quotes as text (--quotes text).")


def _quoted_row(
    line: str, rest: Iterator[str], delimiter: str, backslashes: bool
) -> tuple[list[str], list[str]]:
    """Return the cells of the row that begins in this line, or none if it is no valid CSV, and its lines."""
    _, ahead, again = tee(rest, 3)
    rows = csv.reader(
        chain([line], ahead),
        delimiter="\uffff" if delimiter == "\n" else delimiter,  # no text has this character
        strict=True,
        skipinitialspace=delimiter not in "\t ",
        escapechar="\\" if backslashes else None,
    )
    try:
        cells = next(rows)
    except csv.Error:
        cells = []
    return cells, [line, *islice(again, rows.line_num - 1)]


def _split_loosely(line: str, delimiter: str) -> list[str]:
    """Split a line whose quoted cells hold quotes that are not doubled: "She said "no", twice"."""
    mark = re.escape(delimiter)
    cells = re.findall(f' *"(.{{0,10000}}?)" *{mark}|([^{mark}]*){mark}', line + delimiter)
    return [wrapped.replace('""', '"') or bare for wrapped, bare in cells]
