"""The fast trainer: posteriors are found on the spot, and the normaliser is estimated from a sample."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core._cluster import Cluster
from mbay_core.model._batches import SAMPLED_WORDS, Batches, DeviceCounts, on_device
from mbay_core.model._bound import kl_from_prior
from mbay_core.model._devices import BatchSize, product_dtype
from mbay_core.model._expectation import PRIOR_PRECISION, Expectation
from mbay_core.model._held_out import HELD_OUT_KEPT
from mbay_core.model._joint import JointVocabulary

# On the CPU, so much at once stays in its caches.
_DOCUMENTS_ON_CPU = 256
_WORDS_ON_CPU = 2048
_BYTES_A_NUMBER = 16  # four temporaries of float32


class Trainer:
    """Stochastic EM on equation (4), with one AdaGrad rate for each row of T.

    The penalty ω‖T − T₀‖² is applied to a row when the row is next used, for all the steps since.
    In a cluster, each process keeps only its own words' rows up to date until `exchange_rows`.
    """

    def __init__(
        self,
        joint: JointVocabulary,
        rows: Tensor,
        start: Tensor | None,
        trained: Collection[str],
        penalty: float,
        learning_rate: float,
        cluster: Cluster | None = None,
    ) -> None:
        self.rows = rows
        self.squared_gradients = rows.new_zeros(len(rows))
        self.cluster = cluster or Cluster()
        self._joint = joint
        self._start = start
        self._trained = trained
        self._penalty = penalty
        self._learning_rate = learning_rate
        self._device, self._dtype = rows.device, product_dtype(rows.device)
        self._batches = Batches(joint, rows.device, self.cluster)
        self._free = np.zeros(len(rows), dtype=bool)
        for code in trained:
            self._free[joint.spans[code]] = self._batches.own_words[joint.spans[code]]
        self._clock = 0.0  # passes over the data since every row was last penalised, weighted by pace
        self._penalised_until = rows.new_zeros(len(rows))
        self._documents_at_once = BatchSize.fitting(
            rows.device, _BYTES_A_NUMBER * SAMPLED_WORDS, _DOCUMENTS_ON_CPU
        )
        self._words_at_once = BatchSize.fitting(
            rows.device, _BYTES_A_NUMBER * max(rows.shape[1], HELD_OUT_KEPT), _WORDS_ON_CPU, most=2**18
        )

    def step(self, counts: sparse.csr_matrix, share: float, pace: float, random: np.random.Generator) -> None:
        """Learn from a batch that is `share` of the data, at `pace` times the full rate."""
        self._clock += share * pace
        if not counts.nnz:
            return
        batch, design = self._batches.sampled(counts, random)
        noise = random.standard_normal((counts.shape[0], self.rows.shape[1]), dtype=np.float32)
        product = DeviceCounts(design, self._device).times(self.rows)
        self.cluster.add_up(product)
        expectation = Expectation(batch, product[batch.own], product, self._dtype, self._documents_at_once)
        mean, variance = expectation.posteriors()
        samples = mean.addcmul(variance.sqrt(), on_device(noise[batch.own], self._device))
        gradient = product.zero_()  # in the product, as each of its rows is a sum of rows of T
        gradient[batch.own] = mean
        for side in batch.sides:
            if side.language in self._trained:
                expectation.subtract_expected(side, samples, gradient[side.words])
        self.cluster.add_up(gradient)
        self._ascend(design, gradient, pace)

    def settle_penalty(self) -> None:
        """Bring every row up to date."""
        free = on_device(np.flatnonzero(self._free), self._device)

        def settle(part: slice) -> None:
            words = free[part]
            self.rows.index_copy_(
                0, words, self._penalised(words, self._rates(self.squared_gradients[words]))
            )

        self._words_at_once.in_pieces(len(free), settle)
        self._clock = 0.0
        self._penalised_until.zero_()

    def exchange_rows(self) -> None:
        """Give every process every word's state."""
        if self.cluster.size > 1:
            others = on_device(~self._batches.own_words, self._device)
            self.cluster.add_up(self.rows.masked_fill_(others[:, None], 0))
            self.cluster.add_up(self.squared_gradients.masked_fill_(others, 0))

    def bound(self, counts: sparse.csr_matrix) -> float:
        """The bound of these rows, under the whole vocabulary, in nats a word."""
        batch = self._batches.whole(counts)
        sums = DeviceCounts(counts[batch.own], self._device).times(self.rows)
        widest = max(len(side.bias) for side in batch.sides)
        at_once = BatchSize.fitting(self._device, _BYTES_A_NUMBER * widest, on_cpu=64)
        mean, variance = Expectation(batch, sums, self.rows, self._dtype, at_once).posteriors()
        total = (sums * mean).sum() - kl_from_prior(mean, variance, PRIOR_PRECISION).sum()
        for side in batch.sides:
            value = self._normaliser(side.language, mean[side.documents], variance[side.documents])
            total -= side.length[:, 0] @ value
        self.cluster.add_up(total[None])
        return (float(total) + float((counts @ self._joint.bias).sum())) / float(counts.sum())

    def _ascend(self, design: sparse.csr_matrix, by_design_row: Tensor, pace: float) -> None:
        transposed = design.T.tocsr()
        used = np.flatnonzero((np.diff(transposed.indptr) > 0) & self._free)
        by_word, touched = DeviceCounts(transposed[used], self._device), on_device(used, self._device)

        def update(part: slice) -> None:
            words, gradient = touched[part], by_word.times(by_design_row, part)
            squared = self.squared_gradients[words].add_(gradient.norm(dim=1) ** 2 / gradient.shape[1])
            rates = self._rates(squared)
            rows = self._penalised(words, rates).addcmul_(gradient, rates[:, None], value=pace)
            # Nothing is written before all memory is had, so that a piece can be tried again.
            self.rows.index_copy_(0, words, rows)
            self.squared_gradients.index_copy_(0, words, squared)
            self._penalised_until.index_fill_(0, words, self._clock)

        self._words_at_once.in_pieces(len(used), update)

    def _rates(self, squared_gradients: Tensor) -> Tensor:
        # A word seen once has its optimum at gradient / 2ω, so no rate starts above 1 / 2ω.
        floor = (2 * self._penalty * self._learning_rate) ** 2
        return self._learning_rate * (squared_gradients + floor).rsqrt()

    def _penalised(self, words: Tensor, rates: Tensor) -> Tensor:
        elapsed = self._clock - self._penalised_until[words]
        kept = torch.exp(-2 * self._penalty * rates * elapsed)[:, None]
        rows = self.rows.index_select(0, words)
        return (
            rows.mul_(kept) if self._start is None else self._start.index_select(0, words).lerp_(rows, kept)
        )

    def _normaliser(self, code: str, mean: Tensor, variance: Tensor) -> Tensor:
        """As `Normaliser`, anchored at μ; but the value alone, and with no table of the vocabulary's size."""
        span = self._joint.spans[code]
        bias, rows = on_device(self._joint.bias[span], self._device), self.rows[span]
        centre, values = bias.softmax(dim=0) @ rows, []

        def add_words(part: slice) -> None:
            centred = rows[part] - centre
            logits = torch.addmm(bias[part], mean, centred.T).addmm_(variance, centred.square().T, alpha=0.5)
            values.append(logits.logsumexp(dim=1))

        self._words_at_once.in_pieces(len(rows), add_words)
        return torch.stack(values).logsumexp(dim=0) + mean @ centre
