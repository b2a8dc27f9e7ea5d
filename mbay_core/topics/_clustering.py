"""k-means on the unit sphere, and how many topics to ask it for."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from mbay_core._offsets import unit
from mbay_core._progress import Progress, silent
from mbay_core.topics._agreement import adjusted_mutual_information
from mbay_core.topics._borders import Borders, fit_borders
from mbay_core.topics._k_means import k_means
from mbay_core.topics._steps import Curve, Points

MOST_TOPICS = 200
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 25, 30, 40)
_CURVE_SAMPLE = 3000
_START_SAMPLE = 4000
_STARTS = 10
_NEIGHBOURS = 10
_LANGUAGE_PENALTY = 2
_BY_LANGUAGE = 0.2  # the penalty stops growing here, as languages may truly cover different subjects
_TOLERANCE = 0.05
_FLOOR = 0.3  # of the median cosine


def sample(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """At most `size` of the rows, in their order."""
    return (
        rows if len(rows) <= size else np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    )


def distinct(points: np.ndarray) -> int:
    """How many different points there are, which is the most topics that they can form."""
    return len(np.unique(points[:, :16].round(3) + 0.0, axis=0))


def cluster(points: np.ndarray, count: int, seed: int, starts: int = _STARTS) -> np.ndarray:
    """Centres of length 1, the largest topic first. None is without points."""
    some = points[sample(np.arange(len(points)), max(_START_SAMPLE, 40 * count), seed)]
    return cluster_from(points, denoise(some), count, seed, starts)


def settle(points: np.ndarray, centres: np.ndarray, rounds: int = 30) -> np.ndarray:
    """Lloyd's steps with centres of length 1, so that loose topics compete with tight ones by angle alone."""
    labels = np.full(len(points), -1)
    for _ in range(rounds):
        before, labels = labels, nearest(points, centres)
        if np.array_equal(before, labels):
            break
        totals = sums(points, labels, len(centres))
        centres = np.where(totals.any(axis=1, keepdims=True), unit(totals), centres)
    return centres


def nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T).argmax(axis=1)


def sums(points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    members = (np.ones(len(labels), dtype=points.dtype), (labels, np.arange(len(labels))))
    return sparse.csr_matrix(members, shape=(count, len(labels))) @ points


def divide(posteriors: Points, count: int, seed: int) -> tuple[np.ndarray, Borders]:
    """The centres of `count` topics, the largest first, and the borders between them."""
    points = posteriors.mean
    borders = fit_borders(points, cluster(points, count, seed))
    labels = borders.scores(points).argmax(axis=1)
    order = np.argsort(-np.bincount(labels, minlength=len(borders.biases)), kind="stable")
    centres = unit(sums(points, labels, len(order)))
    return centres[order], Borders(borders.weights[order], borders.biases[order]).measured(
        posteriors.variance
    )


def floor(points: np.ndarray, centres: np.ndarray) -> float:
    """The cosine below which a point fits no topic: far below that of the points at hand."""
    fit = (points @ centres.T).max(axis=1)
    return float(_FLOOR * np.median(fit)) if len(centres) > 1 else -1.0


def separation(points: np.ndarray, labels: np.ndarray) -> float:
    """The mean silhouette under the cosine distance, in linear time."""
    count = labels.max() + 1
    sizes = np.bincount(labels, minlength=count)
    rows = np.arange(len(points))
    similarity = points @ sums(points, labels, count).T
    own = 1 - (similarity[rows, labels] - 1) / np.maximum(sizes[labels] - 1, 1)
    distance = 1 - similarity / np.maximum(sizes, 1)
    distance[rows, labels] = np.inf
    other = np.minimum(distance.min(axis=1), 2)
    silhouette = (other - own) / np.maximum(np.maximum(own, other), 1e-6)
    return float(np.where((sizes[labels] > 1) & (count > 1), silhouette, 0).mean())


def separation_curve(
    points: np.ndarray, languages: np.ndarray, seed: int, progress: Progress = silent
) -> Curve:
    """For the numbers of topics that so many points can bear. Separating languages counts against one."""
    rows = sample(np.arange(len(points)), _CURVE_SAMPLE, seed)
    points, language = points[rows], np.unique(languages[rows], return_inverse=True)[1]
    most = min(distinct(points), max(np.sqrt(len(points)) * 1.25, 2))
    counts = [count for count in _COUNTS if count <= most]
    denoised, curve = denoise(points), []
    for done, count in enumerate(counts):
        progress("Trying numbers of topics", done, len(counts))
        centres = cluster_from(points, denoised, count, seed, _STARTS if count <= 8 else 3)
        labels = fit_borders(points, centres).scores(points).argmax(axis=1)
        by_language = float(np.clip(adjusted_mutual_information(language, labels), 0, _BY_LANGUAGE))
        # Centring alone pushes a few topics apart: two always point opposite ways.
        score = separation(points, labels) * (1 - 1 / count) ** 0.5
        curve.append((count, score / (1 + _LANGUAGE_PENALTY * by_language)))
    return curve


def suggest(curve: Curve) -> int:
    """The second smallest of the numbers that are nearly best, as the smallest tends to lose a subject."""
    best = max((score for _, score in curve), default=0.0)
    good = [count for count, score in curve if score >= best - _TOLERANCE * abs(best)]
    return max(good[:2], default=1)


def denoise(points: np.ndarray) -> np.ndarray:
    """Each point averaged with its nearest neighbours: k-means starts better from these on short texts."""
    neighbours = min(_NEIGHBOURS, len(points) // 40)
    if neighbours < 2:
        return points
    blocks = (points[start : start + 500] @ points.T for start in range(0, len(points), 500))
    near = (np.sort(np.argpartition(block, -neighbours)[:, -neighbours:]) for block in blocks)
    return unit(np.concatenate([points[rows].sum(axis=1) for rows in near]))


def cluster_from(
    points: np.ndarray, start_from: np.ndarray, count: int, seed: int, starts: int
) -> np.ndarray:
    """As `cluster`, with the first centres found among `start_from`."""
    centres = settle(points, unit(k_means(start_from, count, seed, starts)))
    sizes = np.bincount(nearest(points, centres), minlength=count)
    if not sizes.all() and start_from is not points:  # averaging or sampling left too few different points
        return cluster_from(points, points, count, seed, starts=1)
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
