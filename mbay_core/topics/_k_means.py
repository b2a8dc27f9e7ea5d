"""k-means with all its starts at once, as matrix products.

On a few thousand points, scikit-learn's takes longer to import and to seed than this takes to finish.
"""

import numpy as np

_MOST_ROUNDS = 300
_SETTLED = 1e-4  # the centres' squared move, as a share of the variance in one dimension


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
