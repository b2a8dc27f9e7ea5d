"""The rules that give any text its topic: one clustering, and then the user's edits.

Where a text belongs depends on itself and the steps alone, so documents come and go without moving any
other. A step stays as it was made, and to undo is to drop the last. The fields of the steps are stored under
their names. Lessons lie on top of the other steps, which work as if there were none.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from scipy.special import expit

from mbay_core.errors import MBayError
from mbay_core.topics.answers import Answers
from mbay_core.topics.clustering import Borders
from mbay_core.topics.lessons import Lesson, folded
from mbay_core.topics.reach import Reach
from mbay_core.topics.space import Points, Space
from mbay_core.topics.units import Units

if TYPE_CHECKING:
    from mbay_core.topics.holding import Holding

NO_TOPIC = 0
SKIPPED = -1
FREE = 0  # held by no group of the user's

Method = Literal["fitted", "k-means"]
Level = Literal["theme", "topic"]
Group = tuple[Level, int]  # a theme or a topic, by its number


@dataclass(frozen=True, eq=False)
class Topic:
    number: int
    centre: np.ndarray  # in the space of the topics, of length 1
    centroid: np.ndarray  # in the model's space, where each language's T gives its words
    seen: int  # its words come from the first so many documents, so that later ones do not change them
    theme: int
    name: str = ""  # the user's
    usual_fit: float | None = None  # its median document's cosine with the centre, when it was made
    # Without a subject, it is the main topic only where no other is mentioned. None if that was not judged.
    is_verdict: bool | None = None


@dataclass(eq=False)
class Choice:
    """The topics of some points after the steps so far."""

    shares: dict[int, np.ndarray]  # each topic's probability for each point
    nearest: np.ndarray  # a topic number, also where the point fits none
    fit: np.ndarray  # the cosine with that topic's centre
    fits: np.ndarray
    carries: np.ndarray  # it fits well enough to give its document a topic

    @property
    def topic(self) -> np.ndarray:
        return np.where(self.fits, self.nearest, NO_TOPIC)


@dataclass(frozen=True, eq=False)
class ThemeVote:
    """How units vote for their document's theme. Each array has a row for each topic of the clustering."""

    centres: np.ndarray  # of its theme
    say: np.ndarray  # under 1 if long documents open with its theme more than they return to it


@dataclass(frozen=True, eq=False)
class Kept:
    """The user's groups in a later clustering. The steps that shaped them still decide what they hold."""

    groups: Sequence[Group]
    steps: tuple[Step, ...]  # a clustering and its edits
    key: str  # of their `Holding`, in the cache of the units


@dataclass(frozen=True, eq=False)
class Cluster:
    """Go on from these topics."""

    topics: tuple[Topic, ...]
    borders: Borders
    reach: Reach
    space: Space
    seed: int
    method: Method
    fitted: int  # how many documents there were; those after them were added later
    theme_vote: ThemeVote | None = None  # without it, units vote for topics alone
    suggested: bool = False  # whether the number of topics was left to mbay
    stale: bool = False  # the same settings would now give other topics, as documents went or mbay changed
    restored: int = 0  # so many of the next steps came with it, and are undone with it
    # What the user had decided before, and `carrying` has kept.
    theme_names: Sequence[tuple[int, str]] = ()
    reshaped: Sequence[Group] = ()
    families: Sequence[tuple[int, str, Sequence[int]]] = ()  # a split topic's number, name and children
    kept: Kept | None = None

    def assign(self, points: Points) -> Choice:
        standing = self.reach.standing(points)
        fits, carries = standing >= self.reach.floor, standing >= self.reach.document_floor
        if not self.kept:
            return Choice(*_choose(points, self.topics, self.borders), fits, carries)
        assert points.holder is not None
        allowed, held = self.open_to(points.holder), points.holder != FREE
        fits, carries = ((own | held) & allowed.any(axis=1) for own in (fits, carries))
        return Choice(*_choose(points, self.topics, self.borders, allowed), fits, carries)

    def open_to(self, holder: np.ndarray) -> np.ndarray:
        """Return a mask (texts, topics) of where texts with these holders may go."""
        numbers, themes = np.array([(topic.number, topic.theme) for topic in self.topics]).T
        allowed = holder[:, None] == holders(self.kept.groups if self.kept else (), numbers, themes)
        # A kept theme has only kept topics, if the rest of it was empty.
        return allowed | ((holder[:, None] == -themes) & ~allowed.any(axis=1, keepdims=True))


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
    """Topics become one."""

    numbers: tuple[int, ...]
    topics: tuple[Topic, ...]  # the one that they become
    recounts: bool = False  # see `Reshaping`

    def assign(self, points: Points, choice: Choice) -> None:
        merged = self.topics[0].number
        if parts := [choice.shares.pop(number) for number in self.numbers if number in choice.shares]:
            choice.shares[merged] = np.sum(parts, axis=0)
        inside = np.isin(choice.nearest, self.numbers)
        choice.nearest[inside], choice.fit[inside] = merged, points.mean[inside] @ self.topics[0].centre


