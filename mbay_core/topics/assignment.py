"""From the topics of passages to the topics and themes of documents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.model.posteriors import unit
from mbay_core.topics.passages import Passages
from mbay_core.topics.space import Embedding, Points
from mbay_core.topics.steps import NO_TOPIC, UNPLACED, Layout

FITS_NONE = "fits no topic"
SAYS_NOTHING = "fits no topic: it says too little"
_LEAST_SECOND = 0.01  # a second topic that is less probable is not named
_CHUNK = 10_000


@dataclass(frozen=True, eq=False)
class Outcome:
    """One entry a document."""

    number: np.ndarray  # of its topic or theme, NO_TOPIC or UNPLACED
    probability: np.ndarray
    second: np.ndarray
    second_probability: np.ndarray
    fit: np.ndarray  # the cosine with the centre of its topic or theme
    blank: np.ndarray


class Assigner:
    """Gives documents to groups of topics: to the themes, or to the topics themselves as groups of one."""

    def __init__(self, layout: Layout, groups: Mapping[int, Sequence[int]], centres: np.ndarray) -> None:
        self._layout, self._centres = layout, centres
        self._numbers = np.array(list(groups), dtype=np.int32)
        self._topics = np.array(list(layout.topics), dtype=np.int32)
        group_of = {topic: place for place, own in enumerate(groups.values()) for topic in own}
        self._group = np.array([group_of[topic] for topic in layout.topics])
        self._adding = sparse.csr_matrix(np.eye(len(groups), dtype=np.float32)[self._group])

    def outcome(self, embedding: Embedding) -> Outcome:
        parts = [self._weigh(embedding, rows)[0] for rows in _chunks(np.arange(len(embedding.passages)))]
        return Outcome(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Outcome)))

    def probabilities(self, embedding: Embedding, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([self._weigh(embedding, some)[1] for some in _chunks(rows)])

    def of_points(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Each point's group, and its probabilities of all groups. Points that are NaN were not placed."""
        placed = np.flatnonzero(~np.isnan(points.mean[:, 0]))
        numbers, _, shares = self._vote(points[placed], placed, np.ones(len(placed)), len(points))
        return numbers, shares

    def _weigh(self, embedding: Embedding, rows: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """A document's passages vote. A copy votes as its original does."""
        passages = embedding.passages
        rows = passages.original[rows]
        own = passages.of_documents(rows)
        owner = np.repeat(np.arange(len(rows)), passages.starts[rows + 1] - passages.starts[rows])
        placed = ~np.isnan(passages.posteriors.mean[own, 0])
        own, owner = own[placed], owner[placed]
        weight = passages.weights[own] * ~passages.blank[own]
        numbers, fit, shares = self._vote(embedding.points(own), owner, weight, len(rows))
        each, best = np.arange(len(rows)), np.searchsorted(self._numbers, numbers)
        others = shares.copy()
        others[each, best] = 0
        second = others.argmax(axis=1)
        found = Outcome(
            number=numbers,
            probability=shares[each, best],
            second=np.where(others[each, second] >= _LEAST_SECOND, self._numbers[second], NO_TOPIC),
            second_probability=others[each, second],
            fit=fit,
            blank=np.bincount(owner, weight, len(rows)) == 0,
        )
        return found, shares

    def _vote(
        self, points: Points, owner: np.ndarray, weight: np.ndarray, size: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of `size` owners: its group, its cosine with the centre, and its probabilities."""
        placement = self._layout.place(points)
        weight = weight * placement.fits
        total = np.bincount(owner, weight, size)
        weight = (weight / np.maximum(total, 1)[owner]).astype(np.float32)
        average = sparse.csr_matrix((weight, (owner, np.arange(len(owner)))), shape=(size, len(owner)))
        nearest = np.searchsorted(self._topics, placement.nearest)
        shares = np.column_stack([placement.shares[number] for number in self._layout.topics])
        votes = sparse.csr_matrix((weight, (owner, nearest)), (size, len(self._topics))).toarray()
        if self._layout.passages.tidying.clauses:  # few votes would often tie, so probabilities count
            shares = _own_first(shares, nearest)
            votes = (votes > 0) * (average @ shares + 1e-6 * votes)
        best, shares = self._group[votes.argmax(axis=1)], average @ shares
        shares = _own_first(np.ascontiguousarray(shares @ self._adding), best)
        without = np.where(np.bincount(owner, minlength=size) > 0, NO_TOPIC, UNPLACED).astype(np.int32)
        fit = np.einsum("dk,dk->d", average @ points.mean, self._centres[best])
        return np.where(total > 0, self._numbers[best], without), fit, shares


def passage_topics(layout: Layout, rows: np.ndarray) -> np.ndarray:
    """The topics of some placed passages."""
    return np.concatenate([layout.place(layout.embedding.points(some)).topic for some in _chunks(rows)])


def group_directions(
    layout: Layout, groups: Mapping[int, Sequence[int]], sizes: Mapping[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's centre and centroid, from those of its topics by their `sizes`."""
    topics = list(layout.topics.values())
    weights = np.array(
        [[max(sizes[t.number], 1) * (t.number in own) for t in topics] for own in groups.values()], np.float32
    )
    return unit(weights @ [t.centre for t in topics]), unit(weights @ [t.centroid for t in topics])


def as_table(found: Outcome, passages: Passages, theme_of: Mapping[int, int]) -> pd.DataFrame:
    first = passages.starts[:-1]
    note = np.where(found.number == UNPLACED, passages.posteriors.note[first], "")
    note[found.number == NO_TOPIC] = FITS_NONE
    note[(found.number == NO_TOPIC) & found.blank] = SAYS_NOTHING
    table = pd.DataFrame({"language": pd.array(passages.posteriors.language[first], dtype="str")})
    pairs = {"": (found.number, found.probability), "second_": (found.second, found.second_probability)}
    for prefix, (topic, probability) in pairs.items():
        table[f"{prefix}topic"] = pd.arrays.IntegerArray(topic.astype(np.int64), topic <= NO_TOPIC)
        table[f"{prefix}probability"] = np.where(topic > NO_TOPIC, probability.astype(float).round(4), np.nan)
    table["note"] = pd.array(note, dtype="str")
    table["theme"] = pd.Series(found.number).map(theme_of).astype("Int64")
    return table


def typical(found: Outcome, passages: Passages, top: int, among: np.ndarray | None) -> pd.DataFrame:
    rows = np.flatnonzero((found.number > NO_TOPIC) & (True if among is None else among))
    language = passages.posteriors.language[passages.starts[rows]]
    table = pd.DataFrame({"topic": found.number[rows], "language": language, "row": rows})
    # Equal fits come from equal texts or grouped copies, and one of those is enough.
    table = table.assign(fit=found.fit[rows].round(6)).drop_duplicates(["topic", "language", "fit"])
    table = table.sort_values("fit", ascending=False, kind="stable").groupby(["topic", "language"]).head(top)
    table["rank"] = table.groupby(["topic", "language"]).cumcount() + 1
    table = table.sort_values(["topic", "language", "rank"], ignore_index=True)
    return table[["topic", "language", "rank", "row"]]


def _own_first(shares: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The nearest probabilities under which no group is more probable than a document's own.

    An edit moves only the documents that it names, while a merged topic adds up the probabilities of its
    parts everywhere. Groups that have overtaken a document's own are levelled with it.
    """
    rows = np.flatnonzero(shares.max(axis=1, initial=0) > shares[np.arange(len(own)), own])
    if len(rows):
        each, some = np.arange(len(rows)), shares[rows]
        mine = some[each, own[rows]].copy()
        some[each, own[rows]] = 0
        pooled = (mine[:, None] + np.cumsum(-np.sort(-some), axis=1)) / np.arange(2, some.shape[1] + 2)
        level = pooled.max(axis=1).astype(np.float32)
        some = np.minimum(some, level[:, None])
        some[each, own[rows]] = level
        shares[rows] = some
    return shares


def _chunks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _CHUNK] for start in range(0, max(len(rows), 1), _CHUNK)]
