"""How far a language's documents lie from the examples, found without labels by EM.

A document of class c lies about at shift + scale · μ_c + turn_c, and the classes' shares are unknown.
Along the directions between the classes, a shift looks like another mix of classes. Across them it does not,
so its size there says how much of it to believe along them. The same goes for the turns.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from mbay_core.classify.estimators import Floats, shrunk_means
from mbay_core.model.posteriors import lengths

UNCHECKED_BOLDNESS = 0.25  # where there are no examples to try it on
_BOLDNESS = tuple(0.5**halvings for halvings in range(6))
_EXAMPLES_LOST = 0.03  # the most that may leave their class in that trial
_TRIAL_TURN = 0.1  # the turns' squared size that it assumes, as a share of the documents' variance

# At full boldness:
_STEPS = 10
_SHARPNESS = 6.0  # of the soft assignment, for scores of unit spread
# The mixture is only roughly true, so any number of documents counts as these at most.
_SHIFT_DOCUMENTS, _TURN_DOCUMENTS = 200, 150

_SHARE_PRIOR = 0.3  # the pull of the classes' shares toward those among the examples
_LEAST_SCALE = 0.3
_LEAD = 4.0  # of a class that dominates
_EVENNESS_POWER = 4  # one large class cannot show where the others lie


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Where the classes lie, and how boldly unlabelled documents may move them, from 0 to 1."""

    means: Floats  # (classes, K)
    shares: Floats  # (classes,)
    boldness: float = UNCHECKED_BOLDNESS

    @classmethod
    def of(cls, points: Floats, member: NDArray[np.bool_]) -> Prototypes:
        """Take the greatest boldness at which the examples, with their labels hidden, keep their classes.

        EM follows the documents' own groups, and so harms classes that cut across those, such as "general".
        """
        weights = member / member.sum(axis=1, keepdims=True)
        means, shares, rows = shrunk_means(points, weights), weights.mean(axis=0), np.arange(len(points))
        for boldness in _BOLDNESS:
            tried = cls(means, shares, boldness)
            shift, turn = tried.moved_to(points, _TRIAL_TURN)
            before, after = tried.nearest(points), tried.nearest(points - shift, turn)
            if member[rows, before].mean() - member[rows, after].mean() <= _EXAMPLES_LOST:
                break
        return tried

    def nearest(self, points: Floats, turn: Floats | float = 0.0) -> np.ndarray:
        return self._scores(points, turn, 1.0).argmax(axis=1)

    def moved_to(self, points: Floats, turn_size: float | None = None) -> tuple[Floats, Floats]:
        """Return the shift (K,) and the turns (classes, K) of one language's documents."""
        count, middle, means = len(points), points.mean(axis=0), self.means
        noise = max(self._across(points).var(axis=0).sum(), 1e-12)
        shift_size = max((self._across(middle) ** 2).sum() / noise - 1 / count, 0)
        shift = _belief(shift_size, count, self.boldness * _SHIFT_DOCUMENTS) * self._across(middle)
        turn, shares, scale = np.zeros_like(means), self.shares, 1.0
        for _ in range(_STEPS):
            scores = self._scores(points - shift, turn, scale)
            scores /= max((scores - scores.mean(axis=1, keepdims=True)).std(), 1e-9)
            weights = softmax(_SHARPNESS * self.boldness**0.5 * scores + np.log(shares), axis=1) + 1e-12
            found = weights.mean(axis=0)
            shares = (found + _SHARE_PRIOR * self.shares) / (1 + _SHARE_PRIOR)
            evenness = min((1 - found @ found) / (1 - self.shares @ self.shares), 1)
            boldness = self.boldness * evenness**_EVENNESS_POWER
            # Each class's place among these documents, and where the examples lead one to expect it.
            seen, expected = weights.T @ points / (count * found[:, None]) - middle, means - found @ means
            belief = _belief(shift_size, count, boldness * _SHIFT_DOCUMENTS)
            overlap, size = (found @ (own * expected).sum(axis=1) for own in (seen, expected))
            scale = 1 + belief * (np.clip(overlap / max(size, 1e-12), _LEAST_SCALE, 1) - 1)
            shift, missed = belief * (middle - scale * found @ means), seen - scale * expected
            chance = (weights**2).sum(axis=0) / (count * found) ** 2 * (1 - found)
            size = turn_size or max(found @ ((self._across(missed) ** 2).sum(axis=1) / noise - chance), 0)
            turned = means + _belief(size, count * found[:, None], boldness * _TURN_DOCUMENTS) * missed
            turn = turned * lengths(means) / lengths(turned) - means
        # Undoing a true shift can take documents from a class that dominates, so such a class keeps a lead.
        return shift - _LEAD * (1 - evenness) * belief * (found - self.shares) @ means, turn

    def _scores(self, points: Floats, turn: Floats | float, scale: float) -> Floats:
        return points @ (self.means + turn).T - 0.5 * scale * (self.means**2).sum(axis=1)

    def _across(self, vectors: Floats) -> Floats:
        return vectors - vectors @ self._between.T @ self._between

    @cached_property
    def _between(self) -> Floats:
        """Orthonormal rows that span the differences between the classes, and leave some directions over."""
        classes, dim = self.means.shape
        axes = np.linalg.svd(self.means - self.means.mean(axis=0), full_matrices=False)[2]
        return axes[: min(classes - 1, dim // 2)]


def _belief(size: float, documents: Floats | int, most: float) -> Floats:
    """Return the share of a measured mean to believe, if such means have this `size` against the noise."""
    evidence = size * documents * most / (documents + most)
    return np.asarray(evidence / (1 + evidence))
