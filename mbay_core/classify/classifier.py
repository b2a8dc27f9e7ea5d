"""Learn labels in some languages, and give them to documents in all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score

from mbay_core.classify.adaptation import Alignment
from mbay_core.classify.confidence import Bar, Head, calibrate, verdicts
from mbay_core.classify.estimators import Floats
from mbay_core.classify.examples import Labels, gather_examples, membership, tidy_labels
from mbay_core.classify.methods import DEFAULT_METHOD, DEFAULT_THRESHOLD, make_estimator, method_name
from mbay_core.classify.names import Names, align_to_names, anchors_of, name_vectors, nearest_class_head
from mbay_core.errors import MBayError
from mbay_core.posteriors import Posteriors

if TYPE_CHECKING:
    from mbay_core.model.base import Model


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier over `Posteriors`.

    `method` is GLC, GLCU, GLCU-P, LR, LRU, LRU-P, MLP or AP. `centre` removes each language's offset, and
    `self_train` also adapts the classes to each language's unlabelled documents. With a `label_separator`,
    a document can have several labels, as in "sport;business".

    Once fitted it has `classes_`, `notes_` (warnings about the examples) and `accuracy_` (on held-out
    examples; None if not measured).
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        centre: bool = True,
        self_train: bool = True,
        calibrate: bool = True,
        label_separator: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.centre = centre
        self.self_train = self_train
        self.calibrate = calibrate
        self.label_separator = label_separator
        self.seed = seed

    def fit(self, X: Posteriors, y: ArrayLike) -> Self:
        """Documents whose label is "" or None are not examples, but the classifier adapts to them."""
        X, labels = _as_posteriors(X), tidy_labels(y, self.label_separator)
        examples = gather_examples(X, labels, self.label_separator, self.seed)
        alignment = Alignment.of_examples(examples.posteriors, examples.member, self.centre)
        points = alignment.centred(examples.posteriors)
        if self.label_separator and examples.member.all(axis=0).any():
            everywhere = examples.classes[examples.member.all(axis=0).argmax()]
            raise MBayError(f'Every example has the label "{everywhere}". Add some without it.')
        tasks = (
            examples.member.T.astype(np.intp) if self.label_separator else [examples.member.argmax(axis=1)]
        )
        self._heads, accuracy = [], None
        for targets in tasks:
            estimator, sharpness = make_estimator(self.method, self.seed), None
            if self.calibrate:
                sharpness, accuracy = calibrate(estimator, points, targets, self.seed)
            self._heads.append(Head(method_name(self.method), estimator.fit(points, targets), sharpness))
        self._bar = Bar.of_examples(points.mean, examples.member, alignment)
        self.accuracy_ = None if self.label_separator else accuracy
        return self._finish(examples.classes, examples.notes, alignment, X[labels == ""])

    def fit_names(
        self,
        X: Posteriors,
        labels: Sequence[str] | Mapping[str, Sequence[str]],
        model: Model,
        language: str | None = None,
    ) -> Self:
        """Learn from label names alone, or from {label: keywords}, and from the unlabelled documents `X`.

        The class is then the nearest one, whatever `method` says.
        """
        return self._fit_names(name_vectors(model, labels, language), X)

    def adapted_to(self, X: Posteriors) -> Self:
        """A copy that has also adapted to the languages of which `X` has more documents than it has seen."""
        adapted = copy(self)
        if self.centre:
            self_train = self.self_train and not self.label_separator
            adapted._alignment = self._alignment.adapted_to(self._checked(X), self_train, self.seed)
        return adapted

    def predict_proba(self, X: Posteriors) -> Floats:
        """(documents, classes); NaN for a document without a posterior."""
        X = self._checked(X)
        return self._probabilities(self._alignment.apply(X))

    def predict(self, X: Posteriors) -> Labels:
        """The likeliest label, however unsure; "" for a document without a posterior."""
        return self._choose(self.predict_proba(X))[0]

    def score(self, X: Posteriors, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, with labels read as `fit` reads them: as text, whatever their case."""
        both = tidy_labels([*self.predict(X), *np.asarray(y, dtype=object)], self.label_separator)
        predicted, given = np.split(both, 2)
        return float(accuracy_score(given, predicted, sample_weight=sample_weight))

    def classify(
        self,
        X: Posteriors,
        threshold: float = DEFAULT_THRESHOLD,
        *,
        always_label: bool = False,
        probabilities: bool = False,
    ) -> pd.DataFrame:
        """One row a document: language, label, probability, status, closest and note.

        The status is "sure", "unsure" below `threshold`, or "no class", where the label stays empty unless
        `always_label`. `probabilities` adds a column for each class.
        """
        X = self._checked(X)
        judged, chances = self._judge(X)
        table = verdicts(judged, X, threshold, always_label)
        if probabilities:
            table = table.join(pd.DataFrame(chances, columns=[f"p({name})" for name in self.classes_]))
        return table

    def save(self, path: str | Path, model: Model, inference: str = "fast") -> None:
        """Write a folder. `model` and `inference` are those that made the posteriors."""
        from mbay_core.classify.saving import save_classifier

        self._check_fitted()
        save_classifier(self, Path(path), model.fingerprint, inference)

    @classmethod
    def load(cls, path: str | Path, model: Model) -> Classifier:
        """Open a saved classifier. It refuses any model but its own."""
        from mbay_core.classify.saving import load_classifier

        return load_classifier(Path(path), model.fingerprint)[0]

    def _fit_names(self, names: Names, X: Posteriors, y: ArrayLike | None = None) -> Self:
        """`y` gives some documents' labels, which may include new ones."""
        if self.label_separator:
            raise MBayError("Several labels a document can only be learned from examples, not from names.")
        labels = np.full(len(X), "", dtype=object) if y is None else np.asarray(y, dtype=object)
        known = (labels != "") & X.placed
        classes = sorted({*names.labels, *labels[known]})
        vectors = membership(np.array(names.labels, dtype=object), classes, None).T @ names.vectors
        anchors = anchors_of(vectors, X[known], membership(labels[known], classes, None))
        alignment = align_to_names(anchors, X, self.centre, self.self_train, self.seed)
        self._bar, self.accuracy_ = Bar.of_names(len(classes)), None
        self._finish(classes, list(names.notes), alignment, X)
        self._heads = [nearest_class_head(self._alignment, X, self.seed)]
        return self

    def _finish(self, classes: list[str], notes: list[str], alignment: Alignment, others: Posteriors) -> Self:
        self.classes_, self.notes_, self._alignment = np.array(classes, dtype=object), notes, alignment
        self._alignment = self.adapted_to(others)._alignment
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise MBayError("This classifier has not been trained. Call `fit` or `fit_names` first.")

    def _checked(self, X: Posteriors) -> Posteriors:
        self._check_fitted()
        X, dim = _as_posteriors(X), len(self._alignment.offsets.centre)
        if X.shape[1] != dim:
            raise MBayError(f"The classifier knows {dim} dimensions, not {X.shape[1]}. Use its own model.")
        return X

    def _log_scores(self, points: Posteriors) -> Floats:
        """Log probabilities of aligned, placed documents. With several labels, each one's log odds."""
        scores = [head.log_probabilities(points, self._alignment) for head in self._heads]
        return np.stack([s[:, 1] - s[:, 0] for s in scores], axis=1) if self.label_separator else scores[0]

    def _probabilities(self, points: Posteriors) -> Floats:
        probabilities = np.full((len(points), len(self.classes_)), np.nan)
        if (placed := points.placed).any():
            probabilities[placed] = (expit if self.label_separator else np.exp)(
                self._log_scores(points[placed])
            )
        return probabilities

    def _choose(self, probabilities: Floats) -> tuple[Labels, Floats]:
        """Each document's label or labels, and the probability that this is exactly right."""
        best, placed = probabilities.argmax(axis=1), ~np.isnan(probabilities[:, 0])
        if not self.label_separator:
            return np.where(placed, self.classes_[best], ""), probabilities.max(axis=1)
        chosen = probabilities >= 0.5
        chosen[np.arange(len(best)), best] = placed
        sets, which = np.unique(chosen, axis=0, return_inverse=True)
        names = np.array([self.label_separator.join(self.classes_[row]) for row in sets], dtype=object)
        return names[which.ravel()], np.where(chosen, probabilities, 1 - probabilities).prod(axis=1)

    def _judge(self, X: Posteriors) -> tuple[pd.DataFrame, Floats]:
        """Columns closest, probability and fits; and all the probabilities."""
        points = self._alignment.apply(X)
        probabilities = self._probabilities(points)
        closest, probability = self._choose(probabilities)
        fits = self._bar.cleared_by(points, self._alignment)
        fits &= X.mean.any(axis=1)  # a mean of zero has no direction
        judged = pd.DataFrame({"closest": pd.array(closest, "str"), "probability": probability, "fits": fits})
        return judged, probabilities


def _as_posteriors(X: Posteriors | ArrayLike) -> Posteriors:
    if isinstance(X, Posteriors):
        return X
    if np.ndim(X) != 2:
        raise MBayError("A classifier takes posteriors, not text. Pass `model.infer(texts)`.")
    return Posteriors.from_arrays(X)
