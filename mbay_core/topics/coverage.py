"""How well the parts of a name would find a group's units, in all languages.

A word finds the units that use it, and in part those that use a related one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse

from mbay_core.topics import grammar
from mbay_core.topics.name_parts import Part
from mbay_core.topics.usage import LanguageUsage, Usage, directions

_RECALL = 2  # how much more it matters that a name covers its group, than that it covers nothing else
_RELATED, _NARROWER = 0.55, 0.35  # the cosine from which a word begins to cover another, and a broad one does
_SAME = 0.9  # and that from which either does so in full
_WORDS_A_USE = 100  # a longer text must use a word more than once, to be about it


@dataclass(frozen=True, eq=False)
class Coverage:
    group: np.ndarray  # of each counted unit, or -1
    found: dict[tuple[str, str], sparse.csr_matrix]  # by language and word: how far each unit is about it

    @classmethod
    def of(cls, usage: Usage, parts: Sequence[Part]) -> Coverage:
        model, found = usage.model, dict[tuple[str, str], sparse.csr_matrix]()
        for code in {part.language for part in parts}:
            keys = sorted({key for part in parts if part.language == code for key in part.keys})
            onset = np.where(grammar.word_classes(model, keys, code)["broad"], _NARROWER, _RELATED)
            rows = directions(model, keys, code)
            about = sparse.vstack([_about(own, keys, rows, onset) for own in usage.languages.values()])
            found |= {(code, key): own for key, own in zip(keys, about.T.tocsr(), strict=True)}
        groups = [own.group[own.counted] for own in usage.languages.values()]
        return cls(np.concatenate([np.zeros(0, np.intp), *groups]), found)

    def measured(self, parts: Sequence[Part], group: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the F-measures and recalls of all pairs of parts: of finding both, and of finding either.

        Each is a matrix, whose diagonal has one part alone. A phrase needs all its words.
        """
        words = ([self.found[part.language, key] for key in part.keys] for part in parts)
        about = sparse.vstack([reduce(sparse.csr_matrix.minimum, own) for own in words], "csr").T.tocsr()
        inside, found = self.group == group, []
        for own in (about[inside], about):
            roots, single = own.sqrt(), np.asarray(own.sum(axis=0))
            pairs = (roots.T @ roots).toarray()
            found.append((pairs, single + single.T - pairs))
        size, weight = max(inside.sum(), 1), _RECALL**2
        return [
            ((1 + weight) * hits / (weight * size + every), hits / size)
            for hits, every in zip(*found, strict=True)
        ]


def _about(own: LanguageUsage, keys: list[str], rows: np.ndarray, onset: np.ndarray) -> sparse.csr_matrix:
    """Return how far each counted unit of one language is about each word, from 0 to 1."""
    tokens, (common, theirs) = own.tokens, own.common
    word, column = np.nonzero((cosines := theirs @ rows.T) > onset)
    likeness = np.minimum((cosines[word, column] - onset[column]) / (_SAME - onset[column]), 1) ** 1.5
    shape = len(tokens.words), len(keys)
    same = [(form, at) for at, key in enumerate(keys) for form in grammar.forms_in(tokens, key)]
    itself = sparse.csr_matrix((np.ones(len(same)), np.array(same, np.intp).reshape(-1, 2).T), shape)
    alike = sparse.csr_matrix((likeness, (common[word], column)), shape).maximum(itself)
    uses = sparse.diags(1 / np.maximum(tokens.lengths / _WORDS_A_USE, 1)) @ tokens.counts
    about = uses[own.counted] @ alike
    about.data = about.data.clip(max=1)
    return about
