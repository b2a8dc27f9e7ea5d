"""Which question each document answers, and which answers are one person's."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.io import QUESTION, Corpus

from .trends import BLANK

_MOST_QUESTIONS = 40


def questions_of(corpus: Corpus) -> pd.Series:
    """Return each document's question, or "" for all if the corpus does not say."""
    for name in corpus.metadata_columns:
        if name.casefold() in (QUESTION, "question"):
            cells = corpus.table[name].astype("str").fillna("")
            if 1 < cells.nunique() <= _MOST_QUESTIONS:
                return cells.replace("", BLANK)
    return pd.Series("", corpus.table.index, "str")


def respondent_column(corpus: Corpus, waves: NDArray[np.intp] | int = 0) -> str:
    """Return "id", unless ids name answers: then the column that repeats across questions and not within."""
    table, questions = corpus.table, questions_of(corpus)
    keys = pd.DataFrame({"file": table["source"], "wave": waves})
    if questions.nunique() == 1 or keys.assign(id=table["id"]).duplicated().any():
        return "id"
    for name in corpus.metadata_columns:
        own = keys.assign(id=table[name])
        if own.duplicated().any() and not own.assign(question=questions).duplicated().any():
            return name
    return "id"


def respondents_of(corpus: Corpus, waves: NDArray[np.intp] | int = 0) -> NDArray[np.intp]:
    """Number each answer's respondent. Ids may start again in each file and wave, or repeat by mistake."""
    table = corpus.table
    keys = pd.DataFrame(
        {"file": table["source"], "wave": waves, "id": table[respondent_column(corpus, waves)]}
    )
    keys["turn"] = keys.groupby([*keys, questions_of(corpus)], dropna=False).cumcount()
    return keys.groupby(list(keys), sort=False, dropna=False).ngroup().to_numpy()
