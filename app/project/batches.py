"""How a project stores a batch: the documents that came in at one time, with their posteriors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd

from mbay_core.io import NO_ANSWER, NO_TEXT, Bundle, Corpus, ReadOptions, Store, TextFiles
from mbay_core.model import Posteriors

_ARRAYS = ("mean", "variance", "language_confidence", "tokens", "coverage")
_TEXTS = ("language", "note")
# These say what a file holds, and not how it is laid out: the next one with its columns may well be in
# another language or encoding, come from a country that writes dates otherwise, or lie in other folders.
_OF_ONE_FILE = ("language", "encoding", "date_order", "folders")


@dataclass(frozen=True)
class Origin:
    """How a batch of documents came in."""

    # For each kind of file: the `kind` by which it is known again, the user's corrections as `options`, and
    # for a table the columns of its `roles`.
    readings: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)  # files that gave no row, each with its cause
    added: str = ""  # when, in ISO format

    @classmethod
    def of(cls, batch: dict[str, Any]) -> Origin:
        """Read it from a batch's entry in the manifest. What a page could not use raises here."""
        stored = batch.get("origin", {})
        origin = cls(**{own.name: stored[own.name] for own in fields(cls) if own.name in stored})
        origin.corrections()
        origin.roles()
        datetime.fromisoformat(origin.added or now())
        dict(origin.skipped)
        return origin

    def corrections(self) -> dict[tuple[str, ...], ReadOptions]:
        """Return the user's corrections to each kind of file, as far as they hold for the next one."""
        found = {}
        for reading in self.readings:
            values: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in reading["options"].items()
                if name not in _OF_ONE_FILE
            }
            found[tuple(reading["kind"])] = ReadOptions(**values)
        return found

    def roles(self) -> dict[tuple[str, ...], dict[str, tuple[str, ...]]]:
        """Return which columns each kind of table gave for the text, the label and so on."""
        return {
            tuple(reading["kind"]): {role: tuple(names) for role, names in reading.get("roles", {}).items()}
            for reading in self.readings
        }


def is_whole_file(table: pd.DataFrame) -> pd.Series:
    """Mark the documents that are each a file, and so have its name for their id."""
    return table["id"] == table["source"]


def is_unread(table: pd.DataFrame) -> pd.Series:
    """Mark the rows that stand for a file or a line which could not be read. Their note says why."""
    return ~table["note"].isin(["", NO_TEXT, NO_ANSWER])


def text_files_are(table: pd.DataFrame) -> TextFiles:
    """Say how a further text file would fit these documents: as one, or cut into many."""
    whole = is_whole_file(table)
    cut = ~whole & table["source"].str.lower().str.endswith(".txt")
    return "whole" if whole.sum() > cut.sum() else "cut" if cut.any() else "auto"


def unread_files(table: pd.DataFrame, origins: Sequence[Origin], batches: np.ndarray) -> list[list[str]]:
    """Return each file that could not be read, once, with its cause. One that was read since is left out.

    A broken document has a row in `table`. Other files, such as a broken table, are named in their origin.
    """
    failed = (is_whole_file(table) & is_unread(table)).to_numpy()
    last_read = pd.Series(batches[~failed]).groupby(table["source"][~failed].to_numpy()).max().to_dict()
    files = [(name, cause, number) for number, origin in enumerate(origins) for name, cause in origin.skipped]
    files += zip(table["source"][failed], table["note"][failed], batches[failed], strict=True)
    causes = {name: cause for name, cause, number in files if last_read.get(name, -1) <= number}
    return [list(file) for file in causes.items()]


def put_batch(store: Store, corpus: Corpus, posteriors: Posteriors, origin: Origin | None) -> dict[str, Any]:
    """Write a batch's files, and return its entry for the manifest."""
    origin = origin or Origin()
    return {
        "rows": len(corpus),
        "documents": store.put_table("documents", corpus.table),
        "posteriors": put_posteriors(store, posteriors),
        "origin": asdict(origin) | {"added": origin.added or now()},
    }


def put_posteriors(store: Store, posteriors: Posteriors) -> dict[str, Any]:
    bundle = Bundle(
        arrays={name: getattr(posteriors, name) for name in _ARRAYS},
        tables={"texts": pd.DataFrame({name: getattr(posteriors, name) for name in _TEXTS}, dtype="str")},
    )
    return store.put_bundle("posteriors", bundle)


def get_posteriors(store: Store, batch: dict[str, Any]) -> Posteriors:
    bundle = store.get_bundle(batch["posteriors"])
    texts = {name: bundle.tables["texts"][name].to_numpy(dtype=object) for name in _TEXTS}
    return Posteriors(**{name: bundle.arrays[name] for name in _ARRAYS}, **texts)


def now() -> str:
    return datetime.now(UTC).isoformat()
