"""Subjects too small for a topic, such as twenty reports of food poisoning among 2,000 reviews.

Topics follow common words, so this looks at the rare ones. Each starts a group of the documents that use it
and its like, and the group then learns which other words it shares. It is worth a look as far as it stands
out from the next documents, shares more than one word, hangs together, and is unlike every topic.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.geometry.neighbours import largest
from mbay_core.model.posteriors import lengths, unit
from mbay_core.threads import in_parallel
from mbay_core.topics import description
from mbay_core.topics.grammar import word_classes
from mbay_core.topics.name_texts import stock_names
from mbay_core.topics.tokens import Tokens, model_spellings
from mbay_core.topics.units import Units
from mbay_core.topics.usage import LanguageUsage, Usage, directions
from mbay_core.topics.verdicts import are_verdicts

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics

_LEAST_DOCUMENTS = 300  # in a smaller corpus, a small subject can be a topic
_LONGEST = 1200  # characters of the median document; articles share rare words by chance
_SMALLEST, _LARGEST = 5, 0.04  # a group's documents, and their share of all
_CORE, _CORE_RANGE = 0.0065, (6, 30)  # the share of the documents that a group is judged by, and their number
_SEED_USES, _RARE = 3, 0.02  # a word that starts a group has so many documents, and at most this share
_MOST_WORDS, _MOST_SEEDS, _MOST_GROUPS, _AT_ONCE = 10_000, 4000, 24, 128
_CLASSES = {"noun": 1, "verb": 1, "adjective": 0.6}  # words of opinion and style gather without a subject
_RELATED, _SAME_WORD = (
    0.3,
    0.4,
)  # the cosine from which two words are alike, and the likeness that makes them one
_FAINT = 0.1  # a word with less weight in a group is left out
_LIKE_A_VERDICT = 0.65  # a cosine that takes in misspelt ones too
_SHORT = 3  # words; in a longer document each counts less
_A_TOPIC = 0.75  # the cosine with a topic's centroid, from which a group is only a part of it
_SHARED = 0.3  # the share of their documents, from which two groups are one
_EDGE = 0.4  # where a group ends: 1 is the fit of its core, and 0 that of the documents well beyond
_WORTH = {"standing": 1.5, "breadth": 1, "cohesion": 2, "novelty": 1.5}  # for each standard deviation


@dataclass(frozen=True, eq=False)
class _Vocabulary:
    """The content words of all languages, but for names and verdicts."""

    words: pd.DataFrame  # language, key, weight, and how many documents use it
    alike: sparse.csr_matrix  # (words, words), from 0 to 1

    @classmethod
    def of(cls, usage: Usage, units: Units) -> _Vocabulary:
        every = pd.concat([_content_words(usage, own, units) for own in usage.languages.values()])
        every = every.reset_index(drop=True).nlargest(_MOST_WORDS, "documents").sort_index()
        weighed = [_weighed(own, every[every["language"] == code]) for code, own in usage.languages.items()]
        weights, vectors = map(np.concatenate, zip(*weighed, strict=True))
        words, above = every.assign(weight=weights), [sparse.csr_matrix((0, len(every)), dtype=np.float32)]
        for start in range(0, len(words), _AT_ONCE):  # the half below the diagonal is its mirror
            cosines = vectors[start : start + _AT_ONCE] @ vectors[start:].T
            above.append(_entries((cosines - _RELATED) / (1 - _RELATED), 0, len(words)))
        upper = sparse.triu(sparse.vstack(above))
        return cls(words.reset_index(drop=True), (upper + sparse.triu(upper, 1).T).tocsr())

    def texts(self, tokens: Mapping[str, Tokens], units: Units) -> _Texts:
        blocks = []
        for code, own in tokens.items():
            words = self.words[self.words["language"] == code]
            known = (at := own.words.get_indexer(words["key"])) >= 0
            pairs, shape = (at[known], words.index[known]), (len(own.words), len(self.words))
            blocks.append(own.present @ sparse.csr_matrix((np.ones(known.sum(), np.float32), pairs), shape))
        rows = np.concatenate([own.rows for own in tokens.values()])
        order = np.flatnonzero(units.usable[rows])
        order = order[np.argsort(units.lots[units.document[rows[order]]], kind="stable")]
        owner = np.unique(units.lots[units.document[rows[order]]], return_inverse=True)[1]
        by_unit = sparse.vstack(blocks, "csr")[order]
        present = (membership(owner, owner.max(initial=-1) + 1) @ by_unit).sign()
        damping = sparse.diags(1 / np.sqrt(1 + present.getnnz(axis=1) / _SHORT))
        weights = sparse.diags(self.words["weight"].to_numpy())
        return _Texts(
            rows[order], owner, by_unit @ weights, present, (damping @ present @ weights).astype(np.float32)
        )


@dataclass(frozen=True, eq=False)
class _Texts:
    """Some documents by their words. Their order is that of their lots, whatever the corpus's is."""

    rows: np.ndarray  # of their units
    owner: np.ndarray  # each unit's document, from 0
    by_unit: sparse.csr_matrix  # (units, words): the weights of its words
    present: sparse.csr_matrix  # (documents, words)
    weighted: sparse.csr_matrix  # likewise

    def best_units(self, profile: sparse.csr_matrix, documents: np.ndarray) -> np.ndarray:
        """Return the index of each document's unit that has most of the profile's words."""
        fits = pd.Series((self.by_unit @ profile.T).toarray()[:, 0])
        return fits.groupby(self.owner).idxmax().to_numpy()[documents]


