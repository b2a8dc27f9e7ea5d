"""Learn labels in some languages, and give them to documents in all."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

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
from mbay_core.model.posteriors import Posteriors

if TYPE_CHECKING:
    from mbay_core.model.base import Model

AnyClassifier = TypeVar("AnyClassifier", bound="Classifier")


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier over `Posteriors`.

    `method` is GLC, GLCU, GLCU-P, LR, LRU, LRU-P, MLP or AP. `centre` removes each language's offset, and
    `self_train` also adapts the classes to each language's unlabelled documents. With a `label_separator`,
    a document can have several labels, as in "sport;business". `paper` is the paper's own setting:
    posteriors as they come, with no scaling, centring, self-training or shrinkage.

    Once fitted it has `classes_`, `notes_` (warnings about the examples) and `accuracy_` (on held-out
    examples; None if not measured). `pipeline_` is private.
    """

    pipeline_: Pipeline
    classes_: Labels
    notes_: list[str]
    accuracy_: float | None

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

    def fit(self, X: Posteriors, y: ArrayLike) -> Self:
        """Documents whose label is "" or None are not examples, but the classifier adapts to them."""
        return _fitted(self, Pipeline.from_examples(self._options(), _as_posteriors(X), y))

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
        return _fitted(self, Pipeline.from_names(self._options(), name_vectors(model, labels, language), X))

    def adapted_to(self, X: Posteriors) -> Self:
        """A copy that has also adapted to the languages of which `X` has more documents than it has seen."""
        X = self._checked(X)
        adapted = copy(self)
        adapted.pipeline_ = self.pipeline_.adapted_to(X)
        return adapted

    def predict_proba(self, X: Posteriors) -> Floats:
        """(documents, classes); NaN for a document without a posterior."""
        X = self._checked(X)
        return self.pipeline_.probabilities(X)

    def predict(self, X: Posteriors) -> Labels:
        """The likeliest label, however unsure; "" for a document without a posterior."""
        probabilities = self.predict_proba(X)
        return self.pipeline_.choose(probabilities)[0]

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

        The status is "sure"; "unsure" below `threshold`, or where nothing vouches for the probability; or
        "no class", where the label stays empty unless `always_label`. `probabilities` adds a column a class.
        """
        X = self._checked(X)
        judged, chances = self.pipeline_.judge(X)
        table = verdicts(judged, X, threshold, always_label)
        if probabilities:
            table = table.join(pd.DataFrame(chances, columns=[f"p({name})" for name in self.classes_]))
        return table

    def save(self, path: str | Path, model: Model, inference: str = "fast") -> None:
        """Write a folder. `model` and `inference` are those that made the posteriors."""
        self._check_fitted()
        save_pipeline(self.pipeline_, Path(path), model.fingerprint, inference)

    @classmethod
    def load(cls, path: str | Path, model: Model) -> Classifier:
        """Open a saved classifier. It needs its own model, or a later starter if that was the starter."""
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
    return _fitted(Classifier(**asdict(pipeline.options)), pipeline)


def _fitted(classifier: AnyClassifier, pipeline: Pipeline) -> AnyClassifier:
    classifier.pipeline_, classifier.classes_ = pipeline, pipeline.classes
    classifier.notes_, classifier.accuracy_ = pipeline.notes, pipeline.accuracy
    return classifier


def _as_posteriors(X: Posteriors | ArrayLike) -> Posteriors:
    if isinstance(X, Posteriors):
        return X
    if np.ndim(X) != 2:
        raise MBayError("A classifier takes posteriors, not text. Pass `model.infer(texts)`.")
    return Posteriors.from_arrays(X)
