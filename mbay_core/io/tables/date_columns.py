"""A column of dates: whether it is one, whether day or month comes first, and the documents' dates."""

import re
from collections.abc import Iterable

import pandas as pd

from mbay_core.errors import listing, quoted
from mbay_core.io.corpus import DATE_TYPE, Layout, Log, Question
from mbay_core.io.options import DateOrder
from mbay_core.io.tables.cells import are_dates, filled, hinted_role, mostly, name_words, spelled
from mbay_core.io.tables.dates import (
    NUMBER,
    THREE_NUMBERS,
    Date,
    any_date,
    looks_like_date,
    read_date,
    split_time,
)
from mbay_core.io.zones import OFFSET, SIGNED_HOURS, as_timedelta, iso_offsets

_ADVICE = "A date needs its full year, of a known calendar. A stand-in such as 1970-01-01 is none."

_RECENT = 1990  # a number that would be an earlier day is rather a count or a price
_LAST_EPOCH = 1980  # that of DOS and zip files
_NEAR = pd.Timedelta(days=3 * 365)
_NO_DATE = ("", "-", "na", "n/a", "nan", "nat", "null", "none")
_ISO = rf"(1[5-9]\d|20[0-4])\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d([.,]\d+)? ?(Z|UTC|{SIGNED_HOURS})?)?)?"
_STAMP = re.compile(r"1\d{9}(\d{3})?|4\d{4}[.,]\d+")  # Unix time, or a spreadsheet's day with its time
_SERIAL = re.compile(r"4\d{4}[.,]\d{5,}")  # no price has so many decimals
_DATE_LIKE = re.compile(
    r"(?i)(\d\d?([./-])\w{1,9}\2[12]\d{3}|[12]\d{3}([./-])\d\d?\3\d\d?|\d\d?/\d\d?/\d\d)([ T,].*)?"
    r"|20\d\d[ -]?[QW]\d\d?|[QW]\d\d?[ /-]20\d\d"
    r"|(vor|hace|há|il y a) \w+ \w+|\w+ ?\w+ (ago|fa|geleden|temu|sedan|önce|назад|전)|\d+ ?\w+前"
)
# Names of columns, as `spelled` gives them. Model-written.
_WHEN = re.compile(
    r"\b(date|fecha|tarihi?|tanggal|дата)\b|datum|dato\b|stempel|zeitpunkt|horodat|日時|日付|日期|时间|วนท"
    r"|タイムスタンフ|تاریخ|marca temporal|^data( d[aeio] |$)|^(erstellt|eingereicht|gesendet|eingegangen)"
    r"|\b(start|end|completion|submission|submit|creation) time$|(submit|start|end|review|order)date$"
    r"|ed (at|on)$|^(when|day|sent|(submitt|receiv|post|open|clos|complet|start|record|updat|review)ed)$"
)
_NOT_WHEN = re.compile(r"\b(id|by|nr|no|count|version|build|sku|address|birth|birthday|dob)\b")


def holds_dates(name: str, cells: list[str]) -> bool:
    """Return whether a column holds dates. The less its name says, the more its cells must."""
    if _NOT_WHEN.search(spelled(name)):
        return False
    if _says_when(name):
        return mostly(_is_likely_date, cells)
    return are_dates(cells) or mostly((_STAMP if "time" in name_words(name) else _SERIAL).fullmatch, cells)


def warn_if_dated(name: str, cells: list[str], layout: Layout) -> bool:
    """Name a column that was not read as dates, if it seems meant so. Return whether it does."""

    def seems_date(cell: str) -> bool:
        day = split_time(cell)[0]
        lacks_year = re.search(r"\d", day) and looks_like_date(f"{day}, 2024")
        has_figures = _says_when(name) and re.search(r"\d[./-]\d|\d{4}|####", day)  # Excel hides them so
        return bool(lacks_year or has_figures or _DATE_LIKE.fullmatch(day)) and not NUMBER.fullmatch(day)

    if _NOT_WHEN.search(spelled(name)) or not (spelled(name) == "date" or mostly(seems_date, cells, 0.49)):
        return False
    example = quoted(min(filled(cells)[:40], key=looks_like_date))
    layout.warn(f"The column {quoted(name)} was not used as dates: {example} is none. {_ADVICE}")
    return True


def _says_when(name: str) -> bool:
    return hinted_role(name) == "date" or _WHEN.search(spelled(name)) is not None


