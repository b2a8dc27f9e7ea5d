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
        """Return closed polygons, of shape (n, corners + 1, 2)."""
        angles = np.linspace(0, 2 * np.pi, corners + 1)
        circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        squares, axes = np.linalg.eigh(self.shape)
        half_axes = axes * np.sqrt(np.maximum(squares, 0))[:, None, :]
        return self.centre[:, None, :] + circle @ half_axes.transpose(0, 2, 1)


def gaussian_ellipses(centre: NDArray, covariance: NDArray) -> Ellipses:
    """Return the ellipses that hold `COVERAGE` of Gaussians with these (n, 2) and (n, 2, 2) parameters."""
    return Ellipses(centre.astype(float), REACH_SQUARED * covariance.astype(float))


def sampled_covariance(moves: NDArray) -> NDArray:
    """Return the covariance of the Gaussian whose ellipse holds `COVERAGE` of `moves` (samples, 2)."""
    return _sized(_scatter(moves), moves) / REACH_SQUARED


def centre_ellipse(points: NDArray) -> Ellipses:
    """Return where the mean of points (n, 2) could as well lie, had other documents been drawn."""
    return gaussian_ellipses(points.mean(axis=0)[None], np.cov(points.T)[None] / len(points))


def group_ellipse(points: NDArray) -> Ellipses:
    """Return an ellipse that holds `COVERAGE` of points (n, 2), or none if they are too few.

    Its centre and shape are those of the inner points, so that a far island does not stretch it.
    """
    if len(points) < FEWEST_POINTS:
        return Ellipses(np.empty((0, 2)), np.empty((0, 2, 2)))
    points = points.astype(float)
    centre, shape = np.median(points, axis=0), np.eye(2)
    for _ in range(_REFITS):
        distances = _squared_distances(points - centre, shape)
        inner = points[distances <= np.quantile(distances, _CORE, method="higher")]
        centre = inner.mean(axis=0)
        shape = _scatter(inner - centre)
    return Ellipses(centre[None], _sized(shape, points - centre)[None])


def _scatter(offsets: NDArray) -> NDArray:
    scatter = offsets.T.astype(float) @ offsets / len(offsets)
    # Points on one line or one spot must still give a matrix that can be inverted.
    return scatter + (1e-4 * np.trace(scatter) + 1e-18) * np.eye(2)


def _sized(shape: NDArray, offsets: NDArray) -> NDArray:
    # The "weibull" quantile is the one that a further point falls below with that probability.
    return shape * np.quantile(_squared_distances(offsets, shape), COVERAGE, method="weibull")


def _squared_distances(offsets: NDArray, shape: NDArray) -> NDArray:
    return ((offsets @ np.linalg.inv(shape)) * offsets).sum(axis=-1)
