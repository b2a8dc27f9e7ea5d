"""UMAP (McInnes, Healy and Melville, 2018) from given neighbours, in the plane.

The library umap-learn compiles itself for a minute after every installation, and for seconds in every
process. This takes its steps on many edges at once, which numpy does without compiling.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class UmapSettings:
    epochs: int = 500  # the strongest edge pulls once in each
    repulsions: int = 5  # by random points, for each pull
    longest_step: float = 4  # at the start; steps then shrink to nothing
    start_width: float = 10
    start_smoothing: int = 20  # steps toward the neighbours, so that no group starts spread over another


SETTINGS = UmapSettings()


def umap(
    neighbours: np.ndarray, distances: np.ndarray, start: np.ndarray, gap: float, seed: int
) -> np.ndarray:
    """Places (points, 2), from each point's nearest others and a rough layout. `gap` is UMAP's min_dist."""
    random, graph = np.random.default_rng(seed), _fuzzy_graph(neighbours, distances)
    for _ in range(SETTINGS.start_smoothing):
        start = (start + graph @ start / np.asarray(graph.sum(axis=1))) / 2
    start = (start - start.min(axis=0)) * SETTINGS.start_width / np.maximum(np.ptp(start, axis=0), 1e-9)
    # As complex numbers, so that one look-up fetches both coordinates.
    places = (random.normal(start, 1e-3) @ [1, 1j]).astype(np.complex64)
    edges, (a, b) = graph.tocoo(), _curve(gap)
    order = random.permutation(edges.nnz)
    heads, tails, rates = edges.row[order], edges.col[order], edges.data[order] / edges.data.max()
    due = random.random(len(rates))
    for epoch in range(SETTINGS.epochs):
        due += rates
        drawn = np.flatnonzero(due >= 1)
        due[drawn] -= 1
        # About one edge a point at a time: more would add up to steps that overshoot.
        for some in np.array_split(drawn, 1 + len(drawn) // len(places)):
            others = random.integers(len(places), size=(SETTINGS.repulsions, len(some)))
            _step(places, heads[some], tails[some], others, a, b, 1 - epoch / SETTINGS.epochs)
    return np.column_stack([places.real, places.imag])


def _step(
    places: np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
    others: np.ndarray,
    a: float,
    b: float,
    rate: float,
) -> None:
    """The ends of each edge draw together, and its head moves away from the `others`."""
    own = places.take(heads)
    along, away = places.take(tails) - own, own - places.take(others)
    near, far = (np.maximum(np.abs(gaps), 1e-9) for gaps in (along, away))
    tightness = a * near ** (2 * b)
    pull = along * (
        rate * np.minimum(2 * b * tightness / (near * (1 + tightness)), SETTINGS.longest_step) / near
    )
    force = 2 * b / ((1e-3 + far * far) * (1 + a * np.exp(2 * b * np.log(far))))
    push = (away * np.minimum(force, SETTINGS.longest_step / far)).sum(axis=0)
    np.add.at(places, heads, pull + rate * push)
    np.add.at(places, tails, -pull)


def _fuzzy_graph(neighbours: np.ndarray, distances: np.ndarray) -> sparse.csr_matrix:
    """The probability of each edge. A point is sure of its nearest, and all have about as much in total."""
    size, count = neighbours.shape
    beyond = distances - distances.min(axis=1, keepdims=True)
    low, high = np.full((2, size, 1), np.log([1e-6, 1e2])[:, None, None])
    for _ in range(20):  # bisection for each point's scale
        middle = (low + high) / 2
        weights = np.exp(-beyond / np.exp(middle))
        too_wide = weights.sum(axis=1, keepdims=True) > np.log2(count + 1)
        low, high = np.where(too_wide, low, middle), np.where(too_wide, middle, high)
    entries = (weights.ravel(), neighbours.ravel(), np.arange(size + 1) * count)
    directed = sparse.csr_matrix(entries, shape=(size, size))
    return directed + directed.T - directed.multiply(directed.T)


def _curve(gap: float) -> tuple[float, float]:
    """The a and b for which 1 / (1 + a·d^2b) is nearest to 1 within the gap, and to a decay beyond it."""
    from scipy.optimize import curve_fit  # slow to import

    lengths = np.linspace(0.01, 3, 300)
    wanted = np.exp(-np.maximum(lengths - gap, 0))
    a, b = curve_fit(lambda length, a, b: 1 / (1 + a * length ** (2 * b)), lengths, wanted)[0]
    return float(a), float(b)
