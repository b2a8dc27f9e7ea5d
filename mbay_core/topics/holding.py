"""Which documents and passages the user's topics hold, after the others were found again.

A theme or topic that the user shaped is decided for good by the codebook that it was shaped in, from the
texts as they were tidied then. So it keeps exactly its documents and mentions, and later documents join it by
the same rule. Borders fitted anew would take other documents, and so show a trend that is not there.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mbay_core.topics.assignment import unit_topics
from mbay_core.topics.codebook import FREE, NO_TOPIC, Group, holders
from mbay_core.topics.passages import topics_at
from mbay_core.topics.units import Units

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


@dataclass(frozen=True, eq=False)
class Holding:
    """Some groups of earlier topics, among other units of the same documents. It gives `holders`."""

    earlier: Topics
    groups: Collection[Group]
    units: Units

    @cached_property
    def before(self) -> np.ndarray:
        """The topic that each unit had. A document's own topic always has one of its units."""
        units, old, main = self.units, self.earlier.units, self.earlier.assignment
        found, is_cut = main[units.document], units.is_cut[units.document]
        if (again := is_cut & old.is_cut[units.document]).any():
            rows = np.flatnonzero(old.is_cut[old.document] & old.posteriors.placed)
            topics = unit_topics(self.earlier.codebook, old, rows)
            found[again] = topics_at(units.spans[again], old.spans[rows], topics)
        if (newly := is_cut & ~again).any():
            found[newly] = self._mentioned(units.spans[newly])
        said = units.posteriors.placed & ~units.blank
        found[~said] = NO_TOPIC
        has_own = np.bincount(units.document, found == main[units.document], len(main)) > 0
        lacking = np.flatnonzero(said & ~has_own[units.document])
        lacking = lacking[np.argsort(self._holders(found[lacking]) != FREE, kind="stable")]
        documents, first = np.unique(units.document[lacking], return_index=True)
        found[lacking[first]] = main[documents]
        return found

    @cached_property
    def of_units(self) -> np.ndarray:
        return self._holders(self.before)

    @cached_property
    def of_documents(self) -> np.ndarray:
        return self._holders(self.earlier.assignment)

    def of_mentions(self, spans: np.ndarray) -> np.ndarray:
        return self._holders(self._mentioned(spans))

    def examples(self, topic: int) -> np.ndarray:
        """Return a topic's units. If it was only ever mentioned, those of the documents that did so."""
        units = self.units
        if len(own := np.flatnonzero(units.shaping & (self.before == topic))):
            return own
        mentioning = self._mentions[self._mentions[:, 3] == topic, 0]
        return np.flatnonzero(units.shaping & np.isin(units.document, mentioning))

    @property
    def lost(self) -> list[Group]:
        """The groups that have no text left."""
        topics = self.earlier.codebook.groups
        return [
            (level, number)
            for level, number in self.groups
            if not any(len(self.examples(topic)) for topic in topics(level)[number])
        ]

    @cached_property
    def _mentions(self) -> np.ndarray:
        """The earlier mentions: row, start, end, topic."""
        return self.earlier.own_mentions().to_numpy(np.int64)

    def _mentioned(self, spans: np.ndarray) -> np.ndarray:
        return topics_at(spans, self._mentions[:, :3], self._mentions[:, 3])

    def _holders(self, topics: np.ndarray) -> np.ndarray:
        found = holders(self.groups, topics, self.earlier.codebook.group_of(topics, "theme"))
        return np.where(topics > NO_TOPIC, found, FREE)
