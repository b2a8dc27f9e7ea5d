"""Times with zones on one clock: as written if they are all of one place, and otherwise UTC."""

from collections import Counter
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

OFFSET = "hours from UTC"  # a column, of the clock on which each date was written
ISO_OFFSET = r"Z|UTC|[+-]\d\d:?(?:\d\d)?"

_PLACE = r"([A-Z][a-z]+/[A-Z][\w/]+|(?<!n )(?:Eastern|Central|Mountain|Pacific)(?= (?:[SD]\w+ )?Time))"


def offset_hours(offset: str) -> float:
    """Read "+05:30", "-0800" or "+9". "Z" and "UTC" are 0."""
    digits = offset[1:].replace(":", "") if offset[0] in "+-" else "0"
    hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return (int(hours) + int(minutes) / 60) * (-1 if offset[0] == "-" else 1)


def iso_offsets(cells: pd.Series) -> pd.Series:
    """Return the hours from UTC with which ISO times end, or NaN."""
    tails = cells.str.replace(rf"(?s)^(?:.{{11}}[\d:.,]+ ?({ISO_OFFSET})|.*)$", r"\1", regex=True)
    return tails.map({tail: offset_hours(tail) for tail in tails.unique() if tail}).astype(float)


def named_offsets(cells: pd.Series, dates: pd.Series) -> pd.Series:
    """Return the hours from UTC of the cells that name a place: "Europe/Berlin", "Pacific Daylight Time"."""
    names = cells[cells.str.contains(r"[a-z]/[A-Z]|[a-z] Time")].str.extract(_PLACE)[0].dropna()
    zones = {zone.key.removeprefix("US/"): zone for zone in _zones()} if len(names) else {}
    known = dates[names.index[names.isin(zones)]].dropna()
    found = {
        row: _hours(date.to_pydatetime().replace(tzinfo=zones[names[row]])) for row, date in known.items()
    }
    return pd.Series(found, dtype=float)


def as_timedelta(hours: pd.Series) -> pd.Series:
    """Return hours from UTC, which may be text, with 0 for none."""
    return (
        (pd.to_numeric(hours, errors="coerce").fillna(0).clip(-24, 24) * 3600)
        .round()
        .astype("timedelta64[s]")
    )


class Clock:
    """Remembers the zones of the times that it is shown, chunk after chunk."""

    def __init__(self) -> None:
        self._seen: set[tuple[datetime, float]] = set()

    def in_utc(self, written: pd.Series, hours: pd.Series) -> pd.Series | None:
        """Return the times in UTC, or None if one place's clock shows all so far, in summer and in winter."""
        utc = written - as_timedelta(hours)
        times = pd.DataFrame({"utc": utc.dt.tz_localize("UTC"), "hours": hours}).dropna().sort_values("utc")
        changes = times[(times["hours"].diff() != 0) | (times["hours"].diff(-1) != 0)]
        self._seen.update(zip(changes["utc"].dt.to_pydatetime(), changes["hours"], strict=True))
        if len({own for _, own in self._seen}) < 2:
            return None
        fits = (all(_hours(time.astimezone(zone)) == own for time, own in self._seen) for zone in _zones())
        return None if any(fits) else utc


@cache
def abbreviations() -> dict[str, float]:
    """Return the hours from UTC of "CEST" or "PST". One with several meanings has that of most places."""
    times = [datetime(2024, month, 15, tzinfo=zone) for zone in _zones() for month in (1, 7)]
    meanings = Counter((str(time.tzname()), _hours(time)) for time in times).most_common()
    return dict(meaning for meaning, _ in reversed(meanings)) | {"IST": 5.5, "MEZ": 1, "MESZ": 2, "Z": 0}


def _hours(time: datetime) -> float:
    return (time.utcoffset() or timedelta()) / timedelta(hours=1)


@cache
def _zones() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones())]
