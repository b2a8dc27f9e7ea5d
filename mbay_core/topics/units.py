"""What is clustered: whole documents or, where a document makes several points, its passages.

A corpus is cut and tokenised once. A unit's words are those of its passages, and it is embedded once.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.errors import Progress, silent
from mbay_core.geometry.sampling import draw, draw_texts
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import CLOSED_FORM, Model, detect_languages, infer_texts
from mbay_core.model.posteriors import Posteriors, commonest_first, unit
from mbay_core.text.clauses import has_paragraphs, sentence_spans
from mbay_core.text.packed import runs
from mbay_core.topics.passages import Passages, span_texts
from mbay_core.topics.tidying import (
    Preparation,
    Tidying,
    originals,
    signatures,
    without_footers,
)
from mbay_core.topics.tokens import Tokens, by_language, function_words, regrouped, tokenize_rows

_FEW_WORDS = 6  # a longer unit is never taken for blank
_PROBES, _LEAST_PROBES = 500, 40  # documents from which it is judged whether a corpus lists points
_LONGEST_LIST = 1500  # characters
_EARLY = 0.6  # the nth clause weighs 1/n to this power, so the second and third together outweigh the first
_UNRELATED = 0.65  # see `_lists_points`


@dataclass(frozen=True, eq=False)
class Units:
    """The units of a corpus, in order. Each document has one or more."""

    preparation: Preparation
    texts: pd.Series  # of the documents, without their stock text
    spans: np.ndarray  # (units, 3): the document, and where the unit starts and ends in its text
    posteriors: Posteriors
    blank: np.ndarray  # units such as "n/a", of function words alone
    signatures: np.ndarray  # of each document, where copies are grouped
    tally: dict[str, int]  # documents "with_footer", and uses of words that were "ignored"
    projected: np.ndarray | None = None  # their coordinates in a space that was fitted to the corpus
    # These two are not stored. Without them, what is needed is tokenised again.
    tokens: dict[str, Tokens] | None = None
    passages: Passages | None = None
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)  # what no edit changes

    @classmethod
    def without_texts(cls, posteriors: Posteriors) -> Units:
        size = len(posteriors)
        spans, no_copies = np.outer(np.arange(size), [1, 0, 0]), np.zeros((0, 0), np.uint32)
        texts, blank = pd.Series([""] * size, dtype="str"), np.zeros(size, dtype=bool)
        return cls(Preparation(), texts, spans, posteriors, blank, no_copies, {}, tokens={})

    @property
    def document(self) -> np.ndarray:
        """The document of each unit."""
        return self.spans[:, 0]

    @cached_property
    def starts(self) -> np.ndarray:
        """Document d has the units from `starts[d]` up to `starts[d + 1]`."""
        return np.searchsorted(self.document, np.arange(len(self.texts) + 1))

    @cached_property
    def is_cut(self) -> np.ndarray:
        """Which documents have several units."""
        return np.diff(self.starts) > 1

    @cached_property
    def original(self) -> np.ndarray:
        """For each document, the one that stands for it: itself, unless it is a copy."""
        grouped = self.preparation.tidying.group_copies
        return originals(self.signatures) if grouped else np.arange(len(self.texts))

    @cached_property
    def usable(self) -> np.ndarray:
        """Which units count in a topic: those that have a posterior, and are neither blank nor copies."""
        return self.posteriors.placed & ~self.blank & (self.original[self.document] == self.document)

    @cached_property
    def shaping(self) -> np.ndarray:
        """As `usable`, but of a group of copies it has that with the lowest lot, and not the first."""
        lowest = pd.Series(self.lots).groupby(self.original).transform("min").to_numpy()
        return self.posteriors.placed & ~self.blank & (self.lots == lowest)[self.document]

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's place, from 1, among those of its document that say something, and their number."""
        said = np.concatenate([[0], np.cumsum(self.posteriors.placed & ~self.blank)])
        before = said[self.starts]
        return np.maximum(said[1:] - before[self.document], 1), np.diff(before)[self.document]

    @cached_property
    def weights(self) -> np.ndarray:
        """Each unit's say in its document: by its length, or among clauses by how early it comes."""
        if not self.preparation.tidying.clauses:
            return np.maximum(self.posteriors.tokens, 1)
        return self.places[0] ** (-1.0 if self.preparation.first_leads else -_EARLY)

    @cached_property
    def averaging(self) -> sparse.csr_matrix:
        """Shape (documents, units): each embedded unit's share in its document."""
        used = np.flatnonzero(self.posteriors.placed)
        document, weight = self.document[used], self.weights[used]
        share = (weight / np.bincount(document, weight, len(self.texts))[document]).astype(np.float32)
        return sparse.csr_matrix((share, (document, used)), shape=(len(self.texts), len(self.spans)))

    @cached_property
    def document_posteriors(self) -> Posteriors:
        """One posterior a document, after tidying. That of several units is their average."""
        if len(self.spans) == len(self.texts):
            return self.posteriors
        average, skipped = self.averaging, ~self.embedded_documents
        mean, variance = average @ self.posteriors.mean, average.power(2) @ self.posteriors.variance
        mean[skipped] = variance[skipped] = np.nan
        return replace(self.posteriors[self.starts[:-1]], mean=mean, variance=variance)

    @cached_property
    def document_languages(self) -> np.ndarray:
        return self.posteriors.language[self.starts[:-1]]

    @cached_property
    def embedded_documents(self) -> np.ndarray:
        """Which documents were not skipped."""
        return self.averaging.getnnz(axis=1) > 0

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """The languages of the embedded units, the commonest first."""
        return commonest_first(self.posteriors.language[self.posteriors.placed])

    @property
    def main_language(self) -> str:
        """English if the corpus has some, and else its commonest language."""
        return "en" if "en" in self.languages or not self.languages else self.languages[0]

    @cached_property
    def lots(self) -> np.ndarray:
        """Each document's place in an order that the texts alone decide."""
        return np.argsort(draw_texts(self.texts))

    @property
    def usable_documents(self) -> int:
        return len(np.unique(self.document[self.usable]))

    def documents_by_lot(self, mask: np.ndarray) -> np.ndarray:
        """Return the documents of the units in this mask, in the order of their lots."""
        documents = np.unique(self.document[mask])
        return documents[np.argsort(self.lots[documents])]

    def drawn(self, rows: np.ndarray, size: int | None, seed: int) -> np.ndarray:
        """Return at most so many of these units, which are the same however the corpus is ordered."""
        return draw(self.posteriors, rows[np.lexsort((rows, self.lots[self.document[rows]]))], size, seed)

    def of_documents(self, documents: np.ndarray) -> np.ndarray:
        """Return the rows of these documents' units."""
        return runs(self.starts[documents], self.starts[documents + 1] - self.starts[documents])

    def tokens_of(self, rows: np.ndarray) -> dict[str, Tokens]:
        """Return the words of some embedded units, by language, in the order of the corpus."""
        if self.tokens is not None:
            return by_language(own.take(np.isin(own.rows, rows)) for own in self.tokens.values())
        rows = np.sort(rows)
        texts = without_footers(self.texts, self.preparation.footers["key"], self.document[rows])[0]
        found = tokenize_rows(span_texts(texts, self.spans, rows), self.posteriors.language[rows], rows)
        return {code: own.without(self.preparation.tidying.ignore) for code, own in found.items()}

    def passages_of(self, documents: np.ndarray) -> Passages:
        """Return the passages of some embedded documents, which are given in order."""
        if self.passages is not None:
            return self.passages.take(documents)
        texts = without_footers(self.texts.iloc[documents], self.preparation.footers["key"])[0]
        language, note = self.document_languages[documents], np.full(len(texts), "", object)
        return Passages.of(texts, language, note, self.preparation.tidying.paragraphs)

    def extended(self, later: Units) -> Units:
        """Return these units, and after them those of later documents."""

        def both(name: str) -> np.ndarray:
            return np.concatenate([getattr(self, name), getattr(later, name)])

        return Units(
            self.preparation,
            pd.concat([self.texts, later.texts], ignore_index=True),
            np.concatenate([self.spans, later.spans + np.array([len(self.texts), 0, 0])]),
            Posteriors.concatenate([self.posteriors, later.posteriors]),
            both("blank"),
            both("signatures"),
            {name: count + later.tally[name] for name, count in self.tally.items()},
            None if self.projected is None else both("projected"),
        )


