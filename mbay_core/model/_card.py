"""What a model's manifest says. Reading it needs neither torch nor the weights."""

from __future__ import annotations

import hashlib
import json
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mbay_core._assets import starter_folder
from mbay_core._errors import MBayError
from mbay_core._storage import MANIFEST, Store
from mbay_core.text._tokens import TOKENISER

FORMAT_VERSION = 1
PRETRAINED = "st:"  # before the name of a sentence-transformer, where a model folder could stand
_ENTRY = ("size", "words", "weights", "digest")


@dataclass(frozen=True)
class Hyperparameters:
    dim: int
    prior_precision: float  # λ
    repeat_power: float = 1.0  # a word used n times in a document counts n ** this
    common_frequency: float | None = None  # a in the weight a / (a + frequency) that thins out common words
    filler_frequency: float | None = None  # repeats of words more frequent than this hardly count
    full_length: float | None = None  # past this many counts, a document's total grows as the square root


def new_hyperparameters(dim: int, words: int) -> Hyperparameters:
    """What a new model is trained with. Only T²/λ matters, so λ is 1 until it is fitted after training."""
    # In a tiny vocabulary every word is frequent.
    filler = 5e-4 if words >= 5000 else None
    return Hyperparameters(dim, 1.0, 0.7, common_frequency=1e-3, filler_frequency=filler, full_length=20.0)


@dataclass(frozen=True)
class ModelSummary:
    folder: Path
    languages: tuple[str, ...]
    dim: int
    fingerprint: str
    hyperparameters: Hyperparameters
    files: dict[str, dict[str, Any]]  # for each language: its size, two files and digest
    about: dict[str, Any]  # how the model was made
    shared: str | None  # the file of arrays that belong to no one language


def default_model_folder() -> Path:
    return Path(os.environ.get("MBAY_MODEL") or starter_folder())


def model_store(folder: str | Path) -> Store:
    return Store(Path(folder).expanduser().resolve(), "model", FORMAT_VERSION)


def encoder_of(path: str | Path | None) -> str:
    """The kind of model: mbay, bicvm-add, bicvm-bi, laser or st."""
    if str(path).startswith(PRETRAINED):
        return "st"
    manifest = model_store(default_model_folder() if path is None else path).read_manifest()
    return str(manifest.get("encoder", "mbay"))


def describe_model(path: str | Path | None = None) -> ModelSummary:
    store = model_store(default_model_folder() if path is None else path)
    manifest = store.read_manifest()
    try:
        settings = Hyperparameters(**manifest["hyperparameters"])
        files = {code: {k: entry[k] for k in _ENTRY} for code, entry in manifest["languages"].items()}
        positive = [value for value in asdict(settings).values() if value is not None]
        if not files or not all(0 < value < math.inf for value in positive):
            raise ValueError("no languages, or settings out of range")
        summary = ModelSummary(
            store.folder,
            tuple(files),
            settings.dim,
            fingerprint_of(settings, {code: entry["digest"] for code, entry in files.items()}),
            settings,
            files,
            dict(manifest["about"]),
            manifest["shared"],
        )
        tokeniser = manifest["tokeniser"]["version"]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise store.damaged(f"{MANIFEST} is incomplete") from error
    if tokeniser != TOKENISER["version"]:
        raise MBayError(
            f"{store.folder} was made with tokeniser version {tokeniser}. Upgrade mbay to open it."
        )
    return summary


def fingerprint_of(settings: Hyperparameters, language_digests: dict[str, str]) -> str:
    """Equal for two models exactly when they give the same posteriors."""
    # Without unset values, so that a setting added later leaves older fingerprints as they are.
    given = {name: value for name, value in asdict(settings).items() if value is not None}
    content = json.dumps([given, TOKENISER["version"], language_digests], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def check_new_model_folder(folder: Path) -> None:
    """Called before long work, so that none is lost to a folder that cannot take the result."""
    if folder.resolve() == starter_folder().resolve():
        raise MBayError(f"{folder} is the built-in starter. Choose another folder.")
    model_store(folder).check_writable()
    if (folder / MANIFEST).exists():
        model_store(folder).read_manifest()  # refuses a newer format
    existing = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise MBayError(f"Cannot write {folder}: {existing} is not a folder that you may write to.")
