"""Inference as the paper does it, by Adam on the sampled bound. It is the reference for ours."""

import math

import torch
from torch import Tensor

from mbay_core.model.bound import DenseCounts, sampled_bound

PRIOR_PRECISION = 10.0
_LEARNING_RATE = 0.05
_SAMPLES = 8


def infer_plain(
    side: DenseCounts, precision: float, steps: int = 50, anneal: bool = False, seed: int = 0
) -> tuple[Tensor, Tensor]:
    """Return means and variances. With `anneal`, a falling rate and mirrored samples let it converge."""
    bias, rows, counts = side
    # The paper's rate suits its λ. Rescaling w gives the same model with that λ.
    stretch = math.sqrt(PRIOR_PRECISION / precision)
    sides = [(bias, rows * stretch, counts)]
    generator = torch.Generator().manual_seed(seed)
    mean = torch.zeros(len(counts), rows.shape[1], requires_grad=True)
    log_deviation = torch.full_like(mean, -math.log(PRIOR_PRECISION) / 2, requires_grad=True)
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
