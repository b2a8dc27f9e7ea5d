"""What a random sample of checked answers says of each code: its precision, its recall and its true share."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.topics import CUT, Kind, Topics

from .label_shares import LEAST_SAMPLE, Z, from_sample
from .shares import wilson_interval


def sample_queue(topics: Topics, among: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
    """Return the rows to check next, in one fixed shuffle. Pass them to `Topics.teach` with `sampled`.

    An answer comes up again if a code was added since it was checked.
    """
    rows = _shuffled(topics, among)
    return rows[topics.coding().undecided[rows].any(axis=1)]


def code_accuracy(
    topics: Topics,
    among: NDArray[np.bool_] | None = None,
    weights: NDArray[np.float64] | None = None,
    language: str | None = None,
) -> pd.DataFrame:
    """Return a row for each code, measured on the checked answers among those in the mask `among`.

    The columns are code, checked, then precision and recall, each with its `_low` and `_high`, and then the
    `counted` share of answers and the corrected `share`, with `low` and `high`. Intervals are at 95%.

    Only the unbroken run of checked answers at the start of the shuffle is a random sample. That stays true
    under filters, and when added documents are shuffled in. Answers that taught a code count as they stand.
    """
    coding, rows = topics.coding(), _shuffled(topics, among)
    kind, given = coding.kind[rows], coding.given[rows]
    weight = np.ones((len(rows), 1)) if weights is None else weights[rows, None] / weights[rows].mean()
    known, sampled = np.isin(kind, (Kind.CORRECTED, Kind.CODED, Kind.LOADED)), kind == Kind.SAMPLED
    checked = np.logical_and.accumulate(known | sampled) & sampled
    predicted = np.where(sampled, coding.odds[rows] > CUT, given)
    table = pd.DataFrame({"code": topics.names(language).values(), "checked": checked.sum(axis=0)})
    right = (checked & given & predicted).sum(axis=0)
    for name, marked in (("precision", predicted), ("recall", given)):
        total = (checked & marked).sum(axis=0)
        table[name] = right / np.where(total > 0, total, np.nan)
        table[f"{name}_low"], table[f"{name}_high"] = wilson_interval(right, total)
    size, total = np.maximum((~known).sum(axis=0), 1), max(len(rows), 1)
    everywhere, certain = (
        (weight * predicted * ~known).sum(axis=0) / size,
        (weight * given * known).sum(axis=0),
    )
    rest = from_sample(weight * given, 0 * weight, checked, weight * predicted, everywhere, size)
    enough = checked.sum(axis=0) >= np.minimum(LEAST_SAMPLE, size)
    table["counted"], margin = (weight * given).sum(axis=0) / total, Z * np.sqrt(rest.variance)
    for name, own in (("share", rest.share), ("low", rest.share - margin), ("high", rest.share + margin)):
        table[name] = np.where(enough, (certain + size * own.clip(min=0)) / total, np.nan).clip(max=1)
    return table


def _shuffled(topics: Topics, among: NDArray[np.bool_] | None) -> NDArray[np.intp]:
    rows = np.argsort(topics.units.lots)
    return rows[((topics.assignment >= 0) & (True if among is None else among))[rows]]
