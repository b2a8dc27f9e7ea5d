"""How far to trust a label: calibrated probabilities, text of no class, statuses, and their measures."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from mbay_core.classify.adaptation import Alignment
from mbay_core.classify.estimators import Estimator, Floats
from mbay_core.classify.splits import Rows, deal_folds, stratified_sample
from mbay_core.model.posteriors import Posteriors, unit

SURE, UNSURE, NO_CLASS = "sure", "unsure", "no class"

_FOLDS = 4
_MOST_HELD_OUT = 2000  # examples that are cross-validated
_UNCHECKED_SHARPNESS = 0.2  # where no label has two examples
# Held-out examples say nothing of what is lost in a language without examples, nor of self-training,
# which widens the margins of wrong documents too. Each takes this share off the sharpness.
_CAUTION = 0.1
_SURE_PRECISION = 0.8  # of the held-out examples that are probable enough to earn "sure"
# A mean this near zero, squared and against its own variance, comes from words like "n/a" or "thanks".
_SAYS_LITTLE = 0.45

# The novelty threshold is a share of the typical resemblance to a class.
_EXAMPLES_LOST = 0.02  # it is set so that this share of the examples falls below
_SHARE_A_NAME = 0.1  # without examples, it grows by this with each class
_HIGHEST_SHARE = 0.4
_UNSEEN_LANGUAGE = 0.35  # a new language's typical resemblance, as a share of the examples'


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What a classifier said of examples that it was not trained on."""

    probabilities: np.ndarray  # (examples, classes)
    targets: Rows

    @property
    def correct(self) -> NDArray[np.bool_]:
        return self.probabilities.argmax(axis=1) == self.targets

    def sure_from(self, margin: float) -> float:
        """Return the least probability above which enough were right, with a `margin` of so many standard
        errors. Infinite if there is none.
        """
        probability = self.probabilities.max(axis=1)
        order, counts = np.argsort(-probability), np.arange(len(probability)) + 1
        precision = (self.correct[order].cumsum() + 1) / (counts + 2)  # by Laplace's rule
        enough = precision - margin * np.sqrt(precision * (1 - precision) / counts) >= _SURE_PRECISION
        return 0.0 if enough[-1] else float(probability[order][enough].min(initial=np.inf))


@dataclass(frozen=True, eq=False)
class Head:
    """An estimator, and the factor on its scores (an inverse temperature). None leaves them as they are."""

    method: str
    estimator: Estimator
    sharpness: float | None
    held_out: HeldOut | None = None

    def log_probabilities(self, points: Posteriors, alignment: Alignment) -> Floats:
        scores = self.estimator.log_scores(points)
        if self.sharpness is not None:
            caution = 1 - _CAUTION * (1 - alignment.familiarity(points.language))
            caution *= 1 - _CAUTION * alignment.self_trained(points.language)
            scores *= self.sharpness * caution[:, None]
        return log_softmax(scores, axis=1)


def calibrate(
    estimator: Estimator, points: Posteriors, targets: Rows, seed: int
) -> tuple[float, HeldOut | None]:
    """Return the sharpness that suits held-out examples best, and the probabilities that it gives them."""
    rows = stratified_sample(targets, _MOST_HELD_OUT, seed)
    points, targets = points[rows], targets[rows]
    # A label's only example always trains.
    fold = np.where(np.bincount(targets)[targets] > 1, deal_folds(targets, _FOLDS, seed), -1)
    if (fold < 0).all():
        return _UNCHECKED_SHARPNESS, None
    scores = np.zeros((len(targets), targets.max() + 1))
    for held in (fold == number for number in set(fold) - {-1}):
        scores[held] = copy(estimator).fit(points[~held], targets[~held]).log_scores(points[held])
    scores, targets = scores[fold >= 0], targets[fold >= 0]
    sharpness = _best_sharpness(scores, targets)
    return sharpness, HeldOut(softmax(sharpness * scores, axis=1).astype(np.float32), targets)


def _best_sharpness(scores: Floats, targets: Rows) -> float:
    """As in Platt's method, targets are softened: a few examples that all come out right prove little."""
    size, classes = scores.shape
    smoothing = 1 / (size + 2)
    wanted = np.full(scores.shape, smoothing / (classes - 1))
    wanted[np.arange(size), targets] = 1 - smoothing

    def loss(log_sharpness: float) -> float:
        return -(wanted * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-9, 4), method="bounded").x))


