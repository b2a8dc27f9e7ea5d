"""Posteriors of documents in one language from their counts, by L-BFGS on all documents at once."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model.base import CLOSED_FORM
from mbay_core.model.bound import (
    Curvature,
    Normaliser,
    bound_and_gradient,
    in_blocks,
    lengths,
    row_moments,
    weighted_rows,
)
from mbay_core.model.devices import BatchSize
from mbay_core.threads import in_parallel, one_thread

_SMALL_BLOCK, _LARGE_BLOCK, _GPU_BLOCK = 64, 128, 1024  # documents in one matrix product
_CPU_PIECE = 512  # documents that one thread solves together
_FAST_STEPS = 6  # under the coarse normaliser
_MOST_STEPS = 200  # under the exact one
_TOLERANCE = 1e-4  # nats for each dimension that a further step may still promise
_MEMORY = 8  # the past steps that L-BFGS keeps


class Inference:
    """Both modes climb the same bound, and their first step is the closed form.

    `fast` takes a few steps under the coarse normaliser. `converged` goes on from there under the exact one.
    """

    @one_thread()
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
        self._exact = Normaliser(self._on_cpu[0].to(device), self._on_cpu[1].to(device))
        self._centre, self._covariance = row_moments(self._exact.bias, self._exact.rows)
        self._curvature = Curvature.of(self._covariance, prior_precision)
        # A document needs its logits and probabilities, and some thirty copies of its state.
        needs = 4 * (3 * rows.shape[0] + 90 * rows.shape[1])
        self._batch = BatchSize.fitting(device, needs, on_cpu=_CPU_PIECE, most=8192)

    @cached_property
    def _coarse(self) -> Normaliser:
        return Normaliser.coarse(*self._on_cpu, self._covariance)

    def posteriors(self, counts: sparse.csr_matrix, mode: str) -> tuple[np.ndarray, np.ndarray]:
        """Return means and variances, each of shape (documents, K)."""
        mean = np.empty((counts.shape[0], len(self._centre)), dtype=np.float32)
        variance = np.empty_like(mean)

        def solve(rows: range) -> None:
            def piece(part: slice) -> None:
                own = slice(rows.start + part.start, rows.start + part.stop)
                mean[own], variance[own] = self._solve(counts[own], mode)

            self._batch.in_pieces(len(rows), piece)

        every, step = range(len(mean)), _CPU_PIECE if self._device.type == "cpu" else max(len(mean), 1)
        list(in_parallel(solve, (every[start : start + step] for start in every[::step])))
        return mean, variance

    def bounds(self, counts: sparse.csr_matrix, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Return each document's bound under the given posterior, less its log likelihood under m alone."""
        sums, length = self._statistics(counts)
        centre, spread = (torch.from_numpy(array).to(sums) for array in (mean, variance))
        anchor = self._exact(centre, spread, self._centre[None])[1]
        state = torch.cat([centre, spread.log(), anchor], dim=1)
        return bound_and_gradient(self._exact, self._prior_precision, state, sums, length)[0].cpu().numpy()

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
        if mode == CLOSED_FORM:
            mean = self._closed_form(sums - length * self._centre, length)
            return mean.cpu().numpy(), self._curvature.variance(length).cpu().numpy()
        start = (torch.zeros_like(sums), self._curvature.variance(length).log(), self._centre.expand_as(sums))
        state = self._climb(self._coarse, torch.cat(start, dim=1), sums, length, _FAST_STEPS)
        if mode == "converged":
            state = self._climb(self._exact, state, sums, length, _MOST_STEPS)
        mean, log_variance, _ = state.chunk(3, dim=1)
        return mean.cpu().numpy(), log_variance.exp().cpu().numpy()

    def _closed_form(self, vectors: Tensor, length: Tensor) -> Tensor:
        packed, block = torch.cat([vectors, length], dim=1), self._block(_LARGE_BLOCK)
        return in_blocks(lambda rows: self._curvature.solve(rows[:, :-1], rows[:, -1:]), packed, block)

    def _block(self, on_cpu: int) -> int:
        return min(on_cpu if self._device.type == "cpu" else _GPU_BLOCK, self._batch.rows)

    def _statistics(self, counts: sparse.csr_matrix) -> tuple[Tensor, Tensor]:
        return weighted_rows(counts, self._exact.rows), lengths(counts, self._centre)

    def _climb(
        self, normaliser: Normaliser, state: Tensor, sums: Tensor, length: Tensor, steps: int
    ) -> Tensor:
        dim = sums.shape[1]
        block = self._block(_SMALL_BLOCK if normaliser is self._exact else _LARGE_BLOCK)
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
            solved = self._closed_form(mean, length[rows])
            return torch.cat([solved, 2 * log_variance, anchor / anchor_curvature[rows]], dim=1)

        return ascend(objective, precondition, state, steps, _TOLERANCE * dim)


