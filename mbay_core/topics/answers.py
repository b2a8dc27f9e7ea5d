"""What the user's own language model has written of the topics. It changes no assignment and no number."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from mbay_core.topics.codebook import Level

Task = Literal["name", "summary", "translation"]


class Answer(NamedTuple):
    task: Task
    level: Level
    number: int
    language: str  # the reader's
    rows: Sequence[int]  # the documents that were quoted for it
    source: str = ""  # the quote that it translates
    text: str = ""
    edited: bool = False  # by the user since

    @property
    def key(self) -> tuple[object, ...]:
        """What it is an answer to. A quote has one translation, wherever it is shown."""
        return self.task, self.language, self.source or (self.level, self.number)


@dataclass(frozen=True, eq=False)
class Answers:
    """The step after which these are all the answers."""

    answers: tuple[Answer, ...] = ()

    def texts(self, task: Task, level: Level, language: str) -> dict[int, str]:
        """Return the names or summaries, by number."""
        return {
            own.number: own.text
            for own in self.answers
            if own[:2] == (task, level) and own.language == language
        }

    def translations(self, language: str) -> dict[str, str]:
        return {own.source: own.text for own in self.answers if own.source and own.language == language}

    def with_those(self, later: Sequence[Answer]) -> Answers:
        """Add or replace some. One without text is removed."""
        latest = {own.key: own for own in (*self.answers, *later)}
        return Answers(tuple(own for own in latest.values() if own.text))

    def without(self, level: Level, numbers: Collection[int]) -> Answers:
        """Forget what was said of groups that have changed."""
        return Answers(
            tuple(
                own for own in self.answers if own.source or own.level != level or own.number not in numbers
            )
        )

    def of(self, groups: Collection[tuple[Level, int]]) -> Answers:
        """Keep what was said of these groups, and the translations, which hold in any."""
        return Answers(tuple(own for own in self.answers if own.source or (own.level, own.number) in groups))

    def among(self, kept: np.ndarray, unchanged: np.ndarray) -> Answers:
        """Follow a removal or an update, given two masks of the earlier documents.

        What was written from a text goes with it, but for a name or a summary that the user has edited.
        """
        row, remaining = np.cumsum(kept) - 1, []
        for own in self.answers:
            if unchanged[list(own.rows)].all() or own.task == "name" or (own.edited and not own.source):
                remaining.append(own._replace(rows=[int(row[at]) for at in own.rows if unchanged[at]]))
        return Answers(tuple(remaining))
