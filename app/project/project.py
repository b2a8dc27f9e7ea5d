"""An analyst's saved work: documents, their posteriors, the model that made them, and named parts."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from mbay_core.errors import MBayError
from mbay_core.io import Bundle, Corpus, concatenate
from mbay_core.model import Posteriors

from .batches import Origin, get_posteriors, now, put_batch
from .manifest import FORMAT_VERSION, Manifest, locked, project_store, read_manifest

Parts = Mapping[str, Bundle | None]  # None removes a part

_Result = TypeVar("_Result")
_ATTEMPTS = 3
_MEMO_VERSION = 5  # raise it when a memo's layout changes, or the way that its results are found


class ConflictError(MBayError):
    """Someone else saved the same part first."""


def despite_conflicts(work: Callable[[], _Result]) -> _Result:
    """Do long work again if the user saves something meanwhile. It must open the project itself."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ConflictError):
            return work()
    return work()


class Project:
    """A project's folder, as it stood when it was opened or last saved through this object.

    A row number is a document's key until documents are removed. All other work is a named part: a `Bundle`
    with the revision at which it was saved. Saving a part that has moved on since this object read it raises
    `ConflictError`; other parts are never touched.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.id, self.store = folder, folder.name, project_store(folder)
        self._adopt(read_manifest(self.store))
        self._read_at = dict(self.revisions)

    def _adopt(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.name: str = manifest["name"]
        self.inference: str = manifest["inference"]
        self.model_fingerprint: str = manifest["model"]
        self.model_folder: Path = self.folder / manifest["model_folder"]  # the project's own copy
        self.removals: int = manifest["removals"]  # how often documents were removed
        self._rewordings: int = manifest["rewordings"]  # how often some were replaced and embedded again
        self.documents_key = _documents_key(manifest)
        self.revisions: dict[str, int] = {name: own["revision"] for name, own in manifest["parts"].items()}
        self.batch_sizes: list[int] = [batch["rows"] for batch in manifest["batches"]]
        try:
            self.changed = datetime.fromisoformat(manifest["changed"]).astimezone()
            self.origins = [Origin.of(batch) for batch in manifest["batches"]]
            metas = {name: own.get("meta", {}) for name, own in manifest["parts"].items()}
            self.versions = {name: meta.get("version") for name, meta in metas.items()}  # of their formats
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise self.store.damaged("its manifest is incomplete") from error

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
        """Write a project of one batch. The caller copies the model into the folder."""
        store = project_store(folder)
        store.commit(
            {
                "name": _tidy_name(name),
                "changed": now(),
                "revision": 1,
                "model": model_fingerprint,
                "inference": inference,
                "batches": [put_batch(store, corpus, posteriors, origin)],
                "parts": {},
            }
        )
        return cls(folder)

    def __len__(self) -> int:
        return sum(self.batch_sizes)

    def batch_numbers(self) -> np.ndarray:
        """Return the batch of each document, counted from 0."""
        return np.repeat(np.arange(len(self.batch_sizes)), self.batch_sizes)

    def corpus(self) -> Corpus:
        tables = [self.store.get_table(batch["documents"]) for batch in self._manifest["batches"]]
        return concatenate([Corpus(table) for table in tables])

    def posteriors(self) -> Posteriors:
        try:
            batches = [get_posteriors(self.store, batch) for batch in self._manifest["batches"]]
            return batches[0] if len(batches) == 1 else Posteriors.concatenate(batches)
        except (KeyError, ValueError) as error:
            raise self.store.damaged("its posteriors are incomplete") from error

    def check_documents(self, key: str) -> None:
        """Refuse work that was prepared for other documents, or another model, than the project has now."""
        if key != self.documents_key:
            raise ConflictError(
                "Nothing was saved, because the project's documents or languages were changed meanwhile. "
                "Add the files again."
            )

    def load_part(self, name: str) -> Bundle | None:
        """Return the part as anyone last saved it, or None."""
        with locked(self.store) as manifest:
            entry = manifest["parts"].get(name)
            self._read_at[name] = entry["revision"] if entry else 0
            return self.store.get_bundle(entry) if entry else None

    def damaged_parts(self) -> list[str]:
        with locked(self.store) as manifest:
            return [name for name, entry in manifest["parts"].items() if not self.store.is_intact(entry)]

    def save_part(self, name: str, bundle: Bundle | None) -> None:
        self.save_parts({name: bundle})

    def save_parts(self, parts: Parts, based_on: Mapping[str, int] | None = None) -> None:
        """Save all of `parts` or none. `based_on` has the revisions that the user saw."""
        seen = self._read_at if based_on is None else based_on
        with self._editing(parts) as manifest:
            if any(manifest["parts"].get(name, {}).get("revision", 0) != seen.get(name, 0) for name in parts):
                raise ConflictError(
                    "Your change was not saved, because the same work was changed in another tab. "
                    "Look at the latest version and make the change again."
                )

    def load_memo(self) -> dict[str, pd.DataFrame]:
        """Return the tables that `save_memo` kept, if nothing has been saved since."""
        for path in self.folder.glob(f"{self._memo_stem}.*"):
            with suppress(MBayError):
                arrays = self.store.get_arrays(path.name)
                return {name: pd.read_feather(BytesIO(content.tobytes())) for name, content in arrays.items()}
        return {}

    def save_memo(self, tables: Mapping[str, pd.DataFrame]) -> None:
        """Keep tables that could be worked out again.

        The manifest does not name the file, so the next change sweeps it away and no export holds it.
        """
        arrays = {}
        for name, table in tables.items():
            table.to_feather(content := BytesIO())
            arrays[name] = np.frombuffer(content.getvalue(), np.uint8)
        with suppress(MBayError, OSError), locked(self.store, writing=True) as manifest:
            if manifest["revision"] == self._manifest["revision"]:
                file = self.store.put_arrays(self._memo_stem, arrays)
                for path in set(self.folder.glob("memo-*")) - {self.folder / file}:
                    path.unlink()

    @property
    def _memo_stem(self) -> str:
        return f"memo-{self._manifest['revision']}-{_MEMO_VERSION}"

    def add_documents(self, corpus: Corpus, posteriors: Posteriors, origin: Origin | None = None) -> None:
        """Append a batch, unless another came in meanwhile: that may hold the same documents."""
        with self._editing({}) as manifest:
            self.check_documents(_documents_key(manifest))
            manifest["batches"].append(put_batch(self.store, corpus, posteriors, origin))

    def rename(self, name: str) -> None:
        with self._editing({}) as manifest:
            if manifest["name"] != self.name:
                raise ConflictError("The project was renamed in another tab, so it keeps that name.")
            manifest["name"] = _tidy_name(name)

    @contextmanager
    def rewriting(self, parts: Parts) -> Iterator[Manifest]:
        """Yield the manifest for a change of the documents or the model, and save it with `parts`.

        Such a change is worked out from the whole project, so it is refused if anything was saved meanwhile.
        """
        with self._editing(parts) as manifest:
            if manifest["revision"] != self._manifest["revision"] + 1:
                raise ConflictError("The project was changed meanwhile, so it is as it was. Try again.")
            yield manifest

    @contextmanager
    def _editing(self, parts: Parts) -> Iterator[Manifest]:
        """Yield the latest manifest, then save it with `parts`. All is saved or nothing."""
        with locked(self.store, writing=True) as manifest:
            basis = self.model_fingerprint, self.removals, self._rewordings
            if (manifest["model"], manifest["removals"], manifest["rewordings"]) != basis:
                raise ConflictError(
                    "Your change was not saved, because the project gained a language or documents were "
                    "updated or removed meanwhile. Make it again."
                )
            revision = manifest["revision"] + 1
            manifest |= {"version": FORMAT_VERSION, "revision": revision, "changed": now()}
            try:
                yield manifest
                for name, bundle in parts.items():
                    if bundle is None:
                        manifest["parts"].pop(name, None)
                    else:
                        manifest["parts"][name] = {"revision": revision} | self.store.put_bundle(name, bundle)
                self.store.commit(manifest)
            except MBayError:
                # On a full disk, the files of the failed save would take the room that a second try needs.
                with suppress(MBayError):
                    self.store.sweep(read_manifest(self.store))
                raise
        self._adopt(manifest)
        self._read_at |= {name: self.revisions.get(name, 0) for name in parts}


def _documents_key(manifest: Manifest) -> str:
    """Files are named after their checksums, so this changes with any cell of any document, and the model."""
    files = [batch["documents"] for batch in manifest["batches"]]
    return hashlib.sha256(repr((files, manifest["model"], manifest["rewordings"])).encode()).hexdigest()[:24]


def _tidy_name(name: str) -> str:
    return " ".join(name.split()) or "Untitled"
