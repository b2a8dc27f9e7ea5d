"""What is changed in the texts that topics are found from. The documents themselves stay as they are."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import regex

# After a full stop only where space follows, so that addresses and numbers stay whole.
_SENTENCE_END = regex.compile(r"(?<=\n|[.!?।؟][\"”’)]?\s|[。！？])")
_DIGITS = regex.compile(r"\d+")
_EDGE = 6  # sentences from the start or end of a document
_LEAST_FOOTER = 20  # bytes, which suits scripts with few characters a word too
_LEAST_REPEATS = 5
_LONG = 1200
_PARAGRAPH = (250, 900)  # bytes after which a line break, or any sentence, ends one


@dataclass(frozen=True)
class Tidying:
    group_copies: bool = False
    drop_footers: bool = False
    ignore: tuple[str, ...] = ()
    paragraphs: bool = False

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Tidying:
        return replace(cls(**values), ignore=tuple(values["ignore"]))

    @property
    def changes_text(self) -> bool:
        return self.drop_footers or bool(self.ignore) or self.paragraphs


def split_words(typed: str) -> tuple[str, ...]:
    """A list of words as people type it."""
    return tuple(dict.fromkeys(filter(None, regex.split(r"[\s,;，、]+", typed))))


def find_footers(texts: Sequence[str]) -> dict[str, str]:
    """Sentences that open or close many different texts: each one's key, and how it is written."""
    repeats: Counter[str] = Counter()
    written: dict[str, str] = {}
    for text in dict.fromkeys(texts):
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]
        edges = {_key(sentence): sentence for sentence in sentences[:_EDGE] + sentences[-_EDGE:]}
        for key, sentence in edges.items():
            if len(sentences) > 1 and _size(key) >= _LEAST_FOOTER:
                repeats[key] += 1
                if repeats[key] == _LEAST_REPEATS:
                    written[key] = sentence.strip()
    least = max(_LEAST_REPEATS, len(texts) // 500)
    return {key: written[key] for key, count in repeats.most_common() if count >= least}


def drop_footers(text: str, keys: Collection[str]) -> tuple[str, set[str]]:
    """The text without its footers, and their keys. A text that is nothing else is left whole."""
    sentences = [(sentence, _key(sentence)) for sentence in _SENTENCE_END.split(text)]
    kept = "".join(sentence for sentence, key in sentences if key not in keys)
    return (kept, {key for _, key in sentences if key in keys}) if kept.strip() else (text, set())


def paragraphs(text: str) -> list[str]:
    """Parts that add up to the text. Short lines join the next; text without breaks is cut at sentences."""
    if _size(text) <= _LONG:
        return [text]
    parts = [""]
    for sentence in _SENTENCE_END.split(text):
        if _size(parts[-1]) >= _PARAGRAPH[0 if parts[-1].endswith("\n") else 1] and sentence.strip():
            parts.append("")
        parts[-1] += sentence
    if len(parts) > 1 and _size(parts[-1]) < _PARAGRAPH[0]:
        parts[-2:] = ["".join(parts[-2:])]
    return parts


def _key(sentence: str) -> str:
    return _DIGITS.sub("0", " ".join(sentence.casefold().split()))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
