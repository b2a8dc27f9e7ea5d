"""Groups of documents that are new, or far commoner than they were.

If nothing had changed, a document's nearest neighbours would be recent no more often than any others. A
binomial test finds the documents with too many recent ones, and those that share neighbours form a group.
Documents that are like nothing earlier, and not like each other either, are gathered in a last group.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from mbay_core.errors import Progress, silent
from mbay_core.geometry import LanguageOffsets, draw, k_means
from mbay_core.io import Corpus
from mbay_core.model import Model, Posteriors, unit
from mbay_core.topics import Topics, masked_texts, name_documents

from .map import nearest_anchors
from .search import SearchIndex

_NEIGHBOURS = (10, 20, 40, 80)  # each is tested, as a group's size is unknown
_FALSE_ALARMS = 0.02  # the test's level for a group's core, shared among all recent documents
_FRINGE = 0.01  # its level for a neighbour of the core
_PEERS = 5  # a member must be nearer to this many of its group than to as many earlier documents
_GROWTH = 5  # with many earlier documents it is compared with more, so that this growth still shows
_SMALLEST_GROUP = 5
_ONE_SUBJECT = 0.4  # the least cosine between the centres of a group's two halves
_UNRELATED = 0.12  # documents on any one subject have a higher mean cosine, before centring
_FALSE_STRANGERS = 0.1  # the false discovery rate among the documents that are called like nothing earlier
_ACROSS, _LEAST_ACROSS = 0.75, 0.6  # a subject's cosines between languages, as a part of those within one
_OWN_LANGUAGE = 0.9  # what a cosine with a document of a new language counts for, in finding neighbours
_VOTES, _FEW_VOTES, _VOTES_LEVEL = 3, 0.35, 1e-5  # see `_is_translation`
_NEW_RATIO = 0.1  # a group is new if its earlier share was under this part of its present one
_MOST_RECENT, _MOST_EARLIER = 10_000, 30_000  # documents that are searched; other recent ones join the groups
_NAMED_FROM, _NAMED_AGAINST = 500, 5000  # documents of a group, and of the rest

_SCATTERED_NAME = "Unlike anything earlier, on no one subject"


@dataclass(frozen=True, eq=False)
class Group:
    rows: NDArray[np.intp]  # its recent documents, the most typical first
    share: float  # of the recent documents
    earlier: int  # about how many earlier documents are like them
    earlier_share: float
    scattered: bool = False  # its documents are like nothing earlier, but share no subject

    @property
    def is_new(self) -> bool:
        return self.earlier_share < _NEW_RATIO * self.share

    def name(self, terms: str) -> str:
        """Return the terms that set its documents apart, unless they share no subject."""
        return _SCATTERED_NAME if self.scattered else terms


def find_emerging(
    posteriors: Posteriors,
    recent: NDArray[np.bool_],
    earlier: NDArray[np.bool_],
    seed: int = 0,
    progress: Progress = silent,
) -> list[Group]:
    """Find the groups of `recent` documents that the `earlier` lack or have fewer of, largest first."""
    recent, earlier = recent & posteriors.placed, earlier & ~recent & posteriors.placed
    if recent.sum() < _SMALLEST_GROUP or not earlier.any():
        return []
    searched = draw(posteriors, np.flatnonzero(recent), _MOST_RECENT, seed)
    rows = np.concatenate([searched, draw(posteriors, np.flatnonzero(earlier), _MOST_EARLIER, seed)])
    chance = _chance(posteriors.language[rows], len(searched))
    foreign = np.isnan(chance)
    # One correction for both sides, as anything fitted to one alone would set it apart from the other. A new
    # language gets no offset, which would move a subject of its own onto the nearest old one.
    offsets = LanguageOffsets.fit(posteriors[rows[~foreign]], seed=seed)
    offsets = replace(offsets, centre=offsets.centre + offsets.apply(posteriors[rows]).mean.mean(axis=0))
    points = unit(offsets.apply(posteriors[rows]).mean)
    progress("Looking for new groups", 0, 0)
    found = _groups(points, chance, len(searched))
    groups = _counted(posteriors, offsets, points, found, foreign, searched, recent, earlier) if found else []
    others = recent.copy()
    for group in groups:
        others[group.rows] = False
    strangers = _strangers(posteriors, np.flatnonzero(others), rows[len(searched) :], rows[foreign])
    # Strangers can seem a group just because they all lack what the corpus has in common.
    loose = [own for own in groups if own.is_new and _likeness(unit(posteriors.mean[own.rows])) < _UNRELATED]
    groups = [own for own in groups if own not in loose]
    strangers = np.concatenate([strangers, *(own.rows for own in loose)])
    if len(strangers) >= _SMALLEST_GROUP:
        groups.append(Group(strangers, len(strangers) / recent.sum(), 0, 0.0, scattered=True))
    return groups


def _chance(languages: NDArray, count: int) -> NDArray[np.float64]:
    """Return how likely a document of each one's language is to be recent, or NaN if the language is new.

    Neighbours tend to share a language, so more documents in one must not look like a new subject.
    """
    recent = np.arange(len(languages)) < count
    chance = pd.Series(recent).groupby(languages).transform("mean").to_numpy()
    is_new = chance * (len(languages) - count) > _GROWTH * (1 - chance) * count
    return np.where(is_new, np.where(recent, np.nan, recent.mean()), chance)


def _counted(
    posteriors: Posteriors,
    offsets: LanguageOffsets,
    points: NDArray,
    found: list[NDArray[np.intp]],
    foreign: NDArray[np.bool_],
    searched: NDArray[np.intp],
    recent: NDArray[np.bool_],
    earlier: NDArray[np.bool_],
) -> list[Group]:
    """Give the groups the recent documents that were not searched, and count the earlier ones like them."""
    centres = unit(np.stack([points[members].mean(axis=0) for members in found]))
    cosines = SearchIndex.of(posteriors, offsets).directions @ centres.T
    unsearched, nearest = recent.copy(), np.nan_to_num(cosines).argmax(axis=1)
    unsearched[searched] = False
    groups = []
    for number, members in enumerate(found):
        fit, inside = cosines[:, number], points[members]
        # Each against the centre of the others, or the members would seem nearer than any earlier document.
        fit[searched[members]] = (inside * unit(inside.sum(axis=0) - inside)).sum(axis=1)
        edge, middle = np.quantile(fit[searched[members]], [0.1, 0.5])
        own = np.concatenate(
            [searched[members], np.flatnonzero(unsearched & (nearest == number) & (fit >= edge))]
        )
        # Counted in the group's inner half, as its fringe overlaps other subjects.
        lower = _ACROSS ** foreign[members].mean()
        alike = np.count_nonzero(earlier & (fit >= lower * middle))
        before = round(alike * len(own) / (recent & (fit >= middle)).sum())
        own = own[np.argsort(-fit[own], kind="stable")]
        groups.append(Group(own, len(own) / recent.sum(), before, before / earlier.sum()))
    return sorted((own for own in groups if own.share > own.earlier_share), key=lambda own: -len(own.rows))


def _groups(points: NDArray, chance: NDArray, count: int) -> list[NDArray[np.intp]]:
    """Return the members of each group. The first `count` points are the recent ones."""
    foreign, chance = np.isnan(chance), np.nan_to_num(chance, nan=count / len(points))
    levelled = points * np.where(foreign, _OWN_LANGUAGE, 1).astype(np.float32)[:, None]
    sizes = np.unique(np.minimum(_NEIGHBOURS, len(points) - 1))
    nearest = _nearest(levelled, count, sizes[-1])
    seen = (nearest < count).cumsum(axis=1)[:, sizes - 1]
    expected = chance[nearest].cumsum(axis=1)[:, sizes - 1] / sizes
    p_values = bdtrc(seen - 1, sizes, expected.clip(max=1))
    core = np.flatnonzero(p_values.min(axis=1) < _FALSE_ALARMS / count)
    fringe = np.zeros(len(points), dtype=bool)
    fringe[:count] = p_values.min(axis=1) < _FRINGE
    inside = np.arange(sizes[-1]) < sizes[p_values[core].argmin(axis=1), None]
    flagged = np.zeros(len(points), dtype=bool)
    flagged[core] = flagged[nearest[core][inside & fringe[nearest[core]]]] = True
    # Only close neighbours join up, or two new subjects would become one group.
    close = nearest[:, : sizes[0]]
    one, rank = np.nonzero(flagged[:count, None] & flagged[close])
    links = sparse.coo_matrix((np.ones(len(one)), (one, close[one, rank])), (count, count))
    component = connected_components(links, directed=False)[1]
    groups = [np.flatnonzero(component == number) for number in np.unique(component[core])]
    groups = [part for members in groups for part in _subjects(members, points) if np.isin(part, core).any()]
    groups = [_trimmed(members, levelled, count) for members in groups if len(members) > 1]
    groups = [members for members in groups if len(members) >= _SMALLEST_GROUP]
    return [members for members in groups if not _is_translation(members, points, foreign, count)]


def _subjects(members: NDArray, points: NDArray) -> list[NDArray[np.intp]]:
    """Halve a group for as long as its halves are unlike. One document on two subjects can chain them."""
    side = k_means(points[members], 2, seed=0, starts=3) == 0
    if min(side.sum(), (~side).sum()) < _SMALLEST_GROUP:
        return [members]
    first, second = points[members[side]], points[members[~side]]
    lengths = np.sqrt(max(_likeness(first) * _likeness(second), 0))
    if first.mean(axis=0) @ second.mean(axis=0) >= _ONE_SUBJECT * lengths:
        return [members]
    return _subjects(members[side], points) + _subjects(members[~side], points)


def _likeness(points: NDArray) -> float:
    """Return the mean cosine of two different points: the squared length of their centre, less its noise."""
    return float((np.square(points.sum(axis=0)).sum() / len(points) - 1) / (len(points) - 1))


def _is_translation(members: NDArray, points: NDArray, foreign: NDArray[np.bool_], count: int) -> bool:
    """Return whether a group is only an old subject in a new language, whose documents always lie close.

    Each earlier document votes for its nearest in the new languages, unless even those are far. An old
    subject gets about as large a share of the votes as it has of those documents, and a new one far less.
    """
    own, candidates = members[foreign[members]], np.flatnonzero(foreign)
    if len(own) < len(members) / 2:
        return False
    nearest, distances = nearest_anchors(points[count:], points[candidates], _VOTES)
    votes = np.mean(np.isin(candidates[nearest], own) & (1 - distances >= _likeness(points[own]) / 2))
    by_chance = bdtrc(len(own) - 1, len(candidates), votes)
    return bool(votes > _FEW_VOTES * len(own) / len(candidates) or by_chance > _VOTES_LEVEL)


def _strangers(posteriors: Posteriors, rows: NDArray, earlier: NDArray, foreign: NDArray) -> NDArray[np.intp]:
    """Return those of the rows that lie further from the earlier documents than these do from each other.

    A document's rank among the earlier ones is its (conformal) p-value.
    """
    if len(earlier) <= _PEERS or not len(rows):
        return rows[:0]
    anchors = unit(posteriors.mean[earlier])
    usual = 1 - nearest_anchors(anchors[:_MOST_RECENT], anchors, _PEERS + 1)[1][:, 1:].mean(axis=1)
    fit = 1 - nearest_anchors(unit(posteriors.mean[rows]), anchors, _PEERS)[1].mean(axis=1)
    fit[np.isin(posteriors.language[rows], posteriors.language[foreign])] /= _LEAST_ACROSS
    p_values = (np.searchsorted(np.sort(usual), fit, "right") + 1) / (len(usual) + 1)
    found = np.flatnonzero(scipy.stats.false_discovery_control(p_values) <= _FALSE_STRANGERS)
    return rows[found[np.argsort(fit[found], kind="stable")]]


def _trimmed(members: NDArray, points: NDArray, count: int) -> NDArray[np.intp]:
    """Drop the members that lie nearer to earlier documents than to their group."""
    own, earlier = points[members], points[count:]
    peers = min(_PEERS, len(members) - 1)
    rivals = min(max(peers, round(peers * len(earlier) / count / _GROWTH)), len(earlier))
    inside = nearest_anchors(own, own, peers + 1)[1][:, 1:]  # the first is the document itself
    outside = nearest_anchors(own, earlier, rivals)[1]
    return members[inside.mean(axis=1) <= outside.mean(axis=1) + 1e-6]


def _nearest(points: NDArray, count: int, size: int) -> NDArray[np.intp]:
    """Return the nearest others of the first `count` points, in order."""
    # Copies of one text tie. Shuffled, recent copies are not preferred to earlier ones.
    order = np.random.default_rng(0).permutation(len(points))
    nearest = order[nearest_anchors(points[:count], points[order], size + 1)[0]]
    itself_last = np.argsort(nearest == np.arange(count)[:, None], axis=1, kind="stable")
    return np.take_along_axis(nearest, itself_last[:, :size], axis=1)


def name_groups(
    model: Model, corpus: Corpus, posteriors: Posteriors, groups: list[Group], language: str | None, seed: int
) -> list[str]:
    """Name each group, without any topics, by the terms that set it apart from a sample of the rest."""
    if not groups:
        return []
    members = [group.rows[:_NAMED_FROM] for group in groups]
    others = draw(posteriors, np.flatnonzero(posteriors.placed), _NAMED_AGAINST, seed)
    rows = np.union1d(np.concatenate(members), others)
    sample = Corpus(corpus.table.iloc[rows].reset_index(drop=True))
    topics = Topics.fit(model, sample, 1, posteriors=posteriors[rows], seed=seed)
    names = name_documents(topics, [np.searchsorted(rows, own) for own in members], language)
    return [group.name(terms) for group, terms in zip(groups, names, strict=True)]


def group_tables(
    corpus: Corpus, posteriors: Posteriors, groups: list[Group], names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of the recent documents and one of the groups, whose rows are those of `corpus`."""
    number = pd.array([None] * len(corpus), dtype="Int64")
    for index, group in enumerate(groups, 1):
        number[group.rows] = index
    documents = corpus.table[["id"]].assign(
        group=number, language=posteriors.language, note=posteriors.note, source=corpus.table["source"]
    )
    columns = ["group", "name", "documents", "kind", "share", "earlier_documents", "earlier_share", "example"]
    summary = [
        (
            *(index, name, len(group.rows), "new" if group.is_new else "growing"),
            *(group.share, group.earlier, group.earlier_share, *masked_texts(corpus, group.rows[:1])),
        )
        for index, (name, group) in enumerate(zip(names, groups, strict=True), 1)
    ]
    return documents, pd.DataFrame(summary, columns=columns).round(4)
