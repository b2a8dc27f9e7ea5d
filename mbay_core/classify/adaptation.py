"""Fitting a classifier's view of a language to that language's unlabelled documents.

A language's documents differ from the examples in two ways. All of them are shifted, by their wording and
genre; and each class lies in a somewhat different direction, as "sport" is cricket in one paper and skiing in
another. Both are estimated without labels, and undone before any classifier sees the document.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.classify.estimators import Floats
from mbay_core.classify.shifts import Prototypes
from mbay_core.classify.splits import Rows
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.geometry.sampling import draw_by_language
from mbay_core.model.posteriors import Posteriors, lengths, unit

_SAMPLE = 1500  # documents of each language that are looked at
_PRIOR_DOCUMENTS = 20  # an offset estimated from this many documents is halved
_EXAMPLE_WEIGHT = 10  # a labelled document of the language outweighs this many unlabelled ones

# Neighbour agreement
_NEIGHBOURS = (3, 30)  # fewest and most; between them, half of an average class
_PROBES = 300  # documents of each language whose neighbours are asked; with few languages, `_SAMPLE` in all
_LEAST_DOCUMENTS = 30  # fewer show nothing
_LEAST_AGREEMENT = 0.54  # below this, the classes cut across the documents' own groups
_ABOVE_CHANCE = 0.2  # with few classes, the least agreement is this far above chance instead

# Equation (6) takes a document's variance to be part of the scatter of the means. The starter's variances
# are many times that scatter and would drown the classes, so they are scaled down to this share of it.
_NOISE_SHARE = 0.2


def least_agreement(classes: int) -> float:
    """Return the neighbour agreement above which the classes follow the documents' own groups."""
    return max(_LEAST_AGREEMENT, 1 / classes + _ABOVE_CHANCE)


