"""The paper's own recipe: slow, and the reference for tests and benchmarks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from mbay_core.model.bound import kl_from_prior

PRIOR_PRECISION = 10.0
_LEARNING_RATE = 0.05
_SAMPLES = 8
_PENALTY = 5e-3

Side = tuple[Tensor, Tensor, Tensor]
"""One language: m (V,), T (V, K), and dense counts (documents, V), all zero where a document lacks it."""


def sampled_bound(
    sides: Sequence[Side], mean: Tensor, variance: Tensor, precision: float, noise: Tensor
) -> Tensor:
    """Equation (3) for each document. `noise` is standard normal, of shape (samples, documents, K)."""
    samples = mean + variance.sqrt() * noise
    bound = -kl_from_prior(mean, variance, precision)
    for bias, rows, counts in sides:
        normaliser = (bias + samples @ rows.T).logsumexp(dim=2).mean(dim=0)
        bound = bound + counts @ bias + ((counts @ rows) * mean).sum(dim=1) - counts.sum(dim=1) * normaliser
    return bound


def infer_plain(
    side: Side, precision: float, steps: int = 50, anneal: bool = False, seed: int = 0
) -> tuple[Tensor, Tensor]:
    """Means and variances. With `anneal`, a falling rate and mirrored samples let a long run converge."""
    bias, rows, counts = side
    # The paper's rate suits its λ. Rescaling w gives the same model with that λ.
    stretch = math.sqrt(PRIOR_PRECISION / precision)
    sides = [(bias, rows * stretch, counts)]
    generator = torch.Generator().manual_seed(seed)
    mean, log_deviation = _at_the_prior(len(counts), rows.shape[1])
    optimiser = torch.optim.Adam([mean, log_deviation], lr=_LEARNING_RATE)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * ((1 - step / steps) ** 3 if anneal else 1)
        noise = torch.randn(_SAMPLES, *mean.shape, generator=generator)
        if anneal:
            noise = torch.cat([noise, -noise])
        optimiser.zero_grad()
        sampled_bound(sides, mean, (2 * log_deviation).exp(), PRIOR_PRECISION, noise).sum().neg().backward()
        optimiser.step()
    return mean.detach() * stretch, (2 * log_deviation.detach()).exp() * stretch**2


def train_plain(
    counts: Sequence[Tensor], dim: int, epochs: int = 100, batch_size: int = 4096, seed: int = 0
) -> Iterator[list[tuple[Tensor, Tensor]]]:
    """After each epoch, m and T of each language, for λ = `PRIOR_PRECISION`, by equation (4)."""
    generator = torch.Generator().manual_seed(seed)
    size = len(counts[0])
    biases = [((own.sum(dim=0) + 0.1) / own.sum()).log().requires_grad_() for own in counts]
    rows = [torch.randn(len(bias), dim, generator=generator).mul_(0.01).requires_grad_() for bias in biases]
    batches = torch.randperm(size, generator=generator).split(batch_size)
    posteriors = [_at_the_prior(len(batch), dim) for batch in batches]
    optimiser = torch.optim.Adam(
        [*biases, *rows, *(p for pair in posteriors for p in pair)], lr=_LEARNING_RATE
    )
    for _ in range(epochs):
        for batch, (mean, log_deviation) in zip(batches, posteriors, strict=True):
            sides = [(m, t, own[batch]) for m, t, own in zip(biases, rows, counts, strict=True)]
            noise = torch.randn(_SAMPLES, *mean.shape, generator=generator)
            bound = sampled_bound(sides, mean, (2 * log_deviation).exp(), PRIOR_PRECISION, noise).sum()
            penalty = _PENALTY * len(batch) / size * sum(own.square().sum() for own in rows)
            optimiser.zero_grad()
            (penalty - bound).backward()
            optimiser.step()
        yield [(bias.detach().clone(), own.detach().clone()) for bias, own in zip(biases, rows, strict=True)]


def _at_the_prior(documents: int, dim: int) -> tuple[Tensor, Tensor]:
    log_deviation = torch.full((documents, dim), -math.log(PRIOR_PRECISION) / 2)
    return torch.zeros(documents, dim).requires_grad_(), log_deviation.requires_grad_()
