"""A codebook that leaves its project: a folder with the spreadsheet and all that was learned, but no text."""

from __future__ import annotations

import io
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import pandas as pd

from mbay_core.errors import MBayError, Warn
from mbay_core.io import limits
from mbay_core.io.corpus import plain_errors
from mbay_core.io.sources import Upload
from mbay_core.io.storage import MANIFEST, Store, data_files, write_atomically
from mbay_core.io.write import csv_bytes
from mbay_core.model.base import Model
from mbay_core.topics import saving
from mbay_core.topics.code_frame import checked, code_frame, read_code_frame
from mbay_core.topics.codebook import Cluster, Step, mapped_steps, spaces_of

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

SHEET = "codebook.csv"
_VERSION = 1


@dataclass(frozen=True, eq=False)
class SharedCodebook:
    table: pd.DataFrame  # as it stands in the spreadsheet now
    steps: tuple[Step, ...] = ()  # none for a spreadsheet by itself
    saved: pd.DataFrame | None = None  # the spreadsheet when the steps were saved

    @classmethod
    def of(cls, topics: Topics, language: str | None) -> SharedCodebook:
        table = code_frame(topics, language)
        spaces = {space: space.without_texts() for space in spaces_of(topics.portable_steps)}
        steps = mapped_steps(
            topics.portable_steps,
            lambda step: replace(step, space=spaces[step.space]) if isinstance(step, Cluster) else step,
        )
        return cls(checked(table), tuple(steps), table)

    @classmethod
    def read(cls, source: str | Path | Upload | pd.DataFrame, model: Model, warn: Warn) -> SharedCodebook:
        """Open a table, a spreadsheet, a saved folder or its zip. A spreadsheet in such a folder uses it."""
        if isinstance(source, pd.DataFrame):
            return cls(checked(source.rename(columns=lambda name: str(name).strip().casefold())))
        given = source if isinstance(source, Upload) else Path(source).expanduser()
        if given.name.lower().endswith(".zip"):
            with _unpacked(given) as folder:
                return cls.read(folder, model, warn)
        if isinstance(given, Upload):
            return cls._alone(read_code_frame(given, warn), warn)
        if given.is_dir():
            # The folder that `mbay topics` wrote will do too.
            folder = given if (given / SHEET).exists() else given / "codebook"
            if not (given := folder / SHEET).exists():
                raise MBayError(f"{source} holds no {SHEET}. Give a saved codebook, or a spreadsheet.")
            for path in folder.iterdir():
                if path.suffix.lower() in (".csv", ".xlsx", ".xls", ".ods") and path != given:
                    warn(f"{SHEET} is read, and not {path.name} beside it. To use that, give its path.")
        table = read_code_frame(given, warn)
        if not ((given.name == SHEET or table["number"].ne("").any()) and (given.parent / MANIFEST).exists()):
            return cls._alone(table, warn)
        store = _store(given.parent)
        manifest = store.read_manifest()
        if manifest.get("model") != model.fingerprint:
            warn(
                "This codebook was learned with another model, so only its keywords are used. To keep what "
                "it has learned, use that model, or carry its project over and save the codebook again.",
            )
            return cls(table)
        try:
            spaces = saving.read_spaces(store.get_bundle(manifest["spaces"]), pd.Series(), None)
            steps = saving.read_steps(store.get_bundle(manifest["steps"]), list(spaces))
            return cls(table, tuple(steps), store.get_table(manifest["table"]))
        except (KeyError, TypeError, IndexError) as error:
            raise store.damaged("its manifest is incomplete") from error

    @classmethod
    def _alone(cls, table: pd.DataFrame, warn: Warn) -> SharedCodebook:
        if table["number"].ne("").any():
            warn("Only the keywords are used. What a saved codebook has learned lies in its folder or zip.")
        return cls(table)

    def save(self, folder: Path, model: Model) -> None:
        store = _store(folder)
        store.check_writable()
        spaces = dict.fromkeys(spaces_of(self.steps))
        manifest = {
            "model": model.fingerprint,
            "table": store.put_table("table", self.saved),
            "steps": store.put_bundle("steps", saving.steps_bundle(self.steps, list(spaces))),
            "spaces": store.put_bundle("spaces", saving.spaces_bundle(spaces, all_posteriors=False)),
        }
        write_atomically(folder / SHEET, csv_bytes(self.saved))
        store.commit(manifest)

    def zipped(self, model: Model) -> bytes:
        with tempfile.TemporaryDirectory() as scratch:
            self.save(Path(scratch) / "codebook", model)
            return Path(shutil.make_archive(f"{scratch}/all", "zip", scratch, "codebook")).read_bytes()


def is_as_saved(folder: Path) -> bool:
    """Say whether a folder holds a saved codebook and nothing of the user's, so that it can be replaced."""
    with suppress(MBayError, OSError, KeyError):
        if not (names := {path.name for path in folder.iterdir() if not path.name.startswith(".")}):
            return True
        manifest = (store := _store(folder)).read_manifest()
        unchanged = (folder / SHEET).read_bytes() == csv_bytes(store.get_table(manifest["table"]))
        return unchanged and names <= {SHEET, MANIFEST, *data_files(manifest)}
    return False


def _store(folder: Path) -> Store:
    return Store(folder, "codebook", _VERSION)


@contextmanager
def _unpacked(file: Path | Upload) -> Iterator[Path]:
    """Only the files' own names are used, so none can lie outside the folder."""
    with tempfile.TemporaryDirectory() as scratch:
        with plain_errors():
            content = file.content if isinstance(file, Upload) else file.read_bytes()
            archive: zipfile.ZipFile = limits.open_zip(io.BytesIO(content))
            for member in archive.infolist():
                name = PurePosixPath(member.filename.replace("\\", "/")).name
                if name in (SHEET, MANIFEST) or (
                    name.endswith((".safetensors", ".parquet")) and ":" not in name
                ):
                    with (
                        limits.open_member(archive, member) as stream,
                        (Path(scratch) / name).open("wb") as copy,
                    ):
                        shutil.copyfileobj(stream, copy)
        if not (Path(scratch) / SHEET).exists():
            raise MBayError(f"{file.name} holds no {SHEET}. Give a saved codebook, or a spreadsheet.")
        yield Path(scratch)
