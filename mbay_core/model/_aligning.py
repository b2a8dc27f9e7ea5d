"""A start for T by ridge regression: a sentence's words should sum to what its translations' words do.

The bound alone shares a sentence's meaning among all its words. Regression gives it to those that explain it,
which matters most when there is little text.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model._bound import weighted_rows
from mbay_core.model._card import Hyperparameters
from mbay_core.model._joint import JointVocabulary
from mbay_core.model._thinning import thinned_bias

_CENTRING_WEIGHT = 300.0


@dataclass(frozen=True, eq=False)
class Sentences:
    """One language's side of some parallel rows."""

    rows: np.ndarray  # which of them have this language
    counts: sparse.csr_matrix  # (those rows, V), over √N so that all lengths weigh alike
    frequency: np.ndarray  # softmax(m)

    @classmethod
    def of(cls, counts: sparse.csr_matrix, bias: np.ndarray) -> Sentences:
        length = np.asarray(counts.sum(axis=1)).ravel()
        rows = np.flatnonzero(length)
        scaled = sparse.diags(np.maximum(length[rows], 1) ** -0.5) @ counts[rows]
        return cls(rows, scaled.tocsr().astype(np.float32), np.exp(bias))

    def among(self, wanted: np.ndarray) -> Sentences:
        """Only the parallel rows that the mask picks."""
        kept = wanted[self.rows]
        return Sentences(self.rows[kept], self.counts[kept], self.frequency)

    def under(self, bias: np.ndarray, settings: Hyperparameters) -> Sentences:
        """With other log frequencies."""
        return Sentences(self.rows, self.counts, np.exp(thinned_bias(bias, settings)))

    def vectors(self, word_rows: np.ndarray) -> np.ndarray:
        """(s − N·μ) / √N."""
        return weighted_rows(self.counts, torch.from_numpy(word_rows - self.frequency @ word_rows)).numpy()

    def fit(
        self,
        targets: np.ndarray,
        start: np.ndarray,
        stiffness: float,
        spelling: sparse.csr_matrix | None = None,
    ) -> np.ndarray:
        """Rows near `start` whose `vectors` are near `targets`. Words alike in `spelling` move together."""
        start = start - self.frequency @ start
        # One more equation keeps μ at zero, so that the language as a whole gets no offset.
        design = sparse.vstack(
            [self.counts, _CENTRING_WEIGHT * sparse.csr_matrix(self.frequency)], format="csr"
        )
        missing = np.vstack([targets - self.vectors(start), np.zeros_like(start[:1])])
        if spelling is None:
            return start + ridge([design], missing, stiffness)
        features = sparse.hstack(
            [0.5 * sparse.identity(len(start)), spelling], format="csr", dtype=np.float32
        )
        return start + features @ ridge([design, features], missing, stiffness)


def sentences_by_language(joint: JointVocabulary, counts: sparse.csr_matrix) -> dict[str, Sentences]:
    by_column = counts.tocsc()
    return {
        code: Sentences.of(by_column[:, span].tocsr(), joint.bias[span]) for code, span in joint.spans.items()
    }


def mean_vectors(
    sides: Mapping[str, Sentences], rows: Mapping[str, np.ndarray], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each parallel row's vector, averaged over the languages in `rows`, and whether it has any of them."""
    total = np.zeros((size, next(iter(rows.values())).shape[1]), dtype=np.float32)
    voices = np.zeros(size, dtype=np.float32)
    for code, word_rows in rows.items():
        total[sides[code].rows] += sides[code].vectors(word_rows)
        voices[sides[code].rows] += 1
    total /= np.maximum(voices, 1)[:, None]
    return total, voices > 0


def ridge(
    factors: list[sparse.csr_matrix], targets: np.ndarray, stiffness: float, steps: int = 12
) -> np.ndarray:
    """argmin ‖AX − targets‖² + stiffness·‖X‖², where A is the product of `factors`.

    Conjugate gradients on all columns at once; scipy and scikit-learn solve one column at a time.
    """
    transposed = [factor.T.tocsr() for factor in factors]
    diagonal = np.ones(len(targets), dtype=np.float32)
    for factor in transposed:
        diagonal = factor.power(2) @ diagonal
    scale = torch.from_numpy(1 / (diagonal + stiffness)).float()[:, None]

    def through(matrices: list[sparse.csr_matrix], values: Tensor) -> Tensor:
        for matrix in matrices:
            values = weighted_rows(matrix, values)
        return values

    residual = through(transposed, torch.from_numpy(targets).float())
    solution, direction = torch.zeros_like(residual), scale * residual
    size = (residual * direction).sum(dim=0)
    for _ in range(steps):
        image = through(transposed, through(factors[::-1], direction)).add_(direction, alpha=stiffness)
        length = size / (direction * image).sum(dim=0).clamp(min=1e-30)
        solution.addcmul_(direction, length)
        residual.addcmul_(image, length, value=-1)
        scaled = scale * residual
        size, previous = (residual * scaled).sum(dim=0), size
        direction = scaled.addcmul_(direction, size / previous.clamp(min=1e-30))
    return solution.numpy()
