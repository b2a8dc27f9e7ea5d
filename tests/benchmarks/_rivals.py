"""Sentence-transformers made affordable on one core: 8-bit dense layers, and each text encoded once."""

import sqlite3
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from assets.starter.recipe.quick_teacher import in_eight_bits
from mbay_core.baselines.transformer import Pretrained, full_name

TOKENS = 128  # what the MBay paper lets every transformer read
_TOKENS_A_BATCH = 768
# Among other things, they show which inputs of each layer run large.
_CALIBRATION = (
    "The council will vote on next year's budget on Tuesday, after weeks of talks.",
    "Warum wurde meine Karte gestern gesperrt?",
    "Сборная выиграла матч со счётом 2:1.",
    "新款手机的电池很耐用，但是屏幕太暗了。",
    "नई फ़िल्म शुक्रवार को सिनेमाघरों में आएगी",
    "No sé si lloverá mañana, pero llevaré el paraguas.",
)


class Rival(Pretrained):
    """Its vectors are kept in `cache`, so that a stopped run resumes."""

    def __init__(self, name: str, long_documents: str, cache: Path, int8: bool = True) -> None:
        super().__init__(full_name(name), "cpu", long_documents)
        self._cache, self._int8 = cache, int8
        self._key = self._name if int8 else f"{self._name} float32"

    def _chunks(self, text: str) -> list[tuple[str, int]]:
        if self._long_documents == "truncate":
            return [(text, 1)]  # without loading the model
        self._encoder.max_seq_length = TOKENS
        return super()._chunks(text)

    @cached_property
    def dim(self) -> int:
        return self._encode([("a", 1)]).shape[1]

    def _encode(self, chunks: list[tuple[str, int]]) -> np.ndarray:
        texts = [text for text, _ in chunks]
        with closing(sqlite3.connect(self._cache, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS vectors (name, text, vector, PRIMARY KEY (name, text))")
            query = "SELECT vector FROM vectors WHERE name = ? AND text = ?"
            found = {text: row[0] for text in texts for row in store.execute(query, (self._key, text))}
            for batch in self._batches([text for text in dict.fromkeys(texts) if text not in found]):
                vectors = self._prepared.encode(batch, batch_size=len(batch), show_progress_bar=False)
                found |= {text: vector.tobytes() for text, vector in zip(batch, vectors, strict=True)}
                with store:
                    rows = [(self._key, text, found[text]) for text in batch]
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        return np.array([np.frombuffer(found[text], np.float32) for text in texts])

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Texts of nearly equal length, so that little time goes to padding."""
        if not texts:
            return []
        tokens = self._encoder.tokenizer(texts, truncation=True, max_length=TOKENS)["input_ids"]
        batches: list[list[str]] = []
        longest = 0
        for length, text in sorted(zip(map(len, tokens), texts, strict=True), reverse=True):
            if not batches or length < 0.9 * longest or longest * len(batches[-1]) >= _TOKENS_A_BATCH:
                batches.append([])
                longest = length
            batches[-1].append(text)
        return batches

    @cached_property
    def _prepared(self) -> Any:
        encoder = self._encoder
        encoder.max_seq_length = TOKENS
        return in_eight_bits(encoder, [list(_CALIBRATION)]) if self._int8 else encoder
