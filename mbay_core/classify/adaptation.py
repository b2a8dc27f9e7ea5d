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
from scipy.special import softmax

from mbay_core.classify.estimators import Floats, shrunk_means
from mbay_core.classify.splits import Rows
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.geometry.sampling import draw_by_language
from mbay_core.model.posteriors import Posteriors, lengths, unit

_SAMPLE = 1500  # documents of each language that are looked at
_PRIOR_DOCUMENTS = 20  # a shift or offset estimated from this many documents is halved
_EXAMPLE_WEIGHT = 10  # a labelled document of the language outweighs this many unlabelled ones
# Documents look like one class when their mean's squared distance along the class directions is this
# many times their variance there. The trust in them is then halved.
_ONE_CLASS_RATIO = 10.0

# The EM that separates a language's shift from its mix of classes
_EM_STEPS = 15
_EM_DAMPING = 0.9  # the part of the shift that a step takes
_SHARE_PRIOR = 0.6  # pull of the class shares toward those among the examples
_SCALES = (0.3, 0.7, 1.2)  # least, first and most factor on the class means

# Self-training
_STEPS = 6
_SHARPNESS = 4.0  # of the soft assignment, for scores of unit spread
_ANCHOR = 0.6  # weight of a class's original direction, against the one found in the documents
_ANCHOR_DOCUMENTS = 10  # a direction found from this many documents is halved

# Neighbour agreement
_NEIGHBOURS = (3, 30)  # fewest and most; between them, half of an average class
_PROBES = 300  # documents of each language whose neighbours are asked; with few languages, `_SAMPLE` in all
_LEAST_DOCUMENTS = 30  # fewer show nothing
_LEAST_AGREEMENT = 0.54  # below this, the classes cut across the documents' own groups
_ABOVE_CHANCE = 0.2  # with few classes, the least agreement is this far above chance instead

# Equation (6) takes a document's variance to be part of the scatter of the means. The starter's variances
# are many times that scatter and would drown the classes, so they are scaled down to this share of it.
_NOISE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Where the classes lie."""

    means: Floats  # (classes, K)
    shares: Floats  # (classes,)
    # The share of variance that lies along the class directions: within one class, and over all classes.
    spread: Floats

    @classmethod
    def of(cls, points: Floats, weights: Floats) -> Prototypes:
        """`weights` is (documents, classes), and its rows sum to 1."""
        means = shrunk_means(points, weights)
        spread = [_share_along(own, _basis(means)) for own in (points - weights @ means, points)]
        return cls(means, weights.mean(axis=0), np.array(spread))

    def nearest(self, points: Floats) -> np.ndarray:
        return (points @ self.means.T - 0.5 * (self.means**2).sum(axis=1)).argmax(axis=1)

    @property
    def least_agreement(self) -> float:
        return max(_LEAST_AGREEMENT, 1 / len(self.means) + _ABOVE_CHANCE)

    def follow_groups(self, agreement: float | None) -> bool:
        """Return whether this neighbour agreement shows that the classes follow the documents' own groups."""
        return agreement is not None and agreement > self.least_agreement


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


def _trust(points: Floats, prototypes: Prototypes, examples: int) -> float:
    """Return how far, from 0 to 1, these documents may move the classifier.

    It is near 0 if they look like a single class, which centring would erase.
    """
    basis, (within, overall) = _basis(prototypes.means), prototypes.spread
    mixed = np.clip((_share_along(points, basis) - within) / max(overall - within, 1e-9), 0, 1)
    along = points @ basis.T
    one_sided = (along.mean(axis=0) ** 2).sum() / max(along.var(axis=0).sum(), 1e-9) / (mixed + 0.05)
    rivals = _PRIOR_DOCUMENTS + _EXAMPLE_WEIGHT * examples
    return float(len(points) / (len(points) + rivals) / (1 + (one_sided / _ONE_CLASS_RATIO) ** 4))


