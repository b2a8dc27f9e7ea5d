"""Laying out a project's map."""

from mbay_core.errors import Progress

from ...analysis.map import MAP_PART, DocumentMap, as_topics_see
from ..home import open_project
from .clustering import load_topics


def lay_out_with_umap(project_id: str, progress: Progress) -> None:
    """Fit the UMAP layout and save it. As a background job, it keeps numba out of the server."""
    project = open_project(project_id)
    posteriors, correction = as_topics_see(load_topics(project), project.posteriors())
    document_map = DocumentMap.fit(posteriors, "umap", correction, progress=progress)
    project.save_part(MAP_PART, document_map.to_bundle())
