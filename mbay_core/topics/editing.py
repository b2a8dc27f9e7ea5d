"""Making the steps: a clustering, and the edits that reshape or regroup its topics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import distinct, k_means, sample, sums
from mbay_core.geometry.offsets import Correction
from mbay_core.model.posteriors import unit
from mbay_core.topics import clustering
from mbay_core.topics.assignment import passage_topics
from mbay_core.topics.clustering import Borders, Neighbourhoods
from mbay_core.topics.passages import Passages
from mbay_core.topics.space import SETTINGS as SPACE
from mbay_core.topics.space import Embedding, Points, fit_space
from mbay_core.topics.steps import NO_TOPIC, Cluster, Layout, Merge, Method, Regroup, Split, Topic

METHODS = ("fitted", "k-means")
_FLOOR = 0.3  # a passage fits no topic if its best cosine is below this share of the median one
_MOST_PARTS = 20
_KEEPS_NUMBER, _KEEPS_NAME = 0.25, 0.5  # the Jaccard overlap of a new group with an old one


def embed(
    passages: Passages, method: Method, correction: Correction, seed: int, progress: Progress
) -> Embedding:
    if method not in METHODS:
        raise MBayError(f"Unknown method {method!r}. Choose fitted or k-means.")
    if not passages.usable.any():
        raise MBayError(_nothing_to_go_on(passages))
    return fit_space(passages, correction, method == "fitted", seed, progress)


def cluster(
    embedding: Embedding, count: int | None, method: Method, seed: int, progress: Progress = silent
) -> Cluster:
    """Themes and topics are numbered from the largest down, and a theme's topics follow each other."""
    rows = sample(embedding.usable, SPACE.sample, seed)
    points = embedding.points(rows)
    different = distinct(points.mean)
    if count is not None:
        _check_count(count, different)
    progress("Finding themes", 0, 0)
    near = Neighbourhoods.of(points.mean, embedding.languages(rows))
    themes = clustering.find_themes(near, seed)
    progress("Finding topics", 0, 0)
    wanted = count or max(clustering.suggested_count(embedding.documents, different), themes.max() + 1)
    if method == "fitted":
        labels = clustering.find_topics(near, themes, wanted, seed)
    else:
        labels = k_means(points.mean, wanted, seed, clustering.SETTINGS.starts)
    borders = clustering.fit_borders(points.mean, labels, spherical=method == "k-means")
    sizes = borders.sizes(points.mean)
    borders = borders[
        np.flatnonzero(sizes > (0 if count else clustering.SETTINGS.least_topic * sizes.mean()))
    ]
    theme_of = clustering.group_topics(points.mean, borders.best(points.mean), themes, seed)
    order = np.lexsort((-borders.sizes(points.mean), theme_of))
    nowhere = np.zeros(0)
    topics = [
        Topic(n, nowhere, nowhere, 0, theme=int(theme) + 1) for n, theme in enumerate(theme_of[order], 1)
    ]
    found = with_borders(embedding, points, topics, borders[order], seed)
    return replace(found, method=method, suggested=count is None)


def with_borders(
    embedding: Embedding, points: Points, topics: Sequence[Topic], borders: Borders, seed: int
) -> Cluster:
    """The clustering in which these topics, with new centres, lie within these borders."""
    topics = _centred(topics, points, borders, len(embedding.passages))
    best = (points.plain @ np.stack([topic.centroid for topic in topics]).T).max(axis=1)
    floor = float(_FLOOR * np.median(best)) if len(topics) > 1 else -1.0
    return Cluster(topics, borders.measured(points.variance), floor, embedding, seed)


def merge(layout: Layout, sizes: Mapping[int, int], numbers: Sequence[int]) -> Merge:
    """The merged topic goes on under the number of the largest, and in its theme."""
    parts = sorted(
        (layout.topics[number] for number in set(numbers)), key=lambda t: (-sizes[t.number], t.number)
    )
    if len(parts) < 2:
        raise MBayError("Choose at least two different topics to merge.")
    weights = np.array([max(sizes[part.number], 1) for part in parts], dtype=np.float32)
    merged = replace(
        parts[0],
        centre=unit(weights @ [part.centre for part in parts]),
        centroid=unit(weights @ [part.centroid for part in parts]),
        seen=max(part.seen for part in parts),
        name=next((part.name for part in parts if part.name), ""),
    )
    return Merge(tuple(part.number for part in parts), (merged,))


