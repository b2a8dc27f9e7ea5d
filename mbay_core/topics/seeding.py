"""New topics: from keywords, from chosen documents, and from groups among those that fit no topic.

Each starts from example passages, and takes what a logistic regression between those and the rest takes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mbay_core.errors import MBayError
from mbay_core.geometry.kmeans import centres_of, distinct, k_means, sample
from mbay_core.model.language_guess import query_language
from mbay_core.model.posteriors import unit
from mbay_core.text.languages import language_code
from mbay_core.text.tokens import tokenize
from mbay_core.topics.clustering import Borders
from mbay_core.topics.editing import members
from mbay_core.topics.steps import NO_TOPIC, Claim, Layout, Topic
from mbay_core.topics.tidying import split_keywords
from mbay_core.topics.tokens import function_words
from mbay_core.topics.usage import WordCounts, directions
from mbay_core.topics.view import TopicView


@dataclass(frozen=True)
class SeedingSettings:
    sample: int = 20_000  # the other passages that the examples are told from
    penalty: float = 0.2  # of the logistic regression: a larger one follows the examples less closely
    near: float = 0.7  # where no passage has a keyword, those with this share of the best cosine are examples
    offer_sample: int = 2000
    least_offer: int = 5  # passages
    most_offers: int = 6
    least_cohesion: float = 0.3  # of an offer: the mean cosine of each passage with the centre of the others
    same_subject: float = 0.5  # the cosine from which two offers are one


SETTINGS = SeedingSettings()


def seed(
    view: TopicView, keywords: str | Sequence[str], language: str | None, name: str
) -> tuple[Claim, np.ndarray]:
    """The step, and the passages that use a keyword or its translation."""
    typed = split_keywords(keywords) if isinstance(keywords, str) else tuple(keywords)
    model, layout, text = view.model, view.layout, ", ".join(typed)
    code = (
        language_code(language) or language
        if language
        else query_language(model, text, view.main_language, view.passages.languages)
    )
    mentions = _mentioning(view, typed, code)
    examples = mentions
    if not len(examples):
        posterior = model.infer([text], code, inference=view.passages.inference)
        if not posterior.placed[0]:
            raise MBayError(f"These keywords cannot start a topic: {posterior.note[0]}. Try other words.")
        examples = _nearest(layout, unit(view.offsets.apply(posterior).mean[0]))
    return claim(layout, examples, name), mentions


def claim(layout: Layout, examples: np.ndarray, name: str) -> Claim:
    """A topic that takes these passages and those like them. It joins the theme that most of them are in."""
    from sklearn.linear_model import LogisticRegression

    embedding = layout.embedding
    examples = sample(examples, SETTINGS.sample, layout.start.seed)
    others = sample(np.setdiff1d(embedding.usable, examples), SETTINGS.sample, layout.start.seed)
    if not len(examples) or not len(others):
        raise MBayError(
            f"A new topic would take {'every' if len(examples) else 'no'} document. Try other words."
        )
    points = embedding.points(np.concatenate([examples, others]))
    wanted = np.arange(len(points)) < len(examples)
    regression = LogisticRegression(C=1 / SETTINGS.penalty, class_weight="balanced", max_iter=200).fit(
        points.mean, wanted
    )
    weights = regression.coef_.astype(np.float32)
    scores = points.mean @ weights[0]
    borders = Borders(weights, np.array([-_best_cut(scores, wanted)], dtype=np.float32))
    taken = points[np.flatnonzero(borders.scores(points.mean)[:, 0] > 0)]
    if not len(taken):
        raise MBayError("These documents cannot be told from the others. Try other words.")
    placement = layout.place(taken)
    theme = int(np.bincount([layout.topics[number].theme for number in placement.nearest]).argmax())
    if theme and placement.fits.mean() < 0.5:
        theme = layout.next_theme
    centres = unit(taken.mean.sum(axis=0)), unit(taken.plain.sum(axis=0))
    return Claim((Topic(layout.next_number, *centres, len(layout.passages), name, theme),), borders)


def searched(view: TopicView) -> np.ndarray:
    """The passages in which keywords are looked for: all, unless the corpus is large."""
    sampled = view.passages.word_sample(view.fitted_documents, len(view.passages)).values()
    return np.concatenate([np.zeros(0, dtype=np.intp), *(own.rows for own in sampled)])


def misfit_groups(layout: Layout) -> list[np.ndarray]:
    """Groups that hang together among the passages that fit no topic."""
    rows = members(layout, NO_TOPIC, SETTINGS.offer_sample)
    if len(rows) < SETTINGS.least_offer:
        return []
    points = layout.embedding.points(rows).plain
    for count in range(min(SETTINGS.most_offers, len(rows) // SETTINGS.least_offer, distinct(points)), 0, -1):
        labels = k_means(points, count, layout.start.seed, starts=3)
        centres = centres_of(points, labels)
        if np.triu(centres @ centres.T, k=1).max() <= SETTINGS.same_subject:
            break
    least = max(2 * layout.start.floor, SETTINGS.least_cohesion)
    groups = [np.flatnonzero(labels == label) for label in range(len(centres))]
    return [
        rows[own] for own in groups if len(own) >= SETTINGS.least_offer and _cohesion(points[own]) >= least
    ]


def _mentioning(view: TopicView, keywords: Sequence[str], code: str) -> np.ndarray:
    """The sampled passages that have every word of some keyword, or an equivalent in their own language."""
    passages, found = view.passages, [np.zeros(0, dtype=np.intp)]
    known = not view.model.languages or code in view.model.languages
    phrases = [words for keyword in keywords if known and (words := tokenize(keyword, code))]
    for tokens in passages.word_sample(view.fitted_documents, len(passages)).values():
        usable = passages.usable[tokens.rows]
        counts = WordCounts(view.model, tokens, np.full(len(usable), -1), usable, 0)
        for words in phrases:
            content = ~function_words(view.model, words, code)
            if tokens.language != code:
                words = [word for word, kept in zip(words, content, strict=True) if kept]
            if content.any():
                using = counts.using(words, directions(view.model, words, code), everywhere=True)
                found.append(tokens.rows[usable & (using.getnnz(axis=1) == len(words))])
    return np.unique(np.concatenate(found))


def _nearest(layout: Layout, anchor: np.ndarray) -> np.ndarray:
    """The passages nearest to a point in the model's space, which keeps their centre from drifting."""
    rows = sample(layout.embedding.usable, SETTINGS.sample, layout.start.seed)
    points = layout.embedding.points(rows).plain
    centre = anchor
    for _ in range(2):
        cosines = points @ centre
        near = cosines >= SETTINGS.near * cosines.max()
        centre = unit(anchor + unit(points[near].sum(axis=0)))
    return rows[near]


def _best_cut(scores: np.ndarray, wanted: np.ndarray) -> float:
    """The score above which the wanted points are found best: the widest gap among the best."""
    order = np.argsort(-scores, kind="stable")
    f1 = (2 * np.cumsum(wanted[order]) / (np.arange(1, len(order) + 1) + wanted.sum()))[:-1]
    place = np.argmax(np.where(f1 >= 0.95 * f1.max(), -np.diff(scores[order]), -1))
    return float(scores[order[place : place + 2]].mean())


def _cohesion(points: np.ndarray) -> float:
    return float(np.einsum("nk,nk->n", points, unit(points.sum(axis=0) - points)).mean())
