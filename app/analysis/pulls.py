"""Where a document could as well have landed, had its author drawn other words on the same subjects.

A document's direction is that of s = Σ xᵢ(tᵢ − μ). Each word pulls it by the part of xᵢ(tᵢ − μ) / ‖s‖ at
right angles to s. Redrawing the words then moves it with the covariance Σ cᵢcᵢᵀ of those pulls cᵢ, which is
small for many words that agree, and long between the subjects that a text mixes.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
from numpy.typing import NDArray

from mbay_core.model import MBay, Model, thinned_bias

# The posterior moves a little less than the plain sum of rows: this share of the jackknife's deviation.
_SCALE = 0.89
# A few words understate their own scatter, and one word has none. So a text of n effective words also gets
# the corpus's own scatter times n to the minus this: one word could lie anywhere.
_VAGUENESS_POWER = 1.4


@dataclass(frozen=True, eq=False)
class Pulls:
    """How the words of one document pull it."""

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
) -> list[Pulls]:
    """Return the pulls of each text. The model must be MBay, and have the texts' languages."""
    model, found = cast(MBay, model), {}
    for code in dict.fromkeys(languages):
        rows = [row for row, own in enumerate(languages) if own == code]
        own_texts, part = [texts[row] for row in rows], model.lexicon[code]
        centre = np.exp(thinned_bias(part.bias, model.settings)) @ part.rows
        evidence = model.lexicon.evidence(own_texts, code, ignore).matrix
        uses = np.maximum(model.lexicon.counts(own_texts, code, ignore).matrix.data, 1)
        # The jackknife over single uses: repeats count less, so one use more or fewer changes little.
        deviations = evidence.data * np.sqrt(uses) * (1 - (1 - 1 / uses) ** model.settings.repeat_power)
        for row, (start, end) in zip(rows, pairwise(evidence.indptr), strict=True):
            words, counts = evidence.indices[start:end], evidence.data[start:end]
            spellings = [part.vocabulary.spellings[word] for word in words]
            found[row] = _pulls(spellings, part.rows[words] - centre, counts, deviations[start:end])
    return [found[row] for row in range(len(texts))]


def _pulls(words: list[str], rows: NDArray, counts: NDArray, deviations: NDArray) -> Pulls:
    total = counts @ rows
    length = float(np.linalg.norm(total))
    if length < 1e-9:
        return Pulls(words, np.zeros_like(rows, dtype=np.float32), 1.0)
    across = rows - np.outer(rows @ total, total) / length**2
    sizes = counts * np.linalg.norm(rows, axis=1)
    effective_words = sizes.sum() ** 2 / np.square(sizes).sum()
    vectors = (across * (_SCALE * deviations / length)[:, None]).astype(np.float32)
    return Pulls(words, vectors, float(effective_words**-_VAGUENESS_POWER))
