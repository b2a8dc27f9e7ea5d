"""Finding topics again, merging themes, and keeping topics when documents go. Each can be undone."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import distinct
from mbay_core.geometry.offsets import Correction
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import Model
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import editing
from mbay_core.topics.assignment import assign_documents
from mbay_core.topics.clustering import MOST_TOPICS
from mbay_core.topics.codebook import NO_TOPIC, Cluster, Codebook, Level, Method, Regroup, Reshaping, Step
from mbay_core.topics.description import sizes
from mbay_core.topics.saving import Spaces
from mbay_core.topics.space import Space, WordVectors, fitting_rows
from mbay_core.topics.tidying import Tidying, without_footers
from mbay_core.topics.tokens import Tokens, tokenize_rows
from mbay_core.topics.topics import Topics, edited
from mbay_core.topics.units import Units, prepare_units

# Undo reaches back this far. The units of a space take as much room as the posteriors do.
_CLUSTERINGS_KEPT, _SPACES_KEPT = 30, 6
_KEEPS_NUMBER, _KEEPS_NAME = 0.25, 0.5  # the Jaccard overlap of a new group with an old one


def refit(
    topics: Topics,
    count: int | None = None,
    *,
    correct: bool | None = None,
    method: Method | None = None,
    tidying: Tidying | None = None,
    progress: Progress = silent,
) -> Topics:
    """Find the topics again with other settings. None keeps a setting, and a `count` of 0 is the default.

    Settings that were used before bring back the topics that they had, with every edit.
    """
    start, space, units = topics.codebook.start, topics.codebook.space, topics.units
    if count is None:
        count = 0 if start.suggested else len(start.topics)
    correction: Correction = space.correction if correct is None else "shared" if correct else "none"
    method, tidying = method or start.method, tidying or space.preparation.tidying

    def same_space(other: Cluster) -> bool:
        settings = other.method, other.space.correction, other.space.preparation.tidying
        return settings == (method, correction, tidying)

    def same(other: Cluster) -> bool:
        return same_space(other) and (len(other.topics) == count if count else other.suggested)

    grown = topics.codebook.fitted < len(topics.corpus)
    if same(start) and not grown and not space.preparation.first_leads:
        return topics
    earlier = [codebook for codebook in Codebook.history(topics.steps) if same(codebook.start)]
    if earlier and not same(start):
        restored = replace(earlier[-1].start, restored=len(earlier[-1].edits))
        return _continued(topics, [restored, *earlier[-1].edits], topics.spaces)
    if tidying != space.preparation.tidying:
        inference = space.preparation.inference
        units = prepare_units(
            topics.model, topics.corpus, topics.untidied, tidying, inference, progress=progress
        )
    if grown or not same_space(start) or space.preparation.first_leads:
        units = replace(units, preparation=replace(units.preparation, first_leads=False))
        space, units = editing.new_space(units, method, correction, start.seed, progress)
    found = editing.cluster(space, units, count or None, method, start.seed, progress)
    return _continued(topics, [_as_heir(found, units, topics)], topics.spaces | {space: units})


def most_topics(topics: Topics) -> int:
    """Return the largest number of topics that the corpus has enough different documents for."""
    rows = fitting_rows(topics.units, topics.codebook.start.seed)
    return max(min(distinct(topics.codebook.space.points(topics.units, rows).mean), MOST_TOPICS), 1)


def merge_themes(topics: Topics, *themes: int) -> Topics:
    """Move the topics of some themes to the largest of them."""
    size = sizes(topics, "theme")
    if len(set(themes)) < 2 or not set(themes) <= set(size):
        raise MBayError("Choose at least two different themes to merge.")
    largest, groups = max(sorted(themes), key=size.__getitem__), topics.codebook.groups("theme")
    moved = sorted(topic for theme in set(themes) - {largest} for topic in groups[theme])
    return edited(topics, Regroup(tuple((topic, largest) for topic in moved)))


def with_documents(
    topics: Topics, model: Model, corpus: Corpus, posteriors: Posteriors, kept: np.ndarray
) -> Topics:
    """Keep the topics, edits and undo, after documents were removed or a new language embedded some.

    `corpus` and `posteriors` are as they are now, and `kept` is a mask of the earlier documents that remain.
    """
    rows, remaining = np.flatnonzero(posteriors.placed), np.concatenate([[0], np.cumsum(kept)])
    tokens = tokenize_rows(corpus.table["text"].iloc[rows].tolist(), posteriors.language[rows], rows)
    spaces = {space: _forgetting(space, corpus, tokens) for space in topics.spaces}
    steps: list[Step] = []
    for step in topics.steps:
        if isinstance(step, Cluster):
            step = replace(step, space=spaces[step.space])
        if isinstance(step, Cluster | Reshaping):
            step = replace(step, topics=tuple(replace(t, seen=int(remaining[t.seen])) for t in step.topics))
        steps.append(step)
    return Topics(model, corpus, posteriors, steps, {})


def _forgetting(space: Space, corpus: Corpus, tokens: Mapping[str, Tokens]) -> Space:
    """Return the space without the words and footers that only removed documents had."""
    footers = space.preparation.footers
    found = [key for keys in without_footers(corpus.table["text"], footers["key"])[1] for key in keys]
    footers = footers.assign(documents=[found.count(key) for key in footers["key"]])
    space = replace(space, preparation=replace(space.preparation, footers=footers[footers["documents"] > 0]))
    if space.fit is None:
        return space
    words = {}
    for code, own in space.fit.words.items():
        if code in tokens:
            used = own.words.isin(tokens[code].words)
            words[code] = WordVectors(own.words[used], own.vectors[used])
    return replace(space, fit=replace(space.fit, words=words))


def _as_heir(found: Cluster, units: Units, before: Topics) -> Cluster:
    """Return the clustering with the numbers and names of the groups that are much as they were."""
    codebook = Codebook(found)
    assigned = assign_documents(codebook, units)

    def heirs(level: Level) -> dict[int, tuple[int, str]]:
        new, old = assigned[level].to_numpy(), before.assigned[level].to_numpy()
        return _inherited(new, old, list(codebook.groups(level)), before.codebook.given_names(level))

    topic, theme = heirs("topic"), heirs("theme")
    topics = [
        replace(t, number=topic[t.number][0], name=topic[t.number][1], theme=theme[t.theme][0])
        for t in found.topics
    ]
    return replace(found, topics=tuple(topics), theme_names=tuple(pair for pair in theme.values() if pair[1]))


def _inherited(
    new: np.ndarray, old: np.ndarray, numbers: Sequence[int], names: Mapping[int, str]
) -> dict[int, tuple[int, str]]:
    """Return the number and name that each of `numbers` gets, given each document's new and old group.

    A group that is much as before keeps its number, and so its colour. One that is nearly the same keeps the
    user's name too.
    """
    both = np.zeros((max(numbers) + 1, max(old.max(), 1) + 1))
    np.add.at(both, (np.maximum(new, NO_TOPIC), np.maximum(old, NO_TOPIC)), 1)
    jaccard = (both / np.maximum(both.sum(axis=0) + both.sum(axis=1)[:, None] - both, 1))[1:, 1:]
    heirs = {}
    for row, column in zip(*linear_sum_assignment(jaccard, maximize=True), strict=True):
        if jaccard[row, column] >= _KEEPS_NUMBER:
            name = names.get(column + 1, "") if jaccard[row, column] >= _KEEPS_NAME else ""
            heirs[int(row) + 1] = int(column) + 1, name
    taken = set(old.tolist())
    free = (number for number in range(1, len(taken) + len(numbers) + 1) if number not in taken)
    return {number: heirs.get(number) or (next(free), "") for number in numbers}


def _continued(topics: Topics, added: Sequence[Step], spaces: Spaces) -> Topics:
    history = Codebook.history([*topics.steps, *added])[-_CLUSTERINGS_KEPT:]
    while len({codebook.space for codebook in history}) > _SPACES_KEPT:
        del history[0]
    steps = [step for codebook in history for step in (codebook.start, *codebook.edits)]
    return Topics(topics.model, topics.corpus, topics.untidied, steps, dict(spaces))
