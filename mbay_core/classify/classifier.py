"""Learn labels in some languages, and give them to documents in all."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score

from mbay_core.classify.confidence import verdicts
from mbay_core.classify.estimators import Floats
from mbay_core.classify.examples import Labels, tidy_labels
from mbay_core.classify.methods import DEFAULT_METHOD, DEFAULT_THRESHOLD
from mbay_core.classify.names import name_vectors
from mbay_core.classify.pipeline import Options, Pipeline
from mbay_core.classify.saving import load_pipeline, save_pipeline
from mbay_core.errors import MBayError
from mbay_core.model.base import Model
from mbay_core.model.posteriors import Posteriors


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier over `Posteriors`. Labels that it learns in one language serve for all.

    Args:
        method: "GLC" has one Gaussian for each class, and "LR" is logistic regression. "GLCU" and "LRU" also
            use each document's variance; "GLCU-P" and "LRU-P" do so only when predicting. "MLP" is a small
            neural network, and "AP" the averaged perceptron.
        centre: Whether to remove each language's offset, which is estimated from its documents.
        self_train: Whether also to adapt the classes to each language's unlabelled documents.
        calibrate: Whether to fit the probabilities to held-out examples. It changes no label.
        label_separator: With ";", a document can have several labels, as in "sport;business".
        seed: Decides every random choice.
        paper: The paper's own setting: posteriors as they come, with no scaling, adapting or shrinkage.

    Attributes:
        classes_: The labels, sorted.
        notes_: Warnings about the examples or names.
        accuracy_: The accuracy on held-out examples, or None if it was not measured.
    """

    pipeline_: Pipeline  # not part of the public library

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        centre: bool = True,
        self_train: bool = True,
        calibrate: bool = True,
        label_separator: str | None = None,
        seed: int = 0,
        paper: bool = False,
    ) -> None:
        self.method = method
        self.centre = centre
        self.self_train = self_train
        self.calibrate = calibrate
        self.label_separator = label_separator
        self.seed = seed
        self.paper = paper

    @property
    def classes_(self) -> Labels:
        return self.pipeline_.classes

    @property
    def notes_(self) -> list[str]:
        return self.pipeline_.notes

    @property
    def accuracy_(self) -> float | None:
        return self.pipeline_.accuracy

    def fit(self, X: Posteriors, y: ArrayLike) -> Self:
        """Learn from examples, and return this classifier.

        Args:
            X: The documents, as `Model.infer` gives them.
            y: A label for each. Documents with "" or None are no examples, but the classifier adapts to them.
        """
        self.pipeline_ = Pipeline.from_examples(self._options(), _as_posteriors(X), y)
        return self

    def fit_names(
        self,
        X: Posteriors,
        labels: Sequence[str] | Mapping[str, Sequence[str]],
        model: Model,
        language: str | None = None,
    ) -> Self:
        """Learn from label names alone, and return this classifier. It then takes the nearest class.

        Args:
            X: The unlabelled documents, whose topics sharpen the names.
            labels: The names, or a mapping from each name to its keywords.
            model: The model that embedded `X`.
            language: The language of the names. By default it is detected.
        """
        self.pipeline_ = Pipeline.from_names(self._options(), name_vectors(model, labels, language), X)
        return self

    def adapted_to(self, X: Posteriors) -> Self:
        """Return a copy that has also adapted to each language of which `X` has more than it has seen."""
        X = self._checked(X)
        adapted = copy(self)
        adapted.pipeline_ = self.pipeline_.adapted_to(X)
        return adapted

    def predict_proba(self, X: Posteriors) -> Floats:
        """Return the probabilities (documents, classes), in the order of `classes_`. Skipped rows are NaN."""
        X = self._checked(X)
        return self.pipeline_.probabilities(X)

    def predict(self, X: Posteriors) -> Labels:
        """Return each document's likeliest label, however unsure, or "" for a skipped document."""
        probabilities = self.predict_proba(X)
        return self.pipeline_.choose(probabilities)[0]

    def score(self, X: Posteriors, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on `X`. The labels `y` are read as in `fit`: as text, whatever their case."""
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
        """Label documents, and say how far each label can be trusted.

        Args:
            X: The documents.
            threshold: Below this probability, or where nothing vouches for it, the status is "unsure".
            always_label: Whether a document of the status "no class" gets its closest label all the same.
            probabilities: Whether to add a column for each class, such as "p(sport)".

        Returns:
            A row for each document, with language, label, probability, status, closest and note. The status
            is "sure", "unsure", "no class", or "" for a skipped document.
        """
        X = self._checked(X)
        judged, chances = self.pipeline_.judge(X)
        table = verdicts(judged, X, threshold, always_label)
        if probabilities:
            table = table.join(pd.DataFrame(chances, columns=[f"p({name})" for name in self.classes_]))
        return table

    def save(self, path: str | Path, model: Model, inference: str = "fast") -> None:
        """Write the folder `path`. `model` and `inference` are those that made the posteriors."""
        self._check_fitted()
        save_pipeline(self.pipeline_, Path(path), model.fingerprint, inference)

    @classmethod
    def load(cls, path: str | Path, model: Model) -> "Classifier":
        """Open the folder `path`. `model` must be its own, or a later starter if that was the starter."""
        return as_classifier(load_pipeline(Path(path), model)[0])

    def _options(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in fields(Options)})

    def _check_fitted(self) -> None:
        if not hasattr(self, "pipeline_"):
            raise MBayError("This classifier has not been trained. Call `fit` or `fit_names` first.")

    def _checked(self, X: Posteriors) -> Posteriors:
        self._check_fitted()
        X, dim = _as_posteriors(X), self.pipeline_.dim
        if X.shape[1] != dim:
            raise MBayError(f"The classifier knows {dim} dimensions, not {X.shape[1]}. Use its own model.")
        return X


def as_classifier(pipeline: Pipeline) -> Classifier:
    classifier = Classifier(**asdict(pipeline.options))
    classifier.pipeline_ = pipeline
    return classifier


def _as_posteriors(X: Posteriors | ArrayLike) -> Posteriors:
    if isinstance(X, Posteriors):
        return X
    if np.ndim(X) != 2:
        raise MBayError("A classifier takes posteriors, not text. Pass `model.infer(texts)`.")
    return Posteriors.from_arrays(X)
