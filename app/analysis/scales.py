"""A column's scale, and the numbers that are not on it: codes for no answer, and a second scale."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from mbay_core.errors import MBayError, quoted
from mbay_core.io import STOCK

Values = NDArray[np.float64]
NO_ANSWER, OFF_SCALE = "with no answer", "not on the scale"  # why a document is left out

# How surveys write "no answer": 9, 98, 999, 77, and -1, -9 or -99.
_HIGH_CODE = re.compile(r"[789]|9+[5-9]|([5-8])\1+")
_LOW_CODE = re.compile(r"-(?:9*[1-9]|([5-8])\1+)")
_FAR = 3  # a code lies this many times the range of the amounts beyond them
_PILE = 5  # or it is this many times as common as any of the amounts next to it
_TOPS = (5, 7, 10)
_PAIRS = ((5, 10), (7, 10), (5, 20), (10, 20), (5, 100), (10, 100))  # the tops of scales that get mixed
_CLIFF = 2.5  # the two steps up to a scale's top hold at least this many times as much as the two after it
_STRAYS = 0.01  # of the values: so few above the top move no mean, whatever else they bring along
_MOST_GROUPS = 30


@dataclass(frozen=True, eq=False)
class _TwoScales:
    """The tops of two scales in one column."""

    low: int
    high: int
    on_high: NDArray[np.bool_] | None = None  # the documents on the longer scale, if that can be told
    where: str = ""  # which those are


def keep_one(column: str, own: pd.DataFrame, table: pd.DataFrame, given: tuple[float, float] | None) -> str:
    """Give a `reason` to the documents whose `number` is not on the scale. Return any notice of a second."""

    def leave_out(rows: NDArray | pd.Series, reason: str) -> NDArray[np.float64]:
        own.loc[rows & (own["reason"] == ""), "reason"] = reason
        return own["number"].where(own["reason"] == "").to_numpy(float)

    values = own["number"].to_numpy(float)
    if not given:
        values = leave_out(_slips(values), OFF_SCALE)
    is_code = own["number"].isin(no_answer_codes(values)) & own["top"].isna()
    values = leave_out(is_code & ~own["number"].between(*given) if given else is_code, NO_ANSWER)
    tops, where = own["top"].where(np.isfinite(values)), ""
    is_bare = np.isfinite(values) & tops.isna()
    if tops.notna().any() and is_bare.any():
        # Bare numbers are on the scale that others spell out, unless they pass it or keep to its lower half.
        highest, top = values[is_bare].max(), tops.mode()[0]
        fits = tops.nunique() == 1 and highest <= top and (highest > top / 2 or is_bare.sum() < 10)
        tops[is_bare] = top if fits else (ends(values[is_bare]) or (0, highest))[1]
    elif tops.isna().all() and not (given and given[1] >= np.nanmax(values)):
        others = table.drop(columns=[column, "id", "text", "note", STOCK], errors="ignore")
        two = _two_scales(values, others)
        if two and two.on_high is not None:
            tops[np.isfinite(values)] = np.where(two.on_high, two.high, two.low)[np.isfinite(values)]
            where = f" Documents {two.where} are on the one to {two.high}."
        elif not given and two and not _strays(values).any():
            raise MBayError(
                f"The column {quoted(column)} seems to hold two scales, to {two.low} and to {two.high}: "
                f"{(values <= two.low).sum():,} values stop at {two.low}, and {(values > two.low).sum():,} "
                "lie above. No date or column tells which scale a low value is on, so any mean could be "
                "wrong. Put the column on one scale, or set the scale (--scale)."
            )
        elif not given:
            leave_out(_strays(values), OFF_SCALE)
    notice = ""
    if tops.nunique() > 1:
        kept = given[1] if given and (tops == given[1]).any() else tops.mode()[0]
        is_other = tops.notna() & (tops != kept)
        leave_out(is_other, "on another scale")
        own.loc[is_other, "cell"] = ""
        found = " and ".join(f"to {top:g}" for top in sorted(tops.dropna().unique())[:4])
        notice = (
            f"The column {quoted(column)} holds {'two' if tops.nunique() == 2 else 'more'} scales, {found}."
            f"{where} Only the {(tops == kept).sum():,} ratings on the scale to {kept:g} are counted."
        )
    if given:
        leave_out(~own["number"].between(*given), OFF_SCALE)
    return notice


def no_answer_codes(values: Values) -> list[float]:
    """Return the codes for no answer: numbers that are written like one, and stand apart from all answers."""
    counts = pd.Series(values).value_counts().sort_index()
    found: list[float] = []
    # Twice, as codes at one end hide how narrow the answers' range is from the other.
    for sign, written in [(1, _HIGH_CODE), (-1, _LOW_CODE)] * 2:
        outward = counts.drop(found).iloc[::sign]
        start = len(outward)
        while start > 1 and written.fullmatch(f"{outward.index[start - 1]:.15g}"):
            start -= 1
        cuts = (cut for cut in range(start, len(outward)) if _apart(outward.iloc[:cut], outward.iloc[cut:]))
        found += outward.index[next(cuts, len(outward)) :].tolist()
    return sorted(found)


def _apart(answers: pd.Series, suspects: pd.Series) -> bool:
    """Both are counts by value, which run outward: the last answer is the one next to the first suspect."""
    edge, first = answers.index[-1], suspects.index[0]
    low, high, gap = answers.index.min(), answers.index.max(), abs(first - edge)
    is_short = low >= -10 and high <= 10 and (answers.index * 10 % 1 < 1e-6).mean() > 0.5
    if first < 0 <= low and (is_short or high == 100):
        # -2 to 2 is a scale, and -1 to 10 is none.
        depth = -suspects.index.min()
        return high > 2 * depth or (gap > 1 and (high > depth or first <= -7))
    if 0 < first < 10:
        # In a few answers to 10, a step may be empty by chance. A 7 alone is more often a week than a code.
        return is_short and gap > 1 and answers.iloc[-1] >= _PILE and suspects.index[-1] > 7
    if is_short:
        return gap > 1 and abs(first) > max(high, 5)
    is_far = gap > _FAR * (high - low) and len(answers) >= _PILE
    is_piled = suspects.max() >= _PILE * answers.iloc[-10:].max() and len(answers) >= 10
    return is_far or (is_piled and (gap > 1 or low == 0 > first)) or (first < 0 <= low and first <= -77)


def ends(values: Values, top: float = np.nan) -> tuple[float, float] | None:
    """Return the ends of the scale that the values are on, or None for amounts. `top` is the 5 of "4/5"."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if low < 0:
        reach = max(-low, high)
        return (-reach, reach) if reach in (1, 2, 3, 4, 5, 10, 100) and high > 0 else None
    if top >= high:
        return float(low >= 1), top
    if high > 10 or high <= 1:
        return (0, high) if high == 100 else None
    # If few reach the highest value, the scale may well go on.
    is_top = high.is_integer() and (values == high).sum() >= 2 * _PILE
    return float(low >= 1), high if is_top else next(own for own in _TOPS if own >= high)


