"""The topics of a corpus."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy

from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import sample
from mbay_core.geometry.offsets import Correction
from mbay_core.model.language_guess import query_language
from mbay_core.posteriors import Posteriors, unit
from mbay_core.text.languages import language_code
from mbay_core.topics import assignment as outcome
from mbay_core.topics import editing
from mbay_core.topics.clustering import settle_borders
from mbay_core.topics.passages import Material, Tidying, bare, gather, gather_like
from mbay_core.topics.steps import NO_TOPIC, Layout, Rename, Step
from mbay_core.topics.words import RELEVANCE, Ranking, name_topics, naming_languages, rank_words

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.lexicon import Lexicon


_SAMPLE = 3000
_DRAWS = 10
_ROUNDS = 5


class Topics:
    """Topics and the documents in them. Get them from `Topics.fit`; the constructor is private.

    An edit returns new `Topics` and leaves these as they are.
    """

    def __init__(self, model: Model, material: Material, steps: Sequence[Step]) -> None:
        self._model = model
        self._material = material
        self._steps = tuple(steps)
        self._layout = Layout.of(steps)
        self._rankings: dict[tuple[str, int, float], dict[int, Ranking]] = {}
        self._names: dict[str, dict[int, str]] = {}

    @classmethod
    def fit(
        cls,
        model: Model,
        documents: Corpus | Sequence[str],
        count: int | None = None,
        *,
        posteriors: Posteriors | None = None,
        correct_languages: bool = True,
        group_copies: bool = False,
        drop_footers: bool = False,
        ignore: Collection[str] = (),
        paragraphs: bool = False,
        inference: str = "fast",
        seed: int = 0,
        progress: Progress = silent,
    ) -> Topics:
        """Find `count` topics, by default as many as the documents suggest.

        Pass `posteriors` if you already have them from `model.infer(documents)`.
        """
        corpus = as_corpus(documents)
        if posteriors is not None:
            check_shape(posteriors, len(corpus), model)
        words = (ignore,) if isinstance(ignore, str) else tuple(sorted(ignore))
        tidying = Tidying(group_copies, drop_footers, words, paragraphs)
        material = gather(model, corpus, posteriors, tidying, inference, progress=progress)
        correction: Correction = "shared" if correct_languages else "none"
        curve = None if count is None else ()
        return cls(model, material, [editing.cluster(material, count, correction, seed, curve, progress)])

    @property
    def numbers(self) -> tuple[int, ...]:
        """The topics' numbers, from 1 up. A topic keeps its number through edits."""
        return tuple(self._layout.topics)

    @property
    def assignment(self) -> np.ndarray:
        """Each document's topic: 0 if it fits none, -1 if it could not be placed."""
        return self._outcome.topic

    @property
    def probability(self) -> np.ndarray:
        """Each document's probability of its own topic, 0 if it has none."""
        return self._outcome.probability

    def probabilities(self, rows: ArrayLike | slice | None = None) -> np.ndarray:
        """Shape (documents, topics), in the order of `numbers`. A document without a topic has zeros."""
        chosen = np.arange(len(self._material))
        if rows is not None:
            chosen = np.atleast_1d(chosen[rows if isinstance(rows, slice) else np.asarray(rows)])
        return outcome.probabilities(self._layout, self._material, chosen)

    def documents(self) -> pd.DataFrame:
        """One row a document: language, topic, probability, second_topic, second_probability, note."""
        return outcome.as_table(self._outcome, self._material)

    def assign(self, documents: Corpus | Sequence[str] | Posteriors) -> pd.DataFrame:
        """The table of `documents()` for other documents. The topics do not change."""
        if isinstance(documents, Posteriors):
            check_shape(documents, len(documents), self._model)
            material = bare(documents)
        else:
            material = gather_like(self._material, self._model, as_corpus(documents), None, with_words=False)
        return outcome.as_table(outcome.outcome(self._layout, material), material)

    def names(self, language: str | None = None) -> dict[int, str]:
        """The name given by `rename`, or else the top words in `language`."""
        code = (language_code(language) or language) if language else self._language
        if code not in self._names:
            spoken = naming_languages(self._model, self._layout, self._material, code)
            self._names[code] = name_topics(
                {n: self._ranked(own, 10, RELEVANCE)[n] for n, own in spoken.items()}
            )
        return {
            number: topic.name or self._names[code][number] for number, topic in self._layout.topics.items()
        }

    def words(
        self, languages: str | Iterable[str] | None = None, top: int = 10, relevance: float = RELEVANCE
    ) -> pd.DataFrame:
        """Columns topic, language, rank, word, weight, by default for every language of the model.

        `relevance` 0 is the paper's ranking, which favours rare words; 1 favours those in common use.
        An encoder other than MBay has words only where a topic has documents in the language.
        """
        if top < 1 or not 0 <= relevance <= 1:
            raise MBayError(f"top must be 1 or more and relevance from 0 to 1; got {top} and {relevance}.")
        wanted = [languages] if isinstance(languages, str) else languages or self._word_languages
        rankings = {language_code(code) or code: self._ranked(code, top, relevance) for code in wanted}
        rows = [
            (number, code, rank, word, round(weight, 4))
            for number in self.numbers
            for code, ranking in rankings.items()
            for rank, (word, weight) in enumerate(ranking[number], start=1)
        ]
        return pd.DataFrame(rows, columns=["topic", "language", "rank", "word", "weight"])

    def summary(self, language: str | None = None) -> pd.DataFrame:
        """One row a topic: topic, name, documents, share (of those placed), stability (0 to 1)."""
        sizes = np.array(list(self._sizes.values()))
        return pd.DataFrame(
            {
                "topic": self.numbers,
                "name": list(self.names(language).values()),
                "documents": sizes,
                "share": sizes / max(np.count_nonzero(self.assignment >= NO_TOPIC), 1),
                "stability": self._stability,
            }
        )

    def typical(self, top: int = 3, among: np.ndarray | None = None) -> pd.DataFrame:
        """The documents nearest to each topic's centre in each language: topic, language, rank, row.

        `among` is a mask of the documents to choose from.
        """
        return outcome.typical(self._outcome, self._material, top, among)

    def rename(self, topic: int, name: str) -> Topics:
        """An empty name brings back the automatic one."""
        return self._then(Rename(self._known(topic), " ".join(name.split())))

    def merge(self, *topics: int) -> Topics:
        """Join topics under the number of the largest."""
        return self._then(editing.merge(self._layout, self._sizes, [self._known(topic) for topic in topics]))

    def split(self, topic: int, parts: int = 2) -> Topics:
        """Divide a topic. Its largest part keeps the number."""
        return self._then(editing.split(self._layout, self._material, self._known(topic), parts))

    def seed(self, keywords: str | Sequence[str], language: str | None = None, name: str = "") -> Topics:
        """Add a topic of the documents, in all languages, that are about these keywords."""
        posterior = keyword_posterior(self._model, keywords, language, self._material)
        return self._then(editing.seed(self._layout, self._material, posterior, " ".join(name.split())))

    def undo(self) -> Topics:
        """The topics as they were before the last edit."""
        if len(self._steps) == 1:
            raise MBayError("There is nothing to undo.")
        return Topics(self._model, self._material, self._steps[:-1])

    def __repr__(self) -> str:
        return f"Topics({len(self.numbers)} topics, {len(self._material):,} documents)"

    @property
    def _correction(self) -> Correction:
        return self._layout.start.correction

    @cached_property
    def _outcome(self) -> outcome.Outcome:
        return outcome.outcome(self._layout, self._material)

    @cached_property
    def _sizes(self) -> dict[int, int]:
        counts = np.bincount(np.maximum(self.assignment, 0), minlength=max(self.numbers) + 1)
        return {number: int(counts[number]) for number in self.numbers}

    @cached_property
    def _stability(self) -> np.ndarray:
        return stability(self._layout, self._material)

    @property
    def _language(self) -> str:
        return self._material.main_language

    @property
    def _word_languages(self) -> tuple[str, ...]:
        return self._model.languages if self._model.lexicon else tuple(self._material.words)

    def _ranked(self, language: str, top: int, relevance: float) -> dict[int, Ranking]:
        key = (language_code(language) or language, top, relevance)
        if key not in self._rankings:
            self._rankings[key] = rank_words(self._model, self._layout, self._material, *key)
        return self._rankings[key]

    def _known(self, topic: int) -> int:
        if topic not in self._layout.topics:
            raise MBayError(
                f"There is no topic {topic!r}. The topics are {', '.join(map(str, self.numbers))}."
            )
        return int(topic)

    def _then(self, *steps: Step) -> Topics:
        return Topics(self._model, self._material, (*self._steps, *steps))