def embed_units(
    model: Model,
    corpus: Corpus,
    posteriors: Posteriors | None,
    preparation: Preparation,
    *,
    choose_clauses: bool = False,
    progress: Progress = silent,
) -> Units:
    """Return the units of some documents. With `choose_clauses`, first judge whether they list points.

    `posteriors` are those of the untidied documents. They give the languages, and serve for the units too
    unless the tidying changes the text.
    """
    passages, with_footer, confidence = _passages(model, corpus, posteriors, preparation, progress)
    if choose_clauses and _lists_points(model, passages):
        preparation = replace(preparation, tidying=replace(preparation.tidying, clauses=True))
    units = _units(model, corpus, posteriors, preparation, passages, with_footer, progress)
    confidence = confidence[units.spans[:, 0]]
    return replace(units, posteriors=replace(units.posteriors, language_confidence=confidence))


def embed_passages(
    model: Model, passages: Passages, preparation: Preparation, progress: Progress = silent
) -> Units:
    """Return every passage as a unit, by the quickest inference."""
    tidying = Tidying(ignore=preparation.tidying.ignore, clauses=True)
    corpus = Corpus(passages.texts.to_frame("text"))
    return _units(model, corpus, None, Preparation(tidying, CLOSED_FORM), passages, 0, progress)


