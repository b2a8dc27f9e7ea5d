"""Folders of a JSON manifest, safetensors and Parquet that a crash leaves in the old state or the new one.

Data files are named after their checksum and never change. Renaming the manifest into place is the one step
that switches from the old state to the new.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from mbay_core.errors import MBayError

T = TypeVar("T")
_PAUSES = (0.01, 0.05, 0.2, 0.5, 1) if os.name == "nt" else ()  # seconds
MANIFEST = "manifest.json"
_OWN_FILE = re.compile(r"[\w.-]+\.[0-9a-f]{16}\.(safetensors|parquet)|\.[0-9a-f]{32}\.partial")


@dataclass
class Bundle:
    """An object's state as plain data: JSON values, numeric arrays and tables."""

    meta: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


@contextmanager
def replacing(path: Path, make_folder: bool = True) -> Iterator[BinaryIO]:
    """Open a stream that becomes the file only once it is complete."""
    mark = _checksum(os.fsencode(path.name))
    temporary = path.with_name(f".{mark}{uuid.uuid4().hex[:16]}.partial")
    with suppress(OSError):
        for left in path.parent.glob(f".{mark}*.partial"):  # by a run that was killed
            left.unlink()
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        patiently(lambda: temporary.replace(path))
    except OSError as error:
        raise MBayError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink(missing_ok=True)


def check_can_write(folder: Path) -> None:
    """Refuse a folder that can take no file or cannot be made, before any work is spent."""
    try:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        # Not by `tempfile`, which on Windows tries new names for hours where writing is refused.
        (probe := nearest / f".{uuid.uuid4().hex}.partial").touch(exist_ok=False)
        patiently(lambda: probe.unlink(missing_ok=True))
    except OSError as error:
        raise MBayError(f"Cannot write to the folder {folder}: {error.strerror}. Choose another.") from error


