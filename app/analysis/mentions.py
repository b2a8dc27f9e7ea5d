"""The topics that a document mentions: those of its passages, beside the one that it is mainly about."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.errors import Progress, silent
from mbay_core.io import Corpus
from mbay_core.text import passage_spans, run_spans
from mbay_core.topics import place_parts

if TYPE_CHECKING:
    from mbay_core.topics import Embedding, Level, Points, TopicView


@dataclass(frozen=True)
class MentionSettings:
    least_fit: float = 0.7  # a passage's cosine with a topic, as a share of that of its median document
    run_characters: int = 800  # of the passages of a text that is at least twice as long


_SETTINGS = MentionSettings()
_DOCUMENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 5000, 20_000_000
_PLACE = ("row", "start", "end")


@dataclass(frozen=True, eq=False)
class Mentions:
    passages: pd.DataFrame  # row, start, end, topic: those that have a topic, in the order of the text
    main: NDArray  # each document's main topic
    theme_of: dict[int, int]

    def matrix(self, level: Level) -> NDArray[np.bool_]:
        """Documents × `level.numbers`. The main topic always counts as mentioned."""
        found = level.assignment[:, None] == np.array(level.numbers)
        found[self.passages["row"], np.searchsorted(level.numbers, self._numbers(self.passages, level))] = (
            True
        )
        return found

    def among(self, rows: NDArray) -> Mentions:
        """Those of some documents, which are in order and are numbered anew."""
        own = self.passages[self.passages["row"].isin(rows)].reset_index(drop=True)
        return Mentions(own.assign(row=np.searchsorted(rows, own["row"])), self.main[rows], self.theme_of)

    def spans(self, row: int, level: Level) -> list[tuple[int, int, int]]:
        """Where each passage starts and ends in the document's text, and its topic or theme."""
        own = self.passages.iloc[slice(*self.passages["row"].searchsorted([row, row + 1]))]
        return list(zip(own["start"], own["end"], self._numbers(own, level).tolist(), strict=True))

    def table(self, corpus: Corpus) -> pd.DataFrame:
        """One row a passage. Where none has a document's main topic, the whole text stands for it."""
        unseen = self.main > 0
        rows = self.passages["row"].to_numpy()
        unseen[rows[self.main[rows] == self.passages["topic"]]] = False
        whole = pd.DataFrame(
            {"row": np.flatnonzero(unseen), "start": 0, "end": sys.maxsize, "topic": self.main[unseen]}
        )
        passages = pd.concat([whole, self.passages]).sort_values("row", kind="stable", ignore_index=True)
        texts = corpus.table["text"].tolist()
        places = zip(passages["row"], passages["start"], passages["end"], strict=True)
        documents = corpus.table[["id", "source"]].iloc[passages["row"]].reset_index(drop=True)
        return documents[["id"]].assign(
            topic=passages["topic"],
            passage=[texts[row][start:end] for row, start, end in places],
            theme=passages["topic"].map(self.theme_of).astype("Int64"),
            source=documents["source"],
        )

    def tables(self, corpus: Corpus, documents: int = 50_000) -> Iterator[pd.DataFrame]:
        """`table` in pieces: whole, it would hold every text several times."""
        for start in range(0, len(corpus), documents):
            rows = np.arange(start, min(start + documents, len(corpus)))
            yield self.among(rows).table(Corpus(corpus.table.iloc[rows]))

    def _numbers(self, passages: pd.DataFrame, level: Level) -> NDArray[np.intp]:
        numbers = passages["topic"].map(self.theme_of) if level.kind == "theme" else passages["topic"]
        return numbers.to_numpy(dtype=np.intp)


class MentionFinder:
    """For a corpus that is given its topics a chunk at a time."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._found: list[pd.DataFrame] = []

    def add(self, view: TopicView, rows: NDArray, embedding: Embedding, main: NDArray) -> None:
        progress = silent if self._found else self._progress  # later chunks have a count of their own
        found = mentioning_passages(view, embedding.passages.texts, embedding, main, progress)
        self._found.append(found.assign(row=rows[found["row"]]))

    def mentions(self, view: TopicView, main: NDArray) -> Mentions:
        passages = pd.concat(self._found).sort_values("row", kind="stable", ignore_index=True)
        return Mentions(passages, main, view.theme_of)


def find_mentions(view: TopicView, corpus: Corpus, progress: Progress = silent) -> Mentions:
    """Of the documents that the topics cover."""
    main = view.topics.assignment
    found = mentioning_passages(view, corpus.table["text"], view.layout.embedding, main, progress)
    return Mentions(found, main, view.theme_of)


def mentioning_passages(
    view: TopicView,
    texts: pd.Series,
    embedding: Embedding,
    main: NDArray,
    progress: Progress = silent,
    settings: MentionSettings = _SETTINGS,
) -> pd.DataFrame:
    """`Mentions.passages` of any documents, given their main topics (-1 for one that was not placed)."""
    level, passages, found, run = view.topics, embedding.passages, [], settings.run_characters
    least = settings.least_fit * pd.Series(level.fit).groupby(level.assignment).median()
    # Where topics were found among these very clauses, they have their points already.
    have_points = passages.tidying.clauses and not (passages.tidying.paragraphs or len(passages.footers))
    sizes = np.maximum(texts.str.len().to_numpy(int), _CHARACTERS_AT_ONCE // _DOCUMENTS_AT_ONCE)
    starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // _CHARACTERS_AT_ONCE, prepend=-1)).tolist()
    for start, end in pairwise([*starts, len(texts)]):
        progress("Finding mentions", start, len(texts))
        some = texts.iloc[start:end].tolist()
        spans = [
            (row, *span, place if have_points and len(text) < 2 * run else -1)
            for row, text in enumerate(some, start)
            if main[row] >= 0
            for place, span in enumerate(passage_spans(text) if len(text) < 2 * run else run_spans(text, run))
        ]
        table = np.array(spans, dtype=np.intp).reshape(-1, 4)
        rows, clause = table[:, 0], table[:, 3]
        # A document of one passage mentions what it is about.
        topic, several = main[rows], np.bincount(rows - start)[rows - start] > 1
        if len(known := np.flatnonzero(several & (clause >= 0))):
            points = embedding.said(passages.starts[rows[known]] + clause[known])
            topic[known] = _mentioned(view, points, topic[known], least)
        if len(new := np.flatnonzero(several & (clause < 0))):
            parts = [some[row - start][first:last] for row, first, last, _ in table[new].tolist()]
            placed = embedding.space.embed(place_parts(view.model, passages, parts, rows[new]))
            topic[new] = _mentioned(view, placed.said(np.arange(len(new))), topic[new], least)
        found.append(pd.DataFrame(table[:, :3], columns=_PLACE).assign(topic=topic)[topic > 0])
    return pd.concat(found, ignore_index=True)


def _mentioned(view: TopicView, points: Points, main: NDArray, least: pd.Series) -> NDArray:
    """Each passage's topic, or 0. `least` is the cosine that each topic needs, unless it is the main one."""
    said = np.flatnonzero(~np.isnan(points.mean[:, 0]))
    placement, topic = view.layout.place(points[said]), np.zeros_like(main)
    counts = (placement.fit >= least.reindex(placement.nearest).to_numpy()) | (
        placement.nearest == main[said]
    )
    topic[said[counts]] = placement.topic[counts]
    return topic