def _passages(
    model: Model, corpus: Corpus, posteriors: Posteriors | None, preparation: Preparation, progress: Progress
) -> tuple[Passages, int, np.ndarray]:
    """Return the passages, how many documents had a footer, and the confidence in each one's language."""
    if posteriors is None:
        progress("Detecting languages", 0, 0)
        texts, given = corpus.own_texts.tolist(), corpus.table["language"].tolist()
        language, confidence, note = detect_languages(
            model, texts, given, corpus.table["note"].to_numpy(object)
        )
    else:
        language, confidence, note = posteriors.language, posteriors.language_confidence, posteriors.note
    tidied, dropped = without_footers(corpus.own_texts, preparation.footers["key"])
    passages = Passages.of(tidied, language, note, preparation.tidying.paragraphs, progress)
    return passages, len(dropped), confidence


def _units(
    model: Model,
    corpus: Corpus,
    posteriors: Posteriors | None,
    preparation: Preparation,
    passages: Passages,
    with_footer: int,
    progress: Progress,
) -> Units:
    tidying = preparation.tidying
    apart = np.full(len(corpus), tidying.clauses)
    if tidying.paragraphs:
        apart |= np.fromiter(map(has_paragraphs, passages.texts), bool)
    spans, tokens = passages.joined(apart)
    if posteriors is None or tidying.changes_text:
        texts = span_texts(passages.texts, spans, np.arange(len(spans)))
        language, note = passages.language[spans[:, 0]], passages.note[spans[:, 0]]
        posteriors = _infer(model, texts, language, note, tokens, preparation, progress)
    copies = np.zeros((0, 0), dtype=np.uint32)
    if tidying.group_copies:
        progress("Looking for copies", 0, 0)
        copies = signatures(tokens.values(), spans[:, 0], len(corpus))
    kept = {code: own.without(tidying.ignore) for code, own in tokens.items()}
    ignored = sum(len(tokens[code].word) - len(kept[code].word) for code in tokens)
    blank, tally = _blank(model, kept, posteriors), {"with_footer": with_footer, "ignored": ignored}
    return Units(preparation, corpus.own_texts, spans, posteriors, blank, copies, tally, None, kept, passages)


def _infer(
    model: Model,
    texts: list[str],
    language: np.ndarray,
    note: np.ndarray,
    tokens: Mapping[str, Tokens],
    preparation: Preparation,
    progress: Progress,
) -> Posteriors:
    return infer_texts(
        model,
        texts,
        language,
        note,
        preparation.inference,
        preparation.tidying.ignore,
        progress,
        counted=lambda rows, code: tokens[code].counted(rows),
    )


def _lists_points(model: Model, passages: Passages) -> bool:
    """Return whether most documents have a few sentences, hardly more alike than any others.

    That is so if a first sentence is nearer to its own last one than to another document's in less than the
    share `_UNRELATED` of the comparisons.
    """
    some = passages.take(np.sort(draw_texts(passages.texts, _PROBES)))
    texts: list[str] = []
    languages, sentence = [], np.full(len(some.spans), -1)
    for row, text in enumerate(some.texts):
        spans = sentence_spans(text) if len(text) <= _LONGEST_LIST and not some.note[row] else []
        if len(spans) > 1:
            own = np.flatnonzero(some.document == row)
            sentence[own[some.spans[own, 1] < spans[0][1]]] = len(texts)
            sentence[own[some.spans[own, 2] > spans[-1][0]]] = len(texts) + 1
            texts += [text[slice(*spans[0])], text[slice(*spans[-1])]]
            languages.append(some.language[row])
    if len(languages) < max(len(some.texts) / 2, _LEAST_PROBES):
        return False
    language, tokens = np.array(languages, object), regrouped(some.tokens, sentence)
    no_notes, quickly = np.full(len(texts), "", object), Preparation(inference=CLOSED_FORM)
    means = unit(_infer(model, texts, language.repeat(2), no_notes, tokens, quickly, silent).mean)
    pairs = means.reshape(len(language), 2, -1)
    known = ~np.isnan(pairs).any(axis=(1, 2))
    if known.sum() < _LEAST_PROBES:
        return False
    pairs, language = pairs[known], language[known]
    for code in set(language):
        pairs[language == code] -= pairs[language == code].mean(axis=0)
    cosines = unit(pairs[:, 0]) @ unit(pairs[:, 1]).T
    return bool(np.mean(np.diag(cosines)[:, None] >= cosines) < _UNRELATED)


def _blank(model: Model, tokens: Mapping[str, Tokens], posteriors: Posteriors) -> np.ndarray:
    blank = np.count_nonzero(posteriors.mean, axis=1) == 0
    short = posteriors.placed & (posteriors.tokens <= _FEW_WORDS)
    for code, own in tokens.items():
        if short[own.rows].any():
            few = own.take(short[own.rows])
            blank[few.rows] |= few.present @ ~function_words(model, few.words.tolist(), code) == 0
    return blank
