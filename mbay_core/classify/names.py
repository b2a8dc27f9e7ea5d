"""Classes from their names or a few keywords, grown with the help of the documents to classify."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from mbay_core.classify.adaptation import Alignment, Landmarks, find_directions, sample_languages, trust_in
from mbay_core.classify.confidence import Head
from mbay_core.classify.estimators import Floats, GaussianClassifier
from mbay_core.classify.examples import listed
from mbay_core.corpus.corpus import label_key
from mbay_core.errors import MBayError
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.model.base import reads
from mbay_core.model.language_guess import query_language
from mbay_core.posteriors import Posteriors, placed_languages, unit
from mbay_core.text.languages import language_code, language_name
from mbay_core.text.tokens import tokenize

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.model.lexicon import Lexicon


_COMMAS = "[,，、،]"

# There are no examples to measure these on. They are typical of the benchmark's training rows.
_REACH = 0.25  # the distance of a class mean from the centre
_SHARPNESS = 0.26
_STARTER_DIM = 128
_SPREAD = 2.1  # the standard deviation of a document's scores, once sharpened
_ENOUGH_FOR_SPREAD = 20

_NAME_WEIGHT = 8  # a name counts as this many labelled documents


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
    elif not reads(model, code := language_code(language) or language):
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
    if (lexicon := model.lexicon) is None:
        code = query_language(model, " ".join(texts), first)
        return code if code and reads(model, code) else (model.languages or (first,))[0]
    if first in model.languages:
        known, total, _ = _evidence(lexicon, texts, first)
        if known == total:
            return first

    def rank(code: str) -> tuple[int, bool, float]:
        known, _, log_frequency = _evidence(lexicon, texts, code)
        return known, code == first, log_frequency

    return max(model.languages, key=rank)


def _knows_some(model: Model, text: str, code: str) -> bool:
    if model.lexicon:
        return _evidence(model.lexicon, [text], code)[0] > 0
    return bool(model.infer([text], code).placed[0])


def _evidence(lexicon: Lexicon, texts: list[str], code: str) -> tuple[int, int, float]:
    """How many words the language knows, of how many, and the sum of their log frequencies."""
    counts = lexicon.counts(texts, code, known_only=True)
    log_frequency = float((counts.matrix @ lexicon[code].bias).sum())
    return round(counts.matrix.sum()), int(counts.tokens.sum()), log_frequency


def anchors_of(names: Floats, examples: Posteriors, member: np.ndarray) -> Floats:
    """Each class's name, together with any examples of it. A class added later has zeros for a name."""
    anchors = unit(_NAME_WEIGHT * _REACH * names + member.T @ unit(examples.mean))
    return _REACH * unit(anchors - anchors.mean(axis=0))


def align_to_names(
    anchors: Floats, documents: Posteriors, centre: bool, self_train: bool, seed: int
) -> Alignment:
    """The classes' directions are found in all languages together; each language is adapted to them later."""
    classes, dim = anchors.shape
    none = LanguageOffsets(np.zeros(dim, np.float32), (), np.zeros((0, dim), np.float32))
    # Without examples nothing is known of the classes' spread, so it is taken to be the widest.
    alignment = Alignment(none, Landmarks(anchors, np.full(classes, 1 / classes), np.array([0.0, 1.0])), {})
    sample = documents[sample_languages(placed_languages(documents), seed)]
    if not self_train or len(sample) < 2:
        return alignment
    points = (
        (alignment.adapted_to(sample, False, seed) if centre else alignment)
        .apply(sample)
        .mean.astype(np.float64)
    )
    means = find_directions(points, alignment.landmarks, trust_in(points, alignment.landmarks))
    return replace(alignment, landmarks=replace(alignment.landmarks, means=means))


def nearest_class_head(alignment: Alignment, documents: Posteriors, seed: int) -> Head:
    means = alignment.landmarks.means
    classes, dim = means.shape
    estimator = GaussianClassifier("ignore")
    estimator.classes_, estimator.priors_ = np.arange(classes), np.full(classes, 1 / classes)
    estimator.means_, estimator.covariance_ = means, np.eye(dim) / dim
    sample = documents[sample_languages(placed_languages(documents), seed)]
    if sample.variance.any():
        return Head("GLC", estimator, _SHARPNESS)
    # Other encoders spread documents more or less widely, so their scores are brought to MBay's spread.
    if len(sample) < _ENOUGH_FOR_SPREAD:
        return Head("GLC", estimator, _SHARPNESS * _STARTER_DIM / dim)
    spread = estimator.log_scores(alignment.apply(sample)).std(axis=1).mean()
    return Head("GLC", estimator, float(_SPREAD / max(spread, 1e-6)))
