"""A trained classifier as plain data, and as a folder."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mbay_core.classify.adaptation import Alignment, LanguageShift
from mbay_core.classify.confidence import Head, HeldOut, NoveltyThreshold
from mbay_core.classify.estimators import make_estimator
from mbay_core.classify.pipeline import Options, Pipeline
from mbay_core.classify.shifts import UNCHECKED_BOLDNESS, Prototypes
from mbay_core.errors import MBayError
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.io.storage import Bundle, Store
from mbay_core.model.base import Model

FORMAT_VERSION = 2
_ABSENT_IN_FORMAT_1: dict[str, Any] = {
    "agreement": None,
    "named": False,
    "name_agreement": None,
    "boldness": UNCHECKED_BOLDNESS,
}


def classifier_store(folder: Path) -> Store:
    return Store(folder, "classifier", FORMAT_VERSION)


def save_pipeline(pipeline: Pipeline, folder: Path, fingerprint: str, inference: str) -> None:
    store = classifier_store(folder)
    store.check_writable()
    entry = store.put_bundle("classifier", pipeline_bundle(pipeline))
    store.commit({"model": fingerprint, "inference": inference, "classifier": entry})


def load_pipeline(folder: Path, model: Model) -> tuple[Pipeline, str]:
    """Return the classifier, and the inference that it was trained with."""
    store, fingerprint = classifier_store(folder), model.fingerprint
    manifest = store.read_manifest()
    try:
        pipeline = pipeline_from(store.get_bundle(manifest["classifier"]))
        if manifest["model"] != fingerprint:
            if (projection := model.map_to(manifest["model"])) is None:
                raise MBayError(
                    f"The classifier in {folder} belongs to another model ({manifest['model'][:12]}, not "
                    f"{fingerprint[:12]}). Give that model with --model, or train the classifier again."
                )
            pipeline = pipeline.behind(projection.astype(np.float32))
        return pipeline, manifest["inference"]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise store.damaged("its manifest is incomplete") from error


def zipped_classifier(pipeline: Pipeline, fingerprint: str, inference: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "classifier")
        save_pipeline(pipeline, folder, fingerprint, inference)
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)).read_bytes()


def pipeline_bundle(pipeline: Pipeline) -> Bundle:
    alignment = pipeline.alignment
    arrays: dict[str, np.ndarray] = {
        "centre": alignment.offsets.centre,
        "offsets": alignment.offsets.offsets,
        "means": alignment.prototypes.means,
        "shares": alignment.prototypes.shares,
    }
    if pipeline.projection is not None:
        arrays["projection"] = pipeline.projection
    for index, adaptation in enumerate(alignment.adaptations.values()):
        arrays |= {f"shift.{index}": adaptation.shift, f"turn.{index}": adaptation.turn}
    for index, head in enumerate(pipeline.heads):
        arrays |= {f"{name}.{index}": getattr(head.estimator, name) for name in head.estimator.learned}
        if head.held_out:
            arrays[f"held_out.{index}"] = head.held_out.probabilities
            arrays[f"held_out_targets.{index}"] = head.held_out.targets
    meta = {
        "settings": asdict(pipeline.options),
        "classes": list(pipeline.classes),
        "notes": pipeline.notes,
        "accuracy": pipeline.accuracy,
        "named": pipeline.named,
        "name_agreement": pipeline.name_agreement,
        "agreement": alignment.agreement,
        "boldness": alignment.prototypes.boldness,
        "variance_scale": alignment.variance_scale,
        "bar": asdict(pipeline.novelty),
        "examples": [[code, alignment.examples[code]] for code in alignment.offsets.languages],
        "adapted": [[code, a.documents, a.trust, a.resemblance] for code, a in alignment.adaptations.items()],
        "heads": [{"method": head.method, "sharpness": head.sharpness} for head in pipeline.heads],
    }
    return Bundle(meta, arrays)


def pipeline_from(bundle: Bundle) -> Pipeline:
    meta, arrays = _ABSENT_IN_FORMAT_1 | bundle.meta, bundle.arrays
    options, examples = Options(**meta["settings"]), dict(meta["examples"])
    alignment = Alignment(
        LanguageOffsets(arrays["centre"], tuple(examples), arrays["offsets"]),
        Prototypes(arrays["means"], arrays["shares"], meta["boldness"]),
        examples,
        meta["variance_scale"],
        {
            code: LanguageShift(
                documents, trust, resemblance, arrays[f"shift.{index}"], arrays[f"turn.{index}"]
            )
            for index, (code, documents, trust, resemblance) in enumerate(meta["adapted"])
        },
        meta["agreement"],
    )
    heads = []
    for index, head in enumerate(meta["heads"]):
        estimator, held_out = make_estimator(head["method"]), None
        for name in estimator.learned:
            setattr(estimator, name, arrays[f"{name}.{index}"])
        if f"held_out.{index}" in arrays:
            held_out = HeldOut(arrays[f"held_out.{index}"], arrays[f"held_out_targets.{index}"])
        heads.append(Head(head["method"], estimator, head["sharpness"], held_out))
    return Pipeline(
        options,
        np.array(meta["classes"], dtype=object),
        alignment,
        heads,
        NoveltyThreshold(**meta["bar"]),
        meta["notes"],
        meta["accuracy"],
        meta["named"],
        meta["name_agreement"],
        arrays.get("projection"),
    )
