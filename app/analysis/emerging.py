"""Groups of documents that are new, or far commoner than they were.

If nothing had changed, a document's nearest neighbours would be recent no more often than any others. A
binomial test finds the documents with too many recent ones, and those that share neighbours form a group.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from mbay_core.errors import Progress, silent
from mbay_core.geometry import LanguageOffsets
from mbay_core.io import Corpus
from mbay_core.model import Model, Posteriors, unit
from mbay_core.topics import Topics, name_documents

from .map import nearest_anchors, sample_rows
from .search import SearchIndex

_NEIGHBOURS = (10, 20, 40, 80)  # each is tested, as a group's size is unknown
_FALSE_ALARMS = 0.02  # the test's level for a group's core, shared among all recent documents
_FRINGE = 0.01  # its level for a neighbour of the core
_PEERS = 5  # a member must be nearer to this many of its group than to as many earlier documents
_GROWTH = 5  # with many earlier documents it is compared with more, so that this growth still shows
_SMALLEST_GROUP = 5
_NEW_RATIO = 0.1  # a group is new if its earlier share was under this part of its present one
_MOST_RECENT, _MOST_EARLIER = 10_000, 30_000  # documents that are searched; other recent ones join the groups
_NAMED_FROM, _NAMED_AGAINST = 500, 5000  # documents of a group, and of the rest


@dataclass(frozen=True, eq=False)
class Group:
    rows: NDArray[np.intp]  # its recent documents, the most typical first
    share: float  # of the recent documents
    earlier: int  # about how many earlier documents are like them
    earlier_share: float

    @property
    def is_new(self) -> bool:
        return self.earlier_share < _NEW_RATIO * self.share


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
    searched = sample_rows(recent, _MOST_RECENT, seed)
    rows = np.concatenate([searched, sample_rows(earlier, _MOST_EARLIER, seed)])
    # One correction for both sides. Anything fitted to one alone would set it apart from the other.
    offsets = LanguageOffsets.fit(posteriors[rows], seed=seed)
    points = unit(offsets.apply(posteriors[rows]).mean)
    progress("Looking for new groups", 0, 0)
    found = _groups(points, posteriors.language[rows], len(searched))
    if not found:
        return []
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
        before = round(
            np.count_nonzero(earlier & (fit >= middle)) * len(own) / (recent & (fit >= middle)).sum()
        )
        own = own[np.argsort(-fit[own], kind="stable")]
        groups.append(Group(own, len(own) / recent.sum(), before, before / earlier.sum()))
    return sorted((own for own in groups if own.share > own.earlier_share), key=lambda own: -len(own.rows))


def _groups(points: NDArray, languages: NDArray, count: int) -> list[NDArray[np.intp]]:
    """Return the members of each group. The first `count` points are the recent ones."""
    sizes = np.unique(np.minimum(_NEIGHBOURS, len(points) - 1))
    nearest = _nearest(points, count, sizes[-1])
    # Neighbours tend to share a language, so a batch in a new language must not look like a new subject.
    chance = pd.Series(np.arange(len(points)) < count).groupby(languages).transform("mean").to_numpy()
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
    groups = [_trimmed(members, points, count) for members in groups if len(members) > 1]
    return [members for members in groups if len(members) >= _SMALLEST_GROUP]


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
    rows = np.union1d(np.concatenate(members), sample_rows(posteriors.placed, _NAMED_AGAINST, seed))
    sample = Corpus(corpus.table.iloc[rows].reset_index(drop=True))
    topics = Topics.fit(model, sample, 1, posteriors=posteriors[rows], seed=seed)
    return name_documents(topics, [np.searchsorted(rows, own) for own in members], language)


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
            *(group.share, group.earlier, group.earlier_share, corpus.table["text"].iat[group.rows[0]]),
        )
        for index, (name, group) in enumerate(zip(names, groups, strict=True), 1)
    ]
    return documents, pd.DataFrame(summary, columns=columns).round(4)
