"""Texts to sparse counts over a vocabulary.

Python touches each distinct piece of text once; sparse products do the rest:
documents × pieces, pieces × words, words × vocabulary.
"""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from mbay_core.text._stems import StemIndex
from mbay_core.text._tokens import fold, pieces, tokenize, words_in
from mbay_core.text._vocabulary import LONGEST_WORD, Vocabulary

_CACHED_PIECES = 2**18


class Numbering(dict[str, int]):
    """Gives each new string the next number."""

    def __missing__(self, key: str) -> int:
        self[key] = number = len(self)
        return number


@dataclass(frozen=True, eq=False)
class WordCounts:
    matrix: sparse.csr_matrix  # (documents, V)
    tokens: np.ndarray  # words in each text
    coverage: np.ndarray  # share of them that is known, wholly or in part


class WordCounter:
    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self._vocabulary = vocabulary
        self._language = language

    @cached_property
    def _stems(self) -> StemIndex:
        return StemIndex(self._vocabulary.words)

    def count(
        self,
        texts: Iterable[str],
        ignore: Collection[str] = (),
        known_only: bool = False,
        repeat_power: float = 1.0,
    ) -> WordCounts:
        """A word used n times in a text counts n ** `repeat_power` times."""
        numbering = Numbering()
        by_piece = number_rows((pieces(text, self._language) for text in texts), numbering)
        by_word, words = words_of_pieces(by_piece, numbering)
        if ignore:
            entries = [ignore] if isinstance(ignore, str) else ignore
            ignored = {word for entry in entries for word in tokenize(entry, self._language)}
            kept = [number for number, word in enumerate(words) if word not in ignored]
            by_word, words = by_word[:, kept], [words[number] for number in kept]
        return self.count_words(by_word, words, known_only, repeat_power)

    def count_words(
        self, by_word: sparse.csr_matrix, words: Sequence[str], known_only: bool, repeat_power: float
    ) -> WordCounts:
        """From counts over any folded `words` to counts over the vocabulary."""
        shares = self.resolve(words, known_only)
        tokens = np.asarray(by_word.sum(axis=1)).ravel()
        covered = by_word @ np.asarray(shares.sum(axis=1)).ravel()
        matrix = (by_word.power(repeat_power) @ shares).astype(np.float32)
        matrix.sort_indices()
        coverage = covered / np.maximum(tokens, 1)
        return WordCounts(matrix, tokens.astype(np.int32), coverage.astype(np.float32))

    def resolve(self, words: Sequence[str], known_only: bool = False) -> sparse.csr_matrix:
        """Shape (words, V): a known word is itself, an unknown one is fractions of its relatives."""
        index = self._vocabulary.index
        ends, columns, shares = [0], [], []
        for word in words:
            if (number := index.get(word)) is not None:
                columns.append(number)
                shares.append(1.0)
            elif not known_only and len(word) <= 2 * LONGEST_WORD:
                for number, share in self._stems.parts(word):
                    columns.append(number)
                    shares.append(share)
            ends.append(len(columns))
        return sparse.csr_matrix((shares, columns, ends), shape=(len(words), len(index)), dtype=np.float64)


def number_rows(rows: Iterable[Iterable[str]], numbering: Numbering) -> sparse.csr_matrix:
    """Shape (rows, strings numbered so far), with one entry for each occurrence."""
    numbers, ends = array("i"), array("q", [0])
    for row in rows:
        numbers.extend(map(numbering.__getitem__, row))
        ends.append(len(numbers))
    return sparse.csr_matrix(
        (np.ones(len(numbers)), np.asarray(numbers), np.asarray(ends)), shape=(len(ends) - 1, len(numbering))
    )


def words_of_pieces(by_piece: sparse.csr_matrix, numbered: Numbering) -> tuple[sparse.csr_matrix, list[str]]:
    words = Numbering()
    by_word = by_piece @ number_rows(map(_folded_words, numbered), words)
    return by_word, list(words)


@lru_cache(maxsize=_CACHED_PIECES)
def _folded_words(piece: str) -> tuple[str, ...]:
    return tuple(filter(None, map(fold, words_in(piece))))
