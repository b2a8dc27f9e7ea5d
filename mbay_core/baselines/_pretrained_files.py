"""Where a sentence-transformer's files are, and whether they can be loaded without running code."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

from mbay_core._errors import MBayError
from mbay_core.model._card import is_hub_name

_PUBLISHER = "sentence-transformers"
_SHORT_NAMES = {
    "labse": "LaBSE",
    "distiluse": "distiluse-base-multilingual-cased-v2",
    "stsb-xlm-r": "stsb-xlm-r-multilingual",
    "minilm": "paraphrase-multilingual-MiniLM-L12-v2",
}
_NEEDED = ["*.json", "*.txt", "*.model", "*.codes", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "eval/*"]
# What every copy has, whichever client fetched it.
_DECISIVE = ("*.safetensors", "*config*.json", "modules.json", "tokenizer.json")


def full_name(name: str) -> str:
    """The absolute path of a folder, or else a name on the hub with its publisher."""
    folder = Path(name).expanduser()
    if name and folder.is_dir():
        return str(folder.resolve())
    if not is_hub_name(name) or folder.is_file() or ("/" in name and folder.parent.is_dir()):
        raise MBayError(
            f"st:{name} is no folder. After st: give a sentence-transformer's folder, or its name on "
            "huggingface.co, as in st:LaBSE."
        )
    return name if "/" in name else f"{_PUBLISHER}/{_SHORT_NAMES.get(name.lower(), name)}"


def model_folder(name: str, download: bool) -> Path:
    """For a full name, a checked folder. From the hub, only settings and safetensors are fetched."""
    folder = _from_hub(name, download) if is_hub_name(name) else Path(name)
    if not folder.is_dir():
        raise MBayError(f"Placing text needs the sentence-transformer in {name}. Put that folder back.")
    _check_safe(folder, name)
    return folder


def files_digest(folder: Path) -> str:
    """Equal for copies of one model, wherever they lie."""
    digest = hashlib.sha256()
    for relative in sorted(path.relative_to(folder) for kind in _DECISIVE for path in folder.rglob(kind)):
        hidden = any(part.startswith(".") for part in relative.parts)
        if not hidden and not any(map(relative.match, _OTHER_RUNTIMES)):
            with (folder / relative).open("rb") as file:
                digest.update(relative.as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _from_hub(name: str, download: bool) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(
                name, allow_patterns=_NEEDED, ignore_patterns=_OTHER_RUNTIMES, local_files_only=not download
            )
        )
    except Exception as error:  # the client's errors for a lost connection differ between its versions
        raise MBayError(
            f"Cannot get {name} from huggingface.co. Check the name, the connection and the free disk space, "
            "or give the model's folder as st:FOLDER."
        ) from error


def _check_safe(folder: Path, name: str) -> None:
    if not (folder / "modules.json").is_file() and not (folder / "config.json").is_file():
        raise MBayError(f"{name} is no sentence-transformer: it has no modules.json or config.json.")
    try:
        listed = (folder / "modules.json").is_file()
        modules = json.loads((folder / "modules.json").read_bytes()) if listed else []
        foreign = [m["type"] for m in modules if not m["type"].startswith("sentence_transformers.")]
        parts = [folder, *(folder / module["path"] for module in modules)]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise MBayError(f"The modules.json of {name} cannot be read. Get the model again.") from error
    if foreign:
        raise MBayError(
            f"{name} needs code of its own ({foreign[0]}), which mbay never runs. Choose another."
        )
    # The library falls back on a pickle wherever a part lacks its safetensors.
    twins = {"pytorch_model": "model", "adapter_model": "adapter_model"}
    pickled = any(
        not any(pickle.parent.glob(f"{twin}.safetensors*"))
        for part in parts
        for stem, twin in twins.items()
        for pickle in part.rglob(f"{stem}*.bin")
    )
    if pickled:
        raise MBayError(
            f"{name} does not have all its weights as safetensors, and mbay never loads a pickle, which can "
            "run code. If you trust the model, save it anew with sentence-transformers and give that folder."
        )
