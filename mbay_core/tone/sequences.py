"""Texts as the words, punctuation and emoji that they have, in order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mbay_core.text.bulk import Cut
from mbay_core.text.packed import runs
from mbay_core.text.vocabulary import WordCounter

EMOJI = ("glad", "upset")
# In RE2's syntax. An emoticon ends its piece, and its eyes follow no digit.
MARKS = {
    "glad": r"[😀-😇😉-😎😗-😜🙂☺🤗🤩🥰🥳😻👍👌👏🙌💪💯🎉✨✅❤♥♡💕-💜🧡🤍]"
    r"|(^|\D)[:;=]-?[)D]+$|^<3+$|\^_?\^",
    "upset": r"[😑-😖😞-😭😰😱🙁🙄☹🤢🤮🤬🤦🥱👿😾😿👎💩💔🖕❌]|(^|\D):['-]?(\(+|/)$",
    "question": r"[?？؟¿]",
    "exclamation": r"[!！¡]",
    "pause": r"[,;:،؛、，；]$",
    "stop": r"[.。।۔…]$",
}


@dataclass(frozen=True, eq=False)
class Sequences:
    """A token below `len(MARKS)` is that mark. The others are the rows of `words`, counted on from there."""

    tokens: np.ndarray  # of one text after another
    lengths: np.ndarray  # of each text
    words: sparse.csr_matrix  # (distinct words, V): a known word is itself, and another its known parts

    @classmethod
    def of(cls, texts: list[str], language: str, counter: WordCounter) -> Sequences:
        cut = Cut.of(texts, language)
        marks = sparse.csr_matrix(_marks(cut.pieces))
        # A piece's marks follow its words. Sums of sparse matrices would lose that order.
        owners = np.concatenate([_rows(cut.in_piece), _rows(marks)])
        in_pieces = np.concatenate([cut.in_piece.indices + len(MARKS), marks.indices])
        in_pieces = in_pieces[np.argsort(owners, kind="stable")]
        sizes, pieces = np.bincount(owners, minlength=len(cut.pieces)), cut.by_piece.indices
        tokens = in_pieces[runs((np.cumsum(sizes) - sizes)[pieces], sizes[pieces])]
        lengths = np.bincount(_rows(cut.by_piece), sizes[pieces], len(texts)).astype(np.intp)
        return cls(tokens, lengths, counter.resolve(cut.words).astype(np.float32))

    @property
    def known(self) -> np.ndarray:
        """Each distinct word's place in the vocabulary, or -1."""
        whole = (self.words.getnnz(axis=1) == 1) & (self.words.sum(axis=1).A1 == 1)
        return np.where(whole, np.append(self.words.indices, -1)[self.words.indptr[:-1]], -1)

    @cached_property
    def readable(self) -> np.ndarray:
        """Which texts have a known word or an emoji."""
        tells = np.concatenate([np.isin(list(MARKS), EMOJI), self.words.getnnz(axis=1) > 0])
        owners = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return np.bincount(owners, tells[self.tokens], len(self.lengths)) > 0


def _marks(pieces: pa.Array) -> np.ndarray:
    """Return shape (pieces, marks). Most pieces are only letters, and are not searched."""
    found = np.zeros((len(pieces), len(MARKS)), dtype=bool)
    rows = pc.indices_nonzero(pc.invert(pc.utf8_is_alpha(pieces))).to_numpy()
    for column, pattern in enumerate(MARKS.values()):
        found[rows, column] = pc.match_substring_regex(pieces.take(rows), pattern)
    return found


def _rows(matrix: sparse.csr_matrix) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
