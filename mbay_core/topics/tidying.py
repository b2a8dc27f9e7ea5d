"""What can be changed in the texts that topics are found from: copies, ignored words, and cuts.

The documents themselves stay as they are.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import regex

from mbay_core.text.clauses import blanked, sentence_spans
from mbay_core.topics.tokens import Tokens

# Copies are found by MinHash over runs of three words. Stored signatures depend on the number of hashes.
_HASHES = 48
_BAND = 3  # hashes that must all agree before two texts are compared
_ALIKE = 0.6  # the share of their runs of words that two copies have in common
_SHORTEST_COPY = 8  # words: many people give the same short answer, and each of them counts
_DIGITS = regex.compile(r"\d+")


@dataclass(frozen=True)
class Tidying:
    """The user's choices, as `Topics.fit` explains them."""

    group_copies: bool = False
    drop_footers: bool = False  # only in topics of 0.1.0, whose documents do not know their stock text
    ignore: tuple[str, ...] = ()
    paragraphs: bool = False
    clauses: bool = False

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Tidying:
        return replace(cls(**values), ignore=tuple(values["ignore"]))

    @property
    def changes_text(self) -> bool:
        """Whether the posteriors of the untidied documents no longer serve."""
        return self.drop_footers or bool(self.ignore) or self.paragraphs or self.clauses


@dataclass(frozen=True, eq=False)
class Preparation:
    """How a text is tidied and embedded. It is kept, so that a later document is treated alike."""

    tidying: Tidying = Tidying()
    inference: str = "fast"
    footers: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["key", "sentence", "documents"])
    )
    first_leads: bool = False  # topics were stored in which a document's nth clause weighs 1/n


def split_words(typed: str) -> tuple[str, ...]:
    """Split a list of words as people type it."""
    return tuple(dict.fromkeys(filter(None, regex.split(r"[\s,;，、]+", typed))))


def split_keywords(typed: str) -> tuple[str, ...]:
    """Split typed keywords. Where there are commas, spaces stay within a keyword."""
    parts = tuple(filter(None, map(str.strip, regex.split(r"[,;，；、،؛\n]+", typed))))
    return parts if len(parts) > 1 or len(typed.split()) == 2 else split_words(typed)


def without_footers(
    texts: pd.Series, keys: Collection[str], rows: np.ndarray | None = None
) -> tuple[pd.Series, list[set[str]]]:
    """Return the texts with spaces for their footers, and the keys of those that each text had.

    The spaces keep every other character where it was. A text that is nothing but footers is left whole, and
    so is any that is not among `rows`.
    """
    if not len(keys):
        return texts, []
    known, tidied, dropped = set(keys), texts.tolist(), []
    for row in range(len(texts)) if rows is None else np.unique(rows).tolist():
        text = tidied[row]
        sentences = {span: _key(text[slice(*span)]) for span in sentence_spans(text)}
        footers = {span: key for span, key in sentences.items() if key in known}
        if 0 < len(footers) < len(sentences):
            tidied[row] = blanked(text, footers)
            dropped.append(set(footers.values()))
    return pd.Series(tidied, dtype=texts.dtype), dropped


def signatures(tokens: Iterable[Tokens], owner: np.ndarray, documents: int) -> np.ndarray:
    """Return MinHash signatures, of shape (documents, hashes). A text that is too short gets zeros.

    `owner` is the document of each row of the tokens.
    """
    multipliers = pd.util.hash_array(np.arange(1, _HASHES + 1)) | np.uint64(1)
    found = np.zeros((documents, _HASHES), dtype=np.uint32)
    for own in tokens:
        hashes = pd.util.hash_array(own.words.to_numpy(), categorize=False)[own.word]
        document = owner[own.rows][own.holder]
        long = np.bincount(document, minlength=documents) >= _SHORTEST_COPY
        whole = (document[:-2] == document[2:]) & long[document[2:]]
        runs = (hashes[:-2] * multipliers[0] + hashes[1:-1] * multipliers[1] + hashes[2:])[whole]
        document = document[2:][whole]
        firsts = np.flatnonzero(np.diff(document, prepend=-1))
        for column, multiplier in enumerate(multipliers if len(runs) else ()):
            found[document[firsts], column] = np.minimum.reduceat(runs * multiplier, firsts) >> 32
    return found


def originals(signatures: np.ndarray) -> np.ndarray:
    """Return the row of the first text of each text's group. Adding texts changes no earlier row's answer."""
    original = np.arange(len(signatures))
    rows = np.flatnonzero(signatures.any(axis=1))
    for start in range(0, _HASHES, _BAND):
        _, first, bucket = np.unique(
            signatures[rows, start : start + _BAND], axis=0, return_index=True, return_inverse=True
        )
        candidate = rows[first[bucket]]
        alike = (signatures[rows] == signatures[candidate]).mean(axis=1) >= _ALIKE
        original[rows] = np.where(alike, np.minimum(original[rows], candidate), original[rows])
    while not np.array_equal(original[original], original):
        original = original[original]
    return original


def _key(sentence: str) -> str:
    return _DIGITS.sub("0", " ".join(sentence.casefold().split()))
