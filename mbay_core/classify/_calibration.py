"""Making probabilities mean what they say."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.base import clone

from mbay_core._posteriors import Posteriors
from mbay_core.classify._alignment import Alignment
from mbay_core.classify._estimator import Estimator, Floats, Rows
from mbay_core.classify._splits import deal_folds, stratified_sample

_FOLDS = 4
_MOST_ROWS = 2000
# Held-out examples say nothing of what is lost in a language without examples, nor of self-training, which
# widens the margins of wrong documents too. Both were measured on the benchmark's training rows.
_ABROAD = 0.1
_SELF_TRAINING = 0.1
_UNCHECKED_SHARPNESS = 0.2  # where no label has two examples


@dataclass(frozen=True, eq=False)
class Head:
    """An estimator, and the factor on its scores (an inverse temperature). None leaves them as they are."""

    method: str
    estimator: Estimator
    sharpness: float | None

    def log_probabilities(self, points: Posteriors, alignment: Alignment) -> Floats:
        scores = self.estimator.log_scores(points)
        if self.sharpness is not None:
            caution = 1 - _ABROAD * (1 - alignment.familiarity(points.language))
            caution *= 1 - _SELF_TRAINING * alignment.self_trained(points.language)
            scores *= self.sharpness * caution[:, None]
        return log_softmax(scores, axis=1)


def calibrate(
    estimator: Estimator, points: Posteriors, targets: Rows, seed: int
) -> tuple[float, float | None]:
    """The sharpness that suits held-out examples best, and their accuracy."""
    rows = stratified_sample(targets, _MOST_ROWS, seed)
    points, targets = points[rows], targets[rows]
    # A label's only example always trains.
    fold = np.where(np.bincount(targets)[targets] > 1, deal_folds(targets, _FOLDS, seed), -1)
    if (fold < 0).all():
        return _UNCHECKED_SHARPNESS, None
    scores = np.zeros((len(targets), targets.max() + 1))
    for held in (fold == number for number in set(fold) - {-1}):
        scores[held] = clone(estimator).fit(points[~held], targets[~held]).log_scores(points[held])
    scores, targets = scores[fold >= 0], targets[fold >= 0]
    return _best_sharpness(scores, targets), float((scores.argmax(axis=1) == targets).mean())


def _best_sharpness(scores: Floats, targets: Rows) -> float:
    """As in Platt's method, targets are softened: a few examples that all come out right prove little."""
    size, classes = scores.shape
    doubt = 1 / (size + 2)
    wanted = np.full(scores.shape, doubt / (classes - 1))
    wanted[np.arange(size), targets] = 1 - doubt

    def loss(log_sharpness: float) -> float:
        return -(wanted * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-9, 4), method="bounded").x))
