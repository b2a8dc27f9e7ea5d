"""Training as the paper does it: plain counts, a learned m, and Adam on the sampled bound, equation (4).

Every row keeps its own posterior between epochs, so all the text is held in memory.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from mbay_core.errors import MBayError
from mbay_core.model.card import Hyperparameters
from mbay_core.model.devices import choose_device, plain_memory_errors
from mbay_core.model.language import LanguageModel
from mbay_core.model.mbay import MBay
from mbay_core.model.reference import sampled_bound
from mbay_core.training.cluster import current_cluster
from mbay_core.training.run import Watch
from mbay_core.training.text import (
    JointVocabulary,
    Parallel,
    Warn,
    counted_words,
    languages_to_train,
    open_parallel,
    require_chain,
)

_LOGITS_AT_ONCE = 2**22  # a batch's gradient is summed over parts of this size


@dataclass(frozen=True)
class PaperRecipe:
    """The defaults are those of the paper's section 4.3."""

    dim: int = 256  # K
    vocabulary_size: int = 30_000  # the paper has no limit
    epochs: int = 100
    prior_precision: float = 10.0  # λ
    penalty: float = 5e-3  # ω
    learning_rate: float = 0.05
    samples: int = 8  # R
    batch_size: int = 4096
    seed: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.dim <= 4096 or self.epochs < 1 or self.seed < 0:
            raise MBayError("dim must be between 1 and 4096, epochs above zero, and seed zero or more.")


@plain_memory_errors()
def train_as_the_paper(
    parallel: Parallel,
    languages: Collection[str] | None,
    recipe: PaperRecipe,
    device: str,
    watch: Watch,
    warn: Warn,
) -> MBay:
    if current_cluster().size > 1:
        raise MBayError("The paper's recipe runs in one process. Start it without torchrun.")
    settings, wanted = Hyperparameters(recipe.dim, recipe.prior_precision), languages_to_train(languages)
    random = np.random.default_rng(recipe.seed)
    with open_parallel(parallel, wanted, watch.progress, warn) as store:
        codes = wanted or [code for code in store.columns if any(code in pair for pair in store.links)]
        require_chain(store, codes, codes[:1])
        words = {code: counted_words(store, code, recipe.vocabulary_size) for code in codes}
        joint = JointVocabulary(store, words, settings)
        counts = sparse.vstack([joint.evidence(pool.counts) for pool in store.pools(random)], "csr")
    rows = counts.shape[0]
    batches = [
        {code: counts[chosen][:, span] for code, span in joint.spans.items()}
        for chosen in np.array_split(random.permutation(rows), math.ceil(rows / recipe.batch_size))
    ]
    biases = {code: bias for code, (_, bias) in words.items()}
    found = _maximise(batches, biases, recipe, choose_device(device), watch)
    parts = {code: LanguageModel.of(words[code][0], *found[code]) for code in codes}
    record = {"step": "train", "recipe": "paper", "languages": codes, "rows": rows, **asdict(recipe)}
    return MBay(settings, parts, {"steps": [record]}, device=device)


def _maximise(
    batches: list[dict[str, sparse.csr_matrix]],
    biases: Mapping[str, np.ndarray],
    recipe: PaperRecipe,
    device: torch.device,
    watch: Watch,
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each language's m and T. A batch has each language's counts, with an empty row where it lacks one."""
    generator = torch.Generator().manual_seed(recipe.seed)

    def parameter(start: Tensor) -> Tensor:
        return start.to(device).requires_grad_()

    model = {
        code: (
            parameter(torch.tensor(bias)),
            parameter(0.01 * torch.randn(len(bias), recipe.dim, generator=generator)),  # T = 0 is a saddle
        )
        for code, bias in biases.items()
    }
    sizes = [next(iter(batch.values())).shape[0] for batch in batches]
    # Each row's mean and log standard deviation, which start at the prior's.
    prior = torch.tensor([0, -math.log(recipe.prior_precision) / 2])[:, None]
    posteriors = [parameter(prior.repeat(size, 1, recipe.dim)) for size in sizes]
    optimiser = torch.optim.Adam(
        [*(p for pair in model.values() for p in pair), *posteriors], recipe.learning_rate
    )
    done, total = 0, recipe.epochs * sum(sizes)
    for epoch in range(recipe.epochs):
        for batch, posterior in zip(batches, posteriors, strict=True):
            optimiser.zero_grad()
            for rows, codes in _parts(batch, recipe.samples):
                watch.progress("Training", done, total)
                sides = [(*model[c], torch.from_numpy(batch[c][rows].toarray()).to(device)) for c in codes]
                mean, log_deviation = posterior[rows].unbind(dim=1)
                noise = torch.randn(recipe.samples, *mean.shape, generator=generator).to(device)
                bound = sampled_bound(sides, mean, (2 * log_deviation).exp(), recipe.prior_precision, noise)
                bound.sum().neg().backward()
                done += len(rows)
            squares = torch.stack([t.square().sum() for _, t in model.values()]).sum()
            (recipe.penalty * len(posterior) / sum(sizes) * squares).backward()
            optimiser.step()
        if watch.on_epoch:
            watch.on_epoch(epoch + 1, recipe.epochs, None)
    return {
        code: (m.detach().log_softmax(dim=0).cpu().numpy(), t.detach().cpu().numpy())
        for code, (m, t) in model.items()
    }


def _parts(batch: Mapping[str, sparse.csr_matrix], samples: int) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Rows that have the same languages, few enough to fit in memory, and those languages."""
    present = np.stack([counts.getnnz(axis=1) > 0 for counts in batch.values()], axis=1)
    for has in np.unique(present[present.any(axis=1)], axis=0):
        codes = [code for code, there in zip(batch, has, strict=True) if there]
        rows = np.flatnonzero((present == has).all(axis=1))
        logits = len(rows) * samples * max(batch[code].shape[1] for code in codes)
        for part in np.array_split(rows, min(math.ceil(logits / _LOGITS_AT_ONCE), len(rows))):
            yield part, codes
