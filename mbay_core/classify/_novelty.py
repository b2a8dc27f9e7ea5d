"""Recognising text that belongs to none of the classes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mbay_core._offsets import unit
from mbay_core.classify._alignment import Alignment
from mbay_core.classify._estimator import Floats

# Of the typical example's resemblance. Low, as other languages resemble the examples less to begin with.
_LEAST_SHARE = 0.35


def resemblance(points: np.ndarray, alignment: Alignment) -> Floats:
    """The cosine to the nearest class. The centre is put back, as what all classes share tells most here."""
    centre = alignment.offsets.centre
    return (unit(points + centre) @ unit(alignment.landmarks.means + centre).T).max(axis=1)


def least_resemblance(points: np.ndarray, member: NDArray[np.bool_], alignment: Alignment) -> float:
    """From each example's cosine to the other examples of its class."""
    whole = points.astype(np.float64) + alignment.offsets.centre
    own = member.argmax(axis=1)
    has_others = member.sum(axis=0)[own] > 1
    cosines = (unit(whole) * unit((member.T @ whole)[own] - whole)).sum(axis=1)[has_others]
    return _LEAST_SHARE * float(np.median(cosines)) if len(cosines) else 0.0
