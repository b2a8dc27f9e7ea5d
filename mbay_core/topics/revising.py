"""Finding topics again, and adding offered ones, in a way that keeps numbers, names and undo."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from mbay_core.errors import Progress, silent
from mbay_core.geometry.offsets import Correction
from mbay_core.topics import editing
from mbay_core.topics.clustering import suggest
from mbay_core.topics.passages import Material
from mbay_core.topics.steps import NO_TOPIC, Add, Cluster, Merge, Rename, Split
from mbay_core.topics.topics import Topics

_CLUSTERINGS_KEPT = 20


@dataclass(frozen=True, eq=False)
class Offer:
    """A topic that could be added."""

    step: Add
    name: str
    rows: np.ndarray  # the documents that it would hold, the most typical first
    misfits: int  # how many of them fit no topic now


def refit(
    before: Topics,
    count: int | None = None,
    correction: Correction | None = None,
    material: Material | None = None,
    progress: Progress = silent,
) -> Topics:
    """Cluster again with one thing changed. A suggested number of topics is suggested anew."""
    start = before._layout.start
    if count is None and len(start.topics) != suggest(start.curve):
        count = len(start.topics)
    material = material or before._material
    same_points = material is before._material and not correction and start.topics[0].seen == len(material)
    curve = start.curve if same_points and start.curve else None
    step = editing.cluster(material, count, correction or start.correction, start.seed, curve, progress)
    steps = [*before._steps, editing.inherit(step, before._layout)]
    clusterings = [place for place, step in enumerate(steps) if isinstance(step, Cluster)]
    # Earlier steps were made for other texts, so a change of tidying is undone by changing it back.
    kept = _CLUSTERINGS_KEPT if material is before._material else 1
    return Topics(before._model, material, steps[clusterings[-kept:][0] :])


def offered_topics(topics: Topics, language: str | None = None) -> list[Offer]:
    """Groups among the documents that fit no topic, the largest first."""
    steps = editing.offers(topics._layout, topics._material)
    if not steps:
        return []
    trial = topics._then(*steps)
    names = trial.names(language)
    offers = []
    for step in steps:
        number = step.topics[0].number
        rows = np.flatnonzero(trial.assignment == number)
        rows = rows[np.argsort(-trial._outcome.fit[rows], kind="stable")]
        if misfits := np.count_nonzero(topics.assignment[rows] == NO_TOPIC):
            offers.append(Offer(step, names[number], rows, int(misfits)))
    return sorted(offers, key=lambda offer: -offer.misfits)


def accept(topics: Topics, offer: Offer) -> Topics:
    topic = replace(offer.step.topics[0], number=topics._layout.next_number)
    return topics._then(replace(offer.step, topics=(topic,)))


def last_edit(topics: Topics) -> str | None:
    """What undo would take back."""
    match topics._steps[1:][-1:]:
        case [Rename(number=number)]:
            return f"renaming topic {number}"
        case [Merge(numbers=numbers)]:
            return f"merging topics {', '.join(map(str, sorted(numbers)))}"
        case [Split(number=number)]:
            return f"splitting topic {number}"
        case [Add(topics=added)]:
            return f"adding topic {added[0].number}"
        case [Cluster(topics=found)]:
            return f"finding {len(found)} topics"
    return None
