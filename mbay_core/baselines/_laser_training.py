"""Training the LASER-style encoder: a decoder must write a translation from the sentence's vector alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from mbay_core._errors import MBayError
from mbay_core._progress import Progress
from mbay_core._storage import Bundle
from mbay_core.baselines._laser import Encoder, padded
from mbay_core.baselines._pairs import Link, Pairs
from mbay_core.baselines._sequences import Sequences
from mbay_core.baselines._subwords import Splitter, learn_pieces
from mbay_core.model._devices import product_dtype

_BATCH_PAIRS = 32
_BATCHES_A_POOL = 64  # sorted by length together
_LONGEST_SENTENCE = 48  # pieces; the rest is not trained on
_LANGUAGE_DIM = 32
_PIVOT_SHARE = 0.75  # of the steps, those whose target is the pair's commoner language
_WORD_DROPOUT = 0.5  # a small decoder that sees every earlier piece learns to do without the encoder
_LEARNING_RATE = 0.005
_PIECE_LEARNING_RATE = 0.02
_PIECE_DEVIATION = 0.3
_WARM_UP = 30  # the full rate is reached after a thirtieth of the run


@dataclass(frozen=True)
class LaserSettings:
    dim: int = 256
    vocabulary_size: int = 16_000
    layers: int = 1
    piece_dim: int = 128
    decoder_dim: int = 256
    epochs: int = 10
    steps: int = 6000  # training ends with the epochs or the steps, whichever come first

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
        """The cross-entropy a piece of writing `targets` from the `sentences`' vectors.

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
    """Up to a round number of rows: oneDNN compiles and keeps a kernel for every shape that it meets."""
    return torch.cat([rows, rows.new_full((-len(rows) % 128, *rows.shape[1:]), value)])


def fit_laser(
    encoder: str, pairs: Pairs, settings: LaserSettings, seed: int, device: torch.device, progress: Progress
) -> Iterator[tuple[int, Bundle]]:
    """After each epoch, the number of epochs in all and the parameters so far."""
    progress("Learning pieces of words", 0, 0)
    tables = learn_pieces(_word_counts(pairs), settings.vocabulary_size)
    splitter = Splitter(tables)
    sentences = {c: pairs.sentences[c].expanded(splitter.split(pairs.words[c])) for c in pairs.languages}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Translator(settings, len(tables["pieces"]), len(pairs.languages)).to(device)
    random = np.random.default_rng(seed)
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
            sides = {c: sentences[c].take(rows, _LONGEST_SENTENCE) for c in (link.pivot, link.other)}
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
    """Every pair once, in batches of like length and in random order."""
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
