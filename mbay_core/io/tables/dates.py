"""A cell's date, as people and programs write it in any locale. Nothing is made up from today's date."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache

import regex

from mbay_core.io.options import DateOrder
from mbay_core.io.tables.calendars import Date, gregorian, hours_meant, month_name, months, words
from mbay_core.io.zones import SIGNED_HOURS, hours_from_utc, zone_in

_LONGEST = 140  # characters
NUMBER = re.compile(r"\d+([.,]\d+)?")
# Words may stand around them, but not the rest of a code or of a file's name.
THREE_NUMBERS = re.compile(
    r"(?:\D*[^\d/_A-Za-z.-])?(\d{1,4}) ?([./\- 年년]) ?(\d\d?) ?[./\- 月월] ?(\d{1,4})(?![/_-]|\.[a-z])\D*"
)
_YEAR_AND_MONTH = re.compile(r"([12]\d{3}) ?[-/年년] ?(\d\d?)[月월]?|(\d\d?)/([12]\d{3})")
# Croatian has these names of Polish and Czech for the month before, and a dot after the day and the year.
_CROATIAN = re.compile(r"\d\. (listopada|(lip|srp|lis) \d{4}\.)")
_ALSO_WORDS = ("pro", "gen", "set", "out")  # "Tablet Pro 13 2020" is not of a Czech December
_VIETNAMESE_MONTH = re.compile(r"(?i) (?:tháng|thg) (\d\d?)\D+")
_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "民國": 1911, "民国": 1911, "": 1911}
_ERA_YEAR = re.compile(r"(令和|平成|昭和|民國|民国|^[RH]|^(?=1[0-3]\d\D)) ?(\d{1,3})(?= ?[年./-])")
_AFTER_DAY = r"(?<=\d\D+\d+\D*\s)"  # before it, "14.05" is no time
_TIME = regex.compile(
    r"(?<!\d|\+|(?:GMT|UTC) ?-)(?:"
    r"(?P<h>[01]?\d|2[0-4])(?::| ?h ?)(?P<m>[0-5]\d)(?:(?::| min )(?P<s>\d\d)(?:[.,:]\d+)?)?"
    r"|(?P<h>\d\d?) ?(?:[時时点點시]|นาฬิกา)(?: ?(?P<m>\d\d?) ?(?:[分분]|นาที))?"
    r"(?: ?(?P<s>\d\d?) ?(?:[秒초]|วินาที))?"
    rf"|{_AFTER_DAY}(?P<h>\d\d?)(?:\.(?P<m>\d\d)(?:\.(?P<s>\d\d)(?:[.,]\d+)?)?|(?= ?(?i:[ap]\.? ?m|uhr)\b))"
    r"|(?<=^\d{8}T)(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d)?)(?!\d)"
)
# An offset stands beside the time, whose place is marked by "|".
_OFFSET = re.compile(rf"(?:GMT ?|UTC ?|\|\D*?| (?=.\d{{4}} ))({SIGNED_HOURS})(?![\d/]|[.-]\w)")
_EXCEL_DAY_ZERO, _UNIX_DAY_ZERO = datetime(1899, 12, 30), datetime(1970, 1, 1)

# Without a full year, a time or the usual shape, numbers are rather a version or a size.
_DATE_SHAPE = re.compile(r"(?<!\d)(?!0|9)\d{4}(?!\d)|\d[年:]\d|^\d{1,3}[/-]\w+[/-]\d\d|^\d\d\.\d\d\.\d\d")
_OWN_WORDS = 5  # of a date on its face


def read_date(cell: str, order: DateOrder) -> Date | None:
    """Return the cell's date, if it has one. A leading full year overrules `order`."""
    text, time, zone = split_time(cell)
    if not (day := _read_day(text, order)):
        return None
    return Date(day.written + time, day.calendar, hours_from_utc(zone, day.written + time))


def any_date(cell: str) -> Date | None:
    return read_date(cell, "dmy") or read_date(cell, "mdy") or read_date(cell, "ymd")


def looks_like_date(cell: str, most_words: int = _OWN_WORDS) -> bool:
    """Return whether a cell is a date on its face. A plain number is one only in a column of dates."""
    if len(cell) > _LONGEST or not _DATE_SHAPE.search(cell) or NUMBER.fullmatch(cell):
        return False
    return len(set(words(cell))) <= most_words and any_date(cell) is not None


