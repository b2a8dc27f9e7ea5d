"""Subjects too small for a topic, such as twenty reports of food poisoning among 2,000 reviews.

Topics follow common words, so here each unit is the sum of its rare ones. Every rare word starts a group of
the documents nearest to it. A group is worth a look as far as it stands out from the next nearest, shares
more than one word, and is unlike every topic.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.geometry.neighbours import largest
from mbay_core.model.posteriors import lengths, unit
from mbay_core.topics.assignment import chunks
from mbay_core.topics.description import (
    centres,
    lacks_structure,
    name_units,
    reader_code,
    remembered,
    usage_of,
)
from mbay_core.topics.grammar import word_classes
from mbay_core.topics.name_texts import stock_names
from mbay_core.topics.tokens import Tokens, model_spellings
from mbay_core.topics.units import Units
from mbay_core.topics.usage import LanguageUsage, Usage
from mbay_core.topics.verdicts import are_verdicts

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_LEAST_DOCUMENTS = 300  # in a smaller corpus, a small subject can be a topic
_SMALLEST, _LARGEST = 5, 0.04  # a group's documents, and their share of all
_CORE, _CORE_RANGE = 0.0065, (6, 30)  # the share of the documents that a group is judged by, and their number
_SEED_USES, _RARE = 4, 0.02  # a word that starts a group has so many documents, and at most this share
_MOST_SEEDS, _HOPEFUL, _MOST_GROUPS = 4000, 800, 40  # so many are tried, scored in full, and kept
_RARITY = 3  # a word weighs its inverse document frequency to this power
_CLASSES = {"noun": 1, "verb": 1, "adjective": 0.5}  # words of opinion and style gather without a subject
_IDENTITY = 0.5  # the length of a word's own random direction, so that "snoring" is not just "sleeping"
_NEIGHBOUR = 0.45  # the weight of the words in the clauses before and after
_SAME_WORD, _SAME_GROUP = 0.6, 0.6  # cosines
_SHARED = 0.3  # the share of their documents, from which two groups are one
_EDGE = 0.6  # where a group ends: 1 is the fit of its core, and 0 that of the documents well beyond
_ROUNDS, _SEEDS_AT_ONCE = 3, 250


@dataclass(frozen=True, eq=False)
class _Texts:
    """Some units in the order of the corpus, by their rare words."""

    rows: np.ndarray
    document: np.ndarray
    own: sparse.csr_matrix  # (units, words)
    around: sparse.csr_matrix  # the same, with the words of the neighbours
    vectors: np.ndarray  # of the words
    lengths: np.ndarray  # of the units' sums, as a column
    typical: float  # among those lengths

    @cached_property
    def points(self) -> np.ndarray:
        """They are shorter where a unit says little."""
        return self.around @ self.vectors / _softened(self.lengths, self.typical)

    def fits(self, direction: np.ndarray) -> np.ndarray:
        """Return `points @ direction`, without the memory that the points of a large corpus take."""
        return self.around @ (self.vectors @ direction) / _softened(self.lengths[:, 0], self.typical)


@dataclass(frozen=True, eq=False)
class _RareWords:
    """The content words of all languages but for names, with vectors that are longer the rarer they are."""

    keys: dict[str, pd.Index]
    vectors: np.ndarray
    documents: np.ndarray  # how many use each

    @classmethod
    def of(cls, usage: Usage, document: np.ndarray) -> _RareWords:
        keys, vectors, counts = zip(
            *(_weighed(usage, own, document) for own in usage.languages.values()), strict=True
        )
        return cls(dict(zip(usage.languages, keys, strict=True)), np.vstack(vectors), np.concatenate(counts))

    def texts(self, tokens: Mapping[str, Tokens], units: Units, typical: float | None = None) -> _Texts:
        blocks, rows, shift = [], [], 0
        for code, keys in self.keys.items():
            if own := tokens.get(code):
                word = np.flatnonzero((at := own.words.get_indexer(keys)) >= 0)
                shape = len(own.words), len(self.vectors)
                blocks.append(
                    own.present
                    @ sparse.csr_matrix((np.ones(len(word), np.float32), (at[word], shift + word)), shape)
                )
                rows.append(own.rows)
            shift += len(keys)
        order = np.argsort(every := np.concatenate(rows))
        order = order[units.usable[every[order]]]
        present, document = sparse.vstack(blocks, "csr")[order], units.document[every[order]]
        follows = sparse.diags((np.diff(document) == 0).astype(np.float32), 1, (len(order), len(order)))
        around = present.maximum(_NEIGHBOUR * ((follows + follows.T) @ present).sign())
        sizes = np.vstack([lengths(around[some] @ self.vectors) for some in chunks(np.arange(len(order)))])
        return _Texts(
            every[order], document, present, around, self.vectors, sizes, typical or float(np.median(sizes))
        )


def find_small_groups(topics: Topics, language: str | None) -> pd.DataFrame:
    """Return one row for each document of each group: group, score, unit, name, row, start, end.

    The best group comes first, and so does its most typical passage, whose place is in the own text. A group
    that no name covers is left out.
    """
    members, code = _members(topics), reader_code(topics, language)
    spans = pd.DataFrame(topics.units.spans[members["unit"]], columns=["row", "start", "end"])
    found = members.join(_names(topics, code), on="group").join(spans)
    return found[~found["name"].str.startswith(stock_names(code).miscellaneous)]


@remembered
def _names(topics: Topics, code: str) -> pd.DataFrame:
    groups = {group: own.to_numpy() for group, own in _members(topics).groupby("group")["unit"]}
    return pd.DataFrame({"name": name_units(topics, list(groups.values()), code)}, list(groups), dtype="str")


@remembered
def _members(topics: Topics) -> pd.DataFrame:
    """Return the group, its score and a unit, for each of its documents. Groups are sought in a sample."""
    units, found = topics.units, []
    if topics.model.lexicon and units.usable_documents >= _LEAST_DOCUMENTS and not lacks_structure(topics):
        words = _RareWords.of(usage := usage_of(topics, "topic"), units.document)
        sample = words.texts({code: own.tokens for code, own in usage.languages.items()}, units)
        is_all = len(sample.rows) == units.usable.sum()
        texts = (
            sample
            if is_all
            else words.texts(units.tokens_of(np.flatnonzero(units.usable)), units, sample.typical)
        )
        for group, (direction, cut, score) in enumerate(_search(topics, words, sample), start=1):
            table = pd.DataFrame(
                {"unit": texts.rows, "document": texts.document, "fit": texts.fits(direction)}
            )
            table["fit"] = table.groupby("document")["fit"].transform("max")
            table["own"] = texts.own @ (words.vectors @ direction)  # its neighbours may fit as well
            table = table[table["fit"] >= cut].sort_values(["fit", "own"], ascending=False, kind="stable")
            if (
                _SMALLEST
                <= len(own := table.drop_duplicates("document")["unit"])
                <= _LARGEST * len(units.texts)
            ):
                found += [(group, score, row) for row in own]
    return pd.DataFrame(found, columns=["group", "score", "unit"]).astype(
        {"group": int, "score": float, "unit": int}
    )


def _weighed(
    usage: Usage, own: LanguageUsage, document: np.ndarray
) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """Return one language's part of `_RareWords`."""
    tokens, holders = own.tokens, np.unique(document[own.tokens.rows], return_inverse=True)[1]
    counts = (membership(holders, holders.max() + 1) @ tokens.present).getnnz(axis=0)
    words = np.flatnonzero(counts)
    keys, rows = tokens.words[words].tolist(), own.directions(words)
    # Reviews of one place or brand share many names, and no subject.
    is_name = [
        tokens.language != "de" and word != word.lower()
        for word in model_spellings(usage.model, keys, tokens.language)
    ]
    kept = (
        own.are_content(words)
        & rows.any(axis=1)
        & ~are_verdicts(usage, keys, rows)
        & ~np.array(is_name, bool)
    )
    counts, rows = counts[words[kept]], rows[kept]
    classes = word_classes(usage.model, tokens.words[words[kept]].tolist(), tokens.language)
    weights = np.log1p((holders.max() + 1) / (counts + 3)) ** _RARITY
    weights *= classes[list(_CLASSES)].to_numpy() @ list(_CLASSES.values()) * ~classes["measure"].to_numpy()
    centre = (counts * weights) @ rows / max(counts @ weights, 1e-9)
    weights /= np.log1p((holders.max() + 1) / 4) ** _RARITY  # so that all languages are level
    identities = _IDENTITY * unit(np.random.default_rng(0).normal(size=rows.shape))
    vectors = np.hstack([unit(rows - centre), identities]) * weights[:, None]
    return tokens.words[words[kept]], vectors.astype(np.float32), counts


