"""How a project stores a batch: the documents that came in at one time, with their posteriors."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from mbay_core.io import Bundle, Corpus, ReadOptions, Store
from mbay_core.model import Posteriors

_ARRAYS = ("mean", "variance", "language_confidence", "tokens", "coverage")
_TEXTS = ("language", "note")


@dataclass(frozen=True)
class Origin:
    """How a batch of documents came in."""

    # For each kind of file, the `kind` by which it is known again and the user's corrections as `options`.
    readings: list[dict[str, Any]] = field(default_factory=list)
    skipped: list[list[str]] = field(default_factory=list)  # files that gave no row, each with its cause
    added: str = ""  # when, in ISO format

    @classmethod
    def of(cls, batch: dict[str, Any]) -> Origin:
        """Read it from a batch's entry in the manifest. What a page could not use raises here."""
        stored = batch.get("origin", {})
        origin = cls(**{own.name: stored[own.name] for own in fields(cls) if own.name in stored})
        origin.corrections()
        datetime.fromisoformat(origin.added or now())
        dict(origin.skipped)
        return origin

    def corrections(self) -> dict[tuple[str, ...], ReadOptions]:
        """Return the options with which the user read each kind of file."""
        found = {}
        for reading in self.readings:
            values: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in reading["options"].items()
            }
            found[tuple(reading["kind"])] = ReadOptions(**values)
        return found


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