@dataclass(frozen=True, eq=False)
class Split:
    """The points of one topic are divided among these."""

    number: int
    topics: tuple[Topic, ...]
    borders: Borders
    recounts: bool = False

    def assign(self, points: Points, choice: Choice) -> None:
        shares, nearest, fit = _choose(points, self.topics, self.borders)
        whole = choice.shares.pop(self.number)
        choice.shares |= {number: whole * share for number, share in shares.items()}
        inside = choice.nearest == self.number
        choice.nearest[inside], choice.fit[inside] = nearest[inside], fit[inside]


@dataclass(frozen=True, eq=False)
class Claim:
    """A new topic takes the points for which its log odds are positive."""

    topics: tuple[Topic, ...]  # one
    borders: Borders  # its one score is the log odds of the topic against all others,
    resistance: float = 0  # less this many times the cosine with the topic that the point has,
    floor: float = 0  # or with this if it is larger
    reach: Reach | None = None  # it takes no point beyond this
    recounts: bool = False

    def assign(self, points: Points, choice: Choice) -> None:
        topic = self.topics[0]
        odds = self.borders.scores(points.mean)[:, 0] - self.resistance * np.maximum(choice.fit, self.floor)
        if self.reach:
            odds[self.reach.standing(points) < self.reach.floor] = -np.inf
        share, taken = expit(odds), odds > 0
        choice.shares = {old: shares * (1 - share) for old, shares in choice.shares.items()}
        choice.shares[topic.number] = share
        choice.nearest[taken], choice.fits[taken], choice.carries[taken] = topic.number, True, True
        choice.fit[taken] = points.mean[taken] @ topic.centre


# A stored step that `recounts` lets the units of every document vote anew, as they did when it was made.
Reshaping = Merge | Split | Claim
Edit = Rename | RenameTheme | Regroup | Reshaping | Lesson | Answers
Step = Cluster | Edit


