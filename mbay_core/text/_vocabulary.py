"""The words that a model knows in one language."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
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


def tally_texts(texts: Iterable[str], language: str) -> tuple[Counter[str], dict[str, str]]:
    """The count of each folded word in the texts, and its commonest spelling."""
    by_piece: Counter[str] = Counter()
    for text in texts:
        by_piece.update(pieces(text, language))
    spelled: Counter[str] = Counter()
    for piece, count in by_piece.items():
        for word in words_in(piece):
            spelled[word] += count
    return tally_spellings(spelled)


def tally_spellings(spelled: Mapping[str, int]) -> tuple[Counter[str], dict[str, str]]:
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
