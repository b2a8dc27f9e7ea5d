"""New topics from examples: each takes what a logistic regression between those and the rest takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from sklearn.linear_model import LogisticRegression

from mbay_core.errors import MBayError
from mbay_core.model.language_guess import query_language
from mbay_core.model.posteriors import unit
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import tokenize
from mbay_core.topics.clustering import Borders
from mbay_core.topics.codebook import Claim, Codebook, Topic
from mbay_core.topics.reach import Reach
from mbay_core.topics.space import Points
from mbay_core.topics.tidying import split_keywords
from mbay_core.topics.tokens import function_words, vocabulary_indices
from mbay_core.topics.units import Units
from mbay_core.topics.usage import LanguageUsage, directions, word_sample

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_SAMPLE = 20_000  # the most units on either side of the regression
_PENALTY = 0.2  # a larger one follows the examples less closely
_NEAR = 0.7  # where no unit has a keyword, those with this share of the best cosine are the examples
_ABOUT = 0.8  # of the best examples' cosine with a subject
# A cosine that is always enough. A clause that names a subject is about it, while an article may not be.
_PLAINLY_ABOUT, _PLAINLY_ABOUT_IN_CLAUSES = 0.42, 0.33


@dataclass(frozen=True, eq=False)
class Examples:
    """The units that a new topic starts from, and how far from their subjects it may go."""

    rows: np.ndarray
    reach: Reach

    @classmethod
    def around(
        cls, codebook: Codebook, units: Units, subjects: Sequence[tuple[np.ndarray, np.ndarray | None]]
    ) -> Examples:
        """Each subject is some units and a direction, by default their own.

        A unit that is far less like it than the best, as an article that names it in passing, is left out.
        """
        kept, axes, floors = [], [], []
        enough = _PLAINLY_ABOUT_IN_CLAUSES if units.preparation.tidying.clauses else _PLAINLY_ABOUT
        for rows, direction in subjects:
            if not len(rows):
                raise MBayError("A new topic would take no document. Choose some that say more.")
            rows = units.drawn(rows, _SAMPLE, codebook.start.seed)
            points = codebook.space.points(units, rows).plain
            axes.append(unit(points.sum(axis=0)) if direction is None else direction)
            floors.append(min(_ABOUT * float(np.quantile(points @ axes[-1], 0.9)), enough))
            kept.append(rows[points @ axes[-1] >= floors[-1]])
        reach = Reach(0 * axes[0], np.stack(axes), -np.array(floors, dtype=np.float32), 0.0, 0.0)
        return cls(np.unique(np.concatenate(kept)), reach)


def keyword_examples(
    topics: Topics, keywords: str | Sequence[str], language: str | None
) -> tuple[Examples, np.ndarray, np.ndarray]:
    """Return the examples, the units that use a keyword or its translation, and all that were searched.

    Where none uses one, the examples are the units nearest to the keywords.
    """
    typed = split_keywords(keywords) if isinstance(keywords, str) else tuple(keywords)
    model, units, space, text = topics.model, topics.units, topics.codebook.space, ", ".join(typed)
    code = (language_code(language) or language) if language else None
    code = code or query_language(model, text, units.main_language, units.languages)
    known = not model.languages or code in model.languages
    phrases = {keyword: words for keyword in typed if known and (words := tokenize(keyword, code))}
    none = np.zeros(0, dtype=np.intp)
    found, searched = dict.fromkeys(phrases, none), [none]
    for tokens in word_sample(units, topics.codebook.seen, len(units.texts)).values():
        usable = units.usable[tokens.rows]
        usage = LanguageUsage(model, tokens, np.full(len(usable), -1), usable, 0)
        searched.append(tokens.rows)
        for keyword, words in phrases.items():
            content = ~function_words(model, words, code)
            if tokens.language != code:
                words = [word for word, kept in zip(words, content, strict=True) if kept]
            if content.any():
                using = usage.using(words, directions(model, words, code), everywhere=True)
                found[keyword] = np.union1d(
                    found[keyword], tokens.rows[usable & (using.getnnz(axis=1) == len(words))]
                )
    if not (found := {keyword: rows for keyword, rows in found.items() if len(rows)}):
        return Examples.around(topics.codebook, units, [(_nearest(topics, text, code), None)]), none, none
    meant = model.infer(list(found), code, inference=space.preparation.inference, drop_footers=False)
    senses = unit(space.offsets.apply(meant).mean)
    subjects = [  # a name that the model lacks means what its documents do
        (rows, sense if (vocabulary_indices(model, phrases[keyword], code) >= 0).all() else None)
        for (keyword, rows), sense in zip(found.items(), senses, strict=True)
    ]
    return (
        Examples.around(topics.codebook, units, subjects),
        np.concatenate(list(found.values())),
        np.concatenate(searched),
    )


def claim(codebook: Codebook, units: Units, given: Examples, name: str) -> Claim:
    """Return a topic that takes these units and those like them.

    It joins the theme that most of them are in.
    """
    borders, points = border_around(codebook, units, given.rows)
    taken = points[
        np.flatnonzero((borders.scores(points.mean)[:, 0] > 0) & (given.reach.standing(points) >= 0))
    ]
    if not len(taken):
        raise MBayError("These documents are too like the others to make a topic. Try other words.")
    choice = codebook.assign(taken)
    theme = int(np.bincount(codebook.group_of(choice.nearest, "theme")).argmax())
    if not theme or choice.fits.mean() < 0.5:
        theme = codebook.next_theme
    centre, centroid = unit(taken.mean.sum(axis=0)), unit(taken.plain.sum(axis=0))
    topic = Topic(codebook.next_number, centre, centroid, len(units.texts), theme, name)
    return Claim((topic,), borders, reach=given.reach)


def border_around(codebook: Codebook, units: Units, rows: np.ndarray) -> tuple[Borders, Points]:
    """Return the border between these units and the rest, and the points that it was fitted to."""
    examples = units.drawn(rows, _SAMPLE, codebook.start.seed)
    others = units.drawn(np.setdiff1d(np.flatnonzero(units.usable), rows), _SAMPLE, codebook.start.seed)
    if not len(examples) or not len(others):
        raise MBayError(
            f"A new topic would take {'every' if len(examples) else 'no'} document. Try other words."
        )
    points = codebook.points(units, np.concatenate([examples, others]))
    wanted = np.arange(len(points)) < len(examples)
    regression = LogisticRegression(C=1 / _PENALTY, class_weight="balanced", max_iter=200)
    weights = regression.fit(points.mean, wanted).coef_.astype(np.float32)
    return Borders(
        weights, np.array([-_best_cut(points.mean @ weights[0], wanted)], dtype=np.float32)
    ), points


def _nearest(topics: Topics, text: str, code: str) -> np.ndarray:
    """Return the units nearest to a text.

    Its own point stays in their centre, which keeps that from drifting.
    """
    space, units = topics.codebook.space, topics.units
    posterior = topics.model.infer([text], code, inference=space.preparation.inference, drop_footers=False)
    if not posterior.placed[0]:
        raise MBayError(f"These keywords cannot start a topic: {posterior.note[0]}. Try other words.")
    rows = units.drawn(np.flatnonzero(units.usable), _SAMPLE, topics.codebook.start.seed)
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
