"""Fitting a classifier's view of a language to that language's unlabelled documents.

A language's documents differ from the examples in two ways. All of them are shifted, by their wording and
genre; and each class lies in a somewhat different direction, as "sport" is cricket in one paper and skiing in
another. Both are estimated without labels, and undone before any classifier sees the document.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from mbay_core.classify.estimators import Floats, shrunk_means
from mbay_core.classify.splits import random_rank
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.posteriors import Posteriors, lengths, placed_languages, unit

# All chosen by cross-validation on the training rows of the benchmark's corpora.
_PRIOR_DOCUMENTS = 20  # a shift estimated from this many documents is halved
_EXAMPLE_WEIGHT = 10  # a labelled document of the language outweighs this many unlabelled ones
_SHARE_PRIOR = 0.6  # pull of the class shares toward those among the examples
_ANCHOR = 0.6  # weight of a class's original direction, against the one found in the documents
_ANCHOR_DOCUMENTS = 10
_SHARPNESS = 4.0
_LOPSIDED = 10.0
_FAMILIAR_DISTANCE = 0.015  # squared, as a share of the documents' scatter
_STEPS = 6

_SAMPLE = 1500  # documents a language
_PRIOR_EXAMPLES = 20
# Equation (6) takes a document's variance to be part of the scatter of the means. The starter's variances are
# many times that scatter and would drown the classes, so they are scaled down to this share of it.
_NOISE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Where the examples lie."""

    means: Floats  # (classes, K)
    shares: Floats  # (classes,)
    # The share of variance that lies along the class directions: within one class, and over all classes.
    spread: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats, means: Floats) -> Landmarks:
        """`weights` is (documents, classes), and its rows sum to 1."""
        basis = _basis(means)
        spread = [_share_along(points - weights @ means, basis), _share_along(points, basis)]
        return cls(means, weights.mean(axis=0), np.array(spread))


def adapt(points: Floats, landmarks: Landmarks, trust: float, self_train: bool) -> tuple[Floats, Floats]:
    """A language's shift (K,), and the turn of each class's direction (classes, K)."""
    if not self_train:
        return trust * points.mean(axis=0), np.zeros_like(landmarks.means)
    shift = trust * (points.mean(axis=0) - _expected_mean(points, landmarks))
    return shift, _strangeness(points) * (find_directions(points - shift, landmarks, trust) - landmarks.means)


def _strangeness(points: Floats) -> float:
    """From 0 for documents that lie where the examples do, as translations would, toward 1 for others.

    Where nothing sets a language apart, its examples' labels know better than self-training.
    """
    distance = (points.mean(axis=0) ** 2).sum() / max(points.var(axis=0).sum(), 1e-9)
    return float(distance**2 / (distance**2 + _FAMILIAR_DISTANCE**2))


def trust_in(points: Floats, landmarks: Landmarks, examples: int = 0) -> float:
    """How far, from 0 to 1, these documents may move the classifier."""
    plenty = len(points) / (len(points) + _PRIOR_DOCUMENTS + _EXAMPLE_WEIGHT * examples)
    return plenty * _variety(points, landmarks)


def _variety(points: Floats, landmarks: Landmarks) -> float:
    """Near 1 for documents of several classes. Near 0 if they look like one: centring would erase it."""
    basis = _basis(landmarks.means)
    along = points @ basis.T
    within, overall = landmarks.spread
    mixed = np.clip((_share_along(points, basis) - within) / max(overall - within, 1e-9), 0, 1)
    lopsided = (along.mean(axis=0) ** 2).sum() / max(along.var(axis=0).sum(), 1e-9) / (mixed + 0.05)
    return float(1 / (1 + (lopsided / _LOPSIDED) ** 4))


def find_directions(points: Floats, landmarks: Landmarks, trust: float) -> Floats:
    """Self-training: turn each class toward the documents that it wins, and assign them again."""
    anchors, reach = landmarks.means, lengths(landmarks.means)
    contrasts = points - points.mean(axis=0)
    directions = anchors
    for _ in range(_STEPS):
        scores = points @ directions.T - 0.5 * reach.T**2
        scores /= max((scores - scores.mean(axis=1, keepdims=True)).std(), 1e-9)
        weights = softmax(_SHARPNESS * scores + np.log(landmarks.shares), axis=1)
        found = weights.T @ contrasts / (weights.sum(axis=0)[:, None] + _ANCHOR_DOCUMENTS)
        # Squared, because among few documents each would mostly confirm its own first guess.
        directions = _ANCHOR * anchors + trust**2 * found
        directions *= reach / lengths(directions)
    return directions


def _expected_mean(points: Floats, landmarks: Landmarks) -> Floats:
    """The part of the documents' mean that their mix of classes explains.

    EM along the class directions, for x = shift + scale · μ_c + noise with unknown class shares.
    """
    basis = _basis(landmarks.means)
    along, means = points @ basis.T, landmarks.means @ basis.T
    sizes = (means**2).sum(axis=1)
    moved, shares, scale, noise = along, landmarks.shares, 0.7, along.var(axis=0).mean() / 2
    for _ in range(15):
        fit = (scale * moved @ means.T - 0.5 * scale**2 * sizes) / max(noise, 1e-9)
        weights = softmax(fit + np.log(shares), axis=1)
        found, expected = weights.mean(axis=0), weights @ means
        shares = (found + _SHARE_PRIOR * landmarks.shares) / (1 + _SHARE_PRIOR)
        moved = along - 0.9 * (along - scale * expected).mean(axis=0)
        agreement, size = (moved * expected).sum(axis=1).mean(), max(found @ sizes, 1e-9)
        scale = np.clip(agreement / size, 0.3, 1.2)
        noise = ((moved**2).sum(axis=1).mean() - 2 * scale * agreement + scale**2 * size) / len(basis)
    return scale * found @ landmarks.means


