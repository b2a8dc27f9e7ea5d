"""The words of many texts at once, as sparse counts.

Arrow cuts the texts into pieces and finds the distinct ones, so the rules of `tokens` run once for each.
"""

import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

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
    spaced,
    words_in,
)
from mbay_core.threads import in_parallel

_LITTLE = 30_000  # characters, which Python searches in the time that Arrow takes to compile a large pattern
_PLAIN_WORD = "^[a-zà-öø-ÿа-я一-鿿]+$"  # `fold` leaves these letters as they are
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
        # Most pieces are one word of plain letters, and need only lose their punctuation and case.
        bare = pc.utf8_lower(pc.ascii_trim(pieces, string.punctuation))
        others = pc.invert(pc.match_substring_regex(bare, _PLAIN_WORD))
        folded = [" ".join(map(fold, words_in(piece))) for piece in pieces.filter(others).to_pylist()]
        in_piece, words = _split(pc.replace_with_mask(bare, others, _column(folded)))
        kept = pc.indices_nonzero(pc.binary_length(words)).to_numpy()
        return cls(by_piece, pieces, in_piece[:, kept], PackedWords.of(words.take(kept).to_pylist()))


class Texts(list[str]):
    """Texts of one language. If their words are `counted` already, they are not tokenised again."""

    def __init__(self, texts: Iterable[str], language: str, counted: Counted | None = None) -> None:
        super().__init__(texts)
        self.language = language
        self.counted = counted


def count_folded(texts: Iterable[str], language: str) -> Counted:
    if isinstance(texts, Texts) and texts.counted:
        return texts.counted
    cut = Cut.of(list(texts), language)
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


def candidates(texts: Sequence[str], *patterns: str) -> list[list[int]]:
    """Return for each pattern, in RE2's syntax, the texts that may hold it: all, if they are few."""
    if is_little(texts):
        return [list(range(len(texts)))] * len(patterns)
    column = _column(list(texts))
    matches = in_parallel(lambda pattern: pc.match_substring_regex(column, pattern), patterns)
    return [pc.indices_nonzero(own).to_pylist() for own in matches]


def texts_at(texts: pd.Series, rows: np.ndarray) -> list[str]:
    """Do as `texts.iloc[rows].tolist()`, which first copies all of a column that lies in several chunks."""
    column = pa.array(texts)
    return [column[row].as_py() for row in rows.tolist()]


def is_little(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) < _LITTLE


def match_starts(texts: Sequence[str], pattern: str) -> Iterator[list[int]]:
    """Yield for each text where the matches of such a pattern begin."""
    # Arrow gives no positions, so each match is marked with a character that the texts no longer have.
    column = pc.replace_substring(_column(list(texts)), "\0", " ")
    for text in pc.replace_substring_regex(column, pattern, "\0\\0").to_pylist():
        yield list(accumulate(map(len, text.split("\0")[:-1])))


def _split(column: pa.Array) -> tuple[sparse.csr_matrix, pa.Array]:
    split = pc.ascii_split_whitespace(column)
    encoded = split.values.dictionary_encode()
    entries = (np.ones(len(encoded), np.float32), encoded.indices.to_numpy(), split.offsets.to_numpy())
    return sparse.csr_matrix(entries, shape=(len(column), len(encoded.dictionary))), encoded.dictionary


def _column(texts: list[str]) -> pa.Array:
    try:
        return pa.array(texts, pa.large_string())
    except UnicodeEncodeError:  # UTF-8 cannot hold half a pair; the word joiner is as invisible
        return pa.array([_SURROGATE.sub("\u2060", text) for text in texts], pa.large_string())
