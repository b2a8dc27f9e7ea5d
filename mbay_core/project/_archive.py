"""A project in one file: a zip of its folder, with its model."""

import shutil
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

from mbay_core._errors import MBayError
from mbay_core._storage import MANIFEST, Store, data_files
from mbay_core.model._card import describe_model, is_hub_name, model_store
from mbay_core.project._folders import building, new_id, projects_folder
from mbay_core.project._models import model_files
from mbay_core.project._project import MODEL_FOLDER, Project, project_store

SUFFIX = ".mbay"
LARGEST_MANIFEST = 64 * 2**20
LARGEST_PROJECT = 8 * 2**30


def export_project(project: Project, stream: BinaryIO) -> None:
    # The data files are compressed already, or hardly shrink.
    with project.locked() as manifest, zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
        project_store(project.folder).check_present(manifest)
        in_model = [f"{MODEL_FOLDER}/{name}" for name in model_files(project.model_folder)]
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
                _unpack(archive, f"{MODEL_FOLDER}/", model_store(hidden / MODEL_FOLDER))
            _check(Project(hidden), folders_allowed)
        except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, UnicodeError) as error:
            raise MBayError(
                f"{file_name} is not a project file, or it is damaged or cut short. Export it again. "
                "To start from documents, use Load documents."
            ) from error
        except MBayError as error:
            raise MBayError(str(error).replace(str(hidden), file_name)) from error
    return Project(folder)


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
    store, model = project_store(project.folder), describe_model(project.model_folder)
    if model.fingerprint != project.model_fingerprint:
        raise store.damaged("its model is not the one that placed its documents")
    if model.encoder == "st" and not folders_allowed and not is_hub_name(str(model.about.get("name"))):
        raise MBayError(
            "This project takes its sentence-transformer from a folder. While the dashboard is served to "
            "others, it reads no folder of the server. Import the project on your own machine."
        )
    if project.posteriors().shape != (len(project), model.dim) or len(project.corpus()) != len(project):
        raise store.damaged("its documents and their posteriors do not match")
