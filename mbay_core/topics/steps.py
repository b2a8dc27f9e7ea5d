"""Topics as a list of steps: one clustering, then the user's edits.

Where a document belongs depends on its own posterior and the steps alone. So new documents join without
moving any other, an edit touches only the topics that it names, and to undo is to drop the last step.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from mbay_core.geometry.offsets import Correction, LanguageOffsets
from mbay_core.posteriors import Posteriors
from mbay_core.topics.clustering import Borders, Curve, Points

NO_TOPIC = 0
UNPLACED = -1
_PROBIT = 1.7  # expit(1.7 z) is close to the normal distribution function


@dataclass(frozen=True, eq=False)
class Topic:
    number: int
    centre: np.ndarray  # (K,), of length 1
    seen: int  # documents that there were when it was made; later ones do not change its words
    name: str = ""  # the user's


@dataclass(eq=False)
class Placement:
    """Where some points stand after the steps so far."""

    shares: dict[int, np.ndarray]  # each topic's probability for each point
    nearest: np.ndarray  # a topic number, also where the point fits none
    fit: np.ndarray  # the cosine with that topic's centre
    fits: np.ndarray

    @property
    def topic(self) -> np.ndarray:
        return np.where(self.fits, self.nearest, NO_TOPIC)


@dataclass(frozen=True, eq=False)
class Cluster:
    """Start afresh from these topics."""

    topics: tuple[Topic, ...]
    borders: Borders
    floor: float  # the least cosine with which a point fits a topic
    offsets: LanguageOffsets
    correction: Correction
    seed: int
    curve: Curve  # empty where the number of topics was given from the start

    def place(self, points: Points) -> Placement:
        shares, nearest, fit = _choose(points, self.topics, self.borders)
        fits = (points.mean @ centres_of(self.topics).T).max(axis=1) >= self.floor
        return Placement(shares, nearest, fit, fits)


@dataclass(frozen=True, eq=False)
class Rename:
    number: int
    name: str


@dataclass(frozen=True, eq=False)
class Merge:
    numbers: tuple[int, ...]
    topics: tuple[Topic, ...]  # the one that they become

    def place(self, points: Points, placement: Placement) -> None:
        merged = self.topics[0].number
        placement.shares[merged] = np.sum([placement.shares.pop(number) for number in self.numbers], axis=0)
        inside = np.isin(placement.nearest, self.numbers)
        placement.nearest[inside], placement.fit[inside] = merged, points.mean[inside] @ self.topics[0].centre


@dataclass(frozen=True, eq=False)
class Split:
    number: int
    topics: tuple[Topic, ...]
    borders: Borders

    def place(self, points: Points, placement: Placement) -> None:
        shares, nearest, fit = _choose(points, self.topics, self.borders)
        whole = placement.shares.pop(self.number)
        placement.shares |= {number: whole * share for number, share in shares.items()}
        inside = placement.nearest == self.number
        placement.nearest[inside], placement.fit[inside] = nearest[inside], fit[inside]


@dataclass(frozen=True, eq=False)
class Add:
    """A new topic takes the points that are nearer to it than to their own."""

    topics: tuple[Topic, ...]  # one
    spread: float  # the variance of the cosine among its points
    floor: float

    def place(self, points: Points, placement: Placement) -> None:
        topic = self.topics[0]
        fit = points.mean @ topic.centre
        lead = fit - np.maximum(placement.fit, self.floor)
        share = expit(_PROBIT * lead / np.sqrt(self.spread + points.variance @ topic.centre**2))
        placement.shares = {number: old * (1 - share) for number, old in placement.shares.items()}
        placement.shares[topic.number] = share
        taken = lead > 0
        placement.nearest[taken], placement.fit[taken], placement.fits[taken] = topic.number, fit[taken], True


Edit = Rename | Merge | Split | Add

Step = Cluster | Edit


@dataclass(frozen=True, eq=False)
class Layout:
    """The steps in force: the last clustering and the edits since."""

    start: Cluster
    edits: tuple[Edit, ...]
    topics: dict[int, Topic] = field(init=False)

    def __post_init__(self) -> None:
        topics = {topic.number: topic for topic in self.start.topics}
        for edit in self.edits:
            if isinstance(edit, Rename):
                topics[edit.number] = replace(topics[edit.number], name=edit.name)
                continue
            for number in edit.numbers if isinstance(edit, Merge) else ():
                del topics[number]
            topics |= {topic.number: topic for topic in edit.topics}
        object.__setattr__(self, "topics", dict(sorted(topics.items())))

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Layout:
        start = steps[0]
        edits: list[Edit] = []
        for step in steps:
            if isinstance(step, Cluster):
                start, edits = step, []
            else:
                edits.append(step)
        assert isinstance(start, Cluster)
        return cls(start, tuple(edits))

    @property
    def centres(self) -> np.ndarray:
        return centres_of(list(self.topics.values()))

    @property
    def next_number(self) -> int:
        """A number that merged away is not used again, as it may stand in an export."""
        steps = [self.start, *(edit for edit in self.edits if not isinstance(edit, Rename))]
        return 1 + max(topic.number for step in steps for topic in step.topics)

    def points(self, posteriors: Posteriors) -> Points:
        return Points.of(posteriors, self.start.offsets)

    def place(self, points: Points) -> Placement:
        placement = self.start.place(points)
        for edit in self.edits:
            if not isinstance(edit, Rename):
                edit.place(points, placement)
        return placement


def centres_of(topics: Sequence[Topic]) -> np.ndarray:
    return np.stack([topic.centre for topic in topics])


def _choose(
    points: Points, topics: Sequence[Topic], borders: Borders
) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray]:
    """Each topic's probability, the best topic, and the cosine with its centre."""
    numbers = np.array([topic.number for topic in topics], dtype=np.int32)
    best = borders.scores(points.mean).argmax(axis=1)
    shares = borders.probabilities(points.mean, points.variance)
    fit = np.einsum("nk,nk->n", points.mean, centres_of(topics)[best])
    return dict(zip(numbers.tolist(), shares.T, strict=True)), numbers[best], fit
