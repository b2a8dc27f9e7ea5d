"""What a model's manifest says. Reading it needs neither torch nor the weights."""

import hashlib
import json
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

from mbay_core.assets import starter_folder
from mbay_core.errors import MBayError
from mbay_core.io.storage import MANIFEST, Store
from mbay_core.text.tokens import TOKENISER

FORMAT_VERSION = 1
PRETRAINED = "st:"  # before the name of a sentence-transformer, where a model folder could stand
_SIZES = ("dim", "vocabulary_size", "epochs")
# The encoders that can be trained, and what each takes.
TRAINING_OPTIONS = {
    "mbay": (*_SIZES, "checkpoint"),
    "bicvm-add": (*_SIZES, "doc", "noise"),
    "bicvm-bi": (*_SIZES, "doc", "noise"),
    "laser": (*_SIZES, "steps", "layers", "piece_dim", "decoder_dim"),
}
_RANGES = {"seed": (0, 2**63), "layers": (1, 16), "vocabulary_size": (2, 10**7)}
_RANGES |= dict.fromkeys(["dim", "piece_dim", "decoder_dim"], (1, 4096))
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
    """Return what a new model is trained with. Only T²/λ matters, so λ is 1 until it is fitted."""
    # In a tiny vocabulary every word is frequent.
    filler = 5e-4 if words >= 5000 else None
    return Hyperparameters(dim, 1.0, 0.7, common_frequency=1e-3, filler_frequency=filler, full_length=20.0)


@dataclass(frozen=True)
class ModelSummary:
    """Of a bare "st:NAME", little is known until it is loaded: `dim` is 0 and `fingerprint` is empty."""

    folder: Path
    source: str  # what `Model.load` takes
    encoder: str
    languages: tuple[str, ...]  # empty for a model that tries any text
    dim: int
    words: int  # or pieces of words, in all languages together; 0 for a sentence-transformer
    fingerprint: str
    about: dict[str, Any]  # how the model was made


@dataclass(frozen=True)
class MBaySummary(ModelSummary):
    hyperparameters: Hyperparameters
    files: dict[str, dict[str, Any]]  # for each language: its size, two files and digest
    shared: str | None  # the file of arrays that belong to no one language


def default_model_folder() -> Path:
    return Path(os.environ.get("MBAY_MODEL") or starter_folder())


def model_store(folder: str | Path) -> Store:
    return Store(Path(folder).expanduser().resolve(), "model", FORMAT_VERSION)


def is_hub_name(name: str) -> bool:
    """Return whether it has the shape of a model's name on huggingface.co, which no absolute path has."""
    return bool(re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name))


def describe_model(path: str | Path | None = None) -> ModelSummary:
    """Read what `Model.load` would open. An MBay model gives an `MBaySummary`."""
    if str(path).startswith(PRETRAINED):
        return ModelSummary(Path(str(path)), str(path), "st", (), 0, 0, "", {})
    store = model_store(default_model_folder() if path is None else path)
    manifest, folder = store.read_manifest(), store.folder
    if (encoder := manifest.get("encoder", "mbay")) not in (*TRAINING_OPTIONS, "st"):
        raise MBayError(f"{folder} holds an encoder of the kind {encoder!r}. Upgrade mbay to open it.")
    try:
        version = TOKENISER["version"] if encoder == "st" else manifest["tokeniser"]["version"]
        if version == TOKENISER["version"]:
            return _summary(folder, encoder, manifest)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise store.damaged(f"{MANIFEST} is incomplete") from error
    raise MBayError(f"{folder} was made with tokeniser version {version}. Upgrade mbay to open it.")


def _summary(folder: Path, encoder: str, manifest: dict[str, Any]) -> ModelSummary:
    head, about = (
        (folder, str(folder), encoder, tuple(map(str, manifest["languages"]))),
        dict(manifest["about"]),
    )
    if encoder != "mbay":
        return ModelSummary(
            *head, int(manifest["dim"]), int(manifest["words"]), str(manifest["fingerprint"]), about
        )
    settings = Hyperparameters(**manifest["hyperparameters"])
    files = {code: {key: entry[key] for key in _ENTRY} for code, entry in manifest["languages"].items()}
    if not files or not all(value is None or 0 < value < math.inf for value in asdict(settings).values()):
        raise ValueError("no languages, or settings out of range")
    words = sum(entry["size"] for entry in files.values())
    fingerprint = fingerprint_of(settings, {code: entry["digest"] for code, entry in files.items()})
    return MBaySummary(*head, settings.dim, words, fingerprint, about, settings, files, manifest["shared"])


def given_options(
    encoder: str, options: Mapping[str, Any], spell: Callable[[str], str] = str
) -> dict[str, Any]:
    """Return the options that are not None. Refuse one that the encoder does not take, or a bad number."""
    if encoder not in TRAINING_OPTIONS:
        raise MBayError(f"There is no encoder {encoder!r} to train. Choose {', '.join(TRAINING_OPTIONS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in (*TRAINING_OPTIONS[encoder], "seed"):
            takers = " and ".join(kind for kind, own in TRAINING_OPTIONS.items() if name in own)
            raise MBayError(
                f"{spell(name)} is for {takers or 'no encoder'}, not for {encoder}. Leave it out."
            )
        if name not in ("doc", "checkpoint"):
            least, most = _RANGES.get(name, (1, 10**9))
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                raise MBayError(
                    f"{spell(name)} must be a whole number from {least} to {most:,}, not {value!r}."
                )
            given[name] = int(value)
    return given


def fingerprint_of(settings: Hyperparameters, language_digests: dict[str, str]) -> str:
    """Return a digest that is equal for two models exactly when they give the same posteriors."""
    # Without unset values, so that a setting added later leaves older fingerprints as they are.
    given = {name: value for name, value in asdict(settings).items() if value is not None}
    content = json.dumps([given, TOKENISER["version"], language_digests], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def check_new_model_folder(folder: Path) -> None:
    """Refuse a folder that cannot take a model, before long work would be lost to it."""
    if folder.resolve() == starter_folder().resolve():
        raise MBayError(f"{folder} is the built-in starter. Choose another folder.")
    model_store(folder).check_writable()
    if (folder / MANIFEST).exists():
        model_store(folder).read_manifest()  # refuses a newer format
