"""Classes from their names or a few keywords, sharpened by the topics of the documents to classify."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, count, islice

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from mbay_core.classify.adaptation import Alignment
from mbay_core.classify.confidence import Head
from mbay_core.classify.estimators import Floats, GaussianClassifier
from mbay_core.classify.examples import listed
from mbay_core.classify.shifts import Prototypes
from mbay_core.errors import MBayError
from mbay_core.geometry.kmeans import centres_of, k_means, nearest, sums
from mbay_core.geometry.neighbours import neighbour_graph, smoothed
from mbay_core.geometry.offsets import LanguageOffsets
from mbay_core.geometry.sampling import draw
from mbay_core.io.corpus import label_key
from mbay_core.model.base import Model, reads
from mbay_core.model.language_guess import query_language
from mbay_core.model.posteriors import Posteriors, unit
from mbay_core.text.languages import language_code, language_name
from mbay_core.text.tokens import tokenize

MOST_CLUSTERED = 3000  # documents
_COMMAS = "[,，、،]"

_REACH = 0.25  # the distance of a class mean from the centre
_NAME_WEIGHT = 2.0  # a name counts as this many labelled documents
_TOPICS_A_LABEL = 3
_TOPICS = (8, 100)  # fewest and most
_LEAST_TOPIC = 5  # documents a topic, on average
_BOLDNESS_POWER = 3  # without examples to try adapting on, its boldness is this power of the agreement
_RUNS = 2  # of the clustering, whose results are averaged
_SHARPNESS = 15.0  # on the cosines, when a topic is shared among the labels
_PRIOR_DOCUMENTS = 10  # the direction of a class's topics is halved if they have this many documents
# The expected accuracy is the neighbour agreement plus this, less that for each doubling of the labels.
_ACCURACY_OFFSET, _ACCURACY_SLOPE = 0.13, 0.04
_SHARPNESSES = (1.0, 10_000.0)  # least and most factor on the scores
_UNCHECKED_SHARPNESS = 25.0  # with too few documents to fit it


@dataclass(frozen=True, eq=False)
class Names:
    labels: tuple[str, ...]  # sorted
    vectors: np.ndarray  # (labels, K), of length 1
    notes: tuple[str, ...] = ()
    language: str = "en"  # that most of them were read in


def parse_names(typed: str) -> dict[str, list[str]]:
    """Read labels with their keywords from "sport, business: bank trade".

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
    """Embed each label's name and keywords as a short document."""
    texts = _descriptions(labels)
    if language is None:
        code = _likeliest_language(model, " ".join(texts.values()))
    elif not reads(model, code := language_code(language) or language):
        raise MBayError(f'The model lacks the language "{language}". It has: {", ".join(model.languages)}.')
    vectors, notes = [], []
    if language is None and code != "en" and model.languages:
        notes.append(f"The label names were read as {language_name(code)}.")
    for name, text in texts.items():
        own = code
        if language is None and not _knows_some(model, text, code):
            own = _likeliest_language(model, text, code)
        embedded = model.infer([text], own, drop_footers=False)
        if not embedded.placed[0] or not embedded.mean.any():
            raise MBayError(
                f'The model knows no informative word of "{text}" in {language_name(own)}. Use a commoner '
                f'name, or add keywords: "{name}: word word".'
            )
        if own != code:
            notes.append(f'"{name}" was read as {language_name(own)}.')
        words = tokenize(text, own)
        if unknown := list(compress(words, ~model.infer(words, own, drop_footers=False).placed)):
            notes.append(f"The model does not know {listed(unknown)}.")
        vectors.append(embedded.mean[0])
    return Names(tuple(texts), unit(np.array(vectors, dtype=np.float64)), tuple(notes), code)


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


def _likeliest_language(model: Model, text: str, preferred: str = "en") -> str:
    code = query_language(model, text, preferred)
    return code if code and reads(model, code) else (model.languages or (preferred,))[0]


def _knows_some(model: Model, text: str, code: str) -> bool:
    if model.lexicon:
        return model.lexicon.counts([text], code, known_only=True).matrix.nnz > 0
    return bool(model.infer([text], code, drop_footers=False).placed[0])


