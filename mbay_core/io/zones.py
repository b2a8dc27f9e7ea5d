"""Times with zones on one clock: as written if they are all of one place, and otherwise UTC."""

import re
from collections import Counter
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

OFFSET = "hours from UTC"  # a column, of the clock on which each date was written
SIGNED_HOURS = r"[+-][01]?\d(?::?[0-5]\d)?"

_NAME = re.compile(r"[A-Z]\w+/[\w/]+|\b(?:[A-Z]{3,4}|Z)\b|[A-Z]\w+(?= (?:Standard |Daylight )?Time)")
_MORE_ABBREVIATIONS = {"IST": 5.5, "MEZ": 1, "MESZ": 2, "Z": 0}


@lru_cache(maxsize=1024)
def zone_in(text: str) -> tzinfo | None:
    """Return the zone of "+05:30", or the one that a text names: "CEST", "Europe/Berlin", "Pacific Time"."""
    if re.fullmatch(SIGNED_HOURS, text):
        return pd.Timestamp(f"2000-01-01 00:00{text}").tzinfo
    return next(filter(None, (_named_zones().get(name) for name in _NAME.findall(text))), None)


def hours_from_utc(zone: tzinfo | None, written: datetime | None = None) -> float | None:
    offset = zone.utcoffset(written) if zone else None
    return None if offset is None else offset / timedelta(hours=1)


def iso_offsets(cells: pd.Series) -> pd.Series:
    """Return the hours from UTC with which ISO times end, or NaN."""
    tails = cells.str[16:].str.lstrip("0123456789:., ")
    return tails.map({tail: hours_from_utc(zone_in(tail)) for tail in tails.unique()}).astype(float)


def as_timedelta(hours: pd.Series) -> pd.Series:
    """Return hours from UTC, which may be text, with 0 for none."""
    seconds = pd.to_numeric(hours, errors="coerce").fillna(0).clip(-24, 24) * 3600
    return seconds.round().astype("timedelta64[s]")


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
        is_one_place = len({own for _, own in self._seen}) < 2 or any(map(self._shows_all, _places()))
        return None if is_one_place else utc

    def _shows_all(self, place: ZoneInfo) -> bool:
        return all(hours_from_utc(place, time.astimezone(place)) == own for time, own in self._seen)


@cache
def _named_zones() -> dict[str, tzinfo]:
    """Return the zones by place and by abbreviation. One with several meanings has that of most places."""
    times = [datetime(2024, month, 15, tzinfo=place) for place in _places() for month in (1, 7)]
    meanings = Counter((str(time.tzname()), hours_from_utc(time.tzinfo, time) or 0) for time in times)
    hours = dict(sorted(meanings, key=meanings.__getitem__)) | _MORE_ABBREVIATIONS
    places = {place.key.removeprefix("US/"): place for place in _places()}
    return {**places, **{name: timezone(timedelta(hours=own)) for name, own in hours.items()}}


@cache
def _places() -> list[ZoneInfo]:
    return [ZoneInfo(name) for name in sorted(available_timezones())]
