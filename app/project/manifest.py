"""A project's manifest, which names all of its files, and the lock under which it changes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mbay_core.errors import MBayError
from mbay_core.io import Store

Manifest = dict[str, Any]

FORMAT_VERSION = 1
MODEL_FOLDER = "model"

_LOCK_SECONDS = 60
_MODEL_FOLDER_NAME = re.compile(rf"{MODEL_FOLDER}(-[0-9a-f]{{12}})?")
_FIELDS = {"name": str, "changed": str, "revision": int, "model": str, "inference": str}
_LATER_FIELDS = {"model_folder": MODEL_FOLDER, "removals": 0, "rewordings": 0}  # old manifests lack them
_BATCH_FIELDS = {"rows": int, "documents": str, "posteriors": dict}


def project_store(folder: Path) -> Store:
    return Store(folder, "project", FORMAT_VERSION)


def read_manifest(store: Store) -> Manifest:
    """Read the manifest and check its fields, since it may come from a colleague's file."""
    manifest: Manifest = _LATER_FIELDS | store.read_manifest()
    with suppress(KeyError, TypeError, AttributeError):
        records = [(manifest, _FIELDS)]
        records += [(batch, _BATCH_FIELDS) for batch in manifest["batches"]]
        records += [(part, {"revision": int}) for part in manifest["parts"].values()]
        typed = all(isinstance(own[key], kind) for own, fields in records for key, kind in fields.items())
        if typed and manifest["batches"] and _MODEL_FOLDER_NAME.fullmatch(manifest["model_folder"]):
            return manifest
    raise store.damaged("its manifest is incomplete")


@contextmanager
def locked(store: Store, writing: bool = False) -> Iterator[Manifest]:
    """Yield the latest manifest, while no other thread or process can change the project."""
    if not store.folder.is_dir():
        raise MBayError("This project was deleted.")
    lock = FileLock(store.folder / ".lock", timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout as error:
        raise MBayError("Another tab or job is still saving this project. Try again shortly.") from error
    except OSError as error:
        # Where not even the lock can be made, nobody is saving, and a full disk must not stop reading.
        if writing:
            raise MBayError(f"Cannot write to {store.folder}: {error.strerror}.") from error
    try:
        yield read_manifest(store)
    finally:
        lock.release()
