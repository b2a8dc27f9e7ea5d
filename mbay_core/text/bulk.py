"""The words of many texts at once: the same words as `tokenize` gives, at many times its pace.

Arrow cuts the texts into pieces and finds the distinct ones. Most pieces fold one character at a time, which
numpy does from a table. Only the others go through the full rules.
"""

import threading
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse

from mbay_core.text.packed import PackedWords, code_points
from mbay_core.text.tokens import (
    SIGN_OF_MARKUP,
    UNSPACED,
    cleaned,
    fold,
    is_unspaced,
    normalise,
    spaced,
    words_in,
)

# Kinds of character. Those from _DIGIT on make up words.
_UNSEEN, _IRREGULAR, _GAP, _APOSTROPHE, _DIGIT, _MARK, _LETTER, _CYRILLIC, _HANGUL = range(9)
_KINDS = regex.compile(
    r"""(?V1x)
    (['’]) | ([\p{N}--\p{Cyrillic}--\p{Hangul}]) | ([\p{M}&&[\u0900-\u0eff]])
    | ([\p{L}--\p{Cyrillic}--\p{Hangul}]) | ([\p{L}&&\p{Cyrillic}]) | ([\uac00-\ud7a3])
    """
)
_GAPS = regex.compile(r"[^\p{L}\p{M}\p{N}\p{Hangul}\p{Cyrillic}\u200c\u200d'’]+")
_LETTERS = np.full(0x110000, -1, dtype=np.int8)  # of each character that has been seen
_COUNTED_AT_ONCE = 500  # texts, which stay in the processor's cache
_SURROGATE = regex.compile(r"[\ud800-\udfff]")

Counted = tuple[sparse.csr_matrix, PackedWords]
"""Counts of shape (texts, distinct folded words), and those words."""


@dataclass(frozen=True, eq=False)
class Cut:
    """Texts as pieces, and pieces as folded words."""

    by_piece: sparse.csr_matrix  # (texts, distinct pieces), with one entry for each occurrence, in order
    pieces: pa.Array
    in_piece: sparse.csr_matrix  # (distinct pieces, distinct words), likewise
    words: PackedWords

    @classmethod
    def of(cls, texts: list[str], language: str) -> "Cut":
        by_piece, pieces = count_pieces(texts, language)
        holders, words = _words_of_pieces(pieces)
        numbers, hashes = pd.factorize(words.hashes)
        examples = np.empty(len(hashes), dtype=np.intp)
        examples[numbers] = np.arange(len(numbers))
        ends = np.concatenate([[0], np.cumsum(np.bincount(holders, minlength=len(pieces)))])
        entries = (np.ones(len(numbers), np.float32), numbers[np.argsort(holders, kind="stable")], ends)
        in_piece = sparse.csr_matrix(entries, shape=(len(pieces), len(hashes)))
        return cls(by_piece, pieces, in_piece, words.take(examples))


class Texts(list[str]):
    """Texts of one language that are tokenised once, however many ask for their words."""

    def __init__(self, texts: Iterable[str], language: str, counted: Counted | None = None) -> None:
        super().__init__(texts)
        self.language = language
        self.counted = counted  # where their words are known already
        self._cut: Cut | None = None

    def cut(self) -> Cut:
        if self._cut is None:
            self._cut = Cut.of(self, self.language)
        return self._cut


def count_folded(texts: Iterable[str], language: str) -> Counted:
    own = texts if isinstance(texts, Texts) else Texts(texts, language)
    if own.counted:
        return own.counted
    cut = own.cut()
    return cut.by_piece @ cut.in_piece, cut.words


def count_pieces(texts: list[str], language: str) -> tuple[sparse.csr_matrix, pa.Array]:
    """Counts of shape (texts, distinct pieces), with one entry for each occurrence, and those pieces."""
    column = _column(texts)
    special = pc.match_substring_regex(column, f"{SIGN_OF_MARKUP}|{UNSPACED}")
    if clean := [cleaned(texts[row]) for row in pc.indices_nonzero(special).to_pylist()]:
        if rows := [row for row, text in enumerate(clean) if is_unspaced(text)]:
            for row, text in zip(rows, spaced([clean[row] for row in rows], language), strict=True):
                clean[row] = text
        column = pc.replace_with_mask(column, special, _column(clean))
    # Other white space stays inside the pieces, where it parts words just the same.
    split = pc.ascii_split_whitespace(column)
    encoded = split.values.dictionary_encode()
    entries = (np.ones(len(encoded), np.float32), encoded.indices.to_numpy(), split.offsets.to_numpy())
    return sparse.csr_matrix(entries, shape=(len(texts), len(encoded.dictionary))), encoded.dictionary