def split_time(cell: str) -> tuple[str, timedelta, tzinfo | None]:
    """Return the day as written, the time and its zone. A text too long for a date has none of them."""
    text = cell if len(cell) <= _LONGEST else ""
    if not text.isascii():
        text = regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFKC", text)).replace("−", "-")
        text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    if text.isdigit() or not (clock := _TIME.search(text)):
        return text.strip(" ,"), timedelta(), None
    day, zone, hours = _around_time(text[: clock.start()], text[clock.end() :])
    hour = int(clock["h"])
    if hour <= 12 and len(fitting := hours & {hour % 12, hour % 12 + 12}) == 1:
        (hour,) = fitting
    return day, timedelta(hours=hour, minutes=int(clock["m"] or 0), seconds=int(clock["s"] or 0)), zone


@lru_cache(maxsize=4096)
def _around_time(before: str, after: str) -> tuple[str, tzinfo | None, set[int]]:
    """Return the day, the zone, and the hours that a mark such as "p. m." allows."""
    text = f"{before.removesuffix('T')} |{after.removeprefix('Z')}"
    offset = _OFFSET.search(text)
    day = _OFFSET.sub(" ", text).replace("|", " ")
    hours = hours_meant(re.split(r"\d", before)[-1], re.split(r"\d", after)[0])
    return " ".join(day.split()).strip(" ,"), zone_in(offset[1] if offset else after), hours


@lru_cache(maxsize=4096)
def _read_day(text: str, order: DateOrder) -> Date | None:
    with suppress(ValueError, OverflowError, KeyError):
        if NUMBER.fullmatch(text):
            return _from_number(text)
        text = _ERA_YEAR.sub(lambda era: str(_ERAS[era[1]] + int(era[2])), text)
        return _from_numbers(_VIETNAMESE_MONTH.sub(r".\1.", text), order) or _from_words(text)
    return None


def _from_number(text: str) -> Date | None:
    number = float(text.replace(",", "."))
    if 1800 <= number < 2600 and number.is_integer():
        return gregorian(int(number), 1, 1)
    if 10_000 <= number < 54_789:  # up to 2049
        return Date(_EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400)))
    if re.fullmatch(r"(19|20)\d{12}", text):
        return Date(datetime.strptime(text, "%Y%m%d%H%M%S"))
    if re.fullmatch(r"(1[349]|2[05])\d{6}", text):
        return gregorian(int(text[:4]), int(text[4:6]), int(text[6:]))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 2.5e9:
            return Date(_UNIX_DAY_ZERO + timedelta(seconds=number // per_second))
    return None


def _from_numbers(text: str, order: DateOrder) -> Date | None:
    if month := _YEAR_AND_MONTH.fullmatch(text):
        return gregorian(int(month[1] or month[4]), int(month[2] or month[3]), 1)
    numbers = THREE_NUMBERS.fullmatch(text)
    if not numbers or (numbers[2] == " " and words(text)):
        return None
    is_far_eastern = numbers[2] != "/" and regex.search(r"[\p{Han}\p{Hangul}]", text)
    if len(numbers[1]) == 4 or (is_far_eastern and len(numbers[4]) <= 2):
        order = "ymd"
    parts = dict(zip(order, numbers.group(1, 3, 4), strict=True))
    return gregorian(_full_year(parts["y"], text), int(parts["m"]), int(parts["d"]))


def _from_words(text: str) -> Date | None:
    """Read a month's name between or right beside a year and, if there is one, a day."""
    if not (found := re.fullmatch(r"(\D*)(\d+)(?:(\D+)(\d+))?(\D*)", text)):
        return None
    before, between, after = (words(part or "") for part in found.group(1, 3, 5))
    # Between the numbers first, as a weekday may spell like a month: "mar. 5 nov. 2024".
    name = month_name(between) or month_name(before[-2:]) or month_name(after[:1])
    if not name or len(between) > 4 or (name in _ALSO_WORDS and name not in between):
        return None
    year, day = (found[2], found[4] or "1") if len(found[2]) == 4 else (found[4] or "0", found[2])
    month, calendar = months()[name]
    return gregorian(_full_year(year, text), month - bool(_CROATIAN.search(text)), int(day), calendar)


def _full_year(digits: str, text: str) -> int:
    year = int(digits)
    if len(digits) != 2:
        return year
    if year >= 50 and regex.search(r"\p{Thai}", text):
        return 2500 + year
    return year + (2000 if year < 75 else 1900)  # 68 may be 1968 or the Thai 2568, and 2068 is refused
