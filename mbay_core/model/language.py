"""One language's part of a model: its words, m and T, their quantised form, and their files."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from mbay_core.io.storage import Store
from mbay_core.text.vocabulary import Vocabulary

_GROUPS = 512
_FEWEST_COMMON = 2000
_CODES = 256  # as many as a byte can number
_UNPACKED_AT_ONCE = 256  # rows, which stay in the processor's cache
_SAMPLE = 8192  # the rows that a codebook is fitted to


@dataclass(frozen=True, eq=False)
class LanguageModel:
    vocabulary: Vocabulary
    bias: np.ndarray  # (V,) m, the log frequencies
    rows: np.ndarray  # (V, K) T
    groups: np.ndarray  # (V,) which similar words share a row of the coarse normaliser
    packed: dict[str, np.ndarray] | None = None  # the quantised form that `rows` came from, if any

    @classmethod
    def of(cls, vocabulary: Vocabulary, bias: np.ndarray, rows: np.ndarray) -> LanguageModel:
        bias, rows = (np.ascontiguousarray(array, dtype=np.float32) for array in (bias, rows))
        return cls(vocabulary, bias, rows, group_words(bias, rows))

    def commonest(self, least_frequency: float) -> LanguageModel:
        kept = slice(common_words(self.bias, least_frequency))
        vocabulary = Vocabulary(self.vocabulary.words[kept], self.vocabulary.spellings[kept])
        return LanguageModel(vocabulary, self.bias[kept], self.rows[kept], self.groups[kept])


def common_words(bias: np.ndarray, least_frequency: float) -> int:
    """How many of a vocabulary's first words hold all that are so frequent."""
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


def quantised(language: LanguageModel, run: int = 4, seed: int = 0) -> LanguageModel:
    """The language once product-quantised: a byte for each `run` numbers, and a row's length."""
    rows = torch.from_numpy(language.rows)
    dim = rows.shape[1]
    unit = torch.nn.functional.normalize(torch.nn.functional.pad(rows, (0, -dim % run)), dim=1)
    # Common words are in more documents, so the codebooks should fit them better.
    chances, generator = torch.from_numpy(language.bias).div(2).exp(), torch.Generator().manual_seed(seed)
    sample = torch.multinomial(chances, _SAMPLE, replacement=True, generator=generator)
    # Run j takes the columns j, j + K/run, ...: strong and weak columns are spread over the runs.
    fitted = [_fit_run(own.contiguous(), sample) for own in unit.reshape(len(unit), run, -1).unbind(dim=2)]
    packed: dict[str, np.ndarray] = {
        "codebooks": torch.stack([book for book, _ in fitted]).numpy().astype(np.float16),
        "codes": torch.stack([codes for _, codes in fitted], dim=1).numpy().astype(np.uint8),
        "lengths": np.ones(len(rows), dtype=np.float16),
    }
    # Each row keeps its own length, which rounding to a code would shrink.
    rounded = np.linalg.norm(unpack(packed, dim), axis=1).clip(min=1e-6)
    packed["lengths"] = (rows.norm(dim=1).numpy() / rounded).astype(np.float16)
    bias = language.bias.astype(np.float16).astype(np.float32)
    return replace(language, bias=bias, rows=unpack(packed, dim), packed=packed)


def unpack(packed: dict[str, np.ndarray], dim: int) -> np.ndarray:
    codebooks, codes = packed["codebooks"].astype(np.float32), packed["codes"]
    runs, size, width = codebooks.shape
    entries, lengths = codebooks.reshape(runs * size, width), packed["lengths"].astype(np.float32)
    rows = np.empty((len(codes), width, runs), dtype=np.float32)
    for start in range(0, len(codes), _UNPACKED_AT_ONCE):
        some = slice(start, start + _UNPACKED_AT_ONCE)
        rows[some] = entries.take(codes[some] + size * np.arange(runs), axis=0).transpose(0, 2, 1)
        rows[some] *= lengths[some, None, None]
    return np.ascontiguousarray(rows.reshape(len(codes), -1)[:, :dim])


def _fit_run(points: torch.Tensor, drawn: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """k-means in torch: scikit-learn would be imported with every model that is loaded."""
    sample = points[drawn]
    book = sample[:_CODES]
    for _ in range(10):
        nearest = _nearest(sample, book)
        sizes = torch.bincount(nearest, minlength=_CODES)[:, None]
        book = torch.where(sizes > 0, torch.zeros_like(book).index_add_(0, nearest, sample) / sizes, book)
    return book, _nearest(points, book)


def _nearest(points: torch.Tensor, book: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(
        torch.addmm((book**2).sum(dim=1), points, book.T, alpha=-2).numpy().argmin(axis=1)
    )


def write_language(store: Store, code: str, language: LanguageModel) -> dict[str, Any]:
    """Returns the language's entry in the manifest."""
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
    """With `least_frequency`, only as far as `common_words` goes."""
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
