"""The space that topics live in: the model's, corrected for language, and then fitted to the corpus.

A model knows the general sense of a word. Here each word that the corpus uses twice also gets a vector for
its sense in these documents: their mean direction, which is longer the more they agree. That needs no row
of T, so it serves for unknown words and for any encoder. A passage's point is its posterior mean plus the
mean of those vectors, under a linear map that shrinks the directions in which neighbours differ.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from mbay_core.errors import Progress, silent
from mbay_core.geometry.kmeans import sample
from mbay_core.geometry.neighbours import neighbour_graph, smoothed
from mbay_core.geometry.offsets import Correction, LanguageOffsets
from mbay_core.model.posteriors import Posteriors, lengths, unit
from mbay_core.topics.passages import Passages
from mbay_core.topics.tokens import Tokens


@dataclass(frozen=True)
class SpaceSettings:
    sample: int = 7000  # the most passages that anything is fitted on
    least_passages: int = 30  # fewer have nothing to teach
    most_words: int = 20_000  # in all languages together
    smoothing: float = 2  # the weight of a passage's neighbours beside its own, in the vectors of its words
    prior_passages: float = 2  # a word's vector is halved if it has this many passages beyond the first
    word_weight: float = 10  # of the words' mean vector, beside a posterior mean of length 1
    roundness: float = 0.4  # how far the scatter between neighbours is shrunk toward a sphere
    sharpness: float = 0.25  # each direction is scaled by its correlation between neighbours, to this power
    dimensions: int = 96  # the most that are kept


SETTINGS = SpaceSettings()
_CHUNK, _WHOLE = 10_000, 40_000  # passages


@dataclass(frozen=True, eq=False)
class Points:
    """Passages on the unit sphere."""

    mean: np.ndarray  # in the space of the topics
    variance: np.ndarray  # likewise
    plain: np.ndarray  # the corrected posterior mean, in the model's space

    @classmethod
    def of(cls, posteriors: Posteriors, offsets: LanguageOffsets) -> Points:
        corrected = offsets.apply(posteriors)
        length = lengths(corrected.mean)
        mean = corrected.mean / length
        return cls(mean, corrected.variance / length**2, mean)

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: np.ndarray) -> Points:
        return Points(self.mean[rows], self.variance[rows], self.plain[rows])


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Those of one language."""

    words: pd.Index
    vectors: np.ndarray  # (words, K), in half precision

    def averaged(self, tokens: Tokens) -> np.ndarray:
        """Shape (passages, K). A word without a vector counts as zero."""
        import torch  # late, as stored topics open without it

        from mbay_core.model.bound import weighted_rows

        present, places = tokens.present, self.words.get_indexer(tokens.words) + 1
        rows = torch.nn.functional.pad(torch.tensor(self.vectors).float(), (0, 0, 1, 0))
        entries = (present.data, places[present.indices], present.indptr)
        total = weighted_rows(sparse.csr_matrix(entries, (present.shape[0], len(rows))), rows).numpy()
        return total / np.maximum(tokens.present.getnnz(axis=1), 1).astype(np.float32)[:, None]


@dataclass(frozen=True, eq=False)
class Adaptation:
    """What was learned from the corpus. It is stored, so that a later document is treated alike."""

    words: dict[str, WordVectors]
    guess: np.ndarray  # (K, K): from a posterior mean to its words' mean vector, where the text is not known
    centre: np.ndarray  # (K,)
    projection: np.ndarray  # (K, dimensions)

    def apply(self, plain: np.ndarray, rows: np.ndarray, tokens: Mapping[str, Tokens]) -> np.ndarray:
        """The points of the passages `rows`, from their corrected means and their words."""
        from_words = _averaged(self.words, tokens, rows, np.full_like(plain, np.nan))
        unknown = np.isnan(from_words[:, 0])
        from_words[unknown] = plain[unknown] @ self.guess
        return unit((unit(plain + from_words) - self.centre) @ self.projection)


@dataclass(frozen=True, eq=False)
class Space:
    offsets: LanguageOffsets
    correction: Correction
    adaptation: Adaptation | None = None  # None for k-means on the posterior means, as in the paper

    def embed(self, passages: Passages) -> Embedding:
        if self.adaptation is None:
            return Embedding(passages, self, None)
        # Words that are at hand are taken as they are, and the passages without any stay NaN.
        posteriors = passages.posteriors
        whole = passages.at_hand is not None and len(posteriors) <= _WHOLE
        placed, size = np.flatnonzero(posteriors.placed | whole), _WHOLE if whole else _CHUNK
        means = np.full((len(posteriors), self.adaptation.projection.shape[1]), np.nan, np.float32)
        for start in range(0, len(placed), size):
            rows = placed[start : start + size]
            plain = unit(self.offsets.corrected(posteriors.mean[rows], posteriors.language[rows]))
            means[rows] = self.adaptation.apply(plain, rows, passages.tokens(rows))
        return Embedding(passages, self, means)


