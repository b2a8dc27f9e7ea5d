"""Recognising text that belongs to none of the classes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mbay_core._offsets import unit
from mbay_core._posteriors import Posteriors
from mbay_core.classify._alignment import Alignment
from mbay_core.classify._estimator import Floats

# Chosen on the training rows of the benchmark's corpora, to lose few documents that do belong.
_LEAST_SHARE = 0.4  # of what is typical in the document's language
_UNSEEN_LANGUAGE = 0.35  # of the examples' resemblance: typical where nothing was seen of a language


def fits_a_class(points: Posteriors, alignment: Alignment, typical_example: float) -> NDArray[np.bool_]:
    """Whether each aligned document resembles a class nearly as much as its language's documents do."""
    unseen = _UNSEEN_LANGUAGE * typical_example
    typical = unseen + (typical_example - unseen) * alignment.familiarity(points.language)
    for code, adaptation in alignment.adaptations.items():
        rows = points.language == code
        typical[rows] += adaptation.trust * (adaptation.resemblance - typical[rows])
    return alignment.resemblance(points.mean) >= _LEAST_SHARE * typical


def typical_resemblance(points: np.ndarray, member: NDArray[np.bool_], alignment: Alignment) -> float:
    """The median cosine of an example to the other examples of its class."""
    whole: Floats = points.astype(np.float64) + alignment.offsets.centre
    own = member.argmax(axis=1)
    has_others = member.sum(axis=0)[own] > 1
    cosines = (unit(whole) * unit((member.T @ whole)[own] - whole)).sum(axis=1)[has_others]
    return float(np.median(cosines)) if len(cosines) else 0.0
