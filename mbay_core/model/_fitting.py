"""One run of the trainer, from lexicons and starting rows to languages."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np
import torch

from mbay_core._cluster import current_cluster
from mbay_core.model._devices import plain_memory_errors
from mbay_core.model._joint import JointVocabulary
from mbay_core.model._language import LanguageModel
from mbay_core.model._parallel_store import ParallelStore
from mbay_core.model._schedule import Schedule, Watch, run_epochs
from mbay_core.model._trainer import Trainer

_INITIAL_SPREAD = 0.03  # T = 0 is a saddle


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