def _search(topics: Topics, words: _RareWords, texts: _Texts) -> Iterator[tuple[np.ndarray, float, float]]:
    """Yield the best groups: a direction, the fit from which a document belongs, and a score."""
    documents = len(np.unique(texts.document))
    core = int(np.clip(_CORE * documents, *_CORE_RANGE))
    seeds = np.flatnonzero(
        (words.documents >= _SEED_USES) & (words.documents <= max(_RARE * documents, 2 * core))
    )
    seeds = seeds[np.argsort(-words.documents[seeds], kind="stable")[:_MOST_SEEDS]]
    if not len(seeds) or documents < 5 * core:
        return
    parts = [
        _grown(texts, seeds[at : at + _SEEDS_AT_ONCE], core) for at in range(0, len(seeds), _SEEDS_AT_ONCE)
    ]
    members, beyond = map(np.concatenate, zip(*parts, strict=True))
    totals = (points := texts.points[members]).sum(axis=1)
    inside = (points * unit(totals[:, None] - points)).sum(axis=2).mean(axis=1)
    plain = unit(topics.codebook.space.points(topics.units, texts.rows).plain[members].sum(axis=1))
    novelty = (1 - (plain @ centres(topics, "topic")[1].T).max(axis=1)).clip(0) ** 0.5
    scores, directions, chosen = (inside - beyond).clip(0) * novelty, unit(totals), list[int]()
    hopeful = np.argsort(-scores, kind="stable")[:_HOPEFUL]
    scores[hopeful] *= [_breadth(texts, members[at], directions[at]) for at in hopeful]
    for at in sorted(hopeful[scores[hopeful] > 0].tolist(), key=lambda at: -scores[at]):
        shared = np.isin(texts.document[members[chosen]], texts.document[members[at]]).mean(axis=1)
        if not ((shared >= _SHARED) | (directions[chosen] @ directions[at] >= _SAME_GROUP)).any():
            chosen.append(at)
            yield directions[at], float(_EDGE * inside[at] + (1 - _EDGE) * beyond[at]), float(scores[at])
            if len(chosen) == _MOST_GROUPS:
                return


