"""BiCVM (Hermann and Blunsom, 2014): sentences and documents composed from word vectors, and trained by
AdaGrad on a margin loss.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from mbay_core.baselines.base import Sequences, TrainedBaseline
from mbay_core.baselines.pairs import Link, Pairs
from mbay_core.errors import MBayError, Progress
from mbay_core.io.storage import Bundle
from mbay_core.text.vocabulary import most_frequent

Composition = Callable[[Tensor, Sequences], Tensor]  # from vectors and lists of their rows to a vector a list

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


def compose_add(vectors: Tensor, lists: Sequences) -> Tensor:
    """Return Σ xᵢ."""
    return _sums(vectors, lists.items, lists.bounds)


def compose_bi(vectors: Tensor, lists: Sequences) -> Tensor:
    """Return Σ tanh(xᵢ₋₁ + xᵢ), where x₀ = 0."""
    positions = np.arange(len(lists.items))
    has_previous = ~np.isin(positions, lists.bounds)
    bigrams = np.stack([np.roll(lists.items, 1), lists.items], axis=1)
    members = Sequences.sized(bigrams[np.stack([has_previous, positions >= 0], axis=1)], 1 + has_previous)
    # tanh x = 2σ(2x) − 1, and torch's sigmoid is several times faster than its tanh.
    sums = _sums(compose_add(2 * vectors, members).sigmoid_(), positions, lists.bounds)
    return 2 * sums - torch.as_tensor(lists.lengths, dtype=sums.dtype, device=sums.device)[:, None]


COMPOSITIONS: dict[str, Composition] = {"bicvm-add": compose_add, "bicvm-bi": compose_bi}


def compose_documents(compose: Composition, sentences: Tensor, documents: Sequences) -> Tensor:
    """Compose documents as sentences are composed, and divide by their number of sentences."""
    sizes = torch.as_tensor(documents.lengths, dtype=sentences.dtype, device=sentences.device)
    return compose(sentences, documents) / sizes[:, None]


def margin_loss(one: Tensor, other: Tensor, noise: Tensor, margin: float) -> Tensor:
    """Return Σ max(0, m + E(a, b) − E(a, n)), for the squared distance E and with a from either side.

    Row i of `other` translates row i of `one`; row i of `noise` numbers k rows that do not.
    """
    energy = torch.addmm(one.square().sum(dim=1)[:, None] + other.square().sum(dim=1), one, other.T, alpha=-2)
    of_noise = torch.cat([energy.gather(1, noise), energy.T.gather(1, noise)], dim=1)
    return (margin + energy.diagonal()[:, None] - of_noise).relu().sum()


class BiCVM(TrainedBaseline):
    """Its parameters are a table of `words` by language, and their `vectors`."""

    _documents_at_once = 4096

    @property
    def _vocabulary_size(self) -> int:
        return len(self._parameters.tables["words"])

    @cached_property
    def _rows(self) -> dict[str, dict[str, int]]:
        by_language = self._parameters.tables["words"].groupby("language")["word"]
        return {code: dict(zip(own.tolist(), own.index.tolist(), strict=True)) for code, own in by_language}

    @cached_property
    def _vectors(self) -> Tensor:
        return torch.tensor(self._parameters.arrays["vectors"], dtype=torch.float32, device=self._device)

    def _units(self, words: list[str], code: str) -> Sequences:
        rows = self._rows[code]
        return Sequences.of([rows[word]] if word in rows else [] for word in words)

    def _embed(self, sentences: Sequences, documents: np.ndarray) -> np.ndarray:
        compose = COMPOSITIONS[self._parameters.meta["encoder"]]
        outer = compose if self._parameters.meta["doc"] else compose_add
        members = Sequences.sized(np.arange(len(sentences)), np.bincount(documents))
        return compose_documents(outer, compose(self._vectors, sentences), members).cpu().numpy()


def _sums(vectors: Tensor, items: np.ndarray, bounds: np.ndarray) -> Tensor:
    rows, offsets = (torch.as_tensor(a, dtype=torch.int64, device=vectors.device) for a in (items, bounds))
    return embedding_bag(rows, vectors, offsets[:-1], mode="sum")


@dataclass(frozen=True)
class BiCVMSettings:
    dim: int = 128
    vocabulary_size: int = 30_000
    epochs: int = 6
    noise: int = 50  # k
    doc: bool = False
    seed: int = 0


@dataclass(frozen=True, eq=False)
class PairBatch:
    link: Link
    rows: np.ndarray
    documents: Sequences | None = None  # positions in `rows`


class MarginTrainer:
    def __init__(
        self, compose: Composition, start: np.ndarray, noise: int, device: torch.device | str = "cpu"
    ) -> None:
        self.vectors = torch.tensor(start, dtype=torch.float32, device=device)
        self._squared_gradients = torch.full_like(self.vectors, 1e-6)
        self._compose, self._noise = compose, noise

    def step(self, one: Sequences, other: Sequences, documents: Sequences | None = None) -> None:
        """Take one AdaGrad step on translated sentences, or on the `documents` that they make."""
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
    encoder: str, pairs: Pairs, settings: BiCVMSettings, device: torch.device, progress: Progress
) -> Iterator[tuple[int, Bundle]]:
    """Train, and yield after each epoch the number of epochs in all and the parameters so far."""
    if settings.doc and not any(len(_documents(link, pairs.document)) > 1 for link in pairs.links):
        raise MBayError(
            "The DOC variant needs parallel text with a column `doc` that groups rows into documents. "
            "Add the column, or train without that variant (--doc)."
        )
    if pairs.rows < 2:
        raise MBayError("The parallel text is too short: a pair needs others as its noise.")
    words, sentences = _vocabulary(pairs, settings.vocabulary_size)
    random = np.random.default_rng(settings.seed)
    chances = _chances(words, sentences)
    start = _START_DEVIATION * random.standard_normal((len(words), settings.dim), dtype=np.float32)
    trainer = MarginTrainer(COMPOSITIONS[encoder], start, settings.noise, device)
    meta = {"encoder": encoder, "languages": pairs.languages, "dim": settings.dim, "doc": bool(settings.doc)}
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
    """Return the words of all languages in one table, and the sentences as row numbers of it."""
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
    """Return each word's chance to stay in a training sentence."""
    counts = pd.Series(sum(np.bincount(own.items, minlength=len(words)) for own in sentences.values()))
    commonness = counts / counts.groupby(words["language"]).transform("mean")
    return (_KEPT / (1 + commonness / _COMMON)).to_numpy(np.float32)


