"""An analyst's saved work: documents, their posteriors, the model that made them, and named parts."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from mbay_core.errors import MBayError
from mbay_core.io import Bundle, Corpus, ReadOptions, Store, concatenate
from mbay_core.model import Posteriors, describe_model

from .folders import building, new_id
from .models import copy_model

FORMAT_VERSION = 1
MODEL_FOLDER = "model"

_LOCK_SECONDS = 60
_MEMO_VERSION = 1  # raise it when a memo's layout changes, or the way that its results are found
_PART_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_MODEL_FOLDER_NAME = re.compile(rf"{MODEL_FOLDER}(-[0-9a-f]{{12}})?")
_ARRAYS = ("mean", "variance", "language_confidence", "tokens", "coverage")
_TEXTS = ("language", "note")
_SHAPE = {"name": str, "changed": str, "revision": int, "model": str, "inference": str}


class ConflictError(MBayError):
    """Someone else saved the same part first."""


@dataclass(frozen=True)
class Origin:
    """How a batch of documents came in."""

    # For each kind of file, the `kind` by which it is known again and the user's corrections as `options`.
    readings: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)  # files that gave no row, each with its cause
    added: str = ""

    def corrections(self) -> dict[tuple[str, ...], ReadOptions]:
        found = {}
        for reading in self.readings:
            values: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in reading["options"].items()
            }
            found[tuple(reading["kind"])] = ReadOptions(**values)
        return found


class Project:
    """A project's folder, as it stood when it was opened or last saved through this object.

    A row number is a document's key until documents are removed, which `removals` counts. All other work
    is a named part: a `Bundle` with the revision at which it was saved. Saving a part that has moved on
    since this object read it raises `ConflictError`; other parts are never touched.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._store = project_store(folder)
        self._manifest = self._read_manifest()
        self._read_at = self.revisions

    @classmethod
    def create(
        cls,
        folder: Path,
        name: str,
        model_fingerprint: str,
        inference: str,
        corpus: Corpus,
        posteriors: Posteriors,
        origin: Origin | None = None,
    ) -> Project:
        store = project_store(folder)
        store.commit(
            {
                "name": _tidy_name(name),
                "changed": _now(),
                "revision": 1,
                "model": model_fingerprint,
                "inference": inference,
                "batches": [_put_batch(store, corpus, posteriors, origin)],
                "parts": {},
            }
        )
        return cls(folder)

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def name(self) -> str:
        return self._manifest["name"]

    @property
    def changed(self) -> datetime:
        return datetime.fromisoformat(self._manifest["changed"])

    @property
    def inference(self) -> str:
        return self._manifest["inference"]

    @property
    def model_fingerprint(self) -> str:
        return self._manifest["model"]

    @property
    def model_folder(self) -> Path:
        """The project's own copy of the model that made its posteriors."""
        return model_folder_in(self.folder, self._manifest)

    @property
    def batch_sizes(self) -> list[int]:
        """How many documents came in at the start, and with each addition."""
        return [batch["rows"] for batch in self._manifest["batches"]]

    @property
    def origins(self) -> list[Origin]:
        """Of each batch."""
        return [_origin_of(batch) for batch in self._manifest["batches"]]

    @property
    def skipped(self) -> list[list[str]]:
        """The files of all batches that gave no row, each with its cause."""
        return [file for origin in self.origins for file in origin.skipped]

    @property
    def removals(self) -> int:
        return self._manifest.get("removals", 0)

    @property
    def revisions(self) -> dict[str, int]:
        """The revision at which each part was saved."""
        return {name: entry["revision"] for name, entry in self._manifest["parts"].items()}

    def __len__(self) -> int:
        return sum(self.batch_sizes)

    def corpus(self) -> Corpus:
        tables = [self._store.get_table(batch["documents"]) for batch in self._manifest["batches"]]
        return concatenate([Corpus(table) for table in tables])

    def posteriors(self) -> Posteriors:
        bundles = [self._store.get_bundle(batch["posteriors"]) for batch in self._manifest["batches"]]
        try:
            batches = [_posteriors_from(bundle) for bundle in bundles]
            return batches[0] if len(batches) == 1 else Posteriors.concatenate(batches)
        except (KeyError, ValueError) as error:
            raise self._store.damaged("its posteriors are incomplete") from error

    def load_part(self, name: str) -> Bundle | None:
        """The part as last saved by anyone, or None."""
        with self.locked() as manifest:
            entry = manifest["parts"].get(name)
            self._read_at[name] = entry["revision"] if entry else 0
            return self._store.get_bundle(entry) if entry else None

    def save_part(self, name: str, bundle: Bundle | None) -> None:
        self.save_parts({name: bundle})

    def save_parts(
        self, parts: Mapping[str, Bundle | None], based_on: Mapping[str, int] | None = None
    ) -> None:
        """Save all of `parts` or none; None removes one. `based_on` has the revisions that the user saw."""
        seen = self._read_at if based_on is None else based_on
        with self._editing() as manifest:
            self._require_same_rows(manifest)
            for name, bundle in parts.items():
                if manifest["parts"].get(name, {}).get("revision", 0) != seen.get(name, 0):
                    raise ConflictError(
                        "Your change was not saved, because the same work was changed in another tab. "
                        "Look at the latest version and make the change again."
                    )
                self._put_part(manifest, name, bundle)
        self._read_at |= {name: self.revisions.get(name, 0) for name in parts}

    def load_memo(self, name: str) -> Bundle | None:
        """As `save_memo` left it, if nothing has been saved since."""
        for path in self.folder.glob(f"{self._memo_stem(name)}.*"):
            with suppress(MBayError):
                arrays = self._store.get_arrays(path.name)
                return Bundle(json.loads(arrays.pop("meta").tobytes()), arrays)
        return None

    def save_memo(self, name: str, memo: Bundle) -> None:
        """Keep results that could be worked out again. The manifest does not name the file, so the next
        change of the project sweeps it away, and no export holds it.
        """
        meta = np.frombuffer(json.dumps(memo.meta, default=np.generic.item).encode(), np.uint8)
        with suppress(MBayError, OSError), self.locked(writing=True) as manifest:
            if manifest["revision"] == self._manifest["revision"]:
                file = self._store.put_arrays(self._memo_stem(name), memo.arrays | {"meta": meta})
                for path in set(self.folder.glob(f"memo-{name}-*")) - {self.folder / file}:
                    path.unlink()

    def add_documents(self, corpus: Corpus, posteriors: Posteriors, origin: Origin | None = None) -> None:
        with self._editing() as manifest:
            self._require_same_rows(manifest)
            manifest["batches"].append(_put_batch(self._store, corpus, posteriors, origin))

    def keep_documents(self, kept: np.ndarray, parts: Mapping[str, Bundle | None]) -> None:
        """Remove all but the documents in this mask from the disk. Otherwise as `replace_model`."""
        masks = np.split(kept, np.cumsum(self.batch_sizes)[:-1])
        with self._editing_unchanged() as manifest:
            for batch, mask in zip(manifest["batches"], masks, strict=True):
                batch["rows"] = int(mask.sum())
                if mask.any() and not mask.all():
                    table = self._store.get_table(batch["documents"])[mask]
                    posteriors = _posteriors_from(self._store.get_bundle(batch["posteriors"]))[mask]
                    batch["documents"] = self._store.put_table("documents", table)
                    batch["posteriors"] = _put_posteriors(self._store, posteriors)
            manifest["batches"] = [batch for batch in manifest["batches"] if batch["rows"]]
            manifest["removals"] = self.removals + 1
            for name, bundle in parts.items():
                self._put_part(manifest, name, bundle)
        self._read_at = self.revisions

    def damaged_parts(self) -> list[str]:
        with self.locked() as manifest:
            return [name for name, entry in manifest["parts"].items() if not self._store.is_intact(entry)]

    def replace_model(self, source: Path, posteriors: Posteriors, parts: Mapping[str, Bundle | None]) -> None:
        """Take a copy of another model, with every document's posterior under it and the `parts` that follow.

        All is saved or nothing. It is a `ConflictError` if anything was saved since this object was opened.
        """
        if len(posteriors) != len(self):
            raise ValueError(f"{len(self)} documents cannot have {len(posteriors)} posteriors")
        previous = self.model_folder
        with self._editing_unchanged() as manifest:
            # The model before stays until the next change, as other tabs may still be reading it.
            for folder in self.folder.glob(f"{MODEL_FOLDER}*"):
                if folder != previous:
                    shutil.rmtree(folder, ignore_errors=True)
            manifest |= {
                "model_folder": f"{MODEL_FOLDER}-{new_id()}",
                "model": describe_model(source).fingerprint,
            }
            with building(model_folder_in(self.folder, manifest)) as hidden:
                copy_model(source, hidden, previous)
            ends = np.cumsum(self.batch_sizes)
            for batch, end in zip(manifest["batches"], ends, strict=True):
                batch["posteriors"] = _put_posteriors(self._store, posteriors[end - batch["rows"] : end])
            for name, bundle in parts.items():
                self._put_part(manifest, name, bundle)
        self._read_at = self.revisions

    def rename(self, name: str) -> None:
        with self._editing() as manifest:
            if manifest["name"] != self.name:
                raise ConflictError("The project was renamed in another tab, so it keeps that name.")
            manifest["name"] = _tidy_name(name)

    @contextmanager
    def locked(self, writing: bool = False) -> Iterator[dict[str, Any]]:
        """The latest manifest, while no other thread or process can change the folder."""
        if not self.folder.is_dir():
            raise MBayError("This project was deleted.")
        lock = FileLock(self.folder / ".lock", timeout=_LOCK_SECONDS)
        try:
            lock.acquire()
        except Timeout as error:
            raise MBayError("Another tab or job is still saving this project. Try again shortly.") from error
        except OSError as error:
            # Where not even the lock can be made, nobody is saving, and a full disk must not stop reading.
            if writing:
                raise MBayError(f"Cannot write to {self.folder}: {error.strerror}.") from error
        try:
            yield self._read_manifest()
        finally:
            lock.release()

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        with self.locked(writing=True) as manifest:
            manifest |= {"version": FORMAT_VERSION, "revision": manifest["revision"] + 1, "changed": _now()}
            try:
                yield manifest
                self._store.commit(manifest)
            except MBayError:
                # On a full disk, the files of the failed save would take the room that a second try needs.
                with suppress(MBayError):
                    self._store.sweep(self._read_manifest())
                raise
            self._manifest = manifest

    @contextmanager
    def _editing_unchanged(self) -> Iterator[dict[str, Any]]:
        """As `_editing`, for a change that was worked out from the whole project as this object saw it."""
        with self._editing() as manifest:
            if manifest["revision"] != self._manifest["revision"] + 1:
                raise ConflictError("The project was changed meanwhile, so it is as it was. Try again.")
            yield manifest

    def _memo_stem(self, name: str) -> str:
        return f"memo-{name}-{self._manifest['revision']}-{_MEMO_VERSION}"

    def _put_part(self, manifest: dict[str, Any], name: str, bundle: Bundle | None) -> None:
        if not _PART_NAME.fullmatch(name):
            raise ValueError(f"{name!r} cannot name a part")
        manifest["parts"].pop(name, None)
        if bundle is not None:
            entry = self._store.put_bundle(name, bundle)
            manifest["parts"][name] = {"revision": manifest["revision"], **entry}

    def _require_same_rows(self, manifest: Mapping[str, Any]) -> None:
        if manifest["model"] != self.model_fingerprint:
            raise ConflictError(
                "Your change was not saved, because the project gained a language meanwhile. Make it again."
            )
        if manifest.get("removals", 0) != self.removals:
            raise ConflictError("Your change was not saved, because documents were removed meanwhile.")

    def _read_manifest(self) -> dict[str, Any]:
        manifest = self._store.read_manifest()
        if not _is_complete(manifest):
            raise self._store.damaged("its manifest is incomplete")
        return manifest


