"""What can be changed in the texts that topics are found from: footers, copies, ignored words, and cuts.

The documents themselves stay as they are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import regex

from mbay_core.text.clauses import passage_spans
from mbay_core.topics.tokens import Tokens


@dataclass(frozen=True)
class TidyingSettings:
    footer_reach: int = 6  # sentences from the start or end of a document
    shortest_footer: int = 20  # bytes, which suits scripts with few characters a word too
    least_footer_repeats: int = 5
    least_footer_share: float = 0.002  # of all documents
    long_text: int = 1200  # bytes above which a text is cut into paragraphs
    paragraph: tuple[int, int] = (250, 900)  # bytes after which a line break, or any sentence, ends one
    # Copies are found by MinHash over runs of three words. Stored signatures depend on `hashes`.
    hashes: int = 48
    band: int = 3  # hashes that must all agree before two texts are compared
    alike: float = 0.6  # the share of their runs of words that two copies have in common
    shortest_copy: int = 8  # words: many people give the same short answer, and each of them counts


SETTINGS = TidyingSettings()
# After a full stop only where space follows, so that addresses and numbers stay whole.
_SENTENCE_END = regex.compile(r"(?<=\n|[.!?।؟][\"”’)]?\s|[。！？])")
_DIGITS = regex.compile(r"\d+")


@dataclass(frozen=True)
class Tidying:
    group_copies: bool = False
    drop_footers: bool = False
    ignore: tuple[str, ...] = ()
    paragraphs: bool = False
    clauses: bool = False

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Tidying:
        return replace(cls(**values), ignore=tuple(values["ignore"]))

    @property
    def changes_text(self) -> bool:
        return self.drop_footers or bool(self.ignore) or self.paragraphs or self.clauses


def split_words(typed: str) -> tuple[str, ...]:
    """A list of words as people type it."""
    return tuple(dict.fromkeys(filter(None, regex.split(r"[\s,;，、]+", typed))))


def split_keywords(typed: str) -> tuple[str, ...]:
    """Where there are commas, spaces stay within a keyword."""
    parts = tuple(filter(None, map(str.strip, regex.split(r"[,;，、\n]+", typed))))
    return parts if len(parts) > 1 or len(typed.split()) == 2 else split_words(typed)


def find_footers(texts: Sequence[str]) -> dict[str, str]:
    """Sentences that open or close many different texts: each one's key, and how it is written."""
    repeats: Counter[str] = Counter()
    written: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]
        edges = {
            _key(sentence): sentence
            for sentence in sentences[: SETTINGS.footer_reach] + sentences[-SETTINGS.footer_reach :]
        }
        for key, sentence in edges.items():
            if len(sentences) > 1 and _size(key) >= SETTINGS.shortest_footer:
                repeats[key] += 1
                if repeats[key] == SETTINGS.least_footer_repeats:
                    written[key] = sentence.strip()
    least = max(SETTINGS.least_footer_repeats, int(SETTINGS.least_footer_share * len(texts)))
    return {key: written[key] for key, count in repeats.most_common() if count >= least}


def drop_footers(text: str, keys: Collection[str]) -> tuple[str, set[str]]:
    """The text without its footers, and their keys. A text that is nothing else is left whole."""
    sentences = [(sentence, _key(sentence)) for sentence in _SENTENCE_END.split(text)]
    kept = "".join(sentence for sentence, key in sentences if key not in keys)
    return (kept, {key for _, key in sentences if key in keys}) if kept.strip() else (text, set())


def paragraphs(text: str) -> list[str]:
    """Parts that add up to the text. Short lines join the next; text without breaks is cut at sentences."""
    if _size(text) <= SETTINGS.long_text:
        return [text]
    parts = [""]
    for sentence in _SENTENCE_END.split(text):
        if _size(parts[-1]) >= SETTINGS.paragraph[0 if parts[-1].endswith("\n") else 1] and sentence.strip():
            parts.append("")
        parts[-1] += sentence
    if len(parts) > 1 and _size(parts[-1]) < SETTINGS.paragraph[0]:
        parts[-2:] = ["".join(parts[-2:])]
    return parts


def cut(text: str, tidying: Tidying) -> list[str]:
    """A text's passages, of which it has at least one."""
    parts = paragraphs(text) if tidying.paragraphs else [text]
    if tidying.clauses and len(parts) == 1:
        return [text[start:end] for start, end in passage_spans(text)] or parts
    return parts


def signatures(tokens: Iterable[Tokens], owner: np.ndarray, documents: int) -> np.ndarray:
    """Shape (documents, hashes). `owner` is each passage's document. A text too short gets zeros."""
    multipliers = pd.util.hash_array(np.arange(1, SETTINGS.hashes + 1)) | np.uint64(1)
    found = np.zeros((documents, SETTINGS.hashes), dtype=np.uint32)
    for own in tokens:
        hashes = pd.util.hash_array(own.words.to_numpy(), categorize=False)[own.word]
        document = owner[own.rows][own.holder]
        long = np.bincount(document, minlength=documents) >= SETTINGS.shortest_copy
        whole = (document[:-2] == document[2:]) & long[document[2:]]
        runs = (hashes[:-2] * multipliers[0] + hashes[1:-1] * multipliers[1] + hashes[2:])[whole]
        document = document[2:][whole]
        firsts = np.flatnonzero(np.diff(document, prepend=-1))
        for column, multiplier in enumerate(multipliers if len(runs) else ()):
            found[document[firsts], column] = np.minimum.reduceat(runs * multiplier, firsts) >> 32
    return found


def originals(signatures: np.ndarray) -> np.ndarray:
    """For each text, the row of the first text of its group. Adding texts changes no earlier row's answer."""
    original = np.arange(len(signatures))
    rows = np.flatnonzero(signatures.any(axis=1))
    for start in range(0, SETTINGS.hashes, SETTINGS.band):
        _, first, bucket = np.unique(
            signatures[rows, start : start + SETTINGS.band], axis=0, return_index=True, return_inverse=True
        )
        candidate = rows[first[bucket]]
        alike = (signatures[rows] == signatures[candidate]).mean(axis=1) >= SETTINGS.alike
        original[rows] = np.where(alike, np.minimum(original[rows], candidate), original[rows])
    while not np.array_equal(original[original], original):
        original = original[original]
    return original


def _key(sentence: str) -> str:
    return _DIGITS.sub("0", " ".join(sentence.casefold().split()))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
