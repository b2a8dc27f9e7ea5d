"""Each topic's share of a group of documents, with intervals, and two groups compared."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from mbay_core._errors import MBayError

if TYPE_CHECKING:
    from mbay_core.topics._topics import Topics

CONFIDENCE = 0.95
_Z = float(ndtri(0.5 + CONFIDENCE / 2))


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
