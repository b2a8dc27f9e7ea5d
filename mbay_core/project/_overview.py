"""How well the model could read a project's documents."""

import numpy as np
import pandas as pd

from mbay_core._posteriors import LOW_COVERAGE, USUAL_COVERAGE, Posteriors
from mbay_core.corpus._corpus import Corpus
from mbay_core.text._detection import other_language
from mbay_core.text._languages import language_name

LOW_CONFIDENCE = 0.7
_SAMPLE = 30


def document_report(corpus: Corpus, posteriors: Posteriors) -> pd.DataFrame:
    """One row a document. `confidence` is NaN for a given language, `coverage` where no word was counted."""
    codes = pd.Series(posteriors.language, dtype="str")
    names = {code: language_name(code) if code else "(unknown)" for code in codes.unique()}
    given = (corpus.table["language"] != "").to_numpy() & (posteriors.language_confidence == 1)
    return pd.DataFrame(
        {
            "language": codes.map(names),
            "confidence": np.where(given | (codes == ""), np.nan, posteriors.language_confidence),
            "words": posteriors.tokens,
            "coverage": np.where(posteriors.tokens > 0, posteriors.coverage, np.nan),
            "placed": posteriors.placed,
            "note": pd.Series(posteriors.note, dtype="str"),
        }
    )


def language_report(documents: pd.DataFrame) -> pd.DataFrame:
    """One row a language of a `document_report`, the commonest first."""
    groups = documents.assign(
        unsure=documents["confidence"] < LOW_CONFIDENCE, poorly_covered=documents["coverage"] < LOW_COVERAGE
    ).groupby("language")
    table = groups.agg(
        documents=("placed", "size"),
        placed=("placed", "sum"),
        detected=("confidence", "count"),
        confidence=("confidence", "mean"),
        unsure=("unsure", "sum"),
        coverage=("coverage", "mean"),
        poorly_covered=("poorly_covered", "sum"),
    )
    return table.sort_values("documents", ascending=False, kind="stable").reset_index()


def reasons_not_placed(documents: pd.DataFrame) -> dict[str, int]:
    return documents.loc[~documents["placed"], "note"].value_counts().to_dict()


def mistaken_languages(corpus: Corpus, posteriors: Posteriors) -> dict[str, str]:
    """By name: each given language whose documents look like another, and that other."""
    given = (corpus.table["language"] != "").to_numpy() & (posteriors.tokens > 0)
    mistaken = {}
    for code in dict.fromkeys(posteriors.language[given]):
        rows = np.flatnonzero(given & (posteriors.language == code))
        if posteriors.coverage[rows].mean() < USUAL_COVERAGE and (
            other := other_language(corpus.table["text"].iloc[rows[:_SAMPLE]].tolist(), code)
        ):
            mistaken[language_name(code)] = language_name(other)
    return mistaken