@dataclass(eq=False)
class Codebook:
    """The steps in force, the last clustering and the edits since, and the topics that they leave."""

    start: Cluster
    edits: tuple[Edit, ...] = ()
    topics: dict[int, Topic] = field(init=False)
    theme_names: dict[int, str] = field(init=False)
    parents: dict[int, Topic] = field(init=False)  # for each child of a split, the topic that was split
    reshaped: set[Group] = field(init=False)  # those whose contents the user chose
    answers: Answers = field(init=False, default=Answers())  # those that still hold

    def __post_init__(self) -> None:
        self.topics = {topic.number: topic for topic in self.start.topics}
        self.theme_names, self.parents = dict(self.start.theme_names), {}
        self.reshaped = {(level, number) for level, number in self.start.reshaped}
        for number, name, children in self.start.families:
            self.parents |= dict.fromkeys(
                children, replace(self.topics[children[0]], number=number, name=name)
            )
        for edit in self.edits:
            self._apply(edit)
        self.topics = dict(sorted(self.topics.items()))
        parents = list(self.parents.values())
        self.parents = {child: parent for child, parent in self.parents.items() if parents.count(parent) > 1}

    @classmethod
    def history(cls, steps: Sequence[Step]) -> list[Codebook]:
        """Return a codebook for each clustering among the steps, with its edits."""
        runs: list[tuple[Cluster, list[Edit]]] = []
        for step in steps:
            if isinstance(step, Cluster):
                runs.append((step, []))
            else:
                runs[-1][1].append(step)
        return [cls(start, tuple(edits)) for start, edits in runs]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Codebook:
        last = max(index for index, step in enumerate(steps) if isinstance(step, Cluster))
        return cls.history(steps[last:])[0]

    @property
    def space(self) -> Space:
        return self.start.space

    @cached_property
    def found(self) -> Codebook:
        """The codebook without its lessons: it has the deleted topics, and no code from keywords."""
        edits = tuple(edit for edit in self.edits if not isinstance(edit, Lesson))
        return self if len(edits) == len(self.edits) else Codebook(self.start, edits)

    @cached_property
    def teaching(self) -> Lesson:
        """The sum of the lessons. It is false if they have changed no answer."""
        return folded([edit for edit in self.edits if isinstance(edit, Lesson)])

    @property
    def reshapings(self) -> list[Reshaping]:
        return [edit for edit in self.edits if isinstance(edit, Reshaping)]

    @property
    def theme_of(self) -> dict[int, int]:
        return {number: topic.theme for number, topic in self.topics.items()}

    def groups(self, level: Level) -> dict[int, tuple[int, ...]]:
        """Return the topics of each theme, or each topic by itself, in the order of the numbers."""
        if level not in get_args(Level):
            raise MBayError(f'The level must be "theme" or "topic", not {level!r}.')
        if level == "topic":
            return {number: (number,) for number in self.topics}
        themes = sorted(set(self.theme_of.values()))
        return {theme: tuple(n for n, t in self.topics.items() if t.theme == theme) for theme in themes}

    def group_of(self, topics: np.ndarray, level: Level) -> np.ndarray:
        """Return the themes of these topics, or the topics themselves. `NO_TOPIC` and `SKIPPED` stay."""
        if level == "topic":
            return topics
        theme = np.zeros(self.next_number, dtype=topics.dtype)
        theme[list(self.topics)] = list(self.theme_of.values())
        return np.where(topics > NO_TOPIC, theme[np.maximum(topics, 0)], topics)

    def given_names(self, level: Level) -> dict[int, str]:
        """Return the names that the user typed."""
        names = {n: topic.name for n, topic in self.topics.items()} if level == "topic" else self.theme_names
        groups = self.groups(level)
        return {number: name for number, name in names.items() if name and number in groups}

    def generated_names(self, level: Level, language: str) -> dict[int, str]:
        """Return the names from the user's language model, but for groups that the user has named."""
        shown = self.groups(level).keys() - self.given_names(level).keys()
        return {n: name for n, name in self.answers.texts("name", level, language).items() if n in shown}

    def shaped(self, level: Level) -> list[int]:
        """Return the groups that the user has named, described, merged, split, added, moved or taught."""
        own = {*self.given_names(level), *(self.teaching.taught if level == "topic" else ())}
        own |= {a.number for a in self.answers.answers if a.edited and a.level == level and not a.source}
        return [n for n in self.groups(level) if n in own or (level, n) in self.reshaped]

    @property
    def shaped_groups(self) -> list[Group]:
        return [(level, number) for level in get_args(Level) for number in self.shaped(level)]

    @property
    def seen(self) -> int:
        """How many of the first documents the clustering is described by."""
        return self.start.topics[0].seen

    @property
    def next_number(self) -> int:
        """A number that merged away is not used again, as it may stand in an export."""
        return 1 + max(topic.number for topic in self._ever_made())

    @property
    def next_theme(self) -> int:
        moved = [theme for edit in self.edits if isinstance(edit, Regroup) for _, theme in edit.themes]
        return 1 + max([*moved, *(topic.theme for topic in self._ever_made())])

    def holding(self, units: Units) -> Holding | None:
        """Return what the kept groups hold of these units. `Topics` has put it in their cache."""
        return units.cache[self.start.kept.key] if self.start.kept else None

    def points(self, units: Units, rows: np.ndarray) -> Points:
        """Return the points of some units, ready for `assign`."""
        points, holding = self.space.points(units, rows), self.holding(units)
        return replace(points, holder=holding.of_units[rows]) if holding else points

    def assign(self, points: Points) -> Choice:
        choice = self.start.assign(points)
        for edit in self.reshapings:
            edit.assign(points, choice)
        choice.fits &= np.isin(choice.nearest, list(self.topics))
        return choice

    def _ever_made(self) -> list[Topic]:
        return [topic for step in (self.start, *self.edits) for topic in getattr(step, "topics", ())]

    def _apply(self, edit: Edit) -> None:
        topics, parents = self.topics, self.parents
        match edit:  # without the lessons, an edit may name a code that is not there
            case Answers():
                self.answers = edit
            case Lesson():
                topics |= {topic.number: topic for topic in edit.topics}
                self.theme_names |= dict(edit.theme_names)
                for number in edit.deleted:
                    self.answers = self.answers.without("topic", [number]).without(
                        "theme", [topics[number].theme]
                    )
                    del topics[number]
                    parents.pop(number, None)
            case Rename(number, name) if number in topics:
                topics[number] = replace(topics[number], name=name)
            case RenameTheme(number, name):
                self.theme_names[number] = name
            case Regroup(themes):
                for number, theme in themes:
                    if number in topics:
                        self.answers = self.answers.without("theme", (theme, topics[number].theme))
                        topics[number] = replace(topics[number], theme=theme)
                        self.reshaped.add(("theme", theme))
                if len(themes) == 1:  # a child that is moved alone leaves its siblings
                    parents.pop(themes[0][0], None)
                    self.reshaped.add(("topic", themes[0][0]))
            case Merge(numbers) if topics.keys().isdisjoint(numbers):
                return
            case Merge(numbers):
                themes_left = {topics[number].theme for number in numbers if number in topics}
                self.answers = self.answers.without("topic", numbers).without(
                    "theme", themes_left if len(themes_left) > 1 else ()
                )
                families = {parents.pop(number, None) for number in numbers}
                if len(families) == 1 and (parent := families.pop()):
                    parents[edit.topics[0].number] = parent
                for number in numbers:
                    topics.pop(number, None)
            case Split(number):
                parent = parents.get(number, topics[number])
                parents |= {child.number: parent for child in edit.topics}
        if isinstance(edit, Reshaping):
            self.answers = self.answers.without("topic", [topic.number for topic in edit.topics])
            topics |= {topic.number: topic for topic in edit.topics}
            self.reshaped |= {("topic", topic.number) for topic in edit.topics}


