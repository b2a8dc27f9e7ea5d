"""Topics as two parts of a project: the steps, saved at every edit, and the larger material, saved seldom."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.corpus.corpus import Corpus
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.posteriors import Posteriors
from mbay_core.storage import Bundle, check_version
from mbay_core.topics.clustering import Borders
from mbay_core.topics.passages import Material, Tidying, gather_like, join
from mbay_core.topics.steps import Add, Cluster, Merge, Rename, Split, Step, Topic, centres_of
from mbay_core.topics.topics import Topics
from mbay_core.topics.word_samples import WordSample, vocabulary_tables, with_vocabularies

if TYPE_CHECKING:
    from mbay_core.model.base import Model


STEPS_PART = "topics"
MATERIAL_PART = "topic-material"
_VERSION = 1
_KINDS: dict[str, Any] = {"cluster": Cluster, "rename": Rename, "merge": Merge, "split": Split, "add": Add}
_TEXT_FIELDS = ("language", "note")


def topic_parts(topics: Topics) -> dict[str, Bundle]:
    return {STEPS_PART: steps_bundle(topics), MATERIAL_PART: material_bundle(topics._material)}


def steps_bundle(topics: Topics) -> Bundle:
    bundle = Bundle({"version": _VERSION, "steps": []})
    kinds = {kind: name for name, kind in _KINDS.items()}
    for place, step in enumerate(topics._steps):
        entry = {field.name: getattr(step, field.name) for field in fields(step)}
        if not isinstance(step, Rename):
            entry["topics"] = [{"number": t.number, "seen": t.seen, "name": t.name} for t in step.topics]
            bundle.arrays[f"{place}.centres"] = centres_of(step.topics)
        if isinstance(step, Cluster | Split):
            entry["borders"] = {"typical_noise": step.borders.typical_noise}
            bundle.arrays |= {
                f"{place}.weights": step.borders.weights,
                f"{place}.biases": step.borders.biases,
            }
        if isinstance(step, Cluster):
            offsets = step.offsets.to_bundle()
            entry["offsets"] = offsets.meta
            bundle.arrays |= {f"{place}.offsets.{name}": array for name, array in offsets.arrays.items()}
        bundle.meta["steps"].append({"kind": kinds[type(step)], **entry})
    return bundle


def read_topics(bundle: Bundle, model: Model, material: Material) -> Topics:
    check_version(bundle.meta["version"], _VERSION, "This project", "topics")
    steps: list[Step] = []
    for place, stored in enumerate(bundle.meta["steps"]):
        entry, arrays = dict(stored), _under(bundle.arrays, f"{place}.")
        if "topics" in entry:
            pairs = zip(entry["topics"], arrays["centres"], strict=True)
            entry["topics"] = tuple(Topic(centre=centre, **topic) for topic, centre in pairs)
        if "borders" in entry:
            entry["borders"] = Borders(arrays["weights"], arrays["biases"], **entry["borders"])
        if "offsets" in entry:
            entry["offsets"] = LanguageOffsets.from_bundle(
                Bundle(entry["offsets"], _under(arrays, "offsets."))
            )
        steps.append(_KINDS[entry.pop("kind")](**entry))
    return Topics(model, material, steps)


def material_bundle(material: Material) -> Bundle:
    meta = {
        "version": _VERSION,
        "tidying": asdict(material.tidying),
        "inference": material.inference,
        "tally": material.tally,
        "vocabulary_sizes": {code: sample.present.shape[1] for code, sample in material.words.items()},
    }
    arrays = {"starts": material.starts, "blank": material.blank, "signatures": material.signatures}
    for code, sample in material.words.items():
        own = {"passages": sample.passages, "words": sample.present.indices, "ends": sample.present.indptr}
        arrays |= {f"words.{code}.{name}": array for name, array in own.items()}
    tables = {"footers": material.footers, **vocabulary_tables(material.words)}
    if material.tidying.changes_text:  # otherwise the passages are the project's own posteriors
        values = {field.name: getattr(material.passages, field.name) for field in fields(Posteriors)}
        tables["passages"] = pd.DataFrame({name: values.pop(name) for name in _TEXT_FIELDS})
        arrays |= {f"passages.{name}": array for name, array in values.items()}
    return Bundle(meta, arrays, tables)


def read_material(bundle: Bundle, model: Model, corpus: Corpus, posteriors: Posteriors) -> Material:
    """The material of the whole corpus, of which the bundle may cover only the first documents."""
    check_version(bundle.meta["version"], _VERSION, "This project", "topics")
    meta, arrays = bundle.meta, bundle.arrays
    stored = len(arrays["starts"]) - 1
    passages = posteriors[:stored]
    if "passages" in bundle.tables:
        texts = {name: bundle.tables["passages"][name].to_numpy(dtype=object) for name in _TEXT_FIELDS}
        passages = Posteriors(**texts, **_under(arrays, "passages."))
    words = {}
    for code, size in meta["vocabulary_sizes"].items():
        own = _under(arrays, f"words.{code}.")
        ones = np.ones(len(own["words"]), dtype=np.float32)
        present = sparse.csr_matrix((ones, own["words"], own["ends"]), shape=(len(own["passages"]), size))
        words[code] = WordSample(own["passages"], present)
    material = Material(
        tidying=Tidying.from_json(meta["tidying"]),
        inference=meta["inference"],
        passages=passages,
        starts=arrays["starts"],
        blank=arrays["blank"],
        words=with_vocabularies(words, bundle.tables),
        signatures=arrays["signatures"],
        footers=bundle.tables["footers"],
        tally=meta["tally"],
    )
    if stored == len(corpus):
        return material
    added = Corpus(corpus.table.iloc[stored:].reset_index(drop=True))
    return join(material, gather_like(material, model, added, posteriors[stored:]))


def _under(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
