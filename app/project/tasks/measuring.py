"""Measuring transfer in a project, with its model or with several."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.errors import Progress, silent
from mbay_core.model.base import Model

from ..home import open_project
from ..project import Project


def measure_project(
    project_id: str,
    rows: list[int] | None,
    label_column: str,
    methods: list[str],
    settings: dict[str, Any],
    progress: Progress = silent,
) -> None:
    """Run on `rows`, or on all documents, and save the result as a part. `settings` are a `Protocol`'s."""
    from mbay_core.classify.transfer import (
        TRANSFER_PART,
        Experiment,
        Protocol,
        learning_curve,
        run_experiment,
    )

    project = open_project(project_id)
    chosen, table = _labelled(project, rows, label_column)
    protocol = Protocol(**settings, calibrate=True)
    experiment = Experiment(project.posteriors()[chosen], table, protocol)
    transfer = run_experiment(experiment, methods, progress)
    transfer = replace(
        transfer,
        predictions=transfer.predictions.assign(row=chosen[transfer.predictions["row"]].astype(np.int32)),
        curve=pd.concat([learning_curve(experiment, method, progress) for method in methods]),
        notes=_filter_notes(rows) + transfer.notes,
    )
    project.save_part(TRANSFER_PART, transfer.to_bundle())


def compare_in_project(
    project_id: str,
    rows: list[int] | None,
    label_column: str,
    own_name: str,
    rivals: dict[str, dict[str, Any]],
    method: str,
    settings: dict[str, Any],
    progress: Progress = silent,
) -> None:
    """As `measure_project`, for the project's model and each rival, given as arguments of `Model.load`."""
    from mbay_core.classify.comparison import COMPARISON_PART, compare_models
    from mbay_core.classify.transfer import Protocol

    project = open_project(project_id)
    chosen, table = _labelled(project, rows, label_column)
    table = table.assign(language=pd.array(project.posteriors().language[chosen], dtype="str"))
    models = {own_name: {"path": project.model_folder}, **rivals}
    loaders = {name: partial(Model.load, **arguments) for name, arguments in models.items()}
    comparison = compare_models(loaders, table, method, Protocol(**settings), project.inference, progress)
    comparison = replace(comparison, notes=comparison.notes + _filter_notes(rows))
    project.save_part(COMPARISON_PART, comparison.to_bundle())


def _labelled(project: Project, rows: list[int] | None, label_column: str) -> tuple[np.ndarray, pd.DataFrame]:
    chosen = np.arange(len(project)) if rows is None else np.array(rows, dtype=np.intp)
    table = project.corpus().table.iloc[chosen]
    return chosen, table.assign(label=table[label_column])


def _filter_notes(rows: list[int] | None) -> list[str]:
    return [] if rows is None else [f"Measured on the {len(rows):,} documents that passed the filters."]
