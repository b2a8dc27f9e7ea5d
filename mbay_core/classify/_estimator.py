"""What the classifiers share: scikit-learn's conventions over posteriors."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from mbay_core._errors import MBayError
from mbay_core._posteriors import Posteriors

Floats = NDArray[np.float64]
Rows = NDArray[np.intp]

_CHUNK_ROWS = 2048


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
    """Class means, each pulled toward their average as far as its few examples leave it in doubt.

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
