"""The variational bound, equation (3) of the paper: as it stands there, and in a form that needs no samples.

Symbols: m is `bias`, T `rows`, λ `prior_precision`, ν `mean`, σ² `variance`. A document with counts x enters
only through s = Tᵀx and N = Σx.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from mbay_core.model.devices import FixedProduct

_CACHED_ROWS = 2048  # so many stay in the processor's cache

# One language's m (V,), T (V, K) and counts (documents, V). A document that lacks the language has zeros.
DenseCounts = tuple[Tensor, Tensor, Tensor]


def weighted_rows(counts: sparse.csr_matrix, rows: Tensor) -> Tensor:
    """Return counts @ rows, on the device of `rows`."""
    indices, offsets = (torch.from_numpy(a.astype(np.int64)) for a in (counts.indices, counts.indptr[:-1]))
    weights = torch.from_numpy(counts.data).to(rows)
    return functional.embedding_bag(
        indices.to(rows.device), rows, offsets.to(rows.device), mode="sum", per_sample_weights=weights
    )


def lengths(counts: sparse.csr_matrix, like: Tensor) -> Tensor:
    """Return N, of shape (documents, 1)."""
    return torch.from_numpy(np.asarray(counts.sum(axis=1, dtype=np.float64))).to(like.dtype).to(like.device)


def kl_from_prior(mean: Tensor, variance: Tensor, prior_precision: float) -> Tensor:
    """Return each posterior's divergence from the prior N(0, I/λ) of equation (1)."""
    terms = prior_precision * (mean**2 + variance) - variance.log() - math.log(prior_precision) - 1
    return terms.sum(dim=1) / 2


def sampled_bound(
    languages: Sequence[DenseCounts], mean: Tensor, variance: Tensor, prior_precision: float, noise: Tensor
) -> Tensor:
    """Return equation (3) for each document. `noise` is standard normal, of shape (samples, documents, K)."""
    samples = mean + variance.sqrt() * noise
    bound = -kl_from_prior(mean, variance, prior_precision)
    for bias, rows, counts in languages:
        normaliser = (bias + samples @ rows.T).logsumexp(dim=2).mean(dim=0)
        bound = bound + counts @ bias + ((counts @ rows) * mean).sum(dim=1) - counts.sum(dim=1) * normaliser
    return bound


def row_moments(bias: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return μ and H: the mean and covariance of T's rows under softmax(m)."""
    probability = bias.softmax(dim=0)
    centre = probability @ rows
    blocks = zip(rows.split(_CACHED_ROWS), probability.sqrt().split(_CACHED_ROWS), strict=True)
    scaled = ((block - centre).mul_(weights[:, None]) for block, weights in blocks)
    return centre, torch.stack([block.T @ block for block in scaled]).sum(dim=0)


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
        """Return P⁻¹v. With v = s − N·μ this is the closed-form posterior mean."""
        along_axes = vectors @ self.eigenvectors
        return (along_axes / (self.prior_precision + length * self.eigenvalues)) @ self.eigenvectors.T

    def variance(self, length: Tensor) -> Tensor:
        return 1 / (self.prior_precision + length * self.diagonal)


class Normaliser:
    """An upper bound on E logsumexp(m + Tw): logsumexp(m + Tν + ½(T − a)²σ²), for any row a, the `anchor`.

    A coarse normaliser has one row for each group of similar words, and treats the words' `scatter` around
    their groups as Gaussian. It is then an approximation, exact to second order.
    """

    def __init__(self, bias: Tensor, rows: Tensor, scatter: Tensor | None = None) -> None:
        self.bias, self.rows, self.scatter = bias, rows, scatter

    @cached_property
    def _products(self) -> tuple[FixedProduct, FixedProduct]:
        """These take four times the room of T, and fast inference never needs those of the exact form."""
        powers = torch.cat([self.rows, self.rows**2], dim=1)
        return FixedProduct(powers, self.bias), FixedProduct(powers.T)

    @classmethod
    def coarse(cls, bias: Tensor, rows: Tensor, groups: Tensor, covariance: Tensor) -> Normaliser:
        """Group the words on the CPU, where sums have a fixed order, for the device of `covariance` (H)."""
        probability = bias.softmax(dim=0).numpy()
        members = sparse.csr_matrix((probability, (groups.numpy(), np.arange(len(rows)))))
        mass = lengths(members, rows).clamp(min=1e-30)
        centres, group_bias = weighted_rows(members, rows) / mass, mass[:, 0].log()
        # What does not lie between the groups lies within them.
        scatter = covariance.cpu() - row_moments(group_bias, centres)[1]
        return cls(*(tensor.to(covariance.device) for tensor in (group_bias, centres, scatter)))

    def __call__(self, mean: Tensor, variance: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the value (documents, 1), and the mean and mean square of the rows under its softmax."""
        to_logits, to_moments = self._products
        logits = to_logits(torch.cat([mean - anchor * variance, variance / 2], dim=1))
        probability = logits.softmax(dim=1)
        value = logits.amax(dim=1, keepdim=True) - probability.amax(dim=1, keepdim=True).log()
        first, second = to_moments(probability).chunk(2, dim=1)
        return value + (anchor**2 * variance).sum(dim=1, keepdim=True) / 2, first, second


def bound_and_gradient(
    normaliser: Normaliser, prior_precision: float, state: Tensor, sums: Tensor, length: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the bound less the constant x·m, and its gradient in `state`: ν, log σ² and a, side by side."""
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
