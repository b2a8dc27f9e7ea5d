"""Finding documents by meaning, whatever their language."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core._errors import MBayError
from mbay_core._offsets import LanguageOffsets, unit
from mbay_core._posteriors import Posteriors
from mbay_core.model._card import model_store
from mbay_core.text._detection import assign_languages
from mbay_core.text._tokens import tokenize

if TYPE_CHECKING:
    from mbay_core.model._model import Model

_CHUNK = 16_384
_WORDS_TO_DETECT = 8  # from this many words on, the detector is reliable
_KNOWN_TO_OVERRULE = 0.85  # the share of words that a vocabulary must know to overrule it then
_UNKNOWN_RANK = 10_000_000
_PREFERENCE = 2.0  # nats in favour of the language that the user reads


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """The direction of every document, with its language's offset taken out."""

    directions: NDArray[np.float32]  # (documents, K), of length 1; NaN where there is no posterior

    @classmethod
    def build(cls, posteriors: Posteriors, seed: int = 0) -> SearchIndex:
        offsets = LanguageOffsets.fit(posteriors, "shared", seed)
        directions = np.empty_like(posteriors.mean)
        for start in range(0, len(posteriors), _CHUNK):
            rows = slice(start, start + _CHUNK)
            directions[rows] = unit(offsets.apply(posteriors[rows]).mean)
        # A mean of zero points nowhere; less the offsets, it would seem to.
        directions[~posteriors.mean.any(axis=1)] = np.nan
        return cls(directions)

    def matching(self, query: Posteriors, top: int, among: NDArray[np.bool_] | None = None) -> pd.DataFrame:
        """Columns row and score (a cosine), the best first."""
        # The query is no member of the corpus. Less the corpus's centre, it would favour odd documents.
        return _best(self.directions @ unit(query.mean[0]), top, among)

    def like(self, row: int, top: int, among: NDArray[np.bool_] | None = None) -> pd.DataFrame:
        """As `matching`, for the other documents nearest to one of the corpus."""
        scores = self.directions @ self.directions[row]
        scores[row] = np.nan
        return _best(scores, top, among)


def infer_query(model: Model, query: str, language: str, inference: str) -> Posteriors:
    """The posterior of a query, or an error that says why it has none."""
    posterior = model.infer([query], language, inference=inference)
    if not posterior.placed[0]:
        raise MBayError(
            f"Cannot search for this: {posterior.note[0]}. Try other words, or name the query's language."
        )
    return posterior


def query_language(model: Model, query: str, preferred: str = "en") -> str:
    """The language of a query. A few words defeat the detector, so the model's word frequencies decide."""
    long = len(tokenize(query)) >= _WORDS_TO_DETECT
    if long and (detected := _detect(query)) in model.languages:
        return detected
    likelihoods = {}
    for code in model.languages:
        ranks = _ranks(model, code, tokenize(query, code))
        known = ranks >= 0
        if known.any() and (not long or known.mean() >= _KNOWN_TO_OVERRULE):
            # Zipf's law gives the frequencies, up to a factor that all languages share.
            surprise = np.log(np.where(known, ranks + 3, _UNKNOWN_RANK)).sum()
            likelihoods[code] = _PREFERENCE * (code == preferred) - surprise
    if likelihoods:
        return max(likelihoods, key=likelihoods.__getitem__)
    detected = _detect(query)
    return detected if long or detected in model.languages or preferred not in model.languages else preferred


def containing(texts: pd.Series, phrase: str) -> NDArray[np.bool_]:
    """Which texts hold the phrase in any case: for names and codes, which the model may not know."""
    return texts.str.contains(phrase.strip(), case=False, regex=False).to_numpy(dtype=bool)


def _best(scores: NDArray, top: int, among: NDArray[np.bool_] | None) -> pd.DataFrame:
    rows = np.flatnonzero(~np.isnan(scores) if among is None else among & ~np.isnan(scores))
    if len(rows) > top:
        rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    rows = rows[np.argsort(-scores[rows], kind="stable")[:top]]
    return pd.DataFrame({"row": rows, "score": scores[rows].clip(-1, 1)})


def _detect(text: str) -> str:
    return str(assign_languages([text], [""])[0][0])


def _ranks(model: Model, code: str, words: list[str]) -> NDArray[np.intp]:
    """Each word's place in the vocabulary, or -1."""
    if code in model._loaded or model._stored is None:
        index = model._language(code).vocabulary.index
        return np.array([index.get(word, -1) for word in words], dtype=np.intp)
    # The words alone: loading every language's weights would take seconds and hundreds of megabytes.
    known = _stored_words(model._stored.folder, model._stored.files[code]["words"])
    found = {word: rank for rank, word in known[known.isin(words)].items()}
    return np.array([found.get(word, -1) for word in words], dtype=np.intp)


@lru_cache(maxsize=64)
def _stored_words(folder: Path, file: str) -> pd.Series:
    return model_store(folder).get_table(file, ["word"])["word"]
