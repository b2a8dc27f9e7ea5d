"""Making the steps: a clustering, and each kind of edit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mbay_core.errors import MBayError, Progress
from mbay_core.geometry.kmeans import distinct, nearest, sample
from mbay_core.geometry.offsets import Correction, LanguageOffsets
from mbay_core.posteriors import Posteriors, unit
from mbay_core.topics import clustering
from mbay_core.topics.assignment import passage_topics
from mbay_core.topics.clustering import Curve, Points
from mbay_core.topics.passages import Material
from mbay_core.topics.steps import NO_TOPIC, Add, Cluster, Layout, Merge, Split, Topic

_SAMPLE = 30_000
_SAME_TOPIC = 0.7  # the cosine at which a topic of a new clustering inherits an old one's number
_KEEPS_NAME = 0.9
_OFFER_SAMPLE = 2000
_LEAST_OFFER = 5
_MOST_OFFERS = 6
_LEAST_COHESION = 0.3
_SAME_SUBJECT = 0.5
_SEED_ROUNDS = 3
_SEED_START, _SEED_FLOOR = 0.7, 0.5  # of the cosine of the nearest document


def cluster(
    material: Material,
    count: int | None,
    correction: Correction,
    seed: int,
    curve: Curve | None,
    progress: Progress,
) -> Cluster:
    """Without a `curve`, one is measured; without a `count`, the curve suggests one."""
    rows = sample(np.flatnonzero(material.telling), _SAMPLE, seed)
    if not len(rows):
        raise MBayError(_nothing_to_go_on(material))
    progress("Comparing languages", 0, 0)
    offsets = LanguageOffsets.fit(material.passages[rows], correction, seed)
    points = Points.of(material.passages[rows], offsets)
    if curve is None:
        curve = clustering.separation_curve(points.mean, material.passages.language[rows], seed, progress)
    count = clustering.suggest(curve) if count is None else count
    _check_count(count, distinct(points.mean))
    progress("Finding topics", 0, 0)
    centres, borders = clustering.divide(points, count, seed)
    topics = tuple(Topic(number, centre, len(material)) for number, centre in enumerate(centres, start=1))
    return Cluster(topics, borders, clustering.floor(points.mean, centres), offsets, correction, seed, curve)


def inherit(new: Cluster, old: Layout) -> Cluster:
    """Topics that are much as before keep their numbers, and so their colours, and the user's names."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and a first clustering needs none

    before = list(old.topics.values())
    cosines = np.stack([topic.centre for topic in new.topics]) @ old.centres.T
    heirs = {}
    for row, column in zip(
        *linear_sum_assignment(cosines * (cosines >= _SAME_TOPIC), maximize=True), strict=True
    ):
        if cosines[row, column] >= _SAME_TOPIC:
            name = before[column].name if cosines[row, column] >= _KEEPS_NAME else ""
            heirs[row] = replace(new.topics[row], number=before[column].number, name=name)
    free = (number for number in range(1, len(before) + len(new.topics) + 1) if number not in old.topics)
    topics = [heirs.get(row) or replace(topic, number=next(free)) for row, topic in enumerate(new.topics)]
    return replace(new, topics=tuple(topics))


def merge(layout: Layout, sizes: dict[int, int], numbers: Sequence[int]) -> Merge:
    """The merged topic goes on under the number of the largest."""
    parts = sorted(
        (layout.topics[number] for number in set(numbers)), key=lambda t: (-sizes[t.number], t.number)
    )
    if len(parts) < 2:
        raise MBayError("Choose at least two different topics to merge.")
    centre = unit(np.sum([part.centre * max(sizes[part.number], 1) for part in parts], axis=0))
    name = next((part.name for part in parts if part.name), "")
    merged = Topic(parts[0].number, centre, max(part.seen for part in parts), name)
    return Merge(tuple(part.number for part in parts), (merged,))


