"""Personal data, such as a signature's name, which is kept out of quotes and of topics' names and words."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from mbay_core.io.corpus import Corpus
from mbay_core.text.bulk import texts_at
from mbay_core.text.personal import Mask, find_personal, masked
from mbay_core.text.tokens import is_unspaced, tokenize
from mbay_core.topics.tokens import Tokens
from mbay_core.topics.units import Units

_MOSTLY = 0.5  # the share of a word's units in which it is personal, from which it is so in the rest too
_LONGEST_UNSPACED = 8  # characters of a name whose every part is looked for


def own_masks(corpus: Corpus, rows: ArrayLike) -> list[tuple[str, list[Mask]]]:
    """Return these documents' own texts, each with its personal data.

    That is sought in the whole text, as a signature that is set aside still tells whose name to mask.
    """
    rows, found = np.asarray(rows, dtype=np.intp), []
    everywhere, texts = find_personal(texts_at(corpus.table["text"], rows)), texts_at(corpus.own_texts, rows)
    for text, shift, masks in zip(texts, corpus.own_starts[rows].tolist(), everywhere, strict=True):
        shifted = (Mask(max(start - shift, 0), max(end - shift, 0), label) for start, end, label in masks)
        found.append((text, masks and [mask for mask in shifted if text[mask.start : mask.end].strip()]))
    return found


def masked_texts(corpus: Corpus, rows: ArrayLike) -> list[str]:
    """Return these documents' own texts, with labels for their personal data."""
    return [masked(*own) for own in own_masks(corpus, rows)]


def personal_tokens(tokens: Tokens, units: Units, corpus: Corpus) -> np.ndarray:
    """Return a mask of the tokens that are personal data, or a word that mostly is."""
    found = _personal_words(units, corpus, tokens.rows, tokens.language)
    holder = np.repeat(np.arange(len(found)), [len(words) for words in found])
    if not len(holder):
        return np.zeros(len(tokens.word), dtype=bool)
    word, size = tokens.words.get_indexer([word for words in found for word in words]), len(tokens.words)
    personal = (np.bincount(word[word >= 0], minlength=size) > 0)[tokens.word]
    pairs = tokens.holder[personal].astype(np.int64) * size + tokens.word[personal]
    meant = np.isin(pairs, (holder * size + word)[word >= 0])
    personal[np.flatnonzero(personal)] = meant
    uses = np.bincount(np.unique(pairs[meant]) % size, minlength=size)
    return personal | (uses > _MOSTLY * tokens.present.getnnz(axis=0))[tokens.word]


def _personal_words(units: Units, corpus: Corpus, rows: np.ndarray, language: str) -> list[set[str]]:
    """Return those of each unit. They are sought in its whole document, once."""
    known: dict[int, set[str]] = units.cache.setdefault("personal words", {})
    nothing: set[str] = set()
    documents = np.unique(units.document[[row for row in rows.tolist() if row not in known]])
    for document, (text, masks) in zip(documents.tolist(), own_masks(corpus, documents), strict=True):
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
