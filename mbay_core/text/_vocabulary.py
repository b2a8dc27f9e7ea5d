"""The words that a model knows in one language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from mbay_core.text._tokens import fold, pieces, words_in

LONGEST_WORD = 40  # longer runs of letters are codes or debris


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Folded words, the most frequent first, and how people spell each."""

    words: list[str]
    spellings: list[str]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def __len__(self) -> int:
        return len(self.words)


@dataclass
class WordTally:
    """How often each spelling occurs in the texts of one language."""

    language: str
    _pieces: Counter[str] = field(default_factory=Counter)

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._pieces.update(pieces(text, self.language))

    def words(self) -> tuple[Counter[str], dict[str, str]]:
        """The count of each folded word, and its commonest spelling."""
        return tally_pieces(self._pieces)


def tally_pieces(piece_counts: Mapping[str, int]) -> tuple[Counter[str], dict[str, str]]:
    spelled: Counter[str] = Counter()
    for piece, count in piece_counts.items():
        for word in words_in(piece):
            spelled[word] += count
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    # Capitals may come from a headline or the start of a sentence, so a lower-case use weighs more.
    for word in sorted(spelled, key=lambda word: spelled[word] * (3 if word.islower() else 1), reverse=True):
        if (key := fold(word)) and len(key) <= LONGEST_WORD:
            counts[key] += spelled[word]
            spellings.setdefault(key, word)
    return counts, spellings


def most_frequent(frequencies: Mapping[str, float], size: int, at_least: float = 0) -> list[str]:
    """Ties go by alphabet, so that the order of the input does not matter."""
    frequent = (word for word, frequency in frequencies.items() if frequency >= at_least)
    return sorted(frequent, key=lambda word: (-frequencies[word], word))[:size]
