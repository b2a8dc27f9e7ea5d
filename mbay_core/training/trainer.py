"""The fast trainer, equation (4) of the paper: the E-step finds a batch's posteriors on the spot, and the
M-step moves T with the normaliser estimated from a sample of words.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model.bound import Curvature, kl_from_prior, weighted_rows
from mbay_core.model.devices import BatchSize, product_dtype
from mbay_core.training.cluster import ProcessGroup
from mbay_core.training.store import HELD_OUT_KEPT
from mbay_core.training.text import JointVocabulary

SAMPLED_WORDS = 2048
_ROUND_UP_TO = 32  # documents of a language: the CPU's bfloat16 kernels are compiled for each new shape

PRIOR_PRECISION = 1.0  # whatever λ the model uses for lone documents
_TRIAL_SCALE = 0.6  # of the closed form, which overshoots

# On the CPU, so much at once stays in its caches.
_DOCUMENTS_ON_CPU = 256
_WORDS_ON_CPU = 2048
_BYTES_A_NUMBER = 16  # four temporaries of float32


def on_device(array: np.ndarray, device: torch.device) -> Tensor:
    # Only CUDA is known to have read the array by the time that such a copy returns.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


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
class TrainingBatch:
    own: slice  # the documents whose posteriors this process finds
    length: Tensor  # their N over all languages, shape (documents, 1)
    sides: list[Side]


class Batches:
    """With several processes, each has a share of the documents, and looks after a share of the words."""

    def __init__(self, joint: JointVocabulary, device: torch.device, cluster: ProcessGroup) -> None:
        self._joint, self._device, self._cluster = joint, device, cluster
        self.own_words = np.arange(len(joint.bias)) % cluster.size == cluster.rank
        chance = np.concatenate([_inclusion_chances(joint.bias[span]) for span in joint.spans.values()])
        cluster.follow_leader(torch.from_numpy(chance))  # other hardware may round differently
        self._raised_bias = (joint.bias - np.log(chance)).astype(np.float32)
        self._ends = {code: chance[span].cumsum() for code, span in joint.spans.items()}

    def sampled(
        self, counts: sparse.csr_matrix, random: np.random.Generator
    ) -> tuple[TrainingBatch, sparse.csr_matrix]:
        """Return a batch under a sample of words, and its design: the counts, then a row for each word.

        So the design times T gives s and the sampled rows, and its transpose hands the gradient back.
        """
        drawn: list[np.ndarray] = []

        def sample(code: str) -> tuple[slice, np.ndarray]:
            first, words = counts.shape[0] + sum(map(len, drawn)), self._draw(code, random)
            drawn.append(words)
            return slice(first, first + len(words)), self._raised_bias[words]

        batch = self._batch(counts, sample)
        return batch, self._design(counts, np.concatenate(drawn))

    def whole(self, counts: sparse.csr_matrix) -> TrainingBatch:
        """Return a batch under all the words."""
        spans = self._joint.spans
        return self._batch(counts, lambda code: (spans[code], self._joint.bias[spans[code]]))

    def _batch(
        self, counts: sparse.csr_matrix, words_of: Callable[[str], tuple[slice, np.ndarray]]
    ) -> TrainingBatch:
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
        return TrainingBatch(own, on_device(lengths[own].sum(axis=1, keepdims=True), self._device), sides)

    def _draw(self, code: str, random: np.random.Generator) -> np.ndarray:
        """Draw one word from each stretch of the summed chances, so that the sample is always of one size.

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
    """Return each word's chance to be sampled: in proportion to √frequency, and certain for the commonest."""
    weight = np.exp(bias.astype(np.float64) / 2)
    if len(weight) <= SAMPLED_WORDS:
        return np.ones_like(weight)
    ordered = np.sort(weight)
    # With the i commonest words certain, the others share the remaining places.
    scales = (SAMPLED_WORDS - np.arange(SAMPLED_WORDS)) / ordered.cumsum()[::-1][:SAMPLED_WORDS]
    return np.minimum(weight * scales.max(), 1)


class Expectation:
    """Tables of documents × words are held in `dtype`, and made for so many documents `at_once`."""

    def __init__(
        self, batch: TrainingBatch, sums: Tensor, rows: Tensor, dtype: torch.dtype, at_once: BatchSize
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
        """Return the closed form, with H averaged over languages, shortened by a Newton step along itself."""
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
        cluster: ProcessGroup | None = None,
    ) -> None:
        self.rows = rows
        self.squared_gradients = rows.new_zeros(len(rows))
        self.cluster = cluster or ProcessGroup()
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
        product = weighted_rows(design, self.rows)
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
        """Return the bound of these rows, under the whole vocabulary, in nats a word."""
        batch = self._batches.whole(counts)
        sums = weighted_rows(counts[batch.own], self.rows)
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
        by_word, touched = transposed[used], on_device(used, self._device)

        def update(part: slice) -> None:
            words, gradient = touched[part], weighted_rows(by_word[part], by_design_row)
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
        """Return the value of a `Normaliser` anchored at μ, with no table of the vocabulary's size."""
        span = self._joint.spans[code]
        bias, rows = on_device(self._joint.bias[span], self._device), self.rows[span]
        centre, values = bias.softmax(dim=0) @ rows, []

        def add_words(part: slice) -> None:
            centred = rows[part] - centre
            logits = torch.addmm(bias[part], mean, centred.T).addmm_(variance, centred.square().T, alpha=0.5)
            values.append(logits.logsumexp(dim=1))

        self._words_at_once.in_pieces(len(rows), add_words)
        return torch.stack(values).logsumexp(dim=0) + mean @ centre
