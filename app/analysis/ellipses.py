"""Ellipses that hold a stated share of a distribution in the plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

COVERAGE = 0.68
# In two dimensions that takes 1.51 standard deviations; one holds only 39%.
REACH_SQUARED = -2 * np.log1p(-COVERAGE)
FEWEST_POINTS = 5
_CORE = 0.85  # well above the coverage, or the shape would ignore points that the size must reach
_REFITS = 5
_SHAPING_POINTS = 1000


@dataclass(frozen=True, eq=False)
class Ellipses:
    """The sets (x - centre)ᵀ shape⁻¹ (x - centre) ≤ 1."""

    centre: NDArray[np.float64]  # (n, 2)
    shape: NDArray[np.float64]  # (n, 2, 2)

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, rows: NDArray) -> Ellipses:
        return Ellipses(self.centre[rows], self.shape[rows])

    def outlines(self, corners: int = 48) -> NDArray[np.float64]:
        """Closed polygons, (n, corners + 1, 2)."""
        angles = np.linspace(0, 2 * np.pi, corners + 1)
        circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        squares, axes = np.linalg.eigh(self.shape)
        half_axes = axes * np.sqrt(np.maximum(squares, 0))[:, None, :]
        return self.centre[:, None, :] + circle @ half_axes.transpose(0, 2, 1)


def gaussian_ellipses(centre: NDArray, covariance: NDArray) -> Ellipses:
    return Ellipses(centre.astype(float), REACH_SQUARED * covariance.astype(float))


def sampled_covariance(moves: NDArray) -> NDArray:
    """That of the Gaussian whose ellipse holds as much of the distribution of `moves` (samples, 2).

    Half of the samples give the shape and the other half the size, so the size is not flattered by the fit.
    """
    first, second = np.array_split(moves.astype(float)[None], 2, axis=1)
    return _sized(_fit_core(first, movable=False)[1], second)[0] / REACH_SQUARED


def centre_ellipse(points: NDArray) -> Ellipses:
    """Where the mean of points (n, 2) could as well lie, had other documents been drawn."""
    return gaussian_ellipses(points.mean(axis=0)[None], np.cov(points.T)[None] / len(points))


def group_ellipse(points: NDArray) -> Ellipses:
    """An ellipse that holds `COVERAGE` of points (n, 2); none if they are too few to tell."""
    if len(points) < FEWEST_POINTS:
        return Ellipses(np.empty((0, 2)), np.empty((0, 2, 2)))
    cloud = points.astype(float)[None]
    centre, shape = _fit_core(cloud[:, :: 1 + len(points) // _SHAPING_POINTS], movable=True)
    return Ellipses(centre, _sized(shape, cloud - centre[:, None, :]))


def _fit_core(points: NDArray, movable: bool) -> tuple[NDArray, NDArray]:
    """Centre and scatter of each cloud's inner points, so that a far island does not stretch the ellipse."""
    centre = np.median(points, axis=1) if movable else np.zeros((len(points), 2))
    shape = np.broadcast_to(np.eye(2), (len(points), 2, 2))
    for _ in range(_REFITS):
        distances = _squared_distances(points - centre[:, None, :], shape)
        inner = distances <= np.quantile(distances, _CORE, axis=1, keepdims=True, method="higher")
        weights = (inner / inner.sum(axis=1, keepdims=True))[..., None]
        if movable:
            centre = (weights * points).sum(axis=1)
        offsets = points - centre[:, None, :]
        shape = (weights * offsets).transpose(0, 2, 1) @ offsets
        # Points on one line or one spot must still give a matrix that can be inverted.
        shape = shape + (1e-4 * np.trace(shape, axis1=1, axis2=2) + 1e-18)[:, None, None] * np.eye(2)
    return centre, shape


def _sized(shape: NDArray, offsets: NDArray) -> NDArray:
    # The "weibull" quantile is the one that a further point falls below with that probability.
    size = np.quantile(_squared_distances(offsets, shape), COVERAGE, axis=1, method="weibull")
    return shape * size[:, None, None]


def _squared_distances(offsets: NDArray, shape: NDArray) -> NDArray:
    return ((offsets @ np.linalg.inv(shape)) * offsets).sum(axis=-1)
