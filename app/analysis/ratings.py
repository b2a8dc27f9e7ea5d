"""Columns as ratings, with each topic's mean and effect on them, and as survey weights."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

from mbay_core.errors import MBayError, listing, quoted
from mbay_core.io import value_codes

from . import scale_words, scales
from .numbers import distinct_cells, read_numbers
from .shares import CONFIDENCE, Membership, discoveries, wilson_interval

_MOST_WORDS = 24  # different answers in words. A scale may come in several languages.
_LEAST_KNOWN = 0.9  # of a column's answers, if they are many; the rest are left out
_RARE = 0.02  # a word that is not understood is left out if it is this rare. Else the user must place it.
# Documents with the spread of all are added to a topic's own, so that three equal ratings prove little.
_PRIOR_DOCUMENTS = 2
# By Cornish and Fisher's expansion, skew moves the end of a t interval by this many times slope / size.
_LEAN = (2 * ndtri(0.5 + CONFIDENCE / 2) ** 2 + 1) / 6
_MOST_LEAN = 2.0  # in standard errors. The expansion overshoots for a few documents with a very long tail.

_YES = {"yes", "y", "true", "positive", "ja", "oui", "sí", "si", "да", "是"}
_RATING_NAME = re.compile(
    r"(?<![a-z])(stars?|rating|score|nps|csat|satisf(action|ied)|sentiment|churn(ed)?|sterne|bewertung"
    r"|zufriedenheit)(?![a-z])",
    re.IGNORECASE,
)
_BLANK = "without a value"


@dataclass(frozen=True)
class Scale:
    """How a column's answers count, as far as the user can change it."""

    ends: tuple[float, float] | None = None  # numbers outside are left out
    words: Mapping[str, float | None] = field(default_factory=dict)  # None leaves an answer out

    @classmethod
    def parse(cls, text: str) -> Scale:
        """Read the ends, as in "1,5", or the answers from low to high: "poor,good", "never=0,daily=7"."""
        items = [item.strip() for item in text.split(";" if ";" in text else ",")]
        with suppress(ValueError):
            low, high = sorted(map(float, items))
            return cls((low, high))
        words: dict[str, float | None] = {}
        for place, item in enumerate(items, 1):
            given = re.fullmatch(r"(.+?) *= *(-?\d+(?:\.\d+)?)", item)
            words |= {given[1]: float(given[2])} if given else {item: float(place)}
        return cls(words=words)


@dataclass(frozen=True, eq=False)
class Rating:
    """A column as numbers."""

    column: str
    values: NDArray[np.float64]  # NaN where a document has none
    counted: str = ""  # of a two-valued column, the value that is 1. Its mean is that value's share.
    scale: str = ""  # in a sentence
    used: Scale = field(default_factory=Scale)
    notice: str = ""  # of a second scale in the column
    left_out: pd.DataFrame | None = None  # the `cell` and the `reason` of each document without a value
    may_be_nominal: bool = False  # only a file's codes put its words in order, as they do regions

    def among(self, rows: NDArray) -> Rating:
        """Return the rating of these documents, on the scale that all of them show."""
        if (left_out := self.left_out) is not None:
            left_out = left_out.reindex(rows).reset_index(drop=True).dropna(how="all")
        return replace(self, values=self.values[rows], left_out=left_out)

    @property
    def measure(self) -> str:
        return f"share with {self.column} “{self.counted}”" if self.counted else f"mean of {self.column}"

    def describe(self, rows: NDArray | None = None) -> str:
        """State the scale, and how many of the documents in `rows` are left out, and why."""
        if self.left_out is None:
            return self.scale
        left_out = self.left_out if rows is None else self.left_out[self.left_out.index.isin(rows)]
        parts = []
        for reason, cells in left_out.groupby("reason")["cell"]:
            # A long cell that stands alone may be someone's own words.
            sizes = cells[cells != ""].value_counts().sort_index()
            shown = [
                cell
                for cell, size in sizes.items()
                if size > 1 or len(cell) < 7 or reason == scales.NO_ANSWER
            ]
            examples = listing(map(quoted, shown), 4)
            parts.append(f"{len(cells):,} {reason}" + f" ({examples})" * bool(examples))
        return f"{self.scale} Documents left out: {'; '.join(parts)}.".strip() if parts else self.scale

    def spell(self, mean: float) -> str:
        return f"{mean:.0%}" if self.counted else f"{mean:,.{self._decimals}f}"

    def spell_change(self, change: float) -> str:
        """Write a difference with its sign, and for a two-valued column in percentage points."""
        spelled = f"{100 * change:+.0f}" if self.counted else f"{change:+,.{self._decimals}f}"
        return spelled.replace("-", "−")

    @property
    def _decimals(self) -> int:
        return int(np.clip(2 - np.floor(np.log10(np.nanstd(self.values) * 2)), 0, 6))


