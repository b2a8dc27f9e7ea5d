"""The space that topics live in: the model's, corrected for language, and then fitted to the corpus.

A model knows the general sense of a word. Here each word that the corpus uses twice also gets a vector for
its sense in these documents: their mean direction, which is longer the more they agree. That needs no row
of T, so it serves for unknown words and for any encoder. A unit's point is its posterior mean plus the
mean of those vectors, under a linear map that shrinks the directions in which neighbours differ.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from mbay_core.errors import Progress, silent
from mbay_core.geometry.neighbours import neighbour_graph, smoothed
from mbay_core.geometry.offsets import Correction, LanguageOffsets
from mbay_core.model.posteriors import lengths, unit
from mbay_core.topics.lessons import text_keys
from mbay_core.topics.tidying import Preparation
from mbay_core.topics.tokens import Tokens
from mbay_core.topics.units import Units

SAMPLE = 7000  # the most units that anything is fitted on
_LEAST_UNITS = 30  # fewer have nothing to teach
_MOST_WORDS = 20_000  # in all languages together
_UNITS_AT_ONCE = 40_000


@dataclass(frozen=True)
class SpaceSettings:
    smoothing: float = 2  # the weight of a unit's neighbours beside its own, in the vectors of its words
    prior_units: float = 2  # a word's vector is halved if it has this many units beyond the first
    word_weight: float = 10  # of the words' mean vector, beside a posterior mean of length 1
    roundness: float = 0.4  # how far the scatter between neighbours is shrunk toward a sphere
    sharpness: float = 0.25  # each direction is scaled by its correlation between neighbours, to this power
    dimensions: int = 96  # the most that are kept


SETTINGS = SpaceSettings()


@dataclass(frozen=True, eq=False)
class Points:
    """Units on the unit sphere."""

    mean: np.ndarray  # in the space of the topics
    variance: np.ndarray  # likewise; one column where all dimensions have the same
    plain: np.ndarray  # the corrected posterior mean, in the model's space
    length: np.ndarray  # that it had before it was scaled, as a column
    holder: np.ndarray | None = None  # the group of the user's that holds it; see `codebook.holders`

    def __len__(self) -> int:
        return len(self.mean)

    def __getitem__(self, rows: np.ndarray) -> Points:
        holder = None if self.holder is None else self.holder[rows]
        return Points(self.mean[rows], self.variance[rows], self.plain[rows], self.length[rows], holder)


@dataclass(frozen=True, eq=False)
class WordVectors:
    """The vectors that the words of one language have in this corpus."""

    words: pd.Index
    vectors: np.ndarray  # (words, K), in half precision
    hashed: bool = False  # `words` are digests, as a saved codebook must not spell out names and numbers

    def keys(self, words: pd.Index) -> pd.Index:
        """Return how these would stand in `words`."""
        return pd.Index(text_keys(words).astype(str), object) if self.hashed else words

    def without_texts(self) -> WordVectors:
        hashed = replace(self, hashed=True)
        return self if self.hashed else replace(hashed, words=hashed.keys(self.words))

    def averaged(self, tokens: Tokens) -> np.ndarray:
        """Return the mean over each text's words, of shape (texts, K).

        A word without a vector counts as zero.
        """
        indices = self.words.get_indexer(self.keys(tokens.words))
        total = tokens.present[:, indices >= 0] @ self.vectors[indices[indices >= 0]].astype(np.float32)
        return total / np.maximum(tokens.present.getnnz(axis=1), 1).astype(np.float32)[:, None]


@dataclass(frozen=True, eq=False)
class CorpusFit:
    """What was learned from the corpus."""

    words: dict[str, WordVectors]
    guess: np.ndarray  # (K, K): from a posterior mean to its words' mean vector, where the text is not known
    centre: np.ndarray  # (K,)
    projection: np.ndarray  # (K, dimensions)

    def apply(self, plain: np.ndarray, rows: np.ndarray, tokens: Mapping[str, Tokens]) -> np.ndarray:
        """Return the coordinates of the units `rows`, from their corrected means and their words."""
        from_words = _averaged(self.words, tokens, rows, np.full_like(plain, np.nan))
        unknown = np.isnan(from_words[:, 0])
        from_words[unknown] = plain[unknown] @ self.guess
        # In double precision, a row's place in the product leaves no trace.
        projected = (unit(plain + from_words) - self.centre) @ self.projection.astype(float)
        return unit(projected).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Space:
    """All that it takes to give any text its points. It holds no document."""

    preparation: Preparation
    offsets: LanguageOffsets
    correction: Correction
    fit: CorpusFit | None = None  # None for k-means on the posterior means, as in the paper

    def project(self, units: Units) -> Units:
        """Return the units with their coordinates in this space. Those that were skipped get NaN."""
        if self.fit is None:
            return replace(units, projected=None)
        posteriors, embedded = units.posteriors, np.flatnonzero(units.posteriors.placed)
        projected = np.full((len(posteriors), self.fit.projection.shape[1]), np.nan, np.float32)
        for start in range(0, len(embedded), _UNITS_AT_ONCE):
            rows = embedded[start : start + _UNITS_AT_ONCE]
            projected[rows] = self.coordinates(units, rows)
        return replace(units, projected=projected)

    def coordinates(self, units: Units, rows: np.ndarray) -> np.ndarray:
        """Work out where some embedded units lie in this space."""
        plain = unit(self.offsets.corrected(units.posteriors.mean[rows], units.posteriors.language[rows]))
        return plain if self.fit is None else self.fit.apply(plain, rows, units.tokens_of(rows))

    def points(self, units: Units, rows: np.ndarray) -> Points:
        """Return the points of some units, which `project` has seen."""
        corrected = self.offsets.apply(units.posteriors[rows])
        length = lengths(corrected.mean)
        plain, variance = corrected.mean / length, corrected.variance / length**2
        if self.fit is None or units.projected is None:
            return Points(plain, variance, plain, length)
        # The model's variances all have nearly one shape, so only their size is carried over.
        return Points(units.projected[rows], variance.mean(axis=1, keepdims=True), plain, length)

    def place(self, direction: np.ndarray) -> np.ndarray:
        """Return where a direction of the model's space lies in this one."""
        return self.fit.apply(direction[None], np.zeros(1), {})[0] if self.fit else direction

    def without_texts(self) -> Space:
        """Return a space that places every text alike, and spells out nothing of the corpus."""
        footers = self.preparation.footers.assign(sentence="")
        fit = self.fit and replace(self.fit, words={c: w.without_texts() for c, w in self.fit.words.items()})
        return replace(self, preparation=replace(self.preparation, footers=footers), fit=fit)

    def graph_languages(self, units: Units, rows: np.ndarray) -> np.ndarray | None:
        """Return the languages for the graph, which levels them unless the correction is off."""
        return None if self.correction == "none" else units.posteriors.language[rows]


