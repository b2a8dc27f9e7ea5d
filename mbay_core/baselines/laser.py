"""An encoder in the style of LASER (Artetxe and Schwenk, 2019). These are not its published weights.

It reads pieces from one byte-pair vocabulary for all languages. In training, a decoder must write a
translation from the sentence's vector alone.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from mbay_core.baselines.base import Sequences, TrainedBaseline
from mbay_core.baselines.pairs import Link, Pairs
from mbay_core.errors import MBayError, Progress
from mbay_core.io.storage import Bundle
from mbay_core.model.devices import product_dtype
from mbay_core.text.vocabulary import LONGEST_WORD, most_frequent

_WORD_START = "▁"
_FIRST_IDEOGRAPH = "\u2e80"

_LONGEST_SENTENCE = 128  # pieces; a longer one counts as several
_PIECES_A_BATCH = 4096

_BATCH_PAIRS = 32
_BATCHES_A_POOL = 64  # sorted by length together
_LONGEST_TRAINED = 48  # pieces; the rest is not trained on
_LANGUAGE_DIM = 32
_PIVOT_SHARE = 0.75  # of the steps, those whose target is the pair's commoner language
_WORD_DROPOUT = 0.5  # a small decoder that sees every earlier piece learns to do without the encoder
_LEARNING_RATE = 0.005
_PIECE_LEARNING_RATE = 0.02
_PIECE_DEVIATION = 0.3
_WARM_UP = 30  # the full rate is reached after a thirtieth of the run


def learn_pieces(counts: Mapping[str, int], size: int) -> dict[str, pd.DataFrame]:
    """Learn the tables `pieces` and `merges`, from the count of each word."""
    marked = {_marked(word): count for word, count in counts.items() if len(word) <= LONGEST_WORD}
    letters: Counter[str] = Counter()
    for word, count in marked.items():
        for letter in word:
            letters[letter] += count
    # Chosen here, as the library breaks ties between letters at random.
    alphabet = set(most_frequent(letters, size // 2, at_least=2))
    if len(alphabet) < 2:
        raise MBayError("Too little text, or too small a vocabulary, to learn pieces of words from.")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(
        vocab_size=size, min_frequency=2, initial_alphabet=sorted(alphabet), show_progress=False
    )
    tokenizer.train_from_iterator((f"{w} " * n for w, n in marked.items() if alphabet.issuperset(w)), trainer)
    learned = json.loads(tokenizer.to_str())["model"]
    return {
        "pieces": pd.DataFrame({"piece": sorted(learned["vocab"], key=learned["vocab"].get)}),
        "merges": pd.DataFrame(learned["merges"], columns=["left", "right"], dtype="str"),
    }


class Splitter:
    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        numbers = {piece: number for number, piece in enumerate(tables["pieces"]["piece"].tolist())}
        self._model = models.BPE(numbers, list(tables["merges"].itertuples(index=False, name=None)))

    def split(self, words: list[str]) -> Sequences:
        """Return each word's pieces. Unknown letters are left out, so a word may have none."""
        found = (self._model.tokenize(_marked(word[: 2 * LONGEST_WORD])) for word in words)
        return Sequences.of(
            [piece.id for piece in own] if any(piece.value != _WORD_START for piece in own) else []
            for own in found
        )


def _marked(word: str) -> str:
    # Before each of thousands of ideographs, the mark would stay a piece of its own.
    return _WORD_START + word if word < _FIRST_IDEOGRAPH else word


