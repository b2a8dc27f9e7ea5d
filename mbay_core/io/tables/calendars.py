"""What ICU knows of dates: the names of months and of times of day, and the days of other calendars."""

import unicodedata
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import regex
from icu4py.messageformat import MessageFormat

_LAST_YEAR = 2049  # a later one is of another calendar, such as Nepal's 2081
_YEARS = {"Buddhist": range(2443, 2593), "Persian": range(1350, 1420), "Hijri": range(1420, 1472)}
_ICU_NAMES = {"Gregorian": "gregorian", "Persian": "persian", "Hijri": "islamic-umalqura"}
_LOCALES = """en en_GB de de_AT fr fr_CA es es_PE it pt nl sv da nb pl ru uk tr ro hu el id sw ar hi cs fi af
    am ar_DZ ar_MA ar_SY az be bg bn bs ca cy et eu fa fa_AF fil ga gl gu he hr hy is ja ka kk km kn ko lo lt
    lv mk ml mr ms my ne pa si sk sl so sq sr sr_Latn ta te th ur uz vi zh zh_TW zu"""
_CALENDAR_LOCALES = {"Gregorian": _LOCALES, "Persian": "fa fa_AF en", "Hijri": "ar en fa id ms tr ur"}
_MONTH_SPELLINGS = "{d,date,M}|{d,date,long} {d,date}|{d,date,MMMM'|'LLLL'|'MMM'|'LLL}"
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ACCENT = regex.compile("[\u0300-\u036f\u064b-\u0655]")


class Date(NamedTuple):
    written: datetime
    calendar: str = "Gregorian"  # in which it was typed
    hours: float | None = None  # of its clock from UTC


def gregorian(year: int, month: int, day: int, calendar: str = "") -> Date | None:
    """Return a day of this calendar, or else of the one that has such a year in our time."""
    if year in _YEARS["Buddhist"]:  # it has the Gregorian months
        return Date(datetime(year - 543, month, day), "Buddhist")
    calendar = calendar or next((name for name in _YEARS if year in _YEARS[name]), "Gregorian")
    if calendar != "Gregorian":
        return Date(_days_of(calendar, year)[year, month, day], calendar) if 1200 < year < 1500 else None
    return Date(datetime(year, month, day)) if 1000 <= year <= _LAST_YEAR else None


def words(text: str) -> list[str]:
    """Return the words without case and accents, which people often leave out."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ı", "i"))


def month_name(own: list[str]) -> str:
    """Return the longest name of a month among these words, and of equal ones the last."""
    names = [name for name in [*own, *map(" ".join, pairwise(own))] if name in months()]
    return max(reversed(names), key=len, default="")


@cache
def months() -> dict[str, tuple[int, str]]:
    """Return the number and the calendar for each name of a month."""
    found = {"mrz": (3, "Gregorian"), "maerz": (3, "Gregorian")}
    days = [datetime(2024, 1, 16) + timedelta(29 * step) for step in range(13)]
    for calendar, locales in _CALENDAR_LOCALES.items():
        for locale, day in product(locales.split(), days):
            spellings = MessageFormat(_MONTH_SPELLINGS, f"{locale}@calendar={_ICU_NAMES[calendar]}")
            number, whole, *names = spellings.format({"d": day}).split("|")
            if locale in ("he", "eu"):  # they join a particle to the name
                names += [word for word in _WORD.findall(whole) if names[0][:3] in word]
            for name in names:
                if not regex.search(r"\d", name):
                    found.setdefault(" ".join(words(name)), (int(number), calendar))
    return found


@lru_cache(maxsize=1024)
def hours_meant(before: str, after: str) -> set[int]:
    """Return the hours of the longest mark beside a time, such as "p. m." or "午後"."""
    after = regex.sub(r"^([AaPp])\b(?!\.)", r"\1m", after)  # "2:05p"
    before = regex.sub(r"\p{Han}{2} ?$", r" \g<0>", before)  # no space parts it from the weekday
    sides = ((words(after)[:size], words(before)[-size:]) for size in (4, 3, 2, 1))
    marks = (" ".join(side) for pair in sides for side in pair)
    return next((_day_periods()[mark] for mark in marks if mark in _day_periods()), set())


@cache
def _day_periods() -> dict[str, set[int]]:
    # CLDR has dropped these, but programs still write them.
    found = defaultdict(set, {mark: set(range(12, 24)) for mark in ("אחה צ", "после полудня")})
    for locale, hour in product(_LOCALES.split(), range(24)):
        marks = MessageFormat("{d,date,a'|'aaaa'|'B'|'BBBB}", locale)
        for mark in marks.format({"d": datetime(2024, 1, 15, hour, 30)}).split("|"):
            found[" ".join(words(mark))].add(hour)
    return dict(found)


@cache
def _days_of(calendar: str, year: int) -> dict[tuple[int, ...], datetime]:
    """Return the Gregorian day for each year, month and day around a Persian or Hijri year."""
    start = datetime(int(621 + year * (0.9702 if calendar == "Hijri" else 1)), 1, 1)
    numbers = MessageFormat("{d,date,y M d}", f"en@calendar={_ICU_NAMES[calendar]}")
    days = [start + timedelta(day) for day in range(3 * 365)]
    return {tuple(map(int, numbers.format({"d": day.replace(hour=12)}).split())): day for day in days}
