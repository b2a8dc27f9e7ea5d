"""What topics are found from: the posteriors of passages, and the words of a sample of them.

A passage is a whole document, unless long documents are split into paragraphs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import regex

from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import Progress, silent
from mbay_core.posteriors import Posteriors
from mbay_core.text.tokens import tokenize
from mbay_core.topics.word_samples import WordSample, sample_words, say_nothing

if TYPE_CHECKING:
    from mbay_core.model.base import Model


_SAMPLE_PASSAGES = 20_000
_SAMPLE_CHARACTERS = 15_000_000
_FEW_WORDS = 6

# After a full stop only where space follows, so that addresses and numbers stay whole.
_SENTENCE_END = regex.compile(r"(?<=\n|[.!?।؟][\"”’)]?\s|[。！？])")
_DIGITS = regex.compile(r"\d+")
_EDGE = 6  # sentences from the start or end of a document
_LEAST_FOOTER = 20  # bytes, which suits scripts with few characters a word too
_LEAST_REPEATS = 5
_LONG = 1200
_PARAGRAPH = (250, 900)  # bytes after which a line break, or any sentence, ends one

_HASHES = 48
_BAND = 3
_ALIKE = 0.6  # the share of their runs of words that two copies have in common
_LEAST_WORDS = 8  # many people give the same short answer, and each of them counts


@dataclass(frozen=True, eq=False)
class Material:
    tidying: Tidying
    inference: str
    passages: Posteriors
    starts: np.ndarray  # document d has the passages starts[d] to starts[d + 1], and at least one
    blank: np.ndarray  # passages such as "n/a", of function words alone
    words: dict[str, WordSample]
    signatures: np.ndarray  # of each document, where copies are grouped
    footers: pd.DataFrame  # key, sentence, documents
    tally: dict[str, int]  # documents with a footer, and words ignored

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def original(self) -> np.ndarray:
        """For each document, the one that stands for it: itself, unless it is a copy."""
        return originals(self.signatures) if self.tidying.group_copies else np.arange(len(self))

    @cached_property
    def owner(self) -> np.ndarray:
        """The document of each passage."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @cached_property
    def telling(self) -> np.ndarray:
        """Which passages shape the topics."""
        return self.passages.placed & ~self.blank & (self.original[self.owner] == self.owner)

    @property
    def main_language(self) -> str:
        """English if the corpus has some, else its commonest language."""
        return max(self.words, key=lambda code: (code == "en", len(self.words[code].passages)))


def gather(
    model: Model,
    corpus: Corpus,
    posteriors: Posteriors | None,
    tidying: Tidying,
    inference: str = "fast",
    *,
    footers: Mapping[str, str] | None = None,
    with_words: bool = True,
    progress: Progress = silent,
) -> Material:
    """Tidy and infer, unless `posteriors` already serve. Without `footers` they are found in this corpus."""
    if posteriors is None:
        posteriors = model.infer(corpus, inference=inference, progress=progress)
    texts = corpus.table["text"].where(posteriors.placed, "").tolist()
    signatures = np.zeros((0, 0), dtype=np.uint32)
    dropped: list[set[str]] = []
    if footers is None:
        footers = _footers_of(texts, tidying, progress)
    if footers:
        progress("Dropping footers", 0, 0)
        texts, dropped = map(list, zip(*(drop_footers(text, footers) for text in texts), strict=True))
    if tidying.group_copies:
        signatures = min_hashes(texts, progress)
    sizes = np.ones(len(texts), dtype=np.int64)
    if tidying.paragraphs:
        parts = [paragraphs(text) for text in texts]
        texts, sizes = [part for own in parts for part in own], np.fromiter(map(len, parts), np.int64)
    passages = posteriors
    if tidying.changes_text:
        whole = posteriors[np.repeat(np.arange(len(sizes)), sizes)]
        passages = model.infer(
            texts, list(whole.language), inference=inference, ignore=tidying.ignore, progress=progress
        )
        passages = replace(passages, note=np.where(whole.placed, passages.note, whole.note))
    ignored = _count_ignored(texts, passages, tidying) if tidying.ignore else 0
    repeats = Counter(key for keys in dropped for key in keys)
    return Material(
        tidying,
        inference,
        passages,
        np.concatenate([[0], np.cumsum(sizes)]),
        _blank(model, texts, passages),
        _sample_words(model, texts, passages, tidying, progress) if with_words else {},
        signatures,
        pd.DataFrame(
            {
                "key": list(footers),
                "sentence": list(footers.values()),
                "documents": [repeats[k] for k in footers],
            }
        ),
        {"with_footer": sum(map(bool, dropped)), "ignored": ignored},
    )


def gather_like(
    material: Material, model: Model, corpus: Corpus, posteriors: Posteriors | None, with_words: bool = True
) -> Material:
    """Other documents, tidied in the same way."""
    footers = dict(zip(material.footers["key"], material.footers["sentence"], strict=True))
    return gather(
        model,
        corpus,
        posteriors,
        material.tidying,
        material.inference,
        footers=footers,
        with_words=with_words,
    )