def neighbour_agreement(languages: Sequence[Floats], prototypes: Prototypes) -> float | None:
    """Return how often a document's nearest neighbours get its class, or None for too few documents.

    It needs no labels, and lies near the accuracy. Neighbours are of the document's own language, as its
    translations would always agree; only languages too small for that are taken together.
    """
    least, classes = _LEAST_DOCUMENTS, len(prototypes.means)
    small = [points for points in languages if len(points) < least]
    groups = [own for own in [*languages, *([np.concatenate(small)] if small else [])] if len(own) >= least]
    agreements = []
    for points in groups:
        asked = max(_PROBES, _SAMPLE // len(groups))
        labels, directions = prototypes.nearest(points), unit(points - points.mean(axis=0)).astype(np.float32)
        probes = np.arange(0, len(points), -(-len(points) // asked))
        cosines = directions[probes] @ directions.T
        cosines[np.arange(len(probes)), probes] = -np.inf
        count = int(np.clip(len(points) // (2 * classes), *_NEIGHBOURS))
        neighbours = np.argpartition(cosines, -count)[:, -count:]
        agreements.append((labels[neighbours] == labels[probes, None]).mean())
    return float(np.average(agreements, weights=[len(points) for points in groups])) if groups else None


@dataclass(frozen=True, eq=False)
class LanguageShift:
    """How one language's documents differ from the examples."""

    documents: int  # how many it was estimated from
    trust: float  # in them, from 0 to 1, against the language's examples
    resemblance: float  # their median, once adapted
    shift: Floats  # (K,)
    turn: Floats  # (classes, K)


@dataclass(frozen=True, eq=False)
class Alignment:
    """Everything is stored, so a single new document is treated like those seen before."""

    offsets: LanguageOffsets  # of the languages that have examples
    prototypes: Prototypes
    examples: Mapping[str, int]  # by language
    variance_scale: float = 1.0
    adaptations: Mapping[str, LanguageShift] = field(default_factory=dict)
    agreement: float | None = None  # see `neighbour_agreement`; measured before self-training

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
        if centre and len(codes) > 1:
            means = weights.T @ points / weights.sum(axis=0)[:, None]
            sums = pd.DataFrame(points - weights @ means).groupby(language).sum().to_numpy()
            offsets = sums / (counts + _PRIOR_DOCUMENTS)[:, None]
        points -= offsets[language]
        noise = np.median(examples.variance.sum(axis=1) / lengths(examples.mean)[:, 0] ** 2)
        return cls(
            LanguageOffsets(middle.astype(np.float32), tuple(codes), offsets.astype(np.float32)),
            Prototypes.of(points, member),
            dict(zip(codes, counts.tolist(), strict=True)),
            float(min(1.0, _NOISE_SHARE * points.var(axis=0).sum() / noise)) if noise else 1.0,
        )

    def adapted_to(self, documents: Posteriors, self_train: bool, seed: int) -> Alignment:
        """Adapt to each language, unless that was done before with as many documents."""
        sample = self.offsets.apply(documents[sample_languages(documents, seed)])
        points = {
            c: sample.mean[sample.language == c].astype(np.float64) for c in sorted(set(sample.language))
        }
        seen = {code: each.documents for code, each in self.adaptations.items()}
        if not (fresh := [code for code, own in points.items() if len(own) > seen.get(code, 1)]):
            return self
        moves = {code: self.prototypes.moved_to(own) for code, own in points.items()}
        agreement = neighbour_agreement([points[c] - moves[c][0] for c in points], self.prototypes)
        adaptations = dict(self.adaptations)
        for code in fresh:
            own, shift, turn = points[code], moves[code][0], moves[code][1] * self_train
            trust = len(own) / (len(own) + _PRIOR_DOCUMENTS + _EXAMPLE_WEIGHT * self.examples.get(code, 0))
            typical = float(np.median(self.resemblance(self._moved(own, shift, turn))))
            adaptations[code] = LanguageShift(len(own), trust, typical, shift, turn)
        return replace(
            self, adaptations=adaptations, agreement=self.agreement if agreement is None else agreement
        )

    def apply(self, documents: Posteriors) -> Posteriors:
        return self.adapt(self.centred(documents))

    def centred(self, documents: Posteriors) -> Posteriors:
        """Scale to unit length and subtract the offsets. The examples are learned from in this form."""
        points = self.offsets.apply(documents)
        return replace(points, variance=points.variance * self.variance_scale)

    def adapt(self, points: Posteriors) -> Posteriors:
        mean = points.mean.copy()
        for code in self.adaptations.keys() & set(points.language):
            rows, adaptation = points.language == code, self.adaptations[code]
            mean[rows] = self._moved(mean[rows], adaptation.shift, adaptation.turn)
        return replace(points, mean=mean)

    def resemblance(self, points: np.ndarray) -> Floats:
        """Return the cosine to the nearest class. The centre is put back: what all classes share counts."""
        centre = self.offsets.centre
        return (unit(points + centre) @ unit(self.prototypes.means + centre).T).max(axis=1)

    def self_trained(self, languages: np.ndarray) -> Floats:
        """Return how far, from 0 to 1, self-training moved each document's language."""
        moved = {code: each.trust**2 for code, each in self.adaptations.items() if each.turn.any()}
        return self.prototypes.boldness * _looked_up(languages, moved)

    def familiarity(self, languages: np.ndarray) -> Floats:
        """Return 0 for a document where its language has no examples toward 1 where it has many."""
        counts = _looked_up(languages, self.examples)
        return counts / (counts + min(_PRIOR_DOCUMENTS, 0.1 * max(self.examples.values(), default=1)))

    def _moved(self, points: np.ndarray, shift: Floats, turn: Floats) -> Floats:
        """Return points that score on the class means as these do on their language's own directions."""
        shifted = points - shift
        return shifted + shifted @ turn.T @ np.linalg.pinv(self.prototypes.means.T, rcond=0.05)


def _looked_up(languages: np.ndarray, values: Mapping[str, float]) -> Floats:
    return np.array([values.get(code, 0.0) for code in languages], dtype=float)


def sample_languages(documents: Posteriors, seed: int, among: NDArray[np.bool_] | None = None) -> Rows:
    """Return enough rows of each language to adapt to it."""
    return draw_by_language(documents, _SAMPLE, seed, among)
