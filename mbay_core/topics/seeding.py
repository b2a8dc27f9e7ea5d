"""New topics from examples: each takes what a logistic regression between those and the rest takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.linear_model import LogisticRegression

from mbay_core.errors import MBayError
from mbay_core.geometry.kmeans import sample
from mbay_core.model.language_guess import query_language
from mbay_core.model.posteriors import unit
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import tokenize
from mbay_core.topics.clustering import Borders
from mbay_core.topics.codebook import Claim, Codebook, Topic
from mbay_core.topics.tidying import split_keywords
from mbay_core.topics.tokens import function_words
from mbay_core.topics.units import Units
from mbay_core.topics.usage import LanguageUsage, directions, word_sample

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_SAMPLE = 20_000  # the most units on either side of the regression
_PENALTY = 0.2  # a larger one follows the examples less closely
_NEAR = 0.7  # where no unit has a keyword, those with this share of the best cosine are the examples


def keyword_examples(
    topics: Topics, keywords: str | Sequence[str], language: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the units that use a keyword or its translation, and all those that were searched.

    Where none does, the examples are the units nearest to the keywords, and none counts as searched.
    """
    typed = split_keywords(keywords) if isinstance(keywords, str) else tuple(keywords)
    model, units, text = topics.model, topics.units, ", ".join(typed)
    code = (language_code(language) or language) if language else None
    code = code or query_language(model, text, units.main_language, units.languages)
    known = not model.languages or code in model.languages
    phrases = [words for keyword in typed if known and (words := tokenize(keyword, code))]
    found, searched = [np.zeros(0, dtype=np.intp)], []
    for tokens in word_sample(units, topics.codebook.fitted, len(units.texts)).values():
        usable = units.usable[tokens.rows]
        usage = LanguageUsage(model, tokens, np.full(len(usable), -1), usable, 0)
        searched.append(tokens.rows)
        for words in phrases:
            content = ~function_words(model, words, code)
            if tokens.language != code:
                words = [word for word, kept in zip(words, content, strict=True) if kept]
            if content.any():
                using = usage.using(words, directions(model, words, code), everywhere=True)
                found.append(tokens.rows[usable & (using.getnnz(axis=1) == len(words))])
    if len(examples := np.unique(np.concatenate(found))):
        return examples, np.concatenate(searched)
    return _nearest(topics, text, code), examples


def claim(codebook: Codebook, units: Units, examples: np.ndarray, name: str) -> Claim:
    """Return a topic that takes these units and those like them.

    It joins the theme that most of them are in.
    """
    examples = sample(examples, _SAMPLE, codebook.start.seed)
    others = sample(np.setdiff1d(np.flatnonzero(units.usable), examples), _SAMPLE, codebook.start.seed)
    if not len(examples) or not len(others):
        raise MBayError(
            f"A new topic would take {'every' if len(examples) else 'no'} document. Try other words."
        )
    points = codebook.space.points(units, np.concatenate([examples, others]))
    wanted = np.arange(len(points)) < len(examples)
    regression = LogisticRegression(C=1 / _PENALTY, class_weight="balanced", max_iter=200)
    weights = regression.fit(points.mean, wanted).coef_.astype(np.float32)
    borders = Borders(weights, np.array([-_best_cut(points.mean @ weights[0], wanted)], dtype=np.float32))
    taken = points[np.flatnonzero(borders.scores(points.mean)[:, 0] > 0)]
    if not len(taken):
        raise MBayError("These documents are too like the others to make a topic. Try other words.")
    choice = codebook.assign(taken)
    theme = int(np.bincount(codebook.group_of(choice.nearest, "theme")).argmax())
    if choice.fits.mean() < 0.5:
        theme = codebook.next_theme
    centre, centroid = unit(taken.mean.sum(axis=0)), unit(taken.plain.sum(axis=0))
    return Claim((Topic(codebook.next_number, centre, centroid, len(units.texts), theme, name),), borders)


def _nearest(topics: Topics, text: str, code: str) -> np.ndarray:
    """Return the units nearest to a text.

    Its own point stays in their centre, which keeps that from drifting.
    """
    space, units = topics.codebook.space, topics.units
    posterior = topics.model.infer([text], code, inference=space.preparation.inference)
    if not posterior.placed[0]:
        raise MBayError(f"These keywords cannot start a topic: {posterior.note[0]}. Try other words.")
    rows = sample(np.flatnonzero(units.usable), _SAMPLE, topics.codebook.start.seed)
    points = space.points(units, rows).plain
    centre = anchor = unit(space.offsets.apply(posterior).mean[0])
    for _ in range(2):
        cosines = points @ centre
        near = cosines >= _NEAR * cosines.max()
        centre = unit(anchor + unit(points[near].sum(axis=0)))
    return rows[near]


def _best_cut(scores: np.ndarray, wanted: np.ndarray) -> float:
    """Return the score above which the wanted points are found best: the widest gap among the best."""
    order = np.argsort(-scores, kind="stable")
    f1 = (2 * np.cumsum(wanted[order]) / (np.arange(1, len(order) + 1) + wanted.sum()))[:-1]
    cut = np.argmax(np.where(f1 >= 0.95 * f1.max(), -np.diff(scores[order]), -1))
    return float(scores[order[cut : cut + 2]].mean())
