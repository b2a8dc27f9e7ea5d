"""Documents on their way into a project. A newer version takes the old one's row, and so its answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.classify import LABELLING_PART
from mbay_core.errors import Progress, silent
from mbay_core.io import Bundle, Corpus, concatenate
from mbay_core.model import Model, Posteriors
from mbay_core.text import language_code

from ..batches import Origin, put_batch, put_posteriors
from ..changes import Intake
from ..home import grow_project, open_project, start_project
from ..manifest import locked
from ..project import Project, despite_conflicts
from . import clustering
from .embedding import OUTDATED_PARTS, saved_labelling, tone_part_for

DOCUMENTS_FILE = "documents.parquet"


def take_in(
    corpus: Corpus | None = None,
    *,
    project_id: str = "",
    documents_key: str = "",
    rows: Sequence[int] = (),
    name: str = "",
    model: str = "",
    inference: str = "fast",
    origin: dict[str, Any] | None = None,
    progress: Progress,
) -> str:
    """Add to a project, or start one, and return its id. As a job, it reads the corpus from a file.

    `corpus` and `rows` are those of an `Intake`, which was made for the project with this `documents_key`.
    """
    if corpus is None:
        corpus = Corpus(pd.read_parquet(DOCUMENTS_FILE))
    if not project_id:
        return start_project(name, corpus, Path(model), inference, progress, Origin(**origin or {})).id
    project = open_project(project_id)
    project.check_documents(documents_key)
    save_intake(project, Intake(corpus, list(rows)), progress, Origin(**origin or {}))
    return project_id


def save_intake(
    project: Project, intake: Intake, progress: Progress = silent, origin: Origin | None = None
) -> None:
    """Replace some documents and add the others as a batch. All is saved or nothing.

    Work that is saved meanwhile is kept. A change to the documents meanwhile raises `ConflictError`.
    """
    if not intake.rows:
        return grow_project(project, intake.corpus, progress, origin)
    progress("Opening the project", 0, 0)
    size, rows = len(project), np.array(intake.rows, dtype=np.intp)
    with locked(project.store):
        Project(project.folder).check_documents(project.documents_key)
        table, before = concatenate([project.corpus(), intake.corpus]).table, project.posteriors()
    versions, added = size + np.arange(len(rows)), np.arange(size + len(rows), len(table))
    reworded = _read_otherwise(table.iloc[rows], table.iloc[versions], before.language[rows])
    embedded = np.r_[versions[reworded], added]
    posteriors = before
    if len(embedded):
        progress("Loading the model", 0, 0)
        documents = Corpus(table.iloc[embedded].reset_index(drop=True))
        found = Model.load(project.model_folder).infer(
            documents, inference=project.inference, progress=progress
        )
        posteriors = Posteriors.concatenate([before, found])
    # The rows of `table` and of `posteriors` that the project will have.
    order, posterior_order = np.r_[:size, added], np.r_[:size, size + reworded.sum() : len(posteriors)]
    order[rows], posterior_order[rows[reworded]] = versions, size + np.arange(reworded.sum())
    after = table.iloc[order].reset_index(drop=True), posteriors[posterior_order]

    def save() -> None:
        latest = open_project(project.id)
        latest.check_documents(project.documents_key)
        _save(latest, *after, rows, rows[reworded], origin or Origin(), progress)

    despite_conflicts(save)


def _read_otherwise(old: pd.DataFrame, new: pd.DataFrame, languages: np.ndarray) -> np.ndarray:
    """Mark the documents that must be embedded again: by their text, or by another language than before."""

    def differs(name: str) -> np.ndarray:
        return old[name].to_numpy() != new[name].to_numpy()

    codes = new["language"].map({given: language_code(given) for given in new["language"].unique()})
    reworded = differs("text") | (Corpus(old).own_texts.to_numpy() != Corpus(new).own_texts.to_numpy())
    return reworded | differs("note") | (differs("language") & (codes.to_numpy() != languages))


def _save(
    project: Project,
    table: pd.DataFrame,
    posteriors: Posteriors,
    updated: np.ndarray,
    reworded: np.ndarray,
    origin: Origin,
    progress: Progress,
) -> None:
    size, numbers = len(project), project.batch_numbers()
    table, added, posteriors, added_posteriors = (
        table[:size],
        table[size:],
        posteriors[:size],
        posteriors[size:],
    )
    parts: dict[str, Bundle | None] = {}
    if len(reworded):
        progress("Assigning topics and labels", 0, 0)
        everyone = np.ones(size, dtype=bool)
        parts |= dict.fromkeys(OUTDATED_PARTS)
        parts |= clustering.topic_parts_for_documents(project, Corpus(table), posteriors, everyone)
        parts |= tone_part_for(project, Corpus(table))
        if labelling := saved_labelling(project):
            parts[LABELLING_PART] = labelling.among(everyone, posteriors).to_bundle()
    progress("Saving the project", 0, 0)
    with project.rewriting(parts) as manifest:
        batches = manifest["batches"]
        manifest["rewordings"] += bool(len(reworded))
        for number in np.unique(numbers[updated]):
            batches[number]["documents"] = project.store.put_table("documents", table[numbers == number])
        for number in np.unique(numbers[reworded]):
            batches[number]["posteriors"] = put_posteriors(project.store, posteriors[numbers == number])
        if len(added):
            batches.append(put_batch(project.store, Corpus(added), added_posteriors, origin))
        else:  # without a batch of their own, the corrections and the unread files join the last
            last = project.origins[-1]
            joined = replace(
                last, readings=last.readings + origin.readings, skipped=last.skipped + origin.skipped
            )
            batches[-1]["origin"] = asdict(joined)
