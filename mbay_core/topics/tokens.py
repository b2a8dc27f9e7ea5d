"""The words of texts, in order and as they were written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mbay_core.errors import Progress, silent
from mbay_core.model.base import Model, batches_of
from mbay_core.text.bulk import Counted, Cut
from mbay_core.text.packed import PackedWords
from mbay_core.text.tokens import fold, tokenize, words_in
from mbay_core.text.vocabulary import tally_spellings
from mbay_core.text.word_lists import has_word_lists, is_function_word, is_obscene
from mbay_core.threads import in_parallel

if TYPE_CHECKING:
    from mbay_core.model.lexicon import Lexicon

# What stands between a token and the one before it. A phrase does not reach across a break.
BREAK, SPACE, HYPHEN = range(3)
_APART, _NEXT_PIECE, _SAME_PIECE = range(3)
_HYPHENATED = r"^\PL*[\pL\pM]+(-[\pL\pM]+)+\PL*$"
_SPELLINGS = 30  # the commonest pieces around a word that are read for it
_ACRONYM = 4  # letters at most
_TEXTS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Tokens:
    """Some texts of one language. The text `rows[i]` has the tokens `starts[i]` to `starts[i + 1]`."""

    language: str
    rows: np.ndarray
    starts: np.ndarray
    word: np.ndarray  # for each token, its index in `words`
    piece: np.ndarray  # for each token, its index in `pieces`
    step: np.ndarray  # for each token, from the one before it: _APART, _NEXT_PIECE or _SAME_PIECE
    words: pd.Index  # folded
    pieces: pa.Array  # what stood between spaces, as it was written

    @classmethod
    def of(cls, texts: list[str], language: str, rows: np.ndarray) -> Tokens:
        cut = Cut.of(texts, language)
        pieces, ends = cut.by_piece.indices, cut.by_piece.indptr
        by_occurrence = cut.in_piece[pieces]
        firsts, sizes = by_occurrence.indptr, np.diff(by_occurrence.indptr)
        step = np.full(firsts[-1] + 1, _SAME_PIECE, dtype=np.int8)
        step[firsts] = _NEXT_PIECE
        step[firsts[:-1][sizes == 0]] = step[firsts[ends]] = _APART
        word, piece = by_occurrence.indices.astype(np.int32, copy=False), np.repeat(pieces, sizes)
        words = pd.Index(cut.words.tolist(), dtype=object)
        return cls(language, rows, firsts[ends].astype(np.intp), word, piece, step[:-1], words, cut.pieces)

    @classmethod
    def concatenate(cls, parts: Sequence[Tokens]) -> Tokens:
        if len(parts) == 1:
            return parts[0]
        numbers, words = pd.factorize(np.concatenate([part.words.to_numpy() for part in parts]))
        by_part = np.split(numbers.astype(np.int32), np.cumsum([len(part.words) for part in parts])[:-1])
        shifts = np.cumsum([0, *(len(part.pieces) for part in parts[:-1])]).tolist()
        return cls(
            parts[0].language,
            np.concatenate([part.rows for part in parts]),
            np.concatenate([[0], np.cumsum(np.concatenate([part.lengths for part in parts]))]),
            np.concatenate([own[part.word] for own, part in zip(by_part, parts, strict=True)]),
            np.concatenate([part.piece + shift for shift, part in zip(shifts, parts, strict=True)]),
            np.concatenate([part.step for part in parts]),
            pd.Index(words, dtype=object),
            pa.concat_arrays([part.pieces for part in parts]),
        )

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def holder(self) -> np.ndarray:
        """For each token, its text's index in `rows`."""
        return np.repeat(np.arange(len(self.rows), dtype=np.int32), self.lengths)

    @cached_property
    def link(self) -> np.ndarray:
        """For each token: BREAK, SPACE or HYPHEN."""

        def matching(pattern: str, tokens: np.ndarray) -> np.ndarray:
            found = np.bincount(self.piece[tokens], minlength=len(self.pieces)) > 0
            matches = pc.match_substring_regex(self.pieces.filter(found), pattern)
            found[found] = matches.to_numpy(zero_copy_only=False)
            return found[self.piece[tokens]]

        link = np.full(len(self.step), BREAK, dtype=np.int8)
        after, inside = np.flatnonzero(self.step == _NEXT_PIECE), np.flatnonzero(self.step == _SAME_PIECE)
        link[after[matching(r"[\pL\pM\pN]$", after - 1) & matching(r"^[\pL\pN]", after)]] = SPACE
        link[inside[matching(_HYPHENATED, inside)]] = HYPHEN
        return link

    @cached_property
    def present(self) -> sparse.csr_matrix:
        """Shape (texts, words): 1 where a text uses a word."""
        counts = self.counts
        return sparse.csr_matrix((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)

    def are(self, tokens: np.ndarray, keys: Iterable[str]) -> np.ndarray:
        """Return which tokens are one of a few words. An index beyond either end wraps around."""
        wanted = np.zeros(len(self.words), dtype=bool)
        wanted[[self.words.get_loc(key) for key in keys if key in self.words]] = True
        return wanted[self.word.take(tokens, mode="wrap")]

    def positions(self, word: int) -> np.ndarray:
        """Return the tokens that are this word."""
        return self._by_word.indices[self._by_word.indptr[word] : self._by_word.indptr[word + 1]]

    def take(self, chosen: np.ndarray) -> Tokens:
        """Return the texts in a mask."""
        if chosen.all():
            return self
        kept = np.repeat(chosen, self.lengths)
        word, used = pd.factorize(self.word[kept])
        starts = np.concatenate([[0], np.cumsum(self.lengths[chosen])])
        own = (word.astype(np.int32), self.piece[kept], self.step[kept], self.words[used], self.pieces)
        return self._handing_on(Tokens(self.language, self.rows[chosen], starts, *own), chosen, used)

    def alphabetical(self) -> Tokens:
        """Number the words in their order, so that a tie between two is not decided by which came first."""
        order = pc.sort_indices(pa.array(self.words, pa.string())).to_numpy().astype(np.intp)
        ordered = replace(self, word=np.argsort(order).astype(np.int32)[self.word], words=self.words[order])
        return self._handing_on(ordered, slice(None), order)

    def _handing_on(self, part: Tokens, texts: np.ndarray | slice, words: np.ndarray) -> Tokens:
        """Spare a `part`, which has these of the texts and words, from counting them again."""
        if "counts" in vars(self):
            some, number = self.counts[texts], np.empty(len(self.words), np.int32)
            number[words] = np.arange(len(words))
            entries = some.data, number[some.indices], some.indptr
            vars(part)["counts"] = sparse.csr_matrix(entries, (len(part.rows), len(words)))
        return part

    def regrouped(self, group: np.ndarray) -> Tokens:
        """Join neighbours that have the same `group`, which becomes their row. Those with -1 are left out."""
        kept = self.take(group[self.rows] >= 0)
        rows, firsts = np.unique(group[kept.rows], return_index=True)
        return replace(kept, rows=rows, starts=np.append(kept.starts[firsts], kept.starts[-1]))

    def counted(self, rows: np.ndarray) -> Counted:
        """Return the counts of some rows, for a model, which then need not tokenise their texts."""
        counts = self.counts[np.searchsorted(self.rows, rows)]
        columns, used = pd.factorize(counts.indices)
        matrix = sparse.csr_matrix((counts.data, columns, counts.indptr), (len(rows), len(used)))
        return matrix, PackedWords.of(self.words[used].tolist())

    def without(self, typed: Collection[str]) -> Tokens:
        """Leave out the words that a user has typed."""
        if not typed:
            return self
        return self.only(~self.words.isin(tokenize(" ".join(typed), self.language))[self.word])

    def only(self, kept: np.ndarray) -> Tokens:
        """Keep the tokens in a mask. The words keep their indices, and no phrase reaches across a gap."""
        step = np.where(np.roll(kept, 1), self.step, _APART).astype(np.int8)
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return replace(self, starts=starts, word=self.word[kept], piece=self.piece[kept], step=step[kept])

    def spelling(self, word: int, positions: np.ndarray | None = None) -> str:
        """Return how the word is most often written: anywhere, or at these tokens."""
        at = self.positions(word) if positions is None else positions
        key, spelled = self.words[word], Counter[str]()
        for piece, uses in self._commonest_pieces(at):
            for written in words_in(piece):
                if fold(written) == key:
                    spelled[written] += uses
        if len(key) <= _ACRONYM and spelled[key.upper()] >= max(spelled.total() / 4, 3):
            return key.upper()  # many type "pin" for PIN, but few shout one word so often
        return tally_spellings(spelled)[1].get(key, key)

    def is_contracted(self, word: int) -> bool:
        """Return whether the word is mostly a piece of a negation, as "won" is of "won't"."""
        piece = self._commonest_pieces(self.positions(word))[0][0]
        return "n't" in piece or "n’t" in piece

    def _commonest_pieces(self, positions: np.ndarray) -> list[tuple[str, int]]:
        pieces, uses = np.unique(self.piece[positions], return_counts=True)
        counts = Counter[str]()  # joined parts can have one piece several times
        for piece, own in zip(pieces.tolist(), uses.tolist(), strict=True):
            counts[self.pieces[piece].as_py()] += own
        return sorted(counts.items(), key=lambda own: (-own[1], own[0]))[:_SPELLINGS]

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        shape = (len(self.rows), len(self.words))
        uses = sparse.csr_matrix((np.ones(len(self.word), np.float32), self.word, self.starts), shape)
        # The product adds up a word's uses, without the sorting that `sum_duplicates` needs.
        return uses @ sparse.identity(len(self.words), np.float32, "csr")

    @cached_property
    def _by_word(self) -> sparse.csc_matrix:
        size = len(self.word)
        by_token = (np.ones(size, dtype=bool), self.word, np.arange(size + 1))
        return sparse.csr_matrix(by_token, shape=(size, len(self.words))).tocsc()


def tokenize_rows(
    texts: list[str], languages: np.ndarray, rows: np.ndarray, progress: Progress = silent
) -> dict[str, Tokens]:
    """Return the words of some texts, by language. `rows` gives each text its number."""
    batches = batches_of(texts, languages, np.ones(len(texts), dtype=bool), _TEXTS_AT_ONCE)

    def tokens_of(code: str, batch: np.ndarray) -> Tokens:
        return Tokens.of([texts[index] for index in batch.tolist()], code, rows[batch])

    parts, done = [], 0
    for part in in_parallel(lambda batch: tokens_of(*batch), batches):
        parts.append(part)
        progress("Reading words", done := done + len(part.rows), len(texts))
    return by_language(parts)


def regrouped(tokens: Mapping[str, Tokens], group: np.ndarray) -> dict[str, Tokens]:
    return by_language(own.regrouped(group) for own in tokens.values())


def by_language(parts: Iterable[Tokens]) -> dict[str, Tokens]:
    grouped: dict[str, list[Tokens]] = {}
    for part in parts:
        if len(part.rows):
            grouped.setdefault(part.language, []).append(part)
    return {code: Tokens.concatenate(grouped[code]) for code in sorted(grouped)}


def vocabulary_indices(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """Return each folded word's index in the model's vocabulary, or -1."""
    index = model.lexicon[code].vocabulary.index if model.lexicon and len(words) else {}
    return np.fromiter((index.get(word, -1) for word in words), np.intp, len(words))


def model_spellings(model: Model, words: Sequence[str], code: str) -> list[str]:
    """Return words as the model's vocabulary spells them, if it has them."""
    spellings = model.lexicon[code].vocabulary.spellings if model.lexicon else []
    indices = vocabulary_indices(model, list(map(fold, words)), code)
    return [word if index < 0 else spellings[index] for word, index in zip(words, indices, strict=True)]


def function_words(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """Return which of these folded words say nothing about a subject. Numbers and lone letters count too."""
    indices = vocabulary_indices(model, words, code)
    found = np.zeros(len(words), dtype=bool)
    found[indices < 0] = [
        is_function_word(words[word], code) for word in np.flatnonzero(indices < 0).tolist()
    ]
    if model.lexicon:
        found[indices >= 0] = model.lexicon.function_words(code).among(indices[indices >= 0])
    return found


def barred_words(lexicon: Lexicon, code: str, indices: np.ndarray) -> np.ndarray:
    """Return which of these entries of the vocabulary are function words or obscenities."""
    found = lexicon.function_words(code).among(indices)
    if not has_word_lists(code):
        return found | lexicon.obscenities(code)[indices]
    words = lexicon[code].vocabulary.words
    return found | np.fromiter((is_obscene(words[index], code) for index in indices), bool, len(indices))
