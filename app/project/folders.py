"""Where projects, trained models and jobs are kept."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from mbay_core.errors import MBayError
from mbay_core.storage import patiently

_ABANDONED_AFTER_SECONDS = 24 * 3600


def home_folder() -> Path:
    return Path(os.environ.get("MBAY_HOME") or platformdirs.user_data_dir("mbay", appauthor=False)).absolute()


def projects_folder() -> Path:
    return home_folder() / "projects"


def models_folder() -> Path:
    return home_folder() / "models"


def jobs_folder() -> Path:
    return home_folder() / "jobs"


def new_id() -> str:
    """A folder name of our own: what users type never steers where a file is written."""
    return uuid.uuid4().hex[:12]


def visible_folders(parent: Path) -> list[Path]:
    """The finished folders in `parent`. Those being built or removed have a leading dot."""
    return sorted(path for path in parent.glob("[!.]*") if path.is_dir())


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, which becomes `folder` in one step if nothing goes wrong."""
    _clear_abandoned(folder.parent)
    hidden = folder.with_name(f".new-{new_id()}")
    try:
        hidden.mkdir(parents=True)
        yield hidden
        patiently(lambda: hidden.rename(folder))
    except OSError as error:
        raise MBayError(f"Cannot write to {folder.parent}: {error.strerror}.") from error
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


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


def _clear_abandoned(parent: Path) -> None:
    for path in (*parent.glob(".new-*"), *parent.glob(".old-*")):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(path)
