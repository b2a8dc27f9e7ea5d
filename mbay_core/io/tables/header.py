"""Which of a table's first rows names its columns, surveys' several header rows, and a report's trailer."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median

from mbay_core.io.tables.cells import (
    IDENTIFIER,
    column_language,
    filled,
    hinted_role,
    is_figure,
    mostly,
    name_words,
    named_role,
    word_count,
)

Rows = Sequence[Sequence[str]]

_DEEPEST_HEADER = 30
# Qualtrics' own columns keep their names, which are the same in every language.
_QUALTRICS = re.compile(
    r"(?i)(start|end|recorded)_?date|status|ipaddress|progress|duration.*|finished|response_?id|recipient\w+"
    r"|externalreference|location\w+|distributionchannel|user_?language"
)
_QUESTION_CODE = re.compile(r"[A-Za-z_]{1,6}\d[\w.#]*")
_TOTAL = re.compile(
    r"(?i)(?:grand |sub-?)?(?:total[es]?|totaal|totalt|sum|summe|gesamt\w*|average|count|razem|toplam"
    r"|итого|всего|[合总總][计計])(?: (?:general|général|geral|\w+s))?[\W\d]*(?:records?\W*)?"
)
# Strict, as an answer may begin with "Exported files" or "Copyright claims".
_NOTICE = re.compile(
    r"(?i)©|copyright\W*(?:c\W|\d{4})|confidential(?:\W*$|\W+(?:information|do not|not for))"
    r"|(?:report |data )?(?:generated|exported|created|printed|downloaded|run) ?(?::|by\b|(?:on|at) .*\d)"
    r"|(?:\w+ )?filters(?: \w+)? ?:|no filters applied|page \d+ of \d+$|end of report"
    r"|\W?\d+ (?:rows|records)\b.{0,10}$"
)
# A weaker sign, in any language: words and a date, or a filter. One such line alone may be an answer.
_DATED = re.compile(r"(?i)[^\W\d][^.!?]{2,60}(?:\d+[./-]){2}[\d :.T]+(?:[AP]M)?$|filte?r[\w ]{0,9}:")
_TITLE_ROWS = 2  # that may stand between an empty row and the first sign of a trailer


def find_header(rows: Rows) -> int | None:
    """Return the header's index among a table's first rows, none of them empty, or None if it has none."""
    for index in range(4):
        if survey_header(rows[index:]):
            return index
    usual = median(len(filled(row)) for row in rows)
    # A title is narrower than the table. So is a header in which pandas has left its index unnamed.
    first = next(index for index, row in enumerate(rows) if len(filled(row)) + (not row[0]) >= usual)
    names = [
        known_names(row) if len(filled(row)) >= min(usual, max(2, usual / 2)) else 0
        for row in rows[:_DEEPEST_HEADER]
    ]
    best = names.index(max(names))
    if names[best] >= 2 and (best <= first or _standing_out(rows, best) > 0):
        return best
    # One known name is little proof: "comment" may be a label, and "Date" may start a line of a preamble.
    if names[best] >= 1 and best <= first + 3 and _standing_out(rows, best) + (best == 0) / 4 > 0:
        return best
    wide = next(index for index, row in enumerate(rows) if len(filled(row)) >= min(usual, 2))
    return next((index for index in (first, wide) if _standing_out(rows, index) > 0), None)


def find_trailer(last: Rows, sample: Rows) -> int:
    """Return where totals and notices begin among a table's last rows, or else the number of those.

    `sample` holds its first rows. An empty row or empty cells prove nothing: a last answer can have both.
    """
    columns = list(zip_longest(*(row for row in sample if len(filled(row)) > 1), fillvalue=""))
    usual = {index for index, column in enumerate(columns) if len(filled(column)) > 0.7 * len(column)}
    start, block = len(last), list[str]()  # the block has each row's first cell, from here to `start`
    for index in reversed(range(len(last) if usual else 0)):
        if not (cells := {column: cell.strip() for column, cell in enumerate(last[index]) if cell.strip()}):
            continue
        (column, first), *others = cells.items()
        line, is_apart, block = " ".join(cells.values()), not filled(last[index - 1]), [first, *block]
        is_total = _TOTAL.fullmatch(line) and (is_apart or usual - cells.keys())
        is_marked = column <= min(usual) and (is_total or _NOTICE.match(line))
        is_sparse = 2 * len(cells.keys() & usual) <= len(usual)
        is_label = others and first.endswith(":")
        # Words where the table has its ids or dates, and no answer beside them.
        is_misplaced = column in usual and mostly(_is_code, columns[column], 0.6)
        is_misplaced &= bool(is_marked) or not any(word_count(cell) for _, cell in others)
        if (_is_code(first) and not is_marked) or not (is_total or is_sparse or is_label or is_misplaced):
            break
        is_title = start < len(last) and start - index == len(block) <= _TITLE_ROWS
        is_dated = (
            column <= min(usual) and len(block) > 1 and any(map(_DATED.match, block[: _TITLE_ROWS + 1]))
        )
        if is_marked or (is_apart and (is_misplaced or is_title or is_dated or (is_label and is_sparse))):
            start, block = index, []
    return start


def _is_code(cell: str) -> bool:
    return bool(IDENTIFIER.fullmatch(cell)) or (is_figure(cell) and not _DATED.match(cell))


def known_names(row: Sequence[str]) -> float:
    """Count the cells that are well-known names of columns. One that only holds such a name counts less."""
    cells = set(filled(row))
    others = [cell for cell in cells if not named_role(cell)]
    if len(others) > 1 and max(map(len, others)) <= 25 and not any(map(is_figure, others)):
        languages = sum(column_language(cell) is not None for cell in others)
        if languages >= max(2, len(others) - 1):  # the header of parallel text
            return max(languages, len(cells) - len(others))
    return len(cells) - len(others) + 0.4 * sum(len(row) > 1 and bool(hinted_role(cell)) for cell in others)


def _standing_out(rows: Rows, index: int) -> float:
    """Return above 0 if a row differs from those below it as a header does, and below 0 if it does not."""
    below = [row for row in rows[index + 1 : index + 200] if row != rows[index]]
    return sum(
        _vote(cell, filled([row[column] for row in below if column < len(row)]))
        for column, cell in enumerate(map(str.strip, rows[index]))
        if cell and (below or not index)
    )


def _vote(cell: str, column: list[str]) -> float:
    counts = Counter(column)
    if is_figure(cell) or cell in counts:
        return -2
    if not column:
        return 0.5 if word_count(cell) <= 3 else -1
    if mostly(is_figure, column):
        return 2
    if mostly(IDENTIFIER.fullmatch, column):
        return -1 if IDENTIFIER.fullmatch(cell) else 1
    is_short = word_count(cell) <= min(3, median(map(word_count, column[:40])) / 2.5)
    is_question = cell[-1] in "?？:" and sum(other[-1] == cell[-1] for other in column) < len(column) / 10
    heads_categories = min(counts.values()) >= 3 and len(counts) <= len(column) / 5
    if (is_short and cell[-1] not in ".!。！") or is_question or heads_categories:
        return 1
    return -0.5 if word_count(cell) > 3 else 0


def survey_header(rows: Rows) -> tuple[list[str], int] | None:
    """If the first rows are the header of Qualtrics or SurveyMonkey, return its names and its height."""
    if len(rows) < 2 or len(filled(rows[0])) < 2:
        return None
    first, second = rows[0], [*rows[1], *[""] * len(rows[0])][: len(rows[0])]
    if len(rows) > 2 and any(cell.startswith('{"ImportId"') for cell in rows[2]):
        return named_by_questions(first, second), 3
    if any(map(is_figure, filled(second[:4]))):
        return None
    # The cells of the second row that stand over numbers and dates, as those of an answer would not.
    columns = zip(second, *rows[2:20], strict=False)
    over_figures = sum(all(below) and mostly(is_figure, below) for _, *below in columns)
    if all(cell.strip() and not is_figure(cell) for cell in second):
        own_names = sum(_QUALTRICS.fullmatch(name.strip()) is not None for name in first)
        codes = sum(_QUESTION_CODE.fullmatch(name.strip()) is not None for name in first)
        pairs = zip(first, second, strict=True)
        echoes = sum(name_words(name) == name_words(cell[:60]) for name, cell in pairs if hinted_role(name))
        if echoes >= 2 or (own_names >= 2 and over_figures) or (codes >= 2 and over_figures >= 2):
            return named_by_questions(first, second), 2
    if "Open-Ended Response" in map(str.strip, second) or (over_figures >= 3 and not filled(second[:4])):
        return _named_by_parts(first, second), 2
    return None


def named_by_questions(codes: Sequence[str], questions: Sequence[str], only_codes: bool = False) -> list[str]:
    """Put the questions in place of their codes, but keep the names that say what their column is for."""

    def stays(code: str) -> bool:
        role = named_role(code)
        has_meaning = only_codes and not _QUESTION_CODE.fullmatch(code)
        return bool(_QUALTRICS.fullmatch(code.strip()) or (role and role[0] != "text") or has_meaning)

    pairs = zip(codes, questions, strict=True)
    return [code if stays(code) or not question.strip() else question for code, question in pairs]


def _named_by_parts(first: Sequence[str], second: Sequence[str]) -> list[str]:
    """SurveyMonkey names a question over its first column, and under that each column's part or kind."""
    names, question = [], ""
    for above, part, next_above in zip(first, second, [*first[1:], "end"], strict=True):
        question = above.strip() or question
        is_part = not (above.strip() and next_above.strip()) and part.strip() not in ("", "Response")
        names.append(f"{question} - {part}" if is_part else above)
    return names
