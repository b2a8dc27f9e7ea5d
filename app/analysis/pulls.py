"""Where a document could as well have landed, had its author drawn other words on the same subjects.

A document's direction is that of s = Σ xᵢ(tᵢ − μ). Each word pulls it by the part of xᵢ(tᵢ − μ) / ‖s‖ at
right angles to s. Redrawing the words then moves it with the covariance Σ cᵢcᵢᵀ of those pulls cᵢ, which is
small for many words that agree, and long between the subjects that a text mixes.

A few words understate that scatter, as they show nothing of the words that were left unsaid. By how much
depends on the corpus, so it is measured there: two random halves of a text are two wordings of one thing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mbay_core.geometry import draw
from mbay_core.model import MBay, Model, Posteriors, thinned_bias
from mbay_core.text import tokenize

# The posterior moves a little less than the plain sum of rows: this share of the jackknife's deviation.
_SCALE = 0.89
_PAIRS = 1200
_MOST_SPLITS = 4  # of one document
_HALF_WORDS = (2, 10)  # fewest and most. Longer samples hardly understate anything.


@dataclass(frozen=True, eq=False)
class Pulls:
    """How the words of one document pull it."""

    words: list[str]  # as the model spells them
    vectors: NDArray[np.float32]  # (words, K)
    size: float  # the effective number of words, 1 or more
    unrepeated: float  # the share of their weight that is in words used only once

    @property
    def unsaid(self) -> float:
        """How much its words leave unseen, from 0 to 1. Repeats show that little is (Good and Turing)."""
        return self.unrepeated**2 / self.size

    @property
    def scatter(self) -> float:
        """The expected squared move of the direction, as a share of a move to an unrelated one."""
        squared = float(np.square(self.vectors).sum())
        return min((squared + 1 / self.size) / (1 + squared), 1.0)


@dataclass(frozen=True, eq=False)
class Halves:
    """Pairs of disjoint random samples of a document's words. Rows 2i and 2i + 1 are a pair."""

    posteriors: Posteriors
    pulls: list[Pulls]
    sources: Posteriors  # the document of each row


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
        # Evidence can lack some counted words.
        counts = model.lexicon.counts(own_texts, code, ignore).matrix.multiply(evidence.sign())
        uses = np.maximum(counts.data, 1)
        # The jackknife over single uses: repeats count less, so one use more or fewer changes little.
        deviations = evidence.data * np.sqrt(uses) * (1 - (1 - 1 / uses) ** model.settings.repeat_power)
        for row, (start, end) in zip(rows, pairwise(evidence.indptr), strict=True):
            words, counts = evidence.indices[start:end], evidence.data[start:end]
            spellings = [part.vocabulary.spellings[word] for word in words]
            found[row] = _pulls(
                spellings, part.rows[words] - centre, counts, deviations[start:end], uses[start:end]
            )
    return [found[row] for row in range(len(texts))]


def halves(
    model: Model, texts: pd.Series, posteriors: Posteriors, ignore: Collection[str] = (), seed: int = 0
) -> Halves:
    """Split a sample of the documents, or each several times if they are few."""
    random, (fewest, most) = np.random.default_rng(seed), _HALF_WORDS
    rows = draw(
        posteriors, np.flatnonzero(posteriors.placed & (posteriors.tokens >= 2 * fewest)), _PAIRS, seed
    )
    rows = np.tile(rows, _MOST_SPLITS)[:_PAIRS]
    parts = []
    for text, code in zip(texts.iloc[rows], posteriors.language[rows], strict=True):
        words = sorted(tokenize(text, code))
        size = min(len(words) // 2, most)
        parts += [" ".join(words[i] for i in own) for own in random.choice(len(words), (2, size), False)]
    sources = posteriors[np.repeat(rows, 2)]
    found = model.infer(parts, sources.language.tolist(), ignore=ignore, drop_footers=False)
    kept = np.flatnonzero(np.repeat(found.placed[::2] & found.placed[1::2], 2))
    pulls = word_pulls(model, [parts[row] for row in kept], sources.language[kept].tolist(), ignore)
    return Halves(found[kept], pulls, sources[kept])


def _pulls(words: list[str], rows: NDArray, counts: NDArray, deviations: NDArray, uses: NDArray) -> Pulls:
    total = counts @ rows
    length = float(np.linalg.norm(total))
    if length < 1e-9:
        return Pulls(words, np.zeros_like(rows, dtype=np.float32), 1.0, 1.0)
    across = rows - np.outer(rows @ total, total) / length**2
    sizes = counts * np.linalg.norm(rows, axis=1)
    effective_words = sizes.sum() ** 2 / np.square(sizes).sum()
    vectors = (across * (_SCALE * deviations / length)[:, None]).astype(np.float32)
    return Pulls(words, vectors, float(effective_words), float(sizes[uses < 1.5].sum() / sizes.sum()))