def fitting_rows(units: Units, seed: int, documents: int = -1) -> np.ndarray:
    """Return the sample of the units, of the first so many `documents` or of all, that is fitted on."""
    return units.drawn(np.flatnonzero(units.shaping[: units.starts[documents]]), SAMPLE, seed)


def fit_space(
    units: Units,
    rows: np.ndarray,
    correction: Correction,
    fit_words: bool,
    seed: int,
    progress: Progress = silent,
) -> Space:
    """Fit a space to some of the units. It depends on their order in `rows`, and not on the corpus's."""
    progress("Comparing languages", 0, 0)
    space = Space(
        units.preparation, LanguageOffsets.fit(units.posteriors[rows], correction, seed), correction
    )
    if not fit_words or len(rows) < _LEAST_UNITS:
        return space
    progress("Fitting words to these documents", 0, 0)
    plain, languages = space.points(units, rows).plain, space.graph_languages(units, rows)
    return replace(space, fit=_fit_corpus(plain, rows, units.tokens_of(rows), languages))


def _fit_corpus(
    plain: np.ndarray, rows: np.ndarray, tokens: Mapping[str, Tokens], languages: np.ndarray | None
) -> CorpusFit:
    # Neighbours in other languages keep the words of all languages aligned.
    contexts = unit(plain + SETTINGS.smoothing * smoothed(plain, neighbour_graph(plain, languages), 1))
    contexts = contexts.astype(float)  # so that the order of the sums leaves no trace
    uses = np.sort(np.concatenate([own.present.getnnz(axis=0) for own in tokens.values()]))
    least = max(2, uses[-_MOST_WORDS - 1] + 1 if len(uses) > _MOST_WORDS else 0)
    words = {
        code: _word_vectors(own, contexts[pd.Index(rows).get_indexer(own.rows)], least)
        for code, own in tokens.items()
    }
    from_words = _averaged(words, tokens, rows, np.zeros_like(plain))
    guess = np.linalg.solve(plain.T @ plain + 0.1 * np.eye(plain.shape[1]), plain.T @ from_words)
    points = unit(plain + from_words)
    centre = points.mean(axis=0) * len(points) / (len(points) + 1)  # so that equal points keep a direction
    points = unit(points - centre)
    projection = _neighbour_projection(points, neighbour_graph(points, languages))
    return CorpusFit(words, guess.astype(np.float32), centre, projection)