# Both are also given the indices of the problems that the rows belong to.
Objective = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]  # from points to values and gradients
Preconditioner = Callable[[Tensor, Tensor], Tensor]  # multiplies by an approximate inverse Hessian


def ascend(
    objective: Objective, precondition: Preconditioner, start: Tensor, steps: int, tolerance: float
) -> Tensor:
    """Maximise each row's problem, until its next step promises less than `tolerance` or `steps` are spent.

    Each step costs one evaluation. A step that fails is tried again shorter.
    """
    result = start.clone()
    active = torch.arange(len(start), device=start.device)
    point = start
    value, gradient = objective(point, active)
    reach = torch.ones_like(value)
    history: list[tuple[Tensor, Tensor, Tensor]] = []
    for step in range(steps):
        direction = _direction(gradient, history, lambda v, rows=active: precondition(v, rows))  # type: ignore[misc]
        slope = _dot(gradient, direction)[:, 0]
        # The first step is always taken: even a lone word should get its direction.
        going = slope * reach > (2 * tolerance if step else 0)
        if not going.all():
            active, point, value, gradient, reach, direction, slope = (
                tensor[going] for tensor in (active, point, value, gradient, reach, direction, slope)
            )
            history = [(move[going], change[going], weight[going]) for move, change, weight in history]
            if not len(active):
                break
        move = reach[:, None] * direction
        new_value, new_gradient = objective(point + move, active)
        # Near the top, rounding hides the gain of a long document; a slope still uphill shows it.
        still_uphill = (_dot(new_gradient, move)[:, 0] >= 0) & (new_value >= value - 1e-5 * value.abs())
        gained = (new_value > value) | still_uphill
        change = (gradient - new_gradient).nan_to_num(0, 0, 0)
        curvature = _dot(move, change)
        usable = gained[:, None] & (curvature > 1e-12)
        history = [
            *history[1 - _MEMORY :],
            (move, change * usable, torch.where(usable, 1 / curvature, 0)),
        ]
        # The top of the parabola through the failed step.
        promised = slope * reach
        shorter = (promised / (2 * (promised + value - new_value))).nan_to_num(0.1).clamp(0.1, 0.5)
        reach = torch.where(gained, (4 * reach).clamp(max=1), shorter * reach)
        point = torch.where(gained[:, None], point + move, point)
        gradient = torch.where(gained[:, None], new_gradient, gradient)
        value = torch.where(gained, new_value, value)
        result[active] = point
    return result


def _direction(
    gradient: Tensor, history: list[tuple[Tensor, Tensor, Tensor]], precondition: Callable[[Tensor], Tensor]
) -> Tensor:
    """Apply L-BFGS's two-loop recursion."""
    direction, amounts = gradient.clone(), []
    for move, change, weight in reversed(history):
        amounts.append(weight * _dot(move, direction))
        direction.addcmul_(amounts[-1], change, value=-1)
    direction = precondition(direction)
    for (move, change, weight), amount in zip(history, reversed(amounts), strict=True):
        direction.addcmul_(amount - weight * _dot(change, direction), move)
    return direction


def _dot(left: Tensor, right: Tensor) -> Tensor:
    return (left * right).sum(dim=1, keepdim=True)