def find_small_groups(topics: Topics, language: str | None) -> pd.DataFrame:
    """Return one row for each document of each group: group, score, unit, name, row, start, end.

    The best group comes first, and so does its most typical passage, whose place is in the own text. A group
    that no name covers is left out.
    """
    members, code = _members(topics), description.reader_code(topics, language)
    spans = pd.DataFrame(topics.units.spans[members["unit"]], columns=["row", "start", "end"])
    found = members.join(_names(topics, code), on="group").join(spans)
    return found[~found["name"].str.startswith(stock_names(code).miscellaneous)]


@description.remembered
def _names(topics: Topics, code: str) -> pd.DataFrame:
    groups = {group: own.to_numpy() for group, own in _members(topics).groupby("group")["unit"]}
    names = description.name_units(topics, list(groups.values()), code)
    return pd.DataFrame({"name": names}, pd.Index(groups, dtype=int), dtype="str")


@description.remembered
def _members(topics: Topics) -> pd.DataFrame:
    """Return a group, its score and a unit, for each of its documents. Groups are sought in a sample."""
    units, found = topics.units, []
    are_many = units.usable_documents >= _LEAST_DOCUMENTS
    if (
        topics.model.lexicon
        and are_many
        and units.texts.str.len().median() <= _LONGEST
        and not topics.doubt()
    ):
        vocabulary = _Vocabulary.of(usage := description.usage_of(topics, "topic"), units)
        texts = sample = vocabulary.texts({code: own.tokens for code, own in usage.languages.items()}, units)
        if len(sample.rows) < units.usable.sum():
            texts = vocabulary.texts(units.tokens_of(np.flatnonzero(units.usable)), units)
        for group, (profile, edge, score) in enumerate(_search(topics, vocabulary, sample), start=1):
            fits = (texts.weighted @ profile.T).toarray()[:, 0]
            documents = np.argsort(-fits, kind="stable")[: np.count_nonzero(fits > edge)]
            if _SMALLEST <= len(documents) <= _LARGEST * len(fits):
                found += [(group, score, row) for row in texts.rows[texts.best_units(profile, documents)]]
    table = pd.DataFrame(found, columns=["group", "score", "unit"])
    return table.astype({"group": int, "score": float, "unit": int})


def _content_words(usage: Usage, own: LanguageUsage, units: Units) -> pd.DataFrame:
    """Return one language's words for a `_Vocabulary`."""
    tokens, code = own.tokens, own.tokens.language
    documents, owner = np.unique(units.document[tokens.rows], return_inverse=True)
    counts = (membership(owner, len(documents)) @ tokens.present).getnnz(axis=0)
    words = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_WORDS)]
    keys, rows = tokens.words[words].tolist(), own.directions(words)
    # Reviews of one place or brand share many names, and no subject.
    plain = np.array(
        [code == "de" or word == word.lower() for word in model_spellings(usage.model, keys, code)], bool
    )
    kept = (
        own.are_content(words) & rows.any(axis=1) & plain & ~are_verdicts(usage, keys, rows, _LIKE_A_VERDICT)
    )
    rarity = np.log1p(len(documents) / (counts[words] + 3)) / np.log1p(len(documents) / 4)
    return pd.DataFrame({"language": code, "key": keys, "documents": counts[words], "rarity": rarity})[kept]


