"""The user's projects: starting, growing, listing and deleting them, and each as one file."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import BinaryIO

from mbay_core import topics
from mbay_core.errors import MBayError, Progress, listing, silent
from mbay_core.io import MANIFEST, Corpus, Store, data_files
from mbay_core.model import Model, describe_model, is_hub_name, model_store

from .batches import Origin
from .folders import building, new_id, projects_folder, remove_folder, visible_folders
from .manifest import MODEL_FOLDER, locked, project_store
from .models import copy_model, model_files
from .project import ConflictError, Project

_TOPIC_PARTS = ("topics", "topic-material")  # neither opens without the other
_OLD_TOPICS = (1, 2)  # formats
SUFFIX = ".mbay"
LARGEST_MANIFEST = 64 * 2**20
LARGEST_PROJECT = 8 * 2**30


@dataclass(frozen=True)
class Unreadable:
    """A project that is damaged, or was saved by a newer mbay."""

    id: str
    name: str
    cause: str
    parts: tuple[str, ...] = ()  # if only these are damaged, the rest can be rescued


def start_project(
    name: str,
    corpus: Corpus,
    model_folder: Path,
    inference: str = "fast",
    progress: Progress = silent,
    origin: Origin | None = None,
) -> Project:
    """Embed the documents and save them as a new project, which keeps the model for itself."""
    progress("Loading the model", 0, 0)
    if not len(corpus):
        raise MBayError("There are no documents to start a project with.")
    model = Model.load(model_folder)
    folder = projects_folder() / new_id()
    with building(folder) as hidden:
        copy_model(model_folder, hidden / MODEL_FOLDER)
        posteriors = model.infer(corpus, inference=inference, progress=progress)
        progress("Saving the project", 0, 0)
        Project.create(hidden, name, model.fingerprint, inference, corpus, posteriors, origin)
    return Project(folder)


def grow_project(
    project: Project, corpus: Corpus, progress: Progress = silent, origin: Origin | None = None
) -> None:
    """Embed more documents exactly as the project's first were embedded, and append them."""
    progress("Loading the model", 0, 0)
    if not len(corpus):
        raise MBayError("There are no documents to add.")
    model = Model.load(project.model_folder)
    posteriors = model.infer(corpus, inference=project.inference, progress=progress)
    progress("Saving the project", 0, 0)
    project.add_documents(corpus, posteriors, origin)


def open_project(project_id: str) -> Project:
    """Open a project. Topics that an earlier release stored are rewritten in today's format first."""
    project = Project(_folder_of(project_id))
    is_old = all(project.versions.get(part) in _OLD_TOPICS for part in _TOPIC_PARTS)
    if is_old and not set(_TOPIC_PARTS) & set(project.damaged_parts()):
        steps, material = map(project.load_part, _TOPIC_PARTS)
        with suppress(ConflictError):  # another tab has upgraded it meanwhile
            if steps and material and material.meta["version"] in _OLD_TOPICS:
                project.save_parts(topics.upgrade_topics(steps, material, project.corpus().table["text"]))
        return Project(project.folder)
    return project


def delete_project(project_id: str) -> None:
    remove_folder(_folder_of(project_id))


def list_projects() -> tuple[list[Project], list[Unreadable]]:
    """Return the projects, the latest changed first, and those that cannot be opened."""
    projects, unreadable = [], []
    for folder in visible_folders(projects_folder()):
        name = folder.name
        try:
            project = Project(folder)
            name = project.name
            with locked(project.store) as manifest:
                project.store.check_present({"batches": manifest["batches"]})
            model_files(project.model_folder)
            if parts := project.damaged_parts():
                cause = project.store.damaged(f"its saved {listing(parts)} cannot be read")
                unreadable.append(Unreadable(folder.name, name, str(cause), tuple(parts)))
            else:
                projects.append(project)
        except MBayError as error:
            unreadable.append(Unreadable(folder.name, name, str(error)))
    return sorted(projects, key=lambda project: project.changed, reverse=True), unreadable


