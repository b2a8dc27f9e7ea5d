"""Loading and training the encoders other than MBay."""

from dataclasses import asdict
from typing import Any

import numpy as np

from mbay_core.baselines.bicvm import BiCVM, BiCVMSettings, fit_bicvm
from mbay_core.baselines.laser import Laser, LaserSettings, fit_laser
from mbay_core.baselines.pairs import held_out_retrieval, read_pairs
from mbay_core.baselines.transformer import Pretrained, full_name, split_prefixes
from mbay_core.errors import MBayError
from mbay_core.model.base import Model
from mbay_core.model.card import PRETRAINED, ModelSummary
from mbay_core.model.devices import choose_device
from mbay_core.training.run import Watch
from mbay_core.training.text import Parallel, Warn

_KINDS: dict[str, tuple[Any, ...]] = {
    "bicvm-add": (BiCVMSettings, fit_bicvm, BiCVM),
    "bicvm-bi": (BiCVMSettings, fit_bicvm, BiCVM),
    "laser": (LaserSettings, fit_laser, Laser),
}


def load_baseline(summary: ModelSummary, device: str, long_documents: str | None) -> Model:
    if summary.source.startswith(PRETRAINED):
        name, prefixes = split_prefixes(summary.source.removeprefix(PRETRAINED))
        return Pretrained(full_name(name), device, long_documents or "truncate", prefixes=prefixes)
    if summary.encoder == "st":
        return Pretrained.open(summary, device, long_documents)
    return _KINDS[summary.encoder][-1].open(summary, device)


def train_baseline(
    encoder: str,
    parallel: Parallel,
    languages: list[str] | None,
    options: dict[str, Any],
    device: str,
    watch: Watch,
    warn: Warn,
) -> Model:
    """Do the work of `train`. `options` are the seed and the encoder's settings, already checked."""
    settings_class, fit, model_class = _KINDS[encoder]
    settings, target = settings_class(**options), choose_device(device)
    pairs = read_pairs(parallel, languages, warn, watch.progress)
    about = {"steps": [{"step": "train", "rows": pairs.rows, **asdict(settings)}]}
    for epoch, (epochs, parameters) in enumerate(fit(encoder, pairs, settings, target, watch.progress), 1):
        if not all(np.isfinite(array).all() for array in parameters.arrays.values()):
            raise MBayError("Training diverged. Try another seed, or smaller sizes.")
        model: Model = model_class(parameters, about, device)
        if watch.on_epoch:
            found = list(held_out_retrieval(model, pairs.held_out).values())
            watch.on_epoch(epoch, epochs, float(np.concatenate(found).mean()) if found else None)
    return model
