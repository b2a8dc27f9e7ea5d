"""Columns of numbers: ratings, with each topic's mean and effect on them, and survey weights."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from mbay_core.errors import MBayError, listing, quoted

from .shares import CONFIDENCE, Membership, discoveries, wilson_interval

_LEAST_NUMERIC = 0.9  # of a column's filled cells; the rest, such as "don't know", count as unrated
# Documents with the spread of all are added to a topic's own, so that three equal ratings prove little.
_PRIOR_DOCUMENTS = 2

# A number, perhaps with a decimal comma, and perhaps followed by its scale: "4,5", "4 stars", "4/5".
_NUMBER = r"^([-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)(?:\s*/\s*\d+|\s+\D.*|\s*[%★])?$"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?"
_TONES = {"negative": -1.0, "neutral": 0.0, "mixed": 0.0, "positive": 1.0}
_YES = {"yes", "y", "true", "positive", "ja", "oui", "sí", "si", "да", "是"}
_RATING_NAME = re.compile(
    r"(?<![a-z])(stars?|rating|score|nps|csat|satisfaction|sentiment|churn(ed)?|sterne|bewertung)(?![a-z])",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Rating:
    """A column as numbers."""

    column: str
    values: NDArray[np.float64]  # NaN where a document has none
    counted: str = ""  # of a two-valued column, the value that is 1. Its mean is that value's share.
    scale: str = ""  # how words became numbers

    @property
    def measure(self) -> str:
        return f"share with {self.column} “{self.counted}”" if self.counted else f"mean of {self.column}"

    def spell(self, mean: float) -> str:
        return f"{mean:.0%}" if self.counted else f"{mean:,.{self._decimals}f}"

    def spell_change(self, change: float) -> str:
        """Write a difference with its sign, and for a two-valued column in percentage points."""
        spelled = f"{100 * change:+.0f}" if self.counted else f"{change:+,.{self._decimals}f}"
        return spelled.replace("-", "−")

    @property
    def _decimals(self) -> int:
        return int(np.clip(2 - np.floor(np.log10(np.nanstd(self.values) * 2)), 0, 6))


def as_rating(table: pd.DataFrame, column: str) -> Rating | None:
    """Read a column that is numeric, two-valued or has tones as a rating. Any other gives None."""
    codes, cells = _distinct(table[column])
    filled = cells[cells != ""]
    numbers, sizes = _numbers(cells), np.bincount(codes, minlength=len(cells))
    folded = cells.str.casefold()
    if sizes[np.isfinite(numbers)].sum() >= _LEAST_NUMERIC * sizes[filled.index].sum():
        distinct = set(numbers[np.isfinite(numbers)])
        return Rating(column, numbers[codes], "1" * (distinct == {0, 1})) if len(distinct) > 1 else None
    values = set(folded[filled.index])
    if len(values) == 2:
        counted = min(values, key=lambda value: (value not in _YES, sizes[folded == value].sum(), value))
        ones = np.where(cells == "", np.nan, folded == counted)
        return Rating(column, ones[codes], cells[folded == counted].iloc[0])
    if len(values) > 2 and values <= set(_TONES):
        scale = "Negative counts as −1, positive as +1, and neutral or mixed as 0."
        return Rating(column, folded.map(_TONES).to_numpy(dtype=float)[codes], scale=scale)
    return None


def rating_columns(table: pd.DataFrame, columns: list[str]) -> list[str]:
    """Return the columns that can be ratings: first those named like one, and two-valued ones last."""
    ratings = filter(None, (as_rating(table, column) for column in columns))
    order = sorted(ratings, key=lambda own: (not named_like_a_rating(own.column), bool(own.counted)))
    return [own.column for own in order]


def named_like_a_rating(column: str) -> bool:
    return bool(_RATING_NAME.search(column))


def weight_columns(table: pd.DataFrame, columns: list[str]) -> list[str]:
    """Return the columns that can be survey weights, but for those named like a rating."""
    usable = []
    for column in columns:
        with suppress(MBayError):
            if not named_like_a_rating(column) and np.ptp(survey_weights(table, column)):
                usable.append(column)
    return usable


def survey_weights(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """Read the weights. Every document needs one: a guess would change the shares unseen."""
    codes, cells = _distinct(table[column])
    weights = _numbers(cells)[codes]
    if len(bad := np.flatnonzero(~(weights >= 0))):
        raise MBayError(
            f"The column {quoted(column)} cannot be the weights: it lacks a number of 0 or more for "
            f"{len(bad):,} of the documents (id {listing(table['id'].iloc[bad[:5]])})."
        )
    if not weights.any():
        raise MBayError(f"The column {quoted(column)} cannot be the weights: all its values are 0.")
    return weights


def topic_ratings(members: Membership, rating: Rating, rows: NDArray) -> pd.DataFrame:
    """Return one row a topic, over the rated documents among `rows`, which `members` covers.

    `documents` and `share` count under the topic, and `mean` is theirs, between `low` and `high`. `others` is
    the mean of the rest. `effect` is the difference, between `effect_low` and `effect_high`, by Welch's test;
    `clear` marks what that finds at a false discovery rate of 5%.
    """
    values = rating.values[rows]
    rated = np.isfinite(values) & (members.weights > 0)
    if not rated.any():
        raise MBayError(f"None of these documents has a value for {quoted(rating.column)}.")
    members, values = members[rated], values[rated]
    centre = np.average(values, weights=members.weights)
    weights, centred = members.weights, values - centre
    terms = np.column_stack([weights, weights * centred, weights**2, weights**2 * centred])
    terms = np.column_stack([terms, (weights * centred) ** 2, np.ones(len(values))])
    inside = members.matrix.T @ terms
    spread = np.average(centred**2, weights=weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, size, variance = _moments(inside)
        others, others_size, others_variance = _moments(terms.sum(axis=0) - inside)
        freedom = np.maximum(size - 1, 1)
        steadied = (size * variance + _PRIOR_DOCUMENTS * spread) / (freedom + _PRIOR_DOCUMENTS)
        half = stdtrit(freedom, 0.5 + CONFIDENCE / 2) * np.sqrt(steadied / size)
        low, high = (np.clip(centre + mean + sign * half, values.min(), values.max()) for sign in (-1, 1))
        if rating.counted:
            low, high = wilson_interval((centre + mean).clip(0, 1) * size, size)
        # A side's variance is never taken below that of all: ratings pile up at one end, so a few
        # documents often agree by chance.
        parts = np.maximum([variance, others_variance], spread) / [size, others_size]
        freedom = parts.sum(axis=0) ** 2 / (parts**2 / np.maximum([size - 1, others_size - 1], 1)).sum(axis=0)
        effect, error = mean - others, np.sqrt(parts.sum(axis=0))
        reach = stdtrit(freedom, 0.5 + CONFIDENCE / 2) * error
        p_values = 2 * stdtr(freedom, -np.abs(effect / error))
    return pd.DataFrame(
        {
            "topic": members.numbers,
            "documents": inside[:, -1].astype(int),
            "share": inside[:, 0] / weights.sum(),
            "mean": centre + mean,
            "low": low,
            "high": high,
            "others": centre + others,
            "effect": effect,
            "effect_low": effect - reach,
            "effect_high": effect + reach,
            "p_value": p_values,
            "clear": discoveries(p_values),
        }
    )


def _moments(sums: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Return the weighted mean, Kish's effective size, and the mean's variance times that size."""
    weight, weighted, squared, squared_by_value, squared_by_square, documents = sums.T
    weight = np.where(documents > 0, weight, np.nan)
    mean = weighted / weight
    scatter = squared_by_square - 2 * mean * squared_by_value + mean**2 * squared
    return mean, weight**2 / squared, np.maximum(scatter / squared, 0)


def _distinct(column: pd.Series) -> tuple[NDArray[np.intp], pd.Series]:
    """Return each row's index among the column's distinct cells, and those as text."""
    codes, cells = pd.factorize(column, use_na_sentinel=False)
    return codes, pd.Series(cells).astype("str").fillna("").str.strip()


def _numbers(cells: pd.Series) -> NDArray[np.float64]:
    with_comma = cells[cells.str.contains(",", regex=False)]
    if with_comma.str.fullmatch(_THOUSANDS).all():
        cells = cells.str.replace(",", "")
    spelled = cells.str.extract(_NUMBER, expand=False).str.replace(",", ".")
    numbers = pd.to_numeric(spelled, errors="coerce").to_numpy(dtype=float)
    return np.where(np.isfinite(numbers), numbers, np.nan)
