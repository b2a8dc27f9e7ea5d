"""Many words in one array of code points, so that numpy can work on them all at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2⁶⁴


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype=np.uint32)


def text_of(points: np.ndarray) -> str:
    return points.astype(np.uint32, copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the ranges start, ..., start + length - 1, one after another."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


@dataclass(frozen=True, eq=False)
class PackedWords:
    points: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, words: Sequence[str]) -> PackedWords:
        lengths = np.fromiter(map(len, words), np.intp, len(words))
        return cls(code_points("".join(words)), np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, chosen: np.ndarray) -> PackedWords:
        starts, lengths = self.starts[chosen], self.lengths[chosen]
        return PackedWords(self.points[runs(starts, lengths)], np.cumsum(lengths) - lengths, lengths)

    def tolist(self) -> list[str]:
        text, ends = text_of(self.points), self.starts + self.lengths
        return [text[start:end] for start, end in zip(self.starts.tolist(), ends.tolist(), strict=True)]

    @cached_property
    def hashes(self) -> np.ndarray:
        """64 bits a word, which stand in for it: two in a million words agree once in 30 million times."""
        return self.hash_spans(self.starts, self.lengths)

    def hash_spans(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the hash of any stretches of `points`, each at the cost of one product."""
        sums, inverse_powers = self._running_sums
        return (sums[starts + lengths] - sums[starts]) * inverse_powers[starts]

    @cached_property
    def _running_sums(self) -> tuple[np.ndarray, np.ndarray]:
        size = len(self.points) + 1
        sums = _powers(_BASE, size)
        sums[0] = 0
        sums[1:] *= self.points
        return np.cumsum(sums, out=sums), _powers(pow(_BASE, -1, 2**64), size)


class HashIndex:
    """It maps hashes to numbers. Of equal hashes the first counts."""

    def __init__(self, hashes: np.ndarray, numbers: np.ndarray) -> None:
        first = ~pd.Index(hashes).duplicated()
        self._hashes, self._numbers = pd.Index(hashes[first]), np.append(numbers[first], -1)
        self.find(hashes[:1])  # pandas builds its table at the first look-up, which threads must not share

    def find(self, hashes: np.ndarray) -> np.ndarray:
        """Return the number of each hash, and -1 for those that it lacks."""
        return self._numbers[self._hashes.get_indexer(hashes)]


def _powers(base: int, size: int) -> np.ndarray:
    """Return base⁰, base¹, ... modulo 2⁶⁴."""
    powers = np.full(size, base, dtype=np.uint64)
    powers[0] = 1
    return np.cumprod(powers, out=powers)
