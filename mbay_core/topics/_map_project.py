"""The map of a project: what it is drawn from, and the job that lays it out with UMAP."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from mbay_core._offsets import Correction
from mbay_core._posteriors import Posteriors
from mbay_core._progress import Progress
from mbay_core.project._shelf import open_project
from mbay_core.topics._map import DocumentMap

if TYPE_CHECKING:
    from mbay_core.topics._material import Material
    from mbay_core.topics._topics import Topics

MAP_PART = "map"


def as_topics_see(topics: Topics | None, posteriors: Posteriors) -> tuple[Posteriors, Correction]:
    """The documents after the topics' tidying, and their correction, so that map and topics agree."""
    if topics is None:
        return posteriors, "shared"
    return whole_documents(topics._material), topics._correction


def whole_documents(material: Material) -> Posteriors:
    """One posterior a document. One that was split is the average of its paragraphs, by their length."""
    passages = material.passages
    if len(passages) == len(material):
        return passages
    used = np.flatnonzero(passages.placed)
    owner, weight = material.owner[used], np.maximum(passages.tokens[used], 1)
    total = np.bincount(owner, weight, len(material))
    share = (weight / total[owner]).astype(np.float32)
    average = sparse.csr_matrix((share, (owner, used)), shape=(len(material), len(passages)))
    mean, variance = average @ passages.mean, average.power(2) @ passages.variance
    mean[total == 0] = variance[total == 0] = np.nan
    return replace(passages[material.starts[:-1]], mean=mean, variance=variance)


def lay_out_with_umap(project_id: str, progress: Progress) -> None:
    """A background job."""
    project = open_project(project_id)
    topics = None
    if "topics" in project.revisions:
        from mbay_core.model._model import Model
        from mbay_core.topics._saving import load_topics

        topics = load_topics(project, Model._open(project.model_folder))
    posteriors, correction = as_topics_see(topics, project.posteriors())
    project.save_part(
        MAP_PART, DocumentMap.fit(posteriors, "umap", correction, progress=progress).to_bundle()
    )
