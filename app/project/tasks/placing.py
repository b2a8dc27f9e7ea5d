"""Documents on their way into a project."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from mbay_core.corpus.corpus import Corpus
from mbay_core.errors import Progress

from ..home import grow_project, open_project, start_project

DOCUMENTS_FILE = "documents.parquet"


def take_in(
    corpus: Corpus | None = None,
    *,
    project_id: str = "",
    name: str = "",
    model: str = "",
    inference: str = "fast",
    progress: Progress,
) -> str:
    """Add to a project, or start one, and return its id. As a job, it reads the corpus from a file."""
    if corpus is None:
        corpus = Corpus(pd.read_parquet(DOCUMENTS_FILE))
    if not project_id:
        return start_project(name, corpus, Path(model), inference, progress).id
    grow_project(open_project(project_id), corpus, progress)
    return project_id
