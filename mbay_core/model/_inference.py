"""Posteriors of documents in one language, from their counts."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model._ascent import ascend
from mbay_core.model._bound import (
    Curvature,
    Normaliser,
    bound_and_gradient,
    in_blocks,
    lengths,
    row_moments,
    weighted_rows,
)
from mbay_core.model._devices import BatchSize

_FAST_STEPS = 6
_MOST_STEPS = 200
_TOLERANCE = 1e-4  # nats for each dimension that a further step may still promise
_SMALL_BLOCK, _LARGE_BLOCK, _GPU_BLOCK = 64, 128, 1024


class Inference:
    """Both modes climb the same bound, and their first step is the closed form.

    `fast` takes a few steps under the coarse normaliser. `converged` goes on from there under the exact one.
    """

    def __init__(
        self,
        bias: np.ndarray,
        rows: np.ndarray,
        groups: np.ndarray,
        prior_precision: float,
        device: torch.device,
    ) -> None:
        self._prior_precision = prior_precision
        self._device = device
        self._on_cpu = torch.from_numpy(bias), torch.from_numpy(rows), torch.from_numpy(groups).long()
        self._exact = Normaliser(*self._on_cpu[:2]).fixed(device)
        self._centre, self._covariance = row_moments(self._exact.bias, self._exact.rows)
        self._curvature = Curvature.of(self._covariance, prior_precision)
        # A document needs its logits and probabilities, and some thirty copies of its state.
        needs = 4 * (3 * rows.shape[0] + 90 * rows.shape[1])
        self._batch = BatchSize.fitting(device, needs, on_cpu=1024, most=8192)

    @cached_property
    def _coarse(self) -> Normaliser:
        return Normaliser.coarse(*self._on_cpu, self._covariance.cpu()).fixed(self._device)

    def posteriors(self, counts: sparse.csr_matrix, mode: str) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances, each of shape (documents, K)."""
        mean = np.empty((counts.shape[0], len(self._centre)), dtype=np.float32)
        variance = np.empty_like(mean)

        def solve(part: slice) -> None:
            mean[part], variance[part] = self._solve(counts[part], mode)

        self._batch.in_pieces(len(mean), solve)
        return mean, variance

    def bounds(self, counts: sparse.csr_matrix, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The bound of each document under the given posterior, less its log likelihood under m alone."""
        found = []
        for first in range(0, len(mean), _LARGE_BLOCK):
            part = slice(first, first + _LARGE_BLOCK)
            sums, length = self._statistics(counts[part])
            centre, spread = (torch.from_numpy(array[part]).to(sums) for array in (mean, variance))
            anchor = self._exact(centre, spread, self._centre[None])[1]
            state = torch.cat([centre, spread.log(), anchor], dim=1)
            found.append(bound_and_gradient(self._exact, self._prior_precision, state, sums, length)[0])
        return torch.cat(found).cpu().numpy()

    def word_shares(self, counts: sparse.csr_matrix, mean: np.ndarray) -> np.ndarray:
        """Split a posterior mean among its words, given one row of counts for each word.

        The closed form is a sum over words. It is rescaled to the mean, and the rest is spread evenly.
        """
        sums, length = self._statistics(counts)
        shares = self._curvature.solve(sums - length * self._centre, length.sum()).cpu().numpy()
        total, weight = shares.sum(axis=0), (length / length.sum()).cpu().numpy()
        shares *= total @ mean / max(total @ total, 1e-20)
        return shares + weight * (mean - shares.sum(axis=0))

    def _solve(self, counts: sparse.csr_matrix, mode: str) -> tuple[np.ndarray, np.ndarray]:
        sums, length = self._statistics(counts)
        start = (torch.zeros_like(sums), self._curvature.variance(length).log(), self._centre.expand_as(sums))
        state = self._climb(self._coarse, torch.cat(start, dim=1), sums, length, _FAST_STEPS)
        if mode == "converged":
            state = self._climb(self._exact, state, sums, length, _MOST_STEPS)
        mean, log_variance, _ = state.chunk(3, dim=1)
        return mean.cpu().numpy(), log_variance.exp().cpu().numpy()

    def _block(self, on_cpu: int) -> int:
        return min(on_cpu if self._device.type == "cpu" else _GPU_BLOCK, self._batch.rows)

    def _statistics(self, counts: sparse.csr_matrix) -> tuple[Tensor, Tensor]:
        return weighted_rows(counts, self._exact.rows), lengths(counts, self._centre)

    def _climb(
        self,
        normaliser: Normaliser,
        state: Tensor,
        sums: Tensor,
        length: Tensor,
        steps: int,
    ) -> Tensor:
        dim = sums.shape[1]
        large_block = self._block(_LARGE_BLOCK)
        block = self._block(_SMALL_BLOCK) if normaliser is self._exact else large_block
        anchor_curvature = (length * self._curvature.variance(length)).clamp(min=1e-6)

        def evaluate(packed: Tensor) -> Tensor:
            parts = packed.split([3 * dim, dim, 1], dim=1)
            value, gradient = bound_and_gradient(normaliser, self._prior_precision, *parts)
            return torch.cat([value[:, None], gradient], dim=1)

        def objective(points: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
            packed = in_blocks(evaluate, torch.cat([points, sums[rows], length[rows]], dim=1), block)
            return packed[:, 0], packed[:, 1:]

        def precondition(vectors: Tensor, rows: Tensor) -> Tensor:
            mean, log_variance, anchor = vectors.chunk(3, dim=1)
            packed = torch.cat([mean, length[rows]], dim=1)
            solved = in_blocks(lambda p: self._curvature.solve(p[:, :dim], p[:, dim:]), packed, large_block)
            return torch.cat([solved, 2 * log_variance, anchor / anchor_curvature[rows]], dim=1)

        return ascend(objective, precondition, state, steps, _TOLERANCE * dim)
