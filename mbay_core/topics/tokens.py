"""The words of passages, in order. Topics reach the tokeniser through this module alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from mbay_core.text.bulk import Texts, count_letters
from mbay_core.text.packed import PackedWords
from mbay_core.text.tokens import fold, tokenize, words_in
from mbay_core.text.vocabulary import tally_spellings
from mbay_core.text.word_lists import has_word_lists, is_function_word, is_obscene

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.lexicon import Lexicon

# What stands between a token and the one before it. A phrase does not reach across a break.
BREAK, SPACE, HYPHEN = range(3)
_APART, _NEXT_PIECE, _SAME_PIECE = range(3)
_HYPHENATED = r"^\PL*[\pL\pM]+(-[\pL\pM]+)+\PL*$"
_SPELLING_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Tokens:
    """Some passages of one language. Passage `rows[i]` has the tokens `starts[i]` to `starts[i + 1]`."""

    language: str
    rows: np.ndarray
    starts: np.ndarray
    word: np.ndarray  # for each token, its place in `words`
    piece: np.ndarray  # for each token, its place in `pieces`
    step: np.ndarray  # for each token, from the one before it: _APART, _NEXT_PIECE or _SAME_PIECE
    words: pd.Index  # folded
    pieces: pa.Array  # what stood between spaces, as it was written

    @classmethod
    def of(cls, texts: Texts, rows: np.ndarray) -> Tokens:
        cut = texts.cut()
        pieces, ends = cut.by_piece.indices, cut.by_piece.indptr
        by_occurrence = cut.in_piece[pieces]
        firsts, sizes = by_occurrence.indptr, np.diff(by_occurrence.indptr)
        step = np.full(firsts[-1] + 1, _SAME_PIECE, dtype=np.int8)
        step[firsts] = _NEXT_PIECE
        step[firsts[:-1][sizes == 0]] = step[firsts[ends]] = _APART
        word, piece = by_occurrence.indices.astype(np.int32, copy=False), np.repeat(pieces, sizes)
        words = pd.Index(cut.words.tolist(), dtype=object)
        return cls(
            texts.language, rows, firsts[ends].astype(np.intp), word, piece, step[:-1], words, cut.pieces
        )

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
        """For each token, its passage's place in `rows`."""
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
        """Shape (passages, words): 1 where a passage uses a word."""
        counts = self._counts
        return sparse.csr_matrix((np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape)

    def positions(self, word: int) -> np.ndarray:
        """The tokens that are this word."""
        return self._by_word.indices[self._by_word.indptr[word] : self._by_word.indptr[word + 1]]

    def take(self, chosen: np.ndarray) -> Tokens:
        """The passages in a mask."""
        if chosen.all():
            return self
        kept = np.repeat(chosen, self.lengths)
        word, used = pd.factorize(self.word[kept])
        starts = np.concatenate([[0], np.cumsum(self.lengths[chosen])])
        own = (word.astype(np.int32), self.piece[kept], self.step[kept], self.words[used], self.pieces)
        return Tokens(self.language, self.rows[chosen], starts, *own)

    def divided(self, owners: np.ndarray, letters: np.ndarray, rows: np.ndarray) -> Tokens:
        """As the parts `rows` of these passages, given each part's passage and `count_letters` of its text.

        Counting letters finds where a part begins. Passages whose letters do not add up are left out.
        """
        sizes, place = count_letters(self.words.tolist())[self.word], np.searchsorted(self.rows, owners)
        totals = np.diff(np.concatenate([[0], np.cumsum(sizes)])[self.starts])
        agree = totals == np.bincount(place, letters, len(self.rows))
        kept, parts = np.repeat(agree, self.lengths), agree[place]
        starts = np.searchsorted(np.cumsum(sizes[kept]), np.append(0, np.cumsum(letters[parts])), "right")
        own = (self.word[kept], self.piece[kept], self.step[kept], self.words, self.pieces)
        return Tokens(self.language, rows[parts], starts, *own)

    def as_texts(self, texts: Iterable[str]) -> Texts:
        """The passages' texts, for a model, which then need not tokenise them."""
        return Texts(texts, self.language, (self._counts, PackedWords.of(self.words.tolist())))

    def without(self, typed: Collection[str]) -> Tokens:
        """With the words that a user has typed left out."""
        if not typed:
            return self
        kept = ~self.words.isin(tokenize(" ".join(typed), self.language))[self.word]
        step = np.where(np.roll(kept, 1), self.step, _APART).astype(np.int8)
        starts = np.concatenate([[0], np.cumsum(kept)])[self.starts]
        return replace(self, starts=starts, word=self.word[kept], piece=self.piece[kept], step=step[kept])

    def spelling(self, word: int, positions: np.ndarray | None = None) -> str:
        """How the word is most often written: anywhere, or at these tokens."""
        at = self.positions(word) if positions is None else positions
        key, spelled = self.words[word], Counter[str]()
        for piece, uses in Counter(self.piece[at[:_SPELLING_SAMPLE]].tolist()).items():
            for written in words_in(self.pieces[piece].as_py()):
                if fold(written) == key:
                    spelled[written] += uses
        return tally_spellings(spelled)[1].get(key, key)

    def written(self, word: int) -> str:
        """The piece that most often holds the word."""
        pieces = Counter(self.piece[self.positions(word)[:_SPELLING_SAMPLE]].tolist())
        return self.pieces[pieces.most_common(1)[0][0]].as_py()

    @cached_property
    def _counts(self) -> sparse.csr_matrix:
        shape = (len(self.rows), len(self.words))
        uses = sparse.csr_matrix((np.ones(len(self.word), np.float32), self.word, self.starts), shape)
        # The product adds up a word's uses, without the sorting that `sum_duplicates` needs.
        return uses @ sparse.identity(len(self.words), np.float32, "csr")

    @cached_property
    def _by_word(self) -> sparse.csc_matrix:
        size = len(self.word)
        by_token = (np.ones(size, dtype=bool), self.word, np.arange(size + 1))
        return sparse.csr_matrix(by_token, shape=(size, len(self.words))).tocsc()


def tokenise(texts: Sequence[str], languages: np.ndarray, rows: np.ndarray) -> dict[str, Tokens]:
    """`texts` and `languages` are those of the passages `rows`."""
    parts = []
    for code in sorted(set(languages)):
        own = np.flatnonzero(languages == code)
        parts.append(Tokens.of(Texts((texts[place] for place in own.tolist()), code), rows[own]))
    return by_language(parts)


def by_language(parts: Iterable[Tokens]) -> dict[str, Tokens]:
    grouped: dict[str, list[Tokens]] = {}
    for part in parts:
        if len(part.rows):
            grouped.setdefault(part.language, []).append(part)
    return {code: Tokens.concatenate(grouped[code]) for code in sorted(grouped)}


def vocabulary_places(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """Each folded word's place in the model's vocabulary, or -1."""
    places = np.full(len(words), -1)
    if model.lexicon and len(words):
        known = model.lexicon.counter(code).resolve(list(words), known_only=True)
        places[known.getnnz(axis=1) > 0] = known.indices
    return places


def function_words(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """Which of these folded words say nothing about a subject. Numbers and lone letters count too."""
    places = vocabulary_places(model, words, code)
    found = np.zeros(len(words), dtype=bool)
    found[places < 0] = [is_function_word(words[word], code) for word in np.flatnonzero(places < 0).tolist()]
    if model.lexicon:
        found[places >= 0] = model.lexicon.function_words(code).among(places[places >= 0])
    return found


def barred_words(lexicon: Lexicon, code: str, places: np.ndarray) -> np.ndarray:
    """Which of these places in the vocabulary hold a function word or an obscenity."""
    found = lexicon.function_words(code).among(places)
    if not has_word_lists(code):
        return found | lexicon.obscenities(code)[places]
    words = lexicon[code].vocabulary.words
    return found | np.fromiter((is_obscene(words[place], code) for place in places), bool, len(places))
