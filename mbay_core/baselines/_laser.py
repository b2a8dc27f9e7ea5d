"""An encoder in the style of LASER (Artetxe and Schwenk, 2019). These are not its published weights."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from mbay_core.baselines._sequences import Sequences
from mbay_core.baselines._subwords import Splitter
from mbay_core.baselines._trained import TrainedBaseline

_LONGEST_SENTENCE = 128  # pieces; a longer one counts as several
_PIECES_A_BATCH = 4096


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
        """From (positions, sentences), with the padding last and not `real`, to (sentences, dim)."""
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
    """The pieces as (positions, sentences), and which of them are real."""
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
