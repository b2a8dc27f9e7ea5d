"""The two-layer perceptron that the paper puts on sentence encoders. It uses means only."""

from __future__ import annotations

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from mbay_core.classify._estimator import Estimator, Floats, Rows

_BATCH_ROWS = 64
_UPDATES = 300


class PerceptronClassifier(Estimator):
    learned = ("hidden_weights_", "hidden_bias_", "weights_", "bias_")

    def __init__(self, units: int = 32, penalty: float = 1.0, seed: int = 0) -> None:
        self.units = units
        self.penalty = penalty
        self.seed = seed

    def _fit(self, mean: Floats, variance: Floats, targets: Rows) -> None:
        scale = np.sqrt(mean.var(axis=0).mean()) or 1.0
        batch = min(_BATCH_ROWS, len(mean))
        network = MLPClassifier(
            (self.units,),
            alpha=self.penalty,
            batch_size=batch,
            learning_rate_init=0.005,
            max_iter=max(10, _UPDATES * batch // len(mean)),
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
