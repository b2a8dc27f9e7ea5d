"""The user's projects: starting, listing, opening and deleting them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from mbay_core._errors import MBayError
from mbay_core._progress import Progress, silent
from mbay_core.corpus._corpus import Corpus
from mbay_core.project._folders import building, new_id, projects_folder, remove_folder, visible_folders
from mbay_core.project._models import copy_model, model_files
from mbay_core.project._project import MODEL_FOLDER, Project, project_store


@dataclass(frozen=True)
class Unreadable:
    """A project that is damaged, or was saved by a newer mbay."""

    id: str
    name: str
    cause: str


def start_project(
    name: str, corpus: Corpus, model_folder: Path, inference: str = "fast", progress: Progress = silent
) -> Project:
    """Place the documents and save them as a new project, which keeps the model for itself."""
    progress("Loading the model", 0, 0)
    from mbay_core.model._model import Model

    if not len(corpus):
        raise MBayError("There are no documents to start a project with.")
    model = Model.load(model_folder)
    folder = projects_folder() / new_id()
    with building(folder) as hidden:
        copy_model(model_folder, hidden / MODEL_FOLDER)
        posteriors = model.infer(corpus, inference=inference, progress=progress)
        progress("Saving the project", 0, 0)
        Project.create(hidden, name, model.fingerprint, inference, corpus, posteriors)
    return Project(folder)


def grow_project(project: Project, corpus: Corpus, progress: Progress = silent) -> None:
    """Place more documents exactly as the project's first were placed, and append them."""
    progress("Loading the model", 0, 0)
    from mbay_core.model._model import Model

    if not len(corpus):
        raise MBayError("There are no documents to add.")
    posteriors = Model.load(project.model_folder).infer(
        corpus, inference=project.inference, progress=progress
    )
    progress("Saving the project", 0, 0)
    project.add_documents(corpus, posteriors)


def open_project(project_id: str) -> Project:
    return Project(_folder_of(project_id))


def delete_project(project_id: str) -> None:
    remove_folder(_folder_of(project_id))


def list_projects() -> tuple[list[Project], list[Unreadable]]:
    """The projects, the latest changed first, and those that cannot be opened."""
    projects, unreadable = [], []
    for folder in visible_folders(projects_folder()):
        name = folder.name
        try:
            project = Project(folder)
            name = project.name
            with project.locked() as manifest:
                project_store(folder).check_present(manifest)
            model_files(project.model_folder)
            projects.append(project)
        except MBayError as error:
            unreadable.append(Unreadable(folder.name, name, str(error)))
    return sorted(projects, key=lambda project: project.changed, reverse=True), unreadable


def _folder_of(project_id: str) -> Path:
    """Ids arrive in addresses, so they are looked up, never joined to a path."""
    for folder in visible_folders(projects_folder()):
        if folder.name == project_id:
            return folder
    raise MBayError("That project does not exist here. It may have been deleted.")