def patiently(action: Callable[[], T]) -> T:
    """Try an action several times, as Windows locks a file while another process has it open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path, make_folder=False) as stream:
        stream.write(content)


def data_files(manifest: Any) -> set[str]:
    """Return the data files that a manifest names, at any depth."""
    if isinstance(manifest, str):
        return {manifest} if _OWN_FILE.fullmatch(manifest) else set()
    if isinstance(manifest, Mapping):
        manifest = list(manifest.values())
    return set().union(*map(data_files, manifest)) if isinstance(manifest, list | tuple) else set()


@dataclass(frozen=True)
class Store:
    """One folder that holds a `kind` of thing, in a format no newer than `version`."""

    folder: Path
    kind: str
    version: int

    def check_writable(self) -> None:
        """Refuse a path that holds something else, before any work is spent."""
        if self.folder.is_file():
            raise MBayError(f"{self.folder} is a file, but a {self.kind} is a folder. Choose another name.")
        check_can_write(self.folder)
        if (self.folder / MANIFEST).exists():
            try:
                kind = json.loads((self.folder / MANIFEST).read_bytes())["format"]
            except (OSError, ValueError, KeyError, TypeError, RecursionError):
                kind = None
            if kind != f"mbay-{self.kind}":
                raise MBayError(
                    f"{self.folder} holds a {MANIFEST} that is not a {self.kind}'s. Choose another folder."
                )

    def read_manifest(self) -> dict[str, Any]:
        path = self.folder / MANIFEST
        if not path.is_file():
            reason = f"it has no {MANIFEST}" if self.folder.is_dir() else "there is no such folder"
            raise MBayError(f"{self.folder} is not a {self.kind}: {reason}.")
        try:
            manifest = json.loads(patiently(path.read_bytes))
            kind, version = manifest["format"], int(manifest["version"])
        except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise self.damaged(f"{MANIFEST} cannot be read") from error
        if kind != f"mbay-{self.kind}":
            raise MBayError(f"{self.folder} is not a {self.kind}: its format is {kind!r}.")
        check_version(version, self.version, str(self.folder), self.kind)
        return manifest

    def commit(self, content: Mapping[str, Any]) -> None:
        """Make `content` the manifest, then remove the data files that it does not name."""
        self._create()
        manifest = {"format": f"mbay-{self.kind}", "version": self.version, **content}
        text = json.dumps(manifest, ensure_ascii=False, indent=1)
        write_atomically(self.folder / MANIFEST, (text + "\n").encode(errors="backslashreplace"))
        self.sweep(manifest)

    def sweep(self, manifest: Mapping[str, Any]) -> None:
        """Remove the data files that `manifest` does not name: replaced ones, and those of a failed write."""
        wanted = data_files(manifest)
        for path in self.folder.iterdir():
            if _OWN_FILE.fullmatch(path.name) and path.name not in wanted:
                with suppress(OSError):
                    path.unlink()

    def check_present(self, manifest: Mapping[str, Any]) -> None:
        """Check that the data files exist. Their checksums are compared only when they are read."""
        for name in sorted(data_files(manifest)):
            if not (self.folder / name).is_file():
                raise self.damaged(f"{name} is missing")

    def is_intact(self, entry: Mapping[str, Any]) -> bool:
        """Return whether an entry's files match their checksums. Only a changed file is read again."""
        try:
            paths = [self.folder / name for name in data_files(entry)]
            return all(_matches(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths)
        except OSError:
            return False

    def put(self, stem: str, suffix: str, content: bytes) -> str:
        """Store a data file and return its name, for the manifest."""
        self._create()
        name = f"{stem}.{_checksum(content)}.{suffix}"
        write_atomically(self.folder / name, content)
        return name

    def get(self, name: str) -> bytes:
        if not isinstance(name, str) or not _OWN_FILE.fullmatch(name):
            raise self.damaged(f"{MANIFEST} names a file {name!r} that cannot be part of it")
        try:
            content = (self.folder / name).read_bytes()
        except OSError as error:
            raise self.damaged(f"{name} is missing or unreadable") from error
        if _checksum(content) != name.split(".")[-2]:
            raise self.damaged(f"{name} is cut short or was changed")
        return content

    def put_arrays(self, stem: str, arrays: Mapping[str, np.ndarray]) -> str:
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        return self.put(stem, "safetensors", safetensors.numpy.save(contiguous))

    def get_arrays(self, name: str) -> dict[str, np.ndarray]:
        try:
            return safetensors.numpy.load(self.get(name))
        except safetensors.SafetensorError as error:
            raise self.damaged(f"{name} is not a safetensors file") from error

    def put_table(
        self, stem: str, table: pd.DataFrame, compression_level: int = 3, dictionary: bool = True
    ) -> str:
        sink = pa.BufferOutputStream()
        arrow = pa.Table.from_pandas(table, preserve_index=False)
        pq.write_table(
            arrow, sink, compression="zstd", compression_level=compression_level, use_dictionary=dictionary
        )
        return self.put(stem, "parquet", sink.getvalue().to_pybytes())

    def get_table(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        try:
            return pq.read_table(pa.BufferReader(self.get(name)), columns=columns).to_pandas()
        except pa.ArrowException as error:
            raise self.damaged(f"{name} is not the table that it should be") from error

    def put_bundle(self, stem: str, bundle: Bundle) -> dict[str, Any]:
        """Store a bundle's files and return its entry, for the manifest."""
        return {
            "meta": bundle.meta,
            "arrays": self.put_arrays(stem, bundle.arrays),
            "tables": {name: self.put_table(f"{stem}-{name}", t) for name, t in bundle.tables.items()},
        }

    def get_bundle(self, entry: Mapping[str, Any]) -> Bundle:
        try:
            tables = {name: self.get_table(file) for name, file in entry["tables"].items()}
            return Bundle(entry["meta"], self.get_arrays(entry["arrays"]), tables)
        except (KeyError, TypeError, AttributeError) as error:
            raise self.damaged(f"{MANIFEST} is incomplete") from error

    def damaged(self, cause: str) -> MBayError:
        return MBayError(f"The {self.kind} in {self.folder} is damaged: {cause}. Restore it from a copy.")

    def _create(self) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MBayError(f"Cannot create {self.folder}: {error.strerror}.") from error


@lru_cache(maxsize=4096)
def _matches(path: Path, size: int, changed: int) -> bool:
    return _checksum(path.read_bytes()) == path.name.split(".")[-2]


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def check_version(version: int, newest: int, holder: str, kind: str) -> None:
    """Refuse, by name, what a later mbay wrote."""
    if version > newest:
        raise MBayError(
            f"{holder} has {kind} format {version}, and this mbay reads up to {newest}. "
            "Upgrade mbay to open it."
        )
