"""The model takes words as independent draws, which they are not. So it sees documents thinned out.

Common words tell little about a subject, and the thousandth word tells less than the tenth.
"""

import numpy as np
from scipy import sparse

from mbay_core.model.card import Hyperparameters


def word_weights(bias: np.ndarray, settings: Hyperparameters) -> np.ndarray:
    """Return the fraction of a count that each use of a word is worth."""
    if settings.common_frequency is None:
        return np.ones_like(bias)
    return settings.common_frequency / (settings.common_frequency + np.exp(bias))


def thinned_bias(bias: np.ndarray, settings: Hyperparameters) -> np.ndarray:
    """Return the log frequencies of words in thinned documents."""
    logits = bias + np.log(word_weights(bias, settings))
    return logits - np.log(np.exp(logits).sum())


def thin(counts: sparse.csr_matrix, weights: np.ndarray) -> None:
    counts.data *= weights[counts.indices]


def damp_fillers(counts: sparse.csr_matrix, bias: np.ndarray, settings: Hyperparameters) -> None:
    """Repeating "also" forty times tells no more than saying it twice."""
    if (filler := settings.filler_frequency) is not None:
        power = (filler / (filler + np.exp(bias)))[counts.indices]
        counts.data = np.minimum(counts.data, counts.data**power)


def length_weights(counts: sparse.csr_matrix, settings: Hyperparameters) -> np.ndarray:
    """Return the fraction that each document's counts are worth."""
    length = np.asarray(counts.sum(axis=1, dtype=np.float64)).ravel()
    if settings.full_length is None:
        return np.ones_like(length)
    return np.maximum(length / settings.full_length, 1) ** -0.5