def split(layout: Layout, material: Material, number: int, parts: int) -> Split:
    """The largest part keeps the number."""
    if not 2 <= parts <= 20:
        raise MBayError(f"Cannot split a topic into {parts} parts. Ask for 2 to 20.")
    points = _members(layout, material, number, _SAMPLE)
    if (different := distinct(points.mean)) < parts:
        raise MBayError(
            f"Topic {number} has {different} different documents, too few for {parts} parts. "
            "Choose a larger topic or fewer parts."
        )
    centres, borders = clustering.divide(points, parts, layout.start.seed)
    numbers = [number, *range(layout.next_number, layout.next_number + parts)]
    topics = [Topic(own, centre, len(material)) for own, centre in zip(numbers, centres, strict=False)]
    topics[0] = replace(topics[0], name=layout.topics[number].name)
    return Split(number, tuple(topics), borders)


def seed(layout: Layout, material: Material, keywords: Posteriors, name: str) -> Add:
    """Start from the documents nearest to the keywords, which stay in the centre so that it cannot drift."""
    anchor = layout.points(keywords).mean[0]
    rows = sample(np.flatnonzero(material.telling), _SAMPLE, layout.start.seed)
    points = layout.points(material.passages[rows])
    own_fit = layout.place(points).fit
    closeness = points.mean @ anchor
    members = np.argsort(-closeness)[: max(3, len(rows) // 100)]
    members = members[closeness[members] >= _SEED_START * closeness.max()]
    for _ in range(_SEED_ROUNDS):
        centre = unit(anchor + unit(points.mean[members].sum(axis=0)))
        fit = points.mean @ centre
        floor = max(layout.start.floor, _SEED_FLOOR * float(fit.max()))
        members = np.flatnonzero(fit > np.maximum(own_fit, floor))
    if not len(members):
        raise MBayError(
            "No document is nearer to these keywords than to its own topic. "
            "Try more keywords, or split the topic that holds them."
        )
    return Add((Topic(layout.next_number, centre, len(material), name),), _spread(fit[members]), floor)


def offers(layout: Layout, material: Material) -> list[Add]:
    """New topics for groups among the passages that fit none."""
    points = _members(layout, material, NO_TOPIC, _OFFER_SAMPLE).mean
    if len(points) < _LEAST_OFFER:
        return []
    start = layout.start
    curve = clustering.separation_curve(points, np.zeros(len(points)), start.seed)
    count = clustering.suggest([point for point in curve if point[0] <= _MOST_OFFERS])
    centres = clustering.cluster(points, count, start.seed)
    while np.triu(centres @ centres.T, k=1).max() > _SAME_SUBJECT:
        centres = clustering.cluster(points, len(centres) - 1, start.seed, starts=3)
    labels = nearest(points, centres)
    steps: list[Add] = []
    for label, centre in enumerate(centres):
        members = points[labels == label]
        if len(members) >= _LEAST_OFFER and _cohesion(members) >= max(2 * start.floor, _LEAST_COHESION):
            topic = Topic(layout.next_number + len(steps), centre, len(material))
            steps.append(Add((topic,), _spread(members @ centre), start.floor))
    return steps


def _spread(cosines: np.ndarray) -> float:
    """Their variance, which a handful of documents understates."""
    return max(float(cosines.var()), 0.01)


def _cohesion(points: np.ndarray) -> float:
    """The mean cosine of each point with the centre of the others."""
    return float(np.einsum("nk,nk->n", points, unit(points.sum(axis=0) - points)).mean())


def _check_count(count: int, different: int) -> None:
    most = min(different, clustering.MOST_TOPICS)
    if not (isinstance(count, int | np.integer) and 1 <= count <= most):
        kinds = "all alike" if different == 1 else f"of only {different} different kinds"
        cause = f": the usable documents are {kinds}" * (different == most)
        raise MBayError(f"Cannot find {count} topics{cause}. Ask for {'1' if most == 1 else f'1 to {most}'}.")


def _members(layout: Layout, material: Material, number: int, most: int) -> Points:
    rows = np.flatnonzero(material.telling)
    rows = sample(rows[passage_topics(layout, material, rows) == number], most, layout.start.seed)
    return layout.points(material.passages[rows])


def _nothing_to_go_on(material: Material) -> str:
    if not len(material):
        return "There are no documents to find topics in."
    notes = np.where(material.passages.placed, "it says too little", material.passages.note)
    causes, counts = np.unique(notes[material.starts[:-1]], return_counts=True)
    why = "; ".join(f"{causes[i]} ({counts[i]:,})" for i in np.argsort(-counts)[:3])
    return f"None of the documents can be given a topic: {why}. Check the text column and the language."
