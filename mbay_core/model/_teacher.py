"""The multilingual sentence encoder whose vectors start rows of T. Needs the extra `teacher`."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
TEACHER_LANGUAGES = frozenset(
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my "  # noqa: SIM905
    "nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh".split()
)
_TOKENS_A_BATCH = 1024
_EXTRA = ("sentence_transformers", "wordfreq")


def has_extra(modules: Sequence[str] = _EXTRA) -> bool:
    return all(map(find_spec, modules))


def require_extra(modules: Sequence[str] = _EXTRA) -> None:
    if not has_extra(modules):
        raise MBayError(
            "This needs the extra `teacher`. In mbay's folder, run `python run_app.py --extra teacher`, "
            'or `pip install ".[teacher]"` in an environment of your own.'
        )


class Teacher:
    """Encodes words and sentences. With a `cache` file, each text is encoded once across runs."""

    def __init__(self, name: str = TEACHER, device: str = "cpu", cache: Path | None = None) -> None:
        self.name = name
        self._device = device
        self._cache = cache

    @cached_property
    def _encoder(self) -> Any:
        require_extra()
        from sentence_transformers import SentenceTransformer

        # A copy in the cache comes first: asking the hub about it can take minutes on a poor connection.
        with suppress(OSError):
            return SentenceTransformer(self.name, device=self._device, local_files_only=True)
        try:
            return SentenceTransformer(self.name, device=self._device)
        except OSError as error:
            raise MBayError(
                f"Cannot load the teacher {self.name}. Its first use downloads it from huggingface.co "
                "(about 500 MB): check the connection."
            ) from error

    @cached_property
    def piece_scores(self) -> dict[str, float]:
        """The pieces of the teacher's tokeniser, with their log probabilities."""
        model = json.loads(self._encoder.tokenizer.backend_tokenizer.to_str())["model"]
        return dict(model["vocab"]) if model["type"] == "Unigram" else {}

    def plausibility(self, spellings: Sequence[str]) -> list[float]:
        """Log probabilities under the teacher's tokeniser, which was fitted to real, cased text."""
        encodings = self._encoder.tokenizer.backend_tokenizer.encode_batch(
            list(spellings), add_special_tokens=False
        )
        return [
            sum(
                self.piece_scores.get(t, -20.0)
                for t, real in zip(e.tokens, e.attention_mask, strict=True)
                if real
            )
            for e in encodings
        ]

    def piece_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Sums of input embeddings. They keep some meaning in languages that the teacher never learnt."""
        table = self._encoder[0].auto_model.get_input_embeddings().weight.detach().cpu().numpy()
        vectors = np.zeros((len(words), table.shape[1]), dtype=np.float32)
        for row, ids in enumerate(
            self._encoder.tokenizer(list(words), add_special_tokens=False)["input_ids"]
        ):
            if ids:
                own = table[ids]
                vectors[row] = (own / np.linalg.norm(own, axis=1, keepdims=True)).sum(axis=0) / len(
                    ids
                ) ** 0.5
        return vectors

    def encode(
        self, texts: Sequence[str], progress: Progress = silent, stage: str = "Encoding"
    ) -> np.ndarray:
        """One vector a text, shape (texts, width), rounded to half precision whether cached or not."""
        with closing(sqlite3.connect(self._cache or ":memory:", timeout=60)) as store:
            store.execute(
                "CREATE TABLE IF NOT EXISTS vectors (teacher, text, vector, PRIMARY KEY (teacher, text))"
            )
            query = "SELECT vector FROM vectors WHERE teacher = ? AND text = ?"
            found = {
                text: row[0] for text in texts if (row := store.execute(query, (self.name, text)).fetchone())
            }
            wanted = dict.fromkeys(texts)
            for batch in self._batches([text for text in wanted if text not in found]):
                progress(stage, len(found), len(wanted))
                vectors = self._encoder.encode(batch, batch_size=len(batch), show_progress_bar=False)
                fresh = {t: v.astype(np.float16).tobytes() for t, v in zip(batch, vectors, strict=True)}
                with store:
                    rows = [(self.name, text, vector) for text, vector in fresh.items()]
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                found |= fresh
        packed = np.frombuffer(b"".join(found[text] for text in texts), dtype=np.float16)
        return packed.reshape(len(texts), -1).astype(np.float32)

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Texts of equal length in tokens, so that no time goes to padding."""
        if not texts:
            return []
        by_length = defaultdict(list)
        for text, ids in zip(
            texts, self._encoder.tokenizer(texts, truncation=True)["input_ids"], strict=True
        ):
            by_length[len(ids)].append(text)
        batches = []
        for length, group in by_length.items():
            size = max(1, _TOKENS_A_BATCH // length)
            batches += [group[start : start + size] for start in range(0, len(group), size)]
        return batches
