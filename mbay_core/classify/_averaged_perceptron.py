"""The averaged perceptron that the BiCVM paper classifies with. It uses means only."""

from __future__ import annotations

import numpy as np

from mbay_core.classify._estimator import Estimator, Floats, Rows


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