def as_rating(table: pd.DataFrame, column: str, scale: Scale | None = None) -> Rating | None:
    """Read a column of numbers, of a scale's words or of two values as a rating. Any other gives None.

    Raises:
        MBayError: It looks like a rating, but any mean could be wrong. Mostly the user's `scale` settles it.
    """
    codes, answers = _answers(table, column)
    words = answers[answers["is_word"]]
    given = scale or Scale()
    chosen = {word.casefold(): value for word, value in given.words.items()}
    is_set = answers["is_word"] | answers["cell"].str.casefold().isin(list(chosen))
    if chosen:
        answers.loc[is_set, "number"] = answers["cell"][is_set].str.casefold().map(chosen).astype(float)
        answers.loc[answers["number"].notna() & is_set, "reason"] = ""
    elif len(open_words := words[words["reason"] == ""]):
        if len(answers) <= _MOST_WORDS and (two := _two_valued(column, codes, answers)):
            return two
        if (placed := _place_words(column, answers, open_words[open_words["number"].isna()])) is None:
            return None
        answers["number"] = answers["number"].fillna(answers["cell"].map(placed).astype(float))
    answers.loc[(answers["reason"] == "") & answers["number"].isna(), "reason"] = scales.OFF_SCALE
    own = answers[["cell", "number", "top", "reason"]].iloc[codes].reset_index(drop=True)
    own["number"] = own["number"].where(own["reason"] == "")
    if own["number"].nunique() < 2:
        return None
    is_all_set = chosen and (is_set | answers["number"].isna()).all()
    notice = "" if is_all_set else scales.keep_one(column, own, table, given.ends)
    values = own["number"].where(own["reason"] == "").to_numpy(float)
    if len(distinct := np.unique(values[np.isfinite(values)])) < 2:
        return None

    left_out = own.loc[own["reason"] != "", ["cell", "reason"]]
    answers["number"] = answers["number"].where(np.bincount(codes, np.isfinite(values)) > 0)
    named = _named(answers)
    if set(distinct) == {0, 1} and not (named or scale):
        return Rating(column, values, "1", left_out=left_out)
    top = own["top"][np.isfinite(values)].max()
    found = given.ends or scales.ends(values, top)
    has_numbers = (answers["number"].notna() & ~answers["cell"].isin(list(named))).any()
    return Rating(
        column,
        values,
        scale=_stated(column, distinct, found if has_numbers else None, named, has_numbers),
        used=Scale((found or (distinct[0], distinct[-1])) if has_numbers else None, named),
        notice=notice,
        left_out=left_out,
        may_be_nominal=not (has_numbers or scale)
        and bool(value_codes(table).get(column))
        and not scale_words.strengths(list(named)),
    )


