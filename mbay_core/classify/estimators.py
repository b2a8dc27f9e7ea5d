"""The classifiers over posteriors. `Pipeline` gives them checked examples, with classes as indices.

GLC, GLCU-P and GLCU have one Gaussian a class, with a shared covariance S. LR, LRU-P and LRU are logistic
regression on means or on samples. These are equations (5) to (8) of the paper. The two-layer perceptron
and BiCVM's averaged perceptron use means only.
"""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from scipy.special import log_softmax, logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from mbay_core.classify.methods import method_name
from mbay_core.classify.splits import Rows
from mbay_core.model.posteriors import Posteriors

Floats = NDArray[np.float64]
Uncertainty = Literal["ignore", "predict", "train"]

_CHUNK_ROWS = 2048
# Other languages scatter in other directions than the examples do, so S is trusted late and never fully.
_LEAST_SHRINKAGE = 0.6
_EXAMPLES_A_DIMENSION = 10  # S would be trusted fully from this many on
_PAPER_SHRINKAGE = 1e-4  # only so that S can be inverted with fewer examples than dimensions
_SAMPLES = 32  # M in equation (8)
_MOST_SAMPLED_ROWS = 200_000  # LRU draws fewer samples of each example to stay within this
_PENALTY = 0.1  # the L2 weight of logistic regression, for points of unit spread


class Estimator(ABC):
    learned: ClassVar[tuple[str, ...]]  # the names of the fitted arrays, which are what is saved

    def fit(self, points: Posteriors, targets: Rows) -> Self:
        self._fit(points.mean.astype(np.float64), points.variance.astype(np.float64), targets)
        return self

    def log_scores(self, points: Posteriors) -> Floats:
        """Return log probabilities (documents, classes), up to a constant for each document."""
        chunks = (points[start : start + _CHUNK_ROWS] for start in range(0, len(points), _CHUNK_ROWS))
        return np.vstack([self._log_scores(own.mean.astype(np.float64), own.variance) for own in chunks])

    @abstractmethod
    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None: ...

    @abstractmethod
    def _log_scores(self, mean: Floats, variance: np.ndarray) -> Floats: ...


def make_estimator(method: str, seed: int = 0, paper: bool = False) -> Estimator:
    name = method_name(method)
    uncertainty: Uncertainty = "predict" if name.endswith("U-P") else "train" if "U" in name else "ignore"
    if name.startswith("GLC"):
        return GaussianClassifier(uncertainty, _PAPER_SHRINKAGE if paper else None)
    if name.startswith("LR"):
        return LogisticClassifier(uncertainty, seed)
    return AveragedPerceptron(seed) if name == "AP" else PerceptronClassifier(seed)


def shrunk_means(points: Floats, weights: Floats) -> Floats:
    """Return class means, each pulled toward their average the more, the fewer its examples.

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


@dataclass
class GaussianClassifier(Estimator):
    """`uncertainty` is "ignore" for GLC, "predict" for GLCU-P and "train" for GLCU.

    S is pulled toward a multiple of the identity by `shrinkage`, from 0 to 1. None picks it from the number
    of examples, and also shrinks the means of small classes.
    """

    learned = ("means_", "covariance_", "priors_")

    uncertainty: Uncertainty
    shrinkage: float | None = None
    em_steps: int = 5

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        weights = np.eye(targets.max() + 1)[targets]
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
        scale = max(np.trace(scatter) / dim, 1e-6)
        self.covariance_ = (1 - shrinkage) * scatter + shrinkage * scale * np.eye(dim)

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        """Equations (5) and (6): log p(c) + log N(ν; μ_c, S + diag σ²), less what all classes share."""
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
    """Return the Cholesky factor of S + diag σ². One at a time stays in cache, and beats batching."""
    total = covariance.copy()
    total.flat[:: len(total) + 1] += noise
    return lapack.dpotrf(total.T, lower=True, overwrite_a=True, clean=False)[0]


@dataclass
class LogisticClassifier(Estimator):
    """`uncertainty` is "ignore" for LR, "predict" for LRU-P and "train" for LRU."""

    learned = ("weights_", "bias_", "noise_")

    uncertainty: Uncertainty
    seed: int = 0

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        random = np.random.default_rng(self.seed)
        # Every document gets the same draws, so its result does not depend on its neighbours.
        half = random.standard_normal((_SAMPLES // 2, mean.shape[1]))
        self.noise_ = np.concatenate([half, -half])
        scale, copies = np.sqrt(mean.var(axis=0).sum()) or 1.0, 1
        if self.uncertainty == "train" and variance.any():
            copies = int(np.clip(_MOST_SAMPLED_ROWS // len(mean), 1, _SAMPLES))
            noise = random.standard_normal((copies, *mean.shape), dtype=np.float32)
            mean = (mean + np.sqrt(variance) * noise).reshape(-1, mean.shape[1])
        regression = LogisticRegression(C=1 / (_PENALTY * copies), max_iter=200)
        sides = _fit_quietly(regression, mean / scale, np.tile(targets, copies))
        self.weights_, self.bias_ = regression.coef_.T * sides / scale, regression.intercept_ * sides

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        """Equation (7); or equation (8), its softmax averaged over samples ν + σ⊙ε."""
        logits = mean @ self.weights_ + self.bias_
        if self.uncertainty == "ignore" or not variance.any():
            return logits
        deviation = np.sqrt(variance)
        sampled = np.stack([logits + deviation @ (draw[:, None] * self.weights_) for draw in self.noise_])
        return logsumexp(log_softmax(sampled, axis=2), axis=0)


@dataclass
class PerceptronClassifier(Estimator):
    """A network with one hidden layer of 32 units. It is trained for about 300 steps."""

    learned = ("hidden_weights_", "hidden_bias_", "weights_", "bias_")

    seed: int = 0

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        scale, batch = np.sqrt(mean.var(axis=0).mean()) or 1.0, min(64, len(mean))
        epochs = max(10, 300 * batch // len(mean))
        network = MLPClassifier(
            (32,),
            alpha=1.0,
            batch_size=batch,
            learning_rate_init=0.005,
            max_iter=epochs,
            random_state=self.seed,
        )
        sides = _fit_quietly(network, mean / scale, targets)
        self.hidden_weights_, self.hidden_bias_ = network.coefs_[0] / scale, network.intercepts_[0]
        self.weights_, self.bias_ = network.coefs_[1] * sides, network.intercepts_[1] * sides

    def _log_scores(self, mean: Floats, variance: Floats) -> Floats:
        return np.maximum(mean @ self.hidden_weights_ + self.hidden_bias_, 0) @ self.weights_ + self.bias_


def _fit_quietly(model: LogisticRegression | MLPClassifier, points: Floats, targets: Rows) -> list[float]:
    """Return the factors that give each class a logit. For two classes scikit-learn keeps a single one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(points, targets)
    return [-0.5, 0.5] if len(model.classes_) == 2 else [1.0]


@dataclass
class AveragedPerceptron(Estimator):
    """A mistake adds the document to its class's weights and takes it from those of the class chosen.

    What is kept is the mean of the weights after every document.
    """

    learned = ("weights_", "bias_")

    seed: int = 0
    epochs: int = 10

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
    """Return the weights (classes, features), after meeting the points in `order`."""
    weights = np.zeros((targets.max() + 1, points.shape[1]))
    averaged = weights.copy()
    for step, row in enumerate(order):
        if (chosen := (weights @ points[row]).argmax()) != targets[row]:
            change = np.outer([1, -1], points[row])
            weights[[targets[row], chosen]] += change
            averaged[[targets[row], chosen]] += change * (1 - step / len(order))
    return averaged
