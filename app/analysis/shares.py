"""Each topic's share of groups of documents, with intervals, and two groups compared.

Everything here counts over a `Membership`, so it serves themes and topics, main topics and mentions alike.
Survey weights and the model's error between languages both enter as a smaller effective number of documents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy  # it loads `scipy.stats` on first use, so the first screen does not wait for that
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import ndtri

from mbay_core.errors import MBayError, counted

CONFIDENCE = 0.95
_Z = float(ndtri(0.5 + CONFIDENCE / 2))

# The same texts get somewhat different topics in different languages: see `_language_error`.
# `tests.benchmarks.findings` measures all this on translations.
_ERROR_DOCUMENTS = 300  # a language's share is as far off as that of a random sample of this many documents
_MOST_YIELD = 0.1  # cutting gives a language up to this part more or fewer mentions than all have
_SWAP_ERROR, _MOST_SWAPPED = 0.5, 0.15  # the error as a part of what may be a swap, and the largest swap

_TONE_ERROR = 0.15  # a language's share of one tone is off by this part of itself


@dataclass(frozen=True, eq=False)
class Membership:
    """Which documents count under which topics. A document may count under several, or under none."""

    matrix: sparse.csr_array  # (documents, topics), 1 where it counts
    numbers: tuple[int, ...]  # the topic of each column
    languages: NDArray[np.intp]  # a number for each document's language
    weights: NDArray[np.float64]
    themes: tuple[int, ...] = ()  # the theme of each column, if the columns are topics
    by_tone: bool = False  # only the mentions of one tone count

    @classmethod
    def of(cls, rows: ArrayLike, topics: ArrayLike, numbers: Sequence[int], languages: NDArray) -> Membership:
        """Build it from pairs of a document's row and a topic. `languages` has every document's code."""
        columns = pd.Index(numbers).get_indexer(np.asarray(topics))
        listed = columns >= 0
        pairs = (np.asarray(rows)[listed], columns[listed])
        matrix = sparse.csr_array((np.ones(listed.sum()), pairs), shape=(len(languages), len(numbers)))
        matrix.data[:] = 1  # a topic that a document comes back to counts once
        codes = pd.factorize(languages, use_na_sentinel=False)[0]
        return cls(matrix, tuple(numbers), codes, np.ones(len(languages)))

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: NDArray) -> Membership:
        return replace(
            self, matrix=self.matrix[rows], languages=self.languages[rows], weights=self.weights[rows]
        )

    def weighted(self, weights: NDArray[np.float64]) -> Membership:
        return replace(self, weights=weights)

    def under(self, number: int) -> NDArray[np.bool_]:
        """Mark the documents that count under a topic."""
        return self.matrix[:, [self.numbers.index(number)]].toarray().ravel() > 0


def wilson_interval(count: ArrayLike, total: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return Wilson's score interval, which keeps its coverage for small groups and extreme shares."""
    hits, size = np.asarray(count, dtype=float), np.asarray(total, dtype=float)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = (hits + _Z**2 / 2) / (size + _Z**2)
        half = _Z * np.sqrt(hits * (size - hits) / size + _Z**2 / 4) / (size + _Z**2)
        # Rounding must not put a share outside its own interval.
        return np.clip(centre - half, 0, hits / size), np.clip(centre + half, hits / size, 1)


def overall_shares(members: Membership) -> pd.DataFrame:
    """Return the columns documents, total, share, low and high, indexed by topic."""
    everything = pd.Categorical.from_codes(np.zeros(len(members), dtype=int), ["all"])
    return topic_shares(members, everything).drop(columns="group").set_index("topic")


