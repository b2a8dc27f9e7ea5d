"""Dates as people and programs write them. The day and time are kept as written; a time zone is ignored."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime, timedelta
from functools import cache

import pandas as pd
from icu4py.messageformat import MessageFormat

from mbay_core.errors import quoted
from mbay_core.io.corpus import DATE_TYPE, Question
from mbay_core.io.options import DateOrder

_ISO = r"[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?"
_ISO_TAIL = r"(?:[.,]\d+)? ?(?:Z|UTC|[+-]\d\d:?(?:\d\d)?)?"
_TIME = re.compile(
    r"(?:(?<=\d)t)?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([ap])\.?m\b\.?)? ?(?:z|utc|gmt)? ?"
    r"(?:[+-]\d\d?:?(?:\d\d)?\b)?(?: ?(?:[a-z]{1,3}[sd]?t|uhr)\b)?"
)
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([./\- 年년]) ?(\d{1,2}) ?[./\- 月월] ?(\d{1,4})[.日일]?")
_YEAR_AND_MONTH = re.compile(r"([12]\d{3})[-/年](\d\d?)月?|(\d\d?)/([12]\d{3})")
_HAS_YEAR = re.compile(r"(?<!\d)(19|20)\d\d(?!\d)|^\d\d?[/-]\w+[/-]\d\d|^\d\d\.\d\d\.\d\d")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_WORD = re.compile(r"[^\d\s.,/'-]+")
_MONTH_LOCALES = "en de fr es it pt nl sv da nb pl ru uk tr ro hu el id sw ar hi cs fi"
_EXCEL_DAY_ZERO = datetime(1899, 12, 30)
_UNIX_DAY_ZERO = datetime(1970, 1, 1)


def parse_dates(cells: pd.Series, order: DateOrder) -> pd.Series:
    """Return the dates, with NaT for a cell that is none. A leading full year overrules `order`."""
    iso = cells.str.fullmatch(_ISO + _ISO_TAIL)
    stamps = cells.where(iso, "")
    if not stamps.str.fullmatch(f"(?:{_ISO})?").all():  # cutting off the tails is slow
        stamps = stamps.str.replace(f"^({_ISO}).*", r"\1", regex=True)
    dates = pd.to_datetime(stamps, format="ISO8601", errors="coerce").astype(DATE_TYPE)
    others = cells[~iso & (cells != "")]
    if len(others):
        parsed = {cell: parse_date(cell, order) for cell in others.unique().tolist()}
        dates[others.index] = pd.Series([parsed[cell] for cell in others.tolist()], others.index, DATE_TYPE)
    return dates


def is_date(cell: str) -> bool:
    return any((parse_date(cell, "dmy"), parse_date(cell, "mdy")))


def looks_like_date(cell: str) -> bool:
    """Return whether a cell is a date on its face. A plain number is one only in a column of dates."""
    return len(cell) <= 60 and bool(_HAS_YEAR.search(cell)) and not _NUMBER.fullmatch(cell) and is_date(cell)


def find_order(chunks: Iterable[pd.Series]) -> DateOrder:
    """Find whether day or month comes first, and read no further than the first chunk that settles it."""
    open_case = ""
    for cells in chunks:
        proof: dict[DateOrder, str] = {}
        for cell in cells[~cells.str.match(r"\d{4}")].unique().tolist():
            if not (numbers := _THREE_NUMBERS.fullmatch(_split_time(cell)[0])):
                continue
            day_first, month_first = parse_date(cell, "dmy"), parse_date(cell, "mdy")
            if day_first and month_first:
                # Nobody who writes dots puts the month first, unless other dates prove it.
                if day_first != month_first and numbers[2] != ".":
                    open_case = open_case or cell
            elif day_first or month_first:
                proof.setdefault("dmy" if day_first else "mdy", cell)
        if len(proof) == 2:
            raise _ask(f"{quoted(proof['dmy'])} has the day first, but {quoted(proof['mdy'])} the month")
        if proof:
            order, cell = proof.popitem()
            if re.match(r"\d\d-\d\d-\d\d(?!\d)", cell) and parse_date(cell, "ymd"):
                raise _ask(f"In dates such as {quoted(cell)}, day and year cannot be told apart")
            return order
    if open_case:
        raise _ask(f"In dates such as {quoted(open_case)}, day and month cannot be told apart")
    return "dmy"


def _ask(cause: str) -> Question:
    return Question(f"{cause}. Say which comes first (--date-order dmy, mdy or ymd).", "date_order")


def parse_date(cell: str, order: DateOrder) -> datetime | None:
    if len(cell) > 60:
        return None
    day, time = _split_time(cell)
    try:
        found = _from_number(day) or _from_numbers(day, order) or _from_words(day)
    except (ValueError, OverflowError):
        return None
    return found + time if found and 1000 <= found.year < 3000 else None


def _split_time(cell: str) -> tuple[str, timedelta]:
    text = unicodedata.normalize("NFKC", cell).lower()
    time = timedelta()
    if clock := _TIME.search(text):
        hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
        time = timedelta(hours=hour, minutes=int(clock[2]), seconds=int(clock[3] or 0))
        text = f"{text[: clock.start()]} {text[clock.end() :]}"
    return text.strip(" ,"), time


def _from_number(text: str) -> datetime | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    if 1800 <= number < 2200 and number.is_integer():
        return datetime(int(number), 1, 1)
    if 10_000 <= number < 80_000:
        return _EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400))
    if re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 5e9:
            return _UNIX_DAY_ZERO + timedelta(seconds=number // per_second)
    return None


def _from_numbers(text: str, order: DateOrder) -> datetime | None:
    if month := _YEAR_AND_MONTH.fullmatch(text):
        return datetime(int(month[1] or month[4]), int(month[2] or month[3]), 1)
    if not (numbers := _THREE_NUMBERS.fullmatch(text)):
        return None
    if len(numbers[1]) == 4 or numbers[2] in "年년":
        order = "ymd"
    parts = dict(zip(order, numbers.group(1, 3, 4), strict=True))
    return datetime(_year(parts["y"]), int(parts["m"]), int(parts["d"]))


def _from_words(text: str) -> datetime | None:
    numbers, words = re.findall(r"\d+", text), _WORD.findall(text)
    months = [_months()[word] for word in words if word in _months()]
    if not months or len(words) > 5 or len(numbers) not in (1, 2):
        return None
    # The last one, as a weekday may spell like a month: "mar. 5 nov. 2024".
    if len(numbers) == 1:
        return datetime(int(numbers[0]), months[-1], 1) if len(numbers[0]) == 4 else None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return datetime(_year(year), months[-1], int(day))


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 69 else 1900)
    return int(digits)


@cache
def _months() -> dict[str, int]:
    months = {"sept": 9, "mrz": 3}
    for locale in _MONTH_LOCALES.split():
        spellings = MessageFormat("{d,date,MMMM}|{d,date,LLLL}|{d,date,MMM}", locale)
        for month in range(1, 13):
            for name in spellings.format({"d": datetime(2024, month, 15)}).lower().split("|"):
                months.setdefault(name.rstrip("."), month)
    return months
