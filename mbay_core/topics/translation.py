"""Words in the reader's language for a corpus's words, through the rows of T."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from mbay_core.model.posteriors import lengths, unit
from mbay_core.topics.tokens import barred_words
from mbay_core.topics.usage import LEAST_COSINE, Usage

_KNOWN_SHARE = 0.9  # of the letters of a word, which the model must know for it to be translated
_SURE_COSINE = 0.73  # what the nearest word must have, unless the corpus uses one of the near words
_ALTERNATIVES, _NEAR_BEST = 30, 0.2  # so many words are considered, within this of the best cosine
# A word is chosen by its cosine, with these gains and losses.
_USED_HERE = 0.2  # if the corpus uses it
_RARITY = 0.05  # for each factor of e by which it is rarer than the original
_BORROWED = 0.05  # if it is the same word: vocabularies are full of stray English


def translate(usage: Usage, texts: Sequence[tuple[str, str]], target: str) -> list[tuple[str, float]]:
    """Return the word of `target` for each word or phrase with its language, and their cosine.

    The translation is empty where the model has none that is near.
    """
    lexicon = usage.model.lexicon
    if not lexicon or not texts:
        return [("", 0.0)] * len(texts)
    rows, frequencies = np.zeros((len(texts), usage.model.dim), np.float32), np.zeros(len(texts), np.float32)
    for code in {code for _, code in texts}:
        own = [index for index, (_, language) in enumerate(texts) if language == code]
        counts = lexicon.counts([texts[index][0] for index in own], code)
        used = np.unique(counts.matrix.indices)
        rows[own] = unit(counts.matrix[:, used] @ unit(lexicon[code].rows[used]))
        rows[own] *= (counts.coverage >= _KNOWN_SHARE)[:, None]
        frequencies[own] = (
            counts.matrix @ lexicon[code].bias / np.maximum(counts.tokens * counts.coverage, 1e-6)
        )
    part, corpus_words, found = lexicon[target], usage.languages.get(target), []
    all_cosines = rows @ part.rows.T / lengths(part.rows).T
    for (text, _), cosines, frequency in zip(texts, all_cosines, frequencies, strict=True):
        words = np.flatnonzero(cosines >= max(cosines.max() - _NEAR_BEST, LEAST_COSINE))
        words = words[np.argsort(-cosines[words], kind="stable")[:_ALTERNATIVES]]
        words = words[~barred_words(lexicon, target, words)]
        keys = np.array([part.vocabulary.words[word] for word in words], object)
        here = corpus_words.tokens.words.get_indexer(keys) >= 0 if corpus_words else np.zeros(len(keys), bool)
        if not here.any() and cosines[words].max(initial=0) < _SURE_COSINE:
            found.append(("", 0.0))
            continue
        scores = cosines[words] + _USED_HERE * here - _BORROWED * ((keys == text) & ~here)
        best = words[np.argmax(scores - _RARITY * np.maximum(frequency - part.bias[words], 0))]
        found.append((part.vocabulary.spellings[best], float(cosines[best])))
    return found
