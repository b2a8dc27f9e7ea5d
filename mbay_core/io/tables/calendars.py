"""What ICU knows of dates: the names of months and of times of day, and the days of other calendars."""

import unicodedata
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache

import regex
from icu4py.messageformat import MessageFormat

PERSIAN, HIJRI = "persian", "islamic-umalqura"
# Where two spell different months alike and a column does not tell them apart, the earlier one counts.
_LOCALES = """en en_GB de de_AT fr fr_CA es es_PE it pt nl sv da nb pl ru uk tr ro hu el id sw ar hi cs fi af
    am ar_DZ ar_MA ar_SY az be bg bn bs ca cy et eu fa fil ga gl gu he hr hy is ja ka kk km kn ko lo lt lv mk
    ml mr ms my ne pa si sk sl so sq sr sr_Latn ta te th ur uz vi zh zh_TW zu"""
_OTHER_CALENDARS = {PERSIAN: "fa fa_AF en", HIJRI: "ar en fa id ms tr ur"}
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_ACCENT = regex.compile("[\u0300-\u036f\u064b-\u0655]")


def words(text: str) -> list[str]:
    """Return the words without case and accents, which people often leave out."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ı", "i"))


@cache
def months() -> dict[str, dict[str, int]]:
    """Return, for a month's name, its number in each locale that has it, such as `fa@calendar=persian`."""
    others = [f"{own}@calendar={name}" for name, all_ in _OTHER_CALENDARS.items() for own in all_.split()]
    found: dict[str, dict[str, int]] = defaultdict(dict, mrz={"de": 3}, maerz={"de": 3})
    for locale in [*(f"{own}@calendar=gregorian" for own in _LOCALES.split()), *others]:
        spellings = MessageFormat(
            "{d,date,M}|{d,date,long} {d,date}|{d,date,MMMM'|'LLLL'|'MMM'|'LLL}", locale
        )
        for day in range(15, 365, 29):
            number, whole, *names = spellings.format({"d": datetime(2024, 1, 1) + timedelta(day)}).split("|")
            # Hebrew and Basque join a particle to the name.
            joined = (word for word in _WORD.findall(whole) if names[0][:3] in word)
            names += joined if locale.startswith(("he@", "eu@")) else ()
            for name in names:
                if not regex.search(r"\d", name):
                    found[" ".join(words(name))][locale] = int(number)
    return dict(found)


@cache
def day_periods() -> dict[str, set[int]]:
    """Return the hours that a mark such as "p. m.", "午後" or "in the evening" stands for."""
    # CLDR has dropped these, but programs still write them.
    found = defaultdict(set, {mark: set(range(12, 24)) for mark in ("אחהצ", "послеполудня")})
    for locale in _LOCALES.split():
        marks = MessageFormat("{d,date,a'|'aaaa'|'B'|'BBBB}", locale)
        for hour in range(24):
            for mark in marks.format({"d": datetime(2024, 1, 15, hour, 30)}).split("|"):
                # Without its dots, the Irish "i.n." is another word.
                found["".join(words(mark)) + "." * ("." in mark and mark.isascii())].add(hour)
    return dict(found)


@cache
def days_of(calendar: str, year: int) -> dict[tuple[int, ...], datetime]:
    """Return the Gregorian day for each year, month and day around a Persian or Hijri year."""
    start = datetime(int(621 + year * (0.9702 if calendar == HIJRI else 1)), 1, 1)
    numbers = MessageFormat("{d,date,y M d}", f"en@calendar={calendar}")
    days = [start + timedelta(day) for day in range(3 * 365)]
    return {tuple(map(int, numbers.format({"d": day.replace(hour=12)}).split())): day for day in days}
