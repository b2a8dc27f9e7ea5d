"""The variational bound, equation (3) of the paper, in a form that needs no samples.

Symbols: m is `bias`, T `rows`, λ `prior_precision`, ν `mean`, σ² `variance`. A document with counts x enters
only through s = Tᵀx and N = Σx.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from mbay_core.model.devices import FixedProduct


def weighted_rows(counts: sparse.csr_matrix, rows: Tensor) -> Tensor:
    """counts @ rows, on the device of `rows`."""
    indices, offsets = (torch.from_numpy(a.astype(np.int64)) for a in (counts.indices, counts.indptr[:-1]))
    weights = torch.from_numpy(counts.data).to(rows)
    return functional.embedding_bag(
        indices.to(rows.device), rows, offsets.to(rows.device), mode="sum", per_sample_weights=weights
    )


def lengths(counts: sparse.csr_matrix, like: Tensor) -> Tensor:
    """N, shape (documents, 1)."""
    return torch.from_numpy(np.asarray(counts.sum(axis=1, dtype=np.float64))).to(like.dtype).to(like.device)


def kl_from_prior(mean: Tensor, variance: Tensor, prior_precision: float) -> Tensor:
    terms = prior_precision * (mean**2 + variance) - variance.log() - math.log(prior_precision) - 1
    return terms.sum(dim=1) / 2


def row_moments(bias: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """μ and H: the mean and covariance of T's rows under softmax(m)."""
    probability = bias.softmax(dim=0)
    centre = probability @ rows
    scaled = (rows - centre).mul_(probability.sqrt()[:, None])
    return centre, scaled.T @ scaled


def in_blocks(function: Callable[[Tensor], Tensor], inputs: Tensor, size: int) -> Tensor:
    """Apply a row-wise function to blocks of one fixed size.

    Matrix products round differently for different shapes; this way a row's result does not depend on how
    many rows came with it.
    """
    padded = functional.pad(inputs, (0, 0, 0, -len(inputs) % size))
    return torch.cat([function(block) for block in padded.split(size)])[: len(inputs)]


@dataclass(frozen=True, eq=False)
class Curvature:
    """The second-order expansion of the normaliser at w = 0, under which the precision is P = λI + N·H."""

    diagonal: Tensor
    eigenvalues: Tensor
    eigenvectors: Tensor
    prior_precision: float

    @classmethod
    def of(cls, covariance: Tensor, prior_precision: float) -> Curvature:
        # On the CPU: not every device has eigh or double precision, and the matrix is only K × K.
        values, vectors = torch.linalg.eigh(covariance.cpu().double())
        values, vectors = (t.to(covariance.dtype).to(covariance.device) for t in (values, vectors))
        return cls(covariance.diagonal(), values.clamp(min=0), vectors.contiguous(), prior_precision)

    def solve(self, vectors: Tensor, length: Tensor) -> Tensor:
        """P⁻¹v. With v = s − N·μ this is the closed-form posterior mean."""
        along_axes = vectors @ self.eigenvectors
        return (along_axes / (self.prior_precision + length * self.eigenvalues)) @ self.eigenvectors.T

    def variance(self, length: Tensor) -> Tensor:
        return 1 / (self.prior_precision + length * self.diagonal)


@dataclass(frozen=True, eq=False)
class Normaliser:
    """An upper bound on E logsumexp(m + Tw): logsumexp(m + Tν + ½(T − a)²σ²), for any row a, the `anchor`.

    A coarse normaliser has one row for each group of similar words, and treats the words' `scatter` around
    their groups as Gaussian. It is then an approximation, exact to second order.
    """

    bias: Tensor
    rows: Tensor
    scatter: Tensor | None = None

    @classmethod
    def coarse(cls, bias: Tensor, rows: Tensor, groups: Tensor, covariance: Tensor) -> Normaliser:
        """On the CPU, where the order of the additions is fixed. `covariance` is H."""
        probability = bias.softmax(dim=0).numpy()
        members = sparse.csr_matrix((probability, (groups.numpy(), np.arange(len(rows)))))
        mass = lengths(members, rows).clamp(min=1e-30)
        centres, group_bias = weighted_rows(members, rows) / mass, mass[:, 0].log()
        # What does not lie between the groups lies within them.
        return cls(group_bias, centres, covariance - row_moments(group_bias, centres)[1])

    def __call__(self, mean: Tensor, variance: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The value (documents, 1), and the mean and mean square of the rows under the softmax inside it."""
        logits = self._logits(torch.cat([mean - anchor * variance, variance / 2], dim=1))
        probability = logits.softmax(dim=1)
        value = logits.amax(dim=1, keepdim=True) - probability.amax(dim=1, keepdim=True).log()
        first, second = self._moments(probability).chunk(2, dim=1)
        return value + (anchor**2 * variance).sum(dim=1, keepdim=True) / 2, first, second

    def fixed(self, device: torch.device) -> Normaliser:
        """The same on `device`, made ready for many calls without gradients."""
        scatter = None if self.scatter is None else self.scatter.to(device)
        return _FixedNormaliser(self.bias.to(device), self.rows.to(device), scatter)

    @cached_property
    def _powers(self) -> Tensor:
        return torch.cat([self.rows, self.rows**2], dim=1)

    def _logits(self, weights: Tensor) -> Tensor:
        return torch.addmm(self.bias, weights, self._powers.T)

    def _moments(self, probability: Tensor) -> Tensor:
        return probability @ self._powers


class _FixedNormaliser(Normaliser):
    @cached_property
    def _products(self) -> tuple[FixedProduct, FixedProduct]:
        powers = torch.cat([self.rows, self.rows**2], dim=1)  # not kept: the products may copy it
        return FixedProduct(powers, self.bias), FixedProduct(powers.T)

    def _logits(self, weights: Tensor) -> Tensor:
        return self._products[0](weights)

    def _moments(self, probability: Tensor) -> Tensor:
        return self._products[1](probability)


def bound_and_gradient(
    normaliser: Normaliser, prior_precision: float, state: Tensor, sums: Tensor, length: Tensor
) -> tuple[Tensor, Tensor]:
    """The bound less the constant x·m, and its gradient in `state`, which is ν, log σ² and a side by side."""
    mean, log_variance, anchor = state.chunk(3, dim=1)
    variance = log_variance.exp()
    value, first, second = normaliser(mean, variance, anchor)
    slope, spread = first, second - 2 * anchor * first + anchor**2
    if normaliser.scatter is not None:
        pull, widening = mean @ normaliser.scatter, normaliser.scatter.diagonal()
        value = value + (pull * mean + widening * variance).sum(dim=1, keepdim=True) / 2
        slope, spread = slope + pull, spread + widening
    bound = (sums * mean).sum(dim=1) - (length * value)[:, 0] - kl_from_prior(mean, variance, prior_precision)
    gradient = (
        sums - length * slope - prior_precision * mean,
        (1 - variance * (prior_precision + length * spread)) / 2,
        length * variance * (first - anchor),
    )
    return bound, torch.cat(gradient, dim=1)
