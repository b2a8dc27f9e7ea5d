"""Where projects, trained models and jobs are kept."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from mbay_core.errors import MBayError
from mbay_core.io import patiently


def home_folder() -> Path:
    return Path(os.environ.get("MBAY_HOME") or platformdirs.user_data_dir("mbay", appauthor=False)).absolute()


def projects_folder() -> Path:
    return home_folder() / "projects"


def models_folder() -> Path:
    return home_folder() / "models"


def jobs_folder() -> Path:
    return home_folder() / "jobs"


def new_id() -> str:
    """Return a random folder name, so that what users type never steers where a file is written."""
    return uuid.uuid4().hex[:12]


def visible_folders(parent: Path) -> list[Path]:
    """List the finished folders in `parent`. Those being built or removed have a leading dot."""
    return sorted(path for path in parent.glob("[!.]*") if path.is_dir())


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder to fill, which becomes `folder` in one step if nothing goes wrong."""
    try:
        with scratch_folder(folder.parent) as hidden:
            yield hidden
            patiently(lambda: hidden.rename(folder))
    except OSError as error:
        raise MBayError(f"Cannot write to {folder.parent}: {error.strerror}.") from error


def remove_folder(folder: Path) -> None:
    """Hide the folder in one step, so that a crash cannot leave half of it on show, then remove it."""
    hidden = folder.with_name(f".old-{new_id()}")
    try:
        patiently(lambda: folder.rename(hidden))
    except FileNotFoundError:
        return
    except OSError as error:
        raise MBayError(f"Cannot delete {folder}: {error.strerror}.") from error
    shutil.rmtree(hidden, ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that goes after the block, or with the next one if this process is killed."""
    hidden = parent / f".new-{new_id()}"
    parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(parent)
    with _lock_of(hidden):
        try:
            hidden.mkdir()
            yield hidden
        finally:
            shutil.rmtree(hidden, ignore_errors=True)


def _clear_abandoned(parent: Path) -> None:
    for path in (*parent.glob(".new-*"), *parent.glob(".old-*")):
        with suppress(OSError), _lock_of(path):  # Timeout is an OSError
            shutil.rmtree(path)


@contextmanager
def _lock_of(hidden: Path) -> Iterator[None]:
    """The lock lies beside the folder, as Windows would not rename a folder with an open file inside."""
    path = hidden.with_name(f".lock{hidden.name}")
    with FileLock(path, timeout=0):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()
