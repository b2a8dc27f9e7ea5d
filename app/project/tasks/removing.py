"""Taking documents out of a project, with its topics and labels kept."""

import numpy as np

from mbay_core.classify import LABELLING_PART
from mbay_core.errors import MBayError
from mbay_core.io import Bundle, Corpus

from ..batches import put_posteriors
from ..project import Project
from . import clustering
from .embedding import OUTDATED_PARTS, saved_labelling, tone_part_for


def remove_documents(project: Project, rows: np.ndarray) -> None:
    """Remove these rows from the disk. All is saved or nothing."""
    kept = np.ones(len(project), dtype=bool)
    kept[rows] = False
    if not kept.any():
        raise MBayError("A project needs at least one document. To remove all, delete the project.")
    corpus = Corpus(project.corpus().table[kept].reset_index(drop=True))
    posteriors = project.posteriors()[kept]
    parts: dict[str, Bundle | None] = dict.fromkeys(OUTDATED_PARTS)
    parts |= clustering.topic_parts_for_documents(project, corpus, posteriors, kept)
    if labelling := saved_labelling(project):
        parts[LABELLING_PART] = labelling.among(kept, posteriors).to_bundle()
    parts |= tone_part_for(project, corpus)
    batch_of_row = project.batch_numbers()[kept]
    with project.rewriting(parts) as manifest:
        manifest["removals"] += 1
        for number, batch in enumerate(manifest["batches"]):
            own = batch_of_row == number
            if 0 < own.sum() < batch["rows"]:
                batch["rows"] = int(own.sum())
                batch["documents"] = project.store.put_table("documents", corpus.table[own])
                batch["posteriors"] = put_posteriors(project.store, posteriors[own])
        manifest["batches"] = [manifest["batches"][number] for number in np.unique(batch_of_row)]
