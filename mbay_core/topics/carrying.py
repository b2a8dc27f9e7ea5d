"""Keeping topics when a project's documents or its model change under them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.geometry.kmeans import sample
from mbay_core.io.corpus import Corpus
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import editing
from mbay_core.topics.assignment import passage_topics
from mbay_core.topics.clustering import fit_borders
from mbay_core.topics.passages import Passages, read_like
from mbay_core.topics.space import SETTINGS as SPACE
from mbay_core.topics.space import Embedding, Space, WordVectors
from mbay_core.topics.steps import NO_TOPIC, Cluster, Reshaping, Step
from mbay_core.topics.topics import Topics, view_of

if TYPE_CHECKING:
    from mbay_core.model.base import Model


def with_documents(
    topics: Topics, model: Model, corpus: Corpus, posteriors: Posteriors, kept: np.ndarray | None = None
) -> Topics:
    """The same topics, edits and undo, after documents were removed or a model's new language placed some.

    `corpus` and `posteriors` are as they are now, and `kept` is a mask of the earlier documents that remain.
    Words and footers that only removed documents had are forgotten.
    """
    view = view_of(topics)
    remaining = np.concatenate([[0], np.cumsum(np.ones(len(view.passages), int) if kept is None else kept)])
    passages: dict[Passages, Passages] = {}
    embeddings: dict[Embedding, Embedding] = {}
    steps: list[Step] = []
    for step in view.steps:
        if isinstance(step, Cluster):
            old = step.embedding
            if old.passages not in passages:
                read = read_like(old.passages, model, corpus, posteriors)
                footers = read.footers[read.footers["documents"] > 0].reset_index(drop=True)
                passages[old.passages] = replace(read, footers=footers)
            if old not in embeddings:
                embeddings[old] = _with_words_of(old.space, passages[old.passages]).embed(
                    passages[old.passages]
                )
            step = replace(step, embedding=embeddings[old])
        if isinstance(step, Cluster | Reshaping):
            step = replace(step, topics=tuple(replace(t, seen=int(remaining[t.seen])) for t in step.topics))
        steps.append(step)
    return Topics(model, steps)


def with_model(
    topics: Topics, model: Model, corpus: Corpus, posteriors: Posteriors, progress: Progress = silent
) -> Topics:
    """The topics under another model, each rebuilt from the documents that it had. Undo starts afresh.

    Numbers, themes, the user's names and the tidying stay. Documents near a border may cross it.
    """
    view = view_of(topics)
    layout = view.layout
    passages = read_like(view.passages, model, corpus, posteriors)
    embedding = editing.embed(passages, view.method, view.correction, layout.start.seed, progress)
    before = view.topics.assignment[passages.owner]
    if np.array_equal(passages.starts, view.passages.starts):
        before[layout.embedding.usable] = passage_topics(layout, layout.embedding.usable)
    numbers = np.unique(before[passages.usable & (before > NO_TOPIC)])
    if not len(numbers):
        raise MBayError(
            "This model places none of the documents that have a topic, so the topics cannot be kept."
        )
    each = [np.flatnonzero(passages.usable & (before == number)) for number in numbers]
    rows = np.concatenate([sample(own, max(SPACE.sample * len(own) // len(before), 50), 0) for own in each])
    points = embedding.points(rows)
    borders = fit_borders(points.mean, np.searchsorted(numbers, before[rows]))
    found = editing.with_borders(
        embedding, points, [layout.topics[n] for n in numbers], borders, layout.start.seed
    )
    return Topics(model, [replace(found, method=view.method, theme_names=tuple(layout.theme_names.items()))])


def _with_words_of(space: Space, passages: Passages) -> Space:
    if space.adaptation is None:
        return space
    words, tokens = {}, passages.at_hand or {}
    for code, own in space.adaptation.words.items():
        if code in tokens:
            used = own.words.isin(tokens[code].words)
            words[code] = WordVectors(own.words[used], own.vectors[used])
    return replace(space, adaptation=replace(space.adaptation, words=words))
