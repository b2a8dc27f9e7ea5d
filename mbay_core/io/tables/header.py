"""Which of a table's first rows names its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import median

from mbay_core.io.tables.cells import (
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
from mbay_core.io.tables.dates import looks_like_date
from mbay_core.io.tables.surveys import Rows, survey_header

_DEEPEST_HEADER = 30
_DEEPEST_SURVEY = 4


def find_header(rows: Rows) -> int | None:
    """The header's place among the first rows of a table, none of them empty; None if there is no header."""
    for place in range(_DEEPEST_SURVEY):
        if survey_header(rows[place:]):
            return place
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