def count_letters(texts: Sequence[str]) -> np.ndarray:
    """The letters that each text has once folded: as many as its words have, unless it holds markup."""
    starts = range(0, max(len(texts), 1), _COUNTED_AT_ONCE)
    return np.concatenate([_letters(PackedWords.of(texts[at : at + _COUNTED_AT_ONCE])) for at in starts])


def _letters(packed: PackedWords) -> np.ndarray:
    letters = _LETTERS.take(packed.points)
    if len(unseen := pd.unique(packed.points[letters < 0])):
        _LETTERS[unseen] = [sum(map(str.isalpha, fold(normalise(chr(point))))) for point in unseen.tolist()]
        letters = _LETTERS.take(packed.points)
    return np.add.reduceat(np.append(letters, np.int8(0)), packed.starts, dtype=np.int32) * (
        packed.lengths > 0
    )


def _column(texts: list[str]) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeEncodeError:  # UTF-8 cannot hold half a pair; the word joiner is as invisible
        return pa.array([_SURROGATE.sub("\u2060", text) for text in texts], pa.large_string())


def _words_of_pieces(pieces: pa.Array) -> tuple[np.ndarray, PackedWords]:
    """Every word of every piece, and the number of the piece that holds it."""
    space = pa.scalar(" ", pa.large_string())
    joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(pieces)], pieces), space)[0].as_py()
    points = code_points(f" {joined} ")
    piece_at = np.cumsum(points == ord(" "), dtype=np.int32) - 1
    kind, folded = _CHARACTERS.look_up(points)

    irregular = np.zeros(len(pieces) + 2, dtype=bool)
    irregular[piece_at[_needs_full_rules(kind)]] = True
    # Marks may join their letter, or change places.
    marked = pd.unique(piece_at[kind == _MARK])
    irregular[marked] |= np.array(
        [not unicodedata.is_normalized("NFKC", piece) for piece in _texts(pieces, marked)], dtype=bool
    )

    script = (kind >= _DIGIT).view(np.int8) + (kind == _HANGUL)
    edges = np.flatnonzero(script[1:] != script[:-1]) + 1
    starts, ends = edges[:-1], edges[1:]
    letters = np.cumsum(kind >= _LETTER, dtype=np.int32)
    is_word = (letters[ends - 1] > letters[starts - 1]) & ~irregular[piece_at[starts]]
    starts, ends = starts[is_word], ends[is_word]

    holders, words = [], []
    rest = np.flatnonzero(irregular)
    for number, piece in zip(rest.tolist(), _texts(pieces, rest), strict=True):
        for word in filter(None, map(fold, words_in(piece))):
            holders.append(number)
            words.append(word)
    return (
        np.concatenate([piece_at[starts], np.array(holders, dtype=np.int32)]),
        PackedWords(folded, starts, ends - starts) + PackedWords.of(words),
    )


def _needs_full_rules(kind: np.ndarray) -> np.ndarray:
    """The positions of characters that the table cannot settle."""
    suspects = np.flatnonzero((kind == _IRREGULAR) | (kind == _APOSTROPHE) | (kind == _MARK))
    own, before = kind[suspects], kind[suspects - 1]
    stray_mark = (own == _MARK) & (before != _LETTER) & (before != _MARK)
    return suspects[(own == _IRREGULAR) | stray_mark | (own == _APOSTROPHE) & (before == _CYRILLIC)]


def _texts(pieces: pa.Array, numbers: np.ndarray) -> np.ndarray:
    return pieces.take(numbers).to_numpy(zero_copy_only=False)


class _Characters:
    """The kind and the folded form of each character, asked of the full rules when it is first seen."""

    def __init__(self) -> None:
        self._kinds = np.zeros(0x110000, dtype=np.int8)
        self._folded = np.zeros(0x110000, dtype=np.uint32)
        self._lock = threading.Lock()

    def look_up(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        kinds = self._kinds.take(points)
        if not kinds.all():
            with self._lock:
                for point in pd.unique(points[kinds == _UNSEEN]).tolist():
                    self._folded[point], self._kinds[point] = _describe(chr(point))
            kinds = self._kinds.take(points)
        return kinds, self._folded.take(points)


def _describe(character: str) -> tuple[int, int]:
    normal = normalise(character)
    if _GAPS.fullmatch(normal):
        return 0, _GAP
    # Beyond the basic plane some letters join their neighbours.
    if normal != character or character > "\uffff" or not (match := _KINDS.match(character)):
        return 0, _IRREGULAR
    kind, key = _GAP + (match.lastindex or 0), fold(character)
    if kind == _APOSTROPHE:
        return 0, kind
    return (ord(key), kind) if len(key) == len(character.casefold()) == 1 else (0, _IRREGULAR)


_CHARACTERS = _Characters()
