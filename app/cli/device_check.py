"""A device beside the CPU: whether it gives the same results, and how much sooner."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from mbay_core.errors import Progress, silent
from mbay_core.model import MODES, Model, unit
from mbay_core.training import train

T = TypeVar("T")
_SUBJECTS, _WORDS_A_SUBJECT, _COMMON_WORDS = 50, 200, 2000
_LEAST_COSINE = 0.999  # between a document's means on the two devices
_BOUND_TOLERANCE = 0.05  # relative; the devices draw different samples of words


@dataclass(frozen=True)
class Check:
    work: str
    agreement: str
    agrees: bool
    speed_up: float


def check_device(device: str, documents: int = 4000, progress: Progress = silent) -> Iterator[Check]:
    """On made-up text, so that it needs no corpus. Each piece of work runs once before it is timed."""
    parallel = _made_up_text(5 * documents, 20)
    texts = _made_up_text(documents, 300)["en"].tolist()

    def trained(on: str, table: pd.DataFrame) -> tuple[Model, float]:
        bounds: list[float | None] = []
        model = train(table, device=on, epochs=2, on_epoch=lambda _, __, bound: bounds.append(bound))
        return model, bounds[-1] or 0.0

    progress("Training", 0, 0)
    ((model, bound), slow), ((_, other), fast) = (
        _timed(partial(trained, on), parallel) for on in ("cpu", device)
    )
    close = abs(other - bound) <= _BOUND_TOLERANCE * abs(bound)
    yield Check("Training", f"held-out bound {other:.4f}, and {bound:.4f} on the CPU", close, slow / fast)
    with TemporaryDirectory() as folder:
        model.save(folder)
        for mode in MODES:
            progress(f"Inference, {mode}", 0, 0)
            (one, slow), (two, fast) = (
                _timed(partial(Model.load(folder, on).infer, languages="en", inference=mode), texts)
                for on in ("cpu", device)
            )
            cosine = float((unit(one.mean) * unit(two.mean)).sum(axis=1).min())
            agreement = f"least cosine between means {cosine:.5f}"
            yield Check(f"Inference, {mode}", agreement, cosine >= _LEAST_COSINE, slow / fast)


def _timed(work: Callable[[Any], T], rows: pd.DataFrame | list[str]) -> tuple[T, float]:
    work(rows[: max(len(rows) // 10, 200)])
    start = time.perf_counter()
    return work(rows), time.perf_counter() - start


def _made_up_text(rows: int, words: int) -> pd.DataFrame:
    """Word-for-word translations, each on one subject."""
    random = np.random.default_rng(0)
    first = _COMMON_WORDS + _WORDS_A_SUBJECT * random.integers(_SUBJECTS, size=(rows, 1))
    own, common = (random.zipf(1.3, (rows, words)) % size for size in (_WORDS_A_SUBJECT, _COMMON_WORDS))
    meanings = np.where(random.random((rows, words)) < 0.5, first + own, common).tolist()
    return pd.DataFrame(
        {code: [" ".join(f"{code}{word}" for word in row) for row in meanings] for code in ("en", "de")}
    )
