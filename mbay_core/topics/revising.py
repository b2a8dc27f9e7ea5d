"""Finding topics again, merging themes, and keeping topics when documents go. Each can be undone."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import distinct
from mbay_core.geometry.offsets import Correction
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import Model
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import editing
from mbay_core.topics.carrying import cluster_around
from mbay_core.topics.clustering import MOST_TOPICS
from mbay_core.topics.codebook import (
    Cluster,
    Codebook,
    Group,
    Level,
    Method,
    Regroup,
    Reshaping,
    Step,
    numbers_at,
    with_earlier,
)
from mbay_core.topics.description import sizes
from mbay_core.topics.holding import Holding
from mbay_core.topics.saving import Spaces
from mbay_core.topics.space import Space, WordVectors, fitting_rows
from mbay_core.topics.tidying import Preparation, Tidying, without_footers
from mbay_core.topics.tokens import Tokens, tokenize_rows
from mbay_core.topics.topics import Topics, edited, listed, with_steps
from mbay_core.topics.units import embed_units

# Undo reaches back this far. The units of a space take as much room as the posteriors do.
_CLUSTERINGS_KEPT, _SPACES_KEPT = 30, 6
_KEEPS_NUMBER = 0.25  # the Jaccard overlap of a new group with an old one


def refit(
    topics: Topics,
    count: int | None = None,
    *,
    correct: bool | None = None,
    method: Method | None = None,
    tidying: Tidying | None = None,
    release: Collection[Group] = (),
    progress: Progress = silent,
) -> Topics:
    """Find the topics again with other settings. None keeps a setting, and a `count` of 0 is the default.

    The themes and topics that the user has shaped stay, but for those in `release`. If one cannot, the error
    names it.
    """
    codebook, units = topics.codebook, topics.units
    start, space = codebook.start, codebook.space
    if count is None:
        count = 0 if start.suggested else len(codebook.topics)
    correction: Correction = space.correction if correct is None else "shared" if correct else "none"
    method, tidying = method or start.method, tidying or space.preparation.tidying
    kept = [group for group in codebook.shaped_groups if group not in release]

    def in_this_space(other: Cluster) -> bool:
        settings = other.method, other.space.correction, other.space.preparation.tidying
        return (
            settings == (method, correction, tidying)
            and other.fitted == len(topics.corpus)
            and not other.stale
        )

    def answers(other: Codebook) -> bool:
        right_count = len(other.topics) == count if count else other.start.suggested
        return right_count and in_this_space(other.start) and other.shaped_groups == kept

    if answers(codebook):
        return topics
    # Where nothing is the user's, settings that were used before bring back their topics' numbers too.
    for step in reversed(topics.steps):
        if not kept and isinstance(step, Cluster) and answers(Codebook(step)):
            return _continued(topics, step, topics.spaces)
    if tidying != space.preparation.tidying:
        footers = space.preparation.footers[: None if tidying.drop_footers else 0]
        preparation = Preparation(tidying, space.preparation.inference, footers)
        units = embed_units(topics.model, topics.corpus, topics.untidied, preparation, progress=progress)
    if not in_this_space(start):
        units = replace(units, preparation=replace(units.preparation, first_leads=False))
        space, units = editing.new_space(units, method, correction, start.seed, progress)
    if not kept:
        found = editing.cluster(space, units, count or None, method, start.seed, progress)
    elif lost := (holding := Holding(topics, kept, units)).lost:
        raise MBayError(
            f"Nothing was changed, because {listed(topics, lost)} cannot be carried over: no text would be "
            "left there. Go on from Settings or Tidy, without it."
        )
    else:
        found = cluster_around(holding, space, count or None, method, progress)
    spaces = topics.spaces | {space: units}
    return _continued(topics, _as_heir(found, spaces, topics, kept), spaces)


def without_texts(topics: Topics) -> list[Group]:
    """Return the shaped groups that no text is left in. They cannot go into other topics or another model."""
    return Holding(topics, topics.codebook.shaped_groups, topics.units).lost


def most_topics(topics: Topics) -> int:
    """Return the largest number of topics that the corpus has enough different documents for."""
    rows = fitting_rows(topics.units, topics.codebook.start.seed)
    return max(min(distinct(topics.codebook.space.points(topics.units, rows).mean), MOST_TOPICS), 1)


def merge_themes(topics: Topics, *themes: int) -> Topics:
    """Move the topics of some themes to the largest of them, or of those that the user has named."""
    size = sizes(topics, "theme")
    if len(set(themes)) < 2 or not set(themes) <= set(size):
        raise MBayError("Choose at least two different themes to merge.")
    names, groups = topics.codebook.given_names("theme"), topics.codebook.groups("theme")
    largest = max(sorted(themes), key=lambda theme: (theme in names, size[theme]))
    moved = sorted(topic for theme in set(themes) - {largest} for topic in groups[theme])
    return edited(topics, Regroup(tuple((topic, largest) for topic in moved)))


def with_documents(
    topics: Topics, model: Model, corpus: Corpus, posteriors: Posteriors, kept: np.ndarray
) -> Topics:
    """Keep the topics, edits and undo, after documents were removed or a new language embedded some.

    `corpus` and `posteriors` are as they are now, and `kept` is a mask of the earlier documents that remain.
    A topic that was described by a removed document is now described by all that remain.
    """
    rows, remaining = np.flatnonzero(posteriors.placed), np.concatenate([[0], np.cumsum(kept)])
    tokens = tokenize_rows(corpus.own_texts.iloc[rows].tolist(), posteriors.language[rows], rows)
    spaces = {space: _forgetting(space, corpus, tokens) for space in topics.spaces}
    steps: dict[Step, Step] = {}
    for old in with_earlier(topics.steps):
        step = old
        if isinstance(step, Cluster):
            held = step.kept and replace(step.kept, steps=tuple(steps[own] for own in step.kept.steps))
            step = replace(
                step, space=spaces[step.space], kept=held, fitted=int(remaining[step.fitted]), stale=True
            )
        if isinstance(step, Cluster | Reshaping):
            described = (t if kept[: t.seen].all() else replace(t, seen=len(corpus)) for t in step.topics)
            step = replace(step, topics=tuple(described))
        steps[old] = step
    return Topics(model, corpus, posteriors, [steps[step] for step in topics.steps], {})


def _forgetting(space: Space, corpus: Corpus, tokens: Mapping[str, Tokens]) -> Space:
    """Return the space without the words and footers that only removed documents had."""
    footers = space.preparation.footers
    found = [key for keys in without_footers(corpus.own_texts, footers["key"])[1] for key in keys]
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


def _as_heir(found: Cluster, spaces: Spaces, before: Topics, kept: Collection[Group]) -> Cluster:
    """Return the clustering with the numbers, and so the colours, of groups that are much as they were."""
    after = Topics(before.model, before.corpus, before.untidied, [found], spaces)
    codebook, assigned = after.codebook, after.assigned

    def heirs(level: Level) -> dict[int, int]:
        stay = numbers_at(kept, level)
        numbers, taken = [n for n in codebook.groups(level) if n not in stay], before.codebook.groups(level)
        columns = [n for n in taken if n not in stay]
        both = pd.crosstab(assigned[level], before.assigned[level])
        jaccard = both / (both.sum(axis=0).to_numpy() + both.sum(axis=1).to_numpy()[:, None] - both)
        overlap = jaccard.reindex(index=numbers, columns=columns, fill_value=0).to_numpy(float)
        pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        same = {numbers[new]: columns[old] for new, old in pairs if overlap[new, old] >= _KEEPS_NUMBER}
        free = (number for number in itertools.count(1) if number not in taken)
        return {n: n if n in stay else same.get(n) or next(free) for n in codebook.groups(level)}

    topic, theme = heirs("topic"), heirs("theme")
    topics = tuple(replace(t, number=topic[t.number], theme=theme[t.theme]) for t in found.topics)
    return replace(found, topics=topics)


def _continued(topics: Topics, found: Cluster, spaces: Spaces) -> Topics:
    history = Codebook.history([*topics.steps, found])[-_CLUSTERINGS_KEPT:]
    while len({codebook.space for codebook in history}) > _SPACES_KEPT:
        del history[0]
    steps = [step for codebook in history for step in (codebook.start, *codebook.edits)]
    return with_steps(topics, steps, dict(spaces))
