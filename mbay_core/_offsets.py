"""Putting the documents of all languages on a common footing."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._posteriors import Posteriors
from mbay_core._storage import Bundle

Correction = Literal["shared", "mean", "none"]

_SAMPLE = 3000  # documents a language
_PRIOR_DOCUMENTS = 20  # an offset estimated from this many documents is halved


@dataclass(frozen=True, eq=False)
class LanguageOffsets:
    """Scales each mean to length 1, then subtracts the corpus's centre and its language's offset.

    Both are stored, so a single new document is treated like those seen in `fit`.
    """

    centre: NDArray[np.float32]  # (K,)
    languages: tuple[str, ...]
    offsets: NDArray[np.float32]  # (languages, K); any other language has none

    @classmethod
    def fit(cls, posteriors: Posteriors, correction: Correction = "shared", seed: int = 0) -> LanguageOffsets:
        """Estimate the offsets, shrunk toward zero for languages with few documents.

        "shared" compares languages only on subjects that they share, so a subject that one language has to
        itself stays apart. "mean" gives all languages the same mean, which is right only if they cover the
        same subjects. "none" removes the common centre alone.
        """
        rows = rows_for_offsets(placed_languages(posteriors), seed)
        samples = {code: unit(posteriors.mean[own]) for code, own in rows.items()}
        dim = posteriors.shape[1]
        offsets = np.zeros((len(samples), dim), dtype=np.float32)
        if not samples:
            return cls(np.zeros(dim, dtype=np.float32), (), offsets)
        sizes = np.array([len(points) for points in samples.values()])
        means = np.stack([points.mean(axis=0) for points in samples.values()])
        if correction == "mean":
            offsets[:] = means - np.average(means, axis=0, weights=sizes)
        elif correction == "shared" and len(samples) > 1:
            from mbay_core.topics._shared_subjects import shared_offsets  # which imports this module

            offsets[:] = shared_offsets(list(samples.values()), seed)
        offsets *= _trust(sizes)[:, None]
        centre = np.average(means - offsets, axis=0, weights=sizes) * _trust(sizes.sum())
        return cls(centre.astype(np.float32), tuple(samples), offsets)

    def apply(self, posteriors: Posteriors) -> Posteriors:
        """The corrected posteriors. Rows that were not placed stay NaN."""
        length = lengths(posteriors.mean)
        mean = posteriors.mean / length
        mean -= self.centre
        for language, offset in zip(self.languages, self.offsets, strict=True):
            mean[posteriors.language == language] -= offset
        return replace(posteriors, mean=mean, variance=posteriors.variance / length**2)

    def to_bundle(self) -> Bundle:
        return Bundle({"languages": list(self.languages)}, {"centre": self.centre, "offsets": self.offsets})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> LanguageOffsets:
        return cls(bundle.arrays["centre"], tuple(bundle.meta["languages"]), bundle.arrays["offsets"])


def lengths(vectors: np.ndarray) -> np.ndarray:
    """The length of each row, as a column that is safe to divide by."""
    return np.maximum(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)), 1e-9)[..., None]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / lengths(vectors)


def _trust(documents: np.ndarray) -> np.ndarray:
    return documents / (documents + _PRIOR_DOCUMENTS)


def rows_for_offsets(languages: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The documents of each language that `fit` looks at. One without a posterior has the language None."""
    random = np.random.default_rng(seed)
    numbers, codes = pd.factorize(languages, sort=True)
    found = {str(code): np.flatnonzero(numbers == number) for number, code in enumerate(codes)}
    return {
        code: np.sort(random.choice(rows, _SAMPLE, replace=False)) if len(rows) > _SAMPLE else rows
        for code, rows in found.items()
    }


def placed_languages(documents: Posteriors) -> np.ndarray:
    """None for a document without a posterior."""
    return np.where(documents.placed, documents.language, np.array(None))
