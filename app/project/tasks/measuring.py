"""Measuring transfer in a project, with its model or with several."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.classify import (
    LABELLING_PART,
    NO_LABEL,
    TRANSFER_PART,
    Experiment,
    Protocol,
    learning_curve,
    run_experiment,
)
from mbay_core.errors import Progress, silent
from mbay_core.model import Model

from ...analysis.labelling import Labelling
from ...analysis.model_comparison import COMPARISON_PART, compare_models
from ..home import open_project
from ..project import Project

REVIEWED = "(examples and answers in Review)"  # offered beside the columns of labels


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
    chosen, table, source = _labelled(project, rows, label_column)
    protocol = Protocol(**settings, calibrate=True)
    experiment = Experiment(project.posteriors()[chosen], table, protocol)
    transfer = run_experiment(experiment, methods, progress)
    transfer = replace(
        transfer,
        predictions=transfer.predictions.assign(row=chosen[transfer.predictions["row"]].astype(np.int32)),
        curve=pd.concat([learning_curve(experiment, method, progress) for method in methods]),
        notes=_filter_notes(rows) + transfer.notes,
        source=source,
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
    """Do as `measure_project` does for the project's model and the `rivals`: arguments of `Model.load`."""
    project = open_project(project_id)
    chosen, table, source = _labelled(project, rows, label_column)
    table = table.assign(language=pd.array(project.posteriors().language[chosen], dtype="str"))
    models = {own_name: {"path": project.model_folder}, **rivals}
    loaders = {name: partial(Model.load, **arguments) for name, arguments in models.items()}
    comparison = compare_models(loaders, table, method, Protocol(**settings), project.inference, progress)
    comparison = replace(comparison, notes=comparison.notes + _filter_notes(rows), source=source)
    project.save_part(COMPARISON_PART, comparison.to_bundle())


def labels_in(table: pd.DataFrame, column: str, labelling: Labelling | None) -> pd.Series:
    """Return a column's labels; or for `REVIEWED`, the classifier's examples with the answers from Review."""
    if column != REVIEWED:
        return table[column].astype("str").fillna("")
    own = labelling.own_labels(len(table)) if labelling else ""
    return pd.Series(own, table.index, dtype="str").replace(NO_LABEL, "")


def digest_of(labels: pd.Series) -> str:
    """Return a digest that changes with any label, and with the number of documents."""
    return str(pd.util.hash_pandas_object(labels.reset_index(drop=True)).sum())


def _labelled(
    project: Project, rows: list[int] | None, column: str
) -> tuple[np.ndarray, pd.DataFrame, dict[str, str]]:
    """Return the chosen rows, their table, and a record of where their labels come from."""
    table, stored = project.corpus().table, project.load_part(LABELLING_PART) if column == REVIEWED else None
    labels = labels_in(table, column, Labelling.from_bundle(stored) if stored else None)
    chosen = np.arange(len(project)) if rows is None else np.array(rows, dtype=np.intp)
    return chosen, table.assign(label=labels).iloc[chosen], {"column": column, "digest": digest_of(labels)}


def _filter_notes(rows: list[int] | None) -> list[str]:
    return [] if rows is None else [f"Measured on the {len(rows):,} documents that passed the filters."]
