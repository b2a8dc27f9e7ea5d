"""k-means on the unit sphere, and how far two groupings agree.

On a few thousand points, scikit-learn's takes longer to import and to seed than this takes to finish.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.special import entr, gammaln

from mbay_core.posteriors import unit

_NEIGHBOURS = 10

_MOST_ROUNDS = 300
_SETTLED = 1e-4  # the centres' squared move, as a share of the variance in one dimension


def sample(rows: np.ndarray, size: int, seed: int) -> np.ndarray:
    """At most `size` of the rows, in their order."""
    return (
        rows if len(rows) <= size else np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))
    )


def distinct(points: np.ndarray) -> int:
    """How many different points there are, which is the most topics that they can form."""
    return len(np.unique(points[:, :16].round(3) + 0.0, axis=0))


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


def k_means(points: np.ndarray, count: int, seed: int, starts: int) -> np.ndarray:
    """The centres of the start that leaves the least squared distance."""
    middle = points.mean(axis=0)
    points = points - middle
    columns = np.ascontiguousarray(points.T)
    centres = points[_spread_rows(points, columns, count, seed, starts)]  # (starts, count, K)
    moving, least_move = np.arange(starts), _SETTLED * points.var(axis=0).mean()
    for _ in range(_MOST_ROUNDS):
        before = centres[moving]
        closeness = _closeness(before, columns)
        members = (closeness == closeness.max(axis=1, keepdims=True)).astype(points.dtype)
        sizes = members.sum(axis=2, keepdims=True)
        totals = (members.reshape(-1, len(points)) @ points).reshape(before.shape)
        centres[moving] = np.where(sizes > 0, totals / np.maximum(sizes, 1), before)
        moving = moving[((centres[moving] - before) ** 2).sum(axis=(1, 2)) > least_move]
        if not len(moving):
            break
    return centres[_closeness(centres, columns).max(axis=1).sum(axis=1, dtype=float).argmax()] + middle


def _closeness(centres: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Shape (starts, centres, points): half of |x|² − |x − c|²."""
    products = (centres.reshape(-1, len(columns)) @ columns).reshape(*centres.shape[:2], -1)
    products -= 0.5 * (centres**2).sum(axis=2, keepdims=True)
    return products


def _spread_rows(points: np.ndarray, columns: np.ndarray, count: int, seed: int, starts: int) -> np.ndarray:
    """Greedy k-means++: each next centre is the best of a few points, drawn by their squared distance."""
    tries, each = 2 + int(np.log(count)), np.arange(starts)
    lots = np.random.RandomState(seed).random_sample((starts, 1 + (count - 1) * tries))
    squares = (points**2).sum(axis=1)

    def distances(rows: np.ndarray) -> np.ndarray:
        return np.maximum(squares - 2 * _closeness(points[rows], columns), 0)

    chosen = [(lots[:, 0] * len(points)).astype(np.intp)]
    nearest = distances(chosen[0][:, None])[:, 0]
    for own_lots in lots[:, 1:].reshape(starts, count - 1, tries).transpose(1, 0, 2):
        ends = nearest.cumsum(axis=1, dtype=float)
        drawn = np.stack(
            [np.searchsorted(own, lot * own[-1]) for own, lot in zip(ends, own_lots, strict=True)]
        )
        left = np.minimum(nearest[:, None], distances(drawn))
        best = left.sum(axis=2).argmin(axis=1)
        chosen.append(drawn[each, best])
        nearest = left[each, best]
    return np.stack(chosen, axis=1)


def adjusted_mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    """1 for the same groups, about 0 for chance, and 0 where either has one group. Groups count from 0."""
    size = len(first)
    rows, columns = (sizes[sizes > 0] for sizes in (np.bincount(first), np.bincount(second)))
    if min(len(rows), len(columns)) < 2:
        return 0.0
    # The information is the two entropies less the joint one, and chance changes the joint one alone.
    apart = entr(rows / size).sum() + entr(columns / size).sum()
    joint = entr(np.bincount(first * (second.max() + 1) + second) / size).sum()
    by_chance = _expected_entropy(rows, columns, size)
    return float((by_chance - joint) / max(by_chance - apart / 2, 1e-12))


def _expected_entropy(rows: np.ndarray, columns: np.ndarray, size: int) -> float:
    """Of a random table with these margins, whose cells are hypergeometric."""
    log_factorial = gammaln(np.arange(size + 1) + 1)

    def log_choose(many: np.ndarray | int, few: np.ndarray) -> np.ndarray:
        return log_factorial[many] - log_factorial[few] - log_factorial[many - few]

    total = 0.0
    for row in rows:
        counts, column = np.meshgrid(np.arange(1, min(row, columns.max()) + 1), columns)
        possible = (counts <= column) & (column - counts <= size - row)
        counts, column = counts[possible], column[possible]
        chance = log_choose(row, counts) + log_choose(size - row, column - counts) - log_choose(size, column)
        total += np.exp(chance) @ entr(counts / size)
    return total
