"""Topics that could be added: from keywords, from chosen documents, and among those that fit no topic."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mbay_core.geometry.kmeans import centres_of, distinct, k_means
from mbay_core.model.posteriors import unit
from mbay_core.topics.codebook import NO_TOPIC
from mbay_core.topics.description import name_units
from mbay_core.topics.passages import topics_at
from mbay_core.topics.seeding import Examples, claim, keyword_examples
from mbay_core.topics.topics import Topics

_MISFITS = 2000  # the most units among which groups are sought
_SMALLEST_OFFER, _MOST_OFFERS = 5, 6
_LEAST_COHESION = 0.3  # the mean cosine of each unit of an offer with the centre of the others
_SAME_SUBJECT = 0.5  # the cosine from which two offers are one


@dataclass(frozen=True, eq=False)
class Offer:
    """What adding a topic would do."""

    topics: Topics  # with the new one last
    rows: np.ndarray  # the documents that it would hold, the most typical first
    units: np.ndarray  # that it starts from, likewise


def offer_for_keywords(
    topics: Topics, keywords: str | Sequence[str], language: str | None = None
) -> tuple[Offer, float]:
    """Return what `topics.seed` would take, and the share of that which uses a keyword or its translation."""
    examples, users, searched = keyword_examples(topics, keywords, language)
    offer, units = _offer(topics, examples), topics.units
    using, among = (
        np.isin(units.original[offer.rows], units.document[own]).sum() for own in (users, searched)
    )
    return offer, float(using / among) if among else 0.0


def offer_for_documents(topics: Topics, rows: np.ndarray) -> Offer:
    """Return a topic of these documents, as far as they differ from the others, and of those like them."""
    own = topics.units.of_documents(np.unique(topics.units.original[rows]))
    return offer_for_passages(topics, own[topics.units.usable[own]])


def offer_for_passages(topics: Topics, units: np.ndarray) -> Offer:
    """Return a topic of some units, and of those like them."""
    return _offer(topics, Examples.around(topics.codebook, topics.units, [(units, None)]))


def offers_for_misfits(topics: Topics) -> list[Offer]:
    """Return groups that hang together among the documents that fit no topic.

    Once the topics serve as codes, that is among the passages without one. Those that take most come first.
    """
    codebook, units = topics.codebook, topics.units
    uncoded = (topics.assignment == NO_TOPIC)[units.document]
    if codebook.teaching:
        mentions = topics.own_mentions().to_numpy()
        uncoded |= units.is_cut[units.document] & (
            topics_at(units.spans, mentions[:, :3], mentions[:, 3]) == 0
        )
    rows = np.flatnonzero(units.usable & uncoded)
    misfit = np.bincount(units.document[rows], minlength=len(units.texts)) > 0
    rows = units.drawn(rows, _MISFITS, codebook.start.seed)
    if len(rows) < _SMALLEST_OFFER:
        return []
    points = codebook.space.points(units, rows).plain
    for count in range(min(_MOST_OFFERS, len(rows) // _SMALLEST_OFFER, distinct(points)), 0, -1):
        labels = k_means(points, count, codebook.start.seed, starts=3)
        centres = centres_of(points, labels)
        if np.triu(centres @ centres.T, k=1).max() <= _SAME_SUBJECT:
            break
    groups = [np.flatnonzero(labels == label) for label in range(len(centres))]
    offers = [
        offer_for_passages(topics, rows[own])
        for own in groups
        if len(own) >= _SMALLEST_OFFER and _cohesion(points[own]) >= _LEAST_COHESION
    ]
    return sorted((own for own in offers if misfit[own.rows].any()), key=lambda own: -misfit[own.rows].sum())


def name_offers(topics: Topics, offers: Sequence[Offer], language: str | None) -> list[str]:
    return [name_units(topics, [offer.units], language)[0] for offer in offers]


def _offer(topics: Topics, examples: Examples) -> Offer:
    grown = topics.after(claim(topics.codebook, topics.units, examples, ""))
    taken, own = grown.found.assigned[grown.found.assignment == grown.numbers[-1]], examples.rows
    cosines = (
        topics.codebook.space.points(topics.units, own).mean @ grown.codebook.topics[grown.numbers[-1]].centre
    )
    rows = taken.sort_values("fit", ascending=False, kind="stable").index.to_numpy()
    return Offer(grown, rows, own[np.argsort(-cosines, kind="stable")])


def _cohesion(points: np.ndarray) -> float:
    return float(np.einsum("nk,nk->n", points, unit(points.sum(axis=0) - points)).mean())
