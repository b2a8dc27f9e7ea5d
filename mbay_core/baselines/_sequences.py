"""Texts as numbered words in their order, which MBay's counts do not keep."""

from __future__ import annotations

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np

from mbay_core.text._packed import runs
from mbay_core.text._tokens import fold, pieces, tokenize, words_in


@dataclass(frozen=True, eq=False)
class Sequences:
    """Lists of numbers, end to end."""

    items: np.ndarray
    bounds: np.ndarray  # where each list starts, and where the last one ends

    @classmethod
    def of(cls, lists: Iterable[Iterable[int]]) -> Sequences:
        items, bounds = array("i"), array("q", [0])
        for numbers in lists:
            items.extend(numbers)
            bounds.append(len(items))
        return cls(np.asarray(items), np.asarray(bounds))

    @classmethod
    def sized(cls, items: np.ndarray, lengths: np.ndarray) -> Sequences:
        return cls(items, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Sequences]) -> Sequences:
        return cls.sized(np.concatenate([p.items for p in parts]), np.concatenate([p.lengths for p in parts]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def take(self, rows: np.ndarray, longest: int | None = None) -> Sequences:
        starts = self.bounds[rows]
        lengths = (self.bounds[rows + 1] - starts).clip(0, longest)
        return Sequences.sized(self.items[runs(starts, lengths)], lengths)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each list, the sum of `values`, which has an entry for each item."""
        return np.diff(np.concatenate([[0], np.cumsum(values)])[self.bounds])

    def renumbered(self, numbers: np.ndarray) -> Sequences:
        """Each item i becomes `numbers[i]`, and goes if that is negative."""
        items = numbers[self.items]
        return Sequences(items, self.bounds).only(items >= 0)

    def only(self, kept: np.ndarray) -> Sequences:
        return Sequences.sized(self.items[kept], self.sums(kept))

    def expanded(self, parts: Sequences) -> Sequences:
        """Each item i becomes the list `parts[i]`."""
        taken = parts.take(self.items)
        return Sequences(taken.items, taken.bounds[self.bounds])

    def cut(self, longest: int) -> tuple[Sequences, np.ndarray]:
        """Runs of at most `longest` items, and the list that each comes from. Empty lists give none."""
        cuts = -(-self.lengths // longest)
        owners = np.repeat(np.arange(len(self)), cuts)
        starts = self.bounds[owners] + runs(np.zeros_like(cuts), cuts) * longest
        return Sequences(self.items, np.append(starts, self.bounds[-1])), owners


def numbered_words(
    texts: Iterable[str], language: str, ignore: Collection[str] = ()
) -> tuple[Sequences, list[str]]:
    """Each text's words as positions in the list of distinct words. The tokeniser is MBay's."""
    ignored = ignored_words(ignore, language)
    numbers: dict[str, int] = {}

    @cache
    def words_of(piece: str) -> list[int]:
        keys = map(fold, words_in(piece))
        return [numbers.setdefault(key, len(numbers)) for key in keys if key and key not in ignored]

    found = Sequences.of(chain.from_iterable(map(words_of, pieces(text, language))) for text in texts)
    return found, list(numbers)


def ignored_words(ignore: Collection[str], language: str) -> set[str]:
    entries = [ignore] if isinstance(ignore, str) else ignore
    return {word for entry in entries for word in tokenize(entry, language)}
