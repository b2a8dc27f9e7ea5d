"""Learn labels in some languages, and give them to documents in all."""

from __future__ import annotations

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from mbay_core._offsets import LanguageOffsets
from mbay_core._posteriors import Posteriors
from mbay_core.classify._estimator import Floats
from mbay_core.classify._labels import Labels, tidy_labels
from mbay_core.classify._methods import DEFAULT_METHOD, make_estimator


class Classifier(ClassifierMixin, BaseEstimator):
    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        centre: bool = True,
        calibrate: bool = True,
        label_separator: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.centre = centre
        self.calibrate = calibrate
        self.label_separator = label_separator
        self.seed = seed

    def fit(self, X: Posteriors, y: ArrayLike) -> Self:
        labels = tidy_labels(y, self.label_separator)
        rows = (labels != "") & X.placed
        self._offsets = LanguageOffsets.fit(X, "mean" if self.centre else "none", self.seed)
        self._estimator = make_estimator(self.method, self.seed).fit(
            self._offsets.apply(X[rows]), labels[rows]
        )
        self.classes_ = self._estimator.classes_
        return self

    def predict_proba(self, X: Posteriors) -> Floats:
        return self._estimator.predict_proba(self._offsets.apply(X))

    def _choose(self, probabilities: Floats) -> tuple[Labels, Floats]:
        return self.classes_[probabilities.argmax(axis=1)], np.max(probabilities, axis=1)