@dataclass(frozen=True, eq=False)
class Embedding:
    """Passages in a space."""

    passages: Passages
    space: Space
    means: np.ndarray | None  # of all passages, where they take more than a posterior to work out

    def points(self, rows: np.ndarray) -> Points:
        posteriors = self.passages.posteriors[rows]
        if self.means is None:
            return Points.of(posteriors, self.space.offsets)
        # The model's variances all have nearly one shape, so only their size is carried over.
        sizes = posteriors.variance.mean(axis=1, keepdims=True)
        points = Points.of(replace(posteriors, variance=sizes), self.space.offsets)
        return Points(self.means[rows], np.repeat(points.variance, self.means.shape[1], axis=1), points.plain)

    def said(self, rows: np.ndarray) -> Points:
        """As `points`, with NaN for the passages that say nothing."""
        points = self.points(rows)
        return replace(points, mean=np.where(self.passages.blank[rows, None], np.nan, points.mean))

    def languages(self, rows: np.ndarray) -> np.ndarray | None:
        """For the graph, which levels the languages unless the correction is off."""
        return None if self.space.correction == "none" else self.passages.posteriors.language[rows]

    @cached_property
    def usable(self) -> np.ndarray:
        return np.flatnonzero(self.passages.usable)

    @property
    def documents(self) -> int:
        """How many have a usable passage."""
        return len(np.unique(self.passages.owner[self.usable]))


def fit_space(
    passages: Passages, correction: Correction, adapt: bool, seed: int, progress: Progress = silent
) -> Embedding:
    rows = sample(np.flatnonzero(passages.usable), SETTINGS.sample, seed)
    progress("Comparing languages", 0, 0)
    space = Space(LanguageOffsets.fit(passages.posteriors[rows], correction, seed), correction)
    plain = space.embed(passages)
    if not adapt or len(rows) < SETTINGS.least_passages:
        return plain
    progress("Fitting words to these documents", 0, 0)
    adaptation = _adapt(plain.points(rows).plain, rows, passages.tokens(rows), plain.languages(rows))
    return Space(space.offsets, correction, adaptation).embed(passages)


def _adapt(
    plain: np.ndarray, rows: np.ndarray, tokens: Mapping[str, Tokens], languages: np.ndarray | None
) -> Adaptation:
    # Neighbours in other languages keep the words of all languages aligned.
    contexts = unit(plain + SETTINGS.smoothing * smoothed(plain, neighbour_graph(plain, languages), 1))
    uses = np.sort(np.concatenate([own.present.getnnz(axis=0) for own in tokens.values()]))
    least = max(2, uses[-SETTINGS.most_words - 1] + 1 if len(uses) > SETTINGS.most_words else 0)
    words = {
        code: _word_vectors(own, contexts[np.searchsorted(rows, own.rows)], least)
        for code, own in tokens.items()
    }
    from_words = _averaged(words, tokens, rows, np.zeros_like(plain))
    guess = np.linalg.solve(plain.T @ plain + 0.1 * np.eye(plain.shape[1]), plain.T @ from_words)
    points = unit(plain + from_words)
    centre = points.mean(axis=0) * len(points) / (len(points) + 1)  # so that equal points keep a direction
    points = unit(points - centre)
    projection = _neighbour_projection(points, neighbour_graph(points, languages))
    return Adaptation(words, guess.astype(np.float32), centre, projection)


def _word_vectors(tokens: Tokens, contexts: np.ndarray, least: int) -> WordVectors:
    """For the words that `least` passages use. `contexts` are the directions of the passages."""
    kept = np.flatnonzero(tokens.present.getnnz(axis=0) >= least)
    present = tokens.present[:, kept]
    uses = present.getnnz(axis=0)
    # Uncentred, common words would pull each passage toward the mean of its language.
    totals = present.T @ unit(contexts - contexts.mean(axis=0))
    # The mean cosine between two passages that use the word, shrunk toward that of all words.
    agreement = ((totals**2).sum(axis=1) - uses) / (uses * (uses - 1))
    trust = (uses - 1) / (uses - 1 + SETTINGS.prior_passages)
    agreement = trust * agreement + (1 - trust) * (agreement @ uses) / max(uses.sum(), 1)
    length = SETTINGS.word_weight * trust * np.sqrt(np.maximum(agreement, 0))
    return WordVectors(tokens.words[kept], (unit(totals) * length[:, None]).astype(np.float16))


def _averaged(
    words: Mapping[str, WordVectors], tokens: Mapping[str, Tokens], rows: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Each passage's mean word vector, or `otherwise` where its language has none."""
    for code, own in tokens.items():
        if code in words:
            otherwise[np.searchsorted(rows, own.rows)] = words[code].averaged(own)
    return otherwise


def _neighbour_projection(points: np.ndarray, graph: sparse.csr_matrix) -> np.ndarray:
    """Locality preserving projections (He and Niyogi, 2003): the directions in which neighbours agree."""
    shared = (points.T @ (graph @ points)).astype(float)
    apart = (points.T * np.asarray(graph.sum(axis=1)).ravel()) @ points - shared
    sphere = max(np.trace(apart), 1e-3 * np.trace(shared), 1e-6) / len(apart) * np.eye(len(apart))
    ratios, directions = linalg.eigh(shared, (1 - SETTINGS.roundness) * apart + SETTINGS.roundness * sphere)
    correlations = np.maximum(ratios, 1e-3) / (1 + np.maximum(ratios, 1e-3))
    projection = (directions * correlations**SETTINGS.sharpness)[:, ::-1][:, : SETTINGS.dimensions]
    return (projection / np.abs(projection).max()).astype(np.float32)
