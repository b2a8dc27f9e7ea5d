"""The two or three header rows of survey tools, as one name a column."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from mbay_core.io.tables.cells import (
    filled,
    holds_dates,
    holds_numbers,
    is_number,
    name_words,
    named_role,
)
from mbay_core.io.tables.dates import looks_like_date

Rows = Sequence[Sequence[str]]

# Qualtrics' own columns keep their names, which are the same in every language.
_QUALTRICS = re.compile(
    r"(?i)(start|end|recorded)_?date|status|ipaddress|progress|duration.*|finished|response_?id|recipient\w+"
    r"|externalreference|location\w+|distributionchannel|user_?language"
)
_OPEN = re.compile(r"(?i)open-ended|offene|ouverte|abierta|aberta|aperta|open antwoord")
_CODE = re.compile(r"[A-Za-z_]{1,6}\d[\w.#]*")


@dataclass(frozen=True)
class SurveyHeader:
    rows: int  # how many rows it takes up
    names: list[str]
    open_questions: list[int]  # the places of the columns that the tool says are open


def survey_header(rows: Rows) -> SurveyHeader | None:
    """If the first rows are a survey's header."""
    if len(rows) < 2 or len(filled(rows[0])) < 2:
        return None
    first, second = rows[0], [*rows[1], *[""] * len(rows[0])][: len(rows[0])]
    if len(rows) > 2 and any(cell.startswith('{"ImportId"') for cell in rows[2]):
        open_questions = [place for place, cell in enumerate(rows[2]) if re.search(r'QID\d+_TEXT"', cell)]
        return SurveyHeader(3, named_by_questions(first, second), open_questions)
    if any(is_number(cell) or looks_like_date(cell) for cell in filled(second[:4])):
        return None
    # The cells of the second row that stand over numbers and dates, as an answer's would not.
    columns = zip_longest(*rows[2:40], fillvalue="")
    over_numbers = [
        cell.strip()
        for cell, column in zip(second, columns, strict=False)
        if all(column) and (holds_numbers(column) or holds_dates(column))
    ]
    own_names = sum(_QUALTRICS.fullmatch(name.strip()) is not None for name in first)
    are_codes = sum(_CODE.fullmatch(name.strip()) is not None for name in first) >= len(first) / 2
    all_words = not any(not cell.strip() or is_number(cell) or looks_like_date(cell) for cell in second)
    if all_words and ((own_names >= 2 and over_numbers) or (are_codes and len(over_numbers) >= 2)):
        return SurveyHeader(2, named_by_questions(first, second), [])
    is_surveymonkey = name_words(first[0]) in (("respondent", "id"), ("respondentid",))
    is_marked = "Open-Ended Response" in map(str.strip, second) or (
        not second[0].strip() and any(_OPEN.search(cell) and len(cell) < 40 for cell in second)
    )
    if (
        is_marked
        or (not second[0].strip() and is_surveymonkey)
        or (len(over_numbers) >= 3 and not filled(second[:4]))
    ):
        return _questions_and_parts(first, second)
    return None


def named_by_questions(codes: Sequence[str], questions: Sequence[str], only_codes: bool = False) -> list[str]:
    """The questions in place of their codes, but for names that say what their column is for."""

    def stays(code: str) -> bool:
        role = named_role(code)
        has_meaning = only_codes and not _CODE.fullmatch(code)
        return bool(_QUALTRICS.fullmatch(code.strip()) or (role and role[0] != "text") or has_meaning)

    pairs = zip(codes, questions, strict=True)
    return [code if stays(code) or not question.strip() else question for code, question in pairs]


def _questions_and_parts(first: Sequence[str], second: Sequence[str]) -> SurveyHeader:
    """SurveyMonkey names a question over its first column, and under that each column's part or kind."""
    names, question = [], ""
    for place, (above, part) in enumerate(zip(first, second, strict=True)):
        question = above.strip() or question
        has_parts = not above.strip() or (
            not "".join(first[place + 1 : place + 2]).strip() and filled(second[place + 1 : place + 2])
        )
        is_part = has_parts and part.strip() not in ("", "Response")
        names.append(f"{question} - {part}" if is_part else above)
    return SurveyHeader(2, names, [place for place, part in enumerate(second) if _OPEN.search(part)])
