"""New languages joined to a model through parallel text.

The bound alone shares a sentence's meaning among all its words. Regression gives it to those that explain it,
which matters most when there is little text.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model.bound import weighted_rows
from mbay_core.model.mbay import MBay
from mbay_core.text.vocabulary import spelling_features
from mbay_core.training.run import Schedule, Watch, fit, fitted_scale
from mbay_core.training.store import ParallelStore
from mbay_core.training.text import JointVocabulary, WordList

_CENTRING_WEIGHT = 300.0  # of the equation that keeps a language's mean row at zero
_STIFFNESS = 1.0  # against moving a word to fit the parallel text
_POOLS = 2  # of the store that the regression sees, which bounds its memory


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
        """Return only the parallel rows that the mask picks."""
        kept = wanted[self.rows]
        return Sentences(self.rows[kept], self.counts[kept], self.frequency)

    def vectors(self, word_rows: np.ndarray) -> np.ndarray:
        """Return (s − N·μ) / √N."""
        return weighted_rows(self.counts, torch.from_numpy(word_rows - self.frequency @ word_rows)).numpy()

    def fit(
        self,
        targets: np.ndarray,
        start: np.ndarray,
        stiffness: float,
        spelling: sparse.csr_matrix | None = None,
    ) -> np.ndarray:
        """Fit rows near `start` whose `vectors` are near `targets`. Like `spelling`s move together."""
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
    """Return each parallel row's vector, averaged over the languages in `rows`, and whether it has any."""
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
    """Return argmin ‖AX − targets‖² + stiffness·‖X‖², where A is the product of `factors`.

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


def join_languages(
    model: MBay, store: ParallelStore, new: Mapping[str, WordList], schedule: Schedule, watch: Watch
) -> MBay:
    """Start the new languages by regression on their translations, then train their bound."""
    pivots = {
        code: model.lexicon[code] for code in model.languages if code in store.columns.keys() - new.keys()
    }
    lexicons = {code: (part.vocabulary, part.bias) for code, part in pivots.items()} | dict(new)
    rows = {code: part.rows for code, part in pivots.items()}
    joint = JointVocabulary(store, lexicons, model.settings)
    pools = islice(store.pools(np.random.default_rng(schedule.seed)), _POOLS)
    counts = sparse.vstack([joint.evidence(pool.counts) for pool in pools], format="csr")
    sides = sentences_by_language(joint, counts)
    while True:  # one link further down the chain of parallel text each time
        meaning, known = mean_vectors(sides, rows, counts.shape[0])
        reached = {code: sides[code].among(known) for code in new if code not in rows}
        if not (reached := {code: side for code, side in reached.items() if len(side.rows)}):
            break
        for code, side in reached.items():
            watch.progress("Aligning new languages", len(rows) - len(pivots), len(new))
            words = new[code][0].words
            start = np.zeros((len(words), model.dim), dtype=np.float32)
            rows[code] = side.fit(meaning[side.rows], start, _STIFFNESS, spelling_features(words))
    started = [code for code in new if code in rows]
    scale = fitted_scale(joint, rows, started, joint.evidence(store.held_out()), model.device)
    rows |= {code: scale * rows[code] for code in started}
    parts, record = fit(store, joint, rows, list(new), schedule, watch, model.device)
    return model.with_languages(parts, {"step": "extend", "scale": scale, **record})
