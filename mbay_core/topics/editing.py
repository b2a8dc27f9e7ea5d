"""Making the steps: a clustering, and the edits that merge and split its topics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import distinct, sums
from mbay_core.geometry.offsets import Correction
from mbay_core.model.posteriors import unit
from mbay_core.threads import one_thread
from mbay_core.topics import clustering
from mbay_core.topics.assignment import unit_topics
from mbay_core.topics.clustering import Borders, Neighbourhoods
from mbay_core.topics.codebook import Cluster, Codebook, Merge, Method, Split, Topic
from mbay_core.topics.joining import Joiner, Joining
from mbay_core.topics.reach import fit_reach
from mbay_core.topics.space import SAMPLE, Points, Space, fit_space, fitting_rows
from mbay_core.topics.units import Units
from mbay_core.topics.voting import fit_theme_vote

_MOST_PARTS = 20
_WHOLE_DOCUMENTS = 2000


@one_thread()
def new_space(
    units: Units, method: Method, correction: Correction, seed: int, progress: Progress
) -> tuple[Space, Units]:
    """Fit a space to the units, and project them into it."""
    if method not in ("fitted", "k-means"):
        raise MBayError(f"Unknown method {method!r}. Choose fitted or k-means.")
    if not units.usable.any():
        raise MBayError(_nothing_to_go_on(units))
    space = fit_space(units, fitting_rows(units, seed), correction, method == "fitted", seed, progress)
    return space, space.project(units)


@one_thread()
def cluster(
    joiner: Joiner, space: Space, count: int | None, method: Method, seed: int, progress: Progress = silent
) -> Cluster:
    """Find themes and topics. Both are numbered from the largest down, theme by theme, with verdicts last."""
    units, rows = joiner.units, fitting_rows(joiner.units, seed)
    points = space.points(units, rows)
    if count is not None:
        _check_count(count, distinct(points.mean))
    progress("Finding themes and topics", 0, 0)
    near = Neighbourhoods.of(points.mean, space.graph_languages(units, rows))
    borders, theme_of = clustering.partition(near, count, units.usable_documents, method == "fitted", seed)
    labels = borders.best(points.mean)
    joined = Joining.none(theme_of)
    if method == "fitted":
        joined = joiner.join(rows, points.plain, labels, theme_of, keep_count=count is not None)
    joined = joined.by_size(labels)
    labelled = [(number, int(theme) + 1, "") for number, theme in enumerate(joined.theme, start=1)]
    borders = replace(borders, topic=joined.topic)
    found = within(borders, joined.topic[labels], labelled, space, units, rows, seed, method)
    verdicts = dict(enumerate(joined.is_verdict.tolist(), start=1)) if method == "fitted" else {}
    return replace(with_verdicts(found, verdicts), suggested=count is None)


def with_verdicts(found: Cluster, verdicts: Mapping[int, bool | None]) -> Cluster:
    return replace(
        found, topics=tuple(replace(own, is_verdict=verdicts.get(own.number)) for own in found.topics)
    )


def merge(codebook: Codebook, sizes: Mapping[int, int], numbers: Sequence[int]) -> Merge:
    """The merged topic goes on under the number of the largest, and in its theme."""
    parts = sorted((codebook.topics[n] for n in set(numbers)), key=lambda t: (-sizes[t.number], t.number))
    if len(parts) < 2:
        raise MBayError("Choose at least two different topics to merge.")
    weights = np.array([max(sizes[part.number], 1) for part in parts], dtype=np.float32)
    merged = replace(
        parts[0],
        centre=unit(weights @ [part.centre for part in parts]),
        centroid=unit(weights @ [part.centroid for part in parts]),
        seen=max(part.seen for part in parts),
        name=next((part.name for part in parts if part.name), ""),
        is_verdict=None,
    )
    return Merge(tuple(part.number for part in parts), (merged,))


def split(codebook: Codebook, units: Units, number: int, parts: int) -> Split:
    """The largest child keeps the number, and the user's name."""
    if not 2 <= parts <= _MOST_PARTS:
        raise MBayError(f"Cannot split a topic into {parts} parts. Ask for 2 to {_MOST_PARTS}.")
    if number not in codebook.found.topics:
        raise MBayError("This code comes from keywords. To split it, share them between two codes.")
    space, parent, rows = codebook.space, codebook.topics[number], np.flatnonzero(units.usable)
    rows = units.drawn(rows[unit_topics(codebook, units, rows) == number], SAMPLE, codebook.start.seed)
    points = space.points(units, rows)
    if (different := distinct(points.mean)) < parts:
        raise MBayError(
            f"Topic {number} has {different} different documents, too few for {parts} parts. "
            "Choose a larger topic or fewer parts."
        )
    near = Neighbourhoods.of(points.mean, space.graph_languages(units, rows))
    labels = clustering.divide(near, parts, codebook.start.seed, starts=clustering.SETTINGS.final_starts)
    borders = clustering.fit_borders(points.mean, labels)
    borders = borders[np.argsort(-borders.sizes(points.mean), kind="stable")]
    labelled = [(number, parent.theme, parent.name)]
    labelled += [(codebook.next_number + n, parent.theme, "") for n in range(len(borders.biases) - 1)]
    children = topics_of(labelled, points, borders.best(points.mean), len(units.texts))
    return Split(number, children, borders.measured(points.variance))


