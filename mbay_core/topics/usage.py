"""Which words some groups of passages use, and which words of different languages mean the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.posteriors import lengths, unit
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.tokens import Tokens, function_words

if TYPE_CHECKING:
    from mbay_core.model.base import Model


@dataclass(frozen=True)
class UsageSettings:
    compared_words: int = 2000  # a language's most used words, among which equivalents are sought
    least_cosine: float = 0.55  # between the rows of two equivalents
    nearly_best: float = 0.85  # of the cosine of a word's best equivalent in the language
    known_share: float = 0.6  # of the letters of an unknown word, for its parts to stand for it
    alternatives: int = 8  # translations, among which the context chooses
    context: float = 0.4  # the weight of the cosine with the group's centroid
    used_here: float = 0.1  # the bonus of a translation that the corpus uses
    frequency_gap: float = 0.02  # the cost of each factor of e between the frequencies of the two words


SETTINGS = UsageSettings()


@dataclass(frozen=True, eq=False)
class WordCounts:
    """Of one language. All counts are of passages."""

    model: Model
    tokens: Tokens
    group: np.ndarray  # of each passage, or -1
    counted: np.ndarray  # which passages are in a group or in the background
    groups: int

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

    def are_content(self, words: np.ndarray) -> np.ndarray:
        """Which may stand in a name: neither function words nor obscenities."""
        new = words[self._content[words] < 0]
        if len(new):
            code, keys = self.tokens.language, self.tokens.words[new].tolist()
            obscene = np.fromiter((is_obscene(key, code) for key in keys), bool)
            self._content[new] = ~(function_words(self.model, keys, code) | obscene)
        return self._content[words] > 0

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
    ignored: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        model: Model,
        tokens: Mapping[str, Tokens],
        group: np.ndarray,
        background: np.ndarray,
        centroids: np.ndarray,
        ignored: tuple[str, ...] = (),
    ) -> Usage:
        """Every passage of the corpus has a `group`, from 0 or else -1, and may be in the `background`."""
        counted = background | (group >= 0)
        languages = {
            code: WordCounts(model, own, group[own.rows], counted[own.rows], len(centroids))
            for code, own in tokens.items()
        }
        return cls(model, languages, centroids, ignored)

    def translations(self, texts: Sequence[tuple[str, str, int]], target: str) -> list[tuple[str, float]]:
        """For each (words, their language, group): the word of `target` for them here, and its cosine.

        Words that the model does not know get an empty translation.
        """
        lexicon = self.model.lexicon
        if not lexicon or not texts:
            return [("", 0.0)] * len(texts)
        part, found = lexicon[target], []
        rows = np.zeros((len(texts), self.model.dim), dtype=np.float32)
        frequencies = np.zeros(len(texts), dtype=np.float32)
        for code in {code for _, code, _ in texts}:
            own = [place for place, (_, language, _) in enumerate(texts) if language == code]
            counts = lexicon.counts([texts[place][0] for place in own], code)
            known = (counts.coverage >= SETTINGS.known_share)[:, None]
            rows[own] = unit(counts.matrix @ unit(lexicon[code].rows)) * known
            frequencies[own] = (
                counts.matrix @ lexicon[code].bias / np.maximum(counts.tokens * counts.coverage, 1e-6)
            )
        used = self.languages[target].tokens.words if target in self.languages else ()
        barred, size = lexicon.obscenities(target), min(SETTINGS.alternatives, len(part.bias))
        cosines = rows @ part.rows.T / lengths(part.rows).T
        for (_, _, group), own_cosines, frequency in zip(texts, cosines, frequencies, strict=True):
            scores = own_cosines - SETTINGS.frequency_gap * np.abs(part.bias - frequency)
            words = np.argpartition(scores, -size)[-size:]
            words = words[~lexicon.function_words(target).among(words) & ~barred[words]]
            fit = unit(part.rows[words]) @ self.centroids[group]
            here = np.array([part.vocabulary.words[word] in used for word in words])
            if not len(words) or not own_cosines.any():
                found.append(("", 0.0))
                continue
            best = words[np.argmax(scores[words] + SETTINGS.context * fit + SETTINGS.used_here * here)]
            found.append((part.vocabulary.spellings[best], float(own_cosines[best])))
        return found


def directions(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """The rows of folded words, of length 1. They are zero where the model has none."""
    if not model.lexicon or not len(words):
        return np.zeros((len(words), model.dim), dtype=np.float32)
    parts = model.lexicon.counter(code).resolve(list(words)).astype(np.float32)
    return unit(parts @ model.lexicon[code].rows) * (np.asarray(parts.sum(axis=1)) >= SETTINGS.known_share)
