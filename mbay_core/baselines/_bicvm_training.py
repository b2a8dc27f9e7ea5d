"""Training BiCVM: the margin loss on sentences and documents, by AdaGrad."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from mbay_core._errors import MBayError
from mbay_core._progress import Progress
from mbay_core._storage import Bundle
from mbay_core.baselines._bicvm import COMPOSITIONS, Composition, compose_documents, margin_loss
from mbay_core.baselines._pairs import Link, Pairs
from mbay_core.baselines._sequences import Sequences
from mbay_core.text._vocabulary import most_frequent

_BATCH_PAIRS = 256
_LEAST_BATCHES = 32  # a small corpus gets small batches, or it would get too few steps
_BATCH_DOCUMENTS = 64
_LONGEST_DOCUMENT = 16  # sentences; a longer one is cut, as one `doc` can be a whole day in parliament
_START_DEVIATION = 0.01
_LEARNING_RATE = 0.2
_PENALTY = 1.0  # λ
# Without dropout a small corpus is learnt by heart, and common words drown out the subject.
_KEPT = 0.7  # the chance that a rare word stays in a training sentence
_COMMON = 15  # a word used this many times as often as the average one has half that chance


@dataclass(frozen=True)
class BiCVMSettings:
    dim: int = 128
    vocabulary_size: int = 30_000
    epochs: int = 6
    noise: int = 50  # k
    doc: bool = False


@dataclass(frozen=True, eq=False)
class Batch:
    link: Link
    rows: np.ndarray
    documents: Sequences | None = None  # positions in `rows`


class Trainer:
    def __init__(
        self, compose: Composition, start: np.ndarray, noise: int, device: torch.device | str = "cpu"
    ) -> None:
        self.vectors = torch.tensor(start, dtype=torch.float32, device=device)
        self._squared_gradients = torch.full_like(self.vectors, 1e-6)
        self._compose, self._noise = compose, noise

    def step(self, one: Sequences, other: Sequences, documents: Sequences | None = None) -> None:
        """One AdaGrad step on the words of translated sentences, or of the `documents` that they make."""
        both = Sequences.joined([one, other])
        items, used = pd.factorize(both.items)
        rows = torch.as_tensor(used, dtype=torch.int64, device=self.vectors.device)
        own = self.vectors.index_select(0, rows).requires_grad_()
        a, b = self._compose(own, Sequences(items, both.bounds)).chunk(2)
        if documents is not None:
            a, b = (compose_documents(self._compose, side, documents) for side in (a, b))
        # A batch comes in random order, so the k entries after each are a random sample.
        entries = torch.arange(len(a), device=a.device)
        noise = (entries[:, None] + entries[1 : self._noise + 1]) % len(a)
        loss = margin_loss(a, b, noise, margin=own.shape[1])
        (gradient,) = torch.autograd.grad(loss, own)
        own = own.detach()
        gradient.add_(own, alpha=_PENALTY)
        squared = self._squared_gradients.index_select(0, rows).addcmul_(gradient, gradient)
        self._squared_gradients[rows] = squared
        self.vectors[rows] = own.addcmul_(gradient, squared.rsqrt_(), value=-_LEARNING_RATE)


def fit_bicvm(
    encoder: str,
    pairs: Pairs,
    settings: BiCVMSettings,
    seed: int,
    device: torch.device,
    progress: Progress,
) -> Iterator[tuple[int, Bundle]]:
    """After each epoch, the number of epochs in all and the parameters so far."""
    if settings.doc and not any(len(_documents(link, pairs.document)) > 1 for link in pairs.links):
        raise MBayError(
            "The DOC variant needs parallel text with a column `doc` that groups rows into documents. "
            "Add the column, or train without --doc."
        )
    if pairs.rows < 2:
        raise MBayError("The parallel text is too short: a pair needs others as its noise.")
    words, sentences = _vocabulary(pairs, settings.vocabulary_size)
    random = np.random.default_rng(seed)
    chances = _chances(words, sentences)
    start = _START_DEVIATION * random.standard_normal((len(words), settings.dim), dtype=np.float32)
    trainer = Trainer(COMPOSITIONS[encoder], start, settings.noise, device)
    meta = {"encoder": encoder, "languages": pairs.languages, "dim": settings.dim, "doc": settings.doc}
    for epoch in range(settings.epochs):
        batches = list(_sentence_batches(pairs, settings.noise, random))
        if settings.doc:
            batches += [b for link in pairs.links for b in _document_batches(link, pairs.document, random)]
        for done, number in enumerate(random.permutation(len(batches)), start=epoch * len(batches) + 1):
            batch = batches[number]
            sides = (sentences[code].take(batch.rows) for code in (batch.link.pivot, batch.link.other))
            one, other = (side.only(random.random(len(side.items)) < chances[side.items]) for side in sides)
            trainer.step(one, other, batch.documents)
            progress("Training", done, settings.epochs * len(batches))
        # In use no word is dropped, so each vector is scaled to what it gave on average.
        vectors = (trainer.vectors.cpu().numpy() * chances[:, None]).astype(np.float16)
        yield settings.epochs, Bundle(meta, {"vectors": vectors}, {"words": words})


def _vocabulary(pairs: Pairs, size: int) -> tuple[pd.DataFrame, dict[str, Sequences]]:
    """The words of all languages in one table, and the sentences as row numbers of it."""
    entries: list[tuple[str, str]] = []
    sentences = {}
    for code in pairs.languages:
        words, written = pairs.words[code], pairs.sentences[code]
        kept = most_frequent(dict(zip(words, np.bincount(written.items).tolist(), strict=True)), size, 2)
        if len(kept) < 2:
            raise MBayError(f"The text in {code} is too short: it has not even two words that occur twice.")
        rows = {word: row for row, word in enumerate(kept, start=len(entries))}
        sentences[code] = written.renumbered(np.array([rows.get(word, -1) for word in words], np.int32))
        entries += [(code, word) for word in kept]
    return pd.DataFrame(entries, columns=["language", "word"]), sentences


def _chances(words: pd.DataFrame, sentences: dict[str, Sequences]) -> np.ndarray:
    """For each word, the chance that it stays in a training sentence."""
    counts = pd.Series(sum(np.bincount(own.items, minlength=len(words)) for own in sentences.values()))
    commonness = counts / counts.groupby(words["language"]).transform("mean")
    return (_KEPT / (1 + commonness / _COMMON)).to_numpy(np.float32)


def _sentence_batches(pairs: Pairs, noise: int, random: np.random.Generator) -> Iterator[Batch]:
    """Of like length, since noise of another length is far away whatever it says."""
    for link in pairs.links:
        size = max(min(_BATCH_PAIRS, len(link.rows) // _LEAST_BATCHES), noise + 1)
        rows = random.permutation(link.rows)
        rows = rows[np.argsort(pairs.sentences[link.pivot].lengths[rows], kind="stable")]
        for own in np.array_split(rows, max(1, len(rows) // size)):
            yield Batch(link, random.permutation(own))


def _document_batches(link: Link, document: np.ndarray, random: np.random.Generator) -> Iterator[Batch]:
    documents = _documents(link, document)
    if len(documents) > 1:
        parts = np.array_split(random.permutation(len(documents)), max(1, len(documents) // _BATCH_DOCUMENTS))
        for chosen in map(documents.take, parts):
            yield Batch(link, chosen.items, Sequences(np.arange(len(chosen.items)), chosen.bounds))


def _documents(link: Link, document: np.ndarray) -> Sequences:
    """The rows of each document, in their order."""
    rows = link.rows[document[link.rows] >= 0]
    rows = rows[np.argsort(document[rows], kind="stable")]
    return Sequences.sized(rows, np.unique(document[rows], return_counts=True)[1]).cut(_LONGEST_DOCUMENT)[0]
