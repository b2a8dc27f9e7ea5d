"""Which words some groups of units use, counted in a sample and for each language apart."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from scipy import sparse

from mbay_core.geometry.kmeans import membership
from mbay_core.io.corpus import Corpus
from mbay_core.model.base import Model
from mbay_core.model.posteriors import unit
from mbay_core.text.word_lists import is_obscene
from mbay_core.topics.private import personal_tokens
from mbay_core.topics.tokens import BREAK, Tokens, by_language, function_words, model_spellings
from mbay_core.topics.units import Units

LEAST_COSINE = 0.55  # between the rows of two equivalent words
SYNONYMS = 0.8  # the cosine from which two words say the same
_CONTEXT_WORDS = 100  # of each language, which give a group's words their sense
_NEARLY_BEST = 0.85  # of the cosine of a word's best equivalent in the language, for another to count too
_NEARLY_TRUE = 0.85  # the same, of the mean of its two best equivalents in the whole vocabulary
_COMPARED_WORDS = 2000  # a language's most used words, among which equivalents are sought
_FREQUENT = 300
_NEGATIONS = ("not", "no", "never", "without", "nothing")
_KNOWN_SHARE = 0.6  # of the letters of an unknown word, for its parts to stand for it
_SIGNERS, _SIGNER_SHARE = 100, 0.05  # a language's commonest names, and the share of a group's units with one
_SAMPLE_UNITS, _SAMPLE_CHARACTERS = 20_000, 15_000_000
_Result = TypeVar("_Result")


def _shared(method: Callable[[LanguageUsage], _Result]) -> _Result:
    """Make a property that does not depend on the groups, and so is worked out once for all groupings."""

    def get(own: LanguageUsage) -> _Result:
        if method not in own.shared:
            own.shared.setdefault(method, method(own))  # another thread may have been quicker
        return own.shared[method]

    return cast(_Result, property(get, doc=method.__doc__))


@dataclass(frozen=True, eq=False)
class LanguageUsage:
    """The groups' words in one language. All counts are of units."""

    model: Model
    tokens: Tokens
    group: np.ndarray  # of each unit, or -1
    counted: np.ndarray  # which units are in a group or in the background
    groups: int
    # Where the units are clauses: each one's document, and that document's main group.
    documents: tuple[np.ndarray, np.ndarray] | None = None
    shared: dict[Any, Any] = field(default_factory=dict)  # for these tokens and this background

    @cached_property
    def members(self) -> sparse.csr_matrix:
        return membership(self.group, self.groups)

    @cached_property
    def counts(self) -> sparse.csr_matrix:
        """Shape (groups, words)."""
        return self.members @ self.tokens.present

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.members.getnnz(axis=1)

    @_shared
    def totals(self) -> np.ndarray:
        return self.counted.astype(np.float32) @ self.tokens.present

    @_shared
    def total(self) -> int:
        return int(self.counted.sum())

    def uses(self, group: int, word: int) -> int:
        """Return `counts[group, word]`, many times quicker than SciPy does."""
        span = slice(*self.counts.indptr[group : group + 2])
        return int(self.counts.data[span][self.counts.indices[span] == word].sum())

    def document_share(self, group: int, positions: np.ndarray) -> float:
        """Return the share of a group's documents that have these tokens.

        It is 1 unless units are clauses.
        """
        if self.documents is None:
            return 1.0
        document, main = self.documents
        holders, everyone = self.tokens.holder[positions], len(np.unique(document[main == group]))
        return len(np.unique(document[holders[main[holders] == group]])) / everyone if everyone else 1.0

    def are_content(self, words: np.ndarray) -> np.ndarray:
        """Return which of these words may stand in a name: neither function words nor obscenities."""
        new = words[self._content[words] < 0]
        if len(new):
            code, keys = self.tokens.language, self.tokens.words[new].tolist()
            obscene = np.fromiter((is_obscene(key, code) for key in keys), bool)
            self._content[new] = ~(function_words(self.model, keys, code) | obscene)
        return self._content[words] > 0

    def spelling(self, word: int, positions: np.ndarray | None = None) -> str:
        """Return the word as written at these tokens, or at all.

        Where all begin a clause, the model knows its capitals.
        """
        tokens = self.tokens
        if positions is None:
            if (key := ("spelling", word)) not in self.shared:
                self.shared[key] = self.spelling(word, tokens.positions(word))
            return self.shared[key]
        inside = positions[tokens.link[positions] != BREAK]
        spelled = tokens.spelling(word, inside if len(inside) else positions)
        if not len(inside) and spelled.istitle():
            return model_spellings(self.model, [spelled], tokens.language)[0]
        return spelled

    def directions(self, words: np.ndarray) -> np.ndarray:
        return directions(self.model, self.tokens.words[words].tolist(), self.tokens.language)

    def using(self, keys: Sequence[str], rows: np.ndarray, everywhere: bool = False) -> sparse.csr_matrix:
        """Return a matrix (units, keys) with 1 where a unit has the word, or one with nearly its row.

        Such words are sought among the most used, or with `everywhere` among all.
        """
        same = self.tokens.words.get_indexer(list(keys))
        words, columns = [same[same >= 0]], [np.flatnonzero(same >= 0)]
        common, own_rows = self._compared(len(self.totals)) if everywhere else self.common
        if len(common) and rows.any():
            cosines = rows @ own_rows.T
            best = np.where(same >= 0, 1, cosines.max(axis=1))
            least = np.maximum(_NEARLY_BEST * best, LEAST_COSINE)
            if everywhere and self.model.lexicon:
                # If no text has the true translation, "sport" must not stand in for "tennis".
                part = self.model.lexicon[self.tokens.language]
                known = part.rows @ rows.T / part.lengths[:, None]
                least = np.maximum(least, _NEARLY_TRUE * np.partition(known, -2, axis=0)[-2:].mean(axis=0))
            column, word = np.divmod(np.flatnonzero(cosines >= least[:, None]), len(common))
            words, columns = [*words, common[word]], [*columns, column]
        pairs = (np.concatenate(words), np.concatenate(columns))
        shape = (len(self.tokens.words), len(keys))
        equivalents = sparse.csr_matrix((np.ones(len(pairs[0]), np.float32), pairs), shape)
        return (self.tokens.present @ equivalents).sign()

    def uses_like(self, keys: Sequence[str], rows: np.ndarray, cosine: float) -> float:
        """Return all uses of the words that are like these."""
        common, own_rows = self.common
        alike = self.tokens.words[common].isin(keys) | (own_rows @ rows.T >= cosine).any(axis=1)
        return float(self.totals[common] @ alike)

    @property
    def content_uses(self) -> np.ndarray:
        """Each group's uses of content words. The rarest are left out."""
        return self.counts[:, self.common[0]] @ np.ones(len(self.common[0]))

    @_shared
    def _content(self) -> np.ndarray:
        return np.full(len(self.tokens.words), -1, dtype=np.int8)

    @_shared
    def common(self) -> tuple[np.ndarray, np.ndarray]:
        """The most used content words, in that order, and their rows."""
        return self._compared(_COMPARED_WORDS)

    @_shared
    def negations(self) -> np.ndarray:
        """The frequent words that mean "not", "no" or "without"."""
        words = np.argsort(-self.totals, kind="stable")[:_FREQUENT]
        return words[are_negations(self.model, self.tokens.words[words].tolist(), self.tokens.language)]

    def _compared(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        words = np.argsort(-self.totals, kind="stable")[:most]
        words = words[self.are_content(words) & (self.totals[words] > 0)]
        return words, self.directions(words)


@dataclass(frozen=True, eq=False)
class Usage:
    """The words of some groups, in all languages."""

    model: Model
    languages: dict[str, LanguageUsage]
    centroids: np.ndarray  # of the groups, in the model's space
    family: np.ndarray  # the same for siblings, and negative for the children of a split
    ignored: tuple[str, ...]
    personal: dict[str, LanguageUsage]  # the words that `languages` leaves out, such as a signature's
    shared: dict[Any, Any] = field(default_factory=dict)  # what holds for any grouping of these words
    cache: dict[Any, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, model: Model, tokens: Mapping[str, Tokens], counted: np.ndarray, units: Units, corpus: Corpus
    ) -> Usage:
        """Return the words without any group. `counted` marks the units of the groups and the background."""
        languages, personal = {}, {}
        for code, own in tokens.items():
            nowhere, hidden = np.full(len(own.rows), -1), personal_tokens(own, units, corpus)
            if hidden.any():
                personal[code] = LanguageUsage(model, own.only(hidden), nowhere, counted[own.rows], 0)
                own = own.only(~hidden)
            languages[code] = LanguageUsage(model, own, nowhere, counted[own.rows], 0)
        return cls(model, languages, np.zeros(0), np.zeros(0), units.preparation.tidying.ignore, personal)

    def regrouped(
        self,
        group: np.ndarray,
        centroids: np.ndarray,
        family: np.ndarray | None = None,
        documents: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Usage:
        """Give every unit a `group`, from 0 or else -1. By default no group has siblings.

        Where the units are clauses, `documents` has each one's document, and that document's main group.
        """

        def regrouped(own: LanguageUsage) -> LanguageUsage:
            rows = own.tokens.rows
            theirs = documents and (documents[0][rows], documents[1][rows])
            return replace(own, group=group[rows], groups=len(centroids), documents=theirs)

        return replace(
            self,
            languages={code: regrouped(own) for code, own in self.languages.items()},
            personal={code: regrouped(own) for code, own in self.personal.items()},
            centroids=centroids,
            family=np.arange(len(centroids)) if family is None else family,
        )

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many units each group has."""
        return sum((own.sizes for own in self.languages.values()), np.zeros(len(self.centroids), int))

    def context(self, group: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and rows of the weightiest words of a group or of all, by TF-IDF."""
        if (key := ("context", group)) not in self.cache:
            weights, rows = [np.zeros(0, np.float32)], [english_rows(self.model, [])]
            for own in self.languages.values():
                words, own_rows = own.common
                uses = own.totals if group is None else own.counts[group].toarray()[0]
                weight = uses[words] * np.log1p(own.total / own.totals[words])
                best = np.argsort(-weight, kind="stable")[: min(_CONTEXT_WORDS, np.count_nonzero(weight))]
                weights, rows = [*weights, weight[best]], [*rows, own_rows[best]]
            self.cache[key] = np.concatenate(weights), np.vstack(rows)
        return self.cache[key]

    @cached_property
    def personal_words(self) -> list[str]:
        """The words that some language has only as personal data."""
        return [
            word
            for code, own in self.personal.items()
            for word in own.tokens.words[(own.totals > 0) & (self.languages[code].totals == 0)]
        ]

    @cached_property
    def are_signatures(self) -> np.ndarray:
        """Which groups have more words of personal data than other content words."""
        if not self.personal:
            return np.zeros(len(self.centroids), dtype=bool)
        personal = np.sum([own.counts @ np.ones(len(own.totals)) for own in self.personal.values()], axis=0)
        return personal > sum(own.content_uses for own in self.languages.values())

    @cached_property
    def signers(self) -> tuple[np.ndarray, np.ndarray]:
        """The names that pull a centroid their way: a mask (groups, names) of where, and their directions."""
        where, rows = [np.zeros((len(self.centroids), 0), bool)], [directions(self.model, [], "")]
        for own in self.personal.values():
            words = np.argsort(-own.totals, kind="stable")[:_SIGNERS]
            pulls = own.counts[:, words].toarray() > _SIGNER_SHARE * self.sizes[:, None]
            where.append(pulls[:, pulls.any(axis=0)])
            rows.append(own.directions(words[pulls.any(axis=0)]))
        return np.hstack(where), np.vstack(rows)


def word_sample(units: Units, fitted: int, seen: int) -> dict[str, Tokens]:
    """Return the words of a sample of the first `seen` documents.

    The first `fitted` are sampled apart, so that later documents change no earlier count.
    """
    parts: list[Tokens] = []
    for first, last in [(0, fitted), (fitted, seen)][: 1 + (seen > fitted)]:
        if (key := ("words", first, last)) not in units.cache:
            start, end = units.starts[first], units.starts[last]
            rows = start + np.flatnonzero(units.posteriors[start:end].placed)
            rows = units.drawn(rows, _SAMPLE_UNITS, seed=0)
            characters = np.cumsum(units.spans[rows, 2] - units.spans[rows, 1])
            found = units.tokens_of(rows[: np.searchsorted(characters, _SAMPLE_CHARACTERS) + 1])
            units.cache[key] = {code: own.alphabetical() for code, own in found.items()}
        parts += units.cache[key].values()
    return by_language(parts)


def directions(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    """Return the rows of folded words, of length 1. They are zero where the model has none."""
    if not model.lexicon or not len(words):
        return np.zeros((len(words), model.dim), dtype=np.float32)
    part = model.lexicon[code]
    # Resolving a few words costs more than looking them up.
    if len(words) < 100 and all(word in part.vocabulary.index for word in words):
        return unit(part.rows[[part.vocabulary.index[word] for word in words]])
    parts = model.lexicon.counter(code).resolve(list(words)).astype(np.float32)
    return unit(parts @ part.rows) * (np.asarray(parts.sum(axis=1)) >= _KNOWN_SHARE)


def are_negations(model: Model, words: Sequence[str], code: str) -> np.ndarray:
    if code == "en":  # "isn't" is two words
        return np.array([word in (*_NEGATIONS, "t", "cannot", "dont", "cant") for word in words], bool)
    return (directions(model, words, code) @ english_rows(model, _NEGATIONS).T >= 0.7).any(axis=1)


def english_rows(model: Model, words: Sequence[str]) -> np.ndarray:
    """Return the rows of English words, or none if the model lacks English."""
    return directions(model, words if "en" in model.languages else [], "en")
