"""What a user has taught the topics: codes from keywords, deleted ones, decisions on answers, and rules.

A lesson is a step like any edit, but it moves no passage between the topics that were found. It lies on top
of those, where an answer can have several codes and a passage too.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from mbay_core.topics.codebook import Topic
    from mbay_core.topics.rules import Rule

ELSEWHERE = -1  # the row of an answer that is not among the documents


class Kind(IntEnum):
    """How a decision came about. Stored by number."""

    CORRECTED = 1  # one code was added or removed, which mostly happens where the rule was wrong
    CODED = 2  # all the answer's codes were decided
    SAMPLED = 3  # likewise, for an answer drawn at random. It measures the rules, and does not teach them.
    CARRIED = 4  # by mbay: an earlier rule's verdict. It holds until the code is taught again.
    LOADED = 5  # an example that was coded elsewhere


# Whether an answer has a code. That also holds for answers with the same text, from the row `since` on.
_FIELDS = ("row", "text", "topic", "given", "kind", "since")
DECISION = np.dtype([(name, np.int64) for name in _FIELDS])


def decisions_of(**columns: object) -> np.ndarray:
    """Return decisions from their fields, which are broadcast against each other."""
    values = np.broadcast_arrays(*(np.asarray(columns.get(name, 0), np.int64) for name in _FIELDS))
    return np.column_stack([own.ravel() for own in values]).view(DECISION).ravel()


def text_keys(texts: Iterable[str]) -> np.ndarray:
    """Return a digest of each text, by which a decision finds its answer in another file."""
    plain = (" ".join(text.split()).encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(own, digest_size=8).digest() for own in plain), "<i8")


@dataclass(frozen=True, eq=False)
class Lesson:
    """One edit, or with `folded` the sum of several."""

    action: str = ""  # in words that follow "undo"
    follows: int = 0  # so many steps before it are undone with it
    topics: tuple[Topic, ...] = ()  # codes that are added. They take no passage from any other.
    theme_names: Sequence[tuple[int, str]] = ()
    deleted: Sequence[int] = ()
    forgotten: Sequence[int] = ()  # the earlier rules and decisions of these are void
    # By topic and first row: the documents before it, an earlier wave, keep the rule that they had.
    rules: Mapping[tuple[int, int], Rule] = field(default_factory=dict)
    decisions: np.ndarray = field(default_factory=lambda: np.zeros(0, DECISION))
    examples: pd.DataFrame | None = None  # key, text and language of the answers `ELSEWHERE` to learn from
    wave: Sequence[int] = ()  # the first row that teaching applies to, and how many documents there were

    def __bool__(self) -> bool:
        return bool(self.topics or self.deleted or self.taught)

    @cached_property
    def taught(self) -> set[int]:
        """The topics that have a rule or a decision."""
        return {number for number, _ in self.rules} | set(np.unique(self.decisions["topic"]).tolist())

    def rules_of(self, number: int) -> tuple[tuple[int, Rule], ...]:
        """Return a topic's rules with their first rows, the latest last."""
        return tuple((since, rule) for (own, since), rule in self.rules.items() if own == number)

    def only(self, numbers: Collection[int]) -> Lesson:
        """Keep the rules and decisions of these topics."""
        rules = {key: rule for key, rule in self.rules.items() if key[0] in numbers}
        kept = np.isin(self.decisions["topic"], list(numbers))
        return replace(self, rules=rules, decisions=self.decisions[kept])

    def among(self, kept: np.ndarray, keys: Callable[[], np.ndarray]) -> Lesson:
        """Follow a removal or a rewording. `kept` masks the documents, and `keys` gives their `text_keys`."""
        remaining = np.concatenate([[0], np.cumsum(kept)])
        decisions = self.decisions[np.append(kept, True)[self.decisions["row"]]]
        decisions["since"] = remaining[decisions["since"]]
        if (here := decisions["row"] != ELSEWHERE).any():
            decisions["row"][here] = remaining[decisions["row"][here]]
            decisions["text"][here] = keys()[decisions["row"][here]]
        rules = {(number, int(remaining[since])): rule for (number, since), rule in self.rules.items()}
        return replace(self, rules=rules, decisions=decisions, wave=remaining[list(self.wave)].tolist())


def folded(lessons: Sequence[Lesson]) -> Lesson:
    """Return one lesson with the rules and decisions that these leave."""
    rules: dict[tuple[int, int], Rule] = {}
    parts, any_carried = [np.zeros(0, DECISION)], False
    for lesson in lessons:
        anew = dict(sorted(lesson.rules, reverse=True))  # each topic's first row under a new rule
        anew |= dict.fromkeys(lesson.forgotten, 0)
        rules = {key: rule for key, rule in rules.items() if key[1] < anew.get(key[0], np.inf)}
        rules |= lesson.rules
        if anew and (any_carried or lesson.forgotten):
            earlier = np.concatenate(parts)
            since = pd.Series(anew).reindex(earlier["topic"]).to_numpy()
            outdated = (earlier["kind"] == Kind.CARRIED) & (earlier["row"].clip(min=0) >= since)
            parts = [earlier[~(outdated | np.isin(earlier["topic"], lesson.forgotten))]]
            any_carried = bool((parts[0]["kind"] == Kind.CARRIED).any())
        parts.append(lesson.decisions)
        any_carried |= bool((lesson.decisions["kind"] == Kind.CARRIED).any())
    table = pd.DataFrame(decisions := np.concatenate(parts)).assign(loaded=decisions["kind"] == Kind.LOADED)
    replaced = table.duplicated(["row", "text", "topic", "loaded"], keep="last").to_numpy()
    gone = [number for lesson in lessons for number in lesson.deleted]
    replaced = replaced | np.isin(decisions["topic"], gone)
    examples = [lesson.examples for lesson in lessons if lesson.examples is not None]
    return Lesson(
        topics=tuple(topic for lesson in lessons for topic in lesson.topics),
        deleted=gone,
        rules={key: rule for key, rule in rules.items() if key[0] not in gone},
        decisions=decisions[~replaced],
        examples=pd.concat(examples).drop_duplicates("key", ignore_index=True) if examples else None,
        wave=next((lesson.wave for lesson in reversed(lessons) if lesson.wave), ()),
    )