def as_corpus(documents: Corpus | Sequence[str]) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_table(documents)
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    return Corpus.from_table(pd.DataFrame({"text": pd.Series(list(documents), dtype=object)}))


def check_shape(posteriors: Posteriors, documents: int, model: Model) -> None:
    if posteriors.shape != (documents, model.dim):
        raise MBayError(
            f"The posteriors have shape {posteriors.shape}, not {(documents, model.dim)}. "
            "Infer them from these documents with this model."
        )


def keyword_posterior(
    model: Model, keywords: str | Sequence[str], language: str | None, material: Material
) -> Posteriors:
    """A few words are too little to detect a language by, so the corpus's languages are tried first."""
    text = keywords if isinstance(keywords, str) else ", ".join(keywords)
    if language is None and model.lexicon:
        likely = [code for code in dict.fromkeys([*material.words, "en"]) if code in model.languages]
        language = _best_language(model.lexicon, text, likely) or _best_language(
            model.lexicon, text, model.languages
        )
    elif language is None:
        language = query_language(model, text, material.main_language)
    posterior = model.infer([text], language, inference=material.inference)
    if not posterior.placed[0]:
        raise MBayError(f"These keywords cannot start a topic: {posterior.note[0]}. Try other words.")
    return posterior


def _best_language(lexicon: Lexicon, text: str, codes: Sequence[str]) -> str | None:
    """The language that knows most of the words, and in which they are commonest."""
    evidence = {}
    for code in codes:
        counts = lexicon.counts([text], code, known_only=True)
        if counts.coverage[0] >= 0.5:
            evidence[code] = (counts.coverage[0], (counts.matrix @ lexicon[code].bias)[0])
    return max(evidence, key=evidence.__getitem__, default=None)


