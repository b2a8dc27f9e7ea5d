"""A corpus cut into passages and tokenised. Everything that topics know of a text is read from these."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbay_core.errors import Progress, silent
from mbay_core.text.clauses import passage_spans
from mbay_core.topics.tokens import Tokens, regrouped, tokenize_rows


@dataclass(frozen=True, eq=False)
class Passages:
    """The clauses of short documents and the runs of sentences of long ones. Each has at least one."""

    texts: pd.Series  # of the documents
    language: np.ndarray  # of each document
    note: np.ndarray  # why a document cannot be read, or ""
    spans: np.ndarray  # (passages, 3): the document, and where the passage starts and ends in its text
    tokens: dict[str, Tokens]  # by language

    @classmethod
    def of(
        cls,
        texts: pd.Series,
        language: np.ndarray,
        note: np.ndarray,
        paragraphs: bool,
        progress: Progress = silent,
    ) -> Passages:
        progress("Cutting the texts into passages", 0, 0)
        found = [
            (row, *span)
            for row, text in enumerate(texts.tolist())
            for span in ([] if note[row] else passage_spans(text, paragraphs)) or [(0, len(text))]
        ]
        spans = np.array(found, dtype=np.int64).reshape(-1, 3)
        rows = np.flatnonzero(note[spans[:, 0]] == "")
        tokens = tokenize_rows(span_texts(texts, spans, rows), language[spans[rows, 0]], rows, progress)
        return cls(texts, language, note, spans, tokens)

    @property
    def document(self) -> np.ndarray:
        """The document of each passage."""
        return self.spans[:, 0]

    def take(self, documents: np.ndarray) -> Passages:
        """Return the passages of some documents, which are given in order and are numbered anew."""
        kept = np.isin(self.document, documents)
        spans = self.spans[kept]
        spans[:, 0] = np.searchsorted(documents, spans[:, 0])
        tokens = regrouped(self.tokens, np.where(kept, np.cumsum(kept) - 1, -1))
        texts = self.texts.iloc[documents]
        return Passages(texts, self.language[documents], self.note[documents], spans, tokens)

    def joined(self, apart: np.ndarray) -> tuple[np.ndarray, dict[str, Tokens]]:
        """Return the spans and tokens with each document in one piece, unless it is in the mask `apart`."""
        begins = apart[self.document] | (np.diff(self.document, prepend=-1) > 0)
        spans = self.spans[begins]
        spans[:, 2] = self.spans[np.roll(begins, -1), 2]
        return spans, regrouped(self.tokens, np.cumsum(begins) - 1)


def span_texts(texts: pd.Series, spans: np.ndarray, rows: np.ndarray) -> list[str]:
    """Return the texts of the spans `rows`.

    Each reaches to the next, so that a document's add up to all of it.
    """
    document = spans[:, 0]
    starts = np.where(np.diff(document, prepend=-1) > 0, 0, spans[:, 1])
    ends = np.roll(starts, -1)  # 0 after a document's last span
    wanted, owner = np.unique(document[rows], return_inverse=True)
    whole = texts.iloc[wanted].tolist()
    bounds = zip(owner.tolist(), starts[rows].tolist(), ends[rows].tolist(), strict=True)
    return [whole[index][start : end or None] for index, start, end in bounds]


def topics_at(spans: np.ndarray, known: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Return the topic of the known span in which each span's middle lies, or 0. The known are in order."""

    def places(own: np.ndarray, characters: np.ndarray) -> np.ndarray:
        return (own[:, 0].astype(np.int64) << 32) + characters

    middles = places(spans, (spans[:, 1] + spans[:, 2]) // 2)
    last = np.searchsorted(places(known, known[:, 1]), middles, side="right") - 1
    inside = middles < np.append(places(known, known[:, 2]), 0)[last]
    return np.where(inside, np.append(topics, 0)[last], 0)
