"""One language's files in a model folder: its words as Parquet, its numbers as safetensors."""

import hashlib
from typing import Any

import numpy as np
import pandas as pd

from mbay_core._storage import Store
from mbay_core.model._language import LanguageModel
from mbay_core.model._quantising import unpack
from mbay_core.text._vocabulary import Vocabulary


def write_language(store: Store, code: str, language: LanguageModel) -> dict[str, Any]:
    """Returns the language's entry in the manifest."""
    words = language.vocabulary.words
    spellings = ["" if s == w else s for w, s in zip(words, language.vocabulary.spellings, strict=True)]
    # Most spellings differ by a capital alone; a mark for that keeps the file small.
    marked = ["^" if s == w.capitalize() else s for w, s in zip(words, spellings, strict=True)]
    if language.packed is None:
        arrays = {"bias": language.bias, "rows": language.rows}
    else:
        arrays = {"bias": language.bias.astype(np.float16), **language.packed}
    table = pd.DataFrame({"word": words, "spelling": marked})
    return {
        "size": len(words),
        "words": store.put_table(code, table, compression_level=15, dictionary=False),
        "weights": store.put_arrays(code, {**arrays, "groups": language.groups}),
        "digest": language_digest(language),
    }


def read_language(store: Store, entry: dict[str, Any], dim: int) -> LanguageModel:
    table, arrays = store.get_table(entry["words"]), store.get_arrays(entry["weights"])
    try:
        words = table["word"].tolist()
        marked = zip(words, table["spelling"].tolist(), strict=True)
        spellings = [word.capitalize() if mark == "^" else mark or word for word, mark in marked]
        bias, groups = arrays.pop("bias").astype(np.float32), arrays.pop("groups")
        packed = None if "rows" in arrays else arrays
        rows = arrays["rows"] if packed is None else unpack(packed, dim)
    except (KeyError, IndexError, ValueError) as error:
        raise store.damaged(f"{entry['weights']} or {entry['words']} is incomplete") from error
    if rows.shape != (len(words), dim) or not bias.shape == groups.shape == (len(words),):
        raise store.damaged(f"the sizes in {entry['weights']} do not match its words")
    return LanguageModel(Vocabulary(words, spellings), bias, rows, groups, packed)


def language_digest(language: LanguageModel) -> str:
    digest = hashlib.sha256("\n".join(language.vocabulary.words).encode())
    for array in (language.bias, language.rows, language.groups):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]
