"""Finding topics again, merging themes, and keeping topics when documents go. Each can be undone."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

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
from mbay_core.topics.answers import Answers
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
    mapped_steps,
    numbers_at,
)
from mbay_core.topics.description import listed, sizes
from mbay_core.topics.holding import Holding
from mbay_core.topics.joining import Joiner
from mbay_core.topics.lessons import Lesson, text_keys
from mbay_core.topics.retaining import after_clustering
from mbay_core.topics.saving import Spaces
from mbay_core.topics.space import Space, fitting_rows
from mbay_core.topics.tidying import Preparation, Tidying, without_footers
from mbay_core.topics.tokens import Tokens, tokenize_rows
from mbay_core.topics.topics import Topics, with_steps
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
    before, codebook, units = topics.found, topics.found.codebook, topics.units
    start, space = codebook.start, codebook.space
    kept = [group for group in _shaped(topics) if group not in release]
    if count is None:
        count = 0 if start.suggested else len(codebook.topics)
    elif count:  # the user counts the codes from keywords, and not the deleted topics
        deleted = set(numbers_at(kept, "topic")) - set(topics.numbers)
        count = max(count + len(deleted) - len(set(topics.numbers) - set(before.numbers)), 1)
    correction: Correction = space.correction if correct is None else "shared" if correct else "none"
    method, tidying = method or start.method, tidying or space.preparation.tidying

    def in_this_space(other: Cluster) -> bool:
        settings = other.method, other.space.correction, other.space.preparation.tidying
        return (
            settings == (method, correction, tidying)
            and other.fitted == len(topics.corpus)
            and not other.stale
        )

    def answers(other: Codebook) -> bool:
        right_count = len(other.topics) == count if count else other.start.suggested
        return right_count and in_this_space(other.start) and set(other.shaped_groups) <= set(kept)

    carried = [own] if (own := topics.codebook.answers.of(kept)).answers else []
    if answers(codebook) and not set(release) & set(topics.codebook.shaped_groups):
        return topics
    # Where nothing is the user's, settings that were used before bring back their topics' numbers too.
    for step in reversed(topics.steps):
        if (
            not (kept or topics.codebook.teaching or carried)
            and isinstance(step, Cluster)
            and answers(Codebook(step))
        ):
            return _continued(topics, [step], topics.spaces)
    if tidying != space.preparation.tidying:
        footers = space.preparation.footers[: None if tidying.drop_footers else 0]
        preparation = Preparation(tidying, space.preparation.inference, footers)
        units = embed_units(topics.model, topics.corpus, topics.untidied, preparation, progress=progress)
    if not in_this_space(start):
        units = replace(units, preparation=replace(units.preparation, first_leads=False))
        space, units = editing.new_space(units, method, correction, start.seed, progress)
    if not kept:
        found = editing.cluster(
            Joiner(topics.model, topics.corpus, units), space, count or None, method, start.seed, progress
        )
    elif lost := (holding := Holding(before, kept, units)).lost:
        raise MBayError(
            f"Nothing was changed, because {listed(before, lost)} cannot be carried over: no text would be "
            "left there. Go on from Settings or Tidy, without it."
        )
    else:
        found = cluster_around(holding, space, count or None, method, progress)
    spaces = topics.spaces | {space: units}
    again = _continued(
        topics, [replace(_as_heir(found, spaces, topics, kept), restored=len(carried)), *carried], spaces
    )
    lesson = after_clustering(topics, again, release, kept) if topics.codebook.teaching else None
    return again.after(replace(lesson, follows=1 + len(carried))) if lesson else again


def replaced_by(topics: Topics, other: Topics) -> Topics:
    """Go on from other topics of the same documents, such as a codebook's. Undo brings these back."""
    lesson = Lesson("starting from a codebook", follows=len(other.steps))
    return _continued(topics, [*other.steps, lesson], topics.spaces | other.spaces)


