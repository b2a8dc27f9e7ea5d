"""The words of all languages under one numbering, and passages as runs of those numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from mbay_core.model.lexicon import Lexicon
from mbay_core.text.packed import runs
from mbay_core.tone.network import word_features
from mbay_core.tone.sequences import MARKS, Sequences


@dataclass(frozen=True, eq=False)
class Passages:
    tokens: np.ndarray
    sizes: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Passages]) -> Passages:
        return cls(
            np.concatenate([own.tokens for own in parts]), np.concatenate([own.sizes for own in parts])
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def __getitem__(self, rows: np.ndarray) -> Passages:
        return Passages(self.tokens[runs(self.starts[rows], self.sizes[rows])], self.sizes[rows])


class Words:
    """Tokens are the marks, then every language's vocabulary, then unknown words."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon, parts = lexicon, [lexicon[code] for code in lexicon.languages]
        ends = np.cumsum([len(part.bias) for part in parts]).tolist()
        self.firsts = dict(zip(lexicon.languages, [0, *ends], strict=False))  # after the marks
        self.dim = parts[0].rows.shape[1]
        self._features = np.concatenate(
            [word_features(own.rows, own.bias).astype(np.float16) for own in parts]
        )
        self._parts = sparse.identity(ends[-1], np.float32, "csr")  # of each token after the marks

    def features(self, tokens: np.ndarray) -> torch.Tensor:
        parts = self._parts[tokens - len(MARKS)]
        used, columns = np.unique(parts.indices, return_inverse=True)
        shares = sparse.csr_matrix((parts.data, columns, parts.indptr), (len(tokens), len(used)))
        return torch.from_numpy(shares @ self._features[used].astype(np.float32))

    def read(self, texts: list[str], code: str) -> Passages:
        found, first = Sequences.of(texts, code, self.lexicon.counter(code)), self.firsts[code]
        words = found.words
        shape = (words.shape[0], self._parts.shape[1])
        words = sparse.csr_matrix((words.data, words.indices + first, words.indptr), shape)
        is_known = found.known >= 0
        numbers = self._parts.shape[0] + np.cumsum(~is_known) - 1
        numbers[is_known] = first + found.known[is_known]
        self._parts = sparse.vstack([self._parts, words[~is_known]], format="csr")
        return Passages(np.r_[: len(MARKS), numbers + len(MARKS)][found.tokens], found.lengths)