def topic_shares(members: Membership, group: pd.Categorical) -> pd.DataFrame:
    """Return group, topic, documents, total, share, low and high for every group and topic.

    Documents without a group are left out; those without a topic count in their group's total. A group
    without documents keeps its rows, with NaN for a share, so that a gap in time stays a gap. The more a
    group's languages differ from those of all, the more its intervals allow for the error between languages.
    """
    groups = _indicator(group.codes, len(group.categories))
    everything = _indicator(np.minimum(group.codes, 0), 1)
    documents, share, size = _estimate(members, groups, _language_error(members, groups, everything))
    low, high = wilson_interval(share * size, size)
    return pd.DataFrame(
        {
            "group": group.categories.repeat(len(members.numbers)),
            "topic": np.tile(members.numbers, len(group.categories)),
            "documents": documents.ravel(),
            "total": groups.sum(axis=1).astype(int).repeat(len(members.numbers)),
            "share": share.ravel(),
            "low": np.minimum(low, share).ravel(),
            "high": np.maximum(high, share).ravel(),
        }
    )


def compare_groups(members: Membership, first: NDArray[np.bool_], second: NDArray[np.bool_]) -> pd.DataFrame:
    """Compare each topic's share in two separate sets of documents, the second's largest gain first.

    `low` and `high` bound `difference` (second less first) by Newcombe's method. `p_value` is from Fisher's
    exact test, and `clear` marks what it finds at a false discovery rate of 5%, since among many topics some
    differ by chance.
    """
    if not members.weights[first].any() or not members.weights[second].any():
        raise MBayError("One side of the comparison has no documents. Choose other groups or periods.")
    if shared := int((first & second).sum()):
        raise MBayError(f"The sides share {counted(shared, 'document')}. Choose sides that do not overlap.")
    sides = _indicator(np.select([first, second], [0, 1], -1), 2)
    documents, share, size = _estimate(members, sides, _language_error(members, sides[[0]], sides[[1]]) / 2)
    low, high = wilson_interval(share * size, size)
    p_values = _fisher(np.rint(share * size), np.rint((1 - share) * size))
    difference = share[1] - share[0]
    table = pd.DataFrame(
        {
            "topic": members.numbers,
            "first_documents": documents[0],
            "second_documents": documents[1],
            "first_share": share[0],
            "second_share": share[1],
            "difference": difference,
            "low": difference - np.hypot(share[1] - low[1], high[0] - share[0]),
            "high": difference + np.hypot(high[1] - share[1], share[0] - low[0]),
            "p_value": p_values,
        }
    )
    table["clear"] = discoveries(p_values) & ((table["low"] > 0) | (table["high"] < 0))
    return table.sort_values("difference", ascending=False, kind="stable", ignore_index=True)


