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
    """Return the covariance of the Gaussian whose ellipse holds `COVERAGE` of `moves` (samples, 2).

    Half of the samples give the shape and the other half the size, so the size is not flattered by the fit.
    """
    first, second = np.array_split(moves, 2)
    return _sized(_fit_core(first, movable=False)[1], second) / REACH_SQUARED


def paired_covariance(points: NDArray) -> NDArray:
    """Return the covariance under which `COVERAGE` of the pairs of `points` lie in their joint region."""
    gaps = np.concatenate([points - np.roll(points, step, axis=0) for step in range(1, 5)], dtype=float)
    squares = np.square(gaps).sum(axis=1, keepdims=True)
    shape = (gaps / (squares + np.median(squares) + 1e-18)).T @ gaps  # a jump to a far island weighs no more
    return _sized(_invertible(shape), gaps) / (2 * REACH_SQUARED)


def share_inside(gaps: NDArray, covariances: NDArray) -> float:
    """Return the share of `gaps` (n, 2) that lie in the ellipses of their covariances (n, 2, 2)."""
    solved = np.linalg.solve(_invertible(covariances), gaps[..., None])[..., 0]
    return float(((solved * gaps).sum(axis=1) <= REACH_SQUARED).mean())


def centre_ellipse(points: NDArray) -> Ellipses:
    """Return where the mean of points (n, 2) could as well lie, had other documents been drawn."""
    return gaussian_ellipses(points.mean(axis=0)[None], np.cov(points.T)[None] / len(points))


def group_ellipse(points: NDArray) -> Ellipses:
    """Return an ellipse that holds `COVERAGE` of points (n, 2), or none if they are too few."""
    if len(points) < FEWEST_POINTS:
        return Ellipses(np.empty((0, 2)), np.empty((0, 2, 2)))
    centre, shape = _fit_core(points, movable=True)
    return Ellipses(centre[None], _sized(shape, points - centre)[None])


def _fit_core(points: NDArray, movable: bool) -> tuple[NDArray, NDArray]:
    """Return the centre and scatter of the inner points, so that a far island stretches no ellipse."""
    points = points.astype(float)
    centre, shape = np.median(points, axis=0) if movable else np.zeros(2), np.eye(2)
    for _ in range(_REFITS):
        distances = _squared_distances(points - centre, shape)
        inner = points[distances <= np.quantile(distances, _CORE, method="higher")]
        if movable:
            centre = inner.mean(axis=0)
        shape = _invertible((inner - centre).T @ (inner - centre) / len(inner))
    return centre, shape


def _invertible(shape: NDArray) -> NDArray:
    """Points on one line or one spot must still give a matrix that can be inverted."""
    return shape + (1e-4 * np.trace(shape, axis1=-2, axis2=-1)[..., None, None] + 1e-18) * np.eye(2)


def _sized(shape: NDArray, offsets: NDArray) -> NDArray:
    # The "weibull" quantile is the one that a further point falls below with that probability.
    return shape * np.quantile(_squared_distances(offsets, shape), COVERAGE, method="weibull")


def _squared_distances(offsets: NDArray, shape: NDArray) -> NDArray:
    return ((offsets @ np.linalg.inv(shape)) * offsets).sum(axis=-1)
