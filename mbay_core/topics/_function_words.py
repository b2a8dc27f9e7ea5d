"""Which words say nothing about a subject, in any language of a model.

Only English has a list. Another language's word is a function word if its row is nearest to an English one's,
or if it is both very common and moves a document little.
"""

from __future__ import annotations

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import regex

from mbay_core._offsets import lengths, unit
from mbay_core.topics._english import FUNCTION_WORDS

if TYPE_CHECKING:
    from mbay_core.model._language import LanguageModel
    from mbay_core.model._mbay import MBay
    from mbay_core.text._vocabulary import Vocabulary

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

_FOUND: WeakKeyDictionary[MBay, dict[str, np.ndarray]] = WeakKeyDictionary()


def function_words(model: MBay, code: str) -> np.ndarray:
    """A mask over the language's vocabulary. Numbers and lone letters are in it too."""
    found = _FOUND.setdefault(model, {})
    if code not in found:
        part = model._language(code)
        mask = _weak(part) | listed_function_words(part.vocabulary, code)
        if code != "en" and "en" in model.languages:
            mask[:_COMMON] |= _translates_to(part, model._language("en"), function_words(model, "en"))
        found[code] = mask
    return found[code]


def listed_function_words(vocabulary: Vocabulary, code: str) -> np.ndarray:
    """The part of that mask which needs no model."""
    listed = FUNCTION_WORDS if code == "en" else ()
    pairs = zip(vocabulary.words, vocabulary.spellings, strict=True)
    return np.array([word in listed or _is_debris(spelling) for word, spelling in pairs], dtype=bool)


def obscenities(model: MBay, code: str) -> np.ndarray:
    """A mask of the words whose rows lie among those of English swear words."""
    rows = model._language(code).rows
    if "en" not in model.languages:
        return np.zeros(len(rows), dtype=bool)
    english = model._language("en")
    known = [english.vocabulary.index[word] for word in _SWEARING if word in english.vocabulary.index]
    return (rows @ unit(english.rows[known]).T / lengths(rows) >= _SWEARS).any(axis=1)


def _is_debris(word: str) -> bool:
    return (len(word) == 1 or word[0].isnumeric()) and (word.isnumeric() or bool(_DEBRIS.fullmatch(word)))


def _weak(part: LanguageModel) -> np.ndarray:
    length = np.linalg.norm(part.rows, axis=1)
    weak = (part.bias > _VERY_COMMON) & (length < _SHORT_ROW * np.median(length[:_COMMON]))
    # In a small vocabulary every word is frequent.
    return weak | ((part.bias > _UBIQUITOUS) & (len(length) > _COMMON))


def _translates_to(part: LanguageModel, english: LanguageModel, wanted: np.ndarray) -> np.ndarray:
    cosines = unit(part.rows[:_COMMON]) @ unit(english.rows[:_ENGLISH_COMMON]).T
    return wanted[cosines.argmax(axis=1)] & (cosines.max(axis=1) >= _TRANSLATION)
