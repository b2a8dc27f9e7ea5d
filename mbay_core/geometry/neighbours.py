"""The graph that joins each point to its nearest, in its own language and in the others alike."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from mbay_core.geometry.kmeans import sample
from mbay_core.model.posteriors import unit
from mbay_core.threads import in_parallel


@dataclass(frozen=True)
class GraphSettings:
    neighbours: int = 15
    points_a_neighbour: int = 12  # a small corpus has small topics, so its points get fewer neighbours
    small_language: float = 0.02  # languages with less than this share of the points are taken together
    # Two languages cover the same subjects as far as the nearest points in the other are this near, as a
    # share of the cosine with the nearest of all. Below the first figure their gap is left alone.
    same_subjects: tuple[float, float] = (0.45, 0.6)
    probes: int = 1000  # the points on which that is measured


SETTINGS = GraphSettings()
_BLOCK, _FOLDS = 256, 16


def neighbour_graph(points: np.ndarray, languages: np.ndarray | None = None) -> sparse.csr_matrix:
    """Return a symmetric matrix of shape (points, points). The points have length 1.

    Texts of one language share words, and would be each other's only neighbours. So with `languages`, a
    point's cosines with each language are raised until its nearest there are level with its nearest of all.
    """
    size = len(points)
    count = min(size // SETTINGS.points_a_neighbour, SETTINGS.neighbours)
    if count < 1:
        return sparse.identity(size, dtype=np.float32, format="csr")
    group = np.zeros(size, np.intp) if languages is None else _language_groups(languages)
    order = np.argsort(group, kind="stable")
    points, group = points[order], group[order]
    edges = np.searchsorted(group, np.arange(group.max() + 2))
    spans = [slice(start, end) for start, end in pairwise(edges)]
    shared = _shared_subjects(points, spans, count) if len(spans) > 1 else None

    def nearest(start: int) -> np.ndarray:
        rows = np.arange(start, min(start + _BLOCK, size))
        cosines = _cosines(points, rows)
        if shared is not None:
            levels = _levels(cosines, spans, count)
            gaps = (levels.max(axis=1, keepdims=True) - levels) * shared[group[rows]]
            for language, span in enumerate(spans):
                cosines[:, span] += gaps[:, language, None]
        return largest(cosines, count)

    found = list(in_parallel(nearest, range(0, size, _BLOCK)))
    pairs = (np.repeat(order, count), order[np.concatenate(found).ravel()])
    graph = sparse.csr_matrix((np.ones(size * count, np.float32), pairs), shape=(size, size))
    return graph + graph.T


def smoothed(points: np.ndarray, graph: sparse.csr_matrix, steps: int) -> np.ndarray:
    """Each step moves every point to the mean direction of its neighbours."""
    for _ in range(steps):
        points = unit(graph @ points)
    return points


def _language_groups(languages: np.ndarray) -> np.ndarray:
    _, numbers, sizes = np.unique(languages, return_inverse=True, return_counts=True)
    small = sizes < max(SETTINGS.small_language * len(languages), 2)
    pooled = -1 if sizes[small].sum() >= max(SETTINGS.small_language * len(languages), 2) else sizes.argmax()
    return np.unique(np.where(small[numbers], pooled, numbers), return_inverse=True)[1]


def _cosines(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    cosines = points[rows] @ points.T
    cosines[np.arange(len(rows)), rows] = -3  # no point is its own neighbour
    return cosines


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the columns of each row's largest values, in no order."""
    size, width = len(values), values.shape[1] // _FOLDS
    if width >= count:
        # Folding a row gives a floor under its largest values, above which there is little to sort.
        folded = values[:, : width * _FOLDS].reshape(size, _FOLDS, width).max(axis=1)
        above = np.flatnonzero(values >= np.partition(folded, -count)[:, -count, None])
        if len(above) <= _FOLDS * count * size:  # unless very many are equal
            rows, columns = np.divmod(above, values.shape[1])
            order = np.lexsort((-values[rows, columns], rows))
            return columns[order[np.searchsorted(rows, np.arange(size))[:, None] + np.arange(count)]]
    return np.argpartition(values, -count)[:, -count:]


def _levels(cosines: np.ndarray, spans: list[slice], count: int) -> np.ndarray:
    """Return each row's mean cosine with its nearest in each language. A larger language has more."""
    levels = []
    for span in spans:
        size = span.stop - span.start
        depth = min(int(np.ceil(2 * count * size / cosines.shape[1])), max(size - 1, 1))
        levels.append(
            np.take_along_axis(cosines[:, span], largest(cosines[:, span], depth), axis=1).mean(axis=1)
        )
    return np.stack(levels, axis=1)


def _shared_subjects(points: np.ndarray, spans: list[slice], count: int) -> np.ndarray:
    """Return how far each two languages share subjects, from 0 to 1.

    This keeps German sports apart from French politics.
    """
    nearness = []
    for span in spans:
        rows = sample(np.arange(span.start, span.stop), SETTINGS.probes // len(spans), seed=0)
        levels = _levels(_cosines(points, rows), spans, count)
        nearness.append(np.median(levels / np.maximum(levels.max(axis=1, keepdims=True), 1e-6), axis=0))
    mutual = np.minimum(nearness, np.transpose(nearness))
    return np.interp(mutual, SETTINGS.same_subjects, (0, 1)).astype(np.float32)