def _weighed(own: LanguageUsage, words: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of one language's words, and how their rows differ from those of its others."""
    keys, code = words["key"].tolist(), own.tokens.language
    classes, rows = word_classes(own.model, keys, code), directions(own.model, keys, code)
    by_class = (classes[list(_CLASSES)].to_numpy() @ list(_CLASSES.values())) * ~classes["measure"].to_numpy()
    weights = words["rarity"].to_numpy() ** 2 * by_class
    uses = (words["documents"].to_numpy() * weights).astype(np.float32)
    return weights, unit(rows - uses @ rows / max(uses.sum(), np.float32(1e-9)))


def _search(
    topics: Topics, vocabulary: _Vocabulary, texts: _Texts
) -> Iterator[tuple[sparse.csr_matrix, float, float]]:
    """Yield the best groups: their words' weights, the fit above which a document belongs, and a score."""
    size, words = texts.present.shape[0], vocabulary.words
    core = int(np.clip(_CORE * size, *_CORE_RANGE))
    rare = words[words["documents"].between(_SEED_USES, max(_RARE * size, 2 * core)) & (words["weight"] > 0)]
    if len(seeds := rare["documents"].nlargest(_MOST_SEEDS).index.to_numpy()) < 2 or size < 4 * core:
        return
    related = texts.present @ vocabulary.alike
    related.data = related.data.clip(max=1)
    profiles, members, fits = _grown(texts, related, vocabulary.alike[seeds], core)
    inside, beyond = fits[:, :core].mean(axis=1), fits[:, 3 * core :].mean(axis=1)
    # What each word adds to a group's fit, and each unit of its documents.
    adding = (members @ texts.weighted).multiply(profiles).tocsr()
    itself = vocabulary.alike[np.asarray(adding.argmax(axis=1)).ravel()] > _SAME_WORD
    owners = membership(texts.owner, size)
    plain, about = topics.codebook.space.points(topics.units, texts.rows).plain, (members @ owners).tocoo()
    said = texts.by_unit[about.col].tocoo()
    adding.sort_indices()  # for the look-up
    about.data = np.bincount(said.row, said.data * adding[about.row[said.row], said.col].A1, about.nnz)
    subjects = unit(about @ plain)
    measures = pd.DataFrame(
        {
            "standing": np.log((inside + 0.01) / (beyond + 0.01)),
            "breadth": np.log(
                np.asarray((adding - adding.multiply(itself)).sum(axis=1)).ravel() / core + 0.01
            ),
            "cohesion": lengths(members @ unit(owners @ plain))[:, 0],
            "novelty": -(subjects @ description.centres(topics, "topic")[1].T).max(axis=1),
        }
    )
    scores = ((measures - measures.mean()) / measures.std()).fillna(0) @ pd.Series(_WORTH)
    chosen: list[set[int]] = []
    for at in scores[measures["novelty"] > -_A_TOPIC].sort_values(ascending=False, kind="stable").index:
        own = set(members.indices[members.indptr[at] : members.indptr[at + 1]])
        if len(chosen) < _MOST_GROUPS and all(len(own & other) < _SHARED * core for other in chosen):
            chosen.append(own)
            yield profiles[at], _EDGE * inside[at] + (1 - _EDGE) * beyond[at], scores[at]


def _grown(
    texts: _Texts, related: sparse.csr_matrix, profiles: sparse.csr_matrix, core: int
) -> tuple[sparse.csr_matrix, sparse.csr_matrix, np.ndarray]:
    """Learn each profile anew from its best documents. `related` says which words those have the like of.

    Return the new profiles, their `core` documents, and the fits of four times as many.
    """
    usual = (np.asarray(related.sum(axis=0)).ravel() + 2) / related.shape[0]

    def learned(start: int) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        members = _nearest(texts, profiles[start : start + _AT_ONCE], core)[0][:, :core]
        # No word vouches for itself.
        shares = (_summed(related, members) - (_summed(texts.present, members) > 0)).clip(0) / core
        weights = _entries(np.log(shares / (2 * usual) + 0.5) * np.sqrt(shares), _FAINT, len(usual))
        return weights, *_nearest(texts, weights, core)

    weights, nearest, fits = zip(*in_parallel(learned, range(0, profiles.shape[0], _AT_ONCE)), strict=True)
    documents, shape = np.vstack(nearest)[:, :core].ravel(), (profiles.shape[0], texts.present.shape[0])
    mask = np.ones(len(documents), np.float32), documents, np.arange(0, len(documents) + 1, core)
    return sparse.vstack(weights, "csr"), sparse.csr_matrix(mask, shape), np.vstack(fits)


def _nearest(texts: _Texts, profiles: sparse.csr_matrix, core: int) -> tuple[np.ndarray, np.ndarray]:
    """Return four times `core` documents for each profile, from the best, and their fits."""
    fits = np.ascontiguousarray((texts.weighted @ profiles.T.toarray(order="C")).T)
    each, nearest = np.arange(len(fits))[:, None], np.sort(largest(fits, 4 * core))
    nearest = nearest[each, np.argsort(-fits[each, nearest], kind="stable")]
    return nearest, fits[each, nearest]


def _summed(matrix: sparse.csr_matrix, rows: np.ndarray) -> np.ndarray:
    """Add up the rows of the matrix that each line of `rows` names. A sparse product is far slower."""
    taken = matrix[rows.ravel()]
    entries = taken.data, taken.indices, taken.indptr[:: rows.shape[1]]
    return sparse.csr_matrix(entries, (len(rows), matrix.shape[1])).toarray()


def _entries(values: np.ndarray, least: float, width: int) -> sparse.csr_matrix:
    """Keep the values above `least`, as the last columns of a matrix of this width."""
    rows, columns = np.divmod(np.flatnonzero(values > least), values.shape[1])
    starts = np.searchsorted(rows, np.arange(len(values) + 1))
    entries = values[rows, columns], columns + width - values.shape[1], starts
    return sparse.csr_matrix(entries, (len(values), width))
