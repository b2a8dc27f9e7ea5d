"""Words in the reader's language for a corpus's words, through the rows of T.

A row knows one general sense. So of the near words, that one wins which also suits the words around.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from mbay_core.model.base import Model
from mbay_core.model.lexicon import Lexicon
from mbay_core.model.posteriors import unit
from mbay_core.text.tokens import tokenize
from mbay_core.topics.grammar import word_classes
from mbay_core.topics.tokens import barred_words, vocabulary_indices
from mbay_core.topics.usage import LEAST_COSINE, SYNONYMS, Usage
from mbay_core.topics.words import inflections

SUITS = 0.3  # the cosine with its context, from which a word surely has the sense that is meant
_KNOWN_SHARE, _MOSTLY_KNOWN = 0.9, 0.6  # of the letters of a word, for a sure translation and for any
_SURE_COSINE = 0.73  # what the nearest word must have, unless the corpus uses one of the near words
_ALTERNATIVES, _NEAR_BEST = 30, 0.25  # so many words are considered, within this of the best cosine
_AT_ONCE = 128  # words
_ENOUGH = 0.45  # more would only favour the neighbours' own words, such as "bath" for "shower"
_MISFIT = 0.12  # with less, an ambiguous noun has a sense here that its row lacks, as a bank's "balance" does
_ITSELF = 0.7  # the cosine from which a word of the context says no more than the word to translate
# A word is chosen by its cosines with the original and with the context, and these gains and losses.
_USED_HERE = 0.1  # if the corpus uses it
_RARITY = 0.05  # for each factor of e by which it is rarer than the original
_BORROWED = 0.15  # if it is English: vocabularies are full of stray English


class Source(NamedTuple):
    """A word or a phrase to translate."""

    text: str
    language: str
    context: tuple[np.ndarray, np.ndarray]  # the weights of the words around it, and their rows


class Translation(NamedTuple):
    text: str = ""  # empty where the model has no word that is near
    cosine: float = 0
    fit: float = 0  # its cosine with the context


def translate(usage: Usage, sources: Sequence[Source], target: str, sure: bool = True) -> list[Translation]:
    """Return one word of `target` for each word or phrase. Unless `sure`, a related one will do."""
    lexicon, found = usage.model.lexicon, [Translation()] * len(sources)
    if not lexicon or not sources:
        return found
    part = lexicon[target]
    wanted, looked_up = defaultdict[tuple[str, str], list[int]](list), []
    for index, source in enumerate(sources):
        wanted[source.language, source.text].append(index)
    for code, own in groupby(pairs := sorted(wanted), itemgetter(0)):
        looked_up.append(_look_up(usage.model, lexicon, [text for _, text in own], code, sure))
    rows, frequencies, is_doubtful = map(np.concatenate, zip(*looked_up, strict=True))
    blocks = np.split(rows, range(_AT_ONCE, len(rows), _AT_ONCE))
    every = chain.from_iterable(block @ part.rows.T / part.lengths for block in blocks)
    for at, ((code, text), row, cosines) in enumerate(zip(pairs, rows, every, strict=True)):
        near = _Alternatives.of(usage, lexicon, target, text, cosines, frequencies[at])
        if not len(near.words) or (sure and not near.are_used and cosines[near.words].max() < _SURE_COSINE):
            continue
        for index in wanted[code, text]:
            fits = fit_with(sources[index].context, row, near.rows)
            best = near.best(fits, is_phrase=" " in text)
            if is_doubtful[at] and fits.any():
                anywhere = fit_with(usage.context(None), row, near.rows[best])
                if max(fits[best], float(anywhere)) < _MISFIT:
                    continue
            word = near.words[best]
            found[index] = Translation(
                part.vocabulary.spellings[word], float(cosines[word]), float(fits[best])
            )
    return found


@dataclass(frozen=True, eq=False)
class _Alternatives:
    """The words of the target language that are near one word, the commonest first."""

    words: np.ndarray
    keys: list[str]
    rows: np.ndarray
    scores: np.ndarray  # without any context
    alike: np.ndarray  # which are spelled as that word is, and so may be false friends
    are_used: bool  # whether the corpus has any

    @classmethod
    def of(
        cls, usage: Usage, lexicon: Lexicon, target: str, text: str, cosines: np.ndarray, frequency: float
    ) -> _Alternatives:
        part, own = lexicon[target], usage.languages.get(target)
        words = np.flatnonzero(cosines >= max(cosines.max() - _NEAR_BEST, LEAST_COSINE))
        words = words[np.argsort(-cosines[words], kind="stable")[:_ALTERNATIVES]]
        words = words[np.argsort(-part.bias[words], kind="stable")]
        words = words[~barred_words(lexicon, target, words)]
        keys = [part.vocabulary.words[word] for word in words]
        here = np.array([own is not None and key in own.tokens.words for key in keys], bool)
        stray = _are_english(lexicon, keys, part.bias[words]) & ~here & (target != "en")
        scores = cosines[words] + _USED_HERE * here - _BORROWED * stray
        scores -= _RARITY * np.maximum(frequency - part.bias[words], 0)
        alike = np.array([key == text for key in keys], bool) & ~stray
        return cls(words, keys, unit(part.rows[words]), scores, alike, bool(here.any()))

    def best(self, fits: np.ndarray, is_phrase: bool) -> int:
        """Choose by the cosines with a context. Of a word's inflections, the commonest reads best alone."""
        suiting = fits if is_phrase else fits.clip(max=_ENOUGH)
        best = int(np.argmax(self.scores + suiting - _BORROWED * (self.alike & (fits < SUITS))))
        near = np.flatnonzero(self.rows @ self.rows[best] >= SYNONYMS)
        return next(
            (at for at in near.tolist() if inflections(self.keys[at], self.keys[best], SYNONYMS)), best
        )


def is_shared_name(model: Model, text: str, source: str, target: str) -> bool:
    """Return whether it has a capital, which in German every noun has, and the target knows it too."""
    is_capital = source != "de" and text != text.lower()
    return is_capital and bool((vocabulary_indices(model, tokenize(text, source), target) >= 0).all())


def fit_with(context: tuple[np.ndarray, np.ndarray], word: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the cosines of some rows with the words around a word, apart from itself and its like."""
    weights, around = context
    return rows @ unit((weights * (around @ word < _ITSELF)) @ around)


def _look_up(
    model: Model, lexicon: Lexicon, texts: list[str], code: str, sure: bool
) -> tuple[np.ndarray, ...]:
    """Return each text's direction or zero, its mean log frequency, and whether its sense is in doubt."""
    counts, part, is_doubtful = lexicon.counts(texts, code), lexicon[code], np.zeros(len(texts), bool)
    used = np.unique(counts.matrix.indices)
    known = counts.coverage >= (_KNOWN_SHARE if sure else _MOSTLY_KNOWN)
    if sure:
        classes = word_classes(model, [text.lower() for text in texts], code)
        is_doubtful = (classes["ambiguous"] & (classes["noun"] > 0.3)).to_numpy()
    rows = unit(counts.matrix[:, used] @ unit(part.rows[used])) * known[:, None]
    return rows, counts.matrix @ part.bias / np.maximum(counts.tokens * counts.coverage, 1e-6), is_doubtful


def _are_english(lexicon: Lexicon, keys: list[str], frequencies: np.ndarray) -> np.ndarray:
    """Return which of another language's words are commoner in English."""
    if "en" not in lexicon.languages:
        return np.zeros(len(keys), dtype=bool)
    ranks = lexicon.ranks(keys, "en")
    return (ranks >= 0) & (lexicon["en"].bias[ranks] > frequencies)
