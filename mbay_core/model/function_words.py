"""Which words of a model's vocabulary say nothing about a subject, and which are obscene.

The lists decide first. They lack rarer inflections, and languages added on demand altogether: there, a word
is what the English word nearest to its row is.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from mbay_core.model.language import LanguageModel
from mbay_core.model.posteriors import lengths, unit
from mbay_core.text.word_lists import has_word_lists, is_function_word, is_obscene

_COMMON_WORDS = 1500  # function words are among so many of a language's commonest
_ENGLISH_WORDS = 8000  # the commonest, among which a translation is sought
_TRANSLATION_COSINE = 0.4  # the least
_VERY_COMMON = 1e-3  # a word this frequent is a function word if it has a short row
_SHORT_ROW = 0.75  # of the median length
_UBIQUITOUS = 3e-3  # in a language without a list, so is a word this frequent if it is short
_SHORT_WORD = 4  # letters
_OBSCENE_COSINE = 0.8  # the least, with an English obscenity


class FunctionWords:
    """One language's function words. They are judged when first asked about: a ranking needs few of them."""

    def __init__(self, part: LanguageModel, code: str, english: FunctionWords | None) -> None:
        self._part, self._code, self._english = part, code, english
        self._found, self._judged = _by_frequency(part, code), np.zeros(len(part.bias), dtype=bool)

    def among(self, words: np.ndarray) -> np.ndarray:
        """Return which of these indices in the vocabulary hold one. Numbers and lone letters count too."""
        new = words[~self._judged[words]]
        spellings = self._part.vocabulary.spellings
        found = np.fromiter((is_function_word(spellings[word], self._code) for word in new.tolist()), bool)
        if self._english and (common := ~found & (new < _COMMON_WORDS)).any():
            found[common] = self._english.translates(self._part.rows[new[common]])
        self._found[new[found]] = True
        self._judged[new] = True
        return self._found[words]

    def translates(self, rows: np.ndarray) -> np.ndarray:
        """Return which of another language's rows are nearest to a function word of this one."""
        directions, (all_words, function_words) = unit(rows), self._directions
        # Most rows are near none of them, and need no comparison with the other words.
        found = (directions @ function_words).max(axis=1, initial=0) >= _TRANSLATION_COSINE
        found[found] = self.among((directions[found] @ all_words).argmax(axis=1))
        return found

    @cached_property
    def _directions(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of the common words, and of the function words among them."""
        directions = self._part.common_directions[:_ENGLISH_WORDS]
        return directions.T, directions[self.among(np.arange(len(directions)))].T


def obscenities(part: LanguageModel, code: str, english: LanguageModel | None) -> np.ndarray:
    """Return a mask over the vocabulary: the listed words, and with `english`, those near its obscenities."""
    found = np.fromiter((is_obscene(word, code) for word in part.vocabulary.words), bool)
    if english is not None:
        swearing = unit(english.rows[obscenities(english, "en", None)])
        found |= (swearing @ part.rows.T >= _OBSCENE_COSINE * part.lengths).any(axis=0)
    return found


def _by_frequency(part: LanguageModel, code: str) -> np.ndarray:
    found = part.bias > np.log(_VERY_COMMON)
    usual_length = np.median(lengths(part.rows[:_COMMON_WORDS]))
    found[found] = lengths(part.rows[found])[:, 0] < _SHORT_ROW * usual_length
    # In a small vocabulary every word is frequent.
    if not has_word_lists(code) and len(found) > _COMMON_WORDS:
        for word in np.flatnonzero(part.bias > np.log(_UBIQUITOUS)):
            found[word] |= len(part.vocabulary.words[word]) <= _SHORT_WORD
    return found
