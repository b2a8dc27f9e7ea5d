"""The words of many texts at once, as sparse counts.

Arrow cuts the texts into pieces and finds the distinct ones, so the rules of `tokens` run once for each.
"""

import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse

from mbay_core.text.packed import PackedWords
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
        # Most pieces of Latin script are one word in ASCII, and need only lose their punctuation and case.
        bare = pc.ascii_lower(pc.ascii_trim(pieces, string.punctuation))
        others = pc.invert(pc.ascii_is_alpha(bare))
        folded = [" ".join(map(fold, words_in(piece))) for piece in pieces.filter(others).to_pylist()]
        in_piece, words = _split(pc.replace_with_mask(bare, others, _column(folded)))
        kept = pc.indices_nonzero(pc.binary_length(words)).to_numpy()
        return cls(by_piece, pieces, in_piece[:, kept], PackedWords.of(words.take(kept).to_pylist()))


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
    """Return counts of shape (texts, distinct pieces), with an entry for each occurrence, and the pieces."""
    column = _column(texts)
    special = pc.match_substring_regex(column, f"{SIGN_OF_MARKUP}|{UNSPACED}")
    if clean := [cleaned(texts[row]) for row in pc.indices_nonzero(special).to_pylist()]:
        if rows := [row for row, text in enumerate(clean) if is_unspaced(text)]:
            for row, text in zip(rows, spaced([clean[row] for row in rows], language), strict=True):
                clean[row] = text
        column = pc.replace_with_mask(column, special, _column(clean))
    # Other white space stays inside the pieces, where it parts words just the same.
    return _split(column)


def _split(column: pa.Array) -> tuple[sparse.csr_matrix, pa.Array]:
    split = pc.ascii_split_whitespace(column)
    encoded = split.values.dictionary_encode()
    entries = (np.ones(len(encoded), np.float32), encoded.indices.to_numpy(), split.offsets.to_numpy())
    return sparse.csr_matrix(entries, shape=(len(column), len(encoded.dictionary))), encoded.dictionary


def count_letters(texts: Sequence[str]) -> np.ndarray:
    """Count the letters that each text has once folded: as many as its words have, unless it holds markup."""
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
