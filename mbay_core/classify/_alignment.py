"""Bringing documents of every language to where the examples lie."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._offsets import LanguageOffsets, lengths, placed_languages, unit
from mbay_core._posteriors import Posteriors
from mbay_core.classify._adaptation import Landmarks, adapt, trust_in
from mbay_core.classify._estimator import Floats, shrunk_means
from mbay_core.classify._splits import random_rank

_SAMPLE = 1500  # documents a language
_PRIOR_EXAMPLES = 20
# Equation (6) takes a document's variance to be part of the scatter of the means. The starter's variances are
# many times that scatter and would drown the classes, so they are scaled down to this share of it.
_NOISE_SHARE = 0.2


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
