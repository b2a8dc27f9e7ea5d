"""A project's topics: loading and saving them, finding them again, and keeping them through other changes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mbay_core import topics as core
from mbay_core.errors import MBayError, Progress, silent
from mbay_core.io import Bundle, Corpus
from mbay_core.model import Model, Posteriors, open_model

from ..home import open_project
from ..project import Project, despite_conflicts


def load_topics(project: Project, model: Model | None = None) -> core.Topics | None:
    """Load the topics, with the documents added since they were found. `model` is the project's own."""
    steps, stored = project.load_part(core.STEPS_PART), project.load_part(core.SPACES_PART)
    if steps is None or stored is None:
        return None
    corpus, posteriors = project.corpus(), project.posteriors()
    spaces = core.read_spaces(stored, corpus.own_texts, posteriors)
    model = model or open_model(project.model_folder)
    return core.Topics(model, corpus, posteriors, core.read_steps(steps, list(spaces)), spaces)


def topic_parts(topics: core.Topics, before: core.Topics | None = None) -> dict[str, Bundle]:
    """Return the parts to save, without the larger if the stored topics `before` have the same units."""
    parts = {core.STEPS_PART: core.steps_bundle(topics.steps, list(topics.spaces))}
    if before is None or list(topics.spaces.items()) != list(before.spaces.items()):
        parts[core.SPACES_PART] = core.spaces_bundle(topics.spaces, all_posteriors=False)
    return parts


def retidy_project(
    project_id: str,
    tidying: dict[str, Any],
    release: Sequence[Sequence[Any]] = (),
    progress: Progress = silent,
) -> None:
    """Find a project's topics again with other tidying, and save them."""
    groups = [(level, number) for level, number in release]  # a job gets them as JSON

    def retidy() -> None:
        project = open_project(project_id)
        started_from = {core.STEPS_PART: project.revisions.get(core.STEPS_PART, 0)}
        if (before := load_topics(project)) is None:
            raise MBayError("This project has no topics yet. Open its Topics page first.")
        after = core.refit(before, tidying=core.Tidying.from_json(tidying), release=groups, progress=progress)
        project.save_parts(topic_parts(after), based_on=project.revisions | started_from)

    despite_conflicts(retidy)


# Both of the following take the project as it is before the change, save nothing, and give the parts to
# commit with the change: none if there are no topics.


def topic_parts_for_documents(
    project: Project, corpus: Corpus, posteriors: Posteriors, kept: np.ndarray, model: Model | None = None
) -> dict[str, Bundle]:
    """`kept` is a mask of the project's documents, and `corpus` and `posteriors` are of those alone.

    `model` is the project's with more languages, if it has learned some.
    """
    if (before := load_topics(project)) is None:
        return {}
    return topic_parts(core.with_documents(before, model or before.model, corpus, posteriors, kept))


def topic_parts_for_model(
    project: Project, model: Model, posteriors: Posteriors, progress: Progress = silent
) -> dict[str, Bundle]:
    """`model` is another one, and `posteriors` are its own of the same documents."""
    before = load_topics(project)
    return topic_parts(core.with_model(before, model, posteriors, progress)) if before else {}
