"""Recognising text that belongs to none of the classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mbay_core._offsets import unit
from mbay_core._posteriors import Posteriors
from mbay_core.classify._alignment import Alignment

# Chosen on the training rows of the benchmark's corpora, to lose few documents that do belong.
_HIGHEST_SHARE = 0.4
_EXAMPLES_LOST = 0.02
_UNSEEN_LANGUAGE = 0.35  # of the examples' resemblance: typical where nothing was seen of a language


@dataclass(frozen=True)
class Bar:
    """A document fits if it has `share` of the resemblance to a class that is typical in its language."""

    typical_example: float
    share: float

    @classmethod
    def of_examples(cls, points: np.ndarray, member: NDArray[np.bool_], alignment: Alignment) -> Bar:
        """Each example is left out of its own class. The more the examples vary, the lower the bar."""
        whole = points.astype(np.float64) + alignment.offsets.centre
        sums, own = member.T @ whole, member.argmax(axis=1)
        cosines = unit(whole) @ unit(sums).T
        cosines[np.arange(len(own)), own] = (unit(whole) * unit(sums[own] - whole)).sum(axis=1)
        low, typical = np.quantile(cosines.max(axis=1), [_EXAMPLES_LOST, 0.5]).clip(1e-9)
        return cls(float(typical), float(min(low / typical, _HIGHEST_SHARE)))

    @classmethod
    def of_names(cls, classes: int) -> Bar:
        """With few classes, a document that belongs can still be far from all of them."""
        return cls(0.0, min(0.1 * (classes - 1), _HIGHEST_SHARE))

    def cleared_by(self, points: Posteriors, alignment: Alignment) -> NDArray[np.bool_]:
        unseen = _UNSEEN_LANGUAGE * self.typical_example
        typical = unseen + (self.typical_example - unseen) * alignment.familiarity(points.language)
        for code, adaptation in alignment.adaptations.items():
            rows = points.language == code
            typical[rows] += adaptation.trust * (adaptation.resemblance - typical[rows])
        return alignment.resemblance(points.mean) >= self.share * typical
