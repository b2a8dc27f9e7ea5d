"""Everything that the dashboard, the tables and the report read of a corpus's topics.

It is no part of the public library. Get it from `mbay_core.topics.topics.view_of`.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from mbay_core.geometry.kmeans import distinct, sample
from mbay_core.geometry.offsets import Correction, LanguageOffsets
from mbay_core.io.corpus import Corpus
from mbay_core.model.posteriors import Posteriors, unit
from mbay_core.topics import steps as kinds
from mbay_core.topics.assignment import as_table
from mbay_core.topics.clustering import MOST_TOPICS, reruns, suggested_count
from mbay_core.topics.levels import Kind, Level
from mbay_core.topics.naming import Namer, join_terms
from mbay_core.topics.passages import Passages, bare, read_like, tidy_and_place
from mbay_core.topics.space import SETTINGS as SPACE
from mbay_core.topics.space import Embedding, Points
from mbay_core.topics.steps import Cluster, Layout, Method, Step
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.tokens import by_language
from mbay_core.topics.usage import Usage

if TYPE_CHECKING:
    from mbay_core.model.base import Model

# Reruns take seconds, and no edit changes them.
_RERUNS: WeakKeyDictionary[Cluster, tuple[np.ndarray, list[dict[Kind, np.ndarray]]]] = WeakKeyDictionary()


class TopicView:
    """`steps` are the whole history, of which the last clustering and the edits since are in force."""

    def __init__(self, model: Model, steps: Sequence[Step]) -> None:
        self.model, self.steps, self.layout = model, tuple(steps), Layout.of(steps)
        self.passages: Passages = self.layout.passages
        start = self.layout.start
        self.topics = Level(model, self.layout, lambda: _reruns_of(start))
        # Topics of format 1 have no themes until they are asked for.
        self.themes = (
            Level(model, self.layout, lambda: _reruns_of(start), self.topics) if self.layout.themes else None
        )

    # The two levels

    @property
    def has_themes(self) -> bool:
        return self.themes is not None

    def level(self, kind: Kind) -> Level:
        """The topics stand in for themes that there are not."""
        return self.themes if kind == "theme" and self.themes else self.topics

    @property
    def theme_of(self) -> dict[int, int]:
        return {number: topic.theme for number, topic in self.layout.topics.items() if topic.theme}

    def topics_of(self, theme: int) -> tuple[int, ...]:
        """In the order for listing."""
        return tuple(number for number in self.topics.order if self.layout.topics[number].theme == theme)

    def families(self, language: str | None = None) -> dict[int, tuple[int, str]]:
        """For each child of a split: a key that its siblings share, and the name of their parent."""
        parents = list(dict.fromkeys(self.layout.parents.values()))
        children = [[n for n, own in self.layout.parents.items() if own is parent] for parent in parents]
        rows = [np.flatnonzero(np.isin(self.topics.assignment, own)) for own in children]
        names = self.name_rows(rows, language)
        return {
            child: (key, parent.name or name)
            for key, (parent, own, name) in enumerate(zip(parents, children, names, strict=True), start=1)
            for child in own
        }

    # How the topics were found

    @property
    def method(self) -> Method:
        return self.layout.start.method

    @property
    def found_count(self) -> int:
        """The number of topics before any edit."""
        return len(self.layout.start.topics)

    @property
    def suggested_count(self) -> int:
        return suggested_count(self.layout.embedding.documents, self.most_count)

    @cached_property
    def most_count(self) -> int:
        embedding = self.layout.embedding
        rows = sample(embedding.usable, SPACE.sample, self.layout.start.seed)
        return max(min(distinct(embedding.points(rows).mean), MOST_TOPICS), 1)

    @property
    def fitted_documents(self) -> int:
        """Rows from here on were added after the topics were found."""
        return self.layout.fitted

    @property
    def correction(self) -> Correction:
        return self.layout.embedding.space.correction

    @property
    def corrected(self) -> bool:
        return self.correction != "none"

    @property
    def offsets(self) -> LanguageOffsets:
        return self.layout.embedding.space.offsets

    @property
    def language_offsets(self) -> dict[str, float]:
        """How far the documents of each language are moved, as a share of their length."""
        return dict(
            zip(self.offsets.languages, np.linalg.norm(self.offsets.offsets, axis=1).tolist(), strict=True)
        )

    @property
    def main_language(self) -> str:
        return self.passages.main_language

    @property
    def is_mbay(self) -> bool:
        return self.model.lexicon is not None

    @property
    def counts_are_sampled(self) -> bool:
        """Whether the counts of terms come from a sample of the documents."""
        counted = sum(own.total for own in self.topics.usage.languages.values())
        return counted < int(self.passages.usable[: self.passages.starts[self.layout.fitted]].sum())

    # Edits

    @property
    def has_edits(self) -> bool:
        """Whether finding topics again would set aside merges, splits, new topics or moves."""
        return any(not isinstance(edit, kinds.Rename | kinds.RenameTheme) for edit in self.layout.edits)

    @property
    def before_last_edit(self) -> tuple[Step, ...]:
        """The steps that undo leaves. Empty if there is nothing to undo."""
        whole = len(self.layout.edits) == self.layout.start.restored
        return self.steps[: -1 - whole * len(self.layout.edits)]

    @property
    def last_edit(self) -> str | None:
        """What undo would take back."""
        if not (before := self.before_last_edit):
            return None
        match self.steps[len(before)]:
            case kinds.Rename(number):
                return f"renaming topic {number}"
            case kinds.RenameTheme(number):
                return f"renaming theme {number}"
            case kinds.Regroup(themes) if Layout.of(before).themes:
                return f"moving topic{'s' * (len(themes) > 1)} {', '.join(str(topic) for topic, _ in themes)}"
            case kinds.Regroup():
                return "grouping the topics into themes"
            case kinds.Merge(numbers):
                return f"merging topics {', '.join(map(str, sorted(numbers)))}"
            case kinds.Split(number):
                return f"splitting topic {number}"
            case kinds.Add(added) | kinds.Claim(added):
                return f"adding topic {added[0].number}"
        if Layout.of(before).passages.tidying != self.tidying:
            return "tidying"
        return f"finding {self.found_count} topic{'s' * (self.found_count > 1)}"

    # Tidying

    @property
    def tidying(self) -> Tidying:
        return self.passages.tidying

    @property
    def tidying_report(self) -> dict[str, str]:
        return self.passages.report()

    @property
    def footers(self) -> pd.DataFrame:
        return self.passages.footers[["sentence", "documents"]]

    @property
    def original(self) -> np.ndarray:
        """For each document, the row that it is a copy of, or its own."""
        return self.passages.original

    @cached_property
    def posteriors(self) -> Posteriors:
        """One a document, after tidying."""
        return self.passages.whole_documents()

    def tidied(self, corpus: Corpus) -> Posteriors:
        """As `posteriors`, for other documents."""
        return read_like(self.passages, self.model, corpus, None).whole_documents()

    # Documents, other texts, and sets of rows

    def documents(self, others: Embedding | None = None) -> pd.DataFrame:
        """The table of `Topics.documents`, or the same for other documents."""
        if others is None:
            return as_table(self.topics.outcome, self.passages, self.theme_of)
        return as_table(self.topics.assigner.outcome(others), others.passages, self.theme_of)

    def embed_documents(self, documents: Corpus | Posteriors) -> Embedding:
        """Other documents in the space of the topics, tidied in the same way."""
        if isinstance(documents, Posteriors):
            return self.layout.embedding.space.embed(bare(documents))
        return self.layout.embedding.space.embed(read_like(self.passages, self.model, documents, None))

    @cached_property
    def points(self) -> Points:
        """One a document, in the space of the topics. Those of documents that were not placed are NaN."""
        return _document_points(self.layout.embedding)

    def embed(self, texts: Sequence[str], languages: Sequence[str] | None = None) -> Points:
        """One point a text, which is taken whole. Texts that say nothing, or cannot be placed, get NaN."""
        table = pd.DataFrame({"text": pd.Series(list(texts), dtype=object)})
        corpus = Corpus.from_table(table if languages is None else table.assign(language=list(languages)))
        passages = tidy_and_place(
            self.model, corpus, None, Tidying(ignore=self.tidying.ignore), self.passages.inference
        )
        return self.layout.embedding.space.embed(passages).said(np.arange(len(passages)))

    def name_rows(self, groups: Sequence[np.ndarray], language: str | None = None) -> list[str]:
        """A name for each set of documents, against the corpus as it was fitted. The sets share no row."""
        if not len(groups):
            return []
        passages = self.passages
        group = np.full(len(passages.owner), -1)
        centroids = np.zeros((len(groups), self.model.dim), dtype=np.float32)
        for place, rows in enumerate(groups):
            own = passages.of_documents(np.asarray(rows, dtype=np.intp))
            own = sample(own[passages.usable[own]], 1000, seed=0)
            group[own], centroids[place] = place, unit(self.layout.embedding.points(own).plain.sum(axis=0))
        sampled = list(passages.word_sample(self.layout.fitted, self.layout.fitted).values())
        missing = np.setdiff1d(
            np.flatnonzero(group >= 0), np.concatenate([[], *(own.rows for own in sampled)])
        )
        tokens = by_language([*sampled, *passages.tokens(missing).values()])
        usage = Usage.of(self.model, tokens, group, passages.usable, centroids, self.layout.embedding)
        namer = Namer(usage, self.main_language, np.arange(len(groups)), np.zeros(len(groups), dtype=bool))
        terms = namer.terms(self.topics.language_code(language))
        return list(join_terms(dict(enumerate(terms, start=1)), "group").values())


def _document_points(embedding: Embedding) -> Points:
    passages = embedding.passages
    points = embedding.points(np.arange(len(passages.owner)))
    if len(points) == len(passages):
        return points
    average = passages.averaging()
    unplaced = np.where(average.getnnz(axis=1) > 0, 0, np.nan).astype(np.float32)[:, None]
    mean, plain = (unit(average @ own) + unplaced for own in (points.mean, points.plain))
    return Points(mean, average.power(2) @ points.variance + unplaced, plain)


def _reruns_of(start: Cluster) -> tuple[np.ndarray, list[dict[Kind, np.ndarray]]]:
    if start not in _RERUNS:
        embedding = start.embedding
        rows = sample(embedding.usable, SPACE.sample, start.seed)
        counts = len({topic.theme for topic in start.topics}), len(start.topics)
        if not start.topics[0].theme:
            counts = min(counts[1], max(4, counts[1] // 2)), counts[1]
        found = reruns(
            embedding.points(rows).mean,
            embedding.languages(rows),
            *counts,
            start.method == "fitted",
            start.seed,
        )
        _RERUNS[start] = rows, [{"theme": themes, "topic": topics} for themes, topics in found]
    return _RERUNS[start]