def numbers_at(groups: Collection[Group], level: Level) -> list[int]:
    """Return the numbers of those groups that are of this level, in rising order."""
    return sorted(number for own, number in groups if own == level)


def holders(groups: Collection[Group], topics: np.ndarray, themes: np.ndarray) -> np.ndarray:
    """Return each topic if it is among the groups, else minus its theme if that is, and else `FREE`."""
    kept = [np.isin(topics, numbers_at(groups, "topic")), np.isin(themes, numbers_at(groups, "theme"))]
    return np.select(kept, [topics, -themes], FREE)


def with_earlier(steps: Sequence[Step]) -> list[Step]:
    """Return these steps and those that decide their kept groups, each once and after all that it needs."""
    found: list[Step] = []
    for step in steps:
        if isinstance(step, Cluster) and step.kept:
            found += with_earlier(step.kept.steps)
        found.append(step)
    return list(dict.fromkeys(found))


def spaces_of(steps: Sequence[Step]) -> list[Space]:
    """Return each space that these steps need, once."""
    return list(dict.fromkeys(step.space for step in with_earlier(steps) if isinstance(step, Cluster)))


def mapped_steps(steps: Sequence[Step], change: Callable[[Step], Step]) -> list[Step]:
    """Change each step once, and also those that decide kept groups."""
    changed: dict[Step, Step] = {}
    for old in with_earlier(steps):
        step = change(old)
        if isinstance(step, Cluster) and step.kept:
            step = replace(
                step, kept=replace(step.kept, steps=tuple(changed[own] for own in step.kept.steps))
            )
        changed[old] = step
    return [changed[step] for step in steps]


def _choose(
    points: Points, topics: Sequence[Topic], borders: Borders, allowed: np.ndarray | bool = True
) -> tuple[dict[int, np.ndarray], np.ndarray, np.ndarray]:
    """Return each topic's probability, the best allowed topic, and the cosine with its centre."""
    numbers = np.array([topic.number for topic in topics], dtype=np.int32)
    scores = borders.scores(points.mean)
    best = np.where(allowed, scores, -np.inf).argmax(axis=1)
    shares = borders.probabilities(scores, points.variance)
    fit = np.einsum("nk,nk->n", points.mean, np.stack([topic.centre for topic in topics])[best])
    return dict(zip(numbers.tolist(), shares.T, strict=True)), numbers[best], fit
