"""BiCVM (Hermann and Blunsom, 2014): sentences and documents composed from word vectors."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from mbay_core.baselines._sequences import Sequences
from mbay_core.baselines._trained import TrainedBaseline

Composition = Callable[[Tensor, Sequences], Tensor]
"""From vectors, and lists of their row numbers, to one vector a list."""


def compose_add(vectors: Tensor, lists: Sequences) -> Tensor:
    """Σ xᵢ"""
    return _sums(vectors, lists.items, lists.bounds)


def compose_bi(vectors: Tensor, lists: Sequences) -> Tensor:
    """Σ tanh(xᵢ₋₁ + xᵢ), where x₀ = 0."""
    positions = np.arange(len(lists.items))
    has_previous = ~np.isin(positions, lists.bounds)
    bigrams = np.stack([np.roll(lists.items, 1), lists.items], axis=1)
    members = Sequences.sized(bigrams[np.stack([has_previous, positions >= 0], axis=1)], 1 + has_previous)
    # tanh x = 2σ(2x) − 1, and torch's sigmoid is several times faster than its tanh.
    sums = _sums(compose_add(2 * vectors, members).sigmoid_(), positions, lists.bounds)
    return 2 * sums - torch.as_tensor(lists.lengths, dtype=sums.dtype, device=sums.device)[:, None]


COMPOSITIONS: dict[str, Composition] = {"bicvm-add": compose_add, "bicvm-bi": compose_bi}


def compose_documents(compose: Composition, sentences: Tensor, documents: Sequences) -> Tensor:
    """Composed as a sentence is, then divided by the number of sentences."""
    sizes = torch.as_tensor(documents.lengths, dtype=sentences.dtype, device=sentences.device)
    return compose(sentences, documents) / sizes[:, None]


def margin_loss(one: Tensor, other: Tensor, noise: Tensor, margin: float) -> Tensor:
    """Σ max(0, m + E(a, b) − E(a, n)), where E is the squared distance, with a from either side in turn.

    Row i of `other` translates row i of `one`; row i of `noise` numbers k rows that do not.
    """
    energy = torch.addmm(one.square().sum(dim=1)[:, None] + other.square().sum(dim=1), one, other.T, alpha=-2)
    of_noise = torch.cat([energy.gather(1, noise), energy.T.gather(1, noise)], dim=1)
    return (margin + energy.diagonal()[:, None] - of_noise).relu().sum()


class BiCVM(TrainedBaseline):
    """Its parameters are a table of `words` by language, and their `vectors`."""

    @property
    def _vocabulary_size(self) -> int:
        return len(self._parameters.tables["words"])

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        by_language = self._parameters.tables["words"].groupby("language")["word"]
        return {code: dict(zip(own.tolist(), own.index.tolist(), strict=True)) for code, own in by_language}

    @cached_property
    def _vectors(self) -> Tensor:
        return torch.tensor(self._parameters.arrays["vectors"], dtype=torch.float32, device=self._device)

    def _batch_size(self, inference: str) -> int:
        return 4096

    def _units(self, words: list[str], code: str) -> Sequences:
        rows = self._rows[code]
        return Sequences.of([rows[word]] if word in rows else [] for word in words)

    def _embed(self, sentences: Sequences, documents: np.ndarray) -> np.ndarray:
        compose = COMPOSITIONS[self._parameters.meta["encoder"]]
        outer = compose if self._parameters.meta["doc"] else compose_add
        members = Sequences.sized(np.arange(len(sentences)), np.bincount(documents))
        return compose_documents(outer, compose(self._vectors, sentences), members).cpu().numpy()


def _sums(vectors: Tensor, items: np.ndarray, bounds: np.ndarray) -> Tensor:
    rows, offsets = (torch.as_tensor(a, dtype=torch.int64, device=vectors.device) for a in (items, bounds))
    return embedding_bag(rows, vectors, offsets[:-1], mode="sum")
