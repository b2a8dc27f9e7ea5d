"""Common words tell little about a subject, so the model sees a document with most of them thinned out."""

import numpy as np
from scipy import sparse

from mbay_core.model._card import Hyperparameters


def word_weights(bias: np.ndarray, settings: Hyperparameters) -> np.ndarray:
    """The fraction of a count that each use of a word is worth."""
    if settings.common_frequency is None:
        return np.ones_like(bias)
    return settings.common_frequency / (settings.common_frequency + np.exp(bias))


def thinned_bias(bias: np.ndarray, settings: Hyperparameters) -> np.ndarray:
    """The log frequencies of words in thinned documents."""
    logits = bias + np.log(word_weights(bias, settings))
    return logits - np.log(np.exp(logits).sum())


def thin(counts: sparse.csr_matrix, weights: np.ndarray) -> None:
    counts.data *= weights[counts.indices]
