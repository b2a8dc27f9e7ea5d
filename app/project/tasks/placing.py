"""Documents on their way into a project, and placing a project's documents with a better model."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.assets import starter_folder
from mbay_core.classify import LABELLING_PART
from mbay_core.errors import Progress
from mbay_core.io import Bundle, Corpus
from mbay_core.model import Model, Posteriors

from ...analysis.overview import lacks_language
from ..folders import building, new_id, projects_folder, scratch_folder
from ..home import grow_project, open_project, start_project
from ..models import copy_model
from ..project import MODEL_FOLDER, ConflictError, Origin, Project
from . import clustering

OUTDATED_PARTS = ("map", "transfer", "comparison")  # they hold for one set of placed documents
_ATTEMPTS = 3
DOCUMENTS_FILE = "documents.parquet"


def take_in(
    corpus: Corpus | None = None,
    *,
    project_id: str = "",
    name: str = "",
    model: str = "",
    inference: str = "fast",
    origin: dict[str, Any] | None = None,
    progress: Progress,
) -> str:
    """Add to a project, or start one, and return its id. As a job, it reads the corpus from a file."""
    if corpus is None:
        corpus = Corpus(pd.read_parquet(DOCUMENTS_FILE))
    if not project_id:
        return start_project(name, corpus, Path(model), inference, progress, Origin(**origin or {})).id
    grow_project(open_project(project_id), corpus, progress, Origin(**origin or {}))
    return project_id


def add_languages(project_id: str, languages: list[str], progress: Progress) -> int:
    """Teach a project's model the languages of its unplaced documents. Returns how many that places."""
    progress("Loading the model", 0, 0)
    from mbay_core import training
    from mbay_core.model import MBay

    project = open_project(project_id)
    _, documents = _waiting(project, project.posteriors(), languages)
    model = training.add_languages(MBay.open(project.model_folder), languages, documents, progress=progress)
    with scratch_folder(project.folder.parent) as folder:
        progress("Saving the model", 0, 0)
        model.save(folder)
        # The user works on meanwhile, so the project is read again, and again if it changes under our hands.
        for _ in range(_ATTEMPTS - 1):
            with suppress(ConflictError):
                return _place_waiting(open_project(project_id), folder, progress)
        return _place_waiting(open_project(project_id), folder, progress)


def carry_over(project_id: str, progress: Progress) -> str:
    """A new project on the present starter, with this one's documents, topics and labels. Returns its id."""
    progress("Loading the model", 0, 0)
    old, model = open_project(project_id), Model.load(starter_folder())
    corpus = old.corpus()
    posteriors = model.infer(corpus, inference=old.inference, progress=progress)
    parts = clustering.topic_parts_carried_over(old, model, posteriors, progress)
    parts |= _labelling_part(old, model, posteriors, progress)
    progress("Saving the project", 0, 0)
    first, *later = (
        (Corpus(corpus.table.iloc[rows].reset_index(drop=True)), posteriors[rows], origin)
        for rows, origin in zip(
            np.split(np.arange(len(old)), np.cumsum(old.batch_sizes)[:-1]), old.origins, strict=True
        )
    )
    folder = projects_folder() / new_id()
    with building(folder) as hidden:
        copy_model(starter_folder(), hidden / MODEL_FOLDER)
        new = Project.create(hidden, f"{old.name} (new starter)", model.fingerprint, old.inference, *first)
        for batch in later:
            new.add_documents(*batch)
        new.save_parts(parts)
    return folder.name


def _waiting(
    project: Project, posteriors: Posteriors, languages: Collection[str]
) -> tuple[np.ndarray, Corpus]:
    """The rows that are unplaced for want of these languages, and their documents, each with its code."""
    rows = np.flatnonzero(lacks_language(posteriors) & np.isin(posteriors.language, list(languages)))
    table = project.corpus().table.iloc[rows].assign(language=posteriors.language[rows].tolist())
    return rows, Corpus(table.reset_index(drop=True))


def _place_waiting(project: Project, model_folder: Path, progress: Progress) -> int:
    model, before = Model.load(model_folder), project.posteriors()
    rows, documents = _waiting(project, before, model.languages)
    placed = model.infer(documents, inference=project.inference, progress=progress)
    placed = replace(placed, language_confidence=before.language_confidence[rows])
    order = np.arange(len(before))
    order[rows] = len(before) + np.arange(len(rows))
    posteriors = Posteriors.concatenate([before, placed])[order]
    parts: dict[str, Bundle | None] = dict.fromkeys(OUTDATED_PARTS)
    parts |= clustering.topic_parts_after_placing(project, model, posteriors, progress)
    parts |= _labelling_part(project, model, posteriors, progress)
    progress("Saving the project", 0, 0)
    project.replace_model(model_folder, posteriors, parts)
    return int(placed.placed.sum())


def _labelling_part(
    project: Project, model: Model, posteriors: Posteriors, progress: Progress
) -> dict[str, Bundle]:
    from ...analysis.labelling import Labelling

    if (bundle := project.load_part(LABELLING_PART)) is None:
        return {}
    return {LABELLING_PART: Labelling.from_bundle(bundle).with_model(model, posteriors, progress).to_bundle()}