def _grown(texts: _Texts, seeds: np.ndarray, core: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the best unit of each seed's `core` documents, and the mean fit of those well beyond them."""
    directions = unit(unit(texts.own[:, seeds].T @ texts.points) + unit(texts.vectors[seeds]))
    firsts = np.flatnonzero(np.diff(texts.document, prepend=-1))
    lasts = np.append(firsts[1:], len(texts.document)) - 1
    each, steps = np.arange(len(seeds))[:, None], np.arange((lasts - firsts).max() + 1)
    for _ in range(_ROUNDS):
        best = np.maximum.reduceat(fits := directions @ texts.points.T, firsts, axis=1)
        nearest = largest(best, 5 * core)
        nearest = nearest[each, np.argsort(-best[each, nearest], axis=1, kind="stable")]
        theirs = np.minimum(firsts[nearest[:, :core], None] + steps, lasts[nearest[:, :core], None])
        members = np.take_along_axis(theirs, fits[each[..., None], theirs].argmax(axis=2)[..., None], axis=2)[
            ..., 0
        ]
        directions = unit(texts.points[members].sum(axis=1))
    return members, best[each, nearest[:, 3 * core :]].mean(axis=1)


def _breadth(texts: _Texts, members: np.ndarray, direction: np.ndarray) -> float:
    """Return how alike some units are without their weightiest word. Any word at all makes a group."""
    used = np.unique((around := texts.around[members]).indices)
    if not len(used):
        return 0
    counts, vectors = around[:, used].toarray(), texts.vectors[used]
    first = unit(vectors[np.argmax(counts.sum(axis=0) * (vectors @ direction))])
    rest = counts * (unit(vectors) @ first < _SAME_WORD) @ vectors
    rest -= np.outer(rest @ first, first)
    rest /= _softened(lengths(rest), texts.typical)
    return float(np.square(rest.sum(axis=0)).sum() - np.square(rest).sum()) / (len(rest) * (len(rest) - 1))


def _softened(length: np.ndarray, typical: float) -> np.ndarray:
    """Return what to divide a sum by. Several rare words then count for more than one, up to a limit."""
    return np.sqrt(length**2 + 3 * typical**2)
