"""All languages of a training run as one tall T, so that a batch with any mix of languages is one matrix."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from mbay_core.model._card import Hyperparameters
from mbay_core.model._parallel_store import ParallelStore
from mbay_core.model._thinning import thin, thinned_bias, word_weights
from mbay_core.text._counting import WordCounter
from mbay_core.text._vocabulary import Vocabulary

Lexicon = tuple[Vocabulary, np.ndarray]
"""A language's words and their log frequencies."""


class JointVocabulary:
    def __init__(
        self, store: ParallelStore, lexicons: Mapping[str, Lexicon], settings: Hyperparameters
    ) -> None:
        sizes = [len(vocabulary) for vocabulary, _ in lexicons.values()]
        ends = np.cumsum(sizes).tolist()
        self.spans = {code: slice(end - n, end) for code, n, end in zip(lexicons, sizes, ends, strict=True)}
        self.bias = np.concatenate([thinned_bias(bias, settings) for _, bias in lexicons.values()])
        self._language_of = np.repeat(np.arange(len(sizes)), sizes)
        self.lexicons = dict(lexicons)
        self.settings = settings
        columns, keys = [], []
        resolved: list[sparse.csr_matrix] = []
        for code, (vocabulary, bias) in lexicons.items():
            spellings, counter = store.columns[code], WordCounter(vocabulary, code)
            columns.append(spellings.columns)
            keys.append(spellings.word_numbers() + sum(part.shape[0] for part in resolved))
            resolved.append(sparse.vstack([counter.resolve(words) for words in spellings.words()], "csr"))
            thin(resolved[-1], word_weights(bias, settings))
        self._resolving = sparse.block_diag(resolved, format="csr", dtype=np.float32)
        shape = (store.width, self._resolving.shape[0])
        places = np.concatenate(columns), np.concatenate(keys)
        self._folding = sparse.csr_matrix((np.ones(len(places[0]), np.float32), places), shape=shape)

    def evidence(self, by_spelling: sparse.csr_matrix) -> sparse.csr_matrix:
        """The store's counts as the bound sees them. Rows are short, so length and fillers are left alone."""
        by_word = by_spelling @ self._folding
        by_word.data **= self.settings.repeat_power
        return by_word @ self._resolving

    def lengths(self, counts: sparse.csr_matrix) -> np.ndarray:
        """N, shape (rows, languages)."""
        arrays = (counts.data, self._language_of[counts.indices], counts.indptr)
        return sparse.csr_matrix(arrays, shape=(counts.shape[0], len(self.spans))).toarray()
