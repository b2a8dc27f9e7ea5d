"""Words in the reader's language for a corpus's words, through the rows of T.

A row knows one general sense. So of the near words, that one wins which also suits the words around.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mbay_core.model.base import Model
from mbay_core.model.lexicon import Lexicon
from mbay_core.model.posteriors import lengths, unit
from mbay_core.text.tokens import tokenize
from mbay_core.topics.tokens import barred_words, vocabulary_indices
from mbay_core.topics.usage import LEAST_COSINE, SYNONYMS, Usage
from mbay_core.topics.words import inflections

SUITS = 0.3  # the cosine with its context, from which a word surely has the sense that is meant
_KNOWN_SHARE = 0.9  # of the letters of a word, which the model must know for it to be translated
_SURE_COSINE = 0.73  # what the nearest word must have, unless the corpus uses one of the near words
_ALTERNATIVES, _NEAR_BEST = 30, 0.25  # so many words are considered, within this of the best cosine
_ITSELF = 0.7  # the cosine from which a word of the context says no more than the word to translate
# A word is chosen by its cosine, with these gains and losses.
_CONTEXT = 0.6  # times its cosine with the context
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
    part, corpus_words = lexicon[target], usage.languages.get(target)
    sizes = lengths(part.rows).T
    for code in {source.language for source in sources}:
        indices = [index for index, source in enumerate(sources) if source.language == code]
        texts, text_of = np.unique([sources[index].text for index in indices], return_inverse=True)
        rows, frequencies = _look_up(lexicon, texts.tolist(), code)
        for at, (row, cosines) in enumerate(zip(rows, rows @ part.rows.T / sizes, strict=True)):
            words = np.flatnonzero(cosines >= max(cosines.max() - _NEAR_BEST, LEAST_COSINE))
            words = words[np.argsort(-cosines[words], kind="stable")[:_ALTERNATIVES]]
            words = words[~barred_words(lexicon, target, words)]
            keys = [part.vocabulary.words[word] for word in words]
            here = np.array(
                [corpus_words is not None and key in corpus_words.tokens.words for key in keys], bool
            )
            if not keys or (sure and not here.any() and cosines[words].max() < _SURE_COSINE):
                continue
            borrowed = (
                _are_english(lexicon, keys, part.bias[words]) if target != "en" else np.equal(keys, texts[at])
            )
            scores = cosines[words] + _USED_HERE * here - _BORROWED * (borrowed & ~here)
            scores -= _RARITY * np.maximum(frequencies[at] - part.bias[words], 0)
            near = unit(part.rows[words])
            for index in np.array(indices)[text_of == at]:
                fits = fit_with(sources[index].context, row, near)
                best = np.argmax(scores + _CONTEXT * fits)
                alike = np.flatnonzero(near @ near[best] >= SYNONYMS)
                forms = [i for i in alike if inflections(keys[i], keys[best], SYNONYMS)]
                best = max([best, *forms], key=lambda i: part.bias[words[i]])  # rare cases read oddly alone
                spelled = part.vocabulary.spellings[words[best]]
                found[index] = Translation(spelled, float(cosines[words[best]]), float(fits[best]))
    return found


def is_shared_name(model: Model, text: str, source: str, target: str) -> bool:
    """Return whether it has a capital, which in German every noun has, and the target knows it too."""
    is_capital = source != "de" and text != text.lower()
    return is_capital and bool((vocabulary_indices(model, tokenize(text, source), target) >= 0).all())


def fit_with(context: tuple[np.ndarray, np.ndarray], word: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the cosines of some rows with the words around a word, apart from itself and its like."""
    weights, around = context
    return rows @ unit((weights * (around @ word < _ITSELF)) @ around)


def _look_up(lexicon: Lexicon, texts: list[str], code: str) -> tuple[np.ndarray, np.ndarray]:
    """Return each text's direction, or zero if its words are unknown, and their mean log frequency."""
    counts, part = lexicon.counts(texts, code), lexicon[code]
    used = np.unique(counts.matrix.indices)
    rows = unit(counts.matrix[:, used] @ unit(part.rows[used])) * (counts.coverage >= _KNOWN_SHARE)[:, None]
    return rows, counts.matrix @ part.bias / np.maximum(counts.tokens * counts.coverage, 1e-6)


def _are_english(lexicon: Lexicon, keys: list[str], frequencies: np.ndarray) -> np.ndarray:
    """Return which of another language's words are commoner in English."""
    if "en" not in lexicon.languages:
        return np.zeros(len(keys), dtype=bool)
    ranks = lexicon.ranks(keys, "en")
    return (ranks >= 0) & (lexicon["en"].bias[ranks] > frequencies)
