"""Documents on their way into a project."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._progress import Progress
from mbay_core.corpus._corpus import Corpus
from mbay_core.project._shelf import grow_project, open_project, start_project

DOCUMENTS_FILE = "documents.parquet"


def already_in(existing: Corpus, new: Corpus) -> NDArray[np.bool_]:
    """Which new documents have the id and the text of an old one. Text alone would drop short answers."""
    columns = ["id", "text"]
    return pd.MultiIndex.from_frame(new.table[columns]).isin(
        pd.MultiIndex.from_frame(existing.table[columns])
    )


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
