"""The themes and topics of a corpus: the public class."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io.corpus import Corpus
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import editing, seeding
from mbay_core.topics.levels import Level
from mbay_core.topics.passages import are_lists_of_points, as_corpus, tidy_and_place
from mbay_core.topics.steps import Method, Regroup, Rename, RenameTheme, Step
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.view import TopicView
from mbay_core.topics.words import RELEVANCE

if TYPE_CHECKING:
    from mbay_core.model.base import Model


class Topics:
    """Topics, the themes that group them, and the documents in them.

    Get them from `Topics.fit`; the constructor is private. An edit returns new `Topics` and leaves these as
    they are.
    """

    def __init__(self, model: Model, steps: Sequence[Step]) -> None:
        self._view = TopicView(model, steps)

    @classmethod
    def fit(
        cls,
        model: Model,
        documents: Corpus | Sequence[str],
        count: int | None = None,
        *,
        posteriors: Posteriors | None = None,
        method: Method = "fitted",
        correct_languages: bool = True,
        group_copies: bool = False,
        drop_footers: bool = False,
        ignore: Collection[str] = (),
        paragraphs: bool = False,
        clauses: bool | None = None,
        inference: str = "fast",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Topics:
        """Find `count` topics, by default as many as the size of the corpus suggests, and their themes.

        Pass `posteriors` if you already have them from `model.infer(documents)`. The method "k-means" is the
        paper's: it clusters the posterior means as they are, and fits nothing to the corpus. With `clauses`,
        topics are found among sentences and clauses: by default, where documents are lists of points.
        """
        corpus = as_corpus(documents)
        if posteriors is not None:
            _check_shape(posteriors, len(corpus), model)
        words = (ignore,) if isinstance(ignore, str) else tuple(sorted(ignore))
        if clauses is None:
            clauses = method == "fitted" and not paragraphs and are_lists_of_points(model, corpus, posteriors)
        tidying = Tidying(group_copies, drop_footers, words, paragraphs, clauses)
        passages = tidy_and_place(model, corpus, posteriors, tidying, inference, progress=progress)
        embedding = editing.embed(passages, method, "shared" if correct_languages else "none", seed, progress)
        return cls(model, [editing.cluster(embedding, count, method, seed, progress)])

    @property
    def numbers(self) -> tuple[int, ...]:
        """The topics' numbers, from 1 up. A topic keeps its number through edits."""
        return self._view.topics.numbers

    @property
    def assignment(self) -> np.ndarray:
        """Each document's topic: 0 if it fits none, -1 if it could not be placed."""
        return self._view.topics.assignment

    @property
    def probability(self) -> np.ndarray:
        """Each document's probability of its own topic, 0 if it has none."""
        return self._view.topics.probability

    def probabilities(self, rows: ArrayLike | slice | None = None) -> np.ndarray:
        """Shape (documents, topics), in the order of `numbers`. A document without a topic has zeros."""
        return self._view.topics.probabilities(rows)

    def documents(self) -> pd.DataFrame:
        """One row a document: language, topic, probability, second_topic, second_probability, note, theme."""
        return self._view.documents()

    def assign(self, documents: Corpus | Sequence[str] | Posteriors) -> pd.DataFrame:
        """The table of `documents()` for other documents. The topics do not change.

        Posteriors lack the words that were fitted to the corpus, so texts are assigned more exactly.
        """
        view = self._view
        if isinstance(documents, Posteriors):
            _check_shape(documents, len(documents), view.model)
            return view.documents(view.embed_documents(documents))
        return view.documents(view.embed_documents(as_corpus(documents)))

    def names(self, language: str | None = None) -> dict[int, str]:
        """The name given by `rename`, or else up to three terms in `language`."""
        return self._view.topics.names(language)

    def terms(self, language: str | None = None) -> pd.DataFrame:
        """The evidence for the automatic names: topic, term, documents, among, language, suggested_from.

        `documents` of the topic's `among` documents in `language` use the term. Where the model carried it
        over from another language, they use the term `suggested_from`.
        """
        rows = [
            (number, term.text, term.documents, term.among, term.language, term.source)
            for number, terms in self._view.topics.terms(language).items()
            for term in terms
        ]
        return pd.DataFrame(
            rows, columns=["topic", "term", "documents", "among", "language", "suggested_from"]
        )

    def words(
        self, languages: str | Iterable[str] | None = None, top: int = 10, relevance: float = RELEVANCE
    ) -> pd.DataFrame:
        """Columns topic, language, rank, word, weight, by default for every language of the model.

        `relevance` 0 is the paper's ranking, which favours rare words; 1 favours those in common use.
        An encoder other than MBay has words only where a topic has documents in the language.
        """
        return self._view.topics.words(languages, top, relevance)

    def summary(self, language: str | None = None) -> pd.DataFrame:
        """One row a topic: topic, name, documents, share, stability, filler, theme, theme_name.

        The share is of the documents that were placed, and stability runs from 0 to 1.
        """
        view = self._view
        table = view.topics.summary(language)
        theme = table["topic"].map(view.theme_of).astype("Int64")
        names = view.themes.names(language) if view.themes else {}
        return table.assign(theme=theme, theme_name=theme.map(names).astype("str"))

    def themes(self, language: str | None = None) -> pd.DataFrame:
        """One row a theme: theme, name, documents, share, stability, filler."""
        return self._themes.summary(language).rename(columns={"topic": "theme"})

    def typical(self, top: int = 3, among: np.ndarray | None = None) -> pd.DataFrame:
        """The documents nearest to each topic's centre in each language: topic, language, rank, row.

        `among` is a mask of the documents to choose from.
        """
        return self._view.topics.typical(top, among)

    def rename(self, topic: int, name: str) -> Topics:
        """An empty name brings back the automatic one."""
        return with_steps(self, Rename(_known(self._view.topics, topic), " ".join(name.split())))

    def rename_theme(self, theme: int, name: str) -> Topics:
        return with_steps(self, RenameTheme(_known(self._themes, theme), " ".join(name.split())))

    def move(self, topic: int, theme: int | None) -> Topics:
        """Put a topic into another theme, or with None into a new theme of its own."""
        themes = self._themes
        target = self._view.layout.next_theme if theme is None else _known(themes, theme)
        return with_steps(self, Regroup(((_known(self._view.topics, topic), target),)))

    def merge(self, *topics: int) -> Topics:
        """Join topics under the number of the largest."""
        level = self._view.topics
        return with_steps(
            self, editing.merge(self._view.layout, level.sizes, [_known(level, n) for n in topics])
        )

    def split(self, topic: int, parts: int = 2) -> Topics:
        """Divide a topic into children, which stay in its theme. The largest keeps the number."""
        return with_steps(self, editing.split(self._view.layout, _known(self._view.topics, topic), parts))

    def seed(self, keywords: str | Sequence[str], language: str | None = None, name: str = "") -> Topics:
        """Add a topic of the documents, in all languages, that are about these keywords."""
        return with_steps(self, seeding.seed(self._view, keywords, language, " ".join(name.split()))[0])

    def with_themes(self) -> Topics:
        """Give themes to topics that an earlier release stored without any. No document changes its topic."""
        return self if self._view.themes else with_steps(self, editing.group_into_themes(self._view.layout))

    def undo(self) -> Topics:
        """The topics as they were before the last edit."""
        if not (steps := self._view.before_last_edit):
            raise MBayError("There is nothing to undo.")
        return Topics(self._view.model, steps)

    def __repr__(self) -> str:
        return f"Topics({len(self.numbers)} topics, {len(self._view.passages):,} documents)"

    @property
    def _themes(self) -> Level:
        if self._view.themes is None:
            raise MBayError("These topics have no themes yet. Get them from with_themes().")
        return self._view.themes


def view_of(topics: Topics) -> TopicView:
    """What the rest of mbay reads of the topics."""
    return topics._view  # noqa: SLF001


def with_steps(topics: Topics, *steps: Step) -> Topics:
    view = view_of(topics)
    return Topics(view.model, (*view.steps, *steps))


def _known(level: Level, number: int) -> int:
    if number not in level.numbers:
        numbers = ", ".join(map(str, level.numbers))
        raise MBayError(f"There is no {level.kind} {number!r}. The {level.kind}s are {numbers}.")
    return int(number)


def _check_shape(posteriors: Posteriors, documents: int, model: Model) -> None:
    if posteriors.shape != (documents, model.dim):
        raise MBayError(
            f"The posteriors have shape {posteriors.shape}, not {(documents, model.dim)}. "
            "Infer them from these documents with this model."
        )