def _sentence_batches(pairs: Pairs, noise: int, random: np.random.Generator) -> Iterator[PairBatch]:
    """Yield batches of like length, since noise of another length is far away whatever it says."""
    for link in pairs.links:
        size = max(min(_BATCH_PAIRS, len(link.rows) // _LEAST_BATCHES), noise + 1)
        rows = random.permutation(link.rows)
        rows = rows[np.argsort(pairs.sentences[link.pivot].lengths[rows], kind="stable")]
        for own in np.array_split(rows, max(1, len(rows) // size)):
            yield PairBatch(link, random.permutation(own))


def _document_batches(link: Link, document: np.ndarray, random: np.random.Generator) -> Iterator[PairBatch]:
    documents = _documents(link, document)
    if len(documents) > 1:
        parts = np.array_split(random.permutation(len(documents)), max(1, len(documents) // _BATCH_DOCUMENTS))
        for chosen in map(documents.take, parts):
            yield PairBatch(link, chosen.items, Sequences(np.arange(len(chosen.items)), chosen.bounds))


def _documents(link: Link, document: np.ndarray) -> Sequences:
    """Return the rows of each document, in their order."""
    rows = link.rows[document[link.rows] >= 0]
    rows = rows[np.argsort(document[rows], kind="stable")]
    return Sequences.sized(rows, np.unique(document[rows], return_counts=True)[1]).cut(_LONGEST_DOCUMENT)[0]