def split(layout: Layout, number: int, parts: int) -> Split:
    """The largest child keeps the number, and the user's name."""
    if not 2 <= parts <= _MOST_PARTS:
        raise MBayError(f"Cannot split a topic into {parts} parts. Ask for 2 to {_MOST_PARTS}.")
    embedding, seed = layout.embedding, layout.start.seed
    rows = members(layout, number, SPACE.sample)
    points = embedding.points(rows)
    if (different := distinct(points.mean)) < parts:
        raise MBayError(
            f"Topic {number} has {different} different documents, too few for {parts} parts. "
            "Choose a larger topic or fewer parts."
        )
    near = Neighbourhoods.of(points.mean, embedding.languages(rows))
    labels = clustering.divide(near, parts, seed, starts=clustering.SETTINGS.final_starts)
    borders = clustering.fit_borders(points.mean, labels)
    order = np.argsort(-borders.sizes(points.mean), kind="stable")
    borders = borders[order]
    parent = layout.topics[number]
    children = [
        parent,
        *(replace(parent, number=layout.next_number + n, name="") for n in range(len(order) - 1)),
    ]
    return Split(
        number, _centred(children, points, borders, len(layout.passages)), borders.measured(points.variance)
    )


def group_into_themes(layout: Layout) -> Regroup:
    """For topics that have no themes."""
    embedding, seed = layout.embedding, layout.start.seed
    rows = sample(embedding.usable, SPACE.sample, seed)
    points = embedding.points(rows)
    themes = clustering.find_themes(Neighbourhoods.of(points.mean, embedding.languages(rows)), seed)
    numbers = list(layout.topics)
    # Each topic's centre counts as one of its points, so that none is empty.
    means = np.concatenate([points.mean, [topic.centre for topic in layout.topics.values()]])
    labels = np.concatenate([np.searchsorted(numbers, layout.place(points).nearest), np.arange(len(numbers))])
    found = clustering.group_topics(means, labels, np.concatenate([themes, np.full(len(numbers), -1)]), seed)
    return Regroup(tuple((number, int(theme) + 1) for number, theme in zip(numbers, found, strict=True)))


def members(layout: Layout, number: int, most: int) -> np.ndarray:
    """At most so many of the passages that shape a topic, or that fit none."""
    rows = layout.embedding.usable
    return sample(rows[passage_topics(layout, rows) == number], most, layout.start.seed)


def inherited(
    new: np.ndarray, old: np.ndarray, numbers: Sequence[int], names: Mapping[int, str]
) -> dict[int, tuple[int, str]]:
    """The number and name that each of `numbers` gets, given each document's new and old group.

    A group that is much as before keeps its number, and so its colour. One that is nearly the same keeps the
    user's name too.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and a first clustering needs none

    both = np.zeros((max(numbers) + 1, max(old.max(), 1) + 1))
    np.add.at(both, (np.maximum(new, NO_TOPIC), np.maximum(old, NO_TOPIC)), 1)
    jaccard = (both / np.maximum(both.sum(axis=0) + both.sum(axis=1)[:, None] - both, 1))[1:, 1:]
    heirs = {
        int(row) + 1: (
            int(column) + 1,
            names.get(column + 1, "") if jaccard[row, column] >= _KEEPS_NAME else "",
        )
        for row, column in zip(*linear_sum_assignment(jaccard, maximize=True), strict=True)
        if jaccard[row, column] >= _KEEPS_NUMBER
    }
    taken = set(old.tolist())
    free = (number for number in range(1, len(taken) + len(numbers) + 1) if number not in taken)
    return {number: heirs.get(number) or (next(free), "") for number in numbers}


def _centred(topics: Sequence[Topic], points: Points, borders: Borders, seen: int) -> tuple[Topic, ...]:
    labels = borders.best(points.mean)
    centres, centroids = (unit(sums(own, labels, len(topics))) for own in (points.mean, points.plain))
    found = zip(topics, centres, centroids, strict=True)
    return tuple(
        replace(topic, centre=centre, centroid=centroid, seen=seen) for topic, centre, centroid in found
    )


def _check_count(count: int, different: int) -> None:
    most = min(different, clustering.MOST_TOPICS)
    if not (isinstance(count, int | np.integer) and 1 <= count <= most):
        kinds = "all alike" if different == 1 else f"of only {different} different kinds"
        cause = f": the usable documents are {kinds}" * (different == most)
        raise MBayError(f"Cannot find {count} topics{cause}. Ask for {'1' if most == 1 else f'1 to {most}'}.")


def _nothing_to_go_on(passages: Passages) -> str:
    if not len(passages):
        return "There are no documents to find topics in."
    notes = np.where(passages.posteriors.placed, "it says too little", passages.posteriors.note)
    causes, counts = np.unique(notes[passages.starts[:-1]], return_counts=True)
    why = "; ".join(f"{causes[i]} ({counts[i]:,})" for i in np.argsort(-counts)[:3])
    return f"None of the documents can be given a topic: {why}. Check the text column and the language."