def project_store(folder: Path) -> Store:
    return Store(folder, "project", FORMAT_VERSION)


def model_folder_in(folder: Path, manifest: Mapping[str, Any]) -> Path:
    return folder / manifest.get("model_folder", MODEL_FOLDER)


def _is_complete(manifest: dict[str, Any]) -> bool:
    batch_shape = {"rows": int, "documents": str, "posteriors": dict}
    try:
        datetime.fromisoformat(manifest["changed"]).astimezone()
        for origin in map(_origin_of, manifest["batches"]):
            origin.corrections()
            datetime.fromisoformat(origin.added or _now())
            if any(len(entry) != 2 for entry in origin.skipped):
                return False
        return (
            all(isinstance(manifest[key], kind) for key, kind in _SHAPE.items())
            and _MODEL_FOLDER_NAME.fullmatch(manifest.get("model_folder", MODEL_FOLDER)) is not None
            and len(manifest["batches"]) > 0
            and all(
                isinstance(b[key], kind) for b in manifest["batches"] for key, kind in batch_shape.items()
            )
            and all(isinstance(part["revision"], int) for part in manifest["parts"].values())
        )
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return False


def _origin_of(batch: dict[str, Any]) -> Origin:
    known = vars(Origin())
    return Origin(**{name: value for name, value in batch.get("origin", {}).items() if name in known})


