"""One training run: epochs with a held-out bound and checkpoints, then T's scale and λ."""

from __future__ import annotations

import hashlib
import json
import math
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import minimize_scalar

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io.storage import MANIFEST, Store
from mbay_core.model.card import Hyperparameters
from mbay_core.model.devices import plain_memory_errors
from mbay_core.model.inference import Inference
from mbay_core.model.language import LanguageModel
from mbay_core.training.cluster import current_cluster
from mbay_core.training.store import ParallelStore
from mbay_core.training.text import JointVocabulary
from mbay_core.training.trainer import Trainer

_CHECKPOINT_SECONDS = 60
_LEAST_STEPS_A_POOL = 32  # a small corpus gets small batches, or it would get too few steps
_INITIAL_SPREAD = 0.03  # of a random start, since T = 0 is a saddle
_HELD_OUT_TEXTS = 256  # to which T's scale and λ are fitted
_LEAST_TEXTS = 16  # with fewer, both are left as they are

# Called with the epoch from 1, the epochs in all, and a measure on held-out rows (None if there are none).
EpochReport = Callable[[int, int, float | None], None]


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
        """Take small steps under a strong penalty. Larger ones raise the bound but lower accuracy."""
        return cls(epochs, seed, learning_rate=0.002, penalty=100.0, passage=3.0)


@dataclass(frozen=True)
class Watch:
    """Who follows a run, and where it can be resumed from."""

    progress: Progress = silent
    on_epoch: EpochReport | None = None
    checkpoint: str | Path | None = None


def run_epochs(
    trainer: Trainer, joint: JointVocabulary, store: ParallelStore, schedule: Schedule, watch: Watch, run: str
) -> list[float | None]:
    """Train, and return each epoch's held-out bound. `run` names data and settings, for the checkpoint.

    Random numbers depend on the seed, the epoch and the pool alone, so a resumed run ends as an unbroken one.
    """
    cluster = trainer.cluster
    saved = _checkpoint_store(watch.checkpoint) if watch.checkpoint and cluster.leads else None
    reached = json.dumps(_restore(saved, trainer, run)).encode()
    bounds, first_pool, rows_done = json.loads(cluster.from_leader(reached))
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
                pace = min(1.0, 2 - 2 * done / total)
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
            raise MBayError("Training diverged. Try another seed, or a smaller dim.")
        bounds.append(trainer.bound(held_out) if held_out.nnz else None)
        if saved:
            _save(saved, trainer, run, bounds, 0, rows_done)
            saved_at = time.monotonic()
        if watch.on_epoch:
            watch.on_epoch(epoch + 1, schedule.epochs, bounds[-1])
    watch.progress("Training", total, total)
    return bounds


def _checkpoint_store(folder: str | Path) -> Store:
    return Store(Path(folder), "checkpoint", 1)


def remove_checkpoint(folder: Path) -> None:
    """Remove the checkpoint's own files, and the folder if nothing else is in it."""
    if (folder / MANIFEST).exists():
        store = _checkpoint_store(folder)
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


@plain_memory_errors()
def fit(
    store: ParallelStore,
    joint: JointVocabulary,
    start: Mapping[str, np.ndarray],
    trained: Sequence[str],
    schedule: Schedule,
    watch: Watch,
    device: torch.device,
) -> tuple[dict[str, LanguageModel], dict[str, object]]:
    """Train some languages' rows while the others stay fixed. Returns them, and a record of the run.

    The penalty pulls a language toward its `start`; one without starts at random and is pulled toward zero.
    """
    generator = torch.Generator().manual_seed(schedule.seed)
    rows = torch.randn(len(joint.bias), joint.settings.dim, generator=generator).mul_(_INITIAL_SPREAD)
    origin = torch.zeros_like(rows, device=device) if set(start) & set(trained) else None
    record = {"languages": list(trained), "rows": store.rows, **asdict(schedule)}
    run = hashlib.sha256(json.dumps([record, asdict(joint.settings), store.digest, len(rows)]).encode())
    for code, given in start.items():
        rows[joint.spans[code]] = torch.from_numpy(given)
        if origin is not None:
            origin[joint.spans[code]] = torch.from_numpy(given)
        if code not in trained:
            run.update(given.tobytes())
    cluster = current_cluster()
    cluster.check_device(device)
    cluster.agree(run.hexdigest())
    rows = rows.to(device)
    trainer = Trainer(joint, rows, origin, trained, schedule.penalty, schedule.learning_rate, cluster)
    bounds = run_epochs(trainer, joint, store, schedule, watch, run.hexdigest())
    found = trainer.rows.cpu().numpy()
    parts = {code: LanguageModel.of(*joint.lexicons[code], found[joint.spans[code]]) for code in trained}
    return parts, {**record, "held_out_bounds": bounds}


def best_factor(score: Callable[[float], float], lowest: float, highest: float) -> float:
    """Return the factor with the highest score, to within about a tenth."""
    found = minimize_scalar(
        lambda exponent: -score(math.exp(exponent)),
        bounds=(math.log(lowest), math.log(highest)),
        method="bounded",
        options={"xatol": 0.12},
    )
    return float(f"{math.exp(found.x):.3g}")


def fitted_scale(
    joint: JointVocabulary,
    rows: Mapping[str, np.ndarray],
    scaled: Collection[str],
    held_out: sparse.csr_matrix,
    device: torch.device,
) -> float:
    """Return the factor for the rows of the `scaled` languages with the best held-out bound."""
    if held_out.shape[0] < _LEAST_TEXTS:
        return 1.0

    def bound(factor: float) -> float:
        stacked = torch.zeros(len(joint.bias), joint.settings.dim, device=device)
        for code, own in rows.items():
            stacked[joint.spans[code]] = torch.from_numpy(own * factor if code in scaled else own)
        return Trainer(joint, stacked, None, (), 1.0, 1.0).bound(held_out[:_HELD_OUT_TEXTS])

    return best_factor(bound, 0.3, 3)


def with_fitted_precision(
    joint: JointVocabulary,
    parts: Mapping[str, LanguageModel],
    held_out: sparse.csr_matrix,
    device: torch.device,
) -> Hyperparameters:
    """Fit λ for the best bound on held-out texts taken in one language at a time.

    Training sees each sentence beside its translations, which repeat its every word. A lone document says
    less about w than that suggests.
    """
    texts = {}
    for code in parts:
        own = held_out[:, joint.spans[code]]
        texts[code] = own[own.getnnz(axis=1) > 0]
    most = sorted(texts, key=lambda code: -texts[code].shape[0])[:2]
    if texts[most[0]].shape[0] < _LEAST_TEXTS:
        return joint.settings

    def bound(precision: float) -> float:
        total = 0.0
        for code in most:
            part, counts = parts[code], texts[code][: _HELD_OUT_TEXTS // len(most)]
            inference = Inference(joint.bias[joint.spans[code]], part.rows, part.groups, precision, device)
            total += float(inference.bounds(counts, *inference.posteriors(counts, "fast")).sum())
        return total

    return replace(joint.settings, prior_precision=best_factor(bound, 0.5, 16))
