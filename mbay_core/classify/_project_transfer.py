"""Measuring transfer in a project, as a background job."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mbay_core._progress import Progress, silent
from mbay_core.classify._curve import learning_curve
from mbay_core.classify._transfer import Experiment, Protocol, run_experiment
from mbay_core.classify._transfer_results import TRANSFER_PART
from mbay_core.project._shelf import open_project


def measure_project(
    project_id: str,
    rows: list[int] | None,
    label_column: str,
    methods: list[str],
    settings: dict[str, Any],
    progress: Progress = silent,
) -> None:
    """Run on `rows`, or on all documents, and save the result as a part. `settings` are a `Protocol`'s."""
    project = open_project(project_id)
    chosen = np.arange(len(project)) if rows is None else np.array(rows, dtype=np.intp)
    table = project.corpus().table.iloc[chosen]
    protocol = Protocol(**settings, calibrate=True)
    experiment = Experiment(project.posteriors()[chosen], table.assign(label=table[label_column]), protocol)
    transfer = run_experiment(experiment, methods, progress)
    filtered = [] if rows is None else [f"Measured on the {len(rows):,} documents that passed the filters."]
    transfer = replace(
        transfer,
        predictions=transfer.predictions.assign(row=chosen[transfer.predictions["row"]].astype(np.int32)),
        curve=pd.concat([learning_curve(experiment, method, progress) for method in methods]),
        notes=filtered + transfer.notes,
    )
    project.save_part(TRANSFER_PART, transfer.to_bundle())
