"""Laying out a project's map."""

from __future__ import annotations

from mbay_core.errors import Progress
from mbay_core.model import open_model

from ..home import open_project
from .clustering import load_topics


def lay_out_with_umap(project_id: str, progress: Progress) -> None:
    """A background job."""
    from ...analysis.map import MAP_PART, DocumentMap, as_topics_see

    project = open_project(project_id)
    topics = None
    if "topics" in project.revisions:
        topics = load_topics(project, open_model(project.model_folder))
    posteriors, correction = as_topics_see(topics, project.posteriors())
    project.save_part(
        MAP_PART, DocumentMap.fit(posteriors, "umap", correction, progress=progress).to_bundle()
    )
