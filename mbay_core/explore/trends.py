"""Each topic's share of periods and groups of documents, with intervals, and two groups compared."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from mbay_core.errors import MBayError
from mbay_core.text.languages import language_name

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


CONFIDENCE = 0.95
_Z = float(ndtri(0.5 + CONFIDENCE / 2))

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


def placed_topics(topics: Topics, mask: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], pd.Categorical]:
    """Which of the marked documents were placed, and so count toward shares, and the topics of those."""
    counted = mask & (topics.assignment >= 0)
    numbers = pd.Index(topics.numbers)
    return counted, pd.Categorical.from_codes(numbers.get_indexer(topics.assignment[counted]), numbers)


def wilson_interval(count: ArrayLike, total: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Wilson's score interval, which keeps its coverage for small groups and shares near 0 or 1."""
    hits, size = np.asarray(count, dtype=float), np.asarray(total, dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = (hits + _Z**2 / 2) / (size + _Z**2)
        half = _Z * np.sqrt(hits * (size - hits) / size + _Z**2 / 4) / (size + _Z**2)
        # Rounding must not put a share outside its own interval.
        return np.clip(centre - half, 0, hits / size), np.clip(centre + half, hits / size, 1)


def topic_shares(topic: pd.Categorical, group: pd.Categorical) -> pd.DataFrame:
    """Columns group, topic, documents, total, share, low, high: a row for every pair of categories.

    Documents without a group are left out; those without a topic count in their group's total. A group
    without documents keeps its rows, with NaN for a share, so that a gap in time stays a gap.
    """
    topics, groups = len(topic.categories), len(group.categories)
    grouped = group.codes >= 0
    cells = group.codes[grouped].astype(np.int64) * (topics + 1) + topic.codes[grouped] + 1
    counts = np.bincount(cells, minlength=groups * (topics + 1)).reshape(groups, topics + 1)
    table = pd.DataFrame(
        {
            "group": group.categories.repeat(topics),
            "topic": np.tile(topic.categories, groups),
            "documents": counts[:, 1:].ravel(),
            "total": counts.sum(axis=1).repeat(topics),
        }
    )
    table["share"] = table["documents"] / table["total"].where(table["total"] > 0)
    table["low"], table["high"] = wilson_interval(table["documents"], table["total"])
    return table


def compare_groups(
    topic: pd.Categorical, first: NDArray[np.bool_], second: NDArray[np.bool_]
) -> pd.DataFrame:
    """Each topic's share of two separate sets of documents, the largest gain of the second first.

    `low` and `high` bound `difference` (second less first) by Newcombe's method. `clear` marks what
    Fisher's exact test finds at a false discovery rate of 5%, since among many topics some differ by chance.
    """
    from scipy.stats import false_discovery_control, fisher_exact

    if not first.any() or not second.any():
        raise MBayError("One side of the comparison has no documents. Choose other groups or periods.")
    if shared := int((first & second).sum()):
        raise MBayError(f"{shared:,} documents are on both sides. Choose sides that do not overlap.")
    side = pd.Categorical.from_codes(np.select([first, second], [0, 1], -1), ["first", "second"])
    shares = topic_shares(topic, side)
    a, b = (shares[shares["group"] == name].reset_index(drop=True) for name in side.categories)
    difference = b["share"] - a["share"]
    p_values = [
        fisher_exact([[in_a, all_a - in_a], [in_b, all_b - in_b]]).pvalue
        for in_a, all_a, in_b, all_b in zip(
            a["documents"], a["total"], b["documents"], b["total"], strict=True
        )
    ]
    table = pd.DataFrame(
        {
            "topic": a["topic"],
            "first_documents": a["documents"],
            "second_documents": b["documents"],
            "first_share": a["share"],
            "second_share": b["share"],
            "difference": difference,
            "low": difference - np.hypot(b["share"] - b["low"], a["high"] - a["share"]),
            "high": difference + np.hypot(b["high"] - b["share"], a["share"] - a["low"]),
            "clear": false_discovery_control(np.clip(p_values, 0, 1)) <= 1 - CONFIDENCE,
        }
    )
    return table.sort_values("difference", ascending=False, kind="stable", ignore_index=True)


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
