"""GLC, GLCU-P and GLCU: one Gaussian a class, with a shared covariance S."""

from __future__ import annotations

from typing import Literal

import numpy as np
from scipy.linalg import lapack
from sklearn.covariance import ledoit_wolf_shrinkage

from mbay_core.classify._estimator import Estimator, Floats, Rows, class_means

Uncertainty = Literal["ignore", "predict", "train"]

# Ledoit and Wolf's estimate suits new documents of the same language. Other languages scatter in other
# directions, so S is never trusted further than this.
_LEAST_SHRINKAGE = 0.7
_LEAST_VARIANCE = 1e-6


class GaussianClassifier(Estimator):
    """`uncertainty` is "ignore" for GLC, "predict" for GLCU-P and "train" for GLCU.

    S is pulled toward a multiple of the identity by `shrinkage`, from 0 to 1; None picks it from the examples.
    """

    learned = ("means_", "covariance_", "priors_")

    def __init__(
        self, uncertainty: Uncertainty = "predict", shrinkage: float | None = None, em_steps: int = 5
    ) -> None:
        self.uncertainty = uncertainty
        self.shrinkage = shrinkage
        self.em_steps = em_steps

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        self.priors_ = np.bincount(targets) / len(targets)
        self.means_ = class_means(mean, targets)
        residuals = mean - self.means_[targets]
        shrinkage = _choose_shrinkage(residuals) if self.shrinkage is None else self.shrinkage
        self.covariance_ = _shrink(residuals.T @ residuals / len(mean), shrinkage)
        if self.uncertainty == "train" and variance.any():
            for _ in range(self.em_steps):
                points, spread = _expect(mean, variance, self.means_[targets], self.covariance_)
                self.means_, scatter = _maximise(points, spread, targets)
                self.covariance_ = _shrink(scatter, shrinkage)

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


def _maximise(points: Floats, spread: Floats, targets: Rows) -> tuple[Floats, Floats]:
    """M-step: the class means of ŵ, and their scatter plus what remains unknown about each ŵ."""
    means = class_means(points, targets)
    residuals = points - means[targets]
    return means, spread + residuals.T @ residuals / len(points)


def _factor(covariance: Floats, noise: Floats) -> Floats:
    """Cholesky factor of S + diag σ². One document at a time keeps it in cache, and beats batching."""
    total = covariance.copy()
    total.flat[:: len(total) + 1] += noise
    return lapack.dpotrf(total.T, lower=True, overwrite_a=True, clean=False)[0]


def _choose_shrinkage(residuals: Floats) -> float:
    if len(residuals) < residuals.shape[1] / 2:
        return 1.0
    return max(_LEAST_SHRINKAGE, float(ledoit_wolf_shrinkage(residuals, assume_centered=True)))


def _shrink(covariance: Floats, shrinkage: float) -> Floats:
    size = len(covariance)
    scale = max(np.trace(covariance) / size, _LEAST_VARIANCE)
    return (1 - shrinkage) * covariance + shrinkage * scale * np.eye(size)
