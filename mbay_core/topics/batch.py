"""Topics for a corpus of any size: found on a sample, then given to the rest a chunk at a time."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import Progress
from mbay_core.geometry.kmeans import sample
from mbay_core.posteriors import Posteriors
from mbay_core.topics.assignment import FITS_NONE
from mbay_core.topics.passages import Tidying, tidying_report
from mbay_core.topics.topics import Topics

if TYPE_CHECKING:
    from mbay_core.model.base import Model


_SAMPLE = 100_000
_CHUNK = 25_000


@dataclass(frozen=True, eq=False)
class Batch:
    corpus: Corpus
    assigned: pd.DataFrame  # one row for each document of the corpus
    sample: Corpus  # what `topics` and `posteriors` cover
    topics: Topics
    posteriors: Posteriors

    @property
    def title(self) -> str:
        if len(self.sample) == len(self.corpus):
            return "Topics"
        return f"Topics in a sample of {len(self.sample):,} of {len(self.corpus):,} documents"

    def tables(self, language: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """One row a document, and one row a topic."""
        documents = self.assigned.copy()
        documents.insert(0, "id", self.corpus.table["id"])
        documents.insert(4, "topic_name", documents["topic"].map(self.topics.names(language)))
        documents["source"] = self.corpus.table["source"]
        summary = self.topics.summary(language)
        summary["documents"] = documents["topic"].value_counts().reindex(summary["topic"], fill_value=0).array
        placed = documents["topic"].notna() | documents["note"].str.startswith(FITS_NONE)
        summary["share"] = summary["documents"] / placed.sum()
        return documents, summary.round(4)

    def words(self, top: int, relevance: float) -> pd.DataFrame:
        """As `Topics.words`, with only one of the languages that the corpus lacks in memory at a time."""
        if lexicon := self.topics._model.lexicon:
            for code in lexicon.unread_in_turn(keep="en"):
                self.topics._ranked(code, top, relevance)
        return self.topics.words(top=top, relevance=relevance)

    def remarks(self) -> list[str]:
        remarks = list(tidying_report(self.topics._material).values())
        if len(self.sample) < len(self.corpus):
            remarks.append(
                f"The topics, any tidying counts and the report come from {len(self.sample):,} sampled "
                "documents. The tables cover all."
            )
        return remarks


def fit_and_assign(
    model: Model,
    corpus: Corpus,
    count: int | None,
    tidying: Tidying,
    correct_languages: bool,
    inference: str,
    seed: int,
    progress: Progress,
) -> Batch:
    rows = sample(np.arange(len(corpus)), _SAMPLE, seed)
    some = _rows(corpus, rows)
    posteriors = model.infer(some, inference=inference, progress=progress)
    topics = Topics.fit(
        model,
        some,
        count,
        posteriors=posteriors,
        correct_languages=correct_languages,
        inference=inference,
        seed=seed,
        progress=progress,
        **asdict(tidying),
    )
    parts = [topics.documents().set_axis(rows)]
    if tidying.group_copies:
        ids, original = some.table["id"].to_numpy(), topics._material.original
        parts[0]["copy_of"] = np.where(original == np.arange(len(some)), "", ids[original])
    rest = np.setdiff1d(np.arange(len(corpus)), rows)
    for start in range(0, len(rest), _CHUNK):
        progress("Assigning the other documents", start, len(rest))
        chunk = rest[start : start + _CHUNK]
        parts.append(topics.assign(_rows(corpus, chunk)).set_axis(chunk))
    return Batch(corpus, pd.concat(parts).sort_index(), some, topics, posteriors)


def _rows(corpus: Corpus, rows: np.ndarray) -> Corpus:
    return Corpus(corpus.table.iloc[rows].reset_index(drop=True), corpus.warnings)