def _shaped(topics: Topics) -> list[Group]:
    """Return the found groups that stay. A deleted topic stays too, so that it is not found again."""
    found, shaped = topics.found, topics.found.codebook.shaped_groups
    groups = [own for own in topics.codebook.shaped_groups if own[1] in found.codebook.groups(own[0])]
    if len(found.codebook.start.topics) > 1:  # unless it only stood in for all that fits no code
        groups += [("topic", number) for number in found.numbers if number not in topics.numbers]
    lost = Holding(found, [group for group in groups if group not in shaped], found.units).lost
    return [group for group in groups if group not in lost]


def without_texts(topics: Topics) -> list[Group]:
    """Return the shaped groups that no text is left in. They cannot go into other topics or another model."""
    groups = [
        group for group in topics.found.codebook.shaped_groups if group in topics.codebook.shaped_groups
    ]
    return Holding(topics.found, groups, topics.units).lost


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
    return topics.after(Regroup(tuple((topic, largest) for topic in moved)))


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
    keys = cache(lambda: text_keys(corpus.table["text"].tolist()))

    def changed(step: Step) -> Step:
        if isinstance(step, Cluster):
            step = replace(step, space=spaces[step.space], fitted=int(remaining[step.fitted]), stale=True)
        if isinstance(step, Cluster | Reshaping | Lesson):
            described = (t if kept[: t.seen].all() else replace(t, seen=len(corpus)) for t in step.topics)
            step = replace(step, topics=tuple(described))
        if isinstance(step, Answers):
            unchanged = kept.copy()
            unchanged[kept] = topics.corpus.table["text"].to_numpy()[kept] == corpus.table["text"].to_numpy()
            return step.among(kept, unchanged)
        return step.among(kept, keys) if isinstance(step, Lesson) else step

    return Topics(model, corpus, posteriors, mapped_steps(topics.steps, changed), {})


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
            used = own.words.isin(tokens[code].words) | own.hashed  # a saved codebook's are of other texts
            words[code] = replace(own, words=own.words[used], vectors=own.vectors[used])
        elif own.hashed:
            words[code] = own
    return replace(space, fit=replace(space.fit, words=words))


def _as_heir(found: Cluster, spaces: Spaces, before: Topics, kept: Collection[Group]) -> Cluster:
    """Return the clustering with the numbers, and so the colours, of groups that are much as they were."""
    after = Topics(before.model, before.corpus, before.untidied, [found], spaces)
    codebook, assigned = after.codebook, after.assigned
    # Codes that go on without found passages keep their numbers and themes.
    codes = [n for n in before.codebook.teaching.taught if n not in numbers_at(kept, "topic")]
    reserved = {"topic": codes, "theme": [before.codebook.theme_of[number] for number in codes]}

    def heirs(level: Level) -> dict[int, int]:
        stay, earlier = numbers_at(kept, level), before.found.codebook.groups(level)
        numbers, taken = [n for n in codebook.groups(level) if n not in stay], {*earlier, *reserved[level]}
        columns = [n for n in earlier if n not in stay and n not in reserved[level]]
        both = pd.crosstab(assigned[level], before.found.assigned[level])
        jaccard = both / (both.sum(axis=0).to_numpy() + both.sum(axis=1).to_numpy()[:, None] - both)
        overlap = jaccard.reindex(index=numbers, columns=columns, fill_value=0).to_numpy(float)
        pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
        same = {numbers[new]: columns[old] for new, old in pairs if overlap[new, old] >= _KEEPS_NUMBER}
        free = (number for number in itertools.count(1) if number not in taken)
        return {n: n if n in stay else same.get(n) or next(free) for n in codebook.groups(level)}

    topic, theme = heirs("topic"), heirs("theme")
    topics = tuple(replace(t, number=topic[t.number], theme=theme[t.theme]) for t in found.topics)
    return replace(found, topics=topics)


def _continued(topics: Topics, found: Sequence[Step], spaces: Spaces) -> Topics:
    history = Codebook.history([*topics.steps, *found])[-_CLUSTERINGS_KEPT:]
    while len({codebook.space for codebook in history}) > _SPACES_KEPT:
        del history[0]
    steps = [step for codebook in history for step in (codebook.start, *codebook.edits)]
    return with_steps(topics, steps, dict(spaces))
