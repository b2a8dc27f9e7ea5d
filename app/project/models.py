"""The models that the dashboard offers, and copies of them."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mbay_core.assets import starter_folder
from mbay_core.errors import MBayError
from mbay_core.io import MANIFEST, data_files
from mbay_core.model import ModelSummary, default_model_folder, describe_model, model_store
from mbay_core.training import has_extra

from .folders import building, models_folder, new_id, visible_folders

_NAME_FILE = "name.txt"


@dataclass(frozen=True)
class ShelvedModel:
    name: str
    folder: Path
    summary: ModelSummary | None
    problem: str = ""  # why there is no summary

    @property
    def is_users_own(self) -> bool:
        return self.folder.parent == models_folder()


def list_models() -> list[ShelvedModel]:
    """List the default model, then the user's own by name."""
    default = default_model_folder().absolute()
    own = [_shelved(_name_of(folder), folder) for folder in visible_folders(models_folder())]
    first = _shelved("Starter" if default == starter_folder() else "Default", default)
    return [first, *sorted(own, key=lambda model: model.name.casefold())]


def has_older_starter(model: ModelSummary) -> bool:
    """Say whether the model is an earlier starter than the built-in one, or was grown from such a one."""
    present = describe_model(starter_folder()).about["steps"]
    # Only a starter's record names a teacher, and growing a model only appends steps.
    return "teacher" in model.about and model.about.get("steps", [])[: len(present)] != present


def shelve_model(source: Path, name: str) -> None:
    """Add a model that was made elsewhere to the user's own."""
    describe_model(source)
    with building(models_folder() / new_id()) as hidden:
        copy_model(source, hidden)
        name_model(hidden, name)


def name_model(folder: Path, name: str) -> None:
    (folder / _NAME_FILE).write_text(" ".join(name.split()), encoding="utf-8", errors="replace")


def model_files(folder: Path) -> list[str]:
    """List the files that make up a model, the manifest first."""
    store = model_store(folder)
    manifest = store.read_manifest()
    store.check_present(manifest)
    return [MANIFEST, *sorted(data_files(manifest))]


def copy_model(source: Path, target: Path, relative: Path | None = None) -> None:
    """Copy a model. Files that the model in `relative` has too are shared with that one."""
    manifest, *data = model_files(source)
    target.mkdir(exist_ok=True)
    shutil.copyfile(source / manifest, target / manifest)
    for name in data:
        try:
            # Data files never change, so on one disk all copies can share them.
            os.link((relative if relative and (relative / name).exists() else source) / name, target / name)
        except OSError:
            shutil.copyfile(source / name, target / name)


def teacher_install_command() -> str:
    """Return the command that installs the extra `teacher` into this Python, or "" if it is there."""
    if has_extra():
        return ""
    script = Path(__file__).parents[2] / "run_app.py"
    if script.exists() and Path(sys.prefix) == script.with_name(".venv"):
        command = [sys.executable, str(script), "--extra", "teacher", "--setup-only"]
    else:
        # Not "mbay[teacher]", which pip could look for in an index.
        command = [sys.executable, "-m", "pip", "install", "sentence-transformers", "wordfreq"]
    return subprocess.list2cmdline(command) if os.name == "nt" else shlex.join(command)


def _name_of(folder: Path) -> str:
    with suppress(OSError, ValueError):
        return (folder / _NAME_FILE).read_text(encoding="utf-8") or folder.name
    return folder.name


def _shelved(name: str, folder: Path) -> ShelvedModel:
    try:
        model_files(folder)
        return ShelvedModel(name, folder, describe_model(folder))
    except MBayError as error:
        return ShelvedModel(name, folder, None, str(error))
