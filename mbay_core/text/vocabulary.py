"""The words that a model knows in one language, and texts as sparse counts over them.

A word outside the vocabulary counts as fractions of known words that share its stem or its parts.
"""

from __future__ import annotations

import unicodedata
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np
from scipy import sparse

from mbay_core.text.bulk import count_folded
from mbay_core.text.packed import HashIndex, PackedWords, runs
from mbay_core.text.tokens import fold, pieces, words_in

LONGEST_WORD = 40  # longer runs of letters are codes or debris

_LONGEST_ENDING = 3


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
    """Return the count of each folded word in the texts, and its commonest spelling."""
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
    """Return the commonest words. Ties go by alphabet, so that the order of the input does not matter."""
    frequent = (word for word, frequency in frequencies.items() if frequency >= at_least)
    return sorted(frequent, key=lambda word: (-frequencies[word], word))[:size]


class StemIndex:
    def __init__(self, words: PackedWords) -> None:
        """`words` come the most frequent first. A stem stands for the commonest of its nearest relatives."""
        plain = _unaccented(words)
        hashes, numbers = [], []
        for ending in range(_LONGEST_ENDING + 1):
            own = np.flatnonzero(plain.lengths > 2 * ending)
            hashes.append(plain.hash_spans(plain.starts[own], plain.lengths[own] - ending))
            numbers.append(own)
        self._word_of = HashIndex(np.concatenate(hashes), np.concatenate(numbers))

    def parts(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find known words inside `words`, from left to right and the longest first.

        Return for each find the word that holds it, the known word, and the share of letters explained.
        """
        words = _unaccented(words)
        ends = words.starts + words.lengths
        open_words = np.flatnonzero(words.lengths)
        start, adjoining = words.starts[open_words], np.ones(len(open_words), dtype=bool)
        finds = [(open_words[:0], open_words[:0], np.zeros(0))]
        while len(open_words):
            left = ends[open_words] - start
            # In the middle of unexplained letters a short match is likely to be chance.
            shortest = _shortest_parts().take(words.points[start], mode="clip") + ~adjoining
            tries = np.maximum(left - shortest + 1, 0)
            tried, length = np.repeat(np.arange(len(start)), tries), -runs(-left, tries)
            known = self._word_of.find(words.hash_spans(start[tried], length))
            hits = np.flatnonzero(known >= 0)
            longest = hits[np.diff(tried[hits], prepend=-1) > 0]
            matched, holders = tried[longest], open_words[tried[longest]]
            finds.append((holders, known[longest], length[longest] / words.lengths[holders]))
            step, adjoining = np.ones_like(start), np.zeros_like(adjoining)
            step[matched], adjoining[matched] = length[longest], True
            going = step < left
            open_words, start, adjoining = open_words[going], (start + step)[going], adjoining[going]
        holders, known, shares = (np.concatenate(column) for column in zip(*finds, strict=True))
        return holders, known, shares


def _unaccented(words: PackedWords) -> PackedWords:
    """Take off the accents, as people often type Latin scripts without them."""
    bases = _base_letters()
    return replace(
        words, points=np.where(words.points < len(bases), bases.take(words.points, mode="clip"), words.points)
    )


@cache
def _base_letters() -> np.ndarray:
    bases = np.arange(0x1F00, dtype=np.uint32)
    for point in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00)):
        bases[point] = ord(unicodedata.normalize("NFD", chr(point))[0])
    return bases


@cache
def _shortest_parts() -> np.ndarray:
    """Return for each code point how many of its script it takes to mean something."""
    shortest = np.full(0x10000, 4, dtype=np.int8)
    shortest[0x3400:0xA000] = shortest[0xAC00:0xD7A4] = 1  # Han, Hangul
    shortest[0x0590:0x0700] = shortest[0x3040:0x3100] = 3  # Hebrew, Arabic, kana
    return shortest


@dataclass(frozen=True, eq=False)
class WordCounts:
    matrix: sparse.csr_matrix  # (documents, V)
    tokens: np.ndarray  # words in each text
    coverage: np.ndarray  # share of them that is known, wholly or in part


@lru_cache(maxsize=64)
def _hashes(texts: tuple[str, ...], language: str) -> np.ndarray:
    return count_folded(texts, language)[1].hashes


class WordCounter:
    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self._known = PackedWords.of(vocabulary.words)
        self._language = language

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex(self._known.hashes, np.arange(len(self._known)))

    @cached_property
    def _stems(self) -> StemIndex:
        return StemIndex(self._known)

    def count(
        self,
        texts: Iterable[str],
        ignore: Collection[str] = (),
        known_only: bool = False,
        repeat_power: float = 1.0,
    ) -> WordCounts:
        """Count the known words of each text. One that is used n times counts n ** `repeat_power` times."""
        by_word, words = count_folded(texts, self._language)
        if ignore:
            ignored = _hashes((ignore,) if isinstance(ignore, str) else tuple(ignore), self._language)
            kept = np.flatnonzero(~np.isin(words.hashes, ignored))
            by_word, words = by_word[:, kept], words.take(kept)
        shares = self.resolve(words, known_only)
        tokens = by_word @ np.ones(len(words), np.float32)
        covered = by_word @ (shares @ np.ones(shares.shape[1]))
        tempered = by_word.data.astype(np.float64)
        repeated = np.flatnonzero(tempered != 1)
        tempered[repeated] **= repeat_power
        matrix = sparse.csr_matrix((tempered, by_word.indices, by_word.indptr), by_word.shape) @ shares
        matrix.data = matrix.data.astype(np.float32)
        coverage = covered / np.maximum(tokens, 1)
        # Turning the matrix twice sorts its rows, and faster than sorting does.
        return WordCounts(matrix.tocsc().tocsr(), tokens.astype(np.int32), coverage.astype(np.float32))

    def resolve(self, words: Sequence[str] | PackedWords, known_only: bool = False) -> sparse.csr_matrix:
        """Return shape (words, V): a known word is itself, and an unknown one fractions of its relatives."""
        packed = words if isinstance(words, PackedWords) else PackedWords.of(words)
        numbers = self._index.find(packed.hashes)
        rows = np.flatnonzero(numbers >= 0)
        columns, shares = numbers[rows], np.ones(len(rows))
        unknown = np.flatnonzero((numbers < 0) & (packed.lengths <= 2 * LONGEST_WORD))
        if len(unknown) and not known_only:
            holders, parts, fractions = self._stems.parts(packed.take(unknown))
            rows, columns = np.concatenate([rows, unknown[holders]]), np.concatenate([columns, parts])
            shares = np.concatenate([shares, fractions])
        return sparse.csr_matrix((shares, (rows, columns)), shape=(len(packed), len(self._known)))


class Numbering(dict[str, int]):
    """It gives each new string the next number."""

    def __missing__(self, key: str) -> int:
        self[key] = number = len(self)
        return number


def number_rows(rows: Iterable[Iterable[str]], numbering: Numbering) -> sparse.csr_matrix:
    """Return counts of shape (rows, strings numbered so far), with one entry for each occurrence."""
    numbers, ends = array("i"), array("q", [0])
    for row in rows:
        numbers.extend(map(numbering.__getitem__, row))
        ends.append(len(numbers))
    entries = (np.ones(len(numbers)), np.asarray(numbers), np.asarray(ends))
    return sparse.csr_matrix(entries, shape=(len(ends) - 1, len(numbering)))


def spelling_features(words: Sequence[str]) -> sparse.csr_matrix:
    """Return shape (words, character n-grams that several of them have), with rows of length 1 at most."""
    features = number_rows(map(_grams, words), Numbering())
    features.sum_duplicates()
    scaled = sparse.diags(np.maximum(features.getnnz(axis=1), 1) ** -0.5) @ features
    return scaled.tocsr()[:, np.flatnonzero(features.getnnz(axis=0) > 1)].astype(np.float32)


def _grams(word: str) -> Iterator[str]:
    marked = f"<{word}>"
    for size in (4, 5):
        for start in range(len(marked) - size + 1):
            yield marked[start : start + size]
