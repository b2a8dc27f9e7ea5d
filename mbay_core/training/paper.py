"""Training as the paper does it: plain counts, a learned m, and Adam on the sampled bound, equation (4).

Every row keeps its own posterior between epochs, so all the text is held in memory.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.model.bound import sampled_bound
from mbay_core.model.card import Hyperparameters
from mbay_core.model.devices import plain_memory_errors
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.training.run import Watch
from mbay_core.training.store import ParallelStore
from mbay_core.training.text import JointVocabulary, WordList

# The settings of the paper's section 4.3. It does not limit the vocabulary.
PAPER_SIZES = {"dim": 256, "vocabulary_size": 30_000, "epochs": 100}
_PRIOR_PRECISION = 10.0  # λ
_PENALTY = 5e-3  # ω
_LEARNING_RATE = 0.05
_SAMPLES = 8  # R
_BATCH_SIZE = 4096

_LOGITS_AT_ONCE = 2**22  # a batch's gradient is summed over parts of this size


@plain_memory_errors()
def train_as_the_paper(
    store: ParallelStore,
    words: Mapping[str, WordList],
    dim: int,
    epochs: int,
    seed: int,
    device: torch.device,
    watch: Watch,
) -> MBay:
    settings = Hyperparameters(dim, _PRIOR_PRECISION)
    random, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    joint = JointVocabulary(store, words, settings)
    counts = sparse.vstack([joint.evidence(pool.counts) for pool in store.pools(random)], "csr")
    size = counts.shape[0]
    batches = np.array_split(random.permutation(size), math.ceil(size / _BATCH_SIZE))

    def parameter(start: Tensor) -> Tensor:
        return start.to(device).requires_grad_()

    # T starts at random, since T = 0 is a saddle. Each row's mean and log deviation start at the prior's.
    biases = {code: parameter(torch.tensor(bias)) for code, (_, bias) in words.items()}
    rows = {
        code: parameter(0.01 * torch.randn(len(m), dim, generator=generator)) for code, m in biases.items()
    }
    prior = torch.tensor([0, -math.log(_PRIOR_PRECISION) / 2])[:, None]
    posteriors = [parameter(prior.repeat(len(batch), 1, dim)) for batch in batches]
    optimiser = torch.optim.Adam([*biases.values(), *rows.values(), *posteriors], _LEARNING_RATE)
    done = 0
    for epoch in range(epochs):
        for batch, posterior in zip(batches, posteriors, strict=True):
            optimiser.zero_grad()
            by_language = {code: counts[batch][:, span] for code, span in joint.spans.items()}
            for documents, term in _objective(
                biases, rows, by_language, posterior, len(batch) / size, generator
            ):
                watch.progress("Training", done, epochs * size)
                term.neg().backward()
                done += documents
            optimiser.step()
        if watch.on_epoch:
            watch.on_epoch(epoch + 1, epochs, None)
    parts = {
        code: LanguageModel.of(
            words[code][0], m.detach().log_softmax(dim=0).cpu().numpy(), rows[code].detach().cpu().numpy()
        )
        for code, m in biases.items()
    }
    record = {"recipe": "paper", "languages": list(words), "rows": size, "epochs": epochs, "seed": seed}
    return MBay(settings, parts, {"steps": [{"step": "train", **record}]}, device=device.type)


def _objective(
    biases: Mapping[str, Tensor],
    rows: Mapping[str, Tensor],
    counts: Mapping[str, sparse.csr_matrix],
    posteriors: Tensor,
    share: float,
    generator: torch.Generator,
) -> Iterator[tuple[int, Tensor]]:
    """Yield the terms of equation (4) for a batch that is `share` of the text, and their rows' count."""
    for part, codes in _parts(counts):
        mean, log_deviation = posteriors[part].unbind(dim=1)
        languages = [
            (biases[c], rows[c], torch.from_numpy(counts[c][part].toarray()).to(mean)) for c in codes
        ]
        noise = torch.randn(_SAMPLES, *mean.shape, generator=generator).to(mean)
        yield (
            len(part),
            sampled_bound(languages, mean, (2 * log_deviation).exp(), _PRIOR_PRECISION, noise).sum(),
        )
    yield 0, -_PENALTY * share * torch.stack([own.square().sum() for own in rows.values()]).sum()


def _parts(batch: Mapping[str, sparse.csr_matrix]) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Yield rows that have the same languages, few enough to fit in memory, and those languages."""
    present = np.stack([counts.getnnz(axis=1) > 0 for counts in batch.values()], axis=1)
    for has in np.unique(present[present.any(axis=1)], axis=0):
        codes = [code for code, there in zip(batch, has, strict=True) if there]
        rows = np.flatnonzero((present == has).all(axis=1))
        logits = len(rows) * _SAMPLES * max(batch[code].shape[1] for code in codes)
        for part in np.array_split(rows, min(math.ceil(logits / _LOGITS_AT_ONCE), len(rows))):
            yield part, codes
