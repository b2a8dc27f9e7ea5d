"""Growing label names into classes, with the help of the documents to classify."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from mbay_core._offsets import LanguageOffsets, placed_languages, unit
from mbay_core._posteriors import Posteriors
from mbay_core.classify._adaptation import Landmarks, find_directions, trust_in
from mbay_core.classify._alignment import Alignment, sample_languages
from mbay_core.classify._calibration import Head
from mbay_core.classify._estimator import Floats
from mbay_core.classify._gaussian import GaussianClassifier

# There are no examples to measure these on. They are typical of the benchmark's training rows.
_REACH = 0.25  # the distance of a class mean from the centre
_SHARPNESS = 0.26
_STARTER_DIM = 128
_SPREAD = 2.1  # the standard deviation of a document's scores, once sharpened
_ENOUGH_FOR_SPREAD = 20

_NAME_WEIGHT = 8  # a name counts as this many labelled documents


def anchors_of(names: Floats, examples: Posteriors, member: np.ndarray) -> Floats:
    """Each class's name, together with any examples of it. A class added later has zeros for a name."""
    anchors = unit(_NAME_WEIGHT * _REACH * names + member.T @ unit(examples.mean))
    return _REACH * unit(anchors - anchors.mean(axis=0))


def align_to_names(
    anchors: Floats, documents: Posteriors, centre: bool, self_train: bool, seed: int
) -> Alignment:
    """The classes' directions are found in all languages together; each language is adapted to them later."""
    classes, dim = anchors.shape
    none = LanguageOffsets(np.zeros(dim, np.float32), (), np.zeros((0, dim), np.float32))
    # Without examples nothing is known of the classes' spread, so it is taken to be the widest.
    alignment = Alignment(none, Landmarks(anchors, np.full(classes, 1 / classes), np.array([0.0, 1.0])), {})
    sample = documents[sample_languages(placed_languages(documents), seed)]
    if not self_train or len(sample) < 2:
        return alignment
    points = (
        (alignment.adapted_to(sample, False, seed) if centre else alignment)
        .apply(sample)
        .mean.astype(np.float64)
    )
    means = find_directions(points, alignment.landmarks, trust_in(points, alignment.landmarks))
    return replace(alignment, landmarks=replace(alignment.landmarks, means=means))


def nearest_class_head(alignment: Alignment, documents: Posteriors, seed: int) -> Head:
    means = alignment.landmarks.means
    classes, dim = means.shape
    estimator = GaussianClassifier("ignore")
    estimator.classes_, estimator.priors_ = np.arange(classes), np.full(classes, 1 / classes)
    estimator.means_, estimator.covariance_ = means, np.eye(dim) / dim
    sample = documents[sample_languages(placed_languages(documents), seed)]
    if sample.variance.any():
        return Head("GLC", estimator, _SHARPNESS)
    # Other encoders spread documents more or less widely, so their scores are brought to MBay's spread.
    if len(sample) < _ENOUGH_FOR_SPREAD:
        return Head("GLC", estimator, _SHARPNESS * _STARTER_DIM / dim)
    spread = estimator.log_scores(alignment.apply(sample)).std(axis=1).mean()
    return Head("GLC", estimator, float(_SPREAD / max(spread, 1e-6)))
