"""How far topics reach: whether a text is of the kind that they hold at all.

Borders give every text some topic. Here its cosine with a topic's centre is set against those of the topic's
own units. The corpus's centre is not taken off first: without it, all strangers would point one way, toward
the topics that are least like the rest.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mbay_core.geometry.kmeans import sums
from mbay_core.model.posteriors import unit
from mbay_core.topics.space import Points

_PRIOR_UNITS, _PRIOR_UNITS_FOR_SPREAD = 5, 20  # a small topic is taken to be like the others
# Of cosines. Texts that are all alike would shut out any other wording, and any text on two subjects.
_HIGHEST_MEAN, _LEAST_SPREAD = 0.65, 0.1
_STRAYS = 0.01  # the share of the corpus's own documents that may be left without a topic
# In standard deviations from a topic's mean. A unit above the first is never a stranger, however well all
# documents fit. One above the second has a say, in a document that fits.
_FITS_WELL, _FITS = -0.5, -2.0


@dataclass(frozen=True, eq=False)
class Reach:
    """A unit's standing is how many standard deviations it lies above the mean, in its best topic."""

    origin: np.ndarray  # (K,): what the correction took off every mean
    weights: np.ndarray  # (topics, K)
    biases: np.ndarray  # (topics,)
    floor: float  # the least standing of a unit that fits
    document_floor: float  # a document has a topic if its best unit reaches this

    def standing(self, points: Points) -> np.ndarray:
        return (_directions(points, self.origin) @ self.weights.T + self.biases).max(axis=1)


def fit_reach(points: Points, topics: np.ndarray, documents: np.ndarray, origin: np.ndarray) -> Reach:
    """Return the reach of the topics that these points have, counted from 0.

    `documents` has each point's document, or -1 if not all its units are here. A document of many units has
    many chances to fit, so its floor is set where nearly all of these would pass as newcomers.
    """
    directions, count = _directions(points, origin), topics.max() + 1
    # Copies of one text say nothing of a topic's spread.
    different = ~pd.DataFrame(directions[:, :16].round(3)).assign(topic=topics).duplicated().to_numpy()
    totals = sums(directions[different], topics[different], count)
    with_others = np.einsum("nk,nk->n", directions, unit(totals[topics] - directions))
    measured = different & (np.bincount(topics[different], minlength=count) > 1)[topics]
    cosines, own = with_others[measured], topics[measured]

    def shrunk(values: np.ndarray, prior_units: float) -> np.ndarray:
        prior = prior_units * values.sum() / max(len(values), 1)
        return (np.bincount(own, values, count) + prior) / (np.bincount(own, minlength=count) + prior_units)

    mean = shrunk(cosines, _PRIOR_UNITS)
    spread = np.sqrt(shrunk((cosines - mean[own]) ** 2, _PRIOR_UNITS_FOR_SPREAD)).clip(min=_LEAST_SPREAD)
    # A topic of odds and ends is held to the standard of the others, or it would take in everything.
    mean = np.minimum(np.maximum(mean, np.median(mean[topics])), _HIGHEST_MEAN)
    with_all = directions @ unit(totals).T
    with_all[np.arange(len(topics)), topics] = with_others
    standings = pd.Series(((with_all - mean) / spread).max(axis=1))
    best = standings[documents >= 0].groupby(documents[documents >= 0]).max()
    floor = min(float(best.quantile(_STRAYS, interpolation="lower")), _FITS_WELL)
    weights, biases = (unit(totals) / spread[:, None]).astype(np.float32), (-mean / spread).astype(np.float32)
    return Reach(origin, weights, biases, min(floor, _FITS), floor)


def _directions(points: Points, origin: np.ndarray) -> np.ndarray:
    return unit(points.plain * points.length + origin)
