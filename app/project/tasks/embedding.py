"""Embedding a project's documents with a better model."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import mbay_core.model
from mbay_core import training
from mbay_core.assets import starter_folder
from mbay_core.classify import LABELLING_PART
from mbay_core.errors import Progress
from mbay_core.io import Bundle, Corpus
from mbay_core.model import Model, Posteriors, describe_model

from ...analysis.overview import lacks_language
from ...analysis.tones import TONE_PART, ToneDecisions
from ..batches import put_posteriors
from ..folders import building, new_id, projects_folder, scratch_folder
from ..home import open_project
from ..manifest import MODEL_FOLDER
from ..models import copy_model
from ..project import Parts, Project, despite_conflicts
from . import clustering

if TYPE_CHECKING:
    from ...analysis.labelling import Labelling

OUTDATED_PARTS = ("map", "transfer", "comparison")  # they hold for one set of posteriors


def add_languages(project_id: str, languages: list[str], progress: Progress) -> int:
    """Teach a project's model the languages of its skipped documents, and return how many it then embeds."""
    progress("Loading the model", 0, 0)
    project = open_project(project_id)
    _, documents = _waiting(project, project.posteriors(), languages)
    base = mbay_core.model.MBay.open(project.model_folder)
    model = training.add_languages(base, languages, documents, progress=progress)
    with scratch_folder(project.folder.parent) as folder:
        progress("Saving the model", 0, 0)
        model.save(folder)
        return despite_conflicts(lambda: _embed_waiting(open_project(project_id), folder, progress))


def carry_over(project_id: str, progress: Progress) -> str:
    """Copy a project's documents and all work on them to a new one on the starter, and return its id."""
    progress("Loading the model", 0, 0)
    old, model = open_project(project_id), Model.load(starter_folder())
    corpus = old.corpus()
    posteriors = model.infer(corpus, inference=old.inference, progress=progress)
    parts = clustering.topic_parts_for_model(old, model, posteriors, progress)
    if labelling := saved_labelling(old):
        parts[LABELLING_PART] = labelling.with_model(model, posteriors, progress).to_bundle()
    # Such choices as weights and scales hold under any model.
    others = {name: old.load_part(name) for name in old.revisions if name not in (*parts, *OUTDATED_PARTS)}
    progress("Saving the project", 0, 0)
    numbers, batches = old.batch_numbers(), []
    for number, origin in enumerate(old.origins):
        own = numbers == number
        batches.append((Corpus(corpus.table[own]), posteriors[own], origin))
    first, *later = batches
    folder = projects_folder() / new_id()
    with building(folder) as hidden:
        copy_model(starter_folder(), hidden / MODEL_FOLDER)
        new = Project.create(hidden, f"{old.name} (new starter)", model.fingerprint, old.inference, *first)
        for batch in later:
            new.add_documents(*batch)
        new.save_parts(others | parts)
    return folder.name


def replace_model(project: Project, source: Path, posteriors: Posteriors, parts: Parts) -> None:
    """Give a project a copy of another model, the posteriors under it, and the `parts` that follow."""
    with project.rewriting(parts) as manifest:
        # The model before stays until the next change, as other tabs may still be reading it.
        for folder in set(project.folder.glob(f"{MODEL_FOLDER}*")) - {project.model_folder}:
            shutil.rmtree(folder, ignore_errors=True)
        manifest["model"] = describe_model(source).fingerprint
        manifest["model_folder"] = f"{MODEL_FOLDER}-{new_id()}"
        with building(project.folder / manifest["model_folder"]) as hidden:
            copy_model(source, hidden, project.model_folder)
        numbers = project.batch_numbers()
        for number, batch in enumerate(manifest["batches"]):
            batch["posteriors"] = put_posteriors(project.store, posteriors[numbers == number])


def saved_labelling(project: Project) -> Labelling | None:
    from ...analysis.labelling import Labelling  # it imports scikit-learn, which the first screen must not

    if not (bundle := project.load_part(LABELLING_PART)):
        return None
    return Labelling.from_bundle(bundle).up_to_date(project.posteriors(), batches=project.batch_numbers())


def tone_part_for(project: Project, corpus: Corpus) -> Parts:
    """Return the project's decisions on tone, if it has any, for these new versions of its documents."""
    bundle = project.load_part(TONE_PART)
    return {TONE_PART: ToneDecisions.from_bundle(bundle).within(corpus).to_bundle()} if bundle else {}


def _waiting(
    project: Project, posteriors: Posteriors, languages: Collection[str]
) -> tuple[np.ndarray, Corpus]:
    """Return the rows that were skipped for want of these languages, and their documents."""
    rows = np.flatnonzero(lacks_language(posteriors) & np.isin(posteriors.language, list(languages)))
    table = project.corpus().table.iloc[rows].assign(language=posteriors.language[rows].tolist())
    return rows, Corpus(table.reset_index(drop=True))


def _embed_waiting(project: Project, model_folder: Path, progress: Progress) -> int:
    model, before = Model.load(model_folder), project.posteriors()
    rows, documents = _waiting(project, before, model.languages)
    embedded = model.infer(documents, inference=project.inference, progress=progress)
    embedded = replace(embedded, language_confidence=before.language_confidence[rows])
    order = np.arange(len(before))
    order[rows] = len(before) + np.arange(len(rows))
    posteriors = Posteriors.concatenate([before, embedded])[order]
    parts: dict[str, Bundle | None] = dict.fromkeys(OUTDATED_PARTS)
    progress("Assigning topics", 0, 0)
    everyone = np.ones(len(project), dtype=bool)
    parts |= clustering.topic_parts_for_documents(project, project.corpus(), posteriors, everyone, model)
    if labelling := saved_labelling(project):
        parts[LABELLING_PART] = labelling.with_model(model, posteriors, progress).to_bundle()
    progress("Saving the project", 0, 0)
    replace_model(project, model_folder, posteriors, parts)
    return int(embedded.placed.sum())
