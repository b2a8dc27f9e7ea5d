"""Texts to sparse counts over a vocabulary: documents × words, times words × vocabulary."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mbay_core.text._bulk import count_folded
from mbay_core.text._packed import HashIndex, PackedWords
from mbay_core.text._stems import StemIndex
from mbay_core.text._vocabulary import LONGEST_WORD, Vocabulary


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
        self._known = PackedWords.of(vocabulary.words)
        self._language = language

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self._known.hashes, np.arange(len(self._known)))

    @cached_property
    def _stems(self) -> StemIndex:
        return StemIndex(self._known)

    def count(
        self,
        texts: Iterable[str],
        ignore: Collection[str] = (),
        known_only: bool = False,
        repeat_power: float = 1.0,
    ) -> WordCounts:
        """A word used n times in a text counts n ** `repeat_power` times."""
        by_word, words = count_folded(texts, self._language)
        if ignore:
            ignored = count_folded([ignore] if isinstance(ignore, str) else ignore, self._language)[1]
            kept = np.flatnonzero(~np.isin(words.hashes, ignored.hashes))
            by_word, words = by_word[:, kept], words.take(kept)
        shares = self.resolve(words, known_only)
        tokens = by_word @ np.ones(len(words), np.float32)
        covered = by_word @ (shares @ np.ones(shares.shape[1]))
        tempered = by_word.data.astype(np.float64)
        repeated = np.flatnonzero(tempered != 1)
        tempered[repeated] **= repeat_power
        matrix = sparse.csr_matrix((tempered, by_word.indices, by_word.indptr), by_word.shape) @ shares
        matrix.data = matrix.data.astype(np.float32)
        coverage = covered / np.maximum(tokens, 1)
        # Turning the matrix twice sorts its rows, and faster than sorting does.
        return WordCounts(matrix.tocsc().tocsr(), tokens.astype(np.int32), coverage.astype(np.float32))

    def resolve(self, words: Sequence[str] | PackedWords, known_only: bool = False) -> sparse.csr_matrix:
        """Shape (words, V): a known word is itself, an unknown one is fractions of its relatives."""
        packed = words if isinstance(words, PackedWords) else PackedWords.of(words)
        numbers = self._index.find(packed.hashes)
        rows = np.flatnonzero(numbers >= 0)
        columns, shares = numbers[rows], np.ones(len(rows))
        unknown = np.flatnonzero((numbers < 0) & (packed.lengths <= 2 * LONGEST_WORD))
        if len(unknown) and not known_only:
            holders, parts, fractions = self._stems.parts(packed.take(unknown))
            rows, columns = np.concatenate([rows, unknown[holders]]), np.concatenate([columns, parts])
            shares = np.concatenate([shares, fractions])
        return sparse.csr_matrix((shares, (rows, columns)), shape=(len(packed), len(self._known)))


def number_rows(rows: Iterable[Iterable[str]], numbering: Numbering) -> sparse.csr_matrix:
    """Shape (rows, strings numbered so far), with one entry for each occurrence."""
    numbers, ends = array("i"), array("q", [0])
    for row in rows:
        numbers.extend(map(numbering.__getitem__, row))
        ends.append(len(numbers))
    return sparse.csr_matrix(
        (np.ones(len(numbers)), np.asarray(numbers), np.asarray(ends)), shape=(len(ends) - 1, len(numbering))
    )
