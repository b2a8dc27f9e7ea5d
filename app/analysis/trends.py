"""Documents in groups to compare: periods, languages, and the values of a column."""

from __future__ import annotations

import numpy as np
import pandas as pd

from mbay_core.text import language_name

BLANK = "(blank)"
OTHERS = "(all others)"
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
_GAP_SPANS, _SHORTEST_GAP = (
    5,
    365,
)  # a gap before strays is this many times the bulk's span, and this many days


def without_strays(dates: pd.Series) -> pd.Series:
    """With no date in place of those that a long gap parts from the bulk, such as a 1900 among 2024's."""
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
    """The first and last day of two periods with about equally many documents. `days` must vary."""
    first, last, day = days.min(), days.max(), pd.Timedelta(days=1)
    middle = min(days.median().normalize(), last - day)
    return (first, middle), (middle + day, last)


def possible_periods(dates: pd.Series) -> list[str]:
    """The periods that give a chart of readable length, shortest first."""
    known = dates.dropna()
    whole_days = bool((known == known.dt.normalize()).all())
    span = _days_between(known.min(), known.max())
    return [
        name
        for name, (_, days, _) in PERIODS.items()
        if name == "year" or (span / days <= MOST_PERIODS and not (whole_days and name == "hour"))
    ]


def suggested_period(dates: pd.Series) -> str:
    """The shortest period whose shares rest on enough documents. A few stray dates do not stretch it."""
    known = dates.dropna()
    span = _days_between(known.quantile(0.02), known.quantile(0.98))
    wanted = np.clip(len(known) / _DOCUMENTS_A_PERIOD, 13, 40)
    return next((name for name in possible_periods(dates) if span / PERIODS[name][1] <= wanted), "year")


def by_period(dates: pd.Series, period: str) -> pd.Categorical:
    """Each date's period, named by its first moment. Periods without documents are categories too."""
    frequency = PERIODS[period][0]
    periods = pd.PeriodIndex(dates.dt.to_period(frequency))
    if periods.isna().all():
        return pd.Categorical.from_codes(np.full(len(dates), -1), pd.DatetimeIndex([]))
    first = periods.min()
    codes = np.where(periods.isna(), first.ordinal - 1, periods.asi8) - first.ordinal
    return pd.Categorical.from_codes(codes, pd.period_range(first, periods.max()).start_time)


def period_name(start: pd.Timestamp, period: str) -> str:
    return start.strftime(PERIODS[period][2]).format(quarter=start.quarter)


def by_language(codes: np.ndarray, most: int = MOST_GROUPS) -> pd.Categorical:
    """As `by_value`, under the languages' names."""
    numbers, distinct = pd.factorize(codes)
    names = pd.Series([language_name(code) if code else "" for code in distinct], dtype="str")
    return by_value(names.iloc[numbers], most)


def by_value(column: pd.Series, most: int = MOST_GROUPS) -> pd.Categorical:
    """A named group for every row: numbers in order or in ranges, other values with the commonest first."""
    codes, distinct = pd.factorize(column)
    spelled = pd.Series([*map(_spell, distinct), ""], dtype=str)  # the last stands for missing values
    codes, names = _regroup(codes, spelled)
    sizes = np.bincount(codes, minlength=len(names))
    filled = (names != "").to_numpy()
    numbers = pd.to_numeric(names, errors="coerce").to_numpy(dtype=float)
    if np.isfinite(numbers[filled]).all():
        order = np.argsort(numbers, kind="stable")
        if filled.sum() > most:
            names = names.mask(filled, _range_names(names, numbers, sizes * filled, order))
    else:
        order = np.argsort(np.where(filled, -sizes, 1), kind="stable")
        if filled.sum() > most:
            names = names.mask(filled & (np.argsort(order) >= most - 1), OTHERS)
    names = names.mask(~filled, BLANK)
    categories = pd.Index(names.iloc[order[sizes[order] > 0]].unique())
    return pd.Categorical.from_codes(categories.get_indexer(names)[codes], categories)


def _regroup(codes: np.ndarray, spelled: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Join values that are spelled alike, such as 1 and "1 "."""
    joined, names = pd.factorize(spelled)
    return joined[codes], pd.Series(names)


def _range_names(names: pd.Series, numbers: np.ndarray, sizes: np.ndarray, order: np.ndarray) -> pd.Series:
    """For each distinct number, the name of its range; ranges hold about equally many rows."""
    before = np.empty(len(order))
    before[order] = np.cumsum(sizes[order]) - sizes[order] / 2
    part = np.where(sizes > 0, np.floor(before / sizes.sum() * _RANGES), -1)
    ranges = names.copy()
    for index in np.unique(part[part >= 0]):
        inside = np.flatnonzero(part == index)
        low, high = names[inside[numbers[inside].argmin()]], names[inside[numbers[inside].argmax()]]
        ranges.iloc[inside] = low if low == high else f"{low} to {high}"
    return ranges


def _spell(value: object) -> str:
    return f"{value:.10g}" if isinstance(value, float) else str(value).strip()


def _days_between(start: pd.Timestamp, end: pd.Timestamp) -> float:
    return 0.0 if pd.isna(start) else (end - start) / pd.Timedelta(days=1)
