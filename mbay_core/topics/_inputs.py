"""What users hand to `Topics`, checked and put into one form."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from mbay_core._errors import MBayError
from mbay_core._posteriors import Posteriors
from mbay_core._word_parameters import has_word_parameters
from mbay_core.corpus._corpus import Corpus
from mbay_core.topics._material import Material
from mbay_core.topics._query_language import query_language

if TYPE_CHECKING:
    from mbay_core.model._mbay import MBay
    from mbay_core.model._model import Model


def as_corpus(documents: Corpus | Sequence[str]) -> Corpus:
    if isinstance(documents, Corpus):
        return documents
    if isinstance(documents, pd.DataFrame):
        return Corpus.from_table(documents)
    if isinstance(documents, str):
        raise MBayError("Give a list of texts or a Corpus, not one string: write [text].")
    return Corpus.from_table(pd.DataFrame({"text": pd.Series(list(documents), dtype=object)}))


def check_shape(posteriors: Posteriors, documents: int, model: Model) -> None:
    if posteriors.shape != (documents, model.dim):
        raise MBayError(
            f"The posteriors have shape {posteriors.shape}, not {(documents, model.dim)}. "
            "Infer them from these documents with this model."
        )


def keyword_posterior(
    model: Model, keywords: str | Sequence[str], language: str | None, material: Material
) -> Posteriors:
    """A few words are too little to detect a language by, so the corpus's languages are tried first."""
    text = keywords if isinstance(keywords, str) else ", ".join(keywords)
    if language is None and has_word_parameters(model):
        likely = [code for code in dict.fromkeys([*material.words, "en"]) if code in model.languages]
        language = _best_language(model, text, likely) or _best_language(model, text, model.languages)
    elif language is None:
        language = query_language(model, text, material.main_language)
    posterior = model.infer([text], language, inference=material.inference)
    if not posterior.placed[0]:
        raise MBayError(f"These keywords cannot start a topic: {posterior.note[0]}. Try other words.")
    return posterior


def _best_language(model: MBay, text: str, codes: Sequence[str]) -> str | None:
    """The language that knows most of the words, and in which they are commonest."""
    evidence = {}
    for code in codes:
        counts = model._count([text], code, known_only=True)
        if counts.coverage[0] >= 0.5:
            evidence[code] = (counts.coverage[0], (counts.matrix @ model._language(code).bias)[0])
    return max(evidence, key=evidence.__getitem__, default=None)
