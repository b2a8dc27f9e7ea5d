"""A trained classifier as plain data, and as a folder."""

from __future__ import annotations

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mbay_core.classify.adaptation import Adaptation, Alignment, Landmarks
from mbay_core.classify.classifier import Classifier
from mbay_core.classify.confidence import Bar, Head
from mbay_core.classify.methods import make_estimator
from mbay_core.errors import MBayError
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.storage import Bundle, Store

FORMAT_VERSION = 1


def classifier_store(folder: Path) -> Store:
    return Store(folder, "classifier", FORMAT_VERSION)


def save_classifier(classifier: Classifier, folder: Path, fingerprint: str, inference: str) -> None:
    store = classifier_store(folder)
    store.check_writable()
    entry = store.put_bundle("classifier", classifier_bundle(classifier))
    store.commit({"model": fingerprint, "inference": inference, "classifier": entry})


def load_classifier(folder: Path, fingerprint: str) -> tuple[Classifier, str]:
    """The classifier, and the inference that it was trained with."""
    store = classifier_store(folder)
    manifest = store.read_manifest()
    try:
        if manifest["model"] != fingerprint:
            raise MBayError(
                f"The classifier in {folder} belongs to another model ({manifest['model'][:12]}, not "
                f"{fingerprint[:12]}). Give that model with --model, or train the classifier again."
            )
        return classifier_from(store.get_bundle(manifest["classifier"])), manifest["inference"]
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise store.damaged("its manifest is incomplete") from error


def zipped_classifier(classifier: Classifier, fingerprint: str, inference: str) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "classifier")
        save_classifier(classifier, folder, fingerprint, inference)
        return Path(shutil.make_archive(str(folder), "zip", scratch, folder.name)).read_bytes()


def classifier_bundle(classifier: Classifier) -> Bundle:
    alignment = classifier._alignment
    arrays: dict[str, np.ndarray] = {
        "centre": alignment.offsets.centre,
        "offsets": alignment.offsets.offsets,
        "means": alignment.landmarks.means,
        "shares": alignment.landmarks.shares,
        "spread": alignment.landmarks.spread,
    }
    for index, adaptation in enumerate(alignment.adaptations.values()):
        arrays |= {f"shift.{index}": adaptation.shift, f"turn.{index}": adaptation.turn}
    for index, head in enumerate(classifier._heads):
        arrays |= {f"{name}.{index}": getattr(head.estimator, name) for name in head.estimator.learned}
    meta = {
        "settings": classifier.get_params(),
        "classes": list(classifier.classes_),
        "notes": classifier.notes_,
        "accuracy": classifier.accuracy_,
        "variance_scale": alignment.variance_scale,
        "bar": asdict(classifier._bar),
        "examples": [[code, alignment.examples[code]] for code in alignment.offsets.languages],
        "adapted": [[code, a.documents, a.trust, a.resemblance] for code, a in alignment.adaptations.items()],
        "heads": [{"method": head.method, "sharpness": head.sharpness} for head in classifier._heads],
    }
    return Bundle(meta, arrays)


def classifier_from(bundle: Bundle) -> Classifier:
    meta, arrays = bundle.meta, bundle.arrays
    classifier = Classifier(**meta["settings"])
    classifier.classes_ = np.array(meta["classes"], dtype=object)
    classifier.notes_, classifier.accuracy_ = meta["notes"], meta["accuracy"]
    classifier._bar = Bar(**meta["bar"])
    examples = dict(meta["examples"])
    classifier._alignment = Alignment(
        LanguageOffsets(arrays["centre"], tuple(examples), arrays["offsets"]),
        Landmarks(arrays["means"], arrays["shares"], arrays["spread"]),
        examples,
        meta["variance_scale"],
        {
            code: Adaptation(documents, trust, resemblance, arrays[f"shift.{index}"], arrays[f"turn.{index}"])
            for index, (code, documents, trust, resemblance) in enumerate(meta["adapted"])
        },
    )
    classifier._heads = []
    for index, head in enumerate(meta["heads"]):
        estimator = make_estimator(head["method"])
        estimator.classes_ = np.arange(2 if classifier.label_separator else len(classifier.classes_))
        for name in estimator.learned:
            setattr(estimator, name, arrays[f"{name}.{index}"])
        classifier._heads.append(Head(head["method"], estimator, head["sharpness"]))
    return classifier
