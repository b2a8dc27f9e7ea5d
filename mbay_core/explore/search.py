"""Finding documents by meaning, whatever their language."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.errors import MBayError
from mbay_core.geometry.offsets import LanguageOffsets, rows_for_offsets
from mbay_core.posteriors import Posteriors, unit

if TYPE_CHECKING:
    from mbay_core.model.base import Model
    from mbay_core.spool import Spool


_CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """The direction of every document, with its language's offset taken out."""

    directions: NDArray[np.float32]  # (documents, K), of length 1; NaN where there is no posterior

    @classmethod
    def build(cls, posteriors: Posteriors, seed: int = 0) -> SearchIndex:
        return cls.of(posteriors, LanguageOffsets.fit(posteriors, "shared", seed))

    @classmethod
    def of(cls, posteriors: Posteriors, offsets: LanguageOffsets) -> SearchIndex:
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


def search_spool(spool: Spool, query: Posteriors, top: int, seed: int) -> pd.DataFrame:
    """The best rows of the spool's tables, with language and score, as one index over all would find them."""
    sampled = np.zeros(len(spool), dtype=bool)
    sampled[np.concatenate(list(rows_for_offsets(spool.languages, seed).values()))] = True
    offsets = LanguageOffsets.fit(spool.posteriors(sampled), "shared", seed)
    best = None
    for table, posteriors in spool:
        hits = SearchIndex.of(posteriors, offsets).matching(query, top)
        rows = hits["row"].to_numpy()
        found = table.iloc[rows].assign(
            language=posteriors.language[rows], score=hits["score"].to_numpy(float)
        )
        best = pd.concat([best, found]).sort_values("score", ascending=False, kind="stable").head(top)
    return best


def infer_query(model: Model, query: str, language: str, inference: str) -> Posteriors:
    """The posterior of a query, or an error that says why it has none."""
    posterior = model.infer([query], language, inference=inference)
    if not posterior.placed[0]:
        raise MBayError(
            f"Cannot search for this: {posterior.note[0]}. Try other words, or name the query's language."
        )
    return posterior


def containing(texts: pd.Series, phrase: str) -> NDArray[np.bool_]:
    """Which texts hold the phrase in any case: for names and codes, which the model may not know."""
    return texts.str.contains(phrase.strip(), case=False, regex=False).to_numpy(dtype=bool)


def _best(scores: NDArray, top: int, among: NDArray[np.bool_] | None) -> pd.DataFrame:
    rows = np.flatnonzero(~np.isnan(scores) if among is None else among & ~np.isnan(scores))
    if len(rows) > top:
        rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    rows = rows[np.argsort(-scores[rows], kind="stable")[:top]]
    return pd.DataFrame({"row": rows, "score": scores[rows].clip(-1, 1)})