def _is_likely_date(cell: str) -> bool:
    if (date := any_date(cell)) and NUMBER.fullmatch(cell):
        return len(cell) > 4 and date.written.year >= _RECENT
    return date is not None


def find_order(chunks: Iterable[pd.Series]) -> DateOrder:
    """Find whether day or month comes first, and read no further than the first chunk that settles it."""
    open_case = ""
    for cells in chunks:
        proof: dict[DateOrder, str] = {}
        texts = dict.fromkeys(split_time(cell)[0] for cell in cells[~cells.str.match(r"\d{4}")].unique())
        found = [numbers for text in texts if (numbers := THREE_NUMBERS.fullmatch(text))]
        for numbers in found:
            day_first, month_first = read_date(numbers[0], "dmy"), read_date(numbers[0], "mdy")
            if bool(day_first) != bool(month_first):
                proof.setdefault("dmy" if day_first else "mdy", numbers[0])
            elif day_first != month_first and numbers[2] != ".":  # nobody who writes dots has the month first
                open_case = open_case or numbers[0]
        if len(proof) == 2:
            raise _ask(f"{quoted(proof['dmy'])} has the day first, but {quoted(proof['mdy'])} the month")
        if proof:
            order, cell = proof.popitem()
            if all(len(own[4]) <= 2 and read_date(own[0], "ymd") for own in found):
                firsts, lasts = (len({own[place] for own in found}) for place in (1, 4))
                if lasts > firsts or re.match(r"\d\d-\d\d-", cell):  # days vary more than years
                    raise _ask(f"In dates such as {quoted(cell)}, day and year cannot be told apart")
            return order
    if open_case:
        raise _ask(f"In dates such as {quoted(open_case)}, day and month cannot be told apart")
    return "dmy"


def _ask(cause: str) -> Question:
    return Question(f"{cause}. Say which comes first (--date-order dmy, mdy or ymd).", "date_order")


def add_dates(documents: pd.DataFrame, cells: pd.Series, order: DateOrder, log: Layout | Log) -> None:
    """Add the dates as written. Their zones are kept beside them until all files are read."""
    dates, hours = _parse(cells, order, log)
    documents["date"] = dates.mask(_stand_ins(dates) & (cells.str.len() > 4))  # the year 1970 is meant
    if hours.notna().any():
        documents[OFFSET] = hours.map({own: f"{own + 0:g}" for own in hours.dropna().unique()}).fillna("")
    elif OFFSET in documents.columns:  # mbay's own export, which is on UTC
        documents["date"] += as_timedelta(documents[OFFSET])
    if (unread := documents["date"].isna() & ~cells.str.lower().isin(_NO_DATE)).any():
        documents["date as typed"] = cells.where(unread, "")
        examples = listing(map(quoted, cells[unread].unique()), 3)
        log.warn(
            f"Some cells give no date: {examples}. {_ADVICE} Their documents have no date; the cells are "
            "kept in the column 'date as typed'.",
            once="dates",
        )


def _stand_ins(dates: pd.Series) -> pd.Series:
    """Mark what programs write for no date: the New Year they count from, long before the other dates."""
    is_epoch = (dates.dt.year <= _LAST_EPOCH) & ~dates.dt.day_of_year.between(2, 363)
    return is_epoch & ~(dates > dates[~is_epoch].min() - _NEAR)


def _parse(cells: pd.Series, order: DateOrder, log: Layout | Log) -> tuple[pd.Series, pd.Series]:
    """Return the dates on their own clocks, and those clocks' hours from UTC. pandas reads ISO faster."""
    iso = cells.where(cells.str.fullmatch(_ISO), "")
    dates = pd.to_datetime(iso.str[:19], format="ISO8601", errors="coerce").astype(DATE_TYPE)
    found = {cell: date for cell in cells[cells != iso].unique().tolist() if (date := read_date(cell, order))}
    others = pd.DataFrame(found.values(), list(found), Date._fields).reindex(cells).set_index(cells.index)
    dates = dates.fillna(others["written"].astype(DATE_TYPE))
    is_converted = others["calendar"].fillna("Gregorian") != "Gregorian"
    if ((dates < "1800") & ~_stand_ins(dates)).any():  # beside 1588, the year 1403 may well be history
        dates = dates.mask(is_converted)
    elif calendars := others["calendar"][is_converted].unique().tolist():
        log.warn(f"Dates of the {listing(calendars)} calendar were converted to the Gregorian one.")
    return dates, iso_offsets(iso).fillna(others["hours"].astype(float))
