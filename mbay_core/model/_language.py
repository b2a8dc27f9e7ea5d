"""One language's part of a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from mbay_core.text._vocabulary import Vocabulary

_GROUPS = 512


@dataclass(frozen=True, eq=False)
class LanguageModel:
    vocabulary: Vocabulary
    bias: np.ndarray  # (V,) m, the log frequencies
    rows: np.ndarray  # (V, K) T
    groups: np.ndarray  # (V,) which similar words share a row of the coarse normaliser
    packed: dict[str, np.ndarray] | None = None  # the quantised form that `rows` came from, if any

    @classmethod
    def of(cls, vocabulary: Vocabulary, bias: np.ndarray, rows: np.ndarray) -> LanguageModel:
        bias, rows = (np.ascontiguousarray(array, dtype=np.float32) for array in (bias, rows))
        return cls(vocabulary, bias, rows, group_words(bias, rows))


def group_words(bias: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Group words by direction: the normaliser grows where many rows point the same way."""
    if len(rows) <= _GROUPS:
        return np.arange(len(rows), dtype=np.int16)
    points = torch.from_numpy(rows)
    weighted = points * torch.from_numpy(bias).div(2).exp()[:, None]
    # Seeds are spread evenly over the words' pull, so that no random numbers are needed.
    pull = weighted.norm(dim=1).double().cumsum(dim=0)
    seeds = torch.searchsorted(pull, pull[-1] * (torch.arange(_GROUPS) + 0.5) / _GROUPS).unique()
    centres = points[seeds]
    for _ in range(4):
        groups = (points @ torch.nn.functional.normalize(centres, dim=1).T).argmax(dim=1)
        centres = torch.zeros_like(centres).index_add_(0, groups, weighted)
    return groups.unique(return_inverse=True)[1].numpy().astype(np.int16)