def _self_trained(points: Floats, prototypes: Prototypes, trust: float) -> Floats:
    """Turn each class toward the documents that it wins, and assign them again."""
    anchors, reach = prototypes.means, lengths(prototypes.means)
    contrasts = points - points.mean(axis=0)
    directions = anchors
    for _ in range(_STEPS):
        scores = points @ directions.T - 0.5 * reach.T**2
        scores /= max((scores - scores.mean(axis=1, keepdims=True)).std(), 1e-9)
        weights = softmax(_SHARPNESS * scores + np.log(prototypes.shares), axis=1)
        found = weights.T @ contrasts / (weights.sum(axis=0)[:, None] + _ANCHOR_DOCUMENTS)
        # Squared, because among few documents each would mostly confirm its own first guess.
        directions = _ANCHOR * anchors + trust**2 * found
        directions *= reach / lengths(directions)
    return directions


def _expected_mean(points: Floats, prototypes: Prototypes) -> Floats:
    """Return the part of the documents' mean that their mix of classes explains.

    EM along the class directions, for x = shift + scale · μ_c + noise with unknown class shares.
    """
    basis = _basis(prototypes.means)
    along, means = points @ basis.T, prototypes.means @ basis.T
    sizes = (means**2).sum(axis=1)
    least, scale, most = _SCALES
    moved, shares, noise = along, prototypes.shares, along.var(axis=0).mean() / 2
    for _ in range(_EM_STEPS):
        fit = (scale * moved @ means.T - 0.5 * scale**2 * sizes) / max(noise, 1e-9)
        weights = softmax(fit + np.log(shares), axis=1)
        found, expected = weights.mean(axis=0), weights @ means
        shares = (found + _SHARE_PRIOR * prototypes.shares) / (1 + _SHARE_PRIOR)
        moved = along - _EM_DAMPING * (along - scale * expected).mean(axis=0)
        overlap, size = (moved * expected).sum(axis=1).mean(), max(found @ sizes, 1e-9)
        scale = np.clip(overlap / size, least, most)
        noise = ((moved**2).sum(axis=1).mean() - 2 * scale * overlap + scale**2 * size) / len(basis)
    return scale * found @ prototypes.means


def _basis(means: Floats) -> Floats:
    """Return orthonormal rows that span the differences between the classes."""
    return np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1]


def _share_along(points: Floats, basis: Floats) -> float:
    return float((points @ basis.T).var(axis=0).sum() / max(points.var(axis=0).sum(), 1e-9))


@dataclass(frozen=True, eq=False)
class LanguageShift:
    """How one language's documents differ from the examples."""

    documents: int  # how many it was estimated from
    trust: float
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
            Prototypes.of(points, weights),
            dict(zip(codes, counts.tolist(), strict=True)),
            float(min(1.0, _NOISE_SHARE * points.var(axis=0).sum() / noise)) if noise else 1.0,
        )

    def adapted_to(self, documents: Posteriors, self_train: bool, seed: int, whole_mean: bool) -> Alignment:
        """Adapt to each language, unless that was done before with as many documents.

        Its shift is what its mix of classes leaves unexplained of its mean, or else the `whole_mean`.
        """
        sample = self.offsets.apply(documents[sample_languages(documents, seed)])
        points = {
            c: sample.mean[sample.language == c].astype(np.float64) for c in sorted(set(sample.language))
        }
        seen = {code: each.documents for code, each in self.adaptations.items()}
        if not (fresh := [code for code, own in points.items() if len(own) > seen.get(code, 1)]):
            return self
        trust = {c: _trust(own, self.prototypes, self.examples.get(c, 0)) for c, own in points.items()}
        shifts = {}
        for code, own in points.items():
            explained = 0 if whole_mean else _expected_mean(own, self.prototypes)
            shifts[code] = trust[code] * (own.mean(axis=0) - explained)
        agreement = neighbour_agreement([points[c] - shifts[c] for c in points], self.prototypes)
        agreement = self.agreement if agreement is None else agreement
        # Self-training follows the documents' own groups, so it harms classes that cut across them.
        self_train = self_train and self.prototypes.follow_groups(agreement)
        adaptations = dict(self.adaptations)
        for code in fresh:
            own, shift, means = points[code], shifts[code], self.prototypes.means
            turn = (_self_trained(own - shift, self.prototypes, trust[code]) if self_train else means) - means
            typical = float(np.median(self.resemblance(self._moved(own, shift, turn))))
            adaptations[code] = LanguageShift(len(own), trust[code], typical, shift, turn)
        return replace(self, adaptations=adaptations, agreement=agreement)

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
        return _looked_up(languages, moved)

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