def topic_tree(topics: Topics) -> tuple[list[int], pd.DataFrame]:
    """Topic numbers in the order of the leaves, and one row for each branching, the nearest first.

    A branching joins the branches that end at (`left_place`, `left_distance`) and (`right_place`,
    `right_distance`) at its own `distance`. Places count leaves from 0; `topics` are all those under it.
    """
    numbers = topics.numbers
    columns = ["left_place", "left_distance", "right_place", "right_distance", "distance", "topics"]
    if len(numbers) < 2:
        return list(numbers), pd.DataFrame(columns=columns)
    centres = topics._layout.centres
    distances = np.maximum(1 - centres @ centres.T, 0)[np.triu_indices(len(numbers), k=1)]
    links = hierarchy.linkage(distances, "average", optimal_ordering=True)
    order = hierarchy.leaves_list(links)
    nodes = [(float(place), 0.0, [number]) for place, number in zip(np.argsort(order), numbers, strict=True)]
    rows = []
    for first, second, distance, _ in links:
        left, right = nodes[int(first)], nodes[int(second)]
        under = sorted(left[2] + right[2])
        nodes.append(((left[0] + right[0]) / 2, distance, under))
        rows.append((*left[:2], *right[:2], distance, under))
    return [numbers[leaf] for leaf in order], pd.DataFrame(rows, columns=columns)


def stability(layout: Layout, material: Material) -> np.ndarray:
    """For each topic, the mean Jaccard overlap of its passages with those that it has after a redraw.

    A redraw takes the passages with replacement and a sample from each one's posterior, and lets the
    borders settle again on those. Replacement keeps the figure meaningful for posteriors without variance.
    """
    start = layout.start
    random = np.random.default_rng(start.seed)
    rows = sample(np.flatnonzero(material.telling), _SAMPLE, start.seed)
    points = layout.points(material.passages[rows])
    numbers = np.array(list(layout.topics))
    before = layout.place(points).nearest[:, None] == numbers
    overlap = np.zeros(len(numbers))
    for _ in range(_DRAWS):
        drawn = points[random.integers(len(rows), size=len(rows))]
        noise = random.standard_normal(drawn.mean.shape, dtype=np.float32) * np.sqrt(drawn.variance)
        borders = settle_borders(unit(drawn.mean + noise), start.borders.scores(drawn.mean), _ROUNDS)
        moved = replace(start, borders=borders)
        after = Layout(moved, layout.edits).place(points).nearest[:, None] == numbers
        overlap += (before & after).sum(axis=0) / np.maximum((before | after).sum(axis=0), 1)
    return overlap / _DRAWS
