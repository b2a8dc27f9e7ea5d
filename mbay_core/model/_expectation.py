"""The dense half of a training step: a batch's posteriors, and what they expect of the sampled words."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor

from mbay_core.model._batches import Batch, Side
from mbay_core.model._bound import Curvature
from mbay_core.model._devices import BatchSize

PRIOR_PRECISION = 1.0  # whatever λ the model uses for lone documents
_TRIAL_SCALE = 0.6  # of the closed form, which overshoots


class Expectation:
    """Tables of documents × words are held in `dtype`, and made for so many documents `at_once`."""

    def __init__(
        self, batch: Batch, sums: Tensor, rows: Tensor, dtype: torch.dtype, at_once: BatchSize
    ) -> None:
        """`sums` is s of this process's documents. Each side's `words` are among `rows`."""
        self._batch, self._dtype, self._at_once = batch, dtype, at_once
        self._pull = sums.clone()  # s − Σ N·μ
        self._covariance = sums.new_zeros(sums.shape[1], sums.shape[1])
        self._centred = {}
        for side in batch.sides:
            probability = side.bias.softmax(dim=0)
            centre = probability @ rows[side.words]
            # A shift of all rows leaves the softmax as it is, and spares the few digits of bfloat16.
            self._centred[side] = (rows[side.words] - centre).to(dtype)
            scaled = self._centred[side] * probability.sqrt().to(dtype)[:, None]
            self._covariance.add_(scaled.T @ scaled, alpha=side.weight)
            self._pull.index_add_(0, side.documents, side.length * centre, alpha=-1)

    def posteriors(self) -> tuple[Tensor, Tensor]:
        """The closed form, with H averaged over the languages, shortened by a Newton step along itself."""
        curvature = Curvature.of(self._covariance, PRIOR_PRECISION)
        closed = curvature.solve(self._pull, self._batch.length)
        bend = PRIOR_PRECISION * (closed**2).sum(dim=1, keepdim=True)
        slope = (self._pull * closed).sum(dim=1, keepdim=True) - _TRIAL_SCALE * bend
        derivatives, direction = torch.cat([slope, bend], dim=1), closed.to(self._dtype)

        def add_normaliser(side: Side, part: slice) -> None:
            documents = side.documents[part]
            scores = direction.index_select(0, documents) @ self._centred[side].T
            logits = side.bias.to(self._dtype).add(scores, alpha=_TRIAL_SCALE)
            weighted = logits.softmax(dim=1).mul_(scores)
            first = weighted.sum(dim=1).float()
            spread = (weighted.mul_(scores).sum(dim=1).float() - first**2).clamp_(min=0)
            derivatives.index_add_(0, documents, side.length[part] * torch.stack([-first, spread], dim=1))

        for side in self._batch.sides:
            self._at_once.in_pieces(len(side.documents), partial(add_normaliser, side))
        slope, bend = derivatives.chunk(2, dim=1)
        scale = (_TRIAL_SCALE + slope / bend.clamp(min=1e-12)).clamp(0.2, 1.0)
        return scale * closed, curvature.variance(self._batch.length)

    def subtract_expected(self, side: Side, samples: Tensor, gradient: Tensor) -> None:
        """Take Σ N·softmax(m + Tw)·w, over one sample w of each document, off the sampled words' gradient."""

        def subtract(part: slice) -> None:
            points = samples.index_select(0, side.documents[part])
            logits = torch.addmm(side.bias.to(self._dtype), points.to(self._dtype), self._centred[side].T)
            gradient.sub_(logits.softmax(dim=1).T @ (side.length[part] * points).to(self._dtype))

        self._at_once.in_pieces(len(side.documents), subtract)