def anchors_of(names: Floats, examples: Posteriors, member: np.ndarray) -> Floats:
    """Join each class's name with any examples of it. A class added later has zeros for a name."""
    anchors = unit(_NAME_WEIGHT * names + member.T @ unit(examples.mean))
    return _REACH * unit(anchors - anchors.mean(axis=0))


def align_to_names(
    anchors: Floats, documents: Posteriors, centre: bool, sharpen: bool, seed: int
) -> tuple[Alignment, float | None]:
    """Return the classes, found in all languages together, and the neighbour agreement of the bare names."""
    classes, dim = anchors.shape
    none = LanguageOffsets(np.zeros(dim, np.float32), (), np.zeros((0, dim), np.float32))
    prototypes = Prototypes(anchors, np.full(classes, 1 / classes))
    alignment = Alignment(none, prototypes, {})
    centred = alignment.adapted_to(documents, self_train=False, seed=seed)
    if sharpen and centred.agreement is not None:
        rows = draw(documents, np.flatnonzero(documents.placed), MOST_CLUSTERED, seed)
        points = (centred if centre else alignment).apply(documents[rows]).mean
        means = _sharpened(anchors, points, seed)
        boldness = centred.agreement**_BOLDNESS_POWER
        alignment = replace(alignment, prototypes=Prototypes(means, prototypes.shares, boldness))
    return alignment, centred.agreement


def _sharpened(anchors: Floats, points: np.ndarray, seed: int) -> Floats:
    """Move each class toward the topics that are nearest to it. A topic's centre is far less noisy than a
    document, and one that no name covers pulls no class.
    """
    totals, sizes = np.zeros_like(anchors), np.zeros(len(anchors))
    for topic in islice(group_documents(points, len(anchors), seed), _RUNS):
        summed = sums(points, topic, topic.max() + 1)
        weights = softmax(_SHARPNESS * unit(summed) @ unit(anchors).T, axis=1)
        weights *= covered(summed, anchors)[:, None] / _RUNS
        totals += weights.T @ summed
        sizes += weights.T @ np.bincount(topic)
    return _REACH * unit(anchors + totals / (sizes + _PRIOR_DOCUMENTS)[:, None])


def group_documents(points: np.ndarray, labels: int, seed: int) -> Iterator[np.ndarray]:
    """Yield each document's topic, in one clustering after another, with several topics for each label."""
    directions = unit(points)
    topics = min(int(np.clip(_TOPICS_A_LABEL * labels, *_TOPICS)), len(points) // _LEAST_TOPIC)
    start = smoothed(directions, neighbour_graph(directions), 1)
    for run in count(seed):
        yield nearest(directions, centres_of(start, k_means(start, topics, run)))


def covered(centres: np.ndarray, classes: Floats, share: float = 0.45) -> np.ndarray:
    """Return which topics' cosines to their nearest class reach this `share` of the upper quartile."""
    cosines = (unit(centres) @ unit(classes).T).max(axis=1)
    return cosines >= share * np.quantile(cosines, 0.75)


def nearest_class_head(alignment: Alignment, documents: Posteriors, agreement: float | None) -> Head:
    """Its sharpness makes the documents' probabilities average the accuracy that `agreement` suggests."""
    means = alignment.prototypes.means
    classes, dim = means.shape
    estimator = GaussianClassifier("ignore")
    estimator.means_, estimator.covariance_ = means, np.eye(dim)
    estimator.priors_ = np.full(classes, 1 / classes)
    if agreement is None:
        return Head("GLC", estimator, _UNCHECKED_SHARPNESS)
    points = alignment.apply(documents)
    scores = Head("GLC", estimator, 1.0).log_probabilities(points, alignment)
    accuracy = min(agreement + _ACCURACY_OFFSET - _ACCURACY_SLOPE * np.log2(classes), 0.95)

    def miss(log_sharpness: float) -> float:
        return abs(softmax(np.exp(log_sharpness) * scores, axis=1).max(axis=1).mean() - accuracy)

    bounds = np.log(_SHARPNESSES)
    return Head("GLC", estimator, float(np.exp(minimize_scalar(miss, bounds=bounds, method="bounded").x)))