def rescue_project(project_id: str) -> None:
    """Drop the damaged parts, and keep the documents and all other work."""
    project = open_project(project_id)
    project.save_parts(dict.fromkeys(with_dependants(project.damaged_parts())))


def with_dependants(parts: Iterable[str]) -> set[str]:
    """Add the parts that cannot be opened without these."""
    return own.union(_TOPIC_PARTS) if (own := set(parts)).intersection(_TOPIC_PARTS) else own


def _folder_of(project_id: str) -> Path:
    """Ids arrive in addresses, so they are looked up, never joined to a path."""
    for folder in visible_folders(projects_folder()):
        if folder.name == project_id:
            return folder
    raise MBayError("That project does not exist here. It may have been deleted.")


def export_project(project: Project, stream: BinaryIO) -> None:
    # The data files are compressed already, or hardly shrink.
    with locked(project.store) as manifest, zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
        project.store.check_present(manifest)
        if not project.store.is_intact(manifest):  # such a backup could not be imported
            raise project.store.damaged("one of its files is cut short or was changed")
        model = project.folder / manifest["model_folder"]
        in_model = [f"{model.name}/{name}" for name in model_files(model)]
        for name in (MANIFEST, *sorted(data_files(manifest)), *in_model):
            archive.write(project.folder / name, name)


def import_project(stream: BinaryIO, file_name: str, folders_allowed: bool = True) -> Project:
    """Unpack an exported project as a new one, after checking every file of it.

    Without `folders_allowed`, its model must not lead to a folder of this machine.
    """
    folder = projects_folder() / new_id()
    with building(folder) as hidden:
        try:
            with zipfile.ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > LARGEST_PROJECT:
                    raise MBayError(
                        f"{file_name} unpacks to more than the limit of {LARGEST_PROJECT >> 30} GB."
                    )
                _unpack(archive, "", project_store(hidden))
                model = Project(hidden).model_folder
                _unpack(archive, f"{model.name}/", model_store(model))
            imported = Project(hidden)
            _check(imported, folders_allowed)
            # The user must be able to tell two imports of one project apart.
            taken = {project.name for project in list_projects()[0]}
            if imported.name in taken:
                numbered = (f"{imported.name} ({number})" for number in count(2))
                imported.rename(next(name for name in numbered if name not in taken))
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, UnicodeError) as error:
            raise MBayError(
                f"{file_name} is not a project file, or it is damaged or cut short. Export it again. "
                "To start from documents, use Load documents."
            ) from error
        except MBayError as error:
            raise MBayError(str(error).replace(str(hidden), file_name)) from error
    return open_project(folder.name)


def _unpack(archive: zipfile.ZipFile, prefix: str, store: Store) -> None:
    """Only what the manifest names is written, and `data_files` admits no name with a path in it."""
    if archive.getinfo(prefix + MANIFEST).file_size > LARGEST_MANIFEST:
        raise store.damaged(f"{MANIFEST} is far too large")
    store.folder.mkdir(exist_ok=True)
    _extract(archive, prefix, store.folder / MANIFEST)
    for name in data_files(store.read_manifest()):
        _extract(archive, prefix, store.folder / name)
        store.get(name)


def _extract(archive: zipfile.ZipFile, prefix: str, path: Path) -> None:
    with archive.open(prefix + path.name) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)


def _check(project: Project, folders_allowed: bool) -> None:
    store, model = project.store, describe_model(project.model_folder)
    if model.fingerprint != project.model_fingerprint:
        raise store.damaged("its model is not the one that embedded its documents")
    if model.encoder == "st" and not folders_allowed and not is_hub_name(str(model.about.get("name"))):
        raise MBayError(
            "This project takes its sentence-transformer from a folder. While the dashboard is served to "
            "others, it reads no folder of the server. Import the project on your own machine."
        )
    if project.posteriors().shape != (len(project), model.dim) or len(project.corpus()) != len(project):
        raise store.damaged("its documents and their posteriors do not match")
