"""Product quantisation, which makes the starter small enough to ship."""

from dataclasses import replace

import numpy as np
import torch

from mbay_core.model.language import LanguageModel, unpack

_CODES = 256  # as many as a byte can number
_SAMPLE = 8192  # the rows that a codebook is fitted to


def quantised(language: LanguageModel, run: int = 4) -> LanguageModel:
    """Return the language with a byte for each `run` numbers of a row, and the row's length."""
    rows = torch.from_numpy(language.rows)
    dim = rows.shape[1]
    unit = torch.nn.functional.normalize(torch.nn.functional.pad(rows, (0, -dim % run)), dim=1)
    # Common words are in more documents, so the codebooks should fit them better.
    chances, generator = torch.from_numpy(language.bias).div(2).exp(), torch.Generator().manual_seed(0)
    sample = torch.multinomial(chances, _SAMPLE, replacement=True, generator=generator)
    # Run j takes the columns j, j + K/run, ...: strong and weak columns are spread over the runs.
    fitted = [_fit_run(own.contiguous(), sample) for own in unit.reshape(len(unit), run, -1).unbind(dim=2)]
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


def _fit_run(points: torch.Tensor, drawn: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Fit a codebook to the `drawn` points by k-means. Return it, and every point's code."""
    sample = points[drawn]
    book = sample[:_CODES]
    for _ in range(10):
        nearest = _nearest(sample, book)
        sizes = torch.bincount(nearest, minlength=_CODES)[:, None]
        book = torch.where(sizes > 0, torch.zeros_like(book).index_add_(0, nearest, sample) / sizes, book)
    return book, _nearest(points, book)


def _nearest(points: torch.Tensor, book: torch.Tensor) -> torch.Tensor:
    return torch.from_numpy(
        torch.addmm((book**2).sum(dim=1), points, book.T, alpha=-2).numpy().argmin(axis=1)
    )
