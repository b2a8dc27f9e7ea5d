"""A list of steps as a whole: what undo leaves of it, and how it is shortened or moved to other documents."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mbay_core.topics.codebook import Cluster, Codebook, Reshaping, Step, mapped_steps
from mbay_core.topics.lessons import Lesson, folded

_LESSONS_KEPT = 100  # undo takes back older ones together


def before_last_edit(steps: Sequence[Step]) -> Sequence[Step]:
    """Return the steps that undo leaves. They are none if there is nothing to undo."""
    if isinstance(last := steps[-1], Lesson):
        return steps[: max(len(steps) - 1 - last.follows, 0)]
    codebook = Codebook.of(steps)
    undone_together = len(codebook.edits) == codebook.start.restored
    return steps[: -1 - undone_together * len(codebook.edits)]


def shortened(steps: Sequence[Step]) -> Sequence[Step]:
    """Fold two old lessons that only taught, as each holds the weights of all the codes that it changed."""
    for index in range(len(steps) - _LESSONS_KEPT - 1):
        pair = [own for own in steps[index : index + 2] if isinstance(own, Lesson) and own.wave]
        if len(pair) == 2 and not any(own.follows for own in pair):
            return [*steps[:index], replace(folded(pair), action="all earlier teaching"), *steps[index + 2 :]]
    return steps


def described_by(steps: Sequence[Step], documents: int) -> list[Step]:
    """Return the steps for so many other documents, from which the topics then take their words."""

    def changed(step: Step) -> Step:
        if isinstance(step, Cluster):
            step = replace(step, fitted=documents, stale=True, restored=0)
        if isinstance(step, Cluster | Reshaping | Lesson):
            step = replace(step, topics=tuple(replace(topic, seen=documents) for topic in step.topics))
        return step

    return mapped_steps(steps, changed)
