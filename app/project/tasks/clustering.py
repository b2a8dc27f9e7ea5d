"""Finding a project's topics again."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mbay_core.errors import MBayError, Progress, silent
from mbay_core.model.base import Model, open_model

from ..project import Project

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


def retidy_project(project_id: str, tidying: dict[str, Any], progress: Progress = silent) -> None:
    """A background job: find a project's topics again with other tidying, and save them."""

    from mbay_core.topics.passages import Tidying, gather
    from mbay_core.topics.revising import refit
    from mbay_core.topics.saving import STEPS_PART, topic_parts

    from .home import open_project

    project = open_project(project_id)
    revisions = project.revisions
    model = open_model(project.model_folder)
    before = load_topics(project, model)
    if before is None:
        raise MBayError("This project has no topics yet. Open its Topics page first.")
    wanted = Tidying.from_json(tidying)
    material = gather(
        model, project.corpus(), project.posteriors(), wanted, project.inference, progress=progress
    )
    parts = topic_parts(refit(before, material=material, progress=progress))
    project.save_parts(parts, based_on=project.revisions | {STEPS_PART: revisions[STEPS_PART]})


def load_topics(project: Project, model: Model) -> Topics | None:
    """The project's topics, with the documents added since they were found."""
    from mbay_core.topics.saving import MATERIAL_PART, STEPS_PART, read_material, read_topics

    steps, material = project.load_part(STEPS_PART), project.load_part(MATERIAL_PART)
    if steps is None or material is None:
        return None
    return read_topics(steps, model, read_material(material, model, project.corpus(), project.posteriors()))
