"""Any sentence-transformers model whose files load without running code. Needs the extra `teacher`."""

from __future__ import annotations

import hashlib
import json
import re
import warnings
from collections.abc import Collection, Mapping
from copy import copy
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from mbay_core.baselines.base import ignored_words
from mbay_core.errors import MBayError
from mbay_core.model.base import Embedded, Model, with_weights
from mbay_core.model.card import ModelSummary, is_hub_name, model_store
from mbay_core.model.devices import FixedProduct, choose_device
from mbay_core.text.tokens import locate, tokenize
from mbay_core.training.teacher import require_extra

_LONG_DOCUMENTS = ("truncate", "average")

_SAVED_PROMPTS = {"query": ("query",), "document": ("document", "passage", "corpus")}  # by role

_PUBLISHER = "sentence-transformers"
_SHORT_NAMES = {
    "labse": "LaBSE",
    "distiluse": "distiluse-base-multilingual-cased-v2",
    "stsb-xlm-r": "stsb-xlm-r-multilingual",
    "minilm": "paraphrase-multilingual-MiniLM-L12-v2",
}
_NEEDED = ["*.json", "*.txt", "*.model", "*.codes", "*.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "eval/*"]
_HUB_ANSWERS = {
    # It answers 401 for a name that does not exist, so as not to reveal private ones.
    **dict.fromkeys((401, 404), "it has no public model of that name. Check the name"),
    403: "access was refused. Check the model's terms there and your network's rules",
}
# What every copy has, whichever client fetched it.
_DECISIVE = ("*.safetensors", "*config*.json", "modules.json", "tokenizer.json")


class Pretrained(Model):
    """Its weights are read when first needed: work that was saved with it opens without them."""

    _role = "document"
    _documents_at_once = 256

    def __init__(
        self,
        name: str,
        device: str,
        long_documents: str,
        saved: ModelSummary | None = None,
        prefixes: Mapping[str, str] | None = None,
    ) -> None:
        """`name` is as from `full_name`. `prefixes`, by role, replace the model's own prompts."""
        if long_documents not in _LONG_DOCUMENTS:
            raise MBayError(f"long_documents is truncate or average, not {long_documents!r}.")
        self._name, self._long_documents, self._saved = name, long_documents, saved
        self._given_prefixes = dict(prefixes or {})
        self._device = choose_device(device)
        self._digest = cache(files_digest)  # it reads all the weights

    @classmethod
    def open(cls, summary: ModelSummary, device: str, long_documents: str | None) -> Pretrained:
        """Open the folder that `save` wrote."""
        name, saved = summary.about.get("name"), summary.about.get("long_documents")
        if not isinstance(name, str) or saved not in _LONG_DOCUMENTS:
            raise model_store(summary.folder).damaged("it names no sentence-transformer")
        prefixes = summary.about.get("prefixes", {})
        if not isinstance(prefixes, dict) or not all(isinstance(text, str) for text in prefixes.values()):
            raise model_store(summary.folder).damaged("its prefixes are not texts")
        return cls(name, device, long_documents or saved, summary, prefixes)

    @property
    def languages(self) -> tuple[str, ...]:
        return ()

    @cached_property
    def dim(self) -> int:
        if self._saved:
            return self._saved.dim
        return int(self._encoder.encode(["a"], show_progress_bar=False).shape[1])

    @cached_property
    def fingerprint(self) -> str:
        if self._saved and self._saved.about["long_documents"] == self._long_documents:
            return self._saved.fingerprint
        return self._fingerprint_of(*self._files, self._long_documents)

    def map_to(self, fingerprint: str) -> np.ndarray | None:
        """Take a classifier that was saved without a prompt. It works in the same space."""
        bare = _digest_of([self._digest(self._files[0]), self._long_documents])
        return np.eye(self.dim, dtype=np.float32) if fingerprint == bare else None

    def save(self, path: str | Path) -> None:
        """Only the name and the fingerprint are written: the weights stay where they are."""
        store = model_store(path)
        store.check_writable()
        about: dict[str, Any] = {"name": self._name, "long_documents": self._long_documents}
        if prefixes := self._given_prefixes if self._saved else self._prefixes(self._encoder):
            about["prefixes"] = prefixes
        facts = {"languages": [], "dim": self.dim, "words": 0, "fingerprint": self.fingerprint}
        store.commit({"encoder": "st", **facts, "about": about})

    def _load_weights(self) -> None:
        _ = self._files

    @property
    def _encoder(self) -> Any:
        return self._files[1]

    @cached_property
    def _files(self) -> tuple[Path, Any]:
        """Their folder, and the encoder that they make."""
        require_extra(["sentence_transformers"])
        try:
            # A copy in the cache comes first: asking the hub about it can take minutes on a poor connection.
            folder, encoder = self._read(download=False)
        except MBayError:
            if not is_hub_name(self._name):
                raise
            folder, encoder = self._read(download=True)
        saved = self._saved
        if (
            saved
            and self._fingerprint_of(folder, encoder, saved.about["long_documents"]) != saved.fingerprint
        ):
            raise MBayError(
                f"{self._name} has changed since {saved.folder} was saved. "
                f"Use st:{self._name} and embed the documents anew."
            )
        return folder, encoder

    def _read(self, download: bool) -> tuple[Path, Any]:
        folder = model_folder(self._name, download)
        return folder, _load(folder, self._name, self._device.type)

    def _prefixes(self, encoder: Any) -> dict[str, str]:
        """Return the prefixes that differ from the default prompt. A saved folder has fixed them."""
        own = {
            role: encoder.prompts[key]
            for role, keys in _SAVED_PROMPTS.items()
            for key in reversed(keys)
            if encoder.prompts.get(key) and not self._saved
        }
        chosen = own | self._given_prefixes
        return {role: text for role, text in chosen.items() if text != _default_prompt(encoder)}

    @property
    def _prompt(self) -> str:
        return self._prefixes(self._encoder).get(self._role, _default_prompt(self._encoder))

    def _fingerprint_of(self, folder: Path, encoder: Any, long_documents: str) -> str:
        facts = [self._digest(folder), long_documents]
        facts += [text for role, text in self._prefixes(encoder).items() if role == "document"]
        return _digest_of(facts)

    def _embed_batch(self, texts: list[str], code: str, inference: str, ignore: Collection[str]) -> Embedded:
        texts = [text.encode(errors="replace").decode() for text in texts]  # tokenisers refuse surrogates
        if ignored := ignored_words(ignore, code):
            texts = [_without(text, ignored, code) for text in texts]
        tokens = np.array([len(tokenize(text, code)) for text in texts])
        chunks = [self._chunks(text) for text, words in zip(texts, tokens, strict=True) if words]
        encode = self._encoder.encode_query if self._role == "query" else self._encoder.encode_document
        flat = [chunk for own in chunks for chunk, _ in own]
        vectors = iter(encode(flat, prompt=self._prompt, show_progress_bar=False) if flat else ())
        means = [np.average([next(vectors) for _ in own], 0, [size for _, size in own]) for own in chunks]
        mean = np.array(means, dtype=np.float32).reshape(len(chunks), self.dim)
        return Embedded(tokens > 0, mean, np.zeros_like(mean), tokens, (tokens > 0).astype(np.float32))

    def _chunks(self, text: str) -> list[tuple[str, int]]:
        """Return what is read of a text: chunks that fit the model, each with its weight."""
        limit, tokenizer = self._encoder.max_seq_length, getattr(self._encoder, "tokenizer", None)
        # The library truncates by itself, and static embeddings read it all.
        if self._long_documents == "truncate" or not callable(tokenizer) or not 0 < (limit or 0) < 10**6:
            return [(text, 1)]
        room = max(1, limit - len(tokenizer(self._prompt)["input_ids"]))
        if not getattr(tokenizer, "is_fast", False):
            raise MBayError(f"The tokeniser of {self._name} cannot show where to cut a text. Use truncate.")
        found = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        starts = [start for start, _ in found["offset_mapping"]]
        cuts = _even_cuts(found.word_ids(), room)
        ends = [0, *(starts[cut] for cut in cuts[1:-1]), len(text)]
        return [(text[ends[i] : ends[i + 1]], max(1, cuts[i + 1] - cuts[i])) for i in range(len(cuts) - 1)]


def for_queries(model: Model) -> Model:
    """Return the model that embeds search queries. Most models treat a query as any document."""
    if isinstance(model, Pretrained):
        model = copy(with_weights(model))  # shares the weights
        vars(model)["_role"] = "query"
    return model


def split_prefixes(source: str) -> tuple[str, dict[str, str]]:
    """Read the name and the prefixes from `NAME?query=TEXT&document=TEXT` or `NAME?prefix=TEXT`."""
    name, *rest = re.split(r"[?&](prefix|query|document)=", source)
    # A space at the end is easily lost in typing, and every known prefix has one.
    given = {
        key: text.strip() and f"{text.strip()} " for key, text in zip(rest[::2], rest[1::2], strict=True)
    }
    return name, {role: given[key] for role in _SAVED_PROMPTS for key in ("prefix", role) if key in given}


def _digest_of(facts: list[str]) -> str:
    return hashlib.sha256(" ".join(facts).encode(errors="replace")).hexdigest()[:16]


def _default_prompt(encoder: Any) -> str:
    return encoder.prompts.get(encoder.default_prompt_name) or ""


def _even_cuts(words: list[int | None], room: int) -> list[int]:
    """Cut tokens into even runs of at most `room`, between words if a break is near. Return the cuts."""
    cuts = [0]
    while (left := len(words) - cuts[-1]) > room:
        size = -(-left // -(-left // room))
        end = cuts[-1] + size
        cuts.append(
            next((at for at in range(end, end - size // 8 - 1, -1) if words[at] != words[at - 1]), end)
        )
    return [*cuts, len(words)]


def _without(text: str, ignored: set[str], language: str) -> str:
    words = tokenize(text, language)
    if ignored.isdisjoint(words):
        return text
    gaps = [span for word, span in zip(words, locate(text, words, language), strict=True) if word in ignored]
    edges = [0, *(edge for span in gaps for edge in span), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _load(folder: Path, name: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            encoder = SentenceTransformer(
                str(folder),
                device=device,
                local_files_only=True,
                trust_remote_code=False,
                model_kwargs={"use_safetensors": True},
            )
    except Exception as error:  # each part of a model fails in its own way
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise MBayError(
            f"Cannot load {name}: {cause}. mbay takes only weights in safetensors, and runs no code that "
            "comes with a model. Get the model again, or choose another."
        ) from error
    if device == "cpu":
        # The same products as MBay's own, which are twice as fast as torch's default on some processors.
        for layer in encoder.modules():
            if type(layer) is torch.nn.Linear and layer.weight.dtype == torch.float32:
                bias = None if layer.bias is None else layer.bias.detach()
                layer.forward = FixedProduct(layer.weight.detach(), bias)  # type: ignore[assignment]
    return encoder


def full_name(name: str) -> str:
    """Return the absolute path of a folder, or else a name on the hub with its publisher."""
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
    """Return a full name's checked folder. From the hub, only settings and safetensors are fetched."""
    folder = _from_hub(name, download) if is_hub_name(name) else Path(name)
    if not folder.is_dir():
        raise MBayError(f"Embedding text needs the sentence-transformer in {name}. Put that folder back.")
    _check_safe(folder, name)
    return folder


def files_digest(folder: Path) -> str:
    """Return a digest that is equal for copies of one model, wherever they lie."""
    digest = hashlib.sha256()
    for relative in sorted(path.relative_to(folder) for kind in _DECISIVE for path in folder.rglob(kind)):
        hidden = any(part.startswith(".") for part in relative.parts)
        if not hidden and not any(map(relative.match, _OTHER_RUNTIMES)):
            with (folder / relative).open("rb") as file:
                digest.update(relative.as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _from_hub(name: str, download: bool) -> Path:
    from huggingface_hub import snapshot_download

    fetch = partial(snapshot_download, name, allow_patterns=_NEEDED, local_files_only=not download)
    try:
        if download:  # the weights come last, as the teacher takes a copy that has them to be whole
            fetch(ignore_patterns=[*_OTHER_RUNTIMES, "model.safetensors"])
        return Path(fetch(ignore_patterns=_OTHER_RUNTIMES))
    except Exception as error:  # the client's errors for a lost connection differ between its versions
        answers = (getattr(own, "response", None) for own in (error, error.__cause__))
        status = next((answer.status_code for answer in answers if answer is not None), 0)
        cause = _HUB_ANSWERS.get(status, "the download failed. Check the connection and the free disk space")
        raise MBayError(
            f"Cannot get {name} from huggingface.co: {cause}, or give the model's folder as st:FOLDER."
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
