"""Classes from their names or a few keywords, without examples."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from mbay_core._errors import MBayError
from mbay_core._offsets import unit
from mbay_core._word_parameters import has_word_parameters
from mbay_core.classify._labels import label_key, listed
from mbay_core.text._languages import language_code, language_name
from mbay_core.text._tokens import tokenize
from mbay_core.topics._query_language import query_language

if TYPE_CHECKING:
    from mbay_core.model._mbay import MBay
    from mbay_core.model._model import Model

_COMMAS = "[,，、،]"


@dataclass(frozen=True, eq=False)
class Names:
    labels: tuple[str, ...]  # sorted
    vectors: np.ndarray  # (labels, K), of length 1
    notes: tuple[str, ...] = ()


def parse_names(typed: str) -> dict[str, list[str]]:
    """Labels with their keywords, from "sport, business: bank trade".

    Where lines or semicolons part the labels, commas may part a label's keywords.
    """
    entries = [entry for entry in re.split(r"[\n;；]", typed) if entry.strip()]
    keywords: dict[str, list[str]] = {}
    for entry in entries:
        whole = len(entries) > 1 and len(re.findall("[:：]", entry)) == 1
        for item in [entry] if whole else re.split(_COMMAS, entry):
            name, *words = re.split("[:：]", item, maxsplit=1)
            if name.strip():
                keywords.setdefault(name.strip(), []).extend(word.strip() for word in words if word.strip())
            elif words:
                raise MBayError(f'The keywords "{item.strip()}" have no label. Put one before the colon.')
    return keywords


def name_vectors(
    model: Model, labels: Sequence[str] | Mapping[str, Sequence[str]], language: str | None = None
) -> Names:
    """Place each label's name and keywords as a short document."""
    texts = _descriptions(labels)
    if language is None:
        code = _likeliest_language(model, list(texts.values()))
    elif not model._reads(code := language_code(language) or language):
        raise MBayError(f'The model lacks the language "{language}". It has: {", ".join(model.languages)}.')
    vectors, notes = [], []
    if language is None and code != "en" and model.languages:
        notes.append(f"The label names were read as {language_name(code)}.")
    for name, text in texts.items():
        own = code
        if language is None and not _knows_some(model, text, code):
            own = _likeliest_language(model, [text], code)
        placed = model.infer([text], own)
        if not placed.placed[0] or not placed.mean.any():
            raise MBayError(
                f'The model knows no telling word of "{text}" in {language_name(own)}. Use a commoner name, '
                f'or add keywords: "{name}: word word".'
            )
        if own != code:
            notes.append(f'"{name}" was read as {language_name(own)}.')
        words = tokenize(text, own)
        if unknown := list(compress(words, ~model.infer(words, own).placed)):
            notes.append(f"The model does not know {listed(unknown)}.")
        vectors.append(placed.mean[0])
    return Names(tuple(texts), unit(np.array(vectors, dtype=np.float64)), tuple(notes))


def _descriptions(labels: Sequence[str] | Mapping[str, Sequence[str]]) -> dict[str, str]:
    if isinstance(labels, str):
        labels = parse_names(labels)
    spelling: dict[str, str] = {}
    words: dict[str, list[str]] = {}
    for name in filter(str.strip, labels):
        label = spelling.setdefault(label_key(name), name.strip())
        keywords = labels[name] if isinstance(labels, Mapping) else ()
        words.setdefault(label, [label]).extend([keywords] if isinstance(keywords, str) else keywords)
    if len(words) < 2:
        raise MBayError('Give at least two different labels, such as "sport, business".')
    return {label: " ".join(words[label]).replace("_", " ") for label in sorted(words)}


def _likeliest_language(model: Model, texts: list[str], first: str = "en") -> str:
    """A few words are too little for language detection, so the vocabularies decide."""
    if not has_word_parameters(model):
        code = query_language(model, " ".join(texts), first)
        return code if code and model._reads(code) else (model.languages or (first,))[0]
    if first in model.languages:
        known, total, _ = _evidence(model, texts, first)
        if known == total:
            return first

    def rank(code: str) -> tuple[int, bool, float]:
        known, _, log_frequency = _evidence(model, texts, code)
        return known, code == first, log_frequency

    return max(model.languages, key=rank)


def _knows_some(model: Model, text: str, code: str) -> bool:
    if has_word_parameters(model):
        return _evidence(model, [text], code)[0] > 0
    return bool(model.infer([text], code).placed[0])


def _evidence(model: MBay, texts: list[str], code: str) -> tuple[int, int, float]:
    """How many words the language knows, of how many, and the sum of their log frequencies."""
    counts = model._count(texts, code, known_only=True)
    log_frequency = float((counts.matrix @ model._language(code).bias).sum())
    return round(counts.matrix.sum()), int(counts.tokens.sum()), log_frequency
