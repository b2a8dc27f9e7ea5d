"""Topics for a corpus of any size: found on a sample, then given to the rest a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.errors import Progress
from mbay_core.geometry.kmeans import sample
from mbay_core.io.corpus import Corpus
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics.assignment import FITS_NONE
from mbay_core.topics.steps import NO_TOPIC, UNPLACED, Method
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.topics import Topics, view_of

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.topics.space import Embedding
    from mbay_core.topics.view import TopicView

_SAMPLE = 100_000
_CHUNK = 25_000


@dataclass(frozen=True, eq=False)
class Batch:
    corpus: Corpus
    assigned: pd.DataFrame  # one row for each document of the corpus
    rows: np.ndarray  # of the sample
    sample: Corpus  # what `topics` and `posteriors` cover
    topics: Topics

    @property
    def posteriors(self) -> Posteriors:
        return view_of(self.topics).posteriors

    @property
    def assignment(self) -> np.ndarray:
        """As `Topics.assignment`, for the whole corpus."""
        return _assignment(self.assigned)

    @property
    def title(self) -> str:
        if len(self.sample) == len(self.corpus):
            return "Topics"
        return f"Topics in a sample of {len(self.sample):,} of {len(self.corpus):,} documents"

    def documents(self, language: str | None) -> pd.DataFrame:
        table = self.assigned.copy()
        theme = table.pop("theme")
        table.insert(0, "id", self.corpus.table["id"])
        table.insert(4, "topic_name", table["topic"].map(self.topics.names(language)))
        names = view_of(self.topics).level("theme").names(language)
        return table.assign(source=self.corpus.table["source"], theme=theme, theme_name=theme.map(names))

    def summary(self, language: str | None, weights: np.ndarray | None) -> pd.DataFrame:
        """One row a topic."""
        return self._counted(self.topics.summary(language), "topic", weights)

    def themes(self, language: str | None, weights: np.ndarray | None) -> pd.DataFrame:
        return self._counted(self.topics.themes(language), "theme", weights)

    def remarks(self) -> list[str]:
        remarks = list(view_of(self.topics).tidying_report.values())
        if len(self.sample) < len(self.corpus):
            remarks.append(
                f"The topics, any tidying counts and the report come from {len(self.sample):,} sampled "
                "documents. The tables cover all."
            )
        return remarks

    def _counted(self, summary: pd.DataFrame, column: str, weights: np.ndarray | None) -> pd.DataFrame:
        """With the sizes and shares of the whole corpus. Survey `weights` apply to the shares."""
        found, numbers = self.assigned[column].fillna(0).to_numpy(int), summary[column].to_numpy(int)
        weights = np.ones(len(found)) if weights is None else weights
        sizes, totals = (np.bincount(found, own, numbers.max() + 1)[numbers] for own in (None, weights))
        return summary.assign(
            documents=sizes, share=totals / weights[self.assignment >= NO_TOPIC].sum()
        ).round(4)


def fit_and_assign(
    model: Model,
    corpus: Corpus,
    count: int | None,
    tidying: Tidying,
    *,
    clauses: bool | None,
    method: Method,
    correct_languages: bool,
    inference: str,
    seed: int,
    progress: Progress,
    each_chunk: Callable[[TopicView, np.ndarray, Embedding, np.ndarray], None],
) -> Batch:
    """`each_chunk` gets the view, and the rows, embedding and topics of some documents, while their words are
    at hand.
    """
    rows = sample(np.arange(len(corpus)), _SAMPLE, seed)
    some = _rows(corpus, rows)
    topics = Topics.fit(
        model,
        some,
        count,
        method=method,
        correct_languages=correct_languages,
        inference=inference,
        seed=seed,
        progress=progress,
        group_copies=tidying.group_copies,
        drop_footers=tidying.drop_footers,
        ignore=tidying.ignore,
        paragraphs=tidying.paragraphs,
        clauses=clauses,
    )
    view, parts = view_of(topics), [topics.documents().set_axis(rows)]
    if tidying.group_copies:
        ids, original = some.table["id"].to_numpy(), view.original
        parts[0]["copy_of"] = np.where(original == np.arange(len(some)), "", ids[original])
    each_chunk(view, rows, view.layout.embedding, topics.assignment)
    rest = np.setdiff1d(np.arange(len(corpus)), rows)
    for start in range(0, len(rest), _CHUNK):
        progress("Assigning the other documents", start, len(rest))
        chunk = rest[start : start + _CHUNK]
        embedding = view.embed_documents(_rows(corpus, chunk))
        parts.append(view.documents(embedding).set_axis(chunk))
        each_chunk(view, chunk, embedding, _assignment(parts[-1]))
    return Batch(corpus, pd.concat(parts).sort_index(), rows, some, topics)


def _assignment(table: pd.DataFrame) -> np.ndarray:
    without = np.where(table["note"].str.startswith(FITS_NONE), NO_TOPIC, UNPLACED)
    return np.where(table["topic"].isna(), without, table["topic"].fillna(0).to_numpy(int))


def _rows(corpus: Corpus, rows: np.ndarray) -> Corpus:
    return Corpus(corpus.table.iloc[rows].reset_index(drop=True), corpus.warnings)
