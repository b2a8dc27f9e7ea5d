"""Which words say nothing about a subject, in any language of a model.

Only English has a list. Another language's word is a function word if its row is nearest to an English one's,
or if it is both very common and moves a document little.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import regex

from mbay_core.posteriors import lengths, unit
from mbay_core.text.english import FUNCTION_WORDS

if TYPE_CHECKING:
    from mbay_core.model.language import LanguageModel
    from mbay_core.text.vocabulary import Vocabulary


_COMMON = 1500  # function words are among a language's commonest
_ENGLISH_COMMON = 8000
_VERY_COMMON = np.log(1e-3)
_UBIQUITOUS = np.log(3e-3)
_SHORT_ROW = 0.75  # of the median length
_TRANSLATION = 0.4  # the least cosine
_SWEARING = ("fuck", "fucking", "shit", "bitch", "asshole")
_SWEARS = 0.8  # the least cosine
# A letter of an alphabet, or a number with its ending or unit.
_DEBRIS = regex.compile(r"(?V1)[\p{L}--\p{Han}--\p{Hangul}]|\p{N}+\p{Ll}*")


class FunctionWords:
    """Those of one language. Words are judged when first asked about, as a ranking needs few of them."""

    def __init__(self, part: LanguageModel, code: str, english: FunctionWords | None) -> None:
        self._part, self._code, self._english = part, code, english
        self._found, self._judged = _weak(part), np.zeros(len(part.bias), dtype=bool)

    def among(self, words: np.ndarray) -> np.ndarray:
        """Which of these places in the vocabulary hold one. Numbers and lone letters count too."""
        new = words[~self._judged[words]]
        self._found[new] |= listed_among(self._part.vocabulary, self._code, new)
        if self._english and len(common := new[new < _COMMON]):
            cosines = unit(self._part.rows[common]) @ self._english._directions
            translated = self._english.among(cosines.argmax(axis=1))
            self._found[common] |= translated & (cosines.max(axis=1) >= _TRANSLATION)
        self._judged[new] = True
        return self._found[words]

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit(self._part.rows[:_ENGLISH_COMMON]).T


def listed_among(vocabulary: Vocabulary, code: str, words: np.ndarray) -> np.ndarray:
    """As `FunctionWords.among`, as far as that needs no model."""
    listed = FUNCTION_WORDS if code == "en" else ()
    pairs = ((vocabulary.words[word], vocabulary.spellings[word]) for word in words)
    found = (key in listed or word.isnumeric() or bool(_DEBRIS.fullmatch(word)) for key, word in pairs)
    return np.fromiter(found, bool)


def obscenities(part: LanguageModel, english: LanguageModel | None) -> np.ndarray:
    """A mask of the words whose rows lie among those of English swear words."""
    rows = part.rows
    if english is None:
        return np.zeros(len(rows), dtype=bool)
    known = [english.vocabulary.index[word] for word in _SWEARING if word in english.vocabulary.index]
    return (unit(english.rows[known]) @ rows.T >= _SWEARS * lengths(rows).T).any(axis=0)


def _weak(part: LanguageModel) -> np.ndarray:
    weak = part.bias > _VERY_COMMON
    weak[weak] = lengths(part.rows[weak])[:, 0] < _SHORT_ROW * np.median(lengths(part.rows[:_COMMON]))
    # In a small vocabulary every word is frequent.
    return weak | ((part.bias > _UBIQUITOUS) & (len(weak) > _COMMON))
