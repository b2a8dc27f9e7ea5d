"""Dates as people and programs write them, in any locale. Nothing is made up from today's date."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import pandas as pd
import regex

from mbay_core.errors import quoted
from mbay_core.io.corpus import DATE_TYPE, Question
from mbay_core.io.options import DateOrder
from mbay_core.io.tables.calendars import HIJRI, PERSIAN, day_periods, days_of, months, words
from mbay_core.io.zones import ISO_OFFSET, abbreviations, iso_offsets, named_offsets, offset_hours

_LONGEST = 140  # characters
_MOSTLY = 0.8
_OWN_WORDS = 5  # of a date on its face
_LAST_YEAR = 2049  # a later one is of another calendar, such as Nepal's 2081
_YEARS = {"buddhist": range(2443, 2593), PERSIAN: range(1350, 1420), HIJRI: range(1420, 1472)}
_ERAS = {"令和": 2018, "R": 2018, "平成": 1988, "H": 1988, "昭和": 1925, "民國": 1911, "民国": 1911, "": 1911}
# What programs write for "no date": the first or last day that they can count.
_PLACEHOLDERS = """0001-01-01 1601-01-01 1753-01-01 1899-12-30 1899-12-31 1900-01-01 1904-01-01 1969-12-31
    1970-01-01 1980-01-01 2099-12-31 2999-12-31 9999-12-31""".split()  # noqa: SIM905
_NEAR = 3 * 365  # days; with another date this near, such a day is meant
_EXCEL_DAY_ZERO, _UNIX_DAY_ZERO = datetime(1899, 12, 30), datetime(1970, 1, 1)

_ISO = r"(?:1[5-9]\d|20[0-4])\d-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?"
_ISO_TAIL = rf"(?:[.,]\d+)? ?(?:{ISO_OFFSET})?"
_AFTER_DAY = r"(?<=\d\D+\d+\D*\s)"
_TIME = regex.compile(
    r"(?<!\d)(?<!(?:GMT|UTC) ?[+-]|\+)(?:"
    r"(?P<h>[01]?\d|2[0-4])(?::| ?h ?)(?P<m>[0-5]\d)(?:(?::| min )(?P<s>\d\d)(?:[.,:]\d+)?)?"
    r"|(?P<h>\d\d?) ?(?:[時时点點시]|นาฬิกา)(?: ?(?P<m>\d\d?) ?(?:[分분]|นาที))?"
    r"(?: ?(?P<s>\d\d?) ?(?:[秒초]|วินาที))?"
    rf"|{_AFTER_DAY}(?P<h>\d\d?)(?:\.(?P<m>\d\d)(?:\.(?P<s>\d\d)(?:[.,]\d+)?)?|(?= ?(?i:[ap]\.? ?m|uhr)\b))"
    r"|(?<=^\d{8}T)(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d)?)(?!\d)"
)
_OFFSET = re.compile(r"(?:GMT ?|UTC ?|\| ?|[ (\[](?=.[01]\d:?\d\d))([+-]\d\d?(?::?\d\d)?)(?![\d/]|[.-]\w)")
_ERA_YEAR = re.compile(r"(令和|平成|昭和|民國|民国|^[RH]|^(?=1[0-3]\d\D)) ?(\d{1,3}|元)(?= ?[年./-])")
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([./\- 年년]) ?(\d{1,2}) ?[./\- 月월] ?(\d{1,4})")
_AMID_WORDS = re.compile(rf"(?:\D*[^\d/_A-Za-z.-])?{_THREE_NUMBERS.pattern}(?![/_-]|\.[a-z])\D*")
_YEAR_AND_MONTH = re.compile(r"([12]\d{3}) ?[-/年년] ?(\d\d?)[月월]?|(\d\d?)/([12]\d{3})")
_HAS_YEAR = re.compile(
    r"(?<!\d)(?!0|9)\d{4}(?!\d)|^\d\d?[/-]\w+[/-]\d\d|^\d\d\.\d\d\.\d\d|^\d{3}/|\d(?:年|:\d\d)"
)
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_SERIAL = re.compile(r"4\d{4}[.,](\d+)")
_OTHER_YEAR = re.compile(r"(?<!\d)(?:1[34]\d\d|20[5-9]\d|2[1-9]\d\d|5\d{3})(?!\d)|\d[/.-][5-7]\d$")
_DATE_LIKE = re.compile(
    r"(?i)(\d\d?([./-])\w{1,9}\2[12]\d{3}|[12]\d{3}([./-])\d\d?\3\d\d?|\d\d?/\d\d?/\d\d)([ T,].*)?"
    r"|20\d\d[ -]?[QW]\d\d?|[QW]\d\d?[ /-]20\d\d"
    r"|(vor|hace|há|il y a) \d+ \w+|\d+ ?\w+ (ago|fa|geleden|temu|sedan|önce|назад|전)|\d+ ?\w+前"
)
# Names of columns that say when, as `name_words` gives them. Model-written.
_WHEN = re.compile(
    r"(?!.*\b(id|by|nr|no|count)\b)(.*(\b(date|datetime|timestamp|fecha|tarihi?|tanggal|дата)\b|datum|dato\b"
    r"|stempel|zeitpunkt|horodat|日時|日付|日期|时间|タイムスタンフ|marca temporal).*|data( d[aeio] .*)?"
    r"|(.* )?(created|\w+ed (at|on)|(start|end|completion|submission|submit|creation) time)|when|day"
    r"|(submit|start|end|review|order)date|(erstellt|eingereicht|gesendet|eingegangen)( am)?"
    r"|submitted|received|posted|sent|opened|closed|completed|started|recorded|updated|modified|reviewed)"
)
_FAR_EAST = regex.compile(r"[\p{Han}\p{Hangul}]")
_THAI = regex.compile(r"\p{Thai}")
_NOT_ASCII_DIGIT = re.compile(r"(?![0-9])\d")
_DIRECTION_MARK = regex.compile(r"\p{Cf}")


class Day(NamedTuple):
    start: datetime
    calendar: str = ""  # in which it was written, if not the Gregorian


def parse_dates(cells: pd.Series, order: DateOrder) -> tuple[pd.Series, pd.Series, str]:
    """Return the dates on their own clocks, or NaT; those clocks' hours from UTC; and any other calendar.

    A leading full year overrules `order`.
    """
    iso = cells.str.fullmatch(_ISO + _ISO_TAIL)
    stamps = cells.where(iso, "")
    offsets, converted = pd.Series(float("nan"), cells.index), ""
    if not stamps.str.fullmatch(f"(?:{_ISO})?").all():  # cutting off the tails is slow
        offsets = iso_offsets(stamps)
        stamps = stamps.str.replace(f"^({_ISO}).*", r"\1", regex=True)
    dates = pd.to_datetime(stamps, format="ISO8601", errors="coerce").astype(DATE_TYPE)
    others = cells[~iso & (cells != "") & (cells.str.len() <= _LONGEST)]
    if len(others):
        codes, distinct = pd.factorize(others)
        texts, times, hours = zip(*map(_split_time, distinct.tolist()), strict=True)
        # "listopada" is November among Polish months, and October among Croatian ones.
        used = {name for text in set(texts) if not text.isdigit() for name in _month_names(text)}
        votes = Counter(locale for name in used for locale in months()[name])
        days = {text: _day(text, order, votes) for text in set(texts)}
        early = {*dates[dates < "1800"], *(day.start for day in days.values() if day)}
        if any(day.year < 1800 and not _is_placeholder(day) for day in early):  # 1403 is history here
            days = {text: _day(text, order, votes, converts=False) for text in days}
        starts = pd.Series([(day := days[text]) and day.start for text in texts], dtype=DATE_TYPE)
        dates[others.index] = (starts + pd.Series(times, dtype="timedelta64[s]")).array[codes]
        offsets[others.index] = pd.Series(hours, dtype=float).array[codes]
        offsets = offsets.fillna(named_offsets(others, dates))
        converted = next((day.calendar for day in days.values() if day and day.calendar), "")
    return dates, offsets, converted


def placeholders(cells: pd.Series, dates: pd.Series) -> pd.Series:
    """Mark the dates that stand for none, such as 1970-01-01 far from any other. The year 1970 is meant."""
    marked, far = pd.Series(False, dates.index), dates[~dates.between("1981", str(_LAST_YEAR))].dropna()
    for day in filter(_is_placeholder, far.dt.normalize().unique()):
        days = dates.dt.normalize()
        if not (days - day).abs().dt.days.between(2, _NEAR).any():
            marked |= (days == day) & (cells.str.len() > 4)
    return marked


def is_date(cell: str) -> bool:
    return _any_day(cell) is not None


def looks_like_date(cell: str, common: Iterable[str] = ()) -> bool:
    """Return whether a cell is a date on its face, with few words but `common` ones. A number is none."""
    if len(cell) > _LONGEST or not _HAS_YEAR.search(cell) or _NUMBER.fullmatch(cell):
        return False
    return len(set(words(cell)).difference(common)) <= _OWN_WORDS - bool(common) and is_date(cell)


def are_dates(cells: Sequence[str]) -> bool:
    """Return whether most cells are dates on their face, in words that they share: "Reviewed in … on"."""
    sample = cells[:40]
    counts = Counter(word for cell in set(sample) for word in set(words(cell[:_LONGEST])))
    common = [word for word, count in counts.items() if count > max(len(set(sample)) / 3, 1)]
    return sum(looks_like_date(cell) or looks_like_date(cell, common) for cell in sample) > _MOSTLY * len(
        sample
    )


def holds_dates(name: Sequence[str], cells: Sequence[str]) -> bool:
    """Return whether a column holds dates, by the words of its name and its filled cells."""
    sample, is_named = cells[:40], _WHEN.fullmatch(" ".join(name))

    def fits(cell: str) -> bool:
        serial = _SERIAL.fullmatch(cell)  # no price has that many decimals, and few durations have any
        day = _any_day(cell) if is_named or (serial and (len(serial[1]) > 4 or name == ("time",))) else None
        # A number may be an id, a price or a count, as under "completed". It must then be a recent day.
        if day and _NUMBER.fullmatch(cell) and not (is_named and name[-1] in ("date", "created")):
            return len(cell) > 4 and day.start.year >= 2000
        return day is not None and 1000 <= day.start.year <= _LAST_YEAR

    return sum(map(fits, sample)) > _MOSTLY * len(sample) or are_dates(sample)


def resembles_date(name: Sequence[str], cell: str) -> bool:
    """Return whether a cell seems meant as a date, though it may not be one that can be read."""
    if len(cell) > _LONGEST or _NUMBER.fullmatch(cell) or not re.search(r"\d", cell):
        return False
    text = _split_time(cell)[0]
    lacks_year = bool(re.search(r"\d", text)) and is_date(f"{text} 2024")
    if _WHEN.fullmatch(" ".join(name)) and (lacks_year or _HAS_YEAR.search(text)):
        return True
    return bool(_DATE_LIKE.fullmatch(cell)) or (
        lacks_year and len(own := words(text)) == 1 and _is_plain(own[0])
    )


def why_unread(cell: str) -> str:
    """Return a sentence on what the cell lacks, if that can be told."""
    text = _split_time(cell[:_LONGEST])[0]
    if _OTHER_YEAR.search(text) and not is_date(cell):
        return "The year may be of another calendar: save the dates with full Gregorian years. "
    if re.fullmatch(r"(?!\d+$)\D*(\d\d?(\D+|$)){0,2}", text):
        return "A date needs its year, which is not guessed from today's. "
    return ""


def find_order(chunks: Iterable[pd.Series]) -> DateOrder:
    """Find whether day or month comes first, and read no further than the first chunk that settles it."""
    open_case = ""
    for cells in chunks:
        proof: dict[DateOrder, str] = {}
        cells = cells[~cells.str.match(r"\d{4}") & (cells.str.len() <= _LONGEST)].drop_duplicates()
        texts = {_split_time(cell)[0]: cell for cell in reversed(cells.tolist())}
        found = [(numbers, cell) for text, cell in texts.items() if (numbers := _AMID_WORDS.fullmatch(text))]
        for numbers, cell in reversed(found):
            day_first, month_first = _day(numbers[0], "dmy"), _day(numbers[0], "mdy")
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
            if all(len(own[4]) <= 2 and _day(own[0], "ymd") for own, _ in found):
                firsts, lasts = (len({own[place] for own, _ in found}) for place in (1, 4))
                if lasts > firsts or re.match(r"\d\d-\d\d-", cell):  # days vary more than years
                    raise _ask(f"In dates such as {quoted(cell)}, day and year cannot be told apart")
            return order
    if open_case:
        raise _ask(f"In dates such as {quoted(open_case)}, day and month cannot be told apart")
    return "dmy"


def _ask(cause: str) -> Question:
    return Question(f"{cause}. Say which comes first (--date-order dmy, mdy or ymd).", "date_order")


def _any_day(cell: str) -> Day | None:
    text = _split_time(cell)[0] if len(cell) <= _LONGEST else ""
    return _day(text, "dmy") or _day(text, "mdy") or _day(text, "ymd")


def _is_placeholder(day: datetime) -> bool:
    return day.isoformat()[:10] in _PLACEHOLDERS


def _split_time(cell: str) -> tuple[str, int, float | None]:
    """Return the text without its time, the seconds since midnight, and the hours from UTC."""
    if (text := cell).isdigit() and text.isascii():
        return text, 0, None
    if not text.isascii():
        text = _DIRECTION_MARK.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
        text = _NOT_ASCII_DIGIT.sub(lambda digit: str(int(digit[0])), text)
    if not (clock := _TIME.search(text)):
        return text.strip(" ,"), 0, None
    before, after, hour = text[: clock.start()], text[clock.end() :], int(clock["h"])
    text, offset = f"{before.removesuffix('T')} |{after.removeprefix('Z')}", None
    if zone := _OFFSET.search(text):
        text, offset = text.replace(zone[0], "|"), offset_hours(zone[1])
    elif names := re.findall(r"\b(?![AP]M)(?:[A-Z]{3,4}|Z)\b", after):
        offset = abbreviations().get(names[-1])
    if hour <= 12 and (period := _day_period(before[-30:], after[:30])):
        hour = next(iter(fitting)) if len(fitting := period & {hour % 12, hour % 12 + 12}) == 1 else hour
    seconds = 3600 * hour + 60 * int(clock["m"] or 0) + int(clock["s"] or 0)
    return " ".join(text.replace("|", " ").split()).strip(" ,"), seconds, offset


@lru_cache(maxsize=1024)
def _day_period(before: str, after: str) -> set[int] | None:
    """Return the hours of the longest mark that stands right after a time, or right before it."""
    after, before = (
        re.sub(r"^([AaPp])\b(?!\.)", r"\1m", after),
        regex.sub(r"\p{Han}{2} ?$", r" \g<0>", before),
    )
    sides = (re.split(r"\d", after)[0], 1), (re.split(r"\d", before)[-1], -1)
    for size, (side, way) in product((4, 3, 2, 1), sides):
        mark = "".join(own := words(side)[::way][:size][::way])
        if len(own) == size and (
            hours := day_periods().get(mark) or day_periods().get(mark + "." * ("." in side))
        ):
            return hours
    return None


def _day(text: str, order: DateOrder, votes: Counter[str] | None = None, converts: bool = True) -> Day | None:
    try:
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        text = _ERA_YEAR.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text)
        if not (parts := _from_numbers(text, order) or _from_words(text, votes or Counter())):
            return None
        digits, month, day, calendar = parts
        year = int(digits)
        if len(digits) == 2 and year >= 50 and _THAI.search(text):
            year += 2500
        elif len(digits) == 2:  # 68 may be 1968, or the Thai 2568, so it becomes a year that is refused
            year += 2000 if year < 75 else 1900
        return _gregorian(year, month, day, calendar if converts else "gregorian")
    except (ValueError, OverflowError, KeyError):
        return None


def _gregorian(year: int, month: int, day: int, calendar: str = "") -> Day | None:
    if year in _YEARS["buddhist"]:  # it has the Gregorian months
        return Day(datetime(year - 543, month, day), "Buddhist")
    calendar = calendar or next((name for name, years in _YEARS.items() if year in years), "")
    if calendar in _YEARS:
        name = "Hijri" if calendar == HIJRI else "Persian"
        return Day(days_of(calendar, year)[year, month, day], name) if 1200 < year < 1500 else None
    found = datetime(year, month, day) if month or day else datetime.min  # MySQL's 0000-00-00
    return Day(found) if 1000 <= year <= _LAST_YEAR or _is_placeholder(found) else None


def _from_number(text: str) -> Day | None:
    number = float(text.replace(",", "."))
    if 1800 <= number < 2600 and number.is_integer():
        return _gregorian(int(number), 1, 1)
    if 10_000 <= number < 54_789:  # up to the last year
        return Day(_EXCEL_DAY_ZERO + timedelta(seconds=round(number * 86_400)))
    if re.fullmatch(r"(19|20)\d{6}(\d{6})?", text):
        return Day(datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S"))
    if re.fullmatch(r"(1[34]|25)\d{6}", text):
        return _gregorian(int(text[:4]), int(text[4:6]), int(text[6:]))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 3e8 <= number / per_second < 2.5e9:
            return Day(_UNIX_DAY_ZERO + timedelta(seconds=number // per_second))
    return None


def _from_numbers(text: str, order: DateOrder) -> tuple[str, int, int, str] | None:
    if month := _YEAR_AND_MONTH.fullmatch(text):
        return month[1] or month[4], int(month[2] or month[3]), 1, ""
    if vietnamese := re.fullmatch(r"\D*(\d\d?) (?:tháng|thg) (\d\d?)\D+(\d{4})\D*", text, re.IGNORECASE):
        return vietnamese[3], int(vietnamese[2]), int(vietnamese[1]), ""
    numbers = _AMID_WORDS.fullmatch(text)
    if not numbers or (numbers[2] == " " and words(text)):
        return None
    if len(numbers[1]) == 4 or (len(numbers[4]) <= 2 and numbers[2] != "/" and _FAR_EAST.search(text)):
        order = "ymd"
    parts = dict(zip(order, numbers.group(1, 3, 4), strict=True))
    return parts["y"], int(parts["m"]), int(parts["d"]), ""


def _from_words(text: str, votes: Counter[str]) -> tuple[str, int, int, str] | None:
    numbers, around = re.findall(r"\d+", text), re.split(r"\d+", text)
    if len(numbers) not in (1, 2) or (len(numbers) == 1 and len(numbers[0]) != 4):
        return None
    # Between the numbers first, as a weekday may spell like a month: "mar. 5 nov. 2024".
    between = words(around[1]) if len(numbers) == 2 else []
    places = between, words(around[0])[-2:], words(around[-1])[:1]
    names = next(filter(None, (_month_names(" ".join(place)) for place in places)), None)
    if not names or len(between) > 4:
        return None
    meanings = months()[name := max(reversed(names), key=len)]
    if words(around[0])[1:][-1:] == [name] and name not in between and not _is_plain(name):
        return None
    locale = max(meanings, key=lambda own: votes[own])
    year, day = [*numbers, "1"][:2] if len(numbers[0]) == 4 else reversed(numbers)
    return year, meanings[locale], int(day), locale.partition("=")[2] or "gregorian"


def _is_plain(name: str) -> bool:
    """Say whether a month's name is unlikely to be another word. "Pro" is December in Czech."""
    return len(name) > 3 or "en@calendar=gregorian" in months().get(name, ())


def _month_names(text: str) -> list[str]:
    own = words(text)
    return [name for name in [*own, *map(" ".join, pairwise(own))] if name in months()]
