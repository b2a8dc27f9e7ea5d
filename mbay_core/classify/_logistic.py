"""LR, LRU-P and LRU: multinomial logistic regression on means, or on samples of the posteriors."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from mbay_core.classify._estimator import Estimator, Floats, Rows
from mbay_core.classify._gaussian import Uncertainty
from mbay_core.classify._splits import deal_folds, stratified_sample

_SAMPLES = 32
_MOST_SAMPLED_ROWS = 200_000
_MOST_TUNING_ROWS = 2000
# For points of unit spread, strongest first.
_PENALTIES = (1.0, 0.3, 0.1, 0.03, 0.01)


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
        half = random.standard_normal((_SAMPLES // 2, mean.shape[1]))
        self.noise_ = np.concatenate([half, -half])
        scale = np.sqrt(mean.var(axis=0).sum()) or 1.0
        penalty = _choose_penalty(mean / scale, targets, self.seed) if self.penalty is None else self.penalty
        copies = 1
        if self.uncertainty == "train" and variance.any():
            copies = int(np.clip(_MOST_SAMPLED_ROWS // len(mean), 1, _SAMPLES))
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
        return _PENALTIES[len(_PENALTIES) // 2]
    rows = stratified_sample(targets, _MOST_TUNING_ROWS, seed)
    points, targets = points[rows], targets[rows]
    fold = deal_folds(targets, 3, seed)
    losses = np.empty((len(_PENALTIES), len(targets)))
    for held in (fold == number for number in range(3)):
        for index, penalty in enumerate(_PENALTIES):
            weights, bias = _regress(points[~held], targets[~held], penalty)
            scores = log_softmax(points[held] @ weights + bias, axis=1)
            losses[index, held] = -scores[np.arange(held.sum()), targets[held]]
    best = losses[losses.mean(axis=1).argmin()]
    good_enough = losses.mean(axis=1) <= best.mean() + best.std() / np.sqrt(len(best))
    return _PENALTIES[good_enough.argmax()]
