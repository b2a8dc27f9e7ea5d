"""k-means on the unit sphere, by scikit-learn, which only clustering waits for: it is slow to import."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from mbay_core.model.posteriors import unit
from mbay_core.threads import ignoring, in_parallel, one_thread

_RESAMPLE = 1500
_SETTLED = 5e-4  # the longest move of a centre's coordinate


def k_means(
    points: np.ndarray, count: int, seed: int, starts: int = 1, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return each point's cluster, from 0 up without gaps.

    Too few different points give fewer than `count`.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if count < 2:
        return np.zeros(len(points), dtype=np.intp)
    method = KMeans(min(count, len(points)), n_init=starts, random_state=seed % 2**32)
    # Threads add up their sums in any order, and one seed would then give different clusters.
    with one_thread(), ignoring(ConvergenceWarning):
        labels = method.fit_predict(points, sample_weight=weights)
    return np.unique(labels, return_inverse=True)[1]


def soft_k_means(points: np.ndarray, count: int, concentration: float, seed: int, starts: int) -> np.ndarray:
    """Return each point's cluster in a mixture of von Mises-Fisher distributions with equal weights.

    Every point counts a little toward every centre. That leaves few local optima, where k-means has many
    that are nearly as good, and of which a few points more or fewer pick another. Each start takes a resample
    and twice as many centres, and gives up one at a time: the one that is missed least.
    All points then judge between the starts.

    Centres that the points have no use for crowd onto one peak, and chance draws the border between them.
    They give one cluster, so there may be fewer than `count`.
    """

    def climbed(start: tuple[np.ndarray, int]) -> tuple[np.ndarray, np.ndarray, float]:
        some = points[start[0]]
        centres = centres_of(some, k_means(some, 2 * count, start[1]))
        while len(centres) > count:
            centres, shares, _ = _climb(some, centres, concentration, 8 if len(centres) > count + 3 else 30)
            centres = np.delete(centres, np.log(np.maximum(1 - shares, 1e-6)).sum(axis=1).argmax(), axis=0)
        return _climb(points, centres, concentration, 100)

    random = np.random.default_rng(seed)
    drawn = (
        (random.permutation(len(points))[:_RESAMPLE], int(random.integers(2**31))) for _ in range(starts)
    )
    found = in_parallel(climbed, drawn)
    centres, shares, _ = max(found, key=lambda own: own[2])
    return np.unique(_peaks(centres, concentration)[shares.argmax(axis=0)], return_inverse=True)[1]


def _peaks(centres: np.ndarray, concentration: float) -> np.ndarray:
    """Number the centres so that those within two standard deviations, which make one peak, are alike."""
    from scipy.cluster import hierarchy

    if len(centres) < 2:
        return np.zeros(1, dtype=np.intp)
    return hierarchy.fcluster(hierarchy.linkage(centres, "complete"), 2 / concentration**0.5, "distance")


def _climb(
    points: np.ndarray, centres: np.ndarray, concentration: float, steps: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Take steps of EM. Return the centres, their shares of each point, and the log likelihood."""
    for _ in range(steps):
        shares = np.exp(concentration * centres @ points.T)
        shares /= (totals := shares.sum(axis=0))
        centres, before = unit(shares @ points), centres
        if np.abs(centres - before).max() < _SETTLED:
            break
    return centres, shares, float(np.log(totals).sum(dtype=float))


def centres_of(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each cluster's mean direction."""
    return unit(sums(points, labels, labels.max() + 1))


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T).argmax(axis=1)


def sums(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    return membership(labels, count) @ points


def membership(labels: np.ndarray, count: int) -> sparse.csr_matrix:
    """Return a matrix (clusters, points) of ones. A negative label is in no cluster."""
    inside = np.flatnonzero(labels >= 0)
    ones = np.ones(len(inside), dtype=np.float32)
    return sparse.csr_matrix((ones, (labels[inside], inside)), shape=(count, len(labels)))


def sample(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Return at most `size` of the rows, in their order."""
    if len(rows) <= size:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def distinct(points: np.ndarray) -> int:
    """Return how many different points there are, which is the most clusters that they can form."""
    return len(np.unique(points[:, :16].round(3) + 0.0, axis=0))
