"""The classifiers over posteriors, by scikit-learn's conventions.

GLC, GLCU-P and GLCU have one Gaussian a class, with a shared covariance S. LR, LRU-P and LRU are logistic
regression on means or on samples. These are equations (5) to (8) of the paper. The two-layer perceptron
and BiCVM's averaged perceptron use means only.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import lapack
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted

from mbay_core.classify.splits import Rows, deal_folds, stratified_sample
from mbay_core.errors import MBayError
from mbay_core.model.posteriors import Posteriors

Floats = NDArray[np.float64]

_CHUNK_ROWS = 2048

Uncertainty = Literal["ignore", "predict", "train"]


@dataclass(frozen=True)
class EstimatorSettings:
    # Other languages scatter in other directions than the examples do, so S is trusted late and never fully.
    least_shrinkage: float = 0.6
    examples_a_dimension: int = 10  # S would be trusted fully from this many on
    paper_shrinkage: float = 1e-4  # only so that S can be inverted with fewer examples than dimensions
    samples: int = 32  # M in equation (8)
    most_sampled_rows: int = 200_000  # LRU draws fewer samples of each example to stay within this
    penalties: tuple[float, ...] = (1.0, 0.3, 0.1, 0.03, 0.01)  # LR's, for points of unit spread
    most_tuning_rows: int = 2000  # examples on which the penalty is chosen
    batch_rows: int = 64  # of the MLP
    updates: int = 300  # of the MLP


ESTIMATORS = EstimatorSettings()


class Estimator(ClassifierMixin, BaseEstimator):
    """Takes `Posteriors`, or an array of points. Subclasses name their fitted arrays in `learned`."""

    learned: tuple[str, ...] = ()

    def fit(self, X: Posteriors | ArrayLike, y: ArrayLike) -> Self:
        mean, variance = _moments(X)
        self.classes_, targets = np.unique(np.asarray(y), return_inverse=True)
        if len(targets) != len(mean):
            raise MBayError(
                f"There are {len(mean)} documents but {len(targets)} labels. Give one label each."
            )
        if len(self.classes_) < 2:
            raise MBayError("A classifier needs examples of at least two labels. Add examples of another.")
        self._fit(mean.astype(np.float64), variance.astype(np.float64), targets)
        return self

    def log_scores(self, X: Posteriors | ArrayLike) -> Floats:
        """(documents, classes): log probabilities, up to a constant for each document."""
        check_is_fitted(self)
        mean, variance = _moments(X)
        scores = np.empty((len(mean), len(self.classes_)))
        for start in range(0, len(mean), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            scores[rows] = self._log_scores(mean[rows].astype(np.float64), variance[rows].astype(np.float64))
        return scores

    def predict_proba(self, X: Posteriors | ArrayLike) -> Floats:
        return softmax(self.log_scores(X), axis=1)

    def predict(self, X: Posteriors | ArrayLike) -> np.ndarray:
        best = self.log_scores(X).argmax(axis=1)
        return self.classes_[best]

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        raise NotImplementedError

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        raise NotImplementedError


def shrunk_means(points: Floats, weights: Floats) -> Floats:
    """Class means, each pulled toward their average the more, the fewer its examples.

    A plain mean of two examples is mostly noise, lies far from everything, and so never wins a document.
    `weights` is (documents, classes).
    """
    counts = weights.sum(axis=0)[:, None]
    means = weights.T @ points / counts
    middle = points.mean(axis=0)
    total = points.var(axis=0).sum()
    classes = len(means)
    within = (((points - weights @ means) ** 2).sum() + total) / max(len(points) - classes + 1, 1)
    between = max(total - within, 0.05 * total, 1e-12)
    return middle + (means - middle) * counts / (counts + within / between)


def _moments(X: Posteriors | ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(X, Posteriors):
        points = np.asarray(X, dtype=np.float64)
        return points, np.zeros_like(points)
    if not X.placed.all():
        raise MBayError("Some documents have no posterior. Pass `posteriors[posteriors.placed]`.")
    return X.mean, X.variance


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
            shrinkage = max(ESTIMATORS.least_shrinkage, 1 - size / (ESTIMATORS.examples_a_dimension * dim))
        scale = max(np.trace(scatter) / dim, 1e-6)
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


class LogisticClassifier(Estimator):
    """`uncertainty` is "ignore" for LR, "predict" for LRU-P and "train" for LRU.

    `penalty` is the L2 weight; None picks it by cross-validation on the examples.
    """

    learned = ("weights_", "bias_", "noise_")

    def __init__(
        self, uncertainty: Uncertainty = "ignore", penalty: float | None = None, seed: int = 0
    ) -> None:
        self.uncertainty = uncertainty
        self.penalty = penalty
        self.seed = seed

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        random = np.random.default_rng(self.seed)
        # Every document gets the same draws, so its result does not depend on its neighbours.
        half = random.standard_normal((ESTIMATORS.samples // 2, mean.shape[1]))
        self.noise_ = np.concatenate([half, -half])
        scale = np.sqrt(mean.var(axis=0).sum()) or 1.0
        penalty = _choose_penalty(mean / scale, targets, self.seed) if self.penalty is None else self.penalty
        copies = 1
        if self.uncertainty == "train" and variance.any():
            copies = int(np.clip(ESTIMATORS.most_sampled_rows // len(mean), 1, ESTIMATORS.samples))
            noise = random.standard_normal((copies, *mean.shape), dtype=np.float32)
            mean = (mean + np.sqrt(variance) * noise).reshape(-1, mean.shape[1])
        weights, self.bias_ = _regress(mean / scale, np.tile(targets, copies), penalty * copies)
        self.weights_ = weights / scale

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        """Equation (8): the softmax, averaged over samples ν + σ⊙ε."""
        logits = mean @ self.weights_ + self.bias_
        if self.uncertainty == "ignore" or not variance.any():
            return logits
        deviation = np.sqrt(variance)
        sampled = np.stack([logits + deviation @ (draw[:, None] * self.weights_) for draw in self.noise_])
        return logsumexp(log_softmax(sampled, axis=2), axis=0)


def _regress(points: Floats, targets: Rows, penalty: float) -> tuple[Floats, Floats]:
    """Weights (K, classes) and biases."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(C=1 / penalty, max_iter=200).fit(points, targets)
    if len(fitted.classes_) == 2:
        return fitted.coef_.T * [-0.5, 0.5], fitted.intercept_ * [-0.5, 0.5]
    return fitted.coef_.T, fitted.intercept_


