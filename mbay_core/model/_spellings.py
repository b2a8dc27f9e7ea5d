"""One language's distinct spellings in a parallel text.

They are all that grows with the text, so they are kept in arrays: a dictionary takes three times the memory.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from mbay_core.text._packed import PackedWords
from mbay_core.text._tokens import fold
from mbay_core.text._vocabulary import LONGEST_WORD

_WORDS_AT_ONCE = 20_000


class Spellings:
    def __init__(self) -> None:
        self.columns = np.zeros(0, dtype=np.int32)  # each one's column in the store, in order of appearance
        self._spelled: list[pa.Array] = []
        self._folded: list[pa.Array] = []
        self._word_hashes = np.zeros(0, dtype=np.uint64)
        self._is_word = np.zeros(0, dtype=bool)
        self._sorted_hashes = np.zeros(0, dtype=np.uint64)
        self._sorted_columns = np.zeros(0, dtype=np.int32)

    def __len__(self) -> int:
        return len(self.columns)

    def columns_for(self, distinct: list[str], first_free: int) -> np.ndarray:
        """The column of each spelling. New ones get the columns from `first_free` on."""
        hashes = PackedWords.of(distinct).hashes
        places = np.searchsorted(self._sorted_hashes, hashes)
        known = places < len(self)
        known[known] = self._sorted_hashes[places[known]] == hashes[known]
        new, columns = np.flatnonzero(~known), np.empty(len(distinct), dtype=np.int32)
        columns[known], columns[new] = self._sorted_columns[places[known]], first_free + np.arange(len(new))
        self._append([distinct[number] for number in new.tolist()], columns[new])
        new = new[np.argsort(hashes[new])]
        self._sorted_hashes = np.insert(self._sorted_hashes, places[new], hashes[new])
        self._sorted_columns = np.insert(self._sorted_columns, places[new], columns[new])
        return columns

    def word_numbers(self) -> np.ndarray:
        """For each spelling, the number of the folded word that it spells."""
        return pd.factorize(self._word_hashes)[0]

    def words(self) -> Iterator[list[str]]:
        """The folded words in the order of their numbers, some at a time."""
        first = np.flatnonzero(~pd.Index(self._word_hashes).duplicated())
        distinct = pa.chunked_array(self._folded, pa.large_string()).take(first)
        for start in range(0, max(len(distinct), 1), _WORDS_AT_ONCE):
            yield distinct.slice(start, _WORDS_AT_ONCE).to_pylist()

    def counted(self, totals: np.ndarray, most_words: int | None) -> dict[str, int]:
        """Spellings with their `totals`: all in use, or those of the `most_words` commonest words."""
        own, words = totals[self.columns] * self._is_word, self.word_numbers()
        wanted, by_word = own > 0, np.bincount(words, own)
        if most_words is not None and most_words < len(by_word):
            wanted &= by_word[words] >= np.partition(by_word, -most_words)[-most_words]
        spelled = pa.chunked_array(self._spelled, pa.large_string()).filter(wanted).to_pylist()
        return dict(zip(spelled, own[wanted].tolist(), strict=True))

    def _append(self, spellings: list[str], columns: np.ndarray) -> None:
        folded = list(map(fold, spellings))
        packed = PackedWords.of(folded)
        self.columns = np.append(self.columns, columns)
        self._spelled.append(pa.array(spellings, pa.large_string()))
        self._folded.append(pa.array(folded, pa.large_string()))
        self._word_hashes = np.append(self._word_hashes, packed.hashes)
        self._is_word = np.append(self._is_word, (packed.lengths > 0) & (packed.lengths <= LONGEST_WORD))
