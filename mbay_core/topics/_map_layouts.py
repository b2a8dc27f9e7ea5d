"""Two ways from K dimensions to the plane. Both are plain arrays, so a stored one can place new documents."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core._offsets import unit
from mbay_core.topics._ellipses import Ellipses, gaussian_ellipses, sampled_ellipses

FEWEST_FOR_UMAP = 30
_NEIGHBOURS = 15
_SAMPLES = 256  # of each posterior, for its ellipse
_CHUNK = 1024
_SAME = 1e-5  # a cosine distance this small is rounding


@dataclass(frozen=True, eq=False)
class LinearLayout:
    """The first two principal components."""

    centre: NDArray[np.float32]  # (K,)
    axes: NDArray[np.float32]  # (2, K)

    @classmethod
    def fit(cls, vectors: NDArray) -> LinearLayout:
        centre = vectors.mean(axis=0)
        centred = (vectors - centre).astype(float)
        leading = np.linalg.eigh(centred.T @ centred).eigenvectors.T[::-1][:2]
        # An eigenvector's sign is arbitrary: fix it, or the map may flip between machines.
        leading = leading * np.sign(leading[np.arange(len(leading)), np.abs(leading).argmax(axis=1)])[:, None]
        axes = np.zeros((2, len(centre)), dtype=np.float32)
        axes[: len(leading)] = leading
        return cls(centre, axes)

    def locate(self, vectors: NDArray) -> NDArray[np.float32]:
        return (vectors - self.centre) @ self.axes.T

    def ellipses(self, mean: NDArray, variance: NDArray, seed: int) -> Ellipses:
        """Exact: a linear map A turns N(ν, diag σ²) into N(Aν, A·diag(σ²)·Aᵀ)."""
        return gaussian_ellipses(
            self.locate(mean), np.einsum("ik,nk,jk->nij", self.axes, variance, self.axes)
        )


@dataclass(frozen=True, eq=False)
class AnchoredLayout:
    """Where UMAP put a sample of documents, the anchors. Any other vector goes among its nearest anchors."""

    anchors: NDArray[np.float32]  # (anchors, K), of length 1
    anchor_positions: NDArray[np.float32]  # (anchors, 2)

    @classmethod
    def fit(cls, vectors: NDArray, seed: int) -> AnchoredLayout:
        """Run UMAP, which takes many seconds to import and compile."""
        # Copies of one text would be each other's only neighbours, and fly off as an island.
        anchors = np.unique(unit(vectors).astype(np.float32), axis=0)
        if len(anchors) < FEWEST_FOR_UMAP:
            raise MBayError(
                f"UMAP needs at least {FEWEST_FOR_UMAP} different documents, and there are {len(anchors)}. "
                "Use the PCA map, or add documents."
            )
        from umap import UMAP

        # Exact neighbours are quick at this size, and spare compiling UMAP's approximate search.
        reducer = UMAP(
            n_neighbors=_NEIGHBOURS,
            # With few documents, tight islands would be specks on an empty page.
            min_dist=float(np.interp(len(anchors), [300, 3000], [0.8, 0.25])),
            metric="cosine",
            precomputed_knn=_nearest(anchors, anchors, _NEIGHBOURS),
            random_state=seed,
            n_jobs=1,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message="precomputed_knn")  # that its `transform` won't work
            warnings.filterwarnings("ignore", message="compatibility_layout")  # either layout serves
            return cls(anchors, reducer.fit_transform(anchors).astype(np.float32))

    def locate(self, vectors: NDArray) -> NDArray[np.float32]:
        """A weighted mean of the nearest anchors' positions; an anchor lands on its own."""
        nearest, distances = _nearest(unit(vectors), self.anchors, min(_NEIGHBOURS, len(self.anchors)))
        closeness = 1 / np.sqrt(np.where(distances < _SAME, 1e-12, distances))
        weights = (closeness - 0.99 * closeness[:, -1:]) ** 2
        spots = self.anchor_positions[nearest]
        # Neighbours may lie on different islands. Side with the weightiest, or the mean falls in the sea.
        x, y = spots[..., 0], spots[..., 1]
        kernel = 1 / (1 + (x[:, :, None] - x[:, None]) ** 2 + (y[:, :, None] - y[:, None]) ** 2) ** 2
        densest = np.einsum("nij,nj->ni", kernel, weights).argmax(axis=1)
        weights *= kernel[np.arange(len(kernel)), densest]
        return np.einsum("nj,nji->ni", weights / weights.sum(axis=1, keepdims=True), spots).astype(np.float32)

    def ellipses(self, mean: NDArray, variance: NDArray, seed: int) -> Ellipses:
        """Approximate: around each document, the spread of its posterior's samples on the map."""
        random = np.random.default_rng(seed)
        moves = np.empty((len(mean), _SAMPLES, 2))
        for row, (centre, spread) in enumerate(zip(mean, np.sqrt(variance), strict=True)):
            # A document's own anchor would catch all its samples, and make it look certain.
            others = self.anchors @ unit(centre) < 1 - _SAME
            layout = AnchoredLayout(self.anchors[others], self.anchor_positions[others])
            samples = centre + spread * random.standard_normal((_SAMPLES, len(centre)), dtype=np.float32)
            spots = layout.locate(np.vstack([centre, samples]))
            moves[row] = spots[1:] - spots[0]
        positions = self.locate(mean)
        return sampled_ellipses(positions, positions[:, None, :] + moves)


def _nearest(vectors: NDArray, anchors: NDArray, count: int) -> tuple[NDArray, NDArray]:
    """For each unit vector, its nearest anchors and their cosine distances, nearest first."""
    nearest = np.empty((len(vectors), count), dtype=np.int32)
    distances = np.empty((len(vectors), count), dtype=np.float32)
    for start in range(0, len(vectors), _CHUNK):
        rows = slice(start, start + _CHUNK)
        distance = vectors[rows] @ anchors.T
        np.subtract(1, distance, out=distance)
        found = np.argpartition(distance, count - 1, axis=1)[:, :count]
        found = np.take_along_axis(found, np.take_along_axis(distance, found, 1).argsort(axis=1), 1)
        nearest[rows], distances[rows] = found, np.take_along_axis(distance, found, 1)
    return nearest, np.where(distances < _SAME, np.float32(0), distances)
