"""Where a document could as well have landed, had its author drawn other words on the same subjects.

A document's direction is that of s = Σ xᵢ(tᵢ − μ). Each word pulls it by the part of xᵢ(tᵢ − μ) / ‖s‖ at
right angles to s. Redrawing the words then moves it with the covariance Σ cᵢcᵢᵀ of those pulls cᵢ, which is
small for many words that agree, and long between the subjects that a text mixes.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mbay_core.model import Model, thinned_bias

if TYPE_CHECKING:
    from mbay_core.model import MBay


@dataclass(frozen=True)
class PullSettings:
    # Of the jackknife's standard deviation. The posterior moves a little less than the plain sum of rows.
    scale: float = 0.89
    # A few words understate their own scatter, and one word has none. So a text of n effective words also
    # gets the corpus's own scatter times n to the minus this: one word could lie anywhere.
    vagueness_power: float = 1.4


_SETTINGS = PullSettings()
_TEXTS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Pulls:
    """Those of one document."""

    words: list[str]  # as the model spells them
    vectors: NDArray[np.float32]  # (words, K)
    vagueness: float  # the share of the corpus's own scatter to add, from 0 to 1

    @property
    def scatter(self) -> float:
        """The expected squared move of the direction, as a share of a move to an unrelated one."""
        squared = float(np.square(self.vectors).sum())
        return min(squared / (1 + squared) + self.vagueness, 1.0)


def word_pulls(
    model: Model, texts: Sequence[str], languages: Sequence[str], ignore: Collection[str] = ()
) -> Iterator[Pulls]:
    """For each text in order. The model must be MBay, and have their languages."""
    model = cast("MBay", model)
    centres = {}
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        codes = np.array(languages[start : start + _TEXTS_AT_ONCE], dtype=object)
        weights, places = {}, np.empty(len(codes), dtype=np.intp)
        for code in dict.fromkeys(codes):
            rows = np.flatnonzero(codes == code)
            places[rows] = np.arange(len(rows))
            weights[code] = _weights(model, [texts[start + row] for row in rows.tolist()], code, ignore)
            if code not in centres:
                part = model.lexicon[code]
                centres[code] = np.exp(thinned_bias(part.bias, model.settings)) @ part.rows
        for code, place in zip(codes, places, strict=True):
            evidence, redrawn = weights[code]
            own, part = slice(*evidence.indptr[place : place + 2]), model.lexicon[code]
            words = evidence.indices[own]
            spellings = [part.vocabulary.spellings[word] for word in words]
            yield _pulls(spellings, part.rows[words] - centres[code], evidence.data[own], redrawn[own])


def _weights(
    model: MBay, texts: list[str], code: str, ignore: Collection[str]
) -> tuple[sparse.csr_matrix, NDArray]:
    """The counts x, and for each of them its standard deviation under redrawing."""
    evidence = model.lexicon.evidence(texts, code, ignore).matrix
    uses = np.maximum(model.lexicon.counts(texts, code, ignore).matrix.data, 1)
    # The jackknife over single uses: repeats count less, so one use more or fewer changes little.
    last_use = 1 - (1 - 1 / uses) ** model.settings.repeat_power
    return evidence, evidence.data * np.sqrt(uses) * last_use


def _pulls(words: list[str], rows: NDArray, counts: NDArray, deviations: NDArray) -> Pulls:
    total = counts @ rows
    length = float(np.linalg.norm(total))
    if length < 1e-9:
        return Pulls(words, np.zeros_like(rows, dtype=np.float32), 1.0)
    across = rows - np.outer(rows @ total, total) / length**2
    sizes = counts * np.linalg.norm(rows, axis=1)
    effective_words = sizes.sum() ** 2 / np.square(sizes).sum()
    vectors = (across * (_SETTINGS.scale * deviations / length)[:, None]).astype(np.float32)
    return Pulls(words, vectors, float(effective_words**-_SETTINGS.vagueness_power))