def higher_than(members: Membership, group: pd.Categorical, tested: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark, in the shape (topics, groups, groups), where one group's share is clearly above another's.

    Each pair of the groups in the mask `tested` gets the usual test of two proportions, by itself.
    """
    groups = _indicator(group.codes, len(tested))
    above = np.zeros((len(members.numbers), len(tested), len(tested)), bool)
    if tested.sum() < 2:
        return above
    _, share, size = _estimate(members, groups, np.zeros(1))
    for other in np.flatnonzero(tested):
        with np.errstate(invalid="ignore", divide="ignore"):
            both = (share * size + share[other] * size[other]) / (size + size[other])
            variance = 1 / size + 1 / size[other] + _language_error(members, groups, groups[[other]])
            above[:, :, other] = (
                share - share[other] > _Z * np.sqrt(both * (1 - both) * variance)
            ).T & tested
    return above


def discoveries(p_values: ArrayLike) -> NDArray[np.bool_]:
    """Mark the tests that pass at a false discovery rate of 5% (Benjamini and Hochberg). NaN never does."""
    return scipy.stats.false_discovery_control(np.nan_to_num(p_values, nan=1).clip(0, 1)) <= 1 - CONFIDENCE


def _fisher(hits: NDArray, misses: NDArray) -> NDArray[np.float64]:
    """Return twice the smaller tail of Fisher's exact test. Both counts have the shape (2, topics)."""
    total, drawn = (hits + misses).sum(axis=0), hits[0] + misses[0]
    tails = [scipy.stats.hypergeom.sf(own[0] - 1, total, own.sum(axis=0), drawn) for own in (hits, misses)]
    return np.minimum(2 * np.minimum(*tails), 1)


def _indicator(codes: NDArray, groups: int) -> sparse.csr_array:
    """Return a matrix of shape (groups, documents). A negative code is in no group."""
    rows = np.flatnonzero(codes >= 0)
    return sparse.csr_array((np.ones(len(rows)), (codes[rows], rows)), shape=(groups, len(codes)))


def _language_error(members: Membership, groups: sparse.csr_array, other: sparse.csr_array) -> NDArray:
    """Return the variance that languages add to each group's difference from one other, over p(1 − p).

    The shape is (groups, topics). It is 0 between like mixes of languages, and more documents do not
    shrink it.
    """
    sets = sparse.vstack([groups, other], format="csr") @ sparse.diags_array(members.weights)
    totals = np.maximum(sets.sum(axis=1), 1e-300)[:, None]

    def gaps(values: sparse.csr_array) -> tuple[NDArray, NDArray]:
        """Return how far each group's means lie above the other's, and those."""
        means = (sets @ values).toarray() / totals
        return means[:-1] - means[-1], means[-1]

    languages = _indicator(members.languages, members.languages.max(initial=0) + 1)
    mixes = gaps(languages.T)[0]
    unlike = (mixes**2).sum(axis=1, keepdims=True)
    if not unlike.any():
        return unlike
    gap, base = gaps(members.matrix)
    share = (base + gap / 2).clip(1e-6, 1 - 1e-6)

    # A language that is cut into more passages mentions every topic more. That raises the rate −log(1 − p).
    yields = languages @ members.matrix.sum(axis=1) / np.maximum(languages.sum(axis=1), 1)
    factors = (yields / max(yields[members.languages].mean(), 1e-9) - 1).clip(-_MOST_YIELD, _MOST_YIELD)
    variance = ((mixes @ factors)[:, None] * (1 - share) * np.log1p(-share)) ** 2

    # A language's negative or positive passages may be missed more often, which hits every topic alike.
    variance += members.by_tone * unlike * (_TONE_ERROR * share) ** 2

    # A language's wording can move a whole phrase to a like topic, which leaves their theme as it was.
    if members.themes:
        themes = np.unique(members.themes, return_inverse=True)[1]
        in_theme = (members.matrix @ _indicator(themes, themes.max() + 1).T).sign()
        unconfirmed = np.abs(gap) - np.maximum(np.sign(gap) * gaps(in_theme)[0][:, themes], 0)
        variance += np.minimum(unlike, 1) * (_SWAP_ERROR * unconfirmed.clip(0, _MOST_SWAPPED)) ** 2
    return unlike / _ERROR_DOCUMENTS + variance / (share * (1 - share))


def _estimate(
    members: Membership, groups: sparse.csr_array, error: NDArray
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """Return counts, weighted shares and effective numbers of documents, each of shape (groups, topics).

    `error` is a further variance of each share, as a part of p(1 − p).
    """
    weighted, squared = groups * members.weights, groups * members.weights**2
    total, total_squared = weighted.sum(axis=1)[:, None], squared.sum(axis=1)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        share = ((weighted @ members.matrix).toarray() / total).clip(0, 1)
        # The variance of a weighted share, by linearisation. It exceeds Kish's where the topic's documents
        # are the heavy ones, and Kish's stands in where it would be smaller or zero.
        spread = (squared @ members.matrix).toarray() * (1 - 2 * share) + share**2 * total_squared
        by_topic = np.divide(spread, share * (1 - share), where=share * (1 - share) > 1e-9, out=share * 0)
        size = 1 / (np.maximum(by_topic, total_squared) / total**2 + error)
    return (groups @ members.matrix).toarray().astype(np.int64), share, size
