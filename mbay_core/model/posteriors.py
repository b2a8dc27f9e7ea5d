"""Gaussian embeddings of documents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LOW_COVERAGE = 0.7  # below this share of known words, users are warned
USUAL_COVERAGE = 0.95  # below this the language is checked, as a neighbour's words can cover nine tenths


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The embeddings of documents: one diagonal Gaussian N(ν, diag σ²) for each, in input order.

    Index it like an array. A skipped document keeps its row, with NaN for its mean and variance.

    Attributes:
        mean: ν, of shape (documents, K). It says what a document is about.
        variance: σ², of the same shape. It is zero for an encoder that gives points.
        language: The code of the language that each was read in, or "" if none could be detected.
        language_confidence: The detector's probability of that language, or 1 where it was given.
        tokens: The number of words in each text.
        coverage: The share of those words that the model could use.
        note: Why a document was skipped, or "" if it was embedded.
    """

    mean: NDArray[np.float32]
    variance: NDArray[np.float32]
    language: NDArray[np.object_]
    language_confidence: NDArray[np.float32]
    tokens: NDArray[np.int32]
    coverage: NDArray[np.float32]
    note: NDArray[np.object_]

    @classmethod
    def from_arrays(
        cls, mean: ArrayLike, variance: ArrayLike | None = None, language: str | Sequence[str] = ""
    ) -> Posteriors:
        """Wrap embeddings that were made elsewhere.

        Args:
            mean: The embeddings, of shape (documents, K).
            variance: Their variances, of the same shape. Without it they are points.
            language: One code for all documents, or one for each.
        """
        means = np.asarray(mean, dtype=np.float32)
        size = len(means)
        return cls(
            mean=means,
            variance=np.zeros_like(means) if variance is None else np.asarray(variance, dtype=np.float32),
            language=np.array([language] * size if isinstance(language, str) else language, dtype=object),
            language_confidence=np.ones(size, dtype=np.float32),
            tokens=np.zeros(size, dtype=np.int32),
            coverage=np.ones(size, dtype=np.float32),
            note=np.full(size, "", dtype=object),
        )

    @classmethod
    def concatenate(cls, parts: Sequence[Posteriors]) -> Posteriors:
        """Join posteriors of one model end to end."""
        return cls(**{f.name: np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)})

    @property
    def placed(self) -> NDArray[np.bool_]:
        """Which documents have a posterior."""
        return ~np.isnan(self.mean[:, 0])

    @property
    def shape(self) -> tuple[int, ...]:
        """(documents, K). It also lets scikit-learn's splitters index posteriors like an array."""
        return self.mean.shape

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: Any) -> Posteriors:
        """Return the documents picked by a slice, a mask or row numbers."""
        if isinstance(rows, int | np.integer):
            rows = [rows]
        return replace(self, **{f.name: getattr(self, f.name)[rows] for f in fields(self)})


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Return the length of each row, as a column that is safe to divide by."""
    return np.maximum(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)), 1e-9)[..., None]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / lengths(vectors)


def commonest_first(languages: np.ndarray) -> tuple[str, ...]:
    """Return the different languages. A tie goes by the alphabet, and not by the order of the rows."""
    sizes = Counter(languages.tolist())
    return tuple(sorted(sizes, key=lambda code: (-sizes[code], code)))
