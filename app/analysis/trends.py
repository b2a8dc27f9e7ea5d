"""Documents in groups to compare: periods, languages, and the values of a column."""

from contextlib import suppress

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError
from mbay_core.text import language_name

from .numbers import read_numbers

BLANK = "(blank)"
OTHERS = "(all others)"
WAVE = "wave added"  # in place of a column: the addition that a document came in
MOST_GROUPS = 12
MOST_PERIODS = 400
# A period's name, its pandas frequency, its length in days, and how one is written.
PERIODS = {
    "hour": ("h", 1 / 24, "%Y-%m-%d %H:00"),
    "day": ("D", 1.0, "%Y-%m-%d"),
    "week": ("W", 7.0, "week of %Y-%m-%d"),
    "month": ("M", 30.44, "%b %Y"),
    "quarter": ("Q", 91.31, "Q{quarter} %Y"),
    "year": ("Y", 365.25, "%Y"),
}
_RANGES = 5
_DOCUMENTS_A_PERIOD = 30
_MOST_STRAYS = 0.15  # of the dates, at each end
# A gap before strays is this many times the bulk's span, and this many days.
_GAP_SPANS, _SHORTEST_GAP = 5, 365


def without_strays(dates: pd.Series) -> pd.Series:
    """Blank the dates that a long gap parts from the bulk, such as a 1900 among dates of 2024."""
    days = np.sort(dates.dropna().to_numpy())
    if not len(days):
        return dates
    tail = int(len(days) * _MOST_STRAYS)
    gaps, widest = np.diff(days), np.timedelta64(_SHORTEST_GAP, "D")
    # Each gap is set against the span from there to the far end of the bulk.
    before = gaps[:tail] > np.maximum(_GAP_SPANS * (days[-1 - tail] - days[1 : tail + 1]), widest)
    start = len(days) - 1 - tail
    after = gaps[start:] > np.maximum(_GAP_SPANS * (days[start:-1] - days[tail]), widest)
    first = days[np.flatnonzero(before)[-1] + 1] if before.any() else days[0]
    last = days[start + after.argmax()] if after.any() else days[-1]
    return dates.where(dates.between(first, last))


def halves(days: pd.Series) -> tuple[tuple[pd.Timestamp, pd.Timestamp], ...]:
    """Return the first and last day of two periods with about equally many documents. `days` must vary."""
    first, last, day = days.min(), days.max(), pd.Timedelta(days=1)
    middle = min(days.median().normalize(), last - day)
    return (first, middle), (middle + day, last)


def possible_periods(dates: pd.Series) -> list[str]:
    """Return the periods that give a chart of readable length, the shortest first."""
    known = dates.dropna()
    whole_days = bool((known == known.dt.normalize()).all())
    span = _days_between(known.min(), known.max())
    return [
        name
        for name, (_, days, _) in PERIODS.items()
        if name == "year" or (span / days <= MOST_PERIODS and not (whole_days and name == "hour"))
    ]


def suggested_period(dates: pd.Series) -> str:
    """Return the shortest period whose shares rest on enough documents. Stray dates do not stretch it."""
    known = dates.dropna()
    span = _days_between(known.quantile(0.02), known.quantile(0.98))
    wanted = np.clip(len(known) / _DOCUMENTS_A_PERIOD, 13, 40)
    return next((name for name in possible_periods(dates) if span / PERIODS[name][1] <= wanted), "year")


def by_period(dates: pd.Series, period: str) -> pd.Categorical:
    """Return each date's period, named by its first moment. Empty periods are categories too."""
    periods = dates.dt.to_period(PERIODS[period][0])
    if periods.isna().all():
        return pd.Categorical(dates, pd.DatetimeIndex([]))
    every = pd.period_range(periods.min(), periods.max())
    return pd.Categorical(periods, every).rename_categories(every.start_time)


def period_name(start: pd.Timestamp, period: str) -> str:
    return start.strftime(PERIODS[period][2]).format(quarter=start.quarter)


def by_language(codes: np.ndarray, most: int = MOST_GROUPS) -> pd.Categorical:
    """Group as `by_value` does, under the languages' names."""
    numbers, distinct = pd.factorize(codes)
    names = pd.Series([language_name(code) if code else "" for code in distinct], dtype="str")
    return by_value(names.iloc[numbers], most)


def by_value(column: pd.Series, most: int = MOST_GROUPS) -> pd.Categorical:
    """Give every row a named group: numbers in order or in ranges, other values the commonest first."""
    codes, distinct = pd.factorize(column)
    values = pd.Series([*map(_spell, distinct), ""], dtype="str").iloc[codes]  # a missing value's code is -1
    sizes = values[values != ""].value_counts(sort=False)
    numbers = _numbers(sizes.index.to_series(range(len(sizes))), most, column.dtype.kind in "if")
    numeric = np.isfinite(numbers).all()
    sizes = sizes.iloc[np.argsort(numbers if numeric else -sizes.to_numpy(), kind="stable")]
    groups = sizes.index.to_series()
    if len(groups) > most and numeric:  # ranges that hold about equally many rows
        ranges = groups.groupby(np.floor((sizes.cumsum() - sizes / 2) / sizes.sum() * _RANGES))
        low, high = ranges.transform("first"), ranges.transform("last")
        groups = low.where(low == high, low + " to " + high)
    elif len(groups) > most:
        groups.iloc[most - 1 :] = OTHERS
    if (values == "").any():
        groups[""] = BLANK
    return pd.Categorical(values.map(groups), groups.unique())


def _numbers(cells: pd.Series, most: int, are_typed: bool) -> np.ndarray:
    """Return the number that puts each cell in order, or NaN. Cells in no one locale are grouped as words."""
    if are_typed:
        return cells.to_numpy(dtype=float)
    with suppress(MBayError):
        read = read_numbers(cells, any_scale=True)
        # "4 - good" has its place among a few values, but "12 High Street" makes no range.
        if len(cells) <= most or read["label"].nunique() <= 2:
            return read["number"].to_numpy()
    return np.full(len(cells), np.nan)


def _spell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value).strip()


def _days_between(start: pd.Timestamp, end: pd.Timestamp) -> float:
    return 0.0 if pd.isna(start) else (end - start) / pd.Timedelta(days=1)
