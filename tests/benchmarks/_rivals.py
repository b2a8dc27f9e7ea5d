"""Sentence-transformers made affordable on one core: 8-bit dense layers, and each text encoded once."""

import sqlite3
import warnings
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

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
        if not self._int8:
            return encoder
        layers = [
            layer
            for name, layer in encoder[0].named_modules()
            if type(layer) is torch.nn.Linear and "pooler" not in name
        ]
        largest: dict[torch.nn.Module, torch.Tensor] = {}

        def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
            largest[layer] = inputs[0].abs().amax(dim=(0, 1))

        hooks = [layer.register_forward_pre_hook(note) for layer in layers]
        encoder.encode(list(_CALIBRATION), show_progress_bar=False)
        for layer, hook in zip(layers, hooks, strict=True):
            hook.remove()
            layer.forward = _Int8Product(layer, largest[layer].clone())  # type: ignore[assignment]
        return encoder


class _Int8Product:
    """Dynamic quantisation, token by token. The weights absorb part of the range of outsize inputs."""

    def __init__(self, layer: torch.nn.Linear, largest_inputs: torch.Tensor) -> None:
        weight = layer.weight.detach()
        self._scale = (largest_inputs / weight.abs().amax(dim=0)).sqrt().clamp(min=1e-4)
        self._bias = layer.bias.detach()
        scaled = torch.nn.Linear(layer.in_features, layer.out_features, bias=False, device="meta")
        scaled.weight = torch.nn.Parameter(weight * self._scale)
        with warnings.catch_warnings(action="ignore"):
            by_row = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
            self._product = torch.ao.quantization.quantize_dynamic(torch.nn.Sequential(scaled), by_row)

    def __call__(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs / self._scale
        largest = inputs.abs().amax(dim=-1, keepdim=True).clamp(min=1e-6)
        return torch.addcmul(self._bias, self._product(inputs.div_(largest)), largest)
