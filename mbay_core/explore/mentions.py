"""The topics that a document mentions: those of its passages, beside the one that it is mainly about."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import Progress, silent
from mbay_core.text.clauses import passage_spans, run_spans

if TYPE_CHECKING:
    from mbay_core.topics.levels import Level
    from mbay_core.topics.view import TopicView


@dataclass(frozen=True)
class MentionSettings:
    least_fit: float = 0.7  # a passage's cosine with a topic, as a share of that of its median document
    run_characters: int = 800  # of the passages of a text that is at least twice as long


_SETTINGS = MentionSettings()
_DOCUMENTS_AT_ONCE = 5000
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


def find_mentions(view: TopicView, corpus: Corpus, progress: Progress = silent) -> Mentions:
    """Of the documents that the topics cover."""
    return mentions_in(view, corpus, view.posteriors.language, view.topics.assignment, progress)


def mentions_in(
    view: TopicView,
    corpus: Corpus,
    languages: NDArray,
    main: NDArray,
    progress: Progress = silent,
    settings: MentionSettings = _SETTINGS,
) -> Mentions:
    """Of any documents, given their languages and main topics (-1 for one that was not placed)."""
    level, found, run = view.topics, [], settings.run_characters
    numbers = np.array(level.numbers)
    least = (
        settings.least_fit
        * pd.Series(level.fit).groupby(level.assignment).median().reindex(numbers).to_numpy()
    )
    for start in range(0, len(corpus), _DOCUMENTS_AT_ONCE):
        progress("Finding mentions", start, len(corpus))
        texts = corpus.table["text"].iloc[start : start + _DOCUMENTS_AT_ONCE].tolist()
        spans = [
            (start + place, *span, text[slice(*span)])
            for place, text in enumerate(texts)
            if main[start + place] >= 0
            for span in (passage_spans(text) if len(text) < 2 * run else run_spans(text, run))
        ]
        passages = pd.DataFrame(spans, columns=[*_PLACE, "text"]).astype(dict.fromkeys(_PLACE, np.intp))
        # A document of one passage mentions what it is about.
        topic, several = main[passages["row"]], passages["row"].duplicated(keep=False).to_numpy()
        if several.any():
            points = view.embed(
                passages["text"][several].tolist(), languages[passages["row"][several]].tolist()
            )
            own = level.assign(points)
            place = np.searchsorted(numbers, own)
            fit = np.einsum("nk,nk->n", points.mean, level.centres[place])
            topic[several] = np.where((fit >= least[place]) | (own == topic[several]), own, 0)
        found.append(passages.drop(columns="text").assign(topic=topic)[topic > 0])
    return Mentions(pd.concat(found, ignore_index=True), main, view.theme_of)
