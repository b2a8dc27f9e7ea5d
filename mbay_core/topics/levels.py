"""One level of the topics, the themes or the topics themselves, as pages and tables show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import astuple, fields
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mbay_core.errors import MBayError
from mbay_core.io.storage import Bundle
from mbay_core.text.languages import language_code
from mbay_core.topics.assignment import Assigner, Outcome, group_directions, passage_topics, typical
from mbay_core.topics.clustering import overlap_with
from mbay_core.topics.naming import SETTINGS as NAMING
from mbay_core.topics.naming import Namer, Term, join_terms
from mbay_core.topics.quotes import SETTINGS as QUOTES
from mbay_core.topics.quotes import Quote, choose_quotes
from mbay_core.topics.space import Points
from mbay_core.topics.steps import NO_TOPIC, Layout, Merge
from mbay_core.topics.usage import Usage
from mbay_core.topics.words import RELEVANCE, Ranking, check_language, names_from_words, rank_words

if TYPE_CHECKING:
    from mbay_core.model.base import Model

Kind = Literal["theme", "topic"]
Reruns = Callable[[], tuple[np.ndarray, list[dict[Kind, np.ndarray]]]]


class Level:
    """Groups of documents, numbered from 1. Results are worked out when first asked for, and kept.

    The themes are given the level of their `topics`. In tables the group's column is `topic` at both levels.
    `reruns` gives some passages, and their groups under other seeds.
    """

    def __init__(self, model: Model, layout: Layout, reruns: Reruns, topics: Level | None = None) -> None:
        self.kind: Kind = "topic" if topics is None else "theme"
        self._model, self._layout, self._reruns, self._topics = model, layout, reruns, topics
        self._groups = {number: (number,) for number in layout.topics} if topics is None else layout.themes
        self._passages = layout.passages
        self._rankings: dict[tuple[str, int, float], list[Ranking]] = {}
        self._terms: dict[tuple[str, int], list[list[Term]]] = {}
        self._quotes: dict[tuple[int, str, int], list[Quote]] = {}

    @property
    def numbers(self) -> tuple[int, ...]:
        return tuple(self._groups)

    @cached_property
    def order(self) -> tuple[int, ...]:
        """For listing: the largest first, and filler last."""
        return tuple(sorted(self.numbers, key=lambda number: (number in self.filler, -self.sizes[number])))

    @cached_property
    def assignment(self) -> np.ndarray:
        """Each document's group: 0 if it fits none, -1 if it could not be placed."""
        return self.outcome.number if self._topics is None else self._of_topics(self._topics.assignment)

    @property
    def probability(self) -> np.ndarray:
        """Each document's probability of its own group, 0 if it has none."""
        return self.outcome.probability

    @property
    def fit(self) -> np.ndarray:
        """Each document's cosine with the centre of its group."""
        return self.outcome.fit

    @cached_property
    def sizes(self) -> dict[int, int]:
        counts = np.bincount(np.maximum(self.assignment, 0), minlength=max(self.numbers) + 1)
        return {number: int(counts[number]) for number in self.numbers}

    @property
    def centres(self) -> np.ndarray:
        return self._directions[0]

    @cached_property
    def outcome(self) -> Outcome:
        return self.assigner.outcome(self._layout.embedding)

    @cached_property
    def assigner(self) -> Assigner:
        return Assigner(self._layout, self._groups, self.centres)

    def probabilities(self, rows: ArrayLike | slice | None = None) -> np.ndarray:
        """Shape (documents, groups), in the order of `numbers`. A document without a group has zeros."""
        chosen = np.arange(len(self._passages))
        if rows is not None:
            chosen = np.atleast_1d(chosen[rows if isinstance(rows, slice) else np.asarray(rows)])
        return self.assigner.probabilities(self._layout.embedding, chosen)

    def assign(self, points: Points) -> np.ndarray:
        """As `assignment`, for the points that `TopicView.embed` gives."""
        return self.assigner.of_points(points)[0]

    def probabilities_of(self, points: Points) -> np.ndarray:
        return self.assigner.of_points(points)[1]

    @property
    def given_names(self) -> dict[int, str]:
        """Those that the user typed."""
        layout = self._layout
        names = {n: t.name for n, t in layout.topics.items()} if self._topics is None else layout.theme_names
        return {number: name for number, name in names.items() if name and number in self._groups}

    def names(self, language: str | None = None) -> dict[int, str]:
        """The user's name, or else the terms joined by commas."""
        if self._layout.themes or not self._model.lexicon:
            return join_terms(self.terms(language), self.kind) | self.given_names
        # Topics of format 1 keep the names that they had, until they are given themes.
        rankings = self.ranked(self.language_code(language), 10, RELEVANCE)
        return names_from_words(dict(zip(self.numbers, rankings, strict=True))) | self.given_names

    def terms(self, language: str | None = None, top: int = NAMING.terms) -> dict[int, list[Term]]:
        """The terms of each group's automatic name, or with a larger `top`, more like them."""
        key = (self.language_code(language), top)
        if key not in self._terms:
            self._terms[key] = self._namer.terms(*key)
        return dict(zip(self.numbers, self._terms[key], strict=True))

    @cached_property
    def filler(self) -> frozenset[int]:
        """The groups of mere praise or filler."""
        return frozenset(np.array(self.numbers)[self._namer.filler].tolist())

    def quotes(
        self, number: int, language: str | None = None, top: int = 2, among: np.ndarray | None = None
    ) -> list[Quote]:
        """Sentences that say what a group is about. `among` is a mask of the documents to choose from."""
        key = (number, self.language_code(language), top)
        if among is not None and not among[self.assignment == number].all():
            return self._choose_quotes(*key, (self.assignment == number) & among)
        if key not in self._quotes:
            self._quotes[key] = self._choose_quotes(*key, self.assignment == number)
        return self._quotes[key]

    def words(
        self, languages: str | Iterable[str] | None = None, top: int = 10, relevance: float = RELEVANCE
    ) -> pd.DataFrame:
        """See `Topics.words`."""
        if top < 1 or not 0 <= relevance <= 1:
            raise MBayError(f"top must be 1 or more and relevance from 0 to 1; got {top} and {relevance}.")
        every = self._model.languages if self._model.lexicon else sorted(self._passages.languages)
        wanted = [languages] if isinstance(languages, str) else languages or every
        rankings = {code: self.ranked(code, top, relevance) for code in map(self.language_code, wanted)}
        rows = [
            (number, code, rank, word, round(weight, 4))
            for place, number in enumerate(self.numbers)
            for code, ranking in rankings.items()
            for rank, (word, weight) in enumerate(ranking[place], start=1)
        ]
        return pd.DataFrame(rows, columns=["topic", "language", "rank", "word", "weight"])

    def ranked(self, code: str, top: int, relevance: float) -> list[Ranking]:
        if (code, top, relevance) not in self._rankings:
            self._rankings[code, top, relevance] = rank_words(self.usage, code, top, relevance)
        return self._rankings[code, top, relevance]

    def summary(self, language: str | None = None) -> pd.DataFrame:
        """One row a group: topic, name, documents, share (of those placed), stability, filler."""
        sizes = np.array(list(self.sizes.values()))
        return pd.DataFrame(
            {
                "topic": self.numbers,
                "name": list(self.names(language).values()),
                "documents": sizes,
                "share": sizes / max(np.count_nonzero(self.assignment >= NO_TOPIC), 1),
                "stability": self.stability,
                "filler": [number in self.filler for number in self.numbers],
            }
        )

    @cached_property
    def stability(self) -> np.ndarray:
        """Each group's mean overlap, from 0 to 1, with what other seeds find in other samples."""
        rows, found = self._reruns()
        groups = self._places(passage_topics(self._layout, rows))
        merged = [edit.topics[0].number for edit in self._layout.edits if isinstance(edit, Merge)]
        unions = np.isin(self.numbers, merged) & (self._topics is None)
        return np.mean([overlap_with(groups, len(unions), own[self.kind], unions) for own in found], axis=0)

    def typical(self, top: int = 3, among: np.ndarray | None = None) -> pd.DataFrame:
        """See `Topics.typical`."""
        return typical(self.outcome, self._passages, top, among)

    def tree(self) -> tuple[list[int], pd.DataFrame]:
        """The numbers in the order of the leaves, and one row for each branching, the nearest first.

        A branching joins the branches that end at (`left_place`, `left_distance`) and (`right_place`,
        `right_distance`) at its own `distance`. Places count leaves from 0; `topics` are all those under it.
        """
        from scipy.cluster import hierarchy

        numbers = self.numbers
        columns = ["left_place", "left_distance", "right_place", "right_distance", "distance", "topics"]
        if len(numbers) < 2:
            return list(numbers), pd.DataFrame(columns=columns)
        distances = np.maximum(1 - self.centres @ self.centres.T, 0)[np.triu_indices(len(numbers), k=1)]
        links = hierarchy.linkage(distances, "average", optimal_ordering=True)
        order = hierarchy.leaves_list(links)
        nodes = [(float(at), 0.0, [number]) for at, number in zip(np.argsort(order), numbers, strict=True)]
        rows = []
        for first, second, distance, _ in links:
            left, right = nodes[int(first)], nodes[int(second)]
            under = sorted(left[2] + right[2])
            nodes.append(((left[0] + right[0]) / 2, distance, under))
            rows.append((*left[:2], *right[:2], distance, under))
        return [numbers[leaf] for leaf in order], pd.DataFrame(rows, columns=columns)

    def memo(self) -> Bundle:
        """What takes seconds to work out in a large corpus, with the terms and quotes asked for so far."""
        meta = {
            "filler": sorted(self.filler),
            "terms": [
                (key, [list(map(astuple, own)) for own in found])
                for key, found in sorted(self._terms.items())
            ],
            "quotes": [(key, list(map(astuple, found))) for key, found in sorted(self._quotes.items())],
        }
        directions = dict(zip(("centres", "centroids"), self._directions, strict=True))
        return Bundle(meta, {**vars(self.outcome), **directions, "stability": self.stability})

    def recall(self, memo: Bundle) -> None:
        """Take over the `memo` of this level, of the same topics and documents."""
        meta, arrays = memo.meta, memo.arrays
        self.outcome = Outcome(*(arrays[field.name] for field in fields(Outcome)))
        self._directions = arrays["centres"], arrays["centroids"]
        self.stability, self.filler = arrays["stability"], frozenset(meta["filler"])
        self._terms = {
            tuple(key): [list(starmap(Term, own)) for own in found] for key, found in meta["terms"]
        }
        self._quotes = {
            tuple(key): [
                Quote(row, text, code, tuple(map(tuple, glosses))) for row, text, code, glosses in found
            ]
            for key, found in meta["quotes"]
        }

    @cached_property
    def usage(self) -> Usage:
        """The words of the groups, in a sample of the passages that there were when each topic was made."""
        layout, passages = self._layout, self._passages
        seen = max(topic.seen for topic in layout.topics.values())
        tokens = passages.word_sample(layout.fitted, seen)
        background = passages.usable & (passages.owner < layout.fitted)
        centroids = self._directions[1]
        if (
            len(centroids) == 1
        ):  # a centroid tells how a group differs from the corpus, which a lone one does not
            centroids = layout.embedding.space.offsets.centre[None]
        group = self._places((self._topics or self).counted_topics)
        main = None
        if passages.tidying.clauses:
            main = np.where(
                np.arange(len(passages)) < seen, self._places((self._topics or self).assignment), -1
            )
        return Usage.of(self._model, tokens, group, background, centroids, layout.embedding, main)

    @cached_property
    def counted_topics(self) -> np.ndarray:
        """For each passage: its topic if its words are counted there, and otherwise 0."""
        layout, passages = self._layout, self._passages
        seen = np.zeros(max(layout.topics) + 1, dtype=np.intp)
        seen[list(layout.topics)] = [topic.seen for topic in layout.topics.values()]
        sampled = passages.word_sample(layout.fitted, int(seen.max())).values()
        rows = np.concatenate([np.zeros(0, np.intp), *(own.rows for own in sampled)])
        rows, found = rows[passages.usable[rows]], np.zeros(len(passages.owner), dtype=np.intp)
        found[rows] = passage_topics(layout, rows)
        return np.where(passages.owner < seen[found], found, NO_TOPIC)

    @cached_property
    def _namer(self) -> Namer:
        layout = self._layout
        if self._topics is None:
            siblings = [
                -layout.parents[n].number if n in layout.parents else t.theme
                for n, t in layout.topics.items()
            ]
        else:
            siblings = list(self.numbers)
        return Namer(self.usage, self._passages.main_language, np.array(siblings), np.array(siblings) < 0)

    @cached_property
    def _directions(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = dict.fromkeys(self._layout.topics, 1)
        if self._topics is not None:
            counts = np.bincount(self._topics.counted_topics, minlength=max(sizes) + 1)
            sizes = {number: int(counts[number]) for number in sizes}
        return group_directions(self._layout, self._groups, sizes)

    def language_code(self, language: str | None) -> str:
        """Of the language asked for, by default the corpus's main one."""
        code = (language_code(language) or language) if language else self._passages.main_language
        check_language(self._model, code)
        return code

    def _of_topics(self, topics: np.ndarray) -> np.ndarray:
        """The groups of these topics. 0 and -1 stay."""
        group = np.zeros(max(self._layout.topics) + 1, dtype=np.int32)
        for number, own in self._groups.items():
            group[list(own)] = number
        return np.where(topics > NO_TOPIC, group[np.maximum(topics, 0)], topics)

    def _places(self, topics: np.ndarray) -> np.ndarray:
        """The places of those groups in `numbers`, or -1."""
        return np.where(topics > NO_TOPIC, np.searchsorted(self.numbers, self._of_topics(topics)), -1)

    def _choose_quotes(self, number: int, code: str, top: int, chosen: np.ndarray) -> list[Quote]:
        passages, rows = self._passages, np.flatnonzero(chosen)
        rows = rows[np.argsort(-self.fit[rows], kind="stable")]
        languages = passages.posteriors.language[passages.starts[rows]]
        kinds = (languages == code, languages == "en", np.ones(len(rows), dtype=bool))
        read = np.unique(np.concatenate([np.flatnonzero(own)[: QUOTES.documents] for own in kinds]))
        rows = rows[read]
        texts = [passages.texts.iat[row] for row in rows]  # taking them together would copy the column
        documents = zip(rows.tolist(), texts, languages[read], self.fit[rows], strict=True)
        return choose_quotes(self._namer, self.numbers.index(number), list(documents), code, top)
