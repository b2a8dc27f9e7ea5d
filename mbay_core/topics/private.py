"""The words of personal data, such as a signature's name, which are kept out of topics' names and words."""

from __future__ import annotations

import numpy as np

from mbay_core.text.personal import find_personal
from mbay_core.text.tokens import is_unspaced, tokenize
from mbay_core.topics.tokens import Tokens
from mbay_core.topics.units import Units

_MOSTLY = 0.5  # the share of a word's units in which it is personal, from which it is so in the rest too
_LONGEST_UNSPACED = 8  # characters of a name whose every part is looked for


def personal_tokens(tokens: Tokens, units: Units) -> np.ndarray:
    """Return a mask of the tokens that are personal data, or a word that mostly is."""
    found = _personal_words(units, tokens.rows, tokens.language)
    holder = np.repeat(np.arange(len(found)), [len(words) for words in found])
    if not len(holder):
        return np.zeros(len(tokens.word), dtype=bool)
    word, size = tokens.words.get_indexer([word for words in found for word in words]), len(tokens.words)
    pairs = tokens.holder.astype(np.int64) * size + tokens.word
    personal = np.isin(pairs, (holder * size + word)[word >= 0])
    uses = np.bincount(np.unique(pairs[personal]) % size, minlength=size)
    return personal | (uses > _MOSTLY * tokens.present.getnnz(axis=0))[tokens.word]


def _personal_words(units: Units, rows: np.ndarray, language: str) -> list[set[str]]:
    """Return those of each unit. They are sought in its whole document, once."""
    known: dict[int, set[str]] = units.cache.setdefault("personal words", {})
    nothing: set[str] = set()
    documents = np.unique(units.document[[row for row in rows.tolist() if row not in known]])
    texts = units.texts.iloc[documents].tolist()
    for document, text, masks in zip(documents.tolist(), texts, find_personal(texts), strict=True):
        for row in range(units.starts[document], units.starts[document + 1]):
            _, start, end = units.spans[row]
            parts = (text[max(own.start, start) : min(own.end, end)] for own in masks)
            known[row] = {word for part in parts if part for word in _words(part, language)} or nothing
    return [known[row] for row in rows.tolist()]


def _words(text: str, language: str) -> list[str]:
    words = tokenize(text, language)
    if is_unspaced(text) and len(name := "".join(words)) <= _LONGEST_UNSPACED:
        # Within its sentence, the name may have been cut at other places.
        words += [name[start:end] for end in range(len(name) + 1) for start in range(end)]
    return words