def join(old: Material, new: Material) -> Material:
    words = dict(old.words)
    for code, added in new.words.items():
        moved = replace(added, passages=added.passages + len(old.passages))
        words[code] = words[code].joined(moved) if code in words else moved
    return replace(
        old,
        passages=Posteriors.concatenate([old.passages, new.passages]),
        starts=np.concatenate([old.starts, old.starts[-1] + new.starts[1:]]),
        blank=np.concatenate([old.blank, new.blank]),
        words=words,
        signatures=np.concatenate([old.signatures, new.signatures]),
        footers=old.footers.assign(documents=old.footers["documents"] + new.footers["documents"]),
        tally={name: count + new.tally[name] for name, count in old.tally.items()},
    )


def bare(posteriors: Posteriors) -> Material:
    """Posteriors without their texts."""
    size = len(posteriors)
    nothing = np.zeros((0, 0), dtype=np.uint32)
    return Material(
        Tidying(), "", posteriors, np.arange(size + 1), np.zeros(size, bool), {}, nothing, pd.DataFrame(), {}
    )


def tidying_report(material: Material) -> dict[str, str]:
    """What each kind of tidying in use has done, by its field in `Tidying`."""
    copies = material.original[material.original != np.arange(len(material))]
    sizes = np.diff(material.starts)
    tally, footers = material.tally, len(material.footers)
    lines = {
        "group_copies": f"Copies grouped: {len(copies):,}, under {len(np.unique(copies)):,} originals.",
        "drop_footers": f"Footers dropped: {footers:,}, from {tally['with_footer']:,} documents.",
        "ignore": f"Uses of ignored words left out: {tally['ignored']:,}.",
        "paragraphs": f"Documents split: {(sizes > 1).sum():,}, into {sizes[sizes > 1].sum():,} paragraphs.",
    }
    return {kind: line for kind, line in lines.items() if getattr(material.tidying, kind)}


def _footers_of(texts: list[str], tidying: Tidying, progress: Progress) -> dict[str, str]:
    if not tidying.drop_footers:
        return {}
    # The sentences of a story that was printed many times are no footers.
    original = originals(min_hashes(texts, progress))
    progress("Looking for footers", 0, 0)
    return find_footers([texts[row] for row in np.unique(original)])


def _count_ignored(texts: list[str], passages: Posteriors, tidying: Tidying) -> int:
    ignored = {code: set(tokenize(" ".join(tidying.ignore), code)) for code in set(passages.language)}
    pairs = zip(texts, passages.language, strict=True)
    return sum(word in ignored[code] for text, code in pairs for word in tokenize(text, code))


def _blank(model: Model, texts: list[str], passages: Posteriors) -> np.ndarray:
    blank = np.count_nonzero(passages.mean, axis=1) == 0
    short = passages.placed & (passages.tokens <= _FEW_WORDS)
    for code in set(passages.language[short]):
        rows = np.flatnonzero(short & (passages.language == code))
        blank[rows] |= say_nothing(model, [texts[row] for row in rows], code)
    return blank


def _sample_words(
    model: Model, texts: list[str], passages: Posteriors, tidying: Tidying, progress: Progress
) -> dict[str, WordSample]:
    rows = np.random.default_rng(0).permutation(np.flatnonzero(passages.placed))[:_SAMPLE_PASSAGES]
    characters = np.cumsum([len(texts[row]) for row in rows])
    rows = np.sort(rows[: np.searchsorted(characters, _SAMPLE_CHARACTERS) + 1])
    samples, done = {}, 0
    for code in sorted(set(passages.language[rows])):
        progress("Counting words", done, len(rows))
        own = rows[passages.language[rows] == code]
        samples[code] = sample_words(model, [texts[row] for row in own], own, code, tidying.ignore)
        done += len(own)
    return samples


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


def min_hashes(texts: Sequence[str], progress: Progress = silent) -> np.ndarray:
    """Shape (texts, hashes). A text too short to be called a copy gets zeros."""
    multipliers = pd.util.hash_array(np.arange(1, _HASHES + 1)) | np.uint64(1)
    found = np.zeros((len(texts), _HASHES), dtype=np.uint32)
    for row, text in enumerate(texts):
        if row % 500 == 0:
            progress("Looking for copies", row, len(texts))
        words = tokenize(text)
        if len(words) >= _LEAST_WORDS:
            hashes = pd.util.hash_array(np.array(words, dtype=object), categorize=False)
            runs = hashes[:-2] * multipliers[0] + hashes[1:-1] * multipliers[1] + hashes[2:]
            found[row] = np.outer(multipliers, runs).min(axis=1) >> 32
    return found


def originals(signatures: np.ndarray) -> np.ndarray:
    """For each text, the row of the first text of its group. Adding texts changes no earlier row's answer."""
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