def _choose_penalty(points: Floats, targets: Rows, seed: int) -> float:
    """The strongest penalty whose held-out loss is within a standard error of the best."""
    if np.bincount(targets).min() < 2:
        return ESTIMATORS.penalties[len(ESTIMATORS.penalties) // 2]
    rows = stratified_sample(targets, ESTIMATORS.most_tuning_rows, seed)
    points, targets = points[rows], targets[rows]
    fold = deal_folds(targets, 3, seed)
    losses = np.empty((len(ESTIMATORS.penalties), len(targets)))
    for held in (fold == number for number in range(3)):
        for index, penalty in enumerate(ESTIMATORS.penalties):
            weights, bias = _regress(points[~held], targets[~held], penalty)
            scores = log_softmax(points[held] @ weights + bias, axis=1)
            losses[index, held] = -scores[np.arange(held.sum()), targets[held]]
    best = losses[losses.mean(axis=1).argmin()]
    good_enough = losses.mean(axis=1) <= best.mean() + best.std() / np.sqrt(len(best))
    return ESTIMATORS.penalties[good_enough.argmax()]


class PerceptronClassifier(Estimator):
    learned = ("hidden_weights_", "hidden_bias_", "weights_", "bias_")

    def __init__(self, units: int = 32, penalty: float = 1.0, seed: int = 0) -> None:
        self.units = units
        self.penalty = penalty
        self.seed = seed

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        scale = np.sqrt(mean.var(axis=0).mean()) or 1.0
        batch = min(ESTIMATORS.batch_rows, len(mean))
        network = MLPClassifier(
            (self.units,),
            alpha=self.penalty,
            batch_size=batch,
            learning_rate_init=0.005,
            max_iter=max(10, ESTIMATORS.updates * batch // len(mean)),
            random_state=self.seed,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            network.fit(mean / scale, targets)
        self.hidden_weights_, self.hidden_bias_ = network.coefs_[0] / scale, network.intercepts_[0]
        # For two classes scikit-learn keeps a single logit.
        sides = [-0.5, 0.5] if len(self.classes_) == 2 else 1.0
        self.weights_, self.bias_ = network.coefs_[1] * sides, network.intercepts_[1] * sides

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        return np.maximum(mean @ self.hidden_weights_ + self.hidden_bias_, 0) @ self.weights_ + self.bias_


class AveragedPerceptron(Estimator):
    """A mistake adds the document to its class's weights and takes it from those of the class chosen.

    What is kept is the mean of the weights after every document.
    """

    learned = ("weights_", "bias_")

    def __init__(self, epochs: int = 10, seed: int = 0) -> None:
        self.epochs = epochs
        self.seed = seed

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        # At a length of about one, the bias and the scores are alike for every encoder.
        centre, scale = mean.mean(axis=0), np.sqrt(mean.var(axis=0).sum()) or 1.0
        points = np.column_stack([(mean - centre) / scale, np.ones(len(mean))])
        random = np.random.default_rng(self.seed)
        order = np.concatenate([random.permutation(len(points)) for _ in range(self.epochs)])
        weights = averaged_weights(points, targets, order)
        self.weights_ = weights[:, :-1].T / scale
        self.bias_ = weights[:, -1] - centre @ self.weights_

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        return mean @ self.weights_ + self.bias_


def averaged_weights(points: Floats, targets: Rows, order: Rows) -> Floats:
    """(classes, features), after meeting the points in `order`."""
    weights = np.zeros((targets.max() + 1, points.shape[1]))
    averaged = weights.copy()
    for step, row in enumerate(order):
        if (chosen := (weights @ points[row]).argmax()) != targets[row]:
            change = np.outer([1, -1], points[row])
            weights[[targets[row], chosen]] += change
            averaged[[targets[row], chosen]] += change * (1 - step / len(order))
    return averaged
