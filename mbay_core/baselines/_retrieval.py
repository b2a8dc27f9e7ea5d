"""Finding a text's translation among many."""

from __future__ import annotations

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from mbay_core.model._model import Model

CANDIDATES = 1000


def directions(model: Model, texts: list[str], language: str) -> np.ndarray:
    """Embeddings of unit length. A text that cannot be placed gets zeros, and so matches nothing."""
    return normalize(np.nan_to_num(model.infer(texts, language).mean))


def finds(queries: np.ndarray, candidates: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Whether each query is nearer to the candidate that `answers` names than to any other. A tie fails."""
    similarity = queries @ candidates.T
    right = similarity[np.arange(len(queries)), answers]
    return (similarity >= right[:, None]).sum(axis=1) == 1


def held_out_retrieval(model: Model, rows: pd.DataFrame) -> dict[str, np.ndarray]:
    """For each language but the first, whether each text finds its translation among those of the first.

    The candidates are up to 1,000 distinct texts, evenly spread over the rows.
    """
    pivot, *others = rows.columns
    distinct = pd.Index(rows[pivot][rows[pivot] != ""].unique())
    if len(distinct) < 2:
        return {}
    chosen = distinct[np.linspace(0, len(distinct) - 1, min(CANDIDATES, len(distinct))).astype(int)]
    candidates = directions(model, chosen.tolist(), pivot)
    found = {}
    for code in others:
        own = rows[(rows[code] != "") & rows[pivot].isin(chosen)].drop_duplicates(pivot)
        if len(own):
            queries = directions(model, own[code].tolist(), code)
            found[code] = finds(queries, candidates, chosen.get_indexer(own[pivot]))
    return found
