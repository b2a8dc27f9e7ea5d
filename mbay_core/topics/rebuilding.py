"""Topics under another model: each step is fitted again, to the texts that it gave its topics."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model
from mbay_core.model.posteriors import Posteriors
from mbay_core.topics import clustering, editing, retaining, seeding
from mbay_core.topics.answers import Answers
from mbay_core.topics.carrying import sample_with, with_decisions
from mbay_core.topics.codebook import (
    NO_TOPIC,
    Claim,
    Cluster,
    Codebook,
    Edit,
    Merge,
    Regroup,
    Rename,
    RenameTheme,
)
from mbay_core.topics.description import listed
from mbay_core.topics.holding import Holding
from mbay_core.topics.lessons import Lesson
from mbay_core.topics.mentions import measured
from mbay_core.topics.saving import Spaces
from mbay_core.topics.space import Space
from mbay_core.topics.units import embed_units

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


def with_model(
    topics: Topics, model: Model, posteriors: Posteriors | None, progress: Progress = silent
) -> Topics:
    """Return the topics under another model. Undo then reaches back to the last clustering.

    `posteriors` are that model's, of the same documents.
    """
    rebuilt = _rebuilt(topics.found, model, posteriors, progress)
    if topics.found is not topics:
        rebuilt = rebuilt.after(retaining.under_another_model(topics, rebuilt))
    if lost := [
        group for group in topics.codebook.shaped_groups if group not in rebuilt.codebook.shaped_groups
    ]:
        warnings.warn(f"This model can place no text of {listed(topics, lost)}.", stacklevel=2)
    return rebuilt


def _rebuilt(old: Topics, model: Model, posteriors: Posteriors | None, progress: Progress) -> Topics:
    start, edits = old.codebook.start, old.codebook.edits
    units = embed_units(model, old.corpus, posteriors, start.space.preparation, progress=progress)
    space, units = editing.new_space(units, start.method, start.space.correction, start.seed, progress)

    def after(count: int) -> Holding:
        state = type(old)(old.model, old.corpus, old.untidied, [start, *edits[:count]], old.spaces)
        return Holding(state, state.codebook.shaped_groups, units)

    found, spaces = _rebuilt_clustering(after(0), space), Spaces({space: units})
    if start.kept and (holding := old.codebook.holding(old.units)):
        earlier = _rebuilt(holding.earlier, model, posteriors, progress)
        found, spaces = replace(found, kept=replace(start.kept, steps=earlier.steps)), earlier.spaces | spaces
    new = measured(type(old)(model, old.corpus, posteriors, [found], spaces))
    for count, edit in enumerate(edits, start=1):
        if step := _rebuilt_edit(edit, after(count), new.codebook):
            new = new.after(step)
    return new


def _rebuilt_clustering(holding: Holding, space: Space) -> Cluster:
    """`holding` has the old topics before any edit, and the new units. A topic without texts is left out."""
    codebook = holding.earlier.codebook
    rows, before = sample_with(holding, codebook.topics)
    if not (had_topic := before > NO_TOPIC).any():
        raise MBayError("This model skips all the documents that have a topic, so the topics cannot be kept.")
    numbers, labels = np.unique(before[had_topic], return_inverse=True)
    topics, themes = numbers.tolist(), codebook.group_of(numbers, "theme").tolist()
    found = with_decisions(holding, space, codebook.start.method, rows[had_topic], labels, topics, themes)
    return editing.with_verdicts(found, {number: own.is_verdict for number, own in codebook.topics.items()})


def _rebuilt_edit(edit: Edit, holding: Holding, codebook: Codebook) -> Edit | None:
    """Return the edit for the new `codebook`, or None if its topics have no texts there.

    `holding` has the old topics after the edit, and the new units.
    """
    present, units = codebook.topics, holding.units
    match edit:
        case RenameTheme() | Lesson() | Answers():
            return edit
        case Rename(number):
            return edit if number in present else None
        case Regroup(themes):
            return Regroup(moved) if (moved := [pair for pair in themes if pair[0] in present]) else None
    if not (
        examples := {topic: rows for topic in edit.topics if len(rows := holding.examples(topic.number))}
    ):
        return None
    rows = np.concatenate(list(examples.values()))
    labels = np.repeat(np.arange(len(examples)), [len(own) for own in examples.values()])
    points = codebook.space.points(units, rows)
    labelled = [(topic.number, topic.theme, topic.name) for topic in examples]
    topics = editing.topics_of(labelled, points, labels, len(units.texts))
    if isinstance(edit, Claim):
        if len(rows) == units.usable.sum():  # all other documents were removed
            return Merge(tuple(present), topics)
        reach = seeding.Examples.around(codebook, units, [(rows, None)]).reach
        return Claim(topics, seeding.border_around(codebook, units, rows)[0], reach=reach)
    if isinstance(edit, Merge):
        parts = tuple(number for number in edit.numbers if number in present)
        return Merge(parts, topics) if parts else None
    borders = clustering.borders_around(points.mean, labels).measured(points.variance)
    return replace(edit, topics=topics, borders=borders, recounts=False) if edit.number in present else None
