"""The borders between topics: one Gaussian a topic, with a covariance S that they share.

k-means takes S to be round. Topics are not, and allowing for their shape moves the borders to better places.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from mbay_core._offsets import lengths

_ROUNDNESS = 0.5  # how far S is shrunk toward a sphere
_LEAST_VARIANCE = 0.2  # summed over the dimensions; a few tight documents would make every border sheer
_TYPICAL_DOUBT = 5  # puts probabilities near the rate of right labels, on news and on sentences
_TEMPERING = 0.3  # of the log odds, which lets the borders leave the places where k-means stuck
_TEMPERED_ROUNDS = 15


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
