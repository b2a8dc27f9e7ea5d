"""A batch of parallel rows: planned on the host, then sent to the device once, without waiting for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from mbay_core._cluster import Cluster
from mbay_core.model._joint import JointVocabulary

SAMPLED_WORDS = 2048
_ROUND_UP_TO = 32  # documents of a language: the CPU's bfloat16 kernels are compiled for each new shape


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    # Only CUDA is known to have read the array by the time that such a copy returns.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


class DeviceCounts:
    """A sparse matrix on a device. Where its rows start is known to the host too, which can so slice it."""

    def __init__(self, matrix: sparse.csr_matrix, device: torch.device) -> None:
        self._starts = matrix.indptr.astype(np.int64)
        self._offsets = on_device(self._starts, device)
        self._columns = on_device(matrix.indices.astype(np.int64), device)
        self._weights = on_device(matrix.data.astype(np.float32, copy=False), device)

    def times(self, dense: Tensor, rows: slice | None = None) -> Tensor:
        rows = rows or slice(0, len(self._starts) - 1)
        entries = slice(int(self._starts[rows.start]), int(self._starts[rows.stop]))
        offsets, weights = self._offsets[rows] - entries.start, self._weights[entries]
        return functional.embedding_bag(
            self._columns[entries], dense, offsets, mode="sum", per_sample_weights=weights
        )


@dataclass(frozen=True, eq=False)
class Side:
    """One language's part of a batch."""

    language: str
    documents: Tensor  # those of this process's rows that have the language, padded with rows of N = 0
    length: Tensor  # their N, shape (documents, 1)
    weight: float  # the language's share of all the batch's words
    words: slice  # those that stand for its vocabulary: rows of the design, or else of T
    bias: Tensor  # their m, raised to make up for any words left out, and less a constant


@dataclass(frozen=True, eq=False)
class Batch:
    own: slice  # the documents whose posteriors this process finds
    length: Tensor  # their N over all languages, shape (documents, 1)
    sides: list[Side]


class Batches:
    """With several processes, each has a share of the documents, and looks after a share of the words."""

    def __init__(self, joint: JointVocabulary, device: torch.device, cluster: Cluster) -> None:
        self._joint, self._device, self._cluster = joint, device, cluster
        self.own_words = np.arange(len(joint.bias)) % cluster.size == cluster.rank
        chance = np.concatenate([_inclusion_chances(joint.bias[span]) for span in joint.spans.values()])
        cluster.follow_leader(torch.from_numpy(chance))  # other hardware may round differently
        self._raised_bias = (joint.bias - np.log(chance)).astype(np.float32)
        self._ends = {code: chance[span].cumsum() for code, span in joint.spans.items()}

    def sampled(
        self, counts: sparse.csr_matrix, random: np.random.Generator
    ) -> tuple[Batch, sparse.csr_matrix]:
        """A batch under a sample of the words, and its design: the counts, then a row for each sampled word.

        So the design times T gives s and the sampled rows, and its transpose hands the gradient back.
        """
        drawn: list[np.ndarray] = []

        def sample(code: str) -> tuple[slice, np.ndarray]:
            first, words = counts.shape[0] + sum(map(len, drawn)), self._draw(code, random)
            drawn.append(words)
            return slice(first, first + len(words)), self._raised_bias[words]

        batch = self._batch(counts, sample)
        return batch, self._design(counts, np.concatenate(drawn))

    def whole(self, counts: sparse.csr_matrix) -> Batch:
        """A batch under all the words."""
        spans = self._joint.spans
        return self._batch(counts, lambda code: (spans[code], self._joint.bias[spans[code]]))

    def _batch(self, counts: sparse.csr_matrix, words_of: Callable[[str], tuple[slice, np.ndarray]]) -> Batch:
        lengths, own = self._joint.lengths(counts), self._cluster.share(counts.shape[0])
        totals, sides = lengths.sum(axis=0), []
        for code, length, total in zip(self._joint.spans, lengths[own].T, totals, strict=True):
            if not total:
                continue
            documents, (words, bias) = np.flatnonzero(length), words_of(code)
            padding = (0, -len(documents) % _ROUND_UP_TO)
            sides.append(
                Side(
                    code,
                    on_device(np.pad(documents, padding), self._device),
                    on_device(np.pad(length[documents], padding)[:, None], self._device),
                    float(total / totals.sum()),
                    words,
                    on_device(bias - bias.mean(), self._device),  # near zero, bfloat16 is at its finest
                )
            )
        return Batch(own, on_device(lengths[own].sum(axis=1, keepdims=True), self._device), sides)

    def _draw(self, code: str, random: np.random.Generator) -> np.ndarray:
        """One word from each stretch of the summed chances, so that the sample is always of one size.

        Each stretch needs its own random number: words that are always drawn together drift off together.
        """
        ends = self._ends[code]
        size = min(len(ends), SAMPLED_WORDS)
        marks = np.arange(size) + random.random(size)
        return self._joint.spans[code].start + np.searchsorted(ends[:-1], marks, side="right")

    def _design(self, counts: sparse.csr_matrix, words: np.ndarray) -> sparse.csr_matrix:
        arrays = (
            np.concatenate([counts.data, np.ones(len(words), dtype=np.float32)]),
            np.concatenate([counts.indices, words]),
            np.concatenate([counts.indptr, counts.nnz + 1 + np.arange(len(words))]),
        )
        design = sparse.csr_matrix(arrays, shape=(counts.shape[0] + len(words), counts.shape[1]))
        if self._cluster.size > 1:
            design.data *= self.own_words[design.indices]
            design.eliminate_zeros()
        return design


def _inclusion_chances(bias: np.ndarray) -> np.ndarray:
    """Each word's chance to be sampled: in proportion to √frequency, and certain for the commonest."""
    weight = np.exp(bias.astype(np.float64) / 2)
    if len(weight) <= SAMPLED_WORDS:
        return np.ones_like(weight)
    ordered = np.sort(weight)
    # With the i commonest words certain, the others share the remaining places.
    scales = (SAMPLED_WORDS - np.arange(SAMPLED_WORDS)) / ordered.cumsum()[::-1][:SAMPLED_WORDS]
    return np.minimum(weight * scales.max(), 1)
