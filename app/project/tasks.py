"""Every function that a background job runs. Those that make a model add a new one, and change no other.

Pages import this module to name a job, so each function imports the heavy libraries that it needs itself.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import mbay_core
from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model, open_model

from .folders import building, models_folder, new_id
from .home import grow_project, open_project, start_project
from .models import name_model
from .project import Project

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

DOCUMENTS_FILE = "documents.parquet"

Note = Callable[[str, Any], None]


def take_in(
    corpus: Corpus | None = None,
    *,
    project_id: str = "",
    name: str = "",
    model: str = "",
    inference: str = "fast",
    progress: Progress,
) -> str:
    """Add to a project, or start one, and return its id. As a job, it reads the corpus from a file."""
    if corpus is None:
        corpus = Corpus(pd.read_parquet(DOCUMENTS_FILE))
    if not project_id:
        return start_project(name, corpus, Path(model), inference, progress).id
    grow_project(open_project(project_id), corpus, progress)
    return project_id


def retidy_project(project_id: str, tidying: dict[str, Any], progress: Progress = silent) -> None:
    """A background job: find a project's topics again with other tidying, and save them."""

    from mbay_core.topics.passages import Tidying, gather
    from mbay_core.topics.revising import refit
    from mbay_core.topics.saving import STEPS_PART, topic_parts

    from .home import open_project

    project = open_project(project_id)
    revisions = project.revisions
    model = open_model(project.model_folder)
    before = load_topics(project, model)
    if before is None:
        raise MBayError("This project has no topics yet. Open its Topics page first.")
    wanted = Tidying.from_json(tidying)
    material = gather(
        model, project.corpus(), project.posteriors(), wanted, project.inference, progress=progress
    )
    parts = topic_parts(refit(before, material=material, progress=progress))
    project.save_parts(parts, based_on=project.revisions | {STEPS_PART: revisions[STEPS_PART]})


def load_topics(project: Project, model: Model) -> Topics | None:
    """The project's topics, with the documents added since they were found."""
    from mbay_core.topics.saving import MATERIAL_PART, STEPS_PART, read_material, read_topics

    steps, material = project.load_part(STEPS_PART), project.load_part(MATERIAL_PART)
    if steps is None or material is None:
        return None
    return read_topics(steps, model, read_material(material, model, project.corpus(), project.posteriors()))


def lay_out_with_umap(project_id: str, progress: Progress) -> None:
    """A background job."""
    from mbay_core.explore.map import MAP_PART, DocumentMap, as_topics_see

    project = open_project(project_id)
    topics = None
    if "topics" in project.revisions:
        topics = load_topics(project, open_model(project.model_folder))
    posteriors, correction = as_topics_see(topics, project.posteriors())
    project.save_part(
        MAP_PART, DocumentMap.fit(posteriors, "umap", correction, progress=progress).to_bundle()
    )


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


def train(name: str, paths: list[str], progress: Progress, note: Note, **settings: Any) -> str:
    # Other encoders have no bound, and report the share of held-out translations that they find.
    watchers = _watchers(note, "curve" if settings.get("encoder", "mbay") == "mbay" else "found")
    model = mbay_core.train([Path(path) for path in paths], progress=progress, **watchers, **settings)
    return _shelve(model, name, progress)


def extend(name: str, base: str, paths: list[str], progress: Progress, note: Note, **settings: Any) -> str:
    from mbay_core.model.mbay import MBay

    parallel = [Path(path) for path in paths]
    model = mbay_core.extend(MBay.open(base), parallel, progress=progress, **_watchers(note), **settings)
    return _shelve(model, name, progress)


def add_language(name: str, base: str, language: str, project_id: str | None, progress: Progress) -> str:
    """A project's documents in that language supply words and their spellings."""
    from mbay_core.model.mbay import MBay
    from mbay_core.training import grow

    corpus = open_project(project_id).corpus() if project_id else None
    model = grow.add_languages(MBay.open(base), [language], corpus, progress=progress)
    return _shelve(model, name, progress)


def adapt(name: str, project_id: str, progress: Progress, note: Note) -> str:
    from mbay_core.model.mbay import MBay
    from mbay_core.training import grow

    project = open_project(project_id)
    model, warn = MBay.open(project.model_folder), partial(note, "warnings")
    return _shelve(grow.adapt(model, project.corpus(), progress=progress, warn=warn), name, progress)


def add_transformer(name: str, source: str, long_documents: str, progress: Progress) -> str:
    progress("Loading the model, or downloading it", 0, 0)
    return _shelve(Model.load(source, long_documents=long_documents), name, progress)


def _watchers(note: Note, series: str = "curve") -> dict[str, Any]:
    return {
        "on_epoch": lambda epoch, epochs, value: note(series, [epoch, epochs, value]),
        "warn": partial(note, "warnings"),
    }


def _shelve(model: Model, name: str, progress: Progress) -> str:
    progress("Saving the model", 0, 0)
    with building(models_folder() / new_id()) as hidden:
        model.save(hidden)
        name_model(hidden, name)
    return name
