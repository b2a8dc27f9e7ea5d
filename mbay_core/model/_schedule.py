"""Epochs over a parallel corpus, with a held-out bound and checkpoints."""

from __future__ import annotations

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent
from mbay_core._storage import MANIFEST, Store
from mbay_core.model._joint import JointVocabulary
from mbay_core.model._parallel_store import ParallelStore
from mbay_core.model._trainer import Trainer

_CHECKPOINT_SECONDS = 60
_WARM_UP = 10  # the full rate is reached after about a tenth of the run
_LEAST_STEPS_A_POOL = 32  # a small corpus gets small batches, or it would get too few steps

EpochReport = Callable[[int, int, float | None], None]
"""Called with the epoch from 1, the epochs in all, and the held-out bound (None if no row was held out)."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    seed: int = 0
    batch_size: int = 1024
    learning_rate: float = 0.15
    penalty: float = 10.0  # ω
    passage: float = 2.0  # neighbouring rows joined into one document, on average

    @classmethod
    def from_a_start(cls, epochs: int, seed: int) -> Schedule:
        """Small steps under a strong penalty. Larger ones raise the bound but lower accuracy."""
        return cls(epochs, seed, learning_rate=0.002, penalty=100.0, passage=3.0)

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise MBayError(f"seed must be zero or more, not {self.seed}.")
        for name in (field.name for field in fields(self) if field.name != "seed"):
            if not 0 < getattr(self, name) < math.inf:
                raise MBayError(f"{name} must be above zero, not {getattr(self, name)}.")


@dataclass(frozen=True)
class Watch:
    """Who follows a run, and where it can be resumed from."""

    progress: Progress = silent
    on_epoch: EpochReport | None = None
    checkpoint: Path | None = None


def run_epochs(
    trainer: Trainer, joint: JointVocabulary, store: ParallelStore, schedule: Schedule, watch: Watch, run: str
) -> list[float | None]:
    """Train, and return each epoch's held-out bound. `run` names data and settings, for the checkpoint.

    Random numbers depend on the seed, the epoch and the pool alone, so a resumed run ends as an unbroken one.
    """
    cluster = trainer.cluster
    saved = checkpoint_store(watch.checkpoint) if watch.checkpoint and cluster.leads else None
    place = json.dumps(_restore(saved, trainer, run)).encode()
    bounds, first_pool, rows_done = json.loads(cluster.from_leader(place))
    cluster.follow_leader(trainer.rows)
    cluster.follow_leader(trainer.squared_gradients)
    held_out = joint.evidence(store.held_out())
    total, saved_at = schedule.epochs * store.rows, time.monotonic()
    for epoch, bound in enumerate(bounds, start=1):
        if watch.on_epoch:
            watch.on_epoch(epoch, schedule.epochs, bound)
    for epoch in range(len(bounds), schedule.epochs):
        pools = enumerate(store.pools(np.random.default_rng([schedule.seed, epoch])))
        for number, pool in islice(pools, first_pool, None):
            random = np.random.default_rng([schedule.seed, epoch, number + 1])
            counts, rows = joint.evidence(pool.joined(schedule.passage, random)), len(pool.continues)
            steps = min(max(-(-counts.shape[0] // schedule.batch_size), _LEAST_STEPS_A_POOL), counts.shape[0])
            for step, batch in enumerate(np.array_split(random.permutation(counts.shape[0]), steps)):
                done = rows_done + rows * step // steps
                watch.progress("Training", done, total)
                pace = min(1.0, 0.1 + _WARM_UP * done / total, 2 - 2 * done / total)
                trainer.step(counts[batch], rows / steps / store.rows, pace, random)
            trainer.settle_penalty()
            rows_done += rows
            due = saved and time.monotonic() - saved_at > _CHECKPOINT_SECONDS
            if cluster.from_leader(b"save" if due else b""):
                trainer.exchange_rows()
                if saved:
                    _save(saved, trainer, run, bounds, number + 1, rows_done)
                saved_at = time.monotonic()
        first_pool = 0
        trainer.exchange_rows()
        if not trainer.rows.sum().isfinite():
            raise MBayError("Training diverged. Try a lower learning rate.")
        bounds.append(trainer.bound(held_out) if held_out.nnz else None)
        if saved:
            _save(saved, trainer, run, bounds, 0, rows_done)
            saved_at = time.monotonic()
        if watch.on_epoch:
            watch.on_epoch(epoch + 1, schedule.epochs, bounds[-1])
    watch.progress("Training", total, total)
    return bounds


def checkpoint_store(folder: Path) -> Store:
    return Store(folder, "checkpoint", 1)


def remove_checkpoint(folder: Path) -> None:
    """Remove the checkpoint's own files, and the folder if nothing else is in it."""
    if (folder / MANIFEST).exists():
        store = checkpoint_store(folder)
        store.check_writable()
        (folder / MANIFEST).unlink()
        store.sweep({})
        with suppress(OSError):
            folder.rmdir()


def _save(saved: Store, trainer: Trainer, run: str, bounds: list[float | None], pool: int, rows: int) -> None:
    state = {"rows": trainer.rows.cpu().numpy(), "squared_gradients": trainer.squared_gradients.cpu().numpy()}
    saved.commit(
        {"run": run, "bounds": bounds, "pool": pool, "rows": rows, "state": saved.put_arrays("state", state)}
    )


def _restore(saved: Store | None, trainer: Trainer, run: str) -> tuple[list[float | None], int, int]:
    if saved is None or not (saved.folder / MANIFEST).exists():
        return [], 0, 0
    manifest = saved.read_manifest()
    if manifest.get("run") != run:
        raise MBayError(
            f"The checkpoint in {saved.folder} is of a run with other text or settings. "
            "Repeat that run to resume it, or delete the folder to start afresh."
        )
    state = saved.get_arrays(manifest["state"])
    trainer.rows.copy_(torch.from_numpy(state["rows"]))
    trainer.squared_gradients.copy_(torch.from_numpy(state["squared_gradients"]))
    return manifest["bounds"], manifest["pool"], manifest["rows"]
