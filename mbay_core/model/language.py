"""One language's part of a model: its words, m and T, their quantised form, and their files."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from mbay_core.io.storage import Store
from mbay_core.model.posteriors import lengths, unit
from mbay_core.text.vocabulary import Vocabulary

_GROUPS = 512
_FEWEST_COMMON, _WELL_KNOWN = 2000, 12_000  # words
_UNPACKED_AT_ONCE = 256  # rows, which stay in the processor's cache


@dataclass(frozen=True, eq=False)
class LanguageModel:
    """A language's parameters in equation (2): a document's words are drawn from softmax(m + Tw)."""

    vocabulary: Vocabulary
    bias: np.ndarray  # (V,) m, the log frequencies
    rows: np.ndarray  # (V, K) T
    groups: np.ndarray  # (V,) which similar words share a row of the coarse normaliser
    packed: dict[str, np.ndarray] | None = None  # the quantised form that `rows` came from, if any

    @classmethod
    def of(cls, vocabulary: Vocabulary, bias: np.ndarray, rows: np.ndarray) -> LanguageModel:
        bias, rows = (np.ascontiguousarray(array, dtype=np.float32) for array in (bias, rows))
        return cls(vocabulary, bias, rows, group_words(bias, rows))

    @cached_property
    def lengths(self) -> np.ndarray:
        """Those of the rows, of shape (V,)."""
        return lengths(self.rows)[:, 0]

    @cached_property
    def common_directions(self) -> np.ndarray:
        """The first rows, of length 1. Other languages' words are judged by these of English."""
        return unit(self.rows[:_WELL_KNOWN])

    def commonest(self, least_frequency: float) -> LanguageModel:
        kept = slice(common_words(self.bias, least_frequency))
        vocabulary = Vocabulary(self.vocabulary.words[kept], self.vocabulary.spellings[kept])
        return LanguageModel(vocabulary, self.bias[kept], self.rows[kept], self.groups[kept])


def common_words(bias: np.ndarray, least_frequency: float) -> int:
    """Return how many of a vocabulary's first words hold all that are so frequent."""
    frequent = np.flatnonzero(np.exp(bias.astype(np.float32)) >= least_frequency)
    return int(frequent.max(initial=_FEWEST_COMMON - 1)) + 1


def group_words(bias: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Group words by direction: the normaliser grows where many rows point the same way."""
    if len(rows) <= _GROUPS:
        return np.arange(len(rows), dtype=np.int16)
    points = torch.from_numpy(rows)
    weighted = points * torch.from_numpy(bias).div(2).exp()[:, None]
    # Seeds are spread evenly over the words' pull, so that no random numbers are needed.
    pull = weighted.norm(dim=1).double().cumsum(dim=0)
    seeds = torch.searchsorted(pull, pull[-1] * (torch.arange(_GROUPS) + 0.5) / _GROUPS).unique()
    centres = points[seeds]
    for _ in range(4):
        groups = (points @ torch.nn.functional.normalize(centres, dim=1).T).argmax(dim=1)
        centres = torch.zeros_like(centres).index_add_(0, groups, weighted)
    return groups.unique(return_inverse=True)[1].numpy().astype(np.int16)


def unpack(packed: dict[str, np.ndarray], dim: int) -> np.ndarray:
    """Rebuild T from its product-quantised form. Each byte of a row picks an entry of one codebook."""
    codebooks, codes = packed["codebooks"].astype(np.float32), packed["codes"]
    runs, size, width = codebooks.shape
    entries, scales = codebooks.reshape(runs * size, width), packed["lengths"].astype(np.float32)
    rows = np.empty((len(codes), width, runs), dtype=np.float32)
    for start in range(0, len(codes), _UNPACKED_AT_ONCE):
        some = slice(start, start + _UNPACKED_AT_ONCE)
        rows[some] = entries.take(codes[some] + size * np.arange(runs), axis=0).transpose(0, 2, 1)
        rows[some] *= scales[some, None, None]
    return np.ascontiguousarray(rows.reshape(len(codes), -1)[:, :dim])


def write_language(store: Store, code: str, language: LanguageModel) -> dict[str, Any]:
    """Write a language's two files, and return its entry in the manifest."""
    words = language.vocabulary.words
    spellings = ["" if s == w else s for w, s in zip(words, language.vocabulary.spellings, strict=True)]
    # Most spellings differ by a capital alone; a mark for that keeps the file small.
    marked = ["^" if s == w.capitalize() else s for w, s in zip(words, spellings, strict=True)]
    if language.packed is None:
        arrays = {"bias": language.bias, "rows": language.rows}
    else:
        arrays = {"bias": language.bias.astype(np.float16), **language.packed}
    table = pd.DataFrame({"word": words, "spelling": marked})
    return {
        "size": len(words),
        "words": store.put_table(code, table, compression_level=15, dictionary=False),
        "weights": store.put_arrays(code, {**arrays, "groups": language.groups}),
        "digest": language_digest(language),
    }


def read_language(store: Store, entry: dict[str, Any], dim: int, least_frequency: float = 0) -> LanguageModel:
    """Read a language: with `least_frequency`, only as far as `common_words` goes."""
    table, arrays = store.get_table(entry["words"]), store.get_arrays(entry["weights"])
    try:
        if least_frequency:
            size = common_words(arrays["bias"], least_frequency)
            table = table[:size]
            arrays = {name: array if name == "codebooks" else array[:size] for name, array in arrays.items()}
        words = table["word"].tolist()
        marked = zip(words, table["spelling"].tolist(), strict=True)
        spellings = [word.capitalize() if mark == "^" else mark or word for word, mark in marked]
        bias, groups = arrays.pop("bias").astype(np.float32), arrays.pop("groups")
        packed = None if "rows" in arrays else arrays
        rows = arrays["rows"] if packed is None else unpack(packed, dim)
    except (KeyError, IndexError, ValueError) as error:
        raise store.damaged(f"{entry['weights']} or {entry['words']} is incomplete") from error
    if rows.shape != (len(words), dim) or not bias.shape == groups.shape == (len(words),):
        raise store.damaged(f"the sizes in {entry['weights']} do not match its words")
    return LanguageModel(Vocabulary(words, spellings), bias, rows, groups, packed)


def language_digest(language: LanguageModel) -> str:
    digest = hashlib.sha256("\n".join(language.vocabulary.words).encode())
    for array in (language.bias, language.rows, language.groups):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
