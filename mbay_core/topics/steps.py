"""Topics as a list of steps: one clustering, then the user's edits.

Where a document belongs depends on its own text and the steps alone. So new documents join without moving any
other, an edit touches only the topics that it names, and to undo is to drop the last step.
The fields of the steps are stored under their names.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from mbay_core.topics.clustering import Borders
from mbay_core.topics.passages import Passages
from mbay_core.topics.space import Embedding, Points

NO_TOPIC = 0
UNPLACED = -1
_PROBIT = 1.7  # expit(1.7 z) is close to the normal distribution function

Method = Literal["fitted", "k-means"]


@dataclass(frozen=True, eq=False)
class Topic:
    number: int
    centre: np.ndarray  # in the space of the topics, of length 1
    centroid: np.ndarray  # in the model's space, where each language's T gives its words
    seen: int  # documents that there were when it was made; later ones do not change its words
    name: str = ""  # the user's
    theme: int = 0  # 0 where the topics have no themes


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
    floor: float  # the least cosine, in the model's space, with which a point fits a topic
    embedding: Embedding
    seed: int
    method: Method = "k-means"
    suggested: bool = False  # whether the number of topics was left to mbay
    theme_names: Sequence[tuple[int, str]] = ()  # the user's, from an earlier clustering
    restored: int = 0  # this many of the next steps were brought back with it, and are undone with it

    def place(self, points: Points) -> Placement:
        shares, nearest, fit = _choose(points, self.topics, self.borders)
        centroids = np.stack([topic.centroid for topic in self.topics])
        return Placement(shares, nearest, fit, (points.plain @ centroids.T).max(axis=1) >= self.floor)


@dataclass(frozen=True, eq=False)
class Rename:
    number: int
    name: str


@dataclass(frozen=True, eq=False)
class RenameTheme:
    number: int
    name: str


@dataclass(frozen=True, eq=False)
class Regroup:
    """Put topics into themes."""

    themes: Sequence[tuple[int, int]]  # a topic and its theme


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
class Claim:
    """A new topic takes the points on one side of a plane."""

    topics: tuple[Topic, ...]  # one
    borders: Borders  # its one score is the log odds of the topic against all others

    def place(self, points: Points, placement: Placement) -> None:
        odds = self.borders.scores(points.mean)[:, 0]
        _take(placement, self.topics[0].number, odds, points.mean @ self.topics[0].centre)


@dataclass(frozen=True, eq=False)
class Add:
    """A new topic takes the points that are nearer to it than to their own. Only format 1 has these."""

    topics: tuple[Topic, ...]  # one
    spread: float  # the variance of the cosine among its points
    floor: float

    def place(self, points: Points, placement: Placement) -> None:
        topic = self.topics[0]
        fit = points.mean @ topic.centre
        lead = fit - np.maximum(placement.fit, self.floor)
        odds = _PROBIT * lead / np.sqrt(self.spread + points.variance @ topic.centre**2)
        _take(placement, topic.number, odds, fit)


Reshaping = Merge | Split | Claim | Add
Edit = Rename | RenameTheme | Regroup | Reshaping
Step = Cluster | Edit


@dataclass(eq=False)
class Layout:
    """The steps in force, the last clustering and the edits since, and the topics that they leave."""

    start: Cluster
    edits: tuple[Edit, ...] = ()
    topics: dict[int, Topic] = field(init=False)
    theme_names: dict[int, str] = field(init=False)
    parents: dict[int, Topic] = field(init=False)  # for each child of a split, the topic that was split

    def __post_init__(self) -> None:
        self.topics = {topic.number: topic for topic in self.start.topics}
        self.theme_names, self.parents = dict(self.start.theme_names), {}
        for edit in self.edits:
            self._apply(edit)
        self.topics = dict(sorted(self.topics.items()))
        parents = list(self.parents.values())
        self.parents = {child: parent for child, parent in self.parents.items() if parents.count(parent) > 1}

    @classmethod
    def history(cls, steps: Sequence[Step]) -> list[Layout]:
        """Each clustering with its edits. `steps` begin with one."""
        layouts: list[tuple[Cluster, list[Edit]]] = []
        for step in steps:
            if isinstance(step, Cluster):
                layouts.append((step, []))
            else:
                layouts[-1][1].append(step)
        return [cls(start, tuple(edits)) for start, edits in layouts]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Layout:
        last = max(place for place, step in enumerate(steps) if isinstance(step, Cluster))
        return cls.history(steps[last:])[0]

    @property
    def embedding(self) -> Embedding:
        return self.start.embedding

    @property
    def passages(self) -> Passages:
        return self.start.embedding.passages

    @property
    def themes(self) -> dict[int, tuple[int, ...]]:
        """The topics of each theme. Empty where there are no themes."""
        numbers = sorted({topic.theme for topic in self.topics.values()} - {0})
        return {theme: tuple(n for n, t in self.topics.items() if t.theme == theme) for theme in numbers}

    @property
    def fitted(self) -> int:
        """The documents that there were at the clustering."""
        return self.start.topics[0].seen

    @property
    def next_number(self) -> int:
        """A number that merged away is not used again, as it may stand in an export."""
        steps = [self.start, *(edit for edit in self.edits if isinstance(edit, Reshaping))]
        return 1 + max(topic.number for step in steps for topic in step.topics)

    @property
    def next_theme(self) -> int:
        made = [self.start, *(edit for edit in self.edits if isinstance(edit, Reshaping))]
        moved = [theme for edit in self.edits if isinstance(edit, Regroup) for _, theme in edit.themes]
        return 1 + max([*moved, *(topic.theme for step in made for topic in step.topics)])

    def place(self, points: Points) -> Placement:
        placement = self.start.place(points)
        for edit in self.edits:
            if isinstance(edit, Reshaping):
                edit.place(points, placement)
        return placement

    def _apply(self, edit: Edit) -> None:
        topics, parents = self.topics, self.parents
        match edit:
            case Rename(number, name):
                topics[number] = replace(topics[number], name=name)
            case RenameTheme(number, name):
                self.theme_names[number] = name
            case Regroup(themes):
                for number, theme in themes:
                    topics[number] = replace(topics[number], theme=theme)
                if len(themes) == 1:  # a child that is moved alone leaves its siblings
                    parents.pop(themes[0][0], None)
            case Merge(numbers):
                families = {parents.pop(number, None) for number in numbers}
                if len(families) == 1 and (parent := families.pop()):
                    parents[edit.topics[0].number] = parent
                for number in numbers:
                    del topics[number]
            case Split(number):
                parent = parents.get(number, topics[number])
                parents |= {child.number: parent for child in edit.topics}
        if isinstance(edit, Reshaping):
            topics |= {topic.number: topic for topic in edit.topics}


def _choose(
    points: Points, topics: Sequence[Topic], borders: Borders
) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray]:
    """Each topic's probability, the best topic, and the cosine with its centre."""
    numbers = np.array([topic.number for topic in topics], dtype=np.int32)
    scores = borders.scores(points.mean)
    best, shares = scores.argmax(axis=1), borders.probabilities(scores, points.variance)
    fit = np.einsum("nk,nk->n", points.mean, np.stack([topic.centre for topic in topics])[best])
    return dict(zip(numbers.tolist(), shares.T, strict=True)), numbers[best], fit


def _take(placement: Placement, number: int, odds: np.ndarray, fit: np.ndarray) -> None:
    """A new topic takes the points whose log odds for it are positive."""
    share, taken = expit(odds), odds > 0
    placement.shares = {old: shares * (1 - share) for old, shares in placement.shares.items()}
    placement.shares[number] = share
    placement.nearest[taken], placement.fit[taken], placement.fits[taken] = number, fit[taken], True