@dataclass(frozen=True)
class NoveltyThreshold:
    """A document fits if it has `share` of the resemblance to a class that is typical in its language."""

    typical_example: float
    share: float

    @classmethod
    def of_examples(
        cls, points: np.ndarray, member: NDArray[np.bool_], alignment: Alignment
    ) -> NoveltyThreshold:
        """Each example is left out of its own class. The more the examples vary, the lower it is."""
        whole = points.astype(np.float64) + alignment.offsets.centre
        sums, own = member.T @ whole, member.argmax(axis=1)
        cosines = unit(whole) @ unit(sums).T
        cosines[np.arange(len(own)), own] = (unit(whole) * unit(sums[own] - whole)).sum(axis=1)
        low, typical = np.quantile(cosines.max(axis=1), [_EXAMPLES_LOST, 0.5]).clip(1e-9)
        return cls(float(typical), float(min(low / typical, _HIGHEST_SHARE)))

    @classmethod
    def of_names(cls, classes: int) -> NoveltyThreshold:
        """With few classes, a document that belongs can still be far from all of them."""
        return cls(0.0, min(_SHARE_A_NAME * (classes - 1), _HIGHEST_SHARE))

    def cleared_by(self, points: Posteriors, alignment: Alignment) -> NDArray[np.bool_]:
        unseen = _UNSEEN_LANGUAGE * self.typical_example
        typical = unseen + (self.typical_example - unseen) * alignment.familiarity(points.language)
        for code, adaptation in alignment.adaptations.items():
            rows = points.language == code
            typical[rows] += adaptation.trust * (adaptation.resemblance - typical[rows])
        return alignment.resemblance(points.mean) >= self.share * typical


def verdicts(
    judged: pd.DataFrame, posteriors: Posteriors, threshold: float, always_label: bool = False
) -> pd.DataFrame:
    """Give each document its label and status. `judged` is as `Pipeline.judge` returns it."""
    embedded = posteriors.placed
    stray = embedded & ~judged["fits"].to_numpy()
    unsure = (judged["probability"].to_numpy() < threshold) | ~judged["earned"].to_numpy()
    unsure |= (posteriors.mean**2).sum(axis=1) < _SAYS_LITTLE * posteriors.variance.mean(axis=1)
    labelled = ~stray | always_label
    return pd.DataFrame(
        {
            "language": pd.array(posteriors.language, dtype="str"),
            "label": judged["closest"].where(labelled, ""),
            "probability": judged["probability"].where(labelled),
            "status": np.select([~embedded, stray, unsure], ["", NO_CLASS, UNSURE], SURE),
            "closest": judged["closest"],
            "note": pd.array(np.where(stray, "unlike any of the classes", posteriors.note), dtype="str"),
        }
    )


def reliability(probability: ArrayLike, correct: ArrayLike, bins: int = 10) -> pd.DataFrame:
    """Return mean `probability`, `accuracy` and `documents` for each bin of equal width that holds any."""
    rows = pd.DataFrame(
        {"probability": np.asarray(probability, float), "correct": np.asarray(correct, float)}
    )
    groups = rows.groupby(np.minimum(rows["probability"].to_numpy() * bins, bins - 1).astype(int))
    return groups.agg(
        probability=("probability", "mean"), accuracy=("correct", "mean"), documents=("correct", "size")
    )


def calibration_error(probability: ArrayLike, correct: ArrayLike) -> float:
    """Return the expected gap between stated probability and accuracy, in 10 bins."""
    table = reliability(probability, correct)
    return float(np.average((table["probability"] - table["accuracy"]).abs(), weights=table["documents"]))


def errors_removed(probability: ArrayLike, correct: ArrayLike, share: float = 0.3) -> float:
    """Return the share of all errors that lies among the least certain `share` of documents."""
    wrong = ~np.asarray(correct, dtype=bool)[np.argsort(np.asarray(probability), kind="stable")]
    return float(wrong[: round(share * len(wrong))].sum() / wrong.sum()) if wrong.any() else float("nan")