class Encoder(nn.Module):
    """A BiLSTM that all languages share, with max-pooling. It is not told the language."""

    def __init__(self, pieces: int, piece_dim: int, dim: int, layers: int) -> None:
        super().__init__()
        self.pieces = nn.Embedding(pieces, piece_dim)
        widths = [piece_dim, *[dim] * (layers - 1)]
        # Two LSTMs on padded rows are several times faster on a CPU than one BiLSTM on packed rows.
        self.forwards = nn.ModuleList(nn.LSTM(width, dim // 2) for width in widths)
        self.backwards = nn.ModuleList(nn.LSTM(width, dim // 2) for width in widths)

    def forward(self, pieces: Tensor, real: Tensor) -> Tensor:
        """Map (positions, sentences), with the padding last and not `real`, to (sentences, dim)."""
        positions, sentences = (torch.arange(size, device=real.device) for size in real.shape)
        mirror = torch.where(real, real.sum(dim=0) - 1 - positions[:, None], positions[:, None])
        order = (mirror * len(sentences) + sentences).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).view_as(states)

        states = self.pieces(pieces)
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            states = torch.cat([forwards(states)[0], reverse(backwards(reverse(states))[0])], dim=2)
        return states.masked_fill(~real[:, :, None], -1).max(dim=0).values


def padded(sentences: Sequences, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the pieces as (positions, sentences), and which of them are real."""
    lengths = sentences.lengths
    real = np.arange(lengths.max()) < lengths[:, None]
    pieces = np.zeros(real.shape, dtype=np.int64)
    pieces[real] = sentences.items
    return torch.tensor(pieces.T.copy(), device=device), torch.tensor(real.T.copy(), device=device)


class Laser(TrainedBaseline):
    """Its parameters are the tables `pieces` and `merges`, and the encoder's weights. No decoder is kept."""

    @property
    def _vocabulary_size(self) -> int:
        return len(self._parameters.tables["pieces"])

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self._parameters.tables)

    @cached_property
    def _encoder(self) -> Encoder:
        meta = self._parameters.meta
        encoder = Encoder(self._vocabulary_size, meta["piece_dim"], self.dim, meta["layers"])
        encoder.load_state_dict({name: torch.tensor(a) for name, a in self._parameters.arrays.items()})
        return encoder.to(self._device)

    def _units(self, words: list[str], code: str) -> Sequences:
        return self._splitter.split(words)

    @torch.no_grad()
    def _embed(self, sentences: Sequences, documents: np.ndarray) -> np.ndarray:
        runs, owners = sentences.cut(_LONGEST_SENTENCE)
        sums = np.zeros((documents[-1] + 1, self.dim), dtype=np.float32)
        lengths = runs.lengths
        order = np.argsort(-lengths, kind="stable")
        while len(order):
            batch, order = np.split(order, [min(256, _PIECES_A_BATCH // lengths[order[0]])])
            vectors = self._encoder(*padded(runs.take(batch), self._device)).cpu().numpy()
            np.add.at(sums, documents[owners[batch]], vectors)
        return sums / np.bincount(documents[owners])[:, None]


@dataclass(frozen=True)
class LaserSettings:
    dim: int = 256
    vocabulary_size: int = 16_000
    layers: int = 1
    piece_dim: int = 128
    decoder_dim: int = 256
    epochs: int = 10
    steps: int = 6000  # training ends with the epochs or the steps, whichever come first
    seed: int = 0

    def __post_init__(self) -> None:
        if self.dim % 2:
            raise MBayError(f"dim must be even for laser, a half for each direction, not {self.dim}.")


class Translator(nn.Module):
    """The encoder and its decoder. Both, and the output layer, share the pieces' vectors."""

    def __init__(self, settings: LaserSettings, pieces: int, languages: int) -> None:
        super().__init__()
        self.encoder = Encoder(pieces, settings.piece_dim, settings.dim, settings.layers)
        nn.init.normal_(self.encoder.pieces.weight, std=_PIECE_DEVIATION)
        self.languages = nn.Embedding(languages, _LANGUAGE_DIM)
        self.start = nn.Linear(settings.dim, 2 * settings.decoder_dim)
        self.decoder = nn.LSTM(settings.piece_dim + settings.dim + _LANGUAGE_DIM, settings.decoder_dim)
        self.output = nn.Linear(settings.decoder_dim, settings.piece_dim)
        self.bias = nn.Parameter(torch.zeros(pieces))

    def loss(self, sentences: Tensor, targets: Tensor, real: Tensor, language: int, shown: Tensor) -> Tensor:
        """Return the cross-entropy a piece of writing `targets` from the `sentences`' vectors.

        `targets`, `real` and `shown` are (positions, sentences). The decoder sees only the pieces `shown`.
        The softmax is over the pieces in `targets`: over the whole vocabulary it would take half the time.
        """
        earlier = self.encoder.pieces(targets[:-1]) * shown[:-1, :, None]
        context = torch.cat([sentences, self.languages.weight[language].expand(len(sentences), -1)], dim=1)
        inputs = torch.cat(
            [nn.functional.pad(earlier, (0, 0, 0, 0, 1, 0)), context.expand(len(real), -1, -1)], 2
        )
        hidden, cell = (half.contiguous() for half in self.start(sentences)[None].chunk(2, dim=2))
        states = self.output(self.decoder(inputs, (hidden, cell))[0])
        offered, wanted = targets[real].unique(return_inverse=True)
        weights, bias = _filled(self.encoder.pieces(offered), 0), _filled(self.bias[offered], -1e4)
        logits = linear(_filled(states[real], 0), weights, bias)
        return cross_entropy(logits, _filled(wanted, -1), ignore_index=-1)


def _filled(rows: Tensor, value: float) -> Tensor:
    """Pad to a round number of rows: oneDNN compiles and keeps a kernel for every shape that it meets."""
    return torch.cat([rows, rows.new_full((-len(rows) % 128, *rows.shape[1:]), value)])


def fit_laser(
    encoder: str, pairs: Pairs, settings: LaserSettings, device: torch.device, progress: Progress
) -> Iterator[tuple[int, Bundle]]:
    """Train, and yield after each epoch the number of epochs in all and the parameters so far."""
    progress("Learning pieces of words", 0, 0)
    tables = learn_pieces(_word_counts(pairs), settings.vocabulary_size)
    splitter = Splitter(tables)
    sentences = {c: pairs.sentences[c].expanded(splitter.split(pairs.words[c])) for c in pairs.languages}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        network = Translator(settings, len(tables["pieces"]), len(pairs.languages)).to(device)
    random = np.random.default_rng(settings.seed)
    batches = _batches(pairs, sentences, random)
    total = min(settings.steps, settings.epochs * len(batches))
    epochs = -(-total // len(batches))
    optimiser, schedule = _optimiser(network, total)
    meta = {"encoder": encoder, "languages": pairs.languages, "dim": settings.dim}
    meta |= {"piece_dim": settings.piece_dim, "layers": settings.layers}
    for epoch in range(epochs):
        done = epoch * len(batches)
        for step, (link, rows) in enumerate(batches[: total - done], start=done + 1):
            target = link.pivot if random.random() < _PIVOT_SHARE else link.other
            sides = {c: sentences[c].take(rows, _LONGEST_TRAINED) for c in (link.pivot, link.other)}
            _pair_loss(network, sides, target, pairs.languages.index(target), random).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            progress("Training", step, total)
        weights = {name: w.half().cpu().numpy() for name, w in network.encoder.state_dict().items()}
        yield epochs, Bundle(meta, weights, tables)
        batches = _batches(pairs, sentences, random)


def _pair_loss(
    network: Translator, sides: dict[str, Sequences], target: str, language: int, random: np.random.Generator
) -> Tensor:
    """Both sides must give the target. With pairs alone, nothing else makes their vectors alike."""
    device = network.bias.device
    sources = padded(Sequences.joined(list(sides.values())), device)
    targets, real = padded(Sequences.joined([sides[target]] * 2), device)
    shown = torch.tensor(random.random(real.shape) >= _WORD_DROPOUT, device=device)
    with torch.autocast(device.type, torch.bfloat16, enabled=product_dtype(device) == torch.bfloat16):
        return network.loss(network.encoder(*sources), targets, real, language, shown)


def _optimiser(
    network: Translator, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    pieces = network.encoder.pieces.weight
    others = [weight for weight in network.parameters() if weight is not pieces]
    groups = [{"params": [pieces], "lr": _PIECE_LEARNING_RATE}, {"params": others, "lr": _LEARNING_RATE}]
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    return optimiser, torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1.0, _WARM_UP * (step + 1) / steps, 2 - 2 * step / steps)
    )


def _word_counts(pairs: Pairs) -> Counter[str]:
    counts: Counter[str] = Counter()
    for code in pairs.languages:
        own = np.bincount(pairs.sentences[code].items).tolist()
        counts.update(dict(zip(pairs.words[code], own, strict=True)))
    return counts


def _batches(
    pairs: Pairs, sentences: dict[str, Sequences], random: np.random.Generator
) -> list[tuple[Link, np.ndarray]]:
    """Return every pair once, in batches of like length and in random order."""
    batches = []
    for link in pairs.links:
        one, other = sentences[link.pivot].lengths, sentences[link.other].lengths
        rows = random.permutation(link.rows[np.minimum(one, other)[link.rows] > 0])
        if not len(rows):
            raise MBayError(f"No piece of a word in {link.other} fits the vocabulary. Make it larger.")
        longer = np.maximum(one, other)
        for pool in np.array_split(rows, -(-len(rows) // (_BATCH_PAIRS * _BATCHES_A_POOL))):
            by_length = pool[np.argsort(longer[pool], kind="stable")]
            batches += [(link, own) for own in np.array_split(by_length, -(-len(pool) // _BATCH_PAIRS))]
    return [batches[number] for number in random.permutation(len(batches))]