def _put_batch(store: Store, corpus: Corpus, posteriors: Posteriors, origin: Origin | None) -> dict[str, Any]:
    if len(corpus) != len(posteriors):
        raise ValueError(f"{len(corpus)} documents cannot have {len(posteriors)} posteriors")
    return {
        "rows": len(corpus),
        "documents": store.put_table("documents", corpus.table),
        "posteriors": _put_posteriors(store, posteriors),
        "origin": asdict(origin or Origin()) | {"added": (origin and origin.added) or _now()},
    }


def _put_posteriors(store: Store, posteriors: Posteriors) -> dict[str, Any]:
    bundle = Bundle(
        arrays={name: getattr(posteriors, name) for name in _ARRAYS},
        tables={"texts": pd.DataFrame({name: getattr(posteriors, name) for name in _TEXTS}, dtype="str")},
    )
    return store.put_bundle("posteriors", bundle)


def _posteriors_from(bundle: Bundle) -> Posteriors:
    columns: dict[str, np.ndarray] = {name: bundle.arrays[name] for name in _ARRAYS}
    columns |= {name: bundle.tables["texts"][name].to_numpy(dtype=object) for name in _TEXTS}
    return Posteriors(**columns)


def _tidy_name(name: str) -> str:
    return " ".join(name.split()) or "Untitled"


def _now() -> str:
    return datetime.now(UTC).isoformat()
