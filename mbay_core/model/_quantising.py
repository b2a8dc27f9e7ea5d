"""Product quantisation of T: a byte for each run of four numbers in a row, and a length for the row."""

from dataclasses import replace

import numpy as np
import torch

from mbay_core.model._language import LanguageModel

_RUN = 4
_CODES = 256
_SAMPLE = 8192


def quantised(language: LanguageModel, seed: int = 0) -> LanguageModel:
    """The language with its rows as they will be once stored small."""
    rows = torch.from_numpy(language.rows)
    dim = rows.shape[1]
    unit = torch.nn.functional.normalize(torch.nn.functional.pad(rows, (0, -dim % _RUN)), dim=1)
    generator = torch.Generator().manual_seed(seed)
    # Run j takes the columns j, j + K/4, ...: strong and weak columns are spread over the runs.
    fitted = [
        _fit_run(run.contiguous(), generator) for run in unit.reshape(len(unit), _RUN, -1).unbind(dim=2)
    ]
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


def unpack(packed: dict[str, np.ndarray], dim: int) -> np.ndarray:
    codebooks, codes = packed["codebooks"].astype(np.float32), packed["codes"]
    runs, size, width = codebooks.shape
    entries = codes + size * np.arange(runs)
    rows = np.empty((len(codes), width, runs), dtype=np.float32)
    for column in range(width):
        rows[:, column] = codebooks[:, :, column].ravel().take(entries)
    rows *= packed["lengths"].astype(np.float32)[:, None, None]
    return np.ascontiguousarray(rows.reshape(len(codes), -1)[:, :dim])


def _fit_run(points: torch.Tensor, generator: torch.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    sample = points[torch.randint(len(points), (_SAMPLE,), generator=generator)]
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
