"""Putting the documents of all languages on a common footing.

Giving all languages one mean would fold German sports into French politics, if that is all they cover. Here
that centring only proposes groups. Two languages are compared within a group if their documents in it point
the same way before any correction, and the offsets are the least-squares fit to the comparisons.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.geometry.kmeans import centres_of, k_means, nearest, sample, sums
from mbay_core.geometry.neighbours import neighbour_graph, smoothed
from mbay_core.geometry.sampling import draw_by_language
from mbay_core.io.storage import Bundle
from mbay_core.model.posteriors import Posteriors, lengths, unit

Correction = Literal["shared", "mean", "none"]


@dataclass(frozen=True)
class OffsetSettings:
    sample: int = 3000  # documents a language
    prior_documents: int = 20  # an offset estimated from this many documents is halved
    groups: tuple[int, ...] = (3, 5, 8, 12)  # the documents are grouped once for each of these numbers
    least_group: int = 12  # documents, on average
    grouped: int = 2500  # the documents that groups are found among
    same_subject: tuple[float, float] = (0.5, 0.8)  # cosines between which a comparison gains its full weight
    ridge: float = 2  # in documents


SETTINGS = OffsetSettings()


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
        some = sample_for_offsets(posteriors, seed)
        samples = {str(code): unit(some.mean[some.language == code]) for code in sorted(set(some.language))}
        dim = posteriors.shape[1]
        offsets = np.zeros((len(samples), dim), dtype=np.float32)
        if not samples:
            return cls(np.zeros(dim, dtype=np.float32), (), offsets)
        sizes = np.array([len(points) for points in samples.values()])
        means = np.stack([points.mean(axis=0) for points in samples.values()])
        if correction == "mean":
            offsets[:] = means - np.average(means, axis=0, weights=sizes)
        elif correction == "shared" and len(samples) > 1:
            offsets[:] = shared_offsets(list(samples.values()), seed)
        offsets *= _trust(sizes)[:, None]
        centre = np.average(means - offsets, axis=0, weights=sizes) * _trust(sizes.sum())
        return cls(centre.astype(np.float32), tuple(samples), offsets)

    def apply(self, posteriors: Posteriors) -> Posteriors:
        """Return the corrected posteriors. Rows that were skipped stay NaN."""
        mean = self.corrected(posteriors.mean, posteriors.language)
        return replace(posteriors, mean=mean, variance=posteriors.variance / lengths(posteriors.mean) ** 2)

    def corrected(self, means: np.ndarray, languages: np.ndarray) -> np.ndarray:
        means = unit(means)
        means -= self.centre
        means -= np.pad(self.offsets, ((0, 1), (0, 0)))[
            pd.Index(self.languages, object).get_indexer(languages)
        ]
        return means

    def to_bundle(self) -> Bundle:
        return Bundle({"languages": list(self.languages)}, {"centre": self.centre, "offsets": self.offsets})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> LanguageOffsets:
        return cls(bundle.arrays["centre"], tuple(bundle.meta["languages"]), bundle.arrays["offsets"])


def _trust(documents: np.ndarray) -> np.ndarray:
    return documents / (documents + SETTINGS.prior_documents)


def sample_for_offsets(posteriors: Posteriors, seed: int) -> Posteriors:
    """Return the documents that `fit` looks at: at most so many of each language."""
    return posteriors[draw_by_language(posteriors, SETTINGS.sample, seed)]


def shared_offsets(samples: Sequence[np.ndarray], seed: int) -> np.ndarray:
    """Return the offsets, of shape (languages, K), from each language's means of length 1."""
    size = len(samples)
    points = np.concatenate(samples)
    language = np.repeat(np.arange(size), [len(own) for own in samples])
    centred = unit(np.concatenate([own - own.mean(axis=0) for own in samples]))
    some = centred[sample(np.arange(len(points)), SETTINGS.grouped, seed)]
    smooth = smoothed(some, neighbour_graph(some), 1)
    system, target = SETTINGS.ridge * np.eye(size), np.zeros((size, points.shape[1]))
    for wanted in SETTINGS.groups:
        centres = centres_of(some, k_means(smooth, min(wanted, len(some) // SETTINGS.least_group), seed))
        cell, shape = nearest(centred, centres) * size + language, (len(centres), size)
        counts = np.bincount(cell, minlength=len(centres) * size).reshape(shape)
        means = sums(points, cell, counts.size).reshape(*shape, -1) / np.maximum(counts, 1)[..., None]
        weights = _weights(means, counts) / len(SETTINGS.groups)
        system += np.diag(weights.sum(axis=(0, 2))) - weights.sum(axis=0)
        target += np.einsum("ga,gak->ak", weights.sum(axis=2), means) - (weights @ means).sum(axis=0)
    return np.linalg.solve(system, target)


def _weights(means: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return how many documents each comparison is worth, of shape (groups, languages, languages)."""
    # Where all documents share one broad subject, every two means are alike. Half of what all have in common
    # is therefore set aside.
    own = means - 0.5 * np.einsum("gl,glk->k", counts, means) / counts.sum()
    sampling_noise = (1 - (means**2).sum(axis=2)) / np.maximum(counts - 1, 1)
    directions = own / np.sqrt(np.maximum((own**2).sum(axis=2) - sampling_noise, 0.02))[..., None]
    alike = np.interp(directions @ directions.transpose(0, 2, 1), SETTINGS.same_subject, (0, 1))
    counts = counts * (counts > 1)
    return alike * counts[:, :, None] * counts[:, None] / np.maximum(counts.sum(axis=1), 1)[:, None, None]
