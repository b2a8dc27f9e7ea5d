"""Loading and training the encoders other than MBay."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mbay_core.baselines.bicvm import BiCVM, BiCVMSettings, fit_bicvm
from mbay_core.baselines.laser import Laser, LaserSettings, fit_laser
from mbay_core.baselines.pairs import held_out_retrieval, read_pairs
from mbay_core.baselines.transformer import Pretrained, full_name, split_prefixes
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model
from mbay_core.model.card import PRETRAINED, describe_model
from mbay_core.model.devices import choose_device
from mbay_core.training.cluster import require_one_process
from mbay_core.training.run import EpochReport
from mbay_core.training.text import Parallel, Warn

_KINDS: dict[str, tuple[Any, ...]] = {
    "bicvm-add": (BiCVMSettings, fit_bicvm, BiCVM),
    "bicvm-bi": (BiCVMSettings, fit_bicvm, BiCVM),
    "laser": (LaserSettings, fit_laser, Laser),
}
_RANGES = dict.fromkeys(["dim", "piece_dim", "decoder_dim"], (1, 4096)) | {
    "layers": (1, 16),
    "vocabulary_size": (2, 10**7),
}


def load_baseline(path: str | Path | None, device: str, long_documents: str | None) -> Model:
    summary = describe_model(path)
    if summary.encoder == "st":
        if summary.source.startswith(PRETRAINED):
            name, prefixes = split_prefixes(summary.source.removeprefix(PRETRAINED))
            return Pretrained(full_name(name), device, long_documents or "truncate", prefixes=prefixes)
        return Pretrained.open(summary, device, long_documents)
    if long_documents is not None:
        raise MBayError(
            f"Only a sentence-transformer limits a document's length. {summary.encoder} reads it all."
        )
    return _KINDS[summary.encoder][-1].open(summary, device)


def train_baseline(
    encoder: str,
    parallel: Parallel,
    languages: Collection[str] | None,
    options: Mapping[str, Any],
    *,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
    on_epoch: EpochReport | None = None,
    warn: Warn,
) -> Model:
    """`on_epoch` gets the share of held-out sentences that find their translation."""
    require_one_process(f"Training {encoder}")
    settings_class, fit, model_class = _KINDS[encoder]
    settings = settings_class(**{name: _checked(name, value) for name, value in options.items()})
    if seed < 0:
        raise MBayError(f"seed must be zero or more, not {seed}.")
    target = choose_device(device)
    pairs = read_pairs(parallel, languages, warn, progress)
    about = {"steps": [{"step": "train", "rows": pairs.rows, "seed": seed, **asdict(settings)}]}
    for epoch, (epochs, parameters) in enumerate(fit(encoder, pairs, settings, seed, target, progress), 1):
        if not all(np.isfinite(array).all() for array in parameters.arrays.values()):
            raise MBayError("Training diverged. Try another seed, or smaller sizes.")
        model: Model = model_class(parameters, about, device)
        if on_epoch:
            found = list(held_out_retrieval(model, pairs.held_out).values())
            on_epoch(epoch, epochs, float(np.concatenate(found).mean()) if found else None)
    return model


def _checked(name: str, value: Any) -> int:
    if name == "doc":
        return bool(value)
    least, most = _RANGES.get(name, (1, 10**9))
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise MBayError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)
