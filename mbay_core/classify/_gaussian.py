"""GLC, GLCU-P and GLCU: one Gaussian a class, with a shared covariance S."""

from __future__ import annotations

from typing import Literal

import numpy as np
from scipy.linalg import lapack

from mbay_core.classify._estimator import Estimator, Floats, Rows, shrunk_means

Uncertainty = Literal["ignore", "predict", "train"]

# Other languages scatter in other directions than the examples do, so S is trusted late and never fully.
_LEAST_SHRINKAGE = 0.6
_EXAMPLES_A_DIMENSION = 10
_LEAST_VARIANCE = 1e-6


class GaussianClassifier(Estimator):
    """`uncertainty` is "ignore" for GLC, "predict" for GLCU-P and "train" for GLCU.

    S is pulled toward a multiple of the identity by `shrinkage`, from 0 to 1. None picks it from the number
    of examples, and also shrinks the means of small classes.
    """

    learned = ("means_", "covariance_", "priors_")

    def __init__(
        self, uncertainty: Uncertainty = "predict", shrinkage: float | None = None, em_steps: int = 5
    ) -> None:
        self.uncertainty = uncertainty
        self.shrinkage = shrinkage
        self.em_steps = em_steps

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        weights = np.eye(len(self.classes_))[targets]
        self.priors_ = weights.mean(axis=0)
        self._maximise(mean, np.zeros((mean.shape[1],) * 2), weights)
        if self.uncertainty == "train" and variance.any():
            for _ in range(self.em_steps):
                points, spread = _expect(mean, variance, self.means_[targets], self.covariance_)
                self._maximise(points, spread, weights)

    def _maximise(self, points: Floats, spread: Floats, weights: Floats) -> None:
        """M-step: the class means of ŵ, and their scatter plus `spread`, what remains unknown about each."""
        size, dim = points.shape
        plain = weights.T @ points / weights.sum(axis=0)[:, None]
        self.means_ = shrunk_means(points, weights) if self.shrinkage is None else plain
        residuals = points - weights @ self.means_
        scatter = spread + residuals.T @ residuals / size
        shrinkage = self.shrinkage
        if shrinkage is None:
            shrinkage = max(_LEAST_SHRINKAGE, 1 - size / (_EXAMPLES_A_DIMENSION * dim))
        scale = max(np.trace(scatter) / dim, _LEAST_VARIANCE)
        self.covariance_ = (1 - shrinkage) * scatter + shrinkage * scale * np.eye(dim)

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        """Equation (6): log N(ν; μ_c, S + diag σ²), less the terms that all classes share."""
        if self.uncertainty == "ignore" or not variance.any():
            weights = np.linalg.solve(self.covariance_, self.means_.T)
            return mean @ weights - 0.5 * (self.means_.T * weights).sum(axis=0) + np.log(self.priors_)
        scores = np.empty((len(mean), len(self.means_)))
        for row, (point, noise) in enumerate(zip(mean, variance, strict=True)):
            weights, _ = lapack.dpotrs(_factor(self.covariance_, noise), self.means_.T, lower=True)
            scores[row] = ((point - 0.5 * self.means_) * weights.T).sum(axis=1)
        return scores + np.log(self.priors_)


def _expect(mean: Floats, variance: Floats, centres: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """E-step, with G = S(S + diag σ²)⁻¹: each ŵ = μ_c + G(ν − μ_c), and the average of S − GS."""
    pulls = np.empty_like(mean)
    lower = np.zeros_like(covariance, order="F")
    for row, (residual, noise) in enumerate(zip(mean - centres, variance, strict=True)):
        factor = _factor(covariance, noise)
        pulls[row], _ = lapack.dpotrs(factor, residual, lower=True)
        lower += lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    precision = (np.tril(lower) + np.tril(lower, -1).T) / len(mean)
    return centres + pulls @ covariance, covariance - covariance @ precision @ covariance


def _factor(covariance: Floats, noise: Floats) -> Floats:
    """Cholesky factor of S + diag σ². One document at a time keeps it in cache, and beats batching."""
    total = covariance.copy()
    total.flat[:: len(total) + 1] += noise
    return lapack.dpotrf(total.T, lower=True, overwrite_a=True, clean=False)[0]
