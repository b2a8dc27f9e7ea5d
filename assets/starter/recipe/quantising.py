"""Product quantisation, which makes the starter small enough to ship."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from mbay_core.model.language import LanguageModel, unpack

_CODES = 256  # as many as a byte can number
_STEPS = 8
_POINTS_AT_ONCE = 1024  # whose distances stay in the processor's cache
_COMMON, _FREQUENCY_POWER = 5e-4, 0.75  # commoner words are thinned out


def quantised(language: LanguageModel, run: int = 4) -> LanguageModel:
    """Return the language with a byte for each `run` numbers of a row, and the row's length."""
    rows = torch.from_numpy(language.rows)
    dim = rows.shape[1]
    unit = torch.nn.functional.normalize(torch.nn.functional.pad(rows, (0, -dim % run)), dim=1)
    # An error counts the more, the commoner and longer its word.
    weights = torch.from_numpy(language.bias).exp().clamp(
        max=_COMMON
    ) ** _FREQUENCY_POWER * rows.square().sum(dim=1)
    seeds = torch.multinomial(weights, _CODES, len(rows) < _CODES, generator=torch.Generator().manual_seed(0))
    # Run j takes the columns j, j + K/run, ...: strong and weak columns are spread over the runs.
    runs = unit.reshape(len(unit), run, -1).unbind(dim=2)
    fitted = [_fit_run(points.contiguous(), weights, seeds) for points in runs]
    packed: dict[str, np.ndarray] = {
        "codebooks": torch.stack([book for book, _ in fitted]).numpy().astype(np.float16),
        "codes": torch.stack([codes for _, codes in fitted], dim=1).numpy().astype(np.uint8),
        "lengths": np.ones(len(rows), dtype=np.float16),
    }
    # Each row keeps its own length, which rounding to a code would shrink.
    rounded = np.linalg.norm(unpack(packed, dim), axis=1).clip(min=1e-6)
    packed["lengths"] = (rows.norm(dim=1).numpy() / rounded).astype(np.float16)
    bias = language.bias.astype(np.float16).astype(np.float32)
    return replace(language, bias=bias, rows=unpack(packed, dim), packed=packed)


def _fit_run(points: Tensor, weights: Tensor, seeds: Tensor) -> tuple[Tensor, Tensor]:
    """Fit a codebook by weighted k-means. Return it, and every point's code."""
    book, weighted = points[seeds], points * weights[:, None]
    for _ in range(_STEPS):
        nearest = _nearest(points, book)
        sizes = torch.bincount(nearest, weights, _CODES)[:, None]
        book = torch.where(sizes > 0, torch.zeros_like(book).index_add_(0, nearest, weighted) / sizes, book)
    return book, _nearest(points, book)


def _nearest(points: Tensor, book: Tensor) -> Tensor:
    sizes = book.square().sum(dim=1)
    distances = (torch.addmm(sizes, block, book.T, alpha=-2) for block in points.split(_POINTS_AT_ONCE))
    return torch.from_numpy(np.concatenate([own.numpy().argmin(axis=1) for own in distances]))
