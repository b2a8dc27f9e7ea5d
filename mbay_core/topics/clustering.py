"""Clustering passages: how many topics to ask k-means for, and the borders between them.

k-means takes S to be round. Topics are not, and allowing for their shape moves the borders to better places.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mbay_core.errors import Progress, silent
from mbay_core.geometry.kmeans import (
    adjusted_mutual_information,
    cluster_from,
    denoise,
    distinct,
    sample,
    sums,
)
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.posteriors import Posteriors, lengths, unit

Curve = Sequence[tuple[int, float]]  # numbers of topics, and how well each separates the documents

MOST_TOPICS = 200
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 25, 30, 40)
_CURVE_SAMPLE = 3000
_START_SAMPLE = 4000
_STARTS = 10
_LANGUAGE_PENALTY = 2
_BY_LANGUAGE = 0.2  # the penalty stops growing here, as languages may truly cover different subjects
_TOLERANCE = 0.05
_FLOOR = 0.3  # of the median cosine

_ROUNDNESS = 0.5  # how far S is shrunk toward a sphere
_LEAST_VARIANCE = 0.2  # summed over the dimensions; a few tight documents would make every border sheer
_TYPICAL_DOUBT = 5  # puts probabilities near the rate of right labels, on news and on sentences
_TEMPERING = 0.3  # of the log odds, which lets the borders leave the places where k-means stuck
_TEMPERED_ROUNDS = 15


@dataclass(frozen=True, eq=False)
class Points:
    """Corrected posteriors on the unit sphere."""

    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, posteriors: Posteriors, offsets: LanguageOffsets) -> Points:
        corrected = offsets.apply(posteriors)
        length = lengths(corrected.mean)
        return cls(corrected.mean / length, corrected.variance / length**2)

    def __getitem__(self, rows: np.ndarray) -> Points:
        return Points(self.mean[rows], self.variance[rows])


def cluster(points: np.ndarray, count: int, seed: int, starts: int = _STARTS) -> np.ndarray:
    """Centres of length 1, the largest topic first. None is without points."""
    some = points[sample(np.arange(len(points)), max(_START_SAMPLE, 40 * count), seed)]
    return cluster_from(points, denoise(some), count, seed, starts)


def divide(posteriors: Points, count: int, seed: int) -> tuple[np.ndarray, Borders]:
    """The centres of `count` topics, the largest first, and the borders between them."""
    points = posteriors.mean
    borders = fit_borders(points, cluster(points, count, seed))
    labels = borders.scores(points).argmax(axis=1)
    order = np.argsort(-np.bincount(labels, minlength=len(borders.biases)), kind="stable")
    centres = unit(sums(points, labels, len(order)))
    return centres[order], Borders(borders.weights[order], borders.biases[order]).measured(
        posteriors.variance
    )


def floor(points: np.ndarray, centres: np.ndarray) -> float:
    """The cosine below which a point fits no topic: far below that of the points at hand."""
    fit = (points @ centres.T).max(axis=1)
    return float(_FLOOR * np.median(fit)) if len(centres) > 1 else -1.0


def separation(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette under the cosine distance, in linear time."""
    count = labels.max() + 1
    sizes = np.bincount(labels, minlength=count)
    rows = np.arange(len(points))
    similarity = points @ sums(points, labels, count).T
    own = 1 - (similarity[rows, labels] - 1) / np.maximum(sizes[labels] - 1, 1)
    distance = 1 - similarity / np.maximum(sizes, 1)
    distance[rows, labels] = np.inf
    other = np.minimum(distance.min(axis=1), 2)
    silhouette = (other - own) / np.maximum(np.maximum(own, other), 1e-6)
    return float(np.where((sizes[labels] > 1) & (count > 1), silhouette, 0).mean())


