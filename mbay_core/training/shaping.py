"""From the teacher's word vectors to a start for T that tells subjects apart in every language."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from string import ascii_uppercase

import numpy as np
from langcodes import Language
from scipy import linalg

from mbay_core.text.vocabulary import Vocabulary
from mbay_core.training.extend import Sentences, mean_vectors

Rows = dict[str, np.ndarray]

_NEIGHBOURS = 3  # sentences on either side that make a sentence's context
_STIFFNESS = 0.7
_PLACE_DAMPING = 0.15
_FLATTENING = 0.15  # 0.5 would make all directions equally strong


def covariance(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (rows * weights[:, None]).T @ rows / weights.sum()


def principal_rows(vectors: Rows, sides: Mapping[str, Sentences], dim: int) -> Rows:
    """Centre each language, and project all by one frequency-weighted PCA."""
    centred = {code: own - sides[code].frequency @ own for code, own in vectors.items()}
    scatter = sum(covariance(own, sides[code].frequency) for code, own in centred.items())
    axes = np.linalg.eigh(scatter)[1][:, ::-1][:, :dim].astype(np.float32)
    return {code: own @ axes for code, own in centred.items()}


def context_of(vectors: np.ndarray, continues: np.ndarray) -> np.ndarray:
    """The mean of each row's neighbours in its document."""
    document = np.cumsum(~continues)
    total, count = np.zeros_like(vectors), np.zeros(len(vectors), dtype=np.float32)
    for step in range(1, _NEIGHBOURS + 1):
        together = document[step:] == document[:-step]
        total[step:] += vectors[:-step] * together[:, None]
        total[:-step] += vectors[step:] * together[:, None]
        count[step:] += together
        count[:-step] += together
    total /= np.maximum(count, 1)[:, None]
    return total


def shared_meaning(
    rows: Rows, sides: Mapping[str, Sentences], continues: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each parallel row's vector over all its languages, and its context's."""
    vectors, _ = mean_vectors(sides, rows, len(continues))
    return vectors, context_of(vectors, continues)


def aligned(rows: np.ndarray, side: Sentences, meaning: np.ndarray) -> np.ndarray:
    """Move one language's rows so that its sentences say what their translations and their context say."""
    own, target = side.vectors(rows), meaning[side.rows]
    # Only the direction is asked for: rows that the text never uses must stay on the same scale.
    return side.fit(target * (own * own).sum() / (own * target).sum(), rows, _STIFFNESS)


def weighted_by_subject(rows: Rows, vectors: np.ndarray, context: np.ndarray) -> Rows:
    """Shorten words that point where a sentence differs from its neighbours: that is style, not subject."""
    lasting = vectors.T @ context
    persistence, axes = linalg.eigh(lasting + lasting.T, 2 * vectors.T @ vectors)
    weighted = {}
    for code, own in rows.items():
        energy = (own @ axes) ** 2
        share = energy @ persistence.clip(min=0) / energy.sum(axis=1).clip(min=1e-30)
        weighted[code] = (own * (share / persistence.mean())[:, None]).astype(np.float32)
    return weighted


def place_damping(english: np.ndarray, vocabulary: Vocabulary, frequency: np.ndarray) -> np.ndarray:
    """A linear map that damps the directions in which countries differ.

    Each language's documents name their own part of the world, which would sort topics by language.
    """
    codes = map("".join, product(ascii_uppercase, repeat=2))
    names = {Language.make(territory=code).territory_name().lower() for code in codes}
    countries = sorted(vocabulary.index[name] for name in names & vocabulary.index.keys())
    words = covariance(english, frequency)
    if not countries:
        return np.eye(len(words), dtype=np.float32)
    places = covariance(english[countries], np.sqrt(frequency[countries]))
    return np.linalg.solve(words + _PLACE_DAMPING * places, words).astype(np.float32)


def flattening(rows: np.ndarray, frequency: np.ndarray) -> np.ndarray:
    """A linear map to principal axes, the strongest first, that weakens the strong ones a little."""
    strengths, axes = np.linalg.eigh(covariance(rows, frequency))
    return (axes * strengths**-_FLATTENING)[:, ::-1].astype(np.float32)


def teacher_map(vectors: Rows, rows: Rows, frequencies: Rows) -> np.ndarray:
    """The linear map that best turns centred teacher vectors into rows, for words that come later."""
    gram, cross = 0.0, 0.0
    for code, own in vectors.items():
        frequency = frequencies[code]
        weighted = (own - frequency @ own) * np.sqrt(frequency)[:, None]
        gram = gram + weighted.T @ (own - frequency @ own)
        cross = cross + weighted.T @ (rows[code] - frequency @ rows[code])
    return _regress(np.asarray(gram), np.asarray(cross), 1e-3)


def rows_from_pieces(vectors: Rows, sides: Mapping[str, Sentences], meaning: np.ndarray) -> Rows:
    """Regress the rows' meaning on the teacher's word pieces: for all languages together, then for each."""
    centred = {code: own - sides[code].frequency @ own for code, own in vectors.items()}
    grams, crosses = {}, {}
    for code, own in centred.items():
        summed = sides[code].vectors(own)
        grams[code], crosses[code] = summed.T @ summed, summed.T @ meaning[sides[code].rows]
    common = _regress(np.sum(list(grams.values()), axis=0), np.sum(list(crosses.values()), axis=0), 0.05)
    return {
        code: own @ (common + _regress(grams[code], crosses[code] - grams[code] @ common, 0.3))
        for code, own in centred.items()
    }


def _regress(gram: np.ndarray, cross: np.ndarray, shrinkage: float) -> np.ndarray:
    ridge = shrinkage * np.trace(gram) / len(gram) * np.eye(len(gram))
    return np.linalg.solve(gram + ridge, cross).astype(np.float32)