def _basis(means: Floats) -> Floats:
    """Orthonormal rows that span the differences between the classes."""
    return np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1]


def _share_along(points: Floats, basis: Floats) -> float:
    return float((points @ basis.T).var(axis=0).sum() / max(points.var(axis=0).sum(), 1e-9))


@dataclass(frozen=True, eq=False)
class Adaptation:
    documents: int  # how many it was estimated from
    trust: float
    resemblance: float  # their median, once adapted
    shift: Floats  # (K,)
    turn: Floats  # (classes, K)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Everything is stored, so a single new document is treated like those seen before."""

    offsets: LanguageOffsets  # of the languages that have examples
    landmarks: Landmarks
    examples: Mapping[str, int]  # by language
    variance_scale: float = 1.0
    adaptations: Mapping[str, Adaptation] = field(default_factory=dict)

    @classmethod
    def of_examples(cls, examples: Posteriors, member: NDArray[np.bool_], centre: bool) -> Alignment:
        """A language's offset is what its examples' classes leave unexplained, whatever their mix."""
        points = unit(examples.mean.astype(np.float64))
        middle = points.mean(axis=0)
        points -= middle
        weights = member / member.sum(axis=1, keepdims=True)
        language, codes = pd.factorize(examples.language, sort=True)
        counts = np.bincount(language)
        offsets = np.zeros((len(codes), points.shape[1]))
        for _ in range(3 if centre and len(codes) > 1 else 0):
            means = weights.T @ (points - offsets[language]) / weights.sum(axis=0)[:, None]
            sums = pd.DataFrame(points - weights @ means).groupby(language).sum().to_numpy()
            offsets = sums / (counts + _PRIOR_EXAMPLES)[:, None]
        points -= offsets[language]
        noise = np.median(examples.variance.sum(axis=1) / lengths(examples.mean)[:, 0] ** 2)
        return cls(
            LanguageOffsets(middle.astype(np.float32), tuple(codes), offsets.astype(np.float32)),
            Landmarks.of(points, weights, shrunk_means(points, weights)),
            dict(zip(codes, counts.tolist(), strict=True)),
            float(min(1.0, _NOISE_SHARE * points.var(axis=0).sum() / noise)) if noise else 1.0,
        )

    def adapted_to(self, documents: Posteriors, self_train: bool, seed: int) -> Alignment:
        """A language that was adapted before is only estimated again from more documents."""
        sample = self.offsets.apply(documents[sample_languages(placed_languages(documents), seed)])
        adaptations = dict(self.adaptations)
        for code in sorted(set(sample.language)):
            points = sample.mean[sample.language == code].astype(np.float64)
            if len(points) > (adaptations[code].documents if code in adaptations else 1):
                trust = trust_in(points, self.landmarks, self.examples.get(code, 0))
                shift, turn = adapt(points, self.landmarks, trust, self_train)
                typical = float(np.median(self.resemblance(self._moved(points, shift, turn))))
                adaptations[code] = Adaptation(len(points), trust, typical, shift, turn)
        return replace(self, adaptations=adaptations)

    def apply(self, documents: Posteriors) -> Posteriors:
        return self.adapt(self.centred(documents))

    def centred(self, documents: Posteriors) -> Posteriors:
        """Unit length, less the offsets: how the examples are learned from."""
        points = self.offsets.apply(documents)
        return replace(points, variance=points.variance * self.variance_scale)

    def adapt(self, points: Posteriors) -> Posteriors:
        mean = points.mean.copy()
        for code in self.adaptations.keys() & set(points.language):
            rows, adaptation = points.language == code, self.adaptations[code]
            mean[rows] = self._moved(mean[rows], adaptation.shift, adaptation.turn)
        return replace(points, mean=mean)

    def resemblance(self, points: np.ndarray) -> Floats:
        """The cosine to the nearest class. The centre is put back: what all classes share counts here."""
        centre = self.offsets.centre
        return (unit(points + centre) @ unit(self.landmarks.means + centre).T).max(axis=1)

    def self_trained(self, languages: np.ndarray) -> Floats:
        """For each document, from 0 to 1, how far self-training moved its language."""
        moved = {code: each.trust**2 for code, each in self.adaptations.items() if each.turn.any()}
        return _looked_up(languages, moved)

    def familiarity(self, languages: np.ndarray) -> Floats:
        """For each document, from 0 where its language has no examples toward 1 where it has many."""
        counts = _looked_up(languages, self.examples)
        return counts / (counts + min(_PRIOR_EXAMPLES, 0.1 * max(self.examples.values(), default=1)))

    def _moved(self, points: np.ndarray, shift: Floats, turn: Floats) -> Floats:
        """Points that score on the class means as these do on their language's own directions."""
        shifted = points - shift
        return shifted + shifted @ turn.T @ np.linalg.pinv(self.landmarks.means.T, rcond=0.05)


def _looked_up(languages: np.ndarray, values: Mapping[str, float]) -> Floats:
    return np.array([values.get(code, 0.0) for code in languages], dtype=float)


def sample_languages(languages: np.ndarray, seed: int) -> NDArray[np.bool_]:
    """A mask of enough documents from each language to adapt to it."""
    codes = pd.factorize(languages)[0]
    return (codes >= 0) & (random_rank(codes, seed) < _SAMPLE)
