"""The fast trainer: posteriors are found on the spot, and the normaliser is estimated from a sample."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model._bound import Curvature, Normaliser, kl_from_prior, row_moments, weighted_rows
from mbay_core.model._joint import JointVocabulary

_SAMPLED_WORDS = 2048
_PRIOR_PRECISION = 1.0  # whatever λ the model uses for lone documents


@dataclass(frozen=True, eq=False)
class _Side:
    """One language's part of a batch."""

    language: str
    documents: Tensor  # the rows of the batch that have this language
    length: Tensor  # their N, shape (documents, 1)
    words: Tensor  # the words that stand for the vocabulary in the normaliser
    bias: Tensor  # their m, raised to make up for the words left out
    rows: Tensor


class Trainer:
    """Stochastic EM on equation (4), with one AdaGrad rate for each row of T.

    The penalty ω‖T − T₀‖² is applied to a row when the row is next used, for all the steps since.
    """

    def __init__(
        self,
        joint: JointVocabulary,
        rows: Tensor,
        start: Tensor | None,
        trained: Collection[str],
        penalty: float,
        learning_rate: float,
    ) -> None:
        self.rows = rows
        self.squared_gradients = rows.new_zeros(len(rows))
        self._joint = joint
        self._start = start
        self._trained = trained
        self._penalty = penalty
        self._learning_rate = learning_rate
        self._bias = torch.from_numpy(joint.bias).to(rows)
        self._chance = {code: _inclusion_chances(joint.bias[span]) for code, span in joint.spans.items()}
        self._free = np.zeros(len(rows), dtype=bool)
        for code in trained:
            self._free[joint.spans[code]] = True
        self._clock = 0.0  # passes over the data since every row was last penalised, weighted by pace
        self._penalised_until = rows.new_zeros(len(rows))

    def step(self, counts: sparse.csr_matrix, share: float, pace: float, random: np.random.Generator) -> None:
        """Learn from a batch that is `share` of the data, at `pace` times the full rate."""
        sides = self._sides(counts, random)
        mean, variance = self._posteriors(weighted_rows(counts, self.rows), sides)
        noise = torch.from_numpy(random.standard_normal(mean.shape, dtype=np.float32)).to(mean)
        sample = mean + variance.sqrt() * noise
        learning = [side for side in sides if side.language in self._trained]
        used = np.zeros(len(self.rows), dtype=bool)
        used[counts.indices] = True
        for side in learning:
            used[side.words.cpu().numpy()] = True
        touched = np.flatnonzero(used & self._free)
        gradient = weighted_rows(counts.tocsc()[:, touched].T, mean)
        words = torch.from_numpy(touched).to(mean.device)
        for side in learning:
            points = sample[side.documents]
            probability = torch.addmm(side.bias, points, side.rows.T).softmax(dim=1)
            expected = probability.T @ (side.length * points)
            gradient.index_add_(0, torch.searchsorted(words, side.words), expected, alpha=-1)
        self._clock += share * pace
        self.squared_gradients[words] += gradient.norm(dim=1) ** 2 / gradient.shape[1]
        self.rows[words] = self._penalised(words).addcmul_(gradient, pace * self._rates(words)[:, None])

    def settle_penalty(self) -> None:
        """Bring every row up to date."""
        for words in torch.from_numpy(np.flatnonzero(self._free)).to(self.rows.device).split(65536):
            self.rows[words] = self._penalised(words)
        self._clock = 0.0
        self._penalised_until.zero_()

    def bound(self, counts: sparse.csr_matrix) -> float:
        """The bound of these rows, under the whole vocabulary, in nats a word."""
        total = float((counts @ self._joint.bias).sum())
        sums, sides = weighted_rows(counts, self.rows), self._sides(counts, None)
        mean, variance = self._posteriors(sums, sides)
        total += float((sums * mean).sum() - kl_from_prior(mean, variance, _PRIOR_PRECISION).sum())
        for side in sides:
            anchor = side.bias.softmax(dim=0) @ side.rows
            value = Normaliser(side.bias, side.rows)(
                mean[side.documents], variance[side.documents], anchor[None]
            )
            total -= float((side.length * value[0]).sum())
        return total / float(counts.sum())

    def _sides(self, counts: sparse.csr_matrix, random: np.random.Generator | None) -> list[_Side]:
        """Without `random`, every word takes part in the normaliser."""
        sides, device = [], self.rows.device
        for (code, span), length in zip(
            self._joint.spans.items(), self._joint.lengths(counts).T, strict=True
        ):
            if not len(documents := np.flatnonzero(length)):
                continue
            chance = self._chance[code] if random else np.ones_like(self._chance[code])
            drawn = np.flatnonzero((random.random(len(chance)) if random else 0) < chance)
            words = torch.from_numpy(drawn + span.start).to(device)
            sides.append(
                _Side(
                    code,
                    torch.from_numpy(documents).to(device),
                    torch.from_numpy(length[documents, None]).to(self.rows),
                    words,
                    self._bias[words] - torch.from_numpy(np.log(chance[drawn])).to(self.rows),
                    self.rows[words],
                )
            )
        return sides

    def _posteriors(self, sums: Tensor, sides: list[_Side]) -> tuple[Tensor, Tensor]:
        """The closed form, with H averaged over the languages, shortened by a Newton step along itself."""
        length, pull, covariance = sums.new_zeros(len(sums), 1), sums.clone(), 0 * sums[:1].T @ sums[:1]
        for side in sides:
            centre, own = row_moments(side.bias, side.rows)
            length[side.documents] += side.length
            pull[side.documents] -= side.length * centre
            covariance += side.length.sum() * own
        curvature = Curvature.of(covariance / length.sum(), _PRIOR_PRECISION)
        closed = curvature.solve(pull, length)
        scale = 0.6
        bend = _PRIOR_PRECISION * (closed**2).sum(dim=1, keepdim=True)
        slope = (sums * closed).sum(dim=1, keepdim=True) - scale * bend
        for side in sides:
            scores = closed[side.documents] @ side.rows.T
            weighted = side.bias.add(scores, alpha=scale).softmax(dim=1).mul_(scores)
            first = weighted.sum(dim=1, keepdim=True)
            slope[side.documents] -= side.length * first
            bend[side.documents] += side.length * (weighted.mul_(scores).sum(dim=1, keepdim=True) - first**2)
        return (scale + slope / bend.clamp(min=1e-12)).clamp(0.2, 1.0) * closed, curvature.variance(length)

    def _rates(self, words: Tensor) -> Tensor:
        # A word seen once has its optimum at gradient / 2ω, so no rate starts above 1 / 2ω.
        floor = (2 * self._penalty * self._learning_rate) ** 2
        return self._learning_rate * (self.squared_gradients[words] + floor).rsqrt()

    def _penalised(self, words: Tensor) -> Tensor:
        elapsed = self._clock - self._penalised_until[words]
        self._penalised_until[words] = self._clock
        kept = torch.exp(-2 * self._penalty * self._rates(words) * elapsed)[:, None]
        rows = self.rows[words]
        return rows.mul_(kept) if self._start is None else self._start[words].lerp_(rows, kept)


def _inclusion_chances(bias: np.ndarray) -> np.ndarray:
    """Each word's chance to be sampled: in proportion to √frequency, and certain for the commonest."""
    weight = np.exp(bias.astype(np.float64) / 2)
    if len(weight) <= _SAMPLED_WORDS:
        return np.ones_like(weight)
    for _ in range(8):
        weight = np.minimum(weight * _SAMPLED_WORDS / weight.sum(), 1)
    return weight