def separation_curve(
    points: np.ndarray, languages: np.ndarray, seed: int, progress: Progress = silent
) -> Curve:
    """For the numbers of topics that so many points can bear. Separating languages counts against one."""
    rows = sample(np.arange(len(points)), _CURVE_SAMPLE, seed)
    points, language = points[rows], np.unique(languages[rows], return_inverse=True)[1]
    most = min(distinct(points), max(np.sqrt(len(points)) * 1.25, 2))
    counts = [count for count in _COUNTS if count <= most]
    denoised, curve = denoise(points), []
    for done, count in enumerate(counts):
        progress("Trying numbers of topics", done, len(counts))
        centres = cluster_from(points, denoised, count, seed, _STARTS if count <= 8 else 3)
        labels = fit_borders(points, centres).scores(points).argmax(axis=1)
        by_language = float(np.clip(adjusted_mutual_information(language, labels), 0, _BY_LANGUAGE))
        # Centring alone pushes a few topics apart: two always point opposite ways.
        score = separation(points, labels) * (1 - 1 / count) ** 0.5
        curve.append((count, score / (1 + _LANGUAGE_PENALTY * by_language)))
    return curve


def suggest(curve: Curve) -> int:
    """The second smallest of the numbers that are nearly best, as the smallest tends to lose a subject."""
    best = max((score for _, score in curve), default=0.0)
    good = [count for count, score in curve if score >= best - _TOLERANCE * abs(best)]
    return max(good[:2], default=1)


@dataclass(frozen=True, eq=False)
class Borders:
    weights: np.ndarray  # (topics, K)
    biases: np.ndarray  # (topics,)
    typical_noise: float = 1.0

    def scores(self, means: np.ndarray) -> np.ndarray:
        """Log probabilities, up to a constant, of points that have no variance."""
        return means @ self.weights.T + self.biases

    def probabilities(self, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """After equation (6), N(ν; c, S + diag σ²), with σ² measured against a typical document's.

        So a vague document gets flatter probabilities, and its best topic stays its best. Taken as it is, σ²
        would make every short text a toss-up, however cleanly they fall apart.
        """
        temperature = 1 + _TYPICAL_DOUBT * self.noise(variances) / self.typical_noise
        return softmax(self.scores(means) / temperature[:, None], axis=1)

    def measured(self, variances: np.ndarray) -> Borders:
        """With these as typical. Where documents are points, each gets the doubt of a typical one."""
        if not variances.any():
            return Borders(self.weights / (1 + _TYPICAL_DOUBT), self.biases / (1 + _TYPICAL_DOUBT))
        return Borders(self.weights, self.biases, max(float(np.median(self.noise(variances))), 1.0))

    def noise(self, variances: np.ndarray) -> np.ndarray:
        """The variance that each posterior gives the scores."""
        return variances @ self.weights.var(axis=0)


def fit_borders(points: np.ndarray, centres: np.ndarray) -> Borders:
    """EM, started from the centres of k-means. Each topic keeps some points."""
    count, scatter = len(centres), points.T @ points
    cosines = points @ centres.T
    first = borders = _estimate(points, scatter, _one_hot(cosines))
    for _ in range(_TEMPERED_ROUNDS):
        borders = _estimate(points, scatter, softmax(_TEMPERING * borders.scores(points), axis=1))
    # Tempering draws the means together, which would flatten every probability.
    borders = settle_borders(points, borders.scores(points), rounds=2)
    for candidate in (borders, first):
        if len(np.unique(candidate.scores(points).argmax(axis=1))) == count:
            return candidate
    return Borders(centres * lengths(first.weights).mean(), np.zeros(count, dtype=np.float32))


def settle_borders(points: np.ndarray, scores: np.ndarray, rounds: int) -> Borders:
    """Estimate and reassign in turn. Each point starts in the topic of its best score."""
    scatter = points.T @ points
    for _ in range(rounds):
        borders = _estimate(points, scatter, _one_hot(scores))
        scores = borders.scores(points)
    return borders


def _one_hot(scores: np.ndarray) -> np.ndarray:
    return np.eye(scores.shape[1], dtype=np.float32)[scores.argmax(axis=1)]


def _estimate(points: np.ndarray, scatter: np.ndarray, shares: np.ndarray) -> Borders:
    sizes = np.maximum(shares.sum(axis=0), 1e-6)
    means = shares.T @ points / sizes[:, None]
    within = (scatter - (means.T * sizes) @ means) / len(points)
    sphere = max(_ROUNDNESS * float(np.trace(within)), _LEAST_VARIANCE) / len(within)
    shrunk = (1 - _ROUNDNESS) * within + sphere * np.eye(len(within))
    weights = np.linalg.solve(shrunk, means.T).T.astype(np.float32)
    return Borders(weights, -0.5 * (weights * means).sum(axis=1))