def blank_scale(table: pd.DataFrame, column: str) -> Scale | None:
    """Return a scale for the user to fill in, unless the column has too many words or too few answers."""
    codes, answers = _answers(table, column)
    words = answers["cell"][answers["is_word"]]
    numbers = answers["number"][~answers["is_word"]].dropna()
    numbers = numbers[~numbers.isin(scales.no_answer_codes(answers["number"].to_numpy()[codes]))]
    if len(words) > _MOST_WORDS or len(words) + len(numbers) < 2:
        return None
    known = scale_words.ranked(words.tolist())
    return Scale(
        (numbers.min(), numbers.max())
        if (answers["reason"][words.index] != "").all() and len(numbers)
        else None,
        {word: known.get(word) for word in sorted(words, key=lambda word: (known.get(word, np.inf), word))},
    )


def _answers(table: pd.DataFrame, column: str) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Return each row's index among the column's distinct cells, and what each cell says by itself."""
    codes, cells = distinct_cells(table[column])
    answers = read_numbers(cells).assign(cell=cells, size=np.bincount(codes, minlength=len(cells)))
    answers["is_word"] = answers["number"].isna() & (cells != "")
    texts = cells.where(answers["is_word"], answers["label"])
    common = answers["size"][texts != ""].groupby(texts, sort=False).sum().nlargest(4 * _MOST_WORDS).index
    # After a number, a mark alone is a unit, as in "4%".
    refusals = [text for text in common if scale_words.is_no_answer(text)]
    is_refusal = texts.isin(refusals) & (answers["is_word"] | texts.str.contains(r"[^\x00-@₠-⯿€£]"))
    answers["reason"] = np.select([cells == "", is_refusal], [_BLANK, scales.NO_ANSWER], "")
    known = scale_words.stars(common.tolist()) | value_codes(table).get(column, {})
    answers["number"] = cells.map(known).astype(float).fillna(answers["number"])
    return codes, answers


def _two_valued(column: str, codes: NDArray, answers: pd.DataFrame) -> Rating | None:
    folded = answers["cell"].str.casefold()
    counts = (answers["reason"] == "") | (folded[answers["reason"] != _BLANK].nunique() == 2)
    counts &= answers["reason"] != _BLANK
    sizes = answers["size"][counts].groupby(folded).sum()
    if len(sizes) != 2 or scale_words.stars(sizes.index.tolist()):
        return None
    one = min(sizes.index, key=lambda value: (value not in _YES, sizes[value], value))
    left_out = answers[["cell", "reason"]].iloc[codes].reset_index(drop=True)[~counts.to_numpy()[codes]]
    ones = np.where(counts, folded == one, np.nan)
    return Rating(column, ones[codes], answers["cell"][folded == one].min(), left_out=left_out)


def _place_words(column: str, answers: pd.DataFrame, words: pd.DataFrame) -> dict[str, float] | None:
    """Give the words their numbers. Those that get none are left out. None says that this is no rating."""
    answers = answers[answers["reason"] == ""]
    total, numbers = answers["size"].sum(), answers["number"].dropna()
    cells, is_numeric = words["cell"].tolist(), words["size"].sum() <= total / 2
    if len(cells) > _MOST_WORDS:
        return {} if words["size"].sum() <= (1 - _LEAST_KNOWN) * total else None
    placed: dict[str, float] = {}
    if is_numeric or (len(numbers) > len(cells)):
        low, high = numbers.min(), numbers.max()
        # Amounts and whole scales lack nothing, but 1 to 9 between two words may be the inside of 0 to 10.
        if high > 10 or (numbers % 1).any():
            return {} if is_numeric else None
        middle = sorted(set(np.arange(low, high)) - set(numbers))
        for cell, strength in scale_words.strengths(cells).items():
            if scale_words.is_understood(cell) and (strength or len(middle) == 1):
                placed[cell] = middle[0] if not strength else high + 1 if strength > 0 else low - 1
        if len(set(placed.values())) < len(placed):
            placed = {}
        if min([low, *placed.values()]) <= 1 and max([high, *placed.values()]) in (5, 7, 10):
            return placed
    else:
        placed = scale_words.ranked(cells)
        if len(set(placed.values())) < 3 or len(placed) <= len(cells) / 2:
            return None
    unknown = words[~words["cell"].isin(list(placed))]
    if (common := unknown["cell"][unknown["size"] > _RARE * total]).empty:
        return placed
    raise MBayError(
        f"The column {quoted(column)} looks like a scale, but it is not clear where on it to put "
        f"{listing(map(quoted, sorted(common)))}. To use it, set the scale (--scale)."
    )


def _named(answers: pd.DataFrame) -> dict[str, float | None]:
    """Return the answers that have words, the lowest first. A unit such as "stars" does not count."""
    is_labelled = (answers["label"] != "") & (
        answers["label"].str.strip(" s").replace("", None).nunique() > 1
    )
    named = answers[answers["is_word"] | is_labelled].sort_values(["number", "cell"])
    if len(named) > _MOST_WORDS or (named["number"].isna().all()):
        return {}
    return {row.cell: None if np.isnan(row.number) else row.number for row in named.itertuples()}


def _stated(
    column: str,
    distinct: NDArray,
    ends: tuple[float, float] | None,
    named: Mapping[str, float | None],
    has_numbers: bool,
) -> str:
    order = ", ".join(f"{quoted(word)} = {value:g}" for word, value in named.items() if value is not None)
    low, high = (f"{end:,.10g}".replace("-", "−") for end in ends or distinct[[0, -1]])
    if not has_numbers:
        return f"The scale of {quoted(column)} is {order}."
    start = f"The scale of {quoted(column)} is" if ends else f"The numbers of {quoted(column)} run from"
    return f"{start} {low} to {high}" + f", with {order}" * bool(order) + "."


def rating_columns(table: pd.DataFrame, columns: list[str], given: Mapping[str, Scale] = {}) -> list[str]:
    """Return the columns that can be ratings: first those named like one, and two-valued ones last."""
    ranks = {}
    for column in dict.fromkeys(columns):
        with suppress(MBayError):
            if own := as_rating(table, column, given.get(column)):
                ranks[column] = (not named_like_a_rating(column), own.may_be_nominal, bool(own.counted))
    return sorted(ranks, key=ranks.__getitem__)


def choose_rating(
    table: pd.DataFrame, wanted: str, candidates: list[str], scale: Scale | None, warn: Callable[[str], None]
) -> Rating | None:
    """Read the `wanted` column, or else the first candidate that is named like a rating or has a scale."""
    for column in [wanted] if wanted else candidates:
        is_named = bool(wanted) or named_like_a_rating(column)
        try:
            rating = as_rating(table, column, scale)
        except MBayError as error:
            if wanted:
                raise
            warn(f"{error} It is not used as the rating.")
            continue
        if rating and (is_named or not (rating.counted or rating.may_be_nominal)):
            return rating
    if wanted or scale:
        subject = (
            f"The column {quoted(wanted)} is no rating" if wanted else "No column is a rating (--rating)"
        )
        raise MBayError(
            f"{subject}: fewer than two of its answers are on the scale (--scale)."
            if scale
            else f"{subject}: it needs numbers, two values, or words that mbay can put in order. "
            "For other words, list them from low to high (--scale)."
        )
    return None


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
    codes, cells = distinct_cells(table[column])
    weights = read_numbers(cells, any_scale=True)["number"].to_numpy()[codes]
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
    the mean of the rest. `effect` is the difference, between `effect_low` and `effect_high`. `p_value` is of
    the test that goes with that interval, and `clear` marks what it finds at a false discovery rate of 5%.
    """
    values = rating.values[rows]
    rated = np.isfinite(values) & (members.weights > 0)
    if not rated.any():
        raise MBayError(f"None of these documents has a value for {quoted(rating.column)}.")
    members, values = members[rated], values[rated]
    weights, centre = members.weights, np.average(values, weights=members.weights)
    powers = (values - centre)[:, None] ** np.arange(4)
    terms = np.hstack([weights[:, None] * powers, weights[:, None] ** 2 * powers[:, :3], powers[:, :1]])
    inside = members.matrix.T @ terms
    spread, skew = np.average(powers[:, 2:], axis=0, weights=weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        # Each has two rows: the topic's documents, and the rest.
        means, sizes, variances, slopes = _moments(np.stack([inside, terms.sum(axis=0) - inside]))
        freedoms = np.maximum(sizes - 1, 1)
        steadied = (sizes * variances + _PRIOR_DOCUMENTS * spread) / (freedoms + _PRIOR_DOCUMENTS)
        # A few documents seldom show their long tail, so they are taken to be at least as skewed as all.
        usual = np.nan_to_num(skew / spread * np.maximum(np.sqrt(steadied / spread), 1))
        down, up = (_LEAN * np.maximum(side * slopes, side * usual).clip(0) / sizes for side in (-1, 1))
        quantile, errors = stdtrit(freedoms[0] + _PRIOR_DOCUMENTS, 0.5 + CONFIDENCE / 2), steadied / sizes
        down, up = (np.minimum(lean, _MOST_LEAN * np.sqrt(errors)) for lean in (down, up))
        mean = centre + means[0]
        low = np.maximum(mean - _reach(quantile, errors[0], down[0]), values.min())
        high = np.minimum(mean + _reach(quantile, errors[0], up[0]), values.max())
        if rating.counted:
            low, high = wilson_interval(mean.clip(0, 1) * sizes[0], sizes[0])

        # A side's variance is never taken below that of all: ratings pile up at one end, so a few
        # documents often agree by chance.
        parts = np.maximum(variances, spread) / sizes
        effect, floor, error = means[0] - means[1], parts.sum(axis=0), errors.sum(axis=0)
        freedom = floor**2 / (parts**2 / freedoms).sum(axis=0)  # Welch's
        quantile = stdtrit(freedom, 0.5 + CONFIDENCE / 2)
        # The effect is larger if the topic's mean is higher, or that of the rest is lower.
        fall, rise = (
            (errors[0] * own[0] + errors[1] * rest[1]) / error for own, rest in [(down, up), (up, down)]
        )
        below, above = (np.fmax(_reach(quantile, error, own), quantile * floor**0.5) for own in (fall, rise))
        beyond = (effect**2 - 2 * np.abs(effect) * np.where(effect > 0, fall, rise)).clip(0)
        p_values = 2 * stdtr(freedom, -np.sqrt(np.minimum(beyond / error, effect**2 / floor)))
    return pd.DataFrame(
        {
            "topic": members.numbers,
            "documents": inside[:, -1].astype(int),
            "share": inside[:, 0] / weights.sum(),
            "mean": mean,
            "low": low,
            "high": high,
            "others": centre + means[1],
            "effect": effect,
            "effect_low": effect - below,
            "effect_high": effect + above,
            "p_value": p_values,
            "clear": discoveries(p_values),
        }
    )


def _reach(quantile: NDArray, variance: NDArray, lean: NDArray) -> NDArray:
    """Return how far an interval reaches to one side: the d with d² = quantile² variance + 2 lean d.

    As in Wilson's interval, the variance is the one that would hold if the mean lay at the interval's end,
    and toward a long tail it grows.
    """
    return lean + np.sqrt(lean**2 + quantile**2 * variance)


def _moments(sums: NDArray) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Return the weighted mean, Kish's effective size, the mean's variance times that size, and the slope.

    The slope is the third central moment over the second: how the variance changes with the mean.
    """
    weight, first, second, third, squared, squared_first, squared_second, documents = np.moveaxis(sums, -1, 0)
    weight = np.where(documents > 0, weight, np.nan)
    mean = first / weight
    scatter = squared_second - 2 * mean * squared_first + mean**2 * squared
    spread = second / weight - mean**2
    skew = third / weight - 3 * mean * spread - mean**3
    slope = np.where(spread > 1e-9 * second / weight, skew / spread, 0)  # what is less is rounding
    return mean, weight**2 / squared, np.maximum(scatter / squared, 0), slope