def _word_vectors(tokens: Tokens, contexts: np.ndarray, least: int) -> WordVectors:
    """Return vectors for the words that `least` units use. `contexts` are the directions of the units."""
    kept = np.flatnonzero(tokens.present.getnnz(axis=0) >= least)
    present = tokens.present[:, kept]
    uses = present.getnnz(axis=0)
    # Uncentred, common words would pull each unit toward the mean of its language.
    totals = present.T @ unit(contexts - contexts.mean(axis=0))
    # The mean cosine between two units that use the word, shrunk toward that of all words.
    agreement = ((totals**2).sum(axis=1) - uses) / (uses * (uses - 1))
    trust = (uses - 1) / (uses - 1 + SETTINGS.prior_units)
    agreement = trust * agreement + (1 - trust) * (agreement @ uses) / max(uses.sum(), 1)
    length = SETTINGS.word_weight * trust * np.sqrt(np.maximum(agreement, 0))
    return WordVectors(tokens.words[kept], (unit(totals) * length[:, None]).astype(np.float16))


def _averaged(
    words: Mapping[str, WordVectors], tokens: Mapping[str, Tokens], rows: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Return each unit's mean word vector, or `otherwise` where its language has none."""
    for code, own in tokens.items():
        if code in words:
            otherwise[pd.Index(rows).get_indexer(own.rows)] = words[code].averaged(own)
    return otherwise


def _neighbour_projection(points: np.ndarray, graph: sparse.csr_matrix) -> np.ndarray:
    """Find the directions in which neighbours agree: locality preserving projections (He, Niyogi 2003)."""
    shared = (points.T @ (graph @ points)).astype(float)
    apart = (points.T * np.asarray(graph.sum(axis=1)).ravel()) @ points - shared
    sphere = max(np.trace(apart), 1e-3 * np.trace(shared), 1e-6) / len(apart) * np.eye(len(apart))
    ratios, directions = linalg.eigh(shared, (1 - SETTINGS.roundness) * apart + SETTINGS.roundness * sphere)
    correlations = np.maximum(ratios, 1e-3) / (1 + np.maximum(ratios, 1e-3))
    projection = (directions * correlations**SETTINGS.sharpness)[:, ::-1][:, : SETTINGS.dimensions]
    return (projection / np.abs(projection).max()).astype(np.float32)
