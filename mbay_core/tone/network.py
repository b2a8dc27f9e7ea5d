"""The network that reads a passage's words in order."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mbay_core.model.posteriors import lengths, unit
from mbay_core.tone.pooling import TONES
from mbay_core.tone.sequences import MARKS

_REACH = 2  # words to either side that a convolution sees
# The rows were made for subjects, and blur grammar such as the Japanese "masen". So each language's commonest
# words get a few numbers more. A language that is added later does without.
_COMMON, _NUMBERS = 1000, 8


def word_features(rows: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return what the network reads of m and T: a row's direction, its length and the word's frequency."""
    columns = [6 * unit(rows), lengths(rows), bias[:, None] / 3 + 3, np.ones((len(rows), 1))]
    return np.hstack(columns, dtype=np.float32)


class ToneNetwork(nn.Module):
    """Convolutions over the words. The later ones also see the whole passage, as "not" may stand far off.

    It gives a score for each of `TONES`, and one for whether the passage is feedback rather than reporting.
    """

    def __init__(self, dim: int, width: int, layers: int, languages: Sequence[str]) -> None:
        super().__init__()
        self.sizes = {"dim": dim, "width": width, "layers": layers, "languages": list(languages)}
        self._firsts = {code: 1 + _COMMON * number for number, code in enumerate(languages)}
        self.common = nn.Embedding(1 + _COMMON * len(languages), _NUMBERS, padding_idx=0, sparse=True)
        nn.init.zeros_(self.common.weight)
        self.marks = nn.Parameter(torch.randn(len(MARKS), width) / 2)
        self.words = nn.Linear(dim + 3 + _NUMBERS, width, bias=False)
        window, padding = (1, 2 * _REACH + 1), (0, _REACH)
        self.near = nn.ModuleList(nn.Conv2d(width, width, window, padding=padding) for _ in range(layers))
        self.far = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(layers - 1))
        self.scores = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, len(TONES) + 1))

    def slots(self, code: str, words: np.ndarray) -> np.ndarray:
        """Return the rows of `common` for some words of a vocabulary, or 0 for a word that has none."""
        first = self._firsts.get(code, 0)
        return np.where((first > 0) & (words >= 0) & (words < _COMMON), first + words, 0)

    def embed(self, features: Tensor, slots: np.ndarray) -> Tensor:
        """Return a vector for each token: first the marks, then the words with these features and slots."""
        numbers = self.common(torch.from_numpy(slots).long())
        return torch.cat([self.marks, self.words(torch.cat([features, numbers], dim=1))])

    def forward(self, vectors: Tensor, sizes: Tensor) -> Tensor:
        """`vectors` are those of one passage's tokens after another's. No passage is empty."""
        # All passages stand in one row, with gaps that no convolution sees across. So nothing is padded.
        owner = torch.arange(len(sizes)).repeat_interleave(sizes)
        places, starts = torch.arange(len(owner)) + _REACH * owner, sizes.cumsum(0) - sizes
        state = vectors.new_zeros(len(owner) + _REACH * len(sizes), vectors.shape[1])
        state = state.index_copy_(0, places, vectors)
        is_word = vectors.new_zeros(len(state), 1).index_fill_(0, places, 1)
        slots, width = torch.full((len(state),), len(sizes)).index_copy_(0, places, owner), state.shape[1]

        def pooled() -> Tensor:
            mean, most = (
                functional.embedding_bag(places, state, starts),
                state.new_zeros(len(sizes) + 1, width),
            )
            most = most.scatter_reduce(0, slots[:, None].expand(-1, width), state, "amax", include_self=False)
            return torch.cat([mean, most[:-1]], dim=1)

        for layer, near in enumerate(self.near):
            change = near(state[None, None].permute(0, 3, 1, 2))[0, :, 0].T
            if layer:
                change = change + self.far[layer - 1](pooled()).repeat_interleave(sizes + _REACH, dim=0)
            state = state.addcmul(functional.dropout(change.relu(), 0.1, self.training), is_word)
        return self.scores(pooled())
