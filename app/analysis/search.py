"""Finding documents by meaning, whatever their language, and by the names and codes that they contain."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from numpy.typing import NDArray

from mbay_core import baselines
from mbay_core.errors import MBayError
from mbay_core.geometry import LanguageOffsets, sample_for_offsets
from mbay_core.io import Corpus
from mbay_core.model import Model, Posteriors, unit
from mbay_core.text import tokenize

from .spool import Spool

# A document that contains the query's words closes part of the gap between its cosine and 1.
_UNKNOWN_WORD = 0.9  # the part closed by a phrase, a code or an unknown word, on which the cosine says little
_KNOWN_WORD = 0.5  # and by a word that the model knows, times its rarity among the documents
_COMMONEST_WORDS = 60  # of the language: finding one of these says nothing
_STEM_LETTERS = 5  # a word of this length also matches with two more letters: an inflection
_MOST_WORDS = 12  # each takes a pass over all texts, so a longer query is matched by meaning alone
_CHUNK = 16_384

_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
_EDGE_PUNCTUATION = regex.compile(r"^\p{P}+|[\p{P}--#]+$", regex.V1)
# Only in these scripts does a word stand clear of its neighbours, particles and prefixes.
_LETTER = r"\p{Latin}\p{Cyrillic}\p{Greek}"
_SPACED = regex.compile(rf"[{_LETTER}0-9]")


@dataclass(frozen=True)
class QueryTerm:
    """A word or a quoted phrase of a query, to be found as it is written, in any case."""

    text: str
    quoted: bool = False  # every hit must contain it
    known: bool = False  # the model has its words, and need not guess them from their parts

    @property
    def pattern(self) -> str:
        """The expression suits both RE2 and `regex`. Its first group is the term itself."""
        words = r"[\s\p{Z}]+".join(regex.escape(word) for word in self.text.split())
        edge = rf"[^{_LETTER}0-9]"
        before = rf"(?:^|{edge})" if _SPACED.match(self.text[0]) else ""
        after = rf"(?:$|{edge})" if _SPACED.match(self.text[-1]) else ""
        inflects = after and not self.quoted and self.text.isalpha()
        ending = f"[{_LETTER}]{{0,2}}" if inflects and len(self.text) >= _STEM_LETTERS else ""
        return f"{before}({words}{ending}){after}"


@dataclass(frozen=True, eq=False)
class Query:
    """What to search for: a meaning, and terms."""

    meaning: Posteriors  # skipped if the model knows none of the words
    terms: tuple[QueryTerm, ...]

    def found_in(self, texts: pd.Series) -> NDArray[np.bool_]:
        """Return which texts contain which terms, of shape (texts, terms)."""
        column = pa.array(texts, pa.large_string())
        found = np.zeros((len(texts), len(self.terms)), dtype=bool)
        for index, term in enumerate(self.terms):
            found[:, index] = pc.match_substring_regex(column, term.pattern, ignore_case=True)
        return found

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Return where the terms stand in a text, from left to right."""
        return sorted(
            match.span(1)
            for term in self.terms
            for match in regex.finditer(term.pattern, text, regex.IGNORECASE, overlapped=True)
        )

    def exactness(self, found: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Score each document from 0 to 1 by the terms that it holds, or NaN if it lacks a quoted phrase.

        `found` must cover all documents, since a term counts by how rare it is among them.
        """
        if not self.terms:
            return np.zeros(len(found))
        rarity = np.log((len(found) + 1) / np.maximum(found.sum(axis=0), 1)) / np.log(len(found) + 2)
        strength = np.where([term.known for term in self.terms], _KNOWN_WORD * rarity, _UNKNOWN_WORD)
        exactness = found @ (strength * rarity) / rarity.sum()
        return np.where(found[:, [term.quoted for term in self.terms]].all(axis=1), exactness, np.nan)

    def check_found(self, hits: pd.DataFrame) -> None:
        """Refuse a query that the model cannot embed and no document contains."""
        if hits.empty and not self.meaning.placed[0]:
            raise MBayError(
                f"No document contains this, and it cannot be searched by meaning: {self.meaning.note[0]}. "
                "Try other words, or name the query's language."
            )


def infer_query(model: Model, query: str, language: str, inference: str) -> Query:
    """Embed a query, and pick the words of it that are worth finding as they are written."""
    meaning = baselines.for_queries(model).infer([query], language, inference=inference, drop_footers=False)
    code = meaning.language[0]

    def ranks(text: str) -> NDArray[np.intp]:
        """Return each word's rank in the vocabulary, or -1."""
        if not meaning.placed[0] or any(character.isdigit() for character in text):
            return np.array([-1])
        words = tokenize(text, code)
        if model.lexicon is None:
            return np.full(len(words), _COMMONEST_WORDS)
        return model.lexicon.ranks(words, code)

    terms = [QueryTerm(phrase.strip(), quoted=True) for phrase in _QUOTED.findall(query) if phrase.strip()]
    loose = [_EDGE_PUNCTUATION.sub("", word) for word in _QUOTED.sub(" ", query).split()]
    if len(loose) <= _MOST_WORDS:
        for word in filter(None, dict.fromkeys(loose)):
            own = ranks(word)
            if len(loose) == 1 or ((own < 0) | (own >= _COMMONEST_WORDS)).any():
                terms.append(QueryTerm(word, known=bool(len(own) and (own >= 0).all())))
    return Query(meaning, tuple(terms))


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

    def matching(
        self,
        meaning: Posteriors,
        top: int,
        among: NDArray[np.bool_] | None = None,
        exactness: NDArray | None = None,
    ) -> pd.DataFrame:
        """Return the columns row and score, the best first. A score is a cosine, raised by `exactness`."""
        # The query is no member of the corpus. Less the corpus's centre, it would favour odd documents.
        scores = self.directions @ unit(meaning.mean[0])
        if not meaning.placed[0]:
            scores[:] = np.nan
        if exactness is not None:
            scores = np.where(np.isnan(scores) & (exactness > 0), 0, scores)
            scores += (1 - scores) * exactness
        return _best(scores, top, among)

    def like(self, row: int, top: int, among: NDArray[np.bool_] | None = None) -> pd.DataFrame:
        """Return the other documents that are nearest to one of the corpus, as `matching` does."""
        scores = self.directions @ self.directions[row]
        scores[row] = np.nan
        return _best(scores, top, among)


def search_spool(spool: Spool, query: Query, top: int, seed: int) -> pd.DataFrame:
    """Return the spool's best rows, with language and score, as one index over all would find them."""
    sampled: list[Posteriors] = []
    for _, posteriors in spool:
        sampled = [sample_for_offsets(Posteriors.concatenate([*sampled, posteriors]), seed)]
    offsets = LanguageOffsets.fit(sampled[0], "shared", seed)
    exactness = query.exactness(np.vstack([query.found_in(Corpus(table).own_texts) for table, _ in spool]))
    best = None
    for table, posteriors in spool:
        own, exactness = np.split(exactness, [len(table)])
        hits = SearchIndex.of(posteriors, offsets).matching(query.meaning, top, exactness=own)
        rows = hits["row"].to_numpy()
        found = table.iloc[rows].assign(
            language=posteriors.language[rows], score=hits["score"].to_numpy(float)
        )
        best = pd.concat([best, found]).sort_values("score", ascending=False, kind="stable").head(top)
    query.check_found(best)
    return best


def _best(scores: NDArray, top: int, among: NDArray[np.bool_] | None) -> pd.DataFrame:
    rows = np.flatnonzero(~np.isnan(scores) if among is None else among & ~np.isnan(scores))
    if len(rows) > top:
        rows = rows[scores[rows] >= np.partition(scores[rows], -top)[-top]]
    rows = rows[np.argsort(-scores[rows], kind="stable")[:top]]
    return pd.DataFrame({"row": rows, "score": scores[rows].clip(-1, 1)})
