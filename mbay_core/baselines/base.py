"""What the baselines that mbay trains have in common: their files, and texts as numbered words in order."""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import regex

from mbay_core.io.storage import Bundle
from mbay_core.model.base import Embedded, Model
from mbay_core.model.card import ModelSummary, model_store
from mbay_core.model.devices import choose_device
from mbay_core.text.packed import runs
from mbay_core.text.tokens import TOKENISER, fold, pieces, tokenize, unescaped, words_in

_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal})\s+|(?<=[。！？])|\n")


@dataclass(frozen=True, eq=False)
class Sequences:
    """Lists of numbers, end to end."""

    items: np.ndarray
    bounds: np.ndarray  # where each list starts, and where the last one ends

    @classmethod
    def of(cls, lists: Iterable[Iterable[int]]) -> Sequences:
        items, bounds = array("i"), array("q", [0])
        for numbers in lists:
            items.extend(numbers)
            bounds.append(len(items))
        return cls(np.asarray(items), np.asarray(bounds))

    @classmethod
    def sized(cls, items: np.ndarray, lengths: np.ndarray) -> Sequences:
        return cls(items, np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64))

    @classmethod
    def joined(cls, parts: Sequence[Sequences]) -> Sequences:
        return cls.sized(np.concatenate([p.items for p in parts]), np.concatenate([p.lengths for p in parts]))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def take(self, rows: np.ndarray, longest: int | None = None) -> Sequences:
        starts = self.bounds[rows]
        lengths = (self.bounds[rows + 1] - starts).clip(0, longest)
        return Sequences.sized(self.items[runs(starts, lengths)], lengths)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return each list's sum of `values`, which has an entry for each item."""
        return np.diff(np.concatenate([[0], np.cumsum(values)])[self.bounds])

    def renumbered(self, numbers: np.ndarray) -> Sequences:
        """Each item i becomes `numbers[i]`, and goes if that is negative."""
        items = numbers[self.items]
        return Sequences(items, self.bounds).only(items >= 0)

    def only(self, kept: np.ndarray) -> Sequences:
        return Sequences.sized(self.items[kept], self.sums(kept))

    def expanded(self, parts: Sequences) -> Sequences:
        """Each item i becomes the list `parts[i]`."""
        taken = parts.take(self.items)
        return Sequences(taken.items, taken.bounds[self.bounds])

    def cut(self, longest: int) -> tuple[Sequences, np.ndarray]:
        """Cut the lists into runs of at most `longest` items. Also return the list of each run."""
        cuts = -(-self.lengths // longest)
        owners = np.repeat(np.arange(len(self)), cuts)
        starts = self.bounds[owners] + runs(np.zeros_like(cuts), cuts) * longest
        return Sequences(self.items, np.append(starts, self.bounds[-1])), owners


def numbered_words(
    texts: Iterable[str], language: str, ignore: Collection[str] = ()
) -> tuple[Sequences, list[str]]:
    """Return each text's words as positions in the list of distinct words. The tokeniser is MBay's."""
    ignored = ignored_words(ignore, language)
    numbers: dict[str, int] = {}

    @cache
    def words_of(piece: str) -> list[int]:
        keys = map(fold, words_in(piece))
        return [numbers.setdefault(key, len(numbers)) for key in keys if key and key not in ignored]

    found = Sequences.of(chain.from_iterable(map(words_of, pieces(text, language))) for text in texts)
    return found, list(numbers)


def ignored_words(ignore: Collection[str], language: str) -> set[str]:
    entries = [ignore] if isinstance(ignore, str) else ignore
    return {word for entry in entries for word in tokenize(entry, language)}


class TrainedBaseline(Model):
    """`parameters.meta` has the kind of `encoder`, its `languages` and its `dim`."""

    def __init__(self, parameters: Bundle, about: Mapping[str, Any], device: str) -> None:
        self._parameters = parameters
        self._about = dict(about)
        self._device = choose_device(device)

    @classmethod
    def open(cls, summary: ModelSummary, device: str) -> Self:
        store = model_store(summary.folder)
        parameters = store.get_bundle(store.read_manifest().get("parameters", {}))
        if (_digest(parameters), parameters.meta.get("encoder")) != (summary.fingerprint, summary.encoder):
            raise store.damaged("its parameters are not those that it was saved with")
        return cls(parameters, summary.about, device)

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._parameters.meta["languages"])

    @property
    def dim(self) -> int:
        return int(self._parameters.meta["dim"])

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self._parameters)

    def save(self, path: str | Path) -> None:
        store = model_store(path)
        store.check_writable()
        store.commit(
            {
                "encoder": self._parameters.meta["encoder"],
                "languages": self.languages,
                "dim": self.dim,
                "words": self._vocabulary_size,
                "fingerprint": self.fingerprint,
                "tokeniser": TOKENISER,
                "parameters": store.put_bundle("encoder", self._parameters),
                "about": self._about,
            }
        )

    def _embed_batch(self, texts: list[str], code: str, inference: str, ignore: Collection[str]) -> Embedded:
        split = [_SENTENCE_END.split(unescaped(text)) for text in texts]
        written, words = numbered_words((sentence for own in split for sentence in own), code, ignore)
        owners = np.repeat(np.arange(len(texts)), [len(own) for own in split])
        units = self._units(words, code)
        tokens = np.bincount(owners, written.lengths)
        used = np.bincount(owners, written.sums(units.lengths[written.items] > 0))
        sentences = written.expanded(units)
        mean = np.zeros((0, self.dim), dtype=np.float32)
        if len(kept := np.flatnonzero(sentences.lengths)):
            documents = np.unique(owners[kept], return_inverse=True)[1]
            mean = self._embed(sentences.take(kept), documents).astype(np.float32)
        return Embedded(used > 0, mean, np.zeros_like(mean), tokens, used / tokens.clip(min=1))

    @property
    @abstractmethod
    def _vocabulary_size(self) -> int: ...

    @abstractmethod
    def _units(self, words: list[str], code: str) -> Sequences:
        """Return each word as entries of the vocabulary: none for a word that it does not know."""

    @abstractmethod
    def _embed(self, sentences: Sequences, documents: np.ndarray) -> np.ndarray:
        """Return one vector a document. `documents` numbers each sentence's, rising from 0."""


def _digest(parameters: Bundle) -> str:
    tables = {name: {c: t[c].tolist() for c in t.columns} for name, t in parameters.tables.items()}
    digest = hashlib.sha256(json.dumps([parameters.meta, tables], sort_keys=True).encode())
    for name in sorted(parameters.arrays):
        digest.update(name.encode() + parameters.arrays[name].tobytes())
    return digest.hexdigest()[:16]