def _slips(values: Values) -> NDArray[np.bool_]:
    """Mark the lone values far from a well-used short scale, such as a 45 or a total among stars."""
    known = values[np.isfinite(values)]
    beyond = np.unique(known[np.abs(known) > _TOPS[-1]])
    if len(beyond) > _MOST_GROUPS or max((known == top).sum() for top in _TOPS) < max(len(known) / 10, _PILE):
        return np.zeros(len(values), dtype=bool)
    far = [own for own in beyond if not (_LOW_CODE if own < 0 else _HIGH_CODE).fullmatch(f"{own:.15g}")]
    marked = np.isin(values, far)
    return marked & (marked.sum() <= max(1, _STRAYS * len(known)) and all(abs(own) > 20 for own in far))


def _strays(values: Values) -> NDArray[np.bool_]:
    """Mark the very few values above a top that many reach, such as a 7 among stars."""
    for top in _TOPS:
        above = values > top
        if above.sum() <= min(_STRAYS * np.isfinite(values).sum(), (values == top).sum() / 20):
            return above
    return np.zeros(len(values), dtype=bool)


def _two_scales(values: Values, others: pd.DataFrame) -> _TwoScales | None:
    """Find a short scale mixed with a long one. The documents' date or another column may tell them apart.

    On one scale, however skewed, the counts of neighbouring steps are alike, or they fall and go on falling.
    Two scales make a cliff after the short one's top, and beyond it the counts hold up to the long one's.
    """
    steps = np.ceil(values)
    for low, high in _PAIRS:
        above = steps[steps > low]
        if not (len(above) and 0.9 * high <= above.max() <= high and np.nanmin(values) >= 0):
            continue
        if (above > (low + high) / 2).mean() < 0.4 or (steps == low).sum() < _PILE:
            continue
        splits = [
            (chance, where, on_high)
            for where, on_high in _splits(steps, low, others)
            if (chance := _chance(steps, low, on_high)) < 1e-6 and not _has_cliff(steps[on_high], low)
        ]
        if splits:
            _, where, on_high = min(splits, key=lambda split: split[0])
            return _TwoScales(low, high, on_high, where)
        if _has_cliff(steps, low):
            return _TwoScales(low, high)
    return None


def _has_cliff(steps: Values, top: int) -> bool:
    before, last, first, second = ((steps == top + shift).sum() for shift in (-1, 0, 1, 2))
    # Many choose 5 of 10 because it is the middle. That is a peak, with little just before it.
    chance = scipy.stats.binom.sf(before + last - 1, before + last + first + second, _CLIFF / (_CLIFF + 1))
    is_well_used = before + last >= 0.2 * (steps <= top).sum()
    return bool(chance < 1e-3 and before > 1.5 * max(first, second) and is_well_used)


def _splits(steps: Values, top: int, others: pd.DataFrame) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield sets of documents that hold all values above `top`: a period, or some values of a column."""
    above, at_top = steps > top, steps == top
    for name, column in others.items():
        if pd.api.types.is_datetime64_any_dtype(column.dtype):
            if column[above].isna().all():
                continue
            first, last = column[above].min().normalize(), column[above].max().normalize()
            before, after = (column < first).to_numpy(), (column.dt.normalize() > last).to_numpy()
            before, after = (side & (at_top[side].sum() >= _PILE) for side in (before, after))
            period = f" from {first:%Y-%m-%d}" * int(before.any()) + f" up to {last:%Y-%m-%d}" * int(
                after.any()
            )
            yield f"dated{period}" + " or undated" * int(column.isna().any()), ~(before | after)
            continue
        groups, names = pd.factorize(column, use_na_sentinel=False)
        if len(names) <= _MOST_GROUPS:
            is_high = np.bincount(groups, above) > 0
            shown = " or ".join(quoted(str(own)) for own in sorted(map(str, names[is_high]))[:4])
            yield f"whose {name} is {shown}" + " or some others" * int(is_high.sum() > 4), is_high[groups]


def _chance(steps: Values, top: int, on_high: NDArray[np.bool_]) -> float:
    """Return the chance that so many of the other documents reach `top` while none passes it."""
    # A column that follows from the rating, such as "promoter", leaves the high side without low values.
    if not (steps[on_high] < top).any():
        return 1.0
    reached = (steps[~on_high] == top).sum()
    return float(scipy.stats.hypergeom.pmf(reached, (steps >= top).sum(), (steps == top).sum(), reached))
