"""Which words some groups of passages use, and which words of different languages mean the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.model.posteriors import lengths, unit
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.tokens import BREAK, Tokens, barred_words, function_words, vocabulary_places

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.topics.space import Embedding


@dataclass(frozen=True)
class UsageSettings:
    compared_words: int = 2000  # a language's most used words, among which equivalents are sought
    least_cosine: float = 0.55  # between the rows of two equivalents
    nearly_best: float = 0.85  # of the cosine of a word's best equivalent in the language
    known_share: float = 0.6  # of the letters of an unknown word, for its parts to stand for it
    translated_share: float = 0.9  # the same, for it to be translated
    least_translation: float = 0.73  # the cosine that the nearest word must have, unless the corpus uses one
    # A translation is chosen by its cosine, with these gains and losses, among so many near the best.
    alternatives: int = 30
    near_best: float = 0.2
    context: float = 0.6  # times its cosine with the group
    used_here: float = 0.2  # if the corpus uses it
    rarity: float = 0.05  # for each factor of e by which it is rarer than the word
    borrowed: float = 0.05  # if it is the same word: vocabularies are full of stray English


SETTINGS = UsageSettings()


@dataclass(frozen=True, eq=False)
class WordCounts:
    """Of one language. All counts are of passages."""

    model: Model
    tokens: Tokens
    group: np.ndarray  # of each passage, or -1
    counted: np.ndarray  # which passages are in a group or in the background
    groups: int
    # Among clauses: each one's document, and that document's main group.
    documents: tuple[np.ndarray, np.ndarray] | None = None

    @cached_property
    def members(self) -> sparse.csr_matrix:
        return membership(self.group, self.groups)

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        """Shape (groups, words)."""
        return self.members @ self.tokens.present

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.members.getnnz(axis=1)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.counted.astype(np.float32) @ self.tokens.present

    @cached_property
    def total(self) -> int:
        return int(self.counted.sum())

    def document_share(self, group: int, positions: np.ndarray) -> float:
        """Among clauses, the share of a group's documents that have these tokens. Otherwise 1."""
        if self.documents is None:
            return 1.0
        document, main = self.documents
        holders, everyone = self.tokens.holder[positions], np.unique(document[main == group])
        return (
            len(np.unique(document[holders[main[holders] == group]])) / len(everyone)
            if len(everyone)
            else 1.0
        )

    def are_content(self, words: np.ndarray) -> np.ndarray:
        """Which may stand in a name: neither function words nor obscenities."""
        new = words[self._content[words] < 0]
        if len(new):
            code, keys = self.tokens.language, self.tokens.words[new].tolist()
            obscene = np.fromiter((is_obscene(key, code) for key in keys), bool)
            self._content[new] = ~(function_words(self.model, keys, code) | obscene)
        return self._content[words] > 0

    def spelling(self, word: int, positions: np.ndarray) -> str:
        """As it is written at these tokens. Where all begin a clause, the model knows its capitals."""
        tokens, lexicon = self.tokens, self.model.lexicon
        inside = positions[tokens.link[positions] != BREAK]
        spelled = tokens.spelling(word, inside if len(inside) else positions)
        if not len(inside) and lexicon and spelled.istitle():
            (place,) = vocabulary_places(self.model, [tokens.words[word]], tokens.language)
            return lexicon[tokens.language].vocabulary.spellings[place] if place >= 0 else spelled
        return spelled

    def directions(self, words: np.ndarray) -> np.ndarray:
        return directions(self.model, self.tokens.words[words].tolist(), self.tokens.language)

    def using(self, keys: Sequence[str], rows: np.ndarray, everywhere: bool = False) -> sparse.csr_matrix:
        """Shape (passages, keys): 1 where a passage has the word itself, or one with nearly its row.

        Such words are sought among the most used, or with `everywhere` among all.
        """
        same = self.tokens.words.get_indexer(list(keys))
        words, columns = [same[same >= 0]], [np.flatnonzero(same >= 0)]
        common, own_rows = self._compared(len(self.totals)) if everywhere else self._common
        if len(common) and rows.any():
            cosines = rows @ own_rows.T
            best = np.where(same >= 0, 1, cosines.max(axis=1))
            column, word = np.nonzero(
                cosines >= np.maximum(SETTINGS.nearly_best * best, SETTINGS.least_cosine)[:, None]
            )
            words, columns = [*words, common[word]], [*columns, column]
        pairs = (np.concatenate(words), np.concatenate(columns))
        shape = (len(self.tokens.words), len(keys))
        equivalents = sparse.csr_matrix((np.ones(len(pairs[0]), np.float32), pairs), shape)
        return (self.tokens.present @ equivalents).sign()

    def uses_like(self, keys: Sequence[str], rows: np.ndarray, cosine: float) -> np.ndarray:
        """Each group's uses of the words that are like these."""
        common, own_rows = self._common
        return self.counts[:, common] @ (
            self.tokens.words[common].isin(keys) | (own_rows @ rows.T >= cosine).any(axis=1)
        )

    @property
    def content_uses(self) -> np.ndarray:
        """Each group's uses of content words. The rarest are left out."""
        return self.counts[:, self._common[0]] @ np.ones(len(self._common[0]))

    @cached_property
    def _content(self) -> np.ndarray:
        return np.full(len(self.tokens.words), -1, dtype=np.int8)

    @cached_property
    def _common(self) -> tuple[np.ndarray, np.ndarray]:
        return self._compared(SETTINGS.compared_words)

    def _compared(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        words = np.argsort(-self.totals, kind="stable")[:most]
        words = words[self.are_content(words) & (self.totals[words] > 0)]
        return words, self.directions(words)


@dataclass(frozen=True, eq=False)
class Usage:
    model: Model
    languages: dict[str, WordCounts]
    centroids: np.ndarray  # of the groups, in the model's space
    centre: np.ndarray  # of the corpus, which the centroids are measured from
    ignored: tuple[str, ...] = ()
    _lengths: dict[str, np.ndarray] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        model: Model,
        tokens: Mapping[str, Tokens],
        group: np.ndarray,
        background: np.ndarray,
        centroids: np.ndarray,
        embedding: Embedding,
        main: np.ndarray | None = None,
    ) -> Usage:
        """Every passage of the corpus has a `group`, from 0 or else -1, and may be in the `background`.

        Where the passages are clauses, `main` has each document's group.
        """
        counted, owner = background | (group >= 0), embedding.passages.owner
        languages = {
            code: WordCounts(
                model,
                own,
                group[own.rows],
                counted[own.rows],
                len(centroids),
                None if main is None else (owner[own.rows], main[owner[own.rows]]),
            )
            for code, own in tokens.items()
        }
        return cls(
            model, languages, centroids, embedding.space.offsets.centre, embedding.passages.tidying.ignore
        )

    def translations(self, texts: Sequence[tuple[str, str, int]], target: str) -> list[tuple[str, float]]:
        """For each (words, their language, group): the word of `target` for them here, and its cosine.

        The translation is empty where the model has none that is near.
        """
        lexicon = self.model.lexicon
        if not lexicon or not texts:
            return [("", 0.0)] * len(texts)
        rows = np.zeros((len(texts), self.model.dim), dtype=np.float32)
        frequencies = np.zeros(len(texts), dtype=np.float32)
        for code in {code for _, code, _ in texts}:
            own = [place for place, (_, language, _) in enumerate(texts) if language == code]
            counts = lexicon.counts([texts[place][0] for place in own], code)
            used = np.unique(counts.matrix.indices)
            rows[own] = unit(counts.matrix[:, used] @ unit(lexicon[code].rows[used]))
            rows[own] *= (counts.coverage >= SETTINGS.translated_share)[:, None]
            frequencies[own] = (
                counts.matrix @ lexicon[code].bias / np.maximum(counts.tokens * counts.coverage, 1e-6)
            )
        cosines = rows @ lexicon[target].rows.T / self._row_lengths(target)
        found = zip(texts, rows, cosines, frequencies, strict=True)
        return [
            self._translation(text, group, row, near, float(frequency), target)
            for (text, _, group), row, near, frequency in found
        ]

    def _translation(
        self, text: str, group: int, row: np.ndarray, cosines: np.ndarray, frequency: float, target: str
    ) -> tuple[str, float]:
        """Among the near words, one that suits the group, that the corpus uses, and that is not rare."""
        assert self.model.lexicon
        lexicon, part, own = self.model.lexicon, self.model.lexicon[target], self.languages.get(target)
        words = np.flatnonzero(cosines >= max(cosines.max() - SETTINGS.near_best, SETTINGS.least_cosine))
        words = words[np.argsort(-cosines[words], kind="stable")[: SETTINGS.alternatives]]
        words = words[~barred_words(lexicon, target, words)]
        keys = [part.vocabulary.words[word] for word in words]
        here = own.tokens.words.get_indexer(keys) >= 0 if own else np.zeros(len(words), dtype=bool)
        if not here.any() and cosines[words].max(initial=0) < SETTINGS.least_translation:
            return "", 0.0
        # The group's direction holds the word itself, whose general sense is the one to get away from.
        context = self.centre + self.centroids[group]
        scores = cosines[words] + SETTINGS.context * unit(part.rows[words]) @ unit(
            context - (context @ row) * row
        )
        scores += SETTINGS.used_here * here - SETTINGS.rarity * np.maximum(frequency - part.bias[words], 0)
        scores -= SETTINGS.borrowed * np.array([key == text for key in keys]) * ~here
        best = words[scores.argmax()]
        return part.vocabulary.spellings[best], float(cosines[best])

    def _row_lengths(self, code: str) -> np.ndarray:
        assert self.model.lexicon
        if code not in self._lengths:
            self._lengths[code] = lengths(self.model.lexicon[code].rows).T
        return self._lengths[code]


def directions(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """The rows of folded words, of length 1. They are zero where the model has none."""
    if not model.lexicon or not len(words):
        return np.zeros((len(words), model.dim), dtype=np.float32)
    part = model.lexicon[code]
    if len(words) < 10 and all(
        word in part.vocabulary.index for word in words
    ):  # resolving costs more than this
        return unit(part.rows[[part.vocabulary.index[word] for word in words]])
    parts = model.lexicon.counter(code).resolve(list(words)).astype(np.float32)
    return unit(parts @ part.rows) * (np.asarray(parts.sum(axis=1)) >= SETTINGS.known_share)
