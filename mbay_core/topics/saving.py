"""Topics as two parts of a project: the steps, saved at every edit, and the larger embeddings, saved seldom.

Format 2 holds every embedding that undo can reach. Format 1 had one set of passages and no themes; its
clusterings carry their own language offsets, and its samples of words are counted again from the texts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.io.corpus import Corpus
from mbay_core.io.storage import Bundle, check_version
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics.clustering import Borders
from mbay_core.topics.passages import Passages, joined, read_like
from mbay_core.topics.space import Adaptation, Embedding, Space, WordVectors
from mbay_core.topics.steps import (
    Add,
    Claim,
    Cluster,
    Merge,
    Regroup,
    Rename,
    RenameTheme,
    Split,
    Step,
    Topic,
)
from mbay_core.topics.tidying import Tidying
from mbay_core.topics.topics import Topics, view_of

if TYPE_CHECKING:
    from mbay_core.model.base import Model

STEPS_PART = "topics"
PASSAGES_PART = "topic-material"
_VERSION = 2
_KINDS: dict[str, Any] = {
    "cluster": Cluster,
    "rename": Rename,
    "rename theme": RenameTheme,
    "regroup": Regroup,
    "merge": Merge,
    "split": Split,
    "claim": Claim,
    "add": Add,
}
_TEXT_FIELDS = ("language", "note")
_Value = TypeVar("_Value")


@dataclass(frozen=True, eq=False)
class StoredPassages:
    """What the larger part holds, extended to the documents that were added since."""

    passages: list[Passages]
    embeddings: list[Embedding]  # empty in format 1


def topic_parts(topics: Topics, before: Topics | None = None) -> dict[str, Bundle]:
    """The parts to save. The larger one is left out if `before`, the stored topics, have the same."""
    embeddings = _embeddings_of(topics)
    parts = {STEPS_PART: _steps_bundle(view_of(topics).steps, embeddings)}
    # Spaces without fitted words are stored with their clustering, as in format 1.
    if before is None or _large(embeddings) != _large(_embeddings_of(before)):
        parts[PASSAGES_PART] = _passages_bundle(*_large(embeddings))
    return parts


def read_passages(bundle: Bundle, model: Model, corpus: Corpus, posteriors: Posteriors) -> StoredPassages:
    """For the whole corpus, of which the bundle may cover only the first documents."""
    check_version(bundle.meta["version"], _VERSION, "This project", "topics")
    parts = [bundle]
    if bundle.meta["version"] > 1:
        parts = [
            _part(bundle, meta, f"passages{place}") for place, meta in enumerate(bundle.meta["passages"])
        ]
    passages, added = [], []
    for part in parts:
        stored = _read_one(part, corpus, posteriors)
        later = Corpus(corpus.table.iloc[len(stored) :].reset_index(drop=True))
        added.append(read_like(stored, model, later, posteriors[len(stored) :]) if len(later) else None)
        passages.append(stored if added[-1] is None else joined(stored, added[-1]))
    embeddings = []
    for place, meta in enumerate(bundle.meta.get("embeddings", ())):
        part = _part(bundle, meta, f"embedding{place}")
        space, means = _read_space(part), part.arrays["means"]
        if (new := added[meta["passages"]]) is not None:
            means = np.concatenate([means, space.embed(new).points(np.arange(len(new.owner))).mean])
        embeddings.append(Embedding(passages[meta["passages"]], space, means))
    return StoredPassages(passages, embeddings)


def read_topics(bundle: Bundle, model: Model, stored: StoredPassages) -> Topics:
    check_version(bundle.meta["version"], _VERSION, "This project", "topics")
    steps: list[Step] = []
    plain: dict[object, Embedding] = {}
    for place, meta in enumerate(bundle.meta["steps"]):
        entry, arrays = dict(meta), _under(bundle.arrays, f"{place}.")
        if "topics" in entry:
            found = zip(
                entry["topics"], arrays["centres"], arrays.get("centroids", arrays["centres"]), strict=True
            )
            entry["topics"] = tuple(
                Topic(centre=centre, centroid=centroid, **t) for t, centre, centroid in found
            )
        if "borders" in entry:
            entry["borders"] = Borders(arrays["weights"], arrays["biases"], **entry["borders"])
        if "offsets" in entry:
            offsets = LanguageOffsets.from_bundle(Bundle(entry.pop("offsets"), _under(arrays, "offsets.")))
            space, passages = (
                Space(offsets, entry.pop("correction")),
                stored.passages[entry.pop("passages", 0)],
            )
            key = (passages, space.correction, offsets.centre.tobytes())
            entry["embedding"] = plain.setdefault(key, space.embed(passages))
            entry.pop("curve", None)
        elif "embedding" in entry:
            entry["embedding"] = stored.embeddings[entry["embedding"]]
        steps.append(_KINDS[entry.pop("kind")](**entry))
    return Topics(model, steps)


def _embeddings_of(topics: Topics) -> list[Embedding]:
    return list(dict.fromkeys(step.embedding for step in view_of(topics).steps if isinstance(step, Cluster)))


def _large(embeddings: Sequence[Embedding]) -> tuple[list[Passages], list[Embedding]]:
    return list(dict.fromkeys(own.passages for own in embeddings)), [
        e for e in embeddings if e.means is not None
    ]


def _steps_bundle(steps: Sequence[Step], embeddings: Sequence[Embedding]) -> Bundle:
    bundle, (passages, fitted) = Bundle({"version": _VERSION, "steps": []}), _large(embeddings)
    kinds = {kind: name for name, kind in _KINDS.items()}
    for place, step in enumerate(steps):
        entry = {field.name: getattr(step, field.name) for field in fields(step)}
        arrays = {}
        if topics := entry.get("topics"):
            entry["topics"] = [
                {"number": t.number, "seen": t.seen, "name": t.name, "theme": t.theme} for t in topics
            ]
            arrays["centres"] = np.stack([topic.centre for topic in topics])
            arrays["centroids"] = np.stack([topic.centroid for topic in topics])
        if borders := entry.get("borders"):
            entry["borders"] = {"typical_noise": borders.typical_noise}
            arrays |= {"weights": borders.weights, "biases": borders.biases}
        if (embedding := entry.pop("embedding", None)) in fitted:
            entry["embedding"] = fitted.index(embedding)
        elif embedding:
            offsets, own = embedding.space.offsets.to_bundle(), passages.index(embedding.passages)
            entry |= {"offsets": offsets.meta, "correction": embedding.space.correction, "passages": own}
            arrays |= _prefixed(offsets.arrays, "offsets.")
        bundle.meta["steps"].append({"kind": kinds[type(step)], **entry})
        bundle.arrays |= _prefixed(arrays, f"{place}.")
    return bundle


def _passages_bundle(passages: Sequence[Passages], embeddings: Sequence[Embedding]) -> Bundle:
    bundle = Bundle({"version": _VERSION, "passages": [], "embeddings": []})
    parts = [("passages", f"passages{place}", _one_bundle(own)) for place, own in enumerate(passages)]
    for place, embedding in enumerate(embeddings):
        parts.append(
            (
                "embeddings",
                f"embedding{place}",
                _embedding_bundle(embedding, passages.index(embedding.passages)),
            )
        )
    for kind, name, part in parts:
        bundle.meta[kind].append(part.meta)
        bundle.arrays |= _prefixed(part.arrays, f"{name}.")
        bundle.tables |= _prefixed(part.tables, f"{name}-")
    return bundle


def _part(bundle: Bundle, meta: dict[str, Any], name: str) -> Bundle:
    return Bundle(meta, _under(bundle.arrays, f"{name}."), _under(bundle.tables, f"{name}-"))


def _one_bundle(passages: Passages) -> Bundle:
    meta = {"tidying": asdict(passages.tidying), "inference": passages.inference, "tally": passages.tally}
    arrays = {"starts": passages.starts, "blank": passages.blank, "signatures": passages.signatures}
    tables = {"footers": passages.footers}
    if passages.tidying.changes_text:  # otherwise the posteriors are the project's own
        values = {field.name: getattr(passages.posteriors, field.name) for field in fields(Posteriors)}
        tables["passages"] = pd.DataFrame({name: values.pop(name) for name in _TEXT_FIELDS})
        arrays |= _prefixed(values, "passages.")
    return Bundle(meta, arrays, tables)


def _read_one(bundle: Bundle, corpus: Corpus, posteriors: Posteriors) -> Passages:
    meta, arrays = bundle.meta, bundle.arrays
    stored = len(arrays["starts"]) - 1
    own = posteriors[:stored]
    if "passages" in bundle.tables:
        texts = {name: bundle.tables["passages"][name].to_numpy(dtype=object) for name in _TEXT_FIELDS}
        own = Posteriors(**texts, **_under(arrays, "passages."))
    return Passages(
        tidying=Tidying.from_json(meta["tidying"]),
        inference=meta["inference"],
        documents=corpus.table.iloc[:stored],
        posteriors=own,
        starts=arrays["starts"],
        blank=arrays["blank"],
        signatures=arrays["signatures"],
        footers=bundle.tables["footers"],
        tally=meta["tally"],
    )


def _embedding_bundle(embedding: Embedding, passages: int) -> Bundle:
    adaptation, offsets = embedding.space.adaptation, embedding.space.offsets.to_bundle()
    assert adaptation is not None and embedding.means is not None
    meta = {
        "passages": passages,
        "correction": embedding.space.correction,
        "offsets": offsets.meta,
        "languages": list(adaptation.words),
    }
    arrays = {name: getattr(adaptation, name) for name in ("guess", "centre", "projection")}
    arrays |= {"means": embedding.means, **_prefixed(offsets.arrays, "offsets.")}
    arrays |= {f"vectors.{code}": own.vectors for code, own in adaptation.words.items()}
    words = [(code, word) for code, own in adaptation.words.items() for word in own.words]
    return Bundle(meta, arrays, {"words": pd.DataFrame(words, columns=["language", "word"], dtype="str")})


def _read_space(bundle: Bundle) -> Space:
    meta, arrays, table = bundle.meta, bundle.arrays, bundle.tables["words"]
    words = {
        code: WordVectors(
            pd.Index(table["word"][table["language"] == code], dtype=object), arrays[f"vectors.{code}"]
        )
        for code in meta["languages"]
    }
    offsets = LanguageOffsets.from_bundle(Bundle(meta["offsets"], _under(arrays, "offsets.")))
    return Space(
        offsets,
        meta["correction"],
        Adaptation(words, arrays["guess"], arrays["centre"], arrays["projection"]),
    )


def _prefixed(values: dict[str, _Value], prefix: str) -> dict[str, _Value]:
    return {prefix + name: value for name, value in values.items()}


def _under(values: dict[str, _Value], prefix: str) -> dict[str, _Value]:
    return {name.removeprefix(prefix): value for name, value in values.items() if name.startswith(prefix)}