def within(
    borders: Borders,
    labels: np.ndarray,
    labelled: Sequence[tuple[int, int, str]],
    space: Space,
    units: Units,
    rows: np.ndarray,
    seed: int,
    method: Method,
) -> Cluster:
    """Return the clustering that has these borders, which were fitted to the `labels` of the units `rows`."""
    points = space.points(units, rows)
    topics = topics_of(labelled, points, labels, len(units.texts))
    themes = np.unique([topic.theme for topic in topics], return_inverse=True)[1]
    vote = fit_theme_vote(units, rows, points, labels, themes)
    # The reach is also measured on some whole documents.
    whole = units.of_documents(units.documents_by_lot(units.shaping)[:_WHOLE_DOCUMENTS])
    whole = whole[units.shaping[whole]]
    rows = np.concatenate([whole, rows[~np.isin(rows, whole)]])
    documents, every = np.where(np.isin(rows, whole), units.document[rows], -1), space.points(units, rows)
    clusters = replace(borders, topic=None).best(every.mean)  # joined ones may lie far apart
    reach = fit_reach(every, clusters, documents, space.offsets.centre)
    return Cluster(
        topics, borders.measured(points.variance), reach, space, seed, method, len(units.texts), vote
    )


def topics_of(
    labelled: Sequence[tuple[int, int, str]], points: Points, labels: np.ndarray, seen: int
) -> tuple[Topic, ...]:
    """Return the topics of these points, given the number, theme and name of each label."""
    centres, centroids = (unit(sums(own, labels, len(labelled))) for own in (points.mean, points.plain))
    return tuple(
        Topic(number, centre, centroid, seen, theme, name)
        for (number, theme, name), centre, centroid in zip(labelled, centres, centroids, strict=True)
    )


def _check_count(count: int, different: int) -> None:
    most = min(different, clustering.MOST_TOPICS)
    if not (isinstance(count, int | np.integer) and 1 <= count <= most):
        kinds = "all alike" if different == 1 else f"of only {different} different kinds"
        cause = f": the usable documents are {kinds}" * (different == most)
        raise MBayError(f"Cannot find {count} topics{cause}. Ask for {'1' if most == 1 else f'1 to {most}'}.")


def _nothing_to_go_on(units: Units) -> str:
    if not len(units.texts):
        return "There are no documents to find topics in."
    notes = np.where(units.posteriors.placed, "it says too little", units.posteriors.note)
    causes, counts = np.unique(notes[units.starts[:-1]], return_counts=True)
    why = "; ".join(f"{causes[i]} ({counts[i]:,})" for i in np.argsort(-counts)[:3])
    return f"None of the documents can be given a topic: {why}. Check the text column and the language."
