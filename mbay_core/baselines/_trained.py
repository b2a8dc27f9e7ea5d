"""What the baselines that mbay trains have in common: their files, and documents as sentences."""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import regex

from mbay_core._storage import Bundle
from mbay_core.baselines._sequences import Sequences, numbered_words
from mbay_core.model._card import ModelSummary, model_store
from mbay_core.model._devices import choose_device
from mbay_core.model._model import Model, Placed
from mbay_core.text._tokens import TOKENISER, unescaped

_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal})\s+|(?<=[。！？])|\n")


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

    def _place(self, texts: list[str], code: str, inference: str, ignore: Collection[str]) -> Placed:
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
        return Placed(used > 0, mean, np.zeros_like(mean), tokens, used / tokens.clip(min=1))

    @property
    @abstractmethod
    def _vocabulary_size(self) -> int: ...

    @abstractmethod
    def _units(self, words: list[str], code: str) -> Sequences:
        """Each word as entries of the vocabulary: none for a word that it does not know."""

    @abstractmethod
    def _embed(self, sentences: Sequences, documents: np.ndarray) -> np.ndarray:
        """One vector a document. `documents` numbers each sentence's, rising from 0."""


def _digest(parameters: Bundle) -> str:
    tables = {name: {c: t[c].tolist() for c in t.columns} for name, t in parameters.tables.items()}
    digest = hashlib.sha256(json.dumps([parameters.meta, tables], sort_keys=True).encode())
    for name in sorted(parameters.arrays):
        digest.update(name.encode() + parameters.arrays[name].tobytes())
    return digest.hexdigest()[:16]
