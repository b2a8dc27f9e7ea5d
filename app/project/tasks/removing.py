"""Taking documents out of a project, with its topics and labels kept."""

from __future__ import annotations

import numpy as np

from mbay_core.classify import LABELLING_PART
from mbay_core.errors import MBayError
from mbay_core.io import Bundle, Corpus

from ..project import Project
from . import clustering
from .placing import OUTDATED_PARTS


def remove_documents(project: Project, rows: np.ndarray) -> None:
    kept = np.ones(len(project), dtype=bool)
    kept[rows] = False
    if not kept.any():
        raise MBayError("A project needs at least one document. To remove all, delete the project.")
    corpus, posteriors = (
        Corpus(project.corpus().table[kept].reset_index(drop=True)),
        project.posteriors()[kept],
    )
    parts: dict[str, Bundle | None] = dict.fromkeys(OUTDATED_PARTS)
    parts |= clustering.topic_parts_after_removing(project, kept, corpus, posteriors)
    if bundle := project.load_part(LABELLING_PART):
        from ...analysis.labelling import Labelling

        parts[LABELLING_PART] = Labelling.from_bundle(bundle).among(kept, posteriors).to_bundle()
    project.keep_documents(kept, parts)
